/* The solver's steps for the Krylov methods. Private to this folder. */
#pragma once
#include "driver/blocks.h"
#include "driver/krylov/multigrid.h"
#include "driver/krylov/scale.h"

/* Where SP_M_AUTO stands in its list. The masks have a bit for each preconditioner. */
typedef struct {
    int next;
    unsigned tried;
    unsigned doubted; /* these have failed their probe, and wait until all others have had a turn */
    int changes;      /* how often it has taken another */
} sp_choosing;

/* The methods work on a system of their own: A reordered, equilibrated by the factors in `rows`, and
 * multiplied by `scale`. */
typedef struct {
    sp_recurrence method;
    bool scaling_pays; /* for LSMR under SP_M_AUTO */
    bool auxiliary;    /* it serves the search for the cause of another solver's failure */
    sp_choosing choosing;

    /* The present attempt, beside the report's preconditioner. */
    bool single;
    bool zeros_last; /* the rows with a zero on the diagonal */
    bool keeps_rows; /* as they were given, however uneven */

    const sp_matrix *a; /* the operator itself, or `copy` */
    sp_matrix copy;
    bool shares_pattern; /* the copy's is the operator's */
    sp_matrix adjoint;   /* of a, for LSMR */
    sp_idx *order;       /* the operator's row at each place; NULL if they have stayed */
    double scale;        /* a power of two; negative if that makes a definite A positive */
    sp_row_sizes rows;
    sp_triangles m;
    sp_multigrid multigrid;

    sp_space *space;
    int64_t columns; /* of the widest block of right-hand sides that is known of */
    int group;       /* how many of them go through the attempts together, whatever the memory */
    int width;       /* how many of those the space has vectors for */
    sp_history history;
} sp_iteration;

/* Both accept a zeroed value. The first keeps only what new values on the same pattern can use. */
void sp_iteration_release(sp_iteration *iteration);
void sp_iteration_free(sp_iteration *iteration);

sp_status sp_iteration_analyse(sp_solver *solver, sp_error *error);
sp_status sp_iteration_factor(sp_solver *solver, sp_error *error);

/* X begins as the first guess. Under `force` every column gets its turn though one
 * has failed, and the report's `has_x` tells whether X holds their best iterates. */
SP_TYPED(sp_status, sp_iterate, sp_solver *solver, sp_blocks *blocks, sp_error *error);
