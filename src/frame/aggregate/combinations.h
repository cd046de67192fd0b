/* The distinct combinations of some columns: a grouping's keys, and perhaps one value beside them.
 *
 * There are usually far fewer keys than combinations. So while wide keys are few enough to number,
 * it is their numbers that are hashed and exchanged.
 */
#pragma once

#include "column/stream.h"

/* A counted object. */
typedef struct pl_combinations pl_combinations;

typedef struct pl_combining {
    const plait_value *types; /* LIST */
    size_t key_count;         /* all the columns, or all but the last */
    size_t workers, peers;    /* as for pl_aggregator_new() */
    double likely_rows;
} pl_combining;

plait_status pl_combinations_new(pl_combining asked, const pl_run *run, pl_combinations **out,
                                 plait_error *err);

/* Calls for different workers may overlap. */
plait_status pl_combinations_add(pl_combinations *combinations, size_t worker,
                                 const pl_batch *batch, plait_error *err);

/* Calls for different workers overlap. */
typedef plait_status pl_combinations_fn(void *context, size_t worker, const pl_batch *batch,
                                        plait_error *err);

/* Passes each combination to `receive`, once. Call it after the last batch. */
plait_status pl_combinations_finish(pl_combinations *combinations, pl_combinations_fn *receive,
                                    void *context, plait_error *err);
