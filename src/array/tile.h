/* Positions along axes, and strided elements in memory. */
#pragma once

#include "base/cpu.h"
#include "format/array_source.h"

/* A set of axes: bit n stands for axis n. */
typedef uint32_t pl_axes;
#define PL_AXIS(axis) ((pl_axes)1 << (axis))
#define PL_ALL_AXES(rank) (PL_AXIS(rank) - 1)

/* Positions along one axis: start + i * step, or start + list[i]. */
typedef struct pl_picks {
    int64_t start, step, count;
    const int64_t *list;
} pl_picks;

PL_INLINE pl_picks pl_run_of(int64_t start, int64_t count)
{
    return (pl_picks){start, 1, count};
}

PL_INLINE int64_t pl_pick(const pl_picks *picks, int64_t i)
{
    return picks->start + (picks->list ? picks->list[i] : i * picks->step);
}

PL_INLINE pl_picks pl_picks_part(const pl_picks *picks, int64_t first, int64_t count)
{
    if (picks->list)
        return (pl_picks){picks->start, 0, count, picks->list + first};
    return (pl_picks){pl_pick(picks, first), picks->step, count};
}

/* The same positions without a list, if they are evenly spaced. */
pl_picks pl_picks_plain(const pl_picks *picks);
/* The least and the greatest of some positions. */
void pl_picks_bounds(const pl_picks *picks, int64_t *low, int64_t *high);
/* How many positions in a row, from number `first` on, lie in [low, end). The first must. */
int64_t pl_picks_within(const pl_picks *picks, int64_t first, int64_t low, int64_t end);

/* Every combination of the positions along each axis. */
typedef struct pl_region {
    size_t rank;
    pl_picks along[PL_MAX_RANK];
} pl_region;

void pl_region_of_box(size_t rank, const pl_box *box, pl_region *out);
/* The reverse, for a region of consecutive positions. */
void pl_box_of_region(const pl_region *region, pl_box *out);
int64_t pl_region_size(const pl_region *region);

/* Where the elements of a region are. Strides are in bytes. */
typedef struct pl_tile {
    void *owner; /* counted; keeps them alive */
    char *data;
    const char *end; /* of memory that is not followed by padding; otherwise NULL */
    int64_t strides[PL_MAX_RANK];
} pl_tile;
#define PL_TILE(name) PL_AUTO pl_tile name = {0}

PL_INLINE void pl_tile_share(const pl_tile *tile, pl_tile *out)
{
    *out = *tile;
    pl_retain(out->owner);
}

/* An order lists the axes, fastest first. */
typedef struct pl_order {
    uint8_t axes[PL_MAX_RANK];
} pl_order;

pl_order pl_c_order(size_t rank);
/* Moves `axes` to the front. */
pl_order pl_order_first(pl_order order, size_t rank, pl_axes axes);

/* The strides of a region's elements when they are packed in `order`. */
void pl_dense_strides(const pl_region *region, pl_order order, size_t width, int64_t *strides);
bool pl_tile_is_dense(const pl_tile *tile, const pl_region *region, pl_order order, size_t width);
/* Room for them, uninitialised. */
plait_status pl_tile_new(const pl_region *region, pl_order order, size_t width, pl_tile *out,
                         plait_error *err);

/* Copies the elements that `region` picks out of `from`. */
PL_SIMD_DECLARE(void, pl_tile_gather,
                (const pl_tile *from, const pl_region *region, size_t width, const pl_tile *to));
/* Copies between two tiles that both have the shape of `region`. */
void pl_tile_copy(const pl_tile *from, const pl_region *region, size_t width, const pl_tile *to);
/* The same elements as pl_tile_gather(), shared unless there are lists. */
plait_status pl_tile_select(const pl_tile *from, const pl_region *region, pl_order order,
                            size_t width, pl_tile *out, plait_error *err);
/* Replaces `tile` by a copy, unless it is dense in `order` and padded already. */
plait_status pl_tile_pack(pl_tile *tile, const pl_region *region, pl_order order, size_t width,
                          plait_error *err);
/* The part of `tile` from position `at` on. It borrows the owner. */
pl_tile pl_tile_at(const pl_tile *tile, size_t rank, const int64_t *at);
