/* The recursion. A domain is a range of the order, which is partitioned in place: left, right, separator. */
#include "dissect/dissect.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "dissect/cut.h"

enum { MULTILEVEL, SWEEP, LANES };
enum { LEAF = 500, WORTH_A_TASK = 20000, MAX_SWEEP_LOSSES = 2, MIN_LAYERS = 3, MAX_LAYERS = 8 };

/* A separator's cube measures the flops at stake. Past this many for each vertex, more search pays. */
static const double COSTLY = 5000;

/* Each candidate for a separator has a lane of its own. */
typedef struct {
    sp_level finest;
    sp_idx *order;
    uint8_t *side[LANES];
    sp_idx *mark[LANES];
    sp_idx *list[LANES]; /* a domain uses the same range as in the order */
    bool failed;
} dissection;

typedef struct {
    sp_idx begin, count;
    bool costly;
    int sweep_losses; /* in a row, among its ancestors */
    sp_hierarchy hierarchy;
} domain;

static sp_cut lane_of(const dissection *work, const domain *part, int lane)
{
    return (sp_cut){.level = &work->finest,
                    .vertices = work->order + part->begin,
                    .count = part->count,
                    .side = work->side[lane],
                    .mark = work->mark[lane],
                    .list = work->list[lane] + part->begin};
}

static void check(dissection *work, sp_status status)
{
    if (status)
        __atomic_store_n(&work->failed, true, __ATOMIC_RELAXED);
}

static bool has_failed(const dissection *work)
{
    return __atomic_load_n(&work->failed, __ATOMIC_RELAXED);
}

/* A wider band finds more, and costs little while the separator is small beside its domain. */
static sp_status polish(sp_cut *cut, int rounds)
{
    int layers = SP_MAX(MIN_LAYERS, SP_MIN(cut->count / 30 / (cut->size + 1), MAX_LAYERS));
    sp_status status = SP_OK;
    for (double before = INFINITY; !status && rounds-- > 0 && sp_score(cut->weight) < 0.98 * before;) {
        before = sp_score(cut->weight);
        status = sp_cut_minimise(cut, layers);
    }
    return status;
}

/* Sweeps win on lattices, whose best separators run diagonally, and are given up elsewhere. */
static sp_cut find_separator(dissection *work, domain *part)
{
    uint64_t seed = sp_hash((uint64_t)part->begin << 32 | (uint64_t)part->count);
    sp_cut cuts[LANES] = {lane_of(work, part, MULTILEVEL), lane_of(work, part, SWEEP)};
    bool sweeping = part->sweep_losses < MAX_SWEEP_LOSSES;
    if (sweeping) {
#pragma omp task shared(cuts) if (part->count > WORTH_A_TASK)
        check(work, sp_cut_from_end(&cuts[SWEEP], &part->hierarchy, seed));
    }
    check(work, sp_cut_multilevel(&cuts[MULTILEVEL], &part->hierarchy, seed, part->costly ? 6 : 3));
#pragma omp taskwait
    bool swept = sweeping && sp_score(cuts[SWEEP].weight) < sp_score(cuts[MULTILEVEL].weight);
    part->sweep_losses = swept ? 0 : part->sweep_losses + 1;
    sp_cut *best = &cuts[swept ? SWEEP : MULTILEVEL];
    if (!has_failed(work))
        check(work, polish(best, part->costly ? 4 : 1));
    return *best;
}

static void split(const dissection *work, const domain *part, const sp_cut *cut, domain halves[2])
{
    sp_idx *order = work->order + part->begin;
    sp_idx *right = cut->list + cut->size;
    sp_idx count[2] = {0};
    for (sp_idx i = 0; i < part->count; i++) {
        sp_idx v = order[i];
        if (cut->side[v] == SP_LEFT)
            order[count[SP_LEFT]++] = v;
        else if (cut->side[v] == SP_RIGHT)
            right[count[SP_RIGHT]++] = v;
    }
    memcpy(order + count[SP_LEFT], right, (size_t)count[SP_RIGHT] * sizeof *order);
    memcpy(order + part->count - cut->size, cut->list, (size_t)cut->size * sizeof *order);
    for (sp_idx i = 0; i < cut->size; i++)
        for (int lane = 0; lane < LANES; lane++)
            work->side[lane][cut->list[i]] = SP_WALL;
    for (int side = 0; side < 2; side++)
        halves[side] = (domain){.begin = part->begin + side * count[SP_LEFT],
                                .count = count[side],
                                .costly = pow((double)cut->weight[SP_SEPARATOR], 3) > COSTLY * count[side],
                                .sweep_losses = part->sweep_losses};
}

static void inherit(dissection *work, const domain *whole, domain *half)
{
    if (half->count > LEAF)
        check(work, sp_hierarchy_restrict(&whole->hierarchy, &work->finest, work->order + half->begin,
                                          half->count, &half->hierarchy));
}

/* Minimum degree does better than a separator that is as large as a side. */
static bool is_worthwhile(const sp_cut *cut)
{
    int64_t lighter = SP_MIN(cut->weight[SP_LEFT], cut->weight[SP_RIGHT]);
    return lighter > cut->weight[SP_SEPARATOR] && 20 * lighter > cut->weight[SP_LEFT] + cut->weight[SP_RIGHT];
}

/* Frees the domain's hierarchy. */
static void dissect(dissection *work, domain *part)
{
    bool divisible = part->count > LEAF && !has_failed(work);
    sp_cut cut = divisible ? find_separator(work, part) : lane_of(work, part, MULTILEVEL);
    if (has_failed(work) || !divisible || !is_worthwhile(&cut)) {
        sp_hierarchy_free(&part->hierarchy);
        if (!has_failed(work))
            check(work, sp_order_leaf(&cut, work->order + part->begin));
        return;
    }
    domain halves[2];
    split(work, part, &cut, halves);
#pragma omp task shared(halves) if (part->count > WORTH_A_TASK)
    inherit(work, part, &halves[0]);
    inherit(work, part, &halves[1]);
#pragma omp taskwait
    sp_hierarchy_free(&part->hierarchy);
    for (int side = 0; side < 2; side++) {
        domain half = halves[side];
#pragma omp task firstprivate(half)
        dissect(work, &half);
    }
}

static sp_status order_finest(dissection *work)
{
    sp_idx n = work->finest.graph.n;
    sp_idx *block = sp_calloc(n, LANES * (2 * sizeof(sp_idx) + 1));
    domain all = {.count = n, .costly = true};
    check(work, block ? SP_OK : SP_NOMEM);
    if (block && n > LEAF)
        check(work, sp_hierarchy_build(&work->finest, &all.hierarchy));
    for (int64_t lane = 0; block && lane < LANES; lane++) {
        work->mark[lane] = block + lane * n;
        work->list[lane] = block + (LANES + lane) * n;
        work->side[lane] = (uint8_t *)(block + (int64_t)2 * LANES * n) + lane * n;
    }
#pragma omp parallel if (n > LEAF)
    {
#pragma omp for
        for (sp_idx v = 0; v < n; v++)
            work->order[v] = v;
#pragma omp single
        if (block)
            dissect(work, &all);
    }
    sp_free(block);
    return work->failed ? SP_NOMEM : SP_OK;
}

/* Each simplified vertex gives way to the original ones that it stands for. Hubs come last. */
static void expand(const dissection *work, sp_idx n, const sp_idx *map, sp_idx *order)
{
    sp_idx *next = work->finest.up;
    if (work->finest.graph.n == n) { /* merely renumbered */
#pragma omp parallel if (n > SP_PARALLEL_MIN)
        {
#pragma omp for
            for (sp_idx p = 0; p < n; p++)
                next[work->order[p]] = p;
#pragma omp for
            for (sp_idx v = 0; v < n; v++)
                order[next[map[v]]] = v;
        }
        return;
    }
    sp_idx placed = 0;
    for (sp_idx p = 0; p < work->finest.graph.n; p++) {
        next[work->order[p]] = placed;
        placed += work->finest.weight[work->order[p]];
    }
    for (sp_idx v = 0; v < n; v++)
        order[map[v] < 0 ? placed++ : next[map[v]]++] = v;
}

sp_status sp_dissect(const sp_graph *graph, sp_idx *order)
{
    dissection work = {0};
    sp_idx *map = sp_alloc(graph->n, sizeof *map);
    sp_status status = map ? sp_simplify(graph, map, &work.finest) : SP_NOMEM;
    bool unchanged = work.finest.graph.start == graph->start;
    work.order = unchanged ? order : sp_alloc(work.finest.graph.n, sizeof *order);
    if (!status)
        status = work.order ? order_finest(&work) : SP_NOMEM;
    if (!status && !unchanged)
        expand(&work, graph->n, map, order);
    if (unchanged)
        work.finest.graph = (sp_graph){0};
    else
        sp_free(work.order);
    sp_level_free(&work.finest);
    sp_free(map);
    return status;
}
