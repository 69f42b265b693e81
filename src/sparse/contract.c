/* Contraction in one pass over the edges: each piece of the coarse graph is built where its fine edges would
 * fit, and the pieces are then moved together. */
#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "sparse/graph.h"
#include "sparse/prefetch.h"

typedef struct {
    const sp_graph *fine;
    const sp_idx *map;
    sp_graph *coarse;
    sp_idx *first_member, *members; /* of each coarse vertex */
    int64_t piece, npieces;         /* a piece has so many coarse vertices */
    int64_t *room;                  /* [npieces + 1] where each piece is built */
    sp_idx *adjacent, *edge_weight;
} contraction;

static sp_idx first_of_piece(const contraction *work, int64_t piece)
{
    return (sp_idx)SP_MIN(piece * work->piece, work->coarse->n);
}

static bool is_large(const contraction *work)
{
    return work->fine->start[work->fine->n] > 2 * SP_PARALLEL_MIN;
}

/* Returns the room that all pieces take. */
static int64_t lay_out_pieces(const contraction *work)
{
#pragma omp parallel for schedule(dynamic) if (is_large(work))
    for (int64_t piece = 0; piece < work->npieces; piece++) {
        int64_t edges = 0;
        sp_idx end = work->first_member[first_of_piece(work, piece + 1)];
        for (sp_idx i = work->first_member[first_of_piece(work, piece)]; i < end; i++)
            edges += sp_graph_degree(work->fine, work->members[i]);
        work->room[piece + 1] = edges;
    }
    return sp_counts_to_offsets(work->npieces, work->room);
}

/* slot[d] is only a hint of where d is in the list, so the array never needs clearing. */
static sp_idx merge_members(const contraction *work, sp_idx c, int64_t at, sp_idx *slot)
{
    const sp_graph *fine = work->fine;
    sp_idx *list = work->adjacent + at;
    sp_idx *weights = work->edge_weight ? work->edge_weight + at : NULL;
    sp_idx count = 0, weight = 0;
    for (sp_idx i = work->first_member[c]; i < work->first_member[c + 1]; i++) {
        sp_idx v = work->members[i];
        sp_prefetch_rows(fine->start, work->members, i, work->first_member[work->coarse->n], fine->adjacent,
                         sizeof(sp_idx));
        weight += sp_graph_weight(fine, v);
        for (int64_t k = fine->start[v]; k < fine->start[v + 1]; k++) {
            sp_idx d = work->map[fine->adjacent[k]];
            if (d < 0 || d == c)
                continue;
            bool listed = slot[d] < count && list[slot[d]] == d;
            if (!listed)
                list[slot[d] = count++] = d;
            if (weights)
                weights[slot[d]] =
                    SP_MIN((listed ? weights[slot[d]] : 0) + (fine->edge_weight ? fine->edge_weight[k] : 1),
                           1 << 20);
        }
    }
    work->coarse->weight[c] = weight;
    return count;
}

static bool build_pieces(const contraction *work)
{
    bool ok = true;
#pragma omp parallel reduction(&& : ok) if (is_large(work))
    {
        sp_idx *slot = sp_calloc(work->coarse->n, sizeof *slot);
        ok = slot;
#pragma omp for schedule(dynamic)
        for (int64_t piece = 0; piece < work->npieces; piece++) {
            int64_t at = work->room[piece];
            for (sp_idx c = first_of_piece(work, piece); ok && c < first_of_piece(work, piece + 1); c++)
                at += work->coarse->start[c + 1] = merge_members(work, c, at, slot);
        }
        sp_free(slot);
    }
    return ok;
}

static sp_idx *close_gaps(const contraction *work, const sp_idx *spread)
{
    const int64_t *start = work->coarse->start;
    sp_idx *packed = sp_alloc(start[work->coarse->n], sizeof *packed);
#pragma omp parallel for if (start[work->coarse->n] > 10 * SP_PARALLEL_MIN)
    for (int64_t piece = 0; piece < (packed ? work->npieces : 0); piece++) {
        int64_t begin = start[first_of_piece(work, piece)], end = start[first_of_piece(work, piece + 1)];
        memcpy(packed + begin, spread + work->room[piece], (size_t)(end - begin) * sizeof *packed);
    }
    return packed;
}

sp_status sp_graph_contract(const sp_graph *fine, const sp_idx *map, sp_idx count, bool weigh_edges,
                            sp_graph *out)
{
    sp_status status = SP_NOMEM;
    sp_graph coarse = {.n = count,
                       .start = sp_alloc((int64_t)count + 1, sizeof(int64_t)),
                       .weight = sp_alloc(count, sizeof(sp_idx))};
    contraction work = {fine, map, &coarse, .piece = sp_chunk_of(count)};
    work.npieces = sp_ceil_div(count, work.piece);
    work.first_member = sp_alloc((int64_t)count + 1 + fine->n, sizeof(sp_idx));
    work.room = sp_alloc(work.npieces + 1, sizeof(int64_t));
    if (!coarse.start || !coarse.weight || !work.first_member || !work.room)
        goto done;
    work.members = work.first_member + count + 1;
    sp_sort_by_key(fine->n, map, count, work.first_member, work.members);
    int64_t room = lay_out_pieces(&work);
    work.adjacent = sp_alloc(room, (1 + weigh_edges) * sizeof(sp_idx));
    if (!work.adjacent)
        goto done;
    work.edge_weight = weigh_edges ? work.adjacent + room : NULL;
    if (!build_pieces(&work))
        goto done;
    sp_counts_to_offsets(count, coarse.start);
    coarse.adjacent = close_gaps(&work, work.adjacent);
    if (weigh_edges)
        coarse.edge_weight = close_gaps(&work, work.edge_weight);
    if (!coarse.adjacent || (weigh_edges && !coarse.edge_weight))
        goto done;
    *out = coarse;
    coarse = (sp_graph){0};
    status = SP_OK;
done:
    sp_graph_free(&coarse);
    sp_free(work.first_member);
    sp_free(work.room);
    sp_free(work.adjacent);
    return status;
}
