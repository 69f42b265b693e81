/* What the files of the extension share. It uses Python's stable ABI, so one build serves every version.
 *
 * The Python side gives each array the type and layout that the library needs. This side checks again
 * whatever could otherwise make the library read or write out of bounds. A function that returns false or
 * NULL has set an exception. */
#pragma once
#define Py_LIMITED_API 0x030b0000
#include <Python.h>
#include <stdbool.h>

#include "spsolve.h"

enum { MOST_ARRAYS = 15 }; /* three sparse matrices, an ordering and five blocks */

/* Keeps the host's arrays from being resized while the library uses them. It starts zeroed. */
typedef struct {
    int count;
    Py_buffer buffers[MOST_ARRAYS];
} loan;

void end_loan(loan *arrays);

/* An array is an object with a buffer, or a DLPack capsule for one on the GPU. A vector is one column. */
bool read_input(loan *arrays, PyObject *array, spsolve_input *out);
bool read_output(loan *arrays, PyObject *array, spsolve_output *out);

/* Indices that count from 0, on the host. */
bool read_unknowns(loan *arrays, PyObject *array, spsolve_selection *out);

/* From the tuple (format, rows, cols, block size, row, col, values). */
bool read_sparse(loan *arrays, PyObject *matrix, spsolve_sparse *out);

typedef struct {
    spsolve_options options;
    spsolve_sparse lower, upper; /* to which they may point */
    spsolve_selection perm;      /* likewise */
    spsolve_input coords, modes;
} settings;

/* From a dict with the names of the options' members. */
bool read_settings(loan *arrays, PyObject *given, settings *out);

/* A dict with the keys of the command's JSON record. */
PyObject *describe_report(const spsolve_report *report);

/* The names of the capsules that hold each kind of handle. */
extern const char CONTEXT[], ANALYSIS[], FACTORS[], BATCH[], SCHUR[], MATRIX[], EXPLICIT[];

/* Starts zeroed. */
typedef struct {
    loan arrays;
    settings settings;
    spsolve_report report;
    PyThreadState *thread; /* while the GIL is released */
    double due;            /* the next look for signals */
    bool is_interrupted;
} call;

/* Reads any options and releases the GIL. */
bool enter_library(call *own, PyObject *options);

/* The same, unless the other arguments were not `sound`. If it fails, it ends the loan. */
static inline bool begin_call(call *own, bool sound, PyObject *options)
{
    if (sound && enter_library(own, options))
        return true;
    end_loan(&own->arrays);
    return false;
}

/* Both give the tuple (status, report, handle), and take over the handle, which may be NULL. */
PyObject *end_call(call *own, const char *kind, void *handle);
PyObject *outcome(const spsolve_report *report, const char *kind, void *handle);

extern PyMethodDef QUERIES[]; /* the module's functions that ask factors for more than x */
