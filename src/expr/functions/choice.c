/* Choosing, row by row, between two values. */
#include <math.h>

#include "expr/typing.h"
#include "kernel/mask.h"

enum { VALUE, CONDITION, OTHER };

/* Gives the literal `other` the type of `typed` if pandas would store it there. */
static plait_status adopt_literal(pl_typing *call, size_t typed, size_t other, bool *fits,
                                  plait_error *err)
{
    const plait_type *type = pl_operand_type(call, typed), *given = pl_operand_type(call, other);
    const plait_type *values = type->categories ? type->categories->vector->type : type;
    *fits = false;
    if (pl_is_missing_literal(call->args[other])) {
        PL_TRY(pl_operand_rewrite(call, other, err, "None"));
        return pl_operand_fit(call, other, type, fits, err);
    }
    if (pl_is_temporal(values) && given->id == PLAIT_TEXT) {
        plait_status status = pl_operand_read_time(call, other, values, err);
        PL_TRY(status == PLAIT_INVALID ? PLAIT_TYPE : status);
        given = pl_operand_type(call, other);
    }
    if (pl_is_float(type) && given->id == PLAIT_FLOAT64 && call->args[other]->weak) {
        *fits = true;
        return pl_operand_convert(call, other, type, err);
    }
    bool numbers = (pl_is_numeric(values) || values->id == PLAIT_DECIMAL) && pl_is_numeric(given) &&
                   (values->id == PLAIT_BOOL) == (given->id == PLAIT_BOOL);
    bool alike =
        (values->id == given->id || (values->id == PLAIT_DATE && given->id == PLAIT_TIMESTAMP)) &&
        !values->zone == !given->zone;
    if (numbers || alike)
        PL_TRY(pl_operand_fit(call, other, type, fits, err));
    if (!*fits && type->id == PLAIT_CATEGORY)
        return pl_fail(err, PLAIT_TYPE, "%s is not one of the categories",
                       pl_expr_show(call->args[other]).text);
    if (!*fits && numbers && type->missing == PL_NULLABLE)
        return pl_element_error(PLAIT_TYPE, call->args[other]->literal, 0,
                                "cannot be held exactly by", type, err);
    if (!*fits && pl_is_integer(type) && pl_is_integer(given) && call->args[other]->weak) {
        /* The column widens just enough. */
        bool negative = pl_literal_number(call->args[other]) < 0, found = false;
        plait_type_id id = negative || pl_is_signed(type) ? PLAIT_INT8 : PLAIT_UINT8;
        for (; !found; id++)
            PL_TRY(pl_operand_fit(call, other, pl_type(id), &found, err));
    }
    return PLAIT_OK;
}

static plait_status where_rule(pl_typing *call, plait_error *err)
{
    if (pl_operand_type(call, CONDITION)->id > PLAIT_BOOL)
        return pl_fail(err, PLAIT_TYPE, "the condition must be true or false");
    for (size_t i = VALUE; i <= OTHER; i += OTHER - VALUE)
        if (pl_operand_type(call, i)->missing == PL_GAPPED)
            PL_TRY(pl_operand_convert(call, i, pl_type(PLAIT_FLOAT64), err));
    size_t typed = call->args[VALUE]->weak && !call->args[OTHER]->weak ? OTHER : VALUE;
    size_t other = VALUE + OTHER - typed;
    bool fits = false;
    if (call->args[other]->kind == PL_LITERAL && pl_operand_type(call, typed)->id != PLAIT_NULL)
        PL_TRY(adopt_literal(call, typed, other, &fits, err));

    const plait_type *a = pl_operand_type(call, typed), *b = pl_operand_type(call, other);
    if (a->id == PLAIT_TIMESTAMP && b->id == a->id && a->zone && b->zone)
        PL_TRY(pl_type_new(
            &(plait_type){.id = a->id, .unit = PL_MAX(a->unit, b->unit), .zone = a->zone},
            &call->type, err));
    else
        PL_TRY(pl_type_common(a, b, &call->type, err));
    PL_TRY(pl_operand_convert(call, VALUE, call->type, err));
    PL_TRY(pl_operand_convert(call, OTHER, call->type, err));
    if (call->args[CONDITION]->kind == PL_LITERAL)
        return pl_returns_operand(call,
                                  pl_literal_number(call->args[CONDITION]) == 1 ? VALUE : OTHER);
    return PLAIT_OK;
}

/* For elements that have children. */
static plait_status choose_nested(const pl_operands *in, const uint8_t *mask, pl_vec **out,
                                  plait_error *err)
{
    PL_AUTO pl_vec *both = NULL;
    PL_AUTO_FREE uint32_t *rows = NULL;
    pl_vec *parts[] = {(pl_vec *)in->args[VALUE], (pl_vec *)in->args[OTHER]};
    PL_TRY(pl_vec_concat(in->call->type, parts, 2, &both, err));
    PL_TRY(PL_ALLOC(&rows, in->rows, err));
    for (size_t i = 0; i < in->rows; i++)
        rows[i] =
            mask[i] ? i * !pl_is_fixed(in, VALUE) : parts[0]->length + i * !pl_is_fixed(in, OTHER);
    return pl_vec_take(both, rows, in->rows, out, err);
}

static plait_status where_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    const pl_vec *yes = in->args[VALUE], *condition = in->args[CONDITION], *no = in->args[OTHER];
    PL_AUTO_FREE uint8_t *mask = NULL;
    PL_TRY(PL_ALLOC(&mask, in->rows + 1, err));
    memcpy(mask, condition->data, condition->length);
    if (condition->valid)
        pl_masks->keep(condition->length, mask, condition->valid);
    if (pl_is_fixed(in, CONDITION))
        memset(mask, mask[0], in->rows);
    if (yes->children)
        return choose_nested(in, mask, out, err);

    PL_AUTO pl_vec *result = NULL;
    bool yes_fixed = pl_is_fixed(in, VALUE), no_fixed = pl_is_fixed(in, OTHER);
    PL_TRY(pl_vec_new(in->call->type, in->rows, &result, err));
    pl_masks->choose(in->rows, yes->type->width, mask, yes->data, yes_fixed, no->data, no_fixed,
                     result->data);
    if (yes->valid || no->valid) {
        static const uint8_t present = 1;
        PL_TRY(pl_vec_own_valid(result, err));
        pl_masks->choose(in->rows, 1, mask, yes->valid ? yes->valid : &present,
                         yes_fixed || !yes->valid, no->valid ? no->valid : &present,
                         no_fixed || !no->valid, result->valid);
        pl_vec_settle_valid(result);
    }
    if (yes->heap || no->heap) {
        PL_TRY(pl_heap_new((pl_heap **)&result->heap, err));
        PL_TRY(pl_heap_keep(result->heap, yes->heap, err));
        PL_TRY(pl_heap_keep(result->heap, no->heap, err));
    }
    *out = PL_MOVE(result);
    return PLAIT_OK;
}

static plait_status mask_rule(pl_typing *call, plait_error *err)
{
    return pl_lower(call, err, "where(x, ~cond, other)");
}

static plait_status fillna_rule(pl_typing *call, plait_error *err)
{
    return pl_lower(call, err, "where(x, notna(x), value)");
}

static plait_status clip_rule(pl_typing *call, plait_error *err)
{
    enum { LOWER = 1, UPPER };
    if (pl_literal_number(call->args[LOWER]) > pl_literal_number(call->args[UPPER])) {
        pl_expr *greater = call->args[LOWER];
        call->args[LOWER] = call->args[UPPER];
        call->args[UPPER] = greater;
    }
    const pl_expr *lower = call->args[LOWER], *upper = call->args[UPPER];
    if (pl_uses_nan(pl_operand_type(call, VALUE)) && lower->weak && upper->weak &&
        pl_literal_number(lower) <= pl_literal_number(upper))
        return pl_lower(call, err, "minimum(maximum(x, lower), upper)");
    /* Both bounds are tested against the original, as in pandas. */
    return pl_lower(
        call, err, "x%s%s",
        pl_is_missing_literal(call->args[LOWER]) ? "" : ".mask((x < lower).fillna(False), lower)",
        pl_is_missing_literal(call->args[UPPER]) ? "" : ".mask((x > upper).fillna(False), upper)");
}

static plait_status require_rule(pl_typing *call, plait_error *err)
{
    const plait_value *message = pl_arg(call->options, "message");
    if (!message || message->kind != PLAIT_KIND_TEXT)
        return pl_fail(err, PLAIT_TYPE, "message= must be text");
    call->can_fail = true;
    PL_TRY(
        pl_operand_rewrite(call, CONDITION, err, "convert((cond == True).fillna(False), 'bool')"));
    return pl_returns(call, pl_operand_type(call, VALUE));
}

static plait_status require_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    const pl_vec *condition = in->args[CONDITION];
    if (memchr(condition->data, 0, condition->length))
        return pl_fail(err, (plait_status)in->call->function->op, "%s",
                       pl_arg(in->call->options, "message")->text);
    if (!pl_is_fixed(in, VALUE))
        return pl_vec_slice(in->args[VALUE], 0, in->rows, out, err);
    PL_AUTO pl_vec *repeated = NULL;
    PL_TRY(pl_vec_constant(in->args[VALUE], in->rows, &repeated, err));
    return pl_vec_flatten(repeated, out, err);
}

const pl_function pl_choice_functions[] = {
    {"where", "x cond other?", "", where_rule, where_kernel,
     "x where cond is true, and elsewhere other or a missing value."},
    {"mask", "x cond other?", "", mask_rule, NULL,
     "x where cond is false, and elsewhere other or a missing value."},
    {"fillna", "x value", "", fillna_rule, NULL, "x, or value where x is missing."},
    {"clip", "x lower? upper?", "", clip_rule, NULL, "x, brought within the bounds."},
    /* x, or an error if cond is not true. */
    {"require", "x cond", "message!", require_rule, require_kernel, NULL, PLAIT_INVALID},
    {"require_key", "x cond", "message!", require_rule, require_kernel, NULL, PLAIT_KEY},
    {"require_range", "x cond", "message!", require_rule, require_kernel, NULL, PLAIT_OVERFLOW},
    {0},
};
