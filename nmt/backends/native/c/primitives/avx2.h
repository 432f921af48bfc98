// x86 with AVX2 and FMA.

#include <immintrin.h>

#define LANES 8
#define REGISTERS 16
#include "types.h"

INLINE __m256i first(int count) { return (__m256i)((ivec){0, 1, 2, 3, 4, 5, 6, 7} < count); }
INLINE vec load_part(const float *from, int count) { return _mm256_maskload_ps(from, first(count)); }
INLINE void store_part(float *to, vec x, int count) { _mm256_maskstore_ps(to, first(count), x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vec maximum(vec a, vec b) { return _mm256_max_ps(a, b); }
INLINE vec minimum(vec a, vec b) { return _mm256_min_ps(a, b); }
INLINE vec square_root(vec x) { return _mm256_sqrt_ps(x); }
INLINE int any_lane(ivec mask) { return _mm256_movemask_ps((__m256)mask); }

INLINE float sum_lanes(vec x) {
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

INLINE float max_lanes(vec x) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return half[0] > half[1] ? half[0] : half[1];
}

#define INPUT_ZERO 128

INLINE ivec dot_bytes(ivec sums, ivec inputs, ivec weights) {
    __m256i pairs = _mm256_maddubs_epi16((__m256i)inputs, (__m256i)weights);
    return sums + (ivec)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}
