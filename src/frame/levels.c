/* Index levels as pandas holds them in a MultiIndex: sorted distinct values, and codes into those.
 */
#include "column/stretch.h"
#include "exchange/grouper.h"
#include "exchange/sort.h"
#include "frame/method.h"

typedef struct encoding {
    const plait_table *table;
    const pl_run *run;
    pl_vecs codes, values; /* for each level; NULL if it is left as it is */
} encoding;

static void drop_encoding(encoding *self)
{
    pl_vecs_drop(&self->codes);
    pl_vecs_drop(&self->values);
}

static plait_status number_rows(const plait_table *table, size_t level, pl_grouper *grouper,
                                uint32_t *ids, plait_error *err)
{
    enum { BLOCK_ROWS = 8192 };
    for (const pl_chunk *chunk = table->chunks.at; chunk < table->chunks.at + table->chunks.count;
         chunk++) {
        for (size_t first = 0; first < chunk->rows; first += BLOCK_ROWS) {
            size_t rows = PL_MIN(chunk->rows - first, (size_t)BLOCK_ROWS);
            PL_AUTO pl_vec *keys = NULL;
            pl_groups groups;
            PL_TRY(pl_vec_slice(chunk->columns[level], first, rows, &keys, err));
            PL_TRY(pl_grouper_assign(grouper, &keys, rows, &groups, err));
            if (pl_groups_by_row(groups, ids) != ids)
                memcpy(ids, groups.ids, rows * sizeof *ids);
            ids += rows;
        }
    }
    return PLAIT_OK;
}

static plait_status encode_level(void *context, size_t level, plait_error *err)
{
    const encoding *self = context;
    const plait_type *type = pl_table_type(self->table, level);
    if (!pl_is_key_type(type) || type->id == PLAIT_CATEGORY)
        return PLAIT_OK;
    PL_AUTO plait_value *types = NULL;
    PL_AUTO pl_key_layout *layout = NULL;
    PL_AUTO pl_grouper *grouper = NULL;
    PL_AUTO pl_vec *values = NULL;
    PL_AUTO_FREE uint32_t *order = NULL, *places = NULL;
    size_t rows = self->table->rows;
    PL_TRY(pl_list(&type, 1, &types, err));
    PL_TRY(pl_key_layout_new(types, self->run, &layout, err));
    PL_TRY(pl_grouper_new(layout, &grouper, err));
    PL_TRY(pl_vec_new(pl_type(PLAIT_INT32), rows, &self->codes.at[level], err));
    uint32_t *codes = self->codes.at[level]->data;
    PL_TRY(number_rows(self->table, level, grouper, codes, err));

    PL_TRY(pl_key_table_column(pl_grouper_table(grouper), 0, &values, err));
    PL_TRY(PL_ALLOC(&order, values->length, err));
    PL_TRY(PL_ALLOC(&places, values->length, err));
    PL_TRY(pl_sort_rows(&(pl_sort_key){values}, 1, values->length, self->run, order, err));
    for (uint32_t place = 0; place < values->length; place++)
        places[order[place]] = place;
    if (pl_vec_is_missing(values, order[values->length - 1]))
        places[order[values->length - 1]] = UINT32_MAX;
    for (size_t row = 0; row < rows; row++)
        codes[row] = places[codes[row]];
    return pl_vec_take(values, order, values->length, &self->values.at[level], err);
}

static plait_status with_codes(const encoding *self, plait_table **out, plait_error *err)
{
    const plait_table *table = self->table;
    PL_VALUES(listed);
    PL_AUTO plait_value *types = NULL;
    for (size_t c = 0; c < table->types->count; c++)
        PL_TRY(pl_values_add(
            &listed, self->codes.at[c] ? pl_type(PLAIT_INT32) : pl_table_type(table, c), err));
    PL_TRY(pl_list(listed.at, listed.count, &types, err));
    PL_TRY(pl_table_new(types, out, err));
    (*out)->labels = pl_retain(table->labels);
    for (size_t i = 0, row = 0; i < table->chunks.count; row += table->chunks.at[i++].rows) {
        const pl_chunk *chunk = &table->chunks.at[i];
        PL_VECS(columns);
        PL_TRY(pl_vecs_new(&columns, listed.count, err));
        for (size_t c = 0; c < columns.count; c++) {
            if (self->codes.at[c])
                PL_TRY(pl_vec_slice(self->codes.at[c], row, chunk->rows, &columns.at[c], err));
            else
                columns.at[c] = pl_retain(chunk->columns[c]);
        }
        PL_TRY(pl_table_append(*out, &(pl_batch){chunk->rows, columns.count, columns.at}, err));
    }
    return PLAIT_OK;
}

static plait_status encode_levels(const pl_call *call, plait_value **out, plait_error *err)
{
    const plait_value *given = pl_arg(call->args, "table");
    const plait_table *table = (const plait_table *)given;
    int64_t levels = 0;
    PL_TRY(pl_arg_int(call->args, "levels", &levels, err));
    if (!given || given->kind != PLAIT_KIND_TABLE || (size_t)levels > table->types->count ||
        !table->rows || table->rows > INT32_MAX)
        return pl_fail(err, PLAIT_INVALID, "expected a table with rows and that many columns");
    __attribute__((cleanup(drop_encoding))) encoding self = {table, call->run};
    PL_TRY(pl_vecs_new(&self.codes, table->types->count, err));
    PL_TRY(pl_vecs_new(&self.values, (size_t)levels, err));
    PL_TRY(pl_share_cells(table->rows * (size_t)levels, (size_t)levels, encode_level, &self, err));

    PL_AUTO plait_table *encoded = NULL;
    PL_VALUES(results);
    PL_TRY(with_codes(&self, &encoded, err));
    PL_TRY(pl_values_add(&results, encoded, err));
    for (size_t level = 0; level < self.values.count; level++) {
        PL_AUTO plait_table *values = NULL;
        pl_vec **column = &self.values.at[level];
        if (*column)
            PL_TRY(pl_table_of(&(pl_batch){(*column)->length, 1, column}, &values, err));
        PL_TRY(pl_values_add(&results, values ? &values->value : &pl_none, err));
    }
    return pl_list(results.at, results.count, out, err);
}

const pl_method pl_level_methods[] = {
    {"encode_levels", "table! levels!", encode_levels,
     "The table with codes in its first columns, and for each of those a table of its sorted "
     "values, or none if it is unchanged. A missing value comes last and has the code -1."},
    {0},
};
