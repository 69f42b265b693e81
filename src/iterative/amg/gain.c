/* The l1 diagonal of Baker, Falgout, Kolev and Yang, taken where A's own diagonal is scaled to 1. It then
 * does not depend on the units of the unknowns. */
#include "base/parallel.h"
#include "base/scalar.h"
#include "base/simd.h"
#include "iterative/amg/smoother.h"

/* Leaves the diagonal itself in `gain`. */
SP_INLINE void find_scale(const sp_bsr *a, sp_idx i, double *scale, scalar *gain, int size)
{
    int64_t k = sp_bsr_diagonal(a, i);
    for (int r = 0; r < size; r++) {
        scalar diagonal = gain[i * size + r] =
            k >= 0 ? ((const scalar *)a->value)[(k * size + r) * size + r] : 0;
        scale[i * size + r] = diagonal == 0 ? 0 : 1 / sqrt(scalar_abs(diagonal));
    }
}

SP_INLINE void weigh_line(const sp_bsr *a, sp_idx i, const double *scale, scalar *gain, int size)
{
    for (int r = 0; r < size; r++) {
        double sum = 0;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            for (int c = 0; c < size; c++)
                sum += scalar_abs(((const scalar *)a->value)[(k * size + r) * size + c]) *
                       scale[a->index[k] * size + c];
        sp_idx row = i * size + r;
        gain[row] = gain[row] == 0 ? 0 : 1 / (gain[row] * (sum * scale[row]));
    }
}

SP_INLINE void find_gain(const sp_bsr *a, double *scale, scalar *gain, int size)
{
#pragma omp for
    for (sp_idx i = 0; i < a->lines; i++)
        find_scale(a, i, scale, gain, size);
#pragma omp for schedule(dynamic, sp_chunk_of(a->lines)) nowait
    for (sp_idx i = 0; i < a->lines; i++)
        weigh_line(a, i, scale, gain, size);
}

void TYPED(sp_find_gain)(const sp_bsr *a, double *scale, void *gain)
{
#pragma omp parallel if (sp_bsr_entries(a) > SP_PARALLEL_MIN)
    if (a->height == 1)
        find_gain(a, scale, gain, 1);
    else
        find_gain(a, scale, gain, a->height);
}
