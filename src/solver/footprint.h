/* The host memory that a direct solve takes beside its factors. Private to this folder. */
#pragma once
#include "solver/solver.h"

/* What the solver has yet to allocate, at the peak of a solve of the expected shape. `pool` is the prediction
 * for the CPU's factors, or 0 if they are not ours or not there. */
double sp_solve_footprint(const sp_solver *solver, double pool);
