#include "iterative/callback_space.h"

#include <float.h>

#include "iterative/krylov/method.h"

static sp_space *inner(sp_space *base)
{
    return ((sp_callback_space *)base)->vectors;
}

/* Returns whether all is well, and otherwise keeps the first failure. */
static bool is_sound(sp_space *base)
{
    if (!base->status && (base->status = inner(base)->status))
        base->error = inner(base)->error;
    return !base->status;
}

static void project(sp_space *base, int first, int count, int y, sp_number *products)
{
    inner(base)->ops->project(inner(base), first, count, y, products);
    for (int k = 0; !is_sound(base) && k < count; k++)
        products[k] = NAN;
}

static void combine(sp_space *base, int y, sp_number keep, int first, int count, const sp_number *weights,
                    double *norm)
{
    inner(base)->ops->combine(inner(base), y, keep, first, count, weights, norm);
    if (!is_sound(base) && norm)
        *norm = NAN;
}

static void call_back(sp_space *base, bool is_m, int x, int y, sp_number *product)
{
    sp_callback_space *space = (sp_callback_space *)base;
    void *from = inner(base)->ops->address(inner(base), x), *to = inner(base)->ops->address(inner(base), y);
    if (is_sound(base))
        base->status = space->apply(space, is_m, from, to);
    if (product)
        project(base, x, 1, y, product);
}

static void multiply(sp_space *base, int x, int y, sp_number *product)
{
    call_back(base, false, x, y, product);
}

static void precondition(sp_space *base, int r, int z, sp_number *product)
{
    call_back(base, true, r, z, product);
}

void sp_callback_space_open(sp_callback_space *space)
{
    static const sp_space_operations operations = {
        .multiply = multiply, .precondition = precondition, .project = project, .combine = combine};
    space->base = (sp_space){.ops = &operations};
}

static void watch(void *watcher, int iteration, double norm)
{
    sp_operator_solve *job = watcher;
    double share =
        fmax(log(job->residual * norm) / log(job->tolerance), (double)iteration / job->run.most_iterations);
    sp_progress_reach(job->progress, fmin(share, 1));
    if (sp_progress_is_cancelled(job->progress))
        job->run.space->status = SP_CANCELLED;
}

/* Sets vector r, and returns its norm. */
static double form_residual(const sp_operator_solve *job, bool at_zero)
{
    const sp_run *run = &job->run;
    double norm = 0;
    if (!at_zero)
        run->space->ops->multiply(run->space, job->x, SP_VECTOR_R, NULL);
    sp_update(run, SP_VECTOR_R, at_zero ? 0 : -1, 1, job->b, &norm);
    return norm;
}

sp_ending sp_solve_with_operators(sp_operator_solve *job, bool has_guess)
{
    sp_run *run = &job->run;
    run->epsilon = run->reach = DBL_EPSILON;
    run->watch = watch;
    run->watcher = job;
    run->iterations = job->rounds = 0;
    double size = form_residual(job, true);
    if (!has_guess || size == 0)
        sp_rescale(run, job->x, 0);
    double norm = has_guess && size > 0 ? form_residual(job, false) : size, before = INFINITY;
    sp_ending ending = SP_RUN_CONVERGED;
    for (;; job->rounds++) {
        job->residual = size == 0 ? 0 : norm / size;
        bool may_go_on =
            ending == SP_RUN_CONVERGED || ending == SP_RUN_BROKE_DOWN || ending == SP_RUN_STAGNATED;
        if (job->residual <= job->tolerance || !may_go_on || !(norm < before / 2))
            return isfinite(job->residual) ? ending : SP_RUN_BROKE_DOWN;

        /* A later round aims at a digit or more, to get clear of the errors that made it necessary. */
        run->target = fmax(fmin(job->tolerance / job->residual, job->rounds ? 0.1 : 1), run->reach);
        sp_rescale(run, SP_VECTOR_R, 1 / norm);
        sp_run_together(&run, 1);
        ending = run->ending;
        sp_update(run, job->x, 1, norm, SP_VECTOR_X, NULL);
        before = norm;
        norm = form_residual(job, false);
    }
}
