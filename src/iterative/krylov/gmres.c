/* Restarted GMRES, preconditioned from the right so that it minimises A's own residual. Classical
 * Gram-Schmidt takes the whole basis in one pass, and is repeated when it has cancelled much. */
#include "iterative/krylov/method.h"

enum { X = SP_VECTOR_X, B = SP_VECTOR_R, STEP = SP_VECTOR_FREE, BASIS };

/* A cycle that leaves more of the residual than this would be repeated to no end. */
static const double NO_PROGRESS = 1 - 1e-6;
static const double MUCH_CANCELLED = 0.1;

/* The least-squares problem of a cycle, kept triangular by rotations. */
typedef struct {
    sp_run *run;
    sp_number *triangle; /* packed by columns */
    sp_number *cosines, *sines, *right, *weights;
    int count;    /* of its columns */
    double start; /* the residual's norm when it began */
    sp_number numbers[];
} cycle;

static sp_stage take_column, restart;

static sp_number *column_of(const cycle *work, int j)
{
    return work->triangle + (int64_t)j * (j + 1) / 2;
}

/* Makes basis vector `count` orthogonal to those before it, adds its components to h, and returns its norm.
 */
static double orthogonalise(const cycle *work, int count, sp_number *h)
{
    const sp_run *run = work->run;
    double norm = 0;
    for (int pass = 0; pass < 2; pass++) {
        double removed = 0;
        sp_project(run, BASIS, count, BASIS + count, work->weights);
        for (int i = 0; i < count; i++) {
            h[i] = (pass ? h[i] : 0) + work->weights[i];
            removed = hypot(removed, cabs(work->weights[i]));
            work->weights[i] = -work->weights[i];
        }
        sp_combine(run, BASIS + count, 1, BASIS, count, work->weights, &norm);
        if (norm > MUCH_CANCELLED * removed)
            break;
    }
    return norm;
}

static void rotate(const cycle *work, int i, sp_number *pair)
{
    sp_number upper = conj(work->cosines[i]) * pair[0] + work->sines[i] * pair[1];
    pair[1] = work->cosines[i] * pair[1] - work->sines[i] * pair[0];
    pair[0] = upper;
}

/* Adds column j, whose image is in the next basis vector. False if A M^-1 is singular on the basis, or the
 * numbers are not finite. */
static bool extend(const cycle *work, int j)
{
    const sp_run *run = work->run;
    sp_number *h = column_of(work, j);
    double below = orthogonalise(work, j + 1, h);
    for (int i = 0; i < j; i++)
        rotate(work, i, h + i);
    double diagonal = hypot(cabs(h[j]), below);
    if (!(diagonal > 0 && isfinite(diagonal)))
        return false;
    work->cosines[j] = h[j] / diagonal;
    work->sines[j] = below / diagonal;
    h[j] = diagonal;
    work->right[j + 1] = 0;
    rotate(work, j, work->right + j);
    if (below > 0)
        sp_rescale(run, BASIS + j + 1, 1 / below);
    return true;
}

/* Adds the best combination of the first `count` basis vectors to x. */
static void conclude(const cycle *work, int count)
{
    const sp_run *run = work->run;
    sp_number *y = work->right;
    for (int j = count - 1; j >= 0; j--) {
        y[j] /= column_of(work, j)[j];
        for (int i = 0; i < j; i++)
            y[i] -= column_of(work, j)[i] * y[j];
    }
    if (!run->preconditioned) {
        sp_combine(run, X, 1, BASIS, count, y, NULL);
        return;
    }
    sp_combine(run, STEP, 0, BASIS, count, y, NULL);
    sp_precondition(run, STEP, BASIS, NULL);
    sp_update(run, X, 1, 1, BASIS, NULL);
}

static sp_ending go_on(sp_run *run, double norm)
{
    const cycle *work = run->state;
    int newest = BASIS + work->count;
    if (!sp_converges(run, norm) && work->count < run->method.restart && !sp_is_exhausted(run)) {
        run->iterations++;
        if (run->preconditioned)
            sp_precondition(run, newest, STEP, NULL);
        return sp_ask(run, run->preconditioned ? STEP : newest, newest + 1, take_column);
    }
    conclude(work, work->count);
    if (norm <= run->target)
        return SP_RUN_CONVERGED;
    return sp_is_exhausted(run) ? SP_RUN_EXHAUSTED : sp_ask(run, X, BASIS, restart);
}

static sp_ending take_column(sp_run *run)
{
    cycle *work = run->state;
    if (extend(work, work->count))
        return go_on(run, cabs(work->right[++work->count]));
    conclude(work, work->count);
    return SP_RUN_BROKE_DOWN;
}

static sp_ending begin_cycle(sp_run *run, double norm)
{
    cycle *work = run->state;
    work->count = 0;
    work->right[0] = work->start = norm;
    return go_on(run, norm);
}

static sp_ending restart(sp_run *run)
{
    const cycle *work = run->state;
    double norm = 0;
    sp_update(run, BASIS, -1, 1, B, &norm);
    if (!(norm < NO_PROGRESS * work->start))
        return SP_RUN_STAGNATED;
    if (norm <= run->target)
        return SP_RUN_CONVERGED;
    sp_rescale(run, BASIS, 1 / norm);
    return begin_cycle(run, norm);
}

sp_ending sp_gmres(sp_run *run)
{
    size_t size = (size_t)run->method.restart + 1;
    cycle *work = sp_begin(run, sizeof *work + (4 * size + size * (size - 1) / 2) * sizeof(sp_number));
    if (!work)
        return SP_RUN_NOMEM;
    work->run = run;
    work->cosines = work->numbers;
    work->sines = work->cosines + size;
    work->right = work->sines + size;
    work->weights = work->right + size;
    work->triangle = work->weights + size;
    sp_update(run, BASIS, 0, 1, B, NULL);
    return begin_cycle(run, 1);
}
