/* Arrays from frames, and frames from arrays. */
#include "array/engine.h"
#include "array/map.h"
#include "array/method.h"
#include "exchange/page.h"
#include "format/source.h"
#include "frame/method.h"
#include "frame/result.h"

/* From a frame: its rows are kept in pages, and each morsel of those is a stored array. */

typedef struct kept_morsel {
    pl_stored_array stored;
    pl_stream *kept;
    size_t morsel;
} kept_morsel;

static void destroy_kept_morsel(void *self)
{
    pl_release(((kept_morsel *)self)->kept);
}

typedef struct row_copier {
    pl_consumer consumer;
    int64_t first, count; /* the wanted rows, from the start of the next batch */
    pl_tile to;
} row_copier;

static plait_status copy_rows(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    row_copier *self = (row_copier *)consumer;
    int64_t rows = (int64_t)batch->rows, first = PL_MIN(self->first, rows);
    pl_region all = {1, {pl_run_of(0, rows)}};
    pl_region wanted = {1, {pl_run_of(first, PL_MIN(rows - first, self->count))}};
    for (size_t column = 0; column < batch->width; column++) {
        PL_TILE(from);
        size_t width = batch->columns[column]->type->width;
        pl_tile to = self->to;
        to.data += column * width;
        PL_TRY(pl_tile_of_vec(batch->columns[column], &all, (pl_order){0}, &from, err));
        PL_DISPATCH(pl_tile_gather)(&from, &wanted, width, &to);
    }
    self->first -= first;
    self->count -= wanted.along[0].count;
    self->to.data += wanted.along[0].count * self->to.strides[0];
    return PLAIT_OK;
}

static plait_status read_kept(pl_stored_array *stored, const pl_box *box, void *data, void **local,
                              const pl_run *run, plait_error *err)
{
    const kept_morsel *self = (kept_morsel *)stored;
    PL_AUTO_FREE size_t *columns = NULL;
    PL_TRY(PL_ALLOC(&columns, box->count[1], err));
    for (int64_t i = 0; i < box->count[1]; i++)
        columns[i] = box->start[1] + i;
    PL_AUTO pl_stream *stream = NULL;
    PL_AUTO pl_reader *reader = NULL;
    PL_TRY(pl_kept_columns(self->kept, columns, box->count[1], run, &stream, err));
    PL_TRY(stream->open(stream, &reader, err));
    row_copier copier = {{copy_rows},
                         box->start[0],
                         box->count[0],
                         {.data = data, .strides = {box->count[1] * (int64_t)stored->type->width}}};
    return reader->read(reader, self->morsel, &copier.consumer, err);
}

/* Integers that may be missing count as floats. */
static plait_type *common_type(pl_builder *b, const pl_view *view)
{
    size_t width = view->columns->count;
    const void **samples = pl_scratch(b, width, sizeof(void *));
    for (size_t i = 0; !b->status && i < width; i++) {
        plait_type *type = pl_view_column(view, i)->type;
        if (type->missing != PL_NUMPY && pl_is_integer(type))
            type = pl_type(PLAIT_FLOAT64);
        if (pl_ok(b, pl_context(pl_array_type(type, &type, b->err), b->err, "column %s",
                                PL_SHOW(view->labels->items[i]))))
            samples[i] = pl_full(b, &pl_false, type, 0, (int64_t[]){0});
    }
    return pl_result_type(b, samples, width);
}

static plait_status keep_as(const pl_view *view, const plait_type *type, const pl_run *run,
                            pl_stream **out, plait_error *err)
{
    PL_VALUES(columns);
    for (size_t i = 0; i < view->columns->count; i++) {
        PL_AUTO pl_expr *cast = NULL;
        PL_TRY(pl_expr_cast(pl_view_column(view, i), type, &cast, err));
        PL_TRY(pl_values_add(&columns, cast, err));
    }
    PL_AUTO plait_value *list = NULL;
    PL_TRY(pl_list(columns.at, columns.count, &list, err));
    pl_view plain = {PL_TABLE, view->rows, view->labels, list, &pl_empty_list, &pl_empty_list};
    PL_VALUES(exprs);
    PL_AUTO pl_query *query = NULL;
    PL_AUTO pl_stream *stream = NULL;
    pl_need need;
    PL_TRY(pl_view_need(&plain, &exprs, &need, err));
    PL_TRY(pl_query_plan(&need, 1, run, &query, err));
    PL_TRY(pl_query_open(query, 0, &stream, err));
    return pl_stream_keep(stream, out, err);
}

static pl_array *matrix_of(pl_builder *b, const pl_view *view, plait_type *type)
{
    PL_AUTO pl_stream *kept = NULL;
    if (!pl_ok(b, keep_as(view, type, b->run, &kept, b->err)))
        return pl_stand_in();
    const size_t *offsets = pl_kept_offsets(kept);
    int64_t width = (int64_t)view->columns->count;
    pl_array **parts = pl_scratch(b, kept->morsel_count + 1, sizeof(void *));
    for (size_t i = 0; !b->status && i < kept->morsel_count; i++) {
        PL_AUTO kept_morsel *part = NULL;
        if (!pl_ok(b, PL_VALUE_NEW(&part, PLAIT_KIND_STORED_ARRAY, destroy_kept_morsel, b->err)))
            break;
        int64_t rows = (int64_t)(offsets[i + 1] - offsets[i]);
        pl_value_make_unique(&part->stored.value);
        *part = (kept_morsel){{part->stored.value,
                               "a table",
                               type,
                               2,
                               {rows, width},
                               {rows, width},
                               .read = read_kept},
                              pl_retain(kept),
                              i};
        parts[i] = pl_array_read(b, &part->stored);
    }
    pl_edges *partitions = pl_edges_new(b, kept->partition_count);
    if (!partitions)
        return pl_stand_in();
    for (size_t i = 0; i <= partitions->count; i++)
        partitions->at[i] = (int64_t)offsets[kept->partition_starts[i]];
    parts[kept->morsel_count] = pl_full(b, &pl_false, type, 2, (int64_t[]){0, width});
    return pl_rechunk(b, pl_concatenate(b, parts, kept->morsel_count + 1, 0),
                      &(pl_grid){{partitions}});
}

static pl_array *from_frame(pl_builder *b, const plait_value *args)
{
    plait_value *settled = NULL;
    pl_ok(b, pl_invoke("final", PL_OWN_VALUE(b, "{s:v}", "self", pl_arg(args, "frame")), b->run,
                       &settled, b->err));
    if (!pl_own(b, settled))
        return pl_stand_in();
    pl_view view = pl_as_frame(settled)->view;
    if (view.shape == PL_INDEX && view.index) {
        view.columns = view.index;
        view.labels = view.index_names;
    }
    if (!view.columns->count)
        return pl_refuse(b, PLAIT_INVALID, "a frame without columns gives no array");
    plait_type *type = common_type(b, &view);
    if (b->status)
        return pl_stand_in();
    b->guessed = b->trial_length != 0;
    pl_array *matrix = b->guessed
                           ? pl_full(b, &pl_false, type, 2,
                                     (int64_t[]){b->trial_length, (int64_t)view.columns->count})
                           : matrix_of(b, &view, type);
    return pl_squeeze(b, matrix, view.shape == PL_TABLE ? 0 : view.shape == PL_SCALAR ? 3 : 2);
}

/* To a frame: a source, with a partition for each chunk of the matrix's rows. */

typedef struct matrix_source {
    pl_source source;
    pl_array *matrix;
} matrix_source;

typedef struct matrix_stream {
    pl_stream stream;
    pl_array *matrix; /* only the scanned columns */
    pl_program *program;
    PL_ARRAY(int64_t) columns; /* of the matrix, for each input; -1 for the row numbers */
    PL_ARRAY(int64_t) starts;  /* of the morsels, and then the end */
} matrix_stream;

typedef struct matrix_reader {
    pl_reader reader;
    pl_loader loader;
    const matrix_stream *stream;
    pl_evaluator *evaluator;
    pl_tile rows;         /* of the morsel in hand */
    int64_t first, batch; /* the morsel's first row, and the batch's within it */
    size_t count;
} matrix_reader;

static plait_status load_column(pl_loader *loader, size_t input, const uint32_t *rows, size_t count,
                                pl_vec **out, plait_error *err)
{
    const matrix_reader *self = (matrix_reader *)((char *)loader - offsetof(matrix_reader, loader));
    int64_t column = self->stream->columns.at[input];
    PL_AUTO pl_vec *all = NULL;
    if (column < 0) {
        PL_TRY(pl_vec_range(self->first + self->batch, self->count, &all, err));
    } else {
        PL_TILE(tile);
        pl_tile part = pl_tile_at(&self->rows, 2, (int64_t[]){column, self->batch});
        part.strides[0] = part.strides[1];
        pl_tile_share(&part, &tile);
        PL_TRY(pl_vec_of_tile(&tile, &(pl_region){1, {pl_run_of(0, (int64_t)self->count)}},
                              (pl_order){0}, self->stream->matrix->type, &all, err));
    }
    return pl_vec_take(all, rows, count, out, err);
}

static plait_status read_morsel(pl_reader *reader, size_t morsel, pl_consumer *to, plait_error *err)
{
    matrix_reader *self = (matrix_reader *)reader;
    const pl_run *run = self->stream->stream.run;
    const int64_t *edges = self->stream->starts.at + morsel;
    PL_BUILDER(b, run, err);
    pl_array *rows =
        pl_move_axes(&b, pl_slice(&b, self->stream->matrix, 0, edges[0], edges[1]), 0, 1, 1);
    rows = pl_array_evaluate(&b, rows);
    PL_TRY(b.status);
    self->rows = *pl_array_tile(rows);
    self->first = edges[0];
    for (self->batch = 0; self->batch < rows->shape[1]; self->batch += (int64_t)self->count) {
        self->count = PL_MIN(run->batch_rows, (size_t)(rows->shape[1] - self->batch));
        PL_TRY(pl_evaluate(self->evaluator, self->count, &self->loader, to, err));
    }
    return PLAIT_OK;
}

static void destroy_reader(void *self)
{
    pl_release(((matrix_reader *)self)->evaluator);
}

static plait_status open_reader(pl_stream *stream, pl_reader **out, plait_error *err)
{
    PL_AUTO matrix_reader *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy_reader, err));
    self->reader.read = read_morsel;
    self->loader.load = load_column;
    self->stream = (matrix_stream *)stream;
    PL_TRY(pl_evaluator_new(self->stream->program, &self->evaluator, err));
    *out = (pl_reader *)PL_MOVE(self);
    return PLAIT_OK;
}

static void destroy_stream(void *object)
{
    matrix_stream *self = object;
    pl_release(self->matrix);
    pl_release(self->program);
    pl_free(self->columns.at);
    pl_free(self->starts.at);
    pl_stream_drop(self);
}

static plait_status scan_matrix(pl_source *source, const pl_scan *scan, pl_stream **out,
                                plait_error *err)
{
    pl_array *matrix = ((matrix_source *)source)->matrix;
    PL_AUTO matrix_stream *self = NULL;
    PL_TRY(pl_stream_new(&self, sizeof *self, destroy_stream, scan->run,
                         pl_program_types(scan->program), source->partition_count, err));
    self->stream.open = open_reader;
    self->program = pl_retain(scan->program);
    PL_BUILDER(b, scan->run, err);
    pl_buf *list = pl_own_buffer(&b, scan->width, sizeof(int64_t));
    PL_TRY(b.status);
    int64_t used = 0, *columns = (int64_t *)list->data;
    for (size_t i = 0; i < scan->width; i++) {
        PL_TRY(PL_PUSH(&self->columns, scan->columns[i] == PL_ROW_NUMBER ? -1 : used, err));
        if (scan->columns[i] != PL_ROW_NUMBER)
            columns[used++] = (int64_t)scan->columns[i];
    }
    const pl_edges *chunks = matrix->chunks.along[0];
    for (size_t i = 0; i < source->partition_count; i++) {
        int64_t end = chunks ? chunks->at[i + 1] : matrix->shape[0];
        for (int64_t row = chunks ? chunks->at[i] : 0; row < end;
             row += PL_TASK_SIZE / (used + 1) + 1)
            PL_TRY(PL_PUSH(&self->starts, row, err));
        self->stream.morsel_count = self->stream.partition_starts[i + 1] = self->starts.count;
    }
    PL_TRY(PL_PUSH(&self->starts, matrix->shape[0], err));
    /* Each morsel is a computation of its own, so work that they would share is done first. */
    matrix = pl_take(&b, matrix, 1, (pl_picks){0, 0, used, columns}, list);
    if (matrix->rests_on_blocks)
        pl_arrays_persist(&b, &matrix, 1);
    PL_TRY(b.status);
    self->matrix = pl_retain(matrix);
    *out = (pl_stream *)PL_MOVE(self);
    return PLAIT_OK;
}

static void destroy_source(void *self)
{
    pl_release(((matrix_source *)self)->matrix);
    pl_source_drop(self);
}

static plait_value *to_frame(pl_builder *b, const plait_value *args)
{
    static const pl_source_class class_ = {"array", scan_matrix};
    pl_array *matrix = pl_array_arg(b, args, "x");
    plait_value *labels = pl_arg(args, "labels"), *frame = NULL;
    if (matrix->rank == 1)
        matrix = pl_expand(b, matrix, 1, 1);
    if (matrix->rank != 2 || labels->kind != PLAIT_KIND_LIST ||
        (int64_t)labels->count != matrix->shape[1])
        (void)pl_refuse(b, PLAIT_INVALID,
                        "a table needs one or two axes, and a label for each column");
    plait_type **types = pl_scratch(b, labels->count, sizeof(void *));
    PL_AUTO matrix_source *self = NULL;
    if (b->status ||
        !pl_ok(b, pl_source_new(&self, sizeof *self, destroy_source, &class_, args, b->err)))
        return NULL;
    for (size_t i = 0; i < labels->count; i++)
        types[i] = matrix->type;
    pl_absorb_grid(&self->source.value, &matrix->chunks);
    self->matrix = pl_retain(matrix);
    self->source.labels = pl_retain(labels);
    self->source.description = pl_retain(PL_OWN_VALUE(b, "s", PL_SHAPE(matrix)));
    self->source.partition_count = pl_cell_count(matrix->chunks.along[0]);
    self->source.rows = (double)matrix->shape[0];
    self->source.rows_exact = true;
    if (pl_ok(b, pl_list(types, labels->count, &self->source.types, b->err)))
        pl_ok(b,
              pl_invoke("scan", PL_OWN_VALUE(b, "{s:v}", "source", self), b->run, &frame, b->err));
    return pl_own(b, frame);
}

const pl_array_method pl_array_table_methods[] = {
    {"from_frame", "frame!", from_frame, "A frame's columns side by side, in their common type."},
    {"to_frame", "x! labels!", NULL, "A table with the array's rows.", to_frame},
    {0},
};
