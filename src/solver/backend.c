/* Where the work runs, and whether it fits there. */
#include <omp.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "dense/blas.h"
#include "solver/engine.h"
#include "solver/footprint.h"
#include "solver/predict.h"
#include "solver/state.h"

/* The uploads, and the rest of the GPU's start, during which the CPU could have been factoring. */
static const double DEVICE_SETUP_SECONDS = 0.03;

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
    if (solver->options.backend == SP_BACKEND_CPU || !solver->options.gpu)
        return SP_OK;
    sp_error cause = {0};
    sp_charge(solver, phase);
    sp_status status = sp_gpu_wait(solver->options.gpu, info, &cause);
    sp_charge(solver, &solver->report.time.init);
    *usable = status == SP_OK;
    if (!*usable && solver->options.backend == SP_BACKEND_GPU) {
        *error = cause;
        return status;
    }
    if (!*usable && sp_gpu_is_present(solver->options.gpu))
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
    return solver->options.backend == SP_BACKEND_AUTO || sp_gpu_timed_out(solver->options.gpu);
}

/* Why the plan cannot be factored on any GPU, or NULL. */
static const char *obstacle_to_gpu(const sp_solver *solver)
{
    if (solver->host_only)
        return "the GPU has had its turn";
    return solver->plan.recipe.careful ? "A needs strict pivoting" : NULL;
}

static sp_status choose_backend(sp_solver *solver, sp_error *error)
{
    const sp_system *system = &solver->plan.system;
    bool forced = solver->options.backend == SP_BACKEND_GPU;
    const char *obstacle = obstacle_to_gpu(solver);
    bool possible = !obstacle;
    double on_host = sp_host_seconds(system, omp_get_max_threads());
    solver->report.backend = SP_BACKEND_CPU;
    /* The host has solved with a triangle in the time that its analysis for the GPU would take. */
    if (!forced && solver->plan.recipe.method == SP_METHOD_TRI)
        return SP_OK;
    if (!forced && !(possible && on_host > DEVICE_SETUP_SECONDS))
        return SP_OK;

    sp_gpu_info info;
    bool usable = false;
    sp_status status = await_gpu(solver, &solver->report.time.analyse, &info, &usable, error);
    if (usable && !possible)
        sp_note_fallback(solver, obstacle);
    else if (usable && (forced || DEVICE_SETUP_SECONDS + sp_device_seconds(system, info.fp64_rate) < on_host))
        solver->report.backend = SP_BACKEND_GPU;
    return status;
}

sp_status sp_predict_memory(sp_solver *solver, double needed, double reserved, const char *what,
                            sp_error *error)
{
    sp_memory_trim();
    solver->report.host_bytes_needed = (int64_t)fmin(needed + (double)sp_memory_resident(), 0x1p62);
    return sp_memory_require(needed, reserved, solver->options.memory_limit, what, error);
}

/* Whether the steps still to come fit in host memory. */
static sp_status require_host_memory(sp_solver *solver, sp_error *error)
{
    const sp_plan *plan = &solver->plan;
    bool on_host = solver->report.backend == SP_BACKEND_CPU && plan->recipe.method != SP_METHOD_TRI;
    sp_prediction prediction = {0};
    if ((on_host || plan->system.kind == SP_QR) &&
        sp_factors_predict(&plan->system, sp_solve_width(solver), &prediction) != SP_OK)
        return SP_NOMEM;
    if (prediction.reflection_flops > 0)
        solver->report.flops = prediction.reflection_flops;
    double pool = on_host ? prediction.bytes : 0;
    double needed = sp_plan_completion_bytes(plan) + pool + sp_solve_footprint(solver);
    double reserved = on_host ? sp_blas_reserve() : 0;
    sp_status status = sp_predict_memory(solver, needed, reserved, "the factorization", error);
    if (status && on_host && plan->system.kind != SP_QR)
        sp_elaborate(error, "spsolve-mpi can spread the factors over several machines, or keep them on disk");
    return status;
}

sp_status sp_hand_over(sp_solver *solver, const char *reason, sp_error *error)
{
    sp_note_fallback(solver, reason);
    sp_plan_leave_device(&solver->plan);
    sp_status status = sp_blas_load(error);
    return status ? status : require_host_memory(solver, error);
}

static sp_status upload(sp_solver *solver, sp_error *error)
{
    sp_plan *plan = &solver->plan;
    sp_error cause = {0};
    if (!sp_gpu_can_factor(solver->options.gpu, plan->system.kind, plan->system.field))
        return sp_hand_over(solver, "this GPU has too little shared memory for this method in complex",
                            error);
    if (sp_plan_has_heavy_rows(plan))
        return sp_hand_over(solver, "the rows differ so much in weight that QR must exchange them", error);
    sp_status status = sp_plan_upload(plan, solver->options.gpu, &cause);
    if (status && solver->options.backend == SP_BACKEND_AUTO)
        return sp_hand_over(solver, cause.message[0] ? cause.message : "out of memory", error);
    if (status) {
        *error = cause;
        return status;
    }
    solver->report.device_bytes_needed = sp_plan_device_bytes(plan);
    return plan->device_system ? SP_OK : require_host_memory(solver, error); /* the host will refine */
}

/* Completing a plan frees what the analysis has held, and tells the size of QR's reflections. So only a plan
 * that is far too large is judged before that. */
static bool is_hopeless(const sp_solver *solver)
{
    const sp_plan *plan = &solver->plan;
    double least = fmax(sp_plan_completion_bytes(plan), (double)plan->system.tree.factor_nnz * sizeof(float));
    return least > (double)sp_memory_available(solver->options.memory_limit);
}

sp_status sp_place_plan(sp_solver *solver, sp_error *error)
{
    sp_reclaim_processor(); /* the predictions count the threads */
    if (solver->options.engine)
        return sp_place_again(solver, error);
    sp_status status = choose_backend(solver, error);
    sp_choose_precision(solver);
    bool on_gpu = solver->report.backend == SP_BACKEND_GPU;
    if (!status && is_hopeless(solver))
        status = require_host_memory(solver, error);
    if (!status)
        status = sp_plan_complete(&solver->plan);
    if (!status)
        status = require_host_memory(solver, error);
    if (status || (!on_gpu && solver->plan.recipe.method == SP_METHOD_TRI))
        return status;
    return on_gpu ? upload(solver, error) : sp_blas_load(error);
}

sp_status sp_place_again(sp_solver *solver, sp_error *error)
{
    sp_engine *engine = solver->options.engine;
    if (engine) {
        engine->solve_bytes = sp_solve_footprint(solver);
        return engine->analyse(engine, &solver->plan, &solver->report, error);
    }
    return solver->report.backend == SP_BACKEND_GPU ? upload(solver, error)
                                                    : require_host_memory(solver, error);
}

void sp_announce_factoring(sp_solver *solver)
{
    sp_system *system = &solver->plan.system;
    if (!(system->progress = solver->options.progress))
        return;
    sp_gpu_info info;
    bool on_gpu =
        solver->plan.device_factors && sp_gpu_wait(solver->options.gpu, &info, &(sp_error){0}) == SP_OK;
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
        sp_gpu_system *resident = solver->plan.device_system;
        status = resident
                     ? sp_gpu_system_norms(resident, x, b, &report->norms, &cause)
                     : sp_gpu_residual_norms(solver->options.gpu, solver->a, x, b, &report->norms, &cause);
        report->peak_device_bytes = sp_gpu_peak_bytes(solver->options.gpu);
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
