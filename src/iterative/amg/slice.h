/* From the set-up's matrices to the cycle's. Private to this folder. */
#pragma once
#include "iterative/amg/sliced.h"
#include "iterative/coarsen/bsr.h"

/* The first sets all but the columns and the values, for which it makes room. The second does everything, for
 * A times a factor and in the instance's precision. Both fail only with SP_NOMEM; call sp_sliced_free
 * whatever the result. */
sp_status sp_lay_out_slices(const sp_bsr *a, size_t scalar_bytes, sp_sliced *out);
SP_TYPED(sp_status, sp_slice_matrix, const sp_bsr *a, double factor, sp_sliced *out);

/* A vector in double precision, copied into the instance's. Fails only with SP_NOMEM. */
SP_TYPED(sp_status, sp_narrow_copy, const void *from, sp_idx count, void **out);

void sp_sliced_free(sp_sliced *a); /* accepts a zeroed value */
