// The layers of a whole pass, on one part's tokens.

#include "norm.h"
#include "pass.h"

#define BOS 2

void multiply(const Part *p, Matrix matrix, int way, int64_t rows, const char *x, int64_t x_stride, char *y,
              int64_t y_stride, int adds) {
    const float *panels = p->pass->panels + (way == AHEAD ? matrix.ahead : matrix.back);
    int64_t depth = way == AHEAD ? matrix.inputs : matrix.outputs, columns = matrix.inputs + matrix.outputs - depth;
    multiply_panels(0, 1, &(Matmul){1, p->bf16, rows, depth, columns, x_stride, 1, p->bf16, y_stride, adds, x,
                                    (const uint32_t *)panels, y});
}

void add_weight_gradient(const Part *p, Matrix matrix, int64_t rows, const char *dy, int64_t dy_stride,
                         const char *x, int64_t x_stride) {
    if (!rows) return;
    pack_panels(0, 1, &(Packing){1, p->bf16, rows, matrix.inputs, x_stride, 1, x, p->packed});
    multiply_panels(0, 1, &(Matmul){1, p->bf16, matrix.outputs, rows, matrix.inputs, 1, dy_stride, 0, matrix.inputs,
                                    ADDS, dy, p->packed, p->gradient + matrix.at});
}

// A draw is a hash of where it is used, so the way back finds it again, and so does any number of threads.
#define MIX(x) (x ^= x >> 16, x *= 0x21f0aaad, x ^= x >> 15, x *= 0x735a2d97, x ^= x >> 15)

static uint32_t key_of(const Part *p, const Side *side, int64_t site, int64_t step, int64_t row) {
    uint32_t key = p->pass->seed, parts[] = {site, side->owners[row], step};
    for (int i = 0; i < 3; i++) key += parts[i] + 1, MIX(key);
    return key;
}

INLINE vec kept(uint32_t key, int64_t j, float chance, float scale) {
    uvec draws = ((uvec)lane_numbers() + (uint32_t)j) * 0x9e3779b9 + key;
    MIX(draws);
    return where((ivec)(draws >> 8) >= (int32_t)(chance * (1 << 24)), splat(scale), splat(0));
}

// The way back is the same, on the gradient. y may be x.
void drop(const Part *p, const Side *side, int64_t site, int64_t size, const char *x, char *y, int adds) {
    float chance = p->pass->dropout, scale = 1 / (1 - chance);
    EACH_TOKEN(side, step, row, token) {
        uint32_t key = key_of(p, side, site, step, row);
        Row from = row_of(p, x, token, size), to = row_of(p, y, token, size);
        EACH_VECTOR(j, size) put(to, j, get(from, j) * kept(key, j, chance, scale) + (adds ? get(to, j) : splat(0)));
    }
}

// Words are blanked at `site`, and entries at the next. On the way back, x is the gradient.
void embed_side(const Part *p, const Side *side, int64_t site, int way, char *x) {
    const Pass *a = p->pass;
    int is_target = side == &p->target;
    Embedding embedding = is_target ? p->target_embedding : p->source_embedding;
    int64_t h = p->width;
    float scale = 1 / (1 - a->dropout), position_scale = a->weights[embedding.scale];
    vec dscale = {0};
    EACH_TOKEN(side, step, row, token) {
        int64_t column = side->owners[row] / a->passes;
        int64_t piece = !is_target ? a->source[step * a->rows + column]
                                   : step ? a->target[(step - 1) * a->rows + column] : BOS;
        float factor = kept(key_of(p, side, site, step, row), 0, a->word_dropout, sqrtf(h))[0];
        uint32_t key = key_of(p, side, site + 1, step, row);
        Row own = row_of(p, x, token, h), position = floats(a->positions + step * h, h);
        Row entry = floats((way == AHEAD ? a->weights : p->gradient) + embedding.table + piece * h, h);
        EACH_VECTOR(j, h) {
            vec mask = kept(key, j, a->dropout, scale);
            if (way == AHEAD) {
                put(own, j, (get(entry, j) * factor + get(position, j) * position_scale) * mask);
            } else {
                add_to(entry, j, get(own, j) * mask * factor);
                dscale = multiply_add(get(own, j) * mask, get(position, j), dscale);
            }
        }
    }
    p->gradient[embedding.scale] += sum_lanes(dscale);
}

static const float *weights_at(const Part *p, int64_t at) { return at < 0 ? 0 : p->pass->weights + at; }

static void add_gradient(const Part *p, int64_t at, const float *gradient, int64_t size) {
    if (at >= 0) EACH_VECTOR(j, size) add_to(floats(p->gradient + at, size), j, get(floats(gradient, size), j));
}

static void add_affine_gradient(const Part *p, Affine norm, const float *daffine, int64_t size) {
    add_gradient(p, norm.gain, daffine, size), add_gradient(p, norm.bias, daffine + size, size);
}

void normalise_rows(const Part *p, Affine affine, int64_t rows, const char *x, char *y) {
    for (int64_t row = 0; row < rows; row++) {
        Norm norm = {weights_at(p, affine.gain), weights_at(p, affine.bias)};
        normalise(&norm, row_of(p, x, row, p->width), row_of(p, y, row, p->width));
        affine.moments[2 * row] = norm.mean, affine.moments[2 * row + 1] = norm.scale;
    }
}

// dy gives way to the gradient of x.
void normalise_rows_back(const Part *p, Affine affine, int64_t rows, const char *x, char *dy) {
    clear(floats(p->daffine, 2 * p->width));
    for (int64_t row = 0; row < rows; row++) {
        Norm norm = {weights_at(p, affine.gain), 0, affine.moments[2 * row], affine.moments[2 * row + 1]};
        Row gradient = row_of(p, dy, row, p->width);
        normalise_back(norm, row_of(p, x, row, p->width), gradient, gradient, p->daffine);
    }
    add_affine_gradient(p, affine, p->daffine, p->width);
}

// The kernel sees this step and the one before as a rectangle. Each row is a part, so that it can stop early.
static Lstm lstm_at(const Part *p, const Side *side, const Cell *cell, int64_t step, const char *doutputs) {
    int64_t h = p->width, feedback = cell->recurrent.inputs, before = step ? step - 1 : 0, first = side->starts[before];
    return (Lstm){
        .parts = going_on(side, before), .bf16 = p->bf16, .steps = 2, .rows = going_on(side, before),
        .directions = 1, .width = h, .feedback = feedback, .step = step - before,
        .gate_gain = weights_at(p, cell->gate_norm.gain), .gate_bias = weights_at(p, cell->gate_norm.bias),
        .cell_gain = weights_at(p, cell->cell_norm.gain), .cell_bias = weights_at(p, cell->cell_norm.bias),
        .z = rows_from(p, cell->z, first, 4 * h), .cell_states = cell->cell_states + first * h,
        .output = rows_from(p, cell->outputs, side->starts[step], feedback), .scratch = p->scratch,
        .doutputs = doutputs ? rows_from(p, doutputs, first, feedback) : 0, .doutput = p->zeros,
        .dcell_state = p->dcell_state, .dgate_affine = p->daffine, .dcell_affine = p->daffine + 8 * h,
    };
}

// The gradients of the queries take the place of the queries.
static Attention attention_at(const Part *p, int64_t step, const char *doutputs) {
    int64_t h = p->width, heads = p->pass->heads, first = p->target.starts[step], positions = p->source.steps;
    char *queries = rows_from(p, p->queries, first, h);
    return (Attention){
        .parts = 1, .bf16 = p->bf16, .steps = 1, .rows = going_on(&p->target, step), .positions = positions,
        .heads = heads, .head_width = h / heads, .lengths = p->row_lengths, .vector = weights_at(p, p->vector),
        .keys = p->row_keys, .values = p->row_values, .queries = queries,
        .weights = p->weights + first * heads * positions, .output = rows_from(p, p->decoder->outputs, first, 2 * h),
        .scratch = p->scratch, .doutputs = doutputs ? rows_from(p, doutputs, first, 2 * h) : 0, .doutput = p->zeros,
        .dqueries = queries, .dkeys = p->dkeys, .dvalues = p->dvalues, .dvector = p->daffine + 10 * h,
    };
}

// From the cell's x to its outputs. The decoder's first cell takes turns with the attention.
void scan(const Part *p, const Side *side, const Cell *cell) {
    int64_t h = p->width, feedback = cell->recurrent.inputs;
    for (int64_t step = 0; step < side->steps; step++) {
        int64_t rows = going_on(side, step), first = side->starts[step], inputs = cell->input.inputs;
        char *z = rows_from(p, cell->z, first, 4 * h);
        multiply(p, cell->input, AHEAD, rows, rows_from(p, cell->x, first, inputs), inputs, z, 4 * h, SETS);
        if (step)
            multiply(p, cell->recurrent, AHEAD, rows, rows_from(p, cell->outputs, side->starts[step - 1], feedback),
                     feedback, z, 4 * h, ADDS);
        Lstm lstm = lstm_at(p, side, cell, step, 0);
        lstm_forward(0, rows, &lstm);
        if (cell != p->decoder) continue;
        Attention attention = attention_at(p, step, 0);
        multiply(p, p->query, AHEAD, rows, lstm.output, feedback, attention.dqueries, h, SETS);
        attention_forward(0, 1, &attention);
    }
}

// Uses up `doutputs`, and sets or adds to the gradient of x.
void scan_back(const Part *p, const Side *side, const Cell *cell, char *doutputs, char *dx, int adds) {
    int64_t h = p->width, feedback = cell->recurrent.inputs, inputs = cell->input.inputs;
    clear(floats(p->dcell_state, side->rows * h)), clear(floats(p->daffine, 11 * h));
    for (int64_t step = side->steps - 1; step >= 0; step--) {
        int64_t rows = going_on(side, step), first = side->starts[step];
        if (cell == p->decoder) {
            Attention attention = attention_at(p, step, doutputs);
            attention_backward(0, 1, &attention);
            multiply(p, p->query, BACK, rows, attention.dqueries, h,
                     rows_from(p, doutputs, first, feedback), feedback, ADDS);
        }
        Lstm lstm = lstm_at(p, side, cell, step, doutputs);
        lstm_backward(0, rows, &lstm);
        char *dz = rows_from(p, cell->z, first, 4 * h);
        multiply(p, cell->input, BACK, rows, dz, 4 * h, rows_from(p, dx, first, inputs), inputs, adds);
        if (!step) break;
        int64_t before = side->starts[step - 1];
        multiply(p, cell->recurrent, BACK, rows, dz, 4 * h, rows_from(p, doutputs, before, feedback), feedback, ADDS);
        memcpy(rows_from(p, p->past, first - side->rows, feedback), rows_from(p, cell->outputs, before, feedback),
               rows * feedback * (p->bf16 ? 2 : 4));
    }
    add_weight_gradient(p, cell->input, side->tokens, cell->z, 4 * h, cell->x, inputs);
    add_weight_gradient(p, cell->recurrent, side->tokens - side->rows, rows_from(p, cell->z, side->rows, 4 * h), 4 * h,
                        p->past, feedback);
    add_affine_gradient(p, cell->gate_norm, p->daffine, 4 * h);
    add_affine_gradient(p, cell->cell_norm, p->daffine + 8 * h, h);
    if (cell != p->decoder) return;
    add_weight_gradient(p, p->query, side->tokens, p->queries, h, cell->outputs, feedback);
    add_gradient(p, p->vector, p->daffine + 10 * h, h);
}
