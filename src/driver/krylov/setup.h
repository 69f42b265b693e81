/* What one attempt of a Krylov solve is set up from. Private to this folder. */
#pragma once
#include "driver/state.h"

static inline bool sp_fits_least_squares(const sp_solver *solver)
{
    return solver->options.method == SP_METHOD_LSMR;
}

/* Whether the method needs a Hermitian A and a positive definite M. */
static inline bool sp_needs_symmetry(const sp_solver *solver)
{
    return solver->options.method == SP_METHOD_CG || solver->options.method == SP_METHOD_MINRES;
}

static inline int sp_most_iterations(const sp_solver *solver)
{
    return sp_iteration_limit(solver->options.krylov.most_iterations,
                              SP_MAX(solver->a->rows, solver->a->cols));
}

/* ---- arrange.c: the system ---- */

/* Refuses an A that the method cannot take, and measures its rows. Once for each set of values. */
sp_status sp_iteration_admit(sp_solver *solver, sp_error *error);

/* Sets a, order, scale, the rows' factors and m for the present attempt, and the report's ordering. */
sp_status sp_iteration_arrange(sp_solver *solver, sp_error *error);
void sp_iteration_disarrange(sp_iteration *iteration);

/* Whether `zeros_last` may change the order. */
bool sp_has_early_zeros(const sp_solver *solver);

bool sp_system_is_hermitian(const sp_solver *solver);

/* ---- triangles.c: sets m, for a system that has been arranged ---- */

sp_status sp_find_triangles(sp_solver *solver, sp_error *error);

/* ---- setup.c: the back end, the space and the preconditioner's values ---- */

/* An attempt's share of the analysis, in place of any earlier one's, and then its share of the factoring. */
sp_status sp_setup_begin(sp_solver *solver, sp_error *error);
sp_status sp_setup_complete(sp_solver *solver, sp_error *error);

/* Replaces the space of a complete set-up, after a change of the back end or of the precision. */
sp_status sp_setup_move(sp_solver *solver, sp_error *error);

/* Does that if a wider space would serve so many columns better. */
sp_status sp_setup_widen(sp_solver *solver, int64_t columns, sp_error *error);

void sp_iteration_drop_space(sp_iteration *iteration);

/* The scalars that sp_iterate needs beside the space. */
int64_t sp_scratch_length(const sp_solver *solver);

/* A run on the vectors of the space's k-th column, with no target yet. */
sp_run sp_run_in(const sp_solver *solver, int k);

/* ---- probe.c ---- */

/* SP_BREAKDOWN, with a message, if a short test makes a complete set-up look unfit. */
SP_TYPED(sp_status, sp_probe_setup, const sp_solver *solver, sp_error *error);

/* ---- attempts.c ---- */

/* Sets up the next attempt after one whose set-up or space has failed so, or whose run has ended so with
 * SP_NOT_CONVERGED. If there is none, returns that failure, and the set-up may be in any state. */
sp_status sp_iteration_retry(sp_solver *solver, sp_status failure, sp_ending ending, sp_error *error);

/* For further columns: makes every preconditioner but the present one eligible again. */
void sp_iteration_reopen(sp_solver *solver);

/* For further columns, after all attempts have failed: goes back to the first. */
sp_status sp_iteration_start_over(sp_solver *solver, sp_error *error);
