/* LU: singletons are set aside, and E is the remaining core with its matched entries on the diagonal.
 * A triangular matrix is all singletons. */
#include "base/parallel.h"
#include "order/match.h"
#include "solver/plan.h"
#include "sparse/extract.h"

/* A's rows or columns that the core holds, ascending. */
static const sp_idx *core_lines(const sp_plan *plan, int side)
{
    return plan->singletons.at[side] + plan->singletons.core;
}

static sp_status find_core(sp_plan *plan)
{
    bool any = false;
    sp_status status = plan->recipe.whole ? SP_OK : sp_has_singletons(plan->a, &any);
    if (!status && any)
        status = sp_plan_need_adjoint(plan);
    if (!status)
        status = sp_singletons_find(plan->a, any ? &plan->adjoint : NULL, &plan->singletons);
    plan->count[SP_ROWS] = plan->count[SP_COLS] = plan->singletons.end - plan->singletons.core;
    if (plan->count[SP_ROWS] == plan->a->rows) /* else adjoint solves need it */
        sp_matrix_free(&plan->adjoint);
    return status;
}

/* Where each column of A lies in the core, or -1. NULL when out of memory. */
static sp_idx *number_columns(const sp_plan *plan)
{
    const sp_singletons *singletons = &plan->singletons;
    sp_idx n = plan->a->cols;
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

static void damp_identity(const sp_plan *plan, const sp_scaling *scaling)
{
    sp_log half = plan->recipe.damping * (SP_LOG_ONE_BIT / 2);
    for (int side = 0; half && side < 2; side++)
        for (sp_idx i = 0; i < plan->count[side]; i++)
            (side ? scaling->col : scaling->row)[i] =
                core_lines(plan, side)[i] < plan->recipe.identity ? -half : half;
}

/* Rows stay in place where an order of elimination can make up for a weak diagonal entry, since moving them
 * spoils a symmetric pattern. */
static sp_status match(sp_plan *plan, const sp_matrix *core, const sp_scaling *scaling, sp_idx *col_of_row,
                       sp_needs *needs)
{
    sp_status status = sp_plan_match(plan, core, scaling, col_of_row);
    if (status || plan->recipe.careful)
        return status;
    return sp_match_pairs(core, scaling, SP_PAIR_OR_PERMUTE, col_of_row, needs);
}

/* Sets the scales, and row_from[j] to the row of A whose pivot is to lie in the core's column j. */
static sp_status scale_and_match(sp_plan *plan, const sp_matrix *core, sp_idx *row_from, sp_needs *needs)
{
    sp_idx n = core->rows;
    sp_scaling scaling = {0};
    sp_idx *col_of_row = sp_alloc(n, sizeof *col_of_row);
    sp_status status = col_of_row ? sp_scaling_create(core, false, &scaling) : SP_NOMEM;
    if (!status) {
        damp_identity(plan, &scaling);
        status = sp_scale_by_maxima(core, &scaling);
    }
    bool matching = !status && (plan->recipe.careful || sp_diagonal_is_weak(core, &scaling));
    if (matching)
        status = match(plan, core, &scaling, col_of_row, needs);
    if (status == SP_SINGULAR)
        plan->fault.index = core_lines(plan, SP_ROWS)[plan->fault.index];
    for (int side = 0; !status && side < 2; side++)
        status = sp_plan_set_scale(plan, side, side ? scaling.col : scaling.row, core_lines(plan, side), n);
    for (sp_idx i = 0; !status && i < n; i++)
        row_from[matching ? col_of_row[i] : i] = core_lines(plan, SP_ROWS)[i];
    sp_scaling_free(&scaling);
    sp_free(col_of_row);
    return status;
}

/* Fills scaled[1] with the matched, scaled core and scaled[0] with its transpose. */
static sp_status extract_core(sp_plan *plan, sp_idx *row_from, sp_needs *needs)
{
    const sp_matrix *a = plan->a;
    sp_idx n = plan->count[SP_ROWS];
    sp_matrix core = {0};
    sp_idx *col_to = number_columns(plan);
    sp_extract part = {n, n, .row_from = core_lines(plan, SP_ROWS), .col_to = col_to};
    sp_status status = col_to ? SP_OK : SP_NOMEM;
    if (!status && n < a->rows)
        status = SP_FOR_FIELD(a->field, sp_matrix_extract)(a, &part, &core);
    if (!status)
        status = scale_and_match(plan, n < a->rows ? &core : a, row_from, needs);
    sp_matrix_free(&core);

    part = (sp_extract){n, n, row_from, col_to, {plan->scale[SP_ROWS], plan->scale[SP_COLS]}};
    if (!status)
        status = SP_FOR_FIELD(a->field, sp_matrix_extract)(a, &part, &plan->scaled[1]);
    sp_free(col_to);
    return status ? status : sp_matrix_transpose(&plan->scaled[1], false, &plan->scaled[0]);
}

static void locate_lines(const sp_plan *plan, const sp_idx *row_from)
{
    const sp_tree *tree = &plan->system.tree;
#pragma omp parallel for if (tree->n > SP_PARALLEL_MIN)
    for (sp_idx p = 0; p < tree->n; p++) {
        plan->at[SP_ROWS][p] = row_from[tree->order[p]];
        plan->at[SP_COLS][p] = core_lines(plan, SP_COLS)[tree->order[p]];
    }
}

sp_status sp_plan_lu(sp_plan *plan, sp_error *error)
{
    plan->system.kind = SP_LU;
    plan->source[0] = (sp_entry_source){.matrix = &plan->scaled[0], .part = SP_FROM_DIAGONAL};
    plan->source[1] = (sp_entry_source){.matrix = &plan->scaled[1], .part = SP_PAST_DIAGONAL};
    sp_status status = find_core(plan);
    if (status)
        return status;

    sp_needs needs = {0};
    sp_idx *row_from = sp_alloc(plan->count[SP_ROWS], sizeof *row_from);
    for (int side = 0; side < 2; side++)
        plan->at[side] = sp_alloc(plan->count[side], sizeof(sp_idx));
    status =
        row_from && plan->at[SP_ROWS] && plan->at[SP_COLS] ? extract_core(plan, row_from, &needs) : SP_NOMEM;
    if (!status)
        status = sp_graph_of_sum(&plan->scaled[1], &plan->scaled[0], &plan->graph);
    if (!status)
        status = sp_plan_order(plan, &needs, error);
    if (!status)
        locate_lines(plan, row_from);
    sp_free(row_from);
    sp_needs_free(&needs);
    return status;
}

sp_status sp_plan_triangular(sp_plan *plan)
{
    const sp_matrix *a = plan->a;
    sp_idx n = a->rows;
    sp_idx beyond[2];
    bool lower = sp_matrix_is_triangular(a, true, beyond);
    plan->recipe.ordering = SP_ORDER_NONE;
    plan->singletons.core = plan->singletons.end = n;
    for (int side = 0; side < 2; side++) {
        sp_idx *at = plan->singletons.at[side] = sp_alloc(n, sizeof *at);
        if (!at || sp_plan_set_scale(plan, side, NULL, NULL, 0) != SP_OK)
            return SP_NOMEM;
        for (sp_idx i = 0; i < n; i++)
            at[i] = lower ? i : n - 1 - i;
    }
    for (sp_idx i = 0; i < n; i++) {
        int64_t k = sp_matrix_find(a, i, i);
        if (k < 0 || sp_magnitude(a, k) == 0) {
            plan->fault = (sp_fault){.side = SP_ROWS, .index = i};
            return SP_SINGULAR;
        }
    }
    return SP_OK;
}
