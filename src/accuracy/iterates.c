#include "accuracy/iterates.h"

#include <omp.h>

#include "accuracy/gmres.h"
#include "accuracy/refine.h"
#include "accuracy/residual.h"
#include "accuracy/twofold.h"
#include "base/alloc.h"
#include "base/scalar.h"
#include "sparse/vector.h"

/* The vectors are blocks of equal width. The host has no need to copy the right-hand sides. sp_refine_bytes
 * counts its blocks. */
enum { RESIDUALS, CORRECTIONS, SOLUTIONS, TAILS, HOST_BLOCKS, RIGHT_SIDES = HOST_BLOCKS, DEVICE_BLOCKS };
enum { DEVICE_WIDTH = (SP_DEVICE_VECTORS - 1) / DEVICE_BLOCKS };

static double largest_scale(sp_block block)
{
    double most = block.scale ? DBL_MIN : 1;
    for (sp_idx i = 0; block.scale && i < block.count; i++)
        most = SP_MAX(most, block.scale[i]);
    return most;
}

sp_iterates TYPED(sp_iterates_create)(const sp_equations *equations, sp_idx wanted, sp_error *error)
{
    const sp_refiner *device = equations->device;
    sp_idx n = equations->matrix->rows;
    sp_idx width = SP_MIN(wanted, device ? DEVICE_WIDTH : SP_REFINED_AT_ONCE);
    sp_iterates space = {equations, largest_scale(equations->sought), width, .error = error};
    sp_dense all = device ? device->vectors : (sp_dense){n, HOST_BLOCKS * width + 1, SCALAR_FIELD, NULL};
    if (!device &&
        !(all.value = sp_scratch_take(equations->scratch, (int64_t)n * all.cols, sizeof(scalar)))) {
        space.status = SP_NOMEM;
        return space;
    }
    sp_dense *blocks[HOST_BLOCKS] = {&space.residuals, &space.corrections, &space.solutions, &space.tails};
    if (device)
        space.suspect = columns_of(&all, SP_DEVICE_VECTORS - 1, 1);
    space.terms = device ? NULL : all.value;
    for (int k = 0; k < HOST_BLOCKS; k++)
        *blocks[k] = columns_of(&all, device ? k * DEVICE_WIDTH : 1 + k * width, width);
    return space;
}

/* Within the blocks. `from` is NULL for zeros. */
static void copy(sp_iterates *space, const sp_dense *from, const sp_dense *to)
{
    if (space->status)
        return;
    if (space->equations->device)
        space->status = space->equations->device->copy(space->equations->device, from, to, space->error);
    else
        copy_vector(from ? from->value : NULL, to->value, to->rows);
}

sp_iterate_vectors TYPED(sp_iterates_enter)(sp_iterates *space, sp_idx home, const sp_dense *c,
                                            const sp_dense *start)
{
    sp_refiner *device = space->equations->device;
    sp_iterate_vectors vectors = {.c = *c, .z = columns_of(&space->solutions, home, 1), .home = home};
    if (device && !space->equations->on_device && !space->status) {
        vectors.c = columns_of(&device->vectors, RIGHT_SIDES * DEVICE_WIDTH + home, 1);
        space->status = device->send(device, c, &vectors.c, space->error);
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
        space->status = device->send(device, start, &vectors.z, space->error);
    TYPED(sp_iterates_measure)(space, &vectors, home, 0);
    return vectors;
}

void TYPED(sp_iterates_randomise)(sp_iterates *space, const sp_dense *z)
{
    sp_refiner *device = space->equations->device;
    if (device && !space->status)
        space->status = device->randomise(device, z->value, space->error);
    if (device)
        return;
#pragma omp parallel for if (z->rows > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < z->rows; j++)
        column_at(z, 0)[j] = random_entry((uint64_t)j) * space->equations->col_scale[j];
}

sp_iterate_vectors TYPED(sp_iterates_enter_probe)(sp_iterates *space, sp_idx home)
{
    sp_iterate_vectors vectors = {.z = columns_of(&space->solutions, home, 1), .home = home};
    TYPED(sp_iterates_randomise)(space, &vectors.z);
    TYPED(sp_iterates_measure)(space, &vectors, home, 0);
    return vectors;
}

void TYPED(sp_iterates_correct)(sp_iterates *space, sp_idx count)
{
    const sp_equations *equations = space->equations;
    sp_dense r = columns_of(&space->residuals, 0, count);
    sp_dense d = columns_of(&space->corrections, 0, count);
    if (!space->status && equations->gmres)
        space->status = TYPED(sp_gmres_correct)(equations, &r, &d, space->error);
    else if (!space->status)
        space->status = equations->device
                            ? equations->device->invert(equations->device, &r, &d, space->error)
                            : equations->invert(equations->factors, false, &r, &d, space->error);
}

void TYPED(sp_iterates_extend)(sp_iterates *space, sp_iterate_vectors *vectors)
{
    vectors->tail = columns_of(&space->tails, vectors->home, 1);
    copy(space, NULL, &vectors->tail);
}

/* The largest magnitudes in d and z, each entry times its weight and a factor, or over its weight. */
SP_INLINE sp_norm_pair largest_of(const scalar *d, const scalar *z, sp_idx count, const double *weights,
                                  const bool divides, double factor)
{
    double of_d = 0, of_z = 0;
#pragma omp simd reduction(max : of_d, of_z)
    for (sp_idx j = 0; j < count; j++) {
        double weight = divides ? 1 / weights[j] : (weights ? weights[j] : 1) * factor;
        double d_size = size_of(d[j]) * weight, z_size = size_of(z[j]) * weight;
        of_d = SP_MAX(d_size, of_d);
        of_z = SP_MAX(z_size, of_z);
    }
    return (sp_norm_pair){of_d, of_z};
}

SP_VECTORIZED static sp_step_norms update_piece(const sp_iterates *space, const scalar *restrict d,
                                                scalar *restrict z, scalar *restrict tail, sp_idx first,
                                                sp_idx end)
{
    for (sp_idx j = first; !tail && j < end; j++)
        z[j] += d[j];
    for (sp_idx j = first; tail && j < end; j++) {
        twofold sum = two_sum(z[j], d[j]);
        sum = two_sum(sum.high, sum.low + tail[j]);
        z[j] = sum.high;
        tail[j] = sum.low;
    }
    sp_block sought = space->equations->sought;
    sp_step_norms norms = {.scaled = largest_of(d + first, z + first, end - first,
                                                space->equations->col_scale + first, true, 1)};
    first = SP_MAX(first, sought.first);
    end = SP_MIN(end, sought.first + sought.count);
    if (first < end)
        norms.answer = largest_of(d + first, z + first, end - first,
                                  sought.scale ? sought.scale + (first - sought.first) : NULL, false,
                                  1 / space->answer_unit);
    return norms;
}

static sp_step_norms update_on_host(const sp_iterates *space, const scalar *d, scalar *z, scalar *tail)
{
    enum { PIECE = 1024, SMALL_TEAM = 4 };
    sp_idx n = space->equations->matrix->cols;
    /* One thread would have to fetch nearly all of d from a large team's caches. */
    bool is_light = SCALAR_PARTS == 1 && omp_get_max_threads() <= SMALL_TEAM;
    bool is_shared = n > (is_light ? LONG_VECTOR : SP_PARALLEL_MIN);
    double d_answer = 0, z_answer = 0, d_scaled = 0, z_scaled = 0;
#pragma omp parallel for reduction(max : d_answer, z_answer, d_scaled, z_scaled) if (is_shared)
    for (int64_t j = 0; j < n; j += PIECE) {
        sp_step_norms own = update_piece(space, d, z, tail, (sp_idx)j, (sp_idx)SP_MIN(j + PIECE, n));
        d_answer = SP_MAX(d_answer, own.answer.correction);
        z_answer = SP_MAX(z_answer, own.answer.solution);
        d_scaled = SP_MAX(d_scaled, own.scaled.correction);
        z_scaled = SP_MAX(z_scaled, own.scaled.solution);
    }
    return (sp_step_norms){.answer = {d_answer, z_answer}, .scaled = {d_scaled, z_scaled}};
}

sp_step_norms TYPED(sp_iterates_update)(sp_iterates *space, const sp_iterate_vectors *vectors, sp_idx k)
{
    sp_refiner *device = space->equations->device;
    sp_dense d = columns_of(&space->corrections, k, 1);
    sp_step_norms norms = {{INFINITY, INFINITY}, {INFINITY, INFINITY}};
    if (space->status)
        return norms;
    if (!device)
        return update_on_host(space, d.value, vectors->z.value, vectors->tail.value);
    space->status =
        device->update(device, d.value, vectors->z.value, vectors->tail.value, &norms, space->error);
    return norms;
}

double TYPED(sp_iterates_measure)(sp_iterates *space, const sp_iterate_vectors *vectors, sp_idx k,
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
    if (faint == SP_NO_EXCUSE || !residual.b) /* the backward error of K z = 0 is of no interest */
        excuse.above = INFINITY;
    double backward = INFINITY;
    if (space->status)
        return backward;
    if (equations->device) {
        space->status =
            equations->device->measure(equations->device, &residual, excuse, &backward, space->error);
        return backward;
    }
    backward = TYPED(sp_form_residual)(&residual);
    bool needs_excuse = backward > excuse.above && backward < INFINITY;
    return needs_excuse ? TYPED(sp_excuse_rows)(&residual, equations->col_scale, excuse) : backward;
}

void TYPED(sp_iterates_deliver)(sp_iterates *space, const sp_iterate_vectors *vectors, const sp_dense *to)
{
    sp_refiner *device = space->equations->device;
    if (!device || space->equations->on_device || !vectors->c.value)
        copy(space, &vectors->z, to);
    else if (!space->status)
        space->status = device->fetch(device, &vectors->z, to, space->error);
}
