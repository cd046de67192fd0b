/* Numbers to text, one at a time. */
#include "kernel/format.h"

#include <pthread.h>

#include "kernel/digits.h"

PL_INLINE char *put_digits(char *out, uint64_t number, int count)
{
    if (count <= 8)
        return put_group(out, number, count);
    uint64_t high = number / GROUP;
    if (count <= 16)
        out = put_group(out, high, count - 8);
    else
        out = put_group(put_group(out, high / GROUP, count - 16), high % GROUP, 8);
    return put_group(out, number % GROUP, 8);
}

char *pl_format_u64(char *out, uint64_t number)
{
    return put_digits(out, number, digit_count(number));
}

char *pl_format_i64(char *out, int64_t number)
{
    *out = '-';
    return pl_format_u64(out + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

char *pl_format_padded(char *out, uint64_t number, int width)
{
    return put_digits(out, number, PL_MAX(width, digit_count(number)));
}

char *pl_format_decimal(char *out, __int128 number, int scale)
{
    uint128 size = number < 0 ? -(uint128)number : (uint128)number;
    char digits[PL_FORMAT_MAX], *end = digits;
    if (size >> 64)
        end = put_digits(pl_format_u64(end, (uint64_t)(size / pl_whole_tens[19])),
                         (uint64_t)(size % pl_whole_tens[19]), 19);
    else
        end = pl_format_u64(end, (uint64_t)size);

    if (number < 0)
        *out++ = '-';
    int count = (int)(end - digits), last = size ? PL_MIN(scale, 0) : 0;
    for (int place = PL_MAX(count - 1, scale); place >= last; place--) {
        *out++ = (char)(place >= 0 && place < count ? end[-1 - place] : '0');
        if (place == scale && scale > 0)
            *out++ = '.';
    }
    return out;
}

enum { LIMBS = 16 };

uint128 pl_decimal_powers[GREATEST_POWER - LEAST_POWER + 1];

static uint128 leading_bits(const uint64_t *limbs)
{
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int spare = __builtin_clzll(limbs[top]);
    return ((uint128)limbs[top] << 64 | limbs[top - 1]) << spare |
           (uint128)limbs[top - 2] >> (64 - spare);
}

/* Powers of five have the same bits. Dividing again and again rounds down just as once would. */
static void compute_powers(void)
{
    uint64_t growing[LIMBS] = {[2] = 1}, shrinking[LIMBS] = {[LIMBS - 1] = 1};
    for (int exponent = 0; exponent <= GREATEST_POWER; exponent++) {
        pl_decimal_powers[exponent - LEAST_POWER] = leading_bits(growing) + 1;
        if (-exponent >= LEAST_POWER)
            pl_decimal_powers[-exponent - LEAST_POWER] = leading_bits(shrinking) + 1;
        uint128 product = 0, rest = 0;
        for (int up = 0, down = LIMBS - 1; up < LIMBS; up++, down--) {
            product = (uint128)growing[up] * 5 + (product >> 64);
            growing[up] = (uint64_t)product;
            rest = rest << 64 | shrinking[down];
            shrinking[down] = (uint64_t)(rest / 5);
            rest %= 5;
        }
    }
}

/* The top word of the product, made odd if it is inexact. */
PL_INLINE uint64_t scale_by(uint128 power, uint64_t number)
{
    uint128 product = (power >> 64) * number + ((uint128)(uint64_t)power * number >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* The scaled values count quarters. */
decimal pl_shortest_decimal(uint64_t significand, int exponent, bool lopsided)
{
    int ten, shift;
    uint128 power = power_for(exponent, lopsided, &ten, &shift);
    uint64_t open = significand & 1; /* ties read back as the even neighbour */
    uint64_t low = scale_by(power, (4 * significand - 2 + lopsided) << shift) + open;
    uint64_t value = scale_by(power, 4 * significand << shift);
    uint64_t high = scale_by(power, (4 * significand + 2) << shift) - open;

    uint64_t whole = value / 4, coarse = whole / 10;
    bool coarse_below = low <= 40 * coarse, coarse_above = 40 * coarse + 40 <= high;
    bool below = low <= 4 * whole, above = 4 * whole + 4 <= high;
    bool nearer_above = value + (whole & 1) > 4 * whole + 2;
    /* Which is taken cannot be predicted, so both are made. */
    uint64_t fine = whole + (above & (!below | nearer_above)) + (!above & !below & nearer_above);
    uint64_t shorter = (whole >= 10) & (coarse_below != coarse_above);
    return (decimal){fine ^ ((fine ^ (coarse + coarse_above)) & -shorter), ten + (int)shorter};
}

void pl_need_decimal_powers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_powers);
}

PL_INLINE char *format_float(char *out, uint64_t bits, float_form form)
{
    pl_need_decimal_powers();
    uint32_t groups[2];
    figures number = figures_of(decimal_of(bits, form), groups);
    uint64_t rest[4] = {spread(groups[0]) | ZEROS, spread(groups[1]) | ZEROS};
    return put_float(out, bits, number, (const char *)rest, form);
}

char *pl_format_f64(char *out, double number)
{
    char *end = put_few_decimals(out, number);
    if (end)
        return end;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return format_float(out, bits, doubles);
}

char *pl_format_f32(char *out, float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return format_float(out, bits, (float_form){8, 23, 6, 0x38d1b718});
}

char *pl_format_f16(char *out, uint16_t bits)
{
    return format_float(out, bits, (float_form){5, 10, 3, 0x068e});
}

plait_status pl_format_doubles(const pl_vec *flat, const uint8_t *present, pl_heap *heap,
                               pl_text *out, plait_error *err)
{
    pl_need_decimal_powers();
    return PL_DISPATCH(pl_format_double_blocks)(flat, present, heap, out, err);
}
