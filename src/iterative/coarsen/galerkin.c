/* The triple product, a line at a time: first that line of R A, and then its product with P. Neither R A nor
 * A P, which are several times the size of the result, is ever stored. */
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/lines.h"
#include "iterative/coarsen/shapes.h"

enum { SAMPLES = 32 };

/* The lines that a line of R names lie anywhere if the unknowns are numbered at random. */
SP_INLINE void fetch_line(const sp_bsr *a, sp_idx i, int area)
{
    __builtin_prefetch(a->index + a->start[i]);
    __builtin_prefetch((const scalar *)a->value + a->start[i] * area);
}

/* The blocks of R A are held transposed, so that the innermost loops of both products run along P's rows. */
SP_INLINE bool multiply_left(const sp_triple *of, sp_idx coarse, sp_line *out, int height, int width)
{
    const sp_bsr *r = of->r, *a = of->a;
    int64_t last = r->start[coarse + 1];
    for (int64_t e = r->start[coarse]; e < last; e++)
        fetch_line(a, r->index[e], height * height);
    for (int64_t e = r->start[coarse]; e < last; e++) {
        int64_t k = a->start[r->index[e]], end = a->start[r->index[e] + 1];
        if (!sp_line_reserve(out, end - k, sizeof(scalar) * height * width))
            return false;
        scalar left[LARGEST_AREA];
        for (int row = 0; row < height; row++)
            for (int c = 0; c < width; c++)
                left[row * width + c] = ((const scalar *)r->value)[(e * width + c) * height + row];
        sp_line line = *out;
        for (; k < end; k++)
            add_product((scalar *)line.value + (int64_t)sp_line_place(&line, a->index[k]) * height * width,
                        (const scalar *)a->value + k * height * height, 1, height, left, height, height,
                        width);
        out->count = line.count;
    }
    return true;
}

SP_INLINE sp_idx multiply_shaped(const sp_triple *of, sp_idx coarse, sp_line *out, sp_line *left, int height,
                                 int width)
{
    const sp_bsr *p = of->p;
    if (!multiply_left(of, coarse, left, height, width))
        return -1;
    int64_t terms = 0;
    for (sp_idx e = 0; e < left->count; e++) {
        terms += p->start[left->index[e] + 1] - p->start[left->index[e]];
        fetch_line(p, left->index[e], height * width);
    }
    if (!sp_line_reserve(out, SP_MIN(terms, p->columns), sizeof(scalar) * width * width))
        return -1;
    sp_line line = *out;
    for (sp_idx e = 0; e < left->count; e++)
        for (int64_t k = p->start[left->index[e]], end = p->start[left->index[e] + 1]; k < end; k++)
            add_product((scalar *)line.value + (int64_t)sp_line_place(&line, p->index[k]) * width * width,
                        (const scalar *)left->value + (int64_t)e * height * width, 1, width,
                        (const scalar *)p->value + k * height * width, width, height, width);
    return out->count = line.count;
}

/* Under a plain prolongator of scalars, each entry of A goes straight to its place. */
SP_INLINE sp_idx sum_aggregate(const sp_triple *of, sp_idx coarse, sp_line *out)
{
    const sp_bsr *r = of->r, *a = of->a, *p = of->p;
    int64_t terms = 0, last = r->start[coarse + 1];
    for (int64_t e = r->start[coarse]; e < last; e++) {
        terms += a->start[r->index[e] + 1] - a->start[r->index[e]];
        fetch_line(a, r->index[e], 1);
    }
    if (!sp_line_reserve(out, SP_MIN(terms, p->columns), sizeof(scalar)))
        return -1;
    sp_line line = *out;
    for (int64_t e = r->start[coarse]; e < last; e++) {
        scalar left = ((const scalar *)r->value)[e];
        for (int64_t k = a->start[r->index[e]], end = a->start[r->index[e] + 1]; k < end; k++) {
            scalar right = ((const scalar *)p->value)[a->index[k]];
            if (right != 0)
                ((scalar *)line.value)[sp_line_place(&line, p->index[a->index[k]])] +=
                    left * ((const scalar *)a->value)[k] * right;
        }
    }
    return out->count = line.count;
}

SP_VECTORIZED_256 static sp_idx multiply_line(const void *context, sp_idx coarse, sp_line *line,
                                              sp_line *spare)
{
    const sp_triple *of = context;
    if (of->is_plain && of->p->height * of->p->width == 1)
        return sum_aggregate(of, coarse, line);
    return WITH_SHAPE(of->p->height, of->p->width, multiply_shaped, of, coarse, line, spare);
}

sp_status TYPED(sp_galerkin)(const sp_triple *of, sp_bsr *out)
{
    const sp_bsr *r = of->r, *a = of->a, *p = of->p;
    sp_bsr coarse = {r->lines, p->columns, r->height, p->width, .field = a->field};
    double work = 2.0 * (double)sp_bsr_entries(r) * (double)sp_bsr_blocks(a) / a->lines;
    sp_status status = sp_build_lines(multiply_line, of, (int64_t)work, &coarse);
    if (!status)
        *out = coarse;
    return status;
}

double TYPED(sp_galerkin_size)(const sp_triple *of)
{
    const sp_bsr *r = of->r;
    int samples = SP_MIN(SAMPLES, r->lines);
    int64_t blocks = 0;
    bool ok = true;
#pragma omp parallel for schedule(dynamic) reduction(+ : blocks) reduction(&& : ok) if (sp_bsr_entries(of->a) > SP_PARALLEL_MIN)
    for (int k = 0; k < samples; k++) {
        sp_line line = {0}, spare = {0};
        sp_idx length = multiply_line(of, sp_sampled_line(r, k), &line, &spare);
        blocks += length;
        ok = ok && length >= 0;
        sp_line_free(&line);
        sp_line_free(&spare);
    }
    return ok ? (double)blocks / samples * r->lines : -1;
}
