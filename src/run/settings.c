#include "run/settings.h"

#include <errno.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/sizes.h"
#include "column/stretch.h"
#include "exchange/page.h"
#include "storage/temporary.h"

enum { MAX_THREADS = 4096, MAX_BATCH_ROWS = 1 << 20 };

/* Zero or false is each one's default. */
static atomic_size_t batch_rows;
static atomic_bool unoptimised, exchange_through_bytes, colliding_hash, memory_limit_chosen;

static plait_status set_count(atomic_size_t *setting, const char *value, long most,
                              plait_error *err)
{
    char *end = "";
    errno = 0;
    long count = value ? strtol(value, &end, 10) : 0;
    if (value && (errno || *end || count < 1 || count > most))
        return pl_fail(err, PLAIT_INVALID, "'%s' is not a whole number from 1 to %ld", value, most);
    *setting = (size_t)count;
    return PLAIT_OK;
}

/* `unusual` is the word that departs from the default. */
static plait_status set_switch(atomic_bool *setting, const char *value, const char *unusual,
                               plait_error *err)
{
    if (value && strcmp(value, "true") != 0 && strcmp(value, "false") != 0)
        return pl_fail(err, PLAIT_INVALID, "'%s' is neither true nor false", value);
    *setting = value && strcmp(value, unusual) == 0;
    return PLAIT_OK;
}

static plait_status set_memory_limit(const char *value, plait_error *err)
{
    size_t bytes = 0;
    if (value)
        PL_TRY(pl_parse_bytes(value, &bytes, err));
    pl_memory_set_limit(bytes);
    memory_limit_chosen = bytes != 0;
    return PLAIT_OK;
}

static plait_status set(const char *key, const char *value, plait_error *err)
{
    if (strcmp(key, "memory-limit") == 0)
        return set_memory_limit(value, err);
    if (strcmp(key, "temporary-directory") == 0)
        return pl_temporary_set_folder(value, err);
    if (strcmp(key, "threads") == 0)
        return set_count(&pl_chosen_threads, value, MAX_THREADS, err);
    if (strcmp(key, "batch-rows") == 0)
        return set_count(&batch_rows, value, MAX_BATCH_ROWS, err);
    if (strcmp(key, "isa") == 0)
        return pl_isa_select(value ? value : "auto", err);
    if (strcmp(key, "optimise") == 0)
        return set_switch(&unoptimised, value, "false", err);
    if (strcmp(key, "exchange-through-bytes") == 0)
        return set_switch(&exchange_through_bytes, value, "true", err);
    if (strcmp(key, "always-spill") == 0)
        return set_switch(&pl_always_spill, value, "true", err);
    if (strcmp(key, "colliding-hash") == 0)
        return set_switch(&colliding_hash, value, "true", err);
    return pl_fail(err, PLAIT_KEY, "there is no such setting");
}

plait_status plait_set(const char *key, const char *value, plait_error *err)
{
    return pl_context(set(key, value, err), err, "%s", key);
}

/* Each thread needs buffers of its own, so a small limit pays for only some of many cores. */
static plait_status choose_pool(plait_pool **out, plait_error *err)
{
    enum { THREAD_BYTES = 60 << 20, LEAST_THREADS = 2 };
    size_t chosen = pl_chosen_threads;
    size_t affordable = PL_MAX(pl_memory_limit() / THREAD_BYTES, (size_t)LEAST_THREADS);
    PL_TRY(plait_pool_shared(chosen, out, err));
    if (chosen || plait_pool_threads(*out) <= affordable)
        return PLAIT_OK;
    return plait_pool_shared(affordable, out, err);
}

plait_status pl_run_from(const plait_options *options, pl_run *out, plait_error *err)
{
    const char *limit = memory_limit_chosen ? NULL : getenv("PLAIT_MEMORY_LIMIT");
    if (limit && *limit)
        PL_TRY(pl_context(pl_parse_bytes(limit, &(size_t){0}, err), err, "PLAIT_MEMORY_LIMIT"));

    plait_options given = options ? *options : (plait_options){0};
    pl_run run = PL_DEFAULT_RUN;
    run.pool = given.pool;
    if (!run.pool)
        PL_TRY(choose_pool(&run.pool, err));
    run.lane_threads = given.num_workers ? given.num_workers : plait_pool_threads(run.pool);
    size_t rows = batch_rows;
    run.batch_rows = rows ? rows : run.batch_rows;
    run.stop = (const atomic_bool *)given.cancel;
    run.optimise = !unoptimised;
    run.exchange_through_bytes = exchange_through_bytes;
    run.colliding_hash = colliding_hash;
    *out = run;
    return PLAIT_OK;
}
