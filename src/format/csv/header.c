#include "format/csv/header.h"

#include <stdio.h>

#include "format/csv/footer.h"
#include "format/csv/formula.h"
#include "format/csv/sniff.h"

enum {
    MOST_COLUMNS = 1 << 20,
    LOOK = 4096,
    TAR_MAGIC = 257,
    STRIDE = 256 << 10,
    SEARCHED_BYTES = 16 << 20
};

static bool starts_with(const pl_csv_block *block, const char *prefix, size_t length)
{
    return block->size >= length && memcmp(block->text, prefix, length) == 0;
}

/* The length of a first line such as ```csv, or 0. */
static size_t opening_fence(const pl_csv_block *block)
{
    if (!starts_with(block, "```", 3))
        return 0;
    size_t length = 3 + strspn(block->text + 3, "abcdefghijklmnopqrstuvwxyzCSTV ");
    return length < block->size && pl_csv_ends_line(&block->file->dialect, block->text[length])
               ? length + 1
               : 0;
}

/* Steps over a byte order mark, Markdown's fences, and the line by which Excel is told the
 * separator. */
static plait_status skip_signatures(const pl_csv_options *options, pl_csv_block *block,
                                    pl_csv_file *file, plait_error *err)
{
    PL_TRY(pl_csv_fetch(block, file, 0, LOOK, err));
    if (starts_with(block, "\xff\xfe", 2) || starts_with(block, "\xfe\xff", 2) ||
        memchr(block->text, 0, PL_MIN(block->size, (size_t)8)) || starts_with(block, "PAR1\x15", 5))
        return pl_fail(err, PLAIT_CORRUPT,
                       "%s is not UTF-8 text; if it is text, name its encoding, such as "
                       "encoding='utf-16'",
                       file->bytes->name);
    if (block->size > TAR_MAGIC + 8 && memcmp(block->text + TAR_MAGIC - 1, "\0ustar", 6) == 0)
        return pl_fail(err, PLAIT_UNSUPPORTED, "%s is a tar archive; unpack it", file->bytes->name);
    if (starts_with(block, "\xef\xbb\xbf", 3))
        file->begin = 3;
    PL_TRY(pl_csv_fetch(block, file, file->begin, LOOK, err));
    size_t fence = options->skiprows || options->header > 0 ? 0 : opening_fence(block);
    file->begin += fence;
    if (fence && !options->skipfooter)
        PL_TRY(pl_csv_trim_fence(block, file, err));
    PL_TRY(pl_csv_fetch(block, file, file->begin, LOOK, err));
    if (!options->skiprows && options->header <= 0 && starts_with(block, "sep=", 4) &&
        block->size > 5 && block->text[4] > 0 && block->text[4] != file->dialect.quote &&
        !pl_csv_ends_line(&file->dialect, block->text[4]) &&
        pl_csv_ends_line(&file->dialect, block->text[5])) {
        if (options->find_separator)
            file->dialect.separator = block->text[4];
        file->begin += 6 + (block->text[5] == '\r' && block->text[6] == '\n');
    }
    return PLAIT_OK;
}

/* Steps over line `*line`, and those after it, for as long as `skiprows` has them. With
 * `and_one_more` the first goes whatever it says. Blank lines and comments count as lines. */
static plait_status skip_lines(const plait_value *skiprows, const pl_csv_file *file,
                               bool and_one_more, int64_t *line, uint64_t *at, plait_error *err)
{
    PL_CSV_BLOCK(block);
    pl_csv_file lines = *file;
    lines.dialect.keep_blank_lines = true;
    lines.dialect.comment = PL_CSV_NO_CHAR;
    if (lines.dialect.separator == PL_CSV_NO_CHAR)
        lines.dialect.separator = ',';
    for (; *at < file->end && (and_one_more || pl_csv_skips(skiprows, *line)); ++*line) {
        PL_TRY(pl_csv_split_whole(&block, &lines, *at, *at + 1, err));
        *at = block.next;
        and_one_more = false;
    }
    return PLAIT_OK;
}

/* Moves `begin` to the next row that is not blank, which becomes the block's only one. */
static plait_status find_row(pl_csv_block *block, pl_csv_file *file, plait_error *err)
{
    block->rows = 0;
    for (; file->begin < file->end; file->begin = block->next) {
        PL_TRY(pl_csv_split_whole(block, file, file->begin, file->begin + 1, err));
        if (block->rows && (file->dialect.keep_blank_lines || !pl_csv_is_blank(block, 0)))
            return PLAIT_OK;
        block->rows = 0;
    }
    return PLAIT_OK;
}

/* Adds `name`, or as pandas does the first of name.1, name.2 ... that no column has or will have.
 */
static plait_status add_unique(pl_set *labels, const pl_set *written, const plait_value *name,
                               size_t *suffix, plait_error *err)
{
    PL_AUTO plait_value *label = pl_retain(name);
    bool taken = pl_set_find(labels, label) != SIZE_MAX;
    while (taken) {
        PL_AUTO_FREE pl_bytes text = {0};
        pl_bytes_printf(&text, "%s.%zu", name->text, ++*suffix);
        PL_TRY(pl_bytes_check(&text, err));
        PL_REPLACE(&label, NULL);
        PL_TRY(plait_build(&label, err, "s", text.at));
        taken = pl_set_find(labels, label) != SIZE_MAX || pl_set_find(written, label) != SIZE_MAX;
    }
    return pl_set_add(labels, label, NULL, err);
}

static plait_status read_names(const pl_csv_options *options, pl_csv_block *block, size_t width,
                               plait_value **out, plait_error *err)
{
    PL_TRY(pl_csv_check_encoding(block, err));
    PL_SET(written);
    PL_SET(labels);
    PL_AUTO_FREE size_t *places = NULL; /* of each field in `written` */
    PL_AUTO_FREE size_t *suffixes = NULL;
    PL_TRY(PL_NEW(&places, width, err));
    PL_TRY(PL_NEW(&suffixes, width, err));
    for (size_t field = 0; field < width; field++) {
        pl_span cell = pl_csv_cell(block, 0, field);
        if (options->escape_formulas && pl_csv_is_escaped(cell))
            cell.at++, cell.count--;
        char unnamed[32];
        if (!cell.count)
            cell = (pl_span){unnamed,
                             (size_t)snprintf(unnamed, sizeof unnamed, "Unnamed: %zu", field)};
        PL_AUTO plait_value *name = NULL;
        PL_TRY(plait_build(&name, err, "t", cell.at, cell.count));
        PL_TRY(pl_set_add(&written, name, &places[field], err));
    }
    for (size_t field = 0; field < width; field++)
        PL_TRY(add_unique(&labels, &written, written.values.at[places[field]],
                          &suffixes[places[field]], err));
    return pl_list(labels.values.at, width, out, err);
}

/* Labels for `width` fields: their numbers, or the given names. If there are only enough of those
 * for the positions in `usecols`, they name those, and the other fields get negative numbers. */
static plait_status number_or_name(const pl_csv_options *options, size_t width, plait_value **out,
                                   plait_error *err)
{
    const plait_value *names = options->names, *used = options->usecols;
    bool sparse = names && used && used->count == names->count && names->count < width &&
                  used->items[0]->kind == PLAIT_KIND_INT;
    if (names && !sparse)
        width = names->count;
    PL_SET(labels);
    for (size_t field = 0, named = 0; field < width; field++) {
        PL_AUTO plait_value *number = NULL;
        PL_TRY(plait_build(&number, err, "l", names ? -1 - (int64_t)field : (int64_t)field));
        bool has_name = names && !sparse;
        for (size_t i = 0; sparse && i < used->count; i++)
            has_name |= plait_value_int(used->items[i]) == (int64_t)field;
        const plait_value *label = has_name ? names->items[named++] : number;
        PL_TRY(pl_set_add(&labels, label, NULL, err));
        if (labels.values.count <= field)
            return pl_fail(err, PLAIT_INVALID, "names has %s twice", PL_SHOW(label));
    }
    return pl_list(labels.values.at, width, out, err);
}

/* Separators that end the header make no columns, unless rows have values there. A sheet with a
 * stray note is saved so, and is seldom larger than what is searched. */
static plait_status count_columns(pl_csv_block *header, const pl_csv_file *file, size_t *out,
                                  plait_error *err)
{
    PL_CSV_BLOCK(block);
    size_t fields = header->widths[0], used = pl_csv_used_fields(header, 0, 1);
    uint64_t end = PL_MIN(header->next + SEARCHED_BYTES, file->end);
    for (uint64_t at = header->next; at < end && used < fields; at = block.next) {
        PL_TRY(pl_csv_split_whole(&block, file, at, at + STRIDE, err));
        for (size_t row = 0; row < block.rows; row++)
            used = pl_csv_used_fields(&block, row, used);
    }
    *out = PL_MIN(used, fields);
    return PLAIT_OK;
}

static plait_status read_labels(const pl_csv_options *options, pl_csv_block *block,
                                pl_csv_file *file, plait_error *err)
{
    PL_TRY(find_row(block, file, err));
    for (int64_t above = options->header; above > 0 && block->rows; above--) {
        file->begin = block->next;
        PL_TRY(find_row(block, file, err));
    }
    if (!block->rows && !options->names)
        return PLAIT_OK;
    size_t width = block->rows ? block->widths[0] : 0;
    if (file->dialect.blanks_separate && width > 1 && !pl_csv_cell(block, 0, width - 1).count)
        width--;
    if (width > MOST_COLUMNS)
        return pl_fail(err, PLAIT_UNSUPPORTED, "%s has more than %d columns", file->bytes->name,
                       MOST_COLUMNS);
    if (options->names || options->header == PL_CSV_NO_HEADER)
        return number_or_name(options, width, &file->labels, err);
    if (options->find_titles && !file->dialect.blanks_separate) {
        PL_TRY(count_columns(block, file, &width, err));
        file->spare_fields = block->widths[0] - (uint32_t)width;
    }
    return read_names(options, block, width, &file->labels, err);
}

/* A list in `skiprows` may name the lines right below the header too, such as a row of units. */
static plait_status skip_header(const pl_csv_options *options, pl_csv_block *block,
                                pl_csv_file *file, int64_t line, uint64_t line_start,
                                plait_error *err)
{
    const plait_value *skiprows = options->skiprows;
    bool has_header = options->header != PL_CSV_NO_HEADER && block->rows;
    if (!pl_is_sequence(skiprows)) {
        file->begin = has_header ? block->next : file->begin;
        return PLAIT_OK;
    }
    int64_t header_line = line;
    if (has_header && file->begin == line_start)
        PL_TRY(skip_lines(skiprows, file, true, &line, &file->begin, err));
    else if (has_header)
        file->begin = block->next;
    for (size_t i = 0; i < skiprows->count && (file->begin < file->end || line == header_line); i++)
        if (skiprows->items[i]->integer >= line && block->rows)
            return pl_fail(err, PLAIT_UNSUPPORTED,
                           "skiprows can skip the first lines of a file and those right below its "
                           "header, but not line %" PRId64,
                           skiprows->items[i]->integer);
    return PLAIT_OK;
}

plait_status pl_csv_find_table(const pl_csv_options *options, pl_csv_file *file, plait_error *err)
{
    PL_CSV_BLOCK(block);
    file->dialect = options->dialect;
    file->end = file->bytes->size;
    PL_TRY(skip_signatures(options, &block, file, err));
    int64_t line = 0;
    PL_TRY(skip_lines(options->skiprows, file, false, &line, &file->begin, err));
    uint64_t line_start = file->begin;
    PL_TRY(pl_csv_sniff(options, &block, file, err));
    PL_TRY(read_labels(options, &block, file, err));
    PL_TRY(skip_header(options, &block, file, line, line_start, err));

    PL_TRY(find_row(&block, file, err));
    size_t width = block.rows ? file->labels->count : 0;
    if (file->dialect.blanks_separate ||
        (block.rows && block.widths[0] == width + file->spare_fields + 1 &&
         pl_csv_used_fields(&block, 0, width) == width))
        file->spare_fields++;
    return pl_csv_find_end(options, &block, file, err);
}
