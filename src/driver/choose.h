/* Which method suits a matrix, and why one does not. Private to this folder. */
#pragma once
#include "driver/solver.h"

/* The first recipe to try, or the reason why the method that was asked for cannot work. `a` is the
 * operator: already transposed if options->operation says so. A refusal sets `blamed`, by the user's axes, to
 * the place that it names. Collective. */
sp_status sp_choose_recipe(const sp_matrix *a, const sp_options *options, sp_recipe *recipe, sp_idx blamed[2],
                           sp_error *error);

/* 1 or -1 if the real parts of the whole diagonal have that sign, and else 0. For an A on one rank. */
int sp_diagonal_sign(const sp_matrix *a);

/* A row or column as the user counts. */
static inline long long sp_users_number(const sp_options *options, sp_idx index)
{
    return (long long)(options->numbering ? options->numbering[index] : index) + !options->zero_based;
}

/* Words an attempt's SP_SINGULAR or SP_NOT_DEFINITE, and passes other statuses through. */
sp_status sp_explain_fault(sp_status status, sp_fault fault, const sp_options *options, sp_error *error);
