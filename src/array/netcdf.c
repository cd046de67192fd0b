/* The methods that read NetCDF. */
#include <strings.h>

#include "array/variables.h"
#include "format/netcdf/netcdf.h"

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
    return pl_array_evaluate(b, pl_read_variable(b, pl_own(b, variable), true));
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
    parts[0] = pl_read_variable(b, first, decode);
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
        parts[i] = pl_read_variable(b, other, decode);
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
    pl_array *x = pl_read_variable(b, variable, true);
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

static plait_value *netcdf_variables(pl_builder *b, const plait_value *args)
{
    PL_FILES(files);
    PL_NETCDF_LISTING(listing);
    if (!pl_ok(b, pl_files_find(pl_arg(args, "path"), args, &files, b->err)))
        return NULL;
    pl_ok(b, pl_netcdf_list(files.at[0], &listing, b->err));
    return pl_describe_variables(b, &listing.names, files.at[0], NULL, args);
}

const pl_array_method pl_array_netcdf_methods[] = {
    {"read_netcdf", "path! variable! dim decode " PL_STORE_ARGUMENTS, read_netcdf,
     "A variable of NetCDF files, joined along 'dim', and masked and scaled unless decode=False."},
    {"netcdf_variables", "path! " PL_STORE_ARGUMENTS, NULL,
     "The name, types, units and axes (name, length, chunk) of each variable in the first file.",
     netcdf_variables},
    {"survey_netcdf", "path! dim! " PL_STORE_ARGUMENTS, NULL,
     "For each file, a token of all that does not lie along 'dim', and the variables that do.",
     survey_netcdf},
    {0},
};
