/* A most-significant-digit radix sort over normalised keys.
 *
 * A row's keys read as a sequence of unsigned 64-bit digits: for each key one that says whether it
 * is missing (if any is), then one for a number, two for a decimal, or as many as text needs. Only
 * the digit in hand is stored beside the row number, and later ones are fetched for ties alone.
 * Each pass splits a range on the highest bits that vary within it, so narrow keys take few passes.
 * A range that fits the cache is instead put in order on enough bits to leave hardly any ties, by
 * two passes from the low end, which spares it the unpredictable branches of many tiny ranges.
 * If that is the whole sort and it starts with a number, the passes move four bytes a row.
 */
#include "exchange/sort.h"

#include "exchange/keys.h"
#include "exchange/numbers.h"
#include "exchange/sort_loops.h"
#include "sched/parallel.h"

enum {
    INSERTION_ROWS = 32,
    RADIX_BITS = 11,
    ROW_BITS = 17,
    CACHED_ROWS = 1 << ROW_BITS,
    TEXT_DIGIT_BYTES = 7, /* the eighth says how many of them there are */
};

typedef struct item {
    uint64_t digit;
    uint32_t row;
} __attribute__((packed, aligned(4))) item;

/* A key, ready for reading digits. */
typedef struct field {
    pl_sort_key key;
    const uint8_t *present; /* or NULL */
    const int64_t *ranks;   /* NULL for text and decimals */
    void *scratch;
} field;

typedef struct sorter {
    const field *fields;
    size_t field_count;
    const pl_run *run;
    item *items, *spare;
} sorter;

/* Items that agree in every digit before the one that they hold. */
typedef struct range {
    size_t start, count;
    size_t field;
    size_t depth; /* the digit within the field; 0 is presence */
} range;

static uint64_t text_digit(const pl_text *text, size_t depth)
{
    size_t offset = (depth - 1) * TEXT_DIGIT_BYTES;
    size_t length = PL_MIN(text->length - offset, (size_t)TEXT_DIGIT_BYTES);
    uint64_t bytes;
    memcpy(&bytes, pl_text_data(text) + offset, sizeof bytes);
    return __builtin_bswap64(bytes & ((UINT64_C(1) << 8 * length) - 1)) | length;
}

static uint64_t wide_digit(const pl_vec *values, size_t row, size_t depth)
{
    const pl_vec *flat = pl_vec_locate(values, &row);
    if (pl_is_textual(flat->type))
        return text_digit((const pl_text *)flat->data + row, depth);
    const uint64_t *halves = (const uint64_t *)flat->data + 2 * row;
    return depth == 1 ? halves[1] ^ (uint64_t)INT64_MIN : halves[0];
}

static void fetch_digits(const sorter *sort, range part)
{
    const field *from = &sort->fields[part.field];
    item *items = sort->items + part.start;
    uint64_t flip = from->key.descending ? UINT64_MAX : 0;
    if (part.depth == 0)
        for (size_t i = 0; i < part.count; i++)
            items[i].digit = from->present[items[i].row] == from->key.missing_first;
    else if (from->ranks)
        for (size_t i = 0; i < part.count; i++)
            items[i].digit = (uint64_t)(from->ranks[items[i].row] ^ INT64_MIN) ^ flip;
    else
        for (size_t i = 0; i < part.count; i++)
            items[i].digit = wide_digit(from->key.values, items[i].row, part.depth) ^ flip;
}

/* Whether the field of `part`, whose items all hold one digit, has another. */
static bool field_goes_on(const sorter *sort, range part)
{
    const field *from = &sort->fields[part.field];
    const item *any = &sort->items[part.start];
    if (part.depth == 0)
        return from->present[any->row];
    if (pl_is_textual(from->key.values->type))
        return (uint8_t)(from->key.descending ? ~any->digit : any->digit) == TEXT_DIGIT_BYTES;
    return !from->ranks && part.depth == 1;
}

/* Moves a range of ties on to its next digit. False if there is none. */
static bool advance(const sorter *sort, range *part)
{
    if (field_goes_on(sort, *part))
        part->depth++;
    else if (++part->field < sort->field_count)
        part->depth = !sort->fields[part->field].present;
    else
        return false;
    fetch_digits(sort, *part);
    return true;
}

static range subrange(range whole, size_t start, size_t end)
{
    return (range){whole.start + start, end - start, whole.field, whole.depth};
}

static plait_status sort_range(const sorter *sort, range part, plait_error *err);

/* Where the digits of a range lie. */
typedef struct spread {
    uint64_t least;
    int bits; /* that the greatest's distance from it takes */
    bool ordered;
} spread;

static spread spread_of(const item *items, size_t count)
{
    uint64_t least = items[0].digit, greatest = least, previous = least;
    bool falls = false;
    for (size_t i = 1; i < count; i++) {
        uint64_t digit = items[i].digit;
        least = PL_MIN(least, digit);
        greatest = PL_MAX(greatest, digit);
        falls |= digit < previous;
        previous = digit;
    }
    return (spread){least, least == greatest ? 0 : 64 - __builtin_clzll(greatest - least), !falls};
}

static void order_by_insertion(item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        item moving = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].digit > moving.digit; at--)
            items[at] = items[at - 1];
        items[at] = moving;
    }
}

static void counts_to_starts(uint32_t *counts, size_t buckets)
{
    for (uint32_t bucket = 0, start = 0; bucket < buckets; bucket++) {
        uint32_t size = counts[bucket];
        counts[bucket] = start;
        start += size;
    }
}

void pl_order_by_bucket(const uint32_t *buckets, size_t rows, size_t bucket_count,
                        uint32_t *restrict ends, uint32_t *restrict order)
{
    memset(ends, 0, bucket_count * sizeof *ends);
    for (size_t row = 0; row < rows; row++)
        ends[buckets[row]]++;
    counts_to_starts(ends, bucket_count);
    for (size_t row = 0; row < rows; row++)
        order[ends[buckets[row]]++] = (uint32_t)row;
}

/* One stable pass on `bits` bits of each digit's distance from `least`. Writes where the buckets
 * end. */
static void distribute(const item *from, item *restrict to, size_t count, uint64_t least, int shift,
                       int bits, uint32_t *restrict ends)
{
    uint32_t mask = (1U << bits) - 1;
    memset(ends, 0, (mask + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(from[i].digit - least) >> shift & mask]++;
    counts_to_starts(ends, mask + 1);
    for (size_t i = 0; i < count; i++)
        to[ends[(from[i].digit - least) >> shift & mask]++] = from[i];
}

/* Orders a small range by its digits' highest bits, and returns how many low ones it ignored. */
static __attribute__((noinline)) int order_in_cache(item *items, item *spare, size_t count,
                                                    spread digits)
{
    if (count <= INSERTION_ROWS) {
        order_by_insertion(items, count);
        return 0;
    }
    uint32_t ends[1 << RADIX_BITS];
    int pass = PL_MIN(RADIX_BITS, 64 - __builtin_clzll(count));
    int bits = PL_MIN(digits.bits, 2 * pass), shift = digits.bits - bits, low = bits / 2;
    if (bits <= pass) {
        distribute(items, spare, count, digits.least, 0, bits, ends);
        memcpy(items, spare, count * sizeof *items);
    } else {
        distribute(items, spare, count, digits.least, shift, low, ends);
        distribute(spare, items, count, digits.least, shift + low, bits - low, ends);
    }
    return shift;
}

/* Sorts each run of items that agree but for the `shift` low bits. A run of over half the range is
 * left in `*part` for the caller. */
static plait_status sort_ties(const sorter *sort, range *part, uint64_t least, int shift,
                              plait_error *err)
{
    const range whole = *part;
    const item *items = sort->items + whole.start;
    part->count = 0;
    if (!shift && whole.field + 1 == sort->field_count && whole.depth &&
        sort->fields[whole.field].ranks)
        return PLAIT_OK;
    for (size_t start = 0, end; start < whole.count; start = end) {
        uint64_t high = (items[start].digit - least) >> shift;
        for (end = start + 1; end < whole.count && (items[end].digit - least) >> shift == high;)
            end++;
        if (end - start == 1)
            continue;
        range ties = subrange(whole, start, end);
        if (!shift && !advance(sort, &ties))
            continue;
        if (ties.count > whole.count / 2)
            *part = ties;
        else
            PL_TRY(sort_range(sort, ties, err));
    }
    return PLAIT_OK;
}

typedef struct split {
    const sorter *sort;
    range whole;
    const uint32_t *ends;
} split;

static range bucket_of(const split *made, size_t bucket)
{
    return subrange(made->whole, bucket ? made->ends[bucket - 1] : 0, made->ends[bucket]);
}

static plait_status sort_bucket(void *context, size_t bucket, plait_error *err)
{
    const split *made = context;
    range part = bucket_of(made, bucket);
    return part.count > made->whole.count / 2 ? PLAIT_OK : sort_range(made->sort, part, err);
}

/* Splits a large range, and sorts its buckets in parallel. One of over half the range is left in
 * `*part` for the caller. */
static __attribute__((noinline)) plait_status sort_buckets(const sorter *sort, range *part,
                                                           spread digits, plait_error *err)
{
    uint32_t ends[1 << RADIX_BITS];
    item *items = sort->items + part->start, *spare = sort->spare + part->start;
    int bits = PL_MIN(digits.bits, RADIX_BITS);
    distribute(items, spare, part->count, digits.least, digits.bits - bits, bits, ends);
    memcpy(items, spare, part->count * sizeof *items);
    split made = {sort, *part, ends};
    part->count = 0;
    for (size_t bucket = 0; bucket < 1U << bits; bucket++)
        if (bucket_of(&made, bucket).count > made.whole.count / 2)
            *part = bucket_of(&made, bucket);
    return pl_parallel_for(sort->run->pool, 1U << bits, sort_bucket, &made, err);
}

/* Recurses only into at most half the range, which bounds the stack. */
static plait_status sort_range(const sorter *sort, range part, plait_error *err)
{
    while (part.count > 1) {
        item *items = sort->items + part.start;
        spread digits = spread_of(items, part.count);
        PL_TRY(pl_run_check(sort->run, err));
        if (part.count > CACHED_ROWS && !digits.ordered) {
            PL_TRY(sort_buckets(sort, &part, digits, err));
            continue;
        }
        int shift = digits.ordered
                        ? 0
                        : order_in_cache(items, sort->spare + part.start, part.count, digits);
        PL_TRY(sort_ties(sort, &part, digits.least, shift, err));
    }
    return PLAIT_OK;
}

/* Orders rows by `leads`, of that many `bits`. The first pass packs what is left with the row. */
static void order_by_leads(const uint32_t *leads, size_t rows, int bits, uint32_t *restrict packed,
                           uint32_t *restrict order)
{
    uint32_t lows[1 << RADIX_BITS], highs[1 << RADIX_BITS];
    int low_bits = bits <= RADIX_BITS ? bits : bits / 2;
    uint32_t low_count = 1U << low_bits, high_count = 1U << (bits - low_bits), mask = low_count - 1;
    memset(lows, 0, low_count * sizeof *lows);
    memset(highs, 0, high_count * sizeof *highs);
    for (size_t row = 0; row < rows; row++) {
        lows[leads[row] & mask]++;
        if (high_count > 1)
            highs[leads[row] >> low_bits]++;
    }
    counts_to_starts(lows, low_count);
    counts_to_starts(highs, high_count);
    uint32_t *first = high_count > 1 ? packed : order;
    for (uint32_t row = 0; row < rows; row++)
        first[lows[leads[row] & mask]++] = leads[row] >> low_bits << ROW_BITS | row;
    for (size_t i = 0; high_count > 1 && i < rows; i++)
        order[highs[packed[i] >> ROW_BITS]++] = packed[i] & (CACHED_ROWS - 1);
}

static plait_status sort_items(const sorter *sort, range part, uint32_t *order, plait_error *err)
{
    for (size_t i = part.start; i < part.start + part.count; i++)
        sort->items[i].row = order[i];
    fetch_digits(sort, part);
    PL_TRY(sort_range(sort, part, err));
    for (size_t i = part.start; i < part.start + part.count; i++)
        order[i] = sort->items[i].row;
    return PLAIT_OK;
}

/* For up to CACHED_ROWS rows whose first key is a number without gaps. */
static plait_status sort_numbers(const sorter *sort, size_t rows, uint32_t *order, plait_error *err)
{
    const field *key = sort->fields;
    PL_AUTO_FREE uint32_t *leads = NULL;
    PL_TRY(PL_ALLOC(&leads, 2 * rows, err));
    int64_t bounds[2];
    PL_DISPATCH(pl_integer_range)(key->ranks, NULL, rows, bounds);
    uint64_t span = (uint64_t)bounds[1] - (uint64_t)bounds[0];
    int bits = span ? 64 - __builtin_clzll(span) : 0;
    int shift = PL_MAX(bits - 2 * PL_MIN(RADIX_BITS, 64 - __builtin_clzll(rows)), 0);
    int64_t flip = -(int64_t)key->key.descending;
    if (!PL_DISPATCH(pl_leading_bits)(key->ranks, rows, flip, bounds[key->key.descending] ^ flip,
                                      shift, leads))
        order_by_leads(leads, rows, bits - shift, leads + rows, order);
    if (!shift && sort->field_count == 1)
        return PLAIT_OK;
    for (size_t start = 0, end; start < rows; start = end) {
        uint32_t lead = leads[order[start]];
        for (end = start + 1; end < rows && leads[order[end]] == lead;)
            end++;
        if (end - start > 1)
            PL_TRY(sort_items(sort, (range){start, end - start, 0, 1}, order, err));
    }
    return PLAIT_OK;
}

static plait_status prepare_field(field *to, pl_sort_key key, size_t rows, plait_error *err)
{
    const plait_type *type = key.values->type;
    if (!pl_is_key_type(type))
        return pl_fail(err, PLAIT_TYPE, "%s values cannot be sorted", type->name);
    size_t rank_bytes = type->width <= sizeof(int64_t) ? rows * sizeof(int64_t) : 0;
    PL_TRY(pl_alloc(&to->scratch, rank_bytes + rows, 1, err));
    to->key = key;
    if (rank_bytes)
        to->ranks = PL_DISPATCH(pl_load_ranks)(key.values, to->scratch);
    to->present = pl_load_presence(key.values, (uint8_t *)to->scratch + rank_bytes);
    if (to->present && !memchr(to->present, 0, rows))
        to->present = NULL;
    return PLAIT_OK;
}

static plait_status sort_fields(field *fields, const pl_sort_key *keys, size_t key_count,
                                size_t rows, const pl_run *run, uint32_t *order, plait_error *err)
{
    for (size_t k = 0; k < key_count; k++)
        PL_TRY(prepare_field(&fields[k], keys[k], rows, err));
    PL_AUTO_FREE item *items = NULL;
    PL_TRY(PL_ALLOC(&items, 2 * rows, err));
    PL_DISPATCH(pl_number_rows)(rows, order);
    if (!key_count)
        return PLAIT_OK;
    sorter sort = {fields, key_count, run, items, items + rows};
    if (fields->ranks && !fields->present && rows > INSERTION_ROWS && rows <= CACHED_ROWS)
        return sort_numbers(&sort, rows, order, err);
    return sort_items(&sort, (range){0, rows, 0, !fields->present}, order, err);
}

plait_status pl_sort_rows(const pl_sort_key *keys, size_t key_count, size_t rows, const pl_run *run,
                          uint32_t *order, plait_error *err)
{
    PL_AUTO_FREE field *fields = NULL;
    PL_TRY(PL_NEW(&fields, key_count, err));
    plait_status status = sort_fields(fields, keys, key_count, rows, run, order, err);
    for (size_t k = 0; k < key_count; k++)
        pl_free(fields[k].scratch);
    return status;
}
