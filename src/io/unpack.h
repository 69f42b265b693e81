/* Undoes gzip, xz, bzip2 and zstd, in any nesting, and opens a tar archive. All are known by content. */
#pragma once
#include "io/stream.h"

typedef struct {
    sp_stream *source;
    sp_stream *content; /* all the decompressed bytes, or those of a tar archive's present member */
    bool is_compressed, is_tar;
    bool is_blank; /* no bytes, or the zeros that end a tar archive */

    /* The path of the present member, until the next; NULL if that is not a regular file. */
    const char *member;
} sp_unpacker;

/* Failures go to the source's fault. Call sp_unpack_close whatever happens. */
sp_unpacker sp_unpack_open(sp_stream *source, const char *name);

/* A tar archive opens at its first member. Returns false after the last, or a failure. */
bool sp_unpack_next(sp_unpacker *unpacker);

/* Checksums come last, past the end of a tar archive. So this first decompresses what is left, but no more
 * than `most` bytes. The source stays open. */
void sp_unpack_close(sp_unpacker *unpacker, size_t most);
