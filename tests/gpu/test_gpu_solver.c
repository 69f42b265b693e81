/* The solver on the GPU: what stays there, what is handed over, and what -backend=auto chooses. */
#include <omp.h>

#include "driver/solver.h"
#include "test_gpu_support.h"

typedef struct {
    sp_status status;
    sp_report report;
    sp_dense x;
} outcome;

static outcome run(const sp_matrix *a, const sp_dense *b, sp_options options)
{
    sp_solver *solver = sp_solver_create(&(sp_context){.gpu = gpu}, a, &options);
    assert_non_null(solver);
    outcome result = {.status = sp_solver_analyse(solver, &error)};
    if (!result.status)
        result.status = sp_solver_factor(solver, &error);
    if (!result.status)
        result.status = sp_solver_solve(solver, b, &result.x, &error);
    result.report = *sp_solver_report(solver);
    sp_solver_free(solver);
    return result;
}

static double componentwise_error(const sp_matrix *a, const sp_dense *x, const sp_dense *b)
{
    double worst = 0;
    for (int64_t at = 0; at < (int64_t)b->rows * b->cols; at++) {
        int64_t i = at % b->rows;
        double complex residual = get(b->field, b->value, at);
        double bound = cabs(residual);
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
            double complex term = get(a->field, a->value, k) * get(x->field, x->value, at - i + a->index[k]);
            residual -= term;
            bound += cabs(term);
        }
        worst = cabs(residual) <= worst * bound ? worst : cabs(residual) / bound;
    }
    return worst;
}

/* Relative and in the infinity norm, in the column where it is largest. */
static double distance(const sp_dense *x, const sp_dense *wanted)
{
    double worst = 0;
    for (int64_t c = 0; c < x->cols; c++) {
        double apart = 0, size = 0;
        for (int64_t at = c * x->rows; at < (c + 1) * x->rows; at++) {
            double complex value = get(wanted->field, wanted->value, at);
            apart = fmax(apart, cabs(get(x->field, x->value, at) - value));
            size = fmax(size, cabs(value));
        }
        worst = fmax(worst, apart / size);
    }
    return worst;
}

static sp_precision precision; /* of the present test */

/* Releases the triplets. The GPU must do as well as the CPU, by itself or by handing over; seven columns
 * take more than one block of its refinement. Returns its report. */
static sp_report compare_with_cpu(sp_triplets t, sp_method method, sp_ordering ordering)
{
    sp_matrix a = assemble(&t);
    sp_dense b = random_dense(a.rows, 7, a.field);
    sp_options options = {
        .method = method, .ordering = ordering, .precision = precision, .estimate_cond = true};
    options.backend = SP_BACKEND_CPU;
    outcome host = run(&a, &b, options);
    options.backend = SP_BACKEND_GPU;
    outcome device = run(&a, &b, options), again = run(&a, &b, options);

    assert_int_equal(device.status, host.status);
    assert_int_equal(device.report.backend, device.report.fallback[0] ? SP_BACKEND_CPU : SP_BACKEND_GPU);
    assert_int_equal(device.report.has_inertia, host.report.has_inertia);
    if (!device.status && !host.status) {
        assert_true(componentwise_error(&a, &device.x, &b) < 1e-13);
        assert_true(device.report.forward_error <= 1e-14);
        assert_true(distance(&device.x, &host.x) <=
                    2 * (device.report.forward_error + host.report.forward_error));
        assert_true(fabs(log2(device.report.cond / host.report.cond)) < 1); /* ties may fall either way */
        assert_memory_equal(device.report.inertia, host.report.inertia, sizeof host.report.inertia);
        assert_memory_equal(device.x.value, again.x.value, (size_t)b.rows * 7 * sp_field_size(b.field));
    }
    sp_dense_free(&host.x);
    sp_dense_free(&device.x);
    sp_dense_free(&again.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    return device.report;
}

typedef struct {
    sp_field field;
    sp_precision precision;
} scalar_type;

static sp_field begin(void **state)
{
    require_gpu();
    const scalar_type *type = *state;
    precision = type->precision;
    if (!sp_gpu_can_factor(gpu, SP_LU, type->field, precision != SP_DOUBLE))
        skip();
    return type->field;
}

/* The Laplacian of a grid without walls, which is singular, plus a shift. It takes the first unknowns. */
static sp_triplets shifted_grid(sp_idx side, int dimensions, sp_idx more, double shift, sp_field field)
{
    sp_idx n = (sp_idx)lround(pow(side, dimensions));
    sp_triplets t = no_triplets(n + more, n + more, field);
    for (sp_idx i = 0; i < n; i++) {
        add(&t, i, i, shift);
        for (sp_idx stride = 1; stride < n; stride *= side)
            for (int k = 0; k < 4 && i / stride % side > 0; k++)
                add(&t, i - k / 2 * stride, i - k % 2 * stride, k % 3 ? -1 : 1);
    }
    return t;
}

static void failed_cholesky_turns_to_ldl_on_the_gpu(void **state)
{
    sp_field field = begin(state);
    sp_report report = compare_with_cpu(shifted_grid(12, 3, 0, -0.37, field), SP_METHOD_AUTO, SP_ORDER_AUTO);
    assert_int_equal(report.method, SP_METHOD_LDL);
    assert_int_equal(report.backend, SP_BACKEND_GPU);
    assert_int_equal(report.precision, precision);
    assert_true(report.has_inertia && report.inertia[1] > 0);
}

static void saddle_points_stay_on_the_gpu(void **state)
{
    sp_field field = begin(state);
    for (sp_method method = SP_METHOD_LDL; method <= SP_METHOD_LU; method++) {
        sp_triplets t = shifted_grid(30, 2, 300, 0.01, field);
        for (sp_idx i = 900; i < t.rows; i++)
            for (sp_idx j = 3 * (i - 900); j < SP_MIN(3 * (i - 900) + 5, 900); j++) {
                double complex value = random_value();
                add(&t, i, j, value);
                add(&t, j, i, conj(value));
            }
        sp_report report = compare_with_cpu(t, method, SP_ORDER_AUTO);
        assert_int_equal(report.backend, SP_BACKEND_GPU);
        assert_int_equal(report.precision, precision);
        assert_int_equal(report.inertia[1], method == SP_METHOD_LDL ? 300 : 0);
    }
}

/* Chains of singletons before and after the core. The longest are left to the host. */
static void singletons_in_few_and_many_stages(void **state)
{
    sp_field field = begin(state);
    const sp_idx lengths[] = {1, 5, 31, 32, 300}, core = 400, each = 300;
    for (size_t l = 0; l < SP_COUNT(lengths); l++) {
        sp_triplets t = shifted_grid(20, 2, 2 * each, 0.5, field);
        for (sp_idx i = core; i < t.rows; i++) {
            add(&t, i, i, 3 + random_value());
            if ((i - core) % each % lengths[l] > 0)
                add(&t, i, i - 1, random_value());
            if (i < core + each)
                add(&t, random_below(core), i, random_value());
            else
                add(&t, i, random_below(core + each), random_value());
        }
        sp_report report = compare_with_cpu(t, SP_METHOD_LU, SP_ORDER_AUTO);
        assert_int_equal(report.backend, SP_BACKEND_GPU);
        assert_int_equal(report.precision, precision);
    }
}

static void singular_matrices_are_left_to_the_cpu(void **state)
{
    sp_field field = begin(state);
    for (sp_method method = SP_METHOD_LDL; method <= SP_METHOD_LU; method++) {
        sp_report report = compare_with_cpu(shifted_grid(25, 2, 0, 0, field), method, SP_ORDER_AUTO);
        assert_false(report.checked);
        assert_int_equal(report.backend, SP_BACKEND_CPU);
    }
}

/* [B C; C^H B'], dense, where B fills a diagonal block and has rank 1 but for `noise` on its diagonal. */
static sp_triplets weak_first_block(double noise, sp_field field)
{
    enum { BLOCK = 64 };
    sp_triplets t = no_triplets(3 * BLOCK, 3 * BLOCK, field);
    t.mirror = SP_MIRROR_CONJUGATE;
    for (sp_idx i = 0; i < t.rows; i++) {
        for (sp_idx j = 0; j < i; j++)
            add(&t, i, j, i < BLOCK ? 1 : random_value());
        add(&t, i, i, 1 + noise * creal(random_value()));
    }
    return t;
}

/* The matrix is well conditioned, but the fixed order of its blocks is not stable. */
static void growth_is_refined_away_or_handed_over(void **state)
{
    sp_field field = begin(state);
    for (sp_method method = SP_METHOD_LDL; method <= SP_METHOD_LU; method++) {
        const double mendable[] = {0, 1e-6}; /* the first has its pivots replaced */
        for (size_t i = 0; i < SP_COUNT(mendable); i++) {
            sp_report report = compare_with_cpu(weak_first_block(mendable[i], field), method, SP_ORDER_NONE);
            assert_int_equal(report.backend, SP_BACKEND_GPU);
            assert_true(report.checked);
            /* Every solve takes one step. A replaced pivot leaves too much error for that to be the last. */
            assert_true(report.refinement_steps >= (mendable[i] == 0 ? 2 : 1));
        }
        sp_report report = compare_with_cpu(weak_first_block(3e-14, field), method, SP_ORDER_NONE);
        assert_true(report.checked);
        assert_non_null(strstr(report.fallback, "not accurate enough"));
    }
}

/* Releases the triplets. */
static sp_backend choice_for(sp_triplets t, sp_method method, sp_ordering ordering)
{
    sp_matrix a = assemble(&t);
    sp_solver *solver = sp_solver_create(&(sp_context){.gpu = gpu}, &a,
                                         &(sp_options){.method = method, .ordering = ordering});
    assert_non_null(solver);
    assert_int_equal(sp_solver_analyse(solver, &error), SP_OK);
    sp_report report = *sp_solver_report(solver);
    assert_string_equal(report.fallback, "");
    sp_solver_free(solver);
    sp_matrix_free(&a);
    return report.backend;
}

static void auto_weighs_the_shape_of_the_tree(void **state)
{
    sp_field field = begin(state);
    const sp_idx n = 600000; /* enough for the CPU to take a while */
    int usual = omp_get_max_threads();
    omp_set_num_threads(4);
    for (sp_method method = SP_METHOD_CHOL; method <= SP_METHOD_LU; method++) {
        assert_int_equal(choice_for(shifted_grid(40, 3, 0, 1, field), method, SP_ORDER_AUTO), SP_BACKEND_GPU);
        assert_int_equal(choice_for(shifted_grid(10, 2, 0, 1, field), method, SP_ORDER_AUTO), SP_BACKEND_CPU);
        assert_int_equal(choice_for(shifted_grid(n, 1, 0, 1, field), method, SP_ORDER_NONE), SP_BACKEND_CPU);
        sp_triplets arrow = no_triplets(n, n, field);
        arrow.mirror = SP_MIRROR_CONJUGATE;
        for (sp_idx i = 0; i < n; i++) {
            add(&arrow, i, i, n);
            add(&arrow, n - 1, i, 1);
        }
        assert_int_equal(choice_for(arrow, method, SP_ORDER_NONE), SP_BACKEND_CPU);
    }
    omp_set_num_threads(usual);
}

/* Only the order of sums differs, so the GPU takes about the CPU's iterations. Columns share its products. */
static void multigrid_iterates_as_on_the_cpu(void **state)
{
    sp_field field = begin(state);
    static const sp_method methods[] = {SP_METHOD_CG, SP_METHOD_MINRES, SP_METHOD_GMRES};
    for (size_t k = 0; k < SP_COUNT(methods); k++) {
        sp_triplets t = k % 2 ? shifted_grid(200, 2, 0, 1e-2, field) : shifted_grid(30, 3, 0, 1e-2, field);
        sp_matrix a = assemble(&t);
        sp_dense b = random_dense(a.rows, 3, field);
        sp_options options = {.method = methods[k],
                              .backend = SP_BACKEND_CPU,
                              .krylov = {.preconditioner = SP_M_AMG, .tolerance = 1e-10}};
        outcome host = run(&a, &b, options);
        options.backend = SP_BACKEND_GPU;
        outcome device = run(&a, &b, options), again = run(&a, &b, options);
        assert_true(host.status == SP_OK && device.status == SP_OK && again.status == SP_OK);
        assert_int_equal(device.report.backend, SP_BACKEND_GPU);
        assert_in_range(device.report.iterations, host.report.iterations - 1, host.report.iterations + 1);
        assert_true(device.x.value && host.x.value && distance(&device.x, &host.x) < 1e-7);
        assert_memory_equal(device.x.value, again.x.value, sp_dense_bytes(&b));
        sp_dense_free(&host.x);
        sp_dense_free(&device.x);
        sp_dense_free(&again.x);
        sp_dense_free(&b);
        sp_matrix_free(&a);
    }
}

static const scalar_type types[] = {
    {SP_REAL, SP_DOUBLE}, {SP_COMPLEX, SP_DOUBLE}, {SP_REAL, SP_MIXED}, {SP_COMPLEX, SP_MIXED}};
#define IN_BOTH_FIELDS(test) CASE(test, "real", &types[0]), CASE(test, "complex", &types[1])
#define IN_ALL_TYPES(test)                                                                                   \
    IN_BOTH_FIELDS(test), CASE(test, "mixed real", &types[2]), CASE(test, "mixed complex", &types[3])

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        IN_ALL_TYPES(failed_cholesky_turns_to_ldl_on_the_gpu),
        IN_ALL_TYPES(saddle_points_stay_on_the_gpu),
        IN_ALL_TYPES(singletons_in_few_and_many_stages),
        IN_ALL_TYPES(singular_matrices_are_left_to_the_cpu),
        IN_BOTH_FIELDS(growth_is_refined_away_or_handed_over),
        IN_BOTH_FIELDS(multigrid_iterates_as_on_the_cpu),
        CASE(auto_weighs_the_shape_of_the_tree, "real", &types[0]),
    };
    return run_on_gpu(tests, SP_COUNT(tests), argc, argv);
}
