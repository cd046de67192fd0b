/* Producers, consumers and the bridge between them: what every parallel loop is made of.
 *
 * A producer holds items and a consumer takes them. The bridge splits both in step, feeds each
 * piece of the producer to its piece of the consumer, and reduces neighbouring consumers from left
 * to right, so the consumer that the caller passed ends up with the serial loop's result.
 *
 * Each is a struct of yours that starts with a plait_producer or a plait_consumer. To split one,
 * the bridge copies its `size` bytes to the stack, and asks you to turn the original into the left
 * part and the copy into the right. So keep it small, aligned no more than max_align_t, and free
 * of pointers into itself. One piece is used by one thread at a time.
 */
#ifndef PLAIT_PLUMBING_H
#define PLAIT_PLUMBING_H

#include <stdbool.h>

#include <plait/pool.h>

PLAIT_BEGIN_DECLS

typedef struct plait_producer plait_producer;
typedef struct plait_consumer plait_consumer;

/* Consecutive items, borrowed for one call. */
typedef struct plait_block {
    void *items; /* NULL if the items are just their positions */
    size_t count;
    size_t position; /* of the first item in an indexed producer */
} plait_block;

typedef struct plait_producer_ops {
    /* Indexed producers: `left` keeps its first `index` items and `right` the others. */
    void (*split_at)(plait_producer *left, plait_producer *right, size_t index);
    /* Unindexed producers: splits anywhere, or returns false with `left` unchanged. */
    bool (*split)(plait_producer *left, plait_producer *right);
    /* Passes its items, in order, to plait_consume(), stopping if plait_consumer_full(). */
    plait_status (*feed)(plait_producer *self, plait_consumer *consumer, plait_error *err);
} plait_producer_ops;

struct plait_producer {
    const plait_producer_ops *ops;
    size_t size; /* of the whole struct */
};

/* Only `fold` is required. Splitting cannot fail, and leaves `right` with an empty result. */
typedef struct plait_consumer_ops {
    /* Indexed consumers: `left` will get `index` items and `right` those that follow. */
    void (*split_at)(plait_consumer *left, plait_consumer *right, size_t index);
    /* Unindexed consumers, which suit either bridge: `left` will get the earlier items. */
    void (*split_off_left)(plait_consumer *left, plait_consumer *right);
    /* Whether it wants no more items. This is how a search ends early. */
    bool (*full)(const plait_consumer *self);
    /* The folder: adds a block to this piece's result. */
    plait_status (*fold)(plait_consumer *self, plait_block block, plait_error *err);
    /* The reducer: adds the result of `right` to that of `left`. Skipped after any failure. */
    plait_status (*reduce)(plait_consumer *left, plait_consumer *right, plait_error *err);
    /* Frees what a right part still owns, reduced or not. */
    void (*drop)(plait_consumer *self);
} plait_consumer_ops;

struct plait_consumer {
    const plait_consumer_ops *ops;
    size_t size; /* of the whole struct */
};

/* For a producer's `feed`: gives the consumer its next items, and returns its status. */
PLAIT_MUST_USE static inline plait_status plait_consume(plait_consumer *consumer, plait_block block,
                                                        plait_error *err)
{
    return consumer->ops->fold(consumer, block, err);
}

/* Whether `feed` should stop. A long one asks between blocks. */
static inline bool plait_consumer_full(const plait_consumer *consumer)
{
    return consumer->ops->full && consumer->ops->full(consumer);
}

/* How many items an indexed producer has, and how far to split it. */
typedef struct plait_lengths {
    size_t total;
    size_t min; /* no split leaves a piece shorter than this */
    size_t max; /* longer pieces are split if `min` allows; 0 for no limit */
} plait_lengths;

/* Runs an indexed producer into a consumer. It makes about two pieces for each thread, and splits
 * a piece as often again when it is stolen; every piece is on offer as soon as it is made.
 *
 * The producer is used up. After a failure no further piece starts, and the earliest failure is
 * reported once the running ones have ended. The caller frees what `consumer` owns either way. */
PLAIT_API PLAIT_MUST_USE plait_status plait_bridge(plait_pool *pool, plait_producer *producer,
                                                   plait_lengths lengths, plait_consumer *consumer,
                                                   plait_error *err);

/* The same for an unindexed producer. A consumer that splits only by index is PLAIT_INVALID. */
PLAIT_API PLAIT_MUST_USE plait_status plait_bridge_unindexed(plait_pool *pool,
                                                             plait_producer *producer,
                                                             plait_consumer *consumer,
                                                             plait_error *err);

PLAIT_END_DECLS
#endif
