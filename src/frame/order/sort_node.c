/* The sort node, and the divisions that it promises.
 *
 * Until its divisions are asked for, a sort cuts whatever rows reach it into even partitions, so a
 * filter pushed below it leaves little to sort. Asking works them out from the unfiltered keys, and
 * leaves them in the node for every later run. They depend on nothing but those keys, so equal
 * nodes, in any process, come to the same ones.
 */
#include <pthread.h>
#include <sys/queue.h>

#include "exchange/keys.h"
#include "exchange/recut.h"
#include "exchange/sort_stream.h"
#include "frame/aggregate/node.h"
#include "frame/nodes.h"
#include "frame/order/divisions.h"
#include "frame/order/order.h"

/* Up to this many first rows are found without sorting the others. */
enum { MOST_TOP_ROWS = 1 << 16 };

/* Equal nodes share one, since the planner may take either for both. */
typedef struct promise {
    /* NULL, and then a TUPLE of the divisions (or none) and whether the input is already cut
     * there. */
    _Atomic(plait_value *) kept;
    pl_hash sort;
    size_t users;
    LIST_ENTRY(promise) link;
} promise;

static LIST_HEAD(, promise) promises[256];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards those, and `users` */

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static void release_promise(void *object)
{
    promise *self = object;
    take_lock();
    bool last = !--self->users;
    if (last)
        LIST_REMOVE(self, link);
    drop_lock();
    if (last) {
        pl_release(self->kept);
        pl_free(self);
    }
}

static const plait_host_class promise_class = {release_promise};

/* A HOST with the promise of the node `sort`, which has none yet. */
static plait_status find_promise(const pl_node *sort, plait_value **out, plait_error *err)
{
    PL_AUTO_FREE promise *fresh = NULL;
    PL_TRY(PL_NEW(&fresh, 1, err));
    fresh->sort = sort->value.hash;
    size_t bucket = fresh->sort.low % PL_COUNT(promises);
    take_lock();
    promise *found = LIST_FIRST(&promises[bucket]);
    while (found && memcmp(&found->sort, &fresh->sort, sizeof found->sort) != 0)
        found = LIST_NEXT(found, link);
    if (!found) {
        found = PL_MOVE(fresh);
        LIST_INSERT_HEAD(&promises[bucket], found, link);
    }
    found->users++;
    drop_lock();
    plait_status status = plait_host(&promise_class, found, &pl_none, out, err);
    if (status != PLAIT_OK)
        release_promise(found);
    return status;
}

static promise *promise_of(const pl_node *node)
{
    return plait_host_object(plait_value_find(node->params, "promise"), &promise_class);
}

static const pl_node_kind sort_kind, presorted_kind;

/* What a step sorts: its keys, and then the outputs that are not among them. */
typedef struct sort_plan {
    pl_ref ref;
    pl_sort_column *by;
    size_t *columns;
    pl_sorting sorting;
} sort_plan;

static void destroy_plan(void *self)
{
    pl_free(((sort_plan *)self)->by);
    pl_free(((sort_plan *)self)->columns);
}

/* Finding the first rows numbers them too, which spares a step that would hold all the rows. */
static bool is_counted_on_the_way(const pl_step *step, const pl_expr *column)
{
    return step->limit <= MOST_TOP_ROWS && !step->predicates.count &&
           pl_is_row_number(column, pl_node_input(step->node, 0)) &&
           ((const pl_node *)column->origin)->kind->role == PL_EXTENDS;
}

/* Whether `used` have columns, such as running totals, that are computed from all of `rows`. */
static plait_status extend_rows(const pl_values *used, const pl_node *rows, bool *out,
                                plait_error *err)
{
    PL_SET(columns);
    PL_TRY(pl_expr_columns(PL_EXPRS(used->at), used->count, &columns, err));
    *out = false;
    for (size_t i = 0; i < columns.values.count; i++) {
        const pl_node *origin = (pl_node *)PL_EXPRS(columns.values.at)[i]->origin;
        *out |= origin->kind->role == PL_EXTENDS && pl_same(pl_node_input(origin, 0), rows);
    }
    return PLAIT_OK;
}

/* The first rows of a sort of groups are found without putting the groups in order: their keys
 * break ties, as that order would. */
static plait_status find_tie_breaks(const pl_step *step, pl_values *out, plait_error *err)
{
    const pl_node *input = pl_node_input(step->node, 0);
    bool needs_order = step->limit > MOST_TOP_ROWS;
    if (!needs_order)
        PL_TRY(extend_rows(&step->outputs, input, &needs_order, err));
    return needs_order ? PLAIT_OK : pl_sorted_key_columns(input, out, err);
}

static plait_status plan_sort(pl_step *step, pl_planner *planner, plait_error *err)
{
    const pl_node *node = step->node;
    const plait_value *kept = promise_of(node)->kept,
                      *keys = plait_value_find(node->params, "keys");
    pl_need need = {pl_node_input(node, 0), PL_EXPRS(step->outputs.at), step->outputs.count,
                    PL_EXPRS(step->predicates.at), step->predicates.count};
    if (node->kind == &presorted_kind && (!kept || kept->items[1] == &pl_true)) {
        need.limit = step->limit == SIZE_MAX ? 0 : step->limit;
        return pl_require(planner, &need, err);
    }
    PL_TRY(pl_ref_new(&step->state, sizeof(sort_plan), destroy_plan, err));
    sort_plan *plan = step->state;
    PL_VALUES(tie_breaks);
    PL_TRY(find_tie_breaks(step, &tie_breaks, err));
    need.any_order = tie_breaks.count > 0;
    PL_TRY(PL_ALLOC(&plan->by, keys->count + tie_breaks.count, err));
    PL_TRY(PL_ALLOC(&plan->columns, step->outputs.count, err));
    PL_SET(wanted);
    for (size_t k = 0; k < keys->count; k++) {
        size_t column;
        PL_TRY(pl_set_add(&wanted, keys->items[k], &column, err));
        if (column == plan->sorting.ordering.count) /* a key that repeats changes nothing */
            plan->by[plan->sorting.ordering.count++] =
                (pl_sort_column){column, plait_value_find(node->params, "descending")->text[k],
                                 plait_value_find(node->params, "missing_first") == &pl_true};
    }
    for (size_t k = 0, column; k < tie_breaks.count; k++) {
        PL_TRY(pl_set_add(&wanted, tie_breaks.at[k], &column, err));
        if (column == plan->sorting.ordering.count)
            plan->by[plan->sorting.ordering.count++] = (pl_sort_column){column};
    }
    size_t *numbers = NULL;
    for (size_t c = 0; c < step->outputs.count; c++) {
        if (!numbers && is_counted_on_the_way(step, PL_EXPRS(step->outputs.at)[c]) &&
            pl_set_find(&wanted, step->outputs.at[c]) == SIZE_MAX)
            numbers = &plan->columns[c];
        else
            PL_TRY(pl_set_add(&wanted, step->outputs.at[c], &plan->columns[c], err));
    }
    if (numbers)
        *numbers = wanted.values.count;
    const plait_value *divisions = kept ? kept->items[0] : pl_arg(node->params, "divisions");
    plan->sorting = (pl_sorting){{plan->by, plan->sorting.ordering.count},
                                 plan->columns,
                                 step->outputs.count,
                                 node->partition_count,
                                 pl_is_none(divisions) ? NULL : divisions->vector};
    need.exprs = PL_EXPRS(wanted.values.at);
    need.count = wanted.values.count;
    if (step->limit <= MOST_TOP_ROWS && keys->count && !numbers)
        return pl_require_first_rows(planner, &need, plan->by[0], step->limit, err);
    return pl_require(planner, &need, err);
}

static plait_status open_sort(pl_step *step, pl_stream *const *inputs, const pl_run *run,
                              pl_stream **out, plait_error *err)
{
    const sort_plan *plan = step->state;
    if (!plan) {
        *out = pl_retain(inputs[0]);
        return PLAIT_OK;
    }
    if (step->limit > MOST_TOP_ROWS)
        return pl_stream_sort(inputs[0], &plan->sorting, out, err);
    PL_AUTO plait_table *top = NULL;
    PL_TRY(pl_stream_top(inputs[0], plan->sorting.ordering, step->limit, &top, err));
    for (size_t p = 0; p < step->node->partition_count; p++)
        PL_TRY(pl_table_end_partition(top, err));
    return pl_table_stream(top, plan->columns, step->outputs.count, run, out, err);
}

static pl_spread spread_sort(const pl_step *step)
{
    const sort_plan *plan = step->state;
    if (!plan || step->limit <= MOST_TOP_ROWS)
        return (pl_spread){.by_partition = !plan};
    return (pl_spread){.shuffle_keys = plan->sorting.ordering.count, .sorting = &plan->sorting};
}

static bool accepts_any(const pl_node *node, const pl_expr *predicate)
{
    return true;
}

static const pl_node_kind sort_kind = {"sort",
                                       PL_REARRANGES,
                                       .shared = true,
                                       .accepts = accepts_any,
                                       .plan = plan_sort,
                                       .open = open_sort,
                                       .spread = spread_sort};
static const pl_node_kind presorted_kind = {"already sorted",       PL_REARRANGES,
                                            .accepts = accepts_any, .plan = plan_sort,
                                            .open = open_sort,      .spread = spread_sort};

static plait_status new_sort(const pl_node_kind *kind, const pl_node *rows, pl_expr *const *keys,
                             size_t count, pl_sort_options options, pl_node **out, plait_error *err)
{
    for (size_t k = 0; k < count; k++)
        if (!pl_is_key_type(keys[k]->type))
            return pl_fail(err, PLAIT_TYPE, "%s holds %s values, which cannot be sorted",
                           pl_expr_show(keys[k]).text, keys[k]->type->name);
    size_t partitions = options.divisions         ? options.divisions->vector->length - 1
                        : options.partition_count ? options.partition_count
                                                  : rows->partition_count;
    PL_AUTO pl_node *bare = NULL;
    PL_AUTO_FREE bool *rising = NULL;
    PL_AUTO plait_value *host = NULL, *list = NULL, *params = NULL, *promised = NULL;
    PL_TRY(PL_NEW(&rising, count, err));
    PL_TRY(pl_list(keys, count, &list, err));
    PL_TRY(plait_build(&params, err, "{s:v, s:y, s:v, s:z, s:v}", "keys", list, "descending",
                       (const char *)(options.descending ? options.descending : rising), count,
                       "missing_first", options.missing_first ? &pl_true : &pl_false, "partitions",
                       partitions, "divisions", options.divisions));
    PL_TRY(pl_node_new(kind, (pl_node *[]){(pl_node *)rows}, 1, params, &bare, err));
    PL_TRY(find_promise(bare, &host, err));
    PL_TRY(pl_map_with(params, "promise", host, &promised, err));
    PL_TRY(pl_node_new(kind, (pl_node *[]){(pl_node *)rows}, 1, promised, out, err));
    (*out)->partition_count = partitions;
    return PLAIT_OK;
}

plait_status pl_sort_node(const pl_node *rows, pl_expr *const *keys, size_t count,
                          pl_sort_options options, pl_node **out, plait_error *err)
{
    return new_sort(&sort_kind, rows, keys, count, options, out, err);
}

plait_status pl_presorted_node(const pl_node *rows, const pl_expr *key, pl_node **out,
                               plait_error *err)
{
    return new_sort(&presorted_kind, rows, (pl_expr *[]){(pl_expr *)key}, 1, (pl_sort_options){0},
                    out, err);
}

plait_status pl_sort_of_last_rows(const pl_node *rows, size_t count, const pl_values *used,
                                  pl_node **out, plait_error *err)
{
    if (rows->kind != &sort_kind || count > MOST_TOP_ROWS)
        return PLAIT_OK;
    bool needs_all;
    PL_TRY(extend_rows(used, rows, &needs_all, err));
    if (needs_all)
        return PLAIT_OK;
    const plait_value *by = plait_value_find(rows->params, "keys");
    bool missing_first = plait_value_find(rows->params, "missing_first") == &pl_true;
    PL_VALUES(keys);
    PL_AUTO pl_expr *position = NULL;
    PL_AUTO_FREE bool *forwards = NULL;
    PL_TRY(pl_row_number(pl_node_input(rows, 0), &position, err));
    PL_TRY(pl_values_extend(&keys, by->items, by->count, err));
    PL_TRY(pl_values_add(&keys, position, err));
    PL_TRY(PL_NEW(&forwards, 2 * keys.count, err));
    memcpy(forwards, plait_value_find(rows->params, "descending")->text, by->count);
    bool *backwards = forwards + keys.count;
    for (size_t k = 0; k < keys.count; k++)
        backwards[k] = !forwards[k];
    PL_AUTO pl_node *reversed = NULL, *last = NULL;
    PL_TRY(pl_sort_node(pl_node_input(rows, 0), PL_EXPRS(keys.at), keys.count,
                        (pl_sort_options){backwards, !missing_first, 1}, &reversed, err));
    PL_TRY(pl_head_node(reversed, count, &last, err));
    return pl_sort_node(last, PL_EXPRS(keys.at), keys.count,
                        (pl_sort_options){forwards, missing_first, 1}, out, err);
}

plait_status pl_sort_of_group_ends(const pl_node *rows, const plait_value *keys, size_t count,
                                   bool from_end, const pl_values *used, pl_node **out,
                                   plait_error *err)
{
    enum { MOST_PER_GROUP = 1 << 12 };
    if (rows->kind != &sort_kind || pl_arg(rows->params, "divisions") || count > MOST_PER_GROUP)
        return PLAIT_OK;
    const plait_value *by = plait_value_find(rows->params, "keys");
    const pl_expr *first = PL_EXPRS(by->items)[0];
    bool needs_all;
    PL_TRY(extend_rows(used, rows, &needs_all, err));
    if (needs_all || first->type->width > sizeof(int64_t))
        return PLAIT_OK;
    pl_sort_options options = {(const bool *)plait_value_find(rows->params, "descending")->text,
                               plait_value_find(rows->params, "missing_first") == &pl_true,
                               rows->partition_count};
    pl_sort_column order = {0, options.descending[0] != from_end,
                            options.missing_first != from_end};
    PL_AUTO pl_node *fewer = NULL;
    PL_TRY(pl_contenders_node(pl_node_input(rows, 0), keys, first, order, count, &fewer, err));
    return pl_sort_node(fewer, PL_EXPRS(by->items), by->count, options, out, err);
}

/* Keeping the promise */

typedef struct sampling {
    size_t partition_count;
    plait_value **out;
} sampling;

static plait_status sample_divisions(const pl_stream *keys, void *context, plait_error *err)
{
    const sampling *wanted = context;
    PL_AUTO pl_vec *found = NULL;
    PL_TRY(pl_stream_divisions(keys, wanted->partition_count, &found, err));
    return found ? pl_value_of_vec(PLAIT_KIND_VECTOR, found, wanted->out, err) : PLAIT_OK;
}

static plait_status observe_divisions(const pl_node *rows, const pl_expr *key, const pl_run *run,
                                      plait_value **out, bool *clean, plait_error *err)
{
    PL_AUTO plait_table *ends = NULL;
    pl_trend trend;
    PL_TRY(pl_survey(rows, key, run, &trend, &ends, err));
    if (trend.falls)
        return pl_fail(err, PLAIT_INVALID, "the rows are not sorted by %s; leave out sorted=True",
                       pl_expr_show(key).text);
    PL_TRY(pl_divisions_of_ends(ends, out, clean, err));
    *clean |= !*out;
    return PLAIT_OK;
}

const plait_value *pl_promise_kept(const plait_value *divisions)
{
    if (!divisions || divisions->kind != PLAIT_KIND_NODE)
        return NULL;
    return promise_of((const pl_node *)divisions)->kept;
}

static void keep(promise *own, const plait_value *found)
{
    PL_AUTO plait_value *kept = pl_retain(found);
    plait_value *none = NULL;
    if (atomic_compare_exchange_strong(&own->kept, &none, kept))
        kept = NULL;
}

void pl_promise_adopt(const plait_value *divisions, const plait_value *found)
{
    if (!divisions || divisions->kind != PLAIT_KIND_NODE || found->kind != PLAIT_KIND_TUPLE ||
        found->count != 2 || found->items[0]->kind != PLAIT_KIND_VECTOR)
        return;
    const pl_node *node = (const pl_node *)divisions;
    const pl_vec *bounds = found->items[0]->vector;
    const pl_expr *key = PL_EXPRS(plait_value_find(node->params, "keys")->items)[0];
    if (bounds->length == node->partition_count + 1 && pl_same(bounds->type, key->type))
        keep(promise_of(node), found);
}

plait_status pl_node_divisions(const pl_node *node, const pl_run *run, plait_value **out,
                               plait_error *err)
{
    promise *own = promise_of(node);
    if (!own->kept) {
        const pl_node *rows = pl_node_input(node, 0);
        pl_expr *const *keys = PL_EXPRS(plait_value_find(node->params, "keys")->items);
        PL_AUTO plait_value *divisions = NULL, *kept = NULL;
        bool clean = false;
        if (node->kind == &presorted_kind)
            PL_TRY(observe_divisions(rows, keys[0], run, &divisions, &clean, err));
        else
            PL_TRY(pl_with_stream(rows, keys, 1, run, sample_divisions,
                                  &(sampling){node->partition_count, &divisions}, err));
        PL_TRY(plait_build(&kept, err, "(v, v)", divisions, clean ? &pl_true : &pl_false));
        keep(own, kept);
    }
    const plait_value *kept = own->kept;
    *out = pl_is_none(kept->items[0]) ? NULL : pl_retain(kept->items[0]);
    return PLAIT_OK;
}
