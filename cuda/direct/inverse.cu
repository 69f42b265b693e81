/* The selected inverse from Cholesky's factor, by the recurrences of Takahashi, Fagan and Chin (1973) in
 * their supernodal form. It goes level by level from the roots, and finds the inverse Z on each front's
 * slots. Z22 is part of the parent's Z, and then
 *
 *     W1 = L11^-H      W2 = -W1 L21^H      Z21 = Z22 W2^H      Z11 = W1 W1^H + Z21^H W2^H
 *
 * Only W1 is a recurrence, and that is Cholesky's own step for rows below the diagonal, applied to the
 * identity. The rest are products of the factorization's form, whose tiles do not wait for their neighbours.
 */
#include "cuda/direct/cholesky.cuh"
#include "cuda/direct/factors.cuh"
#include "cuda/direct/inverse_plan.cuh"

namespace sp
{
namespace
{

/* What the kernels of one level work on. */
template <class T>
struct Inversion {
    DeviceTree tree;
    const T *factors;
    const InverseFront *fronts;
    const T *parents_z;
    T *z, *scratch;

    const int64_t *start; /* the sp_wanted_entries, and its result */
    const sp_slot_pair *entry;
    T *values;

    /* Sets some of the values from a lower triangle at(row, col). */
    template <class At>
    __device__ void pick(int64_t begin, int64_t end, At at) const
    {
        for (int64_t k = begin + threadIdx.x; k < end; k += blockDim.x) {
            auto [row, col] = entry[k];
            values[k] = real_if(row == col, conjugate_if(row < col, at(max(row, col), min(row, col))));
        }
    }

    /* Calls put(j, Z22(i, j)) for this thread's row i, in up to BATCH columns whose loads start together. */
    static constexpr int BATCH = 8;
    template <class Put>
    __device__ void gather(const InverseFront &parent, const int *slots, int i, Span cols, Put put) const
    {
        int row = slots[i];
        T value[BATCH];
#pragma unroll
        for (int b = 0; b < BATCH; b++) {
            int col = slots[min(cols.begin + b, cols.end - 1)];
            value[b] = parents_z[parent.place(max(row, col), min(row, col))];
        }
#pragma unroll
        for (int b = 0; b < BATCH; b++)
            if (int j = cols.begin + b; j < cols.end)
                put(j, conjugate_if(i < j, value[b]));
    }
};

/* ---- Small fronts: a block each, with a thread for each row ---- */

/* Packed by rows, so that neither a row nor a column meets a bank twice. */
template <class T>
struct SmallTriangle {
    T entries[SMALL_FRONT * (SMALL_FRONT + 1) / 2];

    __device__ T &operator()(int i, int j) { return entries[i * (i + 1) / 2 + j]; }
};

/* Turns column j of L into that of Z, given the columns of Z to its right. This is Z L = L^-H. */
template <class T>
__device__ void invert_column(SmallTriangle<T> &a, int size, int j)
{
    __shared__ double of_warp[SMALL_FRONT / WARP];
    int row = threadIdx.x;
    bool is_below = Span{j + 1, size}.holds(row);
    double scale = 1 / real_part(a(j, j)), overlap = 0;
    T sum = {};
    if (is_below) {
#pragma unroll 4
        for (int k = j + 1; k < size; k++)
            sum += conjugate_if(k > row, k > row ? a(k, row) : a(row, k)) * a(k, j);
        overlap = real_part(conjugate(sum) * a(row, j));
    }
    for (int distance = 1; distance < WARP; distance *= 2)
        overlap += shuffle(overlap, lane() ^ distance);
    if (lane() == 0)
        of_warp[warp()] = overlap;
    __syncthreads();
    if (is_below)
        a(row, j) = -scale * sum;
    else if (row == j)
        a(j, j) = T{scale * scale * (1 + of_warp[0] + of_warp[1])};
    __syncthreads();
}

template <class T>
__global__ void __launch_bounds__(SMALL_FRONT) invert_small_fronts(Inversion<T> job, const int *list)
{
    __shared__ SmallTriangle<T> a;
    const int f = list[blockIdx.x], row = threadIdx.x;
    const Front front = job.tree.fronts[f];
    const InverseFront own = job.fronts[f];
    if (row < front.size)
#pragma unroll 8
        for (int j = 0; j < min(row + 1, front.pivots); j++)
            a(row, j) = job.factors[front.factor + j * front.ld + row];
    if (int i = row - front.pivots; Span{0, own.rest}.holds(i)) {
        const InverseFront parent = job.fronts[own.parent];
        for (int left = 0; left <= i; left += job.BATCH)
            job.gather(parent, job.tree.parent_slot + front.contribution_start, i, {left, i + 1},
                       [&](int j, T value) { a(row, front.pivots + j) = value; });
    }
    __syncthreads();
    for (int j = front.pivots - 1; j >= 0; j--)
        invert_column(a, front.size, j);
    if (front.children.size() > 0 && row < front.size)
        for (int j = 0; j <= row; j++)
            job.z[own.z + packed_column(front.size, j) + row] = a(row, j);
    job.pick(job.start[f], job.start[f + 1], [&](int i, int j) { return a(i, j); });
}

/* ---- Tiled fronts ---- */

constexpr int COPY_THREADS = 256;

/* Each warp takes BATCH of the strip's columns. */
template <class T>
__global__ void __launch_bounds__(COPY_THREADS, 4 / DOUBLES_IN<T>)
    gather_from_parents(Inversion<T> job, const InverseTask *tasks)
{
    static_assert(COPY_THREADS / WARP * Inversion<T>::BATCH == STRIP);
    const InverseTask task = tasks[blockIdx.x];
    const InverseFront own = job.fronts[task.front], parent = job.fronts[own.parent];
    const int *slots = job.tree.parent_slot + job.tree.fronts[task.front].contribution_start;
    int left = task.col + warp() * job.BATCH, ld = own.ld2() - left / WHOLE_BLOCK * WHOLE_BLOCK;
    T *first = job.z + own.z22(left);
    for (int i = task.row + lane(); left < own.rest && i < min(task.row + GATHERED_ROWS, own.rest); i += WARP)
        job.gather(parent, slots, i, {left, own.rest},
                   [&](int j, T value) { first[(j - left) * ld + i] = value; });
}

template <class T>
__global__ void __launch_bounds__(COPY_THREADS) pick_entries(Inversion<T> job, const InverseTask *tasks)
{
    const InverseTask task = tasks[blockIdx.x];
    const InverseFront own = job.fronts[task.front];
    int64_t begin = job.start[task.front] + int64_t{task.row} * PICKED_ENTRIES;
    job.pick(begin, min(begin + PICKED_ENTRIES, job.start[task.front + 1]),
             [&](int i, int j) { return job.z[own.place(i, j)]; });
}

/* One tile of W1, W2^H, Z21 or Z11.
 *
 * A front's pivots fall into blocks of a tile's height, each with a counter. That counts the finished tiles
 * in the block's rows of W1, then in its rows of W2, then in its columns of Z21. Each of those steps needs
 * all of the step before, so one number tells how far the block has come. */
template <class T>
class InverseTile
{
    static constexpr int ROWS = Tile<T>::ROWS;

  public:
    __device__ InverseTile(const Inversion<T> &of, InverseTask task)
        : job(of), front(job.tree.fronts[task.front]), own(job.fronts[task.front]), step(task.step),
          tile(rows_of(task), {task.col, min(task.col + STRIP, own.pivots)})
    {
    }

    __device__ void compute()
    {
#pragma unroll
        for (int n = 0; n < Tile<T>::ACROSS; n++)
            tile.for_each(n, [&](int row, int col, T &entry) {
                bool is_one =
                    step == TILE_OF_W1 && tile.rows.begin + row == tile.cols.begin + n * GROUP + col;
                entry = T{is_one ? 1.0 : 0.0};
            });
        if (step != TILE_OF_W1)
            await_operands();
        subtract_direct_part();
        if (step == TILE_OF_Z21 || step == TILE_OF_Z11)
            subtract_adjoint_part();
        if (step == TILE_OF_W1)
            solve_and_store();
        else
            store();
        if (step != TILE_OF_Z11)
            count_as_done(counter(step == TILE_OF_W1 ? tile.rows.begin : tile.cols.begin));
    }

  private:
    __device__ Span rows_of(InverseTask task) const
    {
        if (step == TILE_OF_W2 || step == TILE_OF_Z21)
            return {task.row, min(task.row + ROWS, step == TILE_OF_W2 ? own.size() : own.rest)};
        return {task.row, min(task.row / ROWS * ROWS + ROWS, own.pivots)};
    }

    __device__ int *counter(int pivot) const
    {
        return job.tree.counters + front.counters + pivot / ROWS;
    }

    /* Waits until the pivot's block has finished the steps before this one. */
    __device__ void await_block(int pivot, InverseStep before) const
    {
        int later = front.strips() - pivot / ROWS * (ROWS / STRIP), own_strips = min(later, ROWS / STRIP);
        int of_w2 = before > TILE_OF_W2 && own.rest > 0 ? pieces(own.size() - own.below_origin(), ROWS) : 0;
        int of_z21 = before > TILE_OF_Z21 ? pieces(own.rest, ROWS) : 0;
        await(counter(pivot), later + own_strips * (of_w2 + of_z21));
    }

    __device__ void await_operands() const
    {
        await_block(tile.cols.begin, step == TILE_OF_Z11 ? TILE_OF_Z21 : step);
        if (step == TILE_OF_Z11)
            await_block(tile.rows.begin, step);
    }

    __device__ Operand<T> l(Span rows, int k) const
    {
        return rows_of_factor(front, job.factors + front.factor, rows, k);
    }
    __device__ Operand<T> w1(Span rows, int k) const
    {
        return {job.z + own.w1(k) + rows.begin, own.ld1(), rows.size()};
    }
    __device__ Operand<T> w2(Span rows, int k) const
    {
        return {job.scratch + own.w2 + int64_t{k} * own.ld1() + rows.begin, own.ld1(), rows.size()};
    }

    /* The columns of Z22 that are stored in the tile's rows. */
    __device__ int stored_columns() const
    {
        return min(round_up(tile.rows.begin + 1, WHOLE_BLOCK), own.rest);
    }

    /* The terms whose left operand is stored as it is used. W1 takes each strip as soon as it is there. */
    __device__ void subtract_direct_part()
    {
        Span rows = tile.rows, cols = tile.cols;
        Span range = step == TILE_OF_W1    ? Span{rows.begin, cols.begin}
                     : step == TILE_OF_Z21 ? Span{0, stored_columns()}
                                           : Span{step == TILE_OF_W2 ? cols.begin : rows.begin, own.pivots};
        for (int k = range.begin, ready = range.end; k < range.end; k = ready) {
            Operand<T> left = w1(rows, k), right = w1(cols, k);
            if (step == TILE_OF_W1) {
                ready = range.begin + STRIP * await(counter(rows.begin), (k - range.begin) / STRIP + 1);
                right = l(cols, k);
            } else if (step == TILE_OF_W2) {
                left = l(rows, k);
            } else if (step == TILE_OF_Z21) {
                left = {job.z + own.z22(0) + rows.begin, own.ld2(), rows.size(), WHOLE_BLOCK};
                right = w2(cols, 0);
            }
            Product<T>(left, right, ready - k, dynamic_shared<T>()).subtract_from(tile.value);
        }
    }

    /* Those whose left operand lies above Z's diagonal. */
    __device__ void subtract_adjoint_part()
    {
        int top = tile.rows.begin, k = step == TILE_OF_Z21 ? stored_columns() : 0;
        Operand<T> left = {job.z + own.z21(top), own.ld2(), tile.rows.size()};
        if (step == TILE_OF_Z21)
            left = {job.z + own.z22(top) + k, own.ld2() - top / WHOLE_BLOCK * WHOLE_BLOCK, tile.rows.size()};
        if (k < own.rest)
            Product<T, true>(left, w2(tile.cols, k), own.rest - k, dynamic_shared<T>())
                .subtract_from(tile.value);
    }

    __device__ void solve_and_store()
    {
        DiagonalBlock<T> block = {dynamic_shared<T>()};
        Operand<T> diagonal = l(tile.cols, tile.cols.begin);
        block.load(diagonal.first, diagonal.ld, diagonal.rows);
#pragma unroll 1
        for (int group = 0; group * GROUP < tile.cols.size(); group++) {
            solve_group(tile, group, block);
            store_group(tile, group, job.z + own.w1(tile.cols.begin) + tile.rows.begin, own.ld1());
            retire_group(tile, group, block);
        }
    }

    /* The tile holds W2^H, or the negative of Z. */
    __device__ void store()
    {
        bool is_w2 = step == TILE_OF_W2;
        int top = tile.rows.begin - (is_w2 ? own.pivots : 0), left = tile.cols.begin;
        int down = is_w2 ? own.ld1() : 1, across = is_w2 ? 1 : step == TILE_OF_Z21 ? own.ld2() : own.ld1();
        T *to = is_w2 ? job.scratch + own.w2 + left
                      : job.z + (step == TILE_OF_Z21 ? own.z21(left) : own.z11(left));
        to += int64_t{top} * down;
#pragma unroll
        for (int n = 0; n < Tile<T>::ACROSS; n++)
            tile.for_each(n, [&](int row, int col, T entry) {
                col += n * GROUP;
                if (Span{-top, tile.rows.size()}.holds(row) && col < tile.cols.size())
                    to[row * down + col * across] = conjugate_if(is_w2, negate_if(!is_w2, entry));
            });
    }

    const Inversion<T> &job;
    const Front front;
    const InverseFront own;
    const InverseStep step;
    Tile<T> tile;
};

template <class T>
__global__ void __launch_bounds__(Tile<T>::THREADS, 2)
    invert_tiles(Inversion<T> job, const InverseTask *tasks, int *ticket)
{
    InverseTile<T>(job, tasks[claim_task(ticket)]).compute();
}

/* ---- The host's part ---- */

template <class T>
class SelectedInverse
{
  public:
    SelectedInverse(const sp_gpu_factors &of, const sp_wanted_entries &selection)
        : factors(of), gpu(*of.gpu), wanted(selection), nfronts(of.tree->nfronts),
          count(wanted.start[nfronts])
    {
    }

    sp_status find(void *result, sp_error *error)
    {
        sp_status status = plan_inverse(*factors.tree, factors.plan, factors.field, wanted, plan);
        if (status == SP_OK)
            status = memory.allocate(gpu, "the selected inverse", error, [&] { carve(); });
        return status == SP_OK ? explain(run(static_cast<T *>(result)), "inverting", error) : status;
    }

  private:
    void carve()
    {
        memory.place(arena, plan.arena_size);
        memory.place(fronts, nfronts);
        memory.place(tasks, plan.ntasks);
        memory.place(start, int64_t{nfronts} + 1);
        memory.place(entry, count);
        memory.place(values, count);
    }

    Result run(T *result)
    {
        int generation = 0;
        GPU_TRY(find_generation(invert_tiles<T>, generation));
        size_t bytes =
            std::max(Product<T>::shared_scalars(generation), DiagonalBlock<T>::SCALARS) * sizeof(T);
        GPU_TRY(allow_shared_bytes(invert_tiles<T>, bytes));
        GPU_TRY(upload(gpu, fronts, plan.fronts.get(), nfronts));
        GPU_TRY(upload(gpu, tasks, plan.tasks.get(), plan.ntasks));
        GPU_TRY(upload(gpu, start, wanted.start, int64_t{nfronts} + 1));
        GPU_TRY(upload(gpu, entry, wanted.entry, count));
        GPU_TRY(factors.reset_counters());
        for (int l = factors.plan.nlevels - 1; l >= 0; l--)
            GPU_TRY(queue_level(l, bytes));
        return download(gpu, result, values, count);
    }

    /* The tiles come after all that reads the parents' Z, as their scratch takes its place. */
    Result queue_level(int l, size_t tile_bytes) const
    {
        Problem<T> problem = factors.problem<T>();
        const InverseLevel &level = plan.levels[l];
        const T *parents_z = l + 1 < factors.plan.nlevels ? arena + plan.levels[l + 1].z : nullptr;
        Inversion<T> job = {problem.tree,    problem.lower.arena,   fronts, parents_z,
                            arena + level.z, arena + level.scratch, start,  entry,
                            values};
        Range small = factors.plan.levels[l].small;
        auto [gathers, tiles, picks] = level.tasks;
        GPU_TRY(launch(gpu, invert_small_fronts<T>, {small.count, SMALL_FRONT}, job,
                       factors.order + small.begin));
        GPU_TRY(
            launch(gpu, gather_from_parents<T>, {gathers.count, COPY_THREADS}, job, tasks + gathers.begin));
        GPU_TRY(launch(gpu, invert_tiles<T>, {tiles.count, Tile<T>::THREADS, tile_bytes}, job,
                       tasks + tiles.begin, factors.counters + l));
        return launch(gpu, pick_entries<T>, {picks.count, COPY_THREADS}, job, tasks + picks.begin);
    }

    const sp_gpu_factors &factors;
    sp_gpu &gpu;
    const sp_wanted_entries &wanted;
    int nfronts;
    int64_t count;
    InversePlan plan = {};
    DeviceBlock memory;

    /* All in `memory`. */
    T *arena, *values;
    InverseFront *fronts;
    InverseTask *tasks;
    int64_t *start;
    sp_slot_pair *entry;
};

} // namespace
} // namespace sp

sp_status sp_gpu_select_inverse(sp_gpu_factors *factors, const sp_wanted_entries *wanted, void *values,
                                sp_error *error)
{
    if (factors->plan.is_streamed)
        return sp_fail(error, SP_NOMEM, "the selected inverse needs all of the factors in device memory");
    if (factors->field == SP_COMPLEX)
        return sp::SelectedInverse<sp::Complex>(*factors, *wanted).find(values, error);
    return sp::SelectedInverse<double>(*factors, *wanted).find(values, error);
}
