/* Opening and listing NetCDF-4 variables, which are HDF5 data sets. */
#include "base/utf8.h"
#include "format/netcdf/hdf5_file.h"
#include "format/netcdf/netcdf.h"

/* What a variable's name starts with when an unrelated dimension has that name too. */
#define RENAMED "_nc4_non_coord_"
#define ONLY_A_DIMENSION "This is a netCDF dimension but not a netCDF variable"

enum { FILTER_BLOSC = 32001, FILTER_ZSTD = 32015, LONGEST_NAME = 1024 };

/* NULL unless it is a plain number, in either byte order. */
static plait_type *type_of(hid_t stored)
{
    H5T_class_t class_ = H5Tget_class(stored);
    if (class_ != H5T_INTEGER && class_ != H5T_FLOAT)
        return NULL;
    H5_AUTO hid_t reordered = H5Tcopy(stored);
    H5Tset_order(reordered, H5Tget_order(H5T_NATIVE_INT));
    for (plait_type_id id = PLAIT_INT8; id <= PLAIT_FLOAT64; id++)
        if (id != PLAIT_FLOAT16 && H5Tequal(reordered, h5_native_type(id)) > 0)
            return pl_type(id);
    return NULL;
}

/* Empty unless the attribute is one text. */
static pl_shown text_of(hid_t attribute)
{
    pl_shown shown = {""};
    H5_AUTO hid_t type = H5Aget_type(attribute);
    H5_AUTO hid_t space = H5Aget_space(attribute);
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1)
        return shown;
    char *text = NULL;
    if (H5Tis_variable_str(type) <= 0) {
        if (H5Tget_size(type) < sizeof shown.text && H5Aread(attribute, type, shown.text) < 0)
            shown.text[0] = '\0';
    } else if (H5Aread(attribute, type, (void *)&text) >= 0 && text) {
        (void)snprintf(shown.text, sizeof shown.text, "%s", text);
        H5free_memory(text);
    }
    return shown;
}

/* Negative if there is none. */
static hid_t attribute_of(hid_t object, const char *name)
{
    return H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : -1;
}

static bool is_only_a_dimension(hid_t dataset)
{
    H5_AUTO hid_t name = attribute_of(dataset, "NAME");
    return name > 0 && !strncmp(text_of(name).text, ONLY_A_DIMENSION, strlen(ONLY_A_DIMENSION));
}

static plait_status note_attribute(pl_variable *variable, hid_t dataset, const char *name,
                                   plait_error *err)
{
    htri_t exists = H5Aexists(dataset, name);
    if (!exists)
        return PLAIT_OK;
    H5_AUTO hid_t attribute = H5Aopen(dataset, name, H5P_DEFAULT);
    if (attribute < 0)
        return h5_failure(err);
    H5_AUTO hid_t stored = H5Aget_type(attribute);
    H5_AUTO hid_t space = H5Aget_space(attribute);
    const plait_type *type = type_of(stored);
    if (!type) {
        pl_shown text = text_of(attribute);
        return pl_variable_note_text(variable, name, (pl_span){text.text, sizeof text.text}, err);
    }
    double numbers[PL_MAX_MISSING];
    hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count > PL_MAX_MISSING)
        return pl_fail(err, PLAIT_UNSUPPORTED, "'%s' has over %d values", name, PL_MAX_MISSING);
    if (H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) < 0)
        return h5_failure(err);
    for (hssize_t i = 0; i < count; i++)
        pl_variable_note_number(variable, name, numbers[i], type);
    return PLAIT_OK;
}

static plait_status name_after(const char *path, plait_value **out, plait_error *err)
{
    const char *slash = strrchr(path, '/');
    if (!slash || !pl_utf8_valid(slash, strlen(slash)))
        return PLAIT_OK;
    return plait_build(out, err, "s", slash + 1);
}

static int64_t length_along(hid_t dataset, size_t axis)
{
    hsize_t lengths[H5S_MAX_RANK];
    H5_AUTO hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, lengths, NULL);
    return rank > 0 && axis < (size_t)rank ? (int64_t)lengths[axis] : 0;
}

/* An unlimited dimension is as long as the longest of its variables, which REFERENCE_LIST names. */
static plait_status measure_dimension(hid_t scale, int64_t *length, plait_error *err)
{
    *length = is_only_a_dimension(scale) ? 0 : length_along(scale, 0);
    typedef struct user {
        hobj_ref_t dataset;
        int dimension;
    } user;
    H5_AUTO hid_t list = attribute_of(scale, "REFERENCE_LIST");
    H5_AUTO hid_t space = H5Aget_space(list);
    H5_AUTO hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(user));
    H5Tinsert(type, "dataset", offsetof(user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(user, dimension), H5T_NATIVE_INT);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    PL_AUTO_FREE user *users = NULL;
    PL_TRY(PL_NEW(&users, PL_MAX(count, 0), err));
    if (count > 0 && H5Aread(list, type, users) < 0)
        return h5_failure(err);
    for (hssize_t i = 0; i < count; i++) {
        H5_AUTO hid_t other = H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &users[i].dataset);
        int64_t reached = length_along(other, (size_t)users[i].dimension);
        *length = PL_MAX(*length, reached);
    }
    return PLAIT_OK;
}

static plait_status adopt_dimension(nc_variable *variable, size_t axis, hid_t scale,
                                    plait_error *err)
{
    /* Under the lock. A file's variables are opened in turn, and each would visit all the others.
     */
    static pl_hash last_measured;
    static int64_t last_length;
    pl_variable *base = &variable->base;
    char path[LONGEST_NAME] = "";
    H5Iget_name(scale, path, sizeof path);
    PL_TRY(name_after(path, &base->dimensions[axis], err));
    if (!(base->unlimited >> axis & 1))
        return PLAIT_OK;

    plait_value key = {0};
    pl_files_absorb(&(pl_files){&variable->file, 1}, &key);
    pl_value_absorb_bytes(&key, path, strlen(path));
    if (memcmp(&key.hash, &last_measured, sizeof key.hash) != 0) {
        last_measured = (pl_hash){0};
        PL_TRY(measure_dimension(scale, &last_length, err));
        last_measured = key.hash;
    }
    base->stored.shape[axis] = PL_MAX(base->stored.shape[axis], last_length);
    return PLAIT_OK;
}

/* Each dimension is a data set, to which a variable's DIMENSION_LIST refers. */
static plait_status follow_dimensions(nc_variable *variable, hid_t dataset, plait_error *err)
{
    size_t rank = variable->base.stored.rank;
    H5_AUTO hid_t list = attribute_of(dataset, "DIMENSION_LIST");
    if (list < 0)
        return rank && H5Aexists(dataset, "CLASS") > 0 ? adopt_dimension(variable, 0, dataset, err)
                                                       : PLAIT_OK;
    H5_AUTO hid_t space = H5Aget_space(list);
    H5_AUTO hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hvl_t scales[PL_MAX_RANK];
    if (H5Sget_simple_extent_npoints(space) != (hssize_t)rank || H5Aread(list, type, scales) < 0)
        return h5_failure(err);
    plait_status status = PLAIT_OK;
    for (size_t axis = 0; axis < rank; axis++) {
        if (scales[axis].len && !status) {
            H5_AUTO hid_t scale = H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, scales[axis].p);
            status = adopt_dimension(variable, axis, scale, err);
        }
        H5free_memory(scales[axis].p);
    }
    return status;
}

/* Opening */

/* Clears `*own` if only the library can undo the filters. Its plug-ins are never loaded: those on
 * the search path of a Python process belong to another copy of it. */
static plait_status find_filters(nc_variable *variable, hid_t creation, bool *own, plait_error *err)
{
    H5Z_filter_t foreign = 0;
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        unsigned flags, setting = 0;
        H5Z_filter_t id =
            H5Pget_filter2(creation, i, &flags, &(size_t){1}, &setting, 0, NULL, NULL);
        pl_filter filter = {id == H5Z_FILTER_DEFLATE ? PL_FILTER_ZLIB
                            : id == FILTER_ZSTD      ? PL_FILTER_ZSTD
                            : id == FILTER_BLOSC     ? PL_FILTER_BLOSC
                                                     : PL_FILTER_SHUFFLE};
        bool known = filter.kind != PL_FILTER_SHUFFLE ||
                     (id == H5Z_FILTER_SHUFFLE && setting == variable->base.stored.type->width);
        *own &= known && pl_chunk_add_filter(&variable->format, filter, NULL) == PLAIT_OK;
        foreign = id >= H5Z_FILTER_RESERVED ? id : foreign;
    }
    if (foreign && !*own)
        return pl_fail(err, PLAIT_UNSUPPORTED, "HDF5's filter %d needs a plug-in", foreign);
    return PLAIT_OK;
}

static plait_status find_layout(nc_variable *variable, hid_t dataset, plait_error *err)
{
    pl_stored_array *stored = &variable->base.stored;
    pl_chunk_format *format = &variable->format;
    H5_AUTO hid_t creation = H5Dget_create_plist(dataset);
    H5D_layout_t layout = H5Pget_layout(creation);
    if (layout != H5D_CHUNKED) /* nothing else can grow */
        variable->base.unlimited = 0;
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) > 0)
        return pl_fail(err, PLAIT_UNSUPPORTED, "'%s' is kept in other files", variable->name);
    stored->read = nc_hdf5_read;
    if (layout == H5D_CONTIGUOUS && H5Dget_storage_size(dataset)) {
        variable->offset = H5Dget_offset(dataset);
        stored->read = nc_read_in_place;
        return pl_block_size(stored->rank, stored->shape, stored->type->width, format->strides,
                             &format->size, err);
    }
    if (layout != H5D_CHUNKED)
        return PLAIT_OK;
    hsize_t chunk[PL_MAX_RANK];
    unsigned options = 0;
    if (H5Pget_chunk(creation, PL_MAX_RANK, chunk) != (int)stored->rank ||
        H5Pget_chunk_opts(creation, &options) < 0)
        return h5_failure(err);
    for (size_t axis = 0; axis < stored->rank; axis++)
        stored->chunk[axis] = PL_MAX((int64_t)chunk[axis], 1);
    bool own = !options;
    PL_TRY(find_filters(variable, creation, &own, err));
    return own ? pl_block_size(stored->rank, stored->chunk, stored->type->width, format->strides,
                               &format->size, err)
               : PLAIT_OK;
}

static plait_status find_shape(nc_variable *variable, hid_t dataset, plait_error *err)
{
    pl_stored_array *stored = &variable->base.stored;
    H5_AUTO hid_t type = H5Dget_type(dataset);
    H5_AUTO hid_t space = H5Dget_space(dataset);
    stored->type = type_of(type);
    stored->rank = H5Sget_simple_extent_ndims(space);
    if (!stored->type || stored->rank > PL_MAX_RANK || H5Sget_simple_extent_type(space) == H5S_NULL)
        return pl_fail(err, PLAIT_UNSUPPORTED, "'%s' does not hold plain numbers", variable->name);
    variable->format.swapped = H5Tget_order(type) != H5Tget_order(H5T_NATIVE_INT);
    hsize_t lengths[PL_MAX_RANK], limits[PL_MAX_RANK];
    if (H5Sget_simple_extent_dims(space, lengths, limits) < 0)
        return h5_failure(err);
    for (size_t axis = 0; axis < stored->rank; axis++) {
        stored->shape[axis] = variable->written[axis] = (int64_t)lengths[axis];
        variable->base.unlimited |= (uint32_t)(limits[axis] == H5S_UNLIMITED) << axis;
    }
    return PLAIT_OK;
}

plait_status nc_hdf5_open(nc_variable *variable, const char *name, plait_error *err)
{
    const char *slash = strrchr(name, '/'), *last = slash ? slash + 1 : name;
    PL_AUTO_FREE pl_bytes renamed = {0};
    pl_bytes_printf(&renamed, "%.*s" RENAMED "%s", (int)(last - name), name, last);
    PL_TRY(pl_bytes_check(&renamed, err));

    H5_LOCKED;
    H5_AUTO hid_t file = -1;
    PL_TRY(h5_open(variable->file, &file, err));
    const char *path = H5Lexists(file, renamed.at, H5P_DEFAULT) > 0 ? renamed.at : name;
    PL_TRY(pl_strndup(path, strlen(path), &variable->name, err));
    htri_t exists = H5Lexists(file, path, H5P_DEFAULT);
    if (exists < 0 && !slash)
        return h5_failure(err);
    H5_AUTO hid_t dataset = exists > 0 ? H5Oopen(file, path, H5P_DEFAULT) : 0;
    if (dataset < 0)
        return h5_failure(err);
    if (H5Iget_type(dataset) != H5I_DATASET || is_only_a_dimension(dataset))
        return pl_fail(err, PLAIT_KEY, "there is no variable '%s'", name);
    PL_TRY(find_shape(variable, dataset, err));
    PL_TRY(find_layout(variable, dataset, err));
    for (const char *const *noted = pl_noted_attributes; *noted; noted++)
        PL_TRY(note_attribute(&variable->base, dataset, *noted, err));
    PL_TRY(follow_dimensions(variable, dataset, err));
    const pl_stored_array *stored = &variable->base.stored;
    return pl_block_size(stored->rank, stored->shape, stored->type->width, NULL, &(size_t){0}, err);
}

/* Listing */

/* The file, and then its first data sets. Opening one again is quick while it is open. */
typedef struct held {
    pl_ref ref;
    hid_t ids[64];
    size_t count;
} held;

static void close_held(void *object)
{
    held *self = object;
    H5_LOCKED;
    while (self->count)
        h5_close(&self->ids[--self->count]);
}

typedef struct listing {
    pl_netcdf_listing *out;
    plait_status status;
    plait_error *err;
} listing;

static plait_status list_object(hid_t root, const char *path, pl_netcdf_listing *out,
                                plait_error *err)
{
    H5_AUTO hid_t object = H5Oopen(root, path, H5P_DEFAULT);
    if (object < 0)
        return h5_failure(err);
    held *kept = out->held;
    if (kept->count < PL_COUNT(kept->ids) && H5Iinc_ref(object) > 0)
        kept->ids[kept->count++] = object;
    if (H5Iget_type(object) != H5I_DATASET || is_only_a_dimension(object))
        return PLAIT_OK;
    H5_AUTO hid_t type = H5Dget_type(object);
    if (!type_of(type) || !pl_utf8_valid(path, strlen(path))) {
        out->others++;
        return PLAIT_OK;
    }
    const char *mark = strstr(path, RENAMED);
    PL_AUTO_FREE pl_bytes text = {0};
    pl_bytes_printf(&text, "%.*s%s", (int)(mark ? (size_t)(mark - path) : strlen(path)), path,
                    mark ? mark + strlen(RENAMED) : "");
    PL_TRY(pl_bytes_check(&text, err));
    PL_AUTO plait_value *name = NULL;
    PL_TRY(plait_build(&name, err, "s", text.at));
    return pl_values_add(&out->names, name, err);
}

static herr_t visit_link(hid_t root, const char *path, const H5L_info_t *link, void *context)
{
    listing *self = context;
    if (link->type == H5L_TYPE_HARD)
        self->status = list_object(root, path, self->out, self->err);
    return self->status ? -1 : 0;
}

plait_status nc_hdf5_list(const pl_file *file, pl_netcdf_listing *out, plait_error *err)
{
    PL_TRY(PL_REF_NEW((held **)&out->held, close_held, err));
    H5_LOCKED;
    held *kept = out->held;
    PL_TRY(h5_open(file, &kept->ids[kept->count++], err));
    hid_t root = kept->ids[0];
    listing found = {out, PLAIT_OK, err};
    if (H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, visit_link, &found) < 0)
        return found.status ?: h5_failure(err);
    return PLAIT_OK;
}
