/* The one allocator: fallible, counted against the process's budget, and recycling.
 *
 * Blocks of a page or more come in size classes and return to a cache when freed, so a loop that
 * frees and allocates batch after batch takes no lock and no page fault. Cached blocks count
 * against the budget, and are given back before an allocation is refused. Any thread may free
 * any block. Smaller blocks come from malloc(): they are counted, but never refused.
 */
#pragma once

#include "base/status.h"

/* Every block may be read and written this far past its size, so loops need no scalar tail. */
#define PL_PADDING 64

/* Stores at `*out`, a pointer of any type, an uninitialised block for `count` items of `size`
 * bytes. It is aligned to 16 bytes, and to a cache line when it is a page or more. Fails with
 * PLAIT_NOMEM and leaves `*out` alone. */
plait_status pl_alloc(void *out, size_t count, size_t size, plait_error *err);
plait_status pl_alloc_zeroed(void *out, size_t count, size_t size, plait_error *err);

/* Makes the block at `*inout`, which may be NULL, hold at least `count` items, keeping its
 * contents. It grows geometrically, so calling it before every append is cheap. */
plait_status pl_reserve(void *inout, size_t count, size_t size, plait_error *err);

/* Accepts NULL. */
void pl_free(const void *block);

/* Typed forms: `double *sums; PL_TRY(PL_NEW(&sums, n, err));`. PL_NEW zeroes. */
#define PL_ALLOC(out, count, err) pl_alloc(out, count, sizeof **(out), err)
#define PL_NEW(out, count, err) pl_alloc_zeroed(out, count, sizeof **(out), err)
#define PL_RESERVE(inout, count, err) pl_reserve(inout, count, sizeof **(inout), err)

/* A NUL-terminated copy of `length` bytes. */
plait_status pl_strndup(const char *text, size_t length, char **out, plait_error *err);

static inline void pl_free_at(const void *variable)
{
    pl_free(*(void *const *)variable);
}

/* Frees a pointer variable when it leaves scope. PL_MOVE takes its value out first. */
#define PL_AUTO_FREE __attribute__((cleanup(pl_free_at)))
#define PL_MOVE(variable)                         \
    ({                                            \
        __typeof__(variable) moved_ = (variable); \
        (variable) = NULL;                        \
        moved_;                                   \
    })

/* A growing array: `PL_ARRAY(int) list = {0}; PL_TRY(PL_PUSH(&list, 7, err)); pl_free(list.at);`.
 * PL_AUTO_FREE works on it too. */
#define PL_ARRAY(type) \
    struct {           \
        type *at;      \
        size_t count;  \
    }
#define PL_PUSH(array, item, err)                                                 \
    ({                                                                            \
        plait_status pushed_ = PL_RESERVE(&(array)->at, (array)->count + 1, err); \
        if (pushed_ == PLAIT_OK) {                                                \
            (array)->at[(array)->count] = (item);                                 \
            (array)->count++;                                                     \
        }                                                                         \
        pushed_;                                                                  \
    })

/* The budget in bytes: PLAIT_MEMORY_LIMIT, or else a share of the machine or its container. */
size_t pl_memory_limit(void);
/* 0 restores the default. */
void pl_memory_set_limit(size_t bytes);
/* Bytes counted now, caches included. */
size_t pl_memory_used(void);
/* Roughly how many of those are not in caches. */
size_t pl_memory_live(void);
/* Gives every cached block back to the system. */
void pl_memory_trim(void);

/* For tests: makes the allocation that is `countdown` from now fail, once. 0 disarms. Returns
 * what was left of the previous countdown. */
long pl_memory_fail_after(long countdown);
