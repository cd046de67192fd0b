/* Holder, the base class of frames and arrays, and the calls that build plans on one.
 *
 * Most such calls take a few microseconds, and preparing for a long one would double that: choosing
 * the pool, telling progress bars, listening for Ctrl-C. So each is first made as if it had been
 * cancelled already. Only if it then gives up, because it has to compute, is it made in full.
 */
#include "native.h"

#include <plait/binding.h>
#include <plait/frame.h>

#include <structmember.h>

typedef struct holder {
    PyObject ob_base;
    PyObject *handle;
} holder;

static PyTypeObject *holder_type;
static PyObject *classes, *call_in_full; /* from set_frame_hooks() */
static PyObject *self_key;

PyObject *pl_py_held(PyObject *object)
{
    return PyObject_TypeCheck(object, holder_type) ? ((holder *)object)->handle : NULL;
}

static int holder_init(PyObject *self, PyObject *args, PyObject *keywords)
{
    PyObject *handle, *old = ((holder *)self)->handle;
    if (!PyArg_UnpackTuple(args, "Holder", 1, 1, &handle))
        return -1;
    ((holder *)self)->handle = Py_NewRef(handle);
    Py_XDECREF(old);
    return 0;
}

static void holder_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((holder *)self)->handle);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

/* The MAP of the keywords of a vector call and, unless it is NULL, of "self". */
static int encode_arguments(PyObject *self, PyObject *const *given, PyObject *names,
                            plait_value **out)
{
    size_t count = names ? (size_t)PyTuple_Size(names) : 0, total = 2 * (count + (self != NULL));
    PyObject **items = (PyObject **)PyMem_Calloc(total + 1, sizeof(void *));
    if (!items) {
        PyErr_NoMemory();
        return -1;
    }
    for (size_t i = 0; i < count; i++) {
        items[2 * i] = PyTuple_GetItem(names, (Py_ssize_t)i);
        items[2 * i + 1] = given[i];
    }
    if (self) {
        items[2 * count] = self_key;
        items[2 * count + 1] = self;
    }
    int result = pl_py_encode_each(PLAIT_KIND_MAP, items, total, out);
    PyMem_Free((void *)items);
    return result;
}

/* `args` has the method's name, and then the values of the keywords `names`. */
static PyObject *ask(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names)
{
    static const volatile bool cancelled = true;
    if (count != 1)
        return PyErr_Format(PyExc_TypeError, "a method's name and keywords were expected");
    const char *method = PyUnicode_AsUTF8AndSize(args[0], NULL);
    PLAIT_AUTO plait_value *arguments = NULL, *result = NULL;
    if (!method || encode_arguments(self, args + 1, names, &arguments) < 0)
        return NULL;

    plait_error err;
    /* Another thread may hold a lock of the engine's while it waits for the GIL. */
    PyThreadState *thread = PyEval_SaveThread();
    plait_status status =
        plait_call(method, arguments, &(plait_options){.cancel = &cancelled}, &result, &err);
    PyEval_RestoreThread(thread);
    if (status == PLAIT_CANCELLED)
        return PyObject_CallFunction(call_in_full, "ON", args[0],
                                     pl_py_wrap(plait_retain(arguments)));
    return pl_py_conclude(status, &err) < 0 ? NULL : pl_py_decode(result);
}

/* Takes over `handle`, which may be NULL after an error. */
static PyObject *hold_frame(PyObject *handle)
{
    const plait_value *value = handle ? pl_py_unwrap(handle) : NULL;
    const char *shape = value ? plait_frame_shape(value) : NULL;
    PyObject *name = shape ? pl_py_name(shape) : NULL;
    PyObject *type = name ? PyDict_GetItemWithError(classes, name) : NULL;
    PyObject *frame = type ? PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;
    Py_XDECREF(name);
    if (frame) {
        ((holder *)frame)->handle = handle;
        return frame;
    }
    Py_XDECREF(handle);
    return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_TypeError, "a frame was expected");
}

static PyObject *derive(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names)
{
    return hold_frame(ask(self, args, count, names));
}

static PyObject *combine(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *names)
{
    return derive(NULL, args, count, names);
}

static PyObject *frame_of(PyObject *module, PyObject *handle)
{
    return hold_frame(Py_NewRef(handle));
}

static PyObject *set_frame_hooks(PyObject *module, PyObject *args)
{
    if (!PyArg_ParseTuple(args, "O!O", &PyDict_Type, &classes, &call_in_full))
        return NULL;
    Py_INCREF(classes);
    Py_INCREF(call_in_full);
    Py_RETURN_NONE;
}

#define WITH_KEYWORDS(function) \
    (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS

int pl_py_add_holders(PyObject *module)
{
    static PyMemberDef members[] = {{"_handle", T_OBJECT_EX, offsetof(holder, handle)}, {0}};
    static PyMethodDef methods[] = {
        {"_ask", WITH_KEYWORDS(ask), "What the engine's method says of this frame."},
        {"_derive", WITH_KEYWORDS(derive), "The frame that the engine's method makes of this one."},
        {0}};
    static PyType_Slot slots[] = {{Py_tp_init, holder_init},
                                  {Py_tp_dealloc, holder_dealloc},
                                  {Py_tp_members, members},
                                  {Py_tp_methods, methods},
                                  {Py_tp_doc, "Holds the Handle of a plan."},
                                  {0}};
    static PyType_Spec spec = {"plait._native.Holder", sizeof(holder), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    static PyMethodDef functions[] = {
        {"combine", WITH_KEYWORDS(combine), "As _derive(), for a method of several frames."},
        {"frame_of", frame_of, METH_O, "The object of the right class for a frame's Handle."},
        {"set_frame_hooks", set_frame_hooks, METH_VARARGS,
         "Takes a dict of the class for each shape, and the function that calls a method in full."},
        {0}};
    self_key = PyUnicode_InternFromString("self");
    holder_type = self_key ? (PyTypeObject *)PyType_FromSpec(&spec) : NULL;
    if (!holder_type || PyModule_AddObjectRef(module, "Holder", (PyObject *)holder_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
