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
    bool twofold;      /* LU is only analysed here, and factored in double-double by the driver */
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

/* The factors L J L^H of a small dense matrix. See schur.h. */
typedef struct {
    sp_idx order;    /* so far */
    sp_idx positive; /* the rows in which J is +1 */
    sp_idx room;     /* the order that `factor` can hold */
    void *factor;    /* L, packed by rows */
} sp_schur;

/* QR: the last lines of E, which its factors leave out. See dense_rows.c. */
typedef struct {
    sp_idx count;
    double *sparse_scale; /* the scale of M's rows, but 0 for these */
    sp_idx *restored; /* columns of M that the factors have dropped, but that these rows make independent */
    sp_schur schur;   /* has a row for each of these rows, and then for each of those columns */
} sp_dense_rows;

enum { SP_DENSE_BLOCK = 16 }; /* vectors that go through the dense rows together */

static inline sp_idx sp_dense_rows_restored(const sp_dense_rows *dense)
{
    return dense->schur.order - dense->schur.positive;
}

/* The entries of work space for each of those vectors, under a Schur complement of this order. */
static inline int64_t sp_dense_rows_work(const sp_matrix *m, sp_idx order)
{
    return m->rows + 4 * (int64_t)m->cols + order;
}

static inline void sp_dense_rows_forget(sp_dense_rows *dense)
{
    sp_free(dense->sparse_scale);
    sp_free(dense->restored);
    sp_free(dense->schur.factor);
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

/* What QR's dense rows take beside the factors, on the host. Columns that they restore are counted only as
 * far as the other rows are too few. */
typedef struct {
    double lasting, factoring, solving;
} sp_dense_rows_bytes;
sp_dense_rows_bytes sp_plan_dense_rows_bytes(const sp_plan *plan, sp_idx columns);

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

/* QR factors M, which is A, or A^H if A is wide. This is M, or M^H if `adjoint`. */
static inline const sp_matrix *sp_plan_tall_form(const sp_plan *plan, bool adjoint)
{
    return plan->flipped == adjoint ? plan->a : &plan->adjoint;
}

/* The side of A that gives M's columns, and so E's positions. */
static inline int sp_plan_position_side(const sp_plan *plan)
{
    return plan->flipped ? SP_ROWS : SP_COLS;
}

/* Chooses the rows of M to set aside, and builds the tree of the others. The caller frees *lead, which holds
 * for each row its column that is eliminated first, or one of these. */
enum { SP_EMPTY_ROW = -1, SP_SET_ASIDE = -2 };
sp_status sp_plan_order_qr(sp_plan *plan, sp_idx **lead, sp_error *error);

/* As sp_match, for A or its core under the scaling by maxima. Sets the fault, by that matrix's numbering. */
sp_status sp_plan_match(sp_plan *plan, const sp_matrix *a, const sp_scaling *scaling, sp_idx *col_of_row);

/* Turns square A's scaling by maxima into a matching's. SP_SINGULAR if there is none, or it is nothing new.
 */
sp_status sp_plan_scale_by_matching(sp_plan *plan, const sp_scaling *scaling);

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

/* Eliminates with complete pivoting in rows [begin, end) of V, while the pivots are above 1 and above `range`
 * times the largest. Lists their rows, and returns their number, which is at most V's width. */
SP_TYPED(sp_idx, sp_find_pivots, const sp_dense *v, sp_idx begin, sp_idx end, double range, sp_idx *rows);

/* Whether QR would lose accuracy unless heavy rows are brought to the top. */
bool sp_plan_has_heavy_rows(const sp_plan *plan);

/* As sp_factors_solve, wherever E's factors are: with them alone, and with the dense rows too. */
SP_TYPED(sp_status, sp_plan_invert_factors, sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error);
SP_TYPED(sp_status, sp_plan_invert, sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error);

/* Follows each factorization that has dense rows. SP_SINGULAR if they are lost in rounding. If `barred` is
 * given, it may instead mark kept positions that are too weak for them, and return SP_INACCURATE. */
SP_TYPED(sp_status, sp_dense_rows_factor, sp_plan *plan, bool *barred, sp_error *error);

/* One of these two may follow. Each restores dropped positions that are marked, and clears their marks. The
 * first takes those that are independent in M, by the system's threshold and with singular values below
 * `noise` as zero. The second takes all, or returns SP_SINGULAR. */
SP_TYPED(sp_status, sp_dense_rows_find_columns, sp_plan *plan, double noise, bool *dependent,
         sp_error *error);
SP_TYPED(sp_status, sp_dense_rows_restore, sp_plan *plan, bool *wanted, sp_error *error);

/* Z = [I M; M^H 0]^-1 Z in M's own numbering, with zeros for the dependent columns. */
SP_TYPED(sp_status, sp_dense_rows_solve, sp_plan *plan, const sp_dense *z, sp_error *error);
SP_TYPED(sp_status, sp_dense_rows_invert, sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error);

/* Orders plan->graph and builds the tree. */
sp_status sp_plan_order(sp_plan *plan, const sp_needs *needs, sp_error *error);

/* Sets scale[side] from `count` exponents: that of line from[i], or i if from is NULL. Others get 1. */
sp_status sp_plan_set_scale(sp_plan *plan, int side, const sp_log *exponents, const sp_idx *from,
                            sp_idx count);

/* As sp_plan_invert_augmented, for one column of SP_LEAST_NORM_FIT. */
SP_TYPED(sp_status, sp_plan_invert_fit, sp_plan *plan, const sp_augmented *system, const sp_dense *c,
         const sp_dense *z, sp_error *error);

sp_idx sp_plan_first_dependent(const sp_plan *plan); /* by A's numbering */
sp_status sp_plan_need_adjoint(sp_plan *plan);
sp_status sp_plan_factor_on_host(sp_plan *plan, int64_t limit);
