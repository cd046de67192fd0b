#include "exchange/drain.h"
#include "exchange/numbers.h"
#include "exchange/page.h"
#include "frame/join/asof.h"
#include "frame/join/table.h"

plait_status pl_asof_ranks(const pl_vec *key, pl_side side, int64_t **ranks, plait_error *err)
{
    const char *name = side == PL_LEFT ? "left" : "right";
    PL_TRY(PL_RESERVE(ranks, key->length + 1, err));
    const uint8_t *present = pl_load_presence(key, (uint8_t *)*ranks);
    if (present && memchr(present, 0, key->length))
        return pl_fail(err, PLAIT_INVALID, "merge_asof(): the %s keys contain missing values",
                       name);
    memmove(*ranks, PL_DISPATCH(pl_load_ranks)(key, *ranks), key->length * sizeof **ranks);
    bool sorted = true;
    for (size_t i = 1; i < key->length; i++)
        sorted &= (*ranks)[i - 1] <= (*ranks)[i];
    return sorted ? PLAIT_OK
                  : pl_fail(err, PLAIT_INVALID, "merge_asof(): %s keys must be sorted", name);
}

void pl_asof_blocks_drop(pl_asof_blocks *blocks)
{
    pl_free(blocks->starts.at);
    pl_values_drop(&blocks->own);
    pl_values_drop(&blocks->before);
    pl_values_drop(&blocks->after);
    pl_release(blocks->types);
}

/* A NULL page has no rows. */
static plait_status table_of_pages(const plait_value *types, plait_value *const *pages,
                                   size_t count, plait_table **out, plait_error *err)
{
    PL_AUTO plait_table *table = NULL;
    PL_TRY(pl_table_new(types, &table, err));
    for (size_t i = 0; i < count; i++) {
        const pl_page *page = (pl_page *)pages[i];
        if (!page)
            continue;
        PL_VECS(columns);
        PL_TRY(pl_page_read(page, 0, 1, &columns, err));
        PL_TRY(pl_table_append(
            table, &(pl_batch){pl_page_rows(page, 0, 1), columns.count, columns.at}, err));
    }
    *out = PL_MOVE(table);
    return PLAIT_OK;
}

plait_status pl_asof_block_rows(const pl_asof_blocks *blocks, size_t block, plait_table **out,
                                plait_error *err)
{
    plait_value *pages[] = {blocks->before.at[block], blocks->own.at[block],
                            blocks->after.at[block]};
    return table_of_pages(blocks->types, pages, PL_COUNT(pages), out, err);
}

/* A page with the last row, or the first, for each value of `by` in two pages. */
static plait_status find_edge(const pl_stream *like, size_t by_count, plait_value *const pages[2],
                              bool last, plait_value **out, plait_error *err)
{
    PL_AUTO plait_table *rows = NULL;
    PL_AUTO pl_join_table *table = NULL;
    PL_AUTO_FREE uint8_t *is_edge = NULL;
    PL_AUTO_FREE uint32_t *edges = NULL;
    PL_TRY(pl_run_check(like->run, err));
    PL_TRY(table_of_pages(like->types, pages, 2, &rows, err));
    PL_TRY(
        pl_join_table_new(rows, (pl_join_table_options){by_count, true}, like->run, &table, err));
    PL_TRY(PL_NEW(&is_edge, table->rows, err));
    PL_TRY(PL_ALLOC(&edges, table->rows, err));
    for (uint32_t id = 0; id < table->id_count; id++) {
        uint32_t start = pl_join_table_start(table, id), end = pl_join_table_start(table, id + 1);
        if (start < end)
            is_edge[pl_join_table_row(table, last ? end - 1 : start)] = 1;
    }
    size_t count = pl_mask_to_rows(is_edge, table->rows, edges);
    PL_VECS(columns);
    PL_TRY(pl_batch_take(&(pl_batch){table->rows, table->columns.count, table->columns.at}, edges,
                         count, &columns, err));
    return pl_page_new(&(pl_batch){count, columns.count, columns.at}, NULL, 1, (pl_page **)out,
                       err);
}

/* Makes a block of the waiting rows. Unless it is the last, those with the greatest key go on
 * waiting, since more with that key may follow. */
static plait_status cut_block(plait_table **waiting, size_t by_count, bool last,
                              pl_asof_blocks *blocks, plait_error *err)
{
    PL_AUTO plait_table *rows = PL_MOVE(*waiting);
    PL_AUTO pl_vec *on = NULL;
    PL_AUTO_FREE int64_t *ranks = NULL;
    PL_TRY(pl_table_column(rows, by_count, &on, err));
    PL_TRY(pl_asof_ranks(on, PL_RIGHT, &ranks, err));
    size_t cut = rows->rows;
    while (!last && cut && ranks[cut - 1] == ranks[rows->rows - 1])
        cut--;
    PL_VECS(head);
    PL_VECS(tail);
    PL_TRY(pl_vecs_new(&head, rows->types->count, err));
    PL_TRY(pl_vecs_new(&tail, head.count, err));
    for (size_t i = 0; i < head.count; i++) {
        PL_AUTO pl_vec *whole = NULL;
        PL_AUTO pl_vec *rest = NULL;
        PL_TRY(pl_table_column(rows, i, &whole, err));
        PL_TRY(pl_vec_slice(whole, 0, cut, &head.at[i], err));
        PL_TRY(pl_vec_slice(whole, cut, rows->rows - cut, &rest, err));
        PL_TRY(pl_vec_compact(rest, &tail.at[i], err));
    }
    PL_TRY(pl_table_of(&(pl_batch){rows->rows - cut, tail.count, tail.at}, waiting, err));
    if (!cut)
        return PLAIT_OK;
    PL_AUTO pl_page *page = NULL;
    PL_TRY(pl_page_new(&(pl_batch){cut, head.count, head.at}, NULL, 1, &page, err));
    PL_TRY(pl_values_add(&blocks->own, page, err));
    PL_TRY(pl_values_add(&blocks->before, NULL, err));
    PL_TRY(pl_values_add(&blocks->after, NULL, err));
    return PL_PUSH(&blocks->starts, ranks[0], err);
}

typedef struct cutter {
    pl_consumer consumer;
    pl_asof_blocks *blocks;
    size_t by_count, block_rows;
    size_t due; /* the waiting rows at which to cut next */
    plait_table **waiting;
} cutter;

static plait_status take_rows(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    cutter *self = (cutter *)consumer;
    PL_TRY(pl_table_append(*self->waiting, batch, err));
    if ((*self->waiting)->rows < self->due)
        return PLAIT_OK;
    PL_TRY(cut_block(self->waiting, self->by_count, false, self->blocks, err));
    self->due = PL_MAX(self->block_rows, 2 * (*self->waiting)->rows);
    return PLAIT_OK;
}

plait_status pl_asof_cut(const pl_stream *kept, size_t by_count, size_t block_rows,
                         pl_asof_blocks *out, plait_error *err)
{
    PL_AUTO plait_table *waiting = NULL;
    out->types = pl_retain(kept->types);
    PL_TRY(pl_table_new(kept->types, &waiting, err));
    cutter work = {{take_rows}, out, by_count, block_rows, block_rows, &waiting};
    PL_TRY(pl_read_in_turn(kept, &work.consumer, err));
    PL_TRY(cut_block(&waiting, by_count, true, out, err));
    for (size_t i = 1, j = out->own.count - 1; i < out->own.count; i++, j--) {
        PL_TRY(find_edge(kept, by_count,
                         (plait_value *[]){out->before.at[i - 1], out->own.at[i - 1]}, true,
                         &out->before.at[i], err));
        PL_TRY(find_edge(kept, by_count, (plait_value *[]){out->own.at[j], out->after.at[j]}, false,
                         &out->after.at[j - 1], err));
    }
    return PLAIT_OK;
}
