/* The Krylov methods and their preconditioners, by the properties that define them. */
#include <math.h>
#include <stdlib.h>

#include "grid.h"
#include "iterative/host_space.h"
#include "iterative/triangles.h"
#include "trial.h"

enum { ORDER = 40 };

static problem random_problem(sp_field field, problem_form form)
{
    problem p = problem_zeros(ORDER, ORDER, field, form);
    scatter(p, 0, 0, ORDER, ORDER, 2.5 * ORDER);
    for (sp_idx i = 0; i < ORDER; i++)
        put(p, i, i, 9 + random_fraction());
    honour_definiteness(p);
    return p;
}

static double relative_residual(const trial *t)
{
    table a = table_zeros(t->a->rows, t->a->cols);
    for (sp_idx i = 0; i < a.rows; i++)
        for (int64_t k = t->a->start[i]; k < t->a->start[i + 1]; k++)
            *cell(a, i, t->a->index[k]) =
                t->a->field == SP_COMPLEX ? ((double complex *)t->a->value)[k] : ((double *)t->a->value)[k];
    table applied =
        t->options.operation ? table_transpose(a, t->options.operation == SP_ADJOINT) : table_copy(a);
    table x = table_from_dense(&t->x), b = table_from_dense(t->b), image = table_product(applied, x);
    double worst = 0;
    for (sp_idx c = 0; c < b.cols; c++) {
        double left = 0, given = 0;
        for (sp_idx i = 0; i < b.rows; i++) {
            left = hypot(left, cabs(*cell(b, i, c) - *cell(image, i, c)));
            given = hypot(given, cabs(*cell(b, i, c)));
        }
        worst = fmax(worst, left / given);
    }
    for (table *each = (table[]){a, applied, x, b, image, {0}}; each->value; each++)
        table_free(*each);
    return worst;
}

/* Returns the number of iterations. */
static int expect_solved(trial t)
{
    run_trial(&t);
    if (expect(&t, t.status == SP_OK, "M %d: %s", t.options.krylov.preconditioner, t.error.message))
        expect(&t, relative_residual(&t) < 1.01e-10, "relative residual %g", relative_residual(&t));
    sp_dense_free(&t.x);
    return t.report.iterations;
}

/* Fields, operations, orderings, precisions and scales take turns. */
static void every_method_with_every_preconditioner(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(12); turn++)
        for (int method = SP_METHOD_CG; method <= SP_METHOD_BICGSTAB; method++)
            for (int kind = SP_M_AUTO; kind < SP_M_GIVEN; kind++) {
                seed_random(turn);
                bool definite = method == SP_METHOD_CG || kind == SP_M_IC;
                problem p = random_problem(turn % 2, definite ? DEFINITE : GENERAL);
                for (sp_idx i = 0; turn % 5 > 2 && i < ORDER; i++)
                    p.row_scale[i] = p.col_scale[i] = turn % 5 == 3 ? 1e100 : 1e-100;
                rescale(p);
                sp_matrix a = table_to_sparse(p.a, p.field);
                sp_dense b = random_dense(ORDER, 2, turn / 2 % 2);
                sp_options options = {
                    method, (turn + kind) % ordering_count(), turn % 3, .precision = turn / 4 % 3,
                    .krylov = {kind, .fill = turn % 3, .sweeps = turn % 4 ? 0 : 3, .restart = 5}};
                expect_solved((trial){&a, &b, .options = options});
                sp_dense_free(&b);
                sp_matrix_free(&a);
                problem_free(p);
            }
    assert_expectations_held();
}

/* M itself, by inverting the columns of M^-1 with the direct solver. */
static table preconditioner_of(const sp_matrix *a, int fill, sp_construction construction, bool hermitian)
{
    sp_error error = {0};
    sp_matrix filled, transpose;
    sp_triangles m = {.construction = construction};
    sp_triangle_form form = {a->field, 1, .keep_zeros = true};
    assert_int_equal(sp_add_fill(a, fill, 0, &filled, &error), SP_OK);
    assert_int_equal(sp_matrix_transpose(&filled, false, &transpose), SP_OK);
    assert_int_equal(sp_take_lower(&filled, form, &m.side[0]), SP_OK);
    assert_int_equal(hermitian ? SP_OK : sp_take_lower(&transpose, form, &m.side[1]), SP_OK);
    sp_space *space = NULL;
    assert_int_equal(
        SP_FOR_FIELD(a->field, sp_host_space_create)(&(sp_space_request){a, &m, .nvectors = 2}, &space),
        SP_OK);
    assert_int_equal(space->ops->factor(space, 0, hermitian), -1);

    table unit = table_zeros(ORDER, ORDER);
    for (sp_idx i = 0; i < ORDER; i++)
        *cell(unit, i, i) = 1;
    sp_dense identity = table_to_dense(unit, a->field), columns = table_to_dense(unit, a->field);
    for (size_t j = 0; j < ORDER; j++) {
        char *column = (char *)columns.value + j * ORDER * sp_field_size(a->field);
        space->ops->load(space, 0, column);
        space->ops->precondition(space, 0, 1, NULL);
        space->ops->store(space, 1, column);
    }
    table dense_inverse = table_from_dense(&columns);
    sp_matrix inverse = table_to_sparse(dense_inverse, a->field);
    trial t = {&inverse, &identity, .options = {.method = SP_METHOD_LU}};
    run_trial(&t);
    assert_int_equal(t.status, SP_OK);
    table result = table_from_dense(&t.x);

    space->ops->destroy(space);
    sp_triangles_free(&m);
    for (sp_matrix *each = (sp_matrix[]){filled, transpose, inverse, {0}}; each->start; each++)
        sp_matrix_free(each);
    for (sp_dense *each = (sp_dense[]){identity, columns, t.x, {0}}; each->value; each++)
        sp_dense_free(each);
    table_free(unit);
    table_free(dense_inverse);
    return result;
}

/* The definition, on a dense table. */
static void find_levels(table a, int level[ORDER][ORDER])
{
    for (int k = 0; k < ORDER * ORDER; k++)
        level[k / ORDER][k % ORDER] = *cell(a, k / ORDER, k % ORDER) != 0 ? 0 : ORDER * ORDER;
    for (int k = 0; k < ORDER; k++)
        for (int i = k + 1; i < ORDER; i++)
            for (int j = k + 1; j < ORDER; j++)
                level[i][j] = SP_MIN(level[i][j], level[i][k] + level[k][j] + 1);
}

static void incomplete_factors_reproduce_a_on_their_pattern(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(12); turn++) {
        seed_random(turn);
        problem p = random_problem(turn % 2, turn / 2 % 2 ? DEFINITE : GENERAL);
        sp_matrix a = table_to_sparse(p.a, p.field), filled;
        int fill = turn / 4, level[ORDER][ORDER];
        find_levels(p.a, level);
        assert_int_equal(sp_add_fill(&a, fill, 0, &filled, &(sp_error){0}), SP_OK);
        table exact = preconditioner_of(&a, fill, SP_INCOMPLETE, p.form == DEFINITE);
        table swept = preconditioner_of(&a, fill, SP_FIXED_POINT, p.form == DEFINITE);
        table unswept = preconditioner_of(&a, fill, SP_SPLITTING, p.form == DEFINITE);
        double elsewhere = 0, before = 0, after = 0;
        for (int k = 0, i = 0, j = 0; k < ORDER * ORDER; k++, i = k / ORDER, j = k % ORDER) {
            double off = cabs(*cell(exact, i, j) - *cell(p.a, i, j));
            assert_int_equal(sp_matrix_find(&filled, i, j) >= 0, level[i][j] <= fill);
            assert_true(level[i][j] > fill || off < 1e-12);
            before = fmax(before, cabs(*cell(unswept, i, j) - *cell(exact, i, j)));
            after = fmax(after, cabs(*cell(swept, i, j) - *cell(exact, i, j)));
            elsewhere = fmax(elsewhere, off);
        }
        assert_true(elsewhere > 1e-6);
        assert_true(after < before / (1 << SP_FIXED_POINT_SWEEPS)); /* each sweep at least halves the gap */
        table_free(exact);
        table_free(swept);
        table_free(unswept);
        sp_matrix_free(&filled);
        sp_matrix_free(&a);
        problem_free(p);
    }
}

static void enough_fill_gives_the_exact_factors(void **state)
{
    (void)state;
    for (int turn = 0; turn < 6; turn++) {
        seed_random(turn);
        sp_method method = SP_METHOD_CG + turn % 3;
        problem p = random_problem(turn % 2, method == SP_METHOD_CG ? DEFINITE : GENERAL);
        sp_matrix a = table_to_sparse(p.a, p.field);
        sp_dense b = random_dense(ORDER, 1, p.field);
        trial t = {&a, &b, .options = {method, .krylov = {.fill = ORDER}}};
        assert_int_equal(expect_solved(t), 1);
        t.options.krylov.sweeps = ORDER; /* as many as any chain of rows is long */
        assert_int_equal(expect_solved(t), 1);
        t.options.krylov.sweeps = 1;
        assert_true(expect_solved(t) > 1);
        sp_dense_free(&b);
        sp_matrix_free(&a);
        problem_free(p);
    }
    assert_expectations_held();
}

static table random_triangle(sp_field field)
{
    problem p = random_problem(field, GENERAL);
    table t = table_copy(p.a);
    for (sp_idx j = 0; j < ORDER; j++)
        for (sp_idx i = 0; i < j; i++)
            *cell(t, i, j) = 0;
    problem_free(p);
    return t;
}

static void the_users_exact_factors_take_one_iteration(void **state)
{
    (void)state;
    for (int turn = 0; turn < 12; turn++) {
        seed_random(turn);
        bool both = turn / 6;
        table l = random_triangle(turn % 2), other = random_triangle(turn % 2);
        table u = table_transpose(both ? other : l, true), product = table_product(l, u);
        sp_matrix lower = table_to_sparse(l, turn % 2), upper = table_to_sparse(u, turn % 2);
        sp_matrix a = table_to_sparse(product, turn % 2);
        sp_dense b = random_dense(ORDER, 1, a.field);
        sp_options options = {SP_METHOD_GMRES, .operation = turn % 3,
                              .krylov = {.lower = &lower, both ? &upper : NULL}};
        assert_int_equal(expect_solved((trial){&a, &b, .options = options}), 1);
        for (table *each = (table[]){l, other, u, product, {0}}; each->value; each++)
            table_free(*each);
        for (sp_matrix *each = (sp_matrix[]){lower, upper, a, {0}}; each->start; each++)
            sp_matrix_free(each);
        sp_dense_free(&b);
    }
    assert_expectations_held();
}

enum { SIDE = 12, NODES = SIDE * SIDE };

static bool is_boundary(sp_idx i)
{
    return i < SIDE || i >= NODES - SIDE || i % SIDE == 0 || i % SIDE == SIDE - 1;
}

/* A grid of random conductances without a ground: singular, with the constants for its null space. */
static table floating_grid(void)
{
    table a = table_zeros(NODES, NODES);
    for (sp_idx i = 0; i < NODES; i++)
        for (sp_idx j = i + 1; j < NODES; j++)
            if (j == i + SIDE || (j == i + 1 && j % SIDE > 0)) {
                double conductance = 1 + random_fraction();
                *cell(a, i, j) = *cell(a, j, i) = -conductance;
                *cell(a, i, i) += conductance;
                *cell(a, j, j) += conductance;
            }
    return a;
}

/* Multiplies A's rows by `row` and its columns by the conjugates of `col`. Either may be NULL. */
static void change_units(table a, const double complex *row, const double complex *col)
{
    for (sp_idx j = 0; j < a.cols; j++)
        for (sp_idx i = 0; i < a.rows; i++)
            *cell(a, i, j) *= (row ? row[i] : 1) * (col ? conj(col[j]) : 1);
}

/* Solves for the b that has the given x, and expects each entry of x, times its unit, to 1e-7. */
static int expect_recovered(table a, table x, const double complex *unit, sp_field field, sp_options options)
{
    table image = table_product(a, x);
    table given = options.operation ? table_transpose(a, options.operation == SP_ADJOINT) : table_copy(a);
    sp_matrix sparse = table_to_sparse(given, field);
    sp_dense b = table_to_dense(image, field);
    trial t = {&sparse, &b, .options = options};
    run_trial(&t);
    if (expect(&t, t.status == SP_OK, "M %d: %s", options.krylov.preconditioner, t.error.message)) {
        table found = table_from_dense(&t.x);
        double error = 0;
        for (int k = 0; k < x.rows * x.cols; k++)
            error = fmax(error, cabs((found.value[k] - x.value[k]) * (unit ? unit[k % x.rows] : 1)));
        expect(&t, error < 1e-7, "M %d: x is wrong by %g", options.krylov.preconditioner, error);
        table_free(found);
    }
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&sparse);
    table_free(image);
    table_free(given);
    return t.report.iterations;
}

/* The second column is zero on the boundary, but for what the penalty lets through. */
static table penalised_solution(double penalty, sp_field field)
{
    table x = table_zeros(NODES, 2);
    for (sp_idx i = 0; i < NODES; i++) {
        *cell(x, i, 0) = random_value(field);
        *cell(x, i, 1) = random_value(field) / (is_boundary(i) ? penalty : 1);
    }
    return x;
}

/* Signs, fields, operations, orderings, precisions and first guesses take turns. */
static void boundary_values_set_by_a_penalty(void **state)
{
    (void)state;
    const double penalties[] = {1e4, 1e8, 1e16, 1e30, 1e100};
    for (int turn = 0; turn < seed_count(15); turn++)
        for (int method = SP_METHOD_CG; method <= SP_METHOD_BICGSTAB; method++)
            for (int kind = SP_M_NONE; kind < SP_M_GIVEN; kind++) {
                seed_random(turn);
                sp_field field = turn % 2;
                table a = floating_grid(), x = penalised_solution(penalties[turn % 5], field);
                for (sp_idx i = 0; i < NODES; i++)
                    *cell(a, i, i) += is_boundary(i) ? penalties[turn % 5] : 0;
                for (int k = 0; turn % 4 == 3 && k < NODES * NODES; k++)
                    a.value[k] = -a.value[k];
                if (method != SP_METHOD_CG && kind != SP_M_IC && turn % 3)
                    *cell(a, SIDE + 1, SIDE + 2) /= 2;
                sp_dense guess = random_dense(NODES, 2, field);
                sp_options options = {method, (turn + kind) % ordering_count(), turn / 2 % 3,
                                      .precision = turn % 3,
                                      .krylov = {kind, .guess = (turn + kind) % 4 ? NULL : &guess}};
                expect_recovered(a, x, NULL, field, options);
                sp_dense_free(&guess);
                table_free(a);
                table_free(x);
            }
    assert_expectations_held();
}

static void rows_and_unknowns_in_different_units(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(12); turn++)
        for (int method = SP_METHOD_CG; method <= SP_METHOD_BICGSTAB; method++) {
            seed_random(turn);
            sp_field field = turn % 2;
            bool both_sides = method == SP_METHOD_CG || turn / 6 % 2;
            table a = floating_grid(), x = table_zeros(NODES, 1);
            double complex unit[NODES];
            for (sp_idx i = 0; i < NODES; i++) {
                unit[i] = pow(10, turn % 4 < 2 ? random_between(-10, 10) : 10 * (3 * i / NODES - 1));
                *cell(a, i, i) += is_boundary(i);
                *cell(x, i, 0) = random_value(field) / (both_sides ? unit[i] : 1);
            }
            change_units(a, unit, both_sides ? unit : NULL);
            sp_options options = {method, .precision = turn % 3,
                                  .krylov = {.preconditioner = turn / 3 % 2 ? SP_M_NONE : SP_M_AUTO}};
            expect_recovered(a, x, both_sides ? unit : NULL, field, options);
            table_free(a);
            table_free(x);
        }
    assert_expectations_held();
}

/* All of b lies in rows that only look heavy, so no x in double precision meets the tolerance by rows. */
static void heavy_columns_do_not_lose_a_system(void **state)
{
    (void)state;
    seed_random(0);
    table a = floating_grid();
    double complex unit[NODES];
    sp_dense b = {0};
    assert_int_equal(sp_dense_zeros(NODES, 1, SP_REAL, &b), SP_OK);
    for (sp_idx i = 0; i < NODES; i++) {
        unit[i] = i < NODES / 2 ? 1e12 : 1;
        *cell(a, i, i) += is_boundary(i);
        ((double *)b.value)[i] = i < NODES / 2;
    }
    change_units(a, NULL, unit);
    sp_matrix sparse = table_to_sparse(a, SP_REAL);
    expect_solved((trial){&sparse, &b, .options = {.method = SP_METHOD_GMRES}});
    expect_solved((trial){&sparse, &b, .options = {.method = SP_METHOD_BICGSTAB}});
    sp_matrix_free(&sparse);
    sp_dense_free(&b);
    table_free(a);
    assert_expectations_held();
}

/* A has pivots of 1e30, which lie in U or are shared between L and L^H. Every other L U is negative. */
static void the_users_factors_are_equilibrated_with_a(void **state)
{
    (void)state;
    for (int turn = 0; turn < 12; turn++) {
        seed_random(turn);
        sp_field field = turn % 2;
        bool both = turn / 6;
        table l = random_triangle(field), u = table_transpose(l, true), x = table_zeros(ORDER, 1);
        double complex root[ORDER], inverse[ORDER], pivot[ORDER];
        for (sp_idx i = 0; i < ORDER; i++) {
            root[i] = i % 4 ? 1 : 1e15;
            inverse[i] = 1 / root[i];
            pivot[i] = turn % 4 < 2 ? root[i] : -root[i];
            *cell(x, i, 0) = random_value(field) / root[i];
        }
        change_units(l, root, both ? inverse : NULL);
        change_units(u, both ? pivot : NULL, root);
        table a = table_product(l, u);
        sp_matrix lower = table_to_sparse(l, field), upper = table_to_sparse(u, field);
        sp_options options = {SP_METHOD_CG + turn % 3, .precision = turn / 3 % 2,
                              .krylov = {.lower = &lower, both ? &upper : NULL}};
        assert_in_range(expect_recovered(a, x, root, field, options), 1, options.precision ? 3 : 1);
        for (table *each = (table[]){l, u, x, a, {0}}; each->value; each++)
            table_free(*each);
        sp_matrix_free(&lower);
        sp_matrix_free(&upper);
    }
    assert_expectations_held();
}

static sp_status status_with_a_lone_source(table a, sp_field field, sp_options options)
{
    table source = table_zeros(NODES, 1);
    *cell(source, SIDE + 1, 0) = 1;
    sp_matrix sparse = table_to_sparse(a, field);
    sp_dense b = table_to_dense(source, field);
    trial t = {&sparse, &b, .options = options};
    run_trial(&t);
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&sparse);
    table_free(source);
    return t.status;
}

/* The null vector is constant only in the first two turns of each eight. */
static void only_an_inconsistent_system_is_called_singular(void **state)
{
    (void)state;
    for (int turn = 0; turn < seed_count(8); turn++)
        for (int method = SP_METHOD_CG; method <= SP_METHOD_BICGSTAB; method++) {
            seed_random(turn);
            sp_field field = turn % 2;
            table a = floating_grid();
            double complex unit[NODES];
            for (sp_idx i = 0; i < NODES; i++)
                unit[i] = turn % 8 < 2 ? 1 : random_value(field);
            change_units(a, unit, method == SP_METHOD_CG || turn % 8 < 5 ? unit : NULL);
            sp_options options = {method, .precision = turn % 3,
                                  .krylov = {.preconditioner = turn % 3 ? SP_M_AUTO : SP_M_NONE}};
            assert_int_equal(status_with_a_lone_source(a, field, options), SP_SINGULAR);
            *cell(a, 0, 0) *= 1 + 1e-9; /* a leak, which makes A regular but too hard for the tolerance */
            sp_status status = status_with_a_lone_source(a, field, options);
            assert_true(status != SP_SINGULAR && status != SP_OK);
            table_free(a);
        }
}

/* The first column is zero, and has no history of its own. */
static void a_failed_run_keeps_its_history(void **state)
{
    (void)state;
    seed_random(0);
    table a = floating_grid(), sources = table_zeros(NODES, 2);
    *cell(sources, 0, 1) = 1;
    sp_matrix sparse = table_to_sparse(a, SP_REAL);
    sp_dense b = table_to_dense(sources, SP_REAL), x = {0};
    for (int method = SP_METHOD_CG; method <= SP_METHOD_BICGSTAB; method++) {
        sp_solver *solver =
            sp_solver_create(&sparse, &(sp_options){method, .krylov = {.most_iterations = 7}});
        sp_error error = {0};
        assert_int_equal(sp_solver_analyse(solver, &error), SP_OK);
        assert_int_equal(sp_solver_factor(solver, &error), SP_OK);
        assert_int_equal(sp_solver_solve(solver, &b, &x, &error), SP_SINGULAR);
        const sp_history *history = sp_solver_history(solver);
        assert_int_equal(history->count, 8);
        for (int k = 0; k < history->count; k++)
            assert_true(history->point[k].iteration == k && isfinite(history->point[k].residual));
        sp_solver_free(solver);
    }
    sp_matrix_free(&sparse);
    sp_dense_free(&b);
    table_free(a);
    table_free(sources);
}

/* The first column of B has no solution and the second has. A complex B is solved in its real parts. */
static void force_hands_over_every_column_of_a_failed_run(void **state)
{
    (void)state;
    for (int turn = 0; turn < 12; turn++) {
        seed_random(turn);
        bool force = turn / 6;
        table a = floating_grid(), sources = table_zeros(NODES, 2);
        *cell(sources, 0, 0) = *cell(sources, 0, 1) = 1 + turn % 2 * I;
        *cell(sources, NODES - 1, 1) = -*cell(sources, 0, 1);
        sp_matrix sparse = table_to_sparse(a, SP_REAL);
        sp_dense b = table_to_dense(sources, turn % 2), x = {0};
        sp_solver *solver = sp_solver_create(&sparse, &(sp_options){SP_METHOD_CG + turn % 3, .force = force});
        sp_error error = {0};
        assert_int_equal(sp_solver_analyse(solver, &error), SP_OK);
        assert_int_equal(sp_solver_factor(solver, &error), SP_OK);
        assert_int_equal(sp_solver_solve(solver, &b, &x, &error), SP_SINGULAR);
        assert_true(sp_solver_report(solver)->has_x == force && (x.value != NULL) == force);
        if (force) {
            table found = table_from_dense(&x), image = table_product(a, found);
            for (sp_idx i = 0; i < NODES; i++) {
                assert_true(isfinite(cabs(*cell(found, i, 0))));
                assert_true(cabs(*cell(image, i, 1) - *cell(sources, i, 1)) < 1e-9);
            }
            assert_true(sp_solver_report(solver)->backward_error > 1e-2);
            const sp_history *history = sp_solver_history(solver);
            assert_true(history->point[history->count - 1].residual > 1e-2);
            table_free(found);
            table_free(image);
        }
        sp_solver_free(solver);
        sp_matrix_free(&sparse);
        sp_dense_free(&b);
        sp_dense_free(&x);
        table_free(a);
        table_free(sources);
    }
}

/* Wide enough for the triangles to be solved level by level on seven threads. */
static void same_bits_for_any_number_of_threads(void **state)
{
    (void)state;
    for (int turn = 0; turn < 3; turn++) {
        seed_random(turn);
        sp_matrix a = grid_matrix((sp_idx[]){44, 44, 44}, SP_METHOD_CHOL, turn % 2);
        for (sp_idx i = 0; turn > 0 && i < a.rows; i += 50) /* a penalty */
            ((double *)a.value)[sp_matrix_find(&a, i, i) * (a.field == SP_COMPLEX ? 2 : 1)] = 1e30;
        sp_dense b = random_dense(a.rows, 1, a.field);
        trial t = {
            &a, &b,
            .options = {SP_METHOD_CG + turn,
                        .krylov = {.preconditioner = turn == 2 ? SP_M_PARILU : SP_M_ILU, .tolerance = 1e-3}}};
        run_trial(&t);
        assert_int_equal(t.status, SP_OK);
        expect_same_bits(&t);
        sp_dense_free(&t.x);
        sp_dense_free(&b);
        sp_matrix_free(&a);
    }
    assert_expectations_held();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_with_every_preconditioner),
        cmocka_unit_test(incomplete_factors_reproduce_a_on_their_pattern),
        cmocka_unit_test(enough_fill_gives_the_exact_factors),
        cmocka_unit_test(the_users_exact_factors_take_one_iteration),
        cmocka_unit_test(boundary_values_set_by_a_penalty),
        cmocka_unit_test(rows_and_unknowns_in_different_units),
        cmocka_unit_test(heavy_columns_do_not_lose_a_system),
        cmocka_unit_test(the_users_factors_are_equilibrated_with_a),
        cmocka_unit_test(only_an_inconsistent_system_is_called_singular),
        cmocka_unit_test(a_failed_run_keeps_its_history),
        cmocka_unit_test(force_hands_over_every_column_of_a_failed_run),
        cmocka_unit_test(same_bits_for_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
