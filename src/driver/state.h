/* What a solver holds between its steps. Private to this folder. */
#pragma once
#include "accuracy/augmented.h"
#include "accuracy/gmres.h"
#include "accuracy/refine.h"
#include "accuracy/twofold_lu.h"
#include "base/clock.h"
#include "direct/factors.h"
#include "driver/krylov/iterate.h"

/* What solves have shown of the present factors. Starts zeroed. */
typedef struct {
    sp_probe probe;
    bool is_trusted;         /* the probe contracts, and the rank is what the factors take it for */
    bool is_nearly_singular; /* so that other factors would do no better */
    bool rank_is_unclear;    /* QR's dependent columns are not so to within rounding, or no gap follows */
    bool rank_is_untested;   /* the last solve asked for no digits, so it took those columns as they were */
    bool needs_gmres;        /* for the corrections, as the probe has stalled without it */
    sp_gmres_state gmres;
} sp_findings;

/* An answer of QR's may be set aside once for a better one. If none comes, QR is repeated and believed. */
typedef enum { SP_NO_DOUBT, SP_IN_DOUBT, SP_DOUBT_SPENT } sp_doubt;

/* How the present factors stand to the solver's first analysis. */
typedef enum {
    SP_FIRST_ATTEMPT,
    SP_STRONGER_ATTEMPT,
    SP_NO_FACTORS /* as after a solve in which every attempt has failed */
} sp_standing;

typedef struct sp_deflation sp_deflation;

struct sp_solver {
    sp_context context;
    sp_options options;
    const sp_matrix *given;
    const sp_matrix *a; /* the operator: that matrix, or `transposed` */
    sp_matrix transposed;
    sp_matrix adjoint; /* of the operator, once it is needed */
    bool adjoint_is_current;
    bool is_shifted; /* A has tiny entries that a matching's scaling would take for good pivots */

    sp_analysis *first; /* from which new values begin; NULL until one has succeeded */
    bool is_inherited;  /* the present attempt rests on an analysis of other values */
    sp_standing standing;
    int stay,
        last_stay; /* how many more sets of values go straight to the stronger attempt, and of how many */

    /* The present attempt. The factors are zeroed if its analysis has failed. */
    sp_recipe recipe;
    sp_factors factors;
    sp_fault fault;
    bool was_rescaled;       /* as in its analysis */
    bool was_cholesky;       /* until LDL took that analysis over */
    sp_findings findings[2]; /* of solves with A, and with A^H */
    double cond[2];          /* likewise, as a solve has estimated it; or NaN */
    sp_iteration iteration;  /* in place of all these, for a Krylov method */
    sp_deflation *deflation; /* likewise under `singular`, where `first` is an analysis of A's neighbour */

    /* What earlier attempts have settled. */
    sp_augmented augmented;      /* what QR has posed */
    double least_singular_value; /* of the columns that QR kept */
    bool stands_in_for_qr;       /* the attempt is LU, of that system */
    sp_twofold_lu twofold;       /* its factors, if the recipe asks for these */
    bool needs_all_rows;         /* QR has failed with dense rows set aside */
    bool host_only;              /* the GPU has had its turn */
    sp_doubt rank_doubt;         /* QR's dropped columns seem dependent, but that is not proven */
    sp_doubt fit_doubt;          /* x without some rows has the digits asked for, but a fit may have more */

    /* Answers the queries that the present factors cannot; or NULL. */
    sp_solver *auxiliary;

    bool holds_gpu;  /* until the present step returns */
    bool is_adjoint; /* which of the findings the solve under way is */
    bool is_solving; /* so B and X have their memory */
    bool is_vetting; /* it only tests the factors, for passes that will go unchecked */
    int64_t columns; /* that a direct solve under way has in all */
    sp_report report;
    double mark; /* when the time that is not yet in the report began */
};

static inline const sp_findings *sp_findings_of(const sp_solver *solver)
{
    return &solver->findings[solver->is_adjoint];
}

static inline void sp_forget_findings(sp_solver *solver)
{
    for (int k = 0; k < 2; k++) {
        sp_dense_free(&solver->findings[k].probe.suspect);
        solver->findings[k] = (sp_findings){0};
    }
}

/* Valid until A's values change. Fails only with SP_NOMEM. */
sp_status sp_solver_adjoint(sp_solver *solver, const sp_matrix **adjoint);

/* Adds the time since the last call to one of the report's phases. */
static inline void sp_charge(sp_solver *solver, double *phase)
{
    double now = sp_now();
    *phase += now - solver->mark;
    solver->mark = now;
}

/* Sets what the report says of the factors to what the options ask for. The GPU's failure stands. */
void sp_restart_report(sp_solver *solver);

void sp_forget_auxiliary(sp_solver *solver);

/* These two enclose each call from outside. The second returns its status. */
void sp_begin_step(sp_solver *solver);
sp_status sp_end_step(sp_solver *solver, sp_status status);

/* Takes the GPU's turn for the rest of the present step. */
void sp_hold_gpu(sp_solver *solver);

/* Reports what will be needed with so many more bytes, and fails as sp_memory_require does. */
sp_status sp_predict_memory(sp_solver *solver, double needed, const char *what, sp_error *error);

/* Chooses the back end for new factors, makes sure that they fit there, and completes their analysis. */
sp_status sp_place_factors(sp_solver *solver, sp_error *error);

/* The same for factors that are to change their kind or precision. They stay on their back end if they can,
 * unless they go over to double on a GPU that is slow in it. */
sp_status sp_place_again(sp_solver *solver, sp_method method, bool single, sp_error *error);

/* Sets the report's back end for the factors' kind and precision. The second is for factors that the GPU has
 * held in single precision, and gives a reason if they leave it. */
sp_status sp_choose_backend(sp_solver *solver, sp_error *error);
sp_status sp_reconsider_gpu(sp_solver *solver, sp_error *error);

/* How many steps of GMRES on the present single-precision factors take as long as double ones would. It
 * depends on the tree and the card, but on neither the threads nor the room. */
double sp_steps_worth_double(const sp_solver *solver);

/* Tells whoever watches that placed factors are about to be computed, and how long that may take. */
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

/* The same after an SP_NOMEM of the GPU's, which `error` holds. If the host has no room either, the message
 * has both sides' figures. */
sp_status sp_hand_over_for_room(sp_solver *solver, sp_error *error);

/* Sets the report's norms, on the GPU if there is one. */
sp_status sp_check_residual(sp_solver *solver, const sp_dense *x, const sp_dense *b, sp_error *error);
