/* Cholesky's elimination, for small fronts and for tiles. */
#pragma once
#include "cuda/direct/problem.cuh"
#include "cuda/direct/tile.cuh"

namespace sp
{

/* 1 / sqrt(pivot). Work goes on after a bad pivot: it can only spoil later positions, so the least position
 * that is reported is the one where a sequential factorization would have stopped. */
template <class Real>
__device__ Real pivot_scale(Real pivot, int position, unsigned *failed)
{
    if (pivot > 0)
        return inverse_root(pivot);
    if (threadIdx.x == 0)
        atomicMin(failed, static_cast<unsigned>(position));
    return 0;
}

/* ---- Small fronts: a block each, with a thread for each row, left-looking in shared memory ---- */

constexpr int SMALL_GROUP = 4; /* columns that share the loads of a row of L */
constexpr int PACKED_SCALARS = SMALL_FRONT * (SMALL_FRONT + 1) / 2 + SMALL_GROUP; /* groups are read whole */

/* The row's entries in some columns of the packed front, less the products of the first `depth` columns. */
template <class T>
__device__ void reduce_row(const T *packed, int size, int row, Span cols, int depth, T (&entry)[SMALL_GROUP])
{
#pragma unroll
    for (int c = 0; c < SMALL_GROUP; c++) {
        int col = cols.begin + c;
        entry[c] =
            col < cols.end && Span{col, size}.holds(row) ? packed[packed_column(size, col) + row] : T{};
    }
    if (!Span{cols.begin, size}.holds(row))
        return;
#pragma unroll 4
    for (int k = 0; k < depth; packed += size - ++k) {
        T mine = packed[row];
#pragma unroll
        for (int c = 0; c < SMALL_GROUP; c++)
            entry[c] -= mine * conjugate(packed[cols.begin + c]);
    }
}

/* A block of SMALL_FRONT threads assembles a small front, eliminates it and stores it. */
template <class T>
__device__ void factor_definite(const Problem<T> &problem, const Front &front, T *packed)
{
    __shared__ T corner[SMALL_GROUP][SMALL_GROUP]; /* the group's diagonal block, before scaling */
    const int size = front.size, row = threadIdx.x;
    T *arena = problem.lower.arena;
    auto at = [&](int i, int j) -> T & { return packed[packed_column(size, j) + i]; };
    for (int i = threadIdx.x; i < size * (size + 1) / 2; i += SMALL_FRONT)
        packed[i] = T{};
    assemble_small_front<SMALL_FRONT>(problem.tree, problem.lower, front, at);

    T entry[SMALL_GROUP];
    for (int left = 0; left < front.pivots; left += SMALL_GROUP) {
        reduce_row(packed, size, row, {left, front.pivots}, left, entry);
#pragma unroll
        for (int c = 0; c < SMALL_GROUP; c++) {
            int col = left + c;
            if (col >= front.pivots)
                break;
            if (Span{left, left + SMALL_GROUP}.holds(row))
                corner[c][row - left] = entry[c];
            __syncthreads();
            RealOf<T> scale = pivot_scale(real_part(corner[c][c]), front.first + col, &problem.tally->failed);
            T l = scale * entry[c];
            if (Span{col, size}.holds(row))
                arena[front.factor + col * front.ld + row] = at(row, col) = l;
#pragma unroll
            for (int later = c + 1; later < SMALL_GROUP; later++)
                entry[later] -= l * conjugate(scale * corner[c][later]);
        }
        __syncthreads();
    }

    T *update = problem.lower.update(front.update);
    for (int left = front.pivots; left <= row && row < size; left += SMALL_GROUP) {
        reduce_row(packed, size, row, {left, size}, front.pivots, entry);
#pragma unroll
        for (int c = 0; c < SMALL_GROUP; c++)
            if (left + c <= row)
                update[packed_column(front.contribution(), left + c - front.pivots) + row - front.pivots] =
                    entry[c];
    }
}

/* ---- Tiles of L ---- */

/* A strip's diagonal block in shared memory, as one panel for each group of columns. */
template <class T>
struct DiagonalBlock {
    static constexpr int PADDING = std::max(2, Tile<T>::VECTOR); /* of each column, against bank conflicts */
    static constexpr int PANELS = STRIP * ((STRIP + GROUP) / 2 + PADDING);
    static constexpr int SCALARS = PANELS + GROUP * (GROUP + PADDING);
    T *data;

    /* Row and column count from the panel's own diagonal. */
    __device__ T &at(int group, int row, int col) const
    {
        constexpr int LD = STRIP + PADDING;
        int above = group * GROUP;
        return data[above * LD - above * (above - GROUP) / 2 + col * (LD - above) + row];
    }

    /* A spare GROUP x GROUP block. */
    __device__ T &corner(int row, int col) const { return data[PANELS + col * (GROUP + PADDING) + row]; }

    __device__ void load(const T *block, int ld, int width) const
    {
        constexpr int VECTOR = Tile<T>::VECTOR;
        for (int col = warp(); col < width; col += Tile<T>::WARPS) {
            int above = col / GROUP * GROUP;
            for (int row = above + lane() * VECTOR; row < width; row += WARP * VECTOR)
                copy_async(&at(col / GROUP, row - above, col - above), block + col * ld + row);
        }
        commit_copies();
        await_copies<0>();
        __syncthreads();
    }
};

/* Eliminates column c of a group from a row that four lanes hold, two entries each. `below` has the
 * diagonal block's column c of L, at this lane's two columns. */
template <class T>
__device__ void eliminate_in_row(T *entry, int c, RealOf<T> scale, const T (&below)[2])
{
    T l = scale * shuffle(entry[c % 2], lane() / 4 * 4 + c / 2);
#pragma unroll
    for (int e = 0; e < 2; e++) {
        int col = lane() % 4 * 2 + e;
        if (col > c)
            entry[e] -= l * conjugate(below[e]);
        else if (col == c)
            entry[e] = l;
    }
}

template <class T>
__device__ void eliminate_in_tile(Tile<T> &tile, int c, RealOf<T> scale, const T (&below)[2])
{
#pragma unroll
    for (int m = 0; m < Tile<T>::DOWN; m++) {
        eliminate_in_row(tile.value[m][0], c, scale, below);
        eliminate_in_row(tile.value[m][0] + 2, c, scale, below);
    }
}

/* Turns the leading group of a diagonal tile into columns of L, and leaves its panel in `block`. Every warp
 * factors its own copy of the corner, which saves a barrier for each pivot. */
template <class T>
__device__ void factor_group(Tile<T> &tile, int group, DiagonalBlock<T> block, int position, unsigned *failed)
{
    int left = group * GROUP, pair = lane() % 4 * 2;
    tile.for_each(0, [&](int row, int col, T entry) {
        if (Span{left, left + GROUP}.holds(row))
            block.corner(row - left, col) = entry;
    });
    __syncthreads();
    T corner[2] = {block.corner(lane() / 4, pair), block.corner(lane() / 4, pair + 1)};
#pragma unroll
    for (int c = 0; c < GROUP; c++) {
        if (left + c >= tile.cols.size())
            break;
        auto in_row = [&](int row) { return shuffle(corner[c % 2], 4 * row + c / 2); };
        T unscaled[2] = {in_row(pair), in_row(pair + 1)};
        RealOf<T> scale = pivot_scale(real_part(in_row(c)), position + left + c, failed);
        T below[2] = {scale * unscaled[0], scale * unscaled[1]};
        eliminate_in_row(corner, c, scale, below);
        eliminate_in_tile(tile, c, scale, below);
    }
    tile.for_each(0, [&](int row, int col, T entry) {
        if (Span{left, STRIP}.holds(row))
            block.at(group, row - left, col) = entry;
    });
    __syncthreads();
}

/* The same below the diagonal, where `block` is complete. */
template <class T>
__device__ void solve_group(Tile<T> &tile, int group, DiagonalBlock<T> block)
{
    int mine = lane() % GROUP, pair = lane() % 4 * 2;
    RealOf<T> scale =
        group * GROUP + mine < tile.cols.size() ? 1 / real_part(block.at(group, mine, mine)) : 0;
#pragma unroll
    for (int c = 0; c < GROUP; c++)
        eliminate_in_tile(tile, c, shuffle(scale, c),
                          {block.at(group, pair, c), block.at(group, pair + 1, c)});
}

/* Subtracts the leading group's product from the later ones, and moves them up by one: registers cannot be
 * indexed, so the group in hand is always the first. */
template <class T>
__device__ void retire_group(Tile<T> &tile, int group, DiagonalBlock<T> block)
{
    LeftFragment<T> l[Tile<T>::DOWN];
#pragma unroll
    for (int m = 0; m < Tile<T>::DOWN; m++)
        l[m] = left_from_sums(tile.value[m][0]);
#pragma unroll
    for (int n = 1; n < Tile<T>::ACROSS; n++) {
        if ((group + n) * GROUP >= tile.cols.size())
            break;
        auto b = read_right<T, PAIRED>([&](int j, int k) { return block.at(group, j, k); }, n * GROUP, 0);
#pragma unroll
        for (int m = 0; m < Tile<T>::DOWN; m++) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                tile.value[m][n - 1][i] = tile.value[m][n][i];
            subtract_product(tile.value[m][n - 1], l[m], b);
        }
    }
}

/* Stores the leading group, which is that number in the tile. `to` is the place of the tile's first entry. */
template <class T>
__device__ void store_group(Tile<T> &tile, int group, T *to, int ld)
{
    tile.for_each(0, [&](int row, int col, T entry) {
        col += group * GROUP;
        if (row < tile.rows.size() && col < tile.cols.size())
            to[col * ld + row] = entry;
    });
}

/* Turns a fully updated tile into its part of L, and stores it. */
template <class T>
__device__ void eliminate_definite(Tile<T> &tile, const Front &front, T *factor, const int *progress,
                                   T *shared, unsigned *failed)
{
    T *strip = factor + front.column(tile.cols.begin);
    int ld = front.strip_ld(tile.cols.begin);
    bool on_diagonal = tile.rows.begin == tile.cols.begin;
    DiagonalBlock<T> block = {shared};
    if (!on_diagonal) {
        await(progress + tile.cols.begin / Tile<T>::ROWS, tile.cols.begin / STRIP + 1);
        block.load(strip + tile.cols.begin, ld, tile.cols.size());
    }
#pragma unroll 1
    for (int group = 0; group * GROUP < tile.cols.size(); group++) {
        if (on_diagonal)
            factor_group(tile, group, block, front.first + tile.cols.begin, failed);
        else
            solve_group(tile, group, block);
        store_group(tile, group, strip + tile.rows.begin, ld);
        retire_group(tile, group, block);
    }
}

} // namespace sp
