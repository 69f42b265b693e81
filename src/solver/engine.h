/* Another library's factorization in place of ours, for a square matrix that may belong to a team. The choice
 * of method, the careful attempt, refinement and the singularity test remain the solver's. */
#pragma once
#include "solver/plan.h"

/* Failures are those of the plan's own functions. A fault's index is -1 if the engine cannot name it. */
struct sp_engine {
    /* Sets the plan's kind, scale, at and count, and so defines E. May change the recipe's method. */
    sp_status (*arrange)(sp_engine *engine, sp_plan *plan, sp_error *error);

    /* Prepares to factor E by the plan's present kind, and reports what that will take. */
    sp_status (*analyse)(sp_engine *engine, const sp_plan *plan, sp_report *report, sp_error *error);

    sp_status (*factor)(sp_engine *engine, sp_plan *plan, sp_error *error);

    /* Overwrites X with E^-1 X or E^-H X. */
    sp_status (*invert)(sp_engine *engine, bool adjoint, const sp_dense *x, sp_error *error);

    double solve_bytes; /* that the solver will take beside the engine; it sets them before `analyse` */
};
