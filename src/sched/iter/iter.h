/* Parallel iterators from the inside.
 *
 * An indexed iterator is read by position: pl_iter_fetch() gives any run of its items, so its
 * producer is just a range, and zip, rev and step_by are arithmetic. Above the first adaptor that
 * loses the index, blocks are pushed through the adaptors instead (drive.c).
 */
#pragma once

#include <plait/iter.h>

#include "base/memory.h"

typedef enum pl_iter_kind {
    PL_ITER_RANGE,
    PL_ITER_ITEMS,
    PL_ITER_POINTERS,
    PL_ITER_CHUNKS,
    PL_ITER_PRODUCER,
    PL_ITER_CHARS,
    PL_ITER_LINES,
    PL_ITER_MAP,
    PL_ITER_CHAIN,
    PL_ITER_FILTER,
    PL_ITER_FILTER_MAP,
    PL_ITER_FLAT_MAP,
    PL_ITER_FOLD,
    PL_ITER_ZIP,
    PL_ITER_ENUMERATE,
    PL_ITER_PICK, /* item i is the input's item amount_ + i * stride_, where the stride may wrap */
} pl_iter_kind;

enum { PL_MAX_ITEM_BYTES = 4096, PL_BLOCK_BYTES = 4096 };

/* How many of its items make a block: few enough that all of a chain's blocks stay in cache. */
static inline size_t pl_iter_block(const plait_iter *iter)
{
    size_t widest = 8;
    for (size_t lane = 0; lane < iter->lanes_; lane++)
        widest = PL_MAX(widest, iter->sizes_[lane]);
    return PL_BLOCK_BYTES >> (64 - __builtin_clzll(widest - 1));
}

/* Declares `name`, with room on the stack for a block in each of the iterator's lanes. */
#define PL_BLOCK_ROOM(name, iter)                                              \
    _Alignas(PL_CACHE_LINE) char name##_bytes[(iter)->lanes_][PL_BLOCK_BYTES]; \
    void *name[PLAIT_MAX_LANES];                                               \
    for (size_t lane_ = 0; lane_ < (iter)->lanes_; lane_++)                    \
    name[lane_] = name##_bytes[lane_]

/* Points `lanes` at items [start, start + count) of an indexed iterator, written to `room` unless
 * they lie in an array already. */
plait_status pl_iter_fetch(const plait_iter *iter, size_t start, size_t count, void *const *room,
                           const void **lanes, plait_error *err);

/* Asks for the memory beneath those items, which are about to be fetched. */
void pl_iter_prefetch(const plait_iter *iter, size_t start, size_t count);

/* Fails if the chain has a mistake, or, unless `sizes` is NULL, if those are not its lanes'. */
plait_status pl_iter_check(const plait_iter *iter, const size_t *sizes, plait_error *err);

typedef struct pl_drive_options {
    bool whole_lanes;  /* a block's `items` is a plait_lanes */
    bool front_first;  /* the consumer is likely to be full early, so start with the first items */
    size_t min_length; /* for an iterator that calls no function of the user's */
} pl_drive_options;

/* The iterator must have been checked. */
plait_status pl_iter_drive(const plait_iter *iter, plait_consumer *consumer,
                           pl_drive_options options, plait_error *err);

/* The producer of a PL_ITER_CHARS or PL_ITER_LINES. */
typedef struct pl_text_producer {
    plait_producer producer;
    const char *text;
    size_t start, end;
} pl_text_producer;

pl_text_producer pl_text_producer_of(const plait_iter *iter);

static inline size_t pl_number_size(plait_number type)
{
    return type == PLAIT_I32 || type == PLAIT_U32 || type == PLAIT_F32 ? 4 : 8;
}

/* memcpy() of one item, without a call for the usual sizes. */
PL_INLINE void pl_copy_item(void *to, const void *from, size_t size)
{
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else if (size == 16)
        memcpy(to, from, 16);
    else
        memcpy(to, from, size);
}
