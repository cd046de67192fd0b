/* Integers and bools that may have gaps, where the values of a result depend on whether they do.
 *
 * pandas holds such integers as floats, which neither wrap around nor print as integers, and such
 * bools as objects, which add up as numbers. For most calls that changes only the dtype, which
 * frame/gaps.h gets right at no cost. For the rest it takes one more pass, for all the operands
 * together, when their types are first needed.
 *
 * Sums and products of int64 are common and seldom overflow, so they are guarded instead: the same
 * is computed in floats, and the pass is made only once the two have disagreed (pl_call_hope()).
 */
#pragma once

#include "frame/method.h"

typedef struct pl_suspects {
    pl_set exprs;
    pl_values settled; /* what stands for each of those */
} pl_suspects;

void pl_suspects_drop(pl_suspects *suspects);
#define PL_SUSPECTS(name) __attribute__((cleanup(pl_suspects_drop))) pl_suspects name = {0}

/* Notes the arguments of a call, as pl_expr_call() takes them, whose gaps would change its values.
 */
plait_status pl_suspects_add_call(pl_suspects *suspects, const pl_call *call, const char *function,
                                  plait_value *const *args, size_t count,
                                  const plait_value *options, plait_error *err);

/* Finds out which have gaps. They apply to `rows`. */
plait_status pl_suspects_settle(pl_suspects *suspects, const pl_call *call, const pl_node *rows,
                                plait_error *err);
/* pl_expr_call() with what stands for each argument, and guarded if need be. */
plait_status pl_suspects_call(const pl_suspects *suspects, const pl_call *call,
                              const char *function, plait_value *const *args, size_t count,
                              const plait_value *options, pl_expr **out, plait_error *err);

/* Appends to `out` each of some columns of the call's frame, as PL_GAPPED if it has gaps. */
plait_status pl_settle_gaps(const pl_call *call, plait_value *const *columns, size_t count,
                            pl_values *out, plait_error *err);
/* The same for one column, which it replaces. */
plait_status pl_settle_gaps_of(const pl_call *call, pl_expr **inout, plait_error *err);
/* All the steps for one call. */
plait_status pl_call_on_rows(const pl_call *call, const pl_node *rows, const char *name,
                             plait_value *const *args, size_t count, const plait_value *options,
                             pl_expr **out, plait_error *err);

/* Whether a total of `terms`, which are columns of the call's frame, needs pl_guard(). */
plait_status pl_needs_guard(const pl_call *call, plait_value *const *terms, size_t count, bool *out,
                            plait_error *err);
/* Replaces the total in `*inout` with a guarded one, or in a careful call with `in_floats`. */
plait_status pl_guard(const pl_call *call, const pl_expr *in_floats, pl_expr **inout,
                      plait_error *err);
/* Does both if `*total` is a sum or a product. It is an aggregate or a window over the
 * call's frame: a column whose slot starts with a name and an argument. */
plait_status pl_guard_total(const pl_call *call, pl_expr **total, plait_error *err);
/* What `expr` guards, or else itself. */
const pl_expr *pl_unguarded(const pl_expr *expr);
