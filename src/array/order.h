/* Sorting and selecting within one lane of elements that are next to each other. NaN goes last. */
#pragma once

#include "array/tile.h"

typedef struct pl_order_loops {
    /* `type` is an integer or a float of 4 or 8 bytes. Its keys are unsigned integers as wide. */
    void (*sort_keys)(const plait_type *type, void *keys, size_t count);
    /* One step of that, which leaves [0, *low) and [*high, count) to be sorted. */
    void (*split_keys)(const plait_type *type, void *keys, size_t count, size_t *low, size_t *high);
    void (*from_keys)(const plait_type *type, void *keys, size_t count);
    /* Turns at most 2^32 numbers into keys, and ranks each in `out`: its position, below as many of
     * its key's highest bits as fit. Returns how many bits did not. */
    int (*rank)(const plait_type *type, void *values, size_t count, uint64_t *out);
    /* Turns sorted ranks into positions in stable order, given what rank() left and returned. */
    void (*unrank)(const void *keys, size_t count, int dropped, uint64_t *ranks);
    /* Turns numbers into keys, and returns how many are not NaN. */
    size_t (*to_keys)(const plait_type *type, void *values, size_t count);
    /* Gives the floats that would be at `rank` and after it if the keys were sorted. No key before
     * `first` may exceed any from there on; that then holds for `rank` too. */
    void (*select)(const plait_type *type, void *keys, size_t first, size_t count, size_t rank,
                   double out[2]);
} pl_order_loops;

PL_SIMD_DECLARE(const pl_order_loops, pl_order_table, [1]);
#define pl_orders PL_DISPATCH(pl_order_table)

/* sort_keys(), with a long lane shared among the run's threads. */
plait_status pl_sort_keys(const plait_type *type, void *keys, size_t count, const pl_run *run,
                          plait_error *err);
