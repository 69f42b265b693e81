/* The smoothed prolongator. On aggregate J the modes are B_J = Q_J U_J, with Q_J orthonormal and U_J upper
 * triangular. The Q_J make up T, and the U_J are the coarse modes.
 *
 * A line of P is first formed from the B_J themselves. In that basis its blocks add up to the smoothed modes,
 * so a small block can be added to a large one, and the modes are reproduced no worse. That takes the place
 * of filtering A, which preserves only a constant. Each block that is left is then divided by its U_J. */
#include <omp.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/coarsen.h"
#include "iterative/coarsen/lines.h"
#include "iterative/coarsen/shapes.h"

/* A block is small beside the line's largest. The limit on their number keeps a dense row from making the
 * coarse matrix dense. */
static const double SMALL = 0.1;
enum { MOST_BLOCKS = 12 };

typedef struct {
    sp_smoothing from;
    const scalar *triangles;
} job;

/* Each thread sums the Gram matrices of a range of aggregates, in the order of their nodes. */
SP_INLINE void sum_grams(const sp_smoothing *from, scalar *u, sp_idx first, sp_idx end, int height, int width)
{
    const sp_idx *of = from->aggregates->of;
    for (sp_idx i = 0; i < from->a->lines; i++) {
        if ((uint32_t)(of[i] - first) >= (uint32_t)(end - first))
            continue;
        const scalar *b = (const scalar *)from->modes->value + (int64_t)i * height * width;
        scalar conjugate[LARGEST_AREA];
        for (int e = 0; e < height * width; e++)
            conjugate[e] = scalar_conj(b[e]);
        add_product(u + (int64_t)of[i] * width * width, conjugate, 1, width, b, width, height, width);
    }
}

static void find_triangles(const sp_smoothing *from, scalar *u)
{
    int width = from->modes->count;
#pragma omp parallel if ((int64_t)from->a->lines * width > SP_PARALLEL_MIN)
    {
        int64_t count = from->aggregates->count, me = omp_get_thread_num(), threads = omp_get_num_threads();
        sp_idx first = (sp_idx)(count * me / threads), end = (sp_idx)(count * (me + 1) / threads);
        for (int64_t e = (int64_t)first * width * width; e < (int64_t)end * width * width; e++)
            u[e] = 0;
        WITH_SHAPE(from->a->height, width, sum_grams, from, u, first, end);
        for (int64_t j = first; j < end; j++)
            factor_gram(u + j * width * width, width);
    }
}

/* Adds the small blocks to the first, and returns how many are left. */
SP_INLINE sp_idx lump(sp_line *line, int area)
{
    scalar *value = line->value;
    double largest = 0;
    for (int64_t k = 0; k < line->count; k++)
        largest = SP_MAX(largest, squared_norm(value + k * area, area));
    sp_idx count = line->count;
    for (double share = SMALL * SMALL; count > MOST_BLOCKS || share == SMALL * SMALL; share *= 2) {
        sp_idx kept = SP_MIN(count, 1);
        for (int64_t k = 1; k < count; k++) {
            bool stays = squared_norm(value + k * area, area) > share * largest;
            line->index[kept] = line->index[k];
            for (int e = 0; e < area; e++) {
                value[e] += stays ? 0 : value[k * area + e];
                value[(int64_t)kept * area + e] = value[k * area + e];
            }
            kept += stays;
        }
        count = kept;
    }
    return count;
}

SP_INLINE sp_idx smooth_shaped(const job *work, sp_idx i, sp_line *out, int height, int width)
{
    const sp_smoothing *from = &work->from;
    const sp_bsr *a = from->a;
    const sp_idx *of = from->aggregates->of;
    const scalar *modes = from->modes->value;
    int area = height * width;
    if (of[i] < 0)
        return 0;
    int64_t k = a->start[i], end = from->weight == 0 ? k : a->start[i + 1];
    if (!sp_line_reserve(out, end - k + 1, sizeof(scalar) * area))
        return -1;
    sp_line line = *out;
    scalar *value = line.value;
    sp_line_place(&line, of[i]);
    for (; k < end; k++) {
        sp_idx j = a->index[k];
        if (of[j] >= 0)
            add_product(value + (int64_t)sp_line_place(&line, of[j]) * area,
                        (const scalar *)a->value + k * height * height, height, 1, modes + (int64_t)j * area,
                        height, height, width);
    }
    for (int r = 0; r < height; r++) {
        scalar step = -from->weight * ((const scalar *)from->gain)[(int64_t)i * height + r];
        for (int64_t place = 0; place < line.count; place++)
            for (int c = 0; c < width; c++)
                value[place * area + r * width + c] *= step;
    }
    for (int e = 0; e < area; e++)
        value[e] += modes[(int64_t)i * area + e];
    out->count = line.count;
    sp_idx kept = lump(&line, area);
    for (int64_t place = 0; place < kept; place++)
        divide_by_triangle(value + place * area, work->triangles + (int64_t)line.index[place] * width * width,
                           height, width);
    return kept;
}

SP_VECTORIZED_256 static sp_idx smooth_line(const void *context, sp_idx i, sp_line *line, sp_line *spare)
{
    (void)spare;
    const job *work = context;
    return WITH_SHAPE(work->from.a->height, work->from.modes->count, smooth_shaped, work, i, line);
}

sp_status TYPED(sp_prolongator)(const sp_smoothing *from, sp_bsr *p, sp_modes *coarse)
{
    const sp_bsr *a = from->a;
    int width = from->modes->count;
    sp_bsr built = {a->lines, from->aggregates->count, a->height, width, .field = a->field};
    scalar *triangles = sp_alloc((int64_t)built.columns * width * width, sizeof *triangles);
    if (!triangles)
        return SP_NOMEM;
    find_triangles(from, triangles);
    sp_status status = sp_build_lines(smooth_line, &(job){*from, triangles}, 2 * sp_bsr_entries(a), &built);
    if (status) {
        sp_free(triangles);
        return status;
    }
    *p = built;
    *coarse = (sp_modes){width, triangles};
    return SP_OK;
}
