/* Arrow's C data interface from the inside: arrow_schema.c maps types, arrow_array.c reads
 * one array, arrow_import.c makes tables of them, and arrow_export.c goes the other way. */
#pragma once

#include <plait/arrow.h>

#include "column/table.h"

/* The type of the values, which for a dictionary is that of its entries. */
plait_status pl_arrow_type(const struct ArrowSchema *schema, plait_type **out, plait_error *err);

/* Some rows of a foreign array. */
typedef struct pl_arrow_rows {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    const void *owner; /* a counted object that keeps it alive */
    size_t start, count;
} pl_arrow_rows;

/* Whether any of the rows is marked as null. A producer need not have counted them. */
bool pl_arrow_has_nulls(const pl_arrow_rows *from);
/* A flat vector of `type`, which is the schema's but for its rule for missing values. */
plait_status pl_arrow_read(const pl_arrow_rows *from, const plait_type *type, pl_vec **out,
                           plait_error *err);
/* The indices of a dictionary array, for the caller to free; PL_NO_ROW where they are missing. */
plait_status pl_arrow_indices(const pl_arrow_rows *from, uint32_t **out, plait_error *err);
/* All the entries of a dictionary array. */
plait_status pl_arrow_entries(const pl_arrow_rows *from, const plait_type *type, pl_vec **out,
                              plait_error *err);

/* On failure these leave nothing to release. */
plait_status pl_arrow_schema(const plait_type *type, const char *name, struct ArrowSchema *out,
                             plait_error *err);
/* The struct of the table's columns. */
plait_status pl_arrow_table_schema(const plait_table *table, struct ArrowSchema *out,
                                   plait_error *err);

/* Gives the table that follows, or NULL at the end. */
typedef plait_status pl_more_fn(void *source, plait_table **out, plait_error *err);

/* The rows of `first`, and then of whatever `more` gives unless that is NULL. Retains `first` and
 * `source`. */
plait_status pl_arrow_stream(const plait_table *first, pl_more_fn *more, const void *source,
                             struct ArrowArrayStream *out, plait_error *err);
