/* LU: singletons are set aside, and E is the remaining core with its matched entries on the diagonal.
 * A triangular matrix is all singletons. */
#include "analysis/scale/match.h"
#include "analysis/steps.h"
#include "base/parallel.h"
#include "sparse/extract.h"

/* A's rows or columns that the core holds, ascending. */
static const sp_idx *core_lines(const sp_analysis *analysis, sp_axis axis)
{
    return analysis->singletons.at[axis] + analysis->singletons.core;
}

static sp_status find_core(sp_analysis *analysis)
{
    bool any = false;
    sp_matrix transpose = {0};
    sp_status status = analysis->recipe.whole ? SP_OK : sp_has_singletons(analysis->a, &any);
    if (!status && any) {
        sp_matrix pattern = *analysis->a;
        pattern.value = pattern.keeps_zeros ? NULL : pattern.value;
        status = sp_matrix_transpose(&pattern, false, &transpose);
    }
    if (!status)
        status = sp_singletons_find(analysis->a, any ? &transpose : NULL, &analysis->singletons);
    sp_matrix_free(&transpose);
    analysis->count[SP_ROWS] = analysis->count[SP_COLS] =
        analysis->singletons.end - analysis->singletons.core;
    return status ? status : sp_singletons_locate(analysis->a, &analysis->singletons);
}

/* Where each column of A lies in the core, or -1. NULL when out of memory. */
static sp_idx *number_columns(const sp_analysis *analysis)
{
    const sp_singletons *singletons = &analysis->singletons;
    sp_idx n = analysis->a->cols;
    sp_idx *col_to = sp_alloc(n, sizeof *col_to);
    if (!col_to)
        return NULL;
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx place = 0; place < n; place++) {
        bool in_core = place >= singletons->core && place < singletons->end;
        col_to[singletons->at[SP_COLS][place]] = in_core ? place - singletons->core : -1;
    }
    return col_to;
}

static void damp_identity(const sp_analysis *analysis, const sp_scaling *scaling)
{
    sp_log half = analysis->recipe.damping * (SP_LOG_ONE_BIT / 2);
    for (sp_axis axis = 0; half && axis < 2; axis++)
        for (sp_idx i = 0; i < analysis->count[axis]; i++)
            (axis ? scaling->col : scaling->row)[i] =
                core_lines(analysis, axis)[i] < analysis->recipe.identity ? -half : half;
}

/* Rows stay in place where an order of elimination can make up for a weak diagonal entry, since moving them
 * spoils a symmetric pattern. */
static sp_status match(sp_analysis *analysis, const sp_matrix *core, const sp_scaling *scaling,
                       sp_idx *col_of_row, sp_needs *needs)
{
    sp_status status = sp_analysis_match(analysis, core, scaling, col_of_row);
    if (status || analysis->recipe.careful)
        return status;
    return sp_match_pairs(core, scaling, SP_PAIR_OR_PERMUTE, col_of_row, needs);
}

/* Sets the scales, and row_from[j] to the row of A whose pivot is to lie in the core's column j. */
static sp_status scale_and_match(sp_analysis *analysis, const sp_matrix *core, sp_idx *row_from,
                                 sp_needs *needs)
{
    sp_idx n = core->rows;
    sp_scaling scaling = {0};
    sp_idx *col_of_row = sp_alloc(n, sizeof *col_of_row);
    sp_status status = col_of_row ? sp_scaling_create(core, false, &scaling) : SP_NOMEM;
    if (!status) {
        damp_identity(analysis, &scaling);
        status = sp_equilibrate(core, SP_LU, &scaling);
    }
    bool matching = !status && sp_needs_matching(core, analysis->recipe, &scaling);
    if (matching)
        status = match(analysis, core, &scaling, col_of_row, needs);
    if (status == SP_SINGULAR)
        analysis->fault.index = core_lines(analysis, SP_ROWS)[analysis->fault.index];
    const sp_idx *lines[2] = {core_lines(analysis, SP_ROWS), core_lines(analysis, SP_COLS)};
    if (!status)
        status = sp_scales_set(&analysis->scales, analysis->a, &scaling, lines, n);
    for (sp_idx i = 0; !status && i < n; i++)
        row_from[matching ? col_of_row[i] : i] = core_lines(analysis, SP_ROWS)[i];
    sp_scaling_free(&scaling);
    sp_free(col_of_row);
    return status;
}

/* Scales and matches the core, and sets its pattern by rows. */
static sp_status extract_core(sp_analysis *analysis, sp_idx *row_from, sp_needs *needs)
{
    const sp_matrix *a = analysis->a;
    sp_idx n = analysis->count[SP_ROWS];
    sp_matrix core = {0};
    sp_idx *col_to = number_columns(analysis);
    sp_extract part = {n, n, .row_from = core_lines(analysis, SP_ROWS), .col_to = col_to};
    sp_status status = col_to ? SP_OK : SP_NOMEM;
    if (!status && n < a->rows)
        status = SP_FOR_FIELD(a->field, sp_matrix_extract)(a, &part, &core);
    if (!status)
        status = scale_and_match(analysis, n < a->rows ? &core : a, row_from, needs);
    sp_matrix_free(&core);

    part = (sp_extract){n, n, row_from, col_to, .pattern_only = true};
    if (!status)
        status = SP_FOR_FIELD(a->field, sp_matrix_extract)(a, &part, &analysis->core[1]);
    sp_free(col_to);
    return status;
}

static void locate_lines(const sp_analysis *analysis, const sp_idx *row_from)
{
    const sp_tree *tree = &analysis->tree;
#pragma omp parallel for if (tree->n > SP_PARALLEL_MIN)
    for (sp_idx p = 0; p < tree->n; p++) {
        analysis->at[SP_ROWS][p] = row_from[tree->order[p]];
        analysis->at[SP_COLS][p] = core_lines(analysis, SP_COLS)[tree->order[p]];
    }
}

/* Whether the core holds the same rows and columns, matched in the same way. */
static bool has_same_lines(const sp_analysis *analysis, const sp_idx *row_from, const sp_analysis *lender)
{
    const sp_idx *order = lender->tree.order;
    for (sp_idx p = 0; p < lender->tree.n; p++)
        if (lender->at[SP_ROWS][p] != row_from[order[p]] ||
            lender->at[SP_COLS][p] != core_lines(analysis, SP_COLS)[order[p]])
            return false;
    return true;
}

static sp_status order_core(sp_analysis *analysis, const sp_idx *row_from, const sp_needs *needs,
                            sp_error *error)
{
    sp_idx n = analysis->count[SP_ROWS];
    const sp_analysis *lender = sp_analysis_find_lender(analysis, n, needs);
    if (lender && has_same_lines(analysis, row_from, lender)) {
        sp_analysis_borrow(analysis);
        return SP_OK;
    }
    sp_analysis_set_precedent(analysis, n, needs);
    sp_graph graph;
    for (sp_axis axis = 0; axis < 2; axis++)
        analysis->at[axis] = sp_alloc(n, sizeof(sp_idx));
    sp_status status = analysis->at[SP_ROWS] && analysis->at[SP_COLS]
                           ? sp_matrix_transpose(&analysis->core[1], false, &analysis->core[0])
                           : SP_NOMEM;
    if (!status)
        status = sp_graph_of_sum(&analysis->core[1], &analysis->core[0], &graph);
    if (!status)
        status = sp_analysis_build_tree(analysis, &graph, needs, error);
    if (!status)
        locate_lines(analysis, row_from);
    return status;
}

sp_status sp_analyse_lu(sp_analysis *analysis, sp_error *error)
{
    sp_status status = find_core(analysis);
    if (status)
        return status;

    sp_needs needs = {0};
    sp_idx *row_from = sp_alloc(analysis->count[SP_ROWS], sizeof *row_from);
    status = row_from ? extract_core(analysis, row_from, &needs) : SP_NOMEM;
    if (!status)
        status = order_core(analysis, row_from, &needs, error);
    sp_free(row_from);
    sp_needs_free(&needs);
    return status;
}

sp_status sp_analyse_triangular(sp_analysis *analysis)
{
    const sp_matrix *a = analysis->a;
    sp_idx n = a->rows;
    sp_idx beyond[2];
    bool lower = sp_matrix_is_triangular(a, true, beyond);
    analysis->recipe.ordering = SP_ORDER_NONE;
    analysis->singletons.core = analysis->singletons.end = n;
    for (sp_axis axis = 0; axis < 2; axis++) {
        sp_idx *at = analysis->singletons.at[axis] = sp_alloc(n, sizeof *at);
        if (!at)
            return SP_NOMEM;
        for (sp_idx i = 0; i < n; i++)
            at[i] = lower ? i : n - 1 - i;
    }
    if (sp_scales_set(&analysis->scales, a, NULL, NULL, 0) || sp_singletons_locate(a, &analysis->singletons))
        return SP_NOMEM;
    analysis->fault =
        (sp_fault){.axis = SP_ROWS, .index = sp_singletons_first_zero(a, &analysis->singletons)};
    return analysis->fault.index < 0 ? SP_OK : SP_SINGULAR;
}
