/* Matchings that put large entries where the pivots will be. */
#pragma once
#include "order/scale.h"

/* Matches the rows of square A to columns so that the product of the matched magnitudes is greatest (Duff
 * and Koster). `scaling` should equilibrate A; it is changed to one under which the matched entries are 1
 * and no other is larger, unless that would leave the range of double.
 * SP_SINGULAR, without a message, sets *unmatched to a row for which no column is left. */
sp_status sp_match(const sp_matrix *a, const sp_scaling *scaling, sp_idx *col_of_row, sp_idx *unmatched);

/* SP_SINGULAR, likewise, if a matching that was found exists only by grace of rounding errors in A. */
sp_status sp_match_check_dust(const sp_matrix *a, const sp_idx *col_of_row, sp_idx *unmatched);

/* For symmetric A, cuts the matching's cycles into 2 x 2 pivots (Duff and Pralet): col_of_row[i] becomes
 * i's mate, or i if it stays alone. Returns the number of pairs. `cycle` is scratch for A's rows. */
sp_idx sp_match_pairs(const sp_matrix *a, const sp_scaling *scaling, sp_idx *col_of_row, sp_idx *cycle);
