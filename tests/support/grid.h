/* Random matrices on grids, too large to hold densely, and the right-hand sides to go with them. */
#pragma once
#include "driver/solver.h"
#include "support/problem.h"

/* A nonsingular matrix on an nx x ny x nz grid that suits the method: definite for chol and auto, indefinite
 * with some zeros on the diagonal for ldl, unsymmetric likewise for lu, tall for qr, and lower triangular for
 * tri. */
sp_matrix grid_matrix(const sp_idx sides[3], sp_method method, sp_field field);

sp_dense random_dense(sp_idx rows, sp_idx cols, sp_field field);

/* The five-point stencil on a square grid, with central differences for a diagonal wind of this cell Peclet
 * number, and `shift` taken off its diagonal. */
table five_point_grid(sp_idx side, double wind, double shift);

/* The velocities of two such grids, without wind, after the pressures of a staggered one. */
table stokes_with_pressures_first(sp_idx side);
