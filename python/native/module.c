/* The library's calls, made without the GIL. spsolve/_native.pyi describes them. */
#include "binding.h"

#include <string.h>

static PyObject *create_context(PyObject *module, PyObject *args)
{
    (void)module;
    spsolve_resources resources = {0};
    spsolve_context *context = NULL;
    spsolve_report report;
    if (!PyArg_ParseTuple(args, "iiLL", &resources.threads, &resources.device, &resources.memory,
                          &resources.gpu_memory))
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
    if (!begin_call(&own, sound, options))
        return NULL;
    spsolve_solve(context, &a, &b, &x, &own.settings.options, &own.report);
    return end_call(&own, NULL, NULL);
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
    if (!begin_call(&own, sound, options))
        return NULL;
    a.values = is_sample ? a.values : NULL;
    spsolve_analyse(context, &a, &analysis, &own.settings.options, &own.report);
    return end_call(&own, ANALYSIS, analysis);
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
    if (!begin_call(&own, read_input(&own.arrays, given, &values), options))
        return NULL;
    if (analysis)
        spsolve_factor(analysis, &values, &made, &own.settings.options, &own.report);
    else if (batch)
        spsolve_batch_factor(batch, &values, NULL, &own.settings.options, &own.report);
    else
        spsolve_refactor(factors, &values, &own.settings.options, &own.report);
    return end_call(&own, FACTORS, made);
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
    if (!begin_call(&own, read_input(&own.arrays, given, &b) && read_output(&own.arrays, sought, &x),
                    options))
        return NULL;
    if (batch)
        spsolve_batch_solve(batch, &b, &x, NULL, &own.settings.options, &own.report);
    else
        spsolve_solve_with(factors, &b, &x, &own.settings.options, &own.report);
    return end_call(&own, NULL, NULL);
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
    if (!begin_call(&own, sound, NULL))
        return NULL;
    spsolve_batch_report(batch, member, &own.report);
    return end_call(&own, NULL, NULL);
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

static int complete(PyObject *module)
{
    return PyModule_AddFunctions(module, QUERIES) < 0
               ? -1
               : PyModule_AddStringConstant(module, "VERSION", spsolve_version());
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

static PyModuleDef_Slot slots[] = {{Py_mod_exec, complete}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "spsolve._native", .m_methods = functions, slots};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&definition);
}
