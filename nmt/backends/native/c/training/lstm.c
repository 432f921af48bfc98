// One step of the LSTM after its matmul, forward and back. The way back computes the gates again, which is
// quicker than storing them. At padding the state is zero and no gradient passes.

#include "kernels.h"
#include "norm.h"

// One row and direction at this step.
typedef struct {
    int64_t recorded, current;  // its number in the records, and in what holds one step
    int real;
    Row z, c, c_before;
    Row gates, i, f, o, u, read;  // scratch: the normalised z and its quarters, and the normalised c
    Norm gate_norm, cell_norm;
} Place;

INLINE Place place(const Lstm *a, int64_t part, int64_t row, int64_t direction) {
    int64_t h = a->width, time = direction ? a->steps - 1 - a->step : a->step;
    int64_t recorded = (time * a->rows + row) * a->directions + direction;
    int64_t before = !a->step ? recorded : recorded + (direction ? 1 : -1) * a->rows * a->directions;
    float *scratch = a->scratch + part * 5 * h;
    return (Place){
        recorded, direction * a->rows + row, !a->lengths || time < a->lengths[row],
        row_at(a->z, recorded * 4 * h, 4 * h, a->bf16),
        floats(a->cell_states + recorded * h, h), floats(a->cell_states + before * h, h),
        floats(scratch, 4 * h), floats(scratch, h), floats(scratch + h, h), floats(scratch + 2 * h, h),
        floats(scratch + 3 * h, h), floats(scratch + 4 * h, h),
        norm_at(a->gate_gain, a->gate_bias, direction * 4 * h),
        norm_at(a->cell_gain, a->cell_bias, direction * h),
    };
}

// A loop to itself keeps the function's constants in registers, and lets many vectors overlap.
static __attribute__((noinline)) void squash(float *x, int64_t sigmoids, int64_t tanhs) {
    EACH_VECTOR(j, sigmoids) put(floats(x, sigmoids), j, vec_sigmoid(get(floats(x, sigmoids), j)));
    EACH_VECTOR(j, tanhs) put(floats(x + sigmoids, tanhs), j, vec_tanh(get(floats(x + sigmoids, tanhs), j)));
}

INLINE void step_forward(const Lstm *a, int64_t part, int64_t row, int64_t direction) {
    Place p = place(a, part, row, direction);
    int64_t h = a->width;
    Row output = row_at(a->output, p.current * a->feedback, h, a->bf16);
    int64_t next = p.recorded + a->rows * a->directions;
    Row recorded = a->outputs ? row_at(a->outputs, next * a->feedback, h, a->bf16) : output;
    if (!p.real) return clear(p.c), clear(output), clear(recorded);
    if (a->has_past)
        EACH_VECTOR(j, 4 * h) add_to(p.z, j, get(row_at(a->recurrent, p.current * 4 * h, 4 * h, a->bf16), j));
    normalise(&p.gate_norm, p.z, p.gates);
    squash((float *)p.gates.start, 3 * h, h);
    EACH_VECTOR(j, h) {
        vec c = get(p.i, j) * get(p.u, j);
        put(p.c, j, a->step ? multiply_add(get(p.f, j), get(p.c_before, j), c) : c);
    }
    normalise(&p.cell_norm, p.c, p.read);
    squash((float *)p.read.start, 0, h);
    EACH_VECTOR(j, h) {
        vec y = get(p.o, j) * get(p.read, j);
        put(output, j, y), put(recorded, j, y);
    }
}

// Each row of scratch gives way to its gradient.
INLINE void step_backward(const Lstm *a, int64_t part, int64_t row, int64_t direction) {
    Place p = place(a, part, row, direction);
    int64_t h = a->width, sums = part * a->directions + direction;
    Row dc_after = floats(a->dcell_state + p.current * h, h);
    if (!p.real) return clear(p.z), clear(dc_after);
    Row from_above = row_at(a->doutputs, p.recorded * a->feedback, h, a->bf16);
    Row from_after = row_at(a->doutput, p.current * a->feedback, h, a->bf16);
    for (int64_t j = 0; j < 4 * h; j += 16) __builtin_prefetch(row_at(p.z.start, 4 * h + j, 0, a->bf16).start, 1);
    normalise(&p.gate_norm, p.z, p.gates);
    normalise(&p.cell_norm, p.c, p.read);
    squash((float *)p.gates.start, 3 * h, 2 * h);  // `read` follows the gates
    EACH_VECTOR(j, h) {
        vec dh = get(from_above, j) + get(from_after, j);
        vec o = get(p.o, j), read = get(p.read, j);
        put(p.o, j, dh * read * o * (1 - o));
        put(p.read, j, dh * o * (1 - read * read));
    }
    normalise_back(p.cell_norm, p.c, p.read, p.read, a->dcell_affine + sums * 2 * h);
    EACH_VECTOR(j, h) {
        vec dc = get(p.read, j) + get(dc_after, j);
        vec i = get(p.i, j), f = get(p.f, j), u = get(p.u, j);
        put(p.i, j, dc * u * i * (1 - i));
        put(p.f, j, a->step ? dc * get(p.c_before, j) * f * (1 - f) : splat(0));
        put(p.u, j, dc * i * (1 - u * u));
        put(dc_after, j, dc * f);
    }
    normalise_back(p.gate_norm, p.z, p.gates, p.z, a->dgate_affine + sums * 8 * h);
}

EXPORT void lstm_forward(int64_t begin, int64_t end, const Lstm *arguments) {
    const Lstm a = *arguments;
    for (int64_t row = share(a.rows, begin, a.parts); row < share(a.rows, end, a.parts); row++)
        for (int64_t direction = 0; direction < a.directions; direction++)
            step_forward(&a, begin, row, direction);
}

EXPORT void lstm_backward(int64_t begin, int64_t end, const Lstm *arguments) {
    const Lstm a = *arguments;
    for (int64_t row = share(a.rows, begin, a.parts); row < share(a.rows, end, a.parts); row++)
        for (int64_t direction = 0; direction < a.directions; direction++)
            step_backward(&a, begin, row, direction);
}
