#include <stdlib.h>
#include <string.h>

#include "apps/cli/outcome.h"
#include "apps/cli/process.h"
#include "apps/cli/report.h"
#include "apps/cli/version.h"
#include "apps/mpi/mumps.h"
#include "apps/mpi/ranks.h"
#include "apps/mpi/restart.h"
#include "apps/mpi/run.h"
#include "apps/mpi/scratch.h"

const cli_program cli_this = {
    .name = "spsolve-mpi",
    .is_cluster = true,
    .usage = "Usage: mpirun -n RANKS spsolve-mpi [FLAG]... [MATRIX]\n"
             "Solves A x = b for a square sparse matrix A with MUMPS, and checks the answer.\n"
             "Each rank reads a share of a plain Matrix Market file; rank 0 reads any other\n"
             "file that spsolve can. Without one, A is a 100 x 100 grid's Laplacian.\n"};

static cli_batch batch; /* of one job; the other ranks use only its options */
static cli_run run;     /* shared with the thread that watches for signals */

static void tidy_up(void)
{
    cli_outputs_abandon(&run.outputs);
    cluster_scratch_remove();
}

static void release(void)
{
    cli_run_free(&run);
    cli_batch_free(&batch);
}

/* Ranks fill a machine's cores, so each has one thread unless told otherwise. */
static int threads_for(const cli_options *options)
{
    const char *inherited = getenv("OMP_NUM_THREADS");
    long threads = options->threads ? options->threads : inherited ? strtol(inherited, NULL, 10) : 1;
    return (int)SP_MAX(SP_MIN(threads, CLI_MOST_THREADS), 1);
}

static sp_status print_about(sp_error *error)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(library, &length);
    if (batch.options.help)
        cli_print_help(stdout);
    else
        printf("%s %s\nMUMPS: %s\nMPI: %.*s\n", cli_this.name, SPSOLVE_VERSION, cluster_mumps_version(),
               (int)strcspn(library, ",\n"), library);
    return cli_flush(stdout, error);
}

/* Returns how the command ended, on the root. */
static sp_status obey(sp_status status, const sp_error *error)
{
    const cli_options *options = &batch.options;
    static cli_result elsewhere;
    cli_input input = {.path = options->files.count == 1 ? options->files.path[0] : NULL};
    run = (cli_run){.options = options, .result = batch.ledger ? &batch.ledger->result : &elsewhere};
    cli_run_assign(&run,
                   (cli_job){batch.jobs ? batch.inputs.input : &input, .method = options->methods.value[0],
                             .ordering = options->orderings.value[0]});
    run.result->error = *error;
    run.result->cluster.ranks = cluster_size();
    bool is_about = !status && (options->help || options->version);
    if (is_about && cluster_is_root())
        status = print_about(&run.result->error);
    if (!status && !is_about)
        status = cluster_run_execute(&run);
    if (!batch.ledger || (is_about && !status))
        return status;
    cli_batch_conclude(&batch, &run, status);
    return run.result->status;
}

int main(int argc, char **argv)
{
    cli_guard_streams();
    sp_error error = {0};
    sp_status status = cluster_finish_restart(&error);
    if (!status)
        status = cli_watch_signals(tidy_up, &error);
    cluster_start();
    sp_status parsed = cluster_is_root() ? cli_batch_open(&batch, argc, argv, &error)
                                         : cli_parse(argc, argv, &batch.options, &error);
    batch.options.threads = threads_for(&batch.options);
    status = obey(cluster_agree(status ? status : parsed, &error), &error);
    int code = cli_exit_code(status);
    MPI_Bcast(&code, 1, MPI_INT, CLUSTER_ROOT, MPI_COMM_WORLD);
    cluster_end();
    cli_exit(code, release);
}
