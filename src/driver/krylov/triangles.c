/* The patterns and first values of a preconditioner's triangles: taken from A, or given by the user. */
#include "iterative/precond/triangles.h"

#include "driver/choose.h"
#include "driver/krylov/setup.h"
#include "sparse/magnitude.h"

static sp_status take_upper(const sp_matrix *a, sp_triangle_form form, sp_matrix *out)
{
    sp_matrix transpose = {0};
    sp_status status = sp_matrix_transpose(a, false, &transpose);
    if (!status)
        status = sp_take_lower(&transpose, form, out);
    sp_matrix_free(&transpose);
    return status;
}

static sp_status derive_triangles(sp_solver *solver, const sp_matrix *a, sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    sp_preconditioner kind = solver->report.preconditioner;
    const sp_krylov_options *options = &solver->options.krylov;
    iteration->m.construction = kind == SP_M_PARILU                   ? SP_FIXED_POINT
                                : kind == SP_M_IC || kind == SP_M_ILU ? SP_INCOMPLETE
                                                                      : SP_SPLITTING;
    bool filling = options->fill > 0 && iteration->m.construction != SP_SPLITTING;
    sp_matrix filled = {0};
    sp_status status =
        filling ? sp_add_fill(a, options->fill, sp_process_limit(&solver->context), &filled, error) : SP_OK;
    const sp_matrix *source = filling ? &filled : a;
    sp_triangle_form form = {source->field, 1, .diagonal_only = kind == SP_M_JACOBI, .keep_zeros = filling};
    if (!status)
        status = sp_take_lower(source, form, &iteration->m.side[0]);
    if (!status && !sp_system_is_hermitian(solver))
        status = (form.diagonal_only ? sp_take_lower : take_upper)(source, form, &iteration->m.side[1]);
    sp_matrix_free(&filled);
    return status;
}

static sp_status check_factor(const sp_solver *solver, const sp_matrix *factor, bool lower, sp_error *error)
{
    const char *name = lower ? "lower" : "upper";
    const sp_matrix *a = solver->a;
    sp_idx at[2];
    if (factor->rows != a->rows || factor->cols != a->cols)
        return sp_fail(error, SP_INVALID_INPUT, "the %s factor is %d x %d, but A is %d x %d", name,
                       factor->rows, factor->cols, a->rows, a->cols);
    if (factor->field == SP_COMPLEX && a->field == SP_REAL)
        return sp_fail(error, SP_INVALID_INPUT, "the %s factor is complex, but A is real", name);
    if (sp_matrix_is_triangular(factor, lower, at))
        return SP_OK;
    return sp_fail(error, SP_NOT_TRIANGULAR,
                   "the %s factor is not %s triangular: it has an entry at (%lld, %lld)", name, name,
                   sp_users_number(&solver->options, at[0]), sp_users_number(&solver->options, at[1]));
}

/* Makes L U match the equilibrated A. The size of each pivot is moved from L to U, where it meets the row's
 * factor: apart, the two might not fit in single precision. */
static sp_status equilibrate_triangles(sp_iteration *iteration)
{
    const sp_matrix *side = iteration->m.side;
    double *const *factor = iteration->rows.factor;
    sp_scale_values(&side[0], side[0].value, factor[0], NULL, 1);
    if (!side[1].start)
        return SP_OK;
    double *inner = sp_alloc(side->rows, sizeof *inner);
    if (!inner)
        return SP_NOMEM;
    for (sp_idx i = 0; i < side->rows; i++)
        inner[i] = sp_scale_for(sp_magnitude(&side[0], side[0].start[i + 1] - 1));
    sp_scale_values(&side[0], side[0].value, NULL, inner, 1);
    for (sp_idx i = 0; i < side->rows; i++)
        inner[i] = 1 / inner[i];
    sp_scale_values(&side[1], side[1].value, factor[1], inner, 1);
    sp_free(inner);
    return SP_OK;
}

/* The user's factors are those of A as it was given, and are transposed with it. */
static sp_status adopt_triangles(sp_solver *solver, sp_error *error)
{
    const sp_matrix *lower = solver->options.krylov.lower;
    const sp_matrix *upper = solver->options.krylov.upper;
    sp_operation operation = solver->options.operation;
    sp_matrix *side = solver->iteration.m.side;
    bool exchanged = upper && operation != SP_PLAIN;
    sp_triangle_form form = {solver->a->field, 1,
                             .conjugate = operation == (upper ? SP_ADJOINT : SP_TRANSPOSE)};
    sp_status status = check_factor(solver, lower, true, error);
    if (!status)
        status = sp_take_lower(lower, form, &side[exchanged]);
    if (!status && upper && !(status = check_factor(solver, upper, false, error)))
        status = take_upper(upper, form, &side[!exchanged]);
    if (!status && solver->iteration.rows.factor[0])
        status = equilibrate_triangles(&solver->iteration);
    /* L U changes its sign with A, and L L^H can only stand for the positive one. */
    for (int s = 0; !status && s < 2 && side[s].start; s++)
        sp_scale_values(&side[s], side[s].value, NULL, NULL,
                        copysign(sp_scale_for(sp_largest_entry(&side[s])), s ? solver->iteration.scale : 1));
    return status;
}

sp_status sp_find_triangles(sp_solver *solver, sp_error *error)
{
    const sp_matrix *a = solver->iteration.a;
    solver->iteration.m.sweeps = solver->options.krylov.sweeps;
    if (solver->report.preconditioner == SP_M_GIVEN)
        return adopt_triangles(solver, error);
    if (solver->options.method != SP_METHOD_MINRES || sp_diagonal_sign(a) > 0)
        return derive_triangles(solver, a, error);
    sp_matrix definite = {0};
    sp_status status = sp_take_definite_blocks(a, &definite);
    if (!status)
        status = derive_triangles(solver, &definite, error);
    sp_matrix_free(&definite);
    return status;
}
