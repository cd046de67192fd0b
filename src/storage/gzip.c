/* Inflating a stream: with ISA-L, or at half its speed with zlib. */
#include "storage/filter.h"

/* Members follow one another, and tapes pad the last with zeros. */
static void skip_padding(pl_filter_step *io)
{
    while (io->may_end && io->in.count && *io->in.at == 0)
        io->in.at++, io->in.count--;
}

#ifdef PL_WITH_LIBISAL
#include <isa-l/igzip_lib.h>

static plait_status inflate_step(void *state, pl_filter_step *io, plait_error *err)
{
    struct inflate_state *stream = state;
    skip_padding(io);
    /* Each call parses a member's header afresh, so the first must see all of it. */
    if (io->may_end && io->in.count < (io->is_last ? 1 : PL_FILTER_CHUNK / 2))
        return PLAIT_OK;
    if (io->may_end) {
        isal_inflate_reset(stream);
        stream->crc_flag = ISAL_GZIP;
    }
    stream->next_in = (uint8_t *)io->in.at;
    stream->avail_in = (uint32_t)io->in.count;
    stream->next_out = (uint8_t *)io->out;
    stream->avail_out = PL_FILTER_CHUNK;
    if (isal_inflate(stream) < 0)
        return pl_fail(err, PLAIT_CORRUPT, "the gzip data is damaged");
    io->in = (pl_span){(const char *)stream->next_in, stream->avail_in};
    io->written = PL_FILTER_CHUNK - stream->avail_out;
    io->may_end = stream->block_state == ISAL_BLOCK_FINISH;
    return PLAIT_OK;
}

plait_status pl_unpack_gzip(pl_filtering *job, plait_error *err)
{
    PL_AUTO_FREE struct inflate_state *stream = NULL;
    PL_TRY(PL_NEW(&stream, 1, err));
    isal_inflate_init(stream);
    return pl_filter(job, inflate_step, stream, err);
}

#else
#define ZLIB_CONST
#include <zlib.h>

static plait_status inflate_step(void *state, pl_filter_step *io, plait_error *err)
{
    z_stream *stream = state;
    skip_padding(io);
    if (io->may_end && !io->in.count)
        return PLAIT_OK;
    stream->next_in = (const Bytef *)io->in.at;
    stream->avail_in = (uInt)io->in.count;
    stream->next_out = (Bytef *)io->out;
    stream->avail_out = PL_FILTER_CHUNK;
    int result = inflate(stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_BUF_ERROR && result != Z_STREAM_END)
        return pl_fail(err, PLAIT_CORRUPT, "the gzip data is damaged");
    io->in = (pl_span){(const char *)stream->next_in, stream->avail_in};
    io->written = PL_FILTER_CHUNK - stream->avail_out;
    io->may_end = result == Z_STREAM_END && inflateReset(stream) == Z_OK;
    return PLAIT_OK;
}

plait_status pl_unpack_gzip(pl_filtering *job, plait_error *err)
{
    z_stream stream = {0};
    if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK)
        return pl_fail(err, PLAIT_NOMEM, "no memory to decompress %s", job->file->name);
    plait_status status = pl_filter(job, inflate_step, &stream, err);
    inflateEnd(&stream);
    return status;
}
#endif
