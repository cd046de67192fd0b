/* Putting rows in order, and finding them by label or position, as other methods use it. */
#pragma once

#include "exchange/splitters.h"
#include "frame/method.h"

typedef struct pl_sort_options {
    const bool *descending; /* one for each key, or NULL */
    bool missing_first;
    size_t partition_count;       /* 0 for as many as the input has */
    const plait_value *divisions; /* a VECTOR at which to cut one rising key, or NULL */
} pl_sort_options;

/* `rows` in the order of `count` expressions. Ties keep their order, and share a partition. For one
 * rising key the node is also the promise of its own divisions. */
plait_status pl_sort_node(const pl_node *rows, pl_expr *const *keys, size_t count,
                          pl_sort_options options, pl_node **out, plait_error *err);
/* `rows` as they are, on the caller's word that `key` rises. The node is the promise of their
 * divisions; keeping it checks that word, and moves equal keys into one partition. */
plait_status pl_presorted_node(const pl_node *rows, const pl_expr *key, pl_node **out,
                               plait_error *err);
/* If `rows` is a sort that it would pay to thin out, gives the same sort of fewer rows, which still
 * has the first `count` of each group of `keys`, or with `from_end` the last. `used` are all the
 * expressions that are to apply to it. Otherwise leaves `*out` NULL. */
plait_status pl_sort_of_group_ends(const pl_node *rows, const plait_value *keys, size_t count,
                                   bool from_end, const pl_values *used, pl_node **out,
                                   plait_error *err);
/* Likewise for the last `count` rows of the whole sort. */
plait_status pl_sort_of_last_rows(const pl_node *rows, size_t count, const pl_values *used,
                                  pl_node **out, plait_error *err);
/* `rows`, perhaps without those that `count` rows of their group come before in `order` of `by`. */
plait_status pl_contenders_node(const pl_node *rows, const plait_value *keys, const pl_expr *by,
                                pl_sort_column order, size_t count, pl_node **out,
                                plait_error *err);
/* As pl_require(), for a step that keeps only the first `count` rows in that order of the need's
 * first expression. The stream may lack rows that are not among them. */
plait_status pl_require_first_rows(pl_planner *planner, const pl_need *need, pl_sort_column order,
                                   size_t count, plait_error *err);
/* Keeps the promise of a sorted or presorted node. */
plait_status pl_node_divisions(const pl_node *node, const pl_run *run, plait_value **out,
                               plait_error *err);

/* The view's rows in that order. It has divisions if the one key is its index, rising. */
plait_status pl_frame_sort(const pl_view *view, pl_expr *const *keys, size_t count,
                           pl_sort_options options, plait_value **out, plait_error *err);

/* The frame like `view` over `rows`, which rearrange its own. `divisions` may be NULL. */
plait_status pl_frame_over(const pl_view *view, const pl_node *rows, const plait_value *divisions,
                           plait_value **out, plait_error *err);

/* Partitions [first, end) of the view. */
plait_status pl_frame_partitions(const pl_view *view, size_t first, size_t end, plait_value **out,
                                 plait_error *err);

/* For each of `labels`, a flat vector, the view's rows whose `key` equals it. When that is
 * computed, a label that no row has is PLAIT_KEY, or PLAIT_RANGE if the key is the rows'
 * `positions`. */
plait_status pl_frame_pick(const pl_view *view, const pl_expr *key, const pl_vec *labels,
                           bool positions, plait_value **out, plait_error *err);

/* Counts `rows` now. */
plait_status pl_compute_length(const pl_node *rows, const pl_run *run, int64_t *out,
                               plait_error *err);

/* Runs `use` on the stream of `count` expressions over `rows`. */
typedef plait_status pl_stream_user(const pl_stream *stream, void *context, plait_error *err);
plait_status pl_with_stream(const pl_node *rows, pl_expr *const *exprs, size_t count,
                            const pl_run *run, pl_stream_user *use, void *context,
                            plait_error *err);

/* Reads `key` over `rows`, and tells how it goes. `ends`, unless NULL, gets a table with the rows'
 * partitions, and the first and last key of each of their morsels. */
plait_status pl_survey(const pl_node *rows, const pl_expr *key, const pl_run *run, pl_trend *trend,
                       plait_table **ends, plait_error *err);
