/* Arithmetic on decimals: exact where it can be, and otherwise in floats. */
#include "expr/typing.h"

enum { MAX_DIGITS = 38 };

static plait_status decimal_type(int scale, plait_type **out, plait_error *err)
{
    if (scale > MAX_DIGITS)
        return pl_fail(err, PLAIT_OVERFLOW, "the result needs over %d decimals", MAX_DIGITS);
    plait_type like = {.id = PLAIT_DECIMAL, .precision = MAX_DIGITS, .scale = scale};
    return pl_type_new(&like, out, err);
}

static plait_status exact_rule(pl_typing *call, plait_error *err)
{
    bool product = call->function->op == PL_MULTIPLY;
    int scales[] = {pl_operand_type(call, 0)->scale, pl_operand_type(call, 1)->scale};
    int scale = product ? scales[0] + scales[1] : PL_MAX(scales[0], scales[1]);
    for (size_t i = 0; i < 2; i++) {
        const plait_type *given = pl_operand_type(call, i);
        int wanted = product ? scales[i] : scale;
        if (given->id == PLAIT_DECIMAL && given->scale == wanted)
            continue;
        PL_AUTO plait_type *type = NULL;
        PL_TRY(decimal_type(wanted, &type, err));
        PL_TRY(pl_operand_convert(call, i, type, err));
    }
    call->can_fail = true;
    return decimal_type(call->function->op == PL_FLOOR_DIVIDE ? 0 : scale, &call->type, err);
}

/* Computes rows for as long as both operands fit 64 bits, when no result can have too many digits.
 * Returns how many. */
PL_INLINE size_t compute_small(int op, const pl_operands *in, pl_decimal *out)
{
    const pl_decimal *a = in->args[0]->data, *b = in->args[1]->data;
    size_t a_step = !pl_is_fixed(in, 0), b_step = !pl_is_fixed(in, 1), rows = in->rows, i = 0;
    for (; i < rows; i++, a += a_step, b += b_step) {
        int64_t x = (int64_t)*a, y = (int64_t)*b;
        if (PL_UNLIKELY(x != *a || y != *b))
            break;
        out[i] = op == PL_ADD ? *a + *b : op == PL_SUBTRACT ? *a - *b : (__int128)x * y;
    }
    return i;
}

static plait_status exact_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    PL_AUTO pl_vec *result = NULL;
    PL_TRY(pl_result_new(in, &result, err));
    const pl_decimal *a = in->args[0]->data, *b = in->args[1]->data;
    size_t a_step = !pl_is_fixed(in, 0), b_step = !pl_is_fixed(in, 1);
    int op = in->call->function->op;
    size_t done = op == PL_ADD        ? compute_small(PL_ADD, in, result->data)
                  : op == PL_SUBTRACT ? compute_small(PL_SUBTRACT, in, result->data)
                                      : compute_small(PL_MULTIPLY, in, result->data);
    a += done * a_step, b += done * b_step;
    for (size_t i = done; i < in->rows; i++, a += a_step, b += b_step) {
        __int128 exact;
        bool wrapped = op == PL_ADD        ? __builtin_add_overflow(*a, *b, &exact)
                       : op == PL_SUBTRACT ? __builtin_sub_overflow(*a, *b, &exact)
                                           : __builtin_mul_overflow(*a, *b, &exact);
        if ((wrapped || !pl_decimal_fits(exact)) && pl_row_is_valid(result, i))
            return pl_fail(err, PLAIT_OVERFLOW, "a result has over %d digits", MAX_DIGITS);
        ((pl_decimal *)result->data)[i] = exact;
    }
    *out = PL_MOVE(result);
    return PLAIT_OK;
}

/* As for Python's decimals, the quotient is cut towards zero. */
static plait_status quotient_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    PL_AUTO pl_vec *result = NULL;
    PL_TRY(pl_result_new(in, &result, err));
    const pl_decimal *a = in->args[0]->data, *b = in->args[1]->data;
    size_t a_step = !pl_is_fixed(in, 0), b_step = !pl_is_fixed(in, 1);
    bool remainder = in->call->function->op == PL_MODULO;
    for (size_t i = 0; i < in->rows; i++, a += a_step, b += b_step) {
        bool present = pl_row_is_valid(result, i);
        if (present && !*b)
            return pl_fail(err, PLAIT_INVALID, "a decimal is divided by zero");
        ((pl_decimal *)result->data)[i] = !present ? 0 : remainder ? *a % *b : *a / *b;
    }
    *out = PL_MOVE(result);
    return PLAIT_OK;
}

plait_status pl_decimal_arithmetic(pl_typing *call, plait_error *err)
{
    int op = call->function->op;
    bool exact = op <= PL_MODULO && op != PL_DIVIDE;
    for (size_t i = 0; i < 2; i++) {
        const plait_type *type = pl_operand_type(call, i);
        if (type->id == PLAIT_TEXT)
            return pl_refuse_text(call->args[i], err);
        if (type->id != PLAIT_DECIMAL && type->id > PLAIT_FLOAT64)
            return pl_fail(err, PLAIT_TYPE, "this needs numbers, not %s", type->name);
        exact &= type->id == PLAIT_DECIMAL || pl_is_integer(type);
    }
    if (exact)
        return pl_lower(call, err, "`%s:decimals`(x, other)", call->function->name);
    PL_TRY(pl_operands_convert(call, pl_type_with(PLAIT_FLOAT64, pl_operands_missing(call)), err));
    return pl_lower(call, err, "%s(x, other)", call->function->name);
}

const pl_function pl_decimal_functions[] = {
    {"add:decimals", "x other", "", exact_rule, exact_kernel, NULL, PL_ADD},
    {"sub:decimals", "x other", "", exact_rule, exact_kernel, NULL, PL_SUBTRACT},
    {"mul:decimals", "x other", "", exact_rule, exact_kernel, NULL, PL_MULTIPLY},
    {"floordiv:decimals", "x other", "", exact_rule, quotient_kernel, NULL, PL_FLOOR_DIVIDE},
    {"mod:decimals", "x other", "", exact_rule, quotient_kernel, NULL, PL_MODULO},
    {0},
};
