#include "format/parquet/prune.h"

#include <stdlib.h>

enum { ROWS_PER_ENTRY = 8 }; /* a larger dictionary costs too much to test in advance */

typedef struct bounds_list {
    pl_bounds *at;
    size_t count;
} bounds_list;

static void clear_bounds(pl_bounds *bounds)
{
    pl_release(bounds->min);
    pl_release(bounds->max);
    *bounds = (pl_bounds){0};
}

static void drop_bounds(bounds_list *list)
{
    for (size_t i = 0; list->at && i < list->count; i++)
        clear_bounds(&list->at[i]);
    pl_free(list->at);
}

/* The place of an input that the filter tests; otherwise NULL. */
static const pq_target *tested(const pq_request *request, const pq_part *part, size_t input,
                               pq_place *place)
{
    size_t column = request->columns[input];
    if (column == PL_ROW_NUMBER || column == request->dataset->range_column ||
        !pl_program_tests(request->program, input))
        return NULL;
    *place = pq_place_of(part, column);
    return place->node && place->node->children.count ? NULL
                                                      : &request->dataset->targets.at[column];
}

/* A bound is one plain value, but a byte array's lacks its length. */
static plait_status decode_bound(const pq_node *leaf, const pq_target *target, pl_span stored,
                                 pl_vec **out, plait_error *err)
{
    size_t prefix = leaf->physical == PQ_BYTE_ARRAY ? 4 : 0;
    if (!prefix && stored.count != PL_MAX(leaf->width, 1))
        return pq_damaged(err, "a bound has the wrong length");
    PL_AUTO pq_bytes bytes = {0};
    PL_AUTO pl_vec *value = NULL;
    PL_AUTO pl_vec *converted = NULL;
    PL_TRY(pl_buf_new(prefix + stored.count, 1, &bytes.owner, err));
    bytes.span = (pl_span){bytes.owner->data, bytes.owner->size};
    memcpy(bytes.owner->data, &stored.count, prefix);
    memcpy(bytes.owner->data + prefix, stored.at, stored.count);
    PL_TRY(pq_decode(leaf, PQ_PLAIN, bytes, 1, &value, err));
    PL_TRY(pl_vec_retype(value, pl_is_float(value->type) ? pl_type(value->type->id) : value->type,
                         &converted, err));
    if (pl_vec_is_missing(converted, 0))
        return pq_damaged(err, "a bound is NaN");
    PL_REPLACE(&converted, NULL);
    PL_TRY(pq_target_convert(target, value, &converted, err));
    return pl_vec_flatten(converted, out, err);
}

static plait_status set_range(const pq_node *leaf, const pq_target *target, pl_span min,
                              pl_span max, pl_bounds *out, plait_error *err)
{
    if (leaf->physical == PQ_INT96 || target->type->id == PLAIT_CATEGORY)
        return PLAIT_OK;
    plait_error why;
    plait_status status = decode_bound(leaf, target, min, &out->min, &why);
    if (status == PLAIT_OK)
        status = decode_bound(leaf, target, max, &out->max, &why);
    if (status != PLAIT_OK)
        PL_REPLACE(&out->min, NULL);
    return status == PLAIT_NOMEM ? pl_fail(err, status, "%s", why.message) : PLAIT_OK;
}

/* The deprecated bounds were found by signed comparison, whatever the type. */
static bool compares_signed(const pq_node *leaf)
{
    return leaf->physical < PQ_BYTE_ARRAY &&
           (!pl_is_integer(leaf->type) || pl_is_signed(leaf->type));
}

/* Whether the leaf's bounds follow the order of its type. Where the file names no orders, the
 * format leaves that open, so they count only if there is no other way to compare. */
static bool is_ordered(const pq_part *part, const pq_node *leaf)
{
    if (leaf->first_leaf >= part->footer.orders.count)
        return compares_signed(leaf);
    return part->footer.orders.at[leaf->first_leaf].present &
           (PQ_BIT(PQ_TYPE_ORDER) | PQ_BIT(PQ_TOTAL_ORDER));
}

/* A count that is absent is not zero. */
static bool has_no_nulls(const pq_node *leaf, const pq_row_group *group)
{
    const pq_statistics *stats = &group->columns.at[leaf->first_leaf].chunk.statistics;
    return !leaf->defined || (PQ_HAS(stats, PQ_NULL_COUNT) && !stats->null_count);
}

static plait_status chunk_bounds(const pq_part *part, const pq_row_group *group,
                                 const pq_node *leaf, const pq_target *target, pl_bounds *out,
                                 plait_error *err)
{
    const pq_statistics *stats = &group->columns.at[leaf->first_leaf].chunk.statistics;

    bool no_nans = !pl_is_float(leaf->type) || (PQ_HAS(stats, PQ_NAN_COUNT) && !stats->nan_count);
    out->none_missing = has_no_nulls(leaf, group) && no_nans;
    out->all_missing = leaf->defined && stats->null_count == group->rows;
    if (PQ_HAS(stats, PQ_MIN) && PQ_HAS(stats, PQ_MAX) && is_ordered(part, leaf))
        return set_range(leaf, target, stats->min, stats->max, out, err);
    if (PQ_HAS(stats, PQ_OLD_MIN) && PQ_HAS(stats, PQ_OLD_MAX) && compares_signed(leaf))
        return set_range(leaf, target, stats->old_min, stats->old_max, out, err);
    return PLAIT_OK;
}

plait_status pq_group_may_pass(const pq_request *request, const pq_part *part,
                               const pq_row_group *group, bool *out, plait_error *err)
{
    __attribute__((cleanup(drop_bounds))) bounds_list bounds = {.count = request->width};
    PL_TRY(PL_NEW(&bounds.at, bounds.count, err));
    for (size_t input = 0; input < request->width; input++) {
        pq_place place;
        const pq_target *target = tested(request, part, input, &place);
        if (target && place.node)
            PL_TRY(chunk_bounds(part, group, place.node, target, &bounds.at[input], err));
        else if (target)
            bounds.at[input] = (pl_bounds){pl_retain(place.constant), pl_retain(place.constant),
                                           place.constant != NULL, !place.constant};
    }
    return pl_program_may_pass(request->program, bounds.at, out, err);
}

static plait_status add_ends(const pq_dataset *dataset, const pq_part *part,
                             const pq_row_group *group, size_t column, plait_table *ends,
                             bool *known, plait_error *err)
{
    const pq_node *leaf = pq_place_of(part, column).node;
    __attribute__((cleanup(clear_bounds))) pl_bounds bounds = {0};
    if (leaf && !leaf->children.count)
        PL_TRY(chunk_bounds(part, group, leaf, &dataset->targets.at[column], &bounds, err));
    *known &= bounds.min && has_no_nulls(leaf, group);
    if (!*known)
        return PLAIT_OK;
    PL_TRY(pl_table_append(ends, &(pl_batch){1, 1, &bounds.min}, err));
    return pl_table_append(ends, &(pl_batch){1, 1, &bounds.max}, err);
}

plait_status pq_dataset_ends(pl_source *source, size_t column, plait_table **out, plait_error *err)
{
    const pq_dataset *dataset = (pq_dataset *)source;
    size_t per_partition = dataset->groups_per_partition;
    PL_AUTO plait_value *types = NULL;
    PL_AUTO plait_table *ends = NULL;
    PL_TRY(pl_list(&dataset->targets.at[column].type, 1, &types, err));
    PL_TRY(pl_table_new(types, &ends, err));
    bool known = true;
    for (const pq_part *part = dataset->parts.at; part < dataset->parts.at + dataset->parts.count;
         part++) {
        size_t count = part->footer.groups.count;
        for (size_t g = 0; g < count; g++) {
            if (part->footer.groups.at[g].rows)
                PL_TRY(
                    add_ends(dataset, part, &part->footer.groups.at[g], column, ends, &known, err));
            if (per_partition && ((g + 1) % per_partition == 0 || g + 1 == count))
                PL_TRY(pl_table_end_partition(ends, err));
        }
        if (!per_partition)
            PL_TRY(pl_table_end_partition(ends, err));
    }
    *out = known && ends->partition_ends.count == source->partition_count ? PL_MOVE(ends) : NULL;
    return PLAIT_OK;
}

/* Page indexes */

static plait_status read_struct(pl_file_cursor *cursor, const pq_part *part, int64_t offset,
                                int64_t size, const pq_layout *layout, pl_heap *heap, void *out,
                                plait_error *err)
{
    PL_AUTO pl_buf *bytes = NULL;
    PL_TRY(pl_file_read(cursor, part->file, (uint64_t)offset, (size_t)size, &bytes, err));
    PL_TRY(pl_heap_keep(heap, bytes, err));
    return pq_thrift_read(&(pl_span){bytes->data, bytes->size}, layout, out, heap, "its page index",
                          err);
}

static plait_status rule_out_by(const pq_request *request, pl_file_cursor *cursor,
                                const pq_part *part, const pq_row_group *group, size_t input,
                                pq_row_ranges *out, plait_error *err)
{
    const pq_target *target = &request->dataset->targets.at[request->columns[input]];
    const pq_node *leaf = pq_place_of(part, request->columns[input]).node;
    const pq_column *column = &group->columns.at[leaf->first_leaf];
    if (!column->column_index || !column->offset_index || !is_ordered(part, leaf))
        return PLAIT_OK;
    PL_AUTO pl_heap *heap = NULL;
    pq_offset_index offsets;
    pq_column_index index;
    PL_TRY(pl_heap_new(&heap, err));
    PL_TRY(read_struct(cursor, part, column->offset_index, column->offset_index_size,
                       &pq_offset_index_layout, heap, &offsets, err));
    size_t pages = offsets.pages.count;
    if (pages < 2)
        return PLAIT_OK;
    PL_TRY(read_struct(cursor, part, column->column_index, column->column_index_size,
                       &pq_column_index_layout, heap, &index, err));
    if (index.all_null.count != pages || index.min.count != pages || index.max.count != pages)
        return pq_damaged(err, "its page index is damaged");

    __attribute__((cleanup(drop_bounds))) bounds_list bounds = {.count = request->width};
    PL_TRY(PL_NEW(&bounds.at, bounds.count, err));
    pl_bounds *page = &bounds.at[input];
    for (size_t p = 0; p < pages; p++) {
        pq_rows rows = {
            (uint64_t)offsets.pages.at[p].first_row,
            (uint64_t)(p + 1 < pages ? offsets.pages.at[p + 1].first_row : group->rows)};
        int64_t nulls = index.null_counts.count == pages ? index.null_counts.at[p] : -1;
        if (rows.start > rows.end)
            return pq_damaged(err, "its page index is damaged");
        clear_bounds(page);
        /* Some writers flag a page as null when they merely have no bounds for it. */
        page->all_missing = index.all_null.at[p] && (uint64_t)nulls == rows.end - rows.start;
        page->none_missing = !nulls && !pl_is_float(leaf->type);
        if (!index.all_null.at[p])
            PL_TRY(set_range(leaf, target, index.min.at[p], index.max.at[p], page, err));
        bool may_pass;
        PL_TRY(pl_program_may_pass(request->program, bounds.at, &may_pass, err));
        if (!may_pass)
            PL_TRY(PL_PUSH(out, rows, err));
    }
    return PLAIT_OK;
}

static int compare_starts(const void *left, const void *right)
{
    const pq_rows *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

plait_status pq_rule_out_pages(const pq_request *request, pl_file_cursor *cursor,
                               const pq_part *part, const pq_row_group *group, pq_row_ranges *out,
                               plait_error *err)
{
    out->count = 0;
    for (size_t input = 0; input < request->width; input++) {
        pq_place place;
        if (tested(request, part, input, &place) && place.node)
            PL_TRY(pq_blame(rule_out_by(request, cursor, part, group, input, out, err), part,
                            place.node, err));
    }
    if (out->count)
        qsort(out->at, out->count, sizeof *out->at, compare_starts);
    return PLAIT_OK;
}

/* Dictionaries */

typedef struct trial {
    pl_loader loader;
    size_t input;
    const pl_vec *entries;
} trial;

static plait_status load_entries(pl_loader *self, size_t input, const uint32_t *rows, size_t count,
                                 pl_vec **out, plait_error *err)
{
    const trial *t = (const trial *)self;
    return input == t->input ? pl_vec_take(t->entries, rows, count, out, err) : PLAIT_CANCELLED;
}

static plait_status stop_at_once(pl_consumer *self, const pl_batch *batch, plait_error *err)
{
    return PLAIT_CANCELLED;
}

plait_status pq_dictionary_may_pass(pl_evaluator *evaluator, size_t input, pq_leaf *leaf,
                                    bool *may_pass, plait_error *err)
{
    const pq_chunk *chunk = &leaf->column->chunk;
    const pq_statistics *stats = &chunk->statistics;
    uint64_t page_end;
    if (!pq_chunk_is_coded(chunk))
        return PLAIT_OK;
    PL_TRY(pq_leaf_page_end(leaf, 0, &page_end, err));
    if (leaf->dictionary.header.contents.count > chunk->value_count / ROWS_PER_ENTRY)
        return PLAIT_OK;
    pl_vec *entries;
    bool may_miss = leaf->node->defined && (!PQ_HAS(stats, PQ_NULL_COUNT) || stats->null_count);
    PL_TRY(pq_leaf_entries(leaf, may_miss, &entries, err));
    if (!entries || !entries->length)
        return PLAIT_OK;

    /* An entry that makes the filter fail may belong to no row that gets that far. */
    trial t = {{load_entries}, input, entries};
    plait_error why;
    plait_status status =
        pl_evaluate(evaluator, entries->length, &t.loader, &(pl_consumer){stop_at_once}, &why);
    if (status == PLAIT_OK)
        *may_pass = false;
    return status == PLAIT_NOMEM ? pl_fail(err, status, "%s", why.message) : PLAIT_OK;
}
