/* A user's function of partitions, with what is known so far of its results.
 *
 * Without `meta` the first result with rows gives the schema. With it, the index and the columns
 * declared as objects are still guesses until then, so this is a source: frames over it are rebuilt
 * when a guess proves wrong, as for CSV types. The results that taught it something wait here, so
 * that the function is not called for them again.
 */
#pragma once

#include "format/source.h"
#include "frame/host/piece.h"

typedef struct pl_user_function pl_user_function;

/* From a MAP of `function`, a HOST, and optionally `meta`, a piece. With `by_position` its results
 * have the rows of its first input, and no index of their own. */
plait_status pl_user_function_new(const plait_value *args, plait_value **out, plait_error *err);
/* NULL for any other value. */
pl_user_function *pl_as_user_function(const plait_value *value);

const plait_value *pl_user_function_host(const pl_user_function *function);
bool pl_user_function_is_positional(const pl_user_function *function);
/* The schema as now known, which has no table if nothing is. */
pl_piece pl_user_function_schema(pl_user_function *function);

bool pl_user_function_has_results(pl_user_function *function);
/* The result that waits for `partition`, or NULL. It is given once, unless `run` looks ahead. */
plait_status pl_user_function_recall(pl_user_function *function, size_t partition,
                                     const pl_run *run, plait_table **out, plait_error *err);

/* Learns from the `result` for `partition`, and gives its rows in the columns of `planned`. If that
 * is no longer the schema the result waits, and this is PLAIT_RETYPE; with NULL it just waits. */
plait_status pl_user_function_accept(pl_user_function *function, size_t partition,
                                     const pl_piece *result, const pl_piece *planned,
                                     const pl_run *run, plait_table **out, plait_error *err);

/* A MAP from label to type, of the columns of `planned` that only the host can cast to: objects,
 * and categories of them. */
plait_status pl_user_function_hints(pl_user_function *function, const pl_piece *planned,
                                    plait_value **out, plait_error *err);
