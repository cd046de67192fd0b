/* JSON Lines as a source. A morsel is a range of bytes, and owns the lines that start in it.
 *
 * Any line may bring a new column, so no sample can even give the labels. Opening therefore
 * surveys the whole input, in parallel, and also learns each morsel's exact bytes and rows. */
#include <strings.h>

#include "base/utf8.h"
#include "format/csv/options.h"
#include "format/decode.h"
#include "format/json/json.h"
#include "format/json/survey.h"
#include "sched/parallel.h"

enum { BYTES_PER_BATCH_ROW = 128, LONGEST_LINE = 256 << 20, WINDOW = 256, BATCH_TOKENS = 1 << 16 };

typedef struct morsel {
    const pl_file *file;
    uint64_t begin, end, first_row;
} morsel;

typedef struct json_source {
    pl_source source;
    pl_files files;
    PL_ARRAY(morsel) morsels;
    PL_ARRAY(size_t) partition_starts;
    pl_json_shape root;
} json_source;

/* Reading lines */

/* Where the first line that starts at or after `offset` does. */
static plait_status find_line(pl_file_cursor *cursor, const pl_file *file, uint64_t offset,
                              uint64_t *out, plait_error *err)
{
    char block[4096];
    *out = offset ? file->size : 0;
    for (uint64_t at = offset - 1; offset && at < file->size; at += sizeof block) {
        size_t size = PL_MIN(file->size - at, sizeof block);
        PL_TRY(pl_file_read_into(cursor, file, at, size, block, err));
        const char *found = memchr(block, '\n', size);
        if (found) {
            *out = at + (uint64_t)(found - block) + 1;
            break;
        }
        if (at > offset + LONGEST_LINE)
            return pl_fail(err, PLAIT_UNSUPPORTED, "%s: a line is longer than 256 MiB", file->name);
    }
    return PLAIT_OK;
}

static plait_status load_lines(pl_file_cursor *cursor, const morsel *part, pl_buf **out,
                               plait_error *err)
{
    size_t size = part->end - part->begin;
    PL_AUTO pl_buf *text = NULL;
    PL_TRY(pl_buf_new(size + 1, 1, &text, err));
    PL_TRY(pl_file_read_into(cursor, part->file, part->begin, size, text->data, err));
    memset(text->data + size, '\n', PL_PADDING);
    text->size = size;
    *out = PL_MOVE(text);
    return PLAIT_OK;
}

/* The survey */

typedef struct finding {
    pl_json_shape root;
    uint64_t lines; /* that were read without fault */
    plait_status status;
    plait_error error;
} finding;

typedef struct surveying {
    const pl_run *run;
    morsel *morsels;
    finding *findings;
} surveying;

static plait_status survey_lines(pl_buf *text, finding *found)
{
    PL_AUTO_FREE pl_json_tokens tokens = {.text = text->data};
    size_t valid = pl_utf8_valid(text->data, text->size)
                       ? text->size
                       : pl_utf8_valid_prefix(text->data, text->size);
    for (size_t at = 0; at < text->size; found->lines += text->data[at - 1] == '\n') {
        if (valid < text->size && !memchr(text->data + at, '\n', valid - at))
            return pl_fail(&found->error, PLAIT_CORRUPT, "the text is not UTF-8; give encoding=");
        tokens.count = 0;
        PL_TRY(pl_json_read_line(&tokens, &at, &found->error));
        if (tokens.count)
            PL_TRY(pl_json_survey(&found->root, &tokens, 0, &found->error));
    }
    return PLAIT_OK;
}

static plait_status survey_morsel(void *context, size_t index, plait_error *err)
{
    const surveying *job = context;
    morsel *part = &job->morsels[index];
    PL_FILE_CURSOR(cursor);
    PL_AUTO pl_buf *text = NULL;
    PL_TRY(pl_run_check(job->run, err));
    PL_TRY(find_line(&cursor, part->file, part->begin, &part->begin, err));
    if (part->begin < part->end)
        PL_TRY(find_line(&cursor, part->file, part->end, &part->end, err));
    part->end = PL_MAX(part->begin, part->end);
    PL_TRY(load_lines(&cursor, part, &text, err));
    job->findings[index].status = survey_lines(text, &job->findings[index]);
    return PLAIT_OK;
}

/* `*lines` counts those before the window in its first file. */
static plait_status survey_window(json_source *self, surveying *job, size_t count, uint64_t *lines,
                                  plait_error *err)
{
    PL_TRY(pl_file_tasks(job->morsels->file, job->run->pool, count, survey_morsel, job, err));
    for (size_t i = 0; i < count; i++) {
        morsel *part = &job->morsels[i];
        const finding *found = &job->findings[i];
        *lines = (part->begin ? *lines : 0) + found->lines;
        if (found->status != PLAIT_OK)
            return pl_fail(err, found->status, "%s, line %" PRIu64 ": %s", part->file->name,
                           *lines + 1, found->error.message);
        part->first_row = self->root.count;
        PL_TRY(
            pl_context(pl_json_unite(&self->root, &found->root, err), err, "%s", part->file->name));
    }
    return PLAIT_OK;
}

static plait_status survey(json_source *self, const pl_run *run, plait_error *err)
{
    PL_AUTO_FREE finding *findings = NULL;
    PL_TRY(PL_NEW(&findings, PL_MIN(self->morsels.count + 1, (size_t)WINDOW), err));
    uint64_t lines = 0;
    for (size_t first = 0; first < self->morsels.count; first += WINDOW) {
        size_t count = PL_MIN(self->morsels.count - first, (size_t)WINDOW);
        plait_status status = survey_window(
            self, &(surveying){run, self->morsels.at + first, findings}, count, &lines, err);
        for (size_t i = 0; i < count; i++) {
            pl_json_shape_drop(&findings[i].root);
            findings[i].lines = 0;
        }
        PL_TRY(status);
    }
    return PLAIT_OK;
}

/* Scanning */

typedef struct json_stream {
    pl_stream stream;
    json_source *source;
    pl_program *program;
    size_t *columns;
} json_stream;

typedef struct json_reader {
    pl_reader reader;
    pl_loader loader;
    json_stream *scan;
    pl_evaluator *evaluator;
    pl_file_cursor cursor;
    pl_buf *text;
    pl_json_tokens tokens;
    PL_ARRAY(uint32_t) objects; /* the token of each row of the batch */
    uint32_t *values;           /* and of each of its cells, by column */
    uint64_t first_row;
} json_reader;

static plait_status load(pl_loader *loader, size_t input, const uint32_t *picks, size_t count,
                         pl_vec **out, plait_error *err)
{
    const json_reader *self = (json_reader *)((char *)loader - offsetof(json_reader, loader));
    size_t column = self->scan->columns[input];
    if (column == PL_ROW_NUMBER) {
        PL_AUTO pl_vec *all = NULL;
        PL_TRY(pl_vec_range((int64_t)self->first_row, self->objects.count, &all, err));
        return pl_vec_take(all, picks, count, out, err);
    }
    const uint32_t *cells = self->values + column * self->objects.count;
    PL_AUTO_FREE uint32_t *picked = NULL;
    PL_TRY(PL_ALLOC(&picked, count, err));
    for (size_t i = 0; i < count; i++)
        picked[i] = cells[picks ? picks[i] : i];
    return pl_json_build(&self->scan->source->root.members.at[column], &self->tokens, self->text,
                         picked, count, out, err);
}

static plait_status read_morsel(pl_reader *reader, size_t number, pl_consumer *to, plait_error *err)
{
    json_reader *self = (json_reader *)reader;
    const json_source *source = self->scan->source;
    const morsel *part = &source->morsels.at[number];
    size_t width = source->root.members.count;
    size_t most = PL_MIN(self->scan->stream.run->batch_rows, BATCH_TOKENS / (width + 1) + 16);
    PL_REPLACE(&self->text, NULL);
    PL_TRY(load_lines(&self->cursor, part, &self->text, err));
    PL_TRY(PL_RESERVE(&self->values, most * width + 1, err));
    self->tokens.text = self->text->data;
    self->first_row = part->first_row;
    for (size_t at = 0; at < self->text->size; self->first_row += self->objects.count) {
        self->tokens.count = self->objects.count = 0;
        while (at < self->text->size && self->objects.count < most) {
            uint32_t object = (uint32_t)self->tokens.count;
            PL_TRY(pl_json_read_line(&self->tokens, &at, err));
            if (self->tokens.count > object)
                PL_TRY(PL_PUSH(&self->objects, object, err));
        }
        if (!self->objects.count)
            break;
        pl_json_spread(&source->root, &self->tokens, self->objects.at, self->objects.count,
                       self->values);
        PL_TRY(pl_evaluate(self->evaluator, self->objects.count, &self->loader, to, err));
    }
    return PLAIT_OK;
}

static void destroy_reader(void *reader)
{
    json_reader *self = reader;
    pl_file_cursor_close(&self->cursor);
    pl_release(self->evaluator);
    pl_release(self->text);
    pl_free(self->tokens.at);
    pl_free(self->objects.at);
    pl_free(self->values);
}

static plait_status open_reader(pl_stream *stream, pl_reader **out, plait_error *err)
{
    PL_AUTO json_reader *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy_reader, err));
    self->reader.read = read_morsel;
    self->loader.load = load;
    self->scan = (json_stream *)stream;
    PL_TRY(pl_evaluator_new(self->scan->program, &self->evaluator, err));
    *out = &PL_MOVE(self)->reader;
    return PLAIT_OK;
}

static void destroy_stream(void *stream)
{
    json_stream *self = stream;
    pl_release(self->source);
    pl_release(self->program);
    pl_free(self->columns);
    pl_stream_drop(stream);
}

static plait_status scan(pl_source *source, const pl_scan *request, pl_stream **out,
                         plait_error *err)
{
    PL_AUTO json_stream *self = NULL;
    PL_TRY(pl_stream_new(&self, sizeof *self, destroy_stream, request->run,
                         pl_program_types(request->program), source->partition_count, err));
    self->source = pl_retain(source);
    self->program = pl_retain(request->program);
    PL_TRY(PL_ALLOC(&self->columns, request->width + 1, err));
    for (size_t i = 0; i < request->width; i++)
        self->columns[i] = request->columns[i];
    self->stream.open = open_reader;
    self->stream.morsel_count = self->source->morsels.count;
    memcpy(self->stream.partition_starts, self->source->partition_starts.at,
           (source->partition_count + 1) * sizeof(size_t));
    for (size_t i = 0; i < self->source->files.count; i++)
        self->stream.blocking |= self->source->files.at[i]->store->blocking;
    self->stream.remote = self->stream.blocking;
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}

/* Opening */

static plait_status cut_file(json_source *self, const pl_file *file, uint64_t blocksize,
                             const pl_run *run, plait_error *err)
{
    uint64_t step = PL_MIN(run->batch_rows, (size_t)1 << 16) * BYTES_PER_BATCH_ROW, at = 0;
    step *= file->store->blocking ? PL_REMOTE_MORSEL_FACTOR : 1;
    do {
        uint64_t end = blocksize ? PL_MIN(file->size, at + blocksize) : file->size;
        PL_TRY(PL_PUSH(&self->partition_starts, self->morsels.count, err));
        for (; at < end; at = PL_MIN(at + step, end))
            PL_TRY(PL_PUSH(&self->morsels, ((morsel){file, at, PL_MIN(at + step, end)}), err));
    } while (at < file->size);
    return PLAIT_OK;
}

typedef struct opening {
    const pl_decoding *decoding;
    pl_files *files;
    pl_spool *spool;
    const pl_run *run;
} opening;

static plait_status decode_file(void *context, size_t index, plait_error *err)
{
    const opening *job = context;
    PL_AUTO pl_filtering plain = {pl_retain(job->files->at[index]), job->spool, job->run};
    PL_TRY(pl_decode(job->decoding, &plain, err));
    PL_REPLACE(&job->files->at[index], PL_MOVE(plain.file));
    return PLAIT_OK;
}

static plait_status open_files(json_source *self, const plait_value *args, const pl_run *run,
                               plait_error *err)
{
    pl_decoding decoding;
    uint64_t blocksize = 0;
    PL_AUTO pl_spool *spool = NULL;
    PL_TRY(pl_decoding_read(args, &decoding, err));
    if (pl_arg(args, "blocksize"))
        PL_TRY(pl_csv_read_blocksize(args, &blocksize, err));
    PL_TRY(pl_files_find(pl_arg(args, "path"), args, &self->files, err));
    PL_TRY(pl_files_describe(&self->files, &self->source.description, err));
    PL_TRY(pl_spool_new(&spool, err));
    pl_files_absorb(&self->files, &self->source.value);
    opening job = {&decoding, &self->files, spool, run};
    PL_TRY(pl_files_each(&self->files, run->pool, decode_file, &job, err));
    for (size_t i = 0; i < self->files.count; i++)
        PL_TRY(cut_file(self, self->files.at[i], blocksize, run, err));
    self->source.partition_count = self->partition_starts.count;
    return PL_PUSH(&self->partition_starts, self->morsels.count, err);
}

static bool ends_with(const plait_value *name, const char *end)
{
    return name->count >= strlen(end) && !strcasecmp(name->text + name->count - strlen(end), end);
}

/* pandas' rule. */
static bool suggests_dates(const plait_value *name)
{
    return ends_with(name, "_at") || ends_with(name, "_time") ||
           !strncasecmp(name->text, "timestamp", strlen("timestamp")) ||
           !strcasecmp(name->text, "modified") || !strcasecmp(name->text, "date") ||
           !strcasecmp(name->text, "datetime");
}

static plait_status name_columns(json_source *self, const plait_value *args, plait_error *err)
{
    const plait_value *dates = pl_arg(args, "convert_dates");
    bool by_name = true, day_first = false;
    PL_TRY(pl_arg_bool(args, "dayfirst", &day_first, err));
    PL_TRY(pl_arg_bool(args, "keep_default_dates", &by_name, err));
    by_name &= !pl_same(dates, &pl_false);
    PL_VALUES(labels);
    PL_VALUES(types);
    for (size_t i = 0; i < self->root.members.count; i++) {
        pl_json_shape *column = &self->root.members.at[i];
        const pl_text *key = &self->root.keys.texts.at[i];
        PL_AUTO plait_value *label = NULL;
        PL_TRY(plait_build(&label, err, "t", pl_text_data(key), (size_t)key->length));
        bool listed = pl_is_sequence(dates) && pl_list_find(dates, label) != SIZE_MAX;
        if (pl_arg(args, "dayfirst"))
            column->date_order = day_first ? PL_DAY_FIRST : PL_MONTH_FIRST;
        plait_status status = pl_json_settle(column, self->root.count,
                                             listed || (by_name && suggests_dates(label)), err);
        if (status != PLAIT_OK)
            return pl_context(status, err, "%s, column %s", self->source.description->text,
                              PL_SHOW(label));
        PL_TRY(pl_values_add(&labels, label, err));
        PL_TRY(pl_values_add(&types, column->type, err));
    }
    PL_TRY(pl_list(labels.at, labels.count, &self->source.labels, err));
    return pl_list(types.at, types.count, &self->source.types, err);
}

static void destroy_source(void *source)
{
    json_source *self = source;
    pl_json_shape_drop(&self->root);
    pl_files_drop(&self->files);
    pl_free(self->morsels.at);
    pl_free(self->partition_starts.at);
    pl_source_drop(source);
}

plait_status pl_json_open(const plait_value *args, const pl_run *run, pl_source **out,
                          plait_error *err)
{
    static const pl_source_class json_class = {.name = "json", .scan = scan};
    PL_TRY(pl_args_check(
        args,
        PL_STORE_ARGUMENTS
        " path! compression encoding blocksize convert_dates keep_default_dates dayfirst",
        "read_json", err));
    PL_AUTO json_source *self = NULL;
    PL_TRY(pl_source_new(&self, sizeof *self, destroy_source, &json_class, args, err));
    PL_TRY(open_files(self, args, run, err));
    PL_TRY(survey(self, run, err));
    PL_TRY(name_columns(self, args, err));
    self->source.rows = (double)self->root.count;
    self->source.rows_exact = true;
    *out = &PL_MOVE(self)->source;
    return PLAIT_OK;
}
