#include "frame/cut/shares.h"

#include "exchange/keys.h"
#include "exchange/sort.h"

static size_t partition_start(const plait_table *table, size_t partition)
{
    if (!table->partition_ends.count)
        return partition ? table->chunks.count : 0;
    return partition ? table->partition_ends.at[partition - 1] : 0;
}

plait_status pl_table_append_partition(plait_table *to, const plait_table *from, size_t partition,
                                       plait_error *err)
{
    for (size_t i = partition_start(from, partition); i < partition_start(from, partition + 1);
         i++) {
        const pl_chunk *chunk = &from->chunks.at[i];
        PL_TRY(
            pl_table_append(to, &(pl_batch){chunk->rows, to->types->count, chunk->columns}, err));
    }
    return PLAIT_OK;
}

plait_status pl_shares_join(const plait_value *shares, const plait_value *types,
                            size_t partition_count, plait_table **out, plait_error *err)
{
    PL_AUTO plait_table *whole = NULL;
    for (size_t i = 0; plait_value_item(shares, i); i++) {
        const plait_value *first = plait_value_item(shares->items[i], 0);
        const plait_table *table = (plait_table *)plait_value_item(shares->items[i], 1);
        if (!table || table->value.kind != PLAIT_KIND_TABLE ||
            (whole && !pl_same(whole->types, table->types)))
            return pl_fail(err, PLAIT_TYPE, "shares pair a number with tables of the same types");
        if (!whole)
            PL_TRY(pl_table_new(table->types, &whole, err));
        for (size_t p = 0; p < PL_MAX(table->partition_ends.count, 1); p++) {
            size_t place = PL_MIN((size_t)plait_value_int(first) + p, partition_count - 1);
            while (whole->partition_ends.count < place)
                PL_TRY(pl_table_end_partition(whole, err));
            PL_TRY(pl_table_append_partition(whole, table, p, err));
        }
    }
    if (!whole && types)
        PL_TRY(pl_table_new(types, &whole, err));
    if (!whole)
        return pl_fail(err, PLAIT_INVALID, "a list of at least one share is needed");
    while (whole->partition_ends.count < partition_count)
        PL_TRY(pl_table_end_partition(whole, err));
    *out = PL_MOVE(whole);
    return PLAIT_OK;
}

plait_status pl_table_share(const plait_table *table, pl_partition_range range, plait_table **out,
                            plait_error *err)
{
    if (range.first >= range.end || range.end > PL_MAX(table->partition_ends.count, 1))
        return pl_fail(err, PLAIT_RANGE, "the table has no partitions %zu to %zu", range.first,
                       range.end);
    PL_AUTO plait_table *share = NULL;
    PL_TRY(pl_table_new(table->types, &share, err));
    for (size_t partition = range.first; partition < range.end; partition++) {
        PL_TRY(pl_table_append_partition(share, table, partition, err));
        PL_TRY(pl_table_end_partition(share, err));
    }
    *out = PL_MOVE(share);
    return PLAIT_OK;
}

/* Scattering */

/* Hash tables and exchanges use the ends of a hash, so buckets take its middle. */
static plait_status find_buckets(const plait_table *table, const pl_vecs *columns, size_t key_count,
                                 size_t buckets, const pl_run *run, uint32_t *out, plait_error *err)
{
    PL_AUTO plait_value *types = NULL;
    PL_AUTO pl_key_layout *layout = NULL;
    PL_AUTO_FREE pl_key_block *block = NULL;
    PL_TRY(pl_list(table->types->items, key_count, &types, err));
    PL_TRY(pl_key_layout_new(types, run, &layout, err));
    PL_TRY(PL_NEW(&block, 1, err));
    for (size_t first = 0; first < table->rows; first += layout->block_rows) {
        size_t count = PL_MIN(layout->block_rows, table->rows - first);
        pl_keys_pack(layout, columns->at, NULL, first, count, block);
        for (size_t i = 0; i < count; i++)
            out[first + i] = (uint32_t)(((block->hashes[i] >> 24 & 0xffff) * buckets) >> 16);
    }
    return PLAIT_OK;
}

plait_status pl_table_add_partition(plait_table *table, const pl_vecs *columns,
                                    const uint32_t *rows, size_t count, plait_error *err)
{
    PL_VECS(taken);
    PL_TRY(pl_vecs_new(&taken, columns->count, err));
    for (size_t i = 0; count && i < columns->count; i++)
        PL_TRY(pl_vec_take(columns->at[i], rows, count, &taken.at[i], err));
    PL_TRY(pl_table_append(table, &(pl_batch){count, taken.count, taken.at}, err));
    return pl_table_end_partition(table, err);
}

plait_status pl_table_whole(const plait_table *table, pl_vecs *columns, uint32_t **numbers,
                            plait_error *err)
{
    if (table->rows >= PL_NO_ROW)
        return pl_fail(err, PLAIT_OVERFLOW, "a partition has too many rows: repartition it");
    PL_TRY(pl_table_columns(table, columns, err));
    return PL_NEW(numbers, table->rows, err);
}

/* Lists the rows bucket by bucket. `*ends` tells where each bucket ends in that list. */
static plait_status order_by_bucket(const uint32_t *bucket_of, size_t count, size_t buckets,
                                    uint32_t **rows, uint32_t **ends, plait_error *err)
{
    PL_TRY(PL_ALLOC(rows, count, err));
    PL_TRY(PL_ALLOC(ends, buckets, err));
    pl_order_by_bucket(bucket_of, count, buckets, *ends, *rows);
    return PLAIT_OK;
}

static plait_status scatter(const plait_table *table, const pl_vecs *columns,
                            const uint32_t *bucket_of, size_t buckets, plait_table **out,
                            plait_error *err)
{
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_AUTO_FREE uint32_t *next = NULL;
    PL_TRY(order_by_bucket(bucket_of, table->rows, buckets, &rows, &next, err));
    PL_AUTO plait_table *scattered = NULL;
    PL_TRY(pl_table_new(table->types, &scattered, err));
    for (size_t bucket = 0, start = 0; bucket < buckets; start = next[bucket++])
        PL_TRY(pl_table_add_partition(scattered, columns, rows + start, next[bucket] - start, err));
    *out = PL_MOVE(scattered);
    return PLAIT_OK;
}

plait_status pl_table_scatter(const plait_table *table, size_t key_count, size_t buckets,
                              const pl_run *run, plait_table **out, plait_error *err)
{
    PL_VECS(columns);
    PL_AUTO_FREE uint32_t *bucket_of = NULL;
    PL_TRY(pl_table_whole(table, &columns, &bucket_of, err));
    PL_TRY(find_buckets(table, &columns, key_count, buckets, run, bucket_of, err));
    return scatter(table, &columns, bucket_of, buckets, out, err);
}

plait_status pl_table_unscatter(const plait_table *results, const plait_table *table,
                                size_t key_count, size_t buckets, const pl_run *run,
                                plait_table **out, plait_error *err)
{
    PL_VECS(columns);
    PL_VECS(given);
    PL_AUTO_FREE uint32_t *bucket_of = NULL;
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_AUTO_FREE uint32_t *places = NULL;
    PL_AUTO_FREE uint32_t *ends = NULL;
    if (results->rows != table->rows)
        return pl_fail(err, PLAIT_INVALID, "%zu rows came back for %zu", results->rows,
                       table->rows);
    PL_TRY(pl_table_whole(table, &columns, &bucket_of, err));
    PL_TRY(find_buckets(table, &columns, key_count, buckets, run, bucket_of, err));
    PL_TRY(order_by_bucket(bucket_of, table->rows, buckets, &rows, &ends, err));
    PL_TRY(pl_table_whole(results, &given, &places, err));
    for (uint32_t i = 0; i < table->rows; i++)
        places[rows[i]] = i;

    PL_AUTO plait_table *restored = NULL;
    PL_TRY(pl_table_new(results->types, &restored, err));
    for (size_t p = 0, row = 0; p < PL_MAX(table->partition_ends.count, 1); p++) {
        size_t count = 0;
        for (size_t i = partition_start(table, p); i < partition_start(table, p + 1); i++)
            count += table->chunks.at[i].rows;
        PL_TRY(pl_table_add_partition(restored, &given, places + row, count, err));
        row += count;
    }
    *out = PL_MOVE(restored);
    return PLAIT_OK;
}

plait_status pl_table_sample(const plait_table *table, size_t key_count, plait_table **out,
                             plait_error *err)
{
    enum { SAMPLE_ROWS = 256 };
    uint32_t rows[SAMPLE_ROWS];
    size_t count = PL_MIN(table->rows, SAMPLE_ROWS);
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)(table->rows * i / count);
    PL_VECS(keys);
    PL_TRY(pl_vecs_new(&keys, key_count, err));
    for (size_t k = 0; k < key_count; k++) {
        PL_AUTO pl_vec *whole = NULL;
        PL_TRY(pl_table_column(table, k, &whole, err));
        PL_TRY(pl_vec_take(whole, rows, count, &keys.at[k], err));
    }
    return pl_table_of(&(pl_batch){count, key_count, keys.at}, out, err);
}

/* The keys at which each bucket but the first starts. */
static plait_status choose_splitters(const pl_sorting *sorting, const plait_table *sample,
                                     size_t buckets, const pl_run *run, pl_splitters **out,
                                     plait_error *err)
{
    PL_VECS(candidates);
    PL_VECS(keys);
    PL_AUTO_FREE uint32_t *order = NULL;
    PL_AUTO_FREE uint32_t *rows = NULL;
    if (sample) {
        PL_TRY(pl_table_columns(sample, &candidates, err));
        PL_TRY(pl_order_of(&candidates, sorting->ordering, run, &order, err));
    }
    PL_TRY(PL_ALLOC(&rows, buckets, err));
    for (size_t bucket = 1; bucket < buckets; bucket++) {
        size_t partition = sorting->partition_count * bucket / buckets;
        rows[bucket - 1] = sample ? order[sample->rows * partition / sorting->partition_count]
                                  : (uint32_t)partition;
    }
    PL_TRY(pl_vecs_new(&keys, sorting->ordering.count, err));
    for (size_t k = 0; k < keys.count; k++)
        PL_TRY(pl_vec_take(sample ? candidates.at[k] : sorting->divisions, rows, buckets - 1,
                           &keys.at[k], err));
    return pl_splitters_new(sorting->ordering, keys.at, NULL, out, err);
}

plait_status pl_table_scatter_in_order(const plait_table *table, const pl_sorting *sorting,
                                       const plait_table *sample, size_t buckets, const pl_run *run,
                                       plait_table **out, plait_error *err)
{
    PL_VECS(columns);
    PL_AUTO_FREE uint32_t *bucket_of = NULL;
    PL_AUTO pl_splitters *splitters = NULL;
    PL_TRY(pl_table_whole(table, &columns, &bucket_of, err));
    if (table->rows && buckets > 1) {
        if (!sorting->divisions && (!sample || !sample->rows))
            return pl_fail(err, PLAIT_INVALID, "a sort needs a sample of its rows");
        PL_TRY(choose_splitters(sorting, sample, buckets, run, &splitters, err));
        PL_TRY(pl_splitters_assign(splitters, columns.at, 0, bucket_of, err));
    }
    return scatter(table, &columns, bucket_of, buckets, out, err);
}

/* A stream within a range */

typedef struct window {
    pl_stream stream;
    size_t first_morsel;
} window;

static plait_status read_window(const pl_stream *base, pl_reader *input, size_t morsel,
                                pl_consumer *to, plait_error *err)
{
    return input->read(input, ((const window *)base)->first_morsel + morsel, to, err);
}

plait_status pl_stream_within(const pl_stream *input, pl_partition_range range, pl_outside outside,
                              pl_stream **out, plait_error *err)
{
    window *self;
    PL_TRY(pl_stream_like(&self, sizeof *self, pl_stream_drop, input, input->types, err));
    const size_t *starts = input->partition_starts;
    bool moves = outside != PL_LEFT_OUT;
    size_t first = moves ? 0 : starts[range.first];
    size_t end = moves ? input->morsel_count : starts[range.end];
    memset(self->stream.partition_starts, 0, (range.first + 1) * sizeof(size_t));
    self->stream.input = pl_retain(input);
    self->first_morsel = first;
    self->stream.read = read_window;
    self->stream.stored = input->stored;
    self->stream.morsel_count = end - first;
    for (size_t p = range.first + 1; p <= input->partition_count; p++) {
        size_t from = outside == PL_SQUEEZED_IN
                          ? (p - range.first) * input->partition_count / (range.end - range.first)
                          : p;
        self->stream.partition_starts[p] = (p >= range.end ? end : starts[from]) - first;
    }
    *out = &self->stream;
    return PLAIT_OK;
}
