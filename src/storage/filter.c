/* A conversion runs on one thread, so another writes out its last round meanwhile. */
#include "storage/filter.h"

enum { ROUND_BYTES = 4 * PL_FILTER_CHUNK };

typedef struct pump {
    const pl_filtering *job;
    pl_filter_fn *convert;
    void *state;
    pl_file_cursor *cursor;
    char *input;
    uint64_t offset; /* of the next input in the file */
    pl_filter_step io;
    bool starved, done;
    pl_bytes filling, full;
    pl_copy *copy;
} pump;

static plait_status read_more(pump *self, plait_error *err)
{
    const pl_file *file = self->job->file;
    size_t left = self->io.in.count;
    size_t size = PL_MIN(file->size - self->offset, PL_FILTER_CHUNK - left);
    memmove(self->input, self->io.in.at, left);
    PL_TRY(pl_file_read_into(self->cursor, file, self->offset, size, self->input + left, err));
    self->offset += size;
    self->io.in = (pl_span){self->input, left + size};
    self->io.is_last = self->offset == file->size;
    return PLAIT_OK;
}

static plait_status fill(pump *self, plait_error *err)
{
    pl_filter_step *io = &self->io;
    while (!self->done && self->filling.count + PL_FILTER_CHUNK <= ROUND_BYTES) {
        PL_TRY(pl_run_check(self->job->run, err));
        if (self->starved)
            PL_TRY(read_more(self, err));
        size_t before = io->in.count;
        io->out = self->filling.at + self->filling.count;
        io->written = 0;
        PL_TRY(pl_context(self->convert(self->state, io, err), err, "%s", self->job->file->name));
        self->filling.count += io->written;
        self->starved =
            io->in.count ? io->in.count == before && !io->written : io->may_end || !io->written;
        self->done = self->starved && (io->is_last || io->in.count == PL_FILTER_CHUNK);
    }
    return PLAIT_OK;
}

static plait_status fill_or_write(void *context, size_t writes, plait_error *err)
{
    pump *self = context;
    if (!writes)
        return fill(self, err);
    return pl_context(pl_copy_append(self->copy, self->full.at, self->full.count, err), err, "%s",
                      self->job->file->name);
}

plait_status pl_filter_finish(pl_filtering *job, pl_copy *copy, plait_error *err)
{
    PL_FILES(made);
    PL_TRY(pl_copy_finish(copy, job->file, &made, err));
    PL_REPLACE(&job->file, pl_retain(made.at[0]));
    return PLAIT_OK;
}

plait_status pl_filter(pl_filtering *job, pl_filter_fn *convert, void *state, plait_error *err)
{
    PL_FILE_CURSOR(cursor);
    PL_AUTO pl_copy *copy = NULL;
    PL_AUTO_FREE char *buffer = NULL;
    PL_TRY(pl_copy_new(job->spool, &copy, err));
    PL_TRY(PL_ALLOC(&buffer, 2 * ROUND_BYTES + PL_FILTER_CHUNK, err));
    char *input = buffer + (size_t)2 * ROUND_BYTES;
    pump self = {job,
                 convert,
                 state,
                 &cursor,
                 input,
                 .io = {{input}, .may_end = true},
                 .starved = true,
                 .done = !job->file->size,
                 .filling = {buffer},
                 .full = {buffer + ROUND_BYTES},
                 .copy = copy};
    while (!self.done || self.full.count) {
        if (self.full.count && !self.done && !job->file->store->blocking) {
            PL_TRY(pl_parallel_for(job->run->pool, 2, fill_or_write, &self, err));
        } else {
            PL_TRY(fill_or_write(&self, true, err));
            PL_TRY(fill_or_write(&self, false, err));
        }
        char *spare = self.full.at;
        self.full = self.filling;
        self.filling = (pl_bytes){spare};
    }
    if (self.io.in.count || !self.io.may_end)
        return pl_fail(err, PLAIT_CORRUPT, "%s: the file is cut short", job->file->name);
    return pl_filter_finish(job, copy, err);
}
