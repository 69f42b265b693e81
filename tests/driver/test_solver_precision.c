/* When single-precision factors serve, and when they give way to double ones. The oracle's families hold all
 * precisions to the dense reference. */
#include <float.h>
#include <math.h>

#include "support/grid.h"
#include "support/trial.h"

static const sp_precision REDUCED[] = {SP_SINGLE, SP_MIXED};

static void multiply_values(void *values, sp_field field, int64_t count, double factor)
{
    for (int64_t k = 0; k < count * (field == SP_COMPLEX ? 2 : 1); k++)
        ((double *)values)[k] *= factor;
}

static void expect_precision(const trial *t, sp_precision wanted)
{
    expect(t, t->report.precision == wanted, "precision %d, not %d", t->report.precision, wanted);
}

static void check_grid(sp_idx side, sp_options options, sp_field field, double a_size, double b_size)
{
    seed_random(options.method);
    sp_matrix a = grid_matrix((sp_idx[]){side, side, side}, options.method, field);
    sp_dense b = random_dense(options.operation == SP_PLAIN ? a.rows : a.cols, 2, field);
    multiply_values(a.value, field, sp_matrix_nnz(&a), a_size);
    multiply_values(b.value, field, b.rows, b_size); /* the other column keeps its size */
    trial t = {&a, &b, .options = options};
    run_trial(&t);
    if (expect(&t, t.status == SP_OK, "status %d", t.status)) {
        backward_errors errors = measure_backward_errors(&t);
        double error = b.rows > t.x.rows ? errors.least_squares : errors.componentwise;
        expect(&t, error <= (options.precision == SP_MIXED ? 4e-15 : 2e-6), "backward error %g", error);
        expect(&t, t.report.forward_error <= (options.precision == SP_MIXED ? 1e-14 : 1e-6),
               "forward error %g", t.report.forward_error);
        expect_precision(&t, options.precision);
        expect_same_bits(&t);
    }
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
}

static void large_fronts_stay_single(void **state)
{
    (void)state;
    for (int method = SP_METHOD_CHOL; method <= SP_METHOD_QR; method++)
        for (sp_field field = SP_REAL; field <= SP_COMPLEX; field++)
            for (int k = 0; k < 2; k++)
                check_grid(12, (sp_options){method, .operation = (field + k) % 3, .precision = REDUCED[k]},
                           field, 1, 1);
    assert_expectations_held();
}

static void values_beyond_its_range_stay_single(void **state)
{
    (void)state;
    static const double sizes[][2] = {{1e200, 1e200}, {1e-200, 1e-200}, {1, 1e200}, {1, 1e-200}};
    for (int method = SP_METHOD_CHOL; method <= SP_METHOD_QR; method++)
        for (int k = 0; k < 8; k++)
            check_grid(4, (sp_options){method, .operation = k % 3, .precision = REDUCED[k / 4]}, k % 2,
                       sizes[k % 4][0], sizes[k % 4][1]);
    assert_expectations_held();
}

/* Each is solved in double precision first, whose outcome the others must repeat to the bit. */
static void doubts_go_to_double(void **state)
{
    (void)state;
    static const struct {
        sp_idx rows, cols;
        double complex by_column[9];
        sp_method method;
        sp_status status;
    } cases[] = {
        {2, 2, {1, 1, 1, 1 + 1e-12}, SP_METHOD_CHOL, SP_OK}, /* singular once rounded */
        {2, 2, {1, 1, 1, 1 + 1e-12}, SP_METHOD_AUTO, SP_OK},
        {2, 2, {1, 1, 1, 1 - 1e-12}, SP_METHOD_LDL, SP_OK},
        {2, 2, {1, 2, 1, 2 + 1e-12}, SP_METHOD_LU, SP_OK},
        {3, 2, {1, 1, 1, 1, 1, 1 + 1e-12}, SP_METHOD_QR, SP_OK},
        {2, 2, {1, 1 - 2e-8, 1 - 2e-8, 1 - 3.99996e-8}, SP_METHOD_AUTO, SP_OK}, /* indefinite once rounded */
        {2,
         2,
         {1, 1 + 5e-8, 1 + 5e-8, 1 + 7e-8},
         SP_METHOD_CHOL,
         SP_NOT_DEFINITE}, /* definite once rounded */
        {2, 2, {1, 1 + 5e-8, 1 + 5e-8, 1 + 7e-8}, SP_METHOD_LDL, SP_OK},
        {3, 3, {.1, .2, .3, .4, .5, .6, .7, .8, .9}, SP_METHOD_LU, SP_SINGULAR},
        {3, 3, {.1, .2, .3, .2, .3, .4, .3, .4, .5}, SP_METHOD_LDL, SP_SINGULAR},
        {3, 3, {.1, .2, .3, .4, .5, .6, .7, .8, .9}, SP_METHOD_QR, SP_OK},
        {2, 3, {.1, .3, .2, .6, .7, 2.1}, SP_METHOD_QR, SP_OK},
    };
    for (size_t c = 0; c < SP_COUNT(cases); c++) {
        table values = {cases[c].rows, cases[c].cols, (double complex *)cases[c].by_column};
        sp_matrix a = table_to_sparse(values, SP_REAL);
        seed_random(c);
        sp_dense b = random_dense(a.rows, 1, SP_REAL);
        trial usual = {&a, &b, .options = {.method = cases[c].method}};
        run_trial(&usual);
        expect(&usual, usual.status == cases[c].status, "status %d in double", usual.status);
        for (int k = 0; k < 2; k++) {
            trial t = usual;
            t.options.precision = REDUCED[k];
            run_trial(&t);
            expect_precision(&t, SP_DOUBLE);
            expect(&t, same_outcome(&t, &usual), "another outcome than in double");
            expect(&t,
                   t.report.method == usual.report.method && t.report.rank == usual.report.rank &&
                       t.report.has_inertia == usual.report.has_inertia &&
                       (!t.report.has_inertia || t.report.inertia[1] == usual.report.inertia[1]),
                   "another method, rank or inertia than in double");
            sp_dense_free(&t.x);
        }
        sp_dense_free(&usual.x);
        sp_dense_free(&b);
        sp_matrix_free(&a);
    }
    assert_expectations_held();
}

/* Rows come in equal pairs, so adding and subtracting `misfit` in turn leaves the solution all ones. The
 * columns are nearly equal, for a condition number of some thousands, and every sum is exact. */
static void check_fit(double misfit)
{
    enum { ROWS = 40, COLS = 6 };
    table values = table_zeros(ROWS, COLS), side = table_zeros(ROWS, 1);
    seed_random(1);
    for (sp_idx i = 0; i < ROWS; i++) {
        *cell(side, i, 0) = i % 2 ? misfit : -misfit;
        for (sp_idx j = 0; j < COLS; j++) {
            *cell(values, i, j) = i % 2 ? *cell(values, i - 1, j) : 1 + random_integer(SP_REAL) / 1024;
            *cell(side, i, 0) += *cell(values, i, j);
        }
    }
    sp_matrix a = table_to_sparse(values, SP_REAL);
    sp_dense b = table_to_dense(side, SP_REAL);
    trial t = {&a, &b, .options = {.precision = SP_MIXED}};
    run_trial(&t);
    expect(&t, t.status == SP_OK, "status %d", t.status);
    expect_precision(&t, SP_MIXED);
    for (sp_idx j = 0; j < t.x.rows; j++) {
        double error = fabs(((const double *)t.x.value)[j] - 1);
        expect(&t, error <= 1e-14, "x is off by %g", error);
    }
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    table_free(values);
    table_free(side);
}

static void least_squares_is_as_accurate_as_double(void **state)
{
    (void)state;
    check_fit(0);
    check_fit(8);
    assert_expectations_held();
}

/* A floating grid with random springs, which `hold` keeps in place or pushes away. Its eigenvalue nearest to
 * zero is `hold`. The springs are multiples of 2^-4, so that each row's sum is exact. */
static sp_matrix floating_grid(double hold, sp_field field, bool is_symmetric)
{
    enum { SIDE = 12, ORDER = SIDE * SIDE };
    problem p = problem_zeros(ORDER, ORDER, field, is_symmetric ? HERMITIAN : GENERAL);
    for (sp_idx i = 0; i < ORDER; i++)
        for (sp_idx j = i + 1; j < ORDER; j++)
            if (j == i + SIDE || (j == i + 1 && j % SIDE)) {
                put(p, j, i, -random_between(8, 24) / 16.0);
                put(p, i, j, -random_between(8, 24) / 16.0);
            }
    for (sp_idx i = 0; i < ORDER; i++) {
        double diagonal = hold;
        for (sp_idx j = 0; j < ORDER; j++) {
            diagonal -= creal(*cell(p.a, i, j));
            *cell(p.a, i, j) *= field == SP_COMPLEX ? (double complex[]){1, I, -1, -I}[(i + 3 * j) % 4] : 1;
        }
        *cell(p.a, i, i) = diagonal;
    }
    sp_matrix a = table_to_sparse(p.a, field);
    problem_free(p);
    return a;
}

/* Holds mixed precision to what double finds. Returns whether the factors stayed single. */
static bool check_floating(double hold, sp_method method, int seed)
{
    seed_random(seed);
    sp_field field = seed % 2 ? SP_COMPLEX : SP_REAL;
    sp_matrix a = floating_grid(hold, field, method != SP_METHOD_LU);
    sp_dense b = random_dense(a.rows, 1, field);
    trial usual = {&a, &b, .options = {method, .operation = seed % 3}}, t = usual;
    t.options.precision = SP_MIXED;
    run_trial(&usual);
    run_trial(&t);
    expect(&t, t.status == usual.status, "status %d, but %d in double", t.status, usual.status);
    if (!t.status && !usual.status) {
        const double *x = t.x.value, *wanted = usual.x.value;
        double apart = 0, size = 0;
        for (size_t i = 0; i < sp_dense_bytes(&t.x) / sizeof *x; i++) {
            apart = fmax(apart, fabs(x[i] - wanted[i]));
            size = fmax(size, fabs(wanted[i]));
        }
        expect(&t, apart <= 4 * t.report.forward_error * size && t.report.forward_error <= 1e-14,
               "x is off by %g, but %g is claimed", apart / size, t.report.forward_error);
        expect(&t, t.report.method != SP_METHOD_CHOL || hold > 0, "A is not definite");
        expect(&t, t.report.has_inertia ? t.report.inertia[1] == (hold < 0) : method != SP_METHOD_LDL,
               "the inertia is wrong or missing");
    }
    if (seed == 0)
        expect_same_bits(&t);
    sp_dense_free(&usual.x);
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    return t.report.precision == SP_MIXED;
}

enum { FLOATING_SEEDS = 8 };

/* At a condition number of 1e10, plain refinement all but never converges. */
static void gmres_keeps_factors_single(void **state)
{
    (void)state;
    static const sp_method methods[] = {SP_METHOD_AUTO, SP_METHOD_LU, SP_METHOD_CHOL};
    for (size_t k = 0; k < SP_COUNT(methods); k++) {
        int kept = 0;
        for (int seed = 0; seed < FLOATING_SEEDS; seed++)
            kept += check_floating(0x1p-30, methods[k], seed);
        /* Rounding leaves about half of these matrices indefinite. */
        assert_in_range(kept, methods[k] == SP_METHOD_LU ? FLOATING_SEEDS - 1 : 2, FLOATING_SEEDS);
    }
    assert_expectations_held();
}

static void gmres_proves_nothing_false(void **state)
{
    (void)state;
    for (int seed = 0; seed < FLOATING_SEEDS; seed++) {
        for (int method = SP_METHOD_AUTO; method <= SP_METHOD_LDL; method++)
            check_floating(-0x1p-30, method, seed);
        check_floating(0x1p-30, SP_METHOD_LDL, seed);
        assert_false(check_floating(0, seed < 4 ? SP_METHOD_LU : SP_METHOD_AUTO, seed));
        assert_false(check_floating(0x1p-47, seed < 4 ? SP_METHOD_LU : SP_METHOD_AUTO, seed));
    }
    assert_expectations_held();
}

static void gmres_gives_way_to_many_solves(void **state)
{
    (void)state;
    seed_random(0);
    sp_matrix a = floating_grid(0x1p-30, SP_REAL, false);
    sp_dense b = random_dense(a.rows, 1, SP_REAL), x = random_dense(a.rows, 1, SP_REAL);
    sp_context context = trial_context();
    sp_options options = {.backend = context.gpu ? SP_BACKEND_GPU : SP_BACKEND_CPU, .precision = SP_MIXED};
    const sp_request laters[] = {
        {b, x, .unchecked = false}, {b, x, .unchecked = true}, {b, x, .estimate_cond = true}};
    for (size_t k = 0; k < SP_COUNT(laters); k++) {
        sp_solver *solver = sp_solver_create(&context, &a, &options);
        sp_workspace workspace = {0};
        sp_error error = {0};
        assert_int_equal(sp_solver_analyse(solver, &error) || sp_solver_factor(solver, &error), SP_OK);
        int solves = 0;
        for (; sp_solver_report(solver)->precision == SP_MIXED && solves < 1000; solves++) {
            const sp_request *request = &laters[solves > 0 ? k : 0];
            assert_false(sp_solver_can_solve_once(solver, request));
            assert_int_equal(sp_solver_prepare(solver, request, &workspace, &error), SP_OK);
            if (!request->unchecked)
                assert_int_equal(sp_solver_solve_fully(solver, request, &workspace, &error), SP_OK);
            assert_int_equal(workspace.report.refactored, workspace.report.precision == SP_DOUBLE);
        }
        assert_in_range(solves, 2, k == 0 ? 999 : 2);
        sp_workspace_free(&workspace);
        sp_solver_free(solver);
    }
    sp_dense_free(&b);
    sp_dense_free(&x);
    sp_matrix_free(&a);
}

static void threads_get_their_denormals_back(void **state)
{
    (void)state;
    check_grid(12, (sp_options){SP_METHOD_CHOL, .precision = SP_MIXED}, SP_REAL, 1, 1);
    assert_expectations_held();
    int flushing = 0;
#pragma omp parallel reduction(+ : flushing)
    {
        volatile double least = DBL_MIN;
        flushing += least / 4 == 0;
    }
    assert_int_equal(flushing, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_fronts_stay_single),
        cmocka_unit_test(values_beyond_its_range_stay_single),
        cmocka_unit_test(doubts_go_to_double),
        cmocka_unit_test(least_squares_is_as_accurate_as_double),
        cmocka_unit_test(gmres_keeps_factors_single),
        cmocka_unit_test(gmres_proves_nothing_false),
        cmocka_unit_test(gmres_gives_way_to_many_solves),
        cmocka_unit_test(threads_get_their_denormals_back),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
