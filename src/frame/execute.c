/* Running a planned query: each step is opened once all that it requires has been, and every
 * stream is let go as soon as its last user has it. */
#include "exchange/drain.h"
#include "exchange/metered.h"
#include "exchange/page.h"
#include "exchange/relay.h"
#include "frame/join/join.h"
#include "frame/nodes.h"
#include "frame/planner.h"

/* A batch passes through stages by nested calls, so a longer pipeline is cut to bound the stack. */
enum { MAX_NESTING = 96 };

static plait_status literal_for(void *context, const pl_expr *column, pl_expr **out,
                                plait_error *err)
{
    const pl_set *summaries = ((const void **)context)[0];
    const pl_request *request = ((const void **)context)[1];
    size_t position = pl_set_find(summaries, column);
    if (position != SIZE_MAX)
        *out = pl_retain(request->scalars.at[position]->literal);
    return PLAIT_OK;
}

/* Replaces the summaries in `exprs` with the values that `request` has for them. */
static plait_status fill_in_summaries(const pl_request *request, pl_values *exprs, plait_error *err)
{
    if (!request->scalars.count)
        return PLAIT_OK;
    PL_SET(summaries);
    for (size_t i = 0; i < request->scalars.count; i++)
        PL_TRY(pl_set_add(&summaries, request->scalars.at[i]->exprs.at[0], NULL, err));
    PL_VALUES(filled);
    PL_TRY(pl_expr_substitute(PL_EXPRS(exprs->at), exprs->count, literal_for,
                              (const void *[]){&summaries, request}, &filled, err));
    pl_values unfilled = *exprs;
    *exprs = filled;
    filled = unfilled;
    return PLAIT_OK;
}

static plait_status open_step(pl_planned *planned, const pl_run *run, plait_error *err)
{
    pl_step *step = &planned->step;
    PL_METERED(planned->meter, true);
    PL_VALUES(inputs); /* streams are counted like values */
    for (size_t i = 0; i < planned->inputs.count; i++) {
        PL_AUTO pl_stream *input = PL_MOVE(planned->inputs.at[i]->stream);
        PL_TRY(pl_values_add(&inputs, input, err));
        planned->nesting = PL_MAX(planned->nesting, planned->inputs.at[i]->nesting + 1);
    }
    if (step->node->kind->evaluates) {
        PL_TRY(fill_in_summaries(planned->consumers.at[0], &step->outputs, err));
        PL_TRY(fill_in_summaries(planned->consumers.at[0], &step->predicates, err));
        pl_arrange_sieves(&step->predicates);
    }
    PL_TRY(step->node->kind->open(step, (pl_stream **)inputs.at, run, &planned->stream, err));
    PL_REPLACE(&step->state, NULL);
    assert(planned->stream->types->count == step->outputs.count);
    PL_TRY(pl_stream_meter(&planned->stream, planned->meter, err));
    bool reread = planned->consumers.count > 1, deep = planned->nesting > MAX_NESTING;
    if (!planned->stream->stored && (reread || deep)) {
        /* Looking ahead reads little, and must not call a user's functions for the rest. */
        bool lazily = !reread && run->looks_ahead && planned->stream->blocking;
        PL_AUTO pl_stream *live = PL_MOVE(planned->stream);
        PL_TRY((lazily ? pl_stream_relay : pl_stream_keep)(live, &planned->stream, err));
    }
    if (planned->stream->stored || deep)
        planned->nesting = 0;
    planned->opened = true;
    return PLAIT_OK;
}

static plait_status evaluate(pl_request *request, plait_error *err)
{
    const pl_planned *supplier = request->supplier;
    PL_TRY(fill_in_summaries(request, &request->exprs, err));
    PL_TRY(fill_in_summaries(request, &request->predicates, err));
    pl_arrange_sieves(&request->predicates);
    PL_AUTO plait_value *inputs = NULL;
    PL_AUTO plait_value *outputs = NULL;
    PL_TRY(pl_list(supplier->step.outputs.at, supplier->step.outputs.count, &inputs, err));
    PL_TRY(pl_list(request->exprs.at, request->exprs.count, &outputs, err));
    request->nesting = supplier->nesting;
    if (!request->predicates.count && pl_same(inputs, outputs)) {
        request->stream = pl_retain(supplier->stream);
        return PLAIT_OK;
    }
    PL_AUTO plait_value *predicates = NULL;
    PL_AUTO pl_program *program = NULL;
    PL_TRY(pl_list(request->predicates.at, request->predicates.count, &predicates, err));
    PL_TRY(pl_program_compile(inputs, predicates, outputs, &program, err));
    PL_TRY(pl_stream_evaluate(supplier->stream, program, &request->stream, err));
    request->nesting++;
    /* Picking columns of stored rows copies nothing either. */
    bool only_picks = !request->predicates.count;
    for (size_t i = 0; i < outputs->count; i++)
        only_picks &= PL_EXPRS(outputs->items)[i]->kind == PL_COLUMN;
    request->stream->stored = supplier->stream->stored && only_picks;
    return pl_stream_meter(&request->stream, request->meter, err);
}

/* Reads the step's one row, for all its consumers at once: a wide table has thousands. */
static plait_status read_summaries(const pl_planned *supplier, plait_error *err)
{
    PL_AUTO plait_table *row = NULL;
    PL_TRY(pl_collect(supplier->stream, &row, err));
    assert(row->rows == 1);
    PL_SET(outputs);
    for (size_t i = 0; i < supplier->step.outputs.count; i++)
        PL_TRY(pl_set_add(&outputs, supplier->step.outputs.at[i], NULL, err));
    for (size_t i = 0; i < supplier->consumers.count; i++) {
        pl_request *consumer = supplier->consumers.at[i];
        if (!consumer->is_scalar)
            continue;
        const pl_vec *value =
            row->chunks.at[0].columns[pl_set_find(&outputs, consumer->exprs.at[0])];
        PL_TRY(pl_expr_literal(value, &consumer->literal, err));
    }
    return PLAIT_OK;
}

static plait_status open_request(pl_request *request, plait_error *err)
{
    pl_planned *supplier = request->supplier;
    if (!request->is_scalar)
        PL_TRY(evaluate(request, err));
    else if (!request->literal)
        PL_TRY(read_summaries(supplier, err));
    if (++supplier->consumers_opened == supplier->consumers.count)
        PL_REPLACE(&supplier->stream, NULL);
    request->opened = true;
    return PLAIT_OK;
}

static plait_status push_unopened(const pl_requests *requests, pl_requests *stack, plait_error *err)
{
    for (size_t i = requests->count; i--;)
        if (!requests->at[i]->opened)
            PL_TRY(PL_PUSH(stack, requests->at[i], err));
    return PLAIT_OK;
}

bool pl_request_works(const pl_request *request)
{
    bool computes = false;
    for (size_t i = 0; i < request->exprs.count; i++)
        computes |= PL_EXPRS(request->exprs.at)[i]->kind != PL_COLUMN;
    return request->predicates.count ||
           (computes && !request->supplier->step.node->kind->evaluates);
}

plait_status pl_query_meter(pl_query *query, plait_error *err)
{
    if (query->metered || !pl_metering())
        return PLAIT_OK;
    query->metered = true;
    for (size_t i = query->steps.count; i--;) {
        pl_planned *planned = query->steps.at[i];
        const pl_node *node = planned->step.node;
        /* Estimates are rough above the scans, which is also where little of the time goes. */
        double weight = node->inputs->count ? node->rows / 8 : node->rows;
        PL_TRY(pl_meter_new(node->kind->name, weight, &planned->meter, err));
        for (size_t k = 0; k < planned->consumers.count; k++)
            if (pl_request_works(planned->consumers.at[k]))
                PL_TRY(pl_meter_new("evaluate", 0, &planned->consumers.at[k]->meter, err));
    }
    return PLAIT_OK;
}

plait_status pl_query_open(pl_query *query, size_t position, pl_stream **out, plait_error *err)
{
    PL_TRY(pl_query_meter(query, err));
    PL_AUTO_FREE pl_requests stack = {0};
    PL_TRY(PL_PUSH(&stack, query->results.at[position], err));
    while (stack.count) {
        size_t depth = stack.count;
        pl_request *request = stack.at[depth - 1];
        PL_TRY(push_unopened(&request->supplier->inputs, &stack, err));
        PL_TRY(push_unopened(&request->scalars, &stack, err));
        if (stack.count > depth)
            continue;
        stack.count--;
        PL_TRY(pl_run_check(query->run, err));
        if (!request->supplier->opened)
            PL_TRY(open_step(request->supplier, query->run, err));
        if (!request->opened)
            PL_TRY(open_request(request, err));
    }
    *out = PL_MOVE(query->results.at[position]->stream);
    return PLAIT_OK;
}

static plait_status settle_scans(pl_query *query, bool again, plait_error *err)
{
    for (size_t i = 0; i < query->steps.count; i++)
        PL_TRY(pl_scan_settle(&query->steps.at[i]->step, again, query->run, err));
    return PLAIT_OK;
}

plait_status pl_query_settle(pl_query *query, plait_error *err)
{
    return settle_scans(query, false, err);
}

plait_status pl_query_outcome(pl_query *query, plait_status status, plait_error *err)
{
    /* A source that has already revised its guess gets another try with that. */
    if (status == PLAIT_RETYPE && query->epoch == pl_source_epoch())
        PL_TRY(settle_scans(query, true, err));
    return status;
}

static plait_status collect_all(pl_query *query, pl_values *tables, plait_error *err)
{
    for (size_t i = 0; i < query->results.count; i++) {
        PL_AUTO pl_stream *stream = NULL;
        PL_AUTO plait_table *table = NULL;
        PL_TRY(pl_query_open(query, i, &stream, err));
        PL_TRY(pl_collect(stream, &table, err));
        PL_TRY(pl_values_add(tables, table, err));
    }
    return PLAIT_OK;
}

plait_status pl_query_collect(const pl_need *needs, size_t count, const pl_run *run,
                              pl_values *tables, plait_error *err)
{
    PL_AUTO pl_query *query = NULL;
    PL_TRY(pl_query_plan(needs, count, run, &query, err));
    return pl_query_outcome(query, collect_all(query, tables, err), err);
}
