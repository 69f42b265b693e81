/* The multifrontal factorization on CPU threads, and solves with it. Results have the same bits for any
 * number of threads. sp_blas_load must have succeeded. */
#pragma once
#include "base/progress.h"
#include "dense/kind.h"
#include "symbolic/entries.h"

/* A matrix E, ready to factor: its columns are the tree's positions, and its rows are lines of entries. */
typedef struct {
    sp_kind kind;
    sp_field field;
    bool single; /* the precision of the factors; entries and right-hand sides are always double */
    sp_tree tree;
    sp_entries entries[2]; /* the second holds the upper triangle, for LU */
    double threshold;      /* LDL and LU: multipliers stay within its reciprocal; QR: see `dropped` */
    sp_idx *first_led;     /* QR, [n + 1]: the lines whose first entry is at position p begin here */
    bool *dropped; /* QR, [n]: positions left out; factoring adds those whose norm falls to threshold */
    sp_progress *progress; /* of the factorization on the CPU, or NULL */
} sp_system;

typedef struct sp_factors sp_factors;

typedef struct {
    double bytes;            /* for factoring and then solving, if no pivot is delayed */
    double reflection_flops; /* QR */
} sp_prediction;

/* For solves with so many columns. Needs no entries. For QR it leaves out the reflections until the tree is
 * indexed. Fails only with SP_NOMEM.
 */
sp_status sp_factors_predict(const sp_system *system, sp_idx columns, sp_prediction *out);

/* The typed functions below must be called in the system's field and precision. */

/* Takes at most `limit` bytes. The system must outlive the factors. SP_NOT_DEFINITE and SP_SINGULAR set
 * *failed to the position of the column at fault. No failure comes with a message. */
SP_TYPED(sp_status, sp_factor, const sp_system *system, int64_t limit, sp_factors **out, sp_idx *failed);
void sp_factors_free(sp_factors *factors); /* accepts NULL */

typedef enum {
    SP_INVERSE,         /* E^-1; for QR the least-squares solution, zero at dropped positions */
    SP_ADJOINT_INVERSE, /* the adjoint of that */
    SP_GRAM_INVERSE,    /* QR only: (R^H R)^-1 */
} sp_inverse;

/* Overwrites X with an inverse times X, which has room for both E's rows and its columns. Fails only with
 * SP_NOMEM. */
SP_TYPED(sp_status, sp_factors_solve, sp_factors *factors, sp_inverse inverse, sp_dense *x);

/* Counts the negative eigenvalues of a Hermitian L D L^H. */
SP_TYPED(sp_idx, sp_factors_negatives, const sp_factors *factors);
