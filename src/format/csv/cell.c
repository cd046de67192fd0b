#include "format/csv/cell.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

/* Missing values */

static void destroy_missing(void *self)
{
    pl_csv_missing *missing = self;
    pl_free(missing->words.at);
    pl_free(missing->numbers.at);
    pl_release(missing->heap);
}

static plait_status add_word(pl_csv_missing *missing, const char *text, plait_error *err)
{
    if (!*text) {
        missing->empty = true;
        return PLAIT_OK;
    }
    pl_text word;
    PL_TRY(pl_heap_copy(missing->heap, text, strlen(text), &word, err));
    PL_TRY(PL_PUSH(&missing->words, word, err));
    missing->maybe[pl_csv_word_slot(&word)] = true;
    const char *padded = pl_text_data(&missing->words.at[missing->words.count - 1]);
    double number;
    if (!pl_parse_float64(padded, word.length, &number) || isnan(number))
        return PLAIT_OK;
    return PL_PUSH(&missing->numbers, number, err);
}

static plait_status add_value(pl_csv_missing *missing, const plait_value *value, plait_error *err)
{
    if (value->kind == PLAIT_KIND_TEXT)
        return add_word(missing, value->text, err);
    if (value->kind != PLAIT_KIND_INT && value->kind != PLAIT_KIND_FLOAT)
        return pl_fail(err, PLAIT_TYPE, "na_values takes text and numbers, not %s", PL_SHOW(value));
    double number = plait_value_float(value);
    if (number != trunc(number) || fabs(number) >= 1e15)
        return add_word(missing, PL_SHOW(value), err);
    char spelled[32];
    (void)snprintf(spelled, sizeof spelled, "%" PRId64, (int64_t)number);
    PL_TRY(add_word(missing, spelled, err));
    (void)snprintf(spelled, sizeof spelled, "%" PRId64 ".0", (int64_t)number);
    return add_word(missing, spelled, err);
}

plait_status pl_csv_missing_new(const plait_value *extra, bool defaults, pl_csv_missing **out,
                                plait_error *err)
{
    static const char *const pandas_words[] = {"",       "NA",      "NaN",      "nan",     "NULL",
                                               "null",   "N/A",     "n/a",      "None",    "<NA>",
                                               "#N/A",   "#NA",     "#N/A N/A", "-NaN",    "-nan",
                                               "1.#IND", "-1.#IND", "1.#QNAN",  "-1.#QNAN"};
    PL_AUTO pl_csv_missing *missing = NULL;
    PL_TRY(PL_REF_NEW(&missing, destroy_missing, err));
    PL_TRY(pl_heap_new(&missing->heap, err));
    for (size_t i = 0; defaults && i < PL_COUNT(pandas_words); i++)
        PL_TRY(add_word(missing, pandas_words[i], err));
    if (pl_is_sequence(extra))
        for (size_t i = 0; i < extra->count; i++)
            PL_TRY(add_value(missing, extra->items[i], err));
    else if (!pl_is_none(extra))
        PL_TRY(add_value(missing, extra, err));
    *out = PL_MOVE(missing);
    return PLAIT_OK;
}

/* Numbers */

enum { LONGEST_MARKED = 400 };

static bool has_unicode_minus(const char *text, size_t length)
{
    return length > 3 && memcmp(text, "\u2212", 3) == 0;
}

/* The length of the thousands mark at `at`, or 0. */
static size_t thousands_mark(pl_csv_marks marks, const char *at, const char *end)
{
    static const char *const others[] = {" ", "\u00a0", "\u202f", "'", "\u2019"};
    if (marks.thousands && *at == marks.thousands)
        return 1;
    for (size_t i = 0; marks.strict && i < PL_COUNT(others); i++) {
        size_t length = strlen(others[i]);
        if (length <= (size_t)(end - at) && memcmp(at, others[i], length) == 0)
            return length;
    }
    return 0;
}

/* Respells a number with a decimal point, an ASCII sign and no other mark. Returns its length, or
 * 0. */
static size_t remove_marks(pl_csv_marks marks, const char *text, size_t length, char *out)
{
    if (length > LONGEST_MARKED)
        return 0;
    const char *at = text, *end = text + length;
    char *to = out;
    if (*at == '-' || *at == '+')
        *to++ = *at++;
    else if (has_unicode_minus(text, length))
        *to++ = '-', at += 3;
    const char *first = at;
    size_t digits = 0;
    bool grouped = false;
    while (at < end) {
        size_t mark = pl_is_digit(*at) || !digits ? 0 : thousands_mark(marks, at, end);
        if (mark) {
            bool lakhs = digits == 2 && *at == ','; /* 12,34,567 */
            if (marks.strict && (grouped ? digits != 3 && !lakhs : digits > 3 || *first == '0'))
                return 0;
            at += mark, digits = 0, grouped = true;
        } else if (pl_is_digit(*at)) {
            *to++ = *at++, digits++;
        } else {
            break;
        }
    }
    if (grouped && marks.strict && digits != 3)
        return 0;
    for (; at < end; at++) {
        if (*at == '.' && marks.decimal != '.')
            return 0;
        *to++ = (char)(*at == marks.decimal ? '.' : *at);
    }
    memset(to, 0, 16);
    return (size_t)(to - out);
}

static uint32_t read_number(pl_csv_marks marks, const char *text, size_t length, pl_csv_value *out)
{
    char plain[LONGEST_MARKED + 16];
    pl_trim_blanks(&text, &length);
    if (length && (marks.decimal != '.' || marks.thousands || has_unicode_minus(text, length))) {
        length = remove_marks(marks, text, length, plain);
        text = plain;
    }
    if (!length || !pl_parse_float64(text, length, &out->real) || isnan(out->real))
        return PL_CSV_TEXT;

    size_t first = *text == '-' || *text == '+', end = first;
    while (end < length && pl_is_digit(text[end]))
        end++;
    uint32_t kinds = text[first] == '0' && end > first + 1 ? PL_CSV_TEXT : 0;
    if (end < length)
        return kinds | PL_CSV_FRACTION;
    kinds |= PL_CSV_INTEGER | (out->real < 0 ? PL_CSV_NEGATIVE : 0);
    if (pl_parse_int64(text, length, (int64_t *)&out->whole))
        return kinds;
    return kinds | (pl_parse_uint64(text, length, &out->whole) ? PL_CSV_UNSIGNED : PL_CSV_HUGE);
}

bool pl_csv_read_real(pl_csv_marks marks, pl_span text, double *out)
{
    pl_csv_value value = {0};
    bool is_number = !(read_number(marks, text.at, text.count, &value) & PL_CSV_TEXT);
    *out = value.real;
    return is_number;
}

static void read_date(const pl_csv_column *column, const char *text, size_t length,
                      pl_csv_value *out)
{
    static const uint32_t clues[] = {0, PL_CSV_DAY_FIRST, PL_CSV_MONTH_FIRST, PL_CSV_EITHER_FIRST};
    pl_date_order clue = PL_ORDER_UNKNOWN;
    pl_date_order order = column->date_order == PL_CSV_DAY_FIRST ? PL_DAY_FIRST
                          : column->date_order                   ? PL_MONTH_FIRST
                                                                 : PL_ORDER_UNKNOWN;
    pl_parsed_time *time = &out->time;
    bool read = column->date_text ? pl_parse_formatted(&column->date_format, text, length, time)
                                  : pl_parse_timestamp(text, length, time) ||
                                        pl_parse_spelled_date(order, text, length, &clue, time);
    uint32_t bits = clues[clue];
    if (read)
        bits |= PL_CSV_TIME | (time->has_offset ? PL_CSV_ZONED : 0) |
                (time->fraction_digits > 6 ? PL_CSV_NANOSECONDS : 0);
    out->kinds = (pl_csv_kinds){bits, time->offset};
}

static bool is_among(const plait_value *words, const char *text, size_t length)
{
    for (size_t i = 0; words && i < words->count; i++)
        if (words->items[i]->kind == PLAIT_KIND_TEXT && words->items[i]->count == length &&
            memcmp(words->items[i]->text, text, length) == 0)
            return true;
    return false;
}

pl_csv_value pl_csv_read(const pl_csv_column *column, const char *text, size_t length)
{
    pl_csv_value value = {0};
    pl_text word = pl_text_view(text, length);
    bool truth;
    if (length ? pl_csv_is_missing_word(column->missing, &word) : column->missing->empty) {
        value.kinds.bits = PL_CSV_MISSING;
    } else if (column->dates) {
        read_date(column, text, length, &value);
    } else if (*text > '9' && pl_parse_bool(text, length, &truth) && length == 5 - (size_t)truth) {
        value = (pl_csv_value){{PL_CSV_BOOL}, .whole = truth, .real = truth};
    } else {
        value.kinds.bits = read_number(column->marks, text, length, &value);
        if (value.kinds.bits != PL_CSV_TEXT &&
            pl_csv_is_missing_number(column->missing, value.real))
            value.kinds.bits = PL_CSV_MISSING;
        for (size_t i = 0; i < 2 && value.kinds.bits == PL_CSV_TEXT; i++)
            if (is_among(column->truths[i], text, length))
                value = (pl_csv_value){{PL_CSV_BOOL}, .whole = i, .real = (double)i};
    }
    return value;
}

pl_shown pl_csv_excerpt(pl_span field)
{
    size_t length = 0;
    while (length < PL_MIN(field.count, (size_t)60) && (uint8_t)field.at[length] >= ' ')
        length++;
    length = pl_utf8_valid_prefix(field.at, length);
    pl_shown shown;
    (void)snprintf(shown.text, sizeof shown.text, "%.*s%s", (int)length, field.at,
                   length < field.count ? "..." : "");
    return shown;
}

/* Codes are written in threes too, such as "123 456 789" and "192.168.100.200". So plain spaces
 * count only after a shorter group, and points only if there are two. */
static bool has_group_marks(const char *text, size_t length)
{
    pl_trim_blanks(&text, &length);
    size_t points = 0, digits = 0;
    for (size_t i = 0; i < length; i++) {
        if ((uint8_t)text[i] >= 0x80 || text[i] == '\'' || (text[i] == ' ' && digits < 3))
            return true;
        points += text[i] == '.';
        digits += pl_is_digit(text[i]);
    }
    return points == 2;
}

uint32_t pl_csv_mark_clues(const char *text, size_t length, uint32_t kinds, uint32_t known)
{
    if (kinds & PL_CSV_MISSING || (kinds & PL_CSV_INTEGER && !(kinds & PL_CSV_TEXT)))
        return 0;
    pl_csv_value value;
    uint32_t clues = 0;
    if (!(known & PL_CSV_NOT_ENGLISH) && kinds != PL_CSV_FRACTION &&
        read_number(PL_CSV_ENGLISH, text, length, &value) & PL_CSV_TEXT)
        clues |= PL_CSV_NOT_ENGLISH;
    if (!(known & PL_CSV_NOT_CONTINENTAL) &&
        read_number(PL_CSV_CONTINENTAL, text, length, &value) & PL_CSV_TEXT)
        clues |= PL_CSV_NOT_CONTINENTAL;
    if (kinds != PL_CSV_TEXT)
        return clues;
    if (memchr(text, ',', length))
        return clues | PL_CSV_COMMA | PL_CSV_MARKED;
    return clues | (has_group_marks(text, length) ? PL_CSV_MARKED : 0);
}

/* Types */

typedef enum verdict {
    NO_ROWS,
    ONLY_GAPS,
    BOOLS,
    INTEGERS,
    GAPPED_INTEGERS,
    UNSIGNED_INTEGERS,
    FLOATS,
    TEXTS
} verdict;

static verdict judge(const pl_csv_column *column, uint32_t kinds)
{
    bool numbers = kinds & (PL_CSV_INTEGER | PL_CSV_FRACTION);
    if (kinds & PL_CSV_TEXT || (kinds & PL_CSV_BOOL && numbers))
        return TEXTS;
    if (!numbers)
        return kinds & PL_CSV_BOOL ? BOOLS : kinds & PL_CSV_MISSING ? ONLY_GAPS : NO_ROWS;
    if (kinds & PL_CSV_FRACTION || column->assume_missing)
        return FLOATS;
    if (kinds & PL_CSV_HUGE)
        return TEXTS;
    if (kinds & PL_CSV_UNSIGNED)
        return kinds & (PL_CSV_NEGATIVE | PL_CSV_MISSING) ? TEXTS : UNSIGNED_INTEGERS;
    return kinds & PL_CSV_MISSING ? GAPPED_INTEGERS : INTEGERS;
}

bool pl_csv_fits(const pl_csv_column *column, pl_csv_kinds kinds)
{
    uint32_t before = column->seen.bits, after = pl_csv_unite(column->seen, kinds).bits;
    if (column->dates)
        return !((before ^ after) & (PL_CSV_NANOSECONDS | PL_CSV_ZONED | PL_CSV_MIXED_ZONES));
    return judge(column, before) == judge(column, after);
}

static plait_status time_type(pl_csv_kinds kinds, plait_type **out, plait_error *err)
{
    char name[48], zone[24] = "";
    int minutes = abs(kinds.offset) / 60;
    if (kinds.bits & PL_CSV_ZONED && minutes && !(kinds.bits & PL_CSV_MIXED_ZONES))
        (void)snprintf(zone, sizeof zone, ", %c%02d:%02d", kinds.offset < 0 ? '-' : '+',
                       minutes / 60, minutes % 60);
    else if (kinds.bits & PL_CSV_ZONED)
        (void)snprintf(zone, sizeof zone, ", UTC");
    (void)snprintf(name, sizeof name, "datetime64[%s%s]",
                   kinds.bits & PL_CSV_NANOSECONDS ? "ns" : "us", zone);
    return plait_type_parse(name, out, err);
}

plait_status pl_csv_type(const pl_csv_column *column, pl_csv_kinds kinds, plait_type **out,
                         plait_error *err)
{
    static const plait_type_id ids[] = {
        [NO_ROWS] = PLAIT_TEXT,
        [ONLY_GAPS] = PLAIT_FLOAT64,
        [BOOLS] = PLAIT_BOOL,
        [INTEGERS] = PLAIT_INT64,
        [GAPPED_INTEGERS] = PLAIT_INT64,
        [UNSIGNED_INTEGERS] = PLAIT_UINT64,
        [FLOATS] = PLAIT_FLOAT64,
        [TEXTS] = PLAIT_TEXT,
    };
    if (column->dates)
        return time_type(kinds, out, err);
    verdict found = judge(column, kinds.bits);
    *out = pl_type_with(ids[found], found == GAPPED_INTEGERS ? PL_GAPPED : PL_NUMPY);
    return PLAIT_OK;
}
