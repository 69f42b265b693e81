/* What is tried when a preconditioner, or a step of BiCGStab, fails. */
#include <math.h>

#include "support/grid.h"
#include "support/krylov_trial.h"

enum { SIDE = 20 };

static sp_report report_of(table values, sp_options options, sp_status status)
{
    seed_random(0);
    sp_matrix a = table_to_sparse(values, SP_REAL);
    sp_dense b = random_dense(a.rows, 1, SP_REAL);
    trial t = {&a, &b, .options = options};
    run_trial(&t);
    assert_int_equal(t.status, status);
    assert_true(status || worst_residual(&t) < 1.01e-10);
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    table_free(values);
    return t.report;
}

/* Returns whether any of them solves it. The automatic choice then has the very x of the one that it names.
 */
static bool expect_nothing_lost(const sp_matrix *a, const sp_dense *b, sp_options options)
{
    trial automatic = {a, b, .options = options};
    run_trial(&automatic);
    bool any = false;
    for (int kind = SP_M_NONE; kind <= SP_M_AMG; kind += kind == SP_M_PARILU ? 2 : 1) {
        trial t = {a, b, .options = options};
        t.options.krylov.preconditioner = kind;
        run_trial(&t);
        any |= t.status == SP_OK;
        expect(&automatic, t.status || !automatic.status, "lost, though M %d solves it", kind);
        if (!t.status && kind == (int)automatic.report.preconditioner)
            expect(&t, same_outcome(&t, &automatic) && t.report.iterations == automatic.report.iterations,
                   "M %d gives another x when it is asked for", kind);
        sp_dense_free(&t.x);
    }
    sp_dense_free(&automatic.x);
    return any;
}

/* The limit on iterations is tight enough for most preconditioners to miss it. */
static void auto_solves_what_any_choice_solves(void **state)
{
    (void)state;
    static const struct {
        double wind, shift;
        sp_method method;
        int iterations;
    } cases[] = {
        {0, 0, SP_METHOD_CG, 24},        {0, 0, SP_METHOD_GMRES, 24},      {6, 0, SP_METHOD_GMRES, 300},
        {25, 0, SP_METHOD_GMRES, 300},   {25, 0, SP_METHOD_BICGSTAB, 900}, {0, 1.5, SP_METHOD_BICGSTAB, 900},
        {0, 1.5, SP_METHOD_MINRES, 300}, {0, 4.1, SP_METHOD_MINRES, 900},
    };
    int rescued = 0;
    for (size_t k = 0; k < SP_COUNT(cases); k++) {
        seed_random(k);
        table values = five_point_grid(SIDE, cases[k].wind, cases[k].shift);
        sp_matrix a = table_to_sparse(values, SP_REAL);
        sp_dense b = random_dense(a.rows, 1, SP_REAL);
        sp_options options = {cases[k].method, .krylov.most_iterations = cases[k].iterations};
        expect(&(trial){&a, &b, .options = options}, expect_nothing_lost(&a, &b, options), "case %zu", k);
        sp_preconditioner usual =
            cases[k].method == SP_METHOD_CG || cases[k].method == SP_METHOD_MINRES ? SP_M_IC : SP_M_ILU;
        trial t = {&a, &b, .options = options};
        t.options.krylov.preconditioner = usual;
        run_trial(&t);
        rescued += t.status != SP_OK;
        sp_dense_free(&t.x);
        sp_dense_free(&b);
        sp_matrix_free(&a);
        table_free(values);
    }
    assert_expectations_held();
    assert_true(rescued >= 5);
}

static void zero_diagonals_go_last(void **state)
{
    (void)state;
    for (int ordering = 0; ordering < ordering_count(); ordering++) {
        sp_options options = {.method = SP_METHOD_BICGSTAB, ordering};
        assert_int_equal(report_of(stokes_with_pressures_first(8), options, SP_OK).preconditioner, SP_M_ILU);
    }
    sp_report report =
        report_of(stokes_with_pressures_first(8), (sp_options){.method = SP_METHOD_GMRES}, SP_OK);
    assert_true(report.given_up == SP_M_ILU && report.given_up_for == SP_ZERO_PIVOT);
    assert_int_equal(report.blamed[SP_ROWS], -1);
}

static void an_unstable_ilu_gets_no_run(void **state)
{
    (void)state;
    sp_options options = {.method = SP_METHOD_GMRES};
    sp_report report = report_of(five_point_grid(SIDE, 25, 0), options, SP_OK);
    assert_true(report.given_up == SP_M_ILU && report.given_up_for == SP_BREAKDOWN);
    report = report_of(five_point_grid(SIDE, 1, 0), options, SP_OK);
    assert_true(report.preconditioner == SP_M_ILU && report.given_up_for == SP_OK);
}

/* Under `force` that is also the x which is handed over, in every column. */
static void a_failure_describes_the_nearest_attempt(void **state)
{
    (void)state;
    seed_random(0);
    table values = five_point_grid(SIDE, 0, 0);
    sp_matrix a = table_to_sparse(values, SP_REAL);
    sp_dense b = random_dense(a.rows, 11, SP_REAL);
    trial t = {&a, &b, .options = {SP_METHOD_CG, .force = true, .krylov.most_iterations = 6}};
    run_trial(&t);
    assert_true(t.status == SP_NOT_CONVERGED && t.report.iterations == 6);
    assert_true(fabs(worst_residual(&t) / t.report.backward_error - 1) < 1e-6);
    for (int kind = SP_M_NONE; kind <= SP_M_AMG; kind += kind == SP_M_PARILU ? 2 : 1) {
        trial other = t;
        other.options.krylov.preconditioner = kind;
        run_trial(&other);
        assert_true(other.report.backward_error >= t.report.backward_error);
        assert_true(kind != (int)t.report.preconditioner || same_outcome(&other, &t));
        sp_dense_free(&other.x);
    }
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    table_free(values);
}

/* The library counts only what a step adds, so this limit admits the vectors and no triangles. */
static void a_preconditioner_that_does_not_fit_gives_way(void **state)
{
    (void)state;
    seed_random(0);
    sp_matrix a = grid_matrix((sp_idx[]){20, 20, 20}, SP_METHOD_CHOL, SP_REAL);
    sp_dense b = random_dense(a.rows, 1, SP_REAL);
    sp_context context = {.memory_limit = 14 * (int64_t)sp_dense_bytes(&b), .is_guest = true};
    for (int automatic = 0; automatic < 2; automatic++) {
        sp_solver *solver = sp_solver_create(
            &context, &a,
            &(sp_options){SP_METHOD_CG, .krylov.preconditioner = automatic ? SP_M_AUTO : SP_M_IC});
        sp_error error = {0};
        sp_dense x = {0};
        assert_int_equal(sp_solver_analyse(solver, &error), automatic ? SP_OK : SP_NOMEM);
        if (automatic) {
            assert_int_equal(sp_solver_factor(solver, &error), SP_OK);
            assert_int_equal(sp_solver_solve(solver, &b, &x, &error), SP_OK);
            assert_int_equal(sp_solver_report(solver)->given_up_for, SP_NOMEM);
        }
        sp_dense_free(&x);
        sp_solver_free(solver);
    }
    sp_dense_free(&b);
    sp_matrix_free(&a);
}

/* A cyclic shift makes r orthogonal to A r, and a skew matrix makes every vector so. Under a strong wind the
 * residual soon has nothing in common with its shadow. */
static void bicgstab_restarts_after_a_breakdown(void **state)
{
    (void)state;
    enum { SMALL = 6 };
    table systems[] = {table_zeros(SMALL, SMALL), table_zeros(SMALL, SMALL), five_point_grid(SIDE, 25, 0)};
    for (sp_idx i = 0; i < SMALL; i++) {
        *cell(systems[0], (i + 1) % SMALL, i) = 1;
        *cell(systems[1], i ^ 1, i) = (i % 2 ? -1 : 1) * (1 + (i & ~1) / 8.0);
    }
    for (size_t k = 0; k < SP_COUNT(systems); k++) {
        table side = table_zeros(systems[k].rows, 1);
        for (sp_idx i = 0; i < side.rows; i++)
            side.value[i] = k > 0 || i == 0;
        sp_matrix a = table_to_sparse(systems[k], SP_REAL);
        sp_dense b = table_to_dense(side, SP_REAL);
        expect_solved((trial){&a, &b, .options = {SP_METHOD_BICGSTAB, .krylov.preconditioner = SP_M_NONE}});
        sp_dense_free(&b);
        sp_matrix_free(&a);
        table_free(side);
        table_free(systems[k]);
    }
    assert_expectations_held();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_solves_what_any_choice_solves),
        cmocka_unit_test(zero_diagonals_go_last),
        cmocka_unit_test(an_unstable_ilu_gets_no_run),
        cmocka_unit_test(a_failure_describes_the_nearest_attempt),
        cmocka_unit_test(a_preconditioner_that_does_not_fit_gives_way),
        cmocka_unit_test(bicgstab_restarts_after_a_breakdown),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
