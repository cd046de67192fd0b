/* A sample sort, with no merge.
 *
 *   hold     the input is kept in pages, its keys apart from the rest, unless it is stored already
 *   sample   keys at positions that depend only on the number of rows give the splitters
 *   scatter  runs of consecutive rows become pages with a part for each bucket
 *   read     a bucket is one morsel: its parts are joined, in input order, and sorted in cache
 *
 * Price: input that spills is written twice. Rejected: splitters from the first rows, which data
 * in any kind of order would defeat, and from a second scan, which would run users' functions
 * twice.
 */
#include "exchange/sort_stream.h"

#include "exchange/drain.h"
#include "exchange/page.h"
#include "exchange/sort.h"
#include "exchange/sort_loops.h"
#include "sched/parallel.h"

enum {
    BATCHES_PER_BUCKET = 8,
    MOST_BUCKETS = 1024, /* unless memory is short */
    BATCHES_PER_PAGE = 32,
    LEAST_BATCHES = 2,
    ROWS_PER_PART = 256,
    COPIES = 4, /* of a bucket or a page, while a worker has it in hand */
};

/* Holding */

/* Consecutive rows: a batch in pages, or without them a morsel of a stored stream. */
typedef struct piece {
    pl_page *keys, *rest;
    size_t morsel, position, rows, bytes;
} piece;
typedef PL_ARRAY(piece) pieces;

typedef struct held {
    pl_sink sink;
    const pl_stream *input;
    pl_ordering ordering;
    plait_value *key_types;
    pieces *by_morsel; /* until they are moved to `all` */
    pieces all;
    size_t rows, bytes;
} held;

static void drop_piece(piece *self)
{
    PL_REPLACE(&self->keys, NULL);
    PL_REPLACE(&self->rest, NULL);
}

static void drop_pieces(pieces *list)
{
    for (size_t i = 0; i < list->count; i++)
        drop_piece(&list->at[i]);
    pl_free(list->at);
}

static void drop_held(held *self)
{
    for (size_t i = 0; self->by_morsel && i < self->input->morsel_count; i++)
        drop_pieces(&self->by_morsel[i]);
    pl_free(self->by_morsel);
    drop_pieces(&self->all);
    pl_release(self->key_types);
}

static plait_status hold_batch(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                               plait_error *err)
{
    const held *self = (held *)sink;
    pieces *list = &self->by_morsel[morsel];
    if (!list->count || !self->input->stored)
        PL_TRY(PL_PUSH(list, ((piece){.morsel = morsel}), err));
    piece *last = &list->at[list->count - 1];
    last->rows += batch->rows;
    for (size_t c = 0; c < batch->width; c++)
        last->bytes += pl_vec_bytes(batch->columns[c]);
    if (self->input->stored)
        return PLAIT_OK;
    size_t keys = self->ordering.count;
    PL_TRY(pl_page_new(&(pl_batch){batch->rows, keys, batch->columns}, NULL, 1, &last->keys, err));
    if (batch->width == keys)
        return PLAIT_OK;
    return pl_page_new(&(pl_batch){batch->rows, batch->width - keys, batch->columns + keys}, NULL,
                       1, &last->rest, err);
}

static plait_status hold(const pl_stream *input, pl_ordering ordering, held *self, plait_error *err)
{
    *self = (held){{hold_batch}, input, ordering};
    PL_TRY(pl_list(input->types->items, ordering.count, &self->key_types, err));
    PL_TRY(PL_NEW(&self->by_morsel, input->morsel_count, err));
    PL_TRY(pl_drain(input, &self->sink, err));
    for (size_t morsel = 0; morsel < input->morsel_count; morsel++) {
        pieces *list = &self->by_morsel[morsel];
        PL_TRY(PL_RESERVE(&self->all.at, self->all.count + list->count + 1, err));
        for (size_t i = 0; i < list->count; i++) {
            list->at[i].position = self->rows;
            self->rows += list->at[i].rows;
            self->bytes += list->at[i].bytes;
            self->all.at[self->all.count++] = list->at[i];
        }
        list->count = 0;
    }
    return PLAIT_OK;
}

/* Appends a piece to a table that has all the input's columns, or just its keys. */
static plait_status load_piece(const held *self, const piece *from, plait_table *to,
                               plait_error *err)
{
    if (!from->keys) {
        PL_AUTO plait_table *morsel = NULL;
        PL_TRY(pl_collect_range(self->input, from->morsel, from->morsel + 1, &morsel, err));
        return pl_table_extend(to, morsel, err);
    }
    PL_VECS(keys);
    PL_VECS(rest);
    PL_VECS(columns);
    PL_TRY(pl_page_read(from->keys, 0, 1, &keys, err));
    if (to->types->count > keys.count)
        PL_TRY(pl_page_read(from->rest, 0, 1, &rest, err));
    PL_TRY(pl_vecs_new(&columns, to->types->count, err));
    for (size_t c = 0; c < columns.count; c++)
        columns.at[c] = pl_retain(c < keys.count ? keys.at[c] : rest.at[c - keys.count]);
    return pl_table_append(to, &(pl_batch){from->rows, columns.count, columns.at}, err);
}

/* Sampling */

static plait_status choose_positions(size_t rows, size_t partition_count, pl_vec **out,
                                     plait_error *err)
{
    size_t count = PL_MAX(PL_MIN(rows / 512, 1 << 16), PL_MAX(64 * partition_count, 4096));
    count = PL_MIN(count, rows);
    PL_TRY(pl_vec_new(pl_type(PLAIT_INT64), count, out, err));
    uint64_t *positions = (*out)->data, seed = 1;
    for (size_t i = 0; i < count; i++) {
        size_t first = (size_t)((__uint128_t)rows * i / count);
        size_t end = (size_t)((__uint128_t)rows * (i + 1) / count);
        seed = seed * UINT64_C(6364136223846793005) + 1;
        positions[i] = first + (seed >> 33) % (end - first);
    }
    return PLAIT_OK;
}

static plait_status append_rows(plait_table *to, const pl_chunk *from, const uint32_t *rows,
                                size_t count, plait_error *err)
{
    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, to->types->count, err));
    for (size_t c = 0; c < columns.count; c++) {
        PL_AUTO pl_vec *taken = NULL;
        PL_TRY(pl_vec_take(from->columns[c], rows, count, &taken, err));
        PL_TRY(pl_vec_compact(taken, &columns.at[c], err));
    }
    return pl_table_append(to, &(pl_batch){count, columns.count, columns.at}, err);
}

/* Appends to `sample` the keys of those of the next `positions` that lie in the piece. */
static plait_status sample_piece(const held *self, const piece *from, const pl_vec *positions,
                                 uint32_t *rows, plait_table *sample, plait_error *err)
{
    const uint64_t *wanted = positions->data;
    if (sample->rows == positions->length || wanted[sample->rows] >= from->position + from->rows)
        return PLAIT_OK;
    PL_AUTO plait_table *keys = NULL;
    PL_TRY(pl_run_check(self->input->run, err));
    PL_TRY(pl_table_new(self->key_types, &keys, err));
    PL_TRY(load_piece(self, from, keys, err));
    for (size_t i = 0, first = from->position; i < keys->chunks.count; i++) {
        size_t count = 0, end = first + keys->chunks.at[i].rows;
        for (size_t next = sample->rows; next < positions->length && wanted[next] < end; next++)
            rows[count++] = (uint32_t)(wanted[next] - first);
        if (count)
            PL_TRY(append_rows(sample, &keys->chunks.at[i], rows, count, err));
        first = end;
    }
    return PLAIT_OK;
}

/* Fills the zeroed `out` with a sorted sample of the keys, and then a column of their positions. */
static plait_status take_sample(const held *self, size_t partition_count, pl_vecs *out,
                                plait_error *err)
{
    PL_AUTO pl_vec *positions = NULL;
    PL_AUTO plait_table *sample = NULL;
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(choose_positions(self->rows, partition_count, &positions, err));
    PL_TRY(PL_ALLOC(&rows, positions->length, err));
    PL_TRY(pl_table_new(self->key_types, &sample, err));
    for (size_t i = 0; i < self->all.count; i++)
        PL_TRY(sample_piece(self, &self->all.at[i], positions, rows, sample, err));
    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, self->ordering.count + 1, err));
    for (size_t k = 0; k < self->ordering.count; k++)
        PL_TRY(pl_table_column(sample, k, &columns.at[k], err));
    columns.at[self->ordering.count] = PL_MOVE(positions);
    return pl_first_in_order(&columns, self->ordering, SIZE_MAX, self->input->run, out, err);
}

/* The rows of the sample at which partitions after the first start: all different, if they can be.
 * There are none if no first key is present. */
static plait_status choose_starts(pl_ordering ordering, const pl_vecs *sample,
                                  size_t partition_count, uint32_t *rows, size_t *count,
                                  plait_error *err)
{
    PL_AUTO pl_splitters *all = NULL;
    PL_TRY(pl_splitters_new(ordering, sample->at, NULL, &all, err));
    size_t usable = sample->at[0]->length;
    while (usable && ordering.count == 1 && pl_vec_is_missing(sample->at[0], usable - 1))
        usable--;
    *count = usable ? partition_count - 1 : 0;
    for (size_t i = 0, previous = 0; i < *count; previous = rows[i++]) {
        size_t row = PL_MAX((i + 1) * usable / partition_count, previous);
        while (row + 1 < usable && pl_splitters_tie(all, row, previous))
            row++;
        rows[i] = (uint32_t)row;
    }
    return PLAIT_OK;
}

/* The sorted stream */

typedef struct sorted {
    pl_stream stream;
    plait_value *input_types;
    pl_sort_column *by;
    size_t key_count;
    size_t *columns;
    pl_page **pages; /* in input order */
    size_t page_count;
} sorted;

static void destroy_sorted(void *stream)
{
    sorted *self = stream;
    if (self->pages)
        pl_release_each(self->pages, self->page_count);
    pl_free(self->pages);
    pl_free(self->by);
    pl_free(self->columns);
    pl_release(self->input_types);
    pl_stream_drop(self);
}

static plait_status join_bucket(const sorted *self, size_t bucket, pl_vecs *out, plait_error *err)
{
    PL_AUTO plait_table *parts = NULL;
    PL_TRY(pl_table_new(self->input_types, &parts, err));
    for (size_t i = 0; i < self->page_count; i++) {
        size_t rows = pl_page_rows(self->pages[i], bucket, bucket + 1);
        if (!rows)
            continue;
        PL_VECS(part);
        PL_TRY(pl_page_read(self->pages[i], bucket, bucket + 1, &part, err));
        PL_TRY(pl_table_append(parts, &(pl_batch){rows, part.count, part.at}, err));
    }
    return pl_table_columns(parts, out, err);
}

static plait_status read_bucket(const pl_stream *base, pl_reader *input, size_t bucket,
                                pl_consumer *to, plait_error *err)
{
    const sorted *self = (const sorted *)base;
    const pl_run *run = self->stream.run;
    PL_VECS(joined);
    PL_VECS(batch);
    PL_AUTO_FREE uint32_t *order = NULL;
    PL_TRY(join_bucket(self, bucket, &joined, err));
    PL_TRY(pl_order_of(&joined, (pl_ordering){self->by, self->key_count}, run, &order, err));
    PL_TRY(pl_vecs_new(&batch, self->stream.types->count, err));
    size_t rows = joined.at[0]->length;
    bool in_order = PL_DISPATCH(pl_never_fall)(order, rows);
    for (size_t first = 0; first < rows; first += run->batch_rows) {
        size_t count = PL_MIN(rows - first, run->batch_rows);
        for (size_t c = 0; c < batch.count; c++) {
            const pl_vec *column = joined.at[self->columns[c]];
            PL_TRY(in_order ? pl_vec_slice(column, first, count, &batch.at[c], err)
                            : pl_vec_take(column, order + first, count, &batch.at[c], err));
        }
        PL_TRY(to->take(to, &(pl_batch){count, batch.count, batch.at}, err));
        pl_release_each(batch.at, batch.count);
    }
    return PLAIT_OK;
}

static plait_status new_sorted(const pl_stream *input, const pl_sorting *sorting, sorted **out,
                               plait_error *err)
{
    PL_AUTO sorted *self = NULL;
    PL_VALUES(types);
    PL_TRY(pl_stream_new(&self, sizeof *self, destroy_sorted, input->run, NULL,
                         sorting->partition_count, err));
    self->stream.read = read_bucket;
    self->input_types = pl_retain(input->types);
    self->key_count = sorting->ordering.count;
    PL_TRY(pl_ordering_then(sorting->ordering, self->key_count, &self->by, err));
    PL_TRY(PL_ALLOC(&self->columns, sorting->width, err));
    for (size_t c = 0; c < sorting->width; c++) {
        self->columns[c] = sorting->columns[c];
        PL_TRY(pl_values_add(&types, pl_stream_type(input, sorting->columns[c]), err));
    }
    PL_TRY(pl_list(types.at, types.count, &self->stream.types, err));
    *out = PL_MOVE(self);
    return PLAIT_OK;
}

/* Cutting into buckets */

/* How many rows one worker may have in hand. */
static size_t affordable_rows(const held *input)
{
    size_t bytes = pl_working_memory() / COPIES / plait_pool_threads(input->input->run->pool);
    return PL_MAX(bytes / (input->bytes / PL_MAX(input->rows, 1) + sizeof(uint64_t)), 1);
}

/* No more than `rows`, and fewer if that gives more threads a share that is worth their while. */
static size_t shared_rows(const held *input, size_t rows)
{
    const pl_run *run = input->input->run;
    size_t share = PL_CEIL_DIV(input->rows, plait_pool_threads(run->pool));
    return PL_MIN(rows, PL_MAX(share, LEAST_BATCHES * run->batch_rows));
}

static size_t count_buckets(const held *input)
{
    /* Each bucket costs a slice of every column of every page, so wide rows get fewer. */
    enum { MANY_COLUMNS = 6 };
    size_t batches = (size_t)BATCHES_PER_BUCKET << (input->input->types->count >= MANY_COLUMNS);
    size_t in_cache =
        PL_CEIL_DIV(input->rows, shared_rows(input, batches * input->input->run->batch_rows));
    return PL_MAX(PL_MIN(in_cache, MOST_BUCKETS), input->rows / affordable_rows(input) + 1);
}

/* Fills the zeroed `out` with unordered splitters: first `*starts` that start partitions, and so
 * have position 0, and then those that only bound the size of buckets. */
static plait_status list_splitters(const held *input, const pl_sorting *sorting, size_t *starts,
                                   pl_vecs *out, plait_error *err)
{
    PL_VECS(sample);
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(take_sample(input, sorting->partition_count, &sample, err));
    size_t size = sample.at[0]->length, buckets = PL_MAX(PL_MIN(count_buckets(input), size), 1);
    PL_TRY(PL_NEW(&rows, sorting->partition_count + buckets, err));
    *starts = sorting->partition_count - 1;
    if (!sorting->divisions)
        PL_TRY(
            choose_starts(input->ordering, &sample, sorting->partition_count, rows, starts, err));
    for (size_t i = 1; i < buckets; i++)
        rows[*starts + i - 1] = (uint32_t)(i * size / buckets);
    PL_TRY(pl_batch_take(&(pl_batch){size, sample.count, sample.at}, rows, *starts + buckets - 1,
                         out, err));
    memset(out->at[sample.count - 1]->data, 0, *starts * sizeof(int64_t));
    if (!sorting->divisions)
        return PLAIT_OK;
    PL_AUTO pl_vec *drawn = PL_MOVE(out->at[0]), *given = NULL, *others = NULL;
    PL_TRY(pl_vec_slice(sorting->divisions, 1, *starts, &given, err));
    PL_TRY(pl_vec_slice(drawn, *starts, buckets - 1, &others, err));
    return pl_vec_concat(drawn->type, (pl_vec *[]){given, others}, 2, &out->at[0], err);
}

/* Also gives the stream its morsels and partitions. */
static plait_status cut_buckets(sorted *self, const held *input, const pl_sorting *sorting,
                                pl_splitters **out, plait_error *err)
{
    PL_VECS(listed);
    PL_VECS(ordered);
    PL_AUTO_FREE uint32_t *order = NULL;
    size_t starts, partition = 0;
    PL_TRY(list_splitters(input, sorting, &starts, &listed, err));
    PL_TRY(pl_order_of(&listed, (pl_ordering){self->by, self->key_count + 1}, self->stream.run,
                       &order, err));
    size_t count = listed.at[0]->length;
    self->stream.morsel_count = count + 1;
    for (size_t i = 0; i < count; i++)
        if (order[i] < starts)
            self->stream.partition_starts[++partition] = i + 1;
    while (partition < self->stream.partition_count)
        self->stream.partition_starts[++partition] = count + 1;
    PL_TRY(pl_batch_take(&(pl_batch){count, listed.count, listed.at}, order, count, &ordered, err));
    return pl_splitters_new(input->ordering, ordered.at, ordered.at[self->key_count], out, err);
}

/* Scattering */

typedef struct scattering {
    sorted *stream;
    held *input;
    const pl_splitters *splitters;
    const size_t *starts; /* each page's first piece, and then the number of pieces */
} scattering;

/* Writes where each bucket ends. Leaves `*order` NULL if the rows are already in bucket order. */
static plait_status order_by_bucket(const uint32_t *buckets, size_t rows, uint32_t *ends,
                                    size_t bucket_count, uint32_t **order, plait_error *err)
{
    if (PL_DISPATCH(pl_never_fall)(buckets, rows)) {
        for (size_t bucket = 0, row = 0; bucket < bucket_count; ends[bucket++] = (uint32_t)row)
            while (row < rows && buckets[row] == bucket)
                row++;
        return PLAIT_OK;
    }
    PL_TRY(PL_ALLOC(order, rows, err));
    pl_order_by_bucket(buckets, rows, bucket_count, ends, *order);
    return PLAIT_OK;
}

static plait_status scatter_page(void *context, size_t page, plait_error *err)
{
    const scattering *all = context;
    size_t bucket_count = all->stream->stream.morsel_count;
    piece *first = all->input->all.at + all->starts[page];
    PL_AUTO plait_table *rows = NULL;
    PL_TRY(pl_run_check(all->stream->stream.run, err));
    PL_TRY(pl_table_new(all->stream->input_types, &rows, err));
    for (piece *next = first; next < all->input->all.at + all->starts[page + 1]; next++) {
        PL_TRY(load_piece(all->input, next, rows, err));
        drop_piece(next);
    }

    PL_AUTO_FREE uint32_t *buckets = NULL, *ends = NULL, *order = NULL;
    PL_TRY(PL_ALLOC(&buckets, rows->rows, err));
    PL_TRY(PL_NEW(&ends, bucket_count, err));
    for (size_t i = 0, row = 0; i < rows->chunks.count; row += rows->chunks.at[i++].rows)
        PL_TRY(pl_splitters_assign(all->splitters, rows->chunks.at[i].columns,
                                   first->position + row, buckets + row, err));
    PL_TRY(order_by_bucket(buckets, rows->rows, ends, bucket_count, &order, err));

    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, rows->types->count, err));
    for (size_t c = 0; c < columns.count; c++) {
        PL_AUTO pl_vec *whole = NULL;
        PL_TRY(pl_table_column(rows, c, &whole, err));
        PL_TRY(pl_vec_take(whole, order, rows->rows, &columns.at[c], err));
    }
    pl_batch batch = {rows->rows, columns.count, columns.at};
    PL_REPLACE(&rows, NULL);
    return pl_page_new(&batch, ends, bucket_count, &all->stream->pages[page], err);
}

static plait_status scatter(sorted *self, held *input, const pl_splitters *splitters,
                            plait_error *err)
{
    size_t most = PL_MAX(BATCHES_PER_PAGE * self->stream.run->batch_rows,
                         ROWS_PER_PART * self->stream.morsel_count);
    /* With their padding, a power of two of elements would take the next size of block. */
    most = shared_rows(input, PL_MIN(most - 1, affordable_rows(input)));
    PL_AUTO_FREE PL_ARRAY(size_t) starts = {0};
    for (size_t i = 0, rows = 0; i < input->all.count; rows += input->all.at[i++].rows) {
        if (!i || rows + input->all.at[i].rows > most) {
            PL_TRY(PL_PUSH(&starts, i, err));
            rows = 0;
        }
    }
    self->page_count = starts.count;
    PL_TRY(PL_NEW(&self->pages, self->page_count, err));
    PL_TRY(PL_PUSH(&starts, input->all.count, err));
    scattering all = {self, input, splitters, starts.at};
    if (self->page_count == 1)
        return scatter_page(&all, 0, err);
    return pl_parallel_for(self->stream.run->pool, self->page_count, scatter_page, &all, err);
}

plait_status pl_stream_sort(const pl_stream *input, const pl_sorting *sorting, pl_stream **out,
                            plait_error *err)
{
    __attribute__((cleanup(drop_held))) held rows = {0};
    PL_AUTO sorted *self = NULL;
    PL_TRY(new_sorted(input, sorting, &self, err));
    PL_TRY(hold(input, sorting->ordering, &rows, err));
    if (rows.rows) {
        PL_AUTO pl_splitters *splitters = NULL;
        PL_TRY(cut_buckets(self, &rows, sorting, &splitters, err));
        PL_TRY(scatter(self, &rows, splitters, err));
    }
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}

plait_status pl_stream_divisions(const pl_stream *keys, size_t partition_count, pl_vec **out,
                                 plait_error *err)
{
    const pl_ordering rising = {&(pl_sort_column){0}, 1}, falling = {&(pl_sort_column){0, true}, 1};
    PL_AUTO pl_stream *kept = keys->stored ? pl_retain(keys) : NULL;
    __attribute__((cleanup(drop_held))) held rows = {0};
    PL_AUTO plait_table *least = NULL, *greatest = NULL;
    if (!kept)
        PL_TRY(pl_stream_keep(keys, &kept, err));
    PL_TRY(pl_stream_top(kept, rising, 1, &least, err));
    PL_TRY(pl_stream_top(kept, falling, 1, &greatest, err));
    *out = NULL;
    if (!least->rows || pl_vec_is_missing(least->chunks.at[0].columns[0], 0))
        return PLAIT_OK;

    PL_VECS(sample);
    PL_AUTO_FREE uint32_t *starts = NULL;
    PL_AUTO pl_vec *inner = NULL;
    size_t count;
    pl_vec *first = least->chunks.at[0].columns[0], *last = greatest->chunks.at[0].columns[0];
    PL_TRY(hold(kept, rising, &rows, err));
    PL_TRY(take_sample(&rows, partition_count, &sample, err));
    PL_TRY(PL_ALLOC(&starts, partition_count, err));
    PL_TRY(choose_starts(rising, &sample, partition_count, starts, &count, err));
    PL_TRY(count ? pl_vec_take(sample.at[0], starts, count, &inner, err)
                 : pl_vec_constant(last, partition_count - 1, &inner, err));
    return pl_vec_concat(first->type, (pl_vec *[]){first, inner, last}, 3, out, err);
}
