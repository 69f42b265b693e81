/* MINRES on Hermitian indefinite systems. */
#include <math.h>

#include "support/grid.h"
#include "support/krylov_trial.h"

/* Rows with a positive, a negative and no diagonal entry, shuffled. */
static problem indefinite_problem(sp_field field)
{
    problem p = random_problem(field, HERMITIAN);
    for (sp_idx i = 0; i < ORDER; i += 4) {
        put(p, i, i, 0);
        put(p, i, i + 1, 9 * random_value(field));
        put(p, i + 2, i + 2, -9);
    }
    shuffle(p);
    return p;
}

/* Fields, signs, operations, orderings, precisions, units and first guesses take turns. */
static void every_preconditioner_is_made_definite(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(24); turn++)
        for (int kind = SP_M_AUTO; kind < SP_M_GIVEN; kind++) {
            seed_random(turn);
            problem p = indefinite_problem(turn % 2);
            table x = table_zeros(ORDER, 2);
            double complex unit[ORDER];
            for (sp_idx i = 0; i < ORDER; i++)
                unit[i] = turn % 5 == 4 && kind != SP_M_NONE && i % 2 ? 300 : turn % 5 == 3 ? 1e-100 : 1;
            for (int k = 0; k < 2 * ORDER; k++)
                x.value[k] = random_value(p.field) / unit[k % ORDER];
            for (int k = 0; turn / 2 % 2 && k < ORDER * ORDER; k++)
                p.a.value[k] = -p.a.value[k];
            change_units(p.a, unit, unit);
            sp_dense guess = random_dense(ORDER, 2, p.field);
            sp_options options = {SP_METHOD_MINRES, (turn + kind) % ordering_count(), turn % 3,
                                  .precision = turn / 4 % 3,
                                  .krylov = {kind, .fill = turn % 2, .guess = turn % 7 ? NULL : &guess}};
            expect_recovered(p.a, x, unit, p.field, options);
            sp_dense_free(&guess);
            table_free(x);
            problem_free(p);
        }
    assert_expectations_held();
}

/* With a diagonal H and a diagonal Schur complement, M^-1 A has three eigenvalues (Murphy, Golub and Wathen).
 */
static void an_exact_schur_complement_takes_three_iterations(void **state)
{
    (void)state;
    enum { CONSTRAINTS = ORDER / 4 };
    for (sp_field field = SP_REAL; field <= SP_COMPLEX; field++) {
        seed_random(field);
        problem p = problem_zeros(ORDER, ORDER, field, HERMITIAN);
        for (sp_idx i = CONSTRAINTS; i < ORDER; i++) {
            put(p, i, i, 1 + 50 * random_fraction());
            put(p, i, i % CONSTRAINTS, random_value(field));
        }
        sp_matrix a = table_to_sparse(p.a, field);
        sp_dense b = random_dense(ORDER, 1, field);
        assert_int_equal(expect_solved((trial){&a, &b, .options = {.method = SP_METHOD_MINRES}}), 3);
        sp_dense_free(&b);
        sp_matrix_free(&a);
        problem_free(p);
    }
    assert_expectations_held();
}

/* Both minimise the residual over the same space, if GMRES never restarts. */
static void it_finds_the_iterates_of_gmres(void **state)
{
    (void)state;
    seed_random(0);
    problem p = indefinite_problem(SP_COMPLEX);
    sp_matrix a = table_to_sparse(p.a, p.field);
    sp_dense b = random_dense(ORDER, 1, p.field);
    for (int steps = 1; steps <= 12; steps++) {
        double residual[2];
        for (int k = 0; k < 2; k++) {
            trial t = {&a, &b,
                       .options = {k ? SP_METHOD_MINRES : SP_METHOD_GMRES, .force = true,
                                   .krylov = {SP_M_NONE, .most_iterations = steps}}};
            run_trial(&t);
            assert_int_equal(t.status, SP_NOT_CONVERGED);
            residual[k] = worst_residual(&t);
            sp_dense_free(&t.x);
        }
        assert_true(fabs(residual[1] / residual[0] - 1) < 1e-9);
    }
    sp_dense_free(&b);
    sp_matrix_free(&a);
    problem_free(p);
}

static void stokes_and_helmholtz(void **state)
{
    (void)state;
    table systems[] = {stokes_with_pressures_first(10), five_point_grid(16, 0, 0.3)};
    for (size_t k = 0; k < SP_COUNT(systems); k++) {
        seed_random(k);
        sp_matrix a = table_to_sparse(systems[k], SP_REAL);
        sp_dense b = random_dense(a.rows, 1, SP_REAL);
        int plain =
            expect_solved((trial){&a, &b, .options = {SP_METHOD_MINRES, .krylov.preconditioner = SP_M_NONE}});
        assert_true(expect_solved((trial){&a, &b, .options = {.method = SP_METHOD_MINRES}}) < plain);
        sp_dense_free(&b);
        sp_matrix_free(&a);
        table_free(systems[k]);
    }
    assert_expectations_held();
}

static void what_is_not_hermitian_is_refused(void **state)
{
    (void)state;
    const problem_form forms[] = {GENERAL, COMPLEX_SYMMETRIC};
    for (int k = 0; k < 2; k++) {
        seed_random(k);
        problem p = random_problem(k, forms[k]);
        sp_matrix a = table_to_sparse(p.a, p.field);
        sp_dense b = random_dense(ORDER, 1, p.field);
        trial t = {&a, &b, .options = {.method = SP_METHOD_MINRES}};
        run_trial(&t);
        assert_int_equal(t.status, SP_NOT_SYMMETRIC);
        sp_dense_free(&b);
        sp_matrix_free(&a);
        problem_free(p);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_preconditioner_is_made_definite),
        cmocka_unit_test(an_exact_schur_complement_takes_three_iterations),
        cmocka_unit_test(it_finds_the_iterates_of_gmres),
        cmocka_unit_test(stokes_and_helmholtz),
        cmocka_unit_test(what_is_not_hermitian_is_refused),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
