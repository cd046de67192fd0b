/* Why morsels shrink towards the end
 *
 * Cutting a row group has a price: each worker that shares it decodes its dictionaries, and a page
 * that straddles the cut is decompressed twice. So a morsel is a whole row group where it can be,
 * and is cut only to bound the memory of an ordered sink, or to a share of the rows that remain, so
 * that the workers finish together. Cuts fall on multiples of 20,000 rows, where Arrow's and
 * Java's writers end their pages. In a remote file a cut also fetches the pages before it again, so
 * there it is made only for memory, or for want of row groups.
 */
#include "format/parquet/scan.h"

enum {
    PAGE_ROWS = 20000,
    LEAST_PAGES = 2,
    SHARES_PER_THREAD = 2,
    MOST_ROWS = 1 << 20,
    MOST_BYTES = 32 << 20,
    MOST_REMOTE_BYTES = 256 << 20,
    BATCH_BYTES = 1 << 20,
    /* Operators such as windows hold several copies of a morsel on each thread. */
    MORSELS_IN_BUDGET = 64,
    COLUMNS_PER_STRAND = 8,
};

static void destroy_scan(void *self)
{
    pq_scan *scan = self;
    pl_release(scan->request.dataset);
    pl_release(scan->request.program);
    pl_free(scan->request.columns);
    pl_free(scan->morsels.at);
    pl_stream_drop(scan);
}

typedef struct survivor {
    pq_morsel whole;
    size_t partition;
} survivor;
typedef PL_ARRAY(survivor) survivors;

static plait_status find_survivors(const pq_scan *scan, survivors *out, plait_error *err)
{
    const pq_dataset *dataset = scan->request.dataset;
    size_t partition = 0, per_partition = dataset->groups_per_partition;
    uint64_t before = 0;
    for (size_t i = 0; i < dataset->parts.count; i++) {
        const pq_part *part = &dataset->parts.at[i];
        PL_TRY(pl_run_check(scan->stream.run, err));
        for (size_t g = 0; g < part->footer.groups.count; g++) {
            const pq_row_group *group = &part->footer.groups.at[g];
            survivor found = {{part, group, before, {0, (uint64_t)group->rows}},
                              partition + (per_partition ? g / per_partition : 0)};
            bool may_pass = group->rows > 0;
            if (may_pass && scan->prunes)
                PL_TRY(pq_group_may_pass(&scan->request, part, group, &may_pass, err));
            if (may_pass)
                PL_TRY(PL_PUSH(out, found, err));
            before += (uint64_t)group->rows;
        }
        partition += per_partition ? PL_CEIL_DIV(part->footer.groups.count, per_partition) : 1;
    }
    return PLAIT_OK;
}

static bool repeats(const pq_node *node)
{
    for (size_t i = 0; i < node->children.count; i++)
        if (repeats(&node->children.at[i]))
            return true;
    return node->repeats;
}

/* About how many bytes the wanted columns of a row take. */
static double row_bytes(const pq_request *request, const pq_morsel *morsel)
{
    double bytes = 1;
    for (size_t input = 0; input < request->width; input++) {
        const pq_node *node = pq_place_of(morsel->part, request->columns[input]).node;
        for (size_t i = 0; node && i < node->leaf_count; i++) {
            const pq_chunk *chunk = &morsel->group->columns.at[node->first_leaf + i].chunk;
            bytes += PL_MAX((double)chunk->plain_size / (double)morsel->group->rows, 4);
        }
    }
    return bytes;
}

size_t pq_batch_rows(const pq_scan *scan, const pq_morsel *morsel)
{
    /* Each column has its own loops, so many narrow ones are no reason for short batches. */
    size_t bytes = PL_MAX(BATCH_BYTES, scan->request.width * (BATCH_BYTES / 16));
    bytes = PL_MIN(bytes, scan->morsel_bytes);
    size_t rows = (size_t)((double)bytes / row_bytes(&scan->request, morsel)) + 1;
    return PL_MIN(rows, scan->stream.run->batch_rows);
}

/* How many rows a morsel of this row group should have, given its `share` of those left. */
static uint64_t rows_wanted(const pq_scan *scan, const pq_morsel *whole, uint64_t share)
{
    const pq_request *request = &scan->request;
    for (size_t input = 0; input < request->width; input++) {
        const pq_node *node = pq_place_of(whole->part, request->columns[input]).node;
        /* Finding a row among lists takes decoding all before it, so sharing gains little. */
        if (node && repeats(node))
            share = MOST_ROWS;
    }
    uint64_t fitting = (uint64_t)((double)scan->morsel_bytes / row_bytes(request, whole)) + 1;
    uint64_t grain = PL_MIN(PAGE_ROWS, 8 * scan->stream.run->batch_rows);
    if (fitting < LEAST_PAGES * grain)
        return fitting < grain ? fitting : grain;
    uint64_t rows = PL_MIN(PL_MIN(share, MOST_ROWS), fitting);
    return PL_MAX(PL_CEIL_DIV(rows, grain), LEAST_PAGES) * grain;
}

static plait_status cut_morsels(pq_scan *scan, const survivors *groups, bool preview,
                                plait_error *err)
{
    pl_stream *stream = &scan->stream;
    size_t batch = stream->run->batch_rows, partition = 0;
    size_t shares = SHARES_PER_THREAD * plait_pool_threads(stream->run->pool);
    if (stream->remote && groups->count * SHARES_PER_THREAD >= shares)
        shares = 0;
    uint64_t left = 0, done = 0;
    for (size_t i = 0; i < groups->count; i++)
        left += groups->at[i].whole.rows.end;
    for (size_t i = 0; i < groups->count; i++) {
        pq_morsel morsel = groups->at[i].whole;
        while (partition < groups->at[i].partition)
            stream->partition_starts[++partition] = scan->morsels.count;
        for (uint64_t end = morsel.rows.end, start = 0, rows; start < end; start += rows) {
            rows = rows_wanted(scan, &morsel, shares > SHARES_PER_THREAD ? left / shares : left);
            if (rows + rows / 4 >= end - start)
                rows = end - start;
            if (preview)
                rows = PL_MIN(rows, PL_MAX(done, batch));
            morsel.rows = (pq_rows){start, start + rows};
            PL_TRY(PL_PUSH(&scan->morsels, morsel, err));
            left -= rows, done += rows;
        }
    }
    while (partition < stream->partition_count)
        stream->partition_starts[++partition] = scan->morsels.count;
    stream->morsel_count = scan->morsels.count;
    return PLAIT_OK;
}

static plait_status note_progress(pq_scan *scan, plait_error *err)
{
    PL_TRY(pl_buf_new(scan->morsels.count, sizeof(double), &scan->stream.progress, err));
    double *shares = (double *)scan->stream.progress->data, rows = 0;
    for (size_t i = 0; i < scan->morsels.count; i++)
        shares[i] = rows += (double)(scan->morsels.at[i].rows.end - scan->morsels.at[i].rows.start);
    for (size_t i = 0; i < scan->morsels.count; i++)
        shares[i] /= rows;
    return PLAIT_OK;
}

/* A wide table with too few rows for every thread to get a morsel is shared out by columns. That
 * loads them all for every row, so not under a filter. */
static size_t count_strands(const pq_scan *scan, size_t threads)
{
    if (!scan->morsels.count || scan->stream.blocking || pl_program_filters(scan->request.program))
        return 1;
    return PL_MAX(PL_MIN(threads / scan->morsels.count, scan->request.width / COLUMNS_PER_STRAND),
                  1);
}

plait_status pq_dataset_scan(pl_source *source, const pl_scan *wanted, pl_stream **out,
                             plait_error *err)
{
    PL_AUTO pq_scan *scan = NULL;
    PL_AUTO_FREE survivors groups = {0};
    PL_TRY(pl_stream_new(&scan, sizeof *scan, destroy_scan, wanted->run,
                         pl_program_types(wanted->program), source->partition_count, err));
    scan->request = (pq_request){pl_retain(source), pl_retain(wanted->program), wanted->width};
    PL_TRY(PL_ALLOC(&scan->request.columns, wanted->width, err));
    for (size_t i = 0; i < wanted->width; i++) {
        size_t column = scan->request.columns[i] = wanted->columns[i];
        const pq_target *targets = scan->request.dataset->targets.at;
        if (column != PL_ROW_NUMBER && targets[column].conflict)
            return pl_fail(err, PLAIT_TYPE, "%s", targets[column].conflict);
    }
    scan->prunes = wanted->run->optimise && pl_program_filters(wanted->program);
    scan->stream.open = pq_reader_open;
    const pl_files *files = &scan->request.dataset->files;
    for (size_t i = 0; i < files->count; i++)
        scan->stream.blocking |= files->at[i]->store->blocking;
    scan->stream.remote = scan->stream.blocking;
    size_t threads = plait_pool_threads(wanted->run->pool);
    /* However many columns there are, a morsel should hold a whole page of each. */
    size_t most_bytes = PL_MAX(scan->stream.remote ? MOST_REMOTE_BYTES : MOST_BYTES,
                               wanted->width * PAGE_ROWS * sizeof(double));
    scan->morsel_bytes = PL_MIN(most_bytes, pl_memory_limit() / MORSELS_IN_BUDGET / threads);
    PL_TRY(find_survivors(scan, &groups, err));
    PL_TRY(cut_morsels(scan, &groups, wanted->preview, err));
    PL_TRY(note_progress(scan, err));
    scan->strands = count_strands(scan, threads);
    *out = &PL_MOVE(scan)->stream;
    return PLAIT_OK;
}

void pq_scan_describe(const pl_stream *stream, pl_bytes *out)
{
    const pq_scan *scan = (const pq_scan *)stream;
    const pq_dataset *dataset = scan->request.dataset;
    size_t all = 0, read = 0;
    for (size_t i = 0; i < dataset->parts.count; i++)
        all += dataset->parts.at[i].footer.groups.count;
    for (size_t i = 0; i < scan->morsels.count; i++)
        read += !i || scan->morsels.at[i].group != scan->morsels.at[i - 1].group;
    pl_bytes_printf(out, ", %zu of %zu row groups", read, all);
}
