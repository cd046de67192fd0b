#include "format/chunked/variable.h"

#include <math.h>

#include "base/utf8.h"

const char *const pl_noted_attributes[] = {
    "_FillValue", "missing_value", "scale_factor", "add_offset",
    "_Unsigned",  "units",         "calendar",     NULL};

void pl_variable_drop(pl_variable *variable)
{
    pl_release_each(variable->dimensions, PL_MAX_RANK);
    pl_release(variable->units);
    pl_release(variable->calendar);
    pl_free(variable->description.at);
}

plait_status pl_variable_name(pl_variable *variable, const char *format, const char *name,
                              const char *place, plait_error *err)
{
    pl_bytes *text = &variable->description;
    pl_bytes_printf(text, "%s %s%s%s", format, name ?: "", name ? " in " : "", place);
    PL_TRY(pl_bytes_check(text, err));
    variable->stored.description = text->at;
    pl_value_absorb_bytes(&variable->stored.value, text->at, text->count);
    return PLAIT_OK;
}

void pl_variable_note_number(pl_variable *variable, const char *attribute, double number,
                             const plait_type *type)
{
    pl_packing *packing = &variable->packing;
    if (!strcmp(attribute, "scale_factor")) {
        packing->scale = number;
        packing->scale_type = type;
    } else if (!strcmp(attribute, "add_offset")) {
        packing->offset = number;
        packing->offset_type = type;
    } else if ((!strcmp(attribute, "_FillValue") || !strcmp(attribute, "missing_value")) &&
               !isnan(number) && packing->missing_count < PL_MAX_MISSING) {
        packing->missing[packing->missing_count++] = number;
    }
}

plait_status pl_variable_note_text(pl_variable *variable, const char *attribute, pl_span text,
                                   plait_error *err)
{
    size_t length = strnlen(text.at, text.count);
    const char *contrary = pl_is_signed(variable->stored.type) ? "true" : "false";
    if (!strcmp(attribute, "_Unsigned") && pl_is_integer(variable->stored.type))
        variable->packing.flips_sign =
            length == strlen(contrary) && !memcmp(text.at, contrary, length);
    plait_value **kept = !strcmp(attribute, "units")      ? &variable->units
                         : !strcmp(attribute, "calendar") ? &variable->calendar
                                                          : NULL;
    if (!kept || *kept || !pl_utf8_valid(text.at, length))
        return PLAIT_OK;
    return plait_build(kept, err, "t", text.at, length);
}

const plait_type *pl_meant_type(const pl_variable *variable)
{
    const plait_type *stored = variable->stored.type;
    int to_unsigned = PLAIT_UINT8 - PLAIT_INT8;
    if (!variable->packing.flips_sign)
        return stored;
    return pl_type(stored->id + (pl_is_signed(stored) ? to_unsigned : -to_unsigned));
}

const plait_type *pl_unpacked_type(const pl_variable *variable)
{
    const pl_packing *packing = &variable->packing;
    const plait_type *stored = variable->stored.type, *single = pl_type(PLAIT_FLOAT32);
    bool is_single;
    if (packing->offset_type)
        is_single = packing->offset_type == single && packing->scale_type == single &&
                    !(pl_is_integer(stored) && stored->width == 4);
    else if (packing->scale_type)
        is_single = packing->scale_type == single;
    else if (packing->missing_count && pl_is_integer(stored))
        is_single = stored->width <= 2;
    else
        return pl_meant_type(variable);
    return is_single ? single : pl_type(PLAIT_FLOAT64);
}

plait_status pl_block_size(size_t rank, const int64_t *lengths, size_t width, int64_t *strides,
                           size_t *out, plait_error *err)
{
    int64_t size = (int64_t)width;
    for (size_t axis = rank; axis--;) {
        if (strides)
            strides[axis] = size;
        if (lengths[axis] < 0 || __builtin_mul_overflow(size, lengths[axis], &size))
            return pl_fail(err, PLAIT_CORRUPT, "a length of %" PRId64 " is impossible",
                           lengths[axis]);
    }
    *out = (size_t)size;
    return PLAIT_OK;
}
