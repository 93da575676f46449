/* Bit tricks, and the loops over scores, which are written so that the compiler vectorises them. */
#pragma once
#include <stdint.h>

/* The loader picks the AVX2 copy on a processor that has it. aarch64 always has NEON. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__has_attribute)
#if __has_attribute(target_clones)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#endif
#endif
#ifndef VECTORISED
#define VECTORISED
#endif

#define GOLDEN 0x9E3779B97F4A7C15ULL
#define TOP_BIT (1ULL << 63)

#ifdef __GNUC__
#define ALWAYS_INLINE static inline __attribute__((always_inline)) /* into each copy of a caller */
#define RARELY(condition) __builtin_expect(condition, 0)
#define ROLLED _Pragma("GCC unroll 1") /* a loop that is unrolled first may not be vectorised */
#define prefetch(address) __builtin_prefetch(address)
#define prefetch_far(address) __builtin_prefetch(address, 0, 2) /* not into the first cache */
#define bit_length(value) (64 - __builtin_clzll((value) | 1))
#define lowest_bit(value) __builtin_ctzll((value) | TOP_BIT)
#define count_bits(value) __builtin_popcountll(value)
#else
#define ALWAYS_INLINE static inline
#define RARELY(condition) (condition)
#define ROLLED
#define prefetch(address) ((void)0)
#define prefetch_far(address) ((void)0)

static inline int bit_length(uint64_t value) { return value > 1 ? 1 + bit_length(value >> 1) : 1; }
static inline int lowest_bit(uint64_t value) { return bit_length(value & (0 - value)) - 1; }
static inline int count_bits(uint64_t value) { return value ? 1 + count_bits(value & (value - 1)) : 0; }
#endif

VECTORISED static int falls(const double *x, int64_t n) {
    int64_t others = 0;
    for (int64_t i = 1; i < n; i++) others += !(x[i] < x[i - 1]);
    return !others;
}

/* The keys that follow are fetched meanwhile, since they are asked for next. */
VECTORISED static void widen(const int32_t *narrow, int64_t n, int64_t *wide) {
    for (int64_t i = 0; i < n; i += 16) prefetch(narrow + i + 512);
    for (int64_t i = 0; i < n; i++) wide[i] = narrow[i];
}

/* Write numbers in 32 bits, and say whether nothing was lost. */
#define NARROWING(name, from, to)                                        \
    VECTORISED static int name(const from *wide, int64_t n, to *narrow) { \
        int64_t lost = 0;                                                \
        for (int64_t i = 0; i < n; i++) {                                \
            narrow[i] = (to)wide[i];                                     \
            lost += narrow[i] != wide[i];                                \
        }                                                                \
        return !lost;                                                    \
    }

NARROWING(narrow_integers, int64_t, int32_t)
NARROWING(narrow_floats, double, float)

/* Give each of some numbers below `limit` its place in ascending order, and say whether they are
   distinct. `work` has two zeros for every 64 numbers: a bit for each, and a count of those before. */
VECTORISED static int order_distinct(const int64_t *x, int64_t n, int64_t limit, uint64_t *work,
                                     int64_t *places) {
    int64_t before = 0;
    for (int64_t i = 0; i < n; i++) work[x[i] >> 6 << 1] |= 1ULL << (x[i] & 63);
    for (int64_t i = 0; 32 * i < limit; i += 2) {
        work[i + 1] = before;
        before += count_bits(work[i]);
    }
    for (int64_t i = 0; i < n; i++) {
        const uint64_t *own = work + (x[i] >> 6 << 1);
        places[i] = own[1] + count_bits(own[0] & ((1ULL << (x[i] & 63)) - 1));
    }
    return before == n;
}

/* Counters are as wide as the scores, so that both fill a vector alike. */
#define SCORE_LOOPS(real, counter)                                                             \
    VECTORISED static void count_##real(const real *x, int64_t n, real own, int64_t *above,    \
                                        int64_t *tied) {                                       \
        counter better = 0, equal = 0;                                                         \
        for (int64_t i = 0; i < n; i++) {                                                      \
            better += x[i] > own;                                                              \
            equal += x[i] == own;                                                              \
        }                                                                                      \
        *above = better;                                                                       \
        *tied = equal;                                                                         \
    }                                                                                          \
    VECTORISED static int64_t ahead_##real(const real *x, const int64_t *priority, int64_t n,  \
                                           real own, int64_t own_priority) {                   \
        int64_t ahead = 0;                                                                     \
        for (int64_t i = 0; i < n; i++) ahead += (x[i] == own) & (priority[i] < own_priority); \
        return ahead;                                                                          \
    }                                                                                          \
    /* Count the better scores, and the level ones: neither better nor worse, as NaN is. */    \
    /* Memory gives four quarters at once half as fast again as it gives one stretch. */       \
    VECTORISED static void split_##real(const real *x, int64_t n, real own, int64_t *above,    \
                                        int64_t *level) {                                      \
        counter better = 0, worse = 0;                                                         \
        int64_t quarter = n / 32 * 8;                                                          \
        for (int64_t i = 0; i < quarter; i++) {                                                \
            for (int part = 0; part < 4; part++) {                                             \
                better += x[part * quarter + i] > own;                                         \
                worse += x[part * quarter + i] < own;                                          \
            }                                                                                  \
        }                                                                                      \
        for (int64_t i = 4 * quarter; i < n; i++) {                                            \
            better += x[i] > own;                                                              \
            worse += x[i] < own;                                                               \
        }                                                                                      \
        *above = better;                                                                       \
        *level = n - better - worse;                                                           \
    }                                                                                          \
    /* From `i` on, pass over each stretch of 32 scores of which none equals `own`. */         \
    VECTORISED static int64_t unequal_##real(const real *x, int64_t i, int64_t n, real own) {  \
        for (; i + 32 <= n; i += 32) {                                                         \
            counter any = 0;                                                                   \
            ROLLED for (int j = 0; j < 32; j++) any |= -(counter)(x[i + j] == own);            \
            if (any) break;                                                                    \
        }                                                                                      \
        return i;                                                                              \
    }                                                                                          \
    /* From `i` on, pass over each stretch of 32 scores of which none reaches `bar`. */        \
    VECTORISED static int64_t skip_##real(const real *x, int64_t i, int64_t n, real bar) {     \
        for (; i + 32 <= n; i += 32) {                                                         \
            counter any = 0;                                                                   \
            ROLLED for (int j = 0; j < 32; j++) any |= -(counter)(x[i + j] >= bar);            \
            if (any) break;                                                                    \
        }                                                                                      \
        return i;                                                                              \
    }

SCORE_LOOPS(float, int32_t)
SCORE_LOOPS(double, int64_t)
