/* Computing frames. A result has the frame's index levels, unless its index is the default one,
 * and then its columns. */
#pragma once

#include "frame/frame.h"
#include "frame/query.h"

/* What the result of `view` needs. `exprs`, which starts empty, owns the need's expressions. */
plait_status pl_view_need(const pl_view *view, pl_values *exprs, pl_need *out, plait_error *err);

/* Gives an unshared table of that need's columns its labels and its count of index levels. */
plait_status pl_view_label(const pl_view *view, plait_table *table, plait_error *err);

/* The labelled result. Inside a method, return its PLAIT_RETYPE: the method is then called again.
 */
plait_status pl_view_compute(const pl_view *view, const pl_run *run, plait_table **out,
                             plait_error *err);

/* Computes expressions as for pl_frame_scalar() together, and appends each to `out` as pl_vec_get()
 * gives it. */
plait_status pl_compute_values(pl_expr *const *exprs, size_t count, const pl_run *run,
                               pl_values *out, plait_error *err);
/* The same for one. */
plait_status pl_compute_value(const pl_expr *expr, const pl_run *run, plait_value **out,
                              plait_error *err);

/* Settles every guessed type that the result rests on. */
plait_status pl_view_settle(const pl_view *view, const pl_run *run, plait_error *err);

/* The needs of a LIST of frames, and the expressions that they point into: `PL_WANTED(all);`. */
typedef struct pl_wanted {
    pl_need *needs;
    pl_values *exprs;
    size_t count;
    pl_values watched; /* after pl_want_witnesses(), what pl_add_witnesses() said of each */
} pl_wanted;
#define PL_WANTED(name) __attribute__((cleanup(pl_wanted_drop))) pl_wanted name = {0}

plait_status pl_want(const plait_value *frames, pl_wanted *all, plait_error *err);
/* Adds the columns that frame/gaps.h describes. */
plait_status pl_want_witnesses(pl_wanted *all, plait_error *err);
void pl_wanted_drop(pl_wanted *all);
