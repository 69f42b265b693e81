/* The factors of one matrix under an analysis: its scales, the numbers, and what the factorization has found.
 *
 *     sp_factors_create, sp_factors_entrust, and then sp_factors_compute for each set of values
 *
 * Functions that take const factors may be called from several threads at once, unless they are on a GPU. */
#pragma once
#include "analysis/analysis.h"
#include "cuda/accuracy/system.h"
#include "direct/engine.h"

/* The factors L J L^H of a small dense matrix. See qr/schur.h. */
typedef struct {
    sp_idx order;    /* so far */
    sp_idx positive; /* the rows in which J is +1 */
    sp_idx room;     /* the order that `factor` can hold */
    void *factor;    /* L, packed by rows */
} sp_schur;

/* What stands for the rows that QR has set aside. See qr/dense_rows.c. */
typedef struct {
    sp_idx count;
    double *sparse_scale; /* the scale of M's rows, but 0 for these */
    sp_idx *restored; /* columns of M that the factors have dropped, but that these rows make independent */
    sp_schur schur;   /* has a row for each of these rows, and then for each of those columns */
} sp_dense_rows;

struct sp_factors {
    sp_analysis *analysis;
    const sp_matrix *a, *adjoint; /* QR alone needs the second */
    sp_system system;
    sp_scales own_scales; /* the system's, once the analysis's will not do */

    const sp_engine *engine;
    void *numbers;
    sp_gpu *gpu;          /* if they are on one */
    int64_t memory_limit; /* for them, on the host */

    sp_fault fault;
    bool has_lost_pivots; /* a program's do not suit the present values */
    sp_idx negatives;     /* eigenvalues, after a Hermitian LDL */
    sp_idx perturbed;     /* pivots that the GPU has replaced */

    /* QR. */
    sp_idx rank;
    bool rests_on_dust; /* a square A has no matching without it, so it is deficient under any scaling */
    double *kept_scale; /* below full rank: the scale of M's columns, but 0 for dependent ones */
    double least_singular_value; /* of the others, under the balance that suits them best */
    sp_dense_rows dense;
};

/* Takes a reference to the analysis, which may yet have to be completed. A has its pattern, and must outlive
 * the factors, as must the adjoint. They may not be moved. Fails only with SP_NOMEM, and leaves them zeroed.
 */
sp_status sp_factors_create(sp_analysis *analysis, const sp_matrix *a, const sp_matrix *adjoint,
                            sp_factors *factors);
void sp_factors_free(sp_factors *factors); /* accepts a zeroed value */

/* Frees the numbers, and gives them to another engine, or to none. The GPU is NULL for one on the host. The
 * system's kind and precision may change only while there is none. */
sp_status sp_factors_entrust(sp_factors *factors, const sp_engine *engine, sp_gpu *gpu, sp_error *error);

/* The CPU's engine for a complete analysis, and the GPU's. */
const sp_engine *sp_engine_for(const sp_analysis *analysis, bool on_gpu);

/* Takes note of new values in A, and scales it again if they need that. They are on the host, or else where
 * sp_factors_device_values says. SP_NOT_SYMMETRIC, without a message, if the kind no longer suits them. */
sp_status sp_factors_reload(sp_factors *factors, bool on_device, sp_error *error);

/* Where a caller may put A's next values on the device, in A's order; NULL if they belong on the host. The
 * host's are then out of date, until sp_factors_need_values has been called. */
void *sp_factors_device_values(const sp_factors *factors);
sp_status sp_factors_need_values(const sp_factors *factors, sp_error *error);
void sp_factors_prefer_host(const sp_factors *factors); /* as its values are newer still */

/* Factors E, and settles the rank. */
sp_status sp_factors_compute(sp_factors *factors, sp_error *error);

/* Unrefined, for a square A of full rank. */
SP_TYPED(sp_status, sp_factors_apply, const sp_factors *factors, sp_application job, sp_error *error);

/* As sp_solver_substitute, for an E that is all of A. */
SP_TYPED(sp_status, sp_factors_substitute, const sp_factors *factors, sp_inverse step, const sp_dense *b,
         const sp_dense *x, sp_error *error);

typedef struct {
    double log, sign[2]; /* as in sp_report */
} sp_determinant;

/* Of a square A, from the pivots of any method but QR. The second factors A again in double-double, in the
 * same order, and fails as sp_twofold_lu_factor does. */
SP_TYPED(sp_status, sp_factors_determinant, const sp_factors *factors, sp_determinant *out, sp_error *error);
SP_TYPED(sp_status, sp_twofold_determinant, const sp_factors *factors, sp_determinant *out);

/* Sets values[k] to A^-1 at entry k of a pattern, for an E that is all of A. *is_covered is false if some of
 * those lie in no front, and then nothing is done. */
SP_TYPED(sp_status, sp_factors_select, const sp_factors *factors, const sp_matrix *pattern, void *values,
         bool *is_covered, sp_error *error);

/* A and its inverse on the GPU, for refinement to run there; or NULL. */
sp_gpu_system *sp_factors_device_system(const sp_factors *factors);
int64_t sp_factors_device_bytes(const sp_factors *factors);
int64_t sp_factors_streamed_bytes(const sp_factors *factors); /* see sp_gpu_factors_streamed_bytes */

/* Whether pivots could not be delayed or dropped as they may need, so that the factors alone prove nothing.
 */
static inline bool sp_factors_have_fixed_pivots(const sp_factors *factors)
{
    return factors->engine == &SP_GPU_ENGINE && factors->system.kind != SP_CHOLESKY;
}

/* Whether solves are only a rough guide to A's inverse until they are refined. */
static inline bool sp_factors_are_approximate(const sp_factors *factors)
{
    return factors->system.single || sp_factors_have_fixed_pivots(factors);
}

/* For the engines. */

/* Sets the fault from a position of E, if the status calls for one, and returns that status. */
sp_status sp_factors_blame(sp_factors *factors, sp_status status, sp_idx position);

/* The GPU's part of sp_factors_reload: what its values are like, and then any new scales. */
sp_status sp_device_review(const sp_factors *factors, bool on_device, sp_gpu_review *review, sp_error *error);
sp_status sp_device_rescale(const sp_factors *factors, sp_error *error);
