#include <unistd.h>

#include "apps/cli/contest.h"
#include "apps/cli/environment.h"
#include "apps/cli/meter.h"
#include "apps/cli/outcome.h"
#include "apps/cli/process.h"
#include "apps/cli/report.h"
#include "apps/cli/sigbus.h"
#include "apps/cli/supervise.h"
#include "apps/cli/utf8.h"
#include "apps/cli/version.h"
#include "base/clock.h"

const cli_program cli_this = {
    .name = "spsolve",
    .usage = "Usage: spsolve [FLAG]... [MATRIX | FOLDER]...\n"
             "Solves A x = b for a sparse matrix A, and checks the answer. Files are Matrix\n"
             "Market, Harwell-Boeing, or SciPy's, MATLAB's, Octave's or PETSc's, and may be\n"
             "compressed. b may be a plain table. Without a file, A is a grid's Laplacian.\n"
             "Several matrices, or lists of choices, make a batch with a row for each run.\n"};

static cli_batch batch;
static cli_run run; /* shared with the thread that watches for signals */

static void tidy_up(void)
{
    cli_meter_hide(batch.ledger);
    cli_outputs_abandon(&run.outputs);
}

static void release(void)
{
    cli_run_free(&run);
    cli_batch_free(&batch);
}

/* A failure that belongs to no job still has a record. */
static void refuse(sp_status status, const sp_error *error)
{
    const cli_paths *files = &batch.options.files;
    cli_input input = {.path = files->count == 1 ? files->path[0] : NULL};
    cli_run_assign(&run, (cli_job){.input = &input});
    run.result->error = *error;
    batch.is_batch = false;
    cli_batch_conclude(&batch, &run, status);
    batch.ledger->halted = true;
}

static void work(void)
{
    sp_error error = {0};
    sp_status status = cli_watch_signals(tidy_up, &error);
    if (status)
        refuse(status, &error);
    run.progress = cli_meter_start(&batch);
    cli_batch_work(&batch, &run);
}

/* What the supervisor does for a child. Other threads may be at work, so nothing of theirs is freed. */
static void report_exit(int code)
{
    sp_status status =
        sp_fail(&run.result->error, SP_CRASHED, "a library ended the run, with exit code %d", code);
    cli_batch_conclude(&batch, &run, status);
    _exit(cli_exit_code(status));
}

static void work_alone(void)
{
    cli_watch_exit(report_exit);
    work();
}

static void work_as_child(void)
{
    work();
    cli_exit(0, release);
}

static sp_status print_about(sp_error *error)
{
    if (batch.options.help)
        cli_print_help(stdout);
    else
        cli_print_version(stdout, &batch.options);
    return cli_flush(stdout, error);
}

/* Returns a failure that has not been announced. */
static sp_status obey(sp_error *error)
{
    double started = sp_now();
    if (batch.options.help || batch.options.version)
        return print_about(error);
    if (batch.is_batch || batch.options.timeout > 0)
        cli_supervise(&batch, work_as_child);
    else
        work_alone();
    sp_status status = batch.is_batch ? cli_report_summary(&batch, sp_now() - started, error) : SP_OK;
    return status ? status : cli_write_profile(&batch, error);
}

static void complain(sp_error *error)
{
    cli_make_printable(error->message);
    fprintf(stderr, "spsolve: %s\n", error->message[0] ? error->message : "out of memory");
}

int main(int argc, char **argv)
{
    cli_guard_streams();
    cli_handle_sigbus();
    sp_error error = {0};
    sp_status status = cli_batch_open(&batch, argc, argv, &error);
    if (!batch.ledger) {
        fputs("spsolve: out of memory\n", stderr);
        return cli_exit_code(status);
    }
    cli_choose_default_threads();
    if (!status)
        status = cli_set_environment();
    run = (cli_run){.options = &batch.options, .result = &batch.ledger->result};
    if (status)
        refuse(status, &error);
    else if ((status = obey(&error)))
        complain(&error);
    sp_status first_failure = batch.ledger->first_failure;
    cli_exit(cli_exit_code(first_failure ? first_failure : status), release);
}
