/* One attempt at a direct solve: its steps, its verdict, and the attempts that may follow. Private to this
 * folder. SP_SINGULAR, SP_NOT_DEFINITE, SP_INACCURATE and SP_ILL_CONDITIONED come without a message. */
#pragma once
#include "solver/state.h"

/* The most that a backward error may be in an accepted answer. */
#define SP_ACCURATE 1e-13
#define SP_ACCURATE_IN_SINGLE 1e-4

/* Nearer than this to a singular matrix, no way of factoring in double precision is sure to do better. */
#define SP_NEARLY_SINGULAR 1e-13

/* Replaces the plan by one for `a`, which is the solver's matrix or the augmented one. */
sp_status sp_attempt_analyse(sp_solver *solver, const sp_matrix *a, sp_recipe recipe, sp_error *error);

sp_status sp_attempt_factor(sp_solver *solver, sp_error *error);

/* Solves, refines and judges. Sets the report's errors, and `has_x` if X is complete. */
sp_status sp_attempt_solve(sp_solver *solver, sp_blocks *blocks, sp_error *error);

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
