/* The methods that give a result for each row, within groups or not. */
#include "frame/window/methods.h"
#include "frame/suspects.h"

#include <stdio.h>

#include "frame/aggregate/methods.h"
#include "frame/formula.h"
#include "frame/order/order.h"
#include "frame/window/window.h"
#include "kernel/frequency.h"

/* Column by column */

/* Replaces the column in `*inout` with its result. */
typedef plait_status recipe(const pl_subject *subject, const plait_value *args, pl_expr **inout,
                            plait_error *err);

static plait_status apply_to_columns(const pl_call *call, recipe *apply, plait_value **out,
                                     plait_error *err)
{
    PL_SUBJECT(subject);
    PL_FIELDS(results);
    PL_TRY(pl_subject_find(call, &subject, err));
    const pl_fields *selected = &subject.selection.selected;
    bool series = subject.selection.one_column;
    for (size_t c = 0; c < selected->columns.count; c++) {
        PL_AUTO pl_expr *column = pl_retain(selected->columns.at[c]);
        bool wanted = true;
        if (!series)
            PL_TRY(pl_type_is_wanted(call->args, column->type, &wanted, err));
        if (!wanted)
            continue;
        PL_TRY(apply(&subject, call->args, &column, err));
        PL_TRY(pl_fields_add(&results, selected->labels.at[c], column, err));
    }
    return pl_frame_with(call->self, series ? PL_SERIES : PL_TABLE, &results, out, err);
}

static plait_status window_of(const pl_subject *subject, const plait_value *args, pl_expr **inout,
                              plait_error *err)
{
    const char *name = "";
    PL_TRY(pl_arg_text(args, "function", &name, err));
    const plait_value *options = pl_arg(args, "options");
    if (options && options->kind != PLAIT_KIND_MAP)
        return pl_fail(err, PLAIT_INVALID, "options must be a dict, not %s", PL_SHOW(options));
    bool masked = (*inout)->type->missing == PL_NULLABLE && pl_is_numeric((*inout)->type);
    PL_TRY(pl_window_column(subject->node, name, *inout, NULL, options, inout, err));
    PL_TRY(pl_guard_total(subject->selection.call, inout, err));
    if (!masked || strcmp(name, "rank") != 0)
        return PLAIT_OK;
    const plait_value *ties = pl_arg(options, "method");
    bool whole = ties && !pl_is_text(ties, "average") && !subject->keys->count &&
                 !plait_value_int(pl_arg(options, "pct") ? pl_arg(options, "pct") : &pl_false);
    return PL_FORMULA(inout, err, whole ? "convert(a, 'UInt64')" : "convert(a, 'Float64')", *inout);
}

static plait_status shift_rows(const pl_subject *subject, const plait_value *args,
                               const pl_expr *column, pl_expr **inout, plait_error *err)
{
    int64_t periods = 1;
    PL_AUTO plait_value *options = NULL;
    PL_TRY(pl_arg_int(args, "periods", &periods, err));
    PL_TRY(plait_build(&options, err, "{s:l}", "periods", periods));
    return pl_window_column(subject->node, "shift", column, NULL, options, inout, err);
}

static plait_status shift_of(const pl_subject *subject, const plait_value *args, pl_expr **inout,
                             plait_error *err)
{
    const plait_value *fill = pl_arg(args, "fill_value"), *periods = pl_arg(args, "periods");
    PL_TRY(shift_rows(subject, args, *inout, inout, err));
    if (fill) {
        PL_AUTO pl_expr *reached = NULL;
        PL_TRY(pl_expr_of(&pl_true, &reached, err));
        PL_TRY(shift_rows(subject, args, reached, &reached, err));
        return PL_FORMULA(inout, err,
                          (*inout)->type->id == PLAIT_BOOL ? "whole(where(a, notna(b), c))"
                                                           : "where(a, notna(b), c)",
                          *inout, reached, fill);
    }
    const plait_type *type = (*inout)->type;
    if (!pl_is_integer(type) || type->missing != PL_NUMPY || (periods && !periods->integer))
        return PLAIT_OK;
    PL_AUTO pl_expr *shifted = PL_MOVE(*inout);
    return pl_expr_widen(shifted, pl_type_with(type->id, PL_GAPPED), inout, err);
}

/* As in pandas, differences of unsigned integers wrap around, except within groups. */
static plait_status diff_of(const pl_subject *subject, const plait_value *args, pl_expr **inout,
                            plait_error *err)
{
    PL_AUTO pl_expr *earlier = NULL;
    if (!pl_is_signed((*inout)->type) && !subject->keys->count) /* it may wrap around */
        PL_TRY(pl_settle_gaps_of(subject->selection.call, inout, err));
    const plait_type *type = (*inout)->type;
    PL_TRY(shift_rows(subject, args, *inout, &earlier, err));
    const char *formula = "a - b";
    if (type->id == PLAIT_BOOL)
        formula = "where(a != b, notna(a) & notna(b))";
    else if (pl_is_integer(type) && type->missing == PL_NUMPY && pl_is_signed(type))
        formula = type->width == 8   ? "convert(a - b, 'float64')"
                  : type->width == 4 ? "convert(a, 'float64') - b"
                                     : "convert(a, 'float32') - b";
    else if (pl_is_integer(type) && type->missing == PL_NUMPY)
        formula = subject->keys->count ? "convert(a, 'float64') - b" : "convert(a - b, 'float64')";
    return PL_FORMULA(inout, err, formula, *inout, earlier);
}

static plait_status change_of(const pl_subject *subject, const plait_value *args, pl_expr **inout,
                              plait_error *err)
{
    PL_AUTO pl_expr *earlier = NULL;
    PL_TRY(shift_rows(subject, args, *inout, &earlier, err));
    return PL_FORMULA(inout, err, "a / b - 1", *inout, earlier);
}

static plait_status window(const pl_call *call, plait_value **out, plait_error *err)
{
    return apply_to_columns(call, window_of, out, err);
}

static plait_status diff(const pl_call *call, plait_value **out, plait_error *err)
{
    return apply_to_columns(call, diff_of, out, err);
}

static plait_status pct_change(const pl_call *call, plait_value **out, plait_error *err)
{
    return apply_to_columns(call, change_of, out, err);
}

/* Spells the frequency that is `periods` times the `given` one. */
static plait_status multiply_frequency(const char *given, int64_t periods, plait_value **out,
                                       plait_error *err)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    pl_frequency frequency;
    PL_TRY(pl_frequency_parse(given, &frequency, err));
    int64_t count, scale = frequency.kind == PL_EVERY_TICK ? frequency.nanoseconds : 1;
    size_t unit = 0;
    for (; scale % 1000 == 0 && unit + 1 < PL_COUNT(units); unit++)
        scale /= 1000;
    if (__builtin_mul_overflow(frequency.count, periods, &count) ||
        __builtin_mul_overflow(count, scale, &count))
        return pl_fail(err, PLAIT_OVERFLOW, "shift() would move the index too far");
    char text[64];
    snprintf(text, sizeof text, "%" PRId64 "%s", count,
             frequency.kind == PL_EVERY_TICK ? units[unit]
                                             : given + strspn(given, "+-0123456789 "));
    return plait_build(out, err, "s", text);
}

/* Moves the index rather than the values. */
static plait_status shift_index(const pl_call *call, const char *given, plait_value **out,
                                plait_error *err)
{
    pl_view view = *call->self;
    if (pl_arg(call->args, "by") || pl_arg(call->args, "level"))
        return pl_fail(err, PLAIT_UNSUPPORTED, "shift() within groups does not take freq");
    if (pl_arg(call->args, "fill_value"))
        return pl_fail(err, PLAIT_INVALID, "shift() takes freq or fill_value, but not both");
    int64_t periods = 1;
    PL_TRY(pl_arg_int(call->args, "periods", &periods, err));
    pl_expr *clock;
    const plait_value *name;
    PL_AUTO pl_expr *moved = NULL;
    PL_AUTO plait_value *index = NULL, *offset = NULL;
    PL_TRY(pl_find_clock(&view, NULL, "shift() with freq", &clock, &name, err));
    PL_TRY(multiply_frequency(given, periods, &offset, err));
    PL_TRY(PL_FORMULA(&moved, err, periods ? "a.dt.add_offset(b)" : "a", clock, offset));
    PL_TRY(pl_list(&moved, 1, &index, err));
    view.index = index;
    view.divisions = NULL;
    return pl_frame_new(&view, out, err);
}

static plait_status shift(const pl_call *call, plait_value **out, plait_error *err)
{
    const char *frequency = NULL;
    PL_TRY(pl_arg_text(call->args, "freq", &frequency, err));
    return frequency ? shift_index(call, frequency, out, err)
                     : apply_to_columns(call, shift_of, out, err);
}

/* Aggregates, given back to the rows */

static plait_status group_rows(const pl_subject *subject, const plait_value *arguments, bool sort,
                               pl_view *groups, pl_values *owned, plait_error *err)
{
    pl_group_options options = {sort, subject->dropna, true, 1};
    PL_AUTO pl_node *node = NULL;
    PL_AUTO plait_value *index = NULL;
    PL_VALUES(keys);
    if (!subject->keys->count)
        return pl_fail(err, PLAIT_INVALID, "this needs groups: give by or level");
    PL_TRY(pl_aggregating_node(subject->selection.call->self->rows, subject->keys, arguments,
                               options, &node, err));
    PL_TRY(pl_key_columns(node, &keys, err));
    PL_TRY(pl_list(keys.at, keys.count, &index, err));
    *groups = (pl_view){PL_SERIES, node, .index = index};
    return pl_values_extend(owned, (const void *[]){node, index}, 2, err);
}

plait_status pl_of_group(const pl_subject *subject, const char *how, const pl_expr *argument,
                         pl_expr **out, plait_error *err)
{
    pl_view groups;
    PL_VALUES(owned);
    PL_AUTO plait_value *arguments = NULL;
    PL_AUTO pl_expr *column = NULL;
    PL_TRY(pl_list(&argument, argument != NULL, &arguments, err));
    PL_TRY(group_rows(subject, arguments, !how, &groups, &owned, err));
    PL_TRY(how ? pl_aggregate_column(groups.rows, how, argument, NULL, &column, err)
               : pl_row_number(groups.rows, &column, err));
    return pl_broadcast_column(subject->selection.call->self->rows, subject->keys, &groups, column,
                               out, err);
}

static plait_status transform(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_SUBJECT(subject);
    PL_AUTO plait_value *unsorted = NULL, *args = NULL, *aggregated = NULL;
    PL_TRY(pl_subject_find(call, &subject, err));
    if (pl_arg(call->args, "how")->kind != PLAIT_KIND_TEXT)
        return pl_fail(err, PLAIT_INVALID, "transform() takes the name of one aggregate");
    PL_TRY(pl_map_with(call->args, "sort", &pl_false, &unsorted, err));
    PL_TRY(pl_map_with(unsorted, "as_index", NULL, &args, err));
    PL_TRY(pl_invoke("groupby", args, call->run, &aggregated, err));
    const pl_view *groups = &pl_as_frame(aggregated)->view;
    if (groups->index->count != subject.keys->count)
        return pl_fail(err, PLAIT_INVALID, "transform() needs one value for each group");
    PL_FIELDS(results);
    for (size_t c = 0; c < groups->columns->count; c++) {
        PL_AUTO pl_expr *column = NULL;
        PL_TRY(pl_broadcast_column(call->self->rows, subject.keys, groups,
                                   pl_view_column(groups, c), &column, err));
        PL_TRY(pl_fields_add(&results, groups->labels->items[c], column, err));
    }
    return pl_frame_with(call->self, groups->shape, &results, out, err);
}

/* Positions */

static plait_status position_in_group(const pl_subject *subject, bool from_end, pl_expr **inout,
                                      plait_error *err)
{
    PL_AUTO pl_expr *size = NULL;
    PL_TRY(pl_window_column(subject->node, "cumcount", NULL, NULL, NULL, inout, err));
    if (!from_end)
        return PLAIT_OK;
    PL_TRY(pl_of_group(subject, "size", NULL, &size, err));
    return PL_FORMULA(inout, err, "a - 1 - b", size, *inout);
}

static plait_status cumcount(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_SUBJECT(subject);
    PL_AUTO pl_expr *counts = NULL;
    bool ascending = true;
    PL_TRY(pl_arg_bool(call->args, "ascending", &ascending, err));
    PL_TRY(pl_subject_find(call, &subject, err));
    PL_TRY(position_in_group(&subject, !ascending, &counts, err));
    return pl_frame_series(call->self, &pl_none, counts, out, err);
}

plait_status pl_group_numbers(const pl_subject *subject, pl_expr **out, plait_error *err)
{
    if (subject->sort)
        return pl_of_group(subject, NULL, NULL, out, err);
    PL_AUTO pl_node *all = NULL;
    PL_AUTO pl_expr *begun = NULL;
    PL_TRY(pl_window_node(subject->selection.call->self->rows, &pl_empty_list, true, &all, err));
    PL_TRY(position_in_group(subject, false, &begun, err));
    PL_TRY(PL_FORMULA(&begun, err, "a == 0", begun));
    PL_TRY(pl_window_column(all, "cumsum", begun, NULL, NULL, &begun, err));
    PL_TRY(PL_FORMULA(&begun, err, "a - 1", begun));
    return pl_of_group(subject, "min", begun, out, err);
}

static plait_status ngroup(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_SUBJECT(subject);
    PL_AUTO pl_expr *numbers = NULL, *greatest = NULL;
    bool ascending = true;
    PL_TRY(pl_arg_bool(call->args, "ascending", &ascending, err));
    PL_TRY(pl_subject_find(call, &subject, err));
    PL_TRY(pl_group_numbers(&subject, &numbers, err));
    if (!ascending) {
        PL_TRY(pl_summary_column(call->self->rows, "max", numbers, NULL, &greatest, err));
        PL_TRY(PL_FORMULA(&numbers, err, "a - b", greatest, numbers));
    }
    return pl_frame_series(call->self, &pl_none, numbers, out, err);
}

/* Narrows `*kept` to the rows on one side of the position that the argument `key` gives. */
static plait_status keep_within(const pl_subject *subject, const char *key, bool is_stop,
                                pl_expr **kept, plait_error *err)
{
    const plait_value *args = subject->selection.call->args, *bound = pl_arg(args, key);
    int64_t position = 0;
    PL_AUTO pl_expr *counts = NULL;
    if (!bound)
        return PLAIT_OK;
    PL_TRY(pl_arg_int(args, key, &position, err));
    PL_TRY(position_in_group(subject, position < 0, &counts, err));
    if (position < 0)
        PL_TRY(PL_FORMULA(&counts, err, "-1 - a", counts));
    return PL_FORMULA(kept, err, is_stop ? "a & (b < c)" : "a & (b >= c)", *kept, counts, bound);
}

static plait_status slice_all_groups(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_SUBJECT(subject);
    PL_AUTO pl_expr *kept = NULL;
    PL_AUTO plait_value *rows = NULL;
    PL_TRY(pl_subject_find(call, &subject, err));
    PL_TRY(pl_expr_of(&pl_true, &kept, err));
    PL_TRY(keep_within(&subject, "start", false, &kept, err));
    PL_TRY(keep_within(&subject, "stop", true, &kept, err));
    if (!pl_arg(call->args, "selection"))
        return pl_frame_filter(call->self, kept, out, err);
    PL_TRY(pl_frame_filter(call->self, kept, &rows, err));
    return pl_frame_with(&pl_as_frame(rows)->view,
                         subject.selection.one_column ? PL_SERIES : PL_TABLE,
                         &subject.selection.selected, out, err);
}

/* The ends of the groups of a sort can be found without sorting most of its rows. */
static plait_status slice_groups(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_SUBJECT(subject);
    PL_VALUES(used);
    PL_AUTO pl_node *fewer = NULL;
    pl_view view = *call->self;
    int64_t start = 0, stop = 0;
    PL_TRY(pl_subject_find(call, &subject, err));
    PL_TRY(pl_arg_int(call->args, "start", &start, err));
    PL_TRY(pl_arg_int(call->args, "stop", &stop, err));
    PL_TRY(pl_values_extend(&used, subject.keys->items, subject.keys->count, err));
    PL_TRY(pl_values_extend(&used, view.columns->items, view.columns->count, err));
    PL_TRY(pl_values_extend(&used, view.index->items, view.index->count, err));
    if (!view.divisions && (start < 0 ? stop <= 0 : stop > 0))
        PL_TRY(pl_sort_of_group_ends(view.rows, subject.keys,
                                     start < 0 ? -(size_t)start : (size_t)stop, start < 0, &used,
                                     &fewer, err));
    pl_call thinned = *call;
    thinned.self = &view;
    view.rows = fewer ? fewer : view.rows;
    return slice_all_groups(&thinned, out, err);
}

/* The rows of `rows` that are among the first `count` of their group in that order of `value`. */
static plait_status leading_rows(const pl_subject *subject, pl_expr *value, bool descending,
                                 int64_t count, pl_node **out, plait_error *err)
{
    PL_AUTO pl_node *sorted = NULL, *fewer = NULL, *groups = NULL;
    PL_AUTO pl_expr *kept = NULL;
    PL_AUTO plait_value *bound = NULL;
    PL_TRY(pl_sort_node(subject->selection.call->self->rows, &value, 1,
                        (pl_sort_options){&descending}, &sorted, err));
    if (count > 0)
        PL_TRY(pl_sort_of_group_ends(sorted, subject->keys, (size_t)count, false, &(pl_values){0},
                                     &fewer, err));
    PL_TRY(pl_window_node(fewer ? fewer : sorted, subject->keys, subject->dropna, &groups, err));
    PL_TRY(pl_window_column(groups, "cumcount", NULL, NULL, NULL, &kept, err));
    PL_TRY(plait_build(&bound, err, "l", count));
    PL_TRY(PL_FORMULA(&kept, err, "a < b", kept, bound));
    return pl_filter_node(pl_node_input(groups, 0), kept, out, err);
}

static plait_status group_extremes(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_SUBJECT(subject);
    int64_t count = 5;
    bool largest = true;
    PL_TRY(pl_arg_int(call->args, "n", &count, err));
    PL_TRY(pl_arg_bool(call->args, "largest", &largest, err));
    PL_TRY(pl_subject_find(call, &subject, err));
    const pl_selection *of = &subject.selection;
    if (!of->one_column)
        return pl_fail(err, PLAIT_TYPE, "select one column to find its extremes in each group");
    pl_expr *value = PL_EXPRS(of->selected.columns.at)[0];
    if (pl_is_textual(value->type) || value->type->id == PLAIT_CATEGORY)
        return pl_fail(err, PLAIT_TYPE, "%s does not apply to %s, which is %s",
                       largest ? "nlargest" : "nsmallest", pl_expr_show(value).text,
                       value->type->name);
    PL_AUTO pl_node *kept = NULL, *rows = NULL;
    PL_TRY(leading_rows(&subject, value, largest, count, &kept, err));
    PL_TRY(pl_sort_node(kept, PL_EXPRS(subject.keys->items), subject.keys->count,
                        (pl_sort_options){0}, &rows, err));

    pl_view view = *call->self;
    PL_FIELDS(levels);
    PL_AUTO plait_value *index = NULL, *names = NULL;
    for (size_t k = 0; k < subject.keys->count; k++)
        PL_TRY(pl_fields_add(&levels, of->keys.labels.at[k], of->keys.columns.at[k], err));
    for (size_t k = 0; k < view.index->count; k++)
        PL_TRY(pl_fields_add(&levels, view.index_names->items[k], view.index->items[k], err));
    PL_TRY(pl_list(levels.columns.at, levels.columns.count, &index, err));
    PL_TRY(pl_list(levels.labels.at, levels.labels.count, &names, err));
    view.rows = rows, view.index = index, view.index_names = names, view.divisions = NULL;
    return pl_frame_with(&view, PL_SERIES, &of->selected, out, err);
}

static plait_status is_monotonic(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_SUBJECT(subject);
    bool increasing = true;
    PL_TRY(pl_arg_bool(call->args, "increasing", &increasing, err));
    PL_TRY(pl_subject_find(call, &subject, err));
    const pl_view *self = call->self;
    const pl_fields *selected = &subject.selection.selected;
    if (self->shape == PL_INDEX ? self->index->count != 1 : !subject.selection.one_column)
        return pl_fail(err, PLAIT_UNSUPPORTED, "is_monotonic needs one column or index level");
    const pl_expr *values =
        PL_EXPRS(self->shape == PL_INDEX ? self->index->items : selected->columns.at)[0];
    PL_AUTO pl_expr *in_order = NULL, *all = NULL;
    PL_TRY(shift_rows(&subject, NULL, values, &in_order, err));
    PL_TRY(PL_FORMULA(&in_order, err,
                      increasing ? "convert(notna(a) & ~fillna(a < b, False), 'bool')"
                                 : "convert(notna(a) & ~fillna(a > b, False), 'bool')",
                      values, in_order));
    if (!subject.keys->count) {
        PL_TRY(pl_summary_column(self->rows, "all", in_order, NULL, &all, err));
        return pl_frame_scalar(all, out, err);
    }
    PL_VALUES(owned);
    PL_AUTO plait_value *arguments = NULL, *names = NULL;
    pl_view groups;
    PL_TRY(pl_list(&in_order, 1, &arguments, err));
    PL_TRY(group_rows(&subject, arguments, subject.sort, &groups, &owned, err));
    PL_TRY(pl_list(subject.selection.keys.labels.at, subject.keys->count, &names, err));
    groups.index_names = names;
    PL_TRY(pl_aggregate_column(groups.rows, "all", in_order, NULL, &all, err));
    return pl_frame_series(&groups, selected->labels.at[0], all, out, err);
}

static plait_status list_windows(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_VALUES(items);
    for (const pl_window_function *function = pl_window_functions; function->name; function++) {
        PL_AUTO plait_value *pair = NULL;
        PL_TRY(plait_build(&pair, err, "[s s]", function->name, function->options));
        PL_TRY(pl_values_extend(&items, pair->items, 2, err));
    }
    return plait_collection(PLAIT_KIND_MAP, items.at, items.count, out, err);
}

const pl_method pl_window_methods[] = {
    {"window", PL_GROUP_PARAMETERS " function! options numeric_only", window,
     "A window function, such as 'cumsum', 'ffill' or 'rank', of each column."},
    {"window_across", "self! function! periods", pl_call_across,
     "A cumulative, filling or shifting function along each row."},
    {"windows", "", list_windows, "Each window function's options, by its name."},
    {"shift", PL_GROUP_PARAMETERS " periods freq fill_value", shift,
     "The values of `periods` rows earlier, or with `freq` the index moved by so many of that."},
    {"diff", PL_GROUP_PARAMETERS " periods", diff, "The change from `periods` rows earlier."},
    {"pct_change", PL_GROUP_PARAMETERS " periods", pct_change,
     "The change from `periods` rows earlier, as a share of the earlier value."},
    {"cumcount", PL_GROUP_PARAMETERS " ascending", cumcount, "Each row's position in its group."},
    {"ngroup", PL_GROUP_PARAMETERS " ascending", ngroup, "The number of each row's group."},
    {"slice_groups", PL_GROUP_PARAMETERS " start stop", slice_groups,
     "The rows of each group from `start` to before `stop`, which count from its end if negative."},
    {"group_extremes", PL_GROUP_PARAMETERS " n largest", group_extremes,
     "The `n` greatest or least values of each group, under its keys and their own labels."},
    {"transform", PL_GROUP_PARAMETERS " how! numeric_only " PL_AGGREGATE_OPTIONS, transform,
     "The aggregate `how` of each row's group."},
    {"is_monotonic", PL_GROUP_PARAMETERS " increasing", is_monotonic,
     "Whether no value is missing, and none is out of order."},
    {"rolling",
     PL_GROUP_PARAMETERS " window min_periods center closed on step how other options numeric_only",
     pl_call_rolling,
     "Statistics of a window of rows or of time; without `window`, of all so far."},
    {"bins", "self! rule! on closed label origin offset by level dropna", pl_call_bins,
     "The label of each row's interval of time, as a key for groupby."},
    {0},
};
