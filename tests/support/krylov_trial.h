/* What the tests of the Krylov methods share. */
#pragma once
#include "support/trial.h"

enum { ORDER = 40 };

/* Sparse, of that order, and with a heavy diagonal. */
problem random_problem(sp_field field, problem_form form);

/* Of a solved trial, in the 2-norm: the worst of its columns. */
double worst_residual(const trial *t);

/* Returns the number of iterations. */
int expect_solved(trial t);

/* Multiplies A's rows by `row` and its columns by the conjugates of `col`. Either may be NULL. */
void change_units(table a, const double complex *row, const double complex *col);

/* Solves for the b that has the given x, and expects each entry of x, times its unit, to 1e-7. */
int expect_recovered(table a, table x, const double complex *unit, sp_field field, sp_options options);
