/* How much host memory this process has and may still take. All figures are bytes. */
#pragma once
#include <stdint.h>

#include "base/status.h"

int64_t sp_memory_resident(void);
int64_t sp_memory_peak(void); /* the most that has been resident */

/* Returns freed memory to the kernel, so that what is resident is what is in use. */
void sp_memory_trim(void);

/* Does that, and starts the peak afresh where the kernel allows that. */
void sp_memory_restart_peak(void);

/* What can still be filled without swapping or being killed: the least room under the machine's available
 * memory, the cgroup's limit, ulimit -v and -d, and limit, a cap on the whole process (0 for none). */
int64_t sp_memory_available(int64_t limit);

/* For messages, in the unit that suits. */
typedef struct {
    char text[32];
} sp_size_text;
sp_size_text sp_format_size(double bytes);

/* SP_OK if `needed` more bytes fit under sp_memory_available(limit). Otherwise SP_NOMEM, with a message
 * that begins with `what` ("the factorization") and gives both figures and the limit that binds.
 * `reserved` is further address space that is mapped but hardly touched: it counts against ulimit only. */
sp_status sp_memory_require(double needed, double reserved, int64_t limit, const char *what, sp_error *error);

/* SP_NOMEM, with a message as above, if a peak that could not be predicted has passed the limit. */
sp_status sp_memory_admit(int64_t peak, int64_t limit, const char *what, sp_error *error);
