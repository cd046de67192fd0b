/* A slot is a TUPLE of a function's name, its argument, its clock and its options. */
#include "frame/window/node.h"

#include <stdlib.h>

#include "exchange/drain.h"
#include "exchange/keys.h"
#include "frame/gaps.h"
#include "frame/window/outputs.h"
#include "frame/window/results.h"

enum { SLOT_NAME, SLOT_ARGUMENT, SLOT_CLOCK, SLOT_OPTIONS };

typedef struct work {
    pl_window_job job;
    size_t *places;
    size_t limit; /* no later row matters */
} work;

static void destroy_work(void *self)
{
    pl_window_job_drop(self);
    pl_free(((work *)self)->places);
}

static const plait_type *type_or_null(const plait_value *expr)
{
    return pl_is_none(expr) ? NULL : ((const pl_expr *)expr)->type;
}

static plait_status parse_slot(const plait_value *slot, pl_window *out, plait_error *err)
{
    return pl_window_parse(slot->items[SLOT_NAME]->text, slot->items[SLOT_OPTIONS],
                           type_or_null(slot->items[SLOT_ARGUMENT]),
                           type_or_null(slot->items[SLOT_CLOCK]), out, err);
}

static plait_status add_window(work *planned, const plait_value *slot, pl_set *inputs,
                               plait_error *err)
{
    pl_window window;
    PL_TRY(parse_slot(slot, &window, err));
    if (!pl_is_none(slot->items[SLOT_ARGUMENT]))
        PL_TRY(pl_set_add(inputs, slot->items[SLOT_ARGUMENT], &window.argument, err));
    if (!pl_is_none(slot->items[SLOT_CLOCK]))
        PL_TRY(pl_set_add(inputs, slot->items[SLOT_CLOCK], &window.clock, err));
    if (!pl_window_looks_back(&window))
        planned->limit = SIZE_MAX;
    return PL_PUSH(&planned->job.windows, window, err);
}

static plait_status plan(pl_step *step, pl_planner *planner, plait_error *err)
{
    PL_TRY(pl_ref_new(&step->state, sizeof(work), destroy_work, err));
    work *planned = step->state;
    planned->limit = step->limit;
    PL_TRY(pl_arg_bool(step->node->params, "dropna", &planned->job.dropna, err));
    PL_SET(inputs);
    const plait_value *keys = pl_arg(step->node->params, "keys");
    for (size_t k = 0; k < keys->count; k++)
        PL_TRY(pl_set_add(&inputs, keys->items[k], NULL, err));
    planned->job.key_count = inputs.values.count;
    for (size_t i = 0; i < step->outputs.count; i++)
        if (pl_is_own_output(step, i))
            PL_TRY(add_window(planned, PL_EXPRS(step->outputs.at)[i]->slot, &inputs, err));
    planned->job.width = inputs.values.count;
    PL_TRY(pl_place_outputs(step, &inputs, &planned->places, err));
    pl_need need = {pl_node_input(step->node, 0), PL_EXPRS(inputs.values.at), inputs.values.count,
                    .limit = planned->limit == SIZE_MAX ? 0 : planned->limit};
    return pl_require(planner, &need, err);
}

/* The input's batches, with slices of their morsel's results beside them */

typedef struct extended {
    pl_stream stream;
    work *planned;
    pl_sequence *rows;
    pl_window_results *results;
} extended;

typedef struct joiner {
    pl_consumer consumer;
    const extended *stream;
    const pl_vecs *results;
    size_t row;
    pl_consumer *to;
} joiner;

static plait_status join_batch(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    joiner *self = (joiner *)consumer;
    PL_VECS(slices);
    PL_TRY(pl_vecs_new(&slices, self->results->count, err));
    for (size_t w = 0; w < slices.count; w++)
        PL_TRY(pl_vec_slice(self->results->at[w], self->row, batch->rows, &slices.at[w], err));
    self->row += batch->rows;
    return pl_emit_outputs(self->stream->planned->places, self->stream->stream.types->count, batch,
                           slices.at, self->to, err);
}

static plait_status read_morsel(const pl_stream *base, pl_reader *input, size_t morsel,
                                pl_consumer *to, plait_error *err)
{
    const extended *stream = (const extended *)base;
    if (stream->rows->offsets[morsel] == stream->rows->offsets[morsel + 1])
        return PLAIT_OK;
    PL_VECS(results);
    PL_TRY(pl_vecs_new(&results, stream->planned->job.windows.count, err));
    PL_TRY(stream->results->read(stream->results, morsel, results.at, err));
    joiner joining = {{join_batch}, stream, &results, 0, to};
    return input->read(input, morsel, &joining.consumer, err);
}

static void destroy_extended(void *stream)
{
    extended *self = stream;
    pl_release(self->results);
    pl_release(self->rows);
    pl_release(self->planned);
    pl_stream_drop(self);
}

static plait_status store_input(const pl_stream *input, size_t limit, pl_sequence **out,
                                plait_error *err)
{
    if (limit == SIZE_MAX)
        return pl_sequence_new(input, out, err);
    PL_AUTO plait_table *table = NULL;
    PL_AUTO pl_stream *first = NULL;
    PL_TRY(pl_collect_head(input, limit, &table, err));
    PL_TRY(pl_table_stream(table, NULL, 0, input->run, &first, err));
    return pl_sequence_new(first, out, err);
}

static plait_status open_windows(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                                 pl_stream **out, plait_error *err)
{
    const work *planned = step->state;
    PL_AUTO pl_sequence *rows = NULL;
    PL_AUTO plait_value *types = NULL;
    PL_AUTO extended *self = NULL;
    PL_TRY(store_input(inputs[0], planned->limit, &rows, err));
    PL_TRY(pl_step_types(step, &types, err));
    PL_TRY(pl_stream_like(&self, sizeof *self, destroy_extended, rows->stream, types, err));
    self->stream.read = read_morsel;
    self->stream.input = pl_retain(rows->stream);
    self->planned = pl_retain(planned);
    self->rows = pl_retain(rows);
    PL_TRY((planned->job.key_count ? pl_windows_grouped : pl_windows_plain)(&planned->job, rows,
                                                                            &self->results, err));
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}

/* A row in no group gets a gap. So do those that a shift leaves, but shift() deals with them. */
static plait_status trace(pl_tracer *tracer, const pl_expr *column, pl_gaps *out, plait_error *err)
{
    plait_value *const *slot = column->slot->items;
    if (!pl_is_none(slot[SLOT_ARGUMENT]))
        PL_TRY(pl_trace_all_gaps(tracer, (const pl_expr *)slot[SLOT_ARGUMENT], out, err));
    out->may_show |= pl_arg(((const pl_node *)column->origin)->params, "keys")->count &&
                     !pl_is_text(slot[SLOT_NAME], "shift");
    return PLAIT_OK;
}

/* False if the window may reach too far for its neighbours to be sent along. */
static bool extend_reach(pl_reach *reach, const pl_window *window)
{
    enum { FURTHEST = 1 << 14 };
    int64_t furthest = PL_MAX(llabs(window->behind), llabs(window->ahead));
    if (window->function->kernel == pl_fill_gaps) {
        reach->to_present = true;
        furthest = window->limit < PL_ALL_ROWS ? window->limit : 0;
    } else if (window->function->merge || furthest >= PL_ALL_ROWS) {
        return false;
    } else if (window->clock != SIZE_MAX) {
        if (reach->by_time && reach->clock != window->clock)
            return false;
        reach->by_time = true;
        reach->clock = window->clock;
        reach->ticks = PL_MAX(reach->ticks, (uint64_t)furthest);
        furthest = 0;
    }
    reach->rows = PL_MAX(reach->rows, (size_t)furthest + 1);
    return furthest < FURTHEST;
}

static pl_spread spread(const pl_step *step)
{
    const work *planned = step->state;
    if (planned->limit != SIZE_MAX)
        return (pl_spread){0};
    if (planned->job.key_count)
        return (pl_spread){.shuffle_keys = planned->job.key_count, .keeps_rows = true};
    pl_reach reach = {0};
    for (size_t w = 0; w < planned->job.windows.count; w++)
        if (!extend_reach(&reach, &planned->job.windows.at[w]))
            return (pl_spread){0};
    return (pl_spread){.reach = reach};
}

static const pl_node_kind window_kind = {"window",      PL_EXTENDS,           .shared = true,
                                         .plan = plan,  .open = open_windows, .spread = spread,
                                         .trace = trace};

static plait_status refuse(const char *what, const pl_expr *expr, plait_error *err)
{
    return pl_fail(err, PLAIT_TYPE, "%s does not apply to %s, which is %s", what,
                   pl_expr_show(expr).text, expr->type->name);
}

plait_status pl_window_node(const pl_node *rows, const plait_value *keys, bool dropna,
                            pl_node **out, plait_error *err)
{
    for (size_t k = 0; k < keys->count; k++)
        if (!pl_is_key_type(PL_EXPRS(keys->items)[k]->type))
            return refuse("groupby", PL_EXPRS(keys->items)[k], err);
    PL_AUTO plait_value *params = NULL;
    PL_TRY(plait_build(&params, err, "{s:v, s:b}", "keys", keys, "dropna", dropna));
    return pl_node_new(&window_kind, (pl_node *const *)&rows, 1, params, out, err);
}

plait_status pl_window_column(const pl_node *node, const char *name, const pl_expr *argument,
                              const pl_expr *clock, const plait_value *options, pl_expr **inout,
                              plait_error *err)
{
    PL_AUTO pl_expr *widened = NULL;
    PL_AUTO plait_value *slot = NULL, *label = NULL;
    if (argument && argument->type->id == PLAIT_FLOAT16) {
        PL_TRY(pl_expr_widen(argument, pl_type(PLAIT_FLOAT32), &widened, err));
        argument = widened;
    }
    PL_TRY(plait_build(&slot, err, "(s v v v)", name, argument, clock,
                       options ? options : &pl_empty_map));
    pl_window window;
    PL_TRY(parse_slot(slot, &window, err));
    if (argument && !window.type)
        return refuse(name, argument, err);

    PL_AUTO_FREE pl_bytes text = {0};
    pl_bytes_printf(&text, "%s(%s)", name, argument ? pl_expr_show(argument).text : "");
    PL_TRY(pl_bytes_check(&text, err));
    PL_TRY(plait_build(&label, err, "s", text.at));
    pl_expr *column;
    PL_TRY(pl_expr_column(node, slot, window.type, label, &column, err));
    PL_REPLACE(inout, column);
    return PLAIT_OK;
}

const plait_type *pl_window_narrower_type(const pl_expr *column)
{
    const pl_node *node = (const pl_node *)column->origin;
    if (column->kind != PL_COLUMN || node->kind != &window_kind ||
        !pl_arg(node->params, "keys")->count)
        return NULL;
    const plait_type *input = type_or_null(column->slot->items[SLOT_ARGUMENT]);
    bool widened = input && pl_is_integer(column->type) && input->width < column->type->width;
    return widened && pl_is_integer(input) ? input : NULL;
}
