/* Parquet as a file format: a piece is a row group, and the tail is the footer. */
#include <strings.h>

#include "column/args.h"
#include "column/stretch.h"
#include "format/parquet/parquet.h"
#include "format/parquet/write/chunk.h"
#include "format/parquet/write/thrift_out.h"

#define MAGIC "PAR1"

enum { GROUP_ROWS = 1 << 20, LEAST_GROUP_ROWS = 1 << 17, GROUP_BYTES = 128 << 20 };

static const struct codec {
    const char *name;
    pl_codec codec;
    size_t stored; /* Parquet's number for it */
} codecs[] = {
    {"snappy", PL_SNAPPY, 1}, {"default", PL_SNAPPY, 1}, {"zstd", PL_ZSTD, 6},
    {"gzip", PL_GZIP, 2},     {"lz4", PL_LZ4, 7},        {"lz4_raw", PL_LZ4, 7},
    {"brotli", PL_BROTLI, 4}, {"uncompressed"},          {"none"},
};

typedef struct parquet_format {
    pl_file_format format;
    plait_value *types; /* in the file's order, which as in pandas has the index last */
    size_t index_levels;
    pq_shape shape;
    const struct codec *codec;
    int64_t level;
    bool uses_dictionaries, keeps_statistics;
    pl_bytes pairs; /* the footer's keys and values, in Thrift */
    size_t pair_count;
} parquet_format;

typedef struct row_group {
    pl_piece piece;
    size_t rows;
    PL_ARRAY(pq_chunk_facts) chunks;
} row_group;

typedef struct group_encoder {
    pl_encoder encoder;
    size_t index_levels;
    pq_workspace space;
    PL_ARRAY(pq_chunk_writer) leaves;
} group_encoder;

/* Row groups */

static plait_status add(pl_encoder *encoder, const pl_batch *batch, plait_error *err)
{
    const group_encoder *self = (group_encoder *)encoder;
    pq_chunk_writer *next = self->leaves.at;
    for (size_t i = 0; i < batch->width; i++)
        PL_TRY(pq_shred(batch->columns[(i + self->index_levels) % batch->width], &next, err));
    encoder->rows += batch->rows;
    encoder->bytes = 0;
    for (size_t i = 0; i < self->leaves.count; i++)
        encoder->bytes += pq_chunk_bytes(&self->leaves.at[i]);
    return PLAIT_OK;
}

static void destroy_group(void *piece)
{
    row_group *group = piece;
    for (size_t i = 0; i < group->chunks.count; i++)
        pl_free(group->chunks.at[i].statistics.at);
    pl_free(group->chunks.at);
    pl_free(group->piece.bytes.at);
}

static plait_status cut(pl_encoder *encoder, pl_piece **out, plait_error *err)
{
    const group_encoder *self = (group_encoder *)encoder;
    PL_AUTO row_group *group = NULL;
    PL_TRY(PL_REF_NEW(&group, destroy_group, err));
    PL_TRY(PL_NEW(&group->chunks.at, self->leaves.count, err));
    PL_TRY(PL_RESERVE(&group->piece.bytes.at, encoder->bytes, err));
    group->chunks.count = self->leaves.count;
    group->rows = encoder->rows;
    for (size_t i = 0; i < self->leaves.count; i++)
        PL_TRY(
            pq_chunk_finish(&self->leaves.at[i], &group->piece.bytes, &group->chunks.at[i], err));
    encoder->rows = encoder->bytes = 0;
    *out = &PL_MOVE(group)->piece;
    return PLAIT_OK;
}

static void destroy_encoder(void *encoder)
{
    group_encoder *self = encoder;
    for (size_t i = 0; i < self->leaves.count; i++)
        pq_chunk_writer_drop(&self->leaves.at[i]);
    pl_free(self->leaves.at);
    pq_workspace_drop(&self->space);
}

static plait_status open_encoder(pl_file_format *format, pl_encoder **out, plait_error *err)
{
    const parquet_format *file = (parquet_format *)format;
    PL_AUTO group_encoder *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy_encoder, err));
    self->encoder.add = add;
    self->encoder.cut = cut;
    self->index_levels = file->index_levels;
    self->space = (pq_workspace){file->codec->stored != 0,
                                 file->uses_dictionaries,
                                 file->keeps_statistics,
                                 {file->codec->codec, (int)file->level}};
    for (size_t i = 0; i < file->shape.leaves.count; i++)
        PL_TRY(PL_PUSH(&self->leaves, ((pq_chunk_writer){&file->shape.leaves.at[i], &self->space}),
                       err));
    *out = &PL_MOVE(self)->encoder;
    return PLAIT_OK;
}

/* The footer */

static void add_page_count(pl_bytes *out, enum pq_page_type type, size_t encoding, size_t count)
{
    pq_record record = {out};
    pq_field_i32(&record, 1, type);
    pq_field_i32(&record, 2, encoding);
    pq_field_i32(&record, 3, count);
    pq_close(&record);
}

static void add_chunk(const parquet_format *file, const pq_stored_leaf *leaf,
                      const pq_chunk_facts *facts, uint64_t offset, pl_bytes *out)
{
    bool has_dictionary = facts->dictionary_size > 0;
    uint32_t data = 0;
    for (size_t i = 0; i < PL_COUNT(facts->page_counts); i++)
        data |= facts->page_counts[i] ? PQ_BIT(i) : 0;
    uint32_t all = data | PQ_BIT(PQ_RLE) | (has_dictionary ? PQ_BIT(PQ_PLAIN) : 0);

    pq_record column = {out};
    pq_field_i64(&column, 2, 0);
    pq_record chunk = pq_field_struct(&column, PQ_COLUMN_CHUNK);
    pq_field_i32(&chunk, 1, leaf->physical);
    pq_field_list(&chunk, 2, PQ_WIRE_I32, (size_t)__builtin_popcount(all));
    for (; all; all &= all - 1)
        pq_put_varint(out, pl_zigzag(__builtin_ctz(all)));
    pq_field_list(&chunk, 3, PQ_WIRE_BYTES, leaf->path_length);
    pl_bytes_add(out, leaf->path.at, leaf->path.count);
    pq_field_i32(&chunk, 4, file->codec->stored);
    pq_field_i64(&chunk, 5, facts->level_count);
    pq_field_i64(&chunk, 6, facts->plain_size);
    pq_field_i64(&chunk, 7, facts->packed_size);
    pq_field_i64(&chunk, 9, offset + facts->dictionary_size);
    if (has_dictionary)
        pq_field_i64(&chunk, 11, offset);
    if (facts->statistics.count) {
        pq_field(&chunk, 12, PQ_WIRE_STRUCT);
        pl_bytes_add(out, facts->statistics.at, facts->statistics.count);
    }
    pq_field_list(&chunk, 13, PQ_WIRE_STRUCT, (size_t)__builtin_popcount(data) + has_dictionary);
    if (has_dictionary)
        add_page_count(out, PQ_DICTIONARY_PAGE, PQ_PLAIN, 1);
    for (size_t i = 0; i < PL_COUNT(facts->page_counts); i++)
        if (facts->page_counts[i])
            add_page_count(out, PQ_DATA_PAGE, i, facts->page_counts[i]);
    pq_close(&chunk);
    pq_close(&column);
}

static void add_group(const parquet_format *file, const row_group *group, pl_bytes *out)
{
    pq_record record = {out};
    uint64_t plain_size = 0, packed_size = 0;
    pq_field_list(&record, 1, PQ_WIRE_STRUCT, group->chunks.count);
    for (size_t i = 0; i < group->chunks.count; i++) {
        const pq_chunk_facts *facts = &group->chunks.at[i];
        add_chunk(file, &file->shape.leaves.at[i], facts, group->piece.offset + packed_size, out);
        plain_size += facts->plain_size;
        packed_size += facts->packed_size;
    }
    pq_field_i64(&record, 2, plain_size);
    pq_field_i64(&record, 3, group->rows);
    pq_field_i64(&record, 5, group->piece.offset);
    pq_field_i64(&record, 6, packed_size);
    pq_close(&record);
}

static plait_status head(pl_file_format *format, size_t partition, int last_old, pl_bytes *out,
                         plait_error *err)
{
    pl_bytes_printf(out, MAGIC);
    return pl_bytes_check(out, err);
}

static plait_status tail(pl_file_format *format, pl_piece *const *pieces, size_t count,
                         pl_bytes *out, plait_error *err)
{
    static const char writer[] = "plait version " PLAIT_VERSION;
    const parquet_format *file = (parquet_format *)format;
    size_t start = out->count, rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += ((const row_group *)pieces[i])->rows;
    pq_record footer = {out};
    pq_field_i32(&footer, 1, 2);
    pq_field_list(&footer, 2, PQ_WIRE_STRUCT, file->shape.element_count);
    pl_bytes_add(out, file->shape.elements.at, file->shape.elements.count);
    pq_field_i64(&footer, 3, rows);
    pq_field_list(&footer, 4, PQ_WIRE_STRUCT, count);
    for (size_t i = 0; i < count; i++)
        add_group(file, (const row_group *)pieces[i], out);
    pq_field_list(&footer, 5, PQ_WIRE_STRUCT, file->pair_count);
    pl_bytes_add(out, file->pairs.at, file->pairs.count);
    pq_field_span(&footer, 6, (pl_span){writer, strlen(writer)});
    pq_field_list(&footer, 7, PQ_WIRE_STRUCT, file->shape.leaves.count);
    for (size_t i = 0; i < file->shape.leaves.count; i++) {
        pq_record order = {out};
        pq_field_empty(&order, PQ_TYPE_ORDER);
        pq_close(&order);
    }
    pq_close(&footer);
    pl_bytes_add(out, &(uint32_t){(uint32_t)(out->count - start)}, sizeof(uint32_t));
    return head(format, 0, true, out, err);
}

static void add_pair(parquet_format *file, const char *key, pl_span value)
{
    pq_record pair = {&file->pairs};
    pq_field_span(&pair, 1, (pl_span){key, strlen(key)});
    pq_field_span(&pair, 2, value);
    pq_close(&pair);
    file->pair_count++;
}

static plait_status describe(parquet_format *file, const pl_columns *columns,
                             const plait_value *names, const plait_value *stored_names,
                             const plait_value *custom, plait_error *err)
{
    PL_AUTO_FREE pl_bytes pandas = {0};
    PL_AUTO_FREE pl_bytes arrow = {0};
    PL_TRY(pq_pandas_write(columns, names, &pandas, err));
    if (custom && custom->kind != PLAIT_KIND_MAP)
        return pl_fail(err, PLAIT_TYPE, "custom_metadata= must be a map");
    PL_AUTO_FREE PL_ARRAY(pl_span) pairs = {0};
    PL_TRY(PL_PUSH(&pairs, ((pl_span){"pandas", strlen("pandas")}), err));
    PL_TRY(PL_PUSH(&pairs, ((pl_span){pandas.at, pandas.count}), err));
    for (size_t i = 0; custom && i < custom->count; i++) {
        const plait_value *item = custom->items[i];
        if (item->kind != PLAIT_KIND_TEXT && item->kind != PLAIT_KIND_BYTES)
            return pl_fail(err, PLAIT_TYPE, "custom_metadata= holds %s, which is not text or bytes",
                           PL_SHOW(item));
        if (i % 2 == 0 && (!strcmp(item->text, "pandas") || !strcmp(item->text, "ARROW:schema")))
            return pl_fail(err, PLAIT_INVALID, "custom_metadata= may not set '%s'", item->text);
        PL_TRY(PL_PUSH(&pairs, ((pl_span){item->text, item->count}), err));
    }
    PL_TRY(
        pq_arrow_schema_write(file->types, stored_names, pairs.at, pairs.count / 2, &arrow, err));
    for (size_t i = 0; i < pairs.count; i += 2)
        add_pair(file, pairs.at[i].at, pairs.at[i + 1]);
    add_pair(file, "ARROW:schema", (pl_span){arrow.at, arrow.count});
    return pl_bytes_check(&file->pairs, err);
}

/* Opening */

/* An index level goes by its name if that is text which no column has. */
static plait_status name_fields(const pl_columns *columns, plait_value **out, plait_error *err)
{
    const plait_value *labels = columns->labels;
    PL_SET(names);
    for (size_t i = 0; i < labels->count; i++) {
        const plait_value *label = labels->items[i];
        bool generated = i < columns->index_levels && label->kind != PLAIT_KIND_TEXT;
        for (size_t other = i + 1; i < columns->index_levels && other < labels->count; other++)
            generated |= pl_same(label, labels->items[other]);
        PL_AUTO_FREE pl_bytes text = {0};
        if (generated)
            pl_bytes_printf(&text, "__index_level_%zu__", i);
        else
            pl_print_label(label, &text);
        PL_AUTO plait_value *name = NULL;
        PL_TRY(pl_bytes_check(&text, err));
        PL_TRY(plait_build(&name, err, "t", text.at, text.count));
        PL_TRY(pl_set_add(&names, name, NULL, err));
        if (names.values.count == i)
            return pl_fail(err, PLAIT_INVALID, "Parquet cannot store two columns called '%s'",
                           text.at);
    }
    return pl_list(names.values.at, names.values.count, out, err);
}

static plait_status rotate(const plait_value *list, size_t by, plait_value **out, plait_error *err)
{
    PL_VALUES(items);
    PL_TRY(pl_values_extend(&items, list->items + by, list->count - by, err));
    PL_TRY(pl_values_extend(&items, list->items, by, err));
    return pl_list(items.at, items.count, out, err);
}

static plait_status read_options(parquet_format *file, const plait_value *args, plait_error *err)
{
    const char *codec = plait_value_find(args, "compression") ? "none" : "snappy";
    int64_t rows = GROUP_ROWS;
    file->uses_dictionaries = file->keeps_statistics = true;
    PL_TRY(pl_arg_text(args, "compression", &codec, err));
    PL_TRY(pl_arg_int(args, "compression_level", &file->level, err));
    PL_TRY(pl_arg_int(args, "row_group_size", &rows, err));
    PL_TRY(pl_arg_bool(args, "use_dictionary", &file->uses_dictionaries, err));
    PL_TRY(pl_arg_bool(args, "write_statistics", &file->keeps_statistics, err));
    if (rows < 1)
        return pl_fail(err, PLAIT_INVALID, "row_group_size= must be at least 1");
    file->format.most_rows = (size_t)rows;
    file->format.least_rows = pl_arg(args, "row_group_size") ? (size_t)rows : LEAST_GROUP_ROWS;
    file->format.most_bytes = GROUP_BYTES;
    for (size_t i = 0; i < PL_COUNT(codecs); i++) {
        file->codec = &codecs[i];
        if (strcasecmp(codec, codecs[i].name) == 0)
            return PLAIT_OK;
    }
    return pl_fail(err, PLAIT_INVALID,
                   "compression '%s' is not offered; snappy, zstd, gzip, lz4, brotli and none are",
                   codec);
}

static void destroy_format(void *format)
{
    parquet_format *file = format;
    pq_shape_drop(&file->shape);
    pl_release(file->types);
    pl_free(file->pairs.at);
}

plait_status pl_parquet_format(const pl_columns *columns, const plait_value *args,
                               pl_file_format **out, plait_error *err)
{
    if (!columns->types->count)
        return pl_fail(err, PLAIT_INVALID, "Parquet cannot store a table without columns");
    PL_AUTO parquet_format *file = NULL;
    PL_AUTO plait_value *names = NULL;
    PL_TRY(PL_REF_NEW(&file, destroy_format, err));
    file->format.open = open_encoder;
    file->format.head = head;
    file->format.tail = tail;
    file->index_levels = columns->index_levels;
    PL_TRY(read_options(file, args, err));
    PL_TRY(name_fields(columns, &names, err));
    PL_AUTO plait_value *stored_names = NULL;
    PL_TRY(rotate(names, columns->index_levels, &stored_names, err));
    PL_TRY(rotate(columns->types, columns->index_levels, &file->types, err));
    PL_TRY(pq_shape_of(file->types, stored_names, &file->shape, err));
    PL_TRY(describe(file, columns, names, stored_names, pl_arg(args, "custom_metadata"), err));
    *out = &PL_MOVE(file)->format;
    return PLAIT_OK;
}
