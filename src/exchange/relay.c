#include "exchange/relay.h"

#include "exchange/drain.h"
#include "sched/parallel.h"

typedef struct errand {
    const pl_stream *input;
    size_t morsel;
    plait_table **rows;
} errand;

/* Task 0 is the one that runs on the caller's stack. */
static plait_status fetch(void *context, size_t task, plait_error *err)
{
    const errand *job = context;
    return task ? pl_collect_range(job->input, job->morsel, job->morsel + 1, job->rows, err)
                : PLAIT_OK;
}

static plait_status read_morsel(const pl_stream *self, pl_reader *unused, size_t morsel,
                                pl_consumer *to, plait_error *err)
{
    PL_AUTO plait_table *rows = NULL;
    PL_TRY(pl_lane_for(2, fetch, &(errand){self->input, morsel, &rows}, err));
    for (size_t i = 0; i < rows->chunks.count; i++) {
        const pl_chunk *chunk = &rows->chunks.at[i];
        PL_TRY(to->take(to, &(pl_batch){chunk->rows, rows->types->count, chunk->columns}, err));
    }
    return PLAIT_OK;
}

plait_status pl_stream_relay(const pl_stream *input, pl_stream **out, plait_error *err)
{
    PL_TRY(pl_stream_like(out, sizeof **out, pl_stream_drop, input, input->types, err));
    (*out)->read = read_morsel;
    (*out)->input = pl_retain(input);
    return PLAIT_OK;
}
