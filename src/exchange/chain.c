#include "exchange/recut.h"

typedef struct chain {
    pl_stream stream;
    pl_values parts; /* streams */
    size_t *firsts;  /* each one's first morsel, and then their number */
} chain;

/* Holds a reader for one part at a time, since there may be thousands. */
typedef struct chain_reader {
    pl_reader reader;
    const chain *stream;
    size_t part;
    pl_reader *inner;
} chain_reader;

static plait_status read_chain(pl_reader *reader, size_t morsel, pl_consumer *to, plait_error *err)
{
    chain_reader *self = (chain_reader *)reader;
    const size_t *firsts = self->stream->firsts;
    size_t part = morsel < firsts[self->part] ? 0 : self->part;
    while (morsel >= firsts[part + 1])
        part++;
    if (!self->inner || part != self->part) {
        pl_stream *stream = (pl_stream *)self->stream->parts.at[part];
        PL_REPLACE(&self->inner, NULL);
        PL_TRY(stream->open(stream, &self->inner, err));
        self->part = part;
    }
    return self->inner->read(self->inner, morsel - firsts[part], to, err);
}

static void destroy_reader(void *reader)
{
    pl_release(((chain_reader *)reader)->inner);
}

static plait_status open_chain(pl_stream *stream, pl_reader **out, plait_error *err)
{
    chain_reader *reader;
    PL_TRY(PL_REF_NEW(&reader, destroy_reader, err));
    reader->reader.read = read_chain;
    reader->stream = (chain *)stream;
    *out = &reader->reader;
    return PLAIT_OK;
}

static void destroy_chain(void *stream)
{
    chain *self = stream;
    pl_values_drop(&self->parts);
    pl_free(self->firsts);
    pl_stream_drop(self);
}

plait_status pl_stream_chain(pl_stream *const *parts, size_t count, pl_stream **out,
                             plait_error *err)
{
    size_t partitions = 0;
    for (size_t i = 0; i < count; i++)
        partitions += parts[i]->partition_count;
    PL_AUTO chain *self = NULL;
    PL_TRY(pl_stream_new(&self, sizeof *self, destroy_chain, parts[0]->run, parts[0]->types,
                         partitions, err));
    PL_TRY(pl_values_extend(&self->parts, parts, count, err));
    PL_TRY(PL_NEW(&self->firsts, count + 1, err));
    self->stream.open = open_chain;
    self->stream.stored = true;
    size_t *start = self->stream.partition_starts;
    for (size_t i = 0; i < count; i++) {
        for (size_t p = 1; p <= parts[i]->partition_count; p++)
            *++start = self->firsts[i] + parts[i]->partition_starts[p];
        self->firsts[i + 1] = self->firsts[i] + parts[i]->morsel_count;
        self->stream.blocking |= parts[i]->blocking;
        self->stream.remote = parts[i]->remote && (!i || self->stream.remote);
        self->stream.stored &= parts[i]->stored;
    }
    self->stream.morsel_count = self->firsts[count];
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}
