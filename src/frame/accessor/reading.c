/* to_datetime(), to_timedelta() and to_numeric() of a column. Each finds the value that decides its
 * function's type and format, once for the whole column. */
#include "frame/accessor/values.h"
#include "frame/formula.h"
#include "kernel/time_format.h"

typedef struct reading {
    const pl_call *call;
    pl_expr *column;      /* decoded, if it is a categorical */
    plait_value *options; /* for the function */
} reading;

static void reading_drop(reading *self)
{
    pl_release(self->column);
    pl_release(self->options);
}

/* The first value for which the formula, of the column `a` and of `b`, is true. */
static plait_status find(const reading *self, const char *formula, const plait_value *b,
                         plait_value **out, plait_error *err)
{
    PL_AUTO pl_expr *predicate = NULL;
    PL_TRY(PL_FORMULA(&predicate, err, formula, self->column, b ? b : &pl_none));
    return pl_find_first(self->call->self, self->column, predicate, self->call->run, out, err);
}

/* Whatever has no digit is missing, or else no time at all. */
static const char next_candidate[] = "a.str.contains('[0-9]') & ~a.isin(b)";

static bool is_date(const plait_value *text)
{
    pl_parsed_time time;
    pl_date_order clue;
    return pl_parse_timestamp(text->text, text->count, &time) ||
           pl_parse_spelled_date(PL_MONTH_FIRST, text->text, text->count, &clue, &time) ||
           pl_parse_spelled_date(PL_DAY_FIRST, text->text, text->count, &clue, &time);
}

/* With `dates`, a few placeholders such as 99/99/9999 are passed over, lest they decide. */
static plait_status like_first_text(reading *self, bool dates, plait_error *err)
{
    enum { MAX_PLACEHOLDERS = 16 };
    PL_VALUES(passed);
    for (;;) {
        PL_AUTO plait_value *list = NULL, *like = NULL;
        PL_TRY(pl_list(passed.at, passed.count, &list, err));
        PL_TRY(find(self, next_candidate, list, &like, err));
        if (!like || !dates || is_date(like))
            return pl_map_set(&self->options, "like", like, err);
        if (passed.count == MAX_PLACEHOLDERS)
            return pl_fail(
                err, PLAIT_INVALID,
                "values such as %s are not dates in a known format; give format=", PL_SHOW(like));
        PL_TRY(pl_values_add(&passed, like, err));
    }
}

/* Floats that are all whole count as integers. */
static plait_status like_any_fraction(reading *self, plait_error *err)
{
    PL_AUTO plait_value *like = NULL;
    PL_TRY(find(self, "a > floor(a)", NULL, &like, err));
    if (!like)
        PL_TRY(plait_build(&like, err, "i", 0));
    return pl_map_set(&self->options, "like", like, err);
}

/* Tries int64, and then whatever the first misfit needs. */
static plait_status examine_numbers(reading *self, plait_error *err)
{
    if (self->column->type->id != PLAIT_TEXT || pl_call_defer(self->call, PL_DEFER_TYPES))
        return PLAIT_OK;
    const char *misfits =
        self->column->type->missing == PL_NULLABLE
            ? "to_numeric(a, 'coerce', b).isna() & to_numeric(a, 'coerce').notna()"
            : "to_numeric(a, 'coerce', b).isna()";
    PL_AUTO plait_value *like = NULL, *misfit = NULL, *second = NULL;
    PL_TRY(plait_build(&like, err, "s", "0"));
    PL_TRY(find(self, misfits, like, &misfit, err));
    uint64_t large;
    if (misfit && misfit->kind == PLAIT_KIND_TEXT &&
        pl_parse_uint64(misfit->text, misfit->count, &large))
        PL_TRY(find(self, misfits, misfit, &second, err));
    return pl_map_set(&self->options, "like", second ? NULL : misfit ? misfit : like, err);
}

static plait_status find_example(reading *self, bool dates, plait_error *err)
{
    const plait_type *type = self->column->type;
    if ((type->id != PLAIT_TEXT && !pl_is_float(type)) || pl_call_defer(self->call, PL_DEFER_TYPES))
        return PLAIT_OK;
    return pl_is_float(type) ? like_any_fraction(self, err) : like_first_text(self, dates, err);
}

static plait_status examine_durations(reading *self, plait_error *err)
{
    return find_example(self, false, err);
}

static bool names_month(const char *date)
{
    for (size_t i = 0; i < sizeof "31 D" && date[i]; i++)
        if (date[i] >= 'A')
            return true;
    return false;
}

/* Where the first date reads either way, the first that does not decides. */
static plait_status choose_order(reading *self, plait_error *err)
{
    const plait_value *like = pl_arg(self->options, "like");
    pl_date_order clue;
    pl_parsed_time time;
    if (!like || pl_parse_timestamp(like->text, like->count, &time) ||
        !pl_parse_spelled_date(PL_MONTH_FIRST, like->text, like->count, &clue, &time) ||
        clue == PL_MONTH_FIRST || names_month(like->text) ||
        pl_arg(self->options, "dayfirst") == &pl_true)
        return PLAIT_OK;
    PL_AUTO plait_value *telling = NULL;
    PL_TRY(find(self,
                "to_datetime(a, errors='coerce', utc=True, like=b).isna() != to_datetime(a, "
                "errors='coerce', utc=True, like=b, dayfirst=True).isna()",
                like, &telling, err));
    if (telling)
        pl_parse_spelled_date(PL_ORDER_UNKNOWN, telling->text, telling->count, &clue, &time);
    return pl_map_set(&self->options, "dayfirst", clue == PL_DAY_FIRST ? &pl_true : &pl_false, err);
}

static plait_status examine_times(reading *self, plait_error *err)
{
    const char *format = NULL;
    PL_TRY(pl_arg_text(self->options, "format", &format, err));
    bool text = self->column->type->id == PLAIT_TEXT;
    if (format && strchr(format, '%') && (!text || !(strstr(format, "%z") || strstr(format, "%f"))))
        return PLAIT_OK;
    PL_TRY(find_example(self, !format, err));
    return text && !format ? choose_order(self, err) : PLAIT_OK;
}

static plait_status read_column(const pl_call *call, const char *function,
                                plait_status (*examine)(reading *, plait_error *),
                                plait_value **out, plait_error *err)
{
    __attribute__((cleanup(reading_drop))) reading self = {call};
    pl_expr *given;
    PL_AUTO pl_expr *result = NULL;
    PL_TRY(pl_only_column(call->self, &given, err));
    const plait_type *type = given->type;
    PL_TRY(pl_expr_widen(given, type->id == PLAIT_CATEGORY ? type->categories->vector->type : type,
                         &self.column, err));
    PL_TRY(pl_map_with(call->args, "self", NULL, &self.options, err));
    PL_TRY(examine(&self, err));
    PL_TRY(
        pl_expr_call(function, (plait_value *const *)&self.column, 1, self.options, &result, err));
    return pl_frame_holding(call->self, result, out, err);
}

static plait_status to_numeric(const pl_call *call, plait_value **out, plait_error *err)
{
    return read_column(call, "to_numeric", examine_numbers, out, err);
}

static plait_status to_timedelta(const pl_call *call, plait_value **out, plait_error *err)
{
    return read_column(call, "to_timedelta", examine_durations, out, err);
}

static plait_status to_datetime(const pl_call *call, plait_value **out, plait_error *err)
{
    return read_column(call, "to_datetime", examine_times, out, err);
}

const pl_method pl_reading_methods[] = {
    {"to_numeric", "self! errors", to_numeric,
     "A series of text as integers, or as floats if any value needs them."},
    {"to_timedelta", "self! unit errors", to_timedelta,
     "A series of text, or of counts of a unit, as durations."},
    {"to_datetime", "self! format errors utc unit origin dayfirst exact", to_datetime,
     "A series of text in one format, or of counts of a unit, as timestamps."},
    {0},
};
