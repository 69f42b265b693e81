/* The real OpenBLAS, with dlsym wrapped so that the tests can watch its callers and play other builds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <omp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/procfs.h"
#include "cli/environment.h"
#include "dense/blas.h"
#include "dense/openblas.h"

enum { N = 128 }; /* too large for the kernels that need no buffer */

typedef void dgemm_call(int, int, int, int, int, int, double, const void *, int, const void *, int, double,
                        void *, int);
static dgemm_call *real_dgemm;
static atomic_int callers, crowded_calls;
static int most_callers;

static struct played {
    const char *configuration;
    sp_openblas_build build;
    int threads, most_callers;
} played;

/* Dwells, so that all who are let in are inside together. */
static void watched_dgemm(int order, int form_a, int form_b, int m, int n, int k, double alpha, const void *a,
                          int lda, const void *b, int ldb, double beta, void *c, int ldc)
{
    crowded_calls += ++callers > most_callers;
    usleep(50000);
    real_dgemm(order, form_a, form_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    callers--;
}

static const char *played_configuration(void)
{
    return played.configuration;
}

static int played_build(void)
{
    return (int)played.build;
}

static int played_threads(void)
{
    return played.threads;
}

/* The linker prescribes these names. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_dlsym(void *library, const char *name);
void *__wrap_dlsym(void *library, const char *name);
void *__wrap_dlsym(void *library, const char *name)
{
    if (library == &played)
        return strcmp(name, "openblas_get_config") == 0        ? (void *)played_configuration
               : strcmp(name, "openblas_get_parallel") == 0    ? (void *)played_build
               : strcmp(name, "openblas_get_num_threads") == 0 ? (void *)played_threads
                                                               : NULL;
    if (strcmp(name, "cblas_dgemm") != 0)
        return __real_dlsym(library, name);
    real_dgemm = (dgemm_call *)__real_dlsym(library, name);
    return (void *)watched_dgemm;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int64_t mapped_bytes(void)
{
    return 1024 * sp_procfs_number("/proc/self", "status", "VmSize:", 0);
}

/* Leaves half of a buffer's address space. Returns the limit that was. */
static struct rlimit leave_no_room(void)
{
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_AS, &before), 0);
    struct rlimit tight = {(rlim_t)mapped_bytes() + SP_OPENBLAS_BUFFER_BYTES / 2, before.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_AS, &tight), 0);
    return before;
}

/* Each thread squares a matrix of its own. Returns how many got the right product. */
static int multiply_on(int threads)
{
    int right = 0;
#pragma omp parallel num_threads(threads) reduction(+ : right)
    {
        double a[N * N], c[N * N], entry = omp_get_thread_num() + 1;
        for (int k = 0; k < N * N; k++)
            a[k] = entry;
        sp_operand operand = {a, N, SP_AS_IS};
        sp_gemm(SP_REAL, false, N, N, N, 1, operand, operand, 0, c, N);
        int wrong = 0;
        for (int k = 0; k < N * N; k++)
            wrong += c[k] != N * entry * entry;
        right += wrong == 0;
    }
    return right;
}

static void knows_how_many_callers_each_build_takes(void **state)
{
    (void)state;
    static const struct played builds[] = {
        {"OpenBLAS 0.3.21 Haswell MAX_THREADS=64", SP_OPENBLAS_PTHREAD, 1, 127},
        {"OpenBLAS 0.3.21 USE_OPENMP Haswell MAX_THREADS=64", SP_OPENBLAS_OPENMP, 64, 64},
        {"OpenBLAS 0.3.21 Haswell MAX_THREADS=4", SP_OPENBLAS_PTHREAD, 1, 49},
        {"OpenBLAS 0.3.21 Haswell MAX_THREADS=4096", SP_OPENBLAS_PTHREAD, 1, SP_OPENBLAS_MOST_BUFFERS - 1},
        {"OpenBLAS 0.3.21 Haswell SINGLE_THREADED", SP_OPENBLAS_SERIAL, 1, 1}};
    for (size_t i = 0; i < SP_COUNT(builds); i++) {
        played = builds[i];
        assert_int_equal(sp_openblas_inspect(&played).most_callers, played.most_callers);
    }
}

static void assert_refused_for_now(void)
{
    sp_error error = {0};
    struct rlimit before = leave_no_room();
    sp_status status = sp_blas_load(&error);
    setrlimit(RLIMIT_AS, &before);
    assert_int_equal(status, SP_NOMEM);
    assert_non_null(strstr(error.message, "ulimit -v"));
    assert_true(sp_blas_reserve() >= SP_OPENBLAS_BUFFER_BYTES);
    assert_int_equal(sp_blas_load(&error), SP_OK);
    assert_true(sp_blas_reserve() == 0);
}

static void loads_and_grows_only_where_there_is_room(void **state)
{
    (void)state;
    omp_set_num_threads(1);
    assert_refused_for_now();
    most_callers = sp_openblas_inspect(dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD)).most_callers;
    omp_set_num_threads(4);
    if (most_callers > 1)
        assert_refused_for_now();
}

/* If it did, it would spin until the alarm. */
static void a_product_maps_nothing(void **state)
{
    (void)state;
    int started = 0;
#pragma omp parallel num_threads(4) reduction(+ : started)
    started++;
    struct rlimit before = leave_no_room();
    int right = multiply_on(started);
    setrlimit(RLIMIT_AS, &before);
    assert_int_equal(right, 4);
}

static void callers_beyond_the_buffers_wait(void **state)
{
    (void)state;
    int threads = most_callers + 5;
    omp_set_num_threads(threads);
    assert_int_equal(sp_blas_load(&(sp_error){0}), SP_OK);
    assert_int_equal(multiply_on(threads), threads);
    assert_int_equal(crowded_calls, 0);
}

int main(void)
{
    /* In this order, as the library is loaded once. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_how_many_callers_each_build_takes),
        cmocka_unit_test(loads_and_grows_only_where_there_is_room),
        cmocka_unit_test(a_product_maps_nothing),
        cmocka_unit_test(callers_beyond_the_buffers_wait),
    };
    alarm(300);
    return cli_set_environment() ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
}
