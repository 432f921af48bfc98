// x86 with AVX-512 F, BW, DQ and VL, with or without VNNI.

#include <immintrin.h>

#define LANES 16
#define REGISTERS 32
#include "types.h"

INLINE __mmask16 first(int count) { return (__mmask16)((1u << count) - 1); }
INLINE vec load_part(const float *from, int count) { return _mm512_maskz_loadu_ps(first(count), from); }
INLINE void store_part(float *to, vec x, int count) { _mm512_mask_storeu_ps(to, first(count), x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vec maximum(vec a, vec b) { return _mm512_max_ps(a, b); }
INLINE vec minimum(vec a, vec b) { return _mm512_min_ps(a, b); }
INLINE vec square_root(vec x) { return _mm512_sqrt_ps(x); }
INLINE float sum_lanes(vec x) { return _mm512_reduce_add_ps(x); }
INLINE float max_lanes(vec x) { return _mm512_reduce_max_ps(x); }
INLINE int any_lane(ivec mask) { return _mm512_movepi32_mask((__m512i)mask); }

INLINE void store_bytes(uint8_t *to, ivec x) {
    typedef uint8_t bytes __attribute__((vector_size(LANES)));
    bytes low = __builtin_convertvector(x, bytes);
    memcpy(to, &low, LANES);
}

#define INPUT_ZERO 128

INLINE ivec dot_bytes(ivec sums, const int32_t *inputs, const ivec *weights) {
#ifdef ISA_avx512vnni
    UNROLLED for (int i = 0; i < 4; i++)
        sums = (ivec)_mm512_dpbusd_epi32((__m512i)sums, _mm512_set1_epi32(inputs[i]), (__m512i)weights[i]);
    return sums;
#else
    __m512i halves = {0};
    UNROLLED for (int i = 0; i < 4; i++) {
        __m512i pairs = _mm512_maddubs_epi16(_mm512_set1_epi32(inputs[i]), (__m512i)weights[i]);
        halves = _mm512_add_epi16(halves, pairs);
    }
    return sums + (ivec)_mm512_madd_epi16(halves, _mm512_set1_epi16(1));
#endif
}
