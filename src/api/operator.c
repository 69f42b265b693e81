/* Krylov methods on a caller's own products. */
#include <omp.h>

#include "api/block.h"
#include "base/clock.h"
#include "cuda/iterative/space.h"
#include "cuda/sparse/sparse.h"
#include "driver/krylov/failure.h"
#include "iterative/callback_space.h"
#include "iterative/host_space.h"
#include "iterative/krylov/method.h"

typedef struct {
    sp_callback_space space; /* first, so that its call can find the rest */
    api_call *call;
    const spsolve_operator *of[2]; /* A and M */
    api_block b, x;
    sp_operator_solve job;
} iteration;

/* The caller's code runs on the caller's own settings, and may use the GPU through other calls. */
static sp_status apply(sp_callback_space *space, bool is_m, const void *x, void *y)
{
    iteration *work = (iteration *)space;
    api_call *call = work->call;
    api_leave_device(call);
    omp_set_num_threads(call->callers_threads);
    bool cancels = work->of[is_m]->apply(work->of[is_m]->user, x, y) != 0;
    omp_set_num_threads(call->context->threads);
    sp_status status = work->b.on_device ? api_use_device(call, NULL, true, "") : SP_OK;
    space->base.error = call->error;
    return cancels ? SP_CANCELLED : status;
}

/* Column c of a block, as one of the space's vectors. */
static api_staging vector_for(const iteration *work, api_block block, sp_idx c, int v)
{
    sp_space *vectors = work->space.vectors;
    api_block column = api_block_columns(block, c, 1);
    sp_dense packed = {column.view.rows, 1, column.view.field, vectors->ops->address(vectors, v)};
    return (api_staging){column, {column.view, packed, false}, column.on_device, NULL};
}

/* A power of two near the largest part of a vector, or 1 for zero. Infinite if a part is not finite. */
static sp_status find_unit(const iteration *work, const api_staging *vector, double *unit)
{
    const sp_dense *x = &vector->packing.packed;
    double least = 0, most = 0;
    sp_status status = vector->on_device
                           ? sp_gpu_column_range(api_gpu(work->call), x, &least, &most, &work->call->error)
                           : SP_OK;
    for (size_t k = 0; !vector->on_device && k < sp_dense_bytes(x) / sizeof(double); k++)
        most =
            fmax(most, isnan(((const double *)x->value)[k]) ? INFINITY : fabs(((const double *)x->value)[k]));
    *unit = most == 0 ? 1 : isinf(most) ? most : ldexp(1, SP_MAX(ilogb(most), -1000));
    return status;
}

/* Loads b, and x if it is a guess, divided by a unit that keeps their norms in range. */
static sp_status load(iteration *work, sp_idx c, double *unit)
{
    api_call *call = work->call;
    for (int k = 0; k < (call->options->guess ? 2 : 1); k++) {
        int v = k ? work->job.x : work->job.b;
        api_staging vector = vector_for(work, k ? work->x : work->b, c, v);
        double own_unit = 1;
        sp_status status = vector.packing.packed.value ? api_fetch(call, &vector) : SP_DEVICE_ERROR;
        if (status || (status = find_unit(work, &vector, &own_unit)))
            return status;
        if (isinf(own_unit))
            return API_REFUSE(call, "%s is not finite in column %lld", vector.block.name,
                              (long long)(call->blamed[SP_COLS] = c));
        *unit = k ? *unit : own_unit;
        sp_rescale(&work->job.run, v, 1 / *unit);
    }
    return SP_OK;
}

static sp_status solve_column(iteration *work, sp_idx c)
{
    api_call *call = work->call;
    sp_operator_solve *job = &work->job;
    sp_report *found = &call->findings;
    double unit = 1;
    sp_status status = load(work, c, &unit);
    if (status)
        return status;
    sp_ending ending = sp_solve_with_operators(job, call->options->guess);
    if (work->space.base.status || ending == SP_RUN_NOMEM) {
        call->error = work->space.base.error;
        return work->space.base.status ? work->space.base.status : SP_NOMEM;
    }
    found->iterations = SP_MAX(found->iterations, job->run.iterations);
    found->refinement_steps = SP_MAX(found->refinement_steps, job->rounds - 1);
    found->backward_error = fmax(found->backward_error, job->residual);
    if (!(job->residual <= job->tolerance)) {
        sp_failure failure = {ending,        job->run.iterations,     job->tolerance,
                              job->residual, .scaled = job->residual, .method = found->method};
        status = sp_explain_failure(&failure, &call->error);
    }
    if (status && !(call->options->force && isfinite(job->residual)))
        return status;
    sp_rescale(&work->job.run, job->x, unit);
    api_staging x = vector_for(work, work->x, c, job->x);
    sp_status delivered = api_deliver(call, &x, NULL);
    found->has_x = !delivered;
    return delivered ? delivered : status;
}

static sp_status solve_columns(iteration *work)
{
    api_call *call = work->call;
    sp_status first_failure = SP_OK;
    sp_error first_error = {0};
    call->findings.has_x = true;
    for (sp_idx c = 0; c < work->b.view.cols && call->findings.has_x; c++) {
        sp_progress_begin(work->job.progress, "solving", 0);
        call->findings.has_x = false;
        sp_status status = solve_column(work, c);
        if (status && (!first_failure || !call->findings.has_x)) {
            first_failure = status;
            first_error = call->error;
        }
    }
    call->error = first_error;
    return first_failure;
}

static sp_status iterate(iteration *work, sp_method method)
{
    api_call *call = work->call;
    const spsolve_options *options = call->options;
    sp_idx n = work->b.view.rows;
    sp_recurrence recurrence = sp_recurrence_of(method, options->restart, n);
    int own = recurrence.vectors;
    work->job = (sp_operator_solve){{&work->space.base, recurrence, .preconditioned = work->of[1],
                                     .most_iterations = sp_iteration_limit(options->maxit, n)},
                                    own,
                                    own + 1,
                                    options->tol > 0 ? options->tol : SP_USUAL_TOLERANCE,
                                    .progress = api_progress(call)};
    call->findings = (sp_report){method,
                                 SP_ORDER_NONE,
                                 work->b.on_device ? SP_BACKEND_GPU : SP_BACKEND_CPU,
                                 .factor_nnz = -1,
                                 .rank = -1,
                                 .cond = NAN,
                                 .preconditioner = work->of[1] ? SP_M_GIVEN : SP_M_NONE,
                                 .forward_error = NAN,
                                 .blamed = {-1, -1},
                                 .has_x = n == 0};
    call->has_findings = true;
    if (n == 0)
        return SP_OK;

    sp_matrix empty = {n, n, work->b.view.field, .start = sp_calloc((int64_t)n + 1, sizeof *empty.start)};
    sp_space_request request = {&empty, &(sp_triangles){.sweeps = 0}, own + 2, .format = SP_FORMAT_CSR};
    sp_status status = !empty.start ? SP_NOMEM
                       : work->b.on_device
                           ? sp_gpu_space_create(api_gpu(call), &request, &work->space.vectors, &call->error)
                           : SP_FOR_FIELD(empty.field, sp_host_space_create)(&request, &work->space.vectors);
    if (!status) {
        sp_callback_space_open(&work->space);
        status = solve_columns(work);
        work->space.vectors->ops->destroy(work->space.vectors);
    }
    sp_matrix_free(&empty);
    return status;
}

static sp_status check(iteration *work, const spsolve_input *b, const spsolve_output *x)
{
    api_call *call = work->call;
    const spsolve_options *options = call->options;
    if (!work->of[0] || !work->of[0]->apply || (work->of[1] && !work->of[1]->apply))
        return API_REFUSE(call, "an operator or its `apply` is NULL");
    for (int k = 0; k < 2; k++)
        if (work->of[k] &&
            api_check_reserved(call, "an operator", work->of[k]->reserved, sizeof work->of[k]->reserved))
            return SP_INVALID_INPUT;
    if ((options->method && !sp_method_iterates((sp_method)options->method)) || options->transpose ||
        options->adjoint || options->preconditioner > SPSOLVE_PRECONDITIONER_NONE || options->lower)
        return API_REFUSE(call, "without A's entries there is no direct `method`, no transpose, and no "
                                "`preconditioner` but your own");
    if ((sp_method)options->method == SP_METHOD_LSMR)
        return API_REFUSE(call, "`method=lsmr` needs products with the adjoint of A, which an operator does "
                                "not give; pass A's entries instead");
    if (options->singular || options->perm)
        return API_REFUSE(call, "`%s` needs A's entries, and a direct `method`",
                          options->singular ? "singular" : "perm");
    sp_status status = api_input(call, b, "B", -1, -1, &work->b);
    if (status || (status = api_output(call, x, "X", b->rows, b->cols, &work->x)))
        return status;
    if (b->field != x->field || b->location != x->location)
        return API_REFUSE(call, "X must have the field and the location of B");
    if (api_blocks_overlap(work->b, work->x) && (b->cols > 1 || options->guess))
        return API_REFUSE(call, "here X may overlap B only if it is one column, and no guess");
    return SP_OK;
}

spsolve_status spsolve_iterate(spsolve_context *context, const spsolve_operator *a,
                               const spsolve_operator *preconditioner, const spsolve_input *b,
                               const spsolve_output *x, const spsolve_options *options,
                               spsolve_report *report)
{
    api_call call;
    iteration work = {.space.apply = apply, .call = &call, .of = {a, preconditioner}};
    double began = sp_now();
    sp_status status = api_begin_in(&call, context, options);
    if (!status && !(status = check(&work, b, x))) {
        status = iterate(&work, call.options->method ? (sp_method)call.options->method : SP_METHOD_GMRES);
        call.findings.time.solve = sp_now() - began;
    }
    return api_end(&call, status, report);
}
