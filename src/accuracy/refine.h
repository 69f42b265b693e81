/* Iterative refinement with residuals in double-double, and the error that it leaves (Demmel, Hida, Kahan,
 * Li, Mukherjee and Riedy, 2006). docs/numerics.md gives the reasoning. */
#pragma once
#include "accuracy/equations.h"

enum { SP_REFINED_AT_ONCE = 32 }; /* right-hand sides that share a pass over the factors, on the host */

/* Small corrections mean a small error only if the factors see every direction of error. The probe tests
 * that: it is refined from a random z towards the solution of K z = 0. Starts zeroed, for each factorization.
 */
typedef struct {
    enum { SP_UNPROBED, SP_CONTRACTS, SP_STALLS } outcome;
    double solve_error; /* what one pass left of z: the relative error of an unrefined solve */
    bool is_erratic;    /* some step did not halve z, so each answer must be confirmed */
    sp_dense suspect; /* if that was not negligible, the last z: the direction that the factors know least */
} sp_probe;

typedef struct {
    double forward, backward; /* errors at which refinement stops */
    double accepted;          /* a backward error that is good enough if it falls no further */
    int probe_steps;          /* the most that the probe may take */
    bool excuse_faint;        /* rows where c is faint are excused like those where it is zero */
    bool needs_no_probe; /* substitution's errors cannot feed back, so a probe that stalls means nothing */
    bool persists;       /* solve every column, even if the probe stalls */
    bool is_rough;       /* solves flush small residuals to zero, so small corrections alone prove nothing */
} sp_goal;

/* The worst over the columns. Starts zeroed. */
typedef struct {
    double forward;  /* of x, relative, in the infinity norm; infinite if nothing is known */
    double backward; /* componentwise, of K z = c */
    int steps;       /* corrections */
    double residual; /* |b - A x| in the 2-norm, where K is not A itself */
} sp_accuracy;

/* Solves K Z = C in K's field, runs the probe if that is still to do, and raises *accuracy to the errors of
 * Z. A poor Z is no failure: only memory, the GPU and sp_gmres_correct can fail. */
SP_TYPED(sp_status, sp_refine, const sp_equations *equations, sp_goal goal, sp_probe *probe,
         const sp_dense *c, const sp_dense *z, sp_accuracy *accuracy, sp_error *error);

/* The host memory in which sp_refine works on `width` vectors of so many rows at once, the probe among them:
 * three blocks, its terms, the probe's start, and the block of tails. Only the columns that
 * take a third step touch their tails. With rough factors all do; otherwise that cannot be foreseen, and
 * counting half of them is wrong by the least. */
static inline double sp_refine_bytes(int64_t rows, sp_field field, sp_idx width, bool is_rough)
{
    double vectors = (is_rough ? 4 : 3.5) * width + 1;
    return (double)rows * (vectors * (double)sp_field_size(field) + sizeof(double));
}

/* The error in x that the rounding of z's own residual may hide, relative to x. For single columns. */
SP_TYPED(sp_status, sp_limiting_error, const sp_equations *equations, const sp_dense *c, const sp_dense *z,
         double *limit, sp_error *error);

/* The largest entry that any column of `parts` has in the block sought, relative to z's, in the units of x.
 */
SP_TYPED(double, sp_relative_to_answer, sp_block sought, const sp_dense *parts, const void *z);
