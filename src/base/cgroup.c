#include "base/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/types.h"

/* A container may have its own group mounted as the root, and still be told the whole path. So leading names
 * are dropped until the rest exists. */
static int64_t least_on_path(const char *mount, const char *path, sp_cgroup_version version,
                             sp_cgroup_limit *limit)
{
    char folder[PATH_MAX];
    for (;; path = strchrnul(path + 1, '/')) {
        snprintf(folder, sizeof folder, "%s%s", mount, strcmp(path, "/") == 0 ? "" : path);
        if (!*path || access(folder, F_OK) == 0)
            break;
    }
    int64_t least = INT64_MAX;
    for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = '\0') {
        int64_t own = limit(folder, version);
        least = SP_MIN(least, own);
    }
    return least;
}

static bool lists(char *names, const char *wanted)
{
    while (names)
        if (strcmp(strsep(&names, ","), wanted) == 0)
            return true;
    return false;
}

int64_t sp_cgroup_least(const char *controller, sp_cgroup_limit *limit)
{
    static const char ROOT[] = "/sys/fs/cgroup";
    char text[SP_PROCFS_MAX], own_mount[64];
    snprintf(own_mount, sizeof own_mount, "%s/%s", ROOT, controller);
    int64_t least = INT64_MAX;
    /* A line is ID:CONTROLLERS:PATH, and that of version 2 lists no controllers. */
    for (char *lines = sp_procfs_text("/proc/self", "cgroup", "", text); lines;) {
        char *rest = strsep(&lines, "\n");
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        int64_t found = INT64_MAX;
        if (rest && !*controllers)
            found = least_on_path(ROOT, rest, SP_CGROUP_V2, limit);
        else if (rest && lists(controllers, controller))
            found = least_on_path(own_mount, rest, SP_CGROUP_V1, limit);
        least = SP_MIN(least, found);
    }
    return least;
}
