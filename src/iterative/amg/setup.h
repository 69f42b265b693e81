/* Builds a multigrid hierarchy, on all threads and with the same bits for any number of them. */
#pragma once
#include "base/progress.h"
#include "iterative/amg/hierarchy.h"
#include "iterative/coarsen/nodes.h"

/* The aggregates of each level that has a coarser one. Starts zeroed. */
typedef struct {
    int count;
    sp_aggregates level[SP_MOST_LEVELS];
} sp_coarsening;

void sp_coarsening_clear(sp_coarsening *coarsening);

typedef struct {
    const sp_matrix *a;
    sp_nodes nodes; /* whose unknowns are adjacent */
    sp_modes modes; /* the set-up frees them, whatever its result */
    bool hermitian;
    bool single;
    bool plain; /* no prolongator is smoothed: the coarse levels of an M-matrix are then M-matrices too */
    sp_coarsening
        *coarsening; /* one for the same pattern, nodes and number of modes is used; the rest is added */
    sp_progress *progress;

    /* Beyond the bytes granted, the set-up asks for more, and fails as this does. NULL grants all. */
    double granted;
    sp_status (*require)(void *asker, double bytes);
    void *asker;
} sp_amg_request;

typedef struct {
    sp_hierarchy
        hierarchy; /* whose `inverse` is still the coarsest matrix itself, for the caller to invert */
    double bulk[SP_LARGEST_COARSEST]; /* of that matrix, as in coarsen.h; zeros if it is A itself */
    int64_t entries;                  /* of all levels' matrices */
} sp_amg_result;

/* Fails with SP_NOMEM or SP_CANCELLED, and then leaves *out untouched. */
sp_status sp_amg_set_up(const sp_amg_request *request, sp_amg_result *out);
