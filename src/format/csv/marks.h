/* Telling how a table's numbers are written, from the clues in its sample. */
#pragma once

#include "format/csv/table.h"

/* Sets `*marks` if some column is numbers only with other marks, and no column contradicts it.
 * A column whose reading stays in doubt is an error, or a warning where pandas has an answer. */
plait_status pl_csv_choose_marks(const pl_csv_table *table, const pl_csv_options *options,
                                 pl_csv_marks *marks, plait_error *err);
