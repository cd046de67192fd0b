/* The union of the files' columns, and the one type that each has in all of them. */
#include "format/parquet/dataset.h"
#include "sched/parallel.h"

enum { CATEGORY_BATCH = 1 << 16 };

plait_status pq_dataset_column(pq_dataset *dataset, const plait_value *name, size_t *out,
                               plait_error *err)
{
    PL_TRY(pl_set_add(&dataset->names, name, out, err));
    if (*out < dataset->targets.count)
        return PLAIT_OK;
    return PL_PUSH(&dataset->targets, (pq_target){pl_type(PLAIT_NULL)}, err);
}

plait_status pq_part_place(pq_part *part, size_t column, pq_place **out, plait_error *err)
{
    while (part->places.count <= column)
        PL_TRY(PL_PUSH(&part->places, (pq_place){0}, err));
    *out = &part->places.at[column];
    return PLAIT_OK;
}

static plait_status add_column(pq_dataset *dataset, pq_part *part, pq_node *node, plait_error *err)
{
    size_t column;
    pq_place *place;
    PL_TRY(pq_dataset_column(dataset, node->name, &column, err));
    PL_TRY(pq_part_place(part, column, &place, err));
    if (place->node)
        return pl_fail(err, PLAIT_UNSUPPORTED, "two columns have this name");
    if (node->type->id == PLAIT_NULL)
        return PLAIT_OK;
    place->node = node;
    pq_target *target = &dataset->targets.at[column];
    plait_type *common;
    plait_error why;
    plait_status status = pl_type_common(target->type, node->type, &common, &why);
    if (status == PLAIT_OK) {
        PL_REPLACE(&target->type, common);
    } else if (status != PLAIT_TYPE) {
        return pl_fail(err, status, "%s", why.message);
    } else if (!target->conflict) {
        pq_blame(pl_context(status, &why, "it does not match the files before it"), part, node,
                 &why);
        return pl_strndup(why.message, strlen(why.message), &target->conflict, err);
    }
    return PLAIT_OK;
}

static bool shows_gaps(const pq_part *part, const pq_node *node)
{
    for (size_t g = 0; node && g < part->footer.groups.count; g++)
        if (part->footer.groups.at[g].columns.at[node->first_leaf].chunk.statistics.null_count > 0)
            return true;
    return !node && part->rows;
}

/* Categoricals */

typedef struct gathering {
    const pq_dataset *dataset;
    const pl_run *run;
    size_t column;
    pl_text_set *found; /* for each part */
} gathering;

static void drop_gathering(gathering *g)
{
    for (size_t i = 0; g->found && i < g->dataset->parts.count; i++)
        pl_text_set_drop(&g->found[i]);
    pl_free(g->found);
}

/* The dictionary gives the categories' order, and those that no row uses. */
static plait_status gather_chunk(pq_leaf *leaf, const pl_run *run, pl_text_set *found,
                                 plait_error *err)
{
    const pq_chunk *chunk = &leaf->column->chunk;
    pl_vec *entries;
    PL_TRY(pq_leaf_entries(leaf, false, &entries, err));
    if (entries)
        PL_TRY(pl_text_set_add(found, entries->data, entries->valid, entries->length, err));
    size_t rows = pq_chunk_is_coded(chunk) ? 0 : (size_t)chunk->value_count;
    for (size_t row = 0; row < rows; row += CATEGORY_BATCH) {
        PL_AUTO pl_vec *vec = NULL;
        PL_TRY(pl_run_check(run, err));
        PL_TRY(pq_leaf_read(leaf, row, NULL, PL_MIN(rows - row, CATEGORY_BATCH), &vec, err));
        if (vec->encoding == PL_FLAT)
            PL_TRY(pl_text_set_add(found, vec->data, vec->valid, vec->length, err));
    }
    return PLAIT_OK;
}

static plait_status gather_part(void *context, size_t index, plait_error *err)
{
    const gathering *g = context;
    const pq_part *part = &g->dataset->parts.at[index];
    const pq_node *node = pq_place_of(part, g->column).node;
    __attribute__((cleanup(pq_input_drop))) pq_input input = {0};
    __attribute__((cleanup(pq_leaf_drop))) pq_leaf leaf = {0};
    for (size_t i = 0; node && i < part->footer.groups.count; i++) {
        const pq_column *column = &part->footer.groups.at[i].columns.at[node->first_leaf];
        if (!part->footer.groups.at[i].rows)
            continue;
        plait_status status = pq_leaf_start(&leaf, &input, part->file, column, node, NULL, 0, err);
        if (status == PLAIT_OK)
            status = gather_chunk(&leaf, g->run, &g->found[index], err);
        PL_TRY(pq_blame(status, part, node, err));
    }
    return PLAIT_OK;
}

static plait_status make_categorical(pq_dataset *dataset, size_t column, bool ordered,
                                     const pl_run *run, plait_error *err)
{
    __attribute__((cleanup(drop_gathering))) gathering g = {dataset, run, column};
    pq_target *target = &dataset->targets.at[column];
    PL_TRY(PL_NEW(&g.found, dataset->parts.count, err));
    PL_TRY(pl_file_tasks(dataset->parts.at->file, run->pool, dataset->parts.count, gather_part, &g,
                         err));
    for (size_t i = 0; i < dataset->parts.count; i++)
        PL_TRY(pl_text_set_add(&target->categories, g.found[i].texts.at, NULL,
                               g.found[i].texts.count, err));
    PL_AUTO pl_vec *values = NULL;
    plait_type *type;
    PL_TRY(pl_text_set_vector(&target->categories, pl_type(target->type->id), &values, err));
    PL_TRY(pl_category_type(values, ordered, &type, err));
    PL_REPLACE(&target->type, type);
    return PLAIT_OK;
}

static plait_status settle_column(pq_dataset *dataset, size_t column, const pl_run *run,
                                  plait_error *err)
{
    plait_type **type = &dataset->targets.at[column].type;
    bool has_gaps = false, is_categorical = pl_is_textual(*type), is_ordered = true;
    for (size_t i = 0; i < dataset->parts.count; i++) {
        const pq_node *node = pq_place_of(&dataset->parts.at[i], column).node;
        has_gaps = has_gaps || shows_gaps(&dataset->parts.at[i], node);
        is_categorical &= !node || node->is_categorical;
        is_ordered &= !node || node->is_ordered;
    }
    if (is_categorical)
        return make_categorical(dataset, column, is_ordered, run, err);
    if (has_gaps && pl_is_integer(*type) && (*type)->missing == PL_NUMPY)
        PL_REPLACE(type, pl_type_with((*type)->id, PL_GAPPED));
    if (has_gaps && *type == pl_type(PLAIT_BOOL))
        PL_TRY(plait_type_parse("bool[object]", type, err));

    /* Where only the rules for missing values differ, pages decode straight to the final type. */
    for (size_t i = 0; i < dataset->parts.count; i++) {
        pq_node *node = pq_place_of(&dataset->parts.at[i], column).node;
        if (node && node->type->id == (*type)->id && (*type)->id <= PLAIT_UINT64)
            PL_REPLACE(&node->type, pl_retain(*type));
    }
    return PLAIT_OK;
}

plait_status pq_columns_unite(pq_dataset *dataset, const pl_run *run, plait_error *err)
{
    for (size_t i = 0; i < dataset->parts.count; i++) {
        pq_part *part = &dataset->parts.at[i];
        for (size_t c = 0; c < part->root.children.count; c++) {
            pq_node *node = &part->root.children.at[c];
            PL_TRY(pq_blame(add_column(dataset, part, node, err), part, node, err));
        }
    }
    for (size_t column = 0; column < dataset->targets.count; column++)
        if (!dataset->targets.at[column].conflict)
            PL_TRY(settle_column(dataset, column, run, err));
    return PLAIT_OK;
}
