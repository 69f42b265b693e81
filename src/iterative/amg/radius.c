/* Lanczos's method on gain A, which is Hermitian in the inner product that the gain's inverse defines. */
#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/amg/host_cycle.h"
#include "iterative/amg/smoother.h"
#include "iterative/coarsen/coarsen.h"

enum { STEPS = 8, PIECES = 64 };

/* So few steps fall short of the largest eigenvalue by some percent. */
static const double MARGIN = 1.1;

sp_status TYPED(sp_keep_gain)(sp_amg_level *level, const void *gain)
{
    scalar *kept = level->gain = sp_alloc(level->rows, sizeof *kept);
    if (!kept)
        return SP_NOMEM;
#pragma omp parallel for if (level->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < level->rows; i++)
        kept[i] = (scalar)((const wide *)gain)[i];
    return SP_OK;
}

/* Subtracts a multiple of x from y, and returns the inner product of y with `other`. */
static double subtract_and_project(const sp_amg_level *level, real multiple, const scalar *x, scalar *y,
                                   const scalar *other)
{
    const scalar *gain = level->gain;
    double sums[PIECES], total = 0;
#pragma omp parallel for if (level->rows > SP_PARALLEL_MIN)
    for (int piece = 0; piece < PIECES; piece++) {
        real sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t i = (int64_t)level->rows * piece / PIECES;
             i < (int64_t)level->rows * (piece + 1) / PIECES; i++) {
            y[i] -= multiple * x[i];
            sum += scalar_real(scalar_conj(other[i]) * y[i]) / (scalar_abs1(gain[i]) + (real)(gain[i] == 0));
        }
        sums[piece] = sum;
    }
    for (int piece = 0; piece < PIECES; piece++)
        total += sums[piece];
    return total;
}

/* Of a symmetric tridiagonal matrix, or 1 if that is less. Above it, all pivots of the shifted matrix are
 * negative. */
static double largest_eigenvalue(const double *diagonal, const double *beside, int order)
{
    double low = 0, high = 1;
    for (int halving = 0; halving < 12; halving++) {
        double shift = (low + high) / 2, pivot = -1;
        for (int k = 0; k < order && pivot < 0; k++)
            pivot = diagonal[k] - shift - (k ? beside[k] * beside[k] / pivot : 0);
        *(pivot < 0 ? &high : &low) = shift;
    }
    return high;
}

/* The vectors are left unnormalised, which saves a pass over each. */
static double run_lanczos(const sp_hierarchy *hierarchy, int l, scalar *x, scalar *y)
{
    const sp_amg_level *level = &hierarchy->level[l];
#pragma omp parallel for if (level->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < level->rows; i++) {
        x[i] =
            (real)(int32_t)sp_hash(i) * 0x1p-31F * (real)sqrt(scalar_abs1(((const scalar *)level->gain)[i]));
        y[i] = 0;
    }
    double diagonal[STEPS], beside[STEPS], bound = 1;
    double square = subtract_and_project(level, 0, y, x, x), previous = INFINITY;
    for (int k = 0; k < STEPS && square > 0; k++) {
        beside[k] = sqrt(square / previous);
        sp_cycle_step step = {SP_STEP_RELAX, l, .keep = -square / previous, .weight = -1};
        TYPED(sp_host_step)(hierarchy, &step, NULL, x, y);
        diagonal[k] = subtract_and_project(level, 0, x, y, x) / square;
        bound = MARGIN * largest_eigenvalue(diagonal, beside, k + 1);
        if (bound >= 1)
            break;
        previous = square;
        square = subtract_and_project(level, (real)diagonal[k], x, y, y);
        scalar *older = x;
        x = y;
        y = older;
    }
    return fmin(bound, 1);
}

sp_status TYPED(sp_estimate_radius)(const sp_hierarchy *hierarchy, int level, double *radius)
{
    int64_t rows = hierarchy->level[level].rows;
    scalar *vectors = sp_alloc(2 * rows, sizeof *vectors);
    if (!vectors)
        return SP_NOMEM;
    *radius = run_lanczos(hierarchy, level, vectors, vectors + rows);
    sp_free(vectors);
    return SP_OK;
}
