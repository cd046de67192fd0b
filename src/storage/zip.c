/* The one file in a ZIP archive, through libzip. */
#include <zip.h>

#include "storage/filter.h"

typedef struct archive {
    const pl_file *file;
    pl_file_cursor cursor;
    uint64_t offset;
    plait_status status; /* of reading it, with the message in `err` */
    plait_error *err;
    zip_error_t fault;
    zip_t *zip;
    zip_file_t *member;
} archive;

static void drop_archive(archive *self)
{
    if (self->member)
        zip_fclose(self->member);
    if (self->zip)
        zip_discard(self->zip);
    zip_error_fini(&self->fault);
    pl_file_cursor_close(&self->cursor);
}

static zip_int64_t serve(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
    archive *self = context;
    zip_int64_t place;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = self->file->size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_READ:
        size = PL_MIN(size, self->file->size - self->offset);
        self->status = self->status
                           ?: pl_file_read_into(&self->cursor, self->file, self->offset, size, data,
                                                self->err);
        self->offset += size;
        return self->status == PLAIT_OK ? (zip_int64_t)size : -1;
    case ZIP_SOURCE_SEEK:
        place = zip_source_seek_compute_offset(self->offset, self->file->size, data, size,
                                               &self->fault);
        self->offset = (uint64_t)PL_MAX(place, 0);
        return PL_MIN(place, 0);
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)self->offset;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&self->fault, data, size);
    default:
        return 0;
    }
}

static plait_status failure(const archive *self, zip_error_t *fault)
{
    PL_TRY(self->status);
    return pl_fail(
        self->err, zip_error_code_zip(fault) == ZIP_ER_MEMORY ? PLAIT_NOMEM : PLAIT_CORRUPT,
        "%s: the zip archive cannot be read: %s", self->file->name, zip_error_strerror(fault));
}

/* Folders do not count, and nor do the notes that macOS adds. */
static bool is_data(const char *name)
{
    const char *base = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    return *base && strncmp(base, "._", 2) != 0 && strcmp(base, ".DS_Store") != 0;
}

static plait_status open_member(archive *self, plait_error *err)
{
    zip_source_t *source = zip_source_function_create(serve, self, &self->fault);
    self->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &self->fault) : NULL;
    if (!self->zip) {
        zip_source_free(source);
        return failure(self, &self->fault);
    }
    size_t count = 0, chosen = 0;
    for (size_t i = 0; i < (size_t)zip_get_num_entries(self->zip, 0); i++)
        if (is_data(zip_get_name(self->zip, i, ZIP_FL_ENC_RAW) ?: ""))
            chosen = i, count++;
    if (count != 1)
        return pl_fail(err, PLAIT_INVALID,
                       "%s is a zip archive of %zu files, not of one; unpack it, or if it is a "
                       "spreadsheet save it as CSV",
                       self->file->name, count);
    self->member = zip_fopen_index(self->zip, chosen, 0);
    return self->member ? PLAIT_OK : failure(self, zip_get_error(self->zip));
}

plait_status pl_unpack_zip(pl_filtering *job, plait_error *err)
{
    PL_AUTO pl_file *file = pl_retain(job->file);
    __attribute__((cleanup(drop_archive))) archive self = {file, .err = err};
    PL_AUTO pl_copy *copy = NULL;
    PL_AUTO_FREE char *buffer = NULL;
    PL_TRY(pl_copy_new(job->spool, &copy, err));
    PL_TRY(PL_ALLOC(&buffer, PL_FILTER_CHUNK, err));
    PL_TRY(open_member(&self, err));
    for (zip_int64_t size; (size = zip_fread(self.member, buffer, PL_FILTER_CHUNK));) {
        if (size < 0)
            return failure(&self, zip_file_get_error(self.member));
        PL_TRY(pl_run_check(job->run, err));
        PL_TRY(pl_context(pl_copy_append(copy, buffer, (size_t)size, err), err, "%s", file->name));
    }
    return pl_filter_finish(job, copy, err);
}
