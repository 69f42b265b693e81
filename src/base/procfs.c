#include "base/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/types.h"

char *sp_procfs_text(const char *folder, const char *name, const char *key, char text[SP_PROCFS_MAX])
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    ssize_t size = read(fd, text, SP_PROCFS_MAX - 1);
    close(fd);
    text[SP_MAX(size, 0)] = '\0';
    char *found = strstr(text, key);
    return found ? found + strlen(key) : NULL;
}

int64_t sp_procfs_number(const char *folder, const char *name, const char *key, int64_t otherwise)
{
    char text[SP_PROCFS_MAX];
    char *digits = sp_procfs_text(folder, name, key, text), *end = digits;
    int64_t number = digits ? strtoll(digits, &end, 10) : 0;
    return end == digits ? otherwise : number;
}
