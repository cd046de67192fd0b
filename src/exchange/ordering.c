#include "exchange/ordering.h"

#include "exchange/sort.h"

plait_status pl_order_of(const pl_vecs *columns, pl_ordering ordering, const pl_run *run,
                         uint32_t **out, plait_error *err)
{
    size_t rows = columns->at[0]->length;
    if (rows >= PL_NO_ROW)
        return pl_fail(err, PLAIT_OVERFLOW, "%zu rows are too many to sort in memory", rows);
    PL_AUTO_FREE pl_sort_key *keys = NULL;
    PL_AUTO_FREE uint32_t *order = NULL;
    PL_TRY(PL_ALLOC(&keys, ordering.count, err));
    PL_TRY(PL_ALLOC(&order, rows, err));
    for (size_t k = 0; k < ordering.count; k++) {
        pl_sort_column by = ordering.by[k];
        keys[k] = (pl_sort_key){columns->at[by.column], by.descending, by.missing_first};
    }
    if (rows)
        PL_TRY(pl_sort_rows(keys, ordering.count, rows, run, order, err));
    *out = PL_MOVE(order);
    return PLAIT_OK;
}

plait_status pl_first_in_order(const pl_vecs *columns, pl_ordering ordering, size_t limit,
                               const pl_run *run, pl_vecs *out, plait_error *err)
{
    PL_AUTO_FREE uint32_t *order = NULL;
    PL_TRY(pl_order_of(columns, ordering, run, &order, err));
    PL_TRY(pl_vecs_new(out, columns->count, err));
    for (size_t c = 0; c < columns->count; c++) {
        PL_AUTO pl_vec *taken = NULL;
        PL_TRY(
            pl_vec_take(columns->at[c], order, PL_MIN(limit, columns->at[c]->length), &taken, err));
        PL_TRY(pl_vec_compact(taken, &out->at[c], err));
    }
    return PLAIT_OK;
}

plait_status pl_ordering_then(pl_ordering ordering, size_t column, pl_sort_column **out,
                              plait_error *err)
{
    PL_TRY(PL_ALLOC(out, ordering.count + 1, err));
    memcpy(*out, ordering.by, ordering.count * sizeof **out);
    (*out)[ordering.count] = (pl_sort_column){column};
    return PLAIT_OK;
}
