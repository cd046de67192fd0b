/* pandas' groupby(...).agg(...): which keys, which aggregates, and how the result is labelled. */
#include <stdio.h>

#include "frame/aggregate/methods.h"
#include "frame/aggregate/selection.h"
#include "frame/reshape/reshape.h"
#include "frame/suspects.h"
#include "frame/window/resample.h"

typedef struct request {
    const pl_call *call;
    pl_selection of;
    pl_node *node;
    plait_value *options;
    pl_fields results;
    pl_node *stacked; /* if each group has several rows, which one more key tells apart */
    pl_expr *last_key;
    bool nested; /* the results' labels have gained a level */
} request;

static void drop_request(request *asked)
{
    pl_selection_drop(&asked->of);
    pl_release(asked->node);
    pl_release(asked->options);
    pl_release(asked->stacked);
    pl_release(asked->last_key);
    pl_fields_drop(&asked->results);
}

/* Aggregates */

static plait_status make_node(request *asked, plait_error *err)
{
    const plait_value *args = asked->call->args;
    pl_group_options options = {.sort = true, .dropna = true, .observed = true};
    int64_t split_out = 1;
    PL_TRY(pl_arg_bool(args, "sort", &options.sort, err));
    PL_TRY(pl_arg_bool(args, "dropna", &options.dropna, err));
    PL_TRY(pl_arg_bool(args, "observed", &options.observed, err));
    PL_TRY(pl_arg_int(args, "split_out", &split_out, err));
    if (split_out < 1)
        return pl_fail(err, PLAIT_INVALID, "split_out must be at least 1, not %" PRId64, split_out);
    options.partition_count = (size_t)split_out;

    const pl_view *self = asked->call->self;
    PL_AUTO plait_value *keys = NULL;
    PL_TRY(pl_list(asked->of.keys.columns.at, asked->of.keys.columns.count, &keys, err));
    return pl_aggregating_node(self->rows, keys, self->columns, options, &asked->node, err);
}

/* Gives each group a row for each of `labels`. */
static plait_status stack_groups(request *asked, plait_value *const *labels, size_t count,
                                 plait_error *err)
{
    PL_TRY(pl_stacking_node(asked->node, count, &asked->stacked, err));
    return pl_stacked_column(asked->stacked, labels, &asked->last_key, err);
}

static plait_status add_stacked(request *asked, const plait_value *label, plait_value *const *cells,
                                plait_error *err)
{
    PL_AUTO pl_expr *column = NULL;
    PL_TRY(pl_stacked_column(asked->stacked, cells, &column, err));
    return pl_fields_add(&asked->results, label, column, err);
}

static plait_status add_quantiles(request *asked, const plait_value *label, const char *name,
                                  const void *argument, plait_error *err)
{
    const plait_value *shares = pl_arg(asked->options, "q");
    PL_VALUES(cells);
    for (size_t i = 0; i < shares->count; i++) {
        PL_AUTO plait_value *options = NULL;
        PL_AUTO pl_expr *cell = NULL;
        PL_TRY(pl_map_with(asked->options, "q", shares->items[i], &options, err));
        PL_TRY(pl_aggregate_column(asked->node, name, argument, options, &cell, err));
        PL_TRY(pl_values_add(&cells, cell, err));
    }
    return add_stacked(asked, label, cells.at, err);
}

/* Whether `how` is a TUPLE of a name and its options. */
static bool has_options(const plait_value *how)
{
    return how->kind == PLAIT_KIND_TUPLE && how->count == 2 &&
           how->items[1]->kind == PLAIT_KIND_MAP;
}

static plait_status add_result(request *asked, const plait_value *label, const plait_value *how,
                               const void *argument, plait_error *err)
{
    const plait_value *options = has_options(how) ? how->items[1] : asked->options;
    how = has_options(how) ? how->items[0] : how;
    if (how->kind != PLAIT_KIND_TEXT)
        return pl_fail(err, PLAIT_INVALID, "expected the name of an aggregate, not %s",
                       PL_SHOW(how));
    if (asked->stacked)
        return add_quantiles(asked, label, how->text, argument, err);
    PL_AUTO pl_expr *result = NULL;
    const pl_expr *second;
    PL_TRY(pl_implied_second(asked->call->self, how->text, &second, err));
    PL_TRY(pl_aggregate_of_two(asked->node, how->text, argument, second, options, &result, err));
    PL_TRY(pl_guard_total(asked->call, &result, err));
    if (second)
        PL_TRY(pl_require_extreme(&result, options, err));
    return pl_fields_add(&asked->results, label, result, err);
}

/* `label` as a TUPLE, with `last` added until it has `levels` items, and at least once. */
static plait_status deepen_label(const plait_value *label, const plait_value *last, size_t levels,
                                 plait_value **out, plait_error *err)
{
    PL_VALUES(parts);
    PL_TRY(label->kind == PLAIT_KIND_TUPLE
               ? pl_values_extend(&parts, label->items, label->count, err)
               : pl_values_add(&parts, label, err));
    do
        PL_TRY(pl_values_add(&parts, last, err));
    while (parts.count < levels);
    return plait_collection(PLAIT_KIND_TUPLE, parts.at, parts.count, out, err);
}

/* `hows` is a name or a LIST of them. */
static plait_status add_results(request *asked, const plait_value *label, const plait_value *hows,
                                const void *argument, plait_error *err)
{
    if (!asked->nested && hows->kind != PLAIT_KIND_LIST)
        return add_result(asked, label, hows, argument, err);
    PL_AUTO plait_value *names = NULL;
    PL_TRY(pl_as_list(hows, &names, err));
    for (size_t i = 0; i < names->count; i++) {
        const plait_value *how = names->items[i], *shown = how;
        if (how->kind == PLAIT_KIND_TUPLE && how->count == 2) {
            shown = how->items[0];
            how = how->items[1];
        }
        PL_AUTO plait_value *pair = NULL;
        if (asked->nested)
            PL_TRY(deepen_label(label, shown, 0, &pair, err));
        PL_TRY(add_result(asked, asked->nested ? pair : shown, how, argument, err));
    }
    return PLAIT_OK;
}

static plait_status aggregate_each(request *asked, const plait_value *hows, plait_error *err)
{
    asked->nested = hows->kind == PLAIT_KIND_LIST && !asked->of.one_column;
    for (size_t c = 0; c < asked->of.selected.columns.count; c++) {
        const pl_expr *argument = PL_EXPRS(asked->of.selected.columns.at)[c];
        bool wanted = true;
        if (!asked->of.one_column)
            PL_TRY(pl_type_is_wanted(asked->call->args, argument->type, &wanted, err));
        if (wanted)
            PL_TRY(add_results(asked, asked->of.selected.labels.at[c], hows, argument, err));
    }
    return PLAIT_OK;
}

static plait_status aggregate_pairs(request *asked, const char *how, plait_error *err)
{
    PL_FIELDS(chosen);
    PL_VALUES(cells);
    for (size_t c = 0; c < asked->of.selected.columns.count; c++) {
        const pl_expr *argument = PL_EXPRS(asked->of.selected.columns.at)[c];
        bool wanted;
        PL_TRY(pl_type_is_wanted(asked->call->args, argument->type, &wanted, err));
        if (wanted)
            PL_TRY(pl_fields_add(&chosen, asked->of.selected.labels.at[c], argument, err));
    }
    size_t count = chosen.columns.count;
    PL_TRY(stack_groups(asked, chosen.labels.at, count, err));
    PL_TRY(pl_pair_cells(asked->node, NULL, &chosen.columns, how, asked->options, &cells, err));
    for (size_t c = 0; c < count; c++)
        PL_TRY(add_stacked(asked, chosen.labels.at[c], cells.at + c * count, err));
    return PLAIT_OK;
}

static plait_status aggregate_with(request *asked, const char *how, const plait_value *other,
                                   plait_error *err)
{
    PL_AUTO pl_expr *second = NULL, *result = NULL;
    if (!other)
        return pl_fail(err, PLAIT_TYPE, "%s of one column needs another series", how);
    PL_TRY(pl_view_operand(asked->call->self, other, &second, err));
    PL_TRY(pl_aggregate_of_two(asked->node, how, PL_EXPRS(asked->of.selected.columns.at)[0], second,
                               asked->options, &result, err));
    return pl_fields_add(&asked->results, asked->of.selected.labels.at[0], result, err);
}

static plait_status aggregate_by_column(request *asked, const plait_value *hows, plait_error *err)
{
    const pl_view *self = asked->call->self;
    if (asked->of.one_column)
        return pl_fail(err, PLAIT_INVALID, "one column takes a list of aggregates, not a dict");
    for (size_t i = 0; i < hows->count; i += 2)
        asked->nested |= hows->items[i + 1]->kind == PLAIT_KIND_LIST;
    for (size_t i = 0, position; i < hows->count; i += 2) {
        PL_TRY(pl_view_find(self, hows->items[i], &position, err));
        PL_TRY(add_results(asked, hows->items[i], hows->items[i + 1],
                           self->columns->items[position], err));
    }
    return PLAIT_OK;
}

static plait_status aggregate_by_name(request *asked, const plait_value *named, plait_error *err)
{
    const pl_view *self = asked->call->self;
    if (named->kind != PLAIT_KIND_MAP)
        return pl_fail(err, PLAIT_INVALID, "named must be a dict, not %s", PL_SHOW(named));
    for (size_t i = 0, position; i < named->count; i += 2) {
        const plait_value *label = named->items[i], *spec = named->items[i + 1];
        if (asked->of.one_column) {
            PL_TRY(add_result(asked, label, spec, asked->of.selected.columns.at[0], err));
            continue;
        }
        if (!pl_is_sequence(spec) || spec->count != 2)
            return pl_fail(err, PLAIT_TYPE,
                           "%s must be a pair of a column and an aggregate, not %s", PL_SHOW(label),
                           PL_SHOW(spec));
        PL_TRY(pl_view_find(self, spec->items[0], &position, err));
        PL_TRY(add_result(asked, label, spec->items[1], self->columns->items[position], err));
    }
    return PLAIT_OK;
}

static plait_status count_rows(request *asked, const plait_value *how, bool as_index,
                               plait_error *err)
{
    const plait_value *name = asked->of.one_column ? asked->of.selected.labels.at[0] : &pl_none;
    return add_result(asked, as_index ? name : how, how,
                      asked->of.one_column ? asked->of.selected.columns.at[0] : NULL, err);
}

/* The result */

/* The names of the levels of the result's labels, or NULL. */
static plait_status name_label_levels(const request *asked, bool inherits, plait_value **out,
                                      plait_error *err)
{
    const plait_value *own = asked->call->self->label_names;
    if (!asked->nested) {
        *out = inherits ? pl_retain(own) : NULL;
        return PLAIT_OK;
    }
    PL_VALUES(names);
    PL_TRY(own ? pl_values_extend(&names, own->items, own->count, err)
               : pl_values_add(&names, &pl_none, err));
    PL_TRY(pl_values_add(&names, &pl_none, err));
    return pl_list(names.at, names.count, out, err);
}

/* What reset_index() would call key `k` among labels of `levels` levels. */
static plait_status label_key(const request *asked, size_t k, size_t levels, plait_value **out,
                              plait_error *err)
{
    PL_AUTO plait_value *made = NULL, *blank = NULL;
    const plait_value *label = asked->of.keys.labels.at[k];
    if (pl_is_none(label)) {
        char text[32];
        snprintf(text, sizeof text, asked->of.keys.labels.count > 1 ? "level_%zu" : "index", k);
        PL_TRY(plait_build(&made, err, "s", text));
        label = made;
    }
    if (levels <= (label->kind == PLAIT_KIND_TUPLE ? label->count : 1)) {
        *out = pl_retain(label);
        return PLAIT_OK;
    }
    PL_TRY(plait_build(&blank, err, "s", ""));
    return deepen_label(label, blank, levels, out, err);
}

static plait_status frame_with_key_columns(const request *asked, pl_view view,
                                           const pl_values *keys, plait_value **out,
                                           plait_error *err)
{
    const pl_fields *results = &asked->results;
    PL_AUTO plait_value *taken = NULL;
    PL_FIELDS(chosen);
    PL_TRY(pl_list(results->labels.at, results->labels.count, &taken, err));
    for (size_t k = 0; k < keys->count; k++) {
        PL_AUTO plait_value *label = NULL;
        PL_TRY(label_key(asked, k, view.label_names ? view.label_names->count : 1, &label, err));
        if (pl_list_find(taken, label) == SIZE_MAX)
            PL_TRY(pl_fields_add(&chosen, label, keys->at[k], err));
    }
    for (size_t c = 0; c < results->columns.count; c++)
        PL_TRY(pl_fields_add(&chosen, results->labels.at[c], results->columns.at[c], err));
    return pl_frame_with(&view, view.shape, &chosen, out, err);
}

static plait_status frame_with_key_index(const request *asked, pl_view view, const pl_values *keys,
                                         plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *names = NULL, *index = NULL;
    PL_TRY(pl_list(asked->of.keys.labels.at, keys->count, &names, err));
    PL_TRY(pl_list(keys->at, keys->count, &index, err));
    view.index_names = names;
    view.index = index;
    return pl_frame_with(&view, view.shape, &asked->results, out, err);
}

plait_status pl_call_groupby(const pl_call *call, plait_value **out, plait_error *err)
{
    if (pl_only_bins(call->args))
        return pl_call_resample(call, out, err);
    __attribute__((cleanup(drop_request))) request asked = {call};
    const plait_value *how = pl_arg(call->args, "how"), *named = pl_arg(call->args, "named");
    bool as_index = true;
    if (!how == !named)
        return pl_fail(err, PLAIT_TYPE, "groupby needs either aggregates or named aggregates");
    PL_TRY(pl_arg_bool(call->args, "as_index", &as_index, err));
    PL_TRY(pl_aggregate_options(call->args, &asked.options, err));
    PL_TRY(pl_selection_find(call, &asked.of, err));
    PL_TRY(make_node(&asked, err));

    bool sizes = how && pl_is_text(how, "size");
    bool pairs = how && (pl_is_text(how, "corr") || pl_is_text(how, "cov"));
    const plait_value *q = pl_arg(call->args, "q");
    if (q && q->kind == PLAIT_KIND_LIST && how && pl_is_text(how, "quantile"))
        PL_TRY(stack_groups(&asked, q->items, q->count, err));
    if (named)
        PL_TRY(aggregate_by_name(&asked, named, err));
    else if (pairs && asked.of.one_column)
        PL_TRY(aggregate_with(&asked, how->text, pl_arg(call->args, "other"), err));
    else if (pairs)
        PL_TRY(aggregate_pairs(&asked, how->text, err));
    else if (sizes)
        PL_TRY(count_rows(&asked, how, as_index, err));
    else if (how->kind == PLAIT_KIND_MAP)
        PL_TRY(aggregate_by_column(&asked, how, err));
    else
        PL_TRY(aggregate_each(&asked, how, err));

    bool series =
        as_index && (sizes || (asked.of.one_column && how && how->kind != PLAIT_KIND_LIST));
    PL_AUTO plait_value *label_names = NULL;
    PL_VALUES(keys);
    PL_TRY(name_label_levels(&asked, how && !sizes && !asked.of.one_column, &label_names, err));
    PL_TRY(pl_key_columns(asked.node, &keys, err));
    if (asked.stacked) {
        PL_TRY(pl_values_add(&keys, asked.last_key, err));
        PL_TRY(pl_fields_add(&asked.of.keys, &pl_none, asked.last_key, err));
    }
    pl_view view = {series ? PL_SERIES : PL_TABLE, asked.stacked ? asked.stacked : asked.node,
                    .label_names = label_names};
    return as_index ? frame_with_key_index(&asked, view, &keys, out, err)
                    : frame_with_key_columns(&asked, view, &keys, out, err);
}
