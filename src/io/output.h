/* Output files that appear whole or not at all.
 *
 *     sp_output_open, sp_output_write (any number of times), sp_output_commit, sp_output_free
 *
 * Until the commit an earlier file stays as it was, however the process ends. Its replacement keeps its
 * permissions, and a symbolic link keeps pointing to it. What cannot be replaced is written in place: "-"
 * (descriptor 1, past stdio's buffer), /dev/stdout and other open descriptors, devices and FIFOs.
 *
 * Failures are SP_WRITE_ERROR or SP_NOMEM. A closed pipe and ulimit -f are reported as such only if the
 * program ignores SIGPIPE and SIGXFSZ. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct sp_output sp_output;

/* Finds out at once whether the file can be written and put in its place, and leaves no trace. The path must
 * outlive *out. */
sp_status sp_output_open(const char *path, sp_output **out, sp_error *error);

/* Whether there is a file at the path that an output would replace, rather than write to in place. */
bool sp_output_would_replace(const char *path);

const char *sp_output_label(const sp_output *output); /* what messages call it */
int sp_output_folder(const sp_output *output);        /* a descriptor, or -1 if it is written in place */

/* Whether committing one would replace the other. */
bool sp_output_same_file(const sp_output *one, const sp_output *other);

sp_status sp_output_write(sp_output *output, const void *bytes, size_t count, sp_error *error);

/* Puts the file in its place. Only sp_output_free may follow, as after any failure. */
sp_status sp_output_commit(sp_output *output, sp_error *error);

/* Discards whatever was not committed. Accepts NULL. */
void sp_output_free(sp_output *output);

/* For the handler of a signal that ends the process; async-signal-safe, and accepts NULL. Removes the
 * hidden draft that exists between the first write and the commit on file systems without O_TMPFILE. */
void sp_output_abandon(const sp_output *output);
