#include "frame/aggregate/duplicates.h"

#include "exchange/drain.h"
#include "exchange/page.h"
#include "frame/aggregate/aggregator.h"

typedef _Atomic uint64_t bit_word;

typedef struct marked {
    pl_stream stream;
    bool drops;
    size_t *columns;
    size_t *rows;                   /* of each morsel */
    _Atomic(bit_word *) *survivors; /* of each morsel: a bit for each row, or NULL if none is set */
} marked;

static void drop_marked(void *stream)
{
    marked *self = stream;
    for (size_t morsel = 0; self->survivors && morsel < self->stream.morsel_count; morsel++)
        pl_free((void *)self->survivors[morsel]);
    pl_free((void *)self->survivors);
    pl_free(self->rows);
    pl_free(self->columns);
    pl_stream_drop(self);
}

/* Finding */

typedef struct finder {
    pl_sink sink;
    marked *result;
    pl_aggregator *aggregator;
    size_t key_count;
    const pl_measure *size; /* if only rows without an equal survive */
} finder;

static plait_status take_keys(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                              plait_error *err)
{
    const finder *self = (finder *)sink;
    int64_t position = pl_position(morsel, self->result->rows[morsel]);
    self->result->rows[morsel] += batch->rows;
    return pl_aggregator_take(self->aggregator, worker,
                              &(pl_batch){batch->rows, self->key_count, batch->columns}, position,
                              err);
}

static plait_status open_bits(marked *result, size_t morsel, plait_error *err)
{
    bit_word *bits = NULL, *none = NULL;
    PL_TRY(PL_NEW(&bits, PL_CEIL_DIV(result->rows[morsel], 64), err));
    if (!atomic_compare_exchange_strong(&result->survivors[morsel], &none, bits))
        pl_free((void *)bits);
    return PLAIT_OK;
}

static plait_status mark_survivors(void *context, size_t worker, const pl_states *states,
                                   plait_error *err)
{
    const finder *self = context;
    PL_AUTO pl_vec *landmarks = NULL, *sizes = NULL;
    PL_TRY(pl_states_landmarks(states, &landmarks, err));
    if (self->size)
        PL_TRY(pl_states_finish(states, self->size, &sizes, err));
    for (size_t group = 0; group < landmarks->length; group++) {
        uint64_t position = ((const uint64_t *)landmarks->data)[group];
        size_t morsel = position >> 32, row = (uint32_t)position;
        if (sizes && ((const int64_t *)sizes->data)[group] > 1)
            continue;
        if (PL_UNLIKELY(!self->result->survivors[morsel]))
            PL_TRY(open_bits(self->result, morsel, err));
        /* GCC reads an atomic pointer plainly when it only takes an element's address. */
        bit_word *bits = atomic_load(&self->result->survivors[morsel]);
        atomic_fetch_or_explicit(&bits[row / 64], UINT64_C(1) << row % 64, memory_order_relaxed);
    }
    return PLAIT_OK;
}

static plait_status find_survivors(marked *result, pl_deduplication asked, plait_error *err)
{
    const pl_stream *input = result->stream.input;
    bool counts = asked.keep == PL_KEEP_NONE;
    pl_measure size;
    PL_TRY(pl_measure_parse("size", NULL, &size, err));
    size.type = pl_type(PLAIT_INT64);

    PL_AUTO plait_value *types = NULL;
    PL_AUTO pl_state_layout *layout = NULL;
    PL_AUTO pl_aggregator *aggregator = NULL;
    PL_TRY(pl_list(input->types->items, asked.key_count, &types, err));
    PL_TRY(pl_state_layout_new(types, &size, counts,
                               asked.keep == PL_KEEP_LAST ? PL_LAST_ROW : PL_FIRST_ROW, input->run,
                               &layout, err));
    PL_TRY(pl_aggregator_new(layout, types, pl_drain_workers(input), 1, &aggregator, err));
    pl_aggregator_expect(aggregator, asked.likely_rows);
    finder self = {{take_keys}, result, aggregator, asked.key_count, counts ? &size : NULL};
    PL_TRY(pl_drain(input, &self.sink, err));
    return pl_aggregator_finish(aggregator, mark_survivors, &self, err);
}

/* Reading */

typedef struct passing {
    pl_consumer consumer;
    const marked *stream;
    const bit_word *bits;
    size_t row, rows;
    pl_consumer *to;
} passing;

static plait_status pass_rows(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    passing *self = (passing *)consumer;
    size_t first = self->row, end = first + batch->rows, kept = 0;
    if (end > self->rows)
        return pl_fail(err, PLAIT_IO, "the data changed while it was being read");
    self->row = end;
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(PL_ALLOC(&rows, batch->rows, err));
    for (size_t at = first; self->bits && at < end; at = (at | 63) + 1) {
        uint64_t word = atomic_load_explicit(&self->bits[at / 64], memory_order_relaxed) >> at % 64;
        word &= end - at < 64 ? (UINT64_C(1) << (end - at)) - 1 : UINT64_MAX;
        for (; word; word &= word - 1)
            rows[kept++] = (uint32_t)(at - first) + (uint32_t)__builtin_ctzll(word);
    }
    size_t count = self->stream->drops ? kept : batch->rows;
    if (!count)
        return PLAIT_OK;
    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, self->stream->stream.types->count, err));
    for (size_t c = 0; c < columns.count; c++) {
        size_t column = self->stream->columns[c];
        if (column != SIZE_MAX) {
            PL_TRY(pl_vec_take(batch->columns[column], count < batch->rows ? rows : NULL, count,
                               &columns.at[c], err));
            continue;
        }
        PL_TRY(pl_vec_new(pl_type(PLAIT_BOOL), count, &columns.at[c], err));
        uint8_t *flags = memset(columns.at[c]->data, 1, count);
        for (size_t i = 0; i < kept; i++)
            flags[rows[i]] = 0;
    }
    return self->to->take(self->to, &(pl_batch){count, columns.count, columns.at}, err);
}

static plait_status read_morsel(const pl_stream *base, pl_reader *input, size_t morsel,
                                pl_consumer *to, plait_error *err)
{
    const marked *stream = (const marked *)base;
    passing pass = {{pass_rows}, stream, stream->survivors[morsel], 0, stream->rows[morsel], to};
    if (stream->drops && !pass.bits)
        return PLAIT_OK;
    return input->read(input, morsel, &pass.consumer, err);
}

plait_status pl_find_duplicates(const pl_stream *input, pl_deduplication asked,
                                const plait_value *types, pl_stream **out, plait_error *err)
{
    PL_AUTO pl_stream *kept = NULL;
    if (input->blocking) {
        PL_TRY(pl_stream_keep(input, &kept, err));
        input = kept;
    }
    PL_AUTO marked *self = NULL;
    PL_TRY(pl_stream_like(&self, sizeof *self, drop_marked, input, types, err));
    self->stream.read = read_morsel;
    self->stream.input = pl_retain(input);
    self->drops = asked.drops;
    PL_TRY(PL_ALLOC(&self->columns, types->count, err));
    for (size_t c = 0; c < types->count; c++)
        self->columns[c] = asked.columns[c];
    PL_TRY(PL_NEW(&self->rows, input->morsel_count, err));
    PL_TRY(PL_NEW(&self->survivors, input->morsel_count, err));
    PL_TRY(find_survivors(self, asked, err));
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}
