/* The choice of back end, on cards that the tests cannot count on having. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/predict.h"

/* Half of the data sheets' peak rates, and their memory. */
static const sp_card RTX_4060 = {0.12e12, 7.5e12, 8e9}, RTX_4090 = {0.65e12, 41e12, 24e9},
                     RTX_A4000 = {0.15e12, 9.6e12, 16e9}, RTX_6000_ADA = {0.71e12, 45e12, 48e9},
                     H100 = {33e12, 33e12, 80e9};

static const sp_machine DESKTOP = {.threads = 8}, WORKSTATION = {.threads = 32};

/* Nested dissection of a cube: the totals of the seven-point stencil, and the fronts on one path from the
 * root. */
typedef struct {
    sp_idx first[4], parent[3], child_start[4];
    int64_t contribution_start[4], start[2];
    sp_tree tree;
    sp_matrix a;
} cube;

static sp_system dissect(sp_idx side, bool single, cube *own)
{
    sp_idx face = side * side, n = face * side;
    *own = (cube){{0, face / 4, face / 4 + face / 2, face / 4 + face / 2 + face},
                  {1, 2, -1},
                  {0, 0, 1, 2},
                  {0, face, 2 * (int64_t)face, 2 * (int64_t)face},
                  {0, 7 * (int64_t)n},
                  .a = {.rows = 1}};
    own->a.start = own->start;
    own->tree = (sp_tree){n,
                          3,
                          .first = own->first,
                          .parent = own->parent,
                          .child_start = own->child_start,
                          .contribution_start = own->contribution_start,
                          .factor_nnz = 6 * (int64_t)face * face,
                          .flops = 3.5 * n * n};
    return (sp_system){SP_CHOLESKY, SP_REAL, single, &own->tree, .a = &own->a};
}

static sp_choice choose(sp_idx side, bool single, sp_machine machine, sp_card card)
{
    cube own;
    sp_system system = dissect(side, single, &own);
    return sp_choose_side(&system, machine, card);
}

static void small_problems_stay_on_the_host(void **state)
{
    (void)state;
    const sp_card cards[] = {RTX_4060, RTX_4090, RTX_A4000, RTX_6000_ADA, H100};
    for (size_t k = 0; k < 2 * SP_COUNT(cards); k++)
        assert_int_equal(choose(20, k % 2, DESKTOP, cards[k / 2]), SP_HOST_IS_QUICKER);
    assert_int_equal(choose(20, false, (sp_machine){8, true, true}, H100), SP_DEVICE_IS_QUICKER);
}

static void the_rate_is_that_of_the_precision(void **state)
{
    (void)state;
    assert_int_equal(choose(90, false, DESKTOP, RTX_4060), SP_HOST_IS_QUICKER);
    assert_int_equal(choose(90, true, DESKTOP, RTX_4060), SP_DEVICE_IS_QUICKER);
    assert_int_equal(choose(90, false, WORKSTATION, RTX_A4000), SP_HOST_IS_QUICKER);
    assert_int_equal(choose(90, true, WORKSTATION, RTX_A4000), SP_DEVICE_IS_QUICKER);
    assert_int_equal(choose(90, false, DESKTOP, RTX_4090), SP_DEVICE_IS_QUICKER);
    for (int single = 0; single < 2; single++) {
        assert_int_equal(choose(120, single, DESKTOP, RTX_6000_ADA), SP_DEVICE_IS_QUICKER);
        assert_int_equal(choose(120, single, WORKSTATION, H100), SP_DEVICE_IS_QUICKER);
    }
}

static void streaming_has_its_price(void **state)
{
    (void)state;
    cube own;
    sp_system system = dissect(160, true, &own);
    assert_true(sp_resident_bytes(&system) > 2 * RTX_4060.room);
    assert_int_equal(sp_choose_side(&system, DESKTOP, RTX_4060), SP_DEVICE_IS_QUICKER);
    sp_card larger = {RTX_4060.fp64_rate, RTX_4060.fp32_rate, 80e9};
    assert_true(sp_device_seconds(&system, RTX_4060) > sp_device_seconds(&system, larger) + 1);

    /* Here it costs the gain, unless a loop spreads the pinning over many factorizations. */
    sp_card crowded = {RTX_6000_ADA.fp64_rate, RTX_6000_ADA.fp32_rate, 4e9};
    sp_machine server = {.threads = 26}, loop = {26, .is_loop = true};
    assert_int_equal(choose(100, false, server, RTX_6000_ADA), SP_DEVICE_IS_QUICKER);
    assert_int_equal(choose(100, false, server, crowded), SP_DEVICE_IS_TOO_SMALL);
    assert_int_equal(choose(100, false, loop, crowded), SP_DEVICE_IS_QUICKER);
}

static void a_front_must_fit_by_itself(void **state)
{
    (void)state;
    cube own;
    sp_system system = dissect(260, true, &own);
    assert_true(isinf(sp_device_seconds(&system, RTX_4060)));
    assert_int_equal(sp_choose_side(&system, DESKTOP, RTX_4060), SP_DEVICE_IS_TOO_SMALL);
    assert_int_equal(sp_choose_side(&system, DESKTOP, RTX_4090), SP_DEVICE_IS_QUICKER);
    assert_int_equal(choose(260, false, WORKSTATION, H100), SP_DEVICE_IS_QUICKER);
    assert_int_equal(choose(260, false, WORKSTATION, RTX_A4000), SP_HOST_IS_QUICKER); /* even with room */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_problems_stay_on_the_host),
                                       cmocka_unit_test(the_rate_is_that_of_the_precision),
                                       cmocka_unit_test(streaming_has_its_price),
                                       cmocka_unit_test(a_front_must_fit_by_itself)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
