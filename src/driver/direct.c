#include "driver/direct.h"

#include <string.h>

#include "driver/attempt.h"
#include "solver/choose.h"

/* The failed attempt that came nearest. */
typedef struct {
    sp_status status; /* SP_OK while there is none */
    sp_report report;
    sp_dense x; /* only under `force` */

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

static size_t bytes_of(const sp_dense *x)
{
    return sp_field_size(x->field) * (size_t)x->rows * (size_t)x->cols;
}

static sp_status remember(const sp_solver *solver, sp_status failure, const sp_dense *x, nearest_miss *miss)
{
    const sp_report *report = &solver->report;
    if (failure == SP_SINGULAR && sp_attempt_is_careful(solver) && !solver->stands_in_for_qr) {
        miss->found_singular = true;
        miss->fault = solver->plan.fault;
    }
    if (isnan(report->forward_error) || (miss->status && !is_nearer(report, &miss->report)))
        return failure;
    if (solver->options.force && report->has_x) {
        if (!miss->x.value && sp_dense_zeros(x->rows, x->cols, x->field, &miss->x) != SP_OK)
            return SP_NOMEM;
        memcpy(miss->x.value, x->value, bytes_of(x));
    }
    miss->status = failure;
    miss->report = *report;
    return failure;
}

/* The report goes back to the nearest miss, but keeps what belongs to the whole run. A is singular if the
 * last attempt or a careful one found it so. */
static sp_status recall(sp_solver *solver, sp_status last, const nearest_miss *miss, const sp_dense *x)
{
    sp_report now = solver->report;
    solver->report = miss->report;
    solver->report.time = now.time;
    solver->report.backend = now.backend;
    solver->report.precision = now.precision;
    solver->report.gpu_failed = now.gpu_failed;
    memcpy(solver->report.fallback, now.fallback, sizeof now.fallback);
    solver->report.has_x = miss->x.value != NULL;
    if (miss->x.value)
        memcpy(x->value, miss->x.value, bytes_of(x));
    if (last != SP_INACCURATE && last != SP_ILL_CONDITIONED && last != SP_SINGULAR)
        return last;
    if (miss->found_singular)
        solver->plan.fault = miss->fault;
    if (last == SP_SINGULAR || miss->found_singular)
        return solver->stands_in_for_qr ? SP_ILL_CONDITIONED : SP_SINGULAR;
    return miss->status == SP_SINGULAR ? SP_ILL_CONDITIONED : miss->status;
}

static sp_status conclude(sp_solver *solver, sp_status status, sp_error *error)
{
    solver->report.has_inertia = solver->report.has_inertia && !status;
    return sp_attempt_explain(solver, status, error);
}

sp_status sp_direct_analyse(sp_solver *solver, sp_error *error)
{
    sp_recipe recipe;
    sp_status status = sp_choose_recipe(solver->a, &solver->options, &recipe, error);
    sp_charge(solver, &solver->report.time.analyse);
    return status ? status : conclude(solver, sp_attempt_analyse(solver, solver->a, recipe, error), error);
}

sp_status sp_direct_factor(sp_solver *solver, sp_error *error)
{
    return conclude(solver, sp_attempt_next(solver, sp_attempt_factor(solver, error), error), error);
}

sp_status sp_direct_solve(sp_solver *solver, const sp_dense *b, const sp_dense *x, sp_error *error)
{
    nearest_miss miss = {0};
    sp_status status = sp_attempt_solve(solver, b, x, error);
    while (status && !(status = sp_attempt_next(solver, remember(solver, status, x, &miss), error)))
        status = sp_attempt_solve(solver, b, x, error);
    if (status && miss.status)
        status = recall(solver, status, &miss, x);
    else if (status)
        solver->report.has_x = false;
    sp_dense_free(&miss.x);
    return conclude(solver, status, error);
}
