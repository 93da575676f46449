/* Bit tricks, and the loops that are written so that the compiler vectorises them. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

/* The loader picks the AVX2 copy on a processor that has it. aarch64 always has NEON. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__has_attribute)
#if __has_attribute(target_clones)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#endif
#endif
#ifndef VECTORISED
#define VECTORISED
#endif

#ifdef __GNUC__
#define prefetch(address) __builtin_prefetch(address)
#else
#define prefetch(address) ((void)0)
#endif

#define GOLDEN 0x9E3779B97F4A7C15ULL
#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

/* Most ids have 4 to 16 bytes. Four overlapping words cover those with no call and no branch on the
   length, which would often be mispredicted. */
#define IS_SHORT(n) ((uint64_t)(n) - 4 <= 12)
#define WORD_AT(i, n) (4 * (i) < (n) - 4 ? 4 * (i) : (n) - 4)

static inline uint32_t word_at(const uint8_t *text, int i, int64_t n) {
    uint32_t word;
    memcpy(&word, text + WORD_AT(i, n), 4);
    return word;
}

static inline void copy_short(uint8_t *target, const uint8_t *source, int64_t n) {
    if (!IS_SHORT(n)) {
        memcpy(target, source, n);
        return;
    }
    for (int i = 0; i < 4; i++) memcpy(target + WORD_AT(i, n), source + WORD_AT(i, n), 4);
}

static inline int equal_short(const uint8_t *a, const uint8_t *b, int64_t n) {
    if (!IS_SHORT(n)) return !memcmp(a, b, n);
    uint32_t differ = 0;
    for (int i = 0; i < 4; i++) differ |= word_at(a, i, n) ^ word_at(b, i, n);
    return !differ;
}

static inline uint64_t mix_without_case(uint64_t hash, uint64_t word) {
    uint64_t low = word & EACH_BYTE(0x7F);
    uint64_t upper = (low + EACH_BYTE(0x80 - 'A')) ^ (low + EACH_BYTE(0x7F - 'Z'));
    hash = (hash ^ (word | (upper & ~word & EACH_BYTE(0x80)) >> 2)) * GOLDEN;
    hash = (hash ^ hash >> 32) * GOLDEN;
    return hash ^ hash >> 29;
}

static inline int64_t hash_without_case(const uint8_t *text, int64_t n) {
    uint64_t hash = (uint64_t)(n + 1) * GOLDEN, word = 0;
    if (n > 8) {
        for (int64_t i = 0; i + 8 < n; i += 8) {
            memcpy(&word, text + i, 8);
            hash = mix_without_case(hash, word);
        }
        memcpy(&word, text + n - 8, 8);
    } else if (n >= 4) {
        word = (uint64_t)word_at(text, 0, n) << 32 | word_at(text, 1, n);
    } else if (n) {
        word = text[0] << 16 | text[n / 2] << 8 | text[n - 1];
    }
    return (int64_t)mix_without_case(hash, word);
}

static inline uint64_t power_of_ten(int exponent) {
    static const uint64_t powers[20] = {
        1ULL, 10ULL, 100ULL, 1000ULL, 10000ULL, 100000ULL, 1000000ULL, 10000000ULL, 100000000ULL,
        1000000000ULL, 10000000000ULL, 100000000000ULL, 1000000000000ULL, 10000000000000ULL,
        100000000000000ULL, 1000000000000000ULL, 10000000000000000ULL, 100000000000000000ULL,
        1000000000000000000ULL, 10000000000000000000ULL};
    return powers[exponent];
}

static inline int bit_length(uint64_t value) {
#ifdef __GNUC__
    return 64 - __builtin_clzll(value | 1);
#else
    int bits = 1;
    while (value >>= 1) bits++;
    return bits;
#endif
}

static inline int digits_of(uint64_t value) {
    int digits = bit_length(value) * 1233 >> 12; /* 1233 / 4096 is log10(2) */
    return digits + ((value | 1) >= power_of_ten(digits));
}

/* whole / 10^places, correctly rounded, or NaN where that takes more than this. */
static inline double quotient(uint64_t whole, int places) {
    if (places > 22) return NAN;
    uint64_t divisor = power_of_ten(places < 19 ? places : 19);
    uint64_t rest = power_of_ten(places < 19 ? 0 : places - 19);
    /* Both sides are exact as doubles, so there is only the division's rounding. */
    if (whole <= 1ULL << 53) return (double)whole / ((double)divisor * (double)rest);
#ifdef __SIZEOF_INT128__
    if (rest == 1) {
        /* Divide to 62 or 63 bits, and let the lowest say whether anything was left over. */
        int shift = 62 - bit_length(whole) + bit_length(divisor);
        if (shift < 0) return (double)whole;
        unsigned __int128 scaled = (unsigned __int128)whole << shift;
        uint64_t bits = (uint64_t)(scaled / divisor);
        return ldexp((double)(int64_t)(bits | ((unsigned __int128)bits * divisor != scaled)), -shift);
    }
#endif
    return NAN;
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
    /* From `i` on, pass over each stretch of 32 scores of which none reaches `bar`. */        \
    VECTORISED static int64_t skip_##real(const real *x, int64_t i, int64_t n, real bar) {     \
        for (; i + 32 <= n; i += 32) {                                                         \
            counter any = 0;                                                                   \
            _Pragma("GCC unroll 1") for (int j = 0; j < 32; j++) any |= -(counter)(x[i + j] >= bar); \
            if (any) break;                                                                    \
        }                                                                                      \
        return i;                                                                              \
    }

SCORE_LOOPS(float, int32_t)
SCORE_LOOPS(double, int64_t)
