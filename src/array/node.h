/* Array nodes, and the builder that makes them.
 *
 * A node is an immutable value that can give any region of its elements (array/engine.h). There
 * are few kinds; everything else is lowered to them. Beside its shape a node has two grids. Its
 * chunks are what users and their block functions see, and are no part of its identity. Its grain
 * follows what is stored underneath, and is all that the engine's own tasks respect.
 */
#pragma once

#include <plait/array.h>

#include "array/grid.h"
#include "column/args.h"

typedef struct pl_array_class pl_array_class;

typedef struct pl_array {
    plait_value value;
    const pl_array_class *class_;
    plait_type *type; /* static */
    size_t rank;
    int64_t shape[PL_MAX_RANK];
    pl_grid chunks, grain;
    /* How far apart neighbours along each axis are underneath, in any unit; infinite where they
     * are the same element. */
    float pace[PL_MAX_RANK];
    pl_order order; /* by pace */

    /* For a class that is made in blocks. */
    pl_grid blocks;
    pl_axes whole_axes; /* along which a block cannot be clipped */
    pl_axes inner_axes; /* along which blocks are best made one after another */
    bool blocking;      /* making one belongs on the lane */

    bool rests_on_blocks; /* it is made in blocks, or from something that is */
    bool is_slight;       /* it and all beneath it are small, and made by the engine from memory */
    plait_value *inputs;  /* LIST of nodes */
    void *detail;         /* counted; the class's own */
} pl_array;

static inline pl_array *pl_array_input(const pl_array *array, size_t input)
{
    return (pl_array *)array->inputs->items[input];
}

/* The number of elements along `axes`. */
int64_t pl_array_count(const pl_array *array, pl_axes axes);

static inline int64_t pl_array_size(const pl_array *array)
{
    return pl_array_count(array, PL_ALL_AXES(array->rank));
}

void pl_array_region(const pl_array *array, pl_region *out);

/* The shape as Python writes it, for a message. */
pl_shown pl_shape_show(size_t rank, const int64_t *shape);
#define PL_SHAPE(array) (pl_shape_show((array)->rank, (array)->shape).text)

/* The static type that arrays of `type` have. PLAIT_TYPE if they cannot hold it. */
plait_status pl_array_type(const plait_type *type, plait_type **out, plait_error *err);

/* A builder owns all that is made through it, so lowerings read as plain expressions. After its
 * first failure every function that takes it does nothing, and gives a harmless stand-in: one
 * element, of no axes. */
typedef struct pl_builder {
    const pl_run *run;
    plait_error *err; /* NULL after a failure, whose message is therefore kept */
    plait_status status;
    pl_values owned;
    int64_t trial_length; /* see pl_array_is_pending() */
    bool guessed;
    bool computed; /* something that is made in blocks, and is not slight */
} pl_builder;

void pl_builder_drop(pl_builder *b);
#define PL_BUILDER(name, run, err) \
    __attribute__((cleanup(pl_builder_drop))) pl_builder name = {run, err}

/* Records the status of a call that was given `b->err`, and tells whether all is still well. */
bool pl_ok(pl_builder *b, plait_status status);
pl_array *pl_stand_in(void);
#define pl_refuse(b, status, ...) (pl_ok(b, pl_fail((b)->err, status, __VA_ARGS__)), pl_stand_in())

/* Takes over a reference to a counted object, and returns it, or NULL after a failure. */
void *pl_own(pl_builder *b, void *object);
/* These give zeroed memory, or NULL after a failure. */
void *pl_own_new(pl_builder *b, size_t size, void (*destroy)(void *));
pl_buf *pl_own_buffer(pl_builder *b, size_t count, size_t size);
void *pl_scratch(pl_builder *b, size_t count, size_t size);

/* plait_build() for a builder; none after a failure. */
#define PL_OWN_VALUE(b, ...)                                         \
    ({                                                               \
        plait_value *built_ = NULL;                                  \
        (void)pl_ok(b, plait_build(&built_, (b)->err, __VA_ARGS__)); \
        built_ = pl_own(b, built_);                                  \
        built_ ? built_ : &pl_none;                                  \
    })

/* A LIST of `count` values, and a TUPLE of up to PL_MAX_RANK numbers. */
plait_value *pl_own_list(pl_builder *b, const void *values, size_t count);
plait_value *pl_tuple_of(pl_builder *b, size_t count, const int64_t *numbers);

/* Edges. Each gives NULL after a failure. */

/* With `at` zeroed. */
pl_edges *pl_edges_new(pl_builder *b, size_t count);
pl_edges *pl_edges_regular(pl_builder *b, int64_t length, int64_t step);
/* Where `picks` pass from one cell of `edges` to another. */
pl_edges *pl_edges_through(pl_builder *b, pl_edges *edges, const pl_picks *picks);
pl_edges *pl_edges_union(pl_builder *b, pl_edges *one, pl_edges *other);
/* Cuts `axes` of `array` into cells of about `target` elements, and leaves the rest of `grid`
 * alone. Cells of the grain are joined, and split only if they have more than `most`. */
void pl_cut(pl_builder *b, const pl_array *array, pl_axes axes, int64_t target, int64_t most,
            pl_grid *grid);

/* Finishes a draft, whose pointers are all borrowed and whose `inputs` are given apart. A pace
 * left zero is C order's. `identity` is what tells it from others of its class, shape and inputs;
 * a class with more to it calls pl_value_absorb() on the result, unless the builder has failed. */
pl_array *pl_array_new(pl_builder *b, const pl_array *draft, pl_array *const *inputs, size_t count,
                       const void *identity, size_t identity_size);
/* A draft with the type, shape, chunks, grain and pace of `like`. */
pl_array pl_draft_like(const pl_array_class *class_, const pl_array *like);
/* Moves the axes of a draft from `axis` on by one place, outwards if `insert`. The new axis has
 * length 1. */
void pl_draft_shift(pl_builder *b, pl_array *draft, size_t axis, bool insert);
void pl_absorb_grid(void *value, const pl_grid *grid);

/* The same node under other chunks. */
pl_array *pl_rechunk(pl_builder *b, const pl_array *array, const pl_grid *chunks);
