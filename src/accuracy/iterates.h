/* The vectors of refinement and the operations on them: on the GPU if the equations are there, else on the
 * host. Private to this folder. */
#pragma once
#include "accuracy/equations.h"

/* The vectors of one right-hand side. The solution is z + tail. */
typedef struct {
    sp_dense c, z,
        tail;    /* the value of c is NULL where it is zero, and that of the tail until it is needed */
    sp_idx home; /* which of the blocks' these are */
} sp_iterate_vectors;

typedef struct {
    const sp_equations *equations;
    double answer_unit; /* x is measured in this, which keeps its norms in range */
    sp_idx width;       /* the most right-hand sides at a time */
    sp_dense residuals, corrections, solutions, tails; /* that many columns each */
    sp_dense suspect;                                  /* on a device, one more vector for the probe's */
    double *terms;

    /* After a failure the operations do nothing, and errors are infinite. */
    sp_status status;
    sp_error *error;
} sp_iterates;

/* For up to `wanted` right-hand sides. They last until the equations' scratch is next used. */
SP_TYPED(sp_iterates, sp_iterates_create, const sp_equations *equations, sp_idx wanted, sp_error *error);

/* Begins on K z = c from `start`, which is on the host or NULL for zero, and sets the residual of that
 * number.
 */
SP_TYPED(sp_iterate_vectors, sp_iterates_enter, sp_iterates *space, sp_idx home, const sp_dense *c,
         const sp_dense *start);

/* Likewise on K z = 0, from a random z. */
SP_TYPED(sp_iterate_vectors, sp_iterates_enter_probe, sp_iterates *space, sp_idx home);

/* Sets a vector beside the blocks to that z. */
SP_TYPED(void, sp_iterates_randomise, sp_iterates *space, const sp_dense *z);

/* Sets the first corrections from the residuals, by the factors' inverse or by GMRES. */
SP_TYPED(void, sp_iterates_correct, sp_iterates *space, sp_idx count);

/* From now on the tail keeps what additions to z lose. */
SP_TYPED(void, sp_iterates_extend, sp_iterates *space, sp_iterate_vectors *vectors);

/* Adds correction k to the solution. */
SP_TYPED(sp_step_norms, sp_iterates_update, sp_iterates *space, const sp_iterate_vectors *vectors, sp_idx k);

/* Sets residual k, and returns the backward error of z without its tail. See sp_excuse for `faint`. */
#define SP_NO_EXCUSE (-1.0)
SP_TYPED(double, sp_iterates_measure, sp_iterates *space, const sp_iterate_vectors *vectors, sp_idx k,
         double faint);

/* Copies z to where the equations have C; or if it is the probe's, beside the blocks. */
SP_TYPED(void, sp_iterates_deliver, sp_iterates *space, const sp_iterate_vectors *vectors,
         const sp_dense *to);
