// The network's way through a whole pass, and the kernels before and after it.

#include "pass.h"

// Where dropout is drawn. An embedding has two, and the layers one each.
enum { SOURCE_SITE = 0, TARGET_SITE = 2, OUTPUT_SITE = 4, ENCODER_SITES = 5, DECODER_SITES = 5 + MOST_LAYERS };

// `size` numbers of each token, from rows of one stride to rows of another, and perhaps backwards.
static void move_tokens(const Part *p, const Side *side, int backwards, int64_t size, const char *from,
                        int64_t from_stride, char *to, int64_t to_stride, int adds) {
    EACH_TOKEN(side, step, row, token) {
        int64_t place = backwards ? side->starts[side->lengths[row] - 1 - step] + row : token;
        Row x = row_at(from, token * from_stride, size, p->bf16), y = row_at(to, place * to_stride, size, p->bf16);
        if (adds) EACH_VECTOR(j, size) add_to(y, j, get(x, j));
        else memcpy(y.start, x.start, size * (p->bf16 ? 2 : 4));
    }
}

// Between the source's tokens and the attention's rectangle, whose rows are in the target's order.
static void exchange_memory(const Part *p, int way, char *keys, char *values) {
    int64_t h = p->width;
    for (int64_t dealt = 0; dealt < p->source.rows; dealt++) {
        int64_t row = p->source.ranks[dealt], own = p->target.ranks[dealt];
        p->row_lengths[own] = p->source.lengths[row];
        for (int64_t step = 0; step < p->source.lengths[row]; step++) {
            int64_t token = p->source.starts[step] + row, place = own * p->source.steps + step;
            Row key = row_of(p, keys, token, h), dkey = floats(p->dkeys + place * h, h);
            Row value = row_of(p, values, token, h), dvalue = floats(p->dvalues + place * h, h);
            EACH_VECTOR(j, h) {
                if (way == BACK) {
                    put(key, j, get(dkey, j)), put(value, j, get(dvalue, j));
                } else {
                    vec own_key = p->vector < 0 ? get(key, j) : vec_exp(2 * get(key, j));
                    put(row_of(p, p->row_keys, place, h), j, own_key), put(dkey, j, splat(0));
                    put(row_of(p, p->row_values, place, h), j, get(value, j)), put(dvalue, j, splat(0));
                }
            }
        }
    }
}

static void encode(const Part *p) {
    const Side *side = &p->source;
    int64_t h = p->width, directions = p->pass->directions, both = directions * h, tokens = side->tokens;
    embed_side(p, side, SOURCE_SITE, AHEAD, p->encoded);
    for (int64_t number = 0; number < p->pass->encoder_layers; number++) {
        const EncoderLayer *layer = &p->encoder[number];
        for (int d = 0; d < directions; d++) {
            move_tokens(p, side, d, h, p->encoded, h, layer->cells[d].x, h, SETS);
            scan(p, side, &layer->cells[d]);
            move_tokens(p, side, d, h, layer->cells[d].outputs, h, rows_from(p, layer->states, d, h), both, SETS);
        }
        multiply(p, layer->merge, AHEAD, tokens, layer->states, both, p->spare, h, SETS);
        drop(p, side, ENCODER_SITES + number, h, p->spare, p->encoded, ADDS);
    }
    normalise_rows(p, p->encoder_norm, tokens, p->encoded, p->values);
    multiply(p, p->keys, AHEAD, tokens, p->values, h, p->spare, h, SETS);
    exchange_memory(p, AHEAD, p->spare, p->values);
}

static void encode_back(const Part *p) {
    const Side *side = &p->source;
    int64_t h = p->width, directions = p->pass->directions, both = directions * h, tokens = side->tokens;
    char *first_half = p->spare, *second_half = rows_from(p, p->spare, tokens, h);
    exchange_memory(p, BACK, first_half, p->dx);
    multiply(p, p->keys, BACK, tokens, first_half, h, p->dx, h, ADDS);
    add_weight_gradient(p, p->keys, tokens, first_half, h, p->values, h);
    normalise_rows_back(p, p->encoder_norm, tokens, p->encoded, p->dx);
    for (int64_t number = p->pass->encoder_layers - 1; number >= 0; number--) {
        const EncoderLayer *layer = &p->encoder[number];
        drop(p, side, ENCODER_SITES + number, h, p->dx, first_half, SETS);
        multiply(p, layer->merge, BACK, tokens, first_half, h, p->other, both, SETS);
        add_weight_gradient(p, layer->merge, tokens, first_half, h, layer->states, both);
        for (int d = 0; d < directions; d++) {
            move_tokens(p, side, d, h, rows_from(p, p->other, d, h), both, first_half, h, SETS);
            scan_back(p, side, &layer->cells[d], first_half, second_half, SETS);
            move_tokens(p, side, d, h, second_half, h, p->dx, h, ADDS);
        }
    }
    embed_side(p, side, SOURCE_SITE, BACK, p->dx);
}

static void decode(const Part *p) {
    const Side *side = &p->target;
    int64_t h = p->width;
    embed_side(p, side, TARGET_SITE, AHEAD, p->decoder->x);
    scan(p, side, p->decoder);
    move_tokens(p, side, 0, 2 * h, p->decoder->outputs, 2 * h, p->dropped, 2 * h, SETS);
    for (int64_t number = 1; number < p->pass->decoder_layers; number++) {
        drop(p, side, DECODER_SITES + number, 2 * h, p->dropped, p->decoder[number].x, SETS);
        scan(p, side, &p->decoder[number]);
        move_tokens(p, side, 0, h, p->decoder[number].outputs, h, p->dropped, 2 * h, ADDS);
    }
    drop(p, side, OUTPUT_SITE, 2 * h, p->dropped, p->dropped, SETS);
    multiply(p, p->output, AHEAD, side->tokens, p->dropped, 2 * h, p->projected, h, SETS);
    normalise_rows(p, p->decoder_norm, side->tokens, p->projected, p->states);
}

// From the gradient of the states, which is in `spare`.
static void decode_back(const Part *p) {
    const Side *side = &p->target;
    int64_t h = p->width;
    normalise_rows_back(p, p->decoder_norm, side->tokens, p->projected, p->spare);
    multiply(p, p->output, BACK, side->tokens, p->spare, h, p->dx, 2 * h, SETS);
    add_weight_gradient(p, p->output, side->tokens, p->spare, h, p->dropped, 2 * h);
    drop(p, side, OUTPUT_SITE, 2 * h, p->dx, p->dx, SETS);
    for (int64_t number = p->pass->decoder_layers - 1; number > 0; number--) {
        move_tokens(p, side, 0, h, p->dx, 2 * h, p->spare, h, SETS);
        scan_back(p, side, &p->decoder[number], p->spare, p->other, SETS);
        drop(p, side, DECODER_SITES + number, 2 * h, p->other, p->dx, ADDS);
    }
    scan_back(p, side, p->decoder, p->dx, p->spare, SETS);
    embed_side(p, side, TARGET_SITE, BACK, p->spare);
}

// Leaves the gradient of the states in `spare`. Logits are held a chunk of rows at a time.
static float output_layer(const Part *p) {
    const Pass *a = p->pass;
    int64_t h = p->width, tokens = p->target.tokens, stride = logit_stride(a);
    int64_t chunks = (tokens + logit_rows(a) - 1) / logit_rows(a);
    EACH_TOKEN(&p->target, step, row, token)
        p->gold[token] = a->target[step * a->rows + p->target.owners[row] / a->passes];
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        int64_t first = share(tokens / a->passes, chunk, chunks);
        int64_t count = share(tokens / a->passes, chunk + 1, chunks) - first;
        int64_t start = first * a->passes, rows = count * a->passes;
        const char *states = rows_from(p, p->states, start, h);
        multiply(p, p->table, AHEAD, rows, states, h, p->logits, stride, SETS);
        loss_and_gradient(0, 1, &(Loss){1, p->bf16, count, a->pieces, a->passes, stride, a->smoothing, a->rdrop,
                                        p->logits, p->gold + start, p->losses + first, p->scratch});
        multiply(p, p->table, BACK, rows, p->logits, stride, rows_from(p, p->spare, start, h), h, SETS);
        add_weight_gradient(p, p->table, rows, p->logits, stride, states, h);
    }
    double sum = 0;
    for (int64_t token = 0; token < tokens / a->passes; token++) sum += p->losses[token];
    return sum;
}

EXPORT void pack_weights(int64_t begin, int64_t end, const Pass *a) {
    for (const Matrix *m = (const Matrix *)a->matrices; m < (const Matrix *)a->matrices + a->matrix_count; m++) {
        const char *numbers = row_at(a->operands, m->at, 0, a->bf16).start;
        uint32_t *panels = (uint32_t *)a->panels;
        pack_panels(begin, end,
                    &(Packing){a->parts, a->bf16, m->inputs, m->outputs, 1, m->inputs, numbers, panels + m->ahead});
        pack_panels(begin, end,
                    &(Packing){a->parts, a->bf16, m->outputs, m->inputs, m->inputs, 1, numbers, panels + m->back});
    }
}

// There are at most as many parts as sentences.
EXPORT void run_parts(int64_t begin, int64_t end, const Pass *a) {
    for (int64_t part = begin; part < end; part++) {
        Part p;
        begin_part(&p, a, part);
        encode(&p), decode(&p);
        a->losses[part] = output_layer(&p);
        decode_back(&p), encode_back(&p);
    }
}

// In the parts' order, whichever thread does it.
EXPORT void sum_parts(int64_t begin, int64_t end, const Pass *a) {
    int64_t first = share(a->size, begin, a->parts), size = share(a->size, end, a->parts) - first;
    EACH_VECTOR(j, size) {
        vec sum = get(floats(a->gradient + first, size), j);
        for (int64_t spare = 0; spare < a->parts - 1; spare++) {
            Row own = floats(a->spares + spare * a->size + first, size);
            sum += get(own, j), put(own, j, splat(0));
        }
        put(floats(a->gradient + first, size), j, sum);
    }
}
