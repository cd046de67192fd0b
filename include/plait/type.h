/* Column types. A type is a value (see plait/value.h). */
#ifndef PLAIT_TYPE_H
#define PLAIT_TYPE_H

#include <plait/value.h>

PLAIT_BEGIN_DECLS

typedef struct plait_type plait_type;

typedef enum plait_type_id {
    PLAIT_NULL, /* every element is missing */
    PLAIT_BOOL,
    PLAIT_INT8,
    PLAIT_INT16,
    PLAIT_INT32,
    PLAIT_INT64,
    PLAIT_UINT8,
    PLAIT_UINT16,
    PLAIT_UINT32,
    PLAIT_UINT64,
    PLAIT_FLOAT16,
    PLAIT_FLOAT32,
    PLAIT_FLOAT64,
    PLAIT_COMPLEX64,
    PLAIT_COMPLEX128,
    PLAIT_DECIMAL,
    PLAIT_TEXT,
    PLAIT_BINARY,
    PLAIT_DATE,
    PLAIT_TIME,
    PLAIT_TIMESTAMP,
    PLAIT_DURATION,
    PLAIT_PERIOD,
    PLAIT_CATEGORY,
    PLAIT_LIST,
    PLAIT_MAP,
    PLAIT_STRUCT,
    PLAIT_OBJECT, /* pointers that belong to the calling program */
} plait_type_id;

/* Reads a type as pandas spells it: "int64", "Int64", "float32", "str", "datetime64[us, UTC]",
 * "timedelta64[s]", "period[M]"; also "date", "time[us]", "binary" and "decimal(9, 2)". */
PLAIT_API PLAIT_MUST_USE plait_status plait_type_parse(const char *name, plait_type **out,
                                                       plait_error *err);

/* Its family: "int64" and "Int64" have the same. */
PLAIT_API plait_type_id plait_type_id_of(const plait_type *type);

/* The type's name in that spelling, borrowed. */
PLAIT_API const char *plait_type_name(const plait_type *type);

PLAIT_END_DECLS
#endif
