#include "array/variables.h"

#include <math.h>

#include "format/netcdf/netcdf.h"
#include "format/zarr/zarr.h"

/* As xarray does it, each step is rounded to `type`. Any of the operands may be NULL. */
static pl_array *unpack(pl_builder *b, pl_array *x, const plait_type *type,
                        const plait_value *missing, const void *scale, const void *offset)
{
    x = pl_astype(b, x, type);
    for (size_t i = 0; i < (pl_is_sequence(missing) ? missing->count : 0); i++)
        x = PL_MAP(b, "where(equal(a, b), c, a)", x, missing->items[i], PL_REAL(b, NAN));
    if (scale)
        x = pl_astype(b, PL_MAP(b, "multiply(a, b)", x, scale), type);
    return offset ? pl_astype(b, PL_MAP(b, "add(a, b)", x, offset), type) : x;
}

static const void *operand(pl_builder *b, const plait_value *args, const char *key)
{
    const plait_value *value = pl_arg(args, key);
    return value && value->kind == PLAIT_KIND_ARRAY ? (void *)pl_array_of(b, value) : value;
}

static pl_array *unpack_method(pl_builder *b, const plait_value *args)
{
    const plait_type *type = pl_type_arg(b, args, "dtype");
    const plait_value *missing = pl_arg(args, "missing");
    for (size_t i = 0; i < plait_value_count(missing ?: &pl_none); i++)
        if (!pl_is_sequence(missing) || (missing->items[i]->kind != PLAIT_KIND_INT &&
                                         missing->items[i]->kind != PLAIT_KIND_FLOAT))
            return pl_refuse(b, PLAIT_TYPE, "'missing' must be a list of numbers");
    if (!type || !pl_is_float(type))
        return pl_refuse(b, PLAIT_TYPE, "'dtype' must be a float");
    return unpack(b, pl_array_arg(b, args, "x"), type, missing, operand(b, args, "scale"),
                  operand(b, args, "offset"));
}

pl_array *pl_read_variable(pl_builder *b, const pl_variable *variable, bool decode)
{
    if (b->status)
        return pl_stand_in();
    const pl_packing *packing = &variable->packing;
    const plait_type *stored = variable->stored.type, *type = pl_unpacked_type(variable);
    pl_array *x = pl_array_read(b, &variable->stored);
    if (!decode || !pl_is_numeric(stored))
        return x;
    x = pl_astype(b, x, pl_meant_type(variable));
    double wrap = packing->flips_sign ? ldexp(1, 8 * (int)stored->width) : 0;
    plait_value *numbers[PL_MAX_MISSING], *missing = NULL;
    size_t count = 0;
    for (size_t i = 0; pl_is_float(type) && i < packing->missing_count; i++) {
        double mark = packing->missing[i];
        if (pl_is_signed(stored) ? mark < 0 : mark >= wrap / 2)
            mark += pl_is_signed(stored) ? wrap : -wrap;
        if (type->id != PLAIT_FLOAT32 || (float)mark == mark) /* otherwise nothing equals it */
            numbers[count++] = PL_REAL(b, mark);
    }
    pl_ok(b, pl_list(numbers, count, &missing, b->err));
    return unpack(b, x, type, pl_own(b, missing),
                  packing->scale_type ? PL_REAL(b, packing->scale) : NULL,
                  packing->offset_type ? PL_REAL(b, packing->offset) : NULL);
}

static void add_entry(pl_builder *b, pl_values *entries, const plait_value *name,
                      const pl_variable *variable)
{
    const pl_stored_array *stored = &variable->stored;
    plait_value *axes[PL_MAX_RANK], *list = NULL;
    for (size_t axis = 0; axis < stored->rank; axis++)
        axes[axis] = PL_OWN_VALUE(b, "(v, l, l)", variable->dimensions[axis], stored->shape[axis],
                                  stored->chunk[axis]);
    pl_ok(b, pl_list(axes, stored->rank, &list, b->err));
    list = pl_own(b, list);
    plait_value *entry = PL_OWN_VALUE(b, "{s: v, s: s, s: s, s: v, s: v}", "name", name, "type",
                                      pl_unpacked_type(variable)->name, "stored",
                                      stored->type->name, "axes", list, "units", variable->units);
    pl_ok(b, pl_values_add(entries, entry, b->err));
}

plait_value *pl_describe_variables(pl_builder *b, const pl_values *names, const pl_file *file,
                                   const char *path, const plait_value *args)
{
    PL_VALUES(entries);
    for (size_t i = 0; !b->status && i < names->count; i++) {
        const char *name = plait_value_text(names->at[i]);
        PL_AUTO pl_variable *variable = NULL;
        plait_status status = file ? pl_netcdf_open(file, name, &variable, b->err)
                                   : pl_zarr_open(path, name, args, &variable, b->err);
        if (name && status == PLAIT_UNSUPPORTED)
            pl_warn(b->err);
        else if (!(name && status == PLAIT_NOT_FOUND) && pl_ok(b, status))
            add_entry(b, &entries, names->at[i], variable);
    }
    plait_value *list = NULL;
    pl_ok(b, pl_list(entries.at, entries.count, &list, b->err));
    return pl_own(b, list);
}

const pl_array_method pl_array_variable_methods[] = {
    {"unpack", "x! dtype! missing scale offset", unpack_method,
     "NaN for each of 'missing', and x * scale + offset for the rest."},
    {0},
};
