#include "exchange/drain.h"
#include "exchange/keys.h"
#include "exchange/page.h"
#include "frame/join/hash_join.h"

typedef struct zipped {
    pl_stream stream;
    pl_join *join;
    pl_stream *sides[2];
} zipped;

/* It is also the consumer of the left's batches. */
typedef struct zip_reader {
    pl_reader reader;
    pl_consumer consumer;
    const zipped *stream;
    pl_reader *left;
    pl_consumer *to;
    size_t row;          /* the number of the next */
    size_t right_morsel; /* the one in `right` */
    pl_vecs right;       /* its columns */
} zip_reader;

/* Makes `right` the morsel that holds the next row. */
static plait_status seek_right(zip_reader *self, plait_error *err)
{
    const pl_stream *stream = self->stream->sides[PL_RIGHT];
    const size_t *offsets = pl_kept_offsets(stream);
    size_t morsel = self->row < offsets[self->right_morsel] ? 0 : self->right_morsel;
    while (self->row >= offsets[morsel + 1])
        morsel++;
    if (self->right.at && morsel == self->right_morsel)
        return PLAIT_OK;
    PL_AUTO plait_table *rows = NULL;
    PL_VECS(columns);
    PL_TRY(pl_collect_range(stream, morsel, morsel + 1, &rows, err));
    PL_TRY(pl_table_columns(rows, &columns, err));
    pl_vecs previous = self->right;
    self->right = columns;
    columns = previous;
    self->right_morsel = morsel;
    return PLAIT_OK;
}

static plait_status take_left(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    zip_reader *self = (zip_reader *)((char *)consumer - offsetof(zip_reader, consumer));
    const pl_join *join = self->stream->join;
    const size_t *offsets = pl_kept_offsets(self->stream->sides[PL_RIGHT]);
    for (size_t done = 0, rows; done < batch->rows; done += rows, self->row += rows) {
        PL_TRY(seek_right(self, err));
        rows = PL_MIN(batch->rows - done, offsets[self->right_morsel + 1] - self->row);
        PL_VECS(columns);
        PL_TRY(pl_vecs_new(&columns, join->outputs.count, err));
        for (size_t i = 0; i < columns.count; i++) {
            const size_t *from = join->outputs.at[i].from;
            if (from[PL_LEFT] != PL_NO_COLUMN)
                PL_TRY(
                    pl_vec_slice(batch->columns[from[PL_LEFT]], done, rows, &columns.at[i], err));
            else
                PL_TRY(pl_vec_slice(self->right.at[from[PL_RIGHT]],
                                    self->row - offsets[self->right_morsel], rows, &columns.at[i],
                                    err));
        }
        PL_TRY(self->to->take(self->to, &(pl_batch){rows, columns.count, columns.at}, err));
    }
    return PLAIT_OK;
}

static plait_status read_zipped(pl_reader *reader, size_t morsel, pl_consumer *to, plait_error *err)
{
    zip_reader *self = (zip_reader *)reader;
    self->to = to;
    self->row = pl_kept_offsets(self->stream->sides[PL_LEFT])[morsel];
    return self->left->read(self->left, morsel, &self->consumer, err);
}

static void destroy_reader(void *reader)
{
    zip_reader *self = reader;
    pl_release(self->left);
    pl_vecs_drop(&self->right);
}

static plait_status open_zipped(pl_stream *stream, pl_reader **out, plait_error *err)
{
    PL_AUTO zip_reader *reader = NULL;
    PL_TRY(PL_REF_NEW(&reader, destroy_reader, err));
    reader->reader.read = read_zipped;
    reader->consumer.take = take_left;
    reader->stream = (zipped *)stream;
    pl_stream *left = reader->stream->sides[PL_LEFT];
    PL_TRY(left->open(left, &reader->left, err));
    *out = &PL_MOVE(reader)->reader;
    return PLAIT_OK;
}

static void destroy_zipped(void *stream)
{
    zipped *self = stream;
    pl_release(self->join);
    pl_release_each(self->sides, 2);
    pl_stream_drop(self);
}

static plait_status zip(const pl_join *join, pl_stream *const sides[2], pl_stream **out,
                        plait_error *err)
{
    PL_AUTO plait_value *types = NULL;
    PL_AUTO zipped *self = NULL;
    PL_TRY(pl_join_types(join, &types, err));
    PL_TRY(pl_stream_like(&self, sizeof *self, destroy_zipped, sides[PL_LEFT], types, err));
    self->stream.open = open_zipped;
    self->join = pl_retain(join);
    self->sides[PL_LEFT] = pl_retain(sides[PL_LEFT]);
    self->sides[PL_RIGHT] = pl_retain(sides[PL_RIGHT]);
    *out = &PL_MOVE(self)->stream;
    return PLAIT_OK;
}

/* Comparing the keys */

typedef struct comparison {
    pl_sink sink;
    const pl_key_layout *layout;
    atomic_bool differ;
} comparison;

/* Of a batch with the left's keys and then the right's. */
static plait_status compare_keys(pl_sink *sink, size_t worker, size_t morsel, const pl_batch *batch,
                                 plait_error *err)
{
    comparison *self = (comparison *)sink;
    const pl_key_layout *layout = self->layout;
    pl_key_block left, right;
    for (size_t first = 0; first < batch->rows; first += layout->block_rows) {
        size_t count = PL_MIN(batch->rows - first, layout->block_rows);
        pl_keys_pack(layout, batch->columns, NULL, first, count, &left);
        pl_keys_pack(layout, batch->columns + layout->width, NULL, first, count, &right);
        if (memcmp(left.words, right.words, count * layout->words * sizeof(uint64_t)) == 0)
            continue;
        for (size_t at = 0; at < count * layout->words; at += layout->words) {
            if (!pl_keys_equal(layout, left.words + at, right.words + at)) {
                atomic_store(&self->differ, true);
                return pl_fail(err, PLAIT_CANCELLED, "the keys differ");
            }
        }
    }
    return PLAIT_OK;
}

plait_status pl_join_zip(const pl_join *join, pl_stream *const sides[2], pl_stream **out,
                         plait_error *err)
{
    const pl_stream *left = sides[PL_LEFT], *right = sides[PL_RIGHT];
    if (pl_kept_offsets(left)[left->morsel_count] != pl_kept_offsets(right)[right->morsel_count])
        return PLAIT_OK;
    PL_AUTO pl_join *keys = NULL;
    PL_TRY(pl_join_new(&(pl_join){0}, &keys, err));
    for (size_t k = 0; k < join->key_count; k++)
        PL_TRY(pl_join_add_output(keys, k, PL_NO_COLUMN, pl_stream_type(left, k), err));
    for (size_t k = 0; k < join->key_count; k++)
        PL_TRY(pl_join_add_output(keys, PL_NO_COLUMN, k, pl_stream_type(left, k), err));

    PL_AUTO plait_value *types = NULL;
    PL_AUTO pl_key_layout *layout = NULL;
    PL_AUTO pl_stream *both = NULL;
    PL_TRY(pl_list(left->types->items, join->key_count, &types, err));
    PL_TRY(pl_key_layout_new(types, left->run, &layout, err));
    PL_TRY(zip(keys, sides, &both, err));
    comparison compared = {{compare_keys}, layout};
    plait_status status = pl_drain(both, &compared.sink, err);
    if (atomic_load(&compared.differ))
        return PLAIT_OK;
    return status == PLAIT_OK ? zip(join, sides, out, err) : status;
}
