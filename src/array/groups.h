/* What the nodes that work on groups of elements share: reductions and quantiles. */
#pragma once

#include "array/array.h"
#include "array/engine.h"
#include "array/fold.h"

/* The first member of such a node's detail. */
typedef struct pl_grouped {
    pl_ref ref;
    pl_grouping grouping;
} pl_grouped;

/* A detail of `size` bytes that retains what is in `grouping`, or NULL after a failure. */
void *pl_grouped_new(pl_builder *b, size_t size, const pl_grouping *grouping);
/* A draft with a position for each group, and blocks that have about `kept` positions along the
 * other axes. Cells of the grain are split only if they have more than `most` of those. */
pl_array pl_grouped_draft(pl_builder *b, const pl_array_class *class_, const pl_array *input,
                          const pl_grouping *grouping, int64_t kept, int64_t most);
/* pl_array_new() for such a draft. */
pl_array *pl_grouped_finish(pl_builder *b, pl_array *draft, pl_array *input, const void *identity,
                            size_t identity_size);
/* The most elements that one group has. */
int64_t pl_largest_group(const pl_array *input, const pl_grouping *grouping);
/* How many lanes of `length` elements make a block: enough for fetches to be long runs. */
int64_t pl_lanes_together(const pl_array *input, pl_axes axes, int64_t length);
/* The `demand` of such a node's class. */
void pl_grouped_demand(const pl_array *array, size_t input, pl_demand *inout);

/* Walks the groups of one block. */
typedef struct pl_group_walk {
    pl_walk walk;
    pl_region members; /* in the input */
    const pl_array *array;
    int64_t extents[PL_MAX_RANK];
} pl_group_walk;

void pl_group_walk_start(pl_group_walk *self, const pl_array *array, const pl_region *block);
bool pl_group_walk_next(pl_group_walk *self);

/* `array` has the fold's input type, and the result has `type`. */
pl_array *pl_fold_array(pl_builder *b, pl_array *array, const pl_grouping *grouping, pl_fold fold,
                        double ddof, const plait_type *type);
/* As pl_summarise(), for quantiles of float32 or float64. "first" and "last" are the quantiles 0
 * and 1 of lanes that are left unsorted. */
pl_array *pl_quantiles(pl_builder *b, pl_array *array, const pl_grouping *grouping,
                       const pl_statistic *statistic);
