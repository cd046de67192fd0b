/* Foreign Arrow arrays as vectors. The interface does not give the size of buffers, so those are
 * trusted; counts, offsets and indices are checked against each other. */
#include <stdlib.h>

#include "column/arrow.h"

enum { SMALLEST_PAGE = 4096, MILLISECONDS_PER_DAY = 86400000 };

/* How far it is safe to read in a foreign buffer that ends at `end`: to the end of that page. */
static uintptr_t readable_limit(const void *end)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return (uintptr_t)end;
#else
    return PL_CEIL_DIV((uintptr_t)end, SMALLEST_PAGE) * SMALLEST_PAGE;
#endif
}

static plait_status damaged(const char *what, plait_error *err)
{
    return pl_fail(err, PLAIT_CORRUPT, "an Arrow array has %s", what);
}

static plait_status check_shape(const pl_arrow_rows *from, int64_t buffers, plait_error *err)
{
    const struct ArrowArray *array = from->array;
    if (array->length < 0 || array->offset < 0 || from->count >= PL_NO_ROW ||
        from->start + from->count > (size_t)array->length)
        return damaged("the wrong length", err);
    if (array->n_buffers < buffers || array->n_children != from->schema->n_children ||
        !array->dictionary != !from->schema->dictionary ||
        (buffers > 1 && from->count && !array->buffers[1]))
        return damaged("parts that do not match its type", err);
    return PLAIT_OK;
}

static size_t first_row(const pl_arrow_rows *from)
{
    return (size_t)from->array->offset + from->start;
}

static pl_arrow_rows child_rows(const pl_arrow_rows *from, size_t child, size_t start, size_t count)
{
    return (pl_arrow_rows){from->schema->children[child], from->array->children[child], from->owner,
                           start, count};
}

/* Element `row` of a buffer of signed integers, which need not be aligned. */
PL_INLINE int64_t integer_at(const void *buffer, size_t width, size_t row)
{
    const char *at = (const char *)buffer + row * width;
    int16_t narrow;
    int32_t middle;
    int64_t wide;
    switch (width) {
    case 1:
        return (int8_t)*at;
    case 2:
        return memcpy(&narrow, at, sizeof narrow), narrow;
    case 4:
        return memcpy(&middle, at, sizeof middle), middle;
    default:
        return memcpy(&wide, at, sizeof wide), wide;
    }
}

/* The width of the integer format `letter`, or 0. */
static size_t integer_width(char letter)
{
    static const char letters[] = "cCsSiIlL";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? (size_t)1 << (found - letters) / 2 : 0;
}

static const uint8_t *validity(const pl_arrow_rows *from)
{
    return from->array->null_count ? from->array->buffers[0] : NULL;
}

PL_INLINE bool bit_at(const uint8_t *bits, size_t position)
{
    return bits[position / 8] >> position % 8 & 1;
}

bool pl_arrow_has_nulls(const pl_arrow_rows *from)
{
    const struct ArrowArray *array = from->array;
    if (from->start + from->count > (size_t)array->length || array->n_buffers < 1 ||
        !validity(from))
        return false;
    if (array->null_count > 0 && from->count == (size_t)array->length)
        return true;
    for (size_t i = 0; i < from->count; i++)
        if (!bit_at(validity(from), first_row(from) + i))
            return true;
    return false;
}

static void unpack_bits(const uint8_t *bits, size_t first, size_t count, uint8_t *out)
{
    size_t i = 0;
    for (; i < count && (first + i) % 8; i++)
        out[i] = bit_at(bits, first + i);
    for (; i < count; i += 8) {
        uint64_t spread = bits[(first + i) / 8] * UINT64_C(0x0101010101010101) & 0x8040201008040201;
        spread = (spread + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101;
        memcpy(out + i, &spread, sizeof spread);
    }
}

static size_t stored_width(const char *format, const plait_type *type)
{
    if (type->id == PLAIT_DECIMAL) {
        const char *last = strrchr(format, ',');
        return last != strchr(format, ',') ? strtoul(last + 1, NULL, 10) / 8 : type->width;
    }
    if (type->id == PLAIT_TIME && type->unit <= PL_MILLISECONDS)
        return sizeof(int32_t);
    return strcmp(format, "tdm") == 0 ? sizeof(int64_t) : type->width;
}

static plait_status read_fixed(const pl_arrow_rows *from, const plait_type *type, pl_vec **out,
                               plait_error *err)
{
    size_t width = stored_width(from->schema->format, type), count = from->count;
    const char *data = (const char *)from->array->buffers[1] + first_row(from) * width;
    const char *end = data + ((size_t)from->array->length - from->start) * width;
    if (width == type->width && (uintptr_t)data % PL_MIN(width, 8) == 0 &&
        (uintptr_t)data + count * width + PL_PADDING <= readable_limit(end) &&
        !(pl_uses_nan(type) && validity(from)))
        return pl_vec_wrap(type, count, data, from->owner, out, err);

    PL_TRY(pl_vec_new(type, count, out, err));
    char *to = (*out)->data;
    if (width == type->width) {
        memcpy(to, data, count * width);
        return PLAIT_OK;
    }
    for (size_t i = 0; i < count; i++) {
        __int128 number = width < sizeof number ? integer_at(data, width, i) : 0;
        if (width > sizeof number)
            memcpy(&number, data + i * width, sizeof number);
        if (type->id == PLAIT_DATE)
            number = (int64_t)number / MILLISECONDS_PER_DAY -
                     ((int64_t)number % MILLISECONDS_PER_DAY < 0);
        memcpy(to + i * type->width, &number, type->width);
    }
    return PLAIT_OK;
}

/* A view of foreign bytes, or of a copy if their padding would reach `limit`. */
PL_INLINE plait_status view_text(pl_heap *heap, const char *data, size_t length, uintptr_t limit,
                                 pl_text *out, plait_error *err)
{
    if (PL_UNLIKELY(length > INT32_MAX))
        return pl_fail(err, PLAIT_OVERFLOW, "a string is longer than 2 GiB");
    if (PL_UNLIKELY((uintptr_t)data + length + PL_PADDING > limit))
        return pl_heap_copy(heap, length ? data : "", length, out, err);
    *out = pl_text_view(data, length);
    return PLAIT_OK;
}

PL_INLINE plait_status read_offset_text(const pl_arrow_rows *from, size_t width, pl_heap *heap,
                                        pl_text *out, plait_error *err)
{
    const struct ArrowArray *array = from->array;
    const void *offsets = array->buffers[1];
    const char *bytes = array->buffers[2] ? array->buffers[2] : "";
    int64_t size = integer_at(offsets, width, (size_t)(array->offset + array->length));
    size_t first = first_row(from), count = from->count;
    int64_t start = integer_at(offsets, width, first);
    if (start < 0 || size < start || (size && !array->buffers[2]))
        return damaged("offsets outside its text", err);
    uintptr_t limit = size ? readable_limit(bytes + size) : 0;
    for (size_t i = 0; i < count; i++) {
        int64_t end = integer_at(offsets, width, first + i + 1);
        if (PL_UNLIKELY(end < start || end > size))
            return damaged("offsets that are out of order", err);
        PL_TRY(view_text(heap, bytes + start, (size_t)(end - start), limit, &out[i], err));
        start = end;
    }
    return PLAIT_OK;
}

/* Arrow's views are ours, but for a buffer's number and an offset in place of the pointer. */
static plait_status read_views(const pl_arrow_rows *from, pl_heap *heap, pl_text *out,
                               plait_error *err)
{
    const struct ArrowArray *array = from->array;
    const void *sizes = array->buffers[array->n_buffers - 1];
    const uint8_t *valid = validity(from);
    size_t first = first_row(from);
    memcpy(out, (const char *)array->buffers[1] + first * sizeof *out, from->count * sizeof *out);
    for (size_t i = 0; i < from->count; i++) {
        size_t length = valid && !bit_at(valid, first + i) ? 0 : out[i].length;
        if (length <= PL_TEXT_INLINE) {
            out[i] = pl_text_view(out[i].inlined, length);
            continue;
        }
        size_t buffer = (uint32_t)out[i].words[1], offset = out[i].words[1] >> 32;
        size_t size =
            buffer + 3 < (size_t)array->n_buffers ? (size_t)integer_at(sizes, 8, buffer) : 0;
        if (offset + length > size)
            return damaged("a view outside its text", err);
        const char *bytes = array->buffers[2 + buffer];
        PL_TRY(view_text(heap, bytes + offset, length, readable_limit(bytes + size), &out[i], err));
    }
    return PLAIT_OK;
}

static plait_status read_text(const pl_arrow_rows *from, const plait_type *type, pl_vec **out,
                              plait_error *err)
{
    const char *format = from->schema->format;
    pl_heap *heap;
    PL_TRY(pl_vec_new_text(type, from->count, out, &heap, err));
    PL_TRY(pl_heap_keep(heap, from->owner, err));
    pl_text *texts = (*out)->data;
    PL_TRY(check_shape(from, *format == 'w' ? 2 : 3, err));
    if (*format == 'v')
        return read_views(from, heap, texts, err);
    if (*format == 'U' || *format == 'Z')
        return read_offset_text(from, sizeof(int64_t), heap, texts, err);
    if (*format != 'w')
        return read_offset_text(from, sizeof(int32_t), heap, texts, err);

    size_t width = strtoul(format + 2, NULL, 10);
    const char *bytes = (const char *)from->array->buffers[1] + first_row(from) * width;
    uintptr_t limit = width ? readable_limit(bytes + from->count * width) : 0;
    for (size_t i = 0; i < from->count; i++)
        PL_TRY(view_text(heap, bytes + i * width, width, limit, &texts[i], err));
    return PLAIT_OK;
}

/* Where the items of a row start and end in the child, for any of the layouts of lists. */
static void locate_items(const pl_arrow_rows *from, size_t row, int64_t *start, int64_t *end)
{
    const char *format = from->schema->format;
    const void *const *buffers = from->array->buffers;
    if (format[1] == 'w') {
        int64_t size = strtol(format + 3, NULL, 10);
        *start = (int64_t)row * size;
        *end = *start + size;
        return;
    }
    bool views = format[1] == 'v';
    size_t width = format[1 + views] == 'L' ? sizeof(int64_t) : sizeof(int32_t);
    *start = integer_at(buffers[1], width, row);
    *end = views ? *start + integer_at(buffers[2], width, row)
                 : integer_at(buffers[1], width, row + 1);
}

static plait_status read_list(const pl_arrow_rows *from, pl_vec *vec, plait_error *err)
{
    char layout = from->schema->format[1];
    PL_TRY(check_shape(from, layout == 'w' ? 1 : layout == 'v' ? 3 : 2, err));
    int64_t lowest = INT64_MAX, highest = 0, start, end;
    for (size_t i = 0; i < from->count; i++) {
        locate_items(from, first_row(from) + i, &start, &end);
        if (start < 0 || end < start)
            return damaged("offsets that are out of order", err);
        lowest = PL_MIN(lowest, start);
        highest = PL_MAX(highest, end);
    }
    lowest = PL_MIN(lowest, highest);
    for (size_t i = 0; i < from->count; i++) {
        locate_items(from, first_row(from) + i, &start, &end);
        ((pl_extent *)vec->data)[i] =
            (pl_extent){(uint32_t)(start - lowest), (uint32_t)(end - start)};
    }
    pl_arrow_rows items = child_rows(from, 0, (size_t)lowest, (size_t)(highest - lowest));
    return pl_arrow_read(&items, pl_type_field(vec->type, 0), &vec->children[0], err);
}

plait_status pl_arrow_indices(const pl_arrow_rows *from, uint32_t **out, plait_error *err)
{
    PL_TRY(check_shape(from, 2, err));
    char letter = *from->schema->format;
    size_t width = integer_width(letter), first = first_row(from);
    if (!width)
        return damaged("indices that are not integers", err);
    uint64_t mask = letter < 'a' ? UINT64_MAX >> (64 - 8 * width) : UINT64_MAX;
    const uint8_t *valid = validity(from);
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(PL_ALLOC(&rows, from->count, err));
    for (size_t i = 0; i < from->count; i++) {
        uint64_t index = (uint64_t)integer_at(from->array->buffers[1], width, first + i) & mask;
        if (valid && !bit_at(valid, first + i))
            index = PL_NO_ROW;
        else if (index >= (uint64_t)from->array->dictionary->length)
            return damaged("an index outside its dictionary", err);
        rows[i] = (uint32_t)index;
    }
    *out = PL_MOVE(rows);
    return PLAIT_OK;
}

plait_status pl_arrow_entries(const pl_arrow_rows *from, const plait_type *type, pl_vec **out,
                              plait_error *err)
{
    PL_TRY(check_shape(from, 2, err));
    const struct ArrowArray *entries = from->array->dictionary;
    return pl_arrow_read(&(pl_arrow_rows){from->schema->dictionary, entries, from->owner, 0,
                                          (size_t)entries->length},
                         type, out, err);
}

static plait_status read_runs(const pl_arrow_rows *from, const plait_type *type, pl_vec **out,
                              plait_error *err)
{
    const struct ArrowArray *ends = from->array->children[0];
    size_t width = integer_width(*from->schema->children[0]->format), run = 0;
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(PL_ALLOC(&rows, from->count, err));
    for (size_t i = 0; i < from->count; i++) {
        while (run < (size_t)ends->length &&
               (size_t)integer_at(ends->buffers[1], width, (size_t)ends->offset + run) <=
                   first_row(from) + i)
            run++;
        if (run == (size_t)ends->length)
            return damaged("runs that end too soon", err);
        rows[i] = (uint32_t)run;
    }
    PL_AUTO pl_vec *values = NULL;
    pl_arrow_rows used = child_rows(from, 1, 0, run + 1);
    PL_TRY(pl_arrow_read(&used, type, &values, err));
    return pl_vec_take(values, rows, from->count, out, err);
}

/* Leaves `*out` for the caller to release, even on failure. */
static plait_status read_elements(const pl_arrow_rows *from, const plait_type *type, pl_vec **out,
                                  plait_error *err)
{
    if (pl_is_textual(type))
        return read_text(from, type, out, err);
    PL_TRY(check_shape(from, type->id >= PLAIT_LIST ? 1 : 2, err));
    if (type->id != PLAIT_BOOL && type->id < PLAIT_LIST)
        return read_fixed(from, type, out, err);

    PL_TRY(pl_vec_new(type, from->count, out, err));
    pl_vec *vec = *out;
    if (type->id == PLAIT_BOOL) {
        unpack_bits(from->array->buffers[1], first_row(from), from->count, vec->data);
        return PLAIT_OK;
    }
    if (type->id != PLAIT_STRUCT)
        return read_list(from, vec, err);
    memset(vec->data, 0, from->count);
    for (size_t i = 0; i < pl_type_field_count(type); i++) {
        pl_arrow_rows field = child_rows(from, i, first_row(from), from->count);
        PL_TRY(pl_arrow_read(&field, pl_type_field(type, i), &vec->children[i], err));
    }
    return PLAIT_OK;
}

plait_status pl_arrow_read(const pl_arrow_rows *from, const plait_type *type, pl_vec **out,
                           plait_error *err)
{
    PL_TRY(check_shape(from, 0, err));
    PL_AUTO pl_vec *vec = NULL;
    if (!from->count || type->id == PLAIT_NULL) {
        PL_TRY(pl_vec_nulls(type, from->count, &vec, err));
        return pl_vec_flatten(vec, out, err);
    }
    if (from->schema->dictionary) {
        PL_AUTO_FREE uint32_t *rows = NULL;
        PL_TRY(pl_arrow_indices(from, &rows, err));
        PL_TRY(pl_arrow_entries(from, type, &vec, err));
        return pl_vec_take_or_missing(vec, rows, from->count, out, err);
    }
    if (strcmp(from->schema->format, "+r") == 0)
        return read_runs(from, type, out, err);

    PL_TRY(read_elements(from, type, &vec, err));
    if (validity(from)) {
        PL_TRY(pl_vec_own_valid(vec, err));
        unpack_bits(validity(from), first_row(from), from->count, vec->valid);
        pl_vec_settle_valid(vec);
    }
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}
