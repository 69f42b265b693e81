/* Cholesky and LDL: E = P S A S P^T. */
#include "analysis/scale/match.h"
#include "analysis/steps.h"

/* Finds the mates that weak diagonal entries need. */
static sp_status pair_pivots(sp_analysis *analysis, const sp_scaling *scaling, sp_needs *needs)
{
    const sp_matrix *a = analysis->a;
    sp_idx *matched = sp_alloc(a->rows, sizeof *matched);
    sp_status status = matched ? sp_analysis_match(analysis, a, scaling, matched) : SP_NOMEM;
    if (!status)
        status = sp_match_pairs(a, scaling, analysis->recipe.careful ? SP_PAIR_TIGHTLY : SP_PAIR_LOOSELY,
                                matched, needs);
    sp_free(matched);
    return status;
}

static sp_status scale_and_pair(sp_analysis *analysis, sp_needs *needs)
{
    const sp_matrix *a = analysis->a;
    sp_scaling scaling = {0};
    sp_status status = sp_scaling_create(a, true, &scaling);
    if (!status)
        status = sp_equilibrate(a, sp_recipe_kind(analysis->recipe), &scaling);
    if (!status && sp_needs_matching(a, analysis->recipe, &scaling))
        status = pair_pivots(analysis, &scaling, needs);
    if (!status)
        status = sp_scales_set(&analysis->scales, a, &scaling, NULL, 0);
    sp_scaling_free(&scaling);
    return status;
}

static sp_status order(sp_analysis *analysis, const sp_needs *needs, sp_error *error)
{
    sp_idx n = analysis->a->rows;
    if (sp_analysis_find_lender(analysis, n, needs)) {
        sp_analysis_borrow(analysis);
        return SP_OK;
    }
    sp_analysis_set_precedent(analysis, n, needs);
    sp_graph graph;
    sp_status status = sp_graph_of_symmetric(analysis->a, &graph);
    if (!status)
        status = sp_analysis_build_tree(analysis, &graph, needs, error);
    analysis->at[SP_ROWS] = analysis->at[SP_COLS] = analysis->tree.order;
    analysis->count[SP_ROWS] = analysis->count[SP_COLS] = n;
    return status;
}

sp_status sp_analyse_symmetric(sp_analysis *analysis, sp_error *error)
{
    sp_needs needs = {0};
    sp_status status = scale_and_pair(analysis, &needs);
    if (!status)
        status = order(analysis, &needs, error);
    sp_needs_free(&needs);
    return status;
}
