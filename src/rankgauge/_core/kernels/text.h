/* Text, many bytes at a time, since a branch on each byte or on a length is often mispredicted.

   A short text is read as the BLOCK bytes before its `end`, with those that are not its own masked
   out. `floor` is the lowest address that may be read: the start of its buffer or Python object. */
#pragma once
#include <math.h>
#include <string.h>

#include "loops.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Words are read as little-endian. Other machines use the NumPy fallback."
#endif

#define BLOCK 16
#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

typedef union {
    uint8_t bytes[BLOCK];
    uint64_t words[2];
} Block;

static inline Block last_bytes(const uint8_t *floor, const uint8_t *end, int64_t n) {
    static const uint64_t masks[4] = {0, 0, ~0ULL, ~0ULL};
    const uint8_t *keep = (const uint8_t *)masks + n;
    uint8_t spare[BLOCK];
    Block block;
    if (RARELY(end - floor < BLOCK)) {
        memset(spare, 0, BLOCK);
        if (n) memcpy(spare + BLOCK - n, end - n, n);
        end = spare + BLOCK;
    }
    ROLLED for (int i = 0; i < BLOCK; i++) block.bytes[i] = end[i - BLOCK] & keep[i];
    return block;
}

static inline int equal_text(const uint8_t *floor, const uint8_t *text, const uint8_t *other_floor,
                             const uint8_t *other, int64_t n) {
    if (n > BLOCK) return !memcmp(text, other, n);
    Block a = last_bytes(floor, text + n, n), b = last_bytes(other_floor, other + n, n);
    return !((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1]));
}

/* Copy a text so that it ends at `target_end`. Up to BLOCK bytes before it are overwritten. */
static inline void copy_back(uint8_t *target_end, const uint8_t *floor, const uint8_t *text, int64_t n) {
    if (n <= BLOCK && text + n - floor >= BLOCK) memcpy(target_end - BLOCK, text + n - BLOCK, BLOCK);
    else if (n) memcpy(target_end - n, text, n);
}

static inline uint64_t mixed(uint64_t word) {
    word *= GOLDEN;
    return word ^ word >> 32;
}

static inline uint64_t hash_block(uint64_t hash, Block block) {
    ROLLED for (int i = 0; i < BLOCK; i++) block.bytes[i] |= (uint8_t)(block.bytes[i] - 'A') < 26 ? 32 : 0;
    return mixed(mixed(mixed(hash ^ block.words[0])) ^ block.words[1]);
}

static inline int64_t hash_without_case(const uint8_t *floor, const uint8_t *text, int64_t n) {
    uint64_t hash = (uint64_t)(n + 1) * GOLDEN;
    for (; n > BLOCK; n -= BLOCK) hash = mixed(hash_block(hash, last_bytes(floor, text + n, BLOCK)));
    return (int64_t)hash_block(hash, last_bytes(floor, text + n, n));
}

/* Join eight digits, one to a byte, into pairs, then into fours, then into one number. */
static inline uint64_t eight_digits(uint64_t word) {
    word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FFULL;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFFULL;
    return word * (1 + (10000ULL << 32)) >> 32;
}

/* Read up to 19 bytes as a number, and say whether they are all digits. */
static inline int read_digits(const uint8_t *floor, const uint8_t *text, int64_t n, uint64_t *out) {
    static const uint8_t zeros[BLOCK + 1] = "0000000000000000";
    uint64_t head = 0, other = 0;
    for (; n > BLOCK; n--, text++) {
        other |= (uint8_t)(*text - '0') > 9;
        head = head * 10 + (*text - '0');
    }
    Block block = last_bytes(floor, text + n, n), own = last_bytes(zeros, zeros + BLOCK, n);
    uint64_t high = block.words[0] ^ own.words[0], low = block.words[1] ^ own.words[1];
    other |= (high | (high + EACH_BYTE(6)) | low | (low + EACH_BYTE(6))) & EACH_BYTE(0xF0);
    *out = eight_digits(low);
    if (n > 8) *out += (head * 100000000 + eight_digits(high)) * 100000000;
    return !other;
}

static inline uint64_t power_of_ten(int exponent) {
    static const uint64_t powers[20] = {
        1ULL, 10ULL, 100ULL, 1000ULL, 10000ULL, 100000ULL, 1000000ULL, 10000000ULL, 100000000ULL,
        1000000000ULL, 10000000000ULL, 100000000000ULL, 1000000000000ULL, 10000000000000ULL,
        100000000000000ULL, 1000000000000000ULL, 10000000000000000ULL, 100000000000000000ULL,
        1000000000000000000ULL, 10000000000000000000ULL};
    return powers[exponent];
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

/* Mark, a bit for each of 64 bytes, the separators and line ends. Count the line ends, and note a
   byte that is not printable ASCII or may start a quote, a comment or an id such as 1.2E+11. */
static inline uint64_t cell_ends(const uint8_t *text, uint8_t separator, int64_t *lines, uint8_t *odd) {
    uint8_t ends[64], n_lines = 0, any_odd = 0;
    uint64_t words[8], bits = 0;
    ROLLED for (int i = 0; i < 64; i++) {
        uint8_t c = text[i];
        ends[i] = (c == separator) | (c == '\n');
        n_lines += c == '\n';
        any_odd |= (((uint8_t)(c - '!') > '~' - '!') & !ends[i]) | ((c | 1) == '#') | (c == '`') | (c == '+');
    }
    memcpy(words, ends, 64);
    for (int i = 0; i < 8; i++) bits |= (words[i] * 0x0102040810204080ULL >> 56) << 8 * i;
    *lines += n_lines;
    *odd |= any_odd;
    return bits;
}

/* Write where each cell ends, and return how many do, or -1 after an odd byte or an empty cell.
   `edges` has room for size / 2 + 64. */
VECTORISED static int64_t find_edges(const uint8_t *data, int64_t size, uint8_t separator, int *edges,
                                     int64_t *lines) {
    uint8_t last[64], odd = 0;
    uint64_t before = 1;
    int64_t n = 0;
    for (int64_t at = 0; at < size; at += 64) {
        const uint8_t *text = data + at;
        if (size - at < 64) text = memcpy(memset(last, 'x', 64), text, size - at);
        uint64_t bits = cell_ends(text, separator, lines, &odd);
        if (odd || bits & (bits << 1 | before)) return -1;
        before = bits >> 63;
        int *next = edges + n;
        n += count_bits(bits);
        for (; bits; next += 6) { /* some too many, to spare a branch that would be mispredicted */
            for (int i = 0; i < 6; i++, bits &= bits - 1) next[i] = (int)at + lowest_bit(bits);
        }
    }
    return n;
}
