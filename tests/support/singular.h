/* Trials under `singular`, and small random matrices for them. */
#pragma once
#include "support/trial.h"

/* These are run_trial's steps. The caller frees the solver, whatever the status, and x. */
sp_solver *factor_singular(trial *t);
void solve_singular(trial *t, sp_solver *solver);

/* ---- The matrices are singular, or mostly so. Their entries are small integers, unless called rounded ----
 */

/* With several components and isolated vertices. */
problem graph_laplacian(sp_field field);
problem negated_laplacian(sp_field field);
problem rounded_laplacian(sp_field field);

/* Free bodies of bars in space, some of them mechanisms. */
problem floating_trusses(sp_field field);

/* [H B^H; B 0], where H may be indefinite, and rows of B are sums of others. */
problem redundant_constraints(sp_field field);
problem rounded_constraints(sp_field field);

/* With transient and absorbing states; or its transpose. */
problem markov_generator(sp_field field);

/* Beside regular blocks, and perhaps in another basis. */
problem jordan_blocks(sp_field field);

/* Of a tall and a wide one; and B D B^H or B D B^T, with signs in D. */
problem product_of_factors(sp_field field);
problem symmetric_product(sp_field field);

/* No entries, or a few. */
problem nearly_nothing(sp_field field);
