/* An attempt's solve, and the verdicts on its factors and on x. */
#include <float.h>

#include "accuracy/condition.h"
#include "accuracy/pose.h"
#include "accuracy/singular.h"
#include "direct/qr/qr.h"
#include "driver/attempt.h"

/* Factors that are cheap to better must take x all the way, or nearly. */
static const double NEARLY_EXACT = 1e-14;

/* The probe's steps. Single-precision factors that need more usually cost more than double ones would. To
 * stop at single's digits they must gain about two in each step, as the rest of x's error cannot be predicted
 * otherwise. */
static const int PROBE_STEPS[] = {[SP_DOUBLE] = 60, [SP_MIXED] = 10, [SP_SINGLE] = 5};

enum { HASTY_STEPS = 4 };

/* A probe that stalls has come less near to a null vector than one that contracts, for lack of good factors.
 */
enum { ROUNDS_AFTER_STALLING = 3 };

/* Each of these takes the call as its context. K is Hermitian where the last two are asked for its adjoint.
 */

static sp_status invert_square(void *context, bool adjoint, const sp_dense *c, const sp_dense *z,
                               sp_error *error)
{
    const sp_call *call = context;
    bool is_augmented = call->solver->augmented.form != SP_AS_IT_IS;
    sp_application job = {adjoint != (call->adjoint && !is_augmented), c, z, &call->workspace->application};
    return SP_FOR_FIELD(c->field, sp_factors_apply)(&call->solver->factors, job, error);
}

static sp_status invert_augmented(void *context, bool adjoint, const sp_dense *c, const sp_dense *z,
                                  sp_error *error)
{
    (void)adjoint;
    const sp_solver *solver = ((const sp_call *)context)->solver;
    return SP_FOR_FIELD(c->field, sp_qr_invert_augmented)(&solver->factors, &solver->augmented, c, z, error);
}

static sp_status invert_twofold(void *context, bool adjoint, const sp_dense *c, const sp_dense *z,
                                sp_error *error)
{
    (void)adjoint;
    (void)error;
    return SP_FOR_FIELD(c->field, sp_twofold_lu_solve)(&((const sp_call *)context)->solver->twofold, c, z);
}

/* With the factors' own matrix. */
static sp_equations equations_of(const sp_call *call)
{
    sp_solver *solver = call->solver;
    sp_findings *findings = &solver->findings[call->adjoint];
    const sp_scales *scales = solver->factors.system.scales;
    const sp_augmented *augmented = &solver->augmented;
    sp_gpu_system *resident = findings->needs_gmres ? NULL : sp_factors_device_system(&solver->factors);
    sp_block all = {0, solver->a->rows, NULL};
    sp_equations equations = {solver->factors.a,
                              scales->of[SP_ROWS],
                              scales->of[SP_COLS],
                              all,
                              all,
                              invert_square,
                              (void *)call,
                              resident ? sp_gpu_system_refiner(resident) : NULL,
                              call->on_device,
                              scales,
                              call->workspace->refinement,
                              findings->needs_gmres ? &findings->gmres : NULL};
    if (augmented->form == SP_AS_IT_IS)
        return equations;
    equations.given = augmented->given;
    equations.sought = augmented->sought;
    equations.range = NULL;
    if (solver->recipe.twofold)
        equations.invert = invert_twofold;
    if (solver->stands_in_for_qr)
        return equations;
    equations.matrix = &augmented->matrix;
    equations.row_scale = equations.col_scale = augmented->ones;
    equations.invert = invert_augmented;
    return equations;
}

/* At full rank, least squares with a matrix and the least norm with its adjoint share one K. */
static void turn_to_adjoint(sp_posed *posed, const sp_matrix *adjoint)
{
    sp_equations *equations = &posed->equations, before = *equations;
    equations->given = before.sought;
    equations->sought = before.given;
    if (posed->form == SP_AS_IT_IS) {
        equations->matrix = adjoint;
        equations->row_scale = before.col_scale;
        equations->col_scale = before.row_scale;
        equations->range = NULL;
        equations->device = NULL;
    } else {
        posed->form = posed->form == SP_LEAST_SQUARES ? SP_LEAST_NORM : SP_LEAST_SQUARES;
    }
    posed->adjoint = posed->form == SP_LEAST_SQUARES ? posed->a : NULL;
    posed->a = adjoint;
}

static sp_status pose(const sp_call *call, sp_posed *posed, sp_error *error)
{
    sp_solver *solver = call->solver;
    *posed = (sp_posed){solver->a, NULL, solver->augmented.form, equations_of(call)};
    if (posed->equations.gmres) {
        if (call->options->estimate_cond) /* whose many solves call for double factors */
            return SP_ILL_CONDITIONED;
        posed->equations.gmres->progress = call->options->progress;
    }
    bool minimises = posed->form != SP_AS_IT_IS && solver->report.rank < solver->a->rows;
    if (call->adjoint && sp_attempt_is_deficient(solver))
        return sp_fail(error, SP_INVALID_INPUT,
                       "A has rank %d, so its factors cannot solve with its transpose; factor that instead",
                       solver->report.rank);
    sp_status status = minimises || call->adjoint ? sp_solver_adjoint(solver, &posed->adjoint) : SP_OK;
    if (!status && call->adjoint)
        turn_to_adjoint(posed, posed->adjoint);
    return status;
}

static int probe_steps(const sp_call *call, int64_t columns)
{
    const sp_solver *solver = call->solver;
    const sp_findings *findings = &solver->findings[call->adjoint];
    if (call->options->is_hasty)
        return HASTY_STEPS;
    bool is_patient = solver->factors.system.single && findings->probe.outcome == SP_UNPROBED &&
                      !findings->needs_gmres && !solver->is_vetting &&
                      sp_attempt_affords_patience(solver, columns);
    return is_patient ? SP_PATIENT_PROBE_STEPS : PROBE_STEPS[solver->report.precision];
}

static sp_goal goal_of(const sp_call *call, int64_t columns)
{
    const sp_solver *solver = call->solver;
    const sp_factors *factors = &solver->factors;
    const sp_options *options = call->options;
    sp_goal goal = {.forward = DBL_EPSILON / 2,
                    .backward = SP_SETTLED_BACKWARD,
                    .accepted = factors->system.single ? 16 * DBL_EPSILON : SP_ACCURATE,
                    .probe_steps = probe_steps(call, columns),
                    .excuse_faint = sp_attempt_is_careful(solver),
                    .is_rough = factors->system.single,
                    .needs_no_probe = solver->recipe.method == SP_METHOD_TRI,
                    .persists = !sp_factors_are_approximate(factors) &&
                                (options->force || options->digits == SP_ANY_DIGITS)};
    if (solver->report.precision == SP_SINGLE) {
        goal.forward = fmax(goal.forward, fmin(FLT_EPSILON / 2, sp_wanted_error(options) / 2));
        goal.backward = 4 * FLT_EPSILON;
        goal.accepted = SP_ACCURATE_IN_SINGLE;
    }
    return goal;
}

/* QR has tested its own rank, and single-precision factors that contract prove A regular. */
static sp_status test_singularity(const sp_call *call, const sp_equations *equations, sp_error *error)
{
    sp_solver *solver = call->solver;
    sp_factors *factors = &solver->factors;
    sp_findings *findings = &solver->findings[call->adjoint];
    if (!findings->probe.suspect.value || factors->system.kind == SP_QR || factors->system.single ||
        call->options->is_hasty)
        return SP_OK;
    sp_status status = sp_factors_need_values(factors, error);
    if (status)
        return status;
    sp_nearness nearness;
    int rounds = findings->probe.outcome == SP_STALLS ? ROUNDS_AFTER_STALLING : 1;
    status = SP_FOR_FIELD(factors->a->field, sp_test_singularity)(equations, &findings->probe.suspect, rounds,
                                                                  &nearness, error);
    findings->is_nearly_singular = nearness.distance <= SP_NEARLY_SINGULAR;
    solver->fault = (sp_fault){.axis = factors->system.kind == SP_LU && !call->adjoint ? SP_COLS : SP_ROWS,
                               .index = nearness.unknown};
    bool confirms_qr = solver->rank_doubt == SP_IN_DOUBT && findings->is_nearly_singular;
    return !status && (nearness.is_singular || confirms_qr) ? SP_SINGULAR : status;
}

/* QR drops more than rounding can have made dependent, and cannot see whether a gap follows. */
static sp_status test_dependence(const sp_call *call, const sp_equations *equations, sp_error *error)
{
    sp_solver *solver = call->solver;
    sp_findings *findings = &solver->findings[call->adjoint];
    bool is_tested = solver->augmented.form == SP_LEAST_NORM_FIT; /* before it came to that */
    findings->rank_is_untested = sp_attempt_is_deficient(solver) && call->options->digits == SP_ANY_DIGITS;
    if (!sp_attempt_is_deficient(solver) || is_tested || findings->rank_is_untested ||
        findings->probe.outcome == SP_STALLS)
        return SP_OK;
    sp_dependence found = {.distance = INFINITY};
    sp_status status = SP_FOR_FIELD(solver->a->field, sp_test_dependence)(equations, &solver->augmented,
                                                                          &findings->probe, &found, error);
    bool is_likely =
        solver->factors.rests_on_dust || (found.distance <= 2 * SP_ENTRY_NOISE &&
                                          found.distance * SP_RANK_GAP <= solver->least_singular_value);
    if (status || (is_likely && (found.is_proven || solver->rank_doubt == SP_DOUBT_SPENT)))
        return status;
    if (is_likely)
        solver->rank_doubt = SP_IN_DOUBT;
    findings->rank_is_unclear = is_likely || found.distance < INFINITY;
    return SP_ILL_CONDITIONED;
}

static sp_status judge_factors(const sp_call *call, const sp_equations *equations, sp_error *error)
{
    sp_solver *solver = call->solver;
    sp_findings *findings = &solver->findings[call->adjoint];
    if (findings->is_trusted && !findings->rank_is_untested)
        return SP_OK;
    bool should_be_regular = solver->augmented.form == SP_AS_IT_IS || solver->rank_doubt == SP_IN_DOUBT;
    sp_status status = (should_be_regular ? test_singularity : test_dependence)(call, equations, error);
    if (status == SP_ILL_CONDITIONED)
        call->report->forward_error = INFINITY;
    findings->is_trusted = !status && findings->probe.outcome == SP_CONTRACTS;
    return status;
}

static bool leaves_rows_out(const sp_solver *solver)
{
    return solver->augmented.form == SP_LEAST_NORM && sp_attempt_is_deficient(solver);
}

static double allowed_error(const sp_call *call)
{
    const sp_solver *solver = call->solver;
    double wanted = sp_wanted_error(call->options);
    if (solver->report.precision == SP_SINGLE)
        return fmin(wanted, SP_ACCURATE_IN_SINGLE);
    if (leaves_rows_out(solver) && solver->fit_doubt != SP_DOUBT_SPENT)
        return fmin(wanted, 1e-11);
    return sp_factors_are_approximate(&solver->factors) ? fmin(wanted, NEARLY_EXACT) : wanted;
}

static sp_status judge_answer(const sp_call *call, sp_goal goal)
{
    sp_solver *solver = call->solver;
    const sp_report *report = call->report;
    bool is_stable = report->backward_error <= goal.accepted;
    if (report->forward_error <= allowed_error(call))
        return is_stable ? SP_OK : SP_INACCURATE;
    if (leaves_rows_out(solver) && is_stable && report->forward_error <= sp_wanted_error(call->options) &&
        !solver->fit_doubt)
        solver->fit_doubt = SP_IN_DOUBT;
    /* Growth in LU or LDL spoils the backward error whatever A's condition. Nothing else does. */
    bool may_have_grown =
        report->method != SP_METHOD_QR && !solver->findings[call->adjoint].is_nearly_singular;
    bool is_out_of_range = report->backward_error >= 1;
    return is_stable || !(may_have_grown || is_out_of_range) ? SP_ILL_CONDITIONED : SP_INACCURATE;
}

static sp_status estimate_cond(const sp_call *call, const sp_equations *equations, sp_error *error)
{
    sp_solver *solver = call->solver;
    const sp_matrix *adjoint = NULL;
    if (sp_attempt_is_deficient(solver) || equations->given.count == 0 || equations->sought.count == 0) {
        call->report->cond = INFINITY;
        return SP_OK;
    }
    sp_status status = sp_solver_adjoint(solver, &adjoint);
    adjoint = call->adjoint ? solver->a : adjoint;
    return status ? status
                  : SP_FOR_FIELD(adjoint->field, sp_estimate_cond)(equations, adjoint,
                                                                   &solver->findings[call->adjoint].probe,
                                                                   &call->report->cond, error);
}

/* Each block fills one pass over the factors, in which the probe may need a place. */
static sp_status solve_blocks(const sp_posed *posed, sp_progress *progress, sp_goal goal, sp_probe *probe,
                              sp_blocks *blocks, sp_accuracy *accuracy, sp_error *error)
{
    for (int64_t first = 0;; first += blocks->b.cols) {
        bool spares_one = probe->outcome == SP_UNPROBED || posed->form != SP_AS_IT_IS;
        sp_status status = sp_progress_poll(progress)
                               ? SP_CANCELLED
                               : sp_blocks_load(blocks, first, SP_REFINED_AT_ONCE - spares_one, error);
        if (!status)
            status = SP_FOR_FIELD(posed->a->field, sp_solve_posed)(posed, goal, probe, &blocks->b, &blocks->x,
                                                                   accuracy, error);
        if (status || (probe->outcome == SP_STALLS && !goal.persists))
            return status;
        if ((status = sp_blocks_deliver(blocks, error)) || first + blocks->b.cols == blocks->total)
            return status;
    }
}

sp_status sp_attempt_solve(const sp_call *call, sp_blocks *blocks, sp_error *error)
{
    sp_solver *solver = call->solver;
    sp_progress_begin(call->options->progress, "solving", 0);
    sp_report *report = call->report;
    sp_probe *probe = &solver->findings[call->adjoint].probe;
    sp_posed posed;
    sp_goal goal = goal_of(call, blocks->total);
    sp_accuracy accuracy = {0};
    sp_status status = pose(call, &posed, error);
    if (!status)
        status = solve_blocks(&posed, call->options->progress, goal, probe, blocks, &accuracy, error);
    report->forward_error = status ? NAN : accuracy.forward;
    report->residual_2norm = status || posed.form == SP_AS_IT_IS ? NAN : accuracy.residual;
    report->backward_error = accuracy.backward;
    report->refinement_steps = accuracy.steps;
    report->has_x = !status && accuracy.backward < INFINITY && (probe->outcome != SP_STALLS || goal.persists);
    if (!status)
        status = judge_factors(call, &posed.equations, error);
    if (!status)
        status = judge_answer(call, goal);
    bool is_shown = !status || (report->has_x && call->options->force);
    if (is_shown && call->options->estimate_cond && isnan(report->cond)) {
        sp_status estimated = estimate_cond(call, &posed.equations, error);
        status = estimated ? estimated : status;
    }
    return status;
}
