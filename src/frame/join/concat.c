/* concat(). Along the rows it is a node whose column has as its slot a TUPLE with an expression
 * for each input. Every predicate moves below it. */
#include "column/mixed.h"
#include "exchange/recut.h"
#include "exchange/sort.h"
#include "frame/gaps.h"
#include "frame/join/operands.h"

/* The node */

typedef struct moving {
    const pl_node *node;
    size_t input;
} moving;

static plait_status to_input(void *context, const pl_expr *column, pl_expr **out, plait_error *err)
{
    const moving *to = context;
    if (pl_same(column->origin, to->node))
        *out = pl_retain(column->slot->items[to->input]);
    return PLAIT_OK;
}

/* One that can fail stays, since for an input's constant column it would be computed at once. */
static bool accepts(const pl_node *node, const pl_expr *predicate)
{
    return !predicate->can_fail;
}

static plait_status plan(pl_step *step, pl_planner *planner, plait_error *err)
{
    for (moving to = {step->node}; to.input < step->node->inputs->count; to.input++) {
        PL_VALUES(exprs);
        PL_VALUES(predicates);
        PL_TRY(pl_expr_substitute(PL_EXPRS(step->outputs.at), step->outputs.count, to_input, &to,
                                  &exprs, err));
        PL_TRY(pl_expr_substitute(PL_EXPRS(step->predicates.at), step->predicates.count, to_input,
                                  &to, &predicates, err));
        pl_need need = {pl_node_input(step->node, to.input),
                        PL_EXPRS(exprs.at),
                        exprs.count,
                        PL_EXPRS(predicates.at),
                        predicates.count,
                        step->limit == SIZE_MAX ? 0 : step->limit,
                        step->any_order};
        PL_TRY(pl_require(planner, &need, err));
    }
    return PLAIT_OK;
}

static plait_status open_concat(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                                pl_stream **out, plait_error *err)
{
    return pl_stream_chain(inputs, step->node->inputs->count, out, err);
}

static pl_spread spread(const pl_step *step)
{
    return (pl_spread){.chains = true};
}

static const pl_node_kind concat_kind = {"concat",
                                         PL_ORIGINATES,
                                         .accepts = accepts,
                                         .plan = plan,
                                         .open = open_concat,
                                         .spread = spread,
                                         .trace = pl_trace_carried};

/* The method */

typedef struct stacking {
    PL_ARRAY(const pl_view *) views;
    const plait_value *keys; /* LIST with a label for each, or NULL */
    bool inner, sort, ignore_index;
    pl_node *node;
} stacking;

static void stacking_drop(stacking *self)
{
    pl_free(self->views.at);
    pl_release(self->node);
}

static plait_status make_node(stacking *self, plait_error *err)
{
    PL_VALUES(inputs);
    for (size_t i = 0; i < self->views.count; i++)
        PL_TRY(pl_values_add(&inputs, self->views.at[i]->rows, err));
    PL_TRY(pl_node_new(&concat_kind, (pl_node **)inputs.at, inputs.count, NULL, &self->node, err));
    for (size_t i = 1; i < self->views.count; i++) {
        self->node->partition_count += self->views.at[i]->rows->partition_count;
        self->node->rows += self->views.at[i]->rows->rows;
    }
    return PLAIT_OK;
}

/* Mixed where pandas would use objects. Integers that an input with rows lacks are gapped. */
static plait_status stacked_type(const stacking *self, pl_expr *const *parts, plait_type **out,
                                 plait_error *err)
{
    PL_SET(types);
    bool gapped = false, any_mixed = false;
    for (size_t i = 0; i < self->views.count; i++) {
        gapped |= !parts[i] && self->views.at[i]->rows->rows > 0;
        if (parts[i] && parts[i]->type->id != PLAIT_NULL)
            PL_TRY(pl_set_add(&types, parts[i]->type, NULL, err));
        any_mixed |= parts[i] && pl_is_mixed(parts[i]->type);
    }
    PL_AUTO plait_type *type = pl_type(PLAIT_NULL);
    for (size_t i = 0; i < types.values.count; i++) {
        PL_AUTO plait_type *earlier = PL_MOVE(type);
        plait_status status =
            pl_type_for_both(earlier, (plait_type *)types.values.at[i], &type, err);
        if (status == PLAIT_TYPE && !any_mixed)
            return pl_mixed_type(types.values.at, types.values.count, out, err);
        PL_TRY(status);
    }
    gapped &= pl_is_integer(type) && type->missing == PL_NUMPY;
    *out = gapped ? pl_type_with(type->id, PL_GAPPED) : PL_MOVE(type);
    return PLAIT_OK;
}

/* Adds the column made of `parts`, one for each input; NULL stands for missing values. */
static plait_status stack(const stacking *self, const plait_value *label, pl_expr *const *parts,
                          pl_fields *to, plait_error *err)
{
    PL_AUTO plait_type *type = NULL;
    PL_TRY(
        pl_context(stacked_type(self, parts, &type, err), err, "concat() of %s", PL_SHOW(label)));
    PL_VALUES(widened);
    for (size_t i = 0; i < self->views.count; i++) {
        PL_AUTO pl_vec *missing = NULL;
        PL_AUTO pl_expr *part = NULL;
        if (!parts[i] || parts[i]->type->id == PLAIT_NULL) {
            PL_TRY(pl_vec_nulls(type, 1, &missing, err));
            PL_TRY(pl_expr_literal(missing, &part, err));
        } else if (pl_is_mixed(type) && !pl_is_mixed(parts[i]->type)) {
            PL_TRY(PL_CALL_OF(&part, err, "mix", parts[i], type));
        } else {
            PL_TRY(pl_expr_widen(parts[i], type, &part, err));
        }
        PL_TRY(pl_values_add(&widened, part, err));
    }
    PL_AUTO plait_value *slot = NULL;
    PL_AUTO pl_expr *column = NULL;
    PL_TRY(plait_collection(PLAIT_KIND_TUPLE, widened.at, widened.count, &slot, err));
    PL_TRY(pl_expr_column(self->node, slot, type, label, &column, err));
    return pl_fields_add(to, label, column, err);
}

static plait_status stack_keys(const stacking *self, pl_fields *index, plait_error *err)
{
    PL_VALUES(parts);
    for (size_t i = 0; i < self->keys->count; i++) {
        PL_AUTO pl_expr *key = NULL;
        PL_TRY(pl_expr_of(self->keys->items[i], &key, err));
        PL_TRY(pl_values_add(&parts, key, err));
    }
    return stack(self, &pl_none, PL_EXPRS(parts.at), index, err);
}

/* A level, or a series, keeps its name if all the inputs agree on it. */
static plait_status stack_by_position(const stacking *self, bool of_index, pl_fields *to,
                                      plait_error *err)
{
    const pl_view *first = self->views.at[0];
    for (size_t at = 0; at < (of_index ? first->index : first->columns)->count; at++) {
        PL_VALUES(parts);
        const plait_value *name = (of_index ? first->index_names : first->labels)->items[at];
        for (size_t i = 0; i < self->views.count; i++) {
            const pl_view *view = self->views.at[i];
            if (of_index && view->index->count != first->index->count)
                return pl_fail(err, PLAIT_UNSUPPORTED,
                               "the indexes have different numbers of levels; pass "
                               "ignore_index=True, or call reset_index() first");
            PL_TRY(pl_values_add(&parts, (of_index ? view->index : view->columns)->items[at], err));
            if (!pl_same(name, (of_index ? view->index_names : view->labels)->items[at]))
                name = &pl_none;
        }
        PL_TRY(stack(self, name, PL_EXPRS(parts.at), to, err));
    }
    return PLAIT_OK;
}

/* Writes the order of the labels: that of their values if it is wanted, or else as they stand. */
static plait_status order_labels(const pl_values *labels, bool sort, const pl_run *run,
                                 uint32_t *order, plait_error *err)
{
    for (size_t i = 0; i < labels->count; i++)
        order[i] = (uint32_t)i;
    if (!sort || labels->count < 2)
        return PLAIT_OK;
    PL_AUTO pl_vec *values = NULL;
    PL_TRY(pl_context(pl_vec_of_values(labels->at, labels->count, &values, err), err,
                      "sorting the labels"));
    return pl_sort_rows(&(pl_sort_key){values}, 1, labels->count, run, order, err);
}

/* Among tables, a series without a name is the column 0. */
static plait_status stack_by_label(const stacking *self, const pl_run *run, pl_fields *to,
                                   plait_error *err)
{
    size_t inputs = self->views.count;
    PL_SET(labels);
    PL_AUTO plait_value *zero = NULL;
    PL_AUTO_FREE pl_expr **parts = NULL; /* by label, then by input */
    PL_TRY(plait_build(&zero, err, "i", 0));
    for (size_t i = 0; i < inputs; i++) {
        const pl_view *view = self->views.at[i];
        for (size_t c = 0; c < view->labels->count; c++) {
            const plait_value *label = view->labels->items[c];
            size_t known = labels.values.count, at;
            PL_TRY(pl_set_add(&labels, view->shape == PL_SERIES && pl_is_none(label) ? zero : label,
                              &at, err));
            PL_TRY(PL_RESERVE(&parts, labels.values.count * inputs, err));
            if (at == known)
                memset(parts + at * inputs, 0, inputs * sizeof(void *));
            if (parts[at * inputs + i])
                return pl_fail(err, PLAIT_INVALID, "several columns are labelled %s",
                               PL_SHOW(label));
            parts[at * inputs + i] = pl_view_column(view, c);
        }
    }
    PL_AUTO_FREE uint32_t *order = NULL;
    PL_TRY(PL_ALLOC(&order, labels.values.count + 1, err));
    PL_TRY(order_labels(&labels.values, self->sort, run, order, err));
    for (const uint32_t *at = order; parts && at < order + labels.values.count; at++) {
        bool everywhere = true;
        for (size_t i = 0; i < inputs; i++)
            everywhere &= parts[*at * inputs + i] != NULL;
        if (everywhere || !self->inner)
            PL_TRY(stack(self, labels.values.at[*at], parts + *at * inputs, to, err));
    }
    return PLAIT_OK;
}

/* Known if each input's are at hand, and start after those of the one before have ended. */
static plait_status stack_divisions(const stacking *self, const plait_type *type, const pl_run *run,
                                    plait_value **out, plait_error *err)
{
    PL_VECS(parts);
    PL_TRY(pl_vecs_new(&parts, self->views.count, err));
    for (size_t i = 0; i < parts.count; i++) {
        const plait_value *own = self->views.at[i]->divisions;
        if (!own || own->kind != PLAIT_KIND_VECTOR || !pl_same(own->vector->type, type))
            return PLAIT_OK;
        PL_TRY(pl_vec_slice(own->vector, 0, own->vector->length - (i + 1 < parts.count),
                            &parts.at[i], err));
        if (!i)
            continue;
        const pl_vec *before = self->views.at[i - 1]->divisions->vector;
        PL_VECS(ends);
        PL_AUTO pl_vec *pair = NULL;
        uint32_t order[2];
        PL_TRY(pl_vecs_new(&ends, 2, err));
        PL_TRY(pl_vec_slice(own->vector, 0, 1, &ends.at[0], err));
        PL_TRY(pl_vec_slice(before, before->length - 1, 1, &ends.at[1], err));
        PL_TRY(pl_vec_concat(type, ends.at, 2, &pair, err));
        PL_TRY(pl_sort_rows(&(pl_sort_key){pair}, 1, 2, run, order, err));
        if (order[0] == 0) /* also for a tie, as the sort is stable */
            return PLAIT_OK;
    }
    PL_AUTO pl_vec *all = NULL;
    PL_TRY(pl_vec_concat(type, parts.at, parts.count, &all, err));
    return pl_value_of_vec(PLAIT_KIND_VECTOR, all, out, err);
}

static plait_status concat_rows(stacking *self, const pl_run *run, plait_value **out,
                                plait_error *err)
{
    const pl_view *first = self->views.at[0];
    bool all_series = true, same_labels = !self->sort;
    for (size_t i = 0; i < self->views.count; i++) {
        all_series &= self->views.at[i]->shape == PL_SERIES;
        same_labels &= pl_same(self->views.at[i]->labels, first->labels);
    }
    PL_FIELDS(fields);
    PL_FIELDS(levels);
    PL_AUTO plait_value *index = NULL;
    PL_AUTO plait_value *names = NULL;
    PL_TRY(make_node(self, err));
    if (all_series || same_labels)
        PL_TRY(stack_by_position(self, false, &fields, err));
    else
        PL_TRY(stack_by_label(self, run, &fields, err));
    if (!self->ignore_index) {
        if (self->keys)
            PL_TRY(stack_keys(self, &levels, err));
        PL_TRY(stack_by_position(self, true, &levels, err));
        PL_TRY(pl_list(levels.columns.at, levels.columns.count, &index, err));
        PL_TRY(pl_list(levels.labels.at, levels.labels.count, &names, err));
    }
    PL_AUTO plait_value *divisions = NULL;
    if (levels.columns.count == 1)
        PL_TRY(stack_divisions(self, PL_EXPRS(levels.columns.at)[0]->type, run, &divisions, err));
    pl_view view = {.rows = self->node,
                    .divisions = divisions,
                    .index = index,
                    .index_names = names,
                    .label_names = first->label_names};
    return pl_frame_with(&view, all_series ? PL_SERIES : PL_TABLE, &fields, out, err);
}

/* Series without names are numbered. Keys name series, and head the labels of tables. */
static plait_status label_columns(const stacking *self, pl_values *out, plait_error *err)
{
    bool all_series = true;
    for (size_t i = 0; i < self->views.count; i++)
        all_series &= self->views.at[i]->shape == PL_SERIES;
    for (size_t i = 0, unnamed = 0; i < self->views.count; i++) {
        const pl_view *view = self->views.at[i];
        for (size_t c = 0; c < view->labels->count; c++) {
            PL_AUTO plait_value *label = pl_retain(view->labels->items[c]);
            if (self->ignore_index || (view->shape == PL_SERIES && pl_is_none(label))) {
                PL_REPLACE(&label, NULL);
                PL_TRY(plait_build(&label, err, "z", unnamed++));
            }
            if (self->keys && !self->ignore_index) {
                PL_AUTO plait_value *own = PL_MOVE(label);
                PL_TRY(plait_build(&label, err, all_series ? "v" : "(v v)", self->keys->items[i],
                                   own));
            }
            PL_TRY(pl_values_add(out, label, err));
        }
    }
    return PLAIT_OK;
}

static plait_status concat_columns(const stacking *self, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *joined = NULL;
    PL_AUTO plait_value *list = NULL;
    PL_VALUES(labels);
    PL_TRY(pl_concat_columns(self->views.at, self->views.count, self->inner, self->sort, &joined,
                             err));
    PL_TRY(label_columns(self, &labels, err));
    PL_TRY(pl_list(labels.at, labels.count, &list, err));
    pl_view view = pl_as_frame(joined)->view;
    view.shape = PL_TABLE;
    view.labels = list;
    PL_AUTO plait_value *names = NULL;
    const plait_value *own = self->views.at[0]->label_names;
    if (self->keys && !self->ignore_index && own && own->count == 1)
        PL_TRY(plait_build(&names, err, "[n v]", own->items[0]));
    view.label_names = self->keys || self->ignore_index ? names : view.label_names;
    return pl_frame_new(&view, out, err);
}

plait_status pl_concat(const pl_call *call, plait_value **out, plait_error *err)
{
    __attribute__((cleanup(stacking_drop))) stacking self = {.keys = pl_arg(call->args, "keys")};
    const plait_value *frames = pl_arg(call->args, "frames");
    int join = 0;
    int64_t axis = 0;
    PL_TRY(pl_arg_choice(call->args, "join", "outer inner", &join, err));
    PL_TRY(pl_arg_int(call->args, "axis", &axis, err));
    PL_TRY(pl_arg_bool(call->args, "sort", &self.sort, err));
    PL_TRY(pl_arg_bool(call->args, "ignore_index", &self.ignore_index, err));
    self.inner = join;
    if (axis != 0 && axis != 1)
        return pl_fail(err, PLAIT_INVALID, "axis must be 0 or 1");
    if (!pl_is_sequence(frames) || !frames->count)
        return pl_fail(err, PLAIT_INVALID, "there are no frames to concatenate");
    if (self.keys && (!pl_is_sequence(self.keys) || self.keys->count != frames->count))
        return pl_fail(err, PLAIT_INVALID, "keys must be a list with one for each frame");
    for (size_t i = 0; i < frames->count; i++) {
        const plait_frame *frame = pl_as_frame(frames->items[i]);
        if (!frame || (frame->view.shape != PL_TABLE && frame->view.shape != PL_SERIES))
            return pl_fail(err, PLAIT_TYPE, "only tables and series can be concatenated");
        PL_TRY(PL_PUSH(&self.views, &frame->view, err));
    }
    return axis ? concat_columns(&self, out, err) : concat_rows(&self, call->run, out, err);
}
