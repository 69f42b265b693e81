/* With U^H U for a node's diagonal block, its unknowns x become U x. In a thin body the stiffnesses of one
 * node span many orders, along directions that are not those of its modes. */
#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/coarsen.h"
#include "iterative/coarsen/shapes.h"

/* Sets the node's modes, and the inverses of U and of U^H. */
static void factor_node(const sp_bsr *a, sp_idx i, const sp_modes *modes, scalar *right, scalar *left)
{
    int size = a->height, area = size * size;
    scalar u[LARGEST_AREA] = {0}, before[LARGEST_AREA], *mode = (scalar *)modes->value + (int64_t)i * area;
    int64_t own = sp_bsr_diagonal(a, i);
    for (int e = 0; own >= 0 && e < area; e++)
        u[e] = ((const scalar *)a->value)[own * area + e];
    factor_gram(u, size);
    for (int e = 0; e < area; e++) {
        before[e] = mode[e];
        mode[e] = 0;
        right[e] = e / size == e % size;
    }
    add_product(mode, u, size, 1, before, size, size, size);
    divide_by_triangle(right, u, size, size);
    for (int e = 0; e < area; e++)
        left[e] = scalar_conj(right[e % size * size + e / size]);
}

/* Multiplies each block of a line from the left by `left`, and from the right by its column's of `right`.
 * Either may be NULL. */
SP_INLINE void transform_shaped(const sp_bsr *a, sp_idx i, const scalar *left, const scalar *right,
                                int height, int width)
{
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
        scalar *block = (scalar *)a->value + k * height * width, half[LARGEST_AREA];
        for (int e = 0; e < height * width; e++)
            half[e] = right ? 0 : block[e];
        if (right)
            add_product(half, block, width, 1, right + (int64_t)a->index[k] * width * width, height, width,
                        width);
        for (int e = 0; e < height * width; e++)
            block[e] = left ? 0 : half[e];
        if (left)
            add_product(block, left + (int64_t)i * height * height, height, 1, half, height, height, width);
    }
}

SP_VECTORIZED_256 static void transform_line(const sp_bsr *a, sp_idx i, const scalar *left,
                                             const scalar *right)
{
    WITH_SHAPE(a->height, a->width, transform_shaped, a, i, left, right);
}

static void transform(const sp_bsr *a, const scalar *left, const scalar *right)
{
#pragma omp parallel for schedule(dynamic, sp_chunk_of(a->lines)) if (sp_bsr_entries(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->lines; i++)
        transform_line(a, i, left, right);
}

sp_status TYPED(sp_normalise_nodes)(const sp_bsr *a, const sp_transfers *transfers)
{
    int64_t area = a->height * a->width;
    scalar *right = sp_alloc(2 * area * a->lines, sizeof *right);
    if (!right)
        return SP_NOMEM;
    scalar *left = right + area * a->lines;
#pragma omp parallel for if (area * a->lines > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->lines; i++)
        factor_node(a, i, &transfers->coarse, right + i * area, left + i * area);
    transform(a, left, right);
    transform(&transfers->p, NULL, right);
    transform(&transfers->r, left, NULL);
    sp_free(right);
    return SP_OK;
}
