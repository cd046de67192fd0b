/* Values from the inside. Types, tables, expressions, nodes and frames start with a plait_value,
 * so one hash, one equality and one serialiser serve every part of a plan. */
#pragma once

#include <plait/value.h>

#include "base/bytes.h"
#include "base/ref.h"

typedef struct pl_vec pl_vec;

/* Content hashes are wide enough to stand for equality. */
typedef struct pl_hash {
    uint64_t low, high;
} pl_hash;

struct plait_value {
    pl_ref ref;
    plait_kind kind;
    uint32_t height; /* greater than that of every value it contains */
    pl_hash hash;
    size_t count; /* as plait_value_count() */
    union {
        int64_t integer;     /* BOOL, INT */
        double real;         /* FLOAT */
        const char *text;    /* TEXT, BYTES */
        plait_value **items; /* LIST, TUPLE, MAP */
        pl_vec *vector;      /* SCALAR (one row), VECTOR; flat */
    };
};

extern plait_value pl_none, pl_true, pl_false, pl_empty_list, pl_empty_map;

pl_hash pl_hash_bytes(const void *data, size_t size, uint64_t seed);

/* Allocates a struct of `size` bytes that starts with a plait_value. Give it an identity with
 * pl_value_absorb() or pl_value_make_unique() before sharing it. */
plait_status pl_value_new(void *out, size_t size, plait_kind kind, void (*destroy)(void *),
                          plait_error *err);
#define PL_VALUE_NEW(out, kind, destroy, err) pl_value_new(out, sizeof **(out), kind, destroy, err)

/* Folds `part`, any value or NULL, into the hash and height of `value`. */
void pl_value_absorb(plait_value *value, const void *part);
void pl_value_absorb_bytes(plait_value *value, const void *data, size_t size);
void pl_value_make_unique(plait_value *value);

/* Takes pointers to any kind of value. */
static inline bool pl_same(const void *a, const void *b)
{
    const plait_value *x = a, *y = b;
    return x == y || (x && y && x->hash.low == y->hash.low && x->hash.high == y->hash.high);
}

static inline bool pl_is_none(const plait_value *value)
{
    return !value || value->kind == PLAIT_KIND_NONE;
}

static inline bool pl_is_sequence(const plait_value *value)
{
    return value && (value->kind == PLAIT_KIND_LIST || value->kind == PLAIT_KIND_TUPLE);
}

static inline bool pl_is_collection(const plait_value *value)
{
    return pl_is_sequence(value) || (value && value->kind == PLAIT_KIND_MAP);
}

/* Whether `value` is the TEXT `text`. */
bool pl_is_text(const plait_value *value, const char *text);

/* A LIST of `count` pointers to any kind of value. */
plait_status pl_list(const void *items, size_t count, plait_value **out, plait_error *err);
/* `value` if it is a LIST, an empty one for none, and otherwise a LIST of `value` alone. */
plait_status pl_as_list(const plait_value *value, plait_value **out, plait_error *err);
/* The first position of `item` in a LIST or TUPLE, or SIZE_MAX. */
size_t pl_list_find(const plait_value *list, const void *item);
/* What a MAP holds under `key`, borrowed, or NULL. */
plait_value *pl_map_get(const plait_value *map, const plait_value *key);

/* A SCALAR or VECTOR that holds `vector`, hashed by content. */
plait_status pl_value_of_vec(plait_kind kind, const pl_vec *vector, plait_value **out,
                             plait_error *err);

/* Appends `value` as Python would show it. */
void pl_value_print(const plait_value *value, pl_bytes *out);

/* The same, cut short, for a message: `pl_fail(err, PLAIT_KEY, "no column %s", PL_SHOW(label))`. */
typedef struct pl_shown {
    char text[240];
} pl_shown;
pl_shown pl_value_show(const void *value);
pl_shown pl_abridge(const pl_bytes *text);
#define PL_SHOW(value) (pl_value_show(value).text)

/* A growing list that owns its values: `PL_VALUES(found); PL_TRY(pl_values_add(&found, x, err));`
 */
typedef struct pl_values {
    plait_value **at;
    size_t count;
} pl_values;
#define PL_VALUES(name) __attribute__((cleanup(pl_values_drop))) pl_values name = {0}

/* Retains `value`, which may be of any kind. */
plait_status pl_values_add(pl_values *values, const void *value, plait_error *err);
plait_status pl_values_extend(pl_values *values, const void *items, size_t count, plait_error *err);
void pl_values_drop(pl_values *values);

/* The same without duplicates, in order of first arrival. */
typedef struct pl_set {
    pl_values values;
    uint32_t *slots;
    size_t slot_count;
} pl_set;
#define PL_SET(name) __attribute__((cleanup(pl_set_drop))) pl_set name = {0}

/* `*position`, unless NULL, tells where the value stands, whether it is new or not. */
plait_status pl_set_add(pl_set *set, const void *value, size_t *position, plait_error *err);
/* A position, or SIZE_MAX. */
size_t pl_set_find(const pl_set *set, const void *value);
void pl_set_drop(pl_set *set);
