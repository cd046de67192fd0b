/* Serialising frames, arrays and sources, each as the call that made it. */
#include <plait/plan.h>

#include "array/method.h"
#include "base/stop.h"
#include "format/source.h"
#include "frame/method.h"
#include "frame/order/divisions.h"
#include "plan/serial.h"
#include "run/settings.h"

static plait_status write_source(pl_source *source, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *types = pl_source_types(source);
    if (source->class_->arguments)
        PL_TRY(source->class_->arguments(source, &args, err));
    PL_AUTO_FREE char *settled = NULL;
    PL_TRY(PL_NEW(&settled, types->count, err));
    for (size_t i = 0; source->settled && i < types->count; i++)
        settled[i] = source->settled[i];
    return plait_build(out, err, "{s:s, s:v, s:v, s:y, s:y, s:z}", "method", source->opener, "args",
                       args ? args : source->opener_args, "types", types, "settled", settled,
                       types->count, "hash", &source->value.hash, sizeof(pl_hash), "npartitions",
                       source->partition_count);
}

static plait_status write_recipe(const plait_value *value, plait_value **out, plait_error *err)
{
    const plait_frame *frame = pl_as_frame(value);
    if (frame && frame->method)
        return plait_build(out, err, "{s:s, s:v, s:v}", "method", frame->method->name, "args",
                           frame->args, "divided", pl_promise_kept(frame->view.divisions));
    if (value->kind == PLAIT_KIND_ARRAY)
        return pl_array_recipe((const plait_array *)value, out, err);
    if (value->kind == PLAIT_KIND_SOURCE && ((const pl_source *)value)->opener)
        return write_source((pl_source *)value, out, err);
    return pl_fail(err, PLAIT_UNSUPPORTED, "%s cannot be serialised", PL_SHOW(value));
}

static bool may_hold_host(const plait_value *value)
{
    bool any = value->kind == PLAIT_KIND_HOST || value->kind == PLAIT_KIND_ARRAY;
    for (size_t i = 0; !any && plait_value_item(value, i); i++)
        any = may_hold_host(value->items[i]);
    return any;
}

/* Gives a source that was opened again the identity and the types of the first. */
static plait_status restore_source(pl_source *source, const plait_value *recipe, plait_error *err)
{
    const plait_value *hash = pl_arg(recipe, "hash"), *types = pl_arg(recipe, "types");
    const plait_value *settled = pl_arg(recipe, "settled"), *count = pl_arg(recipe, "npartitions");
    if (!hash || hash->kind != PLAIT_KIND_BYTES || hash->count != sizeof(pl_hash) || !count ||
        !pl_is_sequence(types) || !settled || settled->kind != PLAIT_KIND_BYTES ||
        settled->count != types->count)
        return pl_fail(err, PLAIT_CORRUPT, "the plan is damaged: a source lacks parts");
    /* The hash covers the files' names, sizes and times, but a host is never the same one again. */
    bool comparable = !source->class_->arguments && !may_hold_host(pl_arg(recipe, "args"));
    if ((comparable && memcmp(&source->value.hash, hash->text, sizeof(pl_hash)) != 0) ||
        types->count != source->labels->count ||
        (size_t)plait_value_int(count) != source->partition_count)
        return pl_fail(err, PLAIT_IO, "%s is not as it was when the plan was made",
                       source->description ? source->description->text : "a source");
    memcpy(&source->value.hash, hash->text, sizeof(pl_hash));
    for (size_t i = 0; source->class_->settle && i < types->count; i++) {
        if (types->items[i]->kind != PLAIT_KIND_TYPE)
            return pl_fail(err, PLAIT_CORRUPT, "the plan is damaged: a column has no type");
        PL_TRY(pl_source_revise(source, i, (plait_type *)types->items[i], err));
        if (settled->text[i])
            PL_TRY(pl_source_note_settled(source, i, err));
    }
    return PLAIT_OK;
}

/* Once a sort's divisions are known, its partitions keep to them. */
static plait_status find_divisions(const plait_value *frame, const plait_value *found,
                                   const pl_run *run, plait_error *err)
{
    pl_promise_adopt(pl_as_frame(frame)->view.divisions, found);
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *divisions = NULL;
    PL_TRY(plait_build(&args, err, "{s:v}", "self", frame));
    return pl_invoke("divisions", args, run, &divisions, err);
}

static plait_status follow_recipe(plait_kind kind, const plait_value *recipe, const pl_run *run,
                                  plait_value **out, plait_error *err)
{
    const plait_value *method = pl_arg(recipe, "method"), *args = pl_arg(recipe, "args");
    if (!method || method->kind != PLAIT_KIND_TEXT || !args)
        return pl_fail(err, PLAIT_CORRUPT, "the plan is damaged: a call has no method");
    PL_AUTO plait_value *result = NULL;
    const plait_value *x = kind == PLAIT_KIND_SOURCE ? pl_arg(args, "x") : NULL;
    bool of_arrays = kind == PLAIT_KIND_ARRAY || (x && x->kind == PLAIT_KIND_ARRAY);
    PL_TRY((of_arrays ? pl_array_invoke : pl_invoke)(method->text, args, run, &result, err));
    plait_value *made = result;
    if (kind == PLAIT_KIND_SOURCE && pl_as_frame(result))
        made = pl_arg(pl_as_frame(result)->args, "source");
    if (!made || made->kind != kind)
        return pl_fail(err, PLAIT_CORRUPT, "the plan is damaged: %s() gives something else",
                       method->text);
    if (kind == PLAIT_KIND_SOURCE)
        PL_TRY(restore_source((pl_source *)made, recipe, err));
    if (kind == PLAIT_KIND_FRAME && pl_arg(recipe, "divided"))
        PL_TRY(find_divisions(made, pl_arg(recipe, "divided"), run, err));
    *out = pl_retain(made);
    return PLAIT_OK;
}

static const pl_recipes recipes = {write_recipe, follow_recipe};

plait_status plait_serialise(const plait_value *value, plait_value **bytes, plait_value **externals,
                             plait_error *err)
{
    PL_AUTO_FREE pl_bytes written = {0};
    PL_AUTO plait_value *result = NULL;
    PL_VALUES(left);
    PL_TRY(pl_serialise(value, &recipes, &written, &left, err));
    if (left.count && !externals)
        return pl_fail(err, PLAIT_INVALID, "the plan holds functions or objects of the caller's");
    PL_TRY(plait_build(&result, err, "y", written.at, written.count));
    if (externals)
        PL_TRY(pl_list(left.at, left.count, externals, err));
    *bytes = PL_MOVE(result);
    return PLAIT_OK;
}

plait_status plait_deserialise(const void *bytes, size_t size, const plait_value *externals,
                               const plait_options *options, plait_value **out, plait_error *err)
{
    pl_run run;
    PL_TRY(pl_run_from(options, &run, err));
    PL_STOP_ON(run.stop);
    return pl_deserialise((pl_span){bytes, size}, externals, &recipes, &run, out, err);
}

static plait_status arguments_of(const plait_value *value, plait_value **out, plait_error *err)
{
    const plait_value *args = NULL;
    if (value->kind == PLAIT_KIND_FRAME)
        args = pl_as_frame(value)->args;
    else if (value->kind == PLAIT_KIND_ARRAY)
        args = ((const plait_array *)value)->args;
    else if (value->kind == PLAIT_KIND_SOURCE)
        args = ((const pl_source *)value)->opener_args;
    return plait_build(out, err, "v", args);
}

plait_status plait_find_hosts(const plait_value *value, plait_value **out, plait_error *err)
{
    PL_VALUES(hosts);
    PL_TRY(pl_serialise(value, &(pl_recipes){arguments_of}, NULL, &hosts, err));
    return pl_list(hosts.at, hosts.count, out, err);
}
