/* What a factorization leaves beside its factors: the pivots, and the Schur complement on the kept positions.
 * Both go to the host through the room of the solves. */
#include <algorithm>

#include "cuda/direct/factors.cuh"

namespace sp
{
namespace
{

/* Cholesky's pivots are the squares of L's diagonal. A warp takes a front. */
template <class T>
struct SquareDiagonal {
    const Front *fronts;
    const int *list;
    const T *arena;
    T *pivots;

    __device__ void operator()(int64_t thread) const
    {
        const Front front = fronts[list[thread / WARP]];
        for (int j = lane(); j < front.pivots; j += WARP) {
            double root = real_part(arena[front.factor + front.column(j) + j]);
            pivots[front.first + j] = T{root * root};
        }
    }
};

/* A warp takes a column of the kept front. */
template <class T>
struct AddKeptEntries {
    const Front *kept;
    Side<T> side;

    __device__ void operator()(int64_t thread) const
    {
        auto col = static_cast<int>(thread / WARP);
        const int64_t *start = side.entries.start + kept->first + col;
        T *column = side.update(kept->update) + packed_column<int64_t>(kept->size, col);
        for (int64_t e = start[0] + lane(); e < start[1]; e += WARP)
            column[side.entries.slot[e]] += side.entries.value[e];
    }
};

/* Entries of the complement, by columns, from number `first` on. The diagonal belongs to the lower side. */
template <class T>
struct UnpackComplement {
    const Front *kept;
    Problem<T> problem;
    int64_t first;
    T *to;

    __device__ void operator()(int64_t k) const
    {
        auto i = static_cast<int>((first + k) % kept->size), j = static_cast<int>((first + k) / kept->size);
        T entry = problem.side(i < j).update(
            kept->update)[packed_column<int64_t>(kept->size, min(i, j)) + max(i, j)];
        to[k] = problem.conjugates ? real_if(i == j, conjugate_if(i < j, entry)) : entry;
    }
};

const Front *kept_front(const sp_gpu_factors &factors)
{
    return factors.fronts + factors.tree->nfronts - 1;
}

template <class T>
T *spare_room(const sp_gpu_factors &factors)
{
    return reinterpret_cast<T *>(plan_narrow_pass(factors, SOLVE_COLUMNS).room);
}

template <class T>
Result queue_kept_sums(const sp_gpu_factors &factors)
{
    Problem<T> problem = factors.problem<T>();
    for (int s = 0; s < factors.sides(); s++)
        GPU_TRY(queue_each(*factors.gpu, int64_t{WARP} * factors.tree->kept,
                           AddKeptEntries<T>{kept_front(factors), s ? problem.upper : problem.lower}));
    return DONE;
}

template <class T>
Result queue_squares(const sp_gpu_factors &factors, T *pivots)
{
    auto queue = [&](Range fronts) {
        SquareDiagonal<T> square = {factors.fronts, factors.order + fronts.begin,
                                    factors.problem<T>().lower.arena, pivots};
        return queue_each(*factors.gpu, WARP * fronts.count, square);
    };
    if (!factors.plan.is_streamed)
        return queue({0, factors.tree->nfronts});
    return factors.conveyor.consume(LOWER_SIDE, FORWARD,
                                    [&](int l) { return queue(factors.plan.levels[l].fronts()); });
}

template <class T>
Result fetch_pivots(const sp_gpu_factors &factors, void *to)
{
    sp_gpu &gpu = *factors.gpu;
    Problem<T> problem = factors.problem<T>();
    T *pivots = sp_kind_pivots(factors.kind) ? problem.pivots : spare_room<T>(factors);
    GPU_TRY(make_current(gpu));
    if (!sp_kind_pivots(factors.kind))
        GPU_TRY(queue_squares(factors, pivots));
    return download(gpu, static_cast<T *>(to), pivots, factors.eliminated());
}

template <class T>
Result fetch_complement(const sp_gpu_factors &factors, void *to)
{
    sp_gpu &gpu = *factors.gpu;
    int64_t total = int64_t{factors.tree->kept} * factors.tree->kept;
    int64_t at_once = SOLVE_COLUMNS * solve_workspace(factors);
    T *room = spare_room<T>(factors);
    GPU_TRY(make_current(gpu));
    for (int64_t first = 0; first < total; first += at_once) {
        int64_t count = std::min(at_once, total - first);
        GPU_TRY(queue_each(gpu, count,
                           UnpackComplement<T>{kept_front(factors), factors.problem<T>(), first, room}));
        GPU_TRY(download(gpu, static_cast<T *>(to) + first, room, count));
    }
    return DONE;
}

} // namespace

Result queue_kept_entries(const sp_gpu_factors &factors)
{
    if (factors.single)
        return DONE; /* nobody may ask for that complement */
    return factors.field == SP_COMPLEX ? queue_kept_sums<Complex>(factors) : queue_kept_sums<double>(factors);
}

} // namespace sp

sp_status sp_gpu_factors_pivots(sp_gpu_factors *factors, void *pivots, sp_error *error)
{
    auto fetch = factors->field == SP_COMPLEX ? sp::fetch_pivots<sp::Complex> : sp::fetch_pivots<double>;
    return sp::explain(fetch(*factors, pivots), "sending the pivots", error);
}

sp_status sp_gpu_factors_complement(sp_gpu_factors *factors, const sp_dense *s, sp_error *error)
{
    auto fetch =
        factors->field == SP_COMPLEX ? sp::fetch_complement<sp::Complex> : sp::fetch_complement<double>;
    return sp::explain(fetch(*factors, s->value), "sending the Schur complement", error);
}
