/* The kernels of a multigrid cycle. All steps that read a sparse matrix are one kernel, which ends with the
 * step's own arithmetic, so that the product itself is never stored.
 *
 * Blocks of any shape are taken in tiles of 3 x 3, which fit those of elasticity exactly. A task is one row
 * of tiles of one slice. Where the tasks are too few or too long to fill the card, several warps share each.
 */
#pragma once
#include "cuda/sparse/sums.cuh"

extern "C" {
#include "iterative/amg/sliced.h"
}

namespace sp
{

static_assert(SP_LANES == WARP);

constexpr int BLOCK_TILE = 3;
constexpr int STEPS_AT_ONCE = 4; /* of single entries, whose loads are in flight together */
constexpr int MOST_SHARES = 16;  /* of a task */

/* An sp_sliced whose arrays are on the device, and how its product is divided. */
struct DeviceSliced {
    int height, width;
    int tile;   /* 1 or BLOCK_TILE */
    int shares; /* a power of two; it depends on the matrix alone, and so does the order of each sum */
    unsigned tasks;
    sp_slice *slice;
    uint8_t *order;
    sp_idx *index;
    char *value;

    Grid grid() const
    {
        int threads = SP_MAX(MAP_THREADS, shares * WARP);
        return {sp_ceil_div(int64_t{tasks} * shares * WARP, threads), threads};
    }
};

/* y = keep y + carry x + weight gain (b - A x). A null b is zero, and a null gain is one. */
template <class T>
struct Relaxation {
    using Real = std::conditional_t<IS_SINGLE<T>, float, double>;
    const T *b, *x, *gain;
    T *y;
    Real keep, carry, weight;

    __device__ void finish(int64_t row, T product) const
    {
        T result = (b ? b[row] : T{}) - product;
        result = weight * (gain ? gain[row] * result : result);
        if (carry != 0)
            result += carry * x[row];
        y[row] = keep != 0 ? keep * y[row] + result : result;
    }

    /* The same where A x is left out. */
    __device__ void operator()(int64_t row) const { finish(row, T{}); }
};

/* Adds `count` steps of this lane's line, times x. */
template <class T>
__device__ void add_steps(const DeviceSliced &a, int64_t first, int count, int, const T *x, T (&sum)[1])
{
    const sp_idx *index = a.index + first * WARP + lane();
    const T *value = reinterpret_cast<const T *>(a.value) + first * WARP + lane();
#pragma unroll 1
    for (; count > 0; count -= STEPS_AT_ONCE, index += STEPS_AT_ONCE * WARP, value += STEPS_AT_ONCE * WARP) {
        sp_idx column[STEPS_AT_ONCE];
        T entry[STEPS_AT_ONCE];
#pragma unroll
        for (int u = 0; u < STEPS_AT_ONCE; u++) {
            column[u] = u < count ? read_once(index + u * WARP) : 0;
            entry[u] = u < count ? read_once(value + u * WARP) : T{};
        }
#pragma unroll
        for (int u = 0; u < STEPS_AT_ONCE; u++)
            sum[0] += entry[u] * x[column[u]];
    }
}

/* The same for the rows of its blocks from `top` on. */
template <class T>
__device__ void add_steps(const DeviceSliced &a, int64_t first, int count, int top, const T *x,
                          T (&sum)[BLOCK_TILE])
{
#pragma unroll 1
    for (int64_t step = first; step < first + count; step++) {
        const T *unknown = x + int64_t{a.index[step * WARP + lane()]} * a.width;
        const T *value =
            reinterpret_cast<const T *>(a.value) + (step * a.width * a.height + top) * WARP + lane();
#pragma unroll 1
        for (int left = 0; left < a.width; left += BLOCK_TILE) {
            T entry[BLOCK_TILE][BLOCK_TILE], factor[BLOCK_TILE];
#pragma unroll
            for (int c = 0; c < BLOCK_TILE; c++)
#pragma unroll
                for (int r = 0; r < BLOCK_TILE; r++)
                    entry[c][r] = left + c < a.width && top + r < a.height
                                      ? read_once(value + ((left + c) * a.height + r) * WARP)
                                      : T{};
#pragma unroll
            for (int c = 0; c < BLOCK_TILE; c++)
                factor[c] = unknown[min(left + c, a.width - 1)];
#pragma unroll
            for (int c = 0; c < BLOCK_TILE; c++)
#pragma unroll
                for (int r = 0; r < BLOCK_TILE; r++)
                    sum[r] += entry[c][r] * factor[c];
        }
    }
}

/* Leaves a task's sums in the first of its warps. The whole block must call. */
template <class T, int TILE>
__device__ void gather_shares(int shares, int share, T (&sum)[TILE])
{
    __shared__ T of_warp[MOST_SHARES][TILE][WARP];
#pragma unroll
    for (int r = 0; r < TILE; r++)
        of_warp[warp()][r][lane()] = sum[r];
    __syncthreads();
#pragma unroll 1
    for (int other = 1; share == 0 && other < shares; other++)
#pragma unroll
        for (int r = 0; r < TILE; r++)
            sum[r] += of_warp[warp() + other][r][lane()];
}

template <class T, int TILE>
__global__ void __launch_bounds__(MOST_SHARES *WARP) relax_slices(DeviceSliced a, Relaxation<T> relaxation)
{
    int halvings = __ffs(a.shares) - 1, share = warp() & (a.shares - 1);
    auto task = static_cast<unsigned>(thread_number() / WARP >> halvings);
    unsigned tiles = TILE == 1 ? 1 : (a.height + TILE - 1) / TILE, number = task / tiles;
    int top = task % tiles * TILE;
    sp_slice slice = task < a.tasks ? a.slice[number] : sp_slice{};
    int64_t line = slice.base + (task < a.tasks ? a.order[int64_t{number} * WARP + lane()] : 0);

    int64_t begin = int64_t{slice.steps} * share >> halvings,
            end = int64_t{slice.steps} * (share + 1) >> halvings;
    T sum[TILE] = {};
    add_steps(a, slice.first_step + begin, static_cast<int>(end - begin), top, relaxation.x, sum);
    if (a.shares > 1)
        gather_shares(a.shares, share, sum);
    if (share > 0)
        return;
#pragma unroll
    for (int r = 0; r < TILE; r++) {
        if (slice.is_spread)
            sum[r] = sum_over_lanes(sum[r]);
        if (lane() < slice.lines && top + r < a.height)
            relaxation.finish(line * a.height + top + r, sum[r]);
    }
}

/* y = inverse b, with a warp for each row. */
template <class T>
__global__ void apply_inverse(const Wide<T> *inverse, int n, const T *b, T *y)
{
    int64_t row = thread_number() / WARP;
    if (row >= n)
        return;
    Wide<T> sum = {};
#pragma unroll 4
    for (int64_t j = lane(); j < n; j += WARP)
        sum += inverse[j * n + row] * widen(b[j]);
    sum = sum_over_lanes(sum);
    if (lane() == 0)
        y[row] = convert<T>(sum);
}

} // namespace sp
