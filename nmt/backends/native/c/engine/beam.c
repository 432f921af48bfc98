// Beam search over a batch of sentences: nmt/search/beam.py.

#include "search.h"

#define LOGIT_ROWS 48  // held at once
#define LEAST_COVERAGE 1e-9f

// Each sentence's `n_best` translations, best first. One that was not found has no pieces.
typedef struct {
    int32_t *counts, *pieces;  // with the end mark
    float *log_probabilities;
    double *scores;
} Results;

typedef struct {
    Work work;
    const Model *model;
    Settings settings;
    const uint8_t *inside_word;
    Results results;
    Decoder decoder;
    Sentence *sentences;
    Row *rows;
    Hypothesis *live;  // for each row; its link leads to its last piece
    Link *links;
    int64_t row_count, link_count, logit_stride;
    float *logits;
    int32_t *pieces, *scratch;  // these three are for one hypothesis at a time
    float *log_probabilities;
} Search;

static int bank_count(const Task *task) { return task->term_count ? 2 * task->term_count + 2 : 1; }

void offer(Bank *bank, int room, Hypothesis extension) {
    if (!isfinite(extension.total) || (bank->count == room && extension.total <= bank->best[room - 1].total)) return;
    int at = bank->count < room ? bank->count++ : room - 1;
    for (; at && bank->best[at - 1].total < extension.total; at--) bank->best[at] = bank->best[at - 1];
    bank->best[at] = extension;
}

static void extend_row(Search *s, int64_t row, float *logits, int position) {
    Sentence *sentence = &s->sentences[s->rows[row].sentence];
    Hypothesis from = s->live[row];
    Prediction prediction = predict(s->model, sentence->task, logits, s->decoder.attention + row * s->decoder.longest);
    Written written = {position, s->pieces, s->scratch, s->inside_word};
    apply_rules(&prediction, s->links, from.link.before, &written, s->settings.no_repeat);
    if (sentence->task->term_count) {
        extend_with_terms(&(Outlook){sentence, &prediction, from, position, s->settings.beam, s->inside_word});
        return;
    }
    Choice best[MAX_BEAM];
    int count = top_pieces(&prediction, sentence->room, s->settings.margin, NULL, best);
    for (int i = 0; i < count; i++) {
        Link link = {from.link.before, best[i].piece, best[i].log_probability, NONE, 0};
        offer(sentence->banks, sentence->room, (Hypothesis){row, from.total + link.log_probability, link, from.terms});
    }
}

// Fills the sentences' banks with the best extensions of their rows.
static void extend_rows(Search *s, int position) {
    const Model *model = s->model;
    int64_t width = model->sizes.width, stride = s->logit_stride;
    for (int64_t first = 0, count; first < s->row_count; first += count) {
        const Row *rows = s->rows + first;
        const float *outputs = s->decoder.outputs + first * width;
        bool shortlisted = s->sentences[rows->sentence].task->shortlisted;
        for (count = 1; count < LOGIT_ROWS && first + count < s->row_count; count++)
            if (s->sentences[rows[count].sentence].task->shortlisted != shortlisted) break;
        matmul(&s->work, shortlisted ? &model->common_table : &model->table, count, outputs, width, s->logits, stride);
        for (int64_t start = 0, end = 0; shortlisted && start < count; start = end) {
            while (end < count && rows[end].sentence == rows[start].sentence) end++;
            matmul(&s->work, &s->sentences[rows[start].sentence].own_table, end - start, outputs + start * width,
                   width, s->logits + start * stride + model->sizes.common, stride);
        }
        for (int64_t row = 0; row < count && !*s->work.stop; row++)
            extend_row(s, first + row, s->logits + row * stride, position);
    }
}

// Writes out a hypothesis with its terms in place, last piece first. Returns where it starts.
static int spell(Search *s, const Task *task, Link link, int position) {
    int at = s->settings.result_size;
    for (;;) {
        s->pieces[--at] = link.piece, s->log_probabilities[at] = link.log_probability;
        while (link.term != NONE) {  // the first stand-in of a term may itself have ended another's
            Pieces term = task->terms[link.term].pieces;
            float sum = 0;
            for (int since = link.since; position > since; position--)
                link = s->links[link.before], sum += link.log_probability;
            for (int i = term.count - 1; i >= 0; i--)
                s->pieces[--at] = term.ids[i], s->log_probabilities[at] = i ? 0 : sum;
        }
        if (!position--) return at;
        link = s->links[link.before];
    }
}

static void put_result(Search *s, int64_t slot, const int32_t *pieces, const float *values, int count, double score) {
    int64_t at = slot * (int64_t)s->settings.result_size;
    memcpy(s->results.pieces + at, pieces, count * sizeof *pieces);
    memcpy(s->results.log_probabilities + at, values, count * sizeof *values);
    s->results.counts[slot] = count, s->results.scores[slot] = score;
}

// Ranks an ended hypothesis among its sentence's results, where the same pieces stand only once.
static void finish(Search *s, int64_t index, const Hypothesis *ended, int position) {
    Sentence *sentence = &s->sentences[index];
    Results r = s->results;
    double score = ended->total / pow(position + 1, s->settings.length_penalty);
    const float *covered = attention_so_far(&s->decoder, ended->row);
    for (int i = 0; s->settings.coverage_penalty && i < sentence->task->source.count; i++)
        score += s->settings.coverage_penalty * logf(fminf(fmaxf(covered[i], LEAST_COVERAGE), 1));
    int64_t size = s->settings.result_size, n_best = s->settings.n_best, first = index * n_best, slot = first;
    int start = spell(s, sentence->task, ended->link, position), count = size - start;
    for (; slot < first + sentence->finished; slot++)
        if (r.counts[slot] == count && !memcmp(r.pieces + slot * size, s->pieces + start, count * sizeof(int32_t)))
            break;
    if (slot == first + n_best) slot--;
    if (slot == first + sentence->finished) sentence->finished++;
    else if (score <= r.scores[slot]) return;
    for (; slot > first && r.scores[slot - 1] < score; slot--) {
        int64_t at = (slot - 1) * size;
        put_result(s, slot, r.pieces + at, r.log_probabilities + at, r.counts[slot - 1], r.scores[slot - 1]);
    }
    put_result(s, slot, s->pieces + start, s->log_probabilities + start, count, score);
}

// Settles how many of each bank are kept, as they share the beam. A sentence without terms has one bank.
static void share_beam(Sentence *sentence, const Settings *settings) {
    Bank *banks = sentence->banks, *end = banks + bank_count(sentence->task);
    int ranked[2 * MAX_TERMS + 2] = {0}, room = sentence->room, fewest = MAX_TERMS;
    float best = 0;
    for (int rank = 0;; rank++) {
        int from = NONE;
        for (int i = 0; banks + i < end; i++)
            if (ranked[i] < banks[i].count &&
                (from == NONE || banks[i].best[ranked[i]].total > banks[from].best[ranked[from]].total))
                from = i;
        if (from == NONE) return;
        const Hypothesis *h = &banks[from].best[ranked[from]++];
        if (!rank) best = h->total;
        bool fits = rank < room && best - h->total < settings->margin;
        bool spared = ranked[from] == 1 && from / 2 <= fewest && best - h->total < settings->bank_margin;
        banks[from].kept += fits || spared;
        sentence->room -= fits && h->link.piece == EOS;
        if (from / 2 < fewest) fewest = from / 2;
    }
}

// Empties a sentence's banks into the next step's rows, unless none of them could still win.
static void advance(Search *s, int32_t index, int position) {
    Sentence *sentence = &s->sentences[index];
    const Task *task = sentence->task;
    int64_t first_row = s->row_count, n_best = s->settings.n_best;
    share_beam(sentence, &s->settings);
    float best = -INFINITY;
    for (Bank *bank = sentence->banks; bank < sentence->banks + bank_count(task); bank++) {
        for (Hypothesis *h = bank->best; h < bank->best + bank->kept; h++)
            if (h->link.piece == EOS) finish(s, index, h, position);
            else if (sentence->room && position < task->cap) {
                int32_t row = s->row_count++, link = s->link_count++;
                s->links[link] = h->link, s->rows[row] = (Row){index, h->row, h->link.piece};
                s->live[row] = (Hypothesis){row, h->total, {.before = link, .term = NONE}, h->terms};
                best = fmaxf(best, h->total);
            }
        bank->count = bank->kept = 0;
    }
    double to_beat = sentence->finished == n_best ? s->results.scores[(index + 1) * n_best - 1] : -INFINITY;
    if (best / pow(task->cap + 1, s->settings.length_penalty) <= to_beat) s->row_count = first_row;
}

static void start_sentence(Search *s, Sentence *sentence, const Task *task) {
    Pool *pool = &s->work.pool;
    const Sizes *sizes = &s->model->sizes;
    int beam = s->settings.beam, banks = bank_count(task);
    Matrix own_table = new_matrix(pool, task->own.count, sizes->width, sizes->int8);
    *sentence = (Sentence){task, own_table, TAKE(pool, Bank, banks), beam, 0};
    Hypothesis *places = TAKE(pool, Hypothesis, banks * beam);
    if (pool->failed) return;
    for (int bank = 0; bank < banks; bank++) sentence->banks[bank] = (Bank){places + bank * beam, 0, 0};
    copy_outputs(&sentence->own_table, &s->model->table, task->own.ids);
}

static bool start_search(Search *s, const Task *tasks, int count) {
    Pool *pool = &s->work.pool;
    int64_t rows = 0, links = 0, columns = 0;
    s->sentences = TAKE(pool, Sentence, count);
    for (int i = 0; i < count && !pool->failed; i++) {
        int64_t most = (int64_t)s->settings.beam + bank_count(&tasks[i]) - 1;
        rows += most, links += most * tasks[i].cap;
        if (logit_count(s->model, &tasks[i]) > columns) columns = logit_count(s->model, &tasks[i]);
        start_sentence(s, &s->sentences[i], &tasks[i]);
    }
    s->logit_stride = (columns + LANES - 1) / LANES * LANES;
    s->logits = TAKE(pool, float, (rows < LOGIT_ROWS ? rows : LOGIT_ROWS) * s->logit_stride);
    s->rows = TAKE(pool, Row, rows), s->live = TAKE(pool, Hypothesis, rows), s->links = TAKE(pool, Link, links);
    s->pieces = TAKE(pool, int32_t, s->settings.result_size);
    s->scratch = TAKE(pool, int32_t, s->settings.result_size);
    s->log_probabilities = TAKE(pool, float, s->settings.result_size);
    if (pool->failed) return false;
    for (int i = 0; i < count; i++) {
        TermState terms = {(1ull << tasks[i].term_count) - 1, NONE, 0, 0};
        s->rows[i] = (Row){i, i, BOS}, s->live[i] = (Hypothesis){i, 0, {.before = NONE, .term = NONE}, terms};
    }
    s->row_count = count;
    return start_decoder(&s->decoder, &s->work, s->model, tasks, count, rows);
}

// `numbers` holds the count of tasks, and then them, longest first. `counts` starts as zeros.
// Returns 0 if there is not enough memory.
EXPORT int engine_search(const void *model, const int32_t *stop, const int32_t *numbers, const float *positions,
                         const double *settings, const uint8_t *inside_word, int32_t *counts, int32_t *pieces,
                         float *log_probabilities, double *scores) {
    Search s = {{.stop = stop, .positions = positions}, model, {0}, inside_word};
    memcpy(&s.settings, settings, sizeof s.settings);
    s.results = (Results){counts, pieces, log_probabilities, scores};
    int count = numbers[0];
    const Task *tasks = read_tasks(&s.work.pool, numbers + 1, count);
    if (tasks && start_search(&s, tasks, count))
        for (int position = 0; s.row_count && !*stop; position++) {
            step_decoder(&s.decoder, s.rows, s.row_count, position);
            extend_rows(&s, position);
            s.row_count = 0;
            for (int shortlisted = 0; shortlisted < 2; shortlisted++)  // rows of a kind share a matmul
                for (int i = 0; i < count; i++)
                    if (tasks[i].shortlisted == shortlisted) advance(&s, i, position);
        }
    free_pool(s.work.pool);
    return !s.work.pool.failed;
}
