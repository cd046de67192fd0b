#include "column/export.h"

#include <pthread.h>

#include <plait/binding.h>

#include "base/relief.h"
#include "base/unbudgeted.h"
#include "column/pack.h"
#include "column/rows.h"
#include "column/stretch.h"

/* Fewer cells than this wait for the end, when their number is exact. */
enum { CELLS_WORTH_GUESSING = 1 << 16 };
/* A larger array would only push its own start out of the cache. */
enum { CACHED_BYTES = 8 << 20 };

typedef struct array {
    size_t size, room; /* bytes */
    _Alignas(16) char spare[PL_CACHE_LINE - 2 * sizeof(size_t)];
    char data[];
} array;

static const plait_host_class arrays = {.release = pl_free_unbudgeted};

typedef struct target {
    const plait_type *type;
    size_t column;
    plait_type_id as;
    atomic_bool has_gaps;
    size_t text_size; /* of the pieces that are placed */
    array *values, *missing, *offsets;
} target;

/* One column of one batch. Its positions count from the piece's, until that is placed. */
typedef struct cell {
    pl_vec *vec;
    size_t row, text_start, text_size;
} cell;

typedef struct piece {
    PL_ARRAY(cell) cells; /* batch by batch */
    size_t rows;
    bool ended;
} piece;

struct pl_export {
    pl_ref ref;
    plait_value *types;
    PL_ARRAY(target) targets;
    piece *pieces;
    size_t piece_count;
    pl_buf *progress;
    pthread_mutex_t placing; /* guards the counts below, and the arrays' sizes */
    pthread_rwlock_t moving; /* copying reads it; moving an array writes it */
    size_t placed, claimed, rows;
    size_t fitted_rows; /* that the arrays have been sized for */
    atomic_bool copying;
};

bool pl_is_exported(const plait_type *type)
{
    return (type->id >= PLAIT_BOOL && type->id <= PLAIT_COMPLEX128) || type->id == PLAIT_TEXT ||
           (type->id >= PLAIT_TIMESTAMP && type->id <= PLAIT_CATEGORY) || type->id == PLAIT_OBJECT;
}

/* Whether pandas lays the type out in another way when it has gaps. */
static bool gaps_matter(const plait_type *type)
{
    return type->id == PLAIT_TEXT || type->id == PLAIT_OBJECT ||
           ((type->id == PLAIT_BOOL || pl_is_integer(type)) && type->missing == PL_NUMPY);
}

static plait_type_id pandas_element(const plait_type *type, bool has_gaps)
{
    if (pl_is_integer(type) && (type->missing == PL_GAPPED || has_gaps))
        return PLAIT_FLOAT64;
    if (type->id != PLAIT_CATEGORY)
        return type->id;
    size_t count = type->categories ? type->categories->vector->length : 0;
    return count < INT8_MAX ? PLAIT_INT8 : count < INT16_MAX ? PLAIT_INT16 : PLAIT_INT32;
}

static void drop_piece(piece *self)
{
    for (size_t i = 0; i < self->cells.count; i++)
        pl_release(self->cells.at[i].vec);
    pl_free(PL_MOVE(self->cells.at));
    self->cells.count = 0;
}

static void destroy_export(void *object)
{
    pl_export *self = object;
    for (size_t i = 0; self->pieces && i < self->piece_count; i++)
        drop_piece(&self->pieces[i]);
    for (size_t i = 0; i < self->targets.count; i++) {
        pl_free_unbudgeted(self->targets.at[i].values);
        pl_free_unbudgeted(self->targets.at[i].missing);
        pl_free_unbudgeted(self->targets.at[i].offsets);
    }
    pl_free(self->pieces);
    pl_free(self->targets.at);
    pl_release(self->types);
    pl_release(self->progress);
    pthread_mutex_destroy(&self->placing);
    pthread_rwlock_destroy(&self->moving);
}

plait_status pl_export_new(const plait_value *types, size_t piece_count, const pl_buf *progress,
                           pl_export **out, plait_error *err)
{
    PL_AUTO pl_export *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy_export, err));
    pthread_mutex_init(&self->placing, NULL);
    pthread_rwlock_init(&self->moving, NULL);
    self->types = pl_retain(types);
    self->piece_count = piece_count;
    if (progress && progress->size == piece_count * sizeof(double))
        self->progress = pl_retain(progress);
    PL_TRY(PL_NEW(&self->pieces, piece_count, err));
    PL_TRY(PL_NEW(&self->targets.at, types->count, err));
    for (size_t column = 0; column < types->count; column++) {
        const plait_type *type = (const plait_type *)types->items[column];
        if (pl_is_exported(type))
            self->targets.at[self->targets.count++] =
                (target){type, column, pandas_element(type, false)};
    }
    *out = PL_MOVE(self);
    return PLAIT_OK;
}

/* Adding */

static plait_status note_gaps(target *to, const pl_vec *vec, plait_error *err)
{
    if (to->has_gaps || !gaps_matter(to->type) || !(vec->entries ? vec->entries : vec)->valid)
        return PLAIT_OK;
    PL_AUTO_FREE uint8_t *present = NULL;
    PL_TRY(PL_ALLOC(&present, vec->length, err));
    pl_vec_presence(vec, present);
    if (memchr(present, 0, vec->length))
        to->has_gaps = true;
    return PLAIT_OK;
}

/* Text is measured and then packed, and would miss the cache both times. */
static bool is_scattered_text(const pl_vec *vec)
{
    return vec->type->id == PLAIT_TEXT && vec->encoding == PL_DICTIONARY &&
           vec->entries->length * sizeof(pl_text) > CACHED_BYTES;
}

plait_status pl_export_add(pl_export *self, size_t number, const pl_batch *batch, bool stored,
                           plait_error *err)
{
    piece *to = &self->pieces[number];
    PL_TRY(PL_RESERVE(&to->cells.at, to->cells.count + self->targets.count + 1, err));
    for (target *each = self->targets.at; each < self->targets.at + self->targets.count; each++) {
        PL_AUTO pl_vec *vec = NULL;
        if (is_scattered_text(batch->columns[each->column]))
            PL_TRY(pl_vec_flatten(batch->columns[each->column], &vec, err));
        else if (stored || self->copying)
            vec = pl_retain(batch->columns[each->column]);
        else
            PL_TRY(pl_vec_compact(batch->columns[each->column], &vec, err));
        PL_TRY(note_gaps(each, vec, err));
        size_t text_size = each->type->id == PLAIT_TEXT ? pl_text_packed_size(vec) : 0;
        to->cells.at[to->cells.count++] = (cell){PL_MOVE(vec), to->rows, 0, text_size};
    }
    to->rows += batch->rows;
    return PLAIT_OK;
}

/* Placing */

static void place_next(pl_export *self)
{
    piece *next = &self->pieces[self->placed++];
    for (size_t i = 0; i < next->cells.count; i++) {
        target *to = &self->targets.at[i % self->targets.count];
        next->cells.at[i].row += self->rows;
        next->cells.at[i].text_start = to->text_size;
        to->text_size += next->cells.at[i].text_size;
    }
    self->rows += next->rows;
}

/* Makes `*inout` hold `size` bytes. A new one has `scale` times the room, and what the old held. */
static plait_status fit_array(pl_export *self, array **inout, size_t size, double scale,
                              plait_error *err)
{
    array *old = *inout, *made;
    bool wasteful = old && scale == 1 && old->room / 2 > size;
    if (old && size <= old->room && !wasteful) {
        old->size = size;
        return PLAIT_OK;
    }
    double wanted = (double)size * (old && scale > 1 ? PL_MAX(scale, 1.5) : scale);
    size_t room = PL_MAX(size, (size_t)PL_MIN(wanted, (double)pl_memory_limit()));
    PL_TRY(pl_alloc_unbudgeted(&made, sizeof *made + room, err));
    made->size = size;
    made->room = room;
    pthread_rwlock_wrlock(&self->moving);
    if (old)
        memcpy(made->data, old->data, old->size);
    *inout = made;
    pthread_rwlock_unlock(&self->moving);
    pl_free_unbudgeted(old);
    return PLAIT_OK;
}

/* The first gap in a column of integers makes floats of the rows before it too. */
static plait_status turn_to_floats(pl_export *self, target *to, double scale, plait_error *err)
{
    array *floats = NULL, *integers = to->values;
    PL_TRY(fit_array(self, &floats, self->rows * sizeof(double), scale, err));
    pthread_rwlock_wrlock(&self->moving);
    if (integers)
        pl_export_values(&(pl_vec){.type = (plait_type *)to->type,
                                   .length = self->fitted_rows,
                                   .data = integers->data},
                         PLAIT_FLOAT64, floats->data);
    to->values = floats;
    to->as = PLAIT_FLOAT64;
    pthread_rwlock_unlock(&self->moving);
    pl_free_unbudgeted(integers);
    return PLAIT_OK;
}

static plait_status fit_missing(pl_export *self, target *to, double scale, plait_error *err)
{
    if (to->missing)
        return fit_array(self, &to->missing, self->rows, scale, err);
    array *flags = NULL;
    PL_TRY(fit_array(self, &flags, self->rows, scale, err));
    memset(flags->data, 0, self->fitted_rows);
    pthread_rwlock_wrlock(&self->moving);
    to->missing = flags;
    pthread_rwlock_unlock(&self->moving);
    return PLAIT_OK;
}

static plait_status fit_target(pl_export *self, target *to, double scale, plait_error *err)
{
    bool has_gaps = to->has_gaps;
    if (to->as != pandas_element(to->type, has_gaps))
        PL_TRY(turn_to_floats(self, to, scale, err));
    if ((pl_is_numeric(to->type) && to->type->missing == PL_NULLABLE) ||
        (has_gaps && to->as == to->type->id))
        PL_TRY(fit_missing(self, to, scale, err));
    if (to->type->id != PLAIT_TEXT)
        return fit_array(self, &to->values, self->rows * pl_export_width(to->type, to->as), scale,
                         err);
    PL_TRY(fit_array(self, &to->offsets, (self->rows + 1) * sizeof(int64_t), scale, err));
    return fit_array(self, &to->values, to->text_size, scale, err);
}

/* Gives the arrays room for the pieces that are placed and, if they move, for the rest. */
static plait_status fit(pl_export *self, plait_error *err)
{
    size_t bytes = 0;
    for (const target *to = self->targets.at; to < self->targets.at + self->targets.count; to++)
        bytes += to->type->id == PLAIT_TEXT ? to->text_size + self->rows * sizeof(int64_t)
                                            : self->rows * pl_export_width(to->type, to->as);
    bool whole = self->placed == self->piece_count;
    double share = whole            ? 1
                   : self->progress ? ((double *)self->progress->data)[self->placed - 1]
                                    : (double)self->placed / (double)self->piece_count;
    if (bytes > pl_memory_limit())
        return pl_fail(err, PLAIT_NOMEM,
                       "the result needs %s%.1f MB and the limit is %.1f MB; write it to files, "
                       "ask for fewer rows or columns, or raise memory-limit (PLAIT_MEMORY_LIMIT)",
                       whole ? "" : "about ", (double)bytes / share / 1e6,
                       (double)pl_memory_limit() / 1e6);
    pl_memory_make_room(bytes);
    double scale = whole ? 1 : 1.05 / share;
    for (size_t i = 0; i < self->targets.count; i++)
        PL_TRY(fit_target(self, &self->targets.at[i], scale, err));
    self->fitted_rows = self->rows;
    return PLAIT_OK;
}

/* Copying */

static plait_status copy_cell(const target *to, const cell *from, plait_error *err)
{
    const pl_vec *vec = from->vec;
    PL_AUTO pl_vec *flat = NULL;
    if (to->missing)
        pl_export_missing(vec, (bool *)to->missing->data + from->row);
    if (to->offsets) {
        pl_text_pack(vec, to->values->data, from->text_start, from->text_start + from->text_size,
                     (int64_t *)to->offsets->data + from->row + 1);
        return PLAIT_OK;
    }
    size_t width = pl_export_width(to->type, to->as);
    char *place = to->values->data + from->row * width;
    bool far = to->values->room > CACHED_BYTES;
    bool picked = vec->encoding == PL_DICTIONARY && !vec->entries->valid && to->as == to->type->id;
    if (picked && far && width == 8 && to->type->width == 8) {
        PL_DISPATCH(pl_gather_past_cache)(vec->entries->data, vec->codes, vec->length, place);
        return PLAIT_OK;
    }
    if (picked && !far && to->as <= PLAIT_FLOAT64) {
        PL_DISPATCH(pl_gather)(to->type->width, vec->entries->data, vec->codes, vec->length, place);
        return PLAIT_OK;
    }
    if (vec->encoding != PL_FLAT) {
        PL_TRY(pl_vec_flatten(vec, &flat, err));
        vec = flat;
    }
    if (far && to->as == to->type->id && !vec->valid)
        PL_DISPATCH(pl_copy_past_cache)(vec->data, vec->length * width, place);
    else
        pl_export_values(vec, to->as, place);
    return PLAIT_OK;
}

static plait_status copy_piece(pl_export *self, piece *from, plait_error *err)
{
    plait_status status = PLAIT_OK;
    pthread_rwlock_rdlock(&self->moving);
    for (size_t i = 0; i < from->cells.count && status == PLAIT_OK; i++)
        status = copy_cell(&self->targets.at[i % self->targets.count], &from->cells.at[i], err);
    PL_DISPATCH(pl_flush_past_cache)();
    pthread_rwlock_unlock(&self->moving);
    drop_piece(from);
    return status;
}

/* Takes a piece that has its place and its room, or leaves `*out` NULL. The last ones are left for
 * all threads to share. */
static plait_status claim(pl_export *self, piece **out, plait_error *err)
{
    while (self->placed < self->piece_count && self->pieces[self->placed].ended)
        place_next(self);
    if (self->claimed == self->placed || self->placed == self->piece_count ||
        self->rows * self->targets.count < CELLS_WORTH_GUESSING)
        return PLAIT_OK;
    if (self->fitted_rows < self->rows)
        PL_TRY(fit(self, err));
    self->copying = true;
    *out = &self->pieces[self->claimed++];
    return PLAIT_OK;
}

plait_status pl_export_end_piece(pl_export *self, size_t number, plait_error *err)
{
    for (;;) {
        piece *ready = NULL;
        pthread_mutex_lock(&self->placing);
        self->pieces[number].ended = true;
        plait_status status = claim(self, &ready, err);
        pthread_mutex_unlock(&self->placing);
        if (!ready)
            return status;
        PL_TRY(copy_piece(self, ready, err));
    }
}

/* Finishing */

typedef struct leftover {
    const target *to;
    cell *from;
} leftover;

static plait_status copy_leftover(void *leftovers, size_t index, plait_error *err)
{
    const leftover *one = (leftover *)leftovers + index;
    plait_status status = copy_cell(one->to, one->from, err);
    PL_DISPATCH(pl_flush_past_cache)();
    PL_REPLACE(&one->from->vec, NULL);
    return status;
}

static plait_status copy_rest(pl_export *self, plait_error *err)
{
    PL_AUTO_FREE PL_ARRAY(leftover) rest = {0};
    size_t rows = 0, width = self->targets.count;
    for (const piece *from = self->pieces + self->claimed; from < self->pieces + self->placed;
         rows += from++->rows)
        for (size_t column = 0; column < width; column++) /* whose batches may share entries */
            for (size_t i = column; i < from->cells.count; i += width)
                PL_TRY(PL_PUSH(&rest, ((leftover){&self->targets.at[column], &from->cells.at[i]}),
                               err));
    return pl_share_cells(rows * width, rest.count, copy_leftover, rest.at, err);
}

static plait_status hand_over(array **from, plait_value **out, plait_error *err)
{
    if (*from)
        PL_TRY(plait_host(&arrays, *from, NULL, out, err));
    *from = NULL;
    return PLAIT_OK;
}

static plait_status describe(target *column, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *values = NULL, *missing = NULL, *offsets = NULL;
    if (column->offsets)
        memset(column->offsets->data, 0, sizeof(int64_t));
    PL_TRY(hand_over(&column->values, &values, err));
    PL_TRY(hand_over(&column->missing, &missing, err));
    PL_TRY(hand_over(&column->offsets, &offsets, err));
    const char *element = column->as <= PLAIT_COMPLEX128 ? pl_type(column->as)->name : "int64";
    return plait_build(out, err, "(s, s, v, v, v)", column->type->name, element, values, missing,
                       offsets);
}

plait_status pl_export_finish(pl_export *self, size_t *rows, plait_value **out, plait_error *err)
{
    while (self->placed < self->piece_count)
        place_next(self);
    PL_TRY(fit(self, err));
    PL_TRY(copy_rest(self, err));
    PL_VALUES(columns);
    target *next = self->targets.at;
    for (size_t column = 0; column < self->types->count; column++) {
        const plait_type *type = (const plait_type *)self->types->items[column];
        PL_AUTO plait_value *parts = NULL;
        PL_TRY(pl_is_exported(type) ? describe(next++, &parts, err)
                                    : plait_build(&parts, err, "(s, n, n, n, n)", type->name));
        PL_TRY(pl_values_add(&columns, parts, err));
    }
    *rows = self->rows;
    return pl_list(columns.at, columns.count, out, err);
}

void *plait_exported_bytes(const plait_value *value, size_t *size)
{
    array *bytes = plait_host_object(value, &arrays);
    *size = bytes ? bytes->size : 0;
    return bytes ? bytes->data : NULL;
}
