#include "base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mapped.h"
#include "base/relief.h"
#include "base/sizes.h"
#include "base/system.h"
#include "base/tally.h"
#include "base/unbudgeted.h"

enum {
    PAGE = 4096,
    MAPPED_FROM = 128 << 10, /* mapped blocks leave resident memory as soon as they are unmapped */

    MALLOC_OVERHEAD = 16,
    TINY_BYTES = 1024,
    TINY_STEP = 32,
    SPARE_BYTES = 8 << 10,            /* of each size, in each thread */
    UNCOUNTED_SMALL_BYTES = 16 << 20, /* so that plans and the like do not exhaust a tiny limit */
    CLASSES = 4 * 22,                 /* up to a huge page */
    SHARDS = 64,
    SHARD_BYTES = 16 << 20,
    IDLE_BYTES = 256 << 20, /* or a sixteenth of the limit, up to: */
    MOST_IDLE_BYTES = 1 << 30,
    IDLE_WHILE_GROWING = 48 << 20,
    SLAB_BYTES = 16 << 20,
    SLABS_FROM = 32 << 20, /* bytes in use */
};

/* Sanitizers find overruns and stale pointers only in blocks that come straight from malloc(). */
#if defined(__SANITIZE_ADDRESS__)
#define RECYCLE false
#elif defined(__has_feature)
#define RECYCLE (!__has_feature(address_sanitizer))
#else
#define RECYCLE true
#endif

/* Sits just before every block. */
typedef struct header {
    size_t capacity;
    size_t footprint; /* 0 for a small block */
} header;

/* The start of a block of a page or more. */
typedef struct large {
    struct large *next; /* in a cache */
    bool huge;          /* as for its pages, if it is mapped */
} large;

/* Free blocks by size class. Threads are dealt a shard each, so its lock is contended only by
 * pl_memory_trim(); mapped blocks that a shard has no room for become idle pages. */
typedef struct cache {
    _Alignas(PL_CACHE_LINE) pthread_mutex_t lock;
    atomic_size_t bytes;     /* changed only under the lock */
    atomic_long small_bytes; /* allocated by its threads, less those that they freed */
    large *blocks[CLASSES];
    pl_mapped slab; /* not yet handed out */
} cache;

static cache caches[SHARDS];
static atomic_size_t used, chosen_limit, default_limit;
static atomic_uint shards_dealt;
static atomic_long failure_countdown;
_Thread_local pl_thread_costs pl_thread_tally;

/* Middling blocks come from malloc(), whose heaps stay at their largest until they are trimmed. */
static atomic_size_t heap_bytes, heap_extent;

static bool (*relief)(void);
static pthread_mutex_t relief_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool relieving;

static void lock_caches(void)
{
    pthread_mutex_lock(&relief_lock);
    for (size_t i = 0; i < PL_COUNT(caches); i++)
        pthread_mutex_lock(&caches[i].lock);
    pl_idle_lock();
}

static void unlock_caches(void)
{
    pl_idle_unlock();
    for (size_t i = 0; i < PL_COUNT(caches); i++)
        pthread_mutex_unlock(&caches[i].lock);
    pthread_mutex_unlock(&relief_lock);
}

__attribute__((constructor)) static void start_caches(void)
{
    for (size_t i = 0; i < PL_COUNT(caches); i++)
        pthread_mutex_init(&caches[i].lock, NULL);
        /* Sanitizers cap the locks that one thread may hold. */
#if !defined(__SANITIZE_THREAD__)
    pthread_atfork(lock_caches, unlock_caches, unlock_caches);
#else
    (void)lock_caches, (void)unlock_caches;
#endif
}

static cache *own_cache(void)
{
    static _Thread_local cache *mine;
    if (!mine)
        mine = &caches[atomic_fetch_add(&shards_dealt, 1) % SHARDS];
    return mine;
}

static void add_cached(cache *to, size_t bytes)
{
    atomic_store_explicit(&to->bytes, to->bytes + bytes, memory_order_relaxed);
}

/* There are four classes for each power of two. The largest blocks are whole huge pages. */
static size_t round_to_class(size_t bytes)
{
    size_t step = (size_t)1 << (61 - __builtin_clzll(PL_MIN(bytes, (size_t)4 * PL_HUGE_PAGE)));
    if (bytes >= MAPPED_FROM)
        step = PL_MAX(step, (size_t)getpagesize());
    return (bytes + step - 1) & ~(step - 1);
}

static size_t footprint_of(size_t size_class)
{
    return (4 + size_class % 4) << (size_class / 4 - 2);
}

/* Rounds down. */
static size_t class_of(size_t footprint)
{
    size_t power = 63 - (size_t)__builtin_clzll(footprint);
    return 4 * power + ((footprint >> (power - 2)) & 3);
}

static bool is_mapped(size_t footprint)
{
    return RECYCLE && footprint >= MAPPED_FROM;
}

static pl_mapped pages_of(large *block, size_t footprint)
{
    return (pl_mapped){(char *)block, footprint, block->huge};
}

static large *block_on(pl_mapped pages)
{
    large *block = (large *)pages.start;
    if (block)
        block->huge = pages.huge;
    return block;
}

/* A query that holds much memory in middling blocks would spend a third of its time on page faults,
 * so its blocks are cut from huge pages. */
static pl_mapped cut_from_slab(cache *from, size_t footprint)
{
    pthread_mutex_lock(&from->lock);
    if (!from->slab.start || from->slab.size < footprint) {
        pl_mapped_unmap(from->slab);
        from->slab = pl_mapped_map(SLAB_BYTES);
    }
    pl_mapped pages = from->slab.start ? pl_mapped_cut(&from->slab, footprint) : from->slab;
    pthread_mutex_unlock(&from->lock);
    return pages;
}

/* Trimming takes time and brings page faults, so it waits until the gaps threaten the limit. */
static void trim_heap(void)
{
    size_t held = heap_bytes, extent = heap_extent, limit = pl_memory_limit();
    size_t gaps = extent - PL_MIN(held, extent);
    if (gaps < limit / 16 || used + gaps <= limit)
        return;
    heap_extent = held;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static large *take_from_heap(size_t footprint)
{
    size_t held = atomic_fetch_add(&heap_bytes, footprint) + footprint;
    if (held > heap_extent)
        heap_extent = held;
    return aligned_alloc(PL_CACHE_LINE, footprint);
}

static pl_mapped take_fresh_pages(size_t footprint)
{
    trim_heap();
    bool plenty = used > SLABS_FROM && used < pl_memory_limit() / 2;
    return footprint < PL_HUGE_PAGE && plenty ? cut_from_slab(own_cache(), footprint)
                                              : pl_mapped_map(footprint);
}

static void unmap_or_free(large *start, size_t footprint)
{
    if (is_mapped(footprint)) {
        pl_mapped_unmap(pages_of(start, footprint));
    } else {
        free(start);
        heap_bytes -= footprint;
    }
}

static void give_to_system(large *start, size_t footprint)
{
    unmap_or_free(start, footprint);
    used -= footprint;
}

/* These three are for a cache that is locked. */
static void push_cached(cache *to, large *start, size_t footprint)
{
    start->next = to->blocks[class_of(footprint)];
    to->blocks[class_of(footprint)] = start;
    add_cached(to, footprint);
}

static large *pop_cached(cache *from, size_t size_class)
{
    large *block = from->blocks[size_class];
    if (block) {
        from->blocks[size_class] = block->next;
        add_cached(from, -footprint_of(size_class));
    }
    return block;
}

static void empty_cache(cache *from)
{
    for (size_t size_class = 0; from->bytes; size_class++)
        while (from->blocks[size_class])
            give_to_system(pop_cached(from, size_class), footprint_of(size_class));
}

void pl_memory_trim(void)
{
    for (cache *from = caches; from < caches + PL_COUNT(caches); from++) {
        pthread_mutex_lock(&from->lock);
        pl_mapped_unmap(from->slab);
        from->slab = (pl_mapped){0};
        empty_cache(from);
        pthread_mutex_unlock(&from->lock);
    }
    used -= pl_idle_shed(0);
}

/* As the process grows by `bytes`, gives back as much of what lies idle in scraps, so that a
 * query's peak is that of its largest phase and not the sum of them all. */
static void shed_idle(size_t bytes)
{
    size_t idle = pl_idle_bytes();
    if (idle > IDLE_WHILE_GROWING)
        used -= pl_idle_shed(idle - PL_MIN(bytes, idle - IDLE_WHILE_GROWING));
}

static void count_small(const header *head, long sign)
{
    size_t bytes = head->capacity + sizeof *head + PL_PADDING + MALLOC_OVERHEAD;
    atomic_fetch_add_explicit(&own_cache()->small_bytes, sign * (long)bytes, memory_order_relaxed);
}

/* Planning makes and drops thousands of tiny blocks, which malloc() keeps only a few of at hand. So
 * each thread keeps some more, by size. They count as allocated until the thread ends. */
typedef struct spare {
    struct spare *next;
} spare;

typedef struct spares {
    spare *blocks[TINY_BYTES / TINY_STEP + 1];
    size_t bytes[TINY_BYTES / TINY_STEP + 1];
    enum { UNUSED, OPEN, CLOSED } state;
} spares;

static _Thread_local spares my_spares;
static pthread_key_t spares_key;

static void close_spares(void *unused)
{
    my_spares.state = CLOSED;
    for (size_t size = 0; size < PL_COUNT(my_spares.blocks); size++) {
        for (spare *block; (block = my_spares.blocks[size]);) {
            my_spares.blocks[size] = block->next;
            pl_free(block);
        }
    }
}

__attribute__((constructor)) static void start_spares(void)
{
    pthread_key_create(&spares_key, close_spares);
}

static void *take_spare(size_t capacity)
{
    spares *mine = &my_spares;
    spare *block = mine->blocks[capacity / TINY_STEP];
    if (block) {
        mine->blocks[capacity / TINY_STEP] = block->next;
        mine->bytes[capacity / TINY_STEP] -= capacity;
    }
    return block;
}

static bool keep_spare(spare *block, size_t capacity)
{
    spares *mine = &my_spares;
    if (PL_UNLIKELY(mine->state == UNUSED))
        mine->state = pthread_setspecific(spares_key, mine) == 0 ? OPEN : CLOSED;
    if (mine->state != OPEN || mine->bytes[capacity / TINY_STEP] + capacity > SPARE_BYTES)
        return false;
    block->next = mine->blocks[capacity / TINY_STEP];
    mine->blocks[capacity / TINY_STEP] = block;
    mine->bytes[capacity / TINY_STEP] += capacity;
    return true;
}

static size_t small_bytes(void)
{
    long bytes = 0;
    for (size_t i = 0; i < PL_MIN((size_t)shards_dealt, (size_t)SHARDS); i++)
        bytes += atomic_load_explicit(&caches[i].small_bytes, memory_order_relaxed);
    return (size_t)PL_MAX(bytes - UNCOUNTED_SMALL_BYTES, 0);
}

static bool charge(size_t footprint)
{
    size_t all = atomic_fetch_add(&used, footprint) + footprint;
    if (all + small_bytes() <= pl_memory_limit() || relieving)
        return true;
    used -= footprint;
    return false;
}

/* Aims at a sixteenth of the limit more than `bytes`, so that it is seldom needed. Returns whether
 * there may be more to free. `relief_lock` is held. */
static bool relieve_for(size_t bytes)
{
    size_t limit = pl_memory_limit();
    bool more;
    relieving = true;
    do
        more = relief && relief();
    while (more && pl_memory_live() + bytes > limit - limit / 16);
    relieving = false;
    pl_memory_trim();
    return more;
}

static bool charge_after_relief(size_t footprint)
{
    if (footprint > pl_memory_limit())
        return false;
    pthread_mutex_lock(&relief_lock);
    bool charged = false;
    for (bool more = true; more && !charged; charged = charge(footprint))
        more = relieve_for(footprint);
    pthread_mutex_unlock(&relief_lock);
    return charged;
}

void pl_memory_make_room(size_t bytes)
{
    if (pl_memory_used() + bytes <= pl_memory_limit())
        return;
    pthread_mutex_lock(&relief_lock);
    if (pl_memory_live() + bytes > pl_memory_limit())
        relieve_for(bytes);
    else
        pl_memory_trim();
    pthread_mutex_unlock(&relief_lock);
}

void pl_memory_set_relief(bool (*relieve)(void))
{
    relief = relieve;
}

static plait_status refuse(double bytes, plait_error *err)
{
    return pl_fail(err, PLAIT_NOMEM,
                   "out of memory: %.1f MB more is needed, with %.1f MB in use and a limit of "
                   "%.1f MB; raise memory-limit (PLAIT_MEMORY_LIMIT) or ask for a smaller result",
                   bytes / 1e6, (double)pl_memory_used() / 1e6, (double)pl_memory_limit() / 1e6);
}

static large *take_cached(cache *from, size_t footprint)
{
    pthread_mutex_lock(&from->lock);
    large *block = pop_cached(from, class_of(footprint));
    pthread_mutex_unlock(&from->lock);
    return block;
}

static bool keep_cached(cache *to, large *block, size_t footprint)
{
    /* Half of a shard is for smaller blocks, which have nowhere else to go. */
    if (!RECYCLE || footprint > PL_HUGE_PAGE ||
        (is_mapped(footprint) && to->bytes + footprint > SHARD_BYTES / 2))
        return false;
    pthread_mutex_lock(&to->lock);
    /* A cache that earlier work filled with other sizes would otherwise never recycle this one. */
    if (to->bytes + footprint > SHARD_BYTES && !to->blocks[class_of(footprint)])
        empty_cache(to);
    bool kept = to->bytes + footprint <= SHARD_BYTES;
    if (kept)
        push_cached(to, block, footprint);
    pthread_mutex_unlock(&to->lock);
    return kept;
}

static large *take_recycled(size_t footprint)
{
    bool has_class = RECYCLE && footprint <= PL_HUGE_PAGE;
    large *block = has_class ? take_cached(own_cache(), footprint) : NULL;
    if (block || !is_mapped(footprint))
        return block;
    block = block_on(pl_idle_take(footprint));
    /* What one thread allocates, another often frees. Looking costs far less than new pages. */
    for (size_t i = 0; has_class && !block && i < PL_MIN((size_t)shards_dealt, (size_t)SHARDS); i++)
        if (atomic_load_explicit(&caches[i].bytes, memory_order_relaxed) >= footprint)
            block = take_cached(&caches[i], footprint);
    return block;
}

/* `*fresh` tells that the block is newly mapped, and so all zero. */
static large *take_large(size_t footprint, bool zeroed, bool budgeted, bool *fresh)
{
    large *block = take_recycled(footprint);
    if (block && !budgeted)
        used -= footprint;
    if (block)
        return block;

    bool adopts = RECYCLE && !zeroed && footprint >= PL_HUGE_PAGE &&
                  pl_memory_used() + footprint <= pl_memory_limit();
    if (is_mapped(footprint) && !adopts)
        shed_idle(footprint);
    if (budgeted && !charge(footprint)) {
        pl_memory_trim();
        if (!charge(footprint) && !charge_after_relief(footprint))
            return NULL;
    }
    pl_mapped pages = is_mapped(footprint) ? take_fresh_pages(footprint) : (pl_mapped){0};
    if (pages.start && adopts) {
        size_t covered = pl_idle_adopt(pages);
        used -= covered;
        shed_idle(footprint - covered);
    }
    *fresh = is_mapped(footprint) && !adopts;
    block = is_mapped(footprint) ? block_on(pages) : take_from_heap(footprint);
    if (!block && budgeted)
        used -= footprint;
    return block;
}

__attribute__((noinline)) static plait_status allocate_anew(void *out, size_t bytes, bool zeroed,
                                                            bool budgeted, plait_error *err)
{
    bool small = bytes < PAGE, fresh = false;
    size_t lead = small ? sizeof(header) : PL_CACHE_LINE;
    size_t total = lead + bytes + PL_PADDING;
    if (!small)
        total = RECYCLE ? round_to_class(total) : PL_CEIL_DIV(total, PL_CACHE_LINE) * PL_CACHE_LINE;
    char *start = small ? malloc(total) : (void *)take_large(total, zeroed, budgeted, &fresh);
    if (!start)
        return refuse((double)bytes, err);

    if (!small) {
        pl_thread_costs *tally = &pl_thread_tally;
        tally->held += (int64_t)total;
        tally->most_held = PL_MAX(tally->most_held, tally->held);
    }
    char *block = start + lead;
    ((header *)block)[-1] = (header){total - lead - PL_PADDING, small ? 0 : total};
    if (small)
        count_small((header *)block - 1, 1);
    if (zeroed && !fresh)
        memset(block, 0, bytes);
    memcpy(out, &block, sizeof block);
    return PLAIT_OK;
}

PL_INLINE plait_status allocate(void *out, size_t count, size_t size, bool zeroed, bool budgeted,
                                plait_error *err)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4 ||
        (PL_UNLIKELY(atomic_load_explicit(&failure_countdown, memory_order_relaxed) > 0) &&
         atomic_fetch_sub(&failure_countdown, 1) == 1))
        return refuse((double)count * (double)size, err);
    if (!RECYCLE || bytes > TINY_BYTES)
        return allocate_anew(out, bytes, zeroed, budgeted, err);

    bytes = PL_MAX(PL_CEIL_DIV(bytes, TINY_STEP), 1) * TINY_STEP;
    char *block = take_spare(bytes);
    if (!block)
        return allocate_anew(out, bytes, zeroed, budgeted, err);
    /* Knowing the bound, the compiler would turn one memset() into a slow string instruction. */
    for (size_t at = 0; zeroed && at < bytes; at += TINY_STEP) {
        memset(block + at, 0, TINY_STEP);
        __asm__("");
    }
    memcpy(out, &block, sizeof block);
    return PLAIT_OK;
}

plait_status pl_alloc(void *out, size_t count, size_t size, plait_error *err)
{
    return allocate(out, count, size, false, true, err);
}

plait_status pl_alloc_zeroed(void *out, size_t count, size_t size, plait_error *err)
{
    return allocate(out, count, size, true, true, err);
}

plait_status pl_reserve(void *inout, size_t count, size_t size, plait_error *err)
{
    header *old;
    memcpy(&old, inout, sizeof(void *));
    if (!old)
        return pl_alloc(inout, count, size, err);
    size_t capacity = old[-1].capacity, bytes;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes <= capacity)
        return PLAIT_OK;
    void *grown;
    PL_TRY(pl_alloc(&grown, PL_MAX(count, 2 * capacity / size), size, err));
    memcpy(grown, old, capacity);
    pl_free(old);
    memcpy(inout, &grown, sizeof grown);
    return PLAIT_OK;
}

void pl_free(const void *block)
{
    if (!block)
        return;
    header *head = (header *)block - 1;
    size_t footprint = head->footprint;
    if (RECYCLE && head->capacity <= TINY_BYTES && keep_spare((spare *)block, head->capacity))
        return;
    if (!footprint) {
        count_small(head, -1);
        free(head);
        return;
    }
    pl_thread_tally.held -= (int64_t)footprint;
    large *start = (large *)((char *)block - PL_CACHE_LINE);
    if (keep_cached(own_cache(), start, footprint))
        return;
    if (is_mapped(footprint))
        used -= pl_idle_keep(pages_of(start, footprint),
                             PL_MAX(IDLE_BYTES, PL_MIN(pl_memory_limit() / 16, MOST_IDLE_BYTES)));
    else
        give_to_system(start, footprint);
}

plait_status pl_alloc_unbudgeted(void *out, size_t bytes, plait_error *err)
{
    return allocate(out, bytes, 1, false, false, err);
}

void pl_free_unbudgeted(void *block)
{
    size_t footprint = block ? ((header *)block)[-1].footprint : 0;
    if (!footprint || charge(footprint))
        pl_free(block);
    else
        unmap_or_free((large *)((char *)block - PL_CACHE_LINE), footprint);
}

plait_status pl_strndup(const char *text, size_t length, char **out, plait_error *err)
{
    PL_TRY(PL_ALLOC(out, length + 1, err));
    memcpy(*out, text, length);
    (*out)[length] = '\0';
    return PLAIT_OK;
}

size_t pl_memory_limit(void)
{
    size_t limit = chosen_limit ? chosen_limit : default_limit;
    if (limit)
        return limit;
    const char *setting = getenv("PLAIT_MEMORY_LIMIT");
    if (!setting || pl_parse_bytes(setting, &limit, NULL) != PLAIT_OK || !limit)
        limit = pl_system_memory() / 4 * 3;
    default_limit = limit;
    return limit;
}

void pl_memory_set_limit(size_t bytes)
{
    chosen_limit = bytes;
    pl_memory_trim();
}

size_t pl_memory_used(void)
{
    return used + small_bytes();
}

size_t pl_memory_live(void)
{
    size_t all = pl_memory_used(), idle = pl_idle_bytes();
    for (size_t i = 0; i < PL_COUNT(caches); i++)
        idle += caches[i].bytes;
    return all - PL_MIN(idle, all);
}

long pl_memory_fail_after(long countdown)
{
    return atomic_exchange(&failure_countdown, countdown);
}
