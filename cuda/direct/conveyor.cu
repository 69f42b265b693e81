/* A level takes the place of the last but one, and if it is crowded also some of the last's. The work on the
 * GPU's stream and the copies on the conveyor's wait for each other accordingly. Each pass ends with the
 * GPU's stream after all the copies, so nothing else need know of them. */
#include "cuda/direct/conveyor.cuh"

namespace sp
{

/* After a failure, copies may be under way to memory that is about to be freed. */
Conveyor::~Conveyor()
{
    if (stream) {
        static_cast<void>(cudaStreamSynchronize(stream));
        static_cast<void>(cudaStreamDestroy(stream));
    }
    for (cudaEvent_t event : {worked[0], worked[1], moved[0], moved[1]})
        if (event)
            static_cast<void>(cudaEventDestroy(event));
}

Result Conveyor::open(sp_gpu &on, const Plan &by, Route lower, Route upper)
{
    gpu = &on;
    plan = &by;
    routes[LOWER_SIDE] = lower;
    routes[UPPER_SIDE] = upper;
    if (!plan->is_streamed)
        return DONE;
    for (cudaEvent_t *event : {&worked[0], &worked[1], &moved[0], &moved[1]})
        GPU_TRY(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
    return cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
}

/* Follows level l's kernels, and holds back those of the next until their place is free. */
Result Conveyor::send(int l) const
{
    const Level &level = plan->levels[l];
    int64_t scalar = plan->scalar_size;
    int own = l % 2, other = 1 - own;
    GPU_TRY(cudaEventRecord(worked[own], gpu->stream));
    GPU_TRY(cudaStreamWaitEvent(stream, worked[own]));
    for (const Route &route : routes)
        if (route.home && level.factor.begin < plan->home_size)
            GPU_TRY(cudaMemcpyAsync(
                route.home + level.factor.begin * scalar, route.arena + level.place * scalar,
                (level.factor.count + level.reflections) * scalar, cudaMemcpyDefault, stream));
    GPU_TRY(cudaEventRecord(moved[own], stream));
    bool is_in_the_way = l + 1 == plan->nlevels || plan->levels[l + 1].is_crowded;
    return cudaStreamWaitEvent(gpu->stream, moved[is_in_the_way ? own : other]);
}

/* Comes after the kernels of the level before it in this direction, and before its own. */
Result Conveyor::fetch(Cargo cargo, Direction direction, int l) const
{
    const Level &level = plan->levels[l];
    int own = l % 2, other = 1 - own, before = direction == FORWARD ? l - 1 : l + 1;
    bool is_in_the_way = before < 0 || before == plan->nlevels || plan->levels[SP_MAX(l, before)].is_crowded;
    GPU_TRY(cudaEventRecord(worked[other], gpu->stream));
    GPU_TRY(cudaStreamWaitEvent(stream, worked[is_in_the_way ? other : own]));

    const Route &route = routes[cargo == UPPER_SIDE];
    Range part =
        cargo == REFLECTIONS ? Range{level.factor.count, level.reflections} : Range{0, level.factor.count};
    int64_t scalar = plan->scalar_size;
    if (level.factor.begin < plan->home_size)
        GPU_TRY(cudaMemcpyAsync(route.arena + (level.place + part.begin) * scalar,
                                route.home + (level.factor.begin + part.begin) * scalar, part.count * scalar,
                                cudaMemcpyDefault, stream));
    GPU_TRY(cudaEventRecord(moved[own], stream));
    return cudaStreamWaitEvent(gpu->stream, moved[own]);
}

} // namespace sp
