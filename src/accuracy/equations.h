/* Square equations K z = c, with factors that invert K as far as rounding lets them. All of this folder works
 * on these: K is A itself, or an augmented system that poses a least-squares or least-norm problem
 * (augmented.h). If K is spread over ranks, every function that takes equations is collective. */
#pragma once
#include "accuracy/refiner.h"
#include "analysis/scales.h"
#include "base/alloc.h"

/* Some consecutive rows or unknowns of K. Entry i stands for entry i of b or x, with the factor scale[i]. */
typedef struct {
    sp_idx first, count;
    const double *scale; /* powers of two, or 0 to leave an entry out; NULL for ones */
} sp_block;

static inline double sp_block_scale(sp_block block, sp_idx i)
{
    return block.scale ? block.scale[i] : 1;
}

typedef struct sp_gmres_state sp_gmres_state;

typedef struct {
    const sp_matrix *matrix;
    const double *row_scale, *col_scale; /* powers of two that equilibrate K, as far as that is known */
    sp_block given;                      /* c is zero but for this block, which is b times its scale */
    sp_block sought;                     /* x is this block of z, times its scale */

    /* Z = K^-1 C or K^-H C, on the host. The two do not overlap. */
    sp_status (*invert)(void *factors, bool adjoint, const sp_dense *c, const sp_dense *z, sp_error *error);
    void *factors;

    sp_refiner *device; /* K and its inverse on the GPU, where refinement then runs; or NULL */
    bool on_device;     /* so are the C and Z that sp_refine is given */

    const sp_scales *range; /* has the largest and the least of those scales; NULL if they are not known */
    sp_scratch *scratch; /* [2] for refinement's vectors on the host, and for those of the tests beside it */

    sp_gmres_state *gmres; /* finds refinement's corrections, and then there is no device; or NULL */
} sp_equations;
