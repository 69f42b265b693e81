/* The whole content of an input, in memory: a plain file may be mapped, anything else is read and unpacked.
 */
#pragma once
#include <limits.h>

#include "base/status.h"
#include "base/types.h"
#include "io/mapping.h"

typedef struct {
    char name[PATH_MAX]; /* for messages: the path, "standard input", or ARCHIVE(MEMBER) */
    const char *bytes;   /* [size] not terminated; NULL for no text at all */
    size_t size;
    sp_mapping *mapping; /* NULL if the bytes were read */
    bool is_member;
    int64_t memory_limit; /* as for sp_memory_available */
} sp_text;

/* "-" is standard input. gzip, xz, bzip2, zstd and tar are known by content. A tar archive gives its matrix,
 * the member NAME beside which all other matrix files are called NAME_*; and if rhs is not NULL, NAME_b.
 * If mappings is NULL, nothing is mapped. Fails with SP_UNREADABLE (damaged or changing, too),
 * SP_INVALID_INPUT (empty, binary, no one matrix) or SP_NOMEM. Call sp_text_free on both whatever the result.
 */
sp_status sp_text_load(const char *path, int64_t memory_limit, sp_mappings *mappings, sp_text *text,
                       sp_text *rhs, sp_error *error);

/* The same for a file that needs no unpacking and can be mapped. Its pages are read only as they are touched.
 */
sp_status sp_text_map(const char *path, int64_t memory_limit, sp_mappings *mappings, sp_text *text,
                      sp_error *error);

/* Must follow every parse, and is given its status. Returns that, or SP_UNREADABLE if the file has changed
 * under its mapping, in which case neither the result nor the complaint means anything. */
sp_status sp_text_confirm(const sp_text *text, sp_status status, sp_error *error);

/* Takes the pages of a mapped text out of the process's memory. They come back if they are read again. */
void sp_text_evict(const sp_text *text);

void sp_text_free(sp_text *text);

/* As sp_memory_require, for a step in reading the text. Small amounts pass unchecked. */
sp_status sp_text_require(const sp_text *text, double bytes, sp_error *error);
