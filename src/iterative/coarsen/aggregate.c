/* Greedy aggregation. A node whose strong neighbours are all free becomes the root of an aggregate with them.
 * The nodes that are left then join the neighbour to which they are coupled most tightly.
 *
 * Taking roots in the order of the unknowns tiles a grid evenly, which a random independent set does not. So
 * threads take them in order within fixed stretches, and leave the few whose neighbours lie in another
 * stretch to a serial pass. */
#include "base/alloc.h"
#include "base/parallel.h"
#include "iterative/coarsen/coarsen.h"

enum { FREE = -1, LEFT_OUT = -2 };
enum { STRETCH_BLOCKS = 1 << 19, MOST_STRETCHES = 64 };

typedef struct {
    const sp_bsr *a;
    const sp_strength *strength;
    int margin;
    int nstretches;
    sp_idx *root; /* of each node's aggregate */
} job;

void sp_strength_free(sp_strength *strength)
{
    sp_free(strength->block);
    sp_free(strength->least);
    *strength = (sp_strength){0};
}

/* Judged by both ends, so that a node in a soft layer does not tie together two stiff ones. */
static inline bool is_strong(const job *work, sp_idx i, int64_t k)
{
    const sp_slack *least = work->strength->least;
    int slack = work->strength->block[k], other = least[work->a->index[k]];
    return slack != SP_UNCOUPLED && other != SP_UNCOUPLED && 2 * (slack - work->margin) <= least[i] + other;
}

static sp_idx stretch_start(const job *work, int s)
{
    return (sp_idx)((int64_t)work->a->lines * s / work->nstretches);
}

/* Makes i a root if it can be one. False if that depends on nodes outside [first, end). */
static inline bool try_root(const job *work, sp_idx i, sp_idx first, sp_idx end)
{
    const sp_bsr *a = work->a;
    bool has_strong = false, is_inside = true;
    if (work->root[i] != FREE)
        return true;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
        sp_idx j = a->index[k];
        if (!is_strong(work, i, k))
            continue;
        if (j < first || j >= end)
            is_inside = false;
        else if (work->root[j] != FREE)
            return true;
        has_strong = true;
    }
    if (!is_inside || !has_strong)
        return is_inside;
    work->root[i] = i;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
        if (is_strong(work, i, k))
            work->root[a->index[k]] = i;
    return true;
}

static void take_roots(const job *work, sp_idx *deferred)
{
    sp_idx deferred_end[MOST_STRETCHES];
#pragma omp parallel for schedule(dynamic) if (work->nstretches > 1)
    for (int s = 0; s < work->nstretches; s++) {
        sp_idx first = stretch_start(work, s), end = stretch_start(work, s + 1), at = first;
        for (sp_idx i = first; i < end; i++)
            work->root[i] = work->strength->least[i] == SP_UNCOUPLED ? LEFT_OUT : FREE;
        for (sp_idx i = first; i < end; i++)
            if (!try_root(work, i, first, end))
                deferred[at++] = i;
        deferred_end[s] = at;
    }
    for (int s = 0; s < work->nstretches; s++)
        for (sp_idx at = stretch_start(work, s); at < deferred_end[s]; at++)
            try_root(work, deferred[at], 0, work->a->lines);
}

/* The root of the aggregated neighbour with the least slack, or else `otherwise`. */
static inline sp_idx nearest_root(const job *work, const sp_idx *root, sp_idx i, bool strong_only,
                                  sp_idx otherwise)
{
    const sp_bsr *a = work->a;
    int least = SP_UNCOUPLED;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
        if (work->strength->block[k] < least && root[a->index[k]] >= 0 &&
            (!strong_only || is_strong(work, i, k))) {
            least = work->strength->block[k];
            otherwise = root[a->index[k]];
        }
    return otherwise;
}

/* A node without a strong neighbour waits until all others have joined, and failing that stays alone. */
static void join_the_rest(const job *work, sp_idx *joined)
{
    sp_idx n = work->a->lines, *root = work->root;
#pragma omp parallel if (sp_bsr_blocks(work->a) > SP_PARALLEL_MIN)
    {
#pragma omp for schedule(dynamic, sp_chunk_of(n))
        for (sp_idx i = 0; i < n; i++)
            joined[i] = root[i] == FREE ? nearest_root(work, root, i, true, FREE) : root[i];
#pragma omp for
        for (sp_idx i = 0; i < n; i++)
            root[i] = joined[i] == FREE ? nearest_root(work, joined, i, false, i) : joined[i];
    }
}

/* Replaces each root by its rank among them, and returns their count. */
static sp_idx number_roots(const job *work, sp_idx *rank)
{
    sp_idx before[MOST_STRETCHES + 1] = {0}, *root = work->root;
#pragma omp parallel if (work->nstretches > 1)
    {
#pragma omp for
        for (int s = 0; s < work->nstretches; s++) {
            sp_idx count = 0;
            for (sp_idx i = stretch_start(work, s), end = stretch_start(work, s + 1); i < end; i++)
                count += root[i] == i;
            before[s + 1] = count;
        }
#pragma omp single
        for (int s = 0; s < work->nstretches; s++)
            before[s + 1] += before[s];
#pragma omp for
        for (int s = 0; s < work->nstretches; s++)
            for (sp_idx i = stretch_start(work, s), end = stretch_start(work, s + 1), next = before[s];
                 i < end; i++) {
                rank[i] = next;
                next += root[i] == i;
            }
#pragma omp for
        for (sp_idx i = 0; i < work->a->lines; i++)
            root[i] = root[i] < 0 ? -1 : rank[root[i]];
    }
    return before[work->nstretches];
}

sp_status sp_aggregate(const sp_bsr *a, const sp_strength *strength, int margin, sp_aggregates *out)
{
    job work = {a, strength, margin, (int)SP_MIN(sp_bsr_blocks(a) / STRETCH_BLOCKS + 1, MOST_STRETCHES),
                sp_alloc(a->lines, sizeof *work.root)};
    sp_idx *spare = sp_alloc(a->lines, sizeof *spare);
    if (!work.root || !spare) {
        sp_free(work.root);
        sp_free(spare);
        return SP_NOMEM;
    }
    take_roots(&work, spare);
    join_the_rest(&work, spare);
    *out = (sp_aggregates){number_roots(&work, spare), work.root};
    sp_free(spare);
    return SP_OK;
}
