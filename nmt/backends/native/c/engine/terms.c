// The ways to extend a hypothesis that must place terms: nmt/search/constraints.py.

#include "search.h"

#define LEAST_ATTENTION 1e-9

static double attention_on(const Outlook *o, int index) {
    const Term *term = &o->sentence->task->terms[index];
    float sum = 0;
    for (int32_t s = term->start; s < term->end; s++) sum += o->prediction->attention[s];
    return fmin(fmax(sum, LEAST_ATTENTION), 1 - LEAST_ATTENTION);
}

static bool is_standing(TermState state) { return state.current != NONE && !state.written; }

// The pieces that are left of the term that it is writing.
static int rest_of(const Task *task, TermState state) {
    return state.written ? task->terms[state.current].pieces.count - state.written : 0;
}

// `link` says whether this extension ends a run of stand-ins.
static void extend(const Outlook *o, Link link, Choice choice, double penalty, TermState state) {
    const Task *task = o->sentence->task;
    int owed = rest_of(task, state), bank = owed || is_standing(state);
    for (int index = 0; index < task->term_count; index++)
        if (state.unplaced >> index & 1) owed += task->terms[index].pieces.count, bank += 2;
    if (choice.piece != EOS && o->position + 1 + owed > task->cap) return;
    link.piece = choice.piece, link.log_probability = choice.log_probability;
    float total = o->from.total + choice.log_probability + (float)penalty;
    offer(&o->sentence->banks[bank], o->beam, (Hypothesis){o->from.row, total, link, state});
}

// With the model's own pieces, after any term has been closed.
static void extend_freely(const Outlook *o, Link link, double penalty) {
    TermState state = o->from.terms;
    Choice best[MAX_BEAM];
    const uint8_t *barred = state.current == NONE ? NULL : o->inside_word;
    int count = top_pieces(o->prediction, o->beam, INFINITY, barred, best);
    for (int index = 0; index < o->sentence->task->term_count; index++)
        if (state.unplaced >> index & 1) penalty += log(1 - attention_on(o, index));
    bool wants_to_end = count && best[0].piece == EOS;
    for (int i = 0; i < count; i++)
        if ((best[i].piece == EOS) == wants_to_end && !(wants_to_end && state.unplaced))
            extend(o, link, best[i], penalty, (TermState){state.unplaced, NONE, 0, 0});
}

void extend_with_terms(const Outlook *o) {
    const Task *task = o->sentence->task;
    TermState state = o->from.terms;
    Link link = o->from.link;
    if (rest_of(task, state)) {
        int32_t piece = task->terms[state.current].pieces.ids[state.written++];
        extend(o, link, choice_of(o->prediction, piece), 0, state);
        return;
    }
    Choice favourite = {EOS, -INFINITY};
    if (state.unplaced || is_standing(state)) top_pieces(o->prediction, 1, INFINITY, NULL, &favourite);
    bool goes_on = favourite.piece != EOS, mid_word = o->inside_word[favourite.piece];
    double penalty = 0;
    if (is_standing(state)) {
        double attention = attention_on(o, state.current);
        if (goes_on) extend(o, link, favourite, mid_word ? 0 : log(attention), state);
        penalty = log(1 - attention), link.term = state.current, link.since = state.since;
    }
    extend_freely(o, link, penalty);
    for (int index = 0; index < task->term_count; index++) {
        if (!(state.unplaced >> index & 1)) continue;
        uint32_t others = state.unplaced & ~(1u << index);
        Choice first = choice_of(o->prediction, task->terms[index].pieces.ids[0]);
        extend(o, link, first, penalty, (TermState){others, index, 1, 0});
        if (o->position >= task->prefix.count && goes_on && !mid_word)
            extend(o, link, favourite, penalty + log(attention_on(o, index)),
                   (TermState){others, index, 0, o->position});
    }
}
