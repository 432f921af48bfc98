// The log-probability of each piece of given translations: nmt/search/forcing.py. Translations of one
// sentence that start alike share their rows.

#include "engine.h"

#define LOGIT_ROWS 48  // held at once

typedef struct {
    int32_t sentence, row;
    Pieces pieces;  // with the end mark
    float *values;
} Target;

// Gives each target its row for this step. Returns how many rows there are.
static int64_t share_rows(Target *targets, int live, int position, Row *rows) {
    int64_t count = 0;
    for (Target *target = targets; target < targets + live; target++) {
        Row row = {target->sentence, target->row, position ? target->pieces.ids[position - 1] : BOS};
        if (!count || memcmp(&rows[count - 1], &row, sizeof row)) rows[count++] = row;
        target->row = count - 1;
    }
    return count;
}

static void force(Work *work, const Model *model, const Task *tasks, int count, const int32_t *numbers, float *values) {
    int live = *numbers++;
    int64_t width = model->sizes.width, stride = (model->sizes.pieces + LANES - 1) / LANES * LANES;
    Target *targets = TAKE(&work->pool, Target, live);
    Row *rows = TAKE(&work->pool, Row, live);
    float *logits = TAKE(&work->pool, float, LOGIT_ROWS * stride);
    Decoder decoder;
    if (work->pool.failed || !start_decoder(&decoder, work, model, tasks, count, live + count)) return;
    for (int i = 0; i < live; i++) {
        targets[i] = (Target){numbers[0], numbers[0], {numbers + 2, numbers[1]}, values};
        values += numbers[1], numbers += 2 + numbers[1];
    }
    for (int position = 0; live && !*work->stop; position++) {
        int64_t row_count = share_rows(targets, live, position, rows);
        step_decoder(&decoder, rows, row_count, position);
        Target *next = targets, *end = targets + live;
        live = 0;
        for (int64_t row = 0; row < row_count; row++) {
            int64_t block = row_count - row < LOGIT_ROWS ? row_count - row : LOGIT_ROWS;
            if (row % LOGIT_ROWS == 0)
                matmul(work, &model->table, block, decoder.outputs + row * width, width, logits, stride);
            float *own = logits + row % LOGIT_ROWS * stride, largest;
            float sum = exponentiate(own, model->sizes.pieces, &largest, NULL);
            for (; next < end && next->row == row; next++) {
                next->values[position] = own[next->pieces.ids[position]] - (largest + logf(sum));
                if (position + 1 < next->pieces.count) targets[live++] = *next;
            }
        }
    }
}

// `targets` holds their count, and then each one's task and pieces, in sorted order. Writes their values end
// to end. Returns 0 if there is not enough memory.
EXPORT int engine_force(const void *model, const int32_t *stop, const int32_t *numbers, const float *positions,
                        const int32_t *targets, float *values) {
    Work work = {.stop = stop, .positions = positions};
    const Task *tasks = read_tasks(&work.pool, numbers + 1, numbers[0]);
    if (tasks) force(&work, model, tasks, numbers[0], targets, values);
    free_pool(work.pool);
    return !work.pool.failed;
}
