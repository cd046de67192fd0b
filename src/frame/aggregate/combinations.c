#include "frame/aggregate/combinations.h"

#include "exchange/key_numbers.h"
#include "exchange/page.h"
#include "frame/aggregate/aggregator.h"

enum {
    NUMBERED_BATCHES = 32, /* of keys; in batches, so that tests with tiny ones outgrow it */
    NUMBERED_SHARE = 8,    /* of working memory */
};

struct pl_combinations {
    pl_ref ref;
    pl_aggregator *plain;
    /* Rows go to `numbered` until `numbers` is full. Both are NULL for narrow keys. */
    pl_key_numbers *numbers;
    pl_aggregator *numbered;
    /* While finishing */
    pl_vecs keys;
    pl_combinations_fn *receive;
    void *context;
};

static void drop_combinations(void *object)
{
    pl_combinations *self = object;
    pl_release(self->plain);
    pl_release(self->numbers);
    pl_release(self->numbered);
    pl_vecs_drop(&self->keys);
}

static plait_status new_aggregator(pl_combining asked, const pl_run *run, pl_aggregator **out,
                                   plait_error *err)
{
    PL_AUTO pl_state_layout *layout = NULL;
    PL_TRY(pl_state_layout_new(asked.types, NULL, 0, PL_NO_LANDMARK, run, &layout, err));
    PL_TRY(pl_aggregator_new(layout, asked.types, asked.workers, asked.peers, out, err));
    pl_aggregator_expect(*out, asked.likely_rows);
    return PLAIT_OK;
}

static plait_status start_numbering(pl_combinations *self, pl_combining asked, const pl_run *run,
                                    plait_error *err)
{
    PL_AUTO plait_value *key_types = NULL, *pair = NULL;
    PL_AUTO pl_key_layout *keys = NULL;
    PL_TRY(pl_list(asked.types->items, asked.key_count, &key_types, err));
    PL_TRY(pl_key_layout_new(key_types, run, &keys, err));
    PL_TRY(pl_key_numbers_new(keys, asked.workers, NUMBERED_BATCHES * run->batch_rows,
                              pl_working_memory() / NUMBERED_SHARE / asked.peers, &self->numbers,
                              err));
    const void *types[] = {pl_type(PLAIT_UINT32), asked.types->items[asked.key_count]};
    PL_TRY(pl_list(types, 2, &pair, err));
    asked.types = pair;
    return new_aggregator(asked, run, &self->numbered, err);
}

plait_status pl_combinations_new(pl_combining asked, const pl_run *run, pl_combinations **out,
                                 plait_error *err)
{
    PL_AUTO pl_combinations *self = NULL;
    PL_TRY(PL_REF_NEW(&self, drop_combinations, err));
    PL_TRY(new_aggregator(asked, run, &self->plain, err));
    bool is_wide = asked.key_count > 1 ||
                   (asked.key_count && pl_is_textual((plait_type *)asked.types->items[0]));
    if (is_wide && asked.key_count < asked.types->count)
        PL_TRY(start_numbering(self, asked, run, err));
    *out = PL_MOVE(self);
    return PLAIT_OK;
}

plait_status pl_combinations_add(pl_combinations *combinations, size_t worker,
                                 const pl_batch *batch, plait_error *err)
{
    if (!combinations->numbers || pl_key_numbers_are_full(combinations->numbers))
        return pl_aggregator_take(combinations->plain, worker, batch, 0, err);
    PL_AUTO pl_vec *numbers = NULL;
    PL_TRY(pl_key_numbers_assign(combinations->numbers, worker, batch->columns, batch->rows,
                                 &numbers, err));
    pl_vec *pair[] = {numbers, batch->columns[batch->width - 1]};
    return pl_aggregator_take(combinations->numbered, worker, &(pl_batch){batch->rows, 2, pair}, 0,
                              err);
}

static plait_status give_plain(void *context, size_t worker, const pl_states *states,
                               plait_error *err)
{
    const pl_combinations *self = context;
    const pl_key_table *found = pl_states_keys(states);
    PL_VECS(columns);
    PL_TRY(pl_key_table_columns(found, 0, &columns, err));
    return self->receive(self->context, worker,
                         &(pl_batch){found->count, columns.count, columns.at}, err);
}

/* The numbers become the codes of the keys. If other rows went without, these join them. */
static plait_status give_numbered(void *context, size_t worker, const pl_states *states,
                                  plait_error *err)
{
    const pl_combinations *self = context;
    const pl_key_table *found = pl_states_keys(states);
    PL_VECS(pair);
    PL_VECS(columns);
    PL_TRY(pl_key_table_columns(found, 0, &pair, err));
    PL_TRY(pl_vecs_new(&columns, self->keys.count + 1, err));
    PL_TRY(pl_vec_dictionary(self->keys.at[0], found->count, &columns.at[0], err));
    memcpy(columns.at[0]->codes, pair.at[0]->data, found->count * sizeof(uint32_t));
    for (size_t k = 1; k < self->keys.count; k++)
        PL_TRY(pl_vec_with_entries(columns.at[0], self->keys.at[k], &columns.at[k], err));
    columns.at[self->keys.count] = PL_MOVE(pair.at[1]);
    pl_batch batch = {found->count, columns.count, columns.at};
    return pl_key_numbers_are_full(self->numbers)
               ? pl_aggregator_take(self->plain, worker, &batch, 0, err)
               : self->receive(self->context, worker, &batch, err);
}

plait_status pl_combinations_finish(pl_combinations *combinations, pl_combinations_fn *receive,
                                    void *context, plait_error *err)
{
    combinations->receive = receive;
    combinations->context = context;
    if (combinations->numbers) {
        PL_TRY(pl_key_numbers_keys(combinations->numbers, &combinations->keys, err));
        PL_TRY(pl_aggregator_finish(combinations->numbered, give_numbered, combinations, err));
        PL_REPLACE(&combinations->numbered, NULL);
    }
    return pl_aggregator_finish(combinations->plain, give_plain, combinations, err);
}
