/* What the two products that update a tile have in common: its shape, and their operands. */
#pragma once
#include "cuda/direct/fragment.cuh"
#include "cuda/direct/front.cuh"

namespace sp
{

/* How a block's warps share a tile. */
template <class T>
struct TileShape {
    static constexpr int WARPS = 4, THREADS = WARPS * WARP;
    static constexpr int ROWS = tile_rows(sizeof(Wide<T>)), WARP_ROWS = ROWS / WARPS;
    static constexpr int DOWN = WARP_ROWS / 16, ACROSS = STRIP / GROUP; /* a warp's fragments */
    static constexpr int VECTOR = 16 / sizeof(T);                       /* scalars in the widest load */

    /* Where this thread's entry i of fragment m of a group lies in the tile, and in the group. */
    __device__ static int row_of(int m, int i)
    {
        return warp() * WARP_ROWS + 16 * m + i / 2 * 8 + lane() / 4;
    }
    __device__ static int col_of(int i) { return lane() % 4 * 2 + i % 2; }
};

/* Some rows of a column-major matrix, from some column on. `first` and `ld` are multiples of 16 bytes. */
template <class T>
struct Operand {
    const T *first;
    int ld, rows;
    int strip =
        0; /* if stored in strips, as by strip_column: their width, a power of two; `first` begins one */

    /* What remains from an entry of the first strip on. */
    __device__ Operand from(int row, int col) const
    {
        return {first + col * ld + row, ld, rows - row, strip};
    }

    /* Moves that on by `step` columns, from column `col` of one stage to the same of the next. A stage lies
     * within a strip, and the next has `before` columns before it. */
    __device__ void advance(int step, int col, int before)
    {
        int dropped = before & (strip - 1) ? 0 : strip; /* rows that the next strip leaves out */
        first += step * ld - dropped * (1 + col);
        ld -= dropped;
    }
};

template <class T>
__device__ Operand<T> rows_of_factor(const Front &front, const T *factor, Span rows, int first_col)
{
    return {factor + front.column(first_col) + rows.begin, front.strip_ld(first_col), rows.size(), STRIP};
}

} // namespace sp
