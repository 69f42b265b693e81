/* The sizes of A's rows, and what a Krylov solve makes of them. Private to this folder. */
#pragma once
#include "sparse/matrix.h"

typedef struct {
    sp_idx *row, count;
} sp_row_list;

/* Arrays are indexed by the operator's rows, in its own order. */
typedef struct {
    double largest; /* entry of A */
    double spread;  /* the largest entry of the heaviest row over that of the lightest; empty rows aside */
    double *weight; /* 1 over each row's largest entry; NULL if the spread is 1 */

    /* Rows whose diagonal entry all but fixes their unknown, as a penalty does. Only in an uneven A, and not
     * for least squares. */
    sp_row_list pinned;
    sp_row_list empty; /* only for least squares */

    /* Powers of two for A's rows and for its columns, which are one array in a symmetric scaling. NULL stands
     * for ones. */
    double *factor[2];
} sp_row_sizes;

/* An A with a greater spread is uneven. Up to there a round that gains ten digits leaves six in the lightest
 * rows, and the plain residual is a fair guide. */
#define SP_UNEVEN 0x1p13

/* Sets all but the factors, in one pass over an even A. Call sp_row_sizes_free whatever the result, which is
 * SP_OK or SP_NOMEM. */
sp_status sp_row_sizes_find(const sp_matrix *a, bool least_squares, sp_row_sizes *out);
void sp_row_sizes_free(sp_row_sizes *sizes); /* accepts a zeroed value */

/* Whether A is symmetric or Hermitian, with a diagonal that shows the units of its unknowns. Fails only with
 * SP_NOMEM. */
sp_status sp_suits_symmetric_scaling(const sp_matrix *a, bool *suits);

/* What the factors bring near 1. The last two are symmetric. */
typedef enum {
    SP_ROWS_ALONE,       /* each row's largest entry */
    SP_BOTH_BY_DIAGONAL, /* the diagonal */
    SP_BOTH_BY_LARGEST   /* each row's largest entry, were it on the diagonal */
} sp_equilibration;

/* Sets the factors of an uneven A. Fails only with SP_NOMEM. */
sp_status sp_row_sizes_equilibrate(const sp_matrix *a, sp_equilibration how, sp_row_sizes *sizes);

/* Sets the factors of one side to those that bring the 2-norms of the rows of `lines` near 1. That is A for
 * side 0, and A^H for side 1. Fails only with SP_NOMEM. */
sp_status sp_row_sizes_normalise(const sp_matrix *lines, int side, sp_row_sizes *sizes);
bool sp_row_norms_are_uneven(const sp_matrix *a); /* enough for that to pay */

void sp_row_sizes_drop_factors(sp_row_sizes *sizes);

double sp_diagonal_size(const sp_matrix *a, sp_idx i);
double sp_largest_entry(const sp_matrix *a);

/* The power of two that brings the largest entry near 1, or 1 if it is near enough. */
double sp_scale_for(double largest);

/* Sets `to`, which may be A's own values, to each entry (i, j) times row[i], col[j] and all. Either array may
 * be NULL, for ones. */
void sp_scale_values(const sp_matrix *a, double *to, const double *row, const double *col, double all);
