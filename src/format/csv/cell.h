/* What the text of one field means, and which type a column of them has. */
#pragma once

#include "column/vec.h"
#include "kernel/time_format.h"

/* The spellings of a missing value. A counted object. */
typedef struct pl_csv_missing {
    pl_ref ref;
    bool empty;
    PL_ARRAY(pl_text) words;
    PL_ARRAY(double) numbers; /* missing however they are spelled */
    pl_heap *heap;
    bool maybe[4096]; /* by pl_csv_word_slot() */
} pl_csv_missing;

/* `extra` is none, a value or a LIST of them; `defaults` adds pandas' own words. */
plait_status pl_csv_missing_new(const plait_value *extra, bool defaults, pl_csv_missing **out,
                                plait_error *err);

PL_INLINE size_t pl_csv_word_slot(const pl_text *word)
{
    return word->words[0] * UINT64_C(0x9e3779b97f4a7c15) >> 52;
}

/* For any word but the empty one. */
PL_INLINE bool pl_csv_is_missing_word(const pl_csv_missing *missing, const pl_text *word)
{
    if (PL_LIKELY(!missing->maybe[pl_csv_word_slot(word)]))
        return false;
    for (size_t i = 0; i < missing->words.count; i++)
        if (pl_text_equal(word, &missing->words.at[i]))
            return true;
    return false;
}

PL_INLINE bool pl_csv_is_missing_number(const pl_csv_missing *missing, double number)
{
    for (size_t i = 0; i < missing->numbers.count; i++)
        if (missing->numbers.at[i] == number)
            return true;
    return false;
}

/* How numbers are written. */
typedef struct pl_csv_marks {
    char decimal, thousands; /* `thousands` may be NUL */
    bool strict;             /* they were recognised, not given, so groups must have three digits */
} pl_csv_marks;

#define PL_CSV_ENGLISH ((pl_csv_marks){'.', ',', true})     /* 1,234.5 or 1 234.5 */
#define PL_CSV_CONTINENTAL ((pl_csv_marks){',', '.', true}) /* 1.234,5 or 1 234,5 */

/* What fields have been seen to be. A column's type follows from the union of its fields' kinds,
 * so it does not depend on the order in which they are read. */
enum {
    PL_CSV_MISSING = 1 << 0,
    PL_CSV_BOOL = 1 << 1,
    PL_CSV_INTEGER = 1 << 2,
    PL_CSV_NEGATIVE = 1 << 3, /* with INTEGER */
    PL_CSV_UNSIGNED = 1 << 4, /* with INTEGER: only uint64 holds it */
    PL_CSV_HUGE = 1 << 5,     /* with INTEGER: no integer type holds it */
    PL_CSV_FRACTION = 1 << 6,
    PL_CSV_TEXT = 1 << 7, /* with INTEGER or FRACTION, a number that has leading zeros */

    PL_CSV_TIME = 1 << 8,
    PL_CSV_NANOSECONDS = 1 << 9,
    PL_CSV_ZONED = 1 << 10,
    PL_CSV_MIXED_ZONES = 1 << 11,

    /* Clues to how values are written, which have no say in types. */
    PL_CSV_NOT_ENGLISH = 1 << 12,
    PL_CSV_NOT_CONTINENTAL = 1 << 13,
    PL_CSV_NO_CLUES = PL_CSV_NOT_ENGLISH | PL_CSV_NOT_CONTINENTAL, /* so none are looked for */
    PL_CSV_COMMA = 1 << 14,                                        /* a number with a comma in it */
    PL_CSV_EITHER_FIRST = 1 << 15,                                 /* 01/02/2024 */
    PL_CSV_DAY_FIRST = 1 << 16,                                    /* 13/02/2024 */
    PL_CSV_MONTH_FIRST = 1 << 17,                                  /* 02/13/2024 */
    PL_CSV_MARKED = 1 << 18, /* a number with marks that no plain one has */
};

typedef struct pl_csv_kinds {
    uint32_t bits;
    int32_t offset; /* with ZONED, in seconds */
} pl_csv_kinds;

PL_INLINE pl_csv_kinds pl_csv_unite(pl_csv_kinds a, pl_csv_kinds b)
{
    bool clash = a.bits & b.bits & PL_CSV_ZONED && a.offset != b.offset;
    return (pl_csv_kinds){a.bits | b.bits | (clash ? PL_CSV_MIXED_ZONES : 0),
                          a.bits & PL_CSV_ZONED ? a.offset : b.offset};
}

/* Whether no more fields could change a column's type or its clues. */
PL_INLINE bool pl_csv_is_final(pl_csv_kinds kinds)
{
    return !(~kinds.bits & (PL_CSV_TEXT | PL_CSV_NO_CLUES));
}

/* How one column is read. */
typedef struct pl_csv_column {
    pl_csv_missing *missing;
    plait_value *truths[2]; /* LISTs of more spellings of false and of true, or NULL */
    pl_csv_marks marks;
    plait_type *declared; /* or NULL */
    bool dates;
    uint32_t date_order;    /* DAY_FIRST, MONTH_FIRST, or 0 while that is not known */
    plait_value *date_text; /* what `date_format` borrows; NULL if there is none */
    pl_time_format date_format;
    bool assume_missing, escape_formulas;
    bool is_categorical; /* its categories are found after it is read */

    pl_csv_kinds certain; /* seen in rows that are known to be rows */
    pl_csv_kinds seen;    /* all that the present type rests on */
    bool settled;         /* no field can change the type */
} pl_csv_column;

typedef struct pl_csv_value {
    pl_csv_kinds kinds;
    uint64_t whole; /* BOOL, or INTEGER in two's complement */
    double real;    /* INTEGER or FRACTION */
    pl_parsed_time time;
} pl_csv_value;

/* Reads padded text in every way that `column` allows. What is no date in a column of dates has
 * neither TIME nor MISSING. */
pl_csv_value pl_csv_read(const pl_csv_column *column, const char *text, size_t length);

/* Whether padded text is a number with those marks. */
bool pl_csv_read_real(pl_csv_marks marks, pl_span text, double *out);

/* The start of a field, for a message. */
pl_shown pl_csv_excerpt(pl_span field);
#define PL_CSV_EXCERPT(...) (pl_csv_excerpt(__VA_ARGS__).text)

/* The clues to its marks in a field of those `kinds`. Those in `known` may be left out. */
uint32_t pl_csv_mark_clues(const char *text, size_t length, uint32_t kinds, uint32_t known);

/* The type of a column that is not declared, given its kinds. */
plait_status pl_csv_type(const pl_csv_column *column, pl_csv_kinds kinds, plait_type **out,
                         plait_error *err);
/* Whether a field of those kinds leaves the column's type as it is. */
bool pl_csv_fits(const pl_csv_column *column, pl_csv_kinds kinds);
