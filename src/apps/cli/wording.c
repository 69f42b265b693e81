#include "apps/cli/wording.h"

#include <stdio.h>
#include <string.h>

#include "apps/cli/program.h"
#include "base/types.h"

static const struct {
    const char *option, *flag;
} FLAGS[] = {{"method", "-R"},
             {"preconditioner", "-M"},
             {"ordering", "-P"},
             {"symmetry", "the file's banner"},
             {"digits", "-digits"},
             {"force", "-force"},
             {"maxit", "-maxit"},
             {"restart", "-restart"},
             {"tol", "-tol"},
             {"precision", "-precision"},
             {"fill", "-fill"},
             {"spmv", "-spmv"},
             {"memory", "-memory"},
             {"singular", "-singular"},
             {"coords", "-coords"},
             {"modes", "-modes"},
             {"gpu_memory", "-gpu-memory"}};

/* The flag for an option whose name begins the text, or NULL. */
static const char *flag_for(const char *text, size_t length)
{
    if (cli_this.is_cluster && strncmp(text, "method=qr`", strlen("method=qr`")) == 0)
        return "spsolve -R"; /* MUMPS has no QR */
    if (cli_this.is_cluster && strncmp(text, "singular`", strlen("singular`")) == 0)
        return "spsolve -singular";
    for (size_t k = 0; k < SP_COUNT(FLAGS); k++)
        if (strlen(FLAGS[k].option) == length && strncmp(text, FLAGS[k].option, length) == 0)
            return FLAGS[k].flag;
    return NULL;
}

void cli_name_all_flags(sp_error *error)
{
    for (char *open = strchr(error->message, '`'); open; open = strchr(open + 1, '`')) {
        size_t name = strcspn(open + 1, "=`");
        const char *close = strchr(open + 1, '`'), *flag = close ? flag_for(open + 1, name) : NULL;
        if (!flag)
            continue;
        sp_error rest = {0};
        sp_fail(&rest, SP_OK, "%s%.*s%s", flag, (int)(close - open - 1 - name), open + 1 + name, close + 1);
        snprintf(open, sizeof error->message - (size_t)(open - error->message), "%s", rest.message);
    }
}

void cli_name_flags(sp_status status, sp_error *error)
{
    /* These quote the user's own text, and name no option in that way. */
    if (status != SP_USAGE && status != SP_UNREADABLE && status != SP_INVALID_INPUT &&
        status != SP_WRITE_ERROR)
        cli_name_all_flags(error);
}
