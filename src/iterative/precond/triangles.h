/* The patterns and first values of preconditioners. Stored zeros are no part of a pattern. */
#pragma once
#include "sparse/space.h"

typedef struct {
    sp_field field; /* complex, or the matrix's own */
    double scale;
    bool conjugate;
    bool diagonal_only;
    bool keep_zeros;
} sp_triangle_form;

/* A's lower triangle as a side of sp_triangles. On failure (SP_NOMEM) *out is untouched. */
sp_status sp_take_lower(const sp_matrix *a, sp_triangle_form form, sp_matrix *out);
void sp_triangles_free(sp_triangles *m); /* accepts a zeroed value */

/* For a Hermitian A with any diagonal: a matrix with a positive one, whose triangles make a positive definite
 * M. On failure (SP_NOMEM) *out is untouched. */
sp_status sp_take_definite_blocks(const sp_matrix *a, sp_matrix *out);

/* A with a stored zero wherever elimination fills in at no more than the given level: A's entries have level
 * 0, and fill has the sum of the two levels that cause it, plus 1. Serial. Stops with SP_NOMEM and the
 * figures once a factorization of that size could not fit under the memory limit. */
sp_status sp_add_fill(const sp_matrix *a, int level, int64_t memory_limit, sp_matrix *out, sp_error *error);

/* Rows in an order in which each needs, on either side, only rows of earlier levels. */
typedef struct {
    sp_idx count;
    sp_idx *start; /* [count + 1] into row */
    sp_idx *row;
} sp_levels;

/* On failure (SP_NOMEM) *out is untouched. */
sp_status sp_levels_build(const sp_triangles *m, sp_levels *out);
void sp_levels_free(sp_levels *levels); /* accepts a zeroed value */
