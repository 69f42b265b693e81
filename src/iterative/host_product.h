/* Rows of A times several vectors at once. For numeric sources; private to this folder. */
#pragma once
#include "base/scalar.h"
#include "sparse/matrix.h"

/* A's pattern, and its values in the working precision. */
typedef struct {
    const sp_matrix *pattern;
    const scalar *value;
} host_matrix;

/* y[k] = A x[k] in the rows from `begin` up to `end`, for k < count, on the calling thread. No result depends
 * on the count by a single bit. */
void TYPED(sp_multiply_rows)(host_matrix a, int64_t begin, int64_t end, int count, const scalar *const *x,
                             scalar *const *y);
