/* The true residual of one column of a Krylov solve, in double precision and with A as it was given. For this
 * folder's numeric sources. */
#pragma once
#include "base/scalar.h"
#include "driver/state.h"

/* Two 2-norms of a vector: as it is, and with each entry divided by the largest entry in that row of A. */
typedef struct {
    double plain, scaled;
} sp_two_norms;

static inline double sp_worse(sp_two_norms norms)
{
    return fmax(norms.plain, norms.scaled);
}

typedef struct {
    const sp_solver *solver;
    const scalar *b;
    scalar *x, *r;
    sp_two_norms size;  /* of b */
    double middle_size; /* of b under a symmetric equilibration, if there is one; else 0 */
    double
        out_of_reach; /* b's norm in the empty rows of a least-squares problem, which all else leaves out */
} sp_column;

/* The 2-norm of v times the weights, or of v if they are NULL. Neither overflows nor underflows, and is
 * infinite if an entry is not a number. */
double TYPED(sp_weighted_norm)(const scalar *v, const double *weight, int64_t count);

/* Sets the column's sizes. May overwrite r. */
void TYPED(sp_column_measure)(sp_column *column);

/* The norms of r as it stands, each relative to b's. A symmetric equilibration weighs the rows halfway
 * between the two and sees some that neither does, so its norm stands for the scaled one where it is larger.
 */
sp_two_norms TYPED(sp_column_relative)(const sp_column *column);

/* Sets r = b - A x, and returns those. Overwrites the run's vectors. */
sp_two_norms TYPED(sp_column_residual)(const sp_column *column, const sp_run *run);

/* Solves each pinned row for its own unknown. */
void TYPED(sp_column_relax_pinned)(const sp_column *column);

/* Clears the entries of r that are only rounding errors of b's. In a heavy row these would outweigh all that
 * is left to do in the light ones. */
void TYPED(sp_column_drop_noise)(const sp_column *column);

/* The norms of the true residual without the rows in which b is zero and the terms of A x cancel to within
 * the tolerance. Takes a pass over A on the host, and overwrites r. */
sp_two_norms TYPED(sp_column_excused)(const sp_column *column, double tolerance);

/* How far r is from meeting the normal equations: the norm of A^H r over that of |A^H| |r|, with each entry
 * of both divided by the largest in its column of A. That could hide the light rows of an uneven A, so there
 * the ratio also counts with each entry divided by that of |A^H| times the rows' largest entries. */
typedef struct {
    double whole;
    double beyond_noise; /* without what the rounding errors of r can explain */
    double noise;        /* a bound on the norm of those errors, over that of r */
} sp_misfit;

/* Needs the iteration's adjoint. `scratch` has room for a column. */
sp_misfit TYPED(sp_column_misfit)(const sp_column *column, double *scratch);
