// The kernels that both Python and the whole pass call.

#pragma once

#include "rows.h"

EXPORT int64_t panel_columns(void);

typedef struct {
    int64_t parts, bf16, depth, columns, depth_stride, column_stride;
    const void *matrix;
    uint32_t *panels;  // each is words × TILE_COLUMNS, with zeros past the last column
} Packing;

EXPORT void pack_panels(int64_t begin, int64_t end, const Packing *arguments);

typedef struct {
    int64_t parts, bf16, rows, depth, columns, row_stride, depth_stride, result_bf16, result_stride, adds;
    const void *left;
    const uint32_t *panels;
    void *result;
} Matmul;

EXPORT void multiply_panels(int64_t begin, int64_t end, const Matmul *arguments);

typedef struct {
    int64_t parts, bf16, steps, rows, directions, width, feedback;
    int64_t step, has_past;
    const int64_t *lengths;  // (rows) or null
    const float *gate_gain;  // (directions, 4*width) or null
    const float *gate_bias;  // (directions, 4*width)
    const float *cell_gain;  // (directions, width) or null
    const float *cell_bias;  // (directions, width) or null
    const void *recurrent;   // (directions, rows, 4*width) or null: this step's matmul, if it has a past
    void *z;                 // (steps, rows, directions, 4*width): the input's matmul; then the sum; then dz
    float *cell_states;      // (steps, rows, directions, width)
    void *output;            // (directions, rows, feedback)
    void *outputs;           // (steps+1, rows, directions, feedback) or null
    float *scratch;          // (parts, 5*width)
    const void *doutputs;    // (steps, rows, directions, feedback) or null, like the rest, on the way forward
    const void *doutput;     // (directions, rows, feedback) or null
    float *dcell_state;      // (directions, rows, width) or null
    float *dgate_affine;     // (parts, directions, 2, 4*width) or null
    float *dcell_affine;     // (parts, directions, 2, width) or null
} Lstm;

EXPORT void lstm_forward(int64_t begin, int64_t end, const Lstm *arguments);
EXPORT void lstm_backward(int64_t begin, int64_t end, const Lstm *arguments);

typedef struct {
    int64_t parts, bf16, steps, rows, positions, heads, head_width;
    int64_t step;
    const int64_t *lengths;  // (rows)
    const float *vector;     // (heads, head_width) or null, for the dot product
    const void *keys;        // (rows, positions, heads*head_width): with a vector, e^2k
    const void *values;      // (rows, positions, heads*head_width)
    const void *queries;     // (steps, rows, heads*head_width)
    float *weights;          // (steps, rows, heads, positions)
    void *output;            // (1, rows, 2*heads*head_width)
    void *outputs;           // (steps+1, rows, 1, 2*heads*head_width) or null
    float *scratch;          // (parts, head_width+positions)
    const void *doutputs;    // (steps, rows, 1, 2*heads*head_width) or null, like the rest, on the way forward
    const void *doutput;     // (1, rows, 2*heads*head_width) or null
    void *dqueries;          // (steps, rows, heads*head_width) or null
    float *dkeys;            // (rows, positions, heads*head_width) or null
    float *dvalues;          // (rows, positions, heads*head_width) or null
    float *dvector;          // (parts, heads, head_width) or null
} Attention;

EXPORT void attention_forward(int64_t begin, int64_t end, const Attention *arguments);
EXPORT void attention_backward(int64_t begin, int64_t end, const Attention *arguments);

typedef struct {
    int64_t parts, bf16, tokens, pieces;
    int64_t passes;  // rows for each token: two with R-Drop
    int64_t stride;  // from one row to the next
    float smoothing, rdrop;
    void *logits;         // (tokens*passes, stride)
    const int64_t *gold;  // (tokens*passes)
    float *losses;        // (tokens)
    float *scratch;       // (parts, passes, pieces)
} Loss;

EXPORT void loss_and_gradient(int64_t begin, int64_t end, const Loss *arguments);
