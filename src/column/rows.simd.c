#include "column/rows.h"

#include "base/avx512.h"

/* Calls an inlined `body` with its first argument a constant, so that each width gets its loop. */
#define BY_WIDTH(body, width, ...) \
    do {                           \
        if ((width) == 8)          \
            body(8, __VA_ARGS__);  \
        else if ((width) == 4)     \
            body(4, __VA_ARGS__);  \
        else if ((width) == 1)     \
            body(1, __VA_ARGS__);  \
        else if ((width) == 16)    \
            body(16, __VA_ARGS__); \
        else                       \
            body(2, __VA_ARGS__);  \
    } while (0)

PL_INLINE void gather(size_t width, const char *restrict from, const uint32_t *restrict rows,
                      size_t count, char *restrict out)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, from + rows[i] * width, width);
}

#if PL_AVX2
/* AVX-512 picks elements of 4 or 8 bytes out of two registers at once. That serves where all the
 * rows are among the first few, as a small dictionary's are, and where they rise in small steps. */
enum { VECTOR = 64, TABLE_VECTORS = 8 };

PL_AVX512 PL_INLINE __m512i load_rows(size_t width, const uint32_t *rows)
{
    return width == 4 ? _mm512_loadu_si512(rows)
                      : _mm512_cvtepu32_epi64(_mm256_loadu_si256((const void *)rows));
}

PL_AVX512 PL_INLINE __m512i pick(size_t width, __m512i low, __m512i high, __m512i rows)
{
    return width == 4 ? _mm512_permutex2var_epi32(low, rows, high)
                      : _mm512_permutex2var_epi64(low, rows, high);
}

/* Takes `high` for the rows that are in an odd stretch of that many vectors. */
PL_AVX512 PL_INLINE __m512i choose(size_t width, __m512i low, __m512i high, __m512i rows,
                                   size_t vectors)
{
    int bit = (int)(vectors * VECTOR / width);
    if (width == 4)
        return _mm512_mask_mov_epi32(low, _mm512_test_epi32_mask(rows, _mm512_set1_epi32(bit)),
                                     high);
    return _mm512_mask_mov_epi64(low, _mm512_test_epi64_mask(rows, _mm512_set1_epi64(bit)), high);
}

/* These return how many rows they took. */

PL_AVX512 PL_INLINE size_t gather_few(size_t width, const char *from, const uint32_t *rows,
                                      size_t count, char *out)
{
    size_t lanes = VECTOR / width, done = 0;
    uint32_t greatest = 0;
    for (size_t i = 0; i < count; i++)
        greatest = PL_MAX(greatest, rows[i]);
    if (greatest >= TABLE_VECTORS * lanes)
        return 0;
    __m512i table[TABLE_VECTORS];
    for (size_t v = 0; v < TABLE_VECTORS; v++)
        table[v] = _mm512_loadu_si512(from + PL_MIN(v, greatest / lanes) * VECTOR);
    for (; greatest < 2 * lanes && done + lanes <= count; done += lanes)
        _mm512_storeu_si512(out + done * width,
                            pick(width, table[0], table[1], load_rows(width, rows + done)));
    for (; done + lanes <= count; done += lanes) {
        __m512i at = load_rows(width, rows + done);
        __m512i low = choose(width, pick(width, table[0], table[1], at),
                             pick(width, table[2], table[3], at), at, 2);
        __m512i high = choose(width, pick(width, table[4], table[5], at),
                              pick(width, table[6], table[7], at), at, 2);
        _mm512_storeu_si512(out + done * width, choose(width, low, high, at, 4));
    }
    return done;
}

PL_AVX512 PL_INLINE size_t gather_near(size_t width, const char *from, const uint32_t *rows,
                                       size_t count, char *out)
{
    enum { FREE_MISSES = 2, ROWS_PER_MISS = 64 };
    size_t lanes = VECTOR / width, last = rows[count - 1], done = 0;
    for (size_t misses = 0; done + lanes <= count && rows[done] + lanes <= last; done += lanes) {
        const char *window = from + rows[done] * width;
        __m512i at = _mm512_sub_epi32(load_rows(width, rows + done),
                                      width == 4 ? _mm512_set1_epi32((int)rows[done])
                                                 : _mm512_set1_epi64(rows[done]));
        if (!_mm512_cmpge_epu32_mask(at, _mm512_set1_epi32(2 * (int)lanes)))
            _mm512_storeu_si512(out + done * width, pick(width, _mm512_loadu_si512(window),
                                                         _mm512_loadu_si512(window + VECTOR), at));
        else if (misses++ < FREE_MISSES + done / ROWS_PER_MISS)
            gather(width, from, rows + done, lanes, out + done * width);
        else
            break;
    }
    return done;
}

PL_AVX512 static size_t gather_avx512(size_t width, const char *from, const uint32_t *rows,
                                      size_t count, char *out)
{
    size_t sample = rows[0] | rows[count / 2] | rows[count - 1];
    if (sample * width < TABLE_VECTORS * VECTOR)
        return width == 4 ? gather_few(4, from, rows, count, out)
                          : gather_few(8, from, rows, count, out);
    if (rows[count - 1] - rows[0] >= 2 * count)
        return 0;
    return width == 4 ? gather_near(4, from, rows, count, out)
                      : gather_near(8, from, rows, count, out);
}
#endif

void PL_SIMD(pl_gather)(size_t width, const void *from, const uint32_t *rows, size_t count,
                        void *out)
{
    size_t done = 0;
#if PL_AVX2
    if (count >= VECTOR && (width == 4 || width == 8) && pl_has_avx512())
        done = gather_avx512(width, from, rows, count, out);
#endif
    BY_WIDTH(gather, width, from, rows + done, count - done, (char *)out + done * width);
}

PL_INLINE void fill(size_t width, const char *restrict element, size_t count, char *restrict out)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, element, width);
}

void PL_SIMD(pl_fill)(size_t width, const void *element, size_t count, void *out)
{
    BY_WIDTH(fill, width, element, count, out);
}

void PL_SIMD(pl_copy_past_cache)(const void *from, size_t bytes, void *out)
{
    size_t done = 0;
#if PL_AVX2
    done = PL_MIN(-(uintptr_t)out % PL_CACHE_LINE, bytes);
    memcpy(out, from, done);
    for (; done + PL_CACHE_LINE <= bytes; done += PL_CACHE_LINE) {
        const __m256i *line = (const __m256i *)((const char *)from + done);
        __m256i *to = (__m256i *)((char *)out + done);
        _mm256_stream_si256(to, _mm256_loadu_si256(line));
        _mm256_stream_si256(to + 1, _mm256_loadu_si256(line + 1));
    }
#endif
    memcpy((char *)out + done, (const char *)from + done, bytes - done);
}

/* In one loop, so that waiting for reads and waiting for writes overlap. */
void PL_SIMD(pl_gather_past_cache)(const void *from, const uint32_t *rows, size_t count, void *out)
{
    size_t done = 0;
#if PL_AVX2
    enum { LINE = PL_CACHE_LINE / 8, AHEAD = 16 * LINE };
    done = PL_MIN(-(uintptr_t)out % PL_CACHE_LINE / 8, count);
    gather(8, from, rows, done, out);
    for (; done + LINE <= count; done += LINE) {
        int64_t line[LINE];
        __builtin_prefetch((const int64_t *)from + rows[PL_MIN(done + AHEAD, count - 1)]);
        __builtin_prefetch((const int64_t *)from +
                           rows[PL_MIN(done + AHEAD + LINE / 2, count - 1)]);
        gather(8, from, rows + done, LINE, (char *)line);
        __m256i *to = (__m256i *)((char *)out + done * 8);
        _mm256_stream_si256(to, _mm256_setr_epi64x(line[0], line[1], line[2], line[3]));
        _mm256_stream_si256(to + 1, _mm256_setr_epi64x(line[4], line[5], line[6], line[7]));
    }
#endif
    gather(8, from, rows + done, count - done, (char *)out + done * 8);
}

void PL_SIMD(pl_flush_past_cache)(void)
{
#if PL_AVX2
    _mm_sfence();
#endif
}

void PL_SIMD(pl_count_from)(int64_t first, size_t count, int64_t *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = first + (int64_t)i;
}

void PL_SIMD(pl_not_nan)(size_t width, const void *values, size_t count, uint8_t *restrict out)
{
    const double *doubles = values;
    const float *floats = values;
    const uint16_t *halves = values;
    for (size_t i = 0; width == 8 && i < count; i++)
        out[i] = !__builtin_isnan(doubles[i]);
    for (size_t i = 0; width == 4 && i < count; i++)
        out[i] = !__builtin_isnan(floats[i]);
    for (size_t i = 0; width == 2 && i < count; i++)
        out[i] = (halves[i] & 0x7fff) <= 0x7c00;
}

void PL_SIMD(pl_put_nan)(size_t width, const uint8_t *restrict valid, size_t count, void *values)
{
    uint64_t *doubles = values;
    uint32_t *floats = values;
    uint16_t *halves = values;
    for (size_t i = 0; width == 8 && i < count; i++)
        doubles[i] = valid[i] ? doubles[i] : 0x7ff8000000000000;
    for (size_t i = 0; width == 4 && i < count; i++)
        floats[i] = valid[i] ? floats[i] : 0x7fc00000;
    for (size_t i = 0; width == 2 && i < count; i++)
        halves[i] = valid[i] ? halves[i] : 0x7e00;
}

/* For each pattern of eight bits, the positions of those that are set, a byte each. */
#define POSITIONS_OF(bits, bit) \
    ((uint64_t)((bits) >> (bit)&1) * (bit) << 8 * __builtin_popcount((bits) & ((1 << (bit)) - 1)))
#define POSITIONS(bits)                                                      \
    (POSITIONS_OF(bits, 1) | POSITIONS_OF(bits, 2) | POSITIONS_OF(bits, 3) | \
     POSITIONS_OF(bits, 4) | POSITIONS_OF(bits, 5) | POSITIONS_OF(bits, 6) | \
     POSITIONS_OF(bits, 7))
#define FOUR(f, n) f(4 * (n)), f(4 * (n) + 1), f(4 * (n) + 2), f(4 * (n) + 3)
#define SIXTEEN(f, n) \
    FOUR(f, 4 * (n)), FOUR(f, 4 * (n) + 1), FOUR(f, 4 * (n) + 2), FOUR(f, 4 * (n) + 3)
#define SIXTY_FOUR(f, n) \
    SIXTEEN(f, 4 * (n)), SIXTEEN(f, 4 * (n) + 1), SIXTEEN(f, 4 * (n) + 2), SIXTEEN(f, 4 * (n) + 3)
static const uint64_t positions[256] = {SIXTY_FOUR(POSITIONS, 0), SIXTY_FOUR(POSITIONS, 1),
                                        SIXTY_FOUR(POSITIONS, 2), SIXTY_FOUR(POSITIONS, 3)};

PL_INLINE void store_positions(const uint8_t *set, uint32_t first, uint32_t *restrict out)
{
#if PL_AVX2
    __m256i wide = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)set));
    _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(wide, _mm256_set1_epi32((int)first)));
#else
    for (size_t i = 0; i < 8; i++)
        out[i] = first + set[i];
#endif
}

#if PL_AVX2
/* `length` is a multiple of 64. */
PL_AVX512 static size_t select_avx512(const uint8_t *mask, size_t length, uint32_t *rows)
{
    size_t count = 0;
    for (size_t row = 0; row < length; row += VECTOR) {
        __m512i flags = _mm512_loadu_si512(mask + row), first = _mm512_set1_epi32((int)row);
        __mmask64 set = _mm512_test_epi8_mask(flags, flags);
        __m512i found = _mm512_mask_compress_epi8(flags, set, pl_byte_positions());
        size_t more = (size_t)__builtin_popcountll(set);
        uint32_t *to = rows + count;
        _mm512_storeu_si512(
            to, _mm512_add_epi32(first, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(found))));
#pragma GCC unroll 3
        for (size_t part = 1; more > 16 && part < 4; part++) {
            found = _mm512_alignr_epi32(found, found, 4);
            _mm512_storeu_si512(
                to + 16 * part,
                _mm512_add_epi32(first, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(found))));
        }
        count += more;
    }
    return count;
}
#endif

size_t PL_SIMD(pl_select)(const uint8_t *mask, size_t length, uint32_t *restrict rows)
{
    size_t count = 0, row = 0;
#if PL_AVX2
    if (pl_has_avx512())
        count = select_avx512(mask, row = length - length % VECTOR, rows);
#endif
    for (; row + 32 <= length; row += 32) {
        uint64_t words[4];
        memcpy(words, mask + row, sizeof words);
        if (!(words[0] | words[1] | words[2] | words[3]))
            continue;
        for (size_t word = 0; word < 4; word++) {
            /* One multiplication packs the eight bytes into bits, and another counts them. */
            const uint8_t *set =
                (const uint8_t *)&positions[words[word] * 0x0102040810204080 >> 56];
            store_positions(set, (uint32_t)(row + 8 * word), rows + count);
            count += words[word] * 0x0101010101010101 >> 56;
        }
    }
    for (; row < length; row++) {
        rows[count] = (uint32_t)row;
        count += mask[row];
    }
    return count;
}
