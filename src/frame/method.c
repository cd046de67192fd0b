/* Calling methods, and rebuilding frames whose guessed types have changed.
 *
 * A frame made from a guess is provisional, and remembers the call that made it. When a source
 * revises a type, the next use of such a frame repeats that call on its inputs' successors, and so
 * on up from the source. Methods themselves never deal with guesses. A stand-in from
 * pl_call_defer() is replaced in the same way, and so is the result of a hope that has failed.
 */
#include "frame/method.h"

#include "format/source.h"
#include "frame/result.h"

#define TOPIC(topic) topic,
static const pl_method *const topics[] = {PL_METHOD_TOPICS(TOPIC)};
#undef TOPIC

static const pl_method *find_method(const char *name)
{
    for (size_t i = 0; i < PL_COUNT(topics); i++)
        for (const pl_method *method = topics[i]; method->name; method++)
            if (method->name[0] == name[0] && strcmp(method->name, name) == 0)
                return method;
    return NULL;
}

plait_status pl_method_list(plait_value **out, plait_error *err)
{
    PL_VALUES(rows);
    for (size_t i = 0; i < PL_COUNT(topics); i++) {
        for (const pl_method *method = topics[i]; method->name; method++) {
            PL_AUTO plait_value *row = NULL;
            PL_TRY(plait_build(&row, err, "{s:s, s:s, s:s}", "name", method->name, "parameters",
                               method->parameters, "help", method->help));
            PL_TRY(pl_values_add(&rows, row, err));
        }
    }
    return pl_list(rows.at, rows.count, out, err);
}

/* What a call's arguments hold, at any depth. */
typedef struct contents {
    pl_values frames;
    bool guessing_source;
} contents;

static void contents_drop(contents *found)
{
    pl_values_drop(&found->frames);
}
#define CONTENTS(name) __attribute__((cleanup(contents_drop))) contents name = {0}

static plait_status look_through(const plait_value *value, contents *found, plait_error *err)
{
    if (value->kind == PLAIT_KIND_SOURCE)
        found->guessing_source |= ((const pl_source *)value)->class_->settle != NULL;
    if (value->kind == PLAIT_KIND_FRAME)
        return pl_values_add(&found->frames, value, err);
    for (size_t i = 0; pl_is_collection(value) && i < value->count; i++)
        PL_TRY(look_through(value->items[i], found, err));
    return PLAIT_OK;
}

static plait_frame *latest(const plait_value *value)
{
    plait_frame *frame = pl_as_frame(value);
    while (frame->successor)
        frame = frame->successor;
    return frame;
}

static bool any_provisional(const contents *found)
{
    bool any = found->guessing_source;
    for (size_t i = 0; i < found->frames.count; i++)
        any |= pl_as_frame(found->frames.at[i])->provisional;
    return any;
}

static bool any_unsettled(const contents *found)
{
    bool any = found->guessing_source;
    for (size_t i = 0; i < found->frames.count; i++)
        any |= latest(found->frames.at[i])->unsettled;
    return any;
}

static bool any_hopeful(const contents *found)
{
    bool any = false;
    for (size_t i = 0; i < found->frames.count; i++)
        any |= latest(found->frames.at[i])->hopeful;
    return any;
}

static plait_status with_successors(const plait_value *value, plait_value **out, plait_error *err)
{
    if (!pl_is_collection(value)) {
        *out = pl_retain(pl_as_frame(value) ? &latest(value)->value : value);
        return PLAIT_OK;
    }
    PL_VALUES(items);
    for (size_t i = 0; i < value->count; i++) {
        PL_AUTO plait_value *item = NULL;
        PL_TRY(with_successors(value->items[i], &item, err));
        PL_TRY(pl_values_add(&items, item, err));
    }
    return plait_collection(value->kind, items.at, items.count, out, err);
}

static unsigned pending_in(const contents *found)
{
    unsigned pending = 0;
    for (size_t i = 0; i < found->frames.count; i++)
        pending |= latest(found->frames.at[i])->pending;
    return pending;
}

/* One try at calling a method. */
typedef struct attempt {
    const pl_run *run;
    uint64_t epoch;    /* at which the arguments were current */
    bool eager;        /* nothing may be deferred */
    bool on_stand_ins; /* something that it builds on was */
    bool careful;      /* nothing may be hoped for */
    bool hoped;
    unsigned deferred;
} attempt;

static _Thread_local attempt *innermost;

/* The method that is running under `run`, if any. A user's function has a run of its own. */
static attempt *attempt_under(const pl_run *run)
{
    return innermost && innermost->run == run ? innermost : NULL;
}

bool pl_call_defer(const pl_call *call, pl_deferral what)
{
    attempt *now = attempt_under(call->run);
    if (now && !now->eager)
        now->deferred |= what;
    return now && !now->eager;
}

bool pl_call_is_careful(const pl_call *call)
{
    const attempt *now = attempt_under(call->run);
    return !now || now->careful;
}

void pl_call_hope(const pl_call *call)
{
    attempt *now = attempt_under(call->run);
    if (now)
        now->hoped = true;
}

plait_status pl_call_may_compute(const pl_run *run, plait_error *err)
{
    const attempt *now = attempt_under(run);
    if (now && (now->on_stand_ins || now->deferred))
        return pl_fail(err, PLAIT_RETYPE, "the plan rests on something not yet known");
    return PLAIT_OK;
}

void pl_note_opener(plait_value *value, const char *method, const plait_value *args)
{
    pl_source *source = (pl_source *)value;
    if (value && value->kind == PLAIT_KIND_SOURCE && !source->opener) {
        source->opener = method;
        source->opener_args = pl_retain(args);
    }
}

/* Calls `method`, and notes the call in its result. */
static plait_status call_once(const pl_method *method, const plait_value *args,
                              const contents *found, attempt *now, plait_value **out,
                              plait_error *err)
{
    const plait_value *self = plait_value_find(args, "self");
    if (self && !pl_as_frame(self))
        return pl_fail(err, PLAIT_TYPE, "%s() applies to a frame, not to %s", method->name,
                       PL_SHOW(self));
    attempt *outer = innermost, *caller = attempt_under(now->run);
    unsigned pending = pending_in(found);
    now->on_stand_ins = pending || (caller && (caller->on_stand_ins || caller->deferred));
    now->deferred = 0;
    now->hoped = false;
    PL_AUTO plait_value *result = NULL;
    innermost = now;
    plait_status status = method->call(
        &(pl_call){args, self ? &pl_as_frame(self)->view : NULL, now->run}, &result, err);
    innermost = outer;
    PL_TRY(status);
    if (caller) {
        caller->deferred |= now->deferred;
        caller->hoped |= now->hoped;
    }

    /* A reader's result keeps the inner call that scans its source, so no file is opened twice. */
    const plait_frame *made = pl_as_frame(result);
    if (!made || (made->method && !found->frames.count)) {
        if (made)
            pl_note_opener(pl_arg(made->args, "source"), method->name, args);
        *out = PL_MOVE(result);
        return PLAIT_OK;
    }
    if (result->ref.count == 1 && !made->method)
        *out = PL_MOVE(result);
    else
        PL_TRY(pl_frame_new(&made->view, out, err));
    plait_frame *frame = pl_as_frame(*out);
    frame->method = method;
    frame->args = pl_retain(args);
    frame->deferred = now->deferred;
    frame->pending = pending | now->deferred;
    frame->hopeful = now->hoped || any_hopeful(found);
    frame->provisional = frame->pending || frame->hopeful || any_provisional(found);
    frame->unsettled = !method->settles && any_unsettled(found);
    frame->checked_epoch = now->epoch;
    return PLAIT_OK;
}

static plait_status call_current(const pl_method *method, const plait_value *args, attempt now,
                                 plait_value **out, plait_error *err);

/* Whether the frame rests on what this attempt will not accept. */
static bool is_unresolved(const plait_frame *frame, const attempt *now)
{
    return (now->eager && frame->pending) || (now->careful && frame->hopeful);
}

/* Brings up to date a frame whose inputs already are. */
static plait_status rebuild(plait_frame *frame, const contents *inputs, const attempt *now,
                            plait_error *err)
{
    bool resolving = is_unresolved(frame, now);
    bool changed = resolving || inputs->guessing_source;
    for (size_t i = 0; i < inputs->frames.count; i++)
        changed |= pl_as_frame(inputs->frames.at[i])->successor != NULL;
    PL_AUTO plait_value *again = NULL;
    if (changed)
        PL_TRY(call_current(frame->method, frame->args, *now, &again, err));
    plait_frame *none = NULL;
    if (!changed ||
        (!resolving && pl_same(again, frame) && pl_as_frame(again)->pending == frame->pending &&
         pl_as_frame(again)->hopeful == frame->hopeful))
        frame->checked_epoch = now->epoch;
    else if (atomic_compare_exchange_strong(&frame->successor, &none, pl_as_frame(again)))
        again = NULL;
    if (resolving && frame->deferred)
        pl_source_advance_epoch();
    return PLAIT_OK;
}

static bool is_stale(const plait_frame *frame, const attempt *now)
{
    return (frame->provisional && frame->checked_epoch < now->epoch) || is_unresolved(frame, now);
}

static plait_status refresh(const pl_values *frames, const attempt *now, plait_error *err)
{
    PL_AUTO_FREE PL_ARRAY(plait_value *) stack = {0};
    for (size_t i = 0; i < frames->count; i++)
        if (is_stale(latest(frames->at[i]), now))
            PL_TRY(PL_PUSH(&stack, frames->at[i], err));
    while (stack.count) {
        size_t depth = stack.count;
        plait_frame *frame = latest(stack.at[depth - 1]);
        if (!is_stale(frame, now)) {
            stack.count--;
            continue;
        }
        CONTENTS(inputs);
        PL_TRY(look_through(frame->args, &inputs, err));
        for (size_t i = 0; i < inputs.frames.count; i++)
            if (is_stale(latest(inputs.frames.at[i]), now))
                PL_TRY(PL_PUSH(&stack, inputs.frames.at[i], err));
        if (stack.count == depth)
            PL_TRY(rebuild(frame, &inputs, now, err));
    }
    return PLAIT_OK;
}

static plait_status settle_all(const pl_values *frames, const pl_run *run, plait_error *err)
{
    for (size_t i = 0; i < frames->count; i++)
        if (latest(frames->at[i])->unsettled)
            PL_TRY(pl_view_settle(&latest(frames->at[i])->view, run, err));
    return PLAIT_OK;
}

/* Whether a call that failed might not have, had nothing been `deferred`. */
static bool may_blame_stand_ins(plait_status status, unsigned deferred)
{
    if (status == PLAIT_OK || status == PLAIT_CANCELLED || status == PLAIT_NOMEM)
        return false;
    return status == PLAIT_KEY ? deferred & PL_DEFER_LABELS : deferred;
}

static plait_status call_current(const pl_method *method, const plait_value *args, attempt now,
                                 plait_value **out, plait_error *err)
{
    CONTENTS(found);
    PL_TRY(look_through(args, &found, err));
    bool provisional = any_provisional(&found);
    now.careful |= method->careful;
    now.eager |= method->settles || (method->shows_labels && pending_in(&found) & PL_DEFER_LABELS);
    for (bool rerun = false;;) {
        now.epoch = pl_source_epoch();
        PL_AUTO plait_value *current = NULL;
        if (provisional) {
            PL_TRY(refresh(&found.frames, &now, err));
            if (method->settles)
                PL_TRY(settle_all(&found.frames, now.run, err));
            if (pl_source_epoch() != now.epoch)
                continue;
            PL_TRY(with_successors(args, &current, err));
        }
        plait_status status = call_once(method, current ? current : args, &found, &now, out, err);
        if (!now.eager && may_blame_stand_ins(status, now.deferred | pending_in(&found))) {
            now.eager = true;
            continue;
        }
        if (status == PLAIT_OVERFLOW && !now.careful && (now.hoped || any_hopeful(&found))) {
            now.careful = now.eager = true;
            continue;
        }
        if (!provisional)
            return status;
        /* A type error may be a guess's fault. */
        if (status == PLAIT_TYPE)
            PL_TRY(settle_all(&found.frames, now.run, err));
        /* A scan may ask for settling that then confirms the guesses. */
        if (status == PLAIT_RETYPE && !rerun)
            rerun = true;
        else if ((status != PLAIT_TYPE && status != PLAIT_RETYPE) || pl_source_epoch() == now.epoch)
            return status;
    }
}

plait_status pl_invoke(const char *name, const plait_value *args, const pl_run *run,
                       plait_value **out, plait_error *err)
{
    const pl_method *method = find_method(name);
    if (!method)
        return pl_fail(err, PLAIT_UNSUPPORTED, "there is no method called '%s'", name);
    args = args ? args : &pl_empty_map;
    if (args->kind != PLAIT_KIND_MAP)
        return pl_fail(err, PLAIT_TYPE, "the arguments of %s() must be a map", name);
    if (method->parameters)
        PL_TRY(pl_args_check(args, method->parameters, name, err));
    const attempt *caller = attempt_under(run);
    attempt now = {run, .eager = caller && caller->eager, .careful = caller && caller->careful};
    return call_current(method, args, now, out, err);
}

plait_status pl_invoke_on(const pl_view *self, const char *name, const plait_value *args,
                          const pl_run *run, plait_value **out, plait_error *err)
{
    PL_AUTO plait_value *frame = NULL;
    PL_AUTO plait_value *all = NULL;
    PL_TRY(pl_frame_new(self, &frame, err));
    PL_TRY(pl_map_with(args, "self", frame, &all, err));
    return pl_invoke(name, all, run, out, err);
}
