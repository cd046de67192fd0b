/* Numbers become unsigned keys of the same order, so one quicksort serves each width. */
#include "array/order.h"

#include <math.h>

enum { MOST_SAMPLED = 255 };

#if PL_AVX2
#include <immintrin.h>
#include <pthread.h>

/* For each mask of eight lanes, those that are set and then the others. */
static uint8_t arrangements[256][8];

static void list_arrangements(void)
{
    for (unsigned mask = 0; mask < 256; mask++)
        for (unsigned lane = 0, front = 0, back = __builtin_popcount(mask); lane < 8; lane++)
            arrangements[mask][mask >> lane & 1 ? front++ : back++] = lane;
}

/* Writes the keys that are below `pivot` at `*front`, and the others before `*back`. */
PL_INLINE void deal(size_t width, __m256i keys, __m256i pivot, __m256i top, char **front,
                    char **back)
{
    __m256i below =
        width == 4 ? _mm256_cmpgt_epi32(pivot, keys ^ top) : _mm256_cmpgt_epi64(pivot, keys ^ top);
    unsigned mask = _mm256_movemask_ps((__m256)below);
    keys =
        _mm256_permutevar8x32_epi32(keys, _mm256_cvtepu8_epi32(_mm_loadu_si64(arrangements[mask])));
    _mm256_storeu_si256((__m256i *)*front, keys);
    _mm256_storeu_si256((__m256i *)*back - 1, keys);
    size_t moved = 4 * (size_t)__builtin_popcount(mask);
    *front += moved;
    *back -= sizeof keys - moved;
}

/* Partitions the first `*done` keys, and returns how many are below `pivot`. A group of vectors is
 * set aside from each end, and the next is read from whichever end has less room to write in. */
PL_INLINE size_t partition_most(size_t width, void *keys, size_t count, uint64_t pivot,
                                size_t *done)
{
    enum { GROUP = 4, GROUP_BYTES = GROUP * sizeof(__m256i) };
    size_t size = count * width / GROUP_BYTES * GROUP_BYTES;
    if (size < 2 * (size_t)GROUP_BYTES)
        return 0;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_arrangements);
    __m256i top = width == 4 ? _mm256_set1_epi32(INT32_MIN) : _mm256_set1_epi64x(INT64_MIN);
    __m256i pivots =
        top ^ (width == 4 ? _mm256_set1_epi32((int)pivot) : _mm256_set1_epi64x((int64_t)pivot));
    char *front = keys, *back = front + size, *first = front + GROUP_BYTES,
         *end = back - GROUP_BYTES;
    __m256i aside[2 * GROUP];
    memcpy(aside, front, GROUP_BYTES);
    memcpy(aside + GROUP, end, GROUP_BYTES);
    while (first < end) {
        bool from_front = first - front <= back - end;
        const __m256i *next = (__m256i *)(from_front ? first : end - GROUP_BYTES);
        __m256i group[GROUP];
        first += from_front ? GROUP_BYTES : 0;
        end -= from_front ? 0 : GROUP_BYTES;
        for (int i = 0; i < GROUP; i++)
            group[i] = _mm256_loadu_si256(next + i);
        for (int i = 0; i < GROUP; i++)
            deal(width, group[i], pivots, top, &front, &back);
    }
    for (int i = 0; i < 2 * GROUP; i++)
        deal(width, aside[i], pivots, top, &front, &back);
    *done = size / width;
    return (size_t)(front - (char *)keys) / width;
}
#else
#define partition_most(width, keys, count, pivot, done) 0
#endif

static int bits_in(uint64_t number)
{
    return 64 - __builtin_clzll(number | 1);
}

#define KEY uint64_t
#if PL_AVX2
#define SIGNED int64_t
#endif
#define NAMED(name) name##_64
#define REAL double
#include "array/order.inc"

#define KEY uint32_t
#define SIGNED int32_t
#define NAMED(name) name##_32
#define REAL float
#include "array/order.inc"

#define BY_WIDTH(name, ...) (type->width == 4 ? name##_32(__VA_ARGS__) : name##_64(__VA_ARGS__))

static size_t to_keys(const plait_type *type, void *values, size_t count)
{
    return BY_WIDTH(to_keys, type, values, count);
}

static void sort_keys(const plait_type *type, void *keys, size_t count)
{
    BY_WIDTH(sort_keys, keys, count);
}

static void from_keys(const plait_type *type, void *keys, size_t count)
{
    BY_WIDTH(from_keys, type, keys, count);
}

static void split_keys(const plait_type *type, void *keys, size_t count, size_t *low, size_t *high)
{
    BY_WIDTH(split_keys, keys, count, low, high);
}

static int rank_keys(const plait_type *type, void *values, size_t count, uint64_t *out)
{
    return BY_WIDTH(rank, type, values, count, out);
}

/* Ranks that tie in their high bits are sorted again by those that were dropped, which only keys of
 * 8 bytes have. */
static void unrank(const void *keys, size_t count, int dropped, uint64_t *ranks)
{
    int position_bits = bits_in(count - 1);
    uint64_t position = (UINT64_C(1) << position_bits) - 1, low = (UINT64_C(1) << dropped) - 1;
    for (size_t first = 0, end; dropped && first < count; first = end) {
        for (end = first + 1; end < count && (ranks[end] ^ ranks[first]) <= position;)
            end++;
        if (end - first == 1)
            continue;
        for (uint64_t *tied = ranks + first; tied < ranks + end; tied++)
            *tied = (((const uint64_t *)keys)[*tied & position] & low) << position_bits |
                    (*tied & position);
        sort_keys_64(ranks + first, end - first);
    }
    for (size_t i = 0; i < count; i++)
        ranks[i] &= position;
}

static void select_rank(const plait_type *type, void *keys, size_t first, size_t count, size_t rank,
                        double out[2])
{
    void *rest = (char *)keys + first * type->width;
    BY_WIDTH(select, type, rest, count - first, rank - first, out);
}

const pl_order_loops PL_SIMD(pl_order_table)[1] = {
    {sort_keys, split_keys, from_keys, rank_keys, unrank, to_keys, select_rank}};
