#include "kernel/sieve.h"
#include "kernel/hash.h"

enum { TEXT_WIDTH = sizeof(pl_text) };

PL_INLINE int64_t integer_at(const void *data, size_t width, size_t row)
{
    return width == 4 ? ((const int32_t *)data)[row] : ((const int64_t *)data)[row];
}

/* Long text counts by its length, its start and its end. */
PL_INLINE uint64_t hash_at(const void *data, size_t width, size_t row)
{
    uint64_t first = 0, second;
    if (width == TEXT_WIDTH) {
        const pl_text *text = (const pl_text *)data + row;
        first = text->words[0];
        second = text->words[1];
        if (text->length > PL_TEXT_INLINE)
            memcpy(&second, text->pointer + text->length - sizeof second, sizeof second);
    } else {
        second = (uint64_t)integer_at(data, width, row);
    }
    return pl_mix(PL_HASH_SEED, first, second);
}

/* A key sets three bits of one word. */
PL_INLINE uint64_t bits_of(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 20 & 63) | UINT64_C(1) << (hash >> 26 & 63) |
           UINT64_C(1) << (hash >> 32 & 63);
}

PL_INLINE size_t word_offset(uint32_t hash_bits, uint64_t hash)
{
    return (hash >> (64 - hash_bits)) * sizeof(uint64_t);
}

/* A bitmap has this many bits, and then one that is never set. */
static uint64_t span_of(const pl_sieve *sieve)
{
    return sieve->min > sieve->max ? 0 : (uint64_t)sieve->max - (uint64_t)sieve->min + 1;
}

PL_INLINE void widen(pl_sieve *sieve, const pl_vec *keys, size_t width)
{
    int64_t min = sieve->min, max = sieve->max;
    const uint8_t *valid = keys->valid;
    for (size_t i = 0; i < keys->length; i++) {
        int64_t value = integer_at(keys->data, width, i);
        bool present = !valid || valid[i];
        min = present && value < min ? value : min;
        max = present && value > max ? value : max;
    }
    sieve->min = min;
    sieve->max = max;
}

void PL_SIMD(pl_sieve_widen)(pl_sieve *sieve, const pl_vec *keys)
{
    sieve->has_missing |= keys->valid && memchr(keys->valid, 0, keys->length);
    if (keys->type->width == 4)
        widen(sieve, keys, 4);
    else if (keys->type->width == 8)
        widen(sieve, keys, 8);
}

size_t PL_SIMD(pl_sieve_choose)(pl_sieve *sieve, const plait_type *type, size_t keys)
{
    enum { BITMAP_BITS_PER_KEY = 256, FREE_BITMAP_BITS = 1 << 20, KEYS_PER_WORD = 4 };
    uint64_t width = sieve->min > sieve->max ? 0 : (uint64_t)sieve->max - (uint64_t)sieve->min;
    if (!pl_is_textual(type) &&
        width < PL_MIN(BITMAP_BITS_PER_KEY * keys + FREE_BITMAP_BITS, (size_t)INT32_MAX))
        return span_of(sieve) / 8 + 1;
    for (sieve->hash_bits = 6; (size_t)KEYS_PER_WORD << sieve->hash_bits < keys;)
        sieve->hash_bits++;
    return sizeof(uint64_t) << sieve->hash_bits;
}

PL_INLINE void add(pl_sieve sieve, uint8_t *bits, const pl_vec *keys, size_t width)
{
    const void *data = keys->data;
    const uint8_t *valid = keys->valid;
    for (size_t i = 0, count = keys->length; i < count; i++) {
        if (valid && !valid[i])
            continue;
        if (sieve.hash_bits) {
            uint64_t hash = hash_at(data, width, i), word;
            memcpy(&word, bits + word_offset(sieve.hash_bits, hash), sizeof word);
            word |= bits_of(hash);
            memcpy(bits + word_offset(sieve.hash_bits, hash), &word, sizeof word);
        } else {
            uint64_t bit = (uint64_t)integer_at(data, width, i) - (uint64_t)sieve.min;
            bits[bit / 8] |= 1 << bit % 8;
        }
    }
}

void PL_SIMD(pl_sieve_add)(const pl_sieve *sieve, uint8_t *bits, const pl_vec *keys)
{
    if (keys->type->width == 4)
        add(*sieve, bits, keys, 4);
    else if (keys->type->width == 8)
        add(*sieve, bits, keys, 8);
    else
        add(*sieve, bits, keys, TEXT_WIDTH);
}

PL_INLINE void test_bitmap(pl_sieve sieve, const uint8_t *bits, const void *data, size_t count,
                           size_t width, uint8_t *restrict passes)
{
    uint64_t span = span_of(&sieve);
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (uint64_t)integer_at(data, width, i) - (uint64_t)sieve.min;
        uint32_t word;
        bit = PL_MIN(bit, span);
        memcpy(&word, bits + bit / 32 * sizeof word, sizeof word);
        passes[i] = word >> bit % 32 & 1;
    }
}

PL_INLINE void test(pl_sieve sieve, const uint8_t *bits, const void *data, size_t count,
                    size_t width, uint8_t *restrict passes)
{
    if (!sieve.hash_bits && width != TEXT_WIDTH)
        test_bitmap(sieve, bits, data, count, width, passes);
    for (size_t i = 0; sieve.hash_bits && i < count; i++) {
        uint64_t hash = hash_at(data, width, i), word;
        memcpy(&word, bits + word_offset(sieve.hash_bits, hash), sizeof word);
        passes[i] = !(bits_of(hash) & ~word);
    }
}

void PL_SIMD(pl_sieve_test)(const pl_sieve *sieve, const uint8_t *bits, const pl_vec *vec,
                            uint8_t *passes)
{
    if (vec->type->width == 4)
        test(*sieve, bits, vec->data, vec->length, 4, passes);
    else if (vec->type->width == 8)
        test(*sieve, bits, vec->data, vec->length, 8, passes);
    else
        test(*sieve, bits, vec->data, vec->length, TEXT_WIDTH, passes);
    const uint8_t *valid = vec->valid, if_missing = sieve->has_missing != 0;
    for (size_t i = 0, count = vec->length; valid && i < count; i++)
        passes[i] = valid[i] ? passes[i] : if_missing;
}

bool PL_SIMD(pl_sieve_overlaps)(const pl_sieve *sieve, const uint8_t *bits, int64_t low,
                                int64_t high)
{
    low = PL_MAX(low, sieve->min);
    high = PL_MIN(high, sieve->max);
    if (low > high || sieve->hash_bits)
        return low <= high;
    for (int64_t byte = (low - sieve->min) / 8; byte <= (high - sieve->min) / 8; byte++)
        if (bits[byte])
            return true;
    return false;
}
