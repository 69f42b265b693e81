#include "mpi/arrange.h"

#include "base/alloc.h"
#include "mpi/parts.h"
#include "mpi/ranks.h"
#include "mpi/room.h"

/* The least that the root takes: A, its transpose and its graph, or MUMPS's copies of the last. */
enum { COPIES_IN_ANALYSIS = 3 };

static sp_status equilibrate(sp_plan *plan, bool *needs_matching)
{
    const sp_matrix *a = plan->a;
    sp_scaling scaling = {0};
    sp_status status = sp_scaling_create(a, plan->system.kind != SP_LU, &scaling);
    if (!status && plan->system.kind == SP_CHOLESKY) {
        sp_scale_by_diagonal(a, &scaling);
    } else if (!status) {
        status = sp_scale_by_maxima(a, &scaling);
        *needs_matching = !status && (plan->recipe.careful || sp_diagonal_is_weak(a, &scaling));
    }
    for (int side = 0; !status && side < 2; side++)
        status = sp_plan_set_scale(plan, side, side ? scaling.col : scaling.row, NULL, a->rows);
    sp_scaling_free(&scaling);
    return status;
}

/* These two run on the root. */

static sp_status order_pattern(const sp_matrix *whole, sp_plan *plan, sp_error *error)
{
    sp_matrix transpose = {0};
    sp_graph graph = {0};
    sp_status status = whole->known_symmetry ? SP_OK : sp_matrix_transpose(whole, false, &transpose);
    if (!status)
        status = whole->known_symmetry ? sp_graph_of_symmetric(whole, &graph)
                                       : sp_graph_of_sum(whole, &transpose, &graph);
    sp_matrix_free(&transpose);
    if (!status)
        status = sp_order(&graph, &plan->recipe.ordering, plan->at[SP_ROWS], error);
    if (!status)
        memcpy(plan->at[SP_COLS], plan->at[SP_ROWS], (size_t)whole->rows * sizeof(sp_idx));
    sp_graph_free(&graph);
    return status;
}

static sp_status match_and_order(const sp_matrix *whole, sp_plan *plan, sp_error *error)
{
    sp_recipe recipe = plan->recipe;
    recipe.engine = NULL;
    recipe.whole = true;
    sp_plan own;
    sp_status status = sp_plan_create(whole, recipe, &own, error);
    for (int side = 0; !status && side < 2; side++) {
        memcpy(plan->at[side], own.at[side], (size_t)whole->rows * sizeof(sp_idx));
        memcpy(plan->scale[side], own.scale[side], (size_t)whole->rows * sizeof(double));
    }
    plan->recipe.ordering = own.recipe.ordering;
    plan->fault = own.fault;
    plan->was_rescaled = own.was_rescaled;
    sp_plan_free(&own);
    return status;
}

static sp_status order_on_root(sp_plan *plan, bool matching, sp_error *error)
{
    int64_t n = plan->a->rows;
    sp_matrix whole;
    sp_status status = cluster_gather(plan->a, matching, &whole, error);
    if (!status && cluster_is_root())
        status = (matching ? match_and_order : order_pattern)(&whole, plan, error);
    sp_matrix_free(&whole);
    if (status && status != SP_SINGULAR)
        return status;

    struct {
        sp_status status;
        sp_fault fault;
        sp_ordering ordering;
        bool was_rescaled;
    } found = {status, plan->fault, plan->recipe.ordering, plan->was_rescaled};
    status = cluster_broadcast(&found, sizeof found, error);
    plan->fault = found.fault;
    plan->was_rescaled = found.was_rescaled;
    plan->recipe.ordering = found.ordering;
    status = status ? status : found.status;
    for (int side = 0; !status && side < 2; side++) {
        status = cluster_broadcast(plan->at[side], n * (int64_t)sizeof(sp_idx), error);
        if (!status && matching)
            status = cluster_broadcast(plan->scale[side], n * (int64_t)sizeof(double), error);
    }
    return status;
}

static sp_status require_room_on_root(const sp_matrix *a, bool matching, sp_error *error)
{
    size_t entry = sizeof(sp_idx) + (matching ? sp_field_size(a->field) : 0);
    double copy = (double)sp_team_nnz(a) * (double)entry + (double)a->rows * sizeof(int64_t);
    return cluster_require_memory(cluster_is_root() ? COPIES_IN_ANALYSIS * copy : 0, 0, "the analysis",
                                  "give rank 0 a machine with more", error);
}

sp_status cluster_arrange(sp_plan *plan, bool *is_ordered, sp_error *error)
{
    sp_idx n = plan->a->rows;
    sp_method method = plan->recipe.method;
    plan->system.kind = method == SP_METHOD_CHOL ? SP_CHOLESKY
                        : method == SP_METHOD_LU ? SP_LU
                        : plan->recipe.hermitian ? SP_LDL_HERMITIAN
                                                 : SP_LDL_SYMMETRIC;
    for (int side = 0; side < 2; side++) {
        plan->count[side] = n;
        if (!(plan->at[side] = sp_alloc(n, sizeof(sp_idx))))
            return SP_NOMEM;
        for (sp_idx p = 0; p < n; p++)
            plan->at[side][p] = p;
    }
    bool matching = false;
    sp_status status = equilibrate(plan, &matching);
    if (!status)
        status = require_room_on_root(plan->a, matching, error);
    *is_ordered = matching || plan->recipe.ordering != SP_ORDER_AMD;
    return status || (!matching && (plan->recipe.ordering == SP_ORDER_NONE || !*is_ordered))
               ? status
               : order_on_root(plan, matching, error);
}
