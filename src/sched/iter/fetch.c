/* Reading indexed iterators by position. */
#include "sched/iter/iter.h"

/* In pairs, so that it vectorises at any optimisation level. */
static void count_up(uint64_t first, uint64_t step, size_t count, void *out)
{
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8)));
    pair next = {first, first + step};
    uint64_t *numbers = out;
#pragma GCC unroll 4
    for (size_t i = 0; i + 1 < count; i += 2, next += 2 * step)
        *(pair *)(numbers + i) = next;
    if (count % 2)
        numbers[count - 1] = next[0];
}

/* The processor's own prefetching stops at each page, and while a step works on another block. It
 * does better than this on a zip, whose arrays already keep several reads in flight. */
void pl_iter_prefetch(const plait_iter *iter, size_t start, size_t count)
{
    enum { FAR_BYTES = 1 << 16 }; /* an array with this much still to read is not in cache */
    for (; iter->kind_ == PL_ITER_MAP || iter->kind_ == PL_ITER_ENUMERATE ||
           (iter->kind_ == PL_ITER_PICK && iter->stride_ == 1);
         iter = iter->input_)
        start += iter->kind_ == PL_ITER_PICK ? iter->amount_ : 0;
    size_t size = iter->sizes_[0];
    if (iter->kind_ != PL_ITER_ITEMS || (iter->length_ - start) * size <= FAR_BYTES)
        return;
    for (size_t at = 0; at < PL_MIN(count * size, PL_BLOCK_BYTES); at += PL_CACHE_LINE)
        __builtin_prefetch((const char *)iter->data_ + start * size + at);
}

static void cut_chunks(const plait_iter *iter, size_t start, size_t count, plait_slice *out)
{
    for (size_t i = 0; i < count; i++) {
        size_t first = (start + i) * iter->amount_;
        out[i] = (plait_slice){(char *)iter->data_ + first * iter->stride_,
                               PL_MIN(iter->amount_, iter->extent_ - first)};
    }
}

typedef struct copier {
    plait_consumer consumer;
    char *next;
    size_t room, size;
} copier;

static plait_status copy_block(plait_consumer *consumer, plait_block block, plait_error *err)
{
    copier *self = (copier *)consumer;
    if (block.count > self->room || (!block.items && self->size != sizeof(size_t)))
        return pl_fail(err, PLAIT_INVALID, "a producer gave more or other items than it declared");
    if (block.items)
        memcpy(self->next, block.items, block.count * self->size);
    else
        count_up(block.position, 1, block.count, self->next);
    self->next += block.count * self->size;
    self->room -= block.count;
    return PLAIT_OK;
}

/* Splits a copy of the user's producer down to the wanted items. */
static plait_status fetch_produced(const plait_iter *iter, size_t start, size_t count, void *room,
                                   plait_error *err)
{
    const plait_producer *whole = iter->data_;
    max_align_t parts[2][PL_CEIL_DIV(whole->size, sizeof(max_align_t))];
    plait_producer *other = memcpy(parts[0], whole, whole->size);
    plait_producer *wanted = memcpy(parts[1], whole, whole->size);
    whole->ops->split_at(other, wanted, start);
    whole->ops->split_at(wanted, memcpy(other, wanted, whole->size), count);

    static const plait_consumer_ops ops = {.fold = copy_block};
    copier into = {{&ops, sizeof into}, room, count, iter->sizes_[0]};
    PL_TRY(whole->ops->feed(wanted, &into.consumer, err));
    if (into.room)
        return pl_fail(err, PLAIT_INVALID, "a producer gave fewer items than it declared");
    return PLAIT_OK;
}

static plait_status fetch_mapped(const plait_iter *iter, size_t start, size_t count, char *out,
                                 plait_error *err)
{
    const plait_iter *input = iter->input_;
    const plait_mapper *step = iter->data_;
    PL_BLOCK_ROOM(room, input);
    const void *lanes[PLAIT_MAX_LANES];
    for (size_t done = 0, block = pl_iter_block(input); done < count; done += block) {
        block = PL_MIN(block, count - done);
        PL_TRY(pl_iter_fetch(input, start + done, block, room, lanes, err));
        step->run(iter->context_, lanes, block, out + done * step->out);
    }
    return PLAIT_OK;
}

/* Writes items of `input` to `room`, from its item `at` on. */
static plait_status fetch_into(const plait_iter *input, size_t start, size_t count,
                               void *const *room, size_t at, plait_error *err)
{
    void *places[PLAIT_MAX_LANES] = {0};
    const void *lanes[PLAIT_MAX_LANES];
    for (size_t lane = 0; lane < input->lanes_; lane++)
        places[lane] = (char *)room[lane] + at * input->sizes_[lane];
    PL_TRY(pl_iter_fetch(input, start, count, places, lanes, err));
    for (size_t lane = 0; lane < input->lanes_; lane++)
        if (lanes[lane] != places[lane])
            memcpy(places[lane], lanes[lane], count * input->sizes_[lane]);
    return PLAIT_OK;
}

static plait_status fetch_reversed(const plait_iter *iter, size_t start, size_t count,
                                   void *const *out, plait_error *err)
{
    PL_BLOCK_ROOM(room, iter);
    const void *lanes[PLAIT_MAX_LANES];
    for (size_t done = 0, block = pl_iter_block(iter); done < count; done += block) {
        block = PL_MIN(block, count - done);
        PL_TRY(pl_iter_fetch(iter->input_, iter->length_ - start - done - block, block, room, lanes,
                             err));
        for (size_t lane = 0; lane < iter->lanes_; lane++)
            for (size_t i = 0, size = iter->sizes_[lane]; i < block; i++)
                pl_copy_item((char *)out[lane] + (done + i) * size,
                             (const char *)lanes[lane] + (block - 1 - i) * size, size);
    }
    return PLAIT_OK;
}

/* Steps are never run on the items in between. */
static plait_status fetch_spaced(const plait_iter *iter, size_t start, size_t count,
                                 void *const *room, plait_error *err)
{
    const plait_iter *input = iter->input_;
    size_t size = iter->sizes_[0], step = iter->stride_;
    if (input->kind_ == PL_ITER_RANGE) {
        count_up(input->amount_ + start * step, step, count, room[0]);
        return PLAIT_OK;
    }
    for (size_t i = 0; i < count; i++) {
        if (input->kind_ == PL_ITER_ITEMS)
            pl_copy_item((char *)room[0] + i * size,
                         (const char *)input->data_ + (start + i) * step * size, size);
        else
            PL_TRY(fetch_into(input, (start + i) * step, 1, room, i, err));
    }
    return PLAIT_OK;
}

plait_status pl_iter_fetch(const plait_iter *iter, size_t start, size_t count, void *const *room,
                           const void **lanes, plait_error *err)
{
    const plait_iter *input = iter->input_;
    for (size_t lane = 0; lane < iter->lanes_; lane++)
        lanes[lane] = room[lane];
    switch (iter->kind_) {
    case PL_ITER_RANGE:
        count_up(iter->amount_ + start, 1, count, room[0]);
        return PLAIT_OK;
    case PL_ITER_ITEMS:
        lanes[0] = (const char *)iter->data_ + start * iter->sizes_[0];
        return PLAIT_OK;
    case PL_ITER_POINTERS:
        count_up((uintptr_t)iter->data_ + start * iter->stride_, iter->stride_, count, room[0]);
        return PLAIT_OK;
    case PL_ITER_CHUNKS:
        cut_chunks(iter, start, count, room[0]);
        return PLAIT_OK;
    case PL_ITER_PRODUCER:
        return fetch_produced(iter, start, count, room[0], err);
    case PL_ITER_MAP:
        return fetch_mapped(iter, start, count, room[0], err);
    case PL_ITER_CHAIN:
        if (start >= input->length_)
            return pl_iter_fetch(iter->other_, start - input->length_, count, room, lanes, err);
        if (count <= input->length_ - start)
            return pl_iter_fetch(input, start, count, room, lanes, err);
        PL_TRY(fetch_into(input, start, input->length_ - start, room, 0, err));
        return fetch_into(iter->other_, 0, count - (input->length_ - start), room,
                          input->length_ - start, err);
    case PL_ITER_ZIP:
        PL_TRY(pl_iter_fetch(input, start, count, room, lanes, err));
        return pl_iter_fetch(iter->other_, start, count, room + input->lanes_,
                             lanes + input->lanes_, err);
    case PL_ITER_ENUMERATE:
        count_up(start, 1, count, room[0]);
        return pl_iter_fetch(input, start, count, room + 1, lanes + 1, err);
    default:
        assert(iter->kind_ == PL_ITER_PICK);
        if (iter->stride_ == 1)
            return pl_iter_fetch(input, iter->amount_ + start, count, room, lanes, err);
        if (iter->stride_ == SIZE_MAX && iter->length_ > 1)
            return fetch_reversed(iter, start, count, room, err);
        return fetch_spaced(iter, start, count, room, err);
    }
}
