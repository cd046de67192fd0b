#include "array/numpy.h"

#include "array/node.h"
#include "expr/parse.h"
#include "expr/typing.h"
#include "kernel/cast.h"

/* Which operands a rule is for: the kind of their common type. */
enum { BOOLS = 1, INTEGERS = 2, FLOATS = 4, COMPLEX = 8, TIMES = 16 };
enum { WHOLE = BOOLS | INTEGERS, REAL = WHOLE | FLOATS, NUMBERS = REAL | COMPLEX };

#define LARGER_PART "fmax(abs(real(a)), abs(imag(a)))"

/* Where NumPy differs from pandas, or has more. The first rule that fits applies, to operands that
 * have been given their common type. A name that starts with an underscore is the tables' own. */
static const struct rule {
    const char *name;
    int kinds;
    const char *formula;
} rules[] = {
    {"floor_divide", BOOLS, "floor_divide(_convert(a, 'int8'), b)"},
    {"floor_divide", INTEGERS, "`floordiv:integers`(a, b)"},
    {"remainder", BOOLS, "remainder(_convert(a, 'int8'), b)"},
    {"remainder", INTEGERS, "`mod:integers`(a, b)"},
    {"fmod", WHOLE,
     "where((a < 0) != (b < 0), negative(remainder(negative(a), b)), remainder(a, b))"},
    {"fmod", FLOATS, "copysign(abs(a) % abs(b), a)"},
    {"power", BOOLS, "_convert(a, 'int8') ** b"},
    {"float_power", REAL, "_convert(a, 'float64') ** b"},
    {"divide", BOOLS, "_convert(a, 'float64') / b"},
    {"reciprocal", BOOLS, "_convert(a, 'int8')"},
    {"conjugate", BOOLS, "_convert(a, 'int8')"},
    {"reciprocal", INTEGERS, "where(abs(a) == 1, a, a * 0)"},
    {"reciprocal", NUMBERS, "divide(1, a)"},
    {"bitwise_and", WHOLE, "a & b"},
    {"bitwise_or", WHOLE, "a | b"},
    {"bitwise_xor", WHOLE, "a ^ b"},
    {"left_shift", BOOLS, "left_shift(_convert(a, 'int8'), b)"},
    {"right_shift", BOOLS, "right_shift(_convert(a, 'int8'), b)"},
    {"lcm", INTEGERS, "abs(floor_divide(a, gcd(a, b)) * b)"},
    {"heaviside", REAL, "where(a == 0, copysign(b, b), (sign(copysign(a, a)) + 1) / 2)"},
    {"sinc", REAL, "where(a == 0, 1, sin(a * 3.141592653589793) / (a * 3.141592653589793))"},
    {"fix", REAL, "trunc(a)"},
    {"isposinf", REAL, "isinf(a) & (a > 0)"},
    {"isneginf", REAL, "isinf(a) & (a < 0)"},
    {"isnan", WHOLE, "a != a"},
    {"isnan", TIMES, "isna(a)"},
    {"isnat", TIMES, "isna(a)"},
    {"isfinite", TIMES, "notna(a)"},
    {"clip", REAL | TIMES, "minimum(maximum(a, b), c)"},
    {"isclose", NUMBERS,
     "equal(a, b) | isfinite(b) & (absolute(subtract(a, b)) <= real(d) + real(c) * absolute(b))"
     " | (real(e) != 0) & isnan(a) & isnan(b)"},
    {"nan_to_num", REAL, "where(isnan(a), b, where(isposinf(a), c, where(isneginf(a), d, a)))"},
    {"nan_to_num", COMPLEX,
     "complex(nan_to_num(real(a), real(b), real(c), real(d)),"
     " nan_to_num(imag(a), real(b), real(c), real(d)))"},
    {"fraction", REAL, "copysign(where(isinf(a), 0, fabs(a) - trunc(fabs(a))), a)"},
    {"whole", REAL, "copysign(trunc(a), a)"},
    {"conjugate", REAL, "a"},
    {"real", REAL | TIMES, "a"},
    {"imag", REAL, "where(False, a, False)"},
    {"angle", REAL, "arctan2(False, a)"},

    {"add", COMPLEX, "complex(real(a) + real(b), imag(a) + imag(b))"},
    {"subtract", COMPLEX, "complex(real(a) - real(b), imag(a) - imag(b))"},
    {"multiply", COMPLEX,
     "complex(real(a) * real(b) - imag(a) * imag(b), real(a) * imag(b) + imag(a) * real(b))"},
    {"square", COMPLEX, "multiply(a, a)"},
    {"negative", COMPLEX, "complex(-real(a), -imag(a))"},
    {"positive", COMPLEX, "a"},
    {"conjugate", COMPLEX, "complex(real(a), -imag(a))"},
    {"absolute", COMPLEX, /* as NumPy does it, in a fraction of hypot()'s time */
     "where(isinf(" LARGER_PART ") | equal(a, 0), 1,"
     " sqrt(1 + square(minimum(abs(real(a)), abs(imag(a))) / " LARGER_PART "))) * " LARGER_PART},
    {"sign", COMPLEX, "where(equal(a, 0), a, divide(a, absolute(a)))"},
    {"angle", COMPLEX, "arctan2(imag(a), real(a))"},
    {"rint", COMPLEX, "complex(rint(real(a)), rint(imag(a)))"},
    {"equal", COMPLEX, "(real(a) == real(b)) & (imag(a) == imag(b))"},
    {"not_equal", COMPLEX, "~equal(a, b)"},
    {"less", COMPLEX, "(real(a) < real(b)) | (real(a) == real(b)) & (imag(a) < imag(b))"},
    {"less_equal", COMPLEX, "less(a, b) | equal(a, b)"},
    {"greater", COMPLEX, "less(b, a)"},
    {"greater_equal", COMPLEX, "less_equal(b, a)"},
    {"maximum", COMPLEX, "where(isnan(a) | less(b, a), a, b)"},
    {"minimum", COMPLEX, "where(isnan(a) | less(a, b), a, b)"},
    {"isnan", COMPLEX, "isnan(real(a)) | isnan(imag(a))"},
    {"isinf", COMPLEX, "isinf(real(a)) | isinf(imag(a))"},
    {"isfinite", COMPLEX, "isfinite(real(a)) & isfinite(imag(a))"},
    {"logical_not", COMPLEX, "equal(a, 0)"},
    {"log10", COMPLEX, "complex(log10(absolute(a)), angle(a) / 2.302585092994046)"},
    {"log2", COMPLEX, "complex(log2(absolute(a)), angle(a) / 0.6931471805599453)"},
    {"log1p", COMPLEX, "log(add(a, 1))"},
    {"expm1", COMPLEX, "subtract(exp(a), 1)"},
    {"real", COMPLEX, "`complex:real`(a)"},
    {"imag", COMPLEX, "`complex:imag`(a)"},
};

static int kind_of(const plait_type *type)
{
    return pl_is_complex(type)      ? COMPLEX
           : pl_is_float(type)      ? FLOATS
           : pl_is_integer(type)    ? INTEGERS
           : type->id == PLAIT_BOOL ? BOOLS
                                    : TIMES;
}

static plait_type_id part_of(const plait_type *type)
{
    return pl_is_complex(type) ? type->id - PLAIT_COMPLEX64 + PLAIT_FLOAT32 : type->id;
}

static plait_status common_time(pl_expr *const *args, size_t count, plait_type **out,
                                plait_error *err)
{
    const plait_type *time = NULL;
    pl_unit unit = PL_SECONDS;
    for (size_t i = 0; i < count; i++) {
        const plait_type *type = args[i]->type;
        time = time || !pl_is_time(type) ? time : type;
        unit = pl_is_time(type) ? PL_MAX(unit, type->unit) : unit;
    }
    for (size_t i = 0; i < count; i++) {
        const plait_type *type = args[i]->type;
        bool is_zero = pl_is_numeric(type) && pl_literal_number(args[i]) == 0;
        if (!time || (type->id != time->id && (time->id != PLAIT_DURATION || !is_zero)))
            return pl_fail(err, PLAIT_TYPE, "%s and %s have no common type", type->name,
                           time ? time->name : "a number");
    }
    *out = pl_type_in(time ? time->id : PLAIT_DURATION, unit);
    return PLAIT_OK;
}

plait_status pl_numpy_common_type(pl_expr *const *args, size_t count, plait_type **out,
                                  plait_error *err)
{
    /* Those of the arrays, and of the bare numbers. */
    plait_type_id ids[2] = {PLAIT_NULL, PLAIT_NULL};
    bool complex_ = false;
    for (size_t i = 0; i < count; i++) {
        const plait_type *type = args[i]->type;
        if (kind_of(type) == TIMES)
            return common_time(args, count, out, err);
        plait_type_id *id = &ids[args[i]->weak];
        *id = *id ? pl_promote(*id, part_of(type)) : part_of(type);
        complex_ |= pl_is_complex(type);
    }
    plait_type_id id = ids[0] ? ids[0] : ids[1] ? ids[1] : PLAIT_FLOAT64;
    if (ids[1] && kind_of(pl_type(ids[1])) > kind_of(pl_type(id)))
        id = ids[1];
    *out = pl_type(complex_ ? (id == PLAIT_FLOAT64 ? PLAIT_COMPLEX128 : PLAIT_COMPLEX64) : id);
    return PLAIT_OK;
}

static plait_status check_fit(const pl_expr *expr, const plait_type *type, plait_error *err)
{
    if (!expr->weak || !pl_is_integer(expr->type) || !pl_is_integer(type))
        return PLAIT_OK;
    PL_AUTO pl_vec *fitted = NULL;
    PL_TRY(pl_convert_exactly(expr->literal, type, &fitted, err));
    if (!pl_row_is_valid(fitted, 0))
        return pl_element_error(PLAIT_OVERFLOW, expr->literal, 0, "is out of bounds for", type,
                                err);
    return PLAIT_OK;
}

plait_status pl_numpy_cast(const pl_expr *expr, const plait_type *type, pl_expr **out,
                           plait_error *err)
{
    const plait_type *from = expr->type;
    char text[120];
    if (pl_same(from, type) || (pl_is_numeric(from) && pl_is_numeric(type))) {
        PL_TRY(check_fit(expr, type, err));
        return pl_expr_widen(expr, type, out, err);
    }
    if (pl_is_complex(type))
        (void)snprintf(text, sizeof text,
                       "complex(_convert(real(a), '%s'), _convert(imag(a), '%s'))",
                       pl_type(part_of(type))->name, pl_type(part_of(type))->name);
    else if (pl_is_complex(from))
        (void)snprintf(text, sizeof text,
                       type->id == PLAIT_BOOL ? "not_equal(a, 0)" : "_convert(real(a), '%s')",
                       type->name);
    else if (pl_is_time(from) && from->id == type->id)
        return pl_expr_widen(expr, type, out, err);
    else if (pl_is_time(from))
        (void)snprintf(text, sizeof text, "_%s(_astype(a, 'int64'), '%s')",
                       pl_is_time(type) ? "astype" : "convert", type->name);
    else /* NaN gives the lowest int64, which is a missing time */
        (void)snprintf(text, sizeof text, "_astype(_convert(a, 'int64'), '%s')", type->name);
    return pl_numpy_formula(text, (pl_expr *[]){(pl_expr *)expr}, 1, out, err);
}

static plait_status cast_all(pl_expr *const *args, size_t count, const plait_type *type,
                             pl_values *out, plait_error *err)
{
    for (size_t i = 0; i < count; i++) {
        PL_AUTO pl_expr *cast = NULL;
        PL_TRY(pl_numpy_cast(args[i], type, &cast, err));
        PL_TRY(pl_values_add(out, cast, err));
    }
    return PLAIT_OK;
}

static plait_status choose(pl_expr *const *args, pl_expr **out, plait_error *err)
{
    plait_type *type;
    PL_VALUES(cast);
    PL_TRY(pl_numpy_common_type(args + 1, 2, &type, err));
    PL_TRY(cast_all(args, 1, pl_type(PLAIT_BOOL), &cast, err));
    PL_TRY(cast_all(args + 1, 2, type, &cast, err));
    return pl_numpy_formula(pl_is_complex(type)
                                ? "complex(where(a, real(b), real(c)), where(a, imag(b), imag(c)))"
                                : "_where(b, a, c)",
                            PL_EXPRS(cast.at), 3, out, err);
}

plait_status pl_numpy_call(const char *name, pl_expr *const *args, size_t count,
                           const plait_value *options, pl_expr **out, plait_error *err)
{
    if (strcmp(name, "where") == 0 && count == 3)
        return choose(args, out, err);
    plait_type *type = NULL;
    int kind = pl_numpy_common_type(args, count, &type, NULL) == PLAIT_OK ? kind_of(type) : 0;
    PL_VALUES(cast);
    for (const struct rule *rule = rules; rule < rules + PL_COUNT(rules); rule++) {
        if (rule->kinds & kind && strcmp(rule->name, name) == 0) {
            PL_TRY(cast_all(args, count, type, &cast, err));
            return pl_numpy_formula(rule->formula, PL_EXPRS(cast.at), count, out, err);
        }
    }
    /* pow() takes ten times as long, and differs by a unit or two in the last place. */
    if (kind == FLOATS && count == 2 && strcmp(name, "power") == 0) {
        double exponent = pl_literal_number(args[1]);
        const char *product = exponent == 3    ? "a * a * a"
                              : exponent == 4  ? "square(a * a)"
                              : exponent == -1 ? "1 / a"
                                               : NULL;
        PL_TRY(cast_all(args, product ? 1 : 0, type, &cast, err));
        if (product)
            return pl_numpy_formula(product, PL_EXPRS(cast.at), 1, out, err);
    }
    if (kind != COMPLEX)
        return pl_expr_call(name, (plait_value *const *)args, count, options, out, err);
    char longer[64];
    (void)snprintf(longer, sizeof longer, "complex:%s", name);
    if (!pl_function_find(longer))
        return pl_fail(err, PLAIT_TYPE, "%s() does not apply to complex numbers", name);
    PL_TRY(cast_all(args, count, type, &cast, err));
    return pl_expr_call(longer, cast.at, count, options, out, err);
}

typedef struct letters {
    pl_scope scope;
    pl_expr *const *args;
    size_t count;
} letters;

static plait_status look_up(pl_scope *scope, const plait_value *name, bool variable,
                            plait_value **out, plait_error *err)
{
    const letters *self = (letters *)scope;
    size_t number = (size_t)(name->text[0] - 'a');
    if (name->count != 1 || number >= self->count)
        return pl_fail(err, PLAIT_INVALID, "an operand called '%s' is needed", name->text);
    *out = pl_retain(self->args[number]);
    return PLAIT_OK;
}

static plait_status call(pl_scope *scope, const char *name, plait_value *const *args, size_t count,
                         const plait_value *options, plait_value **out, plait_error *err)
{
    if (name[0] == '_' || strchr(name, ':'))
        return pl_expr_call(name + (name[0] == '_'), args, count, options, (pl_expr **)out, err);
    PL_VALUES(exprs);
    for (size_t i = 0; i < count; i++) {
        PL_AUTO pl_expr *expr = NULL;
        PL_TRY(pl_expr_of(args[i], &expr, err));
        PL_TRY(pl_values_add(&exprs, expr, err));
    }
    return pl_numpy_call(name, PL_EXPRS(exprs.at), count, options, (pl_expr **)out, err);
}

plait_status pl_numpy_formula(const char *text, pl_expr *const *args, size_t count, pl_expr **out,
                              plait_error *err)
{
    letters scope = {{look_up, call}, args, count};
    return pl_parse_expr(text, &scope.scope, out, err);
}
