/* Opening: the files' headers, the columns that they have between them, and how each is read. */
#include "format/csv/align.h"
#include "format/csv/convert.h"
#include "format/csv/csv.h"
#include "format/csv/fixed.h"
#include "format/csv/header.h"
#include "format/csv/table.h"
#include "format/decode.h"
#include "format/text_set.h"
#include "kernel/convert.h"
#include "sched/parallel.h"

static void destroy_table(void *self)
{
    pl_csv_table *table = self;
    pl_release(table->layout);
    for (size_t i = 0; i < table->file_count; i++) {
        pl_release(table->files[i].bytes);
        pl_release(table->files[i].labels);
        pl_free(table->files[i].fields);
    }
    for (size_t i = 0; i < table->width; i++) {
        pl_release(table->columns[i].missing);
        pl_release_each(table->columns[i].truths, 2);
        pl_release(table->columns[i].declared);
        pl_release(table->columns[i].date_text);
    }
    pl_free(table->files);
    pl_free(table->columns);
    pl_free(table->probes.at);
    pl_release(table->paths);
    pthread_mutex_destroy(&table->lock);
    pl_source_drop(self);
}

typedef struct opening {
    pl_csv_table *table;
    const pl_csv_options *options;
    const pl_files *found;
    const pl_run *run;
    pl_spool *spool;
    pl_set labels;
} opening;

static void drop_opening(opening *job)
{
    pl_release(job->spool);
    pl_set_drop(&job->labels);
}

static plait_status respell_step(void *state, pl_filter_step *io, plait_error *err)
{
    io->written = pl_csv_respell(state, &io->in, io->is_last, io->out, PL_FILTER_CHUNK);
    return PLAIT_OK;
}

static plait_status open_file(void *context, size_t index, plait_error *err)
{
    const opening *job = context;
    pl_csv_file *file = &job->table->files[index];
    PL_TRY(pl_run_check(job->run, err));
    PL_AUTO pl_filtering plain = {pl_retain(job->found->at[index]), job->spool, job->run};
    PL_TRY(pl_decode(&job->options->decoding, &plain, err));
    if (job->options->fixed.extents || job->options->fixed.widths)
        PL_TRY(pl_csv_from_fixed(job->options, &plain, err));
    pl_csv_respeller respeller = job->options->respeller;
    if (*respeller.separator)
        PL_TRY(pl_filter(&plain, respell_step, &respeller, err));
    file->bytes = PL_MOVE(plain.file);
    return pl_csv_find_table(job->options, file, err);
}

/* Adds the file's columns that `usecols` names or numbers, and marks those of its items. */
static plait_status add_labels(opening *job, const pl_csv_file *file, const pl_set *wanted,
                               bool *matched, plait_error *err)
{
    for (size_t field = 0; file->labels && field < file->labels->count; field++) {
        const plait_value *label = file->labels->items[field];
        if (job->options->usecols) {
            PL_AUTO plait_value *number = NULL;
            PL_TRY(plait_build(&number, err, "z", field));
            size_t place = pl_set_find(wanted, label->kind == PLAIT_KIND_INT ? number : label);
            place = place == SIZE_MAX ? pl_set_find(wanted, number) : place;
            if (place == SIZE_MAX)
                continue;
            matched[place] = true;
        }
        PL_TRY(pl_set_add(&job->labels, label, NULL, err));
    }
    return PLAIT_OK;
}

static plait_status unite_labels(opening *job, plait_error *err)
{
    const pl_csv_table *table = job->table;
    const plait_value *usecols = job->options->usecols, *example = NULL;
    PL_SET(wanted);
    PL_AUTO_FREE bool *matched = NULL;
    for (size_t i = 0; usecols && i < usecols->count; i++)
        PL_TRY(pl_set_add(&wanted, usecols->items[i], NULL, err));
    PL_TRY(PL_NEW(&matched, wanted.values.count + 1, err));
    for (size_t i = 0; i < table->file_count; i++) {
        PL_TRY(add_labels(job, &table->files[i], &wanted, matched, err));
        example = example ? example : table->files[i].labels;
    }
    if (!example)
        return pl_fail(err, PLAIT_INVALID, "%s is empty: there are no columns to read",
                       table->source.description->text);
    for (size_t i = 0; i < wanted.values.count; i++)
        if (!matched[i])
            return pl_fail(err, PLAIT_INVALID, "usecols has %s, but the columns of %s are %s",
                           PL_SHOW(wanted.values.at[i]), table->source.description->text,
                           PL_SHOW(example));
    return PLAIT_OK;
}

static plait_status match_fields(const opening *job, pl_csv_file *file, plait_error *err)
{
    const pl_csv_table *table = job->table;
    PL_TRY(PL_ALLOC(&file->fields, table->width + 1, err));
    memset(file->fields, 0xff, table->width * sizeof *file->fields);
    for (uint32_t field = 0; file->labels && field < file->labels->count; field++) {
        size_t column = pl_set_find(&job->labels, file->labels->items[field]);
        if (column != SIZE_MAX)
            file->fields[column] = field;
    }
    for (size_t i = 0; i < table->width && file->begin < file->end; i++) {
        const plait_type *type = table->columns[i].declared;
        if (file->fields[i] == PL_CSV_ABSENT && type && !pl_csv_holds_gaps(type))
            return pl_fail(err, PLAIT_INVALID, "%s has no column %s, and %s cannot be missing",
                           file->bytes->name, PL_SHOW(job->labels.values.at[i]), type->name);
    }
    return PLAIT_OK;
}

/* The column that `key` labels, or else whose field in the files it numbers; or SIZE_MAX. */
static size_t find_column(const opening *job, const plait_value *key)
{
    size_t column = pl_set_find(&job->labels, key);
    if (column != SIZE_MAX || key->kind != PLAIT_KIND_INT)
        return column;
    const pl_csv_file *file = job->table->files;
    while (!file->labels)
        file++;
    const plait_value *label = plait_value_item(file->labels, (size_t)key->integer);
    return label ? pl_set_find(&job->labels, label) : SIZE_MAX;
}

/* `index_col` and `parse_dates` count among the columns that are read, as in pandas. */
static plait_status find_listed(const opening *job, const char *option, const plait_value *key,
                                size_t *out, plait_error *err)
{
    *out = pl_set_find(&job->labels, key);
    if (*out == SIZE_MAX && key->kind == PLAIT_KIND_INT)
        *out = (size_t)key->integer + (key->integer < 0 ? job->table->width : 0);
    if (*out >= job->table->width)
        return pl_fail(err, PLAIT_INVALID, "%s has %s, but the columns of %s are %s", option,
                       PL_SHOW(key), job->table->source.description->text,
                       PL_SHOW(job->table->source.labels));
    return PLAIT_OK;
}

static plait_status declare(pl_csv_column *column, const plait_value *dtype, plait_error *err)
{
    PL_AUTO plait_type *type = NULL;
    if (pl_is_text(dtype, "object") || pl_is_text(dtype, "O"))
        type = pl_type(PLAIT_TEXT);
    else if (!pl_is_text(dtype, "category"))
        PL_TRY(pl_context(pl_as_type(dtype, &type, err), err, "dtype"));
    column->is_categorical =
        !type || (type->id == PLAIT_CATEGORY && !type->categories->vector->length);
    if (column->is_categorical)
        return PLAIT_OK;
    if (type->id == PLAIT_OBJECT)
        PL_REPLACE(&type, pl_type(PLAIT_TEXT));
    if (!pl_csv_converts_to(type) && !pl_conversion_between(pl_type(PLAIT_TEXT), type).possible)
        return pl_fail(err, PLAIT_UNSUPPORTED, "dtype %s cannot be read from CSV", type->name);
    column->dates = type->id == PLAIT_TIMESTAMP || type->id == PLAIT_DATE;
    PL_REPLACE(&column->declared, PL_MOVE(type));
    return PLAIT_OK;
}

static plait_status declare_types(const opening *job, plait_error *err)
{
    const plait_value *dtype = job->options->dtype;
    pl_csv_column *columns = job->table->columns;
    bool each = dtype && dtype->kind == PLAIT_KIND_MAP;
    for (size_t i = 0; dtype && !each && i < job->table->width; i++)
        PL_TRY(declare(&columns[i], dtype, err));
    for (size_t i = 0; each && i < dtype->count; i += 2) {
        size_t column = find_column(job, dtype->items[i]);
        if (column != SIZE_MAX)
            PL_TRY(declare(&columns[column], dtype->items[i + 1], err));
    }
    PL_VALUES(categorical);
    for (size_t i = 0; i < job->table->width; i++)
        if (columns[i].is_categorical)
            PL_TRY(pl_values_add(&categorical, job->labels.values.at[i], err));
    return pl_list(categorical.at, categorical.count, &job->table->source.categorical, err);
}

static plait_status declare_missing(const opening *job, plait_error *err)
{
    const pl_csv_options *options = job->options;
    const plait_value *words = options->na_filter ? options->na_values : NULL;
    bool defaults = options->na_filter && options->keep_default_na;
    bool each = words && words->kind == PLAIT_KIND_MAP;
    pl_csv_column *columns = job->table->columns;
    PL_AUTO pl_csv_missing *common = NULL;
    PL_TRY(pl_csv_missing_new(each ? NULL : words, defaults, &common, err));
    for (size_t i = 0; i < job->table->width; i++)
        columns[i].missing = pl_retain(common);
    for (size_t i = 0; each && i < words->count; i += 2) {
        size_t column = find_column(job, words->items[i]);
        if (column == SIZE_MAX)
            continue;
        PL_REPLACE(&columns[column].missing, NULL);
        PL_TRY(pl_csv_missing_new(words->items[i + 1], defaults, &columns[column].missing, err));
    }
    for (size_t i = 0; options->verbatim && i < options->verbatim->count; i++) {
        size_t column = find_column(job, options->verbatim->items[i]);
        if (column == SIZE_MAX)
            continue;
        PL_REPLACE(&columns[column].missing, NULL);
        PL_TRY(pl_csv_missing_new(NULL, false, &columns[column].missing, err));
    }
    return PLAIT_OK;
}

static plait_status declare_date_format(const opening *job, size_t place, plait_error *err)
{
    pl_csv_column *column = &job->table->columns[place];
    const plait_value *format = job->options->date_format;
    if (format && format->kind == PLAIT_KIND_MAP)
        format = pl_map_get(format, job->labels.values.at[place]);
    if (pl_is_none(format) || pl_is_text(format, "ISO8601") || pl_is_text(format, "mixed"))
        return PLAIT_OK;
    if (format->kind != PLAIT_KIND_TEXT)
        return pl_fail(err, PLAIT_TYPE, "date_format must be text such as '%%d/%%m/%%Y', not %s",
                       PL_SHOW(format));
    PL_REPLACE(&column->date_text, pl_retain(format));
    return pl_time_format_init(format->text, &column->date_format, err);
}

static plait_status declare_dates(const opening *job, plait_error *err)
{
    const plait_value *given = job->options->parse_dates;
    if (given && given->kind == PLAIT_KIND_BOOL)
        given = given->integer ? job->options->index_col : NULL;
    PL_AUTO plait_value *keys = NULL;
    PL_TRY(pl_as_list(given, &keys, err));
    for (size_t i = 0; i < keys->count; i++) {
        size_t place;
        PL_TRY(find_listed(job, "parse_dates", keys->items[i], &place, err));
        pl_csv_column *column = &job->table->columns[place];
        if (!column->dates)
            PL_REPLACE(&column->declared, NULL);
        column->dates = true;
        PL_TRY(declare_date_format(job, place, err));
    }
    return PLAIT_OK;
}

static plait_status declare_index(const opening *job, plait_error *err)
{
    PL_AUTO plait_value *keys = NULL;
    PL_TRY(pl_as_list(job->options->index_col, &keys, err));
    if (!keys->count)
        return PLAIT_OK;
    PL_VALUES(positions);
    PL_VALUES(names);
    for (size_t i = 0; i < keys->count; i++) {
        size_t place;
        PL_AUTO plait_value *position = NULL;
        PL_TRY(find_listed(job, "index_col", keys->items[i], &place, err));
        PL_TRY(plait_build(&position, err, "z", place));
        PL_TRY(pl_values_add(&positions, position, err));
        const plait_value *name = job->labels.values.at[place];
        bool unnamed = name->kind == PLAIT_KIND_TEXT && strncmp(name->text, "Unnamed: ", 9) == 0;
        PL_TRY(pl_values_add(&names, unnamed ? &pl_none : name, err));
    }
    pl_source *source = &job->table->source;
    PL_TRY(pl_list(positions.at, positions.count, &source->index, err));
    return pl_list(names.at, names.count, &source->index_names, err);
}

/* As in Dask, the column of paths is categorical. */
static plait_status add_path_column(opening *job, plait_error *err)
{
    pl_csv_table *table = job->table;
    PL_AUTO plait_value *label = NULL;
    PL_TRY(plait_build(&label, err, "s", job->options->path_column));
    if (pl_set_find(&job->labels, label) != SIZE_MAX)
        return pl_fail(err, PLAIT_INVALID,
                       "there is already a column %s; give include_path_column another name",
                       PL_SHOW(label));
    PL_TRY(pl_set_add(&job->labels, label, NULL, err));

    PL_SET(names);
    PL_AUTO pl_vec *codes = NULL;
    PL_TRY(pl_vec_new(pl_type(PLAIT_INT32), table->file_count, &codes, err));
    for (size_t i = 0; i < table->file_count; i++) {
        PL_AUTO plait_value *name = NULL;
        size_t code;
        PL_TRY(plait_build(&name, err, "s", table->files[i].bytes->name));
        PL_TRY(pl_set_add(&names, name, &code, err));
        ((int32_t *)codes->data)[i] = (int32_t)code;
    }
    PL_AUTO pl_vec *vector = NULL;

    PL_AUTO plait_type *type = NULL;
    PL_TRY(pl_vec_of_values(names.values.at, names.values.count, &vector, err));
    PL_TRY(pl_category_type(vector, false, &type, err));
    return pl_vec_retype(codes, type, &table->paths, err);
}

static plait_status make_columns(opening *job, plait_error *err)
{
    pl_csv_table *table = job->table;
    const pl_csv_options *options = job->options;
    PL_TRY(unite_labels(job, err));
    PL_TRY(PL_NEW(&table->columns, job->labels.values.count + 1, err));
    table->width = job->labels.values.count;
    for (size_t i = 0; i < table->width; i++)
        table->columns[i] = (pl_csv_column){
            .truths = {pl_retain(options->false_values), pl_retain(options->true_values)},
            .marks = options->marks,
            .date_order = options->date_order,
            .assume_missing = options->assume_missing,
            .escape_formulas = options->escape_formulas};
    if (options->path_column)
        PL_TRY(add_path_column(job, err));
    PL_TRY(pl_list(job->labels.values.at, job->labels.values.count, &table->source.labels, err));
    PL_TRY(declare_types(job, err));
    PL_TRY(declare_missing(job, err));
    PL_TRY(declare_dates(job, err));
    PL_TRY(declare_index(job, err));
    for (size_t i = 0; i < table->file_count; i++)
        PL_TRY(match_fields(job, &table->files[i], err));
    return PLAIT_OK;
}

static plait_status list_types(pl_csv_table *table, plait_error *err)
{
    PL_VALUES(types);
    for (const pl_csv_column *column = table->columns; column < table->columns + table->width;
         column++) {
        PL_AUTO plait_type *type = pl_retain(column->declared);
        if (!type)
            PL_TRY(pl_csv_type(column, column->seen, &type, err));
        PL_TRY(pl_values_add(&types, type, err));
    }
    if (table->paths)
        PL_TRY(pl_values_add(&types, table->paths->type, err));
    return pl_list(types.at, types.count, &table->source.types, err);
}

plait_status pl_csv_open(const plait_value *args, const pl_run *run, pl_source **out,
                         plait_error *err)
{
    static const pl_source_class csv = {"csv", pl_csv_scan, pl_csv_settle};
    pl_csv_options options;
    PL_FILES(found);
    PL_TRY(pl_csv_options_read(args, &options, err));
    PL_TRY(pl_files_find(options.path, args, &found, err));

    PL_AUTO pl_csv_table *table = NULL;
    PL_TRY(pl_source_new(&table, sizeof *table, destroy_table, &csv, args, err));
    pthread_mutex_init(&table->lock, NULL);
    pl_files_absorb(&found, &table->source.value);
    PL_TRY(pl_files_describe(&found, &table->source.description, err));
    PL_TRY(PL_NEW(&table->files, found.count, err));
    table->file_count = found.count;
    table->blocksize = options.blocksize;

    __attribute__((cleanup(drop_opening))) opening job = {table, &options, &found, run};
    PL_TRY(pl_spool_new(&job.spool, err));
    PL_TRY(pl_files_each(&found, run->pool, open_file, &job, err));
    PL_TRY(pl_csv_align_headers(table->files, table->file_count, err));
    PL_TRY(make_columns(&job, err));
    PL_TRY(pl_csv_guess(table, &options, run, err));
    PL_TRY(list_types(table, err));
    table->source.partition_count = 0;
    for (size_t i = 0; i < table->file_count; i++)
        table->source.partition_count += pl_csv_partitions(&table->files[i], table->blocksize);
    *out = &PL_MOVE(table)->source;
    return PLAIT_OK;
}
