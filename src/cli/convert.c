/* plait convert: writing a result to files. */
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"

static plait_status add_flag(items *args, const char *key, bool truth, plait_error *err)
{
    ADD(args, "s", key);
    ADD(args, "b", truth);
    return PLAIT_OK;
}

static plait_status add_parquet_options(const request *asked, bool is_file, items *args,
                                        plait_error *err)
{
    ITEMS(keys);
    for (size_t i = 0; i < asked->option_count; i++)
        if (asked->options[i].id == OPTION_PARTITION_ON)
            ADD(&keys, "s", asked->options[i].text);
    TRY(add_flag(args, "single_file", is_file && !keys.count && !asked->last[OPTION_APPEND], err));
    TRY(add_flag(args, "overwrite", asked->last[OPTION_OVERWRITE], err));
    TRY(add_flag(args, "append", asked->last[OPTION_APPEND], err));
    return add_several(args, "partition_on", PLAIT_KIND_LIST, &keys, err);
}

static const char *separator_for(const char *path)
{
    return fnmatch("*.tsv*", path, FNM_CASEFOLD) == 0 ? "\t" : ",";
}

static plait_status add_text_options(const request *asked, file_format format, bool continues,
                                     items *args, plait_error *err)
{
    const char *path = asked->destination;
    if (asked->last[OPTION_PARTITION_ON])
        return plait_fail(err, PLAIT_INVALID, "--partition-on applies only to Parquet");
    const char *mode = asked->last[OPTION_APPEND] ? "a" : asked->last[OPTION_OVERWRITE] ? "w" : "x";
    TRY(add_text(args, "mode", mode, err));
    TRY(add_flag(args, "single_file", !strchr(path, '*'), err));
    if (format == JSON)
        return add_text(args, "date_format", "iso", err);
    TRY(add_text(args, "sep", separator_for(path), err));
    TRY(add_flag(args, "escape_formulas", !asked->last[OPTION_RAW_FORMULAS], err));
    TRY(add_flag(args, "header", !continues, err));
    return add_flag(args, "exact_types", true, err);
}

/* Rows that are appended to a CSV come without a header, so they must suit the one it has. */
static plait_status check_columns(const request *asked, const plait_frame *frame, plait_error *err)
{
    PLAIT_AUTO plait_frame *old = NULL;
    PLAIT_AUTO plait_value *there = NULL;
    PLAIT_AUTO plait_value *here = NULL;
    request reading = {.paths = (char **)&asked->destination, .path_count = 1};
    reading.last[OPTION_SEP] = separator_for(asked->destination);
    reading.last[OPTION_INPUT] = "csv";
    TRY(open_input(&reading, &old, err));
    TRY(ask(old, "layout", &there, err));
    TRY(ask(frame, "layout", &here, err));
    if (plait_value_equal(plait_value_find(there, "labels"), plait_value_find(here, "labels")))
        return PLAIT_OK;
    return plait_fail(err, PLAIT_INVALID,
                      "%s has other columns, another order or another separator; see --select",
                      asked->destination);
}

plait_status convert(const request *asked, plait_frame **frame, plait_error *err)
{
    static const char *const methods[] = {
        [CSV] = "to_csv", [PARQUET] = "to_parquet", [JSON] = "to_json"};
    const char *path = asked->destination, *slash = strrchr(path, '/'),
               *name = slash ? slash + 1 : path;
    file_format named = format_of_name(path),
                format = format_called(asked->last[OPTION_TO]) ?: named;
    if (!format && strchr(name, '.'))
        return plait_fail(err, PLAIT_INVALID, "the name %s does not tell a format; give --to",
                          path);
    format = format ?: PARQUET;
    PLAIT_AUTO plait_value *old = NULL;
    struct stat facts;
    if (strcmp(path, "-") == 0 ||
        (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode)))
        return plait_fail(err, PLAIT_INVALID, "convert writes files; query writes to a pipe");
    TRY(peek_files(asked, path, &old, err));
    bool exists = plait_value_count(old) > 0;
    if (exists && !asked->last[OPTION_OVERWRITE] && !asked->last[OPTION_APPEND])
        return plait_fail(err, PLAIT_INVALID, "%s exists; give --overwrite or --append", path);
    if (asked->last[OPTION_LIMIT])
        TRY(plait_head(frame, asked->limit, err));

    /* Text has no place for an index but among the columns. */
    PLAIT_AUTO plait_value *only_row_numbers = NULL;
    TRY(ask(*frame, "index_is_default", &only_row_numbers, err));
    if (format != PARQUET && !plait_value_int(only_row_numbers))
        TRY(plait_apply(frame, "reset_index", NULL, err));
    if (exists && asked->last[OPTION_APPEND] && format == CSV)
        TRY(check_columns(asked, *frame, err));

    ITEMS(args);
    ADD(&args, "s", "self");
    ADD(&args, "v", *frame);
    ADD(&args, "s", "path");
    ADD(&args, "s", path);
    TRY(add_text(&args, "compression", asked->last[OPTION_COMPRESSION], err));
    TRY(format == PARQUET
            ? add_parquet_options(asked, named == PARQUET, &args, err)
            : add_text_options(asked, format, exists && asked->last[OPTION_APPEND], &args, err));
    TRY(add_store_options(asked, path, &args, err));
    PLAIT_AUTO plait_value *paths = NULL;
    return call_with(methods[format], &args, &paths, err);
}
