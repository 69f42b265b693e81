/* What the kernels of a factorization work on.
 *
 * Every kind is E = F S G^*, where ^* is the transpose or the adjoint:
 *
 *     Cholesky   F = G = L; S = I
 *     LDL        F = G = L D^(1/2); S holds the signs of D if E is Hermitian, else it is I
 *     LU         F = L; G = U^T; S = I
 *
 * QR keeps F = G = R^H, which is Cholesky's factor of E^H E but for signs.
 *
 * F, and G where it differs, is a "side": a lower triangle with its own entries, arena and counters. All
 * sides are laid out alike, so assembly and products need not know the kind. */
#pragma once
#include "cuda/direct/front.cuh"

namespace sp
{

/* What the pivots were like. */
struct Tally {
    unsigned failed; /* the least position where Cholesky found none that is positive */
    int negative, perturbed;
};

template <class T>
struct Side {
    DeviceEntries<T> entries;
    T *arena;
    T *spill_end; /* on the host, of the update matrices that wait there; their offsets are negative */
    int *counters;

    __device__ T *update(int64_t offset) const { return (offset < 0 ? spill_end : arena) + offset; }
};

template <class T>
struct Problem {
    DeviceTree tree;
    Side<T> lower, upper; /* the same unless there are two */
    int sides;
    bool conjugates; /* ^* is the adjoint */
    uint8_t *signs;  /* see Front::sign_byte */
    T *pivots;       /* by position: those of LDL and LU, signed so that their product is det E */
    Tally *tally;

    __device__ Side<T> side(int s) const { return s ? upper : lower; }
};

} // namespace sp
