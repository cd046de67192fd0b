#include "base/mapped.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { MOST_EXTENTS = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards changes to these: */
static pl_mapped extents[MOST_EXTENTS + 1];              /* in no order, and none empty */
static size_t extent_count;
static atomic_size_t idle_bytes;

static size_t distance_to_huge_page(const char *address)
{
    return -(uintptr_t)address & (PL_HUGE_PAGE - 1);
}

static char *map_at(char *start, size_t size, int flags)
{
    char *mapping =
        mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

pl_mapped pl_mapped_map(size_t size)
{
    if (size < PL_HUGE_PAGE)
        return (pl_mapped){map_at(NULL, size, 0), size};
    pl_mapped all = {map_at(NULL, size + PL_HUGE_PAGE, 0), size + PL_HUGE_PAGE, true};
    if (!all.start)
        return all;
    pl_mapped_unmap(pl_mapped_cut(&all, distance_to_huge_page(all.start)));
    pl_mapped aligned = pl_mapped_cut(&all, size);
    pl_mapped_unmap(all);
    madvise(aligned.start, size, MADV_HUGEPAGE);
    return aligned;
}

void pl_mapped_unmap(pl_mapped pages)
{
    if (pages.start && pages.size)
        munmap(pages.start, pages.size);
}

pl_mapped pl_mapped_cut(pl_mapped *from, size_t size)
{
    from->start += size;
    from->size -= size;
    return (pl_mapped){from->start - size, size, from->huge};
}

void pl_idle_lock(void)
{
    pthread_mutex_lock(&lock);
}

void pl_idle_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

size_t pl_idle_bytes(void)
{
    return idle_bytes;
}

/* The static functions below need the lock. */

static void add_extent(pl_mapped pages)
{
    if (pages.size)
        extents[extent_count++] = pages;
    idle_bytes += pages.size;
}

static pl_mapped remove_extent(size_t position)
{
    pl_mapped removed = extents[position];
    extents[position] = extents[--extent_count];
    idle_bytes -= removed.size;
    return removed;
}

/* The position of the smallest with at least `size` bytes, or SIZE_MAX. */
static size_t best_fit(size_t size)
{
    size_t best = SIZE_MAX, least = SIZE_MAX;
    for (size_t i = 0; i < extent_count; i++) {
        if (extents[i].size >= size && extents[i].size < least) {
            best = i;
            least = extents[i].size;
        }
    }
    return best;
}

static size_t shed(size_t room)
{
    size_t before = idle_bytes;
    while (idle_bytes > room || extent_count >= MOST_EXTENTS) {
        size_t excess = idle_bytes - PL_MIN(room, (size_t)idle_bytes);
        pl_mapped smallest = remove_extent(best_fit(0));
        size_t size = excess ? excess + distance_to_huge_page(smallest.start + excess) : SIZE_MAX;
        pl_mapped_unmap(pl_mapped_cut(&smallest, PL_MIN(size, smallest.size)));
        add_extent(smallest);
    }
    return before - idle_bytes;
}

size_t pl_idle_shed(size_t room)
{
    pl_idle_lock();
    size_t gone = shed(room);
    pl_idle_unlock();
    return gone;
}

size_t pl_idle_keep(pl_mapped pages, size_t room)
{
    pl_idle_lock();
    for (size_t i = extent_count; i--;) {
        bool before = extents[i].start + extents[i].size == pages.start;
        if (extents[i].huge == pages.huge &&
            (before || extents[i].start == pages.start + pages.size)) {
            pages.start = before ? extents[i].start : pages.start;
            pages.size += remove_extent(i).size;
        }
    }
    add_extent(pages);
    size_t gone = shed(room);
    pl_idle_unlock();
    return gone;
}

pl_mapped pl_idle_take(size_t size)
{
    pl_mapped taken = {0};
    pl_idle_lock();
    size_t position = best_fit(size);
    if (position != SIZE_MAX) {
        pl_mapped extent = remove_extent(position);
        taken = pl_mapped_cut(&extent, size);
        add_extent(extent);
    }
    pl_idle_unlock();
    return taken;
}

/* One at a time, because an extent may be made of several mappings. Returns whether none failed. */
static bool move_huge_pages(pl_mapped *from, pl_mapped *to)
{
    while (from->size >= PL_HUGE_PAGE && to->size >= PL_HUGE_PAGE) {
        if (mremap(from->start, PL_HUGE_PAGE, PL_HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
                   to->start) == MAP_FAILED) {
            /* The kernel may have unmapped the target before it failed. */
            map_at(to->start, PL_HUGE_PAGE, MAP_FIXED_NOREPLACE);
            return false;
        }
        pl_mapped_cut(from, PL_HUGE_PAGE);
        pl_mapped_cut(to, PL_HUGE_PAGE);
    }
    return true;
}

size_t pl_idle_adopt(pl_mapped fresh)
{
    pl_idle_lock();
    size_t before = idle_bytes;
    bool moved = true;
    for (size_t i = extent_count;
         i-- && moved && fresh.size >= PL_HUGE_PAGE && extent_count < MOST_EXTENTS - 1;) {
        size_t lead = distance_to_huge_page(extents[i].start);
        if (!extents[i].huge || extents[i].size < lead + PL_HUGE_PAGE)
            continue;
        pl_mapped extent = remove_extent(i);
        add_extent(pl_mapped_cut(&extent, lead));
        moved = move_huge_pages(&extent, &fresh);
        add_extent(extent);
    }
    size_t covered = before - idle_bytes;
    pl_idle_unlock();
    return covered;
}
