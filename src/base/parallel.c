#include "base/parallel.h"

#include <omp.h>
#include <stdatomic.h>
#include <string.h>

static bool has_lent;

void sp_lend_processor(void)
{
    enum { LARGE_TEAM = 8 };
    int threads = omp_get_max_threads();
    if (threads < LARGE_TEAM || threads != omp_get_num_procs())
        return;
    omp_set_num_threads(threads - 1);
    has_lent = true;
}

void sp_reclaim_processor(void)
{
    if (!has_lent) /* as always in the library, whose threads must not write it */
        return;
    omp_set_num_threads(omp_get_max_threads() + 1);
    has_lent = false;
}

int64_t sp_counts_to_offsets(int64_t count, int64_t *start)
{
    enum { CHUNKS = 64 };
    int64_t before[CHUNKS + 1] = {0};
    start[0] = 0;
#pragma omp parallel if (count > 10 * SP_PARALLEL_MIN)
    {
#pragma omp for
        for (int c = 0; c < CHUNKS; c++) {
            int64_t sum = 0;
            for (int64_t i = count * c / CHUNKS; i < count * (c + 1) / CHUNKS; i++)
                sum += start[i + 1];
            before[c + 1] = sum;
        }
#pragma omp single
        for (int c = 0; c < CHUNKS; c++)
            before[c + 1] += before[c];
#pragma omp for
        for (int c = 0; c < CHUNKS; c++) {
            int64_t sum = before[c];
            for (int64_t i = count * c / CHUNKS; i < count * (c + 1) / CHUNKS; i++)
                start[i + 1] = sum += start[i + 1];
        }
    }
    return start[count];
}

static sp_idx count_range(sp_idx count, const sp_idx *key, sp_idx low, sp_idx high, sp_idx *sizes)
{
    sp_idx total = 0;
    memset(sizes + low, 0, (size_t)(high - low) * sizeof *sizes);
    for (sp_idx i = 0; i < count; i++)
        if ((uint32_t)(key[i] - low) < (uint32_t)(high - low)) {
            sizes[key[i]]++;
            total++;
        }
    return total;
}

static sp_idx sum_before(const sp_idx *sizes, int count)
{
    sp_idx sum = 0;
    for (int i = 0; i < count; i++)
        sum += sizes[i];
    return sum;
}

/* Turns each key's size into the end of its items. */
static void place_range(sp_idx count, const sp_idx *key, sp_idx low, sp_idx high, sp_idx begin, sp_idx *sizes,
                        sp_idx *items)
{
    for (sp_idx k = low; k < high; k++) {
        begin += sizes[k];
        sizes[k] = begin - sizes[k];
    }
    for (sp_idx i = 0; i < count; i++)
        if ((uint32_t)(key[i] - low) < (uint32_t)(high - low))
            items[sizes[key[i]]++] = i;
}

/* Each thread reads all keys, which is quick, and does the scattered writes for a range of them. With few
 * threads, the mispredicted branches cost more than that saves. */
void sp_sort_by_key(sp_idx count, const sp_idx *key, sp_idx nkeys, sp_idx *start, sp_idx *items)
{
    enum { FEWEST_THREADS = 4, MOST_THREADS = 16 };
    int threads = omp_get_max_threads();
    int ranges = count > SP_PARALLEL_MIN && threads >= FEWEST_THREADS ? SP_MIN(threads, MOST_THREADS) : 1;
    sp_idx in_range[MOST_THREADS];
    sp_idx *end = start + 1;
    start[0] = 0;
#pragma omp parallel if (ranges > 1)
    for (int placing = 0; placing < 2; placing++)
#pragma omp for
        for (int r = 0; r < ranges; r++) {
            sp_idx low = (sp_idx)((int64_t)nkeys * r / ranges);
            sp_idx high = (sp_idx)((int64_t)nkeys * (r + 1) / ranges);
            if (placing)
                place_range(count, key, low, high, sum_before(in_range, r), end, items);
            else
                in_range[r] = count_range(count, key, low, high, end);
        }
}

static void take_jobs(atomic_int_fast64_t *next, int64_t count, void (*job)(void *, int64_t), void *context)
{
    for (int64_t i = atomic_fetch_add(next, 1); i < count; i = atomic_fetch_add(next, 1))
        job(context, i);
}

/* One task for each thread rather than each job: libgomp runs a taskloop serially once it holds 64 tasks a
 * thread, and takes a global lock for every task. */
void sp_spawn_jobs(int64_t count, void (*job)(void *context, int64_t i), void *context)
{
    int64_t helpers = count > 1 ? SP_MIN(count, omp_get_num_threads()) - 1 : 0;
    if (helpers == 0) {
        for (int64_t i = 0; i < count; i++)
            job(context, i);
        return;
    }
    atomic_int_fast64_t next = 0;
#pragma omp taskgroup
    {
        for (int64_t h = 0; h < helpers; h++) {
#pragma omp task shared(next)
            take_jobs(&next, count, job, context);
        }
        take_jobs(&next, count, job, context);
    }
}
