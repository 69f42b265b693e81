/* The library's calls, made without the GIL. spsolve/_native.pyi describes them. */
#include "binding.h"

#include <string.h>
#include <time.h>

static const char CONTEXT[] = "context", ANALYSIS[] = "analysis", FACTORS[] = "factors", BATCH[] = "batch";

typedef struct {
    loan arrays;
    settings settings;
    spsolve_report report;
    PyThreadState *thread; /* while the GIL is released */
    double due;            /* the next look for signals */
    bool is_interrupted;
} call;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Taking the GIL may mean waiting for another thread, so a short call never does. */
static const double SECONDS_BETWEEN_LOOKS = 0.04;

/* A handler runs in the middle of a call, whose locks and factors are in use. */
static _Thread_local bool is_in_handler;

static int look_for_signals(void *user, const char *phase, double share)
{
    (void)phase;
    (void)share;
    call *own = user;
    if (own->is_interrupted || now() < own->due)
        return own->is_interrupted;
    PyEval_RestoreThread(own->thread);
    is_in_handler = true;
    own->is_interrupted = PyErr_CheckSignals() < 0;
    is_in_handler = false;
    own->thread = PyEval_SaveThread();
    own->due = now() + SECONDS_BETWEEN_LOOKS;
    return own->is_interrupted;
}

/* Reads any options and releases the GIL, unless the other arguments were not `sound`. */
static bool begin(call *own, bool sound, PyObject *options)
{
    if (sound && is_in_handler)
        PyErr_SetString(PyExc_RuntimeError,
                        "spsolve cannot be called by a signal handler that has interrupted it");
    if (!sound || is_in_handler || (options && !read_settings(&own->arrays, options, &own->settings))) {
        end_loan(&own->arrays);
        return false;
    }
    own->settings.options.progress = look_for_signals;
    own->settings.options.user = own;
    own->due = now() + SECONDS_BETWEEN_LOOKS;
    own->thread = PyEval_SaveThread();
    return true;
}

static void free_handle(const char *kind, void *handle)
{
    if (kind == CONTEXT)
        spsolve_context_free(handle);
    else if (kind == ANALYSIS)
        spsolve_analysis_free(handle);
    else if (kind == FACTORS)
        spsolve_factors_free(handle);
    else
        spsolve_batch_free(handle);
}

/* Freeing may wait for the GPU, whose holder may be waiting for the GIL. */
static void free_capsule(PyObject *capsule)
{
    const char *kind = PyCapsule_GetName(capsule);
    void *handle = PyCapsule_GetPointer(capsule, kind);
    PyThreadState *thread = PyEval_SaveThread();
    free_handle(kind, handle);
    PyEval_RestoreThread(thread);
}

/* The tuple (status, report, handle). It takes over the handle, which may be NULL. */
static PyObject *outcome(const spsolve_report *report, const char *kind, void *handle)
{
    PyObject *capsule = handle ? PyCapsule_New(handle, kind, free_capsule) : Py_NewRef(Py_None);
    if (!capsule)
        free_handle(kind, handle);
    return Py_BuildValue("iNN", report->status,
                         PyBytes_FromStringAndSize((const char *)report, sizeof *report), capsule);
}

static PyObject *end(call *own, const char *kind, void *handle)
{
    if (own->is_interrupted && handle)
        free_handle(kind, handle);
    PyEval_RestoreThread(own->thread);
    end_loan(&own->arrays);
    return own->is_interrupted ? NULL : outcome(&own->report, kind, handle);
}

static PyObject *create_context(PyObject *module, PyObject *args)
{
    (void)module;
    spsolve_resources resources = {0};
    spsolve_context *context = NULL;
    spsolve_report report;
    if (!PyArg_ParseTuple(args, "iiL", &resources.threads, &resources.device, &resources.memory))
        return NULL;
    spsolve_context_create(&resources, &context, &report);
    return outcome(&report, CONTEXT, context);
}

static PyObject *solve(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *handle = NULL, *matrix = NULL, *given = NULL, *sought = NULL, *options = NULL;
    spsolve_context *context = NULL;
    spsolve_sparse a;
    spsolve_input b;
    spsolve_output x;
    call own = {0};
    bool sound = PyArg_ParseTuple(args, "OOOOO", &handle, &matrix, &given, &sought, &options) &&
                 (context = PyCapsule_GetPointer(handle, CONTEXT)) && read_sparse(&own.arrays, matrix, &a) &&
                 read_input(&own.arrays, given, &b) && read_output(&own.arrays, sought, &x);
    if (!begin(&own, sound, options))
        return NULL;
    spsolve_solve(context, &a, &b, &x, &own.settings.options, &own.report);
    return end(&own, NULL, NULL);
}

static PyObject *analyse(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *handle = NULL, *matrix = NULL, *options = NULL;
    int is_sample = 0;
    spsolve_context *context = NULL;
    spsolve_analysis *analysis = NULL;
    spsolve_sparse a;
    call own = {0};
    bool sound = PyArg_ParseTuple(args, "OOpO", &handle, &matrix, &is_sample, &options) &&
                 (context = PyCapsule_GetPointer(handle, CONTEXT)) && read_sparse(&own.arrays, matrix, &a);
    if (!begin(&own, sound, options))
        return NULL;
    a.values = is_sample ? a.values : NULL;
    spsolve_analyse(context, &a, &analysis, &own.settings.options, &own.report);
    return end(&own, ANALYSIS, analysis);
}

static PyObject *create_batch(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *handle = NULL;
    long long count = 0;
    spsolve_analysis *analysis = NULL;
    spsolve_batch *batch = NULL;
    spsolve_report report;
    if (!PyArg_ParseTuple(args, "OL", &handle, &count) ||
        !(analysis = PyCapsule_GetPointer(handle, ANALYSIS)))
        return NULL;
    spsolve_batch_create(analysis, count, &batch, &report);
    return outcome(&report, BATCH, batch);
}

/* The handle in a capsule if it is of this kind, or else NULL. */
static void *handle_if(PyObject *capsule, const char *kind)
{
    return PyCapsule_IsValid(capsule, kind) ? PyCapsule_GetPointer(capsule, kind) : NULL;
}

static PyObject *factor(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *handle = NULL, *given = NULL, *options = NULL;
    if (!PyArg_ParseTuple(args, "OOO", &handle, &given, &options))
        return NULL;
    spsolve_analysis *analysis = handle_if(handle, ANALYSIS);
    spsolve_factors *factors = handle_if(handle, FACTORS), *made = NULL;
    spsolve_batch *batch = handle_if(handle, BATCH);
    spsolve_input values;
    call own = {0};
    if (!begin(&own, read_input(&own.arrays, given, &values), options))
        return NULL;
    if (analysis)
        spsolve_factor(analysis, &values, &made, &own.settings.options, &own.report);
    else if (batch)
        spsolve_batch_factor(batch, &values, NULL, &own.settings.options, &own.report);
    else
        spsolve_refactor(factors, &values, &own.settings.options, &own.report);
    return end(&own, FACTORS, made);
}

static PyObject *solve_with(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *handle = NULL, *given = NULL, *sought = NULL, *options = NULL;
    if (!PyArg_ParseTuple(args, "OOOO", &handle, &given, &sought, &options))
        return NULL;
    spsolve_factors *factors = handle_if(handle, FACTORS);
    spsolve_batch *batch = handle_if(handle, BATCH);
    spsolve_input b;
    spsolve_output x;
    call own = {0};
    if (!begin(&own, read_input(&own.arrays, given, &b) && read_output(&own.arrays, sought, &x), options))
        return NULL;
    if (batch)
        spsolve_batch_solve(batch, &b, &x, NULL, &own.settings.options, &own.report);
    else
        spsolve_solve_with(factors, &b, &x, &own.settings.options, &own.report);
    return end(&own, NULL, NULL);
}

static PyObject *member_report(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *handle = NULL;
    long long member = 0;
    spsolve_batch *batch = NULL;
    call own = {0};
    bool sound =
        PyArg_ParseTuple(args, "OL", &handle, &member) && (batch = PyCapsule_GetPointer(handle, BATCH));
    if (!begin(&own, sound, NULL))
        return NULL;
    spsolve_batch_report(batch, member, &own.report);
    return end(&own, NULL, NULL);
}

static PyObject *describe(PyObject *module, PyObject *bytes)
{
    (void)module;
    spsolve_report report;
    if (PyBytes_Size(bytes) != sizeof report)
        return PyErr_Format(PyExc_TypeError, "that is not a report");
    return describe_report(memcpy(&report, PyBytes_AsString(bytes), sizeof report));
}

static PyObject *prepare_fork(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    spsolve_prepare_fork();
    Py_RETURN_NONE;
}

static int add_version(PyObject *module)
{
    return PyModule_AddStringConstant(module, "VERSION", spsolve_version());
}

static PyMethodDef functions[] = {{"create_context", create_context, METH_VARARGS, NULL},
                                  {"solve", solve, METH_VARARGS, NULL},
                                  {"analyse", analyse, METH_VARARGS, NULL},
                                  {"create_batch", create_batch, METH_VARARGS, NULL},
                                  {"factor", factor, METH_VARARGS, NULL},
                                  {"solve_with", solve_with, METH_VARARGS, NULL},
                                  {"member_report", member_report, METH_VARARGS, NULL},
                                  {"describe", describe, METH_O, NULL},
                                  {"prepare_fork", prepare_fork, METH_NOARGS, NULL},
                                  {0}};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, add_version}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "spsolve._native", .m_methods = functions, slots};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&definition);
}
