#include "driver/krylov/failure.h"

#include <stdio.h>

static sp_status blame_curvature(const sp_failure *failure, sp_error *error)
{
    bool negated = failure->is_negated, single = failure->is_single;
    return sp_fail(error, SP_NOT_DEFINITE,
                   "A is %s definite%s: CG met a direction without %s curvature; try %s",
                   negated ? "neither positive nor negative" : "not positive",
                   single ? " in single precision" : "", negated ? "negative" : "positive",
                   single ? "`precision=mixed` or `method=ldl`"
                          : "`method=ldl` or `method=minres`, or `method=qr` if it is singular");
}

static sp_status blame_preconditioner(const sp_failure *failure, sp_error *error)
{
    const char *method = failure->method == SP_METHOD_MINRES ? "MINRES" : "CG";
    if (failure->preconditioner == SP_M_AMG)
        return sp_fail(
            error, SP_NOT_DEFINITE,
            "the preconditioner is not positive definite, as %s needs: multigrid seldom is when A is "
            "indefinite; try `preconditioner=auto` or `method=ldl`",
            method);
    return sp_fail(
        error, SP_NOT_DEFINITE,
        "the preconditioner is not positive definite, as %s needs; try `preconditioner=jacobi` instead",
        method);
}

/* For a singular A whose range may well hold b. No direct method but QR takes it. */
static sp_status blame_singularity(sp_ending ending, const char *state, sp_error *error)
{
    if (ending == SP_RUN_EXHAUSTED)
        return sp_fail(
            error, SP_NOT_CONVERGED,
            "not converged %s; A is singular: try `method=qr`, or a larger `maxit` if b is in its range",
            state);
    return sp_fail(error, ending == SP_RUN_BROKE_DOWN ? SP_BREAKDOWN : SP_STAGNATION,
                   "%s %s; A is singular: try `method=qr`",
                   ending == SP_RUN_BROKE_DOWN ? "breakdown" : "stagnation", state);
}

static void describe_state(const sp_failure *failure, char *state, size_t size)
{
    char misfit[64] = "";
    if (failure->method == SP_METHOD_LSMR)
        snprintf(misfit, sizeof misfit, " and %.1e in the normal equations", failure->misfit);
    bool by_rows = failure->plain <= failure->tolerance;
    snprintf(state, size, "after %d iteration%s, at a %srelative residual of %.1e%s, above %.1e",
             failure->iterations, failure->iterations == 1 ? "" : "s", by_rows ? "row-scaled " : "",
             by_rows ? failure->scaled : failure->plain, misfit, failure->tolerance);
}

static sp_status blame(const sp_failure *failure, sp_error *error)
{
    if (failure->range.singular && failure->range.least > failure->tolerance)
        return sp_fail(
            error, SP_SINGULAR,
            "A is singular and b is inconsistent with it, so there is no solution: every x leaves a "
            "relative residual of at least %.1e; correct b, as by balancing the sources of a pure "
            "Neumann problem, or try `method=qr` for a least-squares solution",
            failure->range.least);
    char state[200];
    describe_state(failure, state, sizeof state);
    if (failure->range.singular)
        return blame_singularity(failure->ending, state, error);
    if (failure->method == SP_METHOD_LSMR && failure->scales_rows && !failure->tried_others &&
        failure->ending == SP_RUN_CONVERGED)
        return sp_fail(error, SP_STAGNATION,
                       "stagnation %s; scaling the rows keeps the answer only if b is in A's range, so try "
                       "`preconditioner=none`",
                       state);
    /* Under LSMR, and once all have had a turn, there is no other preconditioner to advise. */
    bool has_choice = !failure->tried_others && failure->method != SP_METHOD_LSMR;
    const char *stronger = has_choice ? ", a stronger `preconditioner`" : "";
    switch (failure->ending) {
    case SP_RUN_INDEFINITE_A:
        return blame_curvature(failure, error);
    case SP_RUN_INDEFINITE_M:
        return blame_preconditioner(failure, error);
    case SP_RUN_EXHAUSTED:
        return sp_fail(error, SP_NOT_CONVERGED, "not converged %s; try a larger `maxit`%s or `method=auto`",
                       state, stronger);
    case SP_RUN_BROKE_DOWN:
        return sp_fail(error, SP_BREAKDOWN, "breakdown %s; try %s`method=auto`", state,
                       has_choice ? "another `preconditioner`, or " : "");
    case SP_RUN_STAGNATED:
        return sp_fail(error, SP_STAGNATION, "stagnation %s; try a larger `restart`%s or `method=auto`",
                       state, stronger);
    default:
        return sp_fail(error, SP_STAGNATION, "stagnation %s, which rounding errors do not allow; try %s",
                       state, failure->is_single ? "`precision=mixed`" : "a larger `tol` or `method=auto`");
    }
}

sp_status sp_explain_failure(const sp_failure *failure, sp_error *error)
{
    sp_status status = blame(failure, error);
    if (failure->doubts_rank)
        sp_elaborate(error,
                     "A may be rank deficient, so its columns were not scaled: `preconditioner=jacobi` "
                     "scales them, and accepts any least-squares solution, not only that of least norm");
    else if (failure->tried_others && status != SP_SINGULAR && status != SP_NOT_DEFINITE)
        sp_elaborate(error, "no other preconditioner came nearer");
    return status;
}
