/* The vectors of refinement and the operations on them: on the GPU if the equations are there, else on the
 * host. Private to this folder. */
#pragma once
#include "accuracy/equations.h"
#include "accuracy/measures.h"

/* The vectors of one right-hand side. The solution is z + tail. */
typedef struct {
    sp_dense c, z,
        tail;    /* the value of c is NULL where it is zero, and that of the tail until it is needed */
    sp_idx home; /* which of the workspace's these are */
} sp_iterate_vectors;

typedef struct {
    const sp_equations *equations;
    double answer_unit; /* x is measured in this, which keeps its norms in range */
    sp_idx width;       /* the most right-hand sides at a time */
    sp_dense residuals, corrections, solutions, tails; /* that many columns each */
    double *terms;

    /* After a failure the operations do nothing, and errors are infinite. */
    sp_status status;
    sp_error *error;
} sp_workspace;

/* For up to `wanted` right-hand sides. Call sp_workspace_free whatever its status. */
SP_TYPED(sp_workspace, sp_workspace_create, const sp_equations *equations, sp_idx wanted, sp_error *error);
SP_TYPED(void, sp_workspace_free, sp_workspace *space);

/* Begins on K z = c from `start`, and sets the residual of that number. Both come from the host. Either
 * `start` or the value of c may be NULL for zero. */
SP_TYPED(sp_iterate_vectors, sp_workspace_enter, sp_workspace *space, sp_idx home, const sp_dense *c,
         const sp_dense *start);

/* Sets the first corrections to the factors' inverse times the residuals. */
SP_TYPED(void, sp_workspace_correct, sp_workspace *space, sp_idx count);

/* From now on the tail keeps what additions to z lose. */
SP_TYPED(void, sp_workspace_extend, sp_workspace *space, sp_iterate_vectors *vectors);

/* Adds correction k to the solution. */
SP_TYPED(sp_step_norms, sp_workspace_update, sp_workspace *space, const sp_iterate_vectors *vectors,
         sp_idx k);

/* Sets residual k, and returns the backward error of z without its tail. See sp_excuse for `faint`. */
SP_TYPED(double, sp_workspace_measure, sp_workspace *space, const sp_iterate_vectors *vectors, sp_idx k,
         double faint);

/* Copies z to the host. */
SP_TYPED(void, sp_workspace_deliver, sp_workspace *space, const sp_iterate_vectors *vectors,
         const sp_dense *to);
