#include "exchange/grouper.h"

#include "exchange/grouper_loops.h"
#include "exchange/numbers.h"

enum {
    MEMO_BITS = 20,
    /* Clearing a memo is paid for by the rows seen, each of which earns this many items. Keys that
     * keep outgrowing their memo therefore cost little more than hashing them would. */
    CREDIT_PER_ROW = 32,
    FIRST_CREDIT = 1024,
    MANY_ENTRIES = 1 << 14,
};

/* Memo items that are not group numbers. Both have the top bit set. */
static const uint32_t UNKNOWN = UINT32_MAX, PENDING = UINT32_MAX - 1;

/* One column of a key of several. */
typedef struct part {
    pl_grouper *grouper;
    pl_groups groups; /* of the batch in hand */
    unsigned bits;    /* its share of the memo's index */
} part;

struct pl_grouper {
    pl_ref ref;
    pl_key_table *table;
    uint32_t *memo;
    size_t credit;

    /* What the memo is indexed by. At most one is set. */
    pl_vecs entries; /* codes into these, one for each column; or all are NULL */
    uint32_t window; /* the distance from `base`, below this; this itself is for a missing key */
    part *parts;     /* until their combinations become too many */
    uint64_t base;
    bool parts_indexed;

    size_t room; /* rows that these can hold: */
    uint32_t *index, *ids, *ends, *unknown, *misses, *found;
    int64_t *integers;
};

static void drop_parts(pl_grouper *grouper)
{
    for (size_t k = 0; grouper->parts && k < grouper->table->layout->width; k++)
        pl_release(grouper->parts[k].grouper);
    pl_free(PL_MOVE(grouper->parts));
}

static void drop_grouper(void *self)
{
    pl_grouper *grouper = self;
    drop_parts(grouper);
    pl_release(grouper->table);
    pl_vecs_drop(&grouper->entries);
    pl_free(grouper->memo);
    pl_free(grouper->integers);
}

static plait_status make_parts(pl_grouper *grouper, const pl_key_layout *layout, plait_error *err)
{
    PL_TRY(PL_NEW(&grouper->parts, layout->width, err));
    for (size_t k = 0; k < layout->width; k++) {
        PL_AUTO plait_value *type = NULL;
        PL_AUTO pl_key_layout *alone = NULL;
        pl_run run = {.colliding_hash = layout->colliding};
        PL_TRY(pl_list(&layout->types->items[k], 1, &type, err));
        PL_TRY(pl_key_layout_new(type, &run, &alone, err));
        PL_TRY(pl_grouper_new(alone, &grouper->parts[k].grouper, err));
    }
    return PLAIT_OK;
}

plait_status pl_grouper_new(const pl_key_layout *layout, pl_grouper **out, plait_error *err)
{
    PL_AUTO pl_grouper *grouper = NULL;
    PL_TRY(PL_REF_NEW(&grouper, drop_grouper, err));
    PL_TRY(pl_key_table_new(layout, &grouper->table, err));
    PL_TRY(pl_vecs_new(&grouper->entries, layout->width, err));
    grouper->credit = FIRST_CREDIT;
    if (layout->width > 1)
        PL_TRY(make_parts(grouper, layout, err));
    *out = PL_MOVE(grouper);
    return PLAIT_OK;
}

pl_key_table *pl_grouper_table(const pl_grouper *grouper)
{
    return grouper->table;
}

static plait_status make_room(pl_grouper *grouper, size_t rows, plait_error *err)
{
    if (rows <= grouper->room)
        return PLAIT_OK;
    uint32_t **arrays[] = {&grouper->index,   &grouper->ids,    &grouper->ends,
                           &grouper->unknown, &grouper->misses, &grouper->found};
    size_t row_size = sizeof(int64_t) + PL_COUNT(arrays) * sizeof(uint32_t);
    PL_TRY(pl_reserve(&grouper->integers, rows, row_size, err));
    for (size_t i = 0; i < PL_COUNT(arrays); i++)
        *arrays[i] = (uint32_t *)(grouper->integers + rows) + i * rows;
    grouper->room = rows;
    return PLAIT_OK;
}

static bool can_afford(const pl_grouper *grouper, size_t memo_size)
{
    return memo_size <= grouper->credit;
}

static plait_status clear_memo(pl_grouper *grouper, size_t size, plait_error *err)
{
    PL_TRY(PL_RESERVE(&grouper->memo, size, err));
    memset(grouper->memo, 0xff, size * sizeof *grouper->memo);
    grouper->credit -= size;
    grouper->window = 0;
    grouper->parts_indexed = false;
    pl_release_each(grouper->entries.at, grouper->entries.count);
    return PLAIT_OK;
}

/* The index_by functions give an index into the memo for each row, or for each run. They leave
 * `index->ids` NULL when the memo cannot serve this batch. */

static plait_status index_by_code(pl_grouper *grouper, pl_vec *const *keys, pl_groups *index,
                                  plait_error *err)
{
    bool known = true;
    for (size_t k = 0; k < grouper->entries.count; k++)
        known &= keys[k]->entries == grouper->entries.at[k];
    if (!known) {
        if (!can_afford(grouper, keys[0]->entries->length))
            return PLAIT_OK;
        PL_TRY(clear_memo(grouper, keys[0]->entries->length, err));
        for (size_t k = 0; k < grouper->entries.count; k++)
            grouper->entries.at[k] = pl_retain(keys[k]->entries);
    }
    index->ids = keys[0]->codes;
    return PLAIT_OK;
}

static bool fits_window(pl_grouper *grouper, const pl_vec *key, const int64_t *values)
{
    return grouper->window &&
           PL_DISPATCH(pl_offsets_from)(values, key->valid, key->length, grouper->base,
                                        grouper->window, grouper->index);
}

static plait_status index_by_value(pl_grouper *grouper, const pl_vec *key, pl_groups *index,
                                   plait_error *err)
{
    const int64_t *values = PL_DISPATCH(pl_load_integers)(key, grouper->integers);
    if (!fits_window(grouper, key, values)) {
        int64_t range[2];
        PL_DISPATCH(pl_integer_range)(values, key->valid, key->length, range);
        uint64_t span = (uint64_t)range[1] - (uint64_t)range[0];
        if (span >= 1 << MEMO_BITS)
            return PLAIT_OK;
        uint32_t window = PL_MAX(2 * grouper->window, 64);
        while (window <= span + span / 4)
            window *= 2;
        window = PL_MIN(window, 1 << MEMO_BITS);
        if (!can_afford(grouper, window + 1))
            return PLAIT_OK;
        PL_TRY(clear_memo(grouper, window + 1, err));
        grouper->window = window;
        grouper->base = (uint64_t)range[0] - (window - 1 - span) / 2;
        fits_window(grouper, key, values);
    }
    index->ids = grouper->index;
    return PLAIT_OK;
}

/* Where every part came in runs, their overlaps are runs too. Returns how many. */
static size_t combine_runs(pl_grouper *grouper, size_t rows)
{
    part *parts = grouper->parts, *last = parts + grouper->table->layout->width;
    size_t runs = 0;
    for (uint32_t end = 0; end < rows; runs++) {
        uint32_t index = 0;
        end = UINT32_MAX;
        for (const part *column = parts; column < last; column++) {
            index = index << column->bits | *column->groups.ids;
            end = PL_MIN(end, *column->groups.ends);
        }
        for (part *column = parts; column < last; column++) {
            bool over = *column->groups.ends == end;
            column->groups.ids += over;
            column->groups.ends += over;
        }
        grouper->index[runs] = index;
        grouper->ends[runs] = end;
    }
    return runs;
}

static void combine_rows(pl_grouper *grouper, size_t rows)
{
    memset(grouper->index, 0, rows * sizeof *grouper->index);
    for (size_t k = 0; k < grouper->table->layout->width; k++) {
        const part *column = &grouper->parts[k];
        PL_DISPATCH(pl_append_bits)
        (grouper->index, column->groups.ids, column->groups.ends, column->groups.count,
         column->bits);
    }
}

static plait_status index_by_parts(pl_grouper *grouper, pl_vec *const *keys, size_t rows,
                                   pl_groups *index, plait_error *err)
{
    size_t width = grouper->table->layout->width;
    unsigned bits = 0;
    bool in_runs = true;
    for (size_t k = 0; k < width; k++) {
        part *column = &grouper->parts[k];
        PL_TRY(pl_grouper_assign(column->grouper, &keys[k], rows, &column->groups, err));
        for (; column->grouper->table->count > (size_t)1 << column->bits; column->bits++)
            grouper->parts_indexed = false;
        bits += column->bits;
        in_runs &= column->groups.ends != NULL;
        if (bits > MEMO_BITS) {
            drop_parts(grouper);
            return PLAIT_OK;
        }
    }
    if (!grouper->parts_indexed) {
        if (!can_afford(grouper, (size_t)1 << bits))
            return PLAIT_OK;
        PL_TRY(clear_memo(grouper, (size_t)1 << bits, err));
        grouper->parts_indexed = true;
    }
    if (in_runs) {
        *index = (pl_groups){combine_runs(grouper, rows), grouper->index, grouper->ends};
    } else {
        combine_rows(grouper, rows);
        index->ids = grouper->index;
    }
    return PLAIT_OK;
}

/* As the columns of a join's held side do, even after a filter has copied each one's. */
static bool share_codes(pl_vec *const *keys, size_t width)
{
    for (size_t k = 0; k < width; k++)
        if (keys[k]->encoding != PL_DICTIONARY ||
            keys[k]->entries->length != keys[0]->entries->length ||
            (keys[k]->codes != keys[0]->codes &&
             memcmp(keys[k]->codes, keys[0]->codes, keys[0]->length * sizeof *keys[0]->codes) != 0))
            return false;
    return true;
}

static plait_status make_index(pl_grouper *grouper, pl_vec *const *keys, size_t rows,
                               pl_groups *index, plait_error *err)
{
    size_t width = grouper->table->layout->width;
    if (width > 1 && share_codes(keys, width))
        return index_by_code(grouper, keys, index, err);
    if (width > 1)
        return grouper->parts ? index_by_parts(grouper, keys, rows, index, err) : PLAIT_OK;
    const pl_vec *entries = keys[0]->encoding == PL_DICTIONARY ? keys[0]->entries : NULL;
    /* A memo of values outlasts a dictionary, which matters where those are large. */
    if (pl_stores_integers(keys[0]->type) &&
        (!entries ||
         (entries->length >= MANY_ENTRIES && !entries->valid && entries != grouper->entries.at[0])))
        PL_TRY(index_by_value(grouper, keys[0], index, err));
    return entries && !index->ids ? index_by_code(grouper, keys, index, err) : PLAIT_OK;
}

/* Fills `ids` from the memo, teaching it what it lacks. `index` has an item for each row or, with
 * `ends`, for each run. */
static plait_status recall(pl_grouper *grouper, pl_vec *const *keys, const uint32_t *index,
                           const uint32_t *ends, size_t count, plait_error *err)
{
    uint32_t *memo = grouper->memo, *ids = grouper->ids, *misses = grouper->misses;
    if (!(PL_DISPATCH(pl_recall)(memo, index, count, ids) >> 31))
        return PLAIT_OK;
    uint32_t *unknown = grouper->unknown;
    size_t unknowns = 0, missed = 0;
    for (size_t i = 0; i < count; i++) {
        unknown[unknowns] = (uint32_t)i;
        unknowns += ids[i] == UNKNOWN;
    }
    for (const uint32_t *i = unknown; i < unknown + unknowns; i++) {
        misses[missed] = ends ? ends[*i] - 1 : *i;
        missed += memo[index[*i]] == UNKNOWN;
        memo[index[*i]] = PENDING;
    }
    PL_TRY(pl_key_table_add(grouper->table, keys, misses, missed, grouper->found, err));
    const uint32_t *found = grouper->found;
    for (const uint32_t *i = unknown; i < unknown + unknowns; i++) {
        uint32_t known = memo[index[*i]], next = *found;
        ids[*i] = memo[index[*i]] = known == PENDING ? next : known;
        found += known == PENDING;
    }
    return PLAIT_OK;
}

/* Turns an item for each row into one for each run, if runs are long. They go to `heads`, which may
 * be where they are. */
static void shrink_to_runs(pl_grouper *grouper, pl_groups *items, uint32_t *heads)
{
    size_t runs =
        items->ends ? 0 : PL_DISPATCH(pl_find_runs)(items->ids, items->count, grouper->ends);
    for (size_t run = 0; run < runs; run++)
        heads[run] = items->ids[grouper->ends[run] - 1];
    if (runs)
        *items = (pl_groups){runs, heads, grouper->ends};
}

static plait_status assign_constant(pl_grouper *grouper, pl_vec *const *keys, size_t rows,
                                    pl_groups *out, plait_error *err)
{
    PL_TRY(make_room(grouper, 1, err));
    if (grouper->table->layout->width || !grouper->table->count)
        PL_TRY(pl_key_table_add(grouper->table, keys, NULL, 1, grouper->ids, err));
    grouper->ends[0] = (uint32_t)rows;
    *out = (pl_groups){1, grouper->ids, grouper->ends};
    return PLAIT_OK;
}

plait_status pl_grouper_assign(pl_grouper *grouper, pl_vec *const *keys, size_t rows,
                               pl_groups *out, plait_error *err)
{
    bool constant = true;
    for (size_t k = 0; k < grouper->table->layout->width; k++)
        constant &= keys[k]->encoding == PL_CONSTANT;
    if (constant)
        return assign_constant(grouper, keys, rows, out, err);

    pl_groups index = {rows};
    grouper->credit += CREDIT_PER_ROW * rows;
    PL_TRY(make_room(grouper, rows, err));
    PL_TRY(make_index(grouper, keys, rows, &index, err));
    if (index.ids) {
        shrink_to_runs(grouper, &index, grouper->index);
        PL_TRY(recall(grouper, keys, index.ids, index.ends, index.count, err));
    } else {
        PL_TRY(pl_key_table_add(grouper->table, keys, NULL, rows, grouper->ids, err));
    }
    *out = (pl_groups){index.count, grouper->ids, index.ends};
    shrink_to_runs(grouper, out, grouper->ids);
    return PLAIT_OK;
}

const uint32_t *pl_groups_by_row(pl_groups groups, uint32_t *scratch)
{
    if (!groups.ends)
        return groups.ids;
    for (size_t run = 0, row = 0; run < groups.count; run++)
        for (uint32_t id = groups.ids[run], end = groups.ends[run]; row < end; row++)
            scratch[row] = id;
    return scratch;
}
