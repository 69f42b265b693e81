/* A level takes the place of the last but one, and if it is crowded also some of the last's. The work on the
 * GPU's stream and the copies on the conveyor's wait for each other accordingly. Each pass ends with the
 * GPU's stream after all the copies, so nothing else need know of them. */
#include "cuda/direct/conveyor.cuh"

namespace sp
{

Result Conveyor::open(const sp_gpu &gpu, const Plan &by, Route lower, Route upper)
{
    plan = &by;
    routes[LOWER_SIDE] = lower;
    routes[UPPER_SIDE] = upper;
    return plan->is_streamed ? stream.open(gpu) : DONE;
}

/* Follows level l's kernels, and holds back those of the next until their place is free. */
Result Conveyor::send(int l) const
{
    const Level &level = plan->levels[l];
    int64_t scalar = plan->scalar_size;
    int own = l % 2, other = 1 - own;
    GPU_TRY(stream.mark_work(own));
    GPU_TRY(stream.let_copies_wait(own));
    for (const Route &route : routes)
        if (route.home && level.factor.begin < plan->home_size)
            GPU_TRY(stream.queue_copy(route.home + level.factor.begin * scalar,
                                      route.arena + level.place * scalar,
                                      (level.factor.count + level.reflections) * scalar));
    GPU_TRY(stream.mark_copies(own));
    bool is_in_the_way = l + 1 == plan->nlevels || plan->levels[l + 1].is_crowded;
    return stream.let_work_wait(is_in_the_way ? own : other);
}

/* Comes after the kernels of the level before it in this direction, and before its own. */
Result Conveyor::fetch(Cargo cargo, Direction direction, int l) const
{
    const Level &level = plan->levels[l];
    int own = l % 2, other = 1 - own, before = direction == FORWARD ? l - 1 : l + 1;
    bool is_in_the_way = before < 0 || before == plan->nlevels || plan->levels[SP_MAX(l, before)].is_crowded;
    GPU_TRY(stream.mark_work(other));
    GPU_TRY(stream.let_copies_wait(is_in_the_way ? other : own));

    const Route &route = routes[cargo == UPPER_SIDE];
    Range part =
        cargo == REFLECTIONS ? Range{level.factor.count, level.reflections} : Range{0, level.factor.count};
    int64_t scalar = plan->scalar_size;
    if (level.factor.begin < plan->home_size)
        GPU_TRY(stream.queue_copy(route.arena + (level.place + part.begin) * scalar,
                                  route.home + (level.factor.begin + part.begin) * scalar,
                                  part.count * scalar));
    GPU_TRY(stream.mark_copies(own));
    return stream.let_work_wait(own);
}

} // namespace sp
