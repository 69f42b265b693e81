/* Fails each allocation of a whole course of calls in turn. The call that meets the failure is then repeated,
 * on the same handles, and all must end as usual. */
#include <stdlib.h>
#include <string.h>

#include "support/allocator.h"
#include "support/sequence.h"

enum { ORDER = 12 };

static sample given;
static spsolve_options options;
static block values[2], b[2], x[2]; /* B and X for A, and for its transpose */
static table answers[8];            /* from the course that has no failure */
static int answered;
static bool has_failed;
static long granted;
static bool lasting;

static bool must_repeat(spsolve_status status)
{
    if (status == SPSOLVE_OUT_OF_MEMORY && !has_failed) {
        require(stop_failing() && report.message[0] && !report.has_x, "out of memory for no reason");
        return has_failed = true;
    }
    return false;
}

#define PERSIST(call, due)                                                                                   \
    do {                                                                                                     \
        spsolve_status outcome = (call);                                                                     \
        assert_fails(must_repeat(outcome) ? (call) : outcome, due, "");                                      \
    } while (0)

/* A block without gaps, on the host. */
static void check_answer(const block *found)
{
    size_t count = found->memory.bytes / sizeof(double);
    if (granted < 0) {
        answers[answered] = table_zeros((sp_idx)count, 1);
        memcpy(answers[answered].value, found->memory.at, found->memory.bytes);
    }
    const double *usual = (const double *)answers[answered++].value, *now = found->memory.at;
    double most = 0;
    for (size_t k = 0; k < count; k++)
        most = fmax(most, fabs(usual[k]));
    for (size_t k = 0; k < count; k++)
        require(fabs(now[k] - usual[k]) <= 1e-8 * most, "answer %d has changed", answered - 1);
    memset(found->memory.at, 0xff, found->memory.bytes);
}

static void fail_each_allocation(void (*course)(void), const char *name)
{
    answered = 0;
    granted = -1;
    has_failed = true;
    course();
    for (int round = 0; round < 2; round++) {
        lasting = round;
        for (granted = 0, has_failed = true; has_failed; granted++) {
            name_case("%s, %ld allocations%s", name, granted, lasting ? ", and then none" : "");
            long before = live_blocks();
            answered = has_failed = false;
            fail_allocation(granted, lasting);
            course();
            has_failed |= stop_failing();
            require(live_blocks() == before, "%ld blocks have leaked", live_blocks() - before);
        }
        assert_true(granted > 1);
    }
    while (answered > 0)
        table_free(answers[--answered]);
}

static void set_up(pattern_shape shape, sp_field field, value_kind later, sp_idx members)
{
    given = make_sample(shape, ORDER, field, POSITIVE);
    for (int k = 0; k < 2; k++) {
        table all = table_zeros((sp_idx)given.s.a.entries, members);
        for (sp_idx m = 0; m < members; m++) {
            problem p = make_values(given.pattern, field, k ? later : POSITIVE);
            scale_values(p, 100 * k, 0);
            table own = stored_values(&given.s, p.a);
            memcpy(cell(all, 0, m), own.value, (size_t)own.rows * sizeof *own.value);
            table_free(own);
            problem_free(p);
        }
        values[k] = block_of(all, random_layout(field));
        table_free(all);
        table sides = random_table(k ? given.p.a.cols : given.p.a.rows, 2 * members, field);
        b[k] = block_of(sides, random_layout(field));
        x[k] = blank_block(k ? given.p.a.rows : given.p.a.cols, sides.cols,
                           (block_layout){field, .row_major = k});
        table_free(sides);
    }
}

static void tear_down(void)
{
    for (int k = 0; k < 2; k++) {
        block_free(&values[k]);
        block_free(&b[k]);
        block_free(&x[k]);
    }
    sample_free(&given);
}

static spsolve_status later_status;

static spsolve_status refactor_and_verify(spsolve_factors *factors)
{
    return spsolve_refactor(factors, &values[1].in, &(spsolve_options){.verify = later_status != 0}, &report);
}

static void loop(void)
{
    spsolve_context *own = NULL;
    spsolve_analysis *analysis = NULL;
    spsolve_factors *factors = NULL;
    PERSIST(spsolve_context_create(&(spsolve_resources){.threads = 1}, &own, &report), SPSOLVE_OK);
    PERSIST(spsolve_analyse(own, &given.s.a, &analysis, &options, &report), SPSOLVE_OK);
    PERSIST(spsolve_factor(analysis, &values[0].in, &factors, NULL, &report), SPSOLVE_OK);
    PERSIST(refactor_and_verify(factors), later_status);
    if (later_status)
        PERSIST(spsolve_refactor(factors, &values[0].in, NULL, &report), SPSOLVE_OK);
    for (int k = 0; k < 4; k++) {
        spsolve_options solve = {
            .transpose = k % 2, .cond = k == 1, .unchecked = k == 2 && !options.precision};
        PERSIST(spsolve_solve_with(factors, &b[k % 2].in, &x[k % 2].out, &solve, &report), SPSOLVE_OK);
        check_answer(&x[k % 2]);
    }
    spsolve_factors_free(factors);
    spsolve_analysis_free(analysis);
    spsolve_context_free(own);
}

static void the_steps(void **state)
{
    (void)state;
    static const struct {
        spsolve_method method;
        pattern_shape shape;
        value_kind later;
        spsolve_status status;
    } CASES[] = {{0, GRID, POSITIVE, 0},
                 {0, GRID, SEEMS_POSITIVE, 0},
                 {0, GRID, UNSYMMETRIC, 0},
                 {0, GRID, LAPLACIAN, SPSOLVE_SINGULAR},
                 {0, CIRCUIT, UNSYMMETRIC, 0},
                 {0, TRIANGLE, NEGATIVE, 0},
                 {0, TALL, DOMINANT, 0},
                 {0, WIDE, DOMINANT, 0},
                 {SPSOLVE_METHOD_LU, GRID, FAINT_DIAGONAL, 0},
                 {SPSOLVE_METHOD_LDL, GRID, INDEFINITE, 0},
                 {SPSOLVE_METHOD_QR, GRID, EMPTY_LINE, 0},
                 {SPSOLVE_METHOD_CG, GRID, POSITIVE, 0},
                 {SPSOLVE_METHOD_GMRES, CIRCUIT, DOMINANT, 0}};
    for (int seed = 0; seed < case_count(2 * SP_COUNT(CASES), 0); seed++) {
        int k = seed % (int)SP_COUNT(CASES);
        char name[] = {'c', 'a', 's', 'e', ' ', (char)('a' + k), '\0'};
        seed_random(seed);
        set_up(CASES[k].shape, seed % 2, CASES[k].later, 1);
        given.s.a.values = seed % 5 == 3 ? NULL : given.s.a.values;
        options = (spsolve_options){CASES[k].method, .backend = backend,
                                    .precision = seed % 3 ? 0 : SPSOLVE_PRECISION_MIXED, .tol = 1e-11};
        later_status = CASES[k].status;
        fail_each_allocation(loop, name);
        tear_down();
    }
}

static void one_call(void)
{
    PERSIST(spsolve_solve(usual_context, &given.s.a, &b[options.adjoint].in, &x[options.adjoint].out,
                          &options, &report),
            SPSOLVE_OK);
    check_answer(&x[options.adjoint]);
}

static void a_solve_in_one_call(void **state)
{
    (void)state;
    for (pattern_shape shape = GRID; shape <= WIDE; shape++) {
        seed_random(shape);
        set_up(shape, shape % 2, POSITIVE, 1);
        options = (spsolve_options){.backend = backend, .adjoint = shape % 3 == 1};
        if (shape == TRIANGLE) {
            options.method = SPSOLVE_METHOD_GMRES;
            options.lower = &given.s.a;
            options.upper = &(spsolve_sparse){ORDER, ORDER, .format = SPSOLVE_COO, .unit_diagonal = 1};
            fail_each_allocation(one_call, "a given preconditioner");
        } else {
            fail_each_allocation(one_call, "one call");
        }
        tear_down();
    }
}

static void multigrid_with_modes(void **state)
{
    (void)state;
    seed_random(1);
    set_up(GRID, SP_REAL, POSITIVE, 1);
    table modes = random_table(ORDER, 2, SP_REAL);
    block own = block_of(modes, random_layout(SP_REAL));
    options = (spsolve_options){SPSOLVE_METHOD_CG, .backend = backend, .modes = &own.in};
    later_status = SPSOLVE_OK;
    fail_each_allocation(one_call, "multigrid in one call");
    fail_each_allocation(loop, "multigrid in a loop");
    block_free(&own);
    table_free(modes);
    tear_down();
}

static void batch_course(void)
{
    spsolve_batch *batch = NULL;
    spsolve_analysis *analysis = NULL;
    PERSIST(spsolve_analyse(usual_context, &given.s.a, &analysis, &options, &report), SPSOLVE_OK);
    PERSIST(spsolve_batch_create(analysis, 2, &batch, &report), SPSOLVE_OK);
    for (int k = 0; k < 2; k++) {
        PERSIST(spsolve_batch_factor(batch, &values[k].in, NULL, NULL, &report), SPSOLVE_OK);
        PERSIST(spsolve_batch_solve(batch, &b[0].in, &x[0].out, NULL, NULL, &report), SPSOLVE_OK);
        check_answer(&x[0]);
    }
    spsolve_batch_free(batch);
    spsolve_analysis_free(analysis);
}

static void batches(void **state)
{
    (void)state;
    for (pattern_shape shape = GRID; shape <= CIRCUIT; shape++) {
        seed_random(shape);
        set_up(shape, SP_REAL, NEGATIVE, 2);
        given.s.a.values = shape == GRID ? NULL : given.s.a.values;
        options = (spsolve_options){.backend = backend};
        fail_each_allocation(batch_course, "a batch");
        tear_down();
    }
}

static int scale_rows(void *user, const void *from, void *to)
{
    (void)user;
    for (int i = 0; i < ORDER; i++)
        ((double *)to)[i] = (2 + i % 3) * ((const double *)from)[i];
    return 0;
}

static void blocks_course(void)
{
    spsolve_matrix *matrix[2] = {0};
    double dense[ORDER * ORDER], entries[ORDER * ORDER];
    int32_t row[ORDER * ORDER], col[ORDER * ORDER];
    spsolve_sparse layout = {.format = SPSOLVE_CSC};
    const spsolve_output to_dense = {ORDER, ORDER, dense, .row_major = 1}, y = {ORDER, 1, .values = dense};
    const spsolve_input from_dense = {ORDER, ORDER, dense, .row_major = 1};
    const spsolve_options transposed = {.transpose = 1};
    const spsolve_operator diagonal = {.apply = scale_rows};
    const spsolve_selection at = {1, .index = (int32_t[]){1}};
    PERSIST(spsolve_matrix_create(usual_context, &given.s.a, &matrix[0], NULL, &report), SPSOLVE_OK);
    PERSIST(spsolve_matrix_to_dense(matrix[0], &to_dense, NULL, &report), SPSOLVE_OK);
    PERSIST(spsolve_matrix_from_dense(usual_context, &from_dense, &matrix[1], NULL, &report), SPSOLVE_OK);
    PERSIST(spsolve_matrix_measure(matrix[1], &layout, &report), SPSOLVE_OK);
    PERSIST(spsolve_matrix_export(matrix[1], &layout, row, col, entries, NULL, &report), SPSOLVE_OK);
    PERSIST(spsolve_multiply(matrix[1], NULL, &b[1].in, NULL, &x[1].out, &transposed, &report), SPSOLVE_OK);
    check_answer(&x[1]);
    PERSIST(spsolve_iterate(usual_context, &diagonal, NULL, &b[0].in, &x[0].out, NULL, &report), SPSOLVE_OK);
    check_answer(&x[0]);
    PERSIST(spsolve_sparse_scatter(usual_context, &at, entries, &y, NULL, &report), SPSOLVE_OK);
    assert_true(dense[1] == entries[0] && entries[0] == creal(given.p.a.value[0]));
    spsolve_matrix_free(matrix[0]);
    spsolve_matrix_free(matrix[1]);
}

static void building_blocks(void **state)
{
    (void)state;
    seed_random(1);
    set_up(CIRCUIT, SP_REAL, POSITIVE, 1);
    fail_each_allocation(blocks_course, "the building blocks");
    tear_down();
}

static void queries_course(void)
{
    spsolve_analysis *analysis = NULL;
    spsolve_factors *factors = NULL;
    spsolve_matrix *matrix = NULL;
    spsolve_explicit_factors *copy = NULL;
    double logdet = NAN, room[2 * ORDER * ORDER];
    spsolve_output column = {ORDER, 1, room, .field = SPSOLVE_COMPLEX};
    PERSIST(spsolve_analyse(usual_context, &given.s.a, &analysis, &options, &report), SPSOLVE_OK);
    PERSIST(spsolve_factor(analysis, &values[1].in, &factors, NULL, &report), SPSOLVE_OK);
    PERSIST(spsolve_logdet(factors, &logdet, NULL, NULL, &report), SPSOLVE_OK);
    assert_true(options.singular ? logdet == -INFINITY : isfinite(logdet));
    if (options.singular) {
        PERSIST(spsolve_null_space(factors, &matrix, NULL, &report), SPSOLVE_OK);
        assert_int_equal(report.nullity, 1);
    } else {
        PERSIST(spsolve_inverse_diagonal(factors, &column, NULL, &report), SPSOLVE_OK);
        column.rows = given.s.a.entries;
        PERSIST(spsolve_selected_inverse(factors, &column, NULL, &report), SPSOLVE_OK);
        PERSIST(spsolve_selected_inverse_matrix(factors, &matrix, NULL, &report), SPSOLVE_OK);
        PERSIST(spsolve_factors_export(factors, &copy, NULL, &report), SPSOLVE_OK);
        PERSIST(spsolve_substitute(factors, SPSOLVE_STEP_UPPER, &b[1].in, &x[1].out, NULL, &report),
                SPSOLVE_OK);
        check_answer(&x[1]);
    }
    PERSIST(spsolve_dropped_columns(factors, &(int64_t){0}, 1, &(int64_t){0}, &report), SPSOLVE_OK);
    spsolve_analysis_free(analysis);
    spsolve_factors_free(factors);
    spsolve_matrix_free(matrix);
    spsolve_explicit_factors_free(copy);
}

static void schur_course(void)
{
    enum { KEPT = 3 };
    spsolve_schur *schur = NULL;
    double room[2 * KEPT * KEPT];
    const spsolve_selection keep = {KEPT, .index = (int32_t[]){7, 0, 4}};
    const spsolve_output s = {KEPT, KEPT, room, .field = given.s.a.field, .row_major = 1},
                         g = {KEPT, 2, room, .field = given.s.a.field};
    const spsolve_input x2 = {KEPT, 2, room, .field = given.s.a.field};
    PERSIST(spsolve_schur_create(usual_context, &given.s.a, &keep, &schur, &options, &report), SPSOLVE_OK);
    PERSIST(spsolve_schur_complement(schur, &s, NULL, &report), SPSOLVE_OK);
    PERSIST(spsolve_schur_condense(schur, &b[0].in, &g, NULL, &report), SPSOLVE_OK);
    PERSIST(spsolve_schur_expand(schur, &b[0].in, &x2, &x[1].out, NULL, &report), SPSOLVE_OK);
    check_answer(&x[1]);
    spsolve_schur_free(schur);
}

static void queries(void **state)
{
    (void)state;
    static const value_kind KINDS[] = {POSITIVE, SADDLE, UNSYMMETRIC, LAPLACIAN};
    const spsolve_selection perm = {ORDER, .index = (int32_t[]){3, 1, 4, 11, 5, 9, 2, 6, 8, 7, 0, 10}};
    for (int k = 0; k < (int)SP_COUNT(KINDS); k++) {
        seed_random(k);
        set_up(KINDS[k] == UNSYMMETRIC ? CIRCUIT : GRID, k == 1, KINDS[k], 1);
        options = (spsolve_options){.backend = backend,
                                    .precision = k == 0 ? SPSOLVE_PRECISION_MIXED : 0,
                                    .perm = k == 1 ? &perm : NULL,
                                    .singular = KINDS[k] == LAPLACIAN};
        fail_each_allocation(queries_course, "the queries");
        if (!options.singular)
            fail_each_allocation(schur_course, "a Schur complement");
        tear_down();
    }
}

static void a_limit_on_memory(void **state)
{
    (void)state;
    spsolve_context *own = NULL;
    seed_random(1);
    set_up(GRID, SP_REAL, POSITIVE, 1);
    assert_ok(spsolve_context_create(&(spsolve_resources){.memory = 1}, &own, &report));
    assert_fails(spsolve_solve(own, &given.s.a, &b[0].in, &x[0].out, NULL, &report), SPSOLVE_OUT_OF_MEMORY,
                 "");
    spsolve_context_free(own);
    assert_ok(spsolve_context_create(&(spsolve_resources){.memory = 64 << 20}, &own, &report));
    assert_ok(spsolve_solve(own, &given.s.a, &b[0].in, &x[0].out, NULL, &report));
    spsolve_context_free(own);
    tear_down();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_steps),
        cmocka_unit_test(a_solve_in_one_call),
        cmocka_unit_test(batches),
        cmocka_unit_test(building_blocks),
        cmocka_unit_test(queries),
        cmocka_unit_test(a_limit_on_memory),
        cmocka_unit_test(multigrid_with_modes),
    };
    /* The CUDA runtime is linked statically, so its own allocations would fail too. */
    unsetenv("SPSOLVE_TEST_BACKEND");
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
