#include "frame/aggregate/states.h"

#include <stdlib.h>

#include "column/rows.h"
#include "exchange/numbers.h"
#include "frame/aggregate/bunches.h"

enum {
    MOST_WORDS = 8,         /* in one accumulator's state */
    CACHED_WORDS = 1 << 16, /* of all groups' states, beyond which they are fetched ahead */
};

/* Layouts */

static void drop_layout(void *self)
{
    pl_state_layout *layout = self;
    pl_release(layout->keys);
    pl_release(layout->exchanged_types);
    pl_free(layout->tallies.at);
}

/* Whether the state of `tally` starts with what accumulator `id` would hold. */
static bool serves(const pl_tally *tally, pl_accumulator_id id, const pl_measure *measure)
{
    if (id == PL_SIZE || id == PL_EARLIEST || id == PL_LATEST)
        return tally->id == id;
    bool counts_values = tally->accumulator->form != PL_AS_NOTHING && tally->id != PL_DISTINCT &&
                         tally->id < PL_PICK_FIRST_ROW;
    return tally->argument == measure->argument && tally->second == measure->second &&
           !tally->second_input == !measure->second_input &&
           (tally->id == id || (id == PL_REAL_SUM && tally->id == PL_MOMENTS) ||
            (id == PL_PRESENT && counts_values));
}

static const pl_tally *find_tally(const pl_state_layout *layout, pl_accumulator_id id,
                                  const pl_measure *measure)
{
    for (size_t i = 0; i < layout->tallies.count; i++)
        if (serves(&layout->tallies.at[i], id, measure))
            return &layout->tallies.at[i];
    return NULL;
}

static plait_status need_tally(pl_state_layout *layout, pl_accumulator_id id,
                               const pl_measure *measure, plait_error *err)
{
    if (find_tally(layout, id, measure))
        return PLAIT_OK;
    pl_tally tally = {id,
                      pl_accumulator_of(id),
                      measure->argument,
                      measure->second,
                      measure->input,
                      measure->second_input,
                      layout->stride};
    assert(tally.accumulator->words <= MOST_WORDS);
    layout->stride += tally.accumulator->words;
    layout->wants_positions |= tally.accumulator->wants_positions;
    layout->keeps_values |= id == PL_ALL_VALUES;
    layout->keeps_members |= id == PL_MEMBERS;
    return PL_PUSH(&layout->tallies, tally, err);
}

static const plait_type *element_type(const pl_tally *tally)
{
    return tally->second_input ? tally->second_input : tally->input;
}

/* How many of a tally's exchanged words go as columns of their own. Text follows as one more. */
static size_t plain_words(const pl_tally *tally)
{
    bool has_text = tally->accumulator->ends_in_element && pl_is_textual(element_type(tally));
    return tally->accumulator->exchanged_words - (has_text ? 2 : 0);
}

static plait_status list_exchanged_types(pl_state_layout *layout, plait_error *err)
{
    PL_VALUES(types);
    PL_TRY(pl_values_extend(&types, layout->keys->types->items, layout->keys->width, err));
    for (size_t i = 0; i < layout->tallies.count; i++) {
        const pl_tally *tally = &layout->tallies.at[i];
        for (size_t word = 0; word < plain_words(tally); word++)
            PL_TRY(pl_values_add(&types, pl_type(PLAIT_UINT64), err));
        if (plain_words(tally) < tally->accumulator->exchanged_words)
            PL_TRY(pl_values_add(&types, element_type(tally), err));
    }
    return pl_list(types.at, types.count, &layout->exchanged_types, err);
}

plait_status pl_state_layout_new(const plait_value *key_types, const pl_measure *measures,
                                 size_t count, pl_landmark landmark, const pl_run *run,
                                 pl_state_layout **out, plait_error *err)
{
    PL_AUTO pl_state_layout *layout = NULL;
    PL_TRY(PL_REF_NEW(&layout, drop_layout, err));
    PL_TRY(pl_key_layout_new(key_types, run, &layout->keys, err));
    layout->measures = measures;
    layout->measure_count = count;
    layout->run = run;
    /* Later accumulators can serve for earlier ones, so they come first. */
    for (int id = PL_ACCUMULATORS - 1; id >= PL_SIZE; id--)
        for (size_t i = 0; i < count; i++)
            if ((int)measures[i].aggregate->accumulator(&measures[i]) == id ||
                (id == PL_SIZE && !measures[i].skipna))
                PL_TRY(need_tally(layout, (pl_accumulator_id)id, &measures[i], err));
    if (landmark)
        PL_TRY(need_tally(layout, landmark == PL_FIRST_ROW ? PL_EARLIEST : PL_LATEST,
                          &(pl_measure){0}, err));
    PL_TRY(list_exchanged_types(layout, err));
    *out = PL_MOVE(layout);
    return PLAIT_OK;
}

/* States */

struct pl_states {
    pl_ref ref;
    pl_state_layout *layout;
    pl_grouper *grouper;
    bool scattered;
    uint64_t *words;
    size_t count;  /* groups whose words are there */
    pl_heap *heap; /* keeps alive what they point to */
    pl_piles *piles;
    size_t worker;
    /* Scratch */
    double *seconds;
    uint32_t *ids;
    int64_t *values, *positions;
    uint8_t *present;
};

static void drop_states(void *self)
{
    pl_states *states = self;
    pl_release(states->layout);
    pl_release(states->grouper);
    pl_release(states->heap);
    pl_release(states->piles);
    pl_free(states->seconds);
    pl_free(states->words);
    pl_free(states->ids);
    pl_free(states->values);
    pl_free(states->positions);
    pl_free(states->present);
}

plait_status pl_states_new(const pl_state_layout *layout, bool scattered, pl_states **out,
                           plait_error *err)
{
    PL_AUTO pl_states *states = NULL;
    PL_TRY(PL_REF_NEW(&states, drop_states, err));
    states->layout = pl_retain(layout);
    states->scattered = scattered;
    PL_TRY(pl_grouper_new(layout->keys, &states->grouper, err));
    PL_TRY(pl_heap_new(&states->heap, err));
    PL_TRY(PL_ALLOC(&states->words, layout->stride, err));
    *out = PL_MOVE(states);
    return PLAIT_OK;
}

pl_key_table *pl_states_keys(const pl_states *states)
{
    return pl_grouper_table(states->grouper);
}

size_t pl_states_bytes(const pl_states *states)
{
    return pl_key_table_bytes(pl_states_keys(states)) +
           states->count * states->layout->stride * sizeof(uint64_t) + states->heap->size;
}

void pl_states_use_piles(pl_states *states, pl_piles *piles, size_t worker)
{
    PL_REPLACE(&states->piles, pl_retain(piles));
    states->worker = worker;
}

static plait_status add_new_groups(pl_states *states, plait_error *err)
{
    const pl_key_table *table = pl_states_keys(states);
    size_t stride = states->layout->stride;
    PL_TRY(PL_RESERVE(&states->words, table->count * stride, err));
    memset(states->words + states->count * stride, 0,
           (table->count - states->count) * stride * sizeof *states->words);
    states->count = table->count;
    return PLAIT_OK;
}

static plait_status assign_groups(pl_states *states, const pl_batch *batch, pl_groups *out,
                                  plait_error *err)
{
    pl_key_table *table = pl_states_keys(states);
    if (states->scattered && table->layout->width) {
        PL_TRY(PL_RESERVE(&states->ids, batch->rows, err));
        PL_TRY(pl_key_table_add(table, batch->columns, NULL, batch->rows, states->ids, err));
        *out = (pl_groups){batch->rows, states->ids};
    } else {
        PL_TRY(pl_grouper_assign(states->grouper, batch->columns, batch->rows, out, err));
    }
    return add_new_groups(states, err);
}

static const double *load_lengths(const pl_vec *texts, double *out)
{
    for (size_t i = 0, row = 0; i < texts->length; row = ++i) {
        const pl_vec *flat = pl_vec_locate(texts, &row);
        bool missing = flat->valid && !flat->valid[row];
        out[i] = missing ? __builtin_nan("") : ((const pl_text *)flat->data)[row].length;
    }
    return out;
}

static plait_status load_argument(pl_states *states, pl_form form, pl_update *update,
                                  plait_error *err)
{
    const pl_vec *argument = update->argument;
    if (form != PL_AS_REALS) {
        PL_TRY(PL_RESERVE(&states->present, argument->length, err));
        update->present = pl_load_presence(argument, states->present);
    }
    if (form == PL_AS_PRESENCE || form == PL_AS_ELEMENTS)
        return PLAIT_OK;
    PL_TRY(PL_RESERVE(&states->values, argument->length, err));
    if (form == PL_AS_INTEGERS)
        update->values = PL_DISPATCH(pl_load_integers)(argument, states->values);
    else if (form == PL_AS_RANKS)
        update->values = PL_DISPATCH(pl_load_ranks)(argument, states->values);
    else if (pl_is_textual(argument->type))
        update->values = load_lengths(argument, (double *)states->values);
    else
        update->values = PL_DISPATCH(pl_load_reals)(argument, (double *)states->values);
    return PLAIT_OK;
}

static plait_status update_tally(pl_states *states, const pl_tally *tally, pl_update update,
                                 plait_error *err)
{
    update.states = states->words + tally->word;
    update.stride = states->layout->stride;
    update.heap = states->heap;
    update.far = states->count * update.stride > CACHED_WORDS;
    update.last_word = tally->accumulator->words - 1;
    update.run = states->layout->run;
    if (tally->accumulator->form != PL_AS_NOTHING)
        PL_TRY(load_argument(states, tally->accumulator->form, &update, err));
    if (tally->id == PL_COMOMENTS) {
        PL_TRY(PL_RESERVE(&states->seconds, update.second->length, err));
        update.seconds = PL_DISPATCH(pl_load_reals)(update.second, states->seconds);
    }
    if (states->piles) {
        update.piles = states->piles;
        update.first_pile = (size_t)(tally - states->layout->tallies.at);
        update.pile_stride = states->layout->tallies.count;
        update.worker = states->worker;
        PL_TRY(pl_piles_reserve(states->piles, states->count * update.pile_stride, err));
    }
    return tally->accumulator->update(&update, err);
}

static plait_status load_positions(pl_states *states, const pl_batch *batch, int64_t first,
                                   const int64_t **out, plait_error *err)
{
    if (states->scattered) {
        *out = batch->columns[batch->width - 1]->data;
        return PLAIT_OK;
    }
    PL_TRY(PL_RESERVE(&states->positions, batch->rows, err));
    PL_DISPATCH(pl_count_from)(first, batch->rows, states->positions);
    *out = states->positions;
    return PLAIT_OK;
}

/* Where positions rise, only a new group's first row can be the earliest. Groups are numbered in
 * the order of those rows, so no other state is touched. */
static void note_first_rows(pl_states *states, const pl_tally *tally, pl_groups groups, size_t next,
                            int64_t first_position)
{
    uint64_t *words = states->words + tally->word;
    size_t stride = states->layout->stride, count = states->count;
    for (size_t i = 0; next < count; i++) {
        size_t row = groups.ends && i ? groups.ends[i - 1] : i;
        words[next * stride] = ~((uint64_t)first_position + row);
        next += groups.ids[i] == next;
    }
}

/* `known` groups were there before this batch. */
static plait_status update_tallies(pl_states *states, const pl_batch *batch, pl_groups groups,
                                   size_t known, int64_t first_position, plait_error *err)
{
    const pl_state_layout *layout = states->layout;
    pl_update update = {.groups = groups};
    for (size_t i = 0; i < layout->tallies.count; i++) {
        const pl_tally *tally = &layout->tallies.at[i];
        bool in_order = tally->id == PL_EARLIEST && !states->scattered;
        if (in_order)
            note_first_rows(states, tally, groups, known, first_position);
        if (in_order || pl_tally_is_distinct(tally))
            continue;
        if (tally->accumulator->wants_positions && !update.positions)
            PL_TRY(load_positions(states, batch, first_position, &update.positions, err));
        if (tally->accumulator->form != PL_AS_NOTHING)
            update.argument = batch->columns[tally->argument];
        update.second = tally->second_input ? batch->columns[tally->second] : NULL;
        PL_TRY(update_tally(states, tally, update, err));
    }
    return PLAIT_OK;
}

plait_status pl_states_update(pl_states *states, const pl_batch *batch, int64_t first_position,
                              plait_error *err)
{
    size_t known = states->count;
    pl_groups groups;
    PL_TRY(assign_groups(states, batch, &groups, err));
    if (states->scattered || states->count > known ||
        !pl_is_worth_bunching(states->layout, known, groups))
        return update_tallies(states, batch, groups, known, first_position, err);
    pl_bunches bunched = {0};
    plait_status status = pl_bunch(states->layout, batch, groups.ids, &bunched, err);
    if (status == PLAIT_OK)
        status =
            update_tallies(states, &(pl_batch){batch->rows, batch->width, bunched.columns.at},
                           (pl_groups){bunched.count, bunched.groups, bunched.ends}, known, 0, err);
    pl_vecs_drop(&bunched.columns);
    return status;
}

plait_status pl_states_update_listed(pl_states *states, const pl_batch *batch, const uint32_t *ids,
                                     int64_t first_position, plait_error *err)
{
    PL_TRY(add_new_groups(states, err));
    return update_tallies(states, batch, (pl_groups){batch->rows, ids}, 0, first_position, err);
}

plait_status pl_states_of_rows(const pl_state_layout *layout, const pl_batch *batch,
                               pl_states **out, plait_error *err)
{
    PL_AUTO pl_states *states = NULL;
    PL_TRY(PL_REF_NEW(&states, drop_states, err));
    states->layout = pl_retain(layout);
    states->count = batch->rows;
    PL_TRY(pl_heap_new(&states->heap, err));
    PL_TRY(PL_NEW(&states->words, batch->rows * layout->stride, err));
    PL_TRY(PL_ALLOC(&states->ids, batch->rows, err));
    for (uint32_t row = 0; row < batch->rows; row++)
        states->ids[row] = row;
    PL_TRY(update_tallies(states, batch, (pl_groups){batch->rows, states->ids}, 0, 0, err));
    *out = PL_MOVE(states);
    return PLAIT_OK;
}

plait_status pl_states_update_only(pl_states *states, const pl_batch *batch, const pl_tally *tally,
                                   plait_error *err)
{
    pl_update update = {.argument = tally ? batch->columns[batch->width - 1] : NULL};
    PL_TRY(assign_groups(states, batch, &update.groups, err));
    return tally ? update_tally(states, tally, update, err) : PLAIT_OK;
}

/* The words at `word` of each group, as elements of `type`. */
static plait_status export_words(const pl_states *states, size_t word, const plait_type *type,
                                 pl_vec **out, plait_error *err)
{
    PL_TRY(pl_vec_new(type, states->count, out, err));
    uint64_t *elements = (*out)->data;
    size_t words = type->width / sizeof *elements, stride = states->layout->stride;
    for (size_t w = 0; w < words; w++)
        for (size_t group = 0, count = states->count; group < count; group++)
            elements[group * words + w] = states->words[group * stride + word + w];
    if (pl_is_textual(type))
        (*out)->heap = pl_retain(states->heap);
    return PLAIT_OK;
}

plait_status pl_states_export(const pl_states *states, pl_vecs *columns, plait_error *err)
{
    const pl_state_layout *layout = states->layout;
    const plait_value *types = layout->exchanged_types;
    PL_TRY(pl_vecs_new(columns, types->count, err));
    size_t c = 0;
    for (; c < layout->keys->width; c++)
        PL_TRY(pl_key_table_column(pl_states_keys(states), c, &columns->at[c], err));
    for (size_t i = 0; i < layout->tallies.count; i++) {
        const pl_tally *tally = &layout->tallies.at[i];
        for (size_t word = 0; word < tally->accumulator->exchanged_words; c++) {
            const plait_type *type = (plait_type *)types->items[c];
            PL_TRY(export_words(states, tally->word + word, type, &columns->at[c], err));
            word += type->width / sizeof(uint64_t);
        }
    }
    return PLAIT_OK;
}

plait_status pl_states_merge(pl_states *states, const pl_batch *exported, plait_error *err)
{
    const pl_state_layout *layout = states->layout;
    pl_groups groups;
    assert(states->scattered);
    PL_TRY(assign_groups(states, exported, &groups, err));
    pl_vec *const *columns = exported->columns + layout->keys->width;
    for (size_t i = 0; i < layout->tallies.count; i++) {
        const pl_tally *tally = &layout->tallies.at[i];
        if (!tally->accumulator->merge)
            continue;
        size_t words = plain_words(tally);
        const pl_vec *texts = words < tally->accumulator->exchanged_words ? columns[words] : NULL;
        PL_TRY(pl_heap_keep(states->heap, texts, err));
        for (size_t row = 0; row < exported->rows; row++) {
            uint64_t other[MOST_WORDS];
            for (size_t word = 0; word < words; word++)
                other[word] = ((const uint64_t *)columns[word]->data)[row];
            if (texts)
                memcpy(other + words, (const pl_text *)texts->data + row, sizeof(pl_text));
            size_t group = groups.ends ? 0 : groups.ids[row]; /* a run means there are no keys */
            uint64_t *state = states->words + group * layout->stride + tally->word;
            tally->accumulator->merge(state, other, tally->input);
        }
        columns += words + (texts != NULL);
    }
    return PLAIT_OK;
}

static int by_place(const void *a, const void *b)
{
    size_t x = ((const pl_place *)a)->place, y = ((const pl_place *)b)->place;
    return (x > y) - (x < y);
}

static plait_status search_pile(pl_states *states, size_t group, size_t position, plait_error *err)
{
    const pl_state_layout *layout = states->layout;
    const pl_tally *tally = &layout->tallies.at[position];
    pl_all_values *all = (pl_all_values *)(states->words + group * layout->stride + tally->word);
    if (!all->count)
        return PLAIT_OK;
    PL_AUTO pl_buf *buffer = NULL;
    PL_TRY(pl_buf_new(2 * layout->measure_count, sizeof(pl_place), &buffer, err));
    PL_TRY(pl_heap_keep(states->heap, buffer, err));
    pl_place *places = (pl_place *)buffer->data;
    size_t count = 0;
    for (const pl_measure *m = layout->measures; m < layout->measures + layout->measure_count;
         m++) {
        if (m->aggregate->accumulator(m) != PL_ALL_VALUES || m->argument != tally->argument)
            continue;
        double place = pl_quantile_place(m, all->count);
        places[count++].place = (size_t)place;
        if (place != (double)(size_t)place)
            places[count++].place = (size_t)place + 1;
    }
    qsort(places, count, sizeof *places, by_place);
    all->places = places;
    return pl_piles_select(states->piles, group * layout->tallies.count + position, places, count,
                           err);
}

plait_status pl_states_search_piles(pl_states *states, plait_error *err)
{
    for (size_t i = 0; states->piles && i < states->layout->tallies.count; i++)
        for (size_t group = 0;
             states->layout->tallies.at[i].id == PL_ALL_VALUES && group < states->count; group++)
            PL_TRY(search_pile(states, group, i, err));
    return PLAIT_OK;
}

static const uint64_t *first_state(const pl_states *states, pl_accumulator_id id,
                                   const pl_measure *measure)
{
    return states->words + find_tally(states->layout, id, measure)->word;
}

static plait_status check_digits(const void *sums, const uint8_t *present, size_t count,
                                 plait_error *err)
{
    for (size_t group = 0; group < count; group++) {
        __int128 sum;
        memcpy(&sum, (const char *)sums + group * sizeof sum, sizeof sum);
        if (present[group] && !pl_decimal_fits(sum))
            return pl_fail(err, PLAIT_OVERFLOW, "a sum of decimals has more than 38 digits");
    }
    return PLAIT_OK;
}

plait_status pl_states_finish(const pl_states *states, const pl_measure *measure, pl_vec **out,
                              plait_error *err)
{
    size_t count = states->count, width = measure->type->width;
    PL_AUTO pl_vec *results = NULL;
    PL_AUTO_FREE uint8_t *present = NULL;
    PL_TRY(pl_vec_new(measure->type, count, &results, err));
    PL_TRY(PL_ALLOC(&present, count, err));
    const pl_aggregate *aggregate = measure->aggregate;
    pl_accumulator_id id = aggregate->accumulator(measure);
    pl_results from = {first_state(states, id, measure),
                       measure->skipna ? NULL : first_state(states, PL_SIZE, measure),
                       states->layout->stride,
                       count,
                       results->data,
                       present};
    if (pl_is_textual(measure->type))
        results->heap = pl_retain(states->heap);
    if (id == PL_MEMBERS)
        PL_TRY(aggregate->gather(measure, from, results, err));
    else
        aggregate->finish(measure, from);
    if (id == PL_DECIMAL_SUM && measure->type->id == PLAIT_DECIMAL)
        PL_TRY(check_digits(results->data, present, count, err));
    if (memchr(present, 0, count)) {
        PL_TRY(pl_vec_own_valid(results, err));
        memcpy(results->valid, present, count);
        for (size_t group = 0; group < count; group++)
            if (!present[group])
                memset((char *)results->data + group * width, 0, width);
        pl_vec_apply_nan(results);
    }
    *out = PL_MOVE(results);
    return PLAIT_OK;
}

plait_status pl_states_landmarks(const pl_states *states, pl_vec **out, plait_error *err)
{
    const pl_tally *tally = &states->layout->tallies.at[states->layout->tallies.count - 1];
    PL_TRY(export_words(states, tally->word, pl_type(PLAIT_UINT64), out, err));
    uint64_t *positions = (*out)->data, flip = tally->id == PL_EARLIEST ? UINT64_MAX : 0;
    for (size_t group = 0, count = states->count; group < count; group++)
        positions[group] ^= flip;
    return PLAIT_OK;
}
