/* The runs of one command: every input by every choice. Mostly there is just one. */
#pragma once
#include <stdatomic.h>

#include "apps/cli/run.h"

/* How far the runs have come. It is shared with child processes, and so survives the one that works. */
typedef struct {
    size_t next; /* the job under way, or about to be */
    bool halted; /* the report cannot be written, so no further job begins */
    size_t ended[SP_STATUSES];
    sp_status first_failure;
    sp_idx last_rows; /* of the input before the present one; 0 if it was not read */

    /* When the job under way began, or one of the values below. Whoever replaces a time reports that job. */
    _Atomic double began;
    cli_result result;
    bool meter_is_drawn;
} cli_ledger;

#define CLI_BETWEEN_JOBS (-1.0)
#define CLI_REPORTING (-2.0)
#define CLI_CALLED_OFF (-3.0)

typedef struct {
    cli_options options;
    cli_inputs inputs;
    bool is_batch; /* several jobs, or a folder */
    size_t jobs;
    int choices;        /* the jobs of each input */
    int name_width;     /* the longest name's, in the table */
    double *cost;       /* [jobs] as cli_run_cost gives it; shared as the ledger is */
    sp_output *profile; /* NULL if none is to be drawn */
    cli_ledger *ledger;
} cli_batch;

/* Reads the command line, finds the inputs, checks that no output would harm them, and makes the outputs'
 * folders. The ledger is set first: it is NULL only if there was no memory for it. Call cli_batch_free
 * whatever the result. */
sp_status cli_batch_open(cli_batch *batch, int argc, char **argv, sp_error *error);
void cli_batch_free(cli_batch *batch);

static inline bool cli_batch_is_over(const cli_batch *batch)
{
    return batch->ledger->next == batch->jobs || batch->ledger->halted;
}

cli_job cli_batch_job(const cli_batch *batch); /* the next one */

/* Does and reports jobs in this process, until none is left or the GPU has failed. */
void cli_batch_work(const cli_batch *batch, cli_run *run);

/* Reports the run as having ended so, commits what outputs it has, and moves on to the next job. */
void cli_batch_conclude(const cli_batch *batch, cli_run *run, sp_status status);
