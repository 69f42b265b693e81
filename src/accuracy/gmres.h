/* Corrections by flexible GMRES, with single-precision factors as its preconditioner, for equations on which
 * plain refinement stalls (Carson and Higham, 2017). Each runs until it is backward stable in double (Arioli
 * and Duff, 2009), so refinement can judge it as it would a solve with double factors. But a probe that
 * vanishes no longer shows that the factors have K's inertia. */
#pragma once
#include "accuracy/equations.h"
#include "base/progress.h"

enum { SP_GMRES_STEPS = 32 }; /* there is no restart */

/* Lasts as long as the factors. All but the first three start zeroed. */
struct sp_gmres_state {
    int64_t budget;          /* solves with the factors that may still be spent */
    int most_steps;          /* for one correction; at most SP_GMRES_STEPS */
    bool tests_definiteness; /* of K, until the probe has vanished; its two scales must be the same */
    double norm;             /* of K, equilibrated */
    double condition;        /* of that, as far as the corrections have shown it */
    double backward;         /* the largest normwise error that one of them has had */
    sp_progress *progress;   /* of the solve under way, or NULL */
};

/* D = K^-1 R, on the host, where the very first column is the probe's. SP_ILL_CONDITIONED, without a message,
 * calls for better factors: the budget is spent, or GMRES has not converged, or K may be singular or fails
 * that test. */
SP_TYPED(sp_status, sp_gmres_correct, const sp_equations *equations, const sp_dense *r, const sp_dense *d,
         sp_error *error);

/* The most host memory that it takes. */
static inline double sp_gmres_bytes(int64_t rows, sp_field field)
{
    return (2 * SP_GMRES_STEPS + 3) * (double)rows * (double)sp_field_size(field);
}
