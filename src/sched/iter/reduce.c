/* Ends that visit every item: for_each, count, and the reductions. */
#include <stdatomic.h>

#include "sched/iter/iter.h"

/* Below this, adding up an array takes less time than handing part of it to another thread. */
enum { CHEAP_ITEMS = 8192 };

typedef struct visitor {
    plait_consumer consumer;
    const plait_action *step;
    void *context;
    atomic_bool *failed;
} visitor;

static plait_status visit(plait_consumer *consumer, plait_block block, plait_error *err)
{
    const visitor *self = (visitor *)consumer;
    plait_status status = self->step->run(self->context, block.items, block.count, err);
    if (status != PLAIT_OK)
        *self->failed = true;
    return status;
}

static bool has_failed(const plait_consumer *consumer)
{
    return atomic_load_explicit(((const visitor *)consumer)->failed, memory_order_relaxed);
}

plait_status plait_for_each(const plait_iter *input, const plait_action *step, void *context,
                            plait_error *err)
{
    static const plait_consumer_ops ops = {.full = has_failed, .fold = visit};
    PL_TRY(pl_iter_check(input, step->in, err));
    atomic_bool failed = false;
    visitor self = {{&ops, sizeof self}, step, context, &failed};
    return pl_iter_drive(input, &self.consumer, (pl_drive_options){.whole_lanes = true}, err);
}

/* Counts items and, given a step, combines them. */
typedef struct reducer {
    plait_consumer consumer;
    const plait_folder *step;
    void *context;
    size_t count;
    max_align_t total[]; /* once there is an item */
} reducer;

static void add_items(reducer *self, const void *items, size_t count, size_t standing_for)
{
    if (self->step && !self->count) {
        pl_copy_item(self->total, items, self->step->out);
        items = (const char *)items + self->step->out;
        count--;
    }
    if (self->step)
        self->step->run(self->context, &items, count, self->total);
    self->count += standing_for;
}

static plait_status add_block(plait_consumer *consumer, plait_block block, plait_error *err)
{
    add_items((reducer *)consumer, block.items, block.count, block.count);
    return PLAIT_OK;
}

static void start_empty(plait_consumer *left, plait_consumer *right)
{
    ((reducer *)right)->count = 0;
}

static plait_status add_piece(plait_consumer *left, plait_consumer *right, plait_error *err)
{
    const reducer *other = (reducer *)right;
    if (other->count)
        add_items((reducer *)left, other->total, 1, other->count);
    return PLAIT_OK;
}

static const plait_consumer_ops reducer_ops = {
    .split_off_left = start_empty, .fold = add_block, .reduce = add_piece};

plait_status plait_count(const plait_iter *input, size_t *out, plait_error *err)
{
    PL_TRY(pl_iter_check(input, NULL, err));
    reducer self = {{&reducer_ops, sizeof self}};
    PL_TRY(
        pl_iter_drive(input, &self.consumer, (pl_drive_options){.min_length = CHEAP_ITEMS}, err));
    *out = self.count;
    return PLAIT_OK;
}

static plait_status reduce(const plait_iter *input, const plait_folder *step, void *context,
                           const void *identity, size_t min_length, void *out, plait_error *err)
{
    PL_TRY(pl_iter_check(input, step->in, err));
    PL_TRY(pl_iter_check(input, (size_t[PLAIT_MAX_LANES]){step->out}, err));
    size_t size = sizeof(reducer) + step->out;
    max_align_t room[PL_CEIL_DIV(size, sizeof(max_align_t))];
    reducer *self = (reducer *)room;
    *self = (reducer){{&reducer_ops, size}, step, context};
    PL_TRY(
        pl_iter_drive(input, &self->consumer, (pl_drive_options){.min_length = min_length}, err));
    if (!self->count && !identity)
        return pl_fail(err, PLAIT_RANGE, "there are no items to reduce");
    memmove(out, self->count ? (const void *)self->total : identity, step->out);
    return PLAIT_OK;
}

plait_status plait_reduce(const plait_iter *input, const plait_folder *step, void *context,
                          const void *identity, void *out, plait_error *err)
{
    return reduce(input, step, context, identity, 0, out, err);
}

/* Defines a folder with enough independent totals to vectorise and to hide latency. `start` must
 * not change the result, however often it is combined. */
#define NUMBER_FOLDER(name, T, start, combine)                                                   \
    PLAIT_LOOP_(void, name##_run, (void *context, plait_lanes lanes, size_t count, void *inout), \
                (context, lanes, count, inout))                                                  \
    {                                                                                            \
        enum { WAYS = 64 / sizeof(T) };                                                          \
        const T *items = lanes[0];                                                               \
        T total = *(T *)inout, ways[WAYS];                                                       \
        size_t i = 0;                                                                            \
        for (size_t way = 0; way < WAYS; way++)                                                  \
            ways[way] = (start);                                                                 \
        for (; i + WAYS <= count; i += WAYS) {                                                   \
            _Pragma("GCC unroll 16") for (size_t way = 0; way < WAYS; way++) ways[way] =         \
                combine(ways[way], items[i + way]);                                              \
        }                                                                                        \
        for (size_t way = 0; i && way < WAYS; way++)                                             \
            total = combine(total, ways[way]);                                                   \
        for (; i < count; i++)                                                                   \
            total = combine(total, items[i]);                                                    \
        *(T *)inout = total;                                                                     \
    }                                                                                            \
    static const plait_folder name = {name##_run, sizeof(T), {sizeof(T)}};

#define ADD(a, b) ((a) + (b))
#define LESSER(a, b) ((b) < (a) || __builtin_isnan((double)(b)) ? (b) : (a))
#define GREATER(a, b) ((b) > (a) || __builtin_isnan((double)(b)) ? (b) : (a))

/* The name of each plait_number, its type, and the type in which its sums wrap. */
#define NUMBERS(X)             \
    X(I32, int32_t, uint32_t)  \
    X(I64, int64_t, uint64_t)  \
    X(U32, uint32_t, uint32_t) \
    X(U64, uint64_t, uint64_t) \
    X(F32, float, float)       \
    X(F64, double, double)

#define FOLDERS(name, T, Wrapping)              \
    NUMBER_FOLDER(sum_##name, Wrapping, 0, ADD) \
    NUMBER_FOLDER(min_##name, T, total, LESSER) \
    NUMBER_FOLDER(max_##name, T, total, GREATER)
NUMBERS(FOLDERS)

enum { SUM, MIN, MAX };
#define ROW(name, T, Wrapping) [PLAIT_##name] = {&sum_##name, &min_##name, &max_##name},
static const plait_folder *const number_folders[][3] = {NUMBERS(ROW)};

static plait_status reduce_numbers(const plait_iter *input, plait_number type, int how, void *out,
                                   plait_error *err)
{
    if ((size_t)type >= PL_COUNT(number_folders))
        return pl_fail(err, PLAIT_INVALID, "%d is not a plait_number", (int)type);
    return reduce(input, number_folders[type][how], NULL, how == SUM ? &(uint64_t){0} : NULL,
                  CHEAP_ITEMS, out, err);
}

plait_status plait_sum(const plait_iter *input, plait_number type, void *out, plait_error *err)
{
    const plait_flat_mapper *step = input->kind_ == PL_ITER_FLAT_MAP ? input->data_ : NULL;
    if (!step || !step->sum || step->sums_floats != (type >= PLAIT_F32) || input->mistake_)
        return reduce_numbers(input, type, SUM, out, err);
    /* Storing a flat map's results would take longer than adding them up. */
    plait_folder fused = {step->sum, step->out};
    memcpy(fused.in, step->in, sizeof fused.in);
    plait_iter totals = plait_fold(input->input_, &fused, input->context_, &(uint64_t){0});
    return reduce_numbers(&totals, type, SUM, out, err);
}

plait_status plait_min(const plait_iter *input, plait_number type, void *out, plait_error *err)
{
    return reduce_numbers(input, type, MIN, out, err);
}

plait_status plait_max(const plait_iter *input, plait_number type, void *out, plait_error *err)
{
    return reduce_numbers(input, type, MAX, out, err);
}
