/* Contractions, lowered to products and sums. Each axis has a label below 64, and a set of labels
 * is a mask. */
#include "array/method.h"

typedef struct term {
    pl_array *array;
    int64_t labels[PL_MAX_RANK];
} term;

static uint64_t labels_of(const term *self)
{
    uint64_t labels = 0;
    for (size_t axis = 0; axis < self->array->rank; axis++)
        labels |= (uint64_t)1 << self->labels[axis];
    return labels;
}

static pl_axes axes_of(const term *self, uint64_t labels)
{
    pl_axes axes = 0;
    for (size_t axis = 0; axis < self->array->rank; axis++)
        axes |= labels >> self->labels[axis] & 1 ? PL_AXIS(axis) : 0;
    return axes;
}

static void drop_labels(term *self, size_t rank, pl_axes axes)
{
    for (size_t axis = 0, kept = 0; axis < rank; axis++)
        if (!(axes & PL_AXIS(axis)))
            self->labels[kept++] = self->labels[axis];
}

/* The term with an axis for each of `labels`, of length 1 if it has none. */
static pl_array *arrange(pl_builder *b, const term *self, const int64_t *labels, size_t count)
{
    int64_t shape[PL_MAX_RANK];
    pl_axis_source sources[PL_MAX_RANK] = {0};
    for (size_t to = 0; to < count; to++) {
        shape[to] = 1;
        for (size_t axis = 0; axis < self->array->rank; axis++) {
            if (self->labels[axis] == labels[to]) {
                shape[to] = self->array->shape[axis];
                sources[axis] = (pl_axis_source){(int)to, pl_run_of(0, shape[to])};
            }
        }
    }
    return pl_view_of(b, self->array, count, shape, sources);
}

/* Appends those of the term's labels that are in `wanted`, and returns the new count. */
static size_t list_labels(const term *self, uint64_t wanted, int64_t *list, size_t count)
{
    for (size_t axis = 0; axis < self->array->rank; axis++)
        if (wanted >> self->labels[axis] & 1)
            list[count++] = self->labels[axis];
    return count;
}

static void sum_out(pl_builder *b, term *self, uint64_t kept)
{
    pl_axes axes = axes_of(self, ~kept);
    if (!axes)
        return;
    drop_labels(self, self->array->rank, axes);
    self->array = pl_astype(b, pl_reduce(b, self->array, "sum", axes), self->array->type);
}

static term contract(pl_builder *b, term left, term right, uint64_t kept)
{
    sum_out(b, &left, kept | labels_of(&right));
    sum_out(b, &right, kept | labels_of(&left));
    uint64_t l = labels_of(&left), r = labels_of(&right), summed = l & r & ~kept;
    if (__builtin_popcountll(l | r) > PL_MAX_RANK)
        return (term){
            pl_refuse(b, PLAIT_UNSUPPORTED, "a product may have at most %d axes", PL_MAX_RANK)};
    /* A product with a vector streams, unless BLAS can read the matrix where it lies. */
    term result;
    const term *larger = pl_array_size(left.array) < pl_array_size(right.array) ? &right : &left;
    int64_t m = pl_array_count(left.array, axes_of(&left, ~r)),
            n = pl_array_count(right.array, axes_of(&right, ~l));
    bool in_place = pl_array_tile(larger->array) && larger->array->rank == 2 && m * n > 16;
    if (!summed || (PL_MIN(m, n) == 1 && !in_place)) {
        size_t count = list_labels(larger, l | r, result.labels, 0);
        count =
            list_labels(larger == &left ? &right : &left, ~labels_of(larger), result.labels, count);
        result.array = PL_MAP(b, "multiply(a, b)", arrange(b, &left, result.labels, count),
                              arrange(b, &right, result.labels, count));
        sum_out(b, &result, kept);
        return result;
    }
    int64_t first[PL_MAX_RANK], second[PL_MAX_RANK], shape[PL_MAX_RANK];
    size_t batch = list_labels(&left, r & kept, first, 0), depth = __builtin_popcountll(summed);
    memcpy(second, first, batch * sizeof *first);
    size_t rows = list_labels(&left, ~r, first, batch);
    pl_array *a = arrange(b, &left, first, list_labels(&left, summed, first, rows));
    pl_array *c =
        arrange(b, &right, second,
                list_labels(&right, ~l, second, list_labels(&left, summed, second, batch)));
    if (b->status)
        return (term){a};
    size_t columns = c->rank - batch - depth;
    memcpy(result.labels, first, rows * sizeof *first);
    memcpy(result.labels + rows, second + batch + depth, columns * sizeof *first);
    memcpy(shape, a->shape, rows * sizeof *shape);
    memcpy(shape + rows, c->shape + batch + depth, columns * sizeof *shape);
    a = pl_merge_axes(b, pl_merge_axes(b, a, rows, depth), batch, rows - batch);
    c = pl_merge_axes(b, pl_merge_axes(b, c, batch + depth, columns), batch, depth);
    result.array = pl_reshape(b, pl_matrix_product(b, a, c), rows + columns, shape);
    return result;
}

/* Takes the diagonal of each two axes that have one label. */
static void join_repeats(pl_builder *b, term *self)
{
    for (size_t second = 1; !b->status && second < self->array->rank; second++) {
        for (size_t first = 0; first < second; first++) {
            int64_t label = self->labels[first];
            size_t last = self->array->rank - 1;
            if (label != self->labels[second])
                continue;
            pl_array *moved =
                pl_move_axes(b, pl_move_axes(b, self->array, second, 1, last), first, 1, last);
            self->array = pl_diagonal(b, moved, 0);
            drop_labels(self, last + 1, PL_AXIS(first) | PL_AXIS(second));
            self->labels[last - 1] = label;
            second = 0;
            break;
        }
    }
}

static size_t read_labels(pl_builder *b, const plait_value *list, int64_t *labels)
{
    size_t count = pl_integers_of(b, list, labels);
    for (size_t i = 0; i < count; i++)
        if (labels[i] < 0 || labels[i] > 63)
            return (void)pl_refuse(b, PLAIT_INVALID, "a label must be from 0 to 63"), 0;
    return count;
}

/* An axis of length 1 is broadcast by dropping it, if its label is among `stretched`. */
static void check_lengths(pl_builder *b, term *terms, size_t count, uint64_t stretched)
{
    int64_t lengths[64];
    const pl_array *sources[64] = {0};
    for (term *t = terms; t < terms + count; t++) {
        for (size_t axis = 0; axis < t->array->rank; axis++) {
            int64_t label = t->labels[axis], length = t->array->shape[axis];
            bool stretches = stretched >> label & 1;
            if (!sources[label] || (stretches && lengths[label] == 1)) {
                sources[label] = t->array;
                lengths[label] = length;
            } else if (length != lengths[label] && !(stretches && length == 1)) {
                (void)pl_refuse(b, PLAIT_INVALID, "the shapes %s and %s do not line up",
                                PL_SHAPE(sources[label]), PL_SHAPE(t->array));
            }
        }
    }
    for (term *t = terms; !b->status && t < terms + count; t++) {
        pl_axes dropped = 0;
        for (size_t axis = 0; axis < t->array->rank; axis++)
            dropped |= t->array->shape[axis] != lengths[t->labels[axis]] ? PL_AXIS(axis) : 0;
        drop_labels(t, t->array->rank, dropped);
        t->array = pl_squeeze(b, t->array, dropped);
        join_repeats(b, t);
    }
}

static uint64_t labels_wanted(const term *terms, size_t count, size_t skipped, uint64_t output)
{
    for (size_t i = 1; i < count; i++)
        output |= i == skipped ? 0 : labels_of(&terms[i]);
    return output;
}

/* The term whose product with the first is smallest. */
static size_t best_partner(const term *terms, size_t count, uint64_t output)
{
    size_t best = 1;
    double least = 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t kept = labels_wanted(terms, count, i, output);
        double size =
            (double)pl_array_count(terms->array, axes_of(terms, kept)) *
            (double)pl_array_count(terms[i].array, axes_of(&terms[i], kept & ~labels_of(terms)));
        if (i == 1 || size < least) {
            best = i;
            least = size;
        }
    }
    return best;
}

static pl_array *einsum(pl_builder *b, const plait_value *args)
{
    size_t count;
    pl_array **operands = pl_arrays_arg(b, args, "operands", &count);
    const plait_type *type = pl_type_arg(b, args, "dtype");
    type = type ? type : pl_result_type(b, (const void *const *)operands, count);
    term *terms = pl_scratch(b, count, sizeof *terms);
    uint64_t known = 0, output = 0;
    for (size_t i = 0; !b->status && i < count; i++) {
        terms[i].array = pl_astype(b, operands[i], type);
        if (read_labels(b, plait_value_item(pl_arg(args, "labels"), i), terms[i].labels) !=
            operands[i]->rank)
            return pl_refuse(b, PLAIT_INVALID,
                             "operand %zu, of shape %s, needs a label for each axis", i,
                             PL_SHAPE(operands[i]));
        known |= labels_of(&terms[i]);
    }
    int64_t labels[PL_MAX_RANK];
    size_t rank = read_labels(b, pl_arg(args, "output"), labels);
    for (size_t i = 0; i < rank; i++)
        output |= (uint64_t)1 << labels[i];
    if (b->status || output & ~known || (size_t)__builtin_popcountll(output) != rank)
        return pl_refuse(b, PLAIT_INVALID, "each label of the output must be an operand's, once");
    check_lengths(b, terms, count, pl_flag_arg(b, args, "strict") ? output : known);
    for (; !b->status && count > 1; count--) {
        size_t next = best_partner(terms, count, output);
        terms[0] = contract(b, terms[0], terms[next], labels_wanted(terms, count, next, output));
        terms[next] = terms[count - 1];
    }
    sum_out(b, terms, output);
    return arrange(b, terms, labels, rank);
}

const pl_array_method pl_array_product_methods[] = {
    {"einsum", "operands! labels! output! dtype strict", einsum,
     "A sum of products. Axes have integer labels; if `strict`, summed ones do not broadcast."},
    {0},
};
