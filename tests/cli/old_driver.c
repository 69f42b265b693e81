/* Stands in for libcuda.so.1: a driver of CUDA 10.2, older than any runtime that builds spsolve. The runtime
 * asks for its version first, and goes no further. */
int cuDriverGetVersion(int *version);

int cuDriverGetVersion(int *version)
{
    *version = 10020;
    return 0;
}
