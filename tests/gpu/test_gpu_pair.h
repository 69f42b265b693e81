/* A space on the host and one on the GPU, side by side, in the scalar type that a test's state names. */
#pragma once
#include "iterative/host_space.h"
#include "test_gpu_support.h"

typedef struct {
    sp_field field;
    bool single;
} scalar_type;

enum { X, Y };

static const scalar_type types[] = {
    {SP_REAL, false}, {SP_COMPLEX, false}, {SP_REAL, true}, {SP_COMPLEX, true}};
static scalar_type type;
static bool is_rough; /* something is in single precision */

#define IN_DOUBLE(test) CASE(test, "real", &types[0]), CASE(test, "complex", &types[1])
#define IN_ALL_TYPES(test)                                                                                   \
    IN_DOUBLE(test), CASE(test, "single real", &types[2]), CASE(test, "single complex", &types[3])

static inline void begin(void **state)
{
    require_gpu();
    type = *(const scalar_type *)*state;
    is_rough = type.single;
}

typedef struct {
    sp_space *space[2]; /* the host's, then the GPU's */
    sp_space_request request;
} pair;

static inline sp_idx length_of(pair both, int v)
{
    return v < both.request.nvectors ? both.request.a->cols : both.request.a->rows;
}

/* In the precision under test, with random vectors. Without triangles, M is the identity. */
static inline pair pair_for(sp_space_request request)
{
    static const sp_triangles identity;
    request.m = request.m ? request.m : &identity;
    request.single = type.single;
    pair both = {.request = request};
    assert_int_equal(SP_FOR_TYPE(type.field, type.single, sp_host_space_create)(&request, both.space), SP_OK);
    assert_int_equal(sp_gpu_space_create(gpu, &request, &both.space[1], &error), SP_OK);
    for (int v = 0; v < request.nvectors + request.nimages; v++) {
        sp_dense values = random_dense(length_of(both, v), 1, type.field);
        for (int side = 0; side < 2; side++)
            both.space[side]->ops->load(both.space[side], v, values.value);
        sp_dense_free(&values);
    }
    return both;
}

static inline pair create_pair(const sp_matrix *a, const sp_triangles *m, sp_format format, int nvectors)
{
    return pair_for((sp_space_request){a, m, nvectors, .format = format});
}

static inline void destroy_pair(pair both)
{
    for (int side = 0; side < 2; side++) {
        assert_int_equal(both.space[side]->status, SP_OK);
        both.space[side]->ops->destroy(both.space[side]);
    }
}

static inline void assert_near(sp_number got, sp_number expected, double size)
{
    if (!(cabs(got - expected) <= (is_rough ? 1e-4 : 1e-12) * size))
        fail_msg("%.17g%+.17gi, not %.17g%+.17gi", creal(got), cimag(got), creal(expected), cimag(expected));
}

static inline sp_dense fetch(pair both, int side, int v)
{
    sp_dense values;
    assert_int_equal(sp_dense_zeros(length_of(both, v), 1, type.field, &values), SP_OK);
    both.space[side]->ops->store(both.space[side], v, values.value);
    return values;
}

/* Returns the vector's 1-norm. */
static inline double assert_same_vector(pair both, int v)
{
    sp_dense expected = fetch(both, 0, v), got = fetch(both, 1, v);
    double total = 0;
    for (sp_idx i = 0; i < got.rows; i++)
        total += cabs(get(type.field, expected.value, i));
    for (sp_idx i = 0; i < got.rows; i++) {
        sp_number entry = get(type.field, expected.value, i);
        assert_near(get(type.field, got.value, i), entry, cabs(entry) + total / got.rows);
    }
    sp_dense_free(&expected);
    sp_dense_free(&got);
    return total;
}

/* Of the GPU's vector. Releases `expected`. */
static inline void assert_has_bits(pair both, int v, sp_dense expected)
{
    sp_dense got = fetch(both, 1, v);
    assert_memory_equal(got.value, expected.value, sp_dense_bytes(&got));
    sp_dense_free(&got);
    sp_dense_free(&expected);
}

/* Y = A X or M^-1 X must be the host's, and come again to the bit when no product is asked for. */
static inline void check_operator(pair both, bool inverse)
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
    assert_has_bits(both, Y, first);
}
