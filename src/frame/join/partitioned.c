/* Joining sides that are both too large for memory.
 *
 * Both go through the exchange, and each morsel of the result joins some of its partitions when it
 * is read. A partition can still be too large, when one key has very many rows. Its table is then
 * built a block at a time, and the other side passes by each block.
 */
#include "exchange/drain.h"
#include "exchange/page.h"
#include "exchange/partitions.h"
#include "frame/join/probe.h"

typedef struct partitioned {
    pl_stream stream;
    pl_join *join;
    plait_value *types[2];
    pl_values pages[2];                 /* their parts are the exchange's partitions */
    size_t budget;                      /* for one worker's table */
    uint16_t firsts[PL_PARTITIONS + 1]; /* each morsel's first partition */
} partitioned;

/* One morsel being joined. */
typedef struct joining {
    pl_consumer consumer; /* of the batches that probe */
    const partitioned *stream;
    size_t first, end; /* partitions */
    pl_side build;
    size_t next_page, next_row; /* of the build side, for the next block */
    pl_prober *prober;
    uint8_t *seen; /* with several blocks: the next batch's share of a byte for each probing row */
    bool last_block;
    pl_consumer *to;
} joining;

static const pl_page *page_of(const partitioned *self, pl_side side, size_t page)
{
    return (const pl_page *)self->pages[side].at[page];
}

static size_t table_bytes(const partitioned *self, const pl_page *page, size_t first, size_t end)
{
    return pl_join_table_bytes(self->join, pl_page_rows(page, first, end),
                               pl_page_bytes(page, first, end));
}

static size_t side_bytes(const partitioned *self, pl_side side, size_t first, size_t end)
{
    size_t bytes = 0;
    for (size_t i = 0; i < self->pages[side].count; i++)
        bytes += table_bytes(self, page_of(self, side, i), first, end);
    return bytes;
}

static pl_side smaller_side(const partitioned *self, size_t first, size_t end)
{
    return !self->join->rules.unique_right &&
                   side_bytes(self, PL_LEFT, first, end) < side_bytes(self, PL_RIGHT, first, end)
               ? PL_LEFT
               : PL_RIGHT;
}

/* As many of the build side's next rows as the budget allows, and at least one. */
static plait_status read_block(joining *work, plait_table **out, plait_error *err)
{
    const partitioned *stream = work->stream;
    PL_AUTO plait_table *block = NULL;
    PL_TRY(pl_table_new(stream->types[work->build], &block, err));
    for (size_t used = 0;
         work->next_page < stream->pages[work->build].count && used < stream->budget;) {
        const pl_page *page = page_of(stream, work->build, work->next_page);
        size_t rows = pl_page_rows(page, work->first, work->end);
        if (rows) {
            size_t row_bytes = table_bytes(stream, page, work->first, work->end) / rows;
            size_t count = PL_MIN(rows - work->next_row, (stream->budget - used) / row_bytes + 1);
            PL_VECS(columns);
            PL_TRY(pl_page_read(page, work->first, work->end, &columns, err));
            for (size_t i = 0; i < columns.count; i++) {
                PL_AUTO pl_vec *whole = PL_MOVE(columns.at[i]);
                PL_TRY(pl_vec_slice(whole, work->next_row, count, &columns.at[i], err));
            }
            PL_TRY(pl_table_append(block, &(pl_batch){count, columns.count, columns.at}, err));
            used += count * row_bytes;
            work->next_row += count;
        }
        if (work->next_row == rows) {
            work->next_page++;
            work->next_row = 0;
        }
    }
    *out = PL_MOVE(block);
    return PLAIT_OK;
}

static plait_status probe_batch(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    joining *work = (joining *)consumer;
    PL_TRY(pl_probe(work->prober, batch, work->seen, work->to, err));
    if (!work->seen)
        return PLAIT_OK;
    if (work->last_block)
        PL_TRY(pl_give_probed_alone(work->prober, batch, work->seen, work->to, err));
    work->seen += batch->rows;
    return PLAIT_OK;
}

static plait_status probe_pages(joining *work, plait_error *err)
{
    const partitioned *stream = work->stream;
    for (size_t i = 0; i < stream->pages[!work->build].count; i++) {
        const pl_page *page = page_of(stream, !work->build, i);
        size_t rows = pl_page_rows(page, work->first, work->end);
        if (!rows)
            continue;
        PL_VECS(columns);
        PL_TRY(pl_page_read(page, work->first, work->end, &columns, err));
        PL_TRY(pl_give_in_batches(&(pl_batch){rows, columns.count, columns.at}, stream->stream.run,
                                  &work->consumer, err));
    }
    return PLAIT_OK;
}

static plait_status new_seen(const joining *work, uint8_t **out, plait_error *err)
{
    size_t rows = 0;
    for (size_t i = 0; i < work->stream->pages[!work->build].count; i++)
        rows += pl_page_rows(page_of(work->stream, !work->build, i), work->first, work->end);
    return PL_NEW(out, rows + 1, err);
}

static plait_status read_partitions(const pl_stream *base, pl_reader *input, size_t morsel,
                                    pl_consumer *to, plait_error *err)
{
    const partitioned *stream = (const partitioned *)base;
    joining work = {
        {probe_batch}, stream, stream->firsts[morsel], stream->firsts[morsel + 1], .to = to};
    work.build = smaller_side(stream, work.first, work.end);
    PL_AUTO_FREE uint8_t *seen = NULL;
    while (!work.last_block) {
        PL_AUTO plait_table *block = NULL;
        PL_AUTO pl_built *built = NULL;
        PL_AUTO pl_prober *prober = NULL;
        PL_TRY(read_block(&work, &block, err));
        PL_TRY(pl_built_new(stream->join, work.build, block, stream->stream.run, &built, err));
        PL_REPLACE(&block, NULL);
        PL_TRY(pl_prober_new(built, &prober, err));
        work.last_block = work.next_page == stream->pages[work.build].count;
        if (!work.last_block && !seen)
            PL_TRY(new_seen(&work, &seen, err));
        work.prober = prober;
        work.seen = seen;
        PL_TRY(probe_pages(&work, err));
        PL_TRY(pl_give_built_alone(prober, 0, built->table->rows, to, err));
    }
    return PLAIT_OK;
}

/* Filling the exchange */

typedef struct exchange_sink {
    pl_sink sink;
    pl_exchange *exchange;
} exchange_sink;

static plait_status hand_in(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                            plait_error *err)
{
    return pl_exchange_add(((exchange_sink *)sink)->exchange, worker, batch, err);
}

static plait_status partition_side(const pl_stream *rows, size_t key_count, pl_values *pages,
                                   plait_error *err)
{
    PL_AUTO plait_value *types = NULL;
    PL_AUTO pl_key_layout *layout = NULL;
    PL_AUTO pl_exchange *exchange = NULL;
    size_t workers = pl_drain_workers(rows);
    PL_TRY(pl_list(rows->types->items, key_count, &types, err));
    PL_TRY(pl_key_layout_new(types, rows->run, &layout, err));
    PL_TRY(pl_exchange_new(rows->types, layout, workers, rows->run, &exchange, err));
    PL_TRY(pl_drain(rows, &(exchange_sink){{hand_in}, exchange}.sink, err));
    for (size_t worker = 0; worker < workers; worker++)
        PL_TRY(pl_exchange_seal(exchange, worker, err));
    return pl_exchange_pages(exchange, pages, err);
}

/* A morsel takes as many partitions as fit the budget, counting both sides so that its result is
 * of a modest size too. */
static void cut_morsels(partitioned *self)
{
    size_t morsels = 0, used = 0;
    for (size_t p = 0; p < PL_PARTITIONS; p++) {
        size_t bytes = side_bytes(self, PL_LEFT, p, p + 1) + side_bytes(self, PL_RIGHT, p, p + 1);
        if (used && bytes && used + bytes > self->budget) {
            self->firsts[++morsels] = (uint16_t)p;
            used = 0;
        }
        used += bytes;
    }
    self->firsts[++morsels] = PL_PARTITIONS;
    self->stream.morsel_count = self->stream.partition_starts[1] = morsels;
}

static void destroy_partitioned(void *stream)
{
    partitioned *self = stream;
    pl_release(self->join);
    pl_release_each(self->types, 2);
    pl_values_drop(&self->pages[PL_LEFT]);
    pl_values_drop(&self->pages[PL_RIGHT]);
    pl_stream_drop(self);
}

plait_status pl_join_partitioned(const pl_join *join, pl_stream *const sides[2], pl_stream **out,
                                 plait_error *err)
{
    enum { TESTING_BYTES_PER_ROW = 256 }; /* tiny batches give tiny blocks */
    const pl_run *run = sides[PL_LEFT]->run;
    PL_AUTO plait_value *types = NULL;
    PL_AUTO partitioned *self = NULL;
    PL_TRY(pl_join_types(join, &types, err));
    PL_TRY(pl_stream_new(&self, sizeof *self, destroy_partitioned, run, types, 1, err));
    self->stream.read = read_partitions;
    self->join = pl_retain(join);
    /* A block is in memory twice while its table is built. */
    self->budget = pl_working_memory() / 2 / plait_pool_threads(run->pool);
    if (run->exchange_through_bytes)
        self->budget = PL_MIN(self->budget, TESTING_BYTES_PER_ROW * run->batch_rows);
    for (pl_side side = PL_LEFT; side <= PL_RIGHT; side++) {
        self->types[side] = pl_retain(sides[side]->types);
        PL_TRY(partition_side(sides[side], join->key_count, &self->pages[side], err));
    }
    cut_morsels(self);
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}
