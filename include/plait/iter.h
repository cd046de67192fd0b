/* Parallel iterators: a source, any number of adaptors, and an end that runs them.
 *
 *     PLAIT_MAP(square, double, (double, x)) { return x * x; }
 *     ...
 *     plait_iter values = plait_items(array, count, sizeof *array);
 *     plait_iter squares = plait_map(&values, &square, NULL);
 *     status = plait_sum(&squares, PLAIT_F64, &total, &err);
 *
 * An iterator only describes work. It owns nothing, borrows its inputs, and can be run any number
 * of times, by any threads. Making one cannot fail: the end reports any mistake in the chain.
 * Results that depend on order equal the serial loop's. Items are plain bytes, at most 4,096 of
 * them, and steps run on any of the pool's threads (see plait_pool_run() for choosing the pool).
 *
 * An iterator is *indexed* if its length is known and it splits anywhere.
 */
#ifndef PLAIT_ITER_H
#define PLAIT_ITER_H

#include <stdint.h>

#include <plait/plumbing.h>
#include <plait/step.h>

PLAIT_BEGIN_DECLS

/* Its members are private. */
typedef struct plait_iter {
    int kind_;
    bool indexed_;
    const char *mistake_;
    const struct plait_iter *input_, *other_;
    const void *data_, *identity_;
    void *context_;
    size_t length_, amount_, extent_, stride_, min_length_, max_length_;
    size_t lanes_, sizes_[PLAIT_MAX_LANES];
} plait_iter;

/* Part of an array, or of a text. */
typedef struct plait_slice {
    void *items;
    size_t count;
} plait_slice;

/* Sources. All but the last three are indexed. */

/* The int64_t numbers from `start` up to, but not including, `end`. */
PLAIT_API plait_iter plait_range(int64_t start, int64_t end);
/* The values of an array of `count` items of `size` bytes. */
PLAIT_API plait_iter plait_items(const void *items, size_t count, size_t size);
/* A pointer to each item, for writing. */
PLAIT_API plait_iter plait_items_mut(void *items, size_t count, size_t size);
/* A plait_slice for each run of `length` items; the last may be shorter. */
PLAIT_API plait_iter plait_chunks(const void *items, size_t count, size_t size, size_t length);
/* The `count` items, of `size` bytes, of your own producer. It is copied, and never changed. */
PLAIT_API plait_iter plait_from_indexed(const plait_producer *producer, size_t count, size_t size);
/* The same for a producer that splits where it likes or, without `split`, not at all. */
PLAIT_API plait_iter plait_from_unindexed(const plait_producer *producer, size_t size);
/* The uint32_t code points of UTF-8 text. Running it fails with PLAIT_INVALID at a bad byte. */
PLAIT_API plait_iter plait_chars(const char *text, size_t size);
/* A plait_slice for each line, without its "\n" or "\r\n". */
PLAIT_API plait_iter plait_lines(const char *text, size_t size);

/* Adaptors that are indexed if their inputs are */

/* The step's result for each item. A step and its `context` are borrowed, and shared by threads. */
PLAIT_API plait_iter plait_map(const plait_iter *input, const plait_mapper *step, void *context);
/* The items of `first`, and then those of `second`, which has the same lanes. */
PLAIT_API plait_iter plait_chain(const plait_iter *first, const plait_iter *second);

/* Adaptors whose results are not indexed */

/* The items, with all their lanes, for which the step is true. */
PLAIT_API plait_iter plait_filter(const plait_iter *input, const plait_predicate *step,
                                  void *context);
/* The results that the step keeps. */
PLAIT_API plait_iter plait_filter_map(const plait_iter *input, const plait_filter_mapper *step,
                                      void *context);
/* All that the step yields, item after item. */
PLAIT_API plait_iter plait_flat_map(const plait_iter *input, const plait_flat_mapper *step,
                                    void *context);
/* One total for each piece of the input, started from a copy of `*identity`. */
PLAIT_API plait_iter plait_fold(const plait_iter *input, const plait_folder *step, void *context,
                                const void *identity);

/* Adaptors that need indexed inputs */

/* The lanes of both, as far as the shorter goes. */
PLAIT_API plait_iter plait_zip(const plait_iter *left, const plait_iter *right);
/* A lane of size_t positions, and then the input's. */
PLAIT_API plait_iter plait_enumerate(const plait_iter *input);
/* The items from last to first. */
PLAIT_API plait_iter plait_rev(const plait_iter *input);
/* The first `count` items, or all but those. There may be fewer. */
PLAIT_API plait_iter plait_take(const plait_iter *input, size_t count);
PLAIT_API plait_iter plait_skip(const plait_iter *input, size_t count);
/* Items 0, `step`, 2 * `step` and so on. Earlier steps never run on the others. */
PLAIT_API plait_iter plait_step_by(const plait_iter *input, size_t step);
/* Bounds on the pieces that the work is cut into. The minimum wins. */
PLAIT_API plait_iter plait_with_min_len(const plait_iter *input, size_t length);
PLAIT_API plait_iter plait_with_max_len(const plait_iter *input, size_t length);

/* Ends. Each blocks until it is done. A mistake in the chain is PLAIT_INVALID, and runs nothing. */

/* The type of an item, or of a sort's key: an integer or a float, and its bits. */
typedef enum plait_number {
    PLAIT_I32,
    PLAIT_I64,
    PLAIT_U32,
    PLAIT_U64,
    PLAIT_F32,
    PLAIT_F64
} plait_number;

#define PLAIT_END_ PLAIT_API PLAIT_MUST_USE plait_status

/* Runs the step on each item, in no set order. With a PLAIT_TRY_ACTION, a failure stops the loop
 * and is reported once all threads have left. */
PLAIT_END_ plait_for_each(const plait_iter *input, const plait_action *step, void *context,
                          plait_error *err);
/* Runs every step, and counts the items. */
PLAIT_END_ plait_count(const plait_iter *input, size_t *out, plait_error *err);
/* Whether the step is true for some item, or for all. They stop as soon as that is known. */
PLAIT_END_ plait_any(const plait_iter *input, const plait_predicate *step, void *context, bool *out,
                     plait_error *err);
PLAIT_END_ plait_all(const plait_iter *input, const plait_predicate *step, void *context, bool *out,
                     plait_error *err);

/* The rest take items of one lane, and `out` points to room for one. */

/* Combines the items, in order, with an associative `step`. With none, it gives `*identity`, or if
 * that is NULL fails with PLAIT_RANGE. */
PLAIT_END_ plait_reduce(const plait_iter *input, const plait_folder *step, void *context,
                        const void *identity, void *out, plait_error *err);
/* Integers wrap. Floats are added in no fixed order, so the last digits may vary. */
PLAIT_END_ plait_sum(const plait_iter *input, plait_number type, void *out, plait_error *err);
/* PLAIT_RANGE if there are no items. NaN wins. */
PLAIT_END_ plait_min(const plait_iter *input, plait_number type, void *out, plait_error *err);
PLAIT_END_ plait_max(const plait_iter *input, plait_number type, void *out, plait_error *err);

/* Any item for which the step is true, or the first. `*out` is written only if `*found`. */
PLAIT_END_ plait_find_any(const plait_iter *input, const plait_predicate *step, void *context,
                          void *out, bool *found, plait_error *err);
PLAIT_END_ plait_find_first(const plait_iter *input, const plait_predicate *step, void *context,
                            void *out, bool *found, plait_error *err);

/* A new array of the items, in order. Free `out->items` with plait_free(). */
PLAIT_END_ plait_collect(const plait_iter *input, plait_slice *out, plait_error *err);
/* Writes them to `items`, which the input must not read, and their number to `*count`. If there
 * are more than `capacity` it writes none, and fails with PLAIT_RANGE. */
PLAIT_END_ plait_collect_into(const plait_iter *input, void *items, size_t capacity, size_t *count,
                              plait_error *err);
/* Frees what plait_collect() gave. Ignores NULL. */
PLAIT_API void plait_free(void *items);

/* Runs the items into your own consumer (see plait/plumbing.h). */
PLAIT_END_ plait_drive(const plait_iter *input, plait_consumer *consumer, plait_error *err);

/* Sorting in place. On failure the items are as they were. */

/* Negative if `a` goes before `b`. An inconsistent one gives some order of the same items. */
typedef int plait_compare_fn(const void *a, const void *b, void *context);

/* Stable, and uses as much memory again. */
PLAIT_END_ plait_sort(void *items, size_t count, size_t size, plait_compare_fn *compare,
                      void *context, plait_error *err);
/* Uses no more memory. */
PLAIT_END_ plait_sort_unstable(void *items, size_t count, size_t size, plait_compare_fn *compare,
                               void *context, plait_error *err);
/* Stable, by the number at `offset` in each item, with NaN last. It is several times faster than
 * comparing, and uses as much memory again. */
PLAIT_END_ plait_sort_by_number(void *items, size_t count, size_t size, plait_number type,
                                size_t offset, plait_error *err);

#undef PLAIT_END_

PLAIT_END_DECLS
#endif
