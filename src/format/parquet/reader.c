/* One worker's side of a scan. The evaluator asks for each input when it needs it, and for the rows
 * that are left by then, so a column's pages are opened only where rows survive. */
#include "format/parquet/nested.h"
#include "format/parquet/scan.h"

enum { SHORTEST_FRACTION = 8, BATCH_MULTIPLE = 32, MOST_STRETCH = 5 };

typedef struct input_state {
    PL_ARRAY(pq_leaf) leaves;
    bool was_loaded; /* in the last batch */
    pl_vec *ready;   /* the whole of this batch, if it was loaded ahead */
} input_state;

typedef struct reader {
    pl_reader base;
    pl_loader loader;
    const pq_scan *scan;
    pl_evaluator *evaluator;
    pq_input *strands; /* one for each of the scan's */
    input_state *inputs;

    const pq_row_group *pruned; /* the group that `ruled_out` is for */
    pq_row_ranges ruled_out;
    const pq_morsel *morsel;
    size_t most_rows; /* in one of its batches */
    pq_rows batch;
} reader;

static void drop_leaves(reader *r)
{
    for (size_t i = 0; r->inputs && i < r->scan->request.width; i++)
        for (size_t leaf = 0; leaf < r->inputs[i].leaves.count; leaf++)
            pq_leaf_drop(&r->inputs[i].leaves.at[leaf]);
}

static void destroy_reader(void *self)
{
    reader *r = self;
    drop_leaves(r);
    for (size_t i = 0; r->inputs && i < r->scan->request.width; i++) {
        pl_free(r->inputs[i].leaves.at);
        pl_release(r->inputs[i].ready);
    }
    pl_free(r->inputs);
    pl_free(r->ruled_out.at);
    pl_release(r->evaluator);
    for (size_t i = 0; r->strands && i < r->scan->strands; i++)
        pq_input_drop(&r->strands[i]);
    pl_free(r->strands);
}

static const pq_node *node_of(const reader *r, size_t input)
{
    return pq_place_of(r->morsel->part, r->scan->request.columns[input]).node;
}

static const pq_target *target_of(const reader *r, size_t input)
{
    return &r->scan->request.dataset->targets.at[r->scan->request.columns[input]];
}

/* Starts the leaves under `node`, which is an input's column or lies within it. */
static plait_status start_leaves(reader *r, size_t input, const pq_node *node, plait_error *err)
{
    const pq_node *column = node_of(r, input);
    input_state *state = &r->inputs[input];
    while (state->leaves.count < column->leaf_count)
        PL_TRY(PL_PUSH(&state->leaves, (pq_leaf){0}, err));
    for (size_t i = 0; i < node->children.count; i++)
        PL_TRY(start_leaves(r, input, &node->children.at[i], err));
    if (node->children.count)
        return PLAIT_OK;
    return pq_leaf_start(&state->leaves.at[node->first_leaf - column->first_leaf],
                         &r->strands[input % r->scan->strands], r->morsel->part->file,
                         &r->morsel->group->columns.at[node->first_leaf], node,
                         node == column ? target_of(r, input) : NULL, r->batch.start, err);
}

static plait_status load_stored(reader *r, size_t input, const uint32_t *rows, size_t count,
                                pl_vec **out, plait_error *err)
{
    const pq_node *node = node_of(r, input);
    PL_TRY(start_leaves(r, input, node, err));
    pq_leaf *leaves = r->inputs[input].leaves.at;
    if (!node->children.count) {
        r->inputs[input].was_loaded = true;
        return pq_leaf_read(leaves, r->batch.start, rows, count, out, err);
    }
    PL_AUTO pl_vec *all = NULL;
    PL_AUTO pl_vec *chosen = NULL;
    PL_TRY(pq_nested_read(node, leaves, r->batch.start, r->batch.end - r->batch.start, &all, err));
    PL_TRY(pl_vec_take(all, rows, count, &chosen, err));
    return pq_target_convert(target_of(r, input), chosen, out, err);
}

static plait_status load_range(const reader *r, pq_range range, const uint32_t *rows, size_t count,
                               pl_vec **out, plait_error *err)
{
    PL_TRY(pl_vec_new(pl_type(PLAIT_INT64), count, out, err));
    uint64_t *numbers = (*out)->data, step = (uint64_t)range.step;
    uint64_t first = (uint64_t)range.start + (r->morsel->rows_before + r->batch.start) * step;
    for (size_t i = 0; i < count; i++)
        numbers[i] = first + (rows ? rows[i] : i) * step;
    return PLAIT_OK;
}

static plait_status load(pl_loader *self, size_t input, const uint32_t *rows, size_t count,
                         pl_vec **out, plait_error *err)
{
    reader *r = (reader *)((char *)self - offsetof(reader, loader));
    const pq_part *part = r->morsel->part;
    size_t column = r->scan->request.columns[input];
    if (column == PL_ROW_NUMBER)
        return load_range(r, (pq_range){0, 1}, rows, count, out, err);
    if (column == r->scan->request.dataset->range_column)
        return load_range(r, part->pandas.range, rows, count, out, err);
    pq_place place = pq_place_of(part, column);
    if (r->inputs[input].ready)
        return pl_vec_take(r->inputs[input].ready, rows, count, out, err);
    if (place.node)
        return pq_blame(load_stored(r, input, rows, count, out, err), part, place.node, err);
    if (place.constant)
        return pl_vec_constant(place.constant, count, out, err);
    return pl_vec_nulls(target_of(r, input)->type, count, out, err);
}

static plait_status load_strand(void *context, size_t strand, plait_error *err)
{
    reader *r = context;
    size_t count = r->batch.end - r->batch.start;
    for (size_t input = strand; input < r->scan->request.width; input += r->scan->strands) {
        pl_vec *loaded = NULL;
        PL_REPLACE(&r->inputs[input].ready, NULL);
        if (node_of(r, input))
            PL_TRY(load(&r->loader, input, NULL, count, &loaded, err));
        r->inputs[input].ready = loaded;
    }
    return PLAIT_OK;
}

/* Where the scan has strands, loads the whole batch before the evaluator asks. */
static plait_status load_ahead(reader *r, plait_error *err)
{
    const pq_scan *scan = r->scan;
    return scan->strands > 1
               ? pl_parallel_for(scan->stream.run->pool, scan->strands, load_strand, r, err)
               : PLAIT_OK;
}

static plait_status try_dictionary(reader *r, size_t input, bool *may_pass, plait_error *err)
{
    PL_TRY(start_leaves(r, input, node_of(r, input), err));
    return pq_dictionary_may_pass(r->evaluator, input, r->inputs[input].leaves.at, may_pass, err);
}

static plait_status prune_group(reader *r, plait_error *err)
{
    const pq_request *request = &r->scan->request;
    const pq_morsel *morsel = r->morsel;
    bool may_pass = true;
    for (size_t input = 0; may_pass && input < request->width; input++) {
        const pq_node *node = node_of(r, input);
        if (node && !node->children.count && pl_program_tests(request->program, input))
            PL_TRY(pq_blame(try_dictionary(r, input, &may_pass, err), morsel->part, node, err));
    }
    if (may_pass)
        return pq_rule_out_pages(request, &r->strands->cursor, morsel->part, morsel->group,
                                 &r->ruled_out, err);
    r->ruled_out.count = 0;
    return PL_PUSH(&r->ruled_out, ((pq_rows){0, UINT64_MAX}), err);
}

/* Chooses the batch that starts where the last one ended. Batches end with the pages of the columns
 * in use, so that they are views of one page, unless that would leave too few rows. */
static plait_status next_batch(reader *r, uint64_t end, size_t most, plait_error *err)
{
    uint64_t start = r->batch.end;
    for (size_t input = 0; input < r->scan->request.width; input++) {
        input_state *state = &r->inputs[input];
        uint64_t page_end = end;
        if (state->was_loaded)
            PL_TRY(pq_blame(pq_leaf_page_end(state->leaves.at, start, &page_end, err),
                            r->morsel->part, node_of(r, input), err));
        if (page_end - start > r->most_rows / SHORTEST_FRACTION)
            end = PL_MIN(end, page_end);
        state->was_loaded = false;
    }
    uint64_t left = end - start, even = PL_CEIL_DIV(left, PL_CEIL_DIV(left, most));
    even = PL_CEIL_DIV(even, BATCH_MULTIPLE) * BATCH_MULTIPLE;
    r->batch = (pq_rows){start, start + PL_MIN(PL_MIN(even, most), left)};
    return PLAIT_OK;
}

/* Counts the rows that pass the filter, and cuts them into batches of the usual length. */
typedef struct outlet {
    pl_consumer consumer;
    pl_consumer *to;
    size_t most_rows, passed;
} outlet;

static plait_status pass_on(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    outlet *self = (outlet *)consumer;
    self->passed += batch->rows;
    if (batch->rows <= self->most_rows)
        return self->to->take(self->to, batch, err);
    for (size_t first = 0; first < batch->rows; first += self->most_rows) {
        size_t rows = PL_MIN(self->most_rows, batch->rows - first);
        PL_VECS(slices);
        PL_TRY(pl_batch_slice(batch, first, rows, &slices, err));
        PL_TRY(self->to->take(self->to, &(pl_batch){rows, slices.count, slices.at}, err));
    }
    return PLAIT_OK;
}

/* While few rows pass, more are read at a time: every later step has a cost for each batch. */
static plait_status read_rows(reader *r, pq_rows rows, pl_consumer *to, plait_error *err)
{
    size_t stretch = 1;
    for (r->batch.end = rows.start; r->batch.end < rows.end;) {
        outlet out = {{pass_on}, to, r->most_rows};
        PL_TRY(pl_run_check(r->scan->stream.run, err));
        PL_TRY(next_batch(r, rows.end, stretch * r->most_rows, err));
        size_t count = r->batch.end - r->batch.start;
        PL_TRY(load_ahead(r, err));
        PL_TRY(pl_evaluate(r->evaluator, count, &r->loader, &out.consumer, err));
        stretch = PL_MAX(PL_MIN(count / (out.passed + 1), (size_t)MOST_STRETCH), 1);
    }
    return PLAIT_OK;
}

/* Tells a remote store of the column chunks, if they are to be read from end to end. */
static plait_status announce_chunks(reader *r, plait_error *err)
{
    const pq_morsel *morsel = r->morsel;
    const pl_file *file = morsel->part->file;
    if (!file->store->expect)
        return PLAIT_OK;
    PL_AUTO_FREE PL_ARRAY(pl_byte_range) extents = {0};
    bool whole = morsel->rows.end - morsel->rows.start == (uint64_t)morsel->group->rows;
    for (size_t input = 0; whole && !r->ruled_out.count && input < r->scan->request.width;
         input++) {
        const pq_node *node = node_of(r, input);
        pl_byte_range extent;
        for (size_t i = 0; node && i < node->leaf_count; i++)
            if (pq_chunk_extent(&morsel->group->columns.at[node->first_leaf + i].chunk, file,
                                &extent))
                PL_TRY(PL_PUSH(&extents, extent, err));
    }
    return pl_file_expect(&r->strands->cursor, file, extents.at, extents.count, err);
}

static plait_status read_morsel(reader *r, pl_consumer *to, plait_error *err)
{
    pq_rows rows = r->batch = r->morsel->rows;
    r->most_rows = pq_batch_rows(r->scan, r->morsel);
    for (size_t input = 0; input < r->scan->request.width; input++)
        r->inputs[input].was_loaded = false;
    if (r->scan->prunes && r->pruned != r->morsel->group) {
        r->pruned = NULL;
        PL_TRY(prune_group(r, err));
        r->pruned = r->morsel->group;
    }
    PL_TRY(announce_chunks(r, err));
    for (size_t i = 0; i < r->ruled_out.count; i++) {
        pq_rows skipped = r->ruled_out.at[i];
        PL_TRY(read_rows(r, (pq_rows){rows.start, PL_MIN(skipped.start, rows.end)}, to, err));
        rows.start = PL_MAX(rows.start, skipped.end);
    }
    return read_rows(r, rows, to, err);
}

static plait_status read_numbered(pl_reader *self, size_t morsel, pl_consumer *to, plait_error *err)
{
    reader *r = (reader *)self;
    r->morsel = &r->scan->morsels.at[morsel];
    plait_status status = read_morsel(r, to, err);
    if (status != PLAIT_OK)
        drop_leaves(r);
    return status;
}

plait_status pq_reader_open(pl_stream *stream, pl_reader **out, plait_error *err)
{
    PL_AUTO reader *r = NULL;
    PL_TRY(PL_REF_NEW(&r, destroy_reader, err));
    r->base.read = read_numbered;
    r->loader.load = load;
    r->scan = (const pq_scan *)stream;
    PL_TRY(PL_NEW(&r->strands, r->scan->strands, err));
    PL_TRY(PL_NEW(&r->inputs, r->scan->request.width, err));
    PL_TRY(pl_evaluator_new(r->scan->request.program, &r->evaluator, err));
    *out = &PL_MOVE(r)->base;
    return PLAIT_OK;
}
