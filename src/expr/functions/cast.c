/* Changing types: the plain conversion that rules use, and astype() with pandas' checks. */
#include <math.h>

#include "column/mixed.h"
#include "expr/node.h"
#include "expr/typing.h"
#include "kernel/cast.h"
#include "kernel/times.h"

/* Reads the option, and leaves in it the type rather than its name. */
static plait_status settle_target(pl_typing *call, plait_error *err)
{
    const plait_value *given = pl_arg(call->options, "dtype");
    PL_AUTO plait_type *type = NULL;
    PL_TRY(pl_as_type(given ? given : &pl_none, &type, err));
    if (type->id == PLAIT_PERIOD) {
        pl_frequency frequency;
        PL_AUTO plait_value *name = NULL;
        PL_TRY(pl_period_parse(type->zone->text, &frequency, err));
        PL_TRY(plait_build(&name, err, "s", frequency.name));
        PL_TRY(pl_type_new(&(plait_type){.id = PLAIT_PERIOD, .zone = name}, &call->type, err));
    } else {
        call->type = PL_MOVE(type);
    }
    plait_value *options;
    PL_TRY(plait_build(&options, err, "{s: v}", "dtype", call->type));
    PL_REPLACE(&call->options, options);
    return PLAIT_OK;
}

static plait_status plan_conversion(pl_typing *call, plait_error *err)
{
    const plait_type *from = pl_operand_type(call, 0);
    pl_conversion conversion = pl_conversion_between(from, call->type);
    if (!conversion.possible)
        return pl_fail(err, PLAIT_TYPE, "cannot convert %s to %s", from->name, call->type->name);
    call->can_fail = conversion.can_fail;
    call->keeps_order = conversion.keeps_order;
    return PLAIT_OK;
}

static plait_status convert_rule(pl_typing *call, plait_error *err)
{
    PL_TRY(settle_target(call, err));
    if (pl_same(pl_operand_type(call, 0), call->type))
        return pl_returns_operand(call, 0);
    return plan_conversion(call, err);
}

static plait_status prepare_categories(const pl_expr *call, void **out, plait_error *err)
{
    if (call->type->id != PLAIT_CATEGORY)
        return PLAIT_OK;
    return pl_lookup_new(call->type->categories->vector, (pl_lookup **)out, err);
}

static plait_status convert_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    return pl_convert(in->args[0], in->call->type, in->prepared, out, err);
}

static bool is_whole(const plait_type *type)
{
    return type->id == PLAIT_BOOL || pl_is_integer(type);
}

/* pandas takes NumPy's numbers into a nullable integer or bool only if they stay the same. */
static bool must_be_exact(const plait_type *from, const plait_type *to)
{
    return is_whole(to) && to->missing == PL_NULLABLE && pl_is_numeric(from) &&
           from->missing != PL_NULLABLE && pl_promote(from->id, to->id) != to->id;
}

static bool refuses_missing(const plait_type *to)
{
    return is_whole(to) && to->missing == PL_NUMPY;
}

static plait_status astype_time(pl_typing *call, plait_error *err)
{
    const plait_type *from = pl_operand_type(call, 0), *to = call->type;
    if (to->id == PLAIT_BOOL)
        return pl_lower(call, err, "convert(x, 'int64') != 0");
    if (pl_is_integer(to) && from->id != PLAIT_DATE) /* NaT is the lowest int64 */
        return pl_lower(call, err,
                        "whole(convert(convert(x, 'int64').fillna(%" PRId64 "), @dtype))",
                        INT64_MIN);
    bool zoned = from->id == PLAIT_TIMESTAMP && from->zone;
    if (to->id == PLAIT_TIMESTAMP && zoned != (to->zone != NULL))
        return pl_fail(err, PLAIT_TYPE, "use dt.tz_localize() to add or remove a time zone");
    if (zoned && pl_is_temporal(to) && to->id != PLAIT_TIMESTAMP)
        return pl_lower(call, err, "convert(x.dt.tz_localize(None), @dtype)");
    return pl_lower(call, err, "convert(x, @dtype)");
}

static plait_status astype_rule(pl_typing *call, plait_error *err)
{
    PL_TRY(settle_target(call, err));
    const plait_type *to = call->type;
    if (to->id == PLAIT_OBJECT)
        return pl_lower(call, err, "as_objects(x)");
    if (pl_is_mixed(pl_operand_type(call, 0)) && to->id != PLAIT_TEXT)
        return pl_mixed_rule(call, err);
    if (to->id != PLAIT_CATEGORY)
        PL_TRY(pl_operand_decode(call, 0, err));
    if (pl_operand_type(call, 0)->missing == PL_GAPPED && to->id == PLAIT_TEXT)
        PL_TRY(pl_operand_convert(call, 0, pl_type(PLAIT_FLOAT64), err));
    const plait_type *from = pl_operand_type(call, 0);
    if (pl_is_temporal(from))
        return astype_time(call, err);
    if (from->id == PLAIT_INT64 && pl_is_temporal(to))
        return pl_lower(call, err, "convert(x, @dtype).where(x != %" PRId64 ")", INT64_MIN);
    if (to == pl_type(PLAIT_BOOL) && from->missing != PL_NULLABLE && from->id <= PLAIT_TEXT)
        return pl_lower(call, err,
                        from == to ? "whole(x.fillna(True))" /* its gaps are NaN, not None */
                        : from->id <= PLAIT_BOOL ? "whole(convert(x, 'bool').fillna(False))"
                        : from->id == PLAIT_TEXT ? "x != ''"
                                                 : "x != 0");
    if (!refuses_missing(to) && !must_be_exact(from, to))
        return pl_lower(call, err, "convert(x, @dtype)");
    PL_TRY(plan_conversion(call, err));
    call->can_fail = true;
    return PLAIT_OK;
}

/* Refuses the floats that pandas will not cut down to an integer. */
static plait_status check_floats(const pl_vec *vec, const plait_type *to, plait_error *err)
{
    PL_AUTO pl_vec *wide = NULL;
    PL_TRY(pl_convert(vec, pl_type(PLAIT_FLOAT64), NULL, &wide, err));
    double lowest = pl_is_signed(to) || vec->type->missing == PL_NULLABLE ? -INFINITY : 0;
    const double *numbers = wide->data;
    for (size_t i = 0; i < vec->length; i++)
        if (PL_UNLIKELY(!isfinite(numbers[i]) || numbers[i] < lowest))
            return pl_element_error(PLAIT_INVALID, vec, i, "cannot be converted to", to, err);
    return PLAIT_OK;
}

static plait_status astype_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    const pl_vec *vec = in->args[0];
    const plait_type *to = in->call->type;
    PL_AUTO pl_vec *result = NULL;
    if (refuses_missing(to)) {
        PL_TRY(pl_convert(vec, to, NULL, &result, err));
        if (result->valid && memchr(result->valid, 0, in->rows))
            return pl_fail(err, PLAIT_INVALID,
                           "a missing value cannot be converted to %s; fill it first, or use %s",
                           to->name, pl_type_with(to->id, PL_NULLABLE)->name);
        if (pl_is_float(vec->type) && pl_is_integer(to))
            PL_TRY(check_floats(vec, to, err));
    } else {
        PL_TRY(pl_convert_exactly(vec, to, &result, err));
        for (size_t i = 0; result->valid && i < in->rows; i++)
            if (!result->valid[i] && !pl_vec_is_missing(vec, i))
                return pl_element_error(PLAIT_TYPE, vec, i, "cannot be held exactly by", to, err);
    }
    *out = PL_MOVE(result);
    return PLAIT_OK;
}

static plait_status read_time_rule(pl_typing *call, plait_error *err)
{
    if (call->args[0]->kind != PL_LITERAL || pl_operand_type(call, 0)->id != PLAIT_TEXT)
        return pl_fail(err, PLAIT_TYPE, "this takes text in quotes; for a column, use astype()");
    PL_TRY(pl_operand_read_time(call, 0, pl_type_in(call->function->op, PL_MICROSECONDS), err));
    return pl_returns_operand(call, 0);
}

const pl_function pl_cast_functions[] = {
    {"astype", "x", "dtype!", astype_rule, astype_kernel, "x as another type, such as 'float32'."},
    {"convert", "x", "dtype!", convert_rule, convert_kernel, .prepare = prepare_categories},
    {"Timestamp", "text", "", read_time_rule, NULL, "A time, such as '2024-02-01 13:05'.",
     PLAIT_TIMESTAMP},
    {"Timedelta", "text", "", read_time_rule, NULL, "A duration, such as '90min'.", PLAIT_DURATION},
    {0},
};

static plait_status call_with_type(const char *name, const pl_expr *expr, const plait_type *type,
                                   pl_expr **out, plait_error *err)
{
    if (pl_same(expr->type, type))
        return pl_expr_with_weakness(expr, false, out, err);
    return PL_CALL_OF(out, err, name, expr, type);
}

plait_status pl_expr_cast(const pl_expr *expr, const plait_type *type, pl_expr **out,
                          plait_error *err)
{
    return call_with_type("astype", expr, type, out, err);
}

plait_status pl_expr_widen(const pl_expr *expr, const plait_type *type, pl_expr **out,
                           plait_error *err)
{
    return call_with_type("convert", expr, type, out, err);
}

plait_status pl_vec_widen(const pl_vec *vec, const plait_type *type, pl_vec **out, plait_error *err)
{
    if (vec->encoding == PL_FLAT || pl_same(vec->type, type))
        return pl_convert(vec, type, NULL, out, err);
    PL_AUTO pl_vec *part = NULL;
    /* Entries that no row uses must not make it fail, nor take longer than the rows would. */
    if (vec->encoding == PL_DICTIONARY &&
        (vec->entries->length > vec->length || pl_conversion_between(vec->type, type).can_fail)) {
        PL_TRY(pl_vec_flatten(vec, &part, err));
        return pl_convert(part, type, NULL, out, err);
    }
    PL_TRY(pl_convert(vec->entries, type, NULL, &part, err));
    return pl_vec_with_entries(vec, part, out, err);
}
