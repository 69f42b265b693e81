/* Greedy aggregation. A node whose strong neighbours are all free becomes the root of an aggregate with them.
 * The nodes that are left then join the neighbour to which they are coupled most tightly. In a classical
 * coarsening a free node is a root even if some of its neighbours are taken, so the roots are a maximal
 * independent set.
 *
 * Taking roots in the order of the unknowns tiles a grid evenly, which a random independent set does not. So
 * threads take them in order within fixed stretches, and leave the few whose neighbours lie in another
 * stretch to a serial pass. If those are many, the unknowns have no order worth keeping, and roots are taken
 * by deterministic reservations (Blelloch, Fineman, Gibbons and Shun). */
#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "iterative/coarsen/coarsen.h"
#include "sparse/assemble.h"

enum { FREE = -1, LEFT_OUT = -2 };
enum { STRETCH_BLOCKS = 1 << 19, MOST_STRETCHES = 64 };
enum { BATCHES = 48 }; /* so that few of a batch's candidates compete */

typedef struct {
    const sp_bsr *a;
    const sp_strength *strength;
    int margin;
    int nstretches;
    sp_idx *root;    /* of each node's aggregate */
    bool *is_coarse; /* NULL unless the coarsening is classical */
} job;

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

typedef enum { NO_ROOT, ROOT, UNDECIDED } verdict;

/* Whether i can be a root, as far as the nodes in [first, end) tell. */
static inline verdict examine(const job *work, sp_idx i, sp_idx first, sp_idx end)
{
    const sp_bsr *a = work->a;
    verdict found = NO_ROOT;
    if (work->root[i] != FREE)
        return NO_ROOT;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
        sp_idx j = a->index[k];
        if (!is_strong(work, i, k))
            continue;
        if (j < first || j >= end)
            return UNDECIDED;
        if (work->is_coarse ? work->root[j] == j : work->root[j] != FREE)
            return NO_ROOT;
        found = ROOT;
    }
    return found;
}

static inline void make_root(const job *work, sp_idx i)
{
    work->root[i] = i;
    for (int64_t k = work->a->start[i]; k < work->a->start[i + 1]; k++)
        if (is_strong(work, i, k) && work->root[work->a->index[k]] == FREE)
            work->root[work->a->index[k]] = i;
}

/* Lists the undecided nodes, and returns their count. */
static sp_idx take_roots_within(const job *work, sp_idx *undecided)
{
    sp_idx listed[MOST_STRETCHES], count = 0;
#pragma omp parallel for schedule(dynamic) if (work->nstretches > 1)
    for (int s = 0; s < work->nstretches; s++) {
        sp_idx first = stretch_start(work, s), end = stretch_start(work, s + 1), at = first;
        for (sp_idx i = first; i < end; i++)
            work->root[i] = work->strength->least[i] == SP_UNCOUPLED ? LEFT_OUT : FREE;
        for (sp_idx i = first; i < end; i++) {
            verdict found = examine(work, i, first, end);
            if (found == ROOT)
                make_root(work, i);
            if (found == UNDECIDED)
                undecided[at++] = i;
        }
        listed[s] = at - first;
    }
    for (int s = 0; s < work->nstretches; count += listed[s++])
        memmove(undecided + count, undecided + stretch_start(work, s), listed[s] * sizeof *undecided);
    return count;
}

/* No two nodes bid the same, and any bid beats those of earlier rounds. */
static uint64_t bid_of(sp_idx i, uint64_t round)
{
    return round << 32 | (uint32_t)i * 0x9e3779b1U;
}

static inline void raise_to(uint64_t *highest, uint64_t bid)
{
    uint64_t seen = __atomic_load_n(highest, __ATOMIC_RELAXED);
    while (seen < bid &&
           !__atomic_compare_exchange_n(highest, &seen, bid, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

static inline void place_bids(const job *work, sp_idx i, uint64_t bid, uint64_t *highest)
{
    raise_to(&highest[i], bid);
    for (int64_t k = work->a->start[i]; k < work->a->start[i + 1]; k++)
        if (is_strong(work, i, k))
            raise_to(&highest[work->a->index[k]], bid);
}

static inline bool has_won(const job *work, sp_idx i, uint64_t bid, const uint64_t *highest)
{
    bool won = highest[i] == bid;
    for (int64_t k = work->a->start[i]; won && k < work->a->start[i + 1]; k++)
        won = !is_strong(work, i, k) || highest[work->a->index[k]] == bid;
    return won;
}

/* Candidates bid for themselves and their strong neighbours, and whoever wins them all is a root. The others
 * try again. A candidate that is settled becomes negative. */
static void hold_auction(const job *work, sp_idx *candidate, sp_idx count, uint64_t *round, uint64_t *highest)
{
    for (sp_idx losers = count; losers > 0;) {
        uint64_t now = ++*round;
        losers = 0;
#pragma omp parallel
        {
#pragma omp for
            for (sp_idx c = 0; c < count; c++)
                if (candidate[c] >= 0 && examine(work, candidate[c], 0, work->a->lines) == ROOT)
                    place_bids(work, candidate[c], bid_of(candidate[c], now), highest);
                else
                    candidate[c] = -1;
#pragma omp for reduction(+ : losers) nowait
            for (sp_idx c = 0; c < count; c++) {
                if (candidate[c] >= 0 && has_won(work, candidate[c], bid_of(candidate[c], now), highest)) {
                    make_root(work, candidate[c]);
                    candidate[c] = -1;
                }
                losers += candidate[c] >= 0;
            }
        }
    }
}

static sp_status take_roots(const job *work, sp_idx *undecided)
{
    int64_t count = take_roots_within(work, undecided);
    if (count < work->a->lines / 2) {
        for (sp_idx c = 0; c < count; c++)
            if (examine(work, undecided[c], 0, work->a->lines) == ROOT)
                make_root(work, undecided[c]);
        return SP_OK;
    }
    uint64_t round = 0, *highest = sp_calloc(work->a->lines, sizeof *highest);
    if (!highest)
        return SP_NOMEM;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t first = count * batch / BATCHES, end = count * (batch + 1) / BATCHES;
        hold_auction(work, undecided + first, (sp_idx)(end - first), &round, highest);
    }
    sp_free(highest);
    return SP_OK;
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
        for (sp_idx i = 0; i < work->a->lines; i++) {
            if (work->is_coarse)
                work->is_coarse[i] = root[i] == i;
            root[i] = root[i] < 0 ? before[work->nstretches] : rank[root[i]];
        }
    }
    return before[work->nstretches];
}

static sp_status list_members(sp_aggregates *aggregates, sp_idx nodes, sp_idx *node)
{
#pragma omp parallel for if (nodes > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < nodes; i++)
        node[i] = i;
    sp_triplets pairs = {
        .rows = aggregates->count + 1, .cols = nodes, .count = nodes, .row = aggregates->of, .col = node};
    sp_matrix lists = {0};
    sp_status status = sp_assemble_d(&pairs, &lists, &(sp_clash){0});
    aggregates->start = lists.start;
    aggregates->member = lists.index;
    return status;
}

sp_status sp_aggregate(const sp_bsr *a, const sp_strength *strength, int margin, bool classical,
                       sp_aggregates *out)
{
    sp_aggregates made = {.of = sp_alloc(a->lines, sizeof *made.of),
                          .is_coarse = classical ? sp_alloc(a->lines, sizeof(bool)) : NULL};
    job work = {a,       strength,
                margin,  (int)SP_MIN(sp_bsr_blocks(a) / STRETCH_BLOCKS + 1, MOST_STRETCHES),
                made.of, made.is_coarse};
    sp_idx *spare = sp_alloc(a->lines, sizeof *spare);
    sp_status status =
        made.of && spare && (made.is_coarse || !classical) ? take_roots(&work, spare) : SP_NOMEM;
    if (!status) {
        join_the_rest(&work, spare);
        made.count = number_roots(&work, spare);
        status = list_members(&made, a->lines, spare);
    }
    sp_free(spare);
    if (status)
        sp_aggregates_free(&made);
    else
        *out = made;
    return status;
}

double sp_strong_degree(const sp_bsr *a, const sp_strength *strength, int margin)
{
    job work = {a, strength, .margin = margin};
    double strong = 0;
    for (int sample = 0; sample < SP_SAMPLED_LINES; sample++) {
        sp_idx i = sp_sampled_line(a, sample);
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            strong += is_strong(&work, i, k);
    }
    return strong / SP_SAMPLED_LINES;
}
