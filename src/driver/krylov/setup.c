/* A Krylov method's set-up: where it will run, and a preconditioner whose pivots are sound. */
#include "cuda/iterative/space.h"
#include "driver/choose.h"
#include "driver/krylov/failure.h"
#include "driver/state.h"
#include "iterative/host_space.h"
#include "iterative/krylov/krylov.h"
#include "iterative/precond/triangles.h"

/* The GPU pays from this many entries in A, and in each level of an exact triangular solve. */
enum { WORTH_A_GPU = 300000, WORTH_A_LEVEL = 2000 };

/* The diagonal is raised by this fraction of itself, doubled until every pivot is positive (Manteuffel). */
static const double FIRST_SHIFT = 1e-3, LAST_SHIFT = 1e3;

void sp_iteration_drop_space(sp_iteration *iteration)
{
    if (iteration->space)
        iteration->space->ops->destroy(iteration->space);
    iteration->space = NULL;
}

void sp_iteration_free(sp_iteration *iteration)
{
    sp_iteration_drop_space(iteration);
    sp_row_sizes_free(&iteration->rows);
    sp_triangles_free(&iteration->m);
    sp_matrix_free(&iteration->copy);
    sp_free(iteration->order);
    *iteration = (sp_iteration){0};
}

static sp_status choose_backend(sp_solver *solver, sp_error *error)
{
    const sp_iteration *iteration = &solver->iteration;
    const sp_triangles *m = &iteration->m;
    sp_status status =
        sp_claim_gpu(solver, sp_matrix_nnz(iteration->a) >= WORTH_A_GPU && !solver->host_only, error);
    bool in_turn = m->side->start && m->sweeps == 0 && sp_matrix_nnz(m->side) > m->side->rows;
    if (status || !in_turn || solver->report.backend != SP_BACKEND_GPU ||
        solver->options.backend == SP_BACKEND_GPU)
        return status;
    sp_levels levels = {0};
    status = sp_levels_build(m, &levels);
    if (sp_matrix_nnz(m->side) < (int64_t)WORTH_A_LEVEL * levels.count)
        solver->report.backend = SP_BACKEND_CPU;
    sp_levels_free(&levels);
    return status;
}

static int vectors_needed(const sp_solver *solver)
{
    if (solver->options.method == SP_METHOD_GMRES)
        return SP_GMRES_VECTORS + solver->iteration.restart;
    return solver->options.method == SP_METHOD_CG ? SP_CG_VECTORS : SP_BICGSTAB_VECTORS;
}

/* Replaces the space, if there is one. */
static sp_status create_space(sp_solver *solver, sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    sp_report *report = &solver->report;
    const sp_matrix *a = iteration->a;
    sp_iteration_drop_space(iteration);
    sp_space_request request = {a, &iteration->m, vectors_needed(solver), iteration->single,
                                .format = solver->options.krylov.format};
    if (report->backend == SP_BACKEND_GPU) {
        sp_error cause = {0};
        sp_status status = sp_gpu_space_create(solver->context.gpu, &request, &iteration->space, &cause);
        if (status == SP_NOMEM && solver->options.backend == SP_BACKEND_AUTO) {
            sp_note_fallback(solver, cause.message[0] ? cause.message : "out of memory");
        } else if (status) {
            *error = cause;
            return status;
        }
    }
    double restart = iteration->restart;
    double scratch =
        (iteration->order ? 2 : 1) * (double)sp_field_size(a->field) * a->rows; /* sp_iterate's */
    double needed = (solver->is_solving ? 0 : sp_blocks_bytes(solver, solver->options.expected) + scratch) +
                    restart * restart * sizeof(double) +
                    (iteration->space ? 0 : sp_host_space_bytes(&request));
    report->device_bytes_needed = iteration->space ? iteration->space->bytes : 0;
    sp_status status = sp_predict_memory(solver, needed, "the iteration", error);
    if (!status && !iteration->space)
        status = SP_FOR_TYPE(a->field, iteration->single, sp_host_space_create)(&request, &iteration->space);
    report->format = status ? SP_FORMAT_AUTO : iteration->space->format;
    return status;
}

static void report_size(sp_solver *solver)
{
    const sp_triangles *m = &solver->iteration.m;
    sp_preconditioner kind = solver->report.preconditioner;
    bool one_side = !m->side[1].start &&
                    (solver->options.method == SP_METHOD_CG || kind == SP_M_IC || kind == SP_M_GIVEN);
    int64_t lower = m->side->start ? sp_matrix_nnz(m->side) : 0;
    int64_t upper = m->side[1].start ? sp_matrix_nnz(&m->side[1]) : lower;
    solver->report.factor_nnz = one_side ? lower : lower + upper - m->side->rows;
    solver->report.flops = NAN;
}

sp_status sp_iteration_analyse(sp_solver *solver, sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    if (solver->options.method == SP_METHOD_GMRES)
        iteration->restart = sp_restart_length(solver->options.krylov.restart, solver->a->rows);
    iteration->single = solver->options.precision != SP_DOUBLE;
    sp_status status = sp_iteration_arrange(solver, error);
    if (!status) {
        report_size(solver);
        status = choose_backend(solver, error);
    }
    if (!status)
        status = create_space(solver, error);
    sp_charge(solver, &solver->report.time.analyse);
    return status;
}

static sp_status blame_pivot(sp_solver *solver, sp_idx place, bool definite, sp_error *error)
{
    const sp_idx *order = solver->iteration.order;
    solver->report.blamed[SP_ROWS] = order ? order[place] : place;
    long long row = sp_users_number(&solver->options, solver->report.blamed[SP_ROWS]);
    if (solver->report.preconditioner == SP_M_GIVEN)
        return sp_fail(
            error, SP_ZERO_PIVOT,
            "a given factor has a zero on its diagonal in row %lld; a unit diagonal must be stored too", row);
    if (definite)
        return sp_fail(error, SP_NOT_DEFINITE,
                       "the preconditioner's pivot in row %lld is not %s; try `method=ldl`", row,
                       solver->iteration.scale < 0 ? "negative" : "positive");
    if (SP_FOR_FIELD(solver->a->field, sp_columns_sum_to_zero)(solver->a))
        return sp_fail(error, SP_ZERO_PIVOT,
                       "the preconditioner has a zero pivot in row %lld, and A is singular; try `method=qr`, "
                       "or `preconditioner=none` "
                       "if b is in its range",
                       row);
    bool on_diagonal = solver->iteration.m.construction == SP_SPLITTING; /* which no order or fill changes */
    return sp_fail(error, SP_ZERO_PIVOT,
                   "the preconditioner has a zero pivot in row %lld; try %s`preconditioner=none` or "
                   "`method=lu`, or `method=qr` if A is singular",
                   row, on_diagonal ? "" : "another `ordering`, more `fill`, ");
}

static bool may_widen(const sp_solver *solver)
{
    return solver->iteration.single && solver->options.precision == SP_MIXED;
}

static sp_status factor(sp_solver *solver, sp_error *error)
{
    sp_space *space = solver->iteration.space;
    sp_report *report = &solver->report;
    sp_preconditioner kind = report->preconditioner;
    bool definite = kind == SP_M_IC || (solver->options.method == SP_METHOD_CG && kind != SP_M_GIVEN);
    report->shift = 0;
    if (kind == SP_M_NONE)
        return SP_OK;
    sp_idx failed = space->ops->factor(space, 0, definite);
    while (!space->status && failed >= 0 && definite && report->shift < LAST_SHIFT) {
        report->shift = SP_MAX(2 * report->shift, FIRST_SHIFT);
        failed = space->ops->factor(space, report->shift, definite);
    }
    if (space->status)
        return sp_iteration_recover(solver, error);
    if (failed < 0)
        return SP_OK;
    if (may_widen(solver))
        return sp_iteration_fall_back(solver, error);
    if (solver->options.krylov.preconditioner != SP_M_AUTO || kind != SP_M_ILU)
        return blame_pivot(solver, failed, definite, error);
    report->preconditioner = SP_M_NONE;
    report->factor_nnz = 0;
    return SP_OK;
}

sp_status sp_iteration_factor(sp_solver *solver, sp_error *error)
{
    sp_progress_begin(solver->options.progress, "preconditioning", 0);
    sp_status status = sp_progress_poll(solver->options.progress) ? SP_CANCELLED : factor(solver, error);
    sp_charge(solver, &solver->report.time.factor);
    return status;
}

sp_status sp_iteration_recover(sp_solver *solver, sp_error *error)
{
    const sp_space *space = solver->iteration.space;
    if (space->status != SP_DEVICE_ERROR || !sp_may_leave_gpu(solver)) {
        *error = space->error;
        return space->status;
    }
    sp_note_fallback(solver, space->error.message);
    solver->report.gpu_failed = true;
    sp_status status = create_space(solver, error);
    return status ? status : sp_iteration_factor(solver, error);
}

/* Scaling the rows changes the norm that GMRES and BiCGStab go by, for the worse if it was the columns that
 * were uneven. A symmetric scaling has no such side to mistake. */
bool sp_iteration_has_fallback(const sp_solver *solver)
{
    const sp_row_sizes *rows = &solver->iteration.rows;
    return may_widen(solver) || (rows->factor[0] && !rows->factor[1]);
}

sp_status sp_iteration_fall_back(sp_solver *solver, sp_error *error)
{
    sp_status status = SP_OK;
    sp_iteration_drop_space(&solver->iteration);
    if (may_widen(solver)) {
        solver->iteration.single = false;
        solver->report.precision = SP_DOUBLE;
    } else {
        status = sp_iteration_rearrange(solver, error);
    }
    if (!status)
        status = create_space(solver, error);
    return status ? status : sp_iteration_factor(solver, error);
}
