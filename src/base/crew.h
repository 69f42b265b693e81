/* A team of threads in which each has work of its own, and lends a hand when it has none.
 *
 * A front's panels take some tens of microseconds. OpenMP's tasks cost about that much to hand out, for they
 * take a global lock and a system call each. Here a thread posts its jobs in one cache line, which the idle
 * ones watch. */
#pragma once
#include "base/types.h"

typedef void sp_job(void *context, int64_t number);

/* Runs work(context) on each of up to `threads` threads, and returns when all have done so. With `flushes`,
 * denormal results become zero meanwhile. omp_get_thread_num() tells the threads apart. */
void sp_crew_run(int threads, bool flushes, void (*work)(void *context), void *context);

/* Runs job(context, i) for each i < count, roughly in order, and returns when all are done. The crew's idle
 * threads join in. Outside a crew, and within a job, the caller does them all. */
void sp_share_jobs(int64_t count, sp_job *job, void *context);

/* The threads that a caller of sp_share_jobs can count on, itself included. */
int sp_threads_at_hand(void);

/* Does the others' jobs until one of them has stored zero in *flag, with release order. */
void sp_help_until_zero(const sp_idx *flag);
