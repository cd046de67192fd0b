#include "exchange/export.h"

#include "column/export.h"
#include "exchange/drain.h"

/* The input as a stream that tells where each of its morsels ends, and the sink for that. */
typedef struct exporter {
    pl_stream stream;
    pl_sink sink;

    pl_export *arrays;
} exporter;

static plait_status add_batch(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                              plait_error *err)
{
    const exporter *self = (exporter *)((char *)sink - offsetof(exporter, sink));
    return pl_export_add(self->arrays, morsel, batch, self->stream.input->stored, err);
}

static plait_status read_and_end(const pl_stream *base, pl_reader *input, size_t morsel,
                                 pl_consumer *to, plait_error *err)
{
    const exporter *self = (const exporter *)base;
    to->only_copies = true;
    PL_TRY(input->read(input, morsel, to, err));
    return pl_export_end_piece(self->arrays, morsel, err);
}

plait_status pl_drain_exporting(const pl_stream *stream, size_t *rows, plait_value **out,
                                plait_error *err)
{
    PL_AUTO pl_export *arrays = NULL;
    PL_AUTO exporter *self = NULL;
    PL_TRY(pl_export_new(stream->types, stream->morsel_count, stream->progress, &arrays, err));
    PL_TRY(pl_stream_like(&self, sizeof *self, pl_stream_drop, stream, stream->types, err));
    self->stream.read = read_and_end;
    self->sink.take = add_batch;
    self->stream.input = pl_retain(stream);
    self->arrays = arrays;
    PL_TRY(pl_drain(&self->stream, &self->sink, err));
    return pl_export_finish(arrays, rows, out, err);
}
