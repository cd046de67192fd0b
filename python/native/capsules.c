/* Tables and frames to and from the capsules of the Arrow PyCapsule interface. */
#include "tables.h"

#include <errno.h>
#include <stdlib.h>

static const char schema_name[] = "arrow_schema", array_name[] = "arrow_array",
                  stream_name[] = "arrow_array_stream";

typedef union arrow_struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
    struct ArrowArrayStream stream;
} arrow_struct;

static void destroy_capsule(PyObject *capsule)
{
    const char *name = PyCapsule_GetName(capsule);
    arrow_struct *held = PyCapsule_GetPointer(capsule, name);
    if (name == schema_name && held->schema.release)
        held->schema.release(&held->schema);
    else if (name == array_name && held->array.release)
        held->array.release(&held->array);
    else if (name == stream_name && held->stream.release)
        held->stream.release(&held->stream);
    free(held);
}

/* A capsule of a released struct, for the caller to fill in through `*out`. */
static PyObject *new_capsule(const char *name, arrow_struct **out)
{
    *out = calloc(1, sizeof **out);
    PyObject *capsule = *out ? PyCapsule_New(*out, name, destroy_capsule) : PyErr_NoMemory();
    if (!capsule)
        free(*out);
    return capsule;
}

static PyObject *filled(PyObject *capsules, plait_status status, const plait_error *err)
{
    if (status == PLAIT_OK)
        return capsules;
    Py_DECREF(capsules);
    return pl_py_raise(err);
}

static PyObject *column_to_arrow(PyObject *module, PyObject *args)
{
    plait_table *table;
    Py_ssize_t column;
    if (!PyArg_ParseTuple(args, "O&n", as_table, &table, &column))
        return NULL;
    arrow_struct *schema, *array;
    PyObject *pair =
        Py_BuildValue("NN", new_capsule(schema_name, &schema), new_capsule(array_name, &array));
    if (!pair)
        return NULL;
    plait_error err;
    PyThreadState *thread = unlock_for(plait_table_rows(table));
    plait_status status =
        plait_column_to_arrow(table, (size_t)column, &schema->schema, &array->array, &err);
    relock(thread);
    return filled(pair, status, &err);
}

/* A relay is a stream that passes its calls on to another, its `private_data`. */

static int relay_schema(struct ArrowArrayStream *relay, struct ArrowSchema *out)
{
    struct ArrowArrayStream *source = relay->private_data;
    return source->get_schema(source, out);
}

static const char *relay_error(struct ArrowArrayStream *relay)
{
    struct ArrowArrayStream *source = relay->private_data;
    return source->get_last_error(source);
}

static void relay_release(struct ArrowArrayStream *relay)
{
    struct ArrowArrayStream *source = relay->private_data;
    source->release(source);
    relay->release = NULL;
}

static void release_owned(struct ArrowArrayStream *relay)
{
    relay_release(relay);
    free(relay->private_data);
}

/* A consumer may hold the GIL, which the plan's Python functions need on other threads. */
static int next_unlocked(struct ArrowArrayStream *relay, struct ArrowArray *out)
{
    struct ArrowArrayStream *source = relay->private_data;
    if (!PyGILState_GetThisThreadState())
        return source->get_next(source, out);
    PyGILState_STATE lock = PyGILState_Ensure();
    PyThreadState *thread = PyEval_SaveThread();
    int code = source->get_next(source, out);
    PyEval_RestoreThread(thread);
    PyGILState_Release(lock);
    return code;
}

static PyObject *to_arrow(PyObject *module, PyObject *handle)
{
    void *value = pl_py_unwrap(handle);
    bool is_table = value && plait_value_kind(value) == PLAIT_KIND_TABLE;
    if (!value || (!is_table && !as_frame(handle, (void *)&value)))
        return NULL;
    arrow_struct *out;
    PyObject *capsule = new_capsule(stream_name, &out);
    struct ArrowArrayStream *source = capsule ? malloc(sizeof *source) : NULL;
    if (!source) {
        Py_XDECREF(capsule);
        return PyErr_NoMemory();
    }
    plait_error err;
    PyThreadState *thread = PyEval_SaveThread();
    plait_status status = is_table ? plait_table_to_arrow(value, source, &err)
                                   : plait_frame_to_arrow(value, NULL, source, &err);
    relock(thread);
    if (status == PLAIT_OK)
        out->stream = (struct ArrowArrayStream){relay_schema, next_unlocked, relay_error,
                                                release_owned, source};
    else
        free(source);
    return filled(capsule, status, &err);
}

/* Releasing a foreign array may take the GIL, which pool workers must never do. So a capsule keeps
 * the array, and the engine gets a copy whose release only queues the capsule. */

static void release_copy(struct ArrowArray *copy)
{
    pl_py_release_later(copy->private_data);
    copy->release = NULL;
}

static int relay_next(struct ArrowArrayStream *relay, struct ArrowArray *out)
{
    struct ArrowArrayStream *source = relay->private_data;
    int code = source->get_next(source, out);
    if (code || !out->release)
        return code;
    PyGILState_STATE lock = PyGILState_Ensure();
    arrow_struct *kept;
    PyObject *capsule = new_capsule(array_name, &kept);
    if (capsule) {
        kept->array = *out;
        out->release = release_copy;
        out->private_data = capsule;
    } else {
        PyErr_Clear();
        out->release(out);
    }
    PyGILState_Release(lock);
    return capsule ? 0 : ENOMEM;
}

static PyObject *table_from_arrow(PyObject *module, PyObject *producer)
{
    PyObject *capsule = PyObject_CallMethod(producer, "__arrow_c_stream__", NULL);
    struct ArrowArrayStream *source = capsule ? PyCapsule_GetPointer(capsule, stream_name) : NULL;
    PyObject *result = NULL;
    if (source) {
        struct ArrowArrayStream relay = {relay_schema, relay_next, relay_error,
                                         source->release ? relay_release : NULL, source};
        plait_error err;
        plait_table *table = NULL;
        PyThreadState *thread = PyEval_SaveThread();
        plait_status status = plait_table_from_arrow(&relay, &table, &err);
        relock(thread);
        result = result_of(status, table, &err);
    }
    Py_XDECREF(capsule);
    return result;
}

typedef struct reading {
    plait_value *from;
    void *out;
} reading;

static plait_status open_cursor(void *context, const volatile bool *cancel, plait_error *err)
{
    reading *asked = context;
    return plait_cursor_open((plait_frame *)asked->from, &(plait_options){.cancel = cancel},
                             (plait_cursor **)&asked->out, err);
}

static plait_status advance_cursor(void *context, const volatile bool *cancel, plait_error *err)
{
    reading *asked = context;
    return plait_cursor_next((plait_cursor *)asked->from, (plait_table **)&asked->out, err);
}

static const char cursor_name[] = "plait.cursor";

static void free_cursor(PyObject *capsule)
{
    plait_release(PyCapsule_GetPointer(capsule, cursor_name));
}

static PyObject *cursor_open(PyObject *module, PyObject *frame)
{
    reading asked = {pl_py_unwrap(frame)};
    PyObject *capsule = asked.from && pl_py_finish(open_cursor, &asked) == 0
                            ? PyCapsule_New(asked.out, cursor_name, free_cursor)
                            : NULL;
    if (!capsule)
        plait_release(asked.out);
    return capsule;
}

static PyObject *cursor_next(PyObject *module, PyObject *capsule)
{
    reading asked = {PyCapsule_GetPointer(capsule, cursor_name)};
    if (!asked.from || pl_py_finish(advance_cursor, &asked) < 0) {
        plait_release(asked.out);
        return NULL;
    }
    return asked.out
               ? Py_BuildValue("Nn", pl_py_wrap(asked.out), (Py_ssize_t)plait_table_rows(asked.out))
               : Py_NewRef(Py_None);
}

int pl_py_add_capsules(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"table_from_arrow", table_from_arrow, METH_O, NULL},
        {"column_to_arrow", column_to_arrow, METH_VARARGS, NULL},
        {"cursor_open", cursor_open, METH_O, NULL},
        {"cursor_next", cursor_next, METH_O, NULL},
        {"to_arrow", to_arrow, METH_O, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
