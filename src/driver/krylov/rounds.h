/* Rounds of a Krylov method, in one set-up. Each solves for a correction in the working precision, and is
 * judged by the true residual. For this folder's numeric sources. */
#pragma once
#include "driver/krylov/residual.h"

/* One column's. */
typedef struct {
    sp_solver *solver;
    sp_column column; /* whose r is the first half of the scratch that all columns share */
    scalar *spare;    /* the second half */
    double tolerance;
    int most_iterations;
    bool keeps_x;        /* as the first guess; else they begin at zero */
    double done, weight; /* the solve's progress before this column's group, and the group's share in it */

    /* What they have come to. */
    bool is_solved;
    sp_two_norms reached; /* the relative residuals */
    double misfit;        /* of the normal equations; infinite unless the method is LSMR */
    double last_resort;   /* what that may be taken for once they can get no further */
    int count;            /* of the rounds that were begun */
    int near_misses;      /* of those, how many have not halved the residual */
    sp_run run;           /* with the ending of the last, and the iterations of all */
    sp_history history;

    /* The state from which the present one began. */
    bool at_zero; /* x is zero, and b stands for r */
    double norm;  /* of the residual in the method's own system */
    int iterations_before;
} sp_rounds;

/* The measure that must meet the tolerance. */
static inline double sp_distance(const sp_rounds *rounds)
{
    return fmin(sp_worse(rounds->reached), rounds->misfit);
}

/* Takes each column as far as the set-up allows, side by side. The space must be wide enough for them. */
void TYPED(sp_take_rounds)(sp_rounds *const *columns, int count);
