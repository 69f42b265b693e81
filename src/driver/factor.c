/* An attempt's analysis and factorization, and what the report learns from them. */
#include "base/memory.h"
#include "driver/attempt.h"
#include "solver/footprint.h"

/* Some seconds on one core, which is all that the last resort may add to a refusal. */
static const double MOST_TWOFOLD_PRODUCTS = 1e9;

static void report_size(sp_solver *solver)
{
    const sp_plan *plan = &solver->plan;
    const sp_tree *tree = &plan->system.tree;
    sp_report *report = &solver->report;
    report->ordering = plan->recipe.ordering;
    report->factor_nnz = tree->factor_nnz;
    report->flops = tree->flops;
    if (plan->system.kind == SP_LU) {
        report->factor_nnz = 2 * tree->factor_nnz - tree->n;
        report->flops = 2 * tree->flops;
    }
    /* The rows and columns of singletons serve as factors just as they are. */
    if (plan->singletons.at[SP_ROWS] && tree->n < plan->a->rows)
        report->factor_nnz += sp_matrix_nnz(plan->a) - (tree->n > 0 ? sp_matrix_nnz(&plan->scaled[1]) : 0);
}

sp_status sp_attempt_analyse(sp_solver *solver, const sp_matrix *a, sp_recipe recipe, sp_error *error)
{
    sp_progress_begin(solver->options.progress, "analysing", 0);
    sp_twofold_lu_free(&solver->twofold);
    sp_plan_free(&solver->plan);
    *error = (sp_error){0};
    solver->report.has_inertia = false;
    solver->report.method = solver->stands_in_for_qr ? SP_METHOD_QR : recipe.method;
    recipe.ordering = solver->options.ordering;
    sp_status status = sp_plan_create(a, recipe, &solver->plan, error);
    if (!status) {
        report_size(solver);
        status = sp_place_plan(solver, error);
    }
    sp_charge(solver, &solver->report.time.analyse);
    return status;
}

/* Factors that are too dear are no failure of their own: x stays as ill-conditioned as it was found. */
static sp_status factor_twofold(sp_solver *solver, int64_t limit)
{
    const sp_plan *plan = &solver->plan;
    solver->twofold = (sp_twofold_lu){plan->a, plan->scale[SP_ROWS], plan->scale[SP_COLS],
                                      .row = plan->at[SP_ROWS], .matched = plan->at[SP_COLS]};
    if (plan->system.tree.flops > MOST_TWOFOLD_PRODUCTS)
        return SP_ILL_CONDITIONED;
    limit -= (int64_t)sp_solve_footprint(solver);
    sp_status status =
        SP_FOR_FIELD(plan->a->field, sp_twofold_lu_factor)(&solver->twofold, MOST_TWOFOLD_PRODUCTS, limit);
    return status == SP_TOO_LARGE ? SP_ILL_CONDITIONED : status;
}

static sp_status factor_once(sp_solver *solver, sp_error *error)
{
    int64_t limit = sp_memory_available(solver->options.memory_limit);
    sp_announce_factoring(solver);
    sp_status status = solver->plan.recipe.twofold ? factor_twofold(solver, limit)
                                                   : sp_plan_factor(&solver->plan, limit, error);
    sp_progress_begin(solver->options.progress, "solving", 0);
    if (status == SP_NOMEM && !error->message[0])
        return sp_fail(error, status,
                       "out of memory in the factorization, which was predicted to need %.3g GiB in all; "
                       "pivoting may have enlarged it past the %.3g GiB that were free",
                       (double)solver->report.host_bytes_needed * 0x1p-30, (double)limit * 0x1p-30);
    return status;
}

/* LDL takes over the analysis of a Cholesky factorization that has failed. */
static sp_status factor_as_indefinite(sp_solver *solver, sp_error *error)
{
    sp_plan *plan = &solver->plan;
    sp_plan_allow_indefinite(plan);
    solver->report.method = SP_METHOD_LDL;
    sp_status status = sp_place_again(solver, error);
    if (!status)
        status = factor_once(solver, error);
    /* Then it was rounding that stopped Cholesky. */
    return !status && plan->system.single && plan->negatives == 0 ? SP_NOT_DEFINITE : status;
}

sp_status sp_attempt_pose(sp_solver *solver, sp_posing form, bool at_full_rank, sp_error *error)
{
    const sp_matrix *adjoint = NULL;
    sp_augmented earlier = solver->augmented;
    solver->augmented = (sp_augmented){0};
    sp_findings_forget(&solver->findings);
    sp_status status = form == SP_AS_IT_IS ? SP_OK : sp_solver_adjoint(solver, &adjoint);
    if (!status && adjoint)
        status = sp_augment(solver->a, adjoint, form, earlier.scale,
                            at_full_rank ? earlier.scale : earlier.kept_scale, &solver->augmented, error);
    sp_augmented_free(&earlier);
    return status;
}

/* A square matrix of full rank needs no augmenting. */
static sp_status settle_rank(sp_solver *solver, sp_error *error)
{
    const sp_plan *plan = &solver->plan;
    const sp_matrix *a = solver->a;
    solver->report.rank = plan->rank;
    solver->least_singular_value = plan->least_singular_value;
    sp_augmented_free(&solver->augmented);
    if (a->rows == a->cols && plan->rank == a->rows)
        return SP_OK;
    /* As the last resort for a square system, QR must not pass a least-squares solution off as x. */
    if (a->rows == a->cols && solver->options.method == SP_METHOD_AUTO) {
        solver->plan.fault = (sp_fault){.side = SP_COLS, .index = sp_plan_first_dependent(plan)};
        return SP_SINGULAR;
    }
    const double *scale = plan->scale[plan->flipped ? SP_ROWS : SP_COLS];
    return sp_augment(a, &plan->adjoint, plan->flipped ? SP_LEAST_NORM : SP_LEAST_SQUARES, scale,
                      plan->kept_scale ? plan->kept_scale : scale, &solver->augmented, error);
}

sp_status sp_attempt_factor(sp_solver *solver, sp_error *error)
{
    const sp_plan *plan = &solver->plan;
    sp_report *report = &solver->report;
    sp_findings_forget(&solver->findings);
    sp_status status = factor_once(solver, error);
    if (status == SP_NOT_DEFINITE && solver->options.method == SP_METHOD_AUTO)
        status = factor_as_indefinite(solver, error);
    report->has_inertia = !status && plan->system.kind == SP_LDL_HERMITIAN;
    if (report->has_inertia) {
        report->inertia[1] = plan->negatives;
        report->inertia[0] = solver->a->rows - plan->negatives;
    }
    if (!status && plan->system.kind == SP_QR)
        status = settle_rank(solver, error);
    sp_charge(solver, &report->time.factor);
    return status;
}
