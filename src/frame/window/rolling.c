/* pandas' rolling(...) and expanding(...): which statistics, and how the result is labelled. */
#include <stdio.h>

#include "frame/aggregate/methods.h"
#include "frame/formula.h"
#include "frame/order/order.h"
#include "frame/reshape/reshape.h"
#include "frame/window/methods.h"

typedef struct request {
    const pl_call *call;
    pl_subject subject;
    plait_value *options; /* MAP of what all its functions take */
    pl_expr *clock;       /* borrowed; NULL for a window of rows */
    const plait_value *on;
    pl_expr *other; /* the series that cov and corr go with, or NULL */
    pl_fields results;
    bool nested; /* the results' labels have gained a level */
} request;

static void drop_request(request *asked)
{
    pl_subject_drop(&asked->subject);
    pl_release(asked->options);
    pl_release(asked->other);
    pl_fields_drop(&asked->results);
}

static plait_status read_window(request *asked, plait_error *err)
{
    static const char *const shared[] = {"window", "min_periods", "center", "closed"};
    const plait_value *args = asked->call->args, *window = pl_arg(args, "window"), *name;
    asked->options = pl_retain(pl_arg(args, "options"));
    if (asked->options && asked->options->kind != PLAIT_KIND_MAP)
        return pl_fail(err, PLAIT_INVALID, "options must be a dict");
    asked->on = pl_arg(args, "on");
    for (size_t i = 0; i < PL_COUNT(shared); i++)
        PL_TRY(pl_map_set(&asked->options, shared[i], pl_arg(args, shared[i]), err));
    if (!window || window->kind == PLAIT_KIND_INT)
        return PLAIT_OK;
    int64_t length;
    PL_AUTO plait_value *span = NULL;
    PL_TRY(pl_nanoseconds_of(window, &length, err));
    PL_TRY(
        pl_find_clock(asked->call->self, asked->on, "a window by time", &asked->clock, &name, err));
    PL_TRY(plait_build(&span, err, "l", length));
    return pl_map_set(&asked->options, "window", span, err);
}

/* Statistics */

static plait_status call_function(const request *asked, const char *how, const plait_value *options,
                                  pl_expr **inout, plait_error *err)
{
    char name[64];
    snprintf(name, sizeof name, "%s_%s", pl_arg(options, "window") ? "rolling" : "expanding", how);
    return pl_window_column(asked->subject.node, name, *inout, asked->clock, options, inout, err);
}

static bool takes_two(const plait_value *how)
{
    return how && (pl_is_text(how, "cov") || pl_is_text(how, "corr"));
}

/* Replaces the column in `*inout` with its "cov" or "corr" with `other`, over the rows that have
 * both. */
static plait_status relate(const request *asked, const char *how, const pl_expr *other,
                           pl_expr **inout, plait_error *err)
{
    PL_AUTO plait_value *options = pl_retain(asked->options);
    PL_AUTO pl_expr *x = NULL, *y = NULL, *product = NULL, *count = NULL;
    if (!pl_is_numeric((*inout)->type) || !pl_is_numeric(other->type))
        return pl_fail(err, PLAIT_TYPE, "%s needs numbers, not %s and %s", how,
                       (*inout)->type->name, other->type->name);
    static const char paired[] = "convert(a, 'float64') + 0 * convert(b, 'float64')";
    PL_TRY(PL_FORMULA(&x, err, paired, *inout, other));
    PL_TRY(PL_FORMULA(&y, err, paired, other, *inout));
    PL_TRY(PL_FORMULA(&product, err, "a * b", x, y));
    PL_TRY(PL_FORMULA(&count, err, "isfinite(a)", product));
    PL_TRY(pl_map_set(&options, "ddof", NULL, err));
    PL_AUTO pl_expr *mean_x = pl_retain(x), *mean_y = pl_retain(y);
    PL_TRY(call_function(asked, "mean", options, &mean_x, err));
    PL_TRY(call_function(asked, "mean", options, &mean_y, err));
    PL_TRY(call_function(asked, "mean", options, &product, err));
    PL_TRY(call_function(asked, "sum", options, &count, err));
    PL_TRY(PL_FORMULA(inout, err, "where((a - b * c) * (d / (d - fillna(e, 1))), d > fillna(e, 1))",
                      product, mean_x, mean_y, count, pl_arg(asked->options, "ddof")));
    if (strcmp(how, "cov") == 0)
        return PLAIT_OK;
    PL_TRY(call_function(asked, "std", asked->options, &x, err));
    PL_TRY(call_function(asked, "std", asked->options, &y, err));
    return PL_FORMULA(inout, err, "where(a / (b * c), b * c > 0)", *inout, x, y);
}

/* Replaces the column in `*inout` with the statistic `how`. */
static plait_status compute_statistic(const request *asked, const char *how, pl_expr **inout,
                                      plait_error *err)
{
    PL_AUTO plait_value *options = pl_retain(asked->options), *midpoint = NULL;
    if (strcmp(how, "count") == 0) {
        PL_TRY(PL_FORMULA(inout, err, "notna(a)", *inout));
        return call_function(asked, "sum", options, inout, err);
    }
    if ((*inout)->type->id == PLAIT_DECIMAL || (*inout)->type->id == PLAIT_NULL)
        PL_TRY(PL_FORMULA(inout, err, "convert(a, 'float64')", *inout));
    if (strcmp(how, "median") == 0) {
        PL_TRY(plait_build(&midpoint, err, "s", "midpoint"));
        PL_TRY(pl_map_set(&options, "interpolation", midpoint, err));
        return call_function(asked, "quantile", options, inout, err);
    }
    if (strcmp(how, "sem") != 0)
        return call_function(asked, how, options, inout, err);
    PL_AUTO pl_expr *count = NULL;
    PL_TRY(PL_FORMULA(&count, err, "notna(a)", *inout));
    PL_TRY(call_function(asked, "std", options, inout, err));
    PL_TRY(pl_map_set(&options, "ddof", NULL, err));
    PL_TRY(call_function(asked, "sum", options, &count, err));
    return PL_FORMULA(inout, err, "a / sqrt(b)", *inout, count);
}

/* Without `how`, the column itself. */
static plait_status add_result(request *asked, const plait_value *label, const plait_value *how,
                               const void *argument, plait_error *err)
{
    PL_AUTO pl_expr *result = pl_retain(argument);
    if (how && how->kind != PLAIT_KIND_TEXT)
        return pl_fail(err, PLAIT_INVALID, "expected the name of a statistic, not %s",
                       PL_SHOW(how));
    if (takes_two(how))
        PL_TRY(relate(asked, how->text, asked->other ? asked->other : argument, &result, err));
    else if (how)
        PL_TRY(compute_statistic(asked, how->text, &result, err));
    return pl_fields_add(&asked->results, label, result, err);
}

/* `hows` is a name or a LIST of them. */
static plait_status add_results(request *asked, const plait_value *label, const plait_value *hows,
                                const void *argument, plait_error *err)
{
    if (!asked->nested && !pl_is_sequence(hows))
        return add_result(asked, label, hows, argument, err);
    PL_AUTO plait_value *names = NULL;
    PL_TRY(pl_as_list(hows, &names, err));
    for (size_t i = 0; i < names->count; i++) {
        PL_AUTO plait_value *pair = NULL;
        PL_TRY(plait_build(&pair, err, "(v v)", label, names->items[i]));
        PL_TRY(add_result(asked, asked->nested ? pair : names->items[i], names->items[i], argument,
                          err));
    }
    return PLAIT_OK;
}

static plait_status add_by_label(request *asked, const plait_value *hows, plait_error *err)
{
    const pl_selection *selection = &asked->subject.selection;
    for (size_t i = 0; i < hows->count; i += 2)
        asked->nested |= pl_is_sequence(hows->items[i + 1]);
    for (size_t i = 0, position = 0; i < hows->count; i += 2) {
        if (!selection->one_column)
            PL_TRY(pl_view_find(asked->call->self, hows->items[i], &position, err));
        PL_TRY(add_results(asked, hows->items[i], hows->items[i + 1],
                           selection->one_column ? selection->selected.columns.at[0]
                                                 : asked->call->self->columns->items[position],
                           err));
    }
    return PLAIT_OK;
}

/* A table keeps the column that its window is `on`, unless it has several statistics. */
static plait_status add_each(request *asked, const plait_value *hows, bool keeps_on,
                             plait_error *err)
{
    const pl_selection *selection = &asked->subject.selection;
    const pl_view *self = asked->call->self;
    bool table = !selection->one_column;
    size_t on = asked->on && table ? pl_list_find(self->labels, asked->on) : SIZE_MAX;
    asked->nested = pl_is_sequence(hows) && table;
    keeps_on &= on != SIZE_MAX && !asked->nested;
    for (size_t c = 0; c < selection->selected.columns.count; c++) {
        const plait_value *label = selection->selected.labels.at[c];
        const pl_expr *column = PL_EXPRS(selection->selected.columns.at)[c];
        bool is_on = table && pl_same(label, asked->on), wanted = is_on ? keeps_on : true;
        if (table && !is_on)
            PL_TRY(pl_type_is_wanted(asked->call->args, column->type, &wanted, err));
        if (wanted)
            PL_TRY(add_results(asked, label, is_on ? NULL : hows, column, err));
    }
    return keeps_on ? pl_fields_set(&asked->results, asked->on, self->columns->items[on], err)
                    : PLAIT_OK;
}

/* Each row becomes one for each column, which holds how that goes with every column. */
static plait_status frame_of_pairs(const request *asked, const char *how, pl_view view,
                                   plait_value **out, plait_error *err)
{
    const pl_fields *chosen = &asked->results;
    PL_AUTO pl_node *rows = NULL;
    PL_AUTO pl_expr *level = NULL;
    PL_FIELDS(levels);
    PL_FIELDS(results);
    PL_TRY(pl_stacking_node(view.rows, chosen->columns.count, &rows, err));
    for (size_t c = 0; c < chosen->columns.count; c++) {
        PL_VALUES(cells);
        PL_AUTO pl_expr *column = NULL;
        for (size_t k = 0; k < chosen->columns.count; k++) {
            PL_AUTO pl_expr *cell = pl_retain(chosen->columns.at[PL_MIN(c, k)]);
            PL_TRY(relate(asked, how, PL_EXPRS(chosen->columns.at)[PL_MAX(c, k)], &cell, err));
            PL_TRY(pl_values_add(&cells, cell, err));
        }
        PL_TRY(pl_stacked_column(rows, cells.at, &column, err));
        PL_TRY(pl_fields_add(&results, chosen->labels.at[c], column, err));
    }
    PL_TRY(pl_stacked_column(rows, chosen->labels.at, &level, err));
    PL_TRY(pl_fields_add_index(&levels, &view, err));
    PL_TRY(
        pl_fields_add(&levels, view.label_names ? view.label_names->items[0] : NULL, level, err));
    view.rows = rows;
    view.divisions = NULL;
    return pl_frame_indexed(&view, &levels, &results, out, err);
}

/* Groups */

static plait_status order_by_group(const pl_subject *subject, pl_node **out, plait_error *err)
{
    const pl_call *call = subject->selection.call;
    PL_AUTO pl_expr *present = NULL, *numbers = NULL;
    PL_AUTO pl_node *rows = NULL;
    PL_TRY(pl_expr_of(&pl_true, &present, err));
    for (size_t k = 0; subject->dropna && k < subject->keys->count; k++)
        PL_TRY(PL_FORMULA(&present, err, "a & notna(b)", present, subject->keys->items[k]));
    PL_TRY(pl_filter_node(call->self->rows, present, &rows, err));
    rows->rows = call->self->rows->rows;
    if (subject->sort)
        return pl_sort_node(rows, PL_EXPRS(subject->keys->items), subject->keys->count,
                            (pl_sort_options){0}, out, err);
    PL_TRY(pl_group_numbers(subject, &numbers, err));
    return pl_sort_node(rows, &numbers, 1, (pl_sort_options){0}, out, err);
}

/* One group follows another, with the keys in front of the index. Where columns were selected, the
 * column that the window is `on` stands in for the index. */
static plait_status frame_by_group(const request *asked, pl_view view, plait_value **out,
                                   plait_error *err)
{
    const pl_fields *keys = &asked->subject.selection.keys;
    PL_FIELDS(levels);
    for (size_t k = 0; k < keys->columns.count; k++)
        PL_TRY(pl_fields_add(&levels, keys->labels.at[k], keys->columns.at[k], err));
    if (asked->on && pl_arg(asked->call->args, "selection")) {
        pl_expr *on;
        PL_TRY(pl_view_lookup(&view, asked->on, &on, err));
        PL_TRY(pl_fields_add(&levels, asked->on, on, err));
    } else {
        PL_TRY(pl_values_extend(&levels.labels, view.index_names->items, view.index->count, err));
        PL_TRY(pl_values_extend(&levels.columns, view.index->items, view.index->count, err));
    }
    PL_AUTO pl_node *rows = NULL;
    PL_AUTO plait_value *names = NULL, *index = NULL;
    PL_TRY(order_by_group(&asked->subject, &rows, err));
    PL_TRY(pl_list(levels.labels.at, levels.labels.count, &names, err));
    PL_TRY(pl_list(levels.columns.at, levels.columns.count, &index, err));
    view = (pl_view){view.shape, rows, .index_names = names, .index = index,
                     .label_names = view.label_names};
    return pl_frame_with(&view, view.shape, &asked->results, out, err);
}

/* The rows that get a result: every one, or every `step`th. */
static plait_status take_steps(const request *asked, pl_node **out, plait_error *err)
{
    const pl_call *call = asked->call;
    int64_t step = 1;
    PL_AUTO pl_expr *taken = NULL;
    PL_TRY(pl_arg_int(call->args, "step", &step, err));
    if (step < 1 || (step > 1 && asked->clock))
        return pl_fail(err, PLAIT_INVALID, "step= must be at least 1, and needs a window of rows");
    if (step == 1) {
        *out = pl_retain(call->self->rows);
        return PLAIT_OK;
    }
    PL_TRY(pl_row_number(call->self->rows, &taken, err));
    PL_TRY(PL_FORMULA(&taken, err, "a % b == 0", taken, pl_arg(call->args, "step")));
    return pl_filter_node(call->self->rows, taken, out, err);
}

plait_status pl_call_rolling(const pl_call *call, plait_value **out, plait_error *err)
{
    __attribute__((cleanup(drop_request))) request asked = {call};
    const plait_value *how = pl_arg(call->args, "how");
    PL_TRY(pl_subject_find(call, &asked.subject, err));
    PL_TRY(read_window(&asked, err));
    bool grouped = asked.subject.keys->count, as_index = true;
    PL_TRY(pl_arg_bool(call->args, "as_index", &as_index, err));
    if (!as_index)
        return pl_fail(err, PLAIT_UNSUPPORTED, "rolling() does not support as_index=False");
    if (pl_arg(call->args, "other"))
        PL_TRY(pl_view_operand(call->self, pl_arg(call->args, "other"), &asked.other, err));
    bool pairs = takes_two(how) && !asked.other && !asked.subject.selection.one_column;
    if (grouped && (pairs || pl_arg(call->args, "step")))
        return pl_fail(err, PLAIT_UNSUPPORTED, "rolling() within groups does not support %s",
                       pairs ? "pairs of columns" : "step=");
    if (how && how->kind == PLAIT_KIND_MAP)
        PL_TRY(add_by_label(&asked, how, err));
    else
        PL_TRY(add_each(&asked, pairs ? NULL : how,
                        !pairs && (!grouped || !pl_arg(call->args, "selection")), err));

    pl_view view = *call->self;
    PL_AUTO pl_node *stepped = NULL;
    PL_TRY(take_steps(&asked, &stepped, err));
    bool single = !how || how->kind == PLAIT_KIND_TEXT;
    const plait_frame *other = pl_as_frame(pl_arg(call->args, "other"));
    if (other && other->view.shape == PL_SERIES && asked.subject.selection.one_column &&
        !pl_same(other->view.labels->items[0], asked.results.labels.at[0]))
        PL_REPLACE(&asked.results.labels.at[0], &pl_none);
    view.rows = stepped;
    view.shape = asked.subject.selection.one_column && single ? PL_SERIES : PL_TABLE;
    view.label_names = single ? view.label_names : NULL;
    return grouped ? frame_by_group(&asked, view, out, err)
           : pairs ? frame_of_pairs(&asked, how->text, view, out, err)
                   : pl_frame_with(&view, view.shape, &asked.results, out, err);
}
