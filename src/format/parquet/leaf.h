/* Reading the rows of one column chunk.
 *
 * A leaf holds one page at a time. It passes over pages by their headers, and opens one only when
 * a row in it is wanted. Opening decodes the levels, unless they are a single run, and values that
 * have no random access; dictionary codes are unpacked as their rows are asked for.
 */
#pragma once

#include "format/parquet/unpack.h"
#include "format/parquet/values.h"
#include "format/text_set.h"

/* The type that a column has across all files. */
typedef struct pq_target {
    plait_type *type;
    pl_text_set categories; /* if it is a categorical */
    char *conflict;         /* why no type suits all the files, which matters only if it is read */
} pq_target;

/* Converts values as one file stores them. For a categorical, none may be missing. */
plait_status pq_target_convert(const pq_target *target, const pl_vec *stored, pl_vec **out,
                               plait_error *err);

/* Starts zeroed, and belongs to one thread. After a failure it must be dropped. */
typedef struct pq_leaf {
    const pq_node *node;
    const pq_target *target; /* NULL to keep the node's type */
    const pq_column *column;
    pq_pages pages;
    uint64_t next_row; /* no earlier row can be read */

    pq_page dictionary; /* its `body` is 0 until it is found */
    pl_vec *entries;    /* NULL until needed; may end in one more, which is missing */

    /* The current page. Positions count level pairs, which are rows unless the leaf repeats. */
    pq_page page;
    uint64_t page_start, page_end, position;
    bool is_open, is_coded;
    pl_buf *definitions; /* a byte for each position, or NULL if all hold values */
    pl_buf *repetitions; /* the same, or NULL if the leaf does not repeat */
    size_t values_passed;
    pl_vec *values; /* NULL if the page is coded, or holds none */
    pq_runs codes;
    pl_buf *codes_owner;

    uint32_t *scratch;
} pq_leaf;

/* Gets ready to read a chunk from `row` on, carrying on where it can from an earlier read. */
plait_status pq_leaf_start(pq_leaf *leaf, pq_input *input, const pl_file *file,
                           const pq_column *column, const pq_node *node, const pq_target *target,
                           uint64_t row, plait_error *err);
void pq_leaf_drop(pq_leaf *leaf);

/* The chunk's dictionary, borrowed, or NULL if it has none. With `missing`, it ends in an entry
 * that is. */
plait_status pq_leaf_entries(pq_leaf *leaf, bool missing, pl_vec **out, plait_error *err);

/* For a column that is not nested: rows `first + rows[i]`, or with NULL `count` rows from `first`.
 */
plait_status pq_leaf_read(pq_leaf *leaf, uint64_t first, const uint32_t *rows, size_t count,
                          pl_vec **out, plait_error *err);
/* The same leaf's first row after the page that holds `row`. */
plait_status pq_leaf_page_end(pq_leaf *leaf, uint64_t row, uint64_t *out, plait_error *err);

/* Some rows of a nested column's leaf, as they are stored. Starts zeroed. */
typedef struct pq_levels {
    size_t count;
    uint8_t *definitions, *repetitions;
    pl_vec *values; /* flat; one for each definition that is the leaf's own */
} pq_levels;

void pq_levels_drop(pq_levels *levels);
plait_status pq_leaf_read_levels(pq_leaf *leaf, uint64_t first, size_t rows, pq_levels *out,
                                 plait_error *err);

/* The flat vector `dense` with a missing row put in wherever `valid` is 0. `owner` holds that. */
plait_status pq_spread_values(const pl_vec *dense, const uint8_t *valid, const pl_buf *owner,
                              size_t count, pl_vec **out, plait_error *err);
