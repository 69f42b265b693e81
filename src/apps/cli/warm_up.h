/* Does before a batch's first run what only that one would otherwise pay for. */
#pragma once
#include "apps/cli/run.h"

/* Starts the threads and the GPU, loads libraries, and solves a small system by each choice. What fails here
 * fails again in a run, which reports it. */
void cli_warm_up(cli_run *run);
