/* Reading and writing Parquet files. */
#pragma once

#include "format/encoder.h"
#include "format/source.h"

/* Takes `path` and `split_row_groups`. */
pl_source_open_fn pl_parquet_open;
pl_file_format_fn pl_parquet_format;

/* The value in the name of a `key=value` folder whose rows have none. */
#define PL_HIVE_MISSING "__HIVE_DEFAULT_PARTITION__"
