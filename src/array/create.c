/* Methods that make arrays from nothing, and that work element by element. */
#include "array/method.h"

static pl_array *chunked(pl_builder *b, const plait_value *args, pl_array *array)
{
    if (!pl_arg(args, "chunks"))
        return array;
    pl_grid chunks = pl_chunks_of(b, pl_arg(args, "chunks"), array->rank, array->shape);
    return pl_rechunk(b, array, &chunks);
}

static pl_array *typed(pl_builder *b, const plait_value *args, const void *operand)
{
    const plait_type *type = pl_type_arg(b, args, "dtype");
    return type ? pl_astype(b, operand, type) : pl_array_of(b, operand);
}

static pl_array *rechunk(pl_builder *b, const plait_value *args)
{
    return chunked(b, args, pl_array_arg(b, args, "x"));
}

static pl_array *astype(pl_builder *b, const plait_value *args)
{
    return typed(b, args, pl_array_arg(b, args, "x"));
}

static pl_array *full(pl_builder *b, const plait_value *args)
{
    int64_t shape[PL_MAX_RANK];
    pl_array *value = typed(b, args, pl_arg(args, "value"));
    if (!pl_arg(args, "like")) {
        size_t rank = pl_integers_of(b, pl_arg(args, "shape"), shape);
        return chunked(b, args, pl_broadcast(b, value, rank, shape));
    }
    const pl_array *like = pl_array_arg(b, args, "like");
    return chunked(b, args,
                   pl_rechunk(b, pl_broadcast(b, value, like->rank, like->shape), &like->chunks));
}

static pl_array *from_bytes(pl_builder *b, const plait_value *args)
{
    const plait_value *bytes = pl_arg(args, "bytes"), *chunks = pl_arg(args, "chunks");
    const plait_type *type = pl_type_arg(b, args, "dtype");
    if (b->status || bytes->kind != PLAIT_KIND_BYTES || !pl_is_sequence(chunks) ||
        chunks->count > PL_MAX_RANK)
        return pl_refuse(b, PLAIT_INVALID,
                         "from_bytes() takes bytes, and the lengths of all chunks");
    uint64_t shape[PL_MAX_RANK] = {0};
    for (size_t axis = 0; axis < chunks->count; axis++)
        for (size_t i = 0; plait_value_item(chunks->items[axis], i); i++)
            shape[axis] += plait_value_int(chunks->items[axis]->items[i]);
    pl_buf *copy = pl_own_buffer(b, bytes->count, 1);
    if (copy)
        memcpy(copy->data, bytes->text, bytes->count);
    pl_array *flat = pl_array_of_buffer(b, type, (int64_t)(bytes->count / type->width), copy);
    return chunked(b, args, pl_reshape(b, flat, chunks->count, (int64_t *)shape));
}

static pl_array *sequence(pl_builder *b, const plait_value *args)
{
    int64_t count = pl_int_arg(b, args, "count", 0);
    pl_array *positions = pl_positions(b, 1, &count);
    pl_array *values = PL_MAP(b, "add(a, multiply(b, c))", pl_array_arg(b, args, "start"),
                              positions, pl_array_arg(b, args, "step"));
    if (pl_arg(args, "last"))
        values = PL_MAP(b, "where(a == b, c, d)", positions, PL_INT(b, count - 1),
                        pl_arg(args, "last"), values);
    return chunked(b, args, typed(b, args, values));
}

static pl_array *triangle(pl_builder *b, const plait_value *args)
{
    static const char *const tests[] = {"where(c - b <= d, a, False)",
                                        "where(c - b >= d, a, False)",
                                        "where(c - b == d, a, False)"};
    pl_array *array = pl_array_arg(b, args, "x");
    int part = 0;
    pl_ok(b, pl_arg_choice(args, "part", "lower upper diagonal", &part, b->err));
    if (array->rank == 1)
        array = pl_expand(b, array, 0, array->shape[0]);
    size_t rows = pl_axis_of(b, -2, array->rank);
    return PL_MAP(b, tests[part], array, pl_positions_along(b, array, rows),
                  pl_positions_along(b, array, rows + 1), PL_INT(b, pl_int_arg(b, args, "k", 0)));
}

/* Michael, Schucany and Haas draw the mean times this, or divided by it. */
#define WALD_RATIO "exp(-arccosh(1 + c * square(`draw:normal`(a)) / (2 * d)))"

/* In each formula, a and b are counters of its own, and the parameters follow. */
static const struct {
    const char *name, *valid, *formula;
} distributions[] = {
    {"random", "True", "`draw:uniform`(a)"},
    {"random32", "True", "`draw:single`(a)"},
    {"uniform", "isfinite(d - c)", "c + (d - c) * `draw:uniform`(a)"},
    {"integers", "c <= d", "`draw:integers`(a, c, d)"},
    {"normal", "d >= 0", "c + d * `draw:normal`(a)"},
    {"lognormal", "d >= 0", "exp(c + d * `draw:normal`(a))"},
    {"exponential", "c >= 0", "c * `draw:exponential`(a)"},
    {"gamma", "(c >= 0) & (d >= 0)", "d * `draw:gamma`(a, c)"},
    {"beta", "(c > 0) & (d > 0)", "`draw:beta`(a, c, d)"},
    {"chisquare", "c > 0", "2 * `draw:gamma`(a, c / 2)"},
    {"f", "(c > 0) & (d > 0)", "`draw:gamma`(a, c / 2) * d / (`draw:gamma`(b, d / 2) * c)"},
    {"standard_t", "c > 0", "`draw:normal`(a) * sqrt(c / 2 / `draw:gamma`(b, c / 2))"},
    {"standard_cauchy", "True", "`draw:normal`(a) / `draw:normal`(b)"},
    {"laplace", "d >= 0", "c + d * (`draw:exponential`(a) - `draw:exponential`(b))"},
    {"logistic", "d >= 0", "c + d * log(`draw:exponential`(a) / `draw:exponential`(b))"},
    {"gumbel", "d >= 0", "c - d * log(`draw:exponential`(a))"},
    {"rayleigh", "c >= 0", "c * sqrt(2 * `draw:exponential`(a))"},
    {"weibull", "c >= 0", "`draw:exponential`(a) ** (1 / c)"},
    {"pareto", "c > 0", "expm1(`draw:exponential`(a) / c)"},
    {"power", "c > 0", "`draw:uniform`(a) ** (1 / c)"},
    {"triangular", "(c <= d) & (d <= e) & (c < e)",
     "c + (d - c) * maximum(`draw:uniform`(a), `draw:uniform`(b))"
     " + (e - d) * minimum(`draw:uniform`(a), `draw:uniform`(b))"},
    {"poisson", "(c >= 0) & (c < 9e18)", "`draw:poisson`(a, c)"},
    {"binomial", "(c >= 0) & (d >= 0) & (d <= 1)", "`draw:binomial`(a, c, d)"},
    {"negative_binomial", "(c > 0) & (d > 0) & (d <= 1)",
     "`draw:poisson`(a, `draw:gamma`(b, c) * (1 - d) / d)"},
    {"logseries", "(c >= 0) & (c < 1)",
     "_convert(floor(`draw:exponential`(a) / -log(-expm1(`draw:uniform`(b) * log1p(-c)))), "
     "'int64') + 1"},
    {"wald", "(c > 0) & (d > 0)",
     "c * " WALD_RATIO " ** where(`draw:uniform`(b) * (1 + " WALD_RATIO ") <= 1, 1, -1)"},
    {"noncentral_chisquare", "(c > 0) & (d >= 0)",
     "2 * `draw:gamma`(a, c / 2 + `draw:poisson`(b, d / 2))"},
    {"noncentral_f", "(c > 0) & (d > 0) & (e >= 0)",
     "`draw:gamma`(a, c / 2 + `draw:poisson`(b, e / 2)) * d / (`draw:gamma`(~a, d / 2) * c)"},
    {"geometric", "(c > 0) & (c <= 1)",
     "_convert(floor(`draw:exponential`(a) / -log1p(-c)), 'int64') + 1"},
};

static pl_array *random_method(pl_builder *b, const plait_value *args)
{
    enum { MOST = 3 };
    const char *name = pl_text_arg(b, args, "name", "");
    size_t row = 0;
    while (row < PL_COUNT(distributions) && strcmp(distributions[row].name, name) != 0)
        row++;
    const plait_value *given = pl_arg(args, "parameters");
    size_t count = pl_is_sequence(given) ? given->count : 0;
    if (row == PL_COUNT(distributions) || count > MOST)
        return pl_refuse(b, PLAIT_UNSUPPORTED, "there is no distribution called '%s'", name);
    const void *operands[2 + MOST] = {&pl_false, &pl_false};
    for (size_t i = 0; i < count; i++)
        operands[2 + i] = pl_array_of(b, given->items[i]);
    pl_array *valid = pl_array_formula(b, distributions[row].valid, operands, 2 + count);
    const bool *all_valid = pl_array_elements(b, pl_reduce(b, valid, "all", ~0U), PLAIT_BOOL);
    if (!all_valid || !*all_valid)
        return pl_refuse(b, PLAIT_INVALID, "a parameter of %s() is out of range", name);

    int64_t shape[PL_MAX_RANK];
    size_t rank = pl_integers_of(b, pl_arg(args, "shape"), shape);
    pl_broadcast(b, valid, rank, shape);
    int64_t seed = pl_int_arg(b, args, "seed", 0);
    pl_hash key = pl_hash_bytes(&seed, sizeof seed, 0);
    pl_array *positions = pl_positions(b, rank, shape);
    operands[0] = PL_MAP(b, "a + b", positions, PL_INT(b, key.low));
    operands[1] = PL_MAP(b, "a + b", positions, PL_INT(b, key.high));
    return chunked(
        b, args,
        typed(b, args, pl_array_formula(b, distributions[row].formula, operands, 2 + count)));
}

static pl_array *elementwise(pl_builder *b, const plait_value *args)
{
    const plait_value *operands = pl_arg(args, "operands");
    if (!pl_is_sequence(operands))
        return pl_refuse(b, PLAIT_TYPE, "'operands' must be a list");
    const void *const *items = (const void *const *)operands->items;
    if (pl_arg(args, "formula"))
        return pl_array_formula(b, pl_text_arg(b, args, "formula", ""), items, operands->count);
    return pl_elementwise(b, pl_text_arg(b, args, "name", ""), items, operands->count,
                          pl_arg(args, "options"));
}

const pl_array_method pl_array_creation_methods[] = {
    {"rechunk", "x! chunks!", rechunk, "The same array under other chunks."},
    {"astype", "x! dtype!", astype, "The array as another type."},
    {"full", "value! shape like dtype chunks", full, "`value`, broadcast to a shape."},
    {"from_bytes", "bytes! dtype! chunks!", from_bytes, "A copy of elements in C order."},
    {"sequence", "start! step! count! last dtype chunks", sequence, "Evenly spaced values."},
    {"triangle", "x! part! k", triangle, "Zeros outside the 'lower', 'upper' or 'diagonal' part."},
    {"random", "name! seed! shape! parameters dtype chunks", random_method,
     "Draws from one of NumPy's distributions."},
    {"elementwise", "operands! name options formula", elementwise,
     "One of NumPy's functions, or a formula in a, b, c and so on."},
    {0},
};
