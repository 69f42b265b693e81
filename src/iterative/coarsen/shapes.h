/* Dense work on single blocks. For this folder's numeric sources. */
#pragma once
#include "base/scalar.h"
#include "base/simd.h"
#include "iterative/amg/sliced.h"

enum { LARGEST_AREA = SP_LARGEST_BLOCK * SP_LARGEST_BLOCK };

/* Calls an inline function with a prolongator's block height and width as its last arguments. The common
 * shapes, of scalar problems and of solids, become constants there. */
#define WITH_SHAPE(height, width, function, ...)                                                             \
    ((height) == 1 && (width) == 1                        ? function(__VA_ARGS__, 1, 1)                      \
     : SCALAR_PARTS == 1 && (height) == 3 && (width) == 6 ? function(__VA_ARGS__, 3, 6)                      \
     : SCALAR_PARTS == 1 && (height) == 6 && (width) == 6 ? function(__VA_ARGS__, 6, 6)                      \
                                                          : function(__VA_ARGS__, height, width))

/* C += A B, where C is m x n and stored by rows, as is B. A's entry (i, k) is a[i * down + k * across]. */
SP_INLINE void add_product(scalar *restrict c, const scalar *restrict a, int down, int across,
                           const scalar *restrict b, int m, int inner, int n)
{
    for (int i = 0; i < m; i++)
        for (int k = 0; k < inner; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * down + k * across] * b[k * n + j];
}

SP_INLINE double squared_norm(const scalar *block, int area)
{
    double sum = 0;
    for (int e = 0; e < area; e++)
        sum += scalar_abs2(block[e]);
    return sum;
}
