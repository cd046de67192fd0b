/* Opening a table or a query: its columns, and the keys at which to cut it. */
#include <math.h>

#include "base/sizes.h"
#include "column/args.h"
#include "format/sql/relation.h"
#include "format/sql/sql.h"

enum {
    PARTITION_BYTES = 256 << 20,
    TEXT_BYTES = 32,     /* a guess at a text value's size */
    MORSEL_ROWS = 50000, /* fewer are not worth a connection */
    MOST_MORSELS = 4096,
    MAX_PARTITIONS = 100000,
};

static void destroy_relation(void *self)
{
    pl_relation *relation = self;
    for (size_t i = 0; i < relation->columns.count; i++) {
        pl_release(relation->columns.at[i].label);
        pl_release(relation->columns.at[i].type);
    }
    pl_free(relation->columns.at);
    pl_free(relation->from);
    pl_release(relation->uri);
    pl_release(relation->cuts);
    pl_source_drop(relation);
}

static plait_status settle_with(pl_connection *connection, pl_relation *relation, size_t column,
                                plait_error *err)
{
    plait_type *type;
    PL_TRY(relation->driver->survey(connection, relation->from, &relation->columns.at[column],
                                    &type, err));
    return pl_source_revise(&relation->source, column, type, err);
}

static plait_status settle(pl_source *source, const size_t *columns, size_t width,
                           const pl_run *run, plait_error *err)
{
    pl_relation *relation = (pl_relation *)source;
    PL_AUTO pl_connection *connection = NULL;
    PL_TRY(relation->driver->connect(relation->uri->text, run, &connection, err));
    for (size_t i = 0; i < width; i++)
        PL_TRY(settle_with(connection, relation, columns[i], err));
    return PLAIT_OK;
}

static const pl_source_class typed_class = {"sql", pl_relation_scan};
static const pl_source_class untyped_class = {"sql", pl_relation_scan, settle};

static plait_status name_relation(pl_relation *relation, const plait_value *args, plait_error *err)
{
    const char *table = NULL, *schema = NULL, *query = NULL;
    PL_TRY(pl_arg_text(args, "table", &table, err));
    PL_TRY(pl_arg_text(args, "schema", &schema, err));
    PL_TRY(pl_arg_text(args, "query", &query, err));
    if (!table == !query)
        return pl_fail(err, PLAIT_TYPE, "read_sql() takes either a table or a query");
    pl_bytes from = {0};
    if (query) {
        size_t length = strlen(query);
        while (length && strchr("; \t\r\n", query[length - 1]))
            length--;
        /* The query may end in a comment. */
        pl_bytes_printf(&from, "(%.*s\n)", (int)length, query);
    } else {
        if (schema)
            pl_sql_quote(schema, &from);
        pl_bytes_printf(&from, "%s", schema ? "." : "");
        pl_sql_quote(table, &from);
    }
    pl_bytes_printf(&from, " AS r");
    relation->from = from.at;
    PL_TRY(pl_bytes_check(&from, err));
    return plait_build(&relation->source.description, err, "s", table ? table : "query");
}

static plait_status describe(pl_relation *relation, pl_connection *connection,
                             const plait_value *key, plait_error *err)
{
    pl_source *source = &relation->source;
    PL_TRY(relation->driver->describe(connection, relation->from, &relation->columns, err));
    PL_VALUES(labels);
    PL_VALUES(types);
    for (size_t i = 0; i < relation->columns.count; i++) {
        PL_TRY(pl_values_add(&labels, relation->columns.at[i].label, err));
        PL_TRY(pl_values_add(&types, relation->columns.at[i].type, err));
    }
    PL_TRY(pl_list(labels.at, labels.count, &source->labels, err));
    PL_TRY(pl_list(types.at, types.count, &source->types, err));
    relation->key = key ? pl_list_find(source->labels, key) : SIZE_MAX;
    if (!key)
        return PLAIT_OK;
    if (relation->key == SIZE_MAX)
        return pl_fail(err, PLAIT_KEY, "index_col=%s is not among the columns %s", PL_SHOW(key),
                       PL_SHOW(source->labels));
    if (relation->driver->survey)
        PL_TRY(settle_with(connection, relation, relation->key, err));
    PL_TRY(plait_build(&source->index, err, "[z]", relation->key));
    return plait_build(&source->index_names, err, "[v]", key);
}

static plait_type *key_type(const pl_relation *relation)
{
    return (plait_type *)relation->source.types->items[relation->key];
}

/* The first row of `format`, in which each @ is the key and a # the relation. */
static plait_status ask(const pl_relation *relation, pl_connection *connection, const char *format,
                        const plait_value *types, plait_value **out, plait_error *err)
{
    PL_STATEMENT(statement);
    for (; *format; format++) {
        if (*format == '@')
            relation->driver->express(&relation->columns.at[relation->key], key_type(relation),
                                      &statement.text);
        else if (*format == '#')
            pl_bytes_printf(&statement.text, "%s", relation->from);
        else
            pl_bytes_add(&statement.text, format, 1);
    }
    return pl_select_row(connection, &statement, types, out, err);
}

/* The user's keys, as values of the key's type. */
static plait_status as_keys(const pl_relation *relation, const plait_value *given, pl_values *keys,
                            plait_error *err)
{
    if (!pl_is_sequence(given) || given->count < 2)
        return pl_fail(err, PLAIT_INVALID, "divisions= and limits= need at least two keys");
    PL_AUTO pl_expr *previous = NULL;
    for (size_t i = 0; i < given->count; i++) {
        PL_AUTO pl_expr *literal = NULL;
        PL_AUTO pl_expr *key = NULL;
        PL_AUTO pl_expr *in_order = NULL;
        PL_AUTO plait_value *value = NULL;
        PL_TRY(pl_expr_of(given->items[i], &literal, err));
        PL_TRY(pl_expr_cast(literal, key_type(relation), &key, err));
        PL_TRY(PL_CALL_OF(&in_order, err, "le", previous ? previous : key, key));
        if (!key->literal || !in_order->literal || !*(const uint8_t *)in_order->literal->data)
            return pl_fail(err, PLAIT_INVALID, "the keys %s must be values of %s, in rising order",
                           PL_SHOW(given), key_type(relation)->name);
        PL_TRY(pl_vec_get(key->literal, 0, &value, err));
        PL_TRY(pl_values_add(keys, value, err));
        PL_REPLACE(&previous, PL_MOVE(key));
    }
    return PLAIT_OK;
}

/* The key `part` of the way through `parts`, from `ends[0]` to `ends[1]`. */
static plait_status key_between(const plait_type *type, plait_value *const *ends, size_t part,
                                size_t parts, plait_value **out, plait_error *err)
{
    PL_AUTO pl_vec *both = NULL;
    PL_AUTO pl_vec *between = NULL;
    PL_TRY(pl_vec_of_values(ends, 2, &both, err));
    PL_TRY(pl_vec_new(type, 1, &between, err));
    const int64_t *whole = both->data;
    const double *real = both->data, share = (double)part / (double)parts;
    if (type->id != PLAIT_FLOAT64)
        *(int64_t *)between->data =
            (int64_t)(whole[0] + ((__int128)whole[1] - whole[0]) * part / parts);
    else if (isfinite(real[1] - real[0]))
        *(double *)between->data = fmin(real[0] + (real[1] - real[0]) * share, real[1]);
    else
        *(double *)between->data = real[0];
    return pl_vec_get(between, 0, out, err);
}

/* Text has no halfway points, so the server is asked for the key of the row that far through. */
static plait_status key_of_row(const pl_relation *relation, pl_connection *connection, size_t row,
                               plait_value **out, plait_error *err)
{
    PL_AUTO_FREE pl_bytes format = {0};
    PL_AUTO plait_value *types = NULL;
    PL_AUTO plait_value *found = NULL;
    pl_bytes_printf(&format, "SELECT @ FROM # WHERE @ IS NOT NULL ORDER BY 1 LIMIT 1 OFFSET %zu",
                    row);
    PL_TRY(pl_bytes_check(&format, err));
    PL_TRY(plait_build(&types, err, "[v]", key_type(relation)));
    PL_TRY(ask(relation, connection, format.at, types, &found, err));
    return plait_build(out, err, "v", plait_value_item(found, 0));
}

static plait_status count_partitions(pl_relation *relation, const plait_value *args, double rows,
                                     plait_error *err)
{
    int64_t count = 0, bytes = PARTITION_BYTES;
    const plait_value *size = pl_arg(args, "bytes_per_chunk");
    if (size && size->kind == PLAIT_KIND_TEXT)
        PL_TRY(pl_parse_bytes(size->text, (size_t *)&bytes, err));
    else
        PL_TRY(pl_arg_int(args, "bytes_per_chunk", &bytes, err));
    PL_TRY(pl_arg_int(args, "npartitions", &count, err));
    if (bytes < 1 || count > MAX_PARTITIONS || (pl_arg(args, "npartitions") && count < 1))
        return pl_fail(err, PLAIT_INVALID,
                       "bytes_per_chunk= must be positive, and npartitions= from 1 to %d",
                       MAX_PARTITIONS);
    double row_bytes = 0;
    for (size_t i = 0; i < relation->columns.count; i++)
        row_bytes += pl_is_textual(relation->columns.at[i].type) ? TEXT_BYTES : 8;
    double needed = fmin(ceil(rows * row_bytes / (double)bytes), fmin(rows, MAX_PARTITIONS));
    relation->source.partition_count = count ? (size_t)count : (size_t)fmax(needed, 1);
    return PLAIT_OK;
}

/* Cuts at even steps between `ends`, the user's limits or else the least and greatest keys. */
static plait_status choose_cuts(pl_relation *relation, pl_connection *connection,
                                const plait_value *args, pl_values *cuts, plait_error *err)
{
    const plait_type *type = key_type(relation);
    PL_AUTO plait_value *types = NULL;
    PL_AUTO plait_value *facts = NULL;
    PL_TRY(plait_build(&types, err, "[v, v, v]", type, type, pl_type(PLAIT_INT64)));
    /* Counting reads the whole table, whereas an index gives the ends at once. */
    double guess = 0;
    bool is_indexed = false;
    if (relation->driver->estimate && pl_arg(args, "table") && type->id != PLAIT_TEXT)
        PL_TRY(relation->driver->estimate(connection, relation->from,
                                          &relation->columns.at[relation->key], &guess, &is_indexed,
                                          err));
    bool counts = guess < 4 * MORSEL_ROWS;
    char query[80];
    /* PostgreSQL's NaN is its greatest float, and is unequal to nothing. */
    (void)snprintf(query, sizeof query, "SELECT min(@), max(@), %s FROM #%s",
                   counts ? "count(@)" : "(min(@) IS NOT NULL)::int",
                   type->id == PLAIT_FLOAT64 ? " WHERE @ < 'NaN'" : "");
    PL_TRY(ask(relation, connection, query, types, &facts, err));
    size_t rows = (size_t)facts->items[2]->integer * (counts ? 1 : (size_t)guess);
    relation->source.rows = (double)rows;
    PL_VALUES(limits);
    if (relation->limited)
        PL_TRY(as_keys(relation, pl_arg(args, "limits"), &limits, err));
    else if (!rows)
        return PLAIT_OK;
    plait_value *const *ends = relation->limited ? limits.at : facts->items;

    bool by_rank = type->id == PLAIT_TEXT;
    if (by_rank && relation->limited)
        return pl_values_extend(cuts, ends, 2, err);
    PL_TRY(count_partitions(relation, args, (double)rows, err));
    size_t partitions = relation->source.partition_count;
    size_t morsels = PL_MIN(connection->run->lane_threads, rows / MORSEL_ROWS);
    /* Results wait in memory for their morsel's end. Without an index, each morsel costs a scan. */
    if (is_indexed)
        morsels = PL_MAX(morsels, PL_MIN(rows / (2 * (size_t)MORSEL_ROWS), MOST_MORSELS));
    relation->morsels_per_partition = PL_MAX(PL_CEIL_DIV(morsels, partitions), 1);
    size_t parts = partitions * relation->morsels_per_partition;
    PL_TRY(pl_values_add(cuts, ends[0], err));
    for (size_t part = 1; part < parts; part++) {
        PL_AUTO plait_value *key = NULL;
        PL_TRY(by_rank ? key_of_row(relation, connection, rows * part / parts, &key, err)
                       : key_between(type, ends, part, parts, &key, err));
        PL_TRY(pl_values_add(cuts, key, err));
    }
    return pl_values_add(cuts, ends[1], err);
}

static plait_status partition(pl_relation *relation, pl_connection *connection,
                              const plait_value *args, plait_error *err)
{
    const plait_value *divisions = pl_arg(args, "divisions");
    bool asked = divisions || pl_arg(args, "npartitions") || pl_arg(args, "limits");
    if (divisions && (pl_arg(args, "npartitions") || pl_arg(args, "limits")))
        return pl_fail(err, PLAIT_TYPE, "give either divisions, or npartitions and limits");
    relation->morsels_per_partition = 1;
    if (relation->key == SIZE_MAX || !pl_sql_compares(key_type(relation)))
        return asked ? pl_fail(err, PLAIT_INVALID,
                               "partitions need an index_col of numbers, text or times")
                     : PLAIT_OK;
    relation->limited = divisions || pl_arg(args, "limits");
    relation->keeps_null_keys = !pl_arg(args, "limits");
    PL_VALUES(cuts);
    PL_TRY(divisions ? as_keys(relation, divisions, &cuts, err)
                     : choose_cuts(relation, connection, args, &cuts, err));
    if (!cuts.count)
        return PLAIT_OK;
    PL_TRY(pl_list(cuts.at, cuts.count, &relation->cuts, err));
    pl_value_absorb(&relation->source.value, relation->cuts);

    PL_VALUES(bounds);
    PL_AUTO pl_vec *vector = NULL;
    for (size_t i = 0; i < cuts.count; i += relation->morsels_per_partition)
        PL_TRY(pl_values_add(&bounds, cuts.at[i], err));
    relation->source.partition_count = bounds.count - 1;
    PL_TRY(pl_vec_of_values(bounds.at, bounds.count, &vector, err));
    return pl_value_of_vec(PLAIT_KIND_VECTOR, vector, &relation->source.divisions, err);
}

plait_status pl_sql_open(const plait_value *args, const pl_run *run, pl_source **out,
                         plait_error *err)
{
    const char *uri = "";
    const pl_driver *driver;
    PL_TRY(pl_args_check(
        args, "uri! table schema query index_col npartitions divisions limits bytes_per_chunk",
        "read_sql", err));
    if (!pl_arg(args, "uri") || pl_arg_text(args, "uri", &uri, NULL) != PLAIT_OK)
        return pl_fail(err, PLAIT_TYPE, "a database's URI must be text");
    PL_TRY(pl_driver_for(uri, &driver, err));

    PL_AUTO pl_relation *relation = NULL;
    PL_AUTO pl_connection *connection = NULL;
    PL_TRY(pl_source_new(&relation, sizeof *relation, destroy_relation,
                         driver->survey ? &untyped_class : &typed_class, args, err));
    relation->driver = driver;
    relation->uri = pl_retain(pl_arg(args, "uri"));
    relation->source.rows = MORSEL_ROWS;
    PL_TRY(name_relation(relation, args, err));
    PL_TRY(driver->connect(uri, run, &connection, err));
    PL_TRY(describe(relation, connection, pl_arg(args, "index_col"), err));
    PL_TRY(partition(relation, connection, args, err));
    *out = &PL_MOVE(relation)->source;
    return PLAIT_OK;
}
