/* Open addressing with linear probing, at most half full. A slot holds enough of the hash to be
 * placed again without its key, and to pass over nearly every other key without reading it.
 *
 * Probing starts at a bucket of four slots, which nearly always settles the matter. A block of keys
 * goes through each step together, with no branch on what it finds, so that cache misses overlap.
 * The few keys left in doubt, and new ones, then go one by one. */
#include "exchange/key_table.h"

#include "sched/parallel.h"

enum {
    BUCKET = 4,
    AHEAD = 32,
    FIRST_SLOTS = 64,
    CACHED_SLOTS = 1 << 14, /* larger tables are worth prefetching */
    SPARSE_SLOTS = 1 << 13, /* smaller ones are kept a quarter full, so that buckets rarely spill */
};

static void drop_table(void *self)
{
    pl_key_table *table = self;
    pl_release(table->layout);
    pl_release(table->heap);
    pl_free(table->keys);
    pl_free(table->slots);
}

plait_status pl_key_table_new(const pl_key_layout *layout, pl_key_table **out, plait_error *err)
{
    PL_AUTO pl_key_table *table = NULL;
    PL_TRY(PL_REF_NEW(&table, drop_table, err));
    table->layout = pl_retain(layout);
    PL_TRY(pl_heap_new(&table->heap, err));
    PL_TRY(pl_key_table_reserve(table, 1, err));
    *out = PL_MOVE(table);
    return PLAIT_OK;
}

PL_INLINE size_t bucket_of(uint64_t tag, size_t slot_count)
{
    return tag & (slot_count - BUCKET);
}

/* A bucket fills from its start. */
PL_INLINE size_t slots_used(const uint64_t *bucket, size_t most)
{
    size_t used = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < most; i++)
        used += bucket[i] != 0;
    return used;
}

plait_status pl_key_table_reserve(pl_key_table *table, size_t count, plait_error *err)
{
    if (count > INT32_MAX)
        return pl_fail(err, PLAIT_OVERFLOW, "one hash table cannot hold %zu keys", count);
    PL_TRY(PL_RESERVE(&table->keys, count * table->layout->words + 1, err));
    size_t slot_count = PL_MAX(table->slot_count, FIRST_SLOTS);
    while (slot_count < count * (slot_count < SPARSE_SLOTS ? 4 : 2))
        slot_count *= 2;
    if (slot_count == table->slot_count)
        return PLAIT_OK;

    uint64_t *slots = NULL;
    PL_TRY(PL_NEW(&slots, slot_count, err));
    size_t filled = 0;
    for (size_t i = 0; i < table->slot_count; i++) { /* without a branch that would be a toss-up */
        uint64_t slot = table->slots[i];
        table->slots[filled] = slot;
        filled += slot != 0;
    }
    for (size_t i = 0; i < filled; i++) {
        uint64_t slot = table->slots[i];
        size_t at = bucket_of(slot >> 32, slot_count);
        at += slots_used(slots + at, BUCKET - 1);
        while (slots[at])
            at = (at + 1) & (slot_count - 1);
        slots[at] = slot;
    }
    pl_free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    return PLAIT_OK;
}

/* The top bits of a hash choose a partition and the bottom ones are weak, so take the middle. */
PL_INLINE uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)(hash >> 24 ^ hash >> 44);
}

/* One more than the number of a key in the bucket that has this tag, or 0. */
PL_INLINE uint32_t likely_number(const uint64_t *bucket, uint32_t tag)
{
    typedef int32_t halves __attribute__((vector_size(16)));
    halves low, high;
    memcpy(&low, bucket, sizeof low), memcpy(&high, bucket + 2, sizeof high);
    low &= (halves){low[1], low[1], low[3], low[3]} == (int32_t)tag;
    high &= (halves){high[1], high[1], high[3], high[3]} == (int32_t)tag;
    low |= high & (low == 0);
    return (uint32_t)PL_MAX(low[0], low[2]);
}

PL_INLINE bool same_words(const uint64_t *a, const uint64_t *b, size_t words)
{
    uint64_t difference = 0;
    for (size_t w = 0; w < words; w++)
        difference |= a[w] ^ b[w];
    return !difference;
}

PL_INLINE uint32_t probe_one(pl_key_table *table, const pl_key_block *block, size_t row,
                             size_t words, bool adding)
{
    uint64_t *slots = table->slots, *keys = table->keys, tag = tag_of(block->hashes[row]);
    const uint64_t *key = block->words + row * words;
    size_t at = bucket_of(tag, table->slot_count);
    if (!likely_number(slots + at, (uint32_t)tag))
        at += slots_used(slots + at, BUCKET - 1);
    for (uint64_t slot; (slot = slots[at]); at = (at + 1) & (table->slot_count - 1)) {
        uint32_t id = (uint32_t)slot - 1;
        if (slot >> 32 == tag &&
            (same_words(keys + id * words, key, words) ||
             (block->has_long_text && pl_keys_equal(table->layout, keys + id * words, key))))
            return id;
    }
    if (!adding)
        return PL_NO_ROW;
    size_t id = table->count++;
    for (size_t w = 0; w < words; w++)
        keys[id * words + w] = key[w];
    slots[at] = tag << 32 | (id + 1);
    return (uint32_t)id;
}

/* Inlined, since compilers drop a call that only prefetches. */
PL_INLINE void fetch_text(const pl_key_table *table, uint32_t id)
{
    const pl_key_layout *layout = table->layout;
    for (size_t k = 0; id != PL_NO_ROW && k < layout->width; k++) {
        const pl_text *text =
            (pl_text *)(table->keys + id * layout->words + layout->fields[k].word);
        if (pl_is_textual(layout->fields[k].type) && text->length > PL_TEXT_INLINE) {
            __builtin_prefetch(text->pointer);
            __builtin_prefetch(text->pointer + text->length - 1);
        }
    }
}

/* While most keys are new, the steps that find old ones would settle nothing. */
PL_INLINE void insert_block(pl_key_table *table, const pl_key_block *block, size_t count,
                            size_t words, uint32_t *restrict ids)
{
    pl_key_table own = *table; /* which stores to slots and keys cannot change */
    size_t fetched = own.slot_count > CACHED_SLOTS ? 0 : count;
    for (size_t i = 0; i < count; i++) {
        for (; fetched < PL_MIN(i + AHEAD, count); fetched++)
            __builtin_prefetch(own.slots +
                               bucket_of(tag_of(block->hashes[fetched]), own.slot_count));
        ids[i] = probe_one(&own, block, i, words, true);
    }
    table->count = own.count;
}

PL_INLINE void probe_block(pl_key_table *table, const pl_key_block *block, size_t count,
                           size_t words, bool adding, uint32_t *restrict ids)
{
    const uint64_t *slots = table->slots, *keys = table->keys;
    size_t slot_count = table->slot_count, doubts = 0;
    if (adding && table->filling) {
        insert_block(table, block, count, words, ids);
        return;
    }
    bool known = table->count > 0;
    bool far = slot_count > CACHED_SLOTS;
    uint8_t doubtful[PL_KEY_BLOCK_ROWS + 1], spilt[PL_KEY_BLOCK_ROWS];
    for (size_t i = 0; far && i < PL_MIN(count, AHEAD); i++)
        __builtin_prefetch(slots + bucket_of(tag_of(block->hashes[i]), slot_count));
    for (size_t i = 0; i < count; i++) {
        if (far && i + AHEAD < count)
            __builtin_prefetch(slots + bucket_of(tag_of(block->hashes[i + AHEAD]), slot_count));
        uint32_t tag = tag_of(block->hashes[i]);
        const uint64_t *bucket = slots + bucket_of(tag, slot_count);
        uint32_t number = ids[i] = likely_number(bucket, tag);
        spilt[i] = adding || bucket[BUCKET - 1];
        if (i < AHEAD)
            __builtin_prefetch(keys + (number - (number > 0)) * words);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t number = ids[i]--, later = far && i + AHEAD < count ? ids[i + AHEAD] : 0;
        __builtin_prefetch(keys + (later - (later > 0)) * words);
        bool found = number > 0;
        bool same =
            known && same_words(keys + (number - found) * words, block->words + i * words, words);
        doubtful[doubts] = (uint8_t)i;
        doubts += (found & !same) | (spilt[i] > found);
    }
    for (size_t i = 0; i < doubts; i++) {
        if (far && block->has_long_text && i + AHEAD / 4 < doubts)
            fetch_text(table, ids[doubtful[i + AHEAD / 4]]);
        ids[doubtful[i]] = probe_one(table, block, doubtful[i], words, adding);
    }
}

PL_INLINE void probe(pl_key_table *table, const pl_key_block *block, size_t count, bool adding,
                     uint32_t *ids)
{
    size_t words = table->layout->words;
    if (words == 1)
        probe_block(table, block, count, 1, adding, ids);
    else if (words == 2)
        probe_block(table, block, count, 2, adding, ids);
    else if (words == 3)
        probe_block(table, block, count, 3, adding, ids);
    else
        probe_block(table, block, count, words, adding, ids);
}

/* Copies the long text of the keys from `first` on. */
static plait_status keep_text(pl_key_table *table, size_t first, plait_error *err)
{
    const pl_key_layout *layout = table->layout;
    for (size_t k = 0; k < layout->width; k++) {
        if (!pl_is_textual(layout->fields[k].type))
            continue;
        for (size_t id = first; id < table->count; id++) {
            pl_text *text = (pl_text *)(table->keys + id * layout->words + layout->fields[k].word);
            if (text->length > PL_TEXT_INLINE)
                PL_TRY(pl_heap_copy(table->heap, text->pointer, text->length, text, err));
        }
    }
    return PLAIT_OK;
}

plait_status pl_key_table_add(pl_key_table *table, pl_vec *const *columns, const uint32_t *rows,
                              size_t count, uint32_t *ids, plait_error *err)
{
    pl_key_block block;
    for (size_t first = 0; first < count; first += table->layout->block_rows) {
        size_t size = PL_MIN(count - first, table->layout->block_rows), known = table->count;
        PL_TRY(pl_key_table_reserve(table, known + size, err));
        pl_keys_pack(table->layout, columns, rows, first, size, &block);
        probe(table, &block, size, true, ids + first);
        table->filling = table->count - known > size - size / 8;
        table->may_have_gaps |= block.may_have_gaps;
        if (block.has_long_text)
            PL_TRY(keep_text(table, known, err));
    }
    return PLAIT_OK;
}

void pl_key_table_find(const pl_key_table *table, pl_vec *const *columns, const uint32_t *rows,
                       size_t count, uint32_t *ids)
{
    pl_key_block block;
    for (size_t first = 0; first < count; first += table->layout->block_rows) {
        size_t size = PL_MIN(count - first, table->layout->block_rows);
        pl_keys_pack(table->layout, columns, rows, first, size, &block);
        probe((pl_key_table *)table, &block, size, false, ids + first);
    }
}

plait_status pl_key_table_column(const pl_key_table *table, size_t column, pl_vec **out,
                                 plait_error *err)
{
    return pl_keys_unpack(table->layout, column, table->keys, table->count, table->may_have_gaps,
                          table->heap, out, err);
}

plait_status pl_key_table_columns(const pl_key_table *table, size_t first, pl_vecs *columns,
                                  plait_error *err)
{
    const pl_key_layout *layout = table->layout;
    PL_TRY(pl_vecs_new(columns, layout->width, err));
    for (size_t k = 0; k < layout->width; k++)
        PL_TRY(pl_keys_unpack(layout, k, table->keys + first * layout->words, table->count - first,
                              table->may_have_gaps, table->heap, &columns->at[k], err));
    return PLAIT_OK;
}

size_t pl_key_table_bytes(const pl_key_table *table)
{
    return (table->count * table->layout->words + table->slot_count) * sizeof(uint64_t) +
           table->heap->size;
}

plait_status pl_key_table_list(pl_key_table *table, pl_vec *const *columns, const uint32_t *rows,
                               size_t count, plait_error *err)
{
    const pl_key_layout *layout = table->layout;
    pl_key_block block;
    PL_TRY(PL_RESERVE(&table->keys, count * layout->words + 1, err));
    for (size_t first = 0; first < count; first += layout->block_rows) {
        size_t size = PL_MIN(count - first, layout->block_rows);
        pl_keys_pack(layout, columns, rows, first, size, &block);
        memcpy(table->keys + first * layout->words, block.words,
               size * layout->words * sizeof *block.words);
    }
    table->count = count;
    return PLAIT_OK;
}

/* Filling in parallel */

enum { TASK_ROWS = 1 << 15 };

typedef struct filling {
    pl_key_table *table;
    pl_vec *const *columns;
    const pl_run *run;
    uint32_t *ids;
} filling;

/* The key is in place before a slot names it, so whoever finds that slot can compare with it. */
static uint32_t claim_slot(const pl_key_table *table, uint32_t row, uint64_t hash)
{
    _Atomic uint64_t *slots = (_Atomic uint64_t *)table->slots;
    size_t words = table->layout->words, mask = table->slot_count - 1;
    uint64_t tag = tag_of(hash);
    for (size_t at = bucket_of(tag, table->slot_count);; at = (at + 1) & mask) {
        uint64_t slot = atomic_load(&slots[at]);
        if (!slot && atomic_compare_exchange_strong(&slots[at], &slot, tag << 32 | (row + 1)))
            return row;
        uint32_t id = (uint32_t)slot - 1;
        if (slot >> 32 == tag &&
            pl_keys_equal(table->layout, table->keys + id * words, table->keys + row * words))
            return id;
    }
}

static plait_status fill_rows(void *context, size_t task, plait_error *err)
{
    const filling *work = context;
    const pl_key_table *table = work->table;
    const pl_key_layout *layout = table->layout;
    pl_key_block block;
    size_t end = PL_MIN((task + 1) * TASK_ROWS, table->count);
    for (size_t first = task * TASK_ROWS; first < end; first += layout->block_rows) {
        size_t size = PL_MIN(end - first, layout->block_rows);
        pl_keys_pack(layout, work->columns, NULL, first, size, &block);
        memcpy(table->keys + first * layout->words, block.words,
               size * layout->words * sizeof *block.words);
        for (size_t i = 0; i < size + AHEAD; i++) {
            if (i < size)
                __builtin_prefetch(
                    table->slots + bucket_of(tag_of(block.hashes[i]), table->slot_count), 1);
            if (i >= AHEAD)
                work->ids[first + i - AHEAD] =
                    claim_slot(table, (uint32_t)(first + i - AHEAD), block.hashes[i - AHEAD]);
        }
    }
    return pl_run_check(work->run, err);
}

plait_status pl_key_table_of_rows(const pl_key_layout *layout, pl_vec *const *columns, size_t rows,
                                  const pl_run *run, uint32_t *ids, pl_key_table **out,
                                  plait_error *err)
{
    PL_AUTO pl_key_table *table = NULL;
    PL_TRY(pl_key_table_new(layout, &table, err));
    PL_TRY(pl_key_table_reserve(table, rows, err));
    table->count = rows;
    filling work = {table, columns, run};
    work.ids = ids;
    PL_TRY(pl_parallel_for(run->pool, PL_CEIL_DIV(rows, TASK_ROWS), fill_rows, &work, err));
    *out = PL_MOVE(table);
    return PLAIT_OK;
}
