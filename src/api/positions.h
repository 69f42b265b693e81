/* The row and column of each of a caller's entries, from any of the formats. Private to pattern.c. */
#pragma once
#include "api/call.h"
#include "sparse/assemble.h"

/* Whether each stored entry stands for itself alone. */
static inline bool api_is_as_stored(const spsolve_sparse *a)
{
    return a->symmetry == SPSOLVE_GENERAL && a->part == SPSOLVE_PART_ALL && !a->unit_diagonal;
}

/* Checks every offset and index. If they are sorted compressed rows already, it sets *rows, without values;
 * under `may_borrow` their `index` may then be the caller's `col`. Otherwise it gives triplets.
 *
 * Those count from 0, have no values, and have room for a diagonal more
 * if A has a unit one. Whatever the result, the caller frees *rows, and the triplets' rows, which own the
 * columns. */
sp_status api_read_positions(api_call *call, const spsolve_sparse *a, const char *name, bool may_borrow,
                             sp_matrix *rows, sp_triplets *out);
