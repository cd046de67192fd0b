/* Compressed files, each through its own library. */
#include <zstd.h>

#include "storage/filter.h"

static plait_status no_memory(plait_error *err)
{
    return pl_fail(err, PLAIT_NOMEM, "no memory to decompress a file");
}

static plait_status zstd_step(void *state, pl_filter_step *io, plait_error *err)
{
    ZSTD_inBuffer in = {io->in.at, io->in.count, 0};
    ZSTD_outBuffer out = {io->out, PL_FILTER_CHUNK, 0};
    size_t result = ZSTD_decompressStream(state, &out, &in);
    if (ZSTD_isError(result))
        return pl_fail(err, PLAIT_CORRUPT, "the Zstd data is damaged: %s",
                       ZSTD_getErrorName(result));
    io->in = (pl_span){io->in.at + in.pos, in.size - in.pos};
    io->written = out.pos;
    io->may_end = result == 0;
    return PLAIT_OK;
}

static plait_status unpack_zstd(pl_filtering *job, plait_error *err)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    plait_status status = context ? pl_filter(job, zstd_step, context, err) : no_memory(err);
    ZSTD_freeDCtx(context);
    return status;
}

#ifdef PL_WITH_BZIP2
#include <bzlib.h>

static plait_status bz2_step(void *state, pl_filter_step *io, plait_error *err)
{
    bz_stream *stream = state;
    /* Parallel compressors write one stream after another. */
    if (io->may_end && BZ2_bzDecompressInit(stream, 0, false) != BZ_OK)
        return no_memory(err);
    stream->next_in = (char *)io->in.at;
    stream->avail_in = (unsigned)io->in.count;
    stream->next_out = io->out;
    stream->avail_out = PL_FILTER_CHUNK;
    int result = BZ2_bzDecompress(stream);
    if (result < 0)
        return result == BZ_MEM_ERROR ? no_memory(err)
                                      : pl_fail(err, PLAIT_CORRUPT, "the bz2 data is damaged");
    io->in = (pl_span){stream->next_in, stream->avail_in};
    io->written = PL_FILTER_CHUNK - stream->avail_out;
    io->may_end = result == BZ_STREAM_END && BZ2_bzDecompressEnd(stream) == BZ_OK;
    return PLAIT_OK;
}

static plait_status unpack_bz2(pl_filtering *job, plait_error *err)
{
    bz_stream stream = {0};
    plait_status status = pl_filter(job, bz2_step, &stream, err);
    BZ2_bzDecompressEnd(&stream);
    return status;
}
#else
#define unpack_bz2 NULL
#endif

#ifdef PL_WITH_LIBLZMA
#include <lzma.h>

static plait_status xz_step(void *state, pl_filter_step *io, plait_error *err)
{
    lzma_stream *stream = state;
    stream->next_in = (const uint8_t *)io->in.at;
    stream->avail_in = io->in.count;
    stream->next_out = (uint8_t *)io->out;
    stream->avail_out = PL_FILTER_CHUNK;
    lzma_ret result = lzma_code(stream, io->is_last ? LZMA_FINISH : LZMA_RUN);
    if (result == LZMA_MEM_ERROR || result == LZMA_MEMLIMIT_ERROR)
        return no_memory(err);
    if (result != LZMA_OK && result != LZMA_BUF_ERROR && result != LZMA_STREAM_END)
        return pl_fail(err, PLAIT_CORRUPT, "the xz data is damaged");
    io->in = (pl_span){(const char *)stream->next_in, stream->avail_in};
    io->written = PL_FILTER_CHUNK - stream->avail_out;
    io->may_end = result == LZMA_STREAM_END;
    return PLAIT_OK;
}

static plait_status unpack_xz(pl_filtering *job, plait_error *err)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    plait_status status =
        lzma_stream_decoder(&stream, pl_memory_limit(), LZMA_CONCATENATED) == LZMA_OK
            ? pl_filter(job, xz_step, &stream, err)
            : no_memory(err);
    lzma_end(&stream);
    return status;
}
#else
#define unpack_xz NULL
#endif

#ifndef PL_WITH_LIBZIP
#define pl_unpack_zip NULL
#endif

/* In `magic`, a '?' is any byte. */
static const struct packing {
    const char *name, *magic;
    pl_unpack_fn *unpack; /* NULL if the build lacks `package` */
    const char *package;
} packings[] = {
    {"gzip", "\x1f\x8b", pl_unpack_gzip},
    {"zstd", "\x28\xb5\x2f\xfd", unpack_zstd},
    {"zstd", "P*M\x18", unpack_zstd},
    {"bz2", "BZh?1AY", unpack_bz2, "libbz2-dev"},
    {"xz", "\3757zXZ", unpack_xz, "liblzma-dev"},
    {"zip", "PK\x03\x04", pl_unpack_zip, "libzip-dev"},
};

static bool has_magic(const char *start, const char *magic)
{
    while (*magic && (*magic == '?' || *magic == *start))
        magic++, start++;
    return !*magic;
}

/* Going by content serves pipes too. */
plait_status pl_unpack(pl_filtering *job, const char *compression, plait_error *err)
{
    const pl_file *file = job->file;
    bool infers = strcmp(compression, "infer") == 0;
    char start[8] = {0};
    PL_FILE_CURSOR(cursor);
    if (infers)
        PL_TRY(pl_file_read_into(&cursor, file, 0, PL_MIN(file->size, sizeof start), start, err));
    for (const struct packing *each = packings; each < packings + PL_COUNT(packings); each++) {
        if (infers ? !has_magic(start, each->magic) : strcmp(compression, each->name) != 0)
            continue;
        return each->unpack
                   ? each->unpack(job, err)
                   : pl_fail(err, PLAIT_UNSUPPORTED,
                             "%s: this build cannot read %s: install %s and build Plait again",
                             file->name, each->name, each->package);
    }
    if (infers || strcmp(compression, "none") == 0)
        return PLAIT_OK;
    return pl_fail(err, PLAIT_UNSUPPORTED,
                   "%s: compression '%s' is not offered; gzip, zstd, bz2, xz and zip are",
                   file->name, compression);
}
