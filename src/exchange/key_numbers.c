#include "exchange/key_numbers.h"

#include <pthread.h>

#include "exchange/grouper.h"

typedef struct local {
    pl_grouper *grouper;
    PL_ARRAY(uint32_t) numbers; /* of its groups */
    char apart_[PL_CACHE_LINE];
} local;

struct pl_key_numbers {
    pl_ref ref;
    local *locals;
    size_t workers, most_keys, most_bytes;
    pthread_mutex_t lock; /* guards `all` */
    pl_key_table *all;
    atomic_bool full;
};

static void drop_numbers(void *self)
{
    pl_key_numbers *numbers = self;
    for (size_t worker = 0; worker < numbers->workers; worker++) {
        pl_release(numbers->locals[worker].grouper);
        pl_free(numbers->locals[worker].numbers.at);
    }
    pl_free(numbers->locals);
    pl_release(numbers->all);
    pthread_mutex_destroy(&numbers->lock);
}

plait_status pl_key_numbers_new(const pl_key_layout *layout, size_t workers, size_t most_keys,
                                size_t most_bytes, pl_key_numbers **out, plait_error *err)
{
    PL_AUTO pl_key_numbers *numbers = NULL;
    PL_TRY(PL_REF_NEW(&numbers, drop_numbers, err));
    pthread_mutex_init(&numbers->lock, NULL);
    PL_TRY(PL_NEW(&numbers->locals, workers, err));
    numbers->workers = workers;
    numbers->most_keys = most_keys;
    numbers->most_bytes = most_bytes;
    PL_TRY(pl_key_table_new(layout, &numbers->all, err));
    *out = PL_MOVE(numbers);
    return PLAIT_OK;
}

bool pl_key_numbers_are_full(const pl_key_numbers *numbers)
{
    return atomic_load_explicit(&numbers->full, memory_order_relaxed);
}

static plait_status number_new_groups(pl_key_numbers *numbers, local *mine, plait_error *err)
{
    const pl_key_table *own = pl_grouper_table(mine->grouper);
    size_t known = mine->numbers.count;
    if (own->count == known)
        return PLAIT_OK;
    PL_VECS(keys);
    PL_TRY(pl_key_table_columns(own, known, &keys, err));
    PL_TRY(PL_RESERVE(&mine->numbers.at, own->count, err));
    mine->numbers.count = own->count;

    pthread_mutex_lock(&numbers->lock);
    plait_status status = pl_key_table_add(numbers->all, keys.at, NULL, own->count - known,
                                           mine->numbers.at + known, err);
    if (numbers->all->count > numbers->most_keys ||
        pl_key_table_bytes(numbers->all) * (numbers->workers + 1) > numbers->most_bytes)
        numbers->full = true;
    pthread_mutex_unlock(&numbers->lock);
    return status;
}

plait_status pl_key_numbers_assign(pl_key_numbers *numbers, size_t worker, pl_vec *const *keys,
                                   size_t rows, pl_vec **out, plait_error *err)
{
    local *mine = &numbers->locals[worker];
    if (!mine->grouper)
        PL_TRY(pl_grouper_new(numbers->all->layout, &mine->grouper, err));
    pl_groups groups;
    PL_TRY(pl_grouper_assign(mine->grouper, keys, rows, &groups, err));
    PL_TRY(number_new_groups(numbers, mine, err));
    PL_TRY(pl_vec_new(pl_type(PLAIT_UINT32), rows, out, err));
    const uint32_t *ids = pl_groups_by_row(groups, (*out)->data);
    uint32_t *given = (*out)->data;
    for (size_t row = 0; row < rows; row++)
        given[row] = mine->numbers.at[ids[row]];
    return PLAIT_OK;
}

plait_status pl_key_numbers_keys(const pl_key_numbers *numbers, pl_vecs *columns, plait_error *err)
{
    return pl_key_table_columns(numbers->all, 0, columns, err);
}
