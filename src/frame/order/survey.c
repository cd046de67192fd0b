/* Reading data while a plan is built, for the few methods that must. */
#include "exchange/drain.h"
#include "frame/aggregate/node.h"
#include "frame/order/order.h"
#include "frame/result.h"

plait_status pl_with_stream(const pl_node *rows, pl_expr *const *exprs, size_t count,
                            const pl_run *run, pl_stream_user *use, void *context, plait_error *err)
{
    PL_AUTO pl_query *query = NULL;
    PL_AUTO pl_stream *stream = NULL;
    PL_TRY(pl_call_may_compute(run, err));
    PL_TRY(pl_query_plan(&(pl_need){rows, exprs, count}, 1, run, &query, err));
    plait_status status = pl_query_open(query, 0, &stream, err);
    return pl_query_outcome(query, status == PLAIT_OK ? use(stream, context, err) : status, err);
}

plait_status pl_compute_length(const pl_node *rows, const pl_run *run, int64_t *out,
                               plait_error *err)
{
    PL_AUTO pl_expr *size = NULL;
    PL_AUTO plait_value *count = NULL;
    PL_TRY(pl_summary_column(rows, "size", NULL, NULL, &size, err));
    PL_TRY(pl_compute_value(size, run, &count, err));
    *out = count->integer;
    return PLAIT_OK;
}

/* Rows, summed up by their first key, their last, and what lies between. */
typedef struct stretch {
    pl_vec *ends;
    pl_trend trend;
} stretch;

typedef struct survey {
    pl_sink sink;
    stretch *morsels;
    size_t count;
    pl_trend trend;
    plait_table *ends;
} survey;

static void drop_survey(survey *self)
{
    for (size_t i = 0; i < self->count; i++)
        pl_release(self->morsels[i].ends);
    pl_free(self->morsels);
    pl_release(self->ends);
}

static plait_status ends_of(const pl_vec *keys, pl_vec **out, plait_error *err)
{
    PL_AUTO pl_vec *taken = NULL;
    PL_TRY(pl_vec_take(keys, (uint32_t[]){0, (uint32_t)keys->length - 1}, 2, &taken, err));
    return pl_vec_compact(taken, out, err);
}

static plait_status survey_batch(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                                 plait_error *err)
{
    stretch *own = &((survey *)sink)->morsels[morsel];
    PL_AUTO pl_vec *earlier = PL_MOVE(own->ends), *later = NULL, *both = NULL;
    PL_TRY(pl_note_trend(batch->columns[0], &own->trend, err));
    PL_TRY(ends_of(batch->columns[0], earlier ? &later : &own->ends, err));
    if (!earlier)
        return PLAIT_OK;
    PL_TRY(pl_vec_concat(earlier->type, (pl_vec *[]){earlier, later}, 2, &both, err));
    PL_TRY(pl_note_trend(both, &own->trend, err));
    return ends_of(both, &own->ends, err);
}

static plait_status survey_stream(const pl_stream *stream, void *context, plait_error *err)
{
    survey *self = context;
    PL_TRY(PL_NEW(&self->morsels, stream->morsel_count, err));
    self->count = stream->morsel_count;
    PL_TRY(pl_drain(stream, &self->sink, err));
    PL_TRY(pl_table_new(stream->types, &self->ends, err));
    for (size_t p = 0, i = 0; p < stream->partition_count; p++) {
        for (; i < stream->partition_starts[p + 1]; i++) {
            stretch *own = &self->morsels[i];
            self->trend.rises |= own->trend.rises;
            self->trend.falls |= own->trend.falls;
            PL_TRY(pl_table_append(self->ends, &(pl_batch){own->ends ? 2 : 0, 1, &own->ends}, err));
        }
        PL_TRY(pl_table_end_partition(self->ends, err));
    }
    PL_AUTO pl_vec *all = NULL;
    PL_TRY(pl_table_column(self->ends, 0, &all, err));
    return pl_note_trend(all, &self->trend, err);
}

plait_status pl_survey(const pl_node *rows, const pl_expr *key, const pl_run *run, pl_trend *trend,
                       plait_table **ends, plait_error *err)
{
    __attribute__((cleanup(drop_survey))) survey self = {{survey_batch}};
    PL_TRY(pl_with_stream(rows, (pl_expr *[]){(pl_expr *)key}, 1, run, survey_stream, &self, err));
    *trend = self.trend;
    if (ends)
        *ends = PL_MOVE(self.ends);
    return PLAIT_OK;
}
