/* A separator from a light edge cut. On a coarse level a vertex separator is a layer of whole clusters, as
 * heavy across a few thin links as across solid matter. The weights of the edges tell the two apart. */
#include <math.h>
#include <string.h>

#include "analysis/dissect/cut.h"
#include "base/alloc.h"

enum { MOST_PASSES = 4 };

/* The edges that are cut take the separator's place in the weights. */
typedef struct {
    const sp_graph *graph;
    uint8_t *side;
    int64_t *gain; /* by how much a vertex's move would lighten the cut */
    int64_t weight[3];
} bisection;

static void count_gains(bisection *work)
{
    const sp_graph *graph = work->graph;
    memset(work->weight, 0, sizeof work->weight);
    for (sp_idx v = 0; v < graph->n; v++) {
        int64_t across = 0, all = 0;
        for (int64_t k = graph->start[v]; k < graph->start[v + 1]; k++) {
            all += graph->edge_weight[k];
            across += work->side[graph->adjacent[k]] != work->side[v] ? graph->edge_weight[k] : 0;
        }
        work->gain[v] = 2 * across - all;
        work->weight[work->side[v]] += graph->weight[v];
        work->weight[SP_SEPARATOR] += work->side[v] == SP_LEFT ? across : 0;
    }
}

static void weigh_move(const bisection *work, sp_idx v, int64_t weight[3])
{
    int from = work->side[v];
    weight[from] = work->weight[from] - work->graph->weight[v];
    weight[1 - from] = work->weight[1 - from] + work->graph->weight[v];
    weight[SP_SEPARATOR] = work->weight[SP_SEPARATOR] - work->gain[v];
}

static void move(bisection *work, sp_idx v)
{
    const sp_graph *graph = work->graph;
    weigh_move(work, v, work->weight);
    work->side[v] ^= 1;
    work->gain[v] = -work->gain[v];
    for (int64_t k = graph->start[v]; k < graph->start[v + 1]; k++)
        work->gain[graph->adjacent[k]] +=
            (work->side[graph->adjacent[k]] == work->side[v] ? -2 : 2) * (int64_t)graph->edge_weight[k];
}

static void improve(bisection *work)
{
    bool moved = true;
    for (int pass = 0; moved && pass < MOST_PASSES; pass++) {
        moved = false;
        for (sp_idx v = 0; v < work->graph->n; v++) {
            int64_t weight[3];
            if (work->gain[v] < 0)
                continue;
            weigh_move(work, v, weight);
            if (sp_score(weight) < sp_score(work->weight)) {
                move(work, v);
                moved = true;
            }
        }
    }
}

/* Greedy graph growing (Karypis and Kumar), to the best state on the way. `moves` is scratch. */
static void grow(bisection *work, sp_idx start, sp_idx *moves)
{
    sp_idx n = work->graph->n, count = 0, best_count = 0;
    memset(work->side, SP_RIGHT, (size_t)n);
    count_gains(work);
    double best = INFINITY;
    for (sp_idx v = start; v >= 0 && work->weight[SP_LEFT] < 2 * work->weight[SP_RIGHT];) {
        move(work, moves[count++] = v);
        if (sp_score(work->weight) < best) {
            best = sp_score(work->weight);
            best_count = count;
        }
        v = -1;
        for (sp_idx u = 0; u < n; u++)
            v = work->side[u] == SP_RIGHT && (v < 0 || work->gain[u] > work->gain[v]) ? u : v;
    }
    while (count > best_count)
        move(work, moves[--count]);
    improve(work);
}

/* The separator is the left side's rim. */
static void take_rim(sp_cut *cut, const bisection *work)
{
    const sp_graph *graph = &cut->level->graph, *coarse = work->graph;
    for (sp_idx c = 0; c < coarse->n; c++) {
        work->gain[c] = 0; /* now whether the cluster is on the rim */
        for (int64_t k = coarse->start[c]; work->side[c] == SP_LEFT && k < coarse->start[c + 1]; k++)
            work->gain[c] |= work->side[coarse->adjacent[k]] == SP_RIGHT;
    }
    sp_cut_project(cut, work->side);
    memcpy(cut->weight, work->weight, sizeof cut->weight);
    cut->weight[SP_SEPARATOR] = 0;
    for (sp_idx i = 0; i < cut->count; i++) {
        sp_idx v = cut->vertices[i];
        if (!work->gain[cut->level->up[v]])
            continue;
        for (int64_t k = graph->start[v]; cut->side[v] == SP_LEFT && k < graph->start[v + 1]; k++)
            if (cut->side[graph->adjacent[k]] == SP_RIGHT) {
                cut->side[cut->list[cut->size++] = v] = SP_SEPARATOR;
                cut->weight[SP_LEFT] -= graph->weight[v];
                cut->weight[SP_SEPARATOR] += graph->weight[v];
            }
    }
}

sp_status sp_cut_by_edges(sp_cut *cut, const sp_multilevel *hierarchy, uint64_t seed, int tries)
{
    int64_t n = hierarchy->level[0].graph.n;
    int64_t *gain = sp_alloc(n, sizeof *gain + sizeof(sp_idx) + 2);
    if (!gain)
        return SP_NOMEM;
    sp_idx *moves = (sp_idx *)(gain + n);
    uint8_t *kept = (uint8_t *)(moves + n);
    bisection work = {&hierarchy->level[hierarchy->count - 1].graph, kept + n, gain, {0}};
    double best = INFINITY;
    for (int try = 0; try < tries; try++) {
        grow(&work, (sp_idx)(sp_hash(seed + (uint64_t)try) % (uint64_t)work.graph->n), moves);
        if (try == 0 || sp_score(work.weight) < best) {
            best = sp_score(work.weight);
            memcpy(kept, work.side, (size_t)work.graph->n);
        }
    }
    for (int l = hierarchy->count - 1; l >= 0; l--) {
        const sp_level *level = &hierarchy->level[l];
        work.graph = &level->graph;
        for (sp_idx v = 0; v < level->graph.n; v++)
            work.side[v] = kept[l == hierarchy->count - 1 ? v : level->up[v]];
        count_gains(&work);
        improve(&work);
        memcpy(kept, work.side, (size_t)level->graph.n);
    }
    take_rim(cut, &work);
    sp_free(gain);
    return sp_cut_refine(cut);
}
