/* Choosing and recutting partitions. */
#include "base/sizes.h"
#include "exchange/drain.h"
#include "exchange/recut.h"
#include "frame/nodes.h"
#include "frame/order/divisions.h"
#include "frame/order/order.h"
#include "frame/result.h"

/* The node's "runs" are the bytes of two arrays, as pl_stream_regroup() takes them. */
static plait_status open_regrouped(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                                   pl_stream **out, plait_error *err)
{
    const plait_value *bytes = plait_value_find(step->node->params, "runs");
    size_t count = step->node->partition_count;
    PL_AUTO_FREE size_t *runs = NULL;
    PL_TRY(PL_ALLOC(&runs, 2 * count, err));
    memcpy(runs, bytes->text, bytes->count);
    return pl_stream_regroup(inputs[0], runs, runs + count, count, out, err);
}

static const pl_node_kind regrouped_kind;

/* Elsewhere, fewer rows might be cut into different partitions. */
static bool input_keeps_partitions(const pl_node *node, const pl_expr *predicate)
{
    while (pl_filter_predicate(node) || node->kind == &regrouped_kind)
        node = pl_node_input(node, 0);
    return pl_scan_source(node) || pl_node_table(node);
}

static const pl_node_kind regrouped_kind = {"partitions",
                                            PL_REARRANGES,
                                            .accepts = input_keeps_partitions,
                                            .plan = pl_plan_carried,
                                            .open = open_regrouped,
                                            .spread = pl_spread_selecting};

/* `runs` has each partition's first in the view, and then each one's end. */
static plait_status regroup(const pl_view *view, const size_t *runs, size_t count,
                            plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *params = NULL, *divisions = NULL;
    PL_AUTO pl_node *rows = NULL;
    PL_AUTO_FREE size_t *edges = NULL;
    PL_TRY(
        plait_build(&params, err, "{s:y}", "runs", (const char *)runs, 2 * count * sizeof *runs));
    PL_TRY(pl_node_new(&regrouped_kind, &view->rows, 1, params, &rows, err));
    PL_TRY(PL_ALLOC(&edges, count + 1, err));
    size_t covered = 0;
    bool rising = true;
    for (size_t p = 0; p < count; p++) {
        edges[p] = runs[p];
        covered += runs[count + p] - runs[p];
        rising &= !p || runs[p] >= runs[count + p - 1];
    }
    edges[count] = runs[2 * count - 1];
    rows->partition_count = count;
    rows->rows *= (double)covered / (double)view->rows->partition_count;
    PL_TRY(pl_divisions_at(rising ? view->divisions : NULL, edges, count + 1, &divisions, err));
    return pl_frame_over(view, rows, divisions, out, err);
}

plait_status pl_frame_partitions(const pl_view *view, size_t first, size_t end, plait_value **out,
                                 plait_error *err)
{
    size_t count = end - first;
    if (count == view->rows->partition_count)
        return pl_frame_new(view, out, err);
    PL_AUTO_FREE size_t *runs = NULL;
    PL_TRY(PL_ALLOC(&runs, 2 * count, err));
    for (size_t p = 0; p < count; p++) {
        runs[p] = first + p;
        runs[count + p] = first + p + 1;
    }
    return regroup(view, runs, count, out, err);
}

static plait_status partitions(const pl_call *call, plait_value **out, plait_error *err)
{
    pl_view view = *call->self;
    int64_t all = (int64_t)view.rows->partition_count;
    PL_AUTO plait_value *which = NULL, *divisions = NULL;
    PL_AUTO_FREE size_t *runs = NULL;
    PL_TRY(pl_as_list(pl_arg(call->args, "which"), &which, err));
    if (!which->count)
        return pl_fail(err, PLAIT_INVALID, "at least one partition must be chosen");
    PL_TRY(PL_ALLOC(&runs, 2 * which->count, err));
    for (size_t i = 0; i < which->count; i++) {
        const plait_value *number = which->items[i];
        if (number->kind != PLAIT_KIND_INT || number->integer < -all || number->integer >= all)
            return pl_fail(err, PLAIT_RANGE, "there is no partition %s; there are %" PRId64,
                           PL_SHOW(number), all);
        runs[i] = (size_t)((number->integer + all) % all);
        runs[which->count + i] = runs[i] + 1;
    }
    /* What a partition holds shows from here on, so the divisions must be fixed. */
    PL_TRY(pl_view_divisions(&view, call->run, &divisions, err));
    if (pl_view_is_divided(&view))
        view.divisions = divisions;
    return regroup(&view, runs, which->count, out, err);
}

/* Repartitioning */

static plait_status open_evened(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                                pl_stream **out, plait_error *err)
{
    return pl_stream_even_out(inputs[0], step->node->partition_count, out, err);
}

static const pl_node_kind evened_kind = {"repartition", PL_REARRANGES, .shared = true,
                                         .plan = pl_plan_carried, .open = open_evened};

static plait_status even_out(const pl_view *view, size_t count, plait_value **out, plait_error *err)
{
    if (pl_view_is_divided(view))
        return pl_frame_sort(view, PL_EXPRS(view->index->items), 1,
                             (pl_sort_options){.partition_count = count}, out, err);
    PL_AUTO plait_value *params = NULL;
    PL_AUTO pl_node *rows = NULL;
    PL_TRY(plait_build(&params, err, "{s:z}", "count", count));
    PL_TRY(pl_node_new(&evened_kind, &view->rows, 1, params, &rows, err));
    rows->partition_count = count;
    return pl_frame_over(view, rows, NULL, out, err);
}

static plait_status by_count(const pl_view *view, int64_t wanted, plait_value **out,
                             plait_error *err)
{
    size_t before = view->rows->partition_count, count = (size_t)wanted;
    if (wanted < 1)
        return pl_fail(err, PLAIT_INVALID, "npartitions= must be at least 1");
    if (count == before)
        return pl_frame_new(view, out, err);
    if (count > before)
        return even_out(view, count, out, err);
    PL_AUTO_FREE size_t *runs = NULL;
    PL_TRY(PL_ALLOC(&runs, 2 * count, err));
    for (size_t p = 0; p < count; p++) {
        runs[p] = p * before / count;
        runs[count + p] = (p + 1) * before / count;
    }
    return regroup(view, runs, count, out, err);
}

typedef struct scales {
    pl_sink sink;
    atomic_size_t bytes;
} scales;

static plait_status weigh_batch(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                                plait_error *err)
{
    for (size_t c = 0; c < batch->width; c++)
        ((scales *)sink)->bytes += pl_vec_bytes(batch->columns[c]);
    return PLAIT_OK;
}

static plait_status weigh(const pl_stream *stream, void *sink, plait_error *err)
{
    return pl_drain(stream, sink, err);
}

static plait_status by_size(const pl_call *call, const plait_value *size, plait_value **out,
                            plait_error *err)
{
    size_t most = plait_value_float(size) >= 1 ? (size_t)plait_value_float(size) : 0;
    if (size->kind == PLAIT_KIND_TEXT)
        PL_TRY(pl_parse_bytes(size->text, &most, err));
    if (!most)
        return pl_fail(err, PLAIT_INVALID, "partition_size= takes a size such as '100MB', not %s",
                       PL_SHOW(size));
    PL_VALUES(exprs);
    pl_need need;
    scales total = {{weigh_batch}};
    PL_TRY(pl_view_need(call->self, &exprs, &need, err));
    PL_TRY(pl_with_stream(need.rows, need.exprs, need.count, call->run, weigh, &total, err));
    return even_out(call->self, PL_MAX(PL_CEIL_DIV(total.bytes, most), 1), out, err);
}

static plait_status by_divisions(const pl_call *call, const plait_value *given, plait_value **out,
                                 plait_error *err)
{
    const pl_view *view = call->self;
    pl_expr *const *index = PL_EXPRS(view->index->items);
    PL_AUTO plait_value *old = NULL, *new = NULL;
    PL_TRY(pl_view_divisions(view, call->run, &old, err));
    if (!old)
        return pl_fail(err, PLAIT_INVALID, "new divisions need known divisions; use set_index()");
    PL_TRY(pl_divisions_given(given, index[0]->type, &new, err));

    PL_AUTO pl_vec *both = NULL, *ends = NULL;
    uint32_t old_count = (uint32_t)old->vector->length, new_count = (uint32_t) new->vector->length;
    pl_trend trend = {0};
    PL_TRY(pl_vec_concat(index[0]->type, (pl_vec *[]){old->vector, new->vector}, 2, &both, err));
    PL_TRY(pl_vec_take(both, (uint32_t[]){old_count, 0, old_count - 1, old_count + new_count - 1},
                       4, &ends, err));
    PL_TRY(pl_note_trend(ends, &trend, err));
    if (trend.falls)
        return pl_fail(err, PLAIT_INVALID, "the divisions %s do not cover the old ones, %s",
                       PL_SHOW(given), PL_SHOW(old));
    return pl_frame_sort(view, index, 1, (pl_sort_options){.divisions = new}, out, err);
}

static plait_status repartition(const pl_call *call, plait_value **out, plait_error *err)
{
    const plait_value *size = pl_arg(call->args, "partition_size"),
                      *divisions = pl_arg(call->args, "divisions");
    if (!!size + !!divisions + !!pl_arg(call->args, "npartitions") != 1)
        return pl_fail(err, PLAIT_INVALID,
                       "give exactly one of npartitions=, divisions=, partition_size= and freq=");
    int64_t count = 0;
    PL_TRY(pl_arg_int(call->args, "npartitions", &count, err));
    return size        ? by_size(call, size, out, err)
           : divisions ? by_divisions(call, divisions, out, err)
                       : by_count(call->self, count, out, err);
}

static plait_status divisions(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *found = NULL;
    const plait_value *promise = call->self->divisions;
    bool cheap = false;
    PL_TRY(pl_arg_bool(call->args, "cheap", &cheap, err));
    if (promise && promise->kind == PLAIT_KIND_TUPLE)
        promise = promise->items[0];
    if (!cheap || !promise || promise->kind == PLAIT_KIND_VECTOR || pl_promise_kept(promise))
        PL_TRY(pl_view_divisions(call->self, call->run, &found, err));
    return plait_build(out, err, "v", found);
}

static plait_status with_divisions(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_view *view = call->self;
    const plait_value *given = pl_arg(call->args, "divisions");
    PL_AUTO plait_value *checked = NULL;
    if (given && view->index->count != 1)
        return pl_fail(err, PLAIT_INVALID, "divisions need an index of one level");
    if (given)
        PL_TRY(pl_divisions_given(given, PL_EXPRS(view->index->items)[0]->type, &checked, err));
    if (given && checked->vector->length != view->rows->partition_count + 1)
        return pl_fail(err, PLAIT_INVALID, "%zu partitions need %zu divisions",
                       view->rows->partition_count, view->rows->partition_count + 1);
    return pl_frame_over(view, view->rows, checked, out, err);
}

const pl_method pl_partition_methods[] = {
    {"partitions", "self! which!", partitions, "The partitions with those numbers."},
    {"repartition", "self! npartitions divisions partition_size", repartition,
     "The same rows, cut into other partitions."},
    {"divisions", "self! cheap", divisions,
     "The index values at which partitions start, and the greatest; none if they are unknown or, "
     "with `cheap`, would have to be computed."},
    {"with_divisions", "self! divisions", with_divisions,
     "The frame with those divisions, taken on trust, or with none."},
    {0},
};
