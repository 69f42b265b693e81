/* How much of an entry may be rounding error, judged by the rows that the entry joins. Private to this
 * folder.
 */
#pragma once
#include <math.h>

#include "sparse/matrix.h"

/* Dust never exceeds this share of the lighter row's entries, so that a heavy row cannot hide a real
 * difference. It allows in full for two unknowns whose units differ by 1e4 more than those rows show. */
#define SP_MOST_DUST 1e-10

typedef struct {
    /* The square root of the diagonal entry, which scales as the row's unknown does. Where the diagonal is
     * weak, it is that of the largest term that eliminating a neighbour would put there. */
    double root;
    double largest; /* entry, other than a penalty on the diagonal */
} sp_row_scale;

/* The scale of each row of a square A, to release with sp_free; NULL when out of memory. Collective. */
sp_row_scale *sp_row_scales(const sp_matrix *a);

/* The most by which entry (i, j) may differ from its mirror, however small they both are. */
static inline double sp_dust(const sp_row_scale *scale, sp_idx i, sp_idx j)
{
    return fmin(SP_SYMMETRY_TOLERANCE * (scale[i].root * scale[j].root),
                SP_MOST_DUST * fmin(scale[i].largest, scale[j].largest));
}
