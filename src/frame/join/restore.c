/* Putting a partitioned join's rows back in order.
 *
 * Workers sort what they are given into pages, cut into a part for each morsel of the sides.
 * Reading a morsel merges that part of every page.
 */
#include "exchange/drain.h"
#include "exchange/ordering.h"
#include "exchange/page.h"
#include "frame/join/hash_join.h"

typedef struct restored {
    pl_stream stream;
    plait_value *numbered_types;
    pl_values pages;
} restored;

/* Fills the zeroed `columns` with `rows` in the order of their numbers. */
static plait_status sort_by_numbers(const plait_table *rows, const pl_run *run, pl_vecs *columns,
                                    plait_error *err)
{
    PL_VECS(all);
    PL_TRY(pl_table_columns(rows, &all, err));
    pl_sort_column by[] = {{all.count - 2}, {all.count - 1}};
    return pl_first_in_order(&all, (pl_ordering){by, 2}, SIZE_MAX, run, columns, err);
}

static plait_status read_restored(const pl_stream *base, pl_reader *input, size_t morsel,
                                  pl_consumer *to, plait_error *err)
{
    const restored *self = (const restored *)base;
    PL_AUTO plait_table *rows = NULL;
    PL_TRY(pl_table_new(self->numbered_types, &rows, err));
    for (size_t i = 0; i < self->pages.count; i++) {
        const pl_page *page = (pl_page *)self->pages.at[i];
        size_t count = pl_page_rows(page, morsel, morsel + 1);
        if (!count)
            continue;
        PL_VECS(part);
        PL_TRY(pl_page_read(page, morsel, morsel + 1, &part, err));
        PL_TRY(pl_table_append(rows, &(pl_batch){count, part.count, part.at}, err));
    }
    PL_VECS(columns);
    PL_TRY(sort_by_numbers(rows, self->stream.run, &columns, err));
    return pl_give_in_batches(&(pl_batch){rows->rows, columns.count - 2, columns.at},
                              self->stream.run, to, err);
}

/* Making the pages */

typedef struct tray {
    plait_table *waiting;
    pl_values pages;
} tray;

typedef struct sorter {
    pl_sink sink;
    const pl_stream *rows;
    pl_stream *const *sides;
    size_t page_rows;
    tray *trays; /* by worker */
} sorter;

static void sorter_drop(sorter *self)
{
    for (size_t i = 0; self->trays && i < pl_drain_workers(self->rows); i++) {
        pl_release(self->trays[i].waiting);
        pl_values_drop(&self->trays[i].pages);
    }
    pl_free(self->trays);
}

static plait_status make_page(const sorter *self, tray *from, plait_error *err)
{
    PL_AUTO plait_table *rows = PL_MOVE(from->waiting);
    if (!rows)
        return PLAIT_OK;
    PL_VECS(columns);
    PL_AUTO_FREE PL_ARRAY(uint32_t) ends = {0};
    PL_TRY(sort_by_numbers(rows, self->rows->run, &columns, err));
    uint32_t row = 0;
    for (pl_side side = PL_LEFT; side <= PL_RIGHT; side++) {
        const pl_vec *numbers = columns.at[columns.count - 2 + side];
        const size_t *offsets = pl_kept_offsets(self->sides[side]), *values = numbers->data;
        for (size_t morsel = 0; morsel < self->sides[side]->morsel_count; morsel++) {
            while (row < rows->rows && !pl_vec_is_missing(numbers, row) &&
                   values[row] < offsets[morsel + 1])
                row++;
            PL_TRY(PL_PUSH(&ends, row, err));
        }
    }
    PL_AUTO pl_page *page = NULL;
    PL_TRY(pl_page_new(&(pl_batch){rows->rows, columns.count, columns.at}, ends.at, ends.count,
                       &page, err));
    return pl_values_add(&from->pages, page, err);
}

static plait_status take_rows(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                              plait_error *err)
{
    const sorter *self = (sorter *)sink;
    tray *own = &self->trays[worker];
    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, batch->width, err));
    for (size_t i = 0; i < batch->width; i++)
        PL_TRY(pl_vec_compact(batch->columns[i], &columns.at[i], err));
    if (!own->waiting)
        PL_TRY(pl_table_new(self->rows->types, &own->waiting, err));
    PL_TRY(pl_table_append(own->waiting, &(pl_batch){batch->rows, batch->width, columns.at}, err));
    return own->waiting->rows < self->page_rows ? PLAIT_OK : make_page(self, own, err);
}

static void destroy_restored(void *stream)
{
    restored *self = stream;
    pl_release(self->numbered_types);
    pl_values_drop(&self->pages);
    pl_stream_drop(self);
}

plait_status pl_join_restore_order(const pl_stream *rows, pl_stream *const sides[2],
                                   pl_stream **out, plait_error *err)
{
    enum { BYTES_PER_CELL = 128 }; /* generous, for text and for the copies that sorting makes */
    PL_AUTO plait_value *types = NULL;
    PL_AUTO restored *self = NULL;
    PL_TRY(pl_list(rows->types->items, rows->types->count - 2, &types, err));
    PL_TRY(pl_stream_like(&self, sizeof *self, destroy_restored, sides[PL_LEFT], types, err));
    self->stream.read = read_restored;
    self->stream.morsel_count += sides[PL_RIGHT]->morsel_count;
    self->stream.partition_starts[self->stream.partition_count] = self->stream.morsel_count;
    self->numbered_types = pl_retain(rows->types);

    size_t workers = pl_drain_workers(rows);
    __attribute__((cleanup(sorter_drop)))
    sorter work = {{take_rows},
                   rows,
                   sides,
                   pl_working_memory() / workers / BYTES_PER_CELL / rows->types->count};
    PL_TRY(PL_NEW(&work.trays, workers, err));
    PL_TRY(pl_drain(rows, &work.sink, err));
    for (tray *own = work.trays; own < work.trays + workers; own++) {
        PL_TRY(make_page(&work, own, err));
        PL_TRY(pl_values_extend(&self->pages, own->pages.at, own->pages.count, err));
    }
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}
