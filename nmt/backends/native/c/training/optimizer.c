// The optimiser's step in one pass: clips, steps, averages, rounds to the shadow and clears the gradient.

#include "rows.h"

typedef struct {
    int64_t parts, bf16, size, decayed, adam;
    float scale, clip_value, rate, decay, epsilon;
    float square_share, momentum_share, average_share;  // of the new value in each running mean
    float square_correction, momentum_correction;       // factors that undo their start from zero
    float *weights;   // (size)
    float *gradient;  // (size)
    float *square;    // (size)
    float *momentum;  // (size)
    float *average;   // (size)
    void *shadow;     // (size) or null
} Optimizer;

INLINE vec move_towards(Row mean, int64_t j, vec x, float share) {
    vec moved = multiply_add(splat(share), x - get(mean, j), get(mean, j));
    put(mean, j, moved);
    return moved;
}

INLINE void apply(const Optimizer *a, int64_t first, int64_t end, float decay) {
    int64_t size = end - first;
    if (size <= 0) return;
    Row weights = floats(a->weights + first, size), gradient = floats(a->gradient + first, size);
    Row square = floats(a->square + first, size), momentum = floats(a->momentum + first, size);
    EACH_VECTOR(j, size) {
        vec g = minimum(splat(a->clip_value), maximum(splat(-a->clip_value), get(gradient, j) * a->scale));
        vec mean_square = move_towards(square, j, g * g, a->square_share);
        vec root = square_root(mean_square * a->square_correction) + a->epsilon;
        vec step = a->adam ? move_towards(momentum, j, g, a->momentum_share) * a->momentum_correction / root
                           : move_towards(momentum, j, g / root, a->momentum_share);
        vec weight = get(weights, j) * decay - a->rate * step;
        put(weights, j, weight);
        put(gradient, j, splat(0));
        move_towards(floats(a->average + first, size), j, weight, a->average_share);
        if (a->shadow) put(row_at(a->shadow, first, size, a->bf16), j, weight);
    }
}

EXPORT void apply_gradient(int64_t begin, int64_t end, const Optimizer *arguments) {
    const Optimizer a = *arguments;
    int64_t first = share(a.size, begin, a.parts), last = share(a.size, end, a.parts);
    apply(&a, first, smaller(last, a.decayed), a.decay);
    apply(&a, first > a.decayed ? first : a.decayed, last, 1);
}
