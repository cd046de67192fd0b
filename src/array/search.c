/* Searching, counting and distinct values. */

#include "array/map.h"
#include "array/method.h"

/* Converts both to the type that they are searched in. A missing time wraps around to the end. */
static void as_keys(pl_builder *b, pl_array **sorted, pl_array **values)
{
    const plait_type *type = pl_result_type(b, (const void *[]){*sorted, *values}, 2);
    if (pl_is_complex(type))
        (void)pl_refuse(b, PLAIT_UNSUPPORTED, "complex numbers cannot be searched");
    plait_type_id id = pl_is_float(type)          ? PLAIT_FLOAT64
                       : type->id == PLAIT_UINT64 ? type->id
                                                  : PLAIT_INT64;
    pl_array **both[] = {sorted, values};
    for (size_t i = 0; i < 2; i++) {
        *both[i] = pl_astype(b, pl_astype(b, *both[i], type), pl_type(id));
        *both[i] = pl_is_time(type) ? PL_MAP(b, "a - 1", *both[i]) : *both[i];
    }
}

static pl_array *search(pl_builder *b, pl_array *sorted, pl_array *values, bool right)
{
    if (sorted->rank != 1)
        return pl_refuse(b, PLAIT_INVALID, "only one axis can be searched, not %s",
                         PL_SHAPE(sorted));
    if (pl_array_is_pending(b, sorted))
        sorted = pl_slice(b, sorted, 0, 0, 0);
    as_keys(b, &sorted, &values);
    sorted = pl_array_evaluate(b, sorted);
    if (b->status)
        return pl_stand_in();
    pl_region region;
    PL_TILE(tile);
    PL_AUTO pl_vec *vector = NULL;
    PL_AUTO plait_value *keys = NULL;
    pl_array_region(sorted, &region);
    pl_tile_share(pl_array_tile(sorted), &tile);
    if (pl_ok(b, pl_vec_of_tile(&tile, &region, sorted->order, sorted->type, &vector, b->err)))
        pl_ok(b, pl_value_of_vec(PLAIT_KIND_VECTOR, vector, &keys, b->err));
    return pl_elementwise(b, right ? "search:right" : "search:left", (const void *[]){values}, 1,
                          PL_OWN_VALUE(b, "{s:v}", "sorted", keys));
}

static pl_array *searchsorted(pl_builder *b, const plait_value *args)
{
    int side = 0;
    pl_ok(b, pl_arg_choice(args, "side", "left right", &side, b->err));
    return search(b, pl_array_arg(b, args, "sorted"), pl_array_arg(b, args, "x"), side);
}

/* What is made from memory alone is made at once, so that the result's plan is known. */
static pl_array *eagerly(pl_builder *b, const pl_array *source, pl_array *made)
{
    return pl_array_tile(source) ? pl_array_evaluate(b, made) : made;
}

static pl_array *isin(pl_builder *b, const plait_value *args)
{
    pl_array *array = pl_array_arg(b, args, "x"), *given = pl_array_arg(b, args, "values");
    enum { FEW = 8 };
    if (pl_array_tile(given) && pl_array_size(given) && pl_array_size(given) <= FEW) {
        pl_array *flat = pl_array_evaluate(b, pl_ravel(b, given)), *found = NULL;
        for (int64_t i = 0; i < flat->shape[0]; i++) {
            pl_array *value = pl_squeeze(b, pl_slice(b, flat, 0, i, i + 1), 1);
            found = found ? PL_MAP(b, "a | equal(b, c)", found, array, value)
                          : PL_MAP(b, "equal(a, b)", array, value);
        }
        return found ? found : pl_stand_in();
    }
    pl_array *sorted = eagerly(b, given, pl_sort_along(b, pl_ravel(b, given), 0, false));
    return PL_MAP(b, "(a < b) & ~isnan(c)", search(b, sorted, array, false),
                  search(b, sorted, array, true), array);
}

static pl_array *unique(pl_builder *b, const plait_value *args)
{
    enum { VALUES, INDEX, INVERSE, COUNTS };
    pl_array *array = pl_array_arg(b, args, "x"), *flat = pl_ravel(b, array);
    int part = VALUES;
    pl_ok(b, pl_arg_choice(args, "part", "values index inverse counts", &part, b->err));
    const plait_type *type = part == VALUES ? array->type : pl_type(PLAIT_INT64);
    int64_t size = flat->shape[0];
    if (b->trial_length || !size) {
        b->guessed = size > 0;
        int64_t length = size ? b->trial_length : 0;
        pl_array *zeros = part == INVERSE ? pl_positions(b, array->rank, array->shape)
                                          : pl_positions(b, 1, &length);
        return pl_astype(b, PL_MAP(b, "a * 0", zeros), type);
    }
    pl_array *sorted = pl_sort_along(b, flat, 0, false);
    pl_arrays_persist(b, &sorted, 1);
    pl_array *changes = PL_MAP(b, "(a != b) & ~isnan(b)", pl_slice(b, sorted, 0, 1, size),
                               pl_slice(b, sorted, 0, 0, size - 1));
    pl_array *starts =
        pl_flatnonzero(b, PL_JOIN(b, 0, pl_expand(b, pl_array_of(b, &pl_true), 0, 1), changes));
    if (part == INDEX)
        return pl_take_indices(b, pl_sort_along(b, flat, 0, true), 0, starts);
    if (part == COUNTS) {
        pl_array *end = pl_expand(b, pl_array_of(b, PL_INT(b, size)), 0, 1);
        return PL_MAP(b, "a - b", PL_JOIN(b, 0, pl_slice(b, starts, 0, 1, size), end), starts);
    }
    pl_array *values = pl_array_evaluate(b, pl_take_indices(b, sorted, 0, starts));
    return part == VALUES ? values : search(b, values, array, false);
}

static pl_array *weights_for(pl_builder *b, const plait_value *args, const pl_array *array)
{
    pl_array *weights = pl_arg(args, "weights") ? pl_array_arg(b, args, "weights") : NULL;
    if (weights && (weights->rank != array->rank ||
                    memcmp(weights->shape, array->shape, array->rank * sizeof(int64_t)) != 0))
        return pl_refuse(b, PLAIT_INVALID, "the weights have the shape %s, not %s",
                         PL_SHAPE(weights), PL_SHAPE(array));
    return weights;
}

static pl_array *bincount(pl_builder *b, const plait_value *args)
{
    pl_array *codes = pl_array_arg(b, args, "x"), *weights = weights_for(b, args, codes);
    int64_t bins = pl_int_arg(b, args, "minlength", 0);
    if (codes->type->id > PLAIT_UINT64)
        return pl_refuse(b, PLAIT_TYPE, "bincount() takes integers, not %s", codes->type->name);
    if (codes->rank != 1 || bins < 0)
        return pl_refuse(b, PLAIT_INVALID, "bincount() takes one axis, and no negative minlength");
    if (!codes->shape[0])
        return pl_tally(b, codes, weights, bins);
    pl_array *highest = pl_reduce(
        b, PL_MAP(b, "_require(a, a >= 0, 'bincount() takes no negative numbers')", codes), "max",
        1);
    const int64_t *last =
        pl_array_is_pending(b, highest) ? NULL : pl_array_elements(b, highest, PLAIT_INT64);
    return pl_tally(b, codes, weights, last ? PL_MAX(bins, *last + 1) : bins + b->trial_length);
}

/* The bin of each value, or -1. The last bin includes its end. */
static pl_array *bins_of(pl_builder *b, pl_array *values, pl_array *edges)
{
    int64_t bins = edges->shape[0] - 1;
    if (edges->rank != 1 || bins < 1)
        return pl_refuse(b, PLAIT_INVALID, "bins need one axis of at least two edges");
    if (!pl_array_is_pending(b, edges)) {
        edges = pl_array_evaluate(b, edges);
        pl_array *rises =
            PL_MAP(b, "a <= b", pl_slice(b, edges, 0, 0, bins), pl_slice(b, edges, 0, 1, bins + 1));
        const bool *valid = pl_array_elements(b, pl_reduce(b, rises, "all", 1), PLAIT_BOOL);
        if (!valid || !*valid)
            return pl_refuse(b, PLAIT_INVALID, "the edges of bins must rise, and be numbers");
    }
    return PL_MAP(b, "where(a <= b, c - 1, -1)", values,
                  pl_squeeze(b, pl_slice(b, edges, 0, bins, bins + 1), 1),
                  search(b, pl_slice(b, edges, 0, 0, bins), values, true));
}

static pl_array *histogram(pl_builder *b, const plait_value *args)
{
    size_t count, edge_count;
    pl_array **samples = pl_arrays_arg(b, args, "samples", &count),
             **edges = pl_arrays_arg(b, args, "edges", &edge_count);
    if (b->status || count != edge_count || count > PL_MAX_RANK)
        return pl_refuse(b, PLAIT_INVALID, "each of the samples needs edges");
    int64_t shape[PL_MAX_RANK], bins = 1;
    pl_array *codes = NULL, *weights = weights_for(b, args, samples[0]);
    for (size_t i = 0; i < count; i++) {
        pl_array *own = bins_of(b, samples[i], edges[i]);
        shape[i] = edges[i]->shape[0] - 1;
        if (__builtin_mul_overflow(bins, shape[i], &bins))
            return pl_refuse(b, PLAIT_INVALID, "there are too many bins");
        codes =
            codes ? PL_MAP(b, "where(c < 0, -1, a * b + c)", codes, PL_INT(b, shape[i]), own) : own;
    }
    pl_array *counts = pl_reshape(b, pl_tally(b, codes, weights, bins), count, shape);
    if (!pl_flag_arg(b, args, "density"))
        return weights && count == 1 ? pl_astype(b, counts, weights->type) : counts;
    pl_array *density = PL_MAP(b, "a / b", counts, pl_reduce(b, counts, "sum", ~0U));
    for (size_t i = 0; i < count; i++) {
        pl_array *widths = PL_MAP(b, "a - b", pl_slice(b, edges[i], 0, 1, INT64_MAX),
                                  pl_slice(b, edges[i], 0, 0, shape[i]));
        for (size_t after = i + 1; after < count; after++)
            widths = pl_expand(b, widths, widths->rank, 1);
        density = PL_MAP(b, "a / b", density, widths);
    }
    return density;
}

const pl_array_method pl_array_search_methods[] = {
    {"searchsorted", "sorted! x! side", searchsorted, "Where each element would go."},
    {"isin", "x! values!", isin, "Whether each element is one of the values."},
    {"unique", "x! part", unique,
     "The distinct 'values', or their 'index', 'inverse' or 'counts'."},
    {"bincount", "x! weights minlength", bincount, "How often each integer occurs."},
    {"histogram", "samples! edges! weights density", histogram, "Counts in a grid of bins."},
    {0},
};
