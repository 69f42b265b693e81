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

enum { MOST_ARRAYS = 11 }; /* three sparse matrices, B and X */

/* Keeps the host's arrays from being resized while the library uses them. It starts zeroed. */
typedef struct {
    int count;
    Py_buffer buffers[MOST_ARRAYS];
} loan;

void end_loan(loan *arrays);

/* An array is an object with a buffer, or a DLPack capsule for one on the GPU. A vector is one column. */
bool read_input(loan *arrays, PyObject *array, spsolve_input *out);
bool read_output(loan *arrays, PyObject *array, spsolve_output *out);

/* From the tuple (format, rows, cols, block size, row, col, values). */
bool read_sparse(loan *arrays, PyObject *matrix, spsolve_sparse *out);

typedef struct {
    spsolve_options options;
    spsolve_sparse lower, upper; /* to which they may point */
} settings;

/* From a dict with the names of the options' members. */
bool read_settings(loan *arrays, PyObject *given, settings *out);

/* A dict with the keys of the command's JSON record. */
PyObject *describe_report(const spsolve_report *report);
