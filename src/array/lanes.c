/* Sorts and scans, which need whole lanes of their input at once. */
#include <complex.h>
#include <math.h>

#include "array/groups.h"
#include "array/order.h"
#include "array/runs.h"
#include "kernel/loop.h"

typedef struct along {
    pl_ref ref;
    size_t axis;
    int op;
} along;

/* `pieces` cuts the axis; NULL leaves it whole. */
static pl_array *along_new(pl_builder *b, const pl_array_class *class_, pl_array *const *inputs,
                           size_t axis, int op, const plait_type *type, pl_edges *pieces)
{
    pl_array draft = pl_draft_like(class_, inputs[0]);
    along *detail = draft.detail = pl_own_new(b, sizeof *detail, NULL);
    if (!detail)
        return pl_stand_in();
    detail->axis = axis;
    detail->op = op;
    draft.type = (plait_type *)type;
    draft.whole_axes = PL_AXIS(axis);
    draft.blocks.along[axis] = pieces;
    int64_t lanes = pl_lanes_together(inputs[0], draft.whole_axes,
                                      pieces ? pl_edges_longest(pieces) : draft.shape[axis]);
    pl_cut(b, inputs[0], ~draft.whole_axes, lanes, 2 * lanes, &draft.blocks);
    draft.grain = draft.blocks;
    if (!pieces)
        draft.grain.along[axis] = pl_edges_regular(b, draft.shape[axis], INT64_MAX);
    return pl_array_new(b, &draft, inputs, pieces ? 2 : 1, (int64_t[]){(int64_t)axis, op}, 16);
}

/* The second input has a position for each piece. */
static void demand_along(const pl_array *array, size_t input, pl_demand *inout)
{
    size_t axis = ((const along *)array->detail)->axis;
    int64_t *start = &inout->box.start[axis], *count = &inout->box.count[axis];
    inout->scattered = true;
    if (!input)
        return;
    int64_t last = (int64_t)pl_edges_find(array->blocks.along[axis], *start + *count - 1);
    *start = (int64_t)pl_edges_find(array->blocks.along[axis], *start);
    *count = last + 1 - *start;
}

static plait_status fetch_sorted(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                 pl_tile *out, plait_error *err)
{
    const along *self = slot->array->detail;
    const plait_type *type = slot->inputs[0]->array->type;
    pl_order order = pl_order_first(slot->array->order, region->rank, PL_AXIS(self->axis));
    int64_t length = region->along[self->axis].count, size = pl_region_size(region);
    PL_TILE(values);

    PL_TRY(pl_fetch_dense(worker, slot->inputs[0], region, order, &values, err));
    if (self->op)
        PL_TRY(pl_tile_new(region, order, sizeof(int64_t), out, err));
    else
        pl_tile_share(&values, out);
    for (int64_t at = 0; at < size; at += length) {
        char *lane = values.data + at * type->width;
        if (self->op) {
            uint64_t *ranks = (uint64_t *)out->data + at;
            int dropped = pl_orders->rank(type, lane, length, ranks);
            PL_TRY(pl_sort_keys(pl_type(PLAIT_UINT64), ranks, length, worker->run, err));
            pl_orders->unrank(lane, length, dropped, ranks);
        } else {
            pl_orders->to_keys(type, lane, length);
            PL_TRY(pl_sort_keys(type, lane, length, worker->run, err));
            pl_orders->from_keys(type, lane, length);
        }
    }
    return PLAIT_OK;
}

pl_array *pl_sort_along(pl_builder *b, pl_array *array, size_t axis, bool gives_positions)
{
    static const pl_array_class class_ = {"sort", fetch_sorted, demand_along, .in_blocks = true,
                                          .computes = true};
    const plait_type *type = array->type;
    if (pl_is_complex(type))
        return pl_refuse(b, PLAIT_UNSUPPORTED, "complex numbers cannot be sorted");
    if (gives_positions && array->shape[axis] > UINT32_MAX)
        return pl_refuse(b, PLAIT_UNSUPPORTED, "an axis of %s is too long to sort",
                         PL_SHAPE(array));
    /* A missing time wraps around to the end. */
    if (pl_is_time(type))
        array = PL_MAP(b, "a - 1", pl_astype(b, array, pl_type(PLAIT_INT64)));
    else if (type->width < 4)
        array = pl_astype(b, array, pl_type(pl_is_float(type) ? PLAIT_FLOAT32 : PLAIT_INT32));
    pl_array *sorted = !gives_positions && pl_lane_is_long(array->type, array->shape[axis])
                           ? pl_sort_in_runs(b, array, axis)
                           : along_new(b, &class_, &array, axis, gives_positions,
                                       gives_positions ? pl_type(PLAIT_INT64) : array->type, NULL);
    if (gives_positions)
        return sorted;
    return pl_astype(b, pl_is_time(type) ? PL_MAP(b, "a + 1", sorted) : sorted, type);
}

/* Scans the rows in place. `seed` is the row before the first, or NULL. */
typedef void scan_loop(void *rows, const void *seed, int64_t length, int64_t columns);

#define SCAN(ID, T, name, value)                                                           \
    static void name##_##ID(void *data, const void *seed, int64_t length, int64_t columns) \
    {                                                                                      \
        __typeof__(T) *row = data, *end = row + length * columns;                          \
        const T *before = seed ? seed : row;                                               \
        row += seed ? 0 : columns;                                                         \
        for (T a = *before, b; columns == 1 && row < end; row++) {                         \
            b = *row;                                                                      \
            *row = a = (value);                                                            \
        }                                                                                  \
        for (; row < end; before = row, row += columns) {                                  \
            for (int64_t i = 0; i < columns; i++) {                                        \
                T a = before[i], b = row[i];                                               \
                row[i] = (value);                                                          \
            }                                                                              \
        }                                                                                  \
    }
#define SCANNED_TYPES(X, ...)       \
    PL_FLOAT_TYPES(X, __VA_ARGS__)  \
    X(INT64, uint64_t, __VA_ARGS__) \
    X(COMPLEX128, double complex, __VA_ARGS__)
SCANNED_TYPES(SCAN, cumsum, a + b)
SCANNED_TYPES(SCAN, cumprod, (a * b))
PL_FLOAT_TYPES(SCAN, ffill, isnan(b) ? a : b)

enum { CUMSUM, CUMPROD, FFILL };
static scan_loop *const scan_loops[][PL_LOOP_TYPES] = {
    {SCANNED_TYPES(PL_LOOP_CELL, cumsum)},
    {SCANNED_TYPES(PL_LOOP_CELL, cumprod)},
    {PL_FLOAT_TYPES(PL_LOOP_CELL, ffill)},
};

static plait_status fetch_scanned(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                  pl_tile *out, plait_error *err)
{
    const pl_array *array = slot->array;
    const along *self = array->detail;
    int64_t width = (int64_t)array->type->width, length = region->along[self->axis].count;
    PL_TRY(pl_fetch_dense(worker, slot->inputs[0], region, array->order, out, err));
    PL_TILE(seeds);
    if (array->inputs->count > 1) {
        pl_region before = *region;
        size_t piece =
            pl_edges_find(array->blocks.along[self->axis], before.along[self->axis].start);
        before.along[self->axis] = pl_run_of((int64_t)piece, 1);
        PL_TRY(pl_fetch_dense(worker, slot->inputs[1], &before, array->order, &seeds, err));
    }
    int64_t row = out->strides[self->axis], count = pl_region_size(region) * width / row / length;
    for (int64_t i = 0; i < count; i++)
        scan_loops[self->op][array->type->id](out->data + i * row * length,
                                              seeds.data ? seeds.data + i * row : NULL, length,
                                              row / width);
    return PLAIT_OK;
}

/* A long axis is scanned in pieces, each of which starts from the total of those before it. */
static pl_array *scan_node(pl_builder *b, pl_array *array, int op, size_t axis)
{
    static const pl_array_class class_ = {"scan", fetch_scanned, demand_along, .in_blocks = true,
                                          .computes = true};
    if (op == FFILL || array->shape[axis] <= 4 * (int64_t)PL_TASK_SIZE ||
        pl_is_complex(array->type))
        return along_new(b, &class_, &array, axis, op, array->type, NULL);
    pl_grouping cut = {PL_AXIS(axis)};
    pl_edges *pieces = cut.groups.along[axis] =
        pl_edges_regular(b, array->shape[axis], PL_TASK_SIZE);
    pl_array *totals = pl_summarise(b, array, &cut, &(pl_statistic){op == CUMSUM ? "sum" : "prod"});
    pl_array *first = pl_slice(
        b, pl_full(b, PL_INT(b, op), array->type, totals->rank, totals->shape), axis, 0, 1);
    pl_array *seeds = scan_node(b, PL_JOIN(b, axis, first, totals), op, axis);
    return along_new(b, &class_, (pl_array *[]){array, seeds}, axis, op, array->type, pieces);
}

pl_array *pl_scan_along(pl_builder *b, pl_array *array, const char *name, size_t axis,
                        const plait_type *type)
{
    bool skips_nan = strncmp(name, "nan", 3) == 0;
    int op = CUMSUM;
    pl_ok(b, pl_arg_choice(PL_OWN_VALUE(b, "{s:s}", "name", name + (skips_nan ? 3 : 0)), "name",
                           "cumsum cumprod ffill", &op, b->err));
    if (op == FFILL && !pl_is_float(array->type))
        return pl_is_numeric(array->type)
                   ? array
                   : pl_refuse(b, PLAIT_UNSUPPORTED, "%s cannot be filled", array->type->name);
    if (skips_nan)
        array = PL_MAP(b, "where(isnan(a), b, a)", array, PL_OWN_VALUE(b, "b", op == CUMPROD));
    type = type ? type : pl_total_type(array->type);
    plait_type_id id = pl_is_complex(type) ? PLAIT_COMPLEX128
                       : pl_is_float(type) ? PL_MAX(type->id, PLAIT_FLOAT32)
                                           : PLAIT_INT64;
    array = pl_astype(b, pl_astype(b, array, type), pl_type(id));
    return pl_astype(b, scan_node(b, array, op, axis), type);
}
