/* The `plait` command, which uses only the public API.
 *
 *   request.c  reads the command line    input.c   opens the files
 *   main.c     the commands              output.c  shows a result
 *   join.c     joins another file        arrays.c  NetCDF and Zarr
 *   watch.c    the bar and traces
 */
#pragma once

#include <plait/frame.h>
#include <plait/table.h>
#include <plait/watch.h>

#define TRY(call)                     \
    do {                              \
        plait_status tried_ = (call); \
        if (tried_ != PLAIT_OK)       \
            return tried_;            \
    } while (0)

enum { QUERY = 1, HEAD = 2, SCHEMA = 4, DESCRIBE = 8, CONVERT = 16, EVERY = 31 };

/* id, name, letter, argument (NULL for none), the commands that take it, help */
#define OPTIONS(X)                                                                                 \
    X(WHERE, "where", 'w', "CONDITION", QUERY | CONVERT | DESCRIBE,                                \
      "keep the rows where it holds")                                                              \
    X(DERIVE, "derive", 'd', "NAME=EXPR", QUERY | CONVERT | DESCRIBE, "add or replace columns")    \
    X(JOIN, "join", 0, "FILE", QUERY | CONVERT, "add the columns of the rows in FILE that match")  \
    X(ON, "on", 0, "KEYS", QUERY | CONVERT, "its keys, such as 'id, zone = code'")                 \
    X(HOW, "how", 0, "KIND", QUERY | CONVERT, "inner, left, right, outer, leftsemi or leftanti")   \
    X(GROUP_BY, "group-by", 'g', "KEYS", QUERY | CONVERT,                                          \
      "give a row for each group, sorted by key")                                                  \
    X(AGG, "agg", 'a', "AGGREGATES", QUERY | CONVERT, "such as 'size(), mean(x), top = max(x)'")   \
    X(SORT, "sort", 0, "KEYS", QUERY | CONVERT,                                                    \
      "such as 'day, -price'; a minus puts the greatest first")                                    \
    X(SELECT, "select", 's', "ITEMS", QUERY | CONVERT | HEAD | DESCRIBE,                           \
      "keep these columns or formulas")                                                            \
    X(LIMIT, "limit", 'n', "ROWS", QUERY | CONVERT | HEAD, "stop after this many rows")            \
    X(EXPLAIN, "explain", 0, NULL, QUERY, "show the plan instead of running it")                   \
    X(ANALYZE, "analyze", 0, NULL, QUERY, "run the plan, and show it with what each step took")    \
    X(TRACE, "trace", 0, "FILE", QUERY | CONVERT | DESCRIBE, "record the run for Perfetto")        \
    X(INPUT, "input", 'i', "FORMAT", EVERY,                                                        \
      "csv, parquet or json; by default told from the first file")                                 \
    X(SEP, "sep", 0, "CHARACTER", EVERY, "CSV: what separates fields; \\t for a tab")              \
    X(DECIMAL, "decimal", 0, "CHARACTER", EVERY, "CSV: the decimal point")                         \
    X(THOUSANDS, "thousands", 0, "CHARACTER", EVERY, "CSV: what groups digits")                    \
    X(QUOTE, "quote", 0, "CHARACTER", EVERY, "CSV: what quotes a field")                           \
    X(COMMENT, "comment", 0, "CHARACTER", EVERY, "CSV: what starts a comment")                     \
    X(ENCODING, "encoding", 0, "NAME", EVERY, "of CSV or JSON; by default UTF-8")                  \
    X(SKIP_ROWS, "skip-rows", 0, "LINES", EVERY, "CSV: lines to skip at the start of each file")   \
    X(SKIP_FOOTER, "skip-footer", 0, "LINES", EVERY, "CSV: lines to skip at the end of each")      \
    X(NO_HEADER, "no-header", 0, NULL, EVERY, "CSV: the first line is data")                       \
    X(NAMES, "names", 0, "A,B,...", EVERY, "CSV: call the columns this")                           \
    X(DTYPE, "dtype", 0, "COLUMN=TYPE", EVERY, "CSV: such as zip=str or price=float64")            \
    X(PARSE_DATES, "parse-dates", 0, "COLUMN", EVERY, "CSV: read a column as timestamps")          \
    X(DATE_FORMAT, "date-format", 0, "FORMAT", EVERY,                                              \
      "CSV: how those are written, such as %d.%m.%y")                                              \
    X(DAY_FIRST, "day-first", 0, NULL, EVERY, "01/02/2024 is the first of February")               \
    X(MONTH_FIRST, "month-first", 0, NULL, EVERY, "it is the second of January")                   \
    X(BAD_LINES, "bad-lines", 0, "ACTION", EVERY, "CSV: error, warn or skip, for too many fields") \
    X(NA_VALUE, "na-value", 0, "TEXT", EVERY, "CSV: one more spelling of a missing value")         \
    X(TABLE, "table", 0, "NAME", EVERY, "database: the table to read")                             \
    X(DB_SCHEMA, "db-schema", 0, "NAME", EVERY, "database: the schema that it is in")              \
    X(SQL, "sql", 0, "QUERY", EVERY, "database: a query to read instead")                          \
    X(KEY, "key", 0, "COLUMN", EVERY, "database: read ranges of it in parallel")                   \
    X(ANONYMOUS, "anonymous", 0, NULL, EVERY, "S3: read a public bucket without keys")             \
    X(TO, "to", 't', "FORMAT", CONVERT, "csv, parquet or json; by default told from the name")     \
    X(COMPRESSION, "compression", 'c', "CODEC", CONVERT, "such as zstd, gzip or none")             \
    X(PARTITION_ON, "partition-on", 'p', "COLUMN", CONVERT, "Parquet: a folder for each value")    \
    X(RAW_FORMULAS, "raw-formulas", 0, NULL, CONVERT, "CSV: put no apostrophe before =1+1")        \
    X(OVERWRITE, "overwrite", 0, NULL, CONVERT, "replace what is there")                           \
    X(APPEND, "append", 0, NULL, CONVERT, "add to what is there")                                  \
    X(OUTPUT, "output", 'o', "table|csv", EVERY & ~CONVERT,                                        \
      "by default a table on a terminal, else CSV")                                                \
    X(THREADS, "threads", 'j', "COUNT", EVERY, "by default PLAIT_NUM_THREADS, or every core")      \
    X(MEMORY_LIMIT, "memory-limit", 0, "SIZE", EVERY,                                              \
      "such as 4GB; by default PLAIT_MEMORY_LIMIT")                                                \
    X(HELP, "help", 'h', NULL, EVERY, "show this help")

typedef enum option_id {
#define OPTION_ID(id, ...) OPTION_##id,
    OPTIONS(OPTION_ID)
#undef OPTION_ID
        OPTION_COUNT
} option_id;

typedef struct given {
    option_id id;
    const char *text; /* "" for an option without an argument */
} given;

typedef struct request {
    given *options; /* in the order typed; from malloc() */
    size_t option_count;
    const char *last[OPTION_COUNT]; /* the last text given for each, or NULL */
    char **paths;
    size_t path_count;
    const char *destination; /* of convert */
    size_t limit, skip_rows, skip_footer;
    bool aligned;
} request;

/* Reads what follows the name of `command`, which is argv[0]. The caller frees `out->options`. */
plait_status read_request(int command, int argc, char **argv, request *out, plait_error *err);
void print_options(int command);
/* Where a message advises one of the library's arguments, names the option for it. */
void reword_for_shell(plait_error *message);

/* Values on their way into a list or a map. */
typedef struct items {
    plait_value **at;
    size_t count;
} items;
#define ITEMS(name) __attribute__((cleanup(drop_items))) items name = {0}
void drop_items(items *list);
/* Retains `value`. */
plait_status add_value(items *list, const plait_value *value, plait_error *err);

#define ADD(list, ...)                               \
    do {                                             \
        PLAIT_AUTO plait_value *added_ = NULL;       \
        TRY(plait_build(&added_, err, __VA_ARGS__)); \
        TRY(add_value(list, added_, err));           \
    } while (0)

/* These add `key` and its value to a map's items, unless there is no value. */
plait_status add_text(items *args, const char *key, const char *text, plait_error *err);
plait_status add_several(items *args, const char *key, plait_kind kind, const items *values,
                         plait_error *err);

/* The same for what `path` needs to be reached. */
plait_status add_store_options(const request *asked, const char *path, items *args,
                               plait_error *err);
/* `args` are a map's keys and values in turn. */
plait_status call_with(const char *method, const items *args, plait_value **out, plait_error *err);
/* A list of the name and first bytes of the first few files at `path`; empty if it has none. */
plait_status peek_files(const request *asked, const char *path, plait_value **out,
                        plait_error *err);

typedef enum file_format { UNDECIDED, CSV, PARQUET, JSON } file_format;

/* By a file's extension, and by an option's word or NULL. */
file_format format_of_name(const char *path);
file_format format_called(const char *word);

/* Replaces `*frame` with what `method` makes of it, given `list` as the argument `key`. */
plait_status apply_list(plait_frame **frame, const char *method, const char *key, const items *list,
                        plait_error *err);

/* Leaves `*out` for the caller to release, even on failure. */
plait_status open_input(const request *asked, plait_frame **out, plait_error *err);
/* The same for a table that is joined to it. Of the options for CSV, those about values apply. */
plait_status open_joined(const request *asked, const char *path, plait_frame **out,
                         plait_error *err);

/* Replaces `*frame` with its join to the file that `option`, one of the request's, names. */
plait_status apply_join(const request *asked, const given *option, plait_frame **frame,
                        plait_error *err);

typedef enum array_format { NO_ARRAYS, NETCDF, ZARR } array_format;
array_format array_format_of(const char *path);
/* Runs `command` on NetCDF files or a Zarr store, or says why it cannot. */
plait_status show_arrays(const request *asked, int command, array_format format, plait_error *err);

/* Calls a method that takes nothing but the frame. */
plait_status ask(const plait_frame *frame, const char *method, plait_value **out, plait_error *err);

/* Prints whole lines that may quote a file, with '?' for the characters that a terminal obeys. */
void print_safely(const char *text, FILE *out);

plait_status show_table(const request *asked, const plait_table *table, plait_error *err);
/* Unless the result is `small`, CSV is written as it is computed. */
plait_status show_frame(const request *asked, plait_frame **frame, bool small, plait_error *err);

plait_status convert(const request *asked, plait_frame **frame, plait_error *err);

/* Leaves `*out` NULL if there is to be neither a bar nor a trace. */
plait_status begin_watching(const request *asked, plait_watch **out, plait_error *err);
/* Passes on the `status` of the work that was watched. */
plait_status end_watching(const request *asked, plait_watch *watch, plait_status status,
                          plait_error *err);
/* Ends the bar if standard output may reach the same screen. */
void make_way_for_output(void);
