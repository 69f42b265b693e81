/* Gives factors to a back end, once it is sure that they fit there. */
#include "base/parallel.h"
#include "direct/fronts/fronts.h"
#include "direct/qr/qr.h"
#include "driver/footprint.h"
#include "driver/foreign.h"
#include "driver/state.h"

sp_status sp_predict_memory(sp_solver *solver, double needed, const char *what, sp_error *error)
{
    const sp_context *context = &solver->context;
    if (!context->is_guest && sp_is_worth_asking(context, needed))
        sp_memory_trim();
    solver->report.host_bytes_needed =
        (int64_t)fmin(needed + (context->is_guest ? 0 : (double)sp_memory_resident()), 0x1p62);
    return sp_require_room(context, needed, what, error);
}

/* For Cholesky factors that do not fit, where x is all that is wanted of them. */
static void suggest_multigrid(const sp_solver *solver, sp_error *error)
{
    const sp_options *options = &solver->options;
    if (solver->recipe.method == SP_METHOD_CHOL && !options->wanted && !options->bordered &&
        !options->singular)
        sp_elaborate(error, "if A is positive definite, multigrid may need far less: try `method=cg` "
                            "`preconditioner=amg`, with `coords` for elasticity");
}

/* Whether the steps still to come fit in host memory. */
static sp_status require_host_memory(sp_solver *solver, sp_error *error)
{
    const sp_factors *factors = &solver->factors;
    bool on_host = solver->report.backend == SP_BACKEND_CPU && solver->recipe.method != SP_METHOD_TRI;
    sp_prediction prediction = {0};
    const sp_program *program = factors->analysis->program;
    if (program)
        prediction.bytes = program->size * (double)sp_field_size(factors->a->field);
    else if ((on_host || factors->system.kind == SP_QR) &&
             sp_fronts_predict(&factors->system, sp_solve_width(solver), &prediction) != SP_OK)
        return SP_NOMEM;
    if (prediction.reflection_flops > 0)
        solver->report.flops = prediction.reflection_flops;
    double inverse = 0;
    if (on_host && solver->options.wanted & SP_WANTS_INVERSE &&
        sp_fronts_predict_inverse(&factors->system, &inverse))
        return SP_NOMEM;
    double pool = on_host ? fmax(prediction.bytes, prediction.factor_bytes + inverse) : 0;
    double needed = sp_analysis_completion_bytes(factors->analysis) + pool + sp_solve_footprint(solver);
    sp_status status = sp_predict_memory(solver, needed, "the factorization", error);
    if (status)
        suggest_multigrid(solver, error);
    if (status && on_host && factors->system.kind != SP_QR && !solver->context.is_guest)
        sp_elaborate(error, "spsolve-mpi can spread the factors over several machines, or keep them on disk");
    return status;
}

sp_status sp_hand_over(sp_solver *solver, const char *reason, sp_error *error)
{
    sp_note_fallback(solver, reason);
    sp_factors *factors = &solver->factors;
    sp_status status = sp_factors_entrust(factors, sp_engine_for(factors->analysis, false), NULL, error);
    return status ? status : require_host_memory(solver, error);
}

sp_status sp_hand_over_for_room(sp_solver *solver, sp_error *error)
{
    sp_error on_gpu = *error, on_host = {0};
    *error = (sp_error){0};
    sp_status status = sp_hand_over(solver, on_gpu.message[0] ? on_gpu.message : "out of memory", &on_host);
    if (status == SP_NOMEM && on_gpu.message[0] && on_host.message[0])
        return sp_fail(error, status, "%s; and on the CPU %s", on_gpu.message, on_host.message);
    if (status)
        *error = on_host;
    return status;
}

/* Only the upload tells whether the host is to refine, and how much of the factors it holds. */
static sp_status account_for_upload(sp_solver *solver, sp_error *error)
{
    const sp_factors *factors = &solver->factors;
    sp_report *report = &solver->report;
    report->device_bytes_needed = sp_factors_device_bytes(factors);
    report->streamed_bytes = sp_factors_streamed_bytes(factors);
    int64_t foreseen = report->host_bytes_needed + report->streamed_bytes;
    bool is_as_foreseen = sp_factors_device_system(factors) && !report->streamed_bytes;
    sp_status status = is_as_foreseen ? SP_OK : require_host_memory(solver, error);
    if (solver->context.is_guest) /* else they are among what is resident by now */
        report->host_bytes_needed += report->streamed_bytes;
    if (report->streamed_bytes)
        report->host_bytes_needed = SP_MAX(report->host_bytes_needed, foreseen);
    return status;
}

static sp_status upload(sp_solver *solver, sp_error *error)
{
    sp_factors *factors = &solver->factors;
    sp_gpu *gpu = solver->context.gpu;
    if (solver->recipe.method != SP_METHOD_TRI &&
        !sp_gpu_can_factor(gpu, factors->system.kind, factors->system.field, factors->system.single))
        return sp_hand_over(solver, "this GPU has too little shared memory for this method in complex",
                            error);
    if (sp_qr_has_heavy_rows(factors))
        return sp_hand_over(solver, "the rows differ so much in weight that QR must exchange them", error);
    sp_gpu_limit_host_memory(gpu, sp_process_limit(&solver->context));
    sp_error cause = {0};
    sp_status status = sp_factors_entrust(factors, sp_engine_for(factors->analysis, true), gpu, &cause);
    if (!status && !(status = account_for_upload(solver, &cause)))
        return SP_OK;
    if (status != SP_NOMEM && solver->options.backend == SP_BACKEND_AUTO)
        return sp_hand_over(solver, cause.message, error);
    *error = cause;
    return status == SP_NOMEM ? sp_hand_over_for_room(solver, error) : status;
}

/* Completing an analysis frees what it has held, and tells the size of QR's reflections. So only a problem
 * that is far too large is judged before that. */
static bool is_hopeless(const sp_solver *solver)
{
    const sp_factors *factors = &solver->factors;
    double least = fmax(sp_analysis_completion_bytes(factors->analysis),
                        (double)factors->system.tree->factor_nnz * sizeof(float));
    return sp_is_worth_asking(&solver->context, least) &&
           least > (double)sp_memory_available(sp_process_limit(&solver->context));
}

/* Gives factors whose analysis is complete to the report's back end. */
static sp_status entrust(sp_solver *solver, sp_error *error)
{
    sp_factors *factors = &solver->factors;
    sp_foreign *foreign = solver->options.foreign;
    if (!foreign && solver->report.backend == SP_BACKEND_GPU)
        return upload(solver, error);
    const sp_engine *engine = foreign ? &foreign->engine : sp_engine_for(factors->analysis, false);
    sp_status status = sp_factors_entrust(factors, engine, NULL, error);
    if (status || !foreign)
        return status;
    foreign->solve_bytes = sp_solve_footprint(solver);
    return foreign->analyse(foreign, factors, &solver->report, error);
}

/* A program takes long to compile, and so pays only in a loop. */
static sp_status complete(sp_solver *solver)
{
    sp_analysis *analysis = solver->factors.analysis;
    if (sp_analysis_is_complete(analysis))
        return SP_OK;
    bool may_flatten = solver->a->keeps_zeros && solver->report.backend == SP_BACKEND_CPU &&
                       solver->recipe.method == SP_METHOD_LU && !solver->recipe.careful &&
                       !solver->factors.system.single && !(solver->options.wanted & ~SP_WANTS_DETERMINANT);
    sp_status status = may_flatten ? sp_analysis_flatten(analysis) : SP_OK;
    solver->report.factor_nnz = analysis->factor_nnz;
    solver->report.flops = analysis->flops;
    return status || sp_analysis_is_complete(analysis) ? status : sp_analysis_complete(analysis);
}

sp_status sp_place_factors(sp_solver *solver, sp_error *error)
{
    sp_report *report = &solver->report;
    sp_factors *factors = &solver->factors;
    sp_reclaim_processor(); /* the predictions count the threads */
    if (solver->options.foreign)
        return sp_analysis_complete(factors->analysis) ? SP_NOMEM : entrust(solver, error);
    /* A triangular matrix is its own factor, queries take only double factors, and a solve that has gone over
     * to double stays there. */
    if (solver->recipe.method == SP_METHOD_TRI || solver->options.wanted || solver->options.bordered)
        report->precision = SP_DOUBLE;
    factors->system.single = report->precision != SP_DOUBLE;
    report->device_bytes_needed = report->streamed_bytes = 0;
    sp_status status = sp_choose_backend(solver, error);
    if (!status && is_hopeless(solver))
        status = require_host_memory(solver, error);
    if (!status)
        status = complete(solver);
    if (!status)
        status = require_host_memory(solver, error);
    return status || solver->options.analysis_only ? status : entrust(solver, error);
}

sp_status sp_place_again(sp_solver *solver, sp_method method, bool single, sp_error *error)
{
    sp_factors *factors = &solver->factors;
    bool may_move = factors->gpu && factors->system.single && !single;
    sp_status status = sp_factors_entrust(factors, NULL, NULL, error);
    solver->recipe.method = method;
    solver->report.method = solver->stands_in_for_qr ? SP_METHOD_QR : method;
    factors->system.kind = sp_recipe_kind(solver->recipe);
    factors->system.single = single;
    factors->memory_limit = 0;
    if (!status && may_move)
        status = sp_reconsider_gpu(solver, error);
    if (!status && !solver->options.foreign)
        status = require_host_memory(solver, error);
    return status ? status : entrust(solver, error);
}
