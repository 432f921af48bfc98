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

INLINE void store_bytes(uint8_t *to, ivec x) {
    __m256i low = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
    __m128i both = _mm_unpacklo_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
    memcpy(to, &both, LANES);
}

#define INPUT_ZERO 128

INLINE ivec dot_bytes(ivec sums, const int32_t *inputs, const ivec *weights) {
    __m256i halves = {0};
    UNROLLED for (int i = 0; i < 4; i++) {
        __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi32(inputs[i]), (__m256i)weights[i]);
        halves = _mm256_add_epi16(halves, pairs);
    }
    return sums + (ivec)_mm256_madd_epi16(halves, _mm256_set1_epi16(1));
}
