/* The determinant, the inverse, the exported factors and the Schur complement against dense LAPACK. Where the
 * driver would mend a poor answer by solves, the engine's own is judged too. An argument picks tests by a
 * pattern. */
#include <lapacke.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "driver/queries.h"
#include "driver/queries/condensation.h"
#include "driver/state.h"
#include "sparse/extract.h"
#include "support/grid.h"
#include "support/large_fronts.h"
#include "support/reference.h"
#include "support/trial.h"

/* Of the condition number: room for the growth that threshold pivoting allows. */
static const double TOLERANCE = 1e-12;

typedef struct {
    problem p;
    reference ref;
    trial t;
} example;

static double complex value_at(const void *values, sp_field field, int64_t k)
{
    return field == SP_COMPLEX ? ((const double complex *)values)[k] : ((const double *)values)[k];
}

/* Relative to the second in the 1-norm. Frees the first. */
static double distance(table found, table wanted)
{
    for (int64_t k = 0; k < (int64_t)found.rows * found.cols; k++)
        found.value[k] -= wanted.value[k];
    double apart = norm_1(found);
    table_free(found);
    return apart == 0 ? 0 : apart / norm_1(wanted);
}

static bool expect_near(const example *e, double apart, const char *what)
{
    return expect(&e->t, apart <= TOLERANCE * e->ref.cond, "%s is off by %.1e", what, apart);
}

static bool expect_success(example *e, sp_status status, const char *what)
{
    return expect(&e->t, status == SP_OK, "%s: %s, %s", what, sp_status_name(status), e->t.error.message);
}

static bool factor(example *e, sp_solver *solver)
{
    return expect_success(e, sp_solver_analyse(solver, &e->t.error), "the analysis") &&
           expect_success(e, sp_solver_factor(solver, &e->t.error), "the factorization");
}

static void check_determinant(example *e, sp_solver *solver)
{
    sp_idx n = e->p.a.rows;
    table lu = table_copy(e->ref.core);
    lapack_int pivots[n];
    LAPACKE_zgetrf(LAPACK_COL_MAJOR, n, n, lu.value, n, pivots);
    double logdet = 0;
    double complex sign = 1;
    for (sp_idx i = 0; i < n; i++) {
        logdet += log(cabs(*cell(lu, i, i))) + log(e->p.row_scale[i]) + log(e->p.col_scale[i]);
        sign *= *cell(lu, i, i) / cabs(*cell(lu, i, i)) * (pivots[i] == i + 1 ? 1 : -1);
    }
    table_free(lu);
    if (!expect_success(e, sp_solver_determinant(solver, &e->t.error), "the determinant"))
        return;
    const sp_report *report = sp_solver_report(solver);
    expect_near(e, fabs(report->logdet - logdet) / fmax(fabs(logdet), 1), "logdet");
    expect_near(e, cabs(report->det_sign[0] + I * report->det_sign[1] - sign), "the sign");
}

/* `pattern` is NULL for the diagonal. */
static double inverse_error(const example *e, const sp_matrix *pattern, const void *values)
{
    double apart = 0;
    for (sp_idx i = 0; i < e->p.a.rows; i++)
        for (int64_t k = pattern ? pattern->start[i] : i; k < (pattern ? pattern->start[i + 1] : i + 1);
             k++) {
            sp_idx j = pattern ? pattern->index[k] : i;
            double complex found = value_at(values, e->p.field, k) * e->p.col_scale[i] * e->p.row_scale[j];
            double difference = cabs(found - *cell(e->ref.inverse, i, j));
            apart = difference <= apart ? apart : difference;
        }
    return apart / norm_1(e->ref.inverse);
}

static void check_inverse(example *e, sp_solver *solver)
{
    const sp_matrix *a = e->t.a;
    sp_error *error = &e->t.error;
    size_t bytes = (size_t)SP_MAX(sp_matrix_nnz(a), a->rows) * sp_field_size(a->field);
    void *values = calloc(1, bytes), *again = calloc(1, bytes);
    if (expect_success(e, sp_solver_inverse(solver, SP_ON_DIAGONAL, values, error), "the diagonal"))
        expect_near(e, inverse_error(e, NULL, values), "the inverse's diagonal");
    if (expect_success(e, sp_solver_inverse(solver, SP_ON_PATTERN, values, error), "the inverse"))
        expect_near(e, inverse_error(e, a, values), "the inverse");

    const sp_factors *factors = &(solver->auxiliary ? solver->auxiliary : solver)->factors;
    bool is_covered = false;
    sp_matrix nonzeros = {0};
    assert_int_equal(SP_FOR_FIELD(a->field, sp_matrix_extract)(
                         a, &(sp_extract){a->rows, a->cols, .row_from = NULL}, &nonzeros),
                     SP_OK);
    sp_begin_step(solver);
    sp_status status =
        SP_FOR_FIELD(a->field, sp_factors_select)(factors, &nonzeros, again, &is_covered, error);
    if (expect_success(e, sp_end_step(solver, status), "the engine's inverse") && is_covered)
        expect_near(e, inverse_error(e, &nonzeros, again), "the engine's inverse");
    expect(&e->t, is_covered || factors->system.kind == SP_LU, "the fronts lack some of A's pattern");
    free(values);
    free(again);
    sp_matrix_free(&nonzeros);
}

/* Takes both over. */
static table times(table left, table right)
{
    table product = table_product(left, right);
    table_free(left);
    table_free(right);
    return product;
}

static void check_identity(example *e, const sp_explicit_factors *f)
{
    table a = e->p.a, scaled = table_zeros(a.rows, a.cols);
    for (sp_idx q = 0; q < a.cols; q++)
        for (sp_idx p = 0, j = f->order[SP_COLS][q]; p < a.rows; p++) {
            sp_idx i = f->order[SP_ROWS][p];
            *cell(scaled, p, q) = *cell(a, i, j) * f->scale[SP_ROWS][i] * f->scale[SP_COLS][j];
        }
    table first = table_from_sparse(f->lower.start ? &f->lower : &f->upper),
          mirror = table_transpose(first, sp_kind_conjugates(f->kind));
    if (f->kind == SP_QR) {
        table adjoint = table_transpose(scaled, true);
        scaled = a.rows < a.cols ? times(scaled, adjoint) : times(adjoint, scaled);
    } else if (f->kind == SP_LU) {
        table_free(mirror);
        mirror = table_from_sparse(&f->upper);
    } else if (f->diagonal.start) {
        first = times(first, table_from_sparse(&f->diagonal));
    }
    double apart = distance(f->kind == SP_QR ? times(mirror, first) : times(first, mirror), scaled);
    expect(&e->t, apart <= 1e-10, "the factors' product is off by %.1e", apart);
    table_free(scaled);
    sp_idx at[2];
    expect(&e->t, !f->lower.start || sp_matrix_is_triangular(&f->lower, true, at),
           "L is not lower triangular");
    expect(&e->t, !f->upper.start || sp_matrix_is_triangular(&f->upper, false, at),
           "U is not upper triangular");
}

/* L takes the first step's result back to b, and the three steps together solve. */
static void check_steps(example *e, sp_solver *solver, const sp_explicit_factors *f)
{
    sp_idx n = e->p.a.rows;
    table b = table_zeros(n, 5), ordered = table_zeros(n, b.cols), core_b = table_zeros(n, b.cols);
    for (sp_idx c = 0; c < b.cols; c++)
        for (sp_idx p = 0; p < n; p++) {
            sp_idx i = f->order[SP_ROWS][p];
            *cell(b, i, c) = (*cell(core_b, i, c) = random_value(e->p.field)) * e->p.row_scale[i];
            *cell(ordered, p, c) = *cell(b, i, c) * f->scale[SP_ROWS][i];
        }
    sp_dense v[2] = {table_to_dense(b, e->p.field), table_to_dense(b, e->p.field)};
    for (int k = 0; k < 3; k++) {
        expect_success(
            e, sp_solver_substitute(solver, SP_LOWER_INVERSE + k, &v[k % 2], &v[1 - k % 2], &e->t.error),
            "a step");
        if (k == 0)
            expect_near(e, distance(times(table_from_sparse(&f->lower), table_from_dense(&v[1])), ordered),
                        "L^-1 b");
    }
    table x = table_from_dense(&v[1]), wanted = table_product(e->ref.inverse, core_b);
    for (int64_t k = 0; k < (int64_t)n * x.cols; k++)
        x.value[k] *= e->p.col_scale[k % n];
    expect_near(e, distance(x, wanted), "x from the three steps");
    table_free(wanted);
    table_free(b);
    table_free(ordered);
    table_free(core_b);
    sp_dense_free(&v[0]);
    sp_dense_free(&v[1]);
}

static void check_factors(example *e, sp_solver *solver)
{
    sp_explicit_factors f;
    if (expect_success(e, sp_solver_export(solver, &f, &e->t.error), "the export")) {
        check_identity(e, &f);
        if (f.kind != SP_QR)
            check_steps(e, solver, &f);
    }
    sp_explicit_factors_free(&f);
}

static sp_idx *random_order(sp_idx n)
{
    sp_idx *order = calloc((size_t)n + 1, sizeof *order);
    for (sp_idx i = 0; i < n; i++) {
        sp_idx j = random_between(0, i);
        order[i] = order[j];
        order[j] = i;
    }
    return order;
}

static table part_of(table t, const sp_idx *rows, sp_idx height, const sp_idx *cols, sp_idx width)
{
    table part = table_zeros(height, width);
    for (sp_idx j = 0; j < width; j++)
        for (sp_idx i = 0; i < height; i++)
            *cell(part, i, j) = *cell(t, rows[i], cols ? cols[j] : j);
    return part;
}

/* In the core's units. */
static table unscaled(const sp_dense *x, const double *row_scale, const double *col_scale,
                      const sp_idx *unknowns)
{
    table t = table_from_dense(x);
    for (sp_idx j = 0; j < t.cols; j++)
        for (sp_idx i = 0; i < t.rows; i++)
            *cell(t, i, j) /= row_scale[unknowns[i]] * (col_scale ? col_scale[unknowns[j]] : 1);
    return t;
}

/* For b = A x, the condensed right-hand side is S x2, and x2 leads back to x. */
static void check_condensing(example *e, sp_condensation *c, const sp_idx *keep, table s, double cond)
{
    sp_idx n = e->p.a.rows;
    table core_x = table_zeros(n, 2), x = table_zeros(n, 2);
    for (int64_t k = 0; k < 2 * (int64_t)n; k++)
        x.value[k] = (core_x.value[k] = random_value(e->p.field)) / e->p.col_scale[k % n];
    table b = table_product(e->p.a, x), x2 = part_of(x, keep, s.rows, NULL, 2);
    table wanted = times(table_copy(s), part_of(core_x, keep, s.rows, NULL, 2));
    sp_dense blocks[] = {table_to_dense(b, e->p.field), table_to_dense(x2, e->p.field),
                         table_to_dense(x2, e->p.field), table_to_dense(b, e->p.field)};
    if (expect_success(e, sp_condensation_condense(c, &blocks[0], &blocks[2], &e->t.error), "condensing"))
        expect_near(e, distance(unscaled(&blocks[2], e->p.row_scale, NULL, keep), wanted) / cond, "g");
    if (expect_success(e, sp_condensation_expand(c, &blocks[0], &blocks[1], &blocks[3], &e->t.error),
                       "expanding"))
        expect_near(e, distance(table_from_dense(&blocks[3]), x) / cond, "x");
    for (size_t k = 0; k < SP_COUNT(blocks); k++)
        sp_dense_free(&blocks[k]);
    for (table *t = (table[]){core_x, x, b, x2, wanted, {0}}; t->value; t++)
        table_free(*t);
}

static void check_engines_complement(example *e, const sp_condensation *c, const sp_dense *room,
                                     const sp_idx *keep, table wanted, double cond)
{
    const sp_factors *factors = &c->solver->factors;
    if (c->interior.rows == 0)
        return;
    sp_begin_step(c->solver);
    expect_success(e, sp_end_step(c->solver, factors->engine->complement(factors, room, &e->t.error)),
                   "the engine's S");
    table s = table_zeros(room->rows, room->cols);
    double *const *scale = factors->system.scales->of;
    for (sp_idx j = 0; j < s.cols; j++)
        for (sp_idx i = 0; i < s.rows; i++) {
            sp_idx row = c->listed[i], col = c->listed[j], n = c->interior.rows;
            *cell(s, i, j) = value_at(room->value, room->field, row - n + (int64_t)(col - n) * s.rows) /
                             (scale[SP_ROWS][row] * e->p.row_scale[keep[i]]) /
                             (scale[SP_COLS][col] * e->p.col_scale[keep[j]]);
        }
    expect_near(e, distance(s, wanted) / cond, "the engine's S");
}

/* S is the inverse of the inverse's block, and is there if that block is regular. */
static void check_complement(example *e, const sp_context *context)
{
    sp_idx n = e->p.a.rows, count = random_between(1, random_between(0, 2) ? (n + 3) / 4 : n),
           *keep = random_order(n);
    problem block = problem_zeros(count, count, e->p.field, GENERAL);
    table_free(block.a);
    block.a = part_of(e->ref.inverse, keep, count, keep, count);
    reference s = reference_of(block);
    double cond = norm_1(s.inverse) * norm_1(e->ref.inverse);
    sp_condensation *c = NULL;
    sp_dense found = table_to_dense(block.a, e->p.field);
    if (s.rank == count && cond < 1e5 &&
        expect_success(e,
                       sp_condensation_create(context, e->t.a, &e->t.options, keep, count, &c, &e->t.error),
                       "the split") &&
        factor(e, sp_condensation_solver(c)) &&
        expect_success(e, sp_condensation_complement(c, &found, &e->t.error), "the Schur complement")) {
        expect_near(e, distance(unscaled(&found, e->p.row_scale, e->p.col_scale, keep), s.inverse) / cond,
                    "S");
        check_engines_complement(e, c, &found, keep, s.inverse, cond);
        check_condensing(e, c, keep, s.inverse, cond);
    }
    sp_condensation_free(c);
    sp_dense_free(&found);
    reference_free(s);
    problem_free(block);
    free(keep);
}

static void check_method(example *e, sp_method method)
{
    sp_idx *order = random_order(SP_MIN(e->p.a.rows, e->p.a.cols));
    bool is_given = random_between(0, 3) == 0;
    e->t.options = (sp_options){.method = method,
                                .ordering = is_given ? SP_ORDER_GIVEN : SP_ORDER_AUTO,
                                .order = is_given ? order : NULL,
                                .precision = random_between(0, 5) ? SP_DOUBLE : SP_MIXED,
                                .wanted = (unsigned)random_between(0, 3)};
    sp_context context = trial_context();
    e->t.options.backend = context.gpu ? SP_BACKEND_GPU : SP_BACKEND_CPU;
    sp_solver *solver = sp_solver_create(&context, e->t.a, &e->t.options);
    if (factor(e, solver)) {
        check_factors(e, solver);
        if (method != SP_METHOD_QR) {
            check_determinant(e, solver);
            check_inverse(e, solver);
            check_complement(e, &context);
        }
    }
    sp_solver_free(solver);
    free(order);
}

typedef struct {
    problem (*generate)(sp_field field, problem_form form);
    int seeds;
    bool by_qr;
} family;

static int check_problem(const family *f, problem p)
{
    static const sp_method usual[] = {[GENERAL] = SP_METHOD_LU,
                                      [DEFINITE] = SP_METHOD_CHOL,
                                      [HERMITIAN] = SP_METHOD_LDL,
                                      [COMPLEX_SYMMETRIC] = SP_METHOD_LDL};
    sp_matrix a = table_to_sparse(p.a, p.field);
    sp_dense b = {a.rows, 0, a.field, NULL};
    example e = {p, reference_of(p), {&a, &b, .status = SP_OK}};
    bool is_fit = e.ref.rank == SP_MIN(a.rows, a.cols) && e.ref.cond < 1e7;
    sp_method method = p.form == DEFINITE && e.ref.negatives > 0 ? SP_METHOD_LDL : usual[p.form];
    if (is_fit)
        check_method(&e, f->by_qr ? SP_METHOD_QR : random_between(0, 2) ? method : SP_METHOD_AUTO);
    reference_free(e.ref);
    sp_matrix_free(&a);
    problem_free(p);
    return is_fit;
}

static void check_family(void **state)
{
    const family *f = *state;
    int checked = 0;
    for (int seed = 0; seed < seed_count(f->seeds); seed++)
        for (sp_field field = SP_REAL; field <= SP_COMPLEX; field++)
            for (problem_form form = GENERAL; form <= (f->by_qr ? GENERAL
                                                       : field  ? COMPLEX_SYMMETRIC
                                                                : HERMITIAN);
                 form++) {
                seed_random((uint64_t)seed << 8 | field << 4 | form);
                checked += check_problem(f, f->generate(field, form));
            }
    assert_true(checked >= f->seeds);
    assert_expectations_held();
}

/* From forests and singletons to one front, with some zeros on the diagonal, and scaled by up to 2^40. */
static problem small(sp_field field, problem_form form)
{
    sp_idx n = random_between(1, 60);
    problem p = problem_zeros(n, n, field, form);
    for (sp_idx i = 0; i < n; i++) {
        sp_idx j = i + 1 < n && random_between(0, 3) == 0 ? i + 1 : i;
        put(p, i, j, random_value(field));
        put(p, j, i, random_value(field));
        i = j;
    }
    scatter(p, 0, 0, n, n, 3 * random_fraction() * n);
    honour_definiteness(p);
    shuffle(p);
    for (sp_idx i = 0, most = 20 * random_between(0, 2); i < n; i++) {
        p.row_scale[i] = ldexp(1, random_between(-most, most));
        p.col_scale[i] = ldexp(1, random_between(-most, most));
    }
    rescale(p);
    return p;
}

/* Many tiny fronts under a dense one, which collects from them. */
static problem arrow(sp_field field, problem_form form)
{
    sp_idx top = 70, n = top + 300;
    problem p = problem_zeros(n, n, field, form);
    for (sp_idx i = 0; i < n; i++)
        put(p, i, i, 8 * random_value(field));
    scatter(p, 0, top, top, n - top, 50.0 * n);
    scatter(p, top, 0, n - top, top, 50.0 * n);
    honour_definiteness(p);
    return p;
}

static void bits_do_not_depend_on_threads(void **state)
{
    (void)state;
    int threads = omp_get_max_threads();
    for (sp_method method = SP_METHOD_CHOL; method <= SP_METHOD_LU; method++) {
        sp_matrix a = grid_matrix((sp_idx[]){16, 17, 18}, method, SP_REAL);
        size_t bytes = (size_t)sp_matrix_nnz(&a) * sizeof(double);
        void *values[2] = {malloc(bytes), malloc(bytes)};
        double logdet[2];
        for (int k = 0; k < 2; k++) {
            omp_set_num_threads(1 + 4 * k);
            trial t = {&a, .options = {.method = method}};
            sp_context context = trial_context();
            t.options.backend = context.gpu ? SP_BACKEND_GPU : SP_BACKEND_CPU;
            sp_solver *solver = sp_solver_create(&context, &a, &t.options);
            assert_int_equal(sp_solver_analyse(solver, &t.error), SP_OK);
            assert_int_equal(sp_solver_factor(solver, &t.error), SP_OK);
            assert_int_equal(sp_solver_determinant(solver, &t.error), SP_OK);
            assert_int_equal(sp_solver_inverse(solver, SP_ON_PATTERN, values[k], &t.error), SP_OK);
            logdet[k] = sp_solver_report(solver)->logdet;
            sp_solver_free(solver);
        }
        assert_true(logdet[0] == logdet[1]);
        assert_memory_equal(values[0], values[1], bytes);
        free(values[0]);
        free(values[1]);
        sp_matrix_free(&a);
    }
    omp_set_num_threads(threads);
}

#define FAMILY(name, ...)                                                                                    \
    {                                                                                                        \
        name, check_family, .initial_state = &(family)                                                       \
        {                                                                                                    \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        FAMILY("small and scaled", small, 40, false),
        FAMILY("arrows", arrow, 1, false),
        FAMILY("sizes around those of the blocks", around_a_block_size, 1, false),
        FAMILY("2x2 pivots throughout", bipartite, 1, false),
        FAMILY("delays", delays, 1, false),
        FAMILY("sparse with much fill", sparse_with_fill, 1, false),
        FAMILY("R of small matrices", small, 10, true),
        FAMILY("R of tall and wide matrices", tall_or_wide, 1, true),
        cmocka_unit_test(bits_do_not_depend_on_threads),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
