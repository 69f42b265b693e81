#include "analysis/symbolic/walk.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/crew.h"

enum {
    GROVES = 256,       /* a grove is at most this fraction of the work */
    MIN_ENTRIES = 60000 /* a smaller factor is not worth waking threads for */
};

/* Flops bound the factorization's time, and entries that of the solves. */
typedef struct {
    float flops, entries;
} load;

static load load_of_front(const sp_tree *tree, sp_idx f)
{
    float pivots = (float)sp_tree_pivots(tree, f);
    float height = (float)sp_tree_contribution(tree, f) + pivots / 2;
    return (load){.flops = (pivots + 16) * height * height + 4000, .entries = pivots * height + 16};
}

/* First touch and assembly make an entry as dear as this many flops. */
static const double FLOPS_OF_ENTRY = 500;

static void report_progress(const sp_walk *walk, const sp_walk_state *state, sp_grove done)
{
    double work = 0;
    for (sp_idx f = done.begin; state->progress && f < done.end; f++) {
        load own = load_of_front(walk->tree, f);
        work += own.flops + FLOPS_OF_ENTRY * own.entries;
    }
    sp_progress_add(state->progress, work / walk->work);
}

/* Forming even a crew of one takes longer than a small solve. But within another's team, a visit would get
 * that team's thread number. */
static bool needs_no_crew(const sp_walk *walk)
{
    return walk->nthreads == 1 && omp_get_num_threads() == 1 && !walk->flushes;
}

static void add_load(load *to, load more)
{
    to->flops += more.flops;
    to->entries += more.entries;
}

static bool exceeds(load a, load limit)
{
    return a.flops > limit.flops || a.entries > limit.entries;
}

static void form_groves(sp_walk *walk, load *subtree)
{
    const sp_tree *tree = walk->tree;
    double flops = 0;
    double entries = 0;
    for (sp_idx f = 0; f < tree->nfronts; f++) {
        load own = load_of_front(tree, f);
        flops += own.flops;
        entries += own.entries;
        add_load(&subtree[f], own);
        if (tree->parent[f] >= 0)
            add_load(&subtree[tree->parent[f]], subtree[f]);
    }
    walk->work = flops + FLOPS_OF_ENTRY * entries;
    walk->nthreads = entries < MIN_ENTRIES ? 1 : omp_get_max_threads();
    load limit = {.flops = (float)(flops / GROVES), .entries = (float)(entries / GROVES)};
    for (sp_idx f = 0; f < tree->nfronts; f++)
        walk->is_upper[f] = exceeds(subtree[f], limit) && tree->child_start[f] < tree->child_start[f + 1];

    load grove = {0};
    sp_idx begin = 0;
    for (sp_idx f = 0; f < tree->nfronts; f++) {
        if (walk->is_upper[f]) {
            begin = f + 1;
        } else if (tree->parent[f] < 0 || walk->is_upper[tree->parent[f]]) {
            add_load(&grove, subtree[f]);
            if (exceeds(grove, limit) || f + 1 == tree->nfronts || walk->is_upper[f + 1]) {
                walk->groves[walk->ngroves++] = (sp_grove){begin, f + 1};
                begin = f + 1;
                grove = (load){0};
            }
        }
    }
}

/* On the way down a thread goes on into the last of a front's upper children, which is the largest. */
static sp_idx next_in_chain(const sp_walk *walk, sp_idx f)
{
    const sp_tree *tree = walk->tree;
    for (sp_idx c = tree->child_start[f + 1] - 1; c >= tree->child_start[f]; c--)
        if (walk->is_upper[tree->child[c]])
            return tree->child[c];
    return -1;
}

/* Of two that are ready at once, an ancestor comes first. */
static int sooner(const void *one, const void *other, void *above)
{
    sp_idx f = *(const sp_idx *)one, g = *(const sp_idx *)other;
    float apart = ((const load *)above)[f].entries - ((const load *)above)[g].entries;
    return apart != 0 ? (apart > 0) - (apart < 0) : g - f;
}

/* A chain comes after the one that it waits for, so threads that take them in order cannot deadlock. */
static sp_status order_chains(sp_walk *walk, load *above)
{
    const sp_tree *tree = walk->tree;
    if (!(walk->chains = sp_alloc(walk->ngroves, sizeof *walk->chains))) /* each ends above its own grove */
        return SP_NOMEM;
    for (sp_idx f = tree->nfronts - 1; f >= 0; f--) {
        if (!walk->is_upper[f])
            continue;
        if (tree->parent[f] < 0) {
            above[f].entries = 0;
            walk->chains[walk->nchains++] = f;
        }
        sp_idx next = next_in_chain(walk, f);
        for (const sp_idx *child = tree->child + tree->child_start[f]; next >= 0; child++) {
            above[*child].entries = above[f].entries + load_of_front(tree, f).entries;
            if (*child == next)
                break;
            if (walk->is_upper[*child])
                walk->chains[walk->nchains++] = *child;
        }
    }
    qsort_r(walk->chains, (size_t)walk->nchains, sizeof *walk->chains, sooner, above);
    return SP_OK;
}

sp_status sp_walk_create(const sp_tree *tree, sp_walk *out)
{
    sp_walk walk = {.tree = tree,
                    .groves = sp_alloc(tree->nfronts, sizeof *walk.groves),
                    .is_upper = sp_alloc(tree->nfronts, sizeof *walk.is_upper)};
    load *loads = sp_calloc(tree->nfronts, sizeof *loads);
    sp_status status = SP_NOMEM;
    if (walk.groves && walk.is_upper && loads) {
        form_groves(&walk, loads);
        status = order_chains(&walk, loads);
    }
    if (status)
        sp_walk_free(&walk);
    else
        *out = walk;
    sp_free(loads);
    return status;
}

void sp_walk_free(sp_walk *walk)
{
    sp_free(walk->groves);
    sp_free(walk->chains);
    sp_free(walk->is_upper);
    *walk = (sp_walk){0};
}

/* The groves are dealt in equal lots of neighbours. Each lot's count has a cache line to itself. */
typedef struct {
    _Alignas(64) atomic_int taken;
} lot;

typedef struct {
    const sp_walk *walk;
    const sp_walk_state *state;
    sp_visit *visit;
    void *context;
    int nlots;
    lot *lots;
    atomic_int next_chain;
} tour;

/* A thread begins with its own lot and goes on with the others'. Returns NULL once all are spent. */
static const sp_grove *take_grove(const tour *on, int *spent, bool upward)
{
    int64_t ngroves = on->walk->ngroves;
    for (; *spent < on->nlots; ++*spent) {
        int own = (omp_get_thread_num() + *spent) % on->nlots;
        int64_t begin = ngroves * own / on->nlots, end = ngroves * (own + 1) / on->nlots;
        int k = on->lots[own].taken++;
        if (k < end - begin)
            return &on->walk->groves[upward ? begin + k : end - 1 - k];
    }
    return NULL;
}

static void run_tour(const sp_walk *walk, const sp_walk_state *state, void (*go)(void *), sp_visit *visit,
                     void *context)
{
    int nlots = state->keeps_groves ? walk->nthreads : 1;
    lot lots[nlots];
    for (int k = 0; k < nlots; k++)
        atomic_init(&lots[k].taken, 0);
    sp_crew_run(walk->nthreads, walk->flushes, go, &(tour){walk, state, visit, context, nlots, lots, 0});
}

/* The thread that finishes a front's last child goes on with the front, so no thread ever waits. */
static void climb(const tour *on, sp_idx f)
{
    const sp_walk *walk = on->walk;
    for (f = walk->tree->parent[f]; f >= 0 && walk->is_upper[f]; f = walk->tree->parent[f]) {
        if (__atomic_sub_fetch(&on->state->waiting[f], 1, __ATOMIC_ACQ_REL) > 0)
            return;
        on->visit(on->context, f);
        report_progress(walk, on->state, (sp_grove){f, f + 1});
    }
}

static void go_up(void *context)
{
    const tour *on = context;
    int spent = 0;
    for (const sp_grove *grove; (grove = take_grove(on, &spent, true));)
        for (sp_idx f = grove->begin; f < grove->end; f++) {
            on->visit(on->context, f);
            if (f + 1 == grove->end)
                report_progress(on->walk, on->state, *grove);
            climb(on, f);
        }
}

static void expect(const sp_walk *walk, const sp_walk_state *state, bool upward)
{
    const sp_idx *child_start = walk->tree->child_start;
    for (sp_idx c = 0; c < walk->nchains; c++)
        for (sp_idx f = walk->chains[c]; f >= 0; f = next_in_chain(walk, f))
            state->waiting[f] = upward ? child_start[f + 1] - child_start[f] : 1;
}

void sp_walk_up(const sp_walk *walk, sp_walk_state *state, sp_visit *visit, void *context)
{
    if (needs_no_crew(walk) && !state->progress) {
        for (sp_idx f = 0; f < walk->tree->nfronts; f++)
            visit(context, f);
        return;
    }
    expect(walk, state, true);
    run_tour(walk, state, go_up, visit, context);
}

static void visit_after_parent(const tour *on, sp_idx f)
{
    sp_idx parent = on->walk->tree->parent[f];
    if (parent >= 0 && on->walk->is_upper[parent])
        sp_help_until_zero(&on->state->waiting[parent]);
    on->visit(on->context, f);
}

static void go_down(void *context)
{
    tour *on = context;
    const sp_walk *walk = on->walk;
    for (sp_idx c = on->next_chain++; c < walk->nchains; c = on->next_chain++)
        for (sp_idx f = walk->chains[c]; f >= 0; f = next_in_chain(walk, f)) {
            visit_after_parent(on, f);
            __atomic_store_n(&on->state->waiting[f], 0, __ATOMIC_RELEASE);
        }
    int spent = 0;
    for (const sp_grove *grove; (grove = take_grove(on, &spent, false));)
        for (sp_idx f = grove->end - 1; f >= grove->begin; f--)
            visit_after_parent(on, f);
}

void sp_walk_down(const sp_walk *walk, sp_walk_state *state, sp_visit *visit, void *context)
{
    if (needs_no_crew(walk)) {
        for (sp_idx f = walk->tree->nfronts - 1; f >= 0; f--)
            visit(context, f);
        return;
    }
    expect(walk, state, false);
    run_tour(walk, state, go_down, visit, context);
}
