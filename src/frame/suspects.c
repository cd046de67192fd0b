#include "frame/suspects.h"

#include <math.h>

#include "expr/function.h"
#include "frame/formula.h"
#include "frame/gaps.h"
#include "frame/result.h"

void pl_suspects_drop(pl_suspects *suspects)
{
    pl_set_drop(&suspects->exprs);
    pl_values_drop(&suspects->settled);
}

/* `value` if it is an expression that varies and follows NumPy's rules; otherwise NULL. */
static const pl_expr *as_plain(const plait_value *value)
{
    const pl_expr *expr = (const pl_expr *)value;
    return value && value->kind == PLAIT_KIND_EXPR && expr->kind != PL_LITERAL &&
                   expr->type->missing == PL_NUMPY
               ? expr
               : NULL;
}

static bool is_plain_integer(const plait_value *value)
{
    return as_plain(value) && pl_is_integer(as_plain(value)->type);
}

static bool is_plain_bool(const plait_value *value)
{
    return as_plain(value) && as_plain(value)->type->id == PLAIT_BOOL;
}

/* Whether any of the values is an expression of integers that may have had gaps. */
static plait_status any_suspect(plait_value *const *values, size_t count, bool *out,
                                plait_error *err)
{
    *out = false;
    for (size_t i = 0; i < count && !*out; i++)
        if (is_plain_integer(values[i]))
            PL_TRY(pl_may_have_had_gaps(as_plain(values[i]), out, err));
    return PLAIT_OK;
}

static plait_status add_integers(pl_suspects *suspects, plait_value *const *values, size_t count,
                                 plait_error *err)
{
    for (size_t i = 0; i < count; i++) {
        bool may;
        PL_TRY(any_suspect(&values[i], 1, &may, err));
        if (may)
            PL_TRY(pl_set_add(&suspects->exprs, values[i], NULL, err));
    }
    return PLAIT_OK;
}

/* They matter only among themselves: beside a number, a bool counts as one anyway. */
static plait_status add_bools(pl_suspects *suspects, plait_value *const *values, size_t count,
                              plait_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!is_plain_bool(values[i]) && !(values[i] && values[i]->kind == PLAIT_KIND_BOOL))
            return PLAIT_OK;
    for (size_t i = 0; i < count; i++)
        if (is_plain_bool(values[i]) && pl_bools_may_have_had_gaps(as_plain(values[i])))
            PL_TRY(pl_set_add(&suspects->exprs, values[i], NULL, err));
    return PLAIT_OK;
}

static bool is_one_of(const char *function, const char *names)
{
    for (pl_span name; pl_next_word(&names, &name);)
        if (strncmp(function, name.at, name.count) == 0 && !function[name.count])
            return true;
    return false;
}

enum { MOST_DEPTH = 8 };

/* A bound on the size of the integers, by what they are made from: year * 100 + month is small. */
static double magnitude(const pl_expr *expr, int depth)
{
    if (expr->kind == PL_LITERAL)
        return fabs(pl_literal_number(expr));
    if (expr->kind != PL_CALL || !depth)
        return INFINITY;
    const char *name = expr->function->name;
    const plait_type *first = expr->args[0]->type;
    if (strncmp(name, "str.", 4) == 0)
        return INT32_MAX;
    if (is_one_of(name, "dt.days"))
        return 0x1p47;
    if (is_one_of(name, "convert") && (first->id == PLAIT_BOOL || pl_is_integer(first)))
        return PL_MIN(ldexp(1, 8 * (int)first->width), magnitude(expr->args[0], depth - 1));
    if (strncmp(name, "dt.", 3) == 0 && expr->type->id == PLAIT_INT32)
        return strstr(name, "second") ? 1e6 : 1e4;
    if (!is_one_of(name, "add sub mul floordiv mod"))
        return INFINITY;
    double a = magnitude(expr->args[0], depth - 1), b = magnitude(expr->args[1], depth - 1);
    return is_one_of(name, "add sub") ? a + b : is_one_of(name, "mul") ? a * b : PL_MAX(a, b);
}

/* Whether `result`, which the function gives for integers, may differ from what floats give. */
static bool may_differ(const char *function, const pl_expr *result)
{
    plait_type_id id = result->type->id;
    if (is_one_of(function, "astype"))
        return id == PLAIT_TEXT;
    if (!pl_is_integer(result->type))
        return id == PLAIT_FLOAT16 || id == PLAIT_FLOAT32;
    if (id == PLAIT_INT64 || (id == PLAIT_INT32 && magnitude(result, MOST_DEPTH) <= INT32_MAX))
        return is_one_of(function, "pow square");
    return is_one_of(function, "add sub mul neg pow square");
}

/* Whether it differs only if it overflows 64 bits, and might. */
static bool may_overflow(const char *function, const pl_expr *result)
{
    return result->type == pl_type(PLAIT_INT64) && is_one_of(function, "add sub mul") &&
           !(magnitude(result, MOST_DEPTH) < 0x1p63);
}

static const char *own_name(const char *function)
{
    const pl_function *known = pl_function_find(function);
    return known ? known->name : function;
}

plait_status pl_suspects_add_call(pl_suspects *suspects, const pl_call *call, const char *function,
                                  plait_value *const *args, size_t count,
                                  const plait_value *options, plait_error *err)
{
    if (count && (is_plain_bool(args[0]) || is_plain_bool(args[count - 1])) &&
        is_one_of(own_name(function), "add sub neg"))
        PL_TRY(add_bools(suspects, args, count, err));
    bool any;
    PL_TRY(any_suspect(args, count, &any, err));
    if (!any)
        return PLAIT_OK;

    function = own_name(function);
    PL_AUTO pl_expr *result = NULL;
    plait_status status = pl_expr_call(function, args, count, options, &result, err);
    if (status == PLAIT_NOMEM)
        return status;
    /* Floats take operands that integers refuse, such as a constant beyond their range. */
    bool differs = status != PLAIT_OK
                       ? status != PLAIT_TYPE
                       : may_differ(function, result) ||
                             (pl_call_is_careful(call) && may_overflow(function, result));
    return differs ? add_integers(suspects, args, count, err) : PLAIT_OK;
}

/* Appends to `out` whether each suspect has or had a gap. */
static plait_status look(const pl_values *exprs, const pl_run *run, const pl_node *rows,
                         pl_values *out, plait_error *err)
{
    PL_VALUES(questions);
    for (size_t i = 0; i < exprs->count; i++) {
        PL_AUTO pl_expr *any = NULL;
        PL_TRY(pl_had_gaps(PL_EXPRS(exprs->at)[i], rows, &any, err));
        PL_TRY(pl_values_add(&questions, any, err));
    }
    return pl_compute_values(PL_EXPRS(questions.at), questions.count, run, out, err);
}

plait_status pl_suspects_settle(pl_suspects *suspects, const pl_call *call, const pl_node *rows,
                                plait_error *err)
{
    const pl_values *exprs = &suspects->exprs.values;
    PL_VALUES(had_gaps);
    if (exprs->count && !pl_call_defer(call, PL_DEFER_TYPES))
        PL_TRY(look(exprs, call->run, rows, &had_gaps, err));
    for (size_t i = 0; i < exprs->count; i++) {
        const pl_expr *expr = PL_EXPRS(exprs->at)[i];
        const plait_type *gapped = expr->type->id == PLAIT_BOOL
                                       ? pl_type(PLAIT_INT64)
                                       : pl_type_with(expr->type->id, PL_GAPPED);
        PL_AUTO pl_expr *settled = NULL;
        if (had_gaps.count && had_gaps.at[i]->integer)
            PL_TRY(pl_expr_widen(expr, gapped, &settled, err));
        else /* so that later calls need not ask again */
            PL_TRY(PL_CALL_OF(&settled, err, "whole", expr));
        PL_TRY(pl_values_add(&suspects->settled, settled, err));
    }
    return PLAIT_OK;
}

/* Appends to `out` what stands for each of the values. */
static plait_status replace(const pl_suspects *suspects, plait_value *const *values, size_t count,
                            pl_values *out, plait_error *err)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = values[i] ? pl_set_find(&suspects->exprs, values[i]) : SIZE_MAX;
        PL_TRY(pl_values_add(out, at == SIZE_MAX ? values[i] : suspects->settled.at[at], err));
    }
    return PLAIT_OK;
}

plait_status pl_needs_guard(const pl_call *call, plait_value *const *terms, size_t count, bool *out,
                            plait_error *err)
{
    PL_TRY(any_suspect(terms, count, out, err));
    if (!*out || !pl_call_is_careful(call))
        return PLAIT_OK;
    PL_VALUES(settled);
    PL_TRY(pl_settle_gaps(call, terms, count, &settled, err));
    *out = false;
    for (size_t i = 0; i < count; i++)
        *out |= PL_EXPRS(settled.at)[i]->type->missing == PL_GAPPED;
    return PLAIT_OK;
}

plait_status pl_guard(const pl_call *call, const pl_expr *in_floats, pl_expr **inout,
                      plait_error *err)
{
    if (pl_call_is_careful(call))
        return PL_FORMULA(inout, err, "a", in_floats);
    pl_call_hope(call);
    /* Wrapping around moves a number by a multiple of 2^64, and rounding by far less. */
    return PL_FORMULA(inout, err,
                      "require_range(a, ~(abs(a - b) > 9e18), 'the result does not fit 64 bits')",
                      *inout, in_floats);
}

const pl_expr *pl_unguarded(const pl_expr *expr)
{
    return expr->function && is_one_of(expr->function->name, "require_range") ? expr->args[0]
                                                                              : expr;
}

plait_status pl_suspects_call(const pl_suspects *suspects, const pl_call *call,
                              const char *function, plait_value *const *args, size_t count,
                              const plait_value *options, pl_expr **out, plait_error *err)
{
    PL_VALUES(settled);
    PL_AUTO pl_expr *result = NULL, *in_floats = NULL;
    bool guarded = false;
    PL_TRY(replace(suspects, args, count, &settled, err));
    PL_TRY(pl_expr_call(function, settled.at, count, options, &result, err));
    if (may_overflow(own_name(function), result) && !pl_call_is_careful(call))
        PL_TRY(any_suspect(settled.at, count, &guarded, err));
    if (guarded) {
        PL_TRY(PL_FORMULA((pl_expr **)settled.at, err, "convert(a, 'float64')", settled.at[0]));
        PL_TRY(pl_expr_call(function, settled.at, count, options, &in_floats, err));
        PL_TRY(pl_guard(call, in_floats, &result, err));
    }
    *out = PL_MOVE(result);
    return PLAIT_OK;
}

plait_status pl_guard_total(const pl_call *call, pl_expr **total, plait_error *err)
{
    enum { NAME, ARGUMENT };
    const pl_expr *column = *total;
    if (column->kind != PL_COLUMN || !is_plain_integer(&column->value))
        return PLAIT_OK;
    plait_value *const *slot = column->slot->items;
    const pl_expr *argument = as_plain(slot[ARGUMENT]);
    bool large = argument && argument->type->width == sizeof(int64_t) &&
                 !(magnitude(argument, MOST_DEPTH) <= INT32_MAX);
    bool needed = false;
    if (is_one_of(slot[NAME]->text, large ? "sum cumsum prod cumprod" : "prod cumprod"))
        PL_TRY(pl_needs_guard(call, &slot[ARGUMENT], 1, &needed, err));
    if (!needed)
        return PLAIT_OK;

    PL_VALUES(items);
    PL_AUTO plait_value *other_slot = NULL;
    PL_AUTO pl_expr *in_floats = NULL;
    PL_TRY(pl_values_extend(&items, slot, column->slot->count, err));
    PL_TRY(
        PL_FORMULA((pl_expr **)&items.at[ARGUMENT], err, "convert(a, 'float64')", slot[ARGUMENT]));
    PL_TRY(plait_collection(PLAIT_KIND_TUPLE, items.at, items.count, &other_slot, err));
    PL_TRY(pl_expr_column(column->origin, other_slot, pl_type(PLAIT_FLOAT64), column->label,
                          &in_floats, err));
    return pl_guard(call, in_floats, total, err);
}

plait_status pl_settle_gaps(const pl_call *call, plait_value *const *columns, size_t count,
                            pl_values *out, plait_error *err)
{
    PL_SUSPECTS(suspects);
    PL_TRY(add_integers(&suspects, columns, count, err));
    PL_TRY(pl_suspects_settle(&suspects, call, call->self->rows, err));
    return replace(&suspects, columns, count, out, err);
}

plait_status pl_settle_gaps_of(const pl_call *call, pl_expr **inout, plait_error *err)
{
    PL_VALUES(settled);
    PL_TRY(pl_settle_gaps(call, (plait_value *const *)inout, 1, &settled, err));
    PL_REPLACE(inout, pl_retain(settled.at[0]));
    return PLAIT_OK;
}

plait_status pl_call_on_rows(const pl_call *call, const pl_node *rows, const char *name,
                             plait_value *const *args, size_t count, const plait_value *options,
                             pl_expr **out, plait_error *err)
{
    PL_SUSPECTS(suspects);
    PL_TRY(pl_suspects_add_call(&suspects, call, name, args, count, options, err));
    PL_TRY(pl_suspects_settle(&suspects, call, rows, err));
    return pl_suspects_call(&suspects, call, name, args, count, options, out, err);
}
