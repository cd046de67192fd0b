/* The accumulators of numbers. Each has `add` for one row, perhaps `fold` for a run, and `merge`.
 * Folds use four lanes whatever the instruction set, so that all give the same answer. */
#include <math.h>

#include "exchange/numbers.h"
#include "frame/aggregate/accumulator.h"

enum { LANES = 4, RECENTRE_EVERY = 256, MOMENT_BLOCK = 1024 };

typedef double real_lanes __attribute__((vector_size(LANES * sizeof(double))));
typedef int64_t mask_lanes __attribute__((vector_size(LANES * sizeof(int64_t))));

#define KEEP_LANES(values, mask) ((real_lanes)((mask_lanes)(values) & (mask)))
#define SUM_LANES(lanes) (((lanes)[0] + (lanes)[2]) + ((lanes)[1] + (lanes)[3]))

/* Counts */

PL_INLINE void size_add(void *state, const pl_update *update, size_t row)
{
    ++*(int64_t *)state;
}

PL_INLINE void size_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    *(int64_t *)state += (int64_t)(end - start);
}

PL_INLINE void count_add(void *state, const pl_update *update, size_t row)
{
    *(int64_t *)state += pl_is_present(update, row);
}

PL_INLINE void count_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    uint32_t count = update->present ? 0 : (uint32_t)(end - start);
    for (size_t row = start; update->present && row < end; row++)
        count += update->present[row];
    *(int64_t *)state += count;
}

static void count_merge(void *state, const void *other, const plait_type *type)
{
    *(int64_t *)state += *(const int64_t *)other;
}

/* Sums and moments of floats */

/* Knuth's two-sum. */
PL_INLINE void add_exactly(pl_real_sum *total, double value)
{
    double before = total->sum, sum = before + value, added = sum - before;
    total->error += (before - (sum - added)) + (value - added);
    total->sum = sum;
}

PL_INLINE void real_sum_add(void *state, const pl_update *update, size_t row)
{
    pl_real_sum *total = state;
    double value = ((const double *)update->values)[row];
    if (PL_UNLIKELY(isnan(value)))
        return;
    total->count++;
    add_exactly(total, value);
}

static void real_sum_merge(void *state, const void *other, const plait_type *type)
{
    pl_real_sum *total = state;
    const pl_real_sum *more = other;
    total->count += more->count;
    total->error += more->error;
    add_exactly(total, more->sum);
}

/* The sums over some values, and with `moments` those of their distances from `centre`. */
PL_INLINE pl_moments sum_lanes(const double *values, size_t count, double centre, bool moments)
{
    real_lanes sum = {0}, distances = {0}, squares = {0};
    mask_lanes present = {0};
    for (size_t i = 0; i < count; i += LANES) {
        real_lanes value;
        memcpy(&value, values + i, sizeof value);
        mask_lanes keep = value == value; // NOLINT(misc-redundant-expression): false for NaN
        if (PL_UNLIKELY(count - i < LANES))
            keep &= (mask_lanes){0, 1, 2, 3} < (int64_t)(count - i);
        present -= keep;
        sum += KEEP_LANES(value, keep);
        if (moments) {
            real_lanes distance = KEEP_LANES(value - centre, keep);
            distances += distance;
            squares += distance * distance;
        }
    }
    return (pl_moments){
        {SUM_LANES(present), SUM_LANES(sum)}, centre, SUM_LANES(distances), SUM_LANES(squares)};
}

/* Short blocks keep plain sums accurate, and let one block's additions overlap the next one's. */
PL_INLINE void real_sum_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    enum { BLOCK = 64 };
    const double *values = update->values;
    pl_real_sum total = *(pl_real_sum *)state;
    for (; start < end; start += BLOCK) {
        pl_moments part = end - start >= BLOCK ? sum_lanes(values + start, BLOCK, 0, false)
                                               : sum_lanes(values + start, end - start, 0, false);
        total.count += part.total.count;
        add_exactly(&total, part.total.sum);
    }
    *(pl_real_sum *)state = total;
}

PL_INLINE void move_centre(pl_moments *moments, double centre)
{
    double step = centre - moments->centre, shifted = (double)moments->total.count * step;
    moments->squares += step * (shifted - 2 * moments->distances);
    moments->distances -= shifted;
    moments->centre = centre;
}

PL_INLINE void recentre(pl_moments *moments, double first_value)
{
    if (moments->total.count)
        move_centre(moments, moments->centre + moments->distances / (double)moments->total.count);
    else
        moments->centre = first_value;
}

PL_INLINE void moments_add(void *state, const pl_update *update, size_t row)
{
    pl_moments *moments = state;
    double value = ((const double *)update->values)[row];
    if (PL_UNLIKELY(isnan(value)))
        return;
    if (PL_UNLIKELY(moments->total.count % RECENTRE_EVERY == 0))
        recentre(moments, value);
    double distance = value - moments->centre;
    moments->distances += distance;
    moments->squares += distance * distance;
    moments->total.count++;
    add_exactly(&moments->total, value);
}

PL_INLINE void moments_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    const double *values = update->values;
    pl_moments *moments = state;
    while (start < end && isnan(values[start]))
        start++;
    for (; start < end; start += RECENTRE_EVERY) {
        recentre(moments, values[start]);
        size_t count = PL_MIN(end - start, (size_t)RECENTRE_EVERY);
        pl_moments part = sum_lanes(values + start, count, moments->centre, true);
        moments->distances += part.distances;
        moments->squares += part.squares;
        moments->total.count += part.total.count;
        add_exactly(&moments->total, part.total.sum);
    }
}

static void moments_merge(void *state, const void *other, const plait_type *type)
{
    pl_moments large = *(pl_moments *)state, small = *(const pl_moments *)other;
    if (small.total.count > large.total.count) {
        large = small;
        small = *(pl_moments *)state;
    }
    if (small.total.count) {
        recentre(&large, 0);
        move_centre(&small, large.centre);
        large.distances += small.distances;
        large.squares += small.squares;
        real_sum_merge(&large.total, &small.total, type);
    }
    *(pl_moments *)state = large;
}

/* Higher moments, and those of pairs. A block is summed about its own mean and then merged. */

PL_INLINE void shape_merge_in(pl_shape_sums *all, pl_shape_sums more)
{
    if (!all->count || !more.count) {
        *all = all->count ? *all : more;
        return;
    }
    double a = (double)all->count, b = (double)more.count, gap = more.mean - all->mean;
    double step = gap / (a + b), cross = gap * step * a * b;
    all->fourths += more.fourths + cross * step * step * (a * a - a * b + b * b) +
                    6 * step * step * (a * a * more.squares + b * b * all->squares) +
                    4 * step * (a * more.cubes - b * all->cubes);
    all->cubes +=
        more.cubes + cross * step * (a - b) + 3 * step * (a * more.squares - b * all->squares);
    all->squares += more.squares + cross;
    all->mean += step * b;
    all->count += more.count;
}

static void shape_merge(void *state, const void *other, const plait_type *type)
{
    shape_merge_in(state, *(const pl_shape_sums *)other);
}

PL_INLINE void shape_add(void *state, const pl_update *update, size_t row)
{
    double value = ((const double *)update->values)[row];
    shape_merge_in(state, (pl_shape_sums){!isnan(value), value, value * 0});
}

/* Loads lanes of both arrays, and says which hold a pair. */
#define LOAD_PAIRS(x, y, xs, ys, at, count)                                                   \
    ({                                                                                        \
        memcpy(&(x), (xs) + (at), sizeof(x)), memcpy(&(y), (ys) + (at), sizeof(y));           \
        ((x) == (x)) & ((y) == (y)) & ((mask_lanes){0, 1, 2, 3} < (int64_t)((count) - (at))); \
    })

/* The count and means of the pairs, exact where all are alike. */
PL_INLINE pl_comoments find_means(const double *xs, const double *ys, size_t count)
{
    size_t first = 0;
    while (first < count && (isnan(xs[first]) || isnan(ys[first])))
        first++;
    if (first == count)
        return (pl_comoments){0};
    real_lanes x, y, sum_x = {0}, sum_y = {0};
    mask_lanes pairs = {0};
    for (size_t i = 0; i < count; i += LANES) {
        mask_lanes keep = LOAD_PAIRS(x, y, xs, ys, i, count); // NOLINT(misc-redundant-expression)
        pairs -= keep;
        sum_x += KEEP_LANES(x - xs[first], keep);
        sum_y += KEEP_LANES(y - ys[first], keep);
    }
    double n = (double)SUM_LANES(pairs);
    return (pl_comoments){SUM_LANES(pairs), xs[first] + SUM_LANES(sum_x) / n,
                          ys[first] + SUM_LANES(sum_y) / n};
}

PL_INLINE void shape_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    for (; start < end; start += MOMENT_BLOCK) {
        const double *values = (const double *)update->values + start;
        size_t count = PL_MIN(end - start, (size_t)MOMENT_BLOCK);
        pl_comoments found = find_means(values, values, count);
        real_lanes x, squares = {0}, cubes = {0}, fourths = {0};
        for (size_t i = 0; i < count; i += LANES) {
            // NOLINTNEXTLINE(misc-redundant-expression)
            mask_lanes keep = LOAD_PAIRS(x, x, values, values, i, count);
            real_lanes distance = KEEP_LANES(x - found.mean_x, keep), square = distance * distance;
            squares += square;
            cubes += square * distance;
            fourths += square * square;
        }
        shape_merge_in(state, (pl_shape_sums){found.count, found.mean_x, SUM_LANES(squares),
                                              SUM_LANES(cubes), SUM_LANES(fourths)});
    }
}

PL_INLINE void comoments_merge_in(pl_comoments *all, pl_comoments more)
{
    if (!all->count || !more.count) {
        *all = all->count ? *all : more;
        return;
    }
    double share = (double)more.count / (double)(all->count + more.count);
    double weight = share * (double)all->count;
    double gap_x = more.mean_x - all->mean_x, gap_y = more.mean_y - all->mean_y;
    all->xx += more.xx + weight * gap_x * gap_x;
    all->yy += more.yy + weight * gap_y * gap_y;
    all->xy += more.xy + weight * gap_x * gap_y;
    all->mean_x += share * gap_x;
    all->mean_y += share * gap_y;
    all->count += more.count;
}

static void comoments_merge(void *state, const void *other, const plait_type *type)
{
    comoments_merge_in(state, *(const pl_comoments *)other);
}

PL_INLINE void comoments_add(void *state, const pl_update *update, size_t row)
{
    double x = ((const double *)update->values)[row], y = update->seconds[row];
    comoments_merge_in(state, (pl_comoments){!isnan(x) && !isnan(y), x, y});
}

PL_INLINE void comoments_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    for (; start < end; start += MOMENT_BLOCK) {
        const double *xs = (const double *)update->values + start, *ys = update->seconds + start;
        size_t count = PL_MIN(end - start, (size_t)MOMENT_BLOCK);
        pl_comoments part = find_means(xs, ys, count);
        real_lanes x, y, xx = {0}, yy = {0}, xy = {0};
        for (size_t i = 0; i < count; i += LANES) {
            // NOLINTNEXTLINE(misc-redundant-expression)
            mask_lanes keep = LOAD_PAIRS(x, y, xs, ys, i, count);
            x = KEEP_LANES(x - part.mean_x, keep);
            y = KEEP_LANES(y - part.mean_y, keep);
            xx += x * x;
            yy += y * y;
            xy += x * y;
        }
        part.xx = SUM_LANES(xx), part.yy = SUM_LANES(yy), part.xy = SUM_LANES(xy);
        comoments_merge_in(state, part);
    }
}

/* Exact sums */

PL_INLINE void integer_sum_add(void *state, const pl_update *update, size_t row)
{
    pl_integer_sum *total = state;
    int64_t present = pl_is_present(update, row);
    total->count += present;
    total->sum += ((const int64_t *)update->values)[row] & -present;
}

/* Sums the halves of the values, raised to be unsigned; a run is too short for them to wrap. */
PL_INLINE void integer_sum_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    const uint64_t *values = update->values;
    const uint8_t *present = update->present;
    uint64_t wrapped = 0, high = 0;
    for (size_t row = start; row < end; row++) {
        uint64_t raised =
            (present ? values[row] & -(uint64_t)present[row] : values[row]) ^ (uint64_t)INT64_MIN;
        wrapped += raised;
        high += raised >> 32;
    }
    pl_integer_sum *total = state;
    total->sum +=
        ((__int128)high << 32) + (wrapped - (high << 32)) - ((__int128)(end - start) << 63);
    count_fold(state, update, start, end);
}

/* A sum that overflows stays at a value of more than 38 digits. */
PL_INLINE void add_checked(pl_integer_sum *total, __int128 value)
{
    const __int128 overflowed = (__int128)((unsigned __int128)1 << 127);
    __int128 sum;
    bool lost = __builtin_add_overflow(total->sum, value, &sum);
    total->sum = lost || total->sum == overflowed || value == overflowed ? overflowed : sum;
}

PL_INLINE void decimal_sum_add(void *state, const pl_update *update, size_t row)
{
    pl_integer_sum *total = state;
    __int128 value;
    if (!pl_is_present(update, row))
        return;
    const pl_vec *flat = pl_vec_locate(update->argument, &row);
    memcpy(&value, (const char *)flat->data + row * sizeof value, sizeof value);
    total->count++;
    add_checked(total, value);
}

PL_INLINE void decimal_sum_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    const pl_vec argument = *update->argument;
    pl_update own = *update; /* copies, so that all stays in registers */
    pl_integer_sum total = *(pl_integer_sum *)state;
    own.argument = &argument;
    for (size_t row = start; row < end; row++)
        decimal_sum_add(&total, &own, row);
    *(pl_integer_sum *)state = total;
}

static void integer_sum_merge(void *state, const void *other, const plait_type *type)
{
    count_merge(state, other, type);
    add_checked(state, ((const pl_integer_sum *)other)->sum);
}

/* Products */

static void real_product_merge(void *state, const void *other, const plait_type *type)
{
    pl_product *product = state;
    const pl_product *more = other;
    if (more->count)
        product->real = product->count ? product->real * more->real : more->real;
    product->count += more->count;
}

PL_INLINE void real_product_add(void *state, const pl_update *update, size_t row)
{
    double value = ((const double *)update->values)[row];
    real_product_merge(state, &(pl_product){!isnan(value), .real = value}, NULL);
}

static void integer_product_merge(void *state, const void *other, const plait_type *type)
{
    pl_product *product = state;
    const pl_product *more = other;
    if (more->count)
        product->integer = product->count ? product->integer * more->integer : more->integer;
    product->count += more->count;
}

PL_INLINE void integer_product_add(void *state, const pl_update *update, size_t row)
{
    uint64_t value = ((const uint64_t *)update->values)[row];
    integer_product_merge(state, &(pl_product){pl_is_present(update, row), .integer = value}, NULL);
}

/* Extremes */

PL_INLINE void widen_extremes(pl_extremes *extremes, pl_extremes more)
{
    if (!more.count)
        return;
    int64_t least = extremes->count ? extremes->least : INT64_MAX;
    int64_t greatest = extremes->count ? extremes->greatest : INT64_MIN;
    *extremes = (pl_extremes){extremes->count + more.count, PL_MIN(least, more.least),
                              PL_MAX(greatest, more.greatest)};
}

PL_INLINE void extremes_add(void *state, const pl_update *update, size_t row)
{
    int64_t rank = ((const int64_t *)update->values)[row];
    widen_extremes(state, (pl_extremes){pl_is_present(update, row), rank, rank});
}

PL_INLINE void extremes_fold(void *state, const pl_update *update, size_t start, size_t end)
{
    int64_t count = 0, range[2];
    count_fold(&count, update, start, end);
    PL_SIMD(pl_integer_range)
    ((const int64_t *)update->values + start,
     (size_t)count < end - start ? update->present + start : NULL, end - start, range);
    widen_extremes(state, (pl_extremes){count, range[0], range[1]});
}

static void extremes_merge(void *state, const void *other, const plait_type *type)
{
    widen_extremes(state, *(const pl_extremes *)other);
}

/* The rest */

PL_INLINE void truths_add(void *state, const pl_update *update, size_t row)
{
    pl_truths *truths = state;
    double value = ((const double *)update->values)[row];
    truths->count += !isnan(value);
    truths->trues += fabs(value) > 0;
}

static void truths_merge(void *state, const void *other, const plait_type *type)
{
    count_merge(state, other, type);
    ((pl_truths *)state)->trues += ((const pl_truths *)other)->trues;
}

PL_INLINE void value_add(void *state, const pl_update *update, size_t row)
{
    pl_all_values *all = state;
    if (pl_is_present(update, row))
        all->ranks[all->filled++] = ((const int64_t *)update->values)[row];
}

static plait_status pile_up(const pl_update *update, plait_error *err)
{
    const pl_groups *groups = &update->groups;
    pl_visit(update, count_add, count_fold);
    for (size_t i = 0, start = 0, end; i < groups->count; i++, start = end) {
        while (i + 1 < groups->count && groups->ids[i + 1] == groups->ids[i])
            i++;
        end = groups->ends ? groups->ends[i] : i + 1;
        PL_TRY(pl_piles_add(update->piles,
                            update->first_pile + groups->ids[i] * update->pile_stride,
                            update->worker, (const int64_t *)update->values + start,
                            update->present ? update->present + start : NULL, end - start, err));
    }
    return PLAIT_OK;
}

static plait_status all_values_update(const pl_update *update, plait_error *err)
{
    if (update->piles)
        return pile_up(update, err);
    PL_AUTO pl_buf *ranks = NULL;
    PL_TRY(pl_buf_new(update->argument->length, sizeof(int64_t), &ranks, err));
    PL_TRY(pl_heap_keep(update->heap, ranks, err));
    pl_visit(update, count_add, count_fold);
    int64_t *next = (int64_t *)ranks->data;
    for (size_t i = 0; i < update->groups.count; i++) {
        pl_all_values *all = (void *)(update->states + update->groups.ids[i] * update->stride);
        if (!all->ranks) {
            all->ranks = next;
            next += all->count;
        }
    }
    pl_visit(update, value_add, NULL);
    return PLAIT_OK;
}

static void earliest_merge(void *state, const void *other, const plait_type *type)
{
    *(uint64_t *)state = PL_MAX(*(uint64_t *)state, *(const uint64_t *)other);
}

PL_INLINE void earliest_add(void *state, const pl_update *update, size_t row)
{
    earliest_merge(state, &(uint64_t){~(uint64_t)update->positions[row]}, NULL);
}

PL_INLINE void latest_add(void *state, const pl_update *update, size_t row)
{
    earliest_merge(state, &update->positions[row], NULL);
}

#define ACCUMULATORS(X) /* id, state, form, name of its `add`, fold, merge */                  \
    X(SIZE, int64_t, NOTHING, size, size_fold, count_merge)                                    \
    X(PRESENT, int64_t, PRESENCE, count, count_fold, count_merge)                              \
    X(REAL_SUM, pl_real_sum, REALS, real_sum, real_sum_fold, real_sum_merge)                   \
    X(MOMENTS, pl_moments, REALS, moments, moments_fold, moments_merge)                        \
    X(INTEGER_SUM, pl_integer_sum, INTEGERS, integer_sum, integer_sum_fold, integer_sum_merge) \
    X(DECIMAL_SUM, pl_integer_sum, ELEMENTS, decimal_sum, decimal_sum_fold, integer_sum_merge) \
    X(REAL_PRODUCT, pl_product, REALS, real_product, NULL, real_product_merge)                 \
    X(INTEGER_PRODUCT, pl_product, INTEGERS, integer_product, NULL, integer_product_merge)     \
    X(EXTREMES, pl_extremes, RANKS, extremes, extremes_fold, extremes_merge)                   \
    X(TRUTHS, pl_truths, REALS, truths, NULL, truths_merge)                                    \
    X(SHAPE_SUMS, pl_shape_sums, REALS, shape, shape_fold, shape_merge)                        \
    X(COMOMENTS, pl_comoments, REALS, comoments, comoments_fold, comoments_merge)              \
    X(LATEST, uint64_t, NOTHING, latest, NULL, earliest_merge)                                 \
    X(EARLIEST, uint64_t, NOTHING, earliest, NULL, earliest_merge)

#define DEFINE_UPDATE(id, state, form, name, fold, merge)                        \
    static plait_status name##_update(const pl_update *update, plait_error *err) \
    {                                                                            \
        pl_visit(update, name##_add, fold);                                      \
        return PLAIT_OK;                                                         \
    }
#define ROW(id, state, as, name, fold, merge_)                                       \
    [PL_##id] = {sizeof(state) / 8,       sizeof(state) / 8,                         \
                 .form = PL_AS_##as,      .wants_positions = PL_##id >= PL_EARLIEST, \
                 .update = name##_update, .merge = (merge_)},

ACCUMULATORS(DEFINE_UPDATE)
const pl_accumulator PL_SIMD(pl_numeric_accumulators)[PL_NUMERIC_ACCUMULATORS] = {
    [PL_ALL_VALUES] = {sizeof(pl_all_values) / 8, 1, .form = PL_AS_RANKS,
                       .update = all_values_update, .merge = count_merge},
    [PL_MEMBERS] = {sizeof(pl_members) / 8, .wants_positions = true, .form = PL_AS_ELEMENTS,
                    .update = pl_members_update},
    ROW(DISTINCT, int64_t, PRESENCE, count, count_fold, count_merge)
        ROW(DISTINCT_ROWS, int64_t, NOTHING, size, size_fold, count_merge) ACCUMULATORS(ROW)};
