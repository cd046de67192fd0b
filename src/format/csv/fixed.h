/* Columns of fixed widths, which are read by first rewriting them with commas. */
#pragma once

#include "format/csv/options.h"

/* Replaces the job's file with CSV that has the same lines. `options->fixed` is set. */
plait_status pl_csv_from_fixed(const pl_csv_options *options, pl_filtering *job, plait_error *err);
