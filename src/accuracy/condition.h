/* The 1-norm condition number, by Hager's ascent. */
#pragma once
#include "accuracy/refine.h"

/* |A| |A^+|: a lower bound that is usually exact. The equations pose A x = b at full rank, and their probe
 * has been run. */
SP_TYPED(sp_status, sp_estimate_cond, const sp_equations *equations, const sp_matrix *adjoint,
         sp_probe *probe, double *cond, sp_error *error);
