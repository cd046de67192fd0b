/* Arrays to and from the memory of NumPy's. */
#include "native.h"

#include <plait/array.h>

static PyObject *array_from_buffer(PyObject *module, PyObject *args)
{
    static const plait_host_class kept_buffer = {pl_py_release_later};
    plait_elements elements = {0};
    PyObject *object;
    Py_buffer view;
    if (!PyArg_ParseTuple(args, "sO", &elements.type, &object) ||
        PyObject_GetBuffer(object, &view, PyBUF_STRIDES) < 0)
        return NULL;
    elements.data = view.buf;
    elements.rank = (size_t)view.ndim;
    for (int axis = 0; axis < view.ndim && axis < PLAIT_MAX_RANK; axis++) {
        elements.shape[axis] = view.shape[axis];
        elements.strides[axis] = view.strides[axis];
    }
    PyBuffer_Release(&view);
    pl_py_release_now();

    plait_error err;
    PLAIT_AUTO plait_value *owner = NULL;
    if (plait_host(&kept_buffer, object, NULL, &owner, &err) != PLAIT_OK)
        return pl_py_raise(&err);
    Py_INCREF(object);
    plait_array *array;
    if (plait_array_wrap(&elements, owner, &array, &err) != PLAIT_OK)
        return pl_py_raise(&err);
    return pl_py_wrap((plait_value *)array);
}

static PyObject *tuple_of(const int64_t *numbers, size_t count)
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, (Py_ssize_t)i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *array_elements(PyObject *module, PyObject *handle)
{
    const plait_value *array = pl_py_unwrap(handle);
    if (!array)
        return NULL;
    plait_error err;
    plait_elements elements;
    if (plait_array_elements((const plait_array *)array, &elements, &err) != PLAIT_OK)
        return pl_py_raise(&err);
    return Py_BuildValue("sNNN", elements.type, PyLong_FromVoidPtr(elements.data),
                         tuple_of(elements.shape, elements.rank),
                         tuple_of(elements.strides, elements.rank));
}

/* It never waits, so it is spared the cost of listening for Ctrl-C. */
static PyObject *describe_array(PyObject *module, PyObject *args)
{
    PyObject *handle;
    int chunks;
    if (!PyArg_ParseTuple(args, "Op", &handle, &chunks) || !pl_py_unwrap(handle))
        return NULL;
    plait_error err;
    PLAIT_AUTO plait_value *asked = NULL;
    PLAIT_AUTO plait_value *described = NULL;
    if (plait_build(&asked, &err, "{s:v, s:b}", "x", pl_py_unwrap(handle), "chunks", chunks) ||
        plait_call("array.describe", asked, NULL, &described, &err))
        return pl_py_raise(&err);
    return pl_py_decode(described);
}

int pl_py_add_arrays(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"array_from_buffer", array_from_buffer, METH_VARARGS,
         "An array of the named type over a NumPy array's memory, which must not change."},
        {"array_elements", array_elements, METH_O,
         "The type, address, shape and strides of an array in memory."},
        {"describe_array", describe_array, METH_VARARGS,
         "The type of an array, and its shape or else its chunks."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
