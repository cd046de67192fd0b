/* Sorting rows into Hive's `key=value` folders. Rows wait until there are many, so that each folder
 * gets few and large pieces, and one encoder serves however many folders there are. Where memory
 * holds too few rows for that, they first go through the exchange, which brings each folder's
 * together. */
#include "column/stretch.h"
#include "exchange/drain.h"
#include "exchange/key_table.h"
#include "exchange/partitions.h"
#include "exchange/sort.h"
#include "format/parquet/parquet.h"
#include "frame/write/driver.h"
#include "kernel/format.h"

enum { LEAST_FOLDER_ROWS = 16384 };

static void drop_vecs(pl_waiting_rows *waiting)
{
    pl_vecs_drop(&(pl_vecs){PL_MOVE(waiting->vecs.at), waiting->vecs.count});
    waiting->vecs.count = waiting->rows = waiting->bytes = 0;
}

void pl_waiting_rows_drop(pl_waiting_rows *waiting)
{
    drop_vecs(waiting);
    pl_release(waiting->deferred);
}

static plait_status hold(pl_waiting_rows *waiting, const pl_batch *batch, plait_error *err)
{
    PL_TRY(
        pl_reserve(&waiting->vecs.at, waiting->vecs.count + batch->width, sizeof(pl_vec *), err));
    for (size_t i = 0; i < batch->width; i++) {
        PL_TRY(pl_vec_compact(batch->columns[i], &waiting->vecs.at[waiting->vecs.count], err));
        waiting->vecs.count++;
        waiting->bytes += pl_vec_bytes(batch->columns[i]);
    }
    waiting->rows += batch->rows;
    return PLAIT_OK;
}

static plait_status join_batches(pl_waiting_rows *waiting, const pl_stream *stream,
                                 pl_vecs *columns, plait_error *err)
{
    size_t width = stream->types->count, batches = waiting->vecs.count / width;
    PL_TRY(pl_vecs_new(columns, width, err));
    for (size_t i = 0; i < width; i++) {
        PL_VECS(parts);
        PL_TRY(pl_vecs_new(&parts, batches, err));
        for (size_t batch = 0; batch < batches; batch++)
            parts.at[batch] = PL_MOVE(waiting->vecs.at[batch * width + i]);
        PL_TRY(pl_vec_concat(pl_stream_type(stream, i), parts.at, batches, &columns->at[i], err));
    }
    return PLAIT_OK;
}

/* Percent-encodes what Hive does. Readers skip a name that starts with '.' or '_'. */
static void add_escaped(const pl_bytes *text, bool starts_name, pl_bytes *out)
{
    out->failed |= text->failed;
    for (size_t i = 0; i < text->count; i++) {
        uint8_t byte = (uint8_t)text->at[i];
        bool awkward = byte < ' ' || strchr("\"#%'*/:<=>?[\\]^{|}\x7f", byte) ||
                       (starts_name && !i && (byte == '.' || byte == '_'));
        pl_bytes_printf(out, awkward ? "%%%02X" : "%c", byte);
    }
}

static plait_status name_folder(const plait_value *labels, pl_vec *const *keys, size_t row,
                                plait_value **out, plait_error *err)
{
    PL_AUTO_FREE pl_bytes name = {0};
    for (size_t i = 0; i < labels->count; i++) {
        PL_AUTO_FREE pl_bytes label = {0};
        PL_AUTO_FREE pl_bytes value = {0};
        pl_print_label(labels->items[i], &label);
        PL_TRY(pl_format_element(keys[i], row, &value, err));
        if (value.count == strlen(PL_HIVE_MISSING) &&
            memcmp(value.at, PL_HIVE_MISSING, value.count) == 0)
            return pl_fail(err, PLAIT_INVALID,
                           "column %s holds '" PL_HIVE_MISSING
                           "', which in a folder's name means a missing value",
                           PL_SHOW(labels->items[i]));
        add_escaped(&label, true, &name);
        pl_bytes_printf(&name, "=%s", pl_vec_is_missing(keys[i], row) ? PL_HIVE_MISSING : "");
        add_escaped(&value, false, &name);
        pl_bytes_printf(&name, "/");
    }
    PL_TRY(pl_bytes_check(&name, err));
    return plait_build(out, err, "t", name.at, name.count);
}

static plait_status new_layout(const pl_writing *writing, pl_key_layout **out, plait_error *err)
{
    const plait_value *all = writing->stream->types;
    PL_AUTO plait_value *types = NULL;
    PL_TRY(
        pl_list(all->items + all->count - writing->keys->count, writing->keys->count, &types, err));
    return pl_key_layout_new(types, writing->stream->run, out, err);
}

/* Appends the `count` counted objects at `items`, starting with number `first` and wrapping. */
static plait_status rotate(const void *items, size_t count, size_t first, pl_values *out,
                           plait_error *err)
{
    PL_TRY(pl_values_extend(out, (void *const *)items + first, count - first, err));
    return pl_values_extend(out, items, first, err);
}

/* The exchange has the keys first. */
static plait_status defer(pl_waiting_rows *waiting, const pl_batch *batch, plait_error *err)
{
    const pl_stream *stream = waiting->writing->stream;
    size_t first_key = batch->width - waiting->writing->keys->count;
    if (!waiting->deferred) {
        PL_VALUES(rotated);
        PL_AUTO plait_value *types = NULL;
        PL_AUTO pl_key_layout *layout = NULL;
        PL_TRY(rotate(stream->types->items, batch->width, first_key, &rotated, err));
        PL_TRY(pl_list(rotated.at, rotated.count, &types, err));
        PL_TRY(new_layout(waiting->writing, &layout, err));
        PL_TRY(pl_exchange_new(types, layout, pl_drain_workers(stream), stream->run,
                               &waiting->deferred, err));
    }
    PL_VALUES(columns);
    PL_TRY(rotate(batch->columns, batch->width, first_key, &columns, err));
    return pl_exchange_add(waiting->deferred, 0,
                           &(pl_batch){batch->rows, batch->width, (pl_vec **)columns.at}, err);
}

/* Gives the rows key by key, and where those of each of `*count` keys end. */
static plait_status group_rows(const pl_writing *writing, pl_vec *const *keys, size_t rows,
                               uint32_t *order, uint32_t **ends, size_t *count, plait_error *err)
{
    PL_AUTO pl_key_layout *layout = NULL;
    PL_AUTO pl_key_table *table = NULL;
    PL_AUTO_FREE uint32_t *ids = NULL;
    PL_TRY(new_layout(writing, &layout, err));
    PL_TRY(pl_key_table_new(layout, &table, err));
    PL_TRY(PL_ALLOC(&ids, rows, err));
    PL_TRY(pl_key_table_add(table, keys, NULL, rows, ids, err));
    PL_TRY(PL_ALLOC(ends, table->count, err));
    pl_order_by_bucket(ids, rows, table->count, *ends, order);
    *count = table->count;
    return PLAIT_OK;
}

static plait_status hand_on(pl_waiting_rows *waiting, bool may_defer, plait_error *err)
{
    if (!waiting->rows)
        return PLAIT_OK;
    const pl_writing *writing = waiting->writing;
    size_t rows = waiting->rows, width = writing->stream->types->count - writing->keys->count;
    PL_VECS(columns);
    PL_TRY(join_batches(waiting, writing->stream, &columns, err));
    drop_vecs(waiting);
    PL_AUTO_FREE uint32_t *order = NULL;
    PL_AUTO_FREE uint32_t *ends = NULL;
    size_t folders = 0;
    PL_TRY(PL_ALLOC(&order, rows, err));
    PL_TRY(group_rows(writing, columns.at + width, rows, order, &ends, &folders, err));
    if (may_defer && folders > 1 && rows / folders < LEAST_FOLDER_ROWS)
        return defer(waiting, &(pl_batch){rows, columns.count, columns.at}, err);
    for (size_t id = 0, at = 0; id < folders; id++) {
        PL_AUTO plait_value *folder = NULL;
        PL_TRY(name_folder(writing->keys, columns.at + width, order[at], &folder, err));
        while (at < ends[id]) {
            size_t count = PL_MIN(ends[id] - at, (size_t)PL_ENCODER_ROWS);
            PL_VECS(taken);
            PL_TRY(pl_vecs_new(&taken, width, err));
            for (size_t i = 0; i < width; i++)
                PL_TRY(pl_vec_take(columns.at[i], order + at, count, &taken.at[i], err));
            at += count;
            PL_TRY(waiting->take(waiting->context, folder, &(pl_batch){count, width, taken.at},
                                 at == ends[id], err));
        }
    }
    return PLAIT_OK;
}

plait_status pl_waiting_rows_add(pl_waiting_rows *waiting, const pl_batch *batch, plait_error *err)
{
    if (waiting->deferred)
        return defer(waiting, batch, err);
    PL_TRY(hold(waiting, batch, err));
    return waiting->bytes < waiting->most_bytes ? PLAIT_OK : hand_on(waiting, true, err);
}

typedef struct receiver {
    pl_consumer consumer;
    pl_waiting_rows *waiting;
} receiver;

static plait_status receive(pl_consumer *self, const pl_batch *batch, plait_error *err)
{
    pl_waiting_rows *waiting = ((receiver *)self)->waiting;
    PL_VALUES(columns);
    PL_TRY(rotate(batch->columns, batch->width, waiting->writing->keys->count, &columns, err));
    PL_TRY(hold(waiting, &(pl_batch){batch->rows, batch->width, (pl_vec **)columns.at}, err));
    return waiting->bytes < waiting->most_bytes ? PLAIT_OK : hand_on(waiting, false, err);
}

plait_status pl_waiting_rows_finish(pl_waiting_rows *waiting, plait_error *err)
{
    PL_AUTO pl_exchange *deferred = PL_MOVE(waiting->deferred);
    if (!deferred)
        return hand_on(waiting, false, err);
    PL_TRY(pl_exchange_seal(deferred, 0, err));
    for (size_t p = 0; p < PL_PARTITIONS; p++) {
        PL_TRY(pl_exchange_pour(deferred, p, p + 1, &(receiver){{receive}, waiting}.consumer, err));
        PL_TRY(hand_on(waiting, false, err));
    }
    return PLAIT_OK;
}
