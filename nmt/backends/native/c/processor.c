// Which instruction sets this processor and its operating system run. Python asks the portable library.

#include "vector.h"

#if defined(__x86_64__)
#include <cpuid.h>

static int has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

EXPORT int processor_runs(const char *name) {
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return 0;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));  // the registers that the system saves
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(saved, 0x06) || !has(b, bit_AVX2)) return 0;
    if (!strcmp(name, "avx2")) return 1;
    if (!has(saved, 0xe0) || !has(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)) return 0;
    return !strcmp(name, "avx512") || (!strcmp(name, "avx512vnni") && has(c, bit_AVX512VNNI));
}

#else
#if defined(__aarch64__) && defined(__APPLE__)
#define HAS_DOT_PRODUCTS 1
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#define HAS_DOT_PRODUCTS (getauxval(AT_HWCAP) & (1 << 20))  // HWCAP_ASIMDDP
#elif defined(__aarch64__) && defined(_WIN32)
__declspec(dllimport) int IsProcessorFeaturePresent(unsigned long);
#define HAS_DOT_PRODUCTS IsProcessorFeaturePresent(43)  // PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE
#else
#define HAS_DOT_PRODUCTS 0
#endif

EXPORT int processor_runs(const char *name) { return !strcmp(name, "neon") && HAS_DOT_PRODUCTS; }
#endif
