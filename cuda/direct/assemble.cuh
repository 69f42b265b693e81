/* The assembly of a front, or part of one. The receiver gathers, one child after another, so every sum
 * has a fixed order and nothing is atomic. */
#pragma once
#include "cuda/direct/problem.cuh"
#include "cuda/runtime/hardware.cuh"

namespace sp
{

/* The part of a child's contribution rows that falls into some rows and columns of its parent. */
struct Overlap {
    int64_t update, contribution_start;
    int contribution;
    Span rows, cols; /* within the child's contribution rows */
};

/* For each slot, how many of the ascending `slots` lie below it. Each round keeps a quarter of the range, and
 * the searches advance in step, so that many loads overlap. */
template <int N>
__device__ void rank_slots(const int *slots, int count, const int (&slot)[N], int (&rank)[N])
{
#pragma unroll
    for (int i = 0; i < N; i++)
        rank[i] = 0;
    for (int range = count; range > 0; range /= 4)
#pragma unroll
        for (int i = 0; i < N; i++) {
            int quarter = range / 4 + 1, passed = 0;
#pragma unroll
            for (int q = 1; q < 4; q++) {
                int probe = rank[i] + q * quarter - 1;
                passed += (slots[min(probe, count - 1)] < slot[i]) & (probe < count);
            }
            rank[i] += passed * quarter;
        }
}

__device__ inline Overlap find_overlap(const DeviceTree &tree, const Front &parent, const Front &child,
                                       Span rows, Span cols)
{
    int rank[4] = {0, child.contribution(), 0, child.contribution()};
    if (rows.size() < parent.size || cols.size() < parent.size)
        rank_slots(tree.parent_slot + child.contribution_start, child.contribution(),
                   {rows.begin, rows.end, cols.begin, cols.end}, rank);
    return {
        child.update, child.contribution_start, child.contribution(), {rank[0], rank[1]}, {rank[2], rank[3]}};
}

/* Calls visit(overlap), in order, for each child with over `fewest` contribution rows that reaches both
 * spans. A whole warp calls, and examines a child in each lane. Warps that pass the same spans make the same
 * visits. */
template <class Visit>
__device__ void for_each_overlap(const DeviceTree &tree, const Front &front, int fewest, Span rows, Span cols,
                                 Visit visit)
{
    for (int first = front.children.begin; first < front.children.end; first += WARP) {
        Overlap mine = {};
        if (first + lane() < front.children.end)
            if (const Front &child = tree.fronts[tree.child[first + lane()]]; child.contribution() > fewest)
                mine = find_overlap(tree, front, child, rows, cols);
        unsigned found = lanes_where(mine.rows.size() > 0 && mine.cols.size() > 0);
        for (; found; found &= found - 1) {
            int from = __ffs(found) - 1;
            visit(Overlap{shuffle(mine.update, from),
                          shuffle(mine.contribution_start, from),
                          shuffle(mine.contribution, from),
                          {shuffle(mine.rows.begin, from), shuffle(mine.rows.end, from)},
                          {shuffle(mine.cols.begin, from), shuffle(mine.cols.end, from)}});
        }
    }
}

/* Which of the WARP slots from `first` on are among slots[span], as bits. None may lie before `first`. A
 * whole warp calls. */
__device__ inline unsigned slot_mask(const int *slots, Span span, int first)
{
    int bit = span.begin + lane() < span.end ? slots[span.begin + lane()] - first : WARP;
    return or_over_warp(bit < WARP ? 1U << bit : 0);
}

/* Stores the matrix's own entries at at(row, col), for at most STRIP pivot columns. */
template <int THREADS, class T, class At>
__device__ void scatter_entries(const DeviceEntries<T> &entries, const Front &front, Span rows, Span cols,
                                At at)
{
    constexpr int SHARERS = THREADS / STRIP, UNROLL = 4;
    int col = cols.begin + threadIdx.x / SHARERS;
    if (col >= min(cols.end, front.pivots))
        return;
    int64_t begin = entries.start[front.first + col], end = entries.start[front.first + col + 1];
    for (int64_t first = begin + threadIdx.x % SHARERS; first < end; first += SHARERS * UNROLL) {
        int row[UNROLL];
        T value[UNROLL];
#pragma unroll
        for (int b = 0; b < UNROLL; b++) {
            int64_t e = first + b * SHARERS;
            row[b] = e < end ? entries.slot[e] : -1;
            value[b] = e < end ? entries.value[e] : T{};
        }
#pragma unroll
        for (int b = 0; b < UNROLL; b++)
            if (rows.holds(row[b]))
                at(row[b], col) = value[b];
    }
}

constexpr int TINY_CHILD = 8; /* contribution rows, at most */

/* A visit to a tiny child costs little but the wait for its values, and a front may have hundreds. So all
 * warps load some at once, and then take turns to add them at(row, col) in shared memory. The whole block
 * calls, and sees the result. */
template <int THREADS, class T, class At>
__device__ void add_tiny_children(const DeviceTree &tree, const Side<T> &side, const Front &front, Span rows,
                                  Span cols, At at)
{
    constexpr int WARPS = THREADS / WARP, EACH = (WARPS > 4 ? 32 : 64) / sizeof(Wide<T>),
                  STEP = WARP / TINY_CHILD;
    int i = lane() % TINY_CHILD, j = lane() / TINY_CHILD; /* a lane has row i of columns j and j + STEP */
    for (int first = front.children.begin; first < front.children.end; first += WARPS * EACH) {
        Overlap mine = {};
        if (int k = first + warp() * EACH + lane(); lane() < EACH && k < front.children.end)
            if (const Front &child = tree.fronts[tree.child[k]]; child.contribution() <= TINY_CHILD)
                mine = {child.update, child.contribution_start, child.contribution()};
        int slot[EACH];
        T value[EACH][2];
#pragma unroll
        for (int b = 0; b < EACH; b++) {
            int size = shuffle(mine.contribution, b);
            const int *slots = tree.parent_slot + shuffle(mine.contribution_start, b);
            const T *update = side.update(shuffle(mine.update, b));
            slot[b] = i < size ? slots[i] : -1;
#pragma unroll
            for (int h = 0; h < 2; h++)
                value[b][h] =
                    Span{j + h * STEP, size}.holds(i) ? update[packed_column(size, j + h * STEP) + i] : T{};
        }
        for (int turn = 0; turn < WARPS && first + turn * EACH < front.children.end; turn++) {
#pragma unroll
            for (int b = 0; b < EACH && turn == warp(); b++) {
#pragma unroll
                for (int h = 0; h < 2; h++)
                    if (int col = shuffle(slot[b], j + h * STEP);
                        j + h * STEP <= i && rows.holds(slot[b]) && cols.holds(col))
                        at(slot[b], col) += value[b][h];
                __syncwarp();
            }
            __syncthreads();
        }
    }
}

/* Adds a child's update matrix into a small front at(row, col). Each warp takes UNROLL columns at a time, and
 * starts all their loads before it needs the first. */
template <int THREADS, class T, class At>
__device__ void extend_add(const DeviceTree &tree, const Side<T> &side, const Overlap &child, At at)
{
    constexpr int PER_LANE = SMALL_FRONT / WARP, WARPS = THREADS / WARP, UNROLL = 4;
    const int *slot = tree.parent_slot + child.contribution_start;
    const T *update = side.update(child.update);
    int top = child.rows.begin + lane(), row[PER_LANE];
#pragma unroll
    for (int u = 0; u < PER_LANE; u++)
        row[u] = top + u * WARP < child.rows.end ? slot[top + u * WARP] : -1;

    for (int left = child.cols.begin + warp() * UNROLL; left < child.cols.end; left += WARPS * UNROLL) {
        int col[UNROLL];
        T value[UNROLL][PER_LANE];
#pragma unroll
        for (int b = 0; b < UNROLL; b++) {
            int j = left + b;
            bool inside = j < child.cols.end;
            col[b] = inside ? slot[j] : INT32_MAX;
            const T *from = update + packed_column<int64_t>(child.contribution, j) + top;
#pragma unroll
            for (int u = 0; u < PER_LANE; u++)
                value[b][u] = inside && Span{j, child.rows.end}.holds(top + u * WARP) ? from[u * WARP] : T{};
        }
#pragma unroll
        for (int b = 0; b < UNROLL; b++) {
#pragma unroll
            for (int u = 0; u < PER_LANE; u++)
                if (row[u] >= col[b])
                    value[b][u] += at(row[u], col[b]);
#pragma unroll
            for (int u = 0; u < PER_LANE; u++)
                if (row[u] >= col[b])
                    at(row[u], col[b]) = value[b][u];
        }
    }
}

/* Assembles a small front into the triangle at(row, col) in shared memory, which the block has just cleared.
 * The whole block calls, and sees the result. */
template <int THREADS, class T, class At>
__device__ void assemble_small_front(const DeviceTree &tree, const Side<T> &side, const Front &front, At at)
{
    Span all = {0, front.size};
    __syncthreads();
    scatter_entries<THREADS>(side.entries, front, all, all, at);
    __syncthreads();
    int tiny = front.children.size() > 2 ? TINY_CHILD : 0;
    if (tiny)
        add_tiny_children<THREADS>(tree, side, front, all, all, at);
    for_each_overlap(tree, front, tiny, all, all, [&](const Overlap &child) {
        extend_add<THREADS>(tree, side, child, at);
        __syncthreads();
    });
}

} // namespace sp
