/* Right-hand sides, held as their file stores them. */
#pragma once
#include "sparse/matrix.h"

/* Owns one of the two matrices. The other is zeroed. */
typedef struct {
    sp_idx rows, cols;
    sp_field field;
    sp_dense dense;
    sp_matrix sparse;
} sp_rhs;

static inline sp_rhs sp_rhs_of_dense(sp_dense b)
{
    return (sp_rhs){b.rows, b.cols, b.field, .dense = b};
}

static inline sp_rhs sp_rhs_of_sparse(sp_matrix b)
{
    return (sp_rhs){b.rows, b.cols, b.field, .sparse = b};
}

/* Overwrites the block with as many columns as it has, from `first` on. Its field is B's, or complex. */
void sp_rhs_expand(const sp_rhs *b, sp_idx first, const sp_dense *block);

/* Makes B dense, if it is not. On failure (SP_NOMEM) it stays as it was. */
sp_status sp_rhs_densify(sp_rhs *b);

void sp_rhs_free(sp_rhs *b); /* accepts a zeroed value */
