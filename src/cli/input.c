/* Opening the files of a request as a frame. What users typed is passed on as values, never as
 * text to be parsed. */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

/* Reads the first bytes of a file or a pipe, and leaves them there. */
static bool peek(int file, char *start, size_t size)
{
    int copy[2];
    if (pread(file, start, size, 0) == (ssize_t)size)
        return true;
    if (pipe(copy) != 0)
        return false;
    bool whole = tee(file, copy[1], size, 0) == (ssize_t)size && read(copy[0], start, size) > 0;
    close(copy[0]);
    close(copy[1]);
    return whole;
}

static file_format format_of_start(const char *start, size_t size)
{
    if (size == 4 && (!memcmp(start, "PAR1", size) || !memcmp(start, "PARE", size)))
        return PARQUET;
    return size >= 2 && memcmp(start, "{\"", 2) == 0 ? JSON : CSV;
}

file_format format_of_name(const char *path)
{
    static const char *const patterns[] = {
        [CSV] = "*.[ct]sv?(.gz|.zst|.bz2|.xz|.zip)",
        [PARQUET] = "*.@(parquet|parq|pq)",
        [JSON] = "*.@(jsonl|ndjson|json)?(.gz|.zst|.bz2|.xz|.zip)",
    };
    file_format format = JSON;
    while (format && fnmatch(patterns[format], path, FNM_CASEFOLD | FNM_EXTMATCH) != 0)
        format--;
    return format;
}

file_format format_called(const char *word)
{
    static const char *const words[] = {[CSV] = "csv", [PARQUET] = "parquet", [JSON] = "json"};
    file_format format = word ? JSON : UNDECIDED;
    while (format && strcmp(word, words[format]) != 0)
        format--;
    return format;
}

plait_status add_store_options(const request *asked, const char *path, items *args,
                               plait_error *err)
{
    if (asked->last[OPTION_ANONYMOUS] && fnmatch("s3?(a)://*", path, FNM_EXTMATCH) == 0) {
        ADD(args, "s", "storage_options");
        ADD(args, "{s: b}", "anon", true);
    }
    return PLAIT_OK;
}

plait_status call_with(const char *method, const items *args, plait_value **out, plait_error *err)
{
    PLAIT_AUTO plait_value *map = NULL;
    TRY(plait_collection(PLAIT_KIND_MAP, args->at, args->count, &map, err));
    return plait_call(method, map, NULL, out, err);
}

plait_status peek_files(const request *asked, const char *path, plait_value **out, plait_error *err)
{
    ITEMS(args);
    TRY(add_text(&args, "path", path, err));
    TRY(add_store_options(asked, path, &args, err));
    return call_with("peek_files", &args, out, err);
}

/* A damaged Parquet file is still known by its name, and so gets that reader's message. In a
 * folder of Parquet, a README may come first. */
static plait_status find_format(const request *asked, const char *path, file_format *out,
                                plait_error *err)
{
    char start[4];
    struct stat facts;
    *out = format_of_name(path);
    if (strcmp(path, "-") == 0) {
        *out = peek(STDIN_FILENO, start, sizeof start) ? format_of_start(start, sizeof start) : CSV;
        return PLAIT_OK;
    }
    bool is_pipe = stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode);
    if (is_pipe || *out > CSV || (*out && strstr(path, "://")))
        return PLAIT_OK;
    PLAIT_AUTO plait_value *files = NULL;
    TRY(peek_files(asked, path, &files, err));
    for (size_t i = 0; i < plait_value_count(files) && *out <= CSV; i++) {
        const plait_value *file = plait_value_item(files, i), *bytes = plait_value_item(file, 1);
        file_format named = format_of_name(plait_value_text(plait_value_item(file, 0)));
        *out = named > CSV ? named
                           : format_of_start(plait_value_text(bytes), plait_value_count(bytes));
        if (named == CSV)
            break;
    }
    return PLAIT_OK;
}

void drop_items(items *list)
{
    for (size_t i = 0; i < list->count; i++)
        plait_release(list->at[i]);
    free((void *)list->at);
}

plait_status add_value(items *list, const plait_value *value, plait_error *err)
{
    plait_value **grown =
        (plait_value **)reallocarray((void *)list->at, list->count + 1, sizeof(void *));
    if (!grown)
        return plait_fail(err, PLAIT_NOMEM, "out of memory");
    list->at = grown;
    list->at[list->count++] = plait_retain(value);
    return PLAIT_OK;
}

plait_status add_several(items *args, const char *key, plait_kind kind, const items *values,
                         plait_error *err)
{
    if (!values->count)
        return PLAIT_OK;
    PLAIT_AUTO plait_value *collection = NULL;
    TRY(plait_collection(kind, values->at, values->count, &collection, err));
    ADD(args, "s", key);
    return add_value(args, collection, err);
}

plait_status add_text(items *args, const char *key, const char *text, plait_error *err)
{
    if (text) {
        ADD(args, "s", key);
        ADD(args, "s", strcmp(text, "\\t") == 0 ? "\t" : text);
    }
    return PLAIT_OK;
}

static plait_status add_repeated_options(const request *asked, bool joined, items *args,
                                         plait_error *err)
{
    ITEMS(types);
    ITEMS(dates);
    ITEMS(missing);
    for (size_t i = 0; i < asked->option_count; i++) {
        given option = asked->options[i];
        if (option.id == OPTION_DTYPE) {
            const char *equals = strrchr(option.text, '=');
            ADD(&types, "t", option.text, (size_t)(equals - option.text));
            ADD(&types, "s", equals + 1);
        } else if (option.id == OPTION_NA_VALUE || (option.id == OPTION_PARSE_DATES && !joined)) {
            ADD(option.id == OPTION_NA_VALUE ? &missing : &dates, "s", option.text);
        }
    }
    TRY(add_several(args, "dtype", PLAIT_KIND_MAP, &types, err));
    TRY(add_several(args, "parse_dates", PLAIT_KIND_LIST, &dates, err));
    return add_several(args, "na_values", PLAIT_KIND_LIST, &missing, err);
}

static plait_status add_header_options(const request *asked, items *args, plait_error *err)
{
    ITEMS(names);
    for (const char *name = asked->last[OPTION_NAMES]; name;) {
        size_t length = strcspn(name, ",");
        ADD(&names, "t", name, length);
        name = name[length] ? name + length + 1 : NULL;
    }
    if (asked->last[OPTION_NO_HEADER] || names.count) {
        ADD(args, "s", "header");
        ADD(args, asked->last[OPTION_NO_HEADER] ? "n" : "i", 0);
    }
    if (asked->last[OPTION_SKIP_ROWS]) {
        ADD(args, "s", "skiprows");
        ADD(args, "z", asked->skip_rows);
    }
    if (asked->last[OPTION_SKIP_FOOTER]) {
        ADD(args, "s", "skipfooter");
        ADD(args, "z", asked->skip_footer);
    }
    return add_several(args, "names", PLAIT_KIND_LIST, &names, err);
}

plait_status apply_list(plait_frame **frame, const char *method, const char *key, const items *list,
                        plait_error *err)
{
    PLAIT_AUTO plait_value *value = NULL;
    PLAIT_AUTO plait_value *args = NULL;
    plait_value *result;
    TRY(plait_collection(PLAIT_KIND_LIST, list->at, list->count, &value, err));
    TRY(plait_build(&args, err, "{s: v, s: v}", "self", *frame, key, value));
    TRY(plait_call(method, args, NULL, &result, err));
    plait_release(*frame);
    *frame = (plait_frame *)result;
    return PLAIT_OK;
}

/* Expressions can name only columns whose labels are text. */
static plait_status spell_out_numbers(plait_frame **frame, plait_error *err)
{
    PLAIT_AUTO plait_value *layout = NULL;
    TRY(ask(*frame, "layout", &layout, err));
    const plait_value *given = plait_value_find(layout, "labels");
    ITEMS(labels);
    bool any = false;
    for (size_t i = 0; i < plait_value_count(given); i++) {
        const plait_value *label = plait_value_item(given, i);
        bool is_number = plait_value_kind(label) == PLAIT_KIND_INT;
        char text[24];
        (void)snprintf(text, sizeof text, "%lld", (long long)plait_value_int(label));
        ADD(&labels, is_number ? "s" : "v", is_number ? (const void *)text : label);
        any |= is_number;
    }
    return any ? apply_list(frame, "relabel", "labels", &labels, err) : PLAIT_OK;
}

static plait_status read_files(const request *asked, char *const *names, size_t count,
                               file_format format, items *args, plait_frame **out, plait_error *err)
{
    static const char *const methods[] = {[UNDECIDED] = "read_csv",
                                          [CSV] = "read_csv",
                                          [PARQUET] = "read_parquet",
                                          [JSON] = "read_json"};
    ITEMS(paths);
    for (size_t i = 0; i < count; i++)
        ADD(&paths, "s", names[i]);
    TRY(add_several(args, "path", PLAIT_KIND_LIST, &paths, err));
    TRY(add_store_options(asked, names[0], args, err));
    TRY(call_with(methods[format], args, (plait_value **)out, err));
    return spell_out_numbers(out, err);
}

/* Messages leave out the URI, which may hold a password. */
static plait_status read_database(const request *asked, plait_frame **out, plait_error *err)
{
    if (asked->path_count > 1 || !asked->last[OPTION_TABLE] == !asked->last[OPTION_SQL])
        return plait_fail(err, PLAIT_INVALID, "name one database, and either --table or --sql");
    ITEMS(args);
    TRY(add_text(&args, "uri", asked->paths[0], err));
    TRY(add_text(&args, "table", asked->last[OPTION_TABLE], err));
    TRY(add_text(&args, "schema", asked->last[OPTION_DB_SCHEMA], err));
    TRY(add_text(&args, "query", asked->last[OPTION_SQL], err));
    TRY(add_text(&args, "index_col", asked->last[OPTION_KEY], err));
    TRY(call_with("read_sql", &args, (plait_value **)out, err));
    return asked->last[OPTION_KEY] ? plait_apply(out, "reset_index", NULL, err) : PLAIT_OK;
}

plait_status open_joined(const request *asked, const char *path, plait_frame **out,
                         plait_error *err)
{
    ITEMS(args);
    file_format format;
    TRY(find_format(asked, path, &format, err));
    if (format <= CSV) {
        TRY(add_text(&args, "encoding", asked->last[OPTION_ENCODING], err));
        TRY(add_repeated_options(asked, true, &args, err));
    }
    return read_files(asked, (char *const *)&path, 1, format, &args, out, err);
}

/* Those that JSON takes too. */
static plait_status add_options_for_text(const request *asked, items *args, plait_error *err)
{
    if (asked->last[OPTION_DAY_FIRST] || asked->last[OPTION_MONTH_FIRST]) {
        ADD(args, "s", "dayfirst");
        ADD(args, "b", asked->last[OPTION_DAY_FIRST] != NULL);
    }
    return add_text(args, "encoding", asked->last[OPTION_ENCODING], err);
}

plait_status open_input(const request *asked, plait_frame **out, plait_error *err)
{
    ITEMS(args);
    TRY(add_text(&args, "sep", asked->last[OPTION_SEP], err));
    TRY(add_text(&args, "decimal", asked->last[OPTION_DECIMAL], err));
    TRY(add_options_for_text(asked, &args, err));
    TRY(add_text(&args, "quotechar", asked->last[OPTION_QUOTE], err));
    TRY(add_text(&args, "comment", asked->last[OPTION_COMMENT], err));
    TRY(add_text(&args, "date_format", asked->last[OPTION_DATE_FORMAT], err));
    TRY(add_text(&args, "thousands", asked->last[OPTION_THOUSANDS], err));
    TRY(add_text(&args, "on_bad_lines", asked->last[OPTION_BAD_LINES], err));
    TRY(add_header_options(asked, &args, err));
    TRY(add_repeated_options(asked, false, &args, err));

    const char *path = asked->paths[0];
    bool is_database = asked->last[OPTION_TABLE] || asked->last[OPTION_SQL] ||
                       fnmatch("@(postgres|sqlite)*([a-z0-9+])://*", path, FNM_EXTMATCH) == 0;
    if (!is_database && (asked->last[OPTION_KEY] || asked->last[OPTION_DB_SCHEMA]))
        return plait_fail(err, PLAIT_INVALID, "--key and --db-schema apply only to a database");
    file_format format = format_called(asked->last[OPTION_INPUT]);
    if (!format && !is_database)
        TRY(find_format(asked, path, &format, err));
    ITEMS(others);
    if (format == JSON)
        TRY(add_options_for_text(asked, &others, err));
    if ((is_database || format > CSV) && args.count > others.count && !asked->last[OPTION_JOIN])
        return plait_fail(err, PLAIT_INVALID, "the input is %s, so options for CSV do not apply",
                          is_database      ? "a database"
                          : format == JSON ? "JSON"
                                           : "Parquet");
    return is_database ? read_database(asked, out, err)
                       : read_files(asked, asked->paths, asked->path_count, format,
                                    format > CSV ? &others : &args, out, err);
}
