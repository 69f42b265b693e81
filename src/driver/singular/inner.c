/* The inner solver: its making, its steps, and what the outer report takes from it. */
#include <string.h>

#include "driver/queries.h"
#include "driver/singular/state.h"

/* The vectors of a search for up to six null vectors in each component: those of a block of eight on its way
 * through the factors, and the bases that stay. */
enum { SEARCH_VECTORS = 28, KERNEL_VECTORS = 16 };

void sp_forget_kernels(sp_deflation *deflation)
{
    sp_kernel_free(&deflation->kernel[SP_ROWS]);
    sp_kernel_free(&deflation->kernel[SP_COLS]);
    sp_matrix_free(&deflation->null_space);
}

void sp_discard_plan(sp_deflation *deflation)
{
    sp_forget_kernels(deflation);
    sp_solver_free(deflation->inner);
    deflation->inner = NULL;
    sp_neighbour_free(&deflation->neighbour);
}

void sp_singular_forget(sp_solver *solver)
{
    if (solver->deflation)
        sp_discard_plan(solver->deflation);
    sp_free(solver->deflation);
    solver->deflation = NULL;
}

const sp_solver *sp_factoring_solver(const sp_solver *solver)
{
    return solver->deflation && solver->deflation->inner ? solver->deflation->inner : solver;
}

const sp_matrix *sp_solver_null_space(const sp_solver *solver)
{
    return solver->deflation && solver->report.has_nullity ? &solver->deflation->null_space : NULL;
}

sp_solver *sp_enter_inner(sp_solver *solver, double *phase)
{
    sp_charge(solver, phase);
    const sp_deflation *deflation = solver->deflation;
    sp_solver_begin_call(deflation->inner, solver->options.progress, false);
    deflation->inner->options.is_hermitian =
        deflation->original.is_hermitian && deflation->plan == SP_SHIFTED;
    return deflation->inner;
}

static double search_bytes(const sp_deflation *deflation)
{
    const sp_matrix *a = deflation->original.a;
    bool is_hermitian = deflation->original.is_hermitian;
    double vectors = SEARCH_VECTORS + (is_hermitian ? 1 : 2) * KERNEL_VECTORS;
    return deflation->plan == SP_UNCHANGED ? 0
                                           : vectors * a->rows * (double)sp_field_size(a->field) +
                                                 (is_hermitian ? 0 : sp_transpose_bytes(a));
}

sp_status sp_leave_inner(sp_solver *solver, sp_status status)
{
    const sp_report *inner = &solver->deflation->inner->report;
    sp_report *report = &solver->report;
    bool ranks_by_qr = solver->options.method == SP_METHOD_QR;
    report->method = ranks_by_qr ? SP_METHOD_QR : inner->method;
    report->ordering = inner->ordering;
    report->backend = inner->backend;
    report->precision = inner->precision;
    if (!report->fallback[0])
        memcpy(report->fallback, inner->fallback, sizeof report->fallback);
    report->factor_nnz = inner->factor_nnz;
    report->flops = inner->flops;
    report->host_bytes_needed = inner->host_bytes_needed + (int64_t)search_bytes(solver->deflation);
    report->device_bytes_needed = inner->device_bytes_needed;
    report->streamed_bytes = inner->streamed_bytes;
    report->has_own_analysis = inner->has_own_analysis || solver->deflation->plan != SP_SHIFTED;
    report->analysis_reused = inner->analysis_reused;
    report->gpu_failed |= inner->gpu_failed;
    memcpy(report->blamed, inner->blamed, sizeof report->blamed);
    report->time.init += inner->time.init;
    report->time.analyse += inner->time.analyse;
    report->time.factor += inner->time.factor;
    *(solver->is_solving ? &report->time.solve : &report->time.factor) += inner->time.solve;
    report->time.check += inner->time.check;
    solver->mark = sp_now();
    return status;
}

sp_method sp_inner_method(const sp_solver *solver, const sp_matrix *m)
{
    sp_method method = solver->options.method;
    sp_idx at[2];
    if (method == SP_METHOD_TRI || method == SP_METHOD_QR)
        method = SP_METHOD_AUTO;
    /* Substitution would not count the signs of a diagonal matrix. */
    bool is_diagonal = solver->deflation->original.is_hermitian &&
                       (sp_matrix_is_triangular(m, true, at) || sp_matrix_is_triangular(m, false, at));
    return method == SP_METHOD_AUTO && is_diagonal ? SP_METHOD_LDL : method;
}

sp_status sp_create_inner(sp_solver *solver, const sp_matrix *m, sp_method method)
{
    sp_deflation *deflation = solver->deflation;
    sp_options options = solver->options;
    options.method = method;
    options.operation = SP_PLAIN;
    options.singular = options.estimate_cond = false;
    options.wanted = 0;
    if (deflation->plan != SP_UNCHANGED)
        options.precision = SP_DOUBLE; /* which alone can hold the shift */
    if (solver->report.gpu_failed)
        options.backend = SP_BACKEND_CPU;
    solver->options.precedent = NULL;
    sp_solver_free(deflation->inner);
    return (deflation->inner = sp_solver_create(&solver->context, m, &options)) ? SP_OK : SP_NOMEM;
}

sp_status sp_analyse_inner(sp_solver *solver, sp_error *error)
{
    sp_solver *inner = sp_enter_inner(solver, &solver->report.time.analyse);
    return sp_leave_inner(solver, sp_solver_analyse(inner, error));
}

sp_status sp_verify_inner(sp_solver *solver, int digits, sp_error *error)
{
    sp_solver *inner = sp_enter_inner(solver, &solver->report.time.factor);
    sp_dense nothing = {solver->a->rows, 0, solver->a->field, NULL};
    sp_workspace workspace = {0};
    sp_status status =
        sp_solver_solve_fully(inner, &(sp_request){nothing, nothing, .digits = digits}, &workspace, error);
    sp_workspace_free(&workspace);
    return sp_leave_inner(solver, status);
}

sp_status sp_factor_inner(sp_solver *solver, sp_error *error)
{
    sp_solver *inner = sp_enter_inner(solver, &solver->report.time.factor);
    return sp_leave_inner(solver, sp_solver_factor(inner, error));
}
