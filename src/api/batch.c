/* The GPU holds a batch's members in lockstep where it can. Any other member has factors of its own. On the
 * CPU the threads share those members out, rather than each member's work. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "api/lockstep.h"

/* What a member's last call left to report. */
typedef struct {
    bool is_due; /* the present call has yet to deal with it */
    sp_status status;
    char *message; /* or NULL */
    bool has_findings;
    int reused;
    int64_t blamed[2];
    sp_report findings;
} outcome;

struct spsolve_batch {
    spsolve_analysis *analysis;
    int64_t count;
    pthread_mutex_t lock;
    api_lockstep lockstep;
    bool *is_held;            /* by member: its factors are the lockstep's, whatever its own hold */
    bool *is_leaving;         /* its own have its values from there, but have not factored them */
    spsolve_factors **member; /* each NULL until it has values */
    outcome *outcomes;
    api_room room[2]; /* for blocks on their way between the device and the CPU */
};

/* Factors if there is no X. The blocks have `width` columns for each member. */
typedef struct {
    spsolve_batch *batch;
    api_block in, x;
    bool solves;
    sp_idx width;
    sp_backend backend;
} task;

spsolve_status spsolve_batch_create(spsolve_analysis *analysis, int64_t count, spsolve_batch **out,
                                    spsolve_report *report)
{
    api_call call;
    api_begin(&call, NULL);
    if (out)
        *out = NULL;
    if (!analysis || !out)
        return api_end(&call, API_REFUSE(&call, "`%s` is NULL", out ? "analysis" : "out"), report);
    if (api_check_range(&call, "a batch", "count", count, 1, SP_IDX_MAX))
        return api_end(&call, SP_INVALID_INPUT, report);
    spsolve_batch *batch = sp_alloc(1, sizeof *batch);
    if (!batch)
        return api_end(&call, SP_NOMEM, report);
    sp_retain(&analysis->references);
    *batch = (spsolve_batch){analysis,
                             count,
                             PTHREAD_MUTEX_INITIALIZER,
                             {analysis, .count = (sp_idx)count},
                             sp_calloc(count, sizeof(bool)),
                             sp_calloc(count, sizeof(bool)),
                             sp_calloc(count, sizeof(spsolve_factors *)),
                             .outcomes = sp_calloc(count, sizeof(outcome))};
    if (!batch->is_held || !batch->is_leaving || !batch->member || !batch->outcomes) {
        spsolve_batch_free(batch);
        return api_end(&call, SP_NOMEM, report);
    }
    *out = batch;
    return api_end(&call, SP_OK, report);
}

void spsolve_batch_free(spsolve_batch *batch)
{
    if (!batch)
        return;
    for (int64_t k = 0; batch->member && batch->outcomes && k < batch->count; k++) {
        spsolve_factors_free(batch->member[k]);
        sp_free(batch->outcomes[k].message);
    }
    for (int k = 0; k < 2; k++)
        api_room_free(&batch->room[k], batch->analysis->context->core.gpu);
    api_lockstep_free(&batch->lockstep);
    sp_free(batch->is_held);
    sp_free(batch->is_leaving);
    sp_free(batch->member);
    sp_free(batch->outcomes);
    pthread_mutex_destroy(&batch->lock);
    spsolve_analysis_free(batch->analysis);
    sp_free(batch);
}

static void record(outcome *to, const api_call *call, sp_status status)
{
    sp_free(to->message);
    size_t bytes = status ? strlen(call->error.message) + 1 : 0;
    if ((to->message = status ? sp_alloc((int64_t)bytes, 1) : NULL))
        memcpy(to->message, call->error.message, bytes);
    to->is_due = false;
    to->status = status;
    to->reused = call->reused;
    memcpy(to->blamed, call->blamed, sizeof to->blamed);
    if ((to->has_findings = call->has_findings))
        to->findings = call->findings;
}

static void recall(const spsolve_batch *batch, int64_t k, api_call *call)
{
    const outcome *from = &batch->outcomes[k];
    snprintf(call->error.message, sizeof call->error.message, "%s", from->message ? from->message : "");
    call->base = batch->analysis->pattern.base;
    call->nnz = batch->analysis->pattern.origins.entries;
    call->reused = from->reused;
    memcpy(call->blamed, from->blamed, sizeof call->blamed);
    call->has_findings = from->has_findings;
    call->findings = from->findings;
}

static spsolve_factors *own_factors(const task *job, int64_t k)
{
    spsolve_factors **member = &job->batch->member[k];
    if (!*member)
        *member = api_factors_create(job->batch->analysis, job->backend);
    return *member;
}

static sp_status run(const task *job, api_call *call, int64_t k)
{
    api_block in = api_block_columns(job->in, k * job->width, job->width);
    spsolve_factors *factors = own_factors(job, k);
    if (!factors)
        return SP_NOMEM;
    if (!job->solves)
        return api_refactor(call, factors, &in);
    bool is_leaving = job->batch->is_leaving[k];
    sp_status status = is_leaving ? api_refactor(call, factors, NULL) : SP_OK;
    if (status)
        return status;
    job->batch->is_leaving[k] = false;
    call->has_findings = false; /* only the solve's are reported */
    status = api_solve(call, factors, in, api_block_columns(job->x, k * job->width, job->width));
    call->findings.refactored = is_leaving || (call->has_findings && call->findings.refactored);
    return status;
}

static void run_member(const task *job, api_call *whole, int64_t k)
{
    api_call call;
    api_begin(&call, NULL);
    call.options = whole->options;
    call.context = whole->context;
    call.holds_gpu = job->in.on_device || job->x.on_device;
    sp_status status = sp_progress_is_cancelled(api_progress(whole)) ? SP_CANCELLED : run(job, &call, k);
    if (status && !job->solves && job->batch->member[k])
        api_spoil(&call, job->batch->member[k], status);
    record(&job->batch->outcomes[k], &call, status);
    sp_progress_add(api_progress(whole), 1.0 / (double)job->batch->count);
}

static sp_backend backend_of(spsolve_analysis *analysis, bool *is_analysed)
{
    pthread_mutex_lock(&analysis->lock);
    *is_analysed = analysis->core || sp_method_iterates(analysis->options.method);
    bool is_cpu =
        analysis->core && analysis->backend == SP_BACKEND_CPU && analysis->options.backend == SP_BACKEND_AUTO;
    pthread_mutex_unlock(&analysis->lock);
    return is_cpu ? SP_BACKEND_CPU : analysis->options.backend;
}

/* Members go one at a time until one has been analysed, so that which it is does not depend on the threads.
 */
static void run_until_analysed(task *job, api_call *call)
{
    bool is_analysed = false;
    for (int64_t k = 0;
         job->backend = backend_of(job->batch->analysis, &is_analysed), !is_analysed && k < job->batch->count;
         k++)
        run_member(job, call, k);
}

static void record_served(const api_lockstep *lockstep, int64_t k, outcome *to)
{
    sp_lockstep_verdict verdict = lockstep->verdicts[k];
    sp_free(to->message);
    *to = (outcome){.has_findings = true, .reused = true, .blamed = {-1, -1}, .findings = lockstep->findings};
    to->findings.forward_error = verdict.forward;
    to->findings.backward_error = verdict.backward;
    to->findings.refinement_steps = verdict.steps;
}

static sp_status factor_in_lockstep(const task *job, api_call *call)
{
    spsolve_batch *batch = job->batch;
    bool has_run = false;
    sp_status status = api_lockstep_factor(call, &batch->lockstep, job->in, &has_run);
    for (int64_t k = 0; has_run && k < batch->count; k++)
        if ((batch->is_held[k] = batch->lockstep.verdicts[k].is_served))
            record_served(&batch->lockstep, k, &batch->outcomes[k]);
    return status;
}

/* If that fails, the member stays held, and this call has failed it alone. */
static void release_member(const task *job, int64_t k)
{
    spsolve_batch *batch = job->batch;
    api_call call;
    api_begin(&call, NULL);
    spsolve_factors *factors = own_factors(job, k);
    sp_status status =
        factors ? api_lockstep_hand_over(&call, &batch->lockstep, (sp_idx)k, factors) : SP_NOMEM;
    batch->is_leaving[k] = !status;
    batch->is_held[k] = status;
    if (status)
        record(&batch->outcomes[k], &call, status);
}

static sp_status solve_in_lockstep(const task *job, api_call *call)
{
    spsolve_batch *batch = job->batch;
    bool has_run = false;
    sp_status status =
        memchr(batch->is_held, true, (size_t)batch->count)
            ? api_lockstep_solve(call, &batch->lockstep, batch->is_held, job->in, job->x, &has_run)
            : SP_OK;
    for (int64_t k = 0; !status && k < batch->count; k++) {
        if (batch->is_held[k] && has_run && batch->lockstep.verdicts[k].is_served)
            record_served(&batch->lockstep, k, &batch->outcomes[k]);
        else if (batch->is_held[k])
            release_member(job, k);
    }
    return status;
}

static void run_due_members(const task *job, api_call *call, int64_t due)
{
    const spsolve_batch *batch = job->batch;
    bool is_shared = job->backend == SP_BACKEND_CPU && !job->in.on_device && !job->x.on_device &&
                     2 * due > omp_get_max_threads();
    /* Within even an idle region, libgomp would start new threads for each of a member's own. */
    if (!is_shared) {
        for (int64_t k = 0; k < batch->count; k++)
            if (batch->outcomes[k].is_due)
                run_member(job, call, k);
        return;
    }
    if (call->holds_gpu) /* a member that was made before the back end was settled may yet ask for it */
        sp_gpu_release(api_gpu(call));
#pragma omp parallel
    {
        omp_set_num_threads(1);
#pragma omp for schedule(dynamic)
        for (int64_t k = 0; k < batch->count; k++)
            if (batch->outcomes[k].is_due)
                run_member(job, call, k);
    }
    if (call->holds_gpu)
        sp_gpu_acquire(api_gpu(call));
}

/* Brings a whole block from the device at once, and makes it stand for the original. */
static sp_status bring_to_host(api_call *call, api_block *block, api_room *room, api_staging *staging)
{
    sp_view v = block->view;
    *staging = (api_staging){*block, {.packed = {v.rows, v.cols, v.field, NULL}}, false, room};
    if (!block->on_device)
        return SP_OK;
    sp_status status = api_stage(call, staging, true);
    int64_t parts = v.field == SP_COMPLEX ? 2 : 1;
    *block = (api_block){
        {staging->packing.packed.value, v.rows, v.cols, v.field, parts, parts * v.rows}, false, block->name};
    return status ? status : api_fetch(call, staging);
}

static void make_all_due(const spsolve_batch *batch)
{
    for (int64_t k = 0; k < batch->count; k++)
        batch->outcomes[k].is_due = true;
}

/* A few members fetch their own columns sooner than all can be brought. */
static sp_status run_alone(task *job, api_call *call)
{
    spsolve_batch *batch = job->batch;
    int64_t due = 0;
    for (int64_t k = 0; k < batch->count; k++)
        due += batch->outcomes[k].is_due;
    api_staging in = {0}, x = {0};
    sp_status status = SP_OK;
    if (job->backend == SP_BACKEND_CPU && due > batch->count / 8) {
        status = bring_to_host(call, &job->in, &batch->room[0], &in);
        if (!status && job->solves) /* X too, for the members that will deliver nothing */
            status = bring_to_host(call, &job->x, &batch->room[1], &x);
    }
    if (status || due == 0)
        return status;
    run_due_members(job, call, due);
    if (x.block.on_device && (status = api_deliver(call, &x, NULL)))
        make_all_due(batch);
    return status;
}

static sp_status run_all(task *job, api_call *call)
{
    sp_progress_begin(api_progress(call), job->solves ? "solving" : "factoring", 0);
    run_until_analysed(job, call);
    sp_status status = sp_progress_is_cancelled(api_progress(call)) ? SP_CANCELLED
                       : job->solves                                ? solve_in_lockstep(job, call)
                                                                    : factor_in_lockstep(job, call);
    return status ? status : run_alone(job, call);
}

static void take_worst(sp_report *worst, const sp_report *own)
{
    worst->forward_error = fmax(worst->forward_error, own->forward_error);
    worst->backward_error = fmax(worst->backward_error, own->backward_error);
    worst->nullity = SP_MAX(worst->nullity, own->nullity);
    worst->inconsistency = fmax(worst->inconsistency, own->inconsistency);
    worst->residual_2norm = fmax(worst->residual_2norm, own->residual_2norm);
    worst->refinement_steps = SP_MAX(worst->refinement_steps, own->refinement_steps);
    worst->iterations = SP_MAX(worst->iterations, own->iterations);
    worst->streamed_bytes += own->streamed_bytes;
    worst->refactored |= own->refactored;
    worst->is_verified = false; /* an inertia is one member's */
    worst->time.analyse += own->time.analyse;
    worst->time.factor += own->time.factor;
    worst->time.solve += own->time.solve;
}

static sp_status sum_up(const spsolve_batch *batch, api_call *call)
{
    for (int64_t k = 0; k < batch->count; k++)
        if (batch->outcomes[k].status) {
            recall(batch, k, call);
            sp_error own = call->error;
            return sp_fail(&call->error, batch->outcomes[k].status, "member %lld: %s", (long long)k,
                           own.message[0] ? own.message : sp_status_name(batch->outcomes[k].status));
        }
    recall(batch, 0, call);
    for (int64_t k = 1; k < batch->count; k++) {
        take_worst(&call->findings, &batch->outcomes[k].findings);
        call->reused = SP_MIN(call->reused, batch->outcomes[k].reused);
    }
    return SP_OK;
}

/* A failure of the whole call is that of every member that has no outcome yet. */
static spsolve_status finish(task *job, api_call *call, sp_status status, spsolve_status *statuses,
                             spsolve_report *report)
{
    spsolve_batch *batch = job->batch;
    api_wait_for(call, &batch->lock);
    make_all_due(batch);
    if (!job->solves) {
        memset(batch->is_held, false, (size_t)batch->count);
        memset(batch->is_leaving, false, (size_t)batch->count);
    }
    if (!status)
        status = run_all(job, call);
    for (int64_t k = 0; status && k < batch->count; k++) {
        if (!batch->outcomes[k].is_due)
            continue;
        record(&batch->outcomes[k], call, status);
        if (!job->solves && batch->member[k])
            api_spoil(call, batch->member[k], status);
    }
    for (int64_t k = 0; statuses && k < batch->count; k++)
        statuses[k] = api_report(call, batch->outcomes[k].status, NULL);
    status = status ? status : sum_up(batch, call);
    pthread_mutex_unlock(&batch->lock);
    return api_end(call, status, report);
}

spsolve_status spsolve_batch_factor(spsolve_batch *batch, const spsolve_input *values,
                                    spsolve_status *statuses, const spsolve_options *options,
                                    spsolve_report *report)
{
    api_call call;
    sp_status status = api_begin(&call, options);
    if (!batch)
        return api_end(&call, API_REFUSE(&call, "`batch` is NULL"), report);
    api_bind(&call, batch->analysis->context);
    task job = {batch, .width = 1};
    if (!status)
        status = api_values(&call, &batch->analysis->pattern, values, batch->count, &job.in);
    return finish(&job, &call, status, statuses, report);
}

spsolve_status spsolve_batch_solve(spsolve_batch *batch, const spsolve_input *b, const spsolve_output *x,
                                   spsolve_status *statuses, const spsolve_options *options,
                                   spsolve_report *report)
{
    api_call call;
    sp_status status = api_begin(&call, options);
    if (!batch)
        return api_end(&call, API_REFUSE(&call, "`batch` is NULL"), report);
    api_bind(&call, batch->analysis->context);
    task job = {batch, .solves = true};
    if (!status)
        status = api_system(&call, &batch->analysis->pattern.matrix, b, x, &job.in, &job.x);
    if (!status && b->cols % batch->count != 0)
        status = API_REFUSE(&call, "B has %lld columns, which %lld members cannot share equally",
                            (long long)b->cols, (long long)batch->count);
    /* One member's X must not be another's B. */
    if (!status && api_blocks_overlap(job.in, job.x) &&
        (job.in.view.data != job.x.view.data || job.in.view.across != job.x.view.across ||
         job.in.view.down != job.x.view.down))
        status = API_REFUSE(
            &call, "in a batch, an X that overlaps B must begin where B does, with the same strides");
    job.width = (sp_idx)(job.in.view.cols / batch->count);
    return finish(&job, &call, status, statuses, report);
}

spsolve_status spsolve_batch_report(spsolve_batch *batch, int64_t member, spsolve_report *report)
{
    api_call call;
    api_begin(&call, NULL);
    if (!batch)
        return api_end(&call, API_REFUSE(&call, "`batch` is NULL"), report);
    if (api_check_range(&call, "the batch", "member", member, 0, batch->count - 1))
        return api_end(&call, SP_INVALID_INPUT, report);
    pthread_mutex_lock(&batch->lock);
    recall(batch, member, &call);
    sp_status status = batch->outcomes[member].status;
    pthread_mutex_unlock(&batch->lock);
    return api_end(&call, status, report);
}
