/* Streams kept in pages, one for each batch. */
#include "exchange/drain.h"
#include "exchange/page.h"

typedef PL_ARRAY(pl_page *) page_list;

typedef struct kept_rows {
    pl_ref ref;
    size_t morsel_count;
    page_list *morsels;
    size_t *offsets;
    plait_value *types;
} kept_rows;

typedef struct kept_stream {
    pl_stream stream;
    kept_rows *rows;
    size_t *columns;
} kept_stream;

typedef struct keeper {
    pl_sink sink;
    kept_rows *rows;
} keeper;

static void destroy_rows(void *self)
{
    kept_rows *rows = self;
    for (size_t i = 0; i < rows->morsel_count; i++) {
        pl_release_each(rows->morsels[i].at, rows->morsels[i].count);
        pl_free(rows->morsels[i].at);
    }
    pl_free(rows->morsels);
    pl_free(rows->offsets);
    pl_release(rows->types);
}

static void destroy_stream(void *stream)
{
    kept_stream *self = stream;
    pl_release(self->rows);
    pl_free(self->columns);
    pl_stream_drop(self);
}

static plait_status read_morsel(const pl_stream *base, pl_reader *input, size_t morsel,
                                pl_consumer *to, plait_error *err)
{
    const kept_stream *self = (const kept_stream *)base;
    const page_list *pages = &self->rows->morsels[morsel];
    size_t width = self->stream.types->count;
    for (size_t p = 0, first_row = self->rows->offsets[morsel]; p < pages->count; p++) {
        size_t rows = pl_page_rows(pages->at[p], 0, 1);
        PL_VECS(all);
        PL_VECS(wanted);
        if (width)
            PL_TRY(pl_page_read(pages->at[p], 0, 1, &all, err));
        PL_TRY(pl_vecs_new(&wanted, width, err));
        for (size_t i = 0; i < width; i++) {
            if (self->columns[i] == SIZE_MAX)
                PL_TRY(pl_vec_range((int64_t)first_row, rows, &wanted.at[i], err));
            else
                wanted.at[i] = pl_retain(all.at[self->columns[i]]);
        }
        PL_TRY(to->take(to, &(pl_batch){rows, width, wanted.at}, err));
        first_row += rows;
    }
    return PLAIT_OK;
}

/* Column i of the result is column `columns[i]` of `like`, whose own are `like_columns` of the
 * rows. NULL stands for all, in order. */
static plait_status stream_over(const kept_rows *rows, const pl_stream *like,
                                const size_t *like_columns, const size_t *columns, size_t width,
                                pl_stream **out, plait_error *err)
{
    PL_AUTO kept_stream *self = NULL;
    PL_TRY(pl_stream_like(&self, sizeof *self, destroy_stream, like, NULL, err));
    self->stream.read = read_morsel;
    self->stream.blocking = false;
    self->stream.stored = true;
    self->rows = pl_retain(rows);
    PL_TRY(PL_ALLOC(&self->columns, width, err));
    PL_VALUES(types);
    for (size_t i = 0; i < width; i++) {
        size_t column = columns ? columns[i] : i;
        if (like_columns && column != SIZE_MAX)
            column = like_columns[column];
        self->columns[i] = column;
        PL_TRY(pl_values_add(
            &types, column == SIZE_MAX ? &pl_type(PLAIT_INT64)->value : rows->types->items[column],
            err));
    }
    PL_TRY(pl_list(types.at, width, &self->stream.types, err));
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}

static plait_status keep_batch(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                               plait_error *err)
{
    kept_rows *rows = ((keeper *)sink)->rows;
    PL_AUTO pl_page *page = NULL;
    PL_TRY(pl_page_new(batch, NULL, 1, &page, err));
    rows->offsets[morsel + 1] += batch->rows;
    return PL_PUSH(&rows->morsels[morsel], pl_retain(page), err);
}

plait_status pl_stream_keep(const pl_stream *stream, pl_stream **out, plait_error *err)
{
    if (pl_kept_offsets(stream)) {
        *out = pl_retain(stream);
        return PLAIT_OK;
    }
    PL_AUTO kept_rows *rows = NULL;
    PL_TRY(PL_REF_NEW(&rows, destroy_rows, err));
    PL_TRY(PL_NEW(&rows->morsels, stream->morsel_count, err));
    rows->morsel_count = stream->morsel_count;
    rows->types = pl_retain(stream->types);
    PL_TRY(PL_NEW(&rows->offsets, rows->morsel_count + 1, err));
    PL_TRY(pl_drain(stream, &(keeper){{keep_batch}, rows}.sink, err));
    for (size_t i = 0; i < rows->morsel_count; i++)
        rows->offsets[i + 1] += rows->offsets[i];
    return stream_over(rows, stream, NULL, NULL, stream->types->count, out, err);
}

const size_t *pl_kept_offsets(const pl_stream *kept)
{
    return kept->read == read_morsel ? ((const kept_stream *)kept)->rows->offsets : NULL;
}

size_t pl_kept_bytes(const pl_stream *kept)
{
    const kept_rows *rows = ((const kept_stream *)kept)->rows;
    size_t bytes = 0;
    for (size_t i = 0; i < rows->morsel_count; i++)
        for (size_t p = 0; p < rows->morsels[i].count; p++)
            bytes += pl_page_bytes(rows->morsels[i].at[p], 0, 1);
    return bytes;
}

plait_status pl_kept_columns(const pl_stream *kept, const size_t *columns, size_t width,
                             const pl_run *run, pl_stream **out, plait_error *err)
{
    const kept_stream *self = (const kept_stream *)kept;
    PL_TRY(stream_over(self->rows, kept, self->columns, columns, width, out, err));
    (*out)->run = run;
    return PLAIT_OK;
}
