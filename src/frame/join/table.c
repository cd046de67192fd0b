#include "frame/join/table.h"

#include "column/rejoin.h"
#include "column/rows.h"
#include "exchange/numbers.h"
#include "exchange/sort.h"
#include "sched/parallel.h"

enum {
    TASK_ROWS = 1 << 16,
    /* Integers are ranked if their range is within this much a row, plus the next. */
    SPAN_PER_ROW = 128,
    FREE_SPAN = 1 << 18,
};

static void destroy_table(void *self)
{
    pl_join_table *table = self;
    pl_vecs_drop(&table->columns);
    pl_release(table->hashed);
    pl_free(table->ids);
    pl_free(table->order);
    pl_free(table->starts);
    pl_free(table->ranks.words);
}

typedef struct building {
    pl_join_table *table;
    const plait_table *from;
    pl_join_table_options options;
    plait_pool *pool;
    const int64_t *integers; /* the key, if it is ranked */
    int64_t (*ranges)[2];    /* of each task's keys */
} building;

static plait_status gather_column(void *context, size_t column, plait_error *err)
{
    const building *work = context;
    const plait_type *type = pl_table_type(work->from, column);
    size_t chunks = work->from->chunks.count;
    bool padded = work->options.padded && column >= work->options.key_count;
    PL_VECS(parts);
    PL_TRY(pl_vecs_new(&parts, chunks + padded, err));
    for (size_t i = 0; i < chunks; i++)
        parts.at[i] = pl_retain(work->from->chunks.at[i].columns[column]);
    if (padded)
        PL_TRY(pl_vec_nulls(type, 1, &parts.at[chunks], err));
    return pl_vec_concat_on(work->pool, type, parts.at, parts.count,
                            &work->table->columns.at[column], err);
}

static plait_status new_order(pl_join_table *table, plait_error *err)
{
    PL_TRY(PL_ALLOC(&table->order, table->rows + 1, err));
    table->order[table->rows] = (uint32_t)table->rows;
    return PLAIT_OK;
}

static plait_status rank_rows(void *context, size_t task, plait_error *err)
{
    const building *work = context;
    const pl_join_table *table = work->table;
    const uint8_t *valid = table->columns.at[0]->valid;
    size_t first = task * TASK_ROWS, end = PL_MIN(first + TASK_ROWS, table->rows);
    PL_DISPATCH(pl_ranks_find)
    (&table->ranks, work->integers + first, valid ? valid + first : NULL, end - first,
     table->ids + first);
    for (size_t row = first; table->order && row < end; row++)
        table->order[table->ids[row]] = (uint32_t)row;
    return PLAIT_OK;
}

static plait_status range_of_task(void *context, size_t task, plait_error *err)
{
    const building *work = context;
    const uint8_t *valid = work->table->columns.at[0]->valid;
    size_t first = task * TASK_ROWS, end = PL_MIN(first + TASK_ROWS, work->table->rows);
    PL_DISPATCH(pl_integer_range)
    (work->integers + first, valid ? valid + first : NULL, end - first, work->ranges[task]);
    return PLAIT_OK;
}

static plait_status find_range(building work, int64_t range[2], plait_error *err)
{
    size_t tasks = PL_CEIL_DIV(work.table->rows, TASK_ROWS);
    PL_AUTO_FREE int64_t(*ranges)[2] = NULL;
    PL_TRY(PL_ALLOC(&ranges, tasks, err));
    work.ranges = ranges;
    PL_TRY(tasks == 1 ? range_of_task(&work, 0, err)
                      : pl_parallel_for(work.pool, tasks, range_of_task, &work, err));
    range[0] = INT64_MAX, range[1] = INT64_MIN;
    for (size_t i = 0; i < tasks; i++)
        range[0] = PL_MIN(range[0], ranges[i][0]), range[1] = PL_MAX(range[1], ranges[i][1]);
    return PLAIT_OK;
}

/* Leaves the ranks without words if the key does not suit them. */
static plait_status index_by_rank(building *work, const pl_run *run, plait_error *err)
{
    pl_join_table *table = work->table;
    const pl_vec *key = table->key_count == 1 ? table->columns.at[0] : NULL;
    if (!key || !pl_stores_integers(key->type) || run->colliding_hash)
        return PLAIT_OK;
    PL_AUTO_FREE int64_t *scratch = NULL;
    PL_TRY(PL_ALLOC(&scratch, key->type->width == sizeof *scratch ? 1 : table->rows, err));
    work->integers = key->type->width == sizeof *scratch
                         ? key->data
                         : PL_DISPATCH(pl_load_integers)(key, scratch);
    int64_t range[2];
    PL_TRY(find_range(*work, range, err));
    uint64_t width = range[0] > range[1] ? 0 : (uint64_t)range[1] - (uint64_t)range[0];
    if (width > PL_MIN(SPAN_PER_ROW * table->rows + FREE_SPAN, (size_t)INT32_MAX))
        return PLAIT_OK;

    pl_ranks *ranks = &table->ranks;
    *ranks = (pl_ranks){(uint64_t)range[0], width + 1};
    PL_TRY(PL_NEW(&ranks->words, pl_rank_words(ranks->span), err));
    bool rising = PL_DISPATCH(pl_ranks_fill)(ranks, work->integers, key->valid, table->rows);
    table->id_count = ranks->count;
    table->unique = ranks->count == table->rows;
    if (rising)
        return PLAIT_OK;
    PL_TRY(PL_ALLOC(&table->ids, table->rows, err));
    if (table->unique && work->options.lists_rows)
        PL_TRY(new_order(table, err));
    return pl_parallel_for(run->pool, PL_CEIL_DIV(table->rows, TASK_ROWS), rank_rows, work, err);
}

static plait_status index_by_hash(const building *work, const pl_run *run, plait_error *err)
{
    pl_join_table *table = work->table;
    PL_AUTO plait_value *types = NULL;
    PL_AUTO pl_key_layout *layout = NULL;
    PL_TRY(pl_list(work->from->types->items, table->key_count, &types, err));
    PL_TRY(pl_key_layout_new(types, run, &layout, err));
    PL_TRY(PL_ALLOC(&table->ids, table->rows, err));
    PL_TRY(pl_key_table_of_rows(layout, table->columns.at, table->rows, run, table->ids,
                                &table->hashed, err));
    uint32_t moved = 0;
    for (size_t row = 0; row < table->rows; row++)
        moved |= table->ids[row] ^ (uint32_t)row;
    table->id_count = table->rows;
    table->unique = !moved;
    if (table->unique)
        pl_free(PL_MOVE(table->ids));
    return PLAIT_OK;
}

static plait_status list_rows(pl_join_table *table, plait_error *err)
{
    PL_TRY(PL_NEW(&table->starts, table->id_count + 2, err));
    PL_TRY(new_order(table, err));
    pl_order_by_bucket(table->ids, table->rows, table->id_count + 1, table->starts + 1,
                       table->order);
    return PLAIT_OK;
}

plait_status pl_join_table_new(const plait_table *rows, pl_join_table_options options,
                               const pl_run *run, pl_join_table **out, plait_error *err)
{
    if (rows->rows >= INT32_MAX)
        return pl_fail(err, PLAIT_OVERFLOW, "one table of a join cannot hold %zu rows", rows->rows);
    PL_AUTO pl_join_table *table = NULL;
    PL_TRY(PL_REF_NEW(&table, destroy_table, err));
    table->rows = rows->rows;
    table->key_count = options.key_count;
    building work = {table, rows, options, run->pool};
    PL_TRY(pl_vecs_new(&table->columns, rows->types->count, err));
    if (rows->rows > TASK_ROWS / 4)
        PL_TRY(pl_parallel_for(run->pool, table->columns.count, gather_column, &work, err));
    for (size_t i = 0; i < table->columns.count; i++)
        if (!table->columns.at[i])
            PL_TRY(gather_column(&work, i, err));
    PL_TRY(index_by_rank(&work, run, err));
    if (!table->ranks.words)
        PL_TRY(index_by_hash(&work, run, err));
    if (!table->unique && options.lists_rows)
        PL_TRY(list_rows(table, err));
    *out = PL_MOVE(table);
    return PLAIT_OK;
}

/* Searching */

static plait_status find_rows(const pl_join_table *table, pl_vec *const *keys, size_t rows,
                              pl_finder *finder, uint32_t **ids, plait_error *err)
{
    PL_TRY(PL_RESERVE(ids, rows, err));
    if (table->hashed) {
        pl_key_table_find(table->hashed, keys, NULL, rows, *ids);
        return PLAIT_OK;
    }
    PL_TRY(PL_RESERVE(&finder->integers, rows, err));
    PL_TRY(PL_RESERVE(&finder->present, rows, err));
    PL_DISPATCH(pl_ranks_find)
    (&table->ranks, PL_DISPATCH(pl_load_integers)(keys[0], finder->integers),
     pl_load_presence(keys[0], finder->present), rows, *ids);
    return PLAIT_OK;
}

plait_status pl_join_table_find(const pl_join_table *table, pl_vec *const *keys, size_t rows,
                                pl_finder *finder, plait_error *err)
{
    enum { ENTRIES_PER_ROW = 2 };
    if (table->key_count != 1 || keys[0]->encoding != PL_DICTIONARY)
        return find_rows(table, keys, rows, finder, &finder->ids, err);
    if (finder->entries != keys[0]->entries) {
        PL_REPLACE(&finder->entries, pl_retain(keys[0]->entries));
        finder->rows_seen = 0;
        finder->entries_known = false;
    }
    finder->rows_seen += rows;
    size_t entries = finder->entries->length;
    if (entries > ENTRIES_PER_ROW * finder->rows_seen)
        return find_rows(table, keys, rows, finder, &finder->ids, err);
    if (!finder->entries_known)
        PL_TRY(find_rows(table, &finder->entries, entries, finder, &finder->entry_ids, err));
    finder->entries_known = true;
    PL_TRY(PL_RESERVE(&finder->ids, rows, err));
    PL_DISPATCH(pl_gather)(sizeof(uint32_t), finder->entry_ids, keys[0]->codes, rows, finder->ids);
    return PLAIT_OK;
}

void pl_finder_drop(pl_finder *finder)
{
    pl_release(finder->entries);
    pl_free(finder->ids);
    pl_free(finder->integers);
    pl_free(finder->present);
    pl_free(finder->entry_ids);
}
