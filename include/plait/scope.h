/* Scopes: any number of tasks, all of which end before the scope does. */
#ifndef PLAIT_SCOPE_H
#define PLAIT_SCOPE_H

#include <stdbool.h>

#include <plait/pool.h>

PLAIT_BEGIN_DECLS

typedef struct plait_scope plait_scope;
/* A scope's body, or one of its tasks. `err` is its own, and never NULL. */
typedef plait_status plait_scope_fn(plait_scope *scope, void *context, plait_error *err);

/* Calls `body` on this thread, and returns once it and every task spawned into the scope have
 * ended, so tasks may borrow the caller's variables. Reports the earliest failure. */
PLAIT_API PLAIT_MUST_USE plait_status plait_scope_run(plait_pool *pool, plait_scope_fn *body,
                                                      void *context, plait_error *err);

/* Offers `task` to the scope's pool. Any thread may call this while the body or a task of the
 * scope is running. The task runs exactly once, even after another has failed, unless this call
 * fails with PLAIT_NOMEM. The newest task runs first. */
PLAIT_API PLAIT_MUST_USE plait_status plait_spawn(plait_scope *scope, plait_scope_fn *task,
                                                  void *context, plait_error *err);

/* Whether the body or a task has failed, so that the others may stop early. */
PLAIT_API bool plait_scope_failed(const plait_scope *scope);

PLAIT_END_DECLS
#endif
