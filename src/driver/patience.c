/* How long single-precision factors may struggle before they give way to double ones: in slow refinement, and
 * then under GMRES. That is until they have cost as much as those would, so that at most twice the time of
 * the better choice is spent. */
#include "direct/fronts/fronts.h"
#include "driver/attempt.h"

enum { LEAST_STEPS = 6 }; /* that a correction takes where plain refinement has stalled */

static bool host_lacks_room_for_double(const sp_solver *solver)
{
    sp_system in_double = solver->factors.system;
    in_double.single = false;
    sp_prediction now = {0}, then = {0};
    return !sp_fronts_predict(&solver->factors.system, 1, &now) && !sp_fronts_predict(&in_double, 1, &then) &&
           sp_require_room(&solver->context, then.bytes - now.bytes, "", &(sp_error){0});
}

/* Whoever asks for single precision wants its memory too. So outside a loop, one column may always finish. */
static double usual_budget(const sp_solver *solver)
{
    return fmax(sp_steps_worth_double(solver), solver->a->keeps_zeros ? 0 : 5 * SP_GMRES_STEPS);
}

/* As the last resort, GMRES has nothing to be weighed against. */
static double budget_of(const sp_solver *solver)
{
    return !solver->factors.gpu && host_lacks_room_for_double(solver) ? 0x1p62 : usual_budget(solver);
}

bool sp_attempt_affords_patience(const sp_solver *solver, int64_t columns)
{
    return usual_budget(solver) >= SP_PATIENT_PROBE_STEPS * (1 + (double)columns);
}

/* The probe takes about two corrections, and each column at least as many. If the first of them overruns its
 * share, the rest of the budget is saved. */
static int steps_for_each(const sp_solver *solver)
{
    return (int)fmin(budget_of(solver) / (2 + 2 * (double)solver->columns), SP_GMRES_STEPS);
}

/* GMRES cannot vouch for it. It is the reason to name LDL, or to test factors without solving for anything.
 */
static bool wants_inertia(const sp_solver *solver)
{
    return solver->factors.system.kind == SP_LDL_HERMITIAN &&
           (solver->options.reports_inertia || solver->options.method == SP_METHOD_LDL ||
            solver->columns == 0);
}

bool sp_attempt_affords_gmres(const sp_solver *solver)
{
    /* One pass over such factors gives no digit, and the estimate of the condition takes too many solves. */
    if (sp_findings_of(solver)->needs_gmres || solver->is_vetting || solver->options.estimate_cond ||
        wants_inertia(solver))
        return false;
    const sp_matrix *k = solver->augmented.form == SP_AS_IT_IS ? solver->a : &solver->augmented.matrix;
    return steps_for_each(solver) >= LEAST_STEPS &&
           !sp_require_room(&solver->context, sp_gmres_bytes(k->rows, k->field), "", &(sp_error){0});
}

sp_status sp_attempt_gmres(sp_solver *solver, sp_error *error)
{
    sp_findings *findings = &solver->findings[solver->is_adjoint];
    sp_dense_free(&findings->probe.suspect);
    *findings = (sp_findings){.needs_gmres = true,
                              .gmres = {(int64_t)budget_of(solver), steps_for_each(solver),
                                        .tests_definiteness = solver->factors.system.kind == SP_CHOLESKY}};
    solver->report.has_inertia = false;
    return sp_factors_need_values(&solver->factors, error);
}
