#include "array/runs.h"

#include "array/order.h"
#include "exchange/page.h"

typedef struct pl_sorted_run {
    pl_tile tile;
    int64_t length, stride;
    int64_t low, middle, high; /* of the bisection */
    int64_t taken;
} sorted_run;

bool pl_lane_is_long(const plait_type *type, int64_t length)
{
    return (double)length * (double)type->width > (double)pl_working_memory() / 4;
}

static size_t axis_of(const pl_array *runs)
{
    return __builtin_ctz(runs->whole_axes);
}

static plait_status fetch_run(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                              pl_tile *out, plait_error *err)
{
    PL_TRY(pl_fetch_dense(worker, slot->inputs[0], region, slot->array->order, out, err));
    pl_orders->to_keys(slot->array->type, out->data, pl_region_size(region));
    return pl_sort_keys(slot->array->type, out->data, pl_region_size(region), worker->run, err);
}

/* Each block is part of one lane. */
static pl_array *in_pieces(pl_builder *b, const pl_array_class *class_, pl_array *input,
                           size_t axis)
{
    enum { SHORTEST = 4096, LONGEST = 16 << 20, PIECES_IN_MEMORY = 16 };
    int64_t piece = (int64_t)(pl_working_memory() / PIECES_IN_MEMORY / input->type->width);
    piece = PL_MIN(PL_MAX(piece, SHORTEST), LONGEST);
    pl_array draft = pl_draft_like(class_, input);
    for (size_t i = 0; i < input->rank; i++)
        draft.blocks.along[i] = pl_edges_regular(b, input->shape[i], i == axis ? piece : 1);
    draft.grain = draft.blocks;
    draft.whole_axes = class_->demand ? 0 : PL_AXIS(axis);
    return pl_array_new(b, &draft, &input, 1, (int64_t[]){(int64_t)axis, piece}, 16);
}

pl_array *pl_runs_of(pl_builder *b, pl_array *array, size_t axis)
{
    static const pl_array_class class_ = {"sorted runs", fetch_run, .in_blocks = true,
                                          .computes = true};
    return in_pieces(b, &class_, array, axis);
}

void pl_demand_runs(const pl_array *runs, pl_demand *inout)
{
    inout->box.start[axis_of(runs)] = 0;
    inout->box.count[axis_of(runs)] = runs->shape[axis_of(runs)];
    inout->reads = PL_COUNTLESS_READS;
}

void pl_runs_drop(pl_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        pl_release(runs->at[i].tile.owner);
    pl_free(runs->at);
}

plait_status pl_runs_fetch(pl_array_worker *worker, pl_slot *slot, const pl_region *lane,
                           pl_runs *out, plait_error *err)
{
    size_t axis = axis_of(slot->array);
    const pl_edges *edges = slot->array->blocks.along[axis];
    pl_region part = *lane;
    PL_TRY(PL_NEW(&out->at, edges->count, err));
    out->count = edges->count;
    out->type = slot->array->type;
    for (size_t i = 0; i < out->count; i++) {
        sorted_run *run = &out->at[i];
        run->length = edges->at[i + 1] - edges->at[i];
        part.along[axis] = pl_run_of(edges->at[i], run->length);
        PL_TRY(pl_fetch(worker, slot, &part, &run->tile, err));
        run->stride = run->tile.strides[axis];
    }
    return PLAIT_OK;
}

static uint64_t top_key(const pl_runs *runs)
{
    return runs->type->width == 4 ? UINT32_MAX : UINT64_MAX;
}

/* Sets each `middle` to where the keys up to `key` end, and returns their sum. */
static int64_t count_up_to(pl_runs *runs, uint64_t key)
{
    int64_t count = 0;
    for (sorted_run *run = runs->at; run < runs->at + runs->count; run++) {
        run->middle = run->low;
        for (int64_t end = run->high; run->middle < end;) {
            int64_t half = (run->middle + end) / 2;
            const void *at = run->tile.data + half * run->stride;
            if ((runs->type->width == 4 ? *(const uint32_t *)at : *(const uint64_t *)at) <= key)
                run->middle = half + 1;
            else
                end = half;
        }
        count += run->middle;
    }
    return count;
}

static void start_search(pl_runs *runs)
{
    for (sorted_run *run = runs->at; run < runs->at + runs->count; run++) {
        run->low = 0;
        run->high = run->length;
    }
}

/* Returns the key that has `rank`, and sets each `low` to how many of the run come before it. */
static uint64_t find_rank(pl_runs *runs, int64_t rank)
{
    uint64_t least = 0;
    start_search(runs);
    for (uint64_t most = top_key(runs); least < most;) {
        uint64_t key = least + (most - least) / 2;
        bool reaches = count_up_to(runs, key) > rank;
        for (sorted_run *run = runs->at; run < runs->at + runs->count; run++)
            *(reaches ? &run->high : &run->low) = run->middle;
        least = reaches ? least : key + 1;
        most = reaches ? key : most;
    }
    for (size_t i = 0; i < runs->count; i++)
        rank -= runs->at[i].low;
    for (sorted_run *run = runs->at; run < runs->at + runs->count; run++) {
        int64_t equal = PL_MIN(rank, run->high - run->low);
        run->low += equal;
        rank -= equal;
    }
    return least;
}

int64_t pl_runs_present(pl_runs *runs)
{
    start_search(runs);
    return count_up_to(runs, top_key(runs) - 1);
}

double pl_runs_select(pl_runs *runs, int64_t rank)
{
    union {
        uint32_t narrow;
        uint64_t wide;
        float single;
        double real;
    } key = {.wide = find_rank(runs, rank)};
    if (runs->type->width == 4)
        key.narrow = (uint32_t)key.wide;
    pl_orders->from_keys(runs->type, &key, 1);
    return runs->type->width == 4 ? key.single : key.real;
}

static plait_status fetch_merged(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                 pl_tile *out, plait_error *err)
{
    const plait_type *type = slot->array->type;
    pl_picks ranks = region->along[axis_of(slot->inputs[0]->array)];
    PL_RUNS(runs);
    PL_TRY(pl_runs_fetch(worker, slot->inputs[0], region, &runs, err));
    PL_TRY(pl_tile_new(region, slot->array->order, type->width, out, err));
    find_rank(&runs, ranks.start);
    for (size_t i = 0; i < runs.count; i++)
        runs.at[i].taken = runs.at[i].low;
    find_rank(&runs, ranks.start + ranks.count);
    pl_tile to = {.data = out->data, .strides = {(int64_t)type->width}};
    for (const sorted_run *run = runs.at; run < runs.at + runs.count; run++) {
        pl_region part = {1, {pl_run_of(run->taken, run->low - run->taken)}};
        PL_DISPATCH(pl_tile_gather)
        (&(pl_tile){.data = run->tile.data, .strides = {run->stride}}, &part, type->width, &to);
        to.data += part.along[0].count * type->width;
    }
    PL_TRY(pl_sort_keys(type, out->data, ranks.count, worker->run, err));
    pl_orders->from_keys(type, out->data, ranks.count);
    return PLAIT_OK;
}

static void demand_merged(const pl_array *array, size_t input, pl_demand *inout)
{
    pl_demand_runs(pl_array_input(array, 0), inout);
}

pl_array *pl_sort_in_runs(pl_builder *b, pl_array *array, size_t axis)
{
    static const pl_array_class class_ = {"merge runs", fetch_merged, demand_merged,
                                          .in_blocks = true, .computes = true};
    return in_pieces(b, &class_, pl_runs_of(b, array, axis), axis);
}
