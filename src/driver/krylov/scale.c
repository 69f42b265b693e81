#include "driver/krylov/scale.h"

#include <float.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "sparse/magnitude.h"
#include "sparse/symmetry.h"

/* A row is pinned if its other entries sum to less than this share of its diagonal: solving it alone then
 * gains as much as a round in single precision. */
static const double PINNED = 1e-4;

/* A diagonal shows the units if scaling it to 1 leaves no entry above this. For a definite matrix 1 would do.
 */
static const double MOST_COUPLING = 10;

/* Scaling gains LSMR too little to pay for its probe unless the norms span more than this. */
static const double UNEVEN_NORMS = 4;

enum { SAFE_EXPONENT = 20 }; /* the squares of such entries, and more, fit in single precision */

double sp_largest_entry(const sp_matrix *a)
{
    double most = 0;
#pragma omp parallel for reduction(max : most) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < sp_matrix_nnz(a); k++)
        most = SP_MAX(most, sp_magnitude(a, k));
    return most;
}

double sp_scale_for(double largest)
{
    int exponent = 0;
    frexp(largest, &exponent);
    return abs(exponent) <= SAFE_EXPONENT ? 1 : ldexp(1, SP_MIN(-exponent, 1023));
}

void sp_scale_values(const sp_matrix *a, double *to, const double *row, const double *col, double all)
{
    const double *value = a->value;
    int parts = a->field == SP_COMPLEX ? 2 : 1;
#pragma omp parallel for schedule(dynamic, 2048) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            for (int64_t at = parts * k; at < parts * (k + 1); at++)
                to[at] = value[at] * (row ? row[i] : 1) * (col ? col[a->index[k]] : 1) * all;
}

double sp_diagonal_size(const sp_matrix *a, sp_idx i)
{
    int64_t k = sp_matrix_find(a, i, i);
    return k < 0 ? 0 : sp_magnitude(a, k);
}

static bool is_pinned(const sp_matrix *a, sp_idx i)
{
    double diagonal = 0, others = 0;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
        *(a->index[k] == i ? &diagonal : &others) += sp_magnitude(a, k);
    return others < PINNED * diagonal;
}

static bool is_empty(const sp_matrix *a, sp_idx i)
{
    return sp_largest_in_row(a, i) == 0;
}

static sp_status list_rows(const sp_matrix *a, bool (*belongs)(const sp_matrix *, sp_idx), sp_row_list *out)
{
    enum { PIECES = 64 };
    int64_t start[PIECES + 1] = {0};
    bool *is_listed = sp_alloc(a->rows, sizeof *is_listed);
    if (!is_listed)
        return SP_NOMEM;
#pragma omp parallel for schedule(dynamic) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (int64_t piece = 0; piece < PIECES; piece++) {
        int64_t count = 0;
        for (int64_t i = a->rows * piece / PIECES; i < a->rows * (piece + 1) / PIECES; i++)
            count += is_listed[i] = belongs(a, (sp_idx)i);
        start[piece + 1] = count;
    }
    sp_idx total = (sp_idx)sp_counts_to_offsets(PIECES, start);
    if ((out->row = sp_alloc(total, sizeof *out->row))) {
        out->count = total;
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
        for (int64_t piece = 0; piece < PIECES; piece++)
            for (int64_t i = a->rows * piece / PIECES, at = start[piece]; at < start[piece + 1]; i++)
                if (is_listed[i])
                    out->row[at++] = (sp_idx)i;
    }
    sp_free(is_listed);
    return out->row ? SP_OK : SP_NOMEM;
}

static sp_status weigh_rows(const sp_matrix *a, sp_row_sizes *out)
{
    double most = 0, least = INFINITY;
    bool large = sp_matrix_nnz(a) > SP_PARALLEL_MIN;
    double *weight = sp_alloc(a->rows, sizeof *weight);
    *out = (sp_row_sizes){.spread = 1};
    if (!weight)
        return SP_NOMEM;
#pragma omp parallel for schedule(dynamic, 2048) reduction(max : most) reduction(min : least) if (large)
    for (sp_idx i = 0; i < a->rows; i++) {
        double size = weight[i] = sp_largest_in_row(a, i);
        most = SP_MAX(most, size);
        least = size > 0 ? SP_MIN(least, size) : least;
    }
    out->largest = most;
    if (most <= least) {
        sp_free(weight);
        return SP_OK;
    }
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        weight[i] = 1 / SP_MAX(weight[i] > 0 ? weight[i] : least, DBL_MIN);
    out->weight = weight;
    out->spread = most / least;
    return SP_OK;
}

sp_status sp_row_sizes_find(const sp_matrix *a, bool least_squares, sp_row_sizes *out)
{
    sp_status status = weigh_rows(a, out);
    if (!status && least_squares)
        return list_rows(a, is_empty, &out->empty);
    return status || out->spread <= SP_UNEVEN ? status : list_rows(a, is_pinned, &out->pinned);
}

sp_status sp_suits_symmetric_scaling(const sp_matrix *a, bool *suits)
{
    sp_idx at[2];
    sp_status status = sp_matrix_has_symmetry(a, SP_HERMITIAN, suits, at);
    if (!status && !*suits && a->field == SP_COMPLEX)
        status = sp_matrix_has_symmetry(a, SP_SYMMETRIC, suits, at);
    if (status || !*suits)
        return status;
    bool bounded = true;
#pragma omp parallel for schedule(dynamic, 2048) reduction(&& : bounded) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        double bound = MOST_COUPLING * sqrt(sp_diagonal_size(a, i));
        for (int64_t k = a->start[i]; bounded && k < a->start[i + 1] && a->index[k] < i; k++)
            bounded = sp_magnitude(a, k) <= bound * sqrt(sp_diagonal_size(a, a->index[k]));
    }
    *suits = bounded;
    return SP_OK;
}

static double nearest_power_of_two(double exponent)
{
    return ldexp(1, (int)lround(exponent));
}

sp_status sp_row_sizes_equilibrate(const sp_matrix *a, sp_equilibration how, sp_row_sizes *sizes)
{
    double *factor = sizes->factor[0] = sp_alloc(a->rows, sizeof *factor);
    sizes->factor[1] = how == SP_ROWS_ALONE ? NULL : factor;
    if (!factor)
        return SP_NOMEM;
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        double diagonal = how == SP_BOTH_BY_DIAGONAL ? sp_diagonal_size(a, i) : 0;
        double exact = diagonal >= DBL_MIN ? 1 / diagonal : sizes->weight[i];
        factor[i] = nearest_power_of_two(log2(exact) / (how == SP_ROWS_ALONE ? 1 : 2));
    }
    return SP_OK;
}

/* The 2-norm of a row, to within a factor of sqrt(2) if it is complex. */
static double row_norm(const sp_matrix *a, sp_idx i)
{
    double largest = sp_largest_in_row(a, i), squares = 0;
    for (int64_t k = a->start[i]; largest > 0 && k < a->start[i + 1]; k++)
        squares += sp_magnitude(a, k) / largest * (sp_magnitude(a, k) / largest);
    return fmin(largest * sqrt(squares), DBL_MAX);
}

sp_status sp_row_sizes_normalise(const sp_matrix *lines, int side, sp_row_sizes *sizes)
{
    double *factor = sizes->factor[side] = sp_alloc(lines->rows, sizeof *factor);
    if (!factor)
        return SP_NOMEM;
#pragma omp parallel for schedule(dynamic, 2048) if (sp_matrix_nnz(lines) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < lines->rows; i++) {
        double norm = row_norm(lines, i);
        factor[i] = norm > 0 ? nearest_power_of_two(-log2(fmax(norm, DBL_MIN))) : 1;
    }
    return SP_OK;
}

bool sp_row_norms_are_uneven(const sp_matrix *a)
{
    double most = 0, least = INFINITY;
    bool large = sp_matrix_nnz(a) > SP_PARALLEL_MIN;
#pragma omp parallel for schedule(dynamic, 2048) reduction(max : most) reduction(min : least) if (large)
    for (sp_idx i = 0; i < a->rows; i++) {
        double norm = row_norm(a, i);
        most = SP_MAX(most, norm);
        least = norm > 0 ? SP_MIN(least, norm) : least;
    }
    return most > UNEVEN_NORMS * least;
}

void sp_row_sizes_drop_factors(sp_row_sizes *sizes)
{
    if (sizes->factor[1] != sizes->factor[0])
        sp_free(sizes->factor[1]);
    sp_free(sizes->factor[0]);
    sizes->factor[0] = sizes->factor[1] = NULL;
}

void sp_row_sizes_free(sp_row_sizes *sizes)
{
    sp_row_sizes_drop_factors(sizes);
    sp_free(sizes->weight);
    sp_free(sizes->pinned.row);
    sp_free(sizes->empty.row);
    *sizes = (sp_row_sizes){0};
}
