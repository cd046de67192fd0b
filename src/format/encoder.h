/* Encoders: the writing side of a file format.
 *
 * A file is a head, any number of pieces, and a tail. Workers encode pieces side by side, none
 * knowing where its own will lie, and whoever drives them puts them in order (frame/write).
 */
#pragma once

#include "column/stream.h"

/* A counted object, and the first member of one that holds what its format's tail needs. */
typedef struct pl_piece {
    pl_ref ref;
    pl_bytes bytes;  /* freed once they are written */
    uint64_t offset; /* in the file, from then on */
} pl_piece;

/* A counted object that belongs to one worker. */
typedef struct pl_encoder {
    pl_ref ref;
    /* The batch has at most PL_ENCODER_ROWS rows. */
    plait_status (*add)(struct pl_encoder *self, const pl_batch *batch, plait_error *err);
    /* Makes a piece of the rows added since the last, of which there are some. */
    plait_status (*cut)(struct pl_encoder *self, pl_piece **out, plait_error *err);
    size_t rows, bytes; /* about what it holds for that piece */
} pl_encoder;

enum { PL_ENCODER_ROWS = 8192 };

/* A format with its options and columns. A counted object that workers share. */
typedef struct pl_file_format {
    pl_ref ref;
    plait_status (*open)(struct pl_file_format *self, pl_encoder **out, plait_error *err);
    /* These fill the empty `out`. `last_old` is the last of the old bytes that come before the
     * head, or -1. `tail` may be NULL. */
    plait_status (*head)(struct pl_file_format *self, size_t partition, int last_old, pl_bytes *out,
                         plait_error *err);
    plait_status (*tail)(struct pl_file_format *self, pl_piece *const *pieces, size_t count,
                         pl_bytes *out, plait_error *err);
    size_t least_rows;            /* fewer in a piece make the file larger, so they are avoided */
    size_t most_rows, most_bytes; /* a piece ends when it has either */
    /* An encoder that finds that earlier rows should have been written otherwise sets `is_stale`
     * and fails with PLAIT_CANCELLED. The write is then started again with the same format. */
    bool may_go_stale;
    atomic_bool is_stale;
} pl_file_format;

/* The columns to be written, as a result has them (frame/result.h). All are borrowed. */
typedef struct pl_columns {
    const plait_value *types, *labels; /* LISTs */
    size_t index_levels;               /* how many of the first are the index */
    const plait_value *label_names;    /* LIST, or NULL */
} pl_columns;

/* How many levels the labels of the columns after the index have. */
static inline size_t pl_columns_depth(const pl_columns *columns)
{
    const plait_value *labels = columns->labels;
    size_t first = columns->index_levels;
    for (size_t i = first; i < labels->count; i++)
        if (labels->items[i]->kind != PLAIT_KIND_TUPLE ||
            labels->items[i]->count != labels->items[first]->count)
            return 1;
    return first < labels->count ? PL_MAX(labels->items[first]->count, 1) : 1;
}

/* How each format is made ready to write. It reads its own options from the MAP `args`. */
typedef plait_status pl_file_format_fn(const pl_columns *columns, const plait_value *args,
                                       pl_file_format **out, plait_error *err);
