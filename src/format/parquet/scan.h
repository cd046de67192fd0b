/* A scan of a dataset: scan.c cuts it into morsels, and reader.c reads them. */
#pragma once

#include "format/parquet/prune.h"

/* Some rows of one row group. */
typedef struct pq_morsel {
    const pq_part *part;
    const pq_row_group *group;
    uint64_t rows_before; /* in the dataset, before the group */
    pq_rows rows;
} pq_morsel;

typedef struct pq_scan {
    pl_stream stream;
    pq_request request;
    bool prunes;
    PL_ARRAY(pq_morsel) morsels;
    size_t morsel_bytes; /* about the most that one should decode to */
    /* Into how many groups a reader deals its columns, to load them side by side. */
    size_t strands;
} pq_scan;

/* The most rows for one of a morsel's batches: fewer than usual if they are long. */
size_t pq_batch_rows(const pq_scan *scan, const pq_morsel *morsel);

plait_status pq_reader_open(pl_stream *stream, pl_reader **out, plait_error *err);
