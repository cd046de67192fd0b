/* Running a stream: the workers claim its morsels in order, and fold them into a sink. */
#pragma once

#include "column/table.h"

/* How many workers a drain of `stream` uses at most. */
size_t pl_drain_workers(const pl_stream *stream);

/* Embedded as the first member of what a stream is drained into. `worker` is below
 * pl_drain_workers(), and no two calls with the same one overlap, so state kept by worker needs no
 * lock. One worker's morsels arrive in rising order, each whole. */
typedef struct pl_sink {
    plait_status (*take)(struct pl_sink *self, size_t worker, size_t morsel, const pl_batch *batch,
                         plait_error *err);
} pl_sink;

/* Reads morsels [first, end) in parallel. The first failure stops it. Of several failures it
 * reports the one in the earliest morsel. */
plait_status pl_drain_range(const pl_stream *stream, size_t first, size_t end, pl_sink *sink,
                            plait_error *err);
/* Reads them all. */
plait_status pl_drain(const pl_stream *stream, pl_sink *sink, plait_error *err);
/* Reads them all on the calling thread, one after another. */
plait_status pl_read_in_turn(const pl_stream *stream, pl_consumer *to, plait_error *err);

/* All the rows, in order and compacted, with the stream's partitions. */
plait_status pl_collect(const pl_stream *stream, plait_table **out, plait_error *err);
/* The rows of morsels [first, end), as one partition. */
plait_status pl_collect_range(const pl_stream *stream, size_t first, size_t end, plait_table **out,
                              plait_error *err);
/* The first `limit` rows, reading little more than it takes to find them. */
plait_status pl_collect_head(const pl_stream *stream, size_t limit, plait_table **out,
                             plait_error *err);
/* The same, but it looks only in a small share of the morsels, for a caller that will read them
 * all again. */
plait_status pl_collect_trial(const pl_stream *stream, size_t limit, plait_table **out,
                              plait_error *err);

/* The last `limit` rows, reading little more than it takes to find them. */
plait_status pl_collect_tail(const pl_stream *stream, size_t limit, plait_table **out,
                             plait_error *err);

/* Reads a stream in order, in bounded memory: a window of morsels at a time, each window in
 * parallel. Start it as `(pl_cursor){stream}`. */
typedef struct pl_cursor {
    const pl_stream *stream;
    size_t next_morsel;
    size_t window; /* 0 until it is chosen; it shrinks when memory runs short */
} pl_cursor;

/* The next window's rows, of which there may be none, or NULL at the end. */
plait_status pl_cursor_next(pl_cursor *cursor, plait_table **out, plait_error *err);
