#include "format/csv/layout.h"

#include <pthread.h>
#include <unistd.h>

#include "base/system.h"
#include "format/decode.h"

/* A morsel of the usual batch size and its marks fit a core's own cache. */
enum { BYTES_PER_BATCH_ROW = 64, LARGEST_MORSEL = 16 << 20 };

typedef struct morsel {
    size_t file;
    uint64_t from, to;
    bool busy;            /* somebody is splitting it, and will post the result */
    bool posted;          /* the next three are set, by a guess or not */
    uint64_t begin, next; /* as in a block */
    uint64_t rows;
    uint64_t first_row;
} morsel;

/* How far the postings of one file are known to be right. */
typedef struct frontier {
    size_t first;   /* the file's first morsel */
    size_t morsel;  /* its first that is not */
    uint64_t begin; /* where that one's first row starts */
} frontier;

struct pl_csv_layout {
    pl_ref ref;
    const pl_csv_file *files;
    size_t morsel_bytes;
    PL_ARRAY(size_t) partition_starts;

    pthread_mutex_t lock; /* guards what follows */
    PL_ARRAY(morsel) morsels;
    frontier *frontiers;
    size_t numbered; /* morsels before this one are right, and those up to it have `first_row` */
};

static void destroy_layout(void *self)
{
    pl_csv_layout *layout = self;
    pthread_mutex_destroy(&layout->lock);
    pl_free(layout->partition_starts.at);
    pl_free(layout->morsels.at);
    pl_free(layout->frontiers);
}

size_t pl_csv_partitions(const pl_csv_file *file, uint64_t blocksize)
{
    return blocksize ? PL_MAX(file->bytes->size / blocksize, (uint64_t)1) : 1;
}

/* Where part `part` of `parts` equal parts of [from, to) starts. */
static uint64_t cut(uint64_t from, uint64_t to, size_t part, size_t parts)
{
    return from + (uint64_t)((unsigned __int128)(to - from) * part / parts);
}

static plait_status add_partition(pl_csv_layout *layout, size_t file, uint64_t from, uint64_t to,
                                  plait_error *err)
{
    size_t factor = layout->files[file].bytes->store->blocking ? PL_REMOTE_MORSEL_FACTOR : 1;
    size_t count =
        PL_CEIL_DIV(to - from, PL_MIN(layout->morsel_bytes * factor, (size_t)LARGEST_MORSEL));
    for (size_t i = 0; i < count; i++) {
        morsel part = {file, cut(from, to, i, count), cut(from, to, i + 1, count)};
        PL_TRY(PL_PUSH(&layout->morsels, part, err));
    }
    return PL_PUSH(&layout->partition_starts, layout->morsels.count, err);
}

plait_status pl_csv_layout_for(const pl_csv_file *files, size_t file_count, uint64_t blocksize,
                               const pl_run *run, pl_csv_layout **inout, plait_error *err)
{
    size_t morsel_bytes = run->batch_rows * BYTES_PER_BATCH_ROW;
    if (*inout && (*inout)->morsel_bytes == morsel_bytes)
        return PLAIT_OK;
    PL_AUTO pl_csv_layout *layout = NULL;
    PL_TRY(PL_REF_NEW(&layout, destroy_layout, err));
    pthread_mutex_init(&layout->lock, NULL);
    layout->files = files;
    layout->morsel_bytes = morsel_bytes;
    PL_TRY(PL_NEW(&layout->frontiers, file_count, err));
    PL_TRY(PL_PUSH(&layout->partition_starts, 0, err));
    for (size_t i = 0; i < file_count; i++) {
        uint64_t begin = files[i].begin, end = files[i].end;
        size_t count = pl_csv_partitions(&files[i], blocksize);
        layout->frontiers[i] = (frontier){layout->morsels.count, layout->morsels.count, begin};
        for (size_t p = 0; p < count; p++)
            PL_TRY(add_partition(layout, i, cut(begin, end, p, count),
                                 cut(begin, end, p + 1, count), err));
    }
    PL_REPLACE(inout, PL_MOVE(layout));
    return PLAIT_OK;
}

size_t pl_csv_morsel_count(const pl_csv_layout *layout)
{
    return layout->morsels.count;
}

const size_t *pl_csv_partition_starts(const pl_csv_layout *layout)
{
    return layout->partition_starts.at;
}

static frontier *frontier_of(const pl_csv_layout *layout, size_t index)
{
    return &layout->frontiers[layout->morsels.at[index].file];
}

/* Confirms the postings that now join up with what is known. */
static void advance(pl_csv_layout *layout, size_t file)
{
    morsel *morsels = layout->morsels.at;
    size_t count = layout->morsels.count;
    frontier *known = &layout->frontiers[file];
    for (; known->morsel < count && morsels[known->morsel].file == file; known->morsel++) {
        morsel *part = &morsels[known->morsel];
        if (known->begin >= part->to) {
            part->begin = part->next = known->begin;
            part->rows = 0;
        } else if (!part->posted || part->begin != known->begin) {
            break;
        }
        known->begin = part->next;
    }
    for (size_t i = layout->numbered; i + 1 < count && i < frontier_of(layout, i)->morsel; i++) {
        morsels[i + 1].first_row = morsels[i].first_row + morsels[i].rows;
        layout->numbered = i + 1;
    }
}

#define UNKNOWN UINT64_MAX

static uint64_t known_begin(const pl_csv_layout *layout, size_t index)
{
    const frontier *known = frontier_of(layout, index);
    if (index < known->morsel)
        return layout->morsels.at[index].begin;
    return index == known->morsel ? known->begin : UNKNOWN;
}

/* Splits a morsel and posts the result, releasing the lock meanwhile. `*begin` is where the rows
 * in `block` begin, or UNKNOWN after a guess that led nowhere. */
static plait_status split(pl_csv_layout *layout, size_t index, pl_csv_block *block, uint64_t *begin,
                          plait_error *err)
{
    morsel *part = &layout->morsels.at[index];
    const pl_csv_file *file = &layout->files[part->file];
    *begin = known_begin(layout, index);
    part->busy = true;
    pthread_mutex_unlock(&layout->lock);

    plait_status status;
    if (*begin == UNKNOWN) {
        bool plausible;
        status = pl_csv_load_guessing(block, file, part->from, part->to, &plausible, err);
        *begin = plausible ? block->begin : UNKNOWN;
    } else {
        status = pl_csv_load(block, file, *begin, part->to, err);
    }
    status = pl_csv_check_unchanged(block, err) ?: status;

    pthread_mutex_lock(&layout->lock);
    part->busy = false;
    if (status == PLAIT_OK && *begin != UNKNOWN && index >= frontier_of(layout, index)->morsel) {
        part->posted = true;
        part->begin = *begin;
        part->next = block->next;
        part->rows = block->rows;
        advance(layout, part->file);
    }
    return status;
}

/* The earliest morsel that must be posted before `index` can be given out, or SIZE_MAX. */
static size_t awaited(const pl_csv_layout *layout, size_t index, bool numbers)
{
    size_t earliest = numbers ? layout->numbered : frontier_of(layout, index)->morsel;
    return earliest < index ? earliest : SIZE_MAX;
}

/* Splitting takes less time than going to sleep and being woken, so a reader first spins. If the
 * other thread has lost its core, doing its work again is quicker than waiting for it. A
 * download is never repeated. */
static plait_status catch_up(pl_csv_layout *layout, size_t index, bool numbers, const pl_run *run,
                             plait_error *err)
{
    const double patience = 200e-6;
    PL_CSV_BLOCK(spare);
    double deadline = 0;
    for (size_t earlier; (earlier = awaited(layout, index, numbers)) != SIZE_MAX;) {
        PL_TRY(pl_run_check(run, err));
        deadline = deadline > 0 ? deadline : pl_now() + patience;
        const morsel *part = &layout->morsels.at[earlier];
        bool remote = layout->files[part->file].bytes->store->blocking;
        if (part->busy && (remote || pl_now() < deadline)) {
            pthread_mutex_unlock(&layout->lock);
            if (remote)
                usleep(1000);
            for (double until = pl_now() + patience / 100; pl_now() < until;)
                continue;
            pthread_mutex_lock(&layout->lock);
        } else {
            uint64_t begin;
            PL_TRY(split(layout, earlier, &spare, &begin, err));
            deadline = 0;
        }
    }
    return PLAIT_OK;
}

static plait_status load_locked(pl_csv_layout *layout, size_t index, const pl_run *run,
                                pl_csv_block *block, uint64_t *first_row, plait_error *err)
{
    uint64_t begin;
    PL_TRY(split(layout, index, block, &begin, err));
    PL_TRY(catch_up(layout, index, first_row != NULL, run, err));
    if (begin != known_begin(layout, index))
        PL_TRY(split(layout, index, block, &begin, err));
    if (first_row)
        *first_row = layout->morsels.at[index].first_row;
    return PLAIT_OK;
}

plait_status pl_csv_load_morsel(pl_csv_layout *layout, size_t morsel, const pl_run *run,
                                pl_csv_block *block, uint64_t *first_row, plait_error *err)
{
    pthread_mutex_lock(&layout->lock);
    plait_status status = load_locked(layout, morsel, run, block, first_row, err);
    pthread_mutex_unlock(&layout->lock);
    PL_TRY(status);
    return pl_csv_check_encoding(block, err);
}
