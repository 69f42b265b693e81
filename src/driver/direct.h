/* The solver's steps for the direct methods. */
#pragma once
#include "solver/solver.h"

sp_status sp_direct_analyse(sp_solver *solver, sp_error *error);
sp_status sp_direct_factor(sp_solver *solver, sp_error *error);

/* B and X are in A's field. After a failure the report's `has_x` tells whether X is the best that was found.
 */
sp_status sp_direct_solve(sp_solver *solver, const sp_dense *b, const sp_dense *x, sp_error *error);
