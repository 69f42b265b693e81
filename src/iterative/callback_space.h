/* A space whose A and M are a caller's functions, and Krylov solves that need nothing else of them. */
#pragma once
#include "base/progress.h"
#include "iterative/krylov/krylov.h"

typedef struct sp_callback_space sp_callback_space;
struct sp_callback_space {
    sp_space base;
    sp_space *vectors; /* any space of double precision; its own A and M are not used */

    /* Vector y = A x, or M^-1 x. They are given by their addresses. */
    sp_status (*apply)(sp_callback_space *space, bool is_m, const void *x, void *y);
};

/* Sets the table. The rest is the caller's, who also keeps `vectors`. */
void sp_callback_space_open(sp_callback_space *space);

typedef struct {
    sp_run run; /* with the space, the method, whether it is preconditioned, and the most iterations */
    int b, x;   /* two vectors beyond those that the method needs */
    double tolerance;
    sp_progress *progress;

    double residual; /* on return: |b - A x| / |b| */
    int rounds;
} sp_operator_solve;

/* Improves x, in rounds that each begin from the true residual, until that meets the tolerance or no longer
 * falls. A failure of the space is left in it. */
sp_ending sp_solve_with_operators(sp_operator_solve *job, bool has_guess);
