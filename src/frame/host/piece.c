#include "frame/host/piece.h"

#include <plait/table.h>

#include "kernel/convert.h"

void pl_piece_drop(pl_piece *piece)
{
    PL_REPLACE(&piece->table, NULL);
    PL_REPLACE(&piece->label_names, NULL);
}

pl_piece pl_piece_copy(const pl_piece *piece)
{
    return (pl_piece){piece->shape, pl_retain(piece->table), pl_retain(piece->label_names)};
}

plait_status pl_piece_exprs(const pl_view *view, pl_values *out, plait_error *err)
{
    if (view->shape != PL_SCALAR)
        PL_TRY(pl_values_extend(out, view->index->items, view->index->count, err));
    return pl_values_extend(out, view->columns->items, view->columns->count, err);
}

/* The columns of `table` from `first` on, as many as there are `labels`. */
static plait_status labelled(const plait_table *table, size_t first, const pl_values *labels,
                             size_t levels, plait_table **out, plait_error *err)
{
    PL_AUTO plait_value *types = NULL;
    PL_AUTO plait_table *part = NULL;
    PL_TRY(pl_list(table->types->items + first, labels->count, &types, err));
    PL_TRY(pl_table_new(types, &part, err));
    for (size_t i = 0; i < table->chunks.count; i++) {
        const pl_chunk *chunk = &table->chunks.at[i];
        PL_TRY(pl_table_append(
            part, &(pl_batch){chunk->rows, labels->count, chunk->columns + first}, err));
    }
    PL_TRY(pl_list(labels->at, labels->count, &part->labels, err));
    part->index_levels = levels;
    *out = PL_MOVE(part);
    return PLAIT_OK;
}

plait_status pl_piece_layout(const pl_view *view, const plait_table *table, plait_value **out,
                             plait_error *err)
{
    size_t levels = view->shape == PL_SCALAR ? 0 : view->index->count;
    PL_VALUES(labels);
    PL_AUTO plait_table *own = NULL;
    PL_TRY(pl_values_extend(&labels, view->index_names->items, levels, err));
    PL_TRY(pl_values_extend(&labels, view->labels->items, view->labels->count, err));
    PL_TRY(labelled(table, 0, &labels, levels, &own, err));
    return plait_build(out, err, "{s:s, s:v, s:v, s:v, s:v, s:z}", "shape",
                       pl_shape_name(view->shape), "labels", view->labels, "label_names",
                       view->label_names, "index_names", view->index_names, "table", own, "rows",
                       own->rows);
}

static plait_status with_row_numbers(const plait_table *table, plait_table **out, plait_error *err)
{
    PL_AUTO pl_vec *numbers = NULL;
    PL_AUTO plait_table *index = NULL;
    PL_TRY(pl_vec_range(0, table->rows, &numbers, err));
    PL_TRY(pl_table_of(&(pl_batch){table->rows, 1, &numbers}, &index, err));
    return plait_table_beside((const plait_table *[]){index, table}, 2, table->rows, out, err);
}

plait_status pl_piece_read(const plait_value *given, bool indexed, pl_piece *out, plait_error *err)
{
    const plait_value *args = given->kind == PLAIT_KIND_MAP ? given : NULL;
    const plait_value *held = args ? pl_arg(args, "table") : given;
    if (!held || held->kind != PLAIT_KIND_TABLE)
        return pl_fail(err, PLAIT_TYPE, "a table was expected, not %s", PL_SHOW(given));
    PL_AUTO plait_table *table = pl_retain(held);
    int64_t stated = (int64_t)table->index_levels;
    int shape = PL_TABLE;
    PL_TRY(pl_arg_int(args, "index_levels", &stated, err));
    PL_TRY(pl_arg_choice(args, "shape", "table series index scalar", &shape, err));
    const plait_value *names = pl_arg(args, "labels") ? pl_arg(args, "labels") : table->labels;
    size_t width = table->types->count, levels = (size_t)stated;
    if (!pl_is_sequence(names) || names->count != width || levels > width ||
        (shape != PL_TABLE && width - levels != (shape != PL_INDEX)))
        return pl_fail(err, PLAIT_INVALID, "the labels and shape do not suit %zu columns", width);

    PL_VALUES(labels);
    indexed &= shape != PL_SCALAR;
    size_t first = indexed ? 0 : levels;
    if (indexed && !levels) {
        PL_AUTO plait_table *bare = PL_MOVE(table);
        PL_TRY(with_row_numbers(bare, &table, err));
        PL_TRY(pl_values_add(&labels, &pl_none, err));
        levels = 1;
    }
    PL_TRY(pl_values_extend(&labels, names->items + first, width - first, err));
    PL_TRY(labelled(table, first, &labels, levels - first, &out->table, err));
    out->shape = (pl_shape)shape;
    out->label_names = pl_retain(pl_arg(args, "label_names"));
    return PLAIT_OK;
}

plait_status pl_piece_write(const pl_piece *piece, plait_value **out, plait_error *err)
{
    return plait_build(out, err, "{s:v, s:s, s:v}", "table", piece->table, "shape",
                       pl_shape_name(piece->shape), "label_names", piece->label_names);
}

plait_status pl_piece_schema(const pl_piece *like, plait_value *const *types, pl_piece *out,
                             plait_error *err)
{
    PL_AUTO plait_value *list = NULL;
    PL_TRY(pl_list(types, like->table->types->count, &list, err));
    PL_TRY(pl_table_new(list, &out->table, err));
    out->table->labels = pl_retain(like->table->labels);
    out->table->index_levels = like->table->index_levels;
    out->shape = like->shape;
    out->label_names = pl_retain(like->label_names);
    return PLAIT_OK;
}

bool pl_piece_same_schema(const pl_piece *a, const pl_piece *b)
{
    return pl_same(a->table->types, b->table->types) && pl_same(a->table->labels, b->table->labels);
}

/* Conforming */

size_t pl_piece_match(const pl_piece *piece, const pl_piece *schema, size_t position)
{
    const plait_table *has = piece->table, *wants = schema->table;
    size_t width = has->types->count;
    if (piece->shape != schema->shape ||
        width - has->index_levels != wants->types->count - wants->index_levels)
        return SIZE_MAX;
    if (position < wants->index_levels)
        return has->index_levels == wants->index_levels ? position : SIZE_MAX;
    const plait_value *label = wants->labels->items[position];
    size_t in_place = position - wants->index_levels + has->index_levels;
    if (schema->shape != PL_TABLE || pl_same(has->labels->items[in_place], label))
        return in_place;
    for (size_t i = has->index_levels; i < width; i++)
        if (pl_same(has->labels->items[i], label))
            return i;
    return SIZE_MAX;
}

static void print_schema(const pl_piece *piece, pl_bytes *out)
{
    enum { MAX_BYTES = 330 };
    const plait_table *table = piece->table;
    size_t start = out->count;
    pl_bytes_printf(out, "%s (", pl_shape_name(piece->shape));
    for (size_t i = 0; i < table->types->count && out->count - start < MAX_BYTES; i++)
        pl_bytes_printf(out, "%s%s%s: %s", i ? ", " : "", i < table->index_levels ? "index " : "",
                        PL_SHOW(table->labels->items[i]), pl_table_type(table, i)->name);
    pl_bytes_printf(out, out->count - start < MAX_BYTES ? ")" : "...)");
}

/* The label of a column of `a` that `b` lacks, or NULL. */
static const plait_value *unmatched(const pl_piece *a, const pl_piece *b)
{
    for (size_t i = a->table->index_levels; a->shape == PL_TABLE && i < a->table->types->count; i++)
        if (pl_list_find(b->table->labels, a->table->labels->items[i]) == SIZE_MAX)
            return a->table->labels->items[i];
    return NULL;
}

static plait_status refuse(const pl_piece *piece, const pl_piece *schema, size_t misfit,
                           plait_error *err)
{
    PL_AUTO_FREE pl_bytes text = {0};
    const plait_value *extra = unmatched(piece, schema), *lacking = unmatched(schema, piece);
    if (misfit != SIZE_MAX)
        pl_bytes_printf(&text, ": %s cannot hold the values of %s",
                        pl_table_type(schema->table, misfit)->name,
                        PL_SHOW(schema->table->labels->items[misfit]));
    else if (piece->shape == schema->shape && (extra || lacking))
        pl_bytes_printf(&text, ": it %s the column %s", extra ? "adds" : "lacks",
                        PL_SHOW(extra ? extra : lacking));
    pl_bytes_printf(&text, "\n  expected: ");
    print_schema(schema, &text);
    pl_bytes_printf(&text, "\n  found:    ");
    print_schema(piece, &text);
    PL_TRY(pl_bytes_check(&text, err));
    return pl_fail(err, PLAIT_INVALID,
                   "a function's result does not match its meta (given, or else taken from the "
                   "first partition)%s",
                   text.at);
}

plait_status pl_count_present(const pl_vec *vec, size_t *out, plait_error *err)
{
    PL_AUTO_FREE uint8_t *present = NULL;
    PL_TRY(PL_ALLOC(&present, vec->length, err));
    pl_vec_presence(vec, present);
    *out = 0;
    for (size_t i = 0; i < vec->length; i++)
        *out += present[i];
    return PLAIT_OK;
}

/* Text is never taken for numbers, nor numbers for times. */
static bool are_akin(const plait_type *from, const plait_type *to)
{
    if (from->id == PLAIT_CATEGORY)
        from = from->categories->vector->type;
    if (to->id == PLAIT_CATEGORY)
        to = to->categories->vector->type;
    return (from->id == to->id && !from->zone == !to->zone) ||
           (pl_is_numeric(from) && pl_is_numeric(to));
}

static plait_status take_as_codes(const pl_vec *codes, const plait_type *to, pl_vec **out,
                                  plait_error *err)
{
    for (size_t i = 0; i < codes->length; i++)
        if (((const uint32_t *)codes->data)[i] >= to->categories->vector->length)
            return PLAIT_OK;
    return pl_vec_retype(codes, to, out, err);
}

/* Leaves `*out` NULL if a value would change. */
static plait_status cast_exactly(const pl_vec *vec, const plait_type *to, pl_vec **out,
                                 plait_error *err)
{
    if (pl_same(vec->type, to)) {
        *out = pl_retain(vec);
        return PLAIT_OK;
    }
    size_t before, after;
    PL_TRY(pl_count_present(vec, &before, err));
    if (!before)
        return pl_vec_nulls(to, vec->length, out, err);
    if (pl_has_object_categories(to))
        return vec->type == pl_type_with(PLAIT_INT32, PL_NULLABLE)
                   ? take_as_codes(vec, to, out, err)
                   : PLAIT_OK;
    if (!are_akin(vec->type, to) || !pl_conversion_between(vec->type, to).possible)
        return PLAIT_OK;
    PL_AUTO pl_vec *cast = NULL;
    if (pl_is_numeric(to) || pl_is_temporal(to))
        PL_TRY(pl_convert_exactly(vec, to, &cast, err));
    else
        PL_TRY(pl_convert(vec, to, NULL, &cast, err));
    PL_TRY(pl_count_present(cast, &after, err));
    if (after == before)
        *out = PL_MOVE(cast);
    return PLAIT_OK;
}

plait_status pl_piece_conform(const pl_piece *piece, const pl_piece *schema, size_t *misfit,
                              plait_table **out, plait_error *err)
{
    size_t rows = piece->table->rows;
    *misfit = SIZE_MAX;
    PL_VECS(columns);
    PL_TRY(pl_vecs_new(&columns, schema->table->types->count, err));
    for (size_t i = 0; rows && i < columns.count; i++) {
        size_t position = pl_piece_match(piece, schema, i);
        if (position == SIZE_MAX)
            return refuse(piece, schema, SIZE_MAX, err);
        PL_AUTO pl_vec *column = NULL;
        PL_TRY(pl_table_column(piece->table, position, &column, err));
        PL_TRY(cast_exactly(column, pl_table_type(schema->table, i), &columns.at[i], err));
        if (!columns.at[i])
            return refuse(piece, schema, *misfit = i, err);
    }
    if (rows && piece->table->types->count != columns.count)
        return refuse(piece, schema, SIZE_MAX, err);
    PL_AUTO plait_table *table = NULL;
    PL_TRY(pl_table_new(schema->table->types, &table, err));
    PL_TRY(pl_table_append(table, &(pl_batch){rows, columns.count, columns.at}, err));
    *out = PL_MOVE(table);
    return PLAIT_OK;
}

plait_status pl_piece_frame(const pl_piece *schema, const pl_node *node, pl_view like,
                            plait_value **out, plait_error *err)
{
    const plait_table *table = schema->table;
    PL_FIELDS(levels);
    PL_FIELDS(fields);
    for (size_t i = 0; i < table->types->count; i++) {
        PL_AUTO pl_expr *column = NULL;
        const plait_value *label = table->labels->items[i];
        PL_TRY(pl_node_column(node, (int64_t)i, pl_table_type(table, i), label, &column, err));
        if (schema->shape == PL_SCALAR)
            return pl_frame_scalar(column, out, err);
        PL_TRY(pl_fields_add(i < table->index_levels ? &levels : &fields, label, column, err));
    }
    PL_AUTO plait_value *index = NULL;
    PL_AUTO plait_value *index_names = NULL;
    if (table->index_levels) {
        PL_TRY(pl_list(levels.columns.at, levels.columns.count, &index, err));
        PL_TRY(pl_list(levels.labels.at, levels.labels.count, &index_names, err));
        like.index = index;
        like.index_names = index_names;
    }
    like.label_names = schema->label_names;
    return pl_frame_with(&like, schema->shape, &fields, out, err);
}
