/* Array methods: rows of a table, which plait_call() reaches as "array.<name>".
 *
 * Callers hold handles, each of which is a node and the call that made it. Methods see only nodes,
 * with every length known: see pl_array_is_pending() for the lengths that depend on data.
 */
#pragma once

#include "array/array.h"

typedef struct pl_array_method {
    const char *name;
    const char *parameters; /* as for pl_args_check(); NULL if the method checks them itself */
    pl_array *(*build)(pl_builder *b, const plait_value *args);
    const char *help;
    /* Instead of `build`, for a result that is no array. Nodes in it become handles. */
    plait_value *(*ask)(pl_builder *b, const plait_value *args);
} pl_array_method;

/* Each topic has an array of methods that ends in a zeroed row, and a line here. */
#define PL_ARRAY_TOPICS(X)        \
    X(pl_array_creation_methods)  \
    X(pl_array_index_methods)     \
    X(pl_array_shape_methods)     \
    X(pl_array_statistic_methods) \
    X(pl_array_moving_methods)    \
    X(pl_array_search_methods)    \
    X(pl_array_product_methods)   \
    X(pl_array_table_methods)     \
    X(pl_array_fragment_methods)  \
    X(pl_array_block_methods)     \
    X(pl_array_variable_methods)  \
    X(pl_array_netcdf_methods)    \
    X(pl_array_zarr_methods)      \
    X(pl_array_result_methods)

#define PL_DECLARE_TOPIC(topic) extern const pl_array_method topic[];
PL_ARRAY_TOPICS(PL_DECLARE_TOPIC)
#undef PL_DECLARE_TOPIC

struct plait_array {
    plait_value value;
    const pl_array_method *method; /* NULL for one over memory */
    plait_value *args;
    pl_array *_Atomic node; /* NULL until the data that it depends on has been computed */
    bool rests_on_data;     /* making its node, or one below it, computes something */
    pl_array *trials[2];    /* until then, what it would be for two made-up lengths */
};

/* `name` is without the "array." before it. */
plait_status pl_array_invoke(const char *name, const plait_value *args, const pl_run *run,
                             plait_value **out, plait_error *err);
/* A MAP of the "method" and "args" of a call that makes the array again. */
plait_status pl_array_recipe(const plait_array *array, plait_value **out, plait_error *err);
plait_status pl_array_handle(const pl_array *node, plait_value **out, plait_error *err);
/* A handle for an `ask` to give, which is serialised as a call that makes the same node. A bare
 * node would be serialised as its elements. */
plait_value *pl_array_as_made_by(pl_builder *b, const pl_array *node, const char *method,
                                 const plait_value *args);

/* Reading arguments. Each refuses a value of the wrong kind, by name. */

/* A number gives an array of no axes. */
pl_array *pl_array_of(pl_builder *b, const plait_value *value);
pl_array *pl_array_arg(pl_builder *b, const plait_value *args, const char *key);
/* At least one, unless the builder has failed. */
pl_array **pl_arrays_arg(pl_builder *b, const plait_value *args, const char *key, size_t *count);
int64_t pl_int_arg(pl_builder *b, const plait_value *args, const char *key, int64_t otherwise);
double pl_real_arg(pl_builder *b, const plait_value *args, const char *key, double otherwise);
bool pl_flag_arg(pl_builder *b, const plait_value *args, const char *key);
const char *pl_text_arg(pl_builder *b, const plait_value *args, const char *key,
                        const char *otherwise);
/* NULL if it is not given. */
const plait_type *pl_type_arg(pl_builder *b, const plait_value *args, const char *key);
/* One integer, or up to PL_MAX_RANK in a list. Returns how many. */
size_t pl_integers_of(pl_builder *b, const plait_value *value, int64_t *out);
/* Negative axes count from the end. */
size_t pl_axis_of(pl_builder *b, int64_t axis, size_t rank);
size_t pl_axis_arg(pl_builder *b, const plait_value *args, const char *key, size_t rank);
/* All of them if it is not given. */
pl_axes pl_axes_arg(pl_builder *b, const plait_value *args, const char *key, size_t rank);
/* The argument "axis". If it is not given, `*array` is flattened and the axis is 0. */
size_t pl_axis_or_flat(pl_builder *b, const plait_value *args, pl_array **array);
/* For each axis, the length of every chunk or a list of their lengths. */
pl_grid pl_chunks_of(pl_builder *b, const plait_value *value, size_t rank, const int64_t *shape);
