// The translation engine: nmt/model and nmt/search once more, for speed. Python has checked every size and
// id that it gets. Matrices of activations have a row for each piece or hypothesis.

#pragma once

#include <math.h>

#include "vector.h"
#include "pool.h"

enum { PAD, UNK, BOS, EOS };
enum { NONE = -1 };

// One call's own memory, so that threads share only the model, which they read.
typedef struct {
    Pool pool;
    const volatile int32_t *stop;  // another thread may set it; all results are then void
    const float *positions;        // the sinusoids of every position that the call can reach
    int32_t *quantised;            // the rows of an int8 matmul
} Work;

// matmul.c

// A weight in panels of LANES outputs. A panel has `depth` vectors, each for one fp32 input or four int8.
typedef struct {
    int64_t inputs, outputs, depth;
    vec *panels;
    float *scales;     // int8 only: what each output's weights were divided by
    int32_t *offsets;  // and what INPUT_ZERO adds to its sum
} Matrix;

Matrix new_matrix(Pool *pool, int64_t outputs, int64_t inputs, bool int8);
void pack_matrix(Matrix *matrix, const float *weight, const int32_t *chosen);
void copy_outputs(Matrix *matrix, const Matrix *whole, const int32_t *chosen);
void prepare_matmuls(Work *work, int64_t most_inputs);
void matmul(Work *work, const Matrix *matrix, int64_t rows, const float *x, int64_t x_stride, float *y,
            int64_t y_stride);

// model.c

typedef struct {
    int32_t width, heads, directions, encoder_layers, decoder_layers, pieces, int8;
    int32_t common;  // pieces that are on every shortlist; 0 if there are no shortlists
} Sizes;

typedef struct {
    const float *gain, *bias;  // without a gain, only the bias is added
} Norm;

typedef struct {
    const float *table, *position_scale;
} Embedding;

typedef struct {
    Matrix input, recurrent;
    Norm gate_norm, cell_norm;
} Cell;

typedef struct {
    Cell cells[2];
    Matrix merge;
} EncoderLayer;

typedef struct {
    Pool pool;
    Sizes sizes;
    Embedding source_embedding, target_embedding;
    EncoderLayer *encoder;
    Cell *decoder;
    Norm encoder_norm, decoder_norm;
    Matrix bridge, keys, query, output;  // a model without a bridge has one of no outputs
    const float *vector, *coverage;      // of the attention, if it has them
    Matrix table, common_table;
    const int32_t *common;               // rising, from the special ids on
} Model;

// layers.c

void embed(const Embedding *embedding, int64_t width, int32_t piece, const float *sinusoids, float *x);
void add_rows(const float *a, const float *b, int64_t size, float *sum);
void normalise(const Norm *norm, int64_t size, float *x);
void lstm_step(const Cell *cell, int64_t width, float *z, const float *recurrent, const float *c_before,
               float *c, float *h);
float exponentiate(const float *x, int64_t size, float *largest, float *exps);
bool exp_of_double(const float *x, int64_t size, float *exps);

// tasks.c

typedef struct {
    const int32_t *ids;
    int32_t count;
} Pieces;

typedef struct {
    Pieces pieces;
    int32_t start, end;
} Term;

typedef struct {
    int32_t twice, thrice, stutter, shortest;
} Limits;

#define MAX_TERMS 32

typedef struct {
    Pieces source;  // with its end mark
    Pieces prefix;
    Pieces own;  // what its shortlist, if it has one, adds to the common pieces
    int32_t cap, term_count, shortlisted;
    Limits limits;
    Term terms[MAX_TERMS];
} Task;

Task *read_tasks(Pool *pool, const int32_t *numbers, int count);

// encoder.c

typedef struct {
    int64_t length;
    const float *keys, *values;  // (S, H)
    const float *key_exps;       // e^2k, if additive attention may use them
    const float *initial;        // (layers, H), with a bridge
} Memory;

Memory *encode(Work *work, const Model *model, const Task *tasks, int count);

// decoder.c

typedef struct {
    int32_t sentence, parent, piece;  // it continues that row of the last step with this piece
} Row;

typedef struct {
    Work *work;
    const Model *model;
    const Memory *memories;
    int64_t longest, state_size, parents;
    float *states, *parent_states;  // a row has h₀, the context, the other h, every c, and its coverage
    int32_t *parent_places, *places;
    float *x, *z, *recurrent, *query_exps, *weights;
    float *attention, *outputs;  // of each row: (longest), the mean of the heads, and (H)
} Decoder;

bool start_decoder(Decoder *decoder, Work *work, const Model *model, const Task *tasks, int count, int64_t rows);
void step_attention(Decoder *decoder, const Row *rows, int64_t count, int position);
void step_decoder(Decoder *decoder, const Row *rows, int64_t count, int position);
const float *attention_so_far(const Decoder *decoder, int64_t row);
