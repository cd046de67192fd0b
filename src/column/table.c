#include "column/table.h"

#include "column/rejoin.h"

/* Enough that claiming a morsel costs nothing, and few enough that workers finish together. */
enum { BATCHES_PER_MORSEL = 8 };

static void destroy_table(void *self)
{
    plait_table *table = self;
    for (size_t i = 0; i < table->chunks.count; i++) {
        pl_release_each(table->chunks.at[i].columns, table->types->count);
        pl_free(table->chunks.at[i].columns);
    }
    pl_free(table->chunks.at);
    pl_free(table->partition_ends.at);
    pl_release(table->types);
    pl_release(table->labels);
}

plait_status pl_table_new(const plait_value *types, plait_table **out, plait_error *err)
{
    PL_TRY(PL_VALUE_NEW(out, PLAIT_KIND_TABLE, destroy_table, err));
    pl_value_make_unique(&(*out)->value);
    (*out)->types = pl_retain(types);
    return PLAIT_OK;
}

plait_status pl_table_append(plait_table *table, const pl_batch *batch, plait_error *err)
{
    assert(batch->width == table->types->count);
    if (!batch->rows)
        return PLAIT_OK;
    PL_TRY(PL_RESERVE(&table->chunks.at, table->chunks.count + 1, err));
    pl_chunk chunk = {.rows = batch->rows};
    PL_TRY(PL_ALLOC(&chunk.columns, batch->width, err));
    for (size_t i = 0; i < batch->width; i++)
        chunk.columns[i] = pl_retain(batch->columns[i]);
    table->chunks.at[table->chunks.count++] = chunk;
    table->rows += batch->rows;
    return PLAIT_OK;
}

plait_status pl_table_end_partition(plait_table *table, plait_error *err)
{
    return PL_PUSH(&table->partition_ends, table->chunks.count, err);
}

plait_status pl_table_of(const pl_batch *batch, plait_table **out, plait_error *err)
{
    PL_VALUES(types);
    for (size_t i = 0; i < batch->width; i++)
        PL_TRY(pl_values_add(&types, batch->columns[i]->type, err));
    PL_AUTO plait_value *list = NULL;
    PL_AUTO plait_table *table = NULL;
    PL_TRY(pl_list(types.at, types.count, &list, err));
    PL_TRY(pl_table_new(list, &table, err));
    PL_TRY(pl_table_append(table, batch, err));
    *out = PL_MOVE(table);
    return PLAIT_OK;
}

static plait_status append_slice(plait_table *table, const pl_chunk *chunk, size_t start,
                                 size_t rows, plait_error *err)
{
    PL_VECS(slices);
    PL_TRY(pl_batch_slice(&(pl_batch){chunk->rows, table->types->count, chunk->columns}, start,
                          rows, &slices, err));
    return pl_table_append(table, &(pl_batch){rows, slices.count, slices.at}, err);
}

plait_status pl_table_partition(const plait_table *table, const size_t *ends, size_t count,
                                plait_table **out, plait_error *err)
{
    assert(count && ends[count - 1] <= table->rows);
    PL_AUTO plait_table *parted = NULL;
    PL_TRY(pl_table_new(table->types, &parted, err));
    /* A plan that is replayed must come to the same table. */
    parted->value.hash = table->value.hash;
    pl_value_absorb_bytes(&parted->value, ends, count * sizeof *ends);
    const pl_chunk *chunk = table->chunks.at;
    for (size_t partition = 0, offset = 0; partition < count; partition++) {
        while (parted->rows < ends[partition]) {
            size_t rows = PL_MIN(chunk->rows - offset, ends[partition] - parted->rows);
            PL_TRY(append_slice(parted, chunk, offset, rows, err));
            offset = (offset + rows) % chunk->rows;
            chunk += offset == 0;
        }
        PL_TRY(pl_table_end_partition(parted, err));
    }
    *out = PL_MOVE(parted);
    return PLAIT_OK;
}

plait_status pl_table_partition_evenly(const plait_table *table, size_t count, plait_table **out,
                                       plait_error *err)
{
    count = PL_MAX(PL_MIN(count, table->rows), 1);
    PL_AUTO_FREE size_t *ends = NULL;
    PL_TRY(PL_ALLOC(&ends, count, err));
    for (size_t i = 0; i < count; i++)
        ends[i] = table->rows / count * (i + 1) + PL_MIN(table->rows % count, i + 1);
    return pl_table_partition(table, ends, count, out, err);
}

plait_status pl_table_column(const plait_table *table, size_t column, pl_vec **out,
                             plait_error *err)
{
    PL_AUTO_FREE pl_vec **parts = NULL;
    PL_TRY(PL_ALLOC(&parts, table->chunks.count, err));
    for (size_t i = 0; i < table->chunks.count; i++)
        parts[i] = table->chunks.at[i].columns[column];
    return pl_vec_rejoin(pl_table_type(table, column), parts, table->chunks.count, out, err);
}

plait_status pl_table_columns(const plait_table *table, pl_vecs *out, plait_error *err)
{
    PL_TRY(pl_vecs_new(out, table->types->count, err));
    for (size_t c = 0; c < out->count; c++)
        PL_TRY(pl_table_column(table, c, &out->at[c], err));
    return PLAIT_OK;
}

plait_status pl_table_extend(plait_table *table, const plait_table *more, plait_error *err)
{
    for (size_t i = 0; i < more->chunks.count; i++) {
        const pl_chunk *chunk = &more->chunks.at[i];
        PL_TRY(pl_table_append(table, &(pl_batch){chunk->rows, table->types->count, chunk->columns},
                               err));
    }
    return PLAIT_OK;
}

/* A table as a stream */

typedef struct morsel {
    size_t chunk, offset; /* where it starts */
    size_t first_row, rows;
} morsel;

typedef struct table_stream {
    pl_stream stream;
    plait_table *table;
    size_t *columns;
    PL_ARRAY(morsel) morsels;
} table_stream;

static plait_status read_morsel(const pl_stream *base, pl_reader *input, size_t number,
                                pl_consumer *to, plait_error *err)
{
    const table_stream *self = (const table_stream *)base;
    size_t width = self->stream.types->count;
    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, width, err));
    for (morsel left = self->morsels.at[number]; left.rows;) {
        const pl_chunk *chunk = &self->table->chunks.at[left.chunk];
        size_t rows = PL_MIN(chunk->rows - left.offset, left.rows);
        rows = PL_MIN(rows, self->stream.run->batch_rows);
        for (size_t i = 0; i < width; i++) {
            if (self->columns[i] == SIZE_MAX)
                PL_TRY(pl_vec_range((int64_t)left.first_row, rows, &columns.at[i], err));
            else
                PL_TRY(pl_vec_slice(chunk->columns[self->columns[i]], left.offset, rows,
                                    &columns.at[i], err));
        }
        PL_TRY(to->take(to, &(pl_batch){rows, width, columns.at}, err));
        pl_release_each(columns.at, width);
        left.first_row += rows;
        left.rows -= rows;
        left.offset += rows;
        if (left.offset == chunk->rows)
            left = (morsel){left.chunk + 1, 0, left.first_row, left.rows};
    }
    return PLAIT_OK;
}

static void destroy_stream(void *stream)
{
    table_stream *self = stream;
    pl_release(self->table);
    pl_free(self->columns);
    pl_free(self->morsels.at);
    pl_stream_drop(self);
}

static plait_status cut_morsels(table_stream *self, plait_error *err)
{
    const plait_table *table = self->table;
    size_t most = BATCHES_PER_MORSEL * self->stream.run->batch_rows, chunk = 0, row = 0;
    for (size_t partition = 0; partition < self->stream.partition_count; partition++) {
        size_t end =
            table->partition_ends.count ? table->partition_ends.at[partition] : table->chunks.count;
        for (size_t room = 0; chunk < end; chunk++) {
            for (size_t offset = 0; offset < table->chunks.at[chunk].rows;) {
                if (!room) {
                    PL_TRY(PL_PUSH(&self->morsels, ((morsel){chunk, offset, row, 0}), err));
                    room = most;
                }
                size_t rows = PL_MIN(room, table->chunks.at[chunk].rows - offset);
                self->morsels.at[self->morsels.count - 1].rows += rows;
                room -= rows;
                offset += rows;
                row += rows;
            }
        }
        self->stream.partition_starts[partition + 1] = self->morsels.count;
    }
    self->stream.morsel_count = self->morsels.count;
    return PLAIT_OK;
}

plait_status pl_table_stream(const plait_table *table, const size_t *columns, size_t width,
                             const pl_run *run, pl_stream **out, plait_error *err)
{
    width = columns ? width : table->types->count;
    PL_AUTO table_stream *self = NULL;
    PL_TRY(pl_stream_new(&self, sizeof *self, destroy_stream, run, NULL,
                         PL_MAX(table->partition_ends.count, 1), err));
    self->stream.read = read_morsel;
    self->stream.stored = true;
    self->table = pl_retain(table);
    PL_TRY(PL_ALLOC(&self->columns, width, err));
    PL_VALUES(types);
    for (size_t i = 0; i < width; i++) {
        size_t column = self->columns[i] = columns ? columns[i] : i;
        PL_TRY(pl_values_add(
            &types, column == SIZE_MAX ? pl_type(PLAIT_INT64) : pl_table_type(table, column), err));
    }
    PL_TRY(pl_list(types.at, types.count, &self->stream.types, err));
    PL_TRY(cut_morsels(self, err));
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}
