/* A plain solve for many columns takes other kernels than one for a single column, and must agree with it. */
#include <stdlib.h>

#include "support/grid.h"
#include "support/sequence.h"

static table solve_plainly(spsolve_factors *factors, table b, sp_field field, spsolve_options options)
{
    block in = block_of(b, random_layout(field)), x = blank_block(b.rows, b.cols, random_layout(field));
    options.unchecked = 1;
    assert_ok(spsolve_solve_with(factors, &in.in, &x.out, &options, &report));
    table found = block_read(&x);
    block_free(&in);
    block_free(&x);
    return found;
}

static void compare_widths(spsolve_factors *factors, sp_idx n, sp_field field)
{
    static const sp_idx WIDTHS[] = {3, 5, 32, 45, 67, 101};
    for (size_t k = 0; k < SP_COUNT(WIDTHS); k++) {
        spsolve_options options = {.transpose = k % 3 == 1, .adjoint = k % 3 == 2};
        table b = random_table(n, WIDTHS[k], field), x = solve_plainly(factors, b, field, options);
        for (sp_idx c = b.cols - 1; c >= 0; c -= 11) {
            table alone = solve_plainly(factors, columns_of(b, c, 1), field, options);
            double apart = distance(alone, columns_of(x, c, 1)) / largest_entry(alone);
            require(apart <= 1e-9, "column %d of %d differs by %g", c, b.cols, apart);
            table_free(alone);
        }
        table_free(b);
        table_free(x);
    }
}

static void on_large_fronts(void **state)
{
    (void)state;
    static const sp_method METHODS[] = {SP_METHOD_CHOL, SP_METHOD_LDL, SP_METHOD_LU, SP_METHOD_TRI};
    for (int seed = 0; seed < 2 * (int)SP_COUNT(METHODS); seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sp_matrix a = grid_matrix((sp_idx[]){14, 13, 12}, METHODS[seed / 2], seed % 2);
        int32_t *start = calloc((size_t)a.rows + 1, sizeof *start);
        for (sp_idx i = 0; i <= a.rows; i++)
            start[i] = (int32_t)a.start[i];
        spsolve_sparse given = {a.rows, a.cols, start[a.rows], start, a.index, a.value, .field = seed % 2};
        spsolve_input values = {given.entries, 1, a.value, .field = given.field};
        spsolve_options options = {(spsolve_method)METHODS[seed / 2], .backend = backend};
        spsolve_analysis *analysis = NULL;
        spsolve_factors *factors = NULL;
        assert_ok(spsolve_analyse(usual_context, &given, &analysis, &options, &report));
        assert_ok(spsolve_factor(analysis, &values, &factors, NULL, &report));
        compare_widths(factors, a.rows, a.field);
        spsolve_factors_free(factors);
        spsolve_analysis_free(analysis);
        free(start);
        sp_matrix_free(&a);
    }
}

/* The circuits have singletons, which lie outside the factors. */
static void on_small_fronts(void **state)
{
    (void)state;
    static const value_kind KINDS[] = {POSITIVE, DOMINANT, INDEFINITE, SYMMETRIC};
    for (int seed = 0; seed < 16; seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = make_sample(seed / 8 ? CIRCUIT : GRID, 70, seed / 4 % 2, KINDS[seed % 4]);
        analyse_sample(&given, (spsolve_options){0});
        spsolve_factors *factors = NULL;
        assert_ok(factor_values(&given, given.p.a, &factors, NULL));
        compare_widths(factors, given.p.a.rows, given.p.field);
        spsolve_factors_free(factors);
        sample_free(&given);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_large_fronts), cmocka_unit_test(on_small_fronts)};
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
