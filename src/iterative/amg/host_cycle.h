/* A hierarchy's cycle on CPU threads. The instance is that of the hierarchy's field and precision. */
#pragma once
#include "iterative/amg/hierarchy.h"

/* z = M^-1 r, where both have the hierarchy's field, and single precision or double as `single` says.
 * `work` has sp_cycle_bytes. */
SP_TYPED(void, sp_host_cycle, const sp_hierarchy *hierarchy, void *work, bool single, const void *r, void *z);
