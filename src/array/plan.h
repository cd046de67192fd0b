/* A plan: what is read of each node, where it is kept, and in which pass. For this folder alone. */
#pragma once

#include "array/cache.h"

typedef enum keeping {
    PL_FUSED,  /* fetched anew whenever it is read */
    PL_CACHED, /* made in blocks, when they are first read */
    PL_FILLED, /* the same, but by a pass of its own */
    PL_STAGED,
} keeping;

typedef struct step {
    pl_slot slot;
    keeping keeping;
    pl_grid tasks;
    bool needed, is_result, blocking;
    bool is_crossed; /* each block of a reader takes a little of most of its cells */
    size_t readers, depth;
    double cost;
    size_t pass;      /* the first in which all that it reads is ready */
    size_t last_pass; /* that reads it */
    pl_tile target;   /* what its pass is filling */
} step;

typedef struct plan {
    pl_builder builder;
    pl_set arrays; /* inputs before their readers */
    step *steps;
    size_t count, passes;
    pl_cache *cache;
    pl_array_worker *workers;
    size_t worker_count;
} plan;

static inline step *step_of(pl_slot *slot)
{
    return (step *)slot;
}

static inline bool has_pass(const step *step)
{
    return step->keeping >= PL_FILLED;
}

double pl_box_volume(size_t rank, const pl_box *box);
/* Adds `more` to `demand`. Neither is empty. */
void pl_demand_join(size_t rank, pl_demand *demand, const pl_demand *more);
/* Takes in the whole of each block along `axes`. */
void pl_demand_widen(const pl_array *array, pl_axes axes, pl_demand *demand);

plait_status pl_array_plan_make(plan *self, pl_array *const *results, size_t count,
                                plait_error *err);
/* Gives each step a meter, if the plan is watched. */
plait_status pl_array_plan_meter(plan *self, plait_error *err);
/* Leaves each of the `results` that it was made for in its step's target. `kept` is as for
 * pl_arrays_compute(). */
plait_status pl_array_plan_run(plan *self, pl_array *const *results, size_t count, bool kept,
                               plait_error *err);
/* Lets go of all that is kept for a step. */
void pl_array_plan_forget(plan *self, step *step);
void pl_array_plan_drop(plan *self);
#define PL_ARRAY_PLAN(name, run, err) \
    __attribute__((cleanup(pl_array_plan_drop))) plan name = {{run, err}}
