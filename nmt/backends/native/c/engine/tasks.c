// Reads tasks from the numbers that engine.py writes. A list of pieces starts with its length.

#include "engine.h"

static Pieces next_pieces(const int32_t **numbers) {
    Pieces pieces = {*numbers + 1, **numbers};
    *numbers += 1 + pieces.count;
    return pieces;
}

Task *read_tasks(Pool *pool, const int32_t *numbers, int count) {
    Task *tasks = TAKE(pool, Task, count);
    for (Task *task = tasks; tasks && task < tasks + count; task++) {
        task->cap = *numbers++;
        task->term_count = *numbers++;
        task->shortlisted = *numbers++;
        memcpy(&task->limits, numbers, sizeof task->limits);
        numbers += sizeof task->limits / sizeof *numbers;
        task->source = next_pieces(&numbers);
        task->prefix = next_pieces(&numbers);
        task->own = next_pieces(&numbers);
        for (Term *term = task->terms; term < task->terms + task->term_count; term++) {
            term->start = *numbers++;
            term->end = *numbers++;
            term->pieces = next_pieces(&numbers);
        }
    }
    return tasks;
}
