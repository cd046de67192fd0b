/* Counting in bins. The node has a row of them for each piece of its input. */
#include "array/groups.h"
#include "array/plan.h"

typedef struct tally {
    pl_array_worker *worker;
    pl_slot *slot;
    char *bins;
} tally;

static plait_status tally_tile(void *context, const pl_region *part, const int64_t *at,
                               pl_tile *tile, plait_error *err)
{
    const tally *self = context;
    const pl_array *array = self->slot->array;
    pl_order order = pl_array_input(array, 0)->order;
    PL_TILE(weights);
    PL_TRY(pl_tile_pack(tile, part, order, 8, err));
    if (array->inputs->count > 1) {
        PL_TRY(pl_fetch(self->worker, self->slot->inputs[1], part, &weights, err));
        PL_TRY(pl_tile_pack(&weights, part, order, 8, err));
    }
    /* Codes that are out of range go to the spare bin in the padding. */
    const uint64_t *codes = (uint64_t *)tile->data, bins = array->shape[1];
    int64_t count = pl_region_size(part);
    for (int64_t i = 0; weights.data && i < count; i++)
        ((double *)self->bins)[PL_MIN(codes[i], bins)] += ((const double *)weights.data)[i];
    for (int64_t i = 0; !weights.data && i < count; i++)
        ((uint64_t *)self->bins)[PL_MIN(codes[i], bins)]++;
    return PLAIT_OK;
}

/* The cells of `cut` that are pieces. Empty ones at either end of an axis are not. */
static void list_pieces(const pl_array *codes, const pl_grouping *cut, pl_box *all, pl_cells *out)
{
    memcpy(all->count, codes->shape, sizeof all->count);
    pl_cells_of(codes->rank, &cut->groups, all, codes->order, out);
}

static void find_piece(const pl_array *array, int64_t number, pl_region *out)
{
    pl_box all = {0};
    pl_cells pieces;
    list_pieces(pl_array_input(array, 0), &((const pl_grouped *)array->detail)->grouping, &all,
                &pieces);
    pl_cells_region(&pieces, number, out);
}

static void demand_pieces(const pl_array *array, size_t input, pl_demand *inout)
{
    int64_t first = inout->box.start[0], end = first + inout->box.count[0];
    for (int64_t number = first; number < end; number++) {
        pl_region piece;
        pl_demand one = {.reads = 1};
        find_piece(array, number, &piece);
        pl_box_of_region(&piece, &one.box);
        if (number == first)
            *inout = one;
        else
            pl_demand_join(piece.rank, inout, &one);
    }
}

static plait_status fetch_tally(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                pl_tile *out, plait_error *err)
{
    const pl_array *array = slot->array;
    pl_region piece;
    PL_TRY(pl_tile_new(region, array->order, 8, out, err));
    memset(out->data, 0, (array->shape[1] + 1) * 8);
    find_piece(array, region->along[0].start, &piece);
    return pl_each_tile(worker, slot->inputs[0], &piece, 0, 0, tally_tile,
                        &(tally){worker, slot, out->data}, err);
}

pl_array *pl_tally(pl_builder *b, pl_array *codes, pl_array *weights, int64_t bins)
{
    static const pl_array_class class_ = {"tally", fetch_tally, demand_pieces, .in_blocks = true,
                                          .computes = true};
    pl_array draft = {.class_ = &class_,
                      .type = pl_type(weights ? PLAIT_FLOAT64 : PLAIT_INT64),
                      .rank = 2,
                      .shape = {1, bins},
                      .whole_axes = PL_AXIS(1)};
    if (!pl_array_size(codes))
        return pl_full(b, PL_INT(b, 0), draft.type, 1, &bins);
    pl_array *inputs[] = {pl_astype(b, codes, pl_type(PLAIT_INT64)),
                          weights ? pl_full(b, weights, draft.type, codes->rank, codes->shape)
                                  : NULL};
    pl_grouping cut = {PL_ALL_AXES(codes->rank)};
    int64_t piece = PL_MAX(PL_MAX(pl_array_size(codes) / 32, PL_TASK_SIZE), 8 * bins);
    pl_cut(b, inputs[0], cut.axes, piece, 8 * piece, &cut.groups);
    if (b->status)
        return pl_stand_in();
    pl_cells pieces;
    list_pieces(inputs[0], &cut, &(pl_box){0}, &pieces);
    draft.shape[0] = (int64_t)pieces.total;
    draft.blocks.along[0] = pl_edges_regular(b, draft.shape[0], 1);
    draft.detail = pl_grouped_new(b, sizeof(pl_grouped), &cut);
    return pl_reduce(b, pl_array_new(b, &draft, inputs, weights ? 2 : 1, NULL, 0), "sum", 1);
}
