#include "format/csv/block.h"

#include "base/utf8.h"

enum {
    SLACK = 4096,      /* read past a range, in the hope of holding its last row */
    SLAB_WORDS = 256,  /* marked between looks at the room that is left */
    GUESS_ROWS = 4,    /* looked at for each try, */
    GUESS_BYTES = 512, /* if they start within so many bytes */
    GUESSES = 32,      /* lines tried as the first of a range */
    TAIL = 5 * 64      /* zeros after the bytes */
};

void pl_csv_block_drop(pl_csv_block *block)
{
    pl_file_cursor_close(&block->cursor);
    pl_release(block->buffer);
    pl_release(block->mapping);
    pl_free(block->ends);
    pl_free(block->ranks);
    pl_free(block->starts);
    pl_free(block->firsts);
    pl_free(block->widths);
}

/* The system copies fastest between addresses that are aligned alike. */
static char *held_bytes(const pl_csv_block *block)
{
    return block->buffer->data + block->held_from % PL_CACHE_LINE;
}

static const char *mapped_bytes(const pl_csv_block *block)
{
    return block->mapping->bytes + (block->held_from - block->mapping->from);
}

static plait_status hold(pl_csv_block *block, const pl_csv_file *file, uint64_t from, uint64_t to,
                         plait_error *err)
{
    size_t size = to - from;
    block->file = file;
    block->held_from = from;
    block->held_to = 0;
    /* Text that was given out may still point into the old buffer. */
    PL_REPLACE(&block->buffer, NULL);
    PL_TRY(pl_buf_new(2, PL_CACHE_LINE + size + TAIL, &block->buffer, err));
    /* Comments are erased in place, and the file's last line may need an end. */
    if (block->mapper && to + TAIL < file->end && file->dialect.comment == PL_CSV_NO_CHAR)
        pl_mapper_get(block->mapper, file->bytes, from, to + TAIL, &block->mapping);
    else
        PL_REPLACE(&block->mapping, NULL);
    block->borrowed = block->mapping;
    if (!block->borrowed) {
        char *bytes = held_bytes(block);
        PL_TRY(pl_file_read_into(&block->cursor, file->bytes, from, size, bytes, err));
        memset(bytes + size, 0, TAIL);
        if (to == file->end && size && !pl_csv_ends_line(&file->dialect, bytes[size - 1]))
            bytes[size] = file->dialect.line_feed;
    }
    block->held_to = to;
    return PLAIT_OK;
}

plait_status pl_csv_fetch(pl_csv_block *block, const pl_csv_file *file, uint64_t from, uint64_t to,
                          plait_error *err)
{
    to = PL_MIN(to, file->end);
    if (block->file != file || from < block->held_from || to > block->held_to || !block->held_to ||
        block->held_to > file->end)
        PL_TRY(hold(block, file, from, to, err));
    char *held = block->borrowed ? (char *)mapped_bytes(block) : held_bytes(block);
    block->text = held + (from - block->held_from);
    block->offset = from;
    block->size = block->held_to - from;
    return PLAIT_OK;
}

void pl_csv_own(pl_csv_block *block)
{
    if (!block->borrowed)
        return;
    memcpy(held_bytes(block), mapped_bytes(block), block->held_to - block->held_from + TAIL);
    block->text = held_bytes(block) + (block->offset - block->held_from);
    block->borrowed = false;
}

/* Splits what is held. The zeros after the last line of a file pass for the start of one more row,
 * so every row is closed by the start of the next. */
static plait_status split_held(pl_csv_block *block, size_t limit, plait_error *err)
{
    const uint64_t file_end = block->file->end;
    bool last = block->offset + block->size == file_end;
    size_t words = ((block->size + 1) / 64 | 3) + 1;
    PL_TRY(PL_RESERVE(&block->ends, words + 1, err));
    PL_TRY(PL_RESERVE(&block->ranks, words + 8, err));
    block->stray_quote = UINT32_MAX;
    block->has_quotes = block->has_escapes = block->has_tails = false;
    block->narrowest = 0;
    block->ascii = true;

    pl_csv_pass pass = {.last_breaks = UINT64_MAX, .last_others = UINT64_MAX};
    while (pass.words < words && !(pass.rows && block->starts[pass.rows - 1] >= limit)) {
        size_t wanted = (PL_MAX(limit / 64, pass.words) | 3) + 1;
        size_t end = PL_MIN(PL_MIN(wanted, words), pass.words + SLAB_WORDS);
        size_t room = pass.rows + (end - pass.words) * 64;
        PL_TRY(PL_RESERVE(&block->starts, room, err));
        PL_TRY(PL_RESERVE(&block->firsts, room, err));
        PL_DISPATCH(pl_csv_mark)(block, &pass, end);
    }
    block->ends[pass.words] = 0;
    for (size_t i = 0; i < 8; i++)
        block->ranks[pass.words + i] = INT32_MAX;

    const uint32_t *starts = block->starts, *firsts = block->firsts;
    size_t count = pass.rows;
    while (!last && count && starts[count - 1] >= block->size)
        count--;
    while (count > 1 && starts[count - 2] >= limit)
        count--;
    size_t rows = count ? count - 1 : 0;
    block->cut_short = !count || starts[rows] < limit;
    block->begin = PL_MIN(block->offset + (count ? starts[0] : 0), file_end);
    block->next = PL_MIN(block->offset + (count ? starts[rows] : 0), file_end);
    PL_TRY(PL_RESERVE(&block->widths, rows + 1, err));
    uint32_t *widths = block->widths;
    for (size_t row = 0; row < rows; row++)
        widths[row] = firsts[row + 1] - firsts[row];
    block->rows = rows;
    return PLAIT_OK;
}

plait_status pl_csv_split(pl_csv_block *block, const pl_csv_file *file, uint64_t from, uint64_t to,
                          size_t reach, plait_error *err)
{
    to = PL_MAX(from, PL_MIN(to, file->end));
    for (size_t beyond = SLACK;; beyond *= 4) {
        PL_TRY(pl_csv_fetch(block, file, from, to + beyond, err));
        PL_TRY(split_held(block, to - from, err));
        if (!block->cut_short || beyond >= reach || from + block->size == file->end)
            return PLAIT_OK;
    }
}

/* The field of the row at `start` in which `position` lies. */
static size_t field_at(const pl_csv_block *block, size_t start, size_t position)
{
    size_t field = 0;
    for (size_t i = start; i < position; i++)
        field += block->ends[i / 64] >> i % 64 & 1;
    return field;
}

plait_status pl_csv_split_whole(pl_csv_block *block, const pl_csv_file *file, uint64_t from,
                                uint64_t to, plait_error *err)
{
    PL_TRY(pl_csv_split(block, file, from, to, PL_CSV_LONGEST_ROW, err));
    if (!block->cut_short)
        return PLAIT_OK;
    size_t start = block->next - from;
    if (from + block->size == file->end)
        plait_fail(err, PLAIT_CORRUPT, "a quote is never closed; the file may be cut short");
    else
        plait_fail(err, PLAIT_CORRUPT, "the row is longer than %zu MiB; is a quote left open?",
                   PL_CSV_LONGEST_ROW >> 20);
    return pl_csv_blame(PLAIT_CORRUPT, block, start, field_at(block, start, block->size), err);
}

pl_span pl_csv_cell(pl_csv_block *block, size_t row, size_t field)
{
    uint32_t stop;
    pl_csv_field found;
    PL_DISPATCH(pl_csv_locate)(block, (pl_csv_rows){row, 1}, field, PL_CSV_NO_FIELD, &stop, &found);
    return (pl_span){block->text + found.start, found.length};
}

bool pl_csv_is_blank(const pl_csv_block *block, size_t row)
{
    const char *at = block->text + block->starts[row], *end = block->text + block->size;
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return block->widths[row] == 1 && pl_csv_ends_line(&block->file->dialect, *at);
}

size_t pl_csv_used_fields(pl_csv_block *block, size_t row, size_t least)
{
    const pl_csv_dialect *dialect = &block->file->dialect;
    const char *start = block->text + block->starts[row],
               *end = block->text + block->starts[row + 1];
    size_t used = block->widths[row];
    while (end > start && pl_csv_ends_line(dialect, end[-1]))
        end--;
    while (used > least && end > start && !dialect->blanks_separate && *--end == dialect->separator)
        used--;
    while (used > least && !pl_csv_cell(block, row, used - 1).count)
        used--;
    return PL_MAX(used, least);
}

static bool is_too_long(pl_csv_block *block, size_t row)
{
    size_t width = block->file->labels->count, fields = block->widths[row];
    return fields > width && (fields > width + block->file->spare_fields ||
                              pl_csv_used_fields(block, row, width) > width);
}

/* Removes the rows that are to be skipped. Returns the first that is too long, or SIZE_MAX. */
static size_t sift_rows(pl_csv_block *block)
{
    const pl_csv_dialect *dialect = &block->file->dialect;
    uint32_t width = (uint32_t)block->file->labels->count, irregular = width == 1;
    block->skipped = 0;
    for (size_t row = 0; row < block->rows; row++)
        irregular |= block->widths[row] ^ width;
    if (!irregular) {
        block->narrowest = width;
        return SIZE_MAX;
    }

    size_t kept = 0;
    uint32_t narrowest = width;
    for (size_t row = 0; row < block->rows; row++) {
        if (is_too_long(block, row)) {
            if (!dialect->skip_long_rows)
                return row;
            if (!block->skipped++)
                block->first_skipped = block->starts[row];
        } else if (dialect->keep_blank_lines || !pl_csv_is_blank(block, row)) {
            block->starts[kept] = block->starts[row];
            block->firsts[kept] = block->firsts[row];
            narrowest = PL_MIN(narrowest, block->widths[row]);
            block->widths[kept++] = block->widths[row];
        }
    }
    block->rows = kept;
    block->narrowest = narrowest;
    return SIZE_MAX;
}

/* Whether the field from `at` to `end` is quoted, holds a line end, and goes on after its closing
 * quote. That is how it looks when a quote was left open and a later row's has closed it. */
static bool swallows_rows(const pl_csv_dialect *dialect, const char *at, const char *end)
{
    while (dialect->skip_spaces && at < end && pl_csv_is_space(dialect, *at))
        at++;
    if (at == end || *at != dialect->quote)
        return false;
    bool spans_lines = false;
    for (at++; at < end && (*at != dialect->quote || *++at == dialect->quote); at++)
        spans_lines |= pl_csv_ends_line(dialect, *at);
    while (at < end && *at == ' ')
        at++;
    return spans_lines && at < end;
}

/* The position of the first such field, or SIZE_MAX. */
static size_t find_runaway(const pl_csv_block *block)
{
    if (!block->has_tails || block->file->dialect.skip_long_rows)
        return SIZE_MAX;
    for (size_t row = 0; row < block->rows; row++) {
        size_t start = block->starts[row];
        for (size_t field = 0; field < block->widths[row]; field++) {
            size_t end = pl_csv_next_end(block, (uint32_t)start);
            if (swallows_rows(&block->file->dialect, block->text + start, block->text + end))
                return start;
            start = end + 1;
        }
    }
    return SIZE_MAX;
}

plait_status pl_csv_load(pl_csv_block *block, const pl_csv_file *file, uint64_t from, uint64_t to,
                         plait_error *err)
{
    PL_TRY(pl_csv_split_whole(block, file, from, to, err));
    size_t runaway = find_runaway(block);
    if (runaway != SIZE_MAX) {
        plait_fail(
            err, PLAIT_CORRUPT,
            "a quote opens here and closes within a field of a later line, which would merge "
            "rows; see quoting=, escapechar= and on_bad_lines=");
        return pl_csv_blame(PLAIT_CORRUPT, block, runaway, PL_CSV_ABSENT, err);
    }
    size_t row = sift_rows(block);
    if (row == SIZE_MAX)
        return PLAIT_OK;
    plait_fail(err, PLAIT_CORRUPT,
               "the row has %" PRIu32 " fields, but the table has %zu columns; see sep=, "
               "skiprows=, names= and on_bad_lines=",
               block->widths[row], file->labels->count);
    return pl_csv_blame(PLAIT_CORRUPT, block, block->starts[row], PL_CSV_ABSENT, err);
}

/* Moves `*at` to the next start of a line, or to `to` if none comes before. */
static plait_status find_line(pl_csv_block *block, const pl_csv_file *file, uint64_t *at,
                              uint64_t to, plait_error *err)
{
    PL_TRY(pl_csv_fetch(block, file, *at - 1, to + SLACK, err));
    for (const char *text = block->text; *at < to; ++*at, text++)
        if (pl_csv_ends_line(&file->dialect, text[0]) && !pl_csv_ends_line(&file->dialect, text[1]))
            break;
    return PLAIT_OK;
}

/* A line inside a quoted field seldom has the table's width, and the last such line has a quote
 * where none belongs. */
static bool starts_soundly(const pl_csv_block *block)
{
    size_t rows = PL_MIN(block->rows, (size_t)GUESS_ROWS), width = block->file->labels->count;
    for (size_t row = 0; row < rows; row++)
        if (block->widths[row] - width > block->file->spare_fields)
            return false;
    return rows && block->stray_quote >= block->starts[rows];
}

plait_status pl_csv_load_guessing(pl_csv_block *block, const pl_csv_file *file, uint64_t from,
                                  uint64_t to, bool *plausible, plait_error *err)
{
    *plausible = false;
    PL_TRY(find_line(block, file, &from, to, err));
    if (from >= to)
        return PLAIT_OK;
    uint64_t line = from;
    for (int tries = 0; tries < GUESSES && line < to; tries++) {
        PL_TRY(pl_csv_split(block, file, line, PL_MIN(line + GUESS_BYTES, to), 0, err));
        if (starts_soundly(block)) {
            from = line;
            break;
        }
        line++;
        PL_TRY(find_line(block, file, &line, to, err));
    }
    PL_TRY(pl_csv_split(block, file, from, to, to - from, err));
    *plausible =
        !block->cut_short && find_runaway(block) == SIZE_MAX && sift_rows(block) == SIZE_MAX;
    return PLAIT_OK;
}

plait_status pl_csv_check_unchanged(pl_csv_block *block, plait_error *err)
{
    return block->mapping ? pl_mapping_check(block->mapping, &block->cursor, err) : PLAIT_OK;
}

plait_status pl_csv_check_encoding(pl_csv_block *block, plait_error *err)
{
    size_t size = block->next - block->offset;
    if (block->ascii || pl_utf8_valid(block->text, size))
        return PLAIT_OK;
    size_t position = pl_utf8_valid_prefix(block->text, size), start = 0;
    for (size_t row = 0; row < block->rows && block->starts[row] <= position; row++)
        start = block->starts[row];
    plait_fail(err, PLAIT_CORRUPT,
               "byte 0x%02x is not UTF-8; name the file's encoding, such as encoding='cp1252'",
               (uint8_t)block->text[position]);
    return pl_csv_blame(PLAIT_CORRUPT, block, position, field_at(block, start, position), err);
}

static plait_status count_lines(pl_csv_block *block, uint64_t end, uint64_t *lines)
{
    enum { STEP = 256 << 10 };
    const pl_csv_dialect *dialect = &block->file->dialect;
    PL_AUTO_FREE char *bytes = NULL;
    PL_TRY(PL_ALLOC(&bytes, STEP, NULL));
    bool after_return = false;
    uint64_t count = 0;
    for (uint64_t at = 0; at < end; at += STEP) {
        size_t size = PL_MIN(end - at, (uint64_t)STEP);
        PL_TRY(pl_file_read_into(&block->cursor, block->file->bytes, at, size, bytes, NULL));
        for (size_t i = 0; i < size; i++) {
            bool feeds = bytes[i] == dialect->line_feed;
            bool returns = !feeds & (bytes[i] == dialect->carriage_return);
            count += returns | (feeds & !after_return);
            after_return = returns;
        }
    }
    *lines += count;
    return PLAIT_OK;
}

plait_status pl_csv_blame(plait_status status, pl_csv_block *block, size_t position, size_t field,
                          plait_error *err)
{
    const pl_csv_file *file = block->file;
    const char *name = file->bytes->name;
    uint64_t line = 1;
    if (count_lines(block, block->offset + position, &line) != PLAIT_OK)
        return pl_context(status, err, "%s", name);
    if (!file->labels || field >= file->labels->count)
        return pl_context(status, err, "%s, line %" PRIu64, name, line);
    return pl_context(status, err, "%s, line %" PRIu64 ", column %s", name, line,
                      PL_SHOW(file->labels->items[field]));
}
