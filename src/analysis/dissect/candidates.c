/* The two ways to a domain's separator. */
#include <string.h>

#include "analysis/dissect/cut.h"
#include "base/alloc.h"

enum { NEAR_END = 300 }; /* vertices among which to look for a corner */

/* Scratch for cuts of any of a hierarchy's levels. */
typedef struct {
    sp_idx *mark, *list;
    uint8_t *side[3]; /* two levels of the present try, and the best try so far */
} coarse_space;

static sp_status reserve(const sp_multilevel *hierarchy, coarse_space *space)
{
    int64_t n = hierarchy->level[0].graph.n;
    space->mark = sp_calloc(n, 2 * sizeof(sp_idx) + SP_COUNT(space->side));
    if (!space->mark)
        return SP_NOMEM;
    space->list = space->mark + n;
    for (size_t i = 0; i < SP_COUNT(space->side); i++)
        space->side[i] = (uint8_t *)(space->list + n) + (int64_t)i * n;
    return SP_OK;
}

static void turn_to_level(sp_cut *cut, const sp_multilevel *hierarchy, int l, const coarse_space *space)
{
    cut->level = &hierarchy->level[l];
    cut->count = cut->level->graph.n;
    cut->side = space->side[l % 2];
    cut->mark = space->mark;
    cut->list = space->list;
}

/* Carries a cut of level `from`, whose sides are given, down to level `to`. */
static sp_status descend(sp_cut *cut, const uint8_t *side, const sp_multilevel *hierarchy, int from, int to,
                         const coarse_space *space)
{
    sp_status status = SP_OK;
    for (int l = from - 1; !status && l >= to; l--, side = cut->side) {
        turn_to_level(cut, hierarchy, l, space);
        sp_cut_project(cut, side);
        status = sp_cut_refine(cut);
    }
    return status;
}

sp_status sp_cut_multilevel(sp_cut *cut, const sp_multilevel *hierarchy, uint64_t seed, int tries)
{
    coarse_space space = {0};
    sp_status status = reserve(hierarchy, &space);
    int coarsest = hierarchy->count - 1;
    /* Tries are compared on the finest level that is still cheap. */
    int judged = coarsest;
    while (judged > 0 && hierarchy->level[judged - 1].graph.n < cut->count / 30)
        judged--;
    sp_cut best = {0};
    for (int try = 0; !status && try < tries; try++) {
        sp_cut coarse = {0};
        turn_to_level(&coarse, hierarchy, coarsest, &space);
        sp_idx start = (sp_idx)(sp_hash(seed + (uint64_t)try) % (uint64_t)coarse.count);
        sp_cut_sweep(&coarse, try == 0 ? sp_cut_farthest(&coarse, start) : start);
        status = sp_cut_refine(&coarse);
        if (!status)
            status = descend(&coarse, coarse.side, hierarchy, coarsest, judged, &space);
        if (try == 0 || sp_score(coarse.weight) < sp_score(best.weight)) {
            best = coarse;
            best.side = memcpy(space.side[2], coarse.side, (size_t)coarse.count);
        }
    }
    if (!status)
        status = descend(&best, best.side, hierarchy, judged, 0, &space);
    if (!status) {
        memcpy(cut->weight, best.weight, sizeof best.weight);
        sp_cut_project(cut, best.side);
        status = sp_cut_refine(cut);
    }
    sp_free(space.mark);
    return status;
}

/* The first of a domain's vertices that lies in the cluster. */
static sp_idx member_of(const sp_cut *domain, sp_idx cluster)
{
    sp_idx i = 0;
    while (domain->level->up[sp_cut_vertex(domain, i)] != cluster)
        i++;
    return sp_cut_vertex(domain, i);
}

/* An end of the domain, from two searches of a coarse level. */
static sp_status find_rough_end(const sp_cut *cut, const sp_multilevel *hierarchy, uint64_t seed, sp_idx *end)
{
    coarse_space space = {0};
    if (reserve(hierarchy, &space) != SP_OK)
        return SP_NOMEM;
    sp_cut coarse = {0};
    int l = SP_MIN(hierarchy->count - 1, 1);
    turn_to_level(&coarse, hierarchy, l, &space);
    *end = sp_cut_farthest(&coarse, sp_cut_farthest(&coarse, (sp_idx)(seed % (uint64_t)coarse.count)));
    while (l-- > 0) {
        turn_to_level(&coarse, hierarchy, l, &space);
        *end = member_of(&coarse, *end);
    }
    *end = member_of(cut, *end);
    sp_free(space.mark);
    return SP_OK;
}

sp_status sp_cut_from_end(sp_cut *cut, const sp_multilevel *hierarchy, uint64_t seed)
{
    sp_idx end = 0;
    if (find_rough_end(cut, hierarchy, seed, &end) != SP_OK)
        return SP_NOMEM;
    sp_cut_sweep(cut, sp_cut_corner(cut, end, SP_MIN(cut->count / 64 + 1, NEAR_END)));
    return sp_cut_refine(cut);
}
