/* The coarsest level of multigrid. Private to this folder. */
#pragma once
#include "sparse/matrix.h"

/* Replaces a small square matrix by its inverse, or where it is singular by a generalised one. Unknowns with
 * a zero diagonal entry are left out. `bulk` is as in sp_amg_result. SP_SINGULAR, without a message, if the
 * direct solver cannot do it. */
SP_TYPED(sp_status, sp_invert_coarsest, const sp_dense *a, const double *bulk, bool hermitian);
