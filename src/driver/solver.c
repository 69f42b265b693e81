/* What direct and Krylov solves share: the operator, and the order of the steps. */
#include "driver/solver.h"

#include "driver/direct.h"
#include "driver/singular/singular.h"
#include "driver/state.h"

void sp_restart_report(sp_solver *solver)
{
    const sp_options *options = &solver->options;
    sp_report before = solver->report;
    solver->report = (sp_report){.method = options->method,
                                 .ordering = options->ordering,
                                 .backend = options->backend,
                                 .precision = options->precision,
                                 .factor_nnz = -1,
                                 .rank = -1,
                                 .preconditioner = options->krylov.preconditioner,
                                 .iterations = -1,
                                 .forward_error = NAN,
                                 .residual_2norm = NAN,
                                 .cond = NAN,
                                 .blamed = {-1, -1},
                                 .refactored = before.refactored,
                                 .gpu_failed = before.gpu_failed,
                                 .time = before.time};
    solver->host_only = before.gpu_failed;
}

sp_solver *sp_solver_create(const sp_context *context, const sp_matrix *a, const sp_options *options)
{
    sp_solver *solver = sp_calloc(1, sizeof *solver);
    if (!solver)
        return NULL;
    solver->context = *context;
    solver->given = solver->a = a;
    solver->options = *options;
    solver->options.expected.cols = SP_MAX(options->expected.cols, 1);
    solver->standing = SP_NO_FACTORS;
    solver->cond[0] = solver->cond[1] = NAN;
    sp_restart_report(solver);
    return solver;
}

static bool is_on_gpu(const sp_solver *solver)
{
    return solver->factors.gpu || (solver->iteration.space && solver->report.backend == SP_BACKEND_GPU);
}

void sp_hold_gpu(sp_solver *solver)
{
    if (!solver->holds_gpu)
        sp_gpu_acquire(solver->context.gpu);
    solver->holds_gpu = true;
}

void sp_begin_step(sp_solver *solver)
{
    solver->mark = sp_now();
    if (is_on_gpu(solver))
        sp_hold_gpu(solver);
}

sp_status sp_end_step(sp_solver *solver, sp_status status)
{
    if (solver->holds_gpu)
        sp_gpu_release(solver->context.gpu);
    solver->holds_gpu = false;
    return status;
}

void sp_forget_auxiliary(sp_solver *solver)
{
    sp_solver_free(solver->auxiliary);
    solver->auxiliary = NULL;
}

void sp_solver_free(sp_solver *solver)
{
    if (!solver)
        return;
    sp_forget_auxiliary(solver);
    sp_singular_forget(solver);
    sp_begin_step(solver);
    sp_factors_free(&solver->factors);
    sp_iteration_free(&solver->iteration);
    sp_end_step(solver, SP_OK);
    sp_analysis_release(solver->first);
    sp_forget_findings(solver);
    sp_twofold_lu_free(&solver->twofold);
    sp_augmented_free(&solver->augmented);
    sp_matrix_free(&solver->transposed);
    sp_matrix_free(&solver->adjoint);
    sp_free(solver);
}

void sp_workspace_free(sp_workspace *workspace)
{
    sp_scratch_free(&workspace->refinement[0]);
    sp_scratch_free(&workspace->refinement[1]);
    sp_scratch_free(&workspace->application);
}

const sp_report *sp_solver_report(const sp_solver *solver)
{
    return &solver->report;
}

const sp_history *sp_solver_history(const sp_solver *solver)
{
    return &solver->iteration.history;
}

sp_analysis *sp_solver_analysis(const sp_solver *solver)
{
    return solver->first;
}

void sp_solver_adopt(sp_solver *solver, sp_analysis *analysis)
{
    solver->first = sp_analysis_retain(analysis);
}

void sp_solver_begin_call(sp_solver *solver, sp_progress *progress, bool is_hasty)
{
    solver->options.is_hasty = is_hasty;
    solver->options.progress = progress;
    solver->report.time = (sp_times){0};
    solver->report.refactored = solver->report.has_x = false;
    solver->report.forward_error = solver->report.residual_2norm = NAN;
    solver->report.iterations = solver->report.blamed[SP_ROWS] = solver->report.blamed[SP_COLS] = -1;
}

sp_status sp_solver_adjoint(sp_solver *solver, const sp_matrix **adjoint)
{
    *adjoint = &solver->adjoint;
    if (solver->adjoint_is_current)
        return SP_OK;
    sp_status status = sp_factors_need_values(&solver->factors, &(sp_error){0});
    if (!status && solver->adjoint.start)
        sp_matrix_renew_adjoint(solver->a, &solver->adjoint);
    else if (!status)
        status = sp_matrix_transpose(solver->a, true, &solver->adjoint);
    solver->adjoint_is_current = !status;
    return status;
}

static bool iterates(const sp_solver *solver)
{
    return sp_method_iterates(solver->options.method);
}

static bool deflates(const sp_solver *solver)
{
    return solver->options.singular && !iterates(solver);
}

static sp_status form_operator(sp_solver *solver)
{
    sp_operation operation = solver->options.operation;
    if (operation == SP_PLAIN)
        return SP_OK;
    sp_singular_forget(solver);
    sp_matrix_free(&solver->transposed);
    solver->a = &solver->transposed;
    return sp_matrix_transpose(solver->given, operation == SP_ADJOINT, &solver->transposed);
}

static sp_status analyse(sp_solver *solver, sp_error *error)
{
    sp_progress_begin(solver->options.progress, "analysing", 0);
    sp_status status = form_operator(solver);
    if (!status && deflates(solver))
        return sp_singular_analyse(solver, error);
    return status ? status : (iterates(solver) ? sp_iteration_analyse : sp_direct_analyse)(solver, error);
}

sp_status sp_solver_analyse(sp_solver *solver, sp_error *error)
{
    sp_begin_step(solver);
    return sp_end_step(solver, analyse(solver, error));
}

sp_status sp_solver_factor(sp_solver *solver, sp_error *error)
{
    sp_begin_step(solver);
    if (deflates(solver))
        return sp_end_step(solver, sp_singular_factor(solver, error));
    sp_status status = (iterates(solver) ? sp_iteration_factor : sp_direct_factor)(solver, error);
    if (iterates(solver))
        solver->standing = status ? SP_NO_FACTORS : SP_FIRST_ATTEMPT;
    return sp_end_step(solver, status);
}

/* A preconditioner's structure depends on A's values, so all but multigrid's coarsening is set up from the
 * start. */
static sp_status set_up_again(sp_solver *solver, sp_error *error)
{
    sp_iteration_release(&solver->iteration);
    sp_restart_report(solver);
    sp_status status = analyse(solver, error);
    if (!status)
        status = sp_iteration_factor(solver, error);
    solver->standing = status ? SP_NO_FACTORS : SP_FIRST_ATTEMPT;
    return status;
}

void *sp_solver_device_values(const sp_solver *solver)
{
    return solver->standing == SP_FIRST_ATTEMPT ? sp_factors_device_values(&solver->factors) : NULL;
}

sp_status sp_solver_refactor(sp_solver *solver, bool on_device, sp_error *error)
{
    sp_forget_auxiliary(solver);
    sp_begin_step(solver);
    if (!on_device)
        sp_factors_prefer_host(&solver->factors);
    if (iterates(solver))
        return sp_end_step(solver, set_up_again(solver, error));
    sp_status status = form_operator(solver);
    if (!status && deflates(solver))
        return sp_end_step(solver, sp_singular_refactor(solver, error));
    return sp_end_step(solver, status ? status : sp_direct_refactor(solver, on_device, error));
}

static sp_status solve_blocks(sp_solver *solver, sp_blocks *blocks, sp_workspace *workspace, sp_error *error)
{
    sp_report *report = &solver->report;
    solver->is_solving = true;
    sp_status status = SP_OK;
    if (iterates(solver)) {
        report->iterations = report->refinement_steps = 0;
        report->backward_error = 0;
        report->residual_2norm = NAN;
        status = SP_FOR_FIELD(solver->a->field, sp_iterate)(solver, blocks, error);
        solver->standing = status ? SP_NO_FACTORS : SP_FIRST_ATTEMPT;
    } else {
        status = (deflates(solver) ? sp_singular_solve : sp_direct_solve)(solver, blocks, workspace, error);
    }
    solver->is_solving = false;
    sp_charge(solver, &report->time.solve);
    report->has_x = !status || (report->has_x && solver->options.force);
    return status;
}

/* Takes either B and X, or the columns. */
static sp_status solve_and_measure(sp_solver *solver, const sp_dense *b, sp_dense *x, sp_columns *columns,
                                   sp_error *error)
{
    sp_begin_step(solver);
    sp_report *report = &solver->report;
    report->has_x = report->checked = false;
    sp_blocks blocks;
    sp_workspace workspace = {0};
    sp_status status = sp_blocks_open(solver, b, columns, &blocks, error);
    if (!status)
        status = solve_blocks(solver, &blocks, &workspace, error);
    sp_workspace_free(&workspace);
    sp_error cause = {0};
    sp_status checking =
        report->has_x && x ? sp_blocks_hand_over(&blocks, x, status ? &cause : error) : SP_OK;
    report->has_x = report->checked = report->has_x && !checking;
    sp_blocks_close(&blocks);
    return sp_end_step(solver, status ? status : checking);
}

sp_status sp_solver_solve(sp_solver *solver, const sp_dense *b, sp_dense *x, sp_error *error)
{
    return solve_and_measure(solver, b, x, NULL, error);
}

sp_status sp_solver_solve_blocks(sp_solver *solver, sp_columns *columns, sp_error *error)
{
    return solve_and_measure(solver, NULL, NULL, columns, error);
}

static sp_status solve_checked(sp_solver *solver, const sp_request *request, sp_workspace *workspace,
                               sp_error *error)
{
    sp_options *options = &solver->options;
    options->digits = request->digits;
    options->force = request->force;
    options->estimate_cond = request->estimate_cond;
    options->krylov.tolerance = request->tolerance;
    options->krylov.most_iterations = request->most_iterations;
    options->krylov.guess = request->has_guess ? &request->x : NULL;
    solver->is_adjoint = request->adjoint;
    solver->report.cond = solver->cond[request->adjoint];
    sp_blocks single = {
        .b = request->b, .x = request->x, .total = request->b.cols, .is_split = request->is_split};
    sp_status status = solve_blocks(solver, &single, workspace, error);
    solver->cond[request->adjoint] = status ? NAN : solver->report.cond;
    sp_dense_free(&single.best);
    options->krylov.guess = NULL;
    solver->is_adjoint = false;
    return status;
}

sp_status sp_solver_prepare(sp_solver *solver, const sp_request *request, sp_workspace *workspace,
                            sp_error *error)
{
    sp_begin_step(solver);
    solver->report.has_x = false;
    sp_status status = SP_OK;
    if (solver->standing == SP_NO_FACTORS) {
        solver->report.refactored = true;
        if (iterates(solver))
            status = set_up_again(solver, error);
        else if (solver->transposed.start || !(status = form_operator(solver)))
            status = (deflates(solver) ? sp_singular_refactor : sp_direct_restore)(solver, error);
        if (status) /* even if their memory is intact: no later solve may take half-made factors */
            solver->standing = SP_NO_FACTORS;
    }
    if (!status && request->unchecked && sp_factors_are_approximate(&solver->factors) &&
        (!solver->findings->is_trusted || solver->findings->needs_gmres)) {
        sp_forget_findings(solver);
        solver->is_vetting = true;
        sp_request probe = {.b = {request->b.rows, 0, request->b.field, NULL},
                            .x = {request->x.rows, 0, request->b.field, NULL},
                            .digits = SP_ANY_DIGITS};
        status = solve_checked(solver, &probe, workspace, error);
        solver->is_vetting = false;
    }
    workspace->report = solver->report;
    workspace->report.has_x = false;
    return sp_end_step(solver, status);
}

sp_status sp_solver_solve_fully(sp_solver *solver, const sp_request *request, sp_workspace *workspace,
                                sp_error *error)
{
    sp_begin_step(solver);
    sp_status status = solve_checked(solver, request, workspace, error);
    workspace->report = solver->report;
    return sp_end_step(solver, status);
}
