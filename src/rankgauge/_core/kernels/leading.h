/* The loops of `leading.pxi`, written so that the compiler vectorises them or needs no branch. */
#pragma once
#include <math.h>

#include "loops.h"

enum { MOST_LANES = 128 };

/* Return a value that at least `depth` of the `n` reach. Each of some lanes has its own maximum, so
   the depth-th highest of those is one. */
ALWAYS_INLINE double bar_by(const double *x, int64_t n, int64_t depth, int lanes) {
    double top[MOST_LANES], bar = -INFINITY;
    int64_t reached[MOST_LANES], i;
    for (int j = 0; j < lanes; j++) top[j] = x[j], reached[j] = 0;
    for (i = lanes; i + lanes <= n; i += lanes) {
        ROLLED for (int j = 0; j < lanes; j++) top[j] = x[i + j] > top[j] ? x[i + j] : top[j];
    }
    for (int j = 0; j < n - i; j++) top[j] = x[i + j] > top[j] ? x[i + j] : top[j];
    for (i = 0; i < lanes; i++) {
        ROLLED for (int j = 0; j < lanes; j++) reached[j] += top[i] >= top[j];
    }
    for (int j = 0; j < lanes; j++) top[j] = reached[j] >= depth ? top[j] : -INFINITY;
    for (int j = 0; j < lanes; j++) bar = top[j] > bar ? top[j] : bar;
    return bar;
}

VECTORISED static double bar_of(const double *x, int64_t n, int64_t depth) {
    if (depth <= 12) return n > 20 ? bar_by(x, n, depth, 16) : -INFINITY;
    int64_t lanes = (depth + depth / 4 + 7) / 8 * 8;
    return lanes <= MOST_LANES && lanes < n ? bar_by(x, n, depth, (int)lanes) : -INFINITY;
}

/* Note the positions of the values above the bar, and then of those on it while fewer than `most`
   are noted. Equal values keep their order. */
VECTORISED static int64_t reaching(const double *x, int64_t n, double bar, int64_t most, int64_t *at) {
    int64_t found = 0;
    for (int64_t first = 0; first < n; first += 64) {
        uint64_t above = 0, level = 0, size = n - first < 64 ? n - first : 64;
        for (uint64_t j = 0; j < size; j++) {
            above |= (uint64_t)(x[first + j] > bar) << j;
            level |= (uint64_t)(x[first + j] == bar) << j;
        }
        if (most >= n) above |= level, level = 0;
        for (; above; above &= above - 1) at[found++] = first + lowest_bit(above);
        for (; level && found < most; level &= level - 1) at[found++] = first + lowest_bit(level);
    }
    return found;
}

/* Count the better values for each of a few, eight at a time. `x` and `above` have room for that. */
VECTORISED static void count_above(const double *x, int64_t n, int64_t *above) {
    for (int64_t first = 0; first < n; first += 8) {
        int64_t counts[8] = {0};
        for (int64_t i = 0; i < n; i++) {
            ROLLED for (int j = 0; j < 8; j++) counts[j] += x[i] > x[first + j];
        }
        for (int j = 0; j < 8; j++) above[first + j] = counts[j];
    }
}

VECTORISED static int64_t count_set(const uint8_t *marks, int64_t n) {
    int64_t count = 0;
    for (; n > 0; n -= 1 << 15, marks += 1 << 15) {
        uint16_t part = 0; /* narrow, so that a vector holds many */
        for (int64_t i = 0; i < (n < 1 << 15 ? n : 1 << 15); i++) part += marks[i] != 0;
        count += part;
    }
    return count;
}
