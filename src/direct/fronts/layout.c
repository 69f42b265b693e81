/* The sizes and places of a factorization's parts: all that does not depend on the numbers. */
#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/alloc.h"
#include "direct/fronts/record.h"

enum { THREAD_SLACK = 1 << 20, TOP_LEVELS = 5 };

sp_idx sp_staircase(const sp_system *system, const qr_record *qr, sp_idx f, sp_idx *stair)
{
    const sp_tree *tree = system->tree;
    const sp_idx *first_led = system->first_led + tree->first[f];
    sp_idx pivots = sp_tree_pivots(tree, f);
    sp_idx cols = pivots + sp_tree_contribution(tree, f);
    for (sp_idx j = 0; j < cols; j++)
        stair[j] = j < pivots ? first_led[j + 1] - first_led[j] : 0;
    for (sp_idx c = tree->child_start[f]; c < tree->child_start[f + 1]; c++)
        for (sp_idx i = 0; i < qr[tree->child[c]].update_rows; i++)
            stair[tree->parent_slot[tree->contribution_start[tree->child[c]] + i]]++;
    sp_idx rows = 0;
    for (sp_idx j = 0; j < cols; j++) {
        rows += stair[j];
        stair[j] = rows - stair[j];
    }
    return rows;
}

/* Bytes that a front keeps, needs while it is factored, and hands to its parent. */
typedef struct {
    double kept, passing, handed;
    double vector_rows; /* of the solves' work space */
    double reflection_flops;
} demand;

static demand square_demand(const sp_system *system, sp_idx f)
{
    sp_idx pivots = sp_tree_pivots(system->tree, f);
    sp_idx contribution = sp_tree_contribution(system->tree, f);
    int64_t work =
        sp_kind_pivots(system->kind) ? sp_pivot_work_size(system->kind, pivots + contribution, pivots) : 0;
    /* Past this size the byte counts could overflow, and no machine would hold the front anyway. */
    if (pivots + contribution > 1 << 28)
        return (demand){.kept = 4.0 * (pivots + contribution) * (pivots + contribution)};
    return (demand){.kept = (double)factor_bytes(system, pivots + contribution, pivots) + 32,
                    .passing = (double)work * sp_system_scalar_size(system),
                    .handed = (double)update_bytes(system, contribution, contribution),
                    .vector_rows = pivots + contribution};
}

static demand qr_demand(const sp_system *system, qr_record *qr, sp_idx f, sp_idx *stair)
{
    sp_idx pivots = sp_tree_pivots(system->tree, f);
    sp_idx contribution = sp_tree_contribution(system->tree, f);
    sp_idx cols = pivots + contribution;
    sp_idx rows = sp_staircase(system, qr, f, stair);
    qr[f].update_rows = SP_MIN(SP_MAX(rows - pivots, 0), contribution);
    double reflectors = 0;
    for (sp_idx j = 0, width = qr_panel_width(cols); j < SP_MIN(rows, cols); j += width) {
        sp_idx reach = j + width < cols ? stair[j + width] : rows;
        reflectors += (double)SP_MIN(width, cols - j) * (SP_MAX(reach - j, width) + width + 2);
    }
    double flops = 0;
    for (sp_idx j = 0; j < SP_MIN(rows, cols); j++)
        flops += 4.0 * (cols - j) * SP_MAX((j + 1 < cols ? stair[j + 1] : rows) - j, 0);
    double size = sp_system_scalar_size(system);
    return (demand){.kept = square_demand(system, f).kept + reflectors * size + (double)rows * sizeof(sp_idx),
                    .passing = (double)rows * cols * size,
                    .handed = (double)packed_size(qr[f].update_rows, contribution) * size,
                    .vector_rows = (double)cols + rows,
                    .reflection_flops = flops};
}

static int level_of(const sp_tree *tree, sp_idx f)
{
    int level = 0;
    for (; level < TOP_LEVELS && tree->parent[f] >= 0; f = tree->parent[f])
        level++;
    return level;
}

/* Bytes that a level's fronts keep, and that all of them and the largest need besides while they are
 * factored. */
typedef struct {
    double kept, all, largest;
} level_demand;

static void add_front(level_demand *level, demand need, double arriving)
{
    double busy = arriving + need.passing + need.handed;
    *level = (level_demand){level->kept + need.kept, level->all + busy, SP_MAX(level->largest, busy)};
}

/* Threads factor several of the top fronts at once. At the worst those are the largest of one level, and
 * measured peaks come this share of the way there. */
static double concurrent_excess(const level_demand levels[], double kept, double in_postorder)
{
    double worst = in_postorder, threads = omp_get_max_threads(), others = 1 - 1 / threads;
    for (int k = 0; k < TOP_LEVELS; k++) {
        worst = SP_MAX(worst, kept + SP_MIN(levels[k].all, threads * levels[k].largest));
        kept -= levels[k].kept;
    }
    return 0.75 * others * others * (worst - in_postorder);
}

typedef struct {
    double bytes;  /* that the pool begins with: the peak when fronts are taken in postorder */
    double growth; /* that the threads are expected to add */
    demand total;
} pool_size;

static sp_status predict_pool(const sp_system *system, const sp_fan_in *fan_in, pool_size *out)
{
    const sp_tree *tree = system->tree;
    bool reflects = system->kind == SP_QR && system->first_led && tree->parent_slot;
    double *arriving = sp_calloc(tree->nfronts, sizeof *arriving);
    qr_record *qr = sp_calloc(reflects ? tree->nfronts : 0, sizeof *qr);
    sp_idx *stair = sp_alloc(reflects ? tree->n : 0, sizeof *stair);
    sp_status status = arriving && qr && stair ? SP_OK : SP_NOMEM;
    demand total = {0};
    level_demand levels[TOP_LEVELS + 1] = {0};
    double peak = 0;
    double held = 0;
    for (sp_idx f = 0; !status && f < tree->nfronts; f++) {
        demand need = reflects ? qr_demand(system, qr, f, stair) : square_demand(system, f);
        if (sp_is_donor(fan_in, f)) /* what is left of its update is small, and soon gone */
            need.handed = need.passing = 0;
        total.reflection_flops += need.reflection_flops;
        total.kept += need.kept;
        total.vector_rows += need.vector_rows;
        add_front(&levels[level_of(tree, f)], need, arriving[f]);
        held += need.kept + need.handed;
        peak = SP_MAX(peak, held + need.passing);
        held -= arriving[f];
        if (tree->parent[f] >= 0)
            arriving[tree->parent[f]] += need.handed;
    }
    sp_free(arriving);
    sp_free(qr);
    sp_free(stair);
    *out = (pool_size){1.02 * peak + SP_MIN(peak, (double)omp_get_max_threads() * THREAD_SLACK),
                       concurrent_excess(levels, total.kept, peak), total};
    return status;
}

static sp_status choose_fan_in(const sp_system *system, sp_fan_in *out)
{
    *out = (sp_fan_in){0};
    return system->kind == SP_QR ? SP_OK : sp_fan_in_choose(system->tree, out);
}

/* As many right-hand sides at once as keep the work space smaller than the factors. */
static sp_idx block_width(const sp_tree *tree, double vector_rows)
{
    return (sp_idx)SP_MAX(2, SP_MIN((double)tree->factor_nnz / (vector_rows + 1), MAX_BLOCK_WIDTH));
}

/* The solves work where the update matrices were. */
sp_status sp_fronts_predict(const sp_system *system, sp_idx columns, sp_prediction *out)
{
    const sp_tree *tree = system->tree;
    sp_fan_in fan_in;
    pool_size pool = {0};
    sp_status status = choose_fan_in(system, &fan_in) ? SP_NOMEM : predict_pool(system, &fan_in, &pool);
    sp_fan_in_free(&fan_in);
    demand total = pool.total;
    double space = total.vector_rows * SP_MIN(columns, block_width(tree, total.vector_rows));
    size_t record = sizeof(front_record) + (system->kind == SP_QR ? sizeof(qr_record) : 0);
    *out = (sp_prediction){
        .bytes = SP_MAX(pool.bytes + pool.growth, total.kept + space * sp_system_scalar_size(system)) +
                 (double)tree->nfronts * (double)record,
        .factor_bytes = total.kept,
        .reflection_flops = total.reflection_flops};
    return status;
}

static double inverse_bytes(const sp_system *system, sp_idx f)
{
    double rows = (double)sp_tree_pivots(system->tree, f) + sp_tree_contribution(system->tree, f);
    return sp_kind_sides(system->kind) * rows * fmin(rows, (rows + SP_STRIP) / 2) *
           sp_system_scalar_size(system);
}

/* In select.c, an upper front is held while its upper children take their parts. It then leaves itself or the
 * roots of its groves, whichever is less, until the end of the walk. */
sp_status sp_fronts_predict_inverse(const sp_system *system, double *bytes)
{
    const sp_tree *tree = system->tree;
    sp_walk walk = {0};
    if (sp_walk_create(tree, &walk) != SP_OK)
        return SP_NOMEM;
    double waiting = 0, busiest = 0;
    for (sp_idx f = 0; f < tree->nfronts; f++) {
        double own = inverse_bytes(system, f), children[2] = {0, 0};
        for (sp_idx c = tree->child_start[f]; walk.is_upper[f] && c < tree->child_start[f + 1]; c++)
            children[walk.is_upper[tree->child[c]]] += inverse_bytes(system, tree->child[c]);
        waiting += fmin(own, children[false]);
        busiest = fmax(busiest, own + children[true]);
    }
    *bytes = waiting + busiest;
    sp_walk_free(&walk);
    return SP_OK;
}

sp_fronts *sp_fronts_create(const sp_system *system, int64_t limit)
{
    const sp_tree *tree = system->tree;
    sp_fronts *fronts = sp_calloc(1, sizeof *fronts);
    if (!fronts || choose_fan_in(system, &fronts->fan_in) != SP_OK ||
        sp_fan_in_prepare(tree, &fronts->fan_in) != SP_OK)
        goto failed;
    pool_size expected;
    if (predict_pool(system, &fronts->fan_in, &expected) != SP_OK ||
        sp_walk_create(tree, &fronts->walk) != SP_OK)
        goto failed;
    int nthreads = fronts->walk.nthreads;
    int64_t scratch = system->kind == SP_QR ? 0 : (int64_t)nthreads * SP_STRIP * SP_STRIP;
    fronts->system = system;
    fronts->walk.flushes = system->single;
    fronts->walking.waiting = sp_alloc(tree->nfronts, sizeof *fronts->walking.waiting);
    fronts->record = sp_calloc(tree->nfronts, sizeof *fronts->record);
    fronts->qr = sp_calloc(system->kind == SP_QR ? tree->nfronts : 0, sizeof *fronts->qr);
    fronts->scratch = sp_alloc(scratch, sp_system_scalar_size(system));
    fronts->pool = sp_pool_create(nthreads, (int64_t)SP_MIN(expected.bytes, (double)limit - 64), limit);
    if (!fronts->walking.waiting || !fronts->record || !fronts->qr || !fronts->scratch || !fronts->pool)
        goto failed;
    sp_pool_touch(fronts->pool,
                  tree->factor_nnz * sp_kind_sides(system->kind) * sp_system_scalar_size(system));
    return fronts;
failed:
    sp_fronts_free(fronts);
    return NULL;
}

sp_status sp_fronts_clear(sp_fronts *fronts)
{
    sp_idx nfronts = fronts->system->tree->nfronts;
    fronts->failed_front = nfronts;
    fronts->status = SP_OK;
    fronts->vector_rows = 0;
    bool was_used = fronts->has_numbers;
    fronts->has_numbers = true;
    if (was_used && fronts->system->kind == SP_QR)
        memset(fronts->qr, 0, (size_t)nfronts * sizeof *fronts->qr);
    return !was_used || sp_pool_empty(fronts->pool) ? SP_OK : SP_NOMEM;
}

void sp_fronts_place_vectors(sp_fronts *fronts)
{
    const sp_tree *tree = fronts->system->tree;
    for (sp_idx f = 0, before = 0; f < tree->nfronts; before += fronts->record[f++].eliminated) {
        fronts->record[f].before = before;
        fronts->record[f].vector = fronts->vector_rows;
        fronts->vector_rows += rows_of(fronts, f);
        if (fronts->system->kind == SP_QR)
            fronts->vector_rows += fronts->qr[f].rows;
    }
    fronts->block_width = block_width(tree, (double)fronts->vector_rows);
}

void sp_fronts_free(sp_fronts *fronts)
{
    if (!fronts)
        return;
    sp_walk_free(&fronts->walk);
    sp_fan_in_free(&fronts->fan_in);
    sp_pool_free(fronts->pool);
    sp_free(fronts->walking.waiting);
    sp_free(fronts->record);
    sp_free(fronts->qr);
    sp_free(fronts->scratch);
    sp_free(fronts);
}
