/* The steps that the plans of all methods share. */
#include "solver/plan.h"

#include "base/parallel.h"
#include "solver/engine.h"

/* The least ratio of a pivot to the rest of its column. Refinement repairs what the lax one loses. */
static double pivot_threshold(sp_recipe recipe)
{
    if (!recipe.careful)
        return 0.01;
    return recipe.method == SP_METHOD_LU ? 0.5 : 0.1;
}

sp_status sp_plan_create(const sp_matrix *a, sp_recipe recipe, sp_plan *plan, sp_error *error)
{
    *plan = (sp_plan){.a = a,
                      .recipe = recipe,
                      .system = {.field = a->field, .threshold = pivot_threshold(recipe)},
                      .rank = SP_MIN(a->rows, a->cols)};
    if (recipe.engine)
        return recipe.engine->arrange(recipe.engine, plan, error);
    switch (recipe.method) {
    case SP_METHOD_LU:
        return sp_plan_lu(plan, error);
    case SP_METHOD_QR:
        return sp_plan_qr(plan, error);
    case SP_METHOD_TRI:
        return sp_plan_triangular(plan);
    default:
        return sp_plan_symmetric(plan, error);
    }
}

static void free_sources(sp_plan *plan)
{
    sp_graph_free(&plan->graph);
    for (int side = 0; side < 2; side++)
        sp_matrix_free(&plan->scaled[side]);
}

void sp_plan_free(sp_plan *plan)
{
    sp_plan_leave_device(plan);
    sp_factors_free(plan->factors);
    free_sources(plan);
    if (plan->scale[SP_COLS] != plan->scale[SP_ROWS])
        sp_free(plan->scale[SP_COLS]);
    sp_free(plan->scale[SP_ROWS]);
    sp_free(plan->kept_scale);
    for (int side = 0; side < 2; side++) {
        if (plan->at[side] != plan->system.tree.order)
            sp_free(plan->at[side]);
        sp_entries_free(&plan->system.entries[side]);
    }
    sp_tree_free(&plan->system.tree);
    sp_free(plan->system.first_led);
    sp_free(plan->system.dropped);
    sp_singletons_free(&plan->singletons);
    sp_dense_rows_forget(&plan->dense);
    sp_matrix_free(&plan->adjoint);
    sp_dense_free(&plan->work);
    *plan = (sp_plan){0};
}

sp_status sp_plan_need_adjoint(sp_plan *plan)
{
    return plan->adjoint.start ? SP_OK : sp_matrix_transpose(plan->a, true, &plan->adjoint);
}

sp_status sp_plan_set_scale(sp_plan *plan, int side, const sp_log *exponents, const sp_idx *from,
                            sp_idx count)
{
    sp_idx size = side == SP_ROWS ? plan->a->rows : plan->a->cols;
    if (!plan->scale[side])
        plan->scale[side] = sp_alloc(size, sizeof(double));
    double *scale = plan->scale[side];
    if (!scale)
        return SP_NOMEM;
    for (sp_idx i = 0; count < size && i < size; i++)
        scale[i] = 1;
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < count; i++)
        scale[from ? from[i] : i] = sp_scale_factor(exponents[i]);
    return SP_OK;
}

sp_status sp_plan_order(sp_plan *plan, const sp_needs *needs, sp_error *error)
{
    sp_quotient_order found;
    sp_idx n = plan->graph.n;
    sp_status status = sp_order_quotient(&plan->graph, needs, &plan->recipe.ordering, &found, error);
    if (found.map)
        sp_graph_free(&plan->graph);
    if (!status)
        status = sp_tree_build_quotient(found.map ? &found.graph : &plan->graph, found.order, n, found.map,
                                        &plan->system.tree);
    sp_graph_free(&plan->graph);
    sp_quotient_order_free(&found);
    return status;
}

double sp_plan_completion_bytes(const sp_plan *plan)
{
    const sp_tree *tree = &plan->system.tree;
    if (!tree->border_start || tree->border)
        return 0;
    double entry_bytes = (double)(sp_field_size(plan->a->field) + sizeof(sp_idx));
    return (double)tree->border_start[tree->nfronts] * 2 * sizeof(sp_idx) +
           (double)sp_matrix_nnz(plan->a) * entry_bytes + (double)tree->n * 2 * sizeof(int64_t);
}

sp_status sp_plan_complete(sp_plan *plan)
{
    sp_system *system = &plan->system;
    if (plan->recipe.method == SP_METHOD_TRI)
        return SP_OK;
    sp_status status = sp_tree_index(&system->tree);
    if (system->kind == SP_QR)
        return status ? status
                      : sp_plan_load_qr(plan, plan->a->rows == plan->a->cols ? SP_BY_MAXIMA : SP_AS_GIVEN);
    for (int side = 0; !status && side < sp_kind_sides(system->kind); side++) {
        plan->source[side].rows = system->tree.order;
        plan->source[side].first_line = system->tree.first;
        status = SP_FOR_FIELD(system->field, sp_entries_build)(&system->tree, &plan->source[side],
                                                               &system->entries[side]);
    }
    free_sources(plan);
    return status;
}

static sp_status blame_position(sp_plan *plan, sp_status status, sp_idx position)
{
    if (status == SP_SINGULAR || status == SP_NOT_DEFINITE)
        plan->fault = (sp_fault){.side = plan->system.kind == SP_LU ? SP_COLS : SP_ROWS,
                                 .index = plan->at[SP_COLS][position]};
    return status;
}

sp_status sp_plan_factor_on_host(sp_plan *plan, int64_t limit)
{
    sp_factors_free(plan->factors);
    plan->factors = NULL;
    sp_idx failed = -1;
    const sp_system *system = &plan->system;
    sp_status status =
        SP_FOR_TYPE(system->field, system->single, sp_factor)(system, limit, &plan->factors, &failed);
    if (!status && system->kind == SP_LDL_HERMITIAN)
        plan->negatives = SP_FOR_TYPE(system->field, system->single, sp_factors_negatives)(plan->factors);
    return blame_position(plan, status, failed);
}

sp_status sp_plan_factor(sp_plan *plan, int64_t limit, sp_error *error)
{
    if (plan->recipe.engine)
        return plan->recipe.engine->factor(plan->recipe.engine, plan, error);
    if (plan->recipe.method == SP_METHOD_TRI)
        return SP_OK;
    if (plan->system.kind == SP_QR)
        return SP_FOR_FIELD(plan->a->field, sp_plan_factor_qr)(plan, limit, error);
    if (!plan->device_factors)
        return sp_plan_factor_on_host(plan, limit);
    sp_gpu_pivots pivots = {0};
    sp_status status = sp_gpu_factor(plan->device_factors, &pivots, error);
    plan->negatives = pivots.negative;
    return blame_position(plan, status, pivots.failed);
}

void sp_plan_allow_indefinite(sp_plan *plan)
{
    sp_plan_leave_device(plan);
    plan->recipe.method = SP_METHOD_LDL;
    plan->system.kind = SP_LDL_HERMITIAN;
    plan->was_cholesky = true;
}

void sp_plan_widen(sp_plan *plan)
{
    sp_factors_free(plan->factors);
    plan->factors = NULL;
    plan->system.single = false;
    if (plan->was_cholesky) {
        plan->recipe.method = SP_METHOD_CHOL;
        plan->system.kind = SP_CHOLESKY;
    }
}
