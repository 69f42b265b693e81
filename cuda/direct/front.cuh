/* How fronts are stored on the device and cut into tasks: what the planner and the kernels agree on. */
#pragma once
#include <cstddef>
#include <cstdint>

#include "cuda/runtime/scalar.cuh"

namespace sp
{

constexpr int STRIP = 64;       /* columns that are stored, and eliminated, together */
constexpr int SMALL_FRONT = 64; /* up to this size a front is one task; a larger one is tiled */
constexpr int LINE = 16;        /* scalars in a cache line, at most */
constexpr int RHS_PANEL = 32;   /* right-hand sides that one block of a wide sweep solves for */
constexpr int SIGNS_IN_BYTE = 8;

/* A tile is at most one strip wide and this high, in either precision. In double it has 64 KiB, half the
 * registers of the warps that hold it. */
__host__ __device__ constexpr int tile_rows(size_t field_size)
{
    return static_cast<int>(1024 / field_size);
}

/* How many pieces of the given size cover count. */
template <class Int>
__host__ __device__ constexpr Int pieces(Int count, int size)
{
    return (count + size - 1) / size;
}

template <class Int>
__host__ __device__ constexpr Int round_up(Int count, int multiple)
{
    return pieces(count, multiple) * multiple;
}

/* Entry (i, j) of a lower triangle that is packed by columns lies at packed_column(order, j) + i. */
template <class Offset = int>
__host__ __device__ constexpr Offset packed_column(int order, int j)
{
    return Offset{j} * (2 * order - j - 1) >> 1;
}

/* A lower trapezoid that is stored in strips of columns, each without the rows above its first, has entry (i,
 * j) at strip_column(ld, j, strip) + i. */
__host__ __device__ constexpr int64_t strip_column(int ld, int j, int strip)
{
    int64_t top = j / strip * strip;
    return top * ld - top * (top - strip) / 2 + (j - top) * (ld - top) - top;
}

struct Span {
    int begin, end;

    __host__ __device__ int size() const { return end - begin; }
    __host__ __device__ bool holds(int i) const { return begin <= i && i < end; }
};

/* A front's part of one side, called L here. Its columns are stored strip by strip, each column-major and
 * without the rows above the strip's first column. Its update matrix is a packed triangle.
 *
 * The front of the tree's kept positions has no pivots here, so its update matrix is the Schur complement.
 * That lies among the factors, or on the host if they are streamed, where it is safe from the solves. */
struct Front {
    int64_t factor, update;     /* where those two begin; see Side */
    int64_t contribution_start; /* into the tree's contribution and parent_slot */
    int first;                  /* position of the first pivot */
    int pivots, size;           /* size counts pivots and contribution rows */
    int ld;                     /* size, padded */
    Span children;              /* in the tree's child list */
    int counters; /* the first of a tiled front's: one for each row of tiles, then one for diagonal blocks */

    __host__ __device__ int contribution() const { return size - pivots; }
    __host__ __device__ int strips() const { return pieces(pivots, STRIP); }
    __host__ __device__ bool is_kept() const { return pivots == 0; }
    __host__ __device__ bool is_tiled() const { return size > SMALL_FRONT || is_kept(); }
    __host__ __device__ int strip_ld(int j) const { return ld - j / STRIP * STRIP; }

    /* Columns and tiles begin at multiples of this many rows: sectors, or lines where that is cheap. */
    __host__ __device__ int alignment() const { return !is_tiled() ? 1 : size < 256 ? 4 : LINE; }

    /* L(i, j) lies at factor + column(j) + i. */
    __host__ __device__ int64_t column(int j) const { return strip_column(ld, j, STRIP); }
    __host__ __device__ int64_t factor_size() const { return column(pivots) + pivots / STRIP * STRIP; }
    int64_t padded_factor_size() const { return round_up(factor_size(), is_tiled() ? LINE : 1); }
    __host__ __device__ int64_t update_size() const
    {
        return int64_t{contribution()} * (contribution() + 1) / 2;
    }

    /* The sign of pivot j is bit j % SIGNS_IN_BYTE of this byte, in an array as long as the matrix. */
    __host__ __device__ int sign_byte(int j) const { return first + j / SIGNS_IN_BYTE; }

    /* How many slots the fronts before it have. */
    __host__ __device__ int64_t slots_before() const { return first + contribution_start; }

    /* Where the grid of the update matrix's tiles begins. It may overlap the last pivots. */
    __host__ __device__ int update_origin() const { return pivots & -alignment(); }
};

/* Where there is pivoting, a strip's diagonal block is a task apart from the FACTOR tile that covers it. */
enum TilePart { FACTOR, DIAGONAL, UPDATE };

/* One tile of the factorization, by its first slots. */
struct TileTask {
    int front, row, col;
    TilePart part;
};

/* A block's work in a triangular solve: up to STRIP rows of a tiled front, all among the pivots or all in the
 * contribution rows; or up to BUNDLE small fronts of one level. */
constexpr int BUNDLE = 8;
struct SolveTask {
    int front, row;
    int bundled; /* if not 0, how many small fronts; `front` is then the place of the first in the plan's
                    order */
};

enum Direction { FORWARD, BACKWARD };

/* How the forward solve passes values up the tree. Each contribution row has a place among the passed values,
 * and those that meet in one slot of a parent are adjacent, in the order of its children. */
struct Relay {
    int *destination; /* like the tree's contribution rows */
    int *arrivals;    /* where those for each slot begin, front after front; then the end */
};

/* The tree, as kernels see it. */
struct DeviceTree {
    const Front *fronts;
    const int *child, *contribution, *parent_slot;
    int *counters; /* the lower side's */
};

/* sp_entries on the device. */
template <class T>
struct DeviceEntries {
    const int64_t *start;
    const int *slot;
    const T *value;
};

} // namespace sp
