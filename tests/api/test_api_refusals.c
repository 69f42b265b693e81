/* Bad input gets an error that names the place, and leaves the handles usable. */
#include <float.h>
#include <string.h>

#include "support/sequence.h"

/* A 3 x 3 system on the host, for each test to spoil. */
static int32_t row[4], col[6];
static double values[6], b_values[6], x_values[6];
static spsolve_sparse a;
static spsolve_input b, new_values;
static spsolve_output x;
static spsolve_options options;

static void reset(void)
{
    memcpy(row, (int32_t[]){0, 2, 4, 6}, sizeof row);
    memcpy(col, (int32_t[]){0, 1, 1, 2, 0, 2}, sizeof col);
    memcpy(values, (double[]){4, 1, 4, 1, 1, 4}, sizeof values);
    memcpy(b_values, (double[]){5, 5, 5, 10, 10, 10}, sizeof b_values);
    memset(x_values, 0, sizeof x_values);
    a = (spsolve_sparse){3, 3, 6, row, col, .values = values};
    b = (spsolve_input){3, 2, .values = b_values};
    x = (spsolve_output){3, 2, .values = x_values};
    new_values = (spsolve_input){6, 1, .values = values};
    options = (spsolve_options){.backend = backend};
}

static spsolve_status solve(void)
{
    return spsolve_solve(usual_context, &a, &b, &x, &options, &report);
}

static spsolve_factors *factor(void)
{
    spsolve_analysis *analysis = NULL;
    spsolve_factors *factors = NULL;
    assert_ok(spsolve_analyse(usual_context, &a, &analysis, &options, &report));
    assert_ok(spsolve_factor(analysis, &new_values, &factors, NULL, &report));
    spsolve_analysis_free(analysis);
    return factors;
}

static void require_usable(spsolve_factors *factors)
{
    reset();
    assert_ok(spsolve_solve_with(factors, &b, &x, NULL, &report));
    for (int k = 0; k < 6; k++)
        require(fabs(x_values[k] - b_values[k] / 5) < 1e-7, "x[%d] is %g", k, x_values[k]);
}

static void require_blamed(int64_t in_row, int64_t in_col)
{
    require(report.row == in_row && report.col == in_col, "(%lld, %lld) is blamed by \"%s\"",
            (long long)report.row, (long long)report.col, report.message);
}

/* Each call that reads a sparse matrix must refuse it, and clear its handle. */
static void refuse_a(spsolve_status status, const char *words)
{
    spsolve_analysis *analysis = (void *)&report;
    spsolve_matrix *matrix = (void *)&report;
    assert_fails(spsolve_analyse(usual_context, &a, &analysis, &options, &report), status, words);
    assert_fails(spsolve_matrix_create(usual_context, &a, &matrix, &options, &report), status, words);
    assert_fails(solve(), status, words);
    assert_true(!analysis && !matrix && !report.has_x);
    assert_int_equal(spsolve_solve(usual_context, &a, &b, &x, &options, NULL), status);
}

#define REFUSE_A(change, words) (reset(), (change), refuse_a(SPSOLVE_INVALID_INPUT, words))

static void indices_and_offsets(void **state)
{
    (void)state;
    REFUSE_A(col[3] = 3, "col[3] of A is 3, but must be from 0 to 2");
    REFUSE_A(col[5] = -1, "col[5] of A is -1");
    REFUSE_A(col[0] = INT32_MIN, "col[0] of A");
    REFUSE_A(row[0] = 1, "begins with the offset 1");
    REFUSE_A(a.base = 1, "its `base` is 1");
    REFUSE_A(row[1] = 5, "row[2] of A is 4");
    REFUSE_A(row[1] = -1, "row[1] of A is -1");
    REFUSE_A(row[2] = INT32_MAX, "row[3] of A");
    REFUSE_A(row[3] = 7, "ends with the offset 7");
    REFUSE_A(a.entries = 5, "`entries` call for 5");
    REFUSE_A((a.format = SPSOLVE_CSC, a.row = col, a.col = row, col[2] = 9), "row[2] of A is 9");
    REFUSE_A((a.format = SPSOLVE_COO, a.row = col, a.base = 1), "row[0] of A is 0, but must be from 1 to 3");
    REFUSE_A((a.format = SPSOLVE_BSR, a.block_size = 2), "whole blocks of 2 x 2");
    REFUSE_A((a.format = SPSOLVE_BSR, a.block_size = INT32_MAX), "whole blocks");
    const int64_t wide[] = {INT64_C(1) << 32, INT64_MIN, INT64_MAX};
    for (size_t k = 0; k < SP_COUNT(wide); k++)
        REFUSE_A((a = (spsolve_sparse){3, 3, 1, (int64_t[]){1}, &wide[k], values, SPSOLVE_COO, SPSOLVE_INT64,
                                       .base = 1}),
                 "col[0] of A");
}

static void members_of_a(void **state)
{
    (void)state;
    REFUSE_A(a.rows = -1, "`rows` of A");
    REFUSE_A(a.cols = -1, "`cols` of A");
    REFUSE_A(a.entries = -1, "`entries` of A");
    REFUSE_A(a.row = NULL, "`row` of A is NULL");
    REFUSE_A(a.col = NULL, "`col` of A is NULL");
    REFUSE_A(a.col = (char *)col + 1, "`col` of A is not aligned");
    REFUSE_A(a.values = (char *)values + 4, "`values` of A is not aligned");
    REFUSE_A(a.format = 4, "`format`");
    REFUSE_A(a.format = SPSOLVE_BSR, "`block_size`");
    REFUSE_A(a.index_type = -1, "`index_type`");
    REFUSE_A(a.base = 2, "`base`");
    REFUSE_A(a.field = 2, "`field`");
    REFUSE_A(a.location = 2, "`location`");
    REFUSE_A(a.symmetry = 3, "`symmetry`");
    REFUSE_A(a.part = 3, "`part`");
    REFUSE_A(a.reserved[10] = 1, "reserved member of A");
    reset();
    a.cols = INT64_C(1) << 31;
    refuse_a(SPSOLVE_TOO_LARGE, "2^31");
    a.cols = 4;
    a.symmetry = SPSOLVE_SYMMETRIC;
    refuse_a(SPSOLVE_NOT_SQUARE, "3 x 4");
}

static void values_of_a(void **state)
{
    (void)state;
    REFUSE_A(values[3] = NAN, "values[3] of A, for row 1 and column 2, is nan");
    require_blamed(1, 2);
    REFUSE_A((col[2] = 2, col[3] = 1, values[3] = -INFINITY),
             "values[3] of A, for row 1 and column 1, is -inf");
    REFUSE_A((col[5] = 0, values[4] = values[5] = DBL_MAX), "row 2 and column 0 sum to more");
    require_blamed(2, 0);
    REFUSE_A((a.symmetry = SPSOLVE_SYMMETRIC, col[3] = 0), "and its mirror");
    assert_int_equal(report.row + report.col, 1);
    REFUSE_A((a.symmetry = SPSOLVE_SYMMETRIC, a.part = SPSOLVE_PART_LOWER, col[4] = 2), "lie in the other");

    const int32_t at[] = {1, 2, 3};
    double complex diagonal[] = {1, 1 + I, 1};
    reset();
    a = (spsolve_sparse){3,
                         3,
                         3,
                         at,
                         at,
                         diagonal,
                         SPSOLVE_COO,
                         .base = 1,
                         .field = SPSOLVE_COMPLEX,
                         .symmetry = SPSOLVE_HERMITIAN};
    b.cols = x.cols = x.field = SPSOLVE_COMPLEX;
    refuse_a(SPSOLVE_INVALID_INPUT, "not real in row 2");
    require_blamed(2, 2);
    ((double *)diagonal)[5] = NAN;
    refuse_a(SPSOLVE_INVALID_INPUT, "values[2] of A, for row 3 and column 3");
    require_blamed(3, 3);
}

static void refuse_solve(spsolve_factors *factors, const char *words)
{
    assert_refused(solve(), words);
    spsolve_report first = report;
    assert_refused(spsolve_solve_with(factors, &b, &x, &options, &report), words);
    require_blamed(first.row, first.col);
    assert_false(first.has_x || report.has_x);
    require_usable(factors);
    report = first;
}

#define REFUSE_SOLVE(change, words) (reset(), (change), refuse_solve(factors, words))

static void blocks_b_and_x(void **state)
{
    (void)state;
    reset();
    spsolve_factors *factors = factor();
    for (int k = 0; k < 2; k++) { /* before the factors are tested, and after */
        REFUSE_SOLVE(b_values[4] = NAN, "B has nan in row 1, column 1");
        require_blamed(1, 1);
    }
    REFUSE_SOLVE((b.row_major = 1, b_values[4] = INFINITY), "B has inf in row 2, column 0");
    REFUSE_SOLVE((b.cols = x.cols = b.field = x.field = 1, b_values[3] = NAN), "row 1, column 0");
    REFUSE_SOLVE((options.method = SPSOLVE_METHOD_GMRES, b_values[0] = NAN), "row 0, column 0");
    REFUSE_SOLVE(b.rows = 2, "B has 2 rows, but must have 3");
    REFUSE_SOLVE(x.rows = 4, "X has 4 rows");
    REFUSE_SOLVE(x.cols = 1, "X has 1 columns");
    REFUSE_SOLVE(b.cols = -1, "`cols` of B");
    REFUSE_SOLVE(b.ld = 2, "`ld` of B");
    REFUSE_SOLVE(x.ld = -3, "`ld` of X");
    REFUSE_SOLVE(x.ld = INT64_MAX, "`ld` of X");
    REFUSE_SOLVE((x.row_major = 1, x.ld = 1), "`ld` of X");
    REFUSE_SOLVE(b.values = NULL, "`values` of B is NULL");
    REFUSE_SOLVE(x.values = (char *)x_values + 2, "`values` of X is not aligned");
    REFUSE_SOLVE(b.field = -1, "`field` of B");
    REFUSE_SOLVE(x.location = 7, "`location` of X");
    REFUSE_SOLVE(x.reserved[4] = 1, "reserved member of X");
    REFUSE_SOLVE((b.cols = x.cols = b.field = 1), "X must be complex, as B is");
    spsolve_factors_free(factors);
}

static void members_of_the_options(void **state)
{
    (void)state;
    reset();
    spsolve_factors *factors = factor();
    REFUSE_SOLVE(options.method = SPSOLVE_METHOD_LSMR + 1, "`method`");
    REFUSE_SOLVE(options.ordering = -1, "`ordering`");
    REFUSE_SOLVE(options.backend = 3, "`backend`");
    REFUSE_SOLVE(options.precision = 3, "`precision`");
    REFUSE_SOLVE(options.preconditioner = SPSOLVE_PRECONDITIONER_GIVEN, "`preconditioner`");
    REFUSE_SOLVE(options.spmv = 6, "`spmv`");
    REFUSE_SOLVE(options.fill = -1, "`fill`");
    REFUSE_SOLVE(options.sweeps = -1, "`sweeps`");
    REFUSE_SOLVE(options.restart = -1, "`restart`");
    REFUSE_SOLVE(options.digits = 16, "`digits`");
    REFUSE_SOLVE(options.maxit = -1, "`maxit`");
    REFUSE_SOLVE(options.tol = NAN, "`tol`");
    REFUSE_SOLVE(options.tol = 1, "`tol`");
    REFUSE_SOLVE(options.transpose = options.adjoint = 1, "not both");
    REFUSE_SOLVE(options.reserved_for_solves = 1, "reserved");
    REFUSE_SOLVE(options.threshold = 0.6, "`threshold`");
    REFUSE_SOLVE(options.reserved[10] = 1, "reserved member of the options");
    spsolve_factors_free(factors);

    options.preconditioner = SPSOLVE_PRECONDITIONER_ILU;
    assert_refused(solve(), "needs a Krylov `method`");
    options = (spsolve_options){SPSOLVE_METHOD_GMRES, .backend = backend, .upper = &a};
    assert_refused(solve(), "`upper` needs `lower`");
    options.lower = &a;
    assert_int_not_equal(solve(), SPSOLVE_OK); /* it is no triangle */
    spsolve_sparse small = {2, 2, 0, (int32_t[3]){0}, .unit_diagonal = 1};
    options.lower = options.upper = &small;
    assert_refused(solve(), "2 x 2");
}

static void refused_values_leave_no_factors(void **state)
{
    (void)state;
    for (int k = 0; k < 5; k++) {
        static const char *const WORDS[] = {"values[4] of A", "has 5 rows", "must be real", "is NULL",
                                            "`digits`"};
        reset();
        spsolve_factors *factors = factor();
        values[4] = k == 0 ? NAN : 1;
        new_values.rows -= k == 1;
        new_values.field = k == 2;
        options.digits = k == 4 ? 99 : 0;
        assert_refused(spsolve_refactor(factors, k == 3 ? NULL : &new_values, &options, &report), WORDS[k]);
        reset();
        for (options.unchecked = 0; options.unchecked <= 1; options.unchecked++)
            assert_refused(spsolve_solve_with(factors, &b, &x, &options, &report), "there are no factors");
        assert_ok(spsolve_refactor(factors, &new_values, NULL, &report));
        require_usable(factors);
        spsolve_factors_free(factors);
    }
}

/* Such a solve is refused, or else gives a NaN back. An earlier failure's place must not be blamed for it. */
static void a_nan_in_b_after_other_trouble(void **state)
{
    (void)state;
    for (int seed = 0; seed < 20; seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        bool is_singular = seed % 2;
        sample given =
            make_sample(is_singular ? GRID : TALL, 20, SP_REAL, is_singular ? LAPLACIAN : DOMINANT);
        analyse_sample(&given, (spsolve_options){.method = seed % 4 == 1 ? SPSOLVE_METHOD_LU : 0});
        spsolve_factors *factors = NULL;
        table sides = random_table(given.p.a.rows, 1, SP_REAL);
        factor_values(&given, given.p.a, &factors, NULL);
        for (int k = 0; factors && k < 3; k++) {
            sides.value[7] = k ? NAN : 1;
            block in = block_of(sides, random_layout(SP_REAL)),
                  out = blank_block(20, 1, random_layout(SP_REAL));
            spsolve_options own = {.unchecked = k == 2 && !is_singular};
            assert_fails(spsolve_solve_with(factors, &in.in, &out.out, &own, &report),
                         k             ? SPSOLVE_INVALID_INPUT
                         : is_singular ? SPSOLVE_SINGULAR
                                       : SPSOLVE_OK,
                         "");
            if (k)
                require_blamed(7 + given.s.a.base, given.s.a.base);
            block_free(&in);
            block_free(&out);
        }
        spsolve_factors_free(factors);
        table_free(sides);
        sample_free(&given);
    }
}

static void matrices_that_do_not_suit_the_method(void **state)
{
    (void)state;
    reset();
    options.method = SPSOLVE_METHOD_CHOL;
    assert_fails(solve(), SPSOLVE_NOT_SYMMETRIC, "row 0, column 1");
    require_blamed(0, 1);
    a.symmetry = SPSOLVE_SYMMETRIC;
    values[2] = -4;
    assert_fails(solve(), SPSOLVE_NOT_POSITIVE_DEFINITE, "row 1");
    assert_int_equal(report.row, 1);
    reset();
    options.method = SPSOLVE_METHOD_TRI;
    assert_fails(solve(), SPSOLVE_NOT_TRIANGULAR, "(0, 1) and (2, 0)");
    require_blamed(0, 1);
    a.part = SPSOLVE_PART_UPPER;
    values[2] = 0;
    assert_fails(solve(), SPSOLVE_SINGULAR, " 1");
    assert_true(report.row == 1 || report.col == 1);
    options.method = SPSOLVE_METHOD_LU;
    a.cols = x.rows = 4;
    b.cols = x.cols = 1;
    assert_fails(solve(), SPSOLVE_NOT_SQUARE, "3 x 4");
}

static void null_arguments(void **state)
{
    (void)state;
    reset();
    spsolve_analysis *analysis = NULL;
    spsolve_factors *factors = factor(), *other = factors;
    assert_refused(spsolve_solve(usual_context, NULL, &b, &x, NULL, &report), "A is NULL");
    assert_refused(spsolve_solve(usual_context, &a, NULL, &x, NULL, &report), "B is NULL");
    assert_refused(spsolve_solve(usual_context, &a, &b, NULL, NULL, &report), "X is NULL");
    assert_refused(spsolve_analyse(usual_context, NULL, &analysis, NULL, &report), "A is NULL");
    assert_refused(spsolve_analyse(usual_context, &a, NULL, NULL, &report), "`out` is NULL");
    assert_refused(spsolve_factor(NULL, &new_values, &other, NULL, &report), "`analysis` is NULL");
    assert_null(other);
    assert_ok(spsolve_analyse(usual_context, &a, &analysis, NULL, &report));
    assert_refused(spsolve_factor(analysis, NULL, &other, NULL, &report), "`values` is NULL");
    assert_refused(spsolve_factor(analysis, &new_values, NULL, NULL, &report), "`out` is NULL");
    assert_refused(spsolve_refactor(NULL, &new_values, NULL, &report), "`factors` is NULL");
    assert_refused(spsolve_solve_with(NULL, &b, &x, NULL, &report), "`factors` is NULL");
    assert_refused(spsolve_solve_with(factors, NULL, &x, NULL, &report), "B is NULL");
    assert_refused(spsolve_solve_with(factors, &b, NULL, NULL, &report), "X is NULL");
    assert_int_equal(spsolve_solve(NULL, &a, &b, &x, NULL, NULL), SPSOLVE_OK);
    a.values = NULL;
    assert_refused(solve(), "`values` of A is NULL");
    require_usable(factors);
    spsolve_factors_free(factors);
    spsolve_analysis_free(analysis);
    spsolve_context_free(NULL);
    spsolve_analysis_free(NULL);
    spsolve_factors_free(NULL);
    spsolve_batch_free(NULL);
    spsolve_matrix_free(NULL);
    assert_string_equal(spsolve_status_name(SPSOLVE_SINGULAR), "singular");
    assert_string_equal(spsolve_status_name(-1), "unknown");
    assert_string_equal(spsolve_status_name(SPSOLVE_INCONSISTENT + 1), "unknown");
}

static void resources(void **state)
{
    (void)state;
    const spsolve_resources bad[] = {
        {.threads = -1}, {.device = -1}, {.memory = -1}, {.gpu_memory = -1}, {.reserved[12] = 1}};
    spsolve_context *own = usual_context;
    for (size_t k = 0; k < SP_COUNT(bad); k++)
        assert_refused(spsolve_context_create(&bad[k], &own, &report), "the resources");
    assert_null(own);
    assert_refused(spsolve_context_create(NULL, NULL, &report), "`out` is NULL");

    reset();
    assert_ok(spsolve_context_create(&(spsolve_resources){.device = 999}, &own, &report));
    options.backend = SPSOLVE_BACKEND_GPU;
    assert_fails(spsolve_solve(own, &a, &b, &x, &options, &report), SPSOLVE_DEVICE_ERROR, "");
    b.location = SPSOLVE_ON_DEVICE;
    assert_fails(spsolve_solve(own, &a, &b, &x, NULL, &report), SPSOLVE_DEVICE_ERROR, "");
    b.location = SPSOLVE_ON_HOST;
    assert_ok(spsolve_solve(own, &a, &b, &x, NULL, &report));
    spsolve_context_free(own);
}

static void host_arrays_said_to_be_on_the_device(void **state)
{
    (void)state;
    if (backend != SPSOLVE_BACKEND_GPU)
        skip();
    reset();
    spsolve_factors *factors = factor();
    REFUSE_A(a.location = SPSOLVE_ON_DEVICE, "A is said to be on the device");
    REFUSE_SOLVE(b.location = SPSOLVE_ON_DEVICE, "B is said to be on the device");
    REFUSE_SOLVE(x.location = SPSOLVE_ON_DEVICE, "X is said to be on the device");
    new_values.location = SPSOLVE_ON_DEVICE;
    assert_refused(spsolve_refactor(factors, &new_values, NULL, &report), "said to be on the device");
    new_values.location = SPSOLVE_ON_HOST;
    assert_ok(spsolve_refactor(factors, &new_values, NULL, &report));
    require_usable(factors);
    spsolve_factors_free(factors);
}

static void a_nan_in_new_values_at_any_location(void **state)
{
    (void)state;
    for (int seed = 0; seed < 24; seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = make_sample(GRID, 20, seed % 2, seed / 2 % 2 ? POSITIVE : DOMINANT);
        spsolve_factors *factors = NULL;
        analyse_sample(&given, (spsolve_options){0});
        assert_ok(factor_values(&given, given.p.a, &factors, NULL));
        table spoilt = table_copy(given.p.a);
        *cell(spoilt, 6, 5) = seed % 3 ? NAN : INFINITY;
        assert_refused(factor_values(&given, spoilt, &factors, NULL), "values[");
        require_blamed(6 + given.s.a.base, 5 + given.s.a.base);
        assert_ok(factor_values(&given, given.p.a, &factors, NULL));
        require_solves(factors, given.p, (spsolve_options){0}, 1e-14);
        table_free(spoilt);
        spsolve_factors_free(factors);
        sample_free(&given);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indices_and_offsets),
        cmocka_unit_test(members_of_a),
        cmocka_unit_test(values_of_a),
        cmocka_unit_test(blocks_b_and_x),
        cmocka_unit_test(members_of_the_options),
        cmocka_unit_test(refused_values_leave_no_factors),
        cmocka_unit_test(a_nan_in_b_after_other_trouble),
        cmocka_unit_test(a_nan_in_new_values_at_any_location),
        cmocka_unit_test(matrices_that_do_not_suit_the_method),
        cmocka_unit_test(null_arguments),
        cmocka_unit_test(resources),
        cmocka_unit_test(host_arrays_said_to_be_on_the_device),
    };
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
