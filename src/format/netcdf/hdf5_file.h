/* HDF5 files opened through the storage interface, and the lock on the library. */
#pragma once

#include <hdf5.h>

#include <plait/type.h>

#include "storage/file.h"

/* Holds the lock until the end of the scope, and keeps the library from printing errors. Every
 * call on the library needs it. It is not recursive. */
#define H5_LOCKED __attribute__((cleanup(h5_unlock))) PL_UNUSED int locked_ = h5_lock()
int h5_lock(void);
void h5_unlock(const int *unused);

/* Closes an identifier of any kind when it leaves scope. A negative one is left alone. */
#define H5_AUTO __attribute__((cleanup(h5_close)))
void h5_close(const hid_t *id);

/* For an integer, a float32 or a float64. */
hid_t h5_native_type(plait_type_id id);

/* Opens it for reading. The caller closes `*out`. */
plait_status h5_open(const pl_file *file, hid_t *out, plait_error *err);

/* The failure of the last call on the library: the storage's own, if that was the cause. */
plait_status h5_failure(plait_error *err);

typedef struct h5_chunk {
    uint64_t offset;
    uint32_t size; /* 0 if only the library can read it, as when it was never written */
    uint32_t skipped_filters;
} h5_chunk;

/* Finds the raw chunk that starts at element `corner`, and makes `*buffer` large enough for it. */
plait_status h5_find_chunk(hid_t dataset, const hsize_t *corner, char **buffer, h5_chunk *out,
                           plait_error *err);
