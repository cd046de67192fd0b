/* A write that several processes share.
 *
 * One process owns the output, and so its commit. The others write their partitions' files into
 * its stage, each as a small output of its own, so a task that dies or runs twice does no harm.
 */
#include <unistd.h>

#include "format/csv/csv.h"
#include "format/json/json.h"
#include "format/parquet/parquet.h"
#include "frame/write/target.h"
#include "storage/remote/remote.h"

static pl_file_format_fn *const formats[] = {pl_parquet_format, pl_csv_format, pl_json_format};

plait_status pl_spread_rows(const pl_target *target, const pl_call *call, plait_value **out,
                            plait_error *err)
{
    size_t partitions = call->self->rows->partition_count;
    if (partitions < 2 || target->names.count != partitions || target->continues ||
        pl_is_remote(target->folder.at, call->args) ||
        pl_arg(call->args, "header_first_partition_only") == &pl_true)
        return plait_build(out, err, "n");
    PL_AUTO plait_value *labels = NULL;
    PL_AUTO plait_value *columns = NULL;
    PL_AUTO plait_value *none = NULL;
    PL_TRY(pl_list(target->fields.labels.at, target->fields.labels.count, &labels, err));
    PL_TRY(pl_list(target->fields.columns.at, target->fields.columns.count, &columns, err));
    PL_TRY(pl_list(NULL, 0, &none, err));
    return pl_frame_new(&(pl_view){PL_TABLE, call->self->rows, labels, columns, none, none}, out,
                        err);
}

static plait_status describe_job(const pl_target *target, const pl_call *call, const char *stage,
                                 pl_file_format_fn *format, const plait_value *args,
                                 plait_value **out, plait_error *err)
{
    size_t number = 0;
    while (formats[number] != format)
        number++;
    PL_AUTO plait_value *labels = NULL;
    PL_AUTO plait_value *names = NULL;
    PL_AUTO plait_value *unspread = NULL;
    PL_AUTO plait_value *options = NULL;
    PL_TRY(pl_list(target->fields.labels.at, target->fields.labels.count, &labels, err));
    PL_TRY(pl_list(target->names.at, target->names.count, &names, err));
    PL_TRY(pl_map_with(args, "spread", NULL, &unspread, err));
    PL_TRY(pl_map_with(unspread, "self", NULL, &options, err));
    return plait_build(out, err, "[v, {s:s, s:z, s:v, s:v, s:v, s:z, s:z}]", names, "path", stage,
                       "format", number, "options", options, "labels", labels, "label_names",
                       call->self->label_names, "index_levels", target->index_levels, "key_count",
                       target->key_count);
}

/* Workers that have a folder of that name on another disk would leave this one empty. */
static plait_status check_written(const char *stage, const plait_value *paths, pl_values *written,
                                  plait_error *err)
{
    size_t skipped = strlen(stage) + 1;
    PL_SET(seen);
    for (size_t i = 0; plait_value_item(paths, i); i++) {
        const char *path = plait_value_text(paths->items[i]);
        if (!path || strlen(path) <= skipped || access(path, F_OK) != 0)
            return pl_fail(err, PLAIT_IO,
                           "a worker wrote %s, which this process cannot see: they must share a "
                           "file system",
                           PL_SHOW(paths->items[i]));
        PL_AUTO plait_value *name = NULL;
        size_t position;
        PL_TRY(plait_build(&name, err, "s", path + skipped));
        PL_TRY(pl_set_add(&seen, name, &position, err));
        if (position < i)
            return pl_fail(err, PLAIT_INVALID, "%s would be written twice", name->text);
        PL_TRY(pl_values_add(written, name, err));
    }
    return PLAIT_OK;
}

plait_status pl_spread_write(pl_target *target, const pl_call *call, pl_file_format_fn *format,
                             const plait_value *args, plait_value **out, plait_error *err)
{
    PL_AUTO pl_output *output = NULL;
    PL_AUTO plait_value *job = NULL;
    PL_AUTO plait_value *paths = NULL;
    PL_VALUES(written);
    PL_TRY(pl_output_begin(target->folder.at, target->mode, call->args, &output, err));
    const char *stage = pl_local_stage(output);
    if (!stage)
        return pl_fail(err, PLAIT_UNSUPPORTED, "only a write to a file system can be spread");
    PL_TRY(describe_job(target, call, stage, format, args, &job, err));
    PL_TRY(plait_host_call(pl_arg(call->args, "spread"), job, &paths, err));
    PL_TRY(check_written(stage, paths, &written, err));
    return pl_target_commit(target, call, output, &written, out, err);
}

static plait_status write_share(const pl_call *call, plait_value **out, plait_error *err)
{
    const plait_value *args = call->args, *labels = plait_value_find(args, "labels");
    const plait_value *names = plait_value_find(args, "names");
    const plait_value *options = plait_value_find(args, "options");
    const plait_table *table = (const plait_table *)plait_value_find(args, "table");
    const char *path = "";
    __attribute__((cleanup(pl_target_drop)))
    pl_target target = {.mode = PL_OUTPUT_FILES,
                        .index_levels = (size_t)plait_value_int(pl_arg(args, "index_levels")),
                        .key_count = (size_t)plait_value_int(pl_arg(args, "key_count"))};
    size_t format = (size_t)plait_value_int(pl_arg(args, "format"));
    bool fits = table->value.kind == PLAIT_KIND_TABLE && pl_is_sequence(labels) &&
                labels->count == table->types->count && pl_is_sequence(names) &&
                options->kind == PLAIT_KIND_MAP && format < PL_COUNT(formats) &&
                target.key_count <= labels->count &&
                target.index_levels <= labels->count - target.key_count;
    for (size_t i = 0; fits && i < names->count; i++)
        fits = names->items[i]->kind == PLAIT_KIND_TEXT;
    if (!fits)
        return pl_fail(err, PLAIT_INVALID, "the arguments are not those of a write that is spread");
    PL_TRY(pl_arg_text(args, "path", &path, err));
    PL_TRY(pl_target_set_folder(&target, path, strlen(path), err));
    PL_TRY(pl_values_extend(&target.fields.labels, labels->items, labels->count, err));
    PL_TRY(pl_values_extend(&target.names, names->items, names->count, err));

    PL_AUTO plait_value *types = NULL;
    PL_AUTO plait_value *stored = NULL;
    PL_AUTO pl_file_format *file_format = NULL;
    PL_AUTO pl_stream *stream = NULL;
    PL_TRY(pl_list(table->types->items, labels->count - target.key_count, &types, err));
    PL_TRY(pl_list(labels->items, types->count, &stored, err));
    PL_TRY(formats[format](
        &(pl_columns){types, stored, target.index_levels, pl_arg(args, "label_names")}, options,
        &file_format, err));
    PL_TRY(pl_table_stream(table, NULL, 0, call->run, &stream, err));
    return pl_target_write_stream(&target, call, stream, file_format, out, err);
}

/* For the files of other libraries, which know nothing of outputs. */
static plait_status write_staged(const pl_call *call, plait_value **out, plait_error *err)
{
    const char *folder = "";
    bool replace = false;
    PL_AUTO pl_output *output = NULL;
    PL_AUTO plait_value *args = NULL, *result = NULL;
    PL_TRY(pl_arg_text(call->args, "folder", &folder, err));
    PL_TRY(pl_arg_bool(call->args, "replace", &replace, err));
    PL_TRY(
        pl_output_begin(folder, replace ? PL_OUTPUT_REPLACE : PL_OUTPUT_FILES, NULL, &output, err));
    if (!pl_local_stage(output))
        return pl_fail(err, PLAIT_UNSUPPORTED, "only a local folder can be staged");
    PL_TRY(plait_build(&args, err, "[s]", pl_local_stage(output)));
    PL_TRY(plait_host_call(plait_value_find(call->args, "write"), args, &result, err));
    PL_TRY(pl_output_commit(output, err));
    *out = PL_MOVE(result);
    return PLAIT_OK;
}

const pl_method pl_spread_write_methods[] = {
    {"write_staged", "folder! write! replace", write_staged,
     "Has `write` fill a hidden folder, whose files then join `folder`, or with `replace` take its "
     "place."},
    {"write_share",
     "table! names! path! format! options! labels! label_names index_levels key_count", write_share,
     "Writes a table's partitions as its part of a write that is spread."},
    {0},
};
