/* Filters: conversions that go through a file from its start, and leave a copy that any thread can
 * read anywhere. */
#pragma once

#include "column/stream.h"
#include "storage/spool.h"

enum { PL_FILTER_CHUNK = 256 << 10 };

/* One step takes what it can of `in`, and writes up to PL_FILTER_CHUNK bytes. A step that does
 * neither gets what it left again, with more after it. */
typedef struct pl_filter_step {
    pl_span in;
    char *out;
    size_t written;
    bool is_last; /* no more input follows `in` */
    bool may_end; /* the input could rightly stop here; true at first */
} pl_filter_step;

typedef plait_status pl_filter_fn(void *state, pl_filter_step *io, plait_error *err);

/* A file on its way through filters. It owns `file`; PL_AUTO applies. */
typedef struct pl_filtering {
    pl_file *file;
    pl_spool *spool;
    const pl_run *run;
} pl_filtering;

/* Replaces the file with what `convert` makes of it. Messages name the file. */
plait_status pl_filter(pl_filtering *job, pl_filter_fn *convert, void *state, plait_error *err);
/* Replaces it with a copy that is complete. */
plait_status pl_filter_finish(pl_filtering *job, pl_copy *copy, plait_error *err);

/* unpack.c: replaces it with its contents. `compression` is "gzip", "zstd", "bz2", "xz", "zip",
 * "none", or "infer" to go by its first bytes. */
plait_status pl_unpack(pl_filtering *job, const char *compression, plait_error *err);

/* gzip.c, and zip.c in a build with libzip. */
typedef plait_status pl_unpack_fn(pl_filtering *job, plait_error *err);
pl_unpack_fn pl_unpack_gzip, pl_unpack_zip;
