/* What a solver holds between its steps. Private to this folder and the driver. */
#pragma once
#include "accuracy/augmented.h"
#include "accuracy/refine.h"
#include "accuracy/twofold_lu.h"
#include "base/clock.h"
#include "solver/iterate.h"
#include "solver/plan.h"

/* What solves have shown of the present factors. Starts zeroed. */
typedef struct {
    sp_probe probe;
    bool is_trusted;         /* the probe contracts, and the rank is what the factors take it for */
    bool is_nearly_singular; /* so that other factors would do no better */
    bool rank_is_unclear;    /* QR's dependent columns are not so to within rounding, or no gap follows */
} sp_findings;

static inline void sp_findings_forget(sp_findings *findings)
{
    sp_dense_free(&findings->probe.suspect);
    *findings = (sp_findings){0};
}

/* An answer of QR's may be set aside once for a better one. If none comes, QR is repeated and believed. */
typedef enum { SP_NO_DOUBT, SP_IN_DOUBT, SP_DOUBT_SPENT } sp_doubt;

struct sp_solver {
    const sp_matrix *a; /* the operator: the caller's matrix, or `transposed` */
    sp_matrix transposed;
    sp_matrix adjoint; /* of the operator, if it was needed when the plan had none */
    sp_options options;
    sp_plan plan;
    sp_iteration iteration; /* in its place, for a Krylov method */
    bool host_only;         /* the GPU has had its turn */

    sp_augmented augmented;      /* what QR has posed */
    double least_singular_value; /* of the columns that QR kept */
    bool stands_in_for_qr;       /* the plan is LU, of that system */
    sp_twofold_lu twofold;       /* its factors, if the recipe asks for these */
    bool needs_all_rows;         /* QR has failed with dense rows set aside */
    sp_doubt rank_doubt;         /* QR's dropped columns seem dependent, but that is not proven */
    sp_doubt fit_doubt;          /* x without some rows has the digits asked for, but a fit may have more */
    sp_findings findings;

    bool is_solving; /* so B and X have their memory */
    sp_report report;
    double mark; /* when the time that is not yet in the report began */
};

/* Valid until the plan changes. Fails only with SP_NOMEM. */
sp_status sp_solver_adjoint(sp_solver *solver, const sp_matrix **adjoint);

/* Adds the time since the last call to one of the report's phases. */
static inline void sp_charge(sp_solver *solver, double *phase)
{
    double now = sp_now();
    *phase += now - solver->mark;
    solver->mark = now;
}

/* Settles the precision of a new plan, whose back end is chosen. The GPU's factors are always double, a
 * triangular matrix is its own factor, and a solve that has gone over to double stays there. */
static inline void sp_choose_precision(sp_solver *solver)
{
    sp_report *report = &solver->report;
    if (report->backend == SP_BACKEND_GPU || solver->plan.recipe.method == SP_METHOD_TRI)
        report->precision = SP_DOUBLE;
    solver->plan.system.single = report->precision != SP_DOUBLE;
}

/* Reports what the process will hold with `needed` more bytes, and fails as sp_memory_require does. */
sp_status sp_predict_memory(sp_solver *solver, double needed, double reserved, const char *what,
                            sp_error *error);

/* Chooses the back end for a new plan, makes sure that it fits there, and completes it. */
sp_status sp_place_plan(sp_solver *solver, sp_error *error);

/* The same for a complete plan that has changed its kind, which stays on its back end if it can. */
sp_status sp_place_again(sp_solver *solver, sp_error *error);

/* Tells whoever watches that a placed plan is about to be factored, and how long that may take. */
void sp_announce_factoring(sp_solver *solver);

/* Makes the GPU the report's back end if it was asked for, or if it is usable and worth while; else the CPU.
 */
sp_status sp_claim_gpu(sp_solver *solver, bool worthwhile, sp_error *error);

/* Makes the CPU the report's back end, and says why if the GPU had the work or was asked to. */
void sp_note_fallback(sp_solver *solver, const char *reason);

/* Whether a failure of the GPU is to be made good on the CPU, rather than reported. */
bool sp_may_leave_gpu(const sp_solver *solver);

/* Moves the rest of the work to the CPU, and reports why if the GPU had it or was asked to. */
sp_status sp_hand_over(sp_solver *solver, const char *reason, sp_error *error);

/* Sets the report's norms, on the GPU if there is one. */
sp_status sp_check_residual(sp_solver *solver, const sp_dense *x, const sp_dense *b, sp_error *error);
