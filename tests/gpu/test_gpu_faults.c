/* Fails each allocation on the device in turn. A call must then go on without it, or fail for lack of memory
 * and succeed when it is repeated. */
#include <string.h>

#include "support/reference.h"
#include "support/sequence.h"

enum { NO_MEMORY = 2, ORDER = 30, MEMBERS = 3, COLUMNS = 2 * MEMBERS };

static int granted;
static bool is_in_call;

/* The real function is weak, for a build without CUDA. */
int real_allocate(void **to, size_t bytes) __asm__("__real_cudaMalloc") __attribute__((weak));
int failing_allocate(void **to, size_t bytes) __asm__("__wrap_cudaMalloc");

int failing_allocate(void **to, size_t bytes)
{
    return is_in_call && granted-- == 0 ? NO_MEMORY : real_allocate(to, bytes);
}

#define PERSIST(call)                                                                                        \
    do {                                                                                                     \
        is_in_call = true;                                                                                   \
        spsolve_status outcome = (call);                                                                     \
        is_in_call = false;                                                                                  \
        assert_ok(outcome == SPSOLVE_OUT_OF_MEMORY && granted < 0 ? (call) : outcome);                       \
    } while (0)

static void require_answer(table a, const block *x, table b)
{
    table found = block_read(x);
    double residual = relative_residual(a, found, b);
    require(residual < 1e-10, "the residual is %g", residual);
    table_free(found);
}

/* All members of the batch have the same values. */
static void run_course(const sample *given, block_layout layout)
{
    table own = stored_values(&given->s, given->p.a), all = table_zeros(own.rows, MEMBERS);
    for (sp_idx m = 0; m < MEMBERS; m++)
        memcpy(cell(all, 0, m), own.value, (size_t)own.rows * sizeof *own.value);
    table b = random_table(ORDER, COLUMNS, layout.field);
    block one = block_of(own, layout), many = block_of(all, layout), in = block_of(b, layout);
    spsolve_analysis *analysis = NULL;
    spsolve_factors *factors = NULL;
    spsolve_batch *batch = NULL;
    PERSIST(spsolve_analyse(usual_context, &given->s.a, &analysis, &(spsolve_options){.backend = backend},
                            &report));
    PERSIST(spsolve_factor(analysis, &one.in, &factors, NULL, &report));
    PERSIST(spsolve_batch_create(analysis, MEMBERS, &batch, &report));
    for (int k = 0; k < 2; k++) {
        spsolve_options options = {.unchecked = k};
        block x = blank_block(ORDER, COLUMNS, layout), y = blank_block(ORDER, COLUMNS, layout);
        PERSIST(spsolve_refactor(factors, &one.in, NULL, &report));
        PERSIST(spsolve_solve_with(factors, &in.in, &x.out, &options, &report));
        require_answer(given->p.a, &x, b);
        PERSIST(spsolve_batch_factor(batch, &many.in, NULL, NULL, &report));
        PERSIST(spsolve_batch_solve(batch, &in.in, &y.out, NULL, &options, &report));
        require_answer(given->p.a, &y, b);
        block_free(&x);
        block_free(&y);
    }
    spsolve_batch_free(batch);
    spsolve_factors_free(factors);
    spsolve_analysis_free(analysis);
    block_free(&one);
    block_free(&many);
    block_free(&in);
    table_free(own);
    table_free(all);
    table_free(b);
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    if (backend != SPSOLVE_BACKEND_GPU)
        skip();
    for (int seed = 0; seed < 4; seed++) {
        seed_random(seed);
        sample given = make_sample(seed % 2 ? CIRCUIT : GRID, ORDER, seed / 2, POSITIVE);
        int failing = -1;
        do { /* The first course has no failure, and so starts the GPU. */
            name_case("seed %d, allocation %d", seed, failing);
            granted = failing++;
            run_course(&given, (block_layout){given.p.field, SPSOLVE_ON_DEVICE, .row_major = seed % 3 > 0});
        } while (granted < 0);
        assert_true(failing > 4);
        sample_free(&given);
    }
}

/* When the device has no room for the inverse, the CPU answers, and the GPU's factors stay in use. */
static void the_inverse_falls_back(void **state)
{
    (void)state;
    if (backend != SPSOLVE_BACKEND_GPU)
        skip();
    for (sp_field field = SP_REAL; field <= SP_COMPLEX; field++) {
        seed_random(field);
        sample given = make_sample(GRID, ORDER, field, POSITIVE);
        reference ref = reference_of(given.p);
        table diagonal = table_zeros(ORDER, 1);
        for (sp_idx i = 0; i < ORDER; i++)
            diagonal.value[i] = *cell(ref.inverse, i, i);
        analyse_sample(&given, (spsolve_options){0});
        int failing = 0;
        do {
            name_case("field %d, allocation %d", field, failing);
            spsolve_factors *factors = NULL;
            assert_ok(factor_values(&given, given.p.a, &factors, NULL));
            block found = blank_block(ORDER, 1, (block_layout){field, .location = SPSOLVE_ON_HOST});
            assert_ok(spsolve_inverse_diagonal(factors, &found.out, NULL, &report)); /* checks the factors */
            block_free(&found);
            found = blank_block(ORDER, 1, (block_layout){field, .location = SPSOLVE_ON_HOST});
            granted = failing++;
            is_in_call = true;
            assert_ok(spsolve_inverse_diagonal(factors, &found.out, NULL, &report));
            is_in_call = false;
            require(block_distance(&found, diagonal) <= 1e-10 * largest_entry(diagonal),
                    "the diagonal is wrong");
            require_solves(factors, given.p, (spsolve_options){0}, 1e-10);
            assert_int_equal(report.backend, SPSOLVE_BACKEND_GPU);
            block_free(&found);
            spsolve_factors_free(factors);
        } while (granted < 0);
        assert_true(failing > 1);
        table_free(diagonal);
        reference_free(ref);
        sample_free(&given);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail),
                                       cmocka_unit_test(the_inverse_falls_back)};
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
