#include <omp.h>
#include <stdatomic.h>

#include "base/crew.h"
#include "support/trial.h"

enum { THREADS = 5, ROUNDS = 300, MOST_JOBS = 17 };

static atomic_int faults;

static void add_one(void *context, int64_t number)
{
    ((int *)context)[number]++;
}

/* A job that shares jobs of its own. */
static void add_two(void *context, int64_t number)
{
    int inner[2] = {0};
    sp_share_jobs(2, add_one, inner);
    ((int *)context)[number] += inner[0] + inner[1];
}

/* Later threads post less, and so turn to helping. */
static void post_rounds(void *context)
{
    (void)context;
    for (int round = 0; round < ROUNDS >> 2 * omp_get_thread_num(); round++) {
        int visits[MOST_JOBS] = {0}, count = round % MOST_JOBS;
        sp_share_jobs(count, round % 2 ? add_two : add_one, visits);
        for (int k = 0; k < MOST_JOBS; k++)
            faults += visits[k] != (k < count ? 1 + round % 2 : 0);
        faults += sp_threads_at_hand() < 1 || sp_threads_at_hand() > THREADS;
    }
}

static void each_job_runs_once_before_its_poster_goes_on(void **state)
{
    (void)state;
    post_rounds(NULL);
    for (int turn = 0; turn < 50; turn++)
        sp_crew_run(1 + turn % THREADS, false, post_rounds, NULL);
    assert_int_equal(faults, 0);
}

/* Neither of two jobs ends until both have begun. */
static void meet(void *context, int64_t number)
{
    (void)number;
    atomic_int *begun = context;
    for (++*begun; *begun < 2;)
        continue;
}

static void post_or_wait(void *context)
{
    sp_idx *flag = context;
    if (omp_get_thread_num() > 0) {
        sp_help_until_zero(flag);
        faults += *flag != 0;
        return;
    }
    atomic_int begun = 0;
    sp_share_jobs(2, meet, &begun);
    __atomic_store_n(flag, 0, __ATOMIC_RELEASE);
}

static void a_waiting_thread_helps(void **state)
{
    (void)state;
    sp_idx flag = 1;
    sp_crew_run(2, false, post_or_wait, &flag);
    assert_int_equal(faults, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_job_runs_once_before_its_poster_goes_on),
                                       cmocka_unit_test(a_waiting_thread_helps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
