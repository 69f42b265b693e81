#include "base/threads.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/cgroup.h"
#include "base/procfs.h"
#include "base/types.h"

/* Without a quota, version 1 has -1 and version 2 "max PERIOD". */
static int64_t group_processors(const char *folder, sp_cgroup_version version)
{
    bool is_v1 = version == SP_CGROUP_V1;
    int64_t quota = sp_procfs_number(folder, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", "", -1);
    if (quota <= 0)
        return INT64_MAX;
    int64_t period = is_v1 ? sp_procfs_number(folder, "cpu.cfs_period_us", "", 0)
                           : sp_procfs_number(folder, "cpu.max", " ", 0);
    return period > 0 ? sp_ceil_div(quota, period) : INT64_MAX;
}

int sp_cpu_quota(void)
{
    int64_t processors = sp_cgroup_least("cpu", group_processors);
    return (int)SP_MIN(processors, INT_MAX);
}

static int64_t group_tasks_left(const char *folder, sp_cgroup_version version)
{
    (void)version;
    int64_t limit = sp_procfs_number(folder, "pids.max", "", -1);
    return limit < 0 ? INT64_MAX : limit - sp_procfs_number(folder, "pids.current", "", limit);
}

/* The kernel does not tell how many tasks a user has, but they are no more than the whole machine's. */
static bool is_far_from_limits(int wanted)
{
    struct rlimit limit;
    int64_t tasks = sp_procfs_number("/proc", "loadavg", "/", 0);
    return tasks > 0 && getrlimit(RLIMIT_NPROC, &limit) == 0 && (rlim_t)(tasks + wanted) <= limit.rlim_cur &&
           wanted <= sp_cgroup_least("pids", group_tasks_left);
}

typedef struct {
    pthread_t thread;
    pid_t id;
    pthread_mutex_t *hold;
} probe;

static void *stand_by(void *argument)
{
    probe *self = argument;
    self->id = gettid();
    pthread_mutex_lock(self->hold);
    pthread_mutex_unlock(self->hold);
    return NULL;
}

/* How many more can run beside the present ones, up to `wanted`. */
static int threads_obtainable(int wanted)
{
    enum { STACK_BYTES = 256 << 10 }; /* must hold the libraries' thread-local data too */
    if (is_far_from_limits(wanted))
        return wanted;
    pthread_mutex_t hold = PTHREAD_MUTEX_INITIALIZER;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    probe *probes = sp_alloc(wanted, sizeof *probes);
    int started = 0;
    pthread_mutex_lock(&hold);
    for (; probes && started < wanted; started++) {
        probes[started].hold = &hold;
        if (pthread_create(&probes[started].thread, &small, stand_by, &probes[started]) != 0)
            break;
    }
    pthread_mutex_unlock(&hold);
    for (int t = 0; t < started; t++) {
        pthread_join(probes[t].thread, NULL);
        /* A thread can be joined a moment before the kernel stops counting it. */
        while (tgkill(getpid(), probes[t].id, 0) == 0)
            sched_yield();
    }
    pthread_attr_destroy(&small);
    sp_free(probes);
    return started;
}

/* The GPU's driver starts threads too, and so does sp_reclaim_processor. */
int sp_threads_to_take(int wanted)
{
    enum { SPARE = 8 };
    int left = wanted > 1 ? threads_obtainable(wanted - 1 + SPARE) : 0;
    return SP_MIN(wanted, 1 + SP_MAX(left - SPARE, left / 2));
}

static bool claim(sp_seats *seats, int processor)
{
    uint64_t bit = UINT64_C(1) << processor % 64;
    return !(__atomic_fetch_or(&seats->taken[processor / 64], bit, __ATOMIC_RELAXED) & bit);
}

void sp_take_seat(sp_seats *seats)
{
    _Static_assert(sizeof seats->taken == sizeof(cpu_set_t), "there is a bit for each processor of a set");
    cpu_set_t allowed, one;
    int own = sched_getcpu();
    if (own < 0 || own >= CPU_SETSIZE || claim(seats, own) || sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    for (int k = 1; k < CPU_SETSIZE; k++) {
        int other = (own + k) % CPU_SETSIZE;
        if (!CPU_ISSET(other, &allowed) || !claim(seats, other))
            continue;
        CPU_ZERO(&one);
        CPU_SET(other, &one);
        if (!sched_setaffinity(0, sizeof one, &one))
            sched_setaffinity(0, sizeof allowed, &allowed);
        return;
    }
}
