/* The stages of a dissection: the core, its parts, the parts of the other vertices, and the order in each. */
#include "dissect/dissect.h"

#include "base/alloc.h"
#include "base/parallel.h"
#include "dissect/parts.h"

enum { LEAF = 500, LEAST_CORE_LEAF = 40 };

static void free_parts(sp_parts *parts)
{
    sp_free(parts->parent);
    sp_free(parts->first);
    sp_free(parts->part);
    *parts = (sp_parts){0};
}

static bool has_dominated(sp_idx n, const sp_idx *map)
{
    for (sp_idx v = 0; v < n; v++)
        if (map[v] == SP_DOMINATED)
            return true;
    return false;
}

/* The share of the first n vertices that lie in separators. */
static double separating_share(const sp_parts *parts, sp_idx n)
{
    sp_idx separating = 0;
#pragma omp parallel for reduction(+ : separating) if (n > SP_PARALLEL_MIN)
    for (sp_idx v = 0; v < n; v++)
        separating += parts->first[parts->part[v]] < parts->part[v] && parts->part[v] < parts->count - 1;
    return separating / SP_MAX((double)n, 1);
}

/* Dominated vertices fill the volume rather than the cuts. If their share of the separators says otherwise,
 * the core lacked links that they provide, and *is_faithful becomes false. */
static sp_status find_parts(const sp_graph *graph, bool with_dominated, sp_parts *parts, bool *declined,
                            bool *is_faithful)
{
    sp_level core = {0};
    sp_idx *map = sp_alloc(graph->n, sizeof *map);
    sp_status status = map ? sp_core_build(graph, with_dominated, map, &core) : SP_NOMEM;
    sp_idx count = core.graph.n;
    double scale = graph->n / SP_MAX((double)count, 1);
    if (!status)
        status =
            sp_parts_find(&core, SP_MAX((sp_idx)(LEAF / scale), LEAST_CORE_LEAF), scale, parts, declined);
    sp_core_free(graph, &core);
    bool is_reduced = !status && has_dominated(graph->n, map);
    double share_in_core = is_reduced ? separating_share(parts, count) : 0;
    if (!status)
        status = sp_parts_extend(graph, map, parts);
    if (!status && is_reduced && !(declined && *declined))
        status = sp_parts_readjust(graph, parts);
    *is_faithful = status || !is_reduced || separating_share(parts, graph->n) <= share_in_core;
    sp_free(map);
    return status;
}

sp_status sp_dissect(const sp_graph *graph, sp_idx *order, bool *declined)
{
    if (graph->n == 0)
        return SP_OK;
    sp_parts parts = {0};
    bool is_faithful = true;
    sp_status status = find_parts(graph, false, &parts, declined, &is_faithful);
    if (!is_faithful) {
        free_parts(&parts);
        status = find_parts(graph, true, &parts, declined, &is_faithful);
    }
    if (!status && !(declined && *declined))
        status = sp_parts_order(graph, &parts, order);
    free_parts(&parts);
    return status;
}
