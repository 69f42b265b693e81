/* Conjugate gradients (Hestenes and Stiefel). */
#include "iterative/krylov/method.h"

/* A p and M^-1 r are never needed at the same time, and share a vector. */
enum { X = SP_VECTOR_X, R = SP_VECTOR_R, P = SP_VECTOR_FREE, IMAGE };

/* An M that is made from an indefinite A tends to give itself away first. So many more directions are then
 * searched for proof that A is at fault. The recurrence holds for any Hermitian M, but x stays as it is. */
enum { MOST_SEARCHED = 8 };

typedef struct {
    double norm;  /* of r */
    double rho;   /* r^H M^-1 r */
    int searched; /* directions, since M proved indefinite */
} cg;

static sp_stage advance;

static sp_ending choose_direction(sp_run *run)
{
    cg *state = run->state;
    if (sp_is_exhausted(run))
        return SP_RUN_EXHAUSTED;
    sp_number product = state->norm * state->norm;
    if (run->preconditioned)
        sp_precondition(run, R, IMAGE, &product);
    double rho = creal(product);
    if (rho == 0 || !isfinite(rho))
        return state->searched ? SP_RUN_INDEFINITE_M : SP_RUN_BROKE_DOWN;
    if ((rho < 0 || state->searched) && ++state->searched > MOST_SEARCHED)
        return SP_RUN_INDEFINITE_M;
    sp_update(run, P, rho / state->rho, 1, run->preconditioned ? IMAGE : R, NULL);
    state->rho = rho;
    return sp_ask_with_inner(run, P, IMAGE, advance);
}

static sp_ending search(sp_run *run, double curvature)
{
    cg *state = run->state;
    if (!(curvature > 0 && isfinite(curvature)))
        return curvature < 0 ? SP_RUN_INDEFINITE_A : SP_RUN_INDEFINITE_M;
    sp_update(run, R, 1, -state->rho / curvature, IMAGE, &state->norm);
    return choose_direction(run);
}

static sp_ending advance(sp_run *run)
{
    cg *state = run->state;
    double curvature = creal(run->product.inner);
    if (state->searched)
        return search(run, curvature);
    if (!(curvature > 0 && isfinite(curvature)))
        return isfinite(curvature) ? SP_RUN_INDEFINITE_A : SP_RUN_BROKE_DOWN;
    sp_update(run, X, 1, state->rho / curvature, P, NULL);
    sp_update(run, R, 1, -state->rho / curvature, IMAGE, &state->norm);
    run->iterations++;
    return sp_converges(run, state->norm) ? SP_RUN_CONVERGED : choose_direction(run);
}

sp_ending sp_cg(sp_run *run)
{
    cg *state = sp_begin(run, sizeof *state);
    if (!state)
        return SP_RUN_NOMEM;
    *state = (cg){.norm = 1, .rho = INFINITY};
    return choose_direction(run);
}
