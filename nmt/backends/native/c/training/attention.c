// One step of attention after the query's matmul, forward and back. Only real positions are visited.
// The context is the second half of the cell's output.
//
// Additive attention is given e^2k for each key, since tanh(k + q) = 1 − 2 / (1 + e^2k·e^2q) then takes no
// exponential for each position. That holds for |k| and |q| up to 44, far beyond a trained network's.

#include "kernels.h"

// A head's share of row `number` in a tensor whose rows are as wide as all heads.
INLINE Row head_of(const Attention *a, const void *tensor, int64_t number, int64_t head, int64_t bf16) {
    return row_at(tensor, (number * a->heads + head) * a->head_width, a->head_width, bf16);
}

INLINE Row context_of(const Attention *a, const void *outputs, int64_t number, int64_t head) {
    return head_of(a, outputs, 2 * number + 1, head, a->bf16);
}

INLINE vec energy_of(vec key_exp, vec query_exp) { return 1 - 2 / multiply_add(key_exp, query_exp, splat(1)); }

INLINE void attend(const Attention *a, int64_t row, int64_t head, Row query_exps) {
    int64_t d = a->head_width, length = a->lengths[row], now = a->step * a->rows + row;
    float *weights = a->weights + (now * a->heads + head) * a->positions, sum;
    Row query = head_of(a, a->queries, now, head, a->bf16);
    if (a->vector) EACH_VECTOR(j, d) put(query_exps, j, vec_exp(2 * get(query, j)));
    for (int64_t s = 0; s < length; s++) {
        Row key = head_of(a, a->keys, row * a->positions + s, head, a->bf16);
        vec score = {0};
        if (a->vector) {
            Row vector = head_of(a, a->vector, 0, head, 0);
            EACH_VECTOR(j, d) score = multiply_add(energy_of(get(key, j), get(query_exps, j)), get(vector, j), score);
        } else {
            EACH_VECTOR(j, d) score = multiply_add(get(key, j), get(query, j), score);
        }
        weights[s] = sum_lanes(score) * (a->vector ? 1 : 1 / sqrtf(d));
    }
    exponentiate(floats(weights, length), floats(weights, length), &sum);
    for (int64_t s = 0; s < length; s++)  // the tiniest would breed subnormal numbers, which are slow
        weights[s] = weights[s] < 1e-20f ? 0 : weights[s] / sum;
    Row output = context_of(a, a->output, row, head);
    Row recorded = a->outputs ? context_of(a, a->outputs, now + a->rows, head) : output;
    EACH_VECTOR(j, d) {
        vec context = {0};
        for (int64_t s = 0; s < length; s++) {
            Row value = head_of(a, a->values, row * a->positions + s, head, a->bf16);
            context = multiply_add(splat(weights[s]), get(value, j), context);
        }
        put(output, j, context), put(recorded, j, context);
    }
}

// From the context's gradient to those of the values and the scores.
INLINE void mix_back(const Attention *a, int64_t row, int64_t head, Row dcontext, float *dscores) {
    int64_t length = a->lengths[row], now = a->step * a->rows + row;
    const float *weights = a->weights + (now * a->heads + head) * a->positions;
    Row from_above = context_of(a, a->doutputs, now, head), from_after = context_of(a, a->doutput, row, head);
    EACH_VECTOR(j, dcontext.size) put(dcontext, j, get(from_above, j) + get(from_after, j));
    float mean = 0;
    for (int64_t s = 0; s < length; s++) {
        Row value = head_of(a, a->values, row * a->positions + s, head, a->bf16);
        Row dvalue = head_of(a, a->dvalues, row * a->positions + s, head, 0);
        vec dweight = {0};
        EACH_VECTOR(j, dcontext.size) {
            dweight = multiply_add(get(dcontext, j), get(value, j), dweight);
            add_to(dvalue, j, weights[s] * get(dcontext, j));
        }
        dscores[s] = sum_lanes(dweight);
        mean += weights[s] * dscores[s];
    }
    for (int64_t s = 0; s < length; s++) dscores[s] = weights[s] * (dscores[s] - mean);
}

// From the scores' gradient to those of the keys, the query and the vector.
INLINE void score_back(const Attention *a, int64_t part, int64_t row, int64_t head, const float *dscores) {
    int64_t d = a->head_width, length = a->lengths[row], now = a->step * a->rows + row;
    EACH_VECTOR(j, d) {
        vec query = get(head_of(a, a->queries, now, head, a->bf16), j), dquery = {0}, dvector = {0};
        vec vector = a->vector ? get(head_of(a, a->vector, 0, head, 0), j) : splat(1 / sqrtf(d));
        if (a->vector) query = vec_exp(2 * query);
        for (int64_t s = 0; s < length; s++) {
            vec key = get(head_of(a, a->keys, row * a->positions + s, head, a->bf16), j);
            vec dkey = dscores[s] * vector;
            if (a->vector) {
                vec energy = energy_of(key, query);
                dvector = multiply_add(splat(dscores[s]), energy, dvector);
                dkey *= multiply_add(-energy, energy, splat(1));
                dquery += dkey;
            } else {
                dquery = multiply_add(dkey, key, dquery);
                dkey *= query;
            }
            add_to(head_of(a, a->dkeys, row * a->positions + s, head, 0), j, dkey);
        }
        put(head_of(a, a->dqueries, now, head, a->bf16), j, dquery);
        add_to(head_of(a, a->dvector, part, head, 0), j, dvector);
    }
}

EXPORT void attention_forward(int64_t begin, int64_t end, const Attention *arguments) {
    const Attention a = *arguments;
    Row query_exps = floats(a.scratch + begin * (a.head_width + a.positions), a.head_width);
    for (int64_t row = share(a.rows, begin, a.parts); row < share(a.rows, end, a.parts); row++)
        for (int64_t head = 0; head < a.heads; head++) attend(&a, row, head, query_exps);
}

EXPORT void attention_backward(int64_t begin, int64_t end, const Attention *arguments) {
    const Attention a = *arguments;
    float *dcontext = a.scratch + begin * (a.head_width + a.positions), *dscores = dcontext + a.head_width;
    for (int64_t row = share(a.rows, begin, a.parts); row < share(a.rows, end, a.parts); row++)
        for (int64_t head = 0; head < a.heads; head++) {
            mix_back(&a, row, head, floats(dcontext, a.head_width), dscores);
            score_back(&a, begin, row, head, dscores);
        }
}
