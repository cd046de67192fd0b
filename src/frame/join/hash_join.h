/* The join operator: two streams in, one out.
 *
 *   hash_join.c    chooses the method        table.c, probe.c   one side in memory, one streaming
 *   partitioned.c  when neither side fits    restore.c          puts its rows back in order
 *   zip.c          pairs rows by position
 */
#pragma once

#include "column/table.h"

typedef enum pl_side { PL_LEFT, PL_RIGHT } pl_side;

/* Which rows a join gives. A row given alone has missing values for the other side. */
typedef enum pl_join_rows {
    PL_PAIRS = 1,           /* each left row with each right row of the same key */
    PL_LEFT_UNMATCHED = 2,  /* alone, the rows whose key the other side lacks */
    PL_RIGHT_UNMATCHED = 4, /* likewise */
    PL_LEFT_MATCHED = 8,    /* alone, those whose key it has; never together with pairs */
} pl_join_rows;

typedef enum pl_join_order {
    PL_ANY_ORDER,
    PL_LEFT_ORDER, /* the left's order and partitions, and then the right's unmatched rows */
    PL_KEY_ORDER,  /* that, sorted by key */
} pl_join_order;

typedef struct pl_join_rules {
    unsigned rows; /* pl_join_rows */
    pl_join_order order;
    bool aligns;       /* if both sides have the same keys in the same order, pair by position */
    bool unique_right; /* a key that repeats on the right is an error, unless rows pair so */
} pl_join_rules;

static inline unsigned pl_unmatched(pl_side side)
{
    return side == PL_LEFT ? PL_LEFT_UNMATCHED : PL_RIGHT_UNMATCHED;
}

static inline unsigned pl_matched(pl_side side)
{
    return side == PL_LEFT ? PL_LEFT_MATCHED : 0;
}

#define PL_NO_COLUMN SIZE_MAX

/* Where a column of the result is in each side's stream. A key is in both. One that is in neither
 * says whether a row given alone has a match. */
typedef struct pl_join_output {
    size_t from[2];
} pl_join_output;

/* A counted object. Both streams start with `key_count` keys of the same types. Missing keys match
 * each other. */
typedef struct pl_join {
    pl_ref ref;
    pl_join_rules rules;
    size_t key_count;
    PL_ARRAY(pl_join_output) outputs;
    pl_values types; /* of the outputs */
    size_t partition_count;
    pl_side build;     /* the side to hold in memory; the right, unless any order will do */
    double probe_rows; /* an estimate for the other */
} pl_join;

/* With the rules, sides and any outputs of `like`. */
plait_status pl_join_new(const pl_join *like, pl_join **out, plait_error *err);
plait_status pl_join_add_output(pl_join *join, size_t left, size_t right, const plait_type *type,
                                plait_error *err);
plait_status pl_join_types(const pl_join *join, plait_value **out, plait_error *err);

plait_status pl_join_streams(const pl_join *join, pl_stream *const sides[2], pl_stream **out,
                             plait_error *err);

/* Its parts */

/* The memory that `rows` rows of `bytes` bytes take as a join's table. */
static inline size_t pl_join_table_bytes(const pl_join *join, size_t rows, size_t bytes)
{
    return bytes + rows * (24 + 16 * join->key_count);
}

/* The rows come in no order. Under PL_ANY_ORDER either side may become a partition's table. */
plait_status pl_join_partitioned(const pl_join *join, pl_stream *const sides[2], pl_stream **out,
                                 plait_error *err);

/* Sorts `rows` by their last two columns, which are row numbers in the kept streams `sides`, and
 * drops those. The result has the partitions of the left; rows that lack a left number end it. */
plait_status pl_join_restore_order(const pl_stream *rows, pl_stream *const sides[2],
                                   pl_stream **out, plait_error *err);

/* Pairs the rows of two kept streams by position, with the partitions of the left. Leaves `*out`
 * NULL unless they have the same keys in the same order. */
plait_status pl_join_zip(const pl_join *join, pl_stream *const sides[2], pl_stream **out,
                         plait_error *err);
