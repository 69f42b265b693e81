/* Where the work runs, and why it has left the GPU. */
#include <omp.h>
#include <stdio.h>

#include "analysis/predict.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "cuda/sparse/sparse.h"
#include "driver/state.h"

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
    report->device_bytes_needed = report->streamed_bytes = 0;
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

/* The host's half. */
static sp_machine machine_of(const sp_solver *solver)
{
    sp_gpu *gpu = solver->context.gpu;
    bool is_loop = solver->a->keeps_zeros;
    return (sp_machine){.threads = omp_get_max_threads(),
                        .is_loop = is_loop,
                        .is_warm = is_loop && gpu && sp_gpu_is_running(gpu)};
}

static sp_card card_of(const sp_gpu_info *info, double room)
{
    return (sp_card){info->fp64_rate, info->fp32_rate, room};
}

static void weigh_gpu(sp_solver *solver, sp_machine machine, const sp_gpu_info *info)
{
    const sp_system *system = &solver->factors.system;
    double room = (double)sp_gpu_room(solver->context.gpu);
    sp_choice choice = sp_choose_side(system, machine, card_of(info, room));
    if (choice == SP_DEVICE_IS_QUICKER)
        solver->report.backend = SP_BACKEND_GPU;
    if (choice != SP_DEVICE_IS_TOO_SMALL)
        return;
    sp_error why;
    sp_fail(&why, SP_NOMEM, "the factorization needs about %s on the GPU, which has room for %s",
            sp_format_size(sp_resident_bytes(system)).text, sp_format_size(room).text);
    give_reason(&solver->report, why.message);
}

sp_status sp_choose_backend(sp_solver *solver, sp_error *error)
{
    bool forced = solver->options.backend == SP_BACKEND_GPU;
    const char *obstacle = obstacle_to_gpu(solver);
    sp_machine machine = machine_of(solver);
    solver->report.backend = SP_BACKEND_CPU;
    /* The host has solved with a triangle in the time that its analysis for the GPU would take. */
    bool may_gain = !obstacle && solver->recipe.method != SP_METHOD_TRI &&
                    sp_device_may_gain(&solver->factors.system, machine);
    if (solver->factors.analysis->program || !(forced || may_gain))
        return SP_OK;

    sp_gpu_info info;
    bool usable = false;
    sp_status status = await_gpu(solver, &solver->report.time.analyse, &info, &usable, error);
    if (usable && obstacle)
        sp_note_fallback(solver, obstacle);
    else if (usable && forced)
        solver->report.backend = SP_BACKEND_GPU;
    else if (usable)
        weigh_gpu(solver, machine, &info);
    return status;
}

sp_status sp_reconsider_gpu(sp_solver *solver, sp_error *error)
{
    sp_status status = sp_choose_backend(solver, error);
    if (!status && solver->report.backend == SP_BACKEND_CPU) {
        give_reason(&solver->report, "single precision was not enough, and in double the CPU is quicker");
        sp_note_fallback(solver, "");
    }
    return status;
}

double sp_steps_worth_double(const sp_solver *solver)
{
    sp_gpu_info info = {0};
    bool on_gpu = solver->factors.gpu && sp_gpu_wait(solver->context.gpu, &info, &(sp_error){0}) == SP_OK;
    sp_card card = card_of(&info, INFINITY);
    return sp_gmres_break_even(&solver->factors.system, on_gpu ? &card : NULL);
}

void sp_announce_factoring(sp_solver *solver)
{
    sp_system *system = &solver->factors.system;
    if (!(system->progress = solver->options.progress))
        return;
    sp_gpu_info info;
    bool on_gpu = solver->factors.gpu && solver->recipe.method != SP_METHOD_TRI && /* which has no tree */
                  sp_gpu_wait(solver->context.gpu, &info, &(sp_error){0}) == SP_OK;
    double room = solver->report.streamed_bytes ? (double)solver->report.device_bytes_needed : INFINITY;
    sp_progress_begin(system->progress, "factoring",
                      on_gpu ? sp_device_seconds(system, card_of(&info, room))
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
