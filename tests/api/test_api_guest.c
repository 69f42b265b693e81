/* The library leaves its host's process as it found it. */
#include <fenv.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/denormals.h"
#include "support/sequence.h"

/* Every ordering and method, on matrices that they solve and that they refuse. Returns how many were solved.
 */
static int solve_many(spsolve_context *context)
{
    int solved = 0;
    for (int k = 0; k < 54; k++) {
        seed_random(k);
        sample given = make_sample(GRID, 150, k % 2, k % 5 ? POSITIVE : LAPLACIAN);
        table sides = random_table(150, 1, given.p.field);
        block b = block_of(sides, random_layout(given.p.field));
        spsolve_options options = {k % 9, k / 9, backend, .precision = k / 2 % 3, .maxit = 50};
        solved += !spsolve_solve(context, &given.s.a, &b.in, &b.out, &options, NULL);
        block_free(&b);
        table_free(sides);
        sample_free(&given);
    }
    return solved;
}

static void nothing_is_printed(void **state)
{
    (void)state;
    FILE *capture = tmpfile();
    assert_non_null(capture);
    fflush(NULL);
    int kept[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    for (int k = 0; k < 2; k++)
        dup2(fileno(capture), STDOUT_FILENO + k);
    int solved = solve_many(usual_context);
    fflush(NULL);
    for (int k = 0; k < 2; k++) {
        dup2(kept[k], STDOUT_FILENO + k);
        close(kept[k]);
    }
    assert_int_equal(lseek(fileno(capture), 0, SEEK_END), 0);
    assert_in_range(solved, 30, 50);
    fclose(capture);
}

static uint64_t hash_of_environment(void)
{
    uint64_t hash = 0;
    for (char **entry = environ; *entry; entry++)
        for (const char *c = *entry; *c; c++)
            hash = sp_hash(hash + (unsigned char)*c);
    return hash;
}

static void settings_stay(void **state)
{
    (void)state;
    int usual = omp_get_max_threads();
    uint64_t environment = hash_of_environment();
    int settings[] = {omp_get_dynamic(), omp_get_max_active_levels(), fegetround()};
    spsolve_context *own = NULL;
    assert_ok(spsolve_context_create(&(spsolve_resources){.threads = 2}, &own, &report));
    omp_set_num_threads(5);
    assert_true(solve_many(own) > 0);
    assert_refused(spsolve_solve(own, NULL, NULL, NULL, NULL, &report), "A is NULL");
    assert_int_equal(omp_get_max_threads(), 5);
    omp_set_num_threads(usual);
    spsolve_context_free(own);
    assert_int_equal(hash_of_environment(), environment);
    assert_memory_equal(settings, ((int[]){omp_get_dynamic(), omp_get_max_active_levels(), fegetround()}),
                        sizeof settings);
    int flushing = 0; /* the host's own loops run on the same threads */
#pragma omp parallel num_threads(2) reduction(+ : flushing)
    flushing += sp_flush_denormals(false);
    assert_int_equal(flushing, 0);
}

static void ignore(int number, siginfo_t *info, void *interrupted)
{
    (void)number, (void)info, (void)interrupted;
}

static void signal_handlers_stay(void **state)
{
    (void)state;
    struct sigaction own = {.sa_sigaction = ignore, .sa_flags = SA_SIGINFO | SA_RESTART}, kept[2];
    sigemptyset(&own.sa_mask);
    sigaddset(&own.sa_mask, SIGUSR1);
    sigaction(SIGTERM, &own, &kept[0]);
    sigaction(SIGABRT, &own, &kept[1]);
    struct sigaction seen[2][SIGSYS + 1];
    sigset_t blocked[2];
    for (int k = 0; k < 2; k++) {
        assert_true(k == 0 || solve_many(usual_context) > 0);
        for (int number = 1; number <= SIGSYS; number++)
            sigaction(number, NULL, &seen[k][number]);
        pthread_sigmask(SIG_SETMASK, NULL, &blocked[k]);
    }
    sigaction(SIGTERM, &kept[0], NULL);
    sigaction(SIGABRT, &kept[1], NULL);
    for (int number = 1; number <= SIGSYS; number++) {
        const struct sigaction *before = &seen[0][number], *after = &seen[1][number];
        require(before->sa_sigaction == after->sa_sigaction && before->sa_flags == after->sa_flags &&
                    sigismember(&before->sa_mask, SIGUSR1) == sigismember(&after->sa_mask, SIGUSR1) &&
                    sigismember(&blocked[0], number) == sigismember(&blocked[1], number),
                "signal %d is handled in another way", number);
    }
}

static void rand_goes_on_where_it_was(void **state)
{
    (void)state;
    int drawn[2][2];
    for (int k = 0; k < 2; k++) {
        srand(7);
        drawn[k][0] = rand();
        assert_true(k == 0 || solve_many(usual_context) > 0);
        drawn[k][1] = rand();
    }
    assert_memory_equal(drawn[0], drawn[1], sizeof drawn[0]);
}

static int size_of_team(void)
{
    int size = 0;
#pragma omp parallel num_threads(3) reduction(+ : size)
    size++;
    return size;
}

static void a_prepared_child_gets_threads(void **state)
{
    (void)state;
    assert_int_equal(size_of_team(), 3);
    spsolve_prepare_fork();
    pid_t child = fork();
    if (child == 0) {
        alarm(60); /* ends a child that hangs */
        _exit(size_of_team());
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 3);
    assert_int_equal(size_of_team(), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_stay),
        cmocka_unit_test(nothing_is_printed),
        cmocka_unit_test(signal_handlers_stay),
        cmocka_unit_test(rand_goes_on_where_it_was),
        cmocka_unit_test(a_prepared_child_gets_threads),
    };
    return cmocka_run_group_tests(tests, start_calls, end_calls);
}
