/* Singular systems whose solutions are known exactly, most of them Neumann problems on grids: at larger
 * sizes, in loops, and where they are refused. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/queries.h"
#include "support/singular.h"

/* The Laplacian of so many separate square grids, times a factor, with `ground` on the first diagonal entry.
 * A wind makes it a Markov generator. A grid of side 1 is an isolated vertex. */
static sp_matrix neumann_matrix(sp_idx grids, sp_idx side, double factor, double wind, double ground)
{
    sp_idx n = grids * side * side;
    sp_matrix a;
    assert_int_equal(sp_matrix_alloc(n, n, 5 * (int64_t)n, SP_REAL, &a), SP_OK);
    double *value = a.value;
    for (sp_idx i = 0; i < n; i++) {
        sp_idx x = i % side, y = i / side % side;
        const sp_idx step[] = {-side, -1, 0, 1, side};
        const bool has[] = {y > 0, x > 0, side > 1, x + 1 < side, y + 1 < side};
        double weight[] = {-1, -1 - wind, 0, -1, -1};
        for (int d = 0; d < 5; d++)
            weight[2] -= d != 2 && has[d] ? weight[d] : 0;
        a.start[i + 1] = a.start[i];
        for (int d = 0; d < 5; d++)
            if (has[d]) {
                a.index[a.start[i + 1]] = i + step[d];
                value[a.start[i + 1]++] = factor * weight[d] + (i == 0 && d == 2 ? ground : 0);
            }
    }
    return a;
}

/* A x, or A^T x, for real ones. */
static sp_dense product_of(const sp_matrix *a, bool transposed, const sp_dense *x)
{
    sp_dense y;
    assert_int_equal(sp_dense_zeros(a->rows, x->cols, SP_REAL, &y), SP_OK);
    for (int64_t c = 0; c < x->cols; c++)
        for (sp_idx i = 0; i < a->rows; i++)
            for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
                ((double *)y.value)[c * a->rows + (transposed ? a->index[k] : i)] +=
                    ((double *)a->value)[k] *
                    ((double *)x->value)[c * a->rows + (transposed ? i : a->index[k])];
    return y;
}

/* A b in the range of a real A or its transpose, and the solution of least norm. */
typedef struct {
    sp_dense b;
    table x;
} answer;

static answer draw_answer(const sp_matrix *a, bool transposed, sp_idx columns)
{
    table integers = table_zeros(a->rows, columns);
    for (int64_t k = 0; k < (int64_t)a->rows * columns; k++)
        integers.value[k] = random_integer(SP_REAL);
    sp_dense y = table_to_dense(integers, SP_REAL), x = product_of(a, !transposed, &y);
    answer known = {product_of(a, transposed, &x), table_from_dense(&x)};
    table_free(integers);
    sp_dense_free(&y);
    sp_dense_free(&x);
    return known;
}

static void expect_answer(const trial *t, answer known, sp_idx nullity)
{
    if (expect(t, !t->status && t->report.nullity == nullity, "nullity %d, not %d", t->report.nullity,
               nullity))
        expect(t,
               relative_error(&t->x, known.x) <= t->report.forward_error && t->report.forward_error <= 1e-10,
               "x errs by %.1e, and is said to by %.1e", relative_error(&t->x, known.x),
               t->report.forward_error);
}

static void answer_free(answer known)
{
    sp_dense_free(&known.b);
    table_free(known.x);
}

/* Frees A. The first plan must do, and give these bits on any number of threads. */
static void check_large(sp_matrix a, sp_options options, sp_idx nullity, int64_t most_entries)
{
    answer known = draw_answer(&a, options.operation != SP_PLAIN, options.expected.block ? 5 : 1);
    trial t = {&a, &known.b, .options = options};
    sp_solver *solver = factor_singular(&t);
    if (expect(&t, !t.status, "no factors"))
        expect(&t, sp_matrix_nnz(sp_solver_null_space(solver)) <= most_entries, "the basis is not sparse");
    sp_solver_free(solver);
    run_trial(&t);
    expect_answer(&t, known, nullity);
    expect(&t, trial_context().gpu || !t.report.has_own_analysis, "a later plan");
    expect_same_bits(&t);
    sp_dense_free(&t.x);
    answer_free(known);
    sp_matrix_free(&a);
    assert_expectations_held();
}

static void a_large_neumann_problem(void **state)
{
    (void)state;
    check_large(neumann_matrix(1, 145, 1, 0, 0), (sp_options){0}, 1, 145 * 145);
}

static void thousands_of_components(void **state)
{
    (void)state;
    check_large(neumann_matrix(5500, 2, 1, 0, 0), (sp_options){0}, 5500, 4 * 5500);
    check_large(neumann_matrix(3000, 1, 1, 0, 0), (sp_options){0}, 3000, 3000);
}

static void convection_under_each_operation_and_in_blocks(void **state)
{
    (void)state;
    for (sp_operation operation = SP_PLAIN; operation <= SP_ADJOINT; operation++)
        check_large(neumann_matrix(2, 20, 1, 3, 0), (sp_options){.operation = operation, .expected.block = 2},
                    2, 800);
}

/* [H B^T; B 0] on a chain, where each constraint comes twice. */
static void hundreds_of_redundant_constraints(void **state)
{
    (void)state;
    enum { PAIRS = 200, N = 3 * PAIRS };
    problem p = problem_zeros(N + 2 * PAIRS, N + 2 * PAIRS, SP_REAL, HERMITIAN);
    for (sp_idx i = 0; i < N; i++) {
        put(p, i, SP_MAX(i - 1, 0), -1);
        put(p, i, i, 4);
        for (int copy = 1; copy <= 2; copy++)
            put(p, N + i / 3 * 2 + copy - 1, i, copy * (1 + i % 5));
    }
    check_large(table_to_sparse(p.a, SP_REAL), (sp_options){0}, PAIRS, 2 * PAIRS);
    problem_free(p);
}

static void rounding_in_b_is_allowed_and_a_misfit_is_not(void **state)
{
    (void)state;
    enum { SIDE = 12, N = SIDE * SIDE };
    sp_matrix a = neumann_matrix(2, SIDE, 1.0 / 3, 0, 0);
    double side[2 * N];
    sp_dense b = {2 * N, 1, SP_REAL, side};
    trial t = {.a = &a, .b = &b};
    sp_solver *solver = factor_singular(&t);
    for (int grid = 0; grid < 2; grid++) {
        double mean = 0, *part = side + grid * N;
        for (int i = 0; i < N; i++)
            mean += (part[i] = 100 + random_fraction()) / N;
        for (int i = 0; i < N; i++) {
            char text[32];
            snprintf(text, sizeof text, "%.14e", (part[i] - mean) * (grid ? 1e-5 : 1));
            part[i] = strtod(text, NULL);
        }
    }
    solve_singular(&t, solver);
    expect(&t, t.status == SP_OK && t.report.inconsistency < 1e-12, "a centred b is refused");
    for (int i = N; i < 2 * N; i++) /* 1e-8 of that component's b, and far less of the whole */
        side[i] += 1e-13;
    solve_singular(&t, solver);
    expect(&t, t.status == SP_INCONSISTENT && !t.report.has_x && strstr(t.error.message, "e-13 of b"),
           "status %d for a misfit", t.status);
    sp_solver_free(solver);
    sp_matrix_free(&a);
    assert_expectations_held();
}

/* ---- Loops, as the library runs them ---- */

static void expect_requests(trial *t, sp_solver *solver, sp_idx nullity)
{
    sp_workspace workspace = {0};
    assert_int_equal(sp_dense_zeros(t->a->rows, 1, SP_REAL, &t->x), SP_OK);
    for (int adjoint = 0; adjoint < 2; adjoint++) {
        answer known = draw_answer(t->a, adjoint, 1);
        sp_request request = {known.b, t->x, adjoint, .unchecked = adjoint};
        if (!(t->status = sp_solver_prepare(solver, &request, &workspace, &t->error)))
            t->status = (adjoint ? sp_solver_solve_once : sp_solver_solve_fully)(solver, &request, &workspace,
                                                                                 &t->error);
        t->report = workspace.report;
        t->b = &known.b;
        expect_answer(t, known, nullity);
        answer_free(known);
    }
    sp_dense_free(&t->x);
    sp_workspace_free(&workspace);
}

static void new_values_on_a_shared_analysis(void **state)
{
    (void)state;
    static const struct {
        double factor, wind, ground;
        sp_idx nullity;
    } VALUES[] = {{1, 0, 0, 2},  {4, 0, 1, 1}, {-1, 0, 0, 2}, {1, 2, 0, 2},
                  {0, 0, 0, 72}, {1, 1, 3, 1}, {2, 0, 0, 2}};
    sp_matrix a = neumann_matrix(2, 6, 1, 0, 0);
    a.keeps_zeros = true;
    sp_dense nothing = {a.rows, 0, SP_REAL, NULL};
    trial t = {.a = &a, .b = &nothing};
    sp_solver *solvers[3] = {factor_singular(&t)};
    sp_context context = trial_context();
    for (int k = 1; k < 3; k++)
        assert_non_null(solvers[k] = sp_solver_create(&context, &a, &t.options));
    sp_analysis *shared = sp_solver_analysis(solvers[0]);
    assert_non_null(shared);
    sp_solver_adopt(solvers[1], shared);
    for (size_t v = 0; v < SP_COUNT(VALUES); v++) {
        sp_matrix next = neumann_matrix(2, 6, VALUES[v].factor, VALUES[v].wind, VALUES[v].ground);
        memcpy(a.value, next.value, (size_t)sp_matrix_nnz(&a) * sizeof(double));
        sp_matrix_free(&next);
        for (int k = 0; k < 3; k++) {
            assert_int_equal(sp_solver_refactor(solvers[k], false, &t.error), SP_OK);
            assert_true(v > 1 || k == 2 || sp_solver_analysis(solvers[k]) == shared);
            expect_requests(&t, solvers[k], VALUES[v].nullity);
        }
    }
    for (int k = 0; k < 3; k++)
        sp_solver_free(solvers[k]);
    sp_matrix_free(&a);
    assert_expectations_held();
}

/* ---- Refusals ---- */

static int cancel_search(void *user, const char *phase, double share)
{
    (void)user, (void)share;
    return strcmp(phase, "finding the null space") == 0;
}

static void refusals_name_their_cause(void **state)
{
    (void)state;
    sp_matrix a = neumann_matrix(1, 30, -1, 0, 0);
    sp_progress progress = {.callback = cancel_search, .caller = pthread_self()};
    trial t = {&a, .options.method = SP_METHOD_CHOL};
    sp_solver_free(factor_singular(&t));
    assert_true(t.status == SP_NOT_DEFINITE && strstr(t.error.message, "semidefinite"));
    t.options = (sp_options){.progress = &progress};
    sp_solver_free(factor_singular(&t));
    assert_true(t.status == SP_CANCELLED && !t.report.has_nullity);

    sp_solver *solver = sp_solver_create(&(sp_context){.memory_limit = 100000, .is_guest = true}, &a,
                                         &(sp_options){.singular = true});
    assert_int_equal(sp_solver_analyse(solver, &t.error), SP_NOMEM);
    sp_solver_free(solver);

    a.cols++;
    t.options = (sp_options){.method = SP_METHOD_QR};
    sp_solver_free(factor_singular(&t));
    assert_int_equal(t.status, SP_NOT_SQUARE);
    sp_matrix_free(&a);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_neumann_problem),
        cmocka_unit_test(thousands_of_components),
        cmocka_unit_test(convection_under_each_operation_and_in_blocks),
        cmocka_unit_test(hundreds_of_redundant_constraints),
        cmocka_unit_test(rounding_in_b_is_allowed_and_a_misfit_is_not),
        cmocka_unit_test(new_values_on_a_shared_analysis),
        cmocka_unit_test(refusals_name_their_cause),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
