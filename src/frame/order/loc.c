/* Rows by label. Labels and ranges of them become filters, which go down into scans. */
#include "frame/aggregate/node.h"
#include "frame/formula.h"
#include "frame/nodes.h"
#include "frame/order/divisions.h"
#include "frame/order/order.h"
#include "frame/result.h"
#include "kernel/calendar.h"
#include "kernel/convert.h"
#include "kernel/format.h"
#include "kernel/parse.h"

/* Bounds */

/* A label as one end of a range. */
typedef struct bound {
    plait_value *value; /* NULL for an open end */
    bool excluded;
} bound;

typedef struct range {
    bound low, high;
} range;

static void drop_range(range *self)
{
    pl_release(self->low.value);
    pl_release(self->high.value);
}

/* How many of year, month, day, hour, minute, second and fraction an ISO 8601 text gives. */
static int count_fields(const char *text)
{
    int fields = 0;
    for (text += strspn(text, " "); pl_is_digit(*text);) {
        int digits = (int)strspn(text, "0123456789");
        fields += fields == 6 ? 1 : PL_MAX(digits / 2 - !fields, 1);
        text += digits;
        text += *text && !(fields > 3 && strchr("+-Z ", *text));
    }
    return fields;
}

/* Text such as "2024-03" stands for all the times that it is the start of. */
static plait_status upper_bound(const plait_value *label, const plait_type *type, bound *out,
                                plait_error *err)
{
    PL_AUTO_FREE char *text = NULL;
    pl_parsed_time time;
    if (label && label->kind == PLAIT_KIND_TEXT && pl_is_temporal(type) &&
        type->id != PLAIT_DURATION)
        PL_TRY(pl_strndup(label->text, label->count, &text, err));
    int fields = text && pl_parse_timestamp(text, label->count, &time) ? count_fields(text) : 0;
    if (fields < 1 || fields > 6) {
        out->value = pl_retain(label);
        return PLAIT_OK;
    }
    int64_t next = time.seconds + (int64_t[]){0, 0, 0, PL_SECONDS_PER_DAY, 3600, 60, 1}[fields],
            year;
    if (fields < 3) {
        int month, day;
        pl_civil_from_days(time.seconds / PL_SECONDS_PER_DAY, &year, &month, &day);
        month = fields == 1 ? 12 : month;
        next = pl_days_from_civil(year + month / 12, month % 12 + 1, 1) * PL_SECONDS_PER_DAY;
    }
    char shown[PL_FORMAT_MAX + 2];
    out->excluded = type->id != PLAIT_PERIOD;
    stpcpy(pl_format_timestamp(shown, next - !out->excluded, PL_SECONDS),
           time.has_offset ? "Z" : "");
    return plait_build(&out->value, err, "s", shown);
}

static plait_status above_low(const pl_expr *key, const range *wanted, pl_expr **inout,
                              plait_error *err)
{
    return PL_FORMULA(inout, err, wanted->low.value ? "a >= b" : "True", key, wanted->low.value);
}

static plait_status below_high(const pl_expr *key, const range *wanted, pl_expr **inout,
                               plait_error *err)
{
    return PL_FORMULA(inout, err,
                      !wanted->high.value     ? "True"
                      : wanted->high.excluded ? "a < b"
                                              : "a <= b",
                      key, wanted->high.value);
}

static plait_status in_range(const pl_expr *key, const range *wanted, pl_expr **out,
                             plait_error *err)
{
    PL_AUTO pl_expr *low = NULL, *high = NULL;
    PL_TRY(above_low(key, wanted, &low, err));
    PL_TRY(below_high(key, wanted, &high, err));
    return PL_FORMULA(out, err,
                      !wanted->low.value    ? "b"
                      : !wanted->high.value ? "a"
                                            : "a & b",
                      low, high);
}

/* Pruning by divisions */

static bool is_true(const pl_expr *literal)
{
    return !pl_vec_is_missing(literal->literal, 0) && *(const uint8_t *)literal->literal->data;
}

/* How many of the divisions, from the first, make the formula of each and `label` true. */
static plait_status count_while(const pl_vec *divisions, const char *formula,
                                const plait_value *label, size_t *out, plait_error *err)
{
    size_t low = 0, high = divisions->length;
    while (low < high) {
        size_t middle = (low + high) / 2;
        PL_AUTO pl_vec *one = NULL;
        PL_AUTO pl_expr *answer = NULL;
        PL_TRY(pl_vec_slice(divisions, middle, 1, &one, err));
        PL_TRY(pl_expr_literal(one, &answer, err));
        PL_TRY(PL_FORMULA(&answer, err, formula, answer, label));
        if (answer->kind == PL_LITERAL && is_true(answer))
            low = middle + 1;
        else
            high = middle;
    }
    *out = low;
    return PLAIT_OK;
}

/* Puts the bound in place of `*end`, a vector of one division, if that is possible exactly. */
static plait_status narrow(bound to, pl_vec **end, plait_error *err)
{
    PL_AUTO plait_value *list = NULL;
    PL_AUTO pl_vec *exact = NULL;
    PL_TRY(pl_list(&to.value, 1, &list, err));
    plait_status status = pl_labels_as(list, (*end)->type, &exact, err);
    if (status == PLAIT_OK && !pl_vec_is_missing(exact, 0))
        PL_REPLACE(end, PL_MOVE(exact));
    return status == PLAIT_NOMEM ? status : PLAIT_OK;
}

/* The partitions of `view` that the range meets, with their outer divisions drawn in to it. */
static plait_status prune(const pl_view *view, const range *wanted, plait_value **out,
                          plait_error *err)
{
    const pl_vec *all = view->divisions->vector;
    size_t count = all->length - 1, before = 0, within = all->length;
    if (wanted->low.value)
        PL_TRY(count_while(all, "a <= b", wanted->low.value, &before, err));
    if (wanted->high.value)
        PL_TRY(count_while(all, wanted->high.excluded ? "a < b" : "a <= b", wanted->high.value,
                           &within, err));
    size_t first = PL_MIN(before - (before > 0), count - 1);
    size_t end = PL_MAX(PL_MIN(within, count), first + 1);
    PL_AUTO plait_value *kept = NULL, *divisions = NULL;
    PL_AUTO pl_vec *low = NULL, *inner = NULL, *high = NULL, *joined = NULL;
    PL_TRY(pl_frame_partitions(view, first, end, &kept, err));
    PL_TRY(pl_vec_slice(all, first, 1, &low, err));
    PL_TRY(pl_vec_slice(all, first + 1, end - first - 1, &inner, err));
    PL_TRY(pl_vec_slice(all, end, 1, &high, err));
    if (before && before < all->length)
        PL_TRY(narrow(wanted->low, &low, err));
    if (within && within < all->length)
        PL_TRY(narrow(wanted->high, &high, err));
    pl_trend trend = {0};
    PL_TRY(pl_vec_concat(all->type, (pl_vec *[]){low, inner, high}, 3, &joined, err));
    PL_TRY(pl_note_trend(joined, &trend, err));
    PL_TRY(pl_value_of_vec(PLAIT_KIND_VECTOR, joined, &divisions, err));
    const pl_view *pruned = &pl_as_frame(kept)->view;
    return pl_frame_over(pruned, pruned->rows, trend.falls ? pruned->divisions : divisions, out,
                         err);
}

/* The first level of the index, in a form that compares by its order. */
static plait_status first_level(const pl_view *view, pl_expr **out, plait_error *err)
{
    const pl_expr *key = PL_EXPRS(view->index->items)[0];
    const plait_type *type = key->type;
    return pl_expr_widen(
        key, type->categories && !type->ordered ? type->categories->vector->type : type, out, err);
}

static plait_status rows_between(const pl_view *view, const plait_value *low,
                                 const plait_value *high, plait_value **out, plait_error *err)
{
    __attribute__((cleanup(drop_range))) range wanted = {{pl_retain(low)}};
    PL_AUTO pl_expr *key = NULL, *predicate = NULL;
    PL_AUTO plait_value *filtered = NULL;
    PL_TRY(first_level(view, &key, err));
    PL_TRY(upper_bound(high, key->type, &wanted.high, err));
    PL_TRY(in_range(key, &wanted, &predicate, err));
    bool prunes = view->divisions && view->divisions->kind == PLAIT_KIND_VECTOR &&
                  pl_same(view->divisions->vector->type, key->type);
    PL_TRY(pl_frame_filter(view, predicate, prunes ? &filtered : out, err));
    return prunes ? prune(&pl_as_frame(filtered)->view, &wanted, out, err) : PLAIT_OK;
}

/* Slices */

static bool index_is_known_to_rise(const pl_view *view)
{
    const pl_node *rows = view->rows;
    const pl_expr *key = PL_EXPRS(view->index->items)[0];
    while (!pl_is_row_number(key, rows) && pl_filter_predicate(rows))
        rows = pl_node_input(rows, 0);
    return (pl_view_is_divided(view) && !key->type->categories) || pl_is_row_number(key, rows);
}

/* Where `label` is: the "min" or the "max" of the positions of its rows, which must be adjacent. */
static plait_status locate(const pl_view *view, const plait_value *label, const char *end,
                           const pl_run *run, plait_value **out, plait_error *err)
{
    PL_AUTO pl_expr *position = NULL, *matches = NULL, *first = NULL, *last = NULL, *size = NULL,
                    *found = NULL;
    PL_AUTO pl_node *rows = NULL;
    PL_TRY(pl_row_number(view->rows, &position, err));
    PL_TRY(PL_CALL_OF(&matches, err, "eq", view->index->items[0], label));
    PL_TRY(pl_filter_node(view->rows, matches, &rows, err));
    PL_TRY(pl_summary_column(rows, "min", position, NULL, &first, err));
    PL_TRY(pl_summary_column(rows, "max", position, NULL, &last, err));
    PL_TRY(pl_summary_column(rows, "count", position, NULL, &size, err));
    PL_TRY(PL_FORMULA(&found, err, "where(d, b - a + 1 == c)", first, last, size,
                      strcmp(end, "min") == 0 ? first : last));
    PL_AUTO plait_value *answer = NULL;
    PL_TRY(pl_compute_value(found, run, &answer, err));
    if (pl_is_none(answer))
        return pl_fail(err, PLAIT_KEY,
                       "the index is not sorted, so a slice's end %s must be in it, in one place",
                       PL_SHOW(label));
    *out = PL_MOVE(answer);
    return PLAIT_OK;
}

/* As in pandas, an unsorted index is sliced between the places of the two labels. */
static plait_status slice_by_place(const pl_call *call, const plait_value *start,
                                   const plait_value *stop, plait_value **out, plait_error *err)
{
    __attribute__((cleanup(drop_range))) range places = {0};
    PL_AUTO pl_expr *position = NULL, *predicate = NULL;
    if (start)
        PL_TRY(locate(call->self, start, "min", call->run, &places.low.value, err));
    if (stop)
        PL_TRY(locate(call->self, stop, "max", call->run, &places.high.value, err));
    PL_TRY(pl_row_number(call->self->rows, &position, err));
    PL_TRY(in_range(position, &places, &predicate, err));
    return pl_frame_filter(call->self, predicate, out, err);
}

static plait_status loc_slice(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_view *view = call->self;
    const plait_value *start = pl_arg(call->args, "start"), *stop = pl_arg(call->args, "stop");
    if (!start && !stop)
        return pl_frame_new(view, out, err);
    if (pl_is_sequence(start) || pl_is_sequence(stop))
        return pl_fail(err, PLAIT_UNSUPPORTED,
                       "a slice takes labels of the first level, not tuples");
    const pl_expr *key = PL_EXPRS(view->index->items)[0];
    pl_trend trend = {0};
    if (!index_is_known_to_rise(view))
        PL_TRY(pl_survey(view->rows, key, call->run, &trend, NULL, err));
    bool by_value = !key->type->categories || key->type->ordered;
    if (by_value && trend.falls && !trend.rises)
        return rows_between(view, stop, start, out, err);
    if (by_value && (!trend.falls || pl_is_temporal(key->type)))
        return rows_between(view, start, stop, out, err);
    return slice_by_place(call, start, stop, out, err);
}

/* Labels */

static plait_status has_tuple(const pl_view *view, const plait_value *tuple, pl_expr **out,
                              plait_error *err)
{
    if (!tuple->count || tuple->count > view->index->count)
        return pl_fail(err, PLAIT_KEY, "%s does not suit an index of %zu levels", PL_SHOW(tuple),
                       view->index->count);
    for (size_t i = 0; i < tuple->count; i++)
        PL_TRY(PL_FORMULA(out, err, i ? "c & (a == b)" : "a == b", view->index->items[i],
                          tuple->items[i], *out));
    return PLAIT_OK;
}

/* With several levels, those that the label fixes are dropped, unless it fixes them all. */
static plait_status loc_levels(const pl_view *view, const plait_value *label, plait_value **out,
                               plait_error *err)
{
    PL_AUTO plait_value *tuple = NULL, *filtered = NULL;
    PL_AUTO pl_expr *predicate = NULL;
    PL_TRY(plait_build(&tuple, err, label->kind == PLAIT_KIND_TUPLE ? "v" : "(v)", label));
    PL_TRY(has_tuple(view, tuple, &predicate, err));
    PL_TRY(pl_frame_filter(view, predicate, &filtered, err));
    PL_FIELDS(levels);
    for (size_t i = tuple->count % view->index->count; i < view->index->count; i++)
        PL_TRY(pl_fields_add(&levels, view->index_names->items[i], view->index->items[i], err));
    return pl_frame_indexed(&pl_as_frame(filtered)->view, &levels, NULL, out, err);
}

/* Rows go by the place in the list of their first tuple. */
static plait_status loc_tuples(const pl_view *view, const plait_value *tuples, plait_value **out,
                               plait_error *err)
{
    PL_AUTO pl_expr *place = NULL;
    PL_AUTO pl_vec *places = NULL;
    PL_TRY(pl_vec_range(0, tuples->count, &places, err));
    for (size_t i = tuples->count; i--;) {
        PL_AUTO pl_expr *matches = NULL;
        PL_AUTO plait_value *number = NULL;
        ((int64_t *)places->data)[i] = (int64_t)pl_list_find(tuples, tuples->items[i]);
        PL_TRY(has_tuple(view, tuples->items[i], &matches, err));
        PL_TRY(plait_build(&number, err, "z", i));
        PL_TRY(PL_FORMULA(&place, err, place ? "where(a, b, c)" : "where(a, b, -1)", number,
                          matches, place));
    }
    return pl_frame_pick(view, place, places, false, out, err);
}

static plait_status loc(const pl_call *call, plait_value **out, plait_error *err)
{
    const pl_view *view = call->self;
    const plait_value *key = plait_value_find(call->args, "key");
    if (!view->index->count)
        return pl_fail(err, PLAIT_TYPE, "a scalar has no labels");
    if (key->kind == PLAIT_KIND_LIST && pl_label_depth(key) > 1)
        return loc_tuples(view, key, out, err);
    if (key->kind != PLAIT_KIND_LIST && key->kind != PLAIT_KIND_VECTOR && view->index->count > 1)
        return loc_levels(view, key, out, err);
    PL_AUTO pl_expr *level = NULL, *predicate = NULL;
    PL_TRY(first_level(view, &level, err));
    if (key->kind == PLAIT_KIND_LIST || key->kind == PLAIT_KIND_VECTOR) {
        PL_AUTO pl_vec *labels = NULL;
        PL_TRY(pl_labels_as(key, level->type, &labels, err));
        return pl_frame_pick(view, level, labels, false, out, err);
    }
    plait_status status = PL_CALL_OF(&predicate, err, "eq", level, key);
    if (status != PLAIT_OK)
        return status == PLAIT_NOMEM
                   ? status
                   : pl_fail(err, PLAIT_KEY, "%s is not in the index, which holds %s", PL_SHOW(key),
                             level->type->name);
    if (pl_is_none(key) || level->type->categories)
        return pl_frame_filter(view, predicate, out, err);
    if (view->divisions && view->divisions->kind == PLAIT_KIND_VECTOR &&
        key->kind != PLAIT_KIND_TEXT) {
        size_t before, reached;
        PL_TRY(count_while(view->divisions->vector, "a < b", key, &before, err));
        PL_TRY(count_while(view->divisions->vector, "a <= b", key, &reached, err));
        if (!reached || before == view->divisions->vector->length)
            return pl_fail(err, PLAIT_KEY, "%s is not in the index", PL_SHOW(key));
    }
    return rows_between(view, key, key, out, err);
}

const pl_method pl_loc_methods[] = {
    {"loc", "self! key!", loc, "The rows with a label, or with each of a list of them."},
    {"loc_slice", "self! start stop", loc_slice,
     "The rows from one label to another, both included."},
    {0},
};
