/* The module: calling the engine's methods, with the GIL released and Ctrl-C heard. */
#include "native.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <plait/frame.h>
#include <plait/pool.h>
#include <plait/settings.h>

/* pandas raises either of the two when a value does not fit, so this is both. */
static PyObject *overflow_error;

PyObject *pl_py_raise(const plait_error *err)
{
    if (pl_py_raise_again(err))
        return NULL;
    PyObject *const types[PLAIT_RETYPE + 1] = {
        [PLAIT_INVALID] = PyExc_ValueError,
        [PLAIT_TYPE] = PyExc_TypeError,
        [PLAIT_KEY] = PyExc_KeyError,
        [PLAIT_RANGE] = PyExc_IndexError,
        [PLAIT_OVERFLOW] = overflow_error,
        [PLAIT_UNSUPPORTED] = PyExc_NotImplementedError,
        [PLAIT_NOT_FOUND] = PyExc_FileNotFoundError,
        [PLAIT_IO] = PyExc_OSError,
        [PLAIT_CORRUPT] = PyExc_ValueError,
        [PLAIT_NOMEM] = PyExc_MemoryError,
    };
    PyObject *message =
        PyUnicode_DecodeUTF8(err->message, (Py_ssize_t)strlen(err->message), "replace");
    if (message)
        PyErr_SetObject(types[err->status] ? types[err->status] : PyExc_RuntimeError, message);
    Py_XDECREF(message);
    return NULL;
}

/* Ctrl-C
 *
 * Python's own handler only notes the signal for when the main thread next runs bytecode. While
 * that thread is in the engine, ours goes in front of it and cancels the call. */

static volatile bool interrupted;
static struct sigaction python_action;

/* A library such as Polars may have put a handler of its own in front of Python's. */
static void on_interrupt(int number, siginfo_t *info, void *context)
{
    interrupted = true;
    if (python_action.sa_flags & SA_SIGINFO)
        python_action.sa_sigaction(number, info, context);
    else
        python_action.sa_handler(number);
}

/* Whether it installed the handler. A call from inside another finds it in place already. */
static bool listen_for_interrupt(void)
{
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_sigaction == on_interrupt ||
        action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return false;
    interrupted = false;
    python_action = action;
    action.sa_sigaction = on_interrupt;
    action.sa_flags |= SA_SIGINFO;
    return sigaction(SIGINT, &action, NULL) == 0;
}

/* 0 until the thread has asked, which takes two system calls. */
static _Thread_local enum { MAIN_THREAD = 1, OTHER_THREAD } this_thread;

static void forget_thread(void)
{
    this_thread = 0;
}

static plait_status work_unlocked(pl_py_work *work, void *context, plait_error *err)
{
    if (!this_thread)
        this_thread = gettid() == getpid() ? MAIN_THREAD : OTHER_THREAD;
    bool on_main_thread = this_thread == MAIN_THREAD;
    bool listening = on_main_thread && listen_for_interrupt();
    PyThreadState *thread = PyEval_SaveThread();
    plait_status status = work(context, on_main_thread ? &interrupted : NULL, err);
    PyEval_RestoreThread(thread);
    if (listening) {
        sigaction(SIGINT, &python_action, NULL);
        interrupted = false;
    }
    pl_py_release_now();
    return status;
}

typedef struct method_call {
    const char *method;
    plait_value *args;
    plait_options options;
    plait_value **out;
} method_call;

static plait_status call_method(void *context, const volatile bool *cancel, plait_error *err)
{
    method_call *call = context;
    call->options.cancel = cancel;
    return plait_call(call->method, call->args, &call->options, call->out, err);
}

int pl_py_conclude(plait_status status, const plait_error *err)
{
    for (plait_error warning; !PyErr_Occurred() && plait_take_warning(&warning);)
        PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", warning.message);
    if (status != PLAIT_OK && !PyErr_Occurred())
        pl_py_raise(err);
    return PyErr_Occurred() ? -1 : 0;
}

int pl_py_finish(pl_py_work *work, void *context)
{
    plait_error err;
    plait_status status;
    pl_py_call_begins();
    /* If the program's own handler raises nothing, it wants the work to go on. */
    do
        status = work_unlocked(work, context, &err);
    while (PyErr_CheckSignals() == 0 && status == PLAIT_CANCELLED && !pl_py_raise_again(&err) &&
           !interrupted);
    int result = pl_py_conclude(status, &err);
    pl_py_call_ends();
    return result;
}

static PyObject *call(PyObject *module, PyObject *args)
{
    const char *method;
    PyObject *keywords;
    Py_ssize_t threads, workers;
    PLAIT_AUTO plait_value *arguments = NULL;
    if (!PyArg_ParseTuple(args, "sOnn", &method, &keywords, &threads, &workers) ||
        pl_py_encode(keywords, &arguments) < 0)
        return NULL;
    plait_error err;
    PLAIT_AUTO plait_value *result = NULL;
    method_call asked = {method, arguments, {.num_workers = (size_t)workers}, &result};
    if (threads && plait_pool_shared((size_t)threads, &asked.options.pool, &err) != PLAIT_OK)
        return pl_py_raise(&err);
    return pl_py_finish(call_method, &asked) < 0 ? NULL : pl_py_decode(result);
}

static PyObject *configure(PyObject *module, PyObject *args)
{
    const char *key, *value;
    plait_error err;
    if (!PyArg_ParseTuple(args, "sz", &key, &value))
        return NULL;
    if (plait_set(key, value, &err) != PLAIT_OK)
        return pl_py_raise(&err);
    Py_RETURN_NONE;
}

static PyObject *default_threads(PyObject *module, PyObject *args)
{
    plait_pool *pool;
    plait_error err;
    if (plait_pool_shared(0, &pool, &err) != PLAIT_OK)
        return pl_py_raise(&err);
    return PyLong_FromSize_t(plait_pool_threads(pool));
}

static PyMethodDef functions[] = {
    {"call", call, METH_VARARGS, "Calls a method with a dict of arguments."},
    {"configure", configure, METH_VARARGS, "Changes one of the engine's settings."},
    {"default_threads", default_threads, METH_NOARGS, "The size of the default pool."},
    {0},
};

static int add_errors(PyObject *module)
{
    PyObject *bases = PyTuple_Pack(2, PyExc_OverflowError, PyExc_ValueError);
    overflow_error = bases ? PyErr_NewException("plait._native.OutOfRange", bases, NULL) : NULL;
    Py_XDECREF(bases);
    return overflow_error ? PyModule_AddObjectRef(module, "OutOfRange", overflow_error) : -1;
}

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "plait._native", "Plait's engine.", -1,
                                     functions};
    pthread_atfork(NULL, NULL, forget_thread);
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (PyModule_AddStringConstant(module, "version", plait_version()) < 0 ||
         add_errors(module) < 0 || pl_py_add_values(module) < 0 || pl_py_add_tables(module) < 0 ||
         pl_py_add_holders(module) < 0 || pl_py_add_hosts(module) < 0 ||
         pl_py_add_arrays(module) < 0 || pl_py_add_tasks(module) < 0 ||
         pl_py_add_plans(module) < 0 || pl_py_add_watches(module) < 0))
        Py_CLEAR(module);
    return module;
}
