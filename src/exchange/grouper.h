/* Gives each row of a batch the number of its group, hashing as few keys as it can.
 *
 * The numbers are those of a key table, and new ones come in the order of the rows. In front of it
 * stands a memo, an array indexed by something that determines the key: a dictionary code, an
 * integer's distance from a base, or for several columns their own group numbers side by side. Only
 * a row that the memo does not know is hashed. A grouper belongs to one worker.
 */
#pragma once

#include "exchange/key_table.h"

/* A counted object. */
typedef struct pl_grouper pl_grouper;

/* Borrowed until the grouper's next batch. */
typedef struct pl_groups {
    size_t count;         /* of ids */
    const uint32_t *ids;  /* one for each row, or for each run */
    const uint32_t *ends; /* NULL, or the row after each run of rows that share a group */
} pl_groups;

/* The group of each row: `groups.ids`, or if those are for runs `scratch`, which is filled in. */
const uint32_t *pl_groups_by_row(pl_groups groups, uint32_t *scratch);

plait_status pl_grouper_new(const pl_key_layout *layout, pl_grouper **out, plait_error *err);

/* Borrowed. */
pl_key_table *pl_grouper_table(const pl_grouper *grouper);

/* `keys` has a vector of `rows` rows, at least one, for each column of the layout. The answer
 * comes as runs if they are long. */
plait_status pl_grouper_assign(pl_grouper *grouper, pl_vec *const *keys, size_t rows,
                               pl_groups *out, plait_error *err);
