#include "frame/host/function.h"

#include <pthread.h>

#include "exchange/drain.h"
#include "exchange/page.h"

typedef struct waiting_result {
    size_t partition;
    pl_stream *rows; /* kept, so that it may spill */
} waiting_result;

struct pl_user_function {
    pl_source source;
    plait_value *host;
    bool by_position;
    pl_piece declared; /* has no table without `meta` */

    pthread_mutex_t lock; /* guards what follows */
    pl_piece schema;
    bool confirmed; /* by a result with rows */
    bool *blank;    /* then, for each column of the schema, whether it has yet to hold a value */
    PL_ARRAY(waiting_result) waiting;
};

static void forget_results(pl_user_function *self)
{
    while (self->waiting.count)
        pl_release(self->waiting.at[--self->waiting.count].rows);
}

static void destroy(void *function)
{
    pl_user_function *self = function;
    forget_results(self);
    pl_free(self->waiting.at);
    pl_free(self->blank);
    pl_piece_drop(&self->declared);
    pl_piece_drop(&self->schema);
    pl_release(self->host);
    pthread_mutex_destroy(&self->lock);
    pl_source_drop(self);
}

static void unlock(pthread_mutex_t *const *lock)
{
    pthread_mutex_unlock(*lock);
}
#define LOCKED(self)                                                        \
    __attribute__((cleanup(unlock))) pthread_mutex_t *lock = &(self)->lock; \
    pthread_mutex_lock(lock)

/* Waiting results */

static plait_status set_aside(pl_user_function *self, size_t partition, const plait_table *table,
                              const pl_run *run, plait_error *err)
{
    pl_run unstoppable = *run;
    unstoppable.stop = NULL;
    PL_AUTO pl_stream *stream = NULL;
    PL_AUTO pl_stream *kept = NULL;
    PL_TRY(pl_table_stream(table, NULL, 0, &unstoppable, &stream, err));
    PL_TRY(pl_stream_keep(stream, &kept, err));
    return PL_PUSH(&self->waiting, ((waiting_result){partition, pl_retain(kept)}), err);
}

static plait_status read_back(const pl_stream *kept, const pl_run *run, plait_table **out,
                              plait_error *err)
{
    PL_AUTO pl_stream *stream = NULL;
    PL_TRY(pl_kept_columns(kept, NULL, kept->types->count, run, &stream, err));
    return pl_collect(stream, out, err);
}

bool pl_user_function_has_results(pl_user_function *self)
{
    LOCKED(self);
    return self->waiting.count;
}

plait_status pl_user_function_recall(pl_user_function *self, size_t partition, const pl_run *run,
                                     plait_table **out, plait_error *err)
{
    LOCKED(self);
    for (size_t i = 0; i < self->waiting.count; i++) {
        waiting_result *result = &self->waiting.at[i];
        if (result->partition != partition)
            continue;
        PL_TRY(read_back(result->rows, run, out, err));
        if (!run->looks_ahead) {
            pl_release(result->rows);
            *result = self->waiting.at[--self->waiting.count];
        }
        break;
    }
    return PLAIT_OK;
}

/* Learning */

/* Dask's users write `object` for text, and "category" without saying which. */
static bool is_vague(const plait_type *type)
{
    return type->id == PLAIT_OBJECT ||
           (type->id == PLAIT_CATEGORY && !type->categories->vector->length);
}

/* The declared type of the column at `position` of the schema; NULL for an index level. */
static const plait_type *declared_type(const pl_user_function *self, size_t position)
{
    const plait_table *declared = self->declared.table;
    size_t levels = self->schema.table->index_levels;
    return declared && position >= levels
               ? pl_table_type(declared, position - levels + declared->index_levels)
               : NULL;
}

static void revise(pl_user_function *self, pl_piece *schema)
{
    bool changed = self->schema.table && !pl_piece_same_schema(&self->schema, schema);
    pl_piece_drop(&self->schema);
    self->schema = pl_piece_copy(schema);
    if (changed)
        pl_source_advance_epoch();
}

/* The declared schema, with the index of `result` and its types where those were vague. */
static plait_status completed(const pl_piece *declared, const pl_piece *result, pl_piece *out,
                              plait_error *err)
{
    const plait_table *stated = declared->table, *found = result->table;
    PL_VALUES(labels);
    PL_VALUES(types);
    PL_TRY(pl_values_extend(&labels, found->labels->items, found->index_levels, err));
    PL_TRY(pl_values_extend(&types, found->types->items, found->index_levels, err));
    for (size_t i = stated->index_levels; i < stated->types->count; i++) {
        size_t position = pl_piece_match(result, declared, i);
        bool taken = position != SIZE_MAX && is_vague(pl_table_type(stated, i));
        PL_TRY(pl_values_add(&labels, stated->labels->items[i], err));
        PL_TRY(pl_values_add(&types,
                             taken ? found->types->items[position] : stated->types->items[i], err));
    }
    PL_AUTO plait_value *list = NULL;
    PL_TRY(pl_list(types.at, types.count, &list, err));
    PL_TRY(pl_table_new(list, &out->table, err));
    out->table->index_levels = found->index_levels;
    out->shape = declared->shape;
    out->label_names = pl_retain(declared->label_names);
    return pl_list(labels.at, labels.count, &out->table->labels, err);
}

static plait_status learn(pl_user_function *self, const pl_piece *result, plait_error *err)
{
    if (self->confirmed || (!result->table->rows && self->schema.table))
        return PLAIT_OK;
    PL_PIECE(schema);
    if (self->declared.table)
        PL_TRY(completed(&self->declared, result, &schema, err));
    else
        PL_TRY(pl_piece_schema(result, result->table->types->items, &schema, err));
    self->confirmed = result->table->rows > 0;
    revise(self, &schema);
    if (self->confirmed) {
        PL_TRY(PL_ALLOC(&self->blank, schema.table->types->count, err));
        memset(self->blank, true, schema.table->types->count);
    }
    return PLAIT_OK;
}

/* Changes the type of one column of the schema. */
static plait_status retype(pl_user_function *self, size_t position, const plait_type *type,
                           plait_error *err)
{
    const plait_value *old = self->schema.table->types;
    PL_VALUES(types);
    PL_PIECE(schema);
    PL_TRY(pl_values_extend(&types, old->items, old->count, err));
    PL_REPLACE(&types.at[position], pl_retain(type));
    PL_TRY(pl_piece_schema(&self->schema, types.at, &schema, err));
    forget_results(self);
    revise(self, &schema);
    return PLAIT_OK;
}

static bool was_left_open(const pl_user_function *self, size_t position)
{
    const plait_type *declared = declared_type(self, position);
    return !declared || is_vague(declared);
}

/* A column whose values were all missing so far takes the type of the first that are not. */
static plait_status fill_blanks(pl_user_function *self, const pl_piece *result, plait_error *err)
{
    for (size_t i = 0; self->blank && i < self->schema.table->types->count; i++) {
        size_t position = pl_piece_match(result, &self->schema, i), present = 0;
        PL_AUTO pl_vec *column = NULL;
        if (!self->blank[i] || position == SIZE_MAX)
            continue;
        PL_TRY(pl_table_column(result->table, position, &column, err));
        PL_TRY(pl_count_present(column, &present, err));
        self->blank[i] = !present;
        const plait_type *guess = pl_table_type(self->schema.table, i);
        bool stands_in =
            guess->id == PLAIT_OBJECT || (pl_uses_nan(guess) && !pl_is_numeric(column->type));
        if (present && stands_in && was_left_open(self, i) && !pl_same(guess, column->type))
            PL_TRY(retype(self, i, column->type, err));
    }
    return PLAIT_OK;
}

/* The type that a column left open becomes when a result does not fit it, or NULL. As in pandas'
 * concat(), categories that differ give way to their values. */
static const plait_type *wider_type(const pl_user_function *self, size_t position)
{
    const plait_type *type = pl_table_type(self->schema.table, position);
    const plait_type *declared = declared_type(self, position);
    if (type->id == PLAIT_CATEGORY && was_left_open(self, position))
        return type->categories->vector->type;
    return declared && declared->id == PLAIT_OBJECT && type->id != PLAIT_OBJECT ? declared : NULL;
}

static plait_status stale(plait_error *err)
{
    return pl_fail(err, PLAIT_RETYPE,
                   "a function's result has another index or other types than its meta suggested");
}

plait_status pl_user_function_accept(pl_user_function *self, size_t partition,
                                     const pl_piece *result, const pl_piece *planned,
                                     const pl_run *run, plait_table **out, plait_error *err)
{
    LOCKED(self);
    PL_TRY(learn(self, result, err));
    PL_TRY(fill_blanks(self, result, err));
    size_t misfit;
    PL_AUTO plait_table *rows = NULL;
    plait_status status = pl_piece_conform(result, &self->schema, &misfit, &rows, err);
    bool current = planned && pl_piece_same_schema(planned, &self->schema);
    if (misfit != SIZE_MAX && planned && !current) /* it was asked for other types */
        return stale(err);
    PL_AUTO plait_type *wider = misfit == SIZE_MAX ? NULL : pl_retain(wider_type(self, misfit));
    if (wider) {
        PL_TRY(retype(self, misfit, wider, err));
        return stale(err);
    }
    PL_TRY(status);
    if (!current)
        PL_TRY(set_aside(self, partition, rows, run, err));
    if (planned && !current)
        return stale(err);
    *out = PL_MOVE(rows);
    return PLAIT_OK;
}

plait_status pl_user_function_hints(pl_user_function *self, const pl_piece *planned,
                                    plait_value **out, plait_error *err)
{
    LOCKED(self);
    const plait_table *schema = planned->table;
    bool current = schema && pl_piece_same_schema(planned, &self->schema);
    PL_VALUES(pairs);
    for (size_t i = schema ? schema->index_levels : 0; schema && i < schema->types->count; i++) {
        const plait_type *type = pl_table_type(schema, i);
        bool blank = current && self->blank && self->blank[i];
        if ((type->id == PLAIT_OBJECT && !blank) ||
            (pl_has_object_categories(type) && !is_vague(type)))
            PL_TRY(
                pl_values_extend(&pairs, (const void *[]){schema->labels->items[i], type}, 2, err));
    }
    return plait_collection(PLAIT_KIND_MAP, pairs.at, pairs.count, out, err);
}

/* Making one */

static plait_status settle(pl_source *self, const size_t *columns, size_t width, const pl_run *run,
                           plait_error *err)
{
    return PLAIT_OK;
}

static plait_status arguments(pl_source *source, plait_value **out, plait_error *err)
{
    pl_user_function *self = (pl_user_function *)source;
    LOCKED(self);
    PL_VALUES(results);
    for (size_t i = 0; i < self->waiting.count; i++) {
        PL_AUTO plait_table *table = NULL;
        PL_AUTO plait_value *pair = NULL;
        PL_TRY(read_back(self->waiting.at[i].rows, &PL_DEFAULT_RUN, &table, err));
        PL_TRY(plait_build(&pair, err, "(z, v)", self->waiting.at[i].partition, table));
        PL_TRY(pl_values_add(&results, pair, err));
    }
    PL_AUTO plait_value *schema = NULL;
    PL_AUTO plait_value *list = NULL;
    PL_AUTO plait_value *with_schema = NULL;
    if (self->confirmed || (!self->declared.table && self->schema.table))
        PL_TRY(pl_piece_write(&self->schema, &schema, err));
    PL_TRY(pl_list(results.at, results.count, &list, err));
    PL_TRY(pl_map_with(source->opener_args, "learnt", schema, &with_schema, err));
    return pl_map_with(with_schema, "results", list, out, err);
}

static const pl_source_class function_class = {"function", .settle = settle,
                                               .arguments = arguments};

/* Takes up what arguments() wrote. */
static plait_status resume(pl_user_function *self, const plait_value *args, plait_error *err)
{
    const plait_value *results = pl_arg(args, "results");
    pl_piece_drop(&self->schema);
    PL_TRY(pl_piece_read(pl_arg(args, "learnt"), !self->by_position, &self->schema, err));
    const plait_table *declared = self->declared.table, *learnt = self->schema.table;
    if (declared && declared->types->count - declared->index_levels !=
                        learnt->types->count - learnt->index_levels)
        return pl_fail(err, PLAIT_INVALID, "learnt= does not suit meta=");
    self->confirmed = true;
    for (size_t i = 0; pl_is_sequence(results) && i < results->count; i++) {
        const plait_value *number = plait_value_item(results->items[i], 0);
        const plait_table *table = (plait_table *)plait_value_item(results->items[i], 1);
        if (!table || table->value.kind != PLAIT_KIND_TABLE)
            return pl_fail(err, PLAIT_TYPE, "results= must hold pairs of a number and a table");
        PL_TRY(set_aside(self, (size_t)plait_value_int(number), table, &PL_DEFAULT_RUN, err));
    }
    return PLAIT_OK;
}

static plait_status guess_from_meta(pl_user_function *self, plait_error *err)
{
    const plait_table *declared = self->declared.table;
    PL_VALUES(types);
    for (size_t i = 0; i < declared->types->count; i++) {
        const plait_type *type = pl_table_type(declared, i);
        PL_TRY(pl_values_add(&types, type->id == PLAIT_OBJECT ? pl_type(PLAIT_TEXT) : type, err));
    }
    return pl_piece_schema(&self->declared, types.at, &self->schema, err);
}

plait_status pl_user_function_new(const plait_value *args, plait_value **out, plait_error *err)
{
    const plait_value *host = pl_arg(args, "function"), *meta = pl_arg(args, "meta");
    if (!plait_host_class_of(host) || !plait_host_class_of(host)->call)
        return pl_fail(err, PLAIT_TYPE, "%s is not a function", PL_SHOW(host));
    PL_AUTO pl_user_function *self = NULL;
    PL_TRY(pl_source_new(&self, sizeof *self, destroy, &function_class, host, err));
    pthread_mutex_init(&self->lock, NULL);
    pl_value_make_unique(&self->source.value);
    self->source.labels = self->source.types = &pl_empty_list;
    self->source.opener = "function";
    self->source.opener_args = pl_retain(args);
    self->host = pl_retain(host);
    PL_TRY(pl_arg_bool(args, "by_position", &self->by_position, err));
    if (meta) {
        PL_TRY(pl_piece_read(meta, !self->by_position, &self->declared, err));
        PL_TRY(guess_from_meta(self, err));
    }
    if (pl_arg(args, "learnt"))
        PL_TRY(resume(self, args, err));
    *out = &PL_MOVE(self)->source.value;
    return PLAIT_OK;
}

pl_user_function *pl_as_user_function(const plait_value *value)
{
    bool is = value && value->kind == PLAIT_KIND_SOURCE &&
              ((const pl_source *)value)->class_ == &function_class;
    return is ? (pl_user_function *)value : NULL;
}

const plait_value *pl_user_function_host(const pl_user_function *self)
{
    return self->host;
}

bool pl_user_function_is_positional(const pl_user_function *self)
{
    return self->by_position;
}

pl_piece pl_user_function_schema(pl_user_function *self)
{
    LOCKED(self);
    return pl_piece_copy(&self->schema);
}
