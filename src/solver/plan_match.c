/* The matching that LU and LDL begin with where the diagonal is weak, and whose scaling QR can borrow. */
#include <stdlib.h>
#include <string.h>

#include "order/match.h"
#include "solver/plan.h"

/* Scalings that differ by less choose much the same pivots. */
enum { ALIKE = 10 * SP_LOG_ONE_BIT };

static bool differs(const sp_scaling *one, const sp_scaling *other, sp_idx n)
{
    for (sp_idx i = 0; i < n; i++)
        if (abs(one->row[i] - other->row[i]) > ALIKE || abs(one->col[i] - other->col[i]) > ALIKE)
            return true;
    return false;
}

static sp_status copy_scaling(const sp_matrix *a, const sp_scaling *scaling, sp_scaling *out)
{
    if (sp_scaling_create(a, scaling->row == scaling->col, out) != SP_OK)
        return SP_NOMEM;
    memcpy(out->row, scaling->row, (size_t)a->rows * sizeof(sp_log));
    memcpy(out->col, scaling->col, (size_t)a->cols * sizeof(sp_log));
    return SP_OK;
}

sp_status sp_plan_match(sp_plan *plan, const sp_matrix *a, const sp_scaling *scaling, sp_idx *col_of_row)
{
    sp_scaling maxima = {0};
    if (copy_scaling(a, scaling, &maxima) != SP_OK)
        return SP_NOMEM;
    sp_status status =
        sp_match(a, plan->recipe.careful ? SP_MATCH_OPTIMALLY : SP_MATCH_QUICKLY,
                 plan->recipe.keeps_maxima ? &maxima : scaling, col_of_row, &plan->fault.index);
    plan->fault.structural = status == SP_SINGULAR;
    plan->was_rescaled = differs(&maxima, scaling, a->rows);
    sp_scaling_free(&maxima);
    bool is_our_own = plan->recipe.identity > 0; /* an augmented matrix, whose small entries are meant */
    return status || is_our_own ? status : sp_match_check_dust(a, col_of_row, &plan->fault.index);
}

sp_status sp_plan_scale_by_matching(sp_plan *plan, const sp_scaling *scaling)
{
    const sp_matrix *a = plan->a;
    sp_scaling maxima = {0};
    sp_idx unmatched, *col_of_row = sp_alloc(a->rows, sizeof *col_of_row);
    sp_status status = col_of_row ? copy_scaling(a, scaling, &maxima) : SP_NOMEM;
    if (!status)
        status = sp_match(a, SP_MATCH_OPTIMALLY, scaling, col_of_row, &unmatched);
    bool is_matched = !status;
    if (is_matched)
        status = sp_match_check_dust(a, col_of_row, &unmatched);
    plan->rests_on_dust = is_matched && status == SP_SINGULAR;
    if (!status && !differs(&maxima, scaling, a->rows))
        status = SP_SINGULAR;
    sp_scaling_free(&maxima);
    sp_free(col_of_row);
    return status;
}
