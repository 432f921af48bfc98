// x·Wᵀ in fp32 or int8, on weights that are laid out once. A row's result does not depend on the other rows.

#include "engine.h"

#define WIDE 4          // panels that a tile of one or two rows takes, to keep the multipliers busy
#define TILE_ROWS 6     // of two panels
#define BLOCK_ROWS 96   // stay in the cache while all panels pass
#define DOT 16          // inputs that `dot_bytes` takes
#define WEIGHT_SUM 124  // what `dot_bytes` allows, less what rounding eight weights can add
#define INPUT_STEPS 127
#define TINY 1e-20f

static int64_t round_up(int64_t size, int64_t multiple) { return (size + multiple - 1) / multiple * multiple; }
static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE uvec nearest_byte(vec x) { return (uvec)(x + ROUNDER) & 0xff; }

Matrix new_matrix(Pool *pool, int64_t outputs, int64_t inputs, bool int8) {
    int64_t padded = round_up(outputs, WIDE * LANES), depth = int8 ? round_up(inputs, DOT) / 4 : inputs;
    Matrix matrix = {inputs, outputs, depth, TAKE(pool, vec, padded / LANES * depth), NULL, NULL};
    if (int8) matrix.scales = TAKE(pool, float, padded), matrix.offsets = TAKE(pool, int32_t, padded);
    return matrix;
}

// One input's weight in each of a panel's rows.
INLINE vec column(const float *const *rows, int64_t input, int64_t inputs) {
    vec x = {0};
    if (input < inputs) UNROLLED for (int lane = 0; lane < LANES; lane++) x[lane] = rows[lane][input];
    return x;
}

static void quantise_panel(Matrix *matrix, const float *const *rows, int64_t first) {
    vec largest = splat(TINY), sums = {0};
    for (int64_t start = 0; start < matrix->inputs; start += DOT)
        for (int half = 0; half < 4; half += 2) {
            vec above = {0}, below = {0};
            for (int i = 0; i < DOT / 2; i++) {
                vec weights = column(rows, start + i / 2 * 4 + half + i % 2, matrix->inputs);
                above += maximum(splat(0), weights), below -= minimum(splat(0), weights);
            }
            largest = maximum(maximum(above, below), largest);
            sums += (above + below) * 0;  // so that a weight that is no number shows in the scale
        }
    store(matrix->scales + first, largest / WEIGHT_SUM + sums);
    vec factor = WEIGHT_SUM / largest;
    ivec total = {0}, *panel = (ivec *)matrix->panels + first / LANES * matrix->depth;
    for (int64_t k = 0; k < matrix->depth; k++) {
        uvec bytes = {0};
        UNROLLED for (int i = 0; i < 4; i++) {
            uvec byte = nearest_byte(where(sums == 0, column(rows, 4 * k + i, matrix->inputs) * factor, splat(0)));
            bytes |= byte << 8 * i, total += (ivec)(byte << 24) >> 24;
        }
        panel[k] = (ivec)bytes;
    }
    *(ivec *)(matrix->offsets + first) = total * INPUT_ZERO;
}

// From weight (O, I), or from its `chosen` rows. The padding repeats the last row.
void pack_matrix(Matrix *matrix, const float *weight, const int32_t *chosen) {
    for (int64_t first = 0; first < round_up(matrix->outputs, WIDE * LANES); first += LANES) {
        const float *rows[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            int64_t row = least(first + lane, matrix->outputs - 1);
            rows[lane] = weight + (chosen ? chosen[row] : row) * matrix->inputs;
        }
        if (matrix->scales) quantise_panel(matrix, rows, first);
        else
            for (int64_t k = 0; k < matrix->depth; k++)
                matrix->panels[first / LANES * matrix->depth + k] = column(rows, k, matrix->inputs);
    }
}

// The same from a matrix that is already packed.
void copy_outputs(Matrix *matrix, const Matrix *whole, const int32_t *chosen) {
    int64_t depth = whole->depth;
    for (int64_t to = 0; to < round_up(matrix->outputs, WIDE * LANES); to++) {
        int64_t from = chosen[least(to, matrix->outputs - 1)];
        const char *source = (const char *)(whole->panels + from / LANES * depth) + from % LANES * 4;
        char *target = (char *)(matrix->panels + to / LANES * depth) + to % LANES * 4;
        for (int64_t k = 0; k < depth; k++) memcpy(target + k * sizeof(vec), source + k * sizeof(vec), 4);
        if (whole->scales) matrix->scales[to] = whole->scales[from], matrix->offsets[to] = whole->offsets[from];
    }
}

void prepare_matmuls(Work *work, int64_t most_inputs) {
    work->quantised = TAKE(&work->pool, int32_t, BLOCK_ROWS * round_up(most_inputs, DOT) / 4);
}

// Returns what one step of the bytes is worth.
static float quantise_row(const float *x, int64_t size, uint8_t *bytes) {
    vec largest = splat(TINY), sum = {0};
    for (int64_t i = 0; i < size; i += LANES) {
        vec some = load_up_to(x + i, size - i);
        largest = maximum(maximum(some, -some), largest), sum += some;
    }
    float top = max_lanes(largest), factor = INPUT_STEPS / top, fault = sum_lanes(sum) * 0;
    for (int64_t i = 0; i < round_up(size, DOT); i += LANES) {
        vec some = i < size && fault == 0 ? load_up_to(x + i, size - i) * factor : splat(0);
        store_bytes(bytes + i, (ivec)nearest_byte(some) + INPUT_ZERO);
    }
    return top / INPUT_STEPS + fault;
}

typedef struct {
    const Matrix *matrix;
    const void *x;  // floats, or their bytes
    const float *x_scales;
    float *y;
    int64_t x_stride, y_stride;
    uintptr_t ahead, pace;  // the next panels are fetched meanwhile, so many bytes for each vector that is read
} Operands;

INLINE void fetch_ahead(uintptr_t *ahead, uintptr_t pace, int vectors) {
    UNROLLED for (size_t at = 0; at < vectors * sizeof(vec); at += CACHE_LINE)
        __builtin_prefetch((const void *)(*ahead + at), 0, 2);
    *ahead += pace * vectors;
}

// A tile's size is known when it is compiled, so its sums stay in registers.
INLINE void float_tile(Operands *of, int64_t row, int64_t output, int rows, int panels) {
    int64_t depth = of->matrix->depth, stride = of->x_stride;
    const vec *weights = of->matrix->panels + output / LANES * depth;
    const float *x = (const float *)of->x + row * stride;
    vec sums[TILE_ROWS][WIDE];
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int p = 0; p < panels; p++) sums[r][p] = splat(0);
    uintptr_t ahead = of->ahead, pace = of->pace;
    for (int64_t k = 0; k < depth; k++) {
        fetch_ahead(&ahead, pace, panels);
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int p = 0; p < panels; p++)
            sums[r][p] = multiply_add(splat(x[r * stride + k]), weights[p * depth + k], sums[r][p]);
    }
    of->ahead = ahead;
    UNROLLED for (int p = 0; p < panels; p++) {
        int64_t at = output + p * LANES, left = of->matrix->outputs - at;
        if (left > 0) UNROLLED for (int r = 0; r < rows; r++)
            store_up_to(of->y + (row + r) * of->y_stride + at, sums[r][p], left);
    }
}

INLINE void byte_tile(Operands *of, int64_t row, int64_t output, int rows, int panels) {
    const Matrix *matrix = of->matrix;
    int64_t depth = matrix->depth;
    const ivec *weights = (const ivec *)matrix->panels + output / LANES * depth;
    const int32_t *x = (const int32_t *)of->x + row * depth;
    ivec sums[TILE_ROWS][WIDE];
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int p = 0; p < panels; p++)
        sums[r][p] = -*(const ivec *)(matrix->offsets + output + p * LANES);
    uintptr_t ahead = of->ahead, pace = of->pace;
    for (int64_t k = 0; k < depth; k += DOT / 4) {
        fetch_ahead(&ahead, pace, panels * DOT / 4);
        UNROLLED for (int p = 0; p < panels; p++) UNROLLED for (int r = 0; r < rows; r++)
            sums[r][p] = dot_bytes(sums[r][p], x + r * depth + k, weights + p * depth + k);
    }
    of->ahead = ahead;
    UNROLLED for (int p = 0; p < panels; p++) {
        int64_t at = output + p * LANES, left = matrix->outputs - at;
        if (left > 0) UNROLLED for (int r = 0; r < rows; r++) {
            vec y = __builtin_convertvector(sums[r][p], vec) * load(matrix->scales + at) * of->x_scales[row + r];
            store_up_to(of->y + (row + r) * of->y_stride + at, y, left);
        }
    }
}

// WIDE panels of some rows.
INLINE void tiles(Operands *of, int64_t row, int64_t output, int rows) {
    if (of->x_scales) {
        int panels = REGISTERS > 16 ? (rows <= 2 ? WIDE : 2) : (rows <= 2 ? 2 : 1);
        for (int p = 0; p < WIDE; p += panels) byte_tile(of, row, output + p * LANES, rows, panels);
    } else {
        int panels = rows <= 2 || REGISTERS > 16 ? WIDE : 2;
        for (int p = 0; p < WIDE; p += panels) float_tile(of, row, output + p * LANES, rows, panels);
    }
}

static void multiply_block(Work *work, Operands *of, int64_t rows) {
    int64_t passes = (rows + TILE_ROWS - 1) / TILE_ROWS;
    of->pace = (sizeof(vec) + passes - 1) / passes;
    for (int64_t output = 0; output < of->matrix->outputs && !*work->stop; output += WIDE * LANES) {
        int64_t next = output + WIDE * LANES < of->matrix->outputs ? output / LANES + WIDE : output / LANES;
        of->ahead = (uintptr_t)(of->matrix->panels + next * of->matrix->depth);
        for (int64_t row = 0, size; row < rows; row += size) {
            int64_t left = rows - row;  // the last two tiles share their rows evenly
            size = left <= TILE_ROWS ? left : left < 2 * TILE_ROWS ? (left + 1) / 2 : TILE_ROWS;
            switch (size) {
                case 1: tiles(of, row, output, 1); break;
                case 2: tiles(of, row, output, 2); break;
                case 3: tiles(of, row, output, 3); break;
                case 4: tiles(of, row, output, 4); break;
                case 5: tiles(of, row, output, 5); break;
                default: tiles(of, row, output, TILE_ROWS);
            }
        }
    }
}

void matmul(Work *work, const Matrix *matrix, int64_t rows, const float *x, int64_t x_stride, float *y,
            int64_t y_stride) {
    for (int64_t first = 0; first < rows && !*work->stop; first += BLOCK_ROWS) {
        int64_t block = least(BLOCK_ROWS, rows - first);
        Operands operands = {matrix, x + first * x_stride, NULL, y + first * y_stride, x_stride, y_stride};
        float scales[BLOCK_ROWS];
        if (matrix->scales) {
            for (int64_t row = 0; row < block; row++) {
                uint8_t *bytes = (uint8_t *)(work->quantised + row * matrix->depth);
                scales[row] = quantise_row(x + (first + row) * x_stride, matrix->inputs, bytes);
            }
            operands.x = work->quantised, operands.x_scales = scales;
        }
        multiply_block(work, &operands, block);
    }
}

// x (rows, inputs) and weight (outputs, inputs), so that tests can hold the matmul to its exact result.
EXPORT int engine_matmul(const int32_t *sizes, const float *x, const float *weight, float *y) {
    int32_t rows = sizes[0], inputs = sizes[1], outputs = sizes[2], never = 0;
    Work work = {.stop = &never};
    Matrix matrix = new_matrix(&work.pool, outputs, inputs, sizes[3]);
    prepare_matmuls(&work, inputs);
    if (!work.pool.failed) pack_matrix(&matrix, weight, NULL), matmul(&work, &matrix, rows, x, inputs, y, outputs);
    free_pool(work.pool);
    return !work.pool.failed;
}
