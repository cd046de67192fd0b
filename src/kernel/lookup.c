/* Every element reduces to 64 bits: itself if it is that narrow, and otherwise its hash. A sparse
 * open table maps those to positions, so that most probes end at their first slot. */
#include "kernel/lookup.h"

#include "kernel/cast.h"
#include "kernel/compare.h"
#include "kernel/hash.h"

enum {
    BLOCK = 256,       /* elements reduced at a time */
    MAX_SPAN = 1 << 18 /* integers this close together get a byte each */
};

typedef struct slot {
    uint64_t bits;
    int32_t position; /* -1 if the slot is free */
} slot;

struct pl_lookup {
    pl_ref ref;
    pl_vec *keys;
    slot *slots;
    unsigned shift; /* leaves a slot's number in a product's top bits */
    size_t last_slot;
    uint8_t *members; /* for the integers from `lowest` on, and a 0 at `span`; may be NULL */
    int32_t *places;  /* likewise, their positions or -1; NULL unless they fit a cache */
    uint64_t lowest, span;
};

static void reduce(const pl_vec *vec, size_t first, size_t count, uint64_t *bits)
{
    const void *data = (const char *)vec->data + first * vec->type->width;
    plait_type_id id = pl_stored_as(vec->type);
    if (vec->type->width > sizeof *bits) {
        const pl_text *wide = data;
        for (size_t i = 0; i < count; i++)
            bits[i] = pl_mix(PL_HASH_SEED, wide[i].words[0],
                             id == PLAIT_TEXT && wide[i].length > PL_TEXT_INLINE
                                 ? pl_hash_long_text(&wide[i])
                                 : wide[i].words[1]);
    } else if (pl_is_float(vec->type)) {
        PL_DISPATCH(pl_cast)(id, PLAIT_FLOAT64, count, data, bits);
        for (size_t i = 0; i < count; i++)
            bits[i] = bits[i] << 1 ? bits[i] : 0;
    } else {
        PL_DISPATCH(pl_cast)(id, PLAIT_UINT64, count, data, bits);
    }
}

PL_INLINE bool same_wide(const pl_vec *keys, size_t key, const pl_vec *vec, size_t row)
{
    const pl_text *a = (const pl_text *)keys->data + key, *b = (const pl_text *)vec->data + row;
    return pl_is_textual(keys->type) ? pl_text_equal(a, b) : memcmp(a, b, sizeof *a) == 0;
}

/* The slot that holds the element, or the free one where it belongs. */
PL_INLINE slot *probe(const pl_lookup *lookup, uint64_t bits, bool wide, const pl_vec *vec,
                      size_t row)
{
    size_t at = ((bits ^ bits >> 32) * 0x9E3779B97F4A7C15) >> lookup->shift;
    for (;; at = (at + 1) & lookup->last_slot) {
        slot *candidate = &lookup->slots[at];
        /* One branch for hits and misses alike, since they come in no order. */
        uint64_t collides = (candidate->bits ^ bits) & ~(int64_t)(candidate->position >> 31);
        if (PL_UNLIKELY(collides))
            continue;
        if (!wide || candidate->position < 0 ||
            same_wide(lookup->keys, (size_t)candidate->position, vec, row))
            return candidate;
    }
}

static void destroy(void *self)
{
    pl_lookup *lookup = self;
    pl_release(lookup->keys);
    pl_free(lookup->slots);
    pl_free(lookup->members);
    pl_free(lookup->places);
}

static plait_status add_members(pl_lookup *lookup, plait_error *err)
{
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (size_t at = 0; at <= lookup->last_slot; at++) {
        if (lookup->slots[at].position >= 0) {
            lowest = PL_MIN(lowest, (int64_t)lookup->slots[at].bits);
            highest = PL_MAX(highest, (int64_t)lookup->slots[at].bits);
        }
    }
    if (lowest > highest || (uint64_t)highest - (uint64_t)lowest >= MAX_SPAN)
        return PLAIT_OK;
    lookup->lowest = (uint64_t)lowest;
    lookup->span = (uint64_t)(highest - lowest) + 1;
    PL_TRY(PL_NEW(&lookup->members, lookup->span + 1, err));
    for (size_t at = 0; at <= lookup->last_slot; at++)
        if (lookup->slots[at].position >= 0)
            lookup->members[lookup->slots[at].bits - lookup->lowest] = 1;
    if (lookup->span > MAX_SPAN / sizeof *lookup->places)
        return PLAIT_OK;
    PL_TRY(PL_ALLOC(&lookup->places, lookup->span + 1, err));
    memset(lookup->places, 0xFF, (lookup->span + 1) * sizeof *lookup->places);
    for (const slot *at = lookup->slots; at <= lookup->slots + lookup->last_slot; at++)
        if (at->position >= 0)
            lookup->places[at->bits - lookup->lowest] = at->position;
    return PLAIT_OK;
}

plait_status pl_lookup_new(const pl_vec *keys, pl_lookup **out, plait_error *err)
{
    if (keys->length > INT32_MAX)
        return pl_fail(err, PLAIT_OVERFLOW, "%zu values are too many to search", keys->length);
    PL_AUTO pl_lookup *lookup = NULL;
    PL_TRY(PL_REF_NEW(&lookup, destroy, err));
    lookup->keys = pl_retain(keys);
    size_t wanted = PL_MAX(2 * keys->length, PL_MIN(32 * keys->length + 32, (size_t)1 << 15));
    lookup->shift = (unsigned)__builtin_clzll(wanted - 1);
    lookup->last_slot = UINT64_MAX >> lookup->shift;
    PL_TRY(PL_ALLOC(&lookup->slots, lookup->last_slot + 1, err));
    memset(lookup->slots, 0xFF, (lookup->last_slot + 1) * sizeof(slot));

    bool wide = keys->type->width > sizeof(uint64_t);
    for (size_t row = 0; row < keys->length; row++) {
        if (pl_vec_is_missing(keys, row))
            continue;
        uint64_t bits;
        reduce(keys, row, 1, &bits);
        slot *place = probe(lookup, bits, wide, keys, row);
        if (place->position < 0)
            *place = (slot){bits, (int32_t)row};
    }
    if (!wide && !pl_is_float(keys->type))
        PL_TRY(add_members(lookup, err));
    *out = PL_MOVE(lookup);
    return PLAIT_OK;
}

static void find_block(const pl_lookup *shared, const pl_vec *vec, size_t first, size_t count,
                       int32_t *positions)
{
    const pl_lookup lookup = *shared;
    uint64_t bits[BLOCK];
    reduce(vec, first, count, bits);
    if (lookup.places) {
        for (size_t i = 0; i < count; i++)
            positions[i] = lookup.places[PL_MIN(bits[i] - lookup.lowest, lookup.span)];
        return;
    }
    for (size_t i = 0; i < count; i++)
        positions[i] = probe(&lookup, bits[i], false, vec, first + i)->position;
    if (vec->type->width <= sizeof *bits)
        return;
    /* So far only hashes matched. Listing the hits first spares a branch that none can predict. */
    uint16_t hits[BLOCK];
    size_t hit_count = 0;
    for (size_t i = 0; i < count; i++) {
        hits[hit_count] = (uint16_t)i;
        hit_count += positions[i] >= 0;
    }
    for (size_t hit = 0; hit < hit_count; hit++) {
        size_t i = hits[hit];
        if (PL_UNLIKELY(!same_wide(lookup.keys, (size_t)positions[i], vec, first + i)))
            positions[i] = probe(&lookup, bits[i], true, vec, first + i)->position;
    }
}

void pl_lookup_find(const pl_lookup *lookup, const pl_vec *vec, int32_t *positions)
{
    for (size_t first = 0; first < vec->length; first += BLOCK)
        find_block(lookup, vec, first, PL_MIN(vec->length - first, (size_t)BLOCK),
                   positions + first);
}

static void contains_block(const pl_lookup *lookup, const pl_vec *vec, size_t first, size_t count,
                           uint8_t *found)
{
    const pl_vec *keys = lookup->keys;
    size_t width = vec->type->width;
    bool few = keys->length * width <= PL_FEW_WORDS * sizeof(uint64_t) && !keys->valid;
    if (few && keys->length > 1 && width == sizeof(uint64_t) && !pl_is_float(vec->type)) {
        uint64_t words[PL_FEW_WORDS];
        for (size_t i = 0; i < PL_FEW_WORDS; i++)
            words[i] = ((const uint64_t *)keys->data)[PL_MIN(i, keys->length - 1)];
        PL_DISPATCH(pl_equals_any)(count, (const uint64_t *)vec->data + first, words, found);
    } else if (few) {
        uint8_t any[BLOCK] = {0}, equal[BLOCK] = {0};
        for (size_t key = 0; key < keys->length; key++) {
            PL_DISPATCH(pl_compare)
            (PL_EQ, vec->type, count, (const char *)vec->data + first * width,
             (const char *)keys->data + key * width, PL_RIGHT_FIXED, equal);
            for (size_t i = 0; i < BLOCK; i++)
                any[i] |= equal[i];
        }
        memcpy(found, any, count);
    } else if (lookup->members) {
        const uint8_t *members = lookup->members;
        uint64_t bits[BLOCK], lowest = lookup->lowest, span = lookup->span;
        reduce(vec, first, count, bits);
        for (size_t i = 0; i < count; i++)
            found[i] = members[PL_MIN(bits[i] - lowest, span)];
    } else {
        int32_t positions[BLOCK];
        find_block(lookup, vec, first, count, positions);
        for (size_t i = 0; i < count; i++)
            found[i] = positions[i] >= 0;
    }
}

void pl_lookup_contains(const pl_lookup *lookup, const pl_vec *vec, uint8_t *found)
{
    for (size_t first = 0; first < vec->length; first += BLOCK)
        contains_block(lookup, vec, first, PL_MIN(vec->length - first, (size_t)BLOCK),
                       found + first);
}
