/* OpenBLAS, which supplies the matrix product under every dense kernel. */
#pragma once
#include "base/status.h"
#include "base/types.h"

/* The address space that sp_blas_load would yet map. May load the library, but adds no buffer for a team. */
double sp_blas_reserve(void);

/* Loads the library, once for the process, and maps its buffers for a team of omp_get_max_threads(), so that
 * no product can run out of memory. SP_NOMEM if they do not fit. Safe to call again, and from several
 * threads. It changes no setting: the program must keep OpenBLAS to one thread, as cli/environment.h does. */
sp_status sp_blas_load(sp_error *error);

/* The rest needs sp_blas_load to have succeeded. */

/* The library's version and the kernel that it runs. */
const char *sp_blas_describe(void);

/* Whether even the smallest product takes a buffer from under the library's one lock. Only its real kernels
 * for AVX-512 do without. */
bool sp_blas_always_locks(sp_field field);

/* The values are those of the CBLAS interface. */
typedef enum { SP_AS_IS = 111, SP_TRANSPOSED = 112, SP_CONJUGATE_TRANSPOSED = 113 } sp_form;

typedef struct {
    const void *data; /* column-major */
    int64_t ld;
    sp_form form;
} sp_operand;

/* C = alpha A B + beta C on the calling thread alone, with C m x n and k the inner dimension. Any
 * number of threads may call; those for which the library has no buffer wait their turn. */
void sp_gemm(sp_field field, bool single, sp_idx m, sp_idx n, sp_idx k, double alpha, sp_operand a,
             sp_operand b, double beta, void *c, int64_t ldc);
