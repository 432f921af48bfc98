// What beam.c, predictions.c, sampling.c and terms.c share. They follow nmt/search, which says why.

#pragma once

#include "engine.h"

#define MAX_BEAM 256

typedef struct {
    double beam, n_best, no_repeat, length_penalty, coverage_penalty, margin, bank_margin;
    double sample, temperature, top_k, top_p;  // a `top_k` of 0 keeps all
    double result_size;  // the room for each result's pieces
} Settings;

// The last piece of a hypothesis, which leads back to the others.
typedef struct {
    int32_t before, piece;
    float log_probability;
    int16_t term, since;  // the term, if any, that replaces the pieces from `since` up to this one
} Link;

typedef struct {
    uint32_t unplaced;        // a bit for each term
    int16_t current;          // the term that its last piece is of, or stands in for
    int16_t written, since;   // that term's pieces so far; or 0, and where its stand-ins began
} TermState;

typedef struct {
    int32_t row;  // that it extends
    float total;
    Link link;
    TermState terms;
} Hypothesis;

// Extensions that compete, best first.
typedef struct {
    Hypothesis *best;
    int32_t count, kept;
} Bank;

typedef struct {
    const Task *task;
    Bank *banks;  // two for each number of unplaced terms; a sentence without terms uses the first
    int32_t room, finished;
} Sentence;

typedef struct {
    int32_t piece;
    float log_probability;
} Choice;

// What the model makes of one row. With a shortlist, its logits are of the common pieces and then its own.
typedef struct {
    const Model *model;
    const Task *task;
    float *logits, log_sum;
    const float *attention;
} Prediction;

// predictions.c

// Room to spell a hypothesis out in, for the rules on repeats.
typedef struct {
    int32_t count, *pieces, *scratch;
    const uint8_t *inside_word;
} Written;

int64_t logit_count(const Model *model, const Task *task);
int32_t piece_in(const Prediction *prediction, int64_t column);
void add_member(float *logs, const float *logits, int64_t size, bool is_second);
Prediction predict(const Model *model, const Task *task, float *logits, int members, const float *attention);
void apply_rules(Prediction *prediction, const Link *links, int32_t last, Written *written, int no_repeat);
Choice choice_of(const Prediction *prediction, int32_t piece);
int top_pieces(const Prediction *prediction, int most, float margin, const uint8_t *barred, Choice *best);

// sampling.c

Choice draw(const Prediction *prediction, const Settings *settings, float uniform, float *room);

// beam.c

void offer(Bank *bank, int room, Hypothesis extension);

// terms.c

typedef struct {
    Sentence *sentence;
    const Prediction *prediction;
    Hypothesis from;  // with its own row, and a link that leads to its last piece
    int position, beam;
    const uint8_t *inside_word;
} Outlook;

void extend_with_terms(const Outlook *outlook);
