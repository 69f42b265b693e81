/* Prints the flops a second of cuBLAS's SGEMM on large random matrices: the best of several runs of A B and
 * of A B^T. cuBLAS's default mode computes it in true single precision, without TF32. */
#include "transfer.h"
#include <cublas_v2.h>

enum { ORDER = 8192, RUNS = 10 };

int main(void)
{
    size_t count = (size_t)ORDER * ORDER, bytes = count * sizeof(float);
    float *values = malloc(bytes), one = 1, zero = 0;
    CHECK(!values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(drand48() - 0.5);
    float *a = upload(values, bytes), *b = upload(values, bytes), *c = upload(values, bytes);
    free(values);

    cublasHandle_t handle;
    CHECK(cublasCreate(&handle) || cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH));
    double best = 0;
    for (int run = 0; run < RUNS; run++) {
        lap();
        CHECK(cublasSgemm(handle, CUBLAS_OP_N, run % 2 ? CUBLAS_OP_T : CUBLAS_OP_N, ORDER, ORDER, ORDER, &one,
                          a, ORDER, b, ORDER, &zero, c, ORDER) ||
              cudaDeviceSynchronize());
        double rate = 2.0 * ORDER * (double)count / lap();
        best = rate > best ? rate : best;
    }
    printf("%g\n", best);
    return 0;
}
