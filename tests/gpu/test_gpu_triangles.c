/* The GPU's triangular preconditioners against the host's, and its triangular solves. */
#include "test_gpu_pair.h"

typedef enum { DIAGONAL, CHAIN, BAND, GRID, RANDOM, ARROW, SHAPES } shape;
enum { SIDE = 23, ROWS = SIDE * SIDE };

static bool has_entry(shape kind, sp_idx i, sp_idx j)
{
    switch (kind) {
    case CHAIN:
        return j == i - 1;
    case BAND:
        return i - j <= 11 && random_below(4) > 0;
    case GRID:
        return (j == i - 1 && i % SIDE > 0) || j == i - SIDE;
    case RANDOM:
        return random_below(i % 50 ? 60 : 4) == 0;
    case ARROW:
        return j == 0 || i == ROWS - 1 || i == ROWS / 2;
    default:
        return false;
    }
}

/* A lower triangle whose diagonal dominates, and is the same every time. */
static sp_triplets triangle_of(shape kind)
{
    sp_triplets t = no_triplets(ROWS, ROWS, type.field);
    for (sp_idx i = 0; i < ROWS; i++) {
        for (sp_idx j = 0; j < i; j++)
            if (has_entry(kind, i, j))
                add(&t, i, j, random_value() * (kind == CHAIN || kind == GRID ? 1 : 0.2));
        add(&t, i, i, 4 + i % 3);
    }
    return t;
}

static sp_triangles triangles_of(shape first, shape second, int nsides)
{
    sp_triangles m = {0};
    for (int s = 0; s < nsides; s++) {
        sp_triplets t = triangle_of(s ? second : first);
        m.side[s] = assemble(&t);
    }
    return m;
}

static void assert_factors(pair both, double shift, bool definite, sp_idx failed)
{
    for (int side = 0; side < 2; side++)
        assert_int_equal(both.space[side]->ops->factor(both.space[side], shift, definite), failed);
}

static void check_constructions(shape first, shape second, int nsides)
{
    sp_triangles m = triangles_of(first, second, nsides);
    for (m.construction = SP_PRODUCT; m.construction <= SP_FIXED_POINT; m.construction++)
        for (m.sweeps = 0; m.sweeps <= 2; m.sweeps += 2) {
            pair both = create_pair(&m.side[0], &m, SP_FORMAT_CSR, 2);
            for (int again = m.sweeps > 0; again < 2; again++) {
                assert_factors(both, 0.25 * again, false, -1);
                check_operator(both, true);
            }
            destroy_pair(both);
        }
    sp_matrix_free(&m.side[0]);
    sp_matrix_free(&m.side[1]);
}

static void preconditioners_agree(void **state)
{
    begin(state);
    for (shape kind = DIAGONAL; kind < SHAPES; kind++)
        for (int nsides = 1; nsides <= 2; nsides++)
            check_constructions(kind, kind, nsides);
    check_constructions(DIAGONAL, RANDOM, 2);
    check_constructions(ARROW, BAND, 2);
}

/* What follows a bad pivot is not a number, which must not be mistaken for a value still to come. */
static void bad_pivots_are_named(void **state)
{
    enum { BAD = 0, NEGATIVE = 200 };
    begin(state);
    for (shape kind = DIAGONAL; kind <= GRID; kind++) {
        sp_triangles m = triangles_of(kind, kind, 1);
        m.construction = SP_INCOMPLETE;
        for (int zero = 0; zero < 2; zero++) {
            set(type.field, m.side[0].value, m.side[0].start[(zero ? BAD : NEGATIVE) + 1] - 1, zero ? 0 : -4);
            pair both = create_pair(&m.side[0], &m, SP_FORMAT_CSR, 2);
            assert_factors(both, 0, true, zero ? BAD : NEGATIVE);
            assert_factors(both, 0, false, zero ? BAD : -1);
            sp_number product = 0;
            both.space[1]->ops->precondition(both.space[1], X, Y, &product);
            assert_int_equal(isfinite(cabs(product)) != 0, !zero);
            destroy_pair(both);
        }
        sp_matrix_free(&m.side[0]);
    }
}

static void triangles_are_solved(void **state)
{
    enum { COLUMNS = 11 };
    begin(state);
    for (int k = 0; k < 2 * SHAPES; k++) {
        sp_triplets t = triangle_of(k / 2);
        if (k / 2 % 2)
            add(&t, 3, ROWS - 2, 0); /* a stored zero on the other side */
        sp_matrix a[2] = {assemble(&t)};
        assert_int_equal(sp_matrix_transpose(&a[0], true, &a[1]), SP_OK);
        sp_dense b = random_dense(ROWS, COLUMNS, type.field), x = random_dense(ROWS, COLUMNS, type.field);
        sp_gpu_triangle *triangle = NULL;
        assert_int_equal(sp_gpu_triangle_create(gpu, &a[k % 2], k % 2 == 0, &triangle, &error), SP_OK);
        for (int adjoint = 0; adjoint < 2; adjoint++) {
            assert_int_equal(sp_gpu_triangle_solve(triangle, adjoint, &b, &x, &error), SP_OK);
            assert_true(sp_residual_norms(&a[(k + adjoint) % 2], &x, &b).r < 1e-13);
        }
        sp_gpu_triangle_free(triangle);
        sp_dense_free(&b);
        sp_dense_free(&x);
        sp_matrix_free(&a[0]);
        sp_matrix_free(&a[1]);
    }
}

/* The analysis sorts by several digits here, and many blocks wait for each other. */
static void large_factors_agree(void **state)
{
    enum { WIDTH = 263, SIZE = WIDTH * WIDTH };
    begin(state);
    sp_triplets t = no_triplets(SIZE, SIZE, type.field);
    for (sp_idx i = 0; i < SIZE; i++) {
        add(&t, i, i, 4);
        if (i % WIDTH > 0)
            add(&t, i, i - 1, random_value());
        if (i >= WIDTH)
            add(&t, i, i - WIDTH, random_value());
        if (i > 0)
            add(&t, i, random_below(i), random_value() / 100);
    }
    sp_triangles m = {.side = {assemble(&t)}, .construction = SP_INCOMPLETE};
    pair both = create_pair(&m.side[0], &m, SP_FORMAT_AUTO, 2);
    assert_factors(both, 0, true, -1);
    check_operator(both, true);
    destroy_pair(both);
    sp_matrix_free(&m.side[0]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        IN_ALL_TYPES(preconditioners_agree),
        CASE(large_factors_agree, "real", &types[0]),
        IN_ALL_TYPES(bad_pivots_are_named),
        IN_DOUBLE(triangles_are_solved),
    };
    return run_on_gpu(tests, SP_COUNT(tests), argc, argv);
}
