/* What the parts of the extension module share. It uses Python's stable ABI and only Plait's
 * public headers. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <plait/value.h>

/* A Handle that takes over the caller's reference to `value`. */
PyObject *pl_py_wrap(plait_value *value);
/* Borrowed; NULL with TypeError set if `handle` is no Handle. */
plait_value *pl_py_unwrap(PyObject *handle);

/* Sets the exception that matches `err`, and returns NULL. */
PyObject *pl_py_raise(const plait_error *err);

/* Plain Python data becomes plain values and back. Whatever else there is goes through the hooks
 * given to set_hooks(). Encoding returns 0, or -1 with an exception set. */
int pl_py_encode(PyObject *object, plait_value **out);
/* A collection of `count` objects. */
int pl_py_encode_each(plait_kind kind, PyObject *const *objects, size_t count, plait_value **out);
PyObject *pl_py_decode(const plait_value *value);
/* The str of a short text that is likely to be wanted again. */
PyObject *pl_py_name(const char *text);
/* The Handle in a frame or an array, borrowed. NULL, without an exception, if there is none. */
PyObject *pl_py_held(PyObject *object);

/* Drops a reference from any thread, without the GIL, by leaving it for pl_py_release_now(). */
void pl_py_release_later(void *object);
void pl_py_release_now(void);

/* The class of the hosts that hold Python objects. Decoding one gives its object back. */
extern const plait_host_class pl_py_objects;

/* Clears the exception that is set, and returns it with its traceback. */
PyObject *pl_py_take_exception(void);
/* Takes over `exception`, and describes it in `err` so that pl_py_raise() raises that very one. */
plait_status pl_py_fail(PyObject *exception, plait_error *err);
/* Whether `err` stands for such an exception, which it then sets. */
bool pl_py_raise_again(const plait_error *err);
/* These go around a call into the engine and the raising of its error. */
void pl_py_call_begins(void);
void pl_py_call_ends(void);

/* Does `work` without the GIL, and stores true in `*cancel`, which may be NULL, on Ctrl-C. Returns
 * 0, or -1 with an exception set. */
typedef plait_status pl_py_work(void *context, const volatile bool *cancel, plait_error *err);
int pl_py_finish(pl_py_work *work, void *context);
/* Issues the warnings of a call into the engine, and raises its error. Returns the same. */
int pl_py_conclude(plait_status status, const plait_error *err);

/* Each part adds its functions and types to the module, returning 0 or -1. */
int pl_py_add_values(PyObject *module);
int pl_py_add_tables(PyObject *module);
int pl_py_add_holders(PyObject *module);
int pl_py_add_hosts(PyObject *module);
int pl_py_add_arrays(PyObject *module);
int pl_py_add_tasks(PyObject *module);
int pl_py_add_plans(PyObject *module);
int pl_py_add_watches(PyObject *module);
