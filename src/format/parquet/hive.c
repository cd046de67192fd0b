/* Columns that are stored in folder names, as in sales/year=2024/part.0.parquet. As in pandas they
 * are categoricals: of integers if every value is written as one, and otherwise of text. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "format/parquet/dataset.h"
#include "format/parquet/parquet.h"

/* Undoes percent-encoding. */
static plait_status unescape(const char *from, const char *to, plait_value **out, plait_error *err)
{
    PL_AUTO_FREE pl_bytes text = {0};
    pl_bytes_add(&text, "", 0);
    for (; from < to; from++) {
        char byte = *from;
        if (byte == '%' && to - from > 2 && isxdigit((uint8_t)from[1]) &&
            isxdigit((uint8_t)from[2])) {
            byte = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        }
        pl_bytes_add(&text, &byte, 1);
    }
    PL_TRY(pl_bytes_check(&text, err));
    if (!pl_utf8_valid(text.at, text.count))
        return pl_fail(err, PLAIT_INVALID, "a folder's name is not valid UTF-8");
    return plait_build(out, err, "t", text.at, text.count);
}

/* A key that the file also stores as a column is read from the file. */
static plait_status add_key(pq_dataset *dataset, pq_part *part, const char *start,
                            const char *equals, const char *end, plait_error *err)
{
    PL_AUTO plait_value *key = NULL;
    PL_AUTO plait_value *value = NULL;
    size_t column;
    pq_place *place;
    PL_TRY(unescape(start, equals, &key, err));
    PL_TRY(unescape(equals + 1, end, &value, err));
    PL_TRY(pq_dataset_column(dataset, key, &column, err));
    PL_TRY(pq_part_place(part, column, &place, err));
    if (place->node || pl_is_text(value, PL_HIVE_MISSING))
        return PLAIT_OK;
    pq_target *target = &dataset->targets.at[column];
    if (target->type->id != PLAIT_NULL)
        return pl_fail(err, PLAIT_TYPE, "%s names a folder here, but a column in other files",
                       PL_SHOW(key));
    PL_REPLACE(&place->constant, NULL);
    PL_TRY(pl_vec_of_values(&value, 1, &place->constant, err));
    return pl_text_set_add(&target->categories, place->constant->data, NULL, 1, err);
}

/* Only as it would be printed, so that 007 keeps its zeros. */
static bool read_integer(const pl_text *text, int64_t *out)
{
    char written[24] = {0}, printed[24];
    memcpy(written, pl_text_data(text), PL_MIN(text->length, sizeof written - 1));
    *out = strtoll(written, NULL, 10);
    return snprintf(printed, sizeof printed, "%" PRId64, *out) == (int)text->length &&
           strcmp(printed, written) == 0;
}

static plait_status values_of(const pl_text_set *categories, pl_vec **out, plait_error *err)
{
    size_t count = categories->texts.count;
    bool is_narrow = true;
    int64_t number;
    for (size_t i = 0; i < count; i++) {
        if (!read_integer(&categories->texts.at[i], &number))
            return pl_text_set_vector(categories, pl_type(PLAIT_TEXT), out, err);
        is_narrow &= number == (int32_t)number;
    }
    const plait_type *type = pl_type(is_narrow ? PLAIT_INT32 : PLAIT_INT64);
    PL_TRY(pl_vec_new(type, count, out, err));
    for (size_t i = 0; i < count; i++) {
        read_integer(&categories->texts.at[i], &number);
        memcpy((char *)(*out)->data + i * type->width, &number, type->width);
    }
    return PLAIT_OK;
}

static plait_status settle_key(pq_dataset *dataset, size_t column, plait_error *err)
{
    pq_target *target = &dataset->targets.at[column];
    PL_AUTO pl_vec *values = NULL;
    PL_TRY(values_of(&target->categories, &values, err));
    PL_TRY(pl_category_type(values, false, &target->type, err));
    for (size_t i = 0; i < dataset->parts.count; i++) {
        pq_part *part = &dataset->parts.at[i];
        pl_vec *text = pq_place_of(part, column).constant, *code;
        if (!text)
            continue;
        PL_TRY(pq_target_convert(target, text, &code, err));
        PL_REPLACE(&part->places.at[column].constant, code);
    }
    return PLAIT_OK;
}

/* Steps back from `start`, which follows a slash, over the folders that are keys. */
static const char *first_key(const char *name, const char *start)
{
    while (start - name > 1) {
        const char *slash = memrchr(name, '/', (size_t)(start - 1 - name));
        const char *folder = slash ? slash + 1 : name;
        if (!memchr(folder, '=', (size_t)(start - folder)))
            break;
        start = folder;
    }
    return start;
}

plait_status pq_hive_columns(pq_dataset *dataset, bool listed, plait_error *err)
{
    for (size_t i = 0; i < dataset->parts.count; i++) {
        pq_part *part = &dataset->parts.at[i];
        const char *start = part->file->name + part->file->below;
        start = listed ? first_key(part->file->name, start) : start;
        for (const char *end; (end = strchr(start, '/')); start = end + 1) {
            const char *equals = memchr(start, '=', (size_t)(end - start));
            if (equals && equals > start)
                PL_TRY(pl_context(add_key(dataset, part, start, equals, end, err), err, "%s",
                                  part->file->name));
        }
    }
    for (size_t column = 0; column < dataset->targets.count; column++) {
        const pq_target *target = &dataset->targets.at[column];
        if (target->type->id == PLAIT_NULL && target->categories.texts.count)
            PL_TRY(settle_key(dataset, column, err));
    }
    return PLAIT_OK;
}
