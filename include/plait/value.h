/* Values: the plain data that methods take and return.
 *
 * A value is immutable and reference-counted, and any thread may use it. Types, tables and frames
 * are values too: cast their pointers to plait_value * to put them in a list or a map.
 * Parameters are borrowed; an `out` parameter gives the caller a reference, on success only.
 */
#ifndef PLAIT_VALUE_H
#define PLAIT_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <plait/status.h>

PLAIT_BEGIN_DECLS

typedef struct plait_value plait_value;

/* What a value is. One of the kinds TYPE to ARRAY may be cast to that kind's own type. */
typedef enum plait_kind {
    PLAIT_KIND_NONE,
    PLAIT_KIND_BOOL,
    PLAIT_KIND_INT,
    PLAIT_KIND_FLOAT,
    PLAIT_KIND_TEXT, /* UTF-8 */
    PLAIT_KIND_BYTES,
    PLAIT_KIND_LIST,
    PLAIT_KIND_TUPLE,  /* a list that is one thing, such as a label with two levels */
    PLAIT_KIND_MAP,    /* keys and values, in the order given */
    PLAIT_KIND_SCALAR, /* one element of a given type, such as a timestamp */
    PLAIT_KIND_VECTOR, /* several elements of one type */
    PLAIT_KIND_TYPE,
    PLAIT_KIND_TABLE,
    PLAIT_KIND_FRAME,
    PLAIT_KIND_ARRAY,
    PLAIT_KIND_HOST, /* something that belongs to the calling program */
    PLAIT_KIND_EXPR, /* this and what follows are the engine's own */
    PLAIT_KIND_NODE,
    PLAIT_KIND_SOURCE,
    PLAIT_KIND_ARRAY_NODE,
    PLAIT_KIND_STORED_ARRAY,
} plait_kind;

/* Both take any kind of value, and NULL. plait_retain() returns its argument. */
PLAIT_API void *plait_retain(const void *value);
PLAIT_API void plait_release(const void *value);

/* Releases a pointer variable when it leaves scope: `PLAIT_AUTO plait_frame *sales = NULL;`. */
#define PLAIT_AUTO __attribute__((cleanup(plait_release_at)))
static inline void plait_release_at(const void *variable)
{
    plait_release(*(void *const *)variable);
}

/* Builds a value from a format and one argument for each of its letters:
 *
 *     n  none (no argument)   b  bool      i  int       l  int64_t   z  size_t   f  double
 *     s  const char * (NULL gives none)    t  text and y  bytes: const char *, size_t
 *     v  any value (NULL gives none)       [ ]  list    ( )  tuple   { }  map
 *
 * Spaces, commas and colons are ignored: "{s: [s, s], s: b}". */
PLAIT_API PLAIT_MUST_USE plait_status plait_build(plait_value **out, plait_error *err,
                                                  const char *format, ...);

/* A list, tuple or map of `count` values. A map's alternate between key and value. */
PLAIT_API PLAIT_MUST_USE plait_status plait_collection(plait_kind kind, plait_value *const *items,
                                                       size_t count, plait_value **out,
                                                       plait_error *err);

/* These read a value that is not NULL, and cannot fail. */
PLAIT_API plait_kind plait_value_kind(const plait_value *value);
/* Whether two values have the same kind and content. */
PLAIT_API bool plait_value_equal(const plait_value *a, const plait_value *b);
/* The 16-byte hash of a value's content, borrowed. */
PLAIT_API const void *plait_value_token(const plait_value *value);
/* A BOOL or an INT; 0 for other kinds. */
PLAIT_API int64_t plait_value_int(const plait_value *value);
/* A FLOAT or an INT; NaN for other kinds. */
PLAIT_API double plait_value_float(const plait_value *value);
/* The NUL-terminated contents of a TEXT or BYTES value, borrowed; NULL for other kinds. */
PLAIT_API const char *plait_value_text(const plait_value *value);
/* Bytes in a TEXT or BYTES, items in a LIST or TUPLE, keys plus values in a MAP; otherwise 0. */
PLAIT_API size_t plait_value_count(const plait_value *value);
/* Item `position` of a LIST, TUPLE or MAP, borrowed; NULL when there is none. */
PLAIT_API plait_value *plait_value_item(const plait_value *value, size_t position);
/* What a MAP holds under the text `key`, borrowed; NULL when there is none. */
PLAIT_API plait_value *plait_value_find(const plait_value *map, const char *key);

/* How the engine treats one class of the calling program's objects. */
typedef struct plait_host_class {
    /* Called once, from any thread, when the engine no longer needs `object`. */
    void (*release)(void *object);
    /* Calls `object` with the LIST `args`, and gives the caller a reference to its result. NULL
     * if such objects are not functions. It may block, and may call Plait: it runs on the thread
     * that computes or on one of `num_workers` others, never on a pool's. */
    plait_status (*call)(void *object, const plait_value *args, plait_value **out,
                         plait_error *err);
    const char *language; /* what explain() calls a step that runs one; NULL gives "callback" */
} plait_host_class;

/* Wraps `object`, which the value owns on success. Hosts with equal `token`s are interchangeable;
 * with NULL, this one equals no other. `class_` must outlive the value. */
PLAIT_API PLAIT_MUST_USE plait_status plait_host(const plait_host_class *class_, void *object,
                                                 const plait_value *token, plait_value **out,
                                                 plait_error *err);
/* The object in a HOST of that class, borrowed; NULL for any other value. */
PLAIT_API void *plait_host_object(const plait_value *value, const plait_host_class *class_);
/* The class of a HOST; NULL for any other value. */
PLAIT_API const plait_host_class *plait_host_class_of(const plait_value *value);
/* Calls a HOST on this thread with the LIST `args`. PLAIT_TYPE if `function` is not one that can be
 * called. */
PLAIT_API PLAIT_MUST_USE plait_status plait_host_call(const plait_value *function,
                                                      const plait_value *args, plait_value **out,
                                                      plait_error *err);

PLAIT_END_DECLS
#endif
