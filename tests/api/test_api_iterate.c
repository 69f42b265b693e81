/* Krylov methods with what the caller brings: a product, a preconditioner, a guess. */
#include "support/sequence.h"

enum { ORDER = 30 };

/* An operator that calls the library in its turn: a product with the matrix, or else a solve. */
typedef struct {
    spsolve_matrix *matrix;
    spsolve_factors *factors;
    block_layout layout;
    int calls, cancels_at;
    bool gives_nan;
} product;

static int apply(void *user, const void *x, void *y)
{
    product *own = user;
    spsolve_input in = {ORDER, 1, x, .field = (spsolve_field)own->layout.field,
                        .location = own->layout.location};
    spsolve_output out = {ORDER, 1, y, .field = in.field, .location = in.location};
    spsolve_status status = own->matrix ? spsolve_multiply(own->matrix, NULL, &in, NULL, &out, NULL, NULL)
                                        : spsolve_solve_with(own->factors, &in, &out, NULL, NULL);
    if (own->gives_nan)
        copy_in(y, in.location, &(double){NAN}, sizeof(double));
    return status || ++own->calls == own->cancels_at;
}

typedef struct {
    sample given;
    product a, m;
    spsolve_operator of_a, of_m;
    table sides;
    block b, x;
} setting;

static void set_up(setting *s, int seed, value_kind kind, sp_idx cols)
{
    seed_random(seed);
    name_case("seed %d", seed);
    *s = (setting){.given = make_sample(GRID, ORDER, seed % 2, kind)};
    block_layout of_b = random_layout(s->given.p.field), of_x = random_layout(of_b.field);
    of_x.location = of_b.location;
    s->a.layout = s->m.layout = of_b;
    assert_ok(spsolve_matrix_create(usual_context, &s->given.s.a, &s->a.matrix, NULL, &report));
    analyse_sample(&s->given, (spsolve_options){0});
    assert_ok(factor_values(&s->given, s->given.p.a, &s->m.factors, NULL));
    s->of_a = (spsolve_operator){apply, .user = &s->a};
    s->of_m = (spsolve_operator){apply, .user = &s->m};
    s->sides = random_table(ORDER, cols, of_b.field);
    for (sp_idx k = ORDER; k < ORDER * cols; k++) /* later columns are tiny, zero and huge */
        s->sides.value[k] *= (double[]){1e-250, 0, 1e250}[k / ORDER - 1];
    s->b = block_of(s->sides, of_b);
    s->x = blank_block(ORDER, cols, of_x);
}

static void tear_down(setting *s)
{
    spsolve_matrix_free(s->a.matrix);
    spsolve_factors_free(s->m.factors);
    block_free(&s->b);
    block_free(&s->x);
    table_free(s->sides);
    sample_free(&s->given);
}

static spsolve_status iterate(setting *s, bool has_m, spsolve_options options)
{
    s->a.calls = s->m.calls = 0;
    return spsolve_iterate(usual_context, &s->of_a, has_m ? &s->of_m : NULL, &s->b.in, &s->x.out, &options,
                           &report);
}

static void require_residual(const setting *s, const block *found, const spsolve_options *options,
                             double most)
{
    table x = block_read(found), a = operator_of(s->given.p.a, options);
    for (sp_idx c = 0; c < x.cols; c++) {
        double residual = relative_residual(a, columns_of(x, c, 1), columns_of(s->sides, c, 1));
        require(report.has_x && residual <= most, "column %d has the residual %g", c, residual);
    }
    table_free(x);
    table_free(a);
}

static void every_method_on_a_callers_product(void **state)
{
    (void)state;
    static const spsolve_method METHODS[] = {0, SPSOLVE_METHOD_CG, SPSOLVE_METHOD_GMRES,
                                             SPSOLVE_METHOD_BICGSTAB};
    for (int seed = 0; seed < case_count(48, 16); seed++) {
        setting s;
        spsolve_options options = {METHODS[seed / 2 % 4], .restart = seed % 3 ? 0 : 5, .tol = 1e-10};
        set_up(&s, seed, options.method == SPSOLVE_METHOD_CG ? POSITIVE : DOMINANT, seed % 5 ? 1 : 4);
        assert_ok(iterate(&s, false, options));
        require_residual(&s, &s.x, &options, 1e-9);
        assert_int_equal(report.method, options.method ? options.method : SPSOLVE_METHOD_GMRES);
        assert_true(report.iterations > 2 && report.backward_error <= 1e-10);

        options.guess = 1;
        assert_ok(iterate(&s, false, options));
        require_residual(&s, &s.x, &options, 1e-9);
        assert_int_equal(report.iterations, 0);

        options.guess = 0;
        assert_ok(iterate(&s, true, options));
        require_residual(&s, &s.x, &options, 1e-9);
        assert_true(report.iterations == 1 && report.preconditioner == SPSOLVE_PRECONDITIONER_GIVEN);

        if (s.sides.cols == 1) {
            assert_ok(spsolve_iterate(usual_context, &s.of_a, NULL, &s.b.in, &s.b.out, &options, &report));
            require_residual(&s, &s.b, &options, 1e-9);
        }
        tear_down(&s);
    }
}

/* A need not be definite, but the preconditioner must. */
static void minres_on_an_indefinite_product(void **state)
{
    (void)state;
    for (int seed = 0; seed < case_count(12, 6); seed++) {
        setting s;
        spsolve_options options = {SPSOLVE_METHOD_MINRES, .tol = 1e-10};
        value_kind kind = (value_kind[]){INDEFINITE, SADDLE, POSITIVE}[seed / 2 % 3];
        set_up(&s, seed, kind, seed % 5 ? 1 : 4);
        assert_ok(iterate(&s, false, options));
        require_residual(&s, &s.x, &options, 1e-9);
        assert_true(report.method == SPSOLVE_METHOD_MINRES && report.iterations > 2);
        if (kind == POSITIVE) {
            assert_ok(iterate(&s, true, options));
            require_residual(&s, &s.x, &options, 1e-9);
            assert_int_equal(report.iterations, 1);
        }
        tear_down(&s);
    }
    setting s;
    set_up(&s, 0, NEGATIVE, 1);
    assert_fails(iterate(&s, true, (spsolve_options){.method = SPSOLVE_METHOD_MINRES}),
                 SPSOLVE_NOT_POSITIVE_DEFINITE,
                 "the preconditioner is not positive definite, as MINRES needs");
    tear_down(&s);
}

static void runs_that_fail(void **state)
{
    (void)state;
    for (int seed = 0; seed < 12; seed++) {
        setting s;
        set_up(&s, seed, POSITIVE, 1 + seed / 6);
        spsolve_options options = {SPSOLVE_METHOD_CG + seed % 3, .maxit = 2, .tol = 1e-10};
        assert_fails(iterate(&s, false, options), SPSOLVE_NOT_CONVERGED, "");
        assert_true(!report.has_x && report.iterations == 2);
        options.force = 1;
        assert_fails(iterate(&s, false, options), SPSOLVE_NOT_CONVERGED, "");
        require_residual(&s, &s.x, &options, 0.5);

        options.maxit = 0;
        for (s.a.cancels_at = 1; s.a.cancels_at < 5; s.a.cancels_at++) {
            assert_fails(iterate(&s, false, options), SPSOLVE_CANCELLED, "cancelled");
            assert_true(!report.has_x && s.a.calls == s.a.cancels_at);
        }
        s.a.cancels_at = 0;
        s.m.cancels_at = 1;
        assert_fails(iterate(&s, true, options), SPSOLVE_CANCELLED, "cancelled");
        s.a.gives_nan = true;
        assert_int_not_equal(iterate(&s, false, options), SPSOLVE_OK);
        assert_true(!report.has_x && report.message[0]);
        tear_down(&s);
    }
}

static void refusals(void **state)
{
    (void)state;
    setting s;
    set_up(&s, 2, POSITIVE, 2);
    assert_refused(iterate(&s, false, (spsolve_options){.method = SPSOLVE_METHOD_LU}), "no direct `method`");
    assert_refused(iterate(&s, false, (spsolve_options){.method = SPSOLVE_METHOD_LSMR}), "the adjoint of A");
    assert_int_equal(s.a.calls, 0);
    assert_refused(iterate(&s, false, (spsolve_options){.transpose = 1}), "no transpose");
    assert_refused(iterate(&s, false, (spsolve_options){.guess = 1}), "X is not finite in column 0");
    assert_refused(spsolve_iterate(usual_context, NULL, NULL, &s.b.in, &s.x.out, NULL, &report), "is NULL");
    assert_refused(spsolve_iterate(usual_context, &s.of_a, NULL, NULL, &s.x.out, NULL, &report), "B is NULL");
    assert_refused(spsolve_iterate(usual_context, &s.of_a, NULL, &s.b.in, &s.b.out, NULL, &report),
                   "overlap");
    s.of_m.reserved[5] = 1;
    assert_refused(iterate(&s, true, (spsolve_options){0}), "reserved");
    s.of_m.apply = NULL;
    assert_refused(iterate(&s, true, (spsolve_options){0}), "`apply` is NULL");
    s.x.out.field = SPSOLVE_COMPLEX;
    assert_refused(iterate(&s, false, (spsolve_options){0}), "the field and the location of B");
    s.x.out.field = SPSOLVE_REAL;
    *cell(s.sides, 4, 1) = NAN;
    block_free(&s.b);
    s.b = block_of(s.sides, s.a.layout);
    assert_refused(iterate(&s, false, (spsolve_options){0}), "B is not finite in column 1");
    assert_int_equal(report.col, 1);
    s.b.in.rows = s.x.out.rows = 0;
    assert_ok(iterate(&s, false, (spsolve_options){0}));
    assert_true(report.has_x && s.a.calls == 0);
    tear_down(&s);
}

/* With A's own triangle as the preconditioner, one iteration must do: plain, transposed and adjoint. */
static void given_factors_turn_with_a(void **state)
{
    (void)state;
    for (int seed = 0; seed < 12; seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = make_sample(TRIANGLE, ORDER, seed % 2, DOMINANT);
        spsolve_sparse identity = {ORDER, ORDER, .format = SPSOLVE_COO, .field = given.s.a.field,
                                   .unit_diagonal = 1};
        stored lower = store_matrix(given.pattern, given.p.a, random_sparse_layout(given.p.field), true);
        analyse_sample(&given, (spsolve_options){SPSOLVE_METHOD_GMRES, .tol = 1e-10, .lower = &lower.a,
                                                 .upper = &identity});
        stored_free(&lower);
        spsolve_factors *factors = NULL;
        assert_ok(factor_values(&given, given.p.a, &factors, NULL));
        for (int turn = 0; turn < 3; turn++) {
            require_solves(factors, given.p, (spsolve_options){.transpose = turn == 1, .adjoint = turn == 2},
                           1e-9);
            assert_true(report.iterations == 1 && report.preconditioner == SPSOLVE_PRECONDITIONER_GIVEN);
        }
        spsolve_factors_free(factors);
        sample_free(&given);
    }
}

static void each_solve_has_its_own_limits_and_guess(void **state)
{
    (void)state;
    for (int seed = 0; seed < 18; seed++) {
        setting s;
        set_up(&s, seed, POSITIVE, seed % 4 ? 1 : 4);
        spsolve_analysis_free(s.given.analysis);
        analyse_sample(&s.given, (spsolve_options){SPSOLVE_METHOD_CG + seed / 2 % 3, .tol = 1e-11,
                                                   .preconditioner = SPSOLVE_PRECONDITIONER_JACOBI});
        spsolve_factors *factors = NULL;
        assert_ok(factor_values(&s.given, s.given.p.a, &factors, NULL));
        spsolve_options options = {.maxit = 2, .transpose = seed / 6 == 1, .adjoint = seed / 6 == 2};
        for (options.force = 0; options.force <= 1; options.force++) {
            assert_fails(spsolve_solve_with(factors, &s.b.in, &s.x.out, &options, &report),
                         SPSOLVE_NOT_CONVERGED, "");
            assert_int_equal(report.has_x, options.force);
        }
        require_residual(&s, &s.x, &options, 0.5);
        options.maxit = options.force = 0;
        options.guess = 1;
        for (int k = 0; k < 2; k++) {
            assert_ok(spsolve_solve_with(factors, &s.b.in, &s.x.out, &options, &report));
            require_residual(&s, &s.x, &options, 1e-10);
            assert_int_equal(report.iterations == 0, k);
        }
        spsolve_factors_free(factors);
        tear_down(&s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_on_a_callers_product),
        cmocka_unit_test(minres_on_an_indefinite_product),
        cmocka_unit_test(runs_that_fail),
        cmocka_unit_test(refusals),
        cmocka_unit_test(given_factors_turn_with_a),
        cmocka_unit_test(each_solve_has_its_own_limits_and_guess),
    };
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
