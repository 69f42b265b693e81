/* Several right-hand sides that share each pass over A. */
#include <string.h>

#include "driver/state.h"
#include "support/grid.h"
#include "support/krylov_trial.h"

enum { COLUMNS = 11, DENSE_ORDER = 60 };

/* Full enough for the widest space to pay under every method. */
static sp_matrix full_matrix(sp_method method, sp_field field, bool uneven)
{
    sp_idx rows = method == SP_METHOD_LSMR ? 2 * DENSE_ORDER : DENSE_ORDER;
    bool hermitian = method == SP_METHOD_CG || method == SP_METHOD_MINRES;
    problem p = problem_zeros(rows, DENSE_ORDER, field, hermitian ? HERMITIAN : GENERAL);
    scatter(p, 0, 0, rows, DENSE_ORDER, 40.0 * rows);
    for (sp_idx i = 0; i < DENSE_ORDER; i++) {
        put(p, i, i, (method == SP_METHOD_MINRES && i % 3 == 0 ? -40 : 40) + random_fraction());
        p.row_scale[i] = p.col_scale[i] = uneven && i % 2 ? 300 : 1;
    }
    rescale(p);
    sp_matrix a = table_to_sparse(p.a, field);
    problem_free(p);
    return a;
}

static sp_dense column_of(const sp_dense *block, sp_idx c)
{
    sp_dense one = {block->rows, 1, block->field, NULL};
    one.value = (char *)block->value + c * sp_dense_bytes(&one);
    return one;
}

/* Columns end at different times, and one is zero. */
static void each_column_has_the_bits_that_it_has_alone(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(8); turn++)
        for (int method = SP_METHOD_CG; method <= SP_METHOD_LSMR; method++) {
            seed_random(turn);
            sp_matrix a = full_matrix(method, turn % 2, turn / 4 % 2 && turn % 3 != SP_M_NONE);
            sp_dense b = random_dense(a.rows, COLUMNS, a.field), zero = column_of(&b, 2);
            memset(zero.value, 0, sp_dense_bytes(&zero));
            sp_options options = {method, turn % ordering_count(), .precision = turn / 2 % 2 * SP_SINGLE,
                                  .krylov = {turn % 3, .tolerance = 1e-4, .restart = 4}};
            trial all = {&a, &b, .options = options};
            run_trial(&all);
            int most = 0;
            for (sp_idx c = 0; expect(&all, !all.status, "together") && c < COLUMNS; c++) {
                sp_dense one = column_of(&b, c);
                trial t = {&a, &one, .options = options};
                run_trial(&t);
                expect(&t, !t.status && !memcmp(t.x.value, column_of(&all.x, c).value, sp_dense_bytes(&t.x)),
                       "column %d differs", c);
                most = SP_MAX(most, t.report.iterations);
                sp_dense_free(&t.x);
            }
            expect(&all, all.report.iterations == most, "%d iterations, not %d", all.report.iterations, most);
            sp_dense_free(&all.x);
            sp_dense_free(&b);
            sp_matrix_free(&a);
        }
    assert_expectations_held();
}

static const sp_space_operations *true_operations;
static int passes;

static void count_one(sp_space *space, int x, int y, sp_number *product)
{
    passes++;
    true_operations->multiply(space, x, y, product);
}

static void count_several(sp_space *space, bool adjoint, int count, const int *x, const int *y,
                          sp_number *products)
{
    passes++;
    true_operations->multiply_several(space, adjoint, count, x, y, products);
}

static int passes_for(const sp_matrix *a, const sp_dense *b, sp_method method, sp_context context,
                      sp_dense *x)
{
    sp_options options = {method, .expected.cols = b->cols, .krylov = {SP_M_NONE, .restart = 4}};
    sp_solver *solver = sp_solver_create(&context, a, &options);
    sp_error error = {0};
    assert_int_equal(sp_solver_analyse(solver, &error), SP_OK);
    assert_int_equal(sp_solver_factor(solver, &error), SP_OK);
    true_operations = solver->iteration.space->ops;
    sp_space_operations counting = *true_operations;
    counting.multiply = count_one;
    counting.multiply_several = count_several;
    solver->iteration.space->ops = &counting;
    passes = 0;
    assert_int_equal(sp_solver_solve(solver, b, x, &error), SP_OK);
    sp_solver_free(solver);
    return passes;
}

static void eight_columns_take_about_the_passes_of_one(void **state)
{
    (void)state;
    for (int method = SP_METHOD_CG; method <= SP_METHOD_LSMR; method++) {
        seed_random(method);
        sp_matrix a = full_matrix(method, SP_REAL, false);
        sp_dense b = random_dense(a.rows, SP_MOST_SHARED, SP_REAL), one = column_of(&b, 0), x[2];
        int alone = passes_for(&a, &one, method, (sp_context){0}, &x[0]);
        assert_in_range(passes_for(&a, &b, method, (sp_context){0}, &x[1]), alone, 1.3 * alone);
        sp_dense_free(&x[0]);
        sp_dense_free(&x[1]);
        sp_dense_free(&b);
        sp_matrix_free(&a);
    }
}

/* The limit has room for X and the vectors of two columns, where four would pay. */
static void a_limit_on_memory_costs_passes_and_no_bit(void **state)
{
    (void)state;
    seed_random(0);
    sp_matrix a = grid_matrix((sp_idx[]){24, 24, 24}, SP_METHOD_CHOL, SP_REAL);
    sp_dense b = random_dense(a.rows, SP_MOST_SHARED, SP_REAL), x[2];
    sp_context tight = {.memory_limit = 21 * sizeof(double) * a.rows, .is_guest = true};
    int free_passes = passes_for(&a, &b, SP_METHOD_CG, (sp_context){0}, &x[0]);
    assert_true(passes_for(&a, &b, SP_METHOD_CG, tight, &x[1]) > 1.5 * free_passes);
    assert_memory_equal(x[0].value, x[1].value, sp_dense_bytes(x));
    sp_dense_free(&x[0]);
    sp_dense_free(&x[1]);
    sp_dense_free(&b);
    sp_matrix_free(&a);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_column_has_the_bits_that_it_has_alone),
        cmocka_unit_test(eight_columns_take_about_the_passes_of_one),
        cmocka_unit_test(a_limit_on_memory_costs_passes_and_no_bit),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
