/* What direct and Krylov solves share: the operator, the fields of A and B, and the reported residual. */
#include "solver/solver.h"

#include "base/memory.h"
#include "driver/direct.h"
#include "solver/state.h"

sp_solver *sp_solver_create(const sp_matrix *a, const sp_options *options)
{
    sp_solver *solver = sp_calloc(1, sizeof *solver);
    if (!solver)
        return NULL;
    solver->a = a;
    solver->options = *options;
    solver->report = (sp_report){.method = options->method,
                                 .ordering = options->ordering,
                                 .backend = options->backend,
                                 .precision = options->precision,
                                 .factor_nnz = -1,
                                 .rank = -1,
                                 .preconditioner = options->krylov.preconditioner,
                                 .iterations = -1,
                                 .forward_error = NAN,
                                 .cond = NAN};
    return solver;
}

void sp_solver_free(sp_solver *solver)
{
    if (!solver)
        return;
    sp_plan_free(&solver->plan);
    sp_iteration_free(&solver->iteration);
    sp_findings_forget(&solver->findings);
    sp_augmented_free(&solver->augmented);
    sp_matrix_free(&solver->transposed);
    sp_matrix_free(&solver->adjoint);
    sp_free(solver);
}

const sp_report *sp_solver_report(const sp_solver *solver)
{
    return &solver->report;
}

const sp_history *sp_solver_history(const sp_solver *solver)
{
    return &solver->iteration.history;
}

sp_status sp_solver_adjoint(sp_solver *solver, const sp_matrix **adjoint)
{
    bool plan_has_it = solver->plan.a == solver->a && solver->plan.adjoint.start;
    *adjoint = plan_has_it ? &solver->plan.adjoint : &solver->adjoint;
    return (*adjoint)->start ? SP_OK : sp_matrix_transpose(solver->a, true, &solver->adjoint);
}

static bool iterates(const sp_solver *solver)
{
    return sp_method_iterates(solver->options.method);
}

sp_status sp_solver_analyse(sp_solver *solver, sp_error *error)
{
    solver->mark = sp_now();
    sp_progress_begin(solver->options.progress, "analysing", 0);
    sp_operation operation = solver->options.operation;
    sp_status status = SP_OK;
    if (operation != SP_PLAIN) {
        status = sp_matrix_transpose(solver->a, operation == SP_ADJOINT, &solver->transposed);
        solver->a = &solver->transposed;
    }
    return status ? status : (iterates(solver) ? sp_iteration_analyse : sp_direct_analyse)(solver, error);
}

sp_status sp_solver_factor(sp_solver *solver, sp_error *error)
{
    solver->mark = sp_now();
    return (iterates(solver) ? sp_iteration_factor : sp_direct_factor)(solver, error);
}

static sp_status solve_in_field(sp_solver *solver, const sp_dense *b, const sp_dense *x, sp_error *error)
{
    return (iterates(solver) ? SP_FOR_FIELD(b->field, sp_iterate) : sp_direct_solve)(solver, b, x, error);
}

/* Converts between complex columns and twice as many real ones. */
static void regroup(const sp_dense *pairs, const sp_dense *parts, bool to_parts)
{
    for (int64_t c = 0; c < parts->cols; c++)
        for (int64_t i = 0; i < parts->rows; i++) {
            double *paired = (double *)pairs->value + 2 * (c / 2 * pairs->rows + i) + c % 2;
            double *apart = (double *)parts->value + c * parts->rows + i;
            *(to_parts ? apart : paired) = *(to_parts ? paired : apart);
        }
}

static sp_status solve_by_parts(sp_solver *solver, const sp_dense *b, const sp_dense *x, sp_error *error)
{
    if (b->cols > SP_IDX_MAX / 2)
        return sp_fail(error, SP_TOO_LARGE, "a real matrix takes fewer than 2^30 complex right-hand sides");
    sp_dense real_b = {0};
    sp_dense real_x = {0};
    sp_status status = sp_dense_zeros(b->rows, 2 * b->cols, SP_REAL, &real_b);
    if (!status)
        status = sp_dense_zeros(x->rows, 2 * x->cols, SP_REAL, &real_x);
    if (!status) {
        regroup(b, &real_b, true);
        regroup(x, &real_x, true);
        status = solve_in_field(solver, &real_b, &real_x, error);
        regroup(x, &real_x, false);
    }
    sp_dense_free(&real_b);
    sp_dense_free(&real_x);
    return status;
}

/* The field is complex, or that of the original. */
static sp_status copy_as(const sp_dense *original, sp_field field, sp_dense *out)
{
    sp_status status = sp_dense_zeros(original->rows, original->cols, field, out);
    int64_t count = (int64_t)original->rows * original->cols * (original->field == SP_COMPLEX ? 2 : 1);
    for (int64_t k = 0, stride = field == original->field ? 1 : 2; !status && k < count; k++)
        ((double *)out->value)[stride * k] = ((const double *)original->value)[k];
    return status;
}

sp_status sp_solver_solve(sp_solver *solver, const sp_dense *b, sp_dense *x, sp_error *error)
{
    solver->mark = sp_now();
    const sp_matrix *a = solver->a;
    sp_report *report = &solver->report;
    const sp_dense *guess = solver->options.krylov.guess;
    sp_field field = a->field == SP_COMPLEX || (guess && guess->field == SP_COMPLEX) ? SP_COMPLEX : b->field;
    sp_dense widened = {0};
    sp_dense answer = {0};
    int copies = 1 + (b->field != field) + 2 * (a->field != field);
    double bytes = copies * (double)sp_field_size(field) * SP_MAX(a->rows, a->cols) * b->cols;
    sp_status status = sp_memory_require(bytes, 0, solver->options.memory_limit, "the solution", error);
    if (!status && b->field != field) {
        status = copy_as(b, field, &widened);
        b = &widened;
    }
    if (!status)
        status = guess ? copy_as(guess, field, &answer) : sp_dense_zeros(a->cols, b->cols, field, &answer);
    report->has_x = report->checked = false;
    if (!status)
        status = (a->field == field ? solve_in_field : solve_by_parts)(solver, b, &answer, error);
    sp_charge(solver, &report->time.solve);
    report->has_x = !status || (report->has_x && solver->options.force);
    sp_error cause = {0};
    sp_status checking =
        report->has_x ? sp_check_residual(solver, &answer, b, status ? &cause : error) : SP_OK;
    sp_charge(solver, &report->time.check);
    sp_dense_free(&widened);
    report->has_x = report->checked = report->has_x && !checking;
    if (report->has_x)
        *x = answer;
    else
        sp_dense_free(&answer);
    return status ? status : checking;
}
