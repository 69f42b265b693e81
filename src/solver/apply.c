/* Applies a plan's inverse: substitutes the singletons, and takes the rest through E's factors. */
#include "base/scalar.h"
#include "base/simd.h"
#include "solver/engine.h"
#include "sparse/vector.h"

/* Solving with A^H exchanges the sides, and takes the singletons in reverse. */
typedef struct {
    const sp_plan *plan;
    const sp_matrix *matrix;
    int side; /* that of the equations */
    const sp_dense *b, *x;
} application;

static sp_idx place_at(const application *work, sp_idx step)
{
    return work->side == SP_ROWS ? step : work->matrix->rows - 1 - step;
}

/* Singletons lie scattered, so without this the serial loop below would wait for memory all the time. */
SP_INLINE void prefetch_singletons(const application *work, sp_idx step, sp_idx end, sp_idx c)
{
    enum { NEAR = 8 };
    const sp_matrix *a = work->matrix;
    sp_idx *const *at = work->plan->singletons.at;
    if (end - step <= 2 * NEAR)
        return;
    __builtin_prefetch(&a->start[at[work->side][place_at(work, step + 2 * NEAR)]]);
    sp_idx place = place_at(work, step + NEAR);
    sp_idx i = at[work->side][place];
    __builtin_prefetch(&a->index[a->start[i]]);
    __builtin_prefetch((const scalar *)a->value + a->start[i]);
    __builtin_prefetch(&column_at(work->b, c)[i]);
    __builtin_prefetch(&column_at(work->x, c)[at[1 - work->side][place]]);
}

/* Unknowns that are not yet found are zero, so a whole row's product may be subtracted. */
static void substitute(const application *work, sp_idx begin, sp_idx end)
{
    const sp_matrix *a = work->matrix;
    sp_idx *const *at = work->plan->singletons.at;
#pragma omp parallel for if (work->x->cols > 1 && end - begin > SP_PARALLEL_MIN)
    for (sp_idx c = 0; c < work->x->cols; c++) {
        scalar *x = column_at(work->x, c);
        for (sp_idx step = begin; step < end; step++) {
            prefetch_singletons(work, step, end, c);
            sp_idx place = place_at(work, step);
            sp_idx i = at[work->side][place];
            sp_idx j = at[1 - work->side][place];
            scalar pivot = ((const scalar *)a->value)[sp_matrix_find(a, i, j)];
            x[j] = (column_at(work->b, c)[i] - multiply_row(a, i, x).sum) / pivot;
        }
    }
}

/* Whether the first singletons have nothing on their right-hand sides, as with most unit vectors. */
static bool begins_with_zeros(const application *work, sp_idx count)
{
    const sp_idx *at = work->plan->singletons.at[work->side];
    for (sp_idx c = 0; c < work->b->cols; c++)
        for (sp_idx step = 0; step < count; step++)
            if (column_at(work->b, c)[at[place_at(work, step)]] != 0)
                return false;
    return true;
}

static void clear(const sp_dense *x)
{
    int64_t count = (int64_t)x->rows * x->cols;
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < count; k++)
        ((scalar *)x->value)[k] = 0;
}

static void gather(const application *work, bool subtract_known, const sp_dense *to)
{
    const sp_plan *plan = work->plan;
    const sp_idx *at = plan->at[work->side];
    const double *scale = plan->scale[work->side];
#pragma omp parallel for if (plan->count[work->side] > SP_PARALLEL_MIN)
    for (sp_idx p = 0; p < plan->count[work->side]; p++)
        for (sp_idx c = 0; c < to->cols; c++) {
            scalar known = subtract_known ? multiply_row(work->matrix, at[p], column_at(work->x, c)).sum : 0;
            column_at(to, c)[p] = (column_at(work->b, c)[at[p]] - known) * scale[at[p]];
        }
}

static void scatter(const application *work, const sp_dense *from)
{
    const sp_plan *plan = work->plan;
    int side = 1 - work->side;
    const sp_idx *at = plan->at[side];
#pragma omp parallel for if (plan->count[side] > SP_PARALLEL_MIN)
    for (sp_idx p = 0; p < plan->count[side]; p++)
        for (sp_idx c = 0; c < from->cols; c++)
            column_at(work->x, c)[at[p]] = column_at(from, c)[p] * plan->scale[side][at[p]];
}

sp_status TYPED(sp_plan_invert_factors)(sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error)
{
    if (plan->recipe.engine)
        return plan->recipe.engine->invert(plan->recipe.engine, inverse == SP_ADJOINT_INVERSE, x, error);
    return plan->device_factors
               ? sp_gpu_solve(plan->device_factors, inverse, x, error)
               : SP_FOR_TYPE(SCALAR_FIELD, plan->system.single, sp_factors_solve)(plan->factors, inverse, x);
}

sp_status TYPED(sp_plan_invert)(sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error)
{
    return (plan->dense.count > 0 ? TYPED(sp_dense_rows_invert)
                                  : TYPED(sp_plan_invert_factors))(plan, inverse, x, error);
}

static sp_status solve_core(sp_plan *plan, const application *work, bool subtract_known, sp_error *error)
{
    sp_idx rows = plan->count[SP_ROWS];
    if (rows == 0)
        return SP_OK;
    if (plan->work.cols < work->b->cols) {
        sp_dense_free(&plan->work);
        if (sp_dense_zeros(rows, work->b->cols, SCALAR_FIELD, &plan->work) != SP_OK)
            return SP_NOMEM;
    }
    sp_dense block = columns_of(&plan->work, 0, work->b->cols);
    gather(work, subtract_known, &block);
    sp_inverse inverse = work->side == SP_ROWS ? SP_INVERSE : SP_ADJOINT_INVERSE;
    sp_status status = TYPED(sp_plan_invert)(plan, inverse, &block, error);
    if (!status)
        scatter(work, &block);
    return status;
}

sp_status TYPED(sp_plan_apply)(sp_plan *plan, bool adjoint, const sp_dense *b, const sp_dense *x,
                               sp_error *error)
{
    if (plan->device_triangle)
        return sp_gpu_triangle_solve(plan->device_triangle, adjoint, b, x, error);
    application work = {plan, adjoint ? &plan->adjoint : plan->a, adjoint ? SP_COLS : SP_ROWS, b, x};
    if (plan->count[1 - work.side] < x->rows)
        clear(x);
    sp_idx n = plan->a->rows;
    if (!plan->singletons.at[SP_ROWS] || plan->count[SP_ROWS] == n)
        return solve_core(plan, &work, false, error);

    sp_status status = adjoint ? sp_plan_need_adjoint(plan) : SP_OK;
    if (status)
        return status;
    sp_idx before_core = adjoint ? n - plan->singletons.end : plan->singletons.core;
    bool any_known = !begins_with_zeros(&work, before_core);
    if (any_known)
        substitute(&work, 0, before_core);
    status = solve_core(plan, &work, any_known, error);
    substitute(&work, before_core + plan->count[SP_ROWS], n);
    return status;
}
