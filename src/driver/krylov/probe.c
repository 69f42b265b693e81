/* Short tests of a preconditioner that SP_M_AUTO has chosen, on a random vector. */
#include "base/scalar.h"
#include "driver/krylov/setup.h"
#include "iterative/krylov/method.h"
#include "sparse/magnitude.h"
#include "sparse/vector.h"

/* A M^-1 should be near the identity. Triangular solves that are unstable, as under strong convection, grow
 * a vector exponentially along the grid (Elman; Chow and Saad). So does a smoother that diverges. */
static const double MOST_GROWTH = 1e4;

/* A part along a null vector is about 1, and below this once in a million times. */
static const double RECOVERED = 1e-6;
static const double RECOVERY_TARGET = 1e-10;

/* Entries of size 1 to 2, but zeros for the empty rows of `lines`, unless that is NULL. NULL when out of
 * memory. */
static scalar *random_vector(sp_idx n, const sp_matrix *lines)
{
    scalar *values = sp_alloc(n, sizeof *values);
    if (!values)
        return NULL;
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        values[i] = lines && sp_largest_in_row(lines, i) == 0 ? 0 : random_entry(i);
    return values;
}

static sp_status probe_stability(const sp_solver *solver, sp_error *error)
{
    enum { E, STEP, IMAGE };
    sp_run run = sp_run_in(solver, 0);
    scalar *values = random_vector(solver->a->cols, NULL);
    if (!values)
        return SP_NOMEM;
    run.space->ops->load(run.space, sp_vector(&run, E), values);
    sp_free(values);
    sp_precondition(&run, E, STEP, NULL);
    run.space->ops->multiply(run.space, STEP, IMAGE, NULL);
    double image = sp_norm(&run, IMAGE), size = sp_norm(&run, E);
    if (image <= MOST_GROWTH * size || run.space->status)
        return SP_OK;
    return sp_fail(error, SP_BREAKDOWN, "the preconditioner is unstable");
}

/* Takes from x what LSMR recovers of it from A x, and sets `miss` to the norm of the rest. */
static sp_status recover(const sp_solver *solver, scalar *x, double *miss)
{
    sp_run run = sp_run_in(solver, 0);
    sp_space *space = run.space;
    space->ops->load(space, sp_vector(&run, SP_VECTOR_X), x);
    space->ops->multiply(space, sp_vector(&run, SP_VECTOR_X), sp_vector(&run, run.method.rhs), NULL);
    double size = sp_norm(&run, run.method.rhs);
    sp_rescale(&run, run.method.rhs, size > 0 ? 1 / size : 0);
    run.target = run.fit_target = fmax(RECOVERY_TARGET, run.epsilon);
    run.most_iterations = sp_most_iterations(solver);
    sp_run_together((sp_run *[]){&run}, 1);
    if (run.ending == SP_RUN_NOMEM)
        return SP_NOMEM;
    space->ops->load(space, sp_vector(&run, SP_VECTOR_R), x);
    sp_update(&run, SP_VECTOR_X, -size, 1, SP_VECTOR_R, miss);
    space->ops->store(space, sp_vector(&run, SP_VECTOR_X), x);
    return SP_OK;
}

/* Scaling the columns changes which solution has the least norm, and so keeps the answer only if there is no
 * other. That is so if a random x can be recovered from A x. What rounding errors have left of it shrinks in
 * a further turn, and a null vector does not. */
static sp_status probe_rank(const sp_solver *solver, sp_error *error)
{
    const sp_space *space = solver->iteration.space;
    scalar *x = random_vector(solver->a->cols, &solver->iteration.adjoint);
    if (!x)
        return SP_NOMEM;
    sp_status status;
    double miss = sqrt(solver->a->cols), before;
    do {
        before = miss;
        status = recover(solver, x, &miss);
    } while (!status && !space->status && miss > RECOVERED && miss < before / 10);
    sp_free(x);
    if (status || miss <= RECOVERED || space->status)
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
