/* The nodes without inputs: memory, positions and stored arrays. Also writing the last. */
#include <math.h>
#include <stdlib.h>

#include "array/array.h"
#include "array/engine.h"

/* Memory */

typedef struct memory {
    pl_ref ref;
    pl_tile tile;
} memory;

static void destroy_memory(void *self)
{
    pl_release(((memory *)self)->tile.owner);
}

static plait_status fetch_memory(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                 pl_tile *out, plait_error *err)
{
    const pl_array *array = slot->array;
    return pl_tile_select(pl_array_tile(array), region, array->order, array->type->width, out, err);
}

static const pl_array_class memory_class = {"memory", fetch_memory};

const pl_tile *pl_array_tile(const pl_array *array)
{
    return array->class_ == &memory_class ? &((const memory *)array->detail)->tile : NULL;
}

bool pl_array_is_constant(const pl_array *array)
{
    const pl_tile *tile = pl_array_tile(array);
    for (size_t axis = 0; tile && axis < array->rank; axis++)
        if (array->shape[axis] > 1 && tile->strides[axis])
            return false;
    return tile && pl_array_size(array);
}

static pl_array *memory_new(pl_builder *b, pl_array draft, const pl_tile *tile)
{
    memory *detail = pl_own_new(b, sizeof *detail, destroy_memory);
    if (detail)
        pl_tile_share(tile, &detail->tile);
    draft.class_ = &memory_class;
    draft.detail = detail;
    draft.grain = (pl_grid){0};
    for (size_t axis = 0; axis < draft.rank; axis++)
        draft.pace[axis] = tile->strides[axis] ? (float)llabs(tile->strides[axis]) : INFINITY;
    return pl_array_new(b, &draft, NULL, 0, tile->strides, draft.rank * sizeof(int64_t));
}

pl_array *pl_array_restride(pl_builder *b, const pl_array *draft, const pl_array *source,
                            const pl_tile *tile)
{
    pl_array *array = memory_new(b, *draft, tile);
    int64_t offset = tile->data - pl_array_tile(source)->data;
    pl_value_absorb(&array->value, source);
    pl_value_absorb_bytes(&array->value, &offset, sizeof offset);
    return array;
}

pl_array *pl_array_of_tile(pl_builder *b, const plait_type *type, size_t rank, const int64_t *shape,
                           const pl_tile *tile)
{
    enum { HASHED_BYTES = 4096 };
    pl_array draft = {.type = (plait_type *)type, .rank = rank};
    for (size_t axis = 0; axis < rank; axis++)
        draft.shape[axis] = shape[axis];
    pl_array *array = memory_new(b, draft, tile);
    if (b->status)
        return array;
    pl_region region;
    pl_array_region(array, &region);
    size_t bytes = pl_array_size(array) * type->width;
    if (bytes <= HASHED_BYTES && pl_tile_is_dense(tile, &region, array->order, type->width))
        pl_value_absorb_bytes(&array->value, tile->data, bytes);
    else
        pl_value_make_unique(&array->value);
    return array;
}

pl_array *pl_array_of_buffer(pl_builder *b, const plait_type *type, int64_t count, pl_buf *buffer)
{
    if (b->status)
        return pl_stand_in();
    return pl_array_of_tile(b, type, 1, &count,
                            &(pl_tile){buffer, buffer->data, NULL, {(int64_t)type->width}});
}

pl_array *pl_array_evaluate(pl_builder *b, pl_array *array)
{
    pl_region region;
    pl_array_region(array, &region);
    const pl_tile *held = pl_array_tile(array);
    if (b->status ||
        (held && pl_tile_is_dense(held, &region, pl_c_order(array->rank), array->type->width)))
        return array;
    PL_TILE(tile);
    b->computed |= array->rests_on_blocks && !array->is_slight;
    if (!pl_ok(b, pl_arrays_compute(&array, 1, b->run, true, &tile, b->err)))
        return pl_stand_in();
    return pl_rechunk(b, pl_array_of_tile(b, array->type, array->rank, array->shape, &tile),
                      &array->chunks);
}

const void *pl_array_elements(pl_builder *b, pl_array *array, plait_type_id type)
{
    const pl_tile *tile = pl_array_tile(pl_array_evaluate(b, pl_astype(b, array, pl_type(type))));
    return b->status ? NULL : tile->data;
}

bool pl_array_is_pending(pl_builder *b, const pl_array *array)
{
    bool pending = b->trial_length && !pl_array_tile(array);
    b->guessed |= pending;
    return pending;
}

/* Positions */

static plait_status fetch_positions(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                    pl_tile *out, plait_error *err)
{
    PL_TRY(pl_tile_new(region, pl_c_order(region->rank), sizeof(int64_t), out, err));
    /* Each axis in turn, last first, repeats what is there already with its own offsets. */
    int64_t *values = (int64_t *)out->data, filled = 1, stride = 1;
    values[0] = 0;
    for (size_t axis = region->rank; axis--; stride *= slot->array->shape[axis]) {
        pl_picks picks = region->along[axis];
        if (filled == 1 && !picks.list) {
            int64_t value = values[0] + picks.start * stride;
            for (int64_t i = 0; i < picks.count; i++, value += picks.step * stride)
                values[i] = value;
        } else {
            for (int64_t i = picks.count; i--;)
                for (int64_t j = 0, offset = pl_pick(&picks, i) * stride; j < filled; j++)
                    values[i * filled + j] = values[j] + offset;
        }
        filled *= picks.count;
    }
    return PLAIT_OK;
}

pl_array *pl_positions(pl_builder *b, size_t rank, const int64_t *shape)
{
    static const pl_array_class class_ = {"positions", fetch_positions};
    pl_array draft = {.class_ = &class_, .type = pl_type(PLAIT_INT64), .rank = rank};
    memcpy(draft.shape, shape, rank * sizeof *shape);
    return pl_array_new(b, &draft, NULL, 0, NULL, 0);
}

/* Stored arrays */

/* A plan may have thousands of files, so a worker keeps the buffers of only the latest. */
static void **stored_local(pl_array_worker *worker, const pl_slot *slot)
{
    for (size_t i = 0; i < PL_RECENT; i++)
        if (worker->stored[i] == slot)
            return &worker->locals[slot->number];
    if (worker->stored[PL_RECENT - 1])
        PL_REPLACE(&worker->locals[worker->stored[PL_RECENT - 1]->number], NULL);
    memmove(worker->stored + 1, worker->stored, (PL_RECENT - 1) * sizeof(void *));
    worker->stored[0] = slot;
    return &worker->locals[slot->number];
}

static plait_status fetch_stored(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                 pl_tile *out, plait_error *err)
{
    pl_stored_array *stored = slot->array->detail;
    pl_box box;
    pl_box_of_region(region, &box);
    PL_TRY(pl_tile_new(region, pl_c_order(region->rank), stored->type->width, out, err));
    return stored->read(stored, &box, out->data, stored_local(worker, slot), worker->run, err);
}

static void describe_stored(const pl_array *array, pl_bytes *out)
{
    pl_bytes_printf(out, " %s", ((const pl_stored_array *)array->detail)->description);
}

static pl_array stored_draft(pl_builder *b, const pl_stored_array *stored)
{
    pl_array draft = {.type = stored->type,
                      .rank = stored->rank,
                      .order = pl_c_order(stored->rank),
                      .blocking = stored->blocking,
                      .detail = (void *)stored};
    bool chunked = false;
    for (size_t axis = 0; axis < stored->rank; axis++) {
        draft.shape[axis] = stored->shape[axis];
        draft.blocks.along[axis] = pl_edges_regular(
            b, stored->shape[axis], stored->chunk[axis] ? stored->chunk[axis] : INT64_MAX);
        chunked |= stored->chunk[axis] != 0;
    }
    if (chunked)
        draft.chunks = draft.blocks;
    else
        pl_cut(b, &draft, PL_ALL_AXES(draft.rank), PL_TASK_SIZE, PL_TASK_SIZE, &draft.blocks);
    draft.grain = draft.blocks;
    return draft;
}

pl_array *pl_array_read(pl_builder *b, const pl_stored_array *stored)
{
    static const pl_array_class class_ = {"read", fetch_stored, .describe = describe_stored,
                                          .in_blocks = true};
    if (b->status)
        return pl_stand_in();
    pl_array draft = stored_draft(b, stored);
    draft.class_ = &class_;
    return pl_array_new(b, &draft, NULL, 0, &stored->value.hash, sizeof(pl_hash));
}

/* Writing has an element for each stored chunk. */

typedef struct writer {
    pl_ref ref;
    pl_stored_array *stored;
    pl_grid chunks;
} writer;

static void destroy_writer(void *self)
{
    pl_release(((writer *)self)->stored);
    pl_release_each(((writer *)self)->chunks.along, PL_MAX_RANK);
}

static void written_box(const pl_array *array, pl_box *inout)
{
    const writer *self = array->detail;
    for (size_t axis = 0; axis < array->rank; axis++) {
        const int64_t *edges = self->chunks.along[axis]->at + inout->start[axis];
        inout->start[axis] = edges[0];
        inout->count[axis] = edges[inout->count[axis]] - edges[0];
    }
}

static plait_status fetch_written(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                  pl_tile *out, plait_error *err)
{
    pl_stored_array *stored = ((writer *)slot->array->detail)->stored;
    PL_TRY(pl_tile_new(region, slot->array->order, 1, out, err));
    out->data[0] = true;
    pl_box box;
    pl_box_of_region(region, &box);
    written_box(slot->array, &box);
    pl_region chunk;
    pl_region_of_box(region->rank, &box, &chunk);
    if (!pl_region_size(&chunk))
        return PLAIT_OK;
    PL_TILE(tile);
    PL_TRY(pl_fetch_dense(worker, slot->inputs[0], &chunk, pl_c_order(chunk.rank), &tile, err));
    return stored->write(stored, &box, tile.data, stored_local(worker, slot), worker->run, err);
}

static void demand_written(const pl_array *array, size_t input, pl_demand *inout)
{
    written_box(array, &inout->box);
    inout->scattered = true;
}

static void describe_written(const pl_array *array, pl_bytes *out)
{
    pl_bytes_printf(out, " %s", ((const writer *)array->detail)->stored->description);
}

pl_array *pl_array_write(pl_builder *b, pl_array *array, const pl_stored_array *stored)
{
    static const pl_array_class class_ = {
        "write",          fetch_written,     demand_written,  NULL,
        describe_written, .in_blocks = true, .computes = true};
    writer *detail = pl_own_new(b, sizeof *detail, destroy_writer);
    if (!detail)
        return pl_stand_in();
    if (array->type != stored->type || array->rank != stored->rank ||
        memcmp(array->shape, stored->shape, array->rank * sizeof(int64_t)) != 0)
        return pl_refuse(b, PLAIT_INVALID, "cannot write %s %s to %s, which is %s %s",
                         array->type->name, PL_SHAPE(array), stored->description,
                         stored->type->name, PL_SHAPE(stored));
    pl_array draft = stored_draft(b, stored);
    detail->stored = pl_retain(stored);
    for (size_t axis = 0; axis < draft.rank; axis++) {
        detail->chunks.along[axis] = pl_retain(draft.blocks.along[axis]);
        draft.shape[axis] = (int64_t)pl_cell_count(draft.blocks.along[axis]);
        draft.blocks.along[axis] = pl_edges_regular(b, draft.shape[axis], 1);
        draft.chunks.along[axis] = NULL;
    }
    draft.class_ = &class_;
    draft.type = pl_type(PLAIT_BOOL);
    draft.detail = detail;
    return pl_array_new(b, &draft, &array, 1, &stored->value.hash, sizeof(pl_hash));
}
