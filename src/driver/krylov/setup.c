/* A Krylov method's set-up: where it will run, and a preconditioner whose pivots are sound. */
#include "driver/krylov/setup.h"

#include <float.h>

#include "cuda/iterative/space.h"
#include "driver/choose.h"
#include "driver/krylov/failure.h"
#include "iterative/host_space.h"
#include "iterative/precond/triangles.h"

/* The GPU pays from this many entries in A, and in each level of an exact triangular solve. */
enum { WORTH_A_GPU = 300000, WORTH_A_LEVEL = 2000 };

/* The diagonal is raised by this fraction of itself, doubled until every pivot is positive (Manteuffel). */
static const double FIRST_SHIFT = 1e-3, LAST_SHIFT = 1e3;

/* Columns share a pass over A only while their further vectors take at most so many times A's memory. Beyond
 * that, reading A is a small part of the work. */
static const double MOST_SHARING_MEMORY = 2;

void sp_iteration_drop_space(sp_iteration *iteration)
{
    if (iteration->space)
        iteration->space->ops->destroy(iteration->space);
    iteration->space = NULL;
}

void sp_iteration_release(sp_iteration *iteration)
{
    sp_iteration_drop_space(iteration);
    sp_multigrid_release(&iteration->multigrid);
    sp_iteration_disarrange(iteration);
    sp_row_sizes_free(&iteration->rows);
    *iteration = (sp_iteration){.multigrid = iteration->multigrid, .columns = iteration->columns};
}

void sp_iteration_free(sp_iteration *iteration)
{
    sp_iteration_release(iteration);
    sp_multigrid_free(&iteration->multigrid);
}

static bool uses_multigrid(const sp_solver *solver)
{
    return solver->report.preconditioner == SP_M_AMG;
}

static sp_status choose_backend(sp_solver *solver, sp_error *error)
{
    const sp_iteration *iteration = &solver->iteration;
    const sp_triangles *m = &iteration->m;
    if (solver->host_only && solver->report.backend == SP_BACKEND_CPU)
        return SP_OK;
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

int64_t sp_scratch_length(const sp_solver *solver)
{
    return 2 * (int64_t)SP_MAX(solver->a->rows, solver->a->cols);
}

sp_run sp_run_in(const sp_solver *solver, int k)
{
    const sp_iteration *iteration = &solver->iteration;
    sp_recurrence method = iteration->method;
    return (sp_run){iteration->space,
                    method,
                    .first = k * method.vectors,
                    .first_image = iteration->width * method.vectors + k * method.images,
                    .preconditioned = solver->report.preconditioner != SP_M_NONE,
                    .epsilon = iteration->single ? FLT_EPSILON : DBL_EPSILON};
}

/* The vectors of one column. */
static double column_bytes(const sp_iteration *iteration)
{
    const sp_matrix *a = iteration->a;
    double scalars = (double)iteration->method.vectors * a->cols + (double)iteration->method.images * a->rows;
    return scalars * (double)sp_field_size(a->field);
}

/* A power of two, so that the groups of columns do not depend on where blocks end. */
static int best_width(const sp_iteration *iteration)
{
    const sp_matrix *a = iteration->a;
    double matrix = (double)sp_matrix_nnz(a) * (double)(sp_field_size(a->field) + sizeof(sp_idx));
    int width = SP_MOST_SHARED;
    while (width > 1 && (width - 1) * column_bytes(iteration) > MOST_SHARING_MEMORY * matrix)
        width /= 2;
    return (int)SP_MAX(SP_MIN(width, iteration->columns), 1);
}

static sp_space_request request_for(const sp_solver *solver, int width)
{
    const sp_iteration *iteration = &solver->iteration;
    const sp_hierarchy *hierarchy = &iteration->multigrid.hierarchy;
    return (sp_space_request){iteration->a,
                              &iteration->m,
                              width * iteration->method.vectors,
                              iteration->single,
                              solver->options.krylov.format,
                              uses_multigrid(solver) && hierarchy->nlevels > 0 ? hierarchy : NULL,
                              sp_fits_least_squares(solver) ? &iteration->adjoint : NULL,
                              width * iteration->method.images};
}

/* With the request of a space on the host, or NULL. */
static sp_status predict_memory(sp_solver *solver, const sp_space_request *request, sp_error *error)
{
    const sp_iteration *iteration = &solver->iteration;
    double restart = iteration->method.restart;
    double needed = restart * restart * sizeof(double) + (request ? sp_host_space_bytes(request) : 0);
    if (!solver->is_solving) /* the second half of the scratch is touched only for these two */
        needed += sp_blocks_bytes(solver, solver->options.expected) +
                  (double)sp_scratch_length(solver) * (double)sp_field_size(solver->a->field) /
                      (iteration->order || sp_fits_least_squares(solver) ? 1 : 2);
    return sp_predict_memory(solver, needed, "the iteration", error);
}

static sp_status create_space(sp_solver *solver, int width, sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    sp_report *report = &solver->report;
    sp_iteration_drop_space(iteration);
    sp_space_request request = request_for(solver, width);
    iteration->width = width;
    if (report->backend == SP_BACKEND_GPU) {
        sp_error cause = {0};
        sp_status status = sp_gpu_space_create(solver->context.gpu, &request, &iteration->space, &cause);
        if (status == SP_NOMEM && width == 1) {
            sp_note_fallback(solver, cause.message[0] ? cause.message : "out of memory");
        } else if (status) {
            *error = cause;
            return status;
        }
    }
    report->device_bytes_needed = iteration->space ? iteration->space->bytes : 0;
    sp_status status = predict_memory(solver, iteration->space ? NULL : &request, error);
    if (!status && !iteration->space)
        status =
            SP_FOR_TYPE(request.a->field, request.single, sp_host_space_create)(&request, &iteration->space);
    report->format = status ? SP_FORMAT_AUTO : iteration->space->format;
    return status;
}

/* Replaces the space, if there is one, by the widest that pays and fits. */
static sp_status create_widest_space(sp_solver *solver, sp_error *error)
{
    solver->iteration.group = best_width(&solver->iteration);
    for (int width = solver->iteration.group;; width /= 2) {
        sp_status status = create_space(solver, width, error);
        if (status != SP_NOMEM || width == 1)
            return status;
        error->message[0] = '\0';
    }
}

static void describe_triangles(sp_solver *solver)
{
    const sp_iteration *iteration = &solver->iteration;
    const sp_triangles *m = &iteration->m;
    sp_report *report = &solver->report;
    sp_preconditioner kind = report->preconditioner;
    bool one_side = !m->side[1].start && (sp_needs_symmetry(solver) || kind == SP_M_IC || kind == SP_M_GIVEN);
    int64_t lower = m->side->start ? sp_matrix_nnz(m->side) : 0;
    int64_t upper = m->side[1].start ? sp_matrix_nnz(&m->side[1]) : lower;
    report->factor_nnz = one_side ? lower : lower + upper - m->side->rows;
    if (sp_fits_least_squares(solver) && kind == SP_M_JACOBI)
        report->factor_nnz = SP_MIN(solver->a->rows, solver->a->cols);
    report->flops = NAN;
    report->shift = report->complexity = report->levels = 0;
}

sp_status sp_setup_begin(sp_solver *solver, sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    sp_iteration_drop_space(iteration);
    sp_multigrid_release(&iteration->multigrid);
    sp_iteration_disarrange(iteration);
    sp_status status = sp_iteration_arrange(solver, error);
    if (!status) {
        describe_triangles(solver);
        status = choose_backend(solver, error);
    }
    if (!status && !uses_multigrid(solver)) {
        status = create_widest_space(solver, error);
    } else if (!status && solver->report.backend == SP_BACKEND_CPU) { /* the space awaits the hierarchy */
        sp_space_request least = request_for(solver, 1);
        status = predict_memory(solver, &least, error);
    }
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
                   row, on_diagonal ? "" : "`preconditioner=auto`, another `ordering`, more `fill`, ");
}

static sp_status factor_triangles(sp_solver *solver, sp_error *error)
{
    sp_space *space = solver->iteration.space;
    sp_report *report = &solver->report;
    sp_preconditioner kind = report->preconditioner;
    bool definite = kind == SP_M_IC || (sp_needs_symmetry(solver) && kind != SP_M_GIVEN);
    report->shift = 0;
    if (!solver->iteration.m.side->start)
        return SP_OK;
    sp_idx failed = space->ops->factor(space, 0, definite);
    while (!space->status && failed >= 0 && definite && report->shift < LAST_SHIFT) {
        report->shift = SP_MAX(2 * report->shift, FIRST_SHIFT);
        failed = space->ops->factor(space, report->shift, definite);
    }
    if (space->status) {
        *error = space->error;
        return space->status;
    }
    return failed < 0 ? SP_OK : blame_pivot(solver, failed, definite, error);
}

static sp_status build_multigrid(sp_solver *solver, sp_error *error)
{
    sp_iteration_drop_space(&solver->iteration);
    sp_status status =
        sp_multigrid_build(&solver->iteration.multigrid, solver, sp_system_is_hermitian(solver), error);
    return status ? status : create_widest_space(solver, error);
}

sp_status sp_setup_complete(sp_solver *solver, sp_error *error)
{
    sp_progress_begin(solver->options.progress, "preconditioning", 0);
    sp_status status = sp_progress_poll(solver->options.progress)
                           ? SP_CANCELLED
                           : (uses_multigrid(solver) ? build_multigrid : factor_triangles)(solver, error);
    sp_charge(solver, &solver->report.time.factor);
    return status;
}

sp_status sp_setup_move(sp_solver *solver, sp_error *error)
{
    sp_status status = create_widest_space(solver, error);
    if (!status)
        status = factor_triangles(solver, error);
    sp_charge(solver, &solver->report.time.factor);
    return status;
}

sp_status sp_setup_widen(sp_solver *solver, int64_t columns, sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    int before = best_width(iteration);
    iteration->columns = SP_MAX(iteration->columns, columns);
    return best_width(iteration) > before ? sp_setup_move(solver, error) : SP_OK;
}
