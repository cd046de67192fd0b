/* Running an iterator into a consumer.
 *
 * The bridge splits the iterator's base: its indexed part, or its unindexed source. Each piece then
 * sets up the adaptors above the base on its own stack, and pushes its blocks through them.
 */
#include "sched/iter/iter.h"

/* The adaptors above a base, lowest first. */
typedef struct path {
    const plait_iter *adaptor;
    const struct path *above;
} path;

typedef struct piece {
    plait_producer producer;
    const plait_iter *base;
    const path *adaptors;
    bool whole_lanes;
    size_t start, end;       /* of an indexed base */
    max_align_t unindexed[]; /* or else its producer */
} piece;

/* One adaptor, within one piece. The last stage has none, and stands for the consumer. */
typedef struct stage {
    plait_output output; /* holds a flat map's results, or a fold's total */
    void *next;
    const plait_iter *adaptor;
    struct stage *above;
    plait_consumer *consumer;
    bool whole_lanes;
    size_t position;
    plait_status status; /* of the last flush */
    plait_error *err;
} stage;

static plait_status push(stage *to, plait_lanes lanes, size_t count);

static void flush(plait_output *output)
{
    stage *self = (stage *)output;
    if (self->status == PLAIT_OK && !plait_consumer_full(self->consumer))
        self->status = push(self->above, (plait_lanes)&output->items, pl_iter_block(self->adaptor));
}

/* For adaptors that give at most one item for each. */
static plait_status push_transformed(stage *to, plait_lanes lanes, size_t count)
{
    const plait_iter *adaptor = to->adaptor, *input = adaptor->input_;
    PL_BLOCK_ROOM(room, adaptor);
    for (size_t done = 0, block = pl_iter_block(adaptor); done < count; done += block) {
        size_t given = block = PL_MIN(block, count - done);
        const void *part[PLAIT_MAX_LANES];
        for (size_t lane = 0; lane < input->lanes_; lane++)
            part[lane] = (const char *)lanes[lane] + done * input->sizes_[lane];
        void *context = adaptor->context_;
        if (adaptor->kind_ == PL_ITER_MAP)
            ((const plait_mapper *)adaptor->data_)->run(context, part, block, room[0]);
        else if (adaptor->kind_ == PL_ITER_FILTER)
            given =
                ((const plait_predicate *)adaptor->data_)->keep(context, part, block, true, room);
        else
            given =
                ((const plait_filter_mapper *)adaptor->data_)->run(context, part, block, room[0]);
        PL_TRY(push(to->above, (plait_lanes)room, given));
    }
    return PLAIT_OK;
}

static plait_status push(stage *to, plait_lanes lanes, size_t count)
{
    const plait_iter *adaptor = to->adaptor;
    if (!count)
        return PLAIT_OK;
    if (!adaptor) {
        plait_block block = {(void *)(to->whole_lanes ? lanes : lanes[0]), count, to->position};
        to->position += count;
        return plait_consume(to->consumer, block, to->err);
    }
    if (adaptor->kind_ == PL_ITER_FOLD)
        ((const plait_folder *)adaptor->data_)->run(adaptor->context_, lanes, count, to->next);
    else if (adaptor->kind_ == PL_ITER_FLAT_MAP)
        to->next = ((const plait_flat_mapper *)adaptor->data_)
                       ->run(adaptor->context_, lanes, count, &to->output, to->next);
    else
        return push_transformed(to, lanes, count);
    return to->status;
}

/* What an unindexed producer feeds. */
typedef struct inlet {
    plait_consumer consumer;
    stage *first;
    const plait_iter *base;
} inlet;

static plait_status take_block(plait_consumer *consumer, plait_block block, plait_error *err)
{
    const inlet *self = (inlet *)consumer;
    if (!block.items && block.count)
        return pl_fail(err, PLAIT_INVALID, "an unindexed producer gave a block without items");
    for (size_t done = 0, most = pl_iter_block(self->base); done < block.count; done += most) {
        const void *items = (const char *)block.items + done * self->base->sizes_[0];
        PL_TRY(push(self->first, &items, PL_MIN(most, block.count - done)));
    }
    return PLAIT_OK;
}

static bool inlet_full(const plait_consumer *consumer)
{
    return plait_consumer_full(((const inlet *)consumer)->first->consumer);
}

static plait_status push_base(piece *self, stage *first)
{
    if (!self->base->indexed_) {
        static const plait_consumer_ops ops = {.fold = take_block, .full = inlet_full};
        inlet into = {{&ops, sizeof into}, first, self->base};
        plait_producer *source = (plait_producer *)self->unindexed;
        return source->ops->feed(source, &into.consumer, first->err);
    }
    PL_BLOCK_ROOM(room, self->base);
    const void *lanes[PLAIT_MAX_LANES];
    size_t block = pl_iter_block(self->base);
    /* Filters and flat maps take an item at a time, so the processor's own prefetching keeps up. */
    bool outruns_memory = !first->adaptor || first->adaptor->kind_ == PL_ITER_FOLD;
    for (size_t at = self->start; at < self->end && !plait_consumer_full(first->consumer);
         at += block) {
        block = PL_MIN(block, self->end - at);
        if (outruns_memory)
            pl_iter_prefetch(self->base, at + block, block);
        PL_TRY(pl_iter_fetch(self->base, at, block, room, lanes, first->err));
        PL_TRY(push(first, lanes, block));
    }
    return PLAIT_OK;
}

static plait_status feed_through(piece *self, const path *rest, stage *first, stage *last);

/* Sets up `last` as a stage that holds items back, and passes them on when the piece ends. */
static plait_status feed_holding(piece *self, const path *rest, stage *first, stage *last)
{
    const plait_iter *adaptor = rest->adaptor;
    size_t size = adaptor->sizes_[0];
    _Alignas(PL_CACHE_LINE) char held[PL_BLOCK_BYTES];
    last->output = (plait_output){held, held + pl_iter_block(adaptor) * size, flush};
    last->next = adaptor->kind_ == PL_ITER_FOLD ? memcpy(held, adaptor->identity_, size) : held;
    return feed_through(self, rest->above, first, last->above);
}

/* `last` is for the first of `rest`, and is linked to from `first`. */
static plait_status feed_through(piece *self, const path *rest, stage *first, stage *last)
{
    if (rest) {
        stage above = *last;
        last->adaptor = rest->adaptor;
        last->above = &above;
        if (rest->adaptor->kind_ == PL_ITER_FOLD || rest->adaptor->kind_ == PL_ITER_FLAT_MAP)
            return feed_holding(self, rest, first, last);
        return feed_through(self, rest->above, first, &above);
    }
    PL_TRY(push_base(self, first));
    for (stage *at = first; at->adaptor && !plait_consumer_full(at->consumer); at = at->above) {
        size_t held =
            (size_t)((char *)at->next - (char *)at->output.items) / at->adaptor->sizes_[0];
        PL_TRY(push(at->above, (plait_lanes)&at->output.items,
                    at->adaptor->kind_ == PL_ITER_FOLD ? 1 : held));
    }
    return PLAIT_OK;
}

static plait_status feed(plait_producer *producer, plait_consumer *consumer, plait_error *err)
{
    piece *self = (piece *)producer;
    stage first = {.consumer = consumer,
                   .whole_lanes = self->whole_lanes,
                   .position = self->start,
                   .err = err};
    return feed_through(self, self->adaptors, &first, &first);
}

static void split_at(plait_producer *left, plait_producer *right, size_t index)
{
    ((piece *)right)->start = ((piece *)left)->end = ((piece *)left)->start + index;
}

static bool split(plait_producer *left, plait_producer *right)
{
    plait_producer *source = (plait_producer *)((piece *)left)->unindexed;
    return source->ops->split &&
           source->ops->split(source, (plait_producer *)((piece *)right)->unindexed);
}

static const plait_producer_ops piece_ops = {split_at, split, feed};

static bool calls_user(const plait_iter *iter)
{
    while (iter->kind_ == PL_ITER_PICK)
        iter = iter->input_;
    return iter->kind_ != PL_ITER_RANGE && iter->kind_ != PL_ITER_ITEMS;
}

static plait_status drive_indexed(const plait_iter *base, const path *adaptors,
                                  plait_consumer *consumer, pl_drive_options options,
                                  plait_error *err)
{
    plait_lengths lengths = {.min = base->min_length_, .max = base->max_length_};
    if (!lengths.min && !lengths.max && !adaptors && !calls_user(base))
        lengths.min = options.min_length;
    /* Halving a search would send half the threads past a match near the front. Waves that double
     * keep them all before it, and waste at most as much again. */
    size_t wave = options.front_first ? PL_MAX(lengths.min, 1) * 4096 : base->length_;
    size_t start = 0;
    do {
        lengths.total = PL_MIN(PL_MAX(wave, start / 4), base->length_ - start);
        piece whole = {{&piece_ops, sizeof whole}, base,  adaptors,
                       options.whole_lanes,        start, start + lengths.total};
        PL_TRY(plait_bridge(NULL, &whole.producer, lengths, consumer, err));
        start += lengths.total;
    } while (start < base->length_ && !plait_consumer_full(consumer));
    return PLAIT_OK;
}

static plait_status drive_unindexed(const plait_iter *base, const plait_producer *source,
                                    const path *adaptors, plait_consumer *consumer,
                                    pl_drive_options options, plait_error *err)
{
    size_t size = sizeof(piece) + source->size;
    max_align_t room[PL_CEIL_DIV(size, sizeof(max_align_t))];
    piece *whole = (piece *)room;
    *whole = (piece){{&piece_ops, size}, base, adaptors, options.whole_lanes};
    memcpy(whole->unindexed, source, source->size);
    return plait_bridge_unindexed(NULL, &whole->producer, consumer, err);
}

static plait_status drive(const plait_iter *iter, const path *adaptors, plait_consumer *consumer,
                          pl_drive_options options, plait_error *err)
{
    if (iter->indexed_)
        return drive_indexed(iter, adaptors, consumer, options, err);
    if (iter->kind_ == PL_ITER_PRODUCER)
        return drive_unindexed(iter, iter->data_, adaptors, consumer, options, err);
    if (iter->kind_ == PL_ITER_CHARS || iter->kind_ == PL_ITER_LINES) {
        pl_text_producer text = pl_text_producer_of(iter);
        return drive_unindexed(iter, &text.producer, adaptors, consumer, options, err);
    }
    if (iter->kind_ != PL_ITER_CHAIN)
        return drive(iter->input_, &(path){iter, adaptors}, consumer, options, err);
    PL_TRY(drive(iter->input_, adaptors, consumer, options, err));
    return drive(iter->other_, adaptors, consumer, options, err);
}

plait_status pl_iter_drive(const plait_iter *iter, plait_consumer *consumer,
                           pl_drive_options options, plait_error *err)
{
    return drive(iter, NULL, consumer, options, err);
}

plait_status plait_drive(const plait_iter *input, plait_consumer *consumer, plait_error *err)
{
    PL_TRY(pl_iter_check(input, (size_t[PLAIT_MAX_LANES]){input->sizes_[0]}, err));
    const plait_consumer_ops *ops = consumer->ops;
    if (input->indexed_ || !ops->split_at)
        return drive(input, NULL, consumer, (pl_drive_options){0}, err);
    if (!ops->split_off_left)
        return pl_fail(err, PLAIT_INVALID, "the consumer needs an index, which the items lack");
    /* The bridge would split it at the positions of the base, which are not the items'. */
    plait_consumer_ops unindexed = *ops;
    unindexed.split_at = NULL;
    consumer->ops = &unindexed;
    plait_status status = drive(input, NULL, consumer, (pl_drive_options){0}, err);
    consumer->ops = ops;
    return status;
}
