#include "exchange/keys.h"

#include <math.h>

#include "exchange/numbers.h"
#include "kernel/hash.h"

/* What stands for a missing element in a word that holds at most 32 bits of its own. */
static const uint64_t MISSING_NARROW = UINT64_C(1) << 32;
/* Empty text is padded with zeros, so no real text looks like this. */
static const pl_text MISSING_TEXT = {.words = {0, 1}};

bool pl_is_key_type(const plait_type *type)
{
    return pl_stores_integers(type) || pl_is_textual(type) || type->id == PLAIT_FLOAT32 ||
           type->id == PLAIT_FLOAT64 || type->id == PLAIT_DECIMAL;
}

static void drop_layout(void *self)
{
    pl_key_layout *layout = self;
    pl_release(layout->types);
    pl_free(layout->fields);
}

plait_status pl_key_layout_new(const plait_value *types, const pl_run *run, pl_key_layout **out,
                               plait_error *err)
{
    PL_AUTO pl_key_layout *layout = NULL;
    PL_TRY(PL_REF_NEW(&layout, drop_layout, err));
    PL_TRY(PL_NEW(&layout->fields, types->count, err));
    layout->types = pl_retain(types);
    layout->width = types->count;
    layout->colliding = run->colliding_hash;
    for (size_t i = 0; i < types->count; i++) {
        const plait_type *type = (plait_type *)types->items[i];
        if (!pl_is_key_type(type))
            return pl_fail(err, PLAIT_TYPE, "%s values cannot be keys", type->name);
        layout->fields[i] = (pl_key_field){type, (uint32_t)layout->words};
        layout->words += PL_CEIL_DIV(type->width, 8);
    }
    size_t bits = 64 * layout->words;
    for (pl_key_field *field = layout->fields; field < layout->fields + layout->width; field++)
        if (field->type->width >= 8 && !pl_is_textual(field->type) && !pl_is_float(field->type))
            field->flag = (uint32_t)bits++;
    layout->has_flags = bits > 64 * layout->words;
    layout->words = PL_CEIL_DIV(bits, 64);
    if (layout->words > PL_KEY_BLOCK_WORDS)
        return pl_fail(err, PLAIT_UNSUPPORTED, "%zu columns are too many for a key", types->count);
    layout->block_rows = PL_MIN(PL_KEY_BLOCK_ROWS, PL_KEY_BLOCK_WORDS / PL_MAX(layout->words, 1));
    *out = PL_MOVE(layout);
    return PLAIT_OK;
}

/* One column's part in packing a block. */
typedef struct packing {
    const void *data;
    const uint8_t *valid;
    const uint32_t *positions; /* of the block's rows in those */
    size_t count, stride;
    uint64_t *words; /* of this field in the first key */
    uint64_t *hashes;
} packing;

PL_INLINE bool is_missing(packing p, size_t i)
{
    return p.valid && !p.valid[p.positions[i]];
}

PL_INLINE void pack_narrow(packing p, size_t width)
{
    const char *data = p.data;
    for (size_t i = 0; i < p.count; i++) {
        uint64_t word = 0;
        memcpy(&word, data + p.positions[i] * width, width);
        word = is_missing(p, i) ? MISSING_NARROW : word;
        p.words[i * p.stride] = word;
        p.hashes[i] = pl_mix(p.hashes[i], word, 0);
    }
}

PL_INLINE void pack_wide(packing p, size_t words, size_t flag)
{
    const uint64_t *data = p.data;
    for (size_t i = 0; i < p.count; i++) {
        bool missing = is_missing(p, i);
        for (size_t w = 0; w < words; w++) {
            uint64_t word = missing ? 0 : data[p.positions[i] * words + w];
            p.words[i * p.stride + w] = word;
            p.hashes[i] = pl_mix(p.hashes[i], word, 0);
        }
        if (missing)
            p.words[i * p.stride + flag / 64] |= UINT64_C(1) << flag % 64;
    }
}

PL_INLINE void pack_reals(packing p, bool single)
{
    const float *singles = p.data;
    const double *doubles = p.data;
    for (size_t i = 0; i < p.count; i++) {
        double value = single ? singles[p.positions[i]] : doubles[p.positions[i]];
        value = isnan(value) || is_missing(p, i) ? NAN : value + 0.0;
        memcpy(&p.words[i * p.stride], &value, sizeof value);
        p.hashes[i] = pl_mix(p.hashes[i], p.words[i * p.stride], 0);
    }
}

/* Returns whether any is long. */
PL_INLINE bool pack_texts(packing p)
{
    const pl_text *texts = p.data;
    bool any_long = false;
    for (size_t i = 0; i < p.count; i++) {
        const pl_text *text = is_missing(p, i) ? &MISSING_TEXT : &texts[p.positions[i]];
        uint64_t first = text->words[0], rest = text->words[1];
        p.words[i * p.stride] = first, p.words[i * p.stride + 1] = rest;
        if ((uint32_t)first > PL_TEXT_INLINE) {
            rest = pl_hash_long_text(text);
            any_long = true;
        }
        p.hashes[i] = pl_mix(p.hashes[i], first, rest);
    }
    return any_long;
}

PL_INLINE void pack_field(const pl_key_field *field, packing p, pl_key_block *block)
{
    size_t flag = field->flag - 64 * (size_t)field->word;
    if (pl_is_textual(field->type))
        block->has_long_text |= pack_texts(p);
    else if (pl_is_float(field->type))
        pack_reals(p, field->type->id == PLAIT_FLOAT32);
    else if (field->type->width == 1)
        pack_narrow(p, 1);
    else if (field->type->width == 2)
        pack_narrow(p, 2);
    else if (field->type->width == 4)
        pack_narrow(p, 4);
    else if (field->type->width == 8)
        pack_wide(p, 1, flag);
    else
        pack_wide(p, 2, flag);
}

void pl_keys_pack(const pl_key_layout *layout, pl_vec *const *columns, const uint32_t *rows,
                  size_t first, size_t count, pl_key_block *block)
{
    uint32_t range[PL_KEY_BLOCK_ROWS], located[PL_KEY_BLOCK_ROWS];
    for (uint32_t i = 0; i < PL_KEY_BLOCK_ROWS; i++)
        range[i] = (uint32_t)first + i;
    rows = rows ? rows + first : range;
    if (layout->has_flags)
        memset(block->words, 0, count * layout->words * sizeof *block->words);
    memset(block->hashes, 0x5a, count * sizeof *block->hashes);
    block->has_long_text = block->may_have_gaps = false;
    for (size_t k = 0; k < layout->width; k++) {
        const pl_key_field *field = &layout->fields[k];
        const pl_vec *vec = columns[k];
        const pl_vec *flat = vec->encoding == PL_FLAT ? vec : vec->entries;
        packing p = {flat->data,   NULL, rows, count, layout->words, block->words + field->word,
                     block->hashes};
        if (vec->encoding == PL_CONSTANT)
            p.positions = memset(located, 0, sizeof located);
        else if (vec->encoding == PL_DICTIONARY && rows == range)
            p.positions = vec->codes + first;
        else if (vec->encoding == PL_DICTIONARY) {
            for (size_t i = 0; i < count; i++)
                located[i] = vec->codes[rows[i]];
            p.positions = located;
        }
        if (flat->valid) {
            block->may_have_gaps = true;
            p.valid = flat->valid;
            pack_field(field, p, block);
        } else {
            pack_field(field, p, block); /* with no test for each row */
        }
    }
    if (layout->colliding)
        memset(block->hashes, 0, count * sizeof *block->hashes);
}

bool pl_keys_equal(const pl_key_layout *layout, const uint64_t *a, const uint64_t *b)
{
    size_t word = 0;
    for (const pl_key_field *field = layout->fields; field < layout->fields + layout->width;
         field++) {
        if (!pl_is_textual(field->type))
            continue;
        for (; word < field->word; word++)
            if (a[word] != b[word])
                return false;
        if (!pl_text_equal((const pl_text *)(a + word), (const pl_text *)(b + word)))
            return false;
        word += 2;
    }
    for (; word < layout->words; word++)
        if (a[word] != b[word])
            return false;
    return true;
}

PL_INLINE bool key_lacks(const pl_key_field *field, const uint64_t *key)
{
    const uint64_t *words = key + field->word;
    if (field->flag)
        return key[field->flag / 64] >> field->flag % 64 & 1;
    if (pl_is_textual(field->type))
        return words[0] == MISSING_TEXT.words[0] && words[1] == MISSING_TEXT.words[1];
    if (pl_is_float(field->type))
        return isnan(*(const double *)words);
    return words[0] == MISSING_NARROW;
}

plait_status pl_keys_unpack(const pl_key_layout *layout, size_t field, const uint64_t *keys,
                            size_t count, bool may_have_gaps, const pl_heap *heap, pl_vec **out,
                            plait_error *err)
{
    const pl_key_field at = layout->fields[field];
    size_t stride = layout->words, width = at.type->width;
    const uint64_t *from = count ? keys + at.word : NULL;
    PL_AUTO pl_vec *vec = NULL;
    PL_TRY(pl_vec_new(at.type, count, &vec, err));
    if (at.type->id == PLAIT_FLOAT32)
        for (size_t i = 0; i < count; i++)
            ((float *)vec->data)[i] = (float)*(const double *)(from + i * stride);
    else if (width == 16)
        for (size_t i = 0; i < count; i++)
            memcpy((char *)vec->data + i * 16, from + i * stride, 16);
    else /* each word overwrites the excess of the one before, and the last runs into padding */
        for (size_t i = 0; i < count; i++)
            memcpy((char *)vec->data + i * width, from + i * stride, 8);
    if (pl_is_textual(at.type))
        vec->heap = pl_retain(heap);

    bool needs_valid = pl_is_float(at.type) ? !pl_uses_nan(at.type) : may_have_gaps;
    for (size_t i = 0; i < count && needs_valid; i++) {
        if (!key_lacks(&at, keys + i * stride))
            continue;
        if (!vec->valid)
            PL_TRY(pl_vec_own_valid(vec, err));
        vec->valid[i] = 0;
        memset((char *)vec->data + i * width, 0, width);
    }
    *out = PL_MOVE(vec);
    return PLAIT_OK;
}
