/* Blocks: a stretch of a file in memory, with its rows and fields found.
 *
 * One pass over the bytes leaves a bit on each byte that ends a field, and lists where rows start.
 * A field is located from those bits only when it is asked for, so a scan pays for the columns
 * that it reads and not for the width of the file.
 */
#pragma once

#include "base/cpu.h"
#include "storage/mapping.h"

/* Never part of UTF-8, so it stands for "no such character". */
#define PL_CSV_NO_CHAR ((char)0xff)
#define PL_CSV_LONGEST_ROW ((size_t)256 << 20)

typedef struct pl_csv_dialect {
    char separator, quote, comment;
    char line_feed, carriage_return; /* either ends a line, and so do both together */
    bool skip_spaces;                /* at the start of a field */
    bool
        blanks_separate; /* runs of spaces and tabs do; `separator` is ' ' and spaces are skipped */
    bool keep_blank_lines;
    bool skip_long_rows, warn_of_long_rows;
} pl_csv_dialect;

/* One file, and where its table lies. */
typedef struct pl_csv_file {
    pl_file *bytes; /* UTF-8 */
    pl_csv_dialect dialect;
    uint64_t begin, end;   /* the rows below the header */
    plait_value *labels;   /* LIST, one for each field; NULL if the file is empty */
    uint32_t spare_fields; /* rows may have so many more, if those are empty */
    uint32_t *fields;      /* for each of the source's columns, its field or PL_CSV_ABSENT */
} pl_csv_file;

#define PL_CSV_ABSENT UINT32_MAX

PL_INLINE bool pl_csv_ends_line(const pl_csv_dialect *dialect, char c)
{
    return c == dialect->line_feed || c == dialect->carriage_return;
}

/* Whether it is skipped at the start of a field, given `skip_spaces`. */
PL_INLINE bool pl_csv_is_space(const pl_csv_dialect *dialect, char c)
{
    return c == ' ' || (c == '\t' && dialect->blanks_separate);
}

/* Belongs to one thread, and starts zeroed. */
typedef struct pl_csv_block {
    const pl_csv_file *file;
    pl_file_cursor cursor;
    pl_buf *buffer; /* bytes [held_from, held_to), then as much room for fields without quotes */
    uint64_t held_from, held_to;
    pl_mapper *mapper; /* if set, the bytes may be `borrowed` from a mapping, and not in `buffer` */
    pl_mapping *mapping;
    bool borrowed;

    char *text;      /* positions count from here */
    uint64_t offset; /* of `text` in the file */
    size_t size;     /* bytes from `text` on */
    uint64_t *ends;  /* a bit for each byte, set if it ends a field */
    uint32_t *ranks; /* for each word of `ends`, the bits set before it */

    size_t rows;
    uint32_t *starts;   /* for each row, its position, */
    uint32_t *firsts;   /* the fields before it, */
    uint32_t *widths;   /* and the fields in it */
    uint32_t narrowest; /* no row has fewer */
    uint64_t begin;     /* where in the file the first row starts, */
    uint64_t next;      /* and the one after the last */
    bool cut_short;     /* the row at `next` belongs to the block too, but its end was not found */
    uint32_t skipped, first_skipped; /* rows that were too long, and where the first starts */

    uint32_t stray_quote; /* the first quote inside an unquoted field, or UINT32_MAX */
    bool has_quotes;
    bool has_escapes; /* some quoted field may hold more than its two quotes */
    bool has_tails;   /* some may go on after its closing quote */
    bool ascii;
} pl_csv_block;

#define PL_CSV_BLOCK(name) __attribute__((cleanup(pl_csv_block_drop))) pl_csv_block name = {0}
void pl_csv_block_drop(pl_csv_block *block);

/* Points `text` at byte `from` of the file, with at least the bytes up to `to`, or to its end. */
plait_status pl_csv_fetch(pl_csv_block *block, const pl_csv_file *file, uint64_t from, uint64_t to,
                          plait_error *err);

/* Moves borrowed bytes to `buffer`, and `text` with them. */
void pl_csv_own(pl_csv_block *block);

/* Finds the rows that start in [from, to), taking `from` for the start of a line, and looking up
 * to about `reach` bytes further for the end of the last. It judges none of them. */
plait_status pl_csv_split(pl_csv_block *block, const pl_csv_file *file, uint64_t from, uint64_t to,
                          size_t reach, plait_error *err);
/* The same, where `from` is known to start a line: a row without an end is an error. */
plait_status pl_csv_split_whole(pl_csv_block *block, const pl_csv_file *file, uint64_t from,
                                uint64_t to, plait_error *err);

/* Loads the table's rows that start in [from, to), the first of them at `from`. Blank rows are
 * left out, and one with too many fields is an error. */
plait_status pl_csv_load(pl_csv_block *block, const pl_csv_file *file, uint64_t from, uint64_t to,
                         plait_error *err);
/* The same, but guessing where the first starts. Clears `*plausible` if it finds no sound rows. */
plait_status pl_csv_load_guessing(pl_csv_block *block, const pl_csv_file *file, uint64_t from,
                                  uint64_t to, bool *plausible, plait_error *err);

/* How many fields a row has without its last empty ones, but at least `least`. Only for rows as
 * they were split. */
size_t pl_csv_used_fields(pl_csv_block *block, size_t row, size_t least);
/* Whether the row holds nothing but spaces and tabs. */
bool pl_csv_is_blank(const pl_csv_block *block, size_t row);
/* With a mapper, what was made of the bytes counts only once this has passed. */
plait_status pl_csv_check_unchanged(pl_csv_block *block, plait_error *err);
/* Fails unless the rows are UTF-8. */
plait_status pl_csv_check_encoding(pl_csv_block *block, plait_error *err);

/* Puts the file, the line and the column, unless `field` is PL_CSV_ABSENT, before the message in
 * `err`, and returns `status`. Counting lines reads the file up to `position`. */
plait_status pl_csv_blame(plait_status status, pl_csv_block *block, size_t position, size_t field,
                          plait_error *err);

/* A field's contents, without quotes, at `block->text + start`. Padding follows them. */
typedef struct pl_csv_field {
    uint32_t start, length;
} pl_csv_field;

/* Rows `first + picks[i]` of a block, or with NULL `first + i`, for each i below `count`. */
typedef struct pl_csv_rows {
    size_t first, count;
    const uint32_t *picks;
} pl_csv_rows;

PL_INLINE size_t pl_csv_row(const pl_csv_rows *rows, size_t i)
{
    return rows->first + (rows->picks ? rows->picks[i] : i);
}

/* The bits of at least 57 bytes from `position` on. */
PL_INLINE uint64_t pl_csv_ends_from(const pl_csv_block *block, uint32_t position)
{
    uint64_t bits;
    memcpy(&bits, (const char *)block->ends + position / 8, sizeof bits);
    return bits >> position % 8;
}

/* The first end of a field from `position` on. */
PL_INLINE uint32_t pl_csv_next_end(const pl_csv_block *block, uint32_t position)
{
    while (PL_UNLIKELY(!pl_csv_ends_from(block, position)))
        position += 56;
    return position + (uint32_t)__builtin_ctzll(pl_csv_ends_from(block, position));
}

#define PL_CSV_NO_FIELD SIZE_MAX

/* Finds one field in each row; a row that lacks it gets an empty one. `stops` receives where each
 * ends. It comes holding that for field `known` of the same rows, or PL_CSV_NO_FIELD, which
 * shortens the search for a field soon after. It may move `block->text`. */
PL_SIMD_DECLARE(void, pl_csv_locate,
                (pl_csv_block * block, pl_csv_rows rows, size_t field, size_t known,
                 uint32_t *stops, pl_csv_field *out));

/* The same for one row. */
pl_span pl_csv_cell(pl_csv_block *block, size_t row, size_t field);

/* Between block.c and split.simd.c: the state of the pass after `words` words of 64 bytes. */
typedef struct pl_csv_pass {
    size_t words, rows;
    uint32_t rank;
    uint64_t quoted;                   /* all ones inside quotes */
    uint64_t last_breaks, last_others; /* all ones at first, as after a line end */
} pl_csv_pass;

/* Goes on up to word `end`, a multiple of 4. The block has room for a row at every byte. */
PL_SIMD_DECLARE(void, pl_csv_mark, (pl_csv_block * block, pl_csv_pass *pass, size_t end));
