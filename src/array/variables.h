/* What the methods for NetCDF and Zarr share: variables as arrays, and their descriptions. */
#pragma once

#include "array/method.h"
#include "format/chunked/variable.h"
#include "storage/file.h"

/* Masked and scaled as by xarray, if `decode`. `variable` may be NULL after a failure. */
pl_array *pl_read_variable(pl_builder *b, const pl_variable *variable, bool decode);
/* Describes those of `names` that can be read, in `file` or else in the Zarr store at `path`. */
plait_value *pl_describe_variables(pl_builder *b, const pl_values *names, const pl_file *file,
                                   const char *path, const plait_value *args);
