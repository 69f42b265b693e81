/* How many threads the system lets this process run. Nothing here changes a setting. */
#pragma once

/* The CPU quota of the process's cgroups, in processors and rounded up. INT_MAX if there is none. */
int sp_cpu_quota(void);

/* How many of `wanted` more threads could be started now, under ulimit -u and the cgroups' pids.max. Near
 * either limit it starts them to find out, and they are gone on return. */
int sp_threads_obtainable(int wanted);
