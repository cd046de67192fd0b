#include "array/cache.h"

#include <math.h>
#include <pthread.h>

#include "exchange/page.h"
#include "storage/temporary.h"

typedef enum state { MAKING, HELD, SPILLING, SPILLED, DROPPED } state;

typedef struct link {
    struct link *before, *after;
} link;

struct pl_block {
    link link; /* in one of the cache's lists, while it is held */
    pl_slot *slot;
    size_t number, bytes;
    state state;
    pl_tile tile;           /* once spilled, only its strides */
    uint64_t offset;        /* in the file */
    _Atomic int64_t unread; /* elements; it is spent when none are left */
};

struct pl_cache {
    pl_ref ref;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    link wanted, spent; /* oldest first */
    size_t bytes;       /* of the blocks that are held or being made */
    size_t spare_limit, limit;
    pl_temporary *file;
};

static void destroy(void *self)
{
    pl_cache *cache = self;
    pthread_mutex_destroy(&cache->lock);
    pthread_cond_destroy(&cache->changed);
    pl_release(cache->file);
}

plait_status pl_cache_new(pl_cache **out, plait_error *err)
{
    enum { SPARE_BYTES = 24 << 20 };
    pl_cache *cache;
    PL_TRY(PL_REF_NEW(&cache, destroy, err));
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->changed, NULL);
    cache->wanted = (link){&cache->wanted, &cache->wanted};
    cache->spent = (link){&cache->spent, &cache->spent};
    cache->limit = pl_working_memory();
    cache->spare_limit = PL_MIN(SPARE_BYTES, cache->limit / 2);
    *out = cache;
    return PLAIT_OK;
}

static void unlink_block(pl_block *block)
{
    block->link.before->after = block->link.after;
    block->link.after->before = block->link.before;
}

static void file_block(pl_cache *cache, pl_block *block)
{
    link *list = block->unread > 0 ? &cache->wanted : &cache->spent;
    block->link = (link){list->before, list};
    list->before = list->before->after = &block->link;
}

static pl_block *oldest(link *list)
{
    return list->after == list ? NULL : (pl_block *)list->after;
}

static plait_status write_block(pl_temporary *file, pl_block *block, pl_tile *tile,
                                plait_error *err)
{
    const pl_array *array = block->slot->array;
    pl_region region;
    pl_cells_region(&block->slot->cells, block->number, &region);
    tile->end = NULL;
    PL_TRY(pl_tile_pack(tile, &region, array->order, array->type->width, err));
    block->offset = pl_temporary_claim(file, PL_CEIL_DIV(block->bytes, 16) * 16);
    return pl_temporary_write(file, block->offset, tile->data, block->bytes, err);
}

/* The functions from here to acquire() are called with the lock, and may let go of it. */

static plait_status spill(pl_cache *cache, pl_block *block, plait_error *err)
{
    if (!cache->file)
        PL_TRY(pl_temporary_new(&cache->file, err));
    unlink_block(block);
    block->state = SPILLING;
    cache->bytes -= block->bytes;
    PL_TILE(tile);
    pl_tile_share(&block->tile, &tile);
    pthread_mutex_unlock(&cache->lock);
    plait_status status = write_block(cache->file, block, &tile, err);
    pthread_mutex_lock(&cache->lock);
    PL_REPLACE(&block->tile.owner, NULL);
    memcpy(block->tile.strides, tile.strides, sizeof tile.strides);
    block->state = status == PLAIT_OK ? SPILLED : DROPPED;
    pthread_cond_broadcast(&cache->changed);
    return status;
}

static plait_status make_room(pl_cache *cache, plait_error *err)
{
    for (pl_block *block; cache->bytes > cache->spare_limit && (block = oldest(&cache->spent));) {
        unlink_block(block);
        PL_REPLACE(&block->tile.owner, NULL);
        block->state = DROPPED;
        cache->bytes -= block->bytes;
    }
    for (pl_block *block; cache->bytes > cache->limit && (block = oldest(&cache->wanted));)
        PL_TRY(spill(cache, block, err));
    return PLAIT_OK;
}

static int64_t expected_reads(const pl_slot *slot, int64_t size)
{
    double reads = slot->demand.reads;
    if (slot->keeps_all || reads > 1e3)
        return INT64_MAX;
    if (reads < 0.9 && !slot->demand.scattered)
        return 0;
    if (slot->demand.echoes)
        reads /= PL_MAX(1 - slot->demand.skipped, 1e-3);
    return (int64_t)PL_MAX(round(reads), 1) * size;
}

static plait_status make(pl_array_worker *worker, pl_slot *slot, size_t number, plait_error *err)
{
    pl_cache *cache = worker->cache;
    if (!slot->blocks[number])
        PL_TRY(PL_NEW(&slot->blocks[number], 1, err));
    pl_block *block = slot->blocks[number];
    const pl_array *array = slot->array;
    pl_region region;
    pl_cells_region(&slot->cells, number, &region);
    block->slot = slot;
    block->number = number;
    block->bytes = pl_region_size(&region) * array->type->width;
    block->state = MAKING;
    block->unread = expected_reads(slot, pl_region_size(&region));
    cache->bytes += block->bytes;
    plait_status status = make_room(cache, err);
    pthread_mutex_unlock(&cache->lock);

    pl_tile tile = {0};
    if (status == PLAIT_OK && array->class_->in_blocks && block->bytes) {
        PL_ASIDE(!array->inputs->count);
        status = pl_make(worker, slot, &region, &tile, err);
    } else if (status == PLAIT_OK) {
        pl_slot uncached = {array, slot->number, slot->inputs, .shared = slot->shared,
                            .meter = slot->meter};
        status = pl_fetch_dense(worker, &uncached, &region, array->order, &tile, err);
    }

    pthread_mutex_lock(&cache->lock);
    block->state = status == PLAIT_OK ? HELD : DROPPED;
    if (status == PLAIT_OK) {
        block->tile = tile;
        file_block(cache, block);
    } else {
        pl_release(tile.owner);
        cache->bytes -= block->bytes;
    }
    pthread_cond_broadcast(&cache->changed);
    return status;
}

/* Finds a block after `busy` that the plan is likely to want and has room for. */
static pl_slot *next_to_make(const pl_cache *cache, const pl_block *busy, size_t *number)
{
    enum { FURTHEST = 64 };
    pl_slot *slot = busy->slot;
    *number = busy->number;
    for (size_t tried = 0; tried < FURTHEST && cache->bytes + busy->bytes <= cache->limit;
         tried++) {
        if (++*number == slot->cells.total) {
            slot = slot->sibling;
            *number = 0;
        }
        /* The caller's functions run only for the blocks that are read. */
        if (!slot || slot->demand.reads < (slot->array->blocking ? 0.99 : 0.2))
            break;
        if (!slot->blocks[*number])
            return slot;
    }
    return NULL;
}

static plait_status await(pl_array_worker *worker, pl_slot *slot, size_t number, plait_error *err)
{
    pl_cache *cache = worker->cache;
    for (;;) {
        pl_block *block = slot->blocks[number];
        if (!block || block->state == DROPPED) {
            /* One that failed has reads left, and is not tried again. */
            if (block && block->unread > 0)
                return pl_fail(err, PLAIT_CANCELLED, "another part of the computation failed");
            /* Reading a few stored chunks twice costs less than keeping them all. */
            bool is_cheap = !slot->array->inputs->count && !slot->array->blocking;
            ++*(block ? &slot->made_again : &slot->made);
            slot->keeps_all |= slot->made_again > (is_cheap ? slot->made / 4 : 0);
            return make(worker, slot, number, err);
        }
        if (block->state != MAKING)
            return PLAIT_OK;
        size_t next;
        pl_slot *other = next_to_make(cache, block, &next);
        if (other)
            PL_TRY(make(worker, other, next, err));
        else
            pthread_cond_wait(&cache->changed, &cache->lock);
    }
}

static void unpin(struct pl_pin *pin)
{
    PL_REPLACE(&pin->tile.owner, NULL);
    pin->block = NULL;
}

/* Gives one of the worker's pins, which is good until it next acquires a block. */
static plait_status acquire(pl_array_worker *worker, pl_slot *slot, size_t number,
                            struct pl_pin **out, plait_error *err)
{
    for (*out = worker->pins; *out < worker->pins + PL_RECENT; ++*out)
        if ((*out)->block && (*out)->block->slot == slot && (*out)->block->number == number)
            return PLAIT_OK;
    for (struct pl_pin *pin = worker->pins; pin < worker->pins + PL_RECENT; pin++)
        if (pin->block && pin->block->slot == slot)
            unpin(pin);

    pl_cache *cache = worker->cache;
    struct pl_pin found = {0};
    pthread_mutex_lock(&cache->lock);
    plait_status status = await(worker, slot, number, err);
    if (status == PLAIT_OK) {
        found.block = slot->blocks[number];
        pl_tile_share(&found.block->tile, &found.tile);
    }
    pthread_mutex_unlock(&cache->lock);
    PL_TRY(status);
    if (!found.tile.owner) {
        PL_TRY(pl_temporary_map(cache->file, found.block->offset, found.block->bytes,
                                &found.tile.owner, &found.tile.data, err));
        found.tile.end = found.tile.data + found.block->bytes;
    }
    for (*out = worker->pins; *out < worker->pins + PL_RECENT && (*out)->block;)
        ++*out;
    if (*out == worker->pins + PL_RECENT)
        *out = &worker->pins[worker->turn++ % PL_RECENT];
    unpin(*out);
    **out = found;
    return PLAIT_OK;
}

static void note_read(pl_cache *cache, struct pl_pin *pin, int64_t count)
{
    pl_block *block = pin->block;
    int64_t before = atomic_fetch_sub_explicit(&block->unread, count, memory_order_relaxed);
    if (before <= 0 || before > count)
        return;
    pthread_mutex_lock(&cache->lock);
    if (block->state == HELD) {
        unlink_block(block);
        file_block(cache, block);
    }
    pthread_mutex_unlock(&cache->lock);
    unpin(pin);
}

plait_status pl_cache_fetch(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                            pl_tile *out, plait_error *err)
{
    const pl_array *array = slot->array;
    const pl_cells *cells = &slot->cells;
    size_t width = array->type->width;
    PL_TILE(result);
    pl_walk walk;
    pl_walk_start(&walk, region, cells->grid, NULL, array->order);
    while (pl_walk_next(&walk)) {
        size_t number = 0;
        pl_region inside;
        inside.rank = region->rank;
        for (size_t axis = 0; axis < region->rank; axis++) {
            const pl_edges *edges = cells->grid->along[axis];
            int64_t start = edges ? edges->at[walk.cell[axis]] : 0;
            number += (walk.cell[axis] - cells->first[axis]) * cells->stride[axis];
            inside.along[axis] = walk.part.along[axis];
            inside.along[axis].start -= PL_MAX(start, cells->box->start[axis]);
        }
        struct pl_pin *pin;
        PL_TRY(acquire(worker, slot, number, &pin, err));
        int64_t count = pl_region_size(&inside);
        if (count == pl_region_size(region)) {
            PL_TRY(pl_tile_select(&pin->tile, &inside, array->order, width, &result, err));
        } else {
            if (!result.owner)
                PL_TRY(pl_tile_new(region, array->order, width, &result, err));
            pl_tile target = pl_tile_at(&result, region->rank, walk.at);
            PL_DISPATCH(pl_tile_gather)(&pin->tile, &inside, width, &target);
        }
        note_read(worker->cache, pin, count);
    }
    pl_tile_share(&result, out);
    return PLAIT_OK;
}

plait_status pl_cache_fill(pl_array_worker *worker, pl_slot *slot, size_t number, plait_error *err)
{
    pthread_mutex_lock(&worker->cache->lock);
    plait_status status = await(worker, slot, number, err);
    pthread_mutex_unlock(&worker->cache->lock);
    return status;
}

void pl_cache_unpin(pl_array_worker *worker)
{
    for (size_t i = 0; i < PL_RECENT; i++)
        unpin(&worker->pins[i]);
}

void pl_cache_forget(pl_cache *cache, pl_slot *slot)
{
    for (size_t number = 0; slot->blocks && number < slot->cells.total; number++) {
        pl_block *block = slot->blocks[number];
        if (block && block->state == HELD) {
            unlink_block(block);
            cache->bytes -= block->bytes;
            pl_release(block->tile.owner);
        }
        pl_free(block);
    }
    pl_free(PL_MOVE(slot->blocks));
}
