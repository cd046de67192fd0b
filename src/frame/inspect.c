/* Methods that tell what a frame is, or what it holds. */
#include <plait/binding.h>

#include "column/export.h"
#include "exchange/drain.h"
#include "exchange/export.h"
#include "expr/function.h"
#include "frame/aggregate/node.h"
#include "frame/gaps.h"
#include "frame/method.h"
#include "frame/result.h"
#include "frame/suspects.h"
#include "frame/window/node.h"

/* A MAP from the positions of columns to other types that pandas would give them: narrower
 * integers, if all the values fit, or objects. */
static plait_status pandas_types(const pl_view *view, plait_value **out, plait_error *err)
{
    PL_VALUES(items);
    for (size_t c = 0; c < view->columns->count; c++) {
        const pl_expr *total = pl_unguarded(pl_view_column(view, c));
        const plait_type *type = pl_narrower_type(total) ?: pl_window_narrower_type(total);
        const pl_function *outermost = pl_view_column(view, c)->function;
        if (outermost && strcmp(outermost->name, "as_objects") == 0)
            type = pl_type(PLAIT_OBJECT);
        if (!type)
            continue;
        PL_AUTO plait_value *pair = NULL;
        PL_TRY(plait_build(&pair, err, "[z v]", c, type));
        PL_TRY(pl_values_extend(&items, pair->items, 2, err));
    }
    return plait_collection(PLAIT_KIND_MAP, items.at, items.count, out, err);
}

static plait_status layout_of(const pl_view *view, const plait_table *table, size_t rows,
                              const plait_value *exported, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *others = NULL;
    PL_TRY(pandas_types(view, &others, err));
    return plait_build(
        out, err, "{s:s, s:v, s:v, s:v, s:z, s:v, s:v, s:z, s:v, s:v, s:v}", "shape",
        pl_shape_name(view->shape), "labels", view->labels, "label_names", view->label_names,
        "index_names", view->index_names, "npartitions", view->rows->partition_count,
        "known_divisions", view->divisions ? &pl_true : &pl_false, "table", table, "rows", rows,
        "label_type", view->label_type, "pandas_types", others, "exported", exported);
}

static plait_status layout(const pl_call *call, plait_value **out, plait_error *err)
{
    return layout_of(call->self, NULL, 0, NULL, out, err);
}

const char *plait_frame_shape(const plait_value *value)
{
    const plait_frame *frame = pl_as_frame(value);
    while (frame && frame->successor)
        frame = frame->successor;
    return frame ? pl_shape_name(frame->view.shape) : NULL;
}

static plait_status shape(const pl_call *call, plait_value **out, plait_error *err)
{
    return plait_build(out, err, "s", pl_shape_name(call->self->shape));
}

static plait_status schema(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_VALUES(pairs);
    for (size_t i = 0; i < call->self->labels->count; i++) {
        PL_AUTO plait_value *pair = NULL;
        PL_TRY(plait_build(&pair, err, "(v, v)", call->self->labels->items[i],
                           pl_view_column(call->self, i)->type));
        PL_TRY(pl_values_add(&pairs, pair, err));
    }
    return pl_list(pairs.at, pairs.count, out, err);
}

static plait_status empty(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_VALUES(exprs);
    PL_AUTO plait_value *types = NULL;
    PL_AUTO plait_table *table = NULL;
    pl_need need;
    PL_TRY(pl_view_need(call->self, &exprs, &need, err));
    PL_TRY(pl_expr_types(need.exprs, need.count, &types, err));
    PL_TRY(pl_table_new(types, &table, err));
    PL_TRY(pl_view_label(call->self, table, err));
    return layout_of(call->self, table, 0, NULL, out, err);
}

static plait_status settled(const pl_call *call, plait_value **out, plait_error *err)
{
    return pl_frame_new(call->self, out, err);
}

static plait_status index_is_default(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_view *view = call->self;
    bool numbers = view->index->count == 1 && pl_is_none(view->index_names->items[0]) &&
                   pl_is_row_number(PL_EXPRS(view->index->items)[0], NULL);
    return plait_build(out, err, "b", numbers || !view->index->count);
}

/* Whether arrays alone can hold the result. Objects and a MultiIndex still need the table. */
static bool arrays_suffice(const pl_view *view, const pl_stream *stream)
{
    bool all = view->index->count <= 1;
    for (size_t c = 0; c < stream->types->count; c++)
        all &= pl_is_exported(pl_stream_type(stream, c)) &&
               pl_stream_type(stream, c)->id != PLAIT_OBJECT;
    return all;
}

static plait_status compute_each(pl_query *query, const plait_value *frames,
                                 const pl_values *watched, bool export, pl_values *layouts,
                                 plait_error *err)
{
    for (size_t i = 0; i < frames->count; i++) {
        const pl_view *view = &pl_as_frame(frames->items[i])->view;
        PL_AUTO pl_stream *stream = NULL;
        PL_AUTO plait_table *table = NULL;
        PL_AUTO plait_value *exported = NULL, *made = NULL;
        size_t rows = 0;
        PL_TRY(pl_query_open(query, i, &stream, err));
        if (export && !watched->at[i]->count && arrays_suffice(view, stream))
            PL_TRY(pl_drain_exporting(stream, &rows, &exported, err));
        PL_TRY(exported ? pl_table_new(stream->types, &table, err)
                        : pl_collect(stream, &table, err));
        PL_TRY(pl_hear_witnesses(&table, watched->at[i], err));
        PL_TRY(pl_view_label(view, table, err));
        PL_TRY(layout_of(view, table, exported ? rows : table->rows, exported, &made, err));
        PL_TRY(pl_values_add(layouts, made, err));
    }
    return PLAIT_OK;
}

static plait_status compute(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *frames = NULL;
    PL_WANTED(all);
    PL_AUTO pl_query *query = NULL;
    PL_VALUES(layouts);
    bool export = false;
    PL_TRY(pl_arg_bool(call->args, "export", &export, err));
    PL_TRY(pl_as_list(pl_arg(call->args, "frames"), &frames, err));
    PL_TRY(pl_want(frames, &all, err));
    PL_TRY(pl_want_witnesses(&all, err));
    PL_TRY(pl_query_plan(all.needs, all.count, call->run, &query, err));
    PL_TRY(pl_query_outcome(query, compute_each(query, frames, &all.watched, export, &layouts, err),
                            err));
    return pl_list(layouts.at, layouts.count, out, err);
}

static plait_status explain(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_VALUES(exprs);
    pl_need need;
    PL_TRY(pl_view_need(call->self, &exprs, &need, err));
    return pl_query_explain(&need, call->args, call->run, out, err);
}

static plait_status methods(const pl_call *call, plait_value **out, plait_error *err)
{
    return pl_method_list(out, err);
}

static plait_status functions(const pl_call *call, plait_value **out, plait_error *err)
{
    return pl_function_list(out, err);
}

const pl_method pl_inspect_methods[] = {
    {"layout", "self!", layout,
     "A map of the frame's shape, labels, label_names, index_names, npartitions and "
     "known_divisions.",
     .shows_labels = true},
    {"shape", "self!", shape, "Whether the frame is a table, a series, an index or a scalar."},
    {"schema", "self!", schema, "Each column's label and type.", .settles = true},
    {"empty", "self!", empty,
     "The layout, with a table that has the result's types as now known and no rows."},
    {"settled", "self!", settled, "The frame, once none of its types is a guess.", .settles = true},
    {"final", "self!", settled, "The same, for a reader that cannot start again.", .settles = true,
     .careful = true},
    {"index_is_default", "self!", index_is_default,
     "Whether the index holds nothing but the numbers that the rows once had."},
    {"explain", "self! analyze graph", explain,
     "The plan, as text or as a `graph`. With `analyze` it is run, and each step has its costs."},
    {"compute", "frames! export", compute,
     "Computes frames together, and gives the layout of each with its table. With `export` the "
     "rows may instead be `exported`, as by plait_table_export()."},
    {"methods", "", methods, "Each method's name, parameters and help."},
    {"functions", "", functions, "Each function that expressions may call."},
    {0},
};
