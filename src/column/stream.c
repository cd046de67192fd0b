#include "column/stream.h"

typedef struct plain_reader {
    pl_reader reader;
    const pl_stream *stream;
    pl_reader *input;
} plain_reader;

static plait_status read_plainly(pl_reader *reader, size_t morsel, pl_consumer *to,
                                 plait_error *err)
{
    const plain_reader *self = (plain_reader *)reader;
    return self->stream->read(self->stream, self->input, morsel, to, err);
}

static void destroy_plain_reader(void *reader)
{
    pl_release(((plain_reader *)reader)->input);
}

static plait_status open_plainly(pl_stream *stream, pl_reader **out, plait_error *err)
{
    PL_AUTO plain_reader *reader = NULL;
    PL_TRY(PL_REF_NEW(&reader, destroy_plain_reader, err));
    reader->reader.read = read_plainly;
    reader->stream = stream;
    if (stream->input)
        PL_TRY(stream->input->open(stream->input, &reader->input, err));
    *out = &PL_MOVE(reader)->reader;
    return PLAIT_OK;
}

plait_status pl_stream_new(void *out, size_t size, void (*destroy)(void *), const pl_run *run,
                           const plait_value *types, size_t partition_count, plait_error *err)
{
    PL_AUTO pl_stream *stream = NULL;
    PL_TRY(pl_ref_new(&stream, size, destroy, err));
    stream->open = open_plainly;
    stream->run = run;
    stream->types = pl_retain(types);
    stream->partition_count = partition_count;
    PL_TRY(PL_NEW(&stream->partition_starts, partition_count + 1, err));
    *(void **)out = PL_MOVE(stream);
    return PLAIT_OK;
}

plait_status pl_stream_like(void *out, size_t size, void (*destroy)(void *), const pl_stream *input,
                            const plait_value *types, plait_error *err)
{
    PL_TRY(pl_stream_new(out, size, destroy, input->run, types, input->partition_count, err));
    pl_stream *stream = *(void **)out;
    stream->morsel_count = input->morsel_count;
    stream->progress = pl_retain(input->progress);
    stream->blocking = input->blocking;
    stream->remote = input->remote;
    memcpy(stream->partition_starts, input->partition_starts,
           (input->partition_count + 1) * sizeof(size_t));
    return PLAIT_OK;
}

void pl_stream_drop(void *stream)
{
    pl_stream *self = stream;
    pl_release(self->input);
    pl_release(self->types);
    pl_release(self->progress);
    pl_free(self->partition_starts);
}

typedef struct staged_stream {
    pl_stream stream;
    const pl_stage *stage;
    void *shared;
} staged_stream;

typedef struct staged_reader {
    pl_reader reader;
    const staged_stream *stream;
    pl_reader *input;
    void *local;
} staged_reader;

typedef struct staged_consumer {
    pl_consumer consumer;
    const staged_reader *reader;
    size_t morsel;
    pl_consumer *to;
} staged_consumer;

static plait_status apply_stage(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    const staged_consumer *self = (staged_consumer *)consumer;
    const staged_stream *stream = self->reader->stream;
    PL_TRY(pl_run_check(stream->stream.run, err));
    return stream->stage->apply(stream->shared, self->reader->local, self->morsel, batch, self->to,
                                err);
}

static plait_status read_staged(pl_reader *reader, size_t morsel, pl_consumer *to, plait_error *err)
{
    const staged_reader *self = (staged_reader *)reader;
    staged_consumer stage = {{apply_stage}, self, morsel, to};
    return self->input->read(self->input, morsel, &stage.consumer, err);
}

static void destroy_reader(void *reader)
{
    staged_reader *self = reader;
    pl_release(self->input);
    pl_release(self->local);
}

static plait_status open_staged(pl_stream *stream, pl_reader **out, plait_error *err)
{
    const staged_stream *self = (staged_stream *)stream;
    PL_AUTO staged_reader *reader = NULL;
    PL_TRY(PL_REF_NEW(&reader, destroy_reader, err));
    reader->reader.read = read_staged;
    reader->stream = self;
    PL_TRY(stream->input->open(stream->input, &reader->input, err));
    if (self->stage->open)
        PL_TRY(self->stage->open(self->shared, &reader->local, err));
    *out = &PL_MOVE(reader)->reader;
    return PLAIT_OK;
}

static void destroy_staged(void *stream)
{
    staged_stream *self = stream;
    pl_release(self->shared);
    pl_stream_drop(self);
}

plait_status pl_stream_through(const pl_stream *input, const pl_stage *stage, const void *shared,
                               const plait_value *types, pl_stream **out, plait_error *err)
{
    staged_stream *self;
    PL_TRY(pl_stream_like(&self, sizeof *self, destroy_staged, input, types, err));
    self->stream.open = open_staged;
    self->stream.input = pl_retain(input);
    self->stage = stage;
    self->shared = pl_retain(shared);
    *out = &self->stream;
    return PLAIT_OK;
}

plait_status pl_batch_slice(const pl_batch *batch, size_t first, size_t rows, pl_vecs *columns,
                            plait_error *err)
{
    PL_TRY(pl_vecs_new(columns, batch->width, err));
    for (size_t i = 0; i < batch->width; i++)
        PL_TRY(pl_vec_slice(batch->columns[i], first, rows, &columns->at[i], err));
    return PLAIT_OK;
}

plait_status pl_batch_take(const pl_batch *batch, const uint32_t *rows, size_t count,
                           pl_vecs *columns, plait_error *err)
{
    PL_TRY(pl_vecs_new(columns, batch->width, err));
    for (size_t i = 0; i < batch->width; i++)
        PL_TRY(pl_vec_take(batch->columns[i], rows, count, &columns->at[i], err));
    return PLAIT_OK;
}

plait_status pl_give_in_batches(const pl_batch *batch, const pl_run *run, pl_consumer *to,
                                plait_error *err)
{
    for (size_t first = 0; first < batch->rows; first += run->batch_rows) {
        size_t rows = PL_MIN(run->batch_rows, batch->rows - first);
        PL_TRY(pl_run_check(run, err));
        PL_VECS(slices);
        PL_TRY(pl_batch_slice(batch, first, rows, &slices, err));
        PL_TRY(to->take(to, &(pl_batch){rows, batch->width, slices.at}, err));
    }
    return PLAIT_OK;
}
