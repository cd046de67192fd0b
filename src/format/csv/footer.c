#include "format/csv/footer.h"

#include <math.h>
#include <strings.h>

#include "base/stop.h"
#include "format/warning.h"

enum { LOOK = 4096, STRIDE = 256 << 10, MOST_SUMS = 8, DOS_END = 0x1a };

plait_status pl_csv_trim_fence(pl_csv_block *block, pl_csv_file *file, plait_error *err)
{
    uint64_t from = file->end - PL_MIN(file->end - file->begin, (uint64_t)LOOK);
    PL_TRY(pl_csv_fetch(block, file, from, file->end, err));
    size_t size = file->end - from;
    while (size && strchr(" \r\n", block->text[size - 1]))
        size--;
    if (size > 3 && memcmp(block->text + size - 3, "```", 3) == 0 &&
        pl_csv_ends_line(&file->dialect, block->text[size - 4]))
        file->end = from + size - 3;
    return PLAIT_OK;
}

/* Spreadsheets save the cells that were once used below a table as rows of bare separators. */
static plait_status trim_empty_rows(pl_csv_block *block, pl_csv_file *file, plait_error *err)
{
    const pl_csv_dialect *dialect = &file->dialect;
    uint64_t end = file->end;
    bool separated = false, drops_rows = false;
    for (uint64_t to = file->end; to > file->begin;) {
        uint64_t from = to - PL_MIN(to - file->begin, (uint64_t)LOOK);
        PL_TRY(pl_csv_fetch(block, file, from, to, err));
        for (; to > from; to--) {
            char c = block->text[to - 1 - from];
            if (pl_csv_ends_line(dialect, c)) {
                end = to;
                drops_rows = separated;
            } else if (c == dialect->separator) {
                separated = true;
            } else if (c != ' ' && c != DOS_END) {
                if (drops_rows && !dialect->blanks_separate)
                    pl_warnf("%s ends in rows of bare separators, which are left out; "
                             "skip_blank_lines=False keeps them",
                             file->bytes->name);
                file->end = end;
                return PLAIT_OK;
            }
        }
    }
    file->end = file->begin;
    return PLAIT_OK;
}

/* Where the line that ends at `*at` starts. */
static plait_status step_back(pl_csv_block *block, const pl_csv_file *file, uint64_t *at,
                              plait_error *err)
{
    const pl_csv_dialect *dialect = &file->dialect;
    char after = 0;
    for (uint64_t end = *at; *at > file->begin;) {
        uint64_t from = *at - PL_MIN(*at - file->begin, (uint64_t)LOOK);
        PL_TRY(pl_csv_fetch(block, file, from, *at, err));
        for (; *at > from; --*at) {
            char c = block->text[*at - 1 - from];
            bool pairs = c != after && c == dialect->carriage_return && after == dialect->line_feed;
            if (*at < end && pl_csv_ends_line(dialect, c) && !pairs)
                return PLAIT_OK;
            after = c;
        }
    }
    return PLAIT_OK;
}

/* Totals
 *
 * A row of totals doubles every sum, but "Total" is also a company, and a category in statistics.
 * So the rows above are added up. Price: a pass on one thread, for the few files that end so. */

static bool says_total(pl_span cell)
{
    static const char *const words[] = {"total", "totals", "grand total", "sum"};
    pl_trim_blanks(&cell.at, &cell.count);
    cell.count -= cell.count && cell.at[cell.count - 1] == ':';
    for (size_t i = 0; i < PL_COUNT(words); i++)
        if (cell.count == strlen(words[i]) && strncasecmp(cell.at, words[i], cell.count) == 0)
            return true;
    return false;
}

/* A number in the last row, as read with some marks, and the sum of those above it. */
typedef struct sum {
    size_t field;
    pl_csv_marks marks;
    double stated, found;
    size_t terms;
} sum;

typedef struct audit {
    sum sums[MOST_SUMS];
    size_t count;
    bool has_gaps;    /* the last row has */
    bool is_category; /* an earlier row says "Total" too */
} audit;

static void list_sums(const pl_csv_options *options, pl_csv_block *last, audit *out)
{
    const pl_csv_marks marks[] = {options->find_marks ? PL_CSV_ENGLISH : options->marks,
                                  PL_CSV_CONTINENTAL};
    for (size_t field = 1; field < last->file->labels->count; field++) {
        pl_span cell = pl_csv_cell(last, 0, field);
        out->has_gaps |= !cell.count;
        double stated;
        for (size_t i = 0; i <= options->find_marks && out->count < MOST_SUMS; i++)
            if (pl_csv_read_real(marks[i], cell, &stated) && stated != 0)
                out->sums[out->count++] = (sum){field, marks[i], stated};
    }
}

static plait_status add_up(pl_csv_block *block, const pl_csv_file *file, uint64_t end, audit *job,
                           plait_error *err)
{
    for (uint64_t at = file->begin; at < end && !job->is_category; at = block->next) {
        PL_TRY(pl_check_stop(err));
        PL_TRY(pl_csv_split_whole(block, file, at, PL_MIN(at + STRIDE, end), err));
        for (size_t row = 0; row < block->rows; row++) {
            job->is_category |= says_total(pl_csv_cell(block, row, 0));
            double term;
            for (sum *each = job->sums; each < job->sums + job->count; each++)
                if (pl_csv_read_real(each->marks, pl_csv_cell(block, row, each->field), &term))
                    each->found += term, each->terms++;
        }
    }
    return PLAIT_OK;
}

/* Published figures are rounded one by one. */
static bool adds_up(const audit *job)
{
    for (const sum *each = job->sums; each < job->sums + job->count; each++)
        if (each->terms > 1 && fabs(each->found - each->stated) <= 1e-3 * fabs(each->stated))
            return true;
    return false;
}

static plait_status trim_totals(const pl_csv_options *options, pl_csv_block *block,
                                pl_csv_file *file, plait_error *err)
{
    uint64_t start = file->end;
    PL_TRY(step_back(block, file, &start, err));
    PL_TRY(pl_csv_split(block, file, start, start + 1, 0, err));
    if (start == file->begin || !block->rows || !says_total(pl_csv_cell(block, 0, 0)))
        return PLAIT_OK;
    audit job = {0};
    list_sums(options, block, &job);
    if (job.count)
        PL_TRY(add_up(block, file, start, &job, err));
    if (!job.count || job.is_category || block->next != start)
        return PLAIT_OK;
    if (adds_up(&job)) {
        pl_warnf("%s: its last row is the total of the others, and is left out; skipfooter=0 keeps "
                 "it",
                 file->bytes->name);
        file->end = start;
        return trim_empty_rows(block, file, err);
    }
    return job.has_gaps ? pl_fail(err, PLAIT_INVALID,
                                  "%s: its last row looks like a total, but is not the sum of the "
                                  "others; skipfooter=1 leaves it out, and skipfooter=0 keeps it",
                                  file->bytes->name)
                        : PLAIT_OK;
}

plait_status pl_csv_find_end(const pl_csv_options *options, pl_csv_block *block, pl_csv_file *file,
                             plait_error *err)
{
    for (int64_t line = 0; line < options->skipfooter && file->begin < file->end; line++) {
        uint64_t start = file->end;
        PL_TRY(step_back(block, file, &start, err));
        file->end = start;
    }
    if (file->dialect.keep_blank_lines)
        return PLAIT_OK;
    PL_TRY(trim_empty_rows(block, file, err));
    return options->find_totals && file->begin < file->end ? trim_totals(options, block, file, err)
                                                           : PLAIT_OK;
}
