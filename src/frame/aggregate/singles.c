#include "frame/aggregate/singles.h"

#include "exchange/drain.h"
#include "exchange/numbers.h"
#include "exchange/page.h"

enum {
    WIDE_KEY_WORDS = 3, /* narrower keys are cheap to exchange */
    TRIAL_BATCHES = 8,
    FEWEST_BATCHES = 32,
    ROWS_PER_WORD = 4,    /* of the filter, which then suspects about one single row in 40 */
    ROWS_PER_SUSPECT = 8, /* at least */
};

/* What becomes of a row, unless it is the first of the group with that number. */
static const uint64_t SINGLE = UINT64_MAX, FOLDED = UINT64_MAX - 1;

typedef struct singles {
    pl_ref ref;
    pl_key_layout *keys;
    pl_values types; /* which the measures borrow */
    pl_state_layout *layout;
    pl_measure *measures; /* the layout's */
    bool dropna;
    /* A word's low half has the bits of hashes seen once, and its high half of those seen twice. */
    _Atomic uint64_t *filter;
    size_t words;
    uint64_t *fates; /* for each row: its hash at first */
    atomic_size_t repeats;
    pl_vecs results; /* of the suspects' groups */
} singles;

static void drop_singles(void *object)
{
    singles *self = object;
    pl_release(self->keys);
    pl_values_drop(&self->types);
    pl_release(self->layout);
    pl_free(self->measures);
    pl_free((void *)self->filter);
    pl_free(self->fates);
    pl_vecs_drop(&self->results);
}

/* Batches end in their row numbers. */
static size_t first_row(const pl_batch *batch)
{
    return (size_t) * (const int64_t *)batch->columns[batch->width - 1]->data;
}

PL_INLINE _Atomic uint64_t *word_of(const singles *self, uint64_t hash)
{
    return &self->filter[(hash >> 32) * self->words >> 32];
}

PL_INLINE uint64_t bits_of(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 27 & 31) | UINT64_C(1) << (hash >> 22 & 31);
}

PL_INLINE void fetch_ahead(const singles *self, const uint64_t *hashes, size_t row, size_t rows)
{
    enum { AHEAD = 32 };
    __builtin_prefetch((const void *)word_of(self, hashes[PL_MIN(row + AHEAD, rows - 1)]));
}

typedef struct hasher {
    pl_sink sink;
    singles *self;
} hasher;

static plait_status note_hashes(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                                plait_error *err)
{
    singles *self = ((hasher *)sink)->self;
    uint64_t *hashes = self->fates + first_row(batch);
    size_t repeats = 0;
    pl_key_block block;
    for (size_t first = 0; first < batch->rows; first += self->keys->block_rows) {
        size_t count = PL_MIN(batch->rows - first, self->keys->block_rows);
        pl_keys_pack(self->keys, batch->columns, NULL, first, count, &block);
        memcpy(hashes + first, block.hashes, count * sizeof *hashes);
    }
    for (size_t row = 0; row < batch->rows; row++) {
        fetch_ahead(self, hashes, row, batch->rows);
        _Atomic uint64_t *word = word_of(self, hashes[row]);
        uint64_t bits = bits_of(hashes[row]);
        if ((atomic_fetch_or_explicit(word, bits, memory_order_relaxed) & bits) != bits)
            continue;
        atomic_fetch_or_explicit(word, bits << 32, memory_order_relaxed);
        repeats++;
    }
    self->repeats += repeats;
    return PLAIT_OK;
}

/* Turns hashes into fates, so each morsel must pass through just once. */
static plait_status pass_suspects(void *shared, void *local, size_t morsel, const pl_batch *batch,
                                  pl_consumer *to, plait_error *err)
{
    const singles *self = shared;
    uint64_t *fates = self->fates + first_row(batch);
    PL_AUTO_FREE uint32_t *rows = NULL;
    size_t count = 0;
    PL_TRY(PL_ALLOC(&rows, batch->rows, err));
    for (size_t row = 0; row < batch->rows; row++) {
        fetch_ahead(self, fates, row, batch->rows);
        uint64_t bits = bits_of(fates[row]);
        uint64_t twice =
            atomic_load_explicit(word_of(self, fates[row]), memory_order_relaxed) >> 32;
        rows[count] = (uint32_t)row;
        count += (twice & bits) == bits;
        fates[row] = SINGLE;
    }
    for (size_t i = 0; i < count; i++)
        fates[rows[i]] = FOLDED;
    PL_VECS(columns);
    PL_TRY(pl_batch_take(batch, rows, count, &columns, err));
    return count ? to->take(to, &(pl_batch){count, columns.count, columns.at}, err) : PLAIT_OK;
}

static plait_status group_suspects(singles *self, const pl_stream *numbered, plait_error *err)
{
    static const pl_stage stage = {.apply = pass_suspects};
    PL_AUTO pl_stream *stream = NULL;
    PL_AUTO plait_table *suspects = NULL;
    PL_TRY(pl_stream_through(numbered, &stage, self, numbered->types, &stream, err));
    PL_TRY(pl_collect(stream, &suspects, err));
    pl_free((void *)PL_MOVE(self->filter));
    if (!suspects->rows)
        return PLAIT_OK;

    PL_VECS(columns);
    PL_AUTO pl_states *states = NULL;
    PL_AUTO pl_vec *firsts = NULL;
    PL_TRY(pl_table_columns(suspects, &columns, err));
    PL_TRY(pl_states_new(self->layout, true, &states, err));
    PL_TRY(pl_key_table_reserve(pl_states_keys(states), suspects->rows, err));
    PL_TRY(
        pl_states_update(states, &(pl_batch){suspects->rows, columns.count, columns.at}, 0, err));
    PL_TRY(pl_states_landmarks(states, &firsts, err));
    for (size_t group = 0; group < firsts->length; group++)
        self->fates[((const uint64_t *)firsts->data)[group]] = group;
    PL_TRY(pl_vecs_new(&self->results, self->layout->measure_count, err));
    for (size_t i = 0; i < self->results.count; i++)
        PL_TRY(pl_states_finish(states, &self->measures[i], &self->results.at[i], err));
    return PLAIT_OK;
}

plait_status pl_drop_missing_keys(pl_vecs *columns, size_t first_key, size_t key_count,
                                  plait_error *err)
{
    size_t count = columns->at[0]->length;
    PL_AUTO_FREE uint8_t *keep = NULL;
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(PL_ALLOC(&keep, 2 * count, err));
    memset(keep, 1, count);
    for (size_t k = 0; k < key_count; k++) {
        const uint8_t *present = pl_load_presence(columns->at[first_key + k], keep + count);
        for (size_t i = 0; present && i < count; i++)
            keep[i] &= present[i];
    }
    if (!memchr(keep, 0, count))
        return PLAIT_OK;
    PL_TRY(PL_ALLOC(&rows, count, err));
    size_t kept = pl_mask_to_rows(keep, count, rows);
    for (size_t c = 0; c < columns->count; c++) {
        pl_vec *taken = NULL;
        PL_TRY(pl_vec_take(columns->at[c], rows, kept, &taken, err));
        PL_REPLACE(&columns->at[c], taken);
    }
    return PLAIT_OK;
}

static plait_status give_groups(void *shared, void *local, size_t morsel, const pl_batch *batch,
                                pl_consumer *to, plait_error *err)
{
    const singles *self = shared;
    const uint64_t *fates = self->fates + first_row(batch);
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(PL_ALLOC(&rows, 3 * batch->rows, err));
    /* A result is a row's own, or past those one of the groups that start in this batch. */
    uint32_t *sources = rows + batch->rows, *groups = sources + batch->rows;
    size_t count = 0, started = 0, keys = self->keys->width;
    for (size_t row = 0; row < batch->rows; row++) {
        rows[count] = (uint32_t)row;
        sources[count] = (uint32_t)(fates[row] == SINGLE ? row : batch->rows + started);
        groups[started] = (uint32_t)fates[row];
        started += fates[row] < FOLDED;
        count += fates[row] != FOLDED;
    }
    if (!count)
        return PLAIT_OK;

    PL_VECS(columns);
    PL_AUTO pl_states *states = NULL;
    PL_TRY(pl_vecs_new(&columns, keys + self->layout->measure_count, err));
    for (size_t k = 0; k < keys; k++)
        PL_TRY(pl_vec_take(batch->columns[k], count < batch->rows ? rows : NULL, count,
                           &columns.at[k], err));
    PL_TRY(pl_states_of_rows(self->layout, batch, &states, err));
    for (size_t i = 0; keys + i < columns.count; i++) {
        PL_AUTO pl_vec *own = NULL, *folded = NULL, *both = NULL;
        PL_TRY(pl_states_finish(states, &self->measures[i], &own, err));
        if (started)
            PL_TRY(pl_vec_take(self->results.at[i], groups, started, &folded, err));
        PL_TRY(pl_vec_concat(own->type, (pl_vec *[]){own, folded}, started ? 2 : 1, &both, err));
        PL_TRY(pl_vec_take(both, sources, count, &columns.at[keys + i], err));
    }
    if (self->dropna)
        PL_TRY(pl_drop_missing_keys(&columns, 0, keys, err));
    count = columns.at[0]->length;
    return count ? to->take(to, &(pl_batch){count, columns.count, columns.at}, err) : PLAIT_OK;
}

/* The most rows of `row_bytes` whose fates and suspects fit in memory. */
static double most_rows(double row_bytes)
{
    enum { COPIES = 4 };
    return (double)pl_working_memory() /
           (2 * sizeof(uint64_t) + COPIES * row_bytes / ROWS_PER_SUSPECT);
}

/* Sets `*row_bytes` if the first rows, up to `limit`, repeat so seldom that all of them may, and
 * else zeroes it. Repeats grow with the square of the rows. */
static plait_status try_first_rows(const pl_stream *input, const pl_state_layout *layout,
                                   size_t limit, double likely_rows, double *row_bytes,
                                   plait_error *err)
{
    PL_AUTO plait_table *head = NULL;
    PL_AUTO pl_key_table *table = NULL;
    PL_AUTO_FREE uint32_t *ids = NULL;
    size_t bytes = 0;
    PL_TRY(pl_collect_trial(input, limit, &head, err));
    *row_bytes = 0;
    if (head->rows < input->run->batch_rows)
        return PLAIT_OK;
    PL_TRY(pl_key_table_new(layout->keys, &table, err));
    PL_TRY(PL_ALLOC(&ids, limit, err));
    for (size_t i = 0; i < head->chunks.count; i++) {
        const pl_chunk *chunk = &head->chunks.at[i];
        PL_TRY(pl_key_table_add(table, chunk->columns, NULL, chunk->rows, ids, err));
        for (size_t c = 0; c < head->types->count; c++)
            bytes += pl_vec_bytes(chunk->columns[c]);
    }
    double rows = (double)head->rows, bearable = rows * rows / likely_rows / (4 * ROWS_PER_SUSPECT);
    bool rare = (double)(head->rows - table->count) <= bearable + 1;
    *row_bytes = rare ? (double)bytes / rows + (double)(layout->stride * sizeof(uint64_t)) : 0;
    return PLAIT_OK;
}

static plait_status start(const pl_state_layout *layout, const pl_stream *kept, size_t rows,
                          singles **out, pl_stream **numbered, plait_error *err)
{
    size_t width = kept->types->count;
    PL_AUTO_FREE size_t *columns = NULL;
    PL_TRY(PL_ALLOC(&columns, width + 1, err));
    for (size_t c = 0; c <= width; c++)
        columns[c] = c < width ? c : SIZE_MAX;
    PL_TRY(pl_kept_columns(kept, columns, width + 1, kept->run, numbered, err));

    PL_TRY(PL_REF_NEW(out, drop_singles, err));
    singles *self = *out;
    self->keys = pl_retain(layout->keys);
    PL_TRY(pl_values_add(&self->types, kept->types, err));
    PL_TRY(PL_ALLOC(&self->measures, layout->measure_count, err));
    for (size_t i = 0; i < layout->measure_count; i++) {
        self->measures[i] = layout->measures[i];
        PL_TRY(pl_values_add(&self->types, self->measures[i].type, err));
    }
    PL_TRY(pl_state_layout_new(layout->keys->types, self->measures, layout->measure_count,
                               PL_FIRST_ROW, kept->run, &self->layout, err));
    self->words = rows / ROWS_PER_WORD + 1;
    PL_TRY(PL_NEW(&self->filter, self->words, err));
    return PL_ALLOC(&self->fates, rows, err);
}

plait_status pl_group_singles(pl_stream **input, const pl_state_layout *layout, double likely_rows,
                              bool dropna, pl_stream **out, plait_error *err)
{
    size_t batch_rows = (*input)->run->batch_rows;
    if ((*input)->blocking || layout->keys->words < WIDE_KEY_WORDS ||
        likely_rows < (double)(FEWEST_BATCHES * batch_rows))
        return PLAIT_OK;
    double row_bytes = 0;
    for (size_t batches = 1; batches <= TRIAL_BATCHES; batches *= TRIAL_BATCHES) {
        PL_TRY(try_first_rows(*input, layout, batches * batch_rows, likely_rows, &row_bytes, err));
        if (row_bytes == 0 || likely_rows > most_rows(row_bytes))
            return PLAIT_OK;
    }
    pl_stream *kept = NULL;
    PL_TRY(pl_stream_keep(*input, &kept, err));
    PL_REPLACE(input, kept);
    size_t rows = pl_kept_offsets(kept)[kept->morsel_count];
    if ((double)rows > most_rows(row_bytes) || rows >= PL_NO_ROW)
        return PLAIT_OK;

    PL_AUTO singles *self = NULL;
    PL_AUTO pl_stream *numbered = NULL;
    PL_TRY(start(layout, kept, rows, &self, &numbered, err));
    self->dropna = dropna;
    PL_TRY(pl_drain(numbered, &(hasher){{note_hashes}, self}.sink, err));
    if (2 * self->repeats > rows / ROWS_PER_SUSPECT)
        return PLAIT_OK;
    PL_TRY(group_suspects(self, numbered, err));

    static const pl_stage stage = {.apply = give_groups};
    PL_VALUES(listed);
    PL_AUTO plait_value *types = NULL;
    PL_TRY(pl_values_extend(&listed, layout->keys->types->items, layout->keys->width, err));
    for (size_t i = 0; i < layout->measure_count; i++)
        PL_TRY(pl_values_add(&listed, layout->measures[i].type, err));
    PL_TRY(pl_list(listed.at, listed.count, &types, err));
    return pl_stream_through(numbered, &stage, self, types, out, err);
}
