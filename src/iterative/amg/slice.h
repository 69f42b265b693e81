/* From the set-up's matrices to the cycle's. Private to this folder. */
#pragma once
#include "iterative/amg/sliced.h"
#include "iterative/coarsen/bsr.h"

/* The first sets all but the columns and the values, for which it makes room. The second does everything, in
 * the instance's precision. Both fail only with SP_NOMEM; call sp_sliced_free whatever the result. */
sp_status sp_lay_out_slices(const sp_bsr *a, size_t scalar_bytes, sp_sliced *out);
SP_TYPED(sp_status, sp_slice_matrix, const sp_bsr *a, sp_sliced *out);

void sp_sliced_free(sp_sliced *a); /* accepts a zeroed value */
