/* Short tests of a preconditioner that SP_M_AUTO has chosen, on a random vector. */
#include "base/scalar.h"
#include "driver/krylov/setup.h"
#include "iterative/krylov/method.h"
#include "sparse/magnitude.h"
#include "sparse/vector.h"

/* A M^-1 should be near the identity. Triangular solves that are unstable, as under strong convection, grow
 * a vector exponentially along the grid (Elman; Chow and Saad). So does a smoother that diverges. */
static const double MOST_GROWTH = 1e4;

/* A part along a null vector is about 1, and below this once in a thousand times. So x must be
 * recovered to this twice, or once to its square. */
static const double RECOVERED = 1e-3;
static const double RECOVERY_TARGET = 1e-10;

/* Loads entries of size 1 to 2, but zeros for the empty rows of `lines`, unless that is NULL. Each draw
 * has other entries. */
static sp_status load_random(const sp_run *run, const sp_matrix *a, const sp_matrix *lines, int draw, int v)
{
    scalar *values = sp_alloc(a->cols, sizeof *values);
    if (!values)
        return SP_NOMEM;
#pragma omp parallel for if (a->cols > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->cols; i++)
        values[i] = lines && sp_largest_in_row(lines, i) == 0 ? 0 : random_entry(i + (int64_t)draw * a->cols);
    run->space->ops->load(run->space, sp_vector(run, v), values);
    sp_free(values);
    return SP_OK;
}

static sp_status probe_stability(const sp_solver *solver, sp_error *error)
{
    enum { E, STEP, IMAGE };
    sp_run run = sp_run_in(solver, 0);
    if (load_random(&run, solver->a, NULL, 0, E))
        return SP_NOMEM;
    sp_precondition(&run, E, STEP, NULL);
    run.space->ops->multiply(run.space, STEP, IMAGE, NULL);
    double image = sp_norm(&run, IMAGE), size = sp_norm(&run, E);
    if (image <= MOST_GROWTH * size || run.space->status)
        return SP_OK;
    return sp_fail(error, SP_BREAKDOWN, "the preconditioner is unstable");
}

/* By how much LSMR misses a random x, given A x. */
static sp_status recover(const sp_solver *solver, int draw, double *miss)
{
    const sp_matrix *columns = &solver->iteration.adjoint;
    sp_run run = sp_run_in(solver, 0);
    if (load_random(&run, solver->a, columns, draw, SP_VECTOR_X))
        return SP_NOMEM;
    run.space->ops->multiply(run.space, SP_VECTOR_X, sp_vector(&run, run.method.rhs), NULL);
    double size = sp_norm(&run, run.method.rhs);
    sp_rescale(&run, run.method.rhs, 1 / size);
    run.target = run.fit_target = fmax(RECOVERY_TARGET, run.epsilon);
    run.most_iterations = sp_most_iterations(solver);
    sp_run_together((sp_run *[]){&run}, 1);
    if (run.ending == SP_RUN_NOMEM || load_random(&run, solver->a, columns, draw, SP_VECTOR_R))
        return SP_NOMEM;
    sp_update(&run, SP_VECTOR_X, size, -1, SP_VECTOR_R, miss);
    return SP_OK;
}

/* Scaling the columns changes which solution has the least norm, and so keeps the answer only if there is no
 * other. That is so if a random x can be recovered from A x. */
static sp_status probe_rank(const sp_solver *solver, sp_error *error)
{
    double miss = 0;
    sp_status status = recover(solver, 0, &miss);
    if (!status && miss <= RECOVERED && miss > RECOVERED * RECOVERED)
        status = recover(solver, 1, &miss);
    if (status || miss <= RECOVERED || solver->iteration.space->status)
        return status;
    return sp_fail(error, SP_BREAKDOWN, "the columns of A may depend on each other");
}

/* CG needs none, as a positive definite M cannot stop it from converging. A failure of the space is left
 * there, for the solve to meet. */
sp_status TYPED(sp_probe_setup)(const sp_solver *solver, sp_error *error)
{
    if (sp_fits_least_squares(solver))
        return solver->iteration.rows.factor[1] ? probe_rank(solver, error) : SP_OK;
    sp_preconditioner kind = solver->report.preconditioner;
    bool is_safe = kind == SP_M_NONE || kind == SP_M_JACOBI || solver->options.method == SP_METHOD_CG;
    return is_safe ? SP_OK : probe_stability(solver, error);
}
