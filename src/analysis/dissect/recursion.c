/* The recursion. A domain is a range of the order, which is partitioned in place: left, right, separator. */
#include <math.h>
#include <string.h>

#include "analysis/dissect/cut.h"
#include "analysis/dissect/parts.h"
#include "base/alloc.h"
#include "base/parallel.h"

enum { MULTILEVEL, SWEEP, EDGES, METHODS };
enum { WORTH_A_TASK = 5000, MAX_LOSSES = 2, MIN_LAYERS = 3, MAX_LAYERS = 8 };

/* A separator's cube measures the flops at stake. Past this many for each vertex, more search pays. */
static const double COSTLY = 5000;

/* A mesh's first separator is a smaller share of its lighter side than this, and a power law's a larger. */
static const double SMALL_SEPARATOR = 0.2;

/* A part's own vertices are the range [begin, end) of the order. */
typedef struct {
    sp_idx begin, end;
    sp_idx children; /* the first of two consecutive nodes; 0 for a leaf */
} node;

/* Each method of finding a separator has arrays of its own. */
typedef struct {
    sp_level finest;
    sp_idx *order;
    uint8_t *side[METHODS];
    sp_idx *mark[METHODS];
    sp_idx *list[METHODS]; /* a domain uses the same range as in the order */
    node *nodes;           /* numbered as threads come to them */
    sp_idx nnodes;
    sp_idx leaf;
    double scale;
    bool *declined;
    bool failed;
} dissection;

typedef struct {
    sp_idx node, begin, count;
    bool costly;
    int losses[METHODS]; /* in a row, among its ancestors */
    sp_multilevel hierarchy;
} domain;

static sp_cut cut_for(const dissection *work, const domain *part, int method)
{
    return (sp_cut){.level = &work->finest,
                    .vertices = work->order + part->begin,
                    .count = part->count,
                    .side = work->side[method],
                    .mark = work->mark[method],
                    .list = work->list[method] + part->begin};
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

static sp_status run_method(sp_cut *cut, const domain *part, int method)
{
    uint64_t seed = sp_hash((uint64_t)part->begin << 32 | (uint64_t)part->count);
    int tries = part->costly ? 6 : 3;
    if (method == SWEEP)
        return sp_cut_from_end(cut, &part->hierarchy, seed);
    return (method == EDGES ? sp_cut_by_edges : sp_cut_multilevel)(cut, &part->hierarchy, seed, tries);
}

/* Sweeps win on lattices, whose best separators run diagonally, and edge cuts across thin links. Each is
 * given up where it keeps losing. */
static sp_cut find_separator(dissection *work, domain *part)
{
    sp_cut cuts[METHODS];
    part->losses[MULTILEVEL] = 0;
    for (int method = METHODS - 1; method >= 0; method--) {
        cuts[method] = cut_for(work, part, method);
        if (part->losses[method] < MAX_LOSSES) {
#pragma omp task shared(cuts) firstprivate(method) if (method != MULTILEVEL && part->count > WORTH_A_TASK)
            check(work, run_method(&cuts[method], part, method));
        }
    }
#pragma omp taskwait
    int best = MULTILEVEL;
    for (int method = 0; method < METHODS; method++)
        if (part->losses[method]++ < MAX_LOSSES &&
            sp_score(cuts[method].weight) < sp_score(cuts[best].weight))
            best = method;
    part->losses[best] = 0;
    if (!has_failed(work))
        check(work, polish(&cuts[best], part->costly ? 4 : 1));
    return cuts[best];
}

static void split(const dissection *work, const domain *part, const sp_cut *cut, domain halves[2])
{
    sp_idx count[2];
    sp_cut_partition(cut, work->order + part->begin, count);
    for (sp_idx i = 0; i < cut->size; i++)
        for (int method = 0; method < METHODS; method++)
            work->side[method][cut->list[i]] = SP_HALO;
    for (int side = 0; side < 2; side++)
        halves[side] = (domain){.node = work->nodes[part->node].children + side,
                                .begin = part->begin + side * count[SP_LEFT],
                                .count = count[side],
                                .costly = pow(work->scale * (double)cut->weight[SP_SEPARATOR], 3) >
                                          COSTLY * count[side]};
    for (int side = 0; side < 2; side++)
        memcpy(halves[side].losses, part->losses, sizeof part->losses);
}

static void inherit(dissection *work, const domain *whole, domain *half)
{
    if (half->count > work->leaf)
        check(work, sp_multilevel_restrict(&whole->hierarchy, &work->finest, work->order + half->begin,
                                           half->count, &half->hierarchy));
}

/* Minimum degree does better than a separator that is as large as a side. */
static bool is_worthwhile(const sp_cut *cut)
{
    int64_t lighter = SP_MIN(cut->weight[SP_LEFT], cut->weight[SP_RIGHT]);
    return lighter > cut->weight[SP_SEPARATOR] && 20 * lighter > cut->weight[SP_LEFT] + cut->weight[SP_RIGHT];
}

static bool declines(const dissection *work, const domain *part, const sp_cut *cut)
{
    if (part->node > 0 || !work->declined)
        return false;
    int64_t lighter = SP_MIN(cut->weight[SP_LEFT], cut->weight[SP_RIGHT]);
    return *work->declined = (double)cut->weight[SP_SEPARATOR] > SMALL_SEPARATOR * (double)lighter;
}

/* Frees the domain's hierarchy. */
static void dissect(dissection *work, domain *part)
{
    node *own = &work->nodes[part->node];
    *own = (node){part->begin, part->begin + part->count, 0};
    bool divisible = part->count > work->leaf && !has_failed(work);
    sp_cut cut = divisible ? find_separator(work, part) : (sp_cut){0};
    if (has_failed(work) || !divisible || declines(work, part, &cut) || !is_worthwhile(&cut)) {
        sp_multilevel_free(&part->hierarchy);
        return;
    }
    own->begin = own->end - cut.size;
    own->children = __atomic_fetch_add(&work->nnodes, 2, __ATOMIC_RELAXED);
    domain halves[2];
    split(work, part, &cut, halves);
#pragma omp task shared(halves) if (part->count > WORTH_A_TASK)
    inherit(work, part, &halves[0]);
    inherit(work, part, &halves[1]);
#pragma omp taskwait
    sp_multilevel_free(&part->hierarchy);
    for (int side = 0; side < 2; side++) {
        domain half = halves[side];
#pragma omp task firstprivate(half)
        dissect(work, &half);
    }
}

static sp_status order_finest(dissection *work)
{
    sp_idx n = work->finest.graph.n;
    sp_idx *block = sp_calloc(n, METHODS * (2 * sizeof(sp_idx) + 1));
    domain all = {.count = n, .costly = true};
    check(work, block ? SP_OK : SP_NOMEM);
    if (block && n > work->leaf)
        check(work, sp_multilevel_build(&work->finest, &all.hierarchy));
    for (int64_t method = 0; block && method < METHODS; method++) {
        work->mark[method] = block + method * n;
        work->list[method] = block + (METHODS + method) * n;
        work->side[method] = (uint8_t *)(block + (int64_t)2 * METHODS * n) + method * n;
    }
#pragma omp parallel if (n > work->leaf)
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

/* Numbers a subtree's parts from parts->count on, and returns its root's number. */
static sp_idx number_parts(const dissection *work, sp_idx root, sp_parts *parts, sp_idx *node_of_part)
{
    sp_idx children = work->nodes[root].children;
    sp_idx first = parts->count;
    if (children) {
        sp_idx left = number_parts(work, children, parts, node_of_part);
        sp_idx right = number_parts(work, children + 1, parts, node_of_part);
        parts->parent[left] = parts->parent[right] = parts->count;
    }
    parts->first[parts->count] = first;
    node_of_part[parts->count] = root;
    return parts->count++;
}

static sp_status list_parts(const dissection *work, sp_parts *parts)
{
    sp_idx n = work->finest.graph.n, count = work->nnodes;
    parts->parent = sp_alloc((int64_t)count + 1, sizeof *parts->parent);
    parts->first = sp_alloc((int64_t)count + 1, sizeof *parts->first);
    parts->part = sp_alloc(n, sizeof *parts->part);
    sp_idx *node_of_part = sp_alloc(count, sizeof *node_of_part);
    sp_status status = parts->parent && parts->first && parts->part && node_of_part ? SP_OK : SP_NOMEM;
    if (!status) {
        number_parts(work, 0, parts, node_of_part);
        parts->parent[count - 1] = parts->count++;
        parts->parent[count] = -1;
        parts->first[count] = 0;
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
        for (sp_idx t = 0; t < count; t++)
            for (sp_idx p = work->nodes[node_of_part[t]].begin; p < work->nodes[node_of_part[t]].end; p++)
                parts->part[work->order[p]] = t;
    }
    sp_free(node_of_part);
    return status;
}

sp_status sp_parts_find(const sp_level *core, sp_idx leaf, double scale, sp_parts *parts, bool *declined)
{
    dissection work = {.finest = *core,
                       .order = sp_alloc(core->graph.n, sizeof(sp_idx)),
                       .nodes = sp_alloc(2 * (int64_t)core->graph.n + 1, sizeof(node)),
                       .nnodes = 1,
                       .leaf = leaf,
                       .scale = scale,
                       .declined = declined};
    sp_status status = work.order && work.nodes ? order_finest(&work) : SP_NOMEM;
    if (!status)
        status = list_parts(&work, parts);
    sp_free(work.order);
    sp_free(work.nodes);
    return status;
}
