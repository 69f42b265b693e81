/* How many threads the system lets this process run, and on which processors. No setting stays changed. */
#pragma once
#include <stdint.h>

/* The CPU quota of the process's cgroups, in processors and rounded up. INT_MAX if there is none. */
int sp_cpu_quota(void);

/* How large a team to form, this thread included: `wanted`, or fewer near ulimit -u or the cgroups' pids.max,
 * so that a few threads stay free. Near either limit it starts them to find out, and they are gone on return.
 */
int sp_threads_to_take(int wanted);

/* The processors that a team's threads are on, a bit for each. It starts zeroed. */
typedef struct {
    uint64_t taken[16];
} sp_seats;

/* Moves the calling thread to a free processor if another of its team has this one. Its affinity ends as it
 * was.
 *
 * The idle threads of a program's BLAS spin, so the kernel finds no processor idle, and may wake two of ours
 * on one. Those spinners would gladly give way, but the kernel sees a fair balance and leaves it so. */
void sp_take_seat(sp_seats *seats);
