/* C -= A B^H by a whole warp, for a fragment C of 16 x 8 and an inner dimension of 8.
 *
 * The lanes share C as multiply_add says, in either precision. In double the tensor cores take the operands
 * in shares too. In single each lane forms its own sums, so it holds all that they need of A and B. */
#pragma once
#include "cuda/runtime/hardware.cuh"

namespace sp
{

constexpr int GROUP = 8; /* columns in a fragment */

/* In double, as for multiply_add. In single, entry[2 k + i] is column k of the lane's row i: of the two rows
 * of A, or of B, that meet in its part of C. */
template <class T>
struct LeftFragment {
    T entry[IS_SINGLE<T> ? 2 * GROUP : 4];
};
template <class T>
struct RightFragment {
    T entry[IS_SINGLE<T> ? 2 * GROUP : 2];
};

/* Which two columns lane 4 g + t has of shared operands: t and t + 4, or like C's, 2 t and 2 t + 1. If both
 * operands agree, that only reorders the sum. */
enum Sharing { SPREAD, PAIRED };

/* From the entries a(i, k) that begin at some row and column. */
template <class T, class A>
__device__ LeftFragment<T> read_left(A a, int row, int col)
{
    LeftFragment<T> left;
    int i = row + lane() / 4, k = IS_SINGLE<T> ? col : col + lane() % 4;
#pragma unroll
    for (int u = 0; u < (IS_SINGLE<T> ? 2 * GROUP : 4); u++)
        left.entry[u] = a(i + u % 2 * 8, k + u / 2 * (IS_SINGLE<T> ? 1 : 4));
    return left;
}

template <class T, Sharing SHARING = SPREAD, class B>
__device__ RightFragment<T> read_right(B b, int row, int col)
{
    RightFragment<T> right;
    if constexpr (IS_SINGLE<T>) {
#pragma unroll
        for (int u = 0; u < 2 * GROUP; u++)
            right.entry[u] = b(row + lane() % 4 * 2 + u % 2, col + u / 2);
    } else {
        int j = row + lane() / 4, k = col + lane() % 4 * (SHARING == PAIRED ? 2 : 1);
        right = {{b(j, k), b(j, k + (SHARING == PAIRED ? 1 : 4))}};
    }
    return right;
}

/* From each lane's share, in the order of multiply_add. */
template <Sharing SHARING = SPREAD, class T>
__device__ LeftFragment<T> left_from_shares(const T (&share)[4])
{
    if constexpr (IS_SINGLE<T>) {
        LeftFragment<T> left;
#pragma unroll
        for (int u = 0; u < 2 * GROUP; u++) {
            int k = u / 2, holder = SHARING == PAIRED ? k / 2 : k % 4,
                which = SHARING == PAIRED ? k % 2 : k / 4;
            left.entry[u] = shuffle(share[2 * which + u % 2], lane() / 4 * 4 + holder);
        }
        return left;
    } else {
        return {{share[0], share[1], share[2], share[3]}};
    }
}

/* From a fragment like C. It goes with a PAIRED right one. */
template <class T>
__device__ LeftFragment<T> left_from_sums(const T (&c)[4])
{
    return left_from_shares<PAIRED, T>({c[0], c[2], c[1], c[3]});
}

/* On the tensor cores. */
__device__ inline void subtract_product(double (&c)[4], const double (&a)[4], const double (&b)[2])
{
    multiply_add(c, {-a[0], -a[1], -a[2], -a[3]}, b);
}

__device__ inline void subtract_product(Complex (&c)[4], const Complex (&a)[4], const Complex (&b)[2])
{
    double re[4] = {c[0].re, c[1].re, c[2].re, c[3].re}, im[4] = {c[0].im, c[1].im, c[2].im, c[3].im};
    double a_re[4] = {a[0].re, a[1].re, a[2].re, a[3].re}, a_im[4] = {a[0].im, a[1].im, a[2].im, a[3].im};
    subtract_product(re, a_re, {b[0].re, b[1].re});
    subtract_product(im, a_im, {b[0].re, b[1].re});
    subtract_product(re, a_im, {b[0].im, b[1].im});
    multiply_add(im, a_re, {b[0].im, b[1].im});
#pragma unroll
    for (int i = 0; i < 4; i++)
        c[i] = {re[i], im[i]};
}

template <class T>
__device__ void subtract_product(T (&c)[4], const LeftFragment<T> &a, const RightFragment<T> &b)
{
    if constexpr (IS_SINGLE<T>) {
#pragma unroll
        for (int k = 0; k < GROUP; k++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                add_product(c[i], -a.entry[2 * k + i / 2], conjugate(b.entry[2 * k + i % 2]));
    } else {
        subtract_product(c, a.entry, b.entry);
    }
}

/* A column of fragments -= A B^H, where A is held like C, and B has the entries b(row, col). Both are zero
 * from column `depth` on. In single precision it is cheaper to pass round the sums than A. */
template <class T, int DOWN, int ACROSS, class B>
__device__ void subtract_product_of_sums(T (&c)[DOWN][4], const T (&a)[DOWN][ACROSS][4], int depth, B b)
{
    if constexpr (IS_SINGLE<T>) {
#pragma unroll 1
        for (int owner = 0; owner < 4; owner++) {
            T part[DOWN][4] = {};
#pragma unroll
            for (int u = 0; u < 2 * ACROSS; u++) {
                int k = u / 2 * GROUP + lane() % 4 * 2 + u % 2;
                T right[2] = {conjugate(b(2 * owner, k)), conjugate(b(2 * owner + 1, k))};
#pragma unroll
                for (int i = 0; i < 4 * DOWN; i++)
                    add_product(part[i / 4][i % 4], a[i / 4][u / 2][(i & 2) + u % 2], right[i % 2]);
            }
#pragma unroll
            for (int i = 0; i < 4 * DOWN; i++) {
                T sum = part[i / 4][i % 4];
                for (int distance = 1; distance < 4; distance *= 2)
                    sum += shuffle(sum, lane() ^ distance);
                c[i / 4][i % 4] -= lane() % 4 == owner ? sum : T{};
            }
        }
    } else {
#pragma unroll
        for (int n = 0; n < ACROSS; n++) {
            if (n * GROUP >= depth)
                break;
            auto right = read_right<T, PAIRED>(b, 0, n * GROUP);
#pragma unroll
            for (int m = 0; m < DOWN; m++)
                subtract_product(c[m], left_from_sums(a[m][n]), right);
        }
    }
}

} // namespace sp
