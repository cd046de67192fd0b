/* A key's slot is its position. An aggregate's is a TUPLE of its name, its argument or none, its
 * options, and its second argument or none. */
#include "frame/aggregate/node.h"

#include "exchange/sort_stream.h"
#include "frame/formula.h"
#include "frame/gaps.h"
#include "frame/nodes.h"

enum { SLOT_NAME, SLOT_ARGUMENT, SLOT_OPTIONS, SLOT_SECOND };

static const plait_value *keys_of(const pl_node *node)
{
    return plait_value_find(node->params, "keys");
}

/* What a step asks of its input, and what it computes from that. */
typedef struct work {
    pl_ref ref;
    PL_ARRAY(pl_measure) measures;
    PL_ARRAY(size_t) columns; /* of the operator's table, for each output */
    pl_sorting sorting;       /* of its keys, for a shuffle */
    pl_sort_column *by;
} work;

static void drop_work(void *self)
{
    pl_free(((work *)self)->measures.at);
    pl_free(((work *)self)->columns.at);
    pl_free(((work *)self)->by);
}

static plait_status add_measure(work *planned, const pl_expr *column, size_t key_count,
                                pl_set *arguments, plait_error *err)
{
    plait_value *const *slot = column->slot->items;
    pl_measure measure;
    PL_TRY(pl_measure_parse(slot[SLOT_NAME]->text, slot[SLOT_OPTIONS], &measure, err));
    measure.type = column->type;
    if (!pl_is_none(slot[SLOT_ARGUMENT])) {
        measure.input = ((pl_expr *)slot[SLOT_ARGUMENT])->type;
        PL_TRY(pl_set_add(arguments, slot[SLOT_ARGUMENT], &measure.argument, err));
        measure.argument += key_count;
    }
    if (!pl_is_none(slot[SLOT_SECOND])) {
        measure.second_input = ((pl_expr *)slot[SLOT_SECOND])->type;
        PL_TRY(pl_set_add(arguments, slot[SLOT_SECOND], &measure.second, err));
        measure.second += key_count;
    }
    PL_TRY(PL_PUSH(&planned->columns, key_count + planned->measures.count, err));
    return PL_PUSH(&planned->measures, measure, err);
}

/* A predicate on the keys drops whole groups, so it can drop their rows instead. */
static bool accepts(const pl_node *node, const pl_expr *predicate)
{
    PL_SET(columns);
    plait_error ignored;
    const plait_value *keys = keys_of(node);
    bool on_keys = !predicate->can_fail &&
                   pl_expr_columns((pl_expr *const *)&predicate, 1, &columns, &ignored) == PLAIT_OK;
    for (size_t i = 0; on_keys && i < columns.values.count; i++) {
        const pl_expr *column = PL_EXPRS(columns.values.at)[i];
        on_keys = !pl_same(column->origin, node) || column->slot->kind == PLAIT_KIND_INT;
    }
    /* Unobserved categories make groups that have no rows. */
    for (size_t k = 0; on_keys && k < keys->count; k++)
        on_keys = !PL_EXPRS(keys->items)[k]->type->categories ||
                  plait_value_int(plait_value_find(node->params, "observed"));
    return on_keys;
}

static plait_status to_key(void *node, const pl_expr *column, pl_expr **out, plait_error *err)
{
    if (pl_same(column->origin, node))
        *out = pl_retain(keys_of(node)->items[column->slot->integer]);
    return PLAIT_OK;
}

static plait_status plan(pl_step *step, pl_planner *planner, plait_error *err)
{
    const plait_value *keys = keys_of(step->node);
    PL_SET(arguments);
    PL_TRY(pl_ref_new(&step->state, sizeof(work), drop_work, err));
    work *planned = step->state;
    PL_TRY(PL_NEW(&planned->by, keys->count, err));
    for (size_t k = 0; k < keys->count; k++)
        planned->by[k].column = k;
    planned->sorting = (pl_sorting){{planned->by, keys->count}, .partition_count = UINT16_MAX};
    for (size_t i = 0; i < step->outputs.count; i++) {
        const pl_expr *column = PL_EXPRS(step->outputs.at)[i];
        if (column->slot->kind == PLAIT_KIND_INT)
            PL_TRY(PL_PUSH(&planned->columns, (size_t)column->slot->integer, err));
        else
            PL_TRY(add_measure(planned, column, keys->count, &arguments, err));
    }
    PL_VALUES(wanted);
    PL_TRY(pl_values_extend(&wanted, keys->items, keys->count, err));
    PL_TRY(pl_values_extend(&wanted, arguments.values.at, arguments.values.count, err));
    PL_VALUES(predicates);
    PL_TRY(pl_expr_substitute(PL_EXPRS(step->predicates.at), step->predicates.count, to_key,
                              step->node, &predicates, err));
    pl_need need = {pl_node_input(step->node, 0), PL_EXPRS(wanted.at), wanted.count,
                    PL_EXPRS(predicates.at), predicates.count};
    need.any_order = step->any_order || !keys->count ||
                     plait_value_int(plait_value_find(step->node->params, "sort"));
    for (size_t i = 0; i < planned->measures.count; i++) {
        const pl_measure *measure = &planned->measures.at[i];
        need.any_order &=
            !pl_accumulator_of(measure->aggregate->accumulator(measure))->wants_positions;
    }
    return pl_require(planner, &need, err);
}

static pl_group_work work_of(const pl_step *step)
{
    const work *planned = step->state;
    return (pl_group_work){keys_of(step->node)->count,
                           planned->measures.at,
                           planned->measures.count,
                           planned->columns.at,
                           planned->columns.count,
                           step->any_order,
                           pl_node_input(step->node, 0)->rows};
}

static plait_status open_groups(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                                pl_stream **out, plait_error *err)
{
    const plait_value *params = step->node->params;
    pl_group_options options = {.partition_count = step->node->partition_count};
    PL_TRY(pl_arg_bool(params, "sort", &options.sort, err));
    PL_TRY(pl_arg_bool(params, "dropna", &options.dropna, err));
    PL_TRY(pl_arg_bool(params, "observed", &options.observed, err));
    pl_group_work asked = work_of(step);
    if (step->phase == PL_LOCAL_PHASE)
        return pl_group_locally(inputs[0], step->first_partition, &asked, options, out, err);
    return (step->phase == PL_FINISH_PHASE ? pl_group_finish : pl_group)(inputs[0], &asked, options,
                                                                         out, err);
}

static pl_spread spread(const pl_step *step)
{
    const plait_value *keys = keys_of(step->node);
    pl_group_work asked = work_of(step);
    PL_AUTO plait_value *types = NULL;
    plait_error ignored;
    if (pl_expr_types(PL_EXPRS(keys->items), keys->count, &types, &ignored) == PLAIT_OK &&
        pl_group_has_phases(types, &asked))
        return (pl_spread){.merges = true};
    /* Otherwise whole groups go to buckets, whose results follow each other. */
    bool shuffles = keys->count && step->node->partition_count == 1 &&
                    (step->any_order || plait_value_int(pl_arg(step->node->params, "sort")));
    for (size_t k = 0; shuffles && k < keys->count; k++)
        shuffles = !PL_EXPRS(keys->items)[k]->type->categories ||
                   plait_value_int(pl_arg(step->node->params, "observed"));
    return (pl_spread){
        .shuffle_keys = shuffles ? keys->count : 0,
        .sorting = shuffles && step->any_order ? NULL : &((const work *)step->state)->sorting};
}

static plait_status trace(pl_tracer *tracer, const pl_expr *column, pl_gaps *out, plait_error *err)
{
    static const char *const keep_types[] = {"sum", "prod", "min", "max", "first", "last"};
    const pl_node *node = (const pl_node *)column->origin;
    const plait_value *slot = column->slot;
    if (slot->kind == PLAIT_KIND_INT)
        PL_TRY(pl_trace_gaps(tracer, PL_EXPRS(keys_of(node)->items)[slot->integer], out, err));
    for (size_t i = 0; slot->kind != PLAIT_KIND_INT && i < PL_COUNT(keep_types); i++)
        if (pl_is_text(slot->items[SLOT_NAME], keep_types[i]))
            PL_TRY(pl_trace_all_gaps(tracer, (pl_expr *)slot->items[SLOT_ARGUMENT], out, err));
    if (!out->witness)
        return PLAIT_OK;
    PL_AUTO pl_expr *any = NULL;
    PL_TRY(pl_aggregate_column(node, "any", out->witness, NULL, &any, err));
    return pl_set_witness(tracer, any, out, err);
}

static const pl_node_kind grouping_kind = {"groupby",          PL_ORIGINATES, .shared = true,
                                           .accepts = accepts, .plan = plan,  .open = open_groups,
                                           .spread = spread,   .trace = trace};
static const pl_node_kind summary_kind = {"reduce",      PL_SUMMARISES,       .shared = true,
                                          .plan = plan,  .open = open_groups, .spread = spread,
                                          .trace = trace};

static plait_status make_node(const pl_node *rows, const plait_value *keys,
                              const plait_value *after, pl_group_options options, pl_node **out,
                              plait_error *err)
{
    enum { ROWS_PER_GROUP = 16 }; /* a guess */
    PL_AUTO plait_value *params = NULL;
    if (keys->count)
        PL_TRY(plait_build(&params, err, "{s:v, s:b, s:b, s:b, s:z, s:v}", "keys", keys, "sort",
                           options.sort, "dropna", options.dropna, "observed", options.observed,
                           "split_out", options.partition_count, "after", after));
    else
        PL_TRY(plait_build(&params, err, "{s:v, s:v}", "keys", keys, "after", after));
    PL_TRY(pl_node_new(keys->count ? &grouping_kind : &summary_kind, (pl_node *const *)&rows, 1,
                       params, out, err));
    (*out)->partition_count = keys->count ? options.partition_count : 1;
    (*out)->rows = keys->count ? 1 + rows->rows / ROWS_PER_GROUP : 1;
    return PLAIT_OK;
}

/* One pass cannot compute `(x - x.mean()).sum()`. So where arguments use columns that may depend on
 * the node, those columns' nodes become part of its identity, which makes it another node. */
plait_status pl_aggregating_node(const pl_node *rows, const plait_value *keys,
                                 const plait_value *arguments, pl_group_options options,
                                 pl_node **out, plait_error *err)
{
    PL_AUTO pl_node *plain = NULL;
    PL_SET(columns);
    PL_SET(earlier);
    PL_TRY(make_node(rows, keys, NULL, options, &plain, err));
    PL_TRY(pl_expr_columns(PL_EXPRS(arguments->items), arguments->count, &columns, err));
    for (size_t i = 0; i < columns.values.count; i++) {
        const plait_value *origin = PL_EXPRS(columns.values.at)[i]->origin;
        if (pl_same(origin, plain) || origin->height > plain->value.height)
            PL_TRY(pl_set_add(&earlier, origin, NULL, err));
    }
    if (!earlier.values.count) {
        *out = PL_MOVE(plain);
        return PLAIT_OK;
    }
    PL_AUTO plait_value *after = NULL;
    PL_TRY(pl_list(earlier.values.at, earlier.values.count, &after, err));
    return make_node(rows, keys, after, options, out, err);
}

static plait_status refuse(const char *what, const pl_expr *expr, const char *advice,
                           plait_error *err)
{
    PL_AUTO_FREE pl_bytes shown = {0};
    pl_expr_print(expr, &shown);
    PL_TRY(pl_bytes_check(&shown, err));
    return pl_fail(err, PLAIT_TYPE, "%s does not apply to %s, which is %s%s", what, shown.at,
                   expr->type->name, advice);
}

plait_status pl_key_columns(const pl_node *node, pl_values *out, plait_error *err)
{
    const plait_value *keys = keys_of(node);
    for (size_t k = 0; k < keys->count; k++) {
        const pl_expr *key = PL_EXPRS(keys->items)[k];
        PL_AUTO plait_value *slot = NULL;
        PL_AUTO pl_expr *column = NULL;
        if (!pl_is_key_type(key->type))
            return refuse("groupby", key, "", err);
        PL_TRY(plait_build(&slot, err, "z", k));
        PL_TRY(pl_expr_column(node, slot, key->type, key->label, &column, err));
        PL_TRY(pl_values_add(out, column, err));
    }
    return PLAIT_OK;
}

plait_status pl_sorted_key_columns(const pl_node *rows, pl_values *out, plait_error *err)
{
    while (pl_filter_predicate(rows))
        rows = pl_node_input(rows, 0);
    bool sorts = rows->kind == &grouping_kind && plait_value_int(pl_arg(rows->params, "sort"));
    return sorts ? pl_key_columns(rows, out, err) : PLAIT_OK;
}

/* The type in which an argument is aggregated, if that is not its own. */
static const plait_type *working_type(const pl_measure *measure, bool grouped)
{
    const plait_type *input = measure->input;
    pl_accumulator_id id = measure->aggregate->accumulator(measure);
    if (input->id == PLAIT_FLOAT16)
        return pl_type_with(PLAIT_FLOAT32, input->missing);
    if (id == PL_COMOMENTS || id >= PL_PICK_AT_LEAST)
        return input->id == PLAIT_DECIMAL || input->id == PLAIT_NULL ? pl_type(PLAIT_FLOAT64)
                                                                     : NULL;
    if (id == PL_PRESENT || id == PL_DISTINCT || id == PL_DISTINCT_ROWS)
        return NULL;
    bool as_real = input->missing == PL_GAPPED || input->id == PLAIT_NULL ||
                   (input->id == PLAIT_DECIMAL && !measure->aggregate->type(measure, grouped));
    return as_real ? pl_type(PLAIT_FLOAT64) : NULL;
}

static plait_status result_type(const pl_measure *measure, bool grouped, const pl_expr *argument,
                                plait_type **out, plait_error *err)
{
    const plait_type *type = measure->aggregate->type(measure, grouped);
    if (!type) {
        bool unordered = argument->type->id == PLAIT_CATEGORY && !argument->type->ordered;
        return refuse(measure->aggregate->name, argument, unordered ? " and has no order" : "",
                      err);
    }
    if (type->id == PLAIT_DECIMAL && measure->aggregate->accumulator(measure) == PL_DECIMAL_SUM)
        return pl_type_new(&(plait_type){.id = PLAIT_DECIMAL,
                                         .missing = type->missing,
                                         .precision = 38,
                                         .scale = type->scale},
                           out, err);
    if (measure->aggregate
            ->gives_lists) { /* pandas has Python lists for one, arrays for the other */
        PL_AUTO plait_value *fields = NULL;
        PL_TRY(pl_list(&type, 1, &fields, err));
        return pl_type_new(&(plait_type){.id = PLAIT_LIST,
                                         .fields = fields,
                                         .ordered = measure->aggregate->gather == pl_gather_lists},
                           out, err);
    }
    *out = pl_retain(type);
    return PLAIT_OK;
}

plait_status pl_aggregate_column(const pl_node *node, const char *name, const pl_expr *argument,
                                 const plait_value *options, pl_expr **out, plait_error *err)
{
    return pl_aggregate_of_two(node, name, argument, NULL, options, out, err);
}

plait_status pl_aggregate_of_two(const pl_node *node, const char *name, const pl_expr *argument,
                                 const pl_expr *second, const plait_value *options, pl_expr **out,
                                 plait_error *err)
{
    bool grouped = node->kind == &grouping_kind;
    pl_measure measure;
    PL_TRY(pl_measure_parse(name, options, &measure, err));
    measure.input = argument ? argument->type : pl_type(PLAIT_INT64);
    bool reads = measure.aggregate->accumulator(&measure) != PL_SIZE;
    if (reads && !argument)
        return pl_fail(err, PLAIT_INVALID, "%s needs a column to aggregate", name);

    if (measure.aggregate->takes_two != (second != NULL))
        return pl_fail(err, PLAIT_INVALID, "%s takes %s", name,
                       second ? "one column" : "two columns");

    PL_AUTO pl_expr *converted = NULL, *real = NULL;
    if (second && measure.aggregate->accumulator(&measure) == PL_COMOMENTS) {
        measure.input = second->type;
        if (working_type(&measure, grouped))
            PL_TRY(pl_expr_cast(second, pl_type(PLAIT_FLOAT64), &real, err));
        second = real ? real : second;
        measure.input = argument->type;
        if (!pl_is_numeric(second->type))
            return refuse(name, second, "", err);
    }
    measure.second_input = second ? second->type : NULL;
    const plait_type *working = reads ? working_type(&measure, grouped) : NULL;
    if (working) {
        PL_TRY(pl_expr_cast(argument, working, &converted, err));
        measure.input = working;
    }
    PL_AUTO plait_type *type = NULL;
    PL_AUTO plait_value *slot = NULL, *label = NULL;
    PL_TRY(result_type(&measure, grouped, argument, &type, err));
    PL_TRY(plait_build(&slot, err, "(s v v v)", name,
                       working ? converted
                       : reads ? argument
                               : NULL,
                       options ? options : &pl_empty_map, second));

    PL_AUTO_FREE pl_bytes text = {0};
    pl_bytes_printf(&text, "%s(", name);
    if (reads)
        pl_expr_print(argument, &text);
    pl_bytes_printf(&text, ")");
    PL_TRY(pl_bytes_check(&text, err));
    PL_TRY(plait_build(&label, err, "s", text.at));
    return pl_expr_column(node, slot, type, label, out, err);
}

plait_status pl_summary_of_two(const pl_node *rows, const char *name, const pl_expr *argument,
                               const pl_expr *second, const plait_value *options, pl_expr **out,
                               plait_error *err)
{
    PL_AUTO plait_value *arguments = NULL;
    PL_AUTO pl_node *node = NULL;
    PL_TRY(pl_list((const pl_expr *[]){argument, second}, second ? 2 : argument != NULL, &arguments,
                   err));
    PL_TRY(pl_aggregating_node(rows, &pl_empty_list, arguments, (pl_group_options){0}, &node, err));
    return pl_aggregate_of_two(node, name, argument, second, options, out, err);
}

plait_status pl_summary_column(const pl_node *rows, const char *name, const pl_expr *argument,
                               const plait_value *options, pl_expr **out, plait_error *err)
{
    return pl_summary_of_two(rows, name, argument, NULL, options, out, err);
}

plait_status pl_implied_second(const pl_view *view, const char *name, const pl_expr **out,
                               plait_error *err)
{
    *out = NULL;
    if (strcmp(name, "idxmin") != 0 && strcmp(name, "idxmax") != 0)
        return PLAIT_OK;
    if (view->index->count != 1)
        return pl_fail(err, PLAIT_UNSUPPORTED, "%s needs an index of one level", name);
    *out = PL_EXPRS(view->index->items)[0];
    return PLAIT_OK;
}

plait_status pl_require_extreme(pl_expr **label, const plait_value *options, plait_error *err)
{
    const pl_node *node = (const pl_node *)(*label)->origin;
    plait_value *const *slot = (*label)->slot->items;
    bool skipna = true, grouped = node->kind == &grouping_kind;
    PL_AUTO pl_expr *present = NULL, *size = NULL, *enough = NULL;
    PL_AUTO plait_value *message = NULL;
    PL_TRY(pl_arg_bool(options, "skipna", &skipna, err));
    PL_TRY(pl_aggregate_column(node, "count", (pl_expr *)slot[SLOT_ARGUMENT], NULL, &present, err));
    PL_TRY(pl_aggregate_column(node, "size", NULL, NULL, &size, err));
    PL_TRY(PL_FORMULA(&enough, err, skipna ? "a > 0" : "(a == b) & (a > 0)", present, size));
    if (grouped) /* an empty bin or an unobserved category has no label */
        PL_TRY(PL_FORMULA(&enough, err, "a | (b == 0)", enough, size));
    PL_AUTO_FREE pl_bytes text = {0};
    pl_bytes_printf(&text, "%s encountered %s%s", (*label)->label->text,
                    skipna ? "all NA values" : "an NA value with skipna=False",
                    grouped ? " in a group" : "");
    PL_TRY(pl_bytes_check(&text, err));
    PL_TRY(plait_build(&message, err, "s", text.at));
    return PL_FORMULA(label, err, "require(a, b, c)", *label, enough, message);
}

const plait_type *pl_narrower_type(const pl_expr *column)
{
    if (column->kind != PL_COLUMN || ((const pl_node *)column->origin)->kind != &grouping_kind ||
        column->slot->kind != PLAIT_KIND_TUPLE)
        return NULL;
    plait_value *const *slot = column->slot->items;
    if (!pl_is_text(slot[SLOT_NAME], "sum") && !pl_is_text(slot[SLOT_NAME], "prod"))
        return NULL;
    const plait_type *input = ((const pl_expr *)slot[SLOT_ARGUMENT])->type;
    return pl_is_integer(input) && input->width < column->type->width ? input : NULL;
}

plait_status pl_aggregate_options(const plait_value *args, plait_value **out, plait_error *err)
{
    static const char *const names[] = {"skipna", "min_count", "ddof", "q", "interpolation"};
    PL_VALUES(items);
    for (size_t i = 0; i < args->count; i += 2)
        for (size_t n = 0; n < PL_COUNT(names); n++)
            if (pl_is_text(args->items[i], names[n]) && !pl_is_none(args->items[i + 1]))
                PL_TRY(pl_values_extend(&items, args->items + i, 2, err));
    return plait_collection(PLAIT_KIND_MAP, items.at, items.count, out, err);
}
