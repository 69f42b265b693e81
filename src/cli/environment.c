#include "cli/environment.h"

#include <stdbool.h>
#include <stdlib.h>

/* OpenBLAS goes by the processor's model number, and runs its oldest kernel on models newer than itself. */
static const char *best_kernel(void)
{
#ifdef __x86_64__
    __builtin_cpu_init(); /* spsolve-mpi comes here before any constructor */
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return "Haswell";
#endif
    return NULL;
}

sp_status cli_set_environment(void)
{
    const char *kernel = best_kernel();
    /* OpenBLAS maps a buffer for each of its threads as it loads. Its OpenMP build heeds only the second. */
    bool failed = setenv("OPENBLAS_NUM_THREADS", "1", 1) || setenv("OMP_NUM_THREADS", "1", 1) ||
                  (kernel && setenv("OPENBLAS_CORETYPE", kernel, 0));
    /* One stream needs one hardware queue. The default of eight makes both the start and the exit slower. */
    return failed || setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0) ? SP_NOMEM : SP_OK;
}
