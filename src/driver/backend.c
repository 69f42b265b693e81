/* Where the work runs, and whether it fits there. */
#include <omp.h>
#include <stdio.h>

#include "analysis/predict.h"
#include "base/parallel.h"
#include "cuda/sparse/sparse.h"
#include "direct/fronts/fronts.h"
#include "direct/qr/qr.h"
#include "driver/footprint.h"
#include "driver/foreign.h"
#include "driver/state.h"

/* The uploads, and the rest of the GPU's start, during which the CPU could have been factoring. */
static const double DEVICE_SETUP_SECONDS = 0.03;

/* In a loop, a GPU that is running has only its launches and waits to make up for. */
static const double DEVICE_STEP_SECONDS = 0.002;

/* The first reason stands. */
static void give_reason(sp_report *report, const char *reason)
{
    if (!report->fallback[0])
        snprintf(report->fallback, sizeof report->fallback, "%.*s", (int)sizeof report->fallback - 1, reason);
}

/* Sets *usable. The lack of a GPU is an error only if one was asked for, but one that is there and does not
 * start is worth a warning. */
static sp_status await_gpu(sp_solver *solver, double *phase, sp_gpu_info *info, bool *usable, sp_error *error)
{
    *usable = false;
    if (solver->options.backend == SP_BACKEND_CPU || !solver->context.gpu)
        return SP_OK;
    sp_error cause = {0};
    sp_charge(solver, phase);
    sp_hold_gpu(solver);
    sp_status status = sp_gpu_wait(solver->context.gpu, info, &cause);
    sp_charge(solver, &solver->report.time.init);
    *usable = status == SP_OK;
    if (!*usable && solver->options.backend == SP_BACKEND_GPU) {
        *error = cause;
        return status;
    }
    if (!*usable && sp_gpu_is_present(solver->context.gpu))
        give_reason(&solver->report, cause.message);
    return SP_OK;
}

sp_status sp_claim_gpu(sp_solver *solver, bool worthwhile, sp_error *error)
{
    sp_reclaim_processor();
    bool usable = false;
    sp_status status = SP_OK;
    if (worthwhile || solver->options.backend == SP_BACKEND_GPU)
        status = await_gpu(solver, &solver->report.time.analyse, &(sp_gpu_info){0}, &usable, error);
    solver->report.backend = usable ? SP_BACKEND_GPU : SP_BACKEND_CPU;
    return status;
}

void sp_note_fallback(sp_solver *solver, const char *reason)
{
    sp_report *report = &solver->report;
    if (solver->options.backend == SP_BACKEND_GPU || report->backend == SP_BACKEND_GPU)
        give_reason(report, reason);
    report->backend = SP_BACKEND_CPU;
    report->device_bytes_needed = 0;
    solver->host_only = true;
}

bool sp_may_leave_gpu(const sp_solver *solver)
{
    return solver->options.backend == SP_BACKEND_AUTO || sp_gpu_timed_out(solver->context.gpu);
}

/* Why A cannot be factored on any GPU, or NULL. */
static const char *obstacle_to_gpu(const sp_solver *solver)
{
    if (solver->host_only)
        return "the GPU has had its turn";
    if (solver->options.wanted & SP_WANTS_FACTORS)
        return "only the CPU's factors can be exported";
    if (solver->options.wanted & SP_WANTS_INVERSE && solver->recipe.method != SP_METHOD_CHOL)
        return "the GPU gives entries of the inverse for Cholesky alone";
    return solver->recipe.careful ? "A needs strict pivoting" : NULL;
}

static sp_status choose_backend(sp_solver *solver, sp_error *error)
{
    const sp_system *system = &solver->factors.system;
    bool forced = solver->options.backend == SP_BACKEND_GPU;
    const char *obstacle = obstacle_to_gpu(solver);
    bool possible = !obstacle;
    double on_host = sp_host_seconds(system, omp_get_max_threads());
    solver->report.backend = SP_BACKEND_CPU;
    /* The host has solved with a triangle in the time that its analysis for the GPU would take. */
    if (!forced && solver->recipe.method == SP_METHOD_TRI)
        return SP_OK;
    bool is_warm_loop =
        solver->a->keeps_zeros && solver->context.gpu && sp_gpu_is_running(solver->context.gpu);
    double overhead = is_warm_loop ? DEVICE_STEP_SECONDS : DEVICE_SETUP_SECONDS;
    if (solver->factors.analysis->program || (!forced && !(possible && on_host > overhead)))
        return SP_OK;

    sp_gpu_info info;
    bool usable = false;
    sp_status status = await_gpu(solver, &solver->report.time.analyse, &info, &usable, error);
    if (usable && !possible)
        sp_note_fallback(solver, obstacle);
    else if (usable && (forced || overhead + sp_device_seconds(system, info.fp64_rate) < on_host))
        solver->report.backend = SP_BACKEND_GPU;
    return status;
}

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

static sp_status upload(sp_solver *solver, sp_error *error)
{
    sp_factors *factors = &solver->factors;
    sp_error cause = {0};
    if (solver->recipe.method != SP_METHOD_TRI &&
        !sp_gpu_can_factor(solver->context.gpu, factors->system.kind, factors->system.field))
        return sp_hand_over(solver, "this GPU has too little shared memory for this method in complex",
                            error);
    if (sp_qr_has_heavy_rows(factors))
        return sp_hand_over(solver, "the rows differ so much in weight that QR must exchange them", error);
    sp_status status =
        sp_factors_entrust(factors, sp_engine_for(factors->analysis, true), solver->context.gpu, &cause);
    if (status && solver->options.backend == SP_BACKEND_AUTO)
        return sp_hand_over(solver, cause.message[0] ? cause.message : "out of memory", error);
    if (status) {
        *error = cause;
        if (status == SP_NOMEM)
            suggest_multigrid(solver, error);
        return status;
    }
    solver->report.device_bytes_needed = sp_factors_device_bytes(factors);
    return sp_factors_device_system(factors) ? SP_OK
                                             : require_host_memory(solver, error); /* the host will refine */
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
    sp_status status = choose_backend(solver, error);
    /* The GPU's factors are always double, a triangular matrix is its own factor, queries take no others,
     * and a solve that has gone over to double stays there. */
    if (report->backend == SP_BACKEND_GPU || solver->recipe.method == SP_METHOD_TRI ||
        solver->options.wanted || solver->options.bordered)
        report->precision = SP_DOUBLE;
    factors->system.single = report->precision != SP_DOUBLE;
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
    sp_status status = sp_factors_entrust(factors, NULL, NULL, error);
    solver->recipe.method = method;
    solver->report.method = solver->stands_in_for_qr ? SP_METHOD_QR : method;
    factors->system.kind = sp_recipe_kind(solver->recipe);
    factors->system.single = single;
    factors->memory_limit = 0;
    if (!status && solver->report.backend != SP_BACKEND_GPU && !solver->options.foreign)
        status = require_host_memory(solver, error);
    return status ? status : entrust(solver, error);
}

void sp_announce_factoring(sp_solver *solver)
{
    sp_system *system = &solver->factors.system;
    if (!(system->progress = solver->options.progress))
        return;
    sp_gpu_info info;
    bool on_gpu = solver->factors.gpu && sp_gpu_wait(solver->context.gpu, &info, &(sp_error){0}) == SP_OK;
    sp_progress_begin(system->progress, "factoring",
                      on_gpu ? sp_device_seconds(system, info.fp64_rate)
                             : sp_host_seconds(system, omp_get_max_threads()));
}

sp_status sp_check_residual(sp_solver *solver, const sp_dense *x, const sp_dense *b, sp_error *error)
{
    sp_report *report = &solver->report;
    sp_gpu_info info;
    sp_status status = await_gpu(solver, &report->time.check, &info, &report->residual_on_gpu, error);
    if (report->residual_on_gpu) {
        sp_error cause = {0};
        sp_gpu_system *resident = sp_factors_device_system(&solver->factors);
        status = resident
                     ? sp_gpu_system_norms(resident, x, b, &report->norms, &cause)
                     : sp_gpu_residual_norms(solver->context.gpu, solver->a, x, b, &report->norms, &cause);
        report->peak_device_bytes = sp_gpu_peak_bytes(solver->context.gpu);
        report->residual_on_gpu = status == SP_OK;
        report->gpu_failed |= status == SP_DEVICE_ERROR;
        /* A card that is full, or busy with other work, must not cost the user an answer. */
        if (status == SP_NOMEM || (status && sp_may_leave_gpu(solver)))
            status = SP_OK;
        else if (status)
            *error = cause;
    }
    if (!status && !report->residual_on_gpu)
        report->norms = sp_residual_norms(solver->a, x, b);
    return status;
}
