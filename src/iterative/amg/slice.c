#include "iterative/amg/slice.h"

#include "base/alloc.h"
#include "base/denormals.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "base/simd.h"

/* Padding repeats a column of the slice, which is then in the cache anyway. */
SP_INLINE void fill_slice(const sp_bsr *a, double factor, const sp_sliced *to, int64_t s, int height,
                          int width)
{
    sp_slice slice = to->slice[s];
    int64_t begin[SP_LANES], end[SP_LANES], stride = slice.is_spread ? SP_LANES : 1, any = 0;
    for (int lane = 0; lane < SP_LANES; lane++) {
        sp_idx line = slice.base + to->order[s * SP_LANES + lane];
        begin[lane] = a->start[line] + (slice.is_spread ? lane : 0);
        end[lane] = slice.is_spread || lane < slice.lines ? a->start[line + 1] : 0;
        any = begin[lane] < end[lane] ? begin[lane] : any;
    }
    sp_idx *index = to->index + slice.first_step * SP_LANES;
    scalar *value = (scalar *)to->value + slice.first_step * SP_LANES * height * width;
    for (int64_t step = 0; step < slice.steps; step++, index += SP_LANES, value += SP_LANES * height * width)
        for (int lane = 0; lane < SP_LANES; lane++) {
            int64_t k = begin[lane] + step * stride;
            bool exists = k < end[lane];
            k = exists ? k : any;
            index[lane] = a->index[k];
            for (int r = 0; r < height; r++)
                for (int c = 0; c < width; c++)
                    value[(c * height + r) * SP_LANES + lane] =
                        (scalar)(((const wide *)a->value)[(k * height + r) * width + c] * (factor * exists));
        }
}

sp_status TYPED(sp_slice_matrix)(const sp_bsr *a, double factor, sp_sliced *out)
{
    sp_status status = sp_lay_out_slices(a, sizeof(scalar), out);
    if (status)
        return status;
#pragma omp parallel if (sp_bsr_entries(a) > SP_PARALLEL_MIN)
    {
        bool flushed = sp_flush_denormals(true);
#pragma omp for schedule(dynamic, sp_chunk_of(out->nslices)) nowait
        for (int64_t s = 0; s < out->nslices; s++)
            if (a->height * a->width == 1)
                fill_slice(a, factor, out, s, 1, 1);
            else
                fill_slice(a, factor, out, s, a->height, a->width);
        sp_flush_denormals(flushed);
    }
    return SP_OK;
}

sp_status TYPED(sp_narrow_copy)(const void *from, sp_idx count, void **out)
{
    scalar *to = *out = sp_alloc(count, sizeof *to);
    if (!to)
        return SP_NOMEM;
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < count; i++)
        to[i] = (scalar)((const wide *)from)[i];
    return SP_OK;
}
