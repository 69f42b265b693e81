/* Lowers the limit on device memory step by step, until the work goes to the CPU. Up to then, every result
 * must keep its bits. */
#include <stdlib.h>
#include <string.h>

#include "driver/queries.h"
#include "driver/state.h"
#include "support/grid.h"
#include "support/trial.h"

enum { CHECKED_COLUMNS = 3, WIDE_COLUMNS = 36, RESULTS = 3 };

typedef struct {
    sp_method method;
    sp_field field;
    sp_precision precision;
} form;

typedef struct {
    sp_report report;
    int64_t peak, streamed;
    sp_dense x[RESULTS];
} course;

static sp_dense zeros_like(const sp_dense *b)
{
    sp_dense x;
    assert_int_equal(sp_dense_zeros(b->rows, b->cols, b->field, &x), SP_OK);
    return x;
}

/* Two factorizations, a checked solve, and for a square A the determinant and wide solves both ways. */
static course run_course(const sp_matrix *a, const sp_dense *b, sp_options options, int64_t limit)
{
    sp_context context = trial_context();
    sp_gpu_limit_memory(context.gpu, limit);
    sp_gpu_restart_peak(context.gpu);
    sp_error error = {0};
    course outcome = {0};
    sp_solver *solver = sp_solver_create(&context, a, &options);
    assert_int_equal(sp_solver_analyse(solver, &error), SP_OK);
    assert_int_equal(sp_solver_factor(solver, &error), SP_OK);
    assert_int_equal(sp_solver_refactor(solver, false, &error), SP_OK);
    sp_dense few = {b->rows, CHECKED_COLUMNS, b->field, b->value};
    assert_int_equal(sp_solver_solve(solver, &few, &outcome.x[0], &error), SP_OK);

    sp_workspace workspace = {0};
    for (int k = 1; k < RESULTS && a->rows == a->cols; k++) {
        sp_request request = {*b, outcome.x[k] = zeros_like(b), .adjoint = k == 2, .unchecked = true};
        assert_int_equal(sp_solver_prepare(solver, &request, &workspace, &error), SP_OK);
        assert_int_equal(sp_solver_solve_once(solver, &request, &workspace, &error), SP_OK);
    }
    if (a->rows == a->cols)
        assert_int_equal(sp_solver_determinant(solver, &error), SP_OK);
    outcome.report = *sp_solver_report(solver);
    outcome.streamed = sp_factors_streamed_bytes(&solver->factors);
    outcome.peak = sp_gpu_peak_bytes(context.gpu);
    sp_workspace_free(&workspace);
    sp_solver_free(solver);
    sp_gpu_limit_memory(context.gpu, 0);
    return outcome;
}

static void free_course(course *outcome)
{
    for (int k = 0; k < RESULTS; k++)
        sp_dense_free(&outcome->x[k]);
}

static void assert_same_bits(const course *limited, const course *whole)
{
    for (int k = 0; k < RESULTS && whole->x[k].value; k++)
        assert_memory_equal(limited->x[k].value, whole->x[k].value, sp_dense_bytes(&whole->x[k]));
    assert_int_equal(limited->report.precision, whole->report.precision);
    assert_memory_equal(&limited->report.logdet, &whole->report.logdet, sizeof(double));
    assert_memory_equal(limited->report.inertia, whole->report.inertia, sizeof whole->report.inertia);
}

static void descend(void **state, const sp_idx sides[3], sp_ordering ordering)
{
    const form *chosen = *state;
    if (!trial_context().gpu)
        skip();
    seed_random(1);
    sp_matrix a = grid_matrix(sides, chosen->method, chosen->field);
    a.keeps_zeros = true;
    sp_dense b = random_dense(a.rows, WIDE_COLUMNS, a.field);
    sp_options options = {chosen->method, ordering, .backend = SP_BACKEND_GPU,
                          .precision = chosen->precision};
    course whole = run_course(&a, &b, options, 0);
    assert_int_equal(whole.report.backend, SP_BACKEND_GPU);
    assert_int_equal(whole.streamed, 0);

    int streamed = 0;
    for (int64_t limit = whole.report.device_bytes_needed; limit > 0;) {
        course limited = run_course(&a, &b, options, limit);
        assert_in_range(limited.peak, 0, limit);
        if (limited.report.backend == SP_BACKEND_GPU) {
            assert_same_bits(&limited, &whole);
            streamed += limited.streamed > 0;
            limit = limit * 3 / 5;
        } else {
            assert_non_null(strstr(limited.report.fallback, "the largest front needs"));
            limit = 0;
        }
        free_course(&limited);
    }
    assert_true(streamed >= 3);
    free_course(&whole);
    sp_dense_free(&b);
    sp_matrix_free(&a);
}

static void tiled_fronts(void **state)
{
    descend(state, (sp_idx[]){8, 9, 20}, SP_ORDER_ND);
}

static void small_fronts(void **state)
{
    descend(state, (sp_idx[]){1, 24, 30}, SP_ORDER_AMD);
}

static void a_chain(void **state)
{
    descend(state, (sp_idx[]){7, 9, 14}, SP_ORDER_NONE);
}

#define FORM(test, label, ...)                                                                               \
    {                                                                                                        \
#test ", " label, test, .initial_state = &(form)                                                     \
        {                                                                                                    \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }
#define BY_EACH_METHOD(test, label, ...)                                                                     \
    FORM(test, label " Cholesky", SP_METHOD_CHOL, __VA_ARGS__),                                              \
        FORM(test, label " LDL", SP_METHOD_LDL, __VA_ARGS__),                                                \
        FORM(test, label " LU", SP_METHOD_LU, __VA_ARGS__),                                                  \
        FORM(test, label " QR", SP_METHOD_QR, __VA_ARGS__)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        BY_EACH_METHOD(tiled_fronts, "real", SP_REAL, SP_DOUBLE),
        BY_EACH_METHOD(tiled_fronts, "complex", SP_COMPLEX, SP_DOUBLE),
        BY_EACH_METHOD(tiled_fronts, "mixed", SP_REAL, SP_MIXED),
        BY_EACH_METHOD(small_fronts, "real", SP_REAL, SP_DOUBLE),
        BY_EACH_METHOD(small_fronts, "mixed complex", SP_COMPLEX, SP_MIXED),
        BY_EACH_METHOD(a_chain, "real", SP_REAL, SP_DOUBLE),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
