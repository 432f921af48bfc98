// What all code above the instruction sets is written in. Each file in primitives/ gives:
//
//   LANES, REGISTERS            floats in a vector, and vectors that the processor holds
//   load_part, store_part       the first `count` lanes, from 0 to LANES; the others load as zero
//   multiply_add(a, b, c)       a·b + c; the compiler fuses nothing by itself
//   maximum(a, b), minimum      NaN if b is
//   square_root, sum_lanes, max_lanes, any_lane
//   store_bytes                 the low byte of each lane
//   dot_bytes(sums, x, w)       adds to each lane the dot product of sixteen inputs with its four bytes in
//                               each of four vectors. Inputs are ±127 plus INPUT_ZERO. The weights in the
//                               same half of a lane sum to at most 128 for each sign, so sixteen bits hold
//                               their products, and every instruction set gives the exact result.

#pragma once

#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

// Python can call a function that starts with this, and reads its types from the source.
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

#if defined(ISA_avx512) || defined(ISA_avx512vnni)
#include "primitives/avx512.h"
#elif defined(ISA_avx2)
#include "primitives/avx2.h"
#elif defined(ISA_neon)
#include "primitives/neon.h"
#else
#include "primitives/portable.h"
#endif

INLINE vec splat(float x) { return x - (vec){0}; }

INLINE vec load(const float *from) {
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(float *to, vec x) { memcpy(to, &x, sizeof x); }

// For a loop's last round: `left` numbers remain, which may be more than LANES.
INLINE vec load_up_to(const float *from, int64_t left) {
    return left >= LANES ? load(from) : load_part(from, (int)left);
}

INLINE void store_up_to(float *to, vec x, int64_t left) {
    if (left >= LANES) store(to, x);
    else store_part(to, x, (int)left);
}

INLINE ivec lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ivec x;
    memcpy(&x, numbers, sizeof x);
    return x;
}

#define ROUNDER 12582912.0f  // 1.5·2²³: adding it leaves the nearest integer in the low bits

// e^x = power·(1 + the result), where power is 2^n and the rest of x is within ±ln(2)/2.
INLINE vec split_exp(vec x, vec *power) {
    vec shifted = multiply_add(x, splat(1.44269504f), splat(ROUNDER + 127)), n = shifted - (ROUNDER + 127);
    vec r = multiply_add(n, splat(-0.693359375f), x);  // ln 2 in two parts, of which this multiplies exactly
    r = multiply_add(n, splat(2.12194440e-4f), r);
    vec series = multiply_add(r, splat(1.39336769e-3f), splat(8.36678525e-3f));
    series = multiply_add(r, series, splat(4.16664781e-2f));
    series = multiply_add(r, series, splat(1.66665409e-1f));
    series = multiply_add(r, series, splat(0.5f));
    *power = (vec)((uvec)shifted << 23);
    return multiply_add(r * r, series, r);
}

// These three are within 3e-7 of the truth, relatively, and keep a NaN. e^x is 0 from -88 down, and stays
// at e^88 from there up.
INLINE vec vec_exp(vec x) {
    vec power, rest = split_exp(minimum(splat(88), maximum(splat(-88), x)), &power);
    return multiply_add(power, rest, power);
}

INLINE vec vec_sigmoid(vec x) { return 1 / (1 + vec_exp(minimum(splat(80), -x))); }

INLINE vec vec_tanh(vec x) {
    vec power, rest = split_exp(minimum(splat(40), maximum(splat(-40), x + x)), &power);
    vec grown = multiply_add(power, rest, power - 1);  // e^2x − 1, without cancelling near zero
    return grown / (grown + 2);
}
