/* Keys and aggregates given as text, by C callers and the command line. */
#include "frame/aggregate/methods.h"
#include "frame/scope.h"
#include "frame/suspects.h"

typedef struct aggregate_scope {
    pl_view_scope names;
    const pl_node *groups; /* NULL without keys */
} aggregate_scope;

/* Sets `*found` to the first column of `expr` that is, or else is not, an aggregate of the scope's.
 * It is borrowed from `expr`. */
static plait_status find_column(const aggregate_scope *self, const pl_expr *expr, bool aggregate,
                                const pl_expr **found, plait_error *err)
{
    PL_SET(columns);
    PL_TRY(pl_expr_columns((pl_expr *const *)&expr, 1, &columns, err));
    for (size_t i = 0; i < columns.values.count && !*found; i++) {
        const pl_expr *column = PL_EXPRS(columns.values.at)[i];
        bool summary = ((const pl_node *)column->origin)->kind->role == PL_SUMMARISES;
        bool grouped = pl_same(column->origin, self->groups);
        if (aggregate ? grouped : !grouped && !summary)
            *found = column;
    }
    return PLAIT_OK;
}

static plait_status call_aggregate(pl_scope *scope, const char *name, plait_value *const *args,
                                   size_t count, const plait_value *options, plait_value **out,
                                   plait_error *err)
{
    const aggregate_scope *self = (aggregate_scope *)scope;
    if (!pl_aggregate_find(name))
        return PLAIT_OK;
    PL_AUTO plait_value *positional = NULL;
    if (strcmp(name, "quantile") == 0 && count == 2 && !pl_arg(options, "q")) {
        PL_TRY(plait_build(&positional, err, "{s:v, s:v}", "q", args[--count], "interpolation",
                           pl_arg(options, "interpolation")));
        options = positional;
    }
    bool two = pl_aggregate_find(name)->takes_two;
    if (two ? count != 2 : count > 1)
        return pl_fail(err, PLAIT_INVALID, "%s takes %s, not %zu", name,
                       two ? "two columns" : "one column", count);
    name = !count && strcmp(name, "count") == 0 ? "size" : name;

    PL_AUTO pl_expr *argument = NULL, *second = NULL;
    const pl_expr *inner = NULL;
    if (count) {
        PL_TRY(pl_expr_of(args[0], &argument, err));
        PL_TRY(find_column(self, argument, true, &inner, err));
    }
    if (two) {
        PL_TRY(pl_expr_of(args[1], &second, err));
        PL_TRY(find_column(self, second, true, &inner, err));
    }
    if (inner)
        return pl_fail(err, PLAIT_INVALID, "%s cannot be applied to the aggregate %s", name,
                       PL_SHOW(inner->label));
    PL_AUTO pl_expr *column = NULL;
    PL_TRY(self->groups
               ? pl_aggregate_of_two(self->groups, name, argument, second, options, &column, err)
               : pl_summary_of_two(self->names.view->rows, name, argument, second, options, &column,
                                   err));
    PL_TRY(pl_guard_total(self->names.call, &column, err));
    *out = &PL_MOVE(column)->value;
    return PLAIT_OK;
}

/* A call applies to the groups if it uses an aggregate, and otherwise to the frame's rows. */
static plait_status type_call(pl_scope *scope, const char *name, plait_value *const *args,
                              size_t count, const plait_value *options, pl_expr **out,
                              plait_error *err)
{
    const aggregate_scope *self = (aggregate_scope *)scope;
    const pl_expr *grouped = NULL;
    for (size_t i = 0; i < count; i++)
        if (args[i]->kind == PLAIT_KIND_EXPR)
            PL_TRY(find_column(self, (const pl_expr *)args[i], true, &grouped, err));
    return pl_call_on_rows(self->names.call, grouped ? self->groups : self->names.view->rows, name,
                           args, count, options, out, err);
}

static plait_status parse_all(const char *text, pl_view_scope *scope, pl_fields *out,
                              plait_error *err)
{
    for (text += strspn(text, " \t\r\n"); *text;) {
        PL_AUTO plait_value *label = NULL;
        PL_AUTO pl_expr *column = NULL;
        PL_TRY(pl_parse_field(&text, scope, &label, &column, NULL, err));
        PL_TRY(pl_fields_add(out, label, column, err));
    }
    return PLAIT_OK;
}

/* Makes the node that groups by `keys`, and adds its key columns to `out`. */
static plait_status group_by(const pl_view *self, const pl_fields *keys, pl_node **node,
                             pl_fields *out, plait_error *err)
{
    PL_AUTO plait_value *list = NULL;
    pl_group_options options = {
        .sort = true, .dropna = true, .observed = true, .partition_count = 1};
    PL_TRY(pl_list(keys->columns.at, keys->columns.count, &list, err));
    PL_TRY(pl_aggregating_node(self->rows, list, self->columns, options, node, err));
    PL_TRY(pl_values_extend(&out->labels, keys->labels.at, keys->labels.count, err));
    return pl_key_columns(*node, &out->columns, err);
}

plait_status pl_call_aggregate(const pl_call *call, plait_value **out, plait_error *err)
{
    const char *key_text = "", *aggregate_text = "";
    PL_TRY(pl_arg_text(call->args, "keys", &key_text, err));
    PL_TRY(pl_arg_text(call->args, "aggregates", &aggregate_text, err));
    aggregate_scope scope = {pl_scope_of(call)};
    PL_FIELDS(keys);
    PL_FIELDS(results);
    PL_AUTO pl_node *rows = NULL;
    PL_TRY(parse_all(key_text, &scope.names, &keys, err));
    if (keys.columns.count) {
        PL_TRY(group_by(call->self, &keys, &rows, &results, err));
        scope.groups = rows;
    } else {
        PL_TRY(pl_unit_node(&rows, err));
    }

    scope.names.scope.call = call_aggregate;
    scope.names.scope.type_call = type_call;
    PL_TRY(parse_all(aggregate_text, &scope.names, &results, err));
    if (!results.columns.count)
        return pl_fail(err, PLAIT_INVALID, "there are neither keys nor aggregates");
    for (size_t i = keys.columns.count; i < results.columns.count; i++) {
        const pl_expr *bare = NULL;
        PL_TRY(find_column(&scope, PL_EXPRS(results.columns.at)[i], false, &bare, err));
        if (bare)
            return pl_fail(err, PLAIT_INVALID,
                           "%s uses the column %s outside any aggregate, such as sum() or first()",
                           PL_SHOW(results.labels.at[i]),
                           PL_SHOW(bare->label ? bare->label : &pl_none));
    }
    return pl_frame_with(&(pl_view){.rows = rows}, PL_TABLE, &results, out, err);
}
