/* The factorization's instances in double precision, which are loaded at the start. */
#include "cuda/direct/eliminate.cuh"

namespace sp
{

Result load_elimination(const sp_gpu &gpu)
{
    for (auto load : {Elimination<double, false>::load, Elimination<double, true>::load,
                      Elimination<Complex, false>::load, Elimination<Complex, true>::load})
        GPU_TRY(load(gpu));
    return DONE;
}

Result queue_elimination(sp_gpu_factors &factors)
{
    return factors.with_scalar([&](auto zero) { return queue_for_kind<decltype(zero)>(factors); });
}

} // namespace sp

bool sp_gpu_can_factor(const sp_gpu *gpu, sp_kind kind, sp_field field, bool single)
{
    if (kind == SP_QR)
        return sp::qr_shared_bytes(field, single) <= gpu->shared_bytes;
    size_t scalar = sp_scalar_size(field, single);
    return !sp_kind_pivots(kind) || sp::Square<double>::SCALARS * scalar <= gpu->shared_bytes;
}
