#include "api/handles.h"
#include "api/unknowns.h"

static sp_status check_krylov_options(api_call *call)
{
    const spsolve_options *o = call->options;
    if (!sp_method_iterates((sp_method)o->method) &&
        (o->preconditioner || o->lower || o->upper || o->coords || o->modes))
        return API_REFUSE(call, "a preconditioner needs a Krylov `method`");
    if (sp_method_iterates((sp_method)o->method) && (o->singular || o->perm))
        return API_REFUSE(call, "`%s` needs a direct `method`", o->singular ? "singular" : "perm");
    if ((o->coords || o->modes) && o->method == SPSOLVE_METHOD_LSMR)
        return API_REFUSE(call, "`method=lsmr` has no multigrid, and so takes no `coords` or `modes`");
    if (o->coords && o->modes)
        return API_REFUSE(call, "give `coords` or `modes`, but not both");
    if ((o->coords || o->modes) &&
        (o->lower || (o->preconditioner && o->preconditioner != SPSOLVE_PRECONDITIONER_AMG)))
        return API_REFUSE(call, "`%s` has no meaning except for `preconditioner=amg`",
                          o->coords ? "coords" : "modes");
    if (o->upper && !o->lower)
        return API_REFUSE(call, "`upper` needs `lower`");
    if (o->lower && (o->preconditioner || o->ordering > SPSOLVE_ORDERING_NONE))
        return API_REFUSE(
            call,
            "`lower` is a preconditioner for A as it is, so it takes no `preconditioner` or `ordering`");
    return SP_OK;
}

/* Copies the coordinates or the modes. The driver checks that they suit A. */
static sp_status read_guide(api_call *call, spsolve_analysis *analysis)
{
    const spsolve_options *o = call->options;
    sp_krylov_options *krylov = &analysis->options.krylov;
    api_block block;
    sp_status status = o->coords
                           ? api_input(call, o->coords, "`coords`", -1, -1, &block)
                           : api_input(call, o->modes, "`modes`", analysis->pattern.matrix.cols, -1, &block);
    *(o->coords ? &krylov->coords : &krylov->modes) = &analysis->guide;
    return status ? status : api_copy_block(call, block, &analysis->guide);
}

sp_status api_analysis_create(api_call *call, const spsolve_sparse *a, bool is_reused, spsolve_analysis **out)
{
    if (check_krylov_options(call))
        return SP_INVALID_INPUT;
    spsolve_analysis *analysis = sp_calloc(1, sizeof *analysis);
    if (!analysis)
        return SP_NOMEM;
    *analysis = (spsolve_analysis){1, .options = api_solver_options(call->options),
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    api_context_take(call->context, &analysis->context);
    sp_options *options = &analysis->options;
    sp_status status = SP_OK;
    if (call->options->lower)
        status = api_read_matrix(call, call->options->lower, "`lower`", &analysis->given[0]);
    if (!status && call->options->upper)
        status = api_read_matrix(call, call->options->upper, "`upper`", &analysis->given[1]);
    if (!status)
        status = api_pattern_read(call, a, "A", !is_reused && sp_method_iterates(options->method),
                                  &analysis->pattern);
    if (!status && (call->options->coords || call->options->modes))
        status = read_guide(call, analysis);
    if (!status)
        status = api_read_perm(call, &analysis->pattern.matrix, options, &analysis->order);
    if (status) {
        spsolve_analysis_free(analysis);
        return status;
    }
    options->krylov.lower = call->options->lower ? &analysis->given[0] : NULL;
    options->krylov.upper = call->options->upper ? &analysis->given[1] : NULL;
    options->zero_based = a->base == 0;
    options->expected.field = analysis->pattern.matrix.field;
    analysis->pattern.matrix.keeps_zeros = is_reused && !sp_method_iterates(options->method);
    call->nnz = analysis->pattern.origins.entries;
    *out = analysis;
    return SP_OK;
}

static sp_status analyse_sample(api_call *call, spsolve_analysis *analysis, const sp_matrix *sample)
{
    sp_options options = analysis->options;
    options.analysis_only = true;
    options.progress = api_progress(call);
    sp_solver *solver = sp_solver_create(&analysis->context->core, sample, &options);
    if (!solver)
        return SP_NOMEM;
    sp_status status = sp_solver_analyse(solver, &call->error);
    call->findings = *sp_solver_report(solver);
    call->has_findings = true;
    analysis->core = sp_analysis_retain(sp_solver_analysis(solver));
    analysis->backend = call->findings.backend;
    sp_solver_free(solver);
    /* Those faults are the sample's, and later values may be free of them. */
    return status == SP_SINGULAR || status == SP_NOT_DEFINITE ? SP_OK : status;
}

static sp_status take_sample(api_call *call, spsolve_analysis *analysis, const spsolve_sparse *a)
{
    const api_pattern *pattern = &analysis->pattern;
    sp_matrix sample = pattern->matrix;
    api_block given;
    sp_status status = api_own_values(call, pattern, a, &given);
    if (!status)
        status = api_copy_values(call, pattern, given, &sample.value);
    api_leave_device(call);
    if (!status && !sp_method_iterates(analysis->options.method))
        status = analyse_sample(call, analysis, &sample);
    sp_free(sample.value);
    return status;
}

spsolve_status spsolve_analyse(spsolve_context *context, const spsolve_sparse *a, spsolve_analysis **out,
                               const spsolve_options *options, spsolve_report *report)
{
    api_call call;
    spsolve_analysis *analysis = NULL;
    sp_status status = api_begin_in(&call, context, options);
    if (!status)
        status = out ? api_analysis_create(&call, a, true, &analysis) : API_REFUSE(&call, "`out` is NULL");
    if (!status && a->values)
        status = take_sample(&call, analysis, a);
    if (status)
        spsolve_analysis_free(analysis);
    if (out)
        *out = status ? NULL : analysis;
    return api_end(&call, status, report);
}

void spsolve_analysis_free(spsolve_analysis *analysis)
{
    if (!analysis || !sp_release(&analysis->references))
        return;
    api_room_free(&(api_room){.device = analysis->device_origins}, analysis->context->core.gpu);
    sp_analysis_release(analysis->core);
    api_pattern_free(&analysis->pattern);
    sp_matrix_free(&analysis->given[0]);
    sp_matrix_free(&analysis->given[1]);
    sp_free(analysis->order);
    sp_dense_free(&analysis->guide);
    pthread_mutex_destroy(&analysis->lock);
    spsolve_context_free(analysis->context);
    sp_free(analysis);
}
