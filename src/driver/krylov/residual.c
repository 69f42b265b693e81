#include "driver/krylov/residual.h"

#include <float.h>

#include "base/scalar.h"
#include "iterative/krylov/krylov.h"
#include "sparse/vector.h"

enum { PIECES = 64 };

/* Rounding x, and then its complex product with an entry of A, leaves up to about half of this. */
static const double NOISE = 4 * DBL_EPSILON;

static inline scalar weighted(const scalar *v, const double *weight, int64_t i)
{
    return weight ? v[i] * weight[i] : v[i];
}

double TYPED(sp_weighted_norm)(const scalar *v, const double *weight, int64_t count)
{
    double norms[PIECES];
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
    for (int piece = 0; piece < PIECES; piece++) {
        int64_t begin = count * piece / PIECES;
        int64_t end = count * (piece + 1) / PIECES;
        double most = DBL_MIN;
        double squares = 0;
        for (int64_t i = begin; i < end; i++)
            most = SP_MAX(most, scalar_abs1(weighted(v, weight, i)));
        for (int64_t i = begin; i < end; i++)
            squares += scalar_abs2(weighted(v, weight, i) * (1 / most));
        norms[piece] = isnan(squares) ? INFINITY : most * sqrt(squares);
    }
    double norm = 0;
    for (int piece = 0; piece < PIECES; piece++)
        norm = hypot(norm, norms[piece]);
    return norm;
}

static sp_two_norms norms_of(const sp_solver *solver, const scalar *v)
{
    const double *weight = solver->iteration.rows.weight;
    double plain = TYPED(sp_weighted_norm)(v, NULL, solver->a->rows);
    return (sp_two_norms){plain, weight ? TYPED(sp_weighted_norm)(v, weight, solver->a->rows) : plain};
}

static double middle_norm(const sp_solver *solver, const scalar *v)
{
    double *const *factor = solver->iteration.rows.factor;
    return factor[0] && factor[1] ? TYPED(sp_weighted_norm)(v, factor[0], solver->a->rows) : 0;
}

/* Clears those rows of r, and returns the norm that they had. */
static double clear_empty_rows(const sp_column *column)
{
    const sp_row_list *empty = &column->solver->iteration.rows.empty;
    double norm = 0;
    for (sp_idx p = 0; p < empty->count; p++) {
        norm = hypot(norm, scalar_abs(column->r[empty->row[p]]));
        column->r[empty->row[p]] = 0;
    }
    return norm;
}

void TYPED(sp_column_measure)(sp_column *column)
{
    const scalar *b = column->b;
    if (column->solver->iteration.rows.empty.count > 0) {
        copy_vector(b, column->r, column->solver->a->rows);
        column->out_of_reach = clear_empty_rows(column);
        b = column->r;
    }
    column->size = norms_of(column->solver, b);
    column->middle_size = middle_norm(column->solver, b);
}

static double ratio(double norm, double size)
{
    return norm == 0 ? 0 : isfinite(norm) ? norm / size : INFINITY;
}

sp_two_norms TYPED(sp_column_relative)(const sp_column *column)
{
    sp_two_norms norms = norms_of(column->solver, column->r);
    double middle = ratio(middle_norm(column->solver, column->r), column->middle_size);
    return (sp_two_norms){ratio(norms.plain, column->size.plain),
                          fmax(ratio(norms.scaled, column->size.scaled), middle)};
}

/* A GPU that holds A itself multiplies in less time than the host takes to read it. */
sp_two_norms TYPED(sp_column_residual)(const sp_column *column, const sp_run *run)
{
    const sp_matrix *a = column->solver->a;
    const sp_iteration *iteration = &column->solver->iteration;
    sp_space *space = run->space;
    int x = sp_vector(run, SP_VECTOR_X), image = sp_vector(run, run->method.rhs);
    bool on_gpu = column->solver->report.backend == SP_BACKEND_GPU && iteration->a == a && !iteration->single;
    if (on_gpu) {
        space->ops->load(space, x, column->x);
        space->ops->multiply(space, x, image, NULL);
        space->ops->store(space, image, column->r);
        on_gpu = !space->status;
    }
#pragma omp parallel for schedule(dynamic, 2048) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        column->r[i] = column->b[i] - (on_gpu ? column->r[i] : multiply_row(a, i, column->x).sum);
    clear_empty_rows(column);
    return TYPED(sp_column_relative)(column);
}

/* Gauss-Seidel, in order. The old value takes no part, so none of its rounding error stays in the new one. */
void TYPED(sp_column_relax_pinned)(const sp_column *column)
{
    const sp_matrix *a = column->solver->a;
    const sp_row_sizes *rows = &column->solver->iteration.rows;
    for (sp_idx p = 0; p < rows->pinned.count; p++) {
        sp_idx i = rows->pinned.row[p];
        scalar diagonal = ((const scalar *)a->value)[sp_matrix_find(a, i, i)];
        column->x[i] = 0;
        column->x[i] = (column->b[i] - multiply_row(a, i, column->x).sum) / diagonal;
    }
}

void TYPED(sp_column_drop_noise)(const sp_column *column)
{
    sp_idx n = column->solver->a->rows;
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        if (scalar_abs(column->r[i]) <= NOISE * scalar_abs(column->b[i]))
            column->r[i] = 0;
}

sp_two_norms TYPED(sp_column_excused)(const sp_column *column, double tolerance)
{
    const sp_matrix *a = column->solver->a;
#pragma omp parallel for schedule(dynamic, 2048) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        row_product product = multiply_row(a, i, column->x);
        bool excused = column->b[i] == 0 && scalar_abs(product.sum) < tolerance * product.magnitude;
        column->r[i] = excused ? 0 : column->b[i] - product.sum;
    }
    return TYPED(sp_column_relative)(column);
}
