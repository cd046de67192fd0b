/* Splitters: ordered rows of keys, which cut all other rows into ranges.
 *
 * A row's place is found by binary search on one word, its lead, which never contradicts the order
 * of the first key. Whole keys are compared only with splitters that share the row's lead. Ties on
 * every key go by position in the input, so even one repeated key can be cut into equal ranges.
 */
#pragma once

#include "exchange/ordering.h"

/* An immutable counted object. */
typedef struct pl_splitters pl_splitters;

/* `keys` has a vector for each key, whose rows are in order. `positions` is a flat int64 vector, or
 * NULL for splitters that come before every row with their keys. */
plait_status pl_splitters_new(pl_ordering ordering, pl_vec *const *keys, const pl_vec *positions,
                              pl_splitters **out, plait_error *err);

/* Whether two of them have equal keys. */
bool pl_splitters_tie(const pl_splitters *splitters, size_t one, size_t other);

/* Writes for each row how many splitters it does not come before. The first is at `position`. */
plait_status pl_splitters_assign(const pl_splitters *splitters, pl_vec *const *keys,
                                 size_t position, uint32_t *ranges, plait_error *err);

/* How values follow one another. A missing value counts as the greatest. */
typedef struct pl_trend {
    bool rises, falls; /* somewhere */
} pl_trend;

/* Adds to `*trend` what it finds in `values`. */
plait_status pl_note_trend(const pl_vec *values, pl_trend *trend, plait_error *err);
