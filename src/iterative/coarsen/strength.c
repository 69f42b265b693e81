/* The strength of a coupling is the size of its block once A's diagonal is scaled to 1, so it does not depend
 * on the units of the unknowns. In a scalar problem only an entry that pulls its two unknowns along the mode
 * counts: the others, as in quadratic or stretched elements, do not make the error smooth. */
#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/coarsen.h"
#include "iterative/coarsen/shapes.h"

/* A node whose neighbours weigh less than this share of its diagonal, as under a penalty or a short time
 * step, needs no coarse correction. */
static const double DOMINATED = 0.2;

typedef struct {
    const sp_bsr *a;
    const double *scale;
    const scalar *modes;
    const sp_strength *out;
} job;

/* A float's leading bits are its logarithm, interpolated linearly between powers of two. */
SP_INLINE sp_slack slack_of(double strength)
{
    enum { ONE = 127 * SP_SLACK_PER_BIT };
    float narrow = (float)SP_MIN(strength, 1);
    int32_t bits = 0;
    memcpy(&bits, &narrow, sizeof bits);
    return (sp_slack)(bits <= 0 ? SP_UNCOUPLED : SP_MIN(ONE - (bits >> 20), SP_UNCOUPLED - 1));
}

SP_INLINE double mode_size(const scalar *modes, int area)
{
    return area == 1 ? scalar_abs(*modes) : sqrt(squared_norm(modes, area));
}

SP_INLINE double block_strength(const job *work, sp_idx i, int64_t k, int height, int width)
{
    sp_idx j = work->a->index[k];
    const scalar *block = (const scalar *)work->a->value + k * height * height;
    const double *left = work->scale + (int64_t)i * height, *right = work->scale + (int64_t)j * height;
    if (height * width == 1)
        return copysign(scalar_abs(*block) * *left * *right,
                        -scalar_real(scalar_conj(work->modes[i]) * *block * work->modes[j]));
    double sum = 0;
    for (int r = 0; r < height; r++)
        for (int c = 0; c < height; c++)
            sum += scalar_abs2(block[r * height + c] * (left[r] * right[c]));
    return sqrt(sum / height);
}

SP_INLINE void measure_line(const job *work, sp_idx i, int height, int width)
{
    const sp_bsr *a = work->a;
    sp_slack least = SP_UNCOUPLED, *slack = work->out->block;
    double own = 0, all = 0;
    for (int64_t k = a->start[i], end = a->start[i + 1]; k < end; k++) {
        sp_idx j = a->index[k];
        double pull = mode_size((const scalar *)a->value + k * height * height, height * height) *
                      mode_size(work->modes + (int64_t)j * height * width, height * width);
        all += pull;
        own = j == i ? pull : own;
        sp_slack found = slack_of(block_strength(work, i, k, height, width)) | (j == i ? SP_UNCOUPLED : 0);
        slack[k] = found;
        least = SP_MIN(least, found);
    }
    work->out->least[i] = all - own > DOMINATED * own ? least : SP_UNCOUPLED;
}

SP_VECTORIZED_256 static void measure_lines(job work, int nmodes, int64_t first, int64_t end)
{
    sp_bsr a = *work.a;
    sp_strength out = *work.out;
    work.a = &a;
    work.out = &out;
    for (int64_t i = first; i < end; i++)
        WITH_SHAPE(a.height, nmodes, measure_line, &work, (sp_idx)i);
}

sp_status TYPED(sp_strength_find)(const sp_bsr *a, const double *scale, const sp_modes *modes,
                                  sp_strength *out)
{
    sp_strength strength = {sp_alloc(sp_bsr_blocks(a), sizeof(sp_slack)),
                            sp_alloc(a->lines, sizeof(sp_slack))};
    if (!strength.block || !strength.least) {
        sp_strength_free(&strength);
        return SP_NOMEM;
    }
    int chunk = sp_chunk_of(a->lines);
#pragma omp parallel for schedule(dynamic) if (sp_bsr_entries(a) > SP_PARALLEL_MIN)
    for (int64_t first = 0; first < a->lines; first += chunk)
        measure_lines((job){a, scale, modes->value, &strength}, modes->count, first,
                      SP_MIN(first + chunk, a->lines));
    *out = strength;
    return SP_OK;
}
