/* One attempt at a direct solve: its steps, its verdict, and the attempts that may follow. Private to this
 * folder. SP_SINGULAR, SP_NOT_DEFINITE, SP_INACCURATE and SP_ILL_CONDITIONED come without a message. */
#pragma once
#include "driver/state.h"

#define SP_ACCURATE_IN_SINGLE 1e-4 /* in place of SP_ACCURATE */

/* Nearer than this to a singular matrix, no way of factoring in double precision is sure to do better. */
#define SP_NEARLY_SINGULAR 1e-13

/* Each replaces the factors by new ones, placed but not computed. The first analyses `a`, which is the
 * solver's matrix or the augmented one. The second makes that the solver's first analysis. The third takes an
 * old one. */
sp_status sp_attempt_analyse(sp_solver *solver, const sp_matrix *a, sp_recipe recipe, sp_error *error);
sp_status sp_attempt_first(sp_solver *solver, sp_recipe recipe, sp_error *error);
sp_status sp_attempt_adopt(sp_solver *solver, sp_analysis *analysis, sp_error *error);

sp_status sp_attempt_factor(sp_solver *solver, sp_error *error);

/* Forgets what earlier attempts have settled about A's values. */
void sp_attempt_forget(sp_solver *solver);

/* Does that, and analyses and factors the present values as a new solver would. */
sp_status sp_attempt_afresh(sp_solver *solver, sp_error *error);

/* Factors with a new program in place of the present one. SP_INACCURATE if there is none. */
sp_status sp_attempt_repivot(sp_solver *solver, sp_error *error);

/* A probe that halves in each step vanishes within so many. Even that slowly, plain refinement is quicker
 * than GMRES, and proves more. */
enum { SP_PATIENT_PROBE_STEPS = 27 };
bool sp_attempt_affords_patience(const sp_solver *solver, int64_t columns);

/* For single-precision factors whose probe has stalled in the solve under way. The second keeps them, and has
 * GMRES find the corrections from now on. */
bool sp_attempt_affords_gmres(const sp_solver *solver);
sp_status sp_attempt_gmres(sp_solver *solver, sp_error *error);

/* One solve. Of the options, only digits, force and estimate_cond are read. */
typedef struct {
    sp_solver *solver;
    const sp_options *options;
    sp_report *report;
    sp_workspace *workspace;
    bool adjoint, on_device;
} sp_call;

/* Solves, refines and judges. Sets the call's report: its errors, and `has_x` if X is complete. */
sp_status sp_attempt_solve(const sp_call *call, sp_blocks *blocks, sp_error *error);

static inline bool sp_attempt_is_deficient(const sp_solver *solver)
{
    return solver->report.method == SP_METHOD_QR &&
           solver->report.rank < SP_MIN(solver->a->rows, solver->a->cols);
}

/* Works through the attempts that may help after this failure, until one is ready to solve. Otherwise returns
 * the last failure. */
sp_status sp_attempt_next(sp_solver *solver, sp_status failure, sp_error *error);

/* Whether only another method is left to try. */
bool sp_attempt_is_careful(const sp_solver *solver);

/* Poses A anew in this form, with the present scale and dependent columns or with none. */
sp_status sp_attempt_pose(sp_solver *solver, sp_posing form, bool at_full_rank, sp_error *error);

/* Words the failure that ended the last attempt. */
sp_status sp_attempt_explain(const sp_solver *solver, sp_status failure, sp_error *error);

/* The forward error that the user's digits allow. */
static inline double sp_wanted_error(const sp_options *options)
{
    if (options->digits == SP_ANY_DIGITS)
        return INFINITY;
    return pow(10, -(options->digits ? options->digits : SP_USUAL_DIGITS));
}
