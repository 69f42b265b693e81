/* Right-hand sides go in blocks, so that each pass reads the factors once. The probe rides in the first. */
#include "accuracy/refine.h"

#include <float.h>

#include "accuracy/gmres.h"
#include "accuracy/iterates.h"
#include "base/alloc.h"
#include "base/scalar.h"
#include "sparse/vector.h"

/* A vector is given up when it has not halved its error in PATIENCE steps. So errors shrink by a factor of
 * 2^(-1/4) = 0.84 or better, and what is left after a correction is at most 0.84 / 0.16 times that. */
enum { PATIENCE = 4, MOST_STEPS = 60 };
static const double REMAINDER = 5.3;

/* What the device's screens must find for the host to need no look: a distance from singularity well above
 * any that is called near, and an error too small to matter. */
static const double FAR_FROM_SINGULAR = 1e-11, NEGLIGIBLE_ERROR = DBL_EPSILON / 8;

/* Two random errors differ by less than 1/30 of the first about once in 100 times. */
static const double DISAGREEMENT = 30;

/* x is rounded to double in the end, so its tail pays only if two passes were not enough. */
enum { FIRST_EXTENDED_STEP = 2 };

typedef struct {
    sp_iterate_vectors vectors;
    sp_dense c, z; /* the caller's. The probe has no c, and its z is the suspect */

    double change, scaled_change; /* the last correction, relative to x and to z; or the probe's size */
    double size;                  /* of x */
    double predicted;             /* a bound on the error of x that rests on the probe; or infinite */

    double least[3]; /* that each measure of error has reached by halving */
    int idle;        /* steps since one did */
    double unrest;   /* the largest change in them */

    sp_accuracy delivered; /* of that z */
} column;

typedef struct {
    sp_iterates space;
    sp_goal goal;
    sp_probe *probe;
    sp_accuracy *accuracy;
    double widest_answer; /* the most that an unknown of equilibrated size 1 is in x */
    double underflow;     /* the least residual or unknown with all its digits, in equilibrated units */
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

/* GMRES may happen to do better for the probe than for other vectors. */
static double solve_error(const refinement *work)
{
    const sp_gmres_state *gmres = work->space.equations->gmres;
    return fmax(work->probe->solve_error, gmres ? gmres->backward * gmres->condition : 0);
}

/* A solve errs by a known share of its result, in equilibrated units. That applies to the last correction,
 * and to the residual's own rounding error. */
static double predict_error(const refinement *work, const column *c, sp_step_norms norms)
{
    double change = relative(norms.scaled);
    if (norms.scaled.solution == 0)
        return 0;
    double rate = SP_CAUTION * fmax(solve_error(work), change / c->scaled_change);
    double scaled_error = rate * ((change + DBL_EPSILON) * norms.scaled.solution + work->underflow);
    return rate < 0.5 ? scaled_error * work->widest_answer / norms.answer.solution : INFINITY;
}

/* Single precision loses what is too small beside the largest unknown, in every correction alike. In the
 * units of x that may be much. */
static double flushed_error(const refinement *work, sp_step_norms norms)
{
    double lost = FLT_MIN / FLT_EPSILON * norms.scaled.solution;
    return lost == 0 ? 0 : lost * (work->widest_answer / norms.answer.solution);
}

static bool is_better(sp_goal goal, sp_accuracy one, sp_accuracy other)
{
    if (fmax(one.backward, other.backward) > goal.accepted)
        return one.backward < other.backward;
    return fmax(one.forward, goal.forward) <= fmax(other.forward, goal.forward);
}

/* A column's c and z on the host, with K. The caller frees *copies. */
static column on_host(sp_iterates *space, column c, sp_dense *copies)
{
    sp_refiner *device = space->equations->device;
    if (device && !space->status)
        space->status = device->fetch_matrix(device, space->error);
    if (!device || !space->equations->on_device || space->status ||
        (space->status = sp_dense_zeros(c.c.rows, 2, SCALAR_FIELD, copies)))
        return c;
    sp_dense *vectors[] = {&c.c, &c.z};
    for (int k = 0; k < 2 && !space->status; k++) {
        sp_dense copy = columns_of(copies, k, 1);
        space->status = device->fetch(device, vectors[k], &copy, space->error);
        *vectors[k] = copy;
    }
    return c;
}

/* Completes the figures of a column that gets no more steps. */
static void conclude(refinement *work, column *c, sp_idx slot, bool settled)
{
    sp_iterates *space = &work->space;
    sp_accuracy found = c->delivered;
    if (!settled)
        found.forward = fmax(found.forward, REMAINDER * c->unrest);
    if (work->goal.is_rough && isinf(c->predicted) && found.backward > work->goal.accepted)
        found.forward = INFINITY;
    bool may_be_limited = found.forward < c->predicted && found.forward < 1;
    sp_refiner *device = space->equations->device;
    double effect = INFINITY;
    if (may_be_limited && device && !space->status)
        space->status =
            device->screen_noise(device, c->vectors.c.value, c->vectors.z.value, &effect, space->error);
    if (SP_NOISE_MARGIN * effect <= NEGLIGIBLE_ERROR) {
        found.forward = fmin(found.forward + SP_NOISE_MARGIN * effect, c->predicted);
        may_be_limited = false;
    }
    bool needs_excuse = found.backward > work->goal.accepted && work->goal.excuse_faint;
    sp_dense copies = {0};
    column host = may_be_limited || needs_excuse ? on_host(space, *c, &copies) : *c;
    if (may_be_limited && !space->status) {
        double limit = 0;
        space->status = TYPED(sp_limiting_error)(space->equations, &host.c, &host.z, &limit, space->error);
        found.forward = fmin(found.forward + limit, c->predicted);
    }
    if (needs_excuse && !space->status) {
        double excused = TYPED(sp_iterates_measure)(space, &c->vectors, slot, faint_in(&host.c));
        if (excused < found.backward && settled) {
            found.backward = excused;
            TYPED(sp_iterates_deliver)(space, &c->vectors, &c->z);
        }
    }
    sp_dense_free(&copies);
    sp_accuracy *worst = work->accuracy;
    if (c->size > 0 && !space->equations->sought.scale) /* a subnormal x has fewer digits to give */
        worst->forward = fmax(worst->forward, DBL_TRUE_MIN / c->size);
    worst->forward = fmax(worst->forward, found.forward + DBL_EPSILON / 2);
    worst->backward = fmax(worst->backward, found.backward);
    worst->steps = SP_MAX(worst->steps, found.steps);
}

/* These two follow a correction, and leave the new residual in `slot`. True if another step is due. */

static bool advance_answer(refinement *work, column *c, sp_step_norms norms, sp_idx slot, int step)
{
    sp_goal goal = work->goal;
    double faint = step == 0 ? SP_NO_EXCUSE : 0; /* the first solve is never the answer */
    sp_accuracy now = {.backward = TYPED(sp_iterates_measure)(&work->space, &c->vectors, slot, faint),
                       .steps = step};
    if (step == 0 && now.backward < INFINITY)
        return true;

    /* One small correction may be luck, so without a prediction the one before must be small too. */
    double change = relative(norms.answer);
    c->predicted = fmin(c->predicted, predict_error(work, c, norms));
    now.forward = fmin(c->predicted, fmax(REMAINDER * change, c->change / REMAINDER));
    if (work->space.equations->gmres) /* which may pass over errors that are small in its own norm */
        now.forward = c->predicted;
    if (goal.is_rough)
        now.forward = fmax(now.forward, flushed_error(work, norms));
    c->change = change;
    c->scaled_change = relative(norms.scaled);
    if (step == 0 || is_better(goal, now, c->delivered)) {
        TYPED(sp_iterates_deliver)(&work->space, &c->vectors, &c->z);
        c->size = norms.answer.solution;
        c->delivered = now;
    }

    /* Only a prediction may stop short of double's last digit: rough factors can hide an error for a while.
     */
    bool settled = c->predicted <= goal.forward || now.forward <= fmin(goal.forward, DBL_EPSILON);
    settled |= change <= goal.forward && c->predicted <= 3 * DBL_EPSILON; /* x has stopped, at 15 digits */
    settled |= work->space.equations->gmres && c->scaled_change <= DBL_EPSILON; /* so has the prediction */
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
    bool is_slow = left > c->scaled_change / 2;
    probe->is_erratic |= is_slow && !work->goal.needs_no_probe;
    c->scaled_change = left;
    if (left <= SP_PROBE_VANISHED || work->goal.needs_no_probe) {
        probe->outcome = SP_CONTRACTS;
        if (work->space.equations->gmres)
            work->space.equations->gmres->tests_definiteness = false;
        if ((step <= 1 && probe->solve_error <= SP_CLEARLY_REGULAR) || work->goal.needs_no_probe)
            sp_dense_free(&probe->suspect);
        return false;
    }
    if (left < INFINITY)
        TYPED(sp_iterates_deliver)(&work->space, &c->vectors, &c->z);
    else if (step == 0)
        TYPED(sp_iterates_randomise)(&work->space, &c->z);
    c->idle = halves(&c->least[0], left) ? 0 : c->idle + 1;
    bool is_too_slow =
        work->goal.is_rough && is_slow && step >= PATIENCE; /* for x to get there in MOST_STEPS */
    if (c->idle == PATIENCE || step == work->goal.probe_steps || is_too_slow || isinf(left)) {
        probe->outcome = SP_STALLS;
        return false;
    }
    TYPED(sp_iterates_measure)(&work->space, &c->vectors, slot, 0);
    return true;
}

/* A probe that has ended on the device gives the host its suspect, unless that proves harmless. */
static void fetch_suspect(refinement *work)
{
    sp_iterates *space = &work->space;
    sp_refiner *device = space->equations->device;
    sp_probe *probe = work->probe;
    if (!device || !probe->suspect.value || space->status)
        return;
    double distance = 0;
    if (probe->outcome == SP_CONTRACTS)
        space->status = device->screen_singularity(device, space->suspect.value, &distance, space->error);
    if (distance > FAR_FROM_SINGULAR)
        sp_dense_free(&probe->suspect);
    else if (!space->status)
        space->status = device->fetch(device, &space->suspect, &probe->suspect, space->error);
}

/* No x will be taken from rough factors whose probe has stalled, nor will its errors choose the next. */
static bool is_futile(const refinement *work)
{
    return work->goal.is_rough && work->probe->outcome == SP_STALLS;
}

static void refine_active(refinement *work)
{
    sp_iterates *space = &work->space;
    for (int step = 0; !space->status && work->nactive > 0; step++) {
        TYPED(sp_iterates_correct)(space, work->nactive);
        sp_idx kept = 0;
        for (sp_idx k = 0; k < work->nactive && !space->status; k++) {
            column c = work->active[k];
            if (step == FIRST_EXTENDED_STEP)
                TYPED(sp_iterates_extend)(space, &c.vectors);
            sp_step_norms norms = TYPED(sp_iterates_update)(space, &c.vectors, k);
            if ((c.c.value ? advance_answer : advance_probe)(work, &c, norms, kept, step))
                work->active[kept++] = c;
        }
        work->nactive = is_futile(work) ? 0 : kept;
    }
}

static void enter(refinement *work, sp_iterate_vectors vectors, sp_dense c, sp_dense z)
{
    work->active[work->nactive++] = (column){vectors,
                                             c,
                                             z,
                                             .change = 1,
                                             .scaled_change = 1,
                                             .predicted = INFINITY,
                                             .least = {INFINITY, INFINITY, INFINITY},
                                             .delivered = {.forward = INFINITY, .backward = INFINITY}};
}

static void enter_probe(refinement *work)
{
    sp_idx n = work->space.equations->matrix->cols;
    sp_dense *suspect = &work->probe->suspect;
    sp_dense_free(suspect);
    *suspect = (sp_dense){n, 1, SCALAR_FIELD, sp_alloc(n, sizeof(scalar))};
    if (suspect->value)
        enter(work, TYPED(sp_iterates_enter_probe)(&work->space, work->nactive), (sp_dense){0},
              work->space.equations->device ? work->space.suspect : *suspect);
    else
        work->space.status = SP_NOMEM;
}

static void survey_scales(refinement *work)
{
    const sp_equations *equations = work->space.equations;
    sp_block sought = equations->sought;
    sp_idx n = equations->matrix->rows;
    double shrink = 1 / work->space.answer_unit;
    double of_rows = 0;
    double of_answer = 0;
    double least = INFINITY;
    if (equations->range && !sought.scale && sought.count == n) {
        of_rows = equations->range->largest[SP_ROWS];
        of_answer = equations->range->largest[SP_COLS];
        least = equations->range->least[SP_COLS];
        n = 0;
    }
#pragma omp parallel for reduction(max : of_rows, of_answer) reduction(min : least) if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++) {
        of_rows = SP_MAX(of_rows, equations->row_scale[i]);
        least = SP_MIN(least, equations->col_scale[i]);
        if (i < sought.count)
            of_answer = SP_MAX(of_answer,
                               sp_block_scale(sought, i) * shrink * equations->col_scale[sought.first + i]);
    }
    work->underflow = fmax(DBL_MIN * of_rows, DBL_MIN / least);
    work->widest_answer = of_answer;
}

static void refine_columns(refinement *work, const sp_dense *c, const sp_dense *z, bool starts_at_z)
{
    for (sp_idx next = 0; !work->space.status && (next < c->cols || work->nactive > 0);) {
        for (; next < c->cols && work->nactive < work->space.width; next++) {
            sp_dense one_c = columns_of(c, next, 1), one_z = columns_of(z, next, 1);
            enter(work,
                  TYPED(sp_iterates_enter)(&work->space, work->nactive, &one_c, starts_at_z ? &one_z : NULL),
                  one_c, one_z);
        }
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
    refinement work = {TYPED(sp_iterates_create)(equations, wanted, error), goal, probe, accuracy,
                       .nactive = 0};
    survey_scales(&work);
    if (probing && !work.space.status)
        enter_probe(&work);
    refine_columns(&work, c, z, false);
    if (probing)
        fetch_suspect(&work);
    if (probe->outcome == SP_STALLS)
        accuracy->forward = INFINITY;
    if (is_futile(&work))
        accuracy->backward = INFINITY;
    if (probe->is_erratic && equations->on_device)
        accuracy->forward = INFINITY; /* only the host can confirm it */
    if (probe->is_erratic && accuracy->forward < 1 && !work.space.status)
        confirm(&work, c, z);
    return work.space.status;
}
