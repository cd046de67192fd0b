/* What the values at one place in the objects have been seen to be, and the type that holds them.
 */
#pragma once

#include "format/json/tokens.h"
#include "format/text_set.h"
#include "kernel/time_format.h"

enum { PL_JSON_MAX_KEYS = 1 << 14 };

/* Starts zeroed. */
typedef struct pl_json_shape {
    uint32_t kinds;    /* a bit for each pl_json_kind */
    uint32_t traits;   /* of its numbers and strings */
    uint64_t count;    /* of values that are not null */
    uint64_t greatest; /* the size of the largest integer */
    pl_text_set keys;
    PL_ARRAY(struct pl_json_shape) members; /* of objects, one for each key */
    struct pl_json_shape *elements;         /* of arrays, or NULL */
    plait_type *type;                       /* once it is settled */
    pl_date_order date_order;               /* as given, or else as found when it is settled */
    int64_t ticks_each; /* for integers that are times, what to multiply them by; else 0 */
} pl_json_shape;

void pl_json_shape_drop(pl_json_shape *shape);

/* Takes in the value at `token`. */
plait_status pl_json_survey(pl_json_shape *shape, const pl_json_tokens *tokens, size_t token,
                            plait_error *err);
/* Takes in what `later` has seen. */
plait_status pl_json_unite(pl_json_shape *shape, const pl_json_shape *later, plait_error *err);

/* Types a column of a table of `rows` rows. `dates` makes timestamps of what can be read so. */
plait_status pl_json_settle(pl_json_shape *column, uint64_t rows, bool dates, plait_error *err);

/* Reads ISO 8601, or else as pl_parse_spelled_date() does. */
bool pl_json_read_time(pl_date_order order, const char *text, size_t length, pl_date_order *clue,
                       pl_parsed_time *out);

/* Where `key` is among the shape's keys, or SIZE_MAX. Objects tend to repeat their order. */
PL_INLINE size_t pl_json_find_key(const pl_json_shape *shape, const pl_text *key, size_t likely)
{
    if (likely < shape->keys.texts.count && pl_text_equal(&shape->keys.texts.at[likely], key))
        return likely;
    return shape->keys.texts.count ? pl_text_set_find(&shape->keys, key) : SIZE_MAX;
}

/* build.c. These take, for each row, the number of its token or PL_NO_ROW. */

/* Fills `out`, which has `count` for each key in turn, with the tokens of the objects' values. */
void pl_json_spread(const pl_json_shape *shape, const pl_json_tokens *tokens, const uint32_t *rows,
                    size_t count, uint32_t *out);
/* `owner` keeps the tokens' text alive. */
plait_status pl_json_build(const pl_json_shape *shape, const pl_json_tokens *tokens,
                           const void *owner, const uint32_t *rows, size_t count, pl_vec **out,
                           plait_error *err);
