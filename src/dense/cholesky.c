#include "base/crew.h"
#include "base/scalar.h"
#include "dense/front.h"
#include "dense/gemm.h"

enum { NARROW = 8 };

/* These two return the number of positive pivots before the first that is not. */

static sp_idx factor_narrow(sp_idx width, scalar *a, int64_t ld)
{
    for (sp_idx j = 0; j < width; j++) {
        scalar *column = a + j * ld;
        double pivot = scalar_real(column[j]);
        if (!(pivot > 0))
            return j;
        real reciprocal = 1 / sqrt(pivot);
        column[j] = reciprocal;
        for (sp_idx i = j + 1; i < width; i++)
            column[i] *= reciprocal;
        for (sp_idx k = j + 1; k < width; k++)
            for (sp_idx i = k; i < width; i++)
                a[i + k * ld] -= column[i] * scalar_conj(column[k]);
    }
    return width;
}

static sp_idx factor_triangle(sp_idx width, scalar *a, int64_t ld)
{
    if (width <= NARROW)
        return factor_narrow(width, a, ld);
    sp_idx half = (sp_idx)sp_ceil_div(width / 2, NARROW) * NARROW;
    sp_idx rest = width - half;
    sp_idx positive = factor_triangle(half, a, ld);
    if (positive < half)
        return positive;
    scalar *corner = a + half + half * ld;
    TYPED(sp_solve_rows)(rest, half, a + half, ld, a, ld, true);
    TYPED(sp_gemm)
    (rest, rest, half, (sp_operand){a + half, ld, SP_AS_IS},
     (sp_operand){a + half, ld, SP_CONJUGATE_TRANSPOSED},
     (sp_result){corner, ld, SP_SUBTRACT, .lower = true});
    return half + factor_triangle(rest, corner, ld);
}

typedef struct {
    scalar *triangle;
    sp_idx width, rows; /* rows counts the triangle's too, and is the stride */
    sp_idx job_rows;
} strip;

static void solve_job(void *context, int64_t number)
{
    const strip *s = context;
    sp_idx top = s->width + (sp_idx)number * s->job_rows;
    TYPED(sp_solve_rows)
    (SP_MIN(s->job_rows, s->rows - top), s->width, s->triangle + top, s->rows, s->triangle, s->rows, true);
}

sp_idx TYPED(sp_front_cholesky)(dense_front *front)
{
    trapezoid l = front->side[0];
    for (sp_idx p = 0, end = 0; p < l.cols; p = end) {
        end = sp_strip_end(p, l.cols);
        strip s = {.triangle = column_of(l, p) + p, .width = end - p, .rows = l.rows - p};
        sp_idx positive = factor_triangle(s.width, s.triangle, s.rows);
        if (positive < s.width)
            return front->zero_pivot = p + positive;
        s.job_rows = TYPED(sp_job_rows)(l.rows - end);
        sp_share_jobs(sp_ceil_div(l.rows - end, s.job_rows), solve_job, &s);
        TYPED(sp_front_update)(front, p, end);
    }
    return l.cols;
}
