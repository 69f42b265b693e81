/* One dense row would fill all of R, so QR factors only the sparse rows S and adds the dense ones D by
 * Woodbury's formula. With Z = (S^H S)^-1 D^H and C = I + D Z, the least-squares solution is x + Z C^-1 (d -
 * D x), where x is that of the sparse rows alone. */
#include "base/scalar.h"
#include "solver/plan.h"
#include "sparse/vector.h"

/* One of E's dense lines, read from A as it is needed. */
typedef struct {
    const sp_plan *plan;
    const sp_matrix *m;
    sp_idx row;
    int side; /* of A, that gives E's positions */
} dense_row;

static dense_row row_of(const sp_plan *plan, sp_idx k)
{
    int side = plan->flipped ? SP_ROWS : SP_COLS;
    return (dense_row){plan, plan->flipped ? &plan->adjoint : plan->a,
                       plan->at[1 - side][plan->system.entries->nlines + k], side};
}

static scalar value_at(dense_row d, int64_t e)
{
    return ((const scalar *)d.m->value)[e] * d.plan->scale[1 - d.side][d.row] *
           d.plan->scale[d.side][d.m->index[e]];
}

static sp_idx position_at(dense_row d, int64_t e)
{
    return d.plan->system.tree.position[d.m->index[e]];
}

static scalar row_times(dense_row d, const scalar *x)
{
    scalar sum = 0;
    for (int64_t e = d.m->start[d.row]; e < d.m->start[d.row + 1]; e++)
        sum += value_at(d, e) * x[position_at(d, e)];
    return sum;
}

/* x += weight times the row's adjoint. */
static void add_row(dense_row d, scalar weight, scalar *x)
{
    for (int64_t e = d.m->start[d.row]; e < d.m->start[d.row + 1]; e++)
        x[position_at(d, e)] += scalar_conj(value_at(d, e)) * weight;
}

/* Replaces C's lower triangle by its Cholesky factor. False if rounding has cost C its definiteness. */
static bool factor_capacitance(const sp_dense *c)
{
    for (sp_idx j = 0; j < c->cols; j++) {
        scalar *column = column_at(c, j);
        for (sp_idx k = 0; k < j; k++)
            for (sp_idx i = j; i < c->rows; i++)
                column[i] -= column_at(c, k)[i] * scalar_conj(column_at(c, k)[j]);
        double root = sqrt(scalar_real(column[j]));
        if (!(root > 0 && root < INFINITY))
            return false;
        for (sp_idx i = j; i < c->rows; i++)
            column[i] /= root;
    }
    return true;
}

static void solve_capacitance(const sp_dense *c, scalar *w)
{
    for (sp_idx j = 0; j < c->cols; j++) {
        w[j] /= scalar_real(column_at(c, j)[j]);
        for (sp_idx i = j + 1; i < c->rows; i++)
            w[i] -= column_at(c, j)[i] * w[j];
    }
    for (sp_idx j = c->cols - 1; j >= 0; j--)
        w[j] = (w[j] - dot(column_at(c, j) + j + 1, w + j + 1, c->rows - j - 1)) /
               scalar_real(column_at(c, j)[j]);
}

sp_status TYPED(sp_dense_rows_prepare)(sp_plan *plan, sp_error *error)
{
    sp_dense_rows *dense = &plan->dense;
    sp_idx count = dense->count;
    sp_dense_rows_forget(dense);
    if (sp_dense_zeros(plan->system.tree.n, count, SCALAR_FIELD, &dense->z) != SP_OK ||
        sp_dense_zeros(count, count, SCALAR_FIELD, &dense->capacitance) != SP_OK)
        return SP_NOMEM;
    for (sp_idx k = 0; k < count; k++)
        add_row(row_of(plan, k), 1, column_at(&dense->z, k));
    sp_status status = TYPED(sp_plan_invert_factors)(plan, SP_GRAM_INVERSE, &dense->z, error);
#pragma omp parallel for schedule(dynamic)
    for (sp_idx j = 0; j < count; j++)
        for (sp_idx i = j; i < count; i++)
            column_at(&dense->capacitance, j)[i] =
                (i == j) + row_times(row_of(plan, i), column_at(&dense->z, j));
    return status || factor_capacitance(&dense->capacitance) ? status : SP_SINGULAR;
}

/* The adjoint gives the dense lines w = C^-1 Z^H x, and leaves x - D^H w to the sparse ones. */
static void take_share(const sp_plan *plan, scalar *x, scalar *w)
{
    const sp_dense_rows *dense = &plan->dense;
    for (sp_idx k = 0; k < dense->count; k++)
        w[k] = dot(column_at(&dense->z, k), x, dense->z.rows);
    solve_capacitance(&dense->capacitance, w);
    for (sp_idx k = 0; k < dense->count; k++)
        add_row(row_of(plan, k), -w[k], x);
}

/* w holds the dense lines' right-hand side. */
static void correct(const sp_plan *plan, scalar *x, scalar *w)
{
    const sp_dense_rows *dense = &plan->dense;
    for (sp_idx k = 0; k < dense->count; k++)
        w[k] -= row_times(row_of(plan, k), x);
    solve_capacitance(&dense->capacitance, w);
    for (sp_idx k = 0; k < dense->count; k++)
        for (sp_idx p = 0; p < dense->z.rows; p++)
            x[p] += column_at(&dense->z, k)[p] * w[k];
}

sp_status TYPED(sp_dense_rows_invert)(sp_plan *plan, sp_inverse inverse, sp_dense *x, sp_error *error)
{
    sp_idx first = plan->system.entries->nlines;
    size_t bytes = (size_t)plan->dense.count * sizeof(scalar);
    sp_dense w = {0};
    if (sp_dense_zeros(plan->dense.count, x->cols, SCALAR_FIELD, &w) != SP_OK)
        return SP_NOMEM;
    for (sp_idx c = 0; c < x->cols; c++)
        if (inverse == SP_ADJOINT_INVERSE)
            take_share(plan, column_at(x, c), column_at(&w, c));
        else if (inverse == SP_INVERSE)
            memcpy(column_at(&w, c), column_at(x, c) + first, bytes);
    sp_status status = TYPED(sp_plan_invert_factors)(plan, inverse, x, error);
    for (sp_idx c = 0; !status && c < x->cols; c++)
        if (inverse == SP_ADJOINT_INVERSE)
            memcpy(column_at(x, c) + first, column_at(&w, c), bytes);
        else
            correct(plan, column_at(x, c), column_at(&w, c));
    sp_dense_free(&w);
    return status;
}
