#include "exchange/partitions.h"

#include "exchange/sort.h"

enum {
    /* Few enough to be reordered in cache, and enough for a slice to be worth copying. With
     * padding, its arrays nearly fill a size class. */
    PAGE_ROWS = 15 << 12,
    /* A page of smaller batches could keep hundreds of blocks of input alive while it fills. */
    SPARSE_ROWS = 1 << 10,
    /* Of working memory, the share that may wait: making a page takes two more copies. */
    WAITING_SHARE = 16,
};

/* What one worker has handed in. */
typedef struct outbox {
    pl_values pages;
    PL_ARRAY(pl_vec *) waiting; /* the columns of each batch that is in no page yet */
    uint32_t *partitions;       /* of their rows */
    size_t waiting_rows, waiting_bytes;
    char apart_[PL_CACHE_LINE];
} outbox;

struct pl_exchange {
    pl_ref ref;
    plait_value *types;
    pl_key_layout *layout;
    const pl_run *run;
    outbox *outboxes;
    size_t workers;
    unsigned depth; /* how many splits led to it */
};

static void drop_exchange(void *self)
{
    pl_exchange *exchange = self;
    for (size_t worker = 0; worker < exchange->workers; worker++) {
        outbox *box = &exchange->outboxes[worker];
        pl_values_drop(&box->pages);
        pl_release_each(box->waiting.at, box->waiting.count);
        pl_free(box->waiting.at);
        pl_free(box->partitions);
    }
    pl_free(exchange->outboxes);
    pl_release(exchange->types);
    pl_release(exchange->layout);
}

plait_status pl_exchange_new(const plait_value *types, const pl_key_layout *layout, size_t workers,
                             const pl_run *run, pl_exchange **out, plait_error *err)
{
    PL_AUTO pl_exchange *exchange = NULL;
    PL_TRY(PL_REF_NEW(&exchange, drop_exchange, err));
    PL_TRY(PL_NEW(&exchange->outboxes, workers, err));
    exchange->workers = workers;
    exchange->types = pl_retain(types);
    exchange->layout = pl_retain(layout);
    exchange->run = run;
    *out = PL_MOVE(exchange);
    return PLAIT_OK;
}

static plait_status pass_through_bytes(pl_vec **vec, plait_error *err)
{
    PL_AUTO_FREE pl_bytes bytes = {0};
    pl_vec *copy = NULL;
    PL_TRY(pl_vec_write(*vec, &bytes, err));
    PL_TRY(pl_bytes_check(&bytes, err));
    PL_TRY(pl_vec_read((*vec)->type, &(pl_span){bytes.at, bytes.count}, &copy, err));
    PL_REPLACE(vec, copy);
    return PLAIT_OK;
}

plait_status pl_exchange_seal(pl_exchange *exchange, size_t worker, plait_error *err)
{
    outbox *box = &exchange->outboxes[worker];
    size_t rows = box->waiting_rows, width = exchange->types->count;
    if (!rows)
        return PLAIT_OK;
    size_t batches = width ? box->waiting.count / width : 0;
    PL_AUTO_FREE uint32_t *order = NULL;
    PL_AUTO_FREE pl_vec **parts = NULL;
    PL_TRY(PL_ALLOC(&order, rows, err));
    PL_TRY(PL_ALLOC(&parts, batches, err));
    PL_VECS(columns);
    uint32_t ends[PL_PARTITIONS];
    PL_TRY(pl_vecs_new(&columns, width, err));
    pl_order_by_bucket(box->partitions, rows, PL_PARTITIONS, ends, order);

    for (size_t c = 0; c < width; c++) {
        PL_AUTO pl_vec *whole = NULL;
        for (size_t b = 0; b < batches; b++)
            parts[b] = box->waiting.at[b * width + c];
        PL_TRY(pl_vec_concat((plait_type *)exchange->types->items[c], parts, batches, &whole, err));
        PL_TRY(pl_vec_take(whole, order, rows, &columns.at[c], err));
        if (pl_is_textual(whole->type))
            PL_TRY(pl_vec_own_text(columns.at[c], err));
        if (exchange->run->exchange_through_bytes)
            PL_TRY(pass_through_bytes(&columns.at[c], err));
    }
    pl_release_each(box->waiting.at, box->waiting.count);
    box->waiting.count = box->waiting_rows = box->waiting_bytes = 0;
    PL_AUTO pl_page *page = NULL;
    PL_TRY(pl_page_new(&(pl_batch){rows, width, columns.at}, ends, PL_PARTITIONS, &page, err));
    return pl_values_add(&box->pages, page, err);
}

static void find_partitions(const pl_exchange *exchange, const pl_batch *batch, uint32_t *out)
{
    const pl_key_layout *layout = exchange->layout;
    unsigned shift = 56 - 8 * exchange->depth;
    pl_key_block block;
    for (size_t first = 0; first < batch->rows; first += layout->block_rows) {
        size_t count = PL_MIN(batch->rows - first, layout->block_rows);
        pl_keys_pack(layout, batch->columns, NULL, first, count, &block);
        for (size_t i = 0; i < count; i++)
            out[first + i] = (uint8_t)(block.hashes[i] >> shift);
    }
}

plait_status pl_exchange_add(pl_exchange *exchange, size_t worker, const pl_batch *batch,
                             plait_error *err)
{
    outbox *box = &exchange->outboxes[worker];
    PL_TRY(PL_RESERVE(&box->partitions, box->waiting_rows + batch->rows, err));
    PL_TRY(PL_RESERVE(&box->waiting.at, box->waiting.count + batch->width, err));
    find_partitions(exchange, batch, box->partitions + box->waiting_rows);
    for (size_t c = 0; c < batch->width; c++) {
        pl_vec *column = batch->columns[c], **kept = &box->waiting.at[box->waiting.count];
        if (column->encoding == PL_FLAT && column->heap && batch->rows < SPARSE_ROWS)
            PL_TRY(pl_vec_compact(column, kept, err));
        else
            *kept = pl_retain(column);
        box->waiting.count++;
        box->waiting_bytes += pl_vec_bytes(column);
    }
    box->waiting_rows += batch->rows;
    bool full = box->waiting_rows >= PAGE_ROWS ||
                box->waiting_bytes * WAITING_SHARE * exchange->workers > pl_working_memory();
    return full ? pl_exchange_seal(exchange, worker, err) : PLAIT_OK;
}

pl_amount pl_exchange_amount(const pl_exchange *exchange, size_t first, size_t end)
{
    pl_amount amount = {0};
    for (size_t worker = 0; worker < exchange->workers; worker++) {
        const pl_values *pages = &exchange->outboxes[worker].pages;
        for (size_t i = 0; i < pages->count; i++) {
            amount.rows += pl_page_rows((pl_page *)pages->at[i], first, end);
            amount.bytes += pl_page_bytes((pl_page *)pages->at[i], first, end);
        }
    }
    return amount;
}

size_t pl_exchange_rows(const pl_exchange *exchange)
{
    return pl_exchange_amount(exchange, 0, PL_PARTITIONS).rows;
}

plait_status pl_exchange_pages(const pl_exchange *exchange, pl_values *pages, plait_error *err)
{
    for (size_t worker = 0; worker < exchange->workers; worker++) {
        const pl_values *own = &exchange->outboxes[worker].pages;
        PL_TRY(pl_values_extend(pages, own->at, own->count, err));
    }
    return PLAIT_OK;
}

plait_status pl_pages_read(const pl_values *pages, size_t first, size_t end,
                           const plait_value *types, pl_vecs *columns, size_t *rows,
                           plait_error *err)
{
    PL_VECS(slices); /* column by column */
    size_t filled = 0;
    *rows = 0;
    PL_TRY(pl_vecs_new(&slices, types->count * pages->count, err));
    for (size_t i = 0; i < pages->count; i++) {
        const pl_page *page = (pl_page *)pages->at[i];
        if (!pl_page_rows(page, first, end))
            continue;
        PL_VECS(read);
        PL_TRY(pl_page_read(page, first, end, &read, err));
        for (size_t c = 0; c < types->count; c++)
            slices.at[c * pages->count + filled] = PL_MOVE(read.at[c]);
        *rows += pl_page_rows(page, first, end);
        filled++;
    }
    if (*rows >= PL_NO_ROW)
        return pl_fail(err, PLAIT_OVERFLOW, "%zu rows are too many for one partition", *rows);
    PL_TRY(pl_vecs_new(columns, types->count, err));
    for (size_t c = 0; c < types->count; c++) {
        pl_vec **parts = slices.at + c * pages->count;
        PL_TRY(pl_vec_concat((plait_type *)types->items[c], parts, filled, &columns->at[c], err));
        pl_release_each(parts, filled);
    }
    return PLAIT_OK;
}

plait_status pl_exchange_read(const pl_exchange *exchange, size_t first, size_t end,
                              pl_vecs *columns, size_t *rows, plait_error *err)
{
    PL_VALUES(pages);
    PL_TRY(pl_exchange_pages(exchange, &pages, err));
    return pl_pages_read(&pages, first, end, exchange->types, columns, rows, err);
}

plait_status pl_exchange_pour(const pl_exchange *exchange, size_t first, size_t end,
                              pl_consumer *to, plait_error *err)
{
    PL_VALUES(pages);
    PL_TRY(pl_exchange_pages(exchange, &pages, err));
    for (size_t i = 0; i < pages.count; i++) {
        size_t rows = pl_page_rows((pl_page *)pages.at[i], first, end);
        if (!rows)
            continue;
        PL_VECS(columns);
        PL_TRY(pl_run_check(exchange->run, err));
        PL_TRY(pl_page_read((pl_page *)pages.at[i], first, end, &columns, err));
        PL_TRY(to->take(to, &(pl_batch){rows, columns.count, columns.at}, err));
    }
    return PLAIT_OK;
}

typedef struct splitter {
    pl_consumer consumer;
    pl_exchange *finer;
} splitter;

static plait_status add_to_finer(pl_consumer *self, const pl_batch *batch, plait_error *err)
{
    return pl_exchange_add(((splitter *)self)->finer, 0, batch, err);
}

plait_status pl_exchange_split(const pl_exchange *exchange, size_t first, size_t end,
                               pl_exchange **out, plait_error *err)
{
    assert(exchange->depth < PL_DEEPEST_SPLIT);
    PL_AUTO pl_exchange *finer = NULL;
    PL_TRY(pl_exchange_new(exchange->types, exchange->layout, exchange->workers, exchange->run,
                           &finer, err));
    finer->depth = exchange->depth + 1;
    PL_TRY(
        pl_exchange_pour(exchange, first, end, &(splitter){{add_to_finer}, finer}.consumer, err));
    PL_TRY(pl_exchange_seal(finer, 0, err));
    *out = PL_MOVE(finer);
    return PLAIT_OK;
}
