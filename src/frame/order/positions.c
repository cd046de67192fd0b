/* Rows by position: the last ones, slices, lists and random samples. */
#include <math.h>

#include "exchange/drain.h"
#include "frame/aggregate/node.h"
#include "frame/formula.h"
#include "frame/nodes.h"
#include "frame/order/divisions.h"
#include "frame/order/order.h"
#include "frame/planner.h"

/* A slice that ends within this many rows stops its input there, and holds them in memory. */
enum { MOST_HEAD_ROWS = 1 << 20 };

static plait_status plan_tail(pl_step *step, pl_planner *planner, plait_error *err)
{
    PL_AUTO pl_node *fewer = NULL;
    size_t count = (size_t)plait_value_find(step->node->params, "count")->integer;
    if (planner->run->optimise)
        PL_TRY(
            pl_sort_of_last_rows(pl_node_input(step->node, 0), count, &step->outputs, &fewer, err));
    if (!fewer)
        return pl_plan_carried(step, planner, err);
    return pl_require(planner, &(pl_need){fewer, PL_EXPRS(step->outputs.at), step->outputs.count},
                      err);
}

static plait_status open_tail(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                              pl_stream **out, plait_error *err)
{
    PL_AUTO plait_table *table = NULL;
    size_t count = (size_t)plait_value_find(step->node->params, "count")->integer;
    PL_TRY(pl_collect_tail(inputs[0], count, &table, err));
    return pl_table_stream(table, NULL, 0, run, out, err);
}

static const pl_node_kind tail_kind = {"tail",
                                       PL_REARRANGES,
                                       .shared = true,
                                       .plan = plan_tail,
                                       .open = open_tail,
                                       .spread = pl_spread_selecting};

/* The position that `given` stands for in a slice, as Python clamps it: no lower than `least`. */
static plait_status place_of(const plait_value *given, const pl_expr *size, int least,
                             pl_expr **out, plait_error *err)
{
    if (given->kind != PLAIT_KIND_INT)
        return pl_fail(err, PLAIT_TYPE, "a position must be an integer, not %s", PL_SHOW(given));
    return PL_FORMULA(out, err,
                      given->integer >= 0 ? "a"
                      : least             ? "maximum(b + a, -1)"
                                          : "maximum(b + a, 0)",
                      given, size);
}

static plait_status slice_rows(const pl_view *view, const plait_value *start,
                               const plait_value *stop, int64_t step, plait_value **out,
                               plait_error *err)
{
    PL_AUTO pl_node *first = NULL, *kept = NULL;
    PL_AUTO pl_expr *size = NULL, *position = NULL, *from = NULL, *to = NULL, *predicate = NULL;
    PL_AUTO plait_value *stride = NULL;
    bool forward = step > 0;
    PL_TRY(pl_summary_column(view->rows, "size", NULL, NULL, &size, err));
    PL_TRY(start ? place_of(start, size, -!forward, &from, err)
                 : PL_FORMULA(&from, err, forward ? "0" : "a - 1", size));
    if (stop)
        PL_TRY(place_of(stop, size, -!forward, &to, err));
    if (start && !forward)
        PL_TRY(PL_FORMULA(&from, err, "minimum(a, b - 1)", from, size));
    pl_view sliced = *view;
    if (forward && stop && stop->integer >= 0 && stop->integer <= MOST_HEAD_ROWS) {
        PL_TRY(pl_head_node(view->rows, (size_t)stop->integer, &first, err));
        sliced.rows = first;
        sliced.divisions = NULL;
    }
    PL_TRY(pl_row_number(sliced.rows, &position, err));
    PL_TRY(plait_build(&stride, err, "l", step));
    PL_TRY(PL_FORMULA(&predicate, err, forward ? "a >= b" : "a <= b", position, from));
    if (stop)
        PL_TRY(PL_FORMULA(&predicate, err, forward ? "a & (b < c)" : "a & (b > c)", predicate,
                          position, to));
    if (step != 1 && step != -1)
        PL_TRY(PL_FORMULA(&predicate, err, "a & ((b - c) % d == 0)", predicate, position, from,
                          stride));
    PL_TRY(pl_filter_node(sliced.rows, predicate, &kept, err));
    sliced.rows = kept;
    return pl_frame_sort(&sliced, &position, !forward, (pl_sort_options){(bool[]){true}}, out, err);
}

static plait_status iloc_slice(const pl_call *call, plait_value **out, plait_error *err)
{
    int64_t step = 1;
    PL_TRY(pl_arg_int(call->args, "step", &step, err));
    if (!step)
        return pl_fail(err, PLAIT_INVALID, "a slice's step cannot be zero");
    const plait_value *start = pl_arg(call->args, "start"), *stop = pl_arg(call->args, "stop");
    if (!start && !stop && step == 1)
        return pl_frame_new(call->self, out, err);
    return slice_rows(call->self, start, stop, step, out, err);
}

static plait_status tail(const pl_call *call, plait_value **out, plait_error *err)
{
    int64_t count = 5;
    PL_AUTO plait_value *params = NULL;
    PL_AUTO pl_node *rows = NULL;
    PL_TRY(pl_arg_int(call->args, "n", &count, err));
    if (count < 0) {
        PL_TRY(plait_build(&params, err, "l", -PL_MAX(count, -INT64_MAX)));
        return slice_rows(call->self, params, NULL, 1, out, err);
    }
    PL_TRY(plait_build(&params, err, "{s:l}", "count", count));
    PL_TRY(pl_node_new(&tail_kind, &call->self->rows, 1, params, &rows, err));
    rows->partition_count = 1;
    rows->rows = PL_MIN(rows->rows, (double)count);
    return pl_frame_over(call->self, rows, NULL, out, err);
}

static plait_status pick_positions(const pl_view *view, const pl_vec *positions, plait_value **out,
                                   plait_error *err)
{
    PL_AUTO pl_expr *key = NULL;
    PL_TRY(pl_row_number(view->rows, &key, err));
    return pl_frame_pick(view, key, positions, true, out, err);
}

static plait_status iloc(const pl_call *call, plait_value **out, plait_error *err)
{
    PL_AUTO pl_vec *given = NULL, *positions = NULL;
    plait_status status =
        pl_labels_as(plait_value_find(call->args, "positions"), pl_type(PLAIT_INT64), &given, err);
    if (status == PLAIT_KEY ||
        (status == PLAIT_OK && given->valid && memchr(given->valid, 0, given->length)))
        return pl_fail(err, PLAIT_TYPE, "positions must be integers");
    PL_TRY(status);
    PL_TRY(pl_vec_new(given->type, given->length, &positions, err));
    int64_t size = -1;
    for (size_t i = 0; i < given->length; i++) {
        int64_t position = ((const int64_t *)given->data)[i];
        if (position < 0 && size < 0)
            PL_TRY(pl_compute_length(call->self->rows, call->run, &size, err));
        ((int64_t *)positions->data)[i] =
            position < 0 && position + size >= 0 ? position + size : position;
    }
    return pick_positions(call->self, positions, out, err);
}

/* Samples */

static plait_status sample_with_replacement(const pl_call *call, double share, int64_t count,
                                            uint64_t seed, plait_value **out, plait_error *err)
{
    int64_t size;
    PL_AUTO pl_vec *positions = NULL;
    PL_TRY(pl_compute_length(call->self->rows, call->run, &size, err));
    double wanted = count >= 0 ? (double)count : rint(share * (double)size);
    if (wanted && (!size || wanted >= PL_NO_ROW))
        return pl_fail(err, PLAIT_INVALID, "%.0f rows cannot be drawn from %" PRId64, wanted, size);
    PL_TRY(pl_vec_new(pl_type(PLAIT_INT64), (size_t)wanted, &positions, err));
    for (size_t i = 0; i < positions->length; i++)
        ((uint64_t *)positions->data)[i] = pl_hash_bytes(&i, sizeof i, seed).low % (uint64_t)size;
    return pick_positions(call->self, positions, out, err);
}

/* Gives each row its place in a random order of them all, and keeps a range of places. So a sample
 * has exactly the size asked for, whatever the partitions, and splits with one seed never meet. */
static plait_status sample(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_view *view = call->self;
    double share = 0, skipped = 0;
    int64_t count = -1, seed = 0;
    bool replace = false, shuffled = true;
    PL_TRY(pl_arg_float(call->args, "frac", &share, err));
    PL_TRY(pl_arg_float(call->args, "skip", &skipped, err));
    PL_TRY(pl_arg_int(call->args, "n", &count, err));
    PL_TRY(pl_arg_int(call->args, "seed", &seed, err));
    PL_TRY(pl_arg_bool(call->args, "replace", &replace, err));
    PL_TRY(pl_arg_bool(call->args, "shuffle", &shuffled, err));
    const plait_value *n = pl_arg(call->args, "n"), *frac = pl_arg(call->args, "frac");
    if (!n == !frac || !(share >= 0) || (n && count < 0))
        return pl_fail(err, PLAIT_INVALID, "give either n= or frac=, and neither below zero");
    if (replace)
        return sample_with_replacement(call, share, count, (uint64_t)seed, out, err);
    if (share > 1)
        return pl_fail(err, PLAIT_INVALID, "frac= above 1 needs replace=True");

    PL_AUTO pl_expr *size = NULL, *place = NULL, *predicate = NULL;
    PL_AUTO plait_value *numbers = NULL, *kept = NULL;
    PL_TRY(plait_build(&numbers, err, "[l, f, l]", seed, skipped, PL_MAX(count, 0)));
    PL_TRY(pl_summary_column(view->rows, "size", NULL, NULL, &size, err));
    PL_TRY(pl_row_number(view->rows, &place, err));
    PL_TRY(PL_FORMULA(&place, err, "permuted(a, b, c, d)", place, size, numbers->items[0],
                      numbers->items[2]));
    PL_TRY(n ? PL_FORMULA(&predicate, err, "a < b", place, n)
             : PL_FORMULA(&predicate, err, "rint(b * c) <= a < rint(b * d)", place, size,
                          numbers->items[1], frac));
    PL_TRY(pl_frame_filter(view, predicate, &kept, err));
    return pl_frame_sort(&pl_as_frame(kept)->view, &place, shuffled, (pl_sort_options){0}, out,
                         err);
}

const pl_method pl_position_methods[] = {
    {"tail", "self! n", tail, "The last `n` rows."},
    {"iloc", "self! positions!", iloc, "The rows at those positions."},
    {"iloc_slice", "self! start stop step", iloc_slice,
     "The rows at the positions of a Python slice."},
    {"sample", "self! n frac skip seed replace shuffle", sample,
     "`n` random rows, or those between the shares `skip` and `frac` of a random order."},
    {0},
};
