/* Applying a user's function to partitions.
 *
 * The node's params are the arguments of "map_partitions", and its slots the positions of the
 * function's schema. Each partition is one morsel of a blocking stream. The function is called with
 * a LIST of pieces and a MAP of:
 *
 *     number          the partition
 *     before, after   how many of the first piece's rows are its margins
 *     objects         what pl_user_function_hints() gives
 *
 * A `staged` function is first called without arguments, once for each run, to give that function.
 */
#include <plait/table.h>

#include "exchange/drain.h"
#include "exchange/page.h"
#include "frame/host/function.h"
#include "frame/host/margin.h"
#include "frame/method.h"
#include "frame/order/divisions.h"
#include "frame/planner.h"
#include "frame/query.h"

typedef struct applying {
    pl_stream stream;
    plait_value *params, *host;
    pl_user_function *function;
    pl_piece schema;
    pl_values inputs; /* streams */
    pl_margin margins[2];
    bool together;
    bool only_recalls; /* it has not been given its inputs */
    bool rows_moved;   /* so a result that was kept for a partition is not for these rows */
    /* For each output, its position in the result, or the complement of that in the first input. */
    PL_ARRAY(int64_t) sources;
} applying;

static const plait_value *frames_of(const plait_value *params)
{
    const plait_value *frames = pl_arg(params, "frames");
    return frames ? frames : &pl_empty_list;
}

static const pl_view *input_view(const plait_value *params, size_t position)
{
    return &pl_as_frame(frames_of(params)->items[position])->view;
}

static pl_user_function *function_of(const plait_value *params)
{
    return pl_as_user_function(pl_arg(params, "function"));
}

/* One partition */

static plait_status read_input(const applying *self, size_t position, size_t partition,
                               size_t added[2], plait_table **out, plait_error *err)
{
    const pl_stream *input = (pl_stream *)self->inputs.at[position];
    if (self->together || input->partition_count == 1)
        return pl_collect(input, out, err);
    return pl_collect_with_margins(input, partition, self->margins, added, out, err);
}

/* `first` is what read_input() gave for the first input, if there is one. */
static plait_status call_function(const applying *self, size_t partition, const plait_table *first,
                                  const size_t added[2], plait_table **out, plait_error *err)
{
    PL_VALUES(pieces);
    for (size_t i = 0; i < self->inputs.count; i++) {
        PL_AUTO plait_table *table = i ? NULL : pl_retain(first);
        PL_AUTO plait_value *piece = NULL;
        if (!table)
            PL_TRY(read_input(self, i, partition, (size_t[2]){0}, &table, err));
        PL_TRY(pl_piece_layout(input_view(self->params, i), table, &piece, err));
        PL_TRY(pl_values_add(&pieces, piece, err));
    }
    PL_AUTO plait_value *list = NULL;
    PL_AUTO plait_value *objects = NULL;
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *given = NULL;
    PL_TRY(pl_list(pieces.at, pieces.count, &list, err));
    PL_TRY(pl_user_function_hints(self->function, &self->schema, &objects, err));
    PL_TRY(plait_build(&args, err, "[v, {s:z, s:z, s:z, s:v}]", list, "number", partition, "before",
                       added[0], "after", added[1], "objects", objects));
    PL_TRY(plait_host_call(self->host, args, &given, err));

    PL_PIECE(result);
    bool by_position = pl_user_function_is_positional(self->function);
    bool is_scalar = pl_is_text(pl_arg(given, "shape"), "scalar");
    PL_TRY(pl_piece_read(given, !by_position, &result, err));
    size_t rows = by_position && first ? first->rows : is_scalar ? 1 : result.table->rows;
    if (result.table->rows != rows)
        return pl_fail(err, PLAIT_INVALID, "the function must give %zu rows, but it gave %zu", rows,
                       result.table->rows);
    if (by_position) {
        PL_AUTO plait_table *whole = PL_MOVE(result.table);
        PL_TRY(plait_table_slice(whole, added[0], rows - added[0] - added[1], &result.table, err));
    }
    return pl_user_function_accept(self->function, partition, &result,
                                   self->schema.table ? &self->schema : NULL, self->stream.run, out,
                                   err);
}

/* Passes on the outputs, whose carried rows start at row `start` of `input`. */
static plait_status emit(const applying *self, const plait_table *result, const plait_table *input,
                         size_t start, pl_consumer *to, plait_error *err)
{
    size_t width = self->sources.count;
    PL_VECS(whole);
    PL_VECS(slices);
    PL_TRY(pl_vecs_new(&whole, width, err));
    PL_TRY(pl_vecs_new(&slices, width, err));
    for (size_t i = 0; i < width; i++) {
        int64_t source = self->sources.at[i];
        PL_TRY(pl_table_column(source < 0 ? input : result, (size_t)(source < 0 ? ~source : source),
                               &whole.at[i], err));
    }
    for (size_t row = 0, rows; row < result->rows; row += rows) {
        rows = PL_MIN(result->rows - row, self->stream.run->batch_rows);
        for (size_t i = 0; i < width; i++)
            PL_TRY(pl_vec_slice(whole.at[i], row + (self->sources.at[i] < 0 ? start : 0), rows,
                                &slices.at[i], err));
        PL_TRY(to->take(to, &(pl_batch){rows, width, slices.at}, err));
        pl_release_each(slices.at, width);
    }
    return PLAIT_OK;
}

static plait_status read_partition(const pl_stream *base, pl_reader *unused, size_t partition,
                                   pl_consumer *to, plait_error *err)
{
    const applying *self = (const applying *)base;
    bool by_position = pl_user_function_is_positional(self->function);
    PL_AUTO plait_table *input = NULL;
    PL_AUTO plait_table *result = NULL;
    size_t added[2] = {0};
    if (!self->rows_moved)
        PL_TRY(pl_user_function_recall(self->function, partition, self->stream.run, &result, err));
    if (!result && self->only_recalls)
        return pl_fail(err, PLAIT_NOT_FOUND, "no result was kept for partition %zu", partition);
    if (self->inputs.count && (by_position || !result))
        PL_TRY(read_input(self, 0, partition, added, &input, err));
    if (by_position && (!input || !input->rows))
        return PLAIT_OK;
    if (!result)
        PL_TRY(call_function(self, partition, input, added, &result, err));
    if (!result->rows)
        return PLAIT_OK;
    if (!pl_same(result->types, self->schema.table->types) ||
        (by_position && result->rows != input->rows - added[0] - added[1]))
        return pl_fail(err, PLAIT_RETYPE, "a function's result changed while it was in use");
    return emit(self, result, input, added[0], to, err);
}

/* The stream */

static void destroy_applying(void *stream)
{
    applying *self = stream;
    pl_release(self->params);
    pl_release(self->host);
    pl_piece_drop(&self->schema);
    pl_values_drop(&self->inputs);
    pl_free(self->sources.at);
    pl_stream_drop(self);
}

static plait_status read_margins(const plait_value *params, pl_margin margins[2], plait_error *err)
{
    const plait_value *index = frames_of(params)->count ? input_view(params, 0)->index : NULL;
    const plait_type *type = index && index->count == 1 ? PL_EXPRS(index->items)[0]->type : NULL;
    PL_TRY(pl_margin_read(pl_arg(params, "before"), type, &margins[0], err));
    return pl_margin_read(pl_arg(params, "after"), type, &margins[1], err);
}

/* A stream without a schema or outputs as yet. With NULL `inputs` it cannot call the function. */
static plait_status start_applying(const plait_value *params, size_t partitions,
                                   pl_stream *const *inputs, const pl_run *run, applying **out,
                                   plait_error *err)
{
    PL_AUTO applying *self = NULL;
    PL_TRY(pl_stream_new(&self, sizeof *self, destroy_applying, run, NULL, partitions, err));
    self->stream.read = read_partition;
    self->stream.blocking = true;
    self->stream.morsel_count = partitions;
    for (size_t i = 0; i <= partitions; i++)
        self->stream.partition_starts[i] = i;
    self->params = pl_retain(params);
    self->function = function_of(params);
    self->together = pl_arg(params, "together") == &pl_true;
    PL_TRY(read_margins(params, self->margins, err));
    bool overlaps = pl_arg(params, "before") || pl_arg(params, "after");
    self->only_recalls = frames_of(params)->count && !inputs;
    for (size_t i = 0; inputs && i < frames_of(params)->count; i++) {
        PL_AUTO pl_stream *input = NULL;
        bool broadcast = inputs[i]->partition_count < partitions;
        if (broadcast || (overlaps && inputs[i]->blocking))
            PL_TRY(pl_stream_keep(inputs[i], &input, err));
        PL_TRY(pl_values_add(&self->inputs, input ? input : inputs[i], err));
    }
    const plait_value *host = pl_user_function_host(self->function);
    if (pl_arg(params, "staged") == &pl_true)
        PL_TRY(plait_host_call(host, &pl_empty_list, &self->host, err));
    else
        self->host = pl_retain(host);
    *out = PL_MOVE(self);
    return PLAIT_OK;
}

/* The node */

static bool is_carried(const pl_step *step, size_t output)
{
    return !pl_same(PL_EXPRS(step->outputs.at)[output]->origin, step->node);
}

static plait_status plan(pl_step *step, pl_planner *planner, plait_error *err)
{
    const plait_value *params = step->node->params;
    if (planner->run->only_recalls && step->node->kind->role == PL_ORIGINATES &&
        pl_user_function_has_results(function_of(params)))
        return PLAIT_OK;
    for (size_t i = 0; i < frames_of(params)->count; i++) {
        PL_VALUES(exprs);
        PL_TRY(pl_piece_exprs(input_view(params, i), &exprs, err));
        for (size_t output = 0; !i && output < step->outputs.count; output++)
            if (is_carried(step, output))
                PL_TRY(pl_values_add(&exprs, step->outputs.at[output], err));
        pl_need need = {input_view(params, i)->rows, PL_EXPRS(exprs.at), exprs.count};
        PL_TRY(pl_require(planner, &need, err));
    }
    return PLAIT_OK;
}

static plait_status open_step(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                              pl_stream **out, plait_error *err)
{
    const pl_node *node = step->node;
    PL_AUTO applying *self = NULL;
    PL_TRY(start_applying(node->params, node->partition_count, inputs, run, &self, err));
    self->rows_moved = step->rows_moved;
    self->schema = pl_user_function_schema(self->function);
    if (!pl_same(self->schema.table->types, pl_arg(node->params, "types")) ||
        !pl_same(self->schema.table->labels, pl_arg(node->params, "labels")))
        return pl_fail(err, PLAIT_RETYPE, "a function's meta has been revised");
    int64_t carried = self->inputs.count ? (int64_t)inputs[0]->types->count : 0;
    for (size_t i = 0; i < step->outputs.count; i++)
        carried -= is_carried(step, i);
    for (size_t i = 0; i < step->outputs.count; i++) {
        const pl_expr *output = PL_EXPRS(step->outputs.at)[i];
        PL_TRY(
            PL_PUSH(&self->sources, is_carried(step, i) ? ~carried++ : output->slot->integer, err));
    }
    PL_TRY(pl_step_types(step, &self->stream.types, err));
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}

static pl_spread spread(const pl_step *step)
{
    const plait_value *params = step->node->params;
    bool reaches = pl_arg(params, "before") || pl_arg(params, "after") ||
                   pl_arg(params, "together") == &pl_true;
    return (pl_spread){!reaches, .host = pl_user_function_host(function_of(params))};
}

#define KINDS(name)                                                                      \
    {                                                                                    \
        [PL_ORIGINATES] = {name,         PL_ORIGINATES,     true,                        \
                           .plan = plan, .open = open_step, .spread = spread},           \
        [PL_EXTENDS] =                                                                   \
            {name, PL_EXTENDS, true, .plan = plan, .open = open_step, .spread = spread}, \
        [PL_SUMMARISES] = {name,         PL_SUMMARISES,     true,                        \
                           .plan = plan, .open = open_step, .spread = spread},           \
    }
static const pl_node_kind python_kinds[] = KINDS("python"), callback_kinds[] = KINDS("callback");

/* Methods */

/* How far the search for a result with rows has come. */
typedef struct search {
    size_t partition, partitions;
    bool called;
} search;

/* Runs the function until a result has rows, skipping partitions that have none. */
static plait_status find_rows(const plait_value *params, search *at, const pl_run *run,
                              plait_error *err)
{
    size_t count = frames_of(params)->count;
    PL_VALUES(exprs);
    PL_AUTO_FREE pl_need *needs = NULL;
    PL_TRY(PL_NEW(&needs, count, err));
    for (size_t i = 0; i < count; i++) {
        size_t before = exprs.count;
        PL_TRY(pl_piece_exprs(input_view(params, i), &exprs, err));
        needs[i] = (pl_need){input_view(params, i)->rows, NULL, exprs.count - before};
    }
    for (size_t i = 0, first = 0; i < count; first += needs[i++].count)
        needs[i].exprs = PL_EXPRS(exprs.at) + first;
    PL_AUTO pl_query *query = NULL;
    PL_VALUES(inputs);
    PL_TRY(pl_query_plan(needs, count, run, &query, err));
    for (size_t i = 0; i < count; i++) {
        PL_AUTO pl_stream *input = NULL;
        PL_TRY(pl_query_outcome(query, pl_query_open(query, i, &input, err), err));
        PL_TRY(pl_values_add(&inputs, input, err));
    }
    PL_AUTO applying *self = NULL;
    PL_TRY(start_applying(params, at->partitions, (pl_stream **)inputs.at, run, &self, err));
    for (; at->partition < at->partitions; at->partition++) {
        PL_AUTO plait_table *input = NULL;
        PL_AUTO plait_table *result = NULL;
        size_t added[2] = {0};
        if (count)
            PL_TRY(pl_query_outcome(query, read_input(self, 0, at->partition, added, &input, err),
                                    err));
        if (input && !input->rows && (at->called || at->partition + 1 < at->partitions))
            continue;
        PL_TRY(call_function(self, at->partition, input, added, &result, err));
        if (result->rows)
            break;
        at->called = true;
    }
    return PLAIT_OK;
}

/* In a chain of functions, the result that the last one kept is usually enough, so nothing before
 * that one is planned at first. */
static plait_status look_ahead(const plait_value *params, size_t partitions, const pl_run *run,
                               plait_error *err)
{
    search at = {.partitions = partitions};
    pl_run ahead = *run;
    ahead.looks_ahead = ahead.only_recalls = true;
    plait_status status = find_rows(params, &at, &ahead, err);
    ahead.only_recalls = false;
    return status == PLAIT_NOT_FOUND ? find_rows(params, &at, &ahead, err) : status;
}

static plait_status count_partitions(const plait_value *args, size_t *out, plait_error *err)
{
    const plait_value *frames = frames_of(args);
    int64_t stated = 1;
    PL_TRY(pl_arg_int(args, "npartitions", &stated, err));
    if (stated < 1 || frames->kind != PLAIT_KIND_LIST)
        return pl_fail(err, PLAIT_INVALID, "a function needs a list of frames, or partitions");
    *out = (size_t)stated;
    for (size_t i = 0; i < frames->count; i++) {
        if (!pl_as_frame(frames->items[i]))
            return pl_fail(err, PLAIT_TYPE, "%s is not a frame", PL_SHOW(frames->items[i]));
        size_t count = input_view(args, i)->rows->partition_count;
        if (count == 1 || pl_arg(args, "together") == &pl_true)
            continue;
        if (*out != 1 && count != *out)
            return pl_fail(err, PLAIT_INVALID,
                           "the frames have %zu and %zu partitions: repartition them alike", *out,
                           count);
        *out = count;
    }
    return PLAIT_OK;
}

/* Leaves `*out` NULL unless the result's index looks like that of `input`. */
static plait_status claim_divisions(const pl_view *input, const plait_table *result,
                                    plait_value **out, plait_error *err)
{
    if (!input->divisions || result->index_levels != 1 ||
        !pl_same(result->labels->items[0], input->index_names->items[0]) ||
        !pl_same(pl_table_type(result, 0), PL_EXPRS(input->index->items)[0]->type))
        return PLAIT_OK;
    if (pl_view_is_divided(input))
        return pl_list(&input->divisions, 1, out, err);
    *out = pl_retain(input->divisions);
    return PLAIT_OK;
}

static plait_status map_partitions(const pl_call *call, plait_value **out, plait_error *err)
{
    const plait_value *args = call->args;
    pl_user_function *function = function_of(args);
    if (!function)
        return pl_fail(err, PLAIT_TYPE, "function= must come from the method 'function'");
    size_t partitions;
    PL_TRY(count_partitions(args, &partitions, err));
    PL_TRY(read_margins(args, (pl_margin[2]){0}, err));
    const pl_view *first = frames_of(args)->count ? input_view(args, 0) : NULL;
    bool by_position = pl_user_function_is_positional(function);
    if (by_position && (!first || first->rows->partition_count != partitions))
        return pl_fail(err, PLAIT_INVALID, "the first frame must have as many partitions as any");
    PL_PIECE(schema);
    schema = pl_user_function_schema(function);
    if (!schema.table) {
        PL_TRY(look_ahead(args, partitions, call->run, err));
        schema = pl_user_function_schema(function);
    }
    if (schema.shape == PL_SCALAR && (by_position || partitions > 1))
        return pl_fail(err, PLAIT_INVALID, "only a function of one partition may give a scalar");

    const char *language = plait_host_class_of(pl_user_function_host(function))->language;
    const pl_node_kind *kinds =
        language && strcmp(language, "python") == 0 ? python_kinds : callback_kinds;
    pl_node_role role = by_position                 ? PL_EXTENDS
                        : schema.shape == PL_SCALAR ? PL_SUMMARISES
                                                    : PL_ORIGINATES;
    PL_AUTO plait_value *typed = NULL;
    PL_AUTO plait_value *params = NULL;
    PL_AUTO pl_node *node = NULL;
    PL_TRY(pl_map_with(args, "types", schema.table->types, &typed, err));
    PL_TRY(pl_map_with(typed, "labels", schema.table->labels, &params, err));
    PL_TRY(
        pl_node_new(&kinds[role], first ? &first->rows : NULL, first != NULL, params, &node, err));
    node->partition_count = partitions;
    enum { GUESSED_ROWS = 100000 };
    if (!first)
        node->rows = (double)partitions * GUESSED_ROWS;
    const plait_value *divisions = pl_arg(args, "divisions");
    if (divisions &&
        (divisions->kind != PLAIT_KIND_VECTOR || divisions->vector->length != partitions + 1))
        return pl_fail(err, PLAIT_INVALID,
                       "divisions= needs one value more than the %zu partitions", partitions);
    PL_AUTO pl_vec *bounds = NULL;
    PL_AUTO plait_value *known = NULL;
    if (divisions && schema.table->index_levels == 1) {
        PL_TRY(pl_vec_widen(divisions->vector, pl_table_type(schema.table, 0), &bounds, err));
        PL_TRY(pl_value_of_vec(PLAIT_KIND_VECTOR, bounds, &known, err));
    }
    if (!divisions && first && first->rows->partition_count == partitions &&
        schema.shape != PL_SCALAR)
        PL_TRY(claim_divisions(first, schema.table, &known, err));
    pl_view like = by_position ? *first : (pl_view){.rows = node, .divisions = known};
    return pl_piece_frame(&schema, node, like, out, err);
}

static plait_status function(const pl_call *call, plait_value **out, plait_error *err)
{
    return pl_user_function_new(call->args, out, err);
}

const pl_method pl_apply_methods[] = {
    {"function", "function! meta by_position learnt results", function,
     "Prepares a host's function of partitions for one use in map_partitions."},
    {"map_partitions", "function! frames npartitions divisions before after together staged",
     map_partitions,
     "The function's results for the partitions of `frames`, or for `npartitions` without input.",
     .settles = true},
    {0},
};
