/* Plan nodes, and the steps that run them.
 *
 * A node says which rows there are. It lists no columns: a column is an expression that names the
 * node that makes it and a slot, a value whose meaning is the node's own (a position in a file, an
 * aggregate, one side of a join). Selecting, renaming and computing columns therefore add no
 * nodes, and a node makes only the columns that something asks of it.
 *
 * Planning goes from the results down. Each node that is reached gets a step, which knows what is
 * wanted of it, and whose kind requires expressions of its inputs in turn. Running goes back up:
 * each step is opened over the streams that it required.
 */
#pragma once

#include "expr/program.h"

typedef struct pl_node pl_node;
typedef struct pl_planner pl_planner;

/* What a step that merges is to do in one fragment of a query: see frame/cut/stages.h. */
typedef enum pl_phase {
    PL_ALL_PHASES,
    PL_LOCAL_PHASE,  /* give states, of any types, for the partitions from `first_partition` on */
    PL_FINISH_PHASE, /* take those of all the partitions as its input */
} pl_phase;

/* How far the result for a row may depend on other rows, in either direction. */
typedef struct pl_reach {
    size_t rows;
    bool by_time; /* also as far as `ticks` in the column `clock` */
    size_t clock;
    uint64_t ticks;
    bool to_present; /* also to the nearest value that each column has */
} pl_reach;

/* How several processes can share a step. Zeroed, one of them runs it all. */
typedef struct pl_spread {
    bool by_partition; /* a partition needs only that one of each input with as many */
    bool broadcasts;   /* but for the input `broadcast`, which it needs whole */
    size_t broadcast;
    bool chains;           /* its partitions are those of its inputs, one after another */
    bool merges;           /* it has phases */
    bool keeps_partitions; /* and its states stay in those of the rows that they come from */
    bool selects;          /* it may read few of its input's partitions */
    size_t shuffle_keys;   /* it can run apart for each value of that many first columns */
    bool keeps_rows;       /* and gives a row for each that it gets, which must go back in place */
    const struct pl_sorting *sorting; /* if those values must be taken in this order */
    pl_reach reach;                   /* unless `rows` is 0, it gives a row for each, from these */
    const plait_value *host;          /* the user's function that it calls */
} pl_spread;

typedef struct pl_step {
    pl_ref ref;
    pl_node *node;
    pl_values outputs;    /* the columns to give, in order: the node's own, and any it carries */
    pl_values predicates; /* those that the kind accepted, which it must apply */
    pl_values later;      /* others that every consumer applies, and that cannot fail */
    size_t limit;         /* no more than this many first rows will be read; SIZE_MAX if unknown */
    bool any_order;       /* no consumer cares about the order or the partitions of its rows */
    void *state;          /* a counted object that `plan` may leave for `open` */
    pl_phase phase;
    size_t first_partition;
    bool rows_moved; /* its partitions may hold other rows than they would in one process */
} pl_step;

typedef enum pl_node_role {
    /* Its rows are new, and only its own columns apply to them. */
    PL_ORIGINATES,
    /* It drops, repeats or reorders the rows of its one input, whose columns still apply. */
    PL_REARRANGES,
    /* It adds columns to the rows of its one input. Frames go on naming that input as their rows;
     * the planner brings the node in wherever one of its columns is used. */
    PL_EXTENDS,
    /* It has one row, and its columns apply to any rows: they become literals once it has run. */
    PL_SUMMARISES,
} pl_node_role;

/* Tells what gaps an integer column of the node may have or hide: see frame/gaps.h. */
typedef struct pl_tracer pl_tracer;
typedef struct pl_gaps pl_gaps;
typedef plait_status pl_trace_fn(pl_tracer *tracer, const pl_expr *column, pl_gaps *out,
                                 plait_error *err);

typedef struct pl_node_kind {
    const char *name;
    pl_node_role role;
    /* Whether all that use the node should share one step. Not for what is cheap to repeat, since
     * a shared step must give every column and row that any of them wants. */
    bool shared;
    /* Whether its outputs may be any expressions of its columns, and it takes every predicate. */
    bool evaluates;
    /* Whether it can apply `predicate` itself, or hand it to an input. May be NULL. */
    bool (*accepts)(const pl_node *node, const pl_expr *predicate);
    /* Calls pl_require() once for each stream that `open` is to get. May be NULL. */
    plait_status (*plan)(pl_step *step, pl_planner *planner, plait_error *err);
    /* Gives a stream of `step->outputs` with the node's number of partitions. `inputs` is NULL if
     * it required none. */
    plait_status (*open)(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                         pl_stream **out, plait_error *err);
    /* Appends what explain() should say of the step after its name. May be NULL. */
    void (*describe)(const pl_step *step, pl_bytes *out);
    /* Is asked once the step is planned. May be NULL. */
    pl_spread (*spread)(const pl_step *step);
    pl_trace_fn *trace; /* NULL if it makes no gaps and passes none on */
} pl_node_kind;

struct pl_node {
    plait_value value;
    const pl_node_kind *kind;
    plait_value *inputs; /* LIST of nodes */
    plait_value *params; /* MAP */
    size_t partition_count;
    double rows;  /* an estimate */
    double share; /* of the rows that it would have without the filters below it; likewise */
};

/* Keeps a product of shares from vanishing. */
static inline double pl_share_of(double product)
{
    return PL_MAX(product, 1e-12);
}

/* A node with the partitions and estimate of its first input, or one of each if it has none; its
 * maker may change both before sharing it. `params` is a MAP or NULL. */
plait_status pl_node_new(const pl_node_kind *kind, pl_node *const *inputs, size_t count,
                         const plait_value *params, pl_node **out, plait_error *err);

static inline pl_node *pl_node_input(const pl_node *node, size_t position)
{
    return (pl_node *)node->inputs->items[position];
}

/* What a step wants of one input. */
typedef struct pl_need {
    const pl_node *rows;
    pl_expr *const *exprs; /* the stream's columns: any expressions that apply to those rows */
    size_t count;
    pl_expr *const *predicates; /* rows to keep */
    size_t predicate_count;
    size_t limit;   /* as in a step, but 0 if unknown */
    bool any_order; /* as in a step */
} pl_need;

plait_status pl_require(pl_planner *planner, const pl_need *need, plait_error *err);

/* The LIST of the types of `step->outputs`. */
plait_status pl_step_types(const pl_step *step, plait_value **out, plait_error *err);
/* The same for any expressions. */
plait_status pl_expr_types(pl_expr *const *exprs, size_t count, plait_value **out,
                           plait_error *err);

/* A `plan` for rearranging nodes that want just their outputs of their input. */
plait_status pl_plan_carried(pl_step *step, pl_planner *planner, plait_error *err);

/* Whether `expr` uses a column of `node`; also true if there is no memory to find out. */
bool pl_may_use_node(const pl_expr *expr, const pl_node *node);

/* A `spread` for kinds that work partition by partition, and one for kinds that select some. */
pl_spread pl_spread_by_partition(const pl_step *step);
pl_spread pl_spread_selecting(const pl_step *step);

/* A column whose slot is a position. */
plait_status pl_node_column(const pl_node *node, int64_t position, const plait_type *type,
                            const plait_value *label, pl_expr **out, plait_error *err);
