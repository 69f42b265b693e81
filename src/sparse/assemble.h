/* Builds compressed rows from entries in any order. */
#pragma once
#include "sparse/matrix.h"

/* What an entry (i, j) off the diagonal implies at (j, i). */
typedef enum { SP_MIRROR_NONE, SP_MIRROR_SAME, SP_MIRROR_NEGATED, SP_MIRROR_CONJUGATE } sp_mirror;

typedef struct {
    sp_idx rows, cols; /* equal if there is a mirror */
    sp_field field;
    sp_mirror mirror; /* under SP_MIRROR_CONJUGATE a complex result needs sp_make_diagonal_real */
    int64_t count;
    sp_idx *row, *col; /* [count] in range */
    void *value;       /* [count] finite; NULL in a pattern */
} sp_triplets;

/* Sets count and makes room, in the triplets' field. The block belongs to `value`. Fails only with SP_NOMEM.
 */
sp_status sp_triplets_alloc(sp_triplets *triplets, int64_t count, bool with_positions);

static inline size_t sp_triplet_size(sp_field field, bool with_positions)
{
    return sp_field_size(field) + (with_positions ? 2 * sizeof(sp_idx) : 0);
}

/* The first triplet that cannot be added to those before it. */
typedef struct {
    int64_t triplet;
    enum { SP_CLASH_MIRROR_GIVEN, SP_CLASH_OVERFLOW } cause;
} sp_clash;

/* Mirrors, sorts, and sums duplicates in the order given, on all threads and with the same result for any
 * number of them. Returns SP_OK, SP_NOMEM, or SP_INVALID_INPUT with *clash set; on failure *out is
 * untouched. Linear time, but for sorting the rows whose columns do not come in ascending order. */
SP_TYPED(sp_status, sp_assemble, const sp_triplets *triplets, sp_matrix *out, sp_clash *clash);

/* About the memory that sp_assemble takes, its result included. */
static inline double sp_assemble_bytes(const sp_triplets *triplets)
{
    double entries = (double)triplets->count * (triplets->mirror == SP_MIRROR_NONE ? 1 : 2);
    size_t entry_size = sp_field_size(triplets->field) + sizeof(sp_idx) + sizeof(uint16_t);
    return entries * (double)entry_size + (double)triplets->rows * sizeof(int64_t);
}
