/* Van der Vorst's BiCGStab, preconditioned from the right so that r is A's own residual. When a divisor
 * vanishes it restarts from the present iterate, with the residual for its shadow. */
#include "iterative/krylov/method.h"

enum { X = SP_VECTOR_X, R = SP_VECTOR_R, V = SP_VECTOR_FREE, T, P, SHADOW, STEP };
_Static_assert((int)V == R + 1, "p takes r and v in one pass");

/* Where t is orthogonal to r, omega is set as if their cosine were this (Sleijpen and van der Vorst). */
static const double LEAST_COSINE = 0.7;

typedef struct {
    sp_number rho, alpha;
    double norm;   /* of r */
    bool is_fresh; /* the shadow is r, so that a restart would change nothing */
} bicgstab;

static sp_stage follow_direction, stabilise;

static bool is_usable(sp_number factor)
{
    return factor != 0 && isfinite(cabs(factor));
}

/* The vector that holds M^-1 times a direction, once its image has been asked for. */
static int step_along(const sp_run *run, int direction)
{
    return run->preconditioned ? STEP : direction;
}

static sp_ending ask_image(sp_run *run, int direction, int image, sp_stage *resume)
{
    if (run->preconditioned)
        sp_precondition(run, direction, STEP, NULL);
    return sp_ask(run, step_along(run, direction), image, resume);
}

/* Moves x along the direction, and r to match. True if that converges. */
static bool advance(sp_run *run, sp_number length, int direction, int image)
{
    bicgstab *state = run->state;
    sp_update(run, X, 1, length, step_along(run, direction), NULL);
    sp_update(run, R, 1, -length, image, &state->norm);
    return sp_converges(run, state->norm);
}

static sp_ending iterate(sp_run *run)
{
    if (sp_is_exhausted(run))
        return SP_RUN_EXHAUSTED;
    run->iterations++;
    return ask_image(run, P, V, follow_direction);
}

static sp_ending restart(sp_run *run)
{
    bicgstab *state = run->state;
    sp_update(run, SHADOW, 0, 1 / state->norm, R, NULL);
    sp_update(run, P, 0, 1, R, NULL);
    state->rho = state->norm;
    state->is_fresh = true;
    return iterate(run);
}

static sp_ending follow_direction(sp_run *run)
{
    bicgstab *state = run->state;
    sp_number sigma = sp_inner(run, SHADOW, V);
    double size = state->is_fresh ? sp_norm(run, V) : 0;
    if (cabs(sigma) < run->epsilon * size) { /* a shadow halfway between r and v meets both */
        sp_update(run, SHADOW, 1, 1 / size, V, NULL);
        state->rho = sp_inner(run, SHADOW, R);
        sigma = sp_inner(run, SHADOW, V);
    }
    state->alpha = state->rho / sigma;
    if (!is_usable(state->alpha))
        return state->is_fresh ? SP_RUN_BROKE_DOWN : restart(run);
    state->is_fresh = false;
    return advance(run, state->alpha, P, V) ? SP_RUN_CONVERGED : ask_image(run, R, T, stabilise);
}

static sp_ending stabilise(sp_run *run)
{
    bicgstab *state = run->state;
    double square = creal(sp_inner(run, T, T)), unit = state->norm / sqrt(square);
    sp_number omega = sp_inner(run, T, R) / square;
    if (cabs(omega) < run->epsilon * unit)
        omega = LEAST_COSINE * unit;
    if (!is_usable(omega))
        return SP_RUN_BROKE_DOWN;
    if (advance(run, omega, R, T))
        return SP_RUN_CONVERGED;
    if (!(state->norm * run->epsilon < 1)) /* the rounding errors of x now outweigh b */
        return SP_RUN_BROKE_DOWN;

    sp_number previous = state->rho;
    state->rho = sp_inner(run, SHADOW, R);
    sp_number beta = state->rho / previous * (state->alpha / omega);
    /* A rho that is merely below its rounding errors often recovers, and a restart would lose more. */
    if (!is_usable(beta) || cabs(state->rho) < run->epsilon * run->epsilon * run->target)
        return restart(run);
    sp_combine(run, P, beta, R, 2, (sp_number[]){1, -beta * omega}, NULL);
    return iterate(run);
}

sp_ending sp_bicgstab(sp_run *run)
{
    bicgstab *state = sp_begin(run, sizeof *state);
    if (!state)
        return SP_RUN_NOMEM;
    state->norm = 1;
    return restart(run);
}
