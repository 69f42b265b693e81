/* Building blocks for OpenMP code whose results must not depend on the number of threads. */
#pragma once
#include "base/types.h"

/* Loops over fewer light items than this are not worth waking the other threads for. */
enum { SP_PARALLEL_MIN = 20000 };

/* The share of a dynamic loop that a thread takes at once, where a few items may hold most of the work. */
static inline int sp_chunk_of(int64_t count)
{
    return (int)SP_MIN(count / 256 + 1, 4096);
}

/* A team that fills every processor waits at each barrier for whichever member another busy thread has
 * displaced. So a large team goes one short between these calls. For the main thread; both may be repeated.
 */
void sp_lend_processor(void);
void sp_reclaim_processor(void);

/* Turns counts into offsets in place: on entry start[i + 1] is the size of item i < count, on return
 * start[i] is where it begins. Returns the total, start[count]. */
int64_t sp_counts_to_offsets(int64_t count, int64_t *start);

/* A stable counting sort of the items 0 .. count - 1 by their keys, which are below nkeys; negative ones
 * are left out. Key k then has items[start[k]] .. items[start[k + 1] - 1]. */
void sp_sort_by_key(sp_idx count, const sp_idx *key, sp_idx nkeys, sp_idx *start, sp_idx *items);

/* Runs job(context, i) for each i < count, roughly in order, and returns when all are done. For use inside
 * a region of tasks: the caller works through the jobs, and threads that are idle or become so join in. */
void sp_spawn_jobs(int64_t count, void (*job)(void *context, int64_t i), void *context);
