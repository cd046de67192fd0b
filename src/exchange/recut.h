/* The same rows in other partitions. Nothing is copied. */
#pragma once

#include "column/stream.h"

/* Partition p of the result is the input's partitions [firsts[p], ends[p]). */
plait_status pl_stream_regroup(const pl_stream *input, const size_t *firsts, const size_t *ends,
                               size_t count, pl_stream **out, plait_error *err);

/* In `count` partitions of nearly equal size. The rows are kept first, to count them. */
plait_status pl_stream_even_out(const pl_stream *input, size_t count, pl_stream **out,
                                plait_error *err);

/* Gives an unshared stream `count` partitions: its first ones and then the rest as one, or with
 * `evenly` equal shares of its morsels. */
plait_status pl_stream_recut(pl_stream *stream, size_t count, bool evenly, plait_error *err);

/* The morsels of `count` streams of the same types, in turn, with all their partitions. */
plait_status pl_stream_chain(pl_stream *const *parts, size_t count, pl_stream **out,
                             plait_error *err);
