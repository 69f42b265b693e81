/* Multigrid through the public calls, and Krylov solves that work on the caller's own rows. */
#include <string.h>

#include "support/caller.h"

enum { SIDE = 40, N = SIDE * SIDE };

/* The Laplacian of a grid, as sorted rows. */
static int32_t start[N + 1], column[5 * N];
static double value[5 * N], b[N], x[N];
static spsolve_sparse a;
static const spsolve_input B = {N, 1, .values = b};
static const spsolve_output X = {N, 1, .values = x};

static void assemble(double shift)
{
    int32_t count = 0;
    for (int i = 0; i < N; start[++i] = count) {
        const int near[] = {i - SIDE, i % SIDE ? i - 1 : -1, i, (i + 1) % SIDE ? i + 1 : -1, i + SIDE};
        for (int k = 0; k < 5; k++)
            if (near[k] >= 0 && near[k] < N) {
                column[count] = near[k];
                value[count++] = near[k] == i ? 4 + shift : -1;
            }
        b[i] = 1 + i % 7;
    }
    a = (spsolve_sparse){N, N, count, start, column, .values = value};
}

static spsolve_options multigrid(void)
{
    return (spsolve_options){SPSOLVE_METHOD_CG, .backend = backend,
                             .preconditioner = SPSOLVE_PRECONDITIONER_AMG, .tol = 1e-8};
}

static void assert_solved_by_multigrid(void)
{
    double of_r = 0, of_b = 0;
    for (int i = 0; i < N; i++) {
        double r = b[i];
        for (int k = start[i]; k < start[i + 1]; k++)
            r -= value[k] * x[column[k]];
        of_r = hypot(of_r, r);
        of_b = hypot(of_b, b[i]);
    }
    assert_true(of_r <= 1e-8 * of_b);
    assert_int_equal(report.preconditioner, SPSOLVE_PRECONDITIONER_AMG);
    assert_in_range(report.iterations, 1, 25);
    assert_in_range(report.levels, 2, 6);
    assert_true(report.complexity > 1 && report.complexity < 3);
}

static void the_analysis_keeps_its_own_modes_for_new_values(void **state)
{
    (void)state;
    for (int is_coords = 0; is_coords < 2; is_coords++) {
        assemble(0);
        table t = table_zeros(N, 1 + is_coords);
        for (int k = 0; k < N * t.cols; k++)
            t.value[k] = !is_coords ? 1 : k < N ? k % SIDE : k / SIDE - SIDE;
        block guide = block_of(t, random_layout(SP_REAL));
        spsolve_options options = multigrid();
        options.preconditioner = SPSOLVE_PRECONDITIONER_AUTO;
        *(is_coords ? &options.coords : &options.modes) = &guide.in;
        spsolve_analysis *analysis = NULL;
        spsolve_factors *factors = NULL;
        assert_ok(spsolve_analyse(usual_context, &a, &analysis, &options, &report));
        block_free(&guide);
        table_free(t);
        const spsolve_input values = {a.entries, 1, .values = value};
        assert_ok(spsolve_factor(analysis, &values, &factors, NULL, &report));
        spsolve_analysis_free(analysis);
        for (int step = 1; step <= 3; step++) {
            assert_ok(spsolve_solve_with(factors, &B, &X, NULL, &report));
            assert_solved_by_multigrid();
            assemble(0.01 * step);
            assert_ok(spsolve_refactor(factors, &values, NULL, &report));
        }
        spsolve_factors_free(factors);
    }
}

static void unfit_coordinates_and_modes_are_refused(void **state)
{
    (void)state;
    assemble(0);
    const spsolve_input short_one = {N - 1, 1, .values = b}, none = {.rows = N}, missing = {N, .cols = 1};
    const struct {
        spsolve_options options;
        const char *words;
    } cases[] = {
        {{.coords = &B}, "needs a Krylov `method`"},
        {{SPSOLVE_METHOD_CG, .coords = &B, .modes = &B}, "not both"},
        {{SPSOLVE_METHOD_CG, .preconditioner = SPSOLVE_PRECONDITIONER_IC, .modes = &B}, "no meaning"},
        {{SPSOLVE_METHOD_CG, .lower = &a, .coords = &B}, "no meaning"},
        {{SPSOLVE_METHOD_LSMR, .coords = &B}, "lsmr"},
        {{SPSOLVE_METHOD_CG, .coords = &short_one}, "`coords`"},
        {{SPSOLVE_METHOD_CG, .coords = &none}, "`coords`"},
        {{SPSOLVE_METHOD_CG, .coords = &missing}, "NULL"},
        {{SPSOLVE_METHOD_CG, .modes = &short_one}, "`modes` has 1599 rows"},
        {{SPSOLVE_METHOD_CG, .modes = &none}, "`modes`"}};
    for (size_t k = 0; k < SP_COUNT(cases); k++)
        assert_refused(spsolve_solve(usual_context, &a, &B, &X, &cases[k].options, &report), cases[k].words);
}

/* Its own rows give the bits of a copy, and stay as they were, also where X lies among them. */
static void one_call_borrows_sorted_rows(void **state)
{
    (void)state;
    static double before[SP_COUNT(value)], borrowed[N];
    static int64_t wide_start[SP_COUNT(start)], wide_column[SP_COUNT(column)];
    spsolve_options options = multigrid();
    assemble(0);
    memcpy(before, value, sizeof value);
    assert_ok(spsolve_solve(usual_context, &a, &B, &X, &options, &report));
    assert_solved_by_multigrid();
    assert_memory_equal(before, value, sizeof value);
    memcpy(borrowed, x, sizeof x);

    for (size_t k = 0; k < SP_COUNT(column); k++)
        wide_column[k] = column[k] + 1;
    for (size_t k = 0; k < SP_COUNT(start); k++)
        wide_start[k] = start[k] + 1;
    spsolve_sparse wide = {
        N, N, a.entries, wide_start, wide_column, value, .index_type = SPSOLVE_INT64, .base = 1};
    assert_ok(spsolve_solve(usual_context, &wide, &B, &X, &options, &report));
    assert_memory_equal(borrowed, x, sizeof x);
    assert_ok(
        spsolve_solve(usual_context, &a, &B, &(spsolve_output){N, 1, .values = value}, &options, &report));
    assert_memory_equal(borrowed, value, sizeof x);
}

static void borrowed_rows_are_checked_all_the_same(void **state)
{
    (void)state;
    spsolve_options options = multigrid();
    assemble(0);
    value[4] = NAN;
    assert_refused(spsolve_solve(usual_context, &a, &B, &X, &options, &report), "values[4] of A");
    assemble(0);
    column[2] = N;
    assert_refused(spsolve_solve(usual_context, &a, &B, &X, &options, &report), "col[2] of A");
    assemble(0);
    column[0] = -1;
    assert_refused(spsolve_solve(usual_context, &a, &B, &X, &options, &report), "col[0] of A");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_analysis_keeps_its_own_modes_for_new_values),
        cmocka_unit_test(unfit_coordinates_and_modes_are_refused),
        cmocka_unit_test(one_call_borrows_sorted_rows),
        cmocka_unit_test(borrowed_rows_are_checked_all_the_same),
    };
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
