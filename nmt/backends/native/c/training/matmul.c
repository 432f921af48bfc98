// The fp32 matmul, for the processors on which torch's is slow. The right side is packed into panels of
// TILE_COLUMNS columns, once for all steps of a time loop. A tile of the result stays in registers.
// Each entry is summed in one order, however the work is shared.

#include "rows.h"

#define TILE_ROWS 6
#define TILE_VECTORS (REGISTERS / 8)
#define TILE_COLUMNS (TILE_VECTORS * LANES)
#define BLOCK_ROWS 48      // a block of the left side and one of the right stay in the second-level cache
#define BLOCK_DEPTH 256
#define BLOCK_COLUMNS 256

EXPORT int64_t panel_columns(void) { return TILE_COLUMNS; }

#if defined(__x86_64__)
#include <cpuid.h>

EXPORT int processor_is_amd(void) {
    unsigned a, b, c, d;
    return __get_cpuid(0, &a, &b, &c, &d) && b == signature_AMD_ebx;
}
#else
EXPORT int processor_is_amd(void) { return 0; }
#endif

typedef struct {
    int64_t parts, depth, columns, depth_stride, column_stride;
    const float *matrix;
    float *panels;  // each is depth × TILE_COLUMNS, with zeros past the last column
} Packing;

INLINE int64_t rounded_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

EXPORT void pack_panels(int64_t begin, int64_t end, const Packing *arguments) {
    const Packing a = *arguments;
    int64_t panels = rounded_up(a.columns, TILE_COLUMNS), last = share(a.depth, end, a.parts);
    for (int64_t block = share(a.depth, begin, a.parts); block < last; block += 16)
        for (int64_t panel = 0; panel < panels; panel++) {
            int64_t columns = smaller(TILE_COLUMNS, a.columns - panel * TILE_COLUMNS);
            for (int64_t k = block; k < smaller(block + 16, last); k++) {
                const float *from = a.matrix + k * a.depth_stride + panel * TILE_COLUMNS * a.column_stride;
                float *to = a.panels + (panel * a.depth + k) * TILE_COLUMNS;
                if (columns == TILE_COLUMNS && a.column_stride == 1) memcpy(to, from, 4 * TILE_COLUMNS);
                else for (int j = 0; j < TILE_COLUMNS; j++) to[j] = j < columns ? from[j * a.column_stride] : 0;
            }
        }
}

typedef struct {
    int64_t parts, rows, depth, columns, row_stride, depth_stride, result_stride, adds;
    const float *left;  // one of its strides is 1
    const float *panels;
    float *result;
} Matmul;

// A piece of the matmul.
typedef struct {
    const float *left, *panels;
    float *result;
    int64_t rows, depth, columns, adds;
} Block;

INLINE void multiply_tile(Block tile, int rows, int64_t row_stride, int64_t depth_stride, int64_t result_stride) {
    vec sums[TILE_ROWS][TILE_VECTORS] = {0};
    UNROLLED for (int i = 0; i < rows; i++) __builtin_prefetch(tile.result + i * result_stride, 1);
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < tile.depth; k++) {
        UNROLLED for (int i = 0; i < rows; i++) {
            vec x = splat(tile.left[i * row_stride + k * depth_stride]);
            UNROLLED for (int j = 0; j < TILE_VECTORS; j++)
                sums[i][j] = multiply_add(x, load(tile.panels + k * TILE_COLUMNS + j * LANES), sums[i][j]);
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        Row result = floats(tile.result + i * result_stride, tile.columns);
        UNROLLED for (int j = 0; j < TILE_VECTORS; j++)
            if (j * LANES < result.size)
                put(result, j * LANES, tile.adds ? sums[i][j] + get(result, j * LANES) : sums[i][j]);
    }
}

INLINE void multiply_block(const Matmul *a, Block block, int64_t row_stride, int64_t depth_stride) {
    for (int64_t j = 0; j < block.columns; j += TILE_COLUMNS)
        for (int64_t i = 0; i < block.rows;) {
            Block tile = block;
            tile.left += i * row_stride, tile.panels += j * a->depth, tile.result += i * a->result_stride + j;
            tile.columns -= j;
            int64_t left = block.rows - i, rows = left >= TILE_ROWS ? TILE_ROWS : left >= 3 ? 3 : 1;
            if (rows == TILE_ROWS) multiply_tile(tile, TILE_ROWS, row_stride, depth_stride, a->result_stride);
            else if (rows == 3) multiply_tile(tile, 3, row_stride, depth_stride, a->result_stride);
            else multiply_tile(tile, 1, row_stride, depth_stride, a->result_stride);
            i += rows;
        }
}

static __attribute__((noinline)) void multiply_in_place(const Matmul *a, Block block) {
    multiply_block(a, block, a->row_stride, 1);
}

// A transposed left side is copied first: its far-apart rows would evict each other from the cache.
static __attribute__((noinline)) void multiply_transposed(const Matmul *a, Block block) {
    float copy[BLOCK_DEPTH * BLOCK_ROWS];
    for (int64_t k = 0; k < block.depth; k++) {
        const float *from = block.left + k * a->depth_stride;
        if (block.rows == BLOCK_ROWS) memcpy(copy + k * BLOCK_ROWS, from, 4 * BLOCK_ROWS);
        else memcpy(copy + k * BLOCK_ROWS, from, 4 * block.rows);
    }
    block.left = copy;
    multiply_block(a, block, 1, BLOCK_ROWS);
}

// Parts share the rows, or the columns if the rows are too few.
EXPORT void multiply_panels(int64_t begin, int64_t end, const Matmul *a) {
    int64_t tiles = rounded_up(a->rows, TILE_ROWS), panels = rounded_up(a->columns, TILE_COLUMNS);
    int64_t top = 0, bottom = a->rows, first = 0, last = a->columns;
    if (tiles >= 4 * a->parts || tiles >= panels) {
        top = share(tiles, begin, a->parts) * TILE_ROWS;
        bottom = smaller(bottom, share(tiles, end, a->parts) * TILE_ROWS);
    } else {
        first = share(panels, begin, a->parts) * TILE_COLUMNS;
        last = smaller(last, share(panels, end, a->parts) * TILE_COLUMNS);
    }
    for (int64_t j = first; j < last; j += BLOCK_COLUMNS)
        for (int64_t k = 0; k < a->depth; k += BLOCK_DEPTH)
            for (int64_t i = top; i < bottom; i += BLOCK_ROWS) {
                Block block = {
                    a->left + i * a->row_stride + k * a->depth_stride,
                    a->panels + j * a->depth + k * TILE_COLUMNS,
                    a->result + i * a->result_stride + j,
                    smaller(BLOCK_ROWS, bottom - i), smaller(BLOCK_DEPTH, a->depth - k),
                    smaller(BLOCK_COLUMNS, last - j), a->adds || k,
                };
                if (a->depth_stride == 1) multiply_in_place(a, block);
                else multiply_transposed(a, block);
            }
}
