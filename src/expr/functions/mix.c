/* Mixed columns (column/mixed.h), and other things that pandas holds as objects. */
#include "column/mixed.h"
#include "expr/typing.h"

static plait_status mix_rule(pl_typing *call, plait_error *err)
{
    const plait_value *given = pl_arg(call->options, "dtype");
    const plait_type *type = given && given->kind == PLAIT_KIND_TYPE ? (plait_type *)given : NULL;
    if (pl_same(type, pl_operand_type(call, 0)))
        return pl_returns_operand(call, 0);
    if (!type || !pl_is_mixed(type) ||
        pl_list_find(type->fields, pl_operand_type(call, 0)) == SIZE_MAX)
        return pl_fail(err, PLAIT_TYPE, "the type must be a mixed one that can hold the operand");
    return pl_returns(call, type);
}

static plait_status mix_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    return pl_vec_mix(in->args[0], in->call->type, out, err);
}

static plait_status either_rule(pl_typing *call, plait_error *err)
{
    PL_SET(types);
    for (size_t i = 0; i < call->count; i += 2) {
        PL_TRY(pl_operand_decode(call, i, err));
        if (pl_operand_type(call, i)->missing == PL_GAPPED)
            PL_TRY(pl_operand_convert(call, i, pl_type(PLAIT_FLOAT64), err));
        const plait_type *own = pl_operand_type(call, i);
        for (size_t k = 0; k < (pl_is_mixed(own) ? own->fields->count : 1); k++)
            PL_TRY(pl_set_add(&types, pl_is_mixed(own) ? pl_type_field(own, k) : own, NULL, err));
    }
    PL_AUTO plait_type *mixed = NULL;
    PL_TRY(pl_mixed_type(types.values.at, types.values.count, &mixed, err));
    for (size_t i = 0; i < call->count; i += 2) {
        pl_expr *converted;
        PL_TRY(PL_CALL_OF(&converted, err, "mix", call->args[i], mixed));
        PL_REPLACE(&call->args[i], converted);
    }
    return pl_lower(call, err, "where(x, cond, other)");
}

static plait_status alternative_rule(pl_typing *call, plait_error *err)
{
    const plait_type *type = pl_operand_type(call, 0);
    int64_t position = -1;
    PL_TRY(pl_arg_int(call->options, "position", &position, err));
    if (!pl_is_mixed(type) || (size_t)position >= pl_type_field_count(type))
        return pl_fail(err, PLAIT_TYPE, "there is no such alternative");
    return pl_returns(call, pl_type_field(type, (size_t)position));
}

static plait_status alternative_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    const pl_vec *mixed = in->args[0];
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(PL_ALLOC(&rows, in->rows, err));
    for (size_t i = 0; i < in->rows; i++)
        rows[i] = !mixed->valid || mixed->valid[i] ? (uint32_t)i : PL_NO_ROW;
    return pl_vec_take_or_missing(mixed->children[pl_arg(in->call->options, "position")->integer],
                                  rows, in->rows, out, err);
}

/* What the function gives for an element that it does not apply to. NULL if that is an error. */
static const char *answer_for_others(const char *function)
{
    if (strcmp(function, "eq") == 0 || strcmp(function, "isin") == 0)
        return "False";
    return strcmp(function, "ne") == 0 ? "True" : strncmp(function, "str.", 4) == 0 ? "None" : NULL;
}

/* Makes the call stand for its result on one alternative, and elsewhere for what it did before. */
static plait_status add_alternative(pl_typing *call, size_t position, plait_error *err)
{
    PL_AUTO plait_value *number = NULL;
    PL_AUTO pl_expr *part = NULL, *present = NULL, *result = NULL;
    PL_TRY(plait_build(&number, err, "z", position));
    PL_TRY(PL_CALL_OF(&part, err, "alternative", call->args[0], number));
    pl_expr *args[PL_MAX_OPERANDS] = {part, call->args[1], call->args[2], call->args[3]};
    PL_TRY(pl_expr_call(call->function->name, (plait_value *const *)args, call->count,
                        call->options, &result, err));
    PL_TRY(PL_CALL_OF(&present, err, "notna", part));
    pl_expr *chosen;
    PL_TRY(PL_CALL_OF(&chosen, err, "where", result, present, call->lowered));
    PL_REPLACE(&call->lowered, chosen);
    return PLAIT_OK;
}

plait_status pl_mixed_rule(pl_typing *call, plait_error *err)
{
    const char *name = call->function->name, *otherwise = answer_for_others(name);
    if (strcmp(name, "astype") == 0)
        return pl_lower(call, err, "astype(convert(x, @dtype), @dtype)");
    if (!otherwise && strcmp(name, "convert") != 0 && strcmp(name, "mix") != 0)
        return PLAIT_TYPE;
    PL_TRY(pl_lower(call, err, "%s", otherwise ? otherwise : "None"));
    bool any = false;
    for (size_t i = 0; i < pl_type_field_count(pl_operand_type(call, 0)); i++) {
        plait_status status = add_alternative(call, i, err);
        if (status != PLAIT_OK && (status != PLAIT_TYPE || !otherwise))
            return status;
        any |= status == PLAIT_OK;
    }
    return any ? PLAIT_OK : PLAIT_TYPE;
}

/* Marks */

static plait_status as_objects_rule(pl_typing *call, plait_error *err)
{
    PL_TRY(pl_operand_decode(call, 0, err));
    const plait_type *type = pl_operand_type(call, 0);
    if (type->id == PLAIT_TEXT)
        return pl_lower(call, err, "convert(x, 'str[object]')");
    return type->id == PLAIT_OBJECT ? pl_returns_operand(call, 0) : pl_returns(call, type);
}

static plait_status whole_rule(pl_typing *call, plait_error *err)
{
    const plait_type *type = pl_operand_type(call, 0);
    return pl_is_integer(type) || type == pl_type(PLAIT_BOOL) ? pl_returns(call, type)
                                                              : pl_returns_operand(call, 0);
}

static plait_status mark_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    return pl_vec_slice(in->args[0], 0, in->rows, out, err);
}

const pl_function pl_mix_functions[] = {
    {"mix", "x", "dtype!", mix_rule, mix_kernel},
    /* where(), for values that have no type in common. */
    {"either", "x cond other", "", either_rule},
    {"alternative", "x", "position!", alternative_rule, alternative_kernel},
    /* x, which pandas is to get as objects. */
    {"as_objects", "x", "", as_objects_rule, mark_kernel},
    /* x, which pandas is to get as integers or bools if no gap is left in it, whatever it had
       before. */
    {"whole", "x", "", whole_rule, mark_kernel},
    {0},
};
