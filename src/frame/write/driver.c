/* A worker claims a task, some consecutive morsels of one partition, and encodes its rows while
 * they are in cache. The pieces of a partition's first unfinished task go straight to its files;
 * those of later tasks wait in memory, and past a limit so do their workers. Tasks are claimed in
 * order by running workers, so the first one always makes progress.
 *
 * A task is a whole partition while the others leave enough work for everyone. Otherwise it is a
 * fair share, sized by the rows that morsels have given so far, so where row groups end may differ
 * between runs. Rejected: gathering rows and encoding column by column, which is deterministic but
 * holds every row group in memory unencoded.
 */
#include "frame/write/driver.h"

#include <pthread.h>

#include "exchange/drain.h"
#include "exchange/page.h"
#include "sched/parallel.h"
#include "sched/watch.h"

enum {
    FEW_MORSELS = 8,
    FOLDERS_PER_TASK = 32,
    COPY_BYTES = 1 << 20,
    MOST_WAITING_BYTES = 256 << 20
};

typedef struct parcel {
    plait_value *folder; /* NULL without keys */
    pl_piece *piece;
    size_t size; /* in memory: a piece keeps the room that its encoder set aside */
} parcel;

typedef struct task {
    struct task *next;
    size_t first, end;
    PL_ARRAY(parcel) parcels;
    size_t sent; /* how many of those have been taken to be written */
    bool done;
} task;

typedef struct open_file {
    plait_value *name;
    pl_outfile *file;
    PL_ARRAY(pl_piece *) pieces;
} open_file;

typedef struct partition {
    task *first, *last; /* those that are not yet written whole */
    bool claimed;       /* all its morsels are */
    bool flushing;      /* a worker is writing, and only it touches the files */
    pl_set folders;
    PL_ARRAY(open_file) files;
} partition;

typedef struct driver {
    const pl_writing *job;
    size_t workers, partition_count, most_bytes, most_backlog;
    const size_t *starts;
    partition *partitions;
    atomic_size_t rows_seen, morsels_seen;
    atomic_bool failed;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t next_partition, next_morsel, backlog;
    bool probing; /* the last task's end is open until its first morsel has been read */
    plait_status status;
    plait_error error;
} driver;

typedef struct worker {
    pl_consumer consumer;
    driver *all;
    pl_reader *reader;
    pl_encoder *encoder;
    pl_waiting_rows waiting;
    size_t partition, rows;
    task *task;
} worker;

/* Files */

static plait_status copy_old(const pl_file *old, pl_outfile *file, int *last_byte, plait_error *err)
{
    PL_FILE_CURSOR(cursor);
    for (uint64_t at = 0; at < old->size; at += COPY_BYTES) {
        PL_AUTO pl_buf *block = NULL;
        PL_TRY(pl_file_read(&cursor, old, at, PL_MIN(old->size - at, COPY_BYTES), &block, err));
        PL_TRY(pl_outfile_append(file, block->data, block->size, err));
        *last_byte = (uint8_t)block->data[block->size - 1];
    }
    return PLAIT_OK;
}

static plait_status file_for(driver *all, size_t number, const plait_value *folder, open_file **out,
                             plait_error *err)
{
    const pl_writing *job = all->job;
    partition *part = &all->partitions[number];
    size_t position = 0;
    if (folder)
        PL_TRY(pl_set_add(&part->folders, folder, &position, err));
    if (position < part->files.count) {
        *out = &part->files.at[position];
        return PLAIT_OK;
    }
    PL_TRY(PL_PUSH(&part->files, (open_file){0}, err));
    open_file *made = *out = &part->files.at[position];
    PL_AUTO_FREE pl_bytes name = {0};
    PL_AUTO_FREE pl_bytes head = {0};
    pl_bytes_printf(&name, "%s%s", folder ? folder->text : "", job->names->items[number]->text);
    PL_TRY(pl_bytes_check(&name, err));
    PL_TRY(plait_build(&made->name, err, "s", name.at));
    PL_TRY(pl_output_create(job->output, name.at, &made->file, err));
    int last_old = -1;
    if (job->continued && job->continued[number])
        PL_TRY(copy_old(job->continued[number], made->file, &last_old, err));
    PL_TRY(job->format->head(job->format, number, last_old, &head, err));
    return pl_outfile_append(made->file, head.at, head.count, err);
}

static plait_status write_parcel(driver *all, size_t number, parcel sent, plait_error *err)
{
    open_file *to;
    PL_TRY(file_for(all, number, sent.folder, &to, err));
    sent.piece->offset = to->file->size;
    PL_AUTO_FREE char *bytes = PL_MOVE(sent.piece->bytes.at);
    PL_TRY(pl_outfile_append(to->file, bytes, sent.piece->bytes.count, err));
    if (all->job->format->tail) {
        PL_TRY(pl_reserve(&to->pieces.at, to->pieces.count + 1, sizeof(pl_piece *), err));
        to->pieces.at[to->pieces.count++] = pl_retain(sent.piece);
    }
    return PLAIT_OK;
}

static void close_file(open_file *file)
{
    pl_release_each(file->pieces.at, file->pieces.count);
    pl_free(PL_MOVE(file->pieces.at));
    file->pieces.count = 0;
    PL_REPLACE(&file->file, NULL);
}

/* A partition without rows still gets its file, unless keys would name the folder. */
static plait_status finish_files(driver *all, size_t number, plait_error *err)
{
    pl_file_format *format = all->job->format;
    partition *part = &all->partitions[number];
    if (!all->job->keys)
        PL_TRY(file_for(all, number, NULL, &(open_file *){NULL}, err));
    for (open_file *each = part->files.at; each < part->files.at + part->files.count; each++) {
        PL_AUTO_FREE pl_bytes tail = {0};
        PL_TRY(pl_run_check(all->job->stream->run, err));
        if (format->tail)
            PL_TRY(format->tail(format, each->pieces.at, each->pieces.count, &tail, err));
        PL_TRY(pl_outfile_append(each->file, tail.at, tail.count, err));
        PL_TRY(pl_outfile_finish(each->file, err));
        close_file(each);
    }
    pl_set_drop(&part->folders);
    part->folders = (pl_set){0};
    return PLAIT_OK;
}

/* Order. These are called with the lock held. */

static void drop_first_task(partition *part)
{
    task *first = part->first;
    for (size_t i = first->sent; i < first->parcels.count; i++) {
        pl_release(first->parcels.at[i].folder);
        pl_release(first->parcels.at[i].piece);
    }
    part->first = first->next;
    pl_free(first->parcels.at);
    pl_free(first);
}

/* Writes what is next in a partition, unless another worker is doing so. */
static plait_status flush(driver *all, size_t number, plait_error *err)
{
    partition *part = &all->partitions[number];
    if (part->flushing)
        return PLAIT_OK;
    part->flushing = true;
    plait_status status = PLAIT_OK;
    for (task *first; status == PLAIT_OK && !all->failed && (first = part->first);) {
        if (first->sent == first->parcels.count) {
            if (!first->done)
                break;
            drop_first_task(part);
            continue;
        }
        parcel next = first->parcels.at[first->sent++];

        pthread_mutex_unlock(&all->lock);
        status = write_parcel(all, number, next, err);
        pl_release(next.folder);
        pl_release(next.piece);
        pthread_mutex_lock(&all->lock);
        all->backlog -= next.size;
        pthread_cond_broadcast(&all->changed);
    }
    if (status == PLAIT_OK && part->claimed && !part->first) {
        pthread_mutex_unlock(&all->lock);
        status = finish_files(all, number, err);
        pthread_mutex_lock(&all->lock);
    }
    part->flushing = status != PLAIT_OK;
    return status;
}

/* How many morsels from `next_morsel` on make a task; 0 if that depends on rows not yet seen. */
static size_t task_size(const driver *all)
{
    const pl_file_format *format = all->job->format;
    size_t here = all->starts[all->next_partition + 1] - all->next_morsel;
    size_t left = all->starts[all->partition_count] - all->next_morsel;
    if (here * all->workers <= left || here == 1)
        return PL_MAX(here, 1);
    size_t share = PL_CEIL_DIV(left, all->workers), morsels = all->morsels_seen;
    if (!morsels && left > FEW_MORSELS * all->workers)
        return 0;
    if (morsels) {
        double rows = ((double)all->rows_seen + 1) / (double)morsels;
        double wanted = PL_MAX((double)share, (double)format->least_rows / rows);
        double most_rows = (double)format->most_rows * (all->job->keys ? FOLDERS_PER_TASK : 1);
        share = (size_t)PL_MIN(PL_MIN(wanted, 0.8 * most_rows / rows + 1), (double)here);
    }
    return here <= share + share / 5 ? here : PL_CEIL_DIV(here, PL_CEIL_DIV(here, share));
}

static void end_task_at(driver *all, task *claimed, size_t end)
{
    size_t limit = all->starts[all->next_partition + 1];
    claimed->end = all->next_morsel = PL_MIN(end, limit);
    if (claimed->end == limit)
        all->partitions[all->next_partition++].claimed = true;
}

/* Leaves the worker's task NULL when none is left. */
static plait_status claim(worker *self, plait_error *err)
{
    driver *all = self->all;
    self->task = NULL;
    while (!all->failed && (all->probing || all->backlog > all->most_backlog))
        pthread_cond_wait(&all->changed, &all->lock);
    if (all->failed || all->next_partition == all->partition_count)
        return PLAIT_OK;
    PL_TRY(PL_NEW(&self->task, 1, err));
    self->partition = all->next_partition;
    partition *part = &all->partitions[self->partition];
    *(part->first ? &part->last->next : &part->first) = self->task;
    part->last = self->task;
    self->task->first = all->next_morsel;
    size_t size = task_size(all);
    all->probing = size == 0;
    self->task->end = SIZE_MAX;
    if (size)
        end_task_at(all, self->task, all->next_morsel + size);
    return PLAIT_OK;
}

/* Encoding */

static plait_status send_piece(worker *self, const plait_value *folder, plait_error *err)
{
    driver *all = self->all;
    task *mine = self->task;
    PL_AUTO pl_piece *piece = NULL;
    if (!self->encoder->rows)
        return PLAIT_OK;
    size_t size = self->encoder->bytes;
    PL_TRY(self->encoder->cut(self->encoder, &piece, err));
    size = PL_MAX(size, piece->bytes.count);
    pthread_mutex_lock(&all->lock);
    plait_status status = PL_RESERVE(&mine->parcels.at, mine->parcels.count + 1, err);
    if (status == PLAIT_OK) {
        all->backlog += size;
        mine->parcels.at[mine->parcels.count++] = (parcel){pl_retain(folder), PL_MOVE(piece), size};
        status = flush(all, self->partition, err);
    }
    while (status == PLAIT_OK && !all->failed && all->backlog > all->most_backlog &&
           mine->sent < mine->parcels.count)
        pthread_cond_wait(&all->changed, &all->lock);
    pthread_mutex_unlock(&all->lock);
    return status;
}

static plait_status check(const driver *all, plait_error *err)
{
    return all->failed ? pl_fail(err, PLAIT_CANCELLED, "another worker failed")
                       : pl_run_check(all->job->stream->run, err);
}

/* An encoder makes several copies of what it is given, so it gets fewer rows of long text. */
static size_t rows_at_a_time(const pl_batch *batch)
{
    enum { MOST_BYTES = 1 << 20 };
    size_t widest = 0;
    for (size_t i = 0; i < batch->width; i++)
        widest = PL_MAX(widest, pl_vec_bytes(batch->columns[i]));
    return widest <= MOST_BYTES
               ? PL_ENCODER_ROWS
               : PL_MIN(batch->rows * MOST_BYTES / widest + 1, (size_t)PL_ENCODER_ROWS);
}

static plait_status encode(void *context, const plait_value *folder, const pl_batch *batch,
                           bool is_last, plait_error *err)
{
    worker *self = context;
    pl_encoder *encoder = self->encoder;
    size_t most_rows = self->all->job->format->most_rows, step = rows_at_a_time(batch);
    for (size_t first = 0, rows; first < batch->rows; first += rows) {
        rows = PL_MIN(PL_MIN(batch->rows - first, most_rows - encoder->rows), step);
        PL_VECS(slices);
        PL_TRY(check(self->all, err));
        if (rows < batch->rows)
            PL_TRY(pl_batch_slice(batch, first, rows, &slices, err));
        PL_TRY(encoder->add(
            encoder, &(pl_batch){rows, batch->width, slices.at ? slices.at : batch->columns}, err));
        if (encoder->rows == most_rows || encoder->bytes >= self->all->most_bytes)
            PL_TRY(send_piece(self, folder, err));
    }
    return is_last ? send_piece(self, folder, err) : PLAIT_OK;
}

static plait_status take(pl_consumer *consumer, const pl_batch *batch, plait_error *err)
{
    worker *self = (worker *)consumer;
    const driver *all = self->all;
    self->rows += batch->rows;
    if (!all->job->keys)
        return encode(self, NULL, batch, false, err);
    PL_TRY(check(all, err));
    return pl_waiting_rows_add(&self->waiting, batch, err);
}

static plait_status run_task(worker *self, plait_error *err)
{
    driver *all = self->all;
    const pl_stream *stream = all->job->stream;
    task *mine = self->task;
    for (size_t morsel = mine->first; morsel < mine->end; morsel++) {
        PL_TRY(check(all, err));
        if (!self->reader) {
            PL_TRY(stream->open((pl_stream *)stream, &self->reader, err));
            PL_TRY(all->job->format->open(all->job->format, &self->encoder, err));
        }
        self->rows = 0;
        PL_TRY(self->reader->read(self->reader, morsel, &self->consumer, err));
        all->rows_seen += self->rows;
        all->morsels_seen++;
        if (mine->end != SIZE_MAX)
            continue;
        pthread_mutex_lock(&all->lock);
        end_task_at(all, mine, mine->first + task_size(all));
        all->probing = false;
        pthread_cond_broadcast(&all->changed);
        pthread_mutex_unlock(&all->lock);
    }
    PL_TRY(pl_waiting_rows_finish(&self->waiting, err));
    return self->encoder ? send_piece(self, NULL, err) : PLAIT_OK;
}

static plait_status run_worker(void *context, size_t number, plait_error *err)
{
    driver *all = context;
    worker self = {{take}, all};
    self.waiting =
        (pl_waiting_rows){all->job, encode, &self,
                          PL_MIN(all->most_backlog / all->workers, (size_t)MOST_WAITING_BYTES)};
    plait_status status;
    pthread_mutex_lock(&all->lock);
    while ((status = claim(&self, err)) == PLAIT_OK && self.task) {
        pl_next_piece();
        pthread_mutex_unlock(&all->lock);
        status = run_task(&self, err);
        pthread_mutex_lock(&all->lock);
        self.task->done = status == PLAIT_OK;
        status = status == PLAIT_OK ? flush(all, self.partition, err) : status;
        if (status != PLAIT_OK)
            break;
    }
    if (status != PLAIT_OK && !all->failed) {
        all->status = status;
        all->error = *err;
        all->failed = true;
        pthread_cond_broadcast(&all->changed);
    }
    pthread_mutex_unlock(&all->lock);
    pl_waiting_rows_drop(&self.waiting);
    pl_release(self.encoder);
    pl_release(self.reader);
    return PLAIT_OK;
}

static void drop_driver(driver *all)
{
    for (size_t number = 0; all->partitions && number < all->partition_count; number++) {
        partition *part = &all->partitions[number];
        while (part->first)
            drop_first_task(part);
        for (size_t i = 0; i < part->files.count; i++) {
            close_file(&part->files.at[i]);
            pl_release(part->files.at[i].name);
        }
        pl_free(part->files.at);
        pl_set_drop(&part->folders);
    }
    pl_free(all->partitions);
}

plait_status pl_write_stream(const pl_writing *writing, pl_values *written, plait_error *err)
{
    const pl_stream *stream = writing->stream;
    const size_t whole[] = {0, stream->morsel_count};
    size_t workers = PL_MIN(pl_drain_workers(stream), stream->morsel_count + 1);
    __attribute__((cleanup(drop_driver))) driver all = {
        .job = writing,
        .workers = workers,
        .partition_count = writing->names->count,
        .most_bytes = PL_MIN(writing->format->most_bytes, pl_working_memory() / (6 * workers)),
        .most_backlog = pl_working_memory() / 4,
        .starts = writing->names->count == 1 ? whole : stream->partition_starts,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    PL_TRY(PL_NEW(&all.partitions, all.partition_count, err));
    if (stream->blocking)
        PL_TRY(pl_lane_for(workers, run_worker, &all, err));
    else
        PL_TRY(pl_parallel_for(stream->run->pool, workers, run_worker, &all, err));
    if (all.failed)
        return pl_fail(err, all.status, "%s", all.error.message);
    for (const partition *part = all.partitions; part < all.partitions + all.partition_count;
         part++)
        for (size_t i = 0; i < part->files.count; i++)
            PL_TRY(pl_values_add(written, part->files.at[i].name, err));
    return PLAIT_OK;
}
