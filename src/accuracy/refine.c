/* Right-hand sides go in blocks, so that each pass reads the factors once. The probe rides in the first. */
#include "accuracy/refine.h"

#include <float.h>

#include "accuracy/workspace.h"
#include "base/alloc.h"
#include "base/scalar.h"
#include "sparse/vector.h"

/* A vector is given up when it has not halved its error in PATIENCE steps. So errors shrink by a factor of
 * 2^(-1/4) = 0.84 or better, and what is left after a correction is at most 0.84 / 0.16 times that. */
enum { PATIENCE = 4, MOST_STEPS = 60 };
static const double REMAINDER = 5.3;

/* An error that the factors cannot see keeps its share of a random vector. That is under t with a chance of
 * about t. */
static const double PROBE_VANISHED = 1e-8;

/* Where A is singular but for rounding, the first solve errs by less than t with a chance of about t too. */
static const double CLEARLY_REGULAR = 1e-6;

/* The next step is taken to gain up to this much less than the probe or the last step did. */
static const double CAUTION = 100;

/* Two random errors differ by less than 1/30 of the first about once in 100 times. */
static const double DISAGREEMENT = 30;

/* x is rounded to double in the end, so its tail pays only if two passes were not enough. */
enum { FIRST_EXTENDED_STEP = 2 };

typedef struct {
    sp_iterate_vectors vectors;
    sp_dense c, z; /* on the host. The probe has no c */

    double change, scaled_change; /* the last correction, relative to x and to z; or the probe's size */
    double predicted;             /* a bound on the error of x that rests on the probe; or infinite */

    double least[3]; /* that each measure of error has reached by halving */
    int idle;        /* steps since one did */
    double unrest;   /* the largest change in them */

    sp_accuracy delivered; /* of the host's z */
} column;

typedef struct {
    sp_workspace space;
    sp_goal goal;
    sp_probe *probe;
    sp_accuracy *accuracy;
    double widest_answer; /* the most that an unknown of equilibrated size 1 is in x */
    double underflow;     /* the least residual that has all its digits, in equilibrated units */
    sp_idx nactive;
    column active[SP_REFINED_AT_ONCE]; /* each has the residual and the correction of its own index */
} refinement;

static double relative(sp_norm_pair norms)
{
    if (norms.correction == 0)
        return 0;
    return norms.solution < INFINITY ? norms.correction / norms.solution : INFINITY;
}

static bool halves(double *least, double value)
{
    bool halved = value < *least / 2;
    *least = halved ? value : *least;
    return halved;
}

/* Entries of c this small are lost in rounding beside its largest. */
static double faint_in(const sp_dense *c)
{
    return DBL_EPSILON * size_of(column_at(c, 0)[index_of_largest(c->value, c->rows)]);
}

/* A solve errs by a known share of its result, in equilibrated units. That applies to the last correction,
 * and to the residual's own rounding error. */
static double predict_error(const refinement *work, const column *c, sp_step_norms norms)
{
    double change = relative(norms.scaled);
    if (norms.scaled.solution == 0)
        return 0;
    double rate = CAUTION * fmax(work->probe->solve_error, change / c->scaled_change);
    double scaled_error = rate * ((change + DBL_EPSILON) * norms.scaled.solution + work->underflow);
    return rate < 0.5 ? scaled_error * work->widest_answer / norms.answer.solution : INFINITY;
}

static bool is_better(sp_goal goal, sp_accuracy one, sp_accuracy other)
{
    if (fmax(one.backward, other.backward) > goal.accepted)
        return one.backward < other.backward;
    return fmax(one.forward, goal.forward) <= fmax(other.forward, goal.forward);
}

/* Completes the figures of a column that gets no more steps. */
static void conclude(refinement *work, column *c, sp_idx slot, bool settled)
{
    sp_workspace *space = &work->space;
    sp_accuracy found = c->delivered;
    if (!settled)
        found.forward = fmax(found.forward, REMAINDER * c->unrest);
    if (work->goal.is_rough && isinf(c->predicted) && found.backward > work->goal.accepted)
        found.forward = INFINITY;
    if (found.forward < c->predicted && found.forward < 1 && !space->status) {
        double limit = 0;
        space->status = TYPED(sp_limiting_error)(space->equations, &c->c, &c->z, &limit, space->error);
        found.forward = fmin(found.forward + limit, c->predicted);
    }
    if (found.backward > work->goal.accepted && work->goal.excuse_faint) {
        double excused = TYPED(sp_workspace_measure)(space, &c->vectors, slot, faint_in(&c->c));
        if (excused < found.backward && settled) {
            found.backward = excused;
            TYPED(sp_workspace_deliver)(space, &c->vectors, &c->z);
        }
    }
    sp_accuracy *worst = work->accuracy;
    worst->forward = fmax(worst->forward, found.forward + DBL_EPSILON / 2);
    worst->backward = fmax(worst->backward, found.backward);
    worst->steps = SP_MAX(worst->steps, found.steps);
}

/* These two follow a correction, and leave the new residual in `slot`. True if another step is due. */

static bool advance_answer(refinement *work, column *c, sp_step_norms norms, sp_idx slot, int step)
{
    sp_goal goal = work->goal;
    sp_accuracy now = {.backward = TYPED(sp_workspace_measure)(&work->space, &c->vectors, slot, 0),
                       .steps = step};
    if (step == 0 && now.backward < INFINITY)
        return true;

    /* One small correction may be luck, so without a prediction the one before must be small too. */
    double change = relative(norms.answer);
    c->predicted = fmin(c->predicted, predict_error(work, c, norms));
    now.forward = fmin(c->predicted, fmax(REMAINDER * change, c->change / REMAINDER));
    c->change = change;
    c->scaled_change = relative(norms.scaled);
    if (step == 0 || is_better(goal, now, c->delivered)) {
        TYPED(sp_workspace_deliver)(&work->space, &c->vectors, &c->z);
        c->delivered = now;
    }

    /* Only a prediction may stop short of double's last digit: rough factors can hide an error for a while.
     */
    bool settled = c->predicted <= goal.forward || now.forward <= fmin(goal.forward, DBL_EPSILON);
    settled |= change <= goal.forward && c->predicted <= 3 * DBL_EPSILON; /* x has stopped, at 15 digits */
    bool gained = halves(&c->least[0], fmax(now.backward, goal.backward));
    gained |= halves(&c->least[1], change) && !settled;
    gained |= halves(&c->least[2], c->scaled_change) && !settled;
    c->idle = gained ? 0 : c->idle + 1;
    c->unrest = gained ? change : fmax(c->unrest, change);
    bool done = settled && (now.backward <= goal.backward || (now.backward <= goal.accepted && !gained));
    if (!done && c->idle < PATIENCE && step < MOST_STEPS && now.backward < INFINITY)
        return true;
    conclude(work, c, slot, settled);
    return false;
}

static bool advance_probe(refinement *work, column *c, sp_step_norms norms, sp_idx slot, int step)
{
    sp_probe *probe = work->probe;
    double left = norms.scaled.solution;
    if (step == 0)
        probe->solve_error = fmax(left, DBL_EPSILON);
    probe->is_erratic |= left > c->scaled_change / 2 && !work->goal.needs_no_probe;
    c->scaled_change = left;
    if (left <= PROBE_VANISHED || work->goal.needs_no_probe) {
        probe->outcome = SP_CONTRACTS;
        if ((step <= 1 && probe->solve_error <= CLEARLY_REGULAR) || work->goal.needs_no_probe)
            sp_dense_free(&probe->suspect);
        return false;
    }
    if (left < INFINITY)
        TYPED(sp_workspace_deliver)(&work->space, &c->vectors, &c->z);
    c->idle = halves(&c->least[0], left) ? 0 : c->idle + 1;
    if (c->idle == PATIENCE || step == work->goal.probe_steps || isinf(left)) {
        probe->outcome = SP_STALLS;
        return false;
    }
    TYPED(sp_workspace_measure)(&work->space, &c->vectors, slot, 0);
    return true;
}

static void refine_active(refinement *work)
{
    sp_workspace *space = &work->space;
    for (int step = 0; !space->status && work->nactive > 0; step++) {
        TYPED(sp_workspace_correct)(space, work->nactive);
        sp_idx kept = 0;
        for (sp_idx k = 0; k < work->nactive && !space->status; k++) {
            column c = work->active[k];
            if (step == FIRST_EXTENDED_STEP)
                TYPED(sp_workspace_extend)(space, &c.vectors);
            sp_step_norms norms = TYPED(sp_workspace_update)(space, &c.vectors, k);
            if ((c.c.value ? advance_answer : advance_probe)(work, &c, norms, kept, step))
                work->active[kept++] = c;
        }
        work->nactive = kept;
    }
}

static void enter(refinement *work, sp_dense c, sp_dense z, bool starts_at_z)
{
    sp_iterate_vectors vectors =
        TYPED(sp_workspace_enter)(&work->space, work->nactive, &c, starts_at_z ? &z : NULL);
    work->active[work->nactive++] = (column){vectors,
                                             c,
                                             z,
                                             .change = 1,
                                             .scaled_change = 1,
                                             .predicted = INFINITY,
                                             .least = {INFINITY, INFINITY, INFINITY},
                                             .delivered = {INFINITY, INFINITY, 0}};
}

static void enter_probe(refinement *work)
{
    sp_workspace *space = &work->space;
    const double *col_scale = space->equations->col_scale;
    sp_idx n = space->equations->matrix->cols;
    sp_dense *start = &work->probe->suspect;
    sp_dense_free(start);
    *start = (sp_dense){n, 1, SCALAR_FIELD, sp_alloc(n, sizeof(scalar))};
    if (!start->value) {
        space->status = SP_NOMEM;
        return;
    }
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < n; j++)
        column_at(start, 0)[j] = random_entry((uint64_t)j) * col_scale[j];
    enter(work, (sp_dense){0}, *start, true);
}

static void survey_scales(refinement *work)
{
    const sp_equations *equations = work->space.equations;
    sp_block sought = equations->sought;
    sp_idx n = equations->matrix->rows;
    double shrink = 1 / work->space.answer_unit;
    double of_rows = 0;
    double of_answer = 0;
#pragma omp parallel for reduction(max : of_rows, of_answer) if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++) {
        of_rows = SP_MAX(of_rows, equations->row_scale[i]);
        if (i < sought.count)
            of_answer = SP_MAX(of_answer,
                               sp_block_scale(sought, i) * shrink * equations->col_scale[sought.first + i]);
    }
    work->underflow = DBL_MIN * of_rows;
    work->widest_answer = of_answer;
}

static void refine_columns(refinement *work, const sp_dense *c, const sp_dense *z, bool starts_at_z)
{
    for (sp_idx next = 0; !work->space.status && (next < c->cols || work->nactive > 0);) {
        for (; next < c->cols && work->nactive < work->space.width; next++)
            enter(work, columns_of(c, next, 1), columns_of(z, next, 1), starts_at_z);
        refine_active(work);
        if (work->probe->outcome == SP_STALLS && !work->goal.persists)
            break;
    }
}

/* Solves that are ruled by their own rounding can lose what a residual says of some error, so that
 * corrections vanish at a wrong x. Where that happens depends on the path. So Z is refined again with random
 * errors as large as its entries, and must come back to the same x. */
static void confirm(refinement *work, const sp_dense *c, const sp_dense *z)
{
    sp_dense again = {0};
    if ((work->space.status = sp_dense_zeros(z->rows, z->cols, SCALAR_FIELD, &again)))
        return;
    int64_t count = (int64_t)z->rows * z->cols;
    const scalar *first = z->value;
    scalar *second = again.value;
    for (int64_t k = 0; k < count; k++)
        second[k] = first[k] * random_entry(~(uint64_t)(k % z->rows));
    sp_accuracy claimed = *work->accuracy;
    refine_columns(work, c, &again, true);
    *work->accuracy = claimed;
    for (int64_t k = 0; k < count; k++)
        second[k] -= first[k];
    for (sp_idx k = 0; k < z->cols; k++) {
        sp_dense difference = columns_of(&again, k, 1);
        double apart =
            TYPED(sp_relative_to_answer)(work->space.equations->sought, &difference, column_at(z, k));
        if (!(apart <= 2 * claimed.forward))
            work->accuracy->forward =
                fmax(work->accuracy->forward, apart < 1 ? DISAGREEMENT * apart : INFINITY);
    }
    sp_dense_free(&again);
}

sp_status TYPED(sp_refine)(const sp_equations *equations, sp_goal goal, sp_probe *probe, const sp_dense *c,
                           const sp_dense *z, sp_accuracy *accuracy, sp_error *error)
{
    bool probing = probe->outcome == SP_UNPROBED;
    sp_idx wanted = SP_MIN(c->cols, SP_REFINED_AT_ONCE) + probing;
    refinement work = {TYPED(sp_workspace_create)(equations, wanted, error), goal, probe, accuracy,
                       .nactive = 0};
    survey_scales(&work);
    if (probing && !work.space.status)
        enter_probe(&work);
    refine_columns(&work, c, z, false);
    if (probe->outcome == SP_STALLS)
        accuracy->forward = INFINITY;
    if (probe->is_erratic && accuracy->forward < 1 && !work.space.status)
        confirm(&work, c, z);
    sp_status status = work.space.status;
    TYPED(sp_workspace_free)(&work.space);
    return status;
}
