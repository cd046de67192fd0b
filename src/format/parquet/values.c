#include "format/parquet/values.h"

#include "base/utf8.h"
#include "format/chunked/shuffle.h"
#include "format/parquet/unpack.h"

static plait_status too_short(plait_error *err)
{
    return pq_damaged(err, "a page is damaged: it holds too few values");
}

static plait_status unknown_encoding(int64_t encoding, plait_error *err)
{
    return pl_fail(err, PLAIT_UNSUPPORTED, "encoding %" PRId64 " is not supported for this type",
                   encoding);
}

static plait_status check_text(const pq_node *leaf, const char *from, const char *to,
                               plait_error *err)
{
    if (leaf->type->id == PLAIT_TEXT && !pl_utf8_valid(from, (size_t)(to - from)))
        return pq_damaged(err, "its text is not valid UTF-8");
    return PLAIT_OK;
}

/* Byte arrays */

/* A vector for the caller to fill with views into `owner`. A decimal's are converted later. */
static plait_status new_views(const pq_node *leaf, size_t count, const pl_buf *owner, pl_vec **out,
                              plait_error *err)
{
    const plait_type *type = pl_is_textual(leaf->type) ? leaf->type : pl_type(PLAIT_BINARY);
    PL_TRY(pl_vec_new(type, count, out, err));
    (*out)->heap = pl_retain(owner);
    return PLAIT_OK;
}

/* Lengths below 128 are ASCII, so UTF-8 is checked across them, many values at a time. */
static plait_status view_plain(const pq_node *leaf, pl_span in, size_t count, pl_text *views,
                               plait_error *err)
{
    const char *at = in.at, *end = in.at + in.count, *unchecked = at;
    for (size_t i = 0; i < count; i++) {
        size_t length = pq_load_u32(at);
        if (PL_UNLIKELY(length + 4 > (size_t)(end - at)))
            return too_short(err);
        if (PL_UNLIKELY(length & 0x80808080)) {
            PL_TRY(check_text(leaf, unchecked, at, err));
            unchecked = at + 4;
        }
        views[i] = pl_text_view(at + 4, length);
        at += 4 + length;
    }
    return check_text(leaf, unchecked, at, err);
}

/* Values laid end to end are valid if the whole is, and none starts inside a character. */
static plait_status view_joined(const pq_node *leaf, pl_span in, const uint32_t *lengths,
                                size_t count, pl_text *views, plait_error *err)
{
    const char *at = in.at, *end = in.at + in.count;
    for (size_t i = 0; i < count; at += lengths[i++]) {
        if (lengths[i] > (size_t)(end - at))
            return too_short(err);
        if (PL_UNLIKELY(lengths[i] && (*at & 0xc0) == 0x80))
            PL_TRY(check_text(leaf, at, at + 1, err));
        views[i] = pl_text_view(at, lengths[i]);
    }
    return check_text(leaf, in.at, at, err);
}

/* Undoes DELTA_BYTE_ARRAY or DELTA_LENGTH_BYTE_ARRAY: `*bytes` becomes the values end to end. */
static plait_status join_deltas(int64_t encoding, pq_bytes *bytes, size_t count, pl_buf **lengths,
                                plait_error *err)
{
    PL_AUTO pl_buf *prefixes = NULL;
    if (encoding == PQ_DELTA_BYTE_ARRAY)
        PL_TRY(pq_delta_decode(&bytes->span, count, 4, &prefixes, err));
    PL_TRY(pq_delta_decode(&bytes->span, count, 4, lengths, err));
    if (!prefixes)
        return PLAIT_OK;

    const uint32_t *shared = (const uint32_t *)prefixes->data;
    uint32_t *own = (uint32_t *)(*lengths)->data;
    size_t total = 0, stored = 0, previous = 0;
    for (size_t i = 0; i < count; i++) {
        stored += own[i];
        if (shared[i] > previous || stored > bytes->span.count)
            return too_short(err);
        previous = (size_t)shared[i] + own[i];
        total += previous;
    }
    pl_buf *joined;
    PL_TRY(pl_buf_new(total, 1, &joined, err));
    const char *suffix = bytes->span.at, *last = joined->data;
    char *to = joined->data;
    for (size_t i = 0; i < count; i++) {
        memcpy(to, last, shared[i]);
        memcpy(to + shared[i], suffix, own[i]);
        suffix += own[i];
        own[i] += shared[i];
        last = to;
        to += own[i];
    }
    PL_REPLACE(&bytes->owner, joined);
    bytes->span = (pl_span){joined->data, total};
    return PLAIT_OK;
}

/* From big-endian two's complement of any length. */
static plait_status decimals_of(const pq_node *leaf, const pl_vec *views, pl_vec **out,
                                plait_error *err)
{
    enum { WIDTH = sizeof(__int128) };
    PL_AUTO pl_vec *vec = NULL;
    PL_TRY(pl_vec_new(leaf->type, views->length, &vec, err));
    for (size_t i = 0; i < views->length; i++) {
        const pl_text *view = (const pl_text *)views->data + i;
        size_t extra = view->length > WIDTH ? view->length - WIDTH : 0, kept = view->length - extra;
        const char *bytes = pl_text_data(view);
        __int128 value =
            (__int128)((unsigned __int128)__builtin_bswap64(pq_load_u64(bytes + extra)) << 64 |
                       __builtin_bswap64(pq_load_u64(bytes + extra + 8)));
        value = kept ? value >> 8 * (WIDTH - kept) : 0;
        for (size_t byte = 0; byte < extra; byte++)
            if ((uint8_t)bytes[byte] != (value < 0 ? 255 : 0))
                return pl_fail(err, PLAIT_OVERFLOW, "a decimal has more than 38 digits");
        memcpy((char *)vec->data + i * WIDTH, &value, WIDTH);
    }
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}

static plait_status finish_views(const pq_node *leaf, const pl_vec *views, pl_vec **out,
                                 plait_error *err)
{
    if (leaf->type->id == PLAIT_DECIMAL)
        return decimals_of(leaf, views, out, err);
    *out = pl_retain(views);
    return PLAIT_OK;
}

static plait_status decode_byte_arrays(const pq_node *leaf, int64_t encoding, pq_bytes *bytes,
                                       size_t count, pl_vec **out, plait_error *err)
{
    PL_AUTO pl_vec *views = NULL;
    PL_AUTO pl_buf *lengths = NULL;
    if (encoding == PQ_DELTA_BYTE_ARRAY || encoding == PQ_DELTA_LENGTH_BYTE_ARRAY)
        PL_TRY(join_deltas(encoding, bytes, count, &lengths, err));
    else if (encoding != PQ_PLAIN)
        return unknown_encoding(encoding, err);
    else if (count > bytes->span.count / 4)
        return too_short(err);
    PL_TRY(new_views(leaf, count, bytes->owner, &views, err));
    PL_TRY(lengths ? view_joined(leaf, bytes->span, (const uint32_t *)lengths->data, count,
                                 views->data, err)
                   : view_plain(leaf, bytes->span, count, views->data, err));
    return finish_views(leaf, views, out, err);
}

/* Values of a fixed width */

/* Replaces `*bytes` with the same values in the PLAIN encoding. */
static plait_status make_plain(const pq_node *leaf, int64_t encoding, pq_bytes *bytes, size_t count,
                               plait_error *err)
{
    PL_AUTO pl_buf *plain = NULL;
    size_t size = count * leaf->width;
    if (encoding == PQ_DELTA_BINARY_PACKED &&
        (leaf->physical == PQ_INT32 || leaf->physical == PQ_INT64)) {
        PL_TRY(pq_delta_decode(&bytes->span, count, leaf->width, &plain, err));
    } else if (encoding == PQ_BYTE_STREAM_SPLIT) {
        if (bytes->span.count != size)
            return too_short(err);
        PL_TRY(pl_buf_new(size, 1, &plain, err));
        PL_DISPATCH(pl_unshuffle)(bytes->span.at, count, leaf->width, plain->data);
    } else if (encoding == PQ_DELTA_BYTE_ARRAY && leaf->physical == PQ_FIXED_BYTES) {
        PL_AUTO pl_buf *lengths = NULL;
        PL_TRY(join_deltas(encoding, bytes, count, &lengths, err));
        return bytes->span.count == size ? PLAIT_OK : too_short(err);
    } else {
        return unknown_encoding(encoding, err);
    }
    bytes->span = (pl_span){plain->data, size};
    PL_REPLACE(&bytes->owner, PL_MOVE(plain));
    return PLAIT_OK;
}

/* An INT96 is the nanoseconds into a day, then the Julian day. */
static plait_status convert_int96(const char *in, size_t count, int64_t *out, plait_error *err)
{
    const int64_t unix_epoch = 2440588, day = 86400 * 1000000000LL;
    for (size_t i = 0; i < count; i++, in += 12) {
        __int128 time =
            (__int128)((int32_t)pq_load_u32(in + 8) - unix_epoch) * day + (int64_t)pq_load_u64(in);
        if (time > INT64_MAX || time <= INT64_MIN)
            return pl_fail(err, PLAIT_INVALID,
                           "an INT96 timestamp is outside the range of nanoseconds, 1677 to 2262");
        out[i] = (int64_t)time;
    }
    return PLAIT_OK;
}

/* Narrows or sign-extends little-endian integers. */
PL_INLINE void resize(const char *restrict in, size_t from, size_t count, size_t to,
                      char *restrict out)
{
    for (size_t i = 0; i < count; i++, in += from, out += to) {
        __int128 value = from == 4 ? (int32_t)pq_load_u32(in) : (int64_t)pq_load_u64(in);
        memcpy(out, &value, to);
    }
}

static plait_status decode_fixed(const pq_node *leaf, pq_bytes bytes, size_t count, pl_vec **out,
                                 plait_error *err)
{
    PL_AUTO pl_vec *vec = NULL;
    const char *in = bytes.span.at;
    size_t from = leaf->width, to = leaf->type->width;
    if (count > bytes.span.count / from)
        return too_short(err);
    if (leaf->physical == PQ_FIXED_BYTES && leaf->type->id != PLAIT_FLOAT16) {
        PL_TRY(new_views(leaf, count, bytes.owner, &vec, err));
        for (size_t i = 0; i < count; i++)
            ((pl_text *)vec->data)[i] = pl_text_view(in + i * from, from);
        return finish_views(leaf, vec, out, err);
    }
    if (from == to && (uintptr_t)in % to == 0)
        return pl_vec_wrap(leaf->type, count, in, bytes.owner, out, err);

    PL_TRY(pl_vec_new(leaf->type, count, &vec, err));
    if (leaf->physical == PQ_INT96)
        PL_TRY(convert_int96(in, count, vec->data, err));
    else if (from == to)
        memcpy(vec->data, in, count * to);
    else if (from == 8)
        resize(in, 8, count, 16, vec->data);
    else if (to == 1)
        resize(in, 4, count, 1, vec->data);
    else if (to == 2)
        resize(in, 4, count, 2, vec->data);
    else if (to == 8)
        resize(in, 4, count, 8, vec->data);
    else
        resize(in, 4, count, 16, vec->data);
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}

static plait_status decode_booleans(const pq_node *leaf, int64_t encoding, pl_span in, size_t count,
                                    pl_vec **out, plait_error *err)
{
    pq_runs runs = {.width = 1};
    if (encoding == PQ_PLAIN)
        runs.packed = in.at, runs.left = in.count * 8;
    else if (encoding != PQ_RLE)
        return unknown_encoding(encoding, err);
    else if (in.count >= 4)
        runs.in = (pl_span){in.at + 4, in.count - 4};
    PL_AUTO pl_vec *vec = NULL;
    PL_TRY(pl_vec_new(leaf->type, count, &vec, err));
    if (!PL_DISPATCH(pq_runs_read_bytes)(&runs, count, 2, vec->data))
        return too_short(err);
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}

plait_status pq_decode(const pq_node *leaf, int64_t encoding, pq_bytes bytes, size_t count,
                       pl_vec **out, plait_error *err)
{
    if (!count)
        return pl_vec_new(leaf->type, 0, out, err);
    if (leaf->type->id == PLAIT_NULL)
        return pq_damaged(err, "a page is damaged: a column of nulls holds values");
    if (leaf->physical == PQ_BOOLEAN)
        return decode_booleans(leaf, encoding, bytes.span, count, out, err);
    PL_AUTO pq_bytes held = {pl_retain(bytes.owner), bytes.span};
    if (leaf->physical == PQ_BYTE_ARRAY)
        return decode_byte_arrays(leaf, encoding, &held, count, out, err);
    if (encoding != PQ_PLAIN)
        PL_TRY(make_plain(leaf, encoding, &held, count, err));
    return decode_fixed(leaf, held, count, out, err);
}
