#include "check.h"

#include <stdlib.h>

#include "base/ref.h"
#include "base/sizes.h"

static void sizes_are_read_with_their_units(void **state)
{
    static const struct {
        const char *text;
        size_t bytes;
    } good[] = {{"1000", 1000}, {"512MB", 512000000}, {"1.5 GiB", 3UL << 29},
                {"2kb", 2000},  {"4G", 4000000000},   {"1 KiB", 1024}};
    for (size_t i = 0; i < PL_COUNT(good); i++) {
        size_t bytes;
        CHECK(pl_parse_bytes(good[i].text, &bytes, &err));
        assert_int_equal(bytes, good[i].bytes);
    }
    static const char *const bad[] = {"", "MB", "-1", "12 bananas", "1.2.3", "9999999PB"};
    for (size_t i = 0; i < PL_COUNT(bad); i++)
        assert_int_equal(pl_parse_bytes(bad[i], &(size_t){0}, NULL), PLAIT_INVALID);
}

static void the_limit_refuses_and_cached_blocks_give_way(void **state)
{
    pl_memory_set_limit(8 << 20);
    char *first, *second;
    plait_error failure;
    CHECK(pl_alloc(&first, 5 << 20, 1, &err));
    assert_int_equal(pl_alloc(&second, 4 << 20, 1, &failure), PLAIT_NOMEM);
    assert_non_null(strstr(failure.message, "memory-limit"));
    pl_free(first);
    CHECK(pl_alloc(&second, 4 << 20, 1, &err));
    pl_free(second);
    pl_memory_set_limit(0);
    assert_int_equal(pl_memory_used(), 0);
    assert_int_equal(pl_alloc(&first, SIZE_MAX / 2, 4, NULL), PLAIT_NOMEM);
}

static void recycled_blocks_are_zeroed_on_request(void **state)
{
    for (size_t size = 1; size < 1 << 23; size = size * 3 + 1) {
        for (int round = 0; round < 2; round++) {
            PL_AUTO_FREE char *block = NULL;
            CHECK(PL_NEW(&block, size, &err));
            assert_true(!block[0] && !block[size / 2] && !block[size - 1]);
            memset(block, 1, size + PL_PADDING);
        }
    }
}

static void large_blocks_made_of_idle_ones_do_not_overlap(void **state)
{
    enum { HELD = 24, ROUNDS = 400, STEP = 4096 };
    char *held[HELD] = {0};
    size_t sizes[HELD] = {0};
    unsigned seed = 1;
    for (size_t round = 0; round < ROUNDS + HELD; round++) {
        size_t i = round < ROUNDS ? (size_t)rand_r(&seed) % HELD : round - ROUNDS;
        for (size_t at = 0; at < sizes[i]; at += STEP)
            assert_int_equal(held[i][at], i + 1);
        pl_free(PL_MOVE(held[i]));
        sizes[i] =
            round < ROUNDS ? (size_t)(100 + rand_r(&seed) % 100) << (10 + rand_r(&seed) % 8) : 0;
        bool zeroed = round % 5 == 0;
        if (sizes[i])
            CHECK((zeroed ? pl_alloc_zeroed : pl_alloc)(&held[i], sizes[i], 1, &err));
        for (size_t at = 0; at < sizes[i]; at += STEP) {
            assert_true(!zeroed || held[i][at] == 0);
            held[i][at] = (char)(i + 1);
        }
    }
    pl_memory_trim();
    assert_int_equal(pl_memory_used(), 0);
}

static void arrays_keep_their_items_as_they_grow(void **state)
{
    PL_AUTO_FREE PL_ARRAY(size_t) squares = {0};
    for (size_t i = 0; i < 100000; i++)
        CHECK(PL_PUSH(&squares, i * i, &err));
    for (size_t i = 0; i < squares.count; i++)
        assert_int_equal(squares.at[i], i * i);
}

typedef struct link {
    pl_ref ref;
    struct link *next;
} chain_link;

static size_t destroyed;

static void destroy_link(void *self)
{
    destroyed++;
    pl_release(((chain_link *)self)->next);
}

static void a_long_chain_is_released_in_bounded_stack(void **state)
{
    chain_link *head = NULL;
    for (size_t i = 0; i < 1000000; i++) {
        chain_link *next = head;
        CHECK(PL_REF_NEW(&head, destroy_link, &err));
        head->next = next;
    }
    pl_release(head);
    assert_int_equal(destroyed, 1000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_with_their_units),
        cmocka_unit_test(the_limit_refuses_and_cached_blocks_give_way),
        cmocka_unit_test(recycled_blocks_are_zeroed_on_request),
        cmocka_unit_test(large_blocks_made_of_idle_ones_do_not_overlap),
        cmocka_unit_test(arrays_keep_their_items_as_they_grow),
        cmocka_unit_test(a_long_chain_is_released_in_bounded_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
