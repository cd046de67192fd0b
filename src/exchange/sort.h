/* Ordering rows in memory by any number of keys. */
#pragma once

#include "column/stream.h"

typedef struct pl_sort_key {
    const pl_vec *values; /* in any encoding; categories go by the order of their codes */
    bool descending;
    bool missing_first; /* whatever the direction */
} pl_sort_key;

/* Writes to `order` the numbers of the `rows` rows, fewer than 2^32, in the order of the keys.
 * Ties keep their order. Large sorts use the run's pool. PLAIT_TYPE unless pl_is_key_type(). */
plait_status pl_sort_rows(const pl_sort_key *keys, size_t key_count, size_t rows, const pl_run *run,
                          uint32_t *order, plait_error *err);

/* A counting sort of `rows` rows by their `buckets`, each below `bucket_count`. Writes their
 * numbers to `order`, ties in their own order, and to `ends` where each bucket ends there. */
void pl_order_by_bucket(const uint32_t *buckets, size_t rows, size_t bucket_count, uint32_t *ends,
                        uint32_t *order);
