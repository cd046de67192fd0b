#include "format/lines.h"

#include <strings.h>

#include "column/args.h"
#include "column/rows.h"
#include "format/decode.h"

enum { PIECE_ROWS = 1 << 15, PIECE_BYTES = 2 << 20, CACHED_CELLS = 1 << 15 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Joining cells */

static plait_status cells_of(pl_line_format *format, size_t column, const pl_vec *vec, pl_text *out,
                             pl_heap *heap, plait_error *err)
{
    /* How times are written may depend on which are present, so unused entries must not count. */
    if (vec->encoding != PL_DICTIONARY || vec->entries->length > vec->length / 2 ||
        vec->type->id == PLAIT_TIMESTAMP || vec->type->id == PLAIT_DURATION) {
        PL_AUTO pl_vec *flat = NULL;
        PL_TRY(pl_vec_flatten(vec, &flat, err));
        PL_TRY(pl_heap_keep(heap, flat, err));
        return format->cells(format, column, flat, out, heap, err);
    }
    PL_AUTO_FREE pl_text *entries = NULL;
    PL_TRY(PL_ALLOC(&entries, vec->entries->length, err));
    PL_TRY(format->cells(format, column, vec->entries, entries, heap, err));
    PL_DISPATCH(pl_gather)(sizeof *out, entries, vec->codes, vec->length, out);
    return PLAIT_OK;
}

PL_INLINE char *put_text(char *out, const pl_text *text)
{
    const char *from = pl_text_data(text);
    memcpy(out, from, 16);
    if (PL_UNLIKELY(text->length > 16)) {
        memcpy(out + 16, from + 16, 16);
        if (text->length > 32)
            memcpy(out, from, text->length);
    }
    return out + text->length;
}

/* `cells` has those of each column in turn, `stride` apart. */
static void join(const pl_line_format *format, const pl_text *cells, size_t stride, size_t rows,
                 pl_bytes *out)
{
    const pl_text *glue = format->glue.at;
    size_t width = format->glue.count - 1, size = rows * glue[width].length;
    for (size_t i = 0; i < width; i++)
        for (size_t row = 0; row < rows; row++)
            size += glue[i].length + cells[i * stride + row].length;
    char *at = pl_bytes_extend(out, size);
    for (size_t row = 0; at && row < rows; row++) {
        for (size_t i = 0; i < width; i++)
            at = put_text(put_text(at, &glue[i]), &cells[i * stride + row]);
        at = put_text(at, &glue[width]);
    }
}

plait_status pl_lines_add(pl_line_format *format, const pl_batch *batch, pl_bytes *out,
                          plait_error *err)
{
    size_t step = PL_MIN(batch->rows, CACHED_CELLS / (batch->width + 1) + 16);
    size_t stride = step | 4; /* columns must not share cache sets */
    PL_AUTO_FREE pl_text *cells = NULL;
    PL_TRY(PL_ALLOC(&cells, stride * batch->width, err));
    for (size_t first = 0; first < batch->rows; first += step) {
        size_t rows = PL_MIN(step, batch->rows - first);
        PL_AUTO pl_heap *heap = NULL;
        PL_TRY(pl_heap_new(&heap, err));
        for (size_t i = 0; i < batch->width; i++) {
            PL_AUTO pl_vec *slice = NULL;
            PL_TRY(pl_vec_slice(batch->columns[i], first, rows, &slice, err));
            PL_TRY(cells_of(format, i, slice, cells + i * stride, heap, err));
        }
        join(format, cells, stride, rows, out);
    }
    return pl_bytes_check(out, err);
}

/* Pieces */

static plait_status recode(const char *encoding, pl_bytes *text, plait_error *err)
{
    PL_AUTO_FREE pl_bytes recoded = {0};
    size_t room = 4 * text->count + 8, left = text->count;
    char *from = text->at, *to = pl_bytes_extend(&recoded, room);
    iconv_t converter;
    PL_TRY(pl_bytes_check(&recoded, err));
    PL_TRY(pl_open_converter(encoding, false, &converter, err));
    iconv(converter, &from, &left, &to, &room);
    iconv(converter, NULL, NULL, &to, &room);
    iconv_close(converter);
    if (left)
        return pl_fail(err, PLAIT_INVALID, "encoding '%s' has no character '%.*s'", encoding,
                       PL_MAX(__builtin_clz(~((unsigned)(uint8_t)*from << 24)), 1), from);
    pl_free(text->at);
    *text = (pl_bytes){PL_MOVE(recoded.at), recoded.count - room};
    return PLAIT_OK;
}

/* Empties `text` into the empty `out`. gzip members and Zstd frames may follow one another. */
static plait_status pack(const pl_line_format *format, pl_compressor *compressor, pl_bytes *text,
                         pl_bytes *out, plait_error *err)
{
    if (format->encoding)
        PL_TRY(recode(format->encoding, text, err));
    if (format->compresses)
        PL_TRY(pl_compress(compressor, (pl_span){text->at ? text->at : "", text->count}, out, err));
    else
        *out = (pl_bytes){PL_MOVE(text->at), text->count};
    text->count = 0;
    return PLAIT_OK;
}

typedef struct line_encoder {
    pl_encoder encoder;
    pl_line_format *format;
    pl_compressor compressor;
    pl_bytes text;
    size_t last_size;
} line_encoder;

static plait_status add(pl_encoder *encoder, const pl_batch *batch, plait_error *err)
{
    line_encoder *self = (line_encoder *)encoder;
    PL_TRY(PL_RESERVE(&self->text.at, self->last_size, err));
    PL_TRY(pl_lines_add(self->format, batch, &self->text, err));
    encoder->rows += batch->rows;
    encoder->bytes = self->text.count;
    return PLAIT_OK;
}

static void destroy_piece(void *piece)
{
    pl_free(((pl_piece *)piece)->bytes.at);
}

static plait_status cut(pl_encoder *encoder, pl_piece **out, plait_error *err)
{
    line_encoder *self = (line_encoder *)encoder;
    PL_AUTO pl_piece *piece = NULL;
    PL_TRY(PL_REF_NEW(&piece, destroy_piece, err));
    self->last_size = self->text.count;
    PL_TRY(pack(self->format, &self->compressor, &self->text, &piece->bytes, err));
    encoder->rows = encoder->bytes = 0;
    *out = PL_MOVE(piece);
    return PLAIT_OK;
}

static void destroy_encoder(void *encoder)
{
    line_encoder *self = encoder;
    pl_compressor_drop(&self->compressor);
    pl_free(self->text.at);
}

static plait_status open_encoder(pl_file_format *format, pl_encoder **out, plait_error *err)
{
    line_encoder *self;
    PL_TRY(PL_REF_NEW(&self, destroy_encoder, err));
    self->encoder.add = add;
    self->encoder.cut = cut;
    self->format = (pl_line_format *)format;
    self->compressor = self->format->compression;
    *out = &self->encoder;
    return PLAIT_OK;
}

static plait_status head(pl_file_format *format, size_t partition, int last_old, pl_bytes *out,
                         plait_error *err)
{
    const pl_line_format *self = (pl_line_format *)format;
    __attribute__((cleanup(pl_compressor_drop))) pl_compressor compressor = self->compression;
    PL_AUTO_FREE pl_bytes text = {0};
    pl_bytes_printf(&text, "%s", self->has_mark && last_old < 0 ? BYTE_ORDER_MARK : "");
    /* A last line without its end would merge with the first new one. */
    const pl_text *end = &self->glue.at[self->glue.count - 1];
    if (last_old >= ' ' && !self->compresses && pl_text_data(end)[end->length - 1] == '\n')
        pl_bytes_add(&text, "\n", 1);
    if (!self->header_once || partition == 0)
        pl_bytes_add(&text, self->header.at, self->header.count);
    PL_TRY(pl_bytes_check(&text, err));
    return pack(self, &compressor, &text, out, err);
}

/* Options */

static plait_status read_encoding(pl_line_format *self, const plait_value *args, plait_error *err)
{
    static const char *const marked[][2] = {
        {"utf8sig", "UTF-8"}, {"utf16", "UTF-16LE"}, {"utf32", "UTF-32LE"}};
    const char *encoding = "utf8";
    char name[PL_ENCODING_NAME];
    PL_TRY(pl_arg_text(args, "encoding", &encoding, err));
    pl_encoding_name(encoding, name);
    if (strcasecmp(name, "utf8") == 0)
        return PLAIT_OK;
    /* iconv would put a byte order mark before every piece. */
    for (size_t i = 0; i < PL_COUNT(marked); i++)
        if (strcasecmp(name, marked[i][0]) == 0)
            encoding = marked[i][1], self->has_mark = true;
    return pl_strndup(encoding, strlen(encoding), &self->encoding, err);
}

plait_status pl_line_format_new(void *out, size_t size, void (*destroy)(void *),
                                const plait_value *args, plait_error *err)
{
    enum { NONE, GZIP, ZSTD };
    PL_AUTO pl_line_format *self = NULL;
    int codec = NONE;
    int64_t level = 0;
    PL_TRY(pl_ref_new(&self, size, destroy, err));
    PL_TRY(pl_heap_new(&self->heap, err));
    PL_TRY(pl_arg_choice(args, "compression", "none gzip zstd", &codec, err));
    PL_TRY(pl_arg_int(args, "compression_level", &level, err));
    PL_TRY(read_encoding(self, args, err));
    self->compresses = codec != NONE;
    self->compression = (pl_compressor){codec == GZIP ? PL_GZIP : PL_ZSTD, (int)level};
    self->format.open = open_encoder;
    self->format.head = head;
    self->format.most_rows = PIECE_ROWS;
    self->format.most_bytes = PIECE_BYTES;
    *(pl_line_format **)out = PL_MOVE(self);
    return PLAIT_OK;
}

void pl_line_format_drop(void *format)
{
    pl_line_format *self = format;
    pl_free(self->glue.at);
    pl_free(self->header.at);
    pl_free(self->encoding);
    pl_release(self->heap);
}

plait_status pl_line_format_glue(pl_line_format *format, pl_span text, plait_error *err)
{
    pl_text copy;
    PL_TRY(pl_heap_copy(format->heap, text.at, text.count, &copy, err));
    return PL_PUSH(&format->glue, copy, err);
}
