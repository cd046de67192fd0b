/* The table's columns leave as dictionary vectors whose codes are the matched rows. So nothing is
 * gathered for rows that a later step drops, and functions and groupings of them work on codes. */
#include "frame/join/probe.h"

#include "column/rows.h"

struct pl_prober {
    pl_ref ref;
    const pl_built *built;
    pl_finder finder;
    uint32_t *rows[2]; /* the rows being given, by side */
    uint32_t *ends;    /* of each probing row's matches */
    uint8_t *matched, *wanted;
    pl_vecs outputs;
};

static void destroy_built(void *self)
{
    pl_built *built = self;
    pl_release(built->join);
    pl_release(built->table);
    pl_free((void *)built->marks);
}

static bool gives_alone(const pl_join *join, pl_side side)
{
    return join->rules.rows & (pl_matched(side) | pl_unmatched(side));
}

static plait_status refuse_repeats(plait_error *err)
{
    return pl_fail(err, PLAIT_INVALID, "cannot reindex on an axis with duplicate labels");
}

plait_status pl_built_new(const pl_join *join, pl_side side, const plait_table *rows,
                          const pl_run *run, pl_built **out, plait_error *err)
{
    PL_AUTO pl_built *built = NULL;
    PL_TRY(PL_REF_NEW(&built, destroy_built, err));
    built->join = pl_retain(join);
    built->side = side;
    built->run = run;
    bool pairs = join->rules.rows & PL_PAIRS;
    pl_join_table_options options = {join->key_count, pairs, pairs && gives_alone(join, !side)};
    PL_TRY(pl_join_table_new(rows, options, run, &built->table, err));
    if (join->rules.unique_right && !built->table->unique)
        return refuse_repeats(err);
    if (gives_alone(join, side))
        PL_TRY(PL_NEW(&built->marks, built->table->id_count + 1, err));
    *out = PL_MOVE(built);
    return PLAIT_OK;
}

static void destroy_prober(void *self)
{
    pl_prober *prober = self;
    pl_finder_drop(&prober->finder);
    pl_free(prober->rows[PL_LEFT]);
    pl_free(prober->rows[PL_RIGHT]);
    pl_free(prober->ends);
    pl_free(prober->matched);
    pl_free(prober->wanted);
    pl_vecs_drop(&prober->outputs);
}

plait_status pl_prober_new(const pl_built *built, pl_prober **out, plait_error *err)
{
    PL_AUTO pl_prober *prober = NULL;
    PL_TRY(PL_REF_NEW(&prober, destroy_prober, err));
    prober->built = built;
    PL_TRY(pl_vecs_new(&prober->outputs, built->join->outputs.count, err));
    *out = PL_MOVE(prober);
    return PLAIT_OK;
}

static plait_status make_room(pl_prober *self, size_t rows, plait_error *err)
{
    PL_TRY(PL_RESERVE(&self->rows[PL_LEFT], rows + 1, err));
    PL_TRY(PL_RESERVE(&self->rows[PL_RIGHT], rows + 1, err));
    PL_TRY(PL_RESERVE(&self->ends, rows, err));
    PL_TRY(PL_RESERVE(&self->matched, rows, err));
    return PL_RESERVE(&self->wanted, rows, err);
}

/* Giving rows */

typedef struct picked {
    size_t count;
    pl_side side; /* that `columns` are of */
    pl_vec *const *columns;
    const uint32_t *rows;     /* in those; NULL for all */
    const uint32_t *partners; /* in the table; NULL for rows given alone */
    const uint8_t *matched;   /* for rows given alone, by their position in `columns` */
} picked;

static plait_status flag_matches(const picked *from, const plait_type *type, pl_vec **out,
                                 plait_error *err)
{
    PL_TRY(pl_vec_new(type, from->count, out, err));
    uint8_t *flags = (*out)->data;
    for (size_t i = 0; i < from->count; i++)
        flags[i] = from->matched[from->rows ? from->rows[i] : i];
    return PLAIT_OK;
}

static plait_status make_outputs(pl_prober *self, const picked *from, plait_error *err)
{
    const pl_join *join = self->built->join;
    const pl_vec *coded = NULL;
    for (size_t i = 0; i < join->outputs.count; i++) {
        const size_t *column = join->outputs.at[i].from;
        const plait_type *type = (plait_type *)join->types.at[i];
        pl_vec **out = &self->outputs.at[i];
        if (column[from->side] != PL_NO_COLUMN) {
            PL_TRY(
                pl_vec_take(from->columns[column[from->side]], from->rows, from->count, out, err));
        } else if (column[!from->side] == PL_NO_COLUMN) {
            PL_TRY(flag_matches(from, type, out, err));
        } else if (!from->partners) {
            PL_TRY(pl_vec_nulls(type, from->count, out, err));
        } else if (coded) {
            const pl_vec *entries = self->built->table->columns.at[column[!from->side]];
            PL_TRY(pl_vec_with_entries(coded, entries, out, err));
        } else {
            const pl_vec *entries = self->built->table->columns.at[column[!from->side]];
            PL_TRY(pl_vec_dictionary(entries, from->count, out, err));
            memcpy((*out)->codes, from->partners, from->count * sizeof(uint32_t));
            coded = *out;
        }
    }
    return PLAIT_OK;
}

static plait_status give(pl_prober *self, const picked *from, pl_consumer *to, plait_error *err)
{
    if (!from->count)
        return PLAIT_OK;
    plait_status status = make_outputs(self, from, err);
    if (status == PLAIT_OK)
        status = to->take(to, &(pl_batch){from->count, self->outputs.count, self->outputs.at}, err);
    pl_release_each(self->outputs.at, self->outputs.count);
    return status;
}

static plait_status give_alone(pl_prober *self, pl_side side, const pl_batch *batch,
                               const uint8_t *matched, pl_consumer *to, plait_error *err)
{
    unsigned rules = self->built->join->rules.rows;
    uint8_t if_matched = !!(rules & pl_matched(side)), if_not = !!(rules & pl_unmatched(side));
    uint8_t *wanted = self->wanted;
    for (size_t i = 0, rows = batch->rows; i < rows; i++)
        wanted[i] = matched[i] ? if_matched : if_not;
    size_t count = pl_mask_to_rows(wanted, batch->rows, self->rows[side]);
    picked rows = {count, side, batch->columns, count < batch->rows ? self->rows[side] : NULL,
                   .matched = matched};
    return give(self, &rows, to, err);
}

plait_status pl_give_probed_alone(pl_prober *prober, const pl_batch *batch, const uint8_t *seen,
                                  pl_consumer *to, plait_error *err)
{
    PL_TRY(make_room(prober, batch->rows, err));
    return give_alone(prober, !prober->built->side, batch, seen, to, err);
}

plait_status pl_give_built_alone(pl_prober *prober, size_t first, size_t end, pl_consumer *to,
                                 plait_error *err)
{
    const pl_built *built = prober->built;
    const pl_join_table *table = built->table;
    PL_VECS(slices);
    PL_TRY(pl_vecs_new(&slices, table->columns.count, err));
    for (size_t rows; built->marks && first < end; first += rows) {
        rows = PL_MIN(end - first, built->run->batch_rows);
        PL_TRY(make_room(prober, rows, err));
        for (size_t i = 0; i < rows; i++) {
            size_t id = table->ids ? table->ids[first + i] : first + i;
            prober->matched[i] = atomic_load_explicit(&built->marks[id], memory_order_relaxed);
        }
        for (size_t i = 0; i < slices.count; i++)
            PL_TRY(pl_vec_slice(table->columns.at[i], first, rows, &slices.at[i], err));
        PL_TRY(give_alone(prober, built->side, &(pl_batch){rows, slices.count, slices.at},
                          prober->matched, to, err));
        pl_release_each(slices.at, slices.count);
    }
    return PLAIT_OK;
}

/* Probing */

static plait_status pair_with_one(pl_prober *self, const pl_batch *batch, bool keeps_unmatched,
                                  pl_consumer *to, plait_error *err)
{
    const pl_join_table *table = self->built->table;
    pl_side side = !self->built->side;
    uint32_t *ids = self->finder.ids, *partners = self->rows[!side];
    picked pairs = {batch->rows, side, batch->columns, NULL, ids};
    bool complete = PL_DISPATCH(pl_note_found)(ids, batch->rows, self->matched) == batch->rows;
    if (!complete && keeps_unmatched) {
        uint32_t padding = (uint32_t)table->rows;
        for (size_t i = 0, rows = pairs.count; i < rows; i++)
            ids[i] = PL_MIN(ids[i], padding);
        if (table->order) {
            PL_DISPATCH(pl_gather)(sizeof *ids, table->order, ids, pairs.count, partners);
            pairs.partners = partners;
        }
        return give(self, &pairs, to, err);
    }
    if (!complete) {
        pairs.count = pl_mask_to_rows(self->matched, batch->rows, self->rows[side]);
        PL_DISPATCH(pl_gather)(sizeof *ids, ids, self->rows[side], pairs.count, partners);
        pairs.rows = self->rows[side];
        pairs.partners = partners;
    }
    if (table->order) {
        uint32_t *spare = complete ? partners : ids;
        PL_DISPATCH(pl_gather)(sizeof *ids, table->order, pairs.partners, pairs.count, spare);
        pairs.partners = spare;
    }
    return give(self, &pairs, to, err);
}

static plait_status pair_with_many(pl_prober *self, const pl_batch *batch, bool keeps_unmatched,
                                   pl_consumer *to, plait_error *err)
{
    enum { AT_ONCE = 8, AHEAD = 16 };
    const pl_join_table *table = self->built->table;
    const pl_run *run = self->built->run;
    pl_side side = !self->built->side;
    uint32_t *rows = self->rows[side], *partners = self->rows[!side], *ids = self->finder.ids;
    const uint32_t *order = table->order, *starts = table->starts;
    uint32_t *ends = self->ends, none = (uint32_t)table->id_count;
    size_t count = 0, most = run->batch_rows, last = batch->rows - 1;
    /* Ids give way to where their rows start. Those of no key are the padding row, or nothing. */
    for (size_t row = 0; row <= last; row++) {
        __builtin_prefetch(starts + PL_MIN(ids[PL_MIN(row + AHEAD, last)], none));
        uint32_t id = PL_MIN(ids[row], none);
        ends[row] = starts[id + 1] + ((id == none) & keeps_unmatched);
        ids[row] = starts[id];
    }
    for (size_t row = 0; row <= last; row++) {
        __builtin_prefetch(order + ids[PL_MIN(row + AHEAD, last)]);
        size_t next = ids[row], end = ends[row];
        do { /* it writes more than it keeps, so that a few matches take no branch */
            size_t taken = PL_MIN(PL_MIN(end - next, (size_t)AT_ONCE), most - count);
            memcpy(partners + count, order + next, AT_ONCE * sizeof *order);
            for (size_t i = 0; i < AT_ONCE; i++)
                rows[count + i] = (uint32_t)row;
            next += taken, count += taken;
            if (count < most)
                continue;
            PL_TRY(pl_run_check(run, err));
            PL_TRY(give(self, &(picked){count, side, batch->columns, rows, partners}, to, err));
            count = 0;
        } while (next < end);
    }
    return give(self, &(picked){count, side, batch->columns, rows, partners}, to, err);
}

static void mark(const pl_built *built, const uint32_t *ids, size_t count)
{
    _Atomic uint8_t *marks = built->marks;
    uint32_t spare = (uint32_t)built->table->id_count;
    for (size_t i = 0; i < count; i++) {
        _Atomic uint8_t *own = &marks[PL_MIN(ids[i], spare)];
        /* Reading first keeps the line shared between cores. */
        if (!atomic_load_explicit(own, memory_order_relaxed))
            atomic_store_explicit(own, 1, memory_order_relaxed);
    }
}

plait_status pl_probe(pl_prober *prober, const pl_batch *batch, uint8_t *seen, pl_consumer *to,
                      plait_error *err)
{
    const pl_built *built = prober->built;
    PL_TRY(make_room(prober, PL_MAX(batch->rows, built->run->batch_rows), err));
    PL_TRY(pl_join_table_find(built->table, batch->columns, batch->rows, &prober->finder, err));
    const uint32_t *ids = prober->finder.ids;
    if (built->marks)
        mark(built, ids, batch->rows);
    bool seen_twice = false;
    for (size_t i = 0; seen && i < batch->rows; i++) {
        seen_twice |= seen[i] & (ids[i] != PL_NO_ROW);
        seen[i] |= ids[i] != PL_NO_ROW;
    }
    if (seen_twice && built->join->rules.unique_right)
        return refuse_repeats(err);
    bool alone = !seen && gives_alone(built->join, !built->side);
    if (built->join->rules.rows & PL_PAIRS)
        return (built->table->unique ? pair_with_one : pair_with_many)(prober, batch, alone, to,
                                                                       err);
    if (!alone)
        return PLAIT_OK;
    PL_DISPATCH(pl_note_found)(ids, batch->rows, prober->matched);
    return give_alone(prober, !built->side, batch, prober->matched, to, err);
}
