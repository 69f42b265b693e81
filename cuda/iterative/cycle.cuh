/* A multigrid hierarchy on the device. Its steps are recorded once, as a graph, so a cycle is one launch. */
#pragma once
#include "cuda/iterative/steps.cuh"
#include "cuda/runtime/graph.cuh"

extern "C" {
#include "iterative/amg/hierarchy.h"
}

namespace sp
{

class Cycle
{
  public:
    /* The host's hierarchy is not read again. */
    sp_status create(sp_gpu &gpu, const sp_hierarchy &hierarchy, sp_error *error);

    bool exists() const { return graph.is_recorded(); }
    int64_t bytes() const { return memory.bytes(); }

    /* Queues z = M^-1 r, where both have the hierarchy's field, and the precision that `single` says. */
    Result queue_inverse(sp_gpu &gpu, bool single, const void *r, void *z) const;

  private:
    struct Level {
        DeviceSliced a, p, r;
        char *gain, *vector[SP_LEVEL_VECTORS];
    };

    void place(const sp_hierarchy &hierarchy);
    Result queue_upload(sp_gpu &gpu, const sp_hierarchy &hierarchy) const;
    template <class T>
    Result add_step(const sp_hierarchy &hierarchy, const sp_cycle_step &step);
    Result record(const sp_hierarchy &hierarchy);

    DeviceBlock memory;
    Level level[SP_MOST_LEVELS] = {};
    char *inverse = nullptr;
    const char *result = nullptr; /* the last step's y */
    int64_t reals = 0;            /* in a vector of the first level */
    bool is_single = false;
    Graph graph;
};

} // namespace sp
