#include "driver/krylov/rounds.h"

#include <float.h>

#include "base/scalar.h"
#include "driver/krylov/setup.h"
#include "sparse/vector.h"

static const double REACH_OF_SINGLE = 1e-4; /* what one round can be trusted to gain */

/* LSMR measures the normal equations in another scaling than the test, and a second round would have to
 * rediscover A's small singular values. So it aims this much lower. */
static const double FIT_MARGIN = 0.2;

/* The noise of heavy rows could explain anything in the light ones. So in an uneven A it counts only when the
 * rounds can get no further, and for a misfit up to this. */
static const double MOST_NOISE = 1e-5;

/* Once the residual is down to its rounding errors, each round draws those anew. So one that misses the
 * tolerance by less than a factor of two is worth a few more, which are short. */
enum { MOST_NEAR_MISSES = 4 };

static bool meets_tolerance(const sp_rounds *work)
{
    return sp_distance(work) <= work->tolerance;
}

static double factor_at(const sp_iteration *iteration, int side, sp_idx i)
{
    return iteration->rows.factor[side] ? iteration->rows.factor[side][i] : 1;
}

/* Takes the true residual, and unless it will do, makes it ready for a round. */
static void assess(sp_rounds *work)
{
    const sp_row_sizes *rows = &work->solver->iteration.rows;
    const sp_column *column = &work->column;
    work->at_zero = false;
    work->misfit = INFINITY;
    work->reached = TYPED(sp_column_residual)(column, &work->run);
    if (!meets_tolerance(work) && sp_fits_least_squares(work->solver)) {
        sp_misfit misfit = TYPED(sp_column_misfit)(column, (double *)work->spare);
        /* A huge x, as from a wild first guess, has noise enough to excuse any residual. */
        bool is_quiet = misfit.noise <= fmax(MOST_NOISE, work->tolerance / work->reached.plain);
        work->misfit = rows->spread > SP_UNEVEN || !is_quiet ? misfit.whole : misfit.beyond_noise;
        work->last_resort = misfit.whole <= MOST_NOISE ? misfit.beyond_noise : INFINITY;
    }
    if (meets_tolerance(work))
        return;
    if (rows->weight)
        TYPED(sp_column_drop_noise)(column);
    work->norm = TYPED(sp_weighted_norm)(column->r, rows->factor[0], work->solver->a->rows);
}

static void begin_at_zero(sp_rounds *work)
{
    const sp_row_sizes *rows = &work->solver->iteration.rows;
    const sp_column *column = &work->column;
    const sp_matrix *a = work->solver->a;
    if (rows->pinned.count > 0 || sp_fits_least_squares(work->solver) || work->tolerance >= 1) {
        copy_vector(NULL, column->x, a->cols);
        TYPED(sp_column_relax_pinned)(column);
        assess(work);
        return;
    }
    work->at_zero = true;
    work->reached = (sp_two_norms){1, 1};
    work->misfit = INFINITY;
    work->norm =
        rows->factor[0] ? TYPED(sp_weighted_norm)(column->b, rows->factor[0], a->rows) : column->size.plain;
}

static void begin_at_guess(sp_rounds *work)
{
    assess(work);
    if (meets_tolerance(work) || work->solver->iteration.rows.pinned.count == 0)
        return;
    TYPED(sp_column_relax_pinned)(&work->column);
    assess(work);
}

/* The end comes with the tolerance, if the residual goes on falling at its rate, or with the last iteration.
 */
static void watch(void *watcher, int iteration, double norm)
{
    sp_rounds *work = watcher;
    sp_progress *progress = work->solver->options.progress;
    double residual = sp_worse(work->reached) * norm;
    sp_history_add(&work->history, iteration, residual);
    double share = fmax(log(residual) / log(work->tolerance), (double)iteration / work->most_iterations);
    sp_progress_reach(progress, work->done + fmin(share, 1) * work->weight);
    if (sp_progress_is_cancelled(progress))
        work->run.most_iterations = 0;
}

/* Where the host has one of the run's vectors on its way in or out: in the space itself if it can. */
static scalar *passage(const sp_rounds *work, int v)
{
    const sp_solver *solver = work->solver;
    sp_space *space = work->run.space;
    if (solver->report.backend == SP_BACKEND_CPU && !solver->iteration.single)
        return space->ops->address(space, sp_vector(&work->run, v));
    return solver->iteration.order ? work->spare : work->column.r;
}

static bool is_scratch(const sp_rounds *work, const scalar *values)
{
    return values == work->spare || values == work->column.r;
}

static const scalar *fetch(const sp_rounds *work, int v)
{
    scalar *values = passage(work, v);
    if (is_scratch(work, values))
        work->run.space->ops->store(work->run.space, sp_vector(&work->run, v), values);
    return values;
}

/* Measures the method's own residual as the true one will be. */
static double shortfall(void *watcher)
{
    const sp_rounds *work = watcher;
    const sp_iteration *iteration = &work->solver->iteration;
    const scalar *r = fetch(work, SP_VECTOR_R);
#pragma omp parallel for if (iteration->a->rows > SP_PARALLEL_MIN)
    for (sp_idx p = 0; p < iteration->a->rows; p++) {
        sp_idx i = iteration->order ? iteration->order[p] : p;
        work->column.r[i] = r[p] * work->norm / factor_at(iteration, 0, i);
    }
    return sp_worse(TYPED(sp_column_relative)(&work->column)) / work->tolerance;
}

/* A later round aims at a digit or more, to get clear of the rounding errors that made it necessary. One that
 * is needed only because the other norm lags needs no such margin. */
static double target_for(const sp_rounds *work)
{
    double needed = work->tolerance / sp_worse(work->reached);
    if (work->count == 0)
        return needed;
    return fmin(work->reached.plain, work->reached.scaled) <= work->tolerance ? needed / 2
                                                                              : fmin(needed, 0.1);
}

/* Gives the residual that has just been assessed to the run. False if there is nothing to do. */
static bool begin_round(sp_rounds *work)
{
    const sp_iteration *iteration = &work->solver->iteration;
    sp_run *run = &work->run;
    if (meets_tolerance(work))
        return false;
    watch(work, run->iterations, 1);
    run->target = fmax(target_for(work), run->reach);
    run->fit_target = fmax(FIT_MARGIN * work->tolerance / work->misfit, run->reach);
    run->ending = SP_RUN_CONVERGED;
    work->count++;
    if (work->norm == 0)
        return false;
    const scalar *r = work->at_zero ? work->column.b : work->column.r;
    scalar *rhs = passage(work, run->method.rhs);
#pragma omp parallel for if (iteration->a->rows > SP_PARALLEL_MIN)
    for (sp_idx p = 0; p < iteration->a->rows; p++) {
        sp_idx i = iteration->order ? iteration->order[p] : p;
        rhs[p] = r[i] * factor_at(iteration, 0, i) / work->norm;
    }
    if (is_scratch(work, rhs))
        run->space->ops->load(run->space, sp_vector(run, run->method.rhs), rhs);
    work->iterations_before = run->iterations;
    return true;
}

static bool is_near_miss(const sp_rounds *work)
{
    return work->run.ending == SP_RUN_CONVERGED && !sp_fits_least_squares(work->solver) &&
           work->reached.plain > work->tolerance && sp_distance(work) < 2 * work->tolerance;
}

/* Corrects x, and assesses the result. Returns whether rounds may go on: they do while each halves the
 * residual, or is a near miss. */
static bool end_round(sp_rounds *work)
{
    const sp_iteration *iteration = &work->solver->iteration;
    const sp_run *run = &work->run;
    const scalar *correction = fetch(work, SP_VECTOR_X);
    double distance = sp_distance(work), norm = work->norm;
#pragma omp parallel for if (iteration->a->cols > SP_PARALLEL_MIN)
    for (sp_idx p = 0; p < iteration->a->cols; p++) {
        sp_idx i = iteration->order ? iteration->order[p] : p;
        scalar step = correction[p] * (norm * iteration->scale) * factor_at(iteration, 1, i);
        /* Reading fresh pages before writing them would fault twice. */
        work->column.x[i] = (work->at_zero ? 0 : work->column.x[i]) + step;
    }
    TYPED(sp_column_relax_pinned)(&work->column);
    assess(work);
    bool may_go_on = run->ending == SP_RUN_CONVERGED || run->ending == SP_RUN_BROKE_DOWN ||
                     run->ending == SP_RUN_STAGNATED;
    bool halved = sp_distance(work) < distance / 2 || work->norm < norm / 2;
    bool is_worthwhile = halved || (is_near_miss(work) && work->near_misses++ < MOST_NEAR_MISSES);
    return may_go_on && is_worthwhile && run->iterations > work->iterations_before && !run->space->status;
}

/* Puts the column in the k-th place of the space. False if it needs no round. */
static bool begin(sp_rounds *work, int k)
{
    const sp_iteration *iteration = &work->solver->iteration;
    sp_run *run = &work->run;
    *run = sp_run_in(work->solver, k);
    run->reach = iteration->single ? REACH_OF_SINGLE : DBL_EPSILON;
    run->most_iterations = work->most_iterations;
    run->watch = watch;
    run->shortfall = iteration->rows.weight && run->method.keeps_residual ? shortfall : NULL;
    run->watcher = work;
    work->count = work->near_misses = 0;
    work->last_resort = INFINITY;
    TYPED(sp_column_measure)(&work->column);
    if (work->column.size.plain == 0) {
        copy_vector(NULL, work->column.x, iteration->a->cols);
        work->reached = (sp_two_norms){0, 0};
        return false;
    }
    (work->keeps_x ? begin_at_guess : begin_at_zero)(work);
    return begin_round(work);
}

/* Heavy columns can make the rows that hold b look so heavy that no x in double precision meets the tolerance
 * by rows. A row in which b is zero is then judged by its own terms. */
static bool is_excused(const sp_rounds *work)
{
    return work->reached.plain <= work->tolerance &&
           sp_worse(TYPED(sp_column_excused)(&work->column, work->tolerance)) <= work->tolerance;
}

static void judge(sp_rounds *work)
{
    if (!meets_tolerance(work) && work->run.ending == SP_RUN_CONVERGED &&
        work->last_resort <= work->tolerance)
        work->misfit = work->last_resort;
    work->is_solved = meets_tolerance(work) || is_excused(work);
}

void TYPED(sp_take_rounds)(sp_rounds *const *columns, int count)
{
    sp_run *runs[SP_MOST_SHARED];
    int running = 0;
    for (int k = 0; k < count; k++)
        if (begin(columns[k], k))
            runs[running++] = &columns[k]->run;
    while (running > 0) {
        sp_run_together(runs, running);
        int ended = running;
        running = 0;
        for (int k = 0; k < ended; k++)
            if (end_round(runs[k]->watcher) && begin_round(runs[k]->watcher))
                runs[running++] = runs[k];
    }
    for (int k = 0; k < count; k++)
        judge(columns[k]);
}
