/* Without numbers, each page is a morsel. With them, a page has a part for each range of numbers
 * and a morsel is that part of every page. A row's place in its morsel is how many of the range's
 * numbers below its own occur, which a bitmap tells without sorting. */
#include "exchange/shelf.h"

#include <pthread.h>

#include "exchange/partitions.h"
#include "exchange/sort.h"

enum { RANGE_BATCHES = 16, MOST_RANGES = 1024 };

struct pl_shelf {
    pl_ref ref;
    const pl_run *run;
    plait_value *types; /* with ranges, there is one more: each row's number within its own */
    size_t ranges;
    unsigned range_bits;
    pthread_mutex_t lock;
    pl_values pages;
    size_t rows, bytes;
};

static void drop_shelf(void *self)
{
    pl_shelf *shelf = self;
    pl_release(shelf->types);
    pl_values_drop(&shelf->pages);
    pthread_mutex_destroy(&shelf->lock);
}

plait_status pl_shelf_new(const plait_value *types, size_t numbers, const pl_run *run,
                          pl_shelf **out, plait_error *err)
{
    PL_AUTO pl_shelf *shelf = NULL;
    PL_TRY(PL_REF_NEW(&shelf, drop_shelf, err));
    pthread_mutex_init(&shelf->lock, NULL);
    shelf->run = run;
    size_t range = PL_MAX(RANGE_BATCHES * run->batch_rows, PL_CEIL_DIV(numbers, MOST_RANGES));
    while (shelf->range_bits < 31 && (size_t)1 << shelf->range_bits < range)
        shelf->range_bits++;
    shelf->ranges = PL_CEIL_DIV(numbers, (size_t)1 << shelf->range_bits);
    PL_VALUES(stored);
    PL_TRY(pl_values_extend(&stored, types->items, types->count, err));
    if (numbers)
        PL_TRY(pl_values_add(&stored, pl_type(PLAIT_UINT32), err));
    PL_TRY(pl_list(stored.at, stored.count, &shelf->types, err));
    *out = PL_MOVE(shelf);
    return PLAIT_OK;
}

static plait_status make_ranged_page(const pl_shelf *shelf, const pl_batch *batch,
                                     const uint64_t *numbers, pl_page **out, plait_error *err)
{
    PL_AUTO_FREE uint32_t *ends = NULL, *ranges = NULL, *order = NULL;
    PL_VECS(columns);
    size_t rows = batch->rows;
    unsigned bits = shelf->range_bits;
    PL_TRY(PL_ALLOC(&ends, shelf->ranges, err));
    PL_TRY(PL_ALLOC(&ranges, rows, err));
    PL_TRY(PL_ALLOC(&order, rows, err));
    PL_TRY(pl_vecs_new(&columns, batch->width + 1, err));
    PL_TRY(pl_vec_new(pl_type(PLAIT_UINT32), rows, &columns.at[batch->width], err));
    uint32_t *within = columns.at[batch->width]->data;
    for (size_t row = 0; row < rows; row++)
        ranges[row] = (uint32_t)(numbers[row] >> bits);
    pl_order_by_bucket(ranges, rows, shelf->ranges, ends, order);
    for (size_t place = 0; place < rows; place++)
        within[place] = (uint32_t)(numbers[order[place]] & ((UINT64_C(1) << bits) - 1));
    for (size_t c = 0; c < batch->width; c++)
        PL_TRY(pl_vec_take(batch->columns[c], order, rows, &columns.at[c], err));
    return pl_page_new(&(pl_batch){rows, columns.count, columns.at}, ends, shelf->ranges, out, err);
}

plait_status pl_shelf_add(pl_shelf *shelf, const pl_batch *batch, const uint64_t *numbers,
                          plait_error *err)
{
    if (!batch->rows)
        return PLAIT_OK;
    PL_AUTO pl_page *page = NULL;
    PL_TRY(shelf->ranges ? make_ranged_page(shelf, batch, numbers, &page, err)
                         : pl_page_new(batch, NULL, 1, &page, err));
    pthread_mutex_lock(&shelf->lock);
    plait_status status = pl_values_add(&shelf->pages, page, err);
    shelf->rows += batch->rows;
    shelf->bytes += pl_page_bytes(page, 0, PL_MAX(shelf->ranges, 1));
    pthread_mutex_unlock(&shelf->lock);
    return status;
}

size_t pl_shelf_rows(const pl_shelf *shelf)
{
    return shelf->rows;
}

size_t pl_shelf_bytes(const pl_shelf *shelf)
{
    return shelf->bytes;
}

typedef struct shelf_stream {
    pl_stream stream;
    pl_shelf *shelf;
    size_t *columns;
} shelf_stream;

static void drop_stream(void *self)
{
    shelf_stream *stream = self;
    pl_release(stream->shelf);
    pl_free(stream->columns);
    pl_stream_drop(stream);
}

static plait_status order_by_number(const pl_vec *within, unsigned bits, uint32_t **out,
                                    plait_error *err)
{
    const uint32_t *numbers = within->data;
    size_t words = PL_CEIL_DIV((size_t)1 << bits, 64), rows = within->length;
    PL_AUTO_FREE uint64_t *occur = NULL;
    PL_AUTO_FREE uint32_t *before = NULL;
    PL_TRY(PL_NEW(&occur, words, err));
    PL_TRY(PL_NEW(&before, words + 1, err));
    PL_TRY(PL_ALLOC(out, rows, err));
    for (size_t row = 0; row < rows; row++)
        occur[numbers[row] / 64] |= UINT64_C(1) << numbers[row] % 64;
    for (size_t word = 0; word < words; word++)
        before[word + 1] = before[word] + (uint32_t)__builtin_popcountll(occur[word]);
    for (size_t row = 0; row < rows; row++) {
        uint64_t below = occur[numbers[row] / 64] & ((UINT64_C(1) << numbers[row] % 64) - 1);
        (*out)[before[numbers[row] / 64] + (uint32_t)__builtin_popcountll(below)] = (uint32_t)row;
    }
    return PLAIT_OK;
}

static plait_status read_morsel(const pl_stream *base, pl_reader *input, size_t morsel,
                                pl_consumer *to, plait_error *err)
{
    const shelf_stream *self = (const shelf_stream *)base;
    const pl_shelf *shelf = self->shelf;
    PL_VECS(all);
    PL_AUTO_FREE uint32_t *order = NULL;
    size_t rows;
    if (shelf->ranges) {
        PL_TRY(pl_pages_read(&shelf->pages, morsel, morsel + 1, shelf->types, &all, &rows, err));
        if (rows)
            PL_TRY(order_by_number(all.at[all.count - 1], shelf->range_bits, &order, err));
    } else {
        rows = pl_page_rows((pl_page *)shelf->pages.at[morsel], 0, 1);
        PL_TRY(pl_page_read((pl_page *)shelf->pages.at[morsel], 0, 1, &all, err));
    }
    for (size_t first = 0; first < rows; first += shelf->run->batch_rows) {
        size_t count = PL_MIN(rows - first, shelf->run->batch_rows);
        PL_VECS(columns);
        PL_TRY(pl_vecs_new(&columns, self->stream.types->count, err));
        for (size_t c = 0; c < columns.count; c++) {
            const pl_vec *column = all.at[self->columns[c]];
            PL_TRY(order ? pl_vec_take(column, order + first, count, &columns.at[c], err)
                         : pl_vec_slice(column, first, count, &columns.at[c], err));
        }
        PL_TRY(to->take(to, &(pl_batch){count, columns.count, columns.at}, err));
    }
    return PLAIT_OK;
}

static size_t morsel_rows(const pl_shelf *shelf, size_t morsel)
{
    if (!shelf->ranges)
        return pl_page_rows((pl_page *)shelf->pages.at[morsel], 0, 1);
    size_t rows = 0;
    for (size_t i = 0; i < shelf->pages.count; i++)
        rows += pl_page_rows((pl_page *)shelf->pages.at[i], morsel, morsel + 1);
    return rows;
}

plait_status pl_shelf_stream(const pl_shelf *shelf, const size_t *columns, size_t width,
                             size_t partition_count, pl_stream **out, plait_error *err)
{
    PL_AUTO shelf_stream *self = NULL;
    PL_AUTO plait_value *types = NULL;
    PL_VALUES(chosen);
    for (size_t c = 0; c < width; c++)
        PL_TRY(pl_values_add(&chosen, shelf->types->items[columns ? columns[c] : c], err));
    PL_TRY(pl_list(chosen.at, width, &types, err));
    PL_TRY(
        pl_stream_new(&self, sizeof *self, drop_stream, shelf->run, types, partition_count, err));
    self->shelf = pl_retain(shelf);
    PL_TRY(PL_ALLOC(&self->columns, width, err));
    for (size_t c = 0; c < width; c++)
        self->columns[c] = columns ? columns[c] : c;

    pl_stream *stream = &self->stream;
    stream->read = read_morsel;
    stream->stored = true;
    stream->morsel_count = shelf->ranges ? shelf->ranges : shelf->pages.count;
    for (size_t p = 1, morsel = 0, rows = 0; p < partition_count; p++) {
        while (rows < shelf->rows * p / partition_count)
            rows += morsel_rows(shelf, morsel++);
        stream->partition_starts[p] = morsel;
    }
    stream->partition_starts[partition_count] = stream->morsel_count;
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}
