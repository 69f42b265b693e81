/* The loops over values behind symmetry.h and residual.h, compiled once for each field. */
#pragma once
#include "sparse/dust.h"
#include "sparse/residual.h"

/* The first row with an entry that differs from its (conjugated) mirror, or a->rows; *col is its column.
 * Dust is forgiven if the rows' scales are given. */
SP_TYPED(sp_idx, sp_first_asymmetry, const sp_matrix *a, bool conjugate, const sp_row_scale *scale,
         sp_idx *col);

/* The norms for one column of X and B. The instance is that of their field. */
SP_TYPED(sp_norms, sp_column_norms, const sp_matrix *a, const sp_dense *x, const sp_dense *b, sp_idx column);
