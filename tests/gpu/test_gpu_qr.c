/* QR on the GPU against the CPU's, on shapes that reach each kind of chunk, and what it hands over. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/grid.h"
#include "support/trial.h"

typedef struct {
    sp_field field;
    sp_precision precision;
} scalar_type;

static scalar_type type; /* of the present test */

static sp_field begin(void **state)
{
    const char *backend = getenv("SPSOLVE_TEST_BACKEND");
    if (!backend || strcmp(backend, "gpu") != 0)
        skip();
    seed_random(1);
    type = *(const scalar_type *)*state;
    return type.field;
}

static void expect_as_on_cpu(const trial *t)
{
    sp_options options = t->options;
    options.backend = SP_BACKEND_CPU;
    sp_error error = {0};
    sp_dense x = {0};
    sp_solver *solver = sp_solver_create(&(sp_context){0}, t->a, &options);
    assert_int_equal(sp_solver_analyse(solver, &error), SP_OK);
    assert_int_equal(sp_solver_factor(solver, &error), SP_OK);
    assert_int_equal(sp_solver_solve(solver, t->b, &x, &error), SP_OK);
    assert_int_equal(sp_solver_report(solver)->rank, t->report.rank);
    /* Refinement would hide poor factors from every other check. */
    int most_steps = sp_solver_report(solver)->refinement_steps;
    if (t->report.backend == SP_BACKEND_GPU) {
        most_steps = type.precision == SP_DOUBLE ? 2 : most_steps + 1;
        expect(t, t->report.precision == type.precision, "the wrong precision");
    }
    expect(t, t->report.refinement_steps <= most_steps, "%d steps", t->report.refinement_steps);
    sp_solver_free(solver);
    double apart = 0;
    double size = 0;
    for (int64_t k = 0; k < (int64_t)x.rows * x.cols * (x.field == SP_COMPLEX ? 2 : 1); k++) {
        apart = hypot(apart, ((double *)x.value)[k] - ((double *)t->x.value)[k]);
        size = hypot(size, ((double *)x.value)[k]);
    }
    sp_dense_free(&x);
    expect(t, apart < 1e-14 * size, "x is %g from the CPU's", apart / size);
}

/* With A and with A^H, which takes Q as well as Q^H; seven columns take every width of the solve. `fallback`
 * is part of the reason expected, or NULL if the GPU must do it all. Releases A. */
static void check(sp_matrix a, sp_ordering ordering, const char *fallback)
{
    for (int adjoint = 0; adjoint < (fallback ? 1 : 2); adjoint++) {
        sp_dense b = random_dense(adjoint ? a.cols : a.rows, 7, a.field);
        trial t = {&a, &b, .options = {.method = SP_METHOD_QR, ordering, adjoint ? SP_ADJOINT : SP_PLAIN}};
        t.options.precision = type.precision;
        trial again = t;
        run_trial(&t);
        run_trial(&again);
        if (expect(&t, t.status == SP_OK, "status %d", t.status)) {
            expect(&t, t.report.backend == (fallback ? SP_BACKEND_CPU : SP_BACKEND_GPU),
                   "the wrong back end");
            expect(&t, strstr(t.report.fallback, fallback ? fallback : ""), "fallback: %s",
                   t.report.fallback);
            expect(&t, t.report.forward_error <= 1e-14, "forward error %g", t.report.forward_error);
            expect_as_on_cpu(&t);
            expect(&t, same_outcome(&t, &again), "other bits in a second run");
        }
        sp_dense_free(&t.x);
        sp_dense_free(&again.x);
        sp_dense_free(&b);
    }
    sp_matrix_free(&a);
    assert_expectations_held();
}

static table random_table(sp_idx rows, sp_idx cols, sp_field field)
{
    table t = table_zeros(rows, cols);
    for (int64_t k = 0; k < (int64_t)rows * cols; k++)
        t.value[k] = random_value(field);
    return t;
}

static void check_table(table t, sp_field field, const char *fallback)
{
    check(table_to_sparse(t, field), SP_ORDER_NONE, fallback);
    table_free(t);
}

static void dense_matrices_around_each_size_limit(void **state)
{
    sp_field field = begin(state);
    const sp_idx shapes[][2] = {{2, 1},   {31, 31}, {33, 32},  {64, 33},   {65, 64},  {96, 95},
                                {97, 96}, {98, 97}, {2000, 3}, {193, 129}, {330, 200}};
    for (size_t k = 0; k < SP_COUNT(shapes); k++)
        check_table(random_table(shapes[k][0], shapes[k][1], field), field, NULL);
}

/* Children with fewer rows than columns hand up trapezoids, some of them empty. */
static void short_fronts_and_empty_rows(void **state)
{
    sp_field field = begin(state);
    const sp_idx blocks[][2] = {{70, 70}, {41, 40}, {150, 100}, {3, 1}, {100, 5}, {230, 150}};
    table t = table_zeros(600, 366);
    for (sp_idx b = 0, row = 0, col = 0; b < 6; row += blocks[b][0] + 1, col += blocks[b++][1])
        for (sp_idx j = col; j < t.cols; j++) {
            bool used = j < col + blocks[b][1] || (j >= 216 && random_between(0, 2) > 0);
            for (sp_idx i = row; used && i < row + blocks[b][0]; i++)
                *cell(t, i, j) = random_value(field);
        }
    check_table(t, field, NULL);
}

static void grids_under_each_ordering(void **state)
{
    sp_field field = begin(state);
    for (int ordering = SP_ORDER_NONE; ordering < ordering_count(); ordering++)
        check(grid_matrix((sp_idx[]){9, 8, 10}, SP_METHOD_QR, field), ordering, NULL);
}

static void a_doubtful_rank_goes_to_the_cpu(void **state)
{
    sp_field field = begin(state);
    table t = random_table(120, 70, field);
    for (sp_idx i = 0; i < t.rows; i++)
        *cell(t, i, 50) = *cell(t, i, 3) - 2 * *cell(t, i, 40);
    check_table(t, field, "rank");

    t = random_table(6, 4, field); /* three columns have two rows between them */
    for (sp_idx k = 0; k < 12; k++)
        *cell(t, 2 + k % 4, k / 4) = 0;
    check_table(t, field, "rank");
}

static void heavy_rows_go_to_the_cpu(void **state)
{
    sp_field field = begin(state);
    table t = random_table(60, 20, field);
    for (sp_idx j = 0; j < t.cols; j++)
        *cell(t, 45, j) *= 1e9;
    check_table(t, field, "weight");
}

#define IN_TYPE(test, label, ...)                                                                            \
    {                                                                                                        \
#test ", " label, test, .initial_state = &(scalar_type)                                              \
        {                                                                                                    \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }
#define IN_ALL_TYPES(test)                                                                                   \
    IN_TYPE(test, "real", SP_REAL, SP_DOUBLE), IN_TYPE(test, "complex", SP_COMPLEX, SP_DOUBLE),              \
        IN_TYPE(test, "mixed real", SP_REAL, SP_MIXED), IN_TYPE(test, "mixed complex", SP_COMPLEX, SP_MIXED)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        IN_ALL_TYPES(dense_matrices_around_each_size_limit),
        IN_ALL_TYPES(short_fronts_and_empty_rows),
        IN_ALL_TYPES(grids_under_each_ordering),
        IN_ALL_TYPES(a_doubtful_rank_goes_to_the_cpu),
        IN_ALL_TYPES(heavy_rows_go_to_the_cpu),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
