/* Choosing code for the processor at run time.
 *
 * A file named *.simd.c is compiled once per instruction set, and names what it exports with
 * PL_SIMD(name). Its header declares each with PL_SIMD_DECLARE, and callers go through
 * PL_DISPATCH. Tables work as well as functions:
 *
 *     PL_SIMD_DECLARE(double, pl_sum, (const double *values, size_t count));      // header
 *     double PL_SIMD(pl_sum)(const double *values, size_t count) { ... }          // sum.simd.c
 *     total = PL_DISPATCH(pl_sum)(values, count);                                 // caller
 *
 * Inside such a file, PL_AVX2 is 1 where AVX2, BMI2, FMA and PCLMUL intrinsics may be used.
 */
#pragma once

#include <stdatomic.h>

#include "base/status.h"

typedef enum pl_isa { PL_ISA_BASELINE, PL_ISA_AVX2 } pl_isa;

/* The set in use: the best that the processor has, unless pl_isa_select() chose another. */
extern _Atomic pl_isa pl_active_isa;

/* Takes "baseline", "avx2", "avx512" or "auto". Refuses a set that the processor lacks. */
plait_status pl_isa_select(const char *name, plait_error *err);

/* Cores that this process may use, given its affinity mask and its cgroup's quota. */
size_t pl_cpu_count(void);

#ifndef PL_AVX2
#define PL_AVX2 0
#endif

#if PL_AVX2
#define PL_SIMD(name) name##_avx2
#else
#define PL_SIMD(name) name##_baseline
#endif

#if defined(__x86_64__)
#define PL_SIMD_DECLARE(type, name, suffix) \
    extern __typeof__(type) name##_baseline suffix, name##_avx2 suffix
#define PL_DISPATCH(name)                                                                    \
    (atomic_load_explicit(&pl_active_isa, memory_order_relaxed) == PL_ISA_AVX2 ? name##_avx2 \
                                                                               : name##_baseline)
#else
#define PL_SIMD_DECLARE(type, name, suffix) extern __typeof__(type) name##_baseline suffix
#define PL_DISPATCH(name) (name##_baseline)
#endif
