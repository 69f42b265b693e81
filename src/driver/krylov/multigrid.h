/* Multigrid as a solver's preconditioner. Private to this folder. */
#pragma once
#include "driver/solver.h"
#include "iterative/amg/setup.h"
#include "iterative/krylov/krylov.h"

/* Starts zeroed. */
typedef struct {
    sp_hierarchy hierarchy;
    sp_coarsening coarsening; /* outlives the hierarchy, for the next values on the same pattern */
    sp_nodes nodes;           /* in the iteration's order, their unknowns are adjacent */
    bool is_inherited;        /* the hierarchy rests on the coarsening of other values */
    bool is_cautious;         /* double precision; and for an unsymmetric A, plain aggregation */
    int first_iterations;     /* of the first solve on this coarsening; 0 until then */
} sp_multigrid;

/* Whether SP_M_AUTO should begin with multigrid. */
bool sp_multigrid_pays(const sp_solver *solver);

/* Checks the options' coordinates and modes, and finds the nodes. Call it once the iteration's order has been
 * found: it may replace that order by one that keeps each node together. */
sp_status sp_multigrid_arrange(sp_multigrid *multigrid, sp_solver *solver, sp_error *error);

/* Builds the hierarchy of the iteration's system, in place of any other, and describes it in the report. No
 * space may be using the old one. `hermitian` tells whether that system is known to be so. SP_ZERO_PIVOT,
 * with a message, if A's diagonal does not allow it. */
sp_status sp_multigrid_build(sp_multigrid *multigrid, sp_solver *solver, bool hermitian, sp_error *error);

/* After a run that ended so, whether another hierarchy might do better. If so, the next build makes it. */
bool sp_multigrid_reconsider(sp_multigrid *multigrid, const sp_solver *solver, sp_ending ending);

/* Takes note of a solve's iterations, to tell when new values have outgrown the coarsening. */
void sp_multigrid_note(sp_multigrid *multigrid, int iterations);

/* The first keeps the coarsening, for new values. Both accept a zeroed value. */
void sp_multigrid_release(sp_multigrid *multigrid);
void sp_multigrid_free(sp_multigrid *multigrid);
