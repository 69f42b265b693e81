/* What the set-up chooses for a level: its smoother, and how it is coarsened. Private to this folder. */
#pragma once
#include "iterative/amg/setup.h"
#include "iterative/amg/smoother.h"

typedef struct {
    const sp_amg_request *request;
    sp_amg_result result;
    sp_smoother smoothers[SP_MOST_LEVELS];
    double granted; /* bytes */

    /* The level at hand. */
    int l, depth; /* the second leaves out a level that only pads */
    sp_bsr a;
    sp_modes modes;
    double *scale, *bulk; /* the finest level has no need of the second */
    void *gain;
    sp_transfers transfers;
    sp_triple triple;
    double correction; /* by which the cycle multiplies P */
} sp_amg_work;

sp_smoother sp_choose_smoother(const sp_amg_work *work);

/* Finds the level's aggregates, unless the coarsening has them. Then either the level is the last, or this
 * sets the transfers, the triple and the correction, and there is room for the coarse matrix. */
sp_status sp_choose_transfers(sp_amg_work *work, bool *is_last);
