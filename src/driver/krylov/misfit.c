/* The true residual of the normal equations, by which LSMR is judged. */
#include <float.h>

#include "base/scalar.h"
#include "driver/krylov/residual.h"
#include "sparse/vector.h"

enum { PIECES = 64, SCALINGS = 2 };

/* Of A^H r and of its terms: one entry's moduli, or the 2-norms of several. */
typedef struct {
    double whole, beyond_noise, terms;
} sizes;

static void add(sizes *total, sizes part, double unit)
{
    total->whole = hypot(total->whole, part.whole / unit);
    total->beyond_noise = hypot(total->beyond_noise, part.beyond_noise / unit);
    total->terms = hypot(total->terms, part.terms / unit);
}

/* Adds entry j, for r over its norm. The iteration's adjoint is scaled by powers of two: that of A's rows is
 * undone, and that of its columns cancels. */
static void add_entry(const sp_column *column, double norm, const double *noise, sp_idx j, sizes *total)
{
    const sp_matrix *adjoint = &column->solver->iteration.adjoint;
    const sp_row_sizes *rows = &column->solver->iteration.rows;
    scalar sum = 0;
    double terms = 0, explained = 0, unit[SCALINGS] = {0};
    for (int64_t k = adjoint->start[j]; k < adjoint->start[j + 1]; k++) {
        sp_idx i = adjoint->index[k];
        scalar entry = ((const scalar *)adjoint->value)[k] / (rows->factor[0] ? rows->factor[0][i] : 1);
        scalar term = entry * (column->r[i] / norm);
        double size = scalar_abs(entry);
        sum += term;
        terms += scalar_abs(term);
        explained += size * (noise[i] / norm);
        unit[0] = SP_MAX(unit[0], size);
        unit[1] += rows->spread > SP_UNEVEN ? size / (rows->weight[i] * rows->largest) : 0;
    }
    for (int s = 0; s < SCALINGS; s++)
        if (unit[s] > 0)
            add(&total[s], (sizes){scalar_abs(sum), fdim(scalar_abs(sum), explained), terms}, unit[s]);
}

static double share(double part, double terms)
{
    return part == 0 ? 0 : isfinite(part) && isfinite(terms) ? part / terms : INFINITY;
}

sp_misfit TYPED(sp_column_misfit)(const sp_column *column, double *scratch)
{
    const sp_matrix *a = column->solver->a;
    double norm = TYPED(sp_weighted_norm)(column->r, NULL, a->rows), *noise = scratch;
    if (norm == 0 || !isfinite(norm))
        return (sp_misfit){norm, norm, 0};
    double loudest = 0;
#pragma omp parallel for schedule(dynamic, 2048)                                                             \
    reduction(max                                                                                            \
              : loudest) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        noise[i] = DBL_EPSILON * (scalar_abs(column->b[i]) + multiply_row(a, i, column->x).magnitude);
        loudest = fmax(loudest, noise[i]);
    }
    sizes parts[PIECES][SCALINGS];
#pragma omp parallel for schedule(dynamic) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (int64_t piece = 0; piece < PIECES; piece++) {
        sizes own[SCALINGS] = {0};
        for (int64_t j = a->cols * piece / PIECES; j < a->cols * (piece + 1) / PIECES; j++)
            add_entry(column, norm, noise, (sp_idx)j, own);
        for (int s = 0; s < SCALINGS; s++)
            parts[piece][s] = own[s];
    }
    sp_misfit worst = {.noise = loudest * sqrt(a->rows) / norm};
    for (int s = 0; s < SCALINGS; s++) {
        sizes total = {0};
        for (int piece = 0; piece < PIECES; piece++)
            add(&total, parts[piece][s], 1);
        worst.whole = fmax(worst.whole, share(total.whole, total.terms));
        worst.beyond_noise = fmax(worst.beyond_noise, share(total.beyond_noise, total.terms));
    }
    return worst;
}
