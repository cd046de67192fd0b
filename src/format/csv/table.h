/* A set of CSV files as one table: what opening, typing and scanning share.
 *
 *   open.c     the source, and its columns      options.c  its arguments
 *   cell.c     values and types         header.c   where a file's table lies
 *   sniff.c    separators and titles            infer.c    guessing and settling types
 *   layout.c   morsels and their first rows     scan.c     the stream
 *   block.c    rows and fields
 *   align.c    headers across files             footer.c   what lies below a table
 *   fixed.c    columns of fixed widths
 *   formula.c  text that a spreadsheet runs     write.c    the encoder
 *   respell.c  escapes and long separators      marks.c    decimal and thousands marks
 *   stray.c    warnings of likely mishaps       *.simd.c   the loops
 */
#pragma once

#include <pthread.h>

#include "format/csv/layout.h"
#include "format/csv/options.h"
#include "format/source.h"

/* A place in the middle of a file where the sample took a row to start. */
typedef struct pl_csv_probe {
    const pl_csv_file *file;
    uint64_t offset;
} pl_csv_probe;

typedef struct pl_csv_table {
    pl_source source;
    size_t file_count;
    pl_csv_file *files;
    uint64_t blocksize;
    size_t width;  /* columns that are read from fields */
    pl_vec *paths; /* with a column of paths, which comes last: each file's */
    PL_ARRAY(pl_csv_probe) probes;

    pthread_mutex_t lock; /* guards `layout`, and what a column has `seen` and whether `settled` */
    pl_csv_column *columns;
    pl_csv_layout *layout;
    atomic_size_t skip_warnings;
    size_t abandoned; /* morsels that scans read before a guess was revised */
} pl_csv_table;

/* Guesses from a sample the kinds of the columns that are not declared, how their numbers and
 * dates are written, and how many rows there are. */
plait_status pl_csv_guess(pl_csv_table *table, const pl_csv_options *options, const pl_run *run,
                          plait_error *err);

/* Widens the guess for `column` to fit the rows of `block`. It stays a guess, unless it is text. */
plait_status pl_csv_revise(pl_csv_table *table, size_t column, pl_csv_block *block,
                           plait_error *err);

/* A new reference to the morsels for `run`. */
plait_status pl_csv_table_layout(pl_csv_table *table, const pl_run *run, pl_csv_layout **out,
                                 plait_error *err);

/* The methods of the source. */
plait_status pl_csv_scan(pl_source *self, const pl_scan *scan, pl_stream **out, plait_error *err);
plait_status pl_csv_settle(pl_source *self, const size_t *columns, size_t width, const pl_run *run,
                           plait_error *err);
