/* An attempt's solve, and the verdicts on its factors and on x. */
#include <float.h>

#include "accuracy/condition.h"
#include "accuracy/pose.h"
#include "accuracy/singular.h"
#include "driver/attempt.h"

/* Factors that are cheap to better must take x all the way, or nearly. */
static const double NEARLY_EXACT = 1e-14;

/* The probe's steps. Single-precision factors that need more cost more than double ones would. To stop at
 * single's digits they must gain about two in each step, as the rest of x's error cannot be predicted
 * otherwise. */
static const int PROBE_STEPS[] = {[SP_DOUBLE] = 60, [SP_MIXED] = 10, [SP_SINGLE] = 5};

/* A probe that stalls has come less near to a null vector than one that contracts, for lack of good factors.
 */
enum { ROUNDS_AFTER_STALLING = 3 };

static sp_status invert_square(void *solver, bool adjoint, const sp_dense *c, const sp_dense *z,
                               sp_error *error)
{
    return SP_FOR_FIELD(c->field, sp_plan_apply)(&((sp_solver *)solver)->plan, adjoint, c, z, error);
}

/* Its adjoint is needed only at full rank, where it is Hermitian. */
static sp_status invert_augmented(void *context, bool adjoint, const sp_dense *c, const sp_dense *z,
                                  sp_error *error)
{
    (void)adjoint;
    sp_solver *solver = context;
    return SP_FOR_FIELD(c->field, sp_plan_invert_augmented)(&solver->plan, &solver->augmented, c, z, error);
}

/* The same holds for its adjoint. */
static sp_status invert_twofold(void *solver, bool adjoint, const sp_dense *c, const sp_dense *z,
                                sp_error *error)
{
    (void)adjoint;
    (void)error;
    return SP_FOR_FIELD(c->field, sp_twofold_lu_solve)(&((sp_solver *)solver)->twofold, c, z);
}

static sp_equations equations_of(sp_solver *solver)
{
    const sp_plan *plan = &solver->plan;
    const sp_augmented *augmented = &solver->augmented;
    sp_block all = {0, solver->a->rows, NULL};
    sp_equations equations = {plan->a, plan->scale[SP_ROWS], plan->scale[SP_COLS], all, all, invert_square,
                              solver,  plan->device_system};
    if (augmented->form == SP_AS_IT_IS)
        return equations;
    equations.given = augmented->given;
    equations.sought = augmented->sought;
    if (plan->recipe.twofold)
        equations.invert = invert_twofold;
    if (solver->stands_in_for_qr)
        return equations;
    equations.matrix = &augmented->matrix;
    equations.row_scale = equations.col_scale = augmented->ones;
    equations.invert = invert_augmented;
    return equations;
}

static sp_goal goal_of(const sp_solver *solver)
{
    const sp_plan *plan = &solver->plan;
    const sp_options *options = &solver->options;
    sp_goal goal = {.forward = DBL_EPSILON / 2,
                    .backward = 4 * DBL_EPSILON,
                    .accepted = plan->system.single ? 16 * DBL_EPSILON : SP_ACCURATE,
                    .probe_steps = PROBE_STEPS[solver->report.precision],
                    .excuse_faint = sp_attempt_is_careful(solver),
                    .is_rough = plan->system.single,
                    .needs_no_probe = plan->recipe.method == SP_METHOD_TRI,
                    .persists = !sp_plan_is_approximate(plan) &&
                                (options->force || options->digits == SP_ANY_DIGITS)};
    if (solver->report.precision == SP_SINGLE) {
        goal.forward = fmax(goal.forward, fmin(FLT_EPSILON / 2, sp_wanted_error(options) / 2));
        goal.backward = 4 * FLT_EPSILON;
        goal.accepted = SP_ACCURATE_IN_SINGLE;
    }
    return goal;
}

static bool is_deficient(const sp_solver *solver)
{
    return solver->report.method == SP_METHOD_QR &&
           solver->report.rank < SP_MIN(solver->a->rows, solver->a->cols);
}

/* QR has tested its own rank, and single-precision factors that contract prove A regular. */
static sp_status test_singularity(sp_solver *solver, const sp_equations *equations, sp_error *error)
{
    sp_plan *plan = &solver->plan;
    sp_findings *findings = &solver->findings;
    if (!findings->probe.suspect.value || plan->system.kind == SP_QR || plan->system.single)
        return SP_OK;
    sp_nearness nearness;
    int rounds = findings->probe.outcome == SP_STALLS ? ROUNDS_AFTER_STALLING : 1;
    sp_status status = SP_FOR_FIELD(plan->a->field, sp_test_singularity)(equations, &findings->probe.suspect,
                                                                         rounds, &nearness, error);
    findings->is_nearly_singular = nearness.distance <= SP_NEARLY_SINGULAR;
    plan->fault =
        (sp_fault){.side = plan->system.kind == SP_LU ? SP_COLS : SP_ROWS, .index = nearness.unknown};
    bool confirms_qr = solver->rank_doubt == SP_IN_DOUBT && findings->is_nearly_singular;
    return !status && (nearness.is_singular || confirms_qr) ? SP_SINGULAR : status;
}

/* QR drops more than rounding can have made dependent, and cannot see whether a gap follows. */
static sp_status test_dependence(sp_solver *solver, const sp_equations *equations, sp_error *error)
{
    sp_findings *findings = &solver->findings;
    bool is_tested = solver->augmented.form == SP_LEAST_NORM_FIT; /* before it came to that */
    if (!is_deficient(solver) || is_tested || solver->options.digits == SP_ANY_DIGITS ||
        findings->probe.outcome == SP_STALLS)
        return SP_OK;
    sp_dependence found = {.distance = INFINITY};
    sp_status status = SP_FOR_FIELD(solver->a->field, sp_test_dependence)(equations, &solver->augmented,
                                                                          &findings->probe, &found, error);
    bool is_likely =
        solver->plan.rests_on_dust || (found.distance <= 2 * SP_ENTRY_NOISE &&
                                       found.distance * SP_RANK_GAP <= solver->least_singular_value);
    if (status || (is_likely && (found.is_proven || solver->rank_doubt == SP_DOUBT_SPENT)))
        return status;
    if (is_likely)
        solver->rank_doubt = SP_IN_DOUBT;
    findings->rank_is_unclear = is_likely || found.distance < INFINITY;
    return SP_ILL_CONDITIONED;
}

static sp_status judge_factors(sp_solver *solver, const sp_equations *equations, sp_error *error)
{
    sp_findings *findings = &solver->findings;
    if (findings->is_trusted)
        return SP_OK;
    bool should_be_regular = solver->augmented.form == SP_AS_IT_IS || solver->rank_doubt == SP_IN_DOUBT;
    sp_status status = (should_be_regular ? test_singularity : test_dependence)(solver, equations, error);
    if (status == SP_ILL_CONDITIONED)
        solver->report.forward_error = INFINITY;
    findings->is_trusted = !status && findings->probe.outcome == SP_CONTRACTS;
    return status;
}

static bool leaves_rows_out(const sp_solver *solver)
{
    return solver->augmented.form == SP_LEAST_NORM && is_deficient(solver);
}

static double allowed_error(const sp_solver *solver)
{
    double wanted = sp_wanted_error(&solver->options);
    if (solver->report.precision == SP_SINGLE)
        return fmin(wanted, SP_ACCURATE_IN_SINGLE);
    if (leaves_rows_out(solver) && solver->fit_doubt != SP_DOUBT_SPENT)
        return fmin(wanted, 1e-11);
    return sp_plan_is_approximate(&solver->plan) ? fmin(wanted, NEARLY_EXACT) : wanted;
}

static sp_status judge_answer(sp_solver *solver, sp_goal goal)
{
    const sp_report *report = &solver->report;
    bool is_stable = report->backward_error <= goal.accepted;
    if (report->forward_error <= allowed_error(solver))
        return is_stable ? SP_OK : SP_INACCURATE;
    if (leaves_rows_out(solver) && is_stable && report->forward_error <= sp_wanted_error(&solver->options) &&
        !solver->fit_doubt)
        solver->fit_doubt = SP_IN_DOUBT;
    /* Growth in LU or LDL spoils the backward error whatever A's condition. Nothing else does. */
    bool may_have_grown = report->method != SP_METHOD_QR && !solver->findings.is_nearly_singular;
    bool is_out_of_range = report->backward_error >= 1;
    return is_stable || !(may_have_grown || is_out_of_range) ? SP_ILL_CONDITIONED : SP_INACCURATE;
}

static sp_status estimate_cond(sp_solver *solver, const sp_equations *equations, sp_error *error)
{
    const sp_matrix *adjoint = NULL;
    if (is_deficient(solver) || equations->given.count == 0 || equations->sought.count == 0) {
        solver->report.cond = INFINITY;
        return SP_OK;
    }
    sp_status status = sp_solver_adjoint(solver, &adjoint);
    return status ? status
                  : SP_FOR_FIELD(adjoint->field, sp_estimate_cond)(
                        equations, adjoint, &solver->findings.probe, &solver->report.cond, error);
}

/* Each block fills one pass over the factors, in which the probe may need a place. */
static sp_status solve_blocks(const sp_posed *posed, sp_goal goal, sp_probe *probe, sp_blocks *blocks,
                              sp_accuracy *accuracy, sp_error *error)
{
    for (int64_t first = 0;; first += blocks->b.cols) {
        bool spares_one = probe->outcome == SP_UNPROBED || posed->form != SP_AS_IT_IS;
        sp_status status = sp_blocks_load(blocks, first, SP_REFINED_AT_ONCE - spares_one, error);
        if (!status)
            status = SP_FOR_FIELD(posed->a->field, sp_solve_posed)(posed, goal, probe, &blocks->b, &blocks->x,
                                                                   accuracy, error);
        if (status || (probe->outcome == SP_STALLS && !goal.persists))
            return status;
        if ((status = sp_blocks_deliver(blocks, error)) || first + blocks->b.cols == blocks->total)
            return status;
    }
}

sp_status sp_attempt_solve(sp_solver *solver, sp_blocks *blocks, sp_error *error)
{
    sp_report *report = &solver->report;
    sp_probe *probe = &solver->findings.probe;
    sp_posed posed = {solver->a, NULL, solver->augmented.form, equations_of(solver)};
    sp_goal goal = goal_of(solver);
    sp_accuracy accuracy = {0};
    bool minimises = posed.form != SP_AS_IT_IS && report->rank < solver->a->rows;
    sp_status status = minimises ? sp_solver_adjoint(solver, &posed.adjoint) : SP_OK;
    if (!status)
        status = solve_blocks(&posed, goal, probe, blocks, &accuracy, error);
    report->forward_error = status ? NAN : accuracy.forward;
    report->backward_error = accuracy.backward;
    report->refinement_steps = accuracy.steps;
    report->has_x = !status && accuracy.backward < INFINITY && (probe->outcome != SP_STALLS || goal.persists);
    if (!status)
        status = judge_factors(solver, &posed.equations, error);
    if (!status)
        status = judge_answer(solver, goal);
    bool is_shown = !status || (report->has_x && solver->options.force);
    if (is_shown && solver->options.estimate_cond && isnan(report->cond)) {
        sp_status estimated = estimate_cond(solver, &posed.equations, error);
        status = estimated ? estimated : status;
    }
    sp_charge(solver, &report->time.solve);
    return status;
}
