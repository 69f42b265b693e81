/* A positive stand-in for an indefinite matrix, after the block diagonal preconditioners of saddle-point
 * systems (Silvester and Wathen; Murphy, Golub and Wathen). The rows whose diagonal has the commoner sign
 * are taken for H, and the rest for C:
 *
 *     [H  B^H]              [H                                ]
 *     [B  -C ]   becomes    [   C + diag(B diag(H)^-1 B^H)    ]
 */
#include <float.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "iterative/precond/triangles.h"
#include "sparse/magnitude.h"

typedef struct {
    const sp_matrix *a;
    int parts;
    double sign;      /* of H */
    double *diagonal; /* A's, times that; zero where it is only rounding errors */
} blocks;

static void find_diagonal(blocks *split)
{
    const sp_matrix *a = split->a;
    double *diagonal = split->diagonal;
    int64_t balance = 0;
#pragma omp parallel for reduction(+ : balance) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        int64_t k = sp_matrix_find(a, i, i);
        bool counts = k >= 0 && sp_magnitude(a, k) > DBL_EPSILON * sp_largest_in_row(a, i);
        diagonal[i] = counts ? ((const double *)a->value)[split->parts * k] : 0;
        balance += (diagonal[i] > 0) - (diagonal[i] < 0);
    }
    split->sign = balance < 0 ? -1 : 1;
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        diagonal[i] *= split->sign;
}

/* Whether an entry lies off the diagonal, in H or in the part of C that has one. */
static bool is_kept(const blocks *split, sp_idx i, sp_idx j)
{
    double own = split->diagonal[i], other = split->diagonal[j];
    return i != j && ((own > 0 && other > 0) || (own < 0 && other < 0));
}

static double new_diagonal(const blocks *split, sp_idx i)
{
    const sp_matrix *a = split->a;
    double sum = fabs(split->diagonal[i]);
    for (int64_t k = a->start[i]; split->diagonal[i] <= 0 && k < a->start[i + 1]; k++)
        for (int part = 0; split->diagonal[a->index[k]] > 0 && part < split->parts; part++) {
            double entry = ((const double *)a->value)[split->parts * k + part];
            sum += entry * (entry / split->diagonal[a->index[k]]);
        }
    if (sum == 0)
        sum = sp_largest_in_row(a, i);
    return sum > 0 ? sum : 1;
}

static void fill_row(const blocks *split, sp_idx i, const sp_matrix *out)
{
    const sp_matrix *a = split->a;
    double *value = out->value, sign = split->diagonal[i] > 0 ? split->sign : -split->sign;
    int64_t to = out->start[i], diagonal = to;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
        sp_idx j = a->index[k];
        if (!is_kept(split, i, j))
            continue;
        int64_t at = to++ + (j > i);
        diagonal += j < i;
        out->index[at] = j;
        for (int part = 0; part < split->parts; part++)
            value[split->parts * at + part] = sign * ((const double *)a->value)[split->parts * k + part];
    }
    out->index[diagonal] = i;
    for (int part = 0; part < split->parts; part++)
        value[split->parts * diagonal + part] = part ? 0 : new_diagonal(split, i);
}

sp_status sp_take_definite_blocks(const sp_matrix *a, sp_matrix *out)
{
    blocks split = {a, a->field == SP_COMPLEX ? 2 : 1, .diagonal = sp_alloc(a->rows, sizeof(double))};
    if (!split.diagonal || sp_matrix_alloc(a->rows, a->cols, sp_matrix_nnz(a) + a->rows, a->field, out)) {
        sp_free(split.diagonal);
        return SP_NOMEM;
    }
    find_diagonal(&split);
#pragma omp parallel for schedule(dynamic, 2048) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        out->start[i + 1] = 1;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            out->start[i + 1] += is_kept(&split, i, a->index[k]);
    }
    sp_counts_to_offsets(a->rows, out->start);
#pragma omp parallel for schedule(dynamic, 2048) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        fill_row(&split, i, out);
    sp_free(split.diagonal);
    return SP_OK;
}
