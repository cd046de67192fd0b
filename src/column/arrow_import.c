/* Tables from Arrow streams. Every batch is read before any is converted, because a column's type
 * depends on them all: on its gaps, or on the union of its dictionaries. */
#include <errno.h>

#include <plait/table.h>

#include "column/arrow.h"
#include "column/stretch.h"

/* A batch of more than LONG_BATCH rows ends in a chunk of PL_PADDING rows, which are the padding of
 * the others: only they are copied if the batch's buffers end too near the edge of a page. */
enum { LONG_BATCH = 1 << 16 };

typedef struct batch {
    pl_ref ref;
    struct ArrowArray array;
    pl_vecs codes; /* for a dictionary column, the category that each entry stands for */
} batch;

typedef struct piece {
    const batch *batch;
    size_t start, count;
} piece;

typedef struct importing {
    const struct ArrowSchema *schema;
    bool is_struct;
    PL_ARRAY(batch *) batches;
    PL_ARRAY(piece) pieces;
    size_t rows;
    plait_value *types;
} importing;

static void destroy_batch(void *self)
{
    batch *gone = self;
    pl_vecs_drop(&gone->codes);
    if (gone->array.release)
        gone->array.release(&gone->array);
}

static void drop_importing(importing *job)
{
    pl_release_each(job->batches.at, job->batches.count);
    pl_free(job->batches.at);
    pl_free(job->pieces.at);
    pl_release(job->types);
}

static importing start_importing(const struct ArrowSchema *schema)
{
    return (importing){.schema = schema, .is_struct = strcmp(schema->format, "+s") == 0};
}

static size_t width_of(const importing *job)
{
    return job->is_struct ? (size_t)job->schema->n_children : 1;
}

static const struct ArrowSchema *field_of(const importing *job, size_t column)
{
    return job->is_struct ? job->schema->children[column] : job->schema;
}

static pl_arrow_rows rows_of(const importing *job, piece part, size_t column)
{
    const struct ArrowArray *array = &part.batch->array;
    return (pl_arrow_rows){field_of(job, column), job->is_struct ? array->children[column] : array,
                           part.batch, part.start + (job->is_struct ? (size_t)array->offset : 0),
                           part.count};
}

/* Takes over `array`, even on failure. */
static plait_status add_batch(importing *job, struct ArrowArray *array, plait_error *err)
{
    PL_AUTO batch *added = NULL;
    plait_status status = PL_REF_NEW(&added, destroy_batch, err);
    if (status != PLAIT_OK) {
        array->release(array);
        return status;
    }
    added->array = *array;
    array->release = NULL;
    if (array->length < 0 || array->n_children != job->schema->n_children)
        return pl_fail(err, PLAIT_CORRUPT, "an Arrow batch does not match its schema");
    if (job->is_struct && pl_arrow_has_nulls(&(pl_arrow_rows){job->schema, &added->array,
                                                              .count = (size_t)array->length}))
        return pl_fail(err, PLAIT_INVALID, "an Arrow batch has rows that are null as a whole");
    PL_TRY(pl_vecs_new(&added->codes, width_of(job), err));

    size_t rows = (size_t)array->length, body = rows > LONG_BATCH ? rows - PL_PADDING : rows;
    for (size_t start = 0, count; start < rows; start += count) {
        count = start < body ? PL_MIN(body - start, (size_t)PL_MADE_ROWS) : rows - body;
        PL_TRY(PL_PUSH(&job->pieces, ((piece){added, start, count}), err));
    }
    job->rows += rows;
    PL_TRY(PL_PUSH(&job->batches, added, err));
    added = NULL;
    return PLAIT_OK;
}

static bool same_buffers(const struct ArrowArray *a, const struct ArrowArray *b)
{
    return a && b && a->length == b->length && a->offset == b->offset && !a->n_children &&
           !a->dictionary && a->n_buffers == b->n_buffers && a->n_buffers &&
           memcmp(a->buffers, b->buffers, (size_t)a->n_buffers * sizeof *a->buffers) == 0;
}

/* Numbers `entries` among those `seen`, and gives in `*fresh` the ones that are new. */
static plait_status number_entries(const pl_vec *entries, pl_set *seen, pl_vec **codes,
                                   pl_vec **fresh, plait_error *err)
{
    PL_AUTO_FREE PL_ARRAY(uint32_t) rows = {0};
    PL_TRY(PL_ALLOC(&rows.at, entries->length, err));
    PL_TRY(pl_vec_new(pl_type(PLAIT_INT32), entries->length, codes, err));
    PL_TRY(pl_vec_own_valid(*codes, err));
    pl_vec_presence(entries, (*codes)->valid);
    for (size_t i = 0; i < entries->length; i++) {
        size_t position = 0, known = seen->values.count;
        if ((*codes)->valid[i]) {
            PL_AUTO plait_value *entry = NULL;
            PL_TRY(pl_vec_get(entries, i, &entry, err));
            PL_TRY(pl_set_add(seen, entry, &position, err));
        }
        if (seen->values.count > known)
            rows.at[rows.count++] = (uint32_t)i;
        ((int32_t *)(*codes)->data)[i] = (int32_t)position;
    }
    pl_vec_settle_valid(*codes);
    return pl_vec_take(entries, rows.at, rows.count, fresh, err);
}

/* The categories are the entries of all the batches, in order of first arrival. */
static plait_status category_type(const importing *job, size_t column, const plait_type *entry_type,
                                  plait_type **out, plait_error *err)
{
    PL_SET(seen);
    PL_VECS(fresh);
    PL_TRY(pl_vecs_new(&fresh, job->batches.count, err));
    size_t parts = 0;
    const struct ArrowArray *previous = NULL;
    for (size_t i = 0; i < job->batches.count; i++) {
        pl_arrow_rows from = rows_of(job, (piece){job->batches.at[i]}, column);
        pl_vec **codes = &job->batches.at[i]->codes.at[column];
        if (same_buffers(previous, from.array->dictionary)) {
            *codes = pl_retain(job->batches.at[i - 1]->codes.at[column]);
            continue;
        }
        PL_AUTO pl_vec *entries = NULL;
        PL_TRY(pl_arrow_entries(&from, entry_type, &entries, err));
        PL_TRY(number_entries(entries, &seen, codes, &fresh.at[parts++], err));
        previous = from.array->dictionary;
    }
    PL_AUTO pl_vec *all = NULL;
    PL_AUTO pl_vec *compact = NULL;
    PL_AUTO plait_value *categories = NULL;
    PL_TRY(pl_vec_concat(entry_type, fresh.at, parts, &all, err));
    PL_TRY(pl_vec_compact(all, &compact, err));
    PL_TRY(pl_value_of_vec(PLAIT_KIND_VECTOR, compact, &categories, err));
    bool ordered = field_of(job, column)->flags & ARROW_FLAG_DICTIONARY_ORDERED;
    return pl_type_new(
        &(plait_type){.id = PLAIT_CATEGORY, .categories = categories, .ordered = ordered}, out,
        err);
}

static plait_status column_type(const importing *job, size_t column, plait_type **out,
                                plait_error *err)
{
    PL_AUTO plait_type *type = NULL;
    PL_TRY(pl_arrow_type(field_of(job, column), &type, err));
    if (field_of(job, column)->dictionary)
        return category_type(job, column, type, out, err);
    bool gaps = false;
    for (size_t i = 0; i < job->batches.count && !gaps && pl_is_numeric(type); i++) {
        const batch *whole = job->batches.at[i];
        pl_arrow_rows all = rows_of(job, (piece){whole, 0, (size_t)whole->array.length}, column);
        gaps = pl_arrow_has_nulls(&all);
    }
    if (gaps && type == pl_type(PLAIT_BOOL))
        return plait_type_parse("bool[object]", out, err);
    *out = gaps && pl_is_integer(type) ? pl_type_with(type->id, PL_GAPPED) : PL_MOVE(type);
    return PLAIT_OK;
}

static plait_status convert(void *context, size_t chunk, size_t column, pl_vec **out,
                            plait_error *err)
{
    const importing *job = context;
    const plait_type *type = (plait_type *)job->types->items[column];
    piece part = job->pieces.at[chunk];
    pl_arrow_rows from = rows_of(job, part, column);
    if (type->id != PLAIT_CATEGORY)
        return pl_arrow_read(&from, type, out, err);
    PL_AUTO_FREE uint32_t *indices = NULL;
    PL_AUTO pl_vec *codes = NULL;
    PL_TRY(pl_arrow_indices(&from, &indices, err));
    PL_TRY(pl_vec_take_or_missing(part.batch->codes.at[column], indices, part.count, &codes, err));
    return pl_vec_retype(codes, type, out, err);
}

static plait_status finish(importing *job, plait_table **out, plait_error *err)
{
    if (!width_of(job))
        return plait_table_beside(NULL, 0, job->rows, out, err);
    PL_VALUES(types);
    PL_VALUES(labels);
    for (size_t column = 0; column < width_of(job); column++) {
        const char *name = field_of(job, column)->name ? field_of(job, column)->name : "";
        PL_AUTO plait_type *type = NULL;
        PL_AUTO plait_value *label = NULL;
        PL_TRY(pl_context(column_type(job, column, &type, err), err, "column '%s'", name));
        PL_TRY(plait_build(&label, err, "s", name));
        PL_TRY(pl_values_add(&types, type, err));
        PL_TRY(pl_values_add(&labels, label, err));
    }
    PL_AUTO plait_value *label_list = NULL;
    PL_TRY(pl_list(types.at, types.count, &job->types, err));
    PL_TRY(pl_list(labels.at, labels.count, &label_list, err));
    return pl_table_make(job->types, label_list, job->pieces.count, job->rows, convert, job, out,
                         err);
}

plait_status plait_table_from_arrow_array(const struct ArrowSchema *schema,
                                          struct ArrowArray *array, plait_table **out,
                                          plait_error *err)
{
    if (!array->release)
        return pl_fail(err, PLAIT_INVALID, "the Arrow array was already released");
    __attribute__((cleanup(drop_importing))) importing job = start_importing(schema);
    PL_TRY(add_batch(&job, array, err));
    return finish(&job, out, err);
}

static plait_status check_stream(struct ArrowArrayStream *stream, int code, plait_error *err)
{
    if (!code)
        return PLAIT_OK;
    const char *message = stream->get_last_error(stream);
    return pl_fail(err, code == ENOMEM ? PLAIT_NOMEM : PLAIT_IO, "the Arrow stream failed: %s",
                   message ? message : "no reason given");
}

static plait_status read_batches(struct ArrowArrayStream *stream, const struct ArrowSchema *schema,
                                 plait_table **out, plait_error *err)
{
    __attribute__((cleanup(drop_importing))) importing job = start_importing(schema);
    for (;;) {
        struct ArrowArray array = {0};
        PL_TRY(check_stream(stream, stream->get_next(stream, &array), err));
        if (!array.release)
            return finish(&job, out, err);
        PL_TRY(add_batch(&job, &array, err));
    }
}

plait_status plait_table_from_arrow(struct ArrowArrayStream *stream, plait_table **out,
                                    plait_error *err)
{
    if (!stream->release)
        return pl_fail(err, PLAIT_INVALID, "the Arrow stream was already released");
    struct ArrowSchema schema = {0};
    plait_status status = check_stream(stream, stream->get_schema(stream, &schema), err);
    if (status == PLAIT_OK) {
        status = read_batches(stream, &schema, out, err);
        schema.release(&schema);
    }
    stream->release(stream);
    return status;
}
