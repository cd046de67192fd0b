/* Opening a dataset: its arguments, footers, labels and index. */
#include "format/parquet/parquet.h"

#include <strings.h>

#include "column/args.h"
#include "expr/parse.h"
#include "format/parquet/dataset.h"
#include "sched/parallel.h"

static const pl_source_class parquet_class = {.name = "parquet",
                                              .scan = pq_dataset_scan,
                                              .ends = pq_dataset_ends,
                                              .describe = pq_scan_describe};

static void drop_part(pq_part *part)
{
    for (size_t i = 0; i < part->places.count; i++)
        pl_release(part->places.at[i].constant);
    pl_free(part->places.at);
    pl_values_drop(&part->pandas.index_fields);
    pl_values_drop(&part->pandas.index_names);
    pq_node_drop(&part->root);
    pl_release(part->heap);
    *part = (pq_part){0};
}

static void destroy_dataset(void *self)
{
    pq_dataset *dataset = self;
    for (size_t i = 0; i < dataset->parts.count; i++)
        drop_part(&dataset->parts.at[i]);
    for (size_t i = 0; i < dataset->targets.count; i++) {
        pl_release(dataset->targets.at[i].type);
        pl_text_set_drop(&dataset->targets.at[i].categories);
        pl_free(dataset->targets.at[i].conflict);
    }
    pl_free(dataset->parts.at);
    pl_free(dataset->targets.at);
    pl_set_drop(&dataset->names);
    pl_files_drop(&dataset->files);
    pl_source_drop(dataset);
}

plait_status pq_blame(plait_status status, const pq_part *part, const pq_node *column,
                      plait_error *err)
{
    if (status == PLAIT_OK || status == PLAIT_CANCELLED)
        return status;
    /* Storage has named the file already. */
    if (status == PLAIT_IO || status == PLAIT_NOT_FOUND)
        return status;
    return pl_context(status, err, "%s: column %s", part->file->name, PL_SHOW(column->name));
}

/* Whether a file that a folder or glob turned up is something else, such as a README: neither its
 * name nor its first bytes say Parquet. Empty ones count as Parquet, since they may be cut short.
 */
static bool is_bystander(pl_file_cursor *cursor, const pl_file *file)
{
    static const char *const extensions[] = {".parquet", ".parq", ".pq"};
    const char *extension = strrchr(file->name, '.');
    if (file->is_named || !extension || strchr(extension, '/'))
        return false;
    for (size_t i = 0; i < PL_COUNT(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return false;
    char magic[3];
    return pl_file_read_into(cursor, file, 0, sizeof magic, magic, NULL) == PLAIT_OK &&
           memcmp(magic, "PAR", sizeof magic) != 0;
}

typedef struct opening {
    pq_dataset *dataset;
    const pl_run *run;
} opening;

/* Leaves the part without a file if that is a bystander. */
static plait_status read_part(void *context, size_t index, plait_error *err)
{
    const opening *o = context;
    const pl_file *file = o->dataset->files.at[index];
    pq_part *part = &o->dataset->parts.at[index];
    PL_FILE_CURSOR(cursor);
    PL_TRY(pl_run_check(o->run, err));
    if (is_bystander(&cursor, file))
        return PLAIT_OK;
    part->file = file;
    PL_TRY(pl_heap_new(&part->heap, err));
    PL_TRY(pq_footer_read(&cursor, file, part->heap, &part->footer, err));
    PL_TRY(pl_context(pq_schema_read(&part->footer, &part->root, err), err, "%s", file->name));
    for (size_t g = 0; g < part->footer.groups.count; g++)
        part->rows += (uint64_t)part->footer.groups.at[g].rows;
    return pl_context(pq_pandas_read(part, err), err, "%s", file->name);
}

static plait_status read_parts(pq_dataset *dataset, const pl_run *run, plait_error *err)
{
    size_t count = dataset->files.count, kept = 0;
    PL_TRY(PL_NEW(&dataset->parts.at, count, err));
    dataset->parts.count = count;
    PL_TRY(pl_files_each(&dataset->files, run->pool, read_part, &(opening){dataset, run}, err));
    for (size_t i = 0; i < count; i++)
        if (dataset->parts.at[i].file)
            dataset->parts.at[kept++] = dataset->parts.at[i];
    dataset->parts.count = kept;
    if (!kept)
        return pq_damaged(err, "%s: not a Parquet file%s", dataset->files.at[0]->name,
                          count > 1 ? ", and neither is any other there" : "");
    return PLAIT_OK;
}

/* pandas restores a range only for a single file: several rarely continue each other. */
static plait_status add_range(pq_dataset *dataset, pl_values *positions, plait_error *err)
{
    PL_AUTO plait_value *name = NULL;
    PL_AUTO plait_value *position = NULL;
    PL_TRY(plait_build(&name, err, "(s)", "range"));
    PL_TRY(pq_dataset_column(dataset, name, &dataset->range_column, err));
    dataset->targets.at[dataset->range_column].type = pl_type(PLAIT_INT64);
    PL_TRY(plait_build(&position, err, "z", dataset->range_column));
    return pl_values_add(positions, position, err);
}

/* The index is that of the first file that stores one in columns. */
static plait_status choose_index(pq_dataset *dataset, plait_error *err)
{
    const pq_pandas *pandas = &dataset->parts.at[0].pandas;
    for (size_t i = 1; i < dataset->parts.count && !pandas->index_fields.count; i++)
        pandas = &dataset->parts.at[i].pandas;
    PL_VALUES(positions);
    if (pandas->has_range && dataset->parts.count == 1)
        PL_TRY(add_range(dataset, &positions, err));
    for (size_t i = 0; i < pandas->index_fields.count; i++) {
        PL_AUTO plait_value *position = NULL;
        size_t column = pl_set_find(&dataset->names, pandas->index_fields.at[i]);
        PL_TRY(plait_build(&position, err, "z", column));
        PL_TRY(pl_values_add(&positions, position, err));
    }
    if (!positions.count)
        return PLAIT_OK;
    PL_TRY(pl_list(positions.at, positions.count, &dataset->source.index, err));
    return pl_list(pandas->index_names.at, positions.count, &dataset->source.index_names, err);
}

static plait_status label_of(const pq_dataset *dataset, size_t column, plait_value **out,
                             plait_error *err)
{
    const plait_value *name = dataset->names.values.at[column];
    if (column == dataset->range_column)
        return plait_build(out, err, "s", "__index_level_0__");
    const pq_pandas *pandas = &dataset->parts.at[0].pandas;
    PL_AUTO plait_value *assigned = NULL;
    PL_AUTO plait_value *written = NULL;
    PL_AUTO plait_value *parsed = NULL;
    const char *rest = name->text;
    plait_error why;
    if ((pandas->has_integer_labels || pandas->has_tuple_labels) &&
        pl_parse_item(&rest, NULL, &assigned, &written, &parsed, &why) == PLAIT_NOMEM)
        return pl_fail(err, PLAIT_NOMEM, "%s", why.message);
    plait_kind kind = pandas->has_tuple_labels ? PLAIT_KIND_TUPLE : PLAIT_KIND_INT;
    *out = pl_retain(parsed && parsed->kind == kind && !*rest ? parsed : name);
    return PLAIT_OK;
}

static plait_status describe(pq_dataset *dataset, plait_error *err)
{
    pl_source *source = &dataset->source;
    PL_VALUES(labels);
    PL_VALUES(types);
    for (size_t i = 0; i < dataset->targets.count; i++) {
        PL_AUTO plait_value *label = NULL;
        PL_TRY(label_of(dataset, i, &label, err));
        PL_TRY(pl_values_add(&labels, label, err));
        PL_TRY(pl_values_add(&types, dataset->targets.at[i].type, err));
    }
    PL_TRY(pl_list(labels.at, labels.count, &source->labels, err));
    PL_TRY(pl_list(types.at, types.count, &source->types, err));

    size_t partitions = 0, groups = dataset->groups_per_partition;
    for (size_t i = 0; i < dataset->parts.count; i++) {
        const pq_part *part = &dataset->parts.at[i];
        partitions += groups ? PL_CEIL_DIV(part->footer.groups.count, groups) : 1;
        source->rows += (double)part->rows;
    }
    source->partition_count = PL_MAX(partitions, 1);
    source->rows_exact = true;
    pl_files_absorb(&dataset->files, &source->value);
    return pl_files_describe(&dataset->files, &source->description, err);
}

static plait_status read_split(const plait_value *args, size_t *out, plait_error *err)
{
    const plait_value *split = pl_arg(args, "split_row_groups");
    if (!split || pl_is_text(split, "infer") || pl_is_text(split, "adaptive"))
        return PLAIT_OK;
    if ((split->kind != PLAIT_KIND_BOOL && split->kind != PLAIT_KIND_INT) || split->integer < 0)
        return pl_fail(err, PLAIT_INVALID,
                       "split_row_groups must be a bool, a count, 'infer' or 'adaptive', not %s",
                       PL_SHOW(split));
    *out = (size_t)split->integer;
    return PLAIT_OK;
}

/* Its folder keeps the files of earlier versions too, so deleted rows would come back. Writers of
 * such tables start their files' names alike, which spares other folders the look. */
static plait_status refuse_delta_table(const plait_value *args, const pl_file *file,
                                       plait_error *err)
{
    const char *folder = plait_value_text(pl_arg(args, "path"));
    if (!folder || file->is_named || strchr(folder, '*') ||
        !strstr(file->name + file->below, "part-"))
        return PLAIT_OK;
    PL_AUTO_FREE pl_bytes text = {0};
    PL_AUTO plait_value *log = NULL;
    PL_FILES(found);
    pl_bytes_printf(&text, "%s%s_delta_log/", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
    PL_TRY(pl_bytes_check(&text, err));
    PL_TRY(plait_build(&log, err, "s", text.at));
    plait_status status = pl_files_find(log, args, &found, err);
    if (status != PLAIT_OK)
        return status == PLAIT_NOT_FOUND ? PLAIT_OK : status;
    return pl_fail(err, PLAIT_UNSUPPORTED,
                   "%.*s is a Delta table, whose files may hold deleted rows; give the list of its "
                   "current files, or a glob to read them all",
                   (int)file->below, file->name);
}

plait_status pl_parquet_open(const plait_value *args, const pl_run *run, pl_source **out,
                             plait_error *err)
{
    PL_AUTO pq_dataset *dataset = NULL;
    PL_TRY(pl_args_check(args, "path! split_row_groups " PL_STORE_ARGUMENTS, "read_parquet", err));
    PL_TRY(pl_source_new(&dataset, sizeof *dataset, destroy_dataset, &parquet_class, args, err));
    dataset->range_column = SIZE_MAX;
    PL_TRY(read_split(args, &dataset->groups_per_partition, err));
    PL_TRY(pl_files_find(pl_arg(args, "path"), args, &dataset->files, err));
    PL_TRY(refuse_delta_table(args, dataset->files.at[0], err));
    PL_TRY(read_parts(dataset, run, err));
    PL_TRY(pq_columns_unite(dataset, run, err));
    PL_TRY(pq_hive_columns(dataset, pl_is_sequence(pl_arg(args, "path")), err));
    PL_TRY(choose_index(dataset, err));
    PL_TRY(describe(dataset, err));
    *out = &PL_MOVE(dataset)->source;
    return PLAIT_OK;
}
