/* A vertex separator of one domain, and the ways to find and improve it. Private to this folder.
 *
 * The finest level is never copied. Finished separators stay in it as the halo, so a domain is just a list of
 * vertices whose other neighbours all lie in the halo, and domains share arrays without sharing entries. */
#pragma once
#include "analysis/dissect/level.h"

enum { SP_LEFT, SP_RIGHT, SP_SEPARATOR, SP_HALO };

typedef struct {
    const sp_level *level;
    const sp_idx *vertices; /* the domain, or NULL for the whole level */
    sp_idx count;
    uint8_t *side; /* by vertex */
    sp_idx *mark;  /* by vertex; scratch that is never cleared */
    sp_idx *list;  /* [count] begins with the separator */
    sp_idx size;   /* of the separator */
    int64_t weight[3];
} sp_cut;

static inline sp_idx sp_cut_vertex(const sp_cut *cut, sp_idx i)
{
    return cut->vertices ? cut->vertices[i] : i;
}

/* The separator's weight, raised for imbalance, and steeply once a side has over 65%. Less is better. */
static inline double sp_score(const int64_t weight[3])
{
    double left = (double)weight[SP_LEFT] + 1e-3;
    double right = (double)weight[SP_RIGHT] + 1e-3;
    double sides = left + right;
    double excess = SP_MAX(left, right) - 0.65 * sides;
    double penalty = sides * sides / (4 * left * right) + (excess > 0 ? 10 * excess / sides : 0);
    return ((double)weight[SP_SEPARATOR] + 1) * penalty;
}

/* Searches breadth-first from a vertex. The queue always separates, and the cut becomes its best state. */
void sp_cut_sweep(sp_cut *cut, sp_idx start);

/* The vertex that such a search reaches last. Spoils the cut. */
sp_idx sp_cut_farthest(sp_cut *cut, sp_idx start);

/* Of the `most` vertices closest to a start, the closest with the fewest neighbours in the domain. Spoils
 * the cut. */
sp_idx sp_cut_corner(sp_cut *cut, sp_idx start, sp_idx most);

/* Takes over the sides of the next coarser level. */
void sp_cut_project(sp_cut *cut, const uint8_t *coarse_side);

/* Sorts the domain's vertices into left, right and separator, and counts the first two. */
void sp_cut_partition(const sp_cut *cut, sp_idx *vertices, sp_idx count[2]);

/* These two never raise the score, and fail only with SP_NOMEM. */
sp_status sp_cut_refine(sp_cut *cut);               /* by moving single vertices */
sp_status sp_cut_minimise(sp_cut *cut, int layers); /* to the smallest within that distance */

/* Cuts a domain from its coarse levels up. `seed` varies the starts. */
sp_status sp_cut_multilevel(sp_cut *cut, const sp_multilevel *hierarchy, uint64_t seed, int tries);

/* Cuts it by a sweep from one of its corners. */
sp_status sp_cut_from_end(sp_cut *cut, const sp_multilevel *hierarchy, uint64_t seed);

/* Cuts it where the coarse levels' edges are lightest. */
sp_status sp_cut_by_edges(sp_cut *cut, const sp_multilevel *hierarchy, uint64_t seed, int tries);
