/* What the steps promise beside a right x: shared analyses, free order, and each solve's own options. */
#include <stdlib.h>
#include <string.h>

#include "support/grid.h"
#include "support/reference.h"
#include "support/sequence.h"

static void factors_of_one_analysis_keep_apart(void **state)
{
    (void)state;
    static const value_kind KINDS[] = {POSITIVE, UNSYMMETRIC, INDEFINITE, NEGATIVE};
    enum { COUNT = SP_COUNT(KINDS) };
    for (int seed = 0; seed < case_count(48, 12); seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = make_sample(seed % 2 ? CIRCUIT : GRID, 30, seed / 2 % 2, seed % 3 ? POSITIVE : ZERO);
        given.s.a.values = seed % 5 ? given.s.a.values : NULL;
        analyse_sample(&given, (spsolve_options){0});
        spsolve_factors *factors[COUNT] = {0};
        problem p[COUNT] = {0};
        for (int k = 0; k < 3 * COUNT; k++) {
            int own = k % COUNT;
            problem_free(p[own]);
            p[own] = make_values(given.pattern, given.p.field, KINDS[random_between(0, COUNT - 1)]);
            assert_ok(factor_values(&given, p[own].a, &factors[own], NULL));
            for (int other = 0; other <= SP_MIN(k, COUNT - 1); other++)
                require_solves(factors[other], p[other], (spsolve_options){.adjoint = k % 2}, 1e-14);
        }
        for (int k = 0; k < COUNT; k++) {
            spsolve_factors_free(factors[k]);
            problem_free(p[k]);
        }
        sample_free(&given);
    }
}

static void like_values_reuse_the_analysis(void **state)
{
    (void)state;
    for (int seed = 0; seed < 30; seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = make_sample(seed % 3, 50, seed % 2, POSITIVE);
        given.s.a.values = seed % 5 ? given.s.a.values : NULL;
        analyse_sample(&given, (spsolve_options){.method = seed % 4 ? 0 : SPSOLVE_METHOD_QR});
        spsolve_factors *factors[2] = {0};
        for (int k = 0; k < 6; k++) {
            problem p = make_values(given.pattern, given.p.field, POSITIVE);
            scale_values(p, 60, 0);
            assert_ok(factor_values(&given, p.a, &factors[k % 2], NULL));
            assert_true(report.analysis_reused == 1 && report.factor_nnz >= 50 && !report.has_x);
            require_solves(factors[k % 2], p, (spsolve_options){0}, 1e-14);
            assert_true(report.analysis_reused == 1 && !report.refactored);
            assert_true(report.forward_error < 1e-13 && report.backward_error < 1e-13);
            require(report.backend == backend || report.fallback[0],
                    "the back end has changed for no reason");
            problem_free(p);
        }
        spsolve_factors_free(factors[0]);
        spsolve_factors_free(factors[1]);
        sample_free(&given);
    }
}

/* The caller's arrays go first, as no call may keep a pointer to them. */
static void handles_are_freed_in_any_order(void **state)
{
    (void)state;
    for (int order = 0; order < 4; order++) {
        seed_random(order);
        sample given = make_sample(GRID, 25, SP_REAL, POSITIVE);
        spsolve_context *own = NULL;
        spsolve_factors *factors[2] = {0};
        spsolve_options options = {order % 2 ? SPSOLVE_METHOD_CG : 0, .backend = backend, .tol = 1e-12};
        block values = values_block(&given.s, given.p.a);
        assert_ok(spsolve_context_create(NULL, &own, &report));
        assert_ok(spsolve_analyse(own, &given.s.a, &given.analysis, &options, &report));
        stored_free(&given.s);
        given.s = (stored){0};
        if (order < 2)
            spsolve_context_free(own);
        for (int k = 0; k < 2; k++)
            assert_ok(spsolve_factor(given.analysis, &values.in, &factors[k], NULL, &report));
        spsolve_analysis_free(given.analysis);
        given.analysis = NULL;
        spsolve_factors_free(factors[order % 2]);
        assert_ok(spsolve_refactor(factors[1 - order % 2], &values.in, NULL, &report));
        block_free(&values);
        require_solves(factors[1 - order % 2], given.p, (spsolve_options){0}, 1e-11);
        spsolve_factors_free(factors[1 - order % 2]);
        if (order >= 2)
            spsolve_context_free(own);
        sample_free(&given);
    }
}

/* The old scales take such values out of the range of double. */
static void values_that_leap_in_size(void **state)
{
    (void)state;
    static const int BITS[] = {0, 450, -450, 450, 0, -450, 0};
    for (int seed = 0; seed < 30; seed++) {
        seed_random(seed);
        sample given = make_sample(GRID, 20, seed % 2, POSITIVE);
        analyse_sample(&given, (spsolve_options){seed / 2 % 5, .precision = seed / 10});
        spsolve_factors *factors = NULL;
        for (size_t k = 0; k < SP_COUNT(BITS); k++) {
            name_case("seed %d, step %zu", seed, k);
            problem p = make_values(given.pattern, given.p.field, POSITIVE);
            for (sp_idx i = 0; i < p.a.rows; i++)
                p.row_scale[i] = ldexp(1, BITS[k]);
            rescale(p);
            assert_ok(factor_values(&given, p.a, &factors, NULL));
            require_solves(factors, p, (spsolve_options){0}, 1e-6);
            problem_free(p);
        }
        spsolve_factors_free(factors);
        sample_free(&given);
    }
}

/* No digits are promised, but stable factors of a tame matrix have them. */
static void unchecked_solves(void **state)
{
    (void)state;
    static const value_kind KINDS[] = {POSITIVE, DOMINANT, NEGATIVE, UNSYMMETRIC, SYMMETRIC, INDEFINITE};
    for (int seed = 0; seed < case_count(90, 30); seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        pattern_shape shape = seed % 3;
        sample given = make_sample(shape, 40, seed / 3 % 2, POSITIVE);
        spsolve_options options = {seed % 5 ? 0 : SPSOLVE_METHOD_QR, .precision = seed / 6 % 3};
        analyse_sample(&given, options);
        spsolve_factors *factors = NULL;
        for (int k = 0; k < 8; k++) {
            problem p = make_values(given.pattern, given.p.field, KINDS[random_between(0, shape ? 2 : 5)]);
            scale_values(p, 200, 0);
            assert_ok(factor_values(&given, p.a, &factors, NULL));
            for (int turn = k; turn < k + 3; turn++) {
                spsolve_options own = {.unchecked = 1, .transpose = turn % 3 == 1, .adjoint = turn % 3 == 2};
                require_solves(factors, p, own, options.precision ? 1e-3 : 1e-8);
                assert_true(isnan(report.forward_error));
            }
            problem_free(p);
        }
        spsolve_factors_free(factors);
        sample_free(&given);
    }
}

static void verify_finds_singularity_and_inertia(void **state)
{
    (void)state;
    const spsolve_options verify = {.verify = 1};
    for (int seed = 0; seed < case_count(36, 18); seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = make_sample(GRID, 45, seed % 2, seed % 4 ? INDEFINITE : LAPLACIAN);
        analyse_sample(&given,
                       (spsolve_options){seed % 3 ? SPSOLVE_METHOD_LDL : 0, .precision = seed / 6 % 3});
        problem singular = make_values(given.pattern, given.p.field, LAPLACIAN);
        spsolve_factors *factors = NULL;
        for (int k = 0; k < 3; k++) {
            assert_fails(factor_values(&given, singular.a, &factors, &verify), SPSOLVE_SINGULAR, "singular");
            assert_true(report.inertia[0] == -1 && !factors == (k == 0));
            problem p = make_values(given.pattern, given.p.field, k == 1 ? POSITIVE : INDEFINITE);
            reference ref = reference_of(p);
            assert_ok(factor_values(&given, p.a, &factors, &verify));
            assert_int_equal(report.inertia[0], 45 - ref.negatives);
            assert_int_equal(report.inertia[1], ref.negatives);
            assert_true(report.inertia[2] == 0 && !report.has_x);
            reference_free(ref);
            problem_free(p);
        }
        problem_free(singular);
        spsolve_factors_free(factors);
        sample_free(&given);
    }
}

/* A solve that fails spends the factors, and the next ones have to make them again. */
static void every_solve_refuses_a_singular_matrix(void **state)
{
    (void)state;
    for (int seed = 0; seed < case_count(300, 30); seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = make_sample(seed % 2 ? CIRCUIT : GRID, random_between(4, 12), SP_REAL,
                                   seed % 4 ? INDEFINITE : POSITIVE);
        analyse_sample(&given, (spsolve_options){.precision = seed % 3});
        problem p = make_values(given.pattern, SP_REAL, LAPLACIAN);
        table b = random_table(p.a.rows, 1, SP_REAL);
        block in = block_of(b, random_layout(SP_REAL)), x = blank_block(b.rows, 1, in.layout);
        spsolve_factors *factors = NULL;
        assert_ok(factor_values(&given, given.p.a, &factors, NULL));
        factor_values(&given, p.a, &factors, NULL);
        for (int k = 0; k < 6; k++) {
            /* Where a pivot has refused A, so that nothing was solved, there is nothing to pass over either.
             */
            spsolve_options options = {.adjoint = k == 3, .unchecked = k == 5 && isnan(report.forward_error)};
            assert_fails(spsolve_solve_with(factors, &in.in, &x.out, &options, &report), SPSOLVE_SINGULAR,
                         "singular");
        }
        assert_ok(factor_values(&given, given.p.a, &factors, NULL));
        require_solves(factors, given.p, (spsolve_options){0}, 1e-6);
        spsolve_factors_free(factors);
        block_free(&in);
        block_free(&x);
        table_free(b);
        problem_free(p);
        sample_free(&given);
    }
}

/* So low a threshold takes faint pivots, which leave some factors too weak. Only the CPU has one. */
static void a_hasty_call_fails_where_another_recovers(void **state)
{
    (void)state;
    int failures = 0;
    for (int seed = 0; seed < 40; seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = make_sample(GRID, 100, SP_REAL, POSITIVE);
        spsolve_options options = {SPSOLVE_METHOD_LDL, .backend = SPSOLVE_BACKEND_CPU, .threshold = 1e-300};
        assert_ok(spsolve_analyse(usual_context, &given.s.a, &given.analysis, &options, &report));
        problem p = make_values(given.pattern, SP_REAL, INDEFINITE);
        for (sp_idx i = 0; seed % 2 && i < p.a.rows; i++)
            *cell(p.a, i, i) *= 1e-18;
        reference ref = reference_of(p);
        spsolve_factors *factors = NULL;
        if (factor_values(&given, p.a, &factors, &(spsolve_options){.verify = 1, .hasty = 1})) {
            failures++;
            assert_true(seed % 2 && report.inertia[0] == -1 && !report.refactored);
            assert_ok(factor_values(&given, p.a, &factors, &(spsolve_options){.verify = 1}));
        }
        assert_int_equal(report.inertia[1], ref.negatives);
        require_solves(factors, p, (spsolve_options){0}, 1e-14);
        spsolve_factors_free(factors);
        reference_free(ref);
        problem_free(p);
        sample_free(&given);
    }
    assert_true(failures > 0);
}

/* One full row makes the 1-norms of A and of its transpose far apart. */
static void the_condition_number_is_the_operators(void **state)
{
    (void)state;
    enum { ORDER = 40 };
    seed_random(1);
    sample given = {table_zeros(ORDER, ORDER), .p = problem_zeros(ORDER, ORDER, SP_REAL, GENERAL)};
    for (sp_idx j = 0; j < ORDER; j++)
        *cell(given.pattern, 0, j) = *cell(given.pattern, j, j) = *cell(given.p.a, 0, j) =
            *cell(given.p.a, j, j) = 1;
    given.s = store_matrix(given.pattern, given.p.a, random_sparse_layout(SP_REAL), false);
    analyse_sample(&given, (spsolve_options){.method = SPSOLVE_METHOD_LU});
    spsolve_factors *factors = NULL;
    assert_ok(factor_values(&given, given.p.a, &factors, NULL));
    for (int k = 0; k < 6; k++) {
        require_solves(factors, given.p, (spsolve_options){.cond = k != 1, .transpose = k % 2}, 1e-14);
        double exact = k % 2 ? ORDER * ORDER : 4;
        require((k == 1 && isnan(report.cond)) || (report.cond > exact / 3 && report.cond < 1.01 * exact),
                "solve %d estimates %g for %g", k, report.cond, exact);
    }
    spsolve_factors_free(factors);
    sample_free(&given);
}

/* Moves one entry of a singular matrix by about so many bits less than its size. */
static problem nearly_singular(table pattern, sp_field field, int bits)
{
    problem p = make_values(pattern, field, LAPLACIAN);
    for (sp_idx i = 0; i < p.a.rows; i += random_between(1, 2 * p.a.rows))
        *cell(p.a, i, i) += ldexp(8, -bits);
    return p;
}

static void compare_with_fresh(const sample *given, problem p, spsolve_factors *factors,
                               spsolve_options options)
{
    table b = random_table(p.a.rows, 1, p.field);
    stored s = store_matrix(given->pattern, p.a, random_sparse_layout(p.field), false);
    block in = block_of(b, random_layout(p.field)), x = blank_block(b.rows, 1, random_layout(p.field)),
          fresh_x = blank_block(b.rows, 1, x.layout);
    spsolve_report own;
    spsolve_status status = spsolve_solve_with(factors, &in.in, &x.out, &options, &own);
    spsolve_status fresh = spsolve_solve(usual_context, &s.a, &in.in, &fresh_x.out, &options, &report);
    require(!strstr(own.message, "`digits=0`"), "the advice is to ask for the default");
    if (options.digits != SPSOLVE_ANY_DIGITS) {
        require(status == fresh && own.rank == report.rank,
                "the loop says \"%s\" at rank %d, and a fresh solve \"%s\" at rank %d", own.message,
                (int)own.rank, report.message, (int)report.rank);
        table wanted = block_read(&fresh_x);
        require(status || (own.rank >= 0 && own.rank < b.rows) ||
                    block_distance(&x, wanted) <= 2e-6 * largest_entry(wanted),
                "the two x differ");
        table_free(wanted);
    }
    block_free(&in);
    block_free(&x);
    block_free(&fresh_x);
    stored_free(&s);
    table_free(b);
}

static void a_lenient_solve_does_not_soften_the_next(void **state)
{
    (void)state;
    static const spsolve_method METHODS[] = {0, SPSOLVE_METHOD_LDL, SPSOLVE_METHOD_LU, SPSOLVE_METHOD_QR};
    for (int seed = 0; seed < case_count(48, 12); seed++) {
        seed_random(seed);
        sample given = make_sample(GRID, 25, seed / 4 % 2, POSITIVE);
        spsolve_options options = {METHODS[seed % 4], .backend = backend, .precision = seed / 8 % 3};
        analyse_sample(&given, options);
        spsolve_factors *factors = NULL;
        for (int bits = 24; bits <= 48; bits += 4) {
            name_case("seed %d, %d bits", seed, bits);
            problem p = nearly_singular(given.pattern, given.p.field, bits);
            assert_ok(factor_values(&given, p.a, &factors, NULL));
            for (int k = 0; k < 4; k++) {
                options.digits = k % 2 ? 0 : SPSOLVE_ANY_DIGITS;
                options.force = k == 2;
                compare_with_fresh(&given, p, factors, options);
            }
            problem_free(p);
        }
        spsolve_factors_free(factors);
        sample_free(&given);
    }
}

/* QR drops columns of Hilbert's matrix that are not dependent, and tests them only if digits are asked for.
 */
static void a_lenient_solve_does_not_settle_the_rank(void **state)
{
    (void)state;
    for (sp_idx n = 8; n <= 16; n++) {
        seed_random(n);
        name_case("order %d", n);
        sample given = {random_table(n, n, SP_REAL), .p = problem_zeros(n, n, SP_REAL, GENERAL)};
        for (sp_idx j = 0; j < n; j++)
            for (sp_idx i = 0; i < n; i++)
                *cell(given.p.a, i, j) = 72201776446800.0 / (i + j + 1); /* a multiple of 1 to 31 */
        given.s = store_matrix(given.pattern, given.p.a, random_sparse_layout(SP_REAL), false);
        spsolve_options options = {SPSOLVE_METHOD_QR, .backend = backend};
        analyse_sample(&given, options);
        spsolve_factors *factors = NULL;
        assert_ok(factor_values(&given, given.p.a, &factors, NULL));
        for (int k = 0; k < 4; k++) {
            options.digits = k % 2 ? 0 : SPSOLVE_ANY_DIGITS;
            compare_with_fresh(&given, given.p, factors, options);
        }
        spsolve_factors_free(factors);
        sample_free(&given);
    }
}

/* Scales rows and columns alike, which keeps the symmetry, and perhaps changes the sign. */
static void scale_grid(const sp_matrix *a, const double *before, int step)
{
    int parts = a->field == SP_COMPLEX ? 2 : 1;
    for (sp_idx i = 0; i < a->rows; i++)
        for (int64_t k = parts * a->start[i]; k < parts * a->start[i + 1]; k++) {
            int bits = (int)(sp_hash(i + step) % 4 + sp_hash(a->index[k / parts] + step) % 4);
            ((double *)a->value)[k] = ldexp(step == 2 ? -before[k] : before[k], bits * step);
        }
}

static void loop_on_grid(const sp_idx sides[3], sp_method method, sp_field field, spsolve_context *own)
{
    sp_matrix a = grid_matrix(sides, method, field);
    int64_t nnz = sp_matrix_nnz(&a);
    size_t bytes = (size_t)nnz * sp_field_size(field);
    buffer first = buffer_of(a.value, bytes, SPSOLVE_ON_HOST);
    int32_t *start = calloc((size_t)a.rows + 1, sizeof *start);
    for (sp_idx i = 0; i <= a.rows; i++)
        start[i] = (int32_t)a.start[i];
    spsolve_sparse given = {a.rows, a.cols, nnz, start, a.index, a.value, .field = (spsolve_field)field};
    spsolve_options options = {(spsolve_method)method, .backend = backend};
    spsolve_analysis *analysis = NULL;
    spsolve_factors *factors = NULL;
    assert_ok(spsolve_analyse(own, &given, &analysis, &options, &report));
    for (int step = 0; step < 4; step++) {
        name_case("%d rows, method %d, field %d, step %d", a.rows, method, field, step);
        scale_grid(&a, first.at, step);
        block_layout layout = {field, .location = random_location()};
        buffer moved = buffer_of(a.value, bytes, layout.location);
        spsolve_input values = {nnz, 1, moved.at, .field = given.field, .location = layout.location};
        assert_ok(factors ? spsolve_refactor(factors, &values, NULL, &report)
                          : spsolve_factor(analysis, &values, &factors, NULL, &report));
        options.adjoint = step % 2;
        table b = random_table(options.adjoint ? a.cols : a.rows, step ? 2 : 34, field);
        block in = block_of(b, layout), x = blank_block(a.rows + a.cols - b.rows, b.cols, layout);
        assert_ok(spsolve_solve_with(factors, &in.in, &x.out, &options, &report));
        table found = block_read(&x);
        assert_ok(spsolve_solve(own, &given, &in.in, &x.out, &options, &report));
        require(block_distance(&x, found) <= 1e-10 * largest_entry(found), "the two x differ");
        table_free(found);
        table_free(b);
        block_free(&in);
        block_free(&x);
        buffer_free(&moved);
    }
    spsolve_factors_free(factors);
    spsolve_analysis_free(analysis);
    free(start);
    buffer_free(&first);
    sp_matrix_free(&a);
}

static void loops_with_large_fronts_and_several_threads(void **state)
{
    (void)state;
    spsolve_context *own = NULL;
    assert_ok(spsolve_context_create(&(spsolve_resources){.threads = 3}, &own, &report));
    seed_random(1);
    for (sp_method method = SP_METHOD_AUTO; method <= SP_METHOD_TRI; method++)
        if (method != SP_METHOD_CHOL) /* which is the automatic choice until the sign changes */
            loop_on_grid((sp_idx[]){11, 10, 10}, method, method % 2, own);
    loop_on_grid((sp_idx[]){4000, 3, 1}, SP_METHOD_LU, SP_REAL, own);
    spsolve_context_free(own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(factors_of_one_analysis_keep_apart),
        cmocka_unit_test(like_values_reuse_the_analysis),
        cmocka_unit_test(handles_are_freed_in_any_order),
        cmocka_unit_test(values_that_leap_in_size),
        cmocka_unit_test(unchecked_solves),
        cmocka_unit_test(verify_finds_singularity_and_inertia),
        cmocka_unit_test(every_solve_refuses_a_singular_matrix),
        cmocka_unit_test(a_hasty_call_fails_where_another_recovers),
        cmocka_unit_test(the_condition_number_is_the_operators),
        cmocka_unit_test(a_lenient_solve_does_not_soften_the_next),
        cmocka_unit_test(a_lenient_solve_does_not_settle_the_rank),
        cmocka_unit_test(loops_with_large_fronts_and_several_threads),
    };
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
