/* Least squares with dense rows, and least norm with dense columns. Entries are small integers times powers
 * of two, so that products are exact and the solutions are known. */
#include <math.h>

#include "support/grid.h"
#include "support/trial.h"

enum { N = 420, SPARSE_R = N * N / 4 }; /* half of a dense R; the zeros that are stored add some fill */

/* The sparse rows are differences along chains, which leaves one constant free in each. */
typedef struct {
    const char *name;
    double ground; /* the weight of a reading in each chain, or 0 */
    double weight; /* of the dense rows, or 0 for 1 */
    sp_idx chains, dense, length;
    sp_idx unseen;  /* columns that only dense rows touch */
    sp_idx repeats; /* dense rows that are the sum of the two before */
    sp_idx deficiency;
} shape;

static const shape SHAPES[] = {
    {"a rest of full rank", .ground = 1, .chains = 1, .dense = 3, N},
    {"many short rows", .ground = 1, .chains = 1, .dense = 40, 30},
    {"a square matrix", .chains = 1, .dense = 1, N},
    {"floating chains", .chains = 20, .dense = 35, N / 2},
    {"columns in dense rows only", .ground = 1, .chains = 1, .dense = 7, N, .unseen = 5},
    {"a nearly singular rest", .ground = 0x1p-30, .chains = 20, .dense = 25, N},
    {"heavy rows", .weight = 0x1p20, .chains = 2, .dense = 4, N},
    {"heavy rows that repeat", .ground = 1, .weight = 0x1p20, .chains = 1, .dense = 6, N, .repeats = 2},
    {"light rows", .weight = 0x1p-20, .chains = 2, .dense = 4, N},
    {"too few dense rows", .chains = 30, .dense = 4, N, .deficiency = 26},
};

static table table_of(const shape *s, sp_field field)
{
    sp_idx linked = N - s->unseen;
    bool is_square = s->dense == 1;
    table t = table_zeros(is_square ? N : N + s->dense, N);
    for (sp_idx j = 0; j < linked; j++) {
        bool begins = j % (linked / s->chains) == 0;
        *cell(t, j, j) = begins ? s->ground : 1;
        if (!begins)
            *cell(t, j, j - 1) = field == SP_COMPLEX ? I : -1;
    }
    for (sp_idx k = 0; k < s->dense; k++) {
        sp_idx i = is_square ? 0 : N + k;
        for (sp_idx j = 0; j < N; j++)
            if (k >= s->dense - s->repeats)
                *cell(t, i, j) = *cell(t, i - 1, j) + *cell(t, i - 2, j);
            else if (random_between(1, N) <= s->length)
                *cell(t, i, j) = random_integer(field) * (s->weight > 0 ? s->weight : 1);
    }
    return t;
}

static table random_integers(sp_idx rows, sp_idx cols, sp_field field)
{
    table t = table_zeros(rows, cols);
    for (sp_idx k = 0; k < rows * cols; k++)
        t.value[k] = random_integer(field);
    return t;
}

/* For the wide system, a combination of its rows, which is therefore the solution of least norm. */
static table known_solution(table a, bool wide, sp_field field)
{
    table x = random_integers(N, 2, field);
    if (!wide)
        return x;
    table image = table_product(a, x);
    table_free(x);
    return image;
}

static bool solves_sparsely(trial *t, const shape *s)
{
    run_trial(t);
    return expect(t, t->status == SP_OK, "%s: status %d", s->name, t->status) &&
           expect(t, t->report.rank == N - s->deficiency, "%s: rank %d", s->name, t->report.rank) &&
           expect(t, t->report.factor_nnz < SPARSE_R, "%s: %lld entries in R", s->name,
                  (long long)t->report.factor_nnz);
}

static void check_shape(const shape *s, sp_field field, bool wide, sp_options options)
{
    table values = table_of(s, field), adjoint = table_transpose(values, true);
    table x = known_solution(values, wide, field), image = table_product(wide ? adjoint : values, x);
    sp_matrix a = table_to_sparse(values, field);
    sp_dense b = table_to_dense(image, field);
    options.method = SP_METHOD_QR;
    options.operation = wide ? SP_ADJOINT : SP_PLAIN;
    trial t = {&a, &b, .options = options};
    /* With A^H A, uneven weights need more bits than b has. A tall deficient A has many solutions. */
    bool is_known = wide ? s->weight == 0 && (s->ground == 0 || s->ground == 1) : s->deficiency == 0;
    if (solves_sparsely(&t, s) && is_known)
        expect(&t, relative_error(&t.x, x) < 1e-14, "%s: an error of %g", s->name, relative_error(&t.x, x));
    sp_dense_free(&t.x);
    sp_dense_free(&b);

    /* No x meets this b, unless A has full row rank. */
    b = random_dense(image.rows, 1, field);
    if (solves_sparsely(&t, s))
        expect(&t, measure_backward_errors(&t).least_squares < 1e-13, "%s: not the best fit", s->name);
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    table_free(values);
    table_free(adjoint);
    table_free(x);
    table_free(image);
}

static void r_stays_sparse_whatever_the_rest(void **state)
{
    (void)state;
    for (int seed = 0; seed < seed_count(1); seed++)
        for (int turn = 0; turn < 4 * (int)SP_COUNT(SHAPES); turn++) {
            seed_random(1000 * seed + turn);
            sp_options options = {.precision = (turn + seed) % 3 == 2 ? SP_MIXED : SP_DOUBLE};
            check_shape(&SHAPES[turn / 4], turn % 2, turn / 2 % 2, options);
        }
    assert_expectations_held();
}

/* In the natural order the stored zeros alone would fill R. */
static void under_each_ordering(void **state)
{
    (void)state;
    for (int turn = 2 * SP_ORDER_RCM; turn < 2 * ordering_count(); turn++) {
        seed_random(turn);
        sp_options options = {.ordering = turn / 2};
        check_shape(&SHAPES[0], SP_REAL, turn % 2, options);
    }
    assert_expectations_held();
}

/* An upper triangular band, and `extra` rows whose entries are scattered or in the first columns. */
static sp_matrix band_with_rows(sp_idx n, sp_idx length, sp_idx extra, sp_idx extra_length, bool scattered)
{
    sp_matrix a;
    assert_int_equal(sp_matrix_alloc(n + extra, n, n * length + extra * extra_length, SP_REAL, &a), SP_OK);
    int64_t count = 0;
    for (sp_idx i = 0; i < a.rows; i++) {
        sp_idx gap = scattered ? n / extra_length : 1;
        for (sp_idx j = i; j < SP_MIN(i + length, n); j++) {
            a.index[count] = j;
            ((double *)a.value)[count++] = j == i ? 2 * length : creal(random_value(SP_REAL));
        }
        for (sp_idx k = 0; i >= n && k < extra_length; k++) {
            a.index[count] = k * gap + random_between(0, gap - 1);
            ((double *)a.value)[count++] = creal(random_value(SP_REAL));
        }
        a.start[i + 1] = count;
    }
    return a;
}

/* Returns the entries in R. Releases A. */
static int64_t solve_band(sp_matrix a, bool on_all_thread_counts)
{
    sp_dense b = random_dense(a.rows, 1, SP_REAL);
    trial t = {&a, &b, .options = {.ordering = SP_ORDER_NONE}};
    run_trial(&t);
    if (expect(&t, t.status == SP_OK, "status %d", t.status))
        expect(&t, measure_backward_errors(&t).least_squares < 1e-13, "not the best fit");
    if (on_all_thread_counts)
        expect_same_bits(&t);
    sp_dense_free(&t.x);
    sp_dense_free(&b);
    sp_matrix_free(&a);
    assert_expectations_held();
    return t.report.factor_nnz;
}

static void harmless_rows_stay(void **state)
{
    (void)state;
    seed_random(2);
    assert_true(solve_band(band_with_rows(3000, 2, 1, 100, false), false) > 100 * 100 / 2 + 3000);
    assert_int_equal(solve_band(band_with_rows(150, 1, 50, 150, false), false), 150 * 151 / 2);
}

static void scattered_rows_go_though_the_others_are_longer(void **state)
{
    (void)state;
    seed_random(3);
    assert_true(solve_band(band_with_rows(6000, 8, 100, 6, true), true) <= 6000 * 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(r_stays_sparse_whatever_the_rest),
        cmocka_unit_test(under_each_ordering),
        cmocka_unit_test(harmless_rows_stay),
        cmocka_unit_test(scattered_rows_go_though_the_others_are_longer),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
