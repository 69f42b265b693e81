#include "io/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/types.h"

sp_mapping *sp_mapping_open(sp_mappings *mappings, int fd, const struct stat *file)
{
    sp_mapping *mapping = mappings->slot, *end = mapping + SP_COUNT(mappings->slot);
    while (mapping < end && atomic_load(&mapping->bytes))
        mapping++;
    errno = EMFILE;
    if (mapping == end || (mapping->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
        return NULL;
    const char *bytes = mmap(NULL, (size_t)file->st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) {
        close(mapping->fd);
        return NULL;
    }
    mapping->file = *file;
    atomic_store(&mapping->was_repaired, false);
    atomic_store(&mapping->bytes, bytes); /* last, as it shows the slot to the handler */
    return mapping;
}

void sp_mapping_close(sp_mapping *mapping)
{
    munmap((void *)atomic_exchange(&mapping->bytes, NULL), (size_t)mapping->file.st_size);
    close(mapping->fd);
}

bool sp_file_is_unchanged(int fd, const struct stat *earlier)
{
    struct stat now;
    return fstat(fd, &now) == 0 && now.st_size == earlier->st_size &&
           now.st_mtim.tv_sec == earlier->st_mtim.tv_sec && now.st_mtim.tv_nsec == earlier->st_mtim.tv_nsec;
}

/* A cut within the last page raises no signal, and neither does a file that has grown back. */
bool sp_mapping_is_intact(const sp_mapping *mapping)
{
    return !atomic_load(&mapping->was_repaired) && sp_file_is_unchanged(mapping->fd, &mapping->file);
}

/* POSIX does not list mmap as safe in a handler, but in glibc it is a bare system call, documented as safe.
 */
bool sp_mappings_repair(sp_mappings *mappings, const void *address)
{
    for (size_t k = 0; k < SP_COUNT(mappings->slot); k++) {
        sp_mapping *mapping = &mappings->slot[k];
        const char *bytes = atomic_load(&mapping->bytes);
        if (!bytes || (uintptr_t)address - (uintptr_t)bytes >= (size_t)mapping->file.st_size)
            continue;
        atomic_store(&mapping->was_repaired, true);
        return mmap((void *)bytes, (size_t)mapping->file.st_size, PROT_READ,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    return false;
}
