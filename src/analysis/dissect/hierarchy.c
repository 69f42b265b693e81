/* The graph is coarsened once. Each part then takes its share of every level, a cluster that the separator
 * has split going to both. */
#include "analysis/dissect/level.h"
#include "base/alloc.h"

/* Large first clusters halve the work of all coarse levels; the minimum cut repairs their coarseness. */
enum { FIRST_CLUSTER = 8, LATER_CLUSTER = 4, COARSEST = 120 };

static bool is_coarse_enough(const sp_multilevel *hierarchy)
{
    return hierarchy->count == SP_MAX_LEVELS ||
           (hierarchy->count > 0 && hierarchy->level[hierarchy->count - 1].graph.n <= COARSEST);
}

sp_status sp_multilevel_build(const sp_level *finest, sp_multilevel *out)
{
    sp_status status = SP_OK;
    *out = (sp_multilevel){0};
    for (const sp_level *fine = finest; !status && !is_coarse_enough(out); fine = &out->level[out->count++]) {
        sp_idx count = 0;
        sp_level *coarse = &out->level[out->count];
        status = sp_cluster(fine, fine == finest ? FIRST_CLUSTER : LATER_CLUSTER, &count);
        if (!status)
            status = sp_graph_contract(&fine->graph, fine->up, count, true, &coarse->graph);
        if (!status && !(coarse->up = sp_alloc(count, sizeof *coarse->up)))
            status = SP_NOMEM;
    }
    return status;
}

/* number[c] holds the part's weight in each cluster, and is left with the cluster's new number or -1. */
static sp_status restrict_level(const sp_level *whole, sp_idx *number, bool has_up, sp_level *part)
{
    const sp_graph *graph = &whole->graph;
    sp_idx n = 0;
    int64_t edges = 0;
    for (sp_idx c = 0; c < graph->n; c++) {
        n += number[c] > 0;
        edges += number[c] > 0 ? sp_graph_degree(graph, c) : 0;
    }
    *part = (sp_level){.graph = {n, sp_alloc((int64_t)n + 1, sizeof(int64_t)),
                                 sp_alloc(edges, sizeof(sp_idx)), .weight = sp_alloc(n, sizeof(sp_idx)),
                                 .edge_weight = sp_alloc(edges, sizeof(sp_idx))},
                       .up = sp_alloc(n, sizeof(sp_idx))};
    if (!part->graph.start || !part->graph.adjacent || !part->graph.weight || !part->graph.edge_weight ||
        !part->up)
        return SP_NOMEM;
    for (sp_idx c = 0, next = 0; c < graph->n; c++) {
        if (number[c] > 0) {
            part->graph.weight[next] = number[c];
            part->up[next] = has_up ? whole->up[c] : 0;
        }
        number[c] = number[c] > 0 ? next++ : -1;
    }
    edges = part->graph.start[0] = 0;
    for (sp_idx c = 0; c < graph->n; c++) {
        if (number[c] < 0)
            continue;
        for (int64_t k = graph->start[c]; k < graph->start[c + 1]; k++) {
            sp_idx neighbour = part->graph.adjacent[edges] = number[graph->adjacent[k]];
            part->graph.edge_weight[edges] = graph->edge_weight[k];
            edges += neighbour >= 0;
        }
        part->graph.start[number[c] + 1] = edges;
    }
    return SP_OK;
}

sp_status sp_multilevel_restrict(const sp_multilevel *whole, const sp_level *finest, const sp_idx *vertices,
                                 sp_idx count, sp_multilevel *out)
{
    sp_status status = SP_OK;
    *out = (sp_multilevel){0};
    for (const sp_level *fine = finest; !status && out->count < whole->count && !is_coarse_enough(out);) {
        const sp_level *coarse = &whole->level[out->count];
        sp_level *part = &out->level[out->count++];
        sp_idx *number = sp_calloc(coarse->graph.n, sizeof *number);
        if (!number)
            return SP_NOMEM;
        for (sp_idx i = 0; i < count; i++) {
            sp_idx v = vertices ? vertices[i] : i;
            number[fine->up[v]] += fine->graph.weight[v];
        }
        status = restrict_level(coarse, number, out->count < whole->count, part);
        for (sp_idx i = 0; i < count; i++) {
            sp_idx v = vertices ? vertices[i] : i;
            fine->up[v] = number[fine->up[v]];
        }
        sp_free(number);
        fine = part;
        vertices = NULL;
        count = part->graph.n;
    }
    return status;
}

void sp_level_free(sp_level *level)
{
    sp_graph_free(&level->graph);
    sp_free(level->up);
    level->up = NULL;
}

void sp_multilevel_free(sp_multilevel *hierarchy)
{
    while (hierarchy->count > 0)
        sp_level_free(&hierarchy->level[--hierarchy->count]);
}
