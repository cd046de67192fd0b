#include "array/plan.h"

#include "exchange/page.h"
#include "plan/outline.h"

/* A fetch may recurse this deep, and fan out into this many others, before a node is staged. */
enum { DEEPEST = 24, COSTLIEST = 48 };

void pl_array_plan_forget(plan *self, step *step)
{
    pl_cache_forget(self->cache, &step->slot);
    PL_REPLACE(&step->slot.whole.owner, NULL);
    PL_REPLACE(&step->slot.shared, NULL);
    pl_meter_finish(step->slot.meter);
    for (size_t i = 0; i < self->worker_count; i++)
        PL_REPLACE(&self->workers[i].locals[step->slot.number], NULL);
}

void pl_array_plan_drop(plan *self)
{
    for (size_t i = 0; i < self->count; i++) {
        pl_array_plan_forget(self, &self->steps[i]);
        pl_release(self->steps[i].target.owner);
        pl_release(self->steps[i].slot.meter);
    }
    pl_release(self->cache);
    pl_set_drop(&self->arrays);
    pl_builder_drop(&self->builder);
}

static plait_status collect(plan *self, pl_array *const *results, size_t count, plait_error *err)
{
    typedef struct visit {
        const pl_array *array;
        size_t next;
    } visit;
    PL_AUTO_FREE PL_ARRAY(visit) stack = {0};
    for (size_t i = count; i--;)
        PL_TRY(PL_PUSH(&stack, (visit){results[i]}, err));
    while (stack.count) {
        visit *top = &stack.at[stack.count - 1];
        if (top->next == top->array->inputs->count) {
            PL_TRY(pl_set_add(&self->arrays, top->array, NULL, err));
            stack.count--;
            continue;
        }
        const pl_array *input = pl_array_input(top->array, top->next++);
        if (pl_set_find(&self->arrays, input) == SIZE_MAX)
            PL_TRY(PL_PUSH(&stack, (visit){input}, err));
    }
    pl_builder *b = &self->builder;
    self->steps = pl_scratch(b, self->arrays.values.count, sizeof(step));
    for (; !b->status && self->count < self->arrays.values.count; self->count++) {
        const pl_array *array = (pl_array *)self->arrays.values.at[self->count];
        pl_slot **inputs = pl_scratch(b, array->inputs->count, sizeof(void *));
        for (size_t i = 0; inputs && i < array->inputs->count; i++)
            inputs[i] = &self->steps[pl_set_find(&self->arrays, pl_array_input(array, i))].slot;
        self->steps[self->count].slot = (pl_slot){array, self->count, inputs};
    }
    return b->status;
}

double pl_box_volume(size_t rank, const pl_box *box)
{
    double size = 1;
    for (size_t axis = 0; axis < rank; axis++)
        size *= (double)PL_MAX(box->count[axis], 0);
    return size;
}

static double demanded_bytes(const step *step)
{
    const pl_array *array = step->slot.array;
    return pl_box_volume(array->rank, &step->slot.demand.box) * (double)array->type->width;
}

void pl_demand_join(size_t rank, pl_demand *demand, const pl_demand *more)
{
    double before = pl_box_volume(rank, &demand->box), added = pl_box_volume(rank, &more->box);
    double reads = demand->reads * before + more->reads * added;
    double one = (1 - demand->skipped) * before, other = (1 - more->skipped) * added;
    /* Selections are taken to be apart, but winter's climatology reads the days of its anomalies.
     */
    demand->echoes |= more->echoes;
    double used = demand->echoes ? PL_MAX(one, other) : one + other;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t end = PL_MAX(demand->box.start[axis] + demand->box.count[axis],
                             more->box.start[axis] + more->box.count[axis]);
        demand->box.start[axis] = PL_MIN(demand->box.start[axis], more->box.start[axis]);
        demand->box.count[axis] = end - demand->box.start[axis];
    }
    demand->reads = PL_MIN(reads / pl_box_volume(rank, &demand->box), PL_COUNTLESS_READS);
    demand->skipped = PL_MAX(1 - used / pl_box_volume(rank, &demand->box), 0);
    demand->scattered |= more->scattered;
}

static void add_demand(step *step, const pl_demand *more)
{
    size_t rank = step->slot.array->rank;
    if (pl_box_volume(rank, &more->box) == 0)
        return;
    step->readers++;
    if (step->needed)
        pl_demand_join(rank, &step->slot.demand, more);
    else
        step->slot.demand = *more;
    step->needed = true;
}

void pl_demand_widen(const pl_array *array, pl_axes axes, pl_demand *demand)
{
    pl_box *box = &demand->box;
    for (size_t axis = 0; axis < array->rank; axis++) {
        const pl_edges *edges = array->blocks.along[axis];
        if (!(axes & PL_AXIS(axis)))
            continue;
        int64_t count = box->count[axis], last = box->start[axis] + count - 1;
        box->start[axis] = edges ? edges->at[pl_edges_find(edges, box->start[axis])] : 0;
        box->count[axis] =
            (edges ? edges->at[pl_edges_find(edges, last) + 1] : array->shape[axis]) -
            box->start[axis];
        demand->reads *= (double)count / (double)box->count[axis];
    }
}

static bool is_small(const step *step)
{
    return demanded_bytes(step) <= (double)PL_MIN(PL_STAGE_BYTES, pl_working_memory() / 4);
}

/* As is the climatology beneath winter's anomalies. Its blocks are then made only when read. */
static bool is_mostly_skipped(const step *step)
{
    enum { MANY_BLOCKS = 32 };
    const pl_array *array = step->slot.array;
    pl_cells cells;
    pl_cells_of(array->rank, &array->blocks, &step->slot.demand.box, array->order, &cells);
    return step->slot.demand.skipped > 0.5 && cells.total >= MANY_BLOCKS;
}

/* As a median over time reads files that have a chunk for each day. `all` is what `reader` wants of
 * that input. */
static bool crosses_grain(const step *reader, size_t input, const pl_demand *all)
{
    enum { MANY_CELLS = 64 };
    const pl_array *array = reader->slot.array, *from = pl_array_input(array, input);
    if (!array->class_->in_blocks || !array->class_->demand || !from->rests_on_blocks ||
        all->reads < 0.99)
        return false;
    pl_cells blocks, cells, touched;
    pl_cells_of(array->rank, &array->blocks, &reader->slot.demand.box, array->order, &blocks);
    pl_cells_of(from->rank, &from->grain, &all->box, from->order, &cells);
    if (blocks.total < 4 || cells.total < MANY_CELLS)
        return false;
    pl_region first;
    pl_demand one = {.reads = 1};
    pl_cells_region(&blocks, 0, &first);
    pl_box_of_region(&first, &one.box);
    if (!pl_region_size(&first))
        return false;
    array->class_->demand(array, input, &one);
    pl_cells_of(from->rank, &from->grain, &one.box, from->order, &touched);
    return one.reads >= 0.99 && touched.total > cells.total / 2;
}

static keeping choose_keeping(const step *step)
{
    const pl_array *array = step->slot.array;
    double reads = step->slot.demand.reads;
    /* The cache would hold all of a crossed node too, and be asked for each cell by each block. */
    if (step->is_result ||
        (step->is_crossed && demanded_bytes(step) <= (double)pl_working_memory() / 2))
        return PL_STAGED;
    if (!array->class_->in_blocks)
        return array->class_->computes && reads >= 8 && is_small(step) ? PL_STAGED : PL_FUSED;
    /* The caller's functions run only for the blocks that are read. */
    bool wanted = array->class_->computes || (array->blocking && reads >= 0.99);
    if (wanted && is_small(step) && !is_mostly_skipped(step))
        return PL_STAGED;
    return array->class_->computes && reads >= PL_COUNTLESS_READS ? PL_FILLED : PL_CACHED;
}

static void spread_demand(plan *self)
{
    for (step *step = self->steps + self->count; step-- > self->steps;) {
        const pl_array *array = step->slot.array;
        if (!step->needed)
            continue;
        pl_demand_widen(array, array->whole_axes, &step->slot.demand);
        step->keeping = choose_keeping(step);
        step->slot.keeps_all = array->class_->computes && is_small(step);
        for (size_t i = 0; i < array->inputs->count; i++) {
            pl_demand demand = step->slot.demand;
            if (has_pass(step))
                demand = (pl_demand){demand.box, 1};
            else if (step->keeping == PL_CACHED)
                demand.reads = PL_MIN(demand.reads, 1 - demand.skipped);
            demand.echoes |= step->keeping == PL_CACHED && is_mostly_skipped(step);
            if (array->class_->demand)
                array->class_->demand(array, i, &demand);
            demand.skipped = PL_MAX(demand.skipped, 1 - demand.reads);
            step_of(step->slot.inputs[i])->is_crossed |= crosses_grain(step, i, &demand);
            add_demand(step_of(step->slot.inputs[i]), &demand);
        }
    }
}

static void measure(step *self)
{
    const pl_array *array = self->slot.array;
    self->blocking = array->blocking;
    for (size_t i = 0; i < array->inputs->count; i++) {
        const step *input = step_of(self->slot.inputs[i]);
        double cost = input->keeping == PL_FUSED ? input->cost : 1;
        self->cost = array->class_->alternates ? PL_MAX(self->cost, cost) : self->cost + cost;
        self->pass = PL_MAX(self->pass, input->pass + has_pass(input));
        if (!has_pass(input)) {
            self->depth = PL_MAX(self->depth, input->depth + 1);
            self->blocking |= input->blocking;
        }
    }
    self->cost = PL_MAX(self->cost, 1);
}

static plait_status schedule(plan *self)
{
    double *staged = pl_scratch(&self->builder, self->count, sizeof(double)); /* in each pass */
    for (step *step = self->steps; staged && step < self->steps + self->count; step++) {
        if (!step->needed)
            continue;
        measure(step);
        if (!has_pass(step) &&
            (step->depth > DEEPEST ||
             (step->keeping == PL_FUSED && step->readers > 1 && step->cost > COSTLIEST)))
            step->keeping = is_small(step) ? PL_STAGED : PL_FILLED;
        if (step->keeping == PL_STAGED && !step->is_result &&
            (staged[step->pass] += demanded_bytes(step)) > (double)pl_working_memory() / 2)
            step->keeping = PL_FILLED;
        self->passes = PL_MAX(self->passes, step->pass + 1);
    }
    for (step *reader = self->steps + self->count; reader-- > self->steps;) {
        size_t last = has_pass(reader) ? reader->pass : reader->last_pass;
        for (size_t i = 0; reader->needed && i < reader->slot.array->inputs->count; i++) {
            step *input = step_of(reader->slot.inputs[i]);
            input->last_pass = PL_MAX(input->last_pass, last);
        }
    }
    return self->builder.status;
}

static void link_siblings(plan *self)
{
    step *last = NULL;
    for (step *step = self->steps; step < self->steps + self->count; step++) {
        if (!step->needed || step->keeping != PL_CACHED || step->slot.array->inputs->count)
            continue;
        if (last && last->last_pass == step->last_pass && last->blocking == step->blocking)
            last->slot.sibling = &step->slot;
        last = step;
    }
}

plait_status pl_array_plan_make(plan *self, pl_array *const *results, size_t count,
                                plait_error *err)
{
    PL_TRY(collect(self, results, count, err));
    for (size_t i = 0; i < count; i++) {
        step *result = &self->steps[pl_set_find(&self->arrays, results[i])];
        pl_demand all = {.reads = 1};
        memcpy(all.box.count, results[i]->shape, sizeof all.box.count);
        result->is_result = true;
        add_demand(result, &all);
    }
    spread_demand(self);
    PL_TRY(schedule(self));
    link_siblings(self);
    return PLAIT_OK;
}

plait_status pl_array_plan_meter(plan *self, plait_error *err)
{
    for (step *step = self->steps; pl_metering() && step < self->steps + self->count; step++) {
        pl_slot *slot = &step->slot;
        if (!step->needed)
            continue;
        double made = pl_box_volume(slot->array->rank, &slot->demand.box);
        if (!has_pass(step))
            made *= step->keeping == PL_FUSED ? slot->demand.reads : PL_MIN(slot->demand.reads, 1);
        PL_TRY(pl_meter_new(slot->array->class_->name, made, &slot->meter, err));
        slot->meter->total = (uint64_t)slot->meter->weight;
    }
    return PLAIT_OK;
}

static plait_status outline_step(const step *step, pl_outline *outline, plait_error *err)
{
    const pl_slot *slot = &step->slot;
    const pl_array *array = slot->array;
    pl_bytes *out;
    pl_outline_line line = {.name = array->class_->name, .step = slot->number, slot->meter};
    PL_TRY(pl_outline_add(outline, line, &out, err));
    pl_bytes_printf(out, "%zu: %s", slot->number, array->class_->name);
    if (array->class_->describe)
        array->class_->describe(array, out);
    for (size_t i = 0, shown = 0; i < array->inputs->count; i++) {
        if (!step_of(slot->inputs[i])->needed)
            continue;
        pl_outline_edge edge = {slot->inputs[i]->number, slot->number};
        pl_bytes_printf(out, "%s%zu", shown++ ? ", " : " of ", edge.input);
        PL_TRY(PL_PUSH(&outline->edges, edge, err));
    }
    pl_bytes_printf(out, "; %s %s", array->type->name, PL_SHAPE(array));
    if (pl_box_volume(array->rank, &slot->demand.box) < (double)pl_array_size(array))
        pl_bytes_printf(out, "; only %s is read",
                        pl_shape_show(array->rank, slot->demand.box.count).text);
    if (has_pass(step))
        pl_bytes_printf(out, "; pass %zu", step->pass + 1);
    else
        pl_bytes_printf(out, "; %s", step->keeping == PL_FUSED ? "fused" : "in blocks");
    return PLAIT_OK;
}

plait_status pl_arrays_explain(pl_array *const *arrays, size_t count, const plait_value *args,
                               const pl_run *run, plait_value **out, plait_error *err)
{
    PL_OUTLINE(outline);
    PL_ARRAY_PLAN(self, run, err);
    PL_TRY(pl_outline_start(&outline, args, err));
    PL_TRY(pl_array_plan_make(&self, arrays, count, err));
    if (outline.watch)
        PL_TRY(pl_array_plan_run(&self, arrays, count, false, err));
    pl_outline_stop(&outline);
    for (const step *step = self.steps; step < self.steps + self.count; step++)
        if (step->needed)
            PL_TRY(outline_step(step, &outline, err));
    return pl_outline_finish(&outline, plait_pool_threads(run->pool), out, err);
}
