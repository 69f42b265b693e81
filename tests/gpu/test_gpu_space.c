/* The GPU's space against the host's, in all four scalar types, and its triangular solves. */
#include "iterative/host_space.h"
#include "test_gpu_support.h"

typedef struct {
    sp_field field;
    bool single;
} scalar_type;

enum { X, Y };

static scalar_type type;

static void begin(void **state)
{
    require_gpu();
    type = *(const scalar_type *)*state;
}

/* ---- Two spaces side by side ---- */

typedef struct {
    sp_space *space[2]; /* the host's, then the GPU's */
    sp_idx n;
} pair;

static pair create_pair(const sp_matrix *a, const sp_triangles *m, sp_format format, int nvectors)
{
    static const sp_triangles identity;
    sp_space_request request = {a, m ? m : &identity, nvectors, type.single, .format = format};
    pair both = {.n = a->rows};
    assert_int_equal(SP_FOR_TYPE(type.field, type.single, sp_host_space_create)(&request, both.space), SP_OK);
    assert_int_equal(sp_gpu_space_create(gpu, &request, &both.space[1], &error), SP_OK);
    for (int v = 0; v < nvectors; v++) {
        sp_dense values = random_dense(a->rows, 1, type.field);
        for (int side = 0; side < 2; side++)
            both.space[side]->ops->load(both.space[side], v, values.value);
        sp_dense_free(&values);
    }
    return both;
}

static void destroy_pair(pair both)
{
    for (int side = 0; side < 2; side++) {
        assert_int_equal(both.space[side]->status, SP_OK);
        both.space[side]->ops->destroy(both.space[side]);
    }
}

static void assert_near(sp_number got, sp_number expected, double size)
{
    if (!(cabs(got - expected) <= (type.single ? 1e-4 : 1e-12) * size))
        fail_msg("%.17g%+.17gi, not %.17g%+.17gi", creal(got), cimag(got), creal(expected), cimag(expected));
}

static sp_dense fetch(pair both, int side, int v)
{
    sp_dense values;
    assert_int_equal(sp_dense_zeros(both.n, 1, type.field, &values), SP_OK);
    both.space[side]->ops->store(both.space[side], v, values.value);
    return values;
}

/* Returns the vector's 1-norm. */
static double assert_same_vector(pair both, int v)
{
    sp_dense expected = fetch(both, 0, v), got = fetch(both, 1, v);
    double total = 0;
    for (sp_idx i = 0; i < both.n; i++)
        total += cabs(get(type.field, expected.value, i));
    for (sp_idx i = 0; i < both.n; i++) {
        sp_number entry = get(type.field, expected.value, i);
        assert_near(get(type.field, got.value, i), entry, cabs(entry) + total / both.n);
    }
    sp_dense_free(&expected);
    sp_dense_free(&got);
    return total;
}

/* Y = A X or M^-1 X must be the host's, and come again to the bit when no product is asked for. */
static void check_operator(pair both, bool inverse)
{
    sp_number product[2];
    for (int side = 0; side < 2; side++) {
        const sp_space_operations *ops = both.space[side]->ops;
        (inverse ? ops->precondition : ops->multiply)(both.space[side], X, Y, &product[side]);
    }
    assert_near(product[1], product[0], assert_same_vector(both, Y));

    sp_space *device = both.space[1];
    sp_dense first = fetch(both, 1, Y);
    device->ops->combine(device, Y, NAN, X, 0, NULL, NULL);
    (inverse ? device->ops->precondition : device->ops->multiply)(device, X, Y, NULL);
    sp_dense again = fetch(both, 1, Y);
    assert_memory_equal(first.value, again.value, both.n * sp_field_size(type.field));
    sp_dense_free(&first);
    sp_dense_free(&again);
}

/* ---- Products ---- */

/* Each line of blocks has from `fewest` to `most` of them, within `reach` of the diagonal. */
static sp_triplets scattered(sp_idx n, int block, int fewest, int most, sp_idx reach)
{
    sp_triplets t = no_triplets(n, n, type.field);
    for (sp_idx i = 0; i < n; i += block)
        for (int count = fewest + random_below(most - fewest + 1); count > 0; count--) {
            sp_idx j = (i + random_below(reach)) % n / block * block;
            for (int k = 0; k < block * block; k++)
                if (i + k / block < n && j + k % block < n)
                    add(&t, i + k / block, j + k % block, random_value());
        }
    return t;
}

static sp_triplets with_dense_rows(sp_triplets t)
{
    for (sp_idx j = 0; j < t.cols; j++) {
        add(&t, t.rows / 3, j, random_value());
        if (j % 7 == 0)
            add(&t, t.rows - 1, j, random_value());
    }
    return t;
}

static void check_formats(sp_triplets t, sp_format chosen, bool suits_ell)
{
    sp_matrix a = assemble(&t);
    for (sp_format format = SP_FORMAT_AUTO; format <= SP_FORMAT_SELL; format++) {
        if (format == SP_FORMAT_ELL && !suits_ell) {
            sp_space *space = NULL;
            sp_space_request request = {&a, NULL, 2, type.single, .format = format};
            assert_int_equal(sp_gpu_space_create(gpu, &request, &space, &error), SP_TOO_LARGE);
            assert_non_null(strstr(error.message, "iB"));
            continue;
        }
        pair both = create_pair(&a, NULL, format, 2);
        assert_int_equal(both.space[1]->format, format == SP_FORMAT_AUTO ? chosen : format);
        check_operator(both, false);
        destroy_pair(both);
    }
    sp_matrix_free(&a);
}

static void formats_give_one_product(void **state)
{
    begin(state);
    check_formats(scattered(1, 1, 1, 1, 1), SP_FORMAT_CSR, true);
    check_formats(scattered(300, 1, 0, 0, 1), SP_FORMAT_SELL, true);
    check_formats(scattered(1024, 1, 0, 19, 1024), SP_FORMAT_SELL, true);
    check_formats(scattered(1023, 2, 4, 7, 900), SP_FORMAT_BSR, true);
    check_formats(scattered(3070, 3, 4, 7, 900), SP_FORMAT_BSR, true);
    check_formats(scattered(2045, 4, 4, 7, 900), SP_FORMAT_BSR, true);
    check_formats(with_dense_rows(scattered(2000, 1, 0, 9, 500)), SP_FORMAT_SELL, false);
    check_formats(with_dense_rows(scattered(9000, 1, 0, 1, 500)), SP_FORMAT_CSR, false);
}

static void wide_columns_give_one_product(void **state)
{
    begin(state);
    check_formats(scattered(140000, 1, 0, 2, 66000), SP_FORMAT_SELL, true);
}

/* ---- Vectors ---- */

static void vector_operations_agree(void **state)
{
    enum { MANY = 70 }; /* more than one launch takes */
    begin(state);
    sp_triplets t = scattered(2500, 1, 1, 1, 1);
    sp_matrix a = assemble(&t);
    pair both = create_pair(&a, NULL, SP_FORMAT_AUTO, MANY + 1);
    sp_number weights[MANY], products[2][MANY];
    for (int k = 0; k < MANY; k++)
        weights[k] = type.field == SP_COMPLEX ? random_value() : creal(random_value());
    static const struct {
        int count;
        double keep;
    } steps[] = {{1, 1}, {0, -2}, {MANY, 0.5}, {0, NAN}, {16, 0}, {0, 0}};
    for (size_t s = 0; s < SP_COUNT(steps); s++) {
        double norm[2];
        for (int side = 0; side < 2; side++) {
            sp_space *space = both.space[side];
            space->ops->combine(space, 0, steps[s].keep, 1, steps[s].count, weights, &norm[side]);
            space->ops->project(space, 1, MANY, 0, products[side]);
        }
        if (isnan(steps[s].keep)) {
            assert_true(isnan(norm[1]) && isnan(creal(products[1][MANY - 1])));
            continue;
        }
        assert_same_vector(both, 0);
        assert_near(norm[1], norm[0], norm[0]);
        for (int k = 0; k < MANY; k++)
            assert_near(products[1][k], products[0][k], norm[0]);
    }
    check_operator(both, true);
    destroy_pair(both);
    sp_matrix_free(&a);
}

/* The GPU may reorder updates, but only those that have nothing to do with each other. */
static void updates_keep_their_meaning(void **state)
{
    enum { VECTORS = 5 };
    begin(state);
    sp_triplets t = scattered(100, 1, 1, 1, 1);
    sp_matrix a = assemble(&t);
    pair both = create_pair(&a, NULL, SP_FORMAT_AUTO, VECTORS);
    for (int step = 0; step < 100; step++) {
        int y = random_below(VECTORS), x = (y + 1 + random_below(VECTORS - 1)) % VECTORS;
        sp_number weight = creal(random_value());
        double norm[2] = {0};
        for (int side = 0; side < 2; side++)
            both.space[side]->ops->combine(both.space[side], y, 0.9, x, 1, &weight,
                                           step % 3 ? NULL : &norm[side]);
        assert_near(norm[1], norm[0], norm[0]);
    }
    for (int v = 0; v < VECTORS; v++)
        assert_same_vector(both, v);
    destroy_pair(both);
    sp_matrix_free(&a);
}

/* ---- Triangles ---- */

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

#define IN_DOUBLE(test) CASE(test, "real", &types[0]), CASE(test, "complex", &types[1])
#define IN_ALL_TYPES(test)                                                                                   \
    IN_DOUBLE(test), CASE(test, "single real", &types[2]), CASE(test, "single complex", &types[3])

int main(int argc, char **argv)
{
    static const scalar_type types[] = {
        {SP_REAL, false}, {SP_COMPLEX, false}, {SP_REAL, true}, {SP_COMPLEX, true}};
    const struct CMUnitTest tests[] = {
        IN_ALL_TYPES(formats_give_one_product), CASE(wide_columns_give_one_product, "real", &types[0]),
        IN_ALL_TYPES(vector_operations_agree),  IN_DOUBLE(updates_keep_their_meaning),
        IN_ALL_TYPES(preconditioners_agree),    CASE(large_factors_agree, "real", &types[0]),
        IN_ALL_TYPES(bad_pivots_are_named),     IN_DOUBLE(triangles_are_solved),
    };
    return run_on_gpu(tests, SP_COUNT(tests), argc, argv);
}
