/* Reading a NetCDF-4 variable. The library finds chunks under its lock; workers read and decode
 * them outside it. */
#include "format/netcdf/hdf5_file.h"
#include "format/netcdf/netcdf.h"

typedef struct reader {
    pl_ref ref;
    hid_t dataset; /* which keeps its file open */
    pl_chunk_coder coder;
} reader;

static void destroy_reader(void *self)
{
    pl_chunk_coder_drop(&((reader *)self)->coder);
    if (((reader *)self)->dataset <= 0)
        return;
    H5_LOCKED;
    h5_close(&((reader *)self)->dataset);
}

/* Needs the lock. */
static plait_status open_dataset(nc_variable *variable, reader *self, plait_error *err)
{
    if (self->dataset > 0)
        return PLAIT_OK;
    H5_AUTO hid_t file = -1;
    PL_TRY(h5_open(variable->file, &file, err));
    variable->openings++;
    self->dataset = H5Dopen2(file, variable->name, H5P_DEFAULT);
    return self->dataset < 0 ? h5_failure(err) : PLAIT_OK;
}

static plait_status read_by_library(nc_variable *variable, reader *self, const pl_box *box,
                                    void *data, plait_error *err)
{
    const pl_stored_array *stored = &variable->base.stored;
    hsize_t start[PL_MAX_RANK], count[PL_MAX_RANK], written[PL_MAX_RANK], origin[PL_MAX_RANK] = {0};
    bool any = true;
    for (size_t axis = 0; axis < stored->rank; axis++) {
        start[axis] = box->start[axis];
        count[axis] = box->count[axis];
        written[axis] = PL_MIN(box->count[axis], variable->written[axis] - box->start[axis]);
        any &= box->start[axis] < variable->written[axis];
    }
    H5_LOCKED;
    PL_TRY(open_dataset(variable, self, err));
    hid_t type = h5_native_type(stored->type->id);
    H5_AUTO hid_t creation = H5Dget_create_plist(self->dataset);
    uint64_t fill = 0; /* for what was never written, which may have no fill value */
    H5Pget_fill_value(creation, type, &fill);
    pl_fill_elements(data, pl_box_size(stored, box), &fill, stored->type->width);
    if (!any)
        return PLAIT_OK;
    H5_AUTO hid_t from = H5Dget_space(self->dataset);
    H5_AUTO hid_t to = H5Screate_simple((int)stored->rank, count, NULL);
    if (stored->rank &&
        (H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, written, NULL) < 0 ||
         H5Sselect_hyperslab(to, H5S_SELECT_SET, origin, NULL, written, NULL) < 0))
        return h5_failure(err);
    return H5Dread(self->dataset, type, to, from, H5P_DEFAULT, data) < 0 ? h5_failure(err)
                                                                         : PLAIT_OK;
}

typedef struct nc_place {
    size_t tag; /* one more than the chunk's number, in C order */
    h5_chunk chunk;
} nc_place;

static size_t chunks_along(const pl_stored_array *stored, size_t axis)
{
    return PL_CEIL_DIV((size_t)stored->shape[axis], (size_t)stored->chunk[axis]);
}

/* Opening a file costs as much as finding some dozens of chunks, so each opening finds more of
 * them ahead. A plan that takes turns among many files, as a climatology does, then opens each only
 * a few times. */
static plait_status find_chunk(nc_variable *variable, reader *self, const pl_box *box,
                               h5_chunk *out, plait_error *err)
{
    enum { MOST_PLACES = 2048, FEW_AHEAD = 8, AHEAD_PER_OPENING = 96 };
    const pl_stored_array *stored = &variable->base.stored;
    size_t wanted = 0, total = 1;
    for (size_t axis = 0; axis < stored->rank; axis++) {
        wanted = wanted * chunks_along(stored, axis) + box->start[axis] / stored->chunk[axis];
        total *= chunks_along(stored, axis);
    }
    H5_LOCKED;
    if (!variable->places) {
        variable->place_count = PL_MIN(total, MOST_PLACES);
        PL_TRY(PL_NEW(&variable->places, variable->place_count, err));
    }
    size_t ahead = self->dataset > 0 ? FEW_AHEAD : AHEAD_PER_OPENING * (variable->openings + 1);
    size_t end = PL_MIN(wanted + PL_MIN(ahead, variable->place_count), total);
    for (size_t number = wanted; number < end; number++) {
        nc_place *place = &variable->places[number % variable->place_count];
        if (place->tag == number + 1)
            break;
        hsize_t corner[PL_MAX_RANK];
        for (size_t axis = stored->rank, rest = number; axis--; rest /= chunks_along(stored, axis))
            corner[axis] = rest % chunks_along(stored, axis) * stored->chunk[axis];
        place->tag = 0;
        PL_TRY(open_dataset(variable, self, err));
        PL_TRY(h5_find_chunk(self->dataset, corner, &self->coder.packed, &place->chunk, err));
        place->tag = number + 1;
    }
    *out = variable->places[wanted % variable->place_count].chunk;
    return PLAIT_OK;
}

static plait_status read_chunk(nc_variable *variable, reader *self, const pl_box *box, void *data,
                               plait_error *err)
{
    pl_chunk_coder *coder = &self->coder;
    h5_chunk chunk = {0};
    bool direct = variable->format.size;
    for (size_t axis = 0; axis < variable->base.stored.rank; axis++)
        direct &= box->start[axis] + box->count[axis] <= variable->written[axis];
    if (direct)
        PL_TRY(find_chunk(variable, self, box, &chunk, err));
    if (!chunk.size)
        return read_by_library(variable, self, box, data, err);
    PL_TRY(PL_RESERVE(&coder->packed, chunk.size, err));
    PL_TRY(pl_file_read_into(&coder->cursor, variable->file, chunk.offset, chunk.size,
                             coder->packed, err));
    return pl_chunk_decode(coder, &variable->base.stored, &variable->format, chunk.size,
                           chunk.skipped_filters, box, data, err);
}

plait_status nc_hdf5_read(pl_stored_array *self, const pl_box *box, void *data, void **local,
                          const pl_run *run, plait_error *err)
{
    if (!*local)
        PL_TRY(PL_REF_NEW((reader **)local, destroy_reader, err));
    return pl_context(read_chunk((nc_variable *)self, *local, box, data, err), err, "%s",
                      self->description);
}
