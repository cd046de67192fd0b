/* The loops under Parquet's encodings. Inputs and outputs are followed by padding, and that of an
 * output may be overwritten. */
#pragma once

#include "base/bytes.h"
#include "base/cpu.h"

/* A position in the hybrid of run-length encoding and bit-packing. Start it as `{in, width}`,
 * with a width of at most 32. */
typedef struct pq_runs {
    pl_span in; /* after the current run */
    unsigned width;
    size_t left;        /* numbers left in the current run */
    const char *packed; /* its bits, or NULL if it repeats `value` */
    size_t position;    /* how many of those numbers have been read */
    uint32_t value;
} pq_runs;

/* Numbers [first, first + count) of those packed at `in`, least significant bit first. */
PL_SIMD_DECLARE(void, pq_unpack,
                (const char *in, unsigned width, size_t first, size_t count, uint32_t *out));

/* Reads `count` numbers, or skips them if `out` is NULL. False if the runs end early, or if a
 * number that is read is not below `limit`. */
PL_SIMD_DECLARE(bool, pq_runs_read, (pq_runs * runs, size_t count, uint32_t limit, uint32_t *out));
/* Reads only `count` of the numbers, at the rising positions `rows`, of which the first is the
 * next. */
PL_SIMD_DECLARE(bool, pq_runs_pick,
                (pq_runs * runs, const uint32_t *rows, size_t count, uint32_t limit,
                 uint32_t *out));
/* As pq_runs_read(), into bytes. */
PL_SIMD_DECLARE(bool, pq_runs_read_bytes,
                (pq_runs * runs, size_t count, uint32_t limit, uint8_t *out));
/* If the next `count` numbers are one repeated, which is then `runs->value`, steps over them. */
PL_SIMD_DECLARE(bool, pq_runs_skip_repeat, (pq_runs * runs, size_t count));

/* Writes each row's distance from the first. */
PL_SIMD_DECLARE(void, pq_rebase, (const uint32_t *rows, size_t count, uint32_t *out));

/* How many of the levels equal `level`. */
PL_SIMD_DECLARE(size_t, pq_count_level, (const uint8_t *levels, size_t count, uint8_t level));

/* Writes `count` elements of `width` bytes: the next of `dense` where `valid` is 1, and `filler`
 * where it is 0. */
PL_SIMD_DECLARE(void, pq_spread,
                (const void *dense, const uint8_t *valid, size_t count, size_t width,
                 const void *filler, void *out));
