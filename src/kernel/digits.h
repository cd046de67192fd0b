/* The steps from numbers to digits, for format_number.c and format_doubles.simd.c alone.
 *
 * Floats follow Giulietti's Schubfach method: the interval of decimals that read
 * back as the float is scaled by a power of ten until it holds between one and ten integers, so
 * the shortest is either its one multiple of ten or the integer nearest to the float. */
#pragma once

#include "kernel/characters.h"
#include "kernel/format.h"

typedef unsigned __int128 uint128;

PL_INLINE int digit_count(uint64_t number)
{
    int guess = (64 - __builtin_clzll(number | 1)) * 1233 >> 12; /* 1233 / 4096 is log10(2) */
    return guess + ((number | 1) >= pl_whole_tens[guess]);
}

#define ZEROS UINT64_C(0x3030303030303030)
/* Dividing by an entry of the table would take a real division. */
#define GROUP UINT64_C(100000000)

/* The eight digits of `number`, which is below 10^8, a byte each and the first lowest. Each step
 * halves all the groups of digits in the word at once. */
PL_INLINE uint64_t spread(uint64_t number)
{
    uint64_t fours = (uint32_t)number / 10000 | (uint64_t)((uint32_t)number % 10000) << 32;
    uint64_t high = fours * 10486 >> 20 & 0x7f0000007f;
    uint64_t twos = high | (fours - 100 * high) << 16;
    high = twos * 103 >> 10 & 0x000f000f000f000f;
    return high | (twos - 10 * high) << 8;
}

/* Writes the last `count` of those digits, and spoils the bytes up to out[7]. */
PL_INLINE char *put_group(char *out, uint64_t number, int count)
{
    uint64_t text = (spread(number) | ZEROS) >> 8 * (8 - count);
    memcpy(out, &text, sizeof text);
    return out + count;
}

enum { LEAST_POWER = -292, GREATEST_POWER = 324 };

/* The first 128 bits of each power of ten, rounded up, once they have been asked for. */
extern uint128 pl_decimal_powers[GREATEST_POWER - LEAST_POWER + 1];
void pl_need_decimal_powers(void);

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* 10^-`ten` scales the interval of a float with that exponent; `shift`, 1 to 4, lines it up. */
PL_INLINE uint128 power_for(int exponent, bool lopsided, int *ten, int *shift)
{
    *ten = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    *shift = exponent + (-*ten * 1741647 >> 19) + 1;
    return pl_decimal_powers[-*ten - LEAST_POWER];
}

/* For significand * 2^exponent. `lopsided` tells that the float below is half as far away as the
 * one above. */
decimal pl_shortest_decimal(uint64_t significand, int exponent, bool lopsided);

/* The same choice from one product instead of three, for an interval that is not lopsided. False if
 * some comparison is too close for the product's last bits, which are inexact. */
PL_INLINE bool shortest_if_clear(uint64_t significand, int exponent, decimal *out)
{
    const uint64_t margin = 8, next_ten = UINT64_C(10) << 60, half = UINT64_C(1) << 63;
    int ten, shift;
    uint128 power = power_for(exponent, false, &ten, &shift);
    uint64_t number = significand << shift, top = (uint64_t)(power >> 64);
    uint128 product = (uint128)top * number + ((uint128)(uint64_t)power * number >> 64);
    uint64_t whole = (uint64_t)(product >> 64), fraction = (uint64_t)product, unit = whole % 10;

    /* With 60 bits after the point: how far it is above a multiple of ten, and half the interval.
     */
    uint64_t above = unit << 60 | fraction >> 4, reach = top >> (5 - shift);
    uint64_t up = above + reach > next_ten, coarse = whole - unit + 10 * up;
    uint64_t fine = whole + (fraction >> 63);
    *out = (decimal){fine ^ ((fine ^ coarse) & -(up | (above < reach))), ten};
    return (fraction - half + margin > 2 * margin) & (above - reach + margin > 2 * margin) &
           (above + reach - next_ten + margin > 2 * margin);
}

/* Always 17 digits, the last of which may be zeros. That spares loops and divisions. */
PL_INLINE decimal lengthened(decimal number, int digits)
{
    return (decimal){number.digits * pl_whole_tens[17 - digits], number.exponent + digits - 17};
}

typedef struct figures {
    int16_t first, point;
} figures;

/* The 16 digits after the first go to `groups`, as two numbers. */
PL_INLINE figures figures_of(decimal number, uint32_t groups[2])
{
    uint32_t upper = (uint32_t)(number.digits / GROUP);
    groups[0] = upper % (uint32_t)GROUP;
    groups[1] = (uint32_t)(number.digits % GROUP);
    return (figures){(int16_t)(upper / (uint32_t)GROUP), (int16_t)(17 + number.exponent)};
}

/* `rest` is the text of those groups, and 16 more bytes may be read after it. */
PL_INLINE char *put_figures(char *out, figures number, const char *rest, int most_whole_digits,
                            bool tiny)
{
    int point = number.point;
    int count = 32 - __builtin_clz((pl_lane_bits(pl_lanes_at(rest) != '0') & 0xffff) << 1 | 1);
    bool scientific = tiny || point > most_whole_digits;
    int whole = scientific ? 1 : point;

    /* Whether it is below 1 cannot be predicted. If so, the second copy changes nothing. */
    int is_fraction = -(whole <= 0), start = (2 - whole) & is_fraction, before = PL_MAX(whole, 1);
    memcpy(out, (char[8]){'0', '.', '0', '0', '0'}, 8);
    out[start] = (char)('0' + number.first);
    memcpy(out + start + 1, rest, 16);
    memcpy(out + start + before + 1 + is_fraction, rest + before - 1, 16);
    out[before] = '.';
    if (PL_LIKELY(!scientific))
        return out + start + 1 + is_fraction + PL_MAX(count, whole + 1);
    out = stpcpy(out + count + (count > 1), point > 0 ? "e+" : "e-");
    return pl_format_padded(out, (uint64_t)(point > 0 ? point - 1 : 1 - point), 2);
}

typedef struct float_form {
    int exponent_bits, fraction_bits, most_whole_digits;
    uint64_t small_below; /* the encoding of the least number that is at least 1e-4 */
} float_form;

static const float_form doubles = {11, 52, 16, 0x3f1a36e2eb1c432d};

PL_INLINE uint64_t size_of(uint64_t bits, float_form form)
{
    return bits & (((uint64_t)1 << (form.exponent_bits + form.fraction_bits)) - 1);
}

/* It means nothing for a float that has no digits of its own. */
PL_INLINE decimal decimal_of(uint64_t bits, float_form form)
{
    uint64_t hidden = (uint64_t)1 << form.fraction_bits, fraction = bits & (hidden - 1);
    int biased = (int)(size_of(bits, form) >> form.fraction_bits);
    int bias = (1 << (form.exponent_bits - 1)) - 1;
    int exponent = PL_MIN(PL_MAX(biased, 1), 2 * bias) - bias - form.fraction_bits;
    decimal found;
    if (PL_UNLIKELY(!fraction || !biased ||
                    !shortest_if_clear(fraction | hidden, exponent, &found)))
        found = pl_shortest_decimal(biased ? fraction | hidden : fraction, exponent,
                                    !fraction && biased > 1);
    else if (form.fraction_bits == doubles.fraction_bits)
        return lengthened(found, 16 + (found.digits >= GROUP * GROUP));
    return lengthened(found, digit_count(found.digits));
}

PL_INLINE char *put_float(char *out, uint64_t bits, figures number, const char *rest,
                          float_form form)
{
    uint64_t size = size_of(bits, form);
    uint64_t infinite = size_of(UINT64_MAX << form.fraction_bits, form);
    if (size > infinite)
        return mempcpy(out, "nan", 3);
    *out = '-';
    out += bits != size;
    if (size == 0 || size == infinite)
        return mempcpy(out, size ? "inf" : "0.0", 3);
    return put_figures(out, number, rest, form.most_whole_digits, size < form.small_below);
}

/* Prices and measurements have few decimals. No two decimals of up to 15 digits are the same
 * double, so one that reads back as `number` is the shortest. Returns NULL if none with eight
 * decimals does. */
PL_INLINE char *put_few_decimals(char *out, double number)
{
    double size = __builtin_fabs(number);
    int64_t scaled = size >= 1e-4 && size < 1e7 ? (int64_t)(size * 1e8 + 0.5) : 0;
    if ((double)scaled / 1e8 != size)
        return NULL;
    uint64_t whole = (uint64_t)scaled / GROUP;
    uint64_t decimals = spread((uint64_t)scaled % GROUP), text = decimals | ZEROS;
    *out = '-';
    out = put_group(out + !!__builtin_signbit(number), whole, digit_count(whole));
    *out = '.';
    memcpy(out + 1, &text, sizeof text);
    return out + 9 - __builtin_clzll(decimals | 1) / 8;
}

PL_SIMD_DECLARE(plait_status, pl_format_double_blocks,
                (const pl_vec *flat, const uint8_t *present, pl_heap *heap, pl_text *out,
                 plait_error *err));
