/* What the methods are written in. Vectors go by a run's own numbers. */
#pragma once
#include "base/alloc.h"
#include "iterative/krylov/krylov.h"

/* The first stage of each, and the vectors that it needs. GMRES needs `restart` more. */
sp_stage sp_cg, sp_gmres, sp_bicgstab, sp_minres, sp_lsmr;
enum {
    SP_CG_VECTORS = 4,
    SP_GMRES_VECTORS = 4,
    SP_BICGSTAB_VECTORS = 7,
    SP_MINRES_VECTORS = 8,
    SP_LSMR_VECTORS = 5,
    SP_LSMR_IMAGES = 2
};

/* A stage returns one of these to have y = A x or A^H x, and to go on with `resume`. */
static inline sp_ending sp_ask(sp_run *run, int x, int y, sp_stage *resume)
{
    run->product.x = sp_vector(run, x);
    run->product.y = sp_vector(run, y);
    run->product.adjoint = run->product.wants_inner = false;
    run->product.resume = resume;
    return SP_RUN_WAITING;
}

static inline sp_ending sp_ask_adjoint(sp_run *run, int x, int y, sp_stage *resume)
{
    sp_ending waiting = sp_ask(run, x, y, resume);
    run->product.adjoint = true;
    return waiting;
}

static inline sp_ending sp_ask_with_inner(sp_run *run, int x, int y, sp_stage *resume)
{
    sp_ending waiting = sp_ask(run, x, y, resume);
    run->product.wants_inner = true;
    return waiting;
}

/* Whether a residual of this norm ends the run. */
static inline bool sp_converges(sp_run *run, double norm)
{
    if (run->watch)
        run->watch(run->watcher, run->iterations, norm);
    if (norm <= run->target && norm > run->reach && run->shortfall) {
        double factor = run->shortfall(run->watcher);
        if (factor > 1) /* with a margin, as asking takes the vector from the GPU */
            run->target = fmax(0.8 * norm / factor, run->reach);
    }
    return norm <= run->target;
}

static inline bool sp_is_exhausted(const sp_run *run)
{
    return run->iterations >= run->most_iterations;
}

/* These three are the space's operations. */
static inline void sp_precondition(const sp_run *run, int r, int z, sp_number *product)
{
    run->space->ops->precondition(run->space, sp_vector(run, r), sp_vector(run, z), product);
}

static inline void sp_project(const sp_run *run, int first, int count, int y, sp_number *products)
{
    run->space->ops->project(run->space, sp_vector(run, first), count, sp_vector(run, y), products);
}

static inline void sp_combine(const sp_run *run, int y, sp_number keep, int first, int count,
                              const sp_number *weights, double *norm)
{
    run->space->ops->combine(run->space, sp_vector(run, y), keep, sp_vector(run, first), count, weights,
                             norm);
}

/* y = keep y + weight x. */
static inline void sp_update(const sp_run *run, int y, sp_number keep, sp_number weight, int x, double *norm)
{
    sp_combine(run, y, keep, x, 1, &weight, norm);
}

/* y = factor y; a factor of 0 clears an undefined vector too. */
static inline void sp_rescale(const sp_run *run, int y, sp_number factor)
{
    sp_combine(run, y, factor, y, 0, NULL, NULL);
}

/* x^H y. */
static inline sp_number sp_inner(const sp_run *run, int x, int y)
{
    sp_number product = 0;
    sp_project(run, x, 1, y, &product);
    return product;
}

static inline double sp_norm(const sp_run *run, int x)
{
    return sqrt(creal(sp_inner(run, x, x)));
}

/* Clears x, and gives the run a zeroed state. NULL when out of memory. */
static inline void *sp_begin(sp_run *run, size_t state_bytes)
{
    sp_rescale(run, SP_VECTOR_X, 0);
    return run->state = sp_calloc(1, state_bytes);
}
