#include "exchange/drain.h"
#include "exchange/page.h"
#include "exchange/recut.h"
#include "exchange/sort_stream.h"
#include "frame/join/probe.h"

enum { BATCHES_PER_MORSEL = 16 };

static void destroy_join(void *self)
{
    pl_join *join = self;
    pl_free(join->outputs.at);
    pl_values_drop(&join->types);
}

plait_status pl_join_add_output(pl_join *join, size_t left, size_t right, const plait_type *type,
                                plait_error *err)
{
    PL_TRY(PL_PUSH(&join->outputs, ((pl_join_output){{left, right}}), err));
    return pl_values_add(&join->types, type, err);
}

plait_status pl_join_new(const pl_join *like, pl_join **out, plait_error *err)
{
    PL_AUTO pl_join *join = NULL;
    PL_TRY(PL_REF_NEW(&join, destroy_join, err));
    join->rules = like->rules;
    join->key_count = like->key_count;
    join->partition_count = like->partition_count;
    join->build = like->build;
    join->probe_rows = like->probe_rows;
    for (size_t i = 0; i < like->outputs.count; i++) {
        const size_t *from = like->outputs.at[i].from;
        PL_TRY(pl_join_add_output(join, from[0], from[1], (plait_type *)like->types.at[i], err));
    }
    *out = PL_MOVE(join);
    return PLAIT_OK;
}

plait_status pl_join_types(const pl_join *join, plait_value **out, plait_error *err)
{
    return pl_list(join->types.at, join->types.count, out, err);
}

/* The table's rows that are given alone, as a stream */

typedef struct leftovers {
    pl_stream stream;
    pl_built *built;
} leftovers;

static plait_status read_leftovers(const pl_stream *base, pl_reader *input, size_t morsel,
                                   pl_consumer *to, plait_error *err)
{
    const pl_built *built = ((const leftovers *)base)->built;
    size_t rows = BATCHES_PER_MORSEL * built->run->batch_rows, first = morsel * rows;
    PL_AUTO pl_prober *prober = NULL;
    PL_TRY(pl_prober_new(built, &prober, err));
    return pl_give_built_alone(prober, first, PL_MIN(first + rows, built->table->rows), to, err);
}

static void destroy_leftovers(void *stream)
{
    pl_release(((leftovers *)stream)->built);
    pl_stream_drop(stream);
}

/* Which rows are left over is known only after every probe, so what those give is kept. */
static plait_status append_leftovers(const pl_built *built, const pl_stream *probed,
                                     pl_stream **out, plait_error *err)
{
    PL_AUTO pl_stream *kept = NULL;
    PL_AUTO leftovers *rest = NULL;
    PL_TRY(pl_stream_keep(probed, &kept, err));
    PL_TRY(pl_stream_new(&rest, sizeof *rest, destroy_leftovers, built->run, kept->types, 1, err));
    rest->built = pl_retain(built);
    rest->stream.read = read_leftovers;
    rest->stream.morsel_count = rest->stream.partition_starts[1] =
        PL_CEIL_DIV(built->table->rows, BATCHES_PER_MORSEL * built->run->batch_rows);
    return pl_stream_chain((pl_stream *[]){kept, &rest->stream}, 2, out, err);
}

/* One side in memory */

static plait_status open_probe(void *built, void **local, plait_error *err)
{
    return pl_prober_new(built, (pl_prober **)local, err);
}

static plait_status apply_probe(void *built, void *prober, size_t morsel, const pl_batch *batch,
                                pl_consumer *to, plait_error *err)
{
    return pl_probe(prober, batch, NULL, to, err);
}

static plait_status join_in_memory(const pl_join *join, pl_stream *const sides[2], pl_side build,
                                   pl_stream **out, plait_error *err)
{
    static const pl_stage stage = {open_probe, apply_probe};
    PL_AUTO plait_table *rows = NULL;
    PL_AUTO pl_built *built = NULL;
    PL_AUTO plait_value *types = NULL;
    PL_AUTO pl_stream *probed = NULL;
    PL_TRY(pl_collect(sides[build], &rows, err));
    PL_TRY(pl_built_new(join, build, rows, sides[build]->run, &built, err));
    PL_TRY(pl_join_types(join, &types, err));
    PL_TRY(pl_stream_through(sides[!build], &stage, built, types, &probed, err));
    if (built->marks)
        return append_leftovers(built, probed, out, err);
    *out = PL_MOVE(probed);
    return PLAIT_OK;
}

/* Choosing the method. `sides` owns its streams, which are replaced as they are kept. */

static plait_status keep(pl_stream **stream, plait_error *err)
{
    PL_AUTO pl_stream *live = PL_MOVE(*stream);
    return pl_stream_keep(live, stream, err);
}

static size_t kept_rows(const pl_stream *kept)
{
    return pl_kept_offsets(kept)[kept->morsel_count];
}

static bool fits(const pl_join *join, const pl_stream *kept)
{
    size_t rows = kept_rows(kept);
    return rows < INT32_MAX && !kept->run->exchange_through_bytes &&
           pl_join_table_bytes(join, rows, pl_kept_bytes(kept)) <= pl_working_memory();
}

static plait_status number_rows(pl_stream **stream, plait_error *err)
{
    PL_TRY(keep(stream, err));
    size_t width = (*stream)->types->count;
    PL_AUTO_FREE size_t *columns = NULL;
    PL_TRY(PL_ALLOC(&columns, width + 1, err));
    for (size_t i = 0; i <= width; i++)
        columns[i] = i < width ? i : SIZE_MAX;
    PL_AUTO pl_stream *kept = PL_MOVE(*stream);
    return pl_kept_columns(kept, columns, width + 1, kept->run, stream, err);
}

static plait_status join_partitioned_in_order(const pl_join *join, pl_stream *sides[2],
                                              pl_stream **out, plait_error *err)
{
    PL_AUTO pl_join *numbered = NULL;
    PL_AUTO pl_stream *rows = NULL;
    PL_TRY(pl_join_new(join, &numbered, err));
    for (pl_side side = PL_LEFT; side <= PL_RIGHT; side++) {
        size_t from[] = {PL_NO_COLUMN, PL_NO_COLUMN};
        from[side] = sides[side]->types->count;
        PL_TRY(number_rows(&sides[side], err));
        PL_TRY(pl_join_add_output(numbered, from[0], from[1], pl_type(PLAIT_INT64), err));
    }
    PL_TRY(pl_join_partitioned(numbered, sides, &rows, err));
    return pl_join_restore_order(rows, sides, out, err);
}

static plait_status join_unsorted(const pl_join *join, pl_stream *sides[2], pl_stream **out,
                                  plait_error *err)
{
    bool ordered = join->rules.order != PL_ANY_ORDER;
    pl_side build = join->build;
    PL_TRY(keep(&sides[build], err));
    size_t rows = kept_rows(sides[build]);
    /* It was meant to be the smaller side. If that looks wrong, both are counted. */
    if (!ordered && rows > BATCHES_PER_MORSEL * sides[build]->run->batch_rows &&
        (double)rows > 2 * join->probe_rows) {
        PL_TRY(keep(&sides[!build], err));
        build = kept_rows(sides[!build]) < rows ? !build : build;
    }
    PL_AUTO pl_stream *joined = NULL;
    if (fits(join, sides[build]))
        PL_TRY(join_in_memory(join, sides, build, &joined, err));
    else if (ordered)
        PL_TRY(join_partitioned_in_order(join, sides, &joined, err));
    else
        PL_TRY(pl_join_partitioned(join, sides, &joined, err));
    if (joined->partition_count != join->partition_count)
        PL_TRY(pl_stream_recut(joined, join->partition_count, !ordered, err));
    *out = PL_MOVE(joined);
    return PLAIT_OK;
}

static plait_status join_sorted(const pl_join *join, pl_stream *sides[2], pl_stream **out,
                                plait_error *err)
{
    size_t width = join->outputs.count;
    PL_AUTO pl_join *keyed = NULL;
    PL_AUTO_FREE pl_sort_column *by = NULL;
    PL_AUTO_FREE size_t *wanted = NULL;
    pl_join rules_alone = *join;
    rules_alone.outputs.count = 0;
    PL_TRY(pl_join_new(&rules_alone, &keyed, err));
    PL_TRY(PL_NEW(&by, join->key_count, err));
    PL_TRY(PL_ALLOC(&wanted, width + 1, err));
    for (size_t k = 0; k < join->key_count; k++) {
        by[k].column = k;
        PL_TRY(pl_join_add_output(keyed, k, k, pl_stream_type(sides[PL_LEFT], k), err));
    }
    for (size_t i = 0; i < width; i++) {
        const size_t *from = join->outputs.at[i].from;
        wanted[i] = from[PL_LEFT] < join->key_count ? from[PL_LEFT] : keyed->outputs.count;
        if (from[PL_LEFT] >= join->key_count)
            PL_TRY(
                pl_join_add_output(keyed, from[0], from[1], (plait_type *)join->types.at[i], err));
    }
    PL_AUTO pl_stream *rows = NULL;
    PL_TRY(join_unsorted(keyed, sides, &rows, err));
    return pl_stream_sort(
        rows, &(pl_sorting){{by, join->key_count}, wanted, width, join->partition_count}, out, err);
}

plait_status pl_join_streams(const pl_join *join, pl_stream *const sides[2], pl_stream **out,
                             plait_error *err)
{
    PL_VALUES(owned);
    PL_TRY(pl_values_extend(&owned, sides, 2, err));
    pl_stream **own = (pl_stream **)owned.at, *zipped = NULL;
    if (join->rules.aligns) {
        PL_TRY(keep(&own[PL_LEFT], err));
        PL_TRY(keep(&own[PL_RIGHT], err));
        PL_TRY(pl_join_zip(join, own, &zipped, err));
    }
    if (!zipped)
        return (join->rules.order == PL_KEY_ORDER ? join_sorted : join_unsorted)(join, own, out,
                                                                                 err);
    *out = zipped;
    return PLAIT_OK;
}
