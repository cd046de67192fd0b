/* Watching computations on tables, arrays and task graphs: their progress, where their time goes,
 * and a trace. Computations that nobody watches pay nothing for it. */
#ifndef PLAIT_WATCH_H
#define PLAIT_WATCH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <plait/status.h>

PLAIT_BEGIN_DECLS

typedef struct plait_watch plait_watch;

typedef struct plait_watch_options {
    /* Unless NULL, is told the estimated share that is done, at most ten times a second. Calls come
     * from the threads that work, never overlap, and must not call Plait. The last is made by
     * plait_watch_end(), and only that one is given 1. */
    void (*progress)(void *context, double fraction);
    void *context;
    bool timed;  /* measure work, critical path and memory */
    bool traced; /* also note when each piece of work ran, and on which thread */
} plait_watch_options;

/* Watches all that the calling thread computes until it calls plait_watch_end(). Watches nest, and
 * end in reverse order. Give `*out` to plait_watch_destroy() once it has ended. */
PLAIT_API PLAIT_MUST_USE plait_status plait_watch_begin(const plait_watch_options *options,
                                                        plait_watch **out, plait_error *err);
/* Call it once, on the thread that began the watch. */
PLAIT_API void plait_watch_end(plait_watch *watch);
/* Ignores NULL. */
PLAIT_API void plait_watch_destroy(plait_watch *watch);

/* The share that is done of the work known so far, or -1 if none is. It falls back when a further
 * computation starts. Any thread may ask. */
PLAIT_API double plait_watch_progress(plait_watch *watch);

/* Whether the calling thread runs a piece of some watched computation, such as a graph's task. */
PLAIT_API bool plait_watched_piece(void);
/* Gives that piece a name in traces. Copies the start of `name`. */
PLAIT_API void plait_watch_name_piece(const char *name);

/* Times are in seconds: a thread's CPU time or, in work that may block, the time on the clock. */
typedef struct plait_cost {
    const char *name;
    uint64_t rows;    /* that a step gave; for arrays elements, and for graphs tasks */
    double work;      /* summed over all threads */
    double path;      /* on the critical path: the longest chain of work that ran in turn */
    uint64_t memory;  /* the most bytes held at once, of those that it allocated */
    uint64_t spilled; /* bytes written to temporary files */
} plait_cost;

/* These are for a timed watch that has ended. Step 0 is all that belongs to no other: planning,
 * delivering results, and the caller's own code. Past the last step the result is false. */
PLAIT_API bool plait_watch_step(const plait_watch *watch, size_t step, plait_cost *out);
/* The whole computation: its `work` is W, and its `path` is L. */
PLAIT_API plait_cost plait_watch_total(const plait_watch *watch);

/* Writes a traced watch that has ended as Trace Event JSON, which Perfetto opens. It keeps the
 * first million pieces. Not in libplait-runtime. */
PLAIT_API PLAIT_MUST_USE plait_status plait_watch_write_trace(const plait_watch *watch, FILE *out,
                                                              plait_error *err);

PLAIT_END_DECLS
#endif
