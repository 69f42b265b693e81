#include <omp.h>

#include "base/parallel.h"
#include "trial.h"

static int processors;

/* Takes the place of OpenMP's, so that any machine can play a large one. */
int omp_get_num_procs(void)
{
    return processors;
}

static void lends_one_processor_of_a_large_full_team(void **state)
{
    (void)state;
    static const struct {
        int processors, threads, left;
    } teams[] = {{16, 16, 15}, {8, 8, 7}, {2, 2, 2}, {16, 12, 12}, {16, 17, 17}};
    for (size_t i = 0; i < SP_COUNT(teams); i++) {
        processors = teams[i].processors;
        omp_set_num_threads(teams[i].threads);
        for (int repeat = 0; repeat < 2; repeat++) {
            sp_lend_processor();
            assert_int_equal(omp_get_max_threads(), teams[i].left);
        }
        for (int repeat = 0; repeat < 2; repeat++) {
            sp_reclaim_processor();
            assert_int_equal(omp_get_max_threads(), teams[i].threads);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lends_one_processor_of_a_large_full_team)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
