/* What the user is told, in which style and on which stream. */
#pragma once
#include "apps/cli/batch.h"

/* On standard error. In a batch they name the run. */
void cli_report_warnings(const cli_batch *batch, const cli_run *run);
void cli_report_failure(const cli_batch *batch, const cli_run *run);

/* Prints and flushes the report, rows or records of a run, the first under their header. */
sp_status cli_report_run(const cli_batch *batch, const cli_run *run, sp_error *error);

/* How many runs ended in which way, and which choices won. It follows a table on standard output, and records
 * on standard error. */
sp_status cli_report_summary(const cli_batch *batch, double seconds, sp_error *error);

/* SP_WRITE_ERROR unless all that was printed on the standard stream has been written. */
sp_status cli_flush(FILE *stream, sp_error *error);
