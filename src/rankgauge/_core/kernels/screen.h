/* Screening: integer scores rule most items out, and the search scores the rest in float.

   With the scales s and t of pack.h, s u = p + d and t v = q + e, where p and q are integers. So

       s t (u . v) - p . q  =  (p + d) . e + d . q,   which is at most   (|p| + |d|) |e| + |d| |q|.

   An item whose p . q is under s t times the user's bar by more than that cannot reach the bar. */
#pragma once
#include "pack.h"
#include "search.h"

#define FEW_MARKS 4 /* in 64 items, which are scored without a second look at the bar */

typedef struct {
    Instructions with;
    Packing packing;
    const int32_t *users;
    const uint8_t *panels;
    const Scaling *user_scalings, *panel_scalings;
    int64_t n_items;
    /* The hidden cells, by panel: the users, and the places. */
    const int64_t *hidden_offsets, *hidden_users, *hidden_places;
    uint64_t *hidden; /* PANEL bits for each user, all 0 between panels */
    int64_t *active, n_active;
    int64_t cells, reached, wasted; /* screened; scored and at the bar; scored and under it */
} Screen;

/* Return what an item's integer score must be above, as `multiply` gives it. */
static inline int32_t bar_for(const Search *s, const Screen *z, int64_t user, int64_t panel) {
    const Scaling *u = z->user_scalings + user, *v = z->panel_scalings + panel;
    double error = (u->length + u->error) * v->error + u->error * v->length;
    /* For float32 in pack.h, and the score's own rounding. A sum of WIDEST squares is within 2^-13. */
    error = error * 1.001 + (u->length + u->error) * (v->length + v->error) * (s->rounding + 1e-6);
    double bar = (s->bars[user] - s->underflow) * (u->scale * v->scale) - error;
    /* Shifting loses under 1 for each chunk, and the cast may round up. */
    bar = bar * (1.0 / 1024) * (1024 >> z->packing.shift) - (double)(z->packing.chunks + 1);
    double most = z->packing.group == 2 ? INT16_MAX : INT32_MAX;
    return (int32_t)(bar > -most ? (bar < most ? bar : most) : -most);
}

static inline int32_t integer_score(const Screen *z, const Products *products, int at) {
    int16_t narrow;
    int32_t wide;
    if (z->packing.group == 2) return memcpy(&narrow, products->scores + 2 * at, 2), narrow;
    return memcpy(&wide, products->scores + 4 * at, 4), wide;
}

/* Offer many of one user's items. Their bar rises on the way, so each is held against it again. */
static inline void offer_many(Search *s, Screen *z, const Products *products, int row, int64_t user,
                              int64_t panel, int first, uint64_t marks) {
    int32_t bar = bar_for(s, z, user, panel);
    for (; marks; marks &= marks - 1) {
        int j = first + lowest_bit(marks);
        if (integer_score(z, products, row * PANEL + j) <= bar) continue;
        double before = s->bars[user];
        int reached = offer(s, user, panel * PANEL + j);
        z->reached += reached, z->wasted += !reached;
        if (s->bars[user] == before) continue;
        if (s->bars[user] == INFINITY) return;
        bar = bar_for(s, z, user, panel);
    }
}

/* Offer the marked items of a squad. Each step is a loop of its own, in which the processor can
   overlap the items and has little to guess. */
ALWAYS_INLINE void decide(Search *s, Screen *z, const Products *products, const int64_t *users,
                          int n_users, int64_t panel) {
    enum { WORDS = PANEL / 64 };
    struct { int64_t user, place; double score; } queue[SQUAD * WORDS * FEW_MARKS];
    int marked[SQUAD * WORDS], n_marked = 0, n = 0, n_reached = 0;
    for (int row = 0; row < n_users; row++)
        EACH(word, WORDS) {
            marked[n_marked] = row * WORDS + word;
            n_marked += products->marks[row][word] != 0;
        }
    for (int i = 0; i < n_marked; i++) {
        int row = marked[i] / WORDS, word = marked[i] % WORDS;
        int64_t user = users[row], first = panel * PANEL + 64 * word, count = z->n_items - first;
        uint64_t marks = products->marks[row][word] & ~z->hidden[user * WORDS + word];
        if (count < 64) marks &= count > 0 ? (1ULL << count) - 1 : 0;
        if (count_bits(marks) <= FEW_MARKS)
            EACH(unused, FEW_MARKS) {
                queue[n].user = user, queue[n].place = first + lowest_bit(marks);
                n += marks != 0, marks &= marks - 1;
            }
        else if (!are_spare_copies(s, user, first, count < 64 ? count : 64))
            offer_many(s, z, products, row, user, panel, 64 * word, marks);
    }
    for (int i = 0; i < n; i++) {
        int64_t user = queue[i].user, place = queue[i].place;
        double score = score_of(s, user, place);
        queue[n_reached].user = user, queue[n_reached].place = place, queue[n_reached].score = score;
        n_reached += score >= s->bars[user];
        prefetch(s->best + user * s->k), prefetch(s->best_priority + user * s->k);
    }
    z->reached += n_reached, z->wasted += n - n_reached;
    for (int i = 0; i < n_reached; i++)
        if (queue[i].score >= s->bars[queue[i].user]) keep(s, queue[i].user, queue[i].place, queue[i].score);
}

static inline void flip_hidden(Screen *z, int64_t panel, uint64_t on) {
    for (int64_t i = z->hidden_offsets[panel]; i < z->hidden_offsets[panel + 1]; i++) {
        uint64_t *word = z->hidden + z->hidden_users[i] * (PANEL / 64) + z->hidden_places[i] % PANEL / 64;
        *word = (*word | 1ULL << z->hidden_places[i] % 64) & on;
    }
}

/* Take the active users through one panel, less those whom no item from here on can matter to. */
VECTORISED static void screen_panel(Search *s, Screen *z, int64_t panel) {
    int64_t n = 0, words = words_per_user(&z->packing), *active = z->active;
    int64_t size = PANEL * padded_width(&z->packing), row = s->width * (s->is_double ? 8 : 4);
    /* The few items that are scored would each wait for memory, so the next panel's are fetched. */
    int64_t ahead = (panel + 1) * PANEL * row, end = ahead + PANEL * row;
    end = z->n_active < 256 || row > 512 ? 0 : end < z->n_items * row ? end : z->n_items * row;
    Products products;
    flip_hidden(z, panel, ~0ULL);
    for (int64_t next = 0, n_active = z->n_active; next < n_active;) {
        const int32_t *users[SQUAD];
        int32_t bars[SQUAD];
        int64_t *squad = active + n;
        int count = 0;
        for (; next < n_active && count < SQUAD; next++) {
            int64_t user = active[next];
            squad[count] = user, users[count] = z->users + user * words;
            bars[count] = bar_for(s, z, user, panel);
            count += can_reach_bar(s, user, panel * PANEL);
        }
        for (int r = count; r % ROWS; r++) users[r] = users[0], bars[r] = bars[0];
        for (int i = 0; i < 24 && ahead < end; i++, ahead += 64) prefetch_far((const char *)s->items + ahead);
        z->with.multiply(&z->packing, users, count, z->panels + panel * size, bars, &products);
        decide(s, z, &products, squad, count, panel);
        n += count;
    }
    flip_hidden(z, panel, 0);
    z->n_active = n, z->cells += n * PANEL;
}
