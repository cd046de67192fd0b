/* Methods that rearrange elements, and differences between neighbours. */
#include "array/method.h"

pl_array *pl_diagonal(pl_builder *b, pl_array *array, int64_t offset)
{
    size_t axis = pl_axis_of(b, -2, array->rank);
    int64_t rows = array->shape[axis], columns = array->shape[axis + 1];
    offset = PL_MAX(PL_MIN(offset, columns), -rows);
    int64_t count = PL_MIN(rows + PL_MIN(offset, 0), columns - PL_MAX(offset, 0));
    pl_picks picks = {offset < 0 ? -offset * columns : offset, columns + 1, count};
    return pl_take(b, pl_merge_axes(b, array, axis, 2), axis, picks, NULL);
}

static pl_array *diagonal(pl_builder *b, const plait_value *args)
{
    return pl_diagonal(b, pl_array_arg(b, args, "x"), pl_int_arg(b, args, "offset", 0));
}

static pl_array *transpose(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x");
    int64_t given[PL_MAX_RANK];
    size_t axes[PL_MAX_RANK];
    if (pl_axes_arg(b, args, "axes", array->rank) != PL_ALL_AXES(array->rank))
        return pl_refuse(b, PLAIT_INVALID, "the axes do not match the shape %s", PL_SHAPE(array));
    size_t count = pl_arg(args, "axes") ? pl_integers_of(b, pl_arg(args, "axes"), given) : 0;
    for (size_t axis = 0; axis < array->rank; axis++)
        axes[axis] = count ? pl_axis_of(b, given[axis], array->rank) : array->rank - 1 - axis;
    return pl_transpose(b, array, axes);
}

static pl_array *reshape(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x");
    int64_t shape[PL_MAX_RANK], rest = pl_array_size(array), *unknown = NULL;
    size_t rank = pl_integers_of(b, pl_arg(args, "shape"), shape);
    for (size_t axis = 0; axis < rank; axis++) {
        if (shape[axis] == -1)
            unknown = &shape[axis];
        else
            rest =
                shape[axis] > 0 && rest >= 0 && rest % shape[axis] == 0 ? rest / shape[axis] : -1;
    }
    if (unknown)
        *unknown = rest;
    return pl_reshape(b, array, rank, shape);
}

static pl_array *squeeze(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x");
    pl_axes axes = pl_axes_arg(b, args, "axis", array->rank), single = 0;
    for (size_t axis = 0; axis < array->rank; axis++)
        single |= array->shape[axis] == 1 ? PL_AXIS(axis) : 0;
    if (pl_arg(args, "axis") && axes & ~single)
        return pl_refuse(b, PLAIT_INVALID, "only an axis of length 1 can be dropped from %s",
                         PL_SHAPE(array));
    return pl_squeeze(b, array, axes & single);
}

static pl_array *concatenate(pl_builder *b, const plait_value *args)
{
    size_t count;
    pl_array **parts = pl_arrays_arg(b, args, "arrays", &count);
    bool stacks = pl_flag_arg(b, args, "new_axis");
    if (b->status)
        return pl_stand_in();
    size_t axis = pl_axis_arg(b, args, "axis", pl_arg(args, "axis") ? parts[0]->rank + stacks : 1);
    for (size_t i = 0; i < count; i++) {
        if (!pl_arg(args, "axis"))
            parts[i] = pl_ravel(b, parts[i]);
        else if (stacks)
            parts[i] = pl_expand(b, parts[i], PL_MIN(axis, parts[i]->rank), 1);
    }
    return pl_concatenate(b, parts, count, axis);
}

static pl_array *windows(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x");
    size_t axis = pl_axis_arg(b, args, "axis", array->rank);
    array = pl_windows(b, array, axis, pl_int_arg(b, args, "length", 0), 1);
    return pl_move_axes(b, array, axis + 1, 1, array->rank - 1);
}

static pl_array *roll(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x"), *along = array;
    size_t axis = pl_axis_or_flat(b, args, &along);
    int64_t length = along->shape[axis];
    int64_t cut = length ? (length - pl_int_arg(b, args, "shift", 0) % length) % length : 0;
    along =
        PL_JOIN(b, axis, pl_slice(b, along, axis, cut, length), pl_slice(b, along, axis, 0, cut));
    return pl_rechunk(b, pl_reshape(b, along, array->rank, array->shape), &array->chunks);
}

static pl_array *repeat(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x"), *repeats = pl_array_arg(b, args, "repeats");
    size_t axis = pl_axis_or_flat(b, args, &array);
    int64_t length = pl_array_size(repeats), total = 0;
    const int64_t *times = pl_array_elements(b, repeats, PLAIT_INT64);
    for (int64_t i = 0; times && i < length; i++)
        if (times[i] < 0 || __builtin_add_overflow(total, times[i], &total))
            return pl_refuse(b, PLAIT_INVALID, "cannot repeat %" PRId64 " times", times[i]);
    if (length == 1)
        return pl_merge_axes(b, pl_expand(b, array, axis + !pl_flag_arg(b, args, "whole"), total),
                             axis, 2);
    pl_broadcast(b, repeats, 1, &array->shape[axis]);
    pl_buf *list = pl_own_buffer(b, total, sizeof(int64_t));
    if (!list || !times)
        return pl_stand_in();
    for (int64_t i = 0, *at = (int64_t *)list->data; i < length; i++)
        for (int64_t left = times[i]; left; left--)
            *at++ = i;
    return pl_take(b, array, axis, (pl_picks){0, 0, total, (int64_t *)list->data}, list);
}

enum { CONSTANT, EDGE, WRAP, REFLECT, SYMMETRIC, MEAN, MEDIAN, MINIMUM, MAXIMUM, LINEAR_RAMP };

static int64_t folded(int mode, int64_t at, int64_t length)
{
    if (mode == EDGE || length == 1)
        return at < 0 ? 0 : length - 1;
    int64_t period = mode == WRAP ? length : 2 * length - (mode == REFLECT ? 2 : 0);
    at = (at % period + period) % period;
    return at < length ? at : period - at - (mode == SYMMETRIC);
}

/* The `count` positions from `first` on, which are all before or all after the array. */
static pl_array *margin(pl_builder *b, pl_array *array, size_t axis, int mode, int64_t first,
                        int64_t count, const plait_value *value)
{
    static const char *const statistics[] = {"mean", "median", "min", "max"};
    int64_t shape[PL_MAX_RANK];
    memcpy(shape, array->shape, sizeof shape);
    shape[axis] = count;
    pl_array *filler;
    if (mode == CONSTANT || !count) {
        filler = pl_full(b, value && count ? value : PL_INT(b, 0), array->type, array->rank, shape);
    } else if (!array->shape[axis]) {
        return pl_refuse(b, PLAIT_INVALID, "an empty axis can be padded only with a constant");
    } else if (mode == LINEAR_RAMP) {
        pl_array *edge = margin(b, array, axis, EDGE, first, count, NULL);
        filler = PL_MAP(
            b, first < 0 ? "b + (1.0 * a - b) / d * c" : "b + (1.0 * a - b) / d * (d - 1 - c)",
            edge, value ? value : PL_INT(b, 0), pl_positions_along(b, edge, axis),
            PL_INT(b, count));
        filler = pl_is_integer(array->type) ? PL_MAP(b, "floor(a)", filler) : filler;
    } else if (mode >= MEAN) {
        filler =
            pl_expand(b, pl_reduce(b, array, statistics[mode - MEAN], PL_AXIS(axis)), axis, count);
        filler =
            pl_is_integer(array->type) && mode <= MEDIAN ? PL_MAP(b, "rint(a)", filler) : filler;
    } else {
        pl_buf *list = pl_own_buffer(b, count, sizeof(int64_t));
        for (int64_t i = 0; list && i < count; i++)
            ((int64_t *)list->data)[i] = folded(mode, first + i, array->shape[axis]);
        filler = list
                     ? pl_take(b, array, axis, (pl_picks){0, 0, count, (int64_t *)list->data}, list)
                     : array;
    }
    pl_grid chunks = array->chunks;
    chunks.along[axis] = NULL;
    return pl_rechunk(b, pl_astype(b, filler, array->type), &chunks);
}

static pl_array *pad(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x");
    size_t axis = pl_axis_arg(b, args, "axis", array->rank);
    int64_t before = pl_int_arg(b, args, "before", 0), after = pl_int_arg(b, args, "after", 0);
    int mode = CONSTANT;
    pl_ok(b, pl_arg_choice(
                 args, "mode",
                 "constant edge wrap reflect symmetric mean median minimum maximum linear_ramp",
                 &mode, b->err));
    if (before < 0 || after < 0)
        return pl_refuse(b, PLAIT_INVALID, "a width to pad by cannot be negative");
    return PL_JOIN(b, axis, margin(b, array, axis, mode, -before, before, pl_arg(args, "first")),
                   array,
                   margin(b, array, axis, mode, array->shape[axis], after, pl_arg(args, "last")));
}

static pl_array *spans_method(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x");
    size_t axis = pl_axis_arg(b, args, "axis", array->rank);
    const plait_value *spans = pl_arg(args, "spans");
    size_t count = pl_is_sequence(spans) ? spans->count : 0;
    pl_array **parts = pl_scratch(b, count, sizeof(void *));
    pl_grid chunks = array->chunks;
    pl_edges *edges = chunks.along[axis] = pl_edges_new(b, count);
    for (size_t i = 0; !b->status && i < count; i++) {
        int64_t span[PL_MAX_RANK] = {0};
        pl_integers_of(b, spans->items[i], span);
        parts[i] = pl_slice(b, array, axis, span[0], span[1]);
        edges->at[i + 1] = edges->at[i] + parts[i]->shape[axis];
    }
    if (!count)
        return pl_refuse(b, PLAIT_INVALID, "'spans' must be a list of pairs");
    return pl_rechunk(b, pl_concatenate(b, parts, count, axis), &chunks);
}

/* `array` without so many positions at each end of `axis`. */
static pl_array *trimmed(pl_builder *b, pl_array *array, size_t axis, int64_t front, int64_t back)
{
    return pl_slice(b, array, axis, front, array->shape[axis] - back);
}

static pl_array *diff(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x");
    size_t axis = pl_axis_arg(b, args, "axis", array->rank);
    int64_t times = pl_int_arg(b, args, "n", 1);
    if (times < 0)
        return pl_refuse(b, PLAIT_INVALID, "the order of a difference cannot be negative");
    for (; times && !b->status; times--) {
        pl_array *later = trimmed(b, array, axis, 1, 0);
        array = PL_MAP(b, array->type->id == PLAIT_BOOL ? "a != b" : "subtract(a, b)", later,
                       trimmed(b, array, axis, 0, 1));
        array = pl_rechunk(b, array, &later->chunks);
    }
    return array;
}

/* The slope at one end, from the three nearest values and the two steps between them. */
static pl_array *end_slope(pl_builder *b, pl_array *values, pl_array *steps, size_t axis, bool last,
                           int64_t order)
{
    pl_array *near[5];
    for (int64_t i = 0; i < 5; i++) {
        pl_array *from = i < 3 ? values : steps;
        int64_t away = PL_MIN(i % 3, from->shape[axis] - 1),
                at = last ? from->shape[axis] - 1 - away : away;
        near[i] = pl_slice(b, from, axis, at, at + 1);
    }
    pl_array *slope = pl_array_formula(
        b, order == 1 ? "(b - a) / d" : "((b - a) * (d + e) / d - (c - a) * d / (d + e)) / e",
        (const void *const *)near, 5);
    return last ? PL_MAP(b, "-a", slope) : slope;
}

static pl_array *gradient(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x"), *spacing = pl_array_arg(b, args, "spacing");
    size_t axis = pl_axis_arg(b, args, "axis", array->rank);
    int64_t order = pl_int_arg(b, args, "edge_order", 1), length = array->shape[axis];
    if (order < 1 || order > 2 || length <= order)
        return pl_refuse(b, PLAIT_INVALID,
                         "a gradient needs an edge_order of 1 or 2, and more positions than that");
    if (spacing->rank && (spacing->rank > 1 || spacing->shape[0] != length))
        return pl_refuse(b, PLAIT_INVALID, "the coordinates %s do not fit axis %zu of %s",
                         PL_SHAPE(spacing), axis, PL_SHAPE(array));
    const plait_type *type = pl_is_float(array->type) ? array->type : pl_type(PLAIT_FLOAT64);
    if (!pl_is_numeric(array->type))
        return pl_refuse(b, PLAIT_UNSUPPORTED, "gradient() does not take %s", array->type->name);
    pl_array *values = pl_astype(b, array, type),
             *steps = pl_astype(b, spacing, pl_type(PLAIT_FLOAT64));
    if (spacing->rank)
        steps = PL_MAP(b, "a - b", trimmed(b, steps, 0, 1, 0), trimmed(b, steps, 0, 0, 1));
    else
        steps = pl_expand(b, steps, 0, length - 1);
    /* As in NumPy, one uneven step brings the middle value, and so its NaN, into every slope. */
    pl_array *is_even =
        pl_reduce(b, PL_MAP(b, "a == b", trimmed(b, steps, 0, 1, 0), trimmed(b, steps, 0, 0, 1)),
                  "all", PL_ALL_AXES(1));
    const bool *known =
        spacing->rank && pl_array_tile(spacing) ? pl_array_elements(b, is_even, PLAIT_BOOL) : NULL;
    for (size_t other = 0; other < array->rank; other++)
        steps = other == axis ? steps : pl_expand(b, steps, other, 1);
    steps = pl_astype(b, steps, type);
    pl_array *inside = PL_MAP(
        b,
        spacing->rank && !(known && *known)
            ? "where(f, (c - a) / (d + e), ((c - b) * (d / e) + (b - a) * (e / d)) / (d + e))"
            : "(c - a) / (d + e)",
        trimmed(b, values, axis, 0, 2), trimmed(b, values, axis, 1, 1),
        trimmed(b, values, axis, 2, 0), trimmed(b, steps, axis, 0, 1),
        trimmed(b, steps, axis, 1, 0), is_even);
    return pl_rechunk(b,
                      PL_JOIN(b, axis, end_slope(b, values, steps, axis, false, order), inside,
                              end_slope(b, values, steps, axis, true, order)),
                      &array->chunks);
}

const pl_array_method pl_array_shape_methods[] = {
    {"transpose", "x! axes", transpose, "The axes in another order."},
    {"reshape", "x! shape!", reshape, "The elements under another shape, in C order."},
    {"squeeze", "x! axis", squeeze, "Without axes of length 1."},
    {"diagonal", "x! offset", diagonal, "A diagonal of the last two axes."},
    {"concatenate", "arrays! axis new_axis", concatenate, "Arrays joined along an axis."},
    {"windows", "x! axis! length!", windows, "Sliding windows, along a new last axis."},
    {"roll", "x! shift! axis", roll, "Elements moved along an axis, and around its end."},
    {"repeat", "x! repeats! axis whole", repeat,
     "Each position, or the whole axis, several times."},
    {"pad", "x! axis! before after mode first last", pad, "Margins along one axis."},
    {"spans", "x! axis! spans!", spans_method, "A chunk for each (start, stop) along one axis."},
    {"diff", "x! axis! n", diff, "Differences between neighbours."},
    {"gradient", "x! axis! spacing! edge_order", gradient, "Slopes along one axis."},
    {0},
};
