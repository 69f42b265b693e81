#include "api/call.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

/* The public constants are the driver's own. */
_Static_assert((int)SPSOLVE_METHOD_LSMR == SP_METHOD_LSMR && (int)SPSOLVE_ORDERING_GIVEN == SP_ORDER_GIVEN &&
                   (int)SPSOLVE_BACKEND_GPU == SP_BACKEND_GPU && (int)SPSOLVE_PRECISION_MIXED == SP_MIXED &&
                   (int)SPSOLVE_PRECONDITIONER_AMG == SP_M_AMG && (int)SPSOLVE_SPMV_SELL == SP_FORMAT_SELL &&
                   (int)SPSOLVE_COMPLEX == SP_COMPLEX && (int)SPSOLVE_ANY_DIGITS == SP_ANY_DIGITS &&
                   (int)SPSOLVE_KIND_QR == SP_QR && (int)SPSOLVE_WANTS_FACTORS == SP_WANTS_FACTORS,
               "a constant has moved");

static const sp_status STATUSES[] = {
    [SPSOLVE_OK] = SP_OK,
    [SPSOLVE_INVALID_INPUT] = SP_INVALID_INPUT,
    [SPSOLVE_NOT_SQUARE] = SP_NOT_SQUARE,
    [SPSOLVE_NOT_SYMMETRIC] = SP_NOT_SYMMETRIC,
    [SPSOLVE_NOT_TRIANGULAR] = SP_NOT_TRIANGULAR,
    [SPSOLVE_NOT_POSITIVE_DEFINITE] = SP_NOT_DEFINITE,
    [SPSOLVE_SINGULAR] = SP_SINGULAR,
    [SPSOLVE_ZERO_PIVOT] = SP_ZERO_PIVOT,
    [SPSOLVE_INACCURATE] = SP_INACCURATE,
    [SPSOLVE_ILL_CONDITIONED] = SP_ILL_CONDITIONED,
    [SPSOLVE_NOT_CONVERGED] = SP_NOT_CONVERGED,
    [SPSOLVE_BREAKDOWN] = SP_BREAKDOWN,
    [SPSOLVE_STAGNATION] = SP_STAGNATION,
    [SPSOLVE_OUT_OF_MEMORY] = SP_NOMEM,
    [SPSOLVE_TOO_LARGE] = SP_TOO_LARGE,
    [SPSOLVE_DEVICE_ERROR] = SP_DEVICE_ERROR,
    [SPSOLVE_SYSTEM_ERROR] = SP_SYSTEM_ERROR,
    [SPSOLVE_CANCELLED] = SP_CANCELLED,
    [SPSOLVE_INCONSISTENT] = SP_INCONSISTENT,
};

const char *spsolve_version(void)
{
    return SPSOLVE_VERSION;
}

const char *spsolve_status_name(spsolve_status status)
{
    return (size_t)status < SP_COUNT(STATUSES) ? sp_status_name(STATUSES[status]) : "unknown";
}

static spsolve_status public_status(sp_status status)
{
    for (spsolve_status k = 0; k < (spsolve_status)SP_COUNT(STATUSES); k++)
        if (STATUSES[k] == status)
            return k;
    return SPSOLVE_SYSTEM_ERROR;
}

sp_status api_check_range(api_call *call, const char *owner, const char *member, int64_t value, int64_t least,
                          int64_t most)
{
    if (value >= least && value <= most)
        return SP_OK;
    return API_REFUSE(call, "`%s` of %s is %lld, but must be from %lld to %lld", member, owner,
                      (long long)value, (long long)least, (long long)most);
}

sp_status api_check_reserved(api_call *call, const char *owner, const void *reserved, size_t bytes)
{
    static const spsolve_options ZEROS; /* it is larger than any reserved member */
    if (memcmp(reserved, &ZEROS, bytes) == 0)
        return SP_OK;
    return API_REFUSE(call,
                      "a reserved member of %s is not zero: zero the structure first, or use a later library "
                      "than " SPSOLVE_VERSION,
                      owner);
}

static sp_status check_options(api_call *call, const spsolve_options *o)
{
    const struct {
        const char *name;
        int32_t value, least, most;
    } members[] = {
        {"method", o->method, 0, SPSOLVE_METHOD_LSMR},
        {"ordering", o->ordering, 0, SPSOLVE_ORDERING_ND},
        {"backend", o->backend, 0, SPSOLVE_BACKEND_GPU},
        {"precision", o->precision, 0, SPSOLVE_PRECISION_MIXED},
        {"preconditioner", o->preconditioner, 0, SPSOLVE_PRECONDITIONER_AMG},
        {"spmv", o->spmv, 0, SPSOLVE_SPMV_SELL},
        {"fill", o->fill, 0, INT32_MAX},
        {"sweeps", o->sweeps, 0, INT32_MAX},
        {"restart", o->restart, 0, INT32_MAX / 2},
        {"digits", o->digits, SPSOLVE_ANY_DIGITS, SP_MOST_DIGITS},
        {"maxit", o->maxit, 0, INT32_MAX},
        {"wanted", o->wanted, 0, SPSOLVE_WANTS_LOGDET | SPSOLVE_WANTS_INVERSE | SPSOLVE_WANTS_FACTORS},
        {"reserved_for_solves", o->reserved_for_solves, 0, 0}};
    for (size_t k = 0; k < SP_COUNT(members); k++)
        if (api_check_range(call, "the options", members[k].name, members[k].value, members[k].least,
                            members[k].most))
            return SP_INVALID_INPUT;
    if (o->preconditioner == SPSOLVE_PRECONDITIONER_GIVEN)
        return API_REFUSE(call, "`preconditioner` cannot be asked to be the given one; set `lower` instead");
    if (!(o->tol >= 0 && o->tol < 1))
        return API_REFUSE(call, "`tol` is %g, but must be above 0 and below 1", o->tol);
    if (!(o->threshold >= 0 && o->threshold <= 0.5))
        return API_REFUSE(call, "`threshold` is %g, but must be above 0 and at most 0.5", o->threshold);
    if (o->transpose && o->adjoint)
        return API_REFUSE(call, "give `transpose` or `adjoint`, but not both");
    return api_check_reserved(call, "the options", o->reserved, sizeof o->reserved);
}

/* A step of a small loop takes microseconds, so the large members are not cleared. */
sp_status api_begin(api_call *call, const spsolve_options *options)
{
    static const spsolve_options DEFAULTS;
    call->options = options ? options : &DEFAULTS;
    call->context = call->own_context = NULL;
    call->holds_gpu = call->has_findings = false;
    call->progress = (sp_progress){.callback = call->options->progress,
                                   .user = call->options->user,
                                   .caller = pthread_self(),
                                   .called = INFINITY /* so it is not due before a phase has begun */};
    call->error.message[0] = '\0';
    call->base = 0;
    call->threads = -1;
    call->nnz = call->blamed[SP_ROWS] = call->blamed[SP_COLS] = call->reused = -1;
    return options ? check_options(call, options) : SP_OK;
}

sp_status api_begin_in(api_call *call, spsolve_context *context, const spsolve_options *options)
{
    sp_status status = api_begin(call, options);
    if (!status && !(status = api_context_take(context, &call->own_context)))
        api_bind(call, call->own_context);
    return status;
}

/* The number of threads is a setting of the calling thread alone. */
void api_bind(api_call *call, spsolve_context *context)
{
    call->context = context;
    call->threads = context->threads;
    call->callers_threads = omp_get_max_threads();
    if (call->callers_threads != context->threads)
        omp_set_num_threads(context->threads);
}

sp_status api_use_device(api_call *call, const void *array, bool is_empty, const char *name)
{
    sp_gpu *gpu = api_gpu(call);
    if (!call->holds_gpu) {
        sp_gpu_acquire(gpu);
        sp_status status = sp_gpu_wait(gpu, &(sp_gpu_info){0}, &call->error);
        if (status || (status = sp_gpu_follow(gpu, call->options->stream, &call->error))) {
            sp_gpu_release(gpu);
            return status;
        }
        call->holds_gpu = true;
    }
    if (is_empty || sp_gpu_check_address(gpu, array) == SP_OK)
        return SP_OK;
    return API_REFUSE(call, "%s is said to be on the device, but its kernels cannot reach that address",
                      name);
}

/* After a failure, work on the caller's arrays may still be queued. */
void api_leave_device(api_call *call)
{
    if (!call->holds_gpu)
        return;
    sp_gpu_finish(api_gpu(call), &(sp_error){0});
    sp_gpu_release(api_gpu(call));
    call->holds_gpu = false;
}

void api_wait_for(const api_call *call, pthread_mutex_t *lock)
{
    if (call->holds_gpu)
        sp_gpu_release(api_gpu(call));
    pthread_mutex_lock(lock);
    if (call->holds_gpu)
        sp_gpu_acquire(api_gpu(call));
}

void api_note_query(api_call *call)
{
    call->findings.has_x = false;
    call->findings.backward_error = NAN;
    call->findings.refinement_steps = -1;
}

static void report_findings(const api_call *call, spsolve_report *report)
{
    const sp_report *found = &call->findings;
    bool iterates = sp_method_iterates(found->method);
    report->method = (spsolve_method)found->method;
    report->ordering = (spsolve_ordering)found->ordering;
    report->backend = (spsolve_backend)found->backend;
    report->precision = (spsolve_precision)found->precision;
    report->preconditioner = iterates ? (spsolve_preconditioner)found->preconditioner : 0;
    report->spmv = (spsolve_spmv)found->format;
    report->refactored = found->refactored;
    report->has_x = found->has_x;
    report->factor_nnz = found->factor_nnz;
    report->flops = found->factor_nnz < 0 ? NAN : found->flops;
    report->host_bytes_needed = found->factor_nnz < 0 ? -1 : found->host_bytes_needed;
    report->device_bytes_needed = found->factor_nnz < 0 ? -1 : found->device_bytes_needed;
    report->streamed_bytes = found->factor_nnz < 0 ? -1 : found->streamed_bytes;
    report->rank = found->rank;
    for (int k = 0; k < 3 && (found->has_inertia || found->method == SP_METHOD_CHOL) && found->is_verified;
         k++)
        report->inertia[k] = found->inertia[k];
    if (found->has_nullity)
        report->nullity = found->nullity;
    if (found->has_nullity && (found->has_x || report->status == SPSOLVE_INCONSISTENT))
        report->inconsistency = found->inconsistency;
    if (found->has_x && (!iterates || found->method == SP_METHOD_LSMR))
        report->residual_2norm = found->residual_2norm;
    report->cond = found->cond;
    report->shift = found->preconditioner == SP_M_IC ? found->shift : NAN;
    if (iterates && found->given_up_for) {
        report->given_up = (spsolve_preconditioner)found->given_up;
        report->given_up_for = public_status(found->given_up_for);
    }
    if (iterates && found->levels > 0) {
        report->levels = found->levels;
        report->complexity = found->complexity;
    }
    if (iterates ? found->iterations >= 0 : !isnan(found->forward_error)) {
        report->refinement_steps = found->refinement_steps;
        report->iterations = found->iterations;
        report->forward_error = found->forward_error;
        report->backward_error = found->backward_error;
    }
    report->time.analyse = found->time.init + found->time.analyse;
    report->time.factor = found->time.factor;
    report->time.solve = found->time.solve;
    report->time_query = found->time.query;
    memcpy(report->fallback, found->fallback, strlen(found->fallback) + 1);
}

spsolve_status api_report(const api_call *call, sp_status status, spsolve_report *report)
{
    if (!report)
        return public_status(status);
    /* All ones are -1 and NaN alike, also in the members that later versions will add. */
    memset(report, 0xff, offsetof(spsolve_report, fallback));
    report->status = public_status(status);
    report->method = report->ordering = report->backend = report->precision = report->preconditioner =
        report->spmv = 0;
    report->refactored = report->has_x = report->given_up = report->given_up_for = 0;
    report->time.analyse = report->time.factor = report->time.solve = report->time_query = 0;
    report->fallback[0] = report->message[0] = '\0';
    report->analysis_reused = call->reused;
    report->nnz = call->nnz;
    report->threads = call->threads;
    if (call->has_findings)
        report_findings(call, report);
    if (!status)
        return SPSOLVE_OK;
    int64_t *place[2] = {&report->row, &report->col};
    for (sp_axis axis = SP_ROWS; axis <= SP_COLS; axis++) {
        bool is_found = call->has_findings && call->findings.blamed[axis] >= 0;
        *place[axis] = is_found ? call->findings.blamed[axis] + call->base : call->blamed[axis];
    }
    const char *plain = status == SP_NOMEM       ? "out of memory"
                        : status == SP_CANCELLED ? "cancelled by a callback"
                                                 : sp_status_name(status);
    snprintf(report->message, sizeof report->message, "%s",
             call->error.message[0] ? call->error.message : plain);
    return report->status;
}

spsolve_status api_end(api_call *call, sp_status status, spsolve_report *report)
{
    api_leave_device(call);
    if (call->context && call->callers_threads != call->context->threads)
        omp_set_num_threads(call->callers_threads);
    spsolve_context_free(call->own_context);
    return api_report(call, status, report);
}

sp_options api_solver_options(const spsolve_options *options)
{
    return (sp_options){.method = (sp_method)options->method,
                        .ordering = options->method == SPSOLVE_METHOD_TRI ? SP_ORDER_AUTO
                                                                          : (sp_ordering)options->ordering,
                        .backend = (sp_backend)options->backend,
                        .precision = (sp_precision)options->precision,
                        .threshold = options->threshold,
                        .digits = options->digits,
                        .force = options->force,
                        .singular = options->singular,
                        .wanted = (unsigned)options->wanted,
                        .estimate_cond = options->cond,
                        .krylov = {.preconditioner = (sp_preconditioner)options->preconditioner,
                                   .fill = options->fill,
                                   .sweeps = options->sweeps,
                                   .tolerance = options->tol,
                                   .most_iterations = options->maxit,
                                   .restart = options->restart,
                                   .format = (sp_format)options->spmv}};
}
