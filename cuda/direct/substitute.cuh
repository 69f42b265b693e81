/* The triangular solves, one launch for each direction, or for each level of streamed factors. */
#pragma once
#include "cuda/direct/factors.cuh"
#include "cuda/direct/narrow.cuh"
#include "cuda/direct/wide.cuh"
#include "cuda/runtime/dataflow.cuh"

namespace sp
{

struct SweepWork {
    const SolveTask *tasks;
    const int *order;
    unsigned panels; /* of a wide sweep */
    int64_t contribution_total;
    unsigned *ticket;
};

template <class T, int COLUMNS, Direction DIRECTION>
__global__ void __launch_bounds__(BUNDLE *WARP, (NarrowSweep<T, COLUMNS, DIRECTION>::BLOCKS))
    sweep_tree(NarrowSweep<T, COLUMNS, DIRECTION> sweep, SweepWork work)
{
    __shared__ T diagonal[STRIP * (STRIP + 1) / 2], room[3][COLUMNS][STRIP];
    static_assert(BUNDLE * sizeof *room <= sizeof diagonal,
                  "small fronts borrow the diagonal block's memory");
    const SolveTask task = work.tasks[take_ticket(work.ticket)];
    if (task.bundled == 0) {
        const Front front = sweep.tree.fronts[task.front];
        sweep.solve_rows(front, task.row, room, diagonal);
    } else if (warp() < task.bundled) {
        const Front front = sweep.tree.fronts[work.order[task.front + warp()]];
        sweep.solve_small_front(front, reinterpret_cast<T(*)[COLUMNS][STRIP]>(diagonal)[warp()]);
    }
}

/* Each task is taken once for each panel. Those blocks run together, so they share the factor in the cache.
 */
template <class T, Direction DIRECTION>
__global__ void __launch_bounds__(BUNDLE *WARP, sizeof(T) <= sizeof(double) ? 2 : 1)
    sweep_panels(WideSweep<T, DIRECTION> sweep, SweepWork work)
{
    __shared__ typename WideSweep<T, DIRECTION>::Strip shared;
    __shared__ __align__(16) typename WideSweep<T, DIRECTION>::Square squares[BUNDLE];
    unsigned number = take_ticket(work.ticket);
    int64_t skipped = number % work.panels * RHS_PANEL;
    sweep.from += skipped * sweep.n;
    sweep.to += skipped * sweep.n;
    sweep.passed += skipped * work.contribution_total;
    const SolveTask task = work.tasks[number / work.panels];
    if (task.bundled == 0) {
        const Front front = sweep.tree.fronts[task.front];
        sweep.solve_rows(front, task.row, shared, squares[warp()]);
    } else if (warp() < task.bundled) {
        const Front front = sweep.tree.fronts[work.order[task.front + warp()]];
        sweep.solve_small_front(front, squares[warp()]);
    }
}

inline Cargo side_of(const sp_gpu_factors &factors, Direction direction, bool adjoint)
{
    return factors.sides() == 2 && (direction == FORWARD) == adjoint ? UPPER_SIDE : LOWER_SIDE;
}

template <class T, Direction DIRECTION>
Sweep<T, DIRECTION> describe_sweep(const sp_gpu_factors &factors, bool adjoint, Pass pass)
{
    Problem<T> problem = factors.problem<T>();
    bool conjugated = adjoint && !problem.conjugates; /* E^H = conj(G) conj(F)^T */
    T *outer = reinterpret_cast<T *>(pass.room), *middle = middle_vectors<T>(factors, pass);
    Sweep<T, DIRECTION> sweep = {};
    sweep.tree = problem.tree;
    sweep.relay = factors.relay;
    sweep.arena = (side_of(factors, DIRECTION, adjoint) == UPPER_SIDE ? problem.upper : problem.lower).arena;
    sweep.n = factors.tree->n;
    sweep.from = DIRECTION == FORWARD ? outer : middle;
    sweep.to = DIRECTION == FORWARD ? middle : outer;
    sweep.passed = middle + pass.padded() * sweep.n;
    sweep.inverses = sp_kind_pivots(factors.kind);
    sweep.signs = factors.kind == SP_LDL_HERMITIAN ? problem.signs : nullptr;
    sweep.conjugate_stored[0] = conjugated;
    sweep.conjugate_stored[1] = conjugated || problem.conjugates;
    return sweep;
}

template <class T, Direction DIRECTION>
Result queue_sweep(const sp_gpu_factors &factors, bool adjoint, Pass pass)
{
    Sweep<T, DIRECTION> sweep = describe_sweep<T, DIRECTION>(factors, adjoint, pass);
    SweepWork work = {nullptr, factors.order, static_cast<unsigned>(pieces(pass.columns, RHS_PANEL)),
                      factors.contribution_total(), factors.solve_ticket};
    int64_t written = sweep.n + (DIRECTION == FORWARD ? work.contribution_total : 0);
    GPU_TRY(queue_pending(*factors.gpu, sweep.to, pass.padded() * written));
    if (DIRECTION == BACKWARD && factors.tree->kept > 0) /* no task posts those unknowns, which are zero */
        for (int col = 0; col < pass.padded(); col += pass.panel())
            GPU_TRY(queue_fill(*factors.gpu,
                               sweep.to + col * sweep.n + int64_t{factors.eliminated()} * pass.panel(), 0,
                               sizeof(T) * factors.tree->kept * pass.panel()));
    auto queue = [&](auto kernel, auto own) {
        auto queue_tasks = [&](Range tasks) {
            work.tasks = factors.solve_tasks[DIRECTION] + tasks.begin;
            return launch(*factors.gpu, kernel, {tasks.count * work.panels, BUNDLE * WARP}, own, work);
        };
        /* With a launch for each level, few blocks poll across the bus. */
        if (!factors.plan.is_streamed && !pass.is_on_host)
            return queue_tasks({0, factors.plan.nsolve_tasks[DIRECTION]});
        return factors.conveyor.consume(side_of(factors, DIRECTION, adjoint), DIRECTION, [&](int l) {
            return queue_tasks(factors.plan.levels[l].solves[DIRECTION]);
        });
    };
    switch (pass.columns) {
    case 1:
        return queue(sweep_tree<T, 1, DIRECTION>, NarrowSweep<T, 1, DIRECTION>{sweep});
    case 2:
        return queue(sweep_tree<T, 2, DIRECTION>, NarrowSweep<T, 2, DIRECTION>{sweep});
    case SOLVE_COLUMNS:
        return queue(sweep_tree<T, SOLVE_COLUMNS, DIRECTION>,
                     NarrowSweep<T, SOLVE_COLUMNS, DIRECTION>{sweep});
    default:
        return queue(sweep_panels<T, DIRECTION>, WideSweep<T, DIRECTION>{sweep});
    }
}

template <class T>
Result queue_directed(const sp_gpu_factors &factors, Direction direction, bool adjoint, Pass pass)
{
    return (direction == FORWARD ? queue_sweep<T, FORWARD> : queue_sweep<T, BACKWARD>)(factors, adjoint,
                                                                                       pass);
}

extern template Result queue_directed<float>(const sp_gpu_factors &, Direction, bool, Pass);
extern template Result queue_directed<ComplexOf<float>>(const sp_gpu_factors &, Direction, bool, Pass);

} // namespace sp
