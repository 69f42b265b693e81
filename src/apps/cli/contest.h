/* Which of a batch's choices did best: how often each won, and their performance profile. */
#pragma once
#include "apps/cli/batch.h"

/* What a run is ranked by: its seconds, or under -analyse its flops. NaN if it has failed, or has no such
 * figure. */
double cli_run_cost(const cli_run *run);

/* A line for each choice, if there are several. */
void cli_print_wins(FILE *stream, const cli_batch *batch);

/* Draws the profile, if one was asked for, and commits it. */
sp_status cli_write_profile(const cli_batch *batch, sp_error *error);
