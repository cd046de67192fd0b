/* Reductions across the columns of each row, as expressions. */
#include "frame/aggregate/methods.h"
#include "frame/formula.h"
#include "frame/suspects.h"

typedef struct row {
    const pl_call *call;
    pl_fields fields;
    bool skipna;
} row;

/* Applies `each` to every column as a, with `extra` as b; then joins the results two by two. */
static plait_status fold(const row *self, const char *each, const void *extra, const char *join,
                         pl_expr **out, plait_error *err)
{
    PL_VALUES(parts);
    PL_TRY(pl_values_extend(&parts, self->fields.columns.at, self->fields.columns.count, err));
    pl_expr **at = (pl_expr **)parts.at;
    for (size_t i = 0; i < parts.count; i++)
        PL_TRY(PL_FORMULA(&at[i], err, each, at[i], extra));
    for (size_t gap = 1; gap < parts.count; gap *= 2)
        for (size_t i = 0; i + gap < parts.count; i += 2 * gap)
            PL_TRY(PL_FORMULA(&at[i], err, join, at[i], at[i + gap]));
    PL_REPLACE(out, pl_retain(at[0]));
    return PLAIT_OK;
}

static plait_status count(const row *self, pl_expr **out, plait_error *err)
{
    return fold(self, "convert(notna(a), 'int64')", NULL, "a + b", out, err);
}

static plait_status at_least(const row *self, pl_expr **inout, plait_error *err)
{
    const plait_value *least = pl_arg(self->call->args, "min_count");
    PL_AUTO pl_expr *present = NULL;
    if (!least || !least->integer)
        return PLAIT_OK;
    PL_TRY(count(self, &present, err));
    return PL_FORMULA(inout, err, "where(a, b >= c)", *inout, present, least);
}

static plait_status sum(const row *self, pl_expr **out, plait_error *err)
{
    const plait_type *type = PL_EXPRS(self->fields.columns.at)[0]->type;
    const char *filled = type->id == PLAIT_TEXT       ? "fillna(a, '')"
                         : type->id == PLAIT_DURATION ? "fillna(a, '0s')"
                                                      : "fillna(a, 0)";
    PL_TRY(fold(self, self->skipna ? filled : "a", NULL, "a + b", out, err));
    return at_least(self, out, err);
}

static plait_status product(const row *self, pl_expr **out, plait_error *err)
{
    PL_TRY(fold(self, self->skipna ? "fillna(a, 1)" : "a", NULL, "a * b", out, err));
    return at_least(self, out, err);
}

/* Keeps the type of `*inout` where dividing by an int64 has widened a float32. */
static plait_status like_columns(const row *self, pl_expr **inout, plait_error *err)
{
    const plait_type *type = PL_EXPRS(self->fields.columns.at)[0]->type;
    return pl_is_float(type) ? PL_FORMULA(inout, err, "convert(a, b)", *inout, type) : PLAIT_OK;
}

static plait_status mean(const row *self, pl_expr **out, plait_error *err)
{
    PL_AUTO pl_expr *total = NULL, *present = NULL;
    PL_TRY(sum(self, &total, err));
    PL_TRY(count(self, &present, err));
    PL_TRY(PL_FORMULA(out, err, "a / where(b, b > 0)", total, present));
    return like_columns(self, out, err);
}

/* The sum of a power of the distances from the mean. */
static plait_status moment(const row *self, const char *power, pl_expr **out, plait_error *err)
{
    PL_AUTO pl_expr *centre = NULL;
    PL_TRY(mean(self, &centre, err));
    return fold(self, power, centre, "a + b", out, err);
}

#define POWER(n) "where((a - b) ** " #n ", notna(a) | isna(b), 0)"

/* `formula` has the sum of squares as a, the count as b, ddof as c, and the sum of `higher` as d.
 */
static plait_status spread(const row *self, const char *formula, const char *higher, pl_expr **out,
                           plait_error *err)
{
    PL_AUTO pl_expr *squares = NULL, *present = NULL, *more = NULL;
    PL_AUTO plait_value *one = NULL;
    PL_TRY(plait_build(&one, err, "i", 1));
    PL_TRY(moment(self, POWER(2), &squares, err));
    if (higher)
        PL_TRY(moment(self, higher, &more, err));
    PL_TRY(count(self, &present, err));
    PL_TRY(PL_FORMULA(out, err, formula, squares, present, pl_arg(self->call->args, "ddof") ?: one,
                      more));
    return like_columns(self, out, err);
}

static plait_status quantile(const row *self, pl_expr **out, plait_error *err)
{
    const plait_value *way = pl_arg(self->call->args, "interpolation"),
                      *q = pl_arg(self->call->args, "q");
    if ((way && !pl_is_text(way, "linear")) || pl_is_sequence(q))
        return pl_fail(err, PLAIT_UNSUPPORTED,
                       "along axis=1, q= is one number and interpolation= is 'linear'");
    const plait_type *type = PL_EXPRS(self->fields.columns.at)[0]->type;
    if (!pl_is_numeric(type))
        return pl_fail(err, PLAIT_TYPE, "a quantile along axis=1 needs numbers, not %s",
                       type->name);
    PL_TRY(fold(self, "a", NULL, "merged(a, b)", out, err));
    PL_TRY(PL_FORMULA(
        out, err, q ? "merged_quantile(merged(a, nan), b)" : "merged_quantile(merged(a, nan), 0.5)",
        *out, q));
    PL_TRY(PL_FORMULA(out, err, "convert(a, b)", *out,
                      pl_type_with(PLAIT_FLOAT64, type->missing == PL_NULLABLE)));
    return like_columns(self, out, err);
}

static plait_status extreme(const row *self, bool greatest, pl_expr **out, plait_error *err)
{
    return fold(self, "a", NULL,
                greatest ? "where(a, isna(b) | (a >= b), b)" : "where(a, isna(b) | (a <= b), b)",
                out, err);
}

static plait_status label_of_extreme(const row *self, bool greatest, pl_expr **out,
                                     plait_error *err)
{
    PL_AUTO pl_expr *best = NULL;
    PL_AUTO plait_value *labels = NULL;
    PL_TRY(extreme(self, greatest, &best, err));
    PL_TRY(PL_FORMULA(out, err, "-1", NULL));
    for (size_t i = self->fields.columns.count; i--;) {
        PL_AUTO plait_value *number = NULL;
        PL_TRY(plait_build(&number, err, "z", i));
        PL_TRY(PL_FORMULA(out, err, "where(a, b == c, d)", number, self->fields.columns.at[i], best,
                          *out));
    }
    PL_TRY(pl_list(self->fields.labels.at, self->fields.labels.count, &labels, err));
    return PL_FORMULA(out, err, "lookup(a, b)", *out, labels);
}

/* Counts the values that equal no earlier one. */
static plait_status distinct(const row *self, pl_expr **out, plait_error *err)
{
    pl_expr *const *columns = PL_EXPRS(self->fields.columns.at);
    PL_TRY(PL_FORMULA(out, err, "0", NULL));
    for (size_t i = 0; i < self->fields.columns.count; i++) {
        PL_AUTO pl_expr *seen = NULL;
        PL_TRY(PL_FORMULA(&seen, err, self->skipna ? "isna(a)" : "False", columns[i]));
        for (size_t j = 0; j < i; j++) {
            plait_status status = PL_FORMULA(&seen, err, "a | (b == c) | isna(b) & isna(c)", seen,
                                             columns[i], columns[j]);
            if (status == PLAIT_TYPE)
                status =
                    PL_FORMULA(&seen, err, "a | isna(b) & isna(c)", seen, columns[i], columns[j]);
            PL_TRY(status);
        }
        PL_TRY(PL_FORMULA(out, err, "a + where(0, b, 1)", *out, seen));
    }
    return PLAIT_OK;
}

/* Gives the columns one type. With `counting`, bools and narrow integers become 64-bit, or with
 * `as_reals` floats. */
static plait_status unite(row *self, bool counting, bool as_reals, plait_error *err)
{
    pl_expr **columns = (pl_expr **)self->fields.columns.at;
    PL_AUTO plait_type *type = pl_type(PLAIT_NULL);
    bool all_bools = true;
    for (size_t i = 0; i < self->fields.columns.count; i++)
        all_bools &= columns[i]->type->id == PLAIT_BOOL;
    for (size_t i = 0; i < self->fields.columns.count; i++) {
        PL_AUTO plait_type *so_far = PL_MOVE(type);
        const plait_type *own = columns[i]->type;
        if (own->id == PLAIT_BOOL && (counting || !all_bools))
            own = pl_type_with(PLAIT_INT8, own->missing);
        PL_TRY(pl_type_common(so_far, own, &type, err));
    }
    if (type->missing == PL_GAPPED)
        PL_REPLACE(&type, pl_type(PLAIT_FLOAT64));
    if (as_reals && pl_is_integer(type))
        PL_REPLACE(&type, pl_type_with(PLAIT_FLOAT64, type->missing));
    if (counting && pl_is_integer(type))
        PL_REPLACE(&type,
                   pl_type_with(pl_is_signed(type) ? PLAIT_INT64 : PLAIT_UINT64, type->missing));
    for (size_t i = 0; i < self->fields.columns.count; i++)
        PL_TRY(PL_FORMULA(&columns[i], err, "convert(a, b)", columns[i], type));
    return PLAIT_OK;
}

/* The `total` of columns of one type, which may be integers with gaps: see frame/suspects.h. */
static plait_status guarded(row *self,
                            plait_status (*total)(const row *, pl_expr **, plait_error *),
                            pl_expr **out, plait_error *err)
{
    pl_values *columns = &self->fields.columns;
    PL_AUTO pl_expr *in_floats = NULL;
    bool suspect;
    PL_TRY(total(self, out, err));
    PL_TRY(pl_needs_guard(self->call, columns->at, columns->count, &suspect, err));
    if (!suspect)
        return PLAIT_OK;
    PL_TRY(unite(self, true, true, err));
    PL_TRY(total(self, &in_floats, err));
    return pl_guard(self->call, in_floats, out, err);
}

enum {
    COUNT,
    NUNIQUE,
    ANY,
    ALL,
    MIN,
    MAX,
    IDXMIN,
    IDXMAX,
    MEDIAN,
    QUANTILE,
    SUM,
    PROD,
    MEAN,
    VAR,
    STD,
    SEM,
    SKEW,
    KURT,
    KURTOSIS
};
static const char reductions[] = "count nunique any all min max idxmin idxmax median quantile sum "
                                 "prod mean var std sem skew kurt kurtosis";

/* Under NumPy's rules a missing value has a truth too. */
static plait_status under_numpy_rules(pl_expr **column, plait_error *err)
{
    const plait_type *type = (*column)->type;
    if (type->missing != PL_NULLABLE)
        return PLAIT_OK;
    return PL_FORMULA(column, err, "convert(a, b)", *column, pl_type(type->id));
}

#define TRUTH "astype(a, 'bool')"

static plait_status reduce(row *self, int how, pl_expr **out, plait_error *err)
{
    if (how >= MIN)
        PL_TRY(unite(self, how >= SUM, how >= MEAN, err));
    for (size_t i = 0; (how == ANY || how == ALL) && i < self->fields.columns.count; i++)
        PL_TRY(under_numpy_rules((pl_expr **)&self->fields.columns.at[i], err));
    switch (how) {
    case COUNT:
        return count(self, out, err);
    case NUNIQUE:
        return distinct(self, out, err);
    case ANY:
        return fold(self, self->skipna ? "notna(a) & " TRUTH : "isna(a) | " TRUTH, NULL, "a | b",
                    out, err);
    case ALL:
        return fold(self, "isna(a) | " TRUTH, NULL, "a & b", out, err);
    case MIN:
    case MAX:
        return extreme(self, how == MAX, out, err);
    case IDXMIN:
    case IDXMAX:
        return label_of_extreme(self, how == IDXMAX, out, err);
    case MEDIAN:
    case QUANTILE:
        return quantile(self, out, err);
    case SUM:
        return guarded(self, sum, out, err);
    case PROD:
        return guarded(self, product, out, err);
    case MEAN:
        return mean(self, out, err);
    case VAR:
        return spread(self, "where(a / (b - c), b > c)", NULL, out, err);
    case STD:
        return spread(self, "where(sqrt(a / (b - c)), b > c)", NULL, out, err);
    case SEM:
        return spread(self, "where(sqrt(a / (b - c) / b), b > c)", NULL, out, err);
    case SKEW:
        return spread(self,
                      "where(where(b * sqrt(b - 1) / (b - 2) * d / a ** 1.5, a != 0, 0), b > 2)",
                      POWER(3), out, err);
    default:
        return spread(self,
                      "where(where((b * (b + 1) * d / a ** 2 - 3 * (b - 1)) * (b - 1) / ((b - 2) * "
                      "(b - 3)), a != 0, 0), b > 3)",
                      POWER(4), out, err);
    }
}

static void drop_row(row *self)
{
    pl_fields_drop(&self->fields);
}

static plait_status reduce_rows(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_view *view = call->self;
    __attribute__((cleanup(drop_row))) row self = {call, .skipna = true};
    int how = COUNT;
    if (view->shape != PL_TABLE)
        return pl_fail(err, PLAIT_INVALID, "only a table has an axis 1");
    PL_TRY(pl_arg_choice(call->args, "how", reductions, &how, err));
    PL_TRY(pl_arg_bool(call->args, "skipna", &self.skipna, err));
    for (size_t c = 0; c < view->columns->count; c++) {
        bool wanted;
        PL_TRY(pl_type_is_wanted(call->args, pl_view_column(view, c)->type, &wanted, err));
        if (wanted)
            PL_TRY(
                pl_fields_add(&self.fields, view->labels->items[c], view->columns->items[c], err));
    }
    PL_AUTO pl_expr *result = NULL, *complete = NULL;
    if (!self.fields.columns.count) {
        PL_TRY(PL_FORMULA(&result, err, "convert(None, 'float64')", NULL));
        PL_TRY(pl_fields_add(&self.fields, NULL, result, err));
    }
    PL_TRY(reduce(&self, how, &result, err));
    if (how == IDXMIN || how == IDXMAX) {
        PL_TRY(fold(&self, "notna(a)", NULL, self.skipna ? "a | b" : "a & b", &complete, err));
        PL_TRY(PL_FORMULA(&result, err,
                          self.skipna
                              ? "require(a, b, 'encountered all NA values in a row')"
                              : "require(a, b, 'encountered an NA value with skipna=False')",
                          result, complete));
    } else if (!self.skipna && how >= MIN && how <= QUANTILE) {
        PL_TRY(fold(&self, "notna(a)", NULL, "a & b", &complete, err));
        PL_TRY(PL_FORMULA(&result, err, "where(a, b)", result, complete));
    }
    return pl_frame_series(view, how == QUANTILE ? pl_arg(call->args, "q") : NULL, result, out,
                           err);
}

const pl_method pl_across_methods[] = {
    {"reduce_rows", "self! how! numeric_only bool_only skipna min_count ddof q interpolation",
     reduce_rows, "The aggregate `how` of each row of a table."},
    {0},
};
