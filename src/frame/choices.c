#include "frame/choices.h"

#include "frame/aggregate/node.h"
#include "frame/formula.h"
#include "frame/result.h"

enum { POSITION, X, KEEP, OTHER };

plait_status pl_choices_add(pl_choices *choices, size_t position, const pl_expr *x,
                            const pl_expr *keep, const void *other, plait_error *err)
{
    PL_AUTO plait_value *choice = NULL;
    PL_TRY(plait_build(&choice, err, "(z v v v)", position, x, keep, other));
    return pl_values_add(choices, choice, err);
}

plait_status pl_choose(const void *x, const pl_expr *keep, const void *other, pl_expr **inout,
                       plait_error *err)
{
    plait_status status = PL_FORMULA(inout, err, "where(a, b, c)", x, keep, other);
    return status == PLAIT_TYPE ? PL_FORMULA(inout, err, "either(a, b, c)", x, keep, other)
                                : status;
}

/* Appends to `out`, for each choice, whether any row takes `other`, and any a value of `x`. */
static plait_status look(const pl_call *call, const pl_node *rows, const pl_choices *choices,
                         pl_values *out, plait_error *err)
{
    static const char *const tests[] = {"~fillna(b, False)", "fillna(b, False) & notna(a)"};
    PL_VALUES(questions);
    for (size_t i = 0; i < 2 * choices->count; i++) {
        plait_value *const *choice = choices->at[i / 2]->items;
        PL_AUTO pl_expr *test = NULL, *any = NULL;
        PL_TRY(PL_FORMULA(&test, err, tests[i % 2], choice[X], choice[KEEP]));
        PL_TRY(pl_summary_column(rows, "any", test, NULL, &any, err));
        PL_TRY(pl_values_add(&questions, any, err));
    }
    return pl_compute_values(PL_EXPRS(questions.at), questions.count, call->run, out, err);
}

/* Categories and nullable types never turn into objects. */
static plait_status make_choice(plait_value *const *choice, bool keeps_any, pl_expr **inout,
                                plait_error *err)
{
    const plait_type *type = ((const pl_expr *)choice[X])->type;
    plait_status status =
        PL_FORMULA(inout, err, "where(a, b, c)", choice[X], choice[KEEP], choice[OTHER]);
    if (status != PLAIT_TYPE || type->categories || type->missing == PL_NULLABLE)
        return status;
    return PL_FORMULA(inout, err,
                      keeps_any ? "either(a, b, c)" : "as_objects(where(c, ~fillna(b, False)))",
                      choice[X], choice[KEEP], choice[OTHER]);
}

plait_status pl_choices_settle(const pl_call *call, const pl_node *rows, const pl_choices *choices,
                               pl_values *columns, plait_error *err)
{
    PL_VALUES(answers);
    if (choices->count && !pl_call_defer(call, PL_DEFER_TYPES))
        PL_TRY(look(call, rows, choices, &answers, err));
    for (size_t i = 0; i < choices->count; i++) {
        plait_value *const *choice = choices->at[i]->items;
        plait_value **column = &columns->at[choice[POSITION]->integer];
        PL_REPLACE(column, pl_retain(choice[X]));
        if (answers.count && answers.at[2 * i]->integer)
            PL_TRY(make_choice(choice, answers.at[2 * i + 1]->integer, (pl_expr **)column, err));
    }
    return PLAIT_OK;
}
