/* What each database's driver provides, and the statements and rows that pass through it. */
#pragma once

#include "column/stream.h"

/* SQL text and the values bound to it. Starts zeroed; PL_STATEMENT drops it. */
typedef struct pl_statement {
    pl_bytes text;
    pl_values bound; /* BOOL, INT, FLOAT, TEXT, or a SCALAR of a TIMESTAMP */
} pl_statement;
#define PL_STATEMENT(name) __attribute__((cleanup(pl_statement_drop))) pl_statement name = {0}
void pl_statement_drop(pl_statement *statement);

/* Appends `name` as an identifier. */
void pl_sql_quote(const char *name, pl_bytes *out);

/* One column of a table or a query. */
typedef struct pl_sql_column {
    plait_value *label;
    plait_type *type;
    int native; /* the driver's own note of its type */
} pl_sql_column;
typedef PL_ARRAY(pl_sql_column) pl_sql_columns;

/* A counted object that starts each driver's connection. All that it reads is one snapshot. */
typedef struct pl_connection {
    pl_ref ref;
    const struct pl_driver *driver;
    const pl_run *run;
} pl_connection;

/* Gathers rows into batches. The driver fills in element `count` of each column, or calls
 * pl_rows_miss(), and then pl_rows_next(). */
typedef struct pl_rows {
    const plait_value *types;
    pl_consumer *to;
    size_t capacity, count;
    pl_vecs columns;
} pl_rows;

plait_status pl_rows_miss(pl_rows *rows, size_t column, plait_error *err);
/* Stores text, which must be UTF-8, or bytes. */
plait_status pl_rows_text(pl_rows *rows, size_t column, const char *text, size_t length,
                          plait_error *err);
plait_status pl_rows_next(pl_rows *rows, plait_error *err);

typedef struct pl_driver {
    const char *name;
    /* Read-only. `uri` is whole, with its scheme. */
    plait_status (*connect)(const char *uri, const pl_run *run, pl_connection **out,
                            plait_error *err);
    /* A connection for another thread, which sees what `leader` sees. Calls may overlap. */
    plait_status (*follow)(pl_connection *leader, const char *uri, pl_connection **out,
                           plait_error *err);
    /* The columns of `relation`, a table's quoted name or a sub-query with an alias. */
    plait_status (*describe)(pl_connection *connection, const char *relation,
                             pl_sql_columns *columns, plait_error *err);
    /* Appends the expression that gives a column as `type`, and compares as Plait does. */
    void (*express)(const pl_sql_column *column, const plait_type *type, pl_bytes *out);
    /* Appends what stands for bound value `position`, from 0. */
    void (*placeholder)(const plait_value *value, size_t position, pl_bytes *out);
    /* With no columns wanted, the statement selects one all the same. */
    plait_status (*select)(pl_connection *connection, const pl_statement *statement, pl_rows *rows,
                           plait_error *err);
    /* For a database whose columns may hold values of any type, and otherwise NULL: the type that
     * holds all of them. `select` fails with PLAIT_RETYPE at one that does not fit. */
    plait_status (*survey)(pl_connection *connection, const char *relation,
                           const pl_sql_column *column, plait_type **out, plait_error *err);
    /* The server's guess at the rows in `relation`, without reading them, and whether it has an
     * index that finds a range of `key`. May be NULL. */
    plait_status (*estimate)(pl_connection *connection, const char *relation,
                             const pl_sql_column *key, double *rows, bool *is_indexed,
                             plait_error *err);
} pl_driver;

/* The driver for a URI's scheme, such as "postgresql+psycopg". */
plait_status pl_driver_for(const char *uri, const pl_driver **out, plait_error *err);
extern const pl_driver pl_postgres_driver, pl_sqlite_driver;

/* Appends a placeholder for `value`, and binds it. */
plait_status pl_statement_bind(pl_statement *statement, const pl_driver *driver,
                               const plait_value *value, plait_error *err);

/* Runs the statement into `to`, as columns of the LIST `types`. */
plait_status pl_select(pl_connection *connection, const pl_statement *statement,
                       const plait_value *types, pl_consumer *to, plait_error *err);
/* The LIST of the values in its first row, or an empty one. */
plait_status pl_select_row(pl_connection *connection, const pl_statement *statement,
                           const plait_value *types, plait_value **out, plait_error *err);
