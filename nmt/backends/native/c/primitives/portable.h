// Any processor. The compiler lowers these vectors to whatever it has.

#include <math.h>

#define LANES 4
#define REGISTERS 16
#include "types.h"

INLINE vec load_part(const float *from, int count) {
    vec x = {0};
    memcpy(&x, from, count * sizeof(float));
    return x;
}

INLINE void store_part(float *to, vec x, int count) { memcpy(to, &x, count * sizeof(float)); }
INLINE vec multiply_add(vec a, vec b, vec c) { return a * b + c; }
INLINE vec maximum(vec a, vec b) { return where(a > b, a, b); }
INLINE vec minimum(vec a, vec b) { return where(a < b, a, b); }
INLINE vec square_root(vec x) { return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }
INLINE float sum_lanes(vec x) { return (x[0] + x[2]) + (x[1] + x[3]); }
INLINE int any_lane(ivec mask) { return mask[0] | mask[1] | mask[2] | mask[3]; }

INLINE float max_lanes(vec x) {
    x = maximum(x, (vec){x[2], x[3], x[0], x[1]});
    return x[0] > x[1] ? x[0] : x[1];
}

INLINE void store_bytes(uint8_t *to, ivec x) {
    typedef uint8_t bytes __attribute__((vector_size(LANES)));
    bytes low = __builtin_convertvector(x, bytes);
    memcpy(to, &low, LANES);
}

#define INPUT_ZERO 0

typedef int16_t halves __attribute__((vector_size(16)));
typedef uint16_t unsigned_halves __attribute__((vector_size(16)));

INLINE halves low_bytes(ivec x) { return (halves)((unsigned_halves)x << 8) >> 8; }

INLINE ivec dot_bytes(ivec sums, const int32_t *inputs, const ivec *weights) {
    halves total = {0};
    UNROLLED for (int i = 0; i < 4; i++) {
        ivec x = inputs[i] + (ivec){0};
        total += low_bytes(x) * low_bytes(weights[i]) + ((halves)x >> 8) * ((halves)weights[i] >> 8);
    }
    return sums + ((ivec)total >> 16) + ((ivec)((uvec)total << 16) >> 16);
}
