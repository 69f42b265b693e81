/* A thread takes a window at a time: it sums the window's slices, whose lanes fill the processor's vectors,
 * and then finishes the step on those rows while they are in the cache. */
#include "iterative/amg/host_cycle.h"

#include "base/denormals.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "base/simd.h"

enum { WORTH_THREADS = 30000 }; /* entries of a matrix */

enum { GROUP = 8 }; /* lanes whose columns fit in the processor's registers */

/* One core's own prefetcher does not keep up with two streams and the unknowns besides. */
SP_INLINE void fetch_ahead(const void *from, size_t bytes)
{
    enum { CACHE_LINE = 64, AHEAD = 2048 };
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch((const char *)from + at + AHEAD);
}

/* Sets the sums of a slice's lines, among those of its window. */
SP_INLINE void sum_slice(const sp_sliced *a, int64_t s, const scalar *restrict x, scalar *restrict sums,
                         int height, int width)
{
    sp_slice slice = a->slice[s];
    const sp_idx *index = a->index + slice.first_step * SP_LANES;
    const scalar *value = (const scalar *)a->value + slice.first_step * SP_LANES * height * width;
    scalar sum[SP_LARGEST_BLOCK][SP_LANES];
    for (int r = 0; r < height; r++)
        for (int lane = 0; lane < SP_LANES; lane++)
            sum[r][lane] = 0;
    for (sp_idx step = 0; step < slice.steps; step++, index += SP_LANES, value += SP_LANES * height * width) {
        fetch_ahead(index, SP_LANES * sizeof *index);
        fetch_ahead(value, SP_LANES * sizeof *value * height * width);
#pragma GCC unroll 1
        for (int group = 0; group < SP_LANES; group += GROUP)
            for (int c = 0; c < width; c++) {
                scalar known[GROUP];
#pragma omp simd
                for (int lane = 0; lane < GROUP; lane++)
                    known[lane] = x[index[group + lane] * width + c];
                for (int r = 0; r < height; r++)
#pragma omp simd
                    for (int lane = 0; lane < GROUP; lane++)
                        sum[r][group + lane] +=
                            value[(c * height + r) * SP_LANES + group + lane] * known[lane];
            }
    }
    for (int r = 0; r < height; r++) {
        for (int lane = 1; slice.is_spread && lane < SP_LANES; lane++)
            sum[r][0] += sum[r][lane];
        for (int lane = 0; lane < slice.lines; lane++)
            sums[a->order[s * SP_LANES + lane] * height + r] = sum[r][lane];
    }
}

typedef struct {
    const sp_cycle_step *step;
    const sp_sliced *matrix;
    const scalar *gain, *b, *x;
    scalar *y;
} pass;

/* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): every line is in a slice, so has its sum */
SP_INLINE void relax(const pass *work, int64_t first, int count, const scalar *sums)
{
    const scalar *x = work->x + first, *b = work->b + first, *gain = work->gain + first;
    scalar *restrict y = work->y + first;
    real keep = (real)work->step->keep, carry = (real)work->step->carry, weight = (real)work->step->weight;
    for (int i = 0; i < count; i++)
        y[i] = (keep == 0 ? 0 : keep * y[i]) + carry * x[i] + weight * gain[i] * (b[i] - sums[i]);
}

SP_VECTORIZED_256 static void pass_window(const pass *work, int64_t w)
{
    const sp_sliced *a = work->matrix;
    scalar sums[SP_WINDOW * SP_LARGEST_BLOCK];
    for (int64_t s = a->window_start[w]; s < a->window_start[w + 1]; s++)
        if (a->height * a->width == 1)
            sum_slice(a, s, work->x, sums, 1, 1);
        else if (SCALAR_PARTS == 1 && a->height == 3 && a->width == 3)
            sum_slice(a, s, work->x, sums, 3, 3);
        else if (SCALAR_PARTS == 1 && a->height == 6 && a->width == 6)
            sum_slice(a, s, work->x, sums, 6, 6);
        else
            sum_slice(a, s, work->x, sums, a->height, a->width);
    int64_t first = w * SP_WINDOW * a->height;
    int count = (int)SP_MIN(SP_WINDOW, a->lines - w * SP_WINDOW) * a->height;
    scalar *y = work->y + first;
    sp_step_kind kind = work->step->kind;
    if (kind == SP_STEP_RELAX)
        relax(work, first, count, sums);
    else if (kind == SP_STEP_RESIDUAL)
        for (int i = 0; i < count; i++)
            y[i] = work->b[first + i] - sums[i];
    else
        for (int i = 0; i < count; i++)
            y[i] = (kind == SP_STEP_PROLONG ? y[i] : 0) + sums[i];
}

/* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */

static void pass_over(const pass *work)
{
    const sp_sliced *a = work->matrix;
    int64_t windows = sp_ceil_div(a->lines, SP_WINDOW);
#pragma omp parallel if (windows > 1 && a->nsteps * SP_LANES * a->height * a->width > WORTH_THREADS)
    {
        bool flushed = sp_flush_denormals(true);
#pragma omp for schedule(dynamic, sp_chunk_of(windows)) nowait
        for (int64_t w = 0; w < windows; w++)
            pass_window(work, w);
        sp_flush_denormals(flushed);
    }
}

static void scale(sp_idx rows, real weight, const scalar *gain, const scalar *b, scalar *y)
{
#pragma omp parallel for simd if (parallel : rows > WORTH_THREADS)
    for (sp_idx i = 0; i < rows; i++)
        y[i] = weight * gain[i] * b[i];
}

SP_VECTORIZED static void solve(const sp_dense *inverse, const scalar *b, scalar *y)
{
    wide sum[SP_LARGEST_COARSEST] = {0};
    const wide *column = inverse->value;
    for (sp_idx j = 0; j < inverse->cols; j++, column += inverse->rows)
        for (sp_idx i = 0; i < inverse->rows; i++)
            sum[i] += column[i] * b[j];
    for (sp_idx i = 0; i < inverse->rows; i++)
        y[i] = (scalar)sum[i];
}

static void take_step(const sp_hierarchy *hierarchy, const sp_cycle_step *step, const void *b, const void *x,
                      void *y)
{
    const sp_amg_level *level = &hierarchy->level[step->level];
    const sp_sliced *matrix = step->kind == SP_STEP_RESTRICT  ? &level->r
                              : step->kind == SP_STEP_PROLONG ? &level->p
                                                              : &level->a;
    if (step->kind == SP_STEP_SCALE)
        scale(level->rows, (real)step->weight, level->gain, b, y);
    else if (step->kind == SP_STEP_SOLVE)
        solve(&hierarchy->inverse, b, y);
    else
        pass_over(&(pass){step, matrix, level->gain, b, x, y});
}

static void convert(sp_idx rows, const void *from, bool from_single, void *to, bool to_single)
{
    int64_t count = (int64_t)rows * SCALAR_PARTS;
#pragma omp parallel for simd if (parallel : count > WORTH_THREADS)
    for (int64_t i = 0; i < count; i++) {
        double part = from_single ? ((const float *)from)[i] : ((const double *)from)[i];
        if (to_single)
            ((float *)to)[i] = (float)part;
        else
            ((double *)to)[i] = part;
    }
}

void TYPED(sp_host_cycle)(const sp_hierarchy *hierarchy, void *work, bool single, const void *r, void *z)
{
    scalar *vector[SP_MOST_LEVELS][SP_LEVEL_VECTORS], *next = work;
    for (int l = 0; l < hierarchy->nlevels; l++)
        for (int v = 0; v < SP_LEVEL_VECTORS; v++, next += hierarchy->level[l].rows)
            vector[l][v] = next;
    const sp_cycle_step *last = &hierarchy->step[hierarchy->nsteps - 1];
    convert(hierarchy->level->rows, r, single, work, SCALAR_SINGLE);
    for (const sp_cycle_step *step = hierarchy->step; step <= last; step++)
        take_step(hierarchy, step, vector[step->level][step->b],
                  vector[step->level + (step->kind == SP_STEP_PROLONG)][step->x],
                  vector[step->level + (step->kind == SP_STEP_RESTRICT)][step->y]);
    convert(hierarchy->level->rows, vector[0][last->y], SCALAR_SINGLE, z, single);
}
