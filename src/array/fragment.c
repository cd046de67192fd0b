/* The methods that describe a plan's fragments (array/cut.h), and run one. */
#include "array/cut.h"
#include "array/method.h"

/* The blocks along the axes where they cannot be clipped. Sorted runs mean nothing without them. */
static pl_grid whole_blocks(const pl_array *array)
{
    pl_grid grid = {0};
    for (size_t axis = 0; axis < array->rank; axis++)
        grid.along[axis] = array->whole_axes & PL_AXIS(axis) ? array->blocks.along[axis] : NULL;
    return grid;
}

/* What two processes must agree on for their parts to fit together. */
static plait_value *fingerprint(pl_builder *b, const plan *whole)
{
    plait_value print = {0};
    for (const step *each = whole->steps; each < whole->steps + whole->count; each++) {
        const pl_array *array = each->slot.array;
        pl_value_absorb_bytes(&print, array->class_->name, strlen(array->class_->name));
        pl_value_absorb_bytes(&print, array->shape, array->rank * sizeof(int64_t));
        pl_value_absorb(&print, array->type);
        pl_grid uncut = whole_blocks(array);
        pl_absorb_grid(&print, &uncut);
        for (size_t i = 0; i < array->inputs->count; i++)
            pl_value_absorb_bytes(&print, &each->slot.inputs[i]->number, sizeof(size_t));
    }
    return PL_OWN_VALUE(b, "y", &print.hash, sizeof print.hash);
}

/* Describing */

static plait_value *describe_part(pl_builder *b, const plan *whole, const pl_array_part *part)
{
    size_t rank = whole->steps[part->node].slot.array->rank;
    return PL_OWN_VALUE(b, "(z, v, v)", part->node, pl_tuple_of(b, rank, part->box.start),
                        pl_tuple_of(b, rank, part->box.count));
}

static plait_value *describe_fragment(pl_builder *b, const plan *whole,
                                      const pl_array_fragment *fragment)
{
    plait_value **outputs = pl_scratch(b, fragment->outputs.count, sizeof(void *));
    plait_value **intakes = pl_scratch(b, fragment->intakes.count, sizeof(void *));
    const pl_array *named = NULL;
    for (size_t i = 0; !b->status && i < fragment->outputs.count; i++) {
        outputs[i] = describe_part(b, whole, &fragment->outputs.at[i]);
        if (!named || !named->class_->in_blocks)
            named = whole->steps[fragment->outputs.at[i].node].slot.array;
    }
    for (size_t i = 0; !b->status && i < fragment->intakes.count; i++) {
        const pl_array_intake *intake = &fragment->intakes.at[i];
        intakes[i] = PL_OWN_VALUE(b, "(z, z, v)", intake->source, intake->output,
                                  describe_part(b, whole, &intake->part));
    }
    return PL_OWN_VALUE(b, "{s:s, s:z, s:v, s:v, s:v}", "name", named ? named->class_->name : "",
                        "level", fragment->level, "outputs",
                        pl_own_list(b, outputs, fragment->outputs.count), "intakes",
                        pl_own_list(b, intakes, fragment->intakes.count), "hosts",
                        pl_own_list(b, fragment->hosts.at, fragment->hosts.count));
}

static plait_value *fragments(pl_builder *b, const plait_value *args)
{
    size_t count;
    pl_array **arrays = pl_arrays_arg(b, args, "arrays", &count);
    int64_t threads = pl_int_arg(b, args, "threads", 1);
    PL_ARRAY_PLAN(whole, b->run, b->err);
    __attribute__((cleanup(pl_array_cut_drop))) pl_array_cut cut = {0};
    if (b->status || !pl_ok(b, pl_array_plan_make(&whole, arrays, count, b->err)) ||
        !pl_ok(b, pl_array_plan_cut(&whole, (size_t)PL_MAX(threads, 1), &cut, b->err)))
        return NULL;
    plait_value **described = pl_scratch(b, cut.fragments.count, sizeof(void *));
    plait_value **results = pl_scratch(b, count, sizeof(void *));
    for (size_t i = 0; !b->status && i < cut.fragments.count; i++)
        described[i] = describe_fragment(b, &whole, &cut.fragments.at[i]);
    for (size_t i = 0; !b->status && i < count; i++)
        results[i] = PL_INT(b, pl_set_find(&whole.arrays, arrays[i]));
    return PL_OWN_VALUE(b, "{s:v, s:v, s:v}", "fragments",
                        pl_own_list(b, described, cut.fragments.count), "results",
                        pl_own_list(b, results, count), "fingerprint", fingerprint(b, &whole));
}

/* A node of which only a box is known, from parts in memory that tile it in C order */

typedef struct given {
    pl_ref ref;
    pl_grid grid;
    plait_value *parts; /* LIST of nodes */
} given;

static void destroy_given(void *self)
{
    pl_release_each(((given *)self)->grid.along, PL_MAX_RANK);
    pl_release(((given *)self)->parts);
}

static plait_status fetch_given(pl_array_worker *worker, pl_slot *slot, const pl_region *region,
                                pl_tile *out, plait_error *err)
{
    const pl_array *array = slot->array;
    const given *self = array->detail;
    size_t width = array->type->width;
    for (size_t axis = 0; axis < region->rank; axis++) {
        const pl_edges *edges = self->grid.along[axis];
        int64_t low, high;
        pl_picks_bounds(&region->along[axis], &low, &high);
        if (low < edges->at[0] || high >= edges->at[edges->count])
            return pl_fail(err, PLAIT_INVALID, "a fragment was not given all that it reads");
    }
    pl_walk walk;
    pl_walk_start(&walk, region, &self->grid, NULL, array->order);
    for (bool first = true; pl_walk_next(&walk); first = false) {
        pl_region inside = walk.part;
        size_t number = 0;
        for (size_t axis = 0; axis < region->rank; axis++) {
            number = number * self->grid.along[axis]->count + walk.cell[axis];
            inside.along[axis].start -= self->grid.along[axis]->at[walk.cell[axis]];
        }
        const pl_tile *part = pl_array_tile((const pl_array *)self->parts->items[number]);
        if (pl_region_size(&inside) == pl_region_size(region))
            return pl_tile_select(part, &inside, array->order, width, out, err);
        if (first)
            PL_TRY(pl_tile_new(region, array->order, width, out, err));
        pl_tile target = pl_tile_at(out, region->rank, walk.at);
        PL_DISPATCH(pl_tile_gather)(part, &inside, width, &target);
    }
    return PLAIT_OK;
}

/* An entry is a TUPLE of a node's number, where a box starts, and its shape or its elements. */
static const plait_value *field(const plait_value *entry, size_t position)
{
    const plait_value *item = plait_value_item(entry, position);
    return item ? item : &pl_none;
}

static size_t node_of(const plait_value *entry)
{
    return (size_t)plait_value_int(field(entry, 0));
}

static int64_t start_of(const plait_value *entry, size_t axis)
{
    return plait_value_int(field(field(entry, 1), axis));
}

/* The grid that `parts` form, checked. */
static void find_grid(pl_builder *b, plait_value *const *entries, pl_array *const *parts,
                      size_t count, pl_grid *grid)
{
    size_t stride = 1;
    bool fits = true;
    for (size_t axis = parts[0]->rank; fits && axis--;) {
        size_t cells = 1;
        while (cells * stride < count && start_of(entries[cells * stride], axis) >
                                             start_of(entries[(cells - 1) * stride], axis))
            cells++;
        pl_edges *edges = grid->along[axis] = pl_retain(pl_edges_new(b, cells));
        if (!edges)
            return;
        edges->at[0] = start_of(entries[0], axis);
        for (size_t cell = 0; cell < cells; cell++)
            edges->at[cell + 1] = edges->at[cell] + parts[cell * stride]->shape[axis];
        for (size_t i = 0; i < count; i++) {
            const int64_t *at = edges->at + i / stride % cells;
            fits &= start_of(entries[i], axis) == at[0] && parts[i]->shape[axis] == at[1] - at[0];
        }
        stride *= cells;
    }
    if (!fits || stride != count)
        (void)pl_refuse(b, PLAIT_INVALID, "the parts of a node must tile a box");
}

/* A new node takes the identity of the one that it replaces, by which formulas name it. */
static pl_array *in_place_of(const pl_array *old, pl_array *made)
{
    made->value.hash = old->value.hash;
    return made;
}

static pl_array *given_node(pl_builder *b, const pl_array *like, plait_value *const *entries,
                            size_t count)
{
    static const pl_array_class class_ = {"given", fetch_given};
    pl_array **parts = pl_scratch(b, count, sizeof(void *));
    for (size_t i = 0; !b->status && i < count; i++) {
        parts[i] = pl_array_of(b, field(entries[i], 2));
        if (!pl_array_tile(parts[i]) || parts[i]->type != like->type ||
            parts[i]->rank != like->rank)
            return pl_refuse(b, PLAIT_TYPE, "a part is not in memory, or not like its node");
    }
    pl_array draft = pl_draft_like(&class_, like);
    given *detail = draft.detail = pl_own_new(b, sizeof *detail, destroy_given);
    if (!detail)
        return pl_stand_in();
    detail->parts = pl_retain(pl_own_list(b, parts, count));
    find_grid(b, entries, parts, count, &detail->grid);
    draft.grain = (pl_grid){0};
    draft.blocks = whole_blocks(like);
    draft.whole_axes = like->whole_axes;
    return in_place_of(like, pl_array_new(b, &draft, NULL, 0, NULL, 0));
}

/* Running */

/* Each of the plan's nodes, resting on what is given. */
static pl_array **with_given(pl_builder *b, const plan *whole, const plait_value *entries)
{
    pl_array **nodes = pl_scratch(b, whole->count, sizeof(void *));
    for (size_t first = 0, end; !b->status && first < entries->count; first = end) {
        size_t node = node_of(entries->items[first]);
        for (end = first; end < entries->count && node_of(entries->items[end]) == node;)
            end++;
        if (node < whole->count)
            nodes[node] =
                given_node(b, whole->steps[node].slot.array, entries->items + first, end - first);
    }
    for (size_t node = 0; !b->status && node < whole->count; node++) {
        const pl_slot *slot = &whole->steps[node].slot;
        if (nodes[node])
            continue;
        size_t count = slot->array->inputs->count;
        pl_array **inputs = pl_scratch(b, count, sizeof(void *));
        bool changed = false;
        for (size_t i = 0; inputs && i < count; i++) {
            inputs[i] = nodes[slot->inputs[i]->number];
            changed |= inputs[i] != slot->inputs[i]->array;
        }
        nodes[node] = !changed ? (pl_array *)slot->array
                               : in_place_of(slot->array,
                                             pl_array_new(b, slot->array, inputs, count, NULL, 0));
    }
    return nodes;
}

static pl_array *box_of(pl_builder *b, pl_array *array, const plait_value *entry)
{
    for (size_t axis = 0; !b->status && axis < array->rank; axis++) {
        int64_t start = start_of(entry, axis),
                count = plait_value_int(field(field(entry, 2), axis));
        if (start < 0 || count < 0 || count > array->shape[axis] - start)
            return pl_refuse(b, PLAIT_RANGE, "a part lies outside %s", PL_SHAPE(array));
        if (count < array->shape[axis])
            array = pl_slice(b, array, axis, start, start + count);
    }
    return array;
}

static plait_value *fragment(pl_builder *b, const plait_value *args)
{
    size_t count;
    pl_array **arrays = pl_arrays_arg(b, args, "arrays", &count);
    const plait_value *outputs = plait_value_find(args, "outputs");
    const plait_value *entries = plait_value_find(args, "given");
    if (!pl_is_sequence(outputs) || !pl_is_sequence(entries))
        return &pl_refuse(b, PLAIT_TYPE, "'outputs' and 'given' must be lists")->value;
    PL_ARRAY_PLAN(whole, b->run, b->err);
    if (b->status || !pl_ok(b, pl_array_plan_make(&whole, arrays, count, b->err)) ||
        !pl_same(fingerprint(b, &whole), plait_value_find(args, "fingerprint")))
        return &pl_none;
    pl_array **nodes = with_given(b, &whole, entries);
    pl_array **parts = pl_scratch(b, outputs->count, sizeof(void *));
    for (size_t i = 0; !b->status && i < outputs->count; i++) {
        size_t node = node_of(outputs->items[i]);
        parts[i] = node < whole.count ? box_of(b, nodes[node], outputs->items[i])
                                      : pl_refuse(b, PLAIT_RANGE, "the plan has no node %zu", node);
    }
    pl_arrays_evaluate(b, parts, outputs->count, false);
    return pl_own_list(b, parts, outputs->count);
}

const pl_array_method pl_array_fragment_methods[] = {
    {"fragments", "arrays! threads", NULL,
     "How several processes can compute arrays. A part is a node's number, a start and a shape. "
     "Each fragment has the parts that are its `outputs`, and `intakes`: a fragment, one of its "
     "outputs, and a part of that. The first fragment takes the nodes that are the `results`.",
     fragments},
    {"fragment", "arrays! fingerprint! outputs! given!", NULL,
     "Computes `outputs`, `given` each intake as a part with its elements in place of its shape; "
     "none if the plan here differs from the one that gave `fingerprint`.",
     fragment},
    {0},
};
