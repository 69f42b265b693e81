/* Schur complements, and the way between a system and its condensed form. Calls on one handle take turns. */
#include "api/operands.h"
#include "api/pattern.h"
#include "api/unknowns.h"
#include "driver/condense.h"

struct spsolve_schur {
    spsolve_context *context;
    pthread_mutex_t lock;
    sp_condensation *core;
    sp_field field;
    sp_idx rows, kept;
    int base;
    int64_t nnz;
};

static sp_status check_options(api_call *call)
{
    const spsolve_options *o = call->options;
    if (o->method > SPSOLVE_METHOD_LU || o->preconditioner || o->lower || o->upper || o->coords || o->modes)
        return API_REFUSE(
            call, "a Schur complement needs the `method` auto, chol, ldl or lu, and no preconditioner");
    if (o->singular)
        return API_REFUSE(call,
                          "a Schur complement takes no `singular`: A may be so, but its interior may not");
    return SP_OK;
}

static sp_solver *begin_steps(api_call *call, const spsolve_schur *schur)
{
    sp_solver *solver = sp_condensation_solver(schur->core);
    sp_solver_begin_call(solver, api_progress(call), call->options->hasty);
    return solver;
}

static void note(api_call *call, const spsolve_schur *schur)
{
    call->findings = sp_condensation_report(schur->core);
    call->has_findings = true;
    api_note_query(call);
}

static sp_status split(api_call *call, spsolve_schur *schur, const sp_matrix *a,
                       const spsolve_selection *keep)
{
    if (a->rows != a->cols)
        return sp_fail(&call->error, SP_NOT_SQUARE, "A is %d x %d, but a Schur complement needs a square one",
                       a->rows, a->cols);
    sp_options options = api_solver_options(call->options);
    options.zero_based = schur->base == 0;
    options.expected.field = a->field;
    options.force = false;
    sp_idx *order = NULL, *kept = NULL;
    sp_status status = api_read_unknowns(call, keep, "`keep`", a->rows, &kept);
    if (!status && (schur->kept = (sp_idx)keep->entries) == 0)
        status = API_REFUSE(call, "`keep` lists no unknown");
    if (!status && !(status = api_read_perm(call, a, &options, &order)))
        status = sp_condensation_create(&call->context->core, a, &options, kept, schur->kept, &schur->core,
                                        &call->error);
    sp_free(order);
    sp_free(kept);
    return status;
}

/* Free *out whatever the result. */
static sp_status create(api_call *call, const spsolve_sparse *given, const spsolve_selection *keep,
                        spsolve_schur **out)
{
    sp_matrix a = {0};
    sp_status status = check_options(call);
    if (status || (status = api_read_matrix(call, given, "A", &a)))
        return status;
    api_leave_device(call);
    call->nnz = sp_matrix_nnz(&a);
    spsolve_schur *schur = *out = sp_alloc(1, sizeof *schur);
    if (schur) {
        *schur =
            (spsolve_schur){NULL, PTHREAD_MUTEX_INITIALIZER, NULL, a.field, a.rows, 0, call->base, call->nnz};
        api_context_take(call->context, &schur->context);
    }
    status = schur ? split(call, schur, &a, keep) : SP_NOMEM;
    sp_matrix_free(&a);
    if (status)
        return status;
    sp_solver *solver = begin_steps(call, schur);
    if (!(status = sp_solver_analyse(solver, &call->error)))
        status = sp_solver_factor(solver, &call->error);
    note(call, schur);
    return status;
}

spsolve_status spsolve_schur_create(spsolve_context *context, const spsolve_sparse *a,
                                    const spsolve_selection *keep, spsolve_schur **out,
                                    const spsolve_options *options, spsolve_report *report)
{
    api_call call;
    spsolve_schur *schur = NULL;
    sp_status status = api_begin_query(&call, options);
    if (!status && !(status = api_begin_in(&call, context, options)))
        status = out ? create(&call, a, keep, &schur) : API_REFUSE(&call, "`out` is NULL");
    if (status)
        spsolve_schur_free(schur);
    if (out)
        *out = status ? NULL : schur;
    return api_end(&call, status, report);
}

void spsolve_schur_free(spsolve_schur *schur)
{
    if (!schur)
        return;
    sp_condensation_free(schur->core);
    pthread_mutex_destroy(&schur->lock);
    spsolve_context_free(schur->context);
    sp_free(schur);
}

static sp_status begin(api_call *call, const spsolve_schur *schur, const spsolve_options *options,
                       api_operands *blocks)
{
    sp_status status = api_begin_query(call, options);
    if (status || !schur)
        return status ? status : API_REFUSE(call, "`schur` is NULL");
    api_bind(call, schur->context);
    call->base = schur->base;
    call->nnz = schur->nnz;
    blocks->field = schur->field;
    return SP_OK;
}

/* The three calls differ in how many inputs they have. */
static sp_status compute(api_call *call, spsolve_schur *schur, const api_operands *blocks)
{
    const sp_dense *b = api_packed(&blocks->in[0]), *x2 = api_packed(&blocks->in[1]),
                   *out = api_packed(&blocks->out);
    api_wait_for(call, &schur->lock);
    begin_steps(call, schur);
    sp_status status = blocks->inputs == 0   ? sp_condensation_complement(schur->core, out, &call->error)
                       : blocks->inputs == 1 ? sp_condensation_condense(schur->core, b, out, &call->error)
                                             : sp_condensation_expand(schur->core, b, x2, out, &call->error);
    note(call, schur);
    pthread_mutex_unlock(&schur->lock);
    return status;
}

static spsolve_status finish(api_call *call, sp_status status, spsolve_schur *schur, api_operands *blocks,
                             spsolve_report *report)
{
    if (!status && !(status = api_pack_operands(call, blocks)))
        status = compute(call, schur, blocks);
    return api_end(call, api_finish_operands(call, blocks, status), report);
}

spsolve_status spsolve_schur_complement(spsolve_schur *schur, const spsolve_output *s,
                                        const spsolve_options *options, spsolve_report *report)
{
    api_call call;
    api_operands blocks = {0};
    sp_status status = begin(&call, schur, options, &blocks);
    if (!status)
        status = api_add_output(&call, &blocks, s, "S", schur->kept, schur->kept);
    return finish(&call, status, schur, &blocks, report);
}

spsolve_status spsolve_schur_condense(spsolve_schur *schur, const spsolve_input *b, const spsolve_output *g,
                                      const spsolve_options *options, spsolve_report *report)
{
    api_call call;
    api_operands blocks = {0};
    sp_status status = begin(&call, schur, options, &blocks);
    if (!status && !(status = api_add_input(&call, &blocks, b, "B", schur->rows)))
        status = api_add_output(&call, &blocks, g, "G", schur->kept, -1);
    return finish(&call, status, schur, &blocks, report);
}

spsolve_status spsolve_schur_expand(spsolve_schur *schur, const spsolve_input *b, const spsolve_input *x2,
                                    const spsolve_output *x, const spsolve_options *options,
                                    spsolve_report *report)
{
    api_call call;
    api_operands blocks = {0};
    sp_status status = begin(&call, schur, options, &blocks);
    if (!status && !(status = api_add_input(&call, &blocks, b, "B", schur->rows)) &&
        !(status = api_add_input(&call, &blocks, x2, "X2", schur->kept)))
        status = api_add_output(&call, &blocks, x, "X", schur->rows, -1);
    return finish(&call, status, schur, &blocks, report);
}
