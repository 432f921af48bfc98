// The matmul, for the processors on which torch's is slow. The right side is packed into panels of
// TILE_COLUMNS columns, once for all steps of a time loop. A tile of the result stays in registers.
// Each entry is summed in fp32 and in one order, however the work is shared.
//
// A word is four bytes: one fp32 number, or two bf16 numbers that follow each other in depth.

#include "kernels.h"

#define TILE_ROWS 6
#define TILE_VECTORS (REGISTERS / 8)
#define TILE_COLUMNS (TILE_VECTORS * LANES)
#define BLOCK_ROWS 48  // blocks of both sides and of the result stay in the second-level cache
#define BLOCK_WORDS 256
#define BLOCK_COLUMNS 256
#define WORDS_AHEAD 12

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

INLINE vec multiply_add_words(uvec a, uvec b, vec sums, int bf16) {
    if (!bf16) return multiply_add((vec)a, (vec)b, sums);
#ifdef ISA_avx512vnni  // Python first asks whether the processor has this instruction
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
#else
    sums = multiply_add((vec)(a & 0xffff0000), (vec)(b & 0xffff0000), sums);
    return multiply_add((vec)(a << 16), (vec)(b << 16), sums);
#endif
}

INLINE int64_t units(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

// Either side of the matmul. Its lines are the left side's rows, or the right side's columns.
typedef struct {
    const char *numbers;
    int64_t bf16, depth, depth_stride, line_stride;
} Side;

INLINE const char *entry(Side side, int64_t line, int64_t word) {
    return side.numbers + 4 * word * side.depth_stride + line * side.line_stride * (side.bf16 ? 2 : 4);
}

// The same word of `count` lines.
INLINE void copy_words(uint32_t *to, Side side, int64_t line, int64_t word, int64_t count) {
    const uint16_t *first = (const uint16_t *)entry(side, line, word);
    int64_t j = 0, paired = 2 * word + 1 < side.depth;
    if (side.line_stride == 1 && (!side.bf16 || paired))
        for (; j + LANES <= count; j += LANES) {
            uvec words;
            if (side.bf16) words = widen(first + j) | widen(first + side.depth_stride + j) << 16;
            else memcpy(&words, first + 2 * j, sizeof words);
            memcpy(to + j, &words, sizeof words);
        }
    if (!side.bf16 || (paired && side.depth_stride == 1))
        for (; j < count; j++) memcpy(to + j, entry(side, line + j, word), 4);
    for (; j < count; j++) {
        const uint16_t *from = first + j * side.line_stride;
        to[j] = from[0] | (paired ? (uint32_t)from[side.depth_stride] << 16 : 0);
    }
}

// Asks for what `copy_words` will read, since the processor does not foresee such long strides.
INLINE void fetch_words(Side side, int64_t line, int64_t word) {
    int64_t size = side.bf16 ? 2 : 4;
    for (int64_t half = 0; half <= side.bf16; half++)
        for (int64_t byte = 0; byte < BLOCK_ROWS * size; byte += 64)
            __builtin_prefetch(entry(side, line, word) + half * side.depth_stride * size + byte);
}

EXPORT void pack_panels(int64_t begin, int64_t end, const Packing *arguments) {
    const Packing a = *arguments;
    Side right = {a.matrix, a.bf16, a.depth, a.depth_stride, a.column_stride};
    int64_t words = units(a.depth, 1 + a.bf16), last = share(words, end, a.parts);
    int64_t step = a.column_stride == 1 ? 16 : words;  // so that reading goes along the memory
    for (int64_t block = share(words, begin, a.parts); block < last; block += step)
        for (int64_t j = 0; j < a.columns; j += TILE_COLUMNS)
            for (int64_t k = block; k < smaller(block + step, last); k++) {
                if (a.column_stride == 1) __builtin_prefetch(entry(right, j, k + step));
                uint32_t *to = a.panels + j * words + k * TILE_COLUMNS;
                if (a.columns - j < TILE_COLUMNS) memset(to, 0, 4 * TILE_COLUMNS);
                copy_words(to, right, j, k, smaller(TILE_COLUMNS, a.columns - j));
            }
}

// A piece of the matmul.
typedef struct {
    const char *left;
    const uint32_t *panels, *ahead;  // tiles share the fetching of the panel's next block
    float *sums;  // BLOCK_ROWS × BLOCK_COLUMNS, between the blocks of the depth
    int64_t rows, words, columns, panel_words, is_first, is_last;
    const Matmul *whole;
    int64_t result_at;
} Block;

static void write_sums(const Matmul *a, const float *sums, int64_t at, int64_t rows, int64_t columns) {
    for (int64_t i = 0, adds = a->adds; i < rows; i++) {
        Row result = row_at(a->result, at + i * a->result_stride, columns, a->result_bf16);
        EACH_VECTOR(j, columns) {
            vec sum = load(sums + i * BLOCK_COLUMNS + j);
            put(result, j, adds ? sum + get(result, j) : sum);
        }
    }
}

// The left side's strides are in bytes.
INLINE void multiply_tile(Block tile, int rows, int64_t row_stride, int64_t word_stride, int bf16) {
    vec sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int i = 0; i < rows; i++)
        UNROLLED for (int j = 0; j < TILE_VECTORS; j++)
            sums[i][j] = tile.is_first ? splat(0) : load(tile.sums + i * BLOCK_COLUMNS + j * LANES);
    if (tile.is_last) UNROLLED for (int i = 0; i < rows; i++)
        __builtin_prefetch(row_at(tile.whole->result, tile.result_at + i * tile.whole->result_stride, 0,
                                  tile.whole->result_bf16).start, 1);
    for (int64_t k = 0; k < tile.words; k++) {
        __builtin_prefetch(tile.ahead + k * TILE_COLUMNS / (BLOCK_ROWS / TILE_ROWS), 0, 2);
        uvec right[TILE_VECTORS];
        UNROLLED for (int j = 0; j < TILE_VECTORS; j++)
            memcpy(right + j, tile.panels + k * TILE_COLUMNS + j * LANES, sizeof(uvec));
        UNROLLED for (int i = 0; i < rows; i++) {
            uint32_t left;
            memcpy(&left, tile.left + i * row_stride + k * word_stride, 4);
            UNROLLED for (int j = 0; j < TILE_VECTORS; j++)
                sums[i][j] = multiply_add_words((uvec){0} + left, right[j], sums[i][j], bf16);
        }
    }
    const Matmul a = *tile.whole;
    if (tile.is_last && !a.result_bf16 && tile.columns >= TILE_COLUMNS) {  // stores overlap the next tile's work
        UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int j = 0; j < TILE_VECTORS; j++) {
            float *to = (float *)a.result + tile.result_at + i * a.result_stride + j * LANES;
            store(to, a.adds ? sums[i][j] + load(to) : sums[i][j]);
        }
        return;
    }
    UNROLLED for (int i = 0; i < rows; i++)
        UNROLLED for (int j = 0; j < TILE_VECTORS; j++) store(tile.sums + i * BLOCK_COLUMNS + j * LANES, sums[i][j]);
    if (tile.is_last) write_sums(&a, tile.sums, tile.result_at, rows, smaller(tile.columns, TILE_COLUMNS));
}

INLINE void multiply_tiles(Block block, int64_t row_stride, int64_t word_stride, int bf16) {
    for (int64_t j = 0; j < block.columns; j += TILE_COLUMNS)
        for (int64_t i = 0; i < block.rows;) {
            Block tile = block;
            tile.left += i * row_stride, tile.panels += j * block.panel_words, tile.sums += i * BLOCK_COLUMNS + j;
            tile.columns -= j, tile.result_at += i * block.whole->result_stride + j;
            tile.ahead = tile.panels + BLOCK_WORDS * TILE_COLUMNS * (BLOCK_ROWS + i) / BLOCK_ROWS;
            int64_t remain = block.rows - i;  // a tile of under four rows waits for its own sums
            if (remain == TILE_ROWS || remain >= TILE_ROWS + 3)
                multiply_tile(tile, TILE_ROWS, row_stride, word_stride, bf16), i += TILE_ROWS;
            else if (remain == 5) multiply_tile(tile, 5, row_stride, word_stride, bf16), i += 5;
            else if (remain >= 4) multiply_tile(tile, 4, row_stride, word_stride, bf16), i += 4;
            else if (remain == 3) multiply_tile(tile, 3, row_stride, word_stride, bf16), i += 3;
            else if (remain == 2) multiply_tile(tile, 2, row_stride, word_stride, bf16), i += 2;
            else multiply_tile(tile, 1, row_stride, word_stride, bf16), i++;
        }
}

static __attribute__((noinline)) void multiply_block(Block block, int64_t row_stride, int64_t word_stride, int bf16) {
    if (bf16) multiply_tiles(block, row_stride, word_stride, 1);
    else multiply_tiles(block, row_stride, word_stride, 0);
}

// A block of the result, through the whole depth.
INLINE void multiply_through(const Matmul *a, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    _Alignas(64) float sums[BLOCK_ROWS * BLOCK_COLUMNS];
    _Alignas(64) uint32_t copy[BLOCK_WORDS * BLOCK_ROWS];
    Side left = {a->left, a->bf16, a->depth, a->depth_stride, a->row_stride};
    int64_t words = units(a->depth, 1 + a->bf16);
    for (int64_t k = 0; k < words; k += BLOCK_WORDS) {
        Block block = {
            .left = entry(left, row, k), .panels = a->panels + column * words + k * TILE_COLUMNS, .sums = sums,
            .rows = rows, .words = smaller(BLOCK_WORDS, words - k), .columns = columns,
            .panel_words = words, .is_first = !k, .is_last = k + BLOCK_WORDS >= words,
            .whole = a, .result_at = row * a->result_stride + column,
        };
        if (a->depth_stride == 1 && (k + block.words) * (1 + a->bf16) <= a->depth) {
            multiply_block(block, a->row_stride * (a->bf16 ? 2 : 4), 4, a->bf16);
        } else {  // its words lie far apart and would evict each other, or are not whole
            for (int64_t n = 0; n < block.words; n++) {
                fetch_words(left, row, k + n + WORDS_AHEAD);
                copy_words(copy + n * BLOCK_ROWS, left, row, k + n, rows);
            }
            block.left = (const char *)copy;
            multiply_block(block, 4, 4 * BLOCK_ROWS, a->bf16);
        }
    }
}

// Parts share the rows, or the columns if the rows are too few. The depth is at least 1.
EXPORT void multiply_panels(int64_t begin, int64_t end, const Matmul *a) {
    int64_t tiles = units(a->rows, TILE_ROWS), panels = units(a->columns, TILE_COLUMNS);
    int64_t top = 0, bottom = a->rows, first = 0, last = a->columns;
    if (tiles >= 4 * a->parts || tiles >= panels) {
        top = share(tiles, begin, a->parts) * TILE_ROWS;
        bottom = smaller(bottom, share(tiles, end, a->parts) * TILE_ROWS);
    } else {
        first = share(panels, begin, a->parts) * TILE_COLUMNS;
        last = smaller(last, share(panels, end, a->parts) * TILE_COLUMNS);
    }
    for (int64_t j = first; j < last; j += BLOCK_COLUMNS)
        for (int64_t i = top; i < bottom; i += BLOCK_ROWS)
            multiply_through(a, i, smaller(BLOCK_ROWS, bottom - i), j, smaller(BLOCK_COLUMNS, last - j));
}
