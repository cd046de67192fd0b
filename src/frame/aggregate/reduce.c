/* Reductions of whole columns. */
#include "frame/aggregate/methods.h"
#include "frame/suspects.h"

plait_status pl_call_len(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_AUTO pl_expr *size = NULL;
    PL_TRY(pl_summary_column(call->self->rows, "size", NULL, NULL, &size, err));
    return pl_frame_scalar(size, out, err);
}

plait_status pl_choose_columns(const pl_call *call, pl_fields *out, plait_error *err)
{
    const pl_view *self = call->self;
    if (self->shape == PL_INDEX) {
        if (self->index->count > 1)
            return pl_fail(err, PLAIT_UNSUPPORTED, "an index of several levels cannot be reduced");
        return pl_fields_add(out, NULL, self->index->items[0], err);
    }
    for (size_t c = 0; c < self->columns->count; c++) {
        bool wanted = true;
        if (self->shape == PL_TABLE)
            PL_TRY(pl_type_is_wanted(call->args, pl_view_column(self, c)->type, &wanted, err));
        if (wanted)
            PL_TRY(pl_fields_add(out, self->labels->items[c], self->columns->items[c], err));
    }
    return PLAIT_OK;
}

/* A row for each of the quantiles in the LIST `q`. */
static plait_status list_quantiles(const pl_call *call, const char *how, const pl_fields *chosen,
                                   const plait_value *q, plait_value **out, plait_error *err)
{
    PL_VALUES(cells);
    for (size_t c = 0; c < chosen->columns.count; c++) {
        for (size_t row = 0; row < q->count; row++) {
            PL_AUTO plait_value *options = NULL;
            PL_AUTO pl_expr *cell = NULL;
            PL_TRY(plait_build(&options, err, "{s:v, s:v}", "q", q->items[row], "interpolation",
                               pl_arg(call->args, "interpolation")));
            PL_TRY(pl_summary_column(call->self->rows, how, PL_EXPRS(chosen->columns.at)[c],
                                     options, &cell, err));
            PL_TRY(pl_values_add(&cells, cell, err));
        }
    }
    PL_AUTO plait_value *labels = NULL;
    PL_TRY(pl_list(chosen->labels.at, chosen->labels.count, &labels, err));
    pl_view view = {call->self->shape == PL_TABLE ? PL_TABLE : PL_SERIES,
                    .label_names = call->self->label_names};
    return pl_frame_of_cells(view, q, labels, cells.at, out, err);
}

plait_status pl_call_reduce(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_view *self = call->self;
    const char *how = "";
    PL_FIELDS(chosen);
    PL_TRY(pl_arg_text(call->args, "how", &how, err));
    PL_TRY(pl_choose_columns(call, &chosen, err));
    const plait_value *q = pl_arg(call->args, "q");
    if (q && q->kind == PLAIT_KIND_LIST)
        return list_quantiles(call, how, &chosen, q, out, err);

    PL_AUTO plait_value *options = NULL;
    PL_VALUES(cells);
    const pl_expr *second;
    PL_TRY(pl_implied_second(self, how, &second, err));
    PL_TRY(pl_aggregate_options(call->args, &options, err));
    for (size_t c = 0; c < chosen.columns.count; c++) {
        PL_AUTO pl_expr *cell = NULL;
        PL_TRY(pl_summary_of_two(self->rows, how, PL_EXPRS(chosen.columns.at)[c], second, options,
                                 &cell, err));
        PL_TRY(pl_guard_total(call, &cell, err));
        if (second)
            PL_TRY(pl_require_extreme(&cell, options, err));
        PL_TRY(pl_values_add(&cells, cell, err));
    }
    if (self->shape != PL_TABLE)
        return pl_frame_scalar(PL_EXPRS(cells.at)[0], out, err);

    PL_AUTO plait_value *labels = NULL, *name = NULL;
    PL_TRY(pl_list(chosen.labels.at, chosen.labels.count, &labels, err));
    PL_TRY(plait_build(&name, err, "[v]", q));
    return pl_frame_of_cells((pl_view){PL_SERIES, .index_names = self->label_names}, labels, name,
                             cells.at, out, err);
}
