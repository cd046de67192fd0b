/* Tables: rows held in memory, as chunks of vectors. A table is a value that equals no other. */
#pragma once

#include "column/stream.h"

typedef struct plait_table plait_table;

typedef struct pl_chunk {
    size_t rows; /* never 0, and below 2^32 */
    pl_vec **columns;
} pl_chunk;

struct plait_table {
    plait_value value;
    plait_value *types;  /* LIST */
    plait_value *labels; /* LIST with a label for each column, or NULL inside a query */
    size_t index_levels; /* how many of the first columns are the index */
    size_t rows;
    PL_ARRAY(pl_chunk) chunks;
    PL_ARRAY(size_t) partition_ends; /* the chunk after each partition's last; none means one */
};

/* Without rows. Fill it in before sharing it. */
plait_status pl_table_new(const plait_value *types, plait_table **out, plait_error *err);
/* Retains the batch's vectors as one more chunk, unless it has no rows. */
plait_status pl_table_append(plait_table *table, const pl_batch *batch, plait_error *err);
/* Appends the rows of `more`, which has the same types. */
plait_status pl_table_extend(plait_table *table, const plait_table *more, plait_error *err);
/* Ends a partition after the chunks so far. Call it for every partition or for none. */
plait_status pl_table_end_partition(plait_table *table, plait_error *err);
/* A table of one chunk. */
plait_status pl_table_of(const pl_batch *batch, plait_table **out, plait_error *err);

/* The same rows in `count` partitions, which end at the rising row numbers `ends`. Copies nothing.
 */
plait_status pl_table_partition(const plait_table *table, const size_t *ends, size_t count,
                                plait_table **out, plait_error *err);
/* The same, with partitions of nearly equal size, and no more of them than there are rows. */
plait_status pl_table_partition_evenly(const plait_table *table, size_t count, plait_table **out,
                                       plait_error *err);

static inline plait_type *pl_table_type(const plait_table *table, size_t column)
{
    return (plait_type *)table->types->items[column];
}

/* One whole column as a flat vector. */
plait_status pl_table_column(const plait_table *table, size_t column, pl_vec **out,
                             plait_error *err);

/* Fills the zeroed `out` with the table's whole columns. */
plait_status pl_table_columns(const plait_table *table, pl_vecs *out, plait_error *err);

/* The rows as a stream, cut into morsels and batches whatever the size of the chunks. It has the
 * `width` columns at positions `columns`, or with NULL all of them; position SIZE_MAX gives the
 * row numbers. */
plait_status pl_table_stream(const plait_table *table, const size_t *columns, size_t width,
                             const pl_run *run, pl_stream **out, plait_error *err);
