/* Integers that once had gaps.
 *
 * An integer column that gains gaps, as from a left join, stays an integer column here, whereas
 * pandas holds floats from then on. While the gaps show, exporting sees them. Once they are filled
 * or summed over, the result gets a witness instead: one more column of bools, which travels with
 * the rows and tells which had a gap on the way. It costs no pass of its own, and most results
 * need none.
 *
 * Rejected: asking whether the join left any gap at all. That would also cover rows that are
 * filtered out later, but no filter could then move below the join.
 */
#pragma once

#include "column/table.h"
#include "frame/node.h"

struct pl_gaps {
    bool may_show;    /* the expression may be missing although its source never is */
    pl_expr *witness; /* borrowed from the tracer; NULL if no gap can be hidden */
};

/* For a kind's `trace`: the gaps of an expression that one of its columns is made from. */
plait_status pl_trace_gaps(pl_tracer *tracer, const pl_expr *expr, pl_gaps *out, plait_error *err);
/* The same, with a witness that is true for the gaps which show as well. */
plait_status pl_trace_all_gaps(pl_tracer *tracer, const pl_expr *expr, pl_gaps *out,
                               plait_error *err);
/* Makes `witness` that of `gaps`, and keeps it alive. */
plait_status pl_set_witness(pl_tracer *tracer, const pl_expr *witness, pl_gaps *gaps,
                            plait_error *err);

/* A `trace` for kinds whose slots are, or list, the expressions that they carry; and one for those
 * that also have rows with nothing to carry. */
pl_trace_fn pl_trace_carried, pl_trace_partly_carried;

/* Whether the integers `expr` may have gaps, or may have had some on the way. */
plait_status pl_may_have_had_gaps(const pl_expr *expr, bool *out, plait_error *err);
/* The same for bools, whose gaps are followed only as far as the columns that they are made from.
 */
bool pl_bools_may_have_had_gaps(const pl_expr *expr);
/* A summary that tells whether either did, in `rows` or in the rows of a node that they come from.
 */
plait_status pl_had_gaps(const pl_expr *expr, const pl_node *rows, pl_expr **out, plait_error *err);

/* Appends to a result's `exprs` the witnesses that they need. `*watched` is the LIST of the
 * positions of their columns. */
plait_status pl_add_witnesses(pl_values *exprs, plait_value **watched, plait_error *err);
/* Sets `*inout` if any row of a witness is true. */
plait_status pl_witness_saw_gap(const pl_vec *witness, bool *inout, plait_error *err);
/* Replaces the table of those by one without witnesses, and with PL_GAPPED types where they saw a
 * gap. */
plait_status pl_hear_witnesses(plait_table **inout, const plait_value *watched, plait_error *err);
