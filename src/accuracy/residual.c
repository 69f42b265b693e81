#include "accuracy/residual.h"

#include "accuracy/twofold.h"
#include "base/scalar.h"
#include "sparse/magnitude.h"
#include "sparse/vector.h"

enum { ROWS_AT_A_TIME = 512 };

static inline double ratio(double part, double whole)
{
    if (!(part < INFINITY))
        return INFINITY;
    return part == 0 ? 0 : part / whole;
}

SP_INLINE scalar given_at(const sp_residual *of, sp_idx i)
{
    return of->b ? ((const scalar *)of->b)[i] : 0;
}

/* What sum_row adds up beside a residual: the sizes of its terms, or those of its low part after each. */
typedef enum { OF_TERMS, OF_LOWS } tally;

SP_INLINE double take_entry(const tally kind, twofold *sum, scalar a, scalar x)
{
    subtract_product(sum, a, x);
    return kind == OF_TERMS ? scalar_abs(a * x) : scalar_abs(sum->low) + (a != 0 && x != 0 ? DBL_MIN : 0);
}

/* One row of b - A x. A long one begins with a sum in each lane of a vector. */
SP_INLINE scalar sum_row(const tally kind, const sp_residual *of, sp_idx i, double *sizes)
{
    enum { LANES = 8 };
    const sp_idx *index = of->a->index;
    const scalar *value = of->a->value, *x = of->x;
    int64_t k = of->a->start[i], end = of->a->start[i + 1];
    twofold sum = {given_at(of, i), 0};
    double size = kind == OF_TERMS ? scalar_abs(sum.high) : 0;
    if (SCALAR_PARTS == 1 && end - k >= 3 * LANES) {
        scalar high[LANES] = {0}, low[LANES] = {0};
        double sizes_in[LANES] = {0};
        for (; k + LANES <= end; k += LANES)
#pragma omp simd
            for (int l = 0; l < LANES; l++) {
                twofold own = {high[l], low[l]};
                sizes_in[l] += take_entry(kind, &own, value[k + l], x[index[k + l]]);
                high[l] = own.high;
                low[l] = own.low;
            }
        for (int l = 0; l < LANES; l++) {
            twofold next = two_sum(sum.high, high[l]);
            sum = (twofold){next.high, sum.low + (next.low + low[l])};
            size += sizes_in[l] + (kind == OF_LOWS ? scalar_abs(next.low + low[l]) + scalar_abs(sum.low) : 0);
        }
    }
    for (; k < end; k++)
        size += take_entry(kind, &sum, value[k], x[index[k]]);
    *sizes = size;
    return sum.high + sum.low;
}

SP_VECTORIZED static double form_rows(const sp_residual *of, sp_idx first, sp_idx end)
{
    const sp_matrix *a = of->a;
    double worst = 0;
    for (sp_idx i = first; i < end; i++) {
        double terms = 0;
        scalar left = sum_row(OF_TERMS, of, i, &terms);
        worst = SP_MAX(worst, ratio(scalar_abs(left), terms));
        ((scalar *)of->r)[i] = of->tail ? left - multiply_row(a, i, of->tail).sum : left;
        of->terms[i] = terms;
    }
    return worst;
}

double TYPED(sp_form_residual)(const sp_residual *residual)
{
    const sp_matrix *a = residual->a;
    sp_idx end = sp_end_row(a);
    double worst = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : worst) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (int64_t i = sp_first_row(a); i < end; i += ROWS_AT_A_TIME)
        worst = fmax(worst, form_rows(residual, (sp_idx)i, (sp_idx)SP_MIN(i + ROWS_AT_A_TIME, end)));
    sp_ranks_share(a, residual->r, sizeof(scalar));
    return sp_ranks_max(a, worst);
}

/* In equilibrated units. */
static double largest_unknown(const sp_residual *of, const double *col_scale)
{
    const scalar *x = of->x;
    double most = 0;
#pragma omp parallel for reduction(max : most) if (of->a->cols > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < of->a->cols; j++)
        most = SP_MAX(most, size_of(x[j]) / col_scale[j]);
    return most;
}

double TYPED(sp_excuse_rows)(const sp_residual *residual, const double *col_scale, sp_excuse excuse)
{
    const sp_matrix *a = residual->a;
    double largest = largest_unknown(residual, col_scale);
    double worst = 0;
#pragma omp parallel for schedule(dynamic, 2048) reduction(max : worst) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = sp_first_row(a); i < sp_end_row(a); i++) {
        bool is_faint = scalar_abs(given_at(residual, i)) <= excuse.faint;
        double reach = 0;
        for (int64_t k = a->start[i]; is_faint && k < a->start[i + 1]; k++)
            reach += sp_magnitude(a, k) * col_scale[a->index[k]] * largest;
        double terms = residual->terms[i];
        bool excused = terms <= excuse.negligible * reach && reach < INFINITY;
        scalar left = ((const scalar *)residual->r)[i];
        if (residual->tail)
            left += multiply_row(a, i, residual->tail).sum;
        worst = fmax(worst, ratio(scalar_abs(left), excused ? terms + reach : terms));
    }
    return sp_ranks_max(a, worst);
}

double TYPED(sp_least_squares_slope)(const sp_residual *residual, const sp_matrix *adjoint)
{
    const scalar *r = residual->r;
    const double *terms = residual->terms;
    double most = 0;
#pragma omp parallel for reduction(max : most) if (adjoint->cols > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < adjoint->cols; i++)
        most = SP_MAX(most, terms[i]);
    double unit = 1 / SP_MAX(most, DBL_MIN); /* keeps the products in range */
    double slope = 0;
    double scale = 0;
    bool large = adjoint->rows > SP_PARALLEL_MIN;
#pragma omp parallel for schedule(dynamic, 2048) reduction(max : slope, scale) if (large)
    for (sp_idx j = 0; j < adjoint->rows; j++) {
        scalar sum = 0;
        double magnitude = 0;
        for (int64_t k = adjoint->start[j]; k < adjoint->start[j + 1]; k++) {
            scalar value = ((const scalar *)adjoint->value)[k];
            sum += value * (r[adjoint->index[k]] * unit);
            magnitude += scalar_abs(value) * (terms[adjoint->index[k]] * unit);
        }
        slope = SP_MAX(slope, size_of(sum));
        scale = SP_MAX(scale, magnitude);
    }
    return ratio(slope, scale);
}

/* An unknown that is out of range errs by up to the least number, and so does each correction to it. */
static void allow_for_lost_unknowns(const sp_residual *residual)
{
    const sp_matrix *a = residual->a;
#pragma omp parallel for schedule(dynamic, ROWS_AT_A_TIME) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = sp_first_row(a); i < sp_end_row(a); i++) {
        double largest = 0;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            largest = SP_MAX(largest, sp_magnitude(a, k));
        residual->terms[i] += largest * DBL_TRUE_MIN;
    }
}

/* A running error bound: each addition to the low part loses at most eps of it, or underflows. */
void TYPED(sp_bound_residual_noise)(const sp_residual *residual)
{
    const sp_matrix *a = residual->a;
    bool is_lost = false; /* some row asks for a correction that is out of range */
#pragma omp parallel for schedule(dynamic, ROWS_AT_A_TIME)                                                   \
    reduction(||                                                                                             \
              : is_lost) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = sp_first_row(a); i < sp_end_row(a); i++) {
        double lows = 0, largest = 0;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            largest = SP_MAX(largest, scalar_abs1(((const scalar *)a->value)[k]));
        scalar left = ((scalar *)residual->r)[i] = sum_row(OF_LOWS, residual, i, &lows);
        residual->terms[i] = DBL_EPSILON * (lows + scalar_abs(left));
        is_lost = is_lost || (left != 0 && scalar_abs1(left) / DBL_MIN < largest);
    }
    if (sp_ranks_max(a, is_lost) > 0)
        allow_for_lost_unknowns(residual);
    sp_ranks_share(a, residual->terms, sizeof *residual->terms);
}
