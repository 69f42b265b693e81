#include "accuracy/workspace.h"

#include "accuracy/refine.h"
#include "accuracy/residual.h"
#include "accuracy/twofold.h"
#include "base/alloc.h"
#include "base/scalar.h"
#include "sparse/vector.h"

/* The vectors are blocks of equal width. The host has no need to copy the right-hand sides. sp_refine_bytes
 * counts its blocks. */
enum { RESIDUALS, CORRECTIONS, SOLUTIONS, TAILS, HOST_BLOCKS, RIGHT_SIDES = HOST_BLOCKS, DEVICE_BLOCKS };
enum { DEVICE_WIDTH = SP_DEVICE_VECTORS / DEVICE_BLOCKS };

static double largest_scale(sp_block block)
{
    double most = block.scale ? DBL_MIN : 1;
    for (sp_idx i = 0; block.scale && i < block.count; i++)
        most = SP_MAX(most, block.scale[i]);
    return most;
}

sp_workspace TYPED(sp_workspace_create)(const sp_equations *equations, sp_idx wanted, sp_error *error)
{
    sp_gpu_system *device = equations->device;
    sp_idx n = equations->matrix->rows;
    sp_idx width = SP_MIN(wanted, device ? DEVICE_WIDTH : SP_REFINED_AT_ONCE);
    sp_workspace space = {equations, largest_scale(equations->sought), width, .error = error};
    sp_dense *blocks[HOST_BLOCKS] = {&space.residuals, &space.corrections, &space.solutions, &space.tails};
    for (int k = 0; k < HOST_BLOCKS; k++) {
        *blocks[k] = device
                         ? sp_gpu_vectors(device, k * DEVICE_WIDTH, width)
                         : (sp_dense){n, width, SCALAR_FIELD, sp_alloc((int64_t)n * width, sizeof(scalar))};
        space.status = blocks[k]->value ? space.status : SP_NOMEM;
    }
    if (!device && !(space.terms = sp_alloc(n, sizeof *space.terms)))
        space.status = SP_NOMEM;
    return space;
}

void TYPED(sp_workspace_free)(sp_workspace *space)
{
    if (space->equations->device)
        return;
    sp_dense_free(&space->residuals);
    sp_dense_free(&space->corrections);
    sp_dense_free(&space->solutions);
    sp_dense_free(&space->tails);
    sp_free(space->terms);
}

/* Within the workspace. `from` is NULL for zeros. */
static void copy(sp_workspace *space, const sp_dense *from, const sp_dense *to)
{
    if (space->status)
        return;
    if (space->equations->device)
        space->status = sp_gpu_copy(space->equations->device, from, to, space->error);
    else
        copy_vector(from ? from->value : NULL, to->value, to->rows);
}

sp_iterate_vectors TYPED(sp_workspace_enter)(sp_workspace *space, sp_idx home, const sp_dense *c,
                                             const sp_dense *start)
{
    sp_gpu_system *device = space->equations->device;
    sp_iterate_vectors vectors = {.c = *c, .z = columns_of(&space->solutions, home, 1), .home = home};
    if (device && c->value && !space->status) {
        vectors.c = sp_gpu_vectors(device, RIGHT_SIDES * DEVICE_WIDTH + home, 1);
        space->status = sp_gpu_send(device, c, &vectors.c, space->error);
    }
    if (!start) {
        sp_dense residual = columns_of(&space->residuals, home, 1);
        copy(space, &vectors.c, &residual);
        copy(space, NULL, &vectors.z);
        return vectors;
    }
    if (!device)
        copy(space, start, &vectors.z);
    else if (!space->status)
        space->status = sp_gpu_send(device, start, &vectors.z, space->error);
    TYPED(sp_workspace_measure)(space, &vectors, home, 0);
    return vectors;
}

void TYPED(sp_workspace_correct)(sp_workspace *space, sp_idx count)
{
    const sp_equations *equations = space->equations;
    sp_dense r = columns_of(&space->residuals, 0, count);
    sp_dense d = columns_of(&space->corrections, 0, count);
    if (!space->status)
        space->status = equations->device
                            ? sp_gpu_invert(equations->device, &r, &d, space->error)
                            : equations->invert(equations->factors, false, &r, &d, space->error);
}

void TYPED(sp_workspace_extend)(sp_workspace *space, sp_iterate_vectors *vectors)
{
    vectors->tail = columns_of(&space->tails, vectors->home, 1);
    copy(space, NULL, &vectors->tail);
}

static sp_step_norms update_on_host(const sp_workspace *space, const scalar *d, scalar *z, scalar *tail)
{
    const double *col_scale = space->equations->col_scale;
    sp_block sought = space->equations->sought;
    sp_idx n = space->equations->matrix->cols;
    double shrink = 1 / space->answer_unit;
    double d_answer = 0, z_answer = 0, d_scaled = 0, z_scaled = 0;
#pragma omp parallel for reduction(max : d_answer, z_answer, d_scaled, z_scaled) if (n > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < n; j++) {
        twofold sum = two_sum(z[j], d[j]);
        if (tail) {
            sum = two_sum(sum.high, sum.low + tail[j]);
            tail[j] = sum.low;
        }
        z[j] = sum.high;
        double d_size = size_of(d[j]);
        double z_size = size_of(z[j]);
        d_scaled = SP_MAX(d_scaled, d_size / col_scale[j]);
        z_scaled = SP_MAX(z_scaled, z_size / col_scale[j]);
        if (j < sought.first || j - sought.first >= sought.count)
            continue;
        double weight = sp_block_scale(sought, j - sought.first) * shrink;
        d_answer = SP_MAX(d_size * weight, d_answer);
        z_answer = SP_MAX(z_size * weight, z_answer);
    }
    return (sp_step_norms){.answer = {d_answer, z_answer}, .scaled = {d_scaled, z_scaled}};
}

sp_step_norms TYPED(sp_workspace_update)(sp_workspace *space, const sp_iterate_vectors *vectors, sp_idx k)
{
    sp_gpu_system *device = space->equations->device;
    sp_dense d = columns_of(&space->corrections, k, 1);
    sp_step_norms norms = {{INFINITY, INFINITY}, {INFINITY, INFINITY}};
    if (space->status)
        return norms;
    if (!device)
        return update_on_host(space, d.value, vectors->z.value, vectors->tail.value);
    space->status =
        sp_gpu_update(device, d.value, vectors->z.value, vectors->tail.value, &norms, space->error);
    return norms;
}

double TYPED(sp_workspace_measure)(sp_workspace *space, const sp_iterate_vectors *vectors, sp_idx k,
                                   double faint)
{
    const sp_equations *equations = space->equations;
    sp_residual residual = {equations->matrix,
                            vectors->c.value,
                            vectors->z.value,
                            vectors->tail.value,
                            column_at(&space->residuals, k),
                            space->terms};
    sp_excuse excuse = sp_excuse_for(equations->matrix->cols, faint);
    if (!residual.b) /* the backward error of K z = 0 is of no interest */
        excuse.above = INFINITY;
    double backward = INFINITY;
    if (space->status)
        return backward;
    if (equations->device) {
        space->status = sp_gpu_measure(equations->device, &residual, excuse, &backward, space->error);
        return backward;
    }
    backward = TYPED(sp_form_residual)(&residual);
    bool needs_excuse = backward > excuse.above && backward < INFINITY;
    return needs_excuse ? TYPED(sp_excuse_rows)(&residual, equations->col_scale, excuse) : backward;
}

void TYPED(sp_workspace_deliver)(sp_workspace *space, const sp_iterate_vectors *vectors, const sp_dense *to)
{
    if (!space->equations->device)
        copy(space, &vectors->z, to);
    else if (!space->status)
        space->status = sp_gpu_fetch(space->equations->device, &vectors->z, to, space->error);
}
