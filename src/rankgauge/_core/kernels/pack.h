/* Vectors as bytes. A vector x is multiplied by a scale and rounded to integers q, which leaves the
   error e = scale x - q. The errors are measured, so the bound in screen.h holds for any scale. The
   scale only has to keep the integer arithmetic exact:

   - Every q is within +-127.
   - With sums of 16 bits, a vector is cut into chunks, and each chunk's q is at most 180 long. By
     Cauchy-Schwarz, the dot product of two chunks is then within +-32,400.
   - vpmaddubsw saturates the sum of two products. An item's byte is at most 255 with its offset, and
     a user's two are at most 128 together, so that sum is within +-32,640. */
#pragma once
#include <math.h>

#include "instructions.h"
#include "search.h"

#define WIDEST 16384     /* so that no total overflows */
#define LONGEST_CHUNK 96 /* the longer a chunk, the coarser its 180 is */

typedef struct {
    double scale;
    double length; /* of q; for a panel, the largest */
    double error;  /* the length of e, likewise */
} Scaling;

static inline Packing packing_for(const Instructions *with, int64_t width) {
    Packing p = {with->group, with->strip, with->offset, 1, 0, 0};
    if (p.group == 2) p.chunks = (width + LONGEST_CHUNK - 1) / LONGEST_CHUNK;
    p.steps = (width + p.chunks * p.group - 1) / (p.chunks * p.group);
    while ((1 << p.shift) < p.chunks) p.shift++;
    return p;
}

static inline int64_t padded_width(const Packing *p) { return p->chunks * p->steps * p->group; }
static inline int64_t words_per_user(const Packing *p) { return p->chunks * (p->steps + 1); }

/* Packing needs `work` for two padded vectors, and `bytes` for as many as it packs at once.

   Work is in float32, on the vector times `unit`, a power of two that makes it about 1 long. Each
   scaled number is then within 2^-23 of its true value, which ROOM covers in the limits, and
   `bar_for` in the bound. */
#define ROOM 0.999

static inline double unit_for(double norm, int is_double) {
    int exponent, most = is_double ? 400 : 120; /* a product of two scales must not overflow */
    frexp(norm, &exponent);
    return ldexp(1, exponent < -most ? most : !is_double && exponent > most ? -most : -exponent);
}

ALWAYS_INLINE void load(const void *vectors, int is_double, int64_t row, int64_t width, double unit,
                        float *__restrict x) {
    if (is_double)
        for (int64_t i = 0; i < width; i++) x[i] = (float)(((const double *)vectors)[row * width + i] * unit);
    else
        for (int64_t i = 0; i < width; i++) x[i] = ((const float *)vectors)[row * width + i] * (float)unit;
}

ALWAYS_INLINE float squares_of(const float *x, int64_t n) { return dot_float(x, x, n); }

ALWAYS_INLINE float largest_of(const float *x, int64_t n) {
    int32_t most = 0, bits; /* as integers, since a compiler will not reorder a maximum of floats */
    float value;
    for (int64_t i = 0; i < n; i++) {
        memcpy(&bits, x + i, sizeof bits);
        most = (bits & INT32_MAX) > most ? bits & INT32_MAX : most;
    }
    memcpy(&value, &most, sizeof value);
    return value;
}

static inline float larger(float a, float b) { return a > b ? a : b; }

/* Return the inverse of the largest scale that keeps the limits. */
ALWAYS_INLINE float least_step(const Packing *p, const float *x, int is_user) {
    int64_t n = padded_width(p), chunk = p->steps * p->group;
    float largest = largest_of(x, n), squares = 0;
    if (p->group != 2) return largest / 127;
    for (int64_t i = 0; is_user && i < n; i += 2) largest = larger(largest, fabsf(x[i]) + fabsf(x[i + 1]));
    for (int64_t i = 0; i < n; i += chunk) squares = larger(squares, squares_of(x + i, chunk));
    return larger(largest / 127, sqrtf(squares) / (180 - sqrtf((float)chunk) / 2));
}

static inline float scale_for(float step) { return (float)(ROOM / larger(step, 1e-9f)); }

/* Round x into bytes, and raise the lengths in `out` to this vector's. */
ALWAYS_INLINE void round_off(float *__restrict x, float *__restrict whole, int64_t n, float scale,
                             int offset, uint8_t *__restrict bytes, Scaling *out) {
    for (int64_t i = 0; i < n; i++) {
        int32_t q = (int32_t)(x[i] * scale + 128.5f) - 128;
        whole[i] = (float)q, x[i] = x[i] * scale - (float)q, bytes[i] = (uint8_t)(q + offset);
    }
    out->length = larger((float)out->length, sqrtf(squares_of(whole, n)));
    out->error = larger((float)out->error, sqrtf(squares_of(x, n)));
}

/* A user is, for each chunk, a word that the sums start from, which cancels the items' offset, and a
   word for each group. Two bytes are written twice, since spreading 32 bits costs only a load. */
VECTORISED static void pack_user(const Packing *p, const void *users, int is_double, int64_t row,
                                 int64_t width, double norm, float *work, uint8_t *bytes,
                                 int32_t *words, Scaling *out) {
    int64_t n = padded_width(p), chunk = p->steps * p->group;
    memset(work, 0, n * sizeof(float));
    double unit = unit_for(norm, is_double);
    load(users, is_double, row, width, unit, work);
    float scale = scale_for(least_step(p, work, 1));
    *out = (Scaling){scale * unit, 0, 0};
    round_off(work, work + n, n, scale, 0, bytes, out);
    for (int64_t c = 0; c < p->chunks; c++, bytes += chunk, words += p->steps + 1) {
        uint32_t start = 0;
        for (int64_t i = 0; i < chunk; i++) start -= (uint32_t)((int8_t)bytes[i] * (int32_t)p->offset);
        words[0] = (int32_t)(p->group == 2 ? (start & 0xFFFF) * 0x10001u : start);
        if (p->group == 2)
            for (int64_t i = 0; i < p->steps; i++)
                words[1 + i] = (int32_t)((bytes[2 * i] | (uint32_t)bytes[2 * i + 1] << 8) * 0x10001u);
        else
            memcpy(words + 1, bytes, chunk);
    }
}

/* A panel is [PANEL / strip][groups][strip][group] bytes. It has `count` items, from the row `first`,
   whose norm is the largest. */
VECTORISED static void pack_panel(const Packing *p, const void *items, int is_double, int64_t first,
                                  int64_t count, int64_t width, double norm, float *work,
                                  uint8_t *bytes, uint8_t *panel, Scaling *out) {
    int64_t n = padded_width(p), strip = p->strip;
    double unit = unit_for(norm, is_double);
    float step = 0;
    memset(work, 0, n * sizeof(float));
    for (int64_t j = 0; j < count; j++) {
        load(items, is_double, first + j, width, unit, work);
        step = larger(step, least_step(p, work, 0));
    }
    float scale = scale_for(step);
    *out = (Scaling){scale * unit, 0, 0};
    memset(bytes + count * n, (int)p->offset, (PANEL - count) * n);
    for (int64_t j = 0; j < count; j++) {
        load(items, is_double, first + j, width, unit, work);
        round_off(work, work + n, n, scale, (int)p->offset, bytes + j * n, out);
    }
    for (const uint8_t *from = bytes; from < bytes + PANEL * n; from += strip * n)
        for (int64_t i = 0, group = p->group; i < n; i += group, panel += strip * group)
            if (group == 2)
                for (int64_t j = 0; j < strip; j += 8) EACH(v, 8) memcpy(panel + 2 * (j + v), from + (j + v) * n + i, 2);
            else
                for (int64_t j = 0; j < strip; j += 8) EACH(v, 8) memcpy(panel + 4 * (j + v), from + (j + v) * n + i, 4);
}
