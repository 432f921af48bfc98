// One step of the decoder for all live hypotheses, and the attention of given translations.

#include "engine.h"

// Where the parts of a row's state begin.
static int64_t h_at(const Model *model, int layer) { return (layer ? layer + 1 : 0) * model->sizes.width; }
static int64_t c_at(const Model *model, int layer) {
    return (model->sizes.decoder_layers + 1 + layer) * model->sizes.width;
}
static int64_t coverage_at(const Model *model) { return c_at(model, model->sizes.decoder_layers); }

// Encodes the tasks, and leaves a row for each. No step may have more than `rows`.
bool start_decoder(Decoder *d, Work *work, const Model *model, const Task *tasks, int count, int64_t rows) {
    Pool *pool = &work->pool;
    int64_t width = model->sizes.width, longest = tasks[0].source.count;
    int64_t coverages = 1 + (model->coverage ? model->sizes.heads : 0);  // the heads' mean, then each
    prepare_matmuls(work, 2 * width);
    *d = (Decoder){work, model, encode(work, model, tasks, count), longest};
    d->state_size = coverage_at(model) + (coverages * longest + LANES - 1) / LANES * LANES;
    d->states = TAKE(pool, float, rows * d->state_size), d->parent_states = TAKE(pool, float, rows * d->state_size);
    d->parent_places = TAKE(pool, int32_t, rows), d->places = TAKE(pool, int32_t, rows);
    d->x = TAKE(pool, float, rows * 2 * width), d->outputs = TAKE(pool, float, rows * width);
    d->z = TAKE(pool, float, rows * 4 * width), d->recurrent = TAKE(pool, float, rows * 4 * width);
    d->query_exps = TAKE(pool, float, width), d->weights = TAKE(pool, float, longest);
    d->attention = TAKE(pool, float, rows * longest);
    if (pool->failed) return false;
    memset(d->states, 0, count * d->state_size * sizeof(float));
    for (int64_t row = 0; row < count; row++)
        for (int layer = 0; d->memories[row].initial && layer < model->sizes.decoder_layers; layer++)
            memcpy(d->states + row * d->state_size + h_at(model, layer), d->memories[row].initial + layer * width,
                   width * sizeof(float));
    return true;
}

const float *attention_so_far(const Decoder *d, int64_t row) {
    return d->states + row * d->state_size + coverage_at(d->model);
}

// Sets aside each parent's state once, however many rows continue it, since they share its matmuls.
static void gather_parents(Decoder *d, const Row *rows, int64_t count) {
    for (int64_t row = 0; row < count; row++) d->parent_places[rows[row].parent] = NONE;
    d->parents = 0;
    for (int64_t row = 0; row < count; row++) {
        int32_t parent = rows[row].parent, *place = &d->parent_places[parent];
        if (*place == NONE) {
            *place = d->parents++;
            memcpy(d->parent_states + *place * d->state_size, d->states + parent * d->state_size,
                   d->state_size * sizeof(float));
        }
        d->places[row] = *place;
    }
}

// The layer reads d->x.
static void step_layer(Decoder *d, int layer, int64_t count) {
    const Cell *cell = &d->model->decoder[layer];
    int64_t width = d->model->sizes.width, gates = 4 * width, size = d->state_size;
    int64_t h = h_at(d->model, layer), c = c_at(d->model, layer);
    matmul(d->work, &cell->input, count, d->x, 2 * width, d->z, gates);
    matmul(d->work, &cell->recurrent, d->parents, d->parent_states + h, size, d->recurrent, gates);
    for (int64_t row = 0; row < count; row++) {
        int64_t place = d->places[row];
        float *state = d->states + row * size;
        lstm_step(cell, width, d->z + row * gates, d->recurrent + place * gates, d->parent_states + place * size + c,
                  state + c, state + h);
    }
}

// Of one source position, for the head whose `size` columns start at `head`.
static float score(const Model *model, const float *key, const float *query, float covered, int64_t head,
                   int64_t size) {
    vec sum = {0};
    for (int64_t i = head, left = size; left > 0; i += LANES, left -= LANES) {
        vec k = load_up_to(key + i, left), q = load_up_to(query + i, left);
        if (model->coverage) k += covered * load_up_to(model->coverage + i, left);
        sum += model->vector ? vec_tanh(k + q) * load_up_to(model->vector + i, left) : k * q;
    }
    return model->vector ? sum_lanes(sum) : sum_lanes(sum) / sqrtf(size);
}

// The additive score but for a constant, which a softmax ignores: tanh(k + q) = 1 − 2 / (1 + e^2k·e^2q).
static float score_by_exps(const float *vector, const float *key_exps, const float *query_exps, int64_t size) {
    vec sum = {0};
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES) {
        vec below = multiply_add(load_up_to(key_exps + i, left), load_up_to(query_exps + i, left), splat(1));
        sum += load_up_to(vector + i, left) / below;
    }
    return -2 * sum_lanes(sum);
}

// Fills in a row's context, coverage and attention.
static void attend(Decoder *d, int64_t row, const Memory *memory, const float *query) {
    const Model *model = d->model;
    int64_t width = model->sizes.width, heads = model->sizes.heads, size = width / heads, length = memory->length;
    int64_t at = coverage_at(model);
    float *state = d->states + row * d->state_size, *attention = d->attention + row * d->longest;
    float *weights = d->weights, largest;
    memcpy(state + at, d->parent_states + d->places[row] * d->state_size + at, (d->state_size - at) * sizeof(float));
    memset(attention, 0, length * sizeof(float));
    bool by_exps = memory->key_exps && exp_of_double(query, width, d->query_exps);
    for (int64_t head = 0; head < width; head += size) {
        float *covered = model->coverage ? state + at + (1 + head / size) * d->longest : NULL;
        for (int64_t s = 0; s < length; s++)
            weights[s] = by_exps
                ? score_by_exps(model->vector + head, memory->key_exps + s * width + head, d->query_exps + head, size)
                : score(model, memory->keys + s * width, query, covered ? covered[s] : 0, head, size);
        float scale = 1 / exponentiate(weights, length, &largest, weights);
        for (int64_t s = 0; s < length; s++) weights[s] *= scale, attention[s] += weights[s] / heads;
        if (covered) add_rows(covered, weights, length, covered);
        for (int64_t i = head, left = size; left > 0; i += LANES, left -= LANES) {
            vec context = {0};
            for (int64_t s = 0; s < length; s++)
                context = multiply_add(splat(weights[s]), load_up_to(memory->values + s * width + i, left), context);
            store_up_to(state + width + i, context, left);
        }
    }
    add_rows(state + at, attention, length, state + at);
}

// The first layer and the attention, which depend on no other layer.
void step_attention(Decoder *d, const Row *rows, int64_t count, int position) {
    const Model *model = d->model;
    int64_t width = model->sizes.width;
    gather_parents(d, rows, count);
    for (int64_t row = 0; row < count; row++)
        embed(&model->target_embedding, width, rows[row].piece, d->work->positions + position * width,
              d->x + row * 2 * width);
    step_layer(d, 0, count);
    matmul(d->work, &model->query, count, d->states, d->state_size, d->outputs, width);
    for (int64_t row = 0; row < count && !*d->work->stop; row++)
        attend(d, row, &d->memories[rows[row].sentence], d->outputs + row * width);
}

void step_decoder(Decoder *d, const Row *rows, int64_t count, int position) {
    const Model *model = d->model;
    int64_t width = model->sizes.width;
    step_attention(d, rows, count, position);
    for (int64_t row = 0; row < count; row++)
        memcpy(d->x + row * 2 * width, d->states + row * d->state_size, 2 * width * sizeof(float));
    for (int layer = 1; layer < model->sizes.decoder_layers && !*d->work->stop; layer++) {
        step_layer(d, layer, count);
        for (int64_t row = 0; row < count; row++) {
            float *x = d->x + row * 2 * width;
            add_rows(x, d->states + row * d->state_size + h_at(model, layer), width, x);
        }
    }
    matmul(d->work, &model->output, count, d->x, 2 * width, d->outputs, width);
    for (int64_t row = 0; row < count; row++) normalise(&model->decoder_norm, width, d->outputs + row * width);
}

static void replay(Work *work, const Model *model, const Task *tasks, int count, float *blocks) {
    Decoder decoder;
    Row *rows = TAKE(&work->pool, Row, count);
    float **next = TAKE(&work->pool, float *, count);  // where each sentence's next row of weights goes
    if (work->pool.failed || !start_decoder(&decoder, work, model, tasks, count, count)) return;
    for (int i = 0; i < count; i++) {
        rows[i] = (Row){i, i, BOS}, next[i] = blocks;
        blocks += (int64_t)(tasks[i].prefix.count + 1) * tasks[i].source.count;
    }
    for (int position = 0, live = count; live && !*work->stop; position++) {
        step_attention(&decoder, rows, live, position);
        int stepped = live;
        live = 0;
        for (int row = 0; row < stepped; row++) {
            int32_t sentence = rows[row].sentence;
            const Task *task = &tasks[sentence];
            memcpy(next[sentence], decoder.attention + row * decoder.longest, task->source.count * sizeof(float));
            next[sentence] += task->source.count;
            if (position < task->prefix.count) rows[live++] = (Row){sentence, row, task->prefix.ids[position]};
        }
    }
}

// Each task's prefix is a whole translation. Writes their (T, S) attention end to end, end marks included.
// Returns 0 if there is not enough memory.
EXPORT int engine_attention(const void *model, const int32_t *stop, const int32_t *numbers,
                            const float *positions, float *blocks) {
    Work work = {.stop = stop, .positions = positions};
    const Task *tasks = read_tasks(&work.pool, numbers + 1, numbers[0]);
    if (tasks) replay(&work, model, tasks, numbers[0], blocks);
    free_pool(work.pool);
    return !work.pool.failed;
}
