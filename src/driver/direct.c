#include "driver/direct.h"

#include <string.h>

#include "driver/attempt.h"
#include "driver/choose.h"

/* The failed attempt that came nearest. Under `force` the blocks keep its X. */
typedef struct {
    sp_status status; /* SP_OK while there is none */
    sp_report report;

    bool found_singular; /* by a careful attempt */
    sp_fault fault;
} nearest_miss;

static bool is_nearer(const sp_report *one, const sp_report *other)
{
    if (one->has_x != other->has_x)
        return one->has_x;
    if (fmin(one->forward_error, other->forward_error) < 1)
        return one->forward_error < other->forward_error;
    return one->backward_error < other->backward_error;
}

static sp_status remember(const sp_solver *solver, sp_status failure, sp_blocks *blocks, nearest_miss *miss)
{
    const sp_report *report = &solver->report;
    if (failure == SP_SINGULAR && sp_attempt_is_careful(solver) && !solver->stands_in_for_qr) {
        miss->found_singular = true;
        miss->fault = solver->fault;
    }
    if (isnan(report->forward_error) || (miss->status && !is_nearer(report, &miss->report)))
        return failure;
    if (solver->options.force && report->has_x && sp_blocks_keep(blocks) != SP_OK)
        return SP_NOMEM;
    miss->status = failure;
    miss->report = *report;
    return failure;
}

/* The report goes back to the nearest miss, but keeps what belongs to the whole run. A is singular if the
 * last attempt or a careful one found it so. */
static sp_status recall(sp_solver *solver, sp_status last, const nearest_miss *miss, sp_blocks *blocks)
{
    sp_report now = solver->report;
    solver->report = miss->report;
    solver->report.time = now.time;
    solver->report.backend = now.backend;
    solver->report.precision = now.precision;
    solver->report.streamed_bytes = now.streamed_bytes;
    solver->report.gpu_failed = now.gpu_failed;
    memcpy(solver->report.fallback, now.fallback, sizeof now.fallback);
    solver->report.has_x = sp_blocks_recall(blocks);
    if (last != SP_INACCURATE && last != SP_ILL_CONDITIONED && last != SP_SINGULAR)
        return last;
    if (miss->found_singular)
        solver->fault = miss->fault;
    if (last == SP_SINGULAR || miss->found_singular)
        return solver->stands_in_for_qr ? SP_ILL_CONDITIONED : SP_SINGULAR;
    return miss->status == SP_SINGULAR ? SP_ILL_CONDITIONED : miss->status;
}

static sp_status conclude(sp_solver *solver, sp_status status, sp_error *error)
{
    sp_report *report = &solver->report;
    report->has_inertia = report->has_inertia && !status;
    report->is_verified = !status && (solver->findings[0].is_trusted || solver->findings[1].is_trusted);
    if (status && report->blamed[SP_ROWS] >= 0 && error->message[0]) /* as sp_choose_recipe has refused A */
        return status;
    report->blamed[SP_ROWS] = report->blamed[SP_COLS] = -1;
    if (status == SP_SINGULAR || status == SP_NOT_DEFINITE)
        report->blamed[solver->options.operation == SP_PLAIN ? solver->fault.axis : 1 - solver->fault.axis] =
            solver->fault.index;
    return sp_attempt_explain(solver, status, error);
}

sp_status sp_direct_analyse(sp_solver *solver, sp_error *error)
{
    sp_recipe recipe;
    sp_status status = sp_choose_recipe(solver->a, &solver->options, &recipe, solver->report.blamed, error);
    recipe.keeps_maxima = recipe.is_shifted = solver->is_shifted;
    sp_charge(solver, &solver->report.time.analyse);
    return status ? status : conclude(solver, sp_attempt_first(solver, recipe, error), error);
}

sp_status sp_direct_conclude_factoring(sp_solver *solver, sp_status status, sp_error *error)
{
    status = sp_attempt_next(solver, status, error);
    /* Values that merely prove singular or indefinite leave their factors' memory ready for the next. */
    bool is_intact = (status == SP_SINGULAR || status == SP_NOT_DEFINITE) && solver->factors.engine;
    if (status && !is_intact)
        solver->standing = SP_NO_FACTORS;
    return conclude(solver, status, error);
}

sp_status sp_direct_factor(sp_solver *solver, sp_error *error)
{
    return sp_direct_conclude_factoring(solver, sp_attempt_factor(solver, error), error);
}

sp_status sp_direct_solve(sp_solver *solver, sp_blocks *blocks, sp_workspace *workspace, sp_error *error)
{
    sp_call call = {solver, &solver->options, &solver->report, workspace, solver->is_adjoint, false};
    nearest_miss miss = {0};
    sp_status status = SP_OK;
    solver->columns = blocks->total;
    do {
        status = sp_attempt_solve(&call, blocks, error);
        sp_charge(solver, &solver->report.time.solve);
        if (!status)
            return conclude(solver, status, error);
        sp_workspace_free(workspace); /* the next factors may need the room */
    } while (!(status = sp_attempt_next(solver, remember(solver, status, blocks, &miss), error)));
    bool refactored = solver->report.refactored;
    if (miss.status && status != SP_INVALID_INPUT)
        status = recall(solver, status, &miss, blocks);
    else
        solver->report.has_x = false;
    if ((solver->report.refactored = refactored))
        solver->standing = SP_NO_FACTORS;
    return conclude(solver, status, error);
}
