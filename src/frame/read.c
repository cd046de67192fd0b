/* Methods that make frames from sources and from tables. */
#include "exchange/keys.h"
#include "format/csv/csv.h"
#include "format/json/json.h"
#include "format/parquet/parquet.h"
#include "format/sql/sql.h"
#include "frame/method.h"
#include "frame/nodes.h"
#include "frame/order/divisions.h"
#include "storage/file.h"

/* Dask's `filters` */

static plait_status call_isin(const pl_expr *column, const plait_value *values, pl_expr **out,
                              plait_error *err)
{
    PL_AUTO plait_value *options = NULL;
    PL_TRY(plait_build(&options, err, "{s:v}", "values", values));
    return pl_expr_call("isin", (plait_value *[]){(plait_value *)column}, 1, options, out, err);
}

/* One (column, operator, value). As in pyarrow, a missing value is unequal to nothing. */
static plait_status comparison(const pl_view *view, const plait_value *triple, pl_expr **out,
                               plait_error *err)
{
    static const char *const operators[][2] = {{"==", "eq"}, {"=", "eq"}, {"<", "lt"},
                                               {"<=", "le"}, {">", "gt"}, {">=", "ge"}};
    if (!pl_is_sequence(triple) || triple->count != 3)
        return pl_fail(err, PLAIT_INVALID, "the filter %s is not (column, operator, value)",
                       PL_SHOW(triple));
    pl_expr *column;
    PL_TRY(pl_view_lookup(view, triple->items[0], &column, err));
    /* Folder keys are unordered categoricals, yet ("year", ">", 2020) must work. */
    PL_AUTO pl_expr *decoded = NULL;
    if (column->type->id == PLAIT_CATEGORY && !column->type->ordered) {
        PL_TRY(pl_expr_widen(column, column->type->categories->vector->type, &decoded, err));
        column = decoded;
    }
    const plait_value *relation = triple->items[1], *value = triple->items[2];
    for (size_t i = 0; i < PL_COUNT(operators); i++)
        if (pl_is_text(relation, operators[i][0]))
            return PL_CALL_OF(out, err, operators[i][1], column, value);
    if (pl_is_text(relation, "is") || pl_is_text(relation, "is not"))
        return PL_CALL_OF(out, err, pl_is_text(relation, "is") ? "isna" : "notna", column);
    if (pl_is_text(relation, "in"))
        return call_isin(column, value, out, err);

    PL_AUTO pl_expr *test = NULL;
    if (pl_is_text(relation, "not in")) {
        PL_TRY(call_isin(column, value, &test, err));
        return PL_CALL_OF(out, err, "invert", test);
    }
    if (!pl_is_text(relation, "!="))
        return pl_fail(err, PLAIT_INVALID,
                       "%s is not a filter's operator: use ==, !=, <, <=, >, >=, in or not in",
                       PL_SHOW(relation));
    PL_AUTO pl_expr *present = NULL;
    PL_TRY(PL_CALL_OF(&test, err, "ne", column, value));
    PL_TRY(PL_CALL_OF(&present, err, "notna", column));
    return PL_CALL_OF(out, err, "and", test, present);
}

static bool is_triple(const plait_value *filter)
{
    return !pl_is_sequence(filter) || !filter->count || !pl_is_sequence(filter->items[0]);
}

/* A list of triples must all hold, and of a list of such lists any one. */
static plait_status condition(const pl_view *view, const plait_value *filter, pl_expr **out,
                              plait_error *err)
{
    if (is_triple(filter))
        return comparison(view, filter, out, err);
    const char *joiner = is_triple(filter->items[0]) ? "and" : "or";
    PL_AUTO pl_expr *whole = NULL;
    PL_TRY(condition(view, filter->items[0], &whole, err));
    for (size_t i = 1; i < filter->count; i++) {
        PL_AUTO pl_expr *left = PL_MOVE(whole);
        PL_AUTO pl_expr *right = NULL;
        PL_TRY(condition(view, filter->items[i], &right, err));
        PL_TRY(PL_CALL_OF(&whole, err, joiner, left, right));
    }
    *out = PL_MOVE(whole);
    return PLAIT_OK;
}

/* Frames over nodes whose slots are positions */

static plait_status all_columns(const pl_node *node, const plait_value *labels,
                                const plait_value *types, plait_value **out, plait_error *err)
{
    PL_VALUES(columns);
    for (size_t i = 0; i < types->count; i++) {
        PL_AUTO pl_expr *column = NULL;
        PL_TRY(pl_node_column(node, (int64_t)i, (plait_type *)types->items[i], labels->items[i],
                              &column, err));
        PL_TRY(pl_values_add(&columns, column, err));
    }
    return pl_list(columns.at, columns.count, out, err);
}

/* Moves the columns at the LIST `positions` into the index, under `names` or their own labels. */
static plait_status with_index(const pl_view *view, const plait_value *positions,
                               const plait_value *names, plait_value **out, plait_error *err)
{
    PL_FIELDS(levels);
    PL_FIELDS(rest);
    PL_AUTO_FREE bool *moved = NULL;
    PL_TRY(PL_NEW(&moved, view->labels->count, err));
    for (size_t i = 0; i < positions->count; i++) {
        size_t position = (size_t)positions->items[i]->integer;
        moved[position] = true;
        PL_TRY(pl_fields_add(&levels, names ? names->items[i] : view->labels->items[position],
                             pl_view_column(view, position), err));
    }
    for (size_t i = 0; i < view->labels->count; i++)
        if (!moved[i])
            PL_TRY(pl_fields_add(&rest, view->labels->items[i], pl_view_column(view, i), err));
    return pl_frame_indexed(view, &levels, &rest, out, err);
}

static plait_status positions_of(const pl_view *view, const plait_value *labels, plait_value **out,
                                 plait_error *err)
{
    PL_AUTO plait_value *list = NULL;
    PL_TRY(pl_as_list(labels, &list, err));
    PL_VALUES(positions);
    for (size_t i = 0; i < list->count; i++) {
        size_t position;
        PL_AUTO plait_value *number = NULL;
        PL_TRY(pl_view_find(view, list->items[i], &position, err));
        PL_TRY(plait_build(&number, err, "z", position));
        PL_TRY(pl_values_add(&positions, number, err));
    }
    return pl_list(positions.at, positions.count, out, err);
}

/* The chosen columns; naming an index level among them is allowed, and changes nothing. */
static plait_status choose_columns(const pl_view *view, const plait_value *chosen,
                                   const pl_run *run, plait_value **out, plait_error *err)
{
    PL_VALUES(labels);
    for (size_t i = 0; pl_is_sequence(chosen) && i < chosen->count; i++)
        if (pl_list_find(view->index_names, chosen->items[i]) == SIZE_MAX ||
            pl_list_find(view->labels, chosen->items[i]) != SIZE_MAX)
            PL_TRY(pl_values_add(&labels, chosen->items[i], err));
    PL_AUTO plait_value *list = NULL;
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *selected = NULL;
    PL_TRY(pl_list(labels.at, labels.count, &list, err));
    PL_TRY(plait_build(&args, err, "{s:v}", "key", pl_is_sequence(chosen) ? list : chosen));
    PL_TRY(pl_invoke_on(view, "getitem", args, run, &selected, err));
    return pl_frame_new(&pl_as_frame(selected)->view, out, err);
}

/* Leaves `*out` NULL unless the statistics show that each partition lies beyond the one before. */
static plait_status stored_divisions(const pl_source *source, const plait_value *index_positions,
                                     plait_value **out, plait_error *err)
{
    PL_AUTO plait_table *ends = NULL;
    PL_AUTO plait_value *divisions = NULL;
    bool clean = false;
    if (index_positions->count == 1 && source->class_->ends)
        PL_TRY(source->class_->ends((pl_source *)source, (size_t)index_positions->items[0]->integer,
                                    &ends, err));
    if (ends)
        PL_TRY(pl_divisions_of_ends(ends, &divisions, &clean, err));
    *out = clean ? PL_MOVE(divisions) : NULL;
    return PLAIT_OK;
}

/* The view's columns, with categories found for those that `labels` lists. */
static plait_status categorize(const pl_view *view, const plait_value *labels, const pl_run *run,
                               plait_value **out, plait_error *err)
{
    PL_VALUES(columns);
    PL_TRY(pl_values_extend(&columns, view->columns->items, view->columns->count, err));
    for (size_t i = 0; i < labels->count; i++) {
        size_t position = pl_list_find(view->labels, labels->items[i]);
        PL_AUTO plait_value *column = NULL;
        PL_AUTO plait_value *name = NULL;
        PL_AUTO plait_value *made = NULL;
        PL_TRY(pl_list(&columns.at[position], 1, &column, err));
        PL_TRY(pl_list(&labels->items[i], 1, &name, err));
        PL_TRY(pl_invoke_on(&(pl_view){PL_SERIES, view->rows, name, column}, "categorize", NULL,
                            run, &made, err));
        PL_REPLACE(&columns.at[position], pl_retain(pl_as_frame(made)->view.columns->items[0]));
    }
    return pl_list(columns.at, columns.count, out, err);
}

/* pandas' `dtype_backend`. The engine has one kind of nullable types, which serves for both. */
static plait_status make_nullable(const pl_call *call, plait_value **columns, plait_error *err)
{
    if (!pl_arg(call->args, "dtype_backend"))
        return PLAIT_OK;
    PL_TRY(pl_arg_choice(call->args, "dtype_backend", "numpy_nullable pyarrow", &(int){0}, err));
    PL_VALUES(nullable);
    for (size_t i = 0; i < (*columns)->count; i++) {
        const pl_expr *column = PL_EXPRS((*columns)->items)[i];
        const plait_type *type = column->type;
        if (pl_is_numeric(type) || type->id == PLAIT_TEXT)
            type = pl_type_with(type->id, PL_NULLABLE);
        PL_AUTO pl_expr *cast = NULL;
        PL_TRY(pl_expr_cast(column, type, &cast, err));
        PL_TRY(pl_values_add(&nullable, cast, err));
    }
    PL_REPLACE(columns, NULL);
    return pl_list(nullable.at, nullable.count, columns, err);
}

static plait_status keep_first_rows(const pl_call *call, pl_view *view, pl_node **out,
                                    plait_error *err)
{
    int64_t count = 0;
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *head = NULL;
    PL_TRY(pl_arg_int(call->args, "nrows", &count, err));
    if (count < 0)
        return pl_fail(err, PLAIT_INVALID, "nrows must not be negative");
    PL_TRY(plait_build(&args, err, "{s:l}", "n", count));
    PL_TRY(pl_invoke_on(view, "head", args, call->run, &head, err));
    view->rows = *out = pl_retain(pl_as_frame(head)->view.rows);
    return PLAIT_OK;
}

static plait_status scan(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_source *source = (pl_source *)plait_value_find(call->args, "source");
    if (source->value.kind != PLAIT_KIND_SOURCE)
        return pl_fail(err, PLAIT_TYPE, "scan() needs a source");
    PL_AUTO plait_value *types = pl_source_types(source);
    PL_AUTO pl_node *stored = NULL;
    PL_AUTO plait_value *columns = NULL;
    PL_TRY(pl_scan_node(source, types, &stored, err));
    PL_TRY(all_columns(stored, source->labels, types, &columns, err));
    pl_view view = {PL_TABLE, stored, source->labels, columns, &pl_empty_list, &pl_empty_list};

    const plait_value *filters = pl_arg(call->args, "filters");
    PL_AUTO pl_node *filtered = NULL;
    if (filters && !pl_same(filters, &pl_empty_list)) {
        PL_AUTO pl_expr *predicate = NULL;
        PL_TRY(condition(&view, filters, &predicate, err));
        PL_TRY(pl_filter_node(stored, predicate, &filtered, err));
        view.rows = filtered;
    }

    PL_AUTO pl_node *first_rows = NULL;
    if (pl_arg(call->args, "nrows"))
        PL_TRY(keep_first_rows(call, &view, &first_rows, err));
    if (source->categorical && source->categorical->count) {
        plait_value *categorized;
        PL_TRY(categorize(&view, source->categorical, call->run, &categorized, err));
        PL_REPLACE(&columns, categorized);
    }
    PL_TRY(make_nullable(call, &columns, err));
    view.columns = columns;

    const plait_value *index = pl_arg(call->args, "index");
    PL_AUTO plait_value *positions = NULL;
    PL_AUTO plait_value *indexed = NULL;
    if (!index && source->index)
        positions = pl_retain(source->index);
    else
        PL_TRY(positions_of(&view, index == &pl_false ? NULL : index, &positions, err));
    bool calculate = false;
    PL_AUTO plait_value *divisions = NULL;
    PL_TRY(pl_arg_bool(call->args, "calculate_divisions", &calculate, err));
    if (calculate)
        PL_TRY(stored_divisions(source, positions, &divisions, err));
    view.divisions = divisions || index ? divisions : source->divisions;
    PL_TRY(with_index(&view, positions, index ? NULL : source->index_names, &indexed, err));

    const plait_value *chosen = pl_arg(call->args, "columns");
    if (chosen)
        return choose_columns(&pl_as_frame(indexed)->view, chosen, call->run, out, err);
    *out = PL_MOVE(indexed);
    return PLAIT_OK;
}

/* Opens a source with the call's arguments, less those in `for_scan`, and scans it with those. */
static plait_status read_source(pl_source_open_fn *open, const char *const *for_scan,
                                const pl_call *call, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *source_args = pl_retain(call->args);
    PL_AUTO plait_value *scan_args = NULL;
    for (; *for_scan; for_scan++) {
        PL_TRY(pl_map_set(&scan_args, *for_scan, pl_arg(source_args, *for_scan), err));
        PL_TRY(pl_map_set(&source_args, *for_scan, NULL, err));
    }
    PL_AUTO pl_source *source = NULL;
    PL_AUTO plait_value *args = NULL;
    PL_TRY(open(source_args, call->run, &source, err));
    PL_TRY(pl_map_with(scan_args, "source", source, &args, err));
    return pl_invoke("scan", args, call->run, out, err);
}

static plait_status read_parquet(const pl_call *call, plait_value **out, plait_error *err)
{
    return read_source(pl_parquet_open,
                       (const char *[]){"columns", "filters", "index", "calculate_divisions",
                                        "dtype_backend", NULL},
                       call, out, err);
}

static plait_status read_csv(const pl_call *call, plait_value **out, plait_error *err)
{
    return read_source(pl_csv_open, (const char *[]){"nrows", "dtype_backend", NULL}, call, out,
                       err);
}

static plait_status read_json(const pl_call *call, plait_value **out, plait_error *err)
{
    return read_source(pl_json_open, (const char *[]){"nrows", "dtype_backend", NULL}, call, out,
                       err);
}

static plait_status read_sql(const pl_call *call, plait_value **out, plait_error *err)
{
    return read_source(pl_sql_open, (const char *[]){"columns", NULL}, call, out, err);
}

/* Tables */

static plait_status numbers_below(size_t count, plait_value **out, plait_error *err)
{
    PL_VALUES(numbers);
    for (size_t i = 0; i < count; i++) {
        PL_AUTO plait_value *number = NULL;
        PL_TRY(plait_build(&number, err, "z", i));
        PL_TRY(pl_values_add(&numbers, number, err));
    }
    return pl_list(numbers.at, numbers.count, out, err);
}

/* The first row from `row` on whose key differs from that of the row before `row`. */
static plait_status pass_equal_keys(const pl_vec *keys, size_t *row, plait_error *err)
{
    PL_AUTO plait_value *last = NULL;
    PL_TRY(pl_vec_get(keys, *row - 1, &last, err));
    for (size_t high = keys->length; *row < high;) {
        size_t middle = (*row + high) / 2;
        PL_AUTO plait_value *key = NULL;
        PL_TRY(pl_vec_get(keys, middle, &key, err));
        if (pl_same(key, last) || plait_value_float(key) == plait_value_float(last))
            *row = middle + 1;
        else
            high = middle;
    }
    return PLAIT_OK;
}

/* Cuts the table as "npartitions" or "chunksize" says. If it is `sorted` by its one index level or
 * has none, equal keys stay together and `*divisions` is set. */
static plait_status cut_table(const pl_call *call, const plait_table *table, size_t levels,
                              bool sorted, plait_table **out, plait_value **divisions,
                              plait_error *err)
{
    int64_t count = 1, size = 0;
    PL_TRY(pl_arg_int(call->args, "npartitions", &count, err));
    PL_TRY(pl_arg_int(call->args, "chunksize", &size, err));
    if (count < 1 || (pl_arg(call->args, "chunksize") && size < 1))
        return pl_fail(err, PLAIT_INVALID, "npartitions= and chunksize= must be at least 1");
    size_t rows = table->rows, parts = PL_MAX(PL_MIN((size_t)count, rows), 1);
    sorted &= rows && rows < PL_NO_ROW && levels < 2 &&
              (!levels || pl_is_key_type(pl_table_type(table, 0)));
    PL_AUTO pl_vec *keys = NULL, *starts = NULL;
    if (sorted && levels)
        PL_TRY(pl_table_column(table, 0, &keys, err));
    PL_AUTO_FREE PL_ARRAY(size_t) edges = {0};
    PL_TRY(PL_PUSH(&edges, 0, err));
    for (size_t i = 1, end = 0; end < rows || i == 1; i++) {
        size_t wanted = size ? end + (size_t)size : rows / parts * i + PL_MIN(rows % parts, i);
        if (wanted <= end && rows)
            continue;
        end = PL_MIN(wanted, rows);
        if (keys)
            PL_TRY(pass_equal_keys(keys, &end, err));
        PL_TRY(PL_PUSH(&edges, end, err));
    }
    PL_TRY(pl_table_partition(table, edges.at + 1, edges.count - 1, out, err));
    if (!sorted || (keys && pl_vec_is_missing(keys, rows - 1)))
        return PLAIT_OK;
    PL_AUTO_FREE uint32_t *firsts = NULL;
    PL_TRY(PL_ALLOC(&firsts, edges.count, err));
    for (size_t i = 0; i < edges.count; i++)
        firsts[i] = (uint32_t)PL_MIN(edges.at[i], rows - 1);
    PL_TRY(keys ? pl_vec_take(keys, firsts, edges.count, &starts, err)
                : pl_vec_range(0, edges.count, &starts, err));
    for (size_t i = 0; !keys && i < edges.count; i++)
        ((int64_t *)starts->data)[i] = firsts[i];
    return pl_value_of_vec(PLAIT_KIND_VECTOR, starts, divisions, err);
}

static plait_status from_table(const pl_call *call, plait_value **out, plait_error *err)
{
    const plait_table *table = (plait_table *)plait_value_find(call->args, "table");
    if (table->value.kind != PLAIT_KIND_TABLE)
        return pl_fail(err, PLAIT_TYPE, "from_table() needs a table");
    int64_t levels = (int64_t)table->index_levels;
    int shape = PL_TABLE;
    PL_TRY(pl_arg_int(call->args, "index_levels", &levels, err));
    PL_TRY(pl_arg_choice(call->args, "shape", "table series index", &shape, err));
    const plait_value *given = pl_arg(call->args, "labels");
    PL_AUTO plait_value *labels = pl_retain(given ? given : table->labels);
    size_t width = table->types->count;
    if (!labels)
        PL_TRY(numbers_below(width, &labels, err));
    if (labels->kind != PLAIT_KIND_LIST || labels->count != width || (size_t)levels > width ||
        (shape != PL_TABLE && width - (size_t)levels != (shape == PL_SERIES)))
        return pl_fail(err, PLAIT_INVALID,
                       "the labels, index levels and shape do not suit a table of %zu columns",
                       width);

    bool sorted = false;
    PL_AUTO plait_table *parted = NULL;
    PL_AUTO plait_value *divisions = NULL;
    PL_TRY(pl_arg_bool(call->args, "sorted", &sorted, err));
    if (sorted || pl_arg(call->args, "npartitions") || pl_arg(call->args, "chunksize"))
        PL_TRY(cut_table(call, table, (size_t)levels, sorted, &parted, &divisions, err));
    PL_AUTO pl_node *node = NULL;
    PL_AUTO plait_value *columns = NULL;
    PL_AUTO plait_value *positions = NULL;
    PL_TRY(pl_table_node(parted ? parted : table, &node, err));
    PL_TRY(all_columns(node, labels, table->types, &columns, err));
    PL_TRY(numbers_below((size_t)levels, &positions, err));
    pl_view view = {(pl_shape)shape,
                    node,
                    labels,
                    columns,
                    .label_names = pl_arg(call->args, "label_names"),
                    .divisions = divisions};
    return with_index(&view, positions, NULL, out, err);
}

static plait_status peek_files(const pl_call *call, plait_value **out, plait_error *err)
{
    enum { MOST_FILES = 4, START_BYTES = 4 };
    PL_FILES(files);
    PL_FILE_CURSOR(cursor);
    PL_VALUES(found);
    plait_status status = pl_files_find(pl_arg(call->args, "path"), call->args, &files, err);
    if (status != PLAIT_NOT_FOUND)
        PL_TRY(status);
    for (size_t i = 0; i < PL_MIN(files.count, (size_t)MOST_FILES); i++) {
        char start[START_BYTES];
        size_t size = PL_MIN(files.at[i]->size, sizeof start);
        PL_AUTO plait_value *pair = NULL;
        PL_TRY(pl_file_read_into(&cursor, files.at[i], 0, size, start, err));
        PL_TRY(plait_build(&pair, err, "[s, y]", files.at[i]->name, start, size));
        PL_TRY(pl_values_add(&found, pair, err));
    }
    return pl_list(found.at, found.count, out, err);
}

const pl_method pl_read_methods[] = {
    {"peek_files", "path! " PL_STORE_ARGUMENTS, peek_files,
     "The name and first four bytes of each of the first few files at `path`, if it has any."},
    {"read_parquet", NULL, read_parquet, "The table in the Parquet files at `path`."},
    {"read_sql", NULL, read_sql, "A `table` or `query` in the database at `uri`."},
    {"read_csv", NULL, read_csv, "The table in the CSV files at `path`."},
    {"read_json", NULL, read_json, "The table in the JSON Lines files at `path`."},
    {"scan", "source! nrows columns filters index calculate_divisions dtype_backend", scan,
     "The table in a source that is already open."},
    {"from_table", "table! labels index_levels label_names shape npartitions chunksize sorted",
     from_table,
     "A frame over a table in memory, whose first `index_levels` columns are the index."},
    {0},
};
