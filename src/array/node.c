#include "array/node.h"

#include <math.h>

#include "array/engine.h"

int64_t pl_array_count(const pl_array *array, pl_axes axes)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        count *= axes & PL_AXIS(axis) ? array->shape[axis] : 1;
    return count;
}

void pl_array_region(const pl_array *array, pl_region *out)
{
    out->rank = array->rank;
    for (size_t axis = 0; axis < array->rank; axis++)
        out->along[axis] = pl_run_of(0, array->shape[axis]);
}

pl_shown pl_shape_show(size_t rank, const int64_t *shape)
{
    PL_AUTO_FREE pl_bytes text = {0};
    for (size_t axis = 0; axis < rank; axis++)
        pl_bytes_printf(&text, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    pl_shown shown;
    (void)snprintf(shown.text, sizeof shown.text, "(%.230s%s)", text.at ? text.at : "",
                   rank == 1 ? "," : "");
    return shown;
}

plait_status pl_array_type(const plait_type *type, plait_type **out, plait_error *err)
{
    if (pl_is_time(type) && !type->zone)
        *out = pl_type_in(type->id, type->unit);
    else if (pl_is_numeric(type) || pl_is_complex(type))
        *out = pl_type(type->id);
    else
        return pl_fail(err, PLAIT_TYPE, "arrays hold bools, numbers and times, not %s", type->name);
    return PLAIT_OK;
}

/* The builder */

void pl_builder_drop(pl_builder *b)
{
    pl_values_drop(&b->owned);
}

bool pl_ok(pl_builder *b, plait_status status)
{
    if (status != PLAIT_OK && b->status == PLAIT_OK) {
        b->status = status;
        b->err = NULL;
    }
    return b->status == PLAIT_OK;
}

pl_array *pl_stand_in(void)
{
    static const pl_array_class failed = {"failed"};
    static _Thread_local pl_array stand_in;
    stand_in = (pl_array){.value.kind = PLAIT_KIND_ARRAY_NODE,
                          .class_ = &failed,
                          .type = pl_type(PLAIT_FLOAT64),
                          .inputs = &pl_empty_list};
    for (size_t axis = 0; axis < PL_MAX_RANK; axis++)
        stand_in.shape[axis] = 1;
    return &stand_in;
}

void *pl_own(pl_builder *b, void *object)
{
    bool owned = object && !b->status && pl_ok(b, pl_values_add(&b->owned, object, b->err));
    pl_release(object);
    return owned ? object : NULL;
}

void *pl_own_new(pl_builder *b, size_t size, void (*destroy)(void *))
{
    void *object = NULL;
    if (!b->status)
        (void)pl_ok(b, pl_ref_new(&object, size, destroy, b->err));
    return pl_own(b, object);
}

pl_buf *pl_own_buffer(pl_builder *b, size_t count, size_t size)
{
    pl_buf *buffer = NULL;
    if (!b->status && pl_ok(b, pl_buf_new(count, size, &buffer, b->err)))
        memset(buffer->data, 0, count * size);
    return pl_own(b, buffer);
}

void *pl_scratch(pl_builder *b, size_t count, size_t size)
{
    pl_buf *buffer = pl_own_buffer(b, count, size);
    return buffer ? buffer->data : NULL;
}

plait_value *pl_own_list(pl_builder *b, const void *values, size_t count)
{
    plait_value *list = NULL;
    if (!b->status)
        pl_ok(b, pl_list(values, count, &list, b->err));
    list = pl_own(b, list);
    return list ? list : &pl_none;
}

plait_value *pl_tuple_of(pl_builder *b, size_t count, const int64_t *numbers)
{
    plait_value *items[PL_MAX_RANK], *tuple = NULL;
    for (size_t i = 0; i < count; i++)
        items[i] = PL_OWN_VALUE(b, "l", numbers[i]);
    pl_ok(b, plait_collection(PLAIT_KIND_TUPLE, items, count, &tuple, b->err));
    return pl_own(b, tuple);
}

/* Edges */

pl_edges *pl_edges_new(pl_builder *b, size_t count)
{
    pl_edges *edges =
        pl_own_new(b, sizeof *edges + (PL_MIN(count, (size_t)1 << 56) + 1) * sizeof(int64_t), NULL);
    if (edges)
        edges->count = count;
    return edges;
}

pl_edges *pl_edges_regular(pl_builder *b, int64_t length, int64_t step)
{
    step = PL_MAX(PL_MIN(step, length), 1);
    pl_edges *edges = pl_edges_new(b, PL_MAX(PL_CEIL_DIV(length, step), 1));
    for (size_t i = 0; edges && i <= edges->count; i++)
        edges->at[i] = PL_MIN((int64_t)i * step, length);
    return edges;
}

static size_t count_runs(const pl_edges *edges, const pl_picks *picks, int64_t *ends)
{
    size_t runs = 0;
    for (int64_t at = 0; at < picks->count; runs++) {
        size_t cell = pl_edges_find(edges, pl_pick(picks, at));
        at += pl_picks_within(picks, at, edges->at[cell], edges->at[cell + 1]);
        if (ends)
            ends[runs] = at;
    }
    return runs;
}

pl_edges *pl_edges_through(pl_builder *b, pl_edges *edges, const pl_picks *picks)
{
    if (!edges || !picks->count)
        return NULL;
    if (!picks->list && picks->step == 1 && picks->count == edges->at[edges->count])
        return edges;
    pl_edges *through = pl_edges_new(b, count_runs(edges, picks, NULL));
    if (through)
        count_runs(edges, picks, through->at + 1);
    return through;
}

pl_edges *pl_edges_union(pl_builder *b, pl_edges *one, pl_edges *other)
{
    if (!one || !other)
        return one ? one : other;
    if (one->count == other->count &&
        (one == other || memcmp(one->at, other->at, one->count * sizeof(int64_t)) == 0))
        return one;
    pl_edges *both = pl_edges_new(b, one->count + other->count);
    if (!both)
        return NULL;
    both->count = 0;
    for (size_t i = 1, j = 1; i <= one->count && j <= other->count;) {
        int64_t edge = PL_MIN(one->at[i], other->at[j]);
        i += one->at[i] == edge;
        j += other->at[j] == edge;
        both->at[++both->count] = edge;
    }
    return both;
}

/* Every `step`th edge. */
static pl_edges *join_cells(pl_builder *b, const pl_edges *edges, size_t step)
{
    pl_edges *joined = pl_edges_new(b, PL_CEIL_DIV(edges->count, step));
    for (size_t i = 0; joined && i <= joined->count; i++)
        joined->at[i] = edges->at[PL_MIN(i * step, edges->count)];
    return joined;
}

/* Splits each cell evenly into parts no longer than `most`. */
static pl_edges *split_cells(pl_builder *b, const pl_edges *edges, int64_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < edges->count; i++)
        count += PL_CEIL_DIV(edges->at[i + 1] - edges->at[i], most);
    pl_edges *split = pl_edges_new(b, PL_MAX(count, 1));
    for (size_t i = 0, made = 0; split && i < edges->count; i++) {
        int64_t start = edges->at[i], length = edges->at[i + 1] - start;
        int64_t parts = PL_CEIL_DIV(length, most);
        for (int64_t part = 1; part <= parts; part++)
            split->at[++made] = start + (int64_t)((__int128)length * part / parts);
    }
    return split;
}

void pl_cut(pl_builder *b, const pl_array *array, pl_axes axes, int64_t target, int64_t most,
            pl_grid *grid)
{
    int64_t cell = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        if (axes & PL_AXIS(axis) && array->grain.along[axis])
            cell *= pl_edges_longest(array->grain.along[axis]);
    bool splits = cell > most;
    int64_t room = PL_MAX(splits ? target : target / cell, 1);
    for (size_t i = 0; i < array->rank; i++) {
        size_t axis = array->order.axes[i];
        if (!(axes & PL_AXIS(axis)))
            continue;
        const pl_edges *grain = array->grain.along[axis];
        int64_t units = PL_MAX(array->shape[axis], 1);
        if (grain && !splits) {
            units = (int64_t)grain->count;
            grid->along[axis] = join_cells(b, grain, room);
        } else if (grain || (grain = pl_edges_regular(b, array->shape[axis], units))) {
            units = pl_edges_longest(grain);
            grid->along[axis] = split_cells(b, grain, room);
        }
        room = PL_MAX(room / units, 1);
    }
}

/* Nodes */

static void destroy(void *self)
{
    pl_array *array = self;
    pl_release_each(array->chunks.along, array->rank);
    pl_release_each(array->grain.along, array->rank);
    pl_release_each(array->blocks.along, array->rank);
    pl_release(array->inputs);
    pl_release(array->detail);
}

static pl_array *copy_of(pl_builder *b, const pl_array *draft)
{
    pl_array *array = NULL;
    if (b->status || !pl_ok(b, PL_VALUE_NEW(&array, PLAIT_KIND_ARRAY_NODE, destroy, b->err)))
        return NULL;
    plait_value header = array->value;
    *array = *draft;
    array->value = header;
    for (size_t axis = 0; axis < array->rank; axis++) {
        pl_retain(array->chunks.along[axis]);
        pl_retain(array->grain.along[axis]);
        pl_retain(array->blocks.along[axis]);
    }
    pl_retain(array->inputs);
    pl_retain(array->detail);
    return pl_own(b, array);
}

static void settle_order(pl_array *array)
{
    float keys[PL_MAX_RANK];
    array->order = pl_c_order(array->rank);
    for (size_t axis = 0; axis < array->rank; axis++) {
        if (array->pace[axis] == 0)
            array->pace[axis] = (float)(array->rank - axis);
        keys[axis] = array->shape[axis] > 1 ? array->pace[axis] : INFINITY;
    }
    uint8_t *axes = array->order.axes;
    for (size_t i = 1; i < array->rank; i++) {
        uint8_t moved = axes[i];
        size_t at = i;
        for (; at && keys[axes[at - 1]] > keys[moved]; at--)
            axes[at] = axes[at - 1];
        axes[at] = moved;
    }
}

/* A grain so fine that following it would cost more than it saves is forgotten. */
static void settle_grain(pl_array *array)
{
    enum { FINEST = 512 };
    double cells = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        cells *= (double)pl_cell_count(array->grain.along[axis]);
    if (cells * FINEST > (double)pl_array_size(array))
        array->grain = (pl_grid){0};
}

pl_array *pl_array_new(pl_builder *b, const pl_array *draft, pl_array *const *inputs, size_t count,
                       const void *identity, size_t identity_size)
{
    if (b->status)
        return pl_stand_in();
    int64_t bytes = 16;
    for (size_t axis = 0; axis < draft->rank; axis++)
        if (draft->shape[axis] < 0 ||
            __builtin_mul_overflow(bytes, PL_MAX(draft->shape[axis], 1), &bytes))
            return pl_refuse(b, PLAIT_INVALID, "an array cannot have the shape %s",
                             PL_SHAPE(draft));
    pl_array whole = *draft;
    whole.inputs = NULL;
    if (pl_ok(b, pl_list(inputs, count, &whole.inputs, b->err)))
        whole.inputs = pl_own(b, whole.inputs);
    whole.rests_on_blocks = draft->class_->in_blocks;
    whole.is_slight = pl_array_size(draft) <= PL_TASK_SIZE && !draft->blocking &&
                      (count || !draft->class_->in_blocks);
    for (size_t i = 0; i < count; i++) {
        whole.rests_on_blocks |= inputs[i]->rests_on_blocks;
        whole.is_slight &= inputs[i]->is_slight;
    }
    settle_order(&whole);
    settle_grain(&whole);
    pl_array *array = copy_of(b, &whole);
    if (!array)
        return pl_stand_in();
    pl_value_absorb_bytes(&array->value, array->class_->name, strlen(array->class_->name));
    pl_value_absorb_bytes(&array->value, array->shape, array->rank * sizeof(int64_t));
    pl_value_absorb_bytes(&array->value, identity ? identity : "", identity_size);
    pl_value_absorb(&array->value, array->type);
    pl_value_absorb(&array->value, array->inputs);
    return array;
}

pl_array pl_draft_like(const pl_array_class *class_, const pl_array *like)
{
    pl_array draft = {.class_ = class_,
                      .type = like->type,
                      .rank = like->rank,
                      .chunks = like->chunks,
                      .grain = like->grain};
    memcpy(draft.shape, like->shape, sizeof draft.shape);
    memcpy(draft.pace, like->pace, sizeof draft.pace);
    return draft;
}

void pl_draft_shift(pl_builder *b, pl_array *draft, size_t axis, bool insert)
{
    if (insert && draft->rank == PL_MAX_RANK)
        (void)pl_refuse(b, PLAIT_UNSUPPORTED, "an array may have at most %d axes", PL_MAX_RANK);
    if (b->status)
        return;
    size_t from = axis + !insert, to = axis + insert, moved = draft->rank - from;
    memmove(draft->shape + to, draft->shape + from, moved * sizeof(int64_t));
    memmove(draft->pace + to, draft->pace + from, moved * sizeof(float));
    pl_grid *grids[] = {&draft->chunks, &draft->grain, &draft->blocks};
    draft->rank += insert ? 1 : -1;
    size_t spare = insert ? axis : draft->rank;
    for (size_t i = 0; i < PL_COUNT(grids); i++) {
        memmove(grids[i]->along + to, grids[i]->along + from, moved * sizeof(void *));
        grids[i]->along[spare] = NULL;
    }
    draft->shape[spare] = 1;
    draft->pace[spare] = INFINITY;
}

void pl_absorb_grid(void *value, const pl_grid *grid)
{
    for (size_t axis = 0; axis < PL_MAX_RANK; axis++) {
        const pl_edges *edges = grid->along[axis];
        if (pl_cell_count(edges) == 1)
            continue;
        pl_value_absorb_bytes(value, &axis, sizeof axis);
        pl_value_absorb_bytes(value, edges->at, edges->count * sizeof(int64_t));
    }
}

pl_array *pl_rechunk(pl_builder *b, const pl_array *array, const pl_grid *chunks)
{
    pl_array draft = *array;
    draft.chunks = *chunks;
    pl_array *copy = copy_of(b, &draft);
    if (!copy)
        return pl_stand_in();
    copy->value.hash = array->value.hash;
    copy->value.height = array->value.height;
    return copy;
}
