/* The factorization's kernels. Each level of the tree is one launch for tiles, and one or two for small
 * fronts. Cholesky has instances of its own, as it needs no pivoting; the other kinds share theirs. */
#pragma once
#include <utility>

#include "cuda/direct/cholesky.cuh"
#include "cuda/direct/factors.cuh"
#include "cuda/direct/pivoted.cuh"

namespace sp
{

/* With pivoting, small fronts come in two classes, and a block leaves one of the other class alone. The many
 * that are narrow need so little shared memory that more run at once. The others take the longest, and so get
 * more threads. */
constexpr int NARROW_FRONT = 24, WIDE_THREADS = 256;

template <class T>
__global__ void __launch_bounds__(SMALL_FRONT) factor_definite_fronts(Problem<T> problem, const int *list)
{
    const Front front = problem.tree.fronts[list[blockIdx.x]];
    factor_definite(problem, front, dynamic_shared<T>());
}

template <class T, int THREADS>
__global__ void __launch_bounds__(THREADS, THREADS == WIDE_THREADS ? 4 : 12)
    factor_pivoted_fronts(Problem<T> problem, const int *list)
{
    const Front front = problem.tree.fronts[list[blockIdx.x]];
    if ((front.size > NARROW_FRONT) == (THREADS == WIDE_THREADS))
        factor_with_pivoting<THREADS>(problem, front, {dynamic_shared<T>()});
}

/* Sets a tile of one side to its assembled entries less the products of the columns to its left. */
template <class T, bool PIVOTS>
__device__ void prepare(Tile<T> &tile, const Problem<T> &problem, const Front &front, TilePart part, int side)
{
    T *shared = dynamic_shared<T>();
#pragma unroll 1
    for (int s = PIVOTS && part == DIAGONAL ? problem.sides - 1 : side;; s--) {
        tile.gather(problem.tree, problem.side(s), front, shared);
        if (s == side)
            break;
        set_aside_upper_part(tile, problem, front);
    }
    Side<T> own = problem.side(side), other = PIVOTS ? problem.side(1 - side) : own;
    Twist twist;
    if (PIVOTS)
        twist = {other.arena - own.arena, problem.signs + front.sign_byte(0), problem.conjugates};
    tile.update(front, own.arena + front.factor, part == UPDATE ? front.pivots : tile.cols.begin,
                own.counters + front.counters, other.counters + front.counters, twist, shared);
}

/* Each task is taken once for each side. Blocks share a multiprocessor, so that one multiplies while another
 * assembles or waits. */
template <class T, bool PIVOTS>
__global__ void __launch_bounds__(Tile<T>::THREADS, IS_SINGLE<T> ? 3 : 2)
    factor_tiles(Problem<T> problem, const TileTask *tasks, int *ticket)
{
    int number = claim_task(ticket), sides = PIVOTS ? problem.sides : 1, side = number % sides;
    const TileTask task = tasks[number / sides];
    const Front front = problem.tree.fronts[task.front];
    Tile<T> tile(front, task);
    if (PIVOTS && (task.part == DIAGONAL ? side > 0 : task.part == FACTOR && tile.rows.end == tile.cols.end))
        return; /* the lower side's DIAGONAL task does all that there is here */

    prepare<T, PIVOTS>(tile, problem, front, task.part, side);
    T *shared = dynamic_shared<T>(), *arena = problem.side(side).arena;
    if (task.part == UPDATE) {
        tile.store_update(front, problem.side(side));
        return;
    }
    int *progress = problem.side(side).counters + front.counters, strips = task.col / STRIP + 1;
    if constexpr (PIVOTS) {
        int *blocks_done = problem.lower.counters + front.counters + pieces(front.size, Tile<T>::ROWS);
        if (task.part == DIAGONAL) {
            invert_block(tile, problem, front, {shared});
            publish(blocks_done, strips);
            return;
        }
        await(blocks_done, strips);
        multiply_by_block(tile, problem, front, side, {shared});
    } else {
        eliminate_definite(tile, front, arena + front.factor, progress, shared, &problem.tally->failed);
    }
    publish(progress + task.row / Tile<T>::ROWS, strips);
}

template <class T, bool PIVOTS>
struct Elimination {
    static constexpr size_t SMALL_BYTES = (PIVOTS ? Square<T>::SCALARS : PACKED_SCALARS) * sizeof(T);

    /* The shared memory of factor_tiles, in the version that the driver chose for this device. */
    static Result tile_bytes(size_t &bytes)
    {
        int generation = 0;
        GPU_TRY(find_generation(factor_tiles<T, PIVOTS>, generation));
        int to_eliminate = PIVOTS ? Square<T>::SCALARS : DiagonalBlock<T>::SCALARS;
        bytes = std::max(Tile<T>::shared_scalars(generation), to_eliminate) * sizeof(T);
        return DONE;
    }

    static Result load(const sp_gpu &gpu)
    {
        if (SMALL_BYTES > gpu.shared_bytes)
            return DONE; /* see sp_gpu_can_factor */
        size_t bytes = 0;
        GPU_TRY(tile_bytes(bytes));
        GPU_TRY(allow_shared_bytes(factor_tiles<T, PIVOTS>, bytes));
        if (PIVOTS) {
            GPU_TRY(load_kernels(factor_pivoted_fronts<T, SMALL_FRONT>));
            return allow_shared_bytes(factor_pivoted_fronts<T, WIDE_THREADS>, SMALL_BYTES);
        }
        return allow_shared_bytes(factor_definite_fronts<T>, SMALL_BYTES);
    }

    template <class Stages>
    static Result list_small_fronts(const Problem<T> &problem, const int *list, int64_t count, Stages &stages)
    {
        if constexpr (PIVOTS) {
            GPU_TRY(stages.add(factor_pivoted_fronts<T, WIDE_THREADS>, {count, WIDE_THREADS, SMALL_BYTES},
                               problem, list));
            return stages.add(factor_pivoted_fronts<T, SMALL_FRONT>,
                              {count, SMALL_FRONT, Square<T>::scalars(NARROW_FRONT) * sizeof(T)}, problem,
                              list);
        } else {
            return stages.add(factor_definite_fronts<T>, {count, SMALL_FRONT, SMALL_BYTES}, problem, list);
        }
    }

    template <class Stages>
    static Result list_levels(const sp_gpu_factors &factors, Stages &&stages)
    {
        Problem<T> problem = factors.problem<T>();
        size_t bytes = 0;
        GPU_TRY(tile_bytes(bytes));
        return factors.conveyor.produce([&](int l) {
            const Level &level = factors.plan.levels[l];
            GPU_TRY(stages.add(factor_tiles<T, PIVOTS>,
                               {level.tiles.count * problem.sides, Tile<T>::THREADS, bytes}, problem,
                               factors.tile_tasks + level.tiles.begin, factors.counters + l));
            GPU_TRY(list_small_fronts(problem, factors.order + level.small.begin, level.small.count, stages));
            stages.end_stage();
            return DONE;
        });
    }

    /* Recording takes longer than launching, so it waits until there is a loop. */
    static Result queue(sp_gpu_factors &factors)
    {
        constexpr int MOST_RECORDED_LEVELS = 4096; /* a graph takes some kilobytes for each launch */
        Graph &graph = factors.elimination;
        GPU_TRY(factors.reset_counters());
        if (!std::exchange(factors.has_factored, true) || factors.plan.nlevels > MOST_RECORDED_LEVELS ||
            factors.plan.is_streamed)
            return list_levels(factors, Launcher{*factors.gpu});
        if (!graph.is_recorded())
            GPU_TRY(graph.record([&] { return list_levels(factors, graph); }));
        return graph.replay(*factors.gpu);
    }
};

template <class T>
Result queue_for_kind(sp_gpu_factors &factors)
{
    return sp_kind_pivots(factors.kind) ? Elimination<T, true>::queue(factors)
                                        : Elimination<T, false>::queue(factors);
}

extern template Result queue_for_kind<float>(sp_gpu_factors &);
extern template Result queue_for_kind<ComplexOf<float>>(sp_gpu_factors &);

} // namespace sp
