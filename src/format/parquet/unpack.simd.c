#include "format/parquet/unpack.h"

#include "format/parquet/metadata.h"

#if PL_AVX2
#include <immintrin.h>
#endif

enum { GROUP = 8, BLOCK = 1024 };

PL_INLINE uint32_t unpack_one(const char *in, unsigned width, size_t position)
{
    size_t bit = position * width;
    return (uint32_t)(pq_load_u64(in + bit / 8) >> bit % 8 & ((1ULL << width) - 1));
}

/* A group is eight numbers, so it takes `width` bytes. */
PL_INLINE void unpack_groups(const char *in, unsigned width, size_t groups, uint32_t *out)
{
#if PL_AVX2
    /* Up to this width a number lies within four bytes, wherever its first bit is. */
    if (width <= 25) {
        int half = (int)width / 2;
        __m256i bits =
            _mm256_sub_epi32(_mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                                _mm256_set1_epi32((int)width)),
                             _mm256_set_m128i(_mm_set1_epi32(8 * half), _mm_setzero_si128()));
        __m256i bytes = _mm256_add_epi32(
            _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
            _mm256_set1_epi32(0x03020100));
        __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
        __m256i mask = _mm256_set1_epi32((1 << width) - 1);
#pragma GCC unroll 4
        for (size_t g = 0; g < groups; g++, in += width, out += GROUP) {
            __m256i both = _mm256_loadu2_m128i((const void *)(in + half), (const void *)in);
            __m256i numbers = _mm256_srlv_epi32(_mm256_shuffle_epi8(both, bytes), shifts);
            _mm256_storeu_si256((void *)out, _mm256_and_si256(numbers, mask));
        }
        return;
    }
#endif
    for (size_t g = 0; g < groups; g++, in += width, out += GROUP)
        for (size_t i = 0; i < GROUP; i++)
            out[i] = unpack_one(in, width, i);
}

PL_INLINE void unpack(const char *in, unsigned width, size_t first, size_t count, uint32_t *out)
{
    for (; first % GROUP && count; count--)
        *out++ = unpack_one(in, width, first++);
    unpack_groups(in + first / GROUP * width, width, PL_CEIL_DIV(count, GROUP), out);
}

void PL_SIMD(pq_unpack)(const char *in, unsigned width, size_t first, size_t count, uint32_t *out)
{
    unpack(in, width, first, count, out);
}

PL_INLINE bool next_run(pq_runs *runs)
{
    uint64_t header;
    if (!pq_varint(&runs->in, &header) || header >> 33)
        return false;
    size_t bytes = PL_CEIL_DIV(runs->width, 8);
    runs->left = header >> 1;
    runs->packed = NULL;
    if ((header & 1) && runs->width) {
        bytes = runs->left * runs->width;
        runs->left *= GROUP;
        runs->packed = runs->in.at;
        runs->position = 0;
        /* Some writers leave out the unused end of the last group. */
        if (PL_UNLIKELY(bytes > runs->in.count)) {
            bytes = runs->in.count;
            runs->left = bytes * 8 / runs->width;
        }
    } else if (bytes <= runs->in.count) {
        runs->left *= header & 1 ? GROUP : 1;
        runs->value = (uint32_t)(pq_load_u32(runs->in.at) & ((1ULL << 8 * bytes) - 1));
    } else {
        runs->left = 0;
        return false;
    }
    runs->in.at += bytes, runs->in.count -= bytes;
    return true;
}

bool PL_SIMD(pq_runs_read)(pq_runs *state, size_t count, uint32_t limit, uint32_t *out)
{
    pq_runs runs = *state;
    for (size_t done = 0, step; done < count; done += step) {
        if (!runs.left && !next_run(&runs))
            return false;
        step = PL_MIN(runs.left, count - done);
        if (out && runs.packed) {
            unpack(runs.packed, runs.width, runs.position, step, out + done);
        } else if (out) {
            typedef uint32_t group __attribute__((vector_size(GROUP * sizeof(uint32_t))));
            group repeated = (group){0} + runs.value;
            for (size_t i = 0; i < step; i += GROUP)
                memcpy(out + done + i, &repeated, sizeof repeated);
        }
        runs.left -= step, runs.position += step;
    }
    *state = runs;
    if (!out || !count)
        return true;
    uint32_t greatest = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        greatest = PL_MAX(greatest, out[i]);
    return greatest < limit;
}

bool PL_SIMD(pq_runs_pick)(pq_runs *state, const uint32_t *rows, size_t count, uint32_t limit,
                           uint32_t *out)
{
    pq_runs runs = *state;
    uint32_t greatest = 0;
    for (size_t i = 0, next = rows[0]; i < count; next = rows[i++] + 1) {
        size_t skipped = rows[i] - next;
        while (skipped >= runs.left) {
            skipped -= runs.left;
            if (!next_run(&runs))
                return false;
        }
        runs.position += skipped + 1;
        runs.left -= skipped + 1;
        out[i] = runs.packed ? unpack_one(runs.packed, runs.width, runs.position - 1) : runs.value;
        greatest = PL_MAX(greatest, out[i]);
    }
    *state = runs;
    return greatest < limit;
}

bool PL_SIMD(pq_runs_read_bytes)(pq_runs *runs, size_t count, uint32_t limit, uint8_t *out)
{
    uint32_t block[BLOCK + GROUP];
    for (size_t step; count; count -= step, out += step) {
        step = PL_MIN(count, BLOCK);
        if (!PL_SIMD(pq_runs_read)(runs, step, limit, block))
            return false;
        for (size_t i = 0; i < step; i++)
            out[i] = (uint8_t)block[i];
    }
    return true;
}

bool PL_SIMD(pq_runs_skip_repeat)(pq_runs *runs, size_t count)
{
    pq_runs ahead = *runs;
    if ((!ahead.left && !next_run(&ahead)) || ahead.packed || ahead.left < count)
        return false;
    ahead.left -= count;
    *runs = ahead;
    return true;
}

void PL_SIMD(pq_rebase)(const uint32_t *restrict rows, size_t count, uint32_t *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = rows[i] - rows[0];
}

size_t PL_SIMD(pq_count_level)(const uint8_t *levels, size_t count, uint8_t level)
{
    enum { FITS_A_BYTE = 224 };
    size_t total = 0, at = 0;
    for (; at + FITS_A_BYTE <= count; at += FITS_A_BYTE) {
        uint8_t some = 0;
        for (size_t i = 0; i < FITS_A_BYTE; i++)
            some += levels[at + i] == level;
        total += some;
    }
    for (; at < count; at++)
        total += levels[at] == level;
    return total;
}

#if PL_AVX2
/* Spreads whole vectors of elements that take `lanes` 32-bit lanes. Returns how many it wrote. */
PL_INLINE size_t spread_vectors(const char **dense, const uint8_t *valid, size_t count,
                                size_t lanes, const void *filler, char *out)
{
    size_t step = 8 / lanes, done = 0;
    __m256i fill = lanes == 1 ? _mm256_set1_epi32((int)pq_load_u32(filler))
                              : _mm256_set1_epi64x((long long)pq_load_u64(filler));
    for (; done + step <= count; done += step, out += 32) {
        uint64_t flags = lanes == 1
                             ? pq_load_u64(valid + done)
                             : _pdep_u64(pq_load_u32(valid + done), 0x00ff00ff00ff00ff) * 0x101;
        uint64_t through = flags * 0x0101010101010101; /* running totals, byte by byte */
        uint64_t masks = flags * 255;
        __m256i from = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)(through - flags)));
        __m256i keep = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128((long long)masks));
        __m256i moved = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)*dense), from);
        _mm256_storeu_si256((void *)out, _mm256_blendv_epi8(fill, moved, keep));
        *dense += 4 * (through >> 56);
    }
    return done;
}
#endif

PL_INLINE void spread(const char *dense, const uint8_t *valid, size_t count, size_t width,
                      const char *filler, char *out)
{
    size_t i = 0;
#if PL_AVX2
    if (width == 4 || width == 8)
        i = spread_vectors(&dense, valid, count, width / 4, filler, out);
#endif
    for (; i < count; i++) {
        /* Arithmetic picks the source, since a branch here would be unpredictable. */
        uintptr_t choice = -(uintptr_t)valid[i];
        uintptr_t source = ((uintptr_t)dense & choice) | ((uintptr_t)filler & ~choice);
        memcpy(out + i * width, (char *)source, width); // NOLINT(performance-no-int-to-ptr)
        dense += width & choice;
    }
}

void PL_SIMD(pq_spread)(const void *dense, const uint8_t *valid, size_t count, size_t width,
                        const void *filler, void *out)
{
    switch (width) {
    case 1:
        return spread(dense, valid, count, 1, filler, out);
    case 2:
        return spread(dense, valid, count, 2, filler, out);
    case 4:
        return spread(dense, valid, count, 4, filler, out);
    case 8:
        return spread(dense, valid, count, 8, filler, out);
    default:
        assert(width == 16);
        return spread(dense, valid, count, 16, filler, out);
    }
}
