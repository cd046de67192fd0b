/* The first few rows of each group of a sort, without sorting the others.
 *
 * A contender is a row that fewer than `count` rows of its group beat on the sort's first key. Each
 * worker notes the best keys of each group, and keeps only rows that contend when they arrive. The
 * notes are then merged and judge those rows again, so the outcome does not depend on timing. Where
 * there are too many groups to note, every row passes.
 */
#include <pthread.h>

#include "exchange/drain.h"
#include "exchange/grouper.h"
#include "exchange/numbers.h"
#include "exchange/page.h"
#include "frame/order/order.h"
#include "sched/parallel.h"

enum { MOST_NOTES = 4 << 20, COPIES = 4, AHEAD = 24 };

typedef struct notes {
    pl_ref ref;
    pl_grouper *grouper;
    int64_t *best; /* for each group a heap of ranks, with the worst at the top */
    size_t groups;
} notes;

typedef struct contest {
    pl_ref ref;
    pl_key_layout *keys; /* the input's first columns; the sort's key follows, and then outputs */
    size_t count, most_groups;
    bool descending, missing_first;
    pthread_mutex_t lock;
    pl_values notes; /* of each worker */
    atomic_bool outgrown;
} contest;

static void drop_notes(void *object)
{
    pl_release(((notes *)object)->grouper);
    pl_free(((notes *)object)->best);
}

static void drop_contest(void *object)
{
    contest *self = object;
    pl_release(self->keys);
    pl_values_drop(&self->notes);
    pthread_mutex_destroy(&self->lock);
}

/* Lower ranks come first. */
static plait_status rank_rows(const contest *self, const pl_vec *key, int64_t **out,
                              plait_error *err)
{
    size_t rows = key->length;
    PL_TRY(pl_alloc(out, rows, sizeof(int64_t) + 1, err));
    int64_t *own = *out, flip = -(int64_t)self->descending;
    const int64_t *ranks = PL_DISPATCH(pl_load_ranks)(key, own);
    const uint8_t *present = pl_load_presence(key, (uint8_t *)(own + rows));
    int64_t missing = self->missing_first ? INT64_MIN : INT64_MAX;
    for (size_t i = 0; i < rows; i++)
        own[i] = !present || present[i] ? ranks[i] ^ flip : missing;
    return PLAIT_OK;
}

static void offer(int64_t *heap, size_t count, int64_t rank)
{
    if (rank >= heap[0])
        return;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= rank)
            break;
        heap[at] = heap[child];
    }
    heap[at] = rank;
}

static plait_status add_new_groups(contest *self, notes *own, plait_error *err)
{
    size_t groups = pl_grouper_table(own->grouper)->count;
    if (groups > self->most_groups) {
        self->outgrown = true;
        return pl_fail(err, PLAIT_OVERFLOW, "there are too many groups to note");
    }
    PL_TRY(PL_RESERVE(&own->best, groups * self->count, err));
    for (size_t i = own->groups * self->count; i < groups * self->count; i++)
        own->best[i] = INT64_MAX;
    own->groups = groups;
    return PLAIT_OK;
}

/* Lists the rows that are no worse than their group's worst note. */
static size_t find_contenders(const contest *self, const notes *own, const uint32_t *ids,
                              const int64_t *ranks, size_t count, uint32_t *rows)
{
    const int64_t *best = own->best;
    size_t found = 0, stride = self->count;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(best + ids[PL_MIN(i + AHEAD, count - 1)] * stride);
        rows[found] = (uint32_t)i;
        found += ranks[i] <= best[ids[i] * stride];
    }
    return found;
}

/* Gives `to` those rows of the batch, from column `first` on. */
static plait_status give_rows(const pl_batch *batch, size_t first, const uint32_t *rows,
                              size_t count, pl_consumer *to, plait_error *err)
{
    PL_VECS(columns);
    PL_TRY(pl_batch_take(&(pl_batch){batch->rows, batch->width - first, batch->columns + first},
                         rows, count, &columns, err));
    return count ? to->take(to, &(pl_batch){count, columns.count, columns.at}, err) : PLAIT_OK;
}

static plait_status open_notes(void *shared, void **local, plait_error *err)
{
    contest *self = shared;
    PL_TRY(pl_ref_new(local, sizeof(notes), drop_notes, err));
    PL_TRY(pl_grouper_new(self->keys, &((notes *)*local)->grouper, err));
    pthread_mutex_lock(&self->lock);
    plait_status status = pl_values_add(&self->notes, *local, err);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static plait_status note_rows(void *shared, void *local, size_t morsel, const pl_batch *batch,
                              pl_consumer *to, plait_error *err)
{
    contest *self = shared;
    notes *own = local;
    PL_AUTO_FREE int64_t *ranks = NULL;
    PL_AUTO_FREE uint32_t *rows = NULL;
    pl_groups groups;
    PL_TRY(rank_rows(self, batch->columns[self->keys->width], &ranks, err));
    PL_TRY(PL_ALLOC(&rows, 2 * batch->rows, err));
    PL_TRY(pl_grouper_assign(own->grouper, batch->columns, batch->rows, &groups, err));
    PL_TRY(add_new_groups(self, own, err));
    const uint32_t *ids = pl_groups_by_row(groups, rows + batch->rows);

    size_t found = find_contenders(self, own, ids, ranks, batch->rows, rows), kept = 0;
    for (size_t i = 0; i < found; i++)
        offer(own->best + ids[rows[i]] * self->count, self->count, ranks[rows[i]]);
    for (size_t i = 0; i < found; i++) {
        uint32_t row = rows[kept] = rows[i];
        kept += ranks[row] <= own->best[ids[row] * self->count];
    }
    return give_rows(batch, 0, rows, kept, to, err);
}

static plait_status merge_notes(contest *self, notes *all, const notes *more, plait_error *err)
{
    PL_VECS(keys);
    PL_AUTO_FREE uint32_t *ids = NULL;

    PL_TRY(PL_ALLOC(&ids, more->groups, err));
    PL_TRY(pl_key_table_columns(pl_grouper_table(more->grouper), 0, &keys, err));
    PL_TRY(pl_key_table_add(pl_grouper_table(all->grouper), keys.at, NULL, more->groups, ids, err));
    PL_TRY(add_new_groups(self, all, err));
    for (size_t i = 0; i < more->groups * self->count; i++)
        offer(all->best + ids[i / self->count] * self->count, self->count, more->best[i]);
    return PLAIT_OK;
}

/* Moves the notes that are that far from the end into those as far from the start. */
static plait_status merge_pair(void *context, size_t pair, plait_error *err)
{
    contest *self = context;
    PL_AUTO notes *more = (notes *)PL_MOVE(self->notes.at[self->notes.count - 1 - pair]);
    return merge_notes(self, (notes *)self->notes.at[pair], more, err);
}

static plait_status judge_rows(void *shared, void *local, size_t morsel, const pl_batch *batch,
                               pl_consumer *to, plait_error *err)
{
    const contest *self = shared;
    size_t keys = self->keys->width;
    if (self->outgrown)
        return give_rows(batch, keys + 1, NULL, batch->rows, to, err);
    const notes *all = (notes *)self->notes.at[0];
    PL_AUTO_FREE int64_t *ranks = NULL;
    PL_AUTO_FREE uint32_t *rows = NULL;
    PL_TRY(rank_rows(self, batch->columns[keys], &ranks, err));
    PL_TRY(PL_ALLOC(&rows, 2 * batch->rows, err));
    uint32_t *ids = rows + batch->rows;
    pl_key_table_find(pl_grouper_table(all->grouper), batch->columns, NULL, batch->rows, ids);
    size_t found = find_contenders(self, all, ids, ranks, batch->rows, rows);
    return give_rows(batch, keys + 1, rows, found, to, err);
}

/* Leaves the notes of all the rows first among the contest's. */
static plait_status hold_contest(contest *self, const pl_stream *input, pl_stream **out,
                                 plait_error *err)
{
    static const pl_stage stage = {open_notes, note_rows};
    PL_AUTO pl_stream *noted = NULL;
    PL_TRY(pl_stream_through(input, &stage, self, input->types, &noted, err));
    PL_TRY(pl_stream_keep(noted, out, err));
    for (; self->notes.count > 1; self->notes.count -= self->notes.count / 2)
        PL_TRY(pl_parallel_for(input->run->pool, self->notes.count / 2, merge_pair, self, err));
    return PLAIT_OK;
}

/* The node */

static plait_status plan(pl_step *step, pl_planner *planner, plait_error *err)
{
    const plait_value *keys = pl_arg(step->node->params, "keys");
    PL_VALUES(wanted);
    PL_TRY(pl_values_extend(&wanted, keys->items, keys->count, err));
    PL_TRY(pl_values_add(&wanted, pl_arg(step->node->params, "by"), err));
    PL_TRY(pl_values_extend(&wanted, step->outputs.at, step->outputs.count, err));
    pl_need need = {pl_node_input(step->node, 0), PL_EXPRS(wanted.at), wanted.count};
    return pl_require(planner, &need, err);
}

static plait_status open_contenders(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                                    pl_stream **out, plait_error *err)
{
    static const pl_stage stage = {.apply = judge_rows};
    const plait_value *params = step->node->params;
    PL_AUTO contest *self = NULL;
    PL_AUTO plait_value *key_types = NULL, *types = NULL;
    PL_TRY(PL_REF_NEW(&self, drop_contest, err));
    pthread_mutex_init(&self->lock, NULL);
    PL_TRY(pl_list(inputs[0]->types->items, pl_arg(params, "keys")->count, &key_types, err));
    PL_TRY(pl_key_layout_new(key_types, run, &self->keys, err));
    self->count = (size_t)pl_arg(params, "count")->integer;
    self->descending = pl_arg(params, "descending") == &pl_true;
    self->missing_first = pl_arg(params, "missing_first") == &pl_true;
    size_t words = pl_working_memory() / sizeof(uint64_t) / COPIES / plait_pool_threads(run->pool);
    self->most_groups = PL_MIN(words, (size_t)MOST_NOTES) / (self->count + self->keys->words);

    PL_AUTO pl_stream *input = NULL, *kept = NULL;
    if (inputs[0]->blocking) /* it may have to be read again */
        PL_TRY(pl_stream_keep(inputs[0], &input, err));
    else
        input = pl_retain(inputs[0]);
    plait_status status = hold_contest(self, input, &kept, err);
    if (self->outgrown)
        pl_values_drop(&self->notes);
    else
        PL_TRY(status);
    PL_TRY(pl_step_types(step, &types, err));
    return pl_stream_through(self->outgrown ? input : kept, &stage, self, types, out, err);
}

static const pl_node_kind contenders_kind = {
    "contenders", PL_REARRANGES,           .shared = true,
    .plan = plan, .open = open_contenders, .spread = pl_spread_by_partition};

plait_status pl_contenders_node(const pl_node *rows, const plait_value *keys, const pl_expr *by,
                                pl_sort_column order, size_t count, pl_node **out, plait_error *err)
{
    PL_AUTO plait_value *params = NULL;
    PL_TRY(plait_build(&params, err, "{s:v, s:v, s:b, s:b, s:z}", "keys", keys, "by", by,
                       "descending", order.descending, "missing_first", order.missing_first,
                       "count", count));
    return pl_node_new(&contenders_kind, (pl_node *const *)&rows, 1, params, out, err);
}
