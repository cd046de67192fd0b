#include "array/order.h"

#include "sched/parallel.h"

typedef struct halves {
    const plait_type *type;
    const pl_run *run;
    char *keys[2];
    size_t counts[2];
} halves;

static plait_status sort_half(void *context, size_t half, plait_error *err)
{
    const halves *self = context;
    return pl_sort_keys(self->type, self->keys[half], self->counts[half], self->run, err);
}

plait_status pl_sort_keys(const plait_type *type, void *keys, size_t count, const pl_run *run,
                          plait_error *err)
{
    enum { SHARED_FROM = 1 << 16 };
    if (count < SHARED_FROM) {
        pl_orders->sort_keys(type, keys, count);
        return PLAIT_OK;
    }
    PL_TRY(pl_run_check(run, err));
    size_t low, high;
    pl_orders->split_keys(type, keys, count, &low, &high);
    halves both = {type, run, {keys, (char *)keys + high * type->width}, {low, count - high}};
    return pl_parallel_for(run->pool, 2, sort_half, &both, err);
}
