/* Smoothed aggregation (Vanek, Mandel and Brezina) and classical coarsening (Ruge and Stuben): from one
 * level's matrix and modes to the prolongator and the next level's modes. A node is a line of the matrix. All
 * of it follows bsr.h's rules on threads and failure. */
#pragma once
#include "iterative/coarsen/bsr.h"

/* The vectors that the smoother cannot reduce, and that the prolongator must therefore reproduce. */
typedef struct {
    int count;
    void *value; /* a row of `count` for each unknown, in the matrix's field */
} sp_modes;

/* How loosely two nodes are coupled, in eighths of a bit: 0 is as tight as a definite matrix allows. */
typedef uint8_t sp_slack;
enum { SP_SLACK_PER_BIT = 8, SP_UNCOUPLED = UINT8_MAX };

typedef struct {
    sp_slack *block; /* beside the matrix's index; SP_UNCOUPLED on the diagonal */
    sp_slack *least; /* in each line; SP_UNCOUPLED if the smoother deals with that node alone */
} sp_strength;

/* `scale` is 1 over the root of the size of each diagonal entry, or 0 for a zero. */
SP_TYPED(sp_status, sp_strength_find, const sp_bsr *a, const double *scale, const sp_modes *modes,
         sp_strength *out);
void sp_strength_free(sp_strength *strength); /* accepts a zeroed value */

typedef struct {
    sp_idx count;
    sp_idx *of;      /* each node's aggregate; `count` for a node that is in none */
    int64_t *start;  /* [count + 2] into member, which ends with the nodes that are in none */
    sp_idx *member;  /* ascending within each aggregate */
    bool *is_coarse; /* in a classical coarsening, marks one node of each aggregate; else NULL */
} sp_aggregates;

/* A coupling is strong if its slack is within `margin` of the least at its two nodes. Classical aggregates
 * are smaller: each has a coarse node, and no two of those are strongly coupled. */
sp_status sp_aggregate(const sp_bsr *a, const sp_strength *strength, int margin, bool classical,
                       sp_aggregates *out);
void sp_aggregates_free(sp_aggregates *aggregates); /* accepts a zeroed value */

/* The mean number of strong couplings in a sample of nodes. */
double sp_strong_degree(const sp_bsr *a, const sp_strength *strength, int margin);

typedef struct {
    const sp_bsr *a;
    const sp_aggregates *aggregates;
    const sp_modes *modes;
    const void *gain; /* for each unknown, in A's field */
    double weight;
} sp_smoothing;

typedef struct {
    sp_bsr p, r; /* R is P^H */
    sp_modes coarse;
} sp_transfers;

/* P = (I - weight gain A) T, where T holds the modes of each aggregate, made orthonormal. Small blocks are
 * dropped from it, but P times the coarse modes is as if none had been. With a weight of 0, P is plain: a
 * node that is in no aggregate then has a block of zeros. */
SP_TYPED(sp_status, sp_transfers_make, const sp_smoothing *from, sp_transfers *out);
void sp_transfers_free(sp_transfers *transfers); /* accepts a zeroed value */

/* For classical aggregates of a scalar problem with one mode. It needs neither gain nor weight. */
SP_TYPED(sp_status, sp_transfers_classical, const sp_smoothing *from, sp_transfers *out);

/* For such a problem: in a sample of rows, the size of the entries that oppose the mode over that of the
 * rest. */
SP_TYPED(double, sp_opposing_share, const sp_bsr *a, const sp_modes *modes);

/* Changes the basis of each coarse node so that its diagonal block of a Hermitian `a` is the identity. A
 * diagonal smoother then does the work of a block smoother. */
SP_TYPED(sp_status, sp_normalise_nodes, const sp_bsr *a, const sp_transfers *transfers);

/* The bulk of an unknown is the size of the finest level's diagonal entries that were summed into its own,
 * and so sets the rounding errors there. An energy below this share of it cannot be told from none. */
#define SP_ENERGY_NOISE 1e-13

/* Sets the bulk of the coarse unknowns from that of the fine ones. A coarse diagonal entry that is only noise
 * becomes zero, so that no smoother divides by it: its aggregate holds a whole floating body. */
SP_TYPED(void, sp_restrict_bulk, const sp_bsr *r, const double *fine, const sp_bsr *a, double *bulk);
