#include "sparse/residual.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "sparse/kernels.h"

_Static_assert(LDBL_MAX_EXP > 2 * DBL_MAX_EXP, "long double must hold the product of two doubles");

/* A norm that overflowed must not make the ratio 0. */
static long double finite_part(double norm)
{
    return isinf(norm) ? DBL_MAX : norm;
}

double sp_norms_ratio(sp_norms norms)
{
    if (norms.r == 0)
        return 0;
    return (double)(norms.r / (finite_part(norms.a) * finite_part(norms.x) + finite_part(norms.b)));
}

static bool has_nan(sp_norms norms)
{
    return isnan(sp_norms_ratio(norms)) || isnan(norms.x);
}

sp_norms sp_norms_worse(sp_norms earlier, sp_norms later)
{
    bool is_worse = has_nan(later) || sp_norms_ratio(later) > sp_norms_ratio(earlier);
    return is_worse && !has_nan(earlier) ? later : earlier;
}

sp_norms sp_residual_norms(const sp_matrix *a, const sp_dense *x, const sp_dense *b)
{
    sp_norms worst = {0};
    for (sp_idx j = 0; j < x->cols; j++) {
        sp_norms norms = SP_FOR_FIELD(x->field, sp_column_norms)(a, x, b, j);
        worst = j == 0 ? norms : sp_norms_worse(worst, norms);
    }
    return worst;
}
