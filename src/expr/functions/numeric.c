/* NumPy's functions that pandas lacks: shifts, divisors and searching. */
#include <stdlib.h>
#include <tgmath.h>

#include "expr/typing.h"

PL_INLINE uint64_t common_divisor(uint64_t a, uint64_t b)
{
    for (uint64_t rest; b; a = b, b = rest)
        rest = a % b;
    return a;
}

#define ZIP(ID, T, name, value) PL_SCALAR_ZIP_LOOP(ID, T, T, name, value)
#define IS_SMALL(shift) ((uint64_t)(shift) < 8 * sizeof(shift))
#define SIZE_OF(number) ((number) > 0 ? (uint64_t)(number) : 0 - (uint64_t)(number))

PL_UNSIGNED_TYPES(ZIP, left_shift, IS_SMALL(b) ? (uint64_t)a << b : 0)
PL_INTEGER_TYPES(ZIP, right_shift, IS_SMALL(b) ? a >> b : a >> (8 * sizeof a - 1) >> 1)
PL_INTEGER_TYPES(ZIP, gcd, common_divisor(SIZE_OF(a), SIZE_OF(b)))

enum { LEFT_SHIFT, RIGHT_SHIFT, GCD };

static pl_binary_loop *const loops[][PL_LOOP_TYPES] = {
    [LEFT_SHIFT] = {PL_WIDTH_CELLS(left_shift)},
    [RIGHT_SHIFT] = {PL_INTEGER_TYPES(PL_LOOP_CELL, right_shift)},
    [GCD] = {PL_INTEGER_TYPES(PL_LOOP_CELL, gcd)},
};

static plait_status loop_rule(pl_typing *call, plait_error *err)
{
    PL_TRY(pl_require_numbers(call, err));
    plait_type_id id = pl_arithmetic_type(call->args[0], call->args[1]);
    if (!loops[call->function->op][id])
        return pl_fail(err, PLAIT_TYPE, "this does not apply to %s", pl_type(id)->name);
    return pl_compute_in(call, id, id, err);
}

static plait_status loop_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    return pl_run_binary(loops[in->call->function->op][in->call->type->id], in, out, err);
}

static plait_status search_rule(pl_typing *call, plait_error *err)
{
    const plait_value *sorted = pl_arg(call->options, "sorted");
    plait_type_id id = pl_operand_type(call, 0)->id;
    if (!sorted || sorted->kind != PLAIT_KIND_VECTOR || sorted->vector->type->id != id ||
        (id != PLAIT_INT64 && id != PLAIT_UINT64 && id != PLAIT_FLOAT64))
        return pl_fail(err, PLAIT_TYPE, "this needs 64-bit numbers of one type");
    return pl_returns(call, pl_type(PLAIT_INT64));
}

/* While the keys prove to be evenly spaced, as a histogram's are, a position is worked out and
 * checked. Otherwise several searches advance together, to overlap their loads. NaN goes last. */
#define SEARCH(ID, T, name, precedes)                                                       \
    PL_INLINE bool name##_precedes_##ID(T a, T b)                                           \
    {                                                                                       \
        return precedes;                                                                    \
    }                                                                                       \
    static void name##_##ID(const T *sorted, size_t length, const T *values, size_t count,  \
                            int64_t *out)                                                   \
    {                                                                                       \
        enum { TOGETHER = 8, MOST_GUESSED = 4096 };                                         \
        size_t misses = length < 3 || length > MOST_GUESSED ? TOGETHER : 0, first = 0;      \
        double lowest = misses ? 0 : (double)sorted[0], last = (double)length - 1;          \
        double scale = misses ? 0 : last / ((double)sorted[length - 1] - lowest);           \
        for (; first < count && misses < TOGETHER + first / 8; first++) {                   \
            T value = values[first];                                                        \
            double guess = ((double)value - lowest) * scale;                                \
            size_t at = guess <= 0 ? 0 : (size_t)(int64_t)PL_MIN(guess, last);              \
            for (; at && !name##_precedes_##ID(sorted[at - 1], value); at--)                \
                misses++;                                                                   \
            at += name##_precedes_##ID(sorted[at], value);                                  \
            for (; at < length && name##_precedes_##ID(sorted[at], value); at++)            \
                misses++;                                                                   \
            out[first] = (int64_t)at;                                                       \
        }                                                                                   \
        for (; first < count; first += TOGETHER) {                                          \
            size_t low[TOGETHER] = {0};                                                     \
            for (size_t left = length + 1; left > 1; left -= left / 2) {                    \
                _Pragma("GCC unroll 8") for (size_t i = 0; i < TOGETHER; i++) low[i] +=     \
                    left / 2 & -(size_t)name##_precedes_##ID(sorted[low[i] + left / 2 - 1], \
                                                             values[first + i]);            \
            }                                                                               \
            memcpy(out + first, low, sizeof low);                                           \
        }                                                                                   \
    }
#define SEARCHED_TYPES(X, ...)       \
    X(INT64, int64_t, __VA_ARGS__)   \
    X(UINT64, uint64_t, __VA_ARGS__) \
    X(FLOAT64, double, __VA_ARGS__)
SEARCHED_TYPES(SEARCH, search_left, (a < b) | (isnan((double)b) & !isnan((double)a)))
SEARCHED_TYPES(SEARCH, search_right, (a <= b) | isnan((double)b))

static plait_status search_kernel(const pl_operands *in, pl_vec **out, plait_error *err)
{
    const pl_vec *sorted = pl_arg(in->call->options, "sorted")->vector;
    PL_TRY(pl_result_new(in, out, err));
#define RUN(ID, T, unused)                                               \
    if (sorted->type->id == PLAIT_##ID)                                  \
        (in->call->function->op ? search_right_##ID : search_left_##ID)( \
            sorted->data, sorted->length, in->args[0]->data, in->rows, (*out)->data);
    SEARCHED_TYPES(RUN, )
    return PLAIT_OK;
}

const pl_function pl_numeric_functions[] = {
    {"left_shift", "x other", "", loop_rule, loop_kernel, NULL, LEFT_SHIFT},
    {"right_shift", "x other", "", loop_rule, loop_kernel, NULL, RIGHT_SHIFT},
    {"gcd", "x other", "", loop_rule, loop_kernel, NULL, GCD},
    {"search:left", "x", "sorted!", search_rule, search_kernel, NULL, false},
    {"search:right", "x", "sorted!", search_rule, search_kernel, NULL, true},
    {0},
};
