#include "format/chunked/chunk.h"

#include <endian.h>
#include <pthread.h>
#if PL_WITH_BLOSC
#include <blosc.h>
#endif

#include "format/chunked/shuffle.h"

enum { CHECKSUM_SIZE = 4, LARGEST_CHUNK = INT32_MAX - 64 };

plait_status pl_chunk_add_filter(pl_chunk_format *format, pl_filter filter, plait_error *err)
{
#if !PL_WITH_BLOSC
    if (filter.kind == PL_FILTER_BLOSC)
        return pl_fail(err, PLAIT_UNSUPPORTED, "this build of Plait has no Blosc");
#endif
    /* Decoding needs to know the size of what each filter but a checksum was given. */
    size_t count = format->filter_count;
    bool follows =
        !count || filter.kind == PL_FILTER_CRC32C ||
        (format->filters[count - 1].kind == PL_FILTER_SHUFFLE && filter.kind != PL_FILTER_SHUFFLE);
    if (!follows || count == PL_MAX_FILTERS)
        return pl_fail(err, PLAIT_UNSUPPORTED, "this order of codecs is not supported");
    format->filters[format->filter_count++] = filter;
    return PLAIT_OK;
}

void pl_chunk_coder_drop(pl_chunk_coder *coder)
{
    pl_file_cursor_close(&coder->cursor);
    pl_decompressor_drop(&coder->decompressor);
    pl_compressor_drop(&coder->compressor);
    pl_free(coder->packed);
    pl_free(coder->spare);
    pl_free(coder->encoded[0].at);
    pl_free(coder->encoded[1].at);
}

size_t pl_box_size(const pl_stored_array *array, const pl_box *box)
{
    size_t size = array->type->width;
    for (size_t axis = 0; axis < array->rank; axis++)
        size *= box->count[axis];
    return size;
}

void pl_fill_elements(void *data, size_t size, const void *element, size_t width)
{
    memcpy(data, element, PL_MIN(width, size));
    for (size_t done = width; done < size; done *= 2)
        memcpy((char *)data + done, data, PL_MIN(done, size - done));
}

void pl_swap_elements(void *data, size_t size, const plait_type *type)
{
    size_t width = type->width >> pl_is_complex(type);
    PL_DISPATCH(pl_swap_bytes)(data, size / width, width);
}

static uint32_t crc_table[256];

static void make_crc_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
        crc_table[byte] = crc;
    }
}

/* Little-endian. */
static uint32_t crc32c(pl_span bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_crc_table);
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes.count; i++)
        crc = crc >> 8 ^ crc_table[(crc ^ (uint8_t)bytes.at[i]) & 0xFF];
    return htole32(~crc);
}

plait_status pl_check_crc32c(pl_span *bytes, plait_error *err)
{
    if (bytes->count >= CHECKSUM_SIZE) {
        bytes->count -= CHECKSUM_SIZE;
        if (!memcmp(&(uint32_t){crc32c(*bytes)}, bytes->at + bytes->count, CHECKSUM_SIZE))
            return PLAIT_OK;
    }
    return pl_fail(err, PLAIT_CORRUPT, "the checksum does not match");
}

/* Copies a box between two layouts. */
static void copy_box(size_t rank, const int64_t *count, size_t width, const char *from,
                     const int64_t *from_strides, char *to, const int64_t *to_strides)
{
    while (rank && from_strides[rank - 1] == (int64_t)width &&
           to_strides[rank - 1] == (int64_t)width)
        width *= count[--rank];
    int64_t at[PL_MAX_RANK] = {0};
    for (size_t axis = 0; axis != SIZE_MAX;) {
        memcpy(to, from, width);
        for (axis = rank - 1; axis != SIZE_MAX && ++at[axis] == count[axis]; axis--) {
            from -= (at[axis] - 1) * from_strides[axis];
            to -= (at[axis] - 1) * to_strides[axis];
            at[axis] = 0;
        }
        if (axis != SIZE_MAX) {
            from += from_strides[axis];
            to += to_strides[axis];
        }
    }
}

static plait_status unpack_blosc(pl_span packed, char *plain, size_t size, plait_error *err)
{
#if PL_WITH_BLOSC
    size_t claimed;
    if (blosc_cbuffer_validate(packed.at, packed.count, &claimed) == 0 && claimed == size &&
        blosc_decompress_ctx(packed.at, plain, size, 1) == (int)size)
        return PLAIT_OK;
#endif
    return pl_fail(err, PLAIT_CORRUPT, "the Blosc data is damaged");
}

static plait_status check_size(pl_span bytes, size_t size, plait_error *err)
{
    if (bytes.count != size)
        return pl_fail(err, PLAIT_CORRUPT, "a chunk has %zu bytes, not %zu", bytes.count, size);
    return PLAIT_OK;
}

static plait_status undo(pl_chunk_coder *coder, pl_filter_kind kind, pl_span bytes, size_t width,
                         char *plain, size_t size, plait_error *err)
{
    if (kind == PL_FILTER_BLOSC)
        return unpack_blosc(bytes, plain, size, err);
    if (kind != PL_FILTER_SHUFFLE)
        return pl_decompress(&coder->decompressor, kind == PL_FILTER_ZSTD ? PL_ZSTD : PL_GZIP,
                             bytes, plain, size, err);
    PL_TRY(check_size(bytes, size, err));
    PL_DISPATCH(pl_unshuffle)(bytes.at, size / width, width, plain);
    return PLAIT_OK;
}

plait_status pl_chunk_decode(pl_chunk_coder *coder, const pl_stored_array *array,
                             const pl_chunk_format *format, size_t size, uint32_t skipped,
                             const pl_box *box, void *data, plait_error *err)
{
    size_t width = array->type->width, wanted;
    int64_t strides[PL_MAX_RANK];
    PL_TRY(pl_block_size(array->rank, box->count, width, strides, &wanted, err));
    bool whole =
        wanted == format->size && !memcmp(strides, format->strides, array->rank * sizeof *strides);
    pl_span bytes = {coder->packed, size};
    for (size_t i = format->filter_count; i--;) {
        pl_filter_kind kind = format->filters[i].kind;
        if (skipped >> i & 1)
            continue;
        if (kind == PL_FILTER_CRC32C) {
            PL_TRY(pl_check_crc32c(&bytes, err));
            continue;
        }
        char *plain = data;
        if (i || !whole) {
            char **idle = bytes.at == coder->packed ? &coder->spare : &coder->packed;
            PL_TRY(PL_RESERVE(idle, format->size, err));
            plain = *idle;
        }
        PL_TRY(undo(coder, kind, bytes, width, plain, format->size, err));
        bytes = (pl_span){plain, format->size};
    }
    PL_TRY(check_size(bytes, format->size, err));
    if (bytes.at != data && wanted) {
        for (size_t axis = 0; axis < array->rank; axis++)
            bytes.at += box->start[axis] % array->chunk[axis] * format->strides[axis];
        copy_box(array->rank, box->count, width, bytes.at, format->strides, data, strides);
    }
    if (format->swapped)
        pl_swap_elements(data, wanted, array->type);
    for (size_t i = 0; array->type->id == PLAIT_BOOL && i < wanted; i++)
        ((char *)data)[i] = (char)(((char *)data)[i] != 0);
    return PLAIT_OK;
}

static plait_status pack_blosc(const pl_filter *filter, pl_span plain, size_t width, pl_bytes *out,
                               plait_error *err)
{
#if PL_WITH_BLOSC
    size_t room = plain.count + BLOSC_MAX_OVERHEAD;
    pl_bytes_extend(out, room);
    PL_TRY(pl_bytes_check(out, err));
    int size = blosc_compress_ctx(filter->level, filter->shuffle, width, plain.count, plain.at,
                                  out->at, room, filter->name, 0, 1);
    out->count = PL_MAX(size, 0);
    if (size > 0)
        return PLAIT_OK;
#endif
    return pl_fail(err, PLAIT_UNSUPPORTED, "Blosc cannot compress with '%s'", filter->name);
}

static plait_status apply(pl_chunk_coder *coder, const pl_filter *filter, pl_span plain,
                          size_t width, pl_bytes *out, plait_error *err)
{
    if (filter->kind == PL_FILTER_BLOSC)
        return pack_blosc(filter, plain, width, out, err);
    if (filter->kind == PL_FILTER_CRC32C) {
        pl_bytes_add(out, plain.at, plain.count);
        pl_bytes_add(out, &(uint32_t){crc32c(plain)}, CHECKSUM_SIZE);
        return pl_bytes_check(out, err);
    }
    assert(filter->kind == PL_FILTER_ZSTD || filter->kind == PL_FILTER_GZIP);
    coder->compressor.codec = filter->kind == PL_FILTER_ZSTD ? PL_ZSTD : PL_GZIP;
    coder->compressor.level = filter->level;
    return pl_compress(&coder->compressor, plain, out, err);
}

plait_status pl_chunk_encode(pl_chunk_coder *coder, const pl_stored_array *array,
                             const pl_chunk_format *format, const pl_box *box, const void *data,
                             const void *fill, pl_span *out, plait_error *err)
{
    size_t width = array->type->width, given;
    int64_t strides[PL_MAX_RANK];
    if (format->size > LARGEST_CHUNK)
        return pl_fail(err, PLAIT_UNSUPPORTED, "a chunk of %zu bytes is too large to write",
                       format->size);
    PL_TRY(pl_block_size(array->rank, box->count, width, strides, &given, err));
    pl_span bytes = {data, format->size};
    if (given != format->size || format->swapped ||
        memcmp(strides, format->strides, array->rank * sizeof *strides) != 0) {
        PL_TRY(PL_RESERVE(&coder->spare, format->size, err));
        pl_fill_elements(coder->spare, format->size, fill, width);
        copy_box(array->rank, box->count, width, data, strides, coder->spare, format->strides);
        if (format->swapped)
            pl_swap_elements(coder->spare, format->size, array->type);
        bytes.at = coder->spare;
    }
    for (size_t i = 0; i < format->filter_count; i++) {
        pl_bytes *encoded = &coder->encoded[i % 2];
        encoded->count = 0;
        PL_TRY(apply(coder, &format->filters[i], bytes, width, encoded, err));
        bytes = (pl_span){encoded->at, encoded->count};
    }
    *out = bytes;
    return PLAIT_OK;
}

typedef struct strided {
    pl_chunk_coder *coder;
    const pl_file *file;
    size_t rank, width;
    const int64_t *count, *file_strides;
    /* For the part of the box from each axis on: its bytes, and how far they reach in the file. */
    int64_t size[PL_MAX_RANK + 1], reach[PL_MAX_RANK + 1];
} strided;

/* Reading over a short gap costs less than another call. */
static plait_status read_from_axis(const strided *s, size_t axis, uint64_t offset, char *data,
                                   plait_error *err)
{
    enum { LONGEST_READ = 4 << 20, LOCAL_GAP = 4096 };
    pl_chunk_coder *coder = s->coder;
    int64_t reach = s->reach[axis];
    if (axis == s->rank || reach == s->size[axis])
        return pl_file_read_into(&coder->cursor, s->file, offset, reach, data, err);
    if (reach <= LONGEST_READ &&
        (s->file->store->blocking || s->file_strides[axis] - s->size[axis + 1] <= LOCAL_GAP)) {
        PL_TRY(PL_RESERVE(&coder->packed, reach, err));
        PL_TRY(pl_file_read_into(&coder->cursor, s->file, offset, reach, coder->packed, err));
        copy_box(s->rank - axis, s->count + axis, s->width, coder->packed, s->file_strides + axis,
                 data, s->size + axis + 1);
        return PLAIT_OK;
    }
    for (int64_t i = 0; i < s->count[axis]; i++)
        PL_TRY(read_from_axis(s, axis + 1, offset + i * s->file_strides[axis],
                              data + i * s->size[axis + 1], err));
    return PLAIT_OK;
}

plait_status pl_read_strided(pl_chunk_coder *coder, const pl_stored_array *array,
                             const pl_chunk_format *format, const pl_file *file, uint64_t offset,
                             const pl_box *box, void *data, plait_error *err)
{
    strided s = {coder, file, array->rank, array->type->width, box->count, format->strides};
    s.size[s.rank] = s.reach[s.rank] = (int64_t)s.width;
    for (size_t axis = s.rank; axis--;) {
        s.size[axis] = s.size[axis + 1] * box->count[axis];
        s.reach[axis] = s.reach[axis + 1] + (box->count[axis] - 1) * format->strides[axis];
        offset += box->start[axis] * format->strides[axis];
    }
    if (s.size[0])
        PL_TRY(read_from_axis(&s, 0, offset, data, err));
    if (format->swapped)
        pl_swap_elements(data, s.size[0], array->type);
    return PLAIT_OK;
}
