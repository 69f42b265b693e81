#include "api/handles.h"
#include "cuda/sparse/sparse.h"

spsolve_factors *api_factors_create(spsolve_analysis *analysis, sp_backend backend)
{
    spsolve_factors *factors = sp_calloc(1, sizeof *factors);
    if (!factors)
        return NULL;
    sp_retain(&analysis->references);
    /* Without that preference, a stream of solves could keep new values waiting for ever. */
    *factors = (spsolve_factors){analysis,
                                 analysis->pattern.matrix,
                                 analysis->options,
                                 PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                 .failure = SP_INVALID_INPUT,
                                 .idle_lock = PTHREAD_MUTEX_INITIALIZER};
    factors->options.backend = backend;
    factors->a.value = sp_alloc(sp_matrix_nnz(&factors->a), sp_field_size(factors->a.field));
    factors->solver[SP_PLAIN] = sp_solver_create(&analysis->context->core, &factors->a, &factors->options);
    if (factors->a.value && factors->solver[SP_PLAIN])
        return factors;
    spsolve_factors_free(factors);
    return NULL;
}

void spsolve_factors_free(spsolve_factors *factors)
{
    if (!factors)
        return;
    sp_gpu *gpu = factors->analysis->context->core.gpu;
    for (sp_operation operation = SP_PLAIN; operation <= SP_ADJOINT; operation++)
        sp_solver_free(factors->solver[operation]);
    for (api_workspace *workspace = factors->idle, *next = NULL; workspace; workspace = next) {
        next = workspace->next;
        sp_workspace_free(&workspace->core);
        api_room_free(&workspace->b, gpu);
        api_room_free(&workspace->x, gpu);
        sp_free(workspace);
    }
    api_room_free(&factors->room, gpu);
    sp_free(factors->a.value);
    pthread_rwlock_destroy(&factors->lock);
    pthread_mutex_destroy(&factors->idle_lock);
    spsolve_analysis_free(factors->analysis);
    sp_free(factors);
}

void api_lock(api_call *call, spsolve_factors *factors, bool exclusive)
{
    call->base = factors->analysis->pattern.base;
    call->nnz = sp_matrix_nnz(&factors->a);
    /* It has queued nothing yet, so it can let the GPU go rather than hold it while it waits. */
    if (call->holds_gpu)
        sp_gpu_release(api_gpu(call));
    (exclusive ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&factors->lock);
    if (call->holds_gpu)
        sp_gpu_acquire(api_gpu(call));
}

void api_note(api_call *call, const spsolve_factors *factors, const sp_report *findings)
{
    const sp_analysis *own = sp_solver_analysis(factors->solver[SP_PLAIN]);
    call->findings = *findings;
    call->has_findings = true;
    call->reused = own && own == factors->inherited && !findings->has_own_analysis;
}

/* The first values to be analysed serve all factors that are made later. */
static void share_analysis(spsolve_factors *factors)
{
    spsolve_analysis *analysis = factors->analysis;
    sp_solver *solver = factors->solver[SP_PLAIN];
    pthread_mutex_lock(&analysis->lock);
    if (!sp_solver_analysis(solver)) {
        sp_solver_adopt(solver, analysis->core);
    } else if (!analysis->core) {
        analysis->core = sp_analysis_retain(sp_solver_analysis(solver));
        analysis->backend = sp_solver_report(solver)->backend;
    }
    factors->inherited = analysis->core;
    pthread_mutex_unlock(&analysis->lock);
}

sp_status api_device_origins(api_call *call, spsolve_analysis *analysis, sp_origins *out)
{
    const sp_origins *origins = &analysis->pattern.origins;
    sp_gpu_scratch *copy = &analysis->device_origins;
    int64_t terms = origins->term ? origins->terms : 0, firsts = origins->first ? origins->entries + 1 : 0;
    bool is_new = terms > 0 && !copy->block;
    sp_status status = is_new ? sp_gpu_scratch_take(api_gpu(call), copy,
                                                    (terms + firsts) * (int64_t)sizeof(int64_t), &call->error)
                              : SP_OK;
    int64_t *all = copy->block;
    *out = (sp_origins){origins->entries, origins->terms, firsts && all ? all + terms : NULL, all};
    if (!status && is_new)
        status =
            sp_gpu_upload(api_gpu(call), out->term, origins->term, (size_t)terms * sizeof *all, &call->error);
    if (!status && is_new)
        status = sp_gpu_upload(api_gpu(call), out->first, origins->first, (size_t)firsts * sizeof *all,
                               &call->error);
    if (status)
        sp_gpu_scratch_free(copy);
    return status;
}

/* Values that are not sound go to the host after all, which can mend some and name the others. */
static sp_status take_on_device(api_call *call, spsolve_factors *factors, api_block values, bool *is_taken)
{
    void *place = sp_solver_device_values(factors->solver[SP_PLAIN]);
    if (!values.on_device || !place)
        return SP_OK;
    sp_origins origins;
    api_staging staging = {
        values, {.packed = {values.view.rows, 1, factors->a.field, NULL}}, true, &factors->room};
    sp_status status = api_device_origins(call, factors->analysis, &origins);
    if (!status && !(status = api_stage(call, &staging, false)))
        status = api_fetch(call, &staging);
    return status ? status
                  : sp_gpu_take_values(api_gpu(call), &origins, factors->a.field,
                                       staging.packing.packed.value, place, is_taken, &call->error);
}

static sp_status take_values(api_call *call, spsolve_factors *factors, api_block values, bool *on_device)
{
    sp_status status = take_on_device(call, factors, values, on_device);
    return status || *on_device
               ? status
               : api_take_values(call, &factors->analysis->pattern, values, &factors->room, factors->a.value);
}

static sp_status refactor(api_call *call, spsolve_factors *factors, const api_block *values)
{
    sp_solver *solver = factors->solver[SP_PLAIN];
    for (sp_operation operation = SP_TRANSPOSE; operation <= SP_ADJOINT; operation++) {
        sp_solver_free(factors->solver[operation]);
        factors->solver[operation] = NULL;
    }
    bool on_device = false;
    sp_status status = values ? take_values(call, factors, *values, &on_device) : SP_OK;
    if (status)
        return status;
    if (!factors->inherited)
        share_analysis(factors);
    sp_solver_begin_call(solver, api_progress(call), call->options->hasty);
    status = sp_solver_refactor(solver, on_device, &call->error);
    if (!factors->inherited)
        share_analysis(factors);
    api_note(call, factors, sp_solver_report(solver));
    return status || !call->options->verify ? status : api_verify(call, factors);
}

sp_status api_refactor(api_call *call, spsolve_factors *factors, const api_block *values)
{
    api_lock(call, factors, true);
    sp_status status = factors->failure = refactor(call, factors, values);
    pthread_rwlock_unlock(&factors->lock);
    return status;
}

spsolve_status spsolve_refactor(spsolve_factors *factors, const spsolve_input *values,
                                const spsolve_options *options, spsolve_report *report)
{
    api_call call;
    api_block block;
    sp_status status = api_begin(&call, options);
    if (!factors)
        return api_end(&call, API_REFUSE(&call, "`factors` is NULL"), report);
    api_bind(&call, factors->analysis->context);
    if (!status)
        status = api_values(&call, &factors->analysis->pattern, values, 1, &block);
    if (status)
        api_spoil(&call, factors, status);
    return api_end(&call, status ? status : api_refactor(&call, factors, &block), report);
}

void api_spoil(api_call *call, spsolve_factors *factors, sp_status failure)
{
    api_lock(call, factors, true);
    factors->failure = failure;
    pthread_rwlock_unlock(&factors->lock);
}

spsolve_status spsolve_factor(spsolve_analysis *analysis, const spsolve_input *values, spsolve_factors **out,
                              const spsolve_options *options, spsolve_report *report)
{
    api_call call;
    api_block block;
    spsolve_factors *factors = NULL;
    sp_status status = api_begin(&call, options);
    if (!status && (!analysis || !out))
        status = API_REFUSE(&call, "`%s` is NULL", out ? "analysis" : "out");
    if (!status) {
        api_bind(&call, analysis->context);
        status = api_values(&call, &analysis->pattern, values, 1, &block);
    }
    if (!status)
        status = (factors = api_factors_create(analysis, analysis->options.backend))
                     ? api_refactor(&call, factors, &block)
                     : SP_NOMEM;
    if (status)
        spsolve_factors_free(factors);
    if (out)
        *out = status ? NULL : factors;
    return api_end(&call, status, report);
}
