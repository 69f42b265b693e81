/* Options and reports, in the words of the command's flags and records. */
#include "binding.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>

/* Each in the order of its constants. One that cannot be asked for has an empty word. */
static const char *const METHODS[] = {"auto", "chol",  "ldl",      "lu",     "qr",   "tri",
                                      "cg",   "gmres", "bicgstab", "minres", "lsmr", NULL};
static const char *const ORDERINGS[] = {"auto", "none", "symrcm", "symamd", "metis", "nd", NULL};
static const char *const BACKENDS[] = {"auto", "cpu", "gpu", NULL};
static const char *const PRECISIONS[] = {"double", "single", "mixed", NULL};
static const char *const PRECONDITIONERS[] = {"auto", "none",   "jacobi", "sgs", "ic",
                                              "ilu",  "parilu", "",       "amg", NULL};
static const char *const FORMATS[] = {"auto", "csr", "coo", "bsr", "ell", "sell", NULL};

typedef enum { FLAG, COUNT, DIGITS, WORD, FRACTION, LOWER, UPPER, PERM, COORDS, MODES } option_kind;

typedef struct {
    const char *name;
    size_t offset;
    option_kind kind;
    const char *const *words;
} option;

#define MEMBER(name) #name, offsetof(spsolve_options, name)

/* Those of a loop's calls come first. */
static const option OPTIONS[] = {
    {MEMBER(unchecked), .kind = FLAG},
    {MEMBER(transpose), .kind = FLAG},
    {MEMBER(adjoint), .kind = FLAG},
    {MEMBER(guess), .kind = FLAG},
    {MEMBER(verify), .kind = FLAG},
    {MEMBER(force), .kind = FLAG},
    {MEMBER(cond), .kind = FLAG},
    {MEMBER(digits), .kind = DIGITS},
    {MEMBER(tol), .kind = FRACTION},
    {MEMBER(threshold), .kind = FRACTION},
    {MEMBER(maxit), .kind = COUNT},
    {MEMBER(fill), .kind = COUNT},
    {MEMBER(sweeps), .kind = COUNT},
    {MEMBER(restart), .kind = COUNT},
    {MEMBER(method), WORD, METHODS},
    {MEMBER(ordering), WORD, ORDERINGS},
    {MEMBER(backend), WORD, BACKENDS},
    {MEMBER(precision), WORD, PRECISIONS},
    {MEMBER(preconditioner), WORD, PRECONDITIONERS},
    {MEMBER(spmv), WORD, FORMATS},
    {MEMBER(lower), .kind = LOWER},
    {MEMBER(upper), .kind = UPPER},
    {MEMBER(perm), .kind = PERM},
    {MEMBER(coords), .kind = COORDS},
    {MEMBER(modes), .kind = MODES},
    {MEMBER(singular), .kind = FLAG},
    {MEMBER(wanted), .kind = COUNT},
};

static bool is_word(PyObject *given, const char *word)
{
    return PyUnicode_Check(given) && PyUnicode_CompareWithASCIIString(given, word) == 0;
}

static bool read_word(const option *of, PyObject *given, int32_t *out)
{
    char choices[128] = "";
    for (int k = 0, length = 0; of->words[k]; k++) {
        if (!*of->words[k])
            continue;
        *out = k;
        if (is_word(given, of->words[k]))
            return true;
        length += snprintf(choices + length, sizeof choices - length, "%s'%s'", k ? ", " : "", of->words[k]);
    }
    PyErr_Format(PyExc_ValueError, "`%s` is %R, but must be one of %s", of->name, given, choices);
    return false;
}

static bool read_count(const option *of, PyObject *given, int32_t *out)
{
    int overflows = 0;
    long count = PyIndex_Check(given) ? PyLong_AsLongAndOverflow(given, &overflows) : -1;
    /* The library would take a zero for its default. Only `fill` has that as its default. */
    long least = of->kind == DIGITS || of->offset == offsetof(spsolve_options, fill) ? 0 : 1;
    if (count < least || count > INT32_MAX) {
        PyErr_Format(PyExc_ValueError, "`%s` is %R, but must be a whole number from %ld", of->name, given,
                     least);
        return false;
    }
    *out = of->kind == DIGITS && count == 0 ? SPSOLVE_ANY_DIGITS : (int32_t)count;
    return true;
}

static bool read_option(loan *arrays, const option *of, PyObject *given, settings *out)
{
    void *member = (char *)&out->options + of->offset;
    switch (of->kind) {
    case FLAG:
        return (*(int32_t *)member = PyObject_IsTrue(given)) >= 0;
    case WORD:
        return read_word(of, given, member);
    case FRACTION:
        if ((*(double *)member = PyFloat_AsDouble(given)) > 0)
            return true;
        PyErr_Format(PyExc_ValueError, "`%s` is %R, but must be a number above 0", of->name, given);
        return false;
    case LOWER:
        out->options.lower = &out->lower;
        return read_sparse(arrays, given, &out->lower);
    case UPPER:
        out->options.upper = &out->upper;
        return read_sparse(arrays, given, &out->upper);
    case PERM:
        out->options.perm = &out->perm;
        return read_unknowns(arrays, given, &out->perm);
    case COORDS:
        out->options.coords = &out->coords;
        return read_input(arrays, given, &out->coords);
    case MODES:
        out->options.modes = &out->modes;
        return read_input(arrays, given, &out->modes);
    default:
        return read_count(of, given, member);
    }
}

bool read_settings(loan *arrays, PyObject *given, settings *out)
{
    const option *end = OPTIONS + sizeof OPTIONS / sizeof *OPTIONS;
    PyObject *name = NULL, *value = NULL;
    out->options = (spsolve_options){0};
    for (Py_ssize_t at = 0; PyDict_Next(given, &at, &name, &value);) {
        const option *found = OPTIONS;
        while (found < end && !is_word(name, found->name))
            found++;
        if (found == end) {
            PyErr_Format(PyExc_TypeError, "there is no option %R", name);
            return false;
        }
        if (value != Py_None && !read_option(arrays, found, value, out))
            return false;
    }
    return true;
}

/* These three give None for what the call has not learnt. */

static PyObject *count_or_none(int64_t count)
{
    return count < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(count);
}

static PyObject *number_or_none(double number)
{
    return isnan(number) ? Py_NewRef(Py_None) : PyFloat_FromDouble(number);
}

static const char *word_or_none(const char *const *words, int32_t constant)
{
    return constant > 0 ? words[constant] : NULL;
}

PyObject *describe_report(const spsolve_report *r)
{
    const int64_t *inertia = r->inertia;
    /* clang-format off */
    return Py_BuildValue(
        "{ss ss sN ss ss ss ss ss sN sN sN sN sN sN sN sN sN sN sN sN sN sN sN sN"
        " ss sN ss ss ss sN sN sN sN sN sN sN s{sd sd sd sd}}",
        "status", spsolve_status_name(r->status),
        "message", r->message[0] ? r->message : NULL,
        "nnz", count_or_none(r->nnz),
        "method", word_or_none(METHODS, r->method),
        "ordering", r->ordering == SPSOLVE_ORDERING_GIVEN ? "given" : word_or_none(ORDERINGS, r->ordering),
        "backend", word_or_none(BACKENDS, r->backend),
        "precision", PRECISIONS[r->precision],
        "fallback", r->fallback[0] ? r->fallback : NULL,
        "threads", count_or_none(r->threads),
        "factor_nnz", count_or_none(r->factor_nnz),
        "flops", number_or_none(r->flops),
        "host_bytes_needed", count_or_none(r->host_bytes_needed),
        "device_bytes_needed", count_or_none(r->device_bytes_needed),
        "streamed_bytes", count_or_none(r->streamed_bytes),
        "backward_error", number_or_none(r->backward_error),
        "forward_error", number_or_none(r->forward_error),
        "refinement_steps", count_or_none(r->refinement_steps),
        "rank", count_or_none(r->rank),
        "inertia", inertia[0] < 0 ? Py_NewRef(Py_None)
                                  : Py_BuildValue("[LLL]", inertia[0], inertia[1], inertia[2]),
        "nullity", count_or_none(r->nullity),
        "inconsistency", number_or_none(r->inconsistency),
        "residual_2norm", number_or_none(r->residual_2norm),
        "cond", number_or_none(r->cond),
        "iterations", count_or_none(r->iterations),
        "preconditioner", r->preconditioner == SPSOLVE_PRECONDITIONER_GIVEN
                              ? "given" : word_or_none(PRECONDITIONERS, r->preconditioner),
        "shift", number_or_none(r->shift),
        "spmv", word_or_none(FORMATS, r->spmv),
        "given_up", word_or_none(PRECONDITIONERS, r->given_up),
        "given_up_for", r->given_up_for > 0 ? spsolve_status_name(r->given_up_for) : NULL,
        "levels", count_or_none(r->levels),
        "complexity", number_or_none(r->complexity),
        "analysis_reused", PyBool_FromLong(r->analysis_reused > 0),
        "refactored", PyBool_FromLong(r->refactored),
        "has_x", PyBool_FromLong(r->has_x),
        "row", count_or_none(r->row),
        "col", count_or_none(r->col),
        "time", "analyse", r->time.analyse, "factor", r->time.factor, "solve", r->time.solve,
                "query", r->time_query);
    /* clang-format on */
}
