/* Stray text: a unit, a total or a second header that turns a column of numbers into text. Every
 * value is kept, and a warning says where the first such one is. */
#pragma once

#include "format/csv/convert.h"

/* Zeroed, there is none. */
typedef struct pl_csv_stray {
    const pl_csv_file *file;
    uint64_t row_start;
    bool is_dressed; /* it and the others are numbers with a unit, brackets or a dash */
} pl_csv_stray;

/* Looks among the fields that first gave a column text, when its kinds were `before`. */
pl_csv_stray pl_csv_find_stray(const pl_csv_column *column, const pl_csv_fields *fields,
                               uint32_t before);

static inline pl_csv_stray pl_csv_earlier(pl_csv_stray a, pl_csv_stray b)
{
    bool first =
        a.file == b.file ? a.row_start < b.row_start : a.file && (!b.file || a.file < b.file);
    return first ? a : b;
}

/* Warns of a stray in the source's column `column`, if there is one. */
plait_status pl_csv_report_stray(pl_csv_stray stray, size_t column, plait_error *err);

/* Warns that the block's long rows were skipped, after `earlier` such warnings. */
void pl_csv_report_skipped(pl_csv_block *block, size_t earlier);
