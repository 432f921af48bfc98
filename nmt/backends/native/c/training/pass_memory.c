// Begins a part: deals it its sentences, reads the model, and divides its memory.

#include "pass.h"

#define LOGITS (1 << 21)  // held at once

int64_t logit_stride(const Pass *pass) { return (pass->pieces + 31) / 32 * 32; }

// Even, since R-Drop pairs rows.
int64_t logit_rows(const Pass *pass) { return LOGITS / pass->pieces / 2 * 2 + 2; }

// In the order in which whole_pass.py lists them.
static void read_model(Part *p) {
    const Pass *a = p->pass;
    const Matrix *matrices = (const Matrix *)a->matrices;
    const int64_t *vectors = a->vectors;
    for (int64_t layer = 0; layer < a->encoder_layers * a->directions + a->decoder_layers; layer++) {
        int64_t later = layer - a->encoder_layers * a->directions;
        Cell *cell = later < 0 ? &p->encoder[layer / a->directions].cells[layer % a->directions] : &p->decoder[later];
        *cell = (Cell){matrices[0], matrices[1], {vectors[0], vectors[1]}, {vectors[2], vectors[3]}};
        matrices += 2, vectors += 4;
    }
    for (int64_t layer = 0; layer < a->encoder_layers; layer++) p->encoder[layer].merge = *matrices++;
    p->keys = matrices[0], p->query = matrices[1], p->output = matrices[2], p->table = matrices[3];
    p->source_embedding = (Embedding){vectors[0], vectors[1]};
    p->target_embedding = (Embedding){vectors[2], vectors[3]};
    p->encoder_norm = (Affine){vectors[4], vectors[5]}, p->decoder_norm = (Affine){vectors[6], vectors[7]};
    p->vector = vectors[8];
}

// Sentences are dealt in turn. The two passes of one stay together.
static int64_t owner_of(const Pass *a, int64_t part, int64_t dealt) {
    return (dealt / a->passes * a->parts + part) * a->passes + dealt % a->passes;
}

static void measure_side(Side *side, const Pass *a, int64_t part, const int64_t *lengths) {
    *side = (Side){(a->rows - part + a->parts - 1) / a->parts * a->passes};
    for (int64_t dealt = 0; dealt < side->rows; dealt++) {
        int64_t length = lengths[owner_of(a, part, dealt) / a->passes];
        side->tokens += length, side->steps = length > side->steps ? length : side->steps;
    }
}

// A counting sort. `starts` first holds how many rows are longer than each length, and have been placed at it.
static void sort_side(Side *side, const Pass *a, int64_t part, const int64_t *lengths) {
    int64_t *before = memset(side->starts, 0, (side->steps + 1) * sizeof(int64_t));
    for (int64_t dealt = 0; dealt < side->rows; dealt++) before[lengths[owner_of(a, part, dealt) / a->passes] - 1]++;
    for (int64_t length = side->steps - 1; length > 0; length--) before[length - 1] += before[length];
    for (int64_t dealt = 0; dealt < side->rows; dealt++) {
        int64_t owner = owner_of(a, part, dealt), length = lengths[owner / a->passes], row = before[length]++;
        side->lengths[row] = length, side->owners[row] = owner, side->ranks[dealt] = row;
    }
    side->starts[0] = 0;  // and each later entry is now the number of rows that have the step before it
    for (int64_t step = 0; step < side->steps; step++) side->starts[step + 1] += side->starts[step];
}

typedef struct {
    char *start;  // null while it only measures
    int64_t used;
} Room;

static void *take(Room *room, int64_t bytes) {
    room->used += (bytes + 63) / 64 * 64;
    return room->start ? room->start + room->used - (bytes + 63) / 64 * 64 : 0;
}

static void lay_out_cell(Cell *cell, Room *room, int64_t tokens, int64_t width, int64_t size) {
    cell->x = take(room, tokens * cell->input.inputs * size), cell->z = take(room, tokens * 4 * width * size);
    cell->outputs = take(room, tokens * cell->recurrent.inputs * size);
    cell->cell_states = take(room, tokens * width * 4);
}

// Returns the bytes that it takes.
static int64_t lay_out(Part *p, const Pass *a, int64_t part, char *start) {
    p->pass = a, p->bf16 = a->bf16, p->width = a->width;
    read_model(p);
    measure_side(&p->source, a, part, a->lengths), measure_side(&p->target, a, part, a->lengths + a->rows);
    Room *room = &(Room){start};
    int64_t h = a->width, size = a->bf16 ? 2 : 4, line = h * size, rows = p->source.rows, positions = p->source.steps;
    int64_t sources = p->source.tokens, targets = p->target.tokens, most = sources > targets ? sources : targets;
    for (int i = 0; i < 2; i++) {
        Side *side = i ? &p->target : &p->source;
        side->starts = take(room, 8 * (side->steps + 1)), side->lengths = take(room, 8 * rows);
        side->owners = take(room, 8 * rows), side->ranks = take(room, 8 * rows);
    }
    for (EncoderLayer *layer = p->encoder; layer < p->encoder + a->encoder_layers; layer++) {
        for (int64_t d = 0; d < a->directions; d++) lay_out_cell(&layer->cells[d], room, sources, h, size);
        layer->states = take(room, sources * a->directions * line);
    }
    for (int64_t layer = 0; layer < a->decoder_layers; layer++)
        lay_out_cell(&p->decoder[layer], room, targets, h, size);
    p->encoder_norm.moments = take(room, 8 * sources), p->decoder_norm.moments = take(room, 8 * targets);
    p->encoded = take(room, sources * line), p->values = take(room, sources * line);
    p->dropped = take(room, targets * 2 * line), p->projected = take(room, targets * line);
    p->states = take(room, targets * line), p->queries = take(room, targets * line);
    p->row_keys = take(room, rows * positions * line), p->row_values = take(room, rows * positions * line);
    p->dkeys = take(room, rows * positions * h * 4), p->dvalues = take(room, rows * positions * h * 4);
    p->weights = take(room, targets * a->heads * positions * 4);
    p->row_lengths = take(room, 8 * rows), p->gold = take(room, 8 * targets), p->losses = take(room, 4 * targets);
    p->logits = take(room, smaller(logit_rows(a), targets) * logit_stride(a) * size);
    p->dx = take(room, most * 2 * line), p->spare = take(room, most * 2 * line);
    p->other = take(room, most * 2 * line), p->past = take(room, most * 2 * line);
    p->zeros = take(room, rows * 2 * line), p->dcell_state = take(room, rows * h * 4);
    p->daffine = take(room, 11 * h * 4);
    p->scratch = take(room, (5 * h + positions + 2 * a->pieces) * 4);
    p->packed = take(room, (most + 1) * (2 * h + panel_columns()) * size);
    return room->used;
}

// The floats that the largest part needs.
EXPORT int64_t pass_room(const void *pass) {
    const Pass *a = pass;
    int64_t most = 0;
    for (int64_t part = 0; part < a->parts; part++) {
        Part p;
        int64_t bytes = lay_out(&p, a, part, 0);
        most = bytes > most ? bytes : most;
    }
    return most / 4;
}

void begin_part(Part *p, const Pass *a, int64_t part) {
    lay_out(p, a, part, (char *)(a->memory + part * a->room));
    p->gradient = part ? a->spares + (part - 1) * a->size : a->gradient;
    sort_side(&p->source, a, part, a->lengths), sort_side(&p->target, a, part, a->lengths + a->rows);
    clear(row_of(p, p->zeros, 0, p->source.rows * 2 * p->width));
}
