// 64-bit ARM with the dot-product extension.

#include <arm_neon.h>

#define LANES 4
#define REGISTERS 32
#include "types.h"

INLINE vec load_part(const float *from, int count) {
    vec x = {0};
    memcpy(&x, from, count * sizeof(float));
    return x;
}

INLINE void store_part(float *to, vec x, int count) { memcpy(to, &x, count * sizeof(float)); }
INLINE vec multiply_add(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec maximum(vec a, vec b) { return vmaxq_f32(a, b); }
INLINE vec minimum(vec a, vec b) { return vminq_f32(a, b); }
INLINE vec square_root(vec x) { return vsqrtq_f32(x); }
INLINE float sum_lanes(vec x) { return vaddvq_f32(x); }
INLINE float max_lanes(vec x) { return vmaxvq_f32(x); }
INLINE int any_lane(ivec mask) { return vmaxvq_u32((uint32x4_t)mask) != 0; }

INLINE void store_bytes(uint8_t *to, ivec x) {
    typedef uint8_t bytes __attribute__((vector_size(LANES)));
    bytes low = __builtin_convertvector(x, bytes);
    memcpy(to, &low, LANES);
}

#define INPUT_ZERO 0

INLINE ivec dot_bytes(ivec sums, const int32_t *inputs, const ivec *weights) {
    int8x16_t x = vld1q_s8((const int8_t *)inputs);
    int32x4_t total = vdotq_laneq_s32((int32x4_t)sums, (int8x16_t)weights[0], x, 0);
    total = vdotq_laneq_s32(total, (int8x16_t)weights[1], x, 1);
    total = vdotq_laneq_s32(total, (int8x16_t)weights[2], x, 2);
    return (ivec)vdotq_laneq_s32(total, (int8x16_t)weights[3], x, 3);
}
