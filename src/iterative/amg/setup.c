/* Level by level: the smoother, the aggregates, the prolongator, and the next matrix. Each matrix is freed as
 * soon as the cycle has its own copy. */
#include "iterative/amg/setup.h"

#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "iterative/amg/choices.h"
#include "iterative/amg/slice.h"

void sp_coarsening_clear(sp_coarsening *coarsening)
{
    for (int l = 0; l < coarsening->count; l++)
        sp_aggregates_free(&coarsening->level[l]);
    *coarsening = (sp_coarsening){0};
}

static sp_status slice(const sp_amg_work *work, const sp_bsr *matrix, double factor, sp_sliced *out)
{
    return SP_FOR_TYPE(matrix->field, work->request->single, sp_slice_matrix)(matrix, factor, out);
}

static sp_status prepare_smoother(sp_amg_work *work)
{
    const sp_amg_request *request = work->request;
    sp_hierarchy *hierarchy = &work->result.hierarchy;
    sp_amg_level *level = &hierarchy->level[work->l];
    sp_field field = hierarchy->field;
    SP_FOR_FIELD(field, sp_find_gain)(&work->a, work->scale, work->gain);
    sp_status status = slice(work, &work->a, 1, &level->a);
    if (!status)
        status = SP_FOR_TYPE(field, request->single, sp_narrow_copy)(work->gain, level->rows, &level->gain);
    work->smoothers[work->l] = sp_choose_smoother(work);
    return status;
}

static void free_level(sp_amg_work *work)
{
    sp_bsr_free(&work->a);
    sp_free(work->modes.value);
    sp_free(work->scale);
    sp_free(work->bulk);
    sp_free(work->gain);
    work->modes.value = work->gain = work->scale = work->bulk = NULL;
}

/* Overwrites the scale. */
static sp_status find_bulk(const sp_amg_work *work, const sp_bsr *coarse, double **bulk)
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

static void move_down(sp_amg_work *work, sp_bsr coarse, double *bulk)
{
    free_level(work);
    work->a = coarse;
    work->bulk = bulk;
    work->modes = work->transfers.coarse;
    work->transfers.coarse = (sp_modes){0};
}

static sp_status keep_transfers(sp_amg_work *work, double correction)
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
static sp_status coarsen(sp_amg_work *work)
{
    sp_transfers *transfers = &work->transfers;
    bool hermitian = work->request->hermitian;
    sp_bsr coarse = {0};
    sp_status status = SP_FOR_FIELD(work->a.field, sp_galerkin)(&work->triple, &coarse);
    if (!status && hermitian && coarse.height > 1)
        status = SP_FOR_FIELD(coarse.field, sp_normalise_nodes)(&coarse, transfers);
    double *bulk = NULL;
    if (!status)
        status = find_bulk(work, &coarse, &bulk);
    move_down(work, coarse, bulk);
    return status ? status : keep_transfers(work, work->correction);
}

/* A first level without a smoother, whose coarse matrix is A itself in nodes of one size. */
static sp_status pad_nodes(sp_amg_work *work)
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

static sp_status keep_coarsest(sp_amg_work *work)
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
static sp_status build_level(sp_amg_work *work, bool *is_last)
{
    sp_hierarchy *hierarchy = &work->result.hierarchy;
    sp_idx rows = hierarchy->level[work->l].rows = work->a.lines * work->a.height;
    hierarchy->nlevels++;
    work->result.entries += work->depth ? sp_bsr_entries(&work->a) : sp_matrix_nnz(work->request->a);
    *is_last = true;
    if (rows <= SP_LARGEST_COARSEST)
        return keep_coarsest(work);
    work->scale = sp_alloc(rows, sizeof *work->scale);
    work->gain = sp_alloc(rows, sp_field_size(hierarchy->field));
    sp_status status = work->scale && work->gain ? prepare_smoother(work) : SP_NOMEM;
    if (!status && sp_progress_poll(work->request->progress))
        status = SP_CANCELLED;
    if (!status && hierarchy->nlevels < SP_MOST_LEVELS)
        status = sp_choose_transfers(work, is_last);
    return status || *is_last ? status : coarsen(work);
}

sp_status sp_amg_set_up(const sp_amg_request *request, sp_amg_result *out)
{
    const sp_matrix *a = request->a;
    sp_amg_work work = {request,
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
