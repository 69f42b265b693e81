/* The system that a Krylov method works on: its order, its scaling and its sign. */
#include "base/parallel.h"
#include "driver/choose.h"
#include "driver/krylov/setup.h"
#include "iterative/precond/triangles.h"
#include "sparse/extract.h"

/* With a preconditioner, CG takes the same steps however A is scaled, and equilibration only keeps the
 * numbers in range. Below this spread it is spared the copy of A. */
static const double UNEVEN_FOR_CG = 0x1p24;

static sp_status find_order(sp_solver *solver, sp_error *error)
{
    const sp_matrix *a = solver->a;
    sp_ordering *ordering = &solver->report.ordering;
    *ordering = solver->options.ordering;
    if (*ordering == SP_ORDER_AUTO || *ordering == SP_ORDER_NONE) {
        *ordering = SP_ORDER_NONE;
        return SP_OK;
    }
    sp_matrix transpose = {0};
    sp_graph graph = {0};
    sp_idx *order = solver->iteration.order = sp_alloc(a->rows, sizeof *order);
    sp_status status = order ? sp_matrix_transpose(a, false, &transpose) : SP_NOMEM;
    if (!status)
        status = sp_graph_of_sum(a, &transpose, &graph);
    sp_matrix_free(&transpose);
    if (!status)
        status = sp_order(&graph, ordering, order, error);
    sp_graph_free(&graph);
    return status;
}

bool sp_has_early_zeros(const sp_solver *solver)
{
    const sp_matrix *a = solver->a;
    sp_idx first_zero = a->rows, last_other = -1;
#pragma omp parallel for reduction(min                                                                       \
                                   : first_zero) reduction(max                                               \
                                                           : last_other) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        if (sp_diagonal_size(a, i) == 0)
            first_zero = SP_MIN(first_zero, i);
        else
            last_other = SP_MAX(last_other, i);
    bool is_reordered =
        solver->options.ordering != SP_ORDER_AUTO && solver->options.ordering != SP_ORDER_NONE;
    return is_reordered ? first_zero < a->rows && last_other >= 0 : first_zero < last_other;
}

/* Elimination fills such a row's diagonal in, provided that its neighbours come first. */
static sp_status put_zeros_last(const sp_matrix *a, sp_idx **order)
{
    sp_idx *is_zero = sp_alloc(a->rows, sizeof *is_zero), *places = sp_alloc(a->rows, sizeof *places);
    if (!is_zero || !places) {
        sp_free(is_zero);
        sp_free(places);
        return SP_NOMEM;
    }
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx p = 0; p < a->rows; p++)
        is_zero[p] = sp_diagonal_size(a, *order ? (*order)[p] : p) == 0;
    sp_sort_by_key(a->rows, is_zero, 2, (sp_idx[3]){0}, places);
    for (sp_idx p = 0; *order && p < a->rows; p++)
        places[p] = (*order)[places[p]];
    sp_free(is_zero);
    sp_free(*order);
    *order = places;
    return SP_OK;
}

static void drop_copy(sp_iteration *iteration)
{
    if (iteration->shares_pattern)
        sp_free(iteration->copy.value);
    else
        sp_matrix_free(&iteration->copy);
    iteration->copy = (sp_matrix){0};
    iteration->shares_pattern = false;
}

/* Replaces the copy by the transpose of A's rows in the new order. Twice over, that permutes both sides. */
static sp_status permute_and_transpose(const sp_matrix *a, sp_iteration *iteration)
{
    sp_matrix rows = {0};
    sp_extract all = {a->rows, a->cols, .row_from = iteration->order};
    sp_status status = SP_FOR_FIELD(a->field, sp_matrix_extract)(a, &all, &rows);
    drop_copy(iteration);
    if (!status)
        status = sp_matrix_transpose(&rows, false, &iteration->copy);
    sp_matrix_free(&rows);
    return status;
}

static sp_status make_copy(const sp_matrix *a, sp_iteration *iteration)
{
    double *const *factor = iteration->rows.factor;
    const sp_matrix *scaled = a;
    if (factor[0] || factor[1] || iteration->scale != 1) {
        double *value = sp_alloc(sp_matrix_nnz(a), sp_field_size(a->field));
        if (!value)
            return SP_NOMEM;
        sp_scale_values(a, value, factor[0], factor[1], iteration->scale);
        iteration->copy = (sp_matrix){a->rows, a->cols, a->field, .start = a->start, a->index, value};
        iteration->shares_pattern = true;
        scaled = &iteration->copy;
    }
    sp_status status = iteration->order ? permute_and_transpose(scaled, iteration) : SP_OK;
    if (!status && iteration->order)
        status = permute_and_transpose(&iteration->copy, iteration);
    iteration->a = status || !iteration->copy.value ? a : &iteration->copy;
    return status;
}

static bool must_be_definite(const sp_solver *solver)
{
    return sp_needs_symmetry(solver) || solver->report.preconditioner == SP_M_IC;
}

bool sp_system_is_hermitian(const sp_solver *solver)
{
    const sp_row_sizes *rows = &solver->iteration.rows;
    return must_be_definite(solver) ||
           (solver->a->known_symmetry & SP_HERMITIAN && rows->factor[0] == rows->factor[1]);
}

static sp_status equilibrate_if_uneven(sp_solver *solver)
{
    const sp_krylov_options *options = &solver->options.krylov;
    sp_row_sizes *rows = &solver->iteration.rows;
    bool invariant = solver->options.method == SP_METHOD_CG && solver->report.preconditioner != SP_M_NONE;
    if (solver->iteration.keeps_rows || rows->spread <= (invariant ? UNEVEN_FOR_CG : SP_UNEVEN))
        return SP_OK;
    bool minres = solver->options.method == SP_METHOD_MINRES;
    bool by_diagonal = !minres && (must_be_definite(solver) || (options->lower && !options->upper));
    if (!by_diagonal && sp_suits_symmetric_scaling(solver->a, &by_diagonal))
        return SP_NOMEM;
    sp_equilibration how = by_diagonal ? SP_BOTH_BY_DIAGONAL : minres ? SP_BOTH_BY_LARGEST : SP_ROWS_ALONE;
    return sp_row_sizes_equilibrate(solver->a, how, rows);
}

static bool is_wide(const sp_matrix *a)
{
    return a->rows < a->cols;
}

/* Scaling the columns keeps the least-squares solution if there is only one. Scaling the rows keeps the
 * solution of least norm if the system is consistent. The adjoint is scaled in place, as exactly as A. */
static sp_status arrange_least_squares(sp_solver *solver)
{
    sp_iteration *iteration = &solver->iteration;
    const sp_matrix *a = solver->a, *adjoint = &iteration->adjoint;
    sp_row_sizes *rows = &iteration->rows;
    bool scales = solver->report.preconditioner == SP_M_JACOBI;
    solver->report.ordering = SP_ORDER_NONE;
    iteration->scale = scales ? 1 : sp_scale_for(rows->largest);
    sp_status status = sp_matrix_transpose(a, true, &iteration->adjoint);
    if (!status && scales)
        status = sp_row_sizes_normalise(is_wide(a) ? a : adjoint, !is_wide(a), rows);
    if (status || (!scales && iteration->scale == 1))
        return status;
    sp_scale_values(adjoint, adjoint->value, rows->factor[1], rows->factor[0], iteration->scale);
    return make_copy(a, iteration);
}

/* What Cholesky would refuse at sight, in A and in -A, is no better suited to CG or IC. */
static sp_status refuse_as(sp_solver *solver, sp_method method, sp_error *error)
{
    sp_options stand_in = solver->options;
    stand_in.method = method;
    sp_recipe recipe;
    return sp_choose_recipe(solver->a, &stand_in, &recipe, solver->report.blamed, error);
}

static sp_status admit_least_squares(sp_solver *solver, sp_error *error)
{
    const sp_krylov_options *options = &solver->options.krylov;
    if (options->preconditioner > SP_M_JACOBI || options->lower)
        return sp_fail(error, SP_INVALID_INPUT,
                       "`method=lsmr` takes only `preconditioner=jacobi`, which scales A, or "
                       "`preconditioner=none`");
    if (options->preconditioner != SP_M_AUTO)
        return SP_OK;
    sp_matrix transpose = {0};
    sp_status status = is_wide(solver->a) ? SP_OK : sp_matrix_transpose(solver->a, false, &transpose);
    solver->iteration.scaling_pays =
        !status && sp_row_norms_are_uneven(is_wide(solver->a) ? solver->a : &transpose);
    sp_matrix_free(&transpose);
    return status;
}

sp_status sp_iteration_admit(sp_solver *solver, sp_error *error)
{
    bool fits = sp_fits_least_squares(solver);
    solver->iteration.a = solver->a;
    sp_status status =
        fits ? admit_least_squares(solver, error) : refuse_as(solver, solver->options.method, error);
    return status ? status : sp_row_sizes_find(solver->a, fits, &solver->iteration.rows);
}

static sp_status choose_order(sp_solver *solver, sp_error *error)
{
    sp_status status = find_order(solver, error);
    if (!status && solver->iteration.zeros_last)
        status = put_zeros_last(solver->a, &solver->iteration.order);
    return status || solver->report.preconditioner != SP_M_AMG
               ? status
               : sp_multigrid_arrange(&solver->iteration.multigrid, solver, error);
}

sp_status sp_iteration_arrange(sp_solver *solver, sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    sp_preconditioner kind = solver->report.preconditioner;
    iteration->a = solver->a;
    if (sp_fits_least_squares(solver))
        return arrange_least_squares(solver);
    sp_status status =
        kind == SP_M_IC && !sp_needs_symmetry(solver) ? refuse_as(solver, SP_METHOD_CG, error) : SP_OK;
    if (status || (status = choose_order(solver, error)) || (status = equilibrate_if_uneven(solver)))
        return status;
    iteration->scale = iteration->rows.factor[0] ? 1 : sp_scale_for(iteration->rows.largest);
    if ((must_be_definite(solver) || kind == SP_M_AMG) && sp_diagonal_sign(solver->a) < 0)
        iteration->scale = -iteration->scale;
    status = make_copy(solver->a, iteration);
    return status || kind == SP_M_NONE || kind == SP_M_AMG ? status : sp_find_triangles(solver, error);
}

void sp_iteration_disarrange(sp_iteration *iteration)
{
    sp_row_sizes_drop_factors(&iteration->rows);
    sp_triangles_free(&iteration->m);
    sp_matrix_free(&iteration->adjoint);
    drop_copy(iteration);
    sp_free(iteration->order);
    iteration->order = NULL;
}
