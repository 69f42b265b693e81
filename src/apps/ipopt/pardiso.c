/* libspsolve as Ipopt's linear solver, behind the calls that it loads from `pardisolib`.
 *
 * Of the interfaces that Ipopt loads, this one shows the values before the analysis, and says when its memory
 * may go. Only what Ipopt uses is here: real symmetric matrices, as the rows of their upper triangle counted
 * from 1. */
#include <stdio.h>

#include "spsolve.h"

#define EXPORTED __attribute__((visibility("default")))

enum { SYMMETRIC_INDEFINITE = -2 };
enum { RELEASE = -1, ANALYSE = 11, FACTOR = 22, SOLVE = 33 };
enum { FINE = 0, INCONSISTENT = -1, NO_MEMORY = -2, INTERNAL = -5, SINGULAR = -7 };

/* Places in `iparm`. */
enum { IN_PLACE = 5, REFINEMENT_STEPS = 6, PERTURBED = 13, POSITIVE = 21, NEGATIVE = 22, SETTINGS = 64 };
enum { FAILURES_IN_A_ROW = SETTINGS - 1 }; /* our own, in a place that Ipopt leaves alone */

/* Places in `handles`. */
enum { ANALYSIS, FACTORS, HANDLES };

/* Barrier terms make sound pivots look small, and delaying those would fill the factors. Each is tested. */
static const double THRESHOLD = 1e-6;

/* Ipopt looks only for the names. The first promises the arguments below. Without the second it warns about
 * threads. */
EXPORTED const int pardiso_ipopt_newinterface = 1, pardiso_exist_parallel = 1;

EXPORTED void pardisoinit(void **handles, const int *type, const int *solver, int *iparm, const double *dparm,
                          int *error);
EXPORTED void pardiso(void **handles, const int *most_factors, const int *which, const int *type,
                      const int *phase, const int *n, const double *values, const int *start, const int *col,
                      const int *permutation, const int *columns, int *iparm, const int *verbosity, double *b,
                      double *x, int *error, const double *dparm);

void pardisoinit(void **handles, const int *type, const int *solver, int *iparm, const double *dparm,
                 int *error)
{
    (void)solver;
    (void)dparm;
    for (int k = 0; k < HANDLES; k++)
        handles[k] = NULL;
    for (int k = 0; k < SETTINGS; k++)
        iparm[k] = 0;
    *error = *type == SYMMETRIC_INDEFINITE ? FINE : INCONSISTENT;
}

static void release(void **handles)
{
    spsolve_factors_free(handles[FACTORS]);
    spsolve_analysis_free(handles[ANALYSIS]);
    handles[FACTORS] = handles[ANALYSIS] = NULL;
}

/* The values change too much from step to step for the GPU's fixed pivots. */
static spsolve_status analyse(void **handles, int n, const int *start, const int *col, spsolve_report *report)
{
    const spsolve_sparse a = {n, n, start[n] - 1, start, col, .base = 1, .symmetry = SPSOLVE_SYMMETRIC};
    const spsolve_options options = {
        .method = SPSOLVE_METHOD_LDL, .backend = SPSOLVE_BACKEND_CPU, .threshold = THRESHOLD};
    spsolve_analysis *analysis = NULL;
    release(handles);
    spsolve_status status = spsolve_analyse(NULL, &a, &analysis, &options, report);
    handles[ANALYSIS] = analysis;
    return status;
}

/* The test of the factors vouches for their inertia, and finds singularity that no pivot shows. If it
 * fails, Ipopt's regularization is a quicker cure than our stronger attempts, so those wait until it has not
 * helped. */
static spsolve_status factor(void **handles, int entries, const double *values, int *iparm,
                             spsolve_report *report)
{
    const spsolve_input given = {entries, 1, .values = values};
    const spsolve_options options = {.verify = 1, .hasty = iparm[FAILURES_IN_A_ROW] < 2};
    spsolve_factors *factors = handles[FACTORS];
    spsolve_status status = factors ? spsolve_refactor(factors, &given, &options, report)
                                    : spsolve_factor(handles[ANALYSIS], &given, &factors, &options, report);
    handles[FACTORS] = factors;
    iparm[FAILURES_IN_A_ROW] = status ? iparm[FAILURES_IN_A_ROW] + 1 : 0;
    iparm[PERTURBED] = 0;
    iparm[POSITIVE] = (int)report->inertia[0];
    iparm[NEGATIVE] = (int)report->inertia[1];
    return status;
}

/* Ipopt refines the solution itself, on a larger system than this. */
static spsolve_status solve(void **handles, spsolve_input b, double *x, spsolve_report *report)
{
    const spsolve_output sought = {b.rows, b.cols, .values = x};
    return spsolve_solve_with(handles[FACTORS], &b, &sought, &(spsolve_options){.unchecked = 1}, report);
}

/* Ipopt regularizes a matrix that is singular, which also mends one that is too near it for a sure inertia.
 */
static int error_of(spsolve_status status)
{
    switch (status) {
    case SPSOLVE_OK:
        return FINE;
    case SPSOLVE_SINGULAR:
    case SPSOLVE_ILL_CONDITIONED:
    case SPSOLVE_INACCURATE:
        return SINGULAR;
    case SPSOLVE_OUT_OF_MEMORY:
        return NO_MEMORY;
    default:
        return status == SPSOLVE_INVALID_INPUT ? INCONSISTENT : INTERNAL;
    }
}

void pardiso(void **handles, const int *most_factors, const int *which, const int *type, const int *phase,
             const int *n, const double *values, const int *start, const int *col, const int *permutation,
             const int *columns, int *iparm, const int *verbosity, double *b, double *x, int *error,
             const double *dparm)
{
    (void)most_factors;
    (void)which;
    (void)permutation;
    (void)dparm;
    spsolve_report report;
    *error = *type == SYMMETRIC_INDEFINITE ? FINE : INCONSISTENT;
    if (*phase == RELEASE)
        release(handles);
    if (*phase == RELEASE || *error)
        return;
    if (*phase == ANALYSE) {
        analyse(handles, *n, start, col, &report);
    } else if (*phase == FACTOR) {
        factor(handles, start[*n] - 1, values, iparm, &report);
    } else if (*phase == SOLVE) {
        iparm[REFINEMENT_STEPS] = 0;
        solve(handles, (spsolve_input){*n, *columns, .values = b}, iparm[IN_PLACE] ? b : x, &report);
    } else {
        *error = INCONSISTENT;
        return;
    }
    *error = error_of(report.status);
    if (*verbosity > 0)
        printf("spsolve: phase %d took %.3g + %.3g + %.3g s to analyse, factor and solve: %s\n", *phase,
               report.time.analyse, report.time.factor, report.time.solve,
               report.status ? report.message : "ok");
}
