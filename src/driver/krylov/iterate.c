/* A Krylov solve: the columns of B go through the attempts in groups, as many at once as the space holds. */
#include "base/scalar.h"
#include "driver/krylov/failure.h"
#include "driver/krylov/rounds.h"
#include "driver/krylov/setup.h"
#include "sparse/vector.h"

/* Once rounding errors have been what stopped a run, another preconditioner is unlikely to do better. It then
 * gets twice that run's iterations, or as many as read so many entries of A, which takes well under a second.
 */
static const double BRIEF_TRY = 1e8;

/* What one attempt has made of a column. */
typedef struct {
    sp_failure state;
    double distance, residual_2norm;
    int iterations, rounds;
    int choice;       /* which of the solver's preconditioners, counted as they were taken */
    sp_report report; /* for what it says of the set-up */
    sp_history history;
} outcome;

typedef struct {
    sp_rounds rounds;
    int iterations; /* the most in any attempt with the present preconditioner */
    int attempts;
    outcome best;   /* the attempt that solved it, or else the one that came nearest */
    bool x_is_best; /* else, under `force`, that one's x is in best_x */
    scalar *best_x;
} column;

typedef struct {
    sp_solver *solver;
    scalar *scratch;
    column *group;    /* [SP_MOST_SHARED] */
    bool is_spent;    /* the last group has left the set-up at the end of the choices */
    bool doubts_rank; /* and LSMR's probe has ruled the scaling out */

    const scalar *failed_b; /* of the first column to fail, within its block; or NULL */
    int64_t failed_block;
    outcome failure;
} solve;

static void record(column *own)
{
    const sp_rounds *rounds = &own->rounds;
    const sp_solver *solver = rounds->solver;
    const sp_column *sizes = &rounds->column;
    outcome *best = &own->best;
    best->state = (sp_failure){rounds->run.ending,
                               rounds->run.iterations,
                               rounds->tolerance,
                               rounds->reached.plain,
                               rounds->reached.scaled,
                               .is_negated = solver->iteration.scale < 0,
                               .is_single = solver->iteration.single,
                               .method = solver->options.method,
                               .preconditioner = solver->report.preconditioner,
                               .misfit = rounds->misfit,
                               .scales_rows = solver->iteration.rows.factor[0]};
    best->distance = sp_distance(rounds);
    best->residual_2norm = hypot(rounds->reached.plain * sizes->size.plain, sizes->out_of_reach);
    best->iterations = own->iterations;
    best->rounds = rounds->count;
    best->report = solver->report;
    best->history = rounds->history;
    if (!rounds->is_solved || best->history.count == 0) /* a failed recurrence may end far below the truth */
        sp_history_add(&best->history, rounds->run.iterations, best->distance);
}

/* Proof that A is indefinite tells the user more than a smaller residual. But once a run has converged to the
 * rounding errors, those are all that such a proof shows. */
static bool is_nearer(const sp_rounds *rounds, const outcome *best)
{
    bool proves = rounds->run.ending == SP_RUN_INDEFINITE_A,
         proved = best->state.ending == SP_RUN_INDEFINITE_A;
    bool has_converged = rounds->run.ending == SP_RUN_CONVERGED || best->state.ending == SP_RUN_CONVERGED;
    return proves == proved || has_converged ? sp_distance(rounds) < best->distance : proves;
}

/* Takes note of an attempt. A later one with the same preconditioner stands for the earlier. */
static sp_status take_note(column *own)
{
    const sp_rounds *rounds = &own->rounds;
    const sp_solver *solver = rounds->solver;
    int choice = solver->iteration.choosing.changes;
    own->iterations = SP_MAX(own->iterations, rounds->run.iterations);
    own->x_is_best = own->attempts++ == 0 || rounds->is_solved || own->best.choice == choice ||
                     is_nearer(rounds, &own->best);
    if (!own->x_is_best)
        return SP_OK;
    record(own);
    own->best.choice = choice;
    if (rounds->is_solved || !solver->options.force || solver->options.krylov.preconditioner != SP_M_AUTO)
        return SP_OK;
    if (!own->best_x && !(own->best_x = sp_alloc(solver->a->cols, sizeof(scalar))))
        return SP_NOMEM;
    copy_vector(rounds->column.x, own->best_x, solver->a->cols);
    return SP_OK;
}

/* Whether sources that do not balance show at once that no attempt can succeed. */
static bool is_hopeless(const column *own)
{
    const sp_rounds *rounds = &own->rounds;
    return own->attempts == 1 && !sp_fits_least_squares(rounds->solver) &&
           TYPED(sp_examine_balance)(rounds->solver, rounds->column.b).least > rounds->tolerance;
}

/* Gives the pending columns their turn in the present set-up, and keeps those that need another. */
static sp_status attempt(sp_solver *solver, column **pending, int *count)
{
    int width = solver->iteration.width, left = 0;
    for (int first = 0; first < *count; first += width) {
        sp_rounds *rounds[SP_MOST_SHARED];
        int taken = SP_MIN(width, *count - first);
        for (int k = 0; k < taken; k++)
            rounds[k] = &pending[first + k]->rounds;
        TYPED(sp_take_rounds)(rounds, taken);
    }
    if (sp_progress_is_cancelled(solver->options.progress))
        return SP_CANCELLED;
    if (solver->iteration.space->status)
        return SP_OK;
    for (int k = 0; k < *count; k++) {
        if (pending[k]->rounds.run.ending == SP_RUN_NOMEM || take_note(pending[k]))
            return SP_NOMEM;
        if (!pending[k]->rounds.is_solved && !is_hopeless(pending[k]))
            pending[left++] = pending[k];
    }
    *count = left;
    return SP_OK;
}

/* Another preconditioner begins at zero, and so does just what it would have done had it been asked for. A
 * first guess is gone by then, and x stands for it. */
static void prepare_again(column *own, bool is_new_choice)
{
    sp_rounds *rounds = &own->rounds;
    const sp_solver *solver = rounds->solver;
    rounds->keeps_x = (!is_new_choice || solver->options.krylov.guess) && sp_distance(rounds) < 1;
    if (!is_new_choice)
        return;
    if (rounds->run.ending == SP_RUN_CONVERGED && !sp_fits_least_squares(solver)) {
        double brief = fmax(2.0 * own->iterations, BRIEF_TRY / (double)(sp_matrix_nnz(solver->a) + 1));
        rounds->most_iterations = (int)fmin(rounds->most_iterations, brief);
    }
    own->iterations = 0;
}

/* That all attempts fail is no error here. */
static sp_status solve_group(solve *work, int count, sp_error *error)
{
    sp_solver *solver = work->solver;
    const sp_iteration *iteration = &solver->iteration;
    column *pending[SP_MOST_SHARED];
    for (int k = 0; k < count; k++)
        pending[k] = &work->group[k];
    int first_choice = iteration->choosing.changes;
    for (;;) {
        sp_status status = attempt(solver, pending, &count);
        if (status || count < 1)
            return status;
        int choice = iteration->choosing.changes;
        sp_status failure = iteration->space->status ? iteration->space->status : SP_NOT_CONVERGED;
        *error = iteration->space->error;
        sp_charge(solver, &solver->report.time.solve);
        status = sp_iteration_retry(solver, failure, pending[0]->rounds.run.ending, error);
        if (status) {
            work->is_spent = iteration->choosing.changes != first_choice || !iteration->space;
            work->doubts_rank = sp_fits_least_squares(solver) && iteration->choosing.doubted;
            return status == SP_NOT_CONVERGED ? SP_OK : status;
        }
        sp_progress_begin(solver->options.progress, "solving", 0);
        for (int k = 0; k < count; k++)
            prepare_again(pending[k], iteration->choosing.changes != choice);
    }
}

static bool goes_on(const solve *work)
{
    return work->solver->options.force || !work->failed_b;
}

/* Puts a column's best x in place, and its figures into the report. */
static void conclude(solve *work, const column *own, const sp_blocks *blocks, sp_idx c)
{
    sp_solver *solver = work->solver;
    sp_report *report = &solver->report;
    const outcome *best = &own->best;
    const sp_failure *state = &best->state;
    bool overflowed = !isfinite(state->plain);
    if (overflowed || (own->best_x && !own->x_is_best))
        copy_vector(overflowed ? NULL : own->best_x, own->rounds.column.x, solver->a->cols);
    report->iterations = SP_MAX(report->iterations, best->iterations);
    report->refinement_steps = SP_MAX(report->refinement_steps, best->rounds - 1);
    double error = best->distance < fmax(state->plain, state->scaled) ? state->misfit : state->plain;
    report->backward_error = fmax(report->backward_error, overflowed ? 1 : error);
    if (sp_fits_least_squares(solver))
        report->residual_2norm = fmax(report->residual_2norm, best->residual_2norm);

    bool is_first_failure = !own->rounds.is_solved && !work->failed_b;
    if (blocks->first + c == 0 || is_first_failure)
        solver->iteration.history = best->history;
    if (is_first_failure) {
        work->failed_b = own->rounds.column.b;
        work->failed_block = blocks->first;
        work->failure = *best;
        work->failure.state.tried_others = work->is_spent;
        work->failure.state.doubts_rank = work->doubts_rank;
    }
}

static void enrol(solve *work, const sp_blocks *blocks, sp_idx first, int count)
{
    sp_solver *solver = work->solver;
    double tolerance = solver->options.krylov.tolerance;
    for (int k = 0; k < count; k++) {
        column *own = &work->group[k];
        own->rounds = (sp_rounds){
            solver,
            {solver, column_at(&blocks->b, first + k), column_at(&blocks->x, first + k), .r = work->scratch},
            .spare = work->scratch + sp_scratch_length(solver) / 2,
            .tolerance = tolerance > 0 ? tolerance : SP_USUAL_TOLERANCE,
            .most_iterations = sp_most_iterations(solver),
            .keeps_x = solver->options.krylov.guess,
            .done = (double)(blocks->first + first) / (double)blocks->total,
            .weight = count / (double)blocks->total};
        own->iterations = own->attempts = 0;
    }
}

static sp_status solve_block(solve *work, const sp_blocks *blocks, sp_error *error)
{
    sp_solver *solver = work->solver;
    for (sp_idx first = 0; first < blocks->b.cols && goes_on(work);) {
        sp_status status = work->is_spent ? sp_iteration_start_over(solver, error) : SP_OK;
        if (status)
            return status;
        work->is_spent = work->doubts_rank = false;
        int count = SP_MIN(solver->iteration.group, blocks->b.cols - first);
        enrol(work, blocks, first, count);
        if ((status = solve_group(work, count, error)))
            return status;
        sp_iteration_reopen(solver);
        for (int k = 0; k < count && goes_on(work); k++)
            conclude(work, &work->group[k], blocks, first + k);
        first += count;
    }
    return SP_OK;
}

static void describe_setup(const sp_report *from, sp_report *to)
{
    to->preconditioner = from->preconditioner;
    to->given_up = from->given_up;
    to->given_up_for = from->given_up_for;
    to->ordering = from->ordering;
    to->backend = from->backend;
    to->precision = from->precision;
    to->format = from->format;
    to->factor_nnz = from->factor_nnz;
    to->shift = from->shift;
    to->levels = from->levels;
    to->complexity = from->complexity;
}

/* The cause is sought last, as that gives up the space. It needs the failure's b back in its place. */
static sp_status explain(solve *work, sp_error *error)
{
    sp_solver *solver = work->solver;
    sp_failure *failure = &work->failure.state;
    if (!solver->iteration.auxiliary && !sp_fits_least_squares(solver))
        failure->range =
            TYPED(sp_examine_range)(solver, work->failed_b, failure->tolerance, sp_most_iterations(solver));
    if (!solver->iteration.auxiliary) {
        sp_iteration_drop_space(&solver->iteration);
        describe_setup(&work->failure.report, &solver->report);
    }
    return sp_explain_failure(failure, error);
}

static sp_status solve_blocks(solve *work, sp_blocks *blocks, sp_error *error)
{
    sp_solver *solver = work->solver;
    sp_status status = sp_setup_widen(solver, blocks->b.cols, error);
    if (status)
        status = sp_iteration_retry(solver, status, SP_RUN_BROKE_DOWN, error);
    sp_progress_begin(solver->options.progress, "solving", 0);
    for (int64_t first = 0; !status && first < blocks->total && goes_on(work); first += blocks->b.cols) {
        status = sp_blocks_load(blocks, first, SP_BLOCK_COLUMNS, error);
        if (!status)
            status = solve_block(work, blocks, error);
        if (!status && goes_on(work))
            status = sp_blocks_deliver(blocks, error);
    }
    return status || !work->failed_b ? status
                                     : sp_blocks_load(blocks, work->failed_block, SP_BLOCK_COLUMNS, error);
}

sp_status TYPED(sp_iterate)(sp_solver *solver, sp_blocks *blocks, sp_error *error)
{
    int most = SP_MIN(blocks->b.cols, SP_MOST_SHARED);
    solve work = {solver, sp_alloc(sp_scratch_length(solver), sizeof(scalar)),
                  .group = sp_calloc(most, sizeof(column))};
    sp_status status = work.scratch && work.group ? solve_blocks(&work, blocks, error) : SP_NOMEM;
    for (int k = 0; work.group && k < most; k++)
        sp_free(work.group[k].best_x);
    sp_free(work.group);
    sp_free(work.scratch);
    solver->report.has_x = !status && goes_on(&work);
    if (!status && work.failed_b)
        return explain(&work, error);
    if (!status && solver->report.preconditioner == SP_M_AMG)
        sp_multigrid_note(&solver->iteration.multigrid, solver->report.iterations);
    return status;
}
