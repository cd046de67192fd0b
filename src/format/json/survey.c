#include "format/json/survey.h"

#include <math.h>

#include "column/mixed.h"
#include "kernel/parse.h"

enum {
    NEGATIVE = 1 << 0,
    BEYOND_INT64 = 1 << 1,
    BEYOND_UINT64 = 1 << 2,
    NOT_WHOLE = 1 << 3,
    NOT_A_TIME = 1 << 4,
    ZONED = 1 << 5,
    NAIVE = 1 << 6,
    NANOSECONDS = 1 << 7,
    DAY_FIRST = 1 << 8,     /* 13/02/2024 */
    MONTH_FIRST = 1 << 9,   /* 02/13/2024 */
    EITHER_FIRST = 1 << 10, /* 01/02/2024 */
};

/* As in pandas, a number up to this is no time. */
#define SECONDS_IN_A_YEAR 31536000
#define KIND(kind) (1U << PL_JSON_##kind)

void pl_json_shape_drop(pl_json_shape *shape)
{
    for (size_t i = 0; i < shape->members.count; i++)
        pl_json_shape_drop(&shape->members.at[i]);
    if (shape->elements)
        pl_json_shape_drop(shape->elements);
    pl_text_set_drop(&shape->keys);
    pl_free(shape->members.at);
    pl_free(shape->elements);
    pl_release(shape->type);
    *shape = (pl_json_shape){0};
}

static plait_status member_for(pl_json_shape *shape, const pl_text *key, size_t *inout,
                               plait_error *err)
{
    *inout = pl_json_find_key(shape, key, *inout);
    if (PL_LIKELY(*inout != SIZE_MAX))
        return PLAIT_OK;
    if (shape->members.count == PL_JSON_MAX_KEYS)
        return pl_fail(err, PLAIT_UNSUPPORTED, "the objects have more than %d different keys",
                       PL_JSON_MAX_KEYS);
    *inout = shape->members.count;
    PL_TRY(PL_PUSH(&shape->members, (pl_json_shape){0}, err));
    return pl_text_set_add(&shape->keys, key, NULL, 1, err);
}

static void survey_integer(pl_json_shape *shape, const char *text, size_t length)
{
    uint64_t size = 0;
    bool negative = *text == '-';
    shape->traits |= negative ? NEGATIVE | NOT_A_TIME : 0;
    if (length < 8 || (shape->traits & NOT_A_TIME && length < 19))
        shape->traits |= NOT_A_TIME;
    else if (!pl_parse_uint64(text + negative, length - negative, &size))
        shape->traits |= BEYOND_INT64 | BEYOND_UINT64;
    else if (size - negative > INT64_MAX && size)
        shape->traits |= BEYOND_INT64;
    else if (size <= SECONDS_IN_A_YEAR)
        shape->traits |= NOT_A_TIME;
    shape->greatest = PL_MAX(shape->greatest, size);
}

bool pl_json_read_time(pl_date_order order, const char *text, size_t length, pl_date_order *clue,
                       pl_parsed_time *out)
{
    *clue = PL_ORDER_UNKNOWN;
    return (length >= strlen("1970-01-01") && pl_parse_timestamp(text, length, out)) ||
           pl_parse_spelled_date(order, text, length, clue, out);
}

static uint32_t time_traits(const char *text, size_t length)
{
    static const uint32_t clues[] = {[PL_DAY_FIRST] = DAY_FIRST,
                                     [PL_MONTH_FIRST] = MONTH_FIRST,
                                     [PL_EITHER_FIRST] = EITHER_FIRST};
    pl_date_order clue;
    pl_parsed_time time;
    if (!pl_json_read_time(PL_DAY_FIRST, text, length, &clue, &time) &&
        !(clue == PL_MONTH_FIRST && pl_json_read_time(clue, text, length, &clue, &time)))
        return NOT_A_TIME;
    return clues[clue] | (time.has_offset ? ZONED : NAIVE) |
           (time.fraction_digits > 6 ? NANOSECONDS : 0);
}

PL_INLINE void survey_scalar(pl_json_shape *shape, const char *text, const pl_json_token *token)
{
    double number;
    if (token->kind == PL_JSON_INTEGER) {
        survey_integer(shape, text, token->length);
    } else if (token->kind == PL_JSON_FRACTION && !(shape->traits & NOT_WHOLE)) {
        if (!pl_parse_float64(text, token->length, &number) || number != trunc(number) ||
            fabs(number) > 0x1p53)
            shape->traits |= NOT_WHOLE;
    } else if (token->kind == PL_JSON_STRING && !(shape->traits & NOT_A_TIME)) {
        shape->traits |= time_traits(text, token->length);
    }
}

plait_status pl_json_survey(pl_json_shape *shape, const pl_json_tokens *tokens, size_t token,
                            plait_error *err)
{
    const pl_json_token *at = tokens->at, *value = &at[token];
    shape->kinds |= 1U << value->kind;
    shape->count += value->kind != PL_JSON_NULL;
    if (value->kind == PL_JSON_OBJECT) {
        size_t member = 0;
        for (size_t key = token + 1; key < value->next; key = at[key + 1].next, member++) {
            pl_text name = pl_json_text(tokens, key);
            PL_TRY(member_for(shape, &name, &member, err));
            PL_TRY(pl_json_survey(&shape->members.at[member], tokens, key + 1, err));
        }
    } else if (value->kind == PL_JSON_ARRAY) {
        if (!shape->elements)
            PL_TRY(PL_NEW(&shape->elements, 1, err));
        for (size_t element = token + 1; element < value->next; element = at[element].next)
            PL_TRY(pl_json_survey(shape->elements, tokens, element, err));
    } else {
        survey_scalar(shape, tokens->text + value->start, value);
    }
    return PLAIT_OK;
}

plait_status pl_json_unite(pl_json_shape *shape, const pl_json_shape *later, plait_error *err)
{
    shape->kinds |= later->kinds;
    shape->traits |= later->traits;
    shape->count += later->count;
    shape->greatest = PL_MAX(shape->greatest, later->greatest);
    for (size_t i = 0; i < later->members.count; i++) {
        size_t member = i;
        PL_TRY(member_for(shape, &later->keys.texts.at[i], &member, err));
        PL_TRY(pl_json_unite(&shape->members.at[member], &later->members.at[i], err));
    }
    if (later->elements && !shape->elements)
        PL_TRY(PL_NEW(&shape->elements, 1, err));
    return later->elements ? pl_json_unite(shape->elements, later->elements, err) : PLAIT_OK;
}

/* Types */

static plait_status settle(pl_json_shape *shape, plait_error *err);

static plait_status add_nested_type(pl_json_shape *shape, plait_type_id id, pl_values *types,
                                    plait_error *err)
{
    PL_VALUES(fields);
    PL_VALUES(names);
    for (size_t i = 0; i < (id == PLAIT_LIST ? 1 : shape->members.count); i++) {
        pl_json_shape *child = id == PLAIT_LIST ? shape->elements : &shape->members.at[i];
        PL_TRY(settle(child, err));
        PL_TRY(pl_values_add(&fields, child->type, err));
        if (id == PLAIT_LIST)
            continue;
        PL_AUTO plait_value *name = NULL;
        const pl_text *key = &shape->keys.texts.at[i];
        PL_TRY(plait_build(&name, err, "t", pl_text_data(key), (size_t)key->length));
        PL_TRY(pl_values_add(&names, name, err));
    }
    PL_AUTO plait_value *field_list = NULL;
    PL_AUTO plait_value *name_list = NULL;
    PL_AUTO plait_type *type = NULL;
    PL_TRY(pl_list(fields.at, fields.count, &field_list, err));
    if (id == PLAIT_STRUCT)
        PL_TRY(pl_list(names.at, names.count, &name_list, err));
    PL_TRY(
        pl_type_new(&(plait_type){.id = id, .fields = field_list, .names = name_list}, &type, err));
    return pl_values_add(types, type, err);
}

/* Integers too long for 64 bits keep their digits as text. */
static plait_type_id number_type(const pl_json_shape *shape)
{
    if (shape->kinds & KIND(FRACTION))
        return PLAIT_FLOAT64;
    if (!(shape->traits & BEYOND_INT64))
        return PLAIT_INT64;
    return shape->traits & (NEGATIVE | BEYOND_UINT64) ? PLAIT_TEXT : PLAIT_UINT64;
}

static plait_status settle(pl_json_shape *shape, plait_error *err)
{
    PL_VALUES(types);
    bool numbers = shape->kinds & (KIND(INTEGER) | KIND(FRACTION));
    if (shape->kinds & KIND(BOOL))
        PL_TRY(pl_values_add(&types, pl_type(PLAIT_BOOL), err));
    if (numbers)
        PL_TRY(pl_values_add(&types, pl_type(number_type(shape)), err));
    if (shape->kinds & KIND(STRING) && !(numbers && number_type(shape) == PLAIT_TEXT))
        PL_TRY(pl_values_add(&types, pl_type(PLAIT_TEXT), err));
    if (shape->kinds & KIND(ARRAY))
        PL_TRY(add_nested_type(shape, PLAIT_LIST, &types, err));
    if (shape->kinds & KIND(OBJECT))
        PL_TRY(add_nested_type(shape, PLAIT_STRUCT, &types, err));
    if (types.count > 1)
        return pl_mixed_type(types.at, types.count, &shape->type, err);
    shape->type = types.count ? pl_retain(types.at[0]) : pl_type(PLAIT_NULL);
    return PLAIT_OK;
}

/* The coarsest unit in which every number is a time before 2262. */
static pl_unit epoch_unit(uint64_t greatest)
{
    pl_unit unit = PL_SECONDS;
    while (greatest / (uint64_t)pl_unit_per_second(unit) > INT64_MAX / 1000000000)
        unit++;
    return unit;
}

static plait_status settle_date_order(pl_json_shape *column, plait_error *err)
{
    uint32_t shown = column->traits & (DAY_FIRST | MONTH_FIRST);
    if (!column->date_order && shown)
        column->date_order = shown & DAY_FIRST ? PL_DAY_FIRST : PL_MONTH_FIRST;
    if (shown & (column->date_order == PL_DAY_FIRST ? MONTH_FIRST : DAY_FIRST))
        return pl_fail(
            err, PLAIT_INVALID,
            "its dates do not all have the %s first; convert_dates=False keeps them as text",
            column->date_order == PL_DAY_FIRST ? "day" : "month");
    if (!column->date_order && column->traits & EITHER_FIRST)
        return pl_fail(err, PLAIT_INVALID,
                       "its dates, as in 01/02/2024, may have the day or the month first; pass "
                       "dayfirst=True or dayfirst=False");
    return PLAIT_OK;
}

plait_status pl_json_settle(pl_json_shape *column, uint64_t rows, bool dates, plait_error *err)
{
    uint32_t kinds = column->kinds & ~KIND(NULL), traits = column->traits;
    bool has_gaps = column->count < rows;
    dates &= !(traits & (NOT_A_TIME | BEYOND_INT64)) && (~traits & (ZONED | NAIVE));
    if (dates && kinds == KIND(STRING)) {
        PL_TRY(settle_date_order(column, err));
        PL_AUTO plait_value *zone = NULL;
        if (traits & ZONED)
            PL_TRY(plait_build(&zone, err, "s", "UTC"));
        pl_unit unit = traits & NANOSECONDS ? PL_NANOSECONDS : PL_MICROSECONDS;
        return pl_type_new(&(plait_type){.id = PLAIT_TIMESTAMP, .unit = unit, .zone = zone},
                           &column->type, err);
    }
    if (dates && kinds == KIND(INTEGER)) {
        pl_unit written = epoch_unit(column->greatest), unit = PL_MAX(written, PL_MICROSECONDS);
        column->type = pl_type_in(PLAIT_TIMESTAMP, unit);
        column->ticks_each = pl_unit_per_second(unit) / pl_unit_per_second(written);
        return PLAIT_OK;
    }
    if (!kinds)
        column->type = pl_type(PLAIT_FLOAT64);
    else if (!(kinds & ~(KIND(INTEGER) | KIND(FRACTION))) && !(traits & (NOT_WHOLE | BEYOND_INT64)))
        column->type = pl_type_with(PLAIT_INT64, has_gaps ? PL_GAPPED : PL_NUMPY);
    return column->type ? PLAIT_OK : settle(column, err);
}
