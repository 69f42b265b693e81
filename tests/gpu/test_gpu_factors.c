/* Each factorization on the GPU, unrefined, on patterns that reach each kind of front and tile. */
#define IN_BOTH_PRECISIONS
#include <float.h>
#include <omp.h>

#include "base/parallel.h"
#include "cuda/accuracy/system.h"
#include "test_gpu_forms.h"

static void factor(const factored *f)
{
    sp_gpu_pivots pivots;
    assert_int_equal(sp_gpu_factor(f->factors, &pivots, &error), SP_OK);
    assert_int_equal(pivots.perturbed, 0);
    assert_int_equal(pivots.negative, chosen.kind == SP_LDL_HERMITIAN ? f->negatives : 0);
}

static void assert_stable(const sp_matrix *a, const sp_dense *x, const sp_dense *b)
{
    double ratio = sp_norms_ratio(sp_residual_norms(a, x, b));
    if (!(ratio < (chosen.single ? 5e-6 : 1e-14)))
        fail_msg("order %d: relative residual %g", b->rows, ratio);
}

/* B and the result are in the matrix's own numbering. The answer must be backward stable. */
static sp_dense solve(const factored *f, bool adjoint, const sp_dense *b)
{
    sp_idx n = b->rows;
    sp_dense x = random_dense(n, b->cols, b->field), permuted = random_dense(n, b->cols, b->field);
    int64_t count = (int64_t)n * b->cols;
    for (int64_t i = 0; i < count; i++)
        set(b->field, permuted.value, i, get(b->field, b->value, i - i % n + f->tree.order[i % n]));
    assert_int_equal(sp_gpu_solve(f->factors, adjoint ? SP_ADJOINT_INVERSE : SP_INVERSE, &permuted, &error),
                     SP_OK);
    for (int64_t i = 0; i < count; i++)
        set(b->field, x.value, i - i % n + f->tree.order[i % n], get(b->field, permuted.value, i));
    sp_dense_free(&permuted);
    assert_stable(adjoint ? &f->adjoint : &f->a, &x, b);
    return x;
}

/* The same with vectors on the device, where many columns take the wide sweep. */
static sp_dense solve_on_device(const factored *f, const sp_dense *b)
{
    sp_gpu_embedding whole = {.at = {f->tree.order, f->tree.order}, .count = b->rows, .nstages = 1};
    sp_gpu_system *system = NULL;
    sp_gpu_scratch room = {0};
    assert_int_equal(sp_gpu_system_create(f->factors, &whole, &system, &error), SP_OK);
    assert_int_equal(sp_gpu_scratch_take(gpu, &room, 2 * (int64_t)sp_dense_bytes(b), &error), SP_OK);
    sp_refiner *device = sp_gpu_system_refiner(system);
    sp_dense x = random_dense(b->rows, b->cols, b->field), given = *b, found = *b;
    given.value = room.block;
    found.value = (char *)room.block + sp_dense_bytes(b);
    assert_int_equal(device->send(device, b, &given, &error), SP_OK);
    assert_int_equal(device->invert(device, &given, &found, &error), SP_OK);
    assert_int_equal(device->fetch(device, &found, &x, &error), SP_OK);
    sp_gpu_scratch_free(&room);
    sp_gpu_system_free(system);
    assert_stable(&f->a, &x, b);
    return x;
}

/* A second factorization must give the same bits. Eleven columns take every width of the solve. */
static void check_factors(factored f)
{
    assert_int_equal(upload(&f), SP_OK);
    sp_dense b = random_dense(f.a.rows, 11, f.a.field);
    factor(&f);
    sp_dense x = solve(&f, false, &b), y = solve(&f, true, &b);
    factor(&f);
    assert_same_bits(x, solve(&f, false, &b));
    sp_dense_free(&b);
    sp_dense_free(&y);
    release(&f);
}

static void check_solves(sp_triplets edges, sp_ordering ordering)
{
    check_factors(analyse(edges, ordering));
}

/* ---- The tests; *state is the form ---- */

static void dense_matrices_around_each_size_limit(void **state)
{
    begin(state);
    const sp_idx orders[] = {1, 2, 5, 32, 33, 63, 64, 65, 72, 127, 128, 129, 193, 700};
    for (size_t i = 0; i < SP_COUNT(orders); i++)
        check_solves(clique((sp_idx)sp_ceil_div(orders[i], chosen.width)), SP_ORDER_NONE);
}

static void children_with_scattered_contributions(void **state)
{
    begin(state);
    check_solves(scattered_children(), SP_ORDER_NONE);
}

/* Long enough for every width of band in the order of the tiles. */
static void front_with_many_strips(void **state)
{
    begin(state);
    sp_triplets t = nodes(2500);
    for (sp_idx i = 1; i < t.rows; i++) {
        couple(&t, 0, i);
        couple(&t, random_below(i), i);
    }
    check_solves(t, SP_ORDER_NONE);
}

/* Each of the last row's many terms is under half an ulp of a float on its diagonal, but they add up. */
static void tiny_terms_are_not_lost(void **state)
{
    begin(state);
    enum { LAST = 640 };
    const double tiny = sqrt(FLT_EPSILON / 5.0);
    factored f = analyse(clique(LAST + 1), SP_ORDER_NONE);
    sp_dense x = random_dense(f.a.rows, 1, chosen.field);
    for (sp_idx i = 0; i <= LAST; i++) {
        for (sp_idx j = 0; j <= LAST; j++)
            set(chosen.field, f.a.value, sp_matrix_find(&f.a, i, j),
                i == j                 ? 1
                : SP_MAX(i, j) == LAST ? tiny
                                       : 0);
        set(chosen.field, x.value, f.tree.position[i], i == LAST);
    }
    f.negatives = 0;
    assert_int_equal(upload(&f), SP_OK);
    factor(&f);
    assert_int_equal(sp_gpu_solve(f.factors, SP_INVERSE, &x, &error), SP_OK);
    double complex last = get(chosen.field, x.value, f.tree.position[LAST]);
    assert_true(cabs(last - 1 / (1 - LAST * tiny * tiny)) < 4 * FLT_EPSILON);
    sp_dense_free(&x);
    release(&f);
}

static void grids_under_each_ordering(void **state)
{
    begin(state);
    const sp_ordering orderings[] = {SP_ORDER_NONE, SP_ORDER_RCM, SP_ORDER_AMD, SP_ORDER_METIS};
    for (size_t i = 0; i < SP_COUNT(orderings); i++) {
        check_solves(grid(45, 2), orderings[i]);
        check_solves(grid(12, 3), orderings[i]);
    }
}

static void chains_and_forests(void **state)
{
    begin(state);
    check_solves(grid(5000, 1), SP_ORDER_NONE);
    check_solves(nodes(300), SP_ORDER_NONE);
    sp_triplets t = nodes(3000);
    for (sp_idx first = 0, size = 1; first + size <= t.rows; first += size, size = 1 + random_below(150))
        add_clique(&t, first, first + size);
    check_solves(t, SP_ORDER_AMD);
}

static void parents_of_thousands(void **state)
{
    begin(state);
    const sp_idx leaves = 5000, hubs[] = {1, 200};
    for (size_t h = 0; h < SP_COUNT(hubs); h++) {
        sp_triplets t = nodes(leaves + hubs[h]);
        add_clique(&t, leaves, t.rows);
        for (sp_idx i = 0; i < 2 * leaves; i++)
            couple(&t, i / 2, leaves + random_below(hubs[h]));
        check_solves(t, SP_ORDER_NONE);
    }
}

/* Enough fronts for the planner to share them among threads. */
static void same_bits_for_any_number_of_threads(void **state)
{
    begin(state);
    const int threads[] = {3, 1}, usual = omp_get_max_threads();
    sp_dense x[2];
    for (int i = 0; i < 2; i++) {
        omp_set_num_threads(threads[i]);
        seed = 1;
        factored f = analyse(grid(450, 2), SP_ORDER_AMD);
        assert_int_equal(upload(&f), SP_OK);
        assert_true(f.tree.nfronts > SP_PARALLEL_MIN);
        sp_dense b = random_dense(f.a.rows, 1, chosen.field);
        factor(&f);
        x[i] = solve(&f, false, &b);
        sp_dense_free(&b);
        release(&f);
    }
    omp_set_num_threads(usual);
    assert_same_bits(x[0], x[1]);
}

/* A small front and a tiled one. */
static factored two_cliques(void)
{
    sp_triplets t = nodes(340);
    add_clique(&t, 0, 40);
    add_clique(&t, 40, t.rows);
    return analyse(t, SP_ORDER_NONE);
}

/* Far beyond the range of single precision, and each column in its own. In place. */
static sp_dense spread_columns(sp_dense x)
{
    const int exponents[] = {-800, 0, 800, -150, 140};
    for (int64_t i = 0; i < (int64_t)x.rows * x.cols; i++)
        set(x.field, x.value, i, ldexp(1, exponents[i / x.rows % 5]) * get(x.field, x.value, i));
    return x;
}

/* On the device, they take a wide pass of two panels and then a narrow one. */
static void right_hand_sides_of_any_size(void **state)
{
    begin(state);
    factored f = analyse(scattered_children(), SP_ORDER_NONE);
    assert_int_equal(upload(&f), SP_OK);
    factor(&f);
    sp_dense few = random_dense(f.a.rows, 5, chosen.field), many = random_dense(f.a.rows, 66, chosen.field);
    sp_dense x = solve(&f, false, &few), y = solve_on_device(&f, &many);
    few = spread_columns(few);
    many = spread_columns(many);
    assert_same_bits(spread_columns(x), solve(&f, false, &few));
    assert_same_bits(spread_columns(y), solve_on_device(&f, &many));
    sp_dense_free(&few);
    sp_dense_free(&many);
    release(&f);
}

static void first_bad_pivot_is_named(void **state)
{
    begin(state);
    const sp_idx bad[][2] = {{0, 1}, {17, 250}, {39, 40}, {40, 41}, {171, 300}, {339, 339}};
    for (size_t i = 0; i < SP_COUNT(bad); i++) {
        factored f = two_cliques();
        for (int k = 0; k < 2; k++)
            set(chosen.field, f.a.value, sp_matrix_find(&f.a, bad[i][k], bad[i][k]), -k);
        sp_gpu_pivots pivots;
        assert_int_equal(upload(&f), SP_OK);
        assert_int_equal(sp_gpu_factor(f.factors, &pivots, &error), SP_NOT_DEFINITE);
        assert_int_equal(pivots.failed, SP_MIN(f.tree.position[bad[i][0]], f.tree.position[bad[i][1]]));
        release(&f);
    }
}

/* Lines of zeros are replaced, and leave the rest of the system as it was. */
static void missing_pivots_are_counted(void **state)
{
    begin(state);
    enum { EVERY = 23 };
    factored f = two_cliques();
    sp_dense b = random_dense(f.a.rows, 1, chosen.field);
    for (sp_idx i = 0; i < f.a.rows; i++) {
        for (int64_t k = f.a.start[i]; k < f.a.start[i + 1]; k++)
            if (i % EVERY == 0 || f.a.index[k] % EVERY == 0)
                set(chosen.field, f.a.value, k, 0);
        set(chosen.field, b.value, i, i % EVERY ? random_value() : 0);
    }
    sp_gpu_pivots pivots;
    assert_int_equal(upload(&f), SP_OK);
    assert_int_equal(sp_gpu_factor(f.factors, &pivots, &error), SP_OK);
    assert_int_equal(pivots.perturbed, sp_ceil_div(f.a.rows, EVERY));
    sp_dense x = solve(&f, false, &b);
    sp_dense_free(&x);
    sp_dense_free(&b);
    release(&f);
}

/* Nothing dominates, so single pivots and pairs come in any order. */
static void any_matrix_within_one_block(void **state)
{
    begin(state);
    for (sp_idx n = 2; n <= 64; n++) {
        factored f = analyse(clique(n), SP_ORDER_NONE);
        weaken_diagonal(&f.a);
        sp_gpu_pivots pivots;
        assert_int_equal(upload(&f), SP_OK);
        assert_int_equal(sp_gpu_factor(f.factors, &pivots, &error), SP_OK);
        sp_dense b = random_dense(n, 1, chosen.field);
        for (int adjoint = 0; adjoint < 2; adjoint++) {
            sp_dense x = solve(&f, adjoint, &b);
            sp_dense_free(&x);
        }
        sp_dense_free(&b);
        release(&f);
    }
}

static void shortage_of_memory_is_survived(void **state)
{
    begin(state);
    sp_triplets t = nodes(1000000);
    for (sp_idx i = 1; i < t.rows; i++)
        couple(&t, 0, i); /* fills in completely */
    factored f = analyse(t, SP_ORDER_NONE);
    assert_int_equal(upload(&f), SP_NOMEM);
    assert_non_null(strstr(error.message, "GiB free"));
    release(&f);
    check_solves(grid(10, 2), SP_ORDER_AMD);
}

static void memory_is_counted_and_modest(void **state)
{
    begin(state);
    factored f = analyse(grid(50, 3), SP_ORDER_METIS);
    assert_int_equal(upload(&f), SP_OK);
    int64_t bytes = sp_kind_sides(chosen.kind) * f.tree.factor_nnz * (int64_t)sp_field_size(chosen.field) /
                    (chosen.single ? 2 : 1);
    assert_in_range(sp_gpu_factors_bytes(f.factors), bytes, 2 * bytes);
    assert_in_range(sp_gpu_peak_bytes(gpu), sp_gpu_factors_bytes(f.factors),
                    sp_gpu_factors_bytes(f.factors) + sp_gpu_room(gpu));
    release(&f);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        BY_EACH_KIND(dense_matrices_around_each_size_limit),
        WITHOUT_DIAGONAL(dense_matrices_around_each_size_limit),
        BY_EACH_KIND(children_with_scattered_contributions),
        WITHOUT_DIAGONAL(children_with_scattered_contributions),
        BY_EACH_KIND(grids_under_each_ordering),
        WITHOUT_DIAGONAL(grids_under_each_ordering),
        BY_EACH_KIND(front_with_many_strips),
        BY_EACH_KIND(chains_and_forests),
        BY_EACH_KIND(parents_of_thousands),
        BY_EACH_KIND(tiny_terms_are_not_lost),
        BY_EACH_KIND(right_hand_sides_of_any_size),
        BY_CHOLESKY(first_bad_pivot_is_named),
        WITH_PIVOTS(missing_pivots_are_counted, "", 1),
        WITH_PIVOTS(any_matrix_within_one_block, "", 1),
        FORM(shortage_of_memory_is_survived, "real LU", SP_LU, SP_REAL, 1),
        FORM(memory_is_counted_and_modest, "complex Cholesky", SP_CHOLESKY, SP_COMPLEX, 1),
        FORM(memory_is_counted_and_modest, "real LU", SP_LU, SP_REAL, 1),
        FORM(same_bits_for_any_number_of_threads, "complex Cholesky", SP_CHOLESKY, SP_COMPLEX, 1),
        FORM(same_bits_for_any_number_of_threads, "real LU", SP_LU, SP_REAL, 1),
    };
    return run_on_gpu(tests, SP_COUNT(tests), argc, argv);
}
