/* agg() of whole columns: a table with a row for each aggregate. */
#include "frame/aggregate/methods.h"
#include "frame/suspects.h"

/* `how` is a name, a TUPLE of a name and its options, or none for a missing value. */
static plait_status add_cell(const pl_call *call, const pl_expr *column, const plait_value *how,
                             pl_values *cells, plait_error *err)
{
    if (pl_is_none(how))
        return pl_values_add(cells, &pl_none, err);
    bool has_options = how->kind == PLAIT_KIND_TUPLE && how->count == 2;
    const plait_value *options = has_options ? how->items[1] : NULL;
    const char *name = plait_value_text(has_options ? how->items[0] : how);
    if (!name || (options && options->kind != PLAIT_KIND_MAP))
        return pl_fail(err, PLAIT_INVALID, "expected the name of an aggregate, not %s",
                       PL_SHOW(how));
    const pl_expr *second;
    PL_AUTO pl_expr *cell = NULL;
    PL_TRY(pl_implied_second(call->self, name, &second, err));
    PL_TRY(pl_summary_of_two(call->self->rows, name, column, second, options, &cell, err));
    PL_TRY(pl_guard_total(call, &cell, err));
    if (second)
        PL_TRY(pl_require_extreme(&cell, options, err));
    return pl_values_add(cells, cell, err);
}

plait_status pl_call_reduce_several(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_view *self = call->self;
    const plait_value *hows = plait_value_find(call->args, "how");
    const plait_value *rows = pl_arg(call->args, "rows");
    if (hows->kind != PLAIT_KIND_MAP || (rows && rows->kind != PLAIT_KIND_LIST))
        return pl_fail(err, PLAIT_INVALID, "how= is a map by column, and rows= a list");
    PL_VALUES(labels);
    PL_VALUES(cells);
    for (size_t i = 0, position; i < hows->count; i += 2) {
        const plait_value *own = hows->items[i + 1];
        if (rows && (own->kind != PLAIT_KIND_LIST || own->count != rows->count))
            return pl_fail(err, PLAIT_INVALID, "each column needs %zu aggregates", rows->count);
        PL_TRY(pl_view_find(self, hows->items[i], &position, err));
        PL_TRY(pl_values_add(&labels, hows->items[i], err));
        for (size_t row = 0; row < (rows ? rows->count : 1); row++)
            PL_TRY(add_cell(call, pl_view_column(self, position), rows ? own->items[row] : own,
                            &cells, err));
    }
    PL_AUTO plait_value *list = NULL, *unnamed = NULL;
    PL_TRY(pl_list(labels.at, labels.count, &list, err));
    if (rows)
        return pl_frame_of_cells((pl_view){self->shape, .label_names = self->label_names}, rows,
                                 list, cells.at, out, err);
    PL_TRY(plait_build(&unnamed, err, "[n]"));
    return pl_frame_of_cells((pl_view){PL_SERIES}, list, unnamed, cells.at, out, err);
}
