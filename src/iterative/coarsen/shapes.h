/* Dense work on single blocks. For this folder's numeric sources. */
#pragma once
#include "base/scalar.h"
#include "base/simd.h"
#include "iterative/coarsen/block.h"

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
                /* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot tell that a block's area is filled */
                c[i * n + j] += a[i * down + k * across] * b[k * n + j];
}

SP_INLINE double squared_norm(const scalar *block, int area)
{
    double sum = 0;
    for (int e = 0; e < area; e++)
        sum += scalar_abs2(block[e]);
    return sum;
}

/* A mode of which no more is left, squared, depends on the others within that aggregate: as a turn does about
 * the line through two nodes. Its coarse unknown has a zero row and column. */
static const double DEPENDENT = 1e-13;

/* Cholesky's method, in place: leaves the upper triangle U of U^H U. */
static inline void factor_gram(scalar *u, int order)
{
    for (int i = 0; i < order; i++) {
        double whole = scalar_real(u[i * order + i]);
        for (int k = 0; k < i; k++) {
            for (int j = i; j < order; j++)
                u[i * order + j] -= scalar_conj(u[k * order + i]) * u[k * order + j];
            u[i * order + k] = 0;
        }
        double left = scalar_real(u[i * order + i]), inverse = left > DEPENDENT * whole ? 1 / sqrt(left) : 0;
        for (int j = i; j < order; j++)
            u[i * order + j] *= inverse;
    }
}

/* Multiplies a block from the right by U's inverse. */
SP_INLINE void divide_by_triangle(scalar *block, const scalar *u, int height, int width)
{
    for (int c = 0; c < width; c++) {
        double pivot = scalar_real(u[c * width + c]), inverse = pivot > 0 ? 1 / pivot : 0;
        for (int r = 0; r < height; r++) {
            scalar entry = block[r * width + c] *= inverse;
            for (int j = c + 1; j < width; j++)
                block[r * width + j] -= entry * u[c * width + j];
        }
    }
}
