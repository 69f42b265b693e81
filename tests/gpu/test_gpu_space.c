/* The GPU's products and vector operations against the host's, in all four scalar types. */
#include "test_gpu_pair.h"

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

/* Products that share a pass are the host's, and have the bits of those taken one by one. The x are the
 * vectors up to `last_x` from the top down, and the y those from `first_y` on. */
static void check_shared_pass(pair both, bool adjoint, int count, int last_x, int first_y)
{
    int x[SP_MOST_SHARED], y[SP_MOST_SHARED];
    for (int k = 0; k < count; k++) {
        x[k] = last_x - k;
        y[k] = first_y + k;
    }
    bool has_products = !both.request.adjoint;
    sp_number products[2][SP_MOST_SHARED] = {0};
    for (int side = 0; side < 2; side++)
        both.space[side]->ops->multiply_several(both.space[side], adjoint, count, x, y,
                                                has_products ? products[side] : NULL);
    sp_space *device = both.space[1];
    for (int k = 0; k < count; k++) {
        assert_near(products[1][k], products[0][k], assert_same_vector(both, y[k]));
        sp_dense shared = fetch(both, 1, y[k]);
        sp_number product = 0;
        device->ops->combine(device, y[k], NAN, y[k], 0, NULL, NULL);
        if (adjoint)
            device->ops->multiply_several(device, true, 1, &x[k], &y[k], NULL);
        else
            device->ops->multiply(device, x[k], y[k], has_products ? &product : NULL);
        assert_has_bits(both, y[k], shared);
        assert_memory_equal(&product, &products[1][k], sizeof product);
    }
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
        pair both = create_pair(&a, NULL, format, 2 * SP_MOST_SHARED);
        assert_int_equal(both.space[1]->format, format == SP_FORMAT_AUTO ? chosen : format);
        check_operator(both, false);
        check_shared_pass(both, false, SP_MOST_SHARED - (int)format, SP_MOST_SHARED - 1, SP_MOST_SHARED);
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

/* ---- Rectangular matrices ---- */

enum { SHARED = 3 };

/* The top left corner of a square matrix. */
static sp_matrix corner(sp_idx rows, sp_idx cols, int block)
{
    sp_triplets square = scattered(SP_MAX(rows, cols), block, 4, 7, SP_MAX(rows, cols));
    sp_matrix whole = assemble(&square);
    sp_triplets t = no_triplets(rows, cols, type.field);
    for (sp_idx i = 0; i < rows; i++)
        for (int64_t e = whole.start[i]; e < whole.start[i + 1] && whole.index[e] < cols; e++)
            add(&t, i, whole.index[e], get(type.field, whole.value, e));
    sp_matrix_free(&whole);
    return assemble(&t);
}

/* On the vectors from `first` on, which are all of one length. */
static void check_update(pair both, int first)
{
    const sp_number weights[SHARED - 1] = {2, -0.5};
    sp_number products[2][SHARED];
    double norm[2];
    for (int side = 0; side < 2; side++) {
        sp_space *space = both.space[side];
        space->ops->combine(space, first, 0.5, first + 1, SHARED - 1, weights, &norm[side]);
        space->ops->project(space, first, SHARED, first, products[side]);
    }
    assert_same_vector(both, first);
    assert_near(norm[1], norm[0], norm[0]);
    for (int k = 0; k < SHARED; k++)
        assert_near(products[1][k], products[0][k], norm[0] * norm[0]);
}

static const sp_idx CORNERS[][3] = {{3001, 700, 1}, {700, 3001, 1}, {1100, 998, 3}, {1022, 1031, 4},
                                    {5, 0, 1},      {0, 5, 1},      {1000, 1000, 3}};

static void rectangular_spaces_agree(void **state)
{
    begin(state);
    for (size_t c = 0; c < SP_COUNT(CORNERS); c++) {
        sp_matrix a = corner(CORNERS[c][0], CORNERS[c][1], CORNERS[c][2]), adjoint;
        assert_int_equal(sp_matrix_transpose(&a, true, &adjoint), SP_OK);
        for (sp_format format = SP_FORMAT_AUTO; format <= SP_FORMAT_SELL; format++) {
            pair both = pair_for((sp_space_request){&a, NULL, SHARED, .format = format, .adjoint = &adjoint,
                                                    .nimages = SHARED});
            check_shared_pass(both, false, SHARED, SHARED - 1, SHARED);
            check_update(both, SHARED);
            check_shared_pass(both, true, SHARED, 2 * SHARED - 1, 0);
            check_update(both, 0);
            destroy_pair(both);
        }
        sp_matrix_free(&a);
        sp_matrix_free(&adjoint);
    }
}

/* A caller's x is followed by anything, here NaN, and blocks that overhang the matrix must not read that. */
static void products_read_only_x(void **state)
{
    begin(state);
    for (size_t c = 0; c < SP_COUNT(CORNERS); c++) {
        sp_matrix a = corner(CORNERS[c][0], CORNERS[c][1], CORNERS[c][2]);
        sp_dense x = random_dense(a.cols + 3, 1, type.field), y = random_dense(a.rows, 1, type.field);
        for (sp_idx j = a.cols; j < x.rows; j++)
            set(type.field, x.value, j, NAN);
        sp_gpu_scratch from = {0}, to = {0};
        sp_gpu_matrix *matrix = NULL;
        assert_int_equal(sp_gpu_scratch_take(gpu, &from, (int64_t)sp_dense_bytes(&x), &error), SP_OK);
        assert_int_equal(sp_gpu_scratch_take(gpu, &to, (int64_t)sp_dense_bytes(&y), &error), SP_OK);
        assert_int_equal(sp_gpu_upload(gpu, from.block, x.value, sp_dense_bytes(&x), &error), SP_OK);
        assert_int_equal(sp_gpu_matrix_create(gpu, &a, SP_FORMAT_BSR, &matrix, &error), SP_OK);
        x.rows = a.cols;
        assert_int_equal(sp_gpu_multiply(matrix, &(sp_dense){a.cols, 1, type.field, from.block},
                                         &(sp_dense){a.rows, 1, type.field, to.block}, &error),
                         SP_OK);
        assert_int_equal(sp_gpu_download(gpu, y.value, to.block, sp_dense_bytes(&y), &error), SP_OK);
        for (sp_idx i = 0; i < a.rows; i++) {
            sp_number sum = 0;
            for (int64_t e = a.start[i]; e < a.start[i + 1]; e++)
                sum += get(type.field, a.value, e) * get(type.field, x.value, a.index[e]);
            assert_near(get(type.field, y.value, i), sum, 1);
        }
        sp_gpu_matrix_free(matrix);
        sp_gpu_scratch_free(&from);
        sp_gpu_scratch_free(&to);
        sp_dense_free(&x);
        sp_dense_free(&y);
        sp_matrix_free(&a);
    }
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

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        IN_ALL_TYPES(formats_give_one_product), CASE(wide_columns_give_one_product, "real", &types[0]),
        IN_ALL_TYPES(rectangular_spaces_agree), IN_DOUBLE(products_read_only_x),
        IN_ALL_TYPES(vector_operations_agree),  IN_DOUBLE(updates_keep_their_meaning),
    };
    return run_on_gpu(tests, SP_COUNT(tests), argc, argv);
}
