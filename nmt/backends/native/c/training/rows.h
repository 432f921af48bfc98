// What training's kernels share. Each takes a range of parts and a struct of arguments, which is how torch's
// thread pool calls a function. nmt/backends/cpu/kernels.py fills the struct by reading its declaration, and
// holds each tensor to the type and the shape that stand there. `void` is bf16 if `bf16` is set, else fp32.

#pragma once

#include <math.h>

#include "vector.h"

// Where a part's share of `count` things begins.
INLINE int64_t share(int64_t count, int64_t part, int64_t parts) { return count * part / parts; }

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

// Numbers in either precision, read and written a vector at a time. Lanes past the end read as zero.
typedef struct {
    char *start;
    int64_t size, bf16;
} Row;

typedef uint16_t short_vec __attribute__((vector_size(2 * LANES)));

INLINE Row row_at(const void *numbers, int64_t offset, int64_t size, int64_t bf16) {
    return (Row){(char *)numbers + offset * (bf16 ? 2 : 4), size, bf16};
}

INLINE Row floats(const float *numbers, int64_t size) { return row_at(numbers, 0, size, 0); }

INLINE uvec widen(const uint16_t *from) {
#if LANES == 16  // GCC would do each half apart
    return (uvec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
#else
    short_vec shorts;
    memcpy(&shorts, from, sizeof shorts);
    return __builtin_convertvector(shorts, uvec);
#endif
}

// Sixteen-bit numbers, in the lanes' upper halves.
INLINE uvec get_shorts(const void *start, int64_t size, int64_t j) {
    const uint16_t *from = (const uint16_t *)start + j;
    if (size - j >= LANES) return widen(from) << 16;
#if LANES == 16
    return (uvec)_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16((1u << (size - j)) - 1, from)) << 16;
#else
    uint16_t some[LANES] = {0};
    return widen(memcpy(some, from, 2 * (size - j))) << 16;
#endif
}

INLINE vec get(Row row, int64_t j) {
    if (!row.bf16) return load_up_to((const float *)row.start + j, row.size - j);
    return (vec)get_shorts(row.start, row.size, j);
}

INLINE void put(Row row, int64_t j, vec x) {
    if (!row.bf16) return store_up_to((float *)row.start + j, x, row.size - j);
    uvec bits = (uvec)where(x == x, x, splat(NAN));  // rounding could carry out of another NaN
    short_vec whole = __builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16, short_vec);
    if (row.size - j >= LANES) memcpy(row.start + 2 * j, &whole, sizeof whole);
#if LANES == 16  // a call would make every loop keep its vectors in memory
    else _mm256_mask_storeu_epi16(row.start + 2 * j, (1u << (row.size - j)) - 1, (__m256i)whole);
#else
    else memcpy(row.start + 2 * j, (short_vec[]){whole}, 2 * (row.size - j));
#endif
}

INLINE void add_to(Row row, int64_t j, vec x) { put(row, j, get(row, j) + x); }

INLINE void clear(Row row) { memset(row.start, 0, row.size * (row.bf16 ? 2 : 4)); }

// x in the lanes that lie inside the row, and `outside` in the others.
INLINE vec inside(Row row, int64_t j, vec x, float outside) {
    return row.size - j >= LANES ? x : where(lane_numbers() < (int32_t)(row.size - j), x, splat(outside));
}

#define EACH_VECTOR(j, size) for (int64_t j = 0; j < (size); j += LANES)

// Of x − shift, or of its squares. Four sums at once hide the time that an addition takes.
INLINE float sum_of(Row x, float shift, int squares) {
    vec sums[4] = {{0}};
    int64_t j = 0;
    for (; j + 4 * LANES <= x.size; j += 4 * LANES) UNROLLED for (int part = 0; part < 4; part++) {
        vec some = get(row_at(x.start, j, 4 * LANES, x.bf16), part * LANES) - shift;
        sums[part] = squares ? multiply_add(some, some, sums[part]) : sums[part] + some;
    }
    for (; j < x.size; j += LANES) {
        vec some = inside(x, j, get(x, j) - shift, 0);
        sums[0] += squares ? some * some : some;
    }
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// Leaves e^(x − the largest x) in `powers`, which may be x. Returns the largest, and the powers' sum.
INLINE float exponentiate(Row x, Row powers, float *sum) {
    vec tops = splat(-INFINITY);
    EACH_VECTOR(j, x.size) tops = maximum(tops, inside(x, j, get(x, j), -INFINITY));
    float top = max_lanes(tops);
    EACH_VECTOR(j, x.size) put(powers, j, vec_exp(get(x, j) - top));
    *sum = sum_of(powers, 0, 0);
    return top;
}
