/* The triangular solves' instances in single precision, which are loaded on first use. */
#include "cuda/direct/substitute.cuh"

template sp::Result sp::queue_directed<float>(const sp_gpu_factors &, Direction, bool, Pass);
template sp::Result sp::queue_directed<sp::ComplexOf<float>>(const sp_gpu_factors &, Direction, bool, Pass);
