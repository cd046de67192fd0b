/* Applying a function of the expression table to frames, element by element. */
#include <math.h>
#include <stdlib.h>

#include "expr/function.h"
#include "frame/aggregate/node.h"
#include "frame/choices.h"
#include "frame/formula.h"
#include "frame/operands.h"
#include "frame/order/order.h"
#include "frame/result.h"
#include "frame/suspects.h"

/* An operand as the columns of the result see it: one value for all, or one for each label. */
typedef struct operand {
    plait_value *same;
    pl_set labels;
    pl_values values; /* by label, or by position if there are as many as columns and no labels */
    bool optional;    /* a column that it does not name stays as it is */
} operand;

typedef struct application {
    const pl_call *call;
    const char *function;
    bool left;    /* the first operand decides the rows and columns */
    bool lenient; /* a column of a type that the function refuses stays as it is */
    plait_value *leader, *lined;
    operand *operands;
    size_t count;
    pl_choices choices;
    pl_suspects suspects;
} application;

static void drop_application(application *self)
{
    for (size_t i = 0; i < self->count; i++) {
        pl_release(self->operands[i].same);
        pl_set_drop(&self->operands[i].labels);
        pl_values_drop(&self->operands[i].values);
    }
    pl_free(self->operands);
    pl_values_drop(&self->choices);
    pl_suspects_drop(&self->suspects);
    pl_release(self->leader);
    pl_release(self->lined);
}

/* The operand that gives the result its shape: the first table, or else the first series. */
static const pl_view *leading_view(const plait_value *operands, bool left)
{
    const pl_view *leader = NULL;
    for (size_t i = 0; i < operands->count && !(left && leader); i++) {
        const plait_frame *frame = pl_as_frame(operands->items[i]);
        if (frame && (!leader || frame->view.shape < leader->shape))
            leader = &frame->view;
    }
    return leader;
}

static bool has_shape(const plait_value *value, pl_shape shape)
{
    return pl_as_frame(value) && pl_as_frame(value)->view.shape == shape;
}

static plait_status add_labelled(operand *self, const plait_value *label, const void *value,
                                 plait_error *err)
{
    size_t position;
    PL_TRY(pl_set_add(&self->labels, label, &position, err));
    if (position < self->values.count)
        return pl_fail(err, PLAIT_INVALID,
                       "operands cannot be matched by label, since several are %s", PL_SHOW(label));
    return pl_values_add(&self->values, value, err);
}

/* A frame becomes its expression, and anything else reaches the function as it is. */
static plait_status argument_of(const plait_value *lined, plait_value **out, plait_error *err)
{
    if (pl_as_frame(lined))
        return pl_lined_column(lined, (pl_expr **)out, err);
    *out = pl_retain(lined);
    return PLAIT_OK;
}

/* Whether it has a value for each column of a table, rather than for each row. */
static bool goes_across(const plait_value *given, const pl_view *leader, bool down)
{
    return leader->shape == PL_TABLE &&
           (given->kind == PLAIT_KIND_MAP || (!down && has_shape(given, PL_SERIES)));
}

static plait_status line_up(application *self, const pl_view *leader, const plait_value *operands,
                            bool down, plait_error *err)
{
    PL_VALUES(flat);
    for (size_t i = 0; i < operands->count; i++) {
        const plait_value *given = operands->items[i];
        if (!goes_across(given, leader, down))
            PL_TRY(pl_values_add(&flat, given, err));
        for (size_t j = 1; goes_across(given, leader, true) && j < given->count; j += 2)
            PL_TRY(pl_values_add(&flat, given->items[j], err));
    }
    PL_AUTO plait_value *list = NULL;
    PL_TRY(pl_list(flat.at, flat.count, &list, err));
    return pl_line_up(leader, list, self->left ? PL_ALIGN_LEFT : PL_ALIGN_OUTER, &self->leader,
                      &self->lined, err);
}

static plait_status read_operands(application *self, const plait_value *operands, bool down,
                                  plait_error *err)
{
    const pl_view *leader = &pl_as_frame(self->leader)->view;
    plait_value *const *next = self->lined->items;
    PL_TRY(PL_NEW(&self->operands, operands->count, err));
    self->count = operands->count;
    for (size_t i = 0; i < self->count; i++) {
        const plait_value *given = operands->items[i];
        operand *own = &self->operands[i];
        PL_FIELDS(items);
        if (goes_across(given, leader, true)) {
            own->optional = true;
            for (size_t j = 0; j < given->count; j += 2) {
                PL_AUTO plait_value *value = NULL;
                PL_TRY(argument_of(*next++, &value, err));
                PL_TRY(pl_fields_add(&items, given->items[j], value, err));
            }
        } else if (goes_across(given, leader, down)) {
            PL_TRY(pl_series_items(&pl_as_frame(given)->view, self->call->run, &items, err));
        } else if (leader->shape != PL_TABLE || !has_shape(*next, PL_TABLE)) {
            PL_TRY(argument_of(*next++, &own->same, err));
        } else {
            PL_TRY(pl_fields_add_view(&items, &pl_as_frame(*next++)->view, err));
        }
        bool in_step = items.labels.count == leader->labels->count;
        for (size_t c = 0; in_step && c < items.labels.count; c++)
            in_step = pl_same(items.labels.at[c], leader->labels->items[c]);
        if (in_step)
            PL_TRY(pl_values_extend(&own->values, items.columns.at, items.columns.count, err));
        for (size_t c = 0; !in_step && c < items.labels.count; c++)
            PL_TRY(add_labelled(own, items.labels.at[c], items.columns.at[c], err));
    }
    return PLAIT_OK;
}

/* Numbers come before text, and tuples go by their parts. */
static int compare_labels(const void *left, const void *right)
{
    const plait_value *a = *(plait_value *const *)left, *b = *(plait_value *const *)right;
    double x = plait_value_float(a), y = plait_value_float(b);
    if (!isnan(x) && !isnan(y))
        return (x > y) - (x < y);
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    for (size_t i = 0; a->kind == PLAIT_KIND_TUPLE && i < PL_MIN(a->count, b->count); i++)
        if (!pl_same(a->items[i], b->items[i]))
            return compare_labels(&a->items[i], &b->items[i]);
    return a->kind == PLAIT_KIND_TEXT ? strcmp(a->text, b->text) : strcmp(PL_SHOW(a), PL_SHOW(b));
}

/* The leader's labels; or where operands differ in theirs, all of them, sorted. */
static plait_status list_labels(const application *self, pl_values *out, bool *united,
                                plait_error *err)
{
    const plait_value *own = pl_as_frame(self->leader)->view.labels;
    *united = false;
    for (size_t i = 0; i < self->count && !self->left; i++)
        *united |= !self->operands[i].optional && self->operands[i].labels.values.count;
    if (!*united)
        return pl_values_extend(out, own->items, own->count, err);
    PL_SET(all);
    for (size_t c = 0; c < own->count; c++)
        PL_TRY(pl_set_add(&all, own->items[c], NULL, err));
    if (all.values.count < own->count)
        return pl_fail(err, PLAIT_INVALID,
                       "operands cannot be matched by label, since labels repeat");
    for (size_t i = 0; i < self->count; i++)
        for (size_t c = 0; c < self->operands[i].labels.values.count; c++)
            PL_TRY(pl_set_add(&all, self->operands[i].labels.values.at[c], NULL, err));
    PL_TRY(pl_values_extend(out, all.values.at, all.values.count, err));
    qsort((void *)out->at, out->count, sizeof *out->at, compare_labels);
    return PLAIT_OK;
}

static bool is_plain_integer(const plait_value *value)
{
    const pl_expr *expr = (const pl_expr *)value;
    return value->kind == PLAIT_KIND_INT ||
           (value->kind == PLAIT_KIND_EXPR && pl_is_integer(expr->type) &&
            expr->type->missing == PL_NUMPY);
}

/* In pandas a quotient of integers is a float only if some divisor is zero, which takes a look. */
static plait_status keep_quotient_whole(const application *self, const pl_values *args,
                                        pl_expr **quotient, plait_error *err)
{
    if (pl_function_find(self->function) != pl_function_find("floordiv") || args->count != 2 ||
        !pl_is_float((*quotient)->type) || !is_plain_integer(args->at[0]) ||
        !is_plain_integer(args->at[1]) || args->at[1]->kind != PLAIT_KIND_EXPR ||
        ((pl_expr *)args->at[1])->kind == PL_LITERAL)
        return PLAIT_OK;
    if (!pl_call_defer(self->call, PL_DEFER_TYPES)) {
        PL_AUTO pl_expr *awkward = NULL, *any = NULL;
        PL_AUTO plait_value *found = NULL;
        PL_TRY(PL_FORMULA(&awkward, err, "a == 0", args->at[1]));
        PL_TRY(pl_summary_column(pl_as_frame(self->leader)->view.rows, "any", awkward, NULL, &any,
                                 err));
        PL_TRY(pl_compute_value(any, self->call->run, &found, err));
        if (found->integer)
            return PLAIT_OK;
    }
    PL_AUTO pl_expr *product = NULL;
    PL_TRY(PL_CALL_OF(&product, err, "mul", args->at[0], args->at[1]));
    if (!pl_is_integer(product->type))
        return PLAIT_OK;
    return PL_FORMULA(quotient, err, "`floordiv:integers`(convert(a, c), convert(b, c))",
                      args->at[0], args->at[1], product->type);
}

/* If the call chooses between a column and what that may be unable to hold, notes the choice and
 * gives the column for now. `status` and `*inout` are what typing it gave. */
static plait_status defer_choice(application *self, const pl_values *args, size_t place,
                                 plait_status status, pl_expr **inout, plait_error *err)
{
    bool fills = strcmp(self->function, "fillna") == 0, masks = strcmp(self->function, "mask") == 0;
    if ((!fills && !masks && strcmp(self->function, "where") != 0) ||
        args->count != (fills ? 2 : 3) || args->at[0]->kind != PLAIT_KIND_EXPR)
        return status;
    const pl_expr *x = PL_EXPRS(args->at)[0];
    bool widens =
        status == PLAIT_OK && fills && pl_is_float((*inout)->type) && is_plain_integer(&x->value);
    if (status != PLAIT_TYPE && !widens)
        return status;
    PL_AUTO pl_expr *keep = NULL, *checked = NULL;
    PL_TRY(PL_FORMULA(&keep, err, fills ? "notna(a)" : masks ? "~b" : "b", x, args->at[1]));
    PL_TRY(PL_CALL_OF(&checked, err, "where", x, keep));
    PL_REPLACE(inout, pl_retain(x));
    return pl_choices_add(&self->choices, place, x, keep, args->at[args->count - 1], err);
}

/* The arguments for one column, or none if it stays as it is. `position` is that of `label` in the
 * leader, or SIZE_MAX. */
static plait_status gather(const application *self, const plait_value *label, size_t position,
                           pl_values *out, plait_error *err)
{
    PL_VALUES(args);
    PL_AUTO plait_value *nan = NULL;
    PL_TRY(plait_build(&nan, err, "f", NAN));
    for (size_t i = 0; i < self->count; i++) {
        const operand *own = &self->operands[i];
        size_t at = own->labels.values.count ? pl_set_find(&own->labels, label) : position;
        const plait_value *value = own->same                ? own->same
                                   : at < own->values.count ? own->values.at[at]
                                                            : NULL;
        if (!value && position != SIZE_MAX && (own->optional || (self->left && self->count == 2)))
            return PLAIT_OK;
        PL_TRY(pl_values_add(&args, value ? value : self->left ? &pl_none : nan, err));
    }
    return pl_values_extend(out, args.at, args.count, err);
}

static plait_status note_suspects(application *self, const plait_value *label, size_t position,
                                  plait_error *err)
{
    PL_VALUES(args);
    PL_TRY(gather(self, label, position, &args, err));
    return pl_suspects_add_call(&self->suspects, self->call, self->function, args.at, args.count,
                                pl_arg(self->call->args, "options"), err);
}

/* `place` is the column's position in the result. */
static plait_status apply(application *self, const plait_value *label, size_t position,
                          size_t place, pl_expr **out, plait_error *err)
{
    PL_VALUES(args);
    PL_TRY(gather(self, label, position, &args, err));
    if (!args.count) {
        *out = pl_retain(pl_as_frame(self->leader)->view.columns->items[position]);
        return PLAIT_OK;
    }
    PL_AUTO pl_expr *column = NULL;
    plait_status status =
        pl_suspects_call(&self->suspects, self->call, self->function, args.at, args.count,
                         pl_arg(self->call->args, "options"), &column, err);
    if (status == PLAIT_TYPE && self->lenient && position != SIZE_MAX) {
        *out = pl_retain(pl_as_frame(self->leader)->view.columns->items[position]);
        return PLAIT_OK;
    }
    PL_TRY(defer_choice(self, &args, place, status, &column, err));
    if (!plait_value_count(pl_arg(self->call->args, "options") ?: &pl_none))
        PL_TRY(keep_quotient_whole(self, &args, &column, err));
    *out = PL_MOVE(column);
    return PLAIT_OK;
}

/* A series keeps its name only if every series among the operands has that name. */
static const plait_value *series_name(const plait_value *name, const plait_value *operands)
{
    for (size_t i = 0; i < operands->count; i++) {
        const plait_frame *frame = pl_as_frame(operands->items[i]);
        if (frame && (frame->view.shape == PL_SERIES || frame->view.shape == PL_INDEX) &&
            !pl_same(name,
                     (frame->view.shape == PL_INDEX ? frame->view.index_names : frame->view.labels)
                         ->items[0]))
            return &pl_none;
    }
    return name;
}

static plait_status elementwise(const pl_call *call, plait_value **out, plait_error *err)
{
    __attribute__((cleanup(drop_application))) application self = {call, ""};
    int down = false;
    PL_AUTO plait_value *operands = NULL;
    PL_TRY(pl_arg_text(call->args, "function", &self.function, err));
    PL_TRY(pl_arg_bool(call->args, "keep_name", &self.left, err));
    PL_TRY(pl_arg_bool(call->args, "lenient", &self.lenient, err));
    PL_TRY(pl_arg_choice(call->args, "axis", "columns index", &down, err));
    PL_TRY(pl_as_list(pl_arg(call->args, "operands"), &operands, err));
    bool keep_name = self.left;
    const pl_view *given = leading_view(operands, self.left);
    if (!given)
        return pl_fail(err, PLAIT_TYPE, "elementwise() needs a frame among its operands");
    bool outer = false;
    PL_TRY(pl_arg_bool(call->args, "outer", &outer, err));
    self.left &= !outer;
    PL_TRY(line_up(&self, given, operands, down, err));
    PL_TRY(read_operands(&self, operands, down, err));
    pl_view leader = pl_as_frame(self.leader)->view;

    PL_FIELDS(fields);
    if (leader.shape != PL_TABLE) {
        const plait_value *name =
            (leader.shape == PL_INDEX ? leader.index_names : leader.labels)->items[0];
        PL_AUTO pl_expr *column = NULL;
        PL_TRY(note_suspects(&self, name, SIZE_MAX, err));
        PL_TRY(pl_suspects_settle(&self.suspects, call, leader.rows, err));
        PL_TRY(apply(&self, name, SIZE_MAX, 0, &column, err));
        PL_TRY(pl_fields_add(&fields, keep_name ? name : series_name(name, operands), column, err));
        PL_TRY(pl_choices_settle(call, leader.rows, &self.choices, &fields.columns, err));
        if (leader.shape != PL_INDEX)
            return pl_frame_with(&leader, leader.shape, &fields, out, err);
        leader.divisions = NULL;
        return pl_frame_indexed(&leader, &fields, NULL, out, err);
    }
    bool united;
    PL_TRY(list_labels(&self, &fields.labels, &united, err));
    for (size_t c = 0; c < fields.labels.count; c++) {
        const plait_value *label = fields.labels.at[c];
        PL_TRY(note_suspects(&self, label, united ? pl_list_find(leader.labels, label) : c, err));
    }
    PL_TRY(pl_suspects_settle(&self.suspects, call, leader.rows, err));
    for (size_t c = 0; c < fields.labels.count; c++) {
        const plait_value *label = fields.labels.at[c];
        PL_AUTO pl_expr *column = NULL;
        PL_TRY(
            apply(&self, label, united ? pl_list_find(leader.labels, label) : c, c, &column, err));
        PL_TRY(pl_values_add(&fields.columns, column, err));
    }
    PL_TRY(pl_choices_settle(call, leader.rows, &self.choices, &fields.columns, err));
    return pl_frame_with(&leader, PL_TABLE, &fields, out, err);
}

const pl_method pl_elementwise_methods[] = {
    {"elementwise", "function! operands! options keep_name outer axis lenient", elementwise,
     "Applies a function to constants and frames, matched by their labels. With `keep_name` the "
     "result has the first frame's name, and unless `outer` its rows and columns. Beside a table, "
     "a map or a series has a value for each column; with axis='index' a series has one for each "
     "row. With `lenient`, a table's columns of types that the function refuses stay as they are."},
    {0},
};
