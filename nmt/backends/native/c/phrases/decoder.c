// Stack decoding over phrases: nmt/phrases/decoder.py, which says why. Python has checked every id.

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "vector.h"

enum { START = 2, END = 3 };
enum { IN_ORDER, AHEAD, BACK };
enum { NONE = -1 };

typedef struct {
    const int64_t *keys;
    const float *log_probabilities, *backoffs;
    const int32_t *suffixes, *first_children, *states;
} LanguageModel;

typedef struct {
    int32_t gap, covered, end, state;
} Place;

typedef struct {
    Place place;
    double score;
    int32_t last_arc;
} Node;

typedef struct {
    int32_t from, option, earlier;  // `earlier` is the node's arc before this one
    double gain;
} Arc;

// The end of a path, from a node on.
typedef struct {
    double priority, gained;
    uint64_t words;  // a hash
    int32_t node, option, rest;
} Suffix;

typedef struct {
    const LanguageModel *model;
    const int64_t *starts, *ends, *walls, *word_starts, *word_counts, *words;
    const double *scores, *estimates, *orientations;
    double language_weight, distortion_weight;
    int32_t option_count, size, beam, reach;
    Node *nodes;  // `beam` for each stack
    int32_t *filled, *worst;
    Arc *arcs;
    int64_t arc_count, arc_room;
} Lattice;

// Makes room for one more item.
static bool grow(void *array, int64_t count, int64_t *room, size_t bytes) {
    if (count < *room) return true;
    void *old, *larger;
    memcpy(&old, array, sizeof old);
    if (*room > INT32_MAX / 4 || !(larger = realloc(old, (2 * *room + 1024) * bytes))) return false;
    *room = 2 * *room + 1024;
    memcpy(array, &larger, sizeof larger);
    return true;
}

static double step(const LanguageModel *m, int32_t *state, int64_t word) {
    double total = 0;
    int32_t node = word + 1;
    for (int32_t context = *state; context; context = m->suffixes[context]) {
        int64_t key = (int64_t)context << 32 | word;
        int32_t low = m->first_children[context], count = m->first_children[context + 1] - low;
        for (; count > 1; count -= count / 2) low += m->keys[low + count / 2] <= key ? count / 2 : 0;
        if (count && m->keys[low] == key) {
            node = low;
            break;
        }
        total += m->backoffs[context];
    }
    *state = m->states[node];
    return total + m->log_probabilities[node];
}

static bool add_arc(Lattice *l, int32_t stack, Place place, double score, Arc arc) {
    Node *nodes = l->nodes + stack * l->beam;
    int32_t at = 0, *filled = &l->filled[stack], *worst = &l->worst[stack];
    while (at < *filled && memcmp(&nodes[at].place, &place, sizeof place)) at++;
    if (at == *filled) {
        at = *filled == l->beam ? *worst : (*filled)++;
        nodes[at] = (Node){place, score, NONE};
    }
    if (!grow(&l->arcs, l->arc_count, &l->arc_room, sizeof arc)) return false;
    arc.earlier = nodes[at].last_arc;
    nodes[at].last_arc = l->arc_count, l->arcs[l->arc_count++] = arc;
    nodes[at].score = fmax(nodes[at].score, score);
    *worst = 0;
    for (at = 1; *filled == l->beam && at < l->beam; at++)
        if (nodes[at].score < nodes[*worst].score) *worst = at;
    return true;
}

// By the options from `first` up to `last`, which share a span.
static bool extend(Lattice *l, int32_t from, int32_t first, int32_t last) {
    Node node = l->nodes[from];
    Place before = node.place;
    int32_t start = l->starts[first], end = l->ends[first], stack = from / l->beam + end - start, gap = before.gap;
    if (start != gap && (end > gap + l->reach || gap < l->walls[first])) return true;
    uint64_t covered = before.covered;
    if (start == gap && end - start > l->reach) {  // a term may be wider than the bits
        if (covered) return true;
        gap = end;
    } else {
        uint64_t bits = ((1ull << (end - start)) - 1) << (start - gap);
        if (covered & bits) return true;
        for (covered |= bits; covered & 1; covered >>= 1) gap++;
    }
    int orientation = start == before.end ? IN_ORDER : start > before.end ? AHEAD : BACK;
    double distortion = l->distortion_weight * (abs(start - before.end) + abs(end - gap) - abs(before.end - before.gap));
    for (int32_t option = first; option < last; option++) {
        double worst = l->filled[stack] == l->beam ? l->nodes[stack * l->beam + l->worst[stack]].score : -INFINITY;
        if (node.score + distortion + l->estimates[option] <= worst) break;
        int32_t state = before.state;
        double fluency = 0;
        for (int64_t i = 0; i < l->word_counts[option]; i++)
            fluency += step(l->model, &state, l->words[l->word_starts[option] + i]);
        if (gap == l->size) fluency += step(l->model, &state, END);
        double gain = distortion + l->scores[option] + l->orientations[3 * option + orientation];
        gain += l->language_weight * fluency;
        if (node.score + gain <= worst) continue;
        Place place = gap < l->size ? (Place){gap, covered, end, state} : (Place){gap, 0, 0, 0};
        if (!add_arc(l, stack, place, node.score + gain, (Arc){from, option, NONE, gain})) return false;
    }
    return true;
}

// `span_ends` leads from a span's first option to the next span's, and `firsts` from a word to its first option.
static bool fill_stacks(Lattice *l, int32_t *span_ends, int32_t *firsts, int32_t *order) {
    for (int32_t at = l->option_count - 1; at >= 0; at--) {
        bool same = at + 1 < l->option_count && l->starts[at] == l->starts[at + 1] && l->ends[at] == l->ends[at + 1];
        span_ends[at] = same ? span_ends[at + 1] : at + 1;
        firsts[l->starts[at]] = at;
    }
    l->nodes[0] = (Node){{0, 0, 0, l->model->states[START + 1]}, 0, NONE};
    l->filled[0] = 1;
    for (int32_t stack = 0; stack < l->size; stack++) {
        for (int32_t i = 0, at; i < l->filled[stack]; i++) {
            int32_t node = stack * l->beam + i;
            for (at = i; at && l->nodes[order[at - 1]].score < l->nodes[node].score; at--) order[at] = order[at - 1];
            order[at] = node;
        }
        for (int32_t i = 0; i < l->filled[stack]; i++) {
            int32_t gap = l->nodes[order[i]].place.gap;
            for (int32_t at = firsts[gap]; at < l->option_count && l->starts[at] < gap + l->reach; at = span_ends[at])
                if (!extend(l, order[i], at, span_ends[at])) return false;
        }
    }
    return true;
}

typedef struct {
    Suffix *suffixes;
    int32_t *heap;
    int64_t count, room, waiting, heap_room;
} Queue;

static bool comes_first(const Queue *q, int32_t a, int32_t b) {
    double first = q->suffixes[a].priority, second = q->suffixes[b].priority;
    return first > second || (first == second && a < b);
}

static bool push(Queue *q, Suffix suffix) {
    if (!grow(&q->suffixes, q->count, &q->room, sizeof suffix) || !grow(&q->heap, q->waiting, &q->heap_room, 4))
        return false;
    q->suffixes[q->count] = suffix;
    int64_t at = q->waiting++;
    for (; at && comes_first(q, q->count, q->heap[(at - 1) / 2]); at = (at - 1) / 2) q->heap[at] = q->heap[(at - 1) / 2];
    q->heap[at] = q->count++;
    return true;
}

static int32_t pop(Queue *q) {
    int32_t best = q->heap[0], moved = q->heap[--q->waiting];
    int64_t at = 0;
    for (int64_t child; (child = 2 * at + 1) < q->waiting; at = child) {
        child += child + 1 < q->waiting && comes_first(q, q->heap[child + 1], q->heap[child]);
        if (!comes_first(q, q->heap[child], moved)) break;
        q->heap[at] = q->heap[child];
    }
    q->heap[at] = moved;
    return best;
}

static uint64_t mix(uint64_t hash, uint64_t value) { return ((hash ^ hash >> 29) + value + 1) * 0x9E3779B97F4A7C15ull; }

// Whether the key is new to the set, which has a power of two of slots and never fills.
static bool add_new(uint64_t *set, uint64_t slots, uint64_t key) {
    uint64_t at = key >> 32;
    for (key |= 1; set[at & (slots - 1)]; at++)
        if (set[at & (slots - 1)] == key) return false;
    set[at & (slots - 1)] = key;
    return true;
}

// Appends the paths' options, numbered from `first`, to `steps`. False without enough memory.
static bool best_paths(const Lattice *l, int count, int64_t patience, int64_t first, int64_t **steps, int64_t *lengths) {
    uint64_t slots = 16;
    while (slots < 2 * (uint64_t)patience) slots *= 2;
    uint64_t *seen = calloc(slots, sizeof *seen);
    Queue q = {0};
    int32_t goal = l->size * l->beam, found = 0;
    bool sound = seen && push(&q, (Suffix){l->nodes[goal].score, 0, 0, goal, NONE, NONE});
    while (sound && q.waiting && found < count && patience) {
        int32_t index = pop(&q);
        Suffix suffix = q.suffixes[index];
        if (!add_new(seen, slots, mix(mix(suffix.words, UINT32_MAX), suffix.node))) continue;
        patience--;
        if (!suffix.node) {
            for (; suffix.option != NONE; suffix = q.suffixes[suffix.rest])
                *(*steps)++ = first + suffix.option, lengths[found]++;
            found++;
            continue;
        }
        for (int32_t at = l->nodes[suffix.node].last_arc; sound && at != NONE; at = l->arcs[at].earlier) {
            Arc arc = l->arcs[at];
            uint64_t words = suffix.words;
            for (int64_t i = l->word_counts[arc.option]; i--;)
                words = mix(words, l->words[l->word_starts[arc.option] + i]);
            double gained = suffix.gained + arc.gain;
            sound = push(&q, (Suffix){l->nodes[arc.from].score + gained, gained, words, arc.from, arc.option, index});
        }
    }
    free(seen), free(q.suffixes), free(q.heap);
    return sound;
}

static bool decode_sentence(Lattice l, int count, int64_t searched, int64_t first, int64_t **steps, int64_t *lengths) {
    for (int32_t option = 0; option < l.option_count; option++)
        if (l.ends[option] > l.size) l.size = l.ends[option];
    uint64_t stacks = l.size + 1;
    l.nodes = malloc(stacks * l.beam * sizeof(Node));
    l.filled = calloc(3 * stacks + l.option_count + l.beam, sizeof(int32_t));
    bool sound = l.nodes && l.filled;
    if (sound) {
        l.worst = l.filled + stacks;
        int32_t *firsts = l.worst + stacks, *span_ends = firsts + stacks;
        sound = fill_stacks(&l, span_ends, firsts, span_ends + l.option_count);
    }
    if (sound && l.filled[l.size]) sound = best_paths(&l, count, searched * (count + l.size), first, steps, lengths);
    free(l.nodes), free(l.filled), free(l.arcs);
    return sound;
}

// `model` holds the addresses of a LanguageModel's arrays. `places` is (5, n): the options' starts, ends, walls,
// word starts and word counts. `scores` is their scores, estimates and orientations, end to end. `lengths` is
// (sentences, count), and starts as zeros. Returns 0 if there is not enough memory.
EXPORT int decode_phrases(const void *model, int64_t n, const int64_t *places, const int64_t *words,
                          const double *scores, double language_weight, double distortion_weight, int32_t beam,
                          int32_t reach, int32_t searched, int32_t count, int32_t sentences, const int64_t *offsets,
                          int64_t *steps, int64_t *lengths) {
    for (int64_t i = 0; i < sentences; i++) {
        int64_t first = offsets[i];
        const int64_t *own = places + first;
        Lattice l = {model, own, own + n, own + 2 * n, own + 3 * n, own + 4 * n, words,
                     scores + first, scores + n + first, scores + 2 * n + 3 * first,
                     language_weight, distortion_weight, offsets[i + 1] - first, 0, beam, reach};
        if (!decode_sentence(l, count, searched, first, &steps, lengths + i * count)) return 0;
    }
    return 1;
}
