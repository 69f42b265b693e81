/* A multigrid preconditioner, ready to apply: the matrices of its levels, and its V-cycle written out as a
 * list of steps. The host and the GPU each run that list, so the cycle itself is written once. */
#pragma once
#include "iterative/amg/sliced.h"
#include "sparse/matrix.h"

enum { SP_MOST_LEVELS = 24, SP_LEVEL_VECTORS = 3, SP_LARGEST_COARSEST = 200 };

typedef struct {
    sp_idx rows;
    sp_sliced a;
    sp_sliced p, r; /* from the next level to this one, and back: R is a positive multiple of P^H. Zeroed on
                       the last */
    void *gain;     /* [rows] the inverse of the smoother's diagonal, in the hierarchy's type */
} sp_amg_level;

/* b, x and y are distinct vectors of the step's level, unless they are said to be the next level's. */
typedef enum {
    SP_STEP_SCALE,    /* y = weight gain b, entry by entry */
    SP_STEP_RELAX,    /* y = keep y + carry x + weight gain (b - A x); y is not read if keep is 0 */
    SP_STEP_RESIDUAL, /* y = b - A x */
    SP_STEP_RESTRICT, /* the next level's y = R x */
    SP_STEP_PROLONG,  /* y = y + P (the next level's x) */
    SP_STEP_SOLVE     /* y = the hierarchy's inverse times b, summed in double precision */
} sp_step_kind;

typedef struct {
    sp_step_kind kind;
    int level;
    int b, x, y; /* below SP_LEVEL_VECTORS */
    double keep, carry, weight;
} sp_cycle_step;

/* To apply it, put r into vector 0 of level 0, and take the steps in order. The last one's y is then M^-1 r.
 * No step reads a vector that has not been written. */
typedef struct sp_hierarchy {
    sp_field field;
    bool single; /* the precision of the levels and of their vectors, whatever that of r */
    int nlevels;
    sp_amg_level level[SP_MOST_LEVELS];

    /* Of the last level, which then has only its `rows`: at most SP_LARGEST_COARSEST. Always in double
     * precision. It has no rows if that level is only smoothed. */
    sp_dense inverse;

    int nsteps;
    sp_cycle_step *step;
} sp_hierarchy;

static inline int sp_hierarchy_scalar_size(const sp_hierarchy *hierarchy)
{
    return sp_scalar_size(hierarchy->field, hierarchy->single);
}

void sp_hierarchy_free(sp_hierarchy *hierarchy); /* accepts a zeroed or partly built value */

/* What it holds, and the vectors that a cycle adds to that. */
int64_t sp_hierarchy_bytes(const sp_hierarchy *hierarchy);
int64_t sp_cycle_bytes(const sp_hierarchy *hierarchy);
