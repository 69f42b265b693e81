#include "apps/cli/outputs.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "io/names.h"

enum { NEW_FOLDER_MODE = 0777 };

/* In a folder, no ending is one that a matrix's own file or companion has. */
static const struct {
    const char *flag, *ending;
} KINDS[CLI_OUTPUTS] = {
    [CLI_OUT] = {"out", "x."}, [CLI_SAVE] = {"save", "saved.mtx"}, [CLI_PLOT] = {"plot", "png"}};

static pthread_mutex_t closing = PTHREAD_MUTEX_INITIALIZER;

static bool means_folder(const char *path)
{
    return path[strlen(path) - 1] == '/' || cli_is_folder(path);
}

sp_status cli_outputs_check(const cli_options *options, bool is_batch, sp_error *error)
{
    /* Also keeps `-plot A.mtx` from drawing over a matrix. */
    const char *plot = options->output[CLI_PLOT];
    if (plot && !means_folder(plot) && !sp_name_matches("@(*.png|-|/dev/*)", plot))
        return sp_fail(error, SP_USAGE, "-plot takes a path that ends in .png, or a folder, not '%s'", plot);
    if (options->profile && !sp_name_matches("*.png", options->profile))
        return sp_fail(error, SP_USAGE, "-profile takes a path that ends in .png, not '%s'",
                       options->profile);
    for (int k = 0; is_batch && k < CLI_OUTPUTS; k++)
        if (options->output[k] && !means_folder(options->output[k]))
            return sp_fail(error, SP_USAGE, "in a batch -%s takes a folder, as in -%s=results/",
                           KINDS[k].flag, KINDS[k].flag);
    return SP_OK;
}

sp_status cli_outputs_make_folders(const cli_options *options, sp_error *error)
{
    for (int k = 0; k < CLI_OUTPUTS; k++) {
        const char *path = options->output[k];
        if (path && means_folder(path) && mkdir(path, NEW_FOLDER_MODE) != 0 && !cli_is_folder(path))
            return sp_fail(error, SP_WRITE_ERROR, "cannot make the folder %s: %s", path, strerror(errno));
    }
    return SP_OK;
}

/* DIR/NAME.x.mtx, with the job's choice between if there are several. Returns its length. */
static int path_in_folder(const cli_options *options, cli_job job, int kind, char path[PATH_MAX])
{
    const char *folder = options->output[kind];
    const char *format =
        options->out_format == SP_AS_TEXT ? "txt" : cli_out_format_names[options->out_format];
    return snprintf(path, PATH_MAX, "%s%s%s.%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                    job.input->name, cli_job_infix(options, job).text, KINDS[kind].ending,
                    kind == CLI_OUT ? format : "");
}

bool cli_output_path(const cli_options *options, cli_job job, int kind, char path[PATH_MAX])
{
    const char *given = options->output[kind];
    int length = means_folder(given) ? path_in_folder(options, job, kind, path)
                                     : snprintf(path, PATH_MAX, "%s", given);
    return length < PATH_MAX;
}

const char *cli_output_flag(int kind)
{
    return KINDS[kind].flag;
}

sp_status cli_outputs_open(cli_outputs *outputs, const cli_options *options, cli_job job, cli_result *result)
{
    sp_error *error = &result->error;
    for (int k = 0; k < CLI_OUTPUTS; k++) {
        if (!options->output[k] || (k == CLI_OUT && options->analyse))
            continue;
        if (!cli_output_path(options, job, k, result->path[k]))
            return sp_fail(error, SP_WRITE_ERROR, "cannot write -%s: %s", KINDS[k].flag,
                           strerror(ENAMETOOLONG));
        sp_status status = sp_output_open(result->path[k], &outputs->file[k], error);
        if (status)
            return status;
        for (int other = 0; other < k; other++)
            if (outputs->file[other] && sp_output_same_file(outputs->file[other], outputs->file[k]))
                return sp_fail(error, SP_USAGE, "-%s and -%s name the same file", KINDS[other].flag,
                               KINDS[k].flag);
    }
    return SP_OK;
}

void cli_outputs_drop(cli_outputs *outputs, int kind)
{
    pthread_mutex_lock(&closing);
    sp_output_free(outputs->file[kind]);
    outputs->file[kind] = NULL;
    pthread_mutex_unlock(&closing);
}

/* x comes last, so that it is never new when another has failed. */
sp_status cli_outputs_commit(cli_outputs *outputs, sp_error *error)
{
    sp_status status = SP_OK;
    for (int k = CLI_OUTPUTS - 1; !status && k >= 0; k--)
        status = outputs->file[k] ? sp_output_commit(outputs->file[k], error) : SP_OK;
    return status;
}

void cli_outputs_free(cli_outputs *outputs)
{
    for (int k = 0; k < CLI_OUTPUTS; k++)
        cli_outputs_drop(outputs, k);
}

/* The lock is kept, so that no further run begins. */
void cli_outputs_abandon(const cli_outputs *outputs)
{
    pthread_mutex_lock(&closing);
    for (int k = 0; k < CLI_OUTPUTS; k++)
        sp_output_abandon(outputs->file[k]);
}
