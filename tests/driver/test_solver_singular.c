/* Small singular but consistent systems, against LAPACK's SVD. */
#include "driver/queries.h"
#include "support/allocator.h"
#include "support/grid.h"
#include "support/reference.h"
#include "support/singular.h"

static const sp_method METHODS[] = {SP_METHOD_AUTO, SP_METHOD_CHOL, SP_METHOD_LDL, SP_METHOD_LU,
                                    SP_METHOD_QR};

static bool suits(sp_method method, const reference *ref)
{
    if (method == SP_METHOD_CHOL)
        return ref->hermitian && ref->negatives == 0;
    return method != SP_METHOD_LDL || ref->hermitian || ref->symmetric;
}

static void expect_null_space(const trial *t, const sp_solver *solver, problem p, const reference *ref)
{
    table v = table_from_sparse(sp_solver_null_space(solver)), adjoint = table_transpose(v, true);
    table gram = table_product(adjoint, v);
    expect(t, v.cols == t->report.nullity, "%d null vectors", v.cols);
    for (sp_idx c = 0; c < v.cols; c++) {
        *cell(gram, c, c) -= 1;
        table one = {v.rows, 1, cell(v, 0, c)};
        for (sp_idx j = 0; j < v.rows; j++)
            one.value[j] *= p.col_scale[j];
        table product = table_product(ref->core, one);
        expect(t, table_largest(product) <= 1e-13 * norm_1(ref->core) * table_largest(one),
               "A takes a null vector to %.1e", table_largest(product) / table_largest(one));
        table_free(product);
    }
    expect(t, table_largest(gram) <= 1e-14, "the basis is %.1e from orthonormal", table_largest(gram));
    table_free(v);
    table_free(adjoint);
    table_free(gram);
}

static void expect_inertia(const trial *t, const reference *ref)
{
    const sp_report *report = &t->report;
    if (!ref->hermitian || t->options.method == SP_METHOD_LU ||
        (t->options.method == SP_METHOD_QR && report->nullity == 0))
        return;
    expect(t,
           report->has_inertia && report->inertia[0] == ref->rank - ref->negatives &&
               report->inertia[1] == ref->negatives && report->inertia[2] == report->nullity,
           "inertia %d, %d, %d, with %d negative in truth", report->inertia[0], report->inertia[1],
           report->inertia[2], ref->negatives);
}

/* x = A^H y has no part in the null space. In integers, it and b = A x are exact. */
static table draw_solution(problem p)
{
    table y = table_zeros(p.a.rows, 2), adjoint = table_transpose(p.a, true);
    for (sp_idx c = 0; c < y.cols; c++)
        for (sp_idx i = 0; i < y.rows; i++)
            *cell(y, i, c) = random_integer(p.field) / p.row_scale[i];
    table x = table_product(adjoint, y);
    table_free(y);
    table_free(adjoint);
    return x;
}

static void expect_least_norm(trial t, sp_solver *solver, problem p, double slack)
{
    table exact = draw_solution(p), sides = table_product(p.a, exact);
    sp_dense b = table_to_dense(sides, p.field);
    t.b = &b;
    solve_singular(&t, solver);
    if (expect(&t, t.status == SP_OK, "a consistent b is refused")) {
        double error = relative_error(&t.x, exact);
        expect(&t, error <= t.report.forward_error + slack && t.report.forward_error <= 1e-8,
               "x errs by %.1e, and is said to by %.1e", error, t.report.forward_error);
        expect(&t, t.report.inconsistency <= 1e-13, "an inconsistency of %.1e", t.report.inconsistency);
    }
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    table_free(exact);
    table_free(sides);
}

/* For a problem that is its own core, under `force`. */
static void expect_fit(trial t, sp_solver *solver, problem p, const reference *ref)
{
    table side = table_zeros(p.a.rows, 1);
    for (sp_idx i = 0; i < side.rows; i++)
        side.value[i] = random_value(p.field);
    table exact = table_product(ref->inverse, side), reached = table_product(p.a, exact);
    double left = 0, whole = 0;
    for (sp_idx i = 0; i < side.rows; i++) {
        left = hypot(left, cabs(side.value[i] - reached.value[i]));
        whole = hypot(whole, cabs(side.value[i]));
    }
    sp_dense b = table_to_dense(side, p.field);
    t.b = &b;
    solve_singular(&t, solver);
    sp_status wanted = t.report.nullity > 0 ? SP_INCONSISTENT : SP_OK;
    if (expect(&t, t.status == wanted && t.report.has_x, "status %d for a random b", t.status)) {
        expect(&t, relative_error(&t.x, exact) <= 1e-13 * ref->cond * ref->cond, "the fit errs by %.1e",
               relative_error(&t.x, exact));
        expect(&t, fabs(t.report.inconsistency - left / whole) <= 1e-10, "an inconsistency of %g, not %g",
               t.report.inconsistency, left / whole);
    }
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    table_free(side);
    table_free(exact);
    table_free(reached);
}

typedef struct {
    problem (*generate)(sp_field field);
    bool is_rounded; /* so that A is singular only to within its rounding, and no x is exact */
} kind;

/* A zero eigenvalue comes out of LAPACK with either sign. */
static reference reference_with_signs(problem p)
{
    reference ref = reference_of(p);
    if (!ref.hermitian || ref.rank == 0)
        return ref;
    problem lifted = p;
    lifted.a = table_copy(p.a);
    for (sp_idx i = 0; i < p.a.rows; i++)
        *cell(lifted.a, i, i) += 1e-10 * norm_1(ref.core) * p.row_scale[i] * p.col_scale[i];
    reference above = reference_of(lifted);
    ref.negatives = above.negatives;
    reference_free(above);
    table_free(lifted.a);
    return ref;
}

static void check_problem(problem p, bool is_scaled, bool is_rounded)
{
    reference ref = reference_with_signs(p);
    sp_matrix a = table_to_sparse(p.a, p.field);
    sp_dense nothing = {a.rows, 0, p.field, NULL};
    for (size_t m = 0; ref.clear && m < SP_COUNT(METHODS); m++) {
        trial t = {&a, &nothing, .options = {METHODS[m], .force = !is_scaled}};
        sp_solver *solver = factor_singular(&t);
        if (!suits(METHODS[m], &ref)) {
            expect(&t, t.status == SP_NOT_SYMMETRIC || t.status == SP_NOT_DEFINITE, "status %d", t.status);
        } else if (expect(&t, !t.status && t.report.has_nullity && t.report.nullity == a.rows - ref.rank,
                          "nullity %d, not %d", t.report.nullity, a.rows - ref.rank)) {
            expect_null_space(&t, solver, p, &ref);
            expect_inertia(&t, &ref);
            expect_least_norm(t, solver, p, is_rounded ? (is_scaled ? 1e-9 : 1e-15 * ref.cond) : 0);
            if (!is_scaled)
                expect_fit(t, solver, p, &ref);
        }
        sp_solver_free(solver);
    }
    sp_matrix_free(&a);
    reference_free(ref);
}

static void check_kind(void **state)
{
    const kind *of = *state;
    for (int seed = 0; seed < seed_count(24); seed++) {
        seed_random((uint64_t)seed);
        problem p = of->generate(seed % 2);
        bool is_scaled = seed % 3 == 2;
        if (seed % 4 >= 2)
            shuffle(p);
        /* Wider scales of the columns would round b. */
        for (sp_idx i = 0; is_scaled && i < p.a.rows; i++) {
            p.row_scale[i] = ldexp(1, p.form == GENERAL ? random_between(-100, 100) : random_between(-4, 4));
            p.col_scale[i] = ldexp(1, random_between(-4, 4));
        }
        rescale(p);
        check_problem(p, is_scaled, of->is_rounded);
        problem_free(p);
    }
    assert_expectations_held();
}

/* ---- Particular null spaces ---- */

/* G G^T for a graph's incidence matrix G has a null vector for each cycle, and they all overlap. */
static void a_dense_null_space_of_several_rounds(void **state)
{
    (void)state;
    enum { VERTICES = 30, EDGES = 130 };
    for (sp_field field = SP_REAL; field <= SP_COMPLEX; field++) {
        table incidence = table_zeros(EDGES, VERTICES);
        for (sp_idx e = 0; e < EDGES; e++)
            for (int end = 0; end < 2; end++)
                *cell(incidence, e, (e + end * (1 + e / VERTICES)) % VERTICES) = random_integer(field);
        table adjoint = table_transpose(incidence, true);
        problem p = problem_zeros(EDGES, EDGES, field, HERMITIAN);
        table_free(p.a);
        p.a = table_product(incidence, adjoint);
        check_problem(p, false, false);
        problem_free(p);
        table_free(incidence);
        table_free(adjoint);
    }
    assert_expectations_held();
}

/* Rounding spreads the zero eigenvalues of such a product, and no block of the search holds them all. */
static void a_rounded_null_space_of_several_rounds(void **state)
{
    (void)state;
    enum { N = 60, RANK = 15 };
    for (int seed = 0; seed < 4; seed++) {
        seed_random((uint64_t)seed);
        problem p = problem_zeros(N, N, seed % 2, GENERAL);
        table tall = table_zeros(N, RANK), wide = table_zeros(RANK, N);
        for (int k = 0; k < N * RANK; k++) {
            tall.value[k] = random_value(p.field);
            wide.value[k] = random_value(p.field);
        }
        table_free(p.a);
        p.a = table_product(tall, wide);
        check_problem(p, false, true);
        sp_matrix a = table_to_sparse(p.a, p.field);
        trial t = {.a = &a, .b = &(sp_dense){N, 0, p.field, NULL}};
        sp_solver_free(factor_singular(&t));
        expect(&t, !t.status && t.report.nullity == N - RANK, "nullity %d", t.report.nullity);
        expect(&t, trial_context().gpu || !t.report.has_own_analysis, "a later plan");
        sp_matrix_free(&a);
        problem_free(p);
        table_free(tall);
        table_free(wide);
    }
    assert_expectations_held();
}

/* A saddle point that fixes one unknown twice, and has a matching only through what cancelled terms left. */
static void dust_counts_as_zero(void **state)
{
    (void)state;
    const double lower[] = {2, -1, 1, 1, 2, 5.55e-17, -2.78e-17, 1.11e-16, -1.39e-17, 8.33e-17};
    problem p = problem_zeros(4, 4, SP_REAL, HERMITIAN);
    for (int j = 0, k = 0; j < 4; j++)
        for (int i = j; i < 4; i++)
            put(p, i, j, lower[k++]);
    check_problem(p, false, true);
    problem_free(p);
    assert_expectations_held();
}

/* ---- Regular matrices ---- */

static void expect_usual_outcome(problem p)
{
    sp_matrix a = table_to_sparse(p.a, SP_REAL);
    sp_dense b = random_dense(a.rows, 1, SP_REAL);
    trial usual = {&a, &b, .options.estimate_cond = true}, t = usual;
    t.options.singular = true;
    run_trial(&usual);
    run_trial(&t);
    if (expect(&t, !usual.status && !t.status && t.report.has_nullity && t.report.nullity == 0,
               "statuses %d and %d, and nullity %d", usual.status, t.status, t.report.nullity)) {
        table x = table_from_dense(&usual.x);
        expect(&t, relative_error(&t.x, x) <= t.report.forward_error + usual.report.forward_error,
               "another x");
        expect(&t, fabs(t.report.cond / usual.report.cond - 1) < 0.01, "another condition number");
        table_free(x);
    }
    sp_dense_free(&usual.x);
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    problem_free(p);
}

static void regular_matrices_get_the_usual_x(void **state)
{
    (void)state;
    for (int n = 4; n <= 12; n += 2) { /* Hilbert's; the last has a condition number of 1e16 */
        problem p = problem_zeros(n, n, SP_REAL, HERMITIAN);
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++)
                put(p, i, j, 1.0 / (1 + i + j));
        expect_usual_outcome(p);
    }
    problem steep = problem_zeros(150, 150, SP_REAL, GENERAL); /* whose least singular value is 2^-150 */
    for (sp_idx i = 0; i < 150; i++) {
        put(steep, SP_MAX(i - 1, 0), i, -2);
        put(steep, i, i, 1);
    }
    expect_usual_outcome(steep);
    for (int exponent = 10; exponent <= 70;
         exponent += 15) { /* two constraints that differ by a faint term */
        problem p = problem_zeros(4, 4, SP_REAL, HERMITIAN);
        for (sp_idx i = 0; i < 2; i++) {
            put(p, i, i, 1);
            put(p, 2 + i, 0, 1);
        }
        put(p, 3, 1, ldexp(1, -exponent));
        expect_usual_outcome(p);
    }
    assert_expectations_held();
}

/* ---- Lack of memory ---- */

static void any_allocation_may_fail(void **state)
{
    (void)state;
    if (trial_context().gpu) /* the CUDA runtime's own allocations would fail too */
        skip();
    problem (*const generators[])(sp_field) = {graph_laplacian, redundant_constraints, markov_generator,
                                               jordan_blocks};
    for (size_t k = 0; k < SP_COUNT(generators); k++) {
        seed_random(k);
        problem p = generators[k](k % 2);
        sp_matrix a = table_to_sparse(p.a, p.field);
        sp_dense b = random_dense(a.rows, 1, p.field);
        trial usual = {&a, &b, .options = {.singular = true, .force = true}};
        run_trial(&usual);
        expect(&usual, usual.status == SP_INCONSISTENT, "status %d with no failure", usual.status);
        for (long granted = 0, hindered = true; hindered; granted += 1 + granted / 300) {
            trial t = usual;
            long before = live_blocks();
            fail_allocation(granted, granted % 2);
            run_trial(&t);
            hindered = stop_failing();
            expect(&t,
                   (hindered && t.status == SP_NOMEM) ||
                       (t.status == usual.status && t.report.nullity == usual.report.nullity),
                   "status %d after %ld allocations", t.status, granted);
            sp_dense_free(&t.x);
            expect(&t, live_blocks() == before, "a leak after %ld allocations", granted);
        }
        sp_dense_free(&usual.x);
        sp_dense_free(&b);
        sp_matrix_free(&a);
        problem_free(p);
    }
    assert_expectations_held();
}

#define KIND(generator, ...)                                                                                 \
    (struct CMUnitTest)                                                                                      \
    {                                                                                                        \
#generator, check_kind, .initial_state = &(kind)                                                     \
        {                                                                                                    \
            generator, __VA_ARGS__                                                                           \
        }                                                                                                    \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        KIND(graph_laplacian, false),
        KIND(negated_laplacian, false),
        KIND(rounded_laplacian, true),
        KIND(floating_trusses, false),
        KIND(redundant_constraints, false),
        KIND(rounded_constraints, true),
        KIND(markov_generator, false),
        KIND(jordan_blocks, false),
        KIND(product_of_factors, false),
        KIND(symmetric_product, false),
        KIND(nearly_nothing, false),
        cmocka_unit_test(a_dense_null_space_of_several_rounds),
        cmocka_unit_test(a_rounded_null_space_of_several_rounds),
        cmocka_unit_test(dust_counts_as_zero),
        cmocka_unit_test(regular_matrices_get_the_usual_x),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
