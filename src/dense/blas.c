/* OpenBLAS reads its settings as it loads, so it is loaded by hand, after the program has had the chance to
 * make them. Linked in the usual way, it would start a pool of threads that we never use before main. */
#include "dense/blas.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dense/openblas.h"

enum { COLUMN_MAJOR = 102, CACHE_LINE = 64 };
enum { LIBRARY_BYTES = 48 << 20 }; /* with the Fortran runtime; Debian's 0.3.21 maps 39 MiB */

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER; /* held to change `blas` or to add permits */

static struct {
    void (*sgemm)(int, int, int, int, int, int, float, const void *, int, const void *, int, float, void *,
                  int);
    void (*cgemm)(int, int, int, int, int, int, const float *, const void *, int, const void *, int,
                  const float *, void *, int);
    void (*dgemm)(int, int, int, int, int, int, double, const void *, int, const void *, int, double, void *,
                  int);
    void (*zgemm)(int, int, int, int, int, int, const double *, const void *, int, const void *, int,
                  const double *, void *, int);
    sp_openblas library;
    bool has_small_kernels;
    char description[128];
} blas;

/* A product holds a permit, and there is a mapped buffer for each. A semaphore would do, but its one counter
 * would pass from processor to processor at every product. */
static struct {
    alignas(CACHE_LINE) pthread_mutex_t lock;
} permits[SP_OPENBLAS_MOST_BUFFERS];
static atomic_int npermits;

static bool is_one(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

static sp_status load(sp_error *error)
{
    if (blas.library.configuration)
        return SP_OK;
    /* Which build it is, and so how many buffers it maps while it loads, is known only afterwards. */
    bool is_alone = is_one("OPENBLAS_NUM_THREADS") && is_one("OMP_NUM_THREADS");
    double buffers = is_alone ? 1 : (double)sysconf(_SC_NPROCESSORS_CONF);
    sp_status status = sp_openblas_require_room(LIBRARY_BYTES + buffers * SP_OPENBLAS_BUFFER_BYTES,
                                                "loading OpenBLAS", error);
    if (status)
        return status;
    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
    if (library && (*(void **)&blas.sgemm = dlsym(library, "cblas_sgemm")) &&
        (*(void **)&blas.cgemm = dlsym(library, "cblas_cgemm")) &&
        (*(void **)&blas.dgemm = dlsym(library, "cblas_dgemm")) &&
        (*(void **)&blas.zgemm = dlsym(library, "cblas_zgemm")))
        blas.library = sp_openblas_inspect(library);
    if (!blas.library.configuration)
        return sp_fail(error, SP_SYSTEM_ERROR, "cannot load OpenBLAS: %s", dlerror());
    snprintf(blas.description, sizeof blas.description, "%s", blas.library.configuration);
    blas.has_small_kernels =
        strcasestr(blas.description, "SkylakeX") || strcasestr(blas.description, "Cooperlake");
    return SP_OK;
}

static int permits_wanted(void)
{
    int most = blas.library.configuration ? blas.library.most_callers : SP_OPENBLAS_MOST_BUFFERS;
    return SP_MIN(omp_get_max_threads(), most);
}

/* Holds all the present permits meanwhile, so that their buffers are idle. */
static sp_status add_permits(sp_error *error)
{
    int present = npermits, wanted = permits_wanted();
    if (wanted <= present)
        return SP_OK;
    for (int p = present; p < wanted; p++)
        permits[p].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (int p = 0; p < present; p++)
        pthread_mutex_lock(&permits[p].lock);
    sp_status status = sp_openblas_map_buffers(&blas.library, present, wanted, error);
    npermits = status ? present : wanted;
    for (int p = 0; p < present; p++)
        pthread_mutex_unlock(&permits[p].lock);
    return status;
}

/* In a team no larger than the number of permits, each thread finds its own free. */
static pthread_mutex_t *take_permit(void)
{
    int count = npermits, own = omp_get_thread_num() % count;
    for (int p = own; p < own + count; p++)
        if (pthread_mutex_trylock(&permits[p % count].lock) == 0)
            return &permits[p % count].lock;
    pthread_mutex_lock(&permits[own].lock);
    return &permits[own].lock;
}

sp_status sp_blas_load(sp_error *error)
{
    pthread_mutex_lock(&loading);
    sp_status status = load(error);
    if (!status)
        status = add_permits(error);
    pthread_mutex_unlock(&loading);
    return status;
}

/* The builds differ by whole buffers, so load the library to see. sp_blas_load will report a failure. */
double sp_blas_reserve(void)
{
    pthread_mutex_lock(&loading);
    double library = load(&(sp_error){0}) == SP_OK ? 0 : LIBRARY_BYTES;
    int buffers = permits_wanted() - npermits;
    pthread_mutex_unlock(&loading);
    return library + (double)SP_OPENBLAS_BUFFER_BYTES * SP_MAX(buffers, 0);
}

const char *sp_blas_describe(void)
{
    return blas.description;
}

bool sp_blas_always_locks(sp_field field)
{
    return field == SP_COMPLEX || !blas.has_small_kernels;
}

void sp_gemm(sp_field field, bool single, sp_idx m, sp_idx n, sp_idx k, double alpha, sp_operand a,
             sp_operand b, double beta, void *c, int64_t ldc)
{
    if (m == 0 || n == 0)
        return;
    pthread_mutex_t *permit = take_permit();
    if (single && field == SP_COMPLEX)
        blas.cgemm(COLUMN_MAJOR, a.form, b.form, m, n, k, (float[]){(float)alpha, 0}, a.data, (int)a.ld,
                   b.data, (int)b.ld, (float[]){(float)beta, 0}, c, (int)ldc);
    else if (single)
        blas.sgemm(COLUMN_MAJOR, a.form, b.form, m, n, k, (float)alpha, a.data, (int)a.ld, b.data, (int)b.ld,
                   (float)beta, c, (int)ldc);
    else if (field == SP_COMPLEX)
        blas.zgemm(COLUMN_MAJOR, a.form, b.form, m, n, k, (double[]){alpha, 0}, a.data, (int)a.ld, b.data,
                   (int)b.ld, (double[]){beta, 0}, c, (int)ldc);
    else
        blas.dgemm(COLUMN_MAJOR, a.form, b.form, m, n, k, alpha, a.data, (int)a.ld, b.data, (int)b.ld, beta,
                   c, (int)ldc);
    pthread_mutex_unlock(permit);
}
