#include "base/crew.h"

#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "base/denormals.h"
#include "base/threads.h"

enum { CACHE_LINE = 64 };

/* A thread claims a job by lowering `left` from a positive value. The poster waits for that job, so the other
 * members stand still until it is counted as done. */
typedef struct {
    _Alignas(CACHE_LINE) _Atomic int64_t left;
    _Atomic int64_t done;
    int64_t count;
    sp_job *job;
    void *context;
} notice;

typedef struct {
    notice *notices; /* one for each thread */
    int size;
    sp_idx at_work; /* threads that have not yet ended their own work */
    atomic_int idle;
} crew;

static _Thread_local crew *own_crew;

/* Spins at first. A long wait may be for a thread that lacks a processor, so it gives way, and then sleeps.
 */
static void wait_a_little(int *waits)
{
    enum { SPINS = 1000, YIELDS = 2000, NAP_NANOSECONDS = 50000 };
    if (*waits >= SPINS + YIELDS)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    else if ((*waits)++ >= SPINS)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

/* Returns whether there was one. */
static bool take_jobs(crew *team, notice *posted)
{
    int64_t taken = 0, left = 0;
    while (atomic_load_explicit(&posted->left, memory_order_relaxed) > 0 &&
           (left = atomic_fetch_sub(&posted->left, 1)) > 0) {
        own_crew = NULL;
        posted->job(posted->context, posted->count - left);
        own_crew = team;
        taken++;
    }
    if (taken > 0)
        atomic_fetch_add(&posted->done, taken);
    return taken > 0;
}

void sp_share_jobs(int64_t count, sp_job *job, void *context)
{
    crew *team = count > 1 ? own_crew : NULL;
    if (!team) {
        for (int64_t i = 0; i < count; i++)
            job(context, i);
        return;
    }
    notice *own = &team->notices[omp_get_thread_num()];
    own->count = count;
    own->job = job;
    own->context = context;
    atomic_store_explicit(&own->done, 0, memory_order_relaxed);
    atomic_store_explicit(&own->left, count, memory_order_release);
    take_jobs(team, own);
    for (int waits = 0; atomic_load(&own->done) < count;)
        wait_a_little(&waits);
}

int sp_threads_at_hand(void)
{
    const crew *team = own_crew;
    if (!team)
        return 1;
    return (int)sp_ceil_div(team->size, team->size - atomic_load_explicit(&team->idle, memory_order_relaxed));
}

/* Each thread begins with another neighbour, so that they spread over the posters. */
void sp_help_until_zero(const sp_idx *flag)
{
    if (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0)
        return;
    crew *team = own_crew;
    int me = omp_get_thread_num();
    atomic_fetch_add(&team->idle, 1);
    for (int waits = 0; __atomic_load_n(flag, __ATOMIC_ACQUIRE) != 0; wait_a_little(&waits))
        for (int k = me + 1; k < me + team->size; k++)
            waits = take_jobs(team, &team->notices[k < team->size ? k : k - team->size]) ? 0 : waits;
    atomic_fetch_sub(&team->idle, 1);
}

void sp_crew_run(int threads, bool flushes, void (*work)(void *context), void *context)
{
    notice notices[threads];
    crew team = {notices, .idle = 0};
    for (int t = 0; t < threads; t++)
        atomic_init(&notices[t].left, 0);
    sp_seats seats = {0};
    sp_take_seat(&seats);
#pragma omp parallel num_threads(threads)
    {
        if (omp_get_thread_num() > 0)
            sp_take_seat(&seats);
#pragma omp single
        team.at_work = team.size = omp_get_num_threads();
        bool flushed = sp_flush_denormals(flushes);
        crew *outer = own_crew;
        own_crew = team.size > 1 ? &team : NULL;
        work(context);
        __atomic_sub_fetch(&team.at_work, 1, __ATOMIC_RELEASE);
        sp_help_until_zero(&team.at_work);
        own_crew = outer;
        sp_flush_denormals(flushed);
    }
}
