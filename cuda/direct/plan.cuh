/* The schedule and the memory map of a factorization and its solves, worked out on the host. They are those
 * of one side, L; a second is handled alike. */
#pragma once
#include "cuda/direct/factors.h"
#include "cuda/direct/front.cuh"
#include "cuda/runtime/host.cuh"

namespace sp
{

/* Part of one of the plan's lists. */
struct Range {
    int64_t begin, count;
};

/* The fronts at one depth of the tree, or of one of its Parts. They are independent, and their children are
 * the level before, or else lie in earlier parts. */
struct Level {
    Range tiled, small; /* in Plan::order */
    Range tiles;        /* in Plan::tile_tasks; each needs only earlier ones */
    Range solves[2];    /* in Plan::solve_tasks, by Direction; likewise */
    Range factor;       /* its scalars, in all of L */

    /* If the factors are streamed. */
    int64_t reflections; /* QR's scalars, which follow those of L wherever they go */
    int64_t place;       /* where those of L lie in the arena while they are on the device */
    bool is_crowded;     /* it overlaps the level before */

    Range fronts() const { return {tiled.begin, tiled.count + small.count}; }
};

struct Plan {
    int scalar_size;     /* set by the caller */
    int field_size;      /* set by the caller: the same in double precision, which decides the shapes */
    bool has_tiles;      /* set by the caller: QR has tasks of its own instead */
    bool diagonal_tasks; /* set by the caller: see TilePart */
    bool is_streamed;
    int nlevels;
    int64_t ntile_tasks, nsolve_tasks[2];
    int64_t ncounters;   /* a ticket for each level, then the fronts' progress counters */
    int64_t factor_size; /* scalars that L takes in the end; at the start of the arena, unless streamed */
    int64_t arena_size;  /* scalars that the factorization needs on the device */
    int64_t home_size;   /* scalars of L that live on the host; the levels after those stay in the arena */
    int64_t spill_size;  /* scalars of the update matrices that wait there */

    HostArray<Level> levels; /* deepest first */
    HostArray<Front> fronts; /* numbered as in the tree */
    HostArray<int> order;    /* the fronts, level by level */
    HostArray<TileTask> tile_tasks;
    HostArray<SolveTask> solve_tasks[2];
};

/* How to factor in a small window. A part is a run of fronts in postorder, and so some whole subtrees and
 * some of their ancestors. An update matrix whose parent lies in a later part is spilled to the host. */
struct Parts {
    static constexpr int64_t KEPT_ON_DEVICE = -1;

    int64_t window; /* scalars of the arena in which the levels take turns */
    int64_t spare;  /* more of them, in which the last levels may stay */
    int nlevels;
    HostArray<int> level;     /* by front; part after part, and in each the deepest first */
    HostArray<int64_t> spill; /* by front: where its update matrix lies among the spilled ones */
    int64_t spill_size;
    const int64_t *reflections; /* by front: how many scalars QR stores beside R; or null */
};

/* The smallest window that takes the fronts of a plan, in scalars. */
int64_t least_window(const sp_tree &tree, const Plan &plan, const int64_t *reflections);

/* Fills `parts`, given its reflections and a window of at least that. SP_OK or SP_NOMEM. */
sp_status cut_into_parts(const sp_tree &tree, const Plan &plan, Parts &parts);

/* The number of a front's ancestors. Returns the greatest, or -1. */
int find_depths(const sp_tree &tree, int *depth);

/* Three steps fill a plan that is otherwise zero, on all OpenMP threads. The first two give every size, and
 * are quick however large the factor. The factors are streamed if there are parts. The status is SP_OK or
 * SP_NOMEM. */
sp_status lay_out_fronts(const sp_tree &tree, const Parts *parts, Plan &plan);
void count_tasks(Plan &plan);
sp_status list_tasks(Plan &plan);

/* Fills a relay on the host, for fewer than 2^31 contribution rows in all. SP_OK or SP_NOMEM. */
sp_status plan_relay(const sp_tree &tree, Relay relay);

} // namespace sp
