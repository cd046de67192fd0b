/* The JSON that describes a Zarr array. */
#include <endian.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>

#include "format/zarr/zarr.h"

static const char *const units[] = {"s", "ms", "us", "ns"};

/* Version 3 names these types as NumPy does; version 2 has a letter and the width. */
static const char type_letters[] = {
    [PLAIT_BOOL] = 'b',      [PLAIT_INT8] = 'i',       [PLAIT_INT16] = 'i',   [PLAIT_INT32] = 'i',
    [PLAIT_INT64] = 'i',     [PLAIT_UINT8] = 'u',      [PLAIT_UINT16] = 'u',  [PLAIT_UINT32] = 'u',
    [PLAIT_UINT64] = 'u',    [PLAIT_FLOAT16] = 'f',    [PLAIT_FLOAT32] = 'f', [PLAIT_FLOAT64] = 'f',
    [PLAIT_COMPLEX64] = 'c', [PLAIT_COMPLEX128] = 'c',
};

/* As version 2 has it, without the byte order. */
static pl_shown type_code(const plait_type *type)
{
    pl_shown code;
    if (pl_is_time(type))
        (void)snprintf(code.text, sizeof code.text, "%c8[%s]",
                       type->id == PLAIT_TIMESTAMP ? 'M' : 'm', units[type->unit]);
    else
        (void)snprintf(code.text, sizeof code.text, "%c%zu", type_letters[type->id], type->width);
    return code;
}

static const char *time_name(const plait_type *type)
{
    return type->id == PLAIT_TIMESTAMP ? "numpy.datetime64" : "numpy.timedelta64";
}

/* These accept NULL, and JSON of the wrong kind. */

static json_object *member(json_object *object, const char *key)
{
    return json_object_is_type(object, json_type_object) ? json_object_object_get(object, key)
                                                         : NULL;
}

static json_object *setting(json_object *object, const char *key)
{
    return member(member(object, "configuration") ?: object, key);
}

static size_t length_of(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static json_object *item(json_object *list, size_t position)
{
    return position < length_of(list) ? json_object_array_get_idx(list, position) : NULL;
}

static const char *text_of(json_object *object)
{
    return object ? json_object_get_string(object) : "";
}

static bool is(json_object *object, const char *text)
{
    return !strcmp(text_of(object), text);
}

static json_object *name_of(json_object *object)
{
    return member(object, "name") ?: member(object, "id") ?: object;
}

static bool is_number(json_object *object)
{
    return json_object_is_type(object, json_type_int) ||
           json_object_is_type(object, json_type_double);
}

static plait_status unsupported(const char *what, json_object *which, plait_error *err)
{
    return pl_fail(err, PLAIT_UNSUPPORTED, "the %s %.200s is not supported", what, text_of(which));
}

static plait_status parse_lengths(json_object *list, size_t rank, int64_t least, int64_t *out,
                                  plait_error *err)
{
    bool valid = json_object_is_type(list, json_type_array) && length_of(list) == rank;
    for (size_t axis = 0; valid && axis < rank; axis++) {
        out[axis] = json_object_get_int64(item(list, axis));
        valid = json_object_is_type(item(list, axis), json_type_int) && out[axis] >= least;
    }
    return valid ? PLAIT_OK : pl_fail(err, PLAIT_CORRUPT, "'%.200s' is no shape", text_of(list));
}

static bool names_type(json_object *given, int version, const plait_type *type)
{
    if (version == 2)
        return *text_of(given) && !strcmp(text_of(given) + 1, type_code(type).text);
    if (!pl_is_time(type))
        return is(name_of(given), type->name);
    return is(name_of(given), time_name(type)) && is(setting(given, "unit"), units[type->unit]) &&
           is(setting(given, "scale_factor"), "1");
}

static plait_status parse_type(zarr_array *array, json_object *given, plait_error *err)
{
    plait_type **found = &array->base.stored.type;
    for (plait_type_id id = PLAIT_BOOL; id <= PLAIT_COMPLEX128; id++)
        if (names_type(given, array->version, *found = pl_type(id)))
            return PLAIT_OK;
    for (plait_type_id id = PLAIT_TIMESTAMP; id <= PLAIT_DURATION; id++)
        for (pl_unit unit = PL_SECONDS; unit <= PL_NANOSECONDS; unit++)
            if (names_type(given, array->version, *found = pl_type_in(id, unit)))
                return PLAIT_OK;
    return unsupported("type", given, err);
}

static void store_bits(uint64_t bits, size_t width, char *out)
{
    memcpy(out, (char *)&bits + (BYTE_ORDER == BIG_ENDIAN ? sizeof bits - width : 0), width);
}

static bool parse_real(json_object *given, size_t width, char *out)
{
    enum { HALF_NAN = 0x7E00 };
    double real = is(given, "NaN")         ? NAN
                  : is(given, "Infinity")  ? INFINITY
                  : is(given, "-Infinity") ? -INFINITY
                                           : json_object_get_double(given);
    if (!strncmp(text_of(given), "0x", 2))
        store_bits(strtoull(text_of(given), NULL, 16), width, out);
    else if (width == 8)
        memcpy(out, &real, width);
    else if (width == 4)
        memcpy(out, &(float){(float)real}, width);
    else if (isnan(real))
        store_bits(HALF_NAN, width, out);
    else
        return real == 0;
    return true;
}

static plait_status parse_fill(zarr_array *array, json_object *given, plait_error *err)
{
    const plait_type *type = array->base.stored.type;
    size_t width = type->width;
    bool known = true;
    if (pl_is_complex(type))
        known = parse_real(item(given, 0) ?: given, width / 2, array->fill) &&
                parse_real(item(given, 1), width / 2, array->fill + width / 2);
    else if (pl_is_float(type))
        known = parse_real(given, width, array->fill);
    else if (is(given, "NaT") || (!given && pl_is_time(type)))
        store_bits(INT64_MIN, width, array->fill);
    else
        store_bits(type->id == PLAIT_UINT64 ? json_object_get_uint64(given)
                                            : (uint64_t)json_object_get_int64(given),
                   width, array->fill);
    return known ? PLAIT_OK : unsupported("fill value", given, err);
}

static plait_status parse_filter(zarr_array *array, json_object *codec, plait_error *err)
{
    static const char *const names[] = {"shuffle", "zlib", "gzip", "zstd", "blosc", "crc32c"};
    const char *name = text_of(name_of(codec));
    name += strncmp(name, "numcodecs.", 10) ? 0 : 10;
    size_t kind = 0, width = array->base.stored.type->width;
    while (kind < PL_COUNT(names) && strcmp(name, names[kind]) != 0)
        kind++;
    if (kind == PL_COUNT(names) || is(setting(codec, "location"), "start") ||
        (kind == PL_FILTER_SHUFFLE &&
         json_object_get_uint64(setting(codec, "elementsize")) != width))
        return unsupported("codec", codec, err);
    json_object *shuffle = setting(codec, "shuffle");
    pl_filter filter = {
        (pl_filter_kind)kind,
        json_object_get_int(setting(codec, "level") ?: setting(codec, "clevel")),
        is(shuffle, "noshuffle") || is(shuffle, "0")    ? 0
        : is(shuffle, "bitshuffle") || is(shuffle, "2") ? 2
                                                        : 1,
    };
    (void)snprintf(filter.name, sizeof filter.name, "%s", text_of(setting(codec, "cname")));
    return pl_chunk_add_filter(&array->format, filter, err);
}

/* `order` has the axes from the slowest in a chunk to the fastest. */
static plait_status lay_out(zarr_array *array, const int64_t *order, plait_error *err)
{
    const pl_stored_array *stored = &array->base.stored;
    int64_t lengths[PL_MAX_RANK] = {0}, strides[PL_MAX_RANK];
    uint32_t seen = 0;
    for (size_t i = 0; i < stored->rank; i++) {
        if ((size_t)order[i] >= stored->rank || seen >> order[i] & 1)
            return pl_fail(err, PLAIT_CORRUPT, "the order of the axes is impossible");
        seen |= 1U << order[i];
        lengths[i] = stored->chunk[order[i]];
    }
    PL_TRY(pl_block_size(stored->rank, lengths, stored->type->width, strides, &array->format.size,
                         err));
    for (size_t i = 0; i < stored->rank; i++)
        array->format.strides[order[i]] = strides[i];
    return PLAIT_OK;
}

static plait_status parse_shards(zarr_array *array, json_object *codec, plait_error *err)
{
    pl_stored_array *stored = &array->base.stored;
    int64_t inner[PL_MAX_RANK];
    PL_TRY(parse_lengths(setting(codec, "chunk_shape"), stored->rank, 1, inner, err));
    for (size_t axis = 0; axis < stored->rank; axis++) {
        if (stored->chunk[axis] % inner[axis])
            return pl_fail(err, PLAIT_CORRUPT, "the chunks do not divide the shards");
        array->per_file[axis] = stored->chunk[axis] / inner[axis];
        stored->chunk[axis] = inner[axis];
    }
    json_object *index = setting(codec, "index_codecs");
    array->sharded = true;
    array->index_is_first = is(setting(codec, "index_location"), "start");
    array->index_is_checked = is(name_of(item(index, 1)), "crc32c");
    if (length_of(index) != 1U + array->index_is_checked ||
        !is(setting(item(index, 0), "endian"), "little"))
        return unsupported("index", index, err);
    PL_TRY(pl_block_size(stored->rank, array->per_file, 2 * sizeof(uint64_t), NULL,
                         &array->index_size, err));
    array->index_size += array->index_is_checked * sizeof(uint32_t);
    return PLAIT_OK;
}

/* A member that the specification does not name may change what the chunks mean, unless it says
 * that it need not be understood. */
static plait_status refuse_extensions(json_object *root, plait_error *err)
{
    static const char *const known[] = {
        "zarr_format",         "node_type",  "shape",  "data_type",  "chunk_grid",
        "chunk_key_encoding",  "fill_value", "codecs", "attributes", "dimension_names",
        "storage_transformers"};
    json_object_iter each;
    json_object_object_foreachC(root, each)
    {
        size_t at = 0;
        while (at < PL_COUNT(known) && strcmp(each.key, known[at]) != 0)
            at++;
        if (at == PL_COUNT(known) && !is(member(each.val, "must_understand"), "false"))
            return pl_fail(err, PLAIT_UNSUPPORTED, "the extension %.200s is not supported",
                           each.key);
    }
    return PLAIT_OK;
}

static plait_status parse_version_3(zarr_array *array, json_object *root, int64_t *order,
                                    plait_error *err)
{
    pl_stored_array *stored = &array->base.stored;
    json_object *grid = member(root, "chunk_grid"), *keys = member(root, "chunk_key_encoding");
    json_object *codecs = member(root, "codecs");
    PL_TRY(refuse_extensions(root, err));
    if (!is(name_of(grid), "regular"))
        return unsupported("grid", grid, err);
    if (length_of(member(root, "storage_transformers")))
        return unsupported("transformer", member(root, "storage_transformers"), err);
    PL_TRY(parse_lengths(setting(grid, "chunk_shape"), stored->rank, 1, stored->chunk, err));
    array->prefixed = is(name_of(keys), "default");
    if (!array->prefixed && !is(name_of(keys), "v2"))
        return unsupported("key encoding", keys, err);
    json_object *separator = setting(keys, "separator");
    array->separator = (separator ? is(separator, "/") : array->prefixed) ? '/' : '.';
    if (length_of(codecs) == 1 && is(name_of(item(codecs, 0)), "sharding_indexed")) {
        PL_TRY(parse_shards(array, item(codecs, 0), err));
        codecs = setting(item(codecs, 0), "codecs");
    }
    size_t at = 0;
    if (is(name_of(item(codecs, at)), "transpose"))
        PL_TRY(parse_lengths(setting(item(codecs, at++), "order"), stored->rank, 0, order, err));
    if (!is(name_of(item(codecs, at)), "bytes"))
        return unsupported("codec", item(codecs, at), err);
    array->format.swapped =
        is(setting(item(codecs, at), "endian"), "big") != (BYTE_ORDER == BIG_ENDIAN);
    while (++at < length_of(codecs))
        PL_TRY(parse_filter(array, item(codecs, at), err));
    return PLAIT_OK;
}

/* JSON's numbers have no type, so a mark of missing data takes that of the array. */
static void note_number(pl_variable *variable, const char *attribute, double number)
{
    bool is_mark = !strcmp(attribute, "_FillValue") || !strcmp(attribute, "missing_value");
    if (is_mark && variable->stored.type->id == PLAIT_FLOAT32)
        number = (float)number;
    pl_variable_note_number(variable, attribute, number, pl_type(PLAIT_FLOAT64));
}

static plait_status parse_version_2(zarr_array *array, json_object *root, int64_t *order,
                                    plait_error *err)
{
    pl_stored_array *stored = &array->base.stored;
    PL_TRY(parse_lengths(member(root, "chunks"), stored->rank, 1, stored->chunk, err));
    for (size_t axis = 0; is(member(root, "order"), "F") && axis < stored->rank; axis++)
        order[axis] = (int64_t)(stored->rank - 1 - axis);
    array->separator = is(member(root, "dimension_separator"), "/") ? '/' : '.';
    array->format.swapped = (*text_of(member(root, "dtype")) == '>') != (BYTE_ORDER == BIG_ENDIAN);
    json_object *filters = member(root, "filters"), *fill = member(root, "fill_value");
    if (is_number(fill) && pl_is_numeric(stored->type)) /* where xarray keeps the attribute */
        note_number(&array->base, "_FillValue", json_object_get_double(fill));
    for (size_t i = 0; i < length_of(filters); i++)
        PL_TRY(parse_filter(array, item(filters, i), err));
    json_object *compressor = member(root, "compressor");
    return compressor ? parse_filter(array, compressor, err) : PLAIT_OK;
}

/* In version 3 xarray writes a float's _FillValue as the base64 of a little-endian double. */
static bool decode_double(const char *text, double *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum { DIGITS = 11 };
    if (strspn(text, digits) != DIGITS || strcmp(text + DIGITS, "=") != 0)
        return false;
    unsigned __int128 bits = 0;
    for (size_t i = 0; i < DIGITS; i++)
        bits = bits << 6 | (unsigned)(strchr(digits, text[i]) - digits);
    memcpy(out, &(uint64_t){__builtin_bswap64((uint64_t)(bits >> 2))}, sizeof *out);
    return true;
}

static plait_status note_attributes(zarr_array *array, json_object *attributes, json_object *names,
                                    plait_error *err)
{
    pl_variable *base = &array->base;
    for (const char *const *noted = pl_noted_attributes; *noted; noted++) {
        json_object *value = member(attributes, *noted);
        double number = json_object_get_double(value);
        if (is_number(value) || decode_double(text_of(value), &number))
            note_number(base, *noted, number);
        else if (json_object_is_type(value, json_type_string))
            PL_TRY(pl_variable_note_text(base, *noted,
                                         (pl_span){text_of(value), strlen(text_of(value))}, err));
        for (size_t i = 0; i < length_of(value); i++)
            note_number(base, *noted, json_object_get_double(item(value, i)));
    }
    for (size_t axis = 0; axis < base->stored.rank; axis++) {
        if (!item(names, axis))
            continue;
        PL_REPLACE(&base->dimensions[axis], NULL); /* both files of format 2 may name it */
        PL_TRY(plait_build(&base->dimensions[axis], err, "s", text_of(item(names, axis))));
    }
    return PLAIT_OK;
}

static void put_json(json_object **object)
{
    json_object_put(*object);
}

static plait_status parse_json(pl_span text, json_object **out, plait_error *err)
{
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return pl_fail(err, PLAIT_NOMEM, "no memory to read JSON");
    json_tokener_set_flags(tokener, JSON_TOKENER_VALIDATE_UTF8);
    *out = json_tokener_parse_ex(tokener, text.at, (int)PL_MIN(text.count, INT32_MAX));
    json_tokener_free(tokener);
    return *out ? PLAIT_OK : pl_fail(err, PLAIT_CORRUPT, "the metadata is not JSON");
}

plait_status zarr_parse_attributes(zarr_array *array, pl_span text, plait_error *err)
{
    __attribute__((cleanup(put_json))) json_object *root = NULL;
    PL_TRY(parse_json(text, &root, err));
    return note_attributes(array, root, member(root, "_ARRAY_DIMENSIONS"), err);
}

plait_status zarr_parse(zarr_array *array, pl_span text, plait_error *err)
{
    __attribute__((cleanup(put_json))) json_object *root = NULL;
    PL_TRY(parse_json(text, &root, err));
    pl_stored_array *stored = &array->base.stored;
    pl_value_absorb_bytes(&stored->value, text.at, text.count);
    array->version = json_object_get_int(member(root, "zarr_format"));
    if (array->version != 2 && array->version != 3)
        return unsupported("version", member(root, "zarr_format"), err);
    if (is(member(root, "node_type"), "group"))
        return pl_fail(err, PLAIT_NOT_FOUND,
                       "it is a group; name one of its arrays as 'component'");
    if (length_of(member(root, "shape")) > PL_MAX_RANK)
        return unsupported("shape", member(root, "shape"), err);
    stored->rank = length_of(member(root, "shape"));
    PL_TRY(parse_lengths(member(root, "shape"), stored->rank, 0, stored->shape, err));
    PL_TRY(parse_type(array, member(root, array->version == 2 ? "dtype" : "data_type"), err));
    PL_TRY(
        pl_block_size(stored->rank, stored->shape, stored->type->width, NULL, &(size_t){0}, err));
    PL_TRY(parse_fill(array, member(root, "fill_value"), err));
    int64_t order[PL_MAX_RANK];
    for (size_t axis = 0; axis < PL_MAX_RANK; axis++) {
        order[axis] = (int64_t)axis;
        array->per_file[axis] = 1;
    }
    PL_TRY((array->version == 2 ? parse_version_2 : parse_version_3)(array, root, order, err));
    PL_TRY(lay_out(array, order, err));
    return note_attributes(array, member(root, "attributes"), member(root, "dimension_names"), err);
}

static void print_lengths(const char *key, const int64_t *lengths, size_t rank, pl_bytes *out)
{
    pl_bytes_printf(out, "\"%s\": [", key);
    for (size_t axis = 0; axis < rank; axis++)
        pl_bytes_printf(out, "%s%" PRId64, axis ? ", " : "", lengths[axis]);
    pl_bytes_printf(out, "]");
}

static plait_status print_compressor(const pl_stored_array *like, const pl_zarr_options *options,
                                     pl_bytes *out, plait_error *err)
{
    const char *name = options->compressor;
    bool old = options->version == 2;
    if (!strcmp(name, "none")) {
        pl_bytes_printf(out, "%s", old ? "null" : "");
        return PLAIT_OK;
    }
    pl_bytes_printf(out, old ? "{\"id\": \"%s\", " : ", {\"name\": \"%s\", \"configuration\": {",
                    name);
    if (!strcmp(name, "blosc") && old)
        pl_bytes_printf(out, "\"cname\": \"lz4\", \"clevel\": 5, \"shuffle\": 1, \"blocksize\": 0");
    else if (!strcmp(name, "blosc"))
        pl_bytes_printf(out,
                        "\"cname\": \"lz4\", \"clevel\": 5, \"shuffle\": \"shuffle\", "
                        "\"typesize\": %zu, \"blocksize\": 0",
                        like->type->width);
    else if (!strcmp(name, "zstd") || !strcmp(name, "gzip"))
        pl_bytes_printf(out, "\"level\": 1%s", *name == 'z' && !old ? ", \"checksum\": false" : "");
    else
        return pl_fail(err, PLAIT_INVALID, "'compressor' is zstd, gzip, blosc or none, not '%s'",
                       name);
    pl_bytes_printf(out, old ? "}" : "}}");
    return PLAIT_OK;
}

plait_status zarr_print(const pl_stored_array *like, const pl_zarr_options *options, pl_bytes *out,
                        plait_error *err)
{
    const plait_type *type = like->type;

    const char *zero = type->id == PLAIT_BOOL ? "false" : pl_is_complex(type) ? "[0.0, 0.0]" : "0";
    pl_bytes_printf(out, "{\"zarr_format\": %d, ", options->version);
    print_lengths("shape", like->shape, like->rank, out);
    if (options->version == 2) {
        /* Readers take any other fill value for a mark of missing data. */
        pl_bytes_printf(out, ", \"fill_value\": null, \"dtype\": \"%c%s\", ",
                        type->width == 1 ? '|' : '<', type_code(type).text);
        print_lengths("chunks", like->chunk, like->rank, out);
        pl_bytes_printf(out, ", \"order\": \"C\", \"filters\": null, \"compressor\": ");
    } else {
        pl_bytes_printf(out,
                        ", \"node_type\": \"array\", \"fill_value\": %s, \"data_type\": ", zero);
        if (pl_is_time(type))
            pl_bytes_printf(
                out,
                "{\"name\": \"%s\", \"configuration\": {\"unit\": \"%s\", \"scale_factor\": 1}}",
                time_name(type), units[type->unit]);
        else
            pl_bytes_printf(out, "\"%s\"", type->name);
        pl_bytes_printf(out, ", \"chunk_grid\": {\"name\": \"regular\", \"configuration\": {");
        print_lengths("chunk_shape", like->chunk, like->rank, out);
        pl_bytes_printf(out, "}}, \"chunk_key_encoding\": {\"name\": \"default\", "
                             "\"configuration\": {\"separator\": \"/\"}}, \"attributes\": {}, "
                             "\"codecs\": [{\"name\": \"bytes\", "
                             "\"configuration\": {\"endian\": \"little\"}}");
    }
    PL_TRY(print_compressor(like, options, out, err));
    pl_bytes_printf(out, options->version == 2 ? "}\n" : "]}\n");
    return pl_bytes_check(out, err);
}
