#pragma once
#include "base/types.h"

/* Sorts distinct indices, in place. Made for the short lists of sparse rows; long ones are fine. */
void sp_sort_indices(sp_idx *list, int64_t count);
