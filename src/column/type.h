/* Types from the inside: what each stores, and how it treats missing values. */
#pragma once

#include <plait/type.h>

#include "column/value.h"

typedef enum pl_missing {
    /* NumPy's rules. A missing float is NaN, and a comparison with a missing value is false. Other
     * types may still have gaps; pandas then gets float64 for integers and object for bools. */
    PL_NUMPY,
    /* pandas' nullable rules (Int64, Float64, boolean, string): missing values propagate. */
    PL_NULLABLE,
    /* NumPy's rules, for integers whose source is known to have gaps. pandas would hold float64,
     * so that is what arithmetic, aggregates and pandas get; keys, comparisons and writers see
     * the exact integers. */
    PL_GAPPED,
} pl_missing;

typedef enum pl_unit { PL_SECONDS, PL_MILLISECONDS, PL_MICROSECONDS, PL_NANOSECONDS } pl_unit;

/* Elements are stored as:
 *   NULL, BOOL          uint8_t, 0 or 1          DECIMAL        __int128 (aligned to 8 bytes)
 *   TEXT, BINARY        pl_text                  DATE           int32_t days since 1970
 *   TIMESTAMP           int64_t `unit`s since 1970 UTC; TIME, DURATION and PERIOD are int64_t too
 *   CATEGORY            int32_t position in `categories`
 *   LIST, MAP           pl_extent into the one child; a map's child is a struct of key and value
 *   STRUCT              an unused byte, and a child for each field
 *   OBJECT              void *
 */
struct plait_type {
    plait_value value;
    plait_type_id id;
    pl_missing missing;
    size_t width; /* bytes per element */
    pl_unit unit;
    int precision, scale;
    bool ordered;
    plait_value *zone;       /* TEXT: a TIMESTAMP's zone (NULL if naive), a PERIOD's frequency */
    plait_value *categories; /* VECTOR */
    plait_value *fields;     /* LIST of the children's types */
    plait_value *names;      /* LIST of a STRUCT's field names */
    const char *name;
};

/* These are static, so they need no releasing. `id` must be a type without parameters; for any
 * that has no nullable or gapped form, that is the plain one. */
plait_type *pl_type(plait_type_id id);
plait_type *pl_type_with(plait_type_id id, pl_missing missing);
/* A TIME, DURATION or naive TIMESTAMP. */
plait_type *pl_type_in(plait_type_id id, pl_unit unit);

/* The type with the id and parameters of `like`: `&(plait_type){.id = PLAIT_LIST, .fields = f}`. */
plait_status pl_type_new(const plait_type *like, plait_type **out, plait_error *err);

static inline plait_type *pl_type_field(const plait_type *type, size_t field)
{
    return (plait_type *)type->fields->items[field];
}

static inline size_t pl_type_field_count(const plait_type *type)
{
    return type->fields ? type->fields->count : 0;
}

static inline bool pl_is_signed(const plait_type *type)
{
    return type->id >= PLAIT_INT8 && type->id <= PLAIT_INT64;
}

static inline bool pl_is_integer(const plait_type *type)
{
    return type->id >= PLAIT_INT8 && type->id <= PLAIT_UINT64;
}

static inline bool pl_is_float(const plait_type *type)
{
    return type->id >= PLAIT_FLOAT16 && type->id <= PLAIT_FLOAT64;
}

/* Bools, integers and floats. */
static inline bool pl_is_numeric(const plait_type *type)
{
    return type->id >= PLAIT_BOOL && type->id <= PLAIT_FLOAT64;
}

static inline bool pl_is_textual(const plait_type *type)
{
    return type->id == PLAIT_TEXT || type->id == PLAIT_BINARY;
}

/* Whether NaN stands for a missing element, in which case vectors have no `valid`. */
static inline bool pl_uses_nan(const plait_type *type)
{
    return pl_is_float(type) && type->missing == PL_NUMPY;
}

/* Whether the unscaled value has at most 38 digits. */
static inline bool pl_decimal_fits(__int128 value)
{
    const __int128 limit = (__int128)10000000000000000000U * 10000000000000000000U;
    return -limit < value && value < limit;
}

static inline int64_t pl_unit_per_second(pl_unit unit)
{
    return (int64_t[]){1, 1000, 1000000, 1000000000}[unit];
}

/* The type that holds the elements of both when columns are stacked, by pandas' rules: int32 and
 * float32 give float64, and NULL gives way to anything. PLAIT_TYPE where pandas would use object.
 */
plait_status pl_type_common(const plait_type *a, const plait_type *b, plait_type **out,
                            plait_error *err);
