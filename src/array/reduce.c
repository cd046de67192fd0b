/* Reductions, which fold the tiles of their input as they are fetched.
 *
 * One with few results is cut into pieces by shape and grain alone, so its answer does not depend
 * on the number of threads. A first node gives each piece's totals, and a second merges them.
 */
#include <math.h>

#include "array/groups.h"
#include "kernel/cast.h"

typedef struct reduction {
    pl_grouped grouped;
    pl_fold fold;
    double ddof;
    bool gives_totals; /* their fields are along a last axis */
    bool takes_totals;
} reduction;

/* The totals of one group, for the positions along the other axes. */
typedef struct folding {
    const reduction *reduction;
    const pl_array *input;
    pl_totals totals;
    int64_t strides[PL_MAX_RANK]; /* 0 along the axes that are reduced */
} folding;

typedef struct loop {
    int64_t count, stride, total_stride;
} loop;

/* The order in which to go through a tile: its own, unless that would make the rows short. */
static pl_order folding_order(const folding *self, const pl_region *part)
{
    pl_order order = self->input->order;
    pl_axes reduced = self->reduction->grouped.grouping.axes, same = 0;
    int64_t row = 1, others = 1;
    for (size_t i = 0; i < part->rank; i++) {
        pl_axes axis = PL_AXIS(order.axes[i]);
        int64_t count = part->along[order.axes[i]].count;
        if (count > 1 && !same)
            same = reduced & axis ? reduced : ~reduced;
        if (!(same & axis))
            others *= count;
        else if (others == 1)
            row *= count;
    }
    bool is_short = row < (same == reduced ? 32 : 8) && others > 4 * row;
    return is_short ? pl_order_first(order, part->rank, ~same) : order;
}

static size_t list_loops(const folding *self, const pl_region *part, const pl_tile *tile,
                         pl_order order, loop *loops)
{
    size_t count = 0;
    for (size_t i = 0; i < part->rank; i++) {
        size_t axis = order.axes[i];
        loop next = {part->along[axis].count, tile->strides[axis], self->strides[axis]};
        loop *last = count ? &loops[count - 1] : NULL;
        if (last && next.stride == last->stride * last->count &&
            next.total_stride == last->total_stride * last->count)
            last->count *= next.count;
        else if (next.count > 1)
            loops[count++] = next;
    }
    return count;
}

static plait_status fold_tile(void *context, const pl_region *part, const int64_t *at,
                              pl_tile *tile, plait_error *err)
{
    const folding *self = context;
    size_t width = self->input->type->width;
    pl_order order = folding_order(self, part);
    loop all[PL_MAX_RANK + 2], *loops = all + 1;
    size_t count = list_loops(self, part, tile, order, loops);
    if (count && loops[0].stride != (int64_t)width) {
        PL_TRY(pl_tile_pack(tile, part, order, width, err));
        count = list_loops(self, part, tile, order, loops);
    }
    if (!count || loops[0].total_stride > 8) {
        *--loops = (loop){1};
        count++;
    }
    /* The plane's rows are along the first loop that has the other role. */
    bool across = loops[0].total_stride != 0;
    size_t second = 1;
    while (second < count && (loops[second].total_stride != 0) == across)
        second++;
    loop rows = {1, 0, across ? 0 : 8};
    if (second < count) {
        rows = loops[second];
        loops[second].count = 1;
    }

    pl_totals totals = self->totals;
    for (size_t axis = 0; axis < part->rank; axis++)
        totals.data += at[axis] * self->strides[axis];
    pl_plane plane = {tile->data, rows.count, loops[0].count, rows.stride};
    int64_t turns[PL_MAX_RANK + 2] = {0};
    for (size_t carry = 0; carry < count;) {
        pl_folds->add(self->reduction->fold, plane, totals, rows.total_stride);
        for (carry = 1; carry < count; carry++) {
            int64_t moved = ++turns[carry] < loops[carry].count ? 1 : 1 - loops[carry].count;
            plane.data += moved * loops[carry].stride;
            totals.data += moved * loops[carry].total_stride;
            if (moved == 1)
                break;
            turns[carry] = 0;
        }
    }
    return PLAIT_OK;
}

static plait_status merge_pieces(pl_array_worker *worker, pl_slot *pieces, const folding *self,
                                 const pl_region *members, pl_order order, int64_t count,
                                 plait_error *err)
{
    int64_t extents[PL_MAX_RANK];
    for (size_t axis = 0; axis < members->rank; axis++)
        extents[axis] = self->reduction->grouped.grouping.axes & PL_AXIS(axis) ? 1 : INT64_MAX;
    order.axes[members->rank - 1] = members->rank - 1;
    pl_walk walk;
    for (pl_walk_start(&walk, members, NULL, extents, order); pl_walk_next(&walk);) {
        PL_TILE(tile);
        PL_TRY(pl_fetch(worker, pieces, &walk.part, &tile, err));
        PL_TRY(pl_tile_pack(&tile, &walk.part, order, 8, err));
        pl_folds->merge(self->reduction->fold, self->totals, (pl_totals){tile.data, count * 8},
                        count);
    }
    return PLAIT_OK;
}

static plait_status fetch_reduced(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                  pl_tile *out, plait_error *err)
{
    const pl_array *array = slot->array;
    const reduction *self = array->detail;
    size_t rank = array->rank - self->gives_totals, width = array->type->width;
    pl_axes reduced = self->grouped.grouping.axes;
    folding state = {self, slot->inputs[0]->array};
    pl_order order = self->takes_totals ? array->order : state.input->order;
    pl_region kept = *region;
    kept.rank = rank;
    for (size_t axis = 0; axis < rank; axis++)
        kept.along[axis].count = reduced & PL_AXIS(axis) ? 1 : kept.along[axis].count;
    int64_t count = pl_region_size(&kept);
    pl_dense_strides(&kept, order, 8, state.strides);
    for (size_t axis = 0; axis < rank; axis++)
        state.strides[axis] *= !(reduced & PL_AXIS(axis));

    PL_AUTO_FREE char *memory = NULL;
    PL_TRY(pl_alloc_zeroed(&memory, count * (pl_fold_fields(self->fold) + 1), 8, err));
    state.totals = (pl_totals){memory + count * 8, count * 8};
    pl_tile answers = {.data = self->gives_totals ? state.totals.data : memory};
    pl_dense_strides(&kept, order, width, answers.strides);
    if (self->gives_totals)
        answers.strides[rank] = state.totals.field_stride;
    PL_TRY(pl_tile_new(region, array->order, width, out, err));

    pl_group_walk groups;
    for (pl_group_walk_start(&groups, array, region); pl_group_walk_next(&groups);) {
        pl_folds->start(self->fold, state.totals, count);
        if (self->takes_totals) {
            groups.members.along[rank] = pl_run_of(0, pl_fold_fields(self->fold));
            PL_TRY(
                merge_pieces(worker, slot->inputs[0], &state, &groups.members, order, count, err));
        } else {
            PL_TRY(pl_each_tile(worker, slot->inputs[0], &groups.members, reduced, 4, fold_tile,
                                &state, err));
        }
        if (!self->gives_totals) {
            pl_folds->finish(self->fold, self->ddof, state.totals, count);
            PL_DISPATCH(pl_cast)
            (pl_fold_gives_floats(self->fold) ? PLAIT_FLOAT64 : PLAIT_INT64, array->type->id, count,
             state.totals.data, memory);
        }
        pl_tile target = pl_tile_at(out, region->rank, groups.walk.at);
        pl_tile_copy(&answers, &groups.walk.part, width, &target);
    }
    return PLAIT_OK;
}

static void demand_reduced(const pl_array *array, size_t input, pl_demand *inout)
{
    const reduction *self = array->detail;
    pl_grouped_demand(array, input, inout);
    if (self->takes_totals) {
        inout->box.start[array->rank] = 0;
        inout->box.count[array->rank] = pl_fold_fields(self->fold);
    }
}

static void describe_reduced(const pl_array *array, pl_bytes *out)
{
    static const char *const names[] = {"sum",    "prod",   "min",  "max",
                                        "argmin", "argmax", "mean", "var"};
    const reduction *self = array->detail;
    pl_bytes_printf(out, " %s%s%s", self->fold.skips_nan ? "nan" : "", names[self->fold.op],
                    self->gives_totals               ? " in pieces"
                    : self->grouped.grouping.members ? " by group"
                                                     : "");
}

static const pl_array_class reduce_class = {
    "reduce",         fetch_reduced,     demand_reduced,  NULL,
    describe_reduced, .in_blocks = true, .computes = true};

static pl_array *finish(pl_builder *b, pl_array *draft, pl_array *input,
                        const pl_grouping *grouping, reduction how)
{
    reduction *detail = draft->detail = pl_grouped_new(b, sizeof *detail, grouping);
    if (detail) {
        how.grouped = detail->grouped;
        *detail = how;
    }
    double identity[] = {how.fold.op, how.fold.skips_nan, how.ddof, how.gives_totals};
    return pl_grouped_finish(b, draft, input, identity, sizeof identity);
}

/* How many pieces to cut each reduction of `draft` into. Their totals must cost little beside the
 * work, of which there is more if the input is `made`, as by decoding, and not just read. */
static int64_t count_pieces(const pl_array *draft, int64_t group, int64_t fields, bool made)
{
    enum { ENOUGH_TASKS = 128, CHEAP_BYTES = 2 << 20, MOST_BYTES = 16 << 20, FEWEST_FOLDED = 16 };
    double blocks = 1, results = (double)PL_MAX(pl_array_size(draft), 1);
    for (size_t axis = 0; axis < draft->rank; axis++)
        blocks *= (double)pl_cell_count(draft->blocks.along[axis]);
    double bytes = results * 8 * (double)fields, elements = results * (double)group;
    double wanted = fmin(ENOUGH_TASKS / blocks, elements / blocks / PL_TASK_SIZE * 2);
    double cheap = fmax(CHEAP_BYTES, fmin(elements / (made ? 6 : 32), MOST_BYTES));
    double afforded = fmax(cheap / bytes, fmin(8 / blocks, PL_STAGE_BYTES / bytes));
    return (int64_t)fmin(fmin(wanted, afforded), (double)group / FEWEST_FOLDED);
}

pl_array *pl_fold_array(pl_builder *b, pl_array *array, const pl_grouping *grouping, pl_fold fold,
                        double ddof, const plait_type *type)
{
    enum { LONG_ROW = 16 << 10, MOST_KEPT = 64 << 10, MOST_BLOCK = 16 << 20 };
    int64_t group = pl_largest_group(array, grouping), fields = pl_fold_fields(fold);
    int64_t kept = PL_MIN(PL_TASK_SIZE / group, MOST_KEPT), inner = 1;
    for (size_t i = 0; i < array->rank && !(grouping->axes & PL_AXIS(array->order.axes[i])); i++)
        inner *= array->shape[array->order.axes[i]];
    kept = PL_MAX(kept, PL_MIN(inner, LONG_ROW / PL_MAX(fields / 2, 1)));
    int64_t most = (int64_t)PL_MIN(pl_memory_limit() / 256, MOST_BLOCK) / fields;
    pl_array draft = pl_grouped_draft(b, &reduce_class, array, grouping, PL_MAX(kept, 1), most);
    draft.type = (plait_type *)type;

    /* Workers with other memory limits must come to the same pieces. */
    pl_array roomy =
        pl_grouped_draft(b, &reduce_class, array, grouping, PL_MAX(kept, 1), MOST_BLOCK / fields);
    int64_t pieces = count_pieces(&roomy, group, fields, array->rests_on_blocks);
    for (size_t axis = 0; axis < array->rank; axis++)
        pieces *= !grouping->groups.along[axis];
    if (pieces < 2 || array->rank == PL_MAX_RANK)
        return finish(b, &draft, array, grouping, (reduction){.fold = fold, ddof});

    pl_grouping cut = {grouping->axes};
    int64_t piece = PL_CEIL_DIV(group, pieces);
    pl_cut(b, array, cut.axes, piece, PL_MAX(group / 2, piece), &cut.groups);
    pl_array first = pl_grouped_draft(b, &reduce_class, array, &cut, PL_MAX(kept, 1), most);
    pl_draft_shift(b, &first, first.rank, true);
    first.type = pl_type(PLAIT_FLOAT64);
    first.shape[array->rank] = fields;
    first.whole_axes = PL_AXIS(array->rank);
    pl_array *totals =
        finish(b, &first, array, &cut, (reduction){.fold = fold, .gives_totals = true});
    return finish(b, &draft, totals, grouping,
                  (reduction){.fold = fold, ddof, .takes_totals = true});
}
