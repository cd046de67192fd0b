/* Cells and headers as pandas writes them. */
#include <stdio.h>

#include "column/args.h"
#include "column/stretch.h"
#include "format/csv/csv.h"
#include "format/csv/formula.h"
#include "format/csv/options.h"
#include "format/lines.h"
#include "format/warning.h"
#include "kernel/calendar.h"
#include "kernel/characters.h"
#include "kernel/format.h"

/* As in Python's csv module. */
enum quoting { QUOTE_MINIMAL, QUOTE_ALL, QUOTE_NONNUMERIC, QUOTE_NONE };

/* pandas writes a whole column of times to the precision of its finest. */
enum precision { UNKNOWN, DAYS, SECONDS, MILLISECONDS, MICROSECONDS, NANOSECONDS };

enum { LONGEST_FORMATTED = 512 };

typedef struct csv_format {
    pl_line_format lines;
    plait_value *args;
    bool like_pandas, doubles_quotes, escapes_formulas;
    atomic_bool told_of_formulas;
    int64_t quoting;
    char separator, quote, escape, decimal; /* `escape` may be NUL */
    const char *line_end, *float_format;
    bool special[256];
    bool is_usual;           /* only the separator, the quote and line ends are */
    bool digits_are_special; /* some character of a number or a time is */
    bool is_lone;            /* a row has one cell, and readers skip empty lines */
    pl_text missing;
    _Atomic uint8_t *precisions; /* for each column */
} csv_format;

/* Quoting */

PL_INLINE bool has_special(const csv_format *self, const pl_text *text)
{
    const char *at = pl_text_data(text);
    uint32_t found = 0;
    for (size_t i = 0; self->is_usual && i < text->length; i += PL_LANES) {
        pl_lanes bytes = pl_lanes_at(at + i);
        found |= pl_lane_bits((bytes == self->separator) | (bytes == self->quote) |
                              (bytes == '\n') | (bytes == '\r')) &
                 pl_first_lanes(text->length - i);
    }
    for (size_t i = 0; !self->is_usual && i < text->length; i++)
        found |= self->special[(uint8_t)at[i]];
    return found;
}

static plait_status protect(const csv_format *self, pl_text *text, pl_heap *heap, plait_error *err)
{
    const char *from = pl_text_data(text);
    bool quoted = self->quoting != QUOTE_NONE;
    PL_TRY(pl_heap_reserve(heap, 2 * (size_t)text->length + 2, err));
    char *at = heap->next;
    *at = self->quote;
    at += quoted;
    for (size_t i = 0; i < text->length; i++) {
        char c = from[i];
        bool doubled = quoted && c == self->quote && self->doubles_quotes;
        if (doubled || c == self->quote ||
            (self->special[(uint8_t)c] && (!quoted || c == self->escape))) {
            if (!doubled && !self->escape)
                return pl_fail(err, PLAIT_INVALID,
                               "a value holds a separator, quote or line end: give escapechar=");
            *at++ = (char)(doubled ? c : self->escape);
        }
        *at++ = c;
    }
    *at = self->quote;
    *text = pl_heap_commit(heap, (size_t)(at + quoted - heap->next));
    return PLAIT_OK;
}

static plait_status protect_all(const csv_format *self, bool are_numbers, pl_text *texts,
                                size_t count, pl_heap *heap, plait_error *err)
{
    bool always = self->quoting == QUOTE_ALL || (self->quoting == QUOTE_NONNUMERIC && !are_numbers);
    for (size_t i = 0; i < count; i++)
        if (always || has_special(self, &texts[i]) || (self->is_lone && !texts[i].length))
            PL_TRY(protect(self, &texts[i], heap, err));
    return PLAIT_OK;
}

static plait_status escape_formulas(csv_format *self, pl_text *texts, size_t count, pl_heap *heap,
                                    plait_error *err)
{
    for (size_t i = 0; self->escapes_formulas && i < count; i++) {
        if (PL_LIKELY(!pl_csv_may_open_formula(texts[i].inlined[0])))
            continue;
        pl_span text = {pl_text_data(&texts[i]), texts[i].length};
        if (!pl_csv_is_formula(text))
            continue;
        if (!self->told_of_formulas && !atomic_exchange(&self->told_of_formulas, true))
            pl_warnf("text that a spreadsheet would run, such as '%s', is written after an "
                     "apostrophe, which read_csv removes; escape_formulas=False writes it as it is",
                     PL_CSV_EXCERPT(text));
        PL_TRY(pl_heap_reserve(heap, text.count + 1, err));
        *heap->next = '\'';
        memcpy(heap->next + 1, text.at, text.count);
        texts[i] = pl_heap_commit(heap, text.count + 1);
    }
    return PLAIT_OK;
}

/* Times */

static uint8_t precision_of(const pl_vec *flat)
{
    const int64_t *ticks = flat->data, per_second = pl_unit_per_second(flat->type->unit);
    const int64_t steps[] = {0,
                             per_second * PL_SECONDS_PER_DAY,
                             per_second,
                             per_second / 1000,
                             per_second / 1000000,
                             per_second / 1000000000};
    uint8_t precision = UNKNOWN;
    for (size_t i = 0; i < flat->length && (!precision || steps[precision] > 1); i++)
        while ((!flat->valid || flat->valid[i]) && (!precision || ticks[i] % steps[precision]))
            precision++;
    return flat->type->id == PLAIT_DURATION && precision == MILLISECONDS ? MICROSECONDS : precision;
}

/* The first times that are written set the precision. Finer ones make what was written stale. */
static plait_status agree_on_precision(csv_format *self, size_t column, const pl_vec *flat,
                                       uint8_t *out, plait_error *err)
{
    uint8_t needed = precision_of(flat), agreed = self->precisions[column];
    while (agreed < needed &&
           !atomic_compare_exchange_weak(&self->precisions[column], &agreed, needed)) {
    }
    *out = PL_MAX(agreed, needed);
    if (agreed == UNKNOWN || agreed >= needed)
        return PLAIT_OK;
    self->lines.format.is_stale = true;
    return pl_fail(err, PLAIT_CANCELLED, "a column's times proved finer than its first ones");
}

/* Dividing by a constant takes a multiplication only. */
PL_INLINE int64_t whole_seconds(int64_t ticks, pl_unit unit)
{
    return unit == PL_MICROSECONDS   ? pl_floor_div(ticks, 1000000)
           : unit == PL_NANOSECONDS  ? pl_floor_div(ticks, 1000000000)
           : unit == PL_MILLISECONDS ? pl_floor_div(ticks, 1000)
                                     : ticks;
}

static char *put_time(char *out, const pl_vec *flat, size_t row, uint8_t precision)
{
    int64_t ticks = ((const int64_t *)flat->data)[row];
    int64_t per_second = pl_unit_per_second(flat->type->unit);
    int64_t seconds = whole_seconds(ticks, flat->type->unit);
    int64_t days = pl_floor_div(seconds, PL_SECONDS_PER_DAY);
    bool is_duration = flat->type->id == PLAIT_DURATION;
    if (precision == DAYS)
        return is_duration ? stpcpy(pl_format_i64(out, days), " days") : pl_format_date(out, days);
    out = is_duration ? pl_format_duration(out, seconds, PL_SECONDS)
                      : pl_format_time(stpcpy(pl_format_date(out, days), " "), seconds, PL_SECONDS);
    if (precision == SECONDS)
        return out;
    *out++ = '.';
    uint64_t nanoseconds = (uint64_t)(pl_floor_mod(ticks, per_second) * (1000000000 / per_second));
    return pl_format_padded(out, nanoseconds, 9) - (ptrdiff_t)3 * (NANOSECONDS - precision);
}

/* Numbers */

static char *put_formatted(const csv_format *self, char *out, const pl_vec *flat, size_t row)
{
    double number = 0;
    if (flat->type->id == PLAIT_FLOAT64)
        number = ((const double *)flat->data)[row];
    else if (flat->type->id == PLAIT_FLOAT32)
        number = ((const float *)flat->data)[row];
    else
        pl_parse_float64(out, (size_t)(pl_format_short(out, flat, row) - out), &number);
    /* NOLINTNEXTLINE(clang-diagnostic-format-nonliteral): check_float_format() passed it */
    int length = snprintf(out, LONGEST_FORMATTED, self->float_format, number);
    return out + PL_MIN(length, LONGEST_FORMATTED - 1);
}

static plait_status short_cells(csv_format *self, size_t column, const pl_vec *flat,
                                const uint8_t *present, pl_text *out, pl_heap *heap,
                                plait_error *err)
{
    const plait_type *type = flat->type;
    uint8_t precision = UNKNOWN;
    if (self->like_pandas && (type->id == PLAIT_TIMESTAMP || type->id == PLAIT_DURATION))
        PL_TRY(agree_on_precision(self, column, flat, &precision, err));
    bool gapped = self->like_pandas && type->missing == PL_GAPPED;
    bool real = gapped || pl_is_float(type), formatted = real && self->float_format;
    if (type->id == PLAIT_FLOAT64 && !gapped && !formatted && self->decimal == '.')
        return pl_format_doubles(flat, present, heap, out, err);
    for (size_t i = 0; i < flat->length; i++) {
        if (!present[i]) {
            out[i] = pl_empty_draft();
            continue;
        }
        PL_TRY(pl_heap_reserve(heap, LONGEST_FORMATTED, err));
        char *start = heap->next;
        char *end = formatted   ? put_formatted(self, start, flat, i)
                    : precision ? put_time(start, flat, i, precision)
                                : pl_format_short(start, flat, i);
        if (gapped && !formatted)
            end = stpcpy(end, ".0");
        char *point =
            real && self->decimal != '.' ? memchr(start, '.', (size_t)(end - start)) : NULL;
        if (point)
            *point = self->decimal;
        out[i] = pl_heap_draft(heap, end);
    }
    pl_finish_drafts(out, flat->length);
    return PLAIT_OK;
}

static plait_status cells(pl_line_format *format, size_t column, const pl_vec *flat, pl_text *out,
                          pl_heap *heap, plait_error *err)
{
    csv_format *self = (csv_format *)format;
    const plait_type *type = flat->type;
    PL_AUTO_FREE uint8_t *present = NULL;
    PL_AUTO pl_vec *text = NULL;
    PL_TRY(PL_ALLOC(&present, flat->length, err));
    pl_vec_presence(flat, present);
    if (type->id == PLAIT_CATEGORY) {
        PL_AUTO pl_vec *values = NULL;
        PL_AUTO_FREE uint32_t *rows = NULL;
        PL_TRY(PL_ALLOC(&rows, flat->length, err));
        for (size_t i = 0; i < flat->length; i++)
            rows[i] = present[i] ? ((const uint32_t *)flat->data)[i] : PL_NO_ROW;
        PL_TRY(pl_vec_take_or_missing(type->categories->vector, rows, flat->length, &values, err));
        return cells(format, column, values, out, heap, err);
    }
    bool is_short = pl_format_is_short(type);
    if (is_short) {
        PL_TRY(short_cells(self, column, flat, present, out, heap, err));
    } else {
        if (type->id != PLAIT_TEXT)
            PL_TRY(pl_format_vector(flat, pl_type(PLAIT_TEXT), &text, err));
        PL_TRY(pl_heap_keep(heap, text, err));
        memcpy(out, (text ? text : flat)->data, flat->length * sizeof *out);
    }
    bool reformatted = pl_is_float(type) && (self->float_format || self->decimal != '.');
    bool numbers = (pl_is_numeric(type) || type->id == PLAIT_DECIMAL) && !reformatted;
    bool all_present = !memchr(present, 0, flat->length);
    for (size_t i = 0; !all_present && !is_short && i < flat->length; i++)
        out[i] = (pl_text){.words = {out[i].words[0] & -(uint64_t)present[i],
                                     out[i].words[1] & -(uint64_t)present[i]}};
    if (!is_short)
        PL_TRY(escape_formulas(self, out, flat->length, heap, err));
    if (!is_short || self->digits_are_special || self->quoting != QUOTE_MINIMAL)
        PL_TRY(protect_all(self, numbers, out, flat->length, heap, err));
    for (size_t i = 0; !all_present && self->missing.length && i < flat->length; i++)
        out[i] = present[i] ? out[i] : self->missing;
    return PLAIT_OK;
}

/* The header */

static plait_status add_label(csv_format *self, const plait_value *label, size_t position,
                              plait_error *err)
{
    PL_AUTO_FREE pl_bytes printed = {0};
    pl_print_label(label, &printed);
    PL_TRY(pl_bytes_check(&printed, err));
    pl_text text[1 + PL_PADDING / sizeof(pl_text)] = {pl_text_view(printed.at, printed.count)};
    bool is_number = label->kind == PLAIT_KIND_INT || label->kind == PLAIT_KIND_FLOAT;
    PL_TRY(escape_formulas(self, text, 1, self->lines.heap, err));
    PL_TRY(protect_all(self, is_number, text, 1, self->lines.heap, err));
    pl_bytes_add(&self->lines.header, &self->separator, position > 0);
    pl_bytes_add(&self->lines.header, pl_text_data(text), text->length);
    return PLAIT_OK;
}

/* Labels with several levels take a line for each, and the index's names one more. */
static plait_status add_header(csv_format *self, const pl_columns *columns, plait_error *err)
{
    const plait_value *labels = columns->labels, *names = columns->label_names;
    size_t depth = self->like_pandas ? pl_columns_depth(columns) : 1;
    bool named = depth == 1;
    for (size_t i = 0; i < columns->index_levels; i++)
        named |= !pl_is_none(labels->items[i]);
    for (size_t level = depth == 1; level < depth + named; level++) {
        for (size_t i = 0; i < labels->count; i++) {
            const plait_value *label = labels->items[i];
            if (i < columns->index_levels && level < depth)
                label = !i && names && level < names->count ? names->items[level] : &pl_none;
            else if (i >= columns->index_levels && depth > 1)
                label = level < depth ? label->items[level] : &pl_none;
            PL_TRY(add_label(self, label, i, err));
        }
        pl_bytes_printf(&self->lines.header, "%s", self->line_end);
    }
    return pl_bytes_check(&self->lines.header, err);
}

/* Options */

/* One conversion of a float, with a width and a precision of up to two digits. */
static plait_status check_float_format(const char *format, plait_error *err)
{
    size_t conversions = 0;
    bool valid = strlen(format) < 64;
    for (const char *at = format; valid && (at = strchr(at, '%')); at++) {
        if (*++at == '%')
            continue;
        at += strspn(at, "+- #0");
        at += PL_MIN(strspn(at, "0123456789"), 2);
        if (*at == '.')
            at += 1 + PL_MIN(strspn(at + 1, "0123456789"), 2);
        valid = *at && strchr("eEfFgG", *at);
        conversions++;
    }
    if (!valid || conversions != 1)
        return pl_fail(err, PLAIT_UNSUPPORTED, "float_format= must be like '%%.2f', not '%s'",
                       format);
    return PLAIT_OK;
}

static plait_status read_options(csv_format *self, const plait_value *args, plait_error *err)
{
    self->separator = ',', self->quote = '"', self->decimal = '.';
    self->line_end = "\n";
    self->doubles_quotes = self->escapes_formulas = true;
    PL_TRY(pl_arg_bool(args, "escape_formulas", &self->escapes_formulas, err));
    PL_TRY(pl_csv_read_char(args, "sep", &self->separator, err));
    PL_TRY(pl_csv_read_char(args, "quotechar", &self->quote, err));
    PL_TRY(pl_csv_read_char(args, "escapechar", &self->escape, err));
    PL_TRY(pl_csv_read_char(args, "decimal", &self->decimal, err));
    PL_TRY(pl_arg_text(args, "lineterminator", &self->line_end, err));
    PL_TRY(pl_arg_text(args, "float_format", &self->float_format, err));
    PL_TRY(pl_arg_int(args, "quoting", &self->quoting, err));
    PL_TRY(pl_arg_bool(args, "doublequote", &self->doubles_quotes, err));
    PL_TRY(pl_arg_bool(args, "header_first_partition_only", &self->lines.header_once, err));
    if (self->quoting < 0 || self->quoting > QUOTE_NONE)
        return pl_fail(err, PLAIT_UNSUPPORTED, "quoting=%" PRId64 " is not offered", self->quoting);
    if (self->separator == self->quote || !*self->line_end)
        return pl_fail(err, PLAIT_INVALID, "sep, quotechar and lineterminator must all differ");
    if (self->float_format)
        PL_TRY(check_float_format(self->float_format, err));

    const char specials[] = {self->separator, self->quote, '\n', '\r', self->escape, '\0'};
    for (const char *const *list = (const char *[]){specials, self->line_end, NULL}; *list;
         list++) {
        for (const char *c = *list; *c; c++) {
            self->special[(uint8_t)*c] = true;
            self->digits_are_special |= *c == self->decimal || !strchr(",;|\t\n\r\"'\\", *c);
        }
    }
    self->digits_are_special |= self->float_format != NULL;
    self->is_usual = !self->escape && !self->line_end[strspn(self->line_end, "\r\n")];
    const char *missing = "";
    PL_TRY(pl_arg_text(args, "na_rep", &missing, err));
    PL_TRY(pl_heap_copy(self->lines.heap, missing, strlen(missing), &self->missing, err));
    return protect_all(self, false, &self->missing, 1, self->lines.heap, err);
}

static void destroy_format(void *format)
{
    csv_format *self = format;
    pl_release(self->args);
    pl_free((void *)self->precisions);
    pl_line_format_drop(format);
}

plait_status pl_csv_format(const pl_columns *columns, const plait_value *args, pl_file_format **out,
                           plait_error *err)
{
    PL_AUTO csv_format *self = NULL;
    size_t width = columns->types->count;
    bool header = true;
    PL_TRY(pl_line_format_new(&self, sizeof *self, destroy_format, args, err));
    PL_TRY(PL_NEW(&self->precisions, width + 1, err));
    self->args = pl_retain(args);
    self->like_pandas = !pl_same(pl_arg(args, "exact_types"), &pl_true);
    self->is_lone = width == 1;
    self->lines.cells = cells;
    PL_TRY(read_options(self, args, err));
    PL_TRY(pl_arg_bool(args, "header", &header, err));
    if (header)
        PL_TRY(add_header(self, columns, err));
    for (size_t i = 0; i < width; i++) {
        const plait_type *type = (const plait_type *)columns->types->items[i];
        type = type->id == PLAIT_CATEGORY ? type->categories->vector->type : type;
        self->lines.format.may_go_stale |=
            self->like_pandas && (type->id == PLAIT_TIMESTAMP || type->id == PLAIT_DURATION);
        PL_TRY(pl_line_format_glue(&self->lines, (pl_span){&self->separator, i > 0}, err));
    }
    PL_TRY(
        pl_line_format_glue(&self->lines, (pl_span){self->line_end, strlen(self->line_end)}, err));
    *out = &PL_MOVE(self)->lines.format;
    return PLAIT_OK;
}
