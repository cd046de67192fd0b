/* Handles, and Python data to and from values. */
#include "native.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <plait/binding.h>

typedef struct handle {
    PyObject ob_base;
    plait_value *value;
} handle;

static PyTypeObject *handle_type;
static PyObject *encode_hook, *decode_hook;

/* Postponed releases */

typedef struct postponed {
    struct postponed *next;
    PyObject *object;
} postponed;

static _Atomic(postponed *) waiting;

void pl_py_release_later(void *object)
{
    postponed *entry = malloc(sizeof *entry);
    if (!entry)
        return; /* leaking the object is the only safe course */
    *entry = (postponed){waiting, object};
    while (!atomic_compare_exchange_weak(&waiting, &entry->next, entry)) {
    }
}

void pl_py_release_now(void)
{
    for (postponed *entry = waiting ? atomic_exchange(&waiting, NULL) : NULL, *next; entry;
         entry = next) {
        next = entry->next;
        Py_DECREF(entry->object);
        free(entry);
    }
}

/* Handles */

PyObject *pl_py_wrap(plait_value *value)
{
    handle *self = PyObject_New(handle, handle_type);
    if (self)
        self->value = value;
    else
        plait_release(value);
    return (PyObject *)self;
}

plait_value *pl_py_unwrap(PyObject *object)
{
    if (Py_IS_TYPE(object, handle_type))
        return ((handle *)object)->value;
    PyErr_SetString(PyExc_TypeError, "a Handle was expected");
    return NULL;
}

static void handle_dealloc(PyObject *self)
{
    plait_release(((handle *)self)->value);
    PyObject_Free(self);
    Py_DECREF(handle_type);
    pl_py_release_now();
}

static PyObject *handle_token(PyObject *self, void *closure)
{
    return PyBytes_FromStringAndSize(plait_value_token(((handle *)self)->value), 16);
}

static PyObject *handle_shape(PyObject *self, void *closure)
{
    const char *shape = plait_frame_shape(((handle *)self)->value);
    return shape ? pl_py_name(shape) : Py_NewRef(Py_None);
}

static int handle_buffer(PyObject *self, Py_buffer *view, int flags)
{
    size_t size;
    void *bytes = plait_exported_bytes(((handle *)self)->value, &size);
    if (bytes)
        return PyBuffer_FillInfo(view, self, bytes, (Py_ssize_t)size, false, flags);
    PyErr_SetString(PyExc_TypeError, "this Handle is not an array of bytes");
    view->obj = NULL;
    return -1;
}

/* Encoding */

int pl_py_encode_each(plait_kind kind, PyObject *const *objects, size_t count, plait_value **out)
{
    plait_value **values = (plait_value **)PyMem_Calloc(count + 1, sizeof(void *));
    if (!values) {
        PyErr_NoMemory();
        return -1;
    }
    size_t done = 0;
    while (done < count && pl_py_encode(objects[done], &values[done]) == 0)
        done++;

    plait_error err;
    int result = done == count ? 0 : -1;
    if (result == 0 && plait_collection(kind, values, count, out, &err) != PLAIT_OK) {
        pl_py_raise(&err);
        result = -1;
    }
    while (done)
        plait_release(values[--done]);
    PyMem_Free((void *)values);
    return result;
}

/* A list, a tuple or a dict. Its items are held first, since the hook might change it. */
static int encode_items(plait_kind kind, PyObject *collection, plait_value **out)
{
    Py_ssize_t count = kind == PLAIT_KIND_MAP ? 2 * PyDict_Size(collection) : Py_SIZE(collection);
    PyObject **items = (PyObject **)PyMem_Calloc((size_t)count + 1, sizeof(void *));
    if (!items) {
        PyErr_NoMemory();
        return -1;
    }
    for (Py_ssize_t i = 0, at = 0; i < count; i++) {
        if (kind != PLAIT_KIND_MAP)
            items[i] = (kind == PLAIT_KIND_LIST ? PyList_GetItem : PyTuple_GetItem)(collection, i);
        else if (i % 2 == 0)
            PyDict_Next(collection, &at, &items[i], &items[i + 1]);
        Py_XINCREF(items[i]);
    }
    int result = pl_py_encode_each(kind, items, (size_t)count, out);
    while (count--)
        Py_XDECREF(items[count]);
    PyMem_Free((void *)items);
    return result;
}

static int encode_other(PyObject *object, plait_value **out)
{
    if (PyList_CheckExact(object))
        return encode_items(PLAIT_KIND_LIST, object, out);
    if (PyTuple_Check(object))
        return encode_items(PLAIT_KIND_TUPLE, object, out);
    if (PyDict_CheckExact(object))
        return encode_items(PLAIT_KIND_MAP, object, out);
    PyObject *held = pl_py_held(object);
    PyObject *plainer =
        held ? Py_NewRef(held) : PyObject_CallFunctionObjArgs(encode_hook, object, NULL);
    int result = plainer ? pl_py_encode(plainer, out) : -1;
    Py_XDECREF(plainer);
    return result;
}

int pl_py_encode(PyObject *object, plait_value **out)
{
    plait_error err;
    plait_status status;
    int overflow = 1;
    long long integer =
        PyLong_CheckExact(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : 0;
    if (!overflow) {
        status = plait_build(out, &err, "l", (int64_t)integer);
    } else if (PyUnicode_CheckExact(object)) {
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(object, &size);
        if (!text)
            return -1;
        status = plait_build(out, &err, "t", text, (size_t)size);
    } else if (object == Py_None || Py_IS_TYPE(object, handle_type)) {
        status = plait_build(out, &err, "v", object == Py_None ? NULL : ((handle *)object)->value);
    } else if (PyBool_Check(object)) {
        status = plait_build(out, &err, "b", object == Py_True);
    } else if (PyFloat_CheckExact(object)) {
        status = plait_build(out, &err, "f", PyFloat_AsDouble(object));
    } else if (PyBytes_CheckExact(object)) {
        status =
            plait_build(out, &err, "y", PyBytes_AsString(object), (size_t)PyBytes_Size(object));
    } else {
        if (Py_EnterRecursiveCall(" while passing an argument to Plait"))
            return -1;
        int result = encode_other(object, out);
        Py_LeaveRecursiveCall();
        return result;
    }
    if (status != PLAIT_OK)
        pl_py_raise(&err);
    return status == PLAIT_OK ? 0 : -1;
}

/* Decoding */

/* Keys and labels come back with every result, so the latest are kept. */
static PyObject *decode_text(const char *text, size_t size)
{
    enum { LONGEST = 23, KEPT = 256 };
    static struct {
        char text[LONGEST];
        uint8_t size;
        PyObject *object;
    } kept[KEPT];
    if (size > LONGEST)
        return PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "replace");
    size_t slot = 0;
    for (size_t i = 0; i < size; i++)
        slot = (33 * slot + (uint8_t)text[i]) % KEPT;
    if (!kept[slot].object || kept[slot].size != size || memcmp(kept[slot].text, text, size) != 0) {
        PyObject *made = PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "replace");
        if (!made)
            return NULL;
        Py_XDECREF(kept[slot].object);
        kept[slot].object = made;
        kept[slot].size = (uint8_t)size;
        memcpy(kept[slot].text, text, size);
    }
    return Py_NewRef(kept[slot].object);
}

PyObject *pl_py_name(const char *text)
{
    return decode_text(text, strlen(text));
}

static PyObject *decode_items(const plait_value *value)
{
    Py_ssize_t count = (Py_ssize_t)plait_value_count(value);
    bool is_list = plait_value_kind(value) == PLAIT_KIND_LIST;
    PyObject *items = is_list ? PyList_New(count) : PyTuple_New(count);
    for (Py_ssize_t i = 0; items && i < count; i++) {
        PyObject *item = pl_py_decode(plait_value_item(value, (size_t)i));
        if (!item || (is_list ? PyList_SetItem : PyTuple_SetItem)(items, i, item) < 0)
            Py_CLEAR(items);
    }
    return items;
}

static PyObject *decode_map(const plait_value *map)
{
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < plait_value_count(map); i += 2) {
        PyObject *key = pl_py_decode(plait_value_item(map, i));
        PyObject *value = key ? pl_py_decode(plait_value_item(map, i + 1)) : NULL;
        if (!value || PyDict_SetItem(dict, key, value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return dict;
}

PyObject *pl_py_decode(const plait_value *value)
{
    Py_ssize_t size = (Py_ssize_t)plait_value_count(value);
    switch (plait_value_kind(value)) {
    case PLAIT_KIND_NONE:
        Py_RETURN_NONE;
    case PLAIT_KIND_BOOL:
        return PyBool_FromLong((long)plait_value_int(value));
    case PLAIT_KIND_INT:
        return PyLong_FromLongLong(plait_value_int(value));
    case PLAIT_KIND_FLOAT:
        return PyFloat_FromDouble(plait_value_float(value));
    case PLAIT_KIND_TEXT:
        return decode_text(plait_value_text(value), (size_t)size);
    case PLAIT_KIND_BYTES:
        return PyBytes_FromStringAndSize(plait_value_text(value), size);
    case PLAIT_KIND_LIST:
    case PLAIT_KIND_TUPLE:
        return decode_items(value);
    case PLAIT_KIND_MAP:
        return decode_map(value);
    case PLAIT_KIND_SCALAR:
        return PyObject_CallFunction(decode_hook, "N", pl_py_wrap(plait_retain(value)));
    default:
        if (plait_host_class_of(value) == &pl_py_objects)
            return Py_NewRef((PyObject *)plait_host_object(value, &pl_py_objects));
        return pl_py_wrap(plait_retain(value));
    }
}

static PyObject *set_hooks(PyObject *module, PyObject *args)
{
    if (!PyArg_ParseTuple(args, "OO", &encode_hook, &decode_hook))
        return NULL;
    Py_INCREF(encode_hook);
    Py_INCREF(decode_hook);
    Py_RETURN_NONE;
}

int pl_py_add_values(PyObject *module)
{
    static PyGetSetDef members[] = {
        {"token", handle_token, NULL, "The hash of its content."},
        {"frame_shape", handle_shape, NULL, "None unless it is a frame."},
        {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, handle_dealloc},
                                  {Py_tp_getset, members},
                                  {Py_bf_getbuffer, handle_buffer},
                                  {Py_tp_doc, "A value held by the engine."},
                                  {0}};
    static PyType_Spec spec = {"plait._native.Handle", sizeof(handle), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {{"set_hooks", set_hooks, METH_VARARGS,
                                       "Says how to encode other objects and decode scalars."},
                                      {0}};
    handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    if (!handle_type || PyModule_AddObjectRef(module, "Handle", (PyObject *)handle_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
