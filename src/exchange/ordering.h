/* Orderings, and putting columns that are in memory in one. All of these are stable. */
#pragma once

#include "column/table.h"

typedef struct pl_sort_column {
    size_t column;
    bool descending, missing_first;
} pl_sort_column;

/* The keys of a sort, which are the first columns of what is sorted. */
typedef struct pl_ordering {
    const pl_sort_column *by;
    size_t count;
} pl_ordering;

/* A new block with the keys of `ordering`, and then `column`, rising. */
plait_status pl_ordering_then(pl_ordering ordering, size_t column, pl_sort_column **out,
                              plait_error *err);

/* Writes the row numbers of `columns` in the order to a new block. */
plait_status pl_order_of(const pl_vecs *columns, pl_ordering ordering, const pl_run *run,
                         uint32_t **out, plait_error *err);

/* Fills the zeroed `out` with the first `limit` rows of `columns` in that order, compacted. */
plait_status pl_first_in_order(const pl_vecs *columns, pl_ordering ordering, size_t limit,
                               const pl_run *run, pl_vecs *out, plait_error *err);
