/* What direct and Krylov solves share: the operator, and the order of the steps. */
#include "solver/solver.h"

#include "driver/direct.h"
#include "solver/state.h"

sp_solver *sp_solver_create(const sp_matrix *a, const sp_options *options)
{
    sp_solver *solver = sp_calloc(1, sizeof *solver);
    if (!solver)
        return NULL;
    solver->a = a;
    solver->options = *options;
    solver->options.expected.cols = SP_MAX(options->expected.cols, 1);
    solver->report = (sp_report){.method = options->method,
                                 .ordering = options->ordering,
                                 .backend = options->backend,
                                 .precision = options->precision,
                                 .factor_nnz = -1,
                                 .rank = -1,
                                 .preconditioner = options->krylov.preconditioner,
                                 .iterations = -1,
                                 .forward_error = NAN,
                                 .cond = NAN};
    return solver;
}

void sp_solver_free(sp_solver *solver)
{
    if (!solver)
        return;
    sp_plan_free(&solver->plan);
    sp_iteration_free(&solver->iteration);
    sp_findings_forget(&solver->findings);
    sp_twofold_lu_free(&solver->twofold);
    sp_augmented_free(&solver->augmented);
    sp_matrix_free(&solver->transposed);
    sp_matrix_free(&solver->adjoint);
    sp_free(solver);
}

const sp_report *sp_solver_report(const sp_solver *solver)
{
    return &solver->report;
}

const sp_history *sp_solver_history(const sp_solver *solver)
{
    return &solver->iteration.history;
}

sp_status sp_solver_adjoint(sp_solver *solver, const sp_matrix **adjoint)
{
    bool plan_has_it = solver->plan.a == solver->a && solver->plan.adjoint.start;
    *adjoint = plan_has_it ? &solver->plan.adjoint : &solver->adjoint;
    return (*adjoint)->start ? SP_OK : sp_matrix_transpose(solver->a, true, &solver->adjoint);
}

static bool iterates(const sp_solver *solver)
{
    return sp_method_iterates(solver->options.method);
}

sp_status sp_solver_analyse(sp_solver *solver, sp_error *error)
{
    solver->mark = sp_now();
    sp_progress_begin(solver->options.progress, "analysing", 0);
    sp_operation operation = solver->options.operation;
    sp_status status = SP_OK;
    if (operation != SP_PLAIN) {
        status = sp_matrix_transpose(solver->a, operation == SP_ADJOINT, &solver->transposed);
        solver->a = &solver->transposed;
    }
    return status ? status : (iterates(solver) ? sp_iteration_analyse : sp_direct_analyse)(solver, error);
}

sp_status sp_solver_factor(sp_solver *solver, sp_error *error)
{
    solver->mark = sp_now();
    return (iterates(solver) ? sp_iteration_factor : sp_direct_factor)(solver, error);
}

/* Takes either B and X, or the columns. */
static sp_status solve(sp_solver *solver, const sp_dense *b, sp_dense *x, sp_columns *columns,
                       sp_error *error)
{
    solver->mark = sp_now();
    sp_report *report = &solver->report;
    report->has_x = report->checked = false;
    sp_blocks blocks;
    sp_status status = sp_blocks_open(solver, b, columns, &blocks, error);
    solver->is_solving = true;
    if (!status)
        status = (iterates(solver) ? SP_FOR_FIELD(solver->a->field, sp_iterate)
                                   : sp_direct_solve)(solver, &blocks, error);
    solver->is_solving = false;
    sp_charge(solver, &report->time.solve);
    report->has_x = !status || (report->has_x && solver->options.force);
    sp_error cause = {0};
    sp_status checking =
        report->has_x && x ? sp_blocks_hand_over(&blocks, x, status ? &cause : error) : SP_OK;
    report->has_x = report->checked = report->has_x && !checking;
    sp_blocks_close(&blocks);
    return status ? status : checking;
}

sp_status sp_solver_solve(sp_solver *solver, const sp_dense *b, sp_dense *x, sp_error *error)
{
    return solve(solver, b, x, NULL, error);
}

sp_status sp_solver_solve_blocks(sp_solver *solver, sp_columns *columns, sp_error *error)
{
    return solve(solver, NULL, NULL, columns, error);
}
