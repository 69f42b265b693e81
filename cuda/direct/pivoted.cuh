/* LDL and LU, for small fronts and for tiles. Pivots are sought within the diagonal block of a strip. */
#pragma once
#include "cuda/direct/square.cuh"
#include "cuda/direct/tile.cuh"

namespace sp
{

/* A block assembles a small front, eliminates it and stores it. */
template <int THREADS, class T>
__device__ void factor_with_pivoting(const Problem<T> &problem, const Front &front, Square<T> square)
{
    constexpr int SHARERS = THREADS / SMALL_FRONT;
    int row = threadIdx.x % SMALL_FRONT, share = threadIdx.x / SMALL_FRONT;
    for (int j = share; j < front.size; j += SHARERS)
        square(row, j) = T{};
    for (int s = 0; s < problem.sides; s++) {
        /* The diagonal belongs to the lower side. */
        auto at = [&](int i, int j) -> T & { return s == 0 ? square(i, j) : square(i == j ? STRIP : j, i); };
        assemble_small_front<THREADS>(problem.tree, problem.side(s), front, at);
    }
    SquareElimination<T, THREADS>(problem, front, 0, front.size, square).run();

    int i = front.pivots + row;
    for (int j = front.pivots + share; j <= i && i < front.size; j += SHARERS) {
        int at = packed_column(front.contribution(), j - front.pivots) + row;
        problem.lower.update(front.update)[at] = square(i, j);
        if (problem.sides == 2)
            problem.upper.update(front.update)[at] = square(j, i);
    }
}

/* Calls visit(row, col, entry) for this thread's entries of a tile that lie in the diagonal block. */
template <class T, class Visit>
__device__ void for_each_in_block(Tile<T> &tile, Visit visit)
{
#pragma unroll
    for (int n = 0; n < Tile<T>::ACROSS; n++)
        tile.for_each(n, [&](int row, int col, T entry) {
            if (row < tile.cols.size() && n * GROUP + col < tile.cols.size())
                visit(row, n * GROUP + col, entry);
        });
}

/* Where a side keeps the diagonal block of a tile's strip. */
template <class T>
struct StoredBlock {
    T *first;
    int ld;

    __device__ StoredBlock(const Front &front, T *arena, Span cols)
        : first(arena + front.factor + front.column(cols.begin) + cols.begin), ld(front.strip_ld(cols.begin))
    {
    }
    __device__ T &operator()(int i, int j) const { return first[j * ld + i]; }
};

/* LU's diagonal block is assembled from both sides. The upper one's part waits where its result will go. */
template <class T>
__device__ void set_aside_upper_part(Tile<T> &tile, const Problem<T> &problem, const Front &front)
{
    StoredBlock<T> aside(front, problem.upper.arena, tile.cols);
    for_each_in_block(tile, [&](int row, int col, T entry) { aside(row, col) = entry; });
}

/* Eliminates a fully updated diagonal block, and stores it. */
template <class T>
__device__ void invert_block(Tile<T> &tile, const Problem<T> &problem, const Front &front, Square<T> square)
{
    constexpr int THREADS = Tile<T>::THREADS;
    int width = tile.cols.size();
    for_each_in_block(tile, [&](int row, int col, T entry) { square(row, col) = entry; });
    __syncthreads();
    if (problem.sides == 2) {
        StoredBlock<T> aside(front, problem.upper.arena, tile.cols);
        T entry[STRIP * STRIP / THREADS];
        int i = threadIdx.x % STRIP;
#pragma unroll
        for (int u = 0; u < STRIP * STRIP / THREADS; u++)
            if (int j = threadIdx.x / STRIP + u * (THREADS / STRIP); j < i && i < width)
                entry[u] = aside(i, j);
#pragma unroll
        for (int u = 0; u < STRIP * STRIP / THREADS; u++)
            if (int j = threadIdx.x / STRIP + u * (THREADS / STRIP); j < i && i < width)
                square(j, i) += entry[u];
        __syncthreads();
    }
    SquareElimination<T, THREADS>(problem, front, tile.cols.begin, width, square).run();
}

/* Copies a diagonal block, filled up with zeros. */
template <class T>
__device__ void load_block(StoredBlock<T> block, int width, Square<T> square)
{
    constexpr int UNROLL = 128 / sizeof(T), STRIDE = Tile<T>::THREADS / STRIP;
    int i = threadIdx.x % STRIP;
#pragma unroll 1
    for (int first = threadIdx.x / STRIP; first < STRIP; first += UNROLL * STRIDE) {
        T entry[UNROLL];
#pragma unroll
        for (int b = 0; b < UNROLL; b++)
            entry[b] = i < width && first + b * STRIDE < width ? block(i, first + b * STRIDE) : T{};
#pragma unroll
        for (int b = 0; b < UNROLL; b++)
            square(i, first + b * STRIDE) = entry[b];
    }
    __syncthreads();
}

/* Turns a fully updated tile of one side into its part of the factor, by a product with the other side's
 * diagonal block and the signs, and stores the rows below that block. */
template <class T>
__device__ void multiply_by_block(Tile<T> &tile, const Problem<T> &problem, const Front &front, int side,
                                  Square<T> square)
{
    constexpr int DOWN = Tile<T>::DOWN, ACROSS = Tile<T>::ACROSS;
    int width = tile.cols.size();
    load_block(StoredBlock<T>(front, problem.side(1 - side).arena, tile.cols), width, square);
#pragma unroll
    for (int k = 0; k < ACROSS; k++)
        tile.for_each(k, [&](int, int col, T &entry) { entry = k * GROUP + col < width ? entry : T{}; });

    StoredBlock<T> strip(front, problem.side(side).arena, tile.cols);
    int top = tile.rows.begin - tile.cols.begin;
#pragma unroll 1
    for (int left = 0; left < width; left += GROUP) {
        unsigned negatives = problem.signs[front.sign_byte(tile.cols.begin + left)];
        T result[DOWN][4] = {};
        subtract_product_of_sums(result, tile.value, width,
                                 [&](int j, int k) { return -conjugate(square(k, left + j)); });
#pragma unroll
        for (int m = 0; m < DOWN; m++)
#pragma unroll
            for (int i = 0; i < 4; i++) {
                int row = top + Tile<T>::row_of(m, i), col = Tile<T>::col_of(i);
                if (Span{width, top + tile.rows.size()}.holds(row) && left + col < width)
                    strip(row, left + col) = negate_if(negatives >> col & 1, result[m][i]);
            }
    }
}

} // namespace sp
