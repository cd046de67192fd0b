#include "frame/result.h"

#include "frame/gaps.h"

static size_t stored_levels(const pl_view *view)
{
    return pl_view_has_default_index(view) ? 0 : view->index->count;
}

plait_status pl_view_need(const pl_view *view, pl_values *exprs, pl_need *out, plait_error *err)
{
    PL_TRY(pl_values_extend(exprs, view->index->items, stored_levels(view), err));
    PL_TRY(pl_values_extend(exprs, view->columns->items, view->columns->count, err));
    *out = (pl_need){view->rows, PL_EXPRS(exprs->at), exprs->count};
    return PLAIT_OK;
}

plait_status pl_view_label(const pl_view *view, plait_table *table, plait_error *err)
{
    PL_VALUES(labels);
    table->index_levels = stored_levels(view);
    PL_TRY(pl_values_extend(&labels, view->index_names->items, table->index_levels, err));
    PL_TRY(pl_values_extend(&labels, view->labels->items, view->labels->count, err));
    return pl_list(labels.at, labels.count, &table->labels, err);
}

plait_status pl_view_compute(const pl_view *view, const pl_run *run, plait_table **out,
                             plait_error *err)
{
    PL_VALUES(exprs);
    PL_VALUES(tables);
    pl_need need;
    PL_TRY(pl_view_need(view, &exprs, &need, err));
    PL_TRY(pl_query_collect(&need, 1, run, &tables, err));
    PL_TRY(pl_view_label(view, (plait_table *)tables.at[0], err));
    *out = pl_retain(tables.at[0]);
    return PLAIT_OK;
}

plait_status pl_compute_values(pl_expr *const *exprs, size_t count, const pl_run *run,
                               pl_values *out, plait_error *err)
{
    PL_AUTO pl_node *unit = NULL;
    PL_VALUES(tables);
    PL_TRY(pl_unit_node(&unit, err));
    PL_TRY(pl_query_collect(&(pl_need){unit, exprs, count}, 1, run, &tables, err));
    for (size_t i = 0; i < count; i++) {
        PL_AUTO plait_value *value = NULL;
        PL_TRY(pl_vec_get(((plait_table *)tables.at[0])->chunks.at[0].columns[i], 0, &value, err));
        PL_TRY(pl_values_add(out, value, err));
    }
    return PLAIT_OK;
}

plait_status pl_compute_value(const pl_expr *expr, const pl_run *run, plait_value **out,
                              plait_error *err)
{
    PL_VALUES(values);
    PL_TRY(pl_compute_values((pl_expr *const *)&expr, 1, run, &values, err));
    *out = pl_retain(values.at[0]);
    return PLAIT_OK;
}

plait_status pl_view_settle(const pl_view *view, const pl_run *run, plait_error *err)
{
    PL_VALUES(exprs);
    PL_AUTO pl_query *query = NULL;
    pl_need need;
    PL_TRY(pl_view_need(view, &exprs, &need, err));
    PL_TRY(pl_query_plan(&need, 1, run, &query, err));
    return pl_query_settle(query, err);
}

void pl_wanted_drop(pl_wanted *all)
{
    for (size_t i = 0; all->exprs && i < all->count; i++)
        pl_values_drop(&all->exprs[i]);
    pl_free(all->exprs);
    pl_free(all->needs);
    pl_values_drop(&all->watched);
}

plait_status pl_want(const plait_value *frames, pl_wanted *all, plait_error *err)
{
    all->count = frames->count;
    PL_TRY(PL_NEW(&all->needs, all->count, err));
    PL_TRY(PL_NEW(&all->exprs, all->count, err));
    for (size_t i = 0; i < all->count; i++) {
        const plait_frame *frame = pl_as_frame(frames->items[i]);
        if (!frame)
            return pl_fail(err, PLAIT_TYPE, "%s is not a frame", PL_SHOW(frames->items[i]));
        PL_TRY(pl_view_need(&frame->view, &all->exprs[i], &all->needs[i], err));
    }
    return PLAIT_OK;
}

plait_status pl_want_witnesses(pl_wanted *all, plait_error *err)
{
    for (size_t i = 0; i < all->count; i++) {
        PL_AUTO plait_value *watched = NULL;
        PL_TRY(pl_add_witnesses(&all->exprs[i], &watched, err));
        PL_TRY(pl_values_add(&all->watched, watched, err));
        all->needs[i].exprs = PL_EXPRS(all->exprs[i].at);
        all->needs[i].count = all->exprs[i].count;
    }
    return PLAIT_OK;
}
