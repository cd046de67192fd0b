#include "array/tile.h"

pl_picks pl_picks_plain(const pl_picks *picks)
{
    if (!picks->list || picks->count < 1)
        return *picks;
    int64_t step = picks->count > 1 ? picks->list[1] - picks->list[0] : 1;
    for (int64_t i = 2; i < picks->count; i++)
        if (picks->list[i] - picks->list[i - 1] != step)
            return *picks;
    return (pl_picks){pl_pick(picks, 0), step, picks->count};
}

void pl_picks_bounds(const pl_picks *picks, int64_t *low, int64_t *high)
{
    int64_t first = pl_pick(picks, 0), last = pl_pick(picks, picks->count - 1);
    int64_t least = PL_MIN(first, last), most = PL_MAX(first, last);
    for (int64_t i = 0; picks->list && i < picks->count; i++) {
        least = PL_MIN(least, picks->start + picks->list[i]);
        most = PL_MAX(most, picks->start + picks->list[i]);
    }
    *low = least;
    *high = most;
}

int64_t pl_picks_within(const pl_picks *picks, int64_t first, int64_t low, int64_t end)
{
    int64_t at = pl_pick(picks, first), left = picks->count - first, count = 1;
    if (picks->list) {
        while (count < left && (at = pl_pick(picks, first + count)) >= low && at < end)
            count++;
        return count;
    }
    if (!picks->step)
        return left;
    count += (picks->step > 0 ? end - 1 - at : low - at) / picks->step;
    return PL_MIN(count, left);
}

void pl_region_of_box(size_t rank, const pl_box *box, pl_region *out)
{
    out->rank = rank;
    for (size_t axis = 0; axis < rank; axis++)
        out->along[axis] = pl_run_of(box->start[axis], box->count[axis]);
}

void pl_box_of_region(const pl_region *region, pl_box *out)
{
    *out = (pl_box){0};
    for (size_t axis = 0; axis < region->rank; axis++) {
        out->start[axis] = region->along[axis].start;
        out->count[axis] = region->along[axis].count;
    }
}

int64_t pl_region_size(const pl_region *region)
{
    int64_t size = 1;
    for (size_t axis = 0; axis < region->rank; axis++)
        size *= region->along[axis].count;
    return size;
}

pl_order pl_c_order(size_t rank)
{
    pl_order order = {0};
    for (size_t i = 0; i < rank; i++)
        order.axes[i] = rank - 1 - i;
    return order;
}

pl_order pl_order_first(pl_order order, size_t rank, pl_axes axes)
{
    pl_order moved = {0};
    size_t front = 0, back = __builtin_popcount(axes & PL_ALL_AXES(rank));
    for (size_t i = 0; i < rank; i++)
        moved.axes[axes & PL_AXIS(order.axes[i]) ? front++ : back++] = order.axes[i];
    return moved;
}

void pl_dense_strides(const pl_region *region, pl_order order, size_t width, int64_t *strides)
{
    int64_t stride = (int64_t)width;
    for (size_t i = 0; i < region->rank; i++) {
        strides[order.axes[i]] = stride;
        stride *= region->along[order.axes[i]].count;
    }
}

bool pl_tile_is_dense(const pl_tile *tile, const pl_region *region, pl_order order, size_t width)
{
    int64_t stride = (int64_t)width;
    for (size_t i = 0; i < region->rank; i++) {
        int64_t count = region->along[order.axes[i]].count;
        if (count > 1 && tile->strides[order.axes[i]] != stride)
            return false;
        stride *= count;
    }
    return true;
}

plait_status pl_tile_new(const pl_region *region, pl_order order, size_t width, pl_tile *out,
                         plait_error *err)
{
    pl_buf *buffer;
    PL_TRY(pl_buf_new(pl_region_size(region), width, &buffer, err));
    out->owner = buffer;
    out->data = buffer->data;
    out->end = NULL;
    pl_dense_strides(region, order, width, out->strides);
    return PLAIT_OK;
}

void pl_tile_copy(const pl_tile *from, const pl_region *region, size_t width, const pl_tile *to)
{
    pl_region whole;
    whole.rank = region->rank;
    for (size_t axis = 0; axis < region->rank; axis++)
        whole.along[axis] = pl_run_of(0, region->along[axis].count);
    PL_DISPATCH(pl_tile_gather)(from, &whole, width, to);
}

plait_status pl_tile_select(const pl_tile *from, const pl_region *region, pl_order order,
                            size_t width, pl_tile *out, plait_error *err)
{
    pl_tile shared = *from;
    for (size_t axis = 0; axis < region->rank; axis++) {
        pl_picks picks = pl_picks_plain(&region->along[axis]);
        if (picks.list && from->strides[axis]) {
            PL_TRY(pl_tile_new(region, order, width, out, err));
            PL_DISPATCH(pl_tile_gather)(from, region, width, out);
            return PLAIT_OK;
        }
        shared.data += picks.start * from->strides[axis];
        shared.strides[axis] *= picks.step;
    }
    pl_tile_share(&shared, out);
    return PLAIT_OK;
}

plait_status pl_tile_pack(pl_tile *tile, const pl_region *region, pl_order order, size_t width,
                          plait_error *err)
{
    if (pl_tile_is_dense(tile, region, order, width) &&
        (!tile->end ||
         tile->end - tile->data >= pl_region_size(region) * (int64_t)width + PL_PADDING))
        return PLAIT_OK;
    pl_tile packed = {0};
    PL_TRY(pl_tile_new(region, order, width, &packed, err));
    pl_tile_copy(tile, region, width, &packed);
    pl_release(tile->owner);
    *tile = packed;
    return PLAIT_OK;
}

pl_tile pl_tile_at(const pl_tile *tile, size_t rank, const int64_t *at)
{
    pl_tile part = *tile;
    for (size_t axis = 0; axis < rank; axis++)
        part.data += at[axis] * tile->strides[axis];
    return part;
}
