/* Preloaded, to say on standard error whether each setenv comes while the process has had only one thread. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/single_threaded.h>

int setenv(const char *name, const char *value, int overwrite);
int setenv(const char *name, const char *value, int overwrite)
{
    int (*real)(const char *, const char *, int) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "setenv");
    fprintf(stderr, "%s set %s\n", name, __libc_single_threaded ? "alone" : "beside other threads");
    return real(name, value, overwrite);
}
