/* LSMR against LAPACK's pseudo-inverse. */
#include <math.h>

#include "support/grid.h"
#include "support/krylov_trial.h"
#include "support/reference.h"

enum { LONG = 45, SHORT = 20 };

/* Of full rank, and well conditioned. */
static problem rectangle(sp_idx rows, sp_idx cols, sp_field field)
{
    problem p = problem_zeros(rows, cols, field, GENERAL);
    scatter(p, 0, 0, rows, cols, 2.0 * LONG);
    for (sp_idx k = 0; k < SP_MAX(rows, cols); k++)
        put(p, k % rows, k % cols, 6 + random_fraction());
    return p;
}

/* Of each entry times its unit, over the largest of those. */
static double error_of(const sp_dense *x, table exact, const double complex *unit)
{
    table found = table_from_dense(x);
    double error = 0, size = 0;
    for (int k = 0; k < exact.rows * exact.cols; k++) {
        double weight = unit ? cabs(unit[k % exact.rows]) : 1;
        error = fmax(error, cabs(found.value[k] - exact.value[k]) * weight);
        size = fmax(size, cabs(exact.value[k]) * weight);
    }
    table_free(found);
    return error / size;
}

/* The problem's scales may only be those that keep its answer. Returns the preconditioner. */
static sp_preconditioner expect_pseudo_inverse(problem p, table b, sp_options options)
{
    reference ref = reference_of(p);
    table core_b = table_copy(b);
    double complex unit[LONG];
    for (int k = 0; k < b.rows * b.cols; k++)
        core_b.value[k] /= p.row_scale[k % b.rows];
    table exact = table_product(ref.inverse, core_b);
    for (int k = 0; k < exact.rows * exact.cols; k++)
        exact.value[k] /= unit[k % exact.rows] = p.col_scale[k % exact.rows];
    table given = options.operation ? table_transpose(p.a, options.operation == SP_ADJOINT) : table_copy(p.a);
    sp_matrix a = table_to_sparse(given, p.field);
    sp_dense sides = table_to_dense(b, p.field);
    options.method = SP_METHOD_LSMR;
    trial t = {&a, &sides, .options = options};
    run_trial(&t);
    if (expect(&t, t.status == SP_OK, "M %d", options.krylov.preconditioner)) {
        expect(&t, error_of(&t.x, exact, unit) < 1e-7, "x is wrong by %g", error_of(&t.x, exact, unit));
        expect(&t, t.report.backward_error <= 1e-10, "backward error %g", t.report.backward_error);
        expect_same_bits(&t);
    }
    sp_dense_free(&t.x);
    sp_dense_free(&sides);
    sp_matrix_free(&a);
    for (table *each = (table[]){given, exact, core_b, {0}}; each->value; each++)
        table_free(*each);
    reference_free(ref);
    return t.report.preconditioner;
}

/* Its columns lie in A's range, very near it, and anywhere. */
static table three_sides(problem p)
{
    table x = table_zeros(p.a.cols, 3);
    for (int k = 0; k < 3 * x.rows; k++)
        x.value[k] = random_value(p.field) / p.col_scale[k % x.rows];
    table b = table_product(p.a, x);
    for (sp_idx i = 0; i < b.rows; i++) {
        *cell(b, i, 1) += 1e-8 * random_value(p.field) * p.row_scale[i];
        *cell(b, i, 2) = random_value(p.field) * p.row_scale[i];
    }
    table_free(x);
    return b;
}

/* Shapes, fields, operations, precisions and scales take turns. */
static void least_squares_and_least_norm(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(18); turn++)
        for (int kind = SP_M_AUTO; kind <= SP_M_JACOBI; kind++) {
            seed_random(turn);
            problem p = rectangle(turn % 3 ? LONG : SHORT, turn % 3 == 1 ? SHORT : LONG, turn % 2);
            for (sp_idx i = 0; turn % 5 > 2 && i < p.a.rows; i++)
                p.row_scale[i] = turn % 5 == 3 ? 1e200 : 1e-200;
            rescale(p);
            table b = three_sides(p);
            sp_options options = {.operation = turn / 3 % 3,
                                  .precision = turn / 9 ? SP_MIXED : SP_DOUBLE,
                                  .krylov.preconditioner = kind};
            expect_pseudo_inverse(p, b, options);
            table_free(b);
            problem_free(p);
        }
    assert_expectations_held();
}

static void scaling_makes_up_for_units(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(8); turn++) {
        seed_random(turn);
        bool wide = turn / 2 % 2;
        problem p = rectangle(wide ? SHORT : LONG, wide ? LONG : SHORT, turn % 2);
        for (sp_idx k = 0; k < SHORT; k++)
            (wide ? p.row_scale : p.col_scale)[k] = pow(10, random_between(-12, 12));
        rescale(p);
        table b = three_sides(p);
        assert_int_equal(expect_pseudo_inverse(p, b, (sp_options){0}), SP_M_JACOBI);
        table_free(b);
        problem_free(p);
    }
    assert_expectations_held();
}

/* The last line is a large multiple of the first, which invites scaling, and two more are empty. */
static void deficient_rank_keeps_the_least_norm(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(8); turn++) {
        seed_random(turn);
        problem p = rectangle(LONG, SHORT, turn % 2);
        for (sp_idx i = 0; i < LONG; i++) {
            *cell(p.a, i, SHORT - 1) = 32 * *cell(p.a, i, 0);
            *cell(p.a, i, 1) = 0;
        }
        for (sp_idx j = 0; j < SHORT; j++)
            *cell(p.a, 2, j) = 0;
        problem turned = problem_zeros(SHORT, LONG, p.field, GENERAL);
        table_free(turned.a);
        turned.a = table_transpose(p.a, true);
        problem posed = turn / 2 % 2 ? turned : p;
        table b = three_sides(posed);
        assert_int_equal(expect_pseudo_inverse(posed, b, (sp_options){0}), SP_M_NONE);
        table_free(b);
        problem_free(turned);
        problem_free(p);
    }
    assert_expectations_held();
}

static trial solve_table(table values, table sides, sp_matrix *a, sp_dense *b)
{
    *a = table_to_sparse(values, SP_REAL);
    *b = table_to_dense(sides, SP_REAL);
    trial t = {a, b, .options = {.method = SP_METHOD_LSMR}};
    run_trial(&t);
    return t;
}

/* A dense row of great weight is met at once, and makes every normwise measure tiny. */
static void a_heavy_row_does_not_hide_the_rest(void **state)
{
    (void)state;
    for (int exponent = 2; exponent <= 30; exponent += 4) {
        seed_random(exponent);
        problem p = rectangle(LONG, SHORT, SP_REAL);
        for (sp_idx j = 0; j < SHORT; j++)
            *cell(p.a, 0, j) = pow(10, exponent);
        table x = table_zeros(SHORT, 1);
        for (sp_idx j = 0; j < SHORT; j++)
            x.value[j] = random_integer(SP_REAL);
        table sides = table_product(p.a, x);
        sp_matrix a;
        sp_dense b;
        trial t = solve_table(p.a, sides, &a, &b);
        expect(&t, t.status == SP_OK || exponent > 6, "a weight of 1e%d", exponent);
        expect(&t, t.status || error_of(&t.x, x, NULL) < 1e-7, "x is wrong under a weight of 1e%d", exponent);
        sp_dense_free(&t.x);
        sp_dense_free(&b);
        sp_matrix_free(&a);
        table_free(sides);
        table_free(x);
        problem_free(p);
    }
    assert_expectations_held();
}

/* The residual lies in an empty row, or is all of b, or A has nothing at all. */
static void residuals_that_no_x_can_lessen(void **state)
{
    (void)state;
    static const struct {
        double complex a[3], b[3];
        double x, residual;
    } cases[] = {
        {{1, 2, 0}, {3, 6, 1e30}, 3, 1e30},
        {{1, 1, 0}, {3, -3, 0}, 0, 4.242640687119285},
        {{0, 0, 0}, {3, 4, 0}, 0, 5},
    };
    for (size_t k = 0; k < SP_COUNT(cases); k++) {
        sp_matrix a;
        sp_dense b;
        trial t = solve_table((table){3, 1, (double complex *)cases[k].a},
                              (table){3, 1, (double complex *)cases[k].b}, &a, &b);
        assert_int_equal(t.status, SP_OK);
        assert_true(fabs(*(double *)t.x.value - cases[k].x) < 1e-14);
        assert_true(fabs(t.report.residual_2norm / cases[k].residual - 1) < 1e-14);
        sp_dense_free(&t.x);
        sp_dense_free(&b);
        sp_matrix_free(&a);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(least_squares_and_least_norm),
        cmocka_unit_test(scaling_makes_up_for_units),
        cmocka_unit_test(deficient_rank_keeps_the_least_norm),
        cmocka_unit_test(a_heavy_row_does_not_hide_the_rest),
        cmocka_unit_test(residuals_that_no_x_can_lessen),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
