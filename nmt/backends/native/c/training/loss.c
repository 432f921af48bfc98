// Label-smoothed cross-entropy, with R-Drop's divergence. Logits give way to their gradient.

#include "kernels.h"

typedef struct {
    Row logits, powers;
    float scale;  // from powers to probabilities
    int64_t gold;
    float loss;
} Softmax;

INLINE Softmax softmax(const Loss *a, int64_t row, float *scratch) {
    Softmax s = {row_at(a->logits, row * a->stride, a->pieces, a->bf16), floats(scratch, a->pieces)};
    float sum, top = exponentiate(s.logits, s.powers, &sum);
    s.scale = 1 / sum, s.gold = a->gold[row];
    float wanted = (1 - a->smoothing) * get(s.logits, s.gold)[0] + a->smoothing * sum_of(s.logits, 0, 0) / a->pieces;
    s.loss = top - wanted + logf(sum);
    return s;
}

INLINE vec probabilities(Softmax s, int64_t j) { return get(s.powers, j) * s.scale; }

INLINE vec cross_entropy_gradient(const Loss *a, Softmax s, int64_t j) {
    vec gold = where(lane_numbers() == (int32_t)(s.gold - j), splat(1 - a->smoothing), splat(0));
    return probabilities(s, j) - gold - a->smoothing / a->pieces;
}

// The divergence is Σ (p − q)·gap, where the gap may be that of the logits: p − q sums to zero.
INLINE float both_passes(const Loss *a, Softmax first, Softmax second) {
    vec under_first = {0}, under_second = {0};
    EACH_VECTOR(j, a->pieces) {
        vec gap = get(first.logits, j) - get(second.logits, j);
        under_first = multiply_add(probabilities(first, j), gap, under_first);
        under_second = multiply_add(probabilities(second, j), gap, under_second);
    }
    float first_gap = sum_lanes(under_first), second_gap = sum_lanes(under_second), weight = a->rdrop / 4;
    EACH_VECTOR(j, a->pieces) {
        vec gap = get(first.logits, j) - get(second.logits, j);
        vec p = probabilities(first, j), q = probabilities(second, j);
        vec dfirst = p * (gap - first_gap) + p - q, dsecond = q * (second_gap - gap) + q - p;
        put(first.logits, j, cross_entropy_gradient(a, first, j) / 2 + weight * dfirst);
        put(second.logits, j, cross_entropy_gradient(a, second, j) / 2 + weight * dsecond);
    }
    return (first.loss + second.loss) / 2 + weight * (first_gap - second_gap);
}

EXPORT void loss_and_gradient(int64_t begin, int64_t end, const Loss *arguments) {
    const Loss a = *arguments;
    float *scratch = a.scratch + begin * a.passes * a.pieces;
    for (int64_t token = share(a.tokens, begin, a.parts); token < share(a.tokens, end, a.parts); token++) {
        Softmax first = softmax(&a, token * a.passes, scratch);
        if (a.passes == 2) {
            a.losses[token] = both_passes(&a, first, softmax(&a, 2 * token + 1, scratch + a.pieces));
        } else {
            a.losses[token] = first.loss;
            EACH_VECTOR(j, a.pieces) put(first.logits, j, cross_entropy_gradient(&a, first, j));
        }
    }
}
