/* Quantiles: by selection within each lane or, in one that is too long, among sorted runs. */
#include <math.h>

#include "array/groups.h"
#include "array/order.h"
#include "array/runs.h"

#define METHODS                                                                \
    "linear lower higher midpoint nearest inverted_cdf averaged_inverted_cdf " \
    "closest_observation interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"
enum { LINEAR, LOWER, HIGHER, MIDPOINT, NEAREST, INVERTED, AVERAGED, CLOSEST, PLOTTED };
enum { UNSORTED = -1 };

typedef struct quantiles {
    pl_grouped grouped;
    double method, skips_nan, shares[];
} quantiles;

/* Where a quantile lies among `count` sorted elements, by Hyndman and Fan's definitions. */
static double quantile_position(int method, double share, double count)
{
    static const double plotting[][2] = {
        {0, 1}, {0.5, 0.5}, {0, 0}, {1. / 3, 1. / 3}, {0.375, 0.375}};
    double linear = share * (count - 1), inverted = count * share - 1;
    switch (method) {
    case LINEAR:
        return linear;
    case LOWER:
        return floor(linear);
    case HIGHER:
        return ceil(linear);
    case MIDPOINT:
        return (floor(linear) + ceil(linear)) / 2;
    case NEAREST:
        return rint(linear);
    case INVERTED:
        return ceil(inverted);
    case AVERAGED:
        return (ceil(inverted) + floor(inverted) + 1) / 2;
    case CLOSEST:
        return rint(count * share) - 1;
    default: {
        const double *ends = plotting[method - PLOTTED];
        return count * share + (ends[0] + share * (1 - ends[0] - ends[1])) - 1;
    }
    }
}

static double interpolate(const double pair[2], double fraction)
{
    if (fraction == 0 || fraction == 0.5)
        return fraction == 0 ? pair[0] : pair[0] / 2 + pair[1] / 2;
    double gap = pair[0] == pair[1] ? 0 : pair[1] - pair[0];
    return fraction < 0.5 ? pair[0] + gap * fraction : pair[1] - gap * (1 - fraction);
}

static double lane_end(const quantiles *self, const plait_type *type, const char *lane,
                       size_t length)
{
    double value = NAN;
    for (size_t i = 0; i < length && isnan(value) && (!i || self->skips_nan != 0); i++) {
        size_t at = self->shares[0] == 0 ? i : length - 1 - i;
        value = type->width == 4 ? ((const float *)lane)[at] : ((const double *)lane)[at];
    }
    return value;
}

/* For a lane with `present` numbers; NaN if it has no quantiles. */
static double position_in_lane(const quantiles *self, int64_t which, size_t present, size_t length)
{
    if (!present || (present < length && self->skips_nan == 0))
        return NAN;
    double position = quantile_position((int)self->method, self->shares[which], (double)present);
    return PL_MAX(PL_MIN(position, (double)present - 1), 0);
}

static void lane_quantiles(const quantiles *self, const plait_type *type, char *lane, size_t length,
                           const pl_picks *wanted, double *out, int64_t out_step)
{
    if (self->method == UNSORTED) {
        *out = lane_end(self, type, lane, length);
        return;
    }
    size_t present = pl_orders->to_keys(type, lane, length), settled = 0;
    for (int64_t i = 0; i < wanted->count; i++, out += out_step) {
        double pair[2],
            position = *out = position_in_lane(self, wanted->start + i, present, length);
        if (isnan(position))
            continue;
        size_t rank = (size_t)position;
        pl_orders->select(type, lane, settled <= rank ? settled : 0, length, rank, pair);
        *out = interpolate(pair, position - (double)rank);
        settled = rank;
    }
}

static plait_status fetch_quantiles(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                    pl_tile *out, plait_error *err)
{
    const pl_array *array = slot->array, *input = slot->inputs[0]->array;
    const quantiles *self = array->detail;
    const pl_picks *wanted = &region->along[input->rank];
    pl_order order = pl_order_first(input->order, input->rank, self->grouped.grouping.axes);
    order.axes[input->rank] = input->rank;
    PL_TRY(pl_tile_new(region, array->order, sizeof(double), out, err));
    pl_group_walk groups;
    for (pl_group_walk_start(&groups, array, region); pl_group_walk_next(&groups);) {
        PL_TILE(lanes);
        PL_TILE(answers);
        PL_TRY(pl_fetch_dense(worker, slot->inputs[0], &groups.members, order, &lanes, err));
        PL_TRY(pl_tile_new(&groups.walk.part, order, sizeof(double), &answers, err));
        int64_t count = pl_region_size(&groups.walk.part) / wanted->count;
        int64_t length = pl_region_size(&groups.members) / count;
        for (int64_t lane = 0; lane < count; lane++)
            lane_quantiles(self, input->type, lanes.data + lane * length * input->type->width,
                           length, wanted, (double *)answers.data + lane, count);
        pl_tile target = pl_tile_at(out, region->rank, groups.walk.at);
        pl_tile_copy(&answers, &groups.walk.part, sizeof(double), &target);
    }
    return PLAIT_OK;
}

static void demand_lanes(const pl_array *array, size_t input, pl_demand *inout)
{
    pl_grouped_demand(array, input, inout);
    inout->scattered = true;
}

/* The input is sorted runs, and a block is one lane's. */
static plait_status fetch_from_runs(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                    pl_tile *out, plait_error *err)
{
    const quantiles *self = slot->array->detail;
    pl_region lane = *region;
    pl_picks wanted = lane.along[--lane.rank];
    PL_RUNS(runs);
    PL_TRY(pl_runs_fetch(worker, slot->inputs[0], &lane, &runs, err));
    PL_TRY(pl_tile_new(region, slot->array->order, sizeof(double), out, err));
    int64_t present = pl_runs_present(&runs);
    int64_t length = pl_array_count(slot->inputs[0]->array, self->grouped.grouping.axes);
    for (int64_t i = 0; i < wanted.count; i++) {
        double position = position_in_lane(self, wanted.start + i, present, length), pair[2];
        for (int64_t next = 0; next < 2; next++)
            pair[next] = isnan(position) ? NAN : pl_runs_select(&runs, (int64_t)position + next);
        ((double *)out->data)[i] = interpolate(pair, position - floor(position));
    }
    return PLAIT_OK;
}

static void demand_from_runs(const pl_array *array, size_t input, pl_demand *inout)
{
    pl_demand_runs(pl_array_input(array, 0), inout);
}

/* Puts all the elements of each lane along the first of `axes`, and leaves the others 1 long. */
static pl_array *along_one_axis(pl_builder *b, pl_array *array, pl_axes axes)
{
    size_t first = __builtin_ctz(axes);
    for (size_t axis = first + 1; axis < array->rank; axis++) {
        if (!(axes & PL_AXIS(axis)))
            continue;
        array = pl_merge_axes(b, pl_move_axes(b, array, axis, 1, first + 1), first, 2);
        array = pl_expand(b, array, axis, 1);
    }
    return array;
}

pl_array *pl_quantiles(pl_builder *b, pl_array *array, const pl_grouping *grouping,
                       const pl_statistic *statistic)
{
    static const pl_array_class class_ = {"quantiles", fetch_quantiles, demand_lanes,
                                          .in_blocks = true, .computes = true};
    static const pl_array_class long_class = {"quantiles of runs", fetch_from_runs,
                                              demand_from_runs, .in_blocks = true,
                                              .computes = true};
    int method = LINEAR;
    pl_ok(b, pl_arg_choice(PL_OWN_VALUE(b, "{s:s}", "method", statistic->method), "method", METHODS,
                           &method, b->err));
    int64_t count = pl_array_size(statistic->quantiles);
    const double *shares = pl_array_elements(b, statistic->quantiles, PLAIT_FLOAT64);
    quantiles *detail = pl_grouped_new(b, sizeof *detail + count * sizeof(double), grouping);
    if (!detail)
        return pl_stand_in();
    bool is_end = !strcmp(statistic->name, "first") || !strcmp(statistic->name, "last");
    detail->method = is_end ? UNSORTED : method;
    detail->skips_nan = statistic->skips_nan;
    for (int64_t i = 0; i < count; i++)
        if (!((detail->shares[i] = shares[i]) >= 0 && shares[i] <= 1))
            return pl_refuse(b, PLAIT_INVALID, "a quantile must be from 0 to 1, not %g", shares[i]);
    int64_t lanes = pl_lanes_together(array, grouping->axes, pl_largest_group(array, grouping));
    bool is_long = !is_end && pl_lane_is_long(array->type, pl_array_count(array, grouping->axes));
    for (size_t axis = 0; axis < array->rank; axis++)
        is_long &= !grouping->groups.along[axis];
    if (is_long)
        array =
            pl_runs_of(b, along_one_axis(b, array, grouping->axes), __builtin_ctz(grouping->axes));
    pl_array draft = is_long ? pl_grouped_draft(b, &long_class, array, grouping, 1, 1)
                             : pl_grouped_draft(b, &class_, array, grouping, lanes, 2 * lanes);
    pl_draft_shift(b, &draft, draft.rank, true);
    if (b->status)
        return pl_stand_in();
    draft.type = pl_type(PLAIT_FLOAT64);
    draft.shape[array->rank] = count;
    draft.detail = detail;
    return pl_grouped_finish(b, &draft, array, &detail->method, (count + 2) * sizeof(double));
}
