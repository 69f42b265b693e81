/* Files mapped into memory, which another process may shorten or rewrite meanwhile.
 *
 * Touching a page past a file's new end raises SIGBUS, and only a program may handle signals. So files are
 * mapped only for a program that keeps an sp_mappings and has its handler call sp_mappings_repair. The bytes
 * of a mapping can therefore change at any moment: a reader must stay within bounds whatever it finds, and
 * trust its result only if sp_mapping_is_intact says so afterwards. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

typedef struct {
    const char *_Atomic bytes; /* NULL while the slot is free */
    int fd;
    struct stat file; /* as it was before anything was read */
    atomic_bool was_repaired;
} sp_mapping;

/* Starts zeroed. One thread at a time may open and close. */
typedef struct {
    sp_mapping slot[2]; /* a matrix, and the right-hand side beside it */
} sp_mappings;

/* Maps all of a regular file. The descriptor stays the caller's. NULL, with errno, if the file system cannot
 * map or no slot is free. */
sp_mapping *sp_mapping_open(sp_mappings *mappings, int fd, const struct stat *file);
void sp_mapping_close(sp_mapping *mapping);

bool sp_mapping_is_intact(const sp_mapping *mapping);

/* For a handler of SIGBUS, on any thread. If the address is in a mapping, turns all of that into zeros and
 * returns true; the handler may then return. */
bool sp_mappings_repair(sp_mappings *mappings, const void *address);

/* Whether an open file still has the size and the time of modification that it had. */
bool sp_file_is_unchanged(int fd, const struct stat *earlier);
