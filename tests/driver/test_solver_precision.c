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
        {2, 2, {1, 1, 1, 1 + 1e-10}, SP_METHOD_CHOL, SP_OK}, /* singular once rounded */
        {2, 2, {1, 1, 1, 1 + 1e-10}, SP_METHOD_AUTO, SP_OK},
        {2, 2, {1, 1, 1, 1 - 1e-10}, SP_METHOD_LDL, SP_OK},
        {2, 2, {1, 2, 1, 2 + 1e-10}, SP_METHOD_LU, SP_OK},
        {3, 2, {1, 1, 1, 1, 1, 1 + 1e-10}, SP_METHOD_QR, SP_OK},
        {2, 2, {1, 1 - 2e-8, 1 - 2e-8, 1 - 3.5e-8}, SP_METHOD_AUTO, SP_OK}, /* indefinite once rounded */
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
        cmocka_unit_test(threads_get_their_denormals_back),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
