/* resample(): a grouping by bin, with a row put in for each bin that has none.
 *
 * What an empty bin gives depends on the aggregate, so the same call is made a second time, on no
 * rows, with a key that has one unobserved category. The node's inputs are those two groupings. A
 * slot is a TUPLE of a column of each, or an INT for the bin's number.
 *
 * Within groups, each row is instead repeated for the empty bins that follow it in its group.
 */
#include "frame/window/resample.h"

#include "exchange/drain.h"
#include "frame/aggregate/node.h"
#include "frame/formula.h"
#include "frame/gaps.h"
#include "frame/order/divisions.h"
#include "frame/order/order.h"
#include "frame/reshape/reshape.h"
#include "frame/window/bins.h"
#include "frame/window/methods.h"

/* The columns that come before the aggregates. */
enum { NUMBER, FIRST_BIN, LAST_BIN, BOUNDS };

static plait_status plan(pl_step *step, pl_planner *planner, plait_error *err)
{
    for (size_t side = 0; side < 2; side++) {
        PL_VALUES(wanted);
        if (side == 0)
            PL_TRY(pl_values_extend(&wanted, pl_arg(step->node->params, "bounds")->items, BOUNDS,
                                    err));
        for (size_t i = 0; i < step->outputs.count; i++) {
            const plait_value *slot = PL_EXPRS(step->outputs.at)[i]->slot;
            if (slot->kind == PLAIT_KIND_TUPLE)
                PL_TRY(pl_values_add(&wanted, slot->items[side], err));
        }
        pl_need need = {pl_node_input(step->node, side), PL_EXPRS(wanted.at), wanted.count};
        PL_TRY(pl_require(planner, &need, err));
    }
    return PLAIT_OK;
}

/* For each bin from `*first` on, its row in `groups`, or the row after them all. */
static plait_status find_sources(const plait_table *groups, int64_t *first, size_t *count,
                                 uint32_t **sources, plait_error *err)
{
    PL_VECS(bounds);
    PL_TRY(pl_vecs_new(&bounds, BOUNDS, err));
    for (size_t c = 0; c < BOUNDS; c++)
        PL_TRY(pl_table_column(groups, c, &bounds.at[c], err));
    const int64_t *numbers = bounds.at[NUMBER]->data;
    size_t rows = groups->rows;
    if (rows) {
        *first = ((const int64_t *)bounds.at[FIRST_BIN]->data)[0];
        *count =
            (size_t)((const int64_t *)bounds.at[LAST_BIN]->data)[rows - 1] - (size_t)*first + 1;
    }
    if (*count >= PL_NO_ROW)
        return pl_fail(err, PLAIT_OVERFLOW, "the rule gives %zu bins; choose a longer one", *count);
    PL_TRY(PL_ALLOC(sources, *count, err));
    for (size_t bin = 0, row = 0; bin < *count; bin++) {
        bool has_rows = row < rows && numbers[row] == *first + (int64_t)bin;
        (*sources)[bin] = (uint32_t)(has_rows ? row++ : rows);
    }
    return PLAIT_OK;
}

static plait_status spread_column(const plait_table *groups, const plait_table *empty,
                                  size_t column, const uint32_t *sources, size_t count,
                                  pl_vec **out, plait_error *err)
{
    PL_VECS(parts);
    PL_AUTO pl_vec *both = NULL;
    PL_TRY(pl_vecs_new(&parts, 2, err));
    PL_TRY(pl_table_column(groups, BOUNDS + column, &parts.at[0], err));
    PL_TRY(pl_table_column(empty, column, &parts.at[1], err));
    PL_TRY(pl_vec_concat(parts.at[0]->type, parts.at, 2, &both, err));
    return pl_vec_take(both, sources, count, out, err);
}

static plait_status open_bins(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                              pl_stream **out, plait_error *err)
{
    PL_AUTO plait_table *groups = NULL, *empty = NULL, *all = NULL;
    PL_TRY(pl_collect(inputs[0], &groups, err));
    PL_TRY(pl_collect(inputs[1], &empty, err));
    int64_t first = 0;
    size_t count = 0;
    PL_AUTO_FREE uint32_t *sources = NULL;
    PL_TRY(find_sources(groups, &first, &count, &sources, err));
    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, step->outputs.count, err));
    for (size_t i = 0, next = 0; i < columns.count; i++)
        PL_TRY(PL_EXPRS(step->outputs.at)[i]->slot->kind == PLAIT_KIND_INT
                   ? pl_vec_range(first, count, &columns.at[i], err)
                   : spread_column(groups, empty, next++, sources, count, &columns.at[i], err));
    PL_TRY(pl_table_of(&(pl_batch){count, columns.count, columns.at}, &all, err));
    return pl_table_stream(all, NULL, 0, run, out, err);
}

static plait_status trace(pl_tracer *tracer, const pl_expr *column, pl_gaps *out, plait_error *err)
{
    return pl_is_sequence(column->slot) ? pl_trace_partly_carried(tracer, column, out, err)
                                        : PLAIT_OK;
}

static const pl_node_kind bins_kind = {"resample",   PL_ORIGINATES,     .shared = true,
                                       .plan = plan, .open = open_bins, .trace = trace};

/* The method */

/* Calls groupby on `view`, with those keys and otherwise the arguments of `call`. */
static plait_status aggregate(const pl_call *call, const pl_view *view, pl_expr *const *keys,
                              size_t count, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *by = NULL, *fixed = NULL, *args = pl_retain(call->args);
    PL_VALUES(series);
    for (size_t k = 0; k < count; k++) {
        PL_AUTO plait_value *key = NULL;
        PL_TRY(pl_frame_series(view, &pl_none, keys[k], &key, err));
        PL_TRY(pl_values_add(&series, key, err));
    }
    PL_TRY(pl_list(series.at, count, &by, err));
    PL_TRY(plait_build(&fixed, err, "[s v, s b, s v, s n, s n, s n]", "by", by, "observed",
                       count > 1, "dropna", count > 1 ? pl_arg(call->args, "dropna") : NULL, "sort",
                       "as_index", "split_out"));
    for (size_t i = 0; i < fixed->count; i += 2) {
        const plait_value *value = fixed->items[i + 1];
        PL_TRY(pl_map_set(&args, fixed->items[i]->text, pl_is_none(value) ? NULL : value, err));
    }
    PL_TRY(pl_invoke_on(view, "groupby", args, call->run, out, err));
    if (pl_as_frame(*out)->view.index->count == count)
        return PLAIT_OK;
    PL_REPLACE(out, NULL);
    return pl_fail(err, PLAIT_UNSUPPORTED, "resample() needs one value for each bin");
}

static plait_status missing_like(const plait_value *exprs, plait_value **out, plait_error *err)
{
    PL_VALUES(literals);
    for (size_t i = 0; i < exprs->count; i++) {
        PL_AUTO pl_vec *gap = NULL;
        PL_AUTO pl_expr *literal = NULL;
        PL_TRY(pl_vec_nulls(PL_EXPRS(exprs->items)[i]->type, 1, &gap, err));
        PL_TRY(pl_expr_literal(gap, &literal, err));
        PL_TRY(pl_values_add(&literals, literal, err));
    }
    return pl_list(literals.at, literals.count, out, err);
}

static plait_status aggregate_nothing(const pl_call *call, pl_view view, plait_value **out,
                                      plait_error *err)
{
    PL_AUTO pl_node *rows = NULL;
    PL_AUTO plait_value *columns = NULL, *index = NULL, *categories = NULL;
    PL_TRY(pl_cells_node(0, &rows, err));
    PL_TRY(missing_like(view.columns, &columns, err));
    PL_TRY(missing_like(view.index, &index, err));
    view.rows = rows, view.columns = columns, view.index = index, view.divisions = NULL;

    PL_AUTO pl_vec *one = NULL, *gap = NULL;
    PL_AUTO plait_type *type = NULL;
    PL_AUTO pl_expr *key = NULL;
    PL_TRY(pl_vec_range(0, 1, &one, err));
    PL_TRY(pl_value_of_vec(PLAIT_KIND_VECTOR, one, &categories, err));
    PL_TRY(pl_type_new(&(plait_type){.id = PLAIT_CATEGORY, .categories = categories}, &type, err));
    PL_TRY(pl_vec_nulls(type, 1, &gap, err));
    PL_TRY(pl_expr_literal(gap, &key, err));
    return aggregate(call, &view, &key, 1, out, err);
}

static bool depends_on_order(const plait_value *how)
{
    bool any = how && (pl_is_text(how, "first") || pl_is_text(how, "last"));
    for (size_t i = 0; pl_is_collection(how) && i < how->count; i++)
        any |= depends_on_order(how->items[i]);
    return any;
}

/* The frame to aggregate: without the columns of times and keys, and in their order if that
 * matters. */
static plait_status prepare_rows(const pl_call *call, const pl_bins *bins, const plait_value *on,
                                 plait_value **out, plait_error *err)
{
    pl_view view = *call->self;
    PL_AUTO pl_node *sorted = NULL;
    bool in_order = pl_view_is_divided(&view) && pl_same(view.index->items[0], bins->times);
    if (!in_order && (depends_on_order(pl_arg(call->args, "how")) ||
                      depends_on_order(pl_arg(call->args, "named")))) {
        PL_TRY(pl_sort_node(view.rows, &bins->times, 1, (pl_sort_options){0}, &sorted, err));
        view.rows = sorted;
        view.divisions = NULL;
    }
    const plait_value *how = pl_arg(call->args, "how");
    bool names_columns = pl_arg(call->args, "selection") || !how || how->kind == PLAIT_KIND_MAP;
    PL_FIELDS(kept);
    for (size_t c = 0; c < view.columns->count; c++) {
        bool is_key = pl_same(view.labels->items[c], on);
        for (size_t k = 0; k < bins->keys.labels.count; k++)
            is_key |= pl_same(view.labels->items[c], bins->keys.labels.at[k]) &&
                      pl_same(view.columns->items[c], bins->keys.columns.at[k]);
        if (names_columns || view.shape == PL_SERIES || !is_key)
            PL_TRY(pl_fields_add(&kept, view.labels->items[c], view.columns->items[c], err));
    }
    return pl_frame_with(&view, view.shape, &kept, out, err);
}

static plait_status frame_of_bins(const pl_bins *bins, const pl_view *groups, const pl_view *empty,
                                  plait_value **out, plait_error *err)
{
    const void *number = groups->index->items[0];
    PL_AUTO plait_value *params = NULL, *names = NULL, *index = NULL;
    PL_AUTO pl_node *node = NULL;
    PL_TRY(plait_build(&params, err, "{s:[v v v]}", "bounds", number,
                       bins->span[0] ? bins->span[0] : number,
                       bins->span[1] ? bins->span[1] : number));
    PL_TRY(
        pl_node_new(&bins_kind, (pl_node *[]){groups->rows, empty->rows}, 2, params, &node, err));
    node->partition_count = 1;
    PL_FIELDS(results);
    for (size_t c = 0; c < groups->columns->count; c++) {
        const pl_expr *full = pl_view_column(groups, c);
        PL_AUTO plait_value *slot = NULL;
        PL_AUTO pl_expr *nothing = NULL, *column = NULL;
        PL_TRY(pl_expr_widen(pl_view_column(empty, c), full->type, &nothing, err));
        PL_TRY(PL_FORMULA(&nothing, err, "whole(a)", nothing));
        PL_TRY(plait_build(&slot, err, "(v v)", full, nothing));
        PL_TRY(pl_expr_column(node, slot, full->type, full->label, &column, err));
        PL_TRY(pl_fields_add(&results, groups->labels->items[c], column, err));
    }
    PL_AUTO pl_expr *numbers = NULL, *labels = NULL;
    PL_TRY(pl_node_column(node, NUMBER, pl_type(PLAIT_INT64), bins->name, &numbers, err));
    PL_TRY(pl_bins_label(bins, numbers, &labels, err));
    PL_TRY(pl_list(&bins->name, 1, &names, err));
    PL_TRY(pl_list(&labels, 1, &index, err));
    pl_view view = {groups->shape, node, .index_names = names, .index = index,
                    .label_names = groups->label_names};
    return pl_frame_with(&view, view.shape, &results, out, err);
}

/* The levels of `groups` are the keys, the origin and the bin's number. */
static plait_status frame_of_groups(const pl_bins *bins, const pl_view *groups,
                                    const pl_view *empty, plait_value **out, plait_error *err)
{
    size_t count = bins->keys.columns.count;
    pl_expr *const *levels = PL_EXPRS(groups->index->items);
    PL_AUTO plait_value *keys = NULL, *options = NULL;
    PL_AUTO pl_node *timed = NULL, *windows = NULL, *rows = NULL;
    PL_AUTO pl_expr *present = NULL, *run = NULL, *turn = NULL, *number = NULL, *labels = NULL;
    PL_TRY(PL_FORMULA(&present, err, "notna(a)", levels[count + 1]));
    PL_TRY(pl_filter_node(groups->rows, present, &timed, err));
    PL_TRY(pl_list(levels, count, &keys, err));
    PL_TRY(pl_window_node(timed, keys, false, &windows, err));
    PL_TRY(plait_build(&options, err, "{s:i}", "periods", -1));
    PL_TRY(pl_window_column(windows, "shift", levels[count + 1], NULL, options, &run, err));
    PL_TRY(PL_FORMULA(&run, err, "fillna(a - b, 1)", run, levels[count + 1]));
    PL_TRY(pl_repeating_node(timed, run, &rows, &turn, err));

    PL_FIELDS(results);
    for (size_t c = 0; c < groups->columns->count; c++) {
        PL_AUTO pl_expr *column = NULL;
        PL_TRY(
            pl_summary_column(empty->rows, "first", pl_view_column(empty, c), NULL, &column, err));
        /* Integers count as having had a gap only where an empty bin leaves one. */
        PL_TRY(PL_FORMULA(
            &column, err,
            pl_is_integer(pl_view_column(groups, c)->type)
                ? "where(a, b == 0 | notna(c)).where(b == 0 | isna(c), whole(convert(c, d)))"
                : "where(a, b == 0, convert(c, d))",
            groups->columns->items[c], turn, column, pl_view_column(groups, c)->type));
        PL_TRY(pl_fields_add(&results, groups->labels->items[c], column, err));
    }
    PL_FIELDS(index);
    for (size_t k = 0; k < count; k++)
        PL_TRY(pl_fields_add(&index, bins->keys.labels.at[k], levels[k], err));
    pl_bins own = *bins;
    own.origin = levels[count];
    PL_TRY(PL_FORMULA(&number, err, "a + b", levels[count + 1], turn));
    PL_TRY(pl_bins_label(&own, number, &labels, err));
    PL_TRY(pl_fields_add(&index, bins->name, labels, err));
    return pl_frame_indexed(&(pl_view){groups->shape, rows, .label_names = groups->label_names},
                            &index, &results, out, err);
}

const plait_value *pl_only_bins(const plait_value *args)
{
    const plait_value *by = pl_arg(args, "by");
    if (by && by->kind == PLAIT_KIND_LIST && by->count == 1)
        by = by->items[0];
    return pl_arg(args, "level") ? NULL : pl_key_bins(by);
}

plait_status pl_call_resample(const pl_call *call, plait_value **out, plait_error *err)
{
    const plait_value *cuts = pl_only_bins(call->args);
    bool as_index = true;
    PL_BINS(bins);
    PL_AUTO plait_value *rows = NULL, *groups = NULL, *empty = NULL, *binned = NULL;
    PL_TRY(pl_arg_bool(call->args, "as_index", &as_index, err));
    PL_TRY(pl_bins_cut(call->self, cuts, &bins, err));
    PL_TRY(prepare_rows(call, &bins, pl_arg(cuts, "on"), &rows, err));
    bool grouped = bins.keys.columns.count;
    if (grouped && bins.span[0])
        return pl_fail(err, PLAIT_UNSUPPORTED,
                       "within groups, this rule does not take closed='right'");
    PL_VALUES(keys);
    PL_TRY(pl_values_extend(&keys, bins.keys.columns.at, bins.keys.columns.count, err));
    PL_TRY(pl_values_extend(&keys, &bins.origin, grouped, err));
    PL_TRY(pl_values_add(&keys, bins.number, err));
    PL_TRY(aggregate(call, &pl_as_frame(rows)->view, PL_EXPRS(keys.at), keys.count, &groups, err));
    PL_TRY(aggregate_nothing(call, pl_as_frame(rows)->view, &empty, err));
    PL_TRY((grouped ? frame_of_groups : frame_of_bins)(&bins, &pl_as_frame(groups)->view,
                                                       &pl_as_frame(empty)->view,
                                                       as_index ? out : &binned, err));
    return as_index
               ? PLAIT_OK
               : pl_invoke_on(&pl_as_frame(binned)->view, "reset_index", NULL, call->run, out, err);
}
