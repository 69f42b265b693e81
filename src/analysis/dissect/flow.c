/* The smallest separator within a band around the present one, from a greatest set of disjoint paths across.
 */
#include <string.h>

#include "analysis/dissect/band.h"
#include "analysis/dissect/cut.h"
#include "base/alloc.h"
#include "base/parallel.h"
#include "sparse/prefetch.h"

typedef struct {
    sp_cut *cut;
    int sink_side;
    sp_band band; /* of cut->list[0 .. n), where a vertex's mark is its number */
} network;

static inline bool is_in_band(const network *work, sp_idx v)
{
    sp_idx at = work->cut->mark[v];
    return (uint32_t)at < (uint32_t)work->band.n && work->cut->list[at] == v;
}

/* Takes so little of either side that any cut through the band leaves a tolerable balance. */
static int64_t widen(network *work, int layers)
{
    sp_cut *cut = work->cut;
    const sp_level *level = cut->level;
    int64_t room[2] = {cut->weight[SP_LEFT] / 4, cut->weight[SP_RIGHT] / 4};
    for (work->band.n = 0; work->band.n < cut->size; work->band.n++)
        cut->mark[cut->list[work->band.n]] = work->band.n;
    for (sp_idx i = 0; layers-- > 0;)
        for (sp_idx end = work->band.n; i < end; i++)
            for (int64_t k = level->graph.start[cut->list[i]]; k < level->graph.start[cut->list[i] + 1];
                 k++) {
                sp_idx u = level->graph.adjacent[k];
                if (cut->side[u] >= SP_SEPARATOR || room[cut->side[u]] <= 0 || is_in_band(work, u))
                    continue;
                room[cut->side[u]] -= level->graph.weight[u];
                cut->list[cut->mark[u] = work->band.n++] = u;
            }
    int64_t edges = work->band.n;
    for (sp_idx i = 0; i < work->band.n; i++)
        edges += sp_graph_degree(&level->graph, cut->list[i]);
    return edges;
}

static sp_idx job_size(const sp_band *band)
{
    return band->n > SP_SHARED_BAND ? SP_SHARED_BAND / 8 : SP_SHARED_BAND;
}

/* A neighbour outside the band is listed as the vertex itself, so that every list's place is known at once.
 */
static void copy_job(void *context, int64_t number)
{
    const network *work = context;
    const sp_cut *cut = work->cut;
    const sp_band *band = &work->band;
    const sp_graph *graph = &cut->level->graph;
    sp_idx first = (sp_idx)number * job_size(band);
    for (sp_idx i = first; i < first + SP_MIN(job_size(band), band->n - first); i++) {
        sp_prefetch_rows(graph->start, cut->list, i, band->n, graph->adjacent, sizeof(sp_idx));
        uint8_t role = 0;
        sp_idx *list = band->adjacent + band->start[i];
        for (int64_t k = graph->start[cut->list[i]], end = graph->start[cut->list[i] + 1]; k < end; k++) {
            sp_idx u = graph->adjacent[k];
            bool is_halo = cut->side[u] == SP_HALO, is_inside = !is_halo && is_in_band(work, u);
            *list++ = is_inside ? cut->mark[u] : i;
            role |= is_halo || is_inside ? 0 : cut->side[u] == work->sink_side ? SP_SINK : SP_SOURCE;
        }
        *list = i;
        band->role[i] = role;
        band->taker[i] = band->taken[i] = role ? SP_NOBODY : i;
    }
}

static void copy_band(network *work)
{
    const sp_band *band = &work->band;
    band->start[0] = 0;
    for (sp_idx i = 0; i < band->n; i++)
        band->start[i + 1] =
            band->start[i] + sp_graph_degree(&work->cut->level->graph, work->cut->list[i]) + 1;
    sp_spawn_jobs(sp_ceil_div(band->n, job_size(band)), copy_job, work);
}

static uint8_t new_side(const network *work, sp_idx i)
{
    if (work->band.distance[i] < SP_UNREACHABLE)
        return (uint8_t)work->sink_side;
    bool touches_sink_side = work->band.role[i] & SP_SINK;
    for (int64_t k = work->band.start[i]; !touches_sink_side && k < work->band.start[i + 1]; k++)
        touches_sink_side = work->band.distance[work->band.adjacent[k]] < SP_UNREACHABLE;
    return (uint8_t)(touches_sink_side ? SP_SEPARATOR : 1 - work->sink_side);
}

static void adopt_if_better(const network *work)
{
    sp_cut *cut = work->cut;
    int64_t weight[3] = {cut->weight[0], cut->weight[1], cut->weight[2]};
    sp_idx *sides = work->band.queue;
    for (sp_idx i = 0; i < work->band.n; i++) {
        sp_idx v = cut->list[i];
        sides[i] = new_side(work, i);
        weight[cut->side[v]] -= cut->level->graph.weight[v];
        weight[sides[i]] += cut->level->graph.weight[v];
    }
    if (sp_score(weight) >= sp_score(cut->weight))
        return;
    memcpy(cut->weight, weight, sizeof weight);
    cut->size = 0;
    for (sp_idx i = 0; i < work->band.n; i++) {
        sp_idx v = cut->list[i];
        cut->side[v] = (uint8_t)sides[i];
        if (sides[i] == SP_SEPARATOR)
            cut->list[cut->size++] = v;
    }
}

sp_status sp_cut_minimise(sp_cut *cut, int layers)
{
    /* Of equal cuts this finds the one nearest the sinks, so they go on the heavier side. */
    network work = {.cut = cut, .sink_side = cut->weight[SP_RIGHT] > cut->weight[SP_LEFT]};
    int64_t edges = widen(&work, layers);
    int64_t n = work.band.n;
    work.band.start = sp_alloc(2 * (n + 1) + edges + 6 * n, sizeof(sp_idx));
    if (!work.band.start)
        return SP_NOMEM;
    sp_idx *block = (sp_idx *)(work.band.start + n + 1);
    sp_idx **arrays[] = {&work.band.taker, &work.band.taken,  &work.band.distance,
                         &work.band.queue, &work.band.active, &work.band.adjacent};
    for (size_t i = 0; i < SP_COUNT(arrays); i++)
        *arrays[i] = block + (int64_t)i * n;
    work.band.role = (uint8_t *)(work.band.adjacent + edges);
    copy_band(&work);
    sp_band_saturate(&work.band);
    adopt_if_better(&work);
    sp_free(work.band.start);
    return SP_OK;
}
