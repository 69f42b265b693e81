/* One tile of a large front, held in the registers of a block from its assembly to its only store. */
#pragma once
#include <algorithm>

#include "cuda/direct/assemble.cuh"
#include "cuda/direct/outer_product.cuh"
#include "cuda/direct/product.cuh"
#include "cuda/runtime/dataflow.cuh"
#include "cuda/runtime/precision.cuh"

namespace sp
{

/* How a product F S G^* differs from L L^H. */
struct Twist {
    int64_t to_right = 0;           /* from F to G, which is stored alike */
    const uint8_t *signs = nullptr; /* as a Product takes them */
    bool conjugates = true;
};

/* Each warp holds whole rows, so it can eliminate them alone. Entries beyond `rows` and `cols` are
 * arbitrary: they take part in the arithmetic, but never reach one that counts. Those above the front's
 * diagonal get the products, but nothing in the assembly. */
template <class T>
struct Tile : TileShape<T> {
    using Shape = TileShape<T>;
    using Shape::ACROSS, Shape::DOWN, Shape::ROWS, Shape::THREADS, Shape::WARP_ROWS;
    using Shape::col_of, Shape::row_of;
    using Fragments = T[DOWN][ACROSS][4];
    using Multiplier = std::conditional_t<IS_SINGLE<T>, OuterProduct<T>, Product<T>>;

    /* The matrix's entries arrive through a window in shared memory, padded against bank conflicts. */
    static constexpr int WINDOW_LD = ROWS + Shape::VECTOR;
    __host__ __device__ static constexpr int window_cols(int arch)
    {
        return arch < 800 || IS_SINGLE<T> ? STRIP / 2 : STRIP;
    }

    static constexpr int shared_scalars(int arch)
    {
        return std::max(Multiplier::shared_scalars(arch), window_cols(arch) * WINDOW_LD);
    }

    Span rows, cols; /* slots of the front */
    bool in_update;
    Fragments value;

    __device__ Tile(const Front &front, const TileTask &task) : in_update(task.part == UPDATE)
    {
        int origin = in_update ? front.update_origin() : 0;
        rows = {task.row, min(task.row + ROWS - (task.row - origin) % ROWS, front.size)};
        cols = {task.col, min(task.col + STRIP, in_update ? front.size : front.pivots)};
        if (task.part == DIAGONAL)
            rows = cols;
    }

    __device__ Tile(Span its_rows, Span its_cols) : rows(its_rows), cols(its_cols), in_update(false) {}

    /* Calls visit(row, col, entry) for this thread's entries in one group of columns. Rows count from the
     * tile's first, columns from the group's. */
    template <class Visit>
    __device__ void for_each(int group, Visit visit)
    {
#pragma unroll
        for (int m = 0; m < DOWN; m++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                visit(row_of(m, i), col_of(i), value[m][group][i]);
    }

    /* Sets the tile to the sum of the matrix's entries and the children's updates. */
    __device__ void gather(const DeviceTree &tree, const Side<T> &side, const Front &front, T *shared)
    {
        int tiny = front.children.size() > MOST_VISITS ? TINY_CHILD : 0;
        if (in_update && !tiny)
#pragma unroll
            for (int n = 0; n < ACROSS; n++)
                for_each(n, [](int, int, T &entry) { entry = T{}; });
        else
            load_entries(tree, side, tiny > 0, front, shared);
        int top = rows.begin + warp() * WARP_ROWS;
        for_each_overlap(
            tree, front, tiny, {top, min(top + WARP_ROWS, rows.end)}, cols, [&](const Overlap &child) {
                add_child(tree.parent_slot + child.contribution_start, side.update(child.update), child, top);
            });
    }

    /* Subtracts the product over the front's first `depth` columns, each strip as soon as it is there. Entry
     * i of an operand's progress counts the finished strips in row i of its tiles. */
    __device__ void update(const Front &front, const T *factor, int depth, const int *left_progress,
                           const int *right_progress, Twist twist, T *shared)
    {
        Span watched = threadIdx.x & 2 ? rows : cols; /* each may straddle two rows of tiles */
        const int *progress = threadIdx.x & 2 ? left_progress : right_progress;
        progress += (threadIdx.x & 1 ? watched.begin : watched.end - 1) / ROWS;
        auto subtract = [&](Span inner, auto &sums) {
            for (int done = inner.begin; done < inner.end;) {
                int ready = min(STRIP * await<4>(progress, done / STRIP + 1), inner.end);
                Multiplier(rows_of_factor(front, factor, rows, done),
                           rows_of_factor(front, factor + twist.to_right, cols, done), ready - done, shared,
                           twist.signs ? twist.signs + done / SIGNS_IN_BYTE : nullptr, twist.conjugates)
                    .subtract_from(sums);
                done = ready;
            }
        };
        if constexpr (IS_SINGLE<T>) {
            Fragments room, &parked = *kept_in_memory(&room); /* frees registers for the product */
            copy(value, parked);
            for (int first = 0; first < depth; first += LONGEST_SUM) {
                OuterSums<T> sums = {};
                subtract({first, min(first + LONGEST_SUM, depth)}, sums);
                sums.add_to(parked, shared);
            }
            copy(parked, value);
        } else {
            subtract({0, depth}, value);
        }
    }

    /* Only a later launch reads it, so it should not push the products' operands out of the cache. */
    __device__ void store_update(const Front &front, const Side<T> &side)
    {
        T *update = side.update(front.update);
        int top = rows.begin - front.pivots, left = cols.begin - front.pivots;
#pragma unroll
        for (int n = 0; n < ACROSS; n++) {
            T *column[2];
            Span kept[2]; /* the rows of this thread's two columns that are in the update matrix */
#pragma unroll
            for (int e = 0; e < 2; e++) {
                int j = left + n * GROUP + lane() % 4 * 2 + e;
                column[e] = update + packed_column<int64_t>(front.contribution(), j) + top;
                kept[e] = {j < 0 ? ROWS : j - top, rows.size()};
            }
            for_each(n, [&](int row, int col, T entry) {
                if (kept[col & 1].holds(row))
                    write_once(column[col & 1] + row, entry);
            });
        }
    }

  private:
    static constexpr int MOST_VISITS = 8; /* with more children, the window pays for the tiny ones */

    /* In single precision, terms are first summed among themselves. Most are under half an ulp of the
     * diagonal, and losing those would make the factors of a Laplacian a hundred times less accurate. */
    static constexpr int LONGEST_SUM = 16 * STRIP;

    __device__ static void copy(const Fragments &from, Fragments &to)
    {
#pragma unroll
        for (int k = 0; k < DOWN * ACROSS * 4; k++)
            to[k / 4 / ACROSS][k / 4 % ACROSS][k % 4] = from[k / 4 / ACROSS][k / 4 % ACROSS][k % 4];
    }

    __device__ void load_entries(const DeviceTree &tree, const Side<T> &side, bool with_tiny_children,
                                 const Front &front, T *window)
    {
        constexpr int WIDTH = window_cols(SP_ARCH);
#pragma unroll
        for (int left = 0; left < STRIP; left += WIDTH) {
            Span part = {cols.begin + left, min(cols.begin + left + WIDTH, cols.end)};
            auto at = [&](int row, int col) -> T & {
                return window[(col - part.begin) * WINDOW_LD + row - rows.begin];
            };
            for (int i = threadIdx.x; i < WIDTH * WINDOW_LD; i += THREADS)
                window[i] = T{};
            __syncthreads();
            if (!in_update)
                scatter_entries<THREADS>(side.entries, front, rows, part, at);
            __syncthreads();
            if (with_tiny_children)
                add_tiny_children<THREADS>(tree, side, front, rows, part, at);
#pragma unroll
            for (int n = 0; n < WIDTH; n += GROUP)
                for_each((left + n) / GROUP,
                         [&](int row, int col, T &entry) { entry = window[(n + col) * WINDOW_LD + row]; });
            __syncthreads();
        }
    }

    /* A warp adds a child's update matrix to its rows, which begin at slot `top`. Every thread fetches its
     * own entries, and finds them by counting the bits of the slots that the child has before theirs. */
    __device__ void add_child(const int *slots, const T *update, const Overlap &child, int top)
    {
        auto rank = [](unsigned mask, int i) { return __popc(mask & ((1U << i) - 1)); };
        unsigned has_row = slot_mask(slots, child.rows, top);
        int row[2 * DOWN]; /* in the child, or -1 */
#pragma unroll
        for (int r = 0; r < 2 * DOWN; r++) {
            int i = 8 * r + lane() / 4;
            row[r] = has_row >> i & 1 ? child.rows.begin + rank(has_row, i) : -1;
        }
        int left = child.cols.begin;
#pragma unroll
        for (int first = 0; first < STRIP; first += WARP) {
            unsigned has_col = slot_mask(slots, {left, child.cols.end}, cols.begin + first);
            if (!has_col)
                continue;
            T term[WARP / GROUP][2][2 * DOWN]; /* all the loads start before the first is needed */
#pragma unroll
            for (int c = 0; c < WARP / GROUP * 2; c++) {
                int j = c / 2 * GROUP + lane() % 4 * 2 + c % 2;
                int col = left + rank(has_col, j), least = has_col >> j & 1 ? col : INT32_MAX;
                const T *column = computed_once(update + packed_column<int64_t>(child.contribution, col));
#pragma unroll
                for (int r = 0; r < 2 * DOWN; r++)
                    term[c / 2][c % 2][r] = row[r] >= least ? column[row[r]] : T{};
            }
#pragma unroll
            for (int c = 0; c < WARP / GROUP * 2; c++)
#pragma unroll
                for (int r = 0; r < 2 * DOWN; r++)
                    value[r / 2][first / GROUP + c / 2][r % 2 * 2 + c % 2] += term[c / 2][c % 2][r];
            left += __popc(has_col);
        }
    }
};

} // namespace sp
