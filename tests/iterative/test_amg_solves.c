/* Multigrid through the solver: its iterations on hard problems, new values, threads and refusals. */
#include <string.h>

#include "driver/state.h"
#include "iterative/amg/setup.h"
#include "sparse/extract.h"
#include "support/allocator.h"
#include "support/bodies.h"
#include "support/grid.h"
#include "support/trial.h"

static sp_options with_multigrid(sp_method method)
{
    return (sp_options){method, .krylov = {SP_M_AMG, .tolerance = 1e-8}};
}

/* Frees A. */
static int iterations_on(sp_matrix a, bool is_free, sp_options options)
{
    sp_dense b = is_free ? consistent_rhs(&a) : random_dense(a.rows, 1, a.field);
    trial t = {&a, &b, .options = options};
    run_trial(&t);
    expect(&t, t.status == SP_OK && residual_ratio(&a, &t.x, &b) <= 1.01 * options.krylov.tolerance,
           "not solved");
    assert_expectations_held();
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    return t.report.iterations;
}

static void iterations_stay_few_and_barely_grow(void **state)
{
    (void)state;
    static const struct {
        body shape;
        int most;
    } cases[] = {{.most = 25},
                 {{.is_shuffled = true}, 25},
                 {{.is_free = true}, 25},
                 {{.penalty = 1e30}, 25},
                 {{.anisotropy = 3}, 30},
                 {{.contrast = 6}, 40},
                 {{.contrast = 6, .is_free = true}, 40}};
    static const sp_idx sides[][3] = {{60, 60, 1}, {190, 190, 1}, {16, 16, 16}, {34, 34, 34}};
    for (size_t k = 0; k < SP_COUNT(cases); k++)
        for (int size = 0, smaller = 0; size < 4; size++) {
            body shape = cases[k].shape;
            memcpy(shape.sides, sides[size], sizeof shape.sides);
            int found = iterations_on(diffusion(shape), shape.is_free, with_multigrid(SP_METHOD_CG));
            if (found > cases[k].most || (size % 2 && !shape.contrast && found > 1.3 * smaller))
                fail_msg("case %zu, size %d: %d iterations after %d", k, size, found, smaller);
            smaller = found;
        }
}

/* Aggregation takes over 100 on the shuffled grid. */
static void anisotropy_across_the_grid_is_coarsened_classically(void **state)
{
    (void)state;
    for (int turn = 0; turn < 3; turn++) {
        body shape = {{110, 100, 1}, .is_free = turn == 1, .is_shuffled = turn == 2, .anisotropy = 3};
        assert_in_range(
            iterations_on(turned_diffusion(shape, 0.5), shape.is_free, with_multigrid(SP_METHOD_CG)), 1,
            shape.is_shuffled ? 45 : 30);
    }
}

static void rigid_body_modes_help_a_beam(void **state)
{
    (void)state;
    for (int turn = 0; turn < 8; turn++) {
        body shape = {{turn & 1 ? 60 : 200, turn & 1 ? 5 : 12, turn & 1 ? 5 : 1},
                      .is_free = turn / 2 == 1,
                      .by_field = turn / 2 == 2,
                      .penalty = turn / 2 == 3 ? 1e25 : 0};
        int found[2];
        for (int given = 0; given < 2; given++) {
            sp_dense coords;
            sp_options options = with_multigrid(SP_METHOD_CG);
            options.krylov.coords = given ? &coords : NULL;
            seed_random(turn);
            found[given] = iterations_on(truss(shape, &coords), shape.is_free, options);
            sp_dense_free(&coords);
        }
        if (found[1] > 45 || 3 * found[1] > 2 * found[0])
            fail_msg("turn %d: %d iterations with coordinates, and %d without", turn, found[1], found[0]);
    }
}

/* Rollers fix one direction of a few nodes. */
static void nodes_may_lack_some_unknowns(void **state)
{
    (void)state;
    sp_dense coords, modes;
    sp_matrix whole = truss((body){.sides = {60, 5, 5}}, &coords);
    sp_modes all;
    assert_int_equal(sp_modes_form_d(&(sp_mode_source){whole.rows, 3, .coords = &coords}, &all), SP_OK);
    sp_idx count = 0, *from = sp_alloc(whole.rows, sizeof *from), *to = sp_alloc(whole.rows, sizeof *to);
    for (sp_idx i = 0; i < whole.rows; i++) {
        from[count] = i;
        to[i] = i % 303 == 1 ? -1 : count++;
    }
    assert_int_equal(sp_dense_zeros(count, 6, SP_REAL, &modes), SP_OK);
    for (sp_idx e = 0; e < 6 * count; e++)
        ((double *)modes.value)[e] = ((double *)all.value)[6 * from[e % count] + e / count];
    sp_matrix a;
    assert_int_equal(
        sp_matrix_extract_d(&whole, &(sp_extract){count, count, .row_from = from, .col_to = to}, &a), SP_OK);
    sp_nodes nodes = sp_find_nodes(&a, 0);
    assert_true(nodes.size == 3 && nodes.is_ragged);
    sp_options options = with_multigrid(SP_METHOD_CG);
    options.krylov.modes = &modes;
    assert_in_range(iterations_on(a, false, options), 1, 45);
    sp_free(from);
    sp_free(to);
    sp_free(all.value);
    sp_dense_free(&modes);
    sp_dense_free(&coords);
    sp_matrix_free(&whole);
}

static void a_given_mode_serves_a_complex_matrix(void **state)
{
    (void)state;
    body shape = {{90, 80, 1}, .phase = 1};
    sp_dense wave = random_dense(90 * 80, 1, SP_COMPLEX);
    for (sp_idx i = 0; i < wave.rows; i++)
        ((double complex *)wave.value)[i] = 1e200 * cexp(-I * (i % 90));
    sp_options options = with_multigrid(SP_METHOD_CG);
    int without = iterations_on(diffusion(shape), false, options);
    options.krylov.modes = &wave;
    for (options.ordering = SP_ORDER_NONE; options.ordering <= SP_ORDER_RCM; options.ordering++)
        assert_in_range(iterations_on(diffusion(shape), false, options), 1, SP_MIN(25, without / 2));
    sp_dense_free(&wave);
}

static void other_methods_and_precisions_take_it(void **state)
{
    (void)state;
    for (sp_method method = SP_METHOD_CG; method <= SP_METHOD_MINRES; method++)
        for (sp_precision precision = SP_DOUBLE; precision <= SP_MIXED; precision++) {
            bool general = method == SP_METHOD_GMRES || method == SP_METHOD_BICGSTAB;
            sp_options options = with_multigrid(method);
            options.precision = precision;
            assert_in_range(
                iterations_on(diffusion((body){{50, 50, 1}, .wind = 0.3 * general}), false, options), 1, 45);
        }
}

/* An aggregate soon holds a whole body, and its diagonal entry is then rounding errors alone. */
static void many_small_floating_bodies(void **state)
{
    (void)state;
    body shape = {{5, 1500, 1}, .is_free = true, .contrast = 1, .anisotropy = INFINITY};
    assert_in_range(iterations_on(diffusion(shape), true, with_multigrid(SP_METHOD_CG)), 1, 20);
}

static void same_bits_for_any_number_of_threads(void **state)
{
    (void)state;
    for (int turn = 0; turn < 4; turn++) {
        sp_dense coords = {0};
        sp_matrix a = turn == 3
                          ? turned_diffusion((body){{250, 250, 1}, .is_shuffled = true, .anisotropy = 3}, 0.5)
                      : turn < 2 ? diffusion((body){{45, 44, 43}, .is_shuffled = turn, .contrast = 2})
                                 : truss((body){.sides = {14, 12, 11}}, &coords);
        sp_dense b = random_dense(a.rows, 1, a.field);
        trial t = {&a, &b, .options = with_multigrid(SP_METHOD_CG)};
        t.options.krylov.coords = coords.rows ? &coords : NULL;
        t.options.krylov.tolerance = 1e-2;
        run_trial(&t);
        expect(&t, t.status == SP_OK && t.report.levels > 2 && t.report.complexity < 3.5, "no hierarchy");
        expect_same_bits(&t);
        sp_dense_free(&t.x);
        sp_dense_free(&b);
        sp_dense_free(&coords);
        sp_matrix_free(&a);
    }
    assert_expectations_held();
}

/* Returns the iterations of a solve with the values of another body. */
static int take_values(sp_solver *solver, const sp_matrix *a, body shape, bool is_inherited)
{
    sp_matrix other = diffusion(shape);
    sp_dense b = random_dense(a->rows, 1, a->field), x;
    memcpy(a->value, other.value, sp_matrix_nnz(a) * sizeof(double));
    assert_int_equal(sp_solver_refactor(solver, false, &(sp_error){0}), SP_OK);
    assert_int_equal(solver->iteration.multigrid.is_inherited, is_inherited);
    assert_int_equal(sp_solver_solve(solver, &b, &x, &(sp_error){0}), SP_OK);
    sp_matrix_free(&other);
    sp_dense_free(&b);
    sp_dense_free(&x);
    return sp_solver_report(solver)->iterations;
}

static void new_values_keep_the_coarsening_until_they_outgrow_it(void **state)
{
    (void)state;
    body shape = {.sides = {70, 70, 1}};
    sp_matrix a = diffusion(shape);
    a.keeps_zeros = true;
    sp_context context = trial_context();
    sp_options options = with_multigrid(SP_METHOD_CG);
    sp_solver *solver = sp_solver_create(&context, &a, &options);
    int first = take_values(solver, &a, shape, false);
    shape.contrast = 0.3;
    assert_in_range(take_values(solver, &a, shape, true), 1, first + 3);
    shape.anisotropy = 3;
    int outgrown = take_values(solver, &a, shape, true);
    assert_in_range(take_values(solver, &a, shape, false), 1, outgrown / 2);
    sp_solver_free(solver);
    sp_matrix_free(&a);
}

static sp_status refuse_memory(void *asked, double bytes)
{
    *(double *)asked = bytes;
    return SP_NOMEM;
}

static void many_modes_neither_fill_the_levels_nor_pass_the_limit(void **state)
{
    (void)state;
    sp_matrix a = diffusion((body){{20, 20, 20}, .is_shuffled = true, .contrast = 3});
    sp_dense b = random_dense(a.rows, 1, SP_REAL), modes = random_dense(a.rows, SP_LARGEST_BLOCK, SP_REAL);
    trial t = {&a, &b, .options = with_multigrid(SP_METHOD_CG)};
    t.options.krylov.modes = &modes;
    run_trial(&t);
    assert_true(t.status == SP_OK && t.report.complexity < 7);
    double asked = 0;
    sp_coarsening coarsening = {0};
    sp_amg_request request = {&a,
                              {.size = 1},
                              {1, modes.value},
                              .coarsening = &coarsening,
                              .require = refuse_memory,
                              .asker = &asked};
    assert_int_equal(sp_amg_set_up(&request, &(sp_amg_result){0}), SP_NOMEM);
    assert_true(asked > 0);
    sp_coarsening_clear(&coarsening);
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
}

static void expect_refused(const sp_matrix *a, const sp_dense *coords, const sp_dense *modes,
                           const char *words)
{
    sp_dense b = random_dense(a->rows, 1, a->field);
    trial t = {a, &b, .options = {SP_METHOD_GMRES, .krylov = {SP_M_AMG, .coords = coords, .modes = modes}}};
    run_trial(&t);
    expect(&t, t.status && strstr(t.error.message, words), "expected \"%s\"", words);
    sp_dense_free(&b);
}

static void bad_coordinates_modes_and_diagonals_are_named(void **state)
{
    (void)state;
    sp_matrix a = diffusion((body){.sides = {6, 6, 1}});
    double values[36 * 9] = {[40] = NAN};
    expect_refused(&a, &(sp_dense){7, 2, SP_REAL, values}, NULL, "cannot share A's 36 unknowns");
    expect_refused(&a, &(sp_dense){4, 2, SP_REAL, values}, NULL, "at most 8");
    expect_refused(&a, &(sp_dense){9, 4, SP_REAL, values}, NULL, "1 to 3 dimensions");
    expect_refused(&a, &(sp_dense){36, 2, SP_REAL, values}, NULL, "row 5 of `coords`");
    expect_refused(&a, NULL, &(sp_dense){35, 1, SP_REAL, values}, "has 35 rows");
    expect_refused(&a, NULL, &(sp_dense){36, 9, SP_REAL, values}, "takes 1 to 8");
    expect_refused(&a, NULL, &(sp_dense){36, 1, SP_COMPLEX, values}, "is complex");
    ((double *)a.value)[sp_matrix_find(&a, 8, 8)] = 0;
    expect_refused(&a, NULL, NULL, "row 9 has one");
    sp_matrix_free(&a);
    assert_expectations_held();
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    for (int turn = 0; turn < 3; turn++) {
        sp_dense coords = {0};
        sp_matrix a = turn == 2 ? turned_diffusion((body){{20, 20, 1}, .anisotropy = 3}, 0.5)
                      : turn    ? truss((body){{24, 22, 1}, .by_field = true}, &coords)
                                : diffusion((body){.sides = {42, 40, 1}});
        sp_dense b = random_dense(a.rows, 1, a.field);
        bool refused = true;
        for (long granted = 0, before = live_blocks(); refused; granted++) {
            trial t = {
                &a, &b,
                .options = {SP_METHOD_CG, .backend = SP_BACKEND_CPU, .krylov = {SP_M_AMG, .tolerance = 0.1}}};
            t.options.krylov.coords = coords.rows ? &coords : NULL;
            sp_solver *solver = sp_solver_create(&(sp_context){0}, &a, &t.options);
            fail_allocation(granted, true);
            t.status = sp_solver_analyse(solver, &t.error);
            t.status = t.status ? t.status : sp_solver_factor(solver, &t.error);
            refused = stop_failing();
            sp_solver_free(solver);
            assert_int_equal(t.status, refused ? SP_NOMEM : SP_OK);
            assert_int_equal(live_blocks(), before);
        }
        sp_dense_free(&b);
        sp_dense_free(&coords);
        sp_matrix_free(&a);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(iterations_stay_few_and_barely_grow),
        cmocka_unit_test(anisotropy_across_the_grid_is_coarsened_classically),
        cmocka_unit_test(rigid_body_modes_help_a_beam),
        cmocka_unit_test(nodes_may_lack_some_unknowns),
        cmocka_unit_test(a_given_mode_serves_a_complex_matrix),
        cmocka_unit_test(other_methods_and_precisions_take_it),
        cmocka_unit_test(many_small_floating_bodies),
        cmocka_unit_test(same_bits_for_any_number_of_threads),
        cmocka_unit_test(new_values_keep_the_coarsening_until_they_outgrow_it),
        cmocka_unit_test(many_modes_neither_fill_the_levels_nor_pass_the_limit),
        cmocka_unit_test(bad_coordinates_modes_and_diagonals_are_named),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
