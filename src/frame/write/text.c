/* to_csv and to_json: one file, or one for each partition. */
#include "format/csv/csv.h"
#include "format/json/json.h"
#include "frame/write/target.h"

/* Files */

/* The paths' common folder, and their names below it. */
static plait_status use_paths(pl_target *target, const plait_value *paths, size_t count,
                              plait_error *err)
{
    if (paths->count != count)
        return pl_fail(err, PLAIT_INVALID, "there are %zu paths for %zu files", paths->count,
                       count);
    size_t common = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const plait_value *path = paths->items[i];
        if (path->kind != PLAIT_KIND_TEXT)
            return pl_fail(err, PLAIT_TYPE, "a path must be text, not %s", PL_SHOW(path));
        size_t folder = 0;
        for (size_t at = 0;
             at < PL_MIN(path->count, common) && path->text[at] == paths->items[0]->text[at]; at++)
            folder = path->text[at] == '/' ? at + 1 : folder;
        common = folder;
    }
    for (size_t i = 0; i < count; i++)
        PL_TRY(pl_target_add_name(target, err, "%s", paths->items[i]->text + common));
    return pl_target_set_folder(target, paths->items[0]->text, common, err);
}

/* The '*' of `path` stands for each of `names`, or else for the partition's number. Without one,
 * `path` is a folder of files called 0.part and so on. */
static plait_status use_pattern(pl_target *target, const char *path, const plait_value *names,
                                size_t count, plait_error *err)
{
    const char *star = strchr(path, '*'), *name = star ? star : path + strlen(path);
    if (star && strchr(star + 1, '*'))
        return pl_fail(err, PLAIT_INVALID, "%s: the path may hold only one '*'", path);
    if (names && (!pl_is_sequence(names) || names->count != count))
        return pl_fail(err, PLAIT_INVALID, "names= must list one for each of %zu partitions",
                       count);
    while (star && name > path && name[-1] != '/')
        name--;
    int digits = snprintf(NULL, 0, "%zu", count - 1);
    for (size_t i = 0; i < count; i++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%0*zu", digits, i);
        if (names && names->items[i]->kind != PLAIT_KIND_TEXT)
            return pl_fail(err, PLAIT_INVALID, "%s is not a file's name", PL_SHOW(names->items[i]));
        PL_TRY(pl_target_add_name(target, err, "%.*s%s%s", star ? (int)(star - name) : 0, name,
                                  names ? names->items[i]->text : number,
                                  star ? star + 1 : ".part"));
    }
    target->mode = star ? PL_OUTPUT_FILES : PL_OUTPUT_MERGE;
    return pl_target_set_folder(target, path, (size_t)(name - path), err);
}

static plait_status choose_files(pl_target *target, const pl_call *call, plait_error *err)
{
    enum { WRITE, APPEND, EXCLUSIVE, MODES };
    const plait_value *paths = pl_arg(call->args, "path");
    const char *path = "";
    bool single_file = false;
    int mode = WRITE;
    PL_TRY(pl_call_may_compute(call->run, err));
    PL_TRY(pl_arg_bool(call->args, "single_file", &single_file, err));
    PL_TRY(pl_arg_choice(call->args, "mode", "w a x wt at xt", &mode, err));
    size_t count = single_file ? 1 : call->self->rows->partition_count;
    target->mode = PL_OUTPUT_FILES;
    if (pl_is_sequence(paths)) {
        PL_TRY(use_paths(target, paths, count, err));
    } else {
        PL_TRY(pl_arg_text(call->args, "path", &path, err));
        if (!*path)
            return pl_fail(err, PLAIT_INVALID, "the path is empty");
        PL_TRY(single_file ? pl_target_set_file(target, path, err)
                           : use_pattern(target, path, pl_arg(call->args, "names"), count, err));
    }
    target->continues = mode % MODES == APPEND;
    target->mode = mode % MODES == EXCLUSIVE ? PL_OUTPUT_ADD : target->mode;
    return PLAIT_OK;
}

/* The call's arguments, with the compression that the files' extension stands for. */
static plait_status infer_compression(const pl_target *target, const plait_value *args,
                                      plait_value **out, plait_error *err)
{
    static const char *const codecs[][2] = {
        {".gz", "gzip"}, {".zst", "zstd"}, {".bz2", "bz2"}, {".xz", "xz"}, {".zip", "zip"}};
    const plait_value *given = pl_arg(args, "compression");
    const char *extension = strrchr(target->names.at[0]->text, '.');
    PL_AUTO plait_value *codec = given && !pl_is_text(given, "infer") ? pl_retain(given) : NULL;
    for (size_t i = 0; !codec && extension && i < PL_COUNT(codecs); i++)
        if (strcmp(extension, codecs[i][0]) == 0)
            PL_TRY(plait_build(&codec, err, "s", codecs[i][1]));
    return pl_map_with(args, "compression", codec, out, err);
}

/* CSV's columns */

static plait_status choose_columns(pl_target *target, const pl_call *call, plait_error *err)
{
    const pl_view *view = call->self;
    const plait_value *chosen = pl_arg(call->args, "columns");
    bool with_index = pl_has_own_index(view);
    PL_TRY(pl_arg_bool(call->args, "index", &with_index, err));
    if (with_index)
        PL_TRY(pl_target_add_index(target, view, err));
    if (view->shape == PL_SERIES && pl_is_none(view->labels->items[0])) {
        PL_AUTO plait_value *zero = NULL;
        PL_TRY(plait_build(&zero, err, "i", 0));
        return pl_fields_add(&target->fields, zero, view->columns->items[0], err);
    }
    if (!chosen)
        return pl_fields_add_view(&target->fields, view, err);
    if (!pl_is_sequence(chosen))
        return pl_fail(err, PLAIT_TYPE, "columns= must be a list, not %s", PL_SHOW(chosen));
    for (size_t i = 0, position; i < chosen->count; i++) {
        PL_TRY(pl_view_find(view, chosen->items[i], &position, err));
        PL_TRY(
            pl_fields_add(&target->fields, chosen->items[i], view->columns->items[position], err));
    }
    return PLAIT_OK;
}

static plait_status relabel(pl_target *target, size_t first, size_t count, const plait_value *given,
                            const char *option, plait_error *err)
{
    bool several = pl_is_sequence(given);
    if (given->kind == PLAIT_KIND_BOOL || (several ? given->count : 1) != count)
        return pl_fail(err, PLAIT_INVALID, "%s= must give %zu labels, not %s", option, count,
                       PL_SHOW(given));
    for (size_t i = 0; i < count; i++)
        PL_REPLACE(&target->fields.labels.at[first + i],
                   pl_retain(several ? given->items[i] : given));
    return PLAIT_OK;
}

static plait_status format_dates(pl_values *columns, const plait_value *format, plait_error *err)
{
    for (size_t i = 0; format && i < columns->count; i++) {
        pl_expr *column = (pl_expr *)columns->at[i], *text;
        if (column->type->id != PLAIT_TIMESTAMP && column->type->id != PLAIT_PERIOD)
            continue;
        PL_AUTO plait_value *options = NULL;
        PL_TRY(plait_build(&options, err, "{s:v}", "date_format", format));
        PL_TRY(pl_expr_call("dt.strftime", &columns->at[i], 1, options, &text, err));
        PL_REPLACE(&columns->at[i], (plait_value *)text);
    }
    return PLAIT_OK;
}

static plait_status to_csv(const pl_call *call, plait_value **out, plait_error *err)
{
    __attribute__((cleanup(pl_target_drop))) pl_target target = {0};
    const plait_value *header = pl_arg(call->args, "header");
    const plait_value *index_label = pl_arg(call->args, "index_label");
    PL_AUTO plait_value *inferred = NULL;
    PL_AUTO plait_value *args = NULL;
    PL_TRY(choose_files(&target, call, err));
    PL_TRY(choose_columns(&target, call, err));
    PL_TRY(format_dates(&target.fields.columns, pl_arg(call->args, "date_format"), err));
    size_t levels = target.index_levels, width = target.fields.labels.count - levels;
    if (pl_is_sequence(header))
        PL_TRY(relabel(&target, levels, width, header, "header", err));
    if (index_label && levels)
        PL_TRY(relabel(&target, 0, levels, index_label, "index_label", err));
    PL_TRY(infer_compression(&target, call->args, &inferred, err));
    PL_TRY(pl_map_with(inferred, "header", pl_is_sequence(header) ? NULL : header, &args, err));
    return pl_target_write(&target, call, pl_csv_format, args, out, err);
}

static plait_status to_json(const pl_call *call, plait_value **out, plait_error *err)
{
    __attribute__((cleanup(pl_target_drop))) pl_target target = {0};
    PL_AUTO plait_value *args = NULL;
    PL_TRY(choose_files(&target, call, err));
    PL_TRY(pl_fields_add_view(&target.fields, call->self, err));
    PL_TRY(infer_compression(&target, call->args, &args, err));
    return pl_target_write(&target, call, pl_json_format, args, out, err);
}

#define FILE_ARGUMENTS                                                  \
    "self! path! single_file names mode compression compression_level " \
    "encoding spread " PL_STORE_ARGUMENTS

const pl_method pl_text_write_methods[] = {
    {"to_csv",
     FILE_ARGUMENTS " sep na_rep float_format columns header index index_label quoting quotechar "
                    "lineterminator date_format doublequote escapechar decimal "
                    "header_first_partition_only exact_types escape_formulas",
     to_csv, "Writes CSV files, and gives their paths."},
    {"to_json", FILE_ARGUMENTS " date_format date_unit double_precision force_ascii", to_json,
     "Writes JSON Lines files, and gives their paths."},
    {0},
};
