/* Running a program's steps over a batch, which stays encoded where it can. */
#include "expr/steps.h"
#include "kernel/dense.h"
#include "kernel/mask.h"

/* What a step gave for the entries of a dictionary, kept for as long as batches share them. */
typedef struct entry_cache {
    const pl_vec *operands[PL_MAX_OPERANDS]; /* retained, so that their addresses stay theirs */
    pl_vec *result;
    size_t rows_seen;
    bool failed; /* an entry raised, though perhaps no row uses it */
} entry_cache;

/* One worker's state for one step. */
typedef struct slot {
    pl_vec *value; /* in this batch; NULL for a literal, and once nothing needs it */
    pl_vec *flat;  /* a dictionary's rows, once something has needed them */
    entry_cache cache;
    pl_dense dense;
    void *local;
} slot;

/* Which entries of a dictionary pass a predicate. */
typedef struct verdicts {
    const pl_vec *entries; /* retained */
    uint8_t *passes;
    size_t passing;
    pl_code_run runs[PL_FEW_RUNS]; /* the same entries, unless `run_count` exceeds what fits */
    size_t run_count;
} verdicts;

struct pl_evaluator {
    pl_ref ref;
    pl_program *program;
    slot *slots;
    verdicts *verdicts; /* for each phase */
    pl_vec **outputs;

    /* The batch in hand. */
    size_t count;   /* rows that the slots hold */
    uint32_t *rows; /* where those are in the batch, if `narrowed` */
    bool narrowed;
    bool points;      /* nothing but a copy follows, so taking rows only points at them */
    size_t passing;   /* how many of them have passed every predicate so far */
    uint8_t *mask;    /* which, if not all */
    uint8_t *scratch; /* as long as `mask` */
    uint32_t *kept;
};

static void clear_slot(slot *slot)
{
    if (slot->value) {
        PL_REPLACE(&slot->value, NULL);
        PL_REPLACE(&slot->flat, NULL);
    }
}

static void destroy(void *object)
{
    pl_evaluator *self = object;
    for (size_t i = 0; self->slots && i < self->program->steps.count; i++) {
        pl_release_each(self->slots[i].cache.operands, PL_MAX_OPERANDS);
        pl_release(self->slots[i].cache.result);
        pl_release(self->slots[i].dense.entries);
        pl_release(self->slots[i].local);
    }
    for (size_t i = 0; self->verdicts && i < self->program->phases.count; i++) {
        pl_release(self->verdicts[i].entries);
        pl_free(self->verdicts[i].passes);
    }
    const void *blocks[] = {self->slots, self->verdicts, self->outputs, self->rows,
                            self->mask,  self->scratch,  self->kept};
    for (size_t i = 0; i < PL_COUNT(blocks); i++)
        pl_free(blocks[i]);
    pl_release(self->program);
}

plait_status pl_evaluator_new(const pl_program *program, pl_evaluator **out, plait_error *err)
{
    PL_AUTO pl_evaluator *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy, err));
    self->program = pl_retain(program);
    PL_TRY(PL_NEW(&self->slots, program->steps.count + 1, err));
    PL_TRY(PL_NEW(&self->verdicts, program->phases.count, err));
    PL_TRY(PL_NEW(&self->outputs, program->outputs.count + 1, err));
    *out = PL_MOVE(self);
    return PLAIT_OK;
}

/* Computing steps */

/* Leaves the cache's result NULL where the rows had better be computed instead. */
static plait_status run_on_entries(entry_cache *cache, const pl_operands *in, size_t rows,
                                   plait_error *err)
{
    enum { ENTRIES_PER_ROW = 4, FEW_ENTRIES = 64 };
    if (memcmp(cache->operands, in->args, sizeof in->args) != 0) {
        for (size_t i = 0; i < PL_MAX_OPERANDS; i++)
            PL_REPLACE(&cache->operands[i], pl_retain(in->args[i]));
        PL_REPLACE(&cache->result, NULL);
        cache->rows_seen = 0;
        cache->failed = false;
    }
    cache->rows_seen += rows;
    if (cache->result || cache->failed ||
        in->rows > ENTRIES_PER_ROW * cache->rows_seen + FEW_ENTRIES)
        return PLAIT_OK;
    plait_error own;
    plait_status status = pl_function_run(in, &cache->result, &own);
    cache->failed = status != PLAIT_OK && status != PLAIT_NOMEM;
    return status == PLAIT_NOMEM ? pl_fail(err, status, "%s", own.message) : PLAIT_OK;
}

/* Text is costly to make and to group by, so it is made from a dictionary of the operand's values
 * where those are few: months, say, or categories. Leaves the result NULL otherwise. */
static plait_status run_on_range(const pl_step *step, const pl_vec *operand, slot *result,
                                 plait_error *err)
{
    if (!pl_is_textual(step->expr->type) || !pl_dense_applies(operand->type))
        return PLAIT_OK;
    PL_AUTO pl_vec *coded = NULL;
    PL_TRY(pl_dense_encode(&result->dense, operand, &coded, err));
    if (!coded)
        return PLAIT_OK;
    pl_operands in = {
        step->expr, coded->entries->length, {coded->entries}, step->prepared, &result->local};
    PL_TRY(run_on_entries(&result->cache, &in, in.rows, err));
    return result->cache.result
               ? pl_vec_with_entries(coded, result->cache.result, &result->value, err)
               : PLAIT_OK;
}

static plait_status run_call(pl_evaluator *self, const pl_step *step, slot *result,
                             plait_error *err)
{
    pl_operands in = {step->expr, 1, .prepared = step->prepared, .local = &result->local};
    const pl_vec *coded = NULL; /* a dictionary among the operands */
    bool by_row = false;
    for (size_t i = 0; i < step->arg_count; i++) {
        const pl_vec *arg = self->slots[step->args[i]].value;
        if (!arg) {
            in.args[i] = self->program->steps.at[step->args[i]].expr->literal;
            continue;
        }
        in.args[i] = arg->encoding == PL_FLAT ? arg : arg->entries;
        by_row |= arg->encoding == PL_FLAT;
        if (arg->encoding == PL_DICTIONARY) {
            by_row |= coded && (coded->codes != arg->codes || in.rows != arg->entries->length);
            coded = arg;
            in.rows = arg->entries->length;
        }
    }

    if (by_row && step->arg_count == 1) {
        PL_TRY(run_on_range(step, in.args[0], result, err));
        if (result->value)
            return PLAIT_OK;
    } else if (!by_row) {
        PL_TRY(run_on_entries(&result->cache, &in, self->count, err));
        if (result->cache.result)
            return coded ? pl_vec_with_entries(coded, result->cache.result, &result->value, err)
                         : pl_vec_constant(result->cache.result, self->count, &result->value, err);
    }
    for (size_t i = 0; coded && i < step->arg_count; i++) {
        slot *arg = &self->slots[step->args[i]];
        if (!arg->value || arg->value->encoding != PL_DICTIONARY)
            continue;
        if (!arg->flat)
            PL_TRY(pl_vec_flatten(arg->value, &arg->flat, err));
        in.args[i] = arg->flat;
    }
    in.rows = by_row || coded ? self->count : 1;
    if (in.rows == self->count)
        return pl_function_run(&in, &result->value, err);
    PL_AUTO pl_vec *one_row = NULL;
    PL_TRY(pl_function_run(&in, &one_row, err));
    return pl_vec_constant(one_row, self->count, &result->value, err);
}

static plait_status run_phase(pl_evaluator *self, size_t phase, pl_loader *from, plait_error *err)
{
    const pl_step *steps = self->program->steps.at;
    const pl_phase *phases = self->program->phases.at;
    for (size_t number = phase ? phases[phase - 1].end : 0; number < phases[phase].end; number++) {
        const pl_step *step = &steps[number];
        slot *result = &self->slots[number];
        if (step->input != PL_NO_INPUT) {
            PL_TRY(from->load(from, step->input, self->narrowed ? self->rows : NULL, self->count,
                              &result->value, err));
            assert(result->value->length == self->count);
            assert(pl_same(result->value->type, step->expr->type));
        } else if (step->arg_count) {
            PL_TRY(run_call(self, step, result, err));
        }
        /* Freed at once, a buffer is still in the cache when the next step takes it. */
        for (size_t i = 0; i < step->arg_count; i++) {
            const pl_step *arg = &steps[step->args[i]];
            if (arg->last_user == number && arg->last_phase == phase && !arg->is_result)
                clear_slot(&self->slots[step->args[i]]);
        }
    }
    return PLAIT_OK;
}

/* Filtering */

/* Writes 1 for each element of the flat `truths` that is true and not missing. */
static void write_passes(const pl_vec *truths, uint8_t *out)
{
    memcpy(out, truths->data, truths->length);
    if (truths->valid)
        pl_masks->keep(truths->length, out, truths->valid);
}

static plait_status judge_entries(verdicts *known, const pl_vec *entries, plait_error *err)
{
    if (known->entries == entries)
        return PLAIT_OK;
    PL_TRY(PL_RESERVE(&known->passes, entries->length + 1, err));
    write_passes(entries, known->passes);
    known->passing = pl_masks->count(entries->length, known->passes);
    known->run_count = 0;
    const uint8_t *end = known->passes + entries->length;
    known->passes[entries->length] = 0;
    for (const uint8_t *at = known->passes; (at = memchr(at, 1, (size_t)(end - at)));) {
        if (++known->run_count > PL_FEW_RUNS)
            break;
        pl_code_run run = {(uint32_t)(at - known->passes), (uint32_t)strlen((const char *)at)};
        known->runs[known->run_count - 1] = run;
        at += run.count;
    }
    PL_REPLACE(&known->entries, pl_retain(entries));
    return PLAIT_OK;
}

/* Takes the rows that fail the phase's predicate out of `mask` and `passing`. */
static plait_status apply_predicate(pl_evaluator *self, size_t phase, plait_error *err)
{
    size_t number = self->program->phases.at[phase].result;
    const pl_step *step = &self->program->steps.at[number];
    const pl_vec *truths = self->slots[number].value;
    bool first = self->passing == self->count;
    uint8_t *passes = first ? self->mask : self->scratch;
    if (truths && truths->encoding == PL_FLAT) {
        write_passes(truths, passes);
    } else {
        verdicts *known = &self->verdicts[phase];
        PL_TRY(judge_entries(known, truths ? truths->entries : step->expr->literal, err));
        if (known->passing == 0)
            self->passing = 0;
        if (!truths || known->passing == 0 || known->passing == known->entries->length)
            return PLAIT_OK;
        if (known->run_count <= PL_FEW_RUNS)
            pl_masks->in_runs(self->count, truths->codes, known->runs, known->run_count, passes);
        else
            pl_masks->look_up(self->count, truths->codes, known->passes, passes);
    }
    if (!first)
        pl_masks->keep(self->count, self->mask, passes);
    self->passing = pl_masks->count(self->count, self->mask);
    return PLAIT_OK;
}

/* Moving rows costs more than a simple test of them does, so while many rows pass, the next
 * predicate sees those that failed as well, provided that they cannot make it raise. */
static bool must_narrow(const pl_evaluator *self, size_t next_phase)
{
    const pl_phase *next = &self->program->phases.at[next_phase];
    if (self->passing == self->count)
        return false;
    return next_phase == self->program->phases.count - 1 || next->can_fail ||
           self->passing * (next->loads ? 3 : 16) < self->count;
}

/* Few rows are taken at once, so that they do not keep all the others in memory. */
static plait_status take(const pl_evaluator *self, const pl_vec *vec, const uint32_t *rows,
                         size_t count, pl_vec **out, plait_error *err)
{
    if (!self->points || vec->encoding != PL_FLAT || vec->valid || vec->type->width != 8 ||
        !pl_is_numeric(vec->type) || count < vec->length / 4)
        return pl_vec_take(vec, rows, count, out, err);
    PL_TRY(pl_vec_dictionary(vec, count, out, err));
    memcpy((*out)->codes, rows, count * sizeof *rows);
    return PLAIT_OK;
}

static bool outputs_are_loaded(const pl_program *program)
{
    for (size_t i = 0; i < program->outputs.count; i++)
        if (program->steps.at[program->outputs.at[i]].input == PL_NO_INPUT)
            return false;
    return true;
}

/* Keeps the rows of `mask` in the slots before `end`. */
static plait_status narrow(pl_evaluator *self, size_t end, plait_error *err)
{
    uint32_t *kept = self->narrowed ? self->kept : self->rows;
    size_t count = pl_mask_to_rows(self->mask, self->count, kept);
    for (size_t i = 0; self->narrowed && i < count; i++)
        self->rows[i] = self->rows[kept[i]];
    self->narrowed = true;
    self->count = count;
    for (size_t i = 0; i < end; i++) {
        slot *live = &self->slots[i];
        if (!live->value)
            continue;
        pl_vec *taken;
        PL_TRY(take(self, live->value, kept, count, &taken, err));
        clear_slot(live);
        live->value = taken;
    }
    return PLAIT_OK;
}

static plait_status filter(pl_evaluator *self, pl_loader *from, const pl_consumer *to,
                           plait_error *err)
{
    const pl_program *program = self->program;
    PL_TRY(PL_RESERVE(&self->mask, self->count, err));
    PL_TRY(PL_RESERVE(&self->scratch, self->count, err));
    PL_TRY(PL_RESERVE(&self->rows, self->count, err));
    PL_TRY(PL_RESERVE(&self->kept, self->count, err));
    for (size_t phase = 0; phase + 1 < program->phases.count; phase++) {
        const pl_phase *done = &program->phases.at[phase];
        PL_TRY(run_phase(self, phase, from, err));
        PL_TRY(apply_predicate(self, phase, err));
        if (!self->passing)
            break;
        if (program->steps.at[done->result].last_phase == phase)
            clear_slot(&self->slots[done->result]);
        bool last = phase + 2 == program->phases.count;
        self->points = last && to->only_copies && outputs_are_loaded(program);
        if (last && !program->outputs.count)
            self->count = self->passing; /* only their number is wanted */
        else if (must_narrow(self, phase + 1))
            PL_TRY(narrow(self, done->end, err));
    }
    return PLAIT_OK;
}

static plait_status run_batch(pl_evaluator *self, pl_loader *from, pl_consumer *to,
                              plait_error *err)
{
    const pl_program *program = self->program;
    if (pl_program_filters(program))
        PL_TRY(filter(self, from, to, err));
    if (!self->passing)
        return PLAIT_OK;
    PL_TRY(run_phase(self, program->phases.count - 1, from, err));
    for (size_t i = 0; i < program->outputs.count; i++) {
        size_t number = program->outputs.at[i];
        slot *output = &self->slots[number];
        if (!output->value)
            PL_TRY(pl_vec_constant(program->steps.at[number].expr->literal, self->count,
                                   &output->value, err));
        self->outputs[i] = output->value;
    }
    return to->take(to, &(pl_batch){self->count, program->outputs.count, self->outputs}, err);
}

plait_status pl_evaluate(pl_evaluator *evaluator, size_t rows, pl_loader *from, pl_consumer *to,
                         plait_error *err)
{
    if (!rows)
        return PLAIT_OK;
    evaluator->count = evaluator->passing = rows;
    evaluator->narrowed = evaluator->points = false;
    plait_status status = run_batch(evaluator, from, to, err);
    for (size_t i = 0; i < evaluator->program->steps.count; i++)
        clear_slot(&evaluator->slots[i]);
    return status;
}

/* As a stage of a stream */

typedef struct batch_loader {
    pl_loader loader;
    const pl_batch *batch;
    const pl_evaluator *evaluator;
} batch_loader;

static plait_status load_from_batch(pl_loader *self, size_t input, const uint32_t *rows,
                                    size_t count, pl_vec **out, plait_error *err)
{
    const batch_loader *from = (batch_loader *)self;
    const pl_vec *column = from->batch->columns[input];
    if (rows)
        return take(from->evaluator, column, rows, count, out, err);
    *out = pl_retain(column);
    return PLAIT_OK;
}

static plait_status open_stage(void *program, void **local, plait_error *err)
{
    return pl_evaluator_new(program, (pl_evaluator **)local, err);
}

static plait_status apply_stage(void *program, void *evaluator, size_t morsel,
                                const pl_batch *batch, pl_consumer *to, plait_error *err)
{
    batch_loader from = {{load_from_batch}, batch, evaluator};
    return pl_evaluate(evaluator, batch->rows, &from.loader, to, err);
}

plait_status pl_stream_evaluate(const pl_stream *input, const pl_program *program, pl_stream **out,
                                plait_error *err)
{
    static const pl_stage stage = {open_stage, apply_stage};
    return pl_stream_through(input, &stage, program, program->types, out, err);
}
