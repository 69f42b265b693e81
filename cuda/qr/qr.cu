/* QR's factorization, and products with Q: one launch for each level.
 *
 * A tile is gathered once and takes the reflections of all the panels to its left, each as soon as the tile
 * above has passed the panel's head on. Right-hand sides are one more tile of each chunk. */
#include "cuda/direct/factors.cuh"
#include "cuda/qr/qr_tile.cuh"
#include "cuda/runtime/dataflow.cuh"

namespace sp
{
namespace
{

/* Waits for a counter that only grows, unless it is known to have got there. */
class Progress
{
  public:
    __device__ explicit Progress(const int *watched) : counter(watched) {}
    __device__ void reach(int needed) { seen = seen < needed ? await(counter, needed) : seen; }

  private:
    const int *counter;
    int seen = 0;
};

template <class T>
struct QrProblem {
    DeviceTree tree;
    const Chunk *chunks;
    const RowSource *sources;
    T *reflections;
    int *counters, *chunk_counters; /* the latter among the former */
};

/* The front's reduced rows, in the columns from `first`. */
template <class T>
struct ReducedRows {
    const Front &front;
    T *factor, *update;
    int rows, first;

    __device__ bool holds(int i, int j) const { return i < rows && Span{i, front.size}.holds(first + j); }
    __device__ T load(int i, int j) const { return conjugate(row(i)[first + j]); }
    __device__ void store(int i, int j, T value) const { row(i)[first + j] = conjugate(value); }

    __device__ T *row(int i) const
    {
        int64_t in_update = packed_column<int64_t>(front.contribution(), i - front.pivots) - front.pivots;
        return i < front.pivots ? factor + front.column(i) : update + in_update;
    }
};

/* A thread fills one row of the tile whose first column is given. */
template <class T>
__device__ void gather_row(const DeviceTree &tree, const Side<T> &side, RowSource source, int first,
                           const QrTile<T> &tile)
{
    Span cols = {first, first + PANEL};
    if (source.child < 0) {
        for (int64_t k = side.entries.start[source.row]; k < side.entries.start[source.row + 1]; k++)
            if (cols.holds(side.entries.slot[k]))
                tile.at(threadIdx.x, side.entries.slot[k] - first) = side.entries.value[k];
        return;
    }
    const Front &child = tree.fronts[source.child];
    const int *slots = tree.parent_slot + child.contribution_start;
    const T *row = side.update(child.update) + packed_column<int64_t>(child.contribution(), source.row);
    auto begin = static_cast<int>(first_at_least(slots, source.row, child.contribution(), first));
    int count = min(PANEL, child.contribution() - begin);
#pragma unroll 8
    for (int k = 0; k < count; k++)
        if (int slot = slots[begin + k]; slot < cols.end)
            tile.at(threadIdx.x, slot - first) = conjugate(row[begin + k]);
}

template <class T>
constexpr int BLOCKS = sizeof(T) <= sizeof(double) ? 3 : 2; /* on a multiprocessor */

/* A tile's counter is the number of the next panel that it will take, and a chunk's that of the next whose
 * reflections it will find. */
template <class T>
__global__ void __launch_bounds__(QrTile<T>::THREADS, BLOCKS<T>)
    reduce_level(QrProblem<T> qr, Side<T> side, const QrTask *tasks, int *ticket)
{
    const QrTask task = tasks[claim_task(ticket)];
    const Chunk chunk = qr.chunks[task.chunk];
    const Front front = qr.tree.fronts[chunk.front];
    ReducedRows<T> head = {front, side.arena + front.factor, side.update(front.update), chunk.reduced_rows,
                           task.panel * PANEL};
    QrTile<T> tile(chunk, front.size - head.first);
    if (threadIdx.x < chunk.rows.size())
        if (RowSource source = qr.sources[chunk.sources + threadIdx.x]; source.row >= 0)
            gather_row(qr.tree, side, source, head.first, tile);
    __syncthreads();

    int *own = qr.counters + chunk.counters + task.panel, *found = qr.chunk_counters + task.chunk;
    Progress left(found),
        above(qr.counters + qr.chunks[task.chunk - (chunk.rows.begin > 0)].counters + task.panel);
    for (int panel = chunk.panels.begin; panel < min(chunk.panels.end, task.panel); panel++) {
        left.reach(panel + 1);
        tile.stage(panel, qr.reflections);
        above.reach(chunk.has_diagonal(panel) ? 0 : panel + 1);
        tile.template reflect<true>(panel, head);
        publish(own, panel + 1);
    }
    if (task.panel < chunk.panels.end) {
        above.reach(chunk.has_diagonal(task.panel) ? 0 : task.panel + 1);
        tile.reduce(task.panel, head, qr.reflections);
        publish(own, task.panel + 1);
        publish(found, task.panel + 1);
    }
}

/* Right-hand sides, column-major: by line, by position, and like the tree's contribution rows. */
template <class T>
struct Vectors {
    T *lines, *x, *passed;
    int64_t nlines, n, contribution_total;
    int cols;
};

/* Their counterpart of ReducedRows. */
template <class T>
struct ReducedVectors {
    const Front &front;
    const Vectors<T> &all;
    int rows;

    __device__ bool holds(int i, int j) const { return i < rows && j < all.cols; }
    __device__ T load(int i, int j) const { return at(i, j); }
    __device__ void store(int i, int j, T value) const { at(i, j) = value; }

    __device__ T &at(int i, int j) const
    {
        return i < front.pivots
                   ? all.x[j * all.n + front.first + i]
                   : all.passed[j * all.contribution_total + front.contribution_start + i - front.pivots];
    }
};

/* Calls visit(the tile's entry, its home outside the front) for each of the chunk's rows. */
template <class T, class Visit>
__device__ void for_sources(const QrProblem<T> &qr, const Chunk &chunk, const Vectors<T> &all,
                            const QrTile<T> &tile, Visit visit)
{
    if (threadIdx.x >= chunk.rows.size())
        return;
    RowSource source = qr.sources[chunk.sources + threadIdx.x];
    for (int j = 0; source.row >= 0 && j < all.cols; j++)
        visit(tile.at(threadIdx.x, j),
              source.child < 0 ? all.lines[j * all.nlines + source.row]
                               : all.passed[j * all.contribution_total +
                                            qr.tree.fronts[source.child].contribution_start + source.row]);
}

/* Q^H takes lines to positions, up the tree and down the chunks. Q does it all in reverse. */
template <class T, bool ADJOINT>
__global__ void __launch_bounds__(QrTile<T>::THREADS, BLOCKS<T>)
    apply_q_to_level(QrProblem<T> qr, Vectors<T> all, const int *order, int *ticket)
{
    int number = claim_task(ticket), c = order[ADJOINT ? number : gridDim.x - 1 - number];
    const Chunk chunk = qr.chunks[c];
    const Front front = qr.tree.fronts[chunk.front];
    ReducedVectors<T> head = {front, all, chunk.reduced_rows};
    QrTile<T> tile(chunk, all.cols);
    Progress neighbour(qr.chunk_counters + c + (ADJOINT ? -1 : 1));
    int first_shared = qr.chunks[c + 1].front == chunk.front ? qr.chunks[c + 1].panels.begin : INT32_MAX;
    if (ADJOINT)
        for_sources(qr, chunk, all, tile, [](T &entry, T &home) { entry = home; });
    for (int step = 0; step < chunk.panels.size(); step++) {
        int panel = ADJOINT ? chunk.panels.begin + step : chunk.panels.end - 1 - step;
        int progress = ADJOINT ? panel + 1 : front.size - panel;
        tile.stage(panel, qr.reflections);
        if (ADJOINT ? !chunk.has_diagonal(panel) : panel >= first_shared)
            neighbour.reach(progress);
        tile.template reflect<ADJOINT>(panel, head);
        publish(qr.chunk_counters + c, progress);
    }
    if (!ADJOINT)
        for_sources(qr, chunk, all, tile, [](T &entry, T &home) { home = entry; });
}

template <class T>
QrProblem<T> qr_problem(const sp_gpu_factors &factors)
{
    const DeviceQr &qr = factors.qr;
    return {factors.problem<T>().tree,
            qr.chunks,
            qr.sources,
            reinterpret_cast<T *>(qr.reflections),
            qr.counters,
            qr.counters + factors.plan.nlevels};
}

/* Kernels are loaded on first use, as few runs need them. */
template <class T, class Kernel>
Result prepare(const sp_gpu_factors &factors, Kernel kernel, int64_t ncounters)
{
    GPU_TRY(allow_shared_bytes(kernel, sizeof(typename QrTile<T>::Memory)));
    return queue_fill(*factors.gpu, factors.qr.counters, 0, ncounters * sizeof(int));
}

template <class T>
Grid grid_of(Range range)
{
    return {range.count, QrTile<T>::THREADS, sizeof(typename QrTile<T>::Memory)};
}

template <class T>
Result queue_reductions(const sp_gpu_factors &factors)
{
    const DeviceQr &qr = factors.qr;
    GPU_TRY(prepare<T>(factors, reduce_level<T>, qr.plan.ncounters));
    return factors.conveyor.produce([&](int l) {
        Range tasks = qr.plan.levels[l].tasks;
        return launch(*factors.gpu, reduce_level<T>, grid_of<T>(tasks), qr_problem<T>(factors),
                      factors.problem<T>().lower, qr.tasks + tasks.begin, qr.counters + l);
    });
}

template <class T>
Result queue_products(const sp_gpu_factors &factors, bool adjoint, Pass pass)
{
    const DeviceQr &qr = factors.qr;
    int nlevels = factors.plan.nlevels, columns = pass.columns;
    int64_t n = factors.tree->n;
    T *x = middle_vectors<T>(factors, pass);
    Vectors<T> all = {reinterpret_cast<T *>(qr.lines), x,      x + columns * n, factors.nlines, n,
                      factors.contribution_total(),    columns};
    auto kernel = adjoint ? apply_q_to_level<T, true> : apply_q_to_level<T, false>;
    GPU_TRY(prepare<T>(factors, kernel, nlevels + qr.plan.nchunks));
    return factors.conveyor.consume(REFLECTIONS, adjoint ? FORWARD : BACKWARD, [&](int l) {
        Range chunks = qr.plan.levels[l].chunks;
        return launch(*factors.gpu, kernel, grid_of<T>(chunks), qr_problem<T>(factors), all,
                      qr.order + chunks.begin, qr.counters + l);
    });
}

} // namespace

size_t qr_shared_bytes(sp_field field, bool single)
{
    return with_scalar(field, single,
                       [](auto zero) { return sizeof(typename QrTile<decltype(zero)>::Memory); });
}

Result queue_qr(const sp_gpu_factors &factors)
{
    return factors.with_scalar([&](auto zero) { return queue_reductions<decltype(zero)>(factors); });
}

Result queue_q(const sp_gpu_factors &factors, bool adjoint, Pass pass)
{
    return factors.with_scalar(
        [&](auto zero) { return queue_products<decltype(zero)>(factors, adjoint, pass); });
}

} // namespace sp
