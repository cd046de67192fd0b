/* Tables: rows held in memory. A table is a value (see plait/value.h), so it never changes, any
 * thread may read it, and plait_release() releases it.
 *
 * In C arrays an element is the C type that its name suggests, or else:
 *
 *     FLOAT16    uint16_t                 DECIMAL     __int128, times 10 to the scale
 *     DATE       int32_t days since 1970  TIMESTAMP   int64_t units since 1970, in UTC
 *     CATEGORY   int32_t position         TIME, DURATION, PERIOD   int64_t
 */
#ifndef PLAIT_TABLE_H
#define PLAIT_TABLE_H

#include <stdio.h>

#include <plait/type.h>

PLAIT_BEGIN_DECLS

typedef struct plait_table plait_table;

/* Reading a table */

/* The counts of rows, and of columns with the index levels among them. */
PLAIT_API size_t plait_table_rows(const plait_table *table);
PLAIT_API size_t plait_table_columns(const plait_table *table);
/* How many of the first columns are the index. */
PLAIT_API size_t plait_table_index_levels(const plait_table *table);
/* Both are borrowed, and NULL when there is no such column. */
PLAIT_API const plait_value *plait_table_label(const plait_table *table, size_t column);
PLAIT_API const plait_type *plait_table_type(const plait_table *table, size_t column);

/* The position of the first column with that label; PLAIT_KEY if there is none. */
PLAIT_API PLAIT_MUST_USE plait_status plait_table_find(const plait_table *table, const char *label,
                                                       size_t *out, plait_error *err);

/* One element: none if it is missing, a BOOL, INT, FLOAT, TEXT or BYTES if one holds it exactly,
 * and otherwise a SCALAR. */
PLAIT_API PLAIT_MUST_USE plait_status plait_table_cell(const plait_table *table, size_t row,
                                                       size_t column, plait_value **out,
                                                       plait_error *err);

/* Copies a column to `values`, which has room for every row. `as` is the column's own type if
 * that is listed above or is a number, or else FLOAT64 for any bool, integer or float32.
 *
 * `missing` gets a flag for each row. A missing float is stored as NaN, a time as INT64_MIN, a
 * category as -1 and anything else as 0; that last is PLAIT_INVALID if `missing` is NULL. */
PLAIT_API PLAIT_MUST_USE plait_status plait_table_read(const plait_table *table, size_t column,
                                                       plait_type_id as, void *values,
                                                       bool *missing, plait_error *err);

/* Printing a table */

/* Aligned for people to read, in UTF-8 and with control characters escaped. With more than
 * `max_rows` rows or `max_width` cells to a line, the middle is left out; 0 sets no limit. */
PLAIT_API PLAIT_MUST_USE plait_status plait_table_print(const plait_table *table, size_t max_rows,
                                                        size_t max_width, FILE *out,
                                                        plait_error *err);

/* As CSV in UTF-8, after a line of labels if `header`. Floats read back exactly. */
PLAIT_API PLAIT_MUST_USE plait_status plait_table_write_csv(const plait_table *table, bool header,
                                                            FILE *out, plait_error *err);

/* Making a table */

/* One column for plait_table_from_arrays(), borrowed for that call. */
typedef struct plait_column {
    const char *label;   /* NULL labels it with its position */
    const char *type;    /* as for plait_type_parse() */
    const void *values;  /* for "str", pointers to UTF-8 strings */
    const bool *missing; /* may be NULL. NaN, NULL strings and INT64_MIN times are missing too */
} plait_column;

/* Copies `rows` elements of each of `count` columns. */
PLAIT_API PLAIT_MUST_USE plait_status plait_table_from_arrays(const plait_column *columns,
                                                              size_t count, size_t rows,
                                                              plait_table **out, plait_error *err);

/* At most `rows` rows, from `start` on. It copies nothing. */
PLAIT_API PLAIT_MUST_USE plait_status plait_table_slice(const plait_table *table, size_t start,
                                                        size_t rows, plait_table **out,
                                                        plait_error *err);

/* The columns of `count` tables of `rows` rows each, side by side and labelled by position. It
 * copies nothing. */
PLAIT_API PLAIT_MUST_USE plait_status plait_table_beside(const plait_table *const *tables,
                                                         size_t count, size_t rows,
                                                         plait_table **out, plait_error *err);

PLAIT_END_DECLS
#endif
