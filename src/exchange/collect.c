/* Drains that keep the rows, in order. */
#include "exchange/drain.h"

typedef struct morsel_rows {
    PL_ARRAY(pl_chunk) chunks;
    size_t rows;
} morsel_rows;

typedef struct collector {
    pl_sink sink;
    const pl_stream *stream;
    size_t first, end;
    size_t limit; /* a morsel that has given this many rows is stopped */
    morsel_rows *morsels;
} collector;

static void collector_drop(collector *self)
{
    for (size_t i = 0; self->morsels && i < self->end - self->first; i++) {
        morsel_rows *morsel = &self->morsels[i];
        for (size_t chunk = 0; chunk < morsel->chunks.count; chunk++)
            pl_vecs_drop(&(pl_vecs){morsel->chunks.at[chunk].columns, self->stream->types->count});
        pl_free(morsel->chunks.at);
    }
    pl_free(self->morsels);
}

static plait_status keep_batch(pl_sink *sink, size_t worker, size_t number, const pl_batch *batch,
                               plait_error *err)
{
    const collector *self = (collector *)sink;
    morsel_rows *morsel = &self->morsels[number - self->first];
    size_t rows = PL_MIN(batch->rows, self->limit - morsel->rows);
    PL_VECS(kept);
    PL_TRY(pl_vecs_new(&kept, batch->width, err));
    for (size_t i = 0; i < batch->width; i++) {
        PL_AUTO pl_vec *wanted = NULL;
        PL_TRY(pl_vec_slice(batch->columns[i], 0, rows, &wanted, err));
        if (self->stream->stored)
            kept.at[i] = PL_MOVE(wanted);
        else
            PL_TRY(pl_vec_compact(wanted, &kept.at[i], err));
    }
    PL_TRY(PL_PUSH(&morsel->chunks, ((pl_chunk){rows, PL_MOVE(kept.at)}), err));
    morsel->rows += rows;
    if (morsel->rows == self->limit)
        return pl_fail(err, PLAIT_CANCELLED, "enough rows were read");
    return PLAIT_OK;
}

static plait_status append_morsel(plait_table *table, const morsel_rows *morsel, size_t limit,
                                  plait_error *err)
{
    size_t width = table->types->count;
    for (size_t chunk = 0; chunk < morsel->chunks.count && table->rows < limit; chunk++) {
        const pl_chunk *from = &morsel->chunks.at[chunk];
        size_t rows = PL_MIN(from->rows, limit - table->rows);
        for (size_t i = 0; rows < from->rows && i < width; i++) {
            PL_AUTO pl_vec *whole = PL_MOVE(from->columns[i]);
            PL_TRY(pl_vec_slice(whole, 0, rows, &from->columns[i], err));
        }
        PL_TRY(pl_table_append(table, &(pl_batch){rows, width, from->columns}, err));
    }
    return PLAIT_OK;
}

/* Appends morsels [first, end) until `table` has `limit` rows. With `partitioned`, which needs all
 * the morsels, it gets the stream's partitions too. */
static plait_status append_range(plait_table *table, const pl_stream *stream, size_t first,
                                 size_t end, size_t limit, bool partitioned, plait_error *err)
{
    __attribute__((cleanup(collector_drop)))
    collector self = {{keep_batch}, stream, first, end, limit - table->rows};
    PL_TRY(PL_NEW(&self.morsels, end - first, err));
    plait_error failure;
    plait_status status = pl_drain_range(stream, first, end, &self.sink, &failure);
    /* A sink that has had enough fails on purpose. */
    bool had_enough = false;
    for (size_t i = 0; status == PLAIT_CANCELLED && i < end - first; i++)
        had_enough |= self.morsels[i].rows == self.limit;
    if (status != PLAIT_OK && !had_enough)
        return pl_fail(err, status, "%s", failure.message);
    PL_TRY(pl_run_check(stream->run, err));

    size_t morsel = first;
    for (size_t partition = 0; partition < (partitioned ? stream->partition_count : 1);
         partition++) {
        for (; morsel < (partitioned ? stream->partition_starts[partition + 1] : end); morsel++)
            PL_TRY(append_morsel(table, &self.morsels[morsel - first], limit, err));
        if (partitioned)
            PL_TRY(pl_table_end_partition(table, err));
    }
    return PLAIT_OK;
}

static plait_status collect(const pl_stream *stream, size_t first, size_t end, bool partitioned,
                            plait_table **out, plait_error *err)
{
    PL_AUTO plait_table *table = NULL;
    PL_TRY(pl_table_new(stream->types, &table, err));
    PL_TRY(append_range(table, stream, first, end, SIZE_MAX, partitioned, err));
    *out = PL_MOVE(table);
    return PLAIT_OK;
}

plait_status pl_collect(const pl_stream *stream, plait_table **out, plait_error *err)
{
    return collect(stream, 0, stream->morsel_count, true, out, err);
}

plait_status pl_collect_range(const pl_stream *stream, size_t first, size_t end, plait_table **out,
                              plait_error *err)
{
    return collect(stream, first, end, false, out, err);
}

static plait_status collect_head(const pl_stream *stream, size_t limit, size_t morsels,
                                 plait_table **out, plait_error *err)
{
    PL_AUTO plait_table *table = NULL;
    PL_TRY(pl_table_new(stream->types, &table, err));
    /* Windows double, so a rare filter still gets every core and a common one wastes none. */
    size_t widest = 16 * pl_drain_workers(stream);
    for (size_t first = 0; first < morsels && table->rows < limit;) {
        size_t window = PL_MIN(first + 1, widest);
        size_t end = PL_MIN(first + window, morsels);
        PL_TRY(append_range(table, stream, first, end, limit, false, err));
        first = end;
    }
    *out = PL_MOVE(table);
    return PLAIT_OK;
}

plait_status pl_collect_head(const pl_stream *stream, size_t limit, plait_table **out,
                             plait_error *err)
{
    return collect_head(stream, limit, stream->morsel_count, out, err);
}

plait_status pl_collect_trial(const pl_stream *stream, size_t limit, plait_table **out,
                              plait_error *err)
{
    enum { SHARE = 64 };
    return collect_head(stream, limit, PL_CEIL_DIV(stream->morsel_count, SHARE), out, err);
}

plait_status pl_collect_tail(const pl_stream *stream, size_t limit, plait_table **out,
                             plait_error *err)
{
    PL_AUTO plait_table *last = NULL;
    PL_TRY(pl_table_new(stream->types, &last, err));
    size_t widest = 2 * pl_drain_workers(stream);
    for (size_t end = stream->morsel_count; end && last->rows < limit;) {
        size_t window = PL_MIN(PL_MIN(stream->morsel_count - end + 1, widest), end);
        PL_AUTO plait_table *later = PL_MOVE(last);
        PL_TRY(pl_collect_range(stream, end - window, end, &last, err));
        PL_TRY(pl_table_extend(last, later, err));
        end -= window;
    }
    PL_AUTO plait_table *parted = NULL;
    PL_AUTO plait_table *tail = NULL;
    size_t ends[] = {last->rows - PL_MIN(last->rows, limit), last->rows};
    PL_TRY(pl_table_partition(last, ends, 2, &parted, err));
    PL_TRY(pl_table_new(stream->types, &tail, err));
    for (size_t i = parted->partition_ends.at[0]; i < parted->chunks.count; i++) {
        const pl_chunk *chunk = &parted->chunks.at[i];
        PL_TRY(pl_table_append(tail, &(pl_batch){chunk->rows, stream->types->count, chunk->columns},
                               err));
    }
    *out = PL_MOVE(tail);
    return PLAIT_OK;
}

enum { SMALL_WINDOW_CELLS = 1 << 20 };

plait_status pl_cursor_next(pl_cursor *cursor, plait_table **out, plait_error *err)
{
    const pl_stream *stream = cursor->stream;
    size_t first = cursor->next_morsel, workers = pl_drain_workers(stream);
    if (first == stream->morsel_count) {
        *out = NULL;
        return PLAIT_OK;
    }
    /* Morsels may be whole row groups, so a window starts narrow and widens only while it is small.
     * Reading again is harmless unless it calls the user's functions. */
    for (cursor->window = cursor->window ? cursor->window : workers;; cursor->window /= 2) {
        size_t end = PL_MIN(first + cursor->window, stream->morsel_count);
        plait_status status = pl_collect_range(stream, first, end, out, err);
        if (status == PLAIT_NOMEM && cursor->window > 1 && !stream->blocking)
            continue;
        PL_TRY(status);
        cursor->next_morsel = end;
        if ((*out)->rows * stream->types->count < SMALL_WINDOW_CELLS)
            cursor->window = PL_MIN(2 * cursor->window, 4 * workers);
        return PLAIT_OK;
    }
}
