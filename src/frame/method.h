/* Methods: every operation on frames is one row of a table, called by name with keyword
 * arguments. C callers, the command line, the Python binding and serialised plans all come through
 * here, so a new row is offered by all of them. */
#pragma once

#include "frame/frame.h"

typedef struct pl_call {
    const plait_value *args; /* MAP, already checked against the method's parameters */
    const pl_view *self;     /* of the frame passed as "self", if one was */
    const pl_run *run;       /* for what must be read or computed to know the result's shape */
} pl_call;

typedef struct pl_method {
    const char *name;
    const char *parameters; /* as for pl_args_check(); NULL if the method checks them itself */
    plait_status (*call)(const pl_call *call, plait_value **out, plait_error *err);
    const char *help;
    /* Its result depends on the types of columns that it may never read, so guesses will not do. */
    bool settles;
    /* It tells the labels without giving a frame, so a stand-in's will not do. */
    bool shows_labels;
    /* Its result is used where nothing can be tried again, so hopes will not do either. */
    bool careful;
} pl_method;

/* What of a result cannot be known without reading data. */
typedef enum pl_deferral { PL_DEFER_TYPES = 1, PL_DEFER_LABELS = 2 } pl_deferral;

/* For a method whose result's types or labels depend on data, as categories and pivots do. When
 * this is true, the method gives a stand-in of the right shape (no categories, no columns) and
 * reads nothing. The stand-in is never computed: once something needs the truth, the method is
 * called again, this is false, and all that was built on the stand-in is rebuilt. */
bool pl_call_defer(const pl_call *call, pl_deferral what);

/* For a method whose result depends on data only if a number overflows. Unless the call is careful,
 * the method may say that it hopes none will, and give a result that fails with PLAIT_OVERFLOW if
 * one does. It is then called again, carefully, and all that was built on it is rebuilt. */
bool pl_call_is_careful(const pl_call *call);
void pl_call_hope(const pl_call *call);

/* PLAIT_RETYPE if the method now running under `run` is working with a stand-in. */
plait_status pl_call_may_compute(const pl_run *run, plait_error *err);

/* Each topic has an array of methods that ends in a zeroed row, and a line here. */
#define PL_METHOD_TOPICS(X)     \
    X(pl_read_methods)          \
    X(pl_column_methods)        \
    X(pl_elementwise_methods)   \
    X(pl_accessor_methods)      \
    X(pl_reading_methods)       \
    X(pl_reshape_methods)       \
    X(pl_level_methods)         \
    X(pl_aggregate_methods)     \
    X(pl_join_methods)          \
    X(pl_apply_methods)         \
    X(pl_fragment_methods)      \
    X(pl_persist_methods)       \
    X(pl_window_methods)        \
    X(pl_across_methods)        \
    X(pl_value_methods)         \
    X(pl_index_methods)         \
    X(pl_sort_methods)          \
    X(pl_partition_methods)     \
    X(pl_loc_methods)           \
    X(pl_position_methods)      \
    X(pl_row_methods)           \
    X(pl_parquet_write_methods) \
    X(pl_spread_write_methods)  \
    X(pl_text_write_methods)    \
    X(pl_inspect_methods)

#define PL_DECLARE_TOPIC(topic) extern const pl_method topic[];
PL_METHOD_TOPICS(PL_DECLARE_TOPIC)
#undef PL_DECLARE_TOPIC

/* Calls the method `name`, first bringing the frames in `args` up to date. */
plait_status pl_invoke(const char *name, const plait_value *args, const pl_run *run,
                       plait_value **out, plait_error *err);
/* The same with `self` added to `args`, a MAP or NULL: how one method builds on another. */
plait_status pl_invoke_on(const pl_view *self, const char *name, const plait_value *args,
                          const pl_run *run, plait_value **out, plait_error *err);

/* If `value` is a source that has just been opened, notes in it the call that did that. */
void pl_note_opener(plait_value *value, const char *method, const plait_value *args);

/* A LIST with a MAP of each method's name, parameters and help. */
plait_status pl_method_list(plait_value **out, plait_error *err);
