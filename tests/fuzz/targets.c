#include "targets.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "../c/fault_queries.h"
#include "../c/script.h"
#include "array/method.h"
#include "base/sizes.h"
#include "kernel/frequency.h"
#include "plan/serial.h"

enum { PATH_SIZE = 512, MOST_ROWS = 2000, MOST_ELEMENTS = 4096, MOST_VARIABLES = 6 };

static script_inputs inputs;
static volatile bool overdue;
static const plait_options timed = {.cancel = &overdue};

/* Whatever an input says, this program reaches no network. */
__attribute__((visibility("default"))) int socket(int domain, int type, int protocol)
{
    errno = EACCES;
    return -1;
}

/* Takes from `*input` what comes before `mark`, and the mark. */
static pl_span take_until(pl_span *input, char mark)
{
    const char *end = memchr(input->at, mark, input->count);
    pl_span taken = {input->at, end ? (size_t)(end - input->at) : input->count};
    size_t used = taken.count + (end != NULL);
    *input = (pl_span){input->at + used, input->count - used};
    return taken;
}

static plait_status take_line(pl_span *input, char **out, plait_error *err)
{
    pl_span line = take_until(input, '\n');
    return pl_strndup(line.at, line.count, out, err);
}

static const char *scratch_path(const char *name)
{
    static char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", inputs.folder, name);
    return path;
}

static const char *save(const char *path, pl_span contents)
{
    remove(path); /* replacing a file's contents would make some file systems write them out */
    FILE *file = fopen(path, "we");
    if (!file || fwrite(contents.at, 1, contents.count, file) != contents.count || fclose(file))
        abort();
    return path;
}

/* Computes the first rows, and reads every cell by printing it. */
static plait_status show_frame(const plait_frame *frame, plait_error *err)
{
    PL_AUTO plait_frame *first = pl_retain(frame);
    PL_AUTO plait_table *table = NULL;
    PL_TRY(plait_head(&first, MOST_ROWS, err));
    PL_TRY(plait_compute(first, &timed, &table, err));
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
    return plait_table_print(table, 12, 0, nowhere, err);
}

static plait_status show_array(const plait_value *array, plait_error *err)
{
    PL_AUTO plait_array *computed = NULL;
    const pl_array *node = ((const plait_array *)array)->node;
    double size = 1;
    for (size_t axis = 0; node && axis < node->rank; axis++)
        size *= (double)node->shape[axis];
    if (size > MOST_ELEMENTS)
        return PLAIT_OK;
    return plait_array_compute((const plait_array *)array, &timed, &computed, err);
}

/* Tables in files. The first line holds the reader's options, and the file follows. */

typedef plait_status reader(const char *, const char *, plait_frame **, plait_error *);

static plait_status read_table(reader *read, pl_span input, plait_error *err)
{
    PL_AUTO_FREE char *options = NULL;
    PL_AUTO plait_frame *frame = NULL;
    PL_TRY(take_line(&input, &options, err));
    PL_TRY(read(save(scratch_path("table"), input), options, &frame, err));
    PL_TRY(show_frame(frame, err));
    /* A filter takes other paths: statistics, and decoding only some rows. */
    PL_TRY(plait_where(&frame, "n > 2 and n != 7", err));
    return show_frame(frame, err);
}

static plait_status read_csv(pl_span input, plait_error *err)
{
    return read_table(plait_read_csv, input, err);
}

static plait_status read_json(pl_span input, plait_error *err)
{
    return read_table(plait_read_json, input, err);
}

static plait_status read_parquet(pl_span input, plait_error *err)
{
    return read_table(plait_read_parquet, input, err);
}

/* Expressions, over the columns of script.h. */
static plait_status read_expression(pl_span input, plait_error *err)
{
    PL_AUTO_FREE char *text = NULL;
    PL_AUTO plait_frame *frame = pl_retain(inputs.rows);
    PL_TRY(pl_strndup(input.at, input.count, &text, err));
    if (plait_select(&frame, text, err) != PLAIT_OK)
        PL_TRY(plait_aggregate(&frame, "k", text, err));
    return show_frame(frame, err);
}

/* Numbers, times, their formats, types, frequencies, sizes and patterns. The first line is an
 * expression of `s`, a column whose rows are the other lines. */
static plait_status read_values(pl_span input, plait_error *err)
{
    enum { MOST_LINES = 8 };
    PL_AUTO_FREE char *expression = NULL, *text = NULL;
    PL_TRY(take_line(&input, &expression, err));
    PL_TRY(pl_strndup(input.at, input.count, &text, err));
    const char *lines[MOST_LINES];
    size_t count = 0;
    for (char *rest = text; rest && count < MOST_LINES; count++) {
        PL_AUTO plait_type *type = NULL;
        lines[count] = strsep(&rest, "\n");
        (void)!plait_type_parse(lines[count], &type, err);
        (void)!pl_frequency_parse(lines[count], &(pl_frequency){0}, err);
        (void)!pl_parse_bytes(lines[count], &(size_t){0}, err);
    }
    PL_AUTO plait_table *table = NULL;
    PL_AUTO plait_frame *frame = NULL;
    PL_TRY(plait_table_from_arrays(&(plait_column){"s", "str", lines}, 1, count, &table, err));
    PL_TRY(plait_from_table(table, &frame, err));
    PL_TRY(plait_select(&frame, expression, err));
    return show_frame(frame, err);
}

/* A plan's records, without its signature and checksum. */
static plait_status read_plan(pl_span input, plait_error *err)
{
    /* A plan may call any method, and those that touch files have one of these arguments. */
    if (memmem(input.at, input.count, "path", 4) || memmem(input.at, input.count, "uri", 3))
        return PLAIT_OK;
    PL_AUTO_FREE pl_bytes plan = {0};
    pl_bytes_printf(&plan, PL_PLAN_SIGNATURE "%s\n", plait_version());
    pl_bytes_add(&plan, input.at, input.count);
    PL_TRY(pl_bytes_check(&plan, err));
    pl_bytes_add(&plan, &(uint64_t){pl_hash_bytes(plan.at, plan.count, 0).low}, sizeof(uint64_t));
    PL_TRY(pl_bytes_check(&plan, err));
    PL_AUTO plait_value *value = NULL;
    PL_TRY(plait_deserialise(plan.at, plan.count, NULL, &timed, &value, err));
    if (value->kind == PLAIT_KIND_ARRAY)
        return show_array(value, err);
    return value->kind == PLAIT_KIND_FRAME ? show_frame((plait_frame *)value, err) : PLAIT_OK;
}

plait_status fuzz_write_plans(const char *folder, plait_error *err)
{
    for (size_t i = 0; i < PL_COUNT(queries); i++) {
        PL_AUTO plait_value *lazy = NULL, *bytes = NULL;
        if (strstr(queries[i][1], "path=") ||
            run_script(queries[i][1], &inputs, &lazy, err) != PLAIT_OK)
            continue;
        PL_TRY(plait_serialise(lazy, &bytes, NULL, err));
        pl_span records = {bytes->text, bytes->count - sizeof(uint64_t)};
        take_until(&records, '\n');
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "%s/%s", folder, queries[i][0]);
        save(path, records);
    }
    return PLAIT_OK;
}

/* Arrays in files */

static plait_status read_variable(const char *method, const plait_value *args, plait_error *err)
{
    PL_AUTO plait_value *array = NULL;
    PL_TRY(plait_call(method, args, &timed, &array, err));
    return show_array(array, err);
}

/* The classic formats alone, since the other is HDF5's to parse. */
static plait_status read_netcdf(pl_span input, plait_error *err)
{
    if (input.count < 3 || memcmp(input.at, "CDF", 3) != 0)
        return PLAIT_OK;
    const char *path = save(scratch_path("array.nc"), input);
    PL_AUTO plait_value *file = NULL, *variables = NULL;
    PL_TRY(plait_build(&file, err, "{s:s}", "path", path));
    PL_TRY(plait_call("array.netcdf_variables", file, &timed, &variables, err));
    for (size_t i = 0; i < PL_MIN(variables->count, MOST_VARIABLES); i++) {
        PL_AUTO plait_value *args = NULL;
        PL_TRY(pl_map_with(file, "variable", pl_arg(variables->items[i], "name"), &args, err));
        PL_TRY(read_variable("array.read_netcdf", args, err));
    }
    return PLAIT_OK;
}

/* A line of metadata, a line of attributes, which only format 2 has, and then the first chunk. */
static plait_status read_zarr(pl_span input, plait_error *err)
{
    pl_span metadata = take_until(&input, '\n'), attributes = take_until(&input, '\n');
    if (attributes.count)
        save(scratch_path("2/.zattrs"), attributes);
    save(scratch_path(attributes.count ? "2/.zarray" : "3/zarr.json"), metadata);
    save(scratch_path(attributes.count ? "2/0.0" : "3/c/0/0"), input);
    PL_AUTO plait_value *args = NULL;
    PL_TRY(plait_build(&args, err, "{s:s, s:b}", "path", scratch_path(attributes.count ? "2" : "3"),
                       "decode", true));
    return read_variable("array.read_zarr", args, err);
}

const fuzz_target fuzz_targets[] = {
    {"csv", read_csv},
    {"json", read_json},
    {"parquet", read_parquet},
    {"expression", read_expression},
    {"values", read_values},
    {"plan", read_plan},
    {"netcdf", read_netcdf},
    {"zarr", read_zarr},
    {0},
};

/* Running */

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where)
{
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(inputs.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void note_overdue(int signal)
{
    overdue = true;
}

static plait_status start(plait_error *err)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(inputs.folder, sizeof inputs.folder, "%s/fuzz-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(inputs.folder) || atexit(remove_scratch) != 0)
        return pl_fail(err, PLAIT_IO, "cannot make %s: %m", inputs.folder);
    static const char *const folders[] = {"2", "3", "3/c", "3/c/0"};
    for (size_t i = 0; i < PL_COUNT(folders); i++)
        mkdir(scratch_path(folders[i]), 0700);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = note_overdue, .sa_flags = SA_RESTART},
              NULL);
    PL_TRY(plait_set("threads", "1", err));
    PL_TRY(plait_set("memory-limit", "128MB", err));
    PL_TRY(make_rows(7, 2, &inputs.rows, err));
    return make_rows(3, 1, &inputs.other, err);
}

void fuzz_start(void)
{
    plait_error err;
    if (start(&err) != PLAIT_OK) {
        fprintf(stderr, "%s\n", err.message);
        abort();
    }
}

void fuzz_run(const fuzz_target *target, pl_span input)
{
    plait_error err = {0};
    /* The input's size chooses between the paths that settings do. */
    if (plait_set("batch-rows", input.count % 2 ? "16" : NULL, &err) != PLAIT_OK ||
        plait_set("isa", input.count % 3 ? NULL : "baseline", &err) != PLAIT_OK)
        abort();
    overdue = false;
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {1}}, NULL);
    if (target->read(input, &err) != PLAIT_OK && !err.message[0])
        abort();
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
}
