/* A context's limit on device memory. */
#include "support/sequence.h"

enum { ORDER = 900, STEPS = 2 };

/* Solves after each of a loop's factorizations, and returns the last X. Its report stays. */
static table solve_under(int64_t limit, const sample *given, table b, spsolve_options options,
                         block_layout layout)
{
    spsolve_context *context = NULL;
    spsolve_analysis *analysis = NULL;
    spsolve_factors *factors = NULL;
    options.backend = backend;
    assert_ok(spsolve_context_create(&(spsolve_resources){.gpu_memory = limit}, &context, &report));
    assert_ok(spsolve_analyse(context, &given->s.a, &analysis, &options, &report));
    table own = stored_values(&given->s, given->p.a);
    block values = block_of(own, layout), in = block_of(b, layout), out = blank_block(b.rows, b.cols, layout);
    for (int step = 0; step < STEPS; step++) {
        assert_ok(step ? spsolve_refactor(factors, &values.in, NULL, &report)
                       : spsolve_factor(analysis, &values.in, &factors, NULL, &report));
        assert_ok(spsolve_solve_with(factors, &in.in, &out.out, NULL, &report));
    }
    table x = block_read(&out);
    require(relative_residual(given->p.a, x, b) < 1e-14, "x is wrong");
    spsolve_factors_free(factors);
    spsolve_analysis_free(analysis);
    spsolve_context_free(context);
    block_free(&values);
    block_free(&in);
    block_free(&out);
    table_free(own);
    return x;
}

static void factors_are_streamed_and_then_leave(void **state)
{
    (void)state;
    bool on_gpu = backend == SPSOLVE_BACKEND_GPU;
    for (int seed = 0; seed < 3; seed++) {
        seed_random(seed);
        name_case("seed %d", seed);
        sample given = {make_pattern(GRID, ORDER), .analysis = NULL};
        given.p = make_values(given.pattern, SP_REAL, seed ? DOMINANT : POSITIVE);
        /* The last case has arrays on the device that must be copied, once the factors have taken the room.
         */
        bool is_copied = seed == 2;
        block_layout layout = {SP_REAL, is_copied && on_gpu ? SPSOLVE_ON_DEVICE : SPSOLVE_ON_HOST, is_copied,
                               .gap = is_copied};
        spsolve_sparse form = {.format = is_copied ? SPSOLVE_CSC : SPSOLVE_CSR};
        given.s = store_matrix(given.pattern, given.p.a, form, false);
        table b = random_table(ORDER, is_copied ? 8 : 2, SP_REAL);
        spsolve_options options = {.precision = seed ? SPSOLVE_PRECISION_MIXED : SPSOLVE_PRECISION_DOUBLE};
        table whole = solve_under(0, &given, b, options, layout);
        assert_int_equal(report.streamed_bytes, 0);
        int64_t resident_host_bytes = report.host_bytes_needed, limit = report.device_bytes_needed / 3 + 1;

        table streamed = solve_under(limit, &given, b, options, layout);
        require(distance(whole, streamed) == 0, "the limit has changed x");
        assert_true(report.backend == backend && report.precision == options.precision &&
                    !report.fallback[0]);
        assert_true((report.streamed_bytes > 0) == on_gpu && report.device_bytes_needed <= limit);
        assert_true(report.host_bytes_needed >= resident_host_bytes + report.streamed_bytes);

        table_free(solve_under(100, &given, b, options, layout));
        assert_true(report.backend == SPSOLVE_BACKEND_CPU && report.streamed_bytes == 0);
        assert_int_equal(report.fallback[0] != '\0', on_gpu);
        table_free(whole);
        table_free(streamed);
        table_free(b);
        sample_free(&given);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(factors_are_streamed_and_then_leave)};
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
