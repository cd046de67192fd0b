/* The pages under large blocks: mapping them, and keeping those that fall idle.
 *
 * Clearing a fresh page costs about as much as filling it. So idle pages are kept as extents that
 * join their neighbours, and serve a block of any size. Only the allocator uses this.
 */
#pragma once

#include "base/status.h"

enum { PL_HUGE_PAGE = 2 << 20 };

/* Whole pages. Any part of them may be unmapped by itself. */
typedef struct pl_mapped {
    char *start; /* NULL for none */
    size_t size;
    bool huge; /* from a mapping of huge pages, each of which can be moved whole */
} pl_mapped;

/* Zeroed pages, or none if the system refuses. */
pl_mapped pl_mapped_map(size_t size);
void pl_mapped_unmap(pl_mapped pages);
/* Takes `size` bytes off the start of `from`. */
pl_mapped pl_mapped_cut(pl_mapped *from, size_t size);

/* Any thread may call these. Each size_t that they return is a number of bytes no longer idle. */

size_t pl_idle_bytes(void);
/* Keeps the pages, and unmaps whatever then exceeds `room`. */
size_t pl_idle_keep(pl_mapped pages, size_t room);
/* None, unless that many lie together. */
pl_mapped pl_idle_take(size_t size);
/* Moves idle huge pages under as much of `fresh` as they cover. */
size_t pl_idle_adopt(pl_mapped fresh);
/* Unmaps the smallest extents until no more than `room` is idle. */
size_t pl_idle_shed(size_t room);

/* For forks. */
void pl_idle_lock(void);
void pl_idle_unlock(void);
