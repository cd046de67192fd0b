#include "format/csv/sniff.h"

enum { WINDOW = 16 << 10, REACH = 1 << 20, MOST_ROWS = 64 };

/* The first rows, as one separator would cut them. */
typedef struct shape {
    size_t rows;
    size_t width;    /* the commonest above 1, or else 1 */
    size_t agreeing; /* rows of that width */
    size_t used;     /* that width without the last fields, if they are always empty */
    size_t header;   /* the first row that is neither blank nor a title */
    bool doubtful;   /* the row after it could as well be the header */
} shape;

static bool looks_numeric(pl_span cell)
{
    pl_trim_blanks(&cell.at, &cell.count);
    size_t digits = 0;
    for (size_t i = 0; i < cell.count; i++) {
        if (!pl_is_digit(cell.at[i]) && !strchr(digits ? "+-.,:/eE" : "+-.,", cell.at[i]))
            return false;
        digits += pl_is_digit(cell.at[i]);
    }
    return digits > 0;
}

static bool looks_like_year(pl_span cell)
{
    return cell.count == 4 && strspn(cell.at, "0123456789") >= 4 &&
           (memcmp(cell.at, "19", 2) == 0 || memcmp(cell.at, "20", 2) == 0);
}

typedef struct census {
    size_t filled, numeric, years;
} census;

static census count_cells(pl_csv_block *block, size_t row)
{
    census found = {0};
    for (size_t field = 0; field < block->widths[row]; field++) {
        pl_span cell = pl_csv_cell(block, row, field);
        found.filled += cell.count > 0;
        found.numeric += looks_numeric(cell);
        found.years += looks_like_year(cell);
    }
    return found;
}

/* Whether a row is too poor to be the header of the table. */
static bool may_be_title(pl_csv_block *block, size_t row, const shape *table)
{
    size_t fields = block->widths[row], width = table->used;
    if (fields + 1 < width || (block->text[block->starts[row]] == '#' && fields != table->width))
        return true;
    size_t filled = count_cells(block, row).filled;
    pl_span first = pl_csv_cell(block, row, 0);
    bool is_remark = filled == 2 && width > 2 && first.count && first.at[first.count - 1] == ':';
    bool names_groups = first.count && width > 2 && 2 * filled <= width;
    return is_remark || names_groups || filled == (first.count > 0);
}

static bool has_empty_line_before(pl_csv_block *block, size_t row)
{
    const char *start = block->text + block->starts[row];
    return start[-2] == start[-1] || (start[-2] == '\n' && start[-3] == '\r') ||
           count_cells(block, row - 1).filled == 0;
}

/* Poor rows are titles only if a row of names follows, and something more tells that from a short
 * header above rows of text: a gap, a leading '#', or numbers below the names. */
static void find_header(pl_csv_block *block, shape *table)
{
    for (size_t row = table->header; row < table->rows; row++)
        table->used = pl_csv_used_fields(block, row, table->used);
    table->used = PL_MIN(table->used, table->width);
    size_t first = table->header, row = first;
    while (row < table->rows && may_be_title(block, row, table))
        row++;
    if (table->used < 2 || row == first || row == table->rows ||
        block->widths[row] + 1 < table->used)
        return;
    census names = count_cells(block, row);
    bool has_data = names.numeric && (names.numeric != names.years || names.years < 2);
    /* In a file of one column, a few values may hold what could be a separator. */
    bool is_table = 2 * table->agreeing > table->rows - row;
    if (has_data || !is_table || names.filled + 1 < table->used)
        return;
    bool set_apart = block->text[block->starts[first]] == '#' ||
                     (block->starts[row] > 2 && has_empty_line_before(block, row));
    for (size_t below = row + 1; below < table->rows && !set_apart; below++)
        set_apart = count_cells(block, below).numeric > 0;
    table->header = set_apart ? row : first;
    table->doubtful = !set_apart && table->used > 2 && names.filled == table->used &&
                      block->widths[first] >= table->used;
}

/* Whether a cell would make text of a column of numbers, however they are written. */
static bool is_word(const pl_csv_column *plain, pl_span cell)
{
    for (size_t i = 0; i < cell.count; i++)
        if (pl_is_digit(cell.at[i]))
            return false;
    return pl_csv_read(plain, cell.at, cell.count).kinds.bits == PL_CSV_TEXT;
}

/* Whether the row below the header holds units or more names: it has no numbers, and above columns
 * of numbers it has words that differ, or that are all it has. */
static plait_status find_second_header(pl_csv_block *block, const shape *table, bool *out,
                                       plait_error *err)
{
    enum { LEAST_ROWS = 3 };
    size_t second = table->header + 1, words = 0;
    if (second + LEAST_ROWS >= table->rows || count_cells(block, second).numeric)
        return PLAIT_OK;
    PL_AUTO pl_csv_column plain = {.marks = {'.'}};
    PL_TRY(pl_csv_missing_new(NULL, true, &plain.missing, err));
    pl_span first = {0};
    for (size_t field = 0; field < table->used; field++) {
        size_t row = second + 1;
        while (row < table->rows && looks_numeric(pl_csv_cell(block, row, field)))
            row++;
        pl_span cell = pl_csv_cell(block, second, field);
        if (row < table->rows || !is_word(&plain, cell))
            continue;
        first = words++ ? first : cell;
        *out |= cell.count != first.count || memcmp(cell.at, first.at, cell.count) != 0;
    }
    *out |= words && words < table->used && words == count_cells(block, second).filled;
    return PLAIT_OK;
}

static plait_status measure(const pl_csv_options *options, pl_csv_block *block,
                            const pl_csv_file *file, shape *out, plait_error *err)
{
    PL_TRY(pl_csv_split(block, file, file->begin, file->begin + WINDOW, REACH, err));
    *out = (shape){.rows = PL_MIN(block->rows, (size_t)MOST_ROWS), .width = 1};
    for (size_t row = 0; row < out->rows; row++) {
        size_t same = 0;
        for (size_t other = row; other < out->rows; other++)
            same += block->widths[other] == block->widths[row];
        if (block->widths[row] > 1 && same > out->agreeing)
            out->width = block->widths[row], out->agreeing = same;
    }
    for (int64_t above = options->header; out->header < out->rows; out->header++)
        if (!pl_csv_is_blank(block, out->header) && above-- <= 0)
            break;
    if (options->find_titles && out->width > 1)
        find_header(block, out);
    if (out->header == out->rows || block->widths[out->header] == 1)
        out->agreeing = 0;
    return PLAIT_OK;
}

/* Whether every comma in a row stands between digits, as decimal commas do. */
static bool commas_are_in_numbers(pl_csv_block *block, size_t row)
{
    for (uint32_t at = block->starts[row]; at < block->starts[row + 1]; at++)
        if (block->text[at] == ',' &&
            !(at && pl_is_digit(block->text[at - 1]) && pl_is_digit(block->text[at + 1])))
            return false;
    return true;
}

static plait_status find_separator(const pl_csv_options *options, pl_csv_block *block,
                                   pl_csv_file *file, plait_error *err)
{
    pl_csv_dialect *dialect = &file->dialect;
    char best = options->marks.decimal == ',' ? ';' : ',';
    size_t most = 0;
    for (const char *candidate = ",;\t|"; *candidate; candidate++) {
        if (*candidate == dialect->quote || *candidate == dialect->comment ||
            pl_csv_ends_line(dialect, *candidate))
            continue;
        dialect->separator = *candidate;
        shape found;
        PL_TRY(measure(options, block, file, &found, err));
        bool wins_tie = found.agreeing > 1 && best == ',' && *candidate != '|' &&
                        commas_are_in_numbers(block, found.rows - 1);
        if (found.agreeing > most || (found.agreeing == most && wins_tie))
            best = *candidate, most = found.agreeing;
    }
    dialect->separator = best;
    return PLAIT_OK;
}

/* Whether, from the header on, a space follows every separator that unquoted text follows. */
static bool spaces_follow_separators(pl_csv_block *block, const shape *table)
{
    const pl_csv_dialect *dialect = &block->file->dialect;
    if (table->header == table->rows)
        return false;
    bool any = false;
    for (uint32_t at = block->starts[table->header]; at < block->starts[table->rows]; at++) {
        if (block->text[at] != dialect->separator || !(block->ends[at / 64] >> at % 64 & 1))
            continue;
        char next = block->text[at + 1];
        if (next != ' ' && next != dialect->separator && next != dialect->quote &&
            !pl_csv_ends_line(dialect, next))
            return false;
        any |= next == ' ' &&
               (table->header + 1 == table->rows || at < block->starts[table->header + 1]);
    }
    return any;
}

plait_status pl_csv_sniff(const pl_csv_options *options, pl_csv_block *block, pl_csv_file *file,
                          plait_error *err)
{
    file->dialect.skip_spaces |= options->find_spaces;
    if (file->dialect.separator == PL_CSV_NO_CHAR)
        PL_TRY(find_separator(options, block, file, err));
    shape table;
    PL_TRY(measure(options, block, file, &table, err));
    if (options->find_spaces)
        file->dialect.skip_spaces = spaces_follow_separators(block, &table);
    if (!options->find_titles || table.header == table.rows)
        return PLAIT_OK;
    file->begin += block->starts[table.header];
    if (!options->dtype && !options->na_values)
        PL_TRY(find_second_header(block, &table, &table.doubtful, err));
    if (!table.doubtful)
        return PLAIT_OK;
    plait_fail(err, PLAIT_INVALID,
               "the header seems to go on in the next row; skiprows= names the lines to leave out, "
               "and skiprows=0 takes the first for the header and all others for data");
    return pl_csv_blame(PLAIT_INVALID, block, block->starts[table.header], PL_CSV_ABSENT, err);
}
