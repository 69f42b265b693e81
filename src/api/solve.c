/* Solves with factors, and the solve in one call. */
#include "accuracy/pose.h"
#include "api/handles.h"
#include "base/clock.h"
#include "base/parallel.h"
#include "cuda/sparse/sparse.h"

typedef struct {
    api_call *call;
    spsolve_factors *factors;
    api_workspace *workspace;
    sp_solver *solver;
    sp_request request;
    api_staging b, x;
} solve;

static api_workspace *take_workspace(spsolve_factors *factors)
{
    pthread_mutex_lock(&factors->idle_lock);
    api_workspace *workspace = factors->idle;
    factors->idle = workspace ? workspace->next : NULL;
    pthread_mutex_unlock(&factors->idle_lock);
    return workspace ? workspace : sp_calloc(1, sizeof *workspace);
}

static void return_workspace(spsolve_factors *factors, api_workspace *workspace)
{
    pthread_mutex_lock(&factors->idle_lock);
    workspace->next = factors->idle;
    factors->idle = workspace;
    pthread_mutex_unlock(&factors->idle_lock);
}

static sp_request request_for(const spsolve_options *own, const sp_options *inherited)
{
    bool iterates = sp_method_iterates(inherited->method);
    return (sp_request){.unchecked = own->unchecked && !iterates,
                        .has_guess = own->guess && iterates,
                        .digits = own->digits ? own->digits : inherited->digits,
                        .force = own->force || inherited->force,
                        .estimate_cond = (own->cond || inherited->estimate_cond) && !iterates,
                        .tolerance = own->tol > 0 ? own->tol : inherited->krylov.tolerance,
                        .most_iterations = own->maxit ? own->maxit : inherited->krylov.most_iterations};
}

sp_operation api_operation(const spsolve_options *options, const sp_matrix *a)
{
    if (options->transpose && !(a->known_symmetry & SP_SYMMETRIC))
        return a->field == SP_REAL ? SP_ADJOINT : SP_TRANSPOSE;
    return options->adjoint && !(a->known_symmetry & SP_HERMITIAN) ? SP_ADJOINT : SP_PLAIN;
}

static sp_status stage(solve *work, bool on_device)
{
    api_call *call = work->call;
    work->b.on_device = work->x.on_device = work->request.on_device = on_device;
    sp_status status = api_stage(call, &work->b, false);
    if (!status)
        status = api_stage(call, &work->x, api_blocks_overlap(work->b.block, work->x.block));
    work->request.b = work->b.packing.packed;
    work->request.x = work->x.packing.packed;
    return status ? status : api_fetch(call, &work->b);
}

/* On all threads, for this is often the first touch of the caller's X. */
static void clear(const sp_dense *x)
{
    double *value = x->value;
    int64_t count = (int64_t)(sp_dense_bytes(x) / sizeof *value);
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < count; k++)
        value[k] = 0;
}

static sp_status stage_on_host(solve *work)
{
    sp_status status = stage(work, false);
    if (!status && !work->request.unchecked)
        status = api_require_finite(work->call, &work->b);
    if (status || !sp_method_iterates(work->factors->options.method))
        return status;
    if (work->request.has_guess)
        return (status = api_fetch(work->call, &work->x)) ? status : api_require_finite(work->call, &work->x);
    clear(&work->request.x);
    return SP_OK;
}

/* Leaves B and X on the device if the solver can take them there. Only the host can lift a tiny column, or
 * name an entry that is not finite. */
static sp_status stage_where_best(solve *work)
{
    if (!work->b.block.on_device || !work->x.block.on_device ||
        !sp_solver_takes_device_vectors(work->solver, &work->request))
        return stage_on_host(work);
    double least = 1, most = 0;
    sp_status status = stage(work, true);
    if (!status && !work->request.unchecked)
        status =
            sp_gpu_column_range(api_gpu(work->call), &work->request.b, &least, &most, &work->call->error);
    return status || (least >= SP_TINY_SIDE && most < INFINITY) ? status : stage_on_host(work);
}

/* Sets *is_settled unless the driver should have the last word. */
static sp_status solve_once(solve *work, bool *is_settled)
{
    *is_settled = true;
    sp_progress *progress = api_progress(work->call);
    sp_progress_begin(progress, "solving", 0);
    sp_status status = sp_progress_is_cancelled(progress) ? SP_CANCELLED : stage_where_best(work);
    if (status)
        return status;
    sp_workspace *core = &work->workspace->core;
    status = sp_solver_solve_once(work->solver, &work->request, core, &work->call->error);
    api_note(work->call, work->factors, &core->report);
    work->call->findings.time = (sp_times){0};
    work->call->findings.refactored = false;
    *is_settled = !status || status == SP_NOMEM || status == SP_INVALID_INPUT;
    return status;
}

static sp_status solve_by(solve *work, sp_operation own_solver)
{
    api_call *call = work->call;
    spsolve_factors *factors = work->factors;
    sp_workspace *core = &work->workspace->core;
    call->error.message[0] = '\0';
    if (!factors->solver[own_solver]) {
        sp_options options = factors->options;
        options.operation = own_solver;
        if (!(factors->solver[own_solver] = sp_solver_create(&call->context->core, &factors->a, &options)))
            return SP_NOMEM;
    }
    work->solver = factors->solver[own_solver];
    sp_solver_begin_call(work->solver, api_progress(call), call->options->hasty);
    sp_status status = sp_solver_prepare(work->solver, &work->request, core, &call->error);
    api_note(call, factors, &core->report);
    if (status)
        return status;
    bool is_settled = false;
    bool suits_once =
        work->request.unchecked ||
        (work->b.block.on_device && sp_solver_takes_device_vectors(work->solver, &work->request));
    if (suits_once && !factors->options.singular) {
        status = solve_once(work, &is_settled);
        call->findings.time = sp_solver_report(work->solver)->time;
        call->findings.refactored = sp_solver_report(work->solver)->refactored;
    }
    if (is_settled)
        return status;
    call->error.message[0] = '\0';
    call->findings.has_x = work->request.unchecked = false;
    if ((status = stage_on_host(work)))
        return status;
    status = sp_solver_solve_fully(work->solver, &work->request, core, &call->error);
    api_note(call, factors, &core->report);
    return status;
}

/* Below full rank, A's factors cannot solve with A^H. That gets its own, until A has new values. */
static sp_status solve_exclusively(solve *work, sp_operation own_solver)
{
    if (!work->request.adjoint || !work->factors->solver[SP_ADJOINT]) {
        sp_status status = solve_by(work, own_solver);
        if (status != SP_INVALID_INPUT || !work->request.adjoint || !sp_solver_is_deficient(work->solver))
            return status;
    }
    work->request.adjoint = work->call->has_findings = false;
    return solve_by(work, SP_ADJOINT);
}

sp_status api_require_factors(api_call *call, const spsolve_factors *factors)
{
    if (factors->failure)
        sp_fail(&call->error, factors->failure,
                "there are no factors: the last values were refused, as %s, or none were given",
                sp_status_name(factors->failure));
    return factors->failure;
}

/* Most solves share the lock. One that may change the factors begins again, alone. */
static sp_status solve_under_lock(solve *work, sp_operation own_solver)
{
    spsolve_factors *factors = work->factors;
    bool is_settled = false;
    api_lock(work->call, factors, false);
    sp_status status = api_require_factors(work->call, factors);
    if (!status && sp_solver_can_solve_once(work->solver, &work->request))
        status = solve_once(work, &is_settled);
    is_settled |= factors->failure != SP_OK;
    pthread_rwlock_unlock(&factors->lock);
    if (is_settled)
        return status;
    work->call->has_findings = false;
    api_lock(work->call, factors, true);
    if (!(status = api_require_factors(work->call, factors)))
        status = solve_exclusively(work, own_solver);
    pthread_rwlock_unlock(&factors->lock);
    return status;
}

sp_status api_solve(api_call *call, spsolve_factors *factors, api_block b, api_block x)
{
    double began = sp_now();
    sp_field field = factors->a.field;
    solve work = {call,
                  factors,
                  take_workspace(factors),
                  factors->solver[SP_PLAIN],
                  request_for(call->options, &factors->options),
                  .b.block = b,
                  .x.block = x};
    if (!work.workspace)
        return SP_NOMEM;
    work.b.room = &work.workspace->b;
    work.x.room = &work.workspace->x;

    /* A direct method has A^H from the same factors, and A^T by conjugating both sides. */
    sp_operation operation = api_operation(call->options, &factors->a);
    bool iterates = sp_method_iterates(factors->options.method);
    work.request.adjoint = operation != SP_PLAIN && !iterates;
    work.request.is_split = field != x.view.field;
    work.b.packing.conjugate = work.x.packing.conjugate = operation == SP_TRANSPOSE && !iterates;
    sp_status status = api_packed_shape(call, b, field, x.view.field, &work.b.packing.packed);
    if (!status && !(status = api_packed_shape(call, x, field, x.view.field, &work.x.packing.packed)))
        status = solve_under_lock(&work, iterates ? operation : SP_PLAIN);
    if (call->has_findings && call->findings.has_x) {
        sp_status delivered = api_deliver(call, &work.x, NULL);
        if (!delivered && x.on_device)
            delivered = sp_gpu_finish(api_gpu(call), &call->error);
        call->findings.has_x = !delivered;
        status = delivered ? delivered : status;
    }
    if (call->has_findings) {
        sp_times *time = &call->findings.time;
        time->solve = sp_now() - began - time->init - time->analyse - time->factor;
    }
    return_workspace(factors, work.workspace);
    return status;
}

sp_status api_verify(api_call *call, spsolve_factors *factors)
{
    if (sp_method_iterates(factors->options.method))
        return SP_OK;
    api_workspace *workspace = take_workspace(factors);
    if (!workspace)
        return SP_NOMEM;
    sp_request nothing = request_for(call->options, &factors->options);
    nothing.b = (sp_dense){factors->a.rows, 0, factors->a.field, NULL};
    nothing.x = (sp_dense){factors->a.cols, 0, factors->a.field, NULL};
    nothing.unchecked = false;
    sp_solver *solver = factors->solver[SP_PLAIN];
    sp_status status = sp_solver_prepare(solver, &nothing, &workspace->core, &call->error);
    if (!status)
        status = sp_solver_solve_fully(solver, &nothing, &workspace->core, &call->error);
    api_note(call, factors, &workspace->core.report);
    call->findings.has_x = false;
    call->findings.forward_error = NAN;
    return_workspace(factors, workspace);
    return status;
}

sp_status api_system(api_call *call, const sp_matrix *a, const spsolve_input *b, const spsolve_output *x,
                     api_block *to_b, api_block *to_x)
{
    bool is_turned = call->options->transpose || call->options->adjoint;
    sp_status status = api_input(call, b, "B", is_turned ? a->cols : a->rows, -1, to_b);
    if (!status)
        status = api_output(call, x, "X", is_turned ? a->rows : a->cols, b->cols, to_x);
    if (!status && x->field == SPSOLVE_REAL && (a->field == SP_COMPLEX || b->field == SPSOLVE_COMPLEX))
        return API_REFUSE(call, "X must be complex, as %s is", a->field == SP_COMPLEX ? "A" : "B");
    return status;
}

spsolve_status spsolve_solve_with(spsolve_factors *factors, const spsolve_input *b, const spsolve_output *x,
                                  const spsolve_options *options, spsolve_report *report)
{
    api_call call;
    api_block own_b, own_x;
    sp_status status = api_begin(&call, options);
    if (!status && !factors)
        status = API_REFUSE(&call, "`factors` is NULL");
    if (!status) {
        api_bind(&call, factors->analysis->context);
        status = api_system(&call, &factors->a, b, x, &own_b, &own_x);
    }
    return api_end(&call, status ? status : api_solve(&call, factors, own_b, own_x), report);
}

/* A Krylov method needs little memory but A's, so it does without a copy where the caller's values can serve.
 */
static bool can_borrow(const api_pattern *pattern, api_block values, api_block x)
{
    return pattern->is_borrowed && !api_blocks_overlap(values, x) &&
           sp_first_not_finite(values.view.data, sp_view_bytes(values.view) / (int64_t)sizeof(double)) < 0;
}

/* It factors the transpose itself, which serves below full rank too. */
static sp_status factor_and_solve(api_call *call, spsolve_analysis *analysis, api_block values, api_block b,
                                  api_block x)
{
    const spsolve_options *given = call->options;
    spsolve_options plain = *given;
    plain.transpose = plain.adjoint = plain.verify = false;
    analysis->options.operation = api_operation(given, &analysis->pattern.matrix);
    analysis->options.expected = (sp_rhs_shape){b.view.cols, b.view.field, 0};
    spsolve_factors *factors = api_factors_create(analysis, analysis->options.backend);
    if (!factors)
        return SP_NOMEM;
    bool borrows = can_borrow(&analysis->pattern, values, x);
    if (borrows) {
        sp_free(factors->a.value);
        factors->a.value = values.view.data;
    }
    call->options = &plain;
    sp_status status = api_refactor(call, factors, borrows ? NULL : &values);
    if (!status) {
        sp_times before = call->findings.time;
        call->has_findings = false;
        status = api_solve(call, factors, b, x);
        call->findings.time.analyse += before.init + before.analyse;
        call->findings.time.factor += before.factor;
    }
    call->options = given;
    if (borrows)
        factors->a.value = NULL;
    spsolve_factors_free(factors);
    return status;
}

spsolve_status spsolve_solve(spsolve_context *context, const spsolve_sparse *a, const spsolve_input *b,
                             const spsolve_output *x, const spsolve_options *options, spsolve_report *report)
{
    api_call call;
    api_block values, own_b, own_x;
    spsolve_analysis *analysis = NULL;
    sp_status status = api_begin_in(&call, context, options);
    if (!status)
        status = api_analysis_create(&call, a, false, &analysis);
    if (!status)
        status = api_own_values(&call, &analysis->pattern, a, &values);
    if (!status)
        status = api_system(&call, &analysis->pattern.matrix, b, x, &own_b, &own_x);
    if (!status)
        status = factor_and_solve(&call, analysis, values, own_b, own_x);
    spsolve_analysis_free(analysis);
    return api_end(&call, status, report);
}
