// What is done to one row at a time, between the matmuls.

#include "engine.h"

#define NORM_EPSILON 1e-5f
#define MILD 40  // e^2x is neither flushed nor capped within this

INLINE vec only_first(int64_t left, vec x, float others) {
    return left >= LANES ? x : where(lane_numbers() < (int32_t)left, x, splat(others));
}

void embed(const Embedding *embedding, int64_t width, int32_t piece, const float *sinusoids, float *x) {
    const float *row = embedding->table + piece * width;
    float scale = sqrtf(width), position_scale = *embedding->position_scale;
    for (int64_t i = 0, left = width; left > 0; i += LANES, left -= LANES)
        store_up_to(x + i, load_up_to(row + i, left) * scale + load_up_to(sinusoids + i, left) * position_scale, left);
}

void add_rows(const float *a, const float *b, int64_t size, float *sum) {
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES)
        store_up_to(sum + i, load_up_to(a + i, left) + load_up_to(b + i, left), left);
}

// The sum of x − shift, or of its squares. Four sums at once hide the time that an addition takes.
INLINE float sum_of(const float *x, int64_t size, float shift, bool squares) {
    vec sums[4] = {{0}};
    int64_t i = 0;
    for (; i + 4 * LANES <= size; i += 4 * LANES)
        UNROLLED for (int part = 0; part < 4; part++) {
            vec some = load(x + i + part * LANES) - shift;
            sums[part] = squares ? multiply_add(some, some, sums[part]) : sums[part] + some;
        }
    for (; i < size; i += LANES) {
        vec some = only_first(size - i, load_up_to(x + i, size - i) - shift, 0);
        sums[0] += squares ? some * some : some;
    }
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

void normalise(const Norm *norm, int64_t size, float *x) {
    const float *gain = norm->gain, *bias = norm->bias;
    if (!gain) {
        if (bias) add_rows(x, bias, size, x);
        return;
    }
    float mean = sum_of(x, size, 0, false) / size;
    float scale = 1 / sqrtf(sum_of(x, size, mean, true) / size + NORM_EPSILON);
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES) {
        vec standard = (load_up_to(x + i, left) - mean) * scale;
        store_up_to(x + i, multiply_add(standard, load_up_to(gain + i, left), load_up_to(bias + i, left)), left);
    }
}

// z is the input's matmul, and is used up. c may be c_before.
void lstm_step(const Cell *cell, int64_t width, float *z, const float *recurrent, const float *c_before,
               float *c, float *h) {
    add_rows(z, recurrent, 4 * width, z);
    normalise(&cell->gate_norm, 4 * width, z);
    for (int64_t i = 0, left = 3 * width; left > 0; i += LANES, left -= LANES)
        store_up_to(z + i, vec_sigmoid(load_up_to(z + i, left)), left);
    const float *input = z, *forget = z + width, *output = z + 2 * width, *write = z + 3 * width;
    for (int64_t i = 0, left = width; left > 0; i += LANES, left -= LANES) {
        vec written = load_up_to(input + i, left) * vec_tanh(load_up_to(write + i, left));
        vec state = multiply_add(load_up_to(forget + i, left), load_up_to(c_before + i, left), written);
        store_up_to(c + i, state, left), store_up_to(h + i, state, left);
    }
    normalise(&cell->cell_norm, width, h);
    for (int64_t i = 0, left = width; left > 0; i += LANES, left -= LANES)
        store_up_to(h + i, load_up_to(output + i, left) * vec_tanh(load_up_to(h + i, left)), left);
}

// The sum of e^(x − largest) for a softmax, and its terms if `exps` has room for them.
float exponentiate(const float *x, int64_t size, float *largest, float *exps) {
    vec top = splat(-INFINITY), sum = {0};
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES)
        top = maximum(only_first(left, load_up_to(x + i, left), -INFINITY), top);
    float shift = *largest = max_lanes(top);
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES) {
        vec some = only_first(left, vec_exp(load_up_to(x + i, left) - shift), 0);
        if (exps) store_up_to(exps + i, some, left);
        sum += some;
    }
    return sum_lanes(sum);
}

// e^2x. Returns whether all of them are accurate.
bool exp_of_double(const float *x, int64_t size, float *exps) {
    ivec extreme = {0};
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES) {
        vec some = load_up_to(x + i, left);
        extreme |= maximum(some, -some) > MILD;
        store_up_to(exps + i, vec_exp(some + some), left);
    }
    return !any_lane(extreme);
}
