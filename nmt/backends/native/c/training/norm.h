// Layer norm of one row, forward and back.

#pragma once

#include "rows.h"

// Without a gain only the bias is added, and without a bias nothing is done.
typedef struct {
    const float *gain, *bias;
    float mean, scale;  // `normalise` sets these
} Norm;

INLINE Norm norm_at(const float *gain, const float *bias, int64_t offset) {
    return (Norm){gain ? gain + offset : 0, bias ? bias + offset : 0, 0, 1};
}

INLINE void normalise(Norm *norm, Row x, Row y) {
    if (!norm->gain) {
        EACH_VECTOR(j, x.size)
            put(y, j, get(x, j) + (norm->bias ? get(floats(norm->bias, x.size), j) : splat(0)));
        return;
    }
    float mean = norm->mean = sum_of(x, 0, 0) / x.size;
    float scale = norm->scale = 1 / sqrtf(sum_of(x, mean, 1) / x.size + 1e-5f);
    Row gain = floats(norm->gain, x.size), bias = floats(norm->bias, x.size);
    EACH_VECTOR(j, x.size) put(y, j, multiply_add((get(x, j) - mean) * scale, get(gain, j), get(bias, j)));
}

// Adds to `daffine`, which is the gain's gradient and then the bias's. dx may be x or dy.
INLINE void normalise_back(Norm norm, Row x, Row dy, Row dx, float *daffine) {
    Row dgain = floats(daffine, x.size), dbias = floats(daffine + x.size, x.size);
    if (!norm.gain) {
        EACH_VECTOR(j, x.size) {
            add_to(dbias, j, get(dy, j));
            put(dx, j, get(dy, j));
        }
        return;
    }
    Row gain = floats(norm.gain, x.size);
    vec sums = {0}, products = {0};
    EACH_VECTOR(j, x.size) {
        vec d = get(dy, j), along = d * ((get(x, j) - norm.mean) * norm.scale);
        add_to(dgain, j, along);
        add_to(dbias, j, d);
        sums = multiply_add(d, get(gain, j), sums);
        products = multiply_add(along, get(gain, j), products);
    }
    float shift = sum_lanes(sums) / x.size, slope = sum_lanes(products) / x.size * norm.scale;
    EACH_VECTOR(j, x.size)
        put(dx, j, (get(dy, j) * get(gain, j) - shift - (get(x, j) - norm.mean) * slope) * norm.scale);
}
