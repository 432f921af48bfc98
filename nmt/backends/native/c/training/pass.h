// A whole pass, forward and back, for one thread's share of a batch: `Network.backpropagate`. Threads meet
// only when their gradients are summed.
//
// There is no padding. A side's sentences are sorted, longest first, and their pieces lie step by step, so
// the sentences that still go on at a step are the first ones.

#pragma once

#include "kernels.h"

#define MOST_LAYERS 64

typedef struct {
    int64_t parts, bf16, size, width, heads, directions, encoder_layers, decoder_layers, pieces;
    int64_t matrix_count, vector_count, panel_words, spare_count, room, longest;
    int64_t source_steps, target_steps, rows, passes, seed;
    float dropout, word_dropout, smoothing, rdrop;
    const int64_t *matrices;  // (matrix_count, 5): each is a `Matrix`, in the order of `read_model`
    const int64_t *vectors;   // (vector_count): where each starts among the weights, or -1
    const float *weights;     // (size)
    const void *operands;     // (size): the same, as matmuls read them
    float *gradient;          // (size): the first part adds to this
    float *spares;            // (spare_count, size): and each other to its own, which are zero between passes
    float *panels;            // (panel_words)
    const float *positions;   // (longest, width) or null, like the rest, until there is a batch
    const int64_t *source;    // (source_steps, rows) or null
    const int64_t *target;    // (target_steps, rows) or null
    const int64_t *lengths;   // (2, rows) or null: each is at least 1
    float *memory;            // (parts, room) or null
    float *losses;            // (parts) or null
} Pass;

typedef struct {
    int64_t at, outputs, inputs;  // `at` is among the weights
    int64_t ahead, back;          // where it is among the panels, for each way
} Matrix;

// One side of a part's sentences. A row is a sentence, or with R-Drop one of its two passes.
typedef struct {
    int64_t rows, steps, tokens;
    int64_t *starts;   // (steps + 1) the first token of each step
    int64_t *lengths;  // (rows)
    int64_t *owners;   // (rows) each one's number in the whole batch, with R-Drop's passes counted
    int64_t *ranks;    // (rows) the inverse, for the part's own: from the order of dealing to the sorted one
} Side;

typedef struct {
    int64_t table, scale;
} Embedding;

typedef struct {
    int64_t gain, bias;
    float *moments;  // of a layer's norm: (tokens, 2)
} Affine;

// One direction of a layer, which always runs forward: the second gets its sentences backwards.
typedef struct {
    Matrix input, recurrent;
    Affine gate_norm, cell_norm;
    char *x, *z, *outputs;
    float *cell_states;
} Cell;

typedef struct {
    Cell cells[2];
    Matrix merge;
    char *states;
} EncoderLayer;

typedef struct {
    const Pass *pass;
    int64_t bf16, width;
    float *gradient;
    Side source, target;

    Embedding source_embedding, target_embedding;
    EncoderLayer encoder[MOST_LAYERS];
    Cell decoder[MOST_LAYERS];
    Affine encoder_norm, decoder_norm;
    Matrix keys, query, output, table;
    int64_t vector;

    char *encoded, *values, *dropped, *projected, *states;  // what the way back needs beside the cells' own
    char *row_keys, *row_values, *queries, *logits;         // keys and values are (target rows, positions, H)
    float *weights, *dkeys, *dvalues;
    int64_t *row_lengths, *gold;
    char *dx, *spare, *other, *past;  // each has room for 2H numbers for each token of either side
    char *zeros;                      // (rows, 2H)
    float *dcell_state, *daffine, *scratch, *losses;
    uint32_t *packed;
} Part;

INLINE char *rows_from(const Part *p, const char *numbers, int64_t row, int64_t stride) {
    return row_at(numbers, row * stride, 0, p->bf16).start;
}

INLINE Row row_of(const Part *p, const char *numbers, int64_t row, int64_t size) {
    return row_at(numbers, row * size, size, p->bf16);
}

INLINE int64_t going_on(const Side *side, int64_t step) { return side->starts[step + 1] - side->starts[step]; }

#define EACH_TOKEN(side, step, row, token)                 \
    for (int64_t step = 0; step < (side)->steps; step++) \
        for (int64_t row = 0, token = (side)->starts[step]; token < (side)->starts[step + 1]; row++, token++)

// pass_memory.c

int64_t logit_rows(const Pass *pass);
int64_t logit_stride(const Pass *pass);
void begin_part(Part *p, const Pass *pass, int64_t part);

// pass_layers.c

enum { AHEAD, BACK };
enum { SETS, ADDS };

void multiply(const Part *p, Matrix matrix, int way, int64_t rows, const char *x, int64_t x_stride, char *y,
              int64_t y_stride, int adds);
void add_weight_gradient(const Part *p, Matrix matrix, int64_t rows, const char *dy, int64_t dy_stride,
                         const char *x, int64_t x_stride);
void drop(const Part *p, const Side *side, int64_t site, int64_t size, const char *x, char *y, int adds);
void embed_side(const Part *p, const Side *side, int64_t site, int way, char *x);
void normalise_rows(const Part *p, Affine norm, int64_t rows, const char *x, char *y);
void normalise_rows_back(const Part *p, Affine norm, int64_t rows, const char *x, char *dy);
void scan(const Part *p, const Side *side, const Cell *cell);
void scan_back(const Part *p, const Side *side, const Cell *cell, char *doutputs, char *dx, int adds);
