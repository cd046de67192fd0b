/* How calls report failure: a status code, and a message in a struct that the caller owns. */
#ifndef PLAIT_STATUS_H
#define PLAIT_STATUS_H

#include <stdbool.h>

#ifdef __cplusplus
#define PLAIT_BEGIN_DECLS extern "C" {
#define PLAIT_END_DECLS }
#else
#define PLAIT_BEGIN_DECLS
#define PLAIT_END_DECLS
#endif

#define PLAIT_API __attribute__((visibility("default")))
#define PLAIT_MUST_USE __attribute__((warn_unused_result))

PLAIT_BEGIN_DECLS

#define PLAIT_STATUSES(X)                                   \
    X(OK, "success")                                        \
    X(INVALID, "an argument or a value is not acceptable")  \
    X(TYPE, "an operation does not apply to a type")        \
    X(KEY, "no such column or label")                       \
    X(RANGE, "a position is out of range")                  \
    X(OVERFLOW, "a value does not fit its type")            \
    X(UNSUPPORTED, "Plait does not offer this")             \
    X(NOT_FOUND, "no such file")                            \
    X(IO, "reading or writing failed")                      \
    X(CORRUPT, "the input is damaged")                      \
    X(NOMEM, "the memory limit is reached")                 \
    X(CANCELLED, "the work was cancelled")                  \
    X(CALLBACK, "a function supplied by the caller failed") \
    X(RETYPE, "a guessed type proved wrong, so the plan is stale")

/* 0 is success. The engine answers PLAIT_RETYPE itself, by planning again. */
typedef enum plait_status {
#define PLAIT_STATUS_ENUM(name, text) PLAIT_##name,
    PLAIT_STATUSES(PLAIT_STATUS_ENUM)
#undef PLAIT_STATUS_ENUM
} plait_status;

/* Filled in by a call that fails, and untouched otherwise. Every call accepts NULL instead. */
typedef struct plait_error {
    plait_status status;
    char message[1020];
} plait_error;

/* A static description of `status`. */
PLAIT_API const char *plait_status_text(plait_status status);

/* Records a printf-style message in `err`, cut short if it does not fit, and returns `status`.
 * The arguments may point into `err->message`. Callbacks use it to report their own failures. */
PLAIT_API plait_status plait_fail(plait_error *err, plait_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* A call that succeeds may leave a warning, such as where a word turned a column of numbers into
 * text. This moves the oldest into `*out`, which is not NULL, or returns false. The process keeps
 * the last eight. */
PLAIT_API bool plait_take_warning(plait_error *out);

/* The library's version, such as "0.1.0". */
PLAIT_API const char *plait_version(void);

PLAIT_END_DECLS
#endif
