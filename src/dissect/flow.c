/* The smallest separator within a band around the present one, from a greatest set of disjoint paths across.
 *
 * Such paths are a bipartite matching: each vertex's exit takes the entrance of its successor, or its own if
 * it is on no path. Sources have no entrance and sinks no exit. The matching is found by push-relabel. */
#include <string.h>

#include "base/alloc.h"
#include "dissect/cut.h"

enum { SOURCE = 1, SINK = 2, NOBODY = -1, FAR = SP_IDX_MAX - 2 };

typedef struct {
    sp_cut *cut;
    int sink_side;
    sp_idx n; /* the band is cut->list[0 .. n), and a vertex's mark is its number there */
    int64_t *start;
    sp_idx *adjacent; /* within the band, each vertex itself included */
    sp_idx *taker;    /* whose exit holds each entrance */
    sp_idx *taken;    /* the entrance that each exit holds */
    sp_idx *distance; /* from each entrance to a free sink; a lower bound */
    sp_idx *queue, *active;
    uint8_t *role;
} band;

static inline bool is_in_band(const band *work, sp_idx v)
{
    sp_idx at = work->cut->mark[v];
    return (uint32_t)at < (uint32_t)work->n && work->cut->list[at] == v;
}

/* Takes so little of either side that any cut through the band leaves a tolerable balance. */
static int64_t widen(band *work, int layers)
{
    sp_cut *cut = work->cut;
    const sp_level *level = cut->level;
    int64_t room[2] = {cut->weight[SP_LEFT] / 4, cut->weight[SP_RIGHT] / 4};
    for (work->n = 0; work->n < cut->size; work->n++)
        cut->mark[cut->list[work->n]] = work->n;
    for (sp_idx i = 0; layers-- > 0;)
        for (sp_idx end = work->n; i < end; i++)
            for (int64_t k = level->graph.start[cut->list[i]]; k < level->graph.start[cut->list[i] + 1];
                 k++) {
                sp_idx u = level->graph.adjacent[k];
                if (cut->side[u] >= SP_SEPARATOR || room[cut->side[u]] <= 0 || is_in_band(work, u))
                    continue;
                room[cut->side[u]] -= level->graph.weight[u];
                cut->list[cut->mark[u] = work->n++] = u;
            }
    int64_t edges = work->n;
    for (sp_idx i = 0; i < work->n; i++)
        edges += sp_graph_degree(&level->graph, cut->list[i]);
    return edges;
}

static void copy_band(const band *work)
{
    const sp_cut *cut = work->cut;
    const sp_graph *graph = &cut->level->graph;
    int64_t edges = 0;
    for (sp_idx i = 0; i < work->n; i++) {
        uint8_t role = 0;
        work->start[i] = edges;
        for (int64_t k = graph->start[cut->list[i]]; k < graph->start[cut->list[i] + 1]; k++) {
            sp_idx u = graph->adjacent[k];
            if (cut->side[u] == SP_HALO)
                continue;
            if (is_in_band(work, u))
                work->adjacent[edges++] = cut->mark[u];
            else
                role |= cut->side[u] == work->sink_side ? SINK : SOURCE;
        }
        work->adjacent[edges++] = i;
        work->role[i] = role;
        work->taker[i] = work->taken[i] = role ? NOBODY : i;
    }
    work->start[work->n] = edges;
}

/* Makes the distances exact, by a search back from the free sinks. */
static void relabel(const band *work)
{
    sp_idx *distance = work->distance;
    sp_idx tail = 0;
    for (sp_idx i = 0; i < work->n; i++) {
        bool free_sink = work->role[i] == SINK && work->taker[i] == NOBODY;
        distance[i] = free_sink ? 0 : FAR;
        if (free_sink)
            work->queue[tail++] = i;
    }
    for (sp_idx head = 0; head < tail; head++) {
        sp_idx entrance = work->queue[head];
        for (int64_t k = work->start[entrance]; k < work->start[entrance + 1]; k++) {
            sp_idx held = work->taken[work->adjacent[k]];
            if (held != NOBODY && distance[held] == FAR) {
                distance[held] = distance[entrance] + 1;
                work->queue[tail++] = held;
            }
        }
    }
}

/* A free exit takes the entrance nearest to a sink. Returns the exit that this sets free, or NOBODY. */
static inline sp_idx push(const band *work, sp_idx exit)
{
    sp_idx nearest = NOBODY;
    sp_idx least = FAR;
    sp_idx second = FAR;
    for (int64_t k = work->start[exit]; k < work->start[exit + 1]; k++) {
        sp_idx distance = work->distance[work->adjacent[k]];
        second = SP_MIN(second, SP_MAX(least, distance));
        nearest = distance < least ? work->adjacent[k] : nearest;
        least = SP_MIN(least, distance);
    }
    if (nearest == NOBODY)
        return NOBODY;
    sp_idx evicted = work->taker[nearest];
    work->taker[nearest] = exit;
    work->taken[exit] = nearest;
    work->distance[nearest] = second >= work->n ? FAR : second + 1;
    if (evicted != NOBODY)
        work->taken[evicted] = NOBODY;
    return evicted;
}

/* Ends with exact distances. */
static void match(const band *work)
{
    sp_idx nactive = 0;
    for (sp_idx i = 0; i < work->n; i++)
        if (work->role[i] == SOURCE)
            work->active[nactive++] = i;
    for (relabel(work); nactive > 0; relabel(work))
        for (int64_t budget = work->n; nactive > 0 && budget >= 0;) {
            sp_idx still = 0;
            for (sp_idx i = 0; i < nactive; i++) {
                sp_idx evicted = push(work, work->active[i]);
                work->active[still] = evicted;
                still += evicted != NOBODY;
            }
            budget -= nactive;
            nactive = still;
        }
}

static uint8_t new_side(const band *work, sp_idx i)
{
    if (work->distance[i] < FAR)
        return (uint8_t)work->sink_side;
    bool touches_sink_side = work->role[i] & SINK;
    for (int64_t k = work->start[i]; !touches_sink_side && k < work->start[i + 1]; k++)
        touches_sink_side = work->distance[work->adjacent[k]] < FAR;
    return (uint8_t)(touches_sink_side ? SP_SEPARATOR : 1 - work->sink_side);
}

static void adopt_if_better(const band *work)
{
    sp_cut *cut = work->cut;
    int64_t weight[3] = {cut->weight[0], cut->weight[1], cut->weight[2]};
    sp_idx *sides = work->queue;
    for (sp_idx i = 0; i < work->n; i++) {
        sp_idx v = cut->list[i];
        sides[i] = new_side(work, i);
        weight[cut->side[v]] -= cut->level->graph.weight[v];
        weight[sides[i]] += cut->level->graph.weight[v];
    }
    if (sp_score(weight) >= sp_score(cut->weight))
        return;
    memcpy(cut->weight, weight, sizeof weight);
    cut->size = 0;
    for (sp_idx i = 0; i < work->n; i++) {
        sp_idx v = cut->list[i];
        cut->side[v] = (uint8_t)sides[i];
        if (sides[i] == SP_SEPARATOR)
            cut->list[cut->size++] = v;
    }
}

sp_status sp_cut_minimise(sp_cut *cut, int layers)
{
    /* Of equal cuts this finds the one nearest the sinks, so they go on the heavier side. */
    band work = {.cut = cut, .sink_side = cut->weight[SP_RIGHT] > cut->weight[SP_LEFT]};
    int64_t edges = widen(&work, layers);
    int64_t n = work.n;
    work.start = sp_alloc(2 * (n + 1) + edges + 6 * n, sizeof(sp_idx));
    if (!work.start)
        return SP_NOMEM;
    sp_idx *block = (sp_idx *)(work.start + n + 1);
    sp_idx **arrays[] = {&work.taker, &work.taken, &work.distance, &work.queue, &work.active, &work.adjacent};
    for (size_t i = 0; i < SP_COUNT(arrays); i++)
        *arrays[i] = block + (int64_t)i * n;
    work.role = (uint8_t *)(work.adjacent + edges);
    copy_band(&work);
    match(&work);
    adopt_if_better(&work);
    sp_free(work.start);
    return SP_OK;
}
