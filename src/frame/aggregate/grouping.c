/* One aggregator finds the groups. Distinct combinations of some columns are found beside it,
 * and fed to it once the input has ended: the keys and an argument for `nunique`, and each key
 * alone for the groups that no row has. */
#include "frame/aggregate/grouping.h"

#include "exchange/drain.h"
#include "exchange/recut.h"
#include "exchange/shelf.h"
#include "exchange/sort_stream.h"
#include "frame/aggregate/aggregator.h"
#include "frame/aggregate/combinations.h"
#include "frame/aggregate/singles.h"

/* A result of no more batches is ordered and cut as one table. */
enum { SMALL_BATCHES = 16 };

typedef struct grouping grouping;

typedef struct distinct {
    grouping *owner;
    pl_combinations *combinations;
    size_t first_key, key_count;
    const pl_tally *tally; /* whose argument follows those keys, or NULL */
} distinct;

typedef enum group_order {
    ANY_ORDER,
    BY_KEYS,
    BY_FIRST_ROWS,
    BY_FIRST_ROWS_AND_KEYS, /* where some groups have no rows, or the rows were not counted */
} group_order;

struct grouping {
    pl_sink sink;
    const pl_stream *input;
    size_t key_count;
    const pl_measure *measures;
    size_t measure_count;
    pl_group_options options;
    double likely_rows;
    size_t first_morsel; /* where positions start */
    bool takes_states;   /* in place of rows */

    pl_state_layout *layout;
    pl_aggregator *aggregator;
    bool reads_rows; /* the aggregator does; else all that it needs comes from the others */
    PL_ARRAY(distinct) distincts;
    size_t workers, peers;
    PL_ARRAY(pl_vec *) * scratch; /* for each worker */
    size_t *offsets; /* each morsel's rows so far, and once all are read the rows before it */
    group_order order;
    pl_shelf *shelf; /* for BY_FIRST_ROWS_AND_KEYS, its first column is the first rows' positions */
};

static void drop_grouping(grouping *group)
{
    for (size_t i = 0; i < group->distincts.count; i++)
        pl_release(group->distincts.at[i].combinations);
    for (size_t worker = 0; group->scratch && worker < group->workers; worker++)
        pl_free(group->scratch[worker].at);
    pl_free(group->distincts.at);
    pl_free(group->scratch);
    pl_free(group->offsets);
    pl_release(group->shelf);
    pl_release(group->aggregator);
    pl_release(group->layout);
}

static plait_status add_distinct(grouping *group, distinct found, plait_error *err)
{
    PL_VALUES(columns);
    PL_AUTO plait_value *types = NULL;
    PL_TRY(pl_values_extend(&columns, group->input->types->items + found.first_key, found.key_count,
                            err));
    if (found.tally)
        PL_TRY(pl_values_add(&columns, found.tally->input, err));
    PL_TRY(pl_list(columns.at, columns.count, &types, err));
    PL_TRY(PL_PUSH(&group->distincts, found, err));
    pl_combining asked = {types, found.key_count, group->workers, group->peers, group->likely_rows};
    return pl_combinations_new(asked, group->input->run,
                               &group->distincts.at[group->distincts.count - 1].combinations, err);
}

static plait_status take_batch(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                               plait_error *err)
{
    grouping *group = (grouping *)sink;
    int64_t position = pl_position(group->first_morsel + morsel, group->offsets[morsel]);
    group->offsets[morsel] += batch->rows;
    if (group->takes_states)
        PL_TRY(pl_aggregator_take_states(group->aggregator, worker, batch, err));
    else if (group->reads_rows)
        PL_TRY(pl_aggregator_take(group->aggregator, worker, batch, position, err));

    pl_vec ***scratch = &group->scratch[worker].at;
    for (size_t i = 0; i < group->distincts.count; i++) {
        const distinct *found = &group->distincts.at[i];
        pl_batch keys = {batch->rows, found->key_count};
        PL_TRY(PL_RESERVE(scratch, keys.width + 1, err));
        for (size_t k = 0; k < keys.width; k++)
            (*scratch)[k] = batch->columns[found->first_key + k];
        if (found->tally)
            (*scratch)[keys.width++] = batch->columns[found->tally->argument];
        keys.columns = *scratch;
        PL_TRY(pl_combinations_add(found->combinations, worker, &keys, err));
    }
    return PLAIT_OK;
}

static bool keeps_first_rows(const grouping *group)
{
    return group->order >= BY_FIRST_ROWS;
}

static plait_status start(grouping *group, bool shows_order, plait_error *err)
{
    const pl_stream *input = group->input;
    bool has_category = false;
    for (size_t k = 0; k < group->key_count; k++)
        has_category |= pl_stream_type(input, k)->id == PLAIT_CATEGORY;
    group->options.observed |= !has_category;
    if (group->key_count && shows_order)
        group->order = group->options.sort                               ? BY_KEYS
                       : group->options.observed && !group->takes_states ? BY_FIRST_ROWS
                                                                         : BY_FIRST_ROWS_AND_KEYS;

    group->workers = PL_MAX(pl_drain_workers(input), plait_pool_threads(input->run->pool));
    PL_TRY(PL_NEW(&group->scratch, group->workers, err));
    PL_TRY(PL_NEW(&group->offsets, input->morsel_count + 1, err));
    PL_AUTO plait_value *key_types = NULL;
    PL_TRY(pl_list(input->types->items, group->key_count, &key_types, err));
    PL_TRY(pl_state_layout_new(key_types, group->measures, group->measure_count,
                               keeps_first_rows(group) ? PL_FIRST_ROW : PL_NO_LANDMARK, input->run,
                               &group->layout, err));
    group->peers = 1;
    for (size_t i = 0; i < group->layout->tallies.count; i++)
        group->peers += pl_tally_is_distinct(&group->layout->tallies.at[i]);
    PL_TRY(pl_aggregator_new(group->layout, input->types, group->workers, group->peers,
                             &group->aggregator, err));

    for (size_t i = 0; i < group->layout->tallies.count; i++)
        if (pl_tally_is_distinct(&group->layout->tallies.at[i]))
            PL_TRY(add_distinct(group,
                                (distinct){group, .key_count = group->key_count,
                                           .tally = &group->layout->tallies.at[i]},
                                err));
    group->reads_rows =
        !group->distincts.count || group->distincts.count < group->layout->tallies.count;

    for (size_t k = 0; k < group->key_count && !group->options.observed; k++)
        PL_TRY(add_distinct(group, (distinct){group, .first_key = k, .key_count = 1}, err));
    return PLAIT_OK;
}

static plait_status receive_distinct(void *context, size_t worker, const pl_batch *batch,
                                     plait_error *err)
{
    const distinct *found = context;
    if (!found->tally)
        return pl_shelf_add(found->owner->shelf, batch, NULL, err);
    return pl_aggregator_take_only(found->owner->aggregator, worker, batch, found->tally, err);
}

/* The values that one key takes, with every category if it is one. */
static plait_status find_levels(distinct *found, pl_vec **out, plait_error *err)
{
    const plait_type *type = pl_stream_type(found->owner->input, found->first_key);
    if (type->id == PLAIT_CATEGORY && type->categories->vector->length) {
        PL_AUTO pl_vec *codes = NULL;
        PL_TRY(pl_vec_new(type, type->categories->vector->length, &codes, err));
        for (size_t code = 0; code < codes->length; code++)
            ((int32_t *)codes->data)[code] = (int32_t)code;
        PL_TRY(pl_combinations_add(found->combinations, 0, &(pl_batch){codes->length, 1, &codes},
                                   err));
    }
    PL_AUTO plait_value *types = NULL;
    PL_AUTO plait_table *levels = NULL;
    PL_AUTO pl_stream *stream = NULL;
    pl_shelf **shelf = &found->owner->shelf;
    PL_TRY(pl_list(&type, 1, &types, err));
    PL_TRY(pl_shelf_new(types, 0, found->owner->input->run, shelf, err));
    PL_TRY(pl_combinations_finish(found->combinations, receive_distinct, found, err));
    PL_TRY(pl_shelf_stream(*shelf, NULL, 1, 1, &stream, err));
    PL_REPLACE(shelf, NULL);
    PL_TRY(pl_collect(stream, &levels, err));
    return pl_table_column(levels, 0, out, err);
}

static plait_status add_combinations(grouping *group, const pl_vecs *levels, plait_error *err)
{
    const pl_run *run = group->input->run;
    size_t total = 1;
    for (size_t k = 0; k < levels->count; k++)
        if (__builtin_mul_overflow(total, levels->at[k]->length, &total) || total >= PL_NO_ROW)
            return pl_fail(err, PLAIT_OVERFLOW,
                           "the keys have too many combinations; pass observed=True");
    for (size_t first = 0; first < total; first += run->batch_rows) {
        size_t rows = PL_MIN(run->batch_rows, total - first), period = 1;
        PL_VECS(keys);
        PL_TRY(pl_run_check(run, err));
        PL_TRY(pl_vecs_new(&keys, levels->count, err));
        for (size_t k = 0; k < keys.count; period *= levels->at[k++]->length) {
            PL_TRY(pl_vec_dictionary(levels->at[k], rows, &keys.at[k], err));
            for (size_t i = 0; i < rows; i++)
                keys.at[k]->codes[i] = (uint32_t)((first + i) / period % levels->at[k]->length);
        }
        PL_TRY(pl_aggregator_take_only(group->aggregator, 0, &(pl_batch){rows, keys.count, keys.at},
                                       NULL, err));
    }
    return PLAIT_OK;
}

static plait_status finish_distincts(grouping *group, plait_error *err)
{
    PL_VECS(levels);
    PL_TRY(pl_vecs_new(&levels, group->options.observed ? 0 : group->key_count, err));
    for (size_t i = 0; i < group->distincts.count; i++) {
        distinct *found = &group->distincts.at[i];
        PL_TRY(found->tally
                   ? pl_combinations_finish(found->combinations, receive_distinct, found, err)
                   : find_levels(found, &levels.at[found->first_key], err));
        PL_REPLACE(&found->combinations, NULL);
    }
    /* Without keys there is one combination, so a reduction of no rows still has its row. */
    return levels.count == group->key_count ? add_combinations(group, &levels, err) : PLAIT_OK;
}

static plait_status receive_groups(void *context, size_t worker, const pl_states *states,
                                   plait_error *err)
{
    const grouping *group = context;
    size_t keys = group->key_count, first = keeps_first_rows(group);
    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, first + keys + group->measure_count, err));
    if (first)
        PL_TRY(pl_states_landmarks(states, &columns.at[0], err));
    for (size_t k = 0; k < keys; k++)
        PL_TRY(pl_key_table_column(pl_states_keys(states), k, &columns.at[first + k], err));
    for (size_t i = 0; i < group->measure_count; i++)
        PL_TRY(pl_states_finish(states, &group->measures[i], &columns.at[first + keys + i], err));
    if (keys && group->options.dropna)
        PL_TRY(pl_drop_missing_keys(&columns, first, keys, err));

    pl_batch batch = {keys ? columns.at[0]->length : 1, columns.count, columns.at};
    if (group->order != BY_FIRST_ROWS)
        return pl_shelf_add(group->shelf, &batch, NULL, err);
    uint64_t *numbers = columns.at[0]->data;
    for (size_t row = 0; row < batch.rows; row++)
        numbers[row] = group->offsets[numbers[row] >> 32] + (uint32_t)numbers[row];
    return pl_shelf_add(group->shelf, &(pl_batch){batch.rows, batch.width - 1, batch.columns + 1},
                        numbers, err);
}

static plait_status shelve_groups(grouping *group, plait_error *err)
{
    size_t rows = 0;
    for (size_t morsel = 0; morsel < group->input->morsel_count; morsel++) {
        rows += group->offsets[morsel];
        group->offsets[morsel] = rows - group->offsets[morsel];
    }
    PL_VALUES(listed);
    PL_AUTO plait_value *types = NULL;
    if (group->order == BY_FIRST_ROWS_AND_KEYS)
        PL_TRY(pl_values_add(&listed, pl_type(PLAIT_UINT64), err));
    PL_TRY(pl_values_extend(&listed, group->input->types->items, group->key_count, err));
    for (size_t i = 0; i < group->measure_count; i++)
        PL_TRY(pl_values_add(&listed, group->measures[i].type, err));
    PL_TRY(pl_list(listed.at, listed.count, &types, err));
    PL_TRY(pl_shelf_new(types, group->order == BY_FIRST_ROWS ? rows : 0, group->input->run,
                        &group->shelf, err));
    PL_TRY(pl_aggregator_finish(group->aggregator, receive_groups, group, err));
    PL_REPLACE(&group->aggregator, NULL);
    return PLAIT_OK;
}

static plait_status rising_keys(size_t count, pl_sort_column **out, plait_error *err)
{
    PL_TRY(PL_ALLOC(out, count, err));
    for (size_t k = 0; k < count; k++)
        (*out)[k] = (pl_sort_column){k};
    return PLAIT_OK;
}

/* All the rows, sorted, in `count` partitions of nearly equal size. */
static plait_status collect_evenly(const pl_stream *rows, pl_ordering ordering, size_t count,
                                   plait_table **out, plait_error *err)
{
    PL_AUTO plait_table *table = NULL;
    PL_TRY(pl_collect(rows, &table, err));
    if (ordering.count && table->rows > 1) {
        PL_VECS(columns);
        PL_VECS(sorted);
        PL_TRY(pl_table_columns(table, &columns, err));
        PL_TRY(pl_first_in_order(&columns, ordering, SIZE_MAX, rows->run, &sorted, err));
        PL_REPLACE(&table, NULL);
        PL_TRY(
            pl_table_of(&(pl_batch){sorted.at[0]->length, sorted.count, sorted.at}, &table, err));
    }
    PL_AUTO_FREE size_t *ends = NULL;
    PL_TRY(PL_ALLOC(&ends, count, err));
    for (size_t p = 0; p < count; p++)
        ends[p] = PL_CEIL_DIV(table->rows * (p + 1), count);
    return pl_table_partition(table, ends, count, out, err);
}

static plait_status stream_groups(const grouping *group, const pl_group_work *work, pl_stream **out,
                                  plait_error *err)
{
    const pl_run *run = group->input->run;
    size_t first = group->order == BY_FIRST_ROWS_AND_KEYS;
    size_t partition_count = PL_MAX(group->options.partition_count, 1);
    bool sorts = first || group->order == BY_KEYS;
    bool small = pl_shelf_rows(group->shelf) <= SMALL_BATCHES * run->batch_rows &&
                 pl_shelf_bytes(group->shelf) <= pl_working_memory() / 4;
    if (!sorts && (!small || partition_count == 1))
        return pl_shelf_stream(group->shelf, work->columns, work->width, partition_count, out, err);

    size_t sort_keys = sorts ? first + group->key_count : 0;
    PL_AUTO pl_stream *all = NULL;
    PL_AUTO_FREE pl_sort_column *by = NULL;
    PL_AUTO_FREE size_t *columns = NULL;
    PL_TRY(rising_keys(sort_keys, &by, err));
    PL_TRY(PL_ALLOC(&columns, work->width, err));
    for (size_t c = 0; c < work->width; c++)
        columns[c] = first + work->columns[c];
    PL_TRY(pl_shelf_stream(group->shelf, NULL, first + group->key_count + group->measure_count, 1,
                           &all, err));
    if (!small)
        return pl_stream_sort(
            all, &(pl_sorting){{by, sort_keys}, columns, work->width, partition_count}, out, err);
    PL_AUTO plait_table *table = NULL;
    PL_TRY(collect_evenly(all, (pl_ordering){by, sort_keys}, partition_count, &table, err));
    return pl_table_stream(table, columns, work->width, run, out, err);
}

/* Leaves `*out` NULL unless nearly every row is a group of its own. */
static plait_status try_singles(const grouping *group, const pl_group_work *work, pl_stream **input,
                                pl_stream **out, plait_error *err)
{
    PL_AUTO pl_stream *all = NULL, *kept = NULL, *chosen = NULL;
    size_t partition_count = PL_MAX(group->options.partition_count, 1);
    if (!group->distincts.count && (group->order == BY_KEYS || partition_count == 1))
        PL_TRY(pl_group_singles(input, group->layout, work->likely_rows, group->options.dropna,
                                &all, err));
    if (!all)
        return PLAIT_OK;
    if (group->order == BY_KEYS) {
        PL_AUTO_FREE pl_sort_column *by = NULL;
        PL_TRY(rising_keys(group->key_count, &by, err));
        pl_sorting sorting = {{by, group->key_count}, work->columns, work->width, partition_count};
        return pl_stream_sort(all, &sorting, out, err);
    }
    PL_TRY(pl_stream_keep(all, &kept, err));
    PL_TRY(pl_kept_columns(kept, work->columns, work->width, all->run, &chosen, err));
    return pl_stream_regroup(chosen, &(size_t){0}, &chosen->partition_count, 1, out, err);
}

#define GROUPING(name, input, work, options)                                               \
    __attribute__((cleanup(drop_grouping)))                                                \
    grouping name = {{take_batch},          input,   (work)->key_count,  (work)->measures, \
                     (work)->measure_count, options, (work)->likely_rows}

static plait_status run_grouping(grouping *group, const pl_group_work *work, pl_stream **out,
                                 plait_error *err)
{
    PL_TRY(start(group, work->width > 0 && !work->any_order, err));
    PL_AUTO pl_stream *rows = pl_retain(group->input), *singles = NULL;
    if (!group->takes_states)
        PL_TRY(try_singles(group, work, &rows, &singles, err));
    if (singles) {
        *out = PL_MOVE(singles);
        return PLAIT_OK;
    }
    pl_aggregator_expect(group->aggregator, work->likely_rows);
    PL_TRY(pl_drain(rows, &group->sink, err));
    PL_TRY(finish_distincts(group, err));
    PL_TRY(shelve_groups(group, err));
    return stream_groups(group, work, out, err);
}

plait_status pl_group(const pl_stream *input, const pl_group_work *work, pl_group_options options,
                      pl_stream **out, plait_error *err)
{
    GROUPING(group, input, work, options);
    return run_grouping(&group, work, out, err);
}

/* In phases */

bool pl_group_has_phases(const plait_value *key_types, const pl_group_work *work)
{
    PL_AUTO pl_state_layout *layout = NULL;
    plait_error ignored;
    bool merges =
        pl_state_layout_new(key_types, work->measures, work->measure_count, PL_NO_LANDMARK,
                            &PL_DEFAULT_RUN, &layout, &ignored) == PLAIT_OK &&
        !layout->keeps_values && !layout->keeps_members;
    for (size_t i = 0; merges && i < layout->tallies.count; i++)
        merges = !pl_tally_is_distinct(&layout->tallies.at[i]);
    return merges;
}

static plait_status shelve_states(void *shelf, size_t worker, const pl_states *states,
                                  plait_error *err)
{
    PL_VECS(columns);
    PL_TRY(pl_states_export(states, &columns, err));
    pl_batch batch = {pl_states_keys(states)->count, columns.count, columns.at};
    return batch.rows ? pl_shelf_add(shelf, &batch, NULL, err) : PLAIT_OK;
}

plait_status pl_group_locally(const pl_stream *input, size_t share, const pl_group_work *work,
                              pl_group_options options, pl_stream **out, plait_error *err)
{
    enum { MORSEL_BITS = 16 };
    if (input->morsel_count >> MORSEL_BITS)
        return pl_fail(err, PLAIT_OVERFLOW, "a partition has too many rows: repartition it");
    options.observed = true;
    GROUPING(group, input, work, options);
    group.first_morsel = share << MORSEL_BITS;
    PL_TRY(start(&group, work->width > 0 && !work->any_order, err));
    PL_TRY(pl_drain(input, &group.sink, err));
    const plait_value *types = group.layout->exchanged_types;
    PL_TRY(pl_shelf_new(types, 0, input->run, &group.shelf, err));
    PL_TRY(pl_aggregator_finish(group.aggregator, shelve_states, group.shelf, err));
    return pl_shelf_stream(group.shelf, NULL, types->count, 1, out, err);
}

plait_status pl_group_finish(const pl_stream *states, const pl_group_work *work,
                             pl_group_options options, pl_stream **out, plait_error *err)
{
    GROUPING(group, states, work, options);
    group.takes_states = true;
    return run_grouping(&group, work, out, err);
}
