/* The hash of keys, inlined into the loops that take one for each row. */
#pragma once

#include "base/cpu.h"
#include "column/text.h"

/* Folds two more words into `hash`. The high bits are the strongest. */
PL_INLINE uint64_t pl_mix(uint64_t hash, uint64_t first, uint64_t second)
{
    unsigned __int128 product =
        (unsigned __int128)(hash ^ first) * (second ^ UINT64_C(0x9e3779b97f4a7c15));
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * UINT64_C(0xd6e8feb86659fd93);
}

#define PL_HASH_SEED UINT64_C(0xa0761d6478bd642f)

/* What stands for the pointer of a long text: the characters after those that its first word has.
 */
static inline uint64_t pl_hash_long_text(const pl_text *text)
{
    uint64_t hash = PL_HASH_SEED, words[2];
    size_t length = text->length;
    for (size_t at = sizeof text->prefix; at + sizeof words < length; at += sizeof words) {
        memcpy(words, text->pointer + at, sizeof words);
        hash = pl_mix(hash, words[0], words[1]);
    }
    memcpy(&words[0], text->pointer + PL_MAX(length, sizeof words) - sizeof words, 8);
    memcpy(&words[1], text->pointer + length - 8, 8);
    return pl_mix(hash, words[0], words[1]);
}
