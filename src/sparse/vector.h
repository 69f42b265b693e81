/* Small operations on vectors, for sources that are compiled for each scalar type. Sums run in a fixed order.
 */
#pragma once
#include "base/parallel.h"
#include "base/scalar.h"
#include "sparse/ranks.h"

static inline scalar *column_at(const sp_dense *x, sp_idx j)
{
    return (scalar *)x->value + (int64_t)j * x->rows;
}

/* Columns [first, first + count), not copied. */
static inline sp_dense columns_of(const sp_dense *x, sp_idx first, sp_idx count)
{
    return (sp_dense){.rows = x->rows, .cols = count, .field = x->field, .value = column_at(x, first)};
}

/* Spread evenly over [-2, -1] and [1, 2], so that no entry is small. */
static inline double random_entry(uint64_t key)
{
    uint64_t bits = sp_hash(key);
    return (bits & 1 ? -1 : 1) * (1 + (double)(bits >> 11) * 0x1p-53);
}

/* A NaN counts as infinite, so that it cannot hide in a maximum. */
static inline double size_of(scalar x)
{
    double size = scalar_abs(x);
    return isnan(size) ? INFINITY : size;
}

/* Of modulus 1. */
static inline scalar sign_of(scalar x)
{
    return x == 0 ? 1 : x / size_of(x);
}

/* A plain pass over a shorter vector takes less time than its threads may lose in waiting for each other. */
enum { LONG_VECTOR = 1 << 17 };

/* `from` is NULL for zeros. */
static inline void copy_vector(const scalar *from, scalar *to, int64_t count)
{
#pragma omp parallel for if (count > LONG_VECTOR)
    for (int64_t i = 0; i < count; i++)
        to[i] = from ? from[i] : 0;
}

static inline double largest_size(const scalar *x, sp_idx count)
{
    double most = 0;
#pragma omp parallel for reduction(max : most) if (count > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < count; i++)
        most = SP_MAX(most, size_of(x[i]));
    return most;
}

static inline sp_idx index_of_largest(const scalar *x, sp_idx count)
{
    sp_idx best = 0;
    double most = 0;
    for (sp_idx i = 0; i < count; i++)
        if (size_of(x[i]) > most) {
            most = size_of(x[i]);
            best = i;
        }
    return best;
}

/* x^H y. */
static inline scalar dot(const scalar *x, const scalar *y, sp_idx count)
{
    scalar sum = 0;
    for (sp_idx i = 0; i < count; i++)
        sum += scalar_conj(x[i]) * y[i];
    return sum;
}

typedef struct {
    scalar sum;
    double magnitude; /* of the terms, summed */
} row_product;

/* Row i of A times x. Long rows are summed in pieces, which keeps their rounding error near a short row's. */
static inline row_product multiply_row(const sp_matrix *a, sp_idx i, const scalar *x)
{
    enum { PIECE = 128 };
    const scalar *value = a->value;
    row_product total = {0};
    for (int64_t k = a->start[i], end = a->start[i + 1]; k < end;) {
        scalar piece = 0;
        for (int64_t stop = SP_MIN(k + PIECE, end); k < stop; k++) {
            scalar term = value[k] * x[a->index[k]];
            piece += term;
            total.magnitude += scalar_abs(term);
        }
        total.sum += piece;
    }
    return total;
}

/* y = A x. */
static inline void multiply(const sp_matrix *a, const scalar *x, scalar *y)
{
#pragma omp parallel for schedule(dynamic, 2048) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        y[i] = multiply_row(a, i, x).sum;
}
