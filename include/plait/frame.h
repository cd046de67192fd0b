/* Frames: lazy tables. Calls build a plan, and nothing but a file's description is read until the
 * plan is computed.
 *
 * A frame is a value (see plait/value.h), released with plait_release(). Where a call takes
 * `plait_frame **frame`, success replaces `*frame` with the result and releases the old one, and
 * failure leaves it alone; plait_retain() it first to keep both. Expressions and `options` are
 * text in pandas' query language, such as "columns=['day', 'close']"; `options` may be NULL.
 */
#ifndef PLAIT_FRAME_H
#define PLAIT_FRAME_H

#include <plait/value.h>

PLAIT_BEGIN_DECLS

typedef struct plait_frame plait_frame;
typedef struct plait_table plait_table;

/* `path` is a file, a folder or a glob: PLAIT_NOT_FOUND if it gives no file. The options are those
 * of the Python functions. The files must not change while the frame is in use. */
PLAIT_API PLAIT_MUST_USE plait_status plait_read_parquet(const char *path, const char *options,
                                                         plait_frame **out, plait_error *err);
PLAIT_API PLAIT_MUST_USE plait_status plait_read_csv(const char *path, const char *options,
                                                     plait_frame **out, plait_error *err);
PLAIT_API PLAIT_MUST_USE plait_status plait_read_json(const char *path, const char *options,
                                                      plait_frame **out, plait_error *err);

/* These compute `frame` and write it, all or nothing, with the options of the Python methods:
 * `plait_to_parquet(frame, "out", "partition_on=['year']", &err)`. An index that is just the row
 * numbers is left out unless the options ask for it. */
PLAIT_API PLAIT_MUST_USE plait_status plait_to_parquet(const plait_frame *frame, const char *path,
                                                       const char *options, plait_error *err);
PLAIT_API PLAIT_MUST_USE plait_status plait_to_csv(const plait_frame *frame, const char *path,
                                                   const char *options, plait_error *err);
PLAIT_API PLAIT_MUST_USE plait_status plait_to_json(const plait_frame *frame, const char *path,
                                                    const char *options, plait_error *err);

/* `uri` names a PostgreSQL or SQLite database; `options` has `table=` or `query=`. */
PLAIT_API PLAIT_MUST_USE plait_status plait_read_sql(const char *uri, const char *options,
                                                     plait_frame **out, plait_error *err);

/* A frame over the rows of `table`. */
PLAIT_API PLAIT_MUST_USE plait_status plait_from_table(const plait_table *table, plait_frame **out,
                                                       plait_error *err);

/* Keeps the rows where `condition` holds: "close > 10 and stock in ['A', 'B']". */
PLAIT_API PLAIT_MUST_USE plait_status plait_where(plait_frame **frame, const char *condition,
                                                  plait_error *err);
/* Adds or replaces columns, each of which may use those before: "r = high - low, half = r / 2". */
PLAIT_API PLAIT_MUST_USE plait_status plait_assign(plait_frame **frame, const char *assignments,
                                                   plait_error *err);
/* Keeps only the given columns and expressions: "stock, spread = high - low". */
PLAIT_API PLAIT_MUST_USE plait_status plait_select(plait_frame **frame, const char *items,
                                                   plait_error *err);
/* One row for each group, sorted by `keys` ("stock, month = month(day)"), with the keys and then
 * `aggregates` ("size(), mean(r), top = max(high)") as columns. NULL `keys` gives one row in all.
 */
PLAIT_API PLAIT_MUST_USE plait_status plait_aggregate(plait_frame **frame, const char *keys,
                                                      const char *aggregates, plait_error *err);
/* Orders the rows by `keys`, such as "day, -price", where a minus puts the greatest first. Ties
 * keep their order, and missing values come last. */
PLAIT_API PLAIT_MUST_USE plait_status plait_order_by(plait_frame **frame, const char *keys,
                                                     plait_error *err);
/* Keeps the first `rows` rows. */
PLAIT_API PLAIT_MUST_USE plait_status plait_head(plait_frame **frame, size_t rows,
                                                 plait_error *err);

/* Applies any method that gives a frame: `plait_apply(&frame, "head", "n=3", &err)`. */
PLAIT_API PLAIT_MUST_USE plait_status plait_apply(plait_frame **frame, const char *method,
                                                  const char *options, plait_error *err);

/* How one call runs. Zeroed or NULL, it follows the settings (see plait/settings.h). */
typedef struct plait_options {
    struct plait_pool *pool;
    size_t num_workers; /* how many of the caller's own functions may run at once */
    /* Once another thread or a signal handler stores true here, the call ends with
     * PLAIT_CANCELLED. It is read atomically. */
    const volatile bool *cancel;
} plait_options;

/* Calls any method with a MAP of keyword arguments, among them "self" for the frame that it
 * applies to. Text in the arguments is never parsed unless the method says so, which makes this
 * the way to pass on what users typed. The method "methods" describes them all. */
PLAIT_API PLAIT_MUST_USE plait_status plait_call(const char *method, const plait_value *args,
                                                 const plait_options *options, plait_value **out,
                                                 plait_error *err);

/* Computes `frame` and blocks until it is done. Calls may overlap, and may share frames. The table
 * starts with the frame's index levels, unless its index is just the row numbers. */
PLAIT_API PLAIT_MUST_USE plait_status plait_compute(const plait_frame *frame,
                                                    const plait_options *options, plait_table **out,
                                                    plait_error *err);

/* Reads a frame's rows in order, a part at a time, in bounded memory. One thread at a time may use
 * a cursor. Guessed types are settled first, so every part has the same ones. */
typedef struct plait_cursor plait_cursor;

/* What `options` points to must outlive the cursor. Release it with plait_release(). */
PLAIT_API PLAIT_MUST_USE plait_status plait_cursor_open(const plait_frame *frame,
                                                        const plait_options *options,
                                                        plait_cursor **out, plait_error *err);
/* The next part, laid out as by plait_compute(), or NULL at the end. The first has no rows. */
PLAIT_API PLAIT_MUST_USE plait_status plait_cursor_next(plait_cursor *cursor, plait_table **out,
                                                        plait_error *err);

PLAIT_END_DECLS
#endif
