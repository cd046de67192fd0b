/* Windows within groups.
 *
 * Each morsel's rows are dealt by the hash of their keys into buckets, keeping their order. A
 * bucket is then read from every morsel, ordered by group and given to the kernels; its results
 * return to the order in which its rows came, and so to their morsels. Only keys and arguments
 * travel, and no row numbers: each morsel remembers where its own rows went.
 *
 * Unless there are very many groups, the keys are first replaced by numbers, which then choose the
 * buckets; the fewest groups get a bucket each, and need no ordering there.
 *
 * A bucket that is too large for memory is dealt again by another hash, and one that has a single
 * key is a plain sequence.
 */
#include "exchange/grouper.h"
#include "exchange/numbers.h"
#include "exchange/page.h"
#include "frame/window/numbering.h"
#include "sched/parallel.h"

enum {
    MAX_BUCKETS = 256,
    BATCHES_PER_BUCKET = 8, /* so that a bucket is worked on in cache */
    MAX_DEPTH = 6,          /* keys that are still together then have equal hashes */
    SCRATCH_BYTES_PER_ROW = 64,
};

/* A counted object: each morsel's keys and arguments, with a part for each bucket. */
typedef struct hands {
    pl_ref ref;
    PL_ARRAY(pl_page *) pages; /* NULL for a morsel without rows */
} hands;

typedef struct bucket {
    uint32_t *counts; /* of its rows in each morsel */
    size_t rows;
    bool too_large;
    pl_page *page;             /* its results, with a part for each morsel */
    pl_window_results *nested; /* or these, if it is too large; or neither if they are missing */
} bucket;

typedef struct grouped {
    pl_window_results results;
    pl_window_job *job;
    size_t morsels, bucket_count, depth;
    pl_page **places; /* for each morsel, where each row stands in its hand */
    bucket *buckets;

    /* Until the results are ready. */
    const pl_sequence *rows;
    const pl_run *run;
    pl_key_layout *layout;
    hands *hands;
} grouped;

static plait_status group_at_depth(const pl_window_job *job, const pl_sequence *rows, size_t depth,
                                   pl_window_results **out, plait_error *err);

static void destroy_hands(void *self)
{
    hands *dealt = self;
    pl_release_each(dealt->pages.at, dealt->pages.count);
    pl_free(dealt->pages.at);
}

static void destroy_grouped(void *results)
{
    grouped *self = results;
    for (size_t b = 0; self->buckets && b < self->bucket_count; b++) {
        pl_free(self->buckets[b].counts);
        pl_release(self->buckets[b].page);
        pl_release(self->buckets[b].nested);
    }
    if (self->places)
        pl_release_each(self->places, self->morsels);
    pl_free(self->places);
    pl_free(self->buckets);
    pl_release(self->job);
    pl_release(self->layout);
    pl_release(self->hands);
}

/* A stable counting sort. Each row's class in `places` becomes its position in `order`. */
static void order_by_class(uint32_t *places, size_t rows, size_t classes, uint32_t *ends,
                           uint32_t *order)
{
    memset(ends, 0, classes * sizeof *ends);
    for (size_t i = 0; i < rows; i++)
        ends[places[i]]++;
    for (uint32_t c = 0, start = 0; c < classes; c++) {
        uint32_t size = ends[c];
        ends[c] = start;
        start += size;
    }
    for (size_t i = 0; i < rows; i++) {
        uint32_t place = ends[places[i]]++;
        places[i] = place;
        order[place] = (uint32_t)i;
    }
}

static plait_status reorder(pl_vec **columns, size_t width, const uint32_t *order, size_t rows,
                            plait_error *err)
{
    for (size_t c = 0; c < width; c++) {
        pl_vec *taken = NULL;
        PL_TRY(pl_vec_take(columns[c], order, rows, &taken, err));
        PL_REPLACE(&columns[c], taken);
    }
    return PLAIT_OK;
}

/* Dealing */

static bool deals_by_number(const grouped *self)
{
    return self->job->numbered_groups && !self->depth;
}

static void find_buckets(const grouped *self, pl_vec *const *keys, size_t rows, uint32_t *out)
{
    if (deals_by_number(self)) {
        const uint16_t *numbers = keys[0]->data;
        for (size_t i = 0, mask = self->bucket_count - 1; i < rows; i++)
            out[i] = (uint32_t)(numbers[i] & mask);
        return;
    }
    uint64_t multiplier = 1; /* keys that one power leaves together, the next does not */
    for (size_t level = 0; level <= self->depth; level++)
        multiplier *= UINT64_C(0x9e3779b97f4a7c15);
    uint64_t buckets = self->bucket_count;
    pl_key_block block;
    for (size_t first = 0, count; first < rows; first += count) {
        count = PL_MIN(rows - first, self->layout->block_rows);
        pl_keys_pack(self->layout, keys, NULL, first, count, &block);
        for (size_t i = 0; i < count; i++)
            out[first + i] = (uint32_t)((block.hashes[i] * multiplier >> 32) * buckets >> 32);
    }
}

static plait_status deal_morsel(void *context, size_t morsel, plait_error *err)
{
    grouped *self = context;
    size_t first = self->rows->offsets[morsel], rows = self->rows->offsets[morsel + 1] - first;
    size_t width = self->job->width;
    if (!rows)
        return PLAIT_OK;
    PL_VECS(columns);
    PL_TRY(pl_run_check(self->run, err));
    PL_TRY(pl_sequence_read_first(self->rows, first, first + rows, width, &columns, err));

    PL_AUTO pl_vec *places = NULL;
    PL_AUTO_FREE uint32_t *order = NULL;
    uint32_t ends[MAX_BUCKETS];
    PL_TRY(pl_vec_new(pl_type(PLAIT_UINT32), rows, &places, err));
    PL_TRY(PL_ALLOC(&order, rows, err));
    find_buckets(self, columns.at, rows, places->data);
    order_by_class(places->data, rows, self->bucket_count, ends, order);
    for (size_t b = 0; b < self->bucket_count; b++)
        self->buckets[b].counts[morsel] = ends[b] - (b ? ends[b - 1] : 0);
    PL_TRY(reorder(columns.at, width, order, rows, err));
    PL_TRY(pl_page_new(&(pl_batch){rows, 1, &places}, NULL, 1, &self->places[morsel], err));
    return pl_page_new(&(pl_batch){rows, width, columns.at}, ends, self->bucket_count,
                       &self->hands->pages.at[morsel], err);
}

/* A bucket as a stream, with the input's morsels */

typedef struct bucket_stream {
    pl_stream stream;
    hands *hands;
    size_t bucket;
} bucket_stream;

static plait_status read_hand(const pl_stream *base, pl_reader *input, size_t morsel,
                              pl_consumer *to, plait_error *err)
{
    const bucket_stream *self = (const bucket_stream *)base;
    const pl_page *page = self->hands->pages.at[morsel];
    size_t rows = page ? pl_page_rows(page, self->bucket, self->bucket + 1) : 0;
    if (!rows)
        return PLAIT_OK;
    PL_VECS(columns);
    PL_TRY(pl_page_read(page, self->bucket, self->bucket + 1, &columns, err));
    return to->take(to, &(pl_batch){rows, columns.count, columns.at}, err);
}

static void destroy_bucket_stream(void *stream)
{
    pl_release(((bucket_stream *)stream)->hands);
    pl_stream_drop(stream);
}

static plait_status sequence_of_bucket(const grouped *self, size_t b, pl_sequence **out,
                                       plait_error *err)
{
    PL_AUTO plait_value *types = NULL;
    PL_AUTO bucket_stream *stream = NULL;
    const pl_stream *input = self->rows->stream;
    PL_TRY(pl_list(input->types->items, self->job->width, &types, err));
    PL_TRY(pl_stream_like(&stream, sizeof *stream, destroy_bucket_stream, input, types, err));
    stream->stream.read = read_hand;
    stream->hands = pl_retain(self->hands);
    stream->bucket = b;
    return pl_sequence_of(&stream->stream, self->buckets[b].counts, out, err);
}

/* Computing */

/* Writes each row's group to `ids`, unless that is NULL. */
static plait_status find_groups(pl_grouper *grouper, pl_vec *const *columns, size_t rows,
                                uint32_t *ids, plait_error *err)
{
    pl_groups found;
    PL_TRY(pl_grouper_assign(grouper, columns, rows, &found, err));
    if (ids && pl_groups_by_row(found, ids) != ids)
        memcpy(ids, found.ids, rows * sizeof *ids);
    return PLAIT_OK;
}

/* A mask of the groups that get results, or NULL if all do. */
static plait_status find_kept_groups(const grouped *self, const pl_key_table *groups, uint8_t **out,
                                     plait_error *err)
{
    if (!self->job->dropna)
        return PLAIT_OK;
    PL_AUTO_FREE uint8_t *kept = NULL;
    PL_TRY(PL_ALLOC(&kept, 2 * groups->count, err));
    memset(kept, 1, groups->count);
    for (size_t k = 0; k < self->job->key_count; k++) {
        PL_AUTO pl_vec *keys = NULL;
        PL_TRY(pl_key_table_column(groups, k, &keys, err));
        const uint8_t *present = pl_load_presence(keys, kept + groups->count);
        for (size_t g = 0; present && g < groups->count; g++)
            kept[g] &= present[g];
    }
    if (memchr(kept, 0, groups->count))
        *out = PL_MOVE(kept);
    return PLAIT_OK;
}

/* A bucket's rows, ordered by group. */
typedef struct arranged {
    pl_vecs columns;
    uint32_t *places; /* where each row went, or PL_NO_ROW if it gets no results */
    uint32_t *ends;
    size_t groups;
    bool drops_rows;
} arranged;

static void drop_arranged(arranged *rows)
{
    pl_vecs_drop(&rows->columns);
    pl_free(rows->places);
    pl_free(rows->ends);
}

static plait_status arrange(const grouped *self, size_t count, arranged *rows, plait_error *err)
{
    PL_AUTO pl_grouper *grouper = NULL;
    PL_AUTO_FREE uint8_t *kept = NULL;
    PL_AUTO_FREE uint32_t *order = NULL;
    PL_TRY(pl_grouper_new(self->layout, &grouper, err));
    PL_TRY(PL_ALLOC(&rows->places, count, err));
    PL_TRY(find_groups(grouper, rows->columns.at, count, rows->places, err));
    PL_TRY(find_kept_groups(self, pl_grouper_table(grouper), &kept, err));
    rows->groups = pl_grouper_table(grouper)->count;
    PL_TRY(PL_ALLOC(&rows->ends, rows->groups, err));
    if (rows->groups == 1 && !kept) {
        rows->ends[0] = (uint32_t)count;
        pl_free(PL_MOVE(rows->places));
        return PLAIT_OK;
    }
    PL_TRY(PL_ALLOC(&order, count, err));
    order_by_class(rows->places, count, rows->groups, rows->ends, order);
    rows->drops_rows = kept != NULL;
    for (size_t g = 0; kept && g < rows->groups; g++)
        for (size_t i = g ? rows->ends[g - 1] : 0; !kept[g] && i < rows->ends[g]; i++)
            rows->places[order[i]] = PL_NO_ROW;
    size_t first = pl_first_window_column(self->job);
    return reorder(rows->columns.at + first, self->job->width - first, order, count, err);
}

static plait_status apply_window(const pl_window *window, const arranged *rows, size_t count,
                                 const pl_run *run, pl_vec **out, plait_error *err)
{
    pl_window_run all = {window->argument == SIZE_MAX ? NULL : rows->columns.at[window->argument],
                         window->clock == SIZE_MAX ? NULL : rows->columns.at[window->clock],
                         rows->ends,
                         rows->groups,
                         run,
                         .to = count};
    if (!rows->places)
        return window->function->kernel(window, &all, out, err);
    PL_AUTO pl_vec *results = NULL;
    PL_TRY(window->function->kernel(window, &all, &results, err));
    return (rows->drops_rows ? pl_vec_take_or_missing : pl_vec_take)(results, rows->places, count,
                                                                     out, err);
}

static plait_status compute_bucket(void *context, size_t b, plait_error *err)
{
    grouped *self = context;
    const pl_window_job *job = self->job;
    bucket *mine = &self->buckets[b];
    if (!mine->rows || mine->too_large)
        return PLAIT_OK;
    PL_AUTO pl_sequence *sequence = NULL;
    __attribute__((cleanup(drop_arranged))) arranged rows = {0};
    PL_TRY(pl_run_check(self->run, err));
    PL_TRY(sequence_of_bucket(self, b, &sequence, err));
    PL_TRY(pl_sequence_read_first(sequence, 0, mine->rows, job->width, &rows.columns, err));
    PL_TRY(arrange(self, mine->rows, &rows, err));

    PL_VECS(results);
    PL_AUTO_FREE uint32_t *ends = NULL;
    PL_TRY(pl_vecs_new(&results, job->windows.count, err));
    for (size_t w = 0; w < results.count; w++)
        PL_TRY(
            apply_window(&job->windows.at[w], &rows, mine->rows, self->run, &results.at[w], err));
    PL_TRY(PL_ALLOC(&ends, self->morsels, err));
    for (size_t m = 0; m < self->morsels; m++)
        ends[m] = (uint32_t)sequence->offsets[m + 1];
    return pl_page_new(&(pl_batch){mine->rows, results.count, results.at}, ends, self->morsels,
                       &mine->page, err);
}

static plait_status split_bucket(grouped *self, size_t b, plait_error *err)
{
    PL_AUTO pl_sequence *rows = NULL;
    PL_AUTO pl_grouper *grouper = NULL;
    PL_TRY(sequence_of_bucket(self, b, &rows, err));
    PL_TRY(pl_grouper_new(self->layout, &grouper, err));
    for (size_t m = 0; m < self->morsels && pl_grouper_table(grouper)->count < 2; m++) {
        size_t first = rows->offsets[m], end = rows->offsets[m + 1];
        if (first == end)
            continue;
        PL_VECS(keys);
        PL_TRY(pl_run_check(self->run, err));
        PL_TRY(pl_sequence_read_first(rows, first, end, self->job->key_count, &keys, err));
        PL_TRY(find_groups(grouper, keys.at, end - first, NULL, err));
    }
    if (pl_grouper_table(grouper)->count > 1)
        return group_at_depth(self->job, rows, self->depth + 1, &self->buckets[b].nested, err);
    PL_AUTO_FREE uint8_t *kept = NULL;
    PL_TRY(find_kept_groups(self, pl_grouper_table(grouper), &kept, err));
    return kept ? PLAIT_OK : pl_windows_plain(self->job, rows, &self->buckets[b].nested, err);
}

static void weigh_buckets(grouped *self)
{
    size_t room = pl_working_memory() / plait_pool_threads(self->run->pool);
    size_t row_bytes = SCRATCH_BYTES_PER_ROW + 2 * sizeof(pl_text) * self->job->windows.count;
    for (size_t b = 0; b < self->bucket_count; b++) {
        bucket *one = &self->buckets[b];
        size_t bytes = 0;
        for (size_t m = 0; m < self->morsels; m++) {
            one->rows += one->counts[m];
            bytes += one->counts[m] ? pl_page_bytes(self->hands->pages.at[m], b, b + 1) : 0;
        }
        one->too_large = self->depth < MAX_DEPTH &&
                         (2 * bytes + row_bytes * one->rows > room || one->rows > INT32_MAX);
    }
}

/* Collecting */

static plait_status read_bucket(const grouped *self, const bucket *from, size_t morsel,
                                pl_vecs *out, plait_error *err)
{
    if (from->page)
        return pl_page_read(from->page, morsel, morsel + 1, out, err);
    PL_TRY(pl_vecs_new(out, self->job->windows.count, err));
    if (from->nested)
        return from->nested->read(from->nested, morsel, out->at, err);
    for (size_t w = 0; w < out->count; w++)
        PL_TRY(pl_vec_nulls(self->job->windows.at[w].type, from->counts[morsel], &out->at[w], err));
    return PLAIT_OK;
}

static plait_status read_results(const pl_window_results *results, size_t morsel, pl_vec **out,
                                 plait_error *err)
{
    const grouped *self = (const grouped *)results;
    size_t width = self->job->windows.count, filled = 0;
    PL_VECS(pieces); /* window by window */
    PL_TRY(pl_vecs_new(&pieces, width * self->bucket_count, err));
    for (size_t b = 0; b < self->bucket_count; b++) {
        if (!self->buckets[b].counts[morsel])
            continue;
        PL_VECS(read);
        PL_TRY(read_bucket(self, &self->buckets[b], morsel, &read, err));
        for (size_t w = 0; w < width; w++)
            pieces.at[w * self->bucket_count + filled] = PL_MOVE(read.at[w]);
        filled++;
    }
    PL_VECS(places);
    PL_AUTO pl_vec *flat = NULL;
    PL_TRY(pl_page_read(self->places[morsel], 0, 1, &places, err));
    PL_TRY(pl_vec_flatten(places.at[0], &flat, err));
    for (size_t w = 0; w < width; w++) {
        PL_AUTO pl_vec *hand = NULL;
        PL_TRY(pl_vec_concat(self->job->windows.at[w].type, pieces.at + w * self->bucket_count,
                             filled, &hand, err));
        PL_TRY(pl_vec_take(hand, flat->data, flat->length, &out[w], err));
    }
    return PLAIT_OK;
}

static plait_status start(grouped *self, plait_error *err)
{
    size_t wanted = pl_sequence_rows(self->rows) / (BATCHES_PER_BUCKET * self->run->batch_rows);
    if (self->depth)
        wanted += 64;
    else if (wanted && deals_by_number(self) && self->job->numbered_groups <= MAX_BUCKETS)
        wanted = PL_MAX(wanted, self->job->numbered_groups);
    for (self->bucket_count = 1; self->bucket_count < PL_MIN(wanted, (size_t)MAX_BUCKETS);)
        self->bucket_count *= 2;
    PL_AUTO plait_value *key_types = NULL;
    PL_TRY(pl_list(self->rows->stream->types->items, self->job->key_count, &key_types, err));
    PL_TRY(pl_key_layout_new(key_types, self->run, &self->layout, err));
    PL_TRY(PL_NEW(&self->places, self->morsels, err));
    PL_TRY(PL_NEW(&self->buckets, self->bucket_count, err));
    for (size_t b = 0; b < self->bucket_count; b++)
        PL_TRY(PL_NEW(&self->buckets[b].counts, self->morsels, err));
    PL_TRY(PL_REF_NEW(&self->hands, destroy_hands, err));
    PL_TRY(PL_NEW(&self->hands->pages.at, self->morsels, err));
    self->hands->pages.count = self->morsels;
    return PLAIT_OK;
}

static plait_status group_at_depth(const pl_window_job *job, const pl_sequence *rows, size_t depth,
                                   pl_window_results **out, plait_error *err)
{
    PL_AUTO grouped *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy_grouped, err));
    self->results.read = read_results;
    self->job = pl_retain(job);
    self->morsels = rows->stream->morsel_count;
    self->depth = depth;
    self->rows = rows;
    self->run = rows->stream->run;
    PL_TRY(start(self, err));
    PL_TRY(pl_parallel_for(self->run->pool, self->morsels, deal_morsel, self, err));
    weigh_buckets(self);
    PL_TRY(pl_parallel_for(self->run->pool, self->bucket_count, compute_bucket, self, err));
    for (size_t b = 0; b < self->bucket_count; b++)
        if (self->buckets[b].too_large)
            PL_TRY(split_bucket(self, b, err));
    PL_REPLACE(&self->hands, NULL);
    *out = &PL_MOVE(self)->results;
    return PLAIT_OK;
}

plait_status pl_windows_grouped(const pl_window_job *job, const pl_sequence *rows,
                                pl_window_results **out, plait_error *err)
{
    PL_AUTO pl_numbering *numbering = NULL;
    PL_AUTO pl_window_job *numbered_job = NULL;
    PL_AUTO pl_sequence *numbered = NULL;
    PL_TRY(pl_numbering_new(job, rows, &numbering, &numbered_job, &numbered, err));
    if (numbering) {
        *out = NULL;
        plait_status status = pl_windows_running(job, rows, numbering, numbered, out, err);
        if (status == PLAIT_OK && !*out)
            status = group_at_depth(numbered_job, numbered, 0, out, err);
        if (!pl_numbering_overflowed(numbering))
            return status;
    }
    return group_at_depth(job, rows, 0, out, err);
}
