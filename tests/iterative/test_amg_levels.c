/* The properties that define multigrid's levels, judged by dense algebra. */
#include <lapacke.h>

#include "driver/krylov/coarsest.h"
#include "iterative/amg/host_cycle.h"
#include "iterative/amg/setup.h"
#include "iterative/amg/smoother.h"
#include "iterative/coarsen/nodes.h"
#include "support/bodies.h"
#include "support/trial.h"

static const body FREE_BODIES[] = {
    {{23, 19, 1}, .is_free = true},
    {{8, 7, 6}, .is_free = true, .is_shuffled = true, .contrast = 4},
    {{21, 18, 1}, .is_free = true, .anisotropy = 3},
    {{20, 17, 1}, .is_free = true, .phase = 0.3},
    {{15, 12, 1}, .is_free = true},
    {{6, 5, 4}, .is_free = true, .is_shuffled = true},
};
enum { FIRST_TRUSS = 4 };

typedef struct {
    sp_matrix a;
    sp_dense coords;
    int node_size;
} specimen;

static specimen make_specimen(size_t k, bool is_free)
{
    specimen made = {.node_size = 1};
    body shape = FREE_BODIES[k];
    shape.is_free = is_free;
    seed_random(k);
    made.a = k < FIRST_TRUSS ? diffusion(shape) : truss(shape, &made.coords);
    made.node_size = SP_MAX(made.coords.cols, 1);
    return made;
}

static void free_specimen(specimen *made)
{
    sp_matrix_free(&made->a);
    sp_dense_free(&made->coords);
}

/* The null vector of a grid whose edges turn is a wave. */
static sp_modes modes_of(const specimen *made, size_t k)
{
    sp_modes modes;
    sp_mode_source source = {made->a.rows, made->node_size,
                             .coords = made->coords.rows ? &made->coords : NULL};
    assert_int_equal(SP_FOR_FIELD(made->a.field, sp_modes_form)(&source, &modes), SP_OK);
    for (sp_idx i = 0; made->a.field == SP_COMPLEX && i < made->a.rows; i++)
        ((double complex *)modes.value)[i] = cexp(-I * FREE_BODIES[k].phase * (i % FREE_BODIES[k].sides[0]));
    return modes;
}

static double complex value_at(sp_field field, const void *values, int64_t k)
{
    return field == SP_COMPLEX ? ((const double complex *)values)[k] : ((const double *)values)[k];
}

static table expand(const sp_bsr *a)
{
    table t = table_zeros(a->lines * a->height, a->columns * a->width);
    int area = a->height * a->width;
    for (sp_idx i = 0; i < a->lines; i++)
        for (int64_t e = a->start[i] * area; e < a->start[i + 1] * area; e++)
            *cell(t, i * a->height + e % area / a->width, a->index[e / area] * a->width + e % a->width) +=
                value_at(a->field, a->value, e);
    return t;
}

static table expand_modes(const sp_modes *modes, sp_idx rows, sp_field field)
{
    table t = table_zeros(rows, modes->count);
    for (int64_t e = 0; e < (int64_t)rows * modes->count; e++)
        *cell(t, e / modes->count, e % modes->count) = value_at(field, modes->value, e);
    return t;
}

/* These two free their arguments. */
static table times(table a, table b)
{
    table product = table_product(a, b);
    table_free(a);
    table_free(b);
    return product;
}

static void assert_close(table found, table expected, double tolerance)
{
    double most = 0, error = 0;
    assert_true(found.rows == expected.rows && found.cols == expected.cols);
    for (int64_t e = 0; e < (int64_t)found.rows * found.cols; e++) {
        most = fmax(most, cabs(expected.value[e]));
        double off = cabs(found.value[e] - expected.value[e]);
        error = off <= error ? error : off;
    }
    if (!(most > 0 && error <= tolerance * most))
        fail_msg("off by %g of %g", error, most);
    table_free(found);
    table_free(expected);
}

static table adjoint_of(table t)
{
    table adjoint = table_transpose(t, true);
    table_free(t);
    return adjoint;
}

static void check_one_coarsening(size_t k, double weight, bool classical)
{
    specimen made = make_specimen(k, true);
    sp_field field = made.a.field;
    sp_modes modes = modes_of(&made, k);
    sp_bsr a, coarse;
    sp_strength strength;
    sp_aggregates aggregates;
    sp_transfers to;
    double *scale = sp_alloc(made.a.rows, sizeof *scale);
    void *gain = sp_alloc(made.a.rows, sp_field_size(field));
    assert_int_equal(SP_FOR_FIELD(field, sp_bsr_of_matrix)(&made.a, made.node_size, &a), SP_OK);
    SP_FOR_FIELD(field, sp_find_gain)(&a, scale, gain);
    assert_int_equal(SP_FOR_FIELD(field, sp_strength_find)(&a, scale, &modes, &strength), SP_OK);
    assert_int_equal(sp_aggregate(&a, &strength, 12, classical, &aggregates), SP_OK);
    assert_in_range(aggregates.count, a.lines / 27, a.lines * 2 / 3);
    sp_smoothing from = {&a, &aggregates, &modes, gain, weight};
    assert_int_equal((classical ? SP_FOR_FIELD(field, sp_transfers_classical)
                                : SP_FOR_FIELD(field, sp_transfers_make))(&from, &to),
                     SP_OK);
    assert_true((sp_bsr_blocks(&to.p) > a.lines) == (weight > 0));
    assert_int_equal(SP_FOR_FIELD(field, sp_galerkin)(&(sp_triple){&to.r, &a, &to.p, weight == 0}, &coarse),
                     SP_OK);
    for (int normalised = 0; normalised < 2; normalised++) {
        assert_close(expand(&to.r), adjoint_of(expand(&to.p)), 1e-14);
        assert_close(expand(&coarse), times(adjoint_of(expand(&to.p)), times(expand(&a), expand(&to.p))),
                     1e-11);
        assert_close(times(expand(&to.p), expand_modes(&to.coarse, coarse.lines * coarse.height, field)),
                     expand_modes(&modes, made.a.rows, field), 1e-11);
        assert_int_equal(SP_FOR_FIELD(field, sp_normalise_nodes)(&coarse, &to), SP_OK);
    }
    sp_bsr_free(&a);
    sp_bsr_free(&coarse);
    sp_strength_free(&strength);
    sp_aggregates_free(&aggregates);
    sp_transfers_free(&to);
    sp_free(modes.value);
    sp_free(scale);
    sp_free(gain);
    free_specimen(&made);
}

static void coarse_matrices_are_galerkin_and_modes_are_reproduced(void **state)
{
    (void)state;
    for (size_t k = 0; k < SP_COUNT(FREE_BODIES); k++)
        for (int kind = 0; kind < (k < FIRST_TRUSS ? 3 : 2); kind++)
            check_one_coarsening(k, kind ? 1.5 : 0, kind == 2);
}

/* M^-1, a column at a time. */
static table expand_cycle(const specimen *made, sp_modes modes, bool single)
{
    sp_field field = made->a.field;
    sp_idx n = made->a.rows;
    sp_coarsening coarsening = {0};
    sp_amg_result built;
    sp_amg_request request = {&made->a, {.size = made->node_size}, modes, true,
                              single,   .coarsening = &coarsening};
    assert_int_equal(sp_amg_set_up(&request, &built), SP_OK);
    assert_true(built.hierarchy.nlevels > 1);
    assert_int_equal(SP_FOR_FIELD(field, sp_invert_coarsest)(&built.hierarchy.inverse, built.bulk, true),
                     SP_OK);
    sp_dense unit = {0}, inverse = {0};
    assert_false(sp_dense_zeros(n, 1, field, &unit) || sp_dense_zeros(n, n, field, &inverse));
    void *work = sp_alloc(sp_cycle_bytes(&built.hierarchy), 1);
    for (sp_idx j = 0; j < n; j++) {
        double *one = (double *)((char *)unit.value + j * sp_field_size(field));
        *one = 1;
        SP_FOR_TYPE(field, single, sp_host_cycle)
        (&built.hierarchy, work, false, unit.value, (char *)inverse.value + j * sp_dense_bytes(&unit));
        *one = 0;
    }
    table t = table_from_dense(&inverse);
    sp_free(work);
    sp_dense_free(&unit);
    sp_dense_free(&inverse);
    sp_hierarchy_free(&built.hierarchy);
    sp_coarsening_clear(&coarsening);
    return t;
}

static void the_cycle_is_symmetric_positive_and_near_the_inverse(void **state)
{
    (void)state;
    for (size_t k = 0; k < SP_COUNT(FREE_BODIES); k++) {
        specimen made = make_specimen(k, false);
        sp_idx n = made.a.rows;
        table cycle = expand_cycle(&made, modes_of(&made, k), false);
        assert_close(table_transpose(cycle, true), table_copy(cycle), 1e-10);
        assert_close(expand_cycle(&made, modes_of(&made, k), true), table_copy(cycle), 1e-3);

        /* This takes the Cholesky factor of its second matrix, and finds the eigenvalues of the product. */
        table a =
            expand(&(sp_bsr){n, n, 1, 1, made.a.field, made.a.start, made.a.index, .value = made.a.value});
        double *eigenvalue = sp_alloc(n, sizeof *eigenvalue);
        assert_int_equal(
            LAPACKE_zhegv(LAPACK_COL_MAJOR, 2, 'N', 'L', n, a.value, n, cycle.value, n, eigenvalue), 0);
        if (!(eigenvalue[0] > 0.1 && eigenvalue[n - 1] < 2))
            fail_msg("body %zu has eigenvalues from %g to %g", k, eigenvalue[0], eigenvalue[n - 1]);
        sp_free(eigenvalue);
        table_free(a);
        table_free(cycle);
        free_specimen(&made);
    }
}

static void nodes_are_found_in_either_numbering(void **state)
{
    (void)state;
    for (int turn = 0; turn < 8; turn++) {
        body shape = {{12, 10, turn & 1 ? 7 : 1}, .is_shuffled = turn & 2, .by_field = turn & 4};
        specimen made = {0};
        made.a = truss(shape, &made.coords);
        sp_nodes nodes = sp_find_nodes(&made.a, 0);
        if (nodes.size != made.coords.cols || nodes.by_field != shape.by_field)
            fail_msg("turn %d has nodes of %d", turn, nodes.size);
        free_specimen(&made);
        shape.anisotropy = turn & 4;
        made.a = diffusion(shape);
        assert_int_equal(sp_find_nodes(&made.a, 0).size, 1);
        free_specimen(&made);
    }
}

/* Between two nodes with angles, u2 - u1 is the turn crossed with x2 - x1. */
static void rigid_turns_move_shifts_and_angles_together(void **state)
{
    (void)state;
    double x[] = {1, 4, 2, -3, 5, 7}, span[] = {3, -5, 2};
    sp_modes modes;
    sp_mode_source source = {12, 6, .coords = &(sp_dense){2, 3, SP_REAL, x}};
    assert_int_equal(sp_modes_form_d(&source, &modes), SP_OK);
    assert_int_equal(modes.count, 6);
    double(*b)[6] = modes.value;
    for (int mode = 0; mode < 6; mode++) {
        assert_true(b[mode][mode] > 0);
        for (int k = 0; k < 3; k++) {
            int next = (k + 1) % 3, last = (k + 2) % 3;
            assert_true(b[3 + k][mode] == b[9 + k][mode]);
            assert_true(fabs(b[6 + k][mode] - b[k][mode] -
                             (b[3 + next][mode] * span[last] - b[3 + last][mode] * span[next])) < 1e-14);
        }
    }
    sp_free(modes.value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coarse_matrices_are_galerkin_and_modes_are_reproduced),
        cmocka_unit_test(the_cycle_is_symmetric_positive_and_near_the_inverse),
        cmocka_unit_test(nodes_are_found_in_either_numbering),
        cmocka_unit_test(rigid_turns_move_shifts_and_angles_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
