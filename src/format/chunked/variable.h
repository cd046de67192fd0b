/* A stored array with the names and CF attributes that NetCDF and Zarr give it. */
#pragma once

#include "format/array_source.h"

enum { PL_MAX_MISSING = 8 };

/* How stored numbers stand for real ones: those in `missing` for none, and any other for
 * itself * scale + offset. */
typedef struct pl_packing {
    double missing[PL_MAX_MISSING];
    size_t missing_count;
    double scale, offset;
    const plait_type *scale_type, *offset_type; /* NULL where the attribute is absent */
    bool flips_sign; /* _Unsigned contradicts the stored integers' type */
} pl_packing;

/* The first member of a format's own struct. */
typedef struct pl_variable {
    pl_stored_array stored;
    plait_value *dimensions[PL_MAX_RANK]; /* TEXT, or NULL where there is no name */
    plait_value *units, *calendar;        /* TEXT or NULL */
    uint32_t unlimited;                   /* a bit for each axis that can grow */
    pl_packing packing;
    pl_bytes description;
} pl_variable;

/* Releases the members. */
void pl_variable_drop(pl_variable *variable);

/* Sets the description to "<format> <name> in <place>", which also goes into the hash. `name` may
 * be NULL. */
plait_status pl_variable_name(pl_variable *variable, const char *format, const char *name,
                              const char *place, plait_error *err);

/* These take note of an attribute if it is one that matters, once the type is known. The first is
 * given each number. */
void pl_variable_note_number(pl_variable *variable, const char *attribute, double number,
                             const plait_type *type);
plait_status pl_variable_note_text(pl_variable *variable, const char *attribute, pl_span text,
                                   plait_error *err);

/* The attributes that they look for, and then NULL. */
extern const char *const pl_noted_attributes[];

/* The stored type, as _Unsigned corrects it. */
const plait_type *pl_meant_type(const pl_variable *variable);
/* The type that xarray gives to the unpacked numbers. */
const plait_type *pl_unpacked_type(const pl_variable *variable);

/* The bytes in a C-order block of `lengths`. PLAIT_CORRUPT if a length is negative or the size
 * overflows. `strides`, in bytes, may be NULL. */
plait_status pl_block_size(size_t rank, const int64_t *lengths, size_t width, int64_t *strides,
                           size_t *out, plait_error *err);
