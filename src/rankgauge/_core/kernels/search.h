/* Some users' search for their best items: the score that decides, and what is kept of it.
   The fields and the functions are documented on `Search` in layout.py, and in fallback/search.py. */
#pragma once
#include <math.h>
#include <stdint.h>

#include "loops.h"

#define SUMS 16

typedef struct {
    const void *users, *items;
    int64_t width, k;
    int is_double;
    const double *user_norms, *item_norms;
    const int64_t *original, *priority;
    double rounding, underflow;
    double *best, *bars;
    int64_t *best_priority, *sizes;
    const int64_t *target_offsets; /* NULL without targets */
    const double *target_scores;
    int64_t last_user, last_item; /* the pair that was scored last; they start as -1 */
    double last_score;
} Search;

/* The order of the additions is fixed, so the result does not depend on the instructions. */
#define DOT(real)                                                                        \
    VECTORISED static real dot_##real(const real *u, const real *v, int64_t width) {     \
        real low[SUMS / 2], high[SUMS / 2], four[4], sum = 0;                            \
        int64_t i = 0;                                                                   \
        if (width >= SUMS) {                                                             \
            ROLLED for (int j = 0; j < SUMS / 2; j++) low[j] = high[j] = 0;              \
            for (; i + SUMS <= width; i += SUMS)                                         \
                ROLLED for (int j = 0; j < SUMS / 2; j++) {                              \
                    low[j] += u[i + j] * v[i + j];                                       \
                    high[j] += u[i + j + SUMS / 2] * v[i + j + SUMS / 2];                \
                }                                                                        \
            ROLLED for (int j = 0; j < SUMS / 2; j++) low[j] += high[j];                 \
            ROLLED for (int j = 0; j < 4; j++) four[j] = low[j] + low[j + 4];            \
            sum = (four[0] + four[2]) + (four[1] + four[3]);                             \
        }                                                                                \
        for (; i < width; i++) sum += u[i] * v[i];                                       \
        return sum;                                                                      \
    }

DOT(float)
DOT(double)

VECTORISED static double squares_in_double(const float *x, int64_t n) {
    double low[4], high[4], sum = 0;
    int64_t i = 0;
    ROLLED for (int j = 0; j < 4; j++) low[j] = high[j] = 0;
    for (; i + 8 <= n; i += 8)
        ROLLED for (int j = 0; j < 4; j++) {
            low[j] += (double)x[i + j] * x[i + j];
            high[j] += (double)x[i + j + 4] * x[i + j + 4];
        }
    for (; i < n; i++) sum += (double)x[i] * x[i];
    for (int j = 0; j < 4; j++) sum += low[j] + high[j];
    return sum;
}

/* Copies of one vector are scored once, since a model may have very many that all tie. */
static inline double score_of(Search *s, int64_t user, int64_t place) {
    int64_t item = s->original[place], width = s->width;
    if (item == s->last_item && user == s->last_user) return s->last_score;
    s->last_user = user, s->last_item = item, user *= width, item *= width;
    return s->last_score =
               s->is_double
                   ? dot_double((const double *)s->users + user, (const double *)s->items + item, width)
                   : dot_float((const float *)s->users + user, (const float *)s->items + item, width);
}

/* How far any two ways to compute a score may differ, for the item at this place or a later one. */
static inline double slack_of(const Search *s, int64_t user, int64_t place) {
    return s->user_norms[user] * s->item_norms[place] * s->rounding + s->underflow;
}

static inline int can_reach_bar(const Search *s, int64_t user, int64_t place) {
    return s->user_norms[user] * s->item_norms[place] + slack_of(s, user, place) >= s->bars[user];
}

static inline int is_worse(double score, int64_t priority, double than, int64_t its) {
    return (score < than) | ((score == than) & (priority > its));
}

/* Put an item into a heap, worst first, where it has a gap. */
static inline void sink(double *heap, int64_t *priorities, int64_t n, int64_t at, double score,
                        int64_t priority) {
    for (int64_t child = 2 * at + 1; child < n; at = child, child = 2 * child + 1) {
        if (child + 1 < n)
            child += is_worse(heap[child + 1], priorities[child + 1], heap[child], priorities[child]);
        if (!is_worse(heap[child], priorities[child], score, priority)) break;
        heap[at] = heap[child], priorities[at] = priorities[child];
    }
    heap[at] = score, priorities[at] = priority;
}

static inline void make_heap(double *scores, int64_t *priorities, int64_t n) {
    for (int64_t at = n / 2 - 1; at >= 0; at--) sink(scores, priorities, n, at, scores[at], priorities[at]);
}

/* The user has k items, the worst with this score. Raise their bar, and drop what is under it. */
static inline void raise_bar(Search *s, int64_t user, double kth) {
    double bar = s->target_offsets ? INFINITY : kth, *scores = s->best + user * s->k;
    if (s->target_offsets)
        for (int64_t i = s->target_offsets[user]; i < s->target_offsets[user + 1]; i++) {
            double choice[2] = {INFINITY, s->target_scores[i]}, score = choice[choice[1] >= kth];
            bar = score < bar ? score : bar;
        }
    s->bars[user] = bar;
    if (bar == kth) return;
    int64_t n = 0, k = s->k, *priorities = s->best_priority + user * k;
    for (int64_t i = 0; i < k; i++) {
        double score = scores[i];
        scores[n] = score, priorities[n] = priorities[i];
        n += score >= bar;
    }
    s->sizes[user] = n;
}

/* Take an item that reaches the user's bar. A row is a heap only while it is full, so that with
   targets, whose bars rise in leaps, most items are just appended. */
static inline void keep(Search *s, int64_t user, int64_t place, double score) {
    int64_t k = s->k, n = s->sizes[user], priority = s->priority[place];
    int64_t *priorities = s->best_priority + user * k;
    double *scores = s->best + user * k, kth = score;
    if (n == k) {
        if (!is_worse(scores[0], priorities[0], score, priority)) return;
        sink(scores, priorities, k, 0, score, priority);
        if (scores[0] > s->bars[user]) raise_bar(s, user, scores[0]);
        return;
    }
    scores[n] = score, priorities[n] = priority, s->sizes[user] = n + 1;
    if (n + 1 < k) return;
    for (int64_t i = 0; i < n; i++) kth = scores[i] < kth ? scores[i] : kth;
    raise_bar(s, user, kth);
    if (s->sizes[user] == k) make_heap(scores, priorities, k);
}

/* Score an item, and keep it if it is among the user's best. Say whether it reached their bar. */
static inline int offer(Search *s, int64_t user, int64_t place) {
    double score = score_of(s, user, place);
    if (score < s->bars[user]) return 0;
    keep(s, user, place, score);
    return 1;
}

static inline int are_copies(const Search *s, int64_t first, int64_t n) {
    return s->original[first] == s->original[first + n - 1];
}

/* Say whether these items are copies of one vector, none of which the user would keep. */
ALWAYS_INLINE int are_spare_copies(Search *s, int64_t user, int64_t first, int64_t n) {
    if (!are_copies(s, first, n)) return 0;
    double score = score_of(s, user, first);
    if (score < s->bars[user]) return 1;
    if (s->sizes[user] < s->k || score > s->best[user * s->k]) return 0;
    int64_t worst = s->best_priority[user * s->k], ahead = 0;
    for (int64_t i = first; i < first + n; i++) ahead |= s->priority[i] - worst;
    return ahead >= 0;
}

/* Write a user's items out, best first, and fill the row up. The search cannot go on after this. */
VECTORISED static void write_in_order(Search *s, int64_t user, const int64_t *by_priority,
                                      int64_t *columns, double *out) {
    int64_t n = s->sizes[user], *priorities = s->best_priority + user * s->k;
    double *scores = s->best + user * s->k;
    for (int64_t i = n; i < s->k; i++) columns[i] = -1, out[i] = -INFINITY;
    if (n <= 48) { /* counting has no branch to mispredict */
        for (int64_t i = 0; i < n; i++) {
            int64_t rank = 0;
            for (int64_t j = 0; j < n; j++) rank += is_worse(scores[i], priorities[i], scores[j], priorities[j]);
            columns[rank] = by_priority[priorities[i]], out[rank] = scores[i];
        }
        return;
    }
    for (make_heap(scores, priorities, n); n--; sink(scores, priorities, n, 0, scores[n], priorities[n]))
        columns[n] = by_priority[priorities[0]], out[n] = scores[0];
}
