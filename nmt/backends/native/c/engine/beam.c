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

// One model of an ensemble. All have the same vocabulary and shortlists.
typedef struct {
    Work work;
    const Model *model;
    Decoder decoder;
    Matrix *own_tables;  // for each sentence
} Member;

typedef struct {
    Pool pool;
    const Model *model;  // the first member's
    const volatile int32_t *stop;
    Member *members, *members_end;
    const float *uniform;  // (sentences, result_size, n_best), if it samples
    Settings settings;
    const uint8_t *inside_word;
    Results results;
    Sentence *sentences;
    Row *rows;
    Hypothesis *live;  // for each row; its link leads to its last piece
    Link *links;
    int64_t row_count, link_count, logit_stride;
    float *logits, *spare_logits;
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

// Samples keep their order, which gives each its random numbers. The first row begins them all.
static void draw_samples(Search *s, int64_t row, const Prediction *prediction, int position) {
    int64_t index = s->rows[row].sentence, n_best = s->settings.n_best;
    Bank *bank = s->sentences[index].banks;
    const float *uniform = s->uniform + (index * (int64_t)s->settings.result_size + position) * n_best;
    for (int left = position ? 1 : n_best; left; left--) {
        Choice choice = draw(prediction, &s->settings, uniform[bank->count], s->spare_logits);
        Hypothesis sample = s->live[row];
        sample.total += sample.link.log_probability = choice.log_probability, sample.link.piece = choice.piece;
        if (isfinite(sample.total)) bank->best[bank->count++] = sample;
    }
    bank->kept = bank->count;
}

static void extend_row(Search *s, int64_t row, float *logits, int position) {
    Sentence *sentence = &s->sentences[s->rows[row].sentence];
    Hypothesis from = s->live[row];
    const Decoder *first = &s->members->decoder;
    float *attention = first->attention + row * first->longest;
    for (Member *m = s->members + 1; m < s->members_end; m++)  // a running mean
        for (int i = 0; i < sentence->task->source.count; i++)
            attention[i] += (m->decoder.attention[row * first->longest + i] - attention[i]) / (m - s->members + 1);
    Prediction prediction = predict(s->model, sentence->task, logits, s->members_end - s->members, attention);
    Written written = {position, s->pieces, s->scratch, s->inside_word};
    apply_rules(&prediction, s->links, from.link.before, &written, s->settings.no_repeat);
    if (sentence->task->term_count) {
        extend_with_terms(&(Outlook){sentence, &prediction, from, position, s->settings.beam, s->inside_word});
        return;
    }
    if (s->uniform) {
        draw_samples(s, row, &prediction, position);
        return;
    }
    Choice best[MAX_BEAM];
    int count = top_pieces(&prediction, sentence->room, s->settings.margin, NULL, best);
    for (int i = 0; i < count; i++) {
        Link link = {from.link.before, best[i].piece, best[i].log_probability, NONE, 0};
        offer(sentence->banks, sentence->room, (Hypothesis){row, from.total + link.log_probability, link, from.terms});
    }
}

// Of `count` rows from `first` on, which all have a shortlist or all have none.
static void member_logits(Search *s, Member *m, int64_t first, int64_t count, bool shortlisted, float *logits) {
    const Model *model = m->model;
    const Row *rows = s->rows + first;
    int64_t width = model->sizes.width, stride = s->logit_stride;
    const float *outputs = m->decoder.outputs + first * width;
    matmul(&m->work, shortlisted ? &model->common_table : &model->table, count, outputs, width, logits, stride);
    for (int64_t start = 0, end = 0; shortlisted && start < count; start = end) {
        while (end < count && rows[end].sentence == rows[start].sentence) end++;
        matmul(&m->work, &m->own_tables[rows[start].sentence], end - start, outputs + start * width, width,
               logits + start * stride + model->sizes.common, stride);
    }
}

// Fills the sentences' banks with the best extensions of their rows.
static void extend_rows(Search *s, int position) {
    int64_t stride = s->logit_stride;
    for (int64_t first = 0, count; first < s->row_count; first += count) {
        const Row *rows = s->rows + first;
        bool shortlisted = s->sentences[rows->sentence].task->shortlisted;
        for (count = 1; count < LOGIT_ROWS && first + count < s->row_count; count++)
            if (s->sentences[rows[count].sentence].task->shortlisted != shortlisted) break;
        member_logits(s, s->members, first, count, shortlisted, s->logits);
        for (Member *m = s->members + 1; m < s->members_end; m++) {
            member_logits(s, m, first, count, shortlisted, s->spare_logits);
            for (int64_t row = 0; row < count; row++)
                add_member(s->logits + row * stride, s->spare_logits + row * stride,
                           logit_count(s->model, s->sentences[rows[row].sentence].task), m == s->members + 1);
        }
        for (int64_t row = 0; row < count && !*s->stop; row++)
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

// Ranks an ended hypothesis among its sentence's results, where only samples may repeat.
static void finish(Search *s, int64_t index, const Hypothesis *ended, int position) {
    Sentence *sentence = &s->sentences[index];
    Results r = s->results;
    double score = ended->total / pow(position + 1, s->settings.length_penalty);
    for (int i = 0; s->settings.coverage_penalty && i < sentence->task->source.count; i++) {
        float covered = 0;
        for (Member *m = s->members; m < s->members_end; m++) covered += attention_so_far(&m->decoder, ended->row)[i];
        covered /= s->members_end - s->members;
        score += s->settings.coverage_penalty * logf(fminf(fmaxf(covered, LEAST_COVERAGE), 1));
    }
    int64_t size = s->settings.result_size, n_best = s->settings.n_best, first = index * n_best, slot = first;
    int start = spell(s, sentence->task, ended->link, position), count = size - start;
    for (; slot < first + sentence->finished; slot++)
        if (!s->settings.sample && r.counts[slot] == count &&
            !memcmp(r.pieces + slot * size, s->pieces + start, count * sizeof(int32_t)))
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
    if (!s->uniform) share_beam(sentence, &s->settings);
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
    int beam = s->settings.beam, banks = bank_count(task);
    *sentence = (Sentence){task, TAKE(&s->pool, Bank, banks), beam, 0};
    Hypothesis *places = TAKE(&s->pool, Hypothesis, banks * beam);
    for (int bank = 0; bank < banks && !s->pool.failed; bank++)
        sentence->banks[bank] = (Bank){places + bank * beam, 0, 0};
}

static bool start_member(Member *m, const Task *tasks, int count, int64_t rows) {
    Pool *pool = &m->work.pool;
    m->own_tables = TAKE(pool, Matrix, count);
    for (int i = 0; i < count && !pool->failed; i++) {
        m->own_tables[i] = new_matrix(pool, tasks[i].own.count, m->model->sizes.width, m->model->sizes.int8);
        if (!pool->failed) copy_outputs(&m->own_tables[i], &m->model->table, tasks[i].own.ids);
    }
    return !pool->failed && start_decoder(&m->decoder, &m->work, m->model, tasks, count, rows);
}

static bool start_search(Search *s, const Task *tasks, int count) {
    Pool *pool = &s->pool;
    int64_t rows = 0, links = 0, columns = 0;
    s->sentences = TAKE(pool, Sentence, count);
    for (int i = 0; i < count && !pool->failed; i++) {
        int64_t most = (int64_t)s->settings.beam + bank_count(&tasks[i]) - 1;
        rows += most, links += most * tasks[i].cap;
        if (logit_count(s->model, &tasks[i]) > columns) columns = logit_count(s->model, &tasks[i]);
        start_sentence(s, &s->sentences[i], &tasks[i]);
    }
    s->logit_stride = (columns + LANES - 1) / LANES * LANES;
    int64_t held = rows < LOGIT_ROWS ? rows : LOGIT_ROWS, spare = s->members_end - s->members > 1 ? held + 1 : 2;
    s->logits = TAKE(pool, float, held * s->logit_stride), s->spare_logits = TAKE(pool, float, spare * s->logit_stride);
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
    for (Member *m = s->members; m < s->members_end; m++) pool->failed |= !start_member(m, tasks, count, rows);
    return !pool->failed;
}

// `numbers` holds the count of tasks, and then them, longest first. `counts` starts as zeros. `others`, if
// there are any, holds each further member's model and positions, and then NULL.
// Returns 0 if there is not enough memory.
EXPORT int engine_search(const void *model, const int32_t *stop, const int32_t *numbers, const float *positions,
                         const double *settings, const uint8_t *inside_word, const void *const *others,
                         const float *uniform, int32_t *counts, int32_t *pieces, float *log_probabilities,
                         double *scores) {
    Search s = {.model = model, .stop = stop, .uniform = uniform, .inside_word = inside_word};
    memcpy(&s.settings, settings, sizeof s.settings);
    s.results = (Results){counts, pieces, log_probabilities, scores};
    int count = numbers[0], members = 1;
    while (others && others[2 * members - 2]) members++;
    if (!(s.members = s.members_end = TAKE(&s.pool, Member, members))) return 0;
    for (int i = 0; i < members; i++)
        *s.members_end++ = i ? (Member){{.stop = stop, .positions = others[2 * i - 1]}, others[2 * i - 2]}
                             : (Member){{.stop = stop, .positions = positions}, model};
    const Task *tasks = read_tasks(&s.pool, numbers + 1, count);
    if (tasks && start_search(&s, tasks, count))
        for (int position = 0; s.row_count && !*stop; position++) {
            for (Member *m = s.members; m < s.members_end; m++) step_decoder(&m->decoder, s.rows, s.row_count, position);
            extend_rows(&s, position);
            s.row_count = 0;
            for (int shortlisted = 0; shortlisted < 2; shortlisted++)  // rows of a kind share a matmul
                for (int i = 0; i < count; i++)
                    if (tasks[i].shortlisted == shortlisted) advance(&s, i, position);
        }
    for (Member *m = s.members; m < s.members_end; m++) free_pool(m->work.pool);
    free_pool(s.pool);
    return !s.pool.failed;
}
