/* A multifrontal factorization that lives on the device, with its own copy of A. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "analysis/selection.h"
#include "analysis/system.h"
#include "cuda/runtime/gpu.h"

typedef struct sp_gpu_factors sp_gpu_factors;

/* False if the card has too little shared memory, as those of sm_75 have for complex LDL, LU and QR in
 * double precision. */
bool sp_gpu_can_factor(const sp_gpu *gpu, sp_kind kind, sp_field field, bool single);

/* Plans the factorization, allocates all the memory that it needs, and uploads. Except in Cholesky, the
 * largest entries should be near 1. The system's tree and A must outlive the factors.
 *
 * Factors that do not fit on the device are streamed, with the same bits. SP_NOMEM means that one front's
 * part of them does not fit there, or that the host has no room for the rest. */
sp_status sp_gpu_factors_create(sp_gpu *gpu, const sp_system *system, sp_gpu_factors **out, sp_error *error);

int64_t sp_gpu_factors_bytes(const sp_gpu_factors *factors); /* of device memory */

/* The host memory that they have pinned, which is none unless they are streamed. */
int64_t sp_gpu_factors_streamed_bytes(const sp_gpu_factors *factors);

/* Where A's values lie. A caller may write new ones there, and then has them reviewed. */
void *sp_gpu_factors_values(const sp_gpu_factors *factors);

typedef struct {
    bool may_be_unsymmetric; /* some entry differs from the mirror that the kind takes it to equal */
    bool has_drifted;        /* as sp_scales_have_drifted */
} sp_gpu_review;

/* Takes note of new values, which it first uploads unless they are `on_device`. In that case A's own, on the
 * host, are out of date until they are fetched, or are preferred because they have changed too. */
sp_status sp_gpu_factors_review(sp_gpu_factors *factors, bool on_device, sp_gpu_review *review,
                                sp_error *error);
sp_status sp_gpu_factors_fetch(sp_gpu_factors *factors, sp_error *error);
void sp_gpu_factors_prefer_host(sp_gpu_factors *factors);

sp_status sp_gpu_factors_rescale(sp_gpu_factors *factors, const sp_scales *scales, sp_error *error);

typedef struct {
    sp_idx failed;    /* with SP_NOT_DEFINITE: the first position whose pivot is not positive */
    sp_idx negative;  /* eigenvalues of D, in a Hermitian LDL */
    sp_idx perturbed; /* pivots that were too small to use, and were replaced */
} sp_gpu_pivots;

/* No pivot is delayed, so LDL and LU never fail; but their factors may be those of a matrix some way from E,
 * and only a residual can tell. QR exchanges no rows and drops no columns. SP_NOT_DEFINITE comes without a
 * message. */
sp_status sp_gpu_factor(sp_gpu_factors *factors, sp_gpu_pivots *pivots, sp_error *error);

/* As sp_fronts_solve, with X on the host. X has no rows for the tree's kept positions. SP_LOWER_INVERSE and
 * SP_UPPER_INVERSE are for Cholesky alone, and SP_DIAGONAL_INVERSE is not offered. */
sp_status sp_gpu_solve(sp_gpu_factors *factors, sp_inverse inverse, sp_dense *x, sp_error *error);

/* The calls below follow a factorization that has succeeded, in double precision and by any kind but QR. They
 * fill arrays on the host, in the factors' field, and leave the factors as they were. */

/* A scalar for each position that is not kept. Their product is the determinant of that part of E. */
sp_status sp_gpu_factors_pivots(sp_gpu_factors *factors, void *pivots, sp_error *error);

/* Both triangles of E's Schur complement on the kept positions. */
sp_status sp_gpu_factors_complement(sp_gpu_factors *factors, const sp_dense *s, sp_error *error);

/* The wanted entries of E's inverse, for Cholesky with nothing kept. It takes more device memory while it
 * runs, and fails with SP_NOMEM if that is not there, or if the factors are streamed. */
sp_status sp_gpu_select_inverse(sp_gpu_factors *factors, const sp_wanted_entries *wanted, void *values,
                                sp_error *error);

void sp_gpu_factors_free(sp_gpu_factors *factors); /* accepts NULL */

#ifdef __cplusplus
}
#endif
