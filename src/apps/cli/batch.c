#include "apps/cli/batch.h"

#include <sys/mman.h>
#include <unistd.h>

#include "apps/cli/contest.h"
#include "apps/cli/meter.h"
#include "apps/cli/overwrite.h"
#include "apps/cli/report.h"
#include "apps/cli/styles.h"
#include "apps/cli/warm_up.h"
#include "apps/cli/wording.h"
#include "apps/plot/canvas.h"
#include "base/clock.h"

static sp_status check_streams(const cli_batch *batch, sp_error *error)
{
    for (int k = 0; batch->inputs.count > 1 && k < CLI_SHARED_INPUTS; k++)
        if (cli_is_standard_stream(cli_shared_input_of(&batch->options, k).path))
            return sp_fail(error, SP_USAGE,
                           "standard input cannot be read again for each matrix; name a file");
    return SP_OK;
}

/* Zeroed memory that child processes share; NULL if there is none. */
static void *share(size_t bytes)
{
    void *shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return shared == MAP_FAILED ? NULL : shared;
}

static sp_status open_profile(cli_batch *batch, sp_error *error)
{
    sp_status status = sp_output_open(batch->options.profile, &batch->profile, error);
    return status ? status : sp_canvas_load(error);
}

sp_status cli_batch_open(cli_batch *batch, int argc, char **argv, sp_error *error)
{
    const cli_options *options = &batch->options;
    if (!(batch->ledger = share(sizeof(cli_ledger))))
        return SP_NOMEM;
    batch->ledger->began = CLI_BETWEEN_JOBS;
    sp_status status = cli_parse(argc, argv, &batch->options, error);
    if (status || options->help || options->version)
        return status;
    status = cli_inputs_find(options, &batch->inputs);
    batch->choices = cli_choice_count(options);
    size_t jobs = batch->inputs.count * (size_t)batch->choices;
    bool is_batch = cli_makes_batch(options);
    if (!status)
        status = check_streams(batch, error);
    if (!status)
        status = cli_outputs_check(options, is_batch, error);
    if (!status)
        status = cli_check_overwriting(options, &batch->inputs, error);
    if (!status)
        status = cli_outputs_make_folders(options, error);
    if (!status && options->profile)
        status = open_profile(batch, error);
    if (!status && !(batch->cost = share(jobs * sizeof *batch->cost)))
        status = SP_NOMEM;
    batch->jobs = jobs;
    batch->name_width = status ? 0 : cli_table_name_width(&batch->inputs);
    batch->is_batch = is_batch && !status;
    return status;
}

void cli_batch_free(cli_batch *batch)
{
    cli_inputs_free(&batch->inputs);
    sp_output_free(batch->profile);
    if (batch->cost)
        munmap(batch->cost, batch->jobs * sizeof *batch->cost);
    if (batch->ledger)
        munmap(batch->ledger, sizeof *batch->ledger);
    *batch = (cli_batch){0};
}

cli_job cli_batch_job(const cli_batch *batch)
{
    size_t job = batch->ledger->next, choices = (size_t)batch->choices;
    return cli_job_of(&batch->options, &batch->inputs.input[job / choices], (int)(job % choices));
}

static void announce(const cli_batch *batch, const cli_run *run, sp_status status)
{
    run->result->status = status;
    if (status)
        cli_report_failure(batch, run);
}

static bool has_outputs(const cli_result *result)
{
    return !result->status || result->is_salvaged;
}

/* A run's first failure stands, unless a later one costs the user its outputs. */
static void settle(const cli_batch *batch, const cli_run *run, sp_status status, const sp_error *cause)
{
    if (!status || !has_outputs(run->result))
        return;
    run->result->is_salvaged = false;
    run->result->error = *cause;
    announce(batch, run, status);
}

static void commit(const cli_batch *batch, cli_run *run)
{
    sp_error cause = {0};
    if (has_outputs(run->result))
        settle(batch, run, cli_outputs_commit(&run->outputs, &cause), &cause);
}

static void name_flags_in_fallback(sp_report *report)
{
    sp_error reason = {0};
    sp_fail(&reason, SP_OK, "%s", report->fallback);
    cli_name_all_flags(&reason);
    snprintf(report->fallback, sizeof report->fallback, "%.*s", (int)sizeof report->fallback - 1,
             reason.message);
}

/* A single run has failed if it cannot be reported, and must then leave earlier files alone. In a batch the
 * record is all that tells one run's fate, so there it comes last. */
void cli_batch_conclude(const cli_batch *batch, cli_run *run, sp_status status)
{
    cli_ledger *ledger = batch->ledger;
    cli_meter_hide(ledger);
    cli_name_flags(status, &run->result->error);
    name_flags_in_fallback(&run->result->attempt[run->result->last].report);
    cli_report_warnings(batch, run);
    announce(batch, run, status);
    if (batch->is_batch)
        commit(batch, run);
    sp_error cause = {0};
    sp_status reported = cli_report_run(batch, run, &cause);
    settle(batch, run, reported, &cause);
    if (!batch->is_batch)
        commit(batch, run);
    cli_outputs_free(&run->outputs);

    if (batch->cost)
        batch->cost[ledger->next] = cli_run_cost(run);
    if (run->job.choice == batch->choices - 1)
        ledger->last_rows = run->result->was_read ? run->result->rows : 0;
    ledger->halted = reported;
    ledger->ended[run->result->status]++;
    if (!ledger->first_failure)
        ledger->first_failure = run->result->status;
    ledger->next++;
    ledger->began = CLI_BETWEEN_JOBS;
}

/* Replaces the time at which the job began, unless the supervisor has called it off. */
static void mark(cli_ledger *ledger, double began)
{
    if (atomic_exchange(&ledger->began, began) == CLI_CALLED_OFF)
        for (;;)
            pause(); /* the supervisor's signal is on its way */
}

/* A run must not fail for memory that is held for the sake of others. */
static sp_status execute(const cli_batch *batch, cli_run *run)
{
    cli_job job = run->job;
    sp_precedent *precedents = run->precedents;
    if (precedents)
        precedents[job.choice].has_no_sequel = job.input == &batch->inputs.input[batch->inputs.count - 1];
    sp_status status = cli_run_execute(run);
    if (status != SP_NOMEM || !cli_run_forget_precedents(run) ||
        !(run->system.source || cli_is_regular(job.input->path)))
        return status;
    cli_outputs_free(&run->outputs);
    cli_run_assign(run, job);
    run->precedents = NULL;
    status = cli_run_execute(run);
    run->precedents = precedents;
    return status;
}

/* A CUDA error can spoil all later calls in its process. */
void cli_batch_work(const cli_batch *batch, cli_run *run)
{
    cli_ledger *ledger = batch->ledger;
    if (batch->inputs.count > 1)
        run->precedents = sp_calloc(batch->choices, sizeof *run->precedents);
    if (batch->jobs > 1 && !cli_batch_is_over(batch)) {
        cli_run_assign(run, cli_batch_job(batch));
        mark(ledger, sp_now()); /* -timeout bounds this too */
        cli_warm_up(run);
    }
    for (bool spoiled = false; !spoiled && !cli_batch_is_over(batch);) {
        cli_run_assign(run, cli_batch_job(batch));
        mark(ledger, sp_now());
        cli_meter_show();
        sp_status status = execute(batch, run);
        spoiled = status == SP_DEVICE_ERROR || run->result->attempt[run->result->last].report.gpu_failed;
        mark(ledger, CLI_REPORTING);
        cli_batch_conclude(batch, run, status);
    }
}
