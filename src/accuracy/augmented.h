/* Least-squares and least-norm problems posed as square equations, so that refinement can correct the
 * residual together with x (Bjorck, 1967; Demmel, Hida, Li and Riedy, 2009).
 *
 * M is A, or A^H if A is wide, with its columns scaled to norms near 1. Then
 *
 *     least squares    [ I   M ] [ r ]   [ b ]        least norm    [ I   M ] [ x ]   [ 0 ]
 *                      [ M^H 0 ] [ x ] = [ 0 ]                      [ M^H 0 ] [ y ] = [ b ]
 *
 * A dependent column of M has, in place of its row of M^H, an equation that holds its unknown at zero. For a
 * wide A that leaves out some rows, which is right only if b agrees with them. If it does not, x must fit all
 * rows as well as it can within the span of the rows kept, N = M^H without the dependent ones:
 *
 *     least-norm fit   [ I    A   0   0   ] [ r ]   [ b ]
 *                      [ A^H  0  -I   0   ] [ x ]   [ 0 ]
 *                      [ 0   -I   0   N^H ] [ w ] = [ 0 ]
 *                      [ 0    0   N   0   ] [ y ]   [ 0 ]
 */
#pragma once
#include "accuracy/equations.h"

typedef enum { SP_AS_IT_IS, SP_LEAST_SQUARES, SP_LEAST_NORM, SP_LEAST_NORM_FIT } sp_posing;

/* Zeroed, it stands for a square A that needs no augmenting. */
typedef struct {
    sp_posing form;
    sp_matrix matrix;
    sp_block given, sought;
    sp_idx rows, cols;  /* of M */
    double *scale;      /* [cols] of M's columns */
    double *kept_scale; /* [cols] the same, but 0 for a dependent one */
    double *uniform;    /* [cols] in a fit, the one scale of all A and b */
    double *ones;       /* [matrix.rows] */
} sp_augmented;

/* Copies all that it needs. The scales are those of the members above. SP_TOO_LARGE if the equations
 * would number 2^31. Call sp_augmented_free whatever the result. */
sp_status sp_augment(const sp_matrix *a, const sp_matrix *adjoint, sp_posing form, const double *scale,
                     const double *kept_scale, sp_augmented *out, sp_error *error);
double sp_augment_bytes(const sp_matrix *a);  /* for least squares or least norm */
void sp_augmented_free(sp_augmented *system); /* accepts a zeroed value */
