/* Polynomial smoothers, which need nothing but products and so suit any number of threads. Private to this
 * folder. */
#pragma once
#include "iterative/amg/hierarchy.h"
#include "iterative/coarsen/bsr.h"

/* In double precision, for each unknown: the `scale` of coarsen.h, and the inverse of a diagonal that is so
 * heavy that no eigenvalue of gain A exceeds 1. Both are 0 where A's diagonal is. */
SP_TYPED(void, sp_find_gain, const sp_bsr *a, double *scale, void *gain);

/* Chebyshev's polynomial of a degree, for the eigenvalues from `lowest` to 1. */
typedef struct {
    int degree;
    double lowest;
} sp_smoother;

/* Writes the steps of a V-cycle, given a smoother for each level that has a matrix. One of degree 0 only
 * passes its vectors on. */
sp_status sp_write_cycle(sp_hierarchy *hierarchy, const sp_smoother *smoothers);
