/* Fails each of the solver's allocations in turn. */
#include <omp.h>
#include <stdlib.h>

#include "support/allocator.h"
#include "support/grid.h"
#include "support/trial.h"

/* The solver may get past a single failure by asking for less, and must then give the usual answer. Returns
 * whether it came as far as the failure. */
static bool try_with_failure(const trial *usual, long granted, bool lasting)
{
    trial t = *usual;
    long before = live_blocks();
    fail_allocation(granted, lasting);
    run_trial(&t);
    bool hindered = stop_failing();
    if (hindered && lasting)
        expect(&t, t.status == SP_NOMEM, "status %d after %ld allocations", t.status, granted);
    else if (!hindered || t.status != SP_NOMEM)
        expect(&t, same_outcome(&t, usual), "another outcome after %ld allocations", granted);
    sp_dense_free(&t.x);
    expect(&t, live_blocks() == before, "a leak after %ld allocations", granted);
    return hindered;
}

static void fail_each_allocation(trial usual, sp_status status)
{
    run_trial(&usual);
    expect(&usual, usual.status == status, "status %d with no failure", usual.status);
    for (int lasting = 0; lasting <= 1; lasting++) {
        long granted = 0;
        while (try_with_failure(&usual, granted, lasting))
            granted++;
        assert_true(granted > 1);
    }
    sp_dense_free(&usual.x);
}

static void try_grid(const sp_idx sides[3], sp_options options, sp_field field, sp_field side_field)
{
    seed_random(options.method);
    sp_matrix a = grid_matrix(sides, options.method, field);
    sp_dense b = random_dense(options.operation == SP_PLAIN ? a.rows : a.cols, 2, side_field);
    fail_each_allocation((trial){&a, &b, .options = options}, SP_OK);
    sp_dense_free(&b);
    sp_matrix_free(&a);
}

static void every_method_and_ordering(void **state)
{
    (void)state;
    for (int method = 0; method < method_count(); method++)
        for (int ordering = 0; ordering < ordering_count(); ordering++) {
            int turn = method + ordering;
            sp_options options = {method, ordering, turn % 3, .estimate_cond = true};
            try_grid((sp_idx[]){6, 5, 4}, options, turn % 2, turn / 2 % 2);
        }
    assert_expectations_held();
}

static void every_method_in_mixed_precision(void **state)
{
    (void)state;
    for (int method = SP_METHOD_CHOL; method <= SP_METHOD_QR; method++)
        for (sp_field field = SP_REAL; field <= SP_COMPLEX; field++) {
            sp_options options = {method, .operation = field ? SP_ADJOINT : SP_PLAIN, .precision = SP_MIXED,
                                  .estimate_cond = true};
            try_grid((sp_idx[]){6, 5, 4}, options, field, field);
        }
    assert_expectations_held();
}

static void every_krylov_method_and_preconditioner(void **state)
{
    (void)state;
    for (int kind = SP_M_AUTO; kind < SP_M_GIVEN; kind++) {
        sp_options options = {SP_METHOD_CG + kind % 3, kind % ordering_count(), kind / 2 % 3,
                              .precision = kind % 3, .krylov = {kind, .fill = kind % 2, .sweeps = kind / 4}};
        try_grid((sp_idx[]){6, 5, 4}, options, kind % 2, kind / 2 % 2);
    }
    assert_expectations_held();
}

/* A Stokes matrix takes MINRES through its definite blocks, and BiCGStab to another order. Uneven columns
 * take LSMR through its probe, and few iterations take CG on to multigrid. */
static void krylov_attempts(void **state)
{
    (void)state;
    seed_random(0);
    table systems[] = {stokes_with_pressures_first(3), stokes_with_pressures_first(3),
                       five_point_grid(4, 1, 0), five_point_grid(16, 0, 0)};
    const sp_method methods[] = {SP_METHOD_MINRES, SP_METHOD_BICGSTAB, SP_METHOD_LSMR, SP_METHOD_CG};
    *cell(systems[2], 0, 0) = 100;
    for (size_t k = 0; k < SP_COUNT(methods); k++) {
        sp_matrix a = table_to_sparse(systems[k], SP_REAL);
        sp_dense b = random_dense(a.rows, 2, SP_REAL);
        sp_options options = {methods[k], .force = true};
        if (methods[k] == SP_METHOD_CG)
            options.krylov = (sp_krylov_options){.tolerance = 1e-3, .most_iterations = 7};
        fail_each_allocation((trial){&a, &b, .options = options}, SP_OK);
        sp_dense_free(&b);
        sp_matrix_free(&a);
        table_free(systems[k]);
    }
    assert_expectations_held();
}

static void in_blocks_of_one_column(void **state)
{
    (void)state;
    const sp_method methods[] = {SP_METHOD_LU, SP_METHOD_QR, SP_METHOD_CG};
    for (size_t k = 0; k < SP_COUNT(methods); k++)
        try_grid((sp_idx[]){4, 3, 2}, (sp_options){.method = methods[k], .expected.block = 1}, SP_REAL,
                 k % 2);
    assert_expectations_held();
}

/* Large enough for a dissection to recurse. */
static void every_ordering_of_a_larger_graph(void **state)
{
    (void)state;
    for (int ordering = 0; ordering < ordering_count(); ordering++)
        try_grid((sp_idx[]){8, 300, 1}, (sp_options){.method = SP_METHOD_CHOL, ordering}, SP_REAL, SP_REAL);
    assert_expectations_held();
}

static void while_other_threads_work(void **state)
{
    (void)state;
    int usual = omp_get_max_threads();
    omp_set_num_threads(3);
    for (int method = SP_METHOD_CHOL; method <= SP_METHOD_QR; method++)
        try_grid((sp_idx[]){11, 11, 11}, (sp_options){.method = method}, SP_REAL, SP_REAL);
    omp_set_num_threads(usual);
    assert_expectations_held();
}

/* Refusals, second attempts and the search for the rank allocate on paths of their own. */
static void matrices_that_take_a_detour(void **state)
{
    (void)state;
    static const struct {
        sp_idx rows, cols;
        double complex by_column[12];
        sp_method method;
        sp_status status;
    } cases[] = {
        {3, 3, {1, .9, .9, .9, 1, -.9, .9, -.9, 1}, SP_METHOD_AUTO, SP_OK}, /* looks definite */
        {3, 3, {1, .9, .9, .9, 1, -.9, .9, -.9, 1}, SP_METHOD_CHOL, SP_NOT_DEFINITE},
        {3, 3, {.1, .2, .3, .4, .5, .6, .7, .8, .9}, SP_METHOD_LU, SP_SINGULAR},
        {3, 3, {.1, .2, .3, .2, .3, .4, .3, .4, .5}, SP_METHOD_LDL, SP_SINGULAR},
        {3, 3, {1, 2, 3, 4, 0, 0, 5, 0, 0}, SP_METHOD_LU, SP_SINGULAR},
        {3, 3, {1, 0, 0, 1, 2, 3, 1, 4, 5}, SP_METHOD_LU, SP_OK}, /* a singleton */
        {3, 3, {1, 2, 3, 4, 5, 6, 7, 8, 9}, SP_METHOD_QR, SP_OK},
        {4, 3, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, SP_METHOD_QR, SP_OK},
        {3, 4, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, SP_METHOD_QR, SP_OK},
    };
    for (size_t k = 0; k < SP_COUNT(cases); k++) {
        table values = {cases[k].rows, cases[k].cols, (double complex *)cases[k].by_column};
        sp_matrix a = table_to_sparse(values, SP_REAL);
        sp_dense b = random_dense(a.rows, 1, SP_REAL);
        for (sp_precision precision = SP_DOUBLE; precision <= SP_MIXED; precision++)
            fail_each_allocation((trial){&a, &b, .options = {cases[k].method, .precision = precision}},
                                 cases[k].status);
        sp_dense_free(&b);
        sp_matrix_free(&a);
    }
    assert_expectations_held();
}

/* Three chains of differences and two dense rows, which restore two of the three dropped columns. */
static void dense_rows_over_a_deficient_rest(void **state)
{
    (void)state;
    enum { CHAIN = 110, ORDER = 3 * CHAIN };
    seed_random(1);
    table values = table_zeros(ORDER + 2, ORDER);
    for (sp_idx j = 0; j < ORDER; j++) {
        if (j % CHAIN > 0)
            *cell(values, j, j - 1) = -(*cell(values, j, j) = 1);
        for (sp_idx i = ORDER; i < values.rows; i++)
            *cell(values, i, j) = random_integer(SP_REAL);
    }
    sp_matrix a = table_to_sparse(values, SP_REAL);
    sp_dense b = random_dense(a.rows, 1, SP_REAL);
    trial t = {&a, &b, .options = {.method = SP_METHOD_QR}};
    run_trial(&t);
    expect(&t, t.report.rank == ORDER - 1 && t.report.factor_nnz < ORDER * ORDER / 4,
           "the rows were not set aside");
    sp_dense_free(&t.x);
    fail_each_allocation(t, SP_OK);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    table_free(values);
    assert_expectations_held();
}

/* Hilbert's matrix has no digit to give, so it goes through every attempt, and the best x is kept aside. */
static void attempts_that_all_fail(void **state)
{
    (void)state;
    enum { ORDER = 16 };
    const double multiple = 72201776446800; /* of 1 to 31. Rounded entries would be better conditioned */
    table values = table_zeros(ORDER, ORDER);
    for (sp_idx k = 0; k < ORDER * ORDER; k++) {
        sp_idx i = k % ORDER, j = k / ORDER;
        *cell(values, i, j) = multiple / (i + j + 1);
    }
    sp_matrix a = table_to_sparse(values, SP_REAL);
    seed_random(1);
    sp_dense b = random_dense(ORDER, 1, SP_REAL);
    for (int turn = 0; turn < 4; turn++) {
        sp_options options = {turn / 2 ? SP_METHOD_QR : SP_METHOD_AUTO, .force = turn % 2,
                              .estimate_cond = true};
        fail_each_allocation((trial){&a, &b, .options = options}, SP_ILL_CONDITIONED);
    }
    sp_dense_free(&b);
    sp_matrix_free(&a);
    table_free(values);
    assert_expectations_held();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_and_ordering),
        cmocka_unit_test(every_method_in_mixed_precision),
        cmocka_unit_test(every_krylov_method_and_preconditioner),
        cmocka_unit_test(krylov_attempts),
        cmocka_unit_test(in_blocks_of_one_column),
        cmocka_unit_test(every_ordering_of_a_larger_graph),
        cmocka_unit_test(while_other_threads_work),
        cmocka_unit_test(matrices_that_take_a_detour),
        cmocka_unit_test(dense_rows_over_a_deficient_rest),
        cmocka_unit_test(attempts_that_all_fail),
    };
    /* The CUDA runtime is linked statically, so its own allocations would fail too. */
    unsetenv("SPSOLVE_TEST_BACKEND");
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
