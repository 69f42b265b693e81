/* Paige and Saunders's MINRES, for a Hermitian A and a positive definite M. It minimises the residual in the
 * norm of M^-1, so r is kept by a recurrence of its own, and the run goes by that one's 2-norm. */
#include "iterative/krylov/method.h"

/* The last two Lanczos vectors take turns on either side of IMAGE, and the last two directions on either side
 * of Z = M^-1 q. So each three-term recurrence reads adjacent vectors. None of them is normalised. */
enum { X = SP_VECTOR_X, R = SP_VECTOR_R, IMAGE = SP_VECTOR_FREE + 1, Z = IMAGE + 3 };

/* What belongs to one step. */
typedef struct {
    double beta;  /* its Lanczos vector's norm, in that of M^-1 */
    double gamma; /* the diagonal entry of the triangular factor, which its direction is to be divided by */
    double cosine, sine; /* of its rotation */
} step;

typedef struct {
    step last, older;
    double beta; /* of the newest Lanczos vector */
    double phi;  /* the residual in the norm of M^-1, with a sign */
    int side;    /* -1 or 1: where the newest Lanczos vector and the last direction lie */
} minres;

static sp_stage advance;

/* Overwrites the older neighbour of `middle` with a combination of all three. */
static void recur(const sp_run *run, int middle, double of_middle, double of_newer, double of_older)
{
    int side = ((const minres *)run->state)->side;
    sp_number weights[] = {of_newer, of_middle, of_newer};
    sp_combine(run, middle - side, of_older, SP_MIN(middle, middle + side), 2, weights + (side > 0), NULL);
}

/* Sets Z = M^-1 q, and returns q^H Z. */
static double precondition(const sp_run *run, int q)
{
    sp_number product = 0;
    double norm = 0;
    if (run->preconditioned)
        sp_precondition(run, q, Z, &product);
    else
        sp_update(run, Z, 0, 1, q, &norm);
    return run->preconditioned ? creal(product) : norm * norm;
}

static sp_ending iterate(sp_run *run)
{
    return sp_is_exhausted(run) ? SP_RUN_EXHAUSTED : sp_ask_with_inner(run, Z, IMAGE, advance);
}

static sp_ending advance(sp_run *run)
{
    minres *state = run->state;
    step last = state->last, older = state->older, own = {.beta = state->beta};
    double alpha = creal(run->product.inner) / (own.beta * own.beta);
    recur(run, IMAGE, 1 / own.beta, -alpha / own.beta, -own.beta / last.beta);

    /* The last two rotations meet the new column of the tridiagonal matrix. */
    double epsilon = older.sine * own.beta, above = older.cosine * own.beta;
    double delta = last.cosine * above + last.sine * alpha;
    double diagonal = last.cosine * alpha - last.sine * above;
    recur(run, Z, 1 / own.beta, -delta / last.gamma, -epsilon / older.gamma);
    state->side = -state->side;

    double square = precondition(run, IMAGE + state->side);
    if (square < 0)
        return SP_RUN_INDEFINITE_M;
    state->beta = sqrt(square);
    own.gamma = hypot(diagonal, state->beta);
    if (!(own.gamma > run->epsilon * hypot(alpha, delta) && isfinite(own.gamma)))
        return SP_RUN_BROKE_DOWN;
    own.cosine = diagonal / own.gamma;
    own.sine = state->beta / own.gamma;
    state->older = last;
    state->last = own;

    double length = own.cosine * state->phi / own.gamma, norm = 0;
    state->phi *= -own.sine;
    sp_update(run, X, 1, length, Z + state->side, NULL);
    sp_update(run, R, own.sine * own.sine, -length, IMAGE + state->side, &norm);
    run->iterations++;
    return sp_converges(run, norm) ? SP_RUN_CONVERGED : iterate(run);
}

sp_ending sp_minres(sp_run *run)
{
    minres *state = sp_begin(run, sizeof *state);
    if (!state)
        return SP_RUN_NOMEM;
    sp_update(run, IMAGE + 1, 0, 1, R, NULL);
    sp_rescale(run, Z + 1, 0);
    double square = precondition(run, R);
    if (!(square > 0 && isfinite(square)))
        return square < 0 ? SP_RUN_INDEFINITE_M : SP_RUN_BROKE_DOWN;
    /* Steps that never were: their terms get a weight of zero, and the first column has nothing above it. */
    step none = {INFINITY, INFINITY, .cosine = 1};
    *state = (minres){none, {.gamma = INFINITY}, sqrt(square), sqrt(square), .side = 1};
    return iterate(run);
}
