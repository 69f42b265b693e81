/* A matrix E, ready to factor: A's values, seen through an analysis and some scales. Its columns are the
 * tree's positions, and its rows are lines of entries. This is all that an engine needs; it owns nothing. */
#pragma once
#include "analysis/entries.h"
#include "analysis/scales.h"
#include "base/progress.h"

typedef struct {
    sp_kind kind;
    sp_field field;
    bool single; /* the precision of the factors; A and right-hand sides are always double */
    const sp_tree *tree;
    const sp_entries *entries; /* one for each side */
    const sp_idx *first_led;   /* QR, [n + 1]: the lines whose first entry is at position p begin here */

    const sp_matrix *a;
    const sp_scales *scales;
    bool conjugate; /* the entries, as A holds them in the other triangle, or E comes from A^H */

    double threshold; /* LDL and LU: multipliers stay within its reciprocal; QR: see `dropped` */
    bool *dropped;    /* QR, [n]: positions left out; factoring adds those whose norm falls to threshold */
    sp_progress *progress; /* of the factorization on the CPU, or NULL */
} sp_system;

static inline int sp_system_scalar_size(const sp_system *system)
{
    return sp_scalar_size(system->field, system->single);
}

typedef enum {
    SP_INVERSE,         /* E^-1; for QR the least-squares solution, zero at dropped positions */
    SP_ADJOINT_INVERSE, /* the adjoint of that */
    SP_GRAM_INVERSE,    /* QR only: (R^H R)^-1 */

    /* The steps of E^-1, with the middle vectors in the order of elimination. Not for QR. */
    SP_LOWER_INVERSE,
    SP_DIAGONAL_INVERSE,
    SP_UPPER_INVERSE,
} sp_inverse;
