/* Level by level: the smoother, the aggregates, the prolongator, and the next matrix. Each matrix is freed as
 * soon as the cycle has its own copy. */
#include "iterative/amg/setup.h"

#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "iterative/amg/slice.h"
#include "iterative/amg/smoother.h"

/* Aggregates that leave more than this share of the unknowns are made again from all couplings, and failing
 * that the level is the last. */
static const double SLOW_COARSENING = 0.7;

/* Classical coarsening is chosen below so many strong couplings a node, and above this opposing share. */
static const double FEW_STRONG = 4.2, OPPOSED = 0.16;
enum { CLASSICAL_MARGIN = SP_SLACK_PER_BIT };

/* Many modes can make even a plain coarse matrix large. Past this many times the finest, it is not formed. */
static const double MOST_GROWTH = 3;

/* For predicting memory: the blocks in a line of a wide prolongator, and a matrix with its sliced copy. */
static const double USUAL_BLOCKS = 5, SLICED_TOO = 1.75;

/* A plain prolongator's steps overstate the energy of a smooth error, so its correction falls short. */
static const double OVERCORRECTION = 1.6;

typedef struct {
    double margin; /* bits by which a strong coupling may fall short of the strongest */
    double weight; /* of the prolongator's smoothing */
    int degree;    /* of the smoother */
    double range;  /* which damps the eigenvalues from 1 down to 1 over this */
} tuning;

/* For one mode and for several, on the finest level and below it. These gave the least work over diffusion,
 * anisotropic, jumping and elastic problems in two and three dimensions. A scalar margin must stay under 2,
 * or the corners of a stretched bilinear element count as strong. Thin bodies lock unless aggregates are
 * small. */
static const tuning TUNINGS[2][2] = {{{1.5, 0, 2, 5}, {1.375, 1.65, 2, 5}},
                                     {{0.75, 2, 2, 10}, {0.875, 2, 6, 70}}};

typedef struct {
    const sp_amg_request *request;
    sp_amg_result result;
    sp_smoother smoothers[SP_MOST_LEVELS];
    double granted; /* bytes */

    /* The level at hand. */
    int l, depth; /* the second leaves out a level that only pads */
    sp_bsr a;
    sp_modes modes;
    double *scale, *bulk; /* the finest level has no need of the second */
    void *gain;
    sp_transfers transfers;
    sp_triple triple;
} setup;

void sp_coarsening_clear(sp_coarsening *coarsening)
{
    for (int l = 0; l < coarsening->count; l++)
        sp_aggregates_free(&coarsening->level[l]);
    *coarsening = (sp_coarsening){0};
}

static tuning tuning_of(const setup *work)
{
    return TUNINGS[work->modes.count > 1][work->depth > 0];
}

static int margin_of(const setup *work)
{
    return (int)(SP_SLACK_PER_BIT * tuning_of(work).margin);
}

static sp_status slice(const setup *work, const sp_bsr *matrix, double factor, sp_sliced *out)
{
    return SP_FOR_TYPE(matrix->field, work->request->single, sp_slice_matrix)(matrix, factor, out);
}

static sp_status prepare_smoother(setup *work)
{
    const sp_amg_request *request = work->request;
    sp_hierarchy *hierarchy = &work->result.hierarchy;
    sp_amg_level *level = &hierarchy->level[work->l];
    sp_field field = hierarchy->field;
    SP_FOR_FIELD(field, sp_find_gain)(&work->a, work->scale, work->gain);
    sp_status status = slice(work, &work->a, 1, &level->a);
    if (!status)
        status = SP_FOR_TYPE(field, request->single, sp_narrow_copy)(work->gain, level->rows, &level->gain);
    tuning chosen = tuning_of(work);
    /* Complex eigenvalues may lie where Chebyshev's polynomial is large. An interval of one point gives
     * Jacobi. */
    work->smoothers[work->l] = (sp_smoother){chosen.degree, request->hermitian ? 1 / chosen.range : 1};
    return status;
}

static bool is_slow(const setup *work, const sp_aggregates *aggregates)
{
    return (double)aggregates->count * work->modes.count > SLOW_COARSENING * work->a.lines * work->a.height;
}

/* Anisotropy leaves a node few strong couplings. Aggregates follow it well along the mesh's lines, but not
 * across them, where it brings opposing entries too. On the other problems tried, classical coarsening took
 * up to four times as long. */
static bool is_classical(const setup *work, const sp_strength *strength)
{
    if (work->depth > 0)
        return work->request->coarsening->level[0].is_coarse;
    return work->request->hermitian && work->a.height * work->modes.count == 1 &&
           sp_strong_degree(&work->a, strength, margin_of(work)) < FEW_STRONG &&
           SP_FOR_FIELD(work->a.field, sp_opposing_share)(&work->a, &work->modes) > OPPOSED;
}

static sp_status find_aggregates(const setup *work, sp_aggregates *out)
{
    sp_strength strength = {0};
    sp_status status =
        SP_FOR_FIELD(work->a.field, sp_strength_find)(&work->a, work->scale, &work->modes, &strength);
    if (status)
        return status;
    bool classical = is_classical(work, &strength);
    int margin = classical ? CLASSICAL_MARGIN : margin_of(work);
    status = sp_aggregate(&work->a, &strength, margin, classical, out);
    if (!status && is_slow(work, out)) {
        sp_aggregates_free(out);
        status = sp_aggregate(&work->a, &strength, SP_UNCOUPLED, false, out);
    }
    sp_strength_free(&strength);
    return status;
}

static sp_status make_transfers(setup *work, const sp_aggregates *aggregates, bool plain)
{
    sp_smoothing from = {&work->a, aggregates, &work->modes, work->gain, plain ? 0 : tuning_of(work).weight};
    sp_transfers *made = &work->transfers;
    sp_transfers_free(made);
    work->triple = (sp_triple){&made->r, &work->a, &made->p, plain};
    if (aggregates->is_coarse && !plain)
        return SP_FOR_FIELD(work->a.field, sp_transfers_classical)(&from, made);
    return SP_FOR_FIELD(work->a.field, sp_transfers_make)(&from, made);
}

/* Smoothing the first prolongator would double the set-up of a scalar problem, which the iterations that it
 * saves do not repay. Where nodes double their unknowns, as in a solid, it would make the second matrix as
 * large as the first. One plain level costs a fixed factor; plain levels throughout would not scale. */
static bool starts_plainly(const setup *work, const sp_aggregates *aggregates)
{
    return work->depth == 0 && !aggregates->is_coarse &&
           (work->modes.count == 1 || work->modes.count >= 2 * work->a.height);
}

static double bytes_of(const sp_bsr *a, double blocks)
{
    return blocks * (double)(sp_block_bytes(a) + sizeof(sp_idx)) + (double)a->lines * sizeof(int64_t);
}

static double held_by(const sp_bsr *a)
{
    return a->start && !a->is_view ? bytes_of(a, (double)sp_bsr_blocks(a)) : 0;
}

/* Asking takes milliseconds, so it waits until the set-up outgrows what it has been granted. */
static sp_status require(setup *work, double bytes)
{
    double held = (double)sp_hierarchy_bytes(&work->result.hierarchy) + held_by(&work->a) +
                  2 * held_by(&work->transfers.p);
    if (!work->request->require || held + bytes <= work->granted)
        return SP_OK;
    work->granted = held + bytes;
    return work->request->require(work->request->asker, bytes);
}

/* Sets about how many entries the coarse matrix will have. */
static sp_status try_transfers(setup *work, const sp_aggregates *aggregates, bool plain, double *entries)
{
    sp_bsr p = {work->a.lines, .height = work->a.height, .width = work->modes.count, .field = work->a.field};
    sp_status status = require(work, 2 * bytes_of(&p, (plain ? 1.0 : USUAL_BLOCKS) * p.lines));
    if (status || (status = make_transfers(work, aggregates, plain)))
        return status;
    double blocks = SP_FOR_FIELD(work->a.field, sp_galerkin_size)(&work->triple);
    *entries = blocks * p.width * p.width;
    return blocks < 0 ? SP_NOMEM : SP_OK;
}

/* In a graph without small separators, a wide prolongator fills the coarse matrix. It gives way to a plain
 * one if that matrix would be larger than the finest; or twice as large, in a classical coarsening. */
static sp_status choose_transfers(setup *work, const sp_aggregates *aggregates, double *entries)
{
    bool plain = work->request->plain || starts_plainly(work, aggregates);
    sp_status status = try_transfers(work, aggregates, plain, entries);
    bool fills = *entries > (aggregates->is_coarse ? 2 : 1) * (double)sp_matrix_nnz(work->request->a);
    return status || plain || !fills ? status : try_transfers(work, aggregates, true, entries);
}

static void free_level(setup *work)
{
    sp_bsr_free(&work->a);
    sp_free(work->modes.value);
    sp_free(work->scale);
    sp_free(work->bulk);
    sp_free(work->gain);
    work->modes.value = work->gain = work->scale = work->bulk = NULL;
}

/* Overwrites the scale. */
static sp_status find_bulk(const setup *work, const sp_bsr *coarse, double **bulk)
{
    sp_idx rows = work->bulk ? 0 : work->a.lines * work->a.height;
    double *diagonal = work->scale;
    if (!(*bulk = sp_alloc((int64_t)coarse->lines * coarse->height, sizeof **bulk)))
        return SP_NOMEM;
#pragma omp parallel for if (rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < rows; i++)
        diagonal[i] = diagonal[i] > 0 ? 1 / (diagonal[i] * diagonal[i]) : 0;
    SP_FOR_FIELD(coarse->field, sp_restrict_bulk)
    (&work->transfers.r, work->bulk ? work->bulk : diagonal, coarse, *bulk);
    return SP_OK;
}

static void move_down(setup *work, sp_bsr coarse, double *bulk)
{
    free_level(work);
    work->a = coarse;
    work->bulk = bulk;
    work->modes = work->transfers.coarse;
    work->transfers.coarse = (sp_modes){0};
}

static sp_status keep_transfers(setup *work, double correction)
{
    sp_amg_level *level = &work->result.hierarchy.level[work->l];
    sp_status status = slice(work, &work->transfers.p, correction, &level->p);
    sp_bsr_free(&work->transfers.p);
    if (!status)
        status = slice(work, &work->transfers.r, 1, &level->r);
    sp_transfers_free(&work->transfers);
    return status;
}

/* Replaces the matrix and the modes by the next level's. */
static sp_status coarsen(setup *work, const sp_aggregates *aggregates, double entries)
{
    sp_transfers *transfers = &work->transfers;
    bool hermitian = work->request->hermitian;
    double correction = hermitian && starts_plainly(work, aggregates) ? OVERCORRECTION : 1;
    sp_bsr coarse = {0};
    sp_status status =
        require(work, SLICED_TOO * entries *
                              (double)(sp_field_size(work->a.field) + sizeof(sp_idx) / transfers->p.width) +
                          held_by(&transfers->p));
    if (!status)
        status = SP_FOR_FIELD(work->a.field, sp_galerkin)(&work->triple, &coarse);
    if (!status && hermitian && coarse.height > 1)
        status = SP_FOR_FIELD(coarse.field, sp_normalise_nodes)(&coarse, transfers);
    double *bulk = NULL;
    if (!status)
        status = find_bulk(work, &coarse, &bulk);
    move_down(work, coarse, bulk);
    return status ? status : keep_transfers(work, correction);
}

/* A first level without a smoother, whose coarse matrix is A itself in nodes of one size. */
static sp_status pad_nodes(setup *work)
{
    const sp_matrix *a = work->request->a;
    sp_transfers *transfers = &work->transfers;
    sp_amg_level *level = &work->result.hierarchy.level[work->result.hierarchy.nlevels++];
    *level = (sp_amg_level){a->rows, .gain = sp_calloc(a->rows, sp_field_size(a->field))};
    sp_bsr padded = {0};
    sp_status status = level->gain ? SP_FOR_FIELD(a->field, sp_transfers_padding)(
                                         a, work->request->nodes.size, &work->modes, transfers)
                                   : SP_NOMEM;
    if (!status)
        status = SP_FOR_FIELD(a->field, sp_galerkin)(
            &(sp_triple){&transfers->r, &work->a, &transfers->p, true}, &padded);
    move_down(work, padded, NULL);
    if (!status)
        status = keep_transfers(work, 1);
    work->l++;
    return status;
}

static sp_status keep_coarsest(setup *work)
{
    const sp_bsr *a = &work->a;
    sp_idx rows = a->lines * a->height;
    size_t bytes = sp_field_size(a->field);
    sp_dense *dense = &work->result.hierarchy.inverse;
    sp_status status = sp_dense_zeros(rows, rows, a->field, dense);
    if (work->bulk)
        memcpy(work->result.bulk, work->bulk, rows * sizeof *work->bulk);
    const char *entry = a->value;
    for (sp_idx i = 0; !status && i < a->lines; i++)
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            for (int e = 0; e < a->height * a->width; e++, entry += bytes) {
                int64_t row = i * a->height + e / a->width, col = a->index[k] * a->width + e % a->width;
                memcpy((char *)dense->value + (col * rows + row) * bytes, entry, bytes);
            }
    return status;
}

/* Sets *is_last unless the work has moved on to another level. */
static sp_status build_level(setup *work, bool *is_last)
{
    sp_hierarchy *hierarchy = &work->result.hierarchy;
    sp_coarsening *coarsening = work->request->coarsening;
    sp_idx rows = hierarchy->level[work->l].rows = work->a.lines * work->a.height;
    hierarchy->nlevels++;
    work->result.entries += work->depth ? sp_bsr_entries(&work->a) : sp_matrix_nnz(work->request->a);
    *is_last = true;
    if (rows <= SP_LARGEST_COARSEST)
        return keep_coarsest(work);
    work->scale = sp_alloc(rows, sizeof *work->scale);
    work->gain = sp_alloc(rows, sp_field_size(hierarchy->field));
    sp_status status = work->scale && work->gain ? prepare_smoother(work) : SP_NOMEM;
    sp_aggregates *aggregates = &coarsening->level[work->depth];
    if (!status && work->depth == coarsening->count && !(status = find_aggregates(work, aggregates)))
        coarsening->count++;
    if (status || aggregates->count == 0 || is_slow(work, aggregates) || hierarchy->nlevels == SP_MOST_LEVELS)
        return status;
    double entries = 0;
    status = sp_progress_poll(work->request->progress) ? SP_CANCELLED
                                                       : choose_transfers(work, aggregates, &entries);
    *is_last = status || entries > MOST_GROWTH * (double)sp_matrix_nnz(work->request->a);
    return *is_last ? status : coarsen(work, aggregates, entries);
}

sp_status sp_amg_set_up(const sp_amg_request *request, sp_amg_result *out)
{
    const sp_matrix *a = request->a;
    setup work = {request,
                  {.hierarchy = {.field = a->field, .single = request->single}},
                  .granted = request->granted,
                  .modes = request->modes};
    sp_status status = SP_FOR_FIELD(a->field, sp_bsr_of_matrix)(
        a, request->nodes.is_ragged ? 1 : request->nodes.size, &work.a);
    if (!status && request->nodes.is_ragged)
        status = pad_nodes(&work);
    for (bool is_last = false; !status && !is_last; work.l++, work.depth++)
        status = build_level(&work, &is_last);
    if (!status)
        status = sp_write_cycle(&work.result.hierarchy, work.smoothers);
    free_level(&work);
    sp_transfers_free(&work.transfers);
    if (status) {
        sp_hierarchy_free(&work.result.hierarchy);
        return status;
    }
    *out = work.result;
    return SP_OK;
}
