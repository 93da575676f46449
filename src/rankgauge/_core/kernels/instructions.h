/* The instruction sets that multiply bytes, and which of them this processor has. Each function
   names its own target, so the build needs no flag. Other compilers get none of them. */
#pragma once
#include <stdint.h>
#include <string.h>

#define PANEL 128 /* items that share a scale */
#define ROWS 6    /* users that are multiplied at once */
#define SQUAD 48  /* users whose products wait in the cache together */

/* Where the bytes of vectors of some width lie; see pack.h. */
typedef struct {
    int64_t group, strip, offset; /* those of the instruction set */
    int64_t chunks, steps;        /* a vector is `chunks` x `steps` groups */
    int shift;                    /* each chunk's sum is shifted by this, so that their total fits */
} Packing;

#ifdef __GNUC__
#define ON_CACHE_LINES __attribute__((aligned(64)))
#else
#define ON_CACHE_LINES
#endif

typedef struct ON_CACHE_LINES {
    char scores[SQUAD * PANEL * 4]; /* [user][item], of 16 or 32 bits as the sums are */
    uint64_t marks[SQUAD][PANEL / 64];
} Products;

typedef struct {
    const char *name;
    int group;  /* factors that one instruction multiplies for each item: the bytes of a sum */
    int strip;  /* items in registers at once */
    int offset; /* added to the items' bytes, where they must be unsigned */
    void (*multiply)(const Packing *, const int32_t *const *, int, const uint8_t *, const int32_t *,
                     Products *);
} Instructions;

#define MOST_INSTRUCTIONS 3
#ifdef __GNUC__
#define EACH(i, n) _Pragma("GCC unroll 8") for (int i = 0; i < (n); i++)
#else
#define EACH(i, n) for (int i = 0; i < (n); i++)
#endif

#if defined(EMULATED_X86) || (defined(__x86_64__) && !defined(_WIN32) && (__GNUC__ >= 9 || __clang_major__ >= 10))

#ifdef EMULATED_X86 /* a test supplies the intrinsics */
#define NEEDS(features)
#define HAS(feature) 1
#else
#include <immintrin.h>
#define NEEDS(features) __attribute__((target(features)))
#define HAS(feature) __builtin_cpu_supports(feature)
#endif

/* Sums have types of their own, because GCC copies an __m512i from register to register in a loop. */
typedef int32_t Int32x16 __attribute__((vector_size(64), may_alias));
typedef int16_t Int16x32 __attribute__((vector_size(64), may_alias));
typedef int16_t Int16x16 __attribute__((vector_size(32), may_alias));

NEEDS("avx512f") static inline uint64_t above_vnni(const Int32x16 *sums, int32_t bar) {
    uint64_t marks = 0;
    EACH(v, 4) marks |= (uint64_t)_mm512_cmpgt_epi32_mask((__m512i)sums[v], _mm512_set1_epi32(bar)) << 16 * v;
    return marks;
}

#define NAME multiply_vnni
#define TARGET NEEDS("avx512f,avx512bw,avx512vnni")
#define SUM Int32x16
#define VECTORS 4
#define SPREAD(word) (SUM) _mm512_set1_epi32(word)
#define ADD(sum, i, u) (SUM) _mm512_dpbusd_epi32((__m512i)(sum), (__m512i)(i), (__m512i)(u))
#define ABOVE above_vnni
#include "multiply.h"

/* Without VNNI, widening each product to 32 bits would cost half as much again. So sums stay in 16
   bits, where they may wrap on the way, and pack.h sees to it that their true values fit. */
NEEDS("avx512f,avx512bw") static inline uint64_t above_avx512(const Int16x32 *sums, int32_t bar) {
    __m512i bars = _mm512_set1_epi16((int16_t)bar);
    return _mm512_cmpgt_epi16_mask((__m512i)sums[0], bars) |
           (uint64_t)_mm512_cmpgt_epi16_mask((__m512i)sums[1], bars) << 32;
}

#define NAME multiply_avx512
#define TARGET NEEDS("avx512f,avx512bw")
#define SUM Int16x32
#define VECTORS 4
#define SPREAD(word) (SUM) _mm512_set1_epi32(word)
#define ADD(sum, i, u) (SUM) _mm512_add_epi16((__m512i)(sum), _mm512_maddubs_epi16((__m512i)(i), (__m512i)(u)))
#define ABOVE above_avx512
#include "multiply.h"

NEEDS("avx2") static inline uint64_t above_avx2(const Int16x16 *sums, int32_t bar) {
    __m256i bars = _mm256_set1_epi16((int16_t)bar);
    __m256i low = _mm256_cmpgt_epi16((__m256i)sums[0], bars);
    __m256i high = _mm256_cmpgt_epi16((__m256i)sums[1], bars);
    return (uint32_t)_mm256_movemask_epi8(_mm256_permute4x64_epi64(_mm256_packs_epi16(low, high), 0xD8));
}

#define NAME multiply_avx2
#define TARGET NEEDS("avx2")
#define SUM Int16x16
#define VECTORS 2
#define SPREAD(word) (SUM) _mm256_set1_epi32(word)
#define ADD(sum, i, u) (SUM) _mm256_add_epi16((__m256i)(sum), _mm256_maddubs_epi16((__m256i)(i), (__m256i)(u)))
#define ABOVE above_avx2
#include "multiply.h"

static int usable_instructions(Instructions *out) {
    int n = 0;
    if (HAS("avx512bw") && HAS("avx512vnni")) out[n++] = (Instructions){"vnni", 4, 64, 128, multiply_vnni};
    if (HAS("avx512bw")) out[n++] = (Instructions){"avx512", 2, 128, 128, multiply_avx512};
    if (HAS("avx2")) out[n++] = (Instructions){"avx2", 2, 32, 128, multiply_avx2};
    return n;
}

#elif defined(__AARCH64EL__) && !defined(_WIN32) && \
    (defined(__ARM_FEATURE_DOTPROD) || (defined(__linux__) && __GNUC__ >= 9))

#include <arm_neon.h>
#ifdef __ARM_FEATURE_DOTPROD /* as on every Apple processor */
#define TARGET
#define HAS_DOT_PRODUCT 1
#else
#include <sys/auxv.h>
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#define HAS_DOT_PRODUCT (getauxval(AT_HWCAP) & (1 << 20)) /* HWCAP_ASIMDDP, which old headers lack */
#endif

typedef int32_t Int32x4 __attribute__((vector_size(16), may_alias));

TARGET static inline uint64_t above_neon(const Int32x4 *sums, int32_t bar) {
    uint32x4_t marks = vdupq_n_u32(0), bits = {1, 2, 4, 8};
    EACH(v, 4) {
        uint32x4_t above = vcgtq_s32((int32x4_t)sums[v], vdupq_n_s32(bar));
        marks |= above & bits << 4 * v;
    }
    return vaddvq_u32(marks);
}

#define NAME multiply_neon
#define SUM Int32x4
#define VECTORS 4
#define SPREAD(word) (SUM) vdupq_n_s32(word)
#define ADD(sum, i, u) (SUM) vdotq_s32((int32x4_t)(sum), (int8x16_t)(i), (int8x16_t)(u))
#define ABOVE above_neon
#include "multiply.h"

static int usable_instructions(Instructions *out) {
    if (!HAS_DOT_PRODUCT) return 0;
    out[0] = (Instructions){"neon", 4, 16, 0, multiply_neon};
    return 1;
}

#else

static int usable_instructions(Instructions *out) {
    (void)out;
    return 0;
}

#endif
