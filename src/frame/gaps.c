#include "frame/gaps.h"

#include "expr/function.h"
#include "frame/aggregate/node.h"
#include "frame/formula.h"

/* Columns are followed through this many nodes, which bounds the recursion. */
enum { MOST_DEPTH = 100 };

struct pl_tracer {
    pl_set traced;
    PL_ARRAY(pl_gaps) gaps; /* of each of those */
    pl_values witnesses;
    size_t depth;
    bool cut_short;
};

static void drop_tracer(pl_tracer *tracer)
{
    pl_set_drop(&tracer->traced);
    pl_free(tracer->gaps.at);
    pl_values_drop(&tracer->witnesses);
}

static bool is_plain_integer(const pl_expr *expr)
{
    return pl_is_integer(expr->type) && expr->type->missing == PL_NUMPY;
}

static bool calls(const pl_expr *expr, const char *name)
{
    return expr->kind == PL_CALL && strcmp(expr->function->name, name) == 0;
}

/* What astype() gives is an integer in pandas too. */
static bool is_traced(const pl_expr *expr)
{
    return is_plain_integer(expr) && expr->kind != PL_LITERAL && !expr->gapless &&
           !calls(expr, "astype") && !calls(expr, "whole") && !calls(expr, "as_objects");
}

/* What lookup() gives has nothing of its key's type. */
static size_t traced_operands(const pl_expr *expr)
{
    return calls(expr, "lookup") ? 0 : expr->arg_count;
}

static pl_gaps known_gaps(const pl_tracer *tracer, const pl_expr *expr)
{
    size_t position = pl_set_find(&tracer->traced, expr);
    if (position != SIZE_MAX)
        return tracer->gaps.at[position];
    return (pl_gaps){is_plain_integer(expr) && pl_is_missing_literal(expr)};
}

plait_status pl_set_witness(pl_tracer *tracer, const pl_expr *witness, pl_gaps *gaps,
                            plait_error *err)
{
    PL_TRY(pl_values_add(&tracer->witnesses, witness, err));
    gaps->witness = (pl_expr *)witness;
    return PLAIT_OK;
}

static plait_status add_witness(pl_tracer *tracer, const pl_expr *more, pl_gaps *gaps,
                                plait_error *err)
{
    if (!more || pl_same(more, gaps->witness))
        return PLAIT_OK;
    PL_AUTO pl_expr *either = NULL;
    PL_TRY(PL_FORMULA(&either, err, gaps->witness ? "(a == True) | (b == True)" : "b",
                      gaps->witness, more));
    return pl_set_witness(tracer, either, gaps, err);
}

static plait_status witness_shown(pl_tracer *tracer, const pl_expr *expr, pl_gaps *gaps,
                                  plait_error *err)
{
    PL_AUTO pl_expr *missing = NULL;
    PL_TRY(PL_CALL_OF(&missing, err, "isna", expr));
    return add_witness(tracer, missing, gaps, err);
}

/* Its operands have been traced. Only where() hides their gaps; other functions pass them on. */
static plait_status trace_call(pl_tracer *tracer, const pl_expr *call, pl_gaps *out,
                               plait_error *err)
{
    out->may_show = calls(call, "lookup");
    for (size_t i = 0; i < traced_operands(call); i++) {
        const pl_expr *operand = call->args[i];
        pl_gaps own = known_gaps(tracer, operand);
        bool is_part = !pl_is_numeric(operand->type) && !operand->type->categories &&
                       (!calls(call, "convert") ||
                        operand->type->id == PLAIT_DURATION); /* such as the year of a time */
        out->may_show |= own.may_show || is_part;
        PL_TRY(add_witness(tracer, own.witness, out, err));
        if (own.may_show && operand->kind != PL_LITERAL && calls(call, "where"))
            PL_TRY(witness_shown(tracer, operand, out, err));
    }
    return PLAIT_OK;
}

static plait_status trace_column(pl_tracer *tracer, const pl_expr *column, pl_gaps *out,
                                 plait_error *err)
{
    pl_trace_fn *trace = ((const pl_node *)column->origin)->kind->trace;
    tracer->cut_short |= trace && tracer->depth == MOST_DEPTH;
    if (!trace || tracer->depth == MOST_DEPTH)
        return PLAIT_OK;
    tracer->depth++;
    plait_status status = trace(tracer, column, out, err);
    tracer->depth--;
    return status;
}

static bool awaits_tracing(const pl_tracer *tracer, const pl_expr *expr)
{
    return is_traced(expr) && pl_set_find(&tracer->traced, expr) == SIZE_MAX;
}

plait_status pl_trace_gaps(pl_tracer *tracer, const pl_expr *expr, pl_gaps *out, plait_error *err)
{
    PL_AUTO_FREE PL_ARRAY(const pl_expr *) stack = {0};
    if (awaits_tracing(tracer, expr))
        PL_TRY(PL_PUSH(&stack, expr, err));
    while (stack.count) {
        const pl_expr *top = stack.at[stack.count - 1];
        size_t next = 0, operands = traced_operands(top);
        while (next < operands && !awaits_tracing(tracer, top->args[next]))
            next++;
        if (next < operands) {
            PL_TRY(PL_PUSH(&stack, top->args[next], err));
            continue;
        }
        pl_gaps found = {0};
        PL_TRY((top->kind == PL_CALL ? trace_call : trace_column)(tracer, top, &found, err));
        if (!found.may_show && !found.witness && !tracer->cut_short)
            ((pl_expr *)top)->gapless = true;
        PL_TRY(PL_PUSH(&tracer->gaps, found, err));
        PL_TRY(pl_set_add(&tracer->traced, top, NULL, err));
        stack.count--;
    }
    *out = known_gaps(tracer, expr);
    return PLAIT_OK;
}

plait_status pl_trace_all_gaps(pl_tracer *tracer, const pl_expr *expr, pl_gaps *out,
                               plait_error *err)
{
    PL_TRY(pl_trace_gaps(tracer, expr, out, err));
    return out->may_show ? witness_shown(tracer, expr, out, err) : PLAIT_OK;
}

plait_status pl_trace_carried(pl_tracer *tracer, const pl_expr *column, pl_gaps *out,
                              plait_error *err)
{
    const plait_value *slot = column->slot;
    bool several = pl_is_sequence(slot), any = false;
    PL_VALUES(items);
    PL_AUTO pl_expr *never = NULL, *witness = NULL;
    PL_TRY(PL_FORMULA(&never, err, "convert(False, 'bool')", NULL));
    for (size_t i = 0; i < (several ? slot->count : 1); i++) {
        const plait_value *item = several ? slot->items[i] : slot;
        pl_gaps own = {0};
        if (item->kind == PLAIT_KIND_EXPR)
            PL_TRY(pl_trace_gaps(tracer, (const pl_expr *)item, &own, err));
        out->may_show |= own.may_show;
        any |= own.witness != NULL;
        const pl_expr *carried = own.witness ? own.witness : never;
        PL_TRY(pl_values_add(&items, item->kind == PLAIT_KIND_EXPR ? &carried->value : item, err));
    }
    if (!any)
        return PLAIT_OK;
    PL_AUTO plait_value *list = NULL;
    if (several)
        PL_TRY(plait_collection(slot->kind, items.at, items.count, &list, err));
    PL_TRY(pl_expr_column(column->origin, several ? list : items.at[0], never->type, NULL, &witness,
                          err));
    return pl_set_witness(tracer, witness, out, err);
}

plait_status pl_trace_partly_carried(pl_tracer *tracer, const pl_expr *column, pl_gaps *out,
                                     plait_error *err)
{
    out->may_show = true;
    return pl_trace_carried(tracer, column, out, err);
}

/* Asking the data */

plait_status pl_may_have_had_gaps(const pl_expr *expr, bool *out, plait_error *err)
{
    __attribute__((cleanup(drop_tracer))) pl_tracer tracer = {0};
    pl_gaps gaps;
    PL_TRY(pl_trace_gaps(&tracer, expr, &gaps, err));
    *out = gaps.may_show || gaps.witness;
    return PLAIT_OK;
}

bool pl_bools_may_have_had_gaps(const pl_expr *expr)
{
    return expr->kind == PL_COLUMN || calls(expr, "where");
}

/* Makes `*inout` true as well if `test` is for any of `rows`. */
static plait_status or_any(const pl_expr *test, const pl_node *rows, pl_expr **inout,
                           plait_error *err)
{
    PL_AUTO pl_expr *any = NULL;
    PL_TRY(pl_summary_column(rows, "any", test, NULL, &any, err));
    return PL_FORMULA(inout, err, *inout ? "a | b" : "b", *inout, any);
}

static plait_status bools_had_gaps(const pl_expr *expr, const pl_node *rows, pl_expr **out,
                                   plait_error *err)
{
    PL_SET(parts);
    PL_AUTO pl_expr *missing = NULL;
    PL_TRY(pl_set_add(&parts, expr, NULL, err));
    for (size_t i = 0; i < parts.values.count; i++) {
        const pl_expr *part = PL_EXPRS(parts.values.at)[i];
        PL_TRY(PL_FORMULA(&missing, err, missing ? "a | isna(b)" : "isna(b)", missing, part));
        for (size_t k = 0; k < part->arg_count; k += 2) /* the two values of where() */
            if (pl_bools_may_have_had_gaps(part->args[k]))
                PL_TRY(pl_set_add(&parts, part->args[k], NULL, err));
    }
    return pl_summary_column(rows, "any", missing, NULL, out, err);
}

plait_status pl_had_gaps(const pl_expr *expr, const pl_node *rows, pl_expr **out, plait_error *err)
{
    if (expr->type->id == PLAIT_BOOL)
        return bools_had_gaps(expr, rows, out, err);
    __attribute__((cleanup(drop_tracer))) pl_tracer tracer = {0};
    PL_AUTO pl_expr *answer = NULL;
    pl_gaps gaps;
    PL_TRY(pl_trace_gaps(&tracer, expr, &gaps, err));
    PL_TRY(witness_shown(&tracer, expr, &gaps, err));
    PL_TRY(or_any(gaps.witness, rows, &answer, err));
    for (size_t i = 0; i < tracer.gaps.count; i++) {
        const pl_expr *column = PL_EXPRS(tracer.traced.values.at)[i];
        const pl_node *origin = (const pl_node *)column->origin;
        if (column->kind != PL_COLUMN || !tracer.gaps.at[i].may_show ||
            origin->kind->role != PL_ORIGINATES)
            continue;
        PL_AUTO pl_expr *missing = NULL;
        PL_TRY(PL_CALL_OF(&missing, err, "isna", column));
        PL_TRY(or_any(missing, origin, &answer, err));
    }
    *out = PL_MOVE(answer);
    return PLAIT_OK;
}

/* Results */

plait_status pl_add_witnesses(pl_values *exprs, plait_value **watched, plait_error *err)
{
    __attribute__((cleanup(drop_tracer))) pl_tracer tracer = {0};
    PL_VALUES(positions);
    for (size_t c = 0, width = exprs->count; c < width; c++) {
        pl_gaps gaps;
        PL_TRY(pl_trace_gaps(&tracer, PL_EXPRS(exprs->at)[c], &gaps, err));
        if (!gaps.witness)
            continue;
        PL_AUTO plait_value *position = NULL;
        PL_TRY(plait_build(&position, err, "z", c));
        PL_TRY(pl_values_add(&positions, position, err));
        PL_TRY(pl_values_add(exprs, gaps.witness, err));
    }
    return pl_list(positions.at, positions.count, watched, err);
}

plait_status pl_witness_saw_gap(const pl_vec *witness, bool *inout, plait_error *err)
{
    PL_AUTO pl_vec *flat = NULL;
    PL_TRY(pl_vec_flatten(witness, &flat, err));
    for (size_t row = 0; row < flat->length; row++)
        *inout |= ((const uint8_t *)flat->data)[row] && (!flat->valid || flat->valid[row]);
    return PLAIT_OK;
}

static plait_status has_true(const plait_table *table, size_t column, bool *out, plait_error *err)
{
    *out = false;
    for (size_t i = 0; i < table->chunks.count && !*out; i++)
        PL_TRY(pl_witness_saw_gap(table->chunks.at[i].columns[column], out, err));
    return PLAIT_OK;
}

static plait_status heard_types(const plait_table *table, const plait_value *watched,
                                plait_value **out, plait_error *err)
{
    size_t width = table->types->count - PL_MIN(watched->count, table->types->count);
    PL_VALUES(types);
    PL_TRY(pl_values_extend(&types, table->types->items, width, err));
    for (size_t i = 0; i < watched->count; i++) {
        size_t c = (size_t)plait_value_int(watched->items[i]);
        if (c >= width || !pl_is_integer(pl_table_type(table, c)) ||
            pl_table_type(table, width + i)->id != PLAIT_BOOL)
            return pl_fail(err, PLAIT_INVALID, "the table has no witness for column %zu", c);
        bool seen;
        PL_TRY(has_true(table, width + i, &seen, err));
        if (seen)
            PL_REPLACE(&types.at[c], &pl_type_with(pl_table_type(table, c)->id, PL_GAPPED)->value);
    }
    return pl_list(types.at, width, out, err);
}

plait_status pl_hear_witnesses(plait_table **inout, const plait_value *watched, plait_error *err)
{
    const plait_table *table = *inout;
    if (!pl_is_sequence(watched) || !watched->count)
        return PLAIT_OK;
    PL_AUTO plait_value *types = NULL;
    PL_AUTO plait_table *heard = NULL;
    PL_TRY(heard_types(table, watched, &types, err));
    PL_TRY(pl_table_new(types, &heard, err));
    for (size_t i = 0; i < table->chunks.count; i++) {
        const pl_chunk *chunk = &table->chunks.at[i];
        PL_VECS(columns);
        PL_TRY(pl_vecs_new(&columns, types->count, err));
        for (size_t c = 0; c < columns.count; c++)
            PL_TRY(pl_vec_widen(chunk->columns[c], pl_table_type(heard, c), &columns.at[c], err));
        PL_TRY(pl_table_append(heard, &(pl_batch){chunk->rows, columns.count, columns.at}, err));
    }
    for (size_t p = 0; p < table->partition_ends.count; p++)
        PL_TRY(PL_PUSH(&heard->partition_ends, table->partition_ends.at[p], err));
    PL_REPLACE(inout, PL_MOVE(heard));
    return PLAIT_OK;
}
