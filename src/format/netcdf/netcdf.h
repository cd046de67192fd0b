/* Reading NetCDF files: the three classic formats, and NetCDF-4. Messages name the file. */
#pragma once

#include "format/chunked/chunk.h"

/* `name` may start with the groups that hold the variable, as in "forecast/wind". PLAIT_KEY if
 * there is none, and PLAIT_UNSUPPORTED unless it holds plain numbers. */
plait_status pl_netcdf_open(const pl_file *file, const char *name, pl_variable **out,
                            plait_error *err);

/* Starts zeroed. PL_NETCDF_LISTING drops it when it leaves scope. */
typedef struct pl_netcdf_listing {
    pl_values names; /* of the variables that hold plain numbers */
    size_t others;   /* how many hold anything else */
    void *held;      /* counted; until it is released, opening those variables is quicker */
} pl_netcdf_listing;
#define PL_NETCDF_LISTING(name) \
    __attribute__((cleanup(pl_netcdf_listing_drop))) pl_netcdf_listing name = {0}
void pl_netcdf_listing_drop(pl_netcdf_listing *listing);
plait_status pl_netcdf_list(const pl_file *file, pl_netcdf_listing *out, plait_error *err);

/* The rest is for this folder alone. */

typedef struct nc_variable {
    pl_variable base;
    pl_file *file;
    char *name; /* as the file has it */
    pl_chunk_format format;
    uint64_t offset; /* of the elements, if they lie in the file as they are */

    int64_t written[PL_MAX_RANK]; /* less than the shape if other variables have grown further */
    /* Where the chunks that were looked up last lie, under HDF5's lock. */
    struct nc_place *places;
    size_t place_count, openings;
} nc_variable;

/* For a variable with an `offset`. */
pl_box_fn nc_read_in_place;
/* For any other in a NetCDF-4 file. */
pl_box_fn nc_hdf5_read;

/* `variable` has its file already. */
plait_status nc_classic_open(nc_variable *variable, const char *name, plait_error *err);
plait_status nc_classic_list(const pl_file *file, pl_netcdf_listing *out, plait_error *err);
plait_status nc_hdf5_open(nc_variable *variable, const char *name, plait_error *err);
plait_status nc_hdf5_list(const pl_file *file, pl_netcdf_listing *out, plait_error *err);
