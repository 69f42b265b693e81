/* The solver's steps for the direct methods. */
#pragma once
#include "solver/blocks.h"

sp_status sp_direct_analyse(sp_solver *solver, sp_error *error);
sp_status sp_direct_factor(sp_solver *solver, sp_error *error);

/* After a failure the report's `has_x` tells whether X is the best that was found. */
sp_status sp_direct_solve(sp_solver *solver, sp_blocks *blocks, sp_error *error);
