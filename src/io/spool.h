/* A temporary file for data that is not yet ready to go to an output. It has no name, so it vanishes with the
 * process. Failures are SP_WRITE_ERROR or SP_NOMEM. */
#pragma once
#include <stdint.h>

#include "io/output.h"

typedef struct sp_spool sp_spool;

/* Makes it in the output's folder, or for an output that is written in place under TMPDIR or /tmp. Where that
 * folder takes no file, it lies in memory. */
sp_status sp_spool_open(const sp_output *output, sp_spool **out, sp_error *error);
void sp_spool_free(sp_spool *spool); /* accepts NULL */

sp_status sp_spool_write(sp_spool *spool, int64_t offset, const void *bytes, size_t count, sp_error *error);
sp_status sp_spool_read(sp_spool *spool, int64_t offset, void *bytes, size_t count, sp_error *error);
