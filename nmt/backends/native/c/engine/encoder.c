// The encoder and the bridge. The sentences' pieces lie end to end, without padding.

#include "engine.h"

typedef struct {
    Work *work;
    const Task *tasks;  // longest first
    int64_t count, width, pieces;
    float *z, *recurrent, *h, *c;
} Scan;

// x (pieces, H) -> this direction's part of states (pieces, stride).
static void scan(const Scan *s, const Cell *cell, bool backward, const float *x, float *states, int64_t stride) {
    int64_t width = s->width, gates = 4 * width, reading = s->count;
    matmul(s->work, &cell->input, s->pieces, x, width, s->z, gates);
    memset(s->c, 0, s->count * width * sizeof(float));
    memset(s->recurrent, 0, s->count * gates * sizeof(float));
    for (int time = 0; time < s->tasks[0].source.count && !*s->work->stop; time++) {
        while (s->tasks[reading - 1].source.count <= time) reading--;
        if (time) matmul(s->work, &cell->recurrent, reading, s->h, width, s->recurrent, gates);
        for (int64_t row = 0, start = 0; row < reading; start += s->tasks[row++].source.count) {
            int64_t at = start + (backward ? s->tasks[row].source.count - 1 - time : time);
            float *h = s->h + row * width, *c = s->c + row * width;
            lstm_step(cell, width, s->z + at * gates, s->recurrent + row * gates, c, c, h);
            memcpy(states + at * stride, h, width * sizeof(float));
        }
    }
}

// From the states (S, D·H) of one sentence, where each direction ended.
static const float *bridged(Work *work, const Model *model, const float *states, int64_t length) {
    const Matrix *bridge = &model->bridge;
    if (!bridge->outputs) return NULL;
    float *ends = TAKE(&work->pool, float, bridge->inputs), *initial = TAKE(&work->pool, float, bridge->outputs);
    if (work->pool.failed) return NULL;
    memcpy(ends, states, bridge->inputs * sizeof(float));
    memcpy(ends, states + (length - 1) * bridge->inputs, model->sizes.width * sizeof(float));
    matmul(work, bridge, 1, ends, 0, initial, 0);
    for (int64_t i = 0, left = bridge->outputs; left > 0; i += LANES, left -= LANES)
        store_up_to(initial + i, vec_tanh(load_up_to(initial + i, left)), left);
    return initial;
}

// NULL if there is not enough memory.
Memory *encode(Work *work, const Model *model, const Task *tasks, int count) {
    Pool *pool = &work->pool;
    int64_t width = model->sizes.width, both = model->sizes.directions * width, pieces = 0;
    for (int i = 0; i < count; i++) pieces += tasks[i].source.count;
    Scan s = {work, tasks, count, width, pieces};
    s.z = TAKE(pool, float, pieces * 4 * width), s.recurrent = TAKE(pool, float, count * 4 * width);
    s.h = TAKE(pool, float, count * width), s.c = TAKE(pool, float, count * width);
    float *x = TAKE(pool, float, pieces * width), *states = TAKE(pool, float, pieces * both);
    Memory *memories = TAKE(pool, Memory, count);
    if (pool->failed) return NULL;

    for (int64_t i = 0, at = 0; i < count; i++)
        for (int time = 0; time < tasks[i].source.count; time++, at++)
            embed(&model->source_embedding, width, tasks[i].source.ids[time], work->positions + time * width,
                  x + at * width);
    for (const EncoderLayer *layer = model->encoder; layer < model->encoder + model->sizes.encoder_layers; layer++) {
        for (int direction = 0; direction < model->sizes.directions; direction++)
            scan(&s, &layer->cells[direction], direction, x, states + direction * width, both);
        matmul(work, &layer->merge, pieces, states, both, s.z, width);
        add_rows(x, s.z, pieces * width, x);
    }
    for (int64_t at = 0; at < pieces; at++) normalise(&model->encoder_norm, width, x + at * width);

    float *keys = s.z, *key_exps = s.z + pieces * width;
    matmul(work, &model->keys, pieces, x, width, keys, width);
    for (int64_t i = 0, start = 0; i < count; start += memories[i++].length) {
        int64_t length = tasks[i].source.count, at = start * width;
        bool usable = model->vector && !model->coverage && exp_of_double(keys + at, length * width, key_exps + at);
        const float *initial = bridged(work, model, states + start * both, length);
        memories[i] = (Memory){length, keys + at, x + at, usable ? key_exps + at : NULL, initial};
    }
    return pool->failed ? NULL : memories;
}
