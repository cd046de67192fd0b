/* The methods that read NetCDF, and that read and write Zarr. */
#include <math.h>
#include <strings.h>

#include "array/method.h"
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

static pl_array *read_variable(pl_builder *b, const pl_variable *variable, bool decode)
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

/* NetCDF */

static pl_variable *open_netcdf(pl_builder *b, const pl_file *file, const char *name)
{
    pl_variable *variable = NULL;
    if (!b->status)
        pl_ok(b, pl_netcdf_open(file, name, &variable, b->err));
    return pl_own(b, variable);
}

/* NULL if the file has none for the dimension. */
static pl_array *coordinate(pl_builder *b, const pl_file *file, const plait_value *dimension)
{
    pl_variable *variable = NULL;
    if (b->status || !dimension)
        return NULL;
    plait_status status = pl_netcdf_open(file, dimension->text, &variable, b->err);
    if (status == PLAIT_KEY || status == PLAIT_UNSUPPORTED || !pl_ok(b, status))
        return NULL;
    return pl_array_evaluate(b, read_variable(b, pl_own(b, variable), true));
}

static bool are_equal(pl_builder *b, pl_array *one, pl_array *other)
{
    if (!one || !other || one->rank != other->rank ||
        memcmp(one->shape, other->shape, one->rank * sizeof(int64_t)) != 0)
        return one == other;
    pl_array *same = PL_MAP(b, "equal(a, b) | (isnan(a) & isnan(b))", one, other);
    const bool *all =
        pl_array_elements(b, pl_reduce(b, same, "all", PL_ALL_AXES(same->rank)), PLAIT_BOOL);
    return all && *all;
}

/* The axis called `name` or, with NULL, the first that is unlimited or is called time. Its rank if
 * there is none. */
static size_t joining_axis(const pl_variable *variable, const char *name)
{
    size_t axis = 0;
    for (; axis < variable->stored.rank; axis++) {
        const char *own = variable->dimensions[axis] ? variable->dimensions[axis]->text : "";
        if (name ? !strcmp(own, name) : variable->unlimited >> axis & 1 || !strcasecmp(own, "time"))
            break;
    }
    return axis;
}

/* Refuses `other`, from `file`, unless it is on the grid of `first` but for one axis. */
static void check_grid(pl_builder *b, const pl_variable *first, pl_array *const *coordinates,
                       const pl_variable *other, const pl_file *file, size_t joined)
{
    const pl_stored_array *one = &first->stored, *two = &other->stored;
    if (first->units && other->units && !pl_same(first->units, other->units))
        pl_refuse(b, PLAIT_INVALID, "%s is in %s, but %s is in %s", one->description,
                  PL_SHOW(first->units), two->description, PL_SHOW(other->units));
    for (size_t axis = 0; !b->status && axis < PL_MAX(one->rank, two->rank); axis++) {
        const plait_value *dimension = first->dimensions[axis];
        if (one->rank != two->rank || !pl_same(dimension, other->dimensions[axis]) ||
            (axis != joined && (one->shape[axis] != two->shape[axis] ||
                                !are_equal(b, coordinates[axis], coordinate(b, file, dimension)))))
            pl_refuse(b, PLAIT_INVALID, "%s %s and %s %s are on different grids: see %s",
                      one->description, PL_SHAPE(one), two->description, PL_SHAPE(two),
                      dimension ? PL_SHOW(dimension) : "their shapes");
    }
}

static pl_array *join_files(pl_builder *b, const pl_files *files, const pl_variable *first,
                            const plait_value *args)
{
    const char *name = pl_text_arg(b, args, "variable", "");
    bool decode = !pl_arg(args, "decode") || pl_flag_arg(b, args, "decode");
    pl_array **parts = pl_scratch(b, files->count, sizeof(void *));
    if (!parts)
        return pl_stand_in();
    parts[0] = read_variable(b, first, decode);
    if (files->count == 1)
        return parts[0];
    size_t rank = first->stored.rank;
    size_t joined = joining_axis(first, pl_text_arg(b, args, "dim", NULL));
    pl_array *coordinates[PL_MAX_RANK] = {0};
    for (size_t axis = 0; axis < rank; axis++)
        if (axis != joined)
            coordinates[axis] = coordinate(b, files->at[0], first->dimensions[axis]);
    for (size_t i = 1; i < files->count && pl_ok(b, pl_run_check(b->run, b->err)); i++) {
        const pl_variable *other = open_netcdf(b, files->at[i], name);
        if (!other)
            break;
        check_grid(b, first, coordinates, other, files->at[i], joined);
        parts[i] = read_variable(b, other, decode);
        if (joined == rank && !are_equal(b, parts[0], parts[i]))
            return pl_refuse(b, PLAIT_INVALID,
                             "%s and %s differ, so 'dim' must name a dimension to join them along",
                             first->stored.description, other->stored.description);
    }
    return b->status || joined == rank ? parts[0] : pl_concatenate(b, parts, files->count, joined);
}

static pl_array *read_netcdf(pl_builder *b, const plait_value *args)
{
    PL_FILES(files);
    if (!pl_ok(b, pl_files_find(pl_arg(args, "path"), args, &files, b->err)))
        return pl_stand_in();
    const pl_variable *first = open_netcdf(b, files.at[0], pl_text_arg(b, args, "variable", ""));
    return first ? join_files(b, &files, first, args) : pl_stand_in();
}

/* Adds to `grid` all about a variable that files must share to be joined along `dimension`. If it
 * lies along that, this gives its name, elements, units and calendar, and otherwise NULL. */
static plait_value *survey_variable(pl_builder *b, const pl_file *file, const plait_value *name,
                                    const pl_variable *variable, const char *dimension,
                                    plait_value *grid)
{
    pl_array *x = read_variable(b, variable, true);
    size_t joined = joining_axis(variable, dimension);
    bool has_epoch = variable->units && strstr(variable->units->text, " since ");
    pl_value_absorb(grid, PL_OWN_VALUE(b, "(v, v, v, v)", name, x->type, variable->calendar,
                                       has_epoch && joined < x->rank ? NULL : variable->units));
    for (size_t axis = 0; axis < x->rank; axis++)
        pl_value_absorb(grid, PL_OWN_VALUE(b, "(v, l)", variable->dimensions[axis],
                                           axis == joined ? -1 : x->shape[axis]));
    if (joined < x->rank) {
        if (pl_is_text(name, dimension)) /* these labels are needed at once, and the file is open */
            x = pl_array_evaluate(b, x);
        plait_value *args = PL_OWN_VALUE(b, "{s:s, s:v}", "path", file->name, "variable", name);
        return PL_OWN_VALUE(b, "(v, v, v, v)", name, pl_array_as_made_by(b, x, "read_netcdf", args),
                            variable->units, variable->calendar);
    }
    const void *elements = pl_array_elements(b, x, x->type->id);
    if (elements)
        pl_value_absorb_bytes(grid, elements, pl_array_size(x) * x->type->width);
    return NULL;
}

static plait_status survey_file(const pl_file *file, const char *dimension, const pl_run *run,
                                pl_values *surveys, plait_error *err)
{
    PL_BUILDER(b, run, err);
    PL_NETCDF_LISTING(listing);
    PL_VALUES(along);
    PL_AUTO plait_value *grid = NULL;
    PL_AUTO plait_value *list = NULL;
    PL_TRY(pl_run_check(run, err));
    PL_TRY(pl_netcdf_list(file, &listing, err));
    if (listing.others)
        return pl_fail(err, PLAIT_UNSUPPORTED, "%s holds more than numbers", file->name);
    PL_TRY(PL_VALUE_NEW(&grid, PLAIT_KIND_STORED_ARRAY, NULL, err));
    for (size_t i = 0; i < listing.names.count; i++) {
        const plait_value *name = listing.names.at[i];
        const pl_variable *variable = open_netcdf(&b, file, name->text);
        plait_value *found =
            variable ? survey_variable(&b, file, name, variable, dimension, grid) : NULL;
        PL_TRY(b.status);
        if (found)
            PL_TRY(pl_values_add(&along, found, err));
    }
    PL_TRY(pl_list(along.at, along.count, &list, err));
    plait_value *survey = PL_OWN_VALUE(&b, "(y, v)", &grid->hash, sizeof grid->hash, list);
    PL_TRY(b.status);
    return pl_values_add(surveys, survey, err);
}

static plait_value *survey_netcdf(pl_builder *b, const plait_value *args)
{
    PL_FILES(files);
    PL_VALUES(surveys);
    const char *dimension = pl_text_arg(b, args, "dim", "");
    pl_ok(b, pl_files_find(pl_arg(args, "path"), args, &files, b->err));
    for (size_t i = 0; !b->status && i < files.count; i++)
        pl_ok(b, survey_file(files.at[i], dimension, b->run, &surveys, b->err));
    plait_value *list = NULL;
    pl_ok(b, pl_list(surveys.at, surveys.count, &list, b->err));
    return pl_own(b, list);
}

/* Zarr */

static pl_array *read_zarr(pl_builder *b, const plait_value *args)
{
    const char *path = pl_text_arg(b, args, "path", "");
    const char *component = pl_text_arg(b, args, "component", NULL);
    pl_variable *variable = NULL;
    if (!b->status)
        pl_ok(b, pl_zarr_open(path, component, args, &variable, b->err));
    return read_variable(b, pl_own(b, variable), pl_flag_arg(b, args, "decode"));
}

/* Computes the arrays together, each into its target, and then commits them. */
static plait_value *write_all(pl_builder *b, pl_array **arrays, pl_variable *const *targets,
                              size_t count)
{
    for (size_t i = 0; !b->status && i < count; i++) {
        const pl_stored_array *stored = &targets[i]->stored;
        arrays[i] = pl_array_write(b, pl_astype(b, arrays[i], stored->type), stored);
    }
    if (!b->status)
        pl_arrays_persist(b, arrays, count);
    for (size_t i = 0; !b->status && i < count; i++)
        pl_ok(b, pl_zarr_commit(targets[i], b->err));
    return &pl_none;
}

static plait_value *to_zarr(pl_builder *b, const plait_value *args)
{
    pl_array *x = pl_array_arg(b, args, "x");
    pl_grid chunks = pl_arg(args, "chunks")
                         ? pl_chunks_of(b, pl_arg(args, "chunks"), x->rank, x->shape)
                         : x->chunks;
    pl_zarr_options options = {(int)pl_int_arg(b, args, "zarr_format", 0),
                               pl_text_arg(b, args, "compressor", "zstd"),
                               pl_flag_arg(b, args, "overwrite")};
    const char *path = pl_text_arg(b, args, "path", "");
    const char *component = pl_text_arg(b, args, "component", NULL);
    if (b->status)
        return NULL;
    pl_stored_array like = {.type = x->type, .rank = x->rank};
    for (size_t axis = 0; axis < x->rank; axis++) {
        like.shape[axis] = x->shape[axis];
        const pl_edges *edges = chunks.along[axis];
        like.chunk[axis] = edges ? pl_edges_longest(edges) : PL_MAX(x->shape[axis], 1);
    }
    pl_variable *target = NULL;
    pl_ok(b, pl_zarr_create(path, component, &like, &options, args, &target, b->err));
    target = pl_own(b, target);
    return write_all(b, &x, &target, 1);
}

static plait_value *store_zarr(pl_builder *b, const plait_value *args)
{
    size_t count;
    pl_array **arrays = pl_arrays_arg(b, args, "arrays", &count);
    pl_variable **targets = pl_scratch(b, count, sizeof(void *));
    for (size_t i = 0; !b->status && i < count; i++) {
        const plait_value *path = plait_value_item(pl_arg(args, "path"), i);
        const plait_value *start = plait_value_item(pl_arg(args, "starts"), i);
        pl_box box = {0};
        if (!path || path->kind != PLAIT_KIND_TEXT || !start ||
            pl_integers_of(b, start, box.start) != arrays[i]->rank) {
            pl_refuse(b, PLAIT_INVALID, "each array needs a path, and a start along each axis");
            break;
        }
        memcpy(box.count, arrays[i]->shape, sizeof box.count);
        pl_ok(b, pl_zarr_update(path->text, arrays[i]->rank, &box, args, &targets[i], b->err));
        targets[i] = pl_own(b, targets[i]);
    }
    return write_all(b, arrays, targets, count);
}

/* Listing */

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

/* Describes those of `names` that can be read, in `file` or else in the Zarr store at `path`. */
static plait_value *describe_each(pl_builder *b, const pl_values *names, const pl_file *file,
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

static plait_value *netcdf_variables(pl_builder *b, const plait_value *args)
{
    PL_FILES(files);
    PL_NETCDF_LISTING(listing);
    if (!pl_ok(b, pl_files_find(pl_arg(args, "path"), args, &files, b->err)))
        return NULL;
    pl_ok(b, pl_netcdf_list(files.at[0], &listing, b->err));
    return describe_each(b, &listing.names, files.at[0], NULL, args);
}

static plait_value *zarr_variables(pl_builder *b, const plait_value *args)
{
    const char *path = pl_text_arg(b, args, "path", "");
    PL_VALUES(names);
    pl_ok(b, pl_zarr_list(path, args, &names, b->err));
    return describe_each(b, &names, NULL, path, args);
}

const pl_array_method pl_array_format_methods[] = {
    {"read_netcdf", "path! variable! dim decode " PL_STORE_ARGUMENTS, read_netcdf,
     "A variable of NetCDF files, joined along 'dim', and masked and scaled unless decode=False."},
    {"read_zarr", "path! component decode " PL_STORE_ARGUMENTS, read_zarr,
     "A Zarr array, masked and scaled if decode=True."},
    {"unpack", "x! dtype! missing scale offset", unpack_method,
     "NaN for each of 'missing', and x * scale + offset for the rest."},
    {"to_zarr", "x! path! component chunks zarr_format compressor overwrite " PL_STORE_ARGUMENTS,
     NULL, "Writes a new Zarr array.", to_zarr},
    {"store_zarr", "arrays! path! starts! " PL_STORE_ARGUMENTS, NULL,
     "Writes each array over whole chunks of a Zarr array that exists.", store_zarr},
    {"netcdf_variables", "path! " PL_STORE_ARGUMENTS, NULL,
     "The name, types, units and axes (name, length, chunk) of each variable in the first file.",
     netcdf_variables},
    {"survey_netcdf", "path! dim! " PL_STORE_ARGUMENTS, NULL,
     "For each file, a token of all that does not lie along 'dim', and the variables that do.",
     survey_netcdf},
    {"zarr_variables", "path! " PL_STORE_ARGUMENTS, NULL, "The same for a Zarr group or array.",
     zarr_variables},
    {0},
};
