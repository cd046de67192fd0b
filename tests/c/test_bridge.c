/* The bridge, with producers and consumers such as a user would write. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>
#include <plait/plumbing.h>

#include "base/status.h"

enum { BLOCK = 7 };

/* Positions, which split by index, or else lopsidedly while there are enough. */
typedef struct span {
    plait_producer producer;
    size_t start, end;
} span;

static void split_span_at(plait_producer *left, plait_producer *right, size_t index)
{
    ((span *)left)->end = ((span *)right)->start += index;
}

static bool split_span(plait_producer *left, plait_producer *right)
{
    size_t length = ((span *)left)->end - ((span *)left)->start;
    if (length >= 10)
        split_span_at(left, right, length / 5);
    return length >= 10;
}

static plait_status feed_span(plait_producer *self, plait_consumer *consumer, plait_error *err)
{
    const span *s = (const span *)self;
    for (size_t at = s->start; at < s->end && !plait_consumer_full(consumer); at += BLOCK)
        PL_TRY(plait_consume(consumer, (plait_block){NULL, PL_MIN(BLOCK, s->end - at), at}, err));
    return PLAIT_OK;
}

static const plait_producer_ops indexed = {.split_at = split_span_at, .feed = feed_span};
static const plait_producer_ops unindexed = {.split = split_span, .feed = feed_span};

static plait_status run(size_t threads, const plait_producer_ops *ops, plait_lengths lengths,
                        plait_consumer *consumer, plait_error *err)
{
    plait_pool *pool;
    PL_TRY(plait_pool_shared(threads, &pool, err));
    span all = {{ops, sizeof all}, 0, lengths.total};
    return ops == &indexed ? plait_bridge(pool, &all.producer, lengths, consumer, err)
                           : plait_bridge_unindexed(pool, &all.producer, consumer, err);
}

/* Checks that it gets consecutive positions, and notes the lengths of its pieces. */
typedef struct tally {
    plait_consumer consumer;
    size_t first, count, shortest, longest;
    size_t fail_at; /* a position, if not 0 */
    atomic_int *live_parts;
} tally;

static void split_tally(plait_consumer *left, plait_consumer *right)
{
    ++*((tally *)right)->live_parts;
}

static void drop_tally(plait_consumer *self)
{
    --*((tally *)self)->live_parts;
}

static plait_status extend(tally *t, size_t first, size_t count, plait_error *err)
{
    if (!t->count)
        t->first = first;
    if (count && first != t->first + t->count)
        return plait_fail(err, PLAIT_RANGE, "out of order");
    t->count += count;
    return PLAIT_OK;
}

static plait_status fold_tally(plait_consumer *self, plait_block block, plait_error *err)
{
    tally *t = (tally *)self;
    if (t->fail_at && t->fail_at - block.position < block.count)
        return plait_fail(err, PLAIT_CORRUPT, "item %zu", t->fail_at);
    if (block.position % 500 < BLOCK)
        usleep(100);
    PL_TRY(extend(t, block.position, block.count, err));
    t->shortest = t->longest = t->count;
    return PLAIT_OK;
}

static plait_status reduce_tally(plait_consumer *left, plait_consumer *right, plait_error *err)
{
    tally *l = (tally *)left, *r = (tally *)right;
    l->shortest = PL_MIN(l->shortest, r->shortest);
    l->longest = PL_MAX(l->longest, r->longest);
    return extend(l, r->first, r->count, err);
}

static const plait_consumer_ops tally_ops = {
    .split_off_left = split_tally, .fold = fold_tally, .reduce = reduce_tally, .drop = drop_tally};

static void results_keep_their_order_and_pieces_their_limits(void **state)
{
    for (size_t round = 0; round < 256; round++) {
        size_t min = round % 3 * 20;
        plait_lengths lengths = {round * round % 3001, min, round % 2 ? 2 * min + 5 : 0};
        const plait_producer_ops *ops = round % 5 ? &indexed : &unindexed;
        atomic_int live = 0;
        tally t = {{&tally_ops, sizeof t}, .live_parts = &live};
        assert_int_equal(run((size_t)1 << round % 7, ops, lengths, &t.consumer, NULL), PLAIT_OK);
        assert_int_equal(t.first, 0);
        assert_int_equal(t.count, lengths.total);
        assert_int_equal(live, 0);
        if (ops == &indexed) {
            assert_true(t.shortest >= PL_MIN(min, lengths.total));
            assert_true(!lengths.max || t.longest <= lengths.max);
        }
    }
}

static void one_thread_does_not_split(void **state)
{
    tally t = {{&tally_ops, sizeof t}};
    assert_int_equal(run(1, &indexed, (plait_lengths){1000}, &t.consumer, NULL), PLAIT_OK);
    assert_int_equal(t.shortest, 1000);
}

static void a_failure_is_reported_and_every_part_dropped(void **state)
{
    for (size_t threads = 1; threads <= 64; threads *= 2) {
        atomic_int live = 0;
        tally t = {{&tally_ops, sizeof t}, .fail_at = 4321, .live_parts = &live};
        plait_error err;
        assert_int_equal(run(threads, &indexed, (plait_lengths){9000, 0, 50}, &t.consumer, &err),
                         PLAIT_CORRUPT);
        assert_string_equal(err.message, "item 4321");
        assert_int_equal(live, 0);
    }
}

/* Writes each position where its splits say that it belongs. */
typedef struct writer {
    plait_consumer consumer;
    size_t *next;
} writer;

static void split_writer(plait_consumer *left, plait_consumer *right, size_t index)
{
    ((writer *)right)->next += index;
}

static plait_status fold_writer(plait_consumer *self, plait_block block, plait_error *err)
{
    for (size_t i = 0; i < block.count; i++)
        *((writer *)self)->next++ = block.position + i;
    return PLAIT_OK;
}

static void an_indexed_consumer_needs_an_indexed_producer(void **state)
{
    static const plait_consumer_ops ops = {.split_at = split_writer, .fold = fold_writer};
    size_t written[1001] = {0};
    writer w = {{&ops, sizeof w}, written};
    plait_lengths lengths = {PL_COUNT(written)};
    assert_int_equal(run(8, &unindexed, lengths, &w.consumer, NULL), PLAIT_INVALID);
    assert_int_equal(run(8, &indexed, lengths, &w.consumer, NULL), PLAIT_OK);
    for (size_t i = 0; i < PL_COUNT(written); i++)
        assert_int_equal(written[i], i);
}

typedef struct finder {
    plait_consumer consumer;
    atomic_bool *found;
} finder;

/* Relaxed, because ThreadSanitizer guards stronger orders with a lock that favours readers: a few
 * dozen threads that poll a flag keep its writer out for good, with or without a pool. */
static bool has_found(const plait_consumer *self)
{
    return atomic_load_explicit(((const finder *)self)->found, memory_order_relaxed);
}

static plait_status fold_finder(plait_consumer *self, plait_block block, plait_error *err)
{
    if (1000 - block.position < block.count)
        atomic_store_explicit(((finder *)self)->found, true, memory_order_relaxed);
    return PLAIT_OK;
}

static void a_full_consumer_ends_an_endless_loop(void **state)
{
    static const plait_consumer_ops ops = {.full = has_found, .fold = fold_finder};
    for (size_t threads = 1; threads <= 64; threads *= 4) {
        atomic_bool found = false;
        finder f = {{&ops, sizeof f}, &found};
        assert_int_equal(run(threads, &indexed, (plait_lengths){SIZE_MAX / 2}, &f.consumer, NULL),
                         PLAIT_OK);
        assert_true(found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_keep_their_order_and_pieces_their_limits),
        cmocka_unit_test(one_thread_does_not_split),
        cmocka_unit_test(a_failure_is_reported_and_every_part_dropped),
        cmocka_unit_test(an_indexed_consumer_needs_an_indexed_producer),
        cmocka_unit_test(a_full_consumer_ends_an_endless_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
