/* The matching that LU and LDL begin with where the diagonal is weak. */
#include <stdlib.h>
#include <string.h>

#include "order/match.h"
#include "solver/plan.h"

/* Scalings that differ by less choose much the same pivots. */
enum { ALIKE = 10 * SP_LOG_ONE_BIT };

static bool differs(const sp_log *one, const sp_log *other, sp_idx n)
{
    for (sp_idx i = 0; i < n; i++)
        if (abs(one[i] - other[i]) > ALIKE)
            return true;
    return false;
}

sp_status sp_plan_match(sp_plan *plan, const sp_matrix *a, const sp_scaling *scaling, sp_idx *col_of_row)
{
    sp_idx n = a->rows;
    sp_scaling maxima = {0};
    if (sp_scaling_create(a, scaling->row == scaling->col, &maxima) != SP_OK)
        return SP_NOMEM;
    memcpy(maxima.row, scaling->row, (size_t)n * sizeof(sp_log));
    memcpy(maxima.col, scaling->col, (size_t)n * sizeof(sp_log));
    bool is_quick = !plan->recipe.careful && plan->recipe.method != SP_METHOD_AUTO;
    sp_status status =
        sp_match(a, is_quick ? SP_MATCH_QUICKLY : SP_MATCH_OPTIMALLY,
                 plan->recipe.keeps_maxima ? &maxima : scaling, col_of_row, &plan->fault.index);
    plan->fault.structural = status == SP_SINGULAR;
    plan->was_rescaled = differs(maxima.row, scaling->row, n) || differs(maxima.col, scaling->col, n);
    sp_scaling_free(&maxima);
    bool is_our_own = plan->recipe.identity > 0; /* an augmented matrix, whose small entries are meant */
    return status || is_our_own ? status : sp_match_check_dust(a, col_of_row, &plan->fault.index);
}
