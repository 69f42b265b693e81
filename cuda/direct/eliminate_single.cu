/* The factorization's instances in single precision. In a file of their own, they cost a run in double
 * nothing, even where the driver must compile them. Their shared memory is within the default, so they can
 * be loaded on first use. */
#include "cuda/direct/eliminate.cuh"

template sp::Result sp::queue_for_kind<float>(sp_gpu_factors &);
template sp::Result sp::queue_for_kind<sp::ComplexOf<float>>(sp_gpu_factors &);
