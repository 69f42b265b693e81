/* The triangular solves' instances in double precision. */
#include "cuda/direct/substitute.cuh"

namespace sp
{
namespace
{

/* Most runs need no wider pass. */
template <class T>
Result load()
{
    return load_kernels(sweep_tree<T, 1, FORWARD>, sweep_tree<T, 2, FORWARD>, sweep_tree<T, 1, BACKWARD>,
                        sweep_tree<T, 2, BACKWARD>);
}

} // namespace

Result load_substitution()
{
    GPU_TRY(load<double>());
    return load<Complex>();
}

Result queue_substitution(const sp_gpu_factors &factors, Direction direction, bool adjoint, Pass pass)
{
    return factors.with_scalar(
        [&](auto zero) { return queue_directed<decltype(zero)>(factors, direction, adjoint, pass); });
}

} // namespace sp
