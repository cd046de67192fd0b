/* Each loop reads the usual spelling of its type with few branches, and leaves the rest to
 * convert_slowly(), which knows every rule. */
#include "format/csv/convert.h"

#include <math.h>

#include "format/csv/formula.h"
#include "format/csv/numbers.h"
#include "kernel/calendar.h"

typedef struct conversion {
    const pl_csv_column *column;
    const plait_type *type;
    const pl_csv_fields *fields;
    uint64_t *values;
    uint8_t *valid;
} conversion;

/* Numbers are converted as int64 or double, and then narrowed. */
static bool is_narrow(const plait_type *type)
{
    return type->width < sizeof(uint64_t);
}

PL_INLINE double as_real(uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static bool overflows_float32(double value)
{
    return isinf((float)value) && !isinf(value);
}

/* The range of an integer or bool type, cut to that of int64. */
static void integer_range(const plait_type *type, int64_t *least, int64_t *most)
{
    uint64_t all = type->id == PLAIT_BOOL ? 1 : UINT64_MAX >> (64 - 8 * type->width);
    *most = (int64_t)(pl_is_signed(type) || type->width == 8 ? all >> 1 : all);
    *least = pl_is_signed(type) ? -*most - 1 : 0;
}

static bool takes_gaps(const pl_csv_column *column, const plait_type *type)
{
    if (!column->declared)
        return pl_csv_fits(column, (pl_csv_kinds){PL_CSV_MISSING}) || column->settled;
    return pl_csv_holds_gaps(type);
}

/* These return why the value is not one of `type`, or NULL. */

static const char *as_integer(const pl_csv_value *value, const plait_type *type, uint64_t *out)
{
    uint32_t kinds = value->kinds.bits;
    int64_t least, most;
    integer_range(type, &least, &most);
    *out = value->whole;
    if (kinds & PL_CSV_FRACTION) {
        if (value->real != trunc(value->real) || fabs(value->real) > 0x1p53)
            return "is not a whole number";
        *out = (uint64_t)(int64_t)value->real;
    }
    if (kinds & PL_CSV_UNSIGNED)
        return type->id == PLAIT_UINT64 ? NULL : "is out of range";
    return kinds & PL_CSV_HUGE || (int64_t)*out < least || (int64_t)*out > most ? "is out of range"
                                                                                : NULL;
}

static const char *as_time(const pl_csv_value *value, const plait_type *type, uint64_t *out)
{
    const pl_parsed_time *time = &value->time;
    uint32_t kinds = value->kinds.bits;
    if (!(kinds & PL_CSV_TIME))
        return kinds ? "is not a date with its day and month in the column's order, which "
                       "dayfirst=True or dayfirst=False sets"
                     : "is not a date in a known form; date_format= names another, such as "
                       "'%d/%m/%y'";
    if (time->has_offset != (type->zone != NULL))
        return time->has_offset ? "has a UTC offset" : "has no UTC offset";
    if (type->id == PLAIT_DATE) {
        *out = (uint64_t)(time->seconds / PL_SECONDS_PER_DAY);
        return time->seconds % PL_SECONDS_PER_DAY || time->nanoseconds ? "has a time of day" : NULL;
    }
    return pl_parsed_ticks(time, pl_unit_per_second(type->unit), (int64_t *)out)
               ? NULL
               : "is out of range";
}

static const char *as_element(const conversion *job, const pl_csv_value *value, uint64_t *out)
{
    const plait_type *type = job->type;
    if (value->kinds.bits & PL_CSV_MISSING)
        return takes_gaps(job->column, type)
                   ? NULL
                   : "is missing, which takes a type such as 'Int64', 'boolean' or 'float64'";
    if (job->column->dates)
        return as_time(value, type, out);
    if (value->kinds.bits == PL_CSV_TEXT)
        return type->id == PLAIT_BOOL ? "is neither true nor false" : "is not a number";
    if (!pl_is_float(type))
        return as_integer(value, type, out);
    memcpy(out, &value->real, sizeof *out);
    return type->id == PLAIT_FLOAT32 && overflows_float32(value->real) ? "is out of range" : NULL;
}

static __attribute__((noinline)) plait_status convert_slowly(const conversion *job, size_t i,
                                                             plait_error *err)
{
    const pl_csv_fields *fields = job->fields;
    pl_csv_block *block = fields->block;
    const char *text = block->text + fields->at[i].start;
    size_t length = fields->at[i].length;
    pl_csv_value value = pl_csv_read(job->column, text, length);
    if (!job->column->settled && !pl_csv_fits(job->column, value.kinds))
        return pl_fail(err, PLAIT_RETYPE, "%s: column %s is not of type %s throughout",
                       block->file->bytes->name, PL_SHOW(block->file->labels->items[fields->field]),
                       job->type->name);
    if (pl_is_textual(job->type))
        return PLAIT_OK;

    job->values[i] = 0;
    const char *fault = as_element(job, &value, &job->values[i]);
    job->valid[i] = !(value.kinds.bits & PL_CSV_MISSING);
    if (!fault)
        return PLAIT_OK;
    plait_fail(err, PLAIT_INVALID, "cannot read '%s' as %s: it %s",
               PL_CSV_EXCERPT((pl_span){text, length}), job->type->name, fault);
    return pl_csv_blame(PLAIT_INVALID, block, block->starts[pl_csv_row(&fields->rows, i)],
                        fields->field, err);
}

/* Whether the column takes a number that was read quickly. */
PL_INLINE bool is_acceptable(const conversion *job, uint64_t bits, int64_t least, int64_t most)
{
    if (!pl_is_float(job->type))
        return (int64_t)bits >= least && (int64_t)bits <= most &&
               !pl_csv_is_missing_number(job->column->missing, (double)(int64_t)bits);
    return !(is_narrow(job->type) && overflows_float32(as_real(bits))) &&
           !pl_csv_is_missing_number(job->column->missing, as_real(bits));
}

PL_INLINE plait_status convert_numbers(const conversion *job, bool reals, plait_error *err)
{
    const pl_csv_column *column = job->column;
    const char *const text = job->fields->block->text, point = column->marks.decimal;
    pl_csv_field *const fields = job->fields->at;
    const size_t count = job->fields->rows.count;
    uint64_t *const values = job->values;
    uint8_t *const states = job->valid;
    short_numbers found = read_short_numbers(text, fields, count, reals, point, values, states);

    int64_t least, most;
    integer_range(job->type, &least, &most);
    bool gaps = column->missing->empty && takes_gaps(column, job->type);
    bool numbers =
        !reals || column->settled || pl_csv_fits(column, (pl_csv_kinds){PL_CSV_FRACTION});
    bool any_number = numbers && !is_narrow(job->type) && job->type->id != PLAIT_UINT64 &&
                      !column->missing->numbers.count;
    bool all_well =
        (gaps || !found.any_empty) && (any_number || !(found.any_read || found.any_left));
    if (all_well && !found.any_left)
        return PLAIT_OK;

    for (size_t i = 0; i < count; i++) {
        bool done = true;
        if (states[i] == FIELD_LEFT) {
            const char *start = text + fields[i].start;
            states[i] = FIELD_READ;
            done = reals ? read_long_real(start, fields[i].length, point, &values[i])
                         : read_long_integer(start, fields[i].length, &values[i]);
        }
        if (!all_well && done)
            done = states[i] ? numbers && is_acceptable(job, values[i], least, most) : gaps;
        if (PL_UNLIKELY(!done))
            PL_TRY(convert_slowly(job, i, err));
    }
    return PLAIT_OK;
}

static void narrow(const uint64_t *values, pl_vec *vec)
{
    size_t width = vec->type->width, count = vec->length;
    void *out = vec->data;
    if (vec->type->id == PLAIT_FLOAT32)
        for (size_t i = 0; i < count; i++)
            ((float *)out)[i] = (float)as_real(values[i]);
    else /* Each overwrites the excess of the last. */
        for (size_t i = 0; i < count; i++)
            memcpy((char *)out + i * width, &values[i], sizeof(uint32_t));
}

static uint32_t longest(const pl_csv_field *fields, size_t count)
{
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = PL_MAX(most, fields[i].length);
    return most;
}

/* pl_text_view() for a text that is known to be inline. */
PL_INLINE pl_text short_view(const char *data, uint32_t length)
{
    typedef uint32_t quarters __attribute__((vector_size(16), aligned(1)));
    typedef int8_t bytes __attribute__((vector_size(16)));
    static const bytes places = {-4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    quarters view =
        __builtin_shufflevector(*(const quarters *)data, (quarters){length}, 4, 0, 1, 2);
    view &= (quarters)(places < (int8_t)length);
    pl_text text;
    memcpy(&text, &view, sizeof text);
    return text;
}

PL_INLINE void convert_texts(const conversion *job, bool all_short, pl_text *restrict out)
{
    const char *const base = job->fields->block->text;
    const pl_csv_field *const fields = job->fields->at;
    const pl_csv_missing *const missing = job->column->missing;
    const size_t count = job->fields->rows.count;
    const uint32_t shortest = missing->empty;
    uint8_t *restrict const valid = job->valid;
    for (size_t i = 0; i < count; i++)
        out[i] = all_short ? short_view(base + fields[i].start, fields[i].length)
                           : pl_text_view(base + fields[i].start, fields[i].length);
    for (size_t i = 0; i < count; i++)
        valid[i] = fields[i].length >= shortest;
    for (size_t i = 0; i < count; i++) {
        if (PL_UNLIKELY(pl_csv_is_missing_word(missing, &out[i])))
            valid[i] = 0;
        if (PL_UNLIKELY(out[i].inlined[0] == '\'') && job->column->escape_formulas &&
            pl_csv_is_escaped((pl_span){base + fields[i].start, fields[i].length}))
            out[i] = pl_text_view(base + fields[i].start + 1, fields[i].length - 1);
    }
}

static plait_status convert_bools(const conversion *job, plait_error *err)
{
    const pl_text yes = pl_text_view((char[32]){"true"}, 4),
                  no = pl_text_view((char[32]){"false"}, 5);
    const char *const base = job->fields->block->text;
    const pl_csv_field *const fields = job->fields->at;
    for (size_t i = 0, count = job->fields->rows.count; i < count; i++) {
        pl_text word = pl_text_view(base + fields[i].start, fields[i].length);
        uint64_t lowered = word.words[0] | PL_EACH_BYTE(0x20) << 32;
        bool is_true = lowered == yes.words[0];
        bool is_false = (lowered == no.words[0]) & ((word.words[1] | 0x20) == no.words[1]);
        job->values[i] = is_true;
        job->valid[i] = 1;
        if (PL_UNLIKELY(is_true + is_false == 0 ||
                        pl_csv_is_missing_word(job->column->missing, &word)))
            PL_TRY(convert_slowly(job, i, err));
    }
    return PLAIT_OK;
}

static plait_status convert_each_slowly(const conversion *job, plait_error *err)
{
    for (size_t i = 0; i < job->fields->rows.count; i++)
        PL_TRY(convert_slowly(job, i, err));
    return PLAIT_OK;
}

plait_status PL_SIMD(pl_csv_convert)(const pl_csv_column *column, const plait_type *type,
                                     const pl_csv_fields *fields, uint8_t *valid, pl_vec **out,
                                     plait_error *err)
{
    size_t count = fields->rows.count;
    PL_AUTO pl_vec *vec = NULL;
    PL_TRY(pl_vec_new(type, count, &vec, err));
    PL_AUTO_FREE uint64_t *wide = NULL;
    if (is_narrow(type))
        PL_TRY(PL_ALLOC(&wide, count, err));
    const conversion job = {column, type, fields, wide ? wide : vec->data, valid};
    if (pl_is_textual(type)) {
        if (!column->settled && !(column->seen.bits & PL_CSV_TEXT))
            PL_TRY(convert_each_slowly(&job, err));
        if (longest(fields->at, count) <= PL_TEXT_INLINE) {
            convert_texts(&job, true, vec->data);
        } else {
            pl_csv_own(fields->block);
            convert_texts(&job, false, vec->data);
            vec->heap = pl_retain(fields->block->buffer);
        }
    } else if (pl_is_integer(type)) {
        PL_TRY(convert_numbers(&job, false, err));
    } else if (pl_is_float(type)) {
        PL_TRY(convert_numbers(&job, true, err));
    } else if (type->id == PLAIT_BOOL && !column->dates) {
        PL_TRY(convert_bools(&job, err));
    } else {
        PL_TRY(convert_each_slowly(&job, err));
    }
    if (wide)
        narrow(wide, vec);
    if (memchr(valid, 0, count)) {
        PL_TRY(pl_vec_own_valid(vec, err));
        memcpy(vec->valid, valid, count);
        pl_vec_apply_nan(vec);
    }
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}
