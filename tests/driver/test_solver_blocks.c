/* A solve in blocks must end as one with all of B in memory does. */
#include <string.h>

#include "support/grid.h"
#include "support/trial.h"

enum { COLUMNS = 2 * SP_BLOCK_COLUMNS + 5 };

static bool same_figure(double one, double other)
{
    return one == other || (isnan(one) && isnan(other));
}

static bool same_report(const sp_report *one, const sp_report *other)
{
    return one->method == other->method && one->precision == other->precision && one->rank == other->rank &&
           one->has_x == other->has_x && one->iterations == other->iterations &&
           one->refinement_steps == other->refinement_steps &&
           same_figure(one->forward_error, other->forward_error) &&
           same_figure(one->backward_error, other->backward_error) &&
           (!one->has_x || (one->norms.r == other->norms.r && one->norms.x == other->norms.x));
}

/* The blocks are the groups in which refinement takes a whole B, so even the bits agree. */
static void expect_as_whole(trial whole, sp_status status)
{
    trial t = whole;
    t.options.expected.block = SP_BLOCK_COLUMNS;
    run_trial(&whole);
    run_trial(&t);
    expect(&t, whole.status == status && t.status == status, "status %d, and %d whole", t.status,
           whole.status);
    expect(&t, strcmp(t.error.message, whole.error.message) == 0, "says %s", t.error.message);
    if (expect(&t, same_report(&t.report, &whole.report), "another report") && t.report.has_x)
        expect(&t, memcmp(t.x.value, whole.x.value, sp_dense_bytes(&t.x)) == 0, "another x");
    expect_same_bits(&t);
    sp_dense_free(&t.x);
    sp_dense_free(&whole.x);
}

static void every_method(void **state)
{
    (void)state;
    for (int method = SP_METHOD_CHOL; method <= SP_METHOD_LSMR; method++) {
        seed_random(method);
        sp_field field = method % 2;
        sp_matrix a = grid_matrix((sp_idx[]){5, 4, 3}, method, field);
        sp_dense b = random_dense(a.rows, COLUMNS, method % 3 ? field : SP_REAL);
        sp_dense guess = random_dense(a.cols, COLUMNS, SP_REAL);
        sp_options options = {method, .krylov.guess = method == SP_METHOD_CG ? &guess : NULL};
        expect_as_whole((trial){&a, &b, .options = options}, SP_OK);
        sp_dense_free(&guess);
        sp_dense_free(&b);
        sp_matrix_free(&a);
    }
    assert_expectations_held();
}

static void complex_columns_for_a_real_matrix(void **state)
{
    (void)state;
    seed_random(1);
    sp_matrix a = grid_matrix((sp_idx[]){5, 4, 3}, SP_METHOD_LU, SP_REAL);
    sp_dense b = random_dense(a.rows, COLUMNS, SP_COMPLEX);
    trial t = {&a, &b, .options.expected.block = SP_BLOCK_COLUMNS};
    run_trial(&t);
    if (expect(&t, t.status == SP_OK, "status %d", t.status))
        expect(&t, measure_backward_errors(&t).componentwise < 1e-15, "x is wrong");
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    assert_expectations_held();
}

/* Hilbert's matrix goes through every attempt, and under `force` the best need not be the last. */
static void attempts_that_all_fail(void **state)
{
    (void)state;
    enum { ORDER = 16 };
    const double multiple = 72201776446800; /* of 1 to 31 */
    table values = table_zeros(ORDER, ORDER);
    for (sp_idx j = 0; j < ORDER; j++)
        for (sp_idx i = 0; i < ORDER; i++)
            *cell(values, i, j) = multiple / (i + j + 1);
    sp_matrix a = table_to_sparse(values, SP_REAL);
    seed_random(1);
    sp_dense b = random_dense(ORDER, COLUMNS, SP_REAL);
    for (int turn = 0; turn < 4; turn++) {
        sp_options options = {turn / 2 ? SP_METHOD_QR : SP_METHOD_AUTO, .force = turn % 2};
        expect_as_whole((trial){&a, &b, .options = options}, SP_ILL_CONDITIONED);
    }
    sp_dense_free(&b);
    sp_matrix_free(&a);
    table_free(values);
    assert_expectations_held();
}

/* Zero columns need no iteration, so the one failure lies in the middle block. */
static void a_late_column_that_does_not_converge(void **state)
{
    (void)state;
    seed_random(1);
    sp_matrix a = grid_matrix((sp_idx[]){5, 4, 3}, SP_METHOD_CG, SP_REAL);
    sp_dense b = {0};
    assert_int_equal(sp_dense_zeros(a.rows, COLUMNS, SP_REAL, &b), SP_OK);
    ((double *)b.value)[(int64_t)a.rows * (SP_BLOCK_COLUMNS + 3)] = 1;
    for (int force = 0; force < 2; force++) {
        sp_options options = {SP_METHOD_CG, .force = force, .krylov = {SP_M_NONE, .most_iterations = 2}};
        expect_as_whole((trial){&a, &b, .options = options}, SP_NOT_CONVERGED);
    }
    sp_dense_free(&b);
    sp_matrix_free(&a);
    assert_expectations_held();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method),
        cmocka_unit_test(complex_columns_for_a_real_matrix),
        cmocka_unit_test(attempts_that_all_fail),
        cmocka_unit_test(a_late_column_that_does_not_converge),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
