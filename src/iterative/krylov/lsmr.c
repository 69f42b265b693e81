/* Fong and Saunders's LSMR: MINRES on the normal equations, through the Golub-Kahan bidiagonalization. Every
 * iterate lies in the range of A^H, so the least-squares solution that it finds is that of least norm. The
 * names are those of the paper. */
#include "iterative/krylov/method.h"

/* u and v are not normalised: their norms are beta and alpha. */
enum { X = SP_VECTOR_X, V, H, H_BAR, BACK, U = SP_VECTOR_IMAGE, FORTH = U - 1 };

/* The recurrence for |r|, by a third QR factorization. */
typedef struct {
    double beta_dot, beta_ddot, rho_dot, theta_tilde, tau_tilde;
} estimate;

typedef struct {
    double alpha, beta;
    double alpha_bar, rho, rho_bar, c_bar, s_bar;
    double zeta, zeta_bar; /* the second is |A^H r|, with a sign */
    estimate residual;
    double first_alpha; /* |A^H r| / |r| at the start */
    double size;        /* of A, from below */
} lsmr;

static sp_stage extend_u, advance;

static sp_ending iterate(sp_run *run)
{
    return sp_is_exhausted(run) ? SP_RUN_EXHAUSTED : sp_ask(run, V, FORTH, extend_u);
}

static sp_ending extend_u(sp_run *run)
{
    lsmr *state = run->state;
    sp_update(run, U, -state->alpha / state->beta, 1 / state->alpha, FORTH, &state->beta);
    state->size = fmax(state->size, hypot(state->alpha, state->beta));
    return sp_ask_adjoint(run, U, BACK, advance);
}

/* Returns |r|. It takes the first rotation of this step, and the state before and after the step. */
static double estimate_residual(double c, double s, const lsmr *before, lsmr *after)
{
    estimate *e = &after->residual;
    double theta_bar = before->s_bar * after->rho;
    double rho_tilde = hypot(e->rho_dot, theta_bar);
    double c_tilde = e->rho_dot / rho_tilde, s_tilde = theta_bar / rho_tilde;
    e->beta_dot = c_tilde * c * e->beta_ddot - s_tilde * e->beta_dot;
    e->beta_ddot *= -s;
    e->tau_tilde = (before->zeta - e->theta_tilde * e->tau_tilde) / rho_tilde;
    e->theta_tilde = s_tilde * after->rho_bar;
    e->rho_dot = c_tilde * after->rho_bar;
    double tau_dot = (after->zeta - e->theta_tilde * e->tau_tilde) / e->rho_dot;
    return hypot(e->beta_dot - tau_dot, e->beta_ddot);
}

/* The nearer of the two goals counts, on the scale of the residual's. */
static bool is_done(sp_run *run, double norm)
{
    const lsmr *state = run->state;
    double normal = fabs(state->zeta_bar);
    double fit = normal / (norm * state->first_alpha) * (run->target / run->fit_target);
    return sp_converges(run, fmin(norm, fit)) || normal <= run->epsilon * state->size;
}

static sp_ending advance(sp_run *run)
{
    lsmr *state = run->state;
    const lsmr before = *state;
    state->alpha = 0;
    if (state->beta > 0)
        sp_update(run, V, -state->beta / before.alpha, 1 / state->beta, BACK, &state->alpha);

    state->rho = hypot(before.alpha_bar, state->beta);
    double c = before.alpha_bar / state->rho, s = state->beta / state->rho, theta = s * state->alpha;
    state->alpha_bar = c * state->alpha;
    state->rho_bar = hypot(before.c_bar * state->rho, theta);
    if (!(state->rho_bar > 0 && isfinite(state->rho_bar)))
        return SP_RUN_BROKE_DOWN;
    state->c_bar = before.c_bar * state->rho / state->rho_bar;
    state->s_bar = theta / state->rho_bar;
    state->zeta = state->c_bar * before.zeta_bar;
    state->zeta_bar = -state->s_bar * before.zeta_bar;

    sp_update(run, H_BAR, -before.s_bar * (state->rho / before.rho) * (state->rho / before.rho_bar), 1, H,
              NULL);
    sp_update(run, X, 1, state->zeta / state->rho / state->rho_bar, H_BAR, NULL);
    run->iterations++;
    if (is_done(run, estimate_residual(c, s, &before, state)))
        return SP_RUN_CONVERGED;
    sp_update(run, H, -theta / state->rho, 1 / state->alpha, V, NULL);
    return iterate(run);
}

static sp_ending start(sp_run *run)
{
    double alpha = sp_norm(run, V);
    if (!(alpha > 0 && isfinite(alpha)))
        return alpha == 0 ? SP_RUN_CONVERGED : SP_RUN_BROKE_DOWN;
    *(lsmr *)run->state = (lsmr){.alpha = alpha,
                                 .beta = 1,
                                 .alpha_bar = alpha,
                                 .rho = 1,
                                 .rho_bar = 1,
                                 .c_bar = 1,
                                 .zeta_bar = alpha,
                                 .residual = {.beta_ddot = 1, .rho_dot = 1},
                                 .first_alpha = alpha};
    sp_update(run, H, 0, 1 / alpha, V, NULL);
    return iterate(run);
}

sp_ending sp_lsmr(sp_run *run)
{
    return sp_begin(run, sizeof(lsmr)) ? sp_ask_adjoint(run, U, V, start) : SP_RUN_NOMEM;
}
