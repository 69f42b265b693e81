/* The attempts that follow a failure, in the order in which they are considered. Each changes the solver so
 * that it does not apply again, which ends the search. */
#include "driver/attempt.h"

static bool is_numerical(const sp_solver *solver, sp_status failure)
{
    return (failure == SP_SINGULAR || failure == SP_INACCURATE || failure == SP_ILL_CONDITIONED) &&
           !solver->fault.structural;
}

static bool is_automatic(const sp_solver *solver)
{
    return solver->options.method == SP_METHOD_AUTO && !solver->stands_in_for_qr;
}

static bool is_square(const sp_solver *solver)
{
    return solver->a->rows == solver->a->cols;
}

static sp_status analyse_and_factor(sp_solver *solver, sp_recipe recipe, sp_error *error)
{
    bool is_augmented = solver->stands_in_for_qr && solver->augmented.form != SP_AS_IT_IS;
    const sp_matrix *a = is_augmented ? &solver->augmented.matrix : solver->a;
    sp_status status = sp_attempt_analyse(solver, a, recipe, error);
    return status ? status : sp_attempt_factor(solver, error);
}

/* ---- The same analysis on the CPU, which can delay pivots, exchange rows and drop columns ---- */

static sp_status move_to_cpu(sp_solver *solver, const char *reason, sp_error *error)
{
    sp_status status = sp_hand_over(solver, reason, error);
    return status ? status : sp_attempt_factor(solver, error);
}

static bool gpu_failed(const sp_solver *solver, sp_status failure)
{
    return failure == SP_DEVICE_ERROR && solver->report.backend == SP_BACKEND_GPU && sp_may_leave_gpu(solver);
}

static sp_status try_without_gpu(sp_solver *solver, sp_error *error)
{
    sp_error cause = *error;
    *error = (sp_error){0};
    solver->report.gpu_failed = true;
    return move_to_cpu(solver, cause.message, error);
}

static bool gpu_is_full(const sp_solver *solver, sp_status failure)
{
    return failure == SP_NOMEM && solver->factors.gpu && solver->report.backend == SP_BACKEND_GPU;
}

static sp_status try_host_memory(sp_solver *solver, sp_error *error)
{
    sp_status status = sp_hand_over_for_room(solver, error);
    return status ? status : sp_attempt_factor(solver, error);
}

/* ---- GMRES on the same single-precision factors, where plain refinement stalls ---- */

static bool gmres_helps(const sp_solver *solver, sp_status failure)
{
    return solver->factors.system.single && is_numerical(solver, failure) &&
           sp_findings_of(solver)->probe.outcome == SP_STALLS && sp_attempt_affords_gmres(solver);
}

/* ---- New pivots for a program's rows, which takes far less than a new order ---- */

static bool pivots_help(const sp_solver *solver, sp_status failure)
{
    return failure == SP_INACCURATE && solver->is_inherited && solver->factors.has_lost_pivots;
}

/* ---- An analysis of the present values, if that of others has failed them. Whether A is definite does not
 * depend on it, but what to do about that may ---- */

static bool own_analysis_helps(const sp_solver *solver, sp_status failure)
{
    return solver->is_inherited && (is_numerical(solver, failure) || failure == SP_NOT_SYMMETRIC ||
                                    (failure == SP_NOT_DEFINITE && is_automatic(solver)));
}

/* ---- The same analysis in double precision: single never has the last word ---- */

static bool double_helps(const sp_solver *solver, sp_status failure)
{
    return solver->factors.system.single && (is_numerical(solver, failure) || failure == SP_NOT_DEFINITE);
}

static sp_status try_double(sp_solver *solver, sp_error *error)
{
    solver->report.precision = SP_DOUBLE;
    sp_error cause = {0};
    sp_status status =
        sp_place_again(solver, solver->was_cholesky ? SP_METHOD_CHOL : solver->recipe.method, false, &cause);
    if (status && cause.message[0])
        return sp_fail(error, status, "single precision is not enough for A, and in double %s",
                       cause.message);
    return status ? status : sp_attempt_factor(solver, error);
}

/* ---- The CPU again, for what fixed pivots cannot settle ---- */

static bool gpu_doubts_rank(const sp_solver *solver, sp_status failure)
{
    return sp_factors_have_fixed_pivots(&solver->factors) && failure == SP_SINGULAR;
}

static sp_status try_cpu_for_rank(sp_solver *solver, sp_error *error)
{
    return move_to_cpu(solver,
                       solver->recipe.method == SP_METHOD_QR
                           ? "the rank is in doubt"
                           : "A may be singular, which pivoting within blocks cannot settle",
                       error);
}

static bool gpu_lost_digits(const sp_solver *solver, sp_status failure)
{
    return sp_factors_have_fixed_pivots(&solver->factors) && is_numerical(solver, failure);
}

static sp_status try_cpu_for_digits(sp_solver *solver, sp_error *error)
{
    return move_to_cpu(solver,
                       solver->recipe.method == SP_METHOD_QR
                           ? "QR without row exchanges was not accurate enough"
                           : "pivoting within blocks was not accurate enough",
                       error);
}

/* ---- QR of all rows, if setting the dense ones aside has cost digits or left the rank unsettled ---- */

static bool whole_helps(const sp_solver *solver, sp_status failure)
{
    return is_numerical(solver, failure) && solver->factors.dense.count > 0;
}

static sp_status try_whole(sp_solver *solver, sp_error *error)
{
    sp_recipe recipe = solver->recipe;
    recipe.whole = solver->needs_all_rows = true;
    return analyse_and_factor(solver, recipe, error);
}

/* ---- Careful LU in QR's place, on the equations that it has posed ---- */

static bool elimination_helps(const sp_solver *solver, sp_status failure)
{
    return solver->recipe.method == SP_METHOD_QR && !(is_square(solver) && is_automatic(solver)) &&
           (failure == SP_INACCURATE || failure == SP_ILL_CONDITIONED) &&
           sp_findings_of(solver)->probe.outcome;
}

static sp_status try_elimination(sp_solver *solver, sp_error *error)
{
    solver->stands_in_for_qr = true;
    sp_recipe recipe = {.method = SP_METHOD_LU, .careful = true, .identity = solver->augmented.rows};
    return analyse_and_factor(solver, recipe, error);
}

/* ---- That with all columns, if those that QR dropped are not clearly dependent ---- */

static bool full_rank_helps(const sp_solver *solver, sp_status failure)
{
    /* Where the dependence is not even likely, setting rows aside may be to blame. */
    return failure == SP_ILL_CONDITIONED && sp_findings_of(solver)->rank_is_unclear &&
           (solver->factors.dense.count == 0 || solver->rank_doubt == SP_IN_DOUBT);
}

static sp_status try_full_rank(sp_solver *solver, sp_error *error)
{
    const sp_matrix *a = solver->a;
    solver->report.rank = SP_MIN(a->rows, a->cols);
    sp_posing form = is_square(solver) ? SP_AS_IT_IS : a->rows > a->cols ? SP_LEAST_SQUARES : SP_LEAST_NORM;
    sp_status status = sp_attempt_pose(solver, form, true, error);
    return status ? status : try_elimination(solver, error);
}

/* ---- QR again, if nothing better came of a doubt in its answer ---- */

static sp_status return_to_qr(sp_solver *solver, sp_doubt *doubt, sp_error *error)
{
    *doubt = SP_DOUBT_SPENT;
    solver->stands_in_for_qr = false;
    return analyse_and_factor(solver, (sp_recipe){.method = SP_METHOD_QR, .whole = solver->needs_all_rows},
                              error);
}

static bool rank_is_confirmed(const sp_solver *solver, sp_status failure)
{
    return solver->rank_doubt == SP_IN_DOUBT && failure == SP_SINGULAR;
}

static bool rank_is_unrefuted(const sp_solver *solver, sp_status failure)
{
    return solver->rank_doubt == SP_IN_DOUBT && (is_numerical(solver, failure) || failure == SP_NOMEM);
}

static sp_status trust_rank(sp_solver *solver, sp_error *error)
{
    return return_to_qr(solver, &solver->rank_doubt, error);
}

static bool fit_is_no_better(const sp_solver *solver, sp_status failure)
{
    return solver->fit_doubt == SP_IN_DOUBT && (is_numerical(solver, failure) || failure == SP_SINGULAR);
}

static sp_status leave_rows_out(sp_solver *solver, sp_error *error)
{
    return return_to_qr(solver, &solver->fit_doubt, error);
}

/* ---- A fit to all rows of a wide A, if b disagrees with those that were left out ---- */

static bool fit_helps(const sp_solver *solver, sp_status failure)
{
    return solver->augmented.form == SP_LEAST_NORM && solver->report.rank < solver->a->rows &&
           (failure == SP_INACCURATE || failure == SP_ILL_CONDITIONED) && sp_findings_of(solver)->is_trusted;
}

static sp_status try_fit(sp_solver *solver, sp_error *error)
{
    sp_status status = sp_attempt_pose(solver, SP_LEAST_NORM_FIT, false, error);
    return status || !solver->stands_in_for_qr ? status : try_elimination(solver, error);
}

/* ---- A matching and stricter pivots ---- */

bool sp_attempt_is_careful(const sp_solver *solver)
{
    sp_recipe recipe = solver->recipe;
    bool can_take_care = recipe.method == SP_METHOD_LDL || recipe.method == SP_METHOD_LU;
    return !sp_factors_are_approximate(&solver->factors) && (recipe.careful || !can_take_care);
}

static bool care_helps(const sp_solver *solver, sp_status failure)
{
    return is_numerical(solver, failure) && !sp_attempt_is_careful(solver);
}

static sp_status try_care(sp_solver *solver, sp_error *error)
{
    sp_recipe recipe = solver->recipe;
    recipe.careful = true;
    return analyse_and_factor(solver, recipe, error);
}

/* ---- Those pivots in A's own units. A matching's scaling makes a barrier's tiny terms look like good ones
 * ---- */

static bool maxima_help(const sp_solver *solver, sp_status failure)
{
    sp_recipe recipe = solver->recipe;
    return is_numerical(solver, failure) && solver->was_rescaled && !recipe.keeps_maxima && !recipe.twofold;
}

static sp_status try_maxima(sp_solver *solver, sp_error *error)
{
    sp_recipe recipe = solver->recipe;
    recipe.keeps_maxima = true;
    return analyse_and_factor(solver, recipe, error);
}

/* ---- That LU with a fainter identity block. Pivots from it form the normal equations ---- */

enum { DAMPING_STEP = 64, MOST_DAMPING = 384 }; /* bits: enough for the square of a weight of 1e30 */

static bool damping_helps(const sp_solver *solver, sp_status failure)
{
    sp_posing form = solver->augmented.form;
    return is_numerical(solver, failure) && solver->stands_in_for_qr && !solver->recipe.twofold &&
           (form == SP_LEAST_SQUARES || form == SP_LEAST_NORM) && solver->recipe.damping < MOST_DAMPING;
}

static sp_status try_damping(sp_solver *solver, sp_error *error)
{
    sp_recipe recipe = solver->recipe;
    recipe.keeps_maxima = true;
    recipe.damping += DAMPING_STEP;
    return analyse_and_factor(solver, recipe, error);
}

/* ---- That LU in double-double. Heavy rows that depend on each other can leave the augmented system singular
 * to within the rounding of double, however well they determine x ---- */

static bool twofold_helps(const sp_solver *solver, sp_status failure)
{
    /* More digits would only take the rounding errors of A for its rank. */
    return is_numerical(solver, failure) && solver->stands_in_for_qr && solver->rank_doubt != SP_IN_DOUBT &&
           solver->augmented.form != SP_AS_IT_IS && !solver->recipe.twofold;
}

static sp_status try_twofold(sp_solver *solver, sp_error *error)
{
    sp_recipe recipe = {.method = SP_METHOD_LU, .careful = true, .whole = true, .twofold = true};
    return analyse_and_factor(solver, recipe, error);
}

/* ---- Another method, where the choice was ours and the factors rather than A are at fault ---- */

static bool other_method_helps(const sp_solver *solver, sp_status failure)
{
    return is_automatic(solver) && (failure == SP_INACCURATE || failure == SP_ILL_CONDITIONED) &&
           !sp_findings_of(solver)->is_nearly_singular;
}

static bool lu_helps(const sp_solver *solver, sp_status failure)
{
    sp_method method = solver->recipe.method;
    return (method == SP_METHOD_CHOL || method == SP_METHOD_LDL) && other_method_helps(solver, failure);
}

static sp_status try_lu(sp_solver *solver, sp_error *error)
{
    sp_recipe recipe = {.method = SP_METHOD_LU, .careful = true};
    return analyse_and_factor(solver, recipe, error);
}

static bool qr_helps(const sp_solver *solver, sp_status failure)
{
    return solver->recipe.method == SP_METHOD_LU && !solver->options.foreign &&
           other_method_helps(solver, failure);
}

static sp_status try_qr(sp_solver *solver, sp_error *error)
{
    return analyse_and_factor(solver, (sp_recipe){.method = SP_METHOD_QR}, error);
}

static const struct {
    bool (*helps)(const sp_solver *solver, sp_status failure);
    sp_status (*prepare)(sp_solver *solver, sp_error *error);
} ATTEMPTS[] = {
    {gpu_failed, try_without_gpu},
    {gpu_is_full, try_host_memory},
    {gmres_helps, sp_attempt_gmres},
    {pivots_help, sp_attempt_repivot},
    {own_analysis_helps, sp_attempt_afresh},
    {double_helps, try_double},
    {gpu_doubts_rank, try_cpu_for_rank},
    {gpu_lost_digits, try_cpu_for_digits},
    {rank_is_confirmed, trust_rank},
    {full_rank_helps, try_full_rank},
    {fit_helps, try_fit},
    {whole_helps, try_whole},
    {elimination_helps, try_elimination},
    {care_helps, try_care},
    {maxima_help, try_maxima},
    {damping_helps, try_damping},
    {twofold_helps, try_twofold},
    {lu_helps, try_lu},
    {qr_helps, try_qr},
    {rank_is_unrefuted, trust_rank},
    {fit_is_no_better, leave_rows_out},
};

sp_status sp_attempt_next(sp_solver *solver, sp_status failure, sp_error *error)
{
    if (solver->options.is_hasty && is_numerical(solver, failure))
        return failure;
    for (size_t k = 0; failure && k < SP_COUNT(ATTEMPTS);)
        if (ATTEMPTS[k].helps(solver, failure)) {
            if (ATTEMPTS[k].prepare != sp_attempt_gmres) { /* which alone keeps the factors */
                solver->standing = SP_STRONGER_ATTEMPT;
                solver->report.refactored = solver->is_solving;
            }
            failure = ATTEMPTS[k].prepare(solver, error);
            k = 0;
        } else {
            k++;
        }
    return failure;
}
