#include "cuda/iterative/cycle.cuh"

#include <algorithm>

namespace sp
{
namespace
{

int64_t value_bytes(const sp_sliced &a, int64_t scalar)
{
    return a.nsteps * a.height * a.width * WARP * scalar;
}

/* A product lasts as long as its longest task, or as the card takes for all of them. Tasks are halved while
 * the first is the longer time. Both are counted in steps, and a warp's start and end cost two rounds of
 * loads. */
int choose_shares(const sp_sliced &a, int tile, int tiles)
{
    constexpr int64_t WARPS_AT_ONCE = 8192; /* on a large card */
    int64_t round = tile == 1 ? STEPS_AT_ONCE : 1, longest = 0;
    for (int64_t s = 0; s < a.nslices; s++)
        longest = std::max<int64_t>(longest, a.slice[s].steps);
    auto time_for_all = [&](int shares) {
        return tiles * (a.nsteps + 2 * round * shares * a.nslices) / WARPS_AT_ONCE;
    };
    int shares = 1;
    while (shares < MOST_SHARES && longest / shares > std::max(round, time_for_all(shares)))
        shares *= 2;
    return shares;
}

DeviceSliced divide_product(const sp_sliced &a)
{
    int tile = a.height * a.width == 1 ? 1 : BLOCK_TILE,
        tiles = static_cast<int>(sp_ceil_div(a.height, tile));
    return {a.height,
            a.width,
            tile,
            choose_shares(a, tile, tiles),
            static_cast<unsigned>(a.nslices * tiles),
            nullptr,
            nullptr,
            nullptr,
            nullptr};
}

void place_sliced(DeviceBlock &memory, DeviceSliced &to, const sp_sliced &a, int64_t scalar)
{
    memory.place(to.slice, a.nslices);
    memory.place(to.order, a.nslices * WARP);
    memory.place(to.index, a.nsteps * WARP);
    memory.place(to.value, value_bytes(a, scalar));
}

Result upload_sliced(sp_gpu &gpu, const DeviceSliced &to, const sp_sliced &a, int64_t scalar)
{
    GPU_TRY(upload(gpu, to.slice, a.slice, a.nslices));
    GPU_TRY(upload(gpu, to.order, a.order, a.nslices * WARP));
    GPU_TRY(upload(gpu, to.index, a.index, a.nsteps * WARP));
    return upload_bytes(gpu, to.value, a.value, value_bytes(a, scalar));
}

template <class To, class From>
struct ConvertReal {
    To *to;
    const From *from;

    __device__ void operator()(int64_t i) const { to[i] = static_cast<To>(from[i]); }
};

template <class To, class From>
Result queue_conversion(sp_gpu &gpu, int64_t reals, void *to, const void *from)
{
    return queue_each(gpu, reals,
                      ConvertReal<To, From>{static_cast<To *>(to), static_cast<const From *>(from)});
}

Result queue_transfer(sp_gpu &gpu, int64_t reals, void *to, bool to_single, const void *from,
                      bool from_single)
{
    if (to_single == from_single)
        return queue_copy(gpu, to, from, reals * (to_single ? sizeof(float) : sizeof(double)));
    return (to_single ? queue_conversion<float, double> : queue_conversion<double, float>)(gpu, reals, to,
                                                                                           from);
}

} // namespace

void Cycle::place(const sp_hierarchy &hierarchy)
{
    int64_t scalar = sp_hierarchy_scalar_size(&hierarchy);
    for (int l = 0; l < hierarchy.nlevels; l++) {
        const sp_amg_level &from = hierarchy.level[l];
        place_sliced(memory, level[l].a, from.a, scalar);
        place_sliced(memory, level[l].p, from.p, scalar);
        place_sliced(memory, level[l].r, from.r, scalar);
        memory.place(level[l].gain, from.gain ? from.rows * scalar : 0);
        for (char *&vector : level[l].vector)
            memory.place(vector, from.rows * scalar);
    }
    memory.place(inverse, sp_dense_bytes(&hierarchy.inverse));
}

Result Cycle::queue_upload(sp_gpu &gpu, const sp_hierarchy &hierarchy) const
{
    int64_t scalar = sp_hierarchy_scalar_size(&hierarchy);
    for (int l = 0; l < hierarchy.nlevels; l++) {
        const sp_amg_level &from = hierarchy.level[l];
        GPU_TRY(upload_sliced(gpu, level[l].a, from.a, scalar));
        GPU_TRY(upload_sliced(gpu, level[l].p, from.p, scalar));
        GPU_TRY(upload_sliced(gpu, level[l].r, from.r, scalar));
        GPU_TRY(upload_bytes(gpu, level[l].gain, from.gain, from.gain ? from.rows * scalar : 0));
    }
    return upload_bytes(gpu, inverse, hierarchy.inverse.value, sp_dense_bytes(&hierarchy.inverse));
}

template <class T>
Result Cycle::add_step(const sp_hierarchy &hierarchy, const sp_cycle_step &step)
{
    using Real = typename Relaxation<T>::Real;
    const Level &here = level[step.level];
    auto own = [&](int v) { return reinterpret_cast<T *>(here.vector[v]); };
    auto next = [&](int v) { return reinterpret_cast<T *>(level[step.level + 1].vector[v]); };
    auto relax = [&](const DeviceSliced &a, Relaxation<T> relaxation) {
        return graph.add(a.tile == 1 ? relax_slices<T, 1> : relax_slices<T, BLOCK_TILE>, a.grid(), a,
                         relaxation);
    };
    const T *gain = reinterpret_cast<T *>(here.gain);
    auto keep = static_cast<Real>(step.keep), carry = static_cast<Real>(step.carry),
         weight = static_cast<Real>(step.weight);
    int64_t rows = hierarchy.level[step.level].rows;
    switch (step.kind) {
    case SP_STEP_SCALE:
        return graph.add(act_on_each<Relaxation<T>>, thread_for_each(rows), rows,
                         Relaxation<T>{own(step.b), nullptr, gain, own(step.y), 0, 0, weight});
    case SP_STEP_RELAX:
        return relax(here.a, {own(step.b), own(step.x), gain, own(step.y), keep, carry, weight});
    case SP_STEP_RESIDUAL:
        return relax(here.a, {own(step.b), own(step.x), nullptr, own(step.y), 0, 0, 1});
    case SP_STEP_RESTRICT:
        return relax(here.r, {nullptr, own(step.x), nullptr, next(step.y), 0, 0, -1});
    case SP_STEP_PROLONG:
        return relax(here.p, {nullptr, next(step.x), nullptr, own(step.y), 1, 0, -1});
    default:
        return graph.add(apply_inverse<T>, thread_for_each(rows * WARP), reinterpret_cast<Wide<T> *>(inverse),
                         static_cast<int>(rows), own(step.b), own(step.y));
    }
}

Result Cycle::record(const sp_hierarchy &hierarchy)
{
    auto add =
        with_scalar(hierarchy.field, is_single, [](auto zero) { return &Cycle::add_step<decltype(zero)>; });
    return graph.record([&] {
        for (int s = 0; s < hierarchy.nsteps; s++) {
            GPU_TRY((this->*add)(hierarchy, hierarchy.step[s]));
            graph.end_stage();
        }
        return DONE;
    });
}

sp_status Cycle::create(sp_gpu &gpu, const sp_hierarchy &hierarchy, sp_error *error)
{
    is_single = hierarchy.single;
    reals = int64_t{hierarchy.level[0].rows} * (hierarchy.field == SP_COMPLEX ? 2 : 1);
    for (int l = 0; l < hierarchy.nlevels; l++) {
        const sp_amg_level &from = hierarchy.level[l];
        level[l] = {divide_product(from.a), divide_product(from.p), divide_product(from.r), nullptr, {}};
    }
    sp_status status = memory.allocate(gpu, "the multigrid hierarchy", error, [&] { place(hierarchy); });
    if (status != SP_OK)
        return status;
    result = level[0].vector[hierarchy.step[hierarchy.nsteps - 1].y];
    auto fill = [&] {
        GPU_TRY(queue_upload(gpu, hierarchy));
        return record(hierarchy);
    };
    return explain(fill(), "receiving the multigrid hierarchy", error);
}

Result Cycle::queue_inverse(sp_gpu &gpu, bool single, const void *r, void *z) const
{
    GPU_TRY(queue_transfer(gpu, reals, level[0].vector[0], is_single, r, single));
    GPU_TRY(graph.replay(gpu));
    return queue_transfer(gpu, reals, z, single, result, is_single);
}

} // namespace sp
