/* The two plan nodes that aggregate: a grouping, with a row for each group, and a summary, with one
 * row. Neither lists its aggregates. Each is a column's slot, so all the aggregates of one node
 * share a pass over its input, and line up by position. */
#pragma once

#include "frame/aggregate/grouping.h"
#include "frame/frame.h"

/* `keys` is a LIST of expressions over `rows`; if it is empty the node is a summary. `arguments` is
 * a LIST of expressions that covers every column the node's aggregates will use. */
plait_status pl_aggregating_node(const pl_node *rows, const plait_value *keys,
                                 const plait_value *arguments, pl_group_options options,
                                 pl_node **out, plait_error *err);

/* Appends to `out` a column for each of the node's keys. */
plait_status pl_key_columns(const pl_node *node, pl_values *out, plait_error *err);

/* The same if `rows` are a grouping that sorts its keys, or a filter of one. Otherwise none. */
plait_status pl_sorted_key_columns(const pl_node *rows, pl_values *out, plait_error *err);

/* The aggregate `name` of `argument`, which may be NULL for "size". `options` is a MAP or NULL.
 * PLAIT_TYPE names the aggregate, the type and the column. */
plait_status pl_aggregate_column(const pl_node *node, const char *name, const pl_expr *argument,
                                 const plait_value *options, pl_expr **out, plait_error *err);

/* The same over all of `rows`: an expression for pl_frame_scalar() or a cell. */
plait_status pl_summary_column(const pl_node *rows, const char *name, const pl_expr *argument,
                               const plait_value *options, pl_expr **out, plait_error *err);

/* The same two, for aggregates that take a `second` argument. It is NULL for the others. */
plait_status pl_aggregate_of_two(const pl_node *node, const char *name, const pl_expr *argument,
                                 const pl_expr *second, const plait_value *options, pl_expr **out,
                                 plait_error *err);
plait_status pl_summary_of_two(const pl_node *rows, const char *name, const pl_expr *argument,
                               const pl_expr *second, const plait_value *options, pl_expr **out,
                               plait_error *err);
/* The view's index, borrowed, if the aggregate gives a label; otherwise NULL. */
plait_status pl_implied_second(const pl_view *view, const char *name, const pl_expr **out,
                               plait_error *err);

/* Makes such a label fail, as in pandas, where rows have no value to go by. `options` are those of
 * the aggregate. */
plait_status pl_require_extreme(pl_expr **label, const plait_value *options, plait_error *err);

/* For a grouped total of narrow integers, their type, to which pandas returns the results if they
 * all fit. Otherwise NULL. */
const plait_type *pl_narrower_type(const pl_expr *column);

/* The MAP of those of a method's arguments that are options of aggregates. */
plait_status pl_aggregate_options(const plait_value *args, plait_value **out, plait_error *err);
