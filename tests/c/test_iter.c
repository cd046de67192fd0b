/* Random chains of iterators must give what serial loops over arrays give, on 1 to 64 threads. */
#include "check.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <plait/iter.h>

#include "base/memory.h"

enum { MAX_LINKS = 32, MAX_ITEMS = 40000 };

static unsigned seed = 7;

static size_t below(size_t bound)
{
    return (size_t)rand_r(&seed) % bound;
}

static uint64_t mix(uint64_t x)
{
    return (x * 0x9e3779b97f4a7c15) >> 20;
}

/* Composing these maps, x to x * scale + shift, is associative but depends on the order. */
typedef struct affine {
    uint64_t scale, shift;
} affine;

static affine then(affine first, affine second)
{
    return (affine){first.scale * second.scale, first.shift * second.scale + second.shift};
}

PLAIT_MAP(mixed, uint64_t, (uint64_t, x))
{
    return mix(x);
}

PLAIT_MAP(combined, uint64_t, (uint64_t, x), (uint64_t, y))
{
    return 3 * x + y;
}

PLAIT_MAP(as_affine, affine, (uint64_t, x))
{
    return (affine){x | 1, x};
}

PLAIT_FOLD(composed, affine, (affine, next))
{
    return then(total, next);
}

PLAIT_PREDICATE(divisible, (uint64_t, x))
{
    return x % *(const uint64_t *)context == 0;
}

PLAIT_FILTER_MAP(halved, uint64_t, (uint64_t, x))
{
    *result = x / 2;
    return x % 2 == 0;
}

PLAIT_FLAT_MAP(repeated, uint64_t, (uint64_t, x))
{
    if (x % 2)
        PLAIT_YIELD_EACH(i, x % 3, x + i);
    for (uint64_t i = 0; x % 2 == 0 && i < x % 3; i++)
        PLAIT_YIELD(x + i);
}

PLAIT_ACTION(tallied, (uint64_t, x))
{
    *(_Atomic uint64_t *)context += x;
}

/* Gives an array's items, a few at a time, split by index or not. */
typedef struct span {
    plait_producer producer;
    const uint64_t *items;
    size_t count;
} span;

static void span_split_at(plait_producer *left, plait_producer *right, size_t index)
{
    ((span *)left)->count = index;
    ((span *)right)->items += index;
    ((span *)right)->count -= index;
}

static bool span_split(plait_producer *left, plait_producer *right)
{
    size_t count = ((span *)left)->count;
    if (count > 2)
        span_split_at(left, right, count / 3);
    return count > 2;
}

static plait_status span_feed(plait_producer *producer, plait_consumer *to, plait_error *err)
{
    const span *self = (span *)producer;
    for (size_t at = 0; at < self->count && !plait_consumer_full(to); at += 700)
        PL_TRY(plait_consume(
            to, (plait_block){(void *)(self->items + at), PL_MIN(self->count - at, 700)}, err));
    return PLAIT_OK;
}

/* An iterator, and the items that it should give. */
typedef struct model {
    const plait_iter *iter;
    uint64_t *items;
    size_t count;
    bool indexed;
} model;

static struct {
    plait_iter links[MAX_LINKS];
    span spans[MAX_LINKS];
    uint64_t arrays[MAX_LINKS][MAX_ITEMS];
    size_t used;
} chain;

static const uint64_t three = 3;

static model link_of(plait_iter iter, bool indexed)
{
    chain.links[chain.used] = iter;
    model made = {&chain.links[chain.used], chain.arrays[chain.used], 0, indexed};
    chain.used++;
    return made;
}

static model random_source(void)
{
    static const plait_producer_ops ops = {span_split_at, span_split, span_feed};
    size_t count = below(4) ? below(2500) : below(3), kind = below(4);
    uint64_t *items = chain.arrays[chain.used];
    span *own = &chain.spans[chain.used];
    *own = (span){{&ops, sizeof *own}, items, count};
    for (size_t i = 0; i < count; i++)
        items[i] = kind ? below(100000) : i + 5;
    plait_iter sources[] = {plait_range(5, (int64_t)count + 5), plait_items(items, count, 8),
                            plait_from_indexed(&own->producer, count, 8),
                            plait_from_unindexed(&own->producer, 8)};
    model made = link_of(sources[kind], kind < 3);
    made.count = count;
    return made;
}

static model adapt_by_item(model in, size_t kind)
{
    plait_iter adaptors[] = {
        plait_map(in.iter, &mixed, NULL), plait_filter(in.iter, &divisible, (void *)&three),
        plait_filter_map(in.iter, &halved, NULL), plait_flat_map(in.iter, &repeated, NULL)};
    model out = link_of(adaptors[kind], in.indexed && kind == 0);
    for (size_t i = 0; i < in.count; i++) {
        uint64_t x = in.items[i];
        const uint64_t results[] = {mix(x), x, x / 2, x},
                       counts[] = {1, x % 3 == 0, x % 2 == 0, x % 3};
        for (uint64_t copy = 0; copy < counts[kind]; copy++)
            out.items[out.count++] = results[kind] + copy;
    }
    return out;
}

static model adapt_by_index(model in, size_t kind)
{
    size_t n = below(in.count + 3), step = 1 + below(4);
    plait_iter adaptors[] = {plait_rev(in.iter),
                             plait_take(in.iter, n),
                             plait_skip(in.iter, n),
                             plait_step_by(in.iter, step),
                             plait_with_min_len(in.iter, n),
                             plait_with_max_len(in.iter, 20 * step)};
    model out = link_of(adaptors[kind], true);
    for (size_t i = 0; i < in.count; i++)
        if ((bool[]){true, i < n, i >= n, i % step == 0, true, true}[kind])
            out.items[out.count++] = in.items[kind ? i : in.count - 1 - i];
    return out;
}

static model adapt(model in)
{
    size_t kind = below(in.indexed ? 13 : 5);
    if (kind < 4)
        return adapt_by_item(in, in.count > MAX_ITEMS / 4 ? 0 : kind);
    if (kind > 6)
        return adapt_by_index(in, kind - 7);
    model other = random_source();
    if (kind == 4 || !other.indexed) {
        model out = link_of(plait_chain(in.iter, other.iter), in.indexed && other.indexed);
        memcpy(out.items, in.items, in.count * 8);
        memcpy(out.items + in.count, other.items, other.count * 8);
        out.count = in.count + other.count;
        return out;
    }
    model pairs =
        link_of(kind == 5 ? plait_zip(other.iter, in.iter) : plait_enumerate(in.iter), true);
    model out = link_of(plait_map(pairs.iter, &combined, NULL), true);
    for (; out.count < (kind == 5 ? PL_MIN(in.count, other.count) : in.count); out.count++)
        out.items[out.count] =
            3 * (kind == 5 ? other.items[out.count] : out.count) + in.items[out.count];
    return out;
}

static void check_totals(model want)
{
    uint64_t sum = 0, least = UINT64_MAX, greatest = 0, got;
    affine identity = {1, 0}, whole = identity, reduced;
    for (size_t i = 0; i < want.count; i++) {
        sum += want.items[i];
        least = PL_MIN(least, want.items[i]);
        greatest = PL_MAX(greatest, want.items[i]);
        whole = then(whole, (affine){want.items[i] | 1, want.items[i]});
    }
    CHECK(plait_sum(want.iter, PLAIT_U64, &got, &err));
    assert_int_equal(got, sum);
    _Atomic uint64_t tally = 0;
    CHECK(plait_for_each(want.iter, &tallied, &tally, &err));
    assert_int_equal(tally, sum);
    assert_int_equal(plait_min(want.iter, PLAIT_U64, &got, NULL),
                     want.count ? PLAIT_OK : PLAIT_RANGE);
    assert_true(!want.count || got == least);
    assert_true(plait_max(want.iter, PLAIT_U64, &got, NULL) != PLAIT_OK || got == greatest);

    plait_iter maps = plait_map(want.iter, &as_affine, NULL);
    plait_iter pieces = plait_fold(&maps, &composed, NULL, &identity);
    CHECK(plait_reduce(below(2) ? &maps : &pieces, &composed, NULL, &identity, &reduced, &err));
    assert_memory_equal(&reduced, &whole, sizeof whole);
}

static void check_searches(model want)
{
    uint64_t divisor = 1 + below(below(2) ? 3 : 3000), got = 0;
    size_t first = want.count, matches = 0;
    for (size_t i = want.count; i--;) {
        matches += want.items[i] % divisor == 0;
        first = want.items[i] % divisor ? first : i;
    }
    bool found;
    CHECK(plait_find_first(want.iter, &divisible, &divisor, &got, &found, &err));
    assert_true(found == (matches > 0) && (!found || got == want.items[first]));
    CHECK(plait_find_any(want.iter, &divisible, &divisor, &got, &found, &err));
    assert_true(found == (matches > 0) && got % divisor == 0);
    CHECK(plait_any(want.iter, &divisible, &divisor, &found, &err));
    assert_true(found == (matches > 0));
    CHECK(plait_all(want.iter, &divisible, &divisor, &found, &err));
    assert_true(found == (matches == want.count));
}

static plait_status check_random_chains(void *context, plait_error *unused)
{
    for (int round = 0; round < 60; round++) {
        chain.used = 0;
        model want = random_source();
        for (size_t links = below(7); links--;)
            want = adapt(want);

        plait_slice got;
        size_t count;
        CHECK(plait_collect(want.iter, &got, &err));
        assert_int_equal(got.count, want.count);
        assert_true(!got.count || memcmp(got.items, want.items, 8 * got.count) == 0);
        assert_int_equal(plait_collect_into(want.iter, got.items, got.count / 2, &count, NULL),
                         got.count ? PLAIT_RANGE : PLAIT_OK);
        plait_free(got.items);
        CHECK(plait_count(want.iter, &count, &err));
        assert_int_equal(count, want.count);
        check_totals(want);
        check_searches(want);
    }
    return PLAIT_OK;
}

static void on_pools(plait_status (*check)(void *, plait_error *))
{
    static const size_t sizes[] = {1, 2, 5, 64};
    for (size_t i = 0; i < PL_COUNT(sizes); i++) {
        plait_pool *pool;
        CHECK(plait_pool_create(sizes[i], &pool, &err));
        CHECK(plait_pool_run(pool, check, NULL, &err));
        plait_pool_destroy(pool);
    }
}

static void random_chains_match_serial_loops(void **state)
{
    on_pools(check_random_chains);
}

/* Runs of 0 to 11 results, and one on its own. Each is exact in a float. */
#define RUNS_OF(name, Type)                                      \
    PLAIT_FLAT_MAP(name, Type, (int64_t, n))                     \
    {                                                            \
        PLAIT_YIELD_EACH(i, n % 12, (Type)(n % 7 - (int64_t)i)); \
        PLAIT_YIELD((Type)-2);                                   \
    }
RUNS_OF(runs_i32, int32_t)
RUNS_OF(runs_i64, int64_t)
RUNS_OF(runs_f32, float)
RUNS_OF(runs_f64, double)

PLAIT_FLAT_MAP(runs_of_slices, plait_slice, (int64_t, n))
{
    PLAIT_YIELD_EACH(i, n % 12, (plait_slice){NULL, i});
}

PLAIT_FLAT_MAP(names, const char *, (int64_t, n))
{
    PLAIT_YIELD(n % 2 ? "odd" : "even");
}

static void a_flat_map_is_summed_as_it_yields(void **state)
{
    enum { COUNT = 30000 };
    int64_t want = 0, i64;
    for (int64_t n = 0; n < COUNT; n++, want -= 2)
        for (int64_t i = 0; i < n % 12; i++)
            want += n % 7 - i;
    int32_t i32;
    float f32;
    double f64;
    const struct {
        const plait_flat_mapper *step;
        plait_number type;
        void *total;
    } sums[] = {{&runs_i32, PLAIT_I32, &i32},
                {&runs_i64, PLAIT_I64, &i64},
                {&runs_f32, PLAIT_F32, &f32},
                {&runs_f64, PLAIT_F64, &f64}};
    plait_iter numbers = plait_range(0, COUNT);
    for (size_t i = 0; i < PL_COUNT(sums); i++) {
        plait_iter runs = plait_flat_map(&numbers, sums[i].step, NULL);
        assert_non_null(sums[i].step->sum);
        assert_int_equal(plait_sum(&runs, sums[i].type, sums[i].total, NULL), PLAIT_OK);
    }
    assert_true(i32 == want && i64 == want && f32 == (float)want && f64 == (double)want);

    assert_null(names.sum);
    plait_iter narrow = plait_flat_map(&numbers, &runs_i32, NULL);
    plait_iter slices = plait_flat_map(&numbers, &runs_of_slices, NULL);
    assert_int_equal(plait_sum(&narrow, PLAIT_I64, &i64, NULL), PLAIT_INVALID);
    assert_int_equal(plait_sum(&slices, PLAIT_I64, &i64, NULL), PLAIT_INVALID);
}

static void mistakes_are_named(void **state)
{
    plait_iter numbers = plait_range(0, 10);
    plait_iter some = plait_filter(&numbers, &divisible, (void *)&three);
    plait_iter zipped = plait_zip(&numbers, &some), mapped = plait_map(&zipped, &combined, NULL);
    plait_error failure;
    size_t count;
    assert_int_equal(plait_count(&mapped, &count, &failure), PLAIT_INVALID);
    assert_non_null(strstr(failure.message, "zip needs an indexed iterator"));
    mapped = plait_map(&numbers, &combined, NULL);
    assert_int_equal(plait_count(&mapped, &count, NULL), PLAIT_INVALID);
    assert_int_equal(plait_sum(&numbers, PLAIT_I32, &count, NULL), PLAIT_INVALID);
}

PLAIT_TRY_ACTION(refuses_777, (int64_t, x))
{
    return x == 777 ? plait_fail(err, PLAIT_CALLBACK, "not 777") : PLAIT_OK;
}

static void a_failure_stops_an_endless_loop(void **state)
{
    plait_iter numbers = plait_range(0, INT64_MAX);
    plait_error failure;
    assert_int_equal(plait_for_each(&numbers, &refuses_777, NULL, &failure), PLAIT_CALLBACK);
    assert_string_equal(failure.message, "not 777");
}

PLAIT_ACTION(stored, (size_t, position), (double *, item))
{
    *item = (double)position;
}

PLAIT_MAP(slice_length, uint64_t, (plait_slice, slice))
{
    return slice.count;
}

static void assert_collects(const plait_iter *iter, const void *want, size_t bytes)
{
    char got[256];
    size_t count;
    CHECK(plait_collect_into(iter, got, 16, &count, &err));
    assert_int_equal(count * iter->sizes_[0], bytes);
    assert_memory_equal(got, want, bytes);
}

static plait_status check_sources(void *context, plait_error *unused)
{
    double values[1000], total;
    plait_iter places = plait_items_mut(values, 1000, 8), numbered = plait_enumerate(&places);
    CHECK(plait_for_each(&numbered, &stored, NULL, &err));
    plait_iter read = plait_items(values, 1000, 8);
    CHECK(plait_sum(&read, PLAIT_F64, &total, &err));
    assert_true(total == 499500);
    values[400] = NAN;
    CHECK(plait_max(&read, PLAIT_F64, &total, &err));
    assert_true(isnan(total));

    plait_iter slices = plait_chunks(values, 1000, 8, 300);
    plait_iter lengths = plait_map(&slices, &slice_length, NULL);
    assert_collects(&lengths, (uint64_t[]){300, 300, 300, 100}, 32);
    slices = plait_lines("one\r\n\nthree\nlast", 16);
    lengths = plait_map(&slices, &slice_length, NULL);
    assert_collects(&lengths, (uint64_t[]){3, 0, 5, 4}, 32);

    plait_iter chars = plait_chars("aé上😀z", 11);
    assert_collects(&chars, (uint32_t[]){'a', 0xe9, 0x4e0a, 0x1f600, 'z'}, 20);
    static const char *const malformed[] = {"a\xc3", "\x80z", "\xc0\x80", "\xed\xa0\x80", "\xff"};
    for (size_t i = 0; i < PL_COUNT(malformed); i++) {
        chars = plait_chars(malformed[i], strlen(malformed[i]));
        assert_int_equal(plait_count(&chars, &(size_t){0}, NULL), PLAIT_INVALID);
    }
    return PLAIT_OK;
}

static void arrays_chunks_and_text(void **state)
{
    on_pools(check_sources);
}

typedef struct record {
    uint64_t position;
    double key;
    char payload[8];
} record;

static int by_key(const void *a, const void *b, void *context)
{
    double x = ((const record *)a)->key, y = ((const record *)b)->key;
    return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
}

static void check_sort(size_t count, size_t method)
{
    PL_AUTO_FREE record *records = NULL;
    PL_AUTO_FREE bool *seen = NULL;
    CHECK(PL_NEW(&records, count, &err));
    CHECK(PL_NEW(&seen, count, &err));
    size_t distinct = (size_t[]){3, 1000, 1 << 30}[below(3)];
    for (size_t i = 0; i < count; i++)
        records[i] =
            (record){i, below(50) ? ((double)below(distinct) - 1) * (i % 2 ? 1 : -1e-3) : NAN};
    if (method == 0)
        CHECK(plait_sort(records, count, sizeof *records, by_key, NULL, &err));
    else if (method == 1)
        CHECK(plait_sort_by_number(records, count, sizeof *records, PLAIT_F64, 8, &err));
    else
        CHECK(plait_sort_unstable(records, count, sizeof *records, by_key, NULL, &err));
    bool good = true;
    for (size_t i = 0; i < count; i++) {
        int order = i ? by_key(&records[i - 1], &records[i], NULL) : -1;
        good &=
            order < 0 || (!order && (method == 2 || records[i - 1].position < records[i].position));
        good &= !seen[records[i].position];
        seen[records[i].position] = true;
    }
    assert_true(good);
}

static plait_status check_sorts(void *context, plait_error *unused)
{
    for (size_t round = 0; round < 18; round++)
        check_sort(below(round % 2 ? 40 : 12000), round / 2 % 3);
    check_sort(140000, 1);
    int32_t bare[3000];
    int64_t total = 0;
    for (size_t i = 0; i < PL_COUNT(bare); i++)
        total += bare[i] = (int32_t)below(1 << 30) - (1 << 29);
    CHECK(plait_sort_by_number(bare, PL_COUNT(bare), sizeof *bare, PLAIT_I32, 0, &err));
    for (size_t i = 0; i < PL_COUNT(bare); total -= bare[i++])
        assert_true(!i || bare[i - 1] <= bare[i]);
    assert_int_equal(total, 0);
    return PLAIT_OK;
}

static void sorts_order_every_item(void **state)
{
    on_pools(check_sorts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_chains_match_serial_loops),
        cmocka_unit_test(a_flat_map_is_summed_as_it_yields),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(a_failure_stops_an_endless_loop),
        cmocka_unit_test(arrays_chunks_and_text),
        cmocka_unit_test(sorts_order_every_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
