#include "array/groups.h"

static void destroy(void *self)
{
    pl_grouping *grouping = &((pl_grouped *)self)->grouping;
    pl_release_each(grouping->groups.along, PL_MAX_RANK);
    pl_release(grouping->members);
}

void *pl_grouped_new(pl_builder *b, size_t size, const pl_grouping *grouping)
{
    pl_grouped *self = pl_own_new(b, size, destroy);
    if (!self)
        return NULL;
    self->grouping = *grouping;
    for (size_t axis = 0; axis < PL_MAX_RANK; axis++)
        pl_retain(grouping->groups.along[axis]);
    pl_retain(grouping->members);
    return self;
}

int64_t pl_largest_group(const pl_array *input, const pl_grouping *grouping)
{
    int64_t size = 1;
    for (size_t axis = 0; axis < input->rank; axis++) {
        const pl_edges *groups = grouping->groups.along[axis];
        if (grouping->axes & PL_AXIS(axis))
            size *= groups ? pl_edges_longest(groups) : PL_MAX(input->shape[axis], 1);
    }
    return size;
}

int64_t pl_lanes_together(const pl_array *input, pl_axes axes, int64_t length)
{
    enum { RUN = 256, MOST_BYTES = 8 << 20 };
    int64_t lanes = PL_TASK_SIZE / PL_MAX(length, 1);
    if (input->rank && !(axes & PL_AXIS(input->order.axes[0])))
        lanes = PL_MAX(lanes,
                       PL_MIN(RUN, MOST_BYTES / (int64_t)input->type->width / PL_MAX(length, 1)));
    return PL_MAX(lanes, 1);
}

pl_array pl_grouped_draft(pl_builder *b, const pl_array_class *class_, const pl_array *input,
                          const pl_grouping *grouping, int64_t kept, int64_t most)
{
    pl_array draft = pl_draft_like(class_, input);
    pl_cut(b, input, ~grouping->axes, kept, most, &draft.blocks);
    /* A block takes in several groups if each is little work. */
    int64_t work =
        PL_MIN(kept, pl_array_count(input, ~grouping->axes)) * pl_largest_group(input, grouping);
    int64_t together = PL_TASK_SIZE / 4 / PL_MAX(work, 256);
    for (size_t axis = 0; axis < input->rank; axis++) {
        if (!(grouping->axes & PL_AXIS(axis)))
            continue;
        draft.shape[axis] = (int64_t)pl_cell_count(grouping->groups.along[axis]);
        draft.blocks.along[axis] = pl_edges_regular(b, draft.shape[axis], together);
        draft.chunks.along[axis] = NULL;
        together /= draft.shape[axis];
    }
    draft.inner_axes = grouping->members ? PL_AXIS(grouping->listed) : 0;
    return draft;
}

pl_array *pl_grouped_finish(pl_builder *b, pl_array *draft, pl_array *input, const void *identity,
                            size_t identity_size)
{
    /* A small result is staged, so its blocks are nothing to its readers. */
    bool small = (double)pl_array_size(draft) * (double)draft->type->width <= PL_STAGE_BYTES;
    draft->grain = small ? (pl_grid){0} : draft->blocks;
    pl_array *array = pl_array_new(b, draft, &input, 1, identity, identity_size);
    if (b->status)
        return array;
    const pl_grouping *grouping = &((const pl_grouped *)array->detail)->grouping;
    pl_value_absorb_bytes(&array->value, &grouping->axes, sizeof grouping->axes);
    pl_absorb_grid(array, &grouping->groups);
    if (grouping->members) {
        const pl_edges *groups = grouping->groups.along[grouping->listed];
        pl_value_absorb_bytes(&array->value, &grouping->listed, sizeof grouping->listed);
        pl_value_absorb_bytes(&array->value, grouping->members->data,
                              groups->at[groups->count] * sizeof(int64_t));
    }
    return array;
}

/* The members of `count` groups along one axis. */
static pl_picks members_of(const pl_array *array, size_t axis, int64_t first, int64_t count)
{
    const pl_grouping *grouping = &((const pl_grouped *)array->detail)->grouping;
    const pl_edges *groups = grouping->groups.along[axis];
    if (!groups)
        return pl_run_of(0, pl_array_input(array, 0)->shape[axis]);
    int64_t start = groups->at[first], length = groups->at[first + count] - start;
    if (!grouping->members || axis != grouping->listed)
        return pl_run_of(start, length);
    return pl_picks_plain(&(pl_picks){0, 0, length, (int64_t *)grouping->members->data + start});
}

void pl_grouped_demand(const pl_array *array, size_t input, pl_demand *inout)
{
    const pl_grouping *grouping = &((const pl_grouped *)array->detail)->grouping;
    for (size_t axis = 0; axis < pl_array_input(array, 0)->rank; axis++) {
        if (!(grouping->axes & PL_AXIS(axis)))
            continue;
        pl_picks members = members_of(array, axis, inout->box.start[axis], inout->box.count[axis]);
        int64_t low = 0, high = -1;
        if (members.count) {
            pl_picks_bounds(&members, &low, &high);
            inout->reads *= (double)members.count / (double)(high - low + 1);
        }
        inout->box.start[axis] = low;
        inout->box.count[axis] = high - low + 1;
    }
    inout->scattered |= grouping->members != NULL;
}

void pl_group_walk_start(pl_group_walk *self, const pl_array *array, const pl_region *block)
{
    pl_axes axes = ((const pl_grouped *)array->detail)->grouping.axes;
    self->array = array;
    for (size_t axis = 0; axis < block->rank; axis++)
        self->extents[axis] = axes & PL_AXIS(axis) ? 1 : INT64_MAX;
    pl_walk_start(&self->walk, block, NULL, self->extents, array->order);
}

bool pl_group_walk_next(pl_group_walk *self)
{
    if (!pl_walk_next(&self->walk))
        return false;
    self->members.rank = pl_array_input(self->array, 0)->rank;
    for (size_t axis = 0; axis < self->members.rank; axis++) {
        const pl_picks *part = &self->walk.part.along[axis];
        self->members.along[axis] =
            self->extents[axis] == 1 ? members_of(self->array, axis, part->start, 1) : *part;
    }
    return true;
}
