#include "accuracy/augmented.h"

#include <math.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "sparse/magnitude.h"

/* A block of K: a matrix with scaled rows or columns, or a multiple of the identity. A scale of 0 leaves an
 * entry out, and so does any other in `unless`. */
typedef struct {
    sp_idx top, left;
    sp_idx rows;
    const sp_matrix *matrix;
    const double *row_scale, *col_scale, *unless;
    double diagonal;
} piece;

/* Appends the piece's part of one row of K at entry `next`, or only counts if K has no entries yet. */
static int64_t append_row(const piece *p, sp_idx i, const sp_matrix *k, int64_t next)
{
    const sp_matrix *from = p->matrix;
    int parts = k->field == SP_COMPLEX ? 2 : 1;
    double *value = k->value;
    if (i < 0 || i >= p->rows || (p->unless && p->unless[i] != 0))
        return next;
    if (!from) {
        for (int part = 0; value && part < parts; part++) {
            k->index[next] = p->left + i;
            value[parts * next + part] = part ? 0 : p->diagonal;
        }
        return next + 1;
    }
    for (int64_t e = from->start[i]; e < from->start[i + 1]; e++) {
        double scale = p->row_scale ? p->row_scale[i] : p->col_scale[from->index[e]];
        if (scale == 0 || sp_magnitude(from, e) == 0)
            continue;
        for (int part = 0; value && part < parts; part++) {
            k->index[next] = p->left + from->index[e];
            value[parts * next + part] = ((const double *)from->value)[parts * e + part] * scale;
        }
        next++;
    }
    return next;
}

/* Pieces that share rows must come from left to right. */
static int64_t fill_row(const piece *pieces, int count, const sp_matrix *k, sp_idx row, int64_t next)
{
    for (int p = 0; p < count; p++)
        next = append_row(&pieces[p], row - pieces[p].top, k, next);
    return next;
}

static sp_status join(const piece *pieces, int count, sp_matrix *k)
{
    sp_idx n = k->rows;
    if (!(k->start = sp_calloc((int64_t)n + 1, sizeof *k->start)))
        return SP_NOMEM;
#pragma omp parallel for schedule(dynamic, 2048) if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        k->start[i + 1] = fill_row(pieces, count, k, i, 0);
    int64_t nnz = sp_counts_to_offsets(n, k->start);
    k->index = sp_alloc(nnz, sizeof *k->index);
    k->value = sp_alloc(nnz, sp_field_size(k->field));
    if (!k->index || !k->value)
        return SP_NOMEM;
#pragma omp parallel for schedule(dynamic, 2048) if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        fill_row(pieces, count, k, i, k->start[i]);
    return SP_OK;
}

static sp_status pose_two_blocks(const sp_matrix *m, const sp_matrix *adjoint, sp_augmented *system)
{
    sp_idx rows = m->rows, cols = m->cols;
    const piece pieces[] = {
        {0, 0, rows, .diagonal = 1},
        {0, rows, rows, m, .col_scale = system->scale},
        {rows, 0, cols, adjoint, .row_scale = system->kept_scale},
        {rows, rows, cols, .unless = system->kept_scale, .diagonal = 1},
    };
    sp_block upper = {0, rows, NULL}, lower = {rows, cols, system->kept_scale};
    system->given = system->form == SP_LEAST_SQUARES ? upper : lower;
    system->sought = system->form == SP_LEAST_SQUARES ? lower : upper;
    return join(pieces, SP_COUNT(pieces), &system->matrix);
}

static sp_status pose_fit(const sp_matrix *a, const sp_matrix *adjoint, sp_augmented *system)
{
    sp_idx m = a->rows, n = a->cols;
    double *uniform = system->uniform;
    double least = INFINITY; /* that of the heaviest row */
    for (sp_idx i = 0; i < m; i++)
        least = system->kept_scale[i] > 0 ? SP_MIN(least, system->kept_scale[i]) : least;
    for (sp_idx i = 0; i < m; i++)
        uniform[i] = isinf(least) ? 1 : least;
    sp_idx x = m, w = x + n, y = w + n;
    const piece pieces[] = {
        {0, 0, m, .diagonal = 1},
        {0, x, m, a, .row_scale = uniform},
        {x, 0, n, adjoint, .col_scale = uniform},
        {x, w, n, .diagonal = -1},
        {w, x, n, .diagonal = -1},
        {w, y, n, adjoint, .col_scale = system->kept_scale},
        {y, w, m, a, .row_scale = system->kept_scale},
        {y, y, m, .unless = system->kept_scale, .diagonal = 1},
    };
    system->given = (sp_block){0, m, uniform};
    system->sought = (sp_block){x, n, NULL};
    return join(pieces, SP_COUNT(pieces), &system->matrix);
}

sp_status sp_augment(const sp_matrix *a, const sp_matrix *adjoint, sp_posing form, const double *scale,
                     const double *kept_scale, sp_augmented *out, sp_error *error)
{
    const sp_matrix *m = form == SP_LEAST_SQUARES ? a : adjoint;
    int64_t size = ((int64_t)a->rows + a->cols) * (form == SP_LEAST_NORM_FIT ? 2 : 1);
    *out = (sp_augmented){.form = form, .rows = m->rows, .cols = m->cols};
    if (size > SP_IDX_MAX)
        return sp_fail(error, SP_TOO_LARGE, "refining x takes %lld equations, and the limit is 2^31 - 1",
                       (long long)size);
    out->matrix = (sp_matrix){.rows = (sp_idx)size, .cols = (sp_idx)size, .field = a->field};
    if (!(out->scale = sp_alloc(3 * (int64_t)m->cols + size, sizeof *out->scale)))
        return SP_NOMEM;
    out->kept_scale = out->scale + m->cols;
    out->uniform = out->kept_scale + m->cols;
    out->ones = out->uniform + m->cols;
#pragma omp parallel for if (size > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < (sp_idx)size; j++) {
        out->ones[j] = 1;
        if (j < m->cols) {
            out->scale[j] = scale[j];
            out->kept_scale[j] = kept_scale[j];
        }
    }
    return form == SP_LEAST_NORM_FIT ? pose_fit(a, adjoint, out)
                                     : pose_two_blocks(m, m == a ? adjoint : a, out);
}

double sp_augment_bytes(const sp_matrix *a)
{
    double rows = SP_MAX(a->rows, a->cols), cols = SP_MIN(a->rows, a->cols);
    double entries = 2 * (double)sp_matrix_nnz(a) + rows;
    return entries * (double)(sp_field_size(a->field) + sizeof(sp_idx)) + (rows + cols) * sizeof(int64_t) +
           (rows + 4 * cols) * sizeof(double);
}

void sp_augmented_free(sp_augmented *system)
{
    sp_matrix_free(&system->matrix);
    sp_free(system->scale);
    *system = (sp_augmented){0};
}
