#include "exchange/recut.h"

#include "exchange/page.h"

/* Rows [start, end) of one of the input's morsels. */
typedef struct cut {
    size_t morsel, start, end;
} cut;

typedef struct recut {
    pl_stream stream;
    PL_ARRAY(cut) cuts;
} recut;

typedef struct cutter {
    pl_consumer consumer;
    cut wanted;
    size_t seen;
    pl_consumer *to;
} cutter;

static plait_status pass_wanted(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    cutter *self = (cutter *)consumer;
    size_t first = self->seen;
    self->seen += batch->rows;
    size_t start = PL_MAX(first, self->wanted.start), end = PL_MIN(self->seen, self->wanted.end);
    if (start >= end)
        return PLAIT_OK;
    if (end - start == batch->rows)
        return self->to->take(self->to, batch, err);
    PL_VECS(slices);
    PL_TRY(pl_batch_slice(batch, start - first, end - start, &slices, err));
    return self->to->take(self->to, &(pl_batch){end - start, slices.count, slices.at}, err);
}

static plait_status read_cut(const pl_stream *base, pl_reader *input, size_t morsel,
                             pl_consumer *to, plait_error *err)
{

    cutter slicing = {{pass_wanted}, ((const recut *)base)->cuts.at[morsel], 0, to};
    return input->read(input, slicing.wanted.morsel, &slicing.consumer, err);
}

static void destroy_recut(void *stream)
{
    recut *self = stream;

    pl_free(self->cuts.at);
    pl_stream_drop(self);
}

static plait_status new_recut(const pl_stream *input, size_t count, recut **out, plait_error *err)
{
    PL_TRY(pl_stream_new(out, sizeof **out, destroy_recut, input->run, input->types, count, err));
    (*out)->stream.input = pl_retain(input);
    (*out)->stream.read = read_cut;
    (*out)->stream.blocking = input->blocking;
    (*out)->stream.remote = input->remote;
    (*out)->stream.stored = input->stored;
    return PLAIT_OK;
}

static void end_partition(recut *self, size_t partition)
{
    self->stream.morsel_count = self->stream.partition_starts[partition + 1] = self->cuts.count;
}

plait_status pl_stream_regroup(const pl_stream *input, const size_t *firsts, const size_t *ends,
                               size_t count, pl_stream **out, plait_error *err)
{
    PL_AUTO recut *self = NULL;
    PL_TRY(new_recut(input, count, &self, err));
    const size_t *starts = input->partition_starts;
    for (size_t p = 0; p < count; end_partition(self, p++))
        for (size_t morsel = starts[firsts[p]]; morsel < starts[ends[p]]; morsel++)
            PL_TRY(PL_PUSH(&self->cuts, ((cut){morsel, 0, SIZE_MAX}), err));
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}

plait_status pl_stream_even_out(const pl_stream *input, size_t count, pl_stream **out,
                                plait_error *err)
{
    PL_AUTO pl_stream *kept = NULL;
    PL_AUTO recut *self = NULL;
    PL_TRY(pl_stream_keep(input, &kept, err));
    PL_TRY(new_recut(kept, count, &self, err));
    const size_t *offsets = pl_kept_offsets(kept), rows = offsets[kept->morsel_count];
    for (size_t p = 0, row = 0, morsel = 0; p < count; end_partition(self, p++)) {
        for (size_t end = row + rows / count + (p < rows % count); row < end;) {
            while (offsets[morsel + 1] <= row)
                morsel++;
            size_t stop = PL_MIN(end, offsets[morsel + 1]);
            cut next = {morsel, row - offsets[morsel], stop - offsets[morsel]};
            PL_TRY(PL_PUSH(&self->cuts, next, err));
            row = stop;
        }
    }
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}

plait_status pl_stream_recut(pl_stream *stream, size_t count, bool evenly, plait_error *err)
{
    PL_TRY(PL_RESERVE(&stream->partition_starts, count + 1, err));
    for (size_t p = 1; p <= count; p++) {
        if (evenly)
            stream->partition_starts[p] = PL_CEIL_DIV(p * stream->morsel_count, count);
        else if (p == count || p > stream->partition_count)
            stream->partition_starts[p] = stream->morsel_count;
    }
    stream->partition_count = count;
    return PLAIT_OK;
}
