#include "support/krylov_trial.h"

#include <math.h>

problem random_problem(sp_field field, problem_form form)
{
    problem p = problem_zeros(ORDER, ORDER, field, form);
    scatter(p, 0, 0, ORDER, ORDER, 2.5 * ORDER);
    for (sp_idx i = 0; i < ORDER; i++)
        put(p, i, i, 9 + random_fraction());
    honour_definiteness(p);
    return p;
}

double worst_residual(const trial *t)
{
    table a = table_zeros(t->a->rows, t->a->cols);
    for (sp_idx i = 0; i < a.rows; i++)
        for (int64_t k = t->a->start[i]; k < t->a->start[i + 1]; k++)
            *cell(a, i, t->a->index[k]) =
                t->a->field == SP_COMPLEX ? ((double complex *)t->a->value)[k] : ((double *)t->a->value)[k];
    table applied =
        t->options.operation ? table_transpose(a, t->options.operation == SP_ADJOINT) : table_copy(a);
    table x = table_from_dense(&t->x), b = table_from_dense(t->b), image = table_product(applied, x);
    double worst = 0;
    for (sp_idx c = 0; c < b.cols; c++) {
        double left = 0, given = 0;
        for (sp_idx i = 0; i < b.rows; i++) {
            left = hypot(left, cabs(*cell(b, i, c) - *cell(image, i, c)));
            given = hypot(given, cabs(*cell(b, i, c)));
        }
        worst = fmax(worst, left / given);
    }
    for (table *each = (table[]){a, applied, x, b, image, {0}}; each->value; each++)
        table_free(*each);
    return worst;
}

int expect_solved(trial t)
{
    run_trial(&t);
    if (expect(&t, t.status == SP_OK, "M %d: %s", t.options.krylov.preconditioner, t.error.message))
        expect(&t, worst_residual(&t) < 1.01e-10, "relative residual %g", worst_residual(&t));
    sp_dense_free(&t.x);
    return t.report.iterations;
}

void change_units(table a, const double complex *row, const double complex *col)
{
    for (sp_idx j = 0; j < a.cols; j++)
        for (sp_idx i = 0; i < a.rows; i++)
            *cell(a, i, j) *= (row ? row[i] : 1) * (col ? conj(col[j]) : 1);
}

int expect_recovered(table a, table x, const double complex *unit, sp_field field, sp_options options)
{
    table image = table_product(a, x);
    table given = options.operation ? table_transpose(a, options.operation == SP_ADJOINT) : table_copy(a);
    sp_matrix sparse = table_to_sparse(given, field);
    sp_dense b = table_to_dense(image, field);
    trial t = {&sparse, &b, .options = options};
    run_trial(&t);
    if (expect(&t, t.status == SP_OK, "M %d: %s", options.krylov.preconditioner, t.error.message)) {
        table found = table_from_dense(&t.x);
        double error = 0;
        for (int k = 0; k < x.rows * x.cols; k++)
            error = fmax(error, cabs((found.value[k] - x.value[k]) * (unit ? unit[k % x.rows] : 1)));
        expect(&t, error < 1e-7, "M %d: x is wrong by %g", options.krylov.preconditioner, error);
        table_free(found);
    }
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&sparse);
    table_free(image);
    table_free(given);
    return t.report.iterations;
}
