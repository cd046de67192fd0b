/* What lies below a file's table. docs/csv.md states the rules. */
#pragma once

#include "format/csv/options.h"

/* Moves `end` up past a Markdown code block's last line, if the file has one. */
plait_status pl_csv_trim_fence(pl_csv_block *block, pl_csv_file *file, plait_error *err);

/* Moves `end` up past the footer, empty rows and a row of totals. `begin` is below the header. */
plait_status pl_csv_find_end(const pl_csv_options *options, pl_csv_block *block, pl_csv_file *file,
                             plait_error *err);
