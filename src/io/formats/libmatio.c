#include "io/formats/libmatio.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define BIND(name) &&(*(void **)&matio.name = dlsym(library, "Mat_" #name))

static sp_matio matio;

static void keep_complaint(int level,
                           char *message) /* NOLINT(readability-non-const-parameter): matio's type */
{
    if (!matio.complaint[0] && level < (MATIO_LOG_LEVEL_WARNING))
        snprintf(matio.complaint, sizeof matio.complaint, "%.*s", (int)strcspn(message, "\n"), message);
}

sp_matio *sp_matio_load(sp_error *error)
{
    void *library = dlopen(SP_MATIO_SONAME, RTLD_LAZY | RTLD_LOCAL);
    if (library SP_MATIO_CALLS(BIND)) {
        matio.LogInitFunc("spsolve", keep_complaint);
        matio.complaint[0] = '\0';
        return &matio;
    }
    sp_fail(error, SP_SYSTEM_ERROR, "cannot load matio, which reads .mat files: %s", dlerror());
    return NULL;
}
