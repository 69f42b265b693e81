/* One attempt to invert A: how it is scaled and permuted into the system E that is factored, and the factors.
 *
 *     sp_plan_create, sp_plan_complete, sp_plan_factor, sp_plan_apply
 *
 * Arrays indexed by a "side" hold A's rows first and its columns second. Private to this folder and to
 * engines. */
#pragma once
#include "accuracy/augmented.h"
#include "direct/factors.h"
#include "order/scale.h"
#include "order/singletons.h"
#include "solver/solver.h"

enum { SP_ROWS, SP_COLS };

typedef struct {
    sp_method method; /* never AUTO */
    sp_ordering ordering;
    bool hermitian;    /* rather than complex symmetric */
    bool careful;      /* LDL and LU always match, and pivot strictly */
    bool keeps_maxima; /* as the scaling, rather than take the matching's */
    bool whole;        /* QR sets no dense row aside, and LU no singleton */
    sp_engine *engine;

    /* LU of [I M; M^H 0], whose I has this order, is scaled as if that were [2^-damping I  M; M^H 0]. */
    sp_idx identity;
    int damping;
} sp_recipe;

/* The row or column of A to blame for SP_SINGULAR or SP_NOT_DEFINITE, which come without a message. */
typedef struct {
    int side;
    sp_idx index;    /* -1 if unknown */
    bool structural; /* no values on this pattern could help */
} sp_fault;

/* QR: the last lines of E, which its factors leave out. See dense_rows.c. */
typedef struct {
    sp_idx count;
    sp_dense z, capacitance;
} sp_dense_rows;

static inline void sp_dense_rows_forget(sp_dense_rows *dense)
{
    sp_dense_free(&dense->z);
    sp_dense_free(&dense->capacitance);
    *dense = (sp_dense_rows){.count = dense->count};
}

typedef struct {
    const sp_matrix *a;
    sp_recipe recipe; /* with the ordering really used */
    sp_fault fault;
    bool was_rescaled;  /* by the matching, to far from the scaling by maxima */
    bool rests_on_dust; /* QR: a square A has no matching without it, so it is deficient under any scaling */
    bool was_cholesky;  /* until sp_plan_allow_indefinite */

    double *scale[2];         /* powers of two, by A's own numbering */
    sp_idx *at[2];            /* the rows and the columns of A that E holds, in E's order */
    sp_idx count[2];          /* how many they are */
    bool flipped;             /* E comes from A^H, as in QR of a wide matrix */
    sp_singletons singletons; /* LU and triangular solves: what is left out of E */
    sp_dense_rows dense;
    sp_matrix adjoint; /* A^H, once it is needed */

    sp_system system;
    sp_idx rank;
    double *kept_scale;          /* QR below full rank: the scale of M's columns, but 0 for dependent ones */
    double least_singular_value; /* of the others, under the balance that suits them best */
    sp_factors *factors;
    sp_gpu_factors *device_factors;   /* used instead, after sp_plan_upload */
    sp_gpu_system *device_system;     /* where refinement runs, unless NULL */
    sp_gpu_triangle *device_triangle; /* all that a triangular A needs there */
    sp_idx negatives;                 /* eigenvalues, after a Hermitian LDL */
    sp_dense work;

    /* Held only until the plan is complete. */
    sp_graph graph;
    sp_matrix scaled[2];
    sp_entry_source source[2];
} sp_plan;

/* Scales, matches and orders, and finds the sizes of the fronts. Call sp_plan_free whatever the result. */
sp_status sp_plan_create(const sp_matrix *a, sp_recipe recipe, sp_plan *plan, sp_error *error);
void sp_plan_free(sp_plan *plan); /* accepts a zeroed value */

/* Indexes the fronts and sorts the entries into them. Takes at most sp_plan_completion_bytes. */
sp_status sp_plan_complete(sp_plan *plan);
double sp_plan_completion_bytes(const sp_plan *plan);

/* Makes the GPU the place where a complete plan is factored; or the host again, which frees the device. */
sp_status sp_plan_upload(sp_plan *plan, sp_gpu *gpu, sp_error *error);
void sp_plan_leave_device(sp_plan *plan);
int64_t sp_plan_device_bytes(const sp_plan *plan);

/* Factors E in at most `limit` bytes of host memory, and settles the rank. */
sp_status sp_plan_factor(sp_plan *plan, int64_t limit, sp_error *error);

/* Turns a Cholesky plan that has failed into one for LDL, which is not uploaded. */
void sp_plan_allow_indefinite(sp_plan *plan);

/* Frees single-precision factors, and leaves the plan as if it had been made for double precision. */
void sp_plan_widen(sp_plan *plan);

/* X = A^-1 B or A^-H B, unrefined, for a square A of full rank. */
SP_TYPED(sp_status, sp_plan_apply, sp_plan *plan, bool adjoint, const sp_dense *b, const sp_dense *x,
         sp_error *error);

/* Z = K^-1 C, unrefined, for the system that was made with a QR plan's scales. */
SP_TYPED(sp_status, sp_plan_invert_augmented, sp_plan *plan, const sp_augmented *system, const sp_dense *c,
         const sp_dense *z, sp_error *error);

/* Whether pivots could not be delayed or dropped as they may need, so that the factors alone prove nothing.
 */
static inline bool sp_plan_has_fixed_pivots(const sp_plan *plan)
{
    return plan->device_factors && plan->system.kind != SP_CHOLESKY;
}

/* Whether solves are only a rough guide to A's inverse until they are refined. */
static inline bool sp_plan_is_approximate(const sp_plan *plan)
{
    return plan->system.single || sp_plan_has_fixed_pivots(plan);
}

/* What the above are made of. */

sp_status sp_plan_symmetric(sp_plan *plan, sp_error *error);
sp_status sp_plan_lu(sp_plan *plan, sp_error *error);
sp_status sp_plan_triangular(sp_plan *plan);
sp_status sp_plan_qr(sp_plan *plan, sp_error *error);

/* As sp_match, for A or its core under the scaling by maxima. Sets the fault, by that matrix's numbering. */
sp_status sp_plan_match(sp_plan *plan, const sp_matrix *a, const sp_scaling *scaling, sp_idx *col_of_row);

/* No scaling; that by maxima; that after the one by means; or, for a square A, that of a matching. */
typedef enum { SP_AS_GIVEN, SP_BY_MAXIMA, SP_BY_MEANS, SP_BY_MATCHING } sp_balance;

/* Sets QR's entries anew. Any balance scales the rows too, which changes a least-squares problem.
 * SP_SINGULAR leaves it without entries: there is no matching, or its scaling is much like that by maxima. */
sp_status sp_plan_load_qr(sp_plan *plan, sp_balance balance);
SP_TYPED(sp_status, sp_plan_factor_qr, sp_plan *plan, int64_t limit, sp_error *error);

/* Bars kept columns of E that spoil the basis, up to `most` from each tree of the forest. *found is the
 * largest number from one. Singular values below `noise` count as zero. */
SP_TYPED(sp_status, sp_plan_bar_poor_columns, sp_plan *plan, double noise, sp_idx most, bool *barred,
         sp_idx *found, sp_error *error);

/* Whether QR would lose accuracy unless heavy rows are brought to the top. */
bool sp_plan_has_heavy_rows(const sp_plan *plan);

/* As sp_factors_solve, wherever E's factors are: with them alone, and with the dense rows too. */
SP_TYPED(sp_status, sp_plan_invert_factors, sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error);
SP_TYPED(sp_status, sp_plan_invert, sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error);

/* The first follows each factorization; SP_SINGULAR if the sparse rows are too weak by themselves. */
SP_TYPED(sp_status, sp_dense_rows_prepare, sp_plan *plan, sp_error *error);
SP_TYPED(sp_status, sp_dense_rows_invert, sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error);

/* Orders plan->graph and builds the tree. `needs` is as from sp_match_pairs, or NULL. */
sp_status sp_plan_order(sp_plan *plan, const sp_idx *needs, sp_error *error);

/* Sets scale[side] from `count` exponents: that of line from[i], or i if from is NULL. Others get 1. */
sp_status sp_plan_set_scale(sp_plan *plan, int side, const sp_log *exponents, const sp_idx *from,
                            sp_idx count);

/* As sp_plan_invert_augmented, for one column of SP_LEAST_NORM_FIT. */
SP_TYPED(sp_status, sp_plan_invert_fit, sp_plan *plan, const sp_augmented *system, const sp_dense *c,
         const sp_dense *z, sp_error *error);

sp_idx sp_plan_first_dependent(const sp_plan *plan); /* by A's numbering */
sp_status sp_plan_need_adjoint(sp_plan *plan);
sp_status sp_plan_factor_on_host(sp_plan *plan, int64_t limit);
