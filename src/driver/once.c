/* Solves with the factors as they are, which is all that a step of a loop usually takes. */
#include "driver/attempt.h"

static bool is_plain_pass(const sp_solver *solver, const sp_request *request)
{
    return request->unchecked && solver->augmented.form == SP_AS_IT_IS;
}

/* It runs on the host, and each solve draws on its budget. */
static bool needs_gmres(const sp_solver *solver)
{
    return solver->findings[0].needs_gmres || solver->findings[1].needs_gmres;
}

bool sp_solver_can_solve_once(const sp_solver *solver, const sp_request *request)
{
    if (sp_method_iterates(solver->options.method) || solver->options.singular ||
        solver->standing == SP_NO_FACTORS || needs_gmres(solver))
        return false;
    if (is_plain_pass(solver, request))
        return !sp_factors_are_approximate(&solver->factors) || solver->findings->is_trusted;
    /* Below full rank, a solve may raise a doubt that only another attempt can settle. */
    bool needs_adjoint = request->adjoint || solver->augmented.form != SP_AS_IT_IS;
    return solver->findings[request->adjoint].is_trusted && !sp_attempt_is_deficient(solver) &&
           (!needs_adjoint || solver->adjoint_is_current) &&
           !(request->estimate_cond && isnan(solver->cond[request->adjoint]));
}

bool sp_solver_is_deficient(const sp_solver *solver)
{
    return !solver->options.singular && solver->report.rank >= 0 && sp_attempt_is_deficient(solver);
}

bool sp_solver_takes_device_vectors(const sp_solver *solver, const sp_request *request)
{
    return solver->standing != SP_NO_FACTORS && sp_factors_device_system(&solver->factors) &&
           solver->augmented.form == SP_AS_IT_IS && !request->adjoint && !request->estimate_cond &&
           !needs_gmres(solver);
}

static sp_status pass(const sp_factors *factors, const sp_request *request, sp_workspace *workspace,
                      sp_error *error)
{
    if (!request->on_device) {
        sp_application job = {request->adjoint, &request->b, &request->x, &workspace->application};
        return SP_FOR_FIELD(factors->a->field, sp_factors_apply)(factors, job, error);
    }
    sp_refiner *device = sp_gpu_system_refiner(sp_factors_device_system(factors));
    return device->invert(device, &request->b, &request->x, error);
}

sp_status sp_solver_solve_once(sp_solver *solver, const sp_request *request, sp_workspace *workspace,
                               sp_error *error)
{
    if (solver->options.singular) /* the factors are another matrix's, so no solve goes unchecked */
        return sp_solver_solve_fully(solver, request, workspace, error);
    sp_gpu *gpu = solver->factors.gpu;
    sp_report *report = &workspace->report;
    *report = solver->report;
    report->forward_error = report->backward_error = report->residual_2norm = NAN;
    report->refinement_steps = 0;
    report->cond = solver->cond[request->adjoint];
    if (gpu)
        sp_gpu_acquire(gpu);
    sp_status status = SP_OK;
    if (is_plain_pass(solver, request)) {
        status = pass(&solver->factors, request, workspace, error);
    } else {
        sp_options options = {.digits = request->digits};
        sp_blocks single = {.b = request->b, .x = request->x, .total = request->b.cols};
        sp_call call = {solver, &options, report, workspace, request->adjoint, request->on_device};
        status = sp_attempt_solve(&call, &single, error);
    }
    if (!status && request->on_device)
        status = sp_gpu_finish(gpu, error);
    if (gpu)
        sp_gpu_release(gpu);
    report->has_x = !status;
    report->is_verified = solver->findings[0].is_trusted || solver->findings[1].is_trusted;
    return status;
}
