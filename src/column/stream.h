/* Streams: rows on their way through a query.
 *
 * A stream is cut into numbered morsels, whose order is the order of the rows. Each worker opens
 * one reader, and reads whole morsels with it; a reader pushes a morsel's batches, in order, into
 * a consumer. Scans are streams, an operator that needs no exchange wraps one stream in another,
 * and one that does drains its input (exchange/drain.h) and offers its result as a new stream.
 *
 * Any morsel may be read at any time, by any reader, and again; it always gives the same rows.
 * Drains claim morsels in rising order, but may start anywhere and stop early.
 */
#pragma once

#include <plait/pool.h>

#include "column/vec.h"

/* What one computation runs with. It outlives the computation's streams. */
typedef struct pl_run {
    plait_pool *pool;
    size_t lane_threads;         /* how many blocking morsels may run at once */
    size_t batch_rows;           /* the most that a scan puts in a batch; tests make it tiny */
    const atomic_bool *stop;     /* cancels the computation once it is true; may be NULL */
    bool optimise;               /* off, nothing is pushed down or pruned */
    bool exchange_through_bytes; /* for tests: operators serialise all that they exchange */
    bool colliding_hash;         /* for tests: every key hashes alike */
    bool looks_ahead;            /* it only finds a result's shape, ahead of the real computation */
    bool only_recalls; /* and functions that have kept results give those, or PLAIT_NOT_FOUND */
} pl_run;

/* For tests and for work done outside any computation. */
#define PL_DEFAULT_RUN ((pl_run){.lane_threads = 1, .batch_rows = 4096, .optimise = true})

/* PLAIT_CANCELLED once the computation is to stop. Drains ask at every batch; any other loop that
 * may run for a tenth of a second asks too. */
static inline plait_status pl_run_check(const pl_run *run, plait_error *err)
{
    if (PL_UNLIKELY(run->stop && atomic_load_explicit(run->stop, memory_order_relaxed)))
        return pl_fail(err, PLAIT_CANCELLED, "the computation was cancelled");
    return PLAIT_OK;
}

/* Columns of equal length, borrowed for one call. It may have no columns, but always has rows. */
typedef struct pl_batch {
    size_t rows;
    size_t width;
    pl_vec *const *columns;
} pl_batch;

/* Fills the zeroed `columns` with `rows` rows of `batch`, from `first` on. Copies nothing. */
plait_status pl_batch_slice(const pl_batch *batch, size_t first, size_t rows, pl_vecs *columns,
                            plait_error *err);

/* The same with the rows at positions `rows`, as pl_vec_take() gives them. */
plait_status pl_batch_take(const pl_batch *batch, const uint32_t *rows, size_t count,
                           pl_vecs *columns, plait_error *err);

/* Embedded as the first member of what consumes. A reader returns at once any failure of `take`,
 * which is also how a consumer that has had enough stops it. */
typedef struct pl_consumer {
    plait_status (*take)(struct pl_consumer *self, const pl_batch *batch, plait_error *err);
    bool only_copies; /* so a filter may leave its rows where they lie, as a dictionary */
} pl_consumer;

/* Passes the rows of `batch` to `to`, no more than a run's batch at a time. */
plait_status pl_give_in_batches(const pl_batch *batch, const pl_run *run, pl_consumer *to,
                                plait_error *err);

/* One worker's buffers and caches. It is released before its stream is. */
typedef struct pl_reader {
    pl_ref ref;
    plait_status (*read)(struct pl_reader *self, size_t morsel, pl_consumer *to, plait_error *err);
} pl_reader;

typedef struct pl_stream {
    pl_ref ref;
    plait_status (*open)(struct pl_stream *self, pl_reader **out, plait_error *err);
    /* A stream that keeps nothing from one morsel to the next sets this in place of `open`. It is
     * given a reader of `input`, if there is one. */
    plait_status (*read)(const struct pl_stream *self, pl_reader *input, size_t morsel,
                         pl_consumer *to, plait_error *err);
    struct pl_stream *input; /* owned; may be NULL */
    const pl_run *run;
    plait_value *types; /* LIST, one for each column */
    size_t morsel_count;
    size_t partition_count;   /* at least 1 */
    size_t *partition_starts; /* partition p is morsels [starts[p], starts[p + 1]) */
    /* NULL, or a double for each morsel: about what share of the rows has come by its end. */
    pl_buf *progress;
    bool blocking; /* reading may block, so it belongs on the lane, off the pool */
    bool remote;   /* it blocks on a network, so it gets more threads than cores */
    bool stored;   /* its rows are in memory, so reading it twice costs nothing */
} pl_stream;

/* Allocates a struct of `size` bytes that starts with a pl_stream, with `partition_starts`
 * zeroed for the caller to fill in. `destroy` must call pl_stream_drop(). */
plait_status pl_stream_new(void *out, size_t size, void (*destroy)(void *), const pl_run *run,
                           const plait_value *types, size_t partition_count, plait_error *err);
/* The same, with the run, morsels, partitions, `progress`, `blocking` and `remote` of `input`. */
plait_status pl_stream_like(void *out, size_t size, void (*destroy)(void *), const pl_stream *input,
                            const plait_value *types, plait_error *err);
void pl_stream_drop(void *stream);

static inline plait_type *pl_stream_type(const pl_stream *stream, size_t column)
{
    return (plait_type *)stream->types->items[column];
}

/* An operator that works batch by batch. `shared` is one counted object for all workers, and
 * `local` one for each. */
typedef struct pl_stage {
    /* May be NULL. */
    plait_status (*open)(void *shared, void **local, plait_error *err);
    /* Passes any number of batches to `to`. */
    plait_status (*apply)(void *shared, void *local, size_t morsel, const pl_batch *batch,
                          pl_consumer *to, plait_error *err);
} pl_stage;

/* `input` passed through `stage`, giving columns of `types`. Retains `shared`. */
plait_status pl_stream_through(const pl_stream *input, const pl_stage *stage, const void *shared,
                               const plait_value *types, pl_stream **out, plait_error *err);
