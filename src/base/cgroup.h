/* The control groups, of either version, whose limits bind this process; see cgroups(7). */
#pragma once
#include <stdint.h>

typedef enum { SP_CGROUP_V1, SP_CGROUP_V2 } sp_cgroup_version;

/* What the group in that folder allows, or INT64_MAX if it sets no limit. */
typedef int64_t sp_cgroup_limit(const char *folder, sp_cgroup_version version);

/* The least limit over the process's group for that controller ("cpu") and the ancestors that it can see. */
int64_t sp_cgroup_least(const char *controller, sp_cgroup_limit *limit);
