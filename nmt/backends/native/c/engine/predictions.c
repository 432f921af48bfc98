// From a row's logits to the pieces that may come next: nmt/search/rules.py, and `top_pieces`.

#include <float.h>

#include "search.h"

int64_t logit_count(const Model *model, const Task *task) {
    return task->shortlisted ? model->sizes.common + task->own.count : model->sizes.pieces;
}

static int64_t columns(const Prediction *p) { return logit_count(p->model, p->task); }

int32_t piece_in(const Prediction *p, int64_t column) {
    int32_t common = p->model->sizes.common;
    if (!p->task->shortlisted) return column;
    return column < common ? p->model->common[column] : p->task->own.ids[column - common];
}

// NULL for a piece that is not on the shortlist.
static float *logit_of(const Prediction *p, int32_t piece) {
    if (!p->task->shortlisted) return p->logits + piece;
    int32_t common = p->model->sizes.common, low = 0, high = common - 1;
    while (low < high) {
        int32_t middle = (low + high) / 2;
        if (p->model->common[middle] < piece) low = middle + 1;
        else high = middle;
    }
    if (p->model->common[low] == piece) return p->logits + low;
    for (int32_t i = 0; i < p->task->own.count; i++)
        if (p->task->own.ids[i] == piece) return p->logits + common + i;
    return NULL;
}

static float log_sum_of(const float *logits, int64_t size) {
    float largest, sum = exponentiate(logits, size, &largest, NULL);
    return largest + logf(sum);
}

// Adds an ensemble member's probabilities to those whose logarithms are `logs`, or for the second member, to
// those of the first one's logits. `predict` then divides by their number.
void add_member(float *logs, const float *logits, int64_t size, bool is_second) {
    float own = log_sum_of(logits, size), theirs = is_second ? log_sum_of(logs, size) : 0;
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES) {
        vec a = load_up_to(logs + i, left) - theirs, b = load_up_to(logits + i, left) - own;
        vec ratio = vec_exp(minimum(a - b, b - a)), s = ratio / (2 + ratio), series = splat(0);
        // ln(1 + ratio) = 2·atanh(s), and s is at most a third.
        UNROLLED for (int power = 13; power > 0; power -= 2) series = multiply_add(series, s * s, splat(2.0f / power));
        store_up_to(logs + i, multiply_add(series, s, maximum(a, b)), left);
    }
}

Prediction predict(const Model *model, const Task *task, float *logits, int members, const float *attention) {
    float log_sum = members > 1 ? logf(members) : log_sum_of(logits, logit_count(model, task));
    return (Prediction){model, task, logits, log_sum, attention};
}

Choice choice_of(const Prediction *p, int32_t piece) {
    const float *logit = logit_of(p, piece);
    return (Choice){piece, logit ? *logit - p->log_sum : -INFINITY};
}

static bool is_in_term(const Task *task, int32_t piece) {
    for (const Term *term = task->terms; term < task->terms + task->term_count; term++)
        for (int i = 0; i < term->pieces.count; i++)
            if (term->pieces.ids[i] == piece) return true;
    return false;
}

// nmt/text/repetition.py. Each piece written so far is tried as the next; `run` is how far the two would match.
static void forbid_repeats(Prediction *p, const Written *w, int no_repeat) {
    Limits limits = p->task->limits;
    int thrice_count = 0;
    for (int place = 0; place < w->count; place++) {
        int32_t piece = w->pieces[place], run = 1, period = w->count - place;
        while (run <= place && w->pieces[place - run] == w->pieces[w->count - run]) run++;
        bool too_much = limits.twice && run >= limits.twice;
        too_much |= limits.stutter && run >= 2 * period && !w->inside_word[period > 1 ? w->pieces[place + 1] : piece];
        if (limits.thrice && run >= limits.thrice) {
            for (int i = 0; i < thrice_count; i++) too_much |= w->scratch[i] == piece;
            w->scratch[thrice_count++] = piece;
        }
        bool barred = (no_repeat && run >= no_repeat) || (too_much && !is_in_term(p->task, piece));
        float *logit = barred ? logit_of(p, piece) : NULL;
        if (logit) *logit = -INFINITY;
    }
}

void apply_rules(Prediction *p, const Link *links, int32_t last, Written *written, int no_repeat) {
    int position = written->count;
    const Task *task = p->task;
    if (position < task->prefix.count || position == task->cap) {
        float *forced = logit_of(p, position < task->prefix.count ? task->prefix.ids[position] : EOS);
        float kept = forced && *forced != -INFINITY ? *forced : p->log_sum + logf(FLT_MIN);
        for (int64_t column = 0; column < columns(p); column++) p->logits[column] = -INFINITY;
        if (forced) *forced = kept;
        return;
    }
    for (int piece = 0; piece < (position && position >= task->limits.shortest ? EOS : EOS + 1); piece++) p->logits[piece] = -INFINITY;
    if (!no_repeat && !task->limits.twice && !task->limits.thrice && !task->limits.stutter) return;
    for (int at = position; at--; last = links[last].before) written->pieces[at] = links[last].piece;
    forbid_repeats(p, written, no_repeat);
}

// The likeliest pieces that are not `barred`, best first. Those `margin` behind the best may be left out.
int top_pieces(const Prediction *p, int most, float margin, const uint8_t *barred, Choice *best) {
    int64_t size = columns(p);
    int count = 0;
    float floor = -INFINITY;
    for (int64_t first = 0; first < size; first += LANES) {
        if (first + LANES <= size && !any_lane(load(p->logits + first) > floor)) continue;
        for (int64_t column = first; column < first + LANES && column < size; column++) {
            float logit = p->logits[column];
            if (!(logit > floor) || (barred && barred[piece_in(p, column)])) continue;
            int at = count < most ? count++ : most - 1;
            for (; at && best[at - 1].log_probability < logit; at--) best[at] = best[at - 1];
            best[at] = (Choice){piece_in(p, column), logit};
            floor = best[0].log_probability - margin;
            if (count == most && best[most - 1].log_probability > floor) floor = best[most - 1].log_probability;
        }
    }
    for (int i = 0; i < count; i++) best[i].log_probability -= p->log_sum;
    return count;
}
