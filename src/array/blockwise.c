/* The calling program's own functions, applied to the chunks that it chose. */
#include "array/engine.h"
#include "array/method.h"

typedef struct operand {
    pl_grid chunks;
    int64_t
        follows[PL_MAX_RANK]; /* the result's axis whose blocks each follows; -1 if it is whole */
} operand;

typedef struct blockwise {
    pl_ref ref;
    plait_value *function;
    size_t count;
    operand operands[];
} blockwise;

static void destroy(void *object)
{
    blockwise *self = object;
    pl_release(self->function);
    for (size_t i = 0; i < self->count; i++)
        pl_release_each(self->operands[i].chunks.along, PL_MAX_RANK);
}

static void demand_blocks(const pl_array *array, size_t input, pl_demand *inout)
{
    const operand *given = &((const blockwise *)array->detail)->operands[input];
    const pl_array *from = pl_array_input(array, input);
    pl_box wanted = inout->box;
    pl_cells cells;
    pl_cells_of(array->rank, &array->blocks, &wanted, array->order, &cells);
    inout->reads *= (double)cells.total;
    for (size_t axis = 0; axis < from->rank; axis++) {
        int64_t to = given->follows[axis];
        inout->box.start[axis] = 0;
        inout->box.count[axis] = from->shape[axis];
        if (to < 0)
            continue;
        const int64_t *edges = given->chunks.along[axis]->at + cells.first[to];
        inout->box.start[axis] = edges[0];
        inout->box.count[axis] = edges[cells.count[to]] - edges[0];
        inout->reads /= (double)cells.count[to];
    }
    inout->scattered = true;
}

static plait_status fetch_operand(pl_builder *b, pl_array_worker *worker, pl_slot *slot,
                                  size_t input, pl_box box, pl_values *out)
{
    const pl_array *from = slot->inputs[input]->array;
    pl_demand part = {box};
    pl_region region;
    demand_blocks(slot->array, input, &part);
    pl_region_of_box(from->rank, &part.box, &region);
    PL_TILE(tile);
    PL_TRY(pl_fetch_dense(worker, slot->inputs[input], &region, pl_c_order(from->rank), &tile,
                          b->err));
    PL_AUTO plait_value *handle = NULL;
    const pl_array *block = pl_array_of_tile(b, from->type, from->rank, part.box.count, &tile);
    PL_TRY(b->status);
    PL_TRY(pl_array_handle(block, &handle, b->err));
    return pl_values_add(out, handle, b->err);
}

static plait_status fetch_block(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                pl_tile *out, plait_error *err)
{
    const pl_array *array = slot->array;
    const blockwise *self = array->detail;
    PL_BUILDER(b, worker->run, err);
    pl_box box;
    pl_box_of_region(region, &box);
    int64_t position[PL_MAX_RANK];
    for (size_t axis = 0; axis < array->rank; axis++)
        position[axis] = (int64_t)pl_edges_find(array->blocks.along[axis], box.start[axis]);
    PL_VALUES(items);
    plait_value *place[] = {pl_tuple_of(&b, array->rank, position),
                            pl_tuple_of(&b, array->rank, box.start),
                            pl_tuple_of(&b, array->rank, box.count)};
    PL_TRY(b.status);
    PL_TRY(pl_values_extend(&items, place, PL_COUNT(place), err));
    for (size_t i = 0; i < self->count; i++)
        PL_TRY(fetch_operand(&b, worker, slot, i, box, &items));
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *result = NULL;
    PL_TRY(pl_list(items.at, items.count, &args, err));
    PL_TRY(plait_host_call(self->function, args, &result, err));

    pl_array *block = result->kind == PLAIT_KIND_ARRAY ? ((plait_array *)result)->node : NULL;
    if (!block)
        return pl_fail(err, PLAIT_TYPE, "a block function must give an array, not %s",
                       PL_SHOW(result));
    if (block->rank != array->rank ||
        memcmp(block->shape, box.count, array->rank * sizeof(int64_t)) != 0)
        return pl_fail(
            err, PLAIT_INVALID,
            "the function gave the shape %s for block %s, where %s was expected; declare "
            "what it gives with chunks=, drop_axis= or new_axis=",
            PL_SHAPE(block), PL_SHOW(place[0]), PL_SHOW(place[2]));
    block = pl_astype(&b, block, array->type);
    if (!pl_array_tile(block))
        block = pl_array_evaluate(&b, block);
    PL_TRY(b.status);
    pl_tile_share(pl_array_tile(block), out);
    return PLAIT_OK;
}

static void describe_blocks(const pl_array *array, pl_bytes *out)
{
    const char *language =
        plait_host_class_of(((const blockwise *)array->detail)->function)->language;
    pl_bytes_printf(out, " (%s)", language ? language : "callback");
}

const plait_value *pl_array_function(const pl_array *array)
{
    return array->class_->fetch == fetch_block ? ((const blockwise *)array->detail)->function
                                               : NULL;
}

static void read_operand(pl_builder *b, const pl_array *draft, const pl_array *input,
                         const plait_value *follows, operand *out)
{
    if (pl_integers_of(b, follows, out->follows) != input->rank)
        (void)pl_refuse(b, PLAIT_INVALID, "'follows' needs an entry for each axis of %s",
                        PL_SHAPE(input));
    for (size_t axis = 0; !b->status && axis < input->rank; axis++) {
        pl_edges *chunks = input->chunks.along[axis];
        int64_t to = out->follows[axis];
        if (to < 0 || pl_cell_count(chunks) == 1)
            out->follows[axis] = -1;
        else if (to >= (int64_t)draft->rank ||
                 chunks->count != pl_cell_count(draft->blocks.along[to]))
            (void)pl_refuse(b, PLAIT_INVALID,
                            "axis %zu of %s has another number of chunks than the result", axis,
                            PL_SHAPE(input));
        else
            out->chunks.along[axis] = pl_retain(chunks);
    }
}

static pl_array *blockwise_method(pl_builder *b, const plait_value *args)
{
    static const pl_array_class class_ = {"function", fetch_block,     demand_blocks,
                                          NULL,       describe_blocks, .in_blocks = true};
    pl_array draft = {
        .class_ = &class_, .type = (plait_type *)pl_type_arg(b, args, "dtype"), .blocking = true};
    draft.rank = pl_integers_of(b, pl_arg(args, "shape"), draft.shape);
    draft.chunks = draft.grain = draft.blocks =
        pl_chunks_of(b, pl_arg(args, "chunks"), draft.rank, draft.shape);
    size_t count = 0;
    pl_array **inputs = pl_arg(args, "arrays") ? pl_arrays_arg(b, args, "arrays", &count) : NULL;
    draft.whole_axes = pl_flag_arg(b, args, "clipped") && !count ? 0 : PL_ALL_AXES(draft.rank);
    if (!plait_host_class_of(pl_arg(args, "function")))
        return pl_refuse(b, PLAIT_TYPE, "'function' must be one of the program's own");
    blockwise *self = draft.detail = pl_own_new(b, sizeof *self + count * sizeof(operand), destroy);
    if (!self)
        return pl_stand_in();
    self->function = pl_retain(pl_arg(args, "function"));
    self->count = count;
    for (size_t i = 0; i < count; i++)
        read_operand(b, &draft, inputs[i], plait_value_item(pl_arg(args, "follows"), i),
                     &self->operands[i]);
    pl_array *array = pl_array_new(b, &draft, inputs, count, &args->hash, sizeof args->hash);
    for (size_t i = 0; i < count; i++)
        pl_absorb_grid(array, &self->operands[i].chunks);
    return array;
}

const pl_array_method pl_array_block_methods[] = {
    {"blockwise", "function! dtype! shape! chunks! arrays follows clipped", blockwise_method,
     "Calls function(position, start, shape, *blocks) for each chunk. `follows` gives, for each "
     "axis of each array, the result's axis that it goes with or -1. If `clipped`, and there are "
     "no arrays, only the part of a chunk that is needed is asked for."},
    {0},
};
