/* Cholesky and LDL: E = P S A S P^T. */
#include "order/match.h"
#include "solver/plan.h"

/* Finds the mates that weak diagonal entries need. */
static sp_status pair_pivots(sp_plan *plan, const sp_scaling *scaling, sp_needs *needs)
{
    const sp_matrix *a = plan->a;
    sp_idx *matched = sp_alloc(a->rows, sizeof *matched);
    sp_status status = matched ? sp_plan_match(plan, a, scaling, matched) : SP_NOMEM;
    if (!status)
        status = sp_match_pairs(a, scaling, plan->recipe.careful ? SP_PAIR_TIGHTLY : SP_PAIR_LOOSELY, matched,
                                needs);
    sp_free(matched);
    return status;
}

static sp_status equilibrate(sp_plan *plan, sp_needs *needs)
{
    const sp_matrix *a = plan->a;
    sp_scaling scaling = {0};
    sp_status status = sp_scaling_create(a, true, &scaling);
    if (status)
        return status;
    if (plan->system.kind == SP_CHOLESKY) {
        sp_scale_by_diagonal(a, &scaling);
    } else {
        status = sp_scale_by_maxima(a, &scaling);
        if (!status && (plan->recipe.careful || sp_diagonal_is_weak(a, &scaling)))
            status = pair_pivots(plan, &scaling, needs);
    }
    if (!status)
        status = sp_plan_set_scale(plan, SP_ROWS, scaling.row, NULL, a->rows);
    plan->scale[SP_COLS] = plan->scale[SP_ROWS];
    sp_scaling_free(&scaling);
    return status;
}

sp_status sp_plan_symmetric(sp_plan *plan, sp_error *error)
{
    bool hermitian = plan->recipe.hermitian;
    if (plan->recipe.method == SP_METHOD_CHOL)
        plan->system.kind = SP_CHOLESKY;
    else
        plan->system.kind = hermitian ? SP_LDL_HERMITIAN : SP_LDL_SYMMETRIC;

    sp_needs needs = {0};
    sp_status status = equilibrate(plan, &needs);
    if (!status)
        status = sp_graph_of_symmetric(plan->a, &plan->graph);
    if (!status)
        status = sp_plan_order(plan, &needs, error);
    sp_needs_free(&needs);

    plan->at[SP_ROWS] = plan->at[SP_COLS] = plan->system.tree.order;
    plan->count[SP_ROWS] = plan->count[SP_COLS] = plan->a->rows;
    /* A row of the upper triangle mirrors a column of the lower one. */
    plan->source[0] = (sp_entry_source){
        .matrix = plan->a, .part = SP_FROM_DIAGONAL, .scale = plan->scale[SP_ROWS], .conjugate = hermitian};
    return status;
}
