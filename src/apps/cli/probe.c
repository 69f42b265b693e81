/* A child does the looking, so that a file which stalls or crashes a library costs only its own run. */
#include "apps/cli/probe.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "apps/cli/system.h"
#include "io/formats/libmatio.h"
#include "io/names.h"

enum { LONGEST_LOOK_SECONDS = 10, HOLDS_NONE = 100 };

bool cli_probe_for_matrix(const char *path, const cli_options *options)
{
    if (sp_name_matches("*.mat" SP_PACKED, path))
        sp_matio_load(&(sp_error){0}); /* once, and not in each child */
    signal(SIGCHLD, SIG_DFL);          /* if it is ignored, a child leaves no status */
    pid_t child = fork();
    if (child == 0) {
        alarm(LONGEST_LOOK_SECONDS);
        _exit(sp_file_holds_matrix(path, cli_read_options(options)) ? 0 : HOLDS_NONE);
    }
    int status = 0;
    return child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status) ||
           WEXITSTATUS(status) != HOLDS_NONE;
}
