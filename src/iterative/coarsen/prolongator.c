/* The smoothed prolongator. On aggregate J the modes are B_J = Q_J U_J, with Q_J orthonormal and U_J upper
 * triangular. The Q_J make up T, and the U_J are the coarse modes.
 *
 * A line of P is first formed from the B_J themselves. In that basis its blocks add up to the smoothed modes,
 * so a small block can be added to a large one, and the modes are reproduced no worse. That takes the place
 * of filtering A, which preserves only a constant. Each block that is left is then divided by its U_J. */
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

SP_INLINE void find_triangle(const sp_smoothing *from, sp_idx j, scalar *u, int height, int width)
{
    const sp_aggregates *aggregates = from->aggregates;
    for (int e = 0; e < width * width; e++)
        u[e] = 0;
    for (int64_t at = aggregates->start[j]; at < aggregates->start[j + 1]; at++) {
        const scalar *b =
            (const scalar *)from->modes->value + (int64_t)aggregates->member[at] * height * width;
        scalar conjugate[LARGEST_AREA];
        for (int e = 0; e < height * width; e++)
            conjugate[e] = scalar_conj(b[e]);
        add_product(u, conjugate, 1, width, b, width, height, width);
    }
    factor_gram(u, width);
}

/* Sets the blocks of an aggregate's nodes in P and in R. The one past the last has the nodes that are in
 * none. */
SP_INLINE void fill_plainly(const job *work, sp_idx j, const sp_transfers *out, int height, int width)
{
    const sp_aggregates *aggregates = work->from.aggregates;
    bool is_none = j == aggregates->count;
    out->r.start[j] = aggregates->start[j];
    for (int64_t at = aggregates->start[j], end = aggregates->start[j + 1]; at < end; at++) {
        int64_t i = aggregates->member[at];
        scalar *block = (scalar *)out->p.value + i * height * width;
        for (int e = 0; e < height * width; e++)
            block[e] = is_none ? 0 : ((const scalar *)work->from.modes->value)[i * height * width + e];
        if (is_none)
            continue;
        divide_by_triangle(block, work->triangles + (int64_t)j * width * width, height, width);
        out->r.index[at] = (sp_idx)i;
        for (int r = 0; r < height; r++)
            for (int c = 0; c < width; c++)
                ((scalar *)out->r.value)[(at * width + c) * height + r] = scalar_conj(block[r * width + c]);
    }
}

static sp_status make_plain(const job *work, sp_transfers *out)
{
    const sp_aggregates *aggregates = work->from.aggregates;
    sp_bsr *p = &out->p;
    out->r = (sp_bsr){p->columns, p->lines, p->width, p->height, .field = p->field};
    if (sp_bsr_alloc(p, p->lines) || sp_bsr_alloc(&out->r, aggregates->start[aggregates->count]))
        return SP_NOMEM;
    p->start[0] = 0;
#pragma omp parallel if ((int64_t)p->lines * p->width > SP_PARALLEL_MIN)
    {
#pragma omp for nowait
        for (sp_idx i = 0; i < p->lines; i++) {
            p->start[i + 1] = i + 1;
            p->index[i] = SP_MIN(aggregates->of[i], aggregates->count - 1);
        }
#pragma omp for
        for (sp_idx j = 0; j <= aggregates->count; j++)
            WITH_SHAPE(p->height, p->width, fill_plainly, work, j, out);
    }
    return SP_OK;
}

/* Adds the small blocks to the first, and returns how many are left. */
SP_INLINE sp_idx lump(sp_line *line, int area)
{
    scalar *value = line->value;
    double largest = 0;
    for (int64_t k = 0; k < line->count; k++)
        largest = SP_MAX(largest, squared_norm(value + k * area, area));
    sp_idx count = line->count;
    double least = SMALL * SMALL * largest;
    do {
        sp_idx kept = SP_MIN(count, 1);
        for (int64_t k = 1; k < count; k++) {
            bool stays = squared_norm(value + k * area, area) > least;
            line->index[kept] = line->index[k];
            for (int e = 0; e < area; e++) {
                value[e] += stays ? 0 : value[k * area + e];
                value[(int64_t)kept * area + e] = value[k * area + e];
            }
            kept += stays;
        }
        count = kept;
        least *= 2;
    } while (count > MOST_BLOCKS);
    return count;
}

SP_INLINE sp_idx smooth_shaped(const job *work, sp_idx i, sp_line *out, int height, int width)
{
    const sp_smoothing *from = &work->from;
    const sp_bsr *a = from->a;
    const sp_idx *of = from->aggregates->of;
    const scalar *modes = from->modes->value;
    int area = height * width;
    sp_idx none = from->aggregates->count;
    if (of[i] == none)
        return 0;
    int64_t k = a->start[i], end = a->start[i + 1];
    if (!sp_line_reserve(out, end - k + 1, sizeof(scalar) * area))
        return -1;
    sp_line line = *out;
    scalar *value = line.value;
    sp_line_place(&line, of[i]);
    for (; k < end; k++) {
        sp_idx j = a->index[k];
        if (of[j] != none)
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

static sp_status make_smoothed(const job *work, sp_transfers *out)
{
    sp_status status = sp_build_lines(smooth_line, work, 2 * sp_bsr_entries(work->from.a), &out->p);
    return status ? status : TYPED(sp_bsr_adjoint)(&out->p, &out->r);
}

sp_status TYPED(sp_transfers_make)(const sp_smoothing *from, sp_transfers *out)
{
    const sp_bsr *a = from->a;
    int width = from->modes->count;
    sp_idx count = from->aggregates->count;
    scalar *triangles = sp_alloc((int64_t)count * width * width, sizeof *triangles);
    if (!triangles)
        return SP_NOMEM;
#pragma omp parallel for if ((int64_t)a->lines * width > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < count; j++)
        WITH_SHAPE(a->height, width, find_triangle, from, j, triangles + (int64_t)j * width * width);
    sp_transfers made = {{a->lines, count, a->height, width, .field = a->field},
                         .coarse = {width, triangles}};
    sp_status status = (from->weight == 0 ? make_plain : make_smoothed)(&(job){*from, triangles}, &made);
    if (status)
        sp_transfers_free(&made);
    else
        *out = made;
    return status;
}
