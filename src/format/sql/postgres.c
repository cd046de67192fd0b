/* The PostgreSQL driver. Rows come by binary COPY, which takes no parameters, so values are bound
 * to settings of the transaction, and the query reads those. */
#include <endian.h>
#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/sql/database.h"
#include "kernel/format.h"

enum { POLL_MILLISECONDS = 50, COPY_HEADER_BYTES = 19 };

/* PostgreSQL counts from the year 2000. */
static const int64_t EPOCH_MICROSECONDS = 946684800000000, DAY_MICROSECONDS = 86400000000;

/* How each type that is not read as text is converted, by the server, to one of a few. */
static const struct {
    Oid oid;
    const char *type, *conversion;
} natives[] = {
    {0, "str", "::text COLLATE \"C\""},
    {16, "bool", ""},
    {17, "binary", ""},
    {20, "int64", ""},
    {21, "int64", ""},
    {23, "int64", ""},
    {26, "int64", "::int8"},
    {700, "float64", "::text::float8"}, /* 0.1 stays 0.1 */
    {701, "float64", ""},
    {1700, "float64", "::float8"},
    {1082, "datetime64[s]", "::timestamp"},
    {1083, "time[us]", ""},
    {1114, "datetime64[us]", ""},
    {1184, "datetime64[us, UTC]", ""},
    {1186, "timedelta64[us]", ""},
};

typedef struct connection {
    pl_connection base;
    PGconn *handle;
    char snapshot[64];
} connection;

/* Asks the server to stop too, or it would finish a query that nobody reads. */
static void destroy_connection(void *object)
{
    connection *self = object;
    if (PQtransactionStatus(self->handle) == PQTRANS_ACTIVE) {
        char ignored[256];
        PGcancel *cancel = PQgetCancel(self->handle);
        if (cancel)
            PQcancel(cancel, ignored, sizeof ignored);
        PQfreeCancel(cancel);
    }
    PQfinish(self->handle);
}

static void clear(PGresult **result)
{
    PQclear(*result);
}
#define RESULT(name) __attribute__((cleanup(clear))) PGresult *name = NULL

static plait_status failure(const connection *self, const PGresult *result, plait_error *err)
{
    const char *state = result ? PQresultErrorField(result, PG_DIAG_SQLSTATE) : NULL;
    const char *message =
        state ? PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) : PQerrorMessage(self->handle);
    /* Classes 22 and 42 are faults in the data and in the query. */
    bool mistake = state && (strncmp(state, "22", 2) == 0 || strncmp(state, "42", 2) == 0);
    return pl_fail(err, mistake ? PLAIT_INVALID : PLAIT_IO, "PostgreSQL: %.*s",
                   (int)strcspn(message, "\n"), message);
}

static plait_status await_input(const connection *self, plait_error *err)
{
    struct pollfd socket = {PQsocket(self->handle), POLLIN};
    for (int ready = 0; ready <= 0; ready = poll(&socket, 1, POLL_MILLISECONDS)) {
        PL_TRY(pl_run_check(self->base.run, err));
        if (socket.fd < 0 || (ready < 0 && errno != EINTR))
            return failure(self, NULL, err);
    }
    return PQconsumeInput(self->handle) ? PLAIT_OK : failure(self, NULL, err);
}

/* The command's last result, or the one that starts its COPY. `out` may be NULL. */
static plait_status await_result(const connection *self, PGresult **out, plait_error *err)
{
    RESULT(last);
    for (bool more = true; more && PQresultStatus(last) != PGRES_COPY_OUT;) {
        while (PQisBusy(self->handle))
            PL_TRY(await_input(self, err));
        PGresult *next = PQgetResult(self->handle);
        more = next;
        if (more) {
            PQclear(last);
            last = next;
        }
    }
    if (PQresultStatus(last) == PGRES_FATAL_ERROR)
        return failure(self, last, err);
    if (out)
        *out = PL_MOVE(last);
    return PLAIT_OK;
}

/* This form of the protocol takes one statement only. */
static plait_status execute(const connection *self, const char *text, int count,
                            const char *const *values, PGresult **out, plait_error *err)
{
    if (!PQsendQueryParams(self->handle, text, count, NULL, values, NULL, NULL, 0))
        return failure(self, NULL, err);
    return await_result(self, out, err);
}

static void ignore_notice(void *context, const char *message)
{
}

static plait_status begin(const char *uri, const pl_run *run, connection **out, plait_error *err)
{
    PL_AUTO_FREE pl_bytes plain = {0};
    pl_bytes_printf(&plain, "postgresql%s", strstr(uri, "://"));
    PL_TRY(pl_bytes_check(&plain, err));
    /* libpq's own messages would quote the URI, or a piece of a password that it misread. */
    PQconninfoOption *parsed = PQconninfoParse(plain.at, NULL);
    PQconninfoFree(parsed);
    const char *last_at = strrchr(plain.at, '@'), *user = strstr(plain.at, "://") + 3;
    if (!parsed || (last_at && user + strcspn(user, "@/") < last_at &&
                    !memchr(user, '?', (size_t)(last_at - user))))
        return pl_fail(err, PLAIT_INVALID,
                       "the URI is not of the form postgresql://user:password@host:port/database; "
                       "write @ and / in a password as %%40 and %%2F");

    PL_AUTO connection *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy_connection, err));
    self->base.driver = &pl_postgres_driver;
    self->base.run = run;
    const char *keys[] = {"connect_timeout", "fallback_application_name", "dbname",
                          "client_encoding", NULL};
    self->handle = PQconnectdbParams(keys, (const char *[]){"30", "plait", plain.at, "UTF8"}, true);
    if (PQstatus(self->handle) != CONNECTION_OK)
        return failure(self, NULL, err);
    PQsetNoticeProcessor(self->handle, ignore_notice, NULL);
    PL_TRY(execute(self, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", 0, NULL, NULL, err));
    /* Otherwise a scan of a large table starts where the last one stopped, and a server may end the
     * idle transaction that keeps the snapshot. */
    PL_TRY(execute(self, "SET LOCAL synchronize_seqscans = off", 0, NULL, NULL, err));
    PL_TRY(execute(self, "SET LOCAL idle_in_transaction_session_timeout = 0", 0, NULL, NULL, err));
    *out = PL_MOVE(self);
    return PLAIT_OK;
}

static plait_status connect_to(const char *uri, const pl_run *run, pl_connection **out,
                               plait_error *err)
{
    PL_AUTO connection *self = NULL;
    RESULT(result);
    PL_TRY(begin(uri, run, &self, err));
    PL_TRY(execute(self, "SELECT pg_export_snapshot()", 0, NULL, &result, err));
    const char *name = PQgetvalue(result, 0, 0);
    (void)snprintf(self->snapshot, sizeof self->snapshot, "%.*s",
                   (int)strspn(name, "0123456789ABCDEF-"), name);
    *out = &PL_MOVE(self)->base;
    return PLAIT_OK;
}

static plait_status follow(pl_connection *leader, const char *uri, pl_connection **out,
                           plait_error *err)
{
    PL_AUTO connection *self = NULL;
    PL_TRY(begin(uri, leader->run, &self, err));
    char text[128];
    (void)snprintf(text, sizeof text, "SET TRANSACTION SNAPSHOT '%s'",
                   ((connection *)leader)->snapshot);
    PL_TRY(execute(self, text, 0, NULL, NULL, err));
    *out = &PL_MOVE(self)->base;
    return PLAIT_OK;
}

static plait_status describe(pl_connection *base, const char *relation, pl_sql_columns *columns,
                             plait_error *err)
{
    PL_AUTO_FREE pl_bytes text = {0};
    RESULT(result);
    pl_bytes_printf(&text, "SELECT * FROM %s LIMIT 0", relation);
    PL_TRY(pl_bytes_check(&text, err));
    PL_TRY(execute((connection *)base, text.at, 0, NULL, &result, err));
    for (int i = 0; i < PQnfields(result); i++) {
        int native = PL_COUNT(natives) - 1;
        while (native && natives[native].oid != PQftype(result, i))
            native--;
        PL_TRY(PL_PUSH(columns, (pl_sql_column){.native = native}, err));
        PL_TRY(plait_type_parse(natives[native].type, &columns->at[i].type, err));
        PL_TRY(plait_build(&columns->at[i].label, err, "s", PQfname(result, i)));
    }
    return PLAIT_OK;
}

static void express(const pl_sql_column *column, const plait_type *type, pl_bytes *out)
{
    pl_bytes_printf(out, "r.");
    pl_sql_quote(column->label->text, out);
    pl_bytes_printf(out, "%s", natives[column->native].conversion);
}

static plait_status estimate(pl_connection *base, const char *relation, const pl_sql_column *key,
                             double *rows, bool *is_indexed, plait_error *err)
{
    PL_AUTO_FREE pl_bytes text = {0};
    RESULT(result);
    pl_bytes_printf(&text, "EXPLAIN SELECT ");
    express(key, key->type, &text);
    pl_bytes_printf(&text, " FROM %s ORDER BY 1", relation);
    PL_TRY(pl_bytes_check(&text, err));
    PL_TRY(execute((connection *)base, text.at, 0, NULL, &result, err));
    const char *step = PQntuples(result) ? PQgetvalue(result, 0, 0) : "",
               *found = strstr(step, " rows=");
    *rows = found ? (double)strtoull(found + strlen(" rows="), NULL, 10) : 0;
    *is_indexed = strncmp(step, "Index", strlen("Index")) == 0;
    return PLAIT_OK;
}

/* The sub-query makes the server convert the value once, rather than for each row. */
static void placeholder(const plait_value *value, size_t position, pl_bytes *out)
{
    static const char *const types[] = {[PLAIT_KIND_BOOL] = "bool",
                                        [PLAIT_KIND_INT] = "int8",
                                        [PLAIT_KIND_FLOAT] = "float8",
                                        [PLAIT_KIND_TEXT] = "text",
                                        [PLAIT_KIND_SCALAR] = "timestamp"};
    bool zoned = value->kind == PLAIT_KIND_SCALAR && value->vector->type->zone;
    pl_bytes_printf(out, "(SELECT current_setting('plait.value%zu')::%s%s)", position,
                    types[value->kind], zoned ? "tz" : "");
}

static plait_status bind(const connection *self, size_t position, plait_value *value,
                         plait_error *err)
{
    PL_AUTO pl_vec *one_row = NULL;
    PL_AUTO_FREE pl_bytes text = {0};
    pl_bytes_add(&text, "", 0);
    PL_TRY(pl_vec_of_values(&value, 1, &one_row, err));
    PL_TRY(pl_format_element(one_row, 0, &text, err));
    PL_TRY(pl_bytes_check(&text, err));
    char name[32];
    (void)snprintf(name, sizeof name, "plait.value%zu", position);
    return execute(self, "SELECT set_config($1, $2, true)", 2, (const char *[]){name, text.at},
                   NULL, err);
}

/* A big-endian signed number of 1, 2, 4 or 8 bytes. */
PL_INLINE int64_t number_at(const char *bytes, size_t size)
{
    uint64_t word = 0;
    if (size == 8)
        memcpy(&word, bytes, 8);
    else if (size == 4)
        memcpy(&word, bytes, 4);
    else if (size == 2)
        memcpy(&word, bytes, 2);
    else
        memcpy(&word, bytes, 1);
    return (int64_t)be64toh(word) >> (64 - 8 * size);
}

PL_INLINE plait_status store(const char *bytes, size_t size, pl_rows *rows, size_t column,
                             plait_error *err)
{
    pl_vec *vec = rows->columns.at[column];
    const plait_type *type = vec->type;
    if (pl_is_textual(type))
        return pl_rows_text(rows, column, bytes, size, err);
    if (type->id == PLAIT_DURATION ? size != 16 : !size || size > 8)
        return pl_fail(err, PLAIT_CORRUPT, "PostgreSQL sent a %s of %zu bytes", type->name, size);
    int64_t number = number_at(bytes, PL_MIN(size, 8)), days;
    bool overflow = false;
    if (type->id == PLAIT_TIMESTAMP) {
        overflow =
            number == INT64_MIN || __builtin_add_overflow(number, EPOCH_MICROSECONDS, &number);
        if (type->unit == PL_SECONDS)
            number /= 1000000;
    } else if (type->id == PLAIT_DURATION) {
        int64_t months = number_at(bytes + 12, 4); /* counted as psycopg does */
        days = number_at(bytes + 8, 4) + 365 * (months / 12) + 30 * (months % 12);
        overflow = __builtin_mul_overflow(days, DAY_MICROSECONDS, &days) ||
                   __builtin_add_overflow(number, days, &number);
    }
    if (overflow)
        return pl_fail(err, PLAIT_OVERFLOW, "a value, such as 'infinity', does not fit %s",
                       type->name);
    if (type->id == PLAIT_BOOL)
        ((uint8_t *)vec->data)[rows->count] = number != 0;
    else
        ((int64_t *)vec->data)[rows->count] = number;
    return PLAIT_OK;
}

/* A message is one row, or the trailer. */
PL_INLINE plait_status store_row(const char *at, const char *end, pl_rows *rows, plait_error *err)
{
    if (end - at == 2 && number_at(at, 2) < 0)
        return PLAIT_OK;
    at += PL_MIN(end - at, 2);
    for (size_t i = 0, width = rows->columns.count; i < width; i++) {
        int64_t size = end - at < 4 ? INT32_MAX : number_at(at, 4);
        if (PL_UNLIKELY(size > end - at - 4))
            return pl_fail(err, PLAIT_CORRUPT, "PostgreSQL sent a row that is cut short");
        at += 4;
        PL_TRY(size < 0 ? pl_rows_miss(rows, i, err) : store(at, (size_t)size, rows, i, err));
        at += PL_MAX(size, 0);
    }
    return pl_rows_next(rows, err);
}

static plait_status select_rows(pl_connection *base, const pl_statement *query, pl_rows *rows,
                                plait_error *err)
{
    const connection *self = (connection *)base;
    for (size_t i = 0; i < query->bound.count; i++)
        PL_TRY(bind(self, i, query->bound.at[i], err));
    PL_AUTO_FREE pl_bytes text = {0};
    pl_bytes_printf(&text, "COPY (%s) TO STDOUT (FORMAT binary)", query->text.at);
    PL_TRY(pl_bytes_check(&text, err));
    PL_TRY(execute(self, text.at, 0, NULL, NULL, err));
    for (size_t skipped = COPY_HEADER_BYTES;;) {
        char *message;
        int size = PQgetCopyData(self->handle, &message, true);
        if (size < 0)
            return await_result(self, NULL, err);
        if (!size) {
            PL_TRY(await_input(self, err));
            continue;
        }
        skipped = PL_MIN(skipped, (size_t)size);
        plait_status status = store_row(message + skipped, message + size, rows, err);
        PQfreemem(message);
        PL_TRY(status);
        skipped = 0;
    }
}

const pl_driver pl_postgres_driver = {"postgresql", connect_to,  follow,      describe,
                                      express,      placeholder, select_rows, .estimate = estimate};
