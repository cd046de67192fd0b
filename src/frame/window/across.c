/* The methods of axis=1, which run along each row. They need no other rows, so are expressions. */
#include "frame/formula.h"
#include "frame/suspects.h"
#include "frame/window/methods.h"

/* In each formula `a` is a column, and `b` what the columns before it have come to. */
typedef struct runner {
    const char *name;
    const char *step;   /* what `b` becomes */
    const char *result; /* from that new `b` */
    bool adds;
} runner;

#define UNLESS_MISSING(combined) "where(where(" combined ", notna(b), a), notna(a), b)"

static const runner runners[] = {
    {"cumsum", UNLESS_MISSING("a + b"), "where(b, notna(a))", true},
    {"cumprod", UNLESS_MISSING("a * b"), "where(b, notna(a))", true},
    {"cummin", UNLESS_MISSING("where(a, a < b, b)"), "where(b, notna(a))"},
    {"cummax", UNLESS_MISSING("where(a, a > b, b)"), "where(b, notna(a))"},
    {"ffill", "fillna(a, b)", "b"},
    {"bfill", "fillna(a, b)", "b"},
};

/* Appends the view's columns in their common type, which is 64 bits wide if it `adds` integers. */
static plait_status unify_columns(const pl_view *view, const plait_type *least, bool adds,
                                  pl_values *out, plait_error *err)
{
    PL_AUTO plait_type *common = pl_retain(least);
    for (size_t c = 0; c < view->columns->count; c++) {
        plait_type *wider;
        PL_TRY(pl_type_common(common, pl_view_column(view, c)->type, &wider, err));
        PL_REPLACE(&common, wider);
    }
    if (adds && common->id == PLAIT_BOOL)
        PL_REPLACE(&common, pl_type_with(PLAIT_INT64, common->missing));
    if (adds && pl_is_integer(common) && common->width < sizeof(int64_t))
        PL_REPLACE(&common, pl_type_with(pl_is_signed(common) ? PLAIT_INT64 : PLAIT_UINT64,
                                         common->missing));
    for (size_t c = 0; c < view->columns->count; c++) {
        PL_AUTO pl_expr *column = NULL;
        PL_TRY(pl_expr_widen(pl_view_column(view, c), common, &column, err));
        PL_TRY(pl_values_add(out, column, err));
    }
    return PLAIT_OK;
}

static plait_status run_as(const runner *how, const pl_view *view, const plait_type *least,
                           pl_values *out, plait_error *err)
{
    PL_TRY(unify_columns(view, least, how->adds, out, err));
    PL_AUTO pl_expr *so_far = NULL;
    for (size_t i = 0; i < out->count; i++) {
        size_t c = strcmp(how->name, "bfill") == 0 ? out->count - 1 - i : i;
        pl_expr **column = (pl_expr **)&out->at[c];
        PL_TRY(PL_FORMULA(&so_far, err, i ? how->step : "a", *column, so_far));
        PL_TRY(PL_FORMULA(column, err, how->result, *column, so_far));
    }
    return PLAIT_OK;
}

static plait_status run_along(const runner *how, const pl_call *call, pl_values *out,
                              plait_error *err)
{
    const plait_value *columns = call->self->columns;
    bool suspect = false;
    PL_TRY(run_as(how, call->self, pl_type(PLAIT_NULL), out, err));
    if (how->adds && out->count && ((pl_expr *)out->at[0])->type->id == PLAIT_INT64)
        PL_TRY(pl_needs_guard(call, columns->items, columns->count, &suspect, err));
    if (!suspect)
        return PLAIT_OK;
    PL_VALUES(in_floats);
    PL_TRY(run_as(how, call->self, pl_type(PLAIT_FLOAT64), &in_floats, err));
    for (size_t c = 0; c < out->count; c++)
        PL_TRY(pl_guard(call, (pl_expr *)in_floats.at[c], (pl_expr **)&out->at[c], err));
    return PLAIT_OK;
}

static plait_status move_along(bool subtracts, int64_t periods, const pl_view *view, pl_values *out,
                               plait_error *err)
{
    PL_AUTO pl_expr *gap = NULL;
    PL_TRY(PL_FORMULA(&gap, err, "convert(a, 'float64')", &pl_none));
    for (size_t c = 0; c < view->columns->count; c++) {
        size_t source = c - (size_t)periods;
        PL_AUTO pl_expr *moved =
            pl_retain(source < view->columns->count ? pl_view_column(view, source) : gap);
        if (subtracts)
            PL_TRY(PL_FORMULA(&moved, err, "a - b", pl_view_column(view, c), moved));
        PL_TRY(pl_values_add(out, moved, err));
    }
    return PLAIT_OK;
}

plait_status pl_call_across(const pl_call *call, plait_value **out, plait_error *err)
{
    const char *name = "";
    int64_t periods = 1;
    PL_TRY(pl_arg_text(call->args, "function", &name, err));
    PL_TRY(pl_arg_int(call->args, "periods", &periods, err));
    if (call->self->shape != PL_TABLE)
        return pl_fail(err, PLAIT_INVALID, "only a table has an axis 1");
    const runner *how = runners;
    while (how < runners + PL_COUNT(runners) && strcmp(how->name, name) != 0)
        how++;
    PL_VALUES(results);
    if (how < runners + PL_COUNT(runners))
        PL_TRY(run_along(how, call, &results, err));
    else if (strcmp(name, "shift") == 0 || strcmp(name, "diff") == 0)
        PL_TRY(move_along(strcmp(name, "diff") == 0, periods, call->self, &results, err));
    else
        return pl_fail(err, PLAIT_UNSUPPORTED, "%s does not support axis=1", name);
    PL_AUTO plait_value *columns = NULL;
    PL_TRY(pl_list(results.at, results.count, &columns, err));
    pl_view view = *call->self;
    view.columns = columns;
    return pl_frame_new(&view, out, err);
}
