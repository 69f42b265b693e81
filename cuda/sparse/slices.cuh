/* ELL, SELL and BSR on the device, as layout.cuh describes them: the conversion from CSR, and the product. */
#pragma once
#include "cuda/runtime/hardware.cuh"
#include "cuda/sparse/layout.cuh"
#include "cuda/sparse/matrix.cuh"
#include "cuda/sparse/vectors.cuh"

namespace sp
{

template <class T>
struct SlicedMatrix {
    int rows, block, nlong;
    int64_t windows;
    int *long_line;
    uint8_t *order;
    Slice *slices;
    uint16_t *low, *high; /* [step][lane] the halves of a column; only wide slices read the second */
    T *value;             /* [step][entry of the block, by rows][lane] */

    void place(DeviceBlock &memory, const sp_matrix &a, const Layout &layout)
    {
        rows = a.rows;
        block = layout.block;
        nlong = layout.nlong;
        windows = layout.windows();
        memory.place(long_line, nlong);
        memory.place(order, layout.short_windows() * WINDOW);
        memory.place(slices, windows * WINDOW_SLICES);
        memory.place(low, layout.steps * WARP);
        memory.place(high, layout.steps * WARP);
        memory.place(value, layout.steps * WARP * block * block);
    }

    /* Of the calling thread. */
    __device__ bool line_is_long() const { return static_cast<int>(blockIdx.x) < nlong; }
    __device__ Slice &slice() const { return slices[thread_number() / WARP]; }
    __device__ int64_t line() const
    {
        int64_t first = (int64_t{blockIdx.x} - nlong) * WINDOW;
        return line_is_long() ? long_line[blockIdx.x] : first + order[first + threadIdx.x];
    }
};

/* Writes the block of A at a line and a column, whose entries lie a warp's width apart. */
template <class T>
__device__ void copy_block(const DeviceMatrix &a, int block, int64_t line, int64_t column, T *to)
{
    for (int64_t row = line * block; row < min((line + 1) * block, int64_t{a.rows.count}); row++) {
        int64_t end = a.rows.start[row + 1];
        for (int64_t e = first_at_least(a.index, a.rows.start[row], end, column * block);
             e < end && a.index[e] < (column + 1) * block; e++)
            to[((row - line * block) * block + a.index[e] - column * block) * WARP] = a.values<T>()[e];
    }
}

/* `start` and `index` are the pattern of the blocks. */
template <class T>
__global__ void __launch_bounds__(WINDOW)
    fill_slices(DeviceMatrix a, const int64_t *start, const int *index, SlicedMatrix<T> to)
{
    Slice slice = to.slice();
    int64_t line = to.line(), begin = 0, end = 0;
    if (lane() < slice.lines) {
        begin = start[line];
        end = start[line + 1];
    }
    unsigned most = max_over_warp(begin < end ? index[end - 1] : 0);
    unsigned least = min(most, ~max_over_warp(begin < end ? ~index[begin] : 0));
    slice.base = static_cast<int>(least);
    slice.wide = most - least > UINT16_MAX;
    if (lane() == 0)
        to.slice() = slice;

    int area = to.block * to.block;
    for (int64_t k = 0; k < slice.width; k++) {
        int64_t e = begin + (to.line_is_long() ? k * WINDOW + threadIdx.x : k), step = slice.first_step + k;
        unsigned offset = e < end ? index[e] - least : 0;
        to.low[step * WARP + lane()] = static_cast<uint16_t>(offset);
        to.high[step * WARP + lane()] = static_cast<uint16_t>(offset >> 16);
        T *value = to.value + step * area * WARP + lane();
        for (int i = 0; i < area; i++)
            value[i * WARP] = area == 1 && e < end ? a.values<T>()[e] : T{};
        if (area > 1 && e < end)
            copy_block(a, to.block, line, index[e], value);
    }
}

/* The vectors of one pass over a matrix. */
template <class T, int MOST>
struct Operands {
    int count;
    const T *x[MOST];
    T *y[MOST];

    __device__ bool has(int k) const { return k == 0 || k < count; }
};

/* Adds this lane's part of a slice, times each x. The loads of several steps are issued before any is used.
 */
template <class T, int BLOCK, int MOST>
__device__ void add_slice(const SlicedMatrix<T> &a, Slice slice, const Operands<T, MOST> &vectors,
                          T (&sum)[MOST][BLOCK])
{
    constexpr int AREA = BLOCK * BLOCK, STEPS = BLOCK == 1 ? 4 : BLOCK == 2 ? 2 : 1;
    int64_t first = int64_t{slice.first_step} * WARP;
    const uint16_t *low = a.low + first + lane(), *high = a.high + first + lane();
    const T *value = a.value + first * AREA + lane();
#pragma unroll 1
    for (int left = slice.width; left > 0; left -= STEPS) {
        unsigned column[STEPS];
        T entry[STEPS][AREA];
#pragma unroll
        for (int u = 0; u < STEPS; u++) {
            unsigned upper = u < left && slice.wide ? read_once(high + u * WARP) : 0;
            column[u] = slice.base + ((u < left ? read_once(low + u * WARP) : 0) | upper << 16);
#pragma unroll
            for (int i = 0; i < AREA; i++)
                entry[u][i] = u < left ? read_once(value + (u * AREA + i) * WARP) : T{};
        }
#pragma unroll
        for (int k = 0; k < MOST && vectors.has(k); k++)
#pragma unroll
            for (int u = 0; u < STEPS; u++)
#pragma unroll
                for (int i = 0; i < AREA; i++)
                    add_product(sum[k][i / BLOCK], entry[u][i],
                                vectors.x[k][size_t{column[u]} * BLOCK + i % BLOCK]);
        low += STEPS * WARP;
        high += STEPS * WARP;
        value += STEPS * AREA * WARP;
    }
}

/* Stores a line's sums from `row` on. Unless x is null, returns their share of x^H y. */
template <class T, int BLOCK>
__device__ Wide<T> store_line(const SlicedMatrix<T> &a, bool writes, int64_t row, T (&sum)[BLOCK], const T *x,
                              T *y)
{
    if (a.line_is_long()) {
        writes = threadIdx.x == 0;
#pragma unroll
        for (int r = 0; r < BLOCK; r++) {
            sum[r] = sum_over_block(sum[r]);
            __syncthreads();
        }
    }
    Wide<T> product = {};
#pragma unroll
    for (int r = 0; r < BLOCK; r++)
        if (writes && row + r < a.rows) {
            if (x)
                add_product(product, conjugate(widen(x[row + r])), widen(sum[r]));
            y[row + r] = sum[r];
        }
    return product;
}

/* Each y = A x, and unless `partial` is null, each window's shares of the x^H y. Left to itself, the compiler
 * would save registers for more blocks at a time, and keep fewer loads in flight. */
template <class T, int BLOCK, int MOST>
__global__ void __launch_bounds__(WINDOW, MOST == 1 ? 4 : 1)
    multiply_slices(SlicedMatrix<T> a, const __grid_constant__ Operands<T, MOST> vectors, Wide<T> *partial)
{
    Slice slice = a.slice();
    int64_t row = a.line() * BLOCK;
    T sum[MOST][BLOCK] = {};
    add_slice(a, slice, vectors, sum);
    /* The sums move up as they are stored. Unrolling this loop instead would take long to compile. */
#pragma unroll 1
    for (int k = 0; k < MOST && vectors.has(k); k++) {
        if (k > 0)
            __syncthreads();
        Wide<T> product =
            store_line(a, lane() < slice.lines, row, sum[0], partial ? vectors.x[k] : nullptr, vectors.y[k]);
        if (partial)
            product = sum_over_block(product);
        if (partial && threadIdx.x == 0)
            partial[int64_t{blockIdx.x} * vectors.count + k] = product;
#pragma unroll
        for (int i = 0; i < (MOST - 1) * BLOCK; i++)
            sum[i / BLOCK][i % BLOCK] = sum[i / BLOCK + 1][i % BLOCK];
    }
}

template <class T, int MOST>
auto slice_multiplier(int block)
{
    return block == 1   ? multiply_slices<T, 1, MOST>
           : block == 2 ? multiply_slices<T, 2, MOST>
           : block == 3 ? multiply_slices<T, 3, MOST>
                        : multiply_slices<T, LARGEST_BLOCK, MOST>;
}

} // namespace sp
