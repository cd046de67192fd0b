/* Rows as JSON objects, as pandas writes them, except that floats keep all their digits. */
#include <math.h>
#include <stdio.h>

#include "column/args.h"
#include "column/mixed.h"
#include "column/stretch.h"
#include "format/json/escape.h"
#include "format/json/json.h"
#include "format/lines.h"
#include "kernel/calendar.h"
#include "kernel/characters.h"
#include "kernel/format.h"
#include "kernel/parse.h"

enum { EPOCH, ISO, EXACT = -1, MOST_DECIMALS = 15, SHORT_BYTES = 2 * PL_FORMAT_MAX };

typedef struct json_format {
    pl_line_format lines;
    bool ascii_only;
    int date_format, unit;
    int64_t decimals;
} json_format;

static char *put_float(const json_format *self, char *out, const pl_vec *flat, size_t row)
{
    double number = 0;
    char *end = pl_format_short(out, flat, row);
    if (end[-1] == 'f' || end[-1] == 'n') /* inf, nan */
        return stpcpy(out, "null");
    if (self->decimals == EXACT || !pl_parse_float64(out, (size_t)(end - out), &number) ||
        fabs(number) >= 1e16)
        return end;
    end = out + snprintf(out, PL_FORMAT_MAX, "%#.*f", (int)self->decimals, number);
    while (end[-1] == '0')
        end--;
    return end[-1] == '.' ? stpcpy(end, "0") : end;
}

/* A date, timestamp or duration. */
static plait_status put_time(const json_format *self, const pl_vec *flat, size_t row, char **at,
                             plait_error *err)
{
    const plait_type *type = flat->type;
    bool is_date = type->id == PLAIT_DATE;
    int64_t stored = is_date ? 1 : pl_unit_per_second(type->unit);
    int64_t wanted = pl_unit_per_second((pl_unit)self->unit);
    int64_t ticks = is_date ? (int64_t)((const int32_t *)flat->data)[row] * PL_SECONDS_PER_DAY
                            : ((const int64_t *)flat->data)[row];
    char *end = *at;
    if (self->date_format == EPOCH) {
        if (stored > wanted)
            ticks = pl_floor_div(ticks, stored / wanted);
        else if (__builtin_mul_overflow(ticks, wanted / stored, &ticks))
            return pl_fail(err, PLAIT_OVERFLOW, "a time is out of range in that date_unit");
        *at = pl_format_i64(end, ticks);
        return PLAIT_OK;
    }
    int64_t seconds = pl_floor_div(ticks, stored), days = pl_floor_div(seconds, PL_SECONDS_PER_DAY);
    int64_t clock = seconds - days * PL_SECONDS_PER_DAY;
    uint64_t nanoseconds = (uint64_t)(pl_floor_mod(ticks, stored) * (1000000000 / stored));
    bool is_duration = type->id == PLAIT_DURATION;
    int digits = !is_duration            ? 3 * self->unit
                 : nanoseconds % 1000    ? 9
                 : nanoseconds % 1000000 ? 6
                                         : 3 * (nanoseconds > 0);
    *end++ = '"';
    if (is_duration)
        end += sprintf(end, "P%" PRId64 "DT%dH%dM%d", days, (int)clock / 3600, (int)clock / 60 % 60,
                       (int)clock % 60);
    else
        end = pl_format_time(stpcpy(pl_format_date(end, days), "T"), clock, PL_SECONDS);
    if (digits)
        end = pl_format_padded(stpcpy(end, "."), nanoseconds, 9) - (9 - digits);
    *end = is_duration ? 'S' : 'Z';
    *at = stpcpy(end + (is_duration || type->zone), "\"");
    return PLAIT_OK;
}

static bool is_time(const plait_type *type)
{
    return type->id == PLAIT_DATE || type->id == PLAIT_TIMESTAMP || type->id == PLAIT_DURATION;
}

static bool is_short(const plait_type *type)
{
    return type->id == PLAIT_BOOL || pl_is_float(type) || pl_is_integer(type) ||
           type->id == PLAIT_DECIMAL || is_time(type);
}

/* Writes a value of such a type at `*at`, which has room for SHORT_BYTES, and steps over it. */
PL_INLINE plait_status put_short(const json_format *self, const pl_vec *flat, size_t row, char **at,
                                 plait_error *err)
{
    if (is_time(flat->type))
        return put_time(self, flat, row, at, err);
    if (flat->type->id == PLAIT_BOOL)
        *at = stpcpy(*at, ((const uint8_t *)flat->data)[row] ? "true" : "false");
    else
        *at = pl_is_float(flat->type) ? put_float(self, *at, flat, row)
                                      : pl_format_short(*at, flat, row);
    return PLAIT_OK;
}

static plait_status add_as_string(const json_format *self, const pl_vec *flat, size_t row,
                                  pl_bytes *out, plait_error *err)
{
    PL_AUTO_FREE pl_bytes text = {0};
    PL_TRY(pl_format_element(flat, row, &text, err));
    pl_json_add_string((pl_span){text.at, text.count}, self->ascii_only, out);
    return PLAIT_OK;
}

static plait_status add_value(const json_format *self, const pl_vec *flat, size_t row,
                              pl_bytes *out, plait_error *err);

static plait_status add_collection(const json_format *self, const pl_vec *flat, size_t row,
                                   pl_bytes *out, plait_error *err)
{
    const plait_type *type = flat->type;
    pl_extent extent = {0, (uint32_t)pl_type_field_count(type)};
    if (type->id != PLAIT_STRUCT)
        extent = ((const pl_extent *)flat->data)[row];
    pl_bytes_add(out, type->id == PLAIT_LIST ? "[" : "{", 1);
    for (size_t i = 0; i < extent.length; i++) {
        const pl_vec *child = flat->children[type->id == PLAIT_STRUCT ? i : 0];
        size_t at = type->id == PLAIT_STRUCT ? row : extent.start + i;
        pl_bytes_add(out, ",", i > 0);
        if (type->id == PLAIT_STRUCT) {
            const plait_value *name = type->names->items[i];
            pl_json_add_string((pl_span){name->text, name->count}, self->ascii_only, out);
        } else if (type->id == PLAIT_MAP) {
            PL_TRY(add_as_string(self, child->children[0], at, out, err));
            child = child->children[1];
        }
        pl_bytes_add(out, ":", type->id != PLAIT_LIST);
        PL_TRY(add_value(self, child, at, out, err));
    }
    pl_bytes_add(out, type->id == PLAIT_LIST ? "]" : "}", 1);
    return PLAIT_OK;
}

static plait_status add_value(const json_format *self, const pl_vec *flat, size_t row,
                              pl_bytes *out, plait_error *err)
{
    const plait_type *type = flat->type;
    char text[SHORT_BYTES], *end = text;
    if (pl_vec_is_missing(flat, row)) {
        end = stpcpy(text, "null");
    } else if (is_short(type)) {
        PL_TRY(put_short(self, flat, row, &end, err));
    } else if (type->id == PLAIT_TEXT) {
        const pl_text *value = (const pl_text *)flat->data + row;
        pl_json_add_string((pl_span){pl_text_data(value), value->length}, self->ascii_only, out);
        return PLAIT_OK;
    } else if (type->id == PLAIT_CATEGORY) {
        return add_value(self, type->categories->vector, ((const uint32_t *)flat->data)[row], out,
                         err);
    } else if (pl_is_mixed(type)) {
        return add_value(self, pl_mixed_child(flat, row), row, out, err);
    } else if (type->id == PLAIT_BINARY) {
        return pl_fail(err, PLAIT_TYPE, "JSON cannot hold bytes");
    } else {
        return (type->fields ? add_collection : add_as_string)(self, flat, row, out, err);
    }
    pl_bytes_add(out, text, (size_t)(end - text));
    return PLAIT_OK;
}

static plait_status double_cells(const pl_vec *flat, uint8_t *present, pl_text *out, pl_heap *heap,
                                 plait_error *err)
{
    const pl_text null = {.length_ = 4, .inlined = "null"};
    for (size_t i = 0; i < flat->length; i++)
        present[i] &= isfinite(((const double *)flat->data)[i]) != 0;
    PL_TRY(pl_format_doubles(flat, present, heap, out, err));
    for (size_t i = 0; i < flat->length; i++)
        for (size_t word = 0; word < 2; word++)
            out[i].words[word] |= null.words[word] & (present[i] - UINT64_C(1));
    return PLAIT_OK;
}

static plait_status text_cells(const json_format *self, const pl_vec *flat, pl_text *out,
                               pl_heap *heap, plait_error *err)
{
    for (size_t i = 0; i < flat->length; i++) {
        const pl_text *text = (const pl_text *)flat->data + i;
        bool is_missing = flat->valid && !flat->valid[i];
        pl_span span = {is_missing ? "" : pl_text_data(text), is_missing ? 0 : text->length};
        PL_TRY(pl_heap_reserve(heap, pl_json_string_bound(span.count), err));
        out[i] = pl_heap_draft(heap, is_missing
                                         ? stpcpy(heap->next, "null")
                                         : pl_json_put_padded(heap->next, span, self->ascii_only));
    }
    pl_finish_drafts(out, flat->length);
    return PLAIT_OK;
}

static plait_status short_cells(const json_format *self, const pl_vec *flat, pl_text *out,
                                pl_heap *heap, plait_error *err)
{
    PL_AUTO_FREE uint8_t *present = NULL;
    PL_TRY(PL_ALLOC(&present, flat->length, err));
    pl_vec_presence(flat, present);
    if (flat->type->id == PLAIT_FLOAT64 && self->decimals == EXACT)
        return double_cells(flat, present, out, heap, err);
    for (size_t i = 0; i < flat->length; i++) {
        PL_TRY(pl_heap_reserve(heap, SHORT_BYTES, err));
        char *end = heap->next;
        if (present[i])
            PL_TRY(put_short(self, flat, i, &end, err));
        else
            end = stpcpy(end, "null");
        out[i] = pl_heap_draft(heap, end);
    }
    pl_finish_drafts(out, flat->length);
    return PLAIT_OK;
}

static plait_status cells(pl_line_format *format, size_t column, const pl_vec *flat, pl_text *out,
                          pl_heap *heap, plait_error *err)
{
    if (is_short(flat->type))
        return short_cells((json_format *)format, flat, out, heap, err);
    if (flat->type->id == PLAIT_TEXT)
        return text_cells((json_format *)format, flat, out, heap, err);
    PL_AUTO_FREE pl_bytes text = {0};
    for (size_t i = 0; i < flat->length; i++) {
        PL_TRY(add_value((json_format *)format, flat, i, &text, err));
        out[i].words[0] = text.count;
    }
    PL_TRY(pl_bytes_check(&text, err));
    PL_AUTO pl_buf *kept = NULL;
    PL_TRY(pl_buf_new(text.count, 1, &kept, err));
    memcpy(kept->data, text.at ? text.at : "", text.count);
    for (size_t i = 0, start = 0; i < flat->length; start += out[i++].length)
        out[i] = pl_text_view(kept->data + start, out[i].words[0] - start);
    return pl_heap_keep(heap, kept, err);
}

plait_status pl_json_format(const pl_columns *columns, const plait_value *args,
                            pl_file_format **out, plait_error *err)
{
    PL_AUTO json_format *self = NULL;
    PL_TRY(pl_line_format_new(&self, sizeof *self, pl_line_format_drop, args, err));
    self->lines.cells = cells;
    self->ascii_only = true;
    self->unit = PL_MILLISECONDS;
    self->decimals = EXACT;
    PL_TRY(pl_arg_bool(args, "force_ascii", &self->ascii_only, err));
    PL_TRY(pl_arg_choice(args, "date_format", "epoch iso", &self->date_format, err));
    PL_TRY(pl_arg_choice(args, "date_unit", "s ms us ns", &self->unit, err));
    PL_TRY(pl_arg_int(args, "double_precision", &self->decimals, err));
    if (self->decimals < EXACT || self->decimals > MOST_DECIMALS)
        return pl_fail(err, PLAIT_INVALID, "double_precision= must be from 0 to %d", MOST_DECIMALS);

    const plait_value *labels = columns->labels;
    for (size_t i = 0; i < labels->count; i++) {
        PL_AUTO_FREE pl_bytes label = {0};
        PL_AUTO_FREE pl_bytes glue = {0};
        if (pl_list_find(labels, labels->items[i]) != i)
            return pl_fail(err, PLAIT_INVALID, "JSON cannot hold two columns called %s",
                           PL_SHOW(labels->items[i]));
        pl_print_label(labels->items[i], &label);
        pl_bytes_add(&glue, i ? "," : "{", 1);
        pl_json_add_string((pl_span){label.at, label.count}, self->ascii_only, &glue);
        pl_bytes_add(&glue, ":", 1);
        PL_TRY(pl_bytes_check(label.failed ? &label : &glue, err));
        PL_TRY(pl_line_format_glue(&self->lines, (pl_span){glue.at, glue.count}, err));
    }
    const char *end = labels->count ? "}\n" : "{}\n";
    PL_TRY(pl_line_format_glue(&self->lines, (pl_span){end, strlen(end)}, err));
    *out = &PL_MOVE(self)->lines.format;
    return PLAIT_OK;
}
