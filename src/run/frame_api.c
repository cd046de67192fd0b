/* The public calls on frames, each a method under a C signature. */
#include "array/method.h"
#include "base/stop.h"
#include "exchange/drain.h"
#include "expr/parse.h"
#include "frame/method.h"
#include "frame/result.h"
#include "run/settings.h"

plait_status plait_call(const char *method, const plait_value *args, const plait_options *options,
                        plait_value **out, plait_error *err)
{
    pl_run run;
    PL_TRY(pl_run_from(options, &run, err));
    PL_STOP_ON(run.stop);
    if (strncmp(method, "array.", 6) == 0)
        return pl_array_invoke(method + 6, args, &run, out, err);
    return pl_invoke(method, args, &run, out, err);
}

/* Calls a method that gives a frame, with `key` set to `value` among the arguments. */
static plait_status call_with(const char *method, const plait_value *args, const char *key,
                              const void *value, plait_frame **out, plait_error *err)
{
    PL_AUTO plait_value *all = NULL;
    PL_AUTO plait_value *result = NULL;
    PL_TRY(pl_map_with(args, key, value, &all, err));
    PL_TRY(plait_call(method, all, NULL, &result, err));
    if (!pl_as_frame(result))
        return pl_fail(err, PLAIT_TYPE, "%s() gives no frame: use plait_call()", method);
    *out = pl_as_frame(PL_MOVE(result));
    return PLAIT_OK;
}

static plait_status replace(plait_frame **frame, const char *method, const plait_value *args,
                            plait_error *err)
{
    plait_frame *result;
    PL_TRY(call_with(method, args, "self", *frame, &result, err));
    PL_REPLACE(frame, result);
    return PLAIT_OK;
}

static plait_status read_path(const char *method, const char *key, const char *path,
                              const char *options, plait_frame **out, plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *name = NULL;
    PL_TRY(pl_parse_arguments(options ? options : "", NULL, &args, err));
    PL_TRY(plait_build(&name, err, "s", path));
    return call_with(method, args, key, name, out, err);
}

plait_status plait_read_parquet(const char *path, const char *options, plait_frame **out,
                                plait_error *err)
{
    return read_path("read_parquet", "path", path, options, out, err);
}

plait_status plait_read_csv(const char *path, const char *options, plait_frame **out,
                            plait_error *err)
{
    return read_path("read_csv", "path", path, options, out, err);
}

plait_status plait_read_sql(const char *uri, const char *options, plait_frame **out,
                            plait_error *err)
{
    return read_path("read_sql", "uri", uri, options, out, err);
}

plait_status plait_read_json(const char *path, const char *options, plait_frame **out,
                             plait_error *err)
{
    return read_path("read_json", "path", path, options, out, err);
}

static plait_status write_path(const char *method, const plait_frame *frame, const char *path,
                               const char *options, plait_error *err)
{
    PL_AUTO plait_value *parsed = NULL;
    PL_AUTO plait_value *name = NULL;
    PL_AUTO plait_value *with_path = NULL;
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *paths = NULL;
    PL_TRY(pl_parse_arguments(options ? options : "", NULL, &parsed, err));
    PL_TRY(plait_build(&name, err, "s", path));
    PL_TRY(pl_map_with(parsed, "path", name, &with_path, err));
    PL_TRY(pl_map_with(with_path, "self", frame, &args, err));
    return plait_call(method, args, NULL, &paths, err);
}

plait_status plait_to_parquet(const plait_frame *frame, const char *path, const char *options,
                              plait_error *err)
{
    return write_path("to_parquet", frame, path, options, err);
}

plait_status plait_to_csv(const plait_frame *frame, const char *path, const char *options,
                          plait_error *err)
{
    return write_path("to_csv", frame, path, options, err);
}

plait_status plait_to_json(const plait_frame *frame, const char *path, const char *options,
                           plait_error *err)
{
    return write_path("to_json", frame, path, options, err);
}

plait_status plait_from_table(const plait_table *table, plait_frame **out, plait_error *err)
{
    return call_with("from_table", NULL, "table", table, out, err);
}

plait_status plait_apply(plait_frame **frame, const char *method, const char *options,
                         plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_TRY(pl_parse_arguments(options ? options : "", NULL, &args, err));
    return replace(frame, method, args, err);
}

plait_status plait_where(plait_frame **frame, const char *condition, plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_TRY(plait_build(&args, err, "{s:s}", "expr", condition));
    return replace(frame, "query", args, err);
}

plait_status plait_assign(plait_frame **frame, const char *assignments, plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_TRY(plait_build(&args, err, "{s:s, s:b}", "expr", assignments, "assign", true));
    return replace(frame, "eval", args, err);
}

plait_status plait_select(plait_frame **frame, const char *items, plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_TRY(plait_build(&args, err, "{s:s}", "expr", items));
    return replace(frame, "select", args, err);
}

plait_status plait_aggregate(plait_frame **frame, const char *keys, const char *aggregates,
                             plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_TRY(plait_build(&args, err, "{s:s, s:s}", "keys", keys, "aggregates", aggregates));
    return replace(frame, "aggregate", args, err);
}

plait_status plait_order_by(plait_frame **frame, const char *keys, plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_TRY(plait_build(&args, err, "{s:s}", "keys", keys));
    return replace(frame, "sort", args, err);
}

plait_status plait_head(plait_frame **frame, size_t rows, plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_TRY(plait_build(&args, err, "{s:z}", "n", PL_MIN(rows, (size_t)INT64_MAX)));
    return replace(frame, "head", args, err);
}

plait_status plait_compute(const plait_frame *frame, const plait_options *options,
                           plait_table **out, plait_error *err)
{
    PL_AUTO plait_value *args = NULL;
    PL_AUTO plait_value *results = NULL;
    PL_TRY(plait_build(&args, err, "{s:[v]}", "frames", frame));
    PL_TRY(plait_call("compute", args, options, &results, err));
    *out = pl_retain(plait_value_find(results->items[0], "table"));
    return PLAIT_OK;
}

struct plait_cursor {
    pl_ref ref;
    pl_run run;
    plait_value *frame;
    pl_stream *stream;
    pl_cursor position;
};

static void destroy_cursor(void *self)
{
    plait_cursor *cursor = self;
    pl_release(cursor->stream);
    pl_release(cursor->frame);
}

plait_status plait_cursor_open(const plait_frame *frame, const plait_options *options,
                               plait_cursor **out, plait_error *err)
{
    PL_AUTO plait_cursor *cursor = NULL;
    PL_AUTO plait_value *args = NULL;
    PL_TRY(PL_REF_NEW(&cursor, destroy_cursor, err));
    PL_TRY(pl_run_from(options, &cursor->run, err));
    PL_STOP_ON(cursor->run.stop);
    PL_TRY(plait_build(&args, err, "{s:v}", "self", frame));
    PL_TRY(pl_invoke("final", args, &cursor->run, &cursor->frame, err));

    PL_VALUES(exprs);
    PL_AUTO pl_query *query = NULL;
    pl_need need;
    PL_TRY(pl_view_need(&pl_as_frame(cursor->frame)->view, &exprs, &need, err));
    PL_TRY(pl_query_plan(&need, 1, &cursor->run, &query, err));
    PL_TRY(pl_query_open(query, 0, &cursor->stream, err));
    *out = PL_MOVE(cursor);
    return PLAIT_OK;
}

plait_status plait_cursor_next(plait_cursor *cursor, plait_table **out, plait_error *err)
{
    PL_STOP_ON(cursor->run.stop);
    PL_AUTO plait_table *part = NULL;
    if (cursor->position.stream) {
        PL_TRY(pl_cursor_next(&cursor->position, &part, err));
    } else {
        PL_TRY(pl_table_new(cursor->stream->types, &part, err));
        cursor->position.stream = cursor->stream;
    }
    if (part)
        PL_TRY(pl_view_label(&pl_as_frame(cursor->frame)->view, part, err));
    *out = PL_MOVE(part);
    return PLAIT_OK;
}
