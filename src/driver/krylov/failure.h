/* Why a Krylov solve has failed, and what to try in its place. Private to this folder. */
#pragma once
#include "driver/solver.h"
#include "iterative/krylov/krylov.h"

/* What is known of A's range. */
typedef struct {
    bool singular; /* a y was found for which A^H y is zero but for rounding errors */
    double least;  /* then no x has a relative residual, plain or row-scaled, below `least` */
} sp_range;

/* Looks for such a y after a failure with the column b, in up to `budget` iterations of each of two methods.
 * It destroys the solver's space, to make room for another. Whatever hinders the search, lack of memory too,
 * only leaves `singular` false. */
SP_TYPED(sp_range, sp_examine_range, sp_solver *solver, const void *b, double tolerance, int budget);

/* The same from the constant vector alone, which takes one pass over A and leaves the space. */
SP_TYPED(sp_range, sp_examine_balance, const sp_solver *solver, const void *b);

/* Whether every column of A sums to zero, as in a pure Neumann problem. False when out of memory. */
SP_TYPED(bool, sp_columns_sum_to_zero, const sp_matrix *a);

typedef struct {
    sp_ending ending; /* of the last round */
    int iterations;
    double tolerance, plain, scaled; /* the last two are the relative residuals that were reached */
    sp_range range;
    bool is_negated, is_single; /* the system that was iterated on */
    sp_method method;
    sp_preconditioner preconditioner;
    double misfit;     /* of the normal equations, under LSMR */
    bool scales_rows;  /* which changes a least-squares problem */
    bool tried_others; /* preconditioners, which came no nearer */
    bool doubts_rank;  /* so that LSMR was not allowed to scale the columns */
} sp_failure;

sp_status sp_explain_failure(const sp_failure *failure, sp_error *error);
