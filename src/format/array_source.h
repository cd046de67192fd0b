/* Stored arrays: what a format offers so that plans can read and write them.
 *
 * The engine decides which boxes to move, and when. It never asks for a box that crosses the edge
 * of a stored chunk, clips each to what the plan uses, and keeps what it has read for as long as
 * the plan needs it, so a format has no cache and no strides of its own. Elements are in the
 * machine's byte order, and a missing time is the lowest int64.
 */
#pragma once

#include "column/stream.h"

enum { PL_MAX_RANK = 16 };

static inline bool pl_is_complex(const plait_type *type)
{
    return type->id == PLAIT_COMPLEX64 || type->id == PLAIT_COMPLEX128;
}

static inline bool pl_is_time(const plait_type *type)
{
    return type->id == PLAIT_TIMESTAMP || type->id == PLAIT_DURATION;
}

typedef struct pl_box {
    int64_t start[PL_MAX_RANK], count[PL_MAX_RANK];
} pl_box;

typedef struct pl_stored_array pl_stored_array;

/* Moves the elements of `box`, which are in C order at `data` and followed by PL_PADDING bytes.
 * Calls overlap. `*local` is NULL at first: a place for one counted object of this worker's. */
typedef plait_status pl_box_fn(pl_stored_array *self, const pl_box *box, void *data, void **local,
                               const pl_run *run, plait_error *err);

/* Embedded as the first member of a format's own struct, which is made by pl_value_new() with
 * PLAIT_KIND_STORED_ARRAY and hashed from whatever tells its contents apart. */
struct pl_stored_array {
    plait_value value;
    const char *description; /* for explain(), without secrets; it lives as long as the struct */
    plait_type *type;        /* static: a bool, number, complex, naive timestamp or duration */
    size_t rank;
    int64_t shape[PL_MAX_RANK];
    /* The shape of a stored chunk. All zeros means that any box costs in proportion to its size. */
    int64_t chunk[PL_MAX_RANK];
    bool blocking; /* moving a box may wait on a network, so it belongs on the lane */
    pl_box_fn *read;
    /* Given each chunk once and whole, but for where the array ends. It may overwrite `data`. */
    pl_box_fn *write;
};
