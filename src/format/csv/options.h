/* The arguments of read_csv, checked. */
#pragma once

#include "column/args.h"
#include "format/csv/block.h"
#include "format/csv/cell.h"
#include "format/csv/respell.h"
#include "format/decode.h"

enum { PL_CSV_NO_HEADER = -1 };

/* For columns of fixed widths; otherwise it is zeroed. */
typedef struct pl_csv_fixed {
    const plait_value *extents, *widths; /* `colspecs` and `widths`; the second prevails */
    int64_t sample_lines;
    char filler, comment; /* either may be PL_CSV_NO_CHAR */
} pl_csv_fixed;

/* Values and text are borrowed from the arguments, and are NULL when not given. */
typedef struct pl_csv_options {
    const plait_value *path;
    pl_decoding decoding;
    uint64_t blocksize; /* 0 for a partition a file */

    pl_csv_fixed fixed;
    pl_csv_respeller respeller;
    pl_csv_dialect dialect; /* after that */
    pl_csv_marks marks;
    int64_t header; /* which row, after those that are skipped */
    int64_t skipfooter;
    /* What is left to be recognised. */
    bool find_separator, find_spaces, find_titles, find_totals, find_marks;

    const plait_value *skiprows, *names, *usecols, *index_col;
    const plait_value *dtype, *na_values, *parse_dates, *date_format;
    const plait_value *true_values, *false_values;
    const plait_value *verbatim; /* LIST of the columns in which no spelling means missing */
    bool keep_default_na, na_filter, assume_missing, escape_formulas;
    uint32_t date_order; /* as a column's */
    const char *path_column;
} pl_csv_options;

plait_status pl_csv_options_read(const plait_value *args, pl_csv_options *out, plait_error *err);

/* Whether `skiprows`, which may be NULL, has that line. */
bool pl_csv_skips(const plait_value *skiprows, int64_t line);

/* Single arguments, which other formats of text take too. */
plait_status pl_csv_read_char(const plait_value *args, const char *key, char *inout,
                              plait_error *err);
plait_status pl_csv_read_blocksize(const plait_value *args, uint64_t *out, plait_error *err);
