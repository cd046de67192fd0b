/* Guessing types from a sample, and settling them from the whole input.
 *
 * The sample is the head of several files, and probes spread through them. A probe only guesses
 * where its rows start, and what it saw may be the inside of a quoted field. So heads alone give
 * certainty, and a scan checks that each probe did start at a row.
 */
#include "format/csv/marks.h"
#include "format/csv/stray.h"
#include "format/csv/table.h"
#include "sched/parallel.h"
#include "sched/watch.h"

/* Sizes are in bytes for each row of a batch, so that tiny batches make tiny samples. */
enum { HEAD_BYTES = 16, PROBE_BYTES = 4, MOST_HEADS = 8, PROBES = 16, REMOTE_PROBES = 3 };

/* Some rows of a block, being surveyed column after column. */
typedef struct surveyor {
    pl_csv_fields fields;
    uint32_t stops[PL_CSV_SURVEY_ROWS];
    pl_csv_field room[PL_CSV_SURVEY_ROWS + PL_PADDING / sizeof(pl_csv_field)];
} surveyor;

/* Turns to the rows from `first` on, if there are any. */
static bool take_rows(surveyor *self, pl_csv_block *block, size_t first)
{
    pl_csv_rows rows = {first, PL_MIN(block->rows - first, (size_t)PL_CSV_SURVEY_ROWS)};
    self->fields = (pl_csv_fields){block, rows, PL_CSV_NO_FIELD, self->room};
    return first < block->rows;
}

static void survey(surveyor *self, const pl_csv_table *table, size_t column, pl_csv_kinds *kinds,
                   pl_csv_stray *stray)
{
    pl_csv_fields *fields = &self->fields;
    uint32_t field = fields->block->file->fields[column];
    if (field == PL_CSV_ABSENT || pl_csv_is_final(*kinds))
        return;
    PL_DISPATCH(pl_csv_locate)
    (fields->block, fields->rows, field, fields->field, self->stops, fields->at);
    fields->field = field;
    const pl_csv_column *how = &table->columns[column];
    uint32_t before = kinds->bits;
    PL_DISPATCH(pl_csv_survey)(how, fields, kinds);
    if (kinds->bits & ~before & PL_CSV_TEXT && !how->declared)
        *stray = pl_csv_find_stray(how, fields, before);
}

/* Declared numbers and dates are sampled too, for how they are written. */
static bool is_sampled(const pl_csv_column *column)
{
    return !column->declared || !pl_is_textual(column->declared);
}

typedef struct sample {
    uint64_t bytes, rows;
    bool whole;
    pl_csv_stray *strays; /* for each column */
} sample;

static void take_sample(pl_csv_table *table, pl_csv_block *block, sample *taken)
{
    surveyor rows;
    for (size_t first = 0; take_rows(&rows, block, first); first += PL_CSV_SURVEY_ROWS)
        for (size_t i = 0; i < table->width; i++)
            if (is_sampled(&table->columns[i]))
                survey(&rows, table, i, &table->columns[i].seen, &taken->strays[i]);
    taken->bytes += block->next - block->begin;
    taken->rows += block->rows;
}

static plait_status sample_heads(pl_csv_table *table, pl_csv_block *block, size_t bytes,
                                 sample *taken, plait_error *err)
{
    size_t heads = PL_MIN(table->file_count, (size_t)MOST_HEADS);
    taken->whole = heads == table->file_count;
    for (size_t i = 0; i < heads; i++) {
        const pl_csv_file *file = &table->files[i * table->file_count / heads];
        if (file->begin == file->end)
            continue;
        PL_TRY(pl_csv_load(block, file, file->begin, file->begin + bytes, err));
        PL_TRY(pl_csv_check_encoding(block, err));
        take_sample(table, block, taken);
        taken->whole &= block->next == file->end;
    }
    return PLAIT_OK;
}

/* The last probe ends where the input does, since totals and notes gather there. */
static plait_status sample_probes(pl_csv_table *table, pl_csv_block *block, uint64_t total,
                                  size_t bytes, sample *taken, plait_error *err)
{
    const pl_csv_file *file = table->files;
    uint64_t before = 0; /* bytes of rows in the files before */
    uint64_t most = file->bytes->store->blocking ? REMOTE_PROBES : PROBES;
    size_t count = PL_MIN(total / bytes + 1, most);
    for (size_t i = 1; i <= count; i++) {
        uint64_t stop = (uint64_t)((unsigned __int128)total * i / count);
        for (; before + (file->end - file->begin) < stop; file++)
            before += file->end - file->begin;
        uint64_t to = file->begin + (stop - before);
        uint64_t from = to - PL_MIN(to - file->begin, (uint64_t)bytes);
        bool plausible = false;
        if (from < to)
            PL_TRY(pl_csv_load_guessing(block, file, PL_MAX(from, 1), to, &plausible, err));
        if (!plausible || !block->rows || block->stray_quote != UINT32_MAX)
            continue;
        PL_TRY(
            PL_PUSH(&table->probes, ((pl_csv_probe){file, block->offset + block->starts[0]}), err));
        take_sample(table, block, taken);
    }
    return PLAIT_OK;
}

static plait_status sample_table(pl_csv_table *table, bool find_marks, const pl_run *run,
                                 pl_csv_stray *strays, plait_error *err)
{
    for (size_t i = 0; i < table->width; i++)
        table->columns[i].seen = (pl_csv_kinds){find_marks ? 0 : PL_CSV_NO_CLUES};
    uint64_t total = 0;
    for (const pl_csv_file *file = table->files; file < table->files + table->file_count; file++) {
        total += file->end - file->begin;
        for (size_t i = 0; i < table->width && file->begin < file->end; i++)
            table->columns[i].seen.bits |= file->fields[i] == PL_CSV_ABSENT ? PL_CSV_MISSING : 0;
    }

    PL_CSV_BLOCK(block);
    sample taken = {.strays = memset(strays, 0, table->width * sizeof *strays)};
    size_t scale = PL_MIN(run->batch_rows, (size_t)1 << 16);
    PL_TRY(sample_heads(table, &block, scale * HEAD_BYTES, &taken, err));
    for (pl_csv_column *column = table->columns; column < table->columns + table->width; column++) {
        column->certain = column->seen;
        column->settled = column->declared || taken.whole || column->seen.bits & PL_CSV_TEXT;
    }
    table->probes.count = 0;
    if (!taken.whole)
        PL_TRY(sample_probes(table, &block, total, scale * PROBE_BYTES, &taken, err));
    table->source.rows_exact = taken.whole;
    table->source.rows = (double)taken.rows;
    if (!taken.whole && taken.bytes)
        table->source.rows *= (double)total / (double)taken.bytes;
    return PLAIT_OK;
}

/* Whether the sample shows the order of day and month in a column that needs one. */
static bool choose_date_order(pl_csv_column *column)
{
    uint32_t order = column->seen.bits & (PL_CSV_DAY_FIRST | PL_CSV_MONTH_FIRST);
    if (column->date_order || (order != PL_CSV_DAY_FIRST && order != PL_CSV_MONTH_FIRST))
        return false;
    column->date_order = order;
    return true;
}

plait_status pl_csv_guess(pl_csv_table *table, const pl_csv_options *options, const pl_run *run,
                          plait_error *err)
{
    PL_AUTO_FREE pl_csv_stray *strays = NULL;
    PL_TRY(PL_NEW(&strays, table->width + 1, err));
    PL_TRY(sample_table(table, options->find_marks, run, strays, err));
    pl_csv_marks marks = options->marks;
    if (options->find_marks)
        PL_TRY(pl_csv_choose_marks(table, options, &marks, err));
    bool learnt = marks.strict;
    for (size_t i = 0; i < table->width; i++) {
        /* Another column's commas do not make numbers of codes such as "123 456 789". */
        uint32_t bits = table->columns[i].seen.bits;
        if (marks.decimal != '.' || !(bits & PL_CSV_TEXT) || bits & PL_CSV_MARKED)
            table->columns[i].marks = marks;
        learnt |= choose_date_order(&table->columns[i]);
    }
    if (learnt)
        PL_TRY(sample_table(table, false, run, strays, err));
    for (size_t i = 0; i < table->width; i++)
        PL_TRY(pl_csv_report_stray(strays[i], i, err));
    return PLAIT_OK;
}

typedef struct finding {
    pl_csv_kinds kinds;
    pl_csv_stray stray;
} finding;

typedef struct settling {
    pl_csv_table *table;
    pl_csv_layout *layout;
    const pl_run *run;
    PL_ARRAY(size_t) columns;
    finding *findings; /* for each worker, for each of those */
    atomic_size_t next_morsel;
    pl_meter *meter;
} settling;

static void drop_settling(settling *job)
{
    pl_meter_finish(job->meter);
    pl_release(job->meter);
    pl_release(job->layout);
    pl_free(job->columns.at);
    pl_free(job->findings);
}

static plait_status survey_morsels(settling *job, finding *found, plait_error *err)
{
    PL_CSV_BLOCK(block);
    for (size_t i = 0; i < job->columns.count; i++) {
        found[i].kinds = job->table->columns[job->columns.at[i]].certain;
        found[i].kinds.bits |= PL_CSV_NO_CLUES;
    }
    for (size_t morsel; (morsel = job->next_morsel++) < pl_csv_morsel_count(job->layout);) {
        pl_next_piece();
        PL_TRY(pl_run_check(job->run, err));
        PL_TRY(pl_csv_load_morsel(job->layout, morsel, job->run, &block, NULL, err));
        surveyor rows;
        for (size_t first = 0; take_rows(&rows, &block, first); first += PL_CSV_SURVEY_ROWS)
            for (size_t i = 0; i < job->columns.count; i++)
                survey(&rows, job->table, job->columns.at[i], &found[i].kinds, &found[i].stray);
        pl_meter_advance(job->meter, 1, 0);
        bool all_text = true;
        for (size_t i = 0; i < job->columns.count; i++)
            all_text &= pl_csv_is_final(found[i].kinds);
        if (all_text)
            break;
    }
    return PLAIT_OK;
}

/* Whatever ends one worker, a failure or nothing left to learn, ends the others. */
static plait_status settle_task(void *context, size_t worker, plait_error *err)
{
    settling *job = context;
    plait_status status = survey_morsels(job, job->findings + worker * job->columns.count, err);
    job->next_morsel = pl_csv_morsel_count(job->layout);
    return status;
}

static plait_status record(pl_csv_table *table, size_t index, finding found, plait_error *err)
{
    pl_csv_column *column = &table->columns[index];
    PL_AUTO plait_type *type = NULL;
    PL_TRY(pl_csv_type(column, found.kinds, &type, err));
    pthread_mutex_lock(&table->lock);
    plait_status status = pl_source_revise(&table->source, index, type, err);
    bool known_as_text = column->seen.bits & PL_CSV_TEXT;
    if (status == PLAIT_OK)
        column->seen = found.kinds, column->settled = true;
    pthread_mutex_unlock(&table->lock);
    PL_TRY(status);
    return known_as_text ? PLAIT_OK : pl_csv_report_stray(found.stray, index, err);
}

plait_status pl_csv_revise(pl_csv_table *table, size_t column, pl_csv_block *block,
                           plait_error *err)
{
    pl_csv_column *guess = &table->columns[column];
    pl_csv_kinds kinds = {PL_CSV_NO_CLUES};
    pl_csv_stray stray = {0};
    surveyor rows;
    for (size_t first = 0; take_rows(&rows, block, first); first += PL_CSV_SURVEY_ROWS)
        survey(&rows, table, column, &kinds, &stray);

    PL_AUTO plait_type *type = NULL;
    pthread_mutex_lock(&table->lock);
    bool is_news = !guess->settled && !(guess->seen.bits & PL_CSV_TEXT);
    pl_csv_kinds all = pl_csv_unite(guess->seen, kinds);
    plait_status status = is_news ? pl_csv_type(guess, all, &type, err) : PLAIT_OK;
    if (type)
        status = pl_source_revise(&table->source, column, type, err);
    if (type && status == PLAIT_OK)
        guess->seen = all, guess->settled = kinds.bits & PL_CSV_TEXT;
    pthread_mutex_unlock(&table->lock);
    PL_TRY(status);
    return is_news ? pl_csv_report_stray(stray, column, err) : PLAIT_OK;
}

plait_status pl_csv_settle(pl_source *self, const size_t *columns, size_t width, const pl_run *run,
                           plait_error *err)
{
    pl_csv_table *table = (pl_csv_table *)self;
    __attribute__((cleanup(drop_settling))) settling job = {table, .run = run};
    PL_TRY(PL_RESERVE(&job.columns.at, width + 1, err));
    pthread_mutex_lock(&table->lock);
    for (size_t i = 0; i < width; i++)
        if (columns[i] < table->width && !table->columns[columns[i]].settled)
            job.columns.at[job.columns.count++] = columns[i];
    pthread_mutex_unlock(&table->lock);
    size_t count = job.columns.count, workers = pl_file_threads(table->files->bytes, run->pool);
    if (!count)
        return PLAIT_OK;

    PL_TRY(pl_csv_table_layout(table, run, &job.layout, err));
    PL_TRY(PL_NEW(&job.findings, workers * count, err));
    PL_TRY(pl_meter_new("find types", self->rows, &job.meter, err));
    if (job.meter)
        job.meter->total = pl_csv_morsel_count(job.layout);
    PL_METERED(job.meter, true);
    PL_TRY(pl_file_tasks(table->files->bytes, run->pool, workers, settle_task, &job, err));
    for (size_t i = 0; i < count; i++) {
        finding all = job.findings[i];
        for (const finding *other = &job.findings[i]; other < job.findings + workers * count;
             other += count)
            all = (finding){pl_csv_unite(all.kinds, other->kinds),
                            pl_csv_earlier(all.stray, other->stray)};
        PL_TRY(record(table, job.columns.at[i], all, err));
    }
    return PLAIT_OK;
}
