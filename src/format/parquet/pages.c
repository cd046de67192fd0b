#include "format/parquet/pages.h"

enum {
    LIKELY_HEADER = 256,
    LARGEST_HEADER = 16 << 20,
    SMALLEST_READ = 32 << 10, /* with a body, so that tiny pages share a system call */
    SMALL_CHUNK = 64 << 10,   /* comes in one read */
    UNCOUNTED_HEADER = 100,   /* early parquet-mr left the dictionary's out of the chunk's size */
};

enum stored_codec { UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4, ZSTD, LZ4_RAW };

void pq_input_drop(pq_input *input)
{
    pl_file_cursor_close(&input->cursor);
    pl_decompressor_drop(&input->decompressor);
}

void pq_pages_drop(pq_pages *pages)
{
    pl_release(pages->window.owner);
    *pages = (pq_pages){0};
}

bool pq_chunk_extent(const pq_chunk *chunk, const pl_file *file, pl_byte_range *out)
{
    uint64_t start = (uint64_t)chunk->data_offset, size = (uint64_t)chunk->packed_size;
    if (chunk->dictionary_offset > 0)
        start = PL_MIN(start, (uint64_t)chunk->dictionary_offset);
    *out = (pl_byte_range){start, PL_MIN(start + size + UNCOUNTED_HEADER, file->size)};
    return start <= file->size && size <= file->size - start;
}

plait_status pq_pages_start(pq_pages *pages, pq_input *input, const pl_file *file,
                            const pq_column *column, plait_error *err)
{
    const pq_chunk *chunk = &column->chunk;
    pq_pages_drop(pages);
    if (PQ_HAS(column, PQ_COLUMN_ENCRYPTED))
        return pl_fail(err, PLAIT_UNSUPPORTED, "encrypted columns are not supported");
    if (column->other_file.count)
        return pl_fail(err, PLAIT_UNSUPPORTED, "its data is in other files: read those instead");
    if ((uint64_t)chunk->codec > LZ4_RAW || chunk->codec == LZO)
        return pl_fail(err, PLAIT_UNSUPPORTED, "%s compression is not supported",
                       chunk->codec == LZO ? "LZO" : "its");
    pl_byte_range extent;
    if (!pq_chunk_extent(chunk, file, &extent))
        return pq_damaged(err, "the file is damaged: the column lies outside it");
    *pages = (pq_pages){.input = input,
                        .file = file,
                        .chunk = chunk,
                        .next = extent.from,
                        .stated_end = extent.from + (uint64_t)chunk->packed_size,
                        .end = extent.to};
    return PLAIT_OK;
}

/* A buffer for `size` bytes, placed so that byte `aligned` starts a cache line. */
static plait_status new_bytes(size_t size, size_t aligned, pq_bytes *out, plait_error *err)
{
    PL_TRY(pl_buf_new(size + PL_CACHE_LINE, 1, &out->owner, err));
    size_t shift = -((uintptr_t)out->owner->data + aligned) % PL_CACHE_LINE;
    out->span = (pl_span){out->owner->data + shift, size};
    return PLAIT_OK;
}

/* What the window holds from `offset` on. */
static pl_span held_from(const pq_pages *pages, uint64_t offset)
{
    uint64_t skipped = offset - pages->window_start;
    if (offset < pages->window_start || skipped >= pages->window.span.count)
        return (pl_span){0};
    return (pl_span){pages->window.span.at + skipped, pages->window.span.count - skipped};
}

static plait_status move_window(pq_pages *pages, uint64_t offset, size_t size, size_t aligned,
                                plait_error *err)
{
    /* Released first, so that the allocator hands back the block that is still in cache. */
    pl_release(pages->window.owner);
    pages->window = (pq_bytes){0};
    PL_AUTO pq_bytes fresh = {0};
    size = PL_MIN(size, pages->end - offset);
    PL_TRY(new_bytes(size, aligned, &fresh, err));
    PL_TRY(pl_file_read_into(&pages->input->cursor, pages->file, offset, size,
                             (char *)fresh.span.at, err));
    pages->window = (pq_bytes){PL_MOVE(fresh.owner), fresh.span};
    pages->window_start = offset;
    return PLAIT_OK;
}

/* A header does not give its own length, so one that fails to parse gets more bytes. */
static plait_status read_header(pq_pages *pages, pq_page *out, plait_error *err)
{
    for (;;) {
        pl_span in = held_from(pages, pages->next);
        size_t held = in.count;
        if (held &&
            pq_thrift_read(&in, &pq_page_header_layout, &out->header, NULL, "", NULL) == PLAIT_OK) {
            out->body = pages->next + held - in.count;
            return PLAIT_OK;
        }
        if (held >= PL_MIN(pages->end - pages->next, LARGEST_HEADER))
            return pq_damaged(err, "the page header at byte %" PRIu64 " is damaged", pages->next);
        size_t least = pages->chunk->packed_size <= SMALL_CHUNK ? SMALL_CHUNK : LIKELY_HEADER;
        PL_TRY(move_window(pages, pages->next, least + 8 * held, 0, err));
    }
}

plait_status pq_pages_next(pq_pages *pages, pq_page *out, plait_error *err)
{
    const pq_page_header *header = &out->header;
    do {
        if (pages->next >= pages->stated_end)
            return pq_damaged(err, "it is damaged: its pages end before its rows do");
        PL_TRY(read_header(pages, out, err));
        if ((uint64_t)header->packed_size > pages->end - out->body ||
            (uint64_t)header->plain_size > INT32_MAX || (uint64_t)header->type > PQ_DATA_PAGE_V2 ||
            (uint64_t)header->contents.count > INT32_MAX ||
            (header->type != PQ_INDEX_PAGE && !header->contents.present))
            return pq_damaged(err, "the page header at byte %" PRIu64 " is damaged", pages->next);
        pages->next = out->body + (uint64_t)header->packed_size;
    } while (header->type == PQ_INDEX_PAGE);
    return PLAIT_OK;
}

plait_status pq_pages_read(pq_pages *pages, const pq_page *page, pl_span *levels, pq_bytes *out,
                           plait_error *err)
{
    static const pl_codec codecs[] = {
        [SNAPPY] = PL_SNAPPY,  [GZIP] = PL_GZIP, [BROTLI] = PL_BROTLI,
        [LZ4] = PL_LZ4_HADOOP, [ZSTD] = PL_ZSTD, [LZ4_RAW] = PL_LZ4,
    };
    const pq_page_header *header = &page->header;
    const pq_page_contents *contents = &header->contents;
    size_t packed_size = (size_t)header->packed_size, plain_size = (size_t)header->plain_size;
    if (held_from(pages, page->body).count < PL_MAX(packed_size, 1))
        PL_TRY(move_window(pages, page->body, PL_MAX(packed_size + LIKELY_HEADER, SMALLEST_READ),
                           packed_size, err));
    pl_span packed = {pages->window.span.at + (page->body - pages->window_start), packed_size};
    if (PQ_HAS(header, PQ_PAGE_CHECKSUM) && pl_crc32(packed) != (uint32_t)header->checksum)
        return pq_damaged(err, "the page at byte %" PRIu64 " is damaged: its checksum is wrong",
                          page->body);

    bool is_compressed = pages->chunk->codec != UNCOMPRESSED;
    *levels = (pl_span){packed.at, 0};
    if (header->type == PQ_DATA_PAGE_V2) {
        size_t most = PL_MIN(packed_size, plain_size);
        if ((uint64_t)contents->repetition_bytes > most ||
            (uint64_t)contents->definition_bytes > most - (size_t)contents->repetition_bytes)
            return pq_damaged(err, "the page at byte %" PRIu64 " is damaged", page->body);
        levels->count = (size_t)(contents->repetition_bytes + contents->definition_bytes);
        packed.at += levels->count, packed.count -= levels->count, plain_size -= levels->count;
        is_compressed &= contents->is_compressed || !PQ_HAS(contents, PQ_V2_IS_COMPRESSED);
    }
    if (!is_compressed || !plain_size) {
        *out = (pq_bytes){pl_retain(pages->window.owner),
                          {packed.at, is_compressed ? 0 : packed.count}};
        return PLAIT_OK;
    }
    pl_codec codec = codecs[pages->chunk->codec];
    const char *stored = pl_codec_stored(codec, packed, plain_size);
    if (stored) {
        *out = (pq_bytes){pl_retain(pages->window.owner), {stored, plain_size}};
        return PLAIT_OK;
    }
    PL_AUTO pq_bytes plain = {0};
    PL_TRY(new_bytes(plain_size, plain_size, &plain, err));
    plait_status status = pl_decompress(&pages->input->decompressor, codec, packed,
                                        (char *)plain.span.at, plain_size, err);
    PL_TRY(pl_context(status, err, "the page at byte %" PRIu64, page->body));
    *out = (pq_bytes){PL_MOVE(plain.owner), plain.span};
    return PLAIT_OK;
}
