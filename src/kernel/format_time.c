/* Dates, times and periods to text. */
#include "kernel/format.h"

#include "kernel/calendar.h"

PL_INLINE char *put_two_digits(char *out, uint32_t number)
{
    uint32_t tens = number * 103 >> 10; /* right below 179 */
    memcpy(out, &(uint16_t){(uint16_t)(tens | (number - 10 * tens) << 8 | '0' << 8 | '0')}, 2);
    return out + 2;
}

static char *put_pair(char *out, char separator, int64_t number)
{
    *out = separator;
    return put_two_digits(out + 1, (uint32_t)number);
}

PL_INLINE char *put_year(char *out, int64_t year)
{
    if (year >= 0 && year < 10000)
        return put_two_digits(put_two_digits(out, (uint32_t)(year / 100)), (uint32_t)(year % 100));
    *out = '-';
    return pl_format_padded(out + (year < 0), (uint64_t)(year < 0 ? -year : year), 4);
}

char *pl_format_date(char *out, int64_t days)
{
    int64_t year;
    int month, day;
    pl_civil_from_days(days, &year, &month, &day);
    return put_pair(put_pair(put_year(out, year), '-', month), '-', day);
}

/* For less than 100 hours. */
static char *put_clock(char *out, int64_t time)
{
    uint32_t seconds = (uint32_t)time;
    out = put_two_digits(out, (uint32_t)(seconds / 3600));
    return put_pair(put_pair(out, ':', seconds / 60 % 60), ':', seconds % 60);
}

char *pl_format_time(char *out, int64_t ticks, pl_unit unit)
{
    if (unit == PL_SECONDS) /* spares three divisions */
        return put_clock(out, pl_floor_mod(ticks, PL_SECONDS_PER_DAY));
    int64_t per_second = pl_unit_per_second(unit);
    out = put_clock(out, pl_floor_mod(pl_floor_div(ticks, per_second), PL_SECONDS_PER_DAY));
    uint64_t nanoseconds = (uint64_t)(pl_floor_mod(ticks, per_second) * (1000000000 / per_second));
    if (!nanoseconds)
        return out;
    *out++ = '.';
    return pl_format_padded(out, nanoseconds, 9) - (nanoseconds % 1000 ? 0 : 3);
}

static int64_t whole_days(int64_t ticks, pl_unit unit)
{
    return pl_floor_div(ticks, pl_unit_per_second(unit) * PL_SECONDS_PER_DAY);
}

char *pl_format_timestamp(char *out, int64_t ticks, pl_unit unit)
{
    out = pl_format_date(out, whole_days(ticks, unit));
    *out++ = ' ';
    return pl_format_time(out, ticks, unit);
}

char *pl_format_offset(char *out, int64_t seconds)
{
    int64_t size = seconds < 0 ? -seconds : seconds;
    *out++ = seconds < 0 ? '-' : '+';
    return put_clock(out, size) - (size % 60 ? 0 : 3);
}

char *pl_format_duration(char *out, int64_t ticks, pl_unit unit)
{
    out = pl_format_i64(out, whole_days(ticks, unit));
    return pl_format_time(stpcpy(out, ticks < 0 ? " days +" : " days "), ticks, unit);
}

/* Where the name after the dash, as in "W-SUN", stands among `names`; 0 if there is none. */
static int anchor_of(const char *frequency, const char *names)
{
    const char *dash = strchr(frequency, '-'), *found = dash ? strstr(names, dash + 1) : NULL;
    return found ? (int)(found - names) / 4 : 0;
}

char *pl_format_period(char *out, int64_t ordinal, const char *frequency)
{
    frequency += strspn(frequency, "0123456789");
    /* Beyond this, days and seconds would overflow. */
    bool sane = ordinal > -(INT64_C(1) << 50) && ordinal < INT64_C(1) << 50;
    static const char *const units[] = {"s", "ms", "us", "ns"};
    for (pl_unit unit = PL_SECONDS; unit <= PL_NANOSECONDS; unit++) {
        if (strcmp(frequency, units[unit]) != 0)
            continue;
        int64_t per_second = pl_unit_per_second(unit);
        out = pl_format_timestamp(out, pl_floor_div(ordinal, per_second), PL_SECONDS);
        if (unit == PL_SECONDS)
            return out;
        *out++ = '.';
        return pl_format_padded(out, (uint64_t)pl_floor_mod(ordinal, per_second), 3 * (int)unit);
    }
    switch (sane ? *frequency : '\0') {
    case 'Y':
        return put_year(out, 1970 + ordinal);
    case 'Q':
        out = stpcpy(put_year(out, 1970 + pl_floor_div(ordinal, 4)), "Q");
        return pl_format_i64(out, pl_floor_mod(ordinal, 4) + 1);
    case 'M':
        out = put_year(out, 1970 + pl_floor_div(ordinal, 12));
        return put_pair(out, '-', pl_floor_mod(ordinal, 12) + 1);
    case 'W': {
        int64_t last = 7 * ordinal - 4 + anchor_of(frequency, "SUN MON TUE WED THU FRI SAT");
        return pl_format_date(stpcpy(pl_format_date(out, last - 6), "/"), last);
    }
    case 'B':
        return pl_format_date(out,
                              7 * pl_floor_div(ordinal + 3, 5) + pl_floor_mod(ordinal + 3, 5) - 3);
    case 'D':
        return pl_format_date(out, ordinal);
    case 'h':
    case 'm':
        return pl_format_timestamp(out, ordinal * (*frequency == 'h' ? 3600 : 60), PL_SECONDS) - 3;
    default:
        return pl_format_i64(out, ordinal);
    }
}
