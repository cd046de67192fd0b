/* Computing arrays.
 *
 * Elements are pulled: a node gives a region by fetching regions of its inputs, a tile at a time,
 * so chains of views and element-wise work never hold more than a few tiles. A node that cannot
 * work so, such as a reduction or a stored array, is made in blocks, each once, which a cache
 * keeps until they have been read as often as the plan expects (array/cache.h). Results, and
 * small or much-used nodes, are staged instead: made whole by a pass of their own.
 */
#pragma once

#include "array/node.h"
#include "sched/watch.h"

enum {
    PL_TILE_BYTES = 64 << 10,
    PL_TASK_SIZE = 256 << 10, /* elements */
    PL_STAGE_BYTES = 64 << 20,
    PL_COUNTLESS_READS = 1000000,
};

/* What a plan reads of a node. */
typedef struct pl_demand {
    pl_box box;
    double reads;   /* how many times each element of the box is read, on average */
    bool scattered; /* a block's reads may be far apart in time */
    double skipped; /* the share of the box that is likely never to be read */
    bool echoes;    /* which part is read depends on what other readers select */
} pl_demand;

typedef struct pl_block pl_block;

/* A node's place in one plan. */
typedef struct pl_slot {
    const pl_array *array;
    size_t number;
    struct pl_slot **inputs;
    pl_demand demand;
    void *shared; /* counted; from the class's `prepare` */

    pl_tile whole;           /* the demanded box, once it is staged */
    pl_cells cells;          /* its blocks or its tasks */
    pl_block **blocks;       /* for each cell, if it is cached */
    struct pl_slot *sibling; /* the next of a row of stored arrays that are read together */
    size_t made, made_again; /* blocks */
    bool keeps_all;          /* it drops no block that might be read again */
    pl_meter *meter;         /* if it is watched */
} pl_slot;

typedef struct pl_cache pl_cache;

enum { PL_RECENT = 4 };

typedef struct pl_array_worker {
    const pl_run *run;
    pl_cache *cache;
    void **locals; /* for each slot, a place for a counted object */
    /* The blocks that it has read last, which it can read again without a lock. */
    struct pl_pin {
        pl_tile tile;
        pl_block *block;
    } pins[PL_RECENT];
    const pl_slot *stored[PL_RECENT]; /* the stored arrays whose locals it still has */
    size_t turn;
} pl_array_worker;

typedef plait_status pl_fetch_fn(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                 pl_tile *out, plait_error *err);

struct pl_array_class {
    const char *name;
    /* Gives a region that is not empty. For a class made in blocks, it is one clipped block. */
    pl_fetch_fn *fetch;
    /* Turns what is read of `array` into what is read of an input. NULL if they are the same. */
    void (*demand)(const pl_array *array, size_t input, pl_demand *inout);
    plait_status (*prepare)(const pl_array *array, void **out, plait_error *err);
    void (*describe)(const pl_array *array, pl_bytes *out); /* for explain(); may be NULL */
    bool in_blocks;
    bool alternates; /* each element comes from just one of the inputs */
    bool computes;   /* fetching costs more than reading its result would */
};

/* Calls the `fetch` of the slot's class. */
pl_fetch_fn pl_make;

/* Gives a tile-sized region, to be read only. */
pl_fetch_fn pl_fetch;

/* Copies a region of any size into `to`. */
plait_status pl_fetch_into(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                           const pl_tile *to, plait_error *err);
/* The same into a new tile, which the caller may change. */
plait_status pl_fetch_dense(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                            pl_order order, pl_tile *out, plait_error *err);

/* `at` tells where `part` starts within the whole region. */
typedef plait_status pl_visit_fn(void *context, const pl_region *part, const int64_t *at,
                                 pl_tile *tile, plait_error *err);
/* Fetches a region tile by tile, along the grain. `deep` and `depth` are for pl_tile_extents(). */
plait_status pl_each_tile(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                          pl_axes deep, int64_t depth, pl_visit_fn *visit, void *context,
                          plait_error *err);

/* Computes the arrays together, each into new memory in C order, which counts against the budget
 * only if it is for the engine to keep. `out` is `count` zeroed tiles, which the caller releases.
 */
plait_status pl_arrays_compute(pl_array *const *arrays, size_t count, const pl_run *run, bool kept,
                               pl_tile *out, plait_error *err);
/* Their plan, as pl_outline_finish() gives it for `args`. */
plait_status pl_arrays_explain(pl_array *const *arrays, size_t count, const plait_value *args,
                               const pl_run *run, plait_value **out, plait_error *err);
