#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/coarsen.h"

void TYPED(sp_restrict_bulk)(const sp_bsr *r, const double *fine, const sp_bsr *a, double *bulk)
{
    int size = r->height, width = r->width;
#pragma omp parallel for schedule(dynamic, sp_chunk_of(r->lines)) if (sp_bsr_entries(r) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < r->lines; i++) {
        int64_t own = sp_bsr_diagonal(a, i);
        for (int row = 0; row < size; row++) {
            double sum = 0;
            for (int64_t k = r->start[i]; k < r->start[i + 1]; k++)
                for (int c = 0; c < width; c++)
                    sum += scalar_abs2(((const scalar *)r->value)[(k * size + row) * width + c]) *
                           fine[r->index[k] * width + c];
            bulk[i * size + row] = sum;
            scalar *diagonal = own < 0 ? NULL : (scalar *)a->value + (own * size + row) * size + row;
            if (diagonal && scalar_abs(*diagonal) <= SP_ENERGY_NOISE * sum)
                *diagonal = 0;
        }
    }
}
