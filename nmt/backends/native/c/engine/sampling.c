// Draws a row's next piece: nmt/search/sampling.py.

#include "search.h"

static int descending(const void *a, const void *b) {
    float x = *(const float *)a, y = *(const float *)b;
    return (x < y) - (x > y);
}

// The least weight that top-k and then top-p keep. `sorted` is room for the weights.
static float least_kept(const float *weights, int64_t size, const Settings *settings, float *sorted) {
    int64_t count = settings->top_k && settings->top_k < size ? settings->top_k : size, kept = 1;
    if (count == size && settings->top_p == 1) return 0;
    memcpy(sorted, weights, size * sizeof *sorted);
    qsort(sorted, size, sizeof *sorted, descending);
    double total = 0, before = sorted[0];
    for (int64_t i = 0; i < count; i++) total += sorted[i];
    while (kept < count && (settings->top_p == 1 || before < settings->top_p * total)) before += sorted[kept++];
    return sorted[kept - 1];
}

// `uniform` is in (0, 1], and `room` holds two rows of logits.
Choice draw(const Prediction *p, const Settings *settings, float uniform, float *room) {
    int64_t size = logit_count(p->model, p->task), column = 0;
    float *weights = room, temperature = settings->temperature, largest;
    for (int64_t i = 0; i < size; i++) weights[i] = (p->logits[i] - p->log_sum) / temperature;
    exponentiate(weights, size, &largest, weights);
    float least = least_kept(weights, size, settings, room + size);
    double total = 0, sum = 0;
    for (int64_t i = 0; i < size; i++) total += weights[i] >= least ? weights[i] : 0;
    while ((sum += weights[column] >= least ? weights[column] : 0) < uniform * total && column + 1 < size) column++;
    return choice_of(p, piece_in(p, column));
}
