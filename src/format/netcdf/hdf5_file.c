/* A read-only file driver for HDF5.
 *
 * It lets the library read any store, and takes no lock on the file, so other copies of HDF5 in
 * the process never meet this one. It also tells where chunks lie. Asking the library for that
 * takes time in proportion to their number before version 1.14, so we ask it to read the raw
 * chunk, which it finds quickly, and the driver notes the address and leaves the bytes unread.
 */
#include "format/netcdf/hdf5_file.h"

#include <pthread.h>
#include <time.h>
#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

typedef struct driver_file {
    H5FD_t base;
    pl_file *file;
    pl_file_cursor cursor;
    haddr_t end_of_addresses;
} driver_file;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* All under the lock. */
static struct {
    hid_t access;
    H5E_auto2_t printer;
    void *printer_data;
    const pl_file *opening;
    const void *chunk_buffer;
    h5_chunk *chunk;
    plait_status status; /* of the storage */
    plait_error error;
} shared;

/* A child must not inherit the library in the middle of a call. The wait is bounded, since that
 * call may be reading through a host that needs the forking thread to go on. */
static _Thread_local bool locked_for_fork;

static void lock_for_fork(void)
{
    enum { MOST_SECONDS = 2 };
    locked_for_fork =
        pthread_mutex_timedlock(&mutex, &(struct timespec){time(NULL) + MOST_SECONDS}) == 0;
}

static void unlock_after_fork(void)
{
    if (locked_for_fork)
        pthread_mutex_unlock(&mutex);
}

static void start_library(void)
{
    /* Once a read has failed, the library's clean-up at exit prints a long complaint. */
    H5dont_atexit();
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
}

int h5_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    pthread_mutex_lock(&mutex);

    H5Eget_auto2(H5E_DEFAULT, &shared.printer, &shared.printer_data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    shared.status = PLAIT_OK;
    return 0;
}

void h5_unlock(const int *unused)
{
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, shared.printer, shared.printer_data);
    pthread_mutex_unlock(&mutex);
}

void h5_close(const hid_t *id)
{
    if (*id > 0)
        H5Idec_ref(*id);
}

hid_t h5_native_type(plait_type_id id)
{
    const hid_t types[] = {
        [PLAIT_INT8] = H5T_NATIVE_INT8,     [PLAIT_INT16] = H5T_NATIVE_INT16,
        [PLAIT_INT32] = H5T_NATIVE_INT32,   [PLAIT_INT64] = H5T_NATIVE_INT64,
        [PLAIT_UINT8] = H5T_NATIVE_UINT8,   [PLAIT_UINT16] = H5T_NATIVE_UINT16,
        [PLAIT_UINT32] = H5T_NATIVE_UINT32, [PLAIT_UINT64] = H5T_NATIVE_UINT64,
        [PLAIT_FLOAT32] = H5T_NATIVE_FLOAT, [PLAIT_FLOAT64] = H5T_NATIVE_DOUBLE,
    };
    return types[id];
}

static herr_t note_cause(unsigned depth, const H5E_error2_t *entry, void *cause)
{
    if (!depth && entry->desc)
        (void)snprintf(cause, sizeof(pl_shown), ": %s", entry->desc);
    return 0;
}

plait_status h5_failure(plait_error *err)
{
    if (shared.status)
        return pl_fail(err, shared.status, "%s", shared.error.message);
    pl_shown cause = {""};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_cause, &cause);
    return pl_fail(err, PLAIT_CORRUPT, "the NetCDF-4 file is damaged%s", cause.text);
}

/* Links to other files come here with nothing being opened, and so are not followed. */
static H5FD_t *driver_open(const char *name, unsigned flags, hid_t access, haddr_t limit)
{
    driver_file *self = NULL;
    if (!shared.opening || (shared.status = PL_NEW(&self, 1, &shared.error)))
        return NULL;
    self->file = pl_retain(shared.opening);
    return &self->base;
}

static herr_t driver_close(H5FD_t *base)
{
    driver_file *self = (driver_file *)base;
    pl_file_cursor_close(&self->cursor);
    pl_release(self->file);
    pl_free(self);
    return 0;
}

/* Lets the library share what it knows of a file that is open already. */
static int driver_compare(const H5FD_t *left, const H5FD_t *right)
{
    uintptr_t one = (uintptr_t)((const driver_file *)left)->file;
    uintptr_t other = (uintptr_t)((const driver_file *)right)->file;
    return (one > other) - (one < other);
}

static haddr_t driver_get_eoa(const H5FD_t *base, H5FD_mem_t kind)
{
    return ((const driver_file *)base)->end_of_addresses;
}

static herr_t driver_set_eoa(H5FD_t *base, H5FD_mem_t kind, haddr_t address)
{
    ((driver_file *)base)->end_of_addresses = address;
    return 0;
}

static haddr_t driver_get_eof(const H5FD_t *base, H5FD_mem_t kind)
{
    return ((const driver_file *)base)->file->size;
}

static herr_t driver_read(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                          size_t size, void *into)
{
    driver_file *self = (driver_file *)base;
    if (into == shared.chunk_buffer && size == shared.chunk->size) {
        shared.chunk->offset = address;
        return 0;
    }
    /* The library guesses the sizes of its own structures, and may overshoot the end. */
    if (kind != H5FD_MEM_DRAW && address < self->file->size && size > self->file->size - address) {
        memset(into, 0, size);
        size = self->file->size - address;
    }
    plait_status status =
        pl_file_read_into(&self->cursor, self->file, address, size, into, &shared.error);
    shared.status = status ?: shared.status;
    return status ? -1 : 0;
}

static herr_t driver_write(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                           size_t size, const void *from)
{
    return -1;
}

static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = 400, /* in the range left to applications */
#endif
    .name = "plait",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .open = driver_open,
    .close = driver_close,
    .cmp = driver_compare,
    .get_eoa = driver_get_eoa,
    .set_eoa = driver_set_eoa,
    .get_eof = driver_get_eof,
    .read = driver_read,
    .write = driver_write,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

plait_status h5_open(const pl_file *file, hid_t *out, plait_error *err)
{
    if (!shared.access) {
        hid_t access = H5Pcreate(H5P_FILE_ACCESS);
        if (H5Pset_driver(access, H5FDregister(&driver), NULL) < 0)
            return pl_fail(err, PLAIT_IO, "HDF5 refused Plait's file driver");
        shared.access = access;
    }
    shared.opening = file;
    *out = H5Fopen(file->name, H5F_ACC_RDONLY, shared.access);
    shared.opening = NULL;
    return *out < 0 ? h5_failure(err) : PLAIT_OK;
}

plait_status h5_find_chunk(hid_t dataset, const hsize_t *corner, char **buffer, h5_chunk *out,
                           plait_error *err)
{
    hsize_t size = 0;
    *out = (h5_chunk){0};
    if (H5Dget_chunk_storage_size(dataset, corner, &size) < 0 || !size || size > UINT32_MAX)
        return PLAIT_OK;
    out->size = (uint32_t)size;
    PL_TRY(PL_RESERVE(buffer, size, err));
    shared.chunk = out;
    shared.chunk_buffer = *buffer;
    herr_t result = H5Dread_chunk(dataset, H5P_DEFAULT, corner, &out->skipped_filters, *buffer);
    shared.chunk_buffer = shared.chunk = NULL;
    if (result < 0 || !out->offset)
        out->size = 0;
    return PLAIT_OK;
}
