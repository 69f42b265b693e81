/* Moves the levels of streamed factors between the arena and their home on the host. It has a stream of its
 * own, so one level crosses the bus while the next is at work. With resident factors it only counts the
 * levels. */
#pragma once
#include "cuda/direct/plan.cuh"
#include "cuda/runtime/side_stream.cuh"

namespace sp
{

enum Cargo { LOWER_SIDE, UPPER_SIDE, REFLECTIONS };

class Conveyor
{
  public:
    struct Route {
        char *arena, *home;
    };

    /* Once. The upper route is null if there is one side. The plan must outlive the conveyor. */
    Result open(const sp_gpu &gpu, const Plan &by, Route lower, Route upper);

    /* Calls queue(l) for each level, which queues its factorization, and sends the outcome home. */
    template <class Queue>
    Result produce(Queue queue) const
    {
        for (int l = 0; l < plan->nlevels; l++) {
            GPU_TRY(queue(l));
            if (plan->is_streamed)
                GPU_TRY(send(l));
        }
        return DONE;
    }

    /* Calls queue(l) for each level, up the tree or down. What it queues finds the level's cargo in the
     * arena. */
    template <class Queue>
    Result consume(Cargo cargo, Direction direction, Queue queue) const
    {
        for (int step = 0; step < plan->nlevels; step++) {
            int l = direction == FORWARD ? step : plan->nlevels - 1 - step;
            if (plan->is_streamed)
                GPU_TRY(fetch(cargo, direction, l));
            GPU_TRY(queue(l));
        }
        return DONE;
    }

  private:
    Result send(int l) const;
    Result fetch(Cargo cargo, Direction direction, int l) const;

    const Plan *plan = nullptr;
    Route routes[2] = {};
    SideStream stream; /* with a mark for either end of the window */
};

} // namespace sp
